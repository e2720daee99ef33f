"""The figures that decide handling, as sums over a curve's cells: its stiffness, trail and peak.

A formula that cannot follow the data must miss it somewhere. Least squares would let it miss the
short rise, where a car spends most of its life, by a quarter. So where there is a misfit, each
setting's figures count beside its cells.
"""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, run_starts
from fitter.fitting.data.cells import Cells
from fitter.fitting.data.layout import BINS
from fitter.fitting.data.runs import SLIP_BLUR
from fitter.fitting.data.windows import WORTH, Windows, load_emphasis

_HOPELESS = (0.22, 0.1)  # A larger miss of each counts for less, or it would wreck the curve.
_SLOPE_MISFIT = 5.0  # A formula misses a real slope by about this many times its misfit.


class Sums(NamedTuple):
    """Weighted sums over some rows of a table. Each one's miss is a further residual."""

    rows: Indices
    shares: Array
    starts: Indices
    """Where each sum begins in those two, and where the last ends."""
    targets: Array


def handling_figures(
    cells: Cells, target: Array, left: Array, misfit: float, mass: Array
) -> Sums | None:
    """Return the figures of a pure curve, where the formula misses it. `misfit` is a variance.

    For each cell: `target` is its value, `left` the residual that least squares would leave, and
    `mass` the squared weight that it would have with the usual noise.
    """
    rows = cells.rows
    # Several settings at a load may show a figure's misfit where the cells' noise hides their own.
    if not (rows.is_pure and (misfit or rows.layout.setting_count > len(rows.layout.loads))):
        return None
    windows = Windows(cells)
    # A trail is the slope of Mz over that of Fy, and the set's Fy has its own error.
    gain = _side_force_gain(windows) if rows.output == "Mz" and "Fy" in rows.known else 1.0
    # A treatment of the slip may have flattened the rise.
    blur = (rows.layout.left_by_treatment(SLIP_BLUR) / rows.size.rise / 2) ** 2
    kinds = (windows.slope, _SLOPE_MISFIT**2 * misfit, blur, gain), (windows.peak, misfit, 0.0, 1.0)
    # Among a few points, each is too large a part of the curve to be given up for a figure.
    usual = windows.sums(mass) / BINS * np.clip(4 * np.bincount(windows.setting) / BINS - 1, 0, 1)
    used, shares, targets = [], [], []
    for (figure, least, floor, factor), worth, most in zip(
        kinds, WORTH[rows.output], _HOPELESS, strict=True
    ):
        weight = worth * usual * _importance(windows, figure, left, least, most, floor)
        weighted = figure * np.sqrt(weight)[windows.setting] / cells.unit
        used.append(np.flatnonzero(weighted))
        shares.append(weighted[used[-1]])
        targets.append((weighted * factor * target)[used[-1]])
    # Or a moment's shifts would buy trail with one top far too high, and the other too low.
    tops = windows.side if rows.output == "Mz" else windows.setting
    sums = np.append(windows.setting[used[0]], len(cells) + tops[used[1]])
    if not len(sums):
        return None
    starts = run_starts(sums)
    wanted = np.add.reduceat(np.concatenate(targets), starts)
    return Sums(np.concatenate(used), np.concatenate(shares), np.append(starts, len(sums)), wanted)


def _side_force_gain(windows: Windows) -> Array:
    """Return, for each cell, the set's slope of Fy over the data's, or 1 if the data has none."""
    cells, layout = windows.cells, windows.cells.rows.layout
    ours, theirs = (
        windows.total(windows.slope * layout.means(force)[cells.index] / cells.unit)
        for force in (cells.rows.known["Fy"], layout.line("Fy"))
    )
    return np.divide(ours, theirs, np.ones(len(ours)), where=np.abs(ours) < 2 * np.abs(theirs))


def _importance(
    windows: Windows, figure: Array, left: Array, least: float, most: float, floor: float
) -> Array:
    """Return how much each setting's figure counts: about 1, and less where its error is noise.

    The variance of its misfit is at `least` that given. It is hopeless beyond the `most`.
    `floor` is a variance that no number of rows reduces.
    """
    errors, level = windows.sums(figure * left), windows.load_level
    # The settings at one load share their misfit, and not their noise. Their scatter shows that
    # better than the cells can, which take a loop for noise and a shuffled recording for white.
    mean, alike = windows.at_each_load(errors), np.bincount(level)[level]
    noise = (windows.scatter(errors) + windows.noise(figure) / alike) / alike + floor
    chance = 3 * np.sqrt(2 * np.mean(noise**2) / (level.max() + 1))
    misfit = max(least, float(np.mean(mean**2 - noise) - chance))
    share = misfit / (misfit + noise + 1e-300) * most**2 / max(float(np.mean(mean**2)), most**2)
    return np.asarray(share**2 * load_emphasis(level))
