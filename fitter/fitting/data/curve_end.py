"""How steep a measured curve still is where its data ends."""

import numpy as np

from fitter.arrays import Array
from fitter.fitting.data.cells import Cells
from fitter.tyres.characteristics import pure_force
from fitter.tyres.tyre import Tyre

FULL_SLIDE = 0.9
"""A sweep that reaches this slip has nothing left to show."""
_LEVELLED = 0.15  # An end slope below which a curve has all but reached its peak.
_LATEST_PEAK = 0.3  # Published tyres on asphalt peak by a slip of 0.2.
_OUTER = 0.6  # Of the furthest slip: the cells beyond this show the slope at the end.


def rise(tyre: Tyre, force: str, load: float | Array, reach: Array) -> Array:
    """Return the slope of a pure force at the slip `reach`, over its mean slope up to there."""
    origin, before, at = pure_force(tyre, force, np.multiply.outer([0.0, 0.99, 1.0], reach), load)
    return (at - before) / (0.01 * (at - origin) + 1e-300)


def end_slopes(tyre: Tyre, cells: Cells, reaches: Array) -> Array:
    """Return the same of the data's own curve at the nominal load. `cells` are about `tyre`."""
    slopes = rise(tyre, cells.rows.output, tyre.nominal_load, reaches)
    for index, reach in enumerate(reaches):
        outer = cells.slip / reach > _OUTER
        outward, count = cells.slip[outer] / reach, cells.count[outer]
        if len(count) > 3 and 3 * np.ptp(outward) > 1 - _OUTER and cells.measured[outer].any():
            # The trend of the residuals there is what the formula gets wrong about that slope.
            away = outward - outward @ count / count.sum()
            trend = (away * count) @ cells.residual[outer] / (away**2 @ count)
            slopes[index] += trend * count.sum() / (cells.measured[outer] @ count)
    return slopes


def levelled(tyre: Tyre, cells: Cells) -> float:
    """Return 1 for a curve that is flat where its data stops, falling to 0 for one that is not.

    On a hard road, such a curve is about to peak. One that has not by a large slip is on soil or
    snow, where it may never, so data that reaches so far gives 0 too.
    """
    reach = max(tyre.ranges[cells.rows.swept], key=abs)
    slope = end_slopes(tyre, cells, np.array([reach]))[0]
    return float(np.nan_to_num(1 / (1 + (slope / _LEVELLED) ** 8 + (reach / _LATEST_PEAK) ** 8)))
