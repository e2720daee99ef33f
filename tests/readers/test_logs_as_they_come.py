"""Poses, commands, counts, and the clocks and names of real loggers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from fitter import DataError
from fitter.readers.headings import parse_heading

CASES = Path(__file__).parent / "cases" / "logs"
T = np.arange(2001) / 100
YAW_RATE, SPEED = 0.4 * np.sin(0.8 * T) + 0.1, 15 + 3 * np.sin(0.3 * T)
HEADING, SIDEWAYS = 0.5 * (1 - np.cos(0.8 * T)) + 0.1 * T, -0.005 * SPEED**2 * YAW_RATE


def read(data, **options):
    (log,) = fitter.read_log(data, **options)
    return log


def path(sideways=SIDEWAYS):
    velocity = (SPEED + 1j * sideways) * np.exp(1j * HEADING)
    return np.append(0, np.cumsum((velocity[1:] + velocity[:-1]) / 2) / 100)


def check_motion(log, sideways=SIDEWAYS):
    inner = slice(30, -30)
    assert log["speed"][inner] == pytest.approx(SPEED[inner], abs=0.05)
    assert log["yaw_rate"][inner] == pytest.approx(YAW_RATE[inner], abs=0.003)
    assert log["lateral_velocity"][inner] == pytest.approx(sideways[inner], abs=0.03)


@pytest.mark.parametrize(
    "name",
    [
        "motec.csv",
        "ms.tdms.xz",
        "time_and_default_wf.tdms.xz",
        "epoch1904.tdms.xz",
        "inca.mdf.xz",
        "distance_master.mf4.xz",
        "gear_text.mf4.xz",
        "stamps_two_groups.tdms.xz",
    ],
)
def test_each_logger_s_clock(codes, name):
    log = read(CASES / name)
    assert log["t"][-1] == pytest.approx(20, abs=0.11)
    assert log["speed"] == pytest.approx(20 + 3 * np.sin(0.2 * log["t"]), abs=0.02)
    assert log["ay"] == pytest.approx(log["speed"] * log["yaw_rate"], abs=0.01)
    assert "steer" in log or "steering_wheel" in log
    assert ("time-from-speed" in codes(log)) == name.startswith("distance")


def test_a_gear_may_be_text():
    assert set(read(CASES / "gear_text.mf4.xz")["gear"]) == {1, 2, 3, 4}


def test_raw_frames_need_decoding():
    with pytest.raises(DataError, match="DBC"):
        read(CASES / "rawcan.mf4.xz")


@pytest.mark.parametrize("name", ["commanded_speed.mcap.xz", "humble.db3.xz"])
def test_what_was_measured_beats_a_drive_command(name):
    log = read(CASES / name)
    assert (log["speed"].min(), log["speed"].max()) == pytest.approx((20, 23), abs=0.01)
    assert np.abs(log["steer"]).max() == pytest.approx(0.03, rel=0.01)
    assert np.array_equal(log["steer"], log["steer_command"])


def test_a_rate_supplies_the_time(codes, cli):
    with pytest.raises(DataError, match="rate='50Hz'"):
        read(CASES / "no_time.csv")
    assert np.diff(read(CASES / "no_time.csv", rate="50Hz")["t"]) == pytest.approx(0.02)
    assert "3.98" in cli("inspect", CASES / "no_time.csv", "--rate", "0.05 kHz").stdout
    timed = read({"t": T, "speed": SPEED}, rate=5)
    assert timed["t"][-1] == 20 and codes(timed) == ["rate-not-used"]


@pytest.mark.parametrize(
    ("heading", "quantity", "unit"),
    [
        ("ax_mps2", "ax", "m/s2"),
        ("dpsi_radps", "yaw_rate", "rad/s"),
        ("yaw_deg_per_s", "yaw_rate", "deg/s"),
        ("deltawheel_rad", "steer", "rad"),
        ("acc x (IMU)", "ax", None),
        ("acc y (IMU) [g]", "ay", "g"),
        ("W (IMU)", "yaw_rate", None),
        ("vicon time", "t", None),
        ("Wheel Angular Speed FL", "wheel_speed_fl", None),
        ("Fx (IMU)", "Fx", "IMU"),
    ],
)
def test_names_with_a_suffix_or_a_remark(heading, quantity, unit):
    found = parse_heading(heading)
    assert (found.quantity, found.unit) == (quantity, unit)


def test_a_column_that_might_have_helped_is_named(codes):
    log = read({"t": T, "speed": SPEED, "steer": 0.1 * YAW_RATE, "Gyro_3": YAW_RATE, "oil": T})
    assert codes(log) == ["channel-not-used"]
    (note,) = log.reading.notes
    assert "'Gyro_3'" in note and "yaw_rate" in note and "oil" not in note


def test_counts_have_a_gain_and_an_offset():
    counts = {"t": T, "motor [erpm]": 4600 * SPEED, "servo us": 1500 - 900 * 0.1 * YAW_RATE}
    options = {"columns": {"speed": "motor", "steer": "3"}, "offsets": {"steer": 1500 / 900}}
    log = read(counts, gains={"speed": 1 / 4600, "steer": -1 / 900}, **options)
    assert log["speed"] == pytest.approx(SPEED) and log["steer"] == pytest.approx(0.1 * YAW_RATE)
    with pytest.raises(DataError, match="ay, which has no column"):
        read({"t": T, "speed": SPEED}, gains="ay=2")


def test_a_rig_s_column_keeps_its_unit_under_a_gain(samples):
    plain, scaled = (fitter.read(samples / "rig_sweeps.csv", gains=x)[0] for x in ({}, "force=1.1"))
    assert scaled["Fx"] == pytest.approx(1.1 * plain["Fx"])


@given(
    st.sampled_from([1.0, -1.0, 180 / np.pi, -180 / np.pi]),
    st.integers(0, 3),
    st.floats(-3, 3),
    st.booleans(),
)
def test_a_pose_gives_the_motion_in_any_convention(factor, quarters, frame, wrapped):
    place, angle = path() * np.exp(1j * frame), HEADING + frame + quarters * np.pi / 2
    angle = np.angle(np.exp(1j * angle)) if wrapped else angle
    check_motion(read({"t": T, "x": place.real, "y": place.imag, "yaw": factor * angle}))


@pytest.mark.parametrize("marker", [0, 30, 90])
def test_a_drift_to_one_side_is_not_the_markers_angle(marker):
    drifting = np.clip(6 * (np.sin(2 * np.pi * T / 10) + 0.3) + 0.5, 0, 1)
    sideslip, heading = -np.radians(35) * drifting, np.cumsum(0.55 * drifting) / 100
    place = np.cumsum(SPEED * np.exp(1j * (heading + sideslip))) / 100
    log = read({"t": T, "x": place.real, "y": place.imag, "yaw": heading + np.radians(marker)})
    found = np.arctan2(log["lateral_velocity"], log["speed"])
    assert np.degrees(np.abs(found - sideslip)).mean() < 0.5


@pytest.mark.parametrize("factor", [1.609, 1.944, 2.237, 3.6])
def test_a_pose_shows_a_speed_in_another_unit(codes, factor):
    place = path()
    data = {"t": T, "x": place.real, "y": place.imag, "yaw": HEADING, "speed": factor * SPEED}
    with pytest.raises(DataError, match="times as fast as 'speed'"):
        read(data)
    log = read(data, units={"speed": "m/s"})
    assert "lateral_velocity" not in log and "channel-not-used" in codes(log)


@pytest.mark.parametrize("heading", ["speed_kts", "Speed (kt)", "speed [knots]"])
def test_a_speed_in_knots(heading):
    log = read({"t": T, heading: SPEED / 0.514444, "yaw_rate": YAW_RATE})
    assert log["speed"] == pytest.approx(SPEED, rel=1e-5)


@pytest.mark.parametrize("lost", [slice(0, 30), slice(700, 710)])
def test_a_pose_that_leaps_to_zero_was_lost(codes, lost):
    place = path() + 40
    pose = pd.DataFrame({"t": T, "x": place.real, "y": place.imag, "heading": HEADING})
    pose.loc[lost, ["x", "y", "heading"]] = 0.0
    log = read(pose)
    assert "pose-lost" in codes(log)
    assert log["speed"] == pytest.approx(np.interp(log["t"], T, SPEED), rel=0.02)


def test_a_pose_may_start_at_zero(codes):
    place = path() - path()[0]
    assert "pose-lost" not in codes(
        read({"t": T, "x": place.real, "y": place.imag, "yaw": HEADING})
    )


def test_satellites_slower_than_the_logger_with_a_compass():
    place = path()
    # A degree of latitude and one of longitude at 48° north, from the usual table.
    fix = {"GPS Latitude": 48 + place.imag / 111_190, "GPS Longitude": 11 + place.real / 74_625}
    fix["Heading [deg]"] = (90 - np.degrees(HEADING)) % 360
    check_motion(read({"t": T} | {name: np.repeat(x[::5], 5)[:2001] for name, x in fix.items()}))


def test_the_direction_of_travel_is_no_heading(codes):
    place = path(0 * T)
    log = read({"t": T, "x": place.real, "y": place.imag, "heading": HEADING})
    assert "lateral_velocity" not in log and "channel-not-used" in codes(log, "note")


def test_a_quick_sensor_beats_the_pose_and_a_slow_one_gives_way():
    place = path()
    held = np.repeat(YAW_RATE[::20], 20)[:2001]
    pose = {"t": T, "x": place.real, "y": place.imag, "heading": HEADING}
    log = read(pose | {"speed": SPEED + 0.04, "yaw rate": held})
    assert np.array_equal(log["speed"], SPEED + 0.04)
    check_motion(log)
    assert np.array_equal(read(pose | {"gyro": held}, columns="yaw_rate=gyro")["yaw_rate"], held)


def test_a_pose_in_millimetres_is_refused_until_it_says_so(codes):
    place = 1e3 * path()
    pose = pd.DataFrame({"t": T, "x": place.real, "y": place.imag, "heading": HEADING})
    with pytest.raises(DataError, match="'x': 'mm'"):
        read(pose)
    beside = read(pose.assign(speed=SPEED))
    assert "lateral_velocity" not in beside and codes(beside, "warning") == ["channel-not-used"]
    check_motion(read(pose, units={"x": "mm", "y": "mm"}))


@pytest.mark.parametrize(
    ("heading", "values", "channels"),
    [
        ("steering", np.clip(3 * YAW_RATE, -1, 1), {"steer_command"}),
        ("steering", 1500 + 400 * YAW_RATE, {"steer_command"}),
        ("steering", 0.2 * YAW_RATE, {"steer", "steer_command"}),
        ("steering command [rad]", 0.2 * YAW_RATE, {"steer", "steer_command"}),
        ("steering [rad]", 0.2 * YAW_RATE, {"steer"}),
        ("steering angle", 0.2 * YAW_RATE, {"steer"}),
    ],
)
def test_a_command_is_told_from_an_angle(heading, values, channels):
    log = read({"t": T, "speed": SPEED, "yaw rate": YAW_RATE, heading: values})
    assert {name for name in log.channels if "steer" in name} == channels


def test_a_model_car_may_turn_quickly():
    log = read({"t": T, "speed": SPEED / 15, "yaw rate [rad/s]": 20 * YAW_RATE})
    assert log["yaw_rate"].max() == pytest.approx(10, rel=0.01)


def test_identify_lists_only_what_concerns_logs(cli):
    text = cli("identify", "--help").stdout
    assert all(flag in text for flag in ("--rate", "--gain", "--offset", "--column"))
    assert not any(word in text for word in ("--load", "--slip", "--camber", "sweep", "--source"))
