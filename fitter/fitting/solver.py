"""Minimises an objective: a quick descent to screen starts, and lmfit for the answer."""

from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.fitting.kernels import damped_step
from fitter.fitting.objective import Objective


class Minimum(NamedTuple):
    x: Array
    gram: Array
    converged: bool

    @property
    def cost(self) -> float:
        return float(self.gram[-1, -1])


def descend(
    objective: Objective, start: Array, tolerance: float = 0.02, steps: int = 60
) -> Minimum:
    """Go downhill until a step would gain less than `tolerance` times the squared noise."""
    u = objective.unknowns
    x = u.inside(start)
    gram, trial = objective(x), x.copy()
    enough, damping, growth = tolerance * objective.noise, 1e-4, 4.0
    for _ in range(steps):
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


def polish(objective: Objective, start: Array, tolerance: float = 0.01, steps: int = 60) -> Minimum:
    """Find the minimum with lmfit, which sees only a square root of the Gram matrix.

    With G = RᵀR, R's last column serves as the residual and the others as the Jacobian. The
    cost, its gradient and the Gauss-Newton step are those of the full problem.
    """
    import lmfit  # Deferred: half a second that commands which never fit should not pay.

    u = objective.unknowns
    x = u.inside(start)
    best = latest = Minimum(x, objective(x), False)
    free = np.flatnonzero(u.free)
    if not len(free) or not np.isfinite(best.gram).all():
        return best._replace(converged=not len(free))
    lines = np.ix_(*[np.append(free, len(u.free))] * 2)
    scale = np.sqrt(np.maximum(np.diag(best.gram)[free], 1e-30) / objective.noise)
    scale = np.maximum(scale, 1e-6 / (u.upper - u.lower)[free])  # lmfit refuses closer bounds.
    units = np.append(scale, 1.0) * np.sqrt(objective.noise)
    parameters = lmfit.Parameters()
    for i, factor in zip(free, scale.tolist(), strict=True):
        parameters.add(f"x{i}", x[i] * factor, min=u.lower[i] * factor, max=u.upper[i] * factor)
    roots: dict[bytes, Array] = {}
    origin = x[free] * scale

    def root(trial: Any) -> Array:
        nonlocal best, latest
        scaled = np.array([parameter.value for parameter in trial.values()])
        if (key := scaled.tobytes()) not in roots:
            if np.max(np.abs(scaled - origin)) > 1e-6:
                moved = x.copy()
                moved[free] = scaled / scale
                latest = Minimum(moved, objective(moved), False)
                best = latest if latest.cost < best.cost else best
            roots[key] = _square_root(latest.gram[lines] / units / units[:, None])
        return roots[key]

    def done(*_: object) -> bool:
        # lmfit's own tests would take one more pass over all rows to see the same.
        gain = damped_step(best.gram, best.x, u.free, u.lower, u.upper, 1e-10, best.x.copy())
        return len(roots) > 1 and 0 <= gain < tolerance * objective.noise

    # Not the default "leastsq": it can stall on a bound and still report success.
    outcome = lmfit.minimize(
        lambda trial: root(trial)[:, -1].copy(),
        parameters,
        method="least_squares",
        Dfun=lambda trial: root(trial)[:, :-1].copy(),
        iter_cb=done,
        max_nfev=steps,
        ftol=max(tolerance * objective.noise / max(best.cost, objective.noise), 1e-14),
        xtol=1e-12,
    )
    # An aborted lmfit returns its last point, not its best.
    return best._replace(converged=bool(outcome.success) or done())


def _square_root(gram: Array) -> Array:
    if not np.isfinite(gram).all():  # A trial so wild that it overflows is merely a bad one.
        return np.full_like(gram, 1e100)
    steadied = gram + np.diag(1e-11 * np.diag(gram) + 1e-30)  # G is singular for exact data.
    return np.asarray(np.linalg.cholesky(steadied).T, dtype=np.float64)
