"""Rill's TMeasy: each force by its initial slope, its maximum and its sliding value.

After Rill, Road Vehicle Dynamics, in the steady-state form that Chrono computes: the two slips
combine without normalising factors, and camber has no effect. Rill gives each figure at the
nominal load and at twice that load. Here the second is a ratio to the first, named `NAME_2`.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.tyres.model import Model
from fitter.tyres.models.pacejka import FZ_NOM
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

_TINY = 1e-12
_USUAL_BEND = 3.0  # dF0·sM/FM. Below 2 the curve would have a turning point before its maximum.
_USUAL_SLIDING = 4.0  # sS/sM.
_SLIDING_SPREAD = 1.2  # Any wider, and a sweep that ends just past the peak takes a sudden fall.
_LEAST_SLIDING = 1.05
# The fall after the maximum has two forms, so that its minima lie apart: sS/sM and FS/FM.
_FALLS = ((2.0, 0.9), (1.8, 0.7), (2.4, 0.7), (4.0, 0.7), (8.0, 0.85))
# Factors on sM, sS and sM_2 that may carry some load to the other form.
_NUDGES = ((1.1, 0.95, 1.0), (0.92, 1.05, 1.0), (1.0, 1.0, 1.08), (1.0, 1.0, 0.92))
_TRAIL_ENDS = (1.3, 2.5, 6.0)  # syE/sy0.


class Characteristic(NamedTuple):
    """The initial slope [N], and the slip and force [N] at the maximum and in full sliding."""

    dF0: Value
    sM: Value
    FM: Value
    sS: Value
    FS: Value

    @property
    def slope(self) -> Value:
        return np.maximum(self.dF0, 2 * self.FM / self.sM)

    def secant(self, s: Value) -> Value:
        """Return the force over the slip, for a slip `s` above 0."""
        _, sM, FM, sS, FS = self
        slope, rising = self.slope, np.minimum(s / sM, 1.0)
        adhesion = slope / (1 + rising * (rising + slope * sM / (FM + _TINY) - 2))
        width = np.maximum(sS - sM, _TINY)
        past, loss = np.minimum(np.maximum(s - sM, 0.0) / width, 1.0), FM - FS
        # Two parabolas meet at the share `join` of the way, if the first can keep the maximum's
        # curvature. Otherwise a cubic does.
        join = loss * slope * sM**3 / ((FM * width) ** 2 + _TINY)
        meet = np.minimum(np.maximum(join, _TINY), 1 - _TINY)
        parabolas = np.where(past < meet, past**2 / meet, 1 - (1 - past) ** 2 / (1 - meet))
        fall = np.where(join < 1, parabolas, past**2 * (3 - 2 * past))
        return np.where(s < sM, adhesion, (FM - loss * fall) / s)


class TMeasyState:
    """A tyre at one operating point. Each quantity is computed when first asked for."""

    def __init__(self, c: SimpleNamespace, at: Point) -> None:
        self.c, self.at, self.q = c, at, at.Fz / c.Fz_nom
        # Rill's slips refer to the speed of the tread, and are infinite for a locked wheel.
        tread = np.maximum(abs(1 + at.kappa), 1e-6)
        self.sx, self.sy = at.kappa / tread, -np.tan(at.alpha) / tread

    def _force(self, name: str) -> Value:
        """A parabola in the load, through zero and the two given values."""
        half = getattr(self.c, f"{name}_2") / 2
        return getattr(self.c, name) * self.q * np.maximum(2 - half + (half - 1) * self.q, _TINY)

    def _slip(self, name: str) -> Value:
        """A line through the two given values."""
        change = (getattr(self.c, f"{name}_2") - 1) * (self.q - 1)
        return getattr(self.c, name) * np.maximum(1 + change, 1e-3)

    def _characteristic(self, x: str) -> Characteristic:
        force, slip = self._force, self._slip
        return Characteristic(
            force(f"dF{x}0"), slip(f"s{x}M"), force(f"F{x}M"), slip(f"s{x}S"), force(f"F{x}S")
        )

    x = cached_property(lambda self: self._characteristic("x"))
    y = cached_property(lambda self: self._characteristic("y"))
    sy0 = cached_property(lambda self: self._slip("sy0"))
    syE = cached_property(lambda self: self._slip("syE"))
    Kx = property(lambda self: self.x.slope)
    Ky = property(lambda self: -self.y.slope)
    # With no slip there is no direction, and each force starts with its own slope.
    Fx = property(lambda self: np.where(self.slips, self.secant, self.x.slope) * self.sx)
    Fy = property(lambda self: np.where(self.slips, self.secant, self.y.slope) * self.sy)
    slips = property(lambda self: abs(self.sx) + abs(self.sy) > 0)

    @cached_property
    def secant(self) -> Value:
        """Of the curve in the direction of the slip, whose figures lie on ellipses."""
        along, across = self.sx**2 + _TINY**2, self.sy**2 + _TINY**2
        total = along + across
        between = (
            np.sqrt((x * x * along + y * y * across) / total)
            for x, y in zip(self.x, self.y, strict=True)
        )
        return Characteristic(*between).secant(np.sqrt(total))

    @property
    def Mz(self) -> Value:
        s, start = abs(self.sy), self.sy0
        end = np.maximum(self.syE, start * (1 + 1e-9))
        # A line, and a cubic that ends level, blended by how soon the trail dies away.
        blend, u = start / end, s / start
        leading = (1 - blend) * (1 - u) + blend * (1 - u * u * (3 - 2 * u))
        trailing = (1 - blend) * (1 - u) * (np.maximum(end - s, 0.0) / (end - start)) ** 2
        length = self.c.L_nom * np.sqrt(self.q)
        return -length * self._slip("nL0") * np.where(s < start, leading, trailing) * self.Fy


def _with_ratio(k: K, ratio: float, spread: float) -> tuple[K, K]:
    """Declare a figure at the nominal load, and the ratio to it of that at twice the load."""
    meaning, prior = f"{k.name} at twice the load, over {k.name}", Prior(ratio, spread)
    return k, K(f"{k.name}_2", meaning, ratio, ratio / 4, 2.5 * ratio, prior, ("loads",))


def _a_slip(name: str, meaning: str, default: float, prior: Prior) -> tuple[K, K]:
    declared = K(name, meaning, default, 1e-3, 50.0, prior, positive=True, scaling=LIKE_SLIP)
    return _with_ratio(declared, 1.0, 0.3)


def _a_force(name: str, meaning: str, default: float, prior: Prior | None) -> tuple[K, K]:
    declared = K(name, meaning, default, 1e-6, 1e8, prior, unit="N", scaling=LIKE_FRICTION)
    return _with_ratio(declared, 1.9, 0.2)


def _usual_peak_slip(size: Outline) -> float:
    return _USUAL_BEND * size.friction / size.stiffness


def _force_part(x: str, name: str, lacking: str, usual: Characteristic) -> Part:
    dF0, sM, FM, sS, FS = f"dF{x}0", f"s{x}M", f"F{x}M", f"s{x}S", f"F{x}S"
    slope = K(dF0, f"initial slope of F{x}", usual.dF0, 1e-6, 1e9, unit="N", scaling=LIKE_STIFFNESS)
    sliding = Prior(0.85, 0.2, lambda size: size.friction * size.load)
    onset = Prior(_USUAL_SLIDING, _SLIDING_SPREAD, _usual_peak_slip)
    terms = (
        *_with_ratio(slope, 1.8, 0.4),
        *_a_force(FM, f"maximum of F{x}", usual.FM, None),
        *_a_slip(sM, "slip at that maximum", usual.sM, Prior(1.0, 1.0, _usual_peak_slip)),
        *_a_force(FS, f"F{x} in full sliding", usual.FS, sliding),
        *_a_slip(sS, "slip at which that begins", usual.sS, onset),
    )

    def start(size: Outline, so_far: TMeasyState) -> Values:
        load, slip = so_far.at.Fz, _usual_peak_slip(size)
        peak = size.friction * load
        slips = {sM: slip, sS: _USUAL_SLIDING * slip}
        return {dF0: size.stiffness * load, FM: peak, FS: sliding.centre * peak, **slips}

    def rivals(values: Mapping[str, float]) -> list[Values]:
        as_the_peak = {f"{sS}_2": values[f"{sM}_2"], f"{FS}_2": values[f"{FM}_2"]}
        falls = [{sS: s * values[sM], FS: F * values[FM], **as_the_peak} for s, F in _FALLS]
        names = (sM, sS, f"{sM}_2")
        return falls + [
            {n: k * values[n] for n, k in zip(names, ks, strict=True)} for ks in _NUDGES
        ]

    def limit(watched: Callable[[Characteristic], Value], floor: float) -> Limit:
        return Limit(lambda s: watched(s.x if x == "x" else s.y), floor, loads="throughout")

    limits = (
        limit(lambda curve: curve.dF0 * curve.sM / (2 * curve.FM), 1.0),
        limit(lambda curve: curve.sS / curve.sM, _LEAST_SLIDING),
        limit(lambda curve: -curve.FS / curve.FM, -1.0),
        limit(lambda curve: curve.FS / curve.FM, 0.3),
    )
    return Part(name, terms, lacking, start, rivals, limits)


def _trail_start(size: Outline, so_far: TMeasyState) -> Values:
    trail, turn = size.stiffness * size.load / -so_far.Ky, so_far.y.sM
    return {"nL0": trail / so_far.c.L_nom, "sy0": turn, "syE": _TRAIL_ENDS[1] * turn}


_ALONG = _force_part(
    "x",
    "longitudinal force",
    "the data has no sweep of longitudinal slip",
    Characteristic(100e3, 0.12, 4400.0, 0.5, 3800.0),
)
_ACROSS = _force_part(
    "y",
    "lateral force",
    "the data has no Fy over a range of slip angles",
    Characteristic(60e3, 0.18, 4200.0, 0.8, 3800.0),
)
_TRAIL = Part(
    "aligning moment",
    (
        *_with_ratio(
            K("nL0", "trail at zero slip, over the contact length", 0.18, 0.0, 9.0), 1, 0.3
        ),
        *_a_slip("sy0", "slip at which the trail changes sign", 0.2, Prior(0.2, 0.2)),
        *_a_slip("syE", "slip at which the trail ends", 0.5, Prior(0.5, 0.5)),
    ),
    "the data has no Mz with Fy over a range of slip angles",
    _trail_start,
    lambda values: [{"syE": end * values["sy0"], "syE_2": values["sy0_2"]} for end in _TRAIL_ENDS],
    (Limit(lambda state: state.syE / state.sy0, 1.0, loads="throughout"),),
)
_LENGTH = K("L_nom", "contact length at Fz_nom", 0.15, unit="m", fitted=False, positive=True)


class TMeasy(Model):
    name = "tmeasy"
    description = "Rill's TMeasy"
    inputs = ("Fz", "kappa", "alpha")
    outputs = ("Fx", "Fy", "Mz")
    output_terms = {"Fx": ("FxM",), "Fy": ("FyM",), "Mz": ("nL0",)}  # noqa: RUF012
    references = {"Fz_nom": "Fz"}  # noqa: RUF012
    coefficients = (FZ_NOM, *_ALONG.terms, *_ACROSS.terms, *_TRAIL.terms, _LENGTH)
    stages = (
        Stage("Fx in straight running", "Fx", "straight", (_ALONG,), ("slips",)),
        Stage("Fy in cornering", "Fy", "cornering", (_ACROSS,), ("slip angles",)),
        Stage("Fx", "Fx", "drive/brake", (_ALONG,), ("slips",)),
        Stage("Fy", "Fy", "drive/brake", (_ACROSS,), ("slip angles",), (_ALONG,)),
        Stage("Mz in cornering", "Mz", "cornering", (_TRAIL,), ("slip angles",), (_ACROSS,)),
    )

    def equation(self, c: SimpleNamespace, at: Point) -> TMeasyState:
        return TMeasyState(c, at)
