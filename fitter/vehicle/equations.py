"""Compiles any tyre's equation for the step, and completes one that lacks Fx or Fy.

Two pure curves combine by similarity: each is read at the resultant of both slips, in units of
the slip over which it bends, and gives its own slip's share of that force. A tyre with one curve
is isotropic: the other is its odd part.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitter.symbolic.kernels import pack, point_callback
from fitter.symbolic.records import Pointer, c_type, pointer_to
from fitter.symbolic.tracing import Graph, Symbol, Value, dependencies, gradient
from fitter.tyres.model import Model
from fitter.tyres.point import Point, output_of
from fitter.tyres.tyre import Tyre
from fitter.vehicle.dynamics.parameters import TyreEquation

_INPUTS = ("slip", "lateral_slip", "load", "camber", "speed")  # As in an `OperatingPoint`.
# An equation written as sign(κ)·f(|κ|) has no slope at exactly zero, where the solver needs one.
_OFF_ZERO = 1e-30
LEAST_SLIP = 1e-6  # Keeps the resultant slip off zero, with ten digits left for the force.
_SHIFT_SLIP = 0.1  # About where a tyre slides: the other slip at which half of a shift is left.


class TyreCode(NamedTuple):
    equation: TyreEquation
    coefficients: Pointer[float]
    depends_on_speed: bool


class _Structure(NamedTuple):
    """All that decides a tyre's compiled code. Tyres that differ only in numbers share it."""

    model: Model
    outputs: tuple[str, ...]
    constants: tuple[str, ...]
    held: tuple[str, ...]
    at_pressure: bool


TracedTyre = Callable[[list[str], Value, Value], list[Value]]
"""Gives the named outputs of one tyre at κ and tan α."""


def equation(
    tyre: Tyre, pressure: float | None, *, lateral: bool, lender: Tyre | None, aspect: float = 1.0
) -> TyreCode:
    """Return a tyre's equation: for Fx alone, or with `lateral` for Fy and Mz too.

    With a `lender`, which may be the tyre itself, Fy and Mz are its pure curves. `aspect` is the
    lateral slip that stands for a unit of longitudinal slip, where two curves are combined.
    """
    tyres = [tyre, lender] if lateral and lender else [tyre]
    forms, numbers = [], [aspect]
    for one in tyres:
        constants, held = one.constants, one.held_ranges
        at_pressure = pressure is not None and "p" in one.definition.inputs
        forms.append(_Structure(one.definition, one.outputs, (*constants,), (*held,), at_pressure))
        numbers += [*constants.values(), *(end for span in held.values() for end in span)]
        numbers += [pressure] if pressure and at_pressure else []
    compiled, depends_on_speed = _compiled(tuple(forms), lateral)
    return TyreCode(compiled, pointer_to(pack(numbers), float), depends_on_speed)


@lru_cache(maxsize=64)
def _compiled(forms: tuple[_Structure, ...], lateral: bool) -> tuple[TyreEquation, bool]:
    graph, constants = Graph(), list[Symbol]()

    def fresh() -> Iterator[Symbol]:
        while True:
            constants.append(graph.input(f"c{len(constants)}"))
            yield constants[-1]

    inputs, numbers = [graph.input(name) for name in _INPUTS], fresh()
    aspect = next(numbers)
    tyres = [_traced(form, numbers, *inputs[2:]) for form in forms]
    slip, lateral_slip = inputs[0] + _OFF_ZERO, inputs[1] + _OFF_ZERO
    if not lateral:
        outputs = [_along(tyres[0], forms[0].outputs, slip), 0.0, 0.0]
    elif len(forms) == 1 and {"Fx", "Fy"} <= set(forms[0].outputs):
        outputs = tyres[0](["Fx", "Fy", "Mz"], slip, lateral_slip)
    else:
        outputs = combined(tyres, [form.outputs for form in forms], slip, lateral_slip, aspect)
    plane = [x for output in outputs for x in (output, *gradient(output, inputs[:4]))]
    compiled = c_type(TyreEquation)(point_callback(constants, inputs, plane).address)
    return compiled, inputs[-1] in dependencies(plane)


def _traced(
    form: _Structure, numbers: Iterator[Symbol], load: Symbol, camber: Symbol, speed: Symbol
) -> TracedTyre:
    values = {name: next(numbers) for name in form.constants}
    held = {name: (next(numbers), next(numbers)) for name in form.held}
    pressure = next(numbers) if form.at_pressure else None
    conditions = Point(load, gamma=camber, p=pressure, Vx=speed)
    return against_slips(form.model, form.outputs, values, held, conditions)


def against_slips(
    model: Model,
    outputs: Sequence[str],
    values: Mapping[str, Value],
    held: Mapping[str, tuple[Value, Value]],
    conditions: Point,
) -> TracedTyre:
    """Return a tyre as a function of its slips alone. It gives 0 for an output that it lacks."""

    def forces(names: list[str], slip: Value, lateral_slip: Value) -> list[Value]:
        at = conditions._replace(kappa=slip, alpha=np.arctan(lateral_slip))
        had = [name for name in names if output_of(name) in outputs]
        found = dict(zip(had, model.forces(values, at, had, held), strict=True))
        return [found.get(name, 0.0) for name in names]

    return forces


def _along(tyre: TracedTyre, outputs: Sequence[str], slip: Value) -> Value:
    """Return Fx in pure slip."""
    if "Fx" in outputs:
        return tyre(["Fx0"], slip, 0.0)[0]
    return (tyre(["Fy0"], 0.0, -slip)[0] - tyre(["Fy0"], 0.0, slip)[0]) / 2


def _across(tyre: TracedTyre, outputs: Sequence[str], lateral_slip: Value) -> list[Value]:
    """Return Fy and Mz in pure slip."""
    if "Fy" in outputs:
        return tyre(["Fy0", "Mz"], 0.0, lateral_slip)
    slip = np.minimum(np.maximum(lateral_slip, -1.0), 1.0)  # No curve goes on past a locked wheel.
    return [(_along(tyre, outputs, -slip) - _along(tyre, outputs, slip)) / 2, 0.0]


def combined(
    tyres: list[TracedTyre],
    outputs: Sequence[Sequence[str]],
    slip: Value,
    lateral_slip: Value,
    aspect: Value,
) -> list[Value]:
    """Return Fx, Fy and Mz from the first tyre's Fx and the last one's Fy and Mz."""
    sideways = lateral_slip / aspect
    resultant = np.sqrt(slip**2 + sideways**2 + LEAST_SLIP**2)

    def shared(own: Value, other: Value, at_zero: Value, at_resultant: Value) -> Value:
        """A force at zero slip has no direction to share by, so the other slip wears it away."""
        shift = at_zero / (1 + (other / _SHIFT_SLIP) ** 2)
        return shift + (at_resultant - shift) * own / (_side(own) * resultant)

    # A curve is known no further than to a locked wheel, or to the wheel's own spin.
    reach = _side(slip) * np.minimum(resultant, np.maximum(abs(slip), 1.0))
    along = (_along(tyres[0], outputs[0], x) for x in (0.0, reach))
    lateral_reach = _side(sideways) * resultant * aspect
    across = (_across(tyres[-1], outputs[-1], x) for x in (0.0, lateral_reach))
    lateral = (shared(sideways, slip, *ends) for ends in zip(*across, strict=True))
    return [shared(slip, sideways, *along), *lateral]


def _side(slip: Value) -> Value:
    return np.where(slip < 0, -1.0, 1.0)
