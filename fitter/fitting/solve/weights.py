"""How much each cell counts in a fit: one over its noise plus its misfit.

More rows average out noise, but not misfit. So where the formula follows the data, each row counts
by its noise. Where it cannot, each cell counts about the same, however many rows it has, and the
light loads and the short rise are not given up for the rest.

Tables are scaled so that a cost is the number of rows, times a mean square in shares of the peak.
"""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, quantile, spread_picks
from fitter.fitting.data.cells import Cells
from fitter.fitting.data.layout import BINS, MISFIT_ERRORS
from fitter.fitting.data.rows import Rows
from fitter.fitting.solve.handling_figures import Sums, handling_figures
from fitter.fitting.solve.problem import Problem, make_table

USUAL_ERROR = 0.01
"""Of the peak, RMS: what a cell is taken to be off by, until enough cells can show it."""
_ENOUGH_SPARE = 8  # Cells beyond the coefficients, which show the misfit unaided.
_FAR_OFF = 0.06  # Of its peak, RMS: the miss at which a load counts twice.
_AT_ORIGIN = 0.002  # Of the misfit's variance: what a pinned curve may keep of it at zero slip.
_ROUNDING = 1e-6  # Of the peak: the noise of exact data.
_FOCUS_SHARE = 0.9  # Of the influence. The other rows still settle what these cannot.
_FULL_INFLUENCE = 10.0  # Rows. A source of a few stray points is not a curve.


class Weighted(NamedTuple):
    """Cells as a table for the solver, with the cost of one standard deviation."""

    table: Array
    noise: float
    """For a coefficient. Priors are weighed against this."""
    of_cell: float
    """For one cell."""
    misfit: float
    """For what lies beyond the data, which the misfit alone decides."""
    figures: Sums | None = None
    """The curve's stiffness, trail and peak, where the formula cannot follow all of it."""


def weighted(problem: Problem, cells: Cells, x: Array, plain: Array) -> Weighted:
    """Return a row for each cell, which together act on a curve as all rows do.

    Each is the curve at the cell's centre plus the cell's mean residual, so that the curve's bend
    within a cell causes no bias. The cells are about the coefficients `x`. The `plain` ones were
    fitted with no regard to figures, and so may show the formula's own misfit better.
    """
    rows, centres = cells.rows, cells.rows.centres[:, cells.index]
    jacobian, value = problem.equation.evaluate(x, centres)
    left = cells.residual
    if plain is not x:
        other = left + (value - problem.equation.evaluate(plain, centres).value) / cells.unit
        left = other if other @ other < left @ left else left
    stepped = _unexplained(cells.residual, jacobian[problem.unknowns.free] / cells.unit)
    spare = max(len(cells) - problem.fitted, 0)
    unshown = max(1 - spare / _ENOUGH_SPARE, 0.0)
    # What a step would leave is free of the curve's own error, but bounds may forbid that step.
    now, least = (cells.misfit(each, problem.fitted) for each in (left, stepped))
    misfit = spare * min(now, 2 * least) ** 2 + unshown * USUAL_ERROR**2
    misfit /= spare + unshown
    noise, own = cells.noise**2 + _ROUNDING**2, np.full(len(cells), misfit)
    if problem.robust:
        own *= _by_load(cells, left) if misfit else 1.0
        precision = float(np.mean(1 / (noise + own)))
        if problem.pinned and misfit:
            # Or the shifts would be spent on shape, at the cost of the other side. The scatter in
            # the steepest cells is then mostly misfit too.
            kept = np.minimum((cells.slip / rows.size.rise) ** 2, 1.0) + _AT_ORIGIN
            own *= kept
            noise *= 1 - (1 - kept) * misfit / (misfit + quantile(noise))
        mass = cells.weight / (noise + own)
    else:
        mass, precision = cells.weight * cells.count * cells.unit**2, 0.0
    mass = _shared_out(rows, cells.index, mass)
    target = value + cells.residual * cells.unit
    table = make_table(list(centres), target, np.sqrt(mass) / cells.unit, len(mass))

    # A light load's noise must not make its figures cheap.
    usual = mass * (noise + own) * precision
    of_noise, of_misfit = float(mass @ (noise * cells.memory)), float(mass @ own)
    errors = min(MISFIT_ERRORS * rows.layout.setting_count, len(cells))
    return Weighted(
        table=table,
        noise=of_noise / len(cells) + of_misfit / errors,
        of_cell=(of_noise + of_misfit) / len(cells),
        # More settings with the same misfit say no more of what lies beyond them.
        misfit=of_misfit / min(MISFIT_ERRORS, len(cells)),
        figures=handling_figures(cells, target, left, misfit, usual) if problem.robust else None,
    )


def _by_load(cells: Cells, left: Array) -> Array:
    """Return a factor on each cell's misfit, such that every load counts by its own peak.

    `left` is what least squares would leave of the residuals.
    """
    layout = cells.rows.layout
    level = layout.load_level[cells.index]
    peaks = layout.level_peaks(cells.index, cells.measured)[cells.index]
    # Where a formula is close at every load, a light one gives way a little, for a lower RMSE.
    factor = (peaks / peaks.mean()) ** 2 * np.sqrt(cells.rows.size.load / cells.centre("Fz"))
    if not cells.rows.is_curve:
        return factor
    # One that it misses widely counts for more, so that the miss is shared out among the loads.
    squares = (left**2 - cells.noise**2) / peaks**2
    missed = np.maximum(np.bincount(level, squares)[level] / np.bincount(level)[level], 0)
    gain = np.minimum(1 + (missed / _FAR_OFF**2) ** 2, 10)
    return factor * gain.mean() / gain


def roughly_weighted(rows: Rows) -> Weighted:
    """Return the cells' plain means, all alike in weight, for a search that has no curve yet."""
    layout = rows.layout
    usable = np.ones(len(layout.count)) if rows.clipped is None else layout.means(~rows.clipped)
    index = np.flatnonzero(usable >= min(0.5, usable.max()))
    centres, mass = rows.centres[:, index], _shared_out(rows, index, np.ones(len(index)))
    load = layout.centres["Fz"][index]
    weight = np.sqrt(mass) / (rows.size.friction * load)
    table = make_table(list(centres), rows.rough_means[index] * load, weight, len(index))
    noise = USUAL_ERROR**2 * mass.mean()
    return Weighted(table, noise, noise, 0.0)


def clipped_table(rows: Rows) -> Array | None:
    """Return some of the clipped rows, weighted to stand for all. Each is a bound on the output."""
    if rows.clipped is None or not len(clipped := np.flatnonzero(rows.clipped)):
        return None
    picks = clipped[spread_picks(len(clipped), 5 * BINS)]
    weight = np.sqrt(len(clipped) / len(picks)) / (rows.size.friction * rows.size.load)
    return make_table(list(rows.table[:, picks]), rows.measured[picks], weight, len(picks))


def _shared_out(rows: Rows, index: Indices, mass: Array) -> Array:
    """Give each kind of source the same influence, and the rows in focus most of it."""
    layout = rows.layout
    if layout.source.any():
        source = layout.source[index]
        wanted = np.minimum(np.bincount(source, layout.count[index]), _FULL_INFLUENCE)
        mass = mass * wanted[source] / np.bincount(source, mass)[source]
    if "focus" in layout.centres:
        chosen = layout.centres["focus"][index]
        if 0 < (share := mass @ chosen / mass.sum()) < _FOCUS_SHARE:
            mass = mass * (
                chosen * _FOCUS_SHARE / share + (1 - chosen) * (1 - _FOCUS_SHARE) / (1 - share)
            )
    return mass * (len(rows) / mass.sum())


def _unexplained(values: Array, changes: Array) -> Array:
    """Return `values` less their best fit by a sum of some `changes`."""
    gram = changes @ changes.T
    gram.flat[:: len(gram) + 1] += 1e-9 * gram.diagonal() + 1e-30
    if not np.isfinite(gram).all():
        return values
    return values - np.linalg.solve(gram, changes @ values) @ changes
