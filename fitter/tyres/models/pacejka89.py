"""Pacejka '89, with the coefficients a0 to a13, b0 to b10 and c0 to c17 of Adams and Chrono.

It is Pacejka '94 with fewer terms, its shifts in another order, and a camber factor that
multiplies the curvature of Mz where '94 divides by it. Units and axes are those of '94.
"""

from dataclasses import replace
from types import SimpleNamespace

from fitter.symbolic.tracing import Value
from fitter.tyres.models.pacejka94 import ODD_IN_LOAD, TERMS, Pacejka94, Pacejka94State, stages_of
from fitter.tyres.point import Point

# For each group, the number in '94 of each of its coefficients.
_NUMBERS = {
    "a": (*range(8), 10, 8, 9, 14, 11, 12),
    "b": tuple(range(11)),
    "c": (*range(11), 13, 11, 12, 16, 17, 14, 15),
}
IN_94 = {
    f"{letter}{own}": f"{letter}{later}"
    for letter, numbers in _NUMBERS.items()
    for own, later in enumerate(numbers)
}
_LATER = {k.name: k for k in TERMS}


class _Pacejka89State(Pacejka94State):
    def with_camber(self, curvature: Value, factor: Value) -> Value:
        return curvature * factor


class Pacejka89(Pacejka94):
    name = "pacejka89"
    description = "Pacejka '89"
    coefficients = tuple(replace(_LATER[later], name=name) for name, later in IN_94.items())
    stages = stages_of(coefficients)
    odd_in_load = tuple(name for name, later in IN_94.items() if later in ODD_IN_LOAD)

    def equation(self, c: SimpleNamespace, at: Point) -> Pacejka94State:
        given = {later: getattr(c, name) for name, later in IN_94.items()}
        return _Pacejka89State(
            SimpleNamespace(**dict.fromkeys(_LATER, 0.0) | given), at, self.variant
        )
