"""Finds a start for coefficients of which nothing is known, as those of a user's formula.

A coefficient of a tyre is usually of the size of its friction, its stiffness, its load or a
product of those. Random choices among these sizes are each taken downhill on a few cells.
"""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array, Indices, spread_picks
from fitter.errors import DataError
from fitter.fitting.data.cells import GROSS
from fitter.fitting.data.rows import Rows
from fitter.fitting.solve.gram import LIMIT, WEIGHT
from fitter.fitting.solve.problem import Objective, Problem, term
from fitter.fitting.solve.solver import Minimum, descend
from fitter.fitting.solve.weights import roughly_weighted
from fitter.tyres.stages import Outline

_CELLS = 200
_FEWEST_GUESSES, _MOST_GUESSES = 60, 400
_CONFIRMED = 8  # The search ends once so many fresh guesses have led to its best minimum.
_SAME = 1.02  # Costs within this factor are one minimum.
_FINEST = 1e-4**2  # An error below this, as a share of the peak, squared, is none.
_STEPS = 40
_NEGATIVE = 0.12  # The chance that a guess gives a coefficient that sign.
_RIVALS = 3
_NEAR = 3.0  # In the fit itself, a minimum within this factor of the best may prove better.
_WIDE = 100.0  # Peaks: how far a coefficient's prior lets it move the curve.
_CYCLE, _REDRAWN = 3, 0.4  # Every third guess redraws only this share of the best so far.
_SCATTER = 0.6  # Of a guess's logarithm, so that it is within about a factor of two of its size.


def with_guessed_start(problem: Problem, rows: Rows) -> Problem:
    """Return the problem with the best start found, its near twins as rivals, and wide priors."""
    cells, unknowns, size = roughly_weighted(rows).table, problem.unknowns, rows.size
    table = cells.take(spread_picks(cells.shape[1], _CELLS), axis=1)
    table[WEIGHT] *= np.sqrt(cells.shape[1] / table.shape[1])
    if problem.robust:
        table[LIMIT] = GROSS * size.friction * table[rows.layout.columns.index("Fz")]
    floor = _FINEST * len(rows)
    terms = [term(problem.equation, table), *problem.limits(floor, 0.0)]
    objective = Objective(unknowns, floor, terms)
    free, rng = np.flatnonzero(unknowns.free), np.random.default_rng(0)
    found: list[Minimum] = []
    best, confirmed = None, 0
    for attempt in range(_MOST_GUESSES):
        x, fresh = problem.start.copy(), best is None or attempt % _CYCLE > 0
        if best and not fresh:  # Part of a fair solution is often right already.
            x = best.x.copy()
        redrawn = free[rng.random(len(free)) < (1.0 if fresh else _REDRAWN) * bool(attempt)]
        x[redrawn] = _guesses(rng, size, unknowns.lower[redrawn], unknowns.upper[redrawn])
        if not np.isfinite(objective(unknowns.inside(x))).all():
            continue
        trial = _with_prior(descend(objective, x, 1.0, _STEPS), len(rows), floor)
        if not np.isfinite(trial.gram).all():
            continue
        found.append(trial)
        if best is None or _SAME * trial.cost + floor < best.cost:
            best, confirmed = trial, 0
        confirmed += fresh and trial.cost <= _SAME * best.cost + floor
        if attempt >= _FEWEST_GUESSES and confirmed >= _CONFIRMED:
            break
    if best is None:
        raise DataError("The formula gives no finite force on this data. Check its functions.")

    def negatives(minimum: Minimum) -> int:
        return int(np.sum(minimum.x[free] < 0))

    # Of twins such as D·tanh(B·κ) and −D·tanh(−B·κ), the one that its author meant.
    ties = [each for each in found if each.cost <= _SAME * best.cost + floor]
    best = min(ties, key=lambda each: _negative_effect(each, free))
    others = [best]
    near = (each for each in found if each.cost < _NEAR * best.cost + floor)
    for each in sorted((x for x in near if negatives(x) <= negatives(best)), key=lambda x: x.cost):
        if each.cost > _SAME * others[-1].cost + floor and len(others) <= _RIVALS:
            others.append(each)
    # Without any prior, a coefficient that the data cannot tell from another has no interval.
    effect = np.diag(best.gram)[:-1] / len(rows)
    bare = unknowns.free & (unknowns.precision == 0)
    wide = replace(
        unknowns,
        centre=np.where(bare, best.x[: len(bare)], unknowns.centre),
        precision=np.where(bare, np.maximum(effect, 1e-30) / _WIDE**2, unknowns.precision),
    )
    return replace(
        problem,
        unknowns=wide,
        start=best.x,
        rivals=lambda x: [*problem.rivals(x), *(each.x for each in others[1:])],
    )


def _negative_effect(minimum: Minimum, free: Indices) -> float:
    """Return how much of a curve rests on negative coefficients, of which its author meant few."""
    return float(np.diag(minimum.gram)[free] @ np.minimum(minimum.x[free], 0) ** 2)


def _with_prior(minimum: Minimum, rows: int, floor: float) -> Minimum:
    """Add the cost of coefficients so large that the curve could wind through any few rows."""
    gram, effect = minimum.gram.copy(), np.diag(minimum.gram)[:-1] / rows
    variance = (minimum.cost + floor) / rows
    gram[-1, -1] += variance * (effect @ minimum.x[: len(effect)] ** 2) / _WIDE**2
    return minimum._replace(gram=gram)


def _guesses(rng: np.random.Generator, size: Outline, lower: Array, upper: Array) -> Array:
    friction, stiffness, load, _ = size
    rise = stiffness / friction
    sizes = [1.0, friction, rise, 1 / rise, rise**2, 0.0, 0.1 / load, load, stiffness * load]
    chances = np.array([5, 3, 4, 2, 1, 2, 1, 2, 2])  # Pure numbers and slopes are the most common.
    guesses = rng.choice(sizes, len(lower), p=chances / chances.sum())
    guesses *= rng.lognormal(0, _SCATTER, len(lower))
    guesses[rng.random(len(lower)) < _NEGATIVE] *= -1
    missed = ((guesses < lower) | (guesses > upper)) & np.isfinite(upper - lower)
    guesses[missed] = rng.uniform(lower[missed], upper[missed])
    return guesses
