"""`lap` against closed forms, against runs of the simulator, and against tyres that are known."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from fitter import DataError, Fit, Project, Tyre, handling, lap, read_set, simulate
from fitter.report.curves import sheets
from fitter.results.figures import Uncertainty
from fitter.vehicle.track.profile import Envelope, fastest, times_along

G = 9.81
SHARP = Tyre("constant", {"B": 100, "C": 1.5, "D": 0.5, "E": 0})  # Its slip angles hardly drag.
POINT_MASS = {
    "based_on": "formula-student",
    "body": {"centre_height": 0, "drag_area": 0, "lift_area": 0},
    "wheels": {"rolling_resistance": 0, "camber": 0, "roll_camber": 0, "inertia": 1e-3},
    "driveline": {"drive": "all", "front_torque_share": 0.47, "final_drive": 2.0},
}


def circle(radius, way=1):
    angles = way * np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return {"x": radius * np.cos(angles), "y": radius * np.sin(angles)}


def straight(length):
    return {"distance": [0, length], "curvature": [0, 0]}


def stadium(radius, length):
    half = length + math.pi * radius
    return {
        "distance": [0, length, length, half, half, half + length, half + length, 2 * half],
        "curvature": [0, 0, 1 / radius, 1 / radius] * 2,
    }


def time_of(*arguments, **options):
    (one,) = lap(*arguments, **options)
    return one.lap_time.value


def codes(study, one=None):
    return {finding.code for finding in (*study.findings, *(one or study.best).findings)}


@pytest.fixture(scope="module")
def whole(reference):
    return read_set(reference / "mf61.tir").tyre


def changed(tyre, **values):
    return replace(tyre, coefficients={**tyre.coefficients, **values})


def doubted(tyre, name="PDY1", share=0.02, label="tyre"):
    variance = (share * tyre.coefficients[name]) ** 2
    return Fit(tyre=tyre, name=label, uncertainty=Uncertainty((name,), ((variance,),), 2.0))


def test_a_point_mass_laps_a_stadium_as_the_closed_form_has_it():
    grip, radius, length = 0.5 * G, 30, 60
    corner = math.sqrt(grip * radius)
    top = math.sqrt(corner**2 + grip * length)
    (one,) = lap(SHARP, stadium(radius, length), POINT_MASS)
    expected = 2 * math.pi * radius / corner + 4 * (top - corner) / grip
    assert one.lap_time.value == pytest.approx(expected, rel=0.004)
    assert (one.lowest_speed, one.top_speed) == pytest.approx((corner, top), rel=0.007)
    assert np.hypot(one.series["ax"], one.series["ay"]).max() < 1.02 * grip


def test_a_standing_start_on_a_circle_follows_the_closed_form():
    # Within a circle of friction, v² = μgR·sin(2s/R) until the limit.
    (one,) = lap(SHARP, circle(40), POINT_MASS, start_speed=0)
    at = np.array([5, 12, 20, 28])
    found = np.interp(at, one.series["distance"], one.series["speed"])
    assert found == pytest.approx(np.sqrt(0.5 * G * 40 * np.sin(2 * at / 40)), rel=0.01)


def test_downforce_raises_the_speed_on_a_circle_as_the_closed_form_has_it():
    winged = POINT_MASS | {"body": POINT_MASS["body"] | {"lift_area": 4, "front_lift_share": 0.47}}
    speed = math.sqrt(0.5 * G / (1 / 80 - 0.5 * 0.6 * 4 / 280))
    assert time_of(SHARP, circle(80), winged) == pytest.approx(2 * math.pi * 80 / speed, rel=0.004)


def test_a_flying_lap_of_a_wide_ring_is_at_the_speed_that_the_drag_allows():
    flat = {"speeds": [100, 1300], "torques": [[0, 0], [20, 20]]}
    car = POINT_MASS | {"body": POINT_MASS["body"] | {"drag_area": 1.5}, "engine": flat}
    car["gearbox"] = {"ratios": [1.0]}
    pull = 20 * 2.1 * 2.0 * 0.9 / 0.225
    (one,) = lap("dry", circle(2000), car)
    assert one.top_speed == pytest.approx(math.sqrt(pull / (0.6 * 1.5)), rel=0.003)
    assert one.lowest_speed == pytest.approx(one.top_speed, rel=1e-4)
    assert (one.grip_share, one.limiting_axle) == (0, None)


@pytest.mark.parametrize(
    "vehicle",
    [
        "sedan",
        "formula-student",
        {"based_on": "formula-student", "driveline": {"rear_differential": "locked"}},
        {"based_on": "sedan", "body": {"centre_height": 1.1}},
        {"based_on": "sedan", "body": {"front_share": 0.4}, "driveline": {"drive": "rear"}},
        {"based_on": "sedan", "wheels": {"toe": "0.3 deg", "compliance_steer": "0.2 deg/kN"}},
    ],
)
@pytest.mark.parametrize("tyre", ["whole", "dry", "snow"])
def test_a_circle_takes_the_skidpad_time_that_the_simulator_drives(whole, tyre, vehicle):
    tyre = replace(whole, ranges={}) if tyre == "whole" else tyre
    driven = handling(tyre, vehicle)[0].skidpad_time.value
    assert time_of(tyre, circle(9.125), vehicle) == pytest.approx(driven, rel=0.01)


@pytest.mark.parametrize("vehicle", ["sedan", "formula-student"])
def test_a_sprint_through_the_gears_takes_as_long_as_the_simulators(vehicle):
    run = {"speed": 10, "throttle": 1, "until": "300 m", "traction_slip": 0.12, "straight": True}
    driven = simulate("dry", vehicle, run, estimate_error=False).duration
    assert time_of("dry", straight(300), vehicle, start_speed=10) == pytest.approx(driven, rel=0.03)


def test_a_lopsided_car_is_quicker_round_the_way_that_its_weight_favours(whole):
    car = {"based_on": "sedan", "body": {"left_share": 0.58}}
    left, right = (time_of(whole, circle(20, way), car) for way in (1, -1))
    mirrored = {"based_on": "sedan", "body": {"left_share": 0.42}}
    assert left < 0.995 * right
    assert time_of(whole, circle(20, -1), mirrored) == pytest.approx(left, rel=1e-3)


def test_an_open_differential_costs_the_drive_out_of_a_corner(whole):
    def drive_at(across, differential):
        car = {"based_on": "formula-student", "driveline": {"rear_differential": differential}}
        gg = np.array(handling(replace(whole, ranges={}), car, speed=10)[0].gg)
        rising = gg[: np.argmax(gg[:, 1]) + 1]
        return np.interp(across, rising[:, 1], rising[:, 0])

    assert drive_at(0, "open") == pytest.approx(drive_at(0, "locked"), rel=0.005)
    assert drive_at(7, "open") < 0.9 * drive_at(7, "locked")


def test_weak_brakes_limit_the_braking():
    torques = {"front": {"brake_torque": 60}, "rear": {"brake_torque": 30}}
    (one,) = lap(SHARP, stadium(30, 60), POINT_MASS | {"wheels": POINT_MASS["wheels"] | torques})
    assert one.series["ax"].min() == pytest.approx(-180 / 0.225 / 280, rel=0.02)


@given(st.integers(0, 2**32), st.booleans())
def test_speeds_keep_within_the_envelope_and_more_grip_is_never_slower(seed, flying):
    rng, distance = np.random.default_rng(seed), np.linspace(0, 600, 1201)
    waves = np.arange(1, 9)[:, None] * distance * math.tau / 600 + rng.uniform(0, 7, (8, 1))
    curvature = rng.normal(0, 0.015, 8) @ np.sin(waves)
    times = []
    for grip in (8.0, 8.5):
        envelope = Envelope.circle(40.0, np.full(2, grip), 4.0)
        speed = fastest(envelope, distance, curvature, None if flying else 0.0)
        along, across = np.diff(speed**2) / (2 * 0.5), speed**2 * np.abs(curvature)
        assert np.hypot(along, np.minimum(across[1:], across[:-1])).max() < 1.005 * grip
        assert along.max() < 4.001 and speed[0] == (speed[-1] if flying else 0)
        times.append(times_along(distance, speed)[-1])
    assert times[1] < times[0]


@pytest.mark.parametrize(
    ("name", "share", "vehicle"),
    [("PDY1", 0.02, "sedan"), ("PDY2", 0.2, "formula-student"), ("PDX1", 0.02, "formula-student")],
)
def test_the_interval_matches_the_laps_of_tyres_at_the_ends_of_the_doubt(
    whole, name, share, vehicle
):
    (one,) = lap(doubted(whole, name, share), None, vehicle)
    ends = [changed(whole, **{name: whole.coefficients[name] * (1 + x * share)}) for x in (-2, 2)]
    first, second = (x.lap_time.value for x in lap(ends, None, vehicle))
    assert one.lap_time.high - one.lap_time.low == pytest.approx(abs(first - second), rel=0.2)


def test_sets_differ_beyond_chance_only_by_more_than_their_doubt(whole):
    grips = {"a": 1.0, "near": 0.99, "far": 0.85}
    fits = [doubted(changed(whole, LMUY=x), label=name) for name, x in grips.items()]
    study = lap([*fits, Fit(tyre=changed(whole, LMUY=0.9), name="typed")], None, "sedan")
    assert [x.beyond_chance for x in study] == [None, False, True, None]
    assert [x.rank for x in study] == [1, 2, 4, 3] and study[3].loss.low is None
    halves = [(x.high - x.low) / 2 for x in (study[0].lap_time, study[1].lap_time, study[1].loss)]
    assert halves[2] == pytest.approx(math.hypot(*halves[:2]), rel=0.01)


def test_setups_share_their_sets_doubt_so_that_small_gains_show(whole):
    light, heavy = lap(doubted(whole), None, "sedan", vary="mass=1500,1550")
    assert heavy.loss.value < light.lap_time.high - light.lap_time.value
    assert heavy.beyond_chance is True


def test_a_gain_that_rests_on_a_doubtful_term_is_within_chance(whole):
    tyre = changed(whole, PPY1=0, PPY2=0, PPY3=-0.1, PPY4=0, PPX3=0, PPX4=0)
    sure, unsure = (
        max(lap(doubted(tyre, "PPY3", x), vary="pressure=180,260kPa"), key=lambda one: one.rank)
        for x in (0.1, 1.0)
    )
    assert (sure.setup_beyond_chance, unsure.setup_beyond_chance) == (True, False)


def test_a_fitted_set_holds_the_lap_of_the_tyre_that_was_measured(whole):
    rng, slips = np.random.default_rng(0), np.linspace(-0.3, 0.3, 81)
    loads = np.repeat(np.tile([600.0, 2500, 4500, 6500, 9000], 2), len(slips))
    sweeps = []
    for swept, held in ("alpha", 0), ("kappa", 0), ("kappa", 0.05), ("kappa", 0.1):
        rows = {
            "Fz": loads,
            "kappa": 0 * loads,
            "alpha": held + 0 * loads,
            swept: np.tile(slips, 10),
        }
        forces = whole.forces(fitter.Point(**rows), ["Fx", "Fy"])
        gain = np.repeat(rng.normal(1, 0.01, 10), len(slips))
        noisy = {name: gain * x + rng.normal(0, 40, len(x)) for name, x in forces.items()}
        sweeps.append(pd.DataFrame(rows | noisy))
    (one,) = lap(fitter.fit([sweeps[0], pd.concat(sweeps[1:])], "mf61"), None, "sedan")
    assert one.lap_time.low < time_of(whole, None, "sedan") < one.lap_time.high
    assert one.lap_time.high < 1.02 * one.lap_time.value
    assert 0.05 < one.outside_share < 0.6  # It drives and brakes at more than 0.1 rad.


def test_the_share_outside_the_data_follows_the_measured_range(whole):
    inside, outside = (
        lap(replace(whole, ranges={"alpha": (-x, x)}), circle(30), "sedan") for x in (0.6, 0.02)
    )
    assert inside[0].outside_share == 0 and "lap-outside-data" not in codes(inside)
    assert outside[0].outside_share > 0.95 and outside[0].lap_time.extrapolated
    assert "lap-outside-data" in codes(outside)


def test_the_sweep_finds_each_axles_own_best_pressure(whole):
    nominal = whole.coefficients["NOMPRES"]
    flat = dict.fromkeys(("PPY1", "PPY2", "PPX1", "PPX2"), 0)
    tyre = changed(whole, **flat, PPY3=0.4, PPY4=-2, PPX3=0.4, PPX4=-2)  # Both peak 10 % above it.
    span = f"{0.9 * nominal}:{1.3 * nominal}:5"
    study = lap(tyre, None, "sedan", vary={"front.pressure": span, "rear.pressure": span})
    assert len(study) == 25 and "best-at-edge" not in codes(study)
    assert list(study.best.setup.values()) == pytest.approx([1.1 * nominal] * 2)


@pytest.mark.parametrize(
    ("vary", "settings"),
    [
        ("body.mass=1.2tonne", {"body": {"mass": 1200}}),
        ("track=1.3", {"body": {"track": 1.3}}),
        ("wheels.front.camber=-3deg", {"wheels": {"front": {"camber": "-3 deg"}}}),
        ("rear_pressure=1.8bar", {"wheels": {"rear": {"pressure": 1.8e5}}}),
        ("front_left.toe=1deg", {"wheels": {"front_left": {"toe": "1 deg"}}}),
        ("rolling_resistance=0.05", {"wheels": {"rolling_resistance": 0.05}}),
        ("gearbox.ratios[2]=2.4", {"gearbox": {"ratios": [3.4, 2.4, 1.35, 1.0, 0.8]}}),
        ("drive=rear", {"driveline": {"drive": "rear"}}),
        (["front.camber=0", "camber=-4deg"], {"wheels": {"rear": {"camber": "-4 deg"}}}),
    ],
)
def test_a_varied_setting_gives_the_lap_of_a_file_that_has_it(whole, vary, settings):
    varied = time_of(whole, None, "sedan", vary=vary)
    assert varied == pytest.approx(time_of(whole, None, {"based_on": "sedan"} | settings), rel=1e-6)
    assert varied != pytest.approx(time_of(whole, None, "sedan"), rel=1e-5)


def test_a_sweep_says_when_its_best_means_little(whole):
    assert "best-at-edge" in codes(lap("dry", vary="mass=1400:1600:3"))
    assert codes(lap("dry", vary="front.pressure=2:3bar:3")) >= {"no-effect"}
    narrow = replace(whole, ranges={"p": (2.4e5, 2.6e5)})
    assert codes(lap(narrow, vary="pressure=100,260kPa")) >= {"outside-pressures"}
    balance = lap("dry", None, "formula-student", vary="front_roll_share=0.2,0.8")
    assert [x.limiting_axle for x in balance] == ["rear", "front"]
    assert ("best-oversteers" in codes(balance)) == (balance.best is balance[0])


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("wings=1:2:3", "Unknown setting"),
        ("inertia=1:2:3", "engine.inertia or"),
        ("mass=1400:1500", "LOW:HIGH:N"),
        ("mass=1400:1500:1", "LOW:HIGH:N"),
        ("mass=1400:1500:0", "from 1 to"),
        ("pressure=70:100:4", "write 70kPa"),
        ("drive=front:rear:2", "commas"),
        ("gearbox.ratios[9]=1", "has 5 gears"),
        ("centre_height=0.5,3", "With body.centre_height at 3 m"),
        (["mass=1400", "body.mass=1500"], "twice"),
        (["mass=1400:1500:30", "track=1.4:1.6:30"], "900 setups"),
    ],
)
def test_a_sweep_that_cannot_be_made_is_refused_with_its_cause(vary, cause):
    with pytest.raises(DataError, match=cause.replace("[", r"\[")):
        lap("dry", None, "sedan", vary=vary)


def test_a_tall_car_is_limited_by_rolling_over():
    tall = {"based_on": "sedan", "body": {"centre_height": 1.1, "track": 1.5}}
    (one,) = lap("dry", circle(30), tall)
    assert one.series["ay"].max() == pytest.approx(G * 0.75 / 1.1, rel=0.01)
    assert one.limiting_axle == "rollover"


def test_a_car_that_cannot_drive_the_track_is_told_why():
    with pytest.raises(DataError, match="cannot turn on less than"):
        lap("dry", circle(3), "sedan")
    with pytest.raises(DataError, match="cannot keep moving"):
        lap("ice", None, {"based_on": "sedan", "wheels": {"rolling_resistance": 0.9}})
    with pytest.raises(DataError, match=r"cannot corner on dry at 1\d\d km/h"):
        lap("dry", straight(900), {"based_on": "sedan", "body": {"lift_area": -30}})
    assert "start-lowered" in codes(lap("dry", circle(20), "sedan", start_speed=40))


def test_the_command_ranks_sets_and_draws_and_writes_their_laps(cli):
    arguments = ["lap", "wet", "dry", "--vehicle", "formula-student", "--vary", "mass=260:300:3"]
    laps = json.loads(cli(*arguments, "--json").stdout)
    assert [(x["name"], x["setup"]["body.mass"], x["rank"]) for x in laps[2:4]] == [
        ("wet", 300, 6),
        ("dry", 260, 1),
    ]
    assert {"value", "low", "high"} <= laps[0]["lap_time"].keys()
    assert "per lap faster than wet" in cli(*arguments, "--plot", "lap.svg", "-o", "lap.csv").stdout
    assert "Where time is gained" in Path("lap.svg").read_text("utf-8")
    ends = pd.read_csv("lap.csv").groupby("set")["time"].max()
    assert ends["dry"] == pytest.approx(laps[3]["lap_time"]["value"])
    again = json.loads(cli("lap", "dry", "--vehicle", "formula-student", "--json").stdout)
    assert again[0]["lap_time"] == laps[4]["lap_time"]


def test_the_map_shows_corners_for_grip_and_braking_for_the_other_set(whole):
    sets = [Fit(tyre=changed(whole, **{key: 1.15}), name=key) for key in ("LMUY", "LMUX")]
    study = lap(sets, stadium(25, 120), "formula-student")
    (panel,) = [x for x in sheets(study)["lap"].panels if x.round]
    drawn = {name: [] for name in ("LMUY", "LMUX", "equal")}
    for curve in panel.curves:
        drawn[curve.label.split(":")[0]] += curve.x[np.isfinite(curve.y)].tolist()
    assert max(drawn["LMUY"]) == pytest.approx(145, abs=1)
    assert drawn["LMUX"] and min(drawn["LMUX"]) > -1 and max(drawn["LMUX"]) < 121


def test_a_project_takes_stored_sets_and_logs_and_opens_no_file_unless_allowed(samples, tmp_path):
    project = Project(tmp_path / "fitter.db")
    project.add(Fit(tyre=fitter.preset("wet"), name="mine"))
    project.load(samples / "track_log.csv", name="practice")
    stored = project.lap("mine", "practice")
    assert stored[0].lap_time == lap("wet", samples / "track_log.csv")[0].lap_time
    assert json.dumps(stored.to_dict(), allow_nan=False)
    with pytest.raises(DataError, match="path"):
        lap("wet", samples / "track_log.csv", paths=False)
    twice = project.lap(["mine", "mine"], "autocross")
    assert twice[0].name != twice[1].name and twice[1].beyond_chance is False


def test_a_set_with_one_force_claims_no_interval(samples):
    (one,) = fitter.lap(fitter.fit(samples / "rig_sweeps.csv"))
    assert one.lap_time.low is None and one.lap_time.value > 0


def test_an_unsettled_state_is_no_slope_of_the_real_rigs_lap(outside_data):
    fit = fitter.fit(sorted(outside_data.glob("measured/ttc_obscured_*.mat"), reverse=True), "mf61")
    for one in fitter.lap(fit, vary={"pressure": "88,97kPa"}):
        assert 1.005 < one.lap_time.high / one.lap_time.value < 1.05
