"""A tyre model: its equation, and all that fitting, scaling and exporting need to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError, unknown
from fitter.symbolic.tracing import Value
from fitter.tyres.point import OTHER_SLIP, OUTPUTS, STIFFNESS, Point, Span, output_of
from fitter.tyres.stages import Coefficient, Limit, Outline, Part, Stage, Values

DEFAULT_LOAD = 4000.0
"""The nominal load [N] of a set that states none: a wheel of a mid-sized car."""
ANY_LOAD = (1e-3, 1e12)
"""The load range [N] of a set that has none."""

UNCOMBINED, ELLIPSE = "uncombined", "ellipse"
"""Variants of a whole tyre: each force ignores the other slip, or both share a friction ellipse."""
UNLIMITED = "unlimited"
"""The variant of a Magic Formula whose curvature factor E may pass 1."""
MOMENTS = "moments"
"""The variant of MF 5.2 that has the terms of load and camber which Adams adds to Mx and My."""

SMALL_SLIP = 1e-5  # For a slope by differences: far below any bend, and far above rounding.
_LATERAL_NEEDS = {"both ways": "both slip angles", "slips": "slip angles"}


def combining(variant: str | None) -> str | None:
    """Return the part of a variant that says how the two slips combine."""
    return next((x for x in (variant or "").split() if x in (UNCOMBINED, ELLIPSE)), None)


class Forces(SimpleNamespace):
    """What a `Model`'s equation returns: each of its outputs by name, in ISO signs.

    They are `Fx` and `Fy` [N], and `Mz`, `Mx` and `My` [N·m].

    Examples
    --------
    >>> fitter.Forces(Fx=3200.0).Fx
    3200.0
    """


class StartingSet(NamedTuple):
    """A set that a fit starts from."""

    own: Mapping[str, float] | None
    """Its coefficients, if it is of the model that is fitted."""
    keys: Mapping[str, float] | None
    """Its .tir keys, if it is a Magic Formula."""
    nominal_load: float | None
    """None where it was not measured at any load."""


class Model:
    """The base class of a tyre model. Subclass it to fit an equation of your own.

    A subclass needs `coefficients` and `equation`, and may list its `inputs` and `outputs`. By
    default it gives Fx from the load and the slip. Derivatives, the fit, the simulation and the
    exports all follow from the equation. The built-in models also set the other members, which are
    described where they are defined.

    Examples
    --------
    >>> import numpy as np
    >>> class Saturating(fitter.Model):
    ...     coefficients = (fitter.Coefficient("mu", "friction"), fitter.Coefficient("K", "slope"))
    ...
    ...     def equation(self, c, at):
    ...         return fitter.Forces(Fx=c.mu * at.Fz * np.tanh(c.K * at.kappa))
    >>> fit = fitter.fit("sample_data/brush_curve.csv", Saturating)
    >>> round(fit.coefficients["mu"], 1)
    0.7
    """

    name: str
    description: str
    coefficients: tuple[Coefficient, ...] = ()
    inputs: tuple[str, ...] = ("Fz", "kappa")
    """The members of `Point` that the equation reads."""
    outputs: tuple[str, ...] = ("Fx",)
    output_terms: Mapping[str, tuple[str, ...]] = {}
    """For an output that a set may lack: coefficients of which one at least is then not zero."""
    references: Mapping[str, str] = {}
    """Coefficients that hold the usual value of an input, such as the nominal load."""
    limits: tuple[Limit, ...] = ()
    slip_domain: Span = (-np.inf, np.inf)
    """The slips over which the equation says anything."""
    corners: Mapping[str, Sequence[float]] = {}
    """For a model that is straight in between: the values of each input at which it bends."""
    smooth = True
    """False where its figures have kinks against the load."""
    knows_its_starts = True
    """False where a fit must search for them."""
    same_at_every_load = False
    """True where the force is proportional to the load."""
    defaults_are_neutral = False
    """True where a coefficient at its default has no effect, and so is not worth listing."""
    variants: Mapping[str, str] = {}
    """Other ways in which programs evaluate the same coefficients, with a few words on each."""
    variant: str | None = None
    """Those that the equation is to follow, between spaces. A fit always takes the plain model."""
    in_degrees = False
    """True where the coefficients are for slips in degrees and percent."""

    def equation(self, c: SimpleNamespace, at: Point) -> Any:
        """Return the forces and moments at an operating point.

        It is run on arrays and on symbols, so use NumPy's functions and never branch on a value.

        Parameters
        ----------
        c : SimpleNamespace
            The coefficients and any `vectors`, as attributes.
        at : Point
            The inputs, in SI units. The load is positive.

        Returns
        -------
        Forces
            Each of `outputs` [N, N·m], in ISO signs. It may also have the pure-slip forces `Fx0`
            and `Fy0`, and their slopes at zero slip `Kx` [N] and `Ky` [N/rad].

        Examples
        --------
        >>> from types import SimpleNamespace
        >>> round(Saturating().equation(SimpleNamespace(mu=1, K=20), fitter.Point(4000, 0.05)).Fx)
        3046
        """
        raise NotImplementedError

    def start(self, size: Outline) -> Values:
        """Return starting values for the coefficients whose prior or default will not do."""
        return {}

    def rivals(self, values: Mapping[str, float]) -> Sequence[Values]:
        """Given a fair solution, return changes to it from which a better one may be reached."""
        return ()

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value] | None:
        """Return the coefficients as keys of a .tir file, if this is a Magic Formula."""
        return None

    def from_tir_keys(self, keys: Mapping[str, float]) -> Values:
        """Return what a Magic Formula set says of this model's coefficients."""
        return {}

    def given_values(
        self, usual: Mapping[str, float], start: StartingSet | None, load: float | None
    ) -> Values:
        """Return what is settled before a fit: the references, and what a `start` says.

        `usual` has the median of each measured input, and `load` is the user's nominal load.
        """
        usual = {**usual, "Fz": load or (start and start.nominal_load) or usual["Fz"]}
        given = dict(start.own or self.from_tir_keys(start.keys or {})) if start else {}
        return given | {key: usual[name] for key, name in self.references.items() if name in usual}

    def with_radius(self, values: Mapping[str, float], radius: float) -> Values:
        """Return the same tyre, with its moments referred to this free radius [m]."""
        return dict(values)

    @property
    def vectors(self) -> Mapping[str, Array]:
        """Constant arrays that the equation reads, such as a table's."""
        return {}

    @cached_property
    def declared(self) -> dict[str, Coefficient]:
        return {k.name: k for k in self.coefficients}

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """By default, one stage fits every coefficient to the first output in pure slip."""
        output = self.outputs[0]
        part = Part(
            OUTPUTS[output].label,
            self.coefficients,
            f"the data has no {output}",
            lambda size, so_far: self.start(size),
            self.rivals,
            self.limits,
        )
        return (Stage(output, output, "straight" if output == "Fx" else "cornering", (part,)),)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(dict.fromkeys(p for s in self.stages for p in (*s.parts, *s.shares)))

    @cached_property
    def lateral(self) -> "Model":
        """For a model of Fx alone: the same curve as Fy against slip angle."""
        return Lateral(self)

    def varied(self, variant: str) -> "Model":
        """Return this model with some of its `variants`. It is the same object each time."""
        if not self.variants.keys() >= set(variant.split(" ")):
            raise DataError(f"The {self.name} model has no variant {variant[:40]!r}.")
        kind: Any = type(self)  # To mypy, a class is not hashable.
        return _varied(kind, variant)

    def terms(self, parts: Sequence[Part]) -> list[Coefficient]:
        """Return the coefficients of `parts` that this model has and a fit may vary."""
        return [k for part in parts for k in part.terms if k.fitted and k.name in self.declared]

    def parts_in(self, values: Mapping[str, float]) -> list[Part]:
        """Return the parts that act in a set."""
        if not self.defaults_are_neutral:
            return list(self.parts)
        return [
            part
            for part in self.parts
            if any(values.get(k.name, k.default) != k.default for k in part.terms)
        ]

    def outputs_of(self, values: Mapping[str, float]) -> tuple[str, ...]:
        """Return the outputs that a set with these coefficients has."""
        return tuple(
            output
            for output in self.outputs
            if output not in self.output_terms
            or any(values.get(name) for name in self.output_terms[output])
        )

    def inputs_of(self, values: Mapping[str, float]) -> tuple[str, ...]:
        """Return the inputs to which a set with these coefficients responds."""
        return self.inputs

    def spelling(self, name: str) -> str:
        """Return the declared spelling of a coefficient's name, given in any letter case."""
        if name in self.declared:
            return name
        for declared in self.declared:
            if declared.lower() == name.lower():
                return declared
        raise unknown(f"{self.name} coefficient", name, self.declared)

    def state(self, values: Mapping[str, Value], at: Point, star: bool = False) -> Any:
        """Run the bare equation on numbers, arrays or symbols. The load must be positive."""
        return self.equation(SimpleNamespace(**values), at)

    def quantities(
        self, values: Mapping[str, Value], at: Point, names: Sequence[str], star: bool = False
    ) -> list[Value]:
        """Return outputs of the bare equation, deriving any pure force or slope that it lacks."""
        state = self.state(values, at, star)

        def quantity(name: str) -> Value:
            if (given := getattr(state, name, None)) is not None:
                return given
            force = output_of(name)
            if force not in OUTPUTS:
                raise unknown("output", name, (*self.outputs, "Fx0", "Fy0", "Kx", "Ky"))
            if force not in self.outputs:
                return 0.0 * at.Fz
            slip = OUTPUTS[force].slip
            pure = at._replace(**{OTHER_SLIP[slip]: 0.0})
            if name not in STIFFNESS.values():
                return getattr(self.state(values, pure, star), force)
            above, below = (
                getattr(self.state(values, pure._replace(**{slip: small}), star), force)
                for small in (SMALL_SLIP, -SMALL_SLIP)
            )
            return (above - below) / (2 * SMALL_SLIP)

        return [quantity(name) for name in names]

    def forces(
        self,
        values: Mapping[str, Value],
        at: Point,
        outputs: Sequence[str] = ("Fx0",),
        held: Mapping[str, tuple[Value, Value]] | None = None,
        star: bool = False,
    ) -> list[Value]:
        """Return `outputs` as a tyre gives them, on numbers, arrays or symbols.

        `values` has the coefficients and `vectors`. An input beyond its span in `held` is taken
        at the edge, but each output stays proportional to the load. Off the ground, all are zero.
        """
        inside = self.at_own_conditions(values, at)._asdict()
        for name, (low, high) in {"Fz": ANY_LOAD, **(held or {})}.items():
            if inside[name] is not None:
                inside[name] = np.minimum(np.maximum(inside[name], low), high)
        share = np.maximum(at.Fz, 0.0) / inside["Fz"]
        return [x * share for x in self.quantities(values, Point(**inside), outputs, star)]

    def at_own_conditions(self, values: Mapping[str, Value], at: Point) -> Point:
        """Return the point with what it leaves open filled in, where the set has its own."""
        return at

    def scaled(self, values: Mapping[str, float], friction: float, stiffness: float) -> Values:
        """Return the coefficients with the peak forces and the slip stiffnesses multiplied."""
        powers = {k.name: k.scaling for k in self.coefficients}
        if powers and not any(map(any, powers.values())):
            raise DataError(f"The {self.name} model does not declare how it scales with grip.")
        factors = {name: friction**m * stiffness**n for name, (m, n) in powers.items()}
        return {name: value * factors[name] for name, value in values.items()}

    def lateral_equation(self, c: SimpleNamespace, at: Point) -> Any:
        """Return Fy and Ky as `equation` gives Fx and Kx. Override it where the slips differ."""
        turned = at._replace(kappa=-at.alpha, alpha=0.0)
        force, stiffness = self.quantities(vars(c), turned, ["Fx", "Kx"])
        return Forces(Fy=force, Ky=-stiffness, straight=self.state(vars(c), turned))


@cache
def _varied(kind: type[Model], variant: str) -> Model:
    model = kind()
    model.variant = variant
    model.description = ", ".join(
        [kind.description, *map(kind.variants.__getitem__, variant.split())]
    )
    return model


class Lateral(Model):
    """A model of one force, turned to give Fy against slip angle: Fy(α) = Fx(κ = −α)."""

    inputs = ("Fz", "alpha")
    outputs = ("Fy",)

    def __init__(self, base: Model) -> None:
        self.base, self.name, self.references = base, base.name, base.references
        self.description = f"{base.description}, lateral"
        self.variants, self.variant = base.variants, base.variant
        self.same_at_every_load, self.smooth = base.same_at_every_load, base.smooth
        self.corners = {
            "alpha" if name == "kappa" else name: [-x for x in at[::-1]] if name == "kappa" else at
            for name, at in base.corners.items()
        }
        self.coefficients = tuple(
            replace(k, needs=tuple(_LATERAL_NEEDS.get(need, need) for need in k.needs))
            for k in base.coefficients
        )
        self.limits = tuple(
            limit._replace(
                watched=lambda state, watch=limit.watched: watch(state.straight),  # type: ignore[misc]
                kappa=(0.0,),
                alpha=limit.kappa,
            )
            for limit in base.limits
        )

    @property
    def vectors(self) -> Mapping[str, Array]:
        return self.base.vectors

    def equation(self, c: SimpleNamespace, at: Point) -> Any:
        return self.base.lateral_equation(c, at)

    def start(self, size: Outline) -> Values:
        return self.base.start(size)

    def rivals(self, values: Mapping[str, float]) -> Sequence[Values]:
        return self.base.rivals(values)

    def scaled(self, values: Mapping[str, float], friction: float, stiffness: float) -> Values:
        return self.base.scaled(values, friction, stiffness)
