"""How the Magic Formula is fitted: its physical limits, its parts and their stages."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Literal

import numpy as np

from fitter.errors import DataError
from fitter.findings import option
from fitter.symbolic.tracing import Value
from fitter.tyres.model import ELLIPSE, MOMENTS, UNCOMBINED, Model, StartingSet, combining
from fitter.tyres.models import magic_algebra as algebra
from fitter.tyres.models import magic_coefficients as terms
from fitter.tyres.models.magic import TINY, MagicFormula, OnEllipse, PureCurve, Uncombined, angle
from fitter.tyres.point import Point
from fitter.tyres.stages import CAR_CAMBER, Coefficient, Limit, Outline, Part, Stage, Values

Direction = Literal["longitudinal", "lateral"]

# The formula has near-twin minima along a curved valley in (C, E). These lie along it.
LONGITUDINAL_SHAPES = ((1.3, -0.8), (2.05, 0.9))
LATERAL_SHAPES = ((1.15, -1.2), (1.8, 0.6))

_LOCKED, _SIDEWAYS, _SPINNING = 1.0, np.pi / 2, 10.0
_NEAR_ZERO = (-0.06, -0.03, -0.015, -0.007, 0.007, 0.015, 0.03, 0.06)
_PAST_THE_PEAK = 1.8  # The formula's angle, whose sine peaks at π/2.
_SOON_AFTER = 1.4  # Times the slip at which a curve has levelled off: it peaks before that.
_MOST_LOCKED = 0.85  # Of the peak. Published tyres on asphalt keep 0.36 to 0.89 when locked.
_STEEPEST = 2.0  # Times the data's rough slope, which light loads may pass by half.
_LEAST_WEIGHT = 0.003  # A penalty gives a little, and a weight must not turn negative.
_MOST_WEIGHT = 1.008  # A shifted weight passes 1 on one side of zero slip.


def _curve(s: MagicFormula, direction: Direction) -> PureCurve:
    return s.longitudinal if direction == "longitudinal" else s.lateral


def _both_ways(direction: Direction, limit: Limit, slip: float | None = None) -> Limit:
    """Return a limit at a slip on either side: by default, that of a wheel that only slides."""
    if direction == "longitudinal":
        return limit._replace(kappa=(-(slip or _LOCKED), slip or _LOCKED))
    return limit._replace(alpha=(-(slip or _SIDEWAYS), slip or _SIDEWAYS))


def rise_limit(direction: Direction) -> Limit:
    """Return the limit that keeps a rise which falls between two points from being a leap."""

    def flatness(s: MagicFormula) -> Value:
        return -abs(_curve(s, direction).K) / s.at.Fz

    return Limit(flatness, -_STEEPEST, spread=0.5, per="stiffness")


def shape_limits(direction: Direction) -> tuple[Limit, ...]:
    """Return the limits that keep a sliding tyre's force from fading away or changing sign."""
    along, both_ways = direction == "longitudinal", partial(_both_ways, direction)

    def grip(s: MagicFormula) -> Value:
        """The force, as a share of the peak."""
        curve, side = _curve(s, direction), np.sign(s.at.kappa if along else -s.at.alpha)
        return side * (curve.force - curve.V) / (abs(curve.D) + TINY)

    def lost_grip(s: MagicFormula) -> Value:
        return 1 - grip(s)

    def sine_angle(s: MagicFormula) -> Value:
        curve, slip = _curve(s, direction), s.at.kappa if along else s.at.alpha
        return abs(angle(slip + curve.H, curve.B, curve.C, curve.E))

    past_the_peak = Limit(sine_angle, _PAST_THE_PEAK, spread=0.1, loads="throughout")
    at_the_peak = past_the_peak._replace(floor=np.pi / 2, spread=0.062, once_levelled=True)
    limits = [
        both_ways(Limit(grip, 0.3)),
        both_ways(Limit(grip, 0.5, spread=0.05)),
        both_ways(Limit(grip, 0.1, spread=0.2), _SPINNING),
        both_ways(past_the_peak),
        both_ways(at_the_peak._replace(from_edge=True), _SOON_AFTER),
    ]
    if along:  # Fx that has levelled off falls again, but many lateral curves never do.
        limits += [
            both_ways(past_the_peak._replace(spread=0.025, once_levelled=True)),
            Limit(lost_grip, 1 - _MOST_LOCKED, (-_LOCKED,), spread=0.2, once_levelled=True),
        ]
    return (rise_limit(direction), *(limit._replace(stands_for_lock=along) for limit in limits))


def _load_limits(direction: Direction) -> tuple[Limit, ...]:
    """Return the limits that keep the load terms from turning a curve over."""
    along = direction == "longitudinal"

    def flatness(s: MagicFormula) -> Value:
        return -_curve(s, direction).E

    def friction(s: MagicFormula) -> Value:
        return _curve(s, direction).D / s.at.Fz

    def stiffness(s: MagicFormula) -> Value:
        return (1.0 if along else -1.0) * _curve(s, direction).K / s.at.Fz

    # A motorcycle's sets pass a curvature of 1 at a large lean, where the formula holds it at 1.
    below_one = _both_ways(direction, Limit(flatness, -1.0, most_camber=CAR_CAMBER))
    curvature = ("PEX1", "PEX2", "PEX3") if along else ("PEY1", "PEY2")
    return (
        below_one._replace(loads="throughout", proportional_to=curvature),
        below_one._replace(loads="beyond", spread=0.3),
        Limit(friction, 0.05, per="friction"),
        Limit(friction, 0.2, spread=0.1, loads="beyond", per="friction"),
        Limit(stiffness, 0.02, per="stiffness"),
        Limit(stiffness, 0.1, spread=0.05, loads="beyond", per="stiffness"),
    )


def _trail_flatness(s: MagicFormula) -> Value:
    return -s.trail_factors.E


def _trail_slope(s: MagicFormula) -> Value:
    return s.trail_factors.B / (s.c.QBZ1 + TINY)


def _trail_size(s: MagicFormula) -> Value:
    """Return the peak trail over a usual one, which is a tenth of the radius."""
    return 10 * s.trail_factors.D * s.c.FNOMIN / (s.at.Fz * s.c.UNLOADED_RADIUS)


def lateral_start(size: Outline, load_ratio: float) -> Values:
    """Return starting values for Fy, measured at `load_ratio` times the nominal load."""
    z, usual_peak = load_ratio, 1.8  # The centre of the prior of PKY2.
    stiffness = -size.stiffness * z / np.sin(2 * np.arctan(z / usual_peak))
    return {"PDY1": size.friction, "PKY1": stiffness}


def _lateral_rivals(values: Mapping[str, float]) -> list[Values]:
    """Return other shapes, which keep the curvature that camber adds.

    That is a product with PEY1, so a descent can hardly change the sign of PEY1.
    """
    added = {name: values["PEY1"] * values[name] for name in ("PEY4", "PEY5") if name in values}
    return [
        {"PCY1": C, "PEY1": E, "PEY2": 0.0} | {name: x / E for name, x in added.items()}
        for C, E in LATERAL_SHAPES
    ]


def _between(factor: float, usual: float) -> float:
    """Return a slope factor between the usual one and a pure curve's, if the tyre has that."""
    return (abs(factor) * usual) ** 0.5 or usual


def _usual(group: Sequence[Coefficient]) -> list[Values]:
    return [{k.name: k.prior.centre for k in group if k.prior}]


FX = Part(
    "longitudinal force",
    terms.LONGITUDINAL,
    "the data has no sweep of longitudinal slip",
    lambda size, tyre: {"PDX1": size.friction, "PKX1": size.stiffness},
    lambda _: [
        {"PCX1": C, "PEX1": E, "PEX2": 0.0, "PEX3": 0.0, "PEX4": 0.0}
        for C, E in LONGITUDINAL_SHAPES
    ],
    (*_load_limits("longitudinal"), *shape_limits("longitudinal")),
)
FX_WEIGHT = Part(
    "loss of Fx with slip angle",
    terms.LONGITUDINAL_COMBINED,
    "the data has no Fx under slip and slip angle together",
    lambda size, tyre: {"RBX2": _between(0.8 * tyre.longitudinal.B, 11.0)},
    lambda _: _usual(terms.LONGITUDINAL_COMBINED),
    (
        Limit(lambda s: s.Gx, _LEAST_WEIGHT, alpha=(-_SIDEWAYS, _SIDEWAYS)),
        Limit(lambda s: -s.Gx, -_MOST_WEIGHT, alpha=_NEAR_ZERO),
        Limit(lambda s: -s.Exa, -1.0, proportional_to=("REX1", "REX2")),
    ),
)
FY = Part(
    "lateral force",
    terms.LATERAL,
    "the data has no Fy over a range of slip angles",
    lambda size, tyre: lateral_start(size, size.load / tyre.F1),
    _lateral_rivals,
    (*_load_limits("lateral"), *shape_limits("lateral")),
)
FY_WEIGHT = Part(
    "loss of Fy with slip",
    terms.LATERAL_COMBINED,
    "the data has no Fy under slip and slip angle together",
    lambda size, tyre: {"RBY1": _between(0.8 * tyre.longitudinal.B, 10.0)},
    lambda _: _usual(terms.LATERAL_COMBINED),
    (
        Limit(lambda s: s.Gy, _LEAST_WEIGHT, kappa=(-1.0, 1.0, 3.0)),
        Limit(lambda s: -s.Gy, -_MOST_WEIGHT, kappa=_NEAR_ZERO),
        Limit(lambda s: -s.Eyk, -1.0, proportional_to=("REY1", "REY2")),
    ),
)
MZ = Part(
    "aligning moment",
    terms.ALIGNING,
    "the data has no Mz with Fy over a range of slip angles",
    lambda size, tyre: {"QBZ1": _between(tyre.lateral.B, 10.0)},
    lambda _: [{"QCZ1": 1.6, "QEZ1": 0.3, "QEZ2": 0.0, "QEZ3": 0.0}, *_usual(terms.ALIGNING)],
    (
        Limit(
            _trail_flatness,
            -1.0,
            alpha=(-_SIDEWAYS, _SIDEWAYS),
            loads="throughout",
            proportional_to=("QEZ1", "QEZ2", "QEZ3"),
        ),
        Limit(_trail_flatness, -1.0, alpha=(-1.0, 1.0), spread=0.5, loads="beyond"),
        Limit(_trail_slope, 0.2, loads="throughout"),
        Limit(_trail_size, 0.01),
        Limit(_trail_size, 0.01, spread=0.2, loads="beyond"),
    ),
)
ARM = Part("arm of Fx", terms.ALIGNING_COMBINED, "the data has no Mz under longitudinal slip")
MX = Part("overturning moment", terms.OVERTURNING, "the data has no Mx")
MY = Part("rolling-resistance moment", terms.ROLLING, "the data has no My")

_SLIPS, _ANGLES = ("slips",), ("slip angles",)
_FOR_TRAIL = ("Fx", "Fy", "trailing_force", "kappa_as_angle", "residual_shift", "ByCy")

# fmt: off
STAGES = (
    Stage("Fx in straight running", "Fx", "straight", (FX,), _SLIPS, quantity="Fx0"),
    Stage("Fx", "Fx", "drive/brake", (FX, FX_WEIGHT), _SLIPS),
    Stage("Fy in cornering", "Fy", "cornering", (FY,), _ANGLES, quantity="Fy0"),
    Stage("Fx in combined slip", "Fx", "drive/brake", (FX_WEIGHT,), _SLIPS + _ANGLES,
          (FX,), ("Fx0",)),
    Stage("Fy in combined slip", "Fy", "drive/brake", (FY_WEIGHT,), _SLIPS + _ANGLES,
          (FY,), ("Fy0", "Dy")),
    Stage("Fy", "Fy", "drive/brake", (FY, FY_WEIGHT), _SLIPS + _ANGLES),
    Stage("Mz in cornering", "Mz", "cornering", (MZ,), _ANGLES, (FY,), _FOR_TRAIL),
    Stage("Mz in combined slip", "Mz", "drive/brake", (ARM,), _SLIPS,
          (FX, MZ), ("Fx", "Fy", "Mz_without_Fx"), minor=True, disturbs="Mz in cornering"),
    Stage("Mz", "Mz", "drive/brake", (MZ, ARM), _SLIPS + _ANGLES, (FX, FY), _FOR_TRAIL,
          minor=True),
    # A driven hub adds its unbalance to Mx, so free-rolling rows are preferred.
    Stage("Mx", "Mx", "cornering", (MX,), (), (FY,), ("Fy",), minor=True),
    Stage("Mx", "Mx", "drive/brake", (MX,), (), (), ("Fy",), minor=True),
    Stage("My", "My", "all", (MY,), (), (), ("Fx",), minor=True),
)
# fmt: on


def _named(stem: str) -> tuple[str, ...]:
    return tuple(k.name for k in terms.TERMS if k.name.startswith(stem))


FORMULAS = {None: MagicFormula, UNCOMBINED: Uncombined, ELLIPSE: OnEllipse}
"""The equations of each variant."""


class MagicFormula61(Model):
    name = "mf61"
    description = "Magic Formula 6.1"
    coefficients = terms.MF61
    inputs: tuple[str, ...] = ("Fz", "kappa", "alpha", "gamma", "p", "Vx")
    outputs = ("Fx", "Fy", "Mz", "Mx", "My")
    output_terms = {  # noqa: RUF012
        **{"Fx": ("PDX1",), "Fy": ("PDY1",), "My": ("QSY1",)},
        **{"Mz": _named("QDZ"), "Mx": _named("QSX")},
    }
    references = {"FNOMIN": "Fz", "NOMPRES": "p", "INFLPRES": "p", "LONGVL": "Vx"}  # noqa: RUF012
    defaults_are_neutral = True
    stages = STAGES
    parts = (FX, FX_WEIGHT, FY, FY_WEIGHT, MZ, ARM, MX, MY)
    variants = {UNCOMBINED: "uncombined", ELLIPSE: "with a friction ellipse"}  # noqa: RUF012

    def state(self, values: Mapping[str, Value], at: Point, star: bool = False) -> MagicFormula:
        keys = terms.with_neutral(dict(values))
        return FORMULAS[combining(self.variant)](keys, at, mf52="p" not in self.inputs, star=star)

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value]:
        return vars(c)

    def given_values(
        self, usual: Mapping[str, float], start: StartingSet | None, load: float | None
    ) -> Values:
        neat = {name: float(f"{value:.3g}") for name, value in usual.items()}
        keys = terms.NEUTRAL | super().given_values(neat, None, load)
        if start and start.keys:
            keys = self._started(keys, start, load, "p" in usual)
        return {name: keys[name] for name in self.declared}

    def _started(
        self, own: Values, start: StartingSet, load: float | None, pressure: bool
    ) -> Values:
        """Return a start's keys, under the data's references wherever that changes no force."""
        keys = algebra.unscaled(terms.NEUTRAL | dict(start.keys or {}))
        if not any(keys[name] for name in (*algebra.PRESSURE_TERMS, "QSY8")):
            keys["NOMPRES"] = own["NOMPRES"]
        if pressure:
            keys["INFLPRES"] = own["INFLPRES"]
        if self.parts_in(keys) == [FX]:
            load = load or start.nominal_load or own["FNOMIN"]
            return algebra.fx_at_load(keys, load) | {"LONGVL": own["LONGVL"]}
        if load is not None and not np.isclose(load, keys["FNOMIN"]):
            raise DataError(
                f"The set to start from refers to a nominal load of {keys['FNOMIN']:g} N, and its "
                f"lateral terms hold for no other. Leave out {option('fz_nom')}, or "
                f"{option('start')}."
            )
        return keys

    def with_radius(self, values: Mapping[str, float], radius: float) -> Values:
        keys = algebra.with_radius(terms.NEUTRAL | dict(values), radius)
        return {name: keys[name] for name in self.declared}

    def at_own_conditions(self, values: Mapping[str, Value], at: Point) -> Point:
        return at._replace(p=values.get("INFLPRES")) if at.p is None else at

    def inputs_of(self, values: Mapping[str, float]) -> tuple[str, ...]:
        acting = [k for k in terms.TERMS if values.get(k.name, k.default) != k.default]
        needs = " ".join(need for k in acting for need in k.needs)
        responds = {
            "alpha": bool(values["PDY1"] or values["RBX1"]),
            "gamma": "cambers" in needs,
            "p": "pressures" in needs,
            "Vx": "speeds" in needs,
        }
        return tuple(name for name in self.inputs if responds.get(name, True))


class MagicFormula52(MagicFormula61):
    name = "mf52"
    description = "Magic Formula 5.2"
    variants = MagicFormula61.variants | {MOMENTS: "with Adams' later terms of Mx and My"}
    inputs = ("Fz", "kappa", "alpha", "gamma", "Vx")
    references = {"FNOMIN": "Fz", "LONGVL": "Vx"}  # noqa: RUF012

    @cached_property
    def coefficients(self) -> tuple[Coefficient, ...]:  # type: ignore[override]
        return terms.MF52 + terms.ADAMS_MOMENTS * (MOMENTS in (self.variant or ""))
