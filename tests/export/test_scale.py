import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Project, export_set, scale, simulate
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point

WITH_FX = ["preset", "offset", "nominal", "load-dependent", "brush", "rational", "table", "mf61"]
factors = st.floats(0.3, 1.5)


@pytest.mark.parametrize("name", WITH_FX)
def test_friction_changes_and_stiffness_stays(tyres, name):
    before, after = (scale(tyres[name], x).characteristics for x in (1.0, 0.6))
    assert after["peak_friction"].value == pytest.approx(0.6 * before["peak_friction"].value, 1e-3)
    assert after["slip_stiffness"].value == pytest.approx(before["slip_stiffness"].value)


@pytest.mark.parametrize("name", ["offset", "nominal", "load-dependent"])
@given(factors, factors)
def test_a_tir_file_carries_the_factors(tyres, name, friction, stiffness):
    scaled = scale(scale(tyres[name], friction), stiffness_factor=stiffness, factor=1)
    rig, road = (parse_set(export_set(x, "tir").content, "a.tir") for x in (tyres[name], scaled))
    assert road.coefficients == pytest.approx(
        rig.coefficients | {"LMUX": friction, "LKX": stiffness}
    )
    slips = np.linspace(-1, 1, 21)
    assert road.tyre.fx(slips, 4000) == pytest.approx(scaled.tyre.fx(slips, 4000), abs=1e-6)


@pytest.mark.parametrize("name", WITH_FX)
def test_reaches_a_peak_friction_without_offsets(tyres, name):
    tyre = scale(tyres[name], peak_friction=0.7, load="3 kN", remove_offsets=True).tyre
    assert tyre.friction(np.linspace(0, 1, 200001), 3000).max() == pytest.approx(0.7, rel=1e-4)
    assert tyre.fx(0, [2000, 6000]) == pytest.approx(0, abs=1e-9)


def test_a_whole_tyre_is_scaled_in_both_directions(tyres):
    before, after = tyres["mf61"].coefficients, scale(tyres["mf61"], 0.5).coefficients
    assert after == before | {key: before[key] / 2 for key in ("LMUX", "LMUY")}
    lateral = scale(tyres["lateral"], peak_friction=0.7, remove_offsets=True).tyre
    Fy = lateral.forces(Point(lateral.nominal_load, alpha=np.linspace(0, 0.5, 2001)))["Fy"]
    assert (Fy[0], Fy.min() / lateral.nominal_load) == pytest.approx((0, -0.7), abs=1e-4)


@pytest.mark.parametrize("brakes", ["locked", "abs"])
def test_matches_a_stopping_distance(tyres, brakes):
    measured = simulate(scale(tyres["offset"], 0.55), "sedan", "brake", speed=25, brakes=brakes)
    found = scale(tyres["offset"], stopping_distance=measured.distance, speed=25, brakes=brakes)
    assert found.options["factor"] == pytest.approx(0.55, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of"),
        ({"factor": 0.5, "peak_friction": 1}, "one of"),
        ({"factor": 0}, "from 0.01"),
        ({"factor": float("nan")}, "from 0.01"),
        ({"factor": 0.5, "speed": 20}, "distance too"),
        ({"peak_friction": 90}, "from 0.0001 to 8"),
        ({"stopping_distance": 40}, "needs the speed"),
        ({"stopping_distance": 2, "speed": "100 km/h"}, "nearest"),
    ],
    ids=str,
)
def test_refuses_with_the_cause(tyres, options, message):
    with pytest.raises(DataError, match=message):
        scale(tyres["preset"], **options)


def test_the_stored_set_remembers_its_parent(cli, reference):
    cli("import", reference / "mf52.tir", "--name", "belt")
    result = cli("scale", "belt", "--factor", 0.8, "--name", "road", "--json")
    assert json.loads(result.stdout)["coefficients"]["LMUX"] == 0.8
    assert "Scaled from set 1, belt" in result.stdout
    assert [fit.name for fit in Project().find(where="parent_id = 1")] == ["road"]
