"""An export holds over all that its set claims, and its file claims nothing that is not stated."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import Tyre, export_set, read_set
from fitter.export import FORMATS
from fitter.export.set_files import parse_set
from fitter.tir.keys import RANGES
from fitter.tyres.point import Point
from fitter.tyres.region import forces_of, largest_gap, whole_region
from tests.coded import texts


@pytest.fixture(scope="module")
def motorcycle(reference):
    return read_set(reference / "motorcycle.tir", quiet=True).tyre


def test_a_motorcycle_tyre_keeps_its_lean_in_mf52(motorcycle, holds):
    export = export_set(motorcycle, "tir52")
    back, at = parse_set(export.content, "a.tir").tyre, Point(1500, 0, -0.1, 0.9)
    assert motorcycle.forces(at)["Fy"] == pytest.approx(137, abs=1)
    assert back.forces(at)["Fy"] == pytest.approx(137, abs=100)
    assert export.deviations[0].region["gamma"] == back.ranges["gamma"] == (-0.95, 0.95)
    assert export.error < 300
    holds(export, motorcycle, forces_of(back))


@pytest.fixture(scope="module")
def on_ellipse(reference):
    text = (reference / "mf52.tir").read_text() + "[MODEL]\nFE_METHOD = 'YES'\n"
    tyre = parse_set(text.encode(), "a.tir").tyre
    return replace(tyre, ranges={**tyre.ranges, "gamma": (-0.26, 0.26)})


def test_a_tyre_on_the_ellipse_keeps_its_upright_curves_in_mf61(on_ellipse):
    export = export_set(on_ellipse, "tir")
    back, slips = parse_set(export.content, "a.tir").tyre, np.linspace(-0.3, 0.3, 61)
    assert back.fx(slips, 4000) == pytest.approx(on_ellipse.fx(slips, 4000))
    assert back.fy(slips, 4000) == pytest.approx(on_ellipse.fy(slips, 4000))
    assert not any("limits are ." in finding.text for finding in export.findings)


def test_a_stated_error_covers_the_ridges_of_an_ellipse(outside_data):
    tyre = read_set(outside_data / "tir" / "chrono_audi.tir", quiet=True).tyre
    at = Point(tyre.ranges["Fz"][1], -1.5, np.linspace(-0.01, 0.01, 2001))
    export = export_set(tyre, "table")
    table = pd.read_csv(io.BytesIO(export.content))
    rows = table[(table.kappa == at.kappa) & (table.Fz == at.Fz)]
    errors = {d.output: d.error for d in export.deviations}
    for output, values in tyre.forces(at).items():
        assert abs(np.interp(at.alpha, rows.alpha, rows[output]) - values).max() <= errors[output]


@pytest.mark.parametrize("format", FORMATS)
def test_some_stated_error_covers_each_range_of_the_set(tyres, format):
    wide = {"Fz": (500, 9000), "kappa": (-1.2, 3), "alpha": (-1.1, 0.8), "gamma": (-0.05, 0.3)}
    tyre = replace(tyres["mf61"], ranges={**tyres["mf61"].ranges, **wide})
    export = export_set(tyre, format, source_only=format == "fmu")
    stated = [*export.deviations, *(d for d in export.wider if d.part == "all conditions")]
    for output in {"Fx", "Fy"} & {d.output for d in export.deviations}:
        for name in "Fz", "gamma", "p", "kappa" if output == "Fx" else "alpha":
            spans = [d.region[name] for d in stated if d.output == output and name in d.region]
            low, high = tyre.ranges[name]
            assert any(x[0] <= low and high <= x[1] for x in spans), (output, name)


@pytest.mark.parametrize("format", ["tir52", "chrono", "simscape", "commonroad", "modelica"])
def test_says_what_one_pressure_costs(tyres, format):
    export = export_set(tyres["mf61"], format)
    assert {d.region["p"] for d in export.deviations} == {(240e3, 240e3)}
    error = next(d.error for d in export.wider if (d.output, d.part) == ("Fx", "all conditions"))
    at = Point(10000, np.linspace(-1, 1, 801), p=np.array([[160e3], [240e3], [320e3]]))
    forces = tyres["mf61"].forces(at)["Fx"]
    assert error >= 0.8 * abs(forces - forces[1]).max()
    if error > export.error:
        assert f"{error:g} N in Fx" in texts(export, "other-conditions")


@pytest.mark.parametrize("format", ["tir", "tir52"])
@pytest.mark.parametrize("name", ["dugoff", "brush at one load", "mf61 with no ranges"])
def test_a_tir_file_states_its_errors_out_to_its_limits(tyres, inside, name, format):
    tyre = tyres.get(name) or replace(
        tyres[name.split()[0]], ranges={"Fz": (4000, 4000)} if "one load" in name else {}
    )
    export = export_set(tyre, format)
    given = dict(re.findall(r"(?m)^(\w+) += (\S+)", export.content.decode()))
    limits = {
        name: (float(given[keys.low]), float(given[keys.high]))
        for name, keys in RANGES.items()
        if name in tyre.inputs and keys.low in given
    }
    back, at = parse_set(export.content, "a.tir").tyre, inside(limits, 2000)
    to_limits = [d for d in export.wider if d.part == "to the file's limits"]
    assert tuple(d.output for d in to_limits) == tyre.outputs
    for d in to_limits:
        assert all(d.region[name] == pytest.approx(x) for name, x in limits.items())
        error = abs(back.forces(at)[d.output] - tyre.forces(at)[d.output]).max()
        is_said = re.search(rf" {d.error:g} Nm? in {d.output}", " ".join(export.notes))
        is_stated = any(x.error >= d.error for x in export.deviations if x.output == d.output)
        assert error <= d.error and (d.is_rounding or is_stated or is_said)


def test_a_base_file_states_its_errors_out_to_its_own_limits(tyres, reference):
    tyre = tyres["load-dependent"]  # It holds its terms above 7000 N, and the base does not.
    export = export_set(tyre, "tir", base=reference / "mf52.tir")
    back, slips = parse_set(export.content, "a.tir").tyre, np.linspace(-1, 1, 2001)
    error = abs(back.fx(slips, 10000) - tyre.fx(slips, 10000)).max()
    stated = re.search(r"(\d+) N in Fx", texts(export, "wider-limits"))
    assert export.error < 1e-3 and 500 < error <= float(stated[1]) < 1.1 * error


def test_a_tir_file_for_narrower_slips_reads_back_with_those(tyres):
    export = export_set(tyres["brush"], "tir", slips=(-0.1, 0.2))
    assert parse_set(export.content, "a.tir").tyre.ranges["kappa"] == (-0.1, 0.2)


def test_tables_state_their_errors_out_to_their_edges():
    tyre = Tyre("fiala")  # Its stiffness ignores the load, so no friction can be held.
    export = export_set(tyre, "modelica")
    edge = next(d for d in export.wider if d.output == "Fx")
    assert edge.region["Fz"][1] == 40000
    loss = abs(tyre.fx(0.02, 40000) - 5 * tyre.fx(0.02, 8000))
    assert 1000 < loss <= edge.error and f"{edge.error:g} N in Fx" in texts(
        export, "receiver-range"
    )


def test_a_set_with_no_pressure_range_is_checked_where_it_is_valid(tyres):
    tyre = replace(tyres["mf61"], ranges={})
    assert whole_region(tyre)["p"] == tyre.valid_ranges["p"]


@given(st.floats(-0.9, 0.9), st.floats(-0.9, 0.9), st.floats(1, 3))
def test_one_search_finds_the_largest_error_and_the_largest_share(heavy, light, ratio):
    """One bump is highest in newtons at the top load, and another per unit load at the bottom."""

    def gap(at):
        bumps = [np.exp(-(((at.kappa - x) / 0.1) ** 2)) for x in (heavy, light)]
        return np.maximum(100 * bumps[0] * at.Fz / 8000, 20 * ratio * bumps[1])

    region = {"Fz": (1000, 8000), "kappa": (-1, 1)}
    found = largest_gap(gap, lambda at, _: at.Fz * np.sign(at.kappa), "Fx", region)
    assert (found.size, found.share) == pytest.approx((100, 0.02 * ratio), rel=1e-3)
    assert (found.place.Fz, found.place.kappa) == pytest.approx((1000, light), abs=0.01)
    assert found.peak == 8000
