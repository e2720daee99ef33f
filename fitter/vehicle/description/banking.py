"""The bank and the grade of the road under a log.

An accelerometer feels the tyres' forces and not the weight. So what it lacks of the acceleration
that the motion shows is gravity's pull along the road:

    g·sin(bank) = ay − V·r − dvy/dt        g·sin(grade) = ax − dvx/dt + r·vy

A body that leans or pitches, and a sensor's offset, leave the same trace. A body leans out of a
turn, though, and a road into it. Signs are ISO's for the bank, which is positive with the left side
up; the grade is positive uphill.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask, averaged, quantile
from fitter.units import GRAVITY
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.vehicle import Vehicle

_STEEPEST = 0.8  # The sine of a bank or a grade.
SHORTFALL = 0.015
"""Of ay: more than the error of a sensor's gain."""
_LASTING = 4  # Times `Scale.road`: the least that a bank lasts, where no sideslip was logged.
_MOSTLY = 0.2  # A road is banked if all but this share of its hard cornering falls short.
_GENTLE, _HARD = 0.2, 0.5  # Of the usual top acceleration.
# rad. A real car's accelerometer and gyro stray by as much from turn to turn, so a smaller tilt
# fades out. The gyro's error grows with the speed, which makes the bank the less sure.
_UNSEEN, _UNSEEN_BANK = 0.03, 0.06
_FEWEST_ROWS, _ROUNDS = 8, 4


class Tilt(NamedTuple):
    """At each row."""

    bank: Array
    grade: Array
    """Both as sines."""
    into_turns: bool = False
    """Whether the bank goes with the cornering, and so rests on `Sensors.ay_scale`."""
    from_roll: bool = False

    @property
    def is_level(self) -> bool:
        return not (self.bank.any() or self.grade.any())


def stated_gain(vehicle: Vehicle) -> float:
    """Return the accelerometer's gain on a level road if the user has given it, and else 1.

    One that a fit has found may hold some of a bank, and so cannot show one.
    """
    return 1.0 if "sensors.ay_scale" in vehicle.identified else vehicle.sensors.ay_scale


def tilt(
    logged: Mapping[str, Array],
    sideslip: Array,
    breaks: Mask,
    step: float,
    sensors: Sensors,
    scale: Scale,
    level_gain: float,
) -> Tilt:
    """Return the road under some evenly spaced rows, with their delays taken out.

    `logged` has `speed`, and any of `yaw_rate`, `ax`, `ay`, `roll` and `sideslip`. The argument
    `sideslip` is the centre of mass's, from that channel or else from a simulation. `breaks` marks
    the rows that do not follow on from the one before. `level_gain` is `stated_gain`.
    """
    speed = logged["speed"]
    times, level = step * np.arange(len(speed), dtype=np.float64), np.zeros(len(speed))
    moving = speed > scale.slowest
    if moving.sum() < _FEWEST_ROWS:
        return Tilt(level, level)

    def slow(values: Array) -> Array:
        once = averaged(times, values * moving, times, scale.road)
        return averaged(times, once, times, scale.road)

    def rate(values: Array) -> Array:
        return np.where(breaks | np.roll(breaks, -1), 0.0, np.gradient(values, step))

    yaw_rate = logged["yaw_rate"] - sensors.yaw_rate_offset if "yaw_rate" in logged else level
    forward, sideways = speed * np.cos(sideslip), speed * np.sin(sideslip)
    grade, bank, into_turns = level, level, False
    if "ax" in logged:
        along = slow(rate(forward) - yaw_rate * sideways)
        grade = _seen(_unexplained(slow(logged["ax"]) - along, [along], moving), _UNSEEN)
    turning = forward * yaw_rate + rate(sideways)
    excess, unseen, from_roll = None, _UNSEEN_BANK, False
    if "ay" in logged and "yaw_rate" in logged:
        ay = slow(logged["ay"] - sensors.ay_position * rate(yaw_rate))
        excess = ay - slow(turning)
        if "sideslip" not in logged:
            from scipy.ndimage import median_filter

            # What a simulated sideslip misses comes and goes with the steering. A bank lasts.
            excess = median_filter(excess, round(_LASTING * scale.road / step) | 1, mode="nearest")
    if "roll" in logged:
        leaning = slow(GRAVITY * np.sin(logged["roll"]))
        if excess is None:
            ay = slow(turning) + leaning
        elif np.cov(excess[moving], leaning[moving])[0, 1] < 0:  # The log's y is to the right.
            leaning = -leaning
        if excess is None or np.var((excess - leaning)[moving]) < np.var(excess[moving]):
            excess, unseen, from_roll = leaning, _UNSEEN, True
    if excess is not None:
        offset, gains = _offset_and_gains(ay[moving], excess[moving])
        gains -= 1 - 1 / level_gain
        if quantile(gains) < -SHORTFALL and quantile(gains, 1 - _MOSTLY) < 0:
            into_turns = True
            bank = (excess - offset - (1 - 1 / sensors.ay_scale) * (ay - offset)) / GRAVITY
        else:
            bank = _seen(_unexplained(excess, [ay, speed], moving), unseen)
    bank, grade = (np.clip(x * moving, -_STEEPEST, _STEEPEST) for x in (bank, grade))
    return Tilt(bank, grade, into_turns, from_roll)


def _offset_and_gains(ay: Array, excess: Array) -> tuple[float, Array]:
    """Return the excess on the straights, and each hard row's beyond that, as a share of its ay."""
    size = np.abs(ay)
    top = quantile(size, 0.95)
    offset = quantile(excess[size < _GENTLE * top])
    hard = (size > _HARD * top) & (size > 1.0)
    return offset, (excess[hard] - offset) / (ay[hard] - offset)


def _unexplained(excess: Array, causes: list[Array], moving: Mask) -> Array:
    """Return the sine that is left beside a sensor's offset, and its errors with some `causes`.

    The fit is of least absolute misses, so that a few banked turns do not bend it.
    """
    lines, weights = np.column_stack([np.ones(len(excess)), *causes]), moving * 1.0
    for _ in range(_ROUNDS):
        weighted = lines.T * weights
        left = (excess - lines @ np.linalg.lstsq(weighted @ lines, weighted @ excess)[0]) / GRAVITY
        weights = moving / np.maximum(np.abs(left), _UNSEEN / 3)
    return left


def _seen(sine: Array, unseen: float) -> Array:
    """Return a tilt with what is under `unseen` taken out, and all of it from twice that on."""
    return sine * np.clip(np.abs(sine) / unseen - 1, 0.0, 1.0)
