"""The files of Adams, MF-Tyre, CarSim and ForzaETH. All values here are invented."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Point, Project, Tyre, export_set, read_set, read_sets, typed_set
from fitter.export.import_options import ImportOptions
from fitter.export.set_files import parse_set, parse_sets
from fitter.tyres.region import points
from tests.coded import named, texts

AT = points(
    {"Fz": (1500, 7000), "kappa": (-0.5, 0.5), "alpha": (-0.2, 0.2), "gamma": (-0.05, 0.05)}, 60
)
MIRROR = AT._replace(alpha=-AT.alpha, gamma=-AT.gamma)


def read(text, name="a.tir", **options):
    return parse_set(text.encode(), name, ImportOptions.of(**options))


def magic(x, B, C, D, E):
    return D * np.sin(C * np.arctan(B * x - E * (B * x - np.arctan(B * x))))


@pytest.mark.parametrize(
    ("name", "model"), [("pac89", "pacejka89"), ("pac94", "pacejka94"), ("fiala", "fiala")]
)
def test_adams_files_give_the_reference_tyres(cases, example, name, model):
    fit = read_set(cases / f"{name}.tir")
    assert (fit.model, fit.warnings, fit.tyre.nominal_load) == (model, (), 4000)
    assert fit.coefficients == pytest.approx(example(model).coefficients)
    assert {"units-converted", "no-other-moments"} <= named(fit).keys()
    known = fit.tyre.properties
    assert (known["UNLOADED_RADIUS"], known["VERTICAL_STIFFNESS"]) == pytest.approx((0.32, 240e3))
    assert known["ROLLING_RESISTANCE"] == pytest.approx(0.003 if name == "fiala" else 0.01)
    assert fit.tyre.relaxation_length("Fy") == (0.5 if name == "fiala" else None)


def test_a_fiala_file_in_millimetres_and_degrees_gives_chronos_forces(cases, reference):
    table = pd.read_csv(reference / "fiala.csv")
    ours = read_set(cases / "fiala.tir").tyre.forces(Point(table.Fz, table.kappa, table.alpha))
    assert all(ours[key] == pytest.approx(table[key].values, abs=1e-2) for key in ours)


def in_sae_axes(c, Fz, kappa, alpha, gamma):
    """Adams' '94 formulas in pure slip, with the load negative and the results turned to ISO."""
    a, b, m = (
        [c[f"{letter}{i}"] for i in range(n)] for letter, n in (("a", 18), ("b", 14), ("c", 21))
    )
    z, g, k, x = -Fz / 1000, np.degrees(gamma), 100 * kappa, -np.degrees(alpha)

    def curve(x, C, D, BCD, E, skew):
        return magic(x, BCD / (C * D), C, D, E * (1 - skew * np.sign(x)))

    D, BCD = b[1] * z**2 + b[2] * z, (b[3] * z**2 + b[4] * z) * np.exp(-b[5] * z)
    Fx = curve(k + b[9] * z + b[10], b[0], D, BCD, (b[6] * z + b[7]) * z + b[8], b[13])
    D = (a[1] * z + a[2]) * (1 - a[15] * g**2) * z
    BCD = a[3] * np.sin(2 * np.arctan(z / a[4])) * (1 - a[5] * abs(g))
    Fy = curve(x + a[8] * z + a[9] + a[10] * g, a[0], D, BCD, a[6] * z + a[7], a[16] * g + a[17])
    D = (m[1] * z**2 + m[2] * z) * (1 - m[18] * g**2)
    BCD = (m[3] * z**2 + m[4] * z) * (1 - m[6] * abs(g)) * np.exp(-m[5] * z)
    E = (m[7] * z**2 + m[8] * z + m[9]) / (1 - m[10] * abs(g))
    Mz = curve(x + m[11] * z + m[12] + m[13] * g, m[0], D, BCD, E, m[19] * g + m[20])
    return {
        "Fx": Fx + b[11] * z + b[12],
        "Fy": -(Fy + a[11] * z + a[12] + (a[13] * z**2 + a[14] * z) * g),
        "Mz": -(Mz + m[14] * z + m[15] + (m[16] * z**2 + m[17] * z) * g),
    }


def test_pac94_may_count_its_load_as_negative(cases, edited, example):
    c = dict(example("pacejka94").coefficients)
    c |= {name: -c[name] for name in ("a2", "a4", "b2", "b4", "c2", "c4")}
    text = edited((cases / "pac94.tir").read_text(), **{k.upper(): x for k, x in c.items()})
    from_file = read(edited(text, USE_MODE=3))
    assert "negative-load" in named(from_file)
    assert from_file.coefficients == typed_set(c).coefficients
    for output, values in in_sae_axes(c, *AT[:4]).items():
        assert from_file.tyre.forces(AT)[output] == pytest.approx(values), output


@pytest.mark.parametrize("name", ["pac89", "pac94"])
def test_the_switches_of_pacejkas_files(cases, edited, name):
    def forces(at, **keys):
        return read(edited((cases / f"{name}.tir").read_text(), **keys)).tyre.forces(at)

    plain, alone = forces(AT), forces(AT._replace(alpha=0.0))["Fx"]
    for mode in 1, 2, 3, 4, 11, 12, 13, 14:
        assert forces(AT, USE_MODE=mode)["Fx"] == pytest.approx(alone if mode % 2 else plain["Fx"])
    for output, sign in ("Fx", 1), ("Fy", -1), ("Mz", -1):
        assert sign * forces(MIRROR, USE_MODE=-4)[output] == pytest.approx(plain[output])
        one, other = (forces(at, TYRESIDE="'SYMMETRIC'")[output] for at in (AT, MIRROR))
        assert one == pytest.approx(sign * other)


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"USE_MODE": 3}, "use-mode"),
        ({"USE_MODE": -4}, "mirrored"),
        ({"TYRESIDE": "'SYMMETRIC'"}, "made-symmetric"),
    ],
)
def test_a_switch_that_changes_the_forces_is_named(cases, reference, edited, keys, code):
    for path in cases / "pac89.tir", reference / "mf52.tir":
        assert code in named(read(edited(path.read_text(), **keys)))
        assert code not in named(read(path.read_text()))


def test_pac94s_scale_factors(cases, edited):
    text = (cases / "pac94.tir").read_text()
    before, after = (
        read(x).tyre.definition.state(read(x).coefficients, AT)
        for x in (text, edited(text, DLAT=0.5, DLON=0.6, BCDLAT=0.7, BCDLON=0.8))
    )
    for curve, peak, slope in ("lateral", 0.5, 0.7), ("longitudinal", 0.6, 0.8):
        new, old = getattr(after, curve), getattr(before, curve)
        assert np.allclose([new.D / old.D / peak, new.K / old.K / slope], 1)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("pac89", {"USE_MODE": 5}, "USE_MODE 5"),
        ("fiala", {"USE_MODE": 0}, "USE_MODE 0"),
        ("pac89", {"a7": None}, "lacks A7"),
        ("pac89", {"a14": 0.2}, "A14"),
        ("pac94", {"TYRESIDE": "'BOTH'"}, "TYRESIDE"),
        ("fiala", {"UMIN": None}, "lacks UMIN"),
        ("fiala", {"UMAX": 900}, "which no tyre gives"),
    ],
)
def test_adams_files_are_refused_with_the_cause(cases, edited, name, keys, message):
    with pytest.raises(DataError, match=message):
        read(edited((cases / f"{name}.tir").read_text(), **keys))


def test_an_uncombined_pacejka_file_stays_so_as_a_tir(cases, edited):
    fit = read(edited((cases / "pac89.tir").read_text(), USE_MODE=3))
    export = export_set(fit, "tir52")
    assert parse_set(export.content, "a.tir").tyre.variant == "uncombined"
    assert all(d.error < 0.05 * d.peak for d in export.deviations if d.output[0] == "F")


def test_an_uncombined_file_with_e_above_1_exports(cases, edited):
    fit = read(edited((cases / "pac89.tir").read_text(), USE_MODE=3, b8=0.9))
    assert fit.tyre.variant == "uncombined unlimited"
    assert parse_set(export_set(fit, "tir").content, "a.tir").tyre.variant == "uncombined"
    in_chrono = export_set(fit, "chrono").deviations[0]  # It has no limit on E either.
    assert in_chrono.output == "Fx" and in_chrono.is_rounding


def test_a_reduced_file_gets_typical_shapes_by_name(cases, edited):
    fit = read_set(cases / "short_mf61.tir")
    peaks = [fit.characteristics[name].value for name in ("peak_friction", "lateral_friction")]
    assert peaks == pytest.approx([0.75, 0.6], abs=1e-3)
    (said,) = (finding for finding in fit.findings if finding.code == "typical-terms")
    assert said.level == "warning" and "PCX1" in said.text and "PCY1" in said.text
    assert fit.tyre.forces(Point(9e4, 0.1, 0.1))["Fx"] < 0.9 * fit.tyre.fx(0.1, 9e4)
    with pytest.raises(DataError, match="lacks PCX1"):  # A whole file that has lost a line.
        read(edited((cases / "short_mf61.tir").read_text(), PEX1=0.3))


def test_carsims_pacejka_data(cases):
    fit = read_set(cases / "carsim_pac52.par")
    assert (fit.model, fit.coefficients["FNOMIN"], fit.coefficients["PDX1"]) == ("mf52", 4000, 1.1)
    assert fit.tyre.fx(0.1, 4000) == pytest.approx(magic(0.1, 18 / 1.76, 1.6, 4400, 0))


def test_a_whole_run_of_carsim_gives_each_different_tyre(cases):
    block = (cases / "carsim_pac52.par").read_text()
    block = block.replace("P52_R0 0.3", "P52_R0 0.3 ; m ! Radius\nP52_LFZ0 1.1\nP52_MU_REF_X 1")
    start = "FX_TIRE_CARPET 2D_FROM_ZERO\n" + "! another screen\n" * 10_000
    (one,) = parse_sets((start + block * 4).encode(), "run.par")
    assert one.tyre.nominal_load == pytest.approx(4400) and "terrain-friction" in named(one)
    both = block * 2 + block.replace("PDX1 1.1", "PDX1 0.9") * 2
    found = {fit.name: fit.coefficients["PDX1"] for fit in parse_sets(both.encode(), "run.par")}
    assert found == {"run-1": 1.1, "run-2": 0.9}
    for old, new, message in (
        ("PKY2 1.5", "PKY2 1.5\nP52_PKY9 2", "PKY9"),
        ("PDX1 1.1", "PDX1 1,1", "line 8: PDX1"),
        ("P52_FZ0", "!", "P52_FZ0"),
    ):
        with pytest.raises(DataError, match=message):
            read(block.replace(old, new), "a.par")


def forzaeth_force(record, axle, alpha, Fz):
    """As its vehicle dynamics have it, whose slip angle has the other sign."""
    return record["mu"] * Fz * magic(-alpha, *map(float, record[f"C_P{axle[0]}"]))


def test_forzaeths_model_gives_two_axles(cases, tmp_path):
    path, alpha = cases / "forzaeth.txt", np.linspace(-0.6, 0.6, 25)
    record = yaml.safe_load(path.read_text())
    with Project(tmp_path / "a.db") as project:
        project.import_sets([path], "car")
        for axle, share in ("front", 0.14 / 0.32), ("rear", 0.18 / 0.32):
            tyre = project.get(f"car-{axle}").tyre
            assert tyre == read_set(path, axle=axle).tyre
            assert tyre.fy(alpha, 9.0) == pytest.approx(forzaeth_force(record, axle, alpha, 9.0))
            assert tyre.nominal_load == pytest.approx(3.2 * 9.81 * share / 2, rel=1e-3)
    assert "0.8" in texts(read_set(path, axle="front"), "friction-applied")
    with pytest.raises(DataError, match="axle"):
        read_set(path)


@pytest.mark.parametrize(
    "text",
    [
        "C_Pf: [7, 1.7, 1.0, 1.3]\nC_Pr: [14, 1.4, 0.88, 0.2]",
        '{"C_Pf": [7, 1.7, 2.0, 1.3], "C_Pr": [14, 1.4, 1.76, 0.2], "mu": 0.5}',
        "pacejka_model:\n  C_Pf_model: [7, 1.7, 1, 1.3]\n  C_Pr_model: [14, 1.4, 0.88, 0.2]",
        "Bf: 7\nCf: 1.7\nDf: 2\nEf: 1.3\nBr: 14\nCr: 1.4\nDr: 1.76\nEr: 0.2\nfriction_coeff: 0.5",
    ],
)
def test_forzaeths_other_spellings(cases, text):
    fits = zip(parse_sets(text.encode(), "a.yaml"), read_sets(cases / "forzaeth.txt"), strict=True)
    for ours, usual in fits:
        assert ours.tyre.fy(AT.alpha, 9.0) == pytest.approx(usual.tyre.fy(AT.alpha, 9.0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C_Sf: 4.7\nC_Sr: 5.4\ntire_model: linear", "linear"),
        ("C_Pf: [7, 1.7, 1]", "four numbers"),
        ("C_Pf: [7, 1,7, 1, 0]", "four numbers"),
        ("C_Pf: [7, 1.7, [1], 0]", "D in C_Pf"),
        ("C_Pf: [7, 1.7, 1, 0]\nmu: 0", "mu"),
        ("C_Pf: [7, 1.7", "YAML"),
    ],
)
def test_forzaeths_files_are_refused_with_the_cause(text, message):
    with pytest.raises(DataError, match=message):
        read(text, "a.txt")


def test_forzaeth_gets_a_curve_within_the_stated_error(example, cases):
    own = read_set(cases / "forzaeth.txt", axle="front").tyre
    for tyre, share in (own, 1e-6), (example("mf61"), 0.03), (example("fiala"), 0.05):
        export = export_set(tyre, "forzaeth")
        record = yaml.safe_load(export.content)
        assert {"no-vehicle", "both-axles"} <= named(export).keys()
        assert ("lateral-only" in named(export)) == ("one-load" in named(export)) == (tyre != own)
        assert export.deviations[0].error < share * export.deviations[0].peak
        for d in export.deviations:
            at = points(d.region, 200)
            theirs = forzaeth_force(record, "rear", at.alpha, at.Fz)
            assert abs(theirs - tyre.forces(at)["Fy"]).max() <= d.error


def test_one_axle_goes_into_a_model_of_forzaeth(cases):
    path, tyre = cases / "forzaeth.txt", Tyre("constant", {"C": 1.4, "E": 1e-5}, lateral=True)
    before = yaml.safe_load(path.read_text())
    after = yaml.safe_load(export_set(tyre, "forzaeth", base=path, axle="rear").content)
    assert after == before | {"C_Pr": [10, 1.4, 1 / 0.8, 1e-5]}
    named = b"Bf: 7\nCf: 1.7\nDf: 2\nEf: 1\nfriction_coeff: 0.5\n"
    after = yaml.safe_load(export_set(tyre, "forzaeth", base=named, axle="front").content)
    assert after == {"Bf": 10, "Cf": 1.4, "Df": 2, "Ef": 1e-5, "friction_coeff": 0.5}


def test_an_option_that_a_file_leaves_no_room_for_is_refused(cases):
    assert read_set(cases / "pac89.tir", fz_nom="3 kN").tyre.nominal_load == 3000
    for name, options in (
        ("mirrored.tir", {"fz_nom": 3000}),
        ("pac89.tir", {"model": "pacejka94"}),
        ("carsim_pac52.par", {"lateral": True}),
        ("script.m", {"axle": "front"}),
    ):
        with pytest.raises(DataError, match=next(iter(options))):
            read_sets(cases / name, **options)


@given(st.randoms(), st.one_of(st.text(max_size=8), st.floats().map(repr), st.just("[]")))
def test_any_value_gives_finite_tyres_or_a_message(cases, random, value):
    for path in random.sample(sorted(cases.iterdir()), 3):
        text = path.read_text()
        start, stop = random.choice(list(re.finditer(r"(?<![\w.])\d[\d.]*", text))).span()
        try:
            fits = parse_sets((text[:start] + value + text[stop:]).encode(errors="replace"), "a")
        except DataError:
            continue
        for fit in fits:
            json.dumps(fit.summary(), allow_nan=False)
            assert math.isfinite(fit.tyre.nominal_load)
