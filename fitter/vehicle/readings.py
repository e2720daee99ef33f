"""The usual figures of each standard run, read off its time series. All are in SI units."""

from collections.abc import Callable, Mapping

import numpy as np

from fitter.arrays import Array, Mask
from fitter.vehicle.description.manoeuvre import Scenario

Series = Mapping[str, Array]
Figures = dict[str, float | str | None]

LINEAR_WINDOW = (1.0, 2.5)
"""The times [s] into a ramp of steering over which the understeer gradient is taken. By the
first, the start's transient has gone."""
_LINEAR_SHARE = 0.4  # Of the limit. A ramp that is past it by then was too fast to show a gradient.
_LINEAR_BAND = (0.1, 0.3)  # Of the limit: the gradient's window on a circle.
_SETTLING = 3.0  # s, for the driver to find the circle.
_ON_CIRCLE = 0.25  # Of `Scenario.off_path`: the furthest that a vehicle is still on its circle.
_RESPONDED = 0.9  # Of the steady value, as in ISO 7401.
_STEADY_TIME, _STEADY_SPREAD = 0.5, 0.02  # A last stretch [s] is steady if it varies this little.
# The limit was reached if the last tenth of the run raised the grip in use by less than this share.
_LEVELLED = 0.003
_JUST_BEFORE = 2  # Rows
_BELOW_LIMIT = 0.9  # Of the limit. From here to it, understeer grows if the front lets go first.
# The times [s] of FMVSS 126: after the steering ends, and after it begins.
_EARLY, _LATE, _DISPLACED = 1.0, 1.75, 1.07
_INTO_BRAKING = 1.0  # s, as in ISO 7975.


def read_figures(scenario: Scenario, series: Series, spun: bool) -> Figures:
    """Return the figures that the run asks for, or else where a run that turns has ended."""
    name = scenario.manoeuvre.figures
    if not series["yaw_rate"].any():
        return {}
    return _READERS.get(name or "", _ending)(scenario, series, spun)


def steady_cornering(scenario: Scenario, series: Series) -> Array:
    """Return at each row the acceleration across the path that both axles could sustain.

    While the yaw rate changes, one axle gives more than the other can balance. That is left out.
    """
    body, sideslip = scenario.vehicle.body, series["sideslip"]
    across = series["lateral_acceleration"] * np.cos(sideslip)
    across -= series["acceleration"] * np.sin(sideslip)
    side = np.sign(across[np.argmax(np.abs(across))])
    turning = np.diff(series["yaw_rate"], prepend=series["yaw_rate"][0])
    turning[1:] /= np.diff(series["time"])
    spare = side * turning * body.yaw_inertia / body.mass
    sustained = side * across - np.maximum(spare / body.axles[0], -spare / body.axles[1])
    sustained[0] = 0.0  # The first row is the start as it was given.
    sustained[_tipped_at(series) :] = 0.0
    return sustained


def _tipped_at(series: Series) -> int:
    """Return the row at which both wheels of a side have lifted, or the number of rows."""
    left, right = (series[f"load_f{side}"] + series[f"load_r{side}"] for side in "lr")
    return int(np.argmax(np.append(np.minimum(left, right) <= 0, True)))


def _at(series: Series, name: str, time: float) -> float | None:
    inside = time <= series["time"][-1]
    return float(np.interp(time, series["time"], series[name])) if inside else None


def _ending(scenario: Scenario, series: Series, spun: bool) -> Figures:
    return {"final_yaw": float(series["yaw"][-1]), "final_offset": float(series["y"][-1])}


def _step_steer(scenario: Scenario, series: Series, spun: bool) -> Figures:
    time, steer, yaw_rate = series["time"], series["steer"], series["yaw_rate"]
    last = yaw_rate[time >= time[-1] - _STEADY_TIME]
    if spun or not steer[-1] or not np.ptp(last) < _STEADY_SPREAD * abs(last[-1]):
        return {"steady_yaw_rate": None}
    share = yaw_rate / yaw_rate[-1]
    begun = time[np.argmax(steer / steer[-1] >= 0.5)]
    return {
        "steady_yaw_rate": float(yaw_rate[-1]),
        "steady_lateral_acceleration": float(series["lateral_acceleration"][-1]),
        "steady_sideslip": float(series["sideslip"][-1]),
        "yaw_rate_gain": float(yaw_rate[-1] / steer[-1]),
        "response_time": float(time[np.argmax(share >= _RESPONDED)] - begun),
        "overshoot": float(share.max() - 1),
    }


def _understeer(scenario: Scenario, series: Series) -> Array:
    """Return the steer angle beyond the one that a slow turn of the same curvature needs."""
    turning = scenario.vehicle.body.wheelbase * series["yaw_rate"]
    return series["steer"] - np.arctan2(turning, series["speed"])


def _gradient(scenario: Scenario, series: Series, rows: Mask) -> float | None:
    lateral = series["lateral_acceleration"][rows]
    if len(lateral) < 3 or not np.ptp(lateral):
        return None
    lateral = lateral - lateral.mean()
    return float(lateral @ _understeer(scenario, series)[rows] / (lateral @ lateral))


def _limiting_axle(scenario: Scenario, series: Series, sustained: Array, spun: bool) -> str | None:
    """Return the axle that lets go first, or None if the run stops short of the limit."""
    top, limit = int(np.argmax(sustained)), sustained.max()
    earlier = sustained[: len(sustained) * 9 // 10 + 1].max()
    if not (limit > 0 and (spun or not sustained[-1] or earlier > (1 - _LEVELLED) * limit)):
        return None
    if top + _JUST_BEFORE >= _tipped_at(series) < len(sustained):
        return "rollover"
    if spun:  # Whichever axle neared its peak first, only the rear can spin a vehicle.
        return "rear"
    understeer = _understeer(scenario, series) * np.sign(series["yaw_rate"][top])
    below = np.argmax(sustained >= _BELOW_LIMIT * limit)
    return "front" if understeer[top] > understeer[below] else "rear"


def _ramp_steer(scenario: Scenario, series: Series, spun: bool) -> Figures:
    sustained, time = steady_cornering(scenario, series), series["time"]
    limit = float(sustained.max())
    since = time - time[max(int(np.argmax(series["steer"] != 0)) - 1, 0)]
    window = (since >= LINEAR_WINDOW[0]) & (since <= LINEAR_WINDOW[1])
    linear = bool(np.all(sustained[window] <= _LINEAR_SHARE * limit))
    axle = _limiting_axle(scenario, series, sustained, spun)
    return {
        "understeer_gradient": _gradient(scenario, series, window) if linear else None,
        "max_lateral_acceleration": limit if axle else None,
        "limiting_axle": axle,
    }


def on_circle(scenario: Scenario, series: Series) -> Array:
    """Return `steady_cornering`, and zero while the vehicle is not on its circle."""
    radius, time = scenario.manoeuvre.radius or 0.0, series["time"]
    error = np.abs(np.hypot(series["x"], series["y"] - radius) - abs(radius))
    held = (error <= _ON_CIRCLE * scenario.off_path) & (time >= _SETTLING)
    return steady_cornering(scenario, series) * held


def _constant_radius(scenario: Scenario, series: Series, spun: bool) -> Figures:
    sustained, radius = on_circle(scenario, series), abs(scenario.manoeuvre.radius or 0.0)
    limit = float(sustained.max())
    rising = np.arange(len(sustained)) < np.argmax(sustained)
    band = rising & (sustained > _LINEAR_BAND[0] * limit) & (sustained < _LINEAR_BAND[1] * limit)
    figures: Figures = {"understeer_gradient": _gradient(scenario, series, band)}
    if not (axle := _limiting_axle(scenario, series, sustained, spun)):
        return figures | {"max_lateral_acceleration": None}
    speed = float(np.sqrt(limit * radius))
    return figures | {
        "max_lateral_acceleration": limit,
        "limiting_axle": axle,
        "limit_speed": speed,
        "lap_time": 2 * np.pi * radius / speed,
    }


def _sine_with_dwell(scenario: Scenario, series: Series, spun: bool) -> Figures:
    time, steer = series["time"], series["steer"]
    moving = np.flatnonzero(np.abs(steer) > 1e-9 * np.abs(steer).max())
    if not moving.size:
        return {}
    begun, ended, first = time[max(moving[0] - 1, 0)], time[moving[-1]], np.sign(steer[moving[0]])
    # The peak is the first that the reversal of the steering causes.
    reversed_ = -first * series["yaw_rate"][np.argmax(first * steer < 0) :]
    tops = np.flatnonzero((reversed_[:-1] > 0) & (np.diff(reversed_) < 0))
    peak = -first * (reversed_[tops[0]] if tops.size else reversed_.max())
    early, late = (_at(series, "yaw_rate", ended + wait) for wait in (_EARLY, _LATE))
    offset = _at(series, "y", begun + _DISPLACED)
    return {
        "yaw_rate_ratio_early": float(early / peak) if early is not None and peak else None,
        "yaw_rate_ratio_late": float(late / peak) if late is not None and peak else None,
        "lateral_displacement": offset and abs(offset),
    }


def _lane_change(scenario: Scenario, series: Series, spun: bool) -> Figures:
    return {"peak_steer": float(np.abs(series["steer"]).max())} | _ending(scenario, series, spun)


def _braking_yaw(scenario: Scenario, series: Series, spun: bool) -> Figures:
    """Compare the braked vehicle with one that keeps the curvature it had."""
    before = max(int(np.argmax(series["brake"] > 0)) - 1, 0)
    start = {name: float(values[before]) for name, values in series.items()}
    curvature = start["yaw_rate"] / start["speed"] if start["speed"] else 0.0
    time = min(start["time"] + _INTO_BRAKING, series["time"][-1])
    later = {name: float(np.interp(time, series["time"], series[name])) for name in _BRAKED}
    turned = later["yaw"] - start["yaw"]
    return {
        "braking_distance": float(series["distance"][-1] - start["distance"]),
        "yaw_rate_deviation": later["yaw_rate"] - curvature * later["speed"],
        "yaw_deviation": turned - curvature * (later["distance"] - start["distance"]),
    } | ({} if scenario.manoeuvre.radius else _ending(scenario, series, spun))


_BRAKED = ("yaw", "yaw_rate", "speed", "distance")
_READERS: dict[str, Callable[[Scenario, Series, bool], Figures]] = {
    "step-steer": _step_steer,
    "ramp-steer": _ramp_steer,
    "constant-radius": _constant_radius,
    "sine-with-dwell": _sine_with_dwell,
    "lane-change": _lane_change,
    "braking-yaw": _braking_yaw,
}
