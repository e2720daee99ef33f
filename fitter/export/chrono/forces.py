"""What Chrono 9's tyre classes compute, where that is not what the same coefficients give here.

Each function returns readings of a file, on terrain of the file's own friction and in ISO signs.
A stated error holds under all of them: one for each of the `speeds` [m/s], where that matters.
The tests hold them to tables of Chrono's own output.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.export.refits import receiver, without_limit
from fitter.symbolic.tracing import Value
from fitter.tir.modes import FX_ONLY, FY_ONLY
from fitter.tyres.model import ELLIPSE, UNCOMBINED
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic import MagicFormula, OnEllipse, PureCurve, Uncombined, angle
from fitter.tyres.models.magic_algebra import Keys, times
from fitter.tyres.models.magic_coefficients import with_neutral
from fitter.tyres.models.magic_stages import MagicFormula52
from fitter.tyres.models.tmeasy import Characteristic, TMeasyState
from fitter.tyres.point import Point
from fitter.tyres.region import ForceFunction
from fitter.tyres.stages import Values

LEAST_SPEED = 3.0
"""In m/s. Below it, Pac02 and TMeasy blend into a friction model for standing still."""
PAC89_CAMBER = math.radians(3)
"""Pac89 holds the camber beyond this."""
TMEASY_LOAD = 3.5
"""Times the nominal load. TMeasy's forces stop growing there, unless its file says otherwise."""

_SPEEDS = (math.inf, LEAST_SPEED)
_PAC02_CREEP, _TMEASY_CREEP = 0.1, 0.01  # In m/s, added to the speed that divides each slip.
_LIMIT = math.pi / 2 - 0.01  # Of Pac02's slip angle, and of its B times either slip.
_PAC89_LIMIT = math.radians(89.5)  # Of its shifted slip angle.
_LOCKED = 1e-12  # A speed of the tread, over the road's, that is zero but for rounding.
_SWITCHED_OFF = {FX_ONLY: ("alpha", "Mx"), FY_ONLY: ("kappa", "My")}
_SINGLE = 3e-7  # A few steps of a 32-bit number.
_DEFLECTIONS = 2001


class ChronoFormula(MagicFormula):
    """MF 5.2 as Pac02 computes it, for keys as `as_standard` leaves them, and unmirrored."""

    def __init__(self, c: SimpleNamespace, at: Point) -> None:
        slips = {"kappa": np.clip(at.kappa, -1.0, 1.0), "alpha": np.clip(at.alpha, -_LIMIT, _LIMIT)}
        super().__init__(c, at._replace(gamma=0.0, **slips), mf52=True)

    @cached_property
    def longitudinal(self) -> PureCurve:
        return _clipped(MagicFormula(self.c, self.at, mf52=True).longitudinal, self.at.kappa)

    def _lateral(self, g: Value) -> PureCurve:
        return _clipped(super()._lateral(g), self.a)

    @property
    def Mz_at_zero_slip(self) -> Value:
        """In combined mode, the trail's angle is multiplied by sgn κ, which is then zero."""
        full_trail = self.trail_factors.D * np.cos(self.at.alpha)
        return self.Mz - (full_trail - self.trail) * self.trailing_force


class _Uncombined(ChronoFormula, Uncombined):
    pass


class _OnEllipse(ChronoFormula, OnEllipse):
    pass


def _clipped(curve: PureCurve, slip: Value) -> PureCurve:
    """Chrono limits B times the slip, so that its force is flat from about the peak on."""
    D = abs(curve.D)
    B = curve.K / (curve.C * D + 0.1)
    u = np.clip(B * (slip + curve.H), -_LIMIT, _LIMIT)
    return curve._replace(force=D * np.sin(angle(u, 1.0, curve.C, curve.E)) + curve.V, B=B, D=D)


class _Pac02(MagicFormula52):
    def state(self, values: Mapping[str, Value], at: Point, star: bool = False) -> MagicFormula:
        formula = {None: ChronoFormula, UNCOMBINED: _Uncombined, ELLIPSE: _OnEllipse}[self.variant]
        return formula(with_neutral(dict(values)), at)


_PAC02 = _Pac02()


def pac02_model(variant: str | None) -> MagicFormula52:
    """Return Pac02 at speed as a model, whose coefficients can be matched to a set."""
    model = _PAC02.varied(variant) if variant else _PAC02
    assert isinstance(model, _Pac02)
    return model


def as_standard(keys: Keys) -> Keys:
    """Return the keys that mean in the standard formula what these mean to Pac02.

    It scales the cornering stiffness by LMUY where LKY belongs, and its moments refer to the
    scaled nominal load.
    """
    keys = times(keys, "PKY1", keys["LMUY"])
    keys = times(keys, "QBZ1 QBZ2 QBZ3 QBZ9", keys["LKY"]) | {"LKY": 1.0}
    return times(keys, "QDZ1 QDZ2 SSZ2 QSX3 QSX6 QSX9 QSX11", 1 / keys["LFZO"])


def pac02(
    keys: Keys, variant: str | None, mode: int, speeds: Sequence[float] = _SPEEDS
) -> list[ForceFunction]:
    """Return Pac02 in a `Use Mode`, on the side where it does not mirror the keys."""
    model, (idle_slip, idle_moment) = pac02_model(variant), _SWITCHED_OFF.get(mode, ("", ""))

    def forces(speed: float, at: Point, output: str) -> Array:
        share = 1 / (1 + _PAC02_CREEP / speed)
        slips = {"kappa": share * at.kappa, "alpha": np.arctan(share * np.tan(at.alpha))}
        at = at._replace(**{name: x * (name != idle_slip) for name, x in slips.items()})
        return np.asarray(model.quantities(keys, at, [output])[0] * (output != idle_moment))

    return [partial(forces, speed) for speed in speeds]


def pac89(values: Values, lateral_stiffness: float) -> list[ForceFunction]:
    """Return Pac89, for coefficients in its own axes and the carcass's stiffness [N/m]."""
    turn = math.copysign(1.0, values["a3"])  # Undoes our reading of a negative a3 as SAE axes.

    def forces(at: Point, output: str) -> Array:
        # Its slip angle refers to the speed of the tread, and is zero on a locked wheel.
        tread = abs(1 + at.kappa)
        alpha = turn * np.where(tread > _LOCKED, np.arctan2(np.tan(at.alpha), tread), 0.0)
        upright = at._replace(gamma=np.clip(at.gamma, -PAC89_CAMBER, PAC89_CAMBER))
        state = MODELS["pacejka89"].state(values, upright)

        def across(curve: PureCurve) -> Value:
            shifted = np.clip(alpha + curve.H, -_PAC89_LIMIT, _PAC89_LIMIT)
            return without_limit(curve, shifted - curve.H)

        Fx, Fy = without_limit(state.longitudinal, np.clip(at.kappa, -1, 1)), across(state.lateral)
        if output == "Mz":
            return np.asarray(across(state.aligning) + Fx * Fy / lateral_stiffness)
        return np.asarray(Fx if output == "Fx" else Fy)

    return _in_single_precision(forces)


def fiala(values: Values) -> list[ForceFunction]:
    """Return Fiala, against the slip by the loaded radius, which is not the one it reports."""
    return _in_single_precision(receiver(MODELS["fiala"], values))


def _in_single_precision(forces: ForceFunction) -> list[ForceFunction]:
    """Chrono keeps the terrain's friction so, which shows only where all else is exact."""
    return [forces, lambda at, output: forces(at, output) * (1 + _SINGLE)]


class Spring(NamedTuple):
    """TMeasy's vertical force, of which the contact length and so the trail follow. In SI units."""

    radius: float
    linear: float
    quadratic: float
    bottoming_radius: float
    bottoming_stiffness: float

    @classmethod
    def usual(cls, radius: float, rim_radius: float, linear: float) -> "Spring":
        """Return the spring of a file that gives one stiffness, and nothing of bottoming."""
        return cls(radius, linear, 0.0, rim_radius + 0.01, 5 * linear)

    def deflection(self, load: Value) -> Array:
        room = self.radius - self.bottoming_radius
        depths = np.union1d(np.linspace(0, self.radius, _DEFLECTIONS), max(room, 0.0))
        loads = (self.linear + self.quadratic * depths) * depths
        loads += self.bottoming_stiffness * np.maximum(depths - room, 0.0)
        return np.asarray(np.interp(load, np.maximum.accumulate(loads), depths))

    def contact_length(self, load: Value) -> Array:
        return 2 * np.sqrt(self.radius * self.deflection(load))


class _TMeasy(TMeasyState):
    """Where a figure's law of load turns negative, Chrono takes its size, and we a floor."""

    def __init__(self, c: SimpleNamespace, at: Point, speed: float) -> None:
        super().__init__(c, at)
        tread = abs(1 + at.kappa) + max(_TMEASY_CREEP / speed, _LOCKED)
        self.sx, self.sy = at.kappa / tread, -np.tan(at.alpha) / tread

    def _force(self, name: str) -> Value:
        half = getattr(self.c, f"{name}_2") / 2
        return getattr(self.c, name) * self.q * (2 - half + (half - 1) * self.q)

    def _slip(self, name: str) -> Value:
        return getattr(self.c, name) * (1 + (getattr(self.c, f"{name}_2") - 1) * (self.q - 1))

    def _characteristic(self, x: str) -> Characteristic:
        return Characteristic(*map(abs, super()._characteristic(x)))

    @property
    def Mz(self) -> Value:
        return np.where(abs(self.sy) < np.maximum(self.sy0, self.syE), super().Mz, 0.0)


def tmeasy(
    values: Values, spring: Spring, most_load: float, speeds: Sequence[float] = _SPEEDS
) -> list[ForceFunction]:
    """Return TMeasy, whose nL0 is a share of the contact length that the spring gives."""

    def forces(speed: float, at: Point, output: str) -> Array:
        load = np.minimum(at.Fz, most_load)
        length = spring.contact_length(at.Fz) / np.sqrt(load / values["Fz_nom"])
        c = SimpleNamespace(**{**values, "L_nom": length})
        return np.asarray(getattr(_TMeasy(c, at._replace(Fz=load), speed), output))

    return [partial(forces, speed) for speed in speeds]


def mirrored(forces: ForceFunction) -> ForceFunction:
    """Return the tyre for the other side of a vehicle."""

    def other(at: Point, output: str) -> Array:
        sign = 1 if output in ("Fx", "My") else -1
        return sign * forces(at._replace(alpha=-at.alpha, gamma=-at.gamma), output)

    return other
