"""A set's figures, such as its peak friction, with the intervals that its uncertainty gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.results.posterior import draws
from fitter.results.uncertainty import STEP, Doubt, Uncertainty, nudged
from fitter.tyres.characteristics import FIGURES_OF, FURTHEST_PEAK, main_peaks, reaches_lock
from fitter.tyres.point import FORCES, OUTPUTS, STIFFNESS, Point, Span
from fitter.tyres.tyre import Tyre

_PEAK_WIDTH = 0.01  # Of the peak's slip, for the curve's bend there.
# Data that comes this close to zero slip shows the slope there, and this close to lock, the
# sliding friction.
_SHOWS_STIFFNESS, _SHOWS_LOCK = 0.1, 0.03
# Where a true peak is looked for, from a quarter of the set's slip (−1) to the furthest (1).
_AROUND = np.linspace(-1, 1, 41) * np.abs(np.linspace(-1, 1, 41))


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval. None where undefined, never NaN."""

    value: float | None
    low: float | None = None
    high: float | None = None
    extrapolated: bool = False
    """True where it lies outside the measured slips."""


class Linear(NamedTuple):
    """A figure at each of some conditions, and its response to the coefficients."""

    value: Array
    changes: Array
    """A line for each change of the coefficients."""
    slip: Array
    """Where on the curve it is taken."""
    quantity: str | None
    """The output of which it is the size per unit load, if any."""
    defined: Mask


class Figure(NamedTuple):
    """A figure at each of some conditions, with its 95 % interval. NaN is undefined."""

    value: Array
    low: Array
    high: Array
    extrapolated: Mask

    def estimate(self, index: int = 0) -> Estimate:
        value, low, high = (None if np.isnan(x[index]) else float(x[index]) for x in self[:3])
        return Estimate(value, low, high, value is not None and bool(self.extrapolated[index]))


def linearised(
    tyre: Tyre, force: str, names: Sequence[str], changes: Array, at: Point | None = None
) -> dict[str, Linear]:
    """Return the figures of one force, and how each line of `changes` to `names` moves them.

    The members of `at` are numbers or flat arrays. By default it is the nominal load.
    """
    at = at or Point(tyre.nominal_load)
    peaks, sign = main_peaks(tyre, force, at), OUTPUTS[force].sign
    width, locked = _PEAK_WIDTH * peaks.slip, np.full_like(peaks.slip, -1.0)
    slips = np.array([peaks.slip - width, peaks.slip, peaks.slip + width, locked])
    where = at._replace(**{OUTPUTS[force].slip: slips})
    curve, slope = nudged(tyre, names, changes, where, [f"{force}0", STIFFNESS[force]])
    before, top, after, sliding = np.moveaxis(curve, 1, 0) * sign / at.Fz
    bend = before[0] - 2 * top[0] + after[0]
    shift = width * (before - after) / np.where(bend == 0, np.nan, 2 * bend)

    def figure(
        value: Array, moved: Array, slip: Array, of: str | None, defined: Any = True
    ) -> Linear:
        return Linear(value, (moved[1:] - moved[0]) / STEP, slip, of, np.full(len(slip), defined))

    stiffness = slope[:, 0] * sign / at.Fz
    # A lateral curve may flatten and never fall, and its top is still its grip.
    peak = figure(
        peaks.friction, np.sign(top[0]) * top, peaks.slip, f"{force}0", peaks.is_peak | (sign < 0)
    )
    if force == "Fy":
        turned = np.sign(stiffness[0]) * stiffness  # An imported set may have other axes.
        return {
            "cornering_stiffness": figure(turned[0], turned, 0 * locked, "Ky"),
            "lateral_friction": peak,
            "peak_slip_angle": figure(peaks.slip, shift, peaks.slip, None, peaks.is_peak),
        }
    return {
        "peak_friction": peak,
        "peak_slip": figure(peaks.slip, shift, peaks.slip, None, peaks.is_peak),
        "slip_stiffness": figure(stiffness[0], stiffness, 0 * locked, "Kx"),
        "locked_friction": figure(-sliding[0], -sliding, locked, "Fx0", reaches_lock(tyre)),
    }


def figures(
    tyre: Tyre, uncertainty: Uncertainty | None, at: Point, forces: Sequence[str] = FORCES
) -> dict[str, Figure]:
    """Return the figures of each force that a tyre has, at the conditions `at`.

    Its load, camber and pressure are numbers or flat arrays, and its slips are not read.
    """
    result: dict[str, Figure] = {}
    for force in (force for force in forces if force in tyre.outputs):
        result |= _figures_of(force, tyre, uncertainty, at)
    return result


def _figures_of(
    force: str, tyre: Tyre, uncertainty: Uncertainty | None, at: Point
) -> dict[str, Figure]:
    found = linearised(tyre, force, (), np.empty((0, 0)), at)
    measured = (uncertainty or Uncertainty((), ())).measured_slips(tyre, force)
    ends = _true_ends(force, tyre, uncertainty, at, found, measured) if uncertainty else {}
    result: dict[str, Figure] = {}
    for name, (value, _, slip, _, defined) in found.items():
        least, most = ends.get(name, (value, value))
        # It holds the set's own figure too, and keeps that figure's sign. No width means that
        # the fit took the value as given, not that it is certain.
        sign = np.where(defined & (most != least) & np.isfinite(most), np.sign(value), np.nan)
        span = sign * [np.clip(least, 0, abs(value)), np.maximum(most, abs(value))]
        margin = _SHOWS_STIFFNESS * (slip == 0) + _SHOWS_LOCK * (slip == -1)
        beyond = (slip < measured[0] - margin) | (slip > measured[1] + margin)
        result[name] = Figure(np.where(defined, value, np.nan), span.min(0), span.max(0), beyond)
    return result


def _true_ends(
    force: str,
    tyre: Tyre,
    uncertainty: Uncertainty,
    at: Point,
    found: dict[str, Linear],
    measured: Span,
) -> dict[str, tuple[Array, Array]]:
    """Return the ends of the 95 % interval of the size of each true figure."""
    pure, slope = f"{force}0", STIFFNESS[force]
    place, peak, stiffness = (
        next(name for name, each in found.items() if each.quantity == of)
        for of in (None, pure, slope)
    )
    own = found[place].value
    room = np.log(np.maximum(FURTHEST_PEAK[force] / np.maximum(abs(own), 1e-9), 1.0))
    slips = own * np.exp(_AROUND[:, None] * np.where(_AROUND[:, None] < 0, np.log(4), room))
    where = at._replace(
        **{OUTPUTS[force].slip: np.vstack([slips, -abs(own), np.full_like(own, -1.0)])}
    )
    curve, steepest = tyre.forces(where, [pure, slope]).values()
    doubt, middle = uncertainty.doubt(tyre, where, pure, curve), len(slips) // 2

    def linear(value: Array, doubt: Doubt) -> tuple[Array, Array]:
        size = abs(value + doubt.offset)
        return (size - doubt.half) / at.Fz, (size + doubt.half) / at.Fz

    least, most = linear(curve, doubt)
    of_slope = uncertainty.doubt(tyre, at._replace(Fz=at.Fz + 0 * own), slope, steepest[0])
    ends = {stiffness: linear(steepest[0], of_slope)}

    # A true curve peaks within the data, unless it is still rising where that ends.
    possible = ((curve + doubt.offset)[:-2] + draws(doubt.lines[:, :-2])) * np.sign(curve[middle])
    inside = (slips >= measured[0]) & (slips <= measured[1])
    best = np.argmax(np.where(inside, possible, -np.inf), axis=1)
    best = np.where(best < inside.sum(axis=0) - 1, best, np.argmax(possible, axis=1))
    tops = np.take_along_axis(possible, best[:, None], axis=1)[:, 0]
    tail = len(best) // 40
    # The upper end at the set's own peak is exact, so the draws need only show what a top adds.
    higher = np.diff([np.sort(x, axis=0)[-1 - tail] for x in (possible[:, middle], tops)], axis=0)[
        0
    ]
    lowest = np.maximum(least[middle], np.where(inside, least[:-2], 0.0).max(axis=0))
    ends[peak] = lowest, most[middle] + higher / at.Fz
    # No sliding tyre grips better than at its peak, on either side.
    ceiling = np.where(
        inside[middle] & found[place].defined, np.maximum(ends[peak][1], most[-2]), np.inf
    )
    ends["locked_friction"] = least[-1], np.minimum(most[-1], ceiling)
    if doubt.lines.any():
        between = np.vstack([slips[:1], np.sqrt(slips[1:] * slips[:-1]), slips[-1:]])
        # A real curve is less smooth than a draw, so any slip near a draw's top may be its peak.
        near = (possible >= (tops - doubt.half[middle] / 8)[:, None]) & (
            inside | (best >= inside.sum(axis=0))[:, None]
        )
        first = np.sort(np.argmax(near, axis=1), axis=0)[tail]
        last = len(slips) - 1 - np.sort(np.argmax(near[:, ::-1], axis=1), axis=0)[tail]
        ends[place] = tuple(abs(between[x, np.arange(len(own))]) for x in (first, last + 1))
    return ends


def estimates(
    tyre: Tyre, uncertainty: Uncertainty | None, load: float | None = None
) -> dict[str, Estimate]:
    """Return the characteristics at a load [N], by default the nominal one."""
    found = figures(tyre, uncertainty, Point(load or tyre.nominal_load))
    result = dict.fromkeys(FIGURES_OF["Fx"], Estimate(None))
    names = (name for force in FORCES for name in FIGURES_OF[force] if name in found)
    return result | {name: found[name].estimate() for name in names}
