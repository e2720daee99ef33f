"""A least-squares problem: coefficients, priors, and terms that add to a Gram matrix.

With the Jacobian J and the residuals r, that matrix is G = [J r]ᵀ[J r].
Rows are folded into G block by block, so a solver never sees more than a few dozen numbers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.compiled import in_parallel
from fitter.fitting.data.cells import Cells
from fitter.fitting.solve.gram import NO_LIMIT, TARGET, WEIGHT, add_gram, prior_gram, summed
from fitter.fitting.solve.handling_figures import Sums
from fitter.symbolic.kernels import RowKernel, row_kernel
from fitter.symbolic.tracing import Symbol, Value, gradient

Function = Callable[[Mapping[str, Value], Mapping[str, Value]], Value]
"""Takes coefficients and the columns of a table, each by name."""

_BLOCK = 4096  # Rows that are worked on at once: their Jacobian stays in the processor's cache.
_CHUNK = 3 * _BLOCK  # A thread's share. Fixed, so that sums repeat on any number of cores.

Term = Callable[[Array, Array], float]
"""Adds its rows at the coefficients x to a Gram matrix, and returns any further cost."""


class Linearised(NamedTuple):
    """An equation on the rows of a table."""

    jacobian: Array
    """Its derivatives by each varied coefficient in turn."""
    value: Array


class Equation:
    """Gives, for each row, the derivatives by the `varied` coefficients and then the value.

    Its vector of constants is `varied` followed by `given`.
    """

    def __init__(
        self,
        function: Function,
        varied: Sequence[str],
        given: Sequence[str],
        columns: Sequence[str],
    ) -> None:
        self.varied, self.names, self.columns = tuple(varied), (*varied, *given), tuple(columns)

        self._function = function
        self.kernel = self._compiled(len(varied))

    @cached_property
    def value_kernel(self) -> RowKernel:
        """Gives the value alone."""
        return self._compiled(0)

    def _compiled(self, derivatives: int) -> RowKernel:
        def traced(constants: list[Symbol], inputs: list[Symbol]) -> list[Value]:
            value = self._function(
                dict(zip(self.names, constants, strict=True)),
                dict(zip(self.columns, inputs, strict=True)),
            )
            return [*gradient(value, constants[:derivatives]), value]

        return row_kernel(traced, len(self.names), len(self.columns))

    def vector(self, values: Mapping[str, float]) -> Array:
        return np.array([values[name] for name in self.names], dtype=np.float64)

    def values(self, x: Array) -> dict[str, float]:
        return dict(zip(self.names, x.tolist(), strict=True))

    def buffer(self, rows: int) -> Array:
        # An odd width, or lines a power of two apart would evict each other from the cache.
        return np.empty((len(self.varied) + 1, rows + 9))

    def evaluate(self, x: Array, table: Array) -> Linearised:
        """Return it at the constants x. For few rows."""
        out = np.empty((len(self.varied) + 1, table.shape[1]))
        self.kernel(x, np.ascontiguousarray(table), 0, table.shape[1], out)
        return Linearised(out[:-1], out[-1])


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


def term(equation: Equation, table: Array, sums: Sums | None = None) -> Term:
    """Return the squared error of `equation` on a small table, and on any `sums` over its rows."""
    rows = table.shape[1]

    def add(x: Array, gram: Array) -> float:
        out = equation.buffer(rows)  # Its own, since several descents may run at once.
        equation.kernel(x, table, 0, rows, out)
        if sums:
            lines = summed(out, *sums)
            gram += lines @ lines.T
        return add_gram(out, table, 0, rows, 0, gram)

    return add


def bound_term(equation: Equation, table: Array) -> Term:
    """Return the squared error on those rows in which `equation` stays short of the target."""

    def add(x: Array, gram: Array) -> float:
        jacobian, value = equation.evaluate(x, table)
        short = np.sign(table[TARGET]) * (table[TARGET] - value) > 0
        lines = np.vstack([jacobian, value - table[TARGET]])[:, short] * table[WEIGHT, short]
        gram += lines @ lines.T
        return 0.0

    return add


def predict(equation: Equation, table: Array, x: Array) -> Array:
    """Return the equation's value in every row."""
    return in_all_rows(equation.value_kernel, x, table, 1).ravel()


def in_all_rows(kernel: RowKernel, x: Array, table: Array, outputs: int) -> Array:
    """Return a line for each output of a kernel, using all cores."""
    result = np.empty((outputs, table.shape[1]))

    def chunk(start: int) -> None:
        stop = min(start + _CHUNK, table.shape[1])
        out = np.ascontiguousarray(own := result[:, start:stop])  # One line needs no copy.
        kernel(x, table, start, stop, out)
        own[:] = out

    in_parallel(chunk, range(0, table.shape[1], _CHUNK))
    return result


def large_term(equation: Equation, columns: Array, target: Array, weight: Array) -> Term:
    """Like `term`, on all cores, for any number of rows that all count in full."""
    rows, size = len(target), len(equation.varied) + 1
    table = make_table([], target, weight, rows)  # The columns stay where they are.

    def add(x: Array, gram: Array) -> float:
        def chunk(first: int) -> Array:
            own, out = np.zeros((size, size)), equation.buffer(min(rows, _BLOCK))
            for start in range(first, min(first + _CHUNK, rows), _BLOCK):
                stop = min(start + _BLOCK, rows)
                equation.kernel(x, columns, start, stop, out)
                add_gram(out, table, start, stop, 0, own)
            return own

        gram += sum(in_parallel(chunk, range(0, rows, _CHUNK)))
        return 0.0

    return add


class Objective:
    """The priors and any number of terms, in units of the squared noise."""

    def __init__(self, unknowns: Unknowns, noise: float, terms: Sequence[Term]) -> None:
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


@dataclass(frozen=True, kw_only=True)
class Problem:
    """What is fitted, whatever the rows."""

    equation: Equation
    unknowns: Unknowns
    start: Array
    rivals: Callable[[Array], Sequence[Array]]
    """Given a fair solution, returns starts that may lead to its near twins."""
    limits: Callable[[float, float], Sequence[Term]]
    """Returns the terms that keep the curve physical, given the cost of one standard deviation
    of the data, and of its misfit alone."""
    levelled: Callable[[Array, Cells], float]
    """Gives, from some coefficients and their cells, how surely the data ends on a flat curve."""
    robust: bool = True
    pinned: bool = False
    """True where the curve must meet the data at zero slip, since it has shifts and one side."""

    @property
    def fitted(self) -> int:
        return int(self.unknowns.free.sum())
