"""Finds a path's curvature from noisy points, with as little smoothing as settles a lap time.

Noise makes corners that are not there, so a lap gets quicker as the line is smoothed, until the
noise has gone. It gets quicker again once real corners are being cut. The line is taken from the
level stretch between, and its neighbours show how level that is.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import BSpline
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.sparse.linalg import splu

from fitter.arrays import Array, noise_size, quantile
from fitter.results.track import Line
from fitter.vehicle.track.profile import Envelope, fastest, times_along

Positions = NDArray[np.complex128]
"""Points on the ground, as x + iy [m]."""

_FEWEST_KNOTS, _MOST_KNOTS = 1000, 8000
_FINEST = 0.25  # Of the points' spacing. This much smoothing leaves even a zigzag almost whole.
_RUNG = math.sqrt(2)  # From one length of smoothing to the next.
_WIDEST = 1 / 50  # Of the track's length. More would make any track a circle.
# A lap time that changes by less than this share over a rung is settled. The second is enough
# where the next rung would miss the points by more than this many times their noise.
_LEVEL, _NEARLY_LEVEL, _STRAYING = 3e-3, 1e-2, 1.3
COARSE = math.radians(35)
"""A line that turns more between two of its points is mostly a guess there."""
# A little of the penalty is on the curvature itself. A long gap between points then stays straight,
# where it would carry on the corner before it.
_TENSION = 0.1
# No driver follows a line closer than this share of its corners' radius. Wiggles within it that
# cost more than this share of a lap are a sensor's slow wander, however smooth they are.
_WANDER, _WANDERING = 0.002, 0.025
# An arc's curvature is even within this share. Where it starts, a spline overshoots by up to the
# second, in waves whose half length and whose reach are these many lengths of the smoothing.
_ARC, _OVERSHOOT, _RINGING = 0.01, 0.16, (4, 18)
# A lap is timed in at least this many steps, none longer than this [m], or turning more [rad].
_FEWEST_STEPS, _LONGEST_STEP, _MOST_TURN, _MOST_STEPS = 600, 4.0, 0.025, 40_000


class Smoothed(NamedTuple):
    line: Line
    width: float
    """The length [m] of the smoothing."""
    along: Array
    """For each point of the line, where it lies among the given ones, in their own measure."""
    strays: bool = False
    """Whether it is further from those than their noise explains."""
    rivals: tuple[Line, ...] = ()


class _AtKnots(NamedTuple):
    value: Positions
    slope: Positions
    second_derivative: Positions
    strays: bool
    """Whether it is further from the given values than their noise explains."""


class _Spline:
    """A cubic spline on even knots that is fitted to values, with a penalty on its roughness."""

    def __init__(
        self, places: Array, values: Array | Positions, length: float, closed: bool
    ) -> None:
        spacing = quantile(np.diff(np.unique(places)), 0.25)
        count = int(np.clip(2 * length / spacing, _FEWEST_KNOTS, _MOST_KNOTS))
        self.step, self.knots = length / count, np.linspace(0, length, count + 1)
        self.finest = _FINEST * max(spacing, 2 * self.step)
        # On a closed line, the last three coefficients are the first three.
        size, every = count + 3 * (not closed), np.arange(count + 3)
        self._all = sparse.csr_array((np.ones(count + 3), (every, every % size)))
        knots, within = np.arange(-3.0, count + 4), np.clip(places / self.step, 0, count)
        design = BSpline.design_matrix(within, knots, 3) @ self._all
        self._gram, self._density = design.T @ design, len(places) / count
        distinct = np.unique(places, return_index=True)[1]
        parts = (x[distinct] for x in (values.real, values.imag))
        self._noise = math.hypot(*(noise_size(x, within[distinct], order=4) for x in parts))
        self._design, self._values = design, values
        self._sums = design.T @ np.column_stack([values.real, values.imag])
        second, third = (
            sparse.diags_array(weights, offsets=range(len(weights)), shape=(rows, count + 3))
            @ self._all
            for weights, rows in (([1.0, -2, 1], count + (not closed)), ([1.0, -3, 3, -1], count))
        )
        self._bending, self._changing = second.T @ second, third.T @ third

    def at(self, width: float) -> _AtKnots:
        """Return it smoothed over `width`."""
        knots = width / self.step
        penalty = knots**6 * self._changing + _TENSION * knots**4 * self._bending
        system = sparse.csc_array(self._gram + self._density * penalty)
        solver = splu(system, permc_spec="NATURAL", diag_pivot_thresh=0.0)
        own = solver.solve(self._sums) @ np.array([1, 1j])
        c, misses = self._all @ own, np.abs(self._design @ own - self._values)
        return _AtKnots(
            (c[:-2] + 4 * c[1:-1] + c[2:]) / 6,
            (c[2:] - c[:-2]) / (2 * self.step),
            np.diff(c, 2) / self.step**2,
            math.sqrt(np.mean(misses**2)) > _STRAYING * self._noise,
        )

    def widths(self) -> Iterator[float]:
        width = self.finest
        while width < max(_WIDEST * self.knots[-1], _RUNG**3.5 * self.finest):
            yield width
            width *= _RUNG


def through_points(along: Array, points: Positions, length: float, closed: bool) -> Smoothed:
    """Return the line through `points` x + iy, which lie about `along` [m] from the first."""
    spline = _Spline(along, points - points[0], length, closed)

    def rung(width: float) -> Smoothed:
        place, slope, bend, strays = spline.at(width)
        pace = np.maximum(np.abs(slope), 1e-6)
        distance = cumulative_trapezoid(pace, spline.knots, initial=0)
        curvature = _without_ringing(
            (slope.conj() * bend).imag / pace**3, width / spline.step, closed
        )
        return Smoothed(Line(distance, curvature, place + points[0]), width, spline.knots, strays)

    def is_near(one: Line, other: Line) -> bool:
        shift = math.sqrt(np.mean(np.abs(one.place - other.place) ** 2))
        return shift * quantile(np.abs(other.curvature), 0.95) < _WANDER

    return _settled(map(rung, spline.widths()), closed, is_near)


def along_curvature(distance: Array, curvature: Array, closed: bool) -> Smoothed:
    """Return the line whose `curvature` [1/m] is linear from each `distance` [m] to the next."""
    length = float(distance[-1])
    edges = np.linspace(0, length, int(np.clip(len(distance), _FEWEST_KNOTS, _MOST_KNOTS // 2)))
    fine = np.union1d(distance, edges)
    given = traced(fine, np.interp(fine, distance, curvature), closed)
    turned = cumulative_trapezoid(given.curvature, fine, initial=0)
    means = np.diff(np.interp(edges, fine, turned)) / np.diff(edges)
    spline = _Spline((edges[1:] + edges[:-1]) / 2, means, length, closed)
    spline.finest = 2 * max(spline.finest, _FINEST * quantile(np.diff(distance), 0.25))

    def rungs() -> Iterator[Smoothed]:
        yield Smoothed(given, 0.0, fine)
        for width in spline.widths():
            value, _, _, strays = spline.at(width)
            smooth = _without_ringing(value.real, width / spline.step, closed)
            yield Smoothed(traced(spline.knots, smooth, closed), width, spline.knots, strays)

    if np.diff(np.interp(distance, fine, turning_along(given))).max() > COARSE:  # That is no noise.
        line = stepped(given)
        return Smoothed(line, 0.0, line.distance)
    return _settled(rungs(), closed, lambda _, __: False)


def _without_ringing(curvature: Array, width: float, closed: bool) -> Array:
    """Take out a spline's overshoot at the ends of an arc. `width` is the smoothing's, in knots."""
    size, mode = np.abs(curvature), "wrap" if closed else "nearest"
    wave, reach = (2 * math.ceil(x * width) + 1 for x in _RINGING)
    highest, lowest = (f(size, wave, mode=mode) for f in (maximum_filter1d, minimum_filter1d))
    arc = maximum_filter1d(highest * (lowest > (1 - _ARC) * highest), reach, mode=mode)
    rings = maximum_filter1d(size, wave, mode=mode) < (1 + _OVERSHOOT) * arc
    return np.where(rings, np.clip(curvature, -arc, arc), curvature)


def traced(distance: Array, curvature: Array, closed: bool = False) -> Line:
    """Return a line with the places that its curvature leads to. A closed one is bent to close."""
    heading, share = cumulative_trapezoid(curvature, distance, initial=0), distance / distance[-1]
    heading -= closed * share * math.remainder(heading[-1], math.tau)
    place = cumulative_trapezoid(np.exp(1j * heading), distance, initial=0)
    return Line(distance, curvature, place - closed * share * place[-1])


def _settled(
    rungs: Iterator[Smoothed], closed: bool, is_near: Callable[[Line, Line], bool]
) -> Smoothed:
    """Return the first of ever smoother lines whose lap time is level, or else the most level."""
    found: list[Smoothed] = []
    times: list[float] = []

    def reaches(k: int) -> bool:
        for rung in itertools.islice(rungs, max(k + 1 - len(found), 0)):
            found.append(rung)
            times.append(math.log(_plain_time(rung.line, closed)))
        return k < len(found)

    def change(k: int) -> float:
        return abs(times[k + 1] - times[k]) if reaches(k + 1) else math.inf

    def most_level(first: int) -> int:
        for k in itertools.takewhile(lambda k: reaches(k + 1), itertools.count(first)):
            if change(k) < (_NEARLY_LEVEL if found[k + 1].strays else _LEVEL):
                return k
        return min(range(first, len(found)), key=change)

    reaches(1)
    best = furthest = most_level(0)
    while reaches(furthest + 1) and is_near(found[best].line, found[furthest + 1].line):
        furthest += 1
    rivals = []
    if times[best] - times[furthest] > _WANDERING:
        steepest = max(range(best, furthest), key=change)
        beyond = most_level(steepest)
        if change(beyond) < change(steepest) / 2:  # Else those were real corners, being cut.
            rivals, best = [best], beyond
    rivals += [best + 1] + [best - 1] * (best > 0)
    chosen, line = found[best], stepped(found[best].line)
    along = np.interp(line.distance, chosen.line.distance, chosen.along)
    others = tuple(stepped(found[k].line) for k in rivals)
    return Smoothed(line, float(chosen.width), along, rivals=others)


def _plain_time(line: Line, closed: bool) -> float:
    """Time a lap of a vehicle that is the same at any scale, and so favours no set and no track."""
    top_speed = math.sqrt(line.distance[-1] / 4)  # With a grip of 1 m/s².
    envelope = Envelope.circle(top_speed, np.ones(2), 0.5)
    speed = fastest(envelope, line.distance, line.curvature, None if closed else 0.0)
    return float(times_along(line.distance, speed)[-1])


def turning_along(line: Line) -> Array:
    """Return the angle [rad] that a line has turned by at each point, left and right alike."""
    return cumulative_trapezoid(np.abs(line.curvature), line.distance, initial=0)


def stepped(line: Line) -> Line:
    """Return a line at the points at which it is timed. They crowd in and around the corners."""
    length = line.distance[-1]
    turning = turning_along(line)
    # A change of curvature counts as the turn that it would make over the track's usual radius.
    changing = np.append(0.0, np.cumsum(np.abs(np.diff(np.sqrt(np.abs(line.curvature))))))
    count = line.distance / min(length / _FEWEST_STEPS, _LONGEST_STEP) + turning / _MOST_TURN
    count += 0.25 * changing * math.sqrt(length / max(turning[-1], 1.0)) / _MOST_TURN
    even = np.linspace(0, count[-1], min(int(count[-1]), _MOST_STEPS) + 1)
    return Line(*(np.interp(even, count, x) for x in line))
