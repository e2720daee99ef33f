import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fitter import DataError, Tyre, export_set, read_set
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point
from tests.coded import named, texts

VERSIONS = {"tir52": "6", "tir": "61", "tir62": "62"}
LONGITUDINAL = ["preset", "offset", "nominal", "load-dependent"]


def values_of(content):
    return dict(re.findall(r"(?m)^(\w+) += (\S+)", content.decode()))


def read_back(export):
    return parse_set(export.content, "a.tir").tyre


def forces_of(tyre):
    return lambda at, output: tyre.forces(at, [output])[output]


@pytest.mark.parametrize("format", VERSIONS)
def test_follows_the_rules_of_other_readers(tyres, reference, format):
    content = export_set(tyres["load-dependent"], format).content
    lines = content.decode("ascii").split("\n")
    assert lines.pop() == ""
    line = r"\[[A-Z_]+\]|! [ -~]+|[A-Z_0-9]+ += ('\w+'|[-+.e0-9]+)( +\$[-a-z :.0-9]+)?"
    assert [x for x in lines if not re.fullmatch(line, x) or len(x) >= 199] == []

    def places(text):
        parts = re.findall(r"(?ms)^\[(\w+)\]$(.*?)(?=^\[|\Z)", text)
        return {(section, key) for section, body in parts for key in values_of(body.encode())}

    complete = reference / ("mf52.tir" if format == "tir52" else "mf61.tir")
    assert places(complete.read_text()) <= places(content.decode())
    values = values_of(content)
    assert values["FITTYP"] == VERSIONS[format]
    wanted = {"FZMIN": "2000.0", "FZMAX": "7000.0", "KPUMIN": "-1.5", "KPUMAX": "1.5"}
    assert wanted.items() | {("USE_MODE", "1"), ("TYRESIDE", "'LEFT'")} <= values.items()


@pytest.mark.parametrize("format", VERSIONS)
@pytest.mark.parametrize("name", LONGITUDINAL)
def test_round_trip_keeps_the_force(tyres, inside, name, format):
    export = export_set(tyres[name], format)
    at = inside({"Fz": export.loads, "kappa": (-1.5, 1.5)})
    error = read_back(export).fx(at.kappa, at.Fz) - tyres[name].fx(at.kappa, at.Fz)
    assert np.abs(error / at.Fz).max() < 1e-9


@pytest.mark.parametrize(
    ("name", "format"), [("mf52", "tir52"), ("mf61", "tir"), ("mf61", "tir62")]
)
def test_a_whole_tyre_keeps_the_forces_of_mfeval_at_any_radius(tyres, reference, name, format):
    table = pd.read_csv(reference / f"{name}_scaled.csv")
    tyre = read_back(export_set(tyres[name], format, radius="400 mm"))
    assert tyre.properties == pytest.approx(tyres[name].properties | {"UNLOADED_RADIUS": 0.4})
    for output, values in tyre.forces(Point(*table[list(Point._fields[:6])].T.values)).items():
        assert np.abs(values - table[output]).max() < 1e-4


def test_public_files_keep_their_forces(outside_data, inside):
    for file in sorted((outside_data / "tir").glob("*.tir")):
        tyre = read_set(file).tyre
        export = export_set(tyre, "tir52" if tyre.model == "mf52" else "tir")
        at = inside(export.deviations[0].region)
        for output, values in read_back(export).forces(at).items():
            assert np.abs((values - tyre.forces(at)[output]) / at.Fz).max() < 1e-9, file
        assert read_back(export).properties.get("TYRESIDE") == tyre.properties.get("TYRESIDE", 1)


def test_mf52_becomes_mf61_exactly_when_upright(tyres, holds, inside):
    export = export_set(tyres["mf52"], "tir")
    holds(export, tyres["mf52"], forces_of(read_back(export)))
    upright = inside({"Fz": (500, 9000), "kappa": (-1, 1), "alpha": (-0.3, 0.3)})
    for output, values in read_back(export).forces(upright).items():
        assert values == pytest.approx(tyres["mf52"].forces(upright)[output], abs=1e-6)
    assert export.error < 0.005 * export.deviations[1].peak


@pytest.mark.parametrize(
    ("name", "format"), [("brush", "tir"), ("rational", "tir"), ("table", "tir"), ("mf61", "tir52")]
)
def test_other_formulas_are_refitted(tyres, holds, name, format):
    export = export_set(tyres[name], format)
    tyre = read_back(export)
    holds(export, tyres[name], forces_of(tyre))
    assert export.error < 0.05 * export.deviations[0].peak
    assert "Fx" in texts(export, "refitted")
    assert ("one-pressure" in named(export)) == (name == "mf61")
    c, f = tyre.coefficients, np.linspace(*export.loads) / tyre.nominal_load - 1
    E = (c["PEX1"] + c["PEX2"] * f + c["PEX3"] * f * f) * c["LEX"]
    assert np.max(E + abs(E * c["PEX4"])) < 1.005  # Or receivers would disagree.


def test_one_measured_load_does_not_clamp_the_receiver(tyres):
    export = export_set(tyres["nominal"], "tir")
    low, high = read_back(export).ranges["Fz"]
    assert low <= 1000 and high >= 12000
    assert {"load-limits-chosen", "no-lateral-force"} <= named(export).keys()
    assert f"{high:.0f} N" in texts(export, "load-limit")
    assert read_back(export_set(tyres["nominal"], "tir", loads=(0, "40kN"))).ranges["Fz"] == (
        0,
        4e4,
    )


def test_load_terms_beyond_one_measured_load_are_a_note(tyres):
    for name, drifts in ("nominal", False), ("mf61", True):
        export = export_set(replace(tyres[name], ranges={"Fz": (3950, 4050)}), "tir")
        assert ("Fz" in export.sound) == drifts
        assert not drifts or "loads" in named(export)["receiver-range"].remedy


def test_defaults_are_marked_and_do_not_come_back_as_known(tyres):
    tyre = replace(tyres["offset"], properties={"WIDTH": 0.245})
    export = export_set(tyre, "tir", radius=0.35, properties={"vertical_stiffness": "250 kN/m"})
    text = export.content.decode()
    assert re.search(r"\nWIDTH += 0.245\n", text)
    assert re.search(r"\nUNLOADED_RADIUS += 0.35 +\$not measured: given", text)
    assert re.search(r"\nIYY += \S+ +\$not measured: a default", text)
    assert "RIM_RADIUS" in texts(export, "default-dimensions")
    known = {"WIDTH": 0.245, "UNLOADED_RADIUS": 0.35, "VERTICAL_STIFFNESS": 250e3, "TYRESIDE": 1}
    assert read_back(export).properties == known


def check_base(tyre, base, inside):
    export = export_set(tyre, "tir", base=base)
    before, after = parse_set(base, "a.tir").tyre, read_back(export)
    low, high = np.clip(export.loads, *before.held_loads)
    at = inside({"Fz": (low, high), "kappa": (-1, 1)})
    assert after.fx(at.kappa, at.Fz) == pytest.approx(tyre.fx(at.kappa, at.Fz), abs=1e-6)
    return export, before, after


@pytest.mark.parametrize("version", ["mf52", "mf61"])
@pytest.mark.parametrize("name", ["preset", "load-dependent"])
def test_base_gets_our_force_and_keeps_all_else(tyres, reference, inside, name, version):
    base = (reference / f"{version}_scaled.tir").read_bytes()
    base = re.sub(rb"(INFLPRES += )\S+", rb"\g<1>275000", base).replace(b"\n", b"\t$ note\r\n")
    export, before, after = check_base(tyres[name], base, inside)
    changed = set(base.split(b"\r\n")) ^ set(export.content.split(b"\r\n"))
    assert all(re.match(rb"! |P[CDEKHV]X\d += \S+\t\$ note$", line) for line in changed)
    assert "base-kept" in named(export)
    assert after.coefficients["PDX3"] == before.coefficients["PDX3"] != 0


def test_base_takes_a_whole_tyres_camber_pressure_and_combined_terms(tyres, reference, inside):
    base = re.sub(
        rb"((?:NOM|INFL)PRES += )\S+", rb"\g<1>2e5", (reference / "mf61.tir").read_bytes()
    )
    export = export_set(tyres["mf61"], "tir", base=base)
    at = inside(export_set(tyres["mf61"], "json").deviations[0].region)
    assert read_back(export).forces(at)["Fx"] == pytest.approx(tyres["mf61"].forces(at)["Fx"])
    assert export.error < 1e-4


def test_base_that_would_switch_our_terms_off(tyres, reference, inside):
    base = (reference / "mf52.tir").read_bytes()
    base = re.sub(rb"(LVX|LHX) += \S+", rb"\1 = 0", base).replace(b"= 4\n", b"= 12\n")
    base = re.sub(rb"PVX1 .*\n", b"", base)
    export, *_ = check_base(tyres["load-dependent"], base, inside)
    assert values_of(export.content)["USE_MODE"] == "14"
    assert "LHX, LVX" in texts(export, "base-factors") and "14" in texts(export, "base-use-mode")


def test_every_public_file_serves_as_a_base(tyres, outside_data, inside):
    for file in sorted((outside_data / "tir").glob("*.tir")):
        tyre = replace(tyres["load-dependent"], ranges={"Fz": (2000, 12000)})
        _, before, after = check_base(tyre, file.read_bytes(), inside)
        at = Point(before.nominal_load, alpha=np.linspace(-0.2, 0.2, 9))
        assert np.array_equal(after.fy(at.alpha, at.Fz), before.fy(at.alpha, at.Fz))


def test_a_set_that_overflows_is_refused():
    with pytest.raises(DataError):
        export_set(Tyre("load-dependent", {"pKx3": 900}), "tir")
    with pytest.raises(DataError, match="divide by zero"):
        export_set(Tyre("mf61", {"PDX1": 1}), "simintech")


def test_a_base_file_with_narrower_loads_than_the_sets_says_so(tyres, reference):
    base = re.sub(rb"(FZMAX += )\S+", rb"\g<1>5000", (reference / "mf52.tir").read_bytes())
    assert "5000 N" in texts(export_set(tyres["offset"], "tir", base=base), "base-limits")
