"""A vehicle's sensors: how what they log differs from what the vehicle does."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fitter.arrays import Array, quantile
from fitter.options import quantity, refusal
from fitter.symbolic.tracing import Value
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.settings import setting

_ANGLE, _DELAY, _POSITION = quantity("rad", -0.5, 0.5), quantity("s", -2, 2), quantity("m", -30, 30)
_ACCELERATION = quantity("m/s^2", -10, 10)

_LONGEST_GLITCH, _MOST_GLITCH_ROWS = 0.045, 10  # s in a car, and rows.
_TYPED = 0.18  # s. So slow a log was typed, and each of its rows is meant.
# A glitch is this many times as far from its neighbours as all but 2 % of the rows, and at least
# this share of the channel's range.
_GLITCH_RATIO, _GLITCH_SHARE = 4.0, 0.05


def _sign(given: object, key: str) -> float:
    if isinstance(given, bool) or given not in (1, -1):
        raise refusal(key, "1 or -1", given)
    return 1.0 if given == 1 else -1.0


@dataclass(frozen=True, kw_only=True)
class Sensors:
    """A channel logs the true value of `delay` earlier, plus its `offset`.

    Delays count from the yaw rate and the wheel speeds. Positions are ahead of the centre of mass.
    """

    steer_offset: float = setting(_ANGLE, 0.0)
    """At the road wheels."""
    steer_delay: float = setting(_DELAY, 0.0)
    yaw_rate_offset: float = setting(quantity("rad/s", -1, 1), 0.0)
    sideslip_offset: float = setting(_ANGLE, 0.0)
    lateral_velocity_offset: float = setting(quantity("m/s", -10, 10), 0.0)
    sideslip_delay: float = setting(_DELAY, 0.0)
    sideslip_position: float = setting(_POSITION, 0.0)
    sideslip_sign: float = setting(_sign, 1.0)
    ay_offset: float = setting(_ACCELERATION, 0.0)
    ay_delay: float = setting(_DELAY, 0.0)
    ay_position: float = setting(_POSITION, 0.0)
    ay_scale: float = setting(quantity("", 0.3, 3), 1.0)
    """Above 1 where the sensor rolls with the body, and so feels some of gravity."""
    ax_offset: float = setting(_ACCELERATION, 0.0)
    ax_delay: float = setting(_DELAY, 0.0)
    speed_delay: float = setting(_DELAY, 0.0)
    speed_position: float = setting(_POSITION, 0.0)
    """To the left of the centre of mass, as a marker may be."""

    @property
    def delays(self) -> dict[str, float]:
        """By the channels of a log that can have one [s]."""
        return {
            "steer": self.steer_delay,
            "sideslip": self.sideslip_delay,
            "ay": self.ay_delay,
            "ax": self.ax_delay,
            "speed": self.speed_delay,
        }


class SideslipSensor(Protocol):
    """Part of `Sensors`, as numbers or as symbols."""

    @property
    def sideslip_offset(self) -> Value: ...
    @property
    def sideslip_position(self) -> Value: ...
    @property
    def sideslip_sign(self) -> Value: ...
    @property
    def lateral_velocity_offset(self) -> Value: ...


class Accelerometer(Protocol):
    """Likewise."""

    @property
    def ay_offset(self) -> Value: ...
    @property
    def ay_position(self) -> Value: ...
    @property
    def ay_scale(self) -> Value: ...


def logged_sideslip(
    sensors: SideslipSensor, sideslip: Value, yaw_rate: Value, speed: Value, crawl: Value
) -> Value:
    """Return what the sideslip sensor reads, but for its delay. It also runs on symbols."""
    drift = sensors.sideslip_position * yaw_rate + sensors.lateral_velocity_offset
    sideways = np.sin(sideslip) + drift / np.maximum(speed, crawl)
    return sensors.sideslip_sign * np.arctan2(sideways, np.cos(sideslip)) + sensors.sideslip_offset


def true_sideslip(
    sensors: Sensors, logged: Array, yaw_rate: Array, speed: Array, scale: Scale
) -> Array:
    """Return the sideslip at which the sensor reads `logged`, and 0 where it reads only noise."""
    angle = (logged - sensors.sideslip_offset) * sensors.sideslip_sign
    drift = sensors.sideslip_position * yaw_rate + sensors.lateral_velocity_offset
    turn = np.clip(drift / np.maximum(speed, scale.crawl) * np.cos(angle), -1, 1)
    return (angle - np.arcsin(turn)) * (speed > scale.rolling)


def logged_ay(sensors: Accelerometer, ay: Value, yaw_acceleration: Value) -> Value:
    """Return what the lateral accelerometer reads, but for its delay. It also runs on symbols."""
    return sensors.ay_scale * ay + sensors.ay_position * yaw_acceleration + sensors.ay_offset


def as_logged(sensors: Sensors, series: Mapping[str, Array], scale: Scale) -> dict[str, Array]:
    """Return a run's time series with its turning as the sensors would log it."""
    times, yaw_rate = series["time"], series["yaw_rate"]
    if sensors == Sensors() or len(times) < 2:
        return dict(series)
    sideslip = logged_sideslip(sensors, series["sideslip"], yaw_rate, series["speed"], scale.crawl)
    ay = logged_ay(sensors, series["lateral_acceleration"], np.gradient(yaw_rate, times))
    return {
        **series,
        "yaw_rate": yaw_rate + sensors.yaw_rate_offset,
        "sideslip": np.interp(times - sensors.sideslip_delay, times, sideslip),
        "lateral_acceleration": np.interp(times - sensors.ay_delay, times, ay),
    }


def without_glitches(times: Array, values: Array, channel: str, scale: Scale) -> Array:
    """Return a channel with each brief, wild value replaced by the median of its neighbours."""
    from scipy.ndimage import median_filter

    interval = quantile(np.diff(times[:1000]))
    rows = min(int(_LONGEST_GLITCH * scale.factor / interval), _MOST_GLITCH_ROWS) if interval else 0
    if interval > _TYPED:
        return values
    usual = median_filter(values, 2 * max(rows, 1) + 1, mode="mirror")
    away = np.abs(values - usual)
    share = 1.0 if channel == "ax" else _GLITCH_SHARE  # A gear change really is that brief.
    wild = away > max(_GLITCH_RATIO * quantile(away, 0.98), share * np.ptp(usual))
    return np.where(wild, usual, values) if wild.any() else values
