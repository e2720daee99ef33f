"""Engine, driveline, brakes, roads and resistances, each by what it does to a run."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fitter
from fitter import RealTime, Tyre, critical_step, preset, simulate, tune_abs
from fitter.api.driving import build_scenario
from fitter.errors import DataError, SimulationError
from fitter.vehicle.description.road import from_arm
from tests.coded import named

G, V0 = 9.81, 100 / 3.6
DRY, ICE = preset("dry"), preset("ice")


def sedan(**changes):
    return {"based_on": "sedan", **changes}


def test_offroad_is_calibrated_to_the_published_launch():
    run = simulate(DRY, "offroad", "launch")
    s = run.series
    assert run.top_speed == pytest.approx(5.0, abs=0.25)
    assert 4.6 <= run.peak_acceleration <= 5.4
    assert s["time"][s["acceleration"].argmax()] == pytest.approx(1.0, abs=0.2)
    assert 0.9 * 0.1 * G < simulate(ICE, "offroad", "launch").peak_acceleration <= 0.1 * G


@pytest.mark.parametrize(("road", "peak", "margin"), [("wet", 0.82, 1.2), ("snow", 0.3, 1.15)])
def test_default_abs_stops_near_the_peak(road, peak, margin):
    run = simulate(preset(road))
    assert run.distance <= margin * V0**2 / (2 * G * peak)
    assert run.locked_share <= 0.05


@pytest.mark.parametrize(("road", "friction"), [("dry", 0.9145), ("wet", 0.6372)])
def test_locked_brakes_stop_at_the_sliding_friction(road, friction):
    run = simulate(preset(road), brakes="locked")
    assert run.distance == pytest.approx(V0**2 / (2 * G * friction), rel=0.15)
    assert run.locked_share > 0.9


def best_braking(tyre, vehicle):
    """The most friction that steady braking can use, with no wheel past a slip of 0.5."""
    slips = np.linspace(-0.5, 0, 1001)
    if vehicle == "sedan":
        return -tyre.friction(slips).min()
    # The offroad's axles are locked together, and the laden one rolls on a smaller radius.
    body = build_scenario(tyre, vehicle, "brake", {}, resolve=None, paths=False).vehicle.body
    used = np.zeros_like(slips)
    for _ in range(30):
        front = np.minimum(body.front_share + used * body.centre_height / body.wheelbase, 1)
        radii = [0.39 - share * body.mass * G / 2 / 300e3 / 3 for share in (front, 1 - front)]
        rear_slips = (1 + slips) * radii[1] / radii[0] - 1
        used = (used - front * tyre.friction(slips) - (1 - front) * tyre.friction(rear_slips)) / 2
    return used.max()


@example(B=60, C=2, D=1.8, E=-3, vehicle="sedan")
@example(B=60, C=2, D=1.8, E=-3, vehicle="offroad")
@example(B=60, C=2, D=0.5, E=-3, vehicle="offroad")
@example(B=54, C=1.45, D=1.1, E=-2.9, vehicle="offroad")
@given(
    B=st.floats(2, 60),
    C=st.floats(1.05, 2),
    D=st.floats(0.05, 1.8),
    E=st.floats(-3, 1),
    vehicle=st.sampled_from(["sedan", "offroad"]),
)
def test_default_abs_suits_any_tyre(B, C, D, E, vehicle):
    tyre = Tyre("constant", {"B": B, "C": C, "D": D, "E": E})
    run = simulate(tyre, vehicle, estimate_error=False)
    assert run.locked_share <= 0.05
    assert run.distance <= 1.15 * V0**2 / (2 * G * best_braking(tyre, vehicle))


def test_a_distance_that_is_asked_for_outlasts_the_runs_own_duration():
    assert simulate(DRY, run="launch", until="75 m").distance == pytest.approx(75, abs=0.05)
    assert simulate(DRY, run="launch", until="75 m", duration=2).duration == pytest.approx(2)


def test_an_emergency_stop_locks_every_wheel_even_on_a_racing_tyre():
    s = simulate(Tyre("constant", {"D": 2.0}), brakes="locked").series
    assert max(s[f"slip_{wheel}"][500] for wheel in ("fl", "fr", "rl", "rr")) == -1


def test_an_open_loop_regulator_pulses_whatever_the_wheels_do():
    brakes = {"regulator": "open-loop", "frequency": 4, "depth": 0.5, "front_torque": 2000}
    dry, icy = (simulate(t, brakes=brakes, duration=2).series for t in (DRY, ICE))
    assert dry["brake_torque_fl"] == pytest.approx(icy["brake_torque_fl"])
    assert dry["brake_torque_fl"][[1100, 1240, 1350, 1490]] == pytest.approx([2000, 1000] * 2)


def test_the_engine_answers_after_its_delay_and_lag():
    flat = {"speeds": [10, 5000], "torques": [[0, 0], [100, 100]], "delay": 0.2, "lag": 0.5}
    step = {"throttle": [[0.999, 0], [1.001, 1]], "gear": "neutral", "duration": 3}
    s = simulate(DRY, sedan(engine=flat), step).series
    expected = 100 * -np.expm1(-np.maximum(s["time"] - 1.2, 0) / 0.5)
    assert s["engine_torque"] == pytest.approx(expected, abs=0.2)


def test_the_gearbox_shifts_up_and_down_and_the_engine_never_stalls():
    trip = {"throttle": [[30, 1], [30.1, 0]], "brake": [[31, 0], [31.1, 0.2]], "until": "rest"}
    s = simulate(DRY, run=trip).series
    gears = s["gear"][np.flatnonzero(np.diff(s["gear"], prepend=0))]
    assert gears.tolist() == [1, 2, 3, 4, 3, 2, 1]
    assert s["engine_speed"].min() > 50


def test_a_gear_adds_engine_braking():
    coasting = {"brake": 0, "until": 20}
    assert simulate(DRY, gear=3, **coasting).distance < 0.7 * simulate(DRY, **coasting).distance


def test_a_differential_gives_equal_torques_when_open_and_equal_speeds_when_locked():
    split = {"based_on": "launch", "straight": True, "road": {"left": {"set": "ice"}}}
    opened, locked = (
        simulate(DRY, sedan(driveline={"front_differential": kind}), split).series
        for kind in ("open", "locked")
    )
    assert opened["torque_fr"][-1] == pytest.approx(opened["torque_fl"][-1], rel=0.05)
    assert opened["wheel_speed_fl"][-1] > 5 * opened["wheel_speed_fr"][-1]
    assert locked["wheel_speed_fl"] == pytest.approx(locked["wheel_speed_fr"], abs=1e-4)
    assert locked["speed"][-1] > 3 * opened["speed"][-1]


@pytest.mark.parametrize(
    ("drive", "share"),
    [("front", 0.58 / (1 + 0.06)), ("rear", 0.42 / (1 - 0.06)), ("all", 1.0)],
)
def test_a_launch_on_snow_is_limited_by_the_load_on_the_driven_axles(drive, share):
    line = {"drive": drive, "centre_differential": "locked" if drive == "all" else "open"}
    car = sedan(driveline=line, wheels={"rolling_resistance": 0, "inertia": 0.1})
    run = simulate(preset("snow"), car, "launch", traction_slip=0.3)
    assert run.series["slip_fl" if drive == "front" else "slip_rl"][2500] == pytest.approx(
        0.3, 0.01
    )
    assert run.series["acceleration"][2500] == pytest.approx(0.3 * G * share, rel=0.01)


def test_each_wheel_has_its_own_tyre_and_load():
    car = sedan(body={"left_share": 0.6}, wheels={"rear_right": {"tyre": "ice"}})
    run = simulate(DRY, car, brakes="locked", duration=1)
    s = run.series
    assert set(named(run)) == {"held-straight", "cut-short"}
    assert s["load_fl"][-1] == pytest.approx(1.5 * s["load_fr"][-1])
    assert s["force_rr"][-1] / s["load_rr"][-1] == pytest.approx(-0.0962, rel=1e-3)
    assert s["force_rl"][-1] / s["load_rl"][-1] == pytest.approx(-0.9145, rel=1e-3)


def friction_along(road, wheel="fl"):
    s = simulate(DRY, brakes="locked", road=road, until=3).series
    sliding = s["time"] > 0.5
    return s["distance"][sliding], -(s[f"force_{wheel}"] / s[f"load_{wheel}"])[sliding]


def test_the_rear_wheels_meet_a_change_of_road_a_wheelbase_later():
    road = {"patches": [{"length": 20}, {"set": "snow"}]}
    for wheel, change in ("fl", 20), ("rl", 22.7):
        distance, friction = friction_along(road, wheel)
        assert distance[np.argmax(friction < 0.5)] == pytest.approx(change, abs=0.05)
        assert friction[-1] == pytest.approx(0.2855, rel=1e-3)


def test_stripes_repeat_or_follow_a_seed():
    patches = [{"length": 3}, {"length": 2, "friction": 0.25}]
    distance, friction = friction_along({"patches": patches, "pattern": "repeat"})
    assert np.mean((friction < 0.5) == (distance % 5 > 3)) > 0.98
    assert friction.min() == pytest.approx(0.25 * 0.9145, rel=1e-3)
    stops = [
        simulate(DRY, road={"patches": patches, "pattern": "random", "seed": seed}).distance
        for seed in (1, 1, 2)
    ]
    assert stops[0] == stops[1] != stops[2]


def test_abs_recovers_from_dry_to_ice():
    run = simulate(DRY, road={"patches": [{"length": 15}, {"set": "ice"}]})
    assert run.locked_share == 0


SIZE = {"value": 0.01, "width": 0.2, "diameter": 0.6, "pressure": "4 bar"}
BUMPS = 13 * 0.01 * 160 * G * 20**2 * 0.02 / (G * 1500 * G * 0.3)
UPHILL = (0.012 + 4e-8 * 50 * 72**2) * math.cos(0.1) + math.sin(0.1)
RESISTANCES = {
    "rated load": ({"rolling_resistance": {"rated_load": "500 kgf"}}, {}, 0.01418),
    "arm": ({"rolling_resistance": {"arm": "6 mm"}}, {}, 0.02),
    "size": ({"rolling_resistance": SIZE, "width": 0.4, "pressure": 1e5}, {}, 0.02 * 0.4**0.3),
    "bumps": ({}, {"bumps": 0.02, "bump_factor": 0.01}, 0.012 + BUMPS),
    "evenness": ({}, {"evenness": 300}, 0.012 + 4e-8 * 300 * 72**2),
    "grade": ({}, {"grade": 0.1, "evenness": 50}, UPHILL),
}


@pytest.mark.parametrize("case", RESISTANCES)
def test_each_motion_resistance_slows_a_coasting_car(case):
    wheels, road, expected = RESISTANCES[case]
    coast = {"speed": 20.1, "until": 20, "gear": "neutral", "air_density": 0, "road": road}
    run = simulate(DRY, sedan(wheels=wheels), coast)
    moving_mass = 1500 + (4 + 0.03 + 0.01 * 3.9**2) / 0.3**2
    measured = -run.series["acceleration"][-1] * moving_mass / (1500 * G)
    assert measured == pytest.approx(expected, rel=2e-3)


def test_the_arm_law_includes_the_loss_to_slip():
    load, torque, arm, dynamic, rolling = 4000, 600, 0.004, 0.3, 0.27
    pull = (torque - load * arm) / dynamic
    lost_per_metre = torque / rolling - pull
    assert from_arm(arm, dynamic, rolling, torque / load) == pytest.approx(lost_per_metre / load)


def test_an_elastic_wheel_rolls_on_its_loaded_radius():
    elastic = {"vertical_stiffness": "400 kN/m", "stiffness_pressure": 4e5, "pressure": 2e5}
    car = sedan(body={"mass": 16000 / G, "front_share": 0.5}, wheels=elastic)
    run = simulate(DRY, car, brake=0, speed=2, duration=0.2, until="duration")
    length = 2 * math.sqrt(2 * 0.3 * 0.02 - 0.02**2)
    assert list(run.wheels["fl"].values()) == pytest.approx(
        [4000, 0.02, 0.28, 0.3 - 0.02 / 3, length, 4000 / 2e5 / length, 0.012 * 0.28, 0.012]
    )
    rolled = run.final_speed / run.series["wheel_speed_rl"][-1]
    assert rolled == pytest.approx(0.3 - 0.02 / 3, rel=1e-3)


def test_shares_outside_the_measured_range():
    narrow = Tyre("constant", ranges={"kappa": (-0.3, 0.3), "Fz": (1000, 7000)})
    assert simulate(narrow).extrapolated_share < 0.05
    locked = simulate(narrow, brakes="locked")
    assert locked.outside_slips_share > 0.9 and locked.outside_loads_share == 0
    assert set(named(locked)) == {"outside-slips"}
    light = simulate(Tyre("constant", ranges={"Fz": (500, 900)}))
    assert light.extrapolated_share == 1 and set(named(light)) == {"outside-loads"}


@pytest.mark.parametrize(
    ("code", "measured", "inside", "outside"),
    [
        ("outside-pressures", {"p": (2e5, 2.5e5)}, {"pressure": 2.6e5}, {"pressure": 2.7e5}),
        ("outside-cambers", {"gamma": (0, 0.03)}, {"camber": -0.035}, {"camber": -0.045}),
    ],
)
def test_a_wheel_is_held_to_the_ranges_of_its_own_set(code, measured, inside, outside):
    narrow = Tyre("constant", ranges=measured)

    def is_warned(main, on_rear, **axles):
        car = sedan(wheels=axles | {"rear": axles.get("rear", {}) | {"tyre": "rear"}})
        return code in named(simulate(main, car, resolve=lambda _: on_rear))

    assert is_warned(narrow, DRY, front=outside) and not is_warned(narrow, DRY, front=inside)
    assert is_warned(DRY, narrow, rear=outside) and not is_warned(narrow, DRY, rear=outside)


def test_a_step_that_is_too_long_for_the_distance_is_pointed_out():
    stop = {"brakes": "open-loop", "speed": 10, "gear": "neutral"}
    assert "coarse-step" in named(simulate(DRY, step=0.05, **stop))
    assert "coarse-step" not in named(simulate(DRY, **stop))


def test_a_long_run_keeps_a_bounded_evenly_spaced_series():
    s = simulate(DRY, run={"throttle": 0.3, "duration": 100}, estimate_error=False).series
    assert 10_000 < len(s["time"]) <= 20_001
    assert np.diff(s["time"]) == pytest.approx(0.008)
    assert len(simulate(DRY, run="launch", interval=0.5).series["time"]) == 9


def test_a_run_that_never_ends_or_diverges_gives_no_number():
    with pytest.raises(SimulationError, match="never ends"):
        simulate(ICE, road={"grade": "-15 %"}, step=0.005)
    with pytest.raises(SimulationError, match="never ends"):
        simulate(DRY, "offroad", {"throttle": 1, "gear": 1, "until": 20, "step": 0.005})
    with pytest.raises(SimulationError, match="diverged"):
        simulate(ICE, road={"grade": "-60 deg"}, air_density=0)


def test_real_time_steps_repeat_the_whole_run():
    run = simulate(DRY, run={"throttle": [[0, 0], [1e-4, 0.8]], "duration": 1.5})
    car = RealTime(DRY)
    for _ in range(2):
        for _ in range(1500):
            state = car.step(0.8, 0.0)
        assert state == pytest.approx({name: values[-1] for name, values in run.series.items()})
        car.reset()
    with pytest.raises(DataError, match="from 0 to 1"):
        car.step(math.nan, 0)


@pytest.mark.parametrize(
    "tyre", [preset("asphalt-wet"), DRY, Tyre("load-dependent"), Tyre("brush")]
)
def test_the_predicted_critical_step_is_where_a_disturbance_starts_to_grow(tyre):
    steps = critical_step(tyre, 20)
    assert steps.found == pytest.approx(steps.predicted, rel=0.05)


def test_critical_steps_follow_the_formula_and_the_published_ratios():
    dry, wet, icy = (
        critical_step(preset(f"asphalt-{name}"), 20, load=4000) for name in ("dry", "wet", "icy")
    )
    assert dry.predicted["rk4"] == pytest.approx(2.785 * 20 / (15.1 * (360 + G)), rel=1e-4)
    for steps, published in (wet, 5.5 / 9.0), (icy, 43.9 / 9.0):
        assert steps.found["euler"] / dry.found["euler"] == pytest.approx(published, rel=0.03)


def test_tuning_beats_a_badly_set_abs_and_its_settings_repeat_the_stop():
    wet, start = preset("wet"), {"speed": 15, "air_density": 0}
    tuning = tune_abs(wet, brakes={"target_slip": 0.5}, **start)
    assert tuning.limit_distance == pytest.approx(15**2 / (2 * G * 0.82), rel=2e-3)
    assert (
        tuning.limit_distance < tuning.distance < tuning.untuned_distance < tuning.locked_distance
    )
    assert tuning.settings["target_slip"] == pytest.approx(0.0882, abs=0.03)
    again = simulate(wet, brakes=tuning.settings, **start)
    assert (again.distance, again.locked_share) == (tuning.distance, 0)


def test_a_factor_on_friction_acts_on_every_patch():
    def distance(left, right, **more):
        road = {"left": {"friction": left}, "right": {"friction": right}}
        return fitter.simulate(fitter.preset("dry"), speed=15, road=road, **more).distance

    assert distance(0.2, 1.0, friction=0.5) == pytest.approx(distance(0.1, 0.5))


def test_coasting_uphill_ends_where_the_vehicle_turns_back():
    bare = {"based_on": "sedan", "body": {"drag_area": 0}, "wheels": {"rolling_resistance": 0}}
    coast = {"speed": 20, "gear": "neutral", "until": "rest"}
    run = fitter.simulate(fitter.preset("dry"), bare, coast, grade="10 %")
    # The wheels' inertia adds a few percent to V²/(2·g·sin(grade)).
    assert 1 < run.distance / (20**2 / (2 * 9.81 * 0.0995)) < 1.06
    assert run.final_speed == 0
    assert "rolls-back" in named(run)


def test_a_recorded_gear_is_held_in_the_replay():
    dry = fitter.preset("dry")
    recorded = fitter.simulate(dry, "offroad", "launch").to_frame()
    assert fitter.validate(dry, "offroad", measured=recorded).measured.speed_rmse < 0.02


REAL_ABS = {"estimate_speed": True, "valve_delay": "8 ms", "cycling": True, "select_low": True}


@pytest.mark.parametrize("road", ["dry", "wet", "snow", "ice"])
@pytest.mark.parametrize("options", [*({name: x} for name, x in REAL_ABS.items()), REAL_ABS])
def test_a_real_abs_stops_near_the_ideal_one_and_keeps_the_wheels_turning(road, options):
    ideal, real = (simulate(preset(road), brakes=b, estimate_error=False) for b in ({}, options))
    assert 0.995 <= real.distance / ideal.distance < (1.25 if options is REAL_ABS else 1.1)
    assert real.locked_share < 0.05


@pytest.mark.parametrize("road", ["dry", "wet", "snow"])
@pytest.mark.parametrize("delay", ["20 ms", "40 ms", "80 ms"])
def test_slow_cycling_valves_still_stop_near_the_peak(road, delay):
    slow = {"cycling": True, "valve_delay": delay}
    ideal, real = (simulate(preset(road), brakes=b, estimate_error=False) for b in ({}, slow))
    assert real.distance < 1.2 * ideal.distance
    assert real.locked_share < 0.05


def test_a_real_abs_cycles_waits_for_its_valves_and_recovers_from_dry_to_ice():
    torque = simulate(preset("wet"), brakes={"cycling": True}).series["brake_torque_fl"][500:2500]
    rising = np.sign(np.diff(torque)[np.diff(torque) != 0])
    assert 3 <= np.count_nonzero(np.diff(rising) < 0) / 2 <= 40  # Cycles a second.
    road = {"patches": [{"length": 15}, {"set": "ice"}]}
    released = []
    for delay in 0, 0.02:
        s = simulate(DRY, road=road, brakes={"cycling": True, "valve_delay": delay}).series
        after = s["distance"] > 15
        released.append(s["slip_fl"][after][:200].min())
    assert released[1] < 1.2 * released[0]
    assert simulate(DRY, road=road, brakes=REAL_ABS).locked_share < 0.1


@pytest.mark.parametrize("tyre", ["dry", "wet", "snow", "ice", "asphalt-icy"])
def test_a_launch_is_said_to_be_the_engines_where_more_grip_changes_nothing(tyre):
    run, grippier = (simulate(tyre, "offroad", "launch", friction=x) for x in (1, 1.2))
    said = "engine-limited" in [found.code for found in run.findings]
    assert said == (grippier.distance < 1.005 * run.distance) == (tyre in ("dry", "wet"))


@pytest.mark.parametrize("run", ["brake", "step-steer", "lane-change"])
def test_other_runs_say_nothing_of_the_engine(run):
    assert "engine-limited" not in [found.code for found in simulate(DRY, run=run).findings]


@pytest.mark.parametrize("limit", [{"traction_slip": 0.03}, {"throttle": 0.2}, {"gear": "neutral"}])
def test_the_engine_is_not_blamed_for_another_limit(limit):
    run = simulate(DRY, "formula-student", "launch", **limit)
    assert "engine-limited" not in [found.code for found in run.findings]


def test_errors_and_energies_are_printed_on_request(cli):
    plain, verbose = (cli("simulate", "wet", *flag).stdout for flag in ((), ("--verbose",)))
    for heading in "Integration error", "Energy":
        assert heading in verbose and heading not in plain
    assert "Distance" in plain and '"energy"' in cli("simulate", "wet", "--json").stdout
