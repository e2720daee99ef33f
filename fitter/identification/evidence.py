"""How far an identification can be trusted: its posterior, and free runs that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from fitter.arrays import NORMAL_95, Array
from fitter.fitting.solve.solver import Minimum
from fitter.identification.body_roll import BodyRoll
from fitter.identification.estimation import Estimator
from fitter.identification.keys import Key
from fitter.identification.recurrence import Step, StepT_co
from fitter.identification.stretches import FOLDS, GROUPS, InputsT_co, Stretches, fold_of
from fitter.identification.unknowns import unperturbed
from fitter.identification.variables import (
    CorneringInputs,
    CorneringStep,
    StraightInputs,
    StraightStep,
)
from fitter.symbolic.tracing import Value

_MOSTLY_PRIOR = 0.7  # A quantity that keeps more of its prior's spread than this was not shown.


@dataclass(frozen=True)
class Runs(Generic[InputsT_co, StepT_co]):
    """Two simulations of a term's rows."""

    term: Stretches[InputsT_co, StepT_co]
    fitted: StepT_co
    held_out: StepT_co
    """A free run, in which each fold has the solution without that fold."""


CorneringRuns = Runs[CorneringInputs, CorneringStep]
StraightRuns = Runs[StraightInputs, StraightStep]


class LogEvidence:
    """The posterior is the inverse of the cost's curvature, whose weights allow for model error."""

    def __init__(self, estimator: Estimator, found: Minimum) -> None:
        self.estimator, self.converged = estimator, found.converged
        self.body_roll = BodyRoll(estimator)
        x, plan, curvature = estimator.x, estimator.plan, found.gram[:-1, :-1]
        self._covariance = np.linalg.inv(curvature)

        groups = np.sum([estimator.grams(term, x) for term in estimator.terms.values()], axis=0)
        folds = np.array([fold_of(group) for group in range(GROUPS)])
        parts = np.array([groups[folds == fold].sum(axis=0) for fold in range(FOLDS)])
        # One step of Newton's method leads to the solution without each fold.
        rest = curvature - parts[:, :-1, :-1] + 1e-9 * np.eye(len(x))
        moves = np.linalg.solve(rest, parts[:, :-1, -1:])[:, :, 0]
        self._without_folds = [plan.values(plan.unknowns.inside(x + move)) for move in moves]
        self.cornering = self._runs(estimator.cornering) if estimator.cornering else None
        self.straight = self._runs(estimator.straight) if estimator.straight else None

    def _runs(self, term: Stretches[InputsT_co, StepT_co]) -> Runs[InputsT_co, StepT_co]:
        estimator = self.estimator
        free = [estimator.parameters(term, own, is_free_run=True) for own in self._without_folds]
        fitted = term.simulate(estimator.parameters(term, estimator.values))
        return Runs(term, fitted, term.simulate_folds(free))

    @property
    def runs(self) -> list[Runs[object, Step]]:
        return [runs for runs in (self.cornering, self.straight) if runs]

    def shows(self, key: Key) -> bool:
        """Tell whether a quantity was sought, and rests on the log more than on its prior."""
        place = self.estimator.plan.places.get(key)
        return place is not None and bool(np.sqrt(self._covariance[place, place]) <= _MOSTLY_PRIOR)

    def covariance_of(self, results: Sequence[Value]) -> Array:
        """Return that of some values computed from `Parametrisation.perturbed`."""
        jacobian = self.estimator.plan.jacobian(results)
        return np.asarray(jacobian @ self._covariance @ jacobian.T)

    def with_margin(self, result: Value) -> tuple[float, float]:
        """Return one such value, and half its 95 % interval."""
        return unperturbed(result), float(NORMAL_95 * np.sqrt(self.covariance_of([result]).item()))

    def interval(self, key: Key) -> tuple[float, float]:
        """Return a free quantity's 95 % interval, which stays within its limits."""
        place = self.estimator.plan.places[key]
        quantity = self.estimator.plan.free[place]
        half = NORMAL_95 * np.sqrt(self._covariance[place, place] + quantity.least_spread**2)
        low, high = quantity.value(self.estimator.x[place] + np.clip([-half, half], -30, 30))
        return float(low), float(high)
