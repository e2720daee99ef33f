"""Curves and maps, which are interpolated linearly and hold their end values, and delay lines."""

from typing import NamedTuple

from fitter.symbolic.records import Pointer, record


@record
class Curve:
    """`count` values of y, over rising x."""

    count: int
    x: Pointer[float]
    y: Pointer[float]


@record
class EngineMap:
    speed_count: int
    throttle_count: int
    speeds: Pointer[float]
    """Rising [rad/s]."""
    throttles: Pointer[float]
    """Rising, from 0 to 1."""
    torques: Pointer[float]
    """At each of the speeds [N·m], for one throttle after another."""


@record
class DelayLine:
    """The latest samples of a signal. Their number is a power of two, and `mask` is one less."""

    values: Pointer[float]
    mask: int


class Interval(NamedTuple):
    """Two neighbouring points of a grid. Beyond its ends, both are the end's."""

    low: int
    high: int
    fraction: float
    """Of the way from `low` to `high`."""


def bracket(grid: Pointer[float], count: int, x: float) -> Interval:
    """Return the interval of a rising grid that holds `x`."""
    low, high = 0, count - 1
    if x >= grid[high]:
        return Interval(high, high, 0.0)
    if not x >= grid[0]:
        return Interval(0, 0, 0.0)
    while high - low > 1:
        middle = (low + high) // 2
        if grid[middle] <= x:
            low = middle
        else:
            high = middle
    return Interval(low, high, (x - grid[low]) / (grid[high] - grid[low]))


def value_and_slope(curve: Curve, x: float) -> tuple[float, float]:
    low, high, fraction = bracket(curve.x, curve.count, x)
    rise = curve.y[high] - curve.y[low]
    slope = rise / (curve.x[high] - curve.x[low]) if high > low else 0.0
    return curve.y[low] + fraction * rise, slope


def value_at(curve: Curve, x: float) -> float:
    value, _ = value_and_slope(curve, x)
    return value


def map_torque(engine: EngineMap, speed: float, throttle: float) -> float:
    left, right, along = bracket(engine.speeds, engine.speed_count, speed)
    lower, upper, up = bracket(engine.throttles, engine.throttle_count, throttle)
    below, above, torques = lower * engine.speed_count, upper * engine.speed_count, engine.torques
    slower = (1 - up) * torques[below + left] + up * torques[above + left]
    faster = (1 - up) * torques[below + right] + up * torques[above + right]
    return slower + along * (faster - slower)


def remember(line: DelayLine, sample: int, value: float) -> None:
    line.values[sample & line.mask] = value


def delayed(line: DelayLine, sample: int) -> float:
    return line.values[sample & line.mask]


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
