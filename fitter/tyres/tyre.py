"""A tyre as a value: its model, its coefficients and the ranges that they hold for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import Array, Mask
from fitter.cards import Card, Shown
from fitter.errors import DataError, unknown
from fitter.frozen import FrozenDict
from fitter.records import from_record, to_record
from fitter.symbolic.tracing import Symbol, Value
from fitter.text import Table, interval, number
from fitter.tyres.model import ANY_LOAD, DEFAULT_LOAD, UNLIMITED, Model
from fitter.tyres.models import FLEXIBLE, FORMULA, MODELS, TABLE
from fitter.tyres.models.flexible import AS_TESTED, Flexible, Surface, optional_spans
from fitter.tyres.models.formula import Formula, adopted, formula_model, is_own_name
from fitter.tyres.models.table import Grid, LookUp
from fitter.tyres.point import FORCES, INPUTS, OPTIONAL_INPUTS, STIFFNESS, Point, Span

WORTH_COMPILING = 250_000  # Points. Below this, loading Numba costs more than it saves.
_SPINNING = 1000.0  # A slip that only a wheel spinning on the spot reaches.
_RANGE_MARGIN = 0.02  # Of a range's end: a point this close to it counts as inside.
_ANGLE_MARGIN = 1e-3  # The same in radians, for a range that is one angle.
# A set with no pressure range holds this share from its own pressure, as far as a rig's test goes.
# Its terms are parabolas, which may go wild sooner: no real tyre's grip or stiffness changes by
# this factor over such a step.
_PRESSURE_STEPS, _WILD_CHANGE = np.linspace(0, 0.25, 26), 1.5
_GRIPPING_SLIP = 0.15  # As κ, and in radians: near most peaks.
# The properties that hold each relaxation length [m].
RELAXATION_KEYS = {"Fx": "RELAXATION_LENGTH_X", "Fy": "RELAXATION_LENGTH_Y"}


@dataclass(frozen=True)
class Tyre(Shown):
    """A tyre model with its coefficients, which gives forces and moments.

    It cannot be changed, and can be a key of a dict. `dataclasses.replace` makes a changed copy.
    Beyond the measured loads, cambers and pressures, the friction of the nearest measured one
    holds.

    Attributes
    ----------
    model : str
        The model's name, such as "mf61".
    coefficients : dict of float
        By name, in any letter case. Those left out take their defaults.
    ranges : dict of (float, float)
        The measured span of each input of `Point`, where known, in SI units.
    nominal_load : float
        The load [N] that characteristics refer to. A coefficient Fz_nom or FNOMIN sets it.
    properties : dict of float
        Values that the forces do not depend on, by .tir key and in SI units, such as
        VERTICAL_STIFFNESS. In a model with no pressure terms, INFLPRES is the pressure of its data.
    grid : Grid or None
        The look-up table of the model "table".
    formula : str or None
        Your own friction curve, such as "D*tanh(B*kappa)". The model is then "formula".
    lateral : bool
        True where a model of one force gives Fy against the slip angle, in place of Fx.
    base : str or None
        For the model "flexible": the model of the formula that it corrects.
    correction : tuple of Surface
        What it adds to that formula.
    variant : str or None
        How the program that the coefficients came from departs from the plain model. It is some of
        these, between spaces. "uncombined": each force ignores the other slip. "ellipse": the slips
        combine on a friction ellipse. "unlimited": E may pass 1. "moments": MF 5.2 has Adams' later
        terms of Mx and My.
    description : str
        The model, in words.
    definition : Model
        The model, with its equation and the meanings of its coefficients.
    constants : dict
        All that the equation reads: the coefficients, and any arrays.
    inputs, outputs : tuple of str
        The inputs of `Point` that it responds to, and which of Fx, Fy, Mz, Mx and My it has.
    valid_ranges : dict of (float, float)
        `ranges`, with the span of any temperature or speed that a correction was fitted over, and
        with the pressures near its own if it has no range of pressure.
    held_loads : (float, float)
        The loads [N] at which the load terms are clamped.
    held_ranges : dict of (float, float)
        The same for each of `Fz` [N], `gamma` [rad] and `p` [Pa] that is clamped.
    references : dict of float
        The inputs that its coefficients refer to, such as the nominal `Fz` [N] and `p` [Pa].
    own_conditions : dict of float
        The `Fz` [N], and any `p` [Pa], `Vx` [m/s] or `T` [°C], that it was tested or stated at.
    own_point : Point
        Free rolling at the nominal load and its own pressure, as upright as it was measured.

    Examples
    --------
    >>> from dataclasses import replace
    >>> tyre = fitter.Tyre("constant", {"B": 10, "C": 1.9, "D": 1.0, "E": 0.97})
    >>> tyre.inputs, tyre.outputs
    (('Fz', 'kappa'), ('Fx',))
    >>> worn = replace(tyre, coefficients=tyre.coefficients | {"D": 0.9})
    >>> worn.coefficients["D"]
    0.9
    """

    model: str
    coefficients: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, Span] = field(default_factory=dict)
    nominal_load: float = DEFAULT_LOAD
    properties: Mapping[str, float] = field(default_factory=dict)
    grid: Grid | None = field(default=None, repr=False)
    formula: str | None = field(default=None, kw_only=True)
    lateral: bool = False
    base: str | None = None
    correction: tuple[Surface, ...] = field(default=(), repr=False)
    variant: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (self.model == TABLE) != (self.grid is not None):
            raise DataError("A table tyre, and no other, holds a grid. Build it from data.")
        if (self.model == FLEXIBLE) != (self.base is not None):
            raise DataError("A flexible tyre, and no other, corrects a formula. Fit it to data.")
        if self.formula is not None:
            object.__setattr__(self, "formula", formula_model(self.formula).text)
        values = _checked(self.definition, self.coefficients)
        references = self.definition.references
        nominal = next((values[n] for n in references if references[n] == "Fz"), self.nominal_load)
        if not 0 < nominal < math.inf:
            raise DataError(f"The nominal load must be above 0 N, not {nominal}.")
        ranges = {name: (float(low), float(high)) for name, (low, high) in self.ranges.items()}
        if not ranges.get("Fz", ANY_LOAD)[1] > 0:
            raise DataError(f"The load range must reach above 0 N, not {ranges['Fz']}.")
        object.__setattr__(self, "coefficients", FrozenDict(values))
        object.__setattr__(self, "ranges", FrozenDict(ranges))
        object.__setattr__(self, "properties", FrozenDict(self.properties))
        object.__setattr__(self, "correction", tuple(self.correction))
        object.__setattr__(self, "nominal_load", float(nominal * values.get("LFZO", 1)))

    @classmethod
    def of(
        cls,
        model: Model,
        coefficients: Mapping[str, float],
        ranges: Mapping[str, Span] | None = None,
        nominal_load: float = DEFAULT_LOAD,
    ) -> "Tyre":
        """Return the tyre whose `definition` is `model`."""
        if isinstance(model := adopted(model), Formula):
            return cls(model.name, coefficients, ranges or {}, nominal_load, formula=model.text)
        lateral, variant = model.outputs == ("Fy",), model.variant
        return cls(
            model.name, coefficients, ranges or {}, nominal_load, lateral=lateral, variant=variant
        )

    @cached_property
    def definition(self) -> Model:
        """Its model, which knows its equation, inputs, outputs and coefficients."""
        if self.base:
            return Flexible(self.formula_alone().definition, self.correction)
        if self.grid:
            return LookUp(self.grid).lateral if self.lateral else LookUp(self.grid)
        if self.formula is not None:
            if self.lateral or not is_own_name(self.model):
                raise DataError(f"A formula's model is {FORMULA!r}, and its slips are its own.")
            return formula_model(self.formula)
        if self.model not in MODELS:
            raise unknown("model", self.model, [*MODELS, TABLE])
        model = MODELS[self.model].varied(self.variant) if self.variant else MODELS[self.model]
        if self.lateral and model.outputs != ("Fx",):
            raise DataError(f"Only a model of one force can be lateral, and {self.model} is none.")
        return model.lateral if self.lateral else model

    def with_correction(self, surfaces: Sequence[Surface]) -> "Tyre":
        """Return the flexible tyre that adds these surfaces to this one."""
        more = (*self.correction, *surfaces)
        return replace(self, model=FLEXIBLE, base=self.base or self.model, correction=more)

    def fitted_at(self, pressure: float | None) -> "Tyre":
        """Return it with a record of the pressure [Pa] of its data, unless it has its own."""
        if not pressure or "p" in self.own_conditions:
            return self
        return replace(self, properties={**self.properties, "INFLPRES": pressure})

    def formula_alone(self) -> "Tyre":
        """Return a flexible tyre without its correction, and any other tyre as it is."""
        return replace(self, model=self.base, base=None, correction=()) if self.base else self

    def __getstate__(self) -> dict[str, Any]:
        # What is cached stays behind: a model's functions cannot be sent, and a hash would differ.
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:  # A table has thousands of numbers.
        return hash(tuple(self.__getstate__().values()))

    @property
    def constants(self) -> dict[str, Value]:
        """All that its model's equation reads: the coefficients, and any constant arrays."""
        return {**self.coefficients, **self.definition.vectors}

    @property
    def outputs(self) -> tuple[str, ...]:
        """Which of Fx, Fy, Mz, Mx and My this tyre has."""
        return self.definition.outputs_of(self.coefficients)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The members of `Point` to which this tyre responds."""
        return self.definition.inputs_of(self.coefficients)

    @cached_property
    def valid_ranges(self) -> Mapping[str, Span]:
        """The spans that it holds for: `ranges`, and where those lack one, what else is known."""
        return FrozenDict({**optional_spans(self.correction), **self.ranges, **self._near_pressure})

    @property
    def _near_pressure(self) -> dict[str, Span]:
        """The pressures near its own, if it responds to pressure and has no range for that."""
        has_range = self.ranges.get("p", (0.0, 0.0))[1] > 0
        # A typed formula is the user's own law of pressure, and has no pressure of its own.
        if has_range or "p" not in self.inputs or self.formula:
            return {}
        if not (own := [x for x in (self.own_conditions.get("p"), self.references.get("p")) if x]):
            return {}
        return {"p": (self._furthest_pressure(min(own), -1), self._furthest_pressure(max(own), 1))}

    def _furthest_pressure(self, own: float, side: int) -> float:
        """Return how far [Pa] above or below its own pressure the terms can be believed."""
        pressures = own * (1 + side * _PRESSURE_STEPS)
        at = Point(self.nominal_load, _GRIPPING_SLIP, _GRIPPING_SLIP, p=pressures)
        names = [x for F in FORCES if F in self.outputs for x in (f"{F}0", STIFFNESS[F])]
        with np.errstate(all="ignore"):
            found = self.definition.forces(self.constants, at, names)
            figures = np.array(np.broadcast_arrays(pressures, *found))
            changes = figures / figures[:, :1]
        is_wild = np.any((changes > _WILD_CHANGE) | (changes < 1 / _WILD_CHANGE), axis=0)
        return float(pressures[np.argmax(is_wild) - 1 if is_wild.any() else -1])

    @property
    def held_loads(self) -> Span:
        """The loads [N] beyond which the load terms are held."""
        low, high = self.ranges.get("Fz", ANY_LOAD)
        return max(low, ANY_LOAD[0]), max(high, ANY_LOAD[0])

    @property
    def held_ranges(self) -> dict[str, Span]:
        """For the load, camber and pressure: the span beyond which their terms are held."""
        held, inputs = {"Fz": self.held_loads}, self.definition.inputs
        if "gamma" in self.ranges and "gamma" in inputs:
            lean = max(map(abs, self.ranges["gamma"]))  # A vehicle leans its wheels both ways.
            held["gamma"] = (-lean, lean)
        if "p" in inputs and self.valid_ranges.get("p", (0.0, 0.0))[1] > 0:
            held["p"] = self.valid_ranges["p"]
        return held

    @property
    def references(self) -> dict[str, float]:
        """The inputs that its coefficients refer to, such as the nominal load and pressure."""
        return {name: self.coefficients[key] for key, name in self.definition.references.items()}

    @property
    def own_conditions(self) -> dict[str, float]:
        """The load, and any pressure, speed or temperature, that it was tested or stated at."""
        spans = {name: self.ranges[name] for name in ("p", "Vx") if name in self.ranges}
        middles = {name: (low + high) / 2 for name, (low, high) in spans.items() if high > 0}
        own = self.definition.at_own_conditions(self.constants, Point(self.nominal_load))._asdict()
        stated = {name: own[name] for name in ("Fz", *OPTIONAL_INPUTS) if own[name] is not None}
        tested = {"p": pressure} if (pressure := self.properties.get("INFLPRES")) else {}
        return middles | tested | self.references | stated

    @cached_property
    def own_point(self) -> Point:
        """Free rolling at the nominal load and its own pressure, as upright as it was measured."""
        camber = np.clip(0.0, *self.ranges.get("gamma", (0.0, 0.0))) * ("gamma" in self.inputs)
        at = Point(self.nominal_load, gamma=float(camber))
        at = self.definition.at_own_conditions(self.constants, at)
        if at.p is None and "p" in self.inputs and "p" in self.ranges:
            return at._replace(p=sum(self.ranges["p"]) / 2)
        return at

    def outside(self, at: Point) -> dict[str, Mask]:
        """Mark the points at which the tyre is extrapolated, for each input.

        A point within 2 % of the end of a range counts as inside.

        Parameters
        ----------
        at : Point

        Returns
        -------
        dict of ndarray of bool
            For each input that has a range and is given: True where it lies outside.

        Examples
        --------
        >>> measured = replace(tyre, ranges={"Fz": (2000, 6000)})
        >>> measured.outside(fitter.Point([4000, 8000]))
        {'Fz': array([False,  True])}
        """
        marks = {}
        for name, (low, high) in self.valid_ranges.items():
            if (values := at.get(name)) is not None:
                below, above = (_RANGE_MARGIN * abs(end) + _ANGLE_MARGIN for end in (low, high))
                values = np.asarray(values)
                is_beyond = (values < low - below) | (values > high + above)
                marks[name] = is_beyond & (values != AS_TESTED) if name == "T" else is_beyond
        return marks

    def is_outside(self, at: Point) -> Mask:
        """Mark the points that lie outside the range of any input."""
        return np.any(np.broadcast_arrays(False, *self.outside(at).values()), axis=0)

    def relaxation_length(self, force: Literal["Fx", "Fy"]) -> float | None:
        """Return the distance that the tyre rolls while a force builds up to 63 %.

        Parameters
        ----------
        force : {"Fx", "Fy"}

        Returns
        -------
        float or None
            The length [m] at the nominal load, or None if it is not known.

        Examples
        --------
        >>> print(tyre.relaxation_length("Fx"))
        None
        """
        return self.properties.get(RELAXATION_KEYS[force])

    def fx(self, slip: ArrayLike, load: ArrayLike) -> Array:
        """Return the longitudinal force in straight, upright running.

        Parameters
        ----------
        slip : array_like
            Slip κ [-]. It is positive in driving, and −1 when locked.
        load : array_like
            Load [N]. It broadcasts against the slip.

        Returns
        -------
        ndarray
            Fx [N], positive forwards.

        Examples
        --------
        >>> tyre.fx([-1.0, 0.1], 4000).round()
        array([-3658.,  3823.])
        """
        return self.forces(Point(load, slip), ["Fx0"])["Fx0"]

    def fy(self, alpha: ArrayLike, load: ArrayLike) -> Array:
        """Return the lateral force of an upright wheel that rolls freely.

        Parameters
        ----------
        alpha : array_like
            Slip angle α [rad], positive when the wheel slides to the left.
        load : array_like
            Load [N]. It broadcasts against the slip angle.

        Returns
        -------
        ndarray
            Fy [N], positive to the left. It opposes α, and is 0 if the tyre has no Fy.

        Examples
        --------
        >>> replace(tyre, lateral=True).fy([-0.05, 0.05], 4000).round()
        array([ 2942., -2942.])
        """
        return self.forces(Point(load, alpha=alpha), ["Fy0"])["Fy0"]

    def friction(self, slip: ArrayLike, load: ArrayLike | None = None) -> Array:
        """Return the longitudinal force per unit load in straight, upright running.

        Parameters
        ----------
        slip : array_like
            Slip κ [-], positive in driving.
        load : array_like, optional
            Load [N]. Default: the nominal load.

        Returns
        -------
        ndarray
            Fx/Fz [-], which is negative in braking.

        Examples
        --------
        >>> tyre.friction([-1.0, 0.1]).round(2)
        array([-0.91,  0.96])
        """
        load = np.asarray(Point(self.nominal_load if load is None else load).Fz, dtype=np.float64)
        return self.fx(slip, load) / np.maximum(load, ANY_LOAD[0])

    def forces(
        self, at: Point, outputs: Sequence[str] | None = None, *, star: bool = False
    ) -> dict[str, Array]:
        """Return the forces and moments at any operating points, in combined slip too.

        Parameters
        ----------
        at : Point
            The operating points. Its arrays broadcast against each other.
        outputs : list of str, optional
            Default: all that the tyre has. "Fx0" and "Fy0" are the forces in pure slip. "Kx" [N]
            and "Ky" [N/rad] are their slopes at zero slip.
        star : bool, default False
            Give a Magic Formula tan α and sin γ in place of the angles.

        Returns
        -------
        dict of ndarray
            Forces [N] and moments [N·m] by name, in ISO signs. With no load, all are 0.

        Examples
        --------
        >>> found = tyre.forces(fitter.Point([3000, 5000], kappa=0.1), ["Fx", "Kx"])
        >>> found["Fx"].round(), found["Kx"].round()
        (array([2868., 4779.]), array([57000., 95000.]))
        """
        outputs = tuple(self.outputs if outputs is None else outputs)
        at = Point(*(x if x is None else np.asarray(x, dtype=np.float64) for x in at))
        shape = np.broadcast(*(x for x in at if x is not None)).shape
        if math.prod(shape) >= WORTH_COMPILING:
            values = self._compiled_forces(at, outputs, star)
        else:
            values = self.definition.forces(self.constants, at, outputs, self.held_ranges, star)
        return {
            name: value if np.shape(value) == shape else value + np.zeros(shape)
            for name, value in zip(outputs, values, strict=True)
        }

    def _compiled_forces(self, at: Point, outputs: Sequence[str], star: bool) -> list[Array]:
        from fitter.symbolic.kernels import evaluate_compiled  # Deferred, with Numba behind it.

        given = {name: x for name, x in at._asdict().items() if x is not None}
        held, own = self.held_ranges, self.constants
        count = len(own)

        def equation(constants: list[Symbol], columns: list[Symbol]) -> list[Value]:
            values = dict(zip(own, constants, strict=False))
            spans = zip(constants[count::2], constants[count + 1 :: 2], strict=True)
            point = Point(**dict(zip(given, columns, strict=True)))
            limits = dict(zip(held, spans, strict=True))
            return self.definition.forces(values, point, outputs, limits, star)

        constants = [*own.values(), *(end for span in held.values() for end in span)]
        return evaluate_compiled(equation, constants, list(given.values()), len(outputs))

    def magic_keys(self) -> dict[str, float] | None:
        """Return the coefficients as .tir keys, or None if this is no Magic Formula."""
        if UNLIMITED in (self.variant or ""):  # Readers of those keys stop E at 1.
            return None
        keys = self.definition.tir_keys(SimpleNamespace(**self.coefficients))
        return None if keys is None else {"FNOMIN": self.nominal_load} | keys

    def scaled(self, friction: float, stiffness: float = 1.0) -> "Tyre":
        """Return the tyre with more or less grip. `scale` does this to a set and its evidence.

        Parameters
        ----------
        friction : float
            The factor on the peak forces.
        stiffness : float, default 1
            The factor on the slip stiffnesses.

        Returns
        -------
        Tyre

        Examples
        --------
        >>> tyre.scaled(0.5).coefficients["D"]
        0.5
        """
        properties = dict(self.properties)
        if "LMUX" not in self.coefficients:  # A .tir export takes these out of the terms again.
            factors = {"LMUX": friction, "LKX": stiffness} if "Fx" in self.outputs else {}
            properties |= {key: properties.get(key, 1.0) * x for key, x in factors.items()}
        # Scaling stretches the curve along the slip, and with it the part that was measured.
        stretch = friction / stiffness
        ranges = {
            name: (low * stretch, high * stretch) if name in ("kappa", "alpha") else (low, high)
            for name, (low, high) in self.ranges.items()
        }
        return replace(
            self,
            coefficients=self.definition.scaled(self.coefficients, friction, stiffness),
            ranges=ranges,
            properties=properties,
            correction=tuple(surface.scaled(friction, stiffness) for surface in self.correction),
            formula=self.formula and formula_model(self.formula).stretched(friction, stiffness),
            grid=self.grid and self.grid.scaled(friction, stiffness),
        )

    def without_offsets(self) -> "Tyre":
        """Return the tyre with no force or moment at zero slip and camber.

        Returns
        -------
        Tyre

        Examples
        --------
        >>> pulling = fitter.Tyre("constant", {"Sv": 0.02})
        >>> pulling.without_offsets().coefficients["Sv"]
        0.0
        """
        if self.formula and not self.base:
            centred = formula_model(self.formula).centred(self.coefficients, self.nominal_load)
            return replace(self, formula=centred)
        zeros = {k.name: 0.0 for k in self.definition.coefficients if k.offset}
        correction = tuple(surface.without_offsets() for surface in self.correction)
        grid = self.grid and self.grid.without_offsets()
        return replace(
            self, coefficients={**self.coefficients, **zeros}, grid=grid, correction=correction
        )

    @property
    def description(self) -> str:
        text = self.definition.description
        return text[0].upper() + text[1:]

    def range_sentence(self) -> str:
        """Return the sentence that says what the tyre holds for, if that is known."""
        spans = []
        for name, shown in INPUTS.items():
            if name in self.valid_ranges:
                low, high = self.valid_ranges[name]
                upper = "full spin" if name == "kappa" and high >= _SPINNING else shown.shown(high)
                one = shown.shown(low) == upper
                spans.append(
                    f"{shown.label} {'' if one else f'{shown.shown(low, False)} to '}{upper}"
                )
        return f"Valid for {', '.join(spans)}." if spans else ""

    def coefficient_table(
        self, intervals: Mapping[str, Span] | None = None, held: Mapping[str, str] | None = None
    ) -> Table:
        """Return the coefficients, without those that have no effect and were not fitted."""
        model, intervals, held = self.definition, intervals or {}, held or {}
        rows = [
            [
                k.name,
                number(self.coefficients[k.name], 5),
                interval(*intervals.get(k.name, (None, None))),
                k.meaning if k.unit == "-" else f"{k.meaning} [{k.unit}]",
                held.get(k.name),
            ]
            for k in model.coefficients
            if not model.defaults_are_neutral
            or k.name in intervals
            or self.coefficients[k.name] != k.default
        ]
        return Table(["Coefficient", "Value", "95 % interval", "Meaning", "Why fixed"], rows, "lrr")

    def card(self) -> Card:
        line = f"Nominal load {number(self.nominal_load)} N. {self.range_sentence()}"
        return Card(self.description, line, [self.coefficient_table()])

    def to_dict(self) -> dict[str, Any]:
        """Return the tyre as plain values, for JSON.

        Returns
        -------
        dict
            What `from_dict` takes.

        Examples
        --------
        >>> tyre.to_dict()["model"]
        'constant'
        """
        return {name: x for name, x in to_record(self).items() if x or name != "variant"}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Tyre":
        """Rebuild a tyre from its record.

        Parameters
        ----------
        record : dict
            What `to_dict` returned.

        Returns
        -------
        Tyre

        Examples
        --------
        >>> fitter.Tyre.from_dict(tyre.to_dict()) == tyre
        True
        """
        return from_record(cls, record)


def _checked(model: Model, given: Mapping[str, float]) -> dict[str, float]:
    values = {k.name: k.default for k in model.coefficients}
    values |= {model.spelling(name): float(value) for name, value in given.items()}
    for k in model.coefficients:
        value = values[k.name]
        if not math.isfinite(value):
            raise DataError(f"{k.name} must be a finite number, not {value}.")
        if (k.positive and value <= 0) or (k.upper < 0 <= value):
            side = "above" if k.positive else "below"
            raise DataError(f"{k.name} ({k.meaning}) must be {side} 0, not {value:g}.")
    return values
