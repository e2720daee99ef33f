"""How far an identification can be trusted: its covariance, and free runs that it has not seen."""

from collections.abc import Sequence

import numpy as np

from fitter.arrays import NORMAL_95, Array
from fitter.fitting.solve.solver import Minimum
from fitter.identification.estimation import Search
from fitter.identification.stretches import FOLDS, GROUPS, fold_of
from fitter.symbolic.tracing import Value


class LogEvidence:
    """Both come from the Gram matrices of the groups of stretches, as for a rig's sweeps."""

    def __init__(self, search: Search, found: Minimum) -> None:
        from scipy.special import stdtrit

        self.search, self.converged = search, found.converged
        grams, x = np.array(search.grams(search.x)), search.x
        curvature = found.gram[:-1, :-1]

        def without(parts: Array) -> Array:
            """Return how the solution moves if each of some parts in turn is left out."""
            rest = curvature - parts[:, :-1, :-1]
            moves = np.linalg.solve(rest + 1e-9 * np.eye(len(x)), parts[:, :-1, -1:])
            return np.asarray(moves[:, :, 0], dtype=np.float64)

        groups = grams.sum(axis=0)
        moves = without(groups[groups[:, -1, -1] > 0])
        count, inverse = max(len(moves), 2), np.linalg.inv(curvature)
        self.student_t = float(stdtrit(count - 1, 0.975))
        # No stretch moves what only the priors decide, yet that is uncertain too.
        priors = inverse @ (curvature - groups.sum(axis=0)[:-1, :-1]) @ inverse
        self.covariance = moves.T @ moves * (count - 1) / count
        self.covariance += priors * (NORMAL_95 / self.student_t) ** 2
        self.left_open = dict(zip(search.plan.places, np.sqrt(np.diag(inverse)), strict=True))
        """For each free quantity, the share of its prior's spread that the log leaves."""

        folds = np.array([fold_of(group) for group in range(GROUPS)])
        parts = np.array([groups[folds == fold].sum(axis=0) for fold in range(FOLDS)])
        blind = [search.plan.unknowns.inside(x + move) for move in without(parts)]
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

    def interval(self, key: str) -> tuple[float, float]:
        """Return a free quantity's 95 % interval, which stays within its limits."""
        plan = self.search.plan
        place = plan.places[key]
        half = self.student_t * np.sqrt(self.covariance[place, place])
        ends = plan.free[place].value(self.search.x[place] + np.clip([-half, half], -30, 30))
        return float(ends[0]), float(ends[1])
