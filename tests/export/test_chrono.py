"""Exports to Project Chrono, against tables of what Chrono 9.0.1 made of them."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fitter import Tyre, export_set, read_set
from fitter.export.chrono import forces
from fitter.export.chrono.layout import PAC02, TEMPLATES, TMEASY_OPTIONAL, number
from fitter.tyres.models.magic_algebra import times
from fitter.tyres.models.magic_coefficients import NEUTRAL, with_neutral
from fitter.tyres.point import Point
from fitter.tyres.region import forces_of, placed
from tests.coded import named, texts
from tests.export.chrono_tables import SPEED, Table, on_both_sides, output_of, points_of, run

EXPORTS, FACTS = Table("chrono_exports"), Table("chrono_facts")
SIDES = {"L": lambda tyre: tyre, "R": forces.mirrored}


def as_chrono(record, side="L"):
    """Return our model of Chrono for a file. The first reading is at the tables' speed."""
    template = TEMPLATES.get(record["Template"], PAC02)
    places = {**TMEASY_OPTIONAL, **template.properties, **template.coefficients}
    c = {key: x for key, place in places.items() if (x := number(record, place)) is not None}
    if record["Template"] == "Pac89Tire":
        return forces.pac89(c, c["LATERAL_STIFFNESS"])[0]
    if record["Template"] == "FialaTire":
        return forces.fiala(c)[0]
    if record["Template"] == "TMeasyTire":
        c |= {key: c[key] / (c[key[:-2]] or 1) for key in c if key.endswith("_2")}
        spring = forces.Spring.usual(c["UNLOADED_RADIUS"], c["RIM_RADIUS"], c["VERTICAL_STIFFNESS"])
        return forces.tmeasy(c, spring, c.get("most_load", 3.5 * c["Fz_nom"]), [SPEED])[0]
    mode, ellipse = record["Use Mode"], record["Friction Ellipsis Mode"]
    variant = "uncombined" if mode == 3 else "ellipse" if ellipse else None
    chrono = forces.pac02(times(NEUTRAL | c, "QSX1 QSX3", -1), variant, mode, [SPEED])[0]
    return forces.mirrored(chrono) if record["Tire Side"][0].upper() == side else chrono


def without_text(export):
    record = json.loads(export.content)
    return {key: x for key, x in record.items() if key not in ("Notes", "Not measured")}


def shape(record):
    if isinstance(record, dict):
        return {key: shape(x) for key, x in record.items()}
    return [shape(x) for x in record] if isinstance(record, list) else type(record)


def rows_for(export, tyre):
    """Scattered rows in each pure slip and in both, with a locked wheel at the highest load."""
    region = {k: x for d in export.deviations[::-1] for k, x in d.region.items() if x[0] < x[1]}
    region = {name: region[name] for name in Point._fields[:4] if name in region}
    region["Fz"], region["kappa"] = export.deviations[0].region["Fz"], export.slips
    at = placed(region, np.random.default_rng(3).random((len(region), 15)))
    rows = np.column_stack(np.broadcast_arrays(*at[:4]))
    rows[0, :2] = region["Fz"][1], -1
    rows[:5, 2], rows[5:10, 1] = 0, 1e-9
    rows[[1, 2, 5, 6, 10], 3] = 0
    rounded = np.array([[float(f"{x:.4g}") for x in row] for row in rows])
    return np.where(abs(rounded) <= abs(rows), rounded, rows)


def is_covered(at, deviation):
    spans = {name: deviation["region"].get(name, (0, 0)) for name in ("kappa", "alpha")}
    spans |= {"gamma": deviation["region"].get("gamma", (-2, 2))}
    return np.all(
        [abs(np.clip(getattr(at, k), *x) - getattr(at, k)) < 1e-8 for k, x in spans.items()], 0
    )


def assert_within(deviations, tyre, at, chrono, own="L"):
    """`chrono(side, output)` is within each stated error, of the mirrored set on the other side."""
    has_sides = any(d["part"].endswith("wheels") for d in deviations)
    for d in (d for d in deviations if not d["part"].startswith("at a slip")):
        other = {"L": "R", "R": "L"}[own]
        sides = (
            other if d["part"].endswith("wheels") else own if has_sides and not d["part"] else "LR"
        )
        for side in sides:
            wanted = forces_of(tyre) if side == own else forces.mirrored(forces_of(tyre))
            errors = abs(chrono(side, d["output"]) - wanted(at, d["output"]))
            assert errors[is_covered(at, d)].max(initial=0) <= d["error"], (side, d)


def check_export(name, tyre, inside, own="L", **options):
    export = export_set(tyre, "chrono", **options)
    record, stated = without_text(export), export.summary()["deviations"]

    def make():
        case = on_both_sides(record, rows_for(export, tyre))
        return case | {"file": record, "errors": [d["error"] for d in stated]}

    case = EXPORTS.case(name, make)
    # Chrono loaded a file with the same keys, and gave what our model of it gives for that file.
    assert shape(record) == shape(case["file"])
    at = points_of(case)
    for side in "LR":
        for output in {d["output"] for d in stated}:
            theirs = output_of(case, side, output)
            ours = as_chrono(case["file"], side)(at, output)
            assert ours == pytest.approx(theirs, abs=1e-6 * at.Fz.max()), (side, output)
    then = [d | {"error": error} for d, error in zip(stated, case["errors"], strict=True)]
    assert_within(then, tyre, at, lambda side, output: output_of(case, side, output), own)
    # Today's file may be another refit. It is no worse, and as close as it says.
    assert all(now["error"] <= 1.2 * d["error"] for now, d in zip(stated, then, strict=True))
    for d in stated:
        at = inside({k: x for k, x in d["region"].items() if k in Point._fields[:4]})
        others = [x | {"error": np.inf} for x in stated if x["part"].endswith("wheels")][:1]
        chrono = lambda side, output, at=at: as_chrono(record, side)(at, output)  # noqa: E731
        assert_within([d, *others], tyre, at, chrono, own)
    return export


@pytest.mark.parametrize("template", ["pac02", "pac89", "tmeasy", "fiala"])
def test_each_model_runs_within_its_stated_error(request, any_tyre, inside, template):
    name = request.node.callspec.params["any_tyre"]
    check_export(f"{name} as {template}", any_tyre, inside, template=template)


@pytest.mark.parametrize("template", ["pac02", "pac89"])
def test_a_right_tyre_is_mirrored_on_the_left(tyres, inside, template):
    right = replace(tyres["mf52"], properties={"TYRESIDE": -1})
    export = check_export(f"right mf52 as {template}", right, inside, "R", template=template)
    assert ("left wheels" in {d.part for d in export.deviations}) == (template == "pac89")


@pytest.mark.parametrize(("variant", "mode"), [("uncombined", 3), ("ellipse", 4)])
def test_pac02_combines_the_slips_as_the_set_does(tyres, inside, variant, mode):
    plain = {k: 0 if k[:2] in ("PH", "PV") else x for k, x in tyres["mf52"].coefficients.items()}
    tyre = replace(tyres["mf52"], coefficients=plain, variant=variant)
    export = check_export(f"{variant} mf52 as pac02", tyre, inside)
    record = without_text(export)
    assert (record["Use Mode"], record["Friction Ellipsis Mode"]) == (mode, variant == "ellipse")
    assert next(d.error for d in export.deviations if (d.output, d.part) == ("Fy", "upright")) < 700
    # With no shift at all, Chrono's ellipse gives NaN wherever a slip is zero.
    still = FACTS.case(f"{variant} at rest", lambda: on_both_sides(record, [[5000, 0, 0, 0]]))
    assert np.isfinite(still["L"]).all()
    assert variant != "ellipse" or record["Lateral Coefficients"]["PHY1"] != 0


def test_tmeasy_follows_loads_beyond_its_usual_limit(example, inside):
    flat = {k: 2.0 if k[0] in "dF" else 1.0 for k in example("tmeasy").coefficients if "_2" in k}
    tyre = Tyre("tmeasy", flat, {"Fz": (2000, 24000)})  # At its highest, it bottoms too.
    export = check_export("heavy tmeasy as tmeasy", tyre, inside)
    assert export.error < 0.003 * export.deviations[0].peak


def test_tmeasy_has_its_damping_where_chrono_reads_it(example):
    vertical = json.loads(export_set(example("tmeasy"), "chrono").content)["Parameters"]["Vertical"]
    assert [key for key in vertical if "Damping" in key] == ["Tire Vertical Damping [Ns/m]"]


def test_pac89_takes_the_slip_angle_over_the_speed_of_the_tread(example):
    tyre = replace(example("pacejka89"), ranges={"Fz": (3990, 4010)})
    export = export_set(tyre, "chrono")
    rows = [[4000, kappa, 0.02, 0] for kappa in (0, -0.5, -1, -0.9)]
    case = FACTS.case("pac89 braking", lambda: on_both_sides(without_text(export), rows))
    Fy, at = output_of(case, "L", "Fy"), points_of(case)
    assert Fy[:3] == pytest.approx([-1413, -2596, 2], abs=1)
    assert as_chrono(without_text(export))(at, "Fy") == pytest.approx(Fy, abs=1e-3)
    stated = next(d for d in export.deviations if (d.output, d.part) == ("Fy", "combined slip"))
    assert 0.9 * stated.peak < abs(Fy - tyre.forces(at)["Fy"]).max() <= stated.error
    assert named(export)["no-combined-slip"].level == "warning"


@pytest.mark.parametrize("model", ["pacejka89", "mf52", "tmeasy", "fiala"])
def test_says_what_the_terrain_scales(example, model):
    export = export_set(example(model), "chrono", refit=False)
    record, rows = without_text(export), [[4000, 1e-9, alpha, 0] for alpha in (0.002, -0.002, 0.3)]
    case = FACTS.case(
        f"{model} on half the friction",
        lambda: [run(record, rows, friction=x)[:, 1].tolist() for x in (0.8, 0.4)],
    )
    (slope, peak), (half_slope, half_peak) = ((x[0] - x[1], x[2]) for x in case)
    is_whole = "whole curve" in named(export)["terrain-friction"].text
    assert half_slope / slope == pytest.approx(0.5 if is_whole else 1, abs=0.03)
    assert half_peak / peak == pytest.approx(0.5, abs=0.05)


def test_warns_that_fiala_reports_another_slip(example):
    export = export_set(example("fiala"), "chrono")
    warning = named(export)["slip-radius"]
    rolling = float(re.search(r"reports a slip of ([\d.]+)\. ", warning.text)[1])
    rows = [[4000, 0, 0, 0], [4000, 0.3 / 0.28 - 1, 0, 0]]
    case = np.array(FACTS.case("fiala rolling", lambda: run(without_text(export), rows).tolist()))
    assert case[:, 0] == pytest.approx([-3696, 0], abs=2)  # Fx.
    assert (warning.level, rolling) == ("warning", pytest.approx(case[1, -2], abs=1e-3))


def test_pac02_at_a_slip_of_exactly_zero(tyres):
    export = export_set(tyres["mf52"], "chrono")
    rows = [[load, 0, 0.2, 0] for load in range(5000, 10001, 250)]  # Rounding spares some.
    case = FACTS.case("pac02 at zero slip", lambda: on_both_sides(without_text(export), rows))
    error = abs(output_of(case, "L", "Mz") - tyres["mf52"].forces(points_of(case))["Mz"]).max()
    usual, at_zero = (d.error for d in export.deviations if d.output == "Mz")
    assert 2 * usual < error <= at_zero and "trail-at-zero-slip" in named(export)


@pytest.mark.parametrize("name", ["mf52", "mf61"])
def test_tir52_states_what_chrono_makes_of_it(tyres, name):
    export, tyre = export_set(tyres[name], "tir52"), tyres[name]
    record = {"Name": "", "Type": "Tire", "Template": "Pac02Tire", "Coefficient of Friction": 0.8}
    record |= {"Mass": 10.0, "Inertia": [0.4, 0.7, 0.4], "TIR Specification File": "a.tir"}
    rows = [
        [load, kappa, alpha, 0]
        for load in (3000, 10000)
        for kappa in (-1, 1e-9, 0.03)
        for alpha in (-0.5, 0, 0.04)
    ]
    case = FACTS.case(
        f"{name} as tir52", lambda: on_both_sides(record, rows, export.content.decode())
    )
    stated, at = [d for d in export.wider if d.part == "in Chrono"], points_of(case)
    assert [d.output for d in stated] == ["Fx", "Fy", "Mz"]
    for d in stated:  # The file is of a left tyre, which Chrono gives to the right wheels.
        for side, wanted in ("R", forces_of(tyre)), ("L", forces.mirrored(forces_of(tyre))):
            error = abs(output_of(case, side, d.output) - wanted(at, d.output)).max()
            assert 0.4 * d.error < error <= d.error, (side, d)
    assert abs(output_of(case, "R", "My") / tyre.forces(at)["My"]).min() > 50
    assert f"{stated[0].error:g} N in Fx" in texts(export, "not-for-chrono")


def test_the_formula_reproduces_a_later_chrono(reference):
    table, tyre = pd.read_csv(reference / "chrono_mf52.csv"), read_set(reference / "mf52.tir").tyre
    at = Point(table.Fz.values, table.kappa.values, -table.alpha.values)  # It is the mirrored side.
    chrono = forces.ChronoFormula(with_neutral(dict(tyre.coefficients)), at)
    Mz = np.where(at.kappa == 0, chrono.Mz_at_zero_slip, chrono.Mz)
    assert (table.case == "long").sum() == 90
    for ours, theirs in (chrono.Fx, table.Fx), (-chrono.Fy, table.Fy), (chrono.Mx, table.Mx):
        assert abs(ours - theirs).max() < 1e-6
    assert abs(Mz + table.Mz).max() < 1e-4


@pytest.mark.parametrize("name", ["preset", "load-dependent", "mf52"])
def test_a_refit_brings_pac02_closer(tyres, name):
    export = export_set(tyres[name], "chrono", road_friction=0.9)
    record, kept = json.loads(export.content), export_set(tyres[name], "chrono", refit=False)
    assert export.deviations[0].error < 0.8 * kept.deviations[0].error
    assert record["Use Mode"] == (4 if name == "mf52" else 1)
    assert (record["Coefficient of Friction"], record["Friction Ellipsis Mode"]) == (0.9, False)
    assert record["Rolling Coefficients"]["QSY4"] == 0
    assert "LONGVL" not in export.content.decode()
