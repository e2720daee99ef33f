"""The 95 % intervals of a true tyre's figures, from the posterior of one force.

A stiffness, or a friction at a given slip, is linear in the posterior, so its interval is exact.
A peak is not, since it may lie at any slip. Each draw is a possible true curve, and their peaks
give the upper end of its friction and both ends of its slip.
"""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.results.posterior import Discrepancy, draws
from fitter.results.uncertainty import Uncertainty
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
    found = _on_one_side(tyre, uncertainty, force, at, own_slip)
    if force != "Fy":
        return found
    first, last = uncertainty.measured_slips(tyre, force)
    is_measured = (first <= -own_slip) & (-own_slip <= last)
    if not is_measured.any():
        return found
    # The lateral peak is the higher of two, and the true tyre's may be on the set's other side.
    other = _on_one_side(tyre, uncertainty, force, at, -own_slip).peak
    return found._replace(peak=Ends(*np.where(is_measured, np.fmax(found.peak, other), found.peak)))


def _on_one_side(
    tyre: Tyre, uncertainty: Uncertainty, force: str, at: Point, own_slip: Array
) -> TrueFigures:
    pure, slope = f"{force}0", STIFFNESS[force]
    room = np.log(np.maximum(FURTHEST_PEAK[force] / np.maximum(abs(own_slip), 1e-9), 1.0))
    slips = own_slip * np.exp(_AROUND * np.where(_AROUND < 0, np.log(4), room))
    every = np.vstack([slips, -abs(own_slip), np.full_like(own_slip, -1.0)])
    searched, at_own_peak, at_braking_peak, at_lock = slice(len(slips)), len(slips) // 2, -2, -1
    where = at._replace(**{OUTPUTS[force].slip: every})
    curve, stiffness = tyre.forces(where, [pure, slope]).values()
    discrepancy = uncertainty.discrepancy(tyre, where, pure, curve)
    of_slope = uncertainty.discrepancy(
        tyre, at._replace(Fz=at.Fz + 0 * own_slip), slope, stiffness[0]
    )
    low, high = _linear(curve, discrepancy, at.Fz)

    first, last = uncertainty.measured_slips(tyre, force)
    measured = (slips >= first) & (slips <= last)
    possible = (curve + discrepancy.mean)[searched] + draws(discrepancy.modes[:, searched])
    possible *= np.sign(curve[at_own_peak]) / at.Fz
    # A true curve peaks within the data, unless it is still rising where that ends.
    furthest = np.where(measured.any(axis=0), len(slips) - 1 - np.argmax(measured[::-1], axis=0), 0)
    rising = np.argmax(np.where(measured, possible, -np.inf), axis=1) >= furthest
    candidates = np.where(measured | rising[:, None], possible, -np.inf)
    tops = candidates.max(axis=1)
    peak = Ends(
        # A peak is at least the friction at any one slip.
        np.maximum(low[at_own_peak], np.where(measured, low[searched], 0.0).max(axis=0)),
        # The end at the set's own slip is exact, so the draws need only show what a top adds.
        high[at_own_peak] + _upper(tops) - _upper(possible[:, at_own_peak]),
    )
    # Where the formula misses, a real curve is also less smooth than a draw. So any slip near a
    # draw's top may be its peak.
    roughness = np.minimum(
        discrepancy.half_width[at_own_peak] / 8, np.std(discrepancy.mean[searched], axis=0) / 4
    )
    # No sliding tyre grips better than at its peak, on either side.
    ceiling = np.where(measured[at_own_peak], np.maximum(peak.high, high[at_braking_peak]), np.inf)
    return TrueFigures(
        peak=peak,
        peak_slip=_span_of(candidates >= (tops - roughness / at.Fz)[:, None], np.abs(slips)),
        stiffness=_linear(stiffness[0], of_slope, at.Fz),
        locked=Ends(low[at_lock], np.minimum(high[at_lock], ceiling)),
    )


def _linear(value: Array, discrepancy: Discrepancy, load: Array) -> Ends:
    size, half = abs(value + discrepancy.mean), discrepancy.half_width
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
