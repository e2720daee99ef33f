"""Minimises an objective: a quick descent to rank starts, and lmfit for the answer."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.fitting.solve.gram import damped_step
from fitter.fitting.solve.problem import Objective

if TYPE_CHECKING:
    import lmfit

_CONVERGED = 0.1  # A step that gains less, in squared standard deviations, ends lmfit's search.
_MOST_PASSES = 100
_SAME_POINT = 1e-6  # Standard deviations. lmfit nudges a start off its bounds by less.


class Minimum(NamedTuple):
    x: Array
    gram: Array
    converged: bool

    @property
    def cost(self) -> float:
        return float(self.gram[-1, -1])


class _Visit(NamedTuple):
    """A point that lmfit has asked for."""

    x: Array
    gram: Array
    root: Array
    """R, over the free coefficients and in lmfit's units."""


def descend(
    objective: Objective, start: Array, tolerance: float = 0.02, steps: int = 60, share: float = 0.0
) -> Minimum:
    """Go downhill until a step would gain less than `tolerance` times the squared noise.

    It also stops at a step that would gain less than a `share` of the cost.
    """
    u = objective.unknowns
    x = u.inside(start)
    gram, trial = objective(x), x.copy()
    damping, growth = 1e-4, 4.0
    for _ in range(steps):
        enough = max(tolerance * objective.noise, share * gram[-1, -1])
        expected = damped_step(gram, x, u.free, u.lower, u.upper, damping, trial)
        if 0 <= expected < enough:
            # Damping alone can make a step look useless.
            undamped = damped_step(gram, x, u.free, u.lower, u.upper, 1e-10, x.copy())
            if undamped < 3 * enough or growth > 4:
                return Minimum(x, gram, True)
        tried = objective(trial)
        gain = gram[-1, -1] - tried[-1, -1]
        if gain > 0:
            x, trial, gram, growth = trial, x, tried, 4.0
            damping *= 0.1 if gain > 0.7 * expected else 0.5 if gain > 0.25 * expected else 2.0
        else:
            damping, growth = max(damping, 1e-9) * growth, growth * 2
    return Minimum(x, gram, False)


def minimise(objective: Objective, start: Array) -> Minimum:
    """Find the minimum with lmfit, which sees only a square root of the Gram matrix.

    With G = RᵀR, R's last column serves as the residual and the others as the Jacobian. The
    cost, its gradient and the Gauss-Newton step are those of the full problem. lmfit runs
    until its own test of convergence is met, and its answer is returned.
    """
    import lmfit  # Deferred: half a second that commands which never fit should not pay.

    u = objective.unknowns
    x = u.inside(start)
    first, free = objective(x), np.flatnonzero(u.free)
    if not len(free) or not np.isfinite(first).all():
        return Minimum(x, first, not len(free))
    in_use = np.ix_(*[np.append(free, len(u.free))] * 2)
    # lmfit's variables are the coefficients in their own standard deviations.
    scale = np.sqrt(np.maximum(np.diag(first)[free], 1e-30) / objective.noise)
    scale = np.maximum(scale, 1e-6 / (u.upper - u.lower)[free])  # lmfit refuses closer bounds.
    units = np.append(scale, 1.0) * np.sqrt(objective.noise)
    origin = x[free] * scale
    parameters = _parameters(len(free), threading.get_ident())
    bounds = zip((u.lower[free] * scale).tolist(), (u.upper[free] * scale).tolist(), strict=True)
    for parameter, value, span in zip(parameters.values(), origin.tolist(), bounds, strict=True):
        parameter.min, parameter.max = span
        parameter.value = value
    visited: dict[bytes, _Visit] = {}

    def visit(trial: lmfit.Parameters) -> _Visit:
        """Each new point costs one pass over the rows."""
        scaled = np.array([parameter.value for parameter in trial.values()])
        if (key := scaled.tobytes()) not in visited:
            moved, gram = x, first
            if np.max(np.abs(scaled - origin)) > _SAME_POINT:
                moved = x.copy()
                moved[free] = scaled / scale
                gram = objective(moved)
            visited[key] = _Visit(moved, gram, _square_root(gram[in_use] / units / units[:, None]))
        return visited[key]

    # Not the default "leastsq": it can stall on a bound and still report success.
    outcome = lmfit.minimize(
        lambda trial: visit(trial).root[:, -1].copy(),
        parameters,
        method="least_squares",
        Dfun=lambda trial: visit(trial).root[:, :-1].copy(),
        max_nfev=_MOST_PASSES,
        ftol=max(_CONVERGED * objective.noise / max(first[-1, -1], objective.noise), 1e-14),
        xtol=1e-12,
    )
    if outcome.aborted:  # Out of passes, it holds its last trial, and not its best.
        found, gram, _ = min(visited.values(), key=lambda point: point.gram[-1, -1])
    else:
        found, gram, _ = visit(outcome.params)
    return Minimum(found, gram, bool(outcome.success))


@lru_cache(maxsize=256)
def _parameters(count: int, thread: int) -> "lmfit.Parameters":
    """Return lmfit's `Parameters` for one thread to use again and again.

    Making them, and the two services that are left out, each cost as much as a small fit.
    """
    import lmfit

    class Parameters(lmfit.Parameters):  # type: ignore[misc]
        def __deepcopy__(self, memo: object) -> "Parameters":
            return self  # Each call sets them afresh, so lmfit may change them.

        def create_uvars(self, covar: object = None) -> dict[str, object]:
            return {}  # Our covariance allows for correlated noise, and lmfit's is not read.

    parameters = Parameters()
    parameters.add_many(*((f"x{i}", 0.0) for i in range(count)))
    return parameters


def _square_root(gram: Array) -> Array:
    if not np.isfinite(gram).all():  # A trial so wild that it overflows is merely a bad one.
        return np.full_like(gram, 1e100)
    steadied = gram + np.diag(1e-11 * np.diag(gram) + 1e-30)  # G is singular for exact data.
    try:
        return np.asarray(np.linalg.cholesky(steadied).T, dtype=np.float64)
    except np.linalg.LinAlgError:  # Rounding has left it a hair short of positive.
        values, axes = np.linalg.eigh(steadied)
        return np.sqrt(np.maximum(values, 0))[:, None] * axes.T
