"""What a solution's cells say of it: the odds for its model, and its error on unseen cells."""

from functools import cached_property

import numpy as np

from fitter.arrays import NORMAL_95, Array, Mask
from fitter.fitting.solve.gram import TARGET, WEIGHT, summed
from fitter.fitting.solve.plan import LOOSENING
from fitter.fitting.solve.problem import Objective, term
from fitter.fitting.solve.search import Solution
from fitter.fitting.solve.solver import descend
from fitter.fitting.solve.weights import USUAL_ERROR

_FOLDS = 20  # Each is a run of cells, and so a stretch of one sweep or more.


class Evidence:
    def __init__(self, solution: Solution) -> None:
        self.solution, problem = solution, solution.problem
        self.free, table = np.flatnonzero(problem.unknowns.free), solution.weighted.table
        jacobian, value = problem.equation.evaluate(solution.x, table)
        self.error = table[TARGET] - value
        """Of each cell, in the output's unit."""
        # A soft limit bends the curve outside the data, but is no evidence of where it lies.
        firm = problem.limits(0.0, 0.0)
        prior = Objective(problem.unknowns, solution.weighted.noise, firm)(solution.x)
        self.prior, self.prior_cost = prior[self.free][:, self.free], float(prior[-1, -1])
        # Scaled to a unit diagonal, since coefficients differ by many orders of magnitude.
        lines, self.residual = jacobian[self.free] * table[WEIGHT], self.error * table[WEIGHT]
        if figures := solution.weighted.figures:  # They follow the cells.
            more = summed(np.vstack([jacobian, value]), *figures)
            lines = np.hstack([lines, more[self.free]])
            self.residual = np.append(self.residual, -more[-1])
        gram = lines @ lines.T + self.prior
        self.scale = np.sqrt(np.maximum(gram.diagonal(), 1e-30))
        self.lines = lines / self.scale[:, None]
        self.curvature = gram / self.scale / self.scale[:, None] + 1e-11 * np.eye(len(gram))

    @property
    def log_odds(self) -> float:
        """The log of how likely the cells are under this model, by Laplace's approximation.

        It compares with that of another model on the same cells. Each coefficient costs the factor
        by which the cells have narrowed its prior. One with none might have been twice as large.
        """
        solution, weighted = self.solution, self.solution.weighted
        precision = solution.problem.unknowns.precision[self.free]
        precision = precision if solution.problem.robust else precision * LOOSENING**2
        spread = np.where(precision > 0, precision, solution.x[self.free] ** -2.0) ** -0.5
        lines = self.lines * (self.scale * spread)[:, None]
        narrowed = np.linalg.slogdet(
            np.eye(len(lines)) + lines @ lines.T / weighted.of_cell
        ).logabsdet
        cost = self.residual @ self.residual / weighted.of_cell + self.prior_cost / weighted.noise
        return float(-(cost + narrowed) / 2)

    def covariance(self) -> Array:
        """Return that of the free coefficients, widened so that 1.96 deviations are 95 %."""
        from scipy.special import stdtrit

        widening = stdtrit(max(len(self.error) - len(self.free), 2), 0.975) / NORMAL_95
        inverse = np.linalg.inv(self.curvature) / self.scale / self.scale[:, None]
        return np.asarray(self.solution.weighted.noise * widening**2 * inverse)

    @property
    def squares(self) -> float:
        """The sum of the rows' squared errors, outliers included, in the output's unit."""
        cells = self.solution.cells
        change = self.error**2 - (cells.residual * cells.unit) ** 2
        return max(float(cells.squares.sum() + cells.count @ change), 0.0)

    @property
    def held_out_share(self) -> float:
        """The RMS error on unseen rows, outliers aside, as a share of the peak."""
        cells = self.solution.cells
        squares = cells.count @ (self.error**2 + cells.scatter * cells.unit**2)
        return float(np.sqrt((squares + self.held_out_excess) / (cells.count @ cells.unit**2)))

    @cached_property
    def held_out_excess(self) -> float:
        """How much `squares` grows when each fold of cells is predicted from the others."""
        cells, weight = self.solution.cells, self.solution.weighted.table[WEIGHT]
        count = min(_FOLDS, len(cells))
        fold = np.arange(len(cells)) * count // len(cells)
        # The folds, padded with empty cells to one length, so that all are solved at once.
        place = np.arange(len(cells)) - np.searchsorted(fold, fold)
        padded = np.zeros((count, place.max() + 1, len(self.lines) + 1))
        padded[fold, place] = np.vstack([self.lines, self.residual]).T[: len(cells)]
        grams = padded.swapaxes(1, 2) @ padded
        moves = np.linalg.solve(self.curvature - grams[:, :-1, :-1], grams[:, :-1, -1:])[:, :, 0]
        change = np.sum(moves[fold].T * self.lines[:, : len(cells)], axis=0) / weight
        error = self.error + change
        # A large move leaves the range in which the curve is linear and within its bounds.
        far = np.bincount(fold, (change / cells.unit) ** 2) > len(cells) * (2 * USUAL_ERROR) ** 2
        for each in np.flatnonzero(far):
            error[fold == each] = self._refitted_error(fold == each)
        return max(float(cells.count @ (error**2 - self.error**2)), 0.0)

    def _refitted_error(self, left_out: Mask) -> Array:
        """Return the error of some cells when the fit is really repeated without them."""
        solution, equation = self.solution, self.solution.problem.equation
        table = solution.weighted.table.copy()
        table[WEIGHT, left_out] = 0.0
        others = term(equation, table, solution.weighted.figures)
        x = descend(solution.objective(others, *solution.data_terms[1:]), solution.x).x
        return table[TARGET, left_out] - equation.evaluate(x, table[:, left_out]).value
