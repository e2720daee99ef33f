"""How grip differs between sweeps at the same setting, and which first sweeps were still cold."""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, quantile, spread_picks
from fitter.fitting.data.layout import SAMPLE
from fitter.fitting.data.rows import Rows
from fitter.fitting.data.runs import RigRun

CLEAR = 4.0
"""Standard errors. A treatment needs this much, which is odds of 3,000 to one."""
_WARM_UP_SHARE = 1 / 3  # Of the sweeps. A change that takes longer is the tyre's, and is named.
_REPEATABILITY = 0.015  # Of the grip: a good rig repeats to about this.


class Gains(NamedTuple):
    """For each sweep that was repeated, in order: how much more force it gave, as a share."""

    values: Array
    error: float
    """Their standard error."""
    sweep: Indices
    """Each one's number in the layout."""
    setting: Indices

    @property
    def clear(self) -> Array:
        """The values, scaled down by all of their spread that noise or a good rig explains."""
        spread = float(np.mean(self.values**2)) if len(self.values) else 0.0
        return self.values * np.sqrt(
            max(1 - ((2 * self.error) ** 2 + (_REPEATABILITY / 3) ** 2) / (spread or 1.0), 0.0)
        )


def sweep_gains(rows: Rows) -> Gains:
    """Compare each sweep with the mean of all sweeps in the same cells."""
    layout = rows.layout
    if layout.sweep is None or layout.sweeps.max() < 2:
        return Gains(np.empty(0), 0.0, np.empty(0, np.intp), np.empty(0, np.intp))
    picks = spread_picks(len(rows), 50 * SAMPLE)
    cell, sweep = layout.cell[picks], layout.sweep[picks]
    # No single row may say much, since it may be an outlier.
    most, force = rows.size.friction / 3, rows.rough_means[cell]
    excess = np.clip(rows.measured[picks] / layout.load[picks] - force, -most, most)
    excess -= (np.bincount(cell, excess) / np.maximum(np.bincount(cell), 1))[cell]
    force = force * (layout.sweeps > 1)[cell]
    # Alternate stretches of a sweep share its gain and not its noise, so they give its error.
    half, count = 2 * sweep + (layout.band // 4 % 2)[cell], 2 * (sweep.max() + 1)
    gained, sizes = (np.bincount(half, force * x, count).reshape(-1, 2) for x in (excess, force))
    repeated = np.all(sizes > 0, axis=1)
    gained, sizes = gained[repeated], sizes[repeated]
    gap = np.diff(gained / sizes)[:, 0] * np.sqrt(sizes.prod(axis=1)) / sizes.sum(axis=1)
    error = float(np.sqrt(np.mean(gap**2))) if len(gap) else 0.0
    numbers, setting = np.flatnonzero(repeated), np.zeros(len(repeated), np.intp)
    setting[sweep] = layout.setting[cell]
    return Gains(gained.sum(axis=1) / sizes.sum(axis=1), error, numbers, setting[numbers])


def find_warm_up(run: RigRun) -> tuple[int, ...]:
    """Return the first sweeps of a recording, if they clearly grip less than their repeats."""
    part = run.part
    lowest = int(part.sweep.min())
    suspects = int(_WARM_UP_SHARE * (part.sweep.max() - lowest + 1))
    # A label that has a column and no single value differs between the rows.
    labels = part.reading.columns.keys() & {"surface", "tyre", "size"}
    if not suspects or not all(getattr(part.conditions, label) for label in labels):
        return ()
    gains = sweep_gains(Rows.of_force(run, also=["weight"]))
    # Each sweep against the mean of its later repeats.
    behind = np.full(len(gains.values), np.nan)
    for own in (np.flatnonzero(gains.setting == each) for each in np.unique(gains.setting)):
        later = np.cumsum(gains.values[own[:0:-1]]) / np.arange(1, len(own))
        behind[own[:-1]] = gains.values[own[:-1]] - later[::-1]
    settled = behind[(gains.sweep >= lowest + suspects) & np.isfinite(behind)]
    scatter = max(np.sqrt(2) * gains.error, quantile(np.abs(settled), 0.68))
    scatter *= 1 + CLEAR / max(len(behind), 1)  # Few sweeps say little of their own scatter.
    # A tyre gains grip as it warms. One that starts with more is fading, which is another matter.
    cold = behind < -max(_REPEATABILITY, CLEAR * scatter)
    count = int(np.argmin(np.append(cold & (gains.sweep == lowest + np.arange(len(cold))), False)))
    return tuple(range(lowest, lowest + count)) if count <= suspects else ()
