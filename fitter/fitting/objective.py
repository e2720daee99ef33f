"""The cost of a set of coefficients, as a small Gram matrix G = [J r]ᵀ[J r].

Rows are folded into G block by block, so a solver never sees more than a few dozen numbers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask
from fitter.compiled import threads
from fitter.fitting.equation import BLOCK, Equation
from fitter.fitting.kernels import NO_LIMIT, add_gram, prior_gram

_CHUNK = 4 * BLOCK  # A thread's share. Fixed, so that sums repeat on any number of cores.

Penalty = Callable[[Array, Array], float]
"""Adds its rows at the coefficients x to a Gram matrix, and returns any further cost."""


@dataclass(frozen=True)
class Unknowns:
    """Which of an equation's varied coefficients are free, with their bounds and priors."""

    free: Mask
    lower: Array
    upper: Array
    centre: Array
    precision: Array
    """One over the prior's variance; zero for no prior."""

    def inside(self, x: Array) -> Array:
        x, size = x.copy(), len(self.free)
        x[:size] = np.where(self.free, np.clip(x[:size], self.lower, self.upper), x[:size])
        return x


def make_table(
    columns: Sequence[Array | float], target: Array | float, weight: Array | float, rows: int
) -> Array:
    """Return a table whose rows all count in full, however far off they are."""
    table = np.empty((len(columns) + 3, rows))
    for line, values in zip(table, (*columns, target, weight, NO_LIMIT), strict=True):
        line[:] = values
    return table


def term(equation: Equation, table: Array) -> Penalty:
    """Return the squared error of `equation` on a small table."""
    rows = table.shape[1]
    out = equation.buffer(rows)

    def add(x: Array, gram: Array) -> float:
        equation.kernel(x, table, 0, rows, out)
        return add_gram(out, table, 0, rows, 0, gram)

    return add


class Pass(NamedTuple):
    """One pass over all rows."""

    grams: Array
    """One for each fold."""
    excess: float
    predicted: Array


def full_pass(equation: Equation, table: Array, x: Array, folds: Indices | None) -> Pass:
    """Evaluate every row, on all cores. `folds` are edges; with none, only predict."""
    rows, size = table.shape[1], len(equation.varied) + 1
    predicted = np.empty(rows)
    edges = [] if folds is None else folds.tolist()

    def chunk(first: int) -> tuple[dict[int, Array], float]:
        grams: dict[int, Array] = {}
        excess, out = 0.0, equation.buffer(min(rows, BLOCK))
        for start in range(first, min(first + _CHUNK, rows), BLOCK):
            stop = min(start + BLOCK, rows)
            equation.kernel(x, table, start, stop, out)
            predicted[start:stop] = out[-1, : stop - start]
            for fold, (low, high) in enumerate(pairwise(edges)):
                if low < stop and high > start:
                    gram = grams.setdefault(fold, np.zeros((size, size)))
                    low, high = max(low, start), min(high, stop)
                    excess += add_gram(out, table, low, high, low - start, gram)
        return grams, excess

    total, total_excess = np.zeros((max(len(edges) - 1, 0), size, size)), 0.0
    for grams, excess in (threads().map if rows > _CHUNK else map)(chunk, range(0, rows, _CHUNK)):
        total_excess += excess
        for fold, gram in grams.items():
            total[fold] += gram
    return Pass(total, total_excess, predicted)


class Objective:
    """The priors and any number of terms, in units of the squared noise."""

    def __init__(self, unknowns: Unknowns, noise: float, terms: Sequence[Penalty]) -> None:
        self.unknowns, self.noise, self.terms = unknowns, noise, terms

    def __call__(self, x: Array) -> Array:
        """Return G. Its last element is the cost."""
        gram = prior_gram(x, self.unknowns.centre, self.unknowns.precision, self.noise)
        for add in self.terms:
            excess = add(x, gram)
            gram[-1, -1] += excess
        return gram


def unknowns_for(
    equation: Equation,
    bounds: Mapping[str, tuple[float, float]],
    priors: Mapping[str, tuple[float, float]],
) -> Unknowns:
    """Free the coefficients in `bounds`. `priors` gives a centre and a spread for some."""
    free = np.array([name in bounds for name in equation.varied])
    lower, upper = np.array([bounds.get(name, (0.0, 0.0)) for name in equation.varied]).T.copy()
    centre, spread = np.array([priors.get(n, (0.0, np.inf)) for n in equation.varied]).T.copy()
    return Unknowns(free, lower, upper, centre, free / spread**2)
