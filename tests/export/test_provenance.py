"""What was measured stays known through scaling, exporting and importing."""

import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fitter
from fitter.export.dimensions import marked_size
from fitter.export.set_files import parse_set
from fitter.findings import Finding
from fitter.results.validation import Validation
from tests.coded import named, texts


@pytest.fixture(scope="module")
def fit(samples):
    return fitter.fit(samples / "rig_sweeps.csv", size="205/55 R16 91V")


def marks(fit):
    return [name for name, figure in fit.characteristics.items() if figure.extrapolated]


def test_a_tir_file_keeps_the_measured_slips_beside_its_wide_limits(fit, tmp_path):
    content = fitter.export_set(fit, "tir", tmp_path / "a.tir").content
    back = fitter.read_set(tmp_path / "a.tir")
    assert b"= -1.5" in content
    assert back.tyre.ranges["kappa"] == pytest.approx((-0.35, 0.35))
    assert marks(back) == ["locked_friction"]
    assert fitter.simulate(back, brakes="locked").outside_slips_share > 0.9


def test_new_terms_in_a_base_file_do_not_inherit_its_measured_slips(fit, tmp_path):
    base = fitter.export_set(fit, "tir").content
    fitter.export_set(fitter.preset("wet"), "tir", tmp_path / "b.tir", base=base)
    assert fitter.read_set(tmp_path / "b.tir").tyre.ranges["kappa"] == (-1.5, 1.5)


def test_a_scaled_peak_is_as_extrapolated_as_its_parent(samples):
    short = fitter.fit(samples / "rig_sweeps.csv", where="abs(slip) < 0.08")
    assert marks(short) == ["peak_friction", "peak_slip", "locked_friction"]
    assert marks(fitter.scale(short, 0.4)) == marks(short)


def test_scaling_to_a_stop_warns_of_a_vehicle_that_is_too_heavy():
    kart = fitter.Tyre("constant", ranges={"Fz": (300, 900)}, nominal_load=600)
    scaled = fitter.scale(kart, stopping_distance=50, speed="100 km/h")
    assert named(scaled)["outside-loads"].level == "warning" and "50 m" in texts(scaled, "scaled")


def test_the_size_gives_the_dimensions(fit, tmp_path):
    fitter.export_set(fit, "tir", tmp_path / "a.tir")
    known = fitter.read_set(tmp_path / "a.tir").tyre.properties
    assert (known["WIDTH"], known["UNLOADED_RADIUS"]) == pytest.approx((0.205, 0.31595))


def test_a_base_file_says_or_takes_the_pressure(reference, tmp_path):
    base = reference / "mf61.tir"
    tyre = fitter.read_set(base).tyre
    soft = replace(tyre, coefficients={**tyre.coefficients, "INFLPRES": 190e3})
    assert "190 kPa" in texts(fitter.export_set(soft, "tir", base=base), "base-pressure")
    fitter.export_set(tyre, "tir", tmp_path / "a.tir", base=base, pressure="1.9 bar")
    assert fitter.read_set(tmp_path / "a.tir").tyre.fx(0.02, 4000) == pytest.approx(
        soft.fx(0.02, 4000)
    )


def test_a_conversion_states_its_largest_difference_in_newtons(fit):
    constant = fitter.convert(fit, "constant")
    slips, loads = np.linspace(-1, 1, 2001)[:, None], np.linspace(*fit.tyre.ranges["Fz"], 9)
    largest = np.abs(constant.tyre.fx(slips, loads) - fit.tyre.fx(slips, loads)).max()
    (stated,) = re.findall(r"\(([\d.]+) N\)", texts(constant, "conversion-loss"))
    assert float(stated) == pytest.approx(largest, rel=0.02)


def value_of(content, key):
    return float(re.search(rf"\n{key} += (\S+)", content.decode())[1])


@pytest.mark.parametrize(
    ("size", "radius", "width", "rim"),
    [
        ("P205/55-16", 0.31595, 0.205, 16),
        ("315/80 R22.5", 0.53775, 0.315, 22.5),
        ("205/470R13", 0.235, 0.205, 13),
        ("Hoosier 43075 16x7.5-10 R25B", 0.2032, 0.1905, 10),
        ("18,0 × 6,0 - 10", 0.2286, 0.1524, 10),
        ("7.2/20.0-13", 0.254, 0.18288, 13),
        ("33X12.50R15LT", 0.4191, 0.3175, 15),
    ],
)
def test_sizes_in_millimetres_and_inches(size, radius, width, rim):
    found = marked_size(size)
    assert (found["UNLOADED_RADIUS"], found["WIDTH"], found["RIM_RADIUS"]) == pytest.approx(
        (radius, width, rim * 0.0127)
    )


def test_a_size_that_gives_no_dimensions_is_named(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", size="7.50R16")
    assert "size-unread" in named(fitter.export_set(fit, "tir"))


@pytest.mark.parametrize(
    "format", ["tir", "chrono", "c", "simscape", "carsim", "commonroad", "csv"]
)
def test_a_file_carries_what_its_recipient_must_know(fit, tmp_path, format):
    project = fitter.Project(tmp_path / "a.db")
    stored = project.add(replace(fit, findings=(Finding("x", "caution", "Clipped-channel."),)))
    failed = (Finding("x", "poor", "Stops-too-short."),)
    validation = Validation(name="a", vehicle="sedan", findings=failed, trials=())
    project.add_validation(stored.id, validation.to_dict())
    export = project.export(stored.id, format)
    assert b"Clipped-channel" in export.content and b"Stops-too-short" in export.content
    assert "Stops-too-short" in texts(export, "failed-validation")


def test_terms_that_were_not_measured_are_marked(samples):
    one_load = fitter.fit(samples / "rig_sweeps.csv", "load-dependent", where="load < 2.5 kN")
    text = fitter.export_set(one_load, "tir").content.decode()
    marked = re.findall(r"(?m)^(\w+) .*\$not measured", text)
    assert {"QSY1", "PDY1", "RBX1", "PDX2"} <= set(marked) and "PDX1" not in marked


@pytest.mark.parametrize("format", ["tir", "tir52", "simscape", "python"])
def test_a_pressure_beyond_the_range_is_taken_at_its_edge(tyres, format):
    beyond, edge = (fitter.export_set(tyres["mf61"], format, pressure=p) for p in (5e5, 3.2e5))
    assert named(beyond).keys() - named(edge).keys() == {"condition-outside-range"}
    assert "320 kPa" in texts(beyond, "condition")
    assert beyond.content[-600:] == edge.content[-600:]
    assert format != "tir" or value_of(beyond.content, "PRESMAX") == 3.2e5


def test_an_export_finds_where_the_bare_load_terms_go_wrong():
    terms = {"FNOMIN": 1000, "PCX1": 1.6, "PDX1": 1.21, "PDX2": -0.2, "PKX1": 20}
    tyre = fitter.Tyre("mf61", terms, {"Fz": (500, 1500)})
    for format in "tir", "chrono", "simscape", "simintech":
        assert 1500 < fitter.export_set(tyre, format).sound["Fz"][1] < 3500, format
    # Friction falls by 0.2 for each kN, and the peak at the edge is 1.11: a tenth in 555 N.
    assert fitter.export_set(tyre, "tir").sound["Fz"][1] == pytest.approx(2055, abs=100)
    assert fitter.export_set(tyre, "chrono", loads=(500, 6000)).sound["Fz"][1] > 6000
    assert fitter.export_set(tyre, "table").sound["Fz"] == (0, 7500)
    assert not fitter.export_set(tyre, "c").sound


def test_a_tir_export_states_the_error_of_readers_that_take_tangents(reference):
    plain, star = (pd.read_csv(reference / name) for name in ("mf61.csv", "mf61_star.csv"))
    export = fitter.export_set(fitter.read_set(reference / "mf61.tir"), "tir")
    stated = float(re.search(r"(\d+) N in Fy", texts(export, "tangent-readers"))[1])
    assert 1 <= stated / abs(plain.Fy - star.Fy).max() < 5


def test_chrono_gets_no_rolling_resistance_that_was_not_measured(tyres):
    export = fitter.export_set(tyres["preset"], "chrono")
    record = json.loads(export.content)
    assert 0 < record["Rolling Coefficients"]["QSY1"] < 1e-6 and "QSY1" in record["Not measured"]
    assert "low-speed" not in named(export) and "least-speed" in named(export)
    assert "low-speed" in named(fitter.export_set(tyres["mf52"], "chrono", refit=False))


@pytest.mark.parametrize("format", ["tir", "tir52"])
def test_relaxation_lengths_go_into_the_versions_own_keys(tyres, format):
    lengths = {"RELAXATION_LENGTH_X": 0.25, "RELAXATION_LENGTH_Y": 0.6}
    tyre = replace(tyres["mf52"], properties=lengths)
    export = fitter.export_set(tyre, format, radius=0.4)
    content = export.content
    assert "relaxation-off" in named(export)
    back, key = parse_set(content, "a.tir").tyre, partial(value_of, content)
    assert (back.relaxation_length("Fx"), back.relaxation_length("Fy")) == pytest.approx(
        (0.25, 0.6)
    )
    Kx, Ky = tyre.forces(fitter.Point(tyre.nominal_load), ["Kx", "Ky"]).values()
    if format == "tir":
        found = Kx / key("LONGITUDINAL_STIFFNESS"), -Ky / key("LATERAL_STIFFNESS")
    else:
        lateral = key("PTY1") * np.sin(2 * np.arctan(1 / key("PTY2")))
        found = 0.4 * key("LFZO") * np.array([key("PTX1"), lateral])
    assert found == pytest.approx((0.25, 0.6))
    assert b"RELAXATION_LENGTH" not in content
    without = fitter.export_set(replace(tyre, properties={}), format).content
    assert parse_set(without, "a.tir").tyre.relaxation_length("Fx") is None


@pytest.mark.parametrize("format", ["tir", "chrono", "c", "carsim"])
def test_a_file_states_the_accuracy_of_the_set(fit, format):
    text = re.sub(r"\n(!|//)", "", fitter.export_set(fit, format).content.decode())
    assert f"Fx error: up to {fit.accuracy['Fx'].value:.1%} of peak force" in text


@pytest.mark.parametrize("name", ["flexible", "flexible mf61"])
def test_a_flexible_set_is_refitted_at_a_temperature(tyres, name):
    at, tyre = fitter.Point(4000, np.linspace(-0.2, 0.2, 41)), tyres[name]
    for temperature in 35, 85:
        export = fitter.export_set(tyre, "tir", temperature=temperature)
        written = parse_set(export.content, "a.tir").tyre.forces(at)["Fx"]
        wanted, other = (
            tyre.forces(at._replace(T=T))["Fx"] for T in (temperature, 120 - temperature)
        )
        assert abs(written - wanted).max() < 0.3 * abs(other - wanted).max()
        assert f"temperature {temperature} deg" in export.content.decode()
    assert "condition-outside-range" in named(fitter.export_set(tyre, "c", temperature=120))


def test_assumed_combined_slip_is_marked_in_the_file(reference):
    tyre, slips = fitter.read_set(reference / "mf61.tir").tyre, np.linspace(-0.3, 0.3, 121)
    straight = pd.DataFrame({"kappa": slips, "Fz": 4000, "Fx": tyre.fx(slips, 4000)})
    corner = pd.DataFrame({"alpha [rad]": slips, "Fz": 4000, "Fy": tyre.fy(slips, 4000)})
    content = fitter.export_set(fitter.fit([straight, corner], "mf61"), "tir").content
    assert (
        re.search(rb"\nRBX1 .*\$not measured: assumed", content) and value_of(content, "RBX1") > 0
    )
