"""What is made of a log's channels before a run follows them. The log is synthetic."""

import numpy as np
import pytest

from fitter import preset, read_log, simulate, validate
from fitter.vehicle.description.catalogue import find
from fitter.vehicle.description.logged import motion, with_speed
from fitter.vehicle.description.vehicle import read_vehicle
from tests.coded import named, texts

SEDAN = read_vehicle(find("vehicle", "sedan", paths=False).settings)
TIME = np.arange(0, 20, 0.01)
SPEED, YAW_RATE = 20 + np.sin(TIME / 2), 0.1 * np.sin(TIME)
SPINS = {f"wheel_speed_{w} [rad/s]": SPEED / 0.3 for w in ("fl", "fr", "rl", "rr")}
CHANNELS = {
    "time [s]": TIME,
    "speed [m/s]": SPEED,
    "steer [rad]": 0.015 * np.sin(TIME),
    "yaw_rate [rad/s]": YAW_RATE,
    "ay [m/s^2]": SPEED * YAW_RATE,
}


def moved(changes):
    return motion(read_log(CHANNELS | changes)[0], SEDAN, "steer")


def test_a_sound_log_is_taken_as_it_is():
    assert (
        not moved({}).findings
        and not with_speed(read_log(CHANNELS | SPINS)[0], SEDAN).reading.findings
    )


def test_a_glitch_is_mended():
    found = moved({"yaw_rate [rad/s]": np.where(np.arange(len(TIME)) == 500, 2.0, YAW_RATE)})
    assert "1 in yaw_rate" in texts(found, "glitches")
    assert found.channels["yaw_rate"] == pytest.approx(YAW_RATE, abs=1e-3)


@pytest.mark.parametrize(
    ("code", "ay"),
    [("dead-channel", 0.3 + 0 * TIME), ("channel-not-used", np.repeat(2 * np.sin(TIME[::50]), 50))],
)
def test_an_accelerometer_that_is_stuck_or_slow_is_left_out(code, ay):
    found = moved({"ay [m/s^2]": ay})
    assert set(named(found)) == {code} and "ay" not in found.channels


def test_the_wheels_that_turn_give_a_missing_speed():
    columns = CHANNELS | SPINS | {"wheel_speed_fl [rad/s]": SPEED / 0.3 * (TIME < 5)}
    del columns["speed [m/s]"]
    log = with_speed(read_log(columns)[0], SEDAN)
    assert {"dead-channel", "speed-from-wheels"} <= set(named(log.reading))
    assert log["speed"] == pytest.approx(SPEED)


def test_a_sideways_pull_that_no_turn_explains_is_a_banked_road():
    bank = np.radians(6) * np.sin(TIME / 3)
    columns = CHANNELS | {"sideslip [rad]": -0.002 * np.sin(TIME)}
    level, banked = (
        simulate(preset("dry"), trace=columns | {"ay [m/s^2]": SPEED * YAW_RATE + 9.81 * tilt})
        for tilt in (0, np.sin(bank))
    )
    assert "road-tilt" in named(banked) and "road-tilt" not in named(level)


GLITCHY = np.where(np.arange(len(TIME)) == 500, 2.0, YAW_RATE)
FAULTY = [
    ("glitches", {"yaw_rate [rad/s]": GLITCHY}),
    ("dead-channel", {"ay [m/s^2]": 0.3 + 0 * TIME}),
    ("dead-channel", {"yaw_rate [rad/s]": 0 * TIME}),
    ("dead-channel", SPINS | {"wheel_speed_fl [rad/s]": 0 * TIME}),
    ("channel-not-used", {"ay [m/s^2]": np.repeat(2 * np.sin(TIME[::50]), 50)}),
]


@pytest.mark.parametrize(("code", "changes"), FAULTY)
def test_a_replay_says_what_it_made_of_a_faulty_channel(code, changes):
    for run in {}, {"road": {"grade": "1 %"}}:
        found = simulate("dry", run=run, trace=CHANNELS | changes, estimate_error=False)
        assert [finding.code for finding in found.findings].count(code) == 1
    checked = validate("dry", "sedan", measured=CHANNELS | changes)
    assert [finding.code for finding in checked.findings].count(code) == 1
    assert checked.measured.rmse.keys() <= {"yaw_rate", "lateral_acceleration"}


def test_a_replay_of_a_sound_log_finds_no_fault():
    for found in simulate("dry", trace=CHANNELS), validate("dry", "sedan", measured=CHANNELS):
        assert not named(found).keys() & {code for code, _ in FAULTY}


@pytest.mark.parametrize(
    ("code", "ax"), [("glitches", np.where(TIME[100] == TIME, 60.0, -1.0)), ("dead-channel", 0)]
)
def test_a_straight_replay_says_so_too(code, ax):
    stop = {"time [s]": TIME, "speed [m/s]": 25 - TIME, "brake [%]": 10 + 0 * TIME}
    assert code in named(validate("dry", "sedan", measured=stop | {"ax [m/s^2]": ax + 0 * TIME}))


def test_a_run_on_logged_pedals_says_how_they_were_read():
    brake = np.where(TIME[100] == TIME, np.nan, 10.0)
    (log,) = read_log({"time [s]": np.where(TIME[9] == TIME, np.nan, TIME), "brake [%]": brake})
    assert (
        named(log.reading) and named(log.reading).keys() <= named(simulate("dry", trace=log)).keys()
    )
