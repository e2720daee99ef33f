"""What a vehicle needs to know of a tyre's curve before it starts.

All of it comes from one coarse sweep, since it only scales the solver and aims the controllers.
A peak that is reported as a figure comes from `tyres.characteristics.find_peaks`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

_STEPS = np.arange(-100, 101)
_SLIPS = np.union1d(_STEPS * np.abs(_STEPS), 4 * _STEPS) / 1e4
"""From locked to driving hard, and closest together where a curve is steep."""

_NEAR_PEAK = 0.995
_USABLE = (_SLIPS >= 0.005) & (_SLIPS <= 0.5)  # As the target of a controller.
_WILD_FRICTION = 100.0


class Grip(NamedTuple):
    peak: float
    """The highest friction, in either direction."""
    slip_scale: float
    """The slip at which the steepest tangent would reach the peak."""
    free_slip: float
    """Where the force is zero, which shifts move away from zero slip."""
    braking_slip: float
    driving_slip: float
    """The least slips, as magnitudes, that give nearly all the force a controller can use."""


@lru_cache(maxsize=128)  # A study drives the same tyre hundreds of times.
def grip(tyre: Tyre, load: float, pressure: float | None = None, force: str = "Fx") -> Grip:
    """Sum up Fx against κ, or −Fy against tan α. A tyre that lacks one is taken as isotropic."""
    with np.errstate(all="ignore"):
        friction = _friction(tyre, load, force, pressure)
    follows = friction[_SLIPS > 0].sum() > friction[_SLIPS < 0].sum()
    if not (np.all(np.abs(friction) < _WILD_FRICTION) and follows):
        raise DataError(
            f"At a wheel load of {load:.4g} N this set gives no force that follows the slip. "
            "Check its coefficients, or use a vehicle whose weight suits the tyre."
        )
    peak = float(np.abs(friction).max())
    rising = np.flatnonzero((friction[:-1] <= 0) & (friction[1:] > 0))
    free_slip = 0.0
    if rising.size:
        i = rising[np.argmin(np.abs(_SLIPS[rising]))]
        free_slip = float(np.interp(0, friction[i : i + 2], _SLIPS[i : i + 2]))
    return Grip(
        peak=peak,
        slip_scale=peak / float(np.max(np.diff(friction) / np.diff(_SLIPS))),
        free_slip=free_slip,
        braking_slip=_near_peak(-friction[::-1]),
        driving_slip=_near_peak(friction),
    )


def _friction(tyre: Tyre, load: float, force: str, pressure: float | None) -> Array:
    if force not in tyre.outputs:
        other = "Fy" if force == "Fx" else "Fx"
        if other not in tyre.outputs:
            raise DataError("This set has no force, so it cannot carry a vehicle.")
        friction = _friction(tyre, load, other, pressure)
        return (friction - friction[::-1]) / 2
    if force == "Fx":
        return tyre.forces(Point(load, _SLIPS, p=pressure), ["Fx0"])["Fx0"] / load
    return -tyre.forces(Point(load, alpha=np.arctan(_SLIPS), p=pressure), ["Fy0"])["Fy0"] / load


def _near_peak(friction: Array) -> float:
    usable = friction[_USABLE]
    enough = usable.max() - (1 - _NEAR_PEAK) * abs(usable.max())
    return float(_SLIPS[_USABLE][np.argmax(usable >= enough)])
