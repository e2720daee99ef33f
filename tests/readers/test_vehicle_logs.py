"""One synthetic drive, in the files that loggers and their libraries write."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import fitter
from fitter import DataError

FAST, SLOW = np.arange(1001) / 100, np.arange(201) / 20


def drive(t):
    """A slalom of a neutral car with a wheelbase of 2.6 m, while it speeds up and slows."""
    speed, steer = 20 + 4 * np.sin(0.6 * t), 0.04 * np.sin(1.5 * t)
    yaw_rate = speed * steer / 2.6
    return {
        "speed": speed,
        "steer": steer,
        "yaw_rate": yaw_rate,
        "ay": speed * yaw_rate,
        "ax": 2.4 * np.cos(0.6 * t),
        "throttle": 0.5 + 0.4 * np.cos(0.6 * t),
    }


TRUE, SPARSE = drive(FAST), drive(SLOW)


def check(data, names, **options):
    (log,) = fitter.read_log(data, **options)
    assert log.source == "log"
    assert log["t"] - log["t"][0] == pytest.approx(FAST, abs=1e-5)
    for name in names.split():
        assert log[name] == pytest.approx(TRUE[name], abs=2e-3 * np.ptp(TRUE[name])), name
    return log


def quoted(*rows):
    return [",".join(f'"{cell}"' for cell in row) for row in rows]


def racing_rows():
    kph, g = 3.6 * TRUE["speed"], TRUE["ay"] / 9.80665
    degrees = np.degrees([14 * TRUE["steer"], TRUE["yaw_rate"]])
    return np.c_[FAST, kph, *degrees, g, 100 * TRUE["throttle"], kph, 5000 + 0 * kph].round(5)


UNITS = ["s", "km/h", "deg", "deg/s", "G", "%", "km/h", "rpm"]


@pytest.mark.parametrize("first", [0, 1], ids=["with time", "with a rate alone"])
def test_motec_export(save, first):
    names = "Time,Ground Speed,Steered Angle,Gyro Yaw Velocity,G Force Lat,Throttle Pos"
    names = [*names.split(","), "Wheel Speed FL", "Engine RPM"]
    top = quoted(
        ["Format", "MoTeC CSV File", "", "", "Workbook", ""],
        ["Venue", "Ring", "", "", "Worksheet", ""],
        ["Log Date", "19/02/2024", "", "", "Origin Time", "0.000", "s"],
        ["Log Time", "12:34:56", "", "", "Start Time", "0.000", "s"],
        ["Sample Rate", "100.000", "Hz", "", "End Time", "10.000", "s"],
        ["Duration", "10.000", "s", "", "Start Distance", "0", "m"],
        ["Beacon Markers", "2.500 7.250"],
    )
    header = quoted(names[first:], UNITS[first:])
    path = save(*top, "", "", *header, "", "", *quoted(*racing_rows()[:, first:]))
    log = check(path, "speed yaw_rate ay throttle")
    assert log["steering_wheel"] == pytest.approx(14 * TRUE["steer"], abs=1e-6)
    assert log["tread_speed_fl"] == pytest.approx(TRUE["speed"])


@pytest.mark.parametrize("studio", [2, 3])
def test_aim_export(save, studio):
    names = [
        "Time",
        "GPS Speed",
        "Steering Angle",
        "YawRate",
        "GPS LatAcc",
        "TPS",
        "LF Speed",
        "RPM",
    ]
    top = quoted(
        ["Format", "AiM CSV File"],
        ["Date", "Thursday, October 8, 2026"],
        ["Time", "3:41 PM"],
        ["Sample Rate", "100"],
        ["Beacon Markers", "2.5", "7.25", "10"],
        ["Segment Times", "0:02.500", "0:04.750", "0:02.750"],
    )
    header = (
        quoted(names, UNITS) if studio == 3 else quoted(names, names, UNITS, ["", *range(1, 8)])
    )
    log = check(save(*top, "", *header, "", *quoted(*racing_rows())), "speed yaw_rate ay throttle")
    assert "steering_wheel" in log
    assert not log.reading.left_out


def test_slower_channels_leave_empty_cells_or_bring_their_own_time(tmp_path):
    fast = pd.DataFrame({"time": FAST, "yaw rate": TRUE["yaw_rate"]})
    slow = pd.DataFrame({"time": SLOW, "speed": SPARSE["speed"]})
    fast.merge(slow, how="outer").to_csv(tmp_path / "sparse.csv", index=False)
    pd.concat([slow, fast], axis=1).to_csv(tmp_path / "pairs.csv", index=False)
    for name in ("sparse.csv", "pairs.csv"):
        check(tmp_path / name, "speed yaw_rate")


def test_a_dropout_is_left_out_and_never_bridged():
    steer = np.where((FAST > 4) & (FAST < 6), np.nan, TRUE["steer"])
    (log,) = fitter.read_log({"t": FAST, "speed": TRUE["speed"], "steer": steer})
    assert log["steer"] == pytest.approx(drive(log["t"])["steer"], abs=1e-3)
    assert log.reading.left_out == {"a channel that dropped out": pytest.approx(199, abs=1)}
    assert set(log.sweep) == {1, 2}


@pytest.mark.parametrize(
    "form", ["%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M:%S,%f", "%I:%M:%S.%f %p", None]
)
def test_clock_times_across_midnight(tmp_path, form):
    times = pd.Timestamp("2025-03-04 23:59:55") + pd.to_timedelta(FAST, unit="s")
    frame = pd.DataFrame({"Time": times.strftime(form) if form else times, "speed": TRUE["speed"]})
    frame.to_csv(tmp_path / "log.csv", index=False, sep=";")
    check(frame, "speed")
    check(tmp_path / "log.csv", "speed")


@pytest.mark.parametrize("day", [0, 45_720])
def test_a_spreadsheets_days_are_no_seconds(day):
    check({"time": day + (43_170 + FAST) / 86_400, "speed": TRUE["speed"]}, "speed")


@settings(max_examples=30)
@given(st.sets(st.sampled_from(["steer", "yaw_rate", "ay"]), max_size=1), st.booleans())
def test_a_channel_that_runs_against_the_others_is_negated(turned, braking_positive):
    turned = turned | ({"ax"} if braking_positive else set())
    columns = {name: -x if name in turned else x for name, x in TRUE.items()}
    log = check({"t": FAST} | columns, " ".join(TRUE))
    assert [found.code for found in log.reading.findings] == ["negated"] * len(turned)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"speed": 3.6 * TRUE["speed"]}, "should be equal"),
        ({"speed": TRUE["speed"] / 1.609}, "should be equal"),
        ({"ay": TRUE["ay"] / 9.81}, "should be equal"),
        ({"speed": 36 * TRUE["speed"]}, "no vehicle"),
        ({"t": 1000 * FAST}, "'time': 'ms'"),
        ({"t": np.tile(FAST[:143], 7)}, "must rise"),
    ],
)
def test_what_cannot_be_is_refused(changed, message):
    with pytest.raises(DataError, match=message):
        fitter.read_log({"t": FAST} | TRUE | changed)


def test_other_names_are_mapped_and_rows_chosen():
    columns = {"t": FAST, "CAN_17": np.degrees(-TRUE["steer"]), "vx": TRUE["speed"]}
    check(columns, "steer speed", columns="steer=-CAN_17", units="steer=deg")
    (log,) = fitter.read_log({"t": FAST} | TRUE, where="t < 5 and speed > 75.6 km/h")
    assert (log["t"].max(), log["speed"].min()) == pytest.approx((4.81, 21), abs=0.02)


MAT_LAYOUTS = {
    "vectors": {"t_imu": FAST, "yaw_rate": TRUE["yaw_rate"], "t_gps": SLOW, "v": SPARSE["speed"]},
    "sensors": {
        "imu": {"t": FAST, "yaw_rate": TRUE["yaw_rate"]},
        "gps": {"t": SLOW, "speed": SPARSE["speed"]},
    },
    "channels": {
        "Yaw_Rate": {"Time": FAST, "Value": np.degrees(TRUE["yaw_rate"]), "Units": "deg/s"},
        "Ground_Speed": {"Time": SLOW, "Value": 3.6 * SPARSE["speed"], "Units": "km/h"},
    },
    "simulink": {
        "out": {
            "time": FAST,
            "signals": np.array(
                [(TRUE[name], 1, name) for name in ("speed", "yaw_rate")],
                dtype=[("values", "O"), ("dimensions", "O"), ("label", "O")],
            ),
            "blockName": "car/Scope",
        }
    },
}


@pytest.mark.parametrize("layout", MAT_LAYOUTS)
def test_matlab(tmp_path, layout):
    savemat(tmp_path / "log.mat", MAT_LAYOUTS[layout])
    check(tmp_path / "log.mat", "speed yaw_rate")


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_mdf(tmp_path, version):
    from asammdf import MDF, Signal

    with MDF(version=version) as mdf:
        counts = np.round(np.degrees(TRUE["yaw_rate"]) * 100).astype(np.int16)
        scale = {"a": 0.01, "b": 0.0}
        mdf.append([Signal(counts, FAST, name="ESP.YawRate", unit="°/s", conversion=scale)])
        slow = {"VehicleSpeed": (3.6 * SPARSE["speed"], "km/h"), "OilTemp": (90 + 0 * SLOW, "°C")}
        mdf.append([Signal(x, SLOW, name=name, unit=unit) for name, (x, unit) in slow.items()])
        path = mdf.save(tmp_path / "log")
    check(path, "speed yaw_rate")
    assert fitter.inspect(path)[0].unused_columns == ("OilTemp",)


def test_tdms(tmp_path):
    from nptdms import ChannelObject, TdmsWriter

    start = np.datetime64("2025-03-04T10:00:00")
    late = {"wf_increment": 0.05, "wf_start_time": start + np.timedelta64(50, "ms")}
    with TdmsWriter(tmp_path / "log.tdms") as writer:
        gyro = {"wf_increment": 0.01, "wf_start_time": start, "unit_string": "rad/s"}
        writer.write_segment([ChannelObject("IMU", "Yaw rate", TRUE["yaw_rate"], gyro)])
        writer.write_segment([ChannelObject("CAN", "Steer", SPARSE["steer"][1:], late)])
    (log,) = fitter.read_log(tmp_path / "log.tdms", where="t >= 0.05")
    assert log["steer"] == pytest.approx(TRUE["steer"][5:], abs=1e-4)
    assert log["yaw_rate"] == pytest.approx(TRUE["yaw_rate"][5:])


@pytest.mark.parametrize("kind", ["ros1", "db3", "mcap"])
def test_ros(tmp_path, kind):
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
    types = {name.rpartition("/")[2]: message for name, message in store.types.items()}
    vector, unknown = types["Vector3"], np.zeros(9)

    def imu(t, now):
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(t, 10**9))
        header = types["Header"](*[0] * (kind == "ros1"), stamp, "imu")
        spin, push = vector(0, 0, now["yaw_rate"]), vector(now["ax"], now["ay"], 9.8)
        return types["Imu"](
            header, types["Quaternion"](0, 0, 0, 1), unknown, spin, unknown, push, unknown
        )

    topics = {
        "/cmd_vel": (SLOW, lambda t, now: types["Twist"](vector(99, 0, 0), vector(0, 0, 0))),
        "/imu/data": (FAST, imu),
        "/car/speed": (SLOW, lambda t, now: types["Float64"](now["speed"])),
    }
    path = tmp_path / ("log.bag" if kind == "ros1" else "log")
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = (
        rosbag1.Writer(path)
        if kind == "ros1"
        else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    serialize = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
    random = np.random.default_rng(0)
    with writer:
        for topic, (times, make) in topics.items():
            name = make(0, drive(0)).__msgtype__
            connection = writer.add_connection(topic, name, typestore=store)
            for time in times:
                sent = 1_700_000_000 * 10**9 + round(time * 1e9)
                latency = int(random.integers(8e6)) * (make is imu)  # Its header's stamp holds.
                writer.write(connection, sent + latency, serialize(make(sent, drive(time)), name))
    for given_as in [path, *path.glob(f"*.{kind}")]:
        check(given_as, "speed yaw_rate ax ay")


@pytest.mark.parametrize(
    "start", [b"MDF     4.10    ", b"TDSm", b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n"]
)
def test_damaged_logs(tmp_path, start):
    (tmp_path / "log.bag").write_bytes(start + b"x" * 200)
    with pytest.raises(DataError, match=r"damaged|no channels"):
        fitter.read_log(tmp_path / "log.bag")


def test_a_log_is_stored_and_written_out_again_and_fit_points_to_identify(cli):
    columns = {"t": FAST, "wheel speed RL [km/h]": 3.6 * TRUE["speed"], "omega_fl": 70} | TRUE
    Path("laps.csv.gz").write_bytes(gzip.compress(pd.DataFrame(columns).to_csv().encode()))
    assert "fitter identify" in cli("fit", "laps.csv.gz", status=1).stderr
    assert "yaw_rate" in cli("inspect", "laps.csv.gz").stdout
    cli("load", "laps.csv.gz")
    assert "fitter identify" in cli("fit", "laps", status=1).stderr
    project = fitter.Project()
    stored = check(project.measurement("laps"), " ".join(TRUE))
    assert {"tread_speed_rl", "wheel_speed_fl"} < stored.channels.keys()
    assert check(project.write_measurement("laps", "again.csv"), "").digest == stored.digest


def test_real_logs(outside_data):
    paths = outside_data / "logs/ferrari_250lm.csv", outside_data / "measured/iac_putnam_run4_2.csv"
    ferrari, racer = fitter.read_log(paths)
    names = ["t", "speed", "lateral_velocity", "yaw_rate", "ax", "ay", "steer"]
    assert np.array_equal(ferrari.to_frame()[names], pd.read_csv(paths[0]))
    columns = pd.read_csv(paths[1])
    assert np.array_equal(racer["yaw_rate"], columns["omega(rad/s)"])
    assert racer["tread_speed_rr"] == pytest.approx(columns["wheel_rr(kmph)"] / 3.6)
    assert racer["brake_pressure"] == pytest.approx(1e3 * columns["brake_ped_cmd(kPa)"])
