"""The functions of slip and conditions in which a tyre may differ from a set's formula.

Stored sets hold weights of these functions. Their order and shapes are part of the stored format,
though their prior sizes are not.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.tyres.models.flexible import HIGHEST_DEGREE, Condition
from fitter.tyres.point import INPUTS

# Slip is measured as u = asinh((slip − centre)/scale), in which a rise and a slow fall are of like
# width. The shapes in u come in five families. The first two are what a formula's coefficients
# can change: its height, its slope, its fall and its shifts. The others are what it may miss.
ODD_CHANGES, EVEN_CHANGES, KINKS, ODD_WAVES, EVEN_WAVES = range(5)
# How many shapes of each family a term has, by its order in the conditions.
_SHAPES = np.array([[4, 4, 2, 14, 5], [4, 2, 2, 7, 2], [2, 1, 0, 5, 1], [1, 0, 0, 3, 0]])
_FINE_SHAPES = np.array([[4, 4, 2, 20, 10], [4, 2, 2, 12, 6], [2, 1, 0, 8, 4], [1, 0, 0, 5, 2]])
_MARGIN = 1.25  # The waves span this much more than the data, so that its edge is free.


class Terms(NamedTuple):
    """What each function is made of."""

    degrees: tuple[tuple[int, ...], ...]
    """The polynomials: for each, its degree in each condition."""
    polynomial: Indices
    shape: Indices
    """The line of `Basis.shapes`."""
    family: Indices
    rank: Indices
    """Its place in that family."""
    order: Indices
    """The sum of its polynomial's degrees."""


@dataclass(frozen=True, kw_only=True)
class Basis:
    """Each function is a shape in slip, times Legendre polynomials in the conditions."""

    centre: float
    """The slip at which the curve is steepest."""
    scale: float
    """Half the slip from there at which that slope would reach the peak."""
    reach: float
    """The largest size of u in the data. Beyond it, each function keeps its value."""
    both_ways: bool
    """False where one side stands for the other."""
    conditions: tuple[Condition, ...]
    fine: bool = False

    def __post_init__(self) -> None:
        names = [each.name for each in self.conditions]
        if len(INPUTS.keys() & set(names)) < len(names) or not min(self.scale, self.reach) > 0:
            raise DataError("The uncertainty of this set is damaged.")

    @property
    def terms(self) -> Terms:
        return _terms(tuple(each.name for each in self.conditions), self.both_ways, self.fine)

    def place(self, slip: Array) -> Array:
        """Return u."""
        return np.arcsinh((slip - self.centre) / self.scale)

    @property
    def rate(self) -> float:
        """The step between the waves' angular rates in u. Odd ones start at half a step."""
        return np.pi / (_MARGIN * self.reach)

    def shapes(self, slip: Array) -> Array:
        """Return the functions of slip alone, family after family."""
        u = np.minimum(np.maximum(self.place(slip), -self.reach), self.reach)
        along, size = np.sinh(u) / 2, np.abs(u)
        curve, far = np.tanh(along), np.sqrt(u**2 + 1) - 1
        top = 1 - np.tanh(far - 1.2) ** 2
        slope = 1 - curve**2
        odd, even = (_FINE_SHAPES if self.fine else _SHAPES)[0, ODD_WAVES:]
        # Powers of one turn are quicker than a sine for each wave.
        half = np.exp(0.5j * self.rate * u)
        turns = np.cumprod(np.broadcast_to(half * half, (max(odd, even), len(u))), axis=0)
        return np.array(
            [
                *(curve, along * slope, curve * far / 3, curve * top),
                *(np.ones(len(u)), slope, curve**2 * top, curve**2 * far / 3),
                # Most real curves bend from the origin on, which no wave does.
                *(u * np.exp(-size / width) for width in (0.2, 0.6)),
                *(turns[:odd] * half.conj()).imag,
                *turns[:even].real,
            ]
        )

    def functions(self, slip: Array, conditions: Mapping[str, Array | None]) -> Array:
        """Return a line for each function. A condition that is not given is at its usual value."""
        terms = self.terms
        factors = np.ones((len(terms.degrees), len(slip)))
        polynomials = [c.polynomials(conditions.get(c.name))[0] for c in self.conditions]
        for factor, degrees in zip(factors, terms.degrees, strict=True):
            for values, degree in zip(polynomials, degrees, strict=True):
                if degree:
                    factor *= values[degree]
        functions = self.shapes(slip)[terms.shape]
        functions *= factors[terms.polynomial]
        return functions

    def curves(self, weights: Array, slip: Array) -> Array:
        """Return the curve that goes with each polynomial, for these weights of the functions."""
        shapes, terms = self.shapes(slip), self.terms
        matrix = np.zeros((len(terms.degrees), len(shapes)))
        matrix[terms.polynomial, terms.shape] = weights
        return matrix @ shapes

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Basis":
        conditions = tuple(Condition(**condition) for condition in record["conditions"])
        return cls(**{**record, "conditions": conditions})


@cache
def _terms(names: tuple[str, ...], both_ways: bool, fine: bool) -> Terms:
    places = range(len(names))
    powers: list[dict[int, int]] = [{}] + [
        {index: degree}
        for index, name in enumerate(names)
        for degree in range(1, HIGHEST_DEGREE + (name == "Fz" or fine))
    ]
    powers += [{a: 1, b: 1} for a, b in combinations(places, 2)]
    if fine:
        powers += [{a: 2, b: 1} for a in places for b in places if a != b]
        powers += [dict.fromkeys(three, 1) for three in combinations(places, 3)]
    counts = (_FINE_SHAPES if fine else _SHAPES).copy()
    firsts = np.cumsum(counts[0]) - counts[0]
    if not both_ways:  # One side cannot tell an even shape from an odd one, but for an offset.
        counts[:, EVEN_CHANGES], counts[:, EVEN_WAVES] = counts[:, EVEN_CHANGES] > 0, 0
    functions = [
        (index, firsts[family] + rank, family, rank, sum(power.values()))
        for family in range(len(firsts))
        for index, power in enumerate(powers)
        for rank in range(counts[sum(power.values()), family])
    ]
    degrees = tuple(tuple(power.get(index, 0) for index in places) for power in powers)
    return Terms(degrees, *np.array(functions).T)
