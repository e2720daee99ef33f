"""The flexible tyre: a formula, plus smooth surfaces that correct it towards the data.

A surface is a sum of curves against slip, each times a product of Legendre polynomials in the
conditions. It gives a force or a moment per unit load, and fades to nothing beyond the data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.symbolic.tracing import Value, element
from fitter.tyres.model import SMALL_SLIP, Forces, Model
from fitter.tyres.models import FLEXIBLE
from fitter.tyres.point import (
    INPUTS,
    OPTIONAL_INPUTS,
    OTHER_SLIP,
    OUTPUTS,
    STIFFNESS,
    Point,
    Span,
    output_of,
)
from fitter.tyres.stages import Values

HIGHEST_DEGREE = 3
AS_TESTED = -9999.0
"""The temperature that stands for none, where only a number will do. Its effect has faded."""


@dataclass(frozen=True)
class Condition:
    """An input other than the slip on which a surface depends, with its measured span."""

    name: str
    low: float
    high: float
    usual: float
    """Its value at a point that leaves it open."""

    def polynomials(self, value: Value, own: Sequence[Value] = ()) -> tuple[list[Value], Value]:
        """Return the Legendre polynomials over the span, and a weight that fades beyond it.

        `own` may stand for its three numbers.
        """
        low, high, usual = own or (self.low, self.high, self.usual)
        value = usual if value is None else value
        if self.name == "Fz":  # Tyres follow powers of the load.
            value, low, high = np.log(value), np.log(low), np.log(high)
        place = (2 * value - (low + high)) / (high - low)
        z = np.minimum(np.maximum(place, -1.0), 1.0)
        beyond = (place - z) * (place - z)
        return [1.0, z, 1.5 * z * z - 0.5, z * (2.5 * z * z - 1.5)], 1 / (1 + beyond * beyond)


@dataclass(frozen=True)
class Gate:
    """Where a surface acts, in the slip that tells pure from combined slip."""

    gated_by: str = "alpha"
    pure_within: float | None = None
    """That slip's size at which a surface of pure slip has faded to a half."""
    combined_beyond: float | None = None
    """Its size at which a surface of combined slip has grown to a half."""

    def share(self, at: Point) -> Value:
        """Return how far the surface acts at a point."""
        if not (half := self.pure_within or self.combined_beyond):
            return 1.0
        squared = (at.get(self.gated_by) / half) ** 2
        pure = 1 / (1 + squared * squared)
        return pure if self.pure_within else 1 - pure


@dataclass(frozen=True, kw_only=True)
class Surface:
    output: str
    slip: str
    scale: float
    """The curves are tabulated at even steps of asinh(slip/scale), from −`reach` to `reach`."""
    reach: float
    conditions: tuple[Condition, ...] = ()
    degrees: tuple[tuple[int, ...], ...] = ((),)
    """For each curve, the degree of its polynomial in each condition."""
    curves: tuple[tuple[float, ...], ...] = field(repr=False)
    gated_by: str = "alpha"
    pure_within: float | None = None
    combined_beyond: float | None = None
    """These three are its `Gate`."""

    def __post_init__(self) -> None:
        widths = {len(curve) for curve in self.curves}
        sound = (
            self.output in OUTPUTS
            and {self.slip, self.gated_by} <= OTHER_SLIP.keys()
            and min(self.scale, self.reach, self.pure_within or 1, self.combined_beyond or 1) > 0
            and len(self.curves) == len(self.degrees)
            and len(widths) == 1
            and min(widths) > 1
            and all(len(each) == len(self.conditions) for each in self.degrees)
            and all(0 <= degree <= HIGHEST_DEGREE for each in self.degrees for degree in each)
            and all(c.name in INPUTS and c.low < c.high for c in self.conditions)
            and all(c.low > 0 for c in self.conditions if c.name == "Fz")
        )
        if not sound:
            raise DataError("A surface of this set's correction is damaged.")

    @cached_property
    def vector(self) -> Array:
        """All its numbers, so that code compiled for one surface serves each of its form."""
        spans = [x for each in self.conditions for x in (each.low, each.high, each.usual)]
        return np.concatenate([[self.scale, self.reach], spans, *self.curves])

    def value(self, at: Point, vector: Value = None) -> Value:
        """Return it per unit load, on numbers, arrays or symbols. `vector` stands for its own."""
        if at.T is None and any(condition.name == "T" for condition in self.conditions):
            return 0.0
        vector, knots = self.vector if vector is None else vector, len(self.curves[0])
        first = 2 + 3 * len(self.conditions)
        if isinstance(vector, np.ndarray):
            scale, reach, *spans = vector[:first].tolist()
        else:
            scale, reach, *spans = (element(vector, float(index)) for index in range(first))
        place = (np.arcsinh(at.get(self.slip) / scale) / reach + 1) * ((knots - 1) / 2)
        place = np.minimum(np.maximum(place, 0.0), knots - 1.0)
        knot = np.minimum(np.floor(place), knots - 2.0)
        onward, total, weight = place - knot, 0.0, self.gate.share(at)
        polynomials = []
        for index, condition in enumerate(self.conditions):
            own = spans[3 * index : 3 * index + 3]
            values, fading = condition.polynomials(at.get(condition.name), own)
            polynomials.append(values)
            weight = weight * fading
        for index, degrees in enumerate(self.degrees):
            start = first + index * knots
            left = element(vector, knot + start)
            term = left + onward * (element(vector, knot + (start + 1)) - left)
            for values, degree in zip(polynomials, degrees, strict=True):
                term = term * values[degree] if degree else term
            total = total + term
        return total * weight

    @property
    def gate(self) -> Gate:
        return Gate(self.gated_by, self.pure_within, self.combined_beyond)

    def scaled(self, friction: float, stiffness: float) -> "Surface":
        curves = tuple(tuple(friction * x for x in curve) for curve in self.curves)
        return replace(self, scale=self.scale * friction / stiffness, curves=curves)

    def without_offsets(self) -> "Surface":
        """Return it with nothing at zero slip, and as it was well beyond the rise."""
        if self.slip != OUTPUTS[self.output].slip:
            return self
        near = np.exp(-(np.linspace(-self.reach, self.reach, len(self.curves[0])) ** 2))
        curves = (np.array(curve) - near * curve[len(curve) // 2] for curve in self.curves)
        return replace(self, curves=tuple(tuple(curve.tolist()) for curve in curves))

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Surface":
        nested = {name: tuple(map(tuple, record[name])) for name in ("degrees", "curves")}
        conditions = tuple(Condition(**condition) for condition in record["conditions"])
        return cls(**{**record, **nested, "conditions": conditions})


def optional_spans(surfaces: Sequence[Surface]) -> dict[str, Span]:
    """Return the span of each pressure, speed or temperature that some surface was fitted over."""
    spans: dict[str, Span] = {}
    for one in (c for surface in surfaces for c in surface.conditions if c.name in OPTIONAL_INPUTS):
        low, high = spans.get(one.name, (one.low, one.high))
        spans[one.name] = min(low, one.low), max(high, one.high)
    return spans


class Flexible(Model):
    """The model of one formula with one set of surfaces."""

    name = FLEXIBLE
    smooth = False

    def __init__(self, base: Model, surfaces: Sequence[Surface]) -> None:
        self.base, self.surfaces = base, surfaces
        self.description = f"{base.description}, with a smooth correction"
        self.coefficients, self.references = base.coefficients, base.references
        self.outputs, self.output_terms = base.outputs, base.output_terms
        self.defaults_are_neutral = base.defaults_are_neutral
        self._conditions = {c.name for surface in surfaces for c in surface.conditions}
        self.inputs = self._with_conditions(base.inputs)
        self.same_at_every_load = base.same_at_every_load and "Fz" not in self._conditions
        self.stages, self.parts = base.stages, base.parts

    @cached_property
    def vectors(self) -> Mapping[str, Array]:
        return {f"surface_{i}": surface.vector for i, surface in enumerate(self.surfaces)}

    def quantities(
        self, values: Mapping[str, Value], at: Point, names: Sequence[str], star: bool = False
    ) -> list[Value]:
        own = {name: values[name] for name in self.base.declared}
        formula = self.base.quantities(own, at, names, star)
        at = at._replace(**{slip: 0.0 for slip in OTHER_SLIP if slip not in self.base.inputs})
        pairs = zip(names, formula, strict=True)
        return [x + at.Fz * self.correction(name, at, values) for name, x in pairs]

    def correction(self, name: str, at: Point, values: Mapping[str, Value]) -> Value:
        """Return what the surfaces add to an output, a pure force or a slope, per unit load."""
        output = output_of(name)
        slip = OUTPUTS[output].slip
        if name in STIFFNESS.values():
            above, below = (
                self.correction(f"{output}0", at._replace(**{slip: small}), values)
                for small in (SMALL_SLIP, -SMALL_SLIP)
            )
            return (above - below) / (2 * SMALL_SLIP)
        pure = name != output
        at = at._replace(**{OTHER_SLIP[slip]: 0.0}) if pure else at
        return sum(
            surface.value(at, values[f"surface_{i}"])
            for i, surface in enumerate(self.surfaces)
            if surface.output == output and not (pure and surface.combined_beyond)
        )

    def state(self, values: Mapping[str, Value], at: Point, star: bool = False) -> Forces:
        found = self.quantities(values, at, self.outputs, star)
        return Forces(**dict(zip(self.outputs, found, strict=True)))

    def inputs_of(self, values: Mapping[str, float]) -> tuple[str, ...]:
        return self._with_conditions(self.base.inputs_of(values))

    def at_own_conditions(self, values: Mapping[str, Value], at: Point) -> Point:
        at = self.base.at_own_conditions(values, at)
        # One number for each, so that exported code can have it as a default.
        usual = {c.name: c.usual for surface in self.surfaces[::-1] for c in surface.conditions}
        usual |= {name: values[key] for key, name in self.references.items()} | {"T": AS_TESTED}
        left_open = [name for name in self._conditions if at.get(name) is None]
        return at._replace(**{name: usual[name] for name in left_open})

    def scaled(self, values: Mapping[str, float], friction: float, stiffness: float) -> Values:
        return self.base.scaled(values, friction, stiffness)

    def _with_conditions(self, inputs: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in Point._fields if name in {*inputs, *self._conditions})
