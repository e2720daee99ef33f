"""The Magic Formula as Bakker, Nyborg and Pacejka first gave it, in SAE paper 870421 of 1987.

The paper calls the coefficients of every output a1, a2 and so on. Here those of Fy are a1 to a12,
of Fx b1 to b8 and of Mz c1 to c13, with the shape factors as a0, b0 and c0. Units, axes and
combined slip are those of Pacejka '94.
"""

from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.tyres.models.pacejka94 import ODD_IN_LOAD, TERMS, Pacejka94, Pacejka94State, stages_of
from fitter.tyres.point import Point
from fitter.tyres.stages import Coefficient as K
from fitter.tyres.stages import Prior

SHAPES = {"a0": 1.3, "b0": 1.65, "c0": 2.4}
"""The paper fixes these, so lists of its coefficients often leave them out."""

_LATER = {k.name: k for k in TERMS}
_STIFFEST_AT = 1.8  # The usual load of the largest cornering stiffness, over the load.
_OWN = {
    "a4": K("a4", "shape of cornering stiffness against load", 0.0, 0.5, 3.0, Prior(2.0, 0.2),
            ("three loads",)),
    "a5": K("a5", "growth of cornering stiffness per kN", 0.0, 1e-6, 1e6,
            Prior(1 / _STIFFEST_AT, 0.4, lambda size: 1e3 / size.load), ("loads",)),
    "a6": replace(_LATER["b6"], name="a6", meaning="curvature of Fy per kN²"),
}  # fmt: skip
# For each group, the number in '94 of each of its coefficients that '94 has too.
_NUMBERS = {
    "a": (0, 1, 2, 3, None, None, None, 6, 7, 10, 13, 14, 5),
    "b": tuple(range(9)),
    "c": (0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 6, 10),
}
_IN_94 = {
    f"{letter}{own}": None if later is None else f"{letter}{later}"
    for letter, numbers in _NUMBERS.items()
    for own, later in enumerate(numbers)
}


class _Bakker87State(Pacejka94State):
    own: SimpleNamespace
    """The coefficients under their names of 1987."""

    @cached_property
    def rise(self) -> Value:
        return np.sin(self.own.a4 * np.arctan(self.own.a5 * self.z))

    @cached_property
    def lateral_curvature(self) -> Value:
        return (self.own.a6 * self.z + self.own.a7) * self.z + self.own.a8


class Bakker87(Pacejka94):
    name = "bakker87"
    description = "Bakker's Magic Formula of 1987"
    coefficients = tuple(
        replace(_LATER[later], name=name) if later else _OWN[name] for name, later in _IN_94.items()
    )
    stages = stages_of(coefficients, ("a6", "a7", "a8"), ("c6", "c7", "c8"))
    odd_in_load = ("a5", *(name for name, later in _IN_94.items() if later in ODD_IN_LOAD))

    def equation(self, c: SimpleNamespace, at: Point) -> Pacejka94State:
        given = {later: getattr(c, name) for name, later in _IN_94.items() if later}
        keys = SimpleNamespace(**dict.fromkeys(_LATER, 0.0) | given)
        state = _Bakker87State(keys, at, self.variant)
        state.own = c
        return state
