"""Cuts logs into laps or stints."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, run_starts
from fitter.identification.signals import Logged, TimeGrid
from fitter.measurement import Measurement
from fitter.vehicle.description.scale import Scale

_SHORTEST_LAP, _SHORTEST_LAP_TIME = 15.0, 8.0  # In wheelbases, and in a car's seconds.
_LEAST_CORRELATION = 0.75  # The correlation between one lap's bends and the next's.
_NEARLY = 0.93  # Of the best correlation, which two laps at a time may have by chance.
_LAPS_SEEN = 1.7  # A shorter log has too little of the second lap to know it by.
_WARMING = 240.0  # s: about as long as tyres take to change, as they warm up.


class Piece(NamedTuple):
    kind: Literal["lap", "stint"]
    first: int
    """Its first row in the grid."""


def pieces(grid: TimeGrid[Logged], logs: Sequence[Measurement], scale: Scale) -> Iterator[Piece]:
    """Yield the laps of each log, by its `lap` channel or its bends, or else its stints."""
    logged = grid.logged
    for start, stop in pairwise([*run_starts(logged.log), grid.rows]):
        log, times = logs[logged.log[start]], logged.time[start:stop]
        if "lap" in log and np.ptp(log["lap"]):
            firsts = run_starts(log["lap"][np.searchsorted(log["t"], times) - 1])
        else:
            firsts = _laps(logged.speed[start:stop], logged.yaw_rate[start:stop], grid.step, scale)
        if len(firsts) > 1:
            yield from (Piece("lap", start + int(first)) for first in firsts)
            continue
        # A stint ends at a pause, or when it has lasted long enough.
        pauses = np.flatnonzero(np.diff(times) > scale.stint / 4) + 1
        for a, b in pairwise([0, *pauses, len(times)]):
            count = max(int((b - a) * grid.step / scale.stint), 1)
            yield from (Piece("stint", int(start + a + (b - a) * k // count)) for k in range(count))


def _laps(speed: Array, yaw_rate: Array, step: float, scale: Scale) -> Indices:
    """Return the first row of each lap. A circuit's curvature repeats over the distance."""
    from scipy.signal import correlate, find_peaks

    distance = np.cumsum(speed) * step
    shortest = max(
        _SHORTEST_LAP * scale.wheelbase, _SHORTEST_LAP_TIME * scale.factor * speed.mean()
    )
    if distance[-1] < _LAPS_SEEN * shortest:
        return np.zeros(1, dtype=np.intp)
    places = np.linspace(distance[0], distance[-1], len(distance))
    curvature = np.interp(places, distance, yaw_rate / speed)
    own, spacing = curvature - curvature.mean(), places[1] - places[0]
    squares = np.cumsum(own**2)
    sizes = np.sqrt(squares[::-1] * np.cumsum(own[::-1] ** 2)[::-1]) + 1e-300
    correlation = (correlate(own, own, method="fft")[len(own) - 1 :] / sizes)[
        : int(len(own) / _LAPS_SEEN)
    ]
    lags = find_peaks(correlation, height=_LEAST_CORRELATION)[0]
    if not len(lags := lags[lags * spacing > shortest]):
        return np.zeros(1, dtype=np.intp)
    length = spacing * lags[correlation[lags] > _NEARLY * correlation[lags].max()][0]
    if abs(abs(curvature.mean()) * length / math.pi - 1) < 0.2:  # An oval's halves are alike.
        length *= 2
    return np.searchsorted(distance, length * np.arange(max(round(distance[-1] / length), 1)))


def drift_to_come(grid: TimeGrid[Logged], logs: Sequence[Measurement], scale: Scale) -> Array:
    """Return how much of a drift is yet to come at each row: from 1 to 0 through each log.

    A brief log has less of it, unless it is of laps. Unlike manoeuvres, each of them at its own
    speed, those cannot pass a flaw of the model off as a change in time.
    """
    owners = grid.logged.log
    laps = [owners[one.first] for one in pieces(grid, logs, scale) if one.kind == "lap"]
    first, last = (np.array([log["t"][end] for log in logs]) for end in (0, -1))
    shares = np.minimum((last - first) / _WARMING, 1) ** 2
    shares[np.bincount(laps, minlength=len(logs)) > 2] = 1.0
    return (last[owners] - grid.logged.time) * (shares / (last - first))[owners]
