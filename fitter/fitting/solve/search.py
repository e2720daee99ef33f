"""Finds the best coefficients with no start from the user.

A rough fit to the cells' plain means gives a curve. The rows' residuals from it show the noise and
the outliers, and are condensed into cells again, on which several shapes of curve compete. lmfit
finishes the winner.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitter.arrays import Array
from fitter.compiled import in_parallel
from fitter.fitting.data.cells import Cells, condense
from fitter.fitting.data.rows import Rows
from fitter.fitting.solve.gram import TARGET, WEIGHT
from fitter.fitting.solve.plan import LOOSENING
from fitter.fitting.solve.problem import (
    Objective,
    Problem,
    Term,
    bound_term,
    large_term,
    predict,
    term,
)
from fitter.fitting.solve.solver import Minimum, descend, minimise
from fitter.fitting.solve.weights import Weighted, clipped_table, roughly_weighted, weighted
from fitter.tyres.stages import CAR_CAMBER

_ROUNDS = 6
# When a descent stops, as `descend` takes it. A start that needs more to rank is in a flat valley.
_ROUGHLY, _TO_RANK, _CLOSELY = (1.0, 60, 0.01), (0.2, 30, 0.001), (0.01, 150, 1e-4)
_SAME_WEIGHT = 1.2  # A factor on the priors that changes nothing that shows.
_MANY_CELLS = 1000  # With fewer, threads would mostly wait for each other.
_SETTLED = 0.1  # Of the rows' own variance. A round that moves the curve by less is the last.


@dataclass(frozen=True)
class Solution:
    """Coefficients, and the cells on which they were found."""

    problem: Problem
    cells: Cells
    """Their residuals are from a curve close to the solution's."""
    weighted: Weighted
    x: Array
    levelled: float
    """How surely the data ends on a flat curve, from 0 to 1."""
    converged: bool = True

    @property
    def data_terms(self) -> list[Term]:
        return _data_terms(self.problem, self.cells.rows, self.weighted)

    def objective(self, *data: Term) -> Objective:
        """Return the cost of the cells, or of other `data`, with the priors and the limits."""
        noise, misfit = self.weighted.noise, self.weighted.misfit * self.levelled
        terms = [*(data or self.data_terms), *self.problem.limits(noise, misfit)]
        return Objective(self.problem.unknowns, noise, terms)


def draft(problem: Problem, rows: Rows) -> Solution:
    """Find the right minimum, and come close to it."""
    plain = x = _roughly(problem, rows)
    levelled, unsettled = 0.0, True
    for done in range(_ROUNDS):
        cells = condense(rows, predict(problem.equation, rows.table, x), problem.robust)
        weights = weighted(problem, cells, x, plain)
        # The misfit that gives the priors their weight must be the formula's, and not a poor
        # minimum's. So the first round leaves it out, and ends on a curve that they have not bent.
        # It leaves out the figures too, which outliers may still be distorting.
        is_missed = weights.noise > _SAME_WEIGHT * weights.of_cell or weights.figures is not None
        provisional = is_missed and not done
        if provisional:
            weights = weights._replace(noise=weights.of_cell, figures=None)
        elif done == 1 and weights.misfit:
            levelled = problem.levelled(x, cells)
        found = Solution(problem, cells, weights, x, levelled)
        # Rivals get a second try if their first was on cells that were judged on a poor curve, or
        # had no figures.
        contested = done < 2 and (unsettled or weights.figures)
        objective, rivals = found.objective(), problem.rivals if contested else lambda _: ()
        x = settle(objective, compete(objective, x, rivals, at_once=len(cells) > _MANY_CELLS).x)
        plain = plain if done else x
        # A large move means that the noise and the outliers were judged on a poor curve.
        left = weights.table[TARGET] - problem.equation.evaluate(x, weights.table).value
        mass, move = weights.table[WEIGHT] ** 2, cells.residual * cells.unit - left
        spread = mass @ (cells.scatter * cells.unit**2 + left**2)
        unsettled = mass @ move**2 > _SETTLED * spread + weights.noise
        if not (provisional or unsettled):
            break
    return replace(found, x=x)


def _roughly(problem: Problem, rows: Rows) -> Array:
    """Return a fit to the cells' plain means."""
    rough, x = roughly_weighted(rows), problem.start

    def objective(cells: Weighted) -> Objective:
        terms = [*_data_terms(problem, rows, cells), *problem.limits(cells.noise, 0.0)]
        return Objective(problem.unknowns, cells.noise, terms)

    columns = rows.layout.columns
    lean = np.abs(rough.table[columns.index("gamma")]) if "gamma" in columns else np.zeros(1)
    if lean.max() < CAR_CAMBER:
        return descend(objective(rough), x, *_ROUGHLY).x
    # A large camber changes a curve beyond recognition. So the upright curves go first, and the
    # others follow step by step, with priors too weak to hold an unusual tyre back.
    # Those of plain least squares are loose already.
    weak = rough.noise * (1 / LOOSENING if problem.robust else LOOSENING)
    step = np.round(2 * lean / CAR_CAMBER)
    for furthest in np.unique(step):
        table = rough.table.copy()
        table[WEIGHT, step > furthest] = 0.0
        nearer = objective(rough._replace(table=table, noise=weak))
        x = settle(nearer, compete(nearer, x, problem.rivals).x)
    return x


def compete(
    objective: Objective,
    start: Array,
    rivals: Callable[[Array], Sequence[Array]],
    hopeless: float = math.inf,
    at_once: bool = False,
) -> Minimum:
    """Come near to the lowest minimum that `start`, or one of the rivals made from it, leads to.

    It gives up if the first descent ends above a `hopeless` cost. Rivals may run `at_once`.
    """

    def ranked(x: Array) -> Minimum:
        with np.errstate(all="ignore"):
            return descend(objective, x, *_TO_RANK)

    first = ranked(start)
    if first.cost > hopeless:
        return first
    others = (in_parallel if at_once else map)(ranked, rivals(first.x))
    return min([first, *others], key=lambda each: each.cost)


def settle(objective: Objective, start: Array) -> Array:
    """Go on to the bottom of a minimum, so that lmfit has little left to do."""
    return descend(objective, start, *_CLOSELY).x


def finish(near: Solution) -> Solution:
    """Take a draft to its minimum with lmfit. Plain least squares finishes on every row."""
    problem, cells, rows = near.problem, near.cells, near.cells.rows
    data = near.data_terms
    if not problem.robust:
        of_cell = np.zeros(len(rows.layout.count))
        of_cell[cells.index] = near.weighted.table[WEIGHT] ** 2 / (cells.weight * cells.count)
        weight = np.sqrt(rows.weight * of_cell.take(rows.layout.cell))
        data[0] = large_term(problem.equation, rows.table, rows.measured, weight)
    best = minimise(near.objective(*data), near.x)
    return replace(near, x=best.x, converged=best.converged)


def _data_terms(problem: Problem, rows: Rows, cells: Weighted) -> list[Term]:
    bounds = clipped_table(rows)
    beyond = [] if bounds is None else [bound_term(problem.equation, bounds)]
    return [term(problem.equation, cells.table, cells.figures), *beyond]
