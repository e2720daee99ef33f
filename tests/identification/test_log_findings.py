"""What the reader of a log says that it did, and how it tells a steep bank from a wrong unit."""

import numpy as np
import pytest

import fitter
from fitter.units import GRAVITY

TIMES = np.arange(2001) / 100
SPEED, STEER = 20 + 2 * np.sin(0.6 * TIMES), 0.03 * np.sin(1.5 * TIMES)
YAW_RATE = SPEED * STEER / 2.6
DRIVE = {"t": TIMES, "speed": SPEED, "steer [rad]": STEER, "yaw_rate": YAW_RATE}
HEADING = np.cumsum(YAW_RATE) / 100
# The car slides outwards by 1° at 5 m/s².
PATH = 50 + np.cumsum(SPEED * np.exp(1j * (HEADING - 0.0035 * SPEED * YAW_RATE))) / 100
POSE = {"t": TIMES, "x": PATH.real, "y": PATH.imag, "heading": HEADING}
LOST = (TIMES > 5) & (TIMES < 5.05)


def read(columns, **options):
    (log,) = fitter.read_log({name: x for name, x in columns.items() if x is not None}, **options)
    return log, {finding.code for finding in log.reading.findings}


@pytest.mark.parametrize(
    ("code", "plain", "changed"),
    [
        ("column-not-read", DRIVE, {"ax": np.where(TIMES < 4, np.cos(TIMES), np.nan)}),
        ("gaps-filled", DRIVE, {"speed": np.where(np.arange(2001) % 2, np.nan, SPEED)}),
        ("commanded", DRIVE, {"speed": None, "speed_cmd": SPEED}),
        ("channel-not-used", DRIVE, {"yaw_rate": None, "yaw_rate_cmd": YAW_RATE}),
        ("steer-command", DRIVE, {"steer [rad]": None, "steering": STEER / 0.04}),
        ("steering", DRIVE, {"steer [rad]": None, "steering angle [rad]": 15 * STEER}),
        ("degrees", DRIVE, {"yaw_rate": np.degrees(YAW_RATE)}),
        ("unit-assumed", DRIVE, {"wheel_speed_fl": SPEED}),
        ("percent", DRIVE, {"throttle": 50 + 40 * np.cos(TIMES)}),
        ("negated", DRIVE, {"ay": -SPEED * YAW_RATE}),
        ("from-pose", DRIVE, POSE),
        ("heading", POSE, {"heading": -np.degrees(HEADING)}),
        ("pose-lost", POSE, {name: np.where(LOST, 0.0, POSE[name]) for name in "xy"}),
    ],
)
def test_what_was_done_to_a_log_is_named(code, plain, changed):
    assert code in read(plain | changed)[1] - read(plain)[1]


def banked(centripetal, degrees):
    """Return a log, and its roll, of turns whose bank grows with the cornering, up to these."""
    share = np.sin(0.3 * TIMES)
    roll = -np.radians(degrees) * share
    return {
        "t": TIMES,
        "speed": SPEED,
        "steer [rad]": 2.6 * centripetal * share / SPEED**2,
        "yaw_rate": centripetal * share / SPEED,
        "ay": centripetal * share + GRAVITY * np.sin(roll),
    }, roll


SI = {"speed": "m/s", "yaw_rate": "rad/s", "ay": "m/s^2"}


@pytest.mark.parametrize(("centripetal", "degrees"), [(6, 20), (4, 15), (7, 31)])
def test_gentle_driving_on_a_steep_bank_is_read_once_the_units_are_sure(centripetal, degrees):
    columns, _ = banked(centripetal, degrees)
    with pytest.raises(fitter.DataError, match=f"banked by about {degrees}°"):
        read(columns)
    log, codes = read(columns, units=SI)
    assert codes == {"steep-bank"} and log["ay"] == pytest.approx(columns["ay"])


@pytest.mark.parametrize("centripetal", [6, 2.5, 1.5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_logged_roll_explains_an_ay_that_is_short_or_reversed(centripetal, sign):
    columns, roll = banked(centripetal, 20)
    log, codes = read(columns | {"roll": sign * roll})
    assert not codes and log["ay"] == pytest.approx(columns["ay"])


@pytest.mark.parametrize(("centripetal", "factor"), [(9, 1 / GRAVITY), (3, GRAVITY)])
def test_a_stated_unit_that_no_bank_explains_is_refused(centripetal, factor):
    columns, _ = banked(centripetal, 0)
    with pytest.raises(fitter.DataError, match=r"level road\. Give their units"):
        read(columns | {"ay": factor * columns["ay"]}, units=SI)
