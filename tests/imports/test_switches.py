"""USE_MODE, FE_METHOD and TYRESIDE."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fitter
from fitter import DataError, Point, Project, export_set, read_set
from fitter.export.set_files import parse_set
from fitter.tir.importing import read_keys
from fitter.tyres.region import points, usual_region
from tests.coded import named

AT = points(
    {"Fz": (2500, 6000), "kappa": (-0.5, 0.5), "alpha": (-0.2, 0.2), "gamma": (-0.05, 0.05)}, 60
)
VARIANTS = {"uncombined": {"USE_MODE": 3}, "ellipse": {"FE_METHOD": "'YES'"}}


@pytest.fixture(scope="module")
def read(reference, edited):
    def with_keys(version="mf52", **keys):
        text = edited((reference / f"{version}.tir").read_text(), **keys)
        return parse_set(text.encode(), "a.tir")

    return with_keys


def same_forces(one, other, error=1e-6):
    ours, theirs = one.forces(AT), other.forces(AT)
    return ours.keys() == theirs.keys() and all(
        abs(ours[k] - theirs[k]).max() < error for k in ours
    )


@pytest.mark.parametrize(
    ("name", "at", "output", "force"),
    [
        ("mirrored", Point(4000), "Fy", 86.6),
        ("symmetric", Point(4000), "Fy", 0.0),
        ("uncombined", Point(4000, 0.1, 0.05), "Fx", 4208),
    ],
)
def test_a_file_and_its_export_give_the_force_of_adams(cases, name, at, output, force):
    fit = read_set(cases / f"{name}.tir")
    back = parse_set(export_set(fit, "tir52").content, "back.tir")
    for tyre in fit.tyre, back.tyre:
        assert tyre.forces(at)[output] == pytest.approx(force, rel=1e-3, abs=1e-9)


def test_each_mode_gives_the_forces_of_chrono(read, reference):
    table = pd.read_csv(reference / "chrono_modes.csv")
    for (mode, method), rows in table.groupby(["USE_MODE", "FE_METHOD"]):
        tyre = read(USE_MODE=mode, FE_METHOD=f"'{method}'").tyre
        ours = tyre.forces(Point(*rows[["Fz", "kappa", "alpha"]].T.values), ["Fx", "Fy", "Mz"])
        for output, error in ("Fx", 0.3), ("Fy", 0.3), ("Mz", 0.02):
            assert abs(ours[output] - rows[output]).max() < error, (mode, output)


@pytest.mark.parametrize("version", ["mf52", "mf61"])
def test_a_negative_mode_is_the_mirror_image(read, version):
    plain = read(version).tyre.forces(AT._replace(alpha=-AT.alpha, gamma=-AT.gamma))
    for output, values in read(version, USE_MODE=-14).tyre.forces(AT).items():
        assert values == pytest.approx(plain[output] * (1 if output in ("Fx", "My") else -1))


@pytest.mark.parametrize("mode", [4, -4])
def test_a_symmetric_tyre_is_its_own_mirror_image(read, mode):
    tyre = read(TYRESIDE="'Symmetric'", USE_MODE=mode).tyre
    other = tyre.forces(AT._replace(alpha=-AT.alpha, gamma=-AT.gamma))
    for output, values in tyre.forces(AT).items():
        assert values == pytest.approx(other[output] * (1 if output in ("Fx", "My") else -1))


@pytest.mark.parametrize("dynamics", [0, 10, 20, 30, 120, 530])
def test_only_the_last_digit_chooses_the_steady_forces(read, dynamics):
    outputs = {1: ("Fx", "My"), 2: ("Fy", "Mz", "Mx")}
    for digit in 1, 2, 3, 4, 5:
        fit = read(USE_MODE=dynamics + digit)
        assert fit.tyre.outputs == outputs.get(digit, ("Fx", "Fy", "Mz", "Mx", "My"))
        assert fit.tyre == read(USE_MODE=min(digit, 4)).tyre
        assert ("no-turn-slip" in named(fit)) == (digit == 5)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("USE_MODE", x) for x in (0, 10, -20, 6, 19, 4.5, 4114, "'all'")),
        ("FE_METHOD", "'MAYBE'"),
        ("TYRESIDE", "'INNER'"),
    ],
)
def test_other_values_are_refused_by_name(read, key, value):
    with pytest.raises(DataError, match=key):
        read(**{key: value})


def test_pac2002_without_weights_has_the_ellipse_unless_it_is_switched_off(read):
    bare = {"RBX1": None, "RBY1": None, "RCX1": None, "RCY1": None}
    assert read(**bare, FE_METHOD=None).tyre == read(FE_METHOD="'YES'").tyre
    assert "friction-ellipse" in named(read(**bare, FE_METHOD=None))
    assert read(FE_METHOD=None).tyre == read().tyre
    assert "no-combined-slip" in named(read(**bare))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_survives_the_store_and_every_copy(read, variant, tmp_path):
    fit = read(**VARIANTS[variant])
    assert fit.tyre.variant == variant and not same_forces(fit.tyre, read().tyre, 100)
    copies = [export_set(fit, form).content for form in ("json", "csv", "tir52")]
    for content in (*copies, json.dumps(fit.summary()).encode()):
        assert same_forces(parse_set(content, "copy").tyre, fit.tyre)
    (tmp_path / "a.json").write_bytes(copies[0])
    with Project(tmp_path / "a.db") as project:
        project.import_sets([tmp_path / "a.json"], "a")
    with Project(tmp_path / "a.db") as project:
        assert project.get("a").tyre == fit.tyre
    code = {}
    exec(export_set(fit, "python").content, code)
    printed = code["forces"](AT.kappa, AT.Fz, AT.alpha, AT.gamma)
    assert all(printed[key] == pytest.approx(x) for key, x in fit.tyre.forces(AT).items())
    assert fitter.scale(fit, factor=0.8).tyre.variant == variant


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_simulation_runs_on_the_variant(read, variant):
    tyre = read(**VARIANTS[variant]).tyre
    run = {"speed": 20, "steer": 0.03, "brake": 0.3, "duration": 1}
    series = fitter.simulate(tyre, "sedan", run, estimate_error=False).series
    at = Point(*(series[f"{name}_fl"][-1] for name in ("load", "slip", "slip_angle")))
    own, other = (x.forces(at)["Fy"] for x in (tyre, read().tyre))
    assert abs(series["side_force_fl"][-1] - own) < 0.1 * abs(other - own)


def test_a_version_without_the_ellipse_gets_weights_that_follow_it(read):
    fit = read(FE_METHOD="'YES'")
    export = export_set(fit, "tir")
    back = parse_set(export.content, "a.tir").tyre
    at = points(usual_region(fit.tyre), 300)

    def miss(tyre):
        return max(abs(tyre.forces(at)[F] - fit.tyre.forces(at)[F]).max() for F in ("Fx", "Fy"))

    assert back.variant is None
    assert miss(back) <= export.error < miss(replace(fit.tyre, variant=None)) / 3


def test_another_syntax_shares_the_switches(read):
    tyre = read().tyre
    keys = {**tyre.coefficients, "USE_MODE": 4, "FE_METHOD": "YES"}
    assert same_forces(read_keys(keys, tyre.definition).tyre, read(FE_METHOD="'YES'").tyre)


def test_a_base_file_that_is_mirrored_still_gets_the_sets_own_fx(read, reference, edited):
    base = edited((reference / "mf52.tir").read_text(), USE_MODE=-12, RHX1=0.05).encode()
    tyre = read().tyre
    merged = parse_set(export_set(tyre, "tir52", base=base).content, "a.tir").tyre
    assert np.allclose(merged.forces(AT)["Fx"], tyre.forces(AT)["Fx"])
