"""The 95 % intervals of a true tyre's figures, from the posterior of one force.

A stiffness, or a friction at a given slip, is linear in the posterior, so its interval is exact.
A peak is not. Each draw is a possible true curve, and the interval is that of their peaks.
"""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.results.posterior import draws
from fitter.results.uncertainty import Doubt, Uncertainty
from fitter.tyres.characteristics import FURTHEST_PEAK
from fitter.tyres.point import OUTPUTS, STIFFNESS, Point
from fitter.tyres.tyre import Tyre

# Where a true peak is looked for, from a quarter of the set's slip (−1) to the furthest (1).
_AROUND = (np.linspace(-1, 1, 41) * np.abs(np.linspace(-1, 1, 41)))[:, None]


class Ends(NamedTuple):
    """The ends of an interval of a figure's size, at each of some conditions."""

    low: Array
    high: Array


class TrueFigures(NamedTuple):
    """The frictions and the stiffness are per unit load."""

    peak: Ends
    peak_slip: Ends
    stiffness: Ends
    locked: Ends


def true_figures(
    tyre: Tyre, uncertainty: Uncertainty, force: str, at: Point, own_slip: Array
) -> TrueFigures:
    """`own_slip` is that of the set's own peak, at each of the flat conditions `at`."""
    pure, slope = f"{force}0", STIFFNESS[force]
    room = np.log(np.maximum(FURTHEST_PEAK[force] / np.maximum(abs(own_slip), 1e-9), 1.0))
    slips = own_slip * np.exp(_AROUND * np.where(_AROUND < 0, np.log(4), room))
    # Two more slips follow these: the peak's on the braking side, and a locked wheel's.
    every = np.vstack([slips, -abs(own_slip), np.full_like(own_slip, -1.0)])
    where = at._replace(**{OUTPUTS[force].slip: every})
    curve, stiffness = tyre.forces(where, [pure, slope]).values()
    doubt = uncertainty.doubt(tyre, where, pure, curve)
    of_slope = uncertainty.doubt(tyre, at._replace(Fz=at.Fz + 0 * own_slip), slope, stiffness[0])
    friction = _linear(curve, doubt, at.Fz)

    low, high = uncertainty.measured_slips(tyre, force)
    measured, own = (slips >= low) & (slips <= high), len(slips) // 2
    sign = np.sign(curve[own]) / at.Fz
    possible = sign * ((curve + doubt.offset)[:-2] + draws(doubt.lines[:, :-2]))
    # A true curve peaks within the data, unless it is still rising where that ends.
    rising = np.argmax(np.where(measured, possible, -np.inf), axis=1) >= measured.sum(axis=0) - 1
    candidates = np.where(measured | rising[:, None], possible, -np.inf)
    tops = candidates.max(axis=1)
    # The upper end at the set's own slip is exact, so the draws need only show what a top adds.
    peak = Ends(
        np.maximum(friction.low[own], np.where(measured, friction.low[:-2], 0.0).max(axis=0)),
        friction.high[own] + _upper(tops) - _upper(possible[:, own]),
    )
    # Where the formula misses, a real curve is also less smooth than a draw. So any slip near a
    # draw's top may be its peak.
    roughness = np.minimum(doubt.half[own] / 8, np.std(doubt.offset[:-2], axis=0) / 4) / at.Fz
    # No sliding tyre grips better than at its peak, on either side.
    ceiling = np.where(measured[own], np.maximum(peak.high, friction.high[-2]), np.inf)
    return TrueFigures(
        peak=peak,
        peak_slip=_span_of(candidates >= (tops - roughness)[:, None], np.abs(slips)),
        stiffness=_linear(stiffness[0], of_slope, at.Fz),
        locked=Ends(friction.low[-1], np.minimum(friction.high[-1], ceiling)),
    )


def _linear(value: Array, doubt: Doubt, load: Array) -> Ends:
    size, half = abs(value + doubt.offset), doubt.half
    return Ends((size - half) / load, (size + half) / load)


def _upper(drawn: Array) -> Array:
    """Return the value that 2.5 % of the draws exceed."""
    return np.asarray(np.sort(drawn, axis=0)[-1 - len(drawn) // 40])


def _span_of(marked: Mask, slips: Array) -> Ends:
    """Return the slips between which the marks of 95 % of the draws lie."""
    edges = np.vstack([slips[:1], np.sqrt(slips[1:] * slips[:-1]), slips[-1:]])
    first = -_upper(-np.argmax(marked, axis=1))
    last = _upper(len(slips) - np.argmax(marked[:, ::-1], axis=1))
    return Ends(*(edges[index.astype(np.intp), np.arange(len(index))] for index in (first, last)))
