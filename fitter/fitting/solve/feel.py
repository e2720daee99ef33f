"""The figures that a car feels, as sums over a curve's cells: its first slope, trail and peak.

A formula that cannot follow the data must miss it somewhere. Least squares would let it miss the
short rise, where a car spends most of its life, by a quarter. So where there is a misfit, each
setting's figures count beside its cells.
"""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, run_starts
from fitter.fitting.data.cells import Cells
from fitter.fitting.data.rows import Rows
from fitter.tyres.characteristics import LINEAR_RANGE

# A setting has about 40 cells. An error of 1 % in its slope, and in its peak, counts as much as
# one of 1 % in so many of them. Chosen on a real racing tyre, for the closest figures that raise
# the RMSE of its forces by under a tenth, and that of Mz by under a half.
_WORTH = {"Fx": (5, 4), "Fy": (10, 40), "Mz": (70, 5)}
_HOPELESS = (0.22, 0.045)  # A larger miss of each counts for less, or it would wreck the curve.
_SLOPE_MISFIT = 5.0  # A formula misses a real slope by about this many times its misfit.
_TOP = 0.03  # Of the peak: the cells that are this close to it show its height.


class Sums(NamedTuple):
    """Weighted sums over some rows of a table. Each one's miss is a further residual."""

    rows: Indices
    shares: Array
    starts: Indices
    """Where each sum begins in those two."""
    targets: Array

    def lines(self, output: Array) -> Array:
        """Return the Jacobian and the residuals of the sums, from an equation's output."""
        lines = np.add.reduceat(output.take(self.rows, axis=1) * self.shares, self.starts, axis=1)
        lines[-1] -= self.targets
        return lines


def felt_figures(
    cells: Cells, target: Array, left: Array, misfit: float, mass: Array
) -> Sums | None:
    """Return the figures of a pure curve, if its `misfit` (a variance) is not zero.

    For each cell: `target` is its value, `left` the residual that least squares would leave, and
    `mass` the squared weight that it would have with the usual noise.
    """
    rows = cells.rows
    if not (misfit and rows.is_pure):
        return None
    settings = _Settings(cells)
    slope = settings.slope()
    # A trail is the slope of Mz over that of Fy, and the set's Fy has its own error.
    gain = settings.side_force_gain(slope) if "Fy" in rows.known and not rows.is_curve else 1.0
    kinds = (slope, _SLOPE_MISFIT**2 * misfit, gain), (settings.peak(), misfit, 1.0)
    usual = settings.total(mass) / settings.total(np.ones(len(cells)))
    used, shares, targets = [], [], []
    for (figure, least, factor), worth, most in zip(
        kinds, _WORTH[rows.output], _HOPELESS, strict=True
    ):
        weight = worth * usual * settings.importance(figure, left, least, most)
        weighted = figure * np.sqrt(weight) / cells.unit
        used.append(np.flatnonzero(weighted))
        shares.append(weighted[used[-1]])
        targets.append((weighted * factor * target)[used[-1]])
    sums = np.append(settings.of[used[0]], len(cells) + settings.of[used[1]])
    if not len(sums):
        return None
    starts, wanted = run_starts(sums), np.concatenate(targets)
    return Sums(
        np.concatenate(used), np.concatenate(shares), starts, np.add.reduceat(wanted, starts)
    )


class _Settings:
    """A curve's cells by setting. A figure is a share for each cell, which gives its error."""

    def __init__(self, cells: Cells) -> None:
        layout, self.cells = cells.rows.layout, cells
        self.of = np.unique(layout.setting[cells.index], return_inverse=True)[1]
        first = cells.index[run_starts(self.of)]
        self.load_level = np.unique(layout.load_level[first], return_inverse=True)[1]

    def total(self, values: Array) -> Array:
        """Return, for each cell, the sum over its setting."""
        return np.bincount(self.of, values)[self.of]

    def slope(self) -> Array:
        """Return the slope of a line through the cells about zero slip, over the data's own."""
        cells, rows = self.cells, self.cells.rows
        rise = Rows(rows.layout, "Fy").size.rise if rows.output == "Mz" else rows.size.rise
        reach = float(np.clip(LINEAR_RANGE[rows.swept], rise / 4, 2 * rise / 3))
        # The window's edge is soft, so that one more row makes no jump.
        near = cells.count * np.clip(2.5 - 2 * np.abs(cells.slip) / reach, 0, 1)
        near /= self.total(near) + 1e-300
        away = cells.slip - self.total(near * cells.slip)
        # Cells that do not fill half of the window count for less.
        slope = near * away / np.maximum(self.total(near * away**2), reach**2 / 12)
        # At a large camber, zero slip may lie on the flat of the curve.
        own = np.abs(self.total(slope * cells.measured))
        return slope / (np.maximum(own, own.max() / 4) + 1e-300)

    def peak(self) -> Array:
        """Return the mean height of both sides' tops, over the data's own."""
        cells = self.cells
        height = np.abs(cells.measured - cells.residual / 2)  # The set's top may lie elsewhere.
        side, tops = 2 * self.of + (cells.slip > 0), np.zeros(2 * self.of[-1] + 2)
        np.maximum.at(tops, side, height)
        top, highest = tops[side], np.maximum(tops[::2], tops[1::2])[self.of] + 1e-300
        near = cells.count * np.maximum(1 - (top - height) / (_TOP * highest), 0)
        # A side that stops well short of the other's height has no top.
        near *= np.clip(5 * top / highest - 3, 0, 1) / np.bincount(side, near)[side]
        return np.sign(cells.measured) * near / (self.total(near) + 1e-300) / highest

    def side_force_gain(self, slope: Array) -> Array:
        """Return the set's slope of Fy over the data's, or 1 where the data has none."""
        rows = self.cells.rows
        ours, theirs = (
            self.total(slope * rows.layout.means(force)[self.cells.index] / self.cells.unit)
            for force in (rows.known["Fy"], rows.layout.line("Fy"))
        )
        return np.divide(ours, theirs, np.ones(len(ours)), where=np.abs(ours) < 2 * np.abs(theirs))

    def importance(self, figure: Array, left: Array, least: float, most: float) -> Array:
        """Return the share of a figure's error that is misfit and not noise, for each cell.

        The settings at one load share their misfit, whose variance is at `least` that given. Their
        scatter shows the noise, which loops and slow drift make the cells overstate.
        """
        cells, level = self.cells, self.load_level
        alike, error = np.bincount(level), np.bincount(self.of, figure * left)
        stated = np.bincount(self.of, figure**2 * cells.noise**2 * cells.memory)
        mean, stated = (np.bincount(level, x) / alike for x in (error, stated))
        seen = (np.bincount(level, (error - mean[level]) ** 2) + stated) / alike
        noise = np.minimum(stated, seen) / alike
        misfit = max(least, np.mean(mean**2 - noise))
        share = (misfit / (misfit + noise) * most**2 / max(np.mean(mean**2), most**2)) ** 2
        # A formula's laws of load miss most at the two ends.
        ends = np.ones(len(share))
        ends[[0, -1]] = 2
        return np.asarray(share * ends / ends.mean())[level][self.of]
