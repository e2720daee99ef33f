"""How far an identification can be trusted: its posterior, and free runs that it has not seen."""

from collections.abc import Sequence

import numpy as np

from fitter.arrays import NORMAL_95, Array
from fitter.fitting.solve.solver import Minimum
from fitter.identification.estimation import Search
from fitter.identification.lean import Lean
from fitter.identification.stretches import FOLDS, GROUPS, fold_of
from fitter.symbolic.tracing import Value


class LogEvidence:
    """The posterior is the inverse of the cost's curvature, whose weights allow for the misfit."""

    def __init__(self, search: Search, found: Minimum) -> None:
        self.search, self.converged, self.lean = search, found.converged, Lean(search)
        x, curvature = search.x, found.gram[:-1, :-1]
        self.covariance = np.linalg.inv(curvature)
        self.left_open = dict(
            zip(search.plan.places, np.sqrt(np.diag(self.covariance)), strict=True)
        )
        """For each free quantity, the share of its prior's spread that the log leaves."""

        groups = np.sum(search.grams(x), axis=0)
        folds = np.array([fold_of(group) for group in range(GROUPS)])
        parts = np.array([groups[folds == fold].sum(axis=0) for fold in range(FOLDS)])
        # One step of Newton's method leads to the solution without each fold.
        rest = curvature - parts[:, :-1, :-1] + 1e-9 * np.eye(len(x))
        moves = np.linalg.solve(rest, parts[:, :-1, -1:])[:, :, 0]
        blind = [search.plan.unknowns.inside(x + move) for move in moves]
        self.fitted, self.held_out = {}, {}
        """For each force: the run that was fitted, and the free runs of the folds left out."""
        for force, term in search.terms.items():
            numbers = search.packed(term, x)
            self.fitted[force] = term.follow([numbers] * FOLDS)
            self.held_out[force] = term.follow([search.packed(term, at, pull=0.0) for at in blind])

    def covariance_of(self, results: Sequence[Value]) -> Array:
        """Return that of some values computed from `Parametrisation.varied`."""
        slopes = self.search.plan.slopes(results)
        return np.asarray(slopes @ self.covariance @ slopes.T)

    def of(self, result: Value) -> tuple[float, float]:
        """Return one such value, and half its 95 % interval."""
        half = NORMAL_95 * np.sqrt(self.covariance_of([result])[0, 0])
        return float(np.real(result).flat[0] if np.ndim(result) else result), float(half)

    def interval(self, key: str) -> tuple[float, float]:
        """Return a free quantity's 95 % interval, which stays within its limits."""
        plan = self.search.plan
        place = plan.places[key]
        half = NORMAL_95 * np.sqrt(
            self.covariance[place, place] + plan.free[place].least_doubt ** 2
        )
        ends = plan.free[place].value(self.search.x[place] + np.clip([-half, half], -30, 30))
        return float(ends[0]), float(ends[1])
