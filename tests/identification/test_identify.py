"""Tyres from logs whose answer is known, and what is said of logs that cannot show it."""

import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from benchmarks import logs
from benchmarks.identify import FERRARI, FERRARI_BODY, IAC, IAC_BODY, free_run
from fitter.arrays import averaged
from fitter.identification import keys
from fitter.identification.axle_curves import at_wheel_load
from fitter.identification.estimation import Estimator
from fitter.identification.signals import Signals
from fitter.identification.unknowns import Quantity
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import without_glitches
from fitter.vehicle.description.vehicle import read_vehicle
from sample_data import make_log

BODY = {"mass": 280, "wheelbase": 1.55, "front_share": 0.47}
CAR = {"body": BODY}
FAULTS = {
    "offsets": {"steer": 0.006, "yaw_rate": -0.01, "sideslip": 0.008, "ay": 0.25, "ax": -0.2},
    "delays": {"steer": -0.04, "sideslip": 0.07, "ay": 0.02, "speed": 0.05},
    "position": 0.4,
}


def figures(found, name):
    return [fit.characteristics[name].value for fit in (found.front, found.rear)]


def codes(result):
    return {finding.code for finding in result.findings}


def without(log, *words):
    return log[[name for name in log if not any(word in name for word in words)]]


@pytest.fixture(scope="module")
def runs():
    manoeuvres = make_log.manoeuvres(1.55, 1.3)
    return make_log.drive(make_log.CAR, make_log.FRONT, make_log.REAR, manoeuvres)


@pytest.fixture(scope="module")
def log(runs):
    return make_log.logged(runs, np.random.default_rng(1), **FAULTS)


@pytest.fixture(scope="module")
def cornering(log):
    return without(log, "wheel")


@pytest.fixture(scope="module")
def found(log):
    return fitter.identify(log, CAR, name="car")


def test_three_figures_of_the_car_are_enough(found):
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.03)
    assert figures(found, "lateral_friction")[0] == pytest.approx(1.3, rel=0.03)
    assert figures(found, "slip_stiffness") == pytest.approx([27, 27], rel=0.06)
    assert figures(found, "peak_friction") == pytest.approx([1.35, 1.35], rel=0.04)
    assert (found.front.name, found.front.verdict, found.front.origin) == (
        "car-front",
        "good",
        "identified",
    )
    assert {"peak-reached", "held-out", "axle-curves", "partner"} <= codes(found.front)
    assert not {"spins", "not-converged", "brief-log", "no-sideslip"} & codes(found)


@pytest.mark.parametrize(
    ("key", "true", "within"),
    [
        ("body.yaw_inertia", 150, 10),
        ("body.centre_height", 0.28, 0.04),
        ("driveline.front_torque_share", 0, 0),
        ("wheels.rear.radius", 0.225, 0.0005),
        ("wheels.front.inertia", 0.25, 0.05),
        ("sensors.steer_offset", 0.006, 0.0003),
        ("sensors.yaw_rate_offset", -0.01, 0.001),
        ("sensors.ax_offset", -0.2, 0.05),
        ("sensors.steer_delay", -0.04, 0.008),
        ("sensors.sideslip_delay", 0.07, 0.008),
        ("sensors.speed_delay", 0.05, 0.004),
        ("sensors.sideslip_position", 0.4, 0.05),
    ],
)
def test_it_finds_what_the_log_hides(found, key, true, within):
    assert found.quantities[key].value == pytest.approx(true, abs=within)


def test_the_simulator_repeats_the_fit_from_the_written_file(found, log, tmp_path):
    path = found.write_vehicle(tmp_path / "found.toml")
    (first,) = fitter.read_log(log, where="time < 31")
    series = fitter.simulate(
        found.front, path, trace=first, resolve=found.resolve, estimate_error=False
    ).series
    for trace, within in zip(found.traces, (0.3, 0.03), strict=False):  # °/s and °
        name = trace.channel
        rows = trace.times < 30.5
        times = trace.times[rows] + found.vehicle["sensors"].get(f"{name}_delay", 0)
        ours = np.interp(times, series["time"], series[name])
        assert np.std(ours - trace.simulated[rows]) < np.radians(within)
        assert np.mean(ours - trace.logged[rows]) == pytest.approx(0, abs=0.002)


def test_a_written_file_is_identified_anew(found, log):
    again = fitter.identify(log, tomllib.loads(found.vehicle_text()))
    assert again.quantities["body.yaw_inertia"].basis == "log"
    assert figures(again, "cornering_stiffness") == pytest.approx([21, 26], rel=0.03)


def test_derivatives_are_those_of_the_cost(cornering):
    signals = Signals(fitter.read_log(cornering), read_vehicle(CAR), wheels=False)
    estimator = Estimator(signals, CAR, None, {}, ())
    estimator.solve()
    objective, x = estimator.objective(), estimator.x + 0.02
    slope = 2 * objective(x)[:-1, -1]
    steps = 1e-5 * np.eye(len(x))
    numeric = [(objective(x + h)[-1, -1] - objective(x - h)[-1, -1]) / 2e-5 for h in steps]
    assert slope == pytest.approx(numeric, rel=0.02, abs=0.002 * np.abs(slope).max())


def test_steering_speed_and_yaw_rate_alone_give_the_lateral_curves(cornering):
    bare = without(cornering, "sideslip", "ax", "ay [").rename(columns={"steer [rad]": "wheel"})
    bare["wheel"] *= 12
    found = fitter.identify(
        bare, CAR, columns={"steering_wheel": "wheel"}, units={"steering_wheel": "rad"}
    )
    assert found.vehicle["steering"]["ratio"] == pytest.approx(12, rel=0.04)
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.06)
    assert found.front.tyre.outputs == ("Fy",) and "no-sideslip" in codes(found)


def test_glitches_gaps_standstill_uneven_rows_and_mixed_signs(cornering):
    rng, spoilt = np.random.default_rng(0), cornering.copy()
    for name in ("sideslip [rad]", "steer [rad]"):
        spoilt[name] *= -1
    spoilt.loc[[500, 501, 2000], "steer [rad]"] = 0.7
    spoilt.loc[[900, 4000], "yaw_rate [rad/s]"] = -5.0
    spoilt.loc[6300:6900, "speed [m/s]"] = 0.0
    spoilt = spoilt.drop(range(1500, 1620))
    found = fitter.identify(spoilt[rng.random(len(spoilt)) < 0.7], CAR)
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.05)
    assert found.vehicle["sensors"]["sideslip_sign"] == -1
    assert {"glitches", "negated"} <= codes(found)


def test_a_gentle_log_gives_a_stiffness_and_only_a_bound(cornering):
    car = CAR | {"sensors": {"sideslip_position": 0.4}}  # One speed cannot show it.
    found = fitter.identify(cornering, car, where="time < 5 or (time > 15 and time < 21)")
    peak = found.front.characteristics["lateral_friction"]
    assert peak.value is None and peak.high is None and 0.3 < peak.low < 0.9
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.08)
    assert found.front.verdict == "caution"
    assert {"peak-not-reached", "drive-next"} <= codes(found.front)


def test_a_peak_that_is_only_neared_is_extrapolated(cornering):
    found = fitter.identify(cornering, CAR, where="time < 11")
    peak = found.front.characteristics["lateral_friction"]
    assert peak.extrapolated and peak.low < 1.3 < peak.high
    assert {"peak-neared", "drive-next"} <= codes(found.front)


def test_a_few_seconds_with_no_sideslip_settle_little(cornering):
    found = fitter.identify(without(cornering, "sideslip"), CAR, where="time < 6")
    assert {"brief-log", "stiffness-vague"} <= codes(found) and found.verdict != "good"


def test_a_rear_that_is_held_too_weak_spins(cornering):
    held = dict.fromkeys(("lift_area", "grip_drift", "balance_drift", "PDY2"), 0)
    found = fitter.identify(cornering, CAR, fix=held | {"front.PDY1": 1.3, "rear.PDY1": 0.9})
    assert "spins" in codes(found) and found.verdict == "poor"


def test_a_search_that_is_cut_short_says_so(cornering, monkeypatch):
    monkeypatch.setattr("fitter.fitting.solve.solver._MOST_PASSES", 1)
    assert "not-converged" in codes(fitter.identify(cornering, CAR, where="time < 11"))


def test_channels_that_cannot_serve_are_named_and_change_nothing(log, cornering):
    rolling = log.assign(**{"roll [rad]": 0.1 * np.sin(log["time [s]"])})
    found = fitter.identify(without(rolling, "wheel_speed_r"), CAR)
    assert {"one-axle", "channel-not-used"} <= codes(found)
    assert found.front.coefficients == fitter.identify(cornering, CAR).front.coefficients


def test_a_log_whose_yaw_rate_sticks_is_named_and_changes_nothing(cornering):
    found = fitter.identify([cornering, cornering.assign(**{"yaw_rate [rad/s]": 0.0})], CAR)
    assert "dead-channel" in codes(found)
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.04)


@pytest.mark.parametrize("measured", [{}, {"Fz": (2000, 6000)}])
def test_a_start_with_no_lateral_curve_gets_one_at_the_wheels_load(cornering, measured):
    start = fitter.Tyre("constant", {"B": 12, "C": 1.6, "D": 1.35, "E": 0.3}, measured)
    found = fitter.identify(cornering, CAR, start=start)
    assert "start-lacks-force" in codes(found)
    assert [found.front.tyre.nominal_load, found.rear.tyre.nominal_load] == pytest.approx(
        [645, 728], abs=1
    )
    assert figures(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.03)
    assert figures(found, "lateral_friction")[0] == pytest.approx(1.3, rel=0.04)
    assert found.front.tyre.fy(0.03, 645) == pytest.approx(make_log.FRONT.fy(0.03, 645), rel=0.04)
    assert found.front.tyre.ranges["Fz"][1] < 1500


def test_a_start_with_no_longitudinal_curve_gets_one_at_the_wheels_load(log):
    start = fitter.Tyre("constant", {"B": 14, "C": 1.4, "D": 1.35, "E": -0.2}, lateral=True)
    found = fitter.identify(log, CAR, start=start)
    assert "start-lacks-force" in codes(found)
    assert found.front.tyre.nominal_load == pytest.approx(645, abs=1)
    assert figures(found, "slip_stiffness") == pytest.approx([27, 27], rel=0.06)


@pytest.mark.parametrize("model", ["mf52", "mf61"])
def test_a_start_keeps_its_forces_at_a_wheels_load(reference, model):
    rig, rng = fitter.read_set(reference / "mf61.tir").tyre, np.random.default_rng(0)
    terms = {name: rig.coefficients.get(name, 0) or rng.uniform(0.01, 0.1) for name in NEUTRAL}
    own = {name: terms[name] for name in fitter.Tyre(model).coefficients} | {"LFZO": 0.9}
    start = fitter.Tyre(model, own, {"Fz": (2000, 6000)})
    at = fitter.Point(*rng.uniform([2000, -0.3, -0.2, -0.05], [6000, 0.3, 0.2, 0.05], (50, 4)).T)
    inside, light = at_wheel_load(start, 2500), at_wheel_load(start, 645)
    assert (inside.nominal_load, light.nominal_load) == pytest.approx((2500, 645))
    for output, values in start.forces(at).items():
        assert inside.forces(at)[output] == pytest.approx(values, rel=1e-6)
    for force in "Fx", "Fy":
        ours, theirs = (tyre.forces(at._replace(Fz=645.0))[force] for tyre in (light, start))
        assert ours == pytest.approx(theirs, rel=1e-6)


def test_steering_that_explains_nothing_is_poor_and_claims_no_peak(cornering):
    shuffled = np.random.default_rng(0).permutation(cornering["steer [rad]"])
    found = fitter.identify(cornering.assign(**{"steer [rad]": shuffled}), CAR)
    assert found.verdict == "poor" and figures(found, "lateral_friction") == [None, None]
    json.dumps(found.summary(), allow_nan=False)


def test_wheel_speeds_that_explain_nothing_are_left_out(log):
    copied = log.assign(**{name: log["speed [m/s]"] / 0.225 for name in log if "wheel" in name})
    found = fitter.identify(copied, CAR)
    assert "wheel-speeds-unexplained" in codes(found) and found.rear.tyre.outputs == ("Fy",)


def test_a_simulated_launch_and_stop_give_the_longitudinal_curve(tmp_path):
    tyre = fitter.Tyre("constant", {"B": 12, "C": 1.6, "D": 0.7, "E": 0.3})
    for run in "launch", "brake":
        fitter.simulate(tyre, "sedan", run).write_csv(tmp_path / f"{run}.csv")
    found = fitter.identify([tmp_path / "launch.csv", tmp_path / "brake.csv"], "sedan")
    assert found.front.tyre.outputs == ("Fx",)
    assert figures(found, "peak_friction") == pytest.approx([0.7, 0.7], rel=0.03)
    assert figures(found, "slip_stiffness") == pytest.approx([13.44, 13.44], rel=0.1)
    assert found.vehicle["wheels"]["front"]["radius"] == pytest.approx(0.3, rel=0.003)
    untold = fitter.identify(tmp_path / "brake.csv", "sedan", free="centre_height")
    assert "height-vague" in codes(untold) - codes(found)


def test_a_start_keeps_its_shape_and_exports(reference, tmp_path):
    rig = fitter.read_set(reference / "mf61.tir").tyre
    road = replace(rig, coefficients={**rig.coefficients, "LMUY": 0.7, "LMUX": 0.7, "LKY": 0.85})
    car = {"based_on": "sedan", "wheels": {"camber": "-1 deg", "compliance_steer": "0.1 deg/kN"}}
    runs = make_log.drive(car, road, road, make_log.manoeuvres(2.7, 0.7)[:2])
    log = without(make_log.logged(runs, np.random.default_rng(0)), "wheel")
    found = fitter.identify(log, car, start=rig)
    scaled = found.front.coefficients
    assert (scaled["LMUY"], scaled["LKY"]) == pytest.approx((0.7, 0.85), rel=0.03)
    assert {n for n, x in scaled.items() if x != rig.coefficients[n]} == {"LMUX", "LMUY", "LKY"}
    fitter.export_set(found.front, path=tmp_path / "road.tir")
    back = fitter.read_set(tmp_path / "road.tir").tyre
    assert back.fy(0.1, 4000) == pytest.approx(road.fy(0.1, 4000), rel=0.03)


def test_a_scale_car_with_a_locked_axle():
    body = {"mass": 3.5, "wheelbase": 0.33, "front_share": 0.48}
    car = {"body": body, "driveline": {"drive": "rear", "rear_differential": "locked"}}
    common = {"traction": 0.8, "slip_stiffness": 8}
    front = make_log.tyre(8.24, peak=0.7, stiffness=6, PKY2=10, **common)
    rear = make_log.tyre(8.93, peak=0.85, stiffness=8, PKY2=10, **common)
    times = np.arange(0, 31, 0.05)
    manoeuvres = [
        {"speed": speed, "hold_speed": True, "duration": 15.5, "steer": steer.tolist()}
        for speed, most in ((2.5, 0.3), (4.0, -0.16))
        for steer in [np.column_stack([times / 2, make_log.steering(times, most)])]
    ]
    log = make_log.logged(make_log.drive(car, front, rear, manoeuvres), np.random.default_rng(0))
    found = fitter.identify(without(log, "wheel"), car)
    assert figures(found, "cornering_stiffness") == pytest.approx([6, 8], rel=0.08)


def test_another_program_s_multi_body_car():
    vehicle, runs, truth = logs.multi_body_car(2, 0.8, speeds=(12.0, 25.0))
    rng = np.random.default_rng(0)
    found = fitter.identify(make_log.logged(runs, rng, **logs.faults(rng, 2.58)), vehicle)
    for name, true in truth["front"].items():
        assert found.front.characteristics[name].value == pytest.approx(true, rel=0.05)


def test_what_is_given_or_fixed_is_held_unless_freed(cornering):
    car = {"body": BODY | {"yaw_inertia": 200, "centre_height": 0.3}}
    fix = {"steer_delay": "-40 ms", "rear.PCY1": 1.45}
    found = fitter.identify(cornering, car, fix=fix, free="yaw_inertia")
    assert found.vehicle["body"]["centre_height"] == 0.3
    assert found.vehicle["body"]["yaw_inertia"] == pytest.approx(150, rel=0.08)
    assert found.vehicle["sensors"]["steer_delay"] == -0.04
    assert "sensors.steer_delay" not in found.vehicle["identified"]
    assert found.rear.coefficients["PCY1"] == 1.45 and "PCY1" in found.front.intervals


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log, {"vehicle": None}, "mass, wheelbase"),
        (lambda log: without(log, "yaw_rate"), {}, "steering and a yaw rate"),
        (lambda log: without(log, "speed"), {}, "has no speed"),
        (lambda log: log.iloc[:40], {}, "hardly steers"),
        (lambda log: log, {"fix": {"grip": 1}}, "Unknown quantity"),
        (lambda log: log, {"fix": {"PDY1": 0}}, "above 0"),
        (lambda log: log, {"fix": {"yaw_inertia": -3}}, "yaw_inertia must be"),
    ],
)
def test_refusals_name_the_cause(cornering, change, options, message):
    with pytest.raises(fitter.DataError, match=message):
        fitter.identify(change(cornering), **{"vehicle": CAR} | options)


def test_stored_sets_keep_their_log_and_serve_like_any_other(samples, tmp_path):
    with fitter.Project(tmp_path / "store.db") as project:
        found = project.identify(samples / "track_log.csv", samples / "track_car.toml", name="fs")
        stored = project.get("fs-rear", data=True)
        assert stored == found.rear and stored.measurements[0].source == "log"
        assert found.quantities["steering.ratio"].value == pytest.approx(5, rel=0.03)
        assert "vehicle&#39;s log" in project.report("fs-front")
        project.export("fs-front", path=tmp_path / "front.tir")
        back = fitter.read_set(tmp_path / "front.tir").tyre
        assert back.fy(0.05, 700) == pytest.approx(found.front.tyre.fy(0.05, 700), rel=1e-3)
        assert back.coefficients["UNLOADED_RADIUS"] == pytest.approx(0.225, rel=0.01)
        assert fitter.metrics(stored).summary()
        assert project.validate("fs-front").verdict
    assert [len(sheet.panels) for sheet in fitter.report.curves.sheets(found).values()] == [4, 3]


def test_the_command_stores_both_sets_and_writes_a_vehicle_that_drives(cli, samples):
    log = samples / "track_log.csv"
    arguments = ["identify", log, "--vehicle", samples / "track_car.toml", "--name", "fs"]
    summary = json.loads(cli(*arguments, "-o", "fs.toml", "--json").stdout)
    assert [summary[axle]["name"] for axle in ("front", "rear")] == ["fs-front", "fs-rear"]
    assert "exists" in cli(*arguments, "-o", "fs.toml", status=1).stderr
    assert len(json.loads(cli("list", "--json").stdout)) == 2
    run = cli("simulate", "fs-front", "--vehicle", "fs.toml", "--trace", log, "--duration", 30)
    assert "fs-front and fs-rear" in run.stdout
    assert json.loads(cli("show", "fs-front", "--json").stdout)["verdict"] == "good"


@pytest.mark.usefixtures("outside_data")
def test_the_ferrari_s_later_laps_are_foreseen():
    early, late = (fitter.read_log(FERRARI, where=f"t {side} 385")[0] for side in ("<", ">="))
    run, (sideslip, yaw_rate) = free_run(fitter.identify(early, {"body": FERRARI_BODY}), late)
    assert sideslip < 0.35 and yaw_rate < 1.24 and not run.spun


@pytest.mark.usefixtures("outside_data")
def test_a_real_log_far_from_the_limit_claims_no_peak():
    found = fitter.identify(IAC, {"body": IAC_BODY})
    assert "good" not in (found.front.verdict, found.rear.verdict)
    assert figures(found, "lateral_friction") == [None, None]
    assert found.front.characteristics["lateral_friction"].low < 0.6


@given(st.floats(-6, 6), st.sampled_from([(-np.inf, np.inf), (0, np.inf), (-np.inf, 1), (0, 1)]))
def test_a_quantity_stays_within_its_limits(spreads, limits):
    quantity = Quantity(keys.TORQUE_SHARE, 0.4, 0.5, *limits)
    value = quantity.value(spreads)
    assert limits[0] < value < limits[1]
    assert quantity.score(value) == pytest.approx(spreads, abs=1e-9)


@given(st.integers(0, 1000), st.floats(0.01, 2))
def test_the_mean_of_a_line_is_its_middle_on_any_clock(seed, width):
    times = np.cumsum(np.random.default_rng(seed).uniform(0.001, 0.2, 200))
    centres = np.linspace(times[0] + 1, times[-1] - 1, 17)
    assert averaged(times, 3 * times - 1, centres, width) == pytest.approx(3 * centres - 1)


def test_a_step_is_no_glitch_and_a_spike_is():
    times = np.arange(500) / 100
    clean = 0.1 * (times > 2) + np.random.default_rng(0).normal(0, 1e-3, 500)
    spiked = clean.copy()
    spiked[[100, 101, 400]] = 3.0
    assert np.array_equal(without_glitches(times, clean, "steer", Scale()), clean)
    assert without_glitches(times, spiked, "steer", Scale()) == pytest.approx(clean, abs=0.005)
