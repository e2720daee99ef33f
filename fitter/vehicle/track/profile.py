"""The fastest speeds along a line, for a point that keeps within an envelope of accelerations."""

import math
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.compiled import kernel, kernel_part

SHARES = 1 - np.linspace(0, 1, 33) ** 2
"""Of the cornering limit, from 1 down to 0. They crowd where an envelope bends most."""

_MOST_LAPS = 200  # For a flying lap to forget its start. One is enough if any corner slows it.
_SAME = 1e-9  # Of a squared speed.
_CRAWL = 1e-6  # m²/s²


class Envelope(NamedTuple):
    """What a vehicle can do, in m/s², at even steps of speed from rest to `top_speed` [m/s].

    The first axis has left turns and then right turns, or only one line for both.
    """

    top_speed: float
    corner: Array
    """By side and speed: the most acceleration across the path."""
    drive: Array
    brake: Array
    """By side, speed and `SHARES` of that: the highest and lowest acceleration along the path."""

    @property
    def speeds(self) -> Array:
        return np.linspace(0, self.top_speed, self.corner.shape[1])

    @classmethod
    def circle(cls, top_speed: float, grip: Array, drive: Array | float) -> "Envelope":
        """Return a circle of friction with the radius `grip` at each speed, cut off at `drive`."""
        left = grip[:, None] * np.sqrt(1 - SHARES**2)
        pushed = np.minimum(left, np.reshape(drive, (-1, 1)))
        return cls(top_speed, grip[None], pushed[None], -left[None])


def fastest(envelope: Envelope, distance: Array, curvature: Array, start: float | None) -> Array:
    """Return the speed [m/s] at each `distance` [m] of a line with this `curvature` [1/m].

    With no `start` speed the lap is a flying one, and its last point is its first.
    """
    squares = np.empty(len(distance))
    _passes(*envelope, distance, curvature, -1.0 if start is None else start**2, squares)
    return np.sqrt(squares)


def times_along(distance: Array, speed: Array) -> Array:
    """Return the time [s] at each point, with a steady acceleration between them."""
    return np.append(0.0, np.cumsum(2 * np.diff(distance) / (speed[1:] + speed[:-1])))


@kernel_part
def _between(count: int, place: float) -> tuple[int, float]:
    low = min(int(place), count - 2)
    return low, min(place - low, 1.0)


@kernel_part
def _rate(table: Array, corner: Array, per_speed: float, square: float, bend: float) -> float:
    """Return a table's acceleration at a squared speed, on this curvature."""
    side = len(corner) - 1 if bend < 0 else 0
    i, up = _between(corner.shape[1], math.sqrt(square) * per_speed)
    limit = corner[side, i] + up * (corner[side, i + 1] - corner[side, i])
    spare = math.sqrt(max(1 - square * abs(bend) / limit, 0.0))
    j, on = _between(table.shape[2], spare * (table.shape[2] - 1))
    slower = table[side, i, j] + on * (table[side, i, j + 1] - table[side, i, j])
    faster = table[side, i + 1, j] + on * (table[side, i + 1, j + 1] - table[side, i + 1, j])
    return slower + up * (faster - slower)


@kernel_part
def _cornering(corner: Array, step: float, bend: float, i: int) -> tuple[float, int]:
    """Return the squared speed at which a curvature takes all the grip, and the line below it.

    The search starts from the line `i`, which the point before has found.
    """
    side, size, last = len(corner) - 1 if bend < 0 else 0, abs(bend), corner.shape[1] - 1
    while i > 0 and size * (i * step) ** 2 > corner[side, i]:
        i -= 1
    while i < last and size * ((i + 1) * step) ** 2 <= corner[side, i + 1]:
        i += 1
    if i == last:
        return (last * step) ** 2, i
    slope = (corner[side, i + 1] - corner[side, i]) / step
    base = corner[side, i] - slope * i * step
    return ((slope + math.sqrt(max(slope**2 + 4 * size * base, 0.0))) / (2 * size)) ** 2, i


@kernel
def _passes(
    top_speed: float,
    corner: Array,
    drive: Array,
    brake: Array,
    distance: Array,
    curvature: Array,
    start: float,
    squares: Array,
) -> None:
    """Start from each point's own limit, and lower it by driving forwards and braking backwards."""
    steps, per_speed, line = len(distance) - 1, (corner.shape[1] - 1) / top_speed, 0
    for i in range(steps + 1):
        squares[i], line = _cornering(corner, 1 / per_speed, curvature[i], line)
    flying = start < 0
    squares[0] = min(squares[0], squares[steps] if flying else start)
    for way in (1, -1):
        table = drive if way > 0 else brake
        here = 0 if way > 0 else steps
        for done in range(steps * _MOST_LAPS if flying else steps):
            if done and here == (steps if way > 0 else 0):
                squares[steps - here], here = squares[here], steps - here
            there = here + way
            reach, most = 2 * (distance[there] - distance[here]), squares[there]
            if way > 0 or squares[here] < most:  # Else there is nothing to brake for.
                # Heun's method, on the squared speed.
                first = _rate(table, corner, per_speed, squares[here], curvature[here])
                guess = min(max(squares[here] + reach * first, _CRAWL), most)
                second = _rate(table, corner, per_speed, guess, curvature[there])
                reached = squares[here] + reach * (first + second) / 2
                squares[there] = min(max(reached, _CRAWL), most)
            if done >= steps and squares[there] >= most * (1 - _SAME):
                break
            here = there
        if flying:
            squares[0] = squares[steps] = min(squares[0], squares[steps])
