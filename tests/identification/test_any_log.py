"""Model cars, poses, commands, banks, fading laps and slides, and what their sets lead to."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from benchmarks import identify as real
from benchmarks import laps, logs
from fitter.report.curves import sheets
from fitter.results.uncertainty import Uncertainty
from fitter.vehicle.description.catalogue import template
from fitter.vehicle.description.vehicle import read_vehicle
from sample_data import make_log

CAR = {"body": laps.BODY}
TRACK = {"body": {"mass": 280, "wheelbase": 1.55, "front_share": 0.47}}


def figures(found, name):
    return [fit.characteristics[name] for fit in (found.front, found.rear)]


def values(found, name):
    return [figure.value for figure in figures(found, name)]


def texts(result, code):
    return [finding.text for finding in result.findings if finding.code == code]


def without(log, *names):
    return log[[column for column in log if column.split()[0] not in names]]


def replayed(found, log, **options):
    """Return the run through a log, and its RMS miss of the yaw rate [°/s]."""
    (log,) = fitter.read_log(log, **options)
    run = fitter.simulate(
        found.front, found.vehicle, trace=log, resolve=found.resolve, estimate_error=False
    )
    ours = np.interp(log["t"] - log["t"][0], run.series["time"], run.series["yaw_rate"])
    return run, np.degrees(np.sqrt(np.mean((ours - log["yaw_rate"]) ** 2)))


@pytest.fixture(scope="module")
def runs():
    manoeuvres = make_log.manoeuvres(1.55, 1.3)[:2]
    return make_log.drive(make_log.CAR, make_log.FRONT, make_log.REAR, manoeuvres)


def test_a_marker_and_a_servo_s_counts_are_enough(runs):
    """The marker is 0.3 m ahead, 0.05 m to the left and turned by 2°. The servo is 60 ms late."""
    rng, tables = np.random.default_rng(0), []
    for run in runs:
        times, yaw = run["time"][::2], run["yaw"][::2]
        place = (run["x"] + 1j * run["y"])[::2] + (0.3 + 0.05j) * np.exp(1j * yaw)
        steer = np.interp(times + 0.06, run["time"], run["steer"])
        asked = steer + 0.03 * np.gradient(steer, times)
        pose = {"x": place.real, "y": place.imag, "heading": yaw + np.radians(2)}
        pose = {name: x + rng.normal(0, 2e-4, len(x)) for name, x in pose.items()}
        tables.append({"t": times, "servo": 1500 - 400 * np.arcsin(asked / 0.5)} | pose)
    found = fitter.identify(tables, TRACK)
    sensors, steering = found.vehicle["sensors"], read_vehicle(found.vehicle).steering
    assert values(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.08)
    assert found.front.characteristics["lateral_friction"].value == pytest.approx(1.3, rel=0.03)
    assert sensors["sideslip_position"] == pytest.approx(0.3, abs=0.06)
    assert sensors["speed_position"] == pytest.approx(0.05, abs=0.04)
    assert sensors["sideslip_offset"] == pytest.approx(np.radians(-2), abs=0.002)
    assert steering.command_lag - sensors["steer_delay"] == pytest.approx(0.09, abs=0.02)
    counts = np.array([1440.0, 1500.0, 1560.0])
    angles = steering.angle(counts) - sensors["steer_offset"]
    assert angles == pytest.approx(0.5 * np.sin((1500 - counts) / 400), abs=0.003)
    assert replayed(found, tables[0])[1] < 1.0
    with pytest.raises(fitter.DataError, match=r"needs steering\.command"):
        fitter.simulate("dry", trace=tables[0])


def test_the_speed_may_be_the_wheels(runs):
    log = without(make_log.logged(runs, np.random.default_rng(0)), "speed")
    with pytest.raises(fitter.DataError, match=r"needs wheels\.radius"):
        fitter.identify(log, TRACK)
    found = fitter.identify(
        log, TRACK | {"wheels": {"radius": 0.225}, "driveline": {"drive": "rear"}}
    )
    assert values(found, "cornering_stiffness") == pytest.approx([21, 26], rel=0.05)
    assert texts(found, "speed-from-wheels") and found.front.tyre.outputs == ("Fy",)


def test_a_car_of_1_to_43():
    vehicle, log, truth = logs.any_vehicle(np.random.default_rng(1001))
    assert vehicle["body"]["wheelbase"] < 0.09
    found = fitter.identify(log, vehicle)
    for axle, own in truth.items():
        for name, true in own.items():
            assert getattr(found, axle).characteristics[name].value == pytest.approx(true, rel=0.05)
    (study,) = fitter.handling(found.front, "identified", resolve=found.resolve)
    grip = truth["front"]["lateral_friction"]
    assert study.speed < 7 and 0.6 < study.max_lateral_acceleration.value / 9.81 / grip < 1.1


@given(st.floats(0.01, 1e5), st.floats(0.03, 12), st.floats(0.1, 0.9))
def test_a_default_is_never_out_of_range(mass, wheelbase, share):
    vehicle = read_vehicle({"body": {"mass": mass, "wheelbase": wheelbase, "front_share": share}})
    assert vehicle.scale.wheelbase == pytest.approx(wheelbase)


def test_a_model_car_s_default_engine_drives_it():
    model = {"body": {"mass": 0.041, "wheelbase": 0.062, "front_share": 0.53}}
    assert 1 < fitter.simulate("dry", model, "launch", estimate_error=False).final_speed < 2


@pytest.mark.parametrize("name", ["sedan", "formula-student", "offroad"])
def test_any_setting_of_the_powertrain_may_be_given_alone(name):
    whole, body = tomllib.loads(template(name)), {"mass": 900, "wheelbase": 2, "front_share": 0.5}
    wanted = read_vehicle(whole)
    for part in "engine", "clutch", "gearbox", "driveline":
        for key, value in whole[part].items():
            alone = read_vehicle({"body": body, part: {key: value}})
            assert getattr(getattr(alone, part), key) == getattr(getattr(wanted, part), key)


def test_a_bank_is_no_grip():
    oval = Path(__file__).parent / "cases" / "banked_oval.csv.xz"
    body = {"mass": 1500, "wheelbase": 2.7, "front_share": 0.55}
    untold = fitter.identify(oval, {"body": body})
    assert values(untold, "lateral_friction") == [None, None] and texts(untold, "lean-hidden")
    found = fitter.identify(oval, {"body": body | {"roll_per_g": 0}})
    # With no sideslip the peak is not claimed, but the curve has it all the same.
    assert found.front.coefficients["PDY1"] == pytest.approx(0.95, rel=0.04)
    assert texts(found.front, "peak-vague") and texts(found.front, "drive-next")
    rear = found.rear.characteristics["lateral_friction"]
    assert rear.value is None and 0.7 < rear.low < 1.05  # It was not driven to its peak.
    assert values(found, "cornering_stiffness") == pytest.approx([12, 16], rel=0.06)
    assert "banked by up to 1" in texts(found, "road-tilt")[0]
    run, miss = replayed(found, oval, where="t < 40")
    assert miss < 0.6 and texts(run, "road-tilt")


def test_a_replay_takes_the_bank_from_roll_and_the_grade_from_ax():
    log = laps.laps(0, count=2, turns=laps.CIRCUIT, bank=np.radians(15), grade=0.08)
    found = fitter.identify(without(log, "ay"), {"body": laps.BODY | {"roll_per_g": 0}})
    assert values(found, "lateral_friction")[0] == pytest.approx(1.0, rel=0.05)
    run, miss = replayed(found, without(log, "ay"))
    (road,) = texts(run, "road-tilt")
    assert miss < 1.0 and "roll" in road and "slopes by up to" in road
    loads = sum(run.series[f"load_{wheel}"] for wheel in ("fl", "fr", "rl", "rr"))
    # At its limit on a bank of 15°, a friction of 1 presses a car by 1 / (cos 15° − sin 15°).
    assert loads.max() / (1300 * 9.81) == pytest.approx(1.41, rel=0.06)
    gains = sum(joules for name, joules in run.energy.items() if name != "engine")
    assert gains == pytest.approx(run.energy["engine"], rel=1e-3)
    assert replayed(found, without(log, "ay", "roll"))[1] > 3 * miss


def test_a_steep_bank_gives_no_peak_until_the_lean_of_the_body_is_known():
    log = laps.laps(3, turns=laps.CIRCUIT, bank=np.radians(18), body_roll=0.04)
    found = fitter.identify(without(log, "roll"), CAR)
    assert values(found, "lateral_friction") == [None, None]
    assert texts(found, "peak-vague") and texts(found, "lean-hidden")
    assert found.front.characteristics["lateral_friction"].low < 1.0
    told = fitter.identify(without(log, "roll"), {"body": laps.BODY | {"roll_per_g": 0.04}})
    assert values(told, "lateral_friction")[0] == pytest.approx(1.0, rel=0.05)
    assert not texts(told, "lean-hidden")


def test_a_bank_gives_no_peak_without_a_sideslip():
    log = without(laps.laps(2, bank=np.radians(6)), "roll", "sideslip")
    found = fitter.identify(log, {"body": laps.BODY | {"roll_per_g": 0}})
    for fit, true in zip((found.front, found.rear), laps.PEAK, strict=True):
        peak = fit.characteristics["lateral_friction"]
        assert peak.value is None and 0.75 * true < peak.low < true


def test_a_driven_wheel_that_spins_in_a_turn_is_no_loss_of_grip():
    rng = np.random.default_rng(62)
    car, runs, truth = logs.random_car(rng)
    assert max(run["slip_fl"].max() for run in runs[:2]) > 0.1
    body = {name: car["body"][name] for name in ("mass", "wheelbase", "front_share")}
    log, true = make_log.logged(runs, rng), [own["lateral_friction"] for own in truth.values()]
    all_four, one_side = (
        np.abs(np.divide(values(fitter.identify(x, {"body": body}), "lateral_friction"), true) - 1)
        for x in (log, without(log, "wheel_speed_fr", "wheel_speed_rr"))
    )
    assert all_four.max() < 0.04 < one_side.max()


@pytest.fixture(scope="module")
def with_wheels():
    rng = np.random.default_rng(5)
    car, runs, _ = logs.random_car(rng)
    vehicle = {"body": car["body"], "driveline": car["driveline"]}
    log = make_log.logged(runs, rng)
    return log, vehicle, fitter.identify(log, vehicle)


@pytest.mark.parametrize("dead", [slice(None), slice(1000, 1150)])
@pytest.mark.parametrize("dropped", [[], ["speed"]])
def test_a_dead_wheel_is_named_and_left_out(with_wheels, dead, dropped):
    log, vehicle, healthy = with_wheels
    radius = healthy.quantities["wheels.front.radius"].value
    log = log.drop(columns=[f"{name} [m/s]" for name in dropped])
    log.loc[dead, "wheel_speed_fl [rad/s]"] = 0.0
    found = fitter.identify(log, vehicle | {"wheels": {"radius": radius}})
    assert "front left" in texts(found, "dead-channel")[0] and not texts(healthy, "dead-channel")
    for name in ("cornering_stiffness", "lateral_friction"):
        assert values(found, name)[0] == pytest.approx(values(healthy, name)[0], rel=0.06)


def test_wheels_on_the_wrong_sides_give_the_same_tyres(with_wheels):
    log, vehicle, healthy = with_wheels
    sides = {"l ": "r ", "r ": "l "}
    swapped = log.rename(columns=lambda x: x[:13] + sides[x[13:15]] + x[15:] if "wheel" in x else x)
    found = fitter.identify(swapped, vehicle)
    assert texts(found, "wheels-swapped") and not texts(healthy, "wheels-swapped")
    assert found.front.coefficients == pytest.approx(healthy.front.coefficients)


def test_a_clock_that_runs_too_fast_gives_no_good_set():
    log = without(laps.laps(0, count=2), "roll", "ax", "ay")
    log[["speed [m/s]", "yaw_rate [rad/s]"]] *= 2
    log["time [s]"] /= 2
    found = fitter.identify(log, CAR)
    assert found.front.verdict != "good" and any("friction" in x for x in texts(found, "unusual"))


def test_a_pause_is_no_slope(with_wheels):
    log, _, found = with_wheels
    assert not any("slopes by up to" in x for x in texts(replayed(found, log)[0], "road-tilt"))


def test_a_bank_that_cancels_a_stated_lean_is_named_and_found_on_the_users_word():
    log = without(laps.laps(4, turns=laps.CIRCUIT, bank=np.radians(4), body_roll=0.07), "roll")
    car = {"body": laps.BODY | {"roll_per_g": 0.07}}
    found = fitter.identify(log, car)
    assert texts(found, "lean-missing") and found.front.characteristics["lateral_friction"].low < 1
    told = fitter.identify(log, car | {"sensors": {"ay_scale": 1.07}})
    assert values(told, "lateral_friction")[0] == pytest.approx(1.0, rel=0.05)
    assert "banked" in texts(replayed(told, log)[0], "road-tilt")[0]


def test_a_body_that_leans_is_no_bank():
    log = laps.laps(0, count=2, turns=laps.CIRCUIT, body_roll=0.07)
    found = fitter.identify(log, CAR)
    assert not texts(found, "road-tilt")
    assert found.quantities["sensors.ay_scale"].value == pytest.approx(1.07, abs=0.01)


@pytest.mark.parametrize("fade", [0.0, 0.03])
def test_a_fade_is_found_where_there_is_one(fade):
    log = without(laps.laps(1, count=10, turns=laps.CIRCUIT, fade=(fade, 0.0)), "roll")
    found = fitter.identify(log, CAR)
    assert [lap.kind for lap in found.laps] == ["lap"] * 10
    first, last = found.laps[0].front, found.laps[-1].front
    assert last.value / first.value == pytest.approx(1 - 0.9 * fade, abs=0.008)
    assert ["front" in text for text in texts(found, "fade")] == [True] * bool(fade)
    assert "lap 10" in str(found) and len(json.loads(json.dumps(found.summary()))["laps"]) == 10
    (panel,) = sheets(found)["laps"].panels
    assert panel.curves[0].y[0] == first.value
    assert not texts(found, "drift")


def test_tyres_that_stiffen_are_named():
    """One lap on soft tyres, and then two more, each on stiffer ones."""
    parts = []
    for lap, factor in enumerate((0.9, 0.95, 1.0)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(laps, "STIFFNESS", [factor * x for x in laps.STIFFNESS])
            parts.append(without(laps.laps(0, count=1, turns=laps.CIRCUIT), "roll"))
        parts[-1]["time [s]"] += 40 * lap
    found = fitter.identify(pd.concat(parts), CAR)
    assert texts(found, "drift") and 0.08 < found.quantities["stiffness_drift"].value < 0.2


@pytest.fixture(scope="module")
def project(samples, tmp_path_factory):
    project = fitter.Project(tmp_path_factory.mktemp("own") / "store.db")
    log = samples / "track_log.csv"
    for _ in range(2):  # The names pass to the second pair.
        project.identify(log, samples / "track_car.toml", name="fs", where="time < 70")
    return project


def test_a_stored_set_leads_to_its_partner_vehicle_and_replay(project, cli):
    assert [project.partner(one).id for one in (1, 2, "fs-front")] == [2, 1, 4]
    store = "--db", project.path
    wheels = tomllib.loads(cli("template", 1, *store).stdout)["wheels"]
    assert (wheels["front"]["tyre"], wheels["rear"]["tyre"]) == ("1", "2")
    run = json.loads(cli("simulate", "fs-rear", "--replay", "--json", *store).stdout)
    assert run["sets"] == ["fs-front", "fs-rear"] and run["start_speed"] == pytest.approx(
        14, abs=0.2
    )
    assert (
        "no vehicle of its own"
        in cli("handling", "dry", "--vehicle", "identified", status=1).stderr
    )


def test_validate_and_handling_take_the_written_vehicle(project, samples):
    vehicle = tomllib.loads(project.vehicle_text("fs-front"))
    log = fitter.read_log(samples / "track_log.csv", where="time < 30")
    checked = project.validate("fs-front", vehicle=vehicle, measured=log)
    assert checked.measured.rmse["yaw_rate"] < 0.01 and not texts(checked, "same-log")
    sets = [project.get(name) for name in ("fs-front", "fs-rear", "wet")]
    front, rear, wet = (
        x.max_lateral_acceleration for x in fitter.handling(sets, vehicle, **project.access)
    )
    assert (
        front.high == pytest.approx(rear.high, rel=1e-3)
        and front.low < front.value < front.high
        and wet.value < 0.8 * front.value
    )


def test_the_doubt_about_load_sensitivity_reaches_a_change_of_setup(project):
    front, vehicle = project.get("fs-front"), tomllib.loads(project.vehicle_text("fs-front"))
    low, high = front.intervals["PDY2"]
    assert low < -0.05 and high - low > 0.05

    def limit(fit, roll_share):
        changed = vehicle | {"body": vehicle["body"] | {"front_roll_share": roll_share}}
        sets = {"fs-front": fit, "fs-rear": project.get("fs-rear").tyre}
        return fitter.handling(fit, changed, resolve=sets.get)[0]

    # With no other doubt, the limit's interval is what runs at the ends of this one's give.
    variance = ((high - low) / 2 / 1.96) ** 2
    doubted = replace(front, uncertainty=Uncertainty(("PDY2",), ((variance,),)))
    ends = [
        replace(front, tyre=replace(front.tyre, coefficients={**front.coefficients, "PDY2": end}))
        for end in (low, high)
    ]
    widths = []
    for roll_share in 0.5, 0.8:
        figure, least, most = (
            limit(x, roll_share).max_lateral_acceleration for x in (doubted, *ends)
        )
        widths.append(figure.high - figure.low)
        assert widths[-1] == pytest.approx(most.value - least.value, rel=0.25)
    assert widths[1] > 1.5 * widths[0]


def test_a_vehicle_that_spins_lets_go_at_the_rear():
    car = {"based_on": "formula-student", "body": {"front_roll_share": 0.1, "lift_area": 0}}
    tyre = make_log.tyre(690, peak=1.3, stiffness=21, traction=1.3, slip_stiffness=27, PDY2=-0.2)
    run = fitter.simulate(tyre, car, "ramp-steer", estimate_error=False)
    assert run.spun and run.figures["limiting_axle"] == "rear"


@pytest.mark.usefixtures("outside_data")
def test_a_slide_shows_the_peak():
    found = fitter.identify(real.TUM, {"body": real.TUM_BODY}, rate="125Hz")
    for peak in figures(found, "lateral_friction"):
        assert 1.25 < peak.value < 1.45 and not peak.extrapolated


@pytest.mark.usefixtures("outside_data")
def test_a_real_model_car_from_its_raw_log():
    fast, slow = (fitter.identify(real.DART[name], {"body": real.DART_BODY}) for name in real.DART)
    sideslip, yaw_rate = real.dart_errors(fast, real.DART["slow"])
    assert sideslip < 0.9 and yaw_rate < 9
    for one, other in zip(*(figures(x, "cornering_stiffness") for x in (fast, slow)), strict=True):
        assert abs(one.value - other.value) < np.hypot(
            one.high - one.value, other.high - other.value
        )
