"""Finds where a path comes round to itself."""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import make_interp_spline

from fitter.arrays import Array
from fitter.vehicle.track.smoothing import Positions

_POINTS, _STARTS = 20_000, 60  # On which laps are sought, and from which.
# How far a path may miss itself, as a share of the lap: by positions, and by summed-up turning.
_ROOM, _RECKONED_ROOM = 0.02, 0.12
_ALIGNED = math.cos(math.radians(45))
# A lap is followed by the same again. That is checked over this share of it, as far as the path
# goes, and the directions must agree within this angle [rad].
_REPEAT, _SAME_WAY = 0.25, math.radians(12)
_SHIFTS = 241  # Lengths that are tried around a reckoned lap's.
_DRIFTING = 0.003  # Of a lap, for each radian. On a circle any drift would close it as well.


class Circuit(NamedTuple):
    """A path at even steps."""

    along: Array
    places: Positions
    heading: Array
    room: float
    """By what share of a lap it may miss itself."""

    @classmethod
    def through(cls, along: Array, points: Positions) -> "Circuit":
        even = np.linspace(0, along[-1], _POINTS)
        heading = np.unwrap(np.angle(np.diff(points)))
        heading = np.interp(even, (along[1:] + along[:-1]) / 2, heading)
        places = make_interp_spline(along, points, k=min(3, len(along) - 1))(even)
        return cls(even, places, heading, _ROOM)

    @classmethod
    def reckoned(cls, along: Array, heading: Array) -> "Circuit":
        even = np.linspace(0, along[-1], _POINTS)
        heading = np.interp(even, along, heading)
        places = cumulative_trapezoid(np.exp(1j * heading), even, initial=0)
        return cls(even, places, heading, _RECKONED_ROOM)

    def place(self, along: float) -> complex:
        return complex(np.interp(along, self.along, self.places))

    def direction(self, along: float) -> complex:
        return complex(np.exp(1j * np.interp(along, self.along, self.heading)))

    def closes(self, reach: float) -> bool:
        """Tell whether the path's end leads on to its start, within `reach` [m]."""
        gap, length = self.places[0] - self.places[-1], self.along[-1]
        first, last = self.direction(0.0), self.direction(length)
        if abs(gap) < _ROOM * length or self.room == _RECKONED_ROOM:
            return bool(abs(gap) <= reach and (first / last).real > 0)
        return bool(abs(gap) <= reach and min((gap / first).real, (gap / last).real) > 0)

    def returns(self, start: float, room: float | None = None) -> list[float]:
        """Return where the path passes the point at `start` again, going the same way.

        It may miss it by `room` [m], or by default by the path's own share of the way between.
        """
        first = int(np.searchsorted(self.along, start))
        seen = (self.places[first:] - self.place(start)) / self.direction(start)
        rows = np.flatnonzero((seen.real[:-1] < 0) & (seen.real[1:] >= 0))
        share = seen.real[rows] / (seen.real[rows] - seen.real[rows + 1])
        found = self.along[first + rows] + share * self.along[1]
        near = np.abs(seen[rows].imag) < (self.room * (found - start) if room is None else room)
        aligned = np.cos(self.heading[first + rows] - self.heading[first]) > _ALIGNED
        has_left = np.minimum.accumulate(seen.real)[rows] < -(found - start) / 1000
        return found[near & aligned & has_left].tolist()

    def mismatch(self, start: float, ends: Array) -> Array:
        """Return by what angle the path after each of `ends` differs from that after `start`."""
        behind = min(start, _REPEAT * (ends[0] - start))
        ahead = min(self.along[-1] - ends.max(), _REPEAT * (ends[0] - start))
        offsets = np.linspace(-behind, max(ahead, 0.0), 200)
        gaps = np.interp(ends[:, None] + offsets, self.along, self.heading)
        return np.std(gaps - np.interp(start + offsets, self.along, self.heading), axis=1)


def _reckoned_end(circuit: Circuit, start: float, end: float) -> float | None:
    """Return where a lap ends that seems to at `end`, on a path whose places drift."""
    ends = end + np.linspace(-1, 1, _SHIFTS) * circuit.room * (end - start)
    ends = np.unique(np.minimum(ends, circuit.along[-1]))
    misses = circuit.mismatch(start, ends)
    best = int(np.argmin(misses))
    if misses[best] < np.median(misses) / 2:  # The same corners come again.
        return float(ends[best]) if best < len(ends) - 1 else None
    # Else it is the end that closes the lap, once a steady drift is taken out of the heading.
    shares = np.linspace(0, 1, 400)
    heading = np.interp(start + np.outer(ends - start, shares), circuit.along, circuit.heading)
    drift = (heading[:, -1] - heading[:, 0] + np.pi) % math.tau - np.pi
    gaps = np.abs(np.trapezoid(np.exp(1j * (heading - np.outer(drift, shares))), shares))
    return float(ends[np.argmin(gaps + _DRIFTING * np.abs(drift))])


def find_laps(circuit: Circuit) -> list[tuple[float, float]]:
    """Return the start and the end [m] of laps that begin all along a path."""
    laps = []
    for start in np.linspace(0, circuit.along[-1], _STARTS, endpoint=False).tolist():
        for seen in circuit.returns(start)[:3]:
            end = _reckoned_end(circuit, start, seen) if circuit.room == _RECKONED_ROOM else seen
            if end and circuit.mismatch(start, np.array([end]))[0] < _SAME_WAY:
                laps.append((start, end))
                break
    return laps
