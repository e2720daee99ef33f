"""`handling` against closed forms, and against slower runs that it did not make itself."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fitter import DataError, Fit, Tyre, handling, lap, preset, read_set, simulate
from fitter.results.figures import Uncertainty
from tests.coded import named, texts

G = 9.81
POINT_MASS = {
    "based_on": "formula-student",
    "body": {"centre_height": 0, "drag_area": 0, "lift_area": 0},
    "wheels": {"rolling_resistance": 0, "camber": 0, "roll_camber": 0},
}
SHARP = Tyre("constant", {"B": 30, "C": 1.5, "D": 0.5, "E": 0})  # Its slip angles hardly drag.


@pytest.fixture(scope="module")
def whole(reference):
    return read_set(reference / "mf61.tir").tyre


def test_a_point_mass_laps_and_sprints_as_its_friction_allows():
    (one,) = handling(SHARP, POINT_MASS)
    assert one.max_lateral_acceleration.value == pytest.approx(0.5 * G, rel=0.01)
    assert one.skidpad_time.value == pytest.approx(2 * math.pi * (9.125 / 0.5 / G) ** 0.5, rel=0.01)
    pulling = (
        0.53 * 0.5 * G * 280 / (280 + 2 * 0.25 / 0.225**2)
    )  # It spins up the front wheels too.
    timed = (2 * 75.3 / pulling) ** 0.5 - (2 * 0.3 / pulling) ** 0.5
    assert one.acceleration_time.value == pytest.approx(timed, rel=0.01)
    along, across = np.array(one.gg).T
    assert (along[0], along[-1]) == pytest.approx((pulling, -0.5 * G), rel=0.01)
    assert np.hypot(along, across).max() < 1.01 * 0.5 * G
    assert np.interp(-0.3 * G, along[::-1], across[::-1]) > 0.2 * G


@pytest.mark.parametrize(
    ("vehicle", "axle"),
    [
        ("sedan", "front"),
        ("formula-student", None),
        ({"based_on": "sedan", "body": {"front_share": 0.4, "front_roll_share": 0.1}}, "rear"),
    ],
)
def test_steady_figures_agree_with_a_slow_ramp_steer(whole, vehicle, axle):
    (one,) = handling(whole, vehicle, speed=18)
    steer = [[0, 0], [30, 0.003], [330, 0.2]]
    ramp = {"speed": 18, "hold_speed": True, "steer": steer, "duration": 330, "until": "limit"}
    s = simulate(whole, vehicle, ramp, estimate_error=False, step=0.002).series
    ay, linear = s["lateral_acceleration"], (s["time"] > 5) & (s["time"] < 30)
    wheelbase = 1.55 if vehicle == "formula-student" else 2.7
    gradient = np.polyfit(ay[linear], s["steer"][linear], 1)[0] - wheelbase / 18**2
    steady = np.abs(np.gradient(s["yaw_rate"], s["time"])) < 0.05
    assert one.understeer_gradient.value == pytest.approx(gradient, rel=0.02)
    assert one.max_lateral_acceleration.value == pytest.approx(ay[steady].max(), rel=0.02)
    assert axle is None or one.limiting_axle == axle


@pytest.mark.parametrize(("vehicle", "gear"), [("sedan", 2), ("formula-student", 3)])
def test_the_diagrams_drive_is_what_full_throttle_gives_at_that_speed(whole, vehicle, gear):
    run = {"speed": 19, "throttle": 1, "gear": gear, "until": 24, "straight": True}
    s = simulate(whole, vehicle, run, estimate_error=False).series
    (one,) = handling(whole, vehicle, speed=23, pressure=2.2e5, camber=0)
    assert one.gg[0][0] == pytest.approx(np.interp(23, s["speed"], s["acceleration"]), rel=0.03)


def test_a_tall_vehicle_is_limited_by_rolling_over():
    tall = {"based_on": "sedan", "body": {"centre_height": 1.1, "track": 1.5}}
    (one,) = handling(preset("dry"), tall)
    assert one.max_lateral_acceleration.value == pytest.approx(G * 0.75 / 1.1, rel=0.02)
    assert one.limiting_axle == "rollover" and "tipping" in named(one.run)


def test_a_car_past_its_critical_speed_still_gets_its_gradient():
    tyre = Tyre("dugoff", {"Ca": 30e3})
    loose = {"based_on": "sedan", "body": {"front_share": 0.3, "drag_area": 0}}
    (one,) = handling(tyre, loose | {"wheels": {"rolling_resistance": 0}})
    assert one.understeer_gradient.value == pytest.approx(1500 * -0.4 / 60e3, rel=0.02)
    assert "59 km/h" in texts(one, "unstable")


@pytest.mark.parametrize("name", ["PDY1", "PKY2", "PDX1"])
def test_intervals_match_the_figures_of_tyres_at_the_ends_of_the_doubt(whole, name):
    value = whole.coefficients[name]
    doubt = Uncertainty((name,), (((0.02 * value) ** 2,),), 2.0)
    car = "formula-student" if name == "PDX1" else "sedan"  # Its engine would limit the sedan.
    (one,) = handling(Fit(tyre=whole, uncertainty=doubt), car, pressure=2.2e5, camber=0)
    ends = [
        replace(whole, coefficients={**whole.coefficients, name: f * value}) for f in (0.96, 1.04)
    ]
    ends = handling(ends, car, pressure=2.2e5, camber=0)
    figures = {
        "PDY1": ["max_lateral_acceleration", "skidpad_time"],
        "PKY2": ["understeer_gradient"],
        "PDX1": ["acceleration_time"],
    }
    for figure in figures[name]:
        width = abs(ends[0].figures[figure].value - ends[1].figures[figure].value)
        assert one.figures[figure].high - one.figures[figure].low == pytest.approx(width, rel=0.25)


def test_the_sweep_finds_the_pressure_at_which_the_friction_peaks(whole):
    nominal = whole.coefficients["NOMPRES"]
    shaped = {"PPY1": 0, "PPY2": 0, "PPY3": 0.4, "PPY4": -2.0}  # It peaks 10 % above the nominal.
    ranges = {"p": (0.9 * nominal, 1.3 * nominal), "gamma": (0, 0.07)}
    tyre = replace(whole, coefficients={**whole.coefficients, **shaped}, ranges=ranges)
    (one,) = handling(tyre)
    assert len(one.setups) == 25 and one.best.pressure == pytest.approx(1.1 * nominal, abs=1e3)
    (alone,) = handling(tyre, pressure=one.best.pressure, camber=one.best.camber)
    assert alone.skidpad_time == one.best.skidpad_time and not alone.setups


def test_the_share_outside_the_data_follows_the_measured_slip_angles(whole):
    (one,) = handling(replace(whole, ranges={"alpha": (-0.03, 0.03)}))
    assert one.outside_shares["understeer_gradient"] == 0
    assert one.outside_shares["skidpad_time"] > 0.9 and one.skidpad_time.extrapolated


def test_a_lateral_set_corners_and_claims_no_sprint():
    (one,) = handling(Tyre("constant", lateral=True))
    assert one.skidpad_time.value and one.acceleration_time.value is None
    with pytest.raises(DataError, match="from 1 to"):
        handling([])


@pytest.mark.parametrize("study", [handling, partial(lap, track="autocross")])
def test_equal_sets_tie_and_a_warning_says_whose_it_is(whole, study):
    narrow = replace(whole, ranges={**whole.ranges, "p": (3e5, 4e5)})
    sets = [Fit(tyre=x, name=name) for x, name in ((whole, "a"), (whole, "b"), (narrow, "c"))]
    twins = study(sets[:2], vehicle="sedan")
    assert "a and b are equally fast" in str(twins)
    assert study is not handling or twins.ranks == [1, 1]
    vehicle = {"based_on": "sedan", "wheels": {"pressure": "2.1 bar"}}
    (warning,) = (x for x in study(sets[1:], vehicle=vehicle).card().warnings if "pressure" in x)
    assert warning.startswith("c: ")


def test_the_command_ranks_sets_and_draws_them(cli):
    arguments = ["handling", "wet", "dry", "--vehicle", "formula-student"]
    wet, dry = json.loads(cli(*arguments, "--json").stdout)
    assert (wet["rank"], dry["rank"]) == (2, 1)
    assert dry["skidpad_time"]["value"] < wet["skidpad_time"]["value"]
    assert {"value", "low", "high"} <= dry["understeer_gradient"].keys()
    assert "per lap faster than wet" in cli(*arguments, "--plot", "gg.svg").stdout
    cli("simulate", "dry", "--run", "lane-change", "--plot", "path.svg")
    assert "g-g diagram" in Path("gg.svg").read_text() and "Path" in Path("path.svg").read_text()


def test_the_75_m_are_timed_from_a_line_just_ahead_of_the_car():
    (one,) = handling("dry", "formula-student")
    assert one.acceleration_time.value == pytest.approx(4.75, abs=0.01)
    assert "engine-limited" not in [found.code for found in one.findings]


def test_a_sprint_that_the_engine_limits_says_so():
    (one,) = handling("dry", "offroad")
    assert "engine-limited" in [found.code for found in one.findings]
