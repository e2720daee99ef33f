"""The vehicle in the plane, against closed forms, its own mirror image and CommonRoad's model."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Point, RealTime, Tyre, preset, read_set, simulate
from fitter.tyres.models import MODELS
from tests.coded import named

G, M, L, A, B, IZ, V = 9.81, 1500.0, 2.7, 1.134, 1.566, 2500.0, 25.0
C = 120e3  # Of each axle, on LINEAR.
DRY, LINEAR = preset("dry"), Tyre("dugoff", {"Ca": C / 2, "mu_x": 2, "mu_y": 2})
WHEELS = ("fl", "fr", "rl", "rr")


def car(wheels=(), **body):
    """The sedan with nothing to slow it, so that the closed forms apply."""
    return {
        "based_on": "sedan",
        "body": {"drag_area": 0, "yaw_inertia": IZ, **body},
        "wheels": {"rolling_resistance": 0, **dict(wheels)},
    }


def held(tyre, vehicle, steer=0.004, **changes):
    run = {"speed": V, "hold_speed": True, "steer": steer, "duration": 4} | changes
    return simulate(tyre, vehicle, run, estimate_error=False)


def last(run, name):
    return np.array([run.series[f"{name}_{wheel}"][-1] for wheel in WHEELS])


def gradient(run):
    s = run.series
    return (s["steer"][-1] - L * s["yaw_rate"][-1] / s["speed"][-1]) / s["lateral_acceleration"][-1]


@pytest.fixture(scope="module")
def whole(reference):
    return read_set(reference / "mf61.tir").tyre


def test_the_steady_yaw_rate_and_the_understeer_gradient_are_the_closed_forms():
    K = M / L * (B - A) / C
    assert held(LINEAR, car()).series["yaw_rate"][-1] == pytest.approx(
        V * 0.004 / (L + K * V**2), rel=2e-3
    )
    for name in "ramp-steer", "constant-radius":
        figures = simulate(LINEAR, car(), name, estimate_error=False).figures
        # On the circle the tyres are further from zero slip, and their drag is larger.
        tolerance = 0.01 if name == "ramp-steer" else 0.1
        assert figures["understeer_gradient"] == pytest.approx(K, rel=tolerance)


@pytest.mark.parametrize("sigma", [0.0, 0.8])
def test_a_step_follows_the_linear_single_track_with_relaxation(sigma):
    from scipy.linalg import expm

    rate = V / max(sigma, 1e-4)
    system = np.array(  # Of the lateral velocity, the yaw rate, both slip angles and the steer.
        [
            [0, -V, -C / M, -C / M, 0],
            [0, 0, -A * C / IZ, B * C / IZ, 0],
            [rate / V, rate * A / V, -rate, 0, -rate],
            [rate / V, -rate * B / V, 0, -rate, 0],
            [0, 0, 0, 0, 0],
        ]
    )
    tyre = replace(LINEAR, properties={"RELAXATION_LENGTH_Y": sigma})
    s = held(tyre, car(), [[0, 0], [1e-6, 0.004]], duration=1).series
    exact = [expm(system * t)[1, 4] * 0.004 for t in s["time"][::20]]
    assert s["yaw_rate"][::20] == pytest.approx(exact, abs=0.01 * exact[-1])


def test_a_trail_and_compliance_add_the_understeer_of_their_closed_forms():
    keys = {"PCY1": 1.3, "PDY1": 2, "PKY1": -1000, "PKY2": 100, "PKY4": 2, "UNLOADED_RADIUS": 0.3}
    tyre = Tyre("mf61", keys | {"QDZ1": 0.1, "QBZ1": 1, "QCZ1": 1})
    level, t = car(centre_height=0, front_share=0.5), 0.03 * M * G / 4 / 4000
    axle = 20 * M * G / 2
    K = M / L * 2 * t / axle
    assert gradient(held(tyre, level)) == pytest.approx(K, rel=0.01)
    soft = {"front": {"compliance_steer": 2e-6, "aligning_compliance": 5e-5}}
    force = M * (L / 2 + t) / L / 2  # On a front wheel, per lateral acceleration.
    assert gradient(held(tyre, car(soft, centre_height=0, front_share=0.5))) == pytest.approx(
        K + force * (2e-6 + 5e-5 * t), rel=0.01
    )


def test_load_moves_by_roll_stiffness_and_downforce_by_its_balance():
    aero = {"lift_area": 2, "front_lift_share": 0.3, "track": 1.5, "rear_track": 1.6}
    run = held(LINEAR, car(front_roll_share=0.7, **aero), 0.02)
    ax, ay = (run.series[name][-1] for name in ("acceleration", "lateral_acceleration"))
    fl, fr, rl, rr = last(run, "load")
    down = 0.6 * 2 * V**2
    assert (fr - fl) / 2 == pytest.approx(0.7 * M * ay * 0.54 / 1.5, rel=1e-3)
    assert (rr - rl) / 2 == pytest.approx(0.3 * M * ay * 0.54 / 1.6, rel=1e-3)
    assert fl + fr == pytest.approx(0.58 * M * G + 0.3 * down - M * ax * 0.54 / L, rel=1e-3)
    assert rl + rr == pytest.approx(M * G + down - fl - fr, rel=1e-4)


def test_a_lifted_wheel_s_load_goes_to_the_others():
    run = held(LINEAR, car(front_roll_share=0.1, track=1.5), 0.035)
    loads = last(run, "load")
    assert loads[2] == 0 and loads.sum() == pytest.approx(M * G)
    moment = loads @ [-0.75, 0.75, -0.75, 0.75]
    assert moment == pytest.approx(M * run.series["lateral_acceleration"][-1] * 0.54, rel=1e-3)
    assert [finding.code for finding in run.findings] == ["wheel-lift"]


def test_ackermann_steering_does_not_scrub_in_a_slow_turn():
    def scrub(ackermann):
        vehicle = car() | {"steering": {"ackermann": ackermann}}
        return np.abs(last(held(LINEAR, vehicle, 0.3, speed=0.5), "slip_angle")).max()

    assert scrub(1) < 1e-3 and scrub(0) > 0.02


def test_each_wheel_gets_the_set_s_forces_or_their_mirror_image(whole):
    wheels = {"toe": "0.3 deg", "camber": "-2 deg", "roll_camber": 0.5}
    run = held(whole, car(wheels, roll_per_g="5 deg"), 0.03)
    side, roll = np.array([1, -1, 1, -1]), run.series["lateral_acceleration"][-1] / G * 5
    assert np.degrees(last(run, "camber")) == pytest.approx(2 * side + 0.5 * roll, abs=0.01)
    angles = (side * last(run, name) for name in ("slip_angle", "camber"))
    forces = whole.forces(Point(last(run, "load"), last(run, "slip"), *angles))
    assert last(run, "force") == pytest.approx(forces["Fx"], abs=1)
    assert last(run, "side_force") == pytest.approx(side * forces["Fy"], abs=1)


def test_toe_in_drags_and_does_not_pull():
    toed = simulate(LINEAR, car({"toe": 0.01}), brake=0, duration=1, until="duration")
    moving_mass = M + (4 + 0.03 + 0.01 * 3.9**2) / 0.3**2
    assert toed.series["acceleration"][-1] == pytest.approx(-2 * C * 1e-4 / moving_mass, rel=0.01)
    assert toed.series["side_force_fl"][-1] < 0 and not toed.series["y"].any()


@pytest.mark.parametrize("name", ["step-steer", "sine-with-dwell", "lane-change", "brake-in-turn"])
def test_left_and_right_turns_mirror_each_other(whole, name):
    flipped = {
        "step-steer": {"steer": "-1.5 deg"},
        "sine-with-dwell": {"steer": "-4 deg"},
        "lane-change": {"path": [[15, 0], [62, -3.5], [68, -3.5], [113, 0]]},
        "brake-in-turn": {"radius": -100},
    }[name]
    vehicle = car({"toe": "0.2 deg", "camber": "-1 deg", "roll_camber": 0.5}, roll_per_g=0.05)
    left, right = (simulate(whole, vehicle, name, **changes).series for changes in ({}, flipped))
    assert np.abs(left["yaw_rate"]).max() > 0.1
    for series in "yaw_rate", "y":
        assert left[series] == pytest.approx(-right[series], abs=1e-4)
    assert left["load_fl"] == pytest.approx(right["load_fr"], abs=1)


def test_energy_balances_through_a_spin_when_summed_from_the_time_series(whole):
    coast = {"speed": 25, "gear": "neutral", "steer": [[0, 0], [0.3, 0.1]], "duration": 6}
    run = simulate(whole, car(front_roll_share=0.1, front_share=0.35), coast, grade="3 %")
    s = run.series
    spins = np.array([s[f"wheel_speed_{wheel}"] for wheel in WHEELS])
    case = (0.03 + 0.01 * 3.9**2) * spins[:2].mean(axis=0) ** 2
    stored = (M * s["speed"] ** 2 + IZ * s["yaw_rate"] ** 2 + (spins**2).sum(axis=0) + case) / 2
    stored += M * G * math.sin(math.atan(0.03)) * s["x"]
    lost = np.trapezoid(sum(s[f"slip_power_{wheel}"] for wheel in WHEELS), s["time"])
    assert run.spun and "spun" in named(run)
    assert lost == pytest.approx(stored[0] - stored[-1], rel=0.005)


def test_results_converge_with_the_step_and_the_error_is_estimated(whole):
    runs = [simulate(whole, run="sine-with-dwell", step=step) for step in (2e-3, 1e-3, 2e-5)]
    coarse, usual, exact = (run.figures["peak_yaw_rate"] for run in runs)
    assert (coarse - exact) / (usual - exact) == pytest.approx(2, rel=0.1)
    assert runs[1].error["peak_yaw_rate"] == pytest.approx(abs(usual - exact), rel=0.2)
    assert usual == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("steer", [0.01, 0.03, 0.053])
def test_step_steers_agree_with_commonroad_s_multi_body_model(steer):
    from benchmarks import commonroad_vehicle as theirs

    s = simulate(theirs.our_tyre(), theirs.our_vehicle(), theirs.our_run(steer, 2)).series
    exact = theirs.their_yaw_rates(steer, s["time"][::50])
    assert s["yaw_rate"][::50] == pytest.approx(exact, abs=0.05 * exact[-1])
    assert steer < 0.05 or s["lateral_acceleration"].max() > 0.78 * G


def test_on_split_friction_it_yaws_towards_the_grip_and_less_with_select_low(whole):
    for tyre in DRY, whole:
        plain, low = (
            simulate(tyre, run="split-brake", brakes={"select_low": on}) for on in (False, True)
        )
        assert plain.figures["yaw_deviation"] < 1.5 * low.figures["yaw_deviation"] < 0
    steered = simulate(DRY, run="split-brake", path=0, brakes={"select_low": True})
    assert steered.figures["peak_path_error"] < 0.5 and steered.series["steer"].max() > 0.02


def test_a_missing_half_is_isotropic_or_borrowed_and_that_is_said(whole):
    alone = simulate(DRY, run="step-steer", steer=0.002)
    secant = last(alone, "side_force") / last(alone, "slip_angle") / last(alone, "load")
    assert secant == pytest.approx([-19] * 4, rel=0.01)
    assert named(alone)["isotropic"].level == "warning"
    borrowed, own = (simulate(tyre, car(), "step-steer", lateral=whole) for tyre in (DRY, whole))
    assert borrowed.series["yaw_rate"] == pytest.approx(own.series["yaw_rate"], abs=0.004)
    assert "lateral-borrowed" in named(borrowed) and not own.findings
    icy = simulate(DRY, run="step-steer", lateral=whole, road={"set": "ice"})
    assert icy.figures["peak_lateral_acceleration"] < 0.12 * G
    assert not simulate(DRY).findings


def test_a_locked_wheel_cannot_steer_on_a_set_with_no_combined_slip(whole):
    pure = {name: x for name, x in whole.coefficients.items() if not name.startswith("R")}
    run = simulate(Tyre("mf61", pure), brakes="locked", steer=[[0.5, 0], [0.6, 0.05]])
    s, rolling = run.series, whole.fy(run.series["slip_angle_fl"][700], run.series["load_fl"][700])
    assert s["slip_fl"][700] == -1 and 0 < s["side_force_fl"][700] / rolling < 0.1
    assert run.findings[0].code == "combined-slip-assumed"


def test_a_file_that_asks_for_uncombined_forces_gets_them_with_a_warning(whole):
    turning = {"brakes": "locked", "steer": [[0.5, 0], [0.6, 0.05]]}
    assert "uncombined" in named(simulate(replace(whole, variant="uncombined"), **turning))
    assert "uncombined" not in named(simulate(whole, **turning))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_turns_on_its_own_curve(model, example):
    tyre = example(model)
    run = held(tyre, car(), 0.01, speed=15)
    side, loads = np.array([1, -1, 1, -1])[2:], last(run, "load")[2:]
    angles = side * last(run, "slip_angle")[2:]
    if "Fy" in tyre.outputs:
        expected = tyre.fy(angles, loads)
    else:
        expected = (tyre.fx(-np.tan(angles), loads) - tyre.fx(np.tan(angles), loads)) / 2
    assert side * last(run, "side_force")[2:] == pytest.approx(expected, rel=0.01)


def test_three_figures_make_a_vehicle_and_each_axle_may_have_a_lateral_set():
    sets = {
        name: Tyre("constant", {"B": b, "C": 1.3, "D": 1.0, "E": 0}, lateral=True)
        for name, b in (("front", 8), ("rear", 12))
    }
    for mass, wheelbase, speed in (1000, 2.4, 20), (3.5, 0.33, 3):
        vehicle = {
            "body": {"mass": mass, "wheelbase": wheelbase, "front_share": 0.45},
            "wheels": {axle: {"tyre": axle} for axle in sets},
        }
        run = simulate(DRY, vehicle, "ramp-steer", speed=speed, resolve=sets.get)
        K = (1 / 8 - 1 / 12) / 1.3 / G
        assert run.figures["understeer_gradient"] == pytest.approx(K, rel=0.06)
        assert run.sets == ("front", "rear") and "vehicle-assumed" in named(run)


def test_the_driver_follows_a_lane_change_and_until_takes_a_distance(whole):
    run = simulate(whole, run="lane-change")
    assert run.distance == 150 and run.figures["peak_path_error"] < 0.3
    assert run.series["y"].max() == pytest.approx(3.5, abs=0.2)
    assert held(DRY, car(), 0, until="0.05 km").duration == pytest.approx(2)


def test_the_driver_holds_a_circle_calmly_on_tyres_that_relax(whole):
    tyre = replace(whole, properties={"RELAXATION_LENGTH_Y": 0.7})
    ramp, circle = (simulate(tyre, run=name).figures for name in ("ramp-steer", "constant-radius"))
    assert circle["understeer_gradient"] == pytest.approx(ramp["understeer_gradient"], rel=0.2)
    assert circle["max_lateral_acceleration"] == pytest.approx(
        ramp["max_lateral_acceleration"], rel=0.02
    )
    assert circle["limiting_axle"] == ramp["limiting_axle"] == "front"


def test_sine_with_dwell_tells_a_stable_car_from_one_that_spins(whole):
    stable = simulate(whole, run="sine-with-dwell")
    loose = simulate(whole, car(front_roll_share=0.1, front_share=0.35), "sine-with-dwell")
    assert stable.series["steer"][[1600, 2050]] == pytest.approx(-math.radians(4))
    assert stable.figures["yaw_rate_ratio_early"] < 0.35 < loose.figures["yaw_rate_ratio_early"]


def test_real_time_takes_steering(whole):
    run = simulate(whole, run={"speed": 20, "steer": [[0.5, 0], [0.5005, 0.03]], "duration": 1})
    stepper = RealTime(whole, speed=20)
    for count in range(1000):
        state = stepper.step(0, 0, 0.03 * (count >= 500))
    assert state["yaw_rate"] == pytest.approx(run.series["yaw_rate"][-1], rel=1e-3)
    with pytest.raises(DataError, match="steer angle"):
        stepper.step(steer=30)


@given(
    friction=st.floats(0.1, 1.2),
    drive=st.sampled_from(["front", "rear", "all"]),
    lock=st.sampled_from(["open", "locked"]),
    regulator=st.sampled_from(["abs", "locked"]),
    left=st.floats(0.2, 1),
    steer=st.floats(-0.6, 0.6),
    sigma=st.sampled_from([0.0, 0.5]),
    step=st.sampled_from([1e-3, 5e-3]),
)
def test_any_turning_trip_obeys_friction_conserves_energy_and_comes_to_rest(
    friction, drive, lock, regulator, left, steer, sigma, step
):
    relaxation = {"RELAXATION_LENGTH_X": sigma / 2, "RELAXATION_LENGTH_Y": sigma}
    tyre = Tyre("constant", {"C": 1.6, "D": friction, "E": 0.3}, properties=relaxation)
    line = {"drive": drive, "front_differential": lock, "rear_differential": lock}
    trip = {"throttle": [[0, 0], [0.1, 1], [4, 1], [4.1, 0]], "brake": [[4.5, 0], [4.6, 1]]}
    trip |= {"until": "rest", "road": {"left": {"friction": left}}, "step": step, "speed": 10}
    trip |= {"steer": [[2, 0], [3, steer]]}
    run = simulate(tyre, {"based_on": "sedan", "driveline": line}, trip, brakes=regulator)
    s, spent = run.series, dict(run.energy)
    assert spent.pop("engine") == pytest.approx(sum(spent.values()), abs=1e-3 * M * 50)
    assert min(spent[loss] for loss in ("brakes", "rolling", "slip", "drag", "clutch")) > -1
    for wheel in WHEELS:
        force = np.hypot(s[f"force_{wheel}"], s[f"side_force_{wheel}"])
        assert np.all(force <= 1.05 * friction * s[f"load_{wheel}"] + 1e-6)
    assert run.final_speed == 0 and run.duration < 60


def as_log(run, *names):
    return run.to_frame()[["time", *names]][::10]


def test_a_log_of_steering_and_speed_is_followed_from_its_first_row(whole):
    trip = {"speed": 15, "duration": 9, "throttle": [[4, 0.6], [4.5, 0]], "gear": 3}
    trip |= {"brake": [[5, 0], [5.5, 0.2]], "steer": [[0, 0], [1, 0.04], [4, -0.03], [7, 0.06]]}
    true = simulate(whole, run=trip)
    for more in (), ("acceleration",):
        log = as_log(true, "speed", "steer", "yaw_rate", "sideslip", *more)[100:]
        s = simulate(whole, trace=log, interval=0.01).series
        assert s["speed"] == pytest.approx(log["speed"].to_numpy(), abs=1e-6)
        assert s["yaw_rate"] == pytest.approx(log["yaw_rate"].to_numpy(), abs=0.004)
        assert s["sideslip"] == pytest.approx(log["sideslip"].to_numpy(), abs=5e-4)


def test_a_towed_vehicle_starts_and_stops_and_its_energy_balances():
    time = np.linspace(0, 12, 121)
    log = {"time": time, "speed": np.maximum(8 - 2 * abs(time - 6), 0), "steer": 0.1 + 0 * time}
    run = simulate(DRY, trace=log)
    spent = dict(run.energy)
    assert run.distance == pytest.approx(32, rel=1e-3) and not run.spun
    assert run.series["yaw"][-1] == pytest.approx(32 * 0.1 / L, rel=0.03)
    assert spent.pop("engine") == pytest.approx(sum(spent.values()), rel=0.005)
    wheel = {"time": time, "speed": log["speed"], "steering wheel angle": 16 * log["steer"]}
    geared = simulate(DRY, {"based_on": "sedan", "steering": {"ratio": 16}}, trace=wheel)
    assert geared.series["yaw"][-1] == pytest.approx(run.series["yaw"][-1])
    with pytest.raises(DataError, match=r"steering\.ratio"):
        simulate(DRY, trace=wheel)
