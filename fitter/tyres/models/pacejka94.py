"""Pacejka '94, with the coefficients a0 to a17, b0 to b13 and c0 to c20 as Adams numbers them.

The coefficients keep their published units: load in kN, slip in percent, angles in degrees,
forces in N and moments in N·m. A positive a3 means the axes that Chrono uses, and a negative one
SAE axes. In combined slip, the forces shrink onto the friction ellipse as they do in Adams.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from fitter.findings import Finding
from fitter.symbolic.tracing import Value
from fitter.tyres.model import UNCOMBINED, UNLIMITED, Model
from fitter.tyres.models import magic_stages
from fitter.tyres.models.magic import TINY, PureCurve, angle, ellipse_share
from fitter.tyres.point import Point
from fitter.tyres.stages import (
    LIKE_FRICTION,
    LIKE_SLIP,
    LIKE_STIFFNESS,
    Limit,
    Outline,
    Part,
    Prior,
    Stage,
    Values,
)
from fitter.tyres.stages import Coefficient as K

_KILO, _PERCENT, _DEGREES = 1e3, 100.0, 180 / np.pi
_STIFFEST_AT = 1.8  # The usual a4, over the load.
_SHAPES = {
    "b": magic_stages.LONGITUDINAL_SHAPES,
    "a": magic_stages.LATERAL_SHAPES,
    "c": ((2.1, -3.0), (2.4, -1.0), (2.9, 0.3)),
}


class Pacejka94State:
    """A tyre at one operating point, in SI units and ISO signs, computed when first asked for."""

    def __init__(self, c: SimpleNamespace, at: Point, variant: str | None = None) -> None:
        self.c, self.at, self.z, self.g = c, at, at.Fz / _KILO, at.gamma * _DEGREES
        self.per_radian = np.where(c.a3 < 0, -_DEGREES, _DEGREES)
        self.limited, self.combined = (x not in (variant or "") for x in (UNLIMITED, UNCOMBINED))

    @cached_property
    def longitudinal(self) -> PureCurve:
        c, z = self.c, self.z
        return self._curve(
            self.at.kappa,
            _PERCENT,
            1.0,
            C=c.b0,
            D=(c.b1 * z + c.b2) * z,
            BCD=(c.b3 * z + c.b4) * z * np.exp(-c.b5 * z),
            E=(c.b6 * z + c.b7) * z + c.b8,
            skew=c.b13,
            Sh=c.b9 * z + c.b10,
            Sv=c.b11 * z + c.b12,
        )

    @cached_property
    def rise(self) -> Value:
        """The cornering stiffness as a share of a3: sin(2·atan(z/a4))."""
        return 2 * self.z * self.c.a4 / (self.z * self.z + self.c.a4 * self.c.a4)

    @cached_property
    def lateral_curvature(self) -> Value:
        return self.c.a6 * self.z + self.c.a7

    @cached_property
    def lateral(self) -> PureCurve:
        c, z, g = self.c, self.z, self.g
        return self._curve(
            self.at.alpha,
            self.per_radian,
            -1.0,
            C=c.a0,
            D=(c.a1 * z + c.a2) * z * (1 - c.a15 * g * g),
            BCD=c.a3 * self.rise * (1 - c.a5 * abs(g)),
            E=self.lateral_curvature,
            skew=c.a16 * g + c.a17,
            Sh=c.a8 * z + c.a9 + c.a10 * g,
            Sv=c.a11 * z + c.a12 + (c.a13 * z + c.a14) * z * g,
        )

    @cached_property
    def aligning(self) -> PureCurve:
        c, z, g = self.c, self.z, self.g
        return self._curve(
            self.at.alpha,
            self.per_radian,
            -1.0,
            C=c.c0,
            D=(c.c1 * z + c.c2) * z * (1 - c.c18 * g * g),
            BCD=(c.c3 * z + c.c4) * z * (1 - c.c6 * abs(g)) * np.exp(-c.c5 * z),
            E=self.with_camber((c.c7 * z + c.c8) * z + c.c9, 1 - c.c10 * abs(g)),
            skew=c.c19 * g + c.c20,
            Sh=c.c11 * z + c.c12 + c.c13 * g,
            Sv=c.c14 * z + c.c15 + (c.c16 * z + c.c17) * z * g,
        )

    def with_camber(self, curvature: Value, factor: Value) -> Value:
        return curvature / np.maximum(factor, TINY)

    Kx = property(lambda self: self.longitudinal.K)
    Ky = property(lambda self: self.lateral.K)
    Fx0 = property(lambda self: self.longitudinal.force)
    Fy0 = property(lambda self: self.lateral.force)
    Mz = property(lambda self: self.aligning.force)

    @property
    def Fx(self) -> Value:
        x = self.longitudinal
        if not self.combined:
            return x.force
        return x.force * ellipse_share(
            x, self.at.kappa + x.H, self.lateral.D, np.sin(self.at.alpha)
        )

    @property
    def Fy(self) -> Value:
        y = self.lateral
        if not self.combined:
            return y.force
        return y.force * ellipse_share(
            y, np.sin(self.at.alpha + y.H), self.longitudinal.D, self.at.kappa
        )

    def _curve(
        self,
        slip: Value,
        per_si: Value,
        sign: float,
        *,
        C: Value,
        D: Value,
        BCD: Value,
        E: Value,
        skew: Value,
        Sh: Value,
        Sv: Value,
    ) -> PureCurve:
        """Return a published curve, whose slip is `per_si` times ours, and force `sign` times."""
        K, H, V = sign * BCD * per_si, Sh / per_si, sign * Sv
        B, E = K / (C * D + TINY), E * (1 - skew * np.sign(slip * per_si + Sh))
        return PureCurve(
            D * np.sin(angle(slip + H, B, C, E, self.limited)) + V, B, C, D, E, K, H, V
        )


class _Size:
    """Declares terms whose usual size is a share of the tyre's own, in the published units."""

    def __init__(self, of: Callable[[Outline], float], scaling: tuple[int, int] = (0, 0)) -> None:
        self.of, self.scaling = of, scaling

    def __call__(self, name: str, meaning: str, power: int, spread: float, *needs: str) -> K:
        """Declare a term that multiplies the load to a `power`."""
        prior = Prior(0.0, spread, lambda size: self.of(size) / (size.load / _KILO) ** power)
        return K(name, meaning, prior=prior, needs=needs, scaling=self.scaling)

    def offset(self, name: str, meaning: str, power: int, spread: float, *needs: str) -> K:
        return replace(self(name, meaning, power, spread, *needs), offset=True, asymmetric=True)

    def skew(self, name: str, meaning: str, spread: float, *needs: str) -> K:
        return replace(self(name, meaning, 0, spread, *needs), asymmetric=True)


_plain = _Size(lambda size: 1.0)
_shift = _Size(lambda size: 1.0, LIKE_SLIP)
_peak = _Size(lambda size: size.friction * size.load, LIKE_FRICTION)
_per_percent = _Size(lambda size: size.stiffness * size.load / _PERCENT, LIKE_STIFFNESS)
_per_degree = _Size(lambda size: size.stiffness * size.load / _DEGREES, LIKE_STIFFNESS)
_LOADS, _3_LOADS, _CAMBERS = "loads", "three loads", "cambers"
_BOTH_ANGLES = "both slip angles"

# fmt: off
_LONGITUDINAL = (
    K("b0", "shape of Fx", 0.0, 1.0, 2.5, Prior(1.65, 0.4)),
    _peak("b1", "peak of Fx per kN²", 2, 0.3, _LOADS),
    K("b2", "peak of Fx per kN", scaling=LIKE_FRICTION),
    _per_percent("b3", "slip stiffness per kN²", 2, 0.5, _LOADS),
    K("b4", "slip stiffness per kN", scaling=LIKE_STIFFNESS),
    _plain("b5", "decay of slip stiffness per kN", 1, 0.4, _3_LOADS),
    _plain("b6", "curvature of Fx per kN²", 2, 0.3, _3_LOADS),
    _plain("b7", "curvature of Fx per kN", 1, 0.5, _LOADS),
    K("b8", "curvature of Fx", 0.0, -30.0, 30.0, Prior(0.2, 1.0)),
    _shift.offset("b9", "shift of slip per kN", 1, 0.3, _LOADS),
    _shift.offset("b10", "shift of slip", 0, 0.5),
    _peak.offset("b11", "shift of Fx per kN", 1, 0.03, "both ways"),
    _peak.offset("b12", "shift of Fx", 0, 0.02, _LOADS, "both ways"),
    _plain.skew("b13", "curvature of Fx in braking over driving", 0.3, "both ways"),
)
_LATERAL = (
    K("a0", "shape of Fy", 0.0, 1.0, 2.5, Prior(1.4, 0.3)),
    _peak("a1", "peak of Fy per kN²", 2, 0.3, _LOADS),
    K("a2", "peak of Fy per kN", scaling=LIKE_FRICTION),
    K("a3", "largest cornering stiffness", unit="N/deg", scaling=LIKE_STIFFNESS),
    K("a4", "load at which that is reached", 0.0, 1e-6, 1e6,
      Prior(_STIFFEST_AT, 2.0, lambda size: size.load / _KILO), (_LOADS,), "kN"),
    _plain("a5", "loss of cornering stiffness with camber", 0, 0.02, _CAMBERS),
    _plain("a6", "curvature of Fy per kN", 1, 0.6, _LOADS),
    K("a7", "curvature of Fy", 0.0, -30.0, 30.0, Prior(-0.2, 1.0)),
    _shift.offset("a8", "shift of slip angle per kN", 1, 0.2, _LOADS),
    _shift.offset("a9", "shift of slip angle", 0, 0.3),
    _shift("a10", "shift of slip angle with camber", 0, 0.1, _CAMBERS),
    _peak.offset("a11", "shift of Fy per kN", 1, 0.04, _BOTH_ANGLES),
    _peak.offset("a12", "shift of Fy", 0, 0.03, _LOADS, _BOTH_ANGLES),
    _peak("a13", "shift of Fy with camber, per kN²", 2, 0.01, _CAMBERS, _LOADS, _BOTH_ANGLES),
    _peak("a14", "shift of Fy with camber, per kN", 1, 0.02, _CAMBERS, _BOTH_ANGLES),
    _plain("a15", "loss of peak Fy with camber²", 0, 0.003, _CAMBERS),
    _plain("a16", "skew of Fy's curvature with camber", 0, 0.1, _CAMBERS, _BOTH_ANGLES),
    _plain.skew("a17", "skew of Fy's curvature", 0.3, _BOTH_ANGLES),
)
_ALIGNING = (
    K("c0", "shape of Mz", 0.0, 1.2, 4.0, Prior(2.4, 0.4)),
    _peak("c1", "peak of Mz per kN²", 2, 1.5, _LOADS),
    K("c2", "peak of Mz per kN", scaling=LIKE_FRICTION),
    _per_degree("c3", "aligning stiffness per kN²", 2, 1.5, _LOADS),
    K("c4", "aligning stiffness per kN", scaling=LIKE_STIFFNESS),
    _plain("c5", "decay of aligning stiffness per kN", 1, 0.4, _3_LOADS),
    _plain("c6", "loss of aligning stiffness with camber", 0, 0.03, _CAMBERS),
    _plain("c7", "curvature of Mz per kN²", 2, 1.5, _3_LOADS),
    _plain("c8", "curvature of Mz per kN", 1, 3.0, _LOADS),
    K("c9", "curvature of Mz", 0.0, -50.0, 30.0, Prior(-1.5, 3.0)),
    replace(_plain("c10", "change of Mz's curvature with camber", 0, 0.03, _CAMBERS), upper=0.1),
    _shift.offset("c11", "shift of Mz's slip angle per kN", 1, 0.2, _LOADS),
    _shift.offset("c12", "shift of Mz's slip angle", 0, 0.3),
    _shift("c13", "shift of Mz's slip angle with camber", 0, 0.1, _CAMBERS),
    _peak.offset("c14", "shift of Mz per kN", 1, 0.1, _BOTH_ANGLES),
    _peak.offset("c15", "shift of Mz", 0, 0.1, _LOADS, _BOTH_ANGLES),
    _peak("c16", "shift of Mz with camber, per kN²", 2, 0.05, _CAMBERS, _LOADS, _BOTH_ANGLES),
    _peak("c17", "shift of Mz with camber, per kN", 1, 0.1, _CAMBERS, _BOTH_ANGLES),
    _plain("c18", "loss of peak Mz with camber²", 0, 0.005, _CAMBERS),
    _plain("c19", "skew of Mz's curvature with camber", 0, 0.1, _CAMBERS, _BOTH_ANGLES),
    _plain.skew("c20", "skew of Mz's curvature", 0.3, _BOTH_ANGLES),
)
# fmt: on
TERMS = (*_LATERAL, *_LONGITUDINAL, *_ALIGNING)
_ODD = "a2 a4 a6 a8 a11 a14 b2 b4 b5 b7 b9 b11 c2 c4 c5 c8 c11 c14 c17"
ODD_IN_LOAD = tuple(_ODD.split())
"""The coefficients that change sign with the load's."""


def _start_along(size: Outline, so_far: Pacejka94State) -> Values:
    return {"b2": size.friction * _KILO, "b4": size.stiffness * _KILO / _PERCENT}


def _start_across(size: Outline, so_far: Pacejka94State) -> Values:
    stiffest = size.stiffness * size.load / _DEGREES / np.sin(2 * np.arctan(1 / _STIFFEST_AT))
    return {"a2": size.friction * _KILO, "a3": stiffest}


def _start_aligning(size: Outline, so_far: Pacejka94State) -> Values:
    peak, slope = size.friction * _KILO, -size.stiffness * _KILO / float(so_far.per_radian)
    return {"c2": peak, "c4": slope}


def _twin_stiffness(letter: str, values: Mapping[str, float]) -> list[Values]:
    """(p·z + q)·exp(−r·z) has a twin, with p turned over, that agrees with it to second order."""
    p, q, r = (f"{letter}{number}" for number in (3, 4, 5))
    if letter == "a" or not (values[r] and values[q]):
        return []
    return [{p: -values[p], r: values[r] - 2 * values[p] / values[q]}]


_Start = Callable[[Outline, Pacejka94State], Values]


def stages_of(
    terms: tuple[K, ...],
    lateral_curvature: tuple[str, ...] = ("a6", "a7"),
    aligning_curvature: tuple[str, ...] = ("c7", "c8", "c9"),
) -> tuple[Stage, ...]:
    """Return the stages that fit '94's terms, or an earlier form's, whose first are the same."""

    def part(
        letter: str, like: Part, start: _Start, limits: Sequence[Limit], *curvature: str
    ) -> Part:
        flat = dict.fromkeys(curvature[:-1], 0.0)
        ceiling = tuple(name.upper() for name in curvature)
        shapes = [{f"{letter}0": C, curvature[-1]: E, **flat} for C, E in _SHAPES[letter]]
        return Part(
            like.name,
            tuple(k for k in terms if k.name[0] == letter),
            like.lacking,
            start,
            lambda values: [*shapes, *_twin_stiffness(letter, values)],
            tuple(x._replace(proportional_to=x.proportional_to and ceiling) for x in limits),
        )

    flatness = Limit(
        lambda s: -s.aligning.E, -1.0, alpha=(-1.0, 1.0), loads="throughout", proportional_to=("E",)
    )
    along = part("b", magic_stages.FX, _start_along, magic_stages.FX.limits, "b6", "b7", "b8")
    across = part("a", magic_stages.FY, _start_across, magic_stages.FY.limits, *lateral_curvature)
    aligning = part("c", magic_stages.MZ, _start_aligning, [flatness], *aligning_curvature)
    return (
        Stage("Fx in straight running", "Fx", "straight", (along,), ("slips",), quantity="Fx0"),
        Stage("Fy in cornering", "Fy", "cornering", (across,), ("slip angles",), quantity="Fy0"),
        Stage("Fx", "Fx", "drive/brake", (along,), ("slips",)),
        Stage("Fy", "Fy", "drive/brake", (across,), ("slip angles",), (along,)),
        Stage("Mz in cornering", "Mz", "cornering", (aligning,), ("slip angles",), (across,)),
    )


class Pacejka94(Model):
    name = "pacejka94"
    description = "Pacejka '94"
    inputs = ("Fz", "kappa", "alpha", "gamma")
    outputs = ("Fx", "Fy", "Mz")
    output_terms = {"Fx": ("b1", "b2"), "Fy": ("a1", "a2"), "Mz": ("c1", "c2")}  # noqa: RUF012
    defaults_are_neutral = True
    coefficients: tuple[K, ...] = TERMS
    stages = stages_of(TERMS)
    variants = {UNCOMBINED: "uncombined", UNLIMITED: "with E above 1"}  # noqa: RUF012
    in_degrees = True
    odd_in_load: tuple[str, ...] = ODD_IN_LOAD

    def equation(self, c: SimpleNamespace, at: Point) -> Pacejka94State:
        return Pacejka94State(c, at, self.variant)

    def for_positive_load(self, given: Mapping[str, float]) -> tuple[Values, list[Finding]]:
        """Return published coefficients as the equation takes them, with a4 and the load positive.

        In SAE axes, z points down. A load that counts as negative shows in a negative peak per kN,
        together with a negative slip stiffness, or else a friction that would rise with the load.
        """
        c = dict.fromkeys(self.declared, 0.0) | dict(given)
        is_negative = c["b2"] < 0 > c["b4"] if c["b2"] else c["a2"] < 0 >= c["a1"]
        c |= {name: 0.0 - c[name] for name in self.odd_in_load if is_negative}
        c |= {name: -c[name] for name in ("a3", "a4") if c["a4"] < 0}
        said = "Its load counts as negative, as in SAE axes. Terms odd in the load changed sign."
        return c, [Finding("negative-load", "note", said)] * is_negative

    def inputs_of(self, values: Mapping[str, float]) -> tuple[str, ...]:
        responds = {
            "alpha": self.outputs_of(values) != ("Fx",),
            "gamma": any(values[k.name] for k in self.coefficients if _CAMBERS in k.needs),
        }
        return tuple(name for name in self.inputs if responds.get(name, True))
