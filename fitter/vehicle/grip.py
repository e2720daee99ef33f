"""What a vehicle needs to know of a tyre's curve before it starts."""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.tyres.tyre import Tyre

SLIPS = np.linspace(-1, 1, 201) * np.abs(np.linspace(-1, 1, 201))
"""From locked to driving hard, and closest together where a curve is steep."""

_NEAR_PEAK = 0.995
_USABLE = (SLIPS >= 0.02) & (SLIPS <= 0.5)  # As the target of a controller.


class Grip(NamedTuple):
    peak: float
    """The highest friction, in either direction."""
    slip_scale: float
    """The slip at which the steepest tangent would reach the peak."""
    free_slip: float
    """Where the force is zero, which shifts move away from κ = 0."""
    braking_slip: float
    driving_slip: float
    """The least slips, as magnitudes, that give nearly all the force a controller can use."""


def grip(tyre: Tyre, load: float) -> Grip:
    if "Fx" not in tyre.outputs:
        raise DataError("This set has no longitudinal force, so it cannot drive a vehicle.")
    with np.errstate(all="ignore"):
        friction = tyre.friction(SLIPS, load)
    if not (
        np.all(np.abs(friction) < 100) and friction[SLIPS > 0].sum() > friction[SLIPS < 0].sum()
    ):
        raise DataError(
            f"At a wheel load of {load:.4g} N this set gives no force that follows the slip. "
            "Check its coefficients, or use a vehicle whose weight suits the tyre."
        )
    peak = float(np.abs(friction).max())
    rising = np.flatnonzero((friction[:-1] <= 0) & (friction[1:] > 0))
    free_slip = 0.0
    if rising.size:
        i = rising[np.argmin(np.abs(SLIPS[rising]))]
        free_slip = float(np.interp(0, friction[i : i + 2], SLIPS[i : i + 2]))
    return Grip(
        peak=peak,
        slip_scale=peak / float(np.max(np.diff(friction) / np.diff(SLIPS))),
        free_slip=free_slip,
        braking_slip=_near_peak(-friction[::-1]),
        driving_slip=_near_peak(friction),
    )


def _near_peak(friction: Array) -> float:
    usable = friction[_USABLE]
    enough = usable.max() - (1 - _NEAR_PEAK) * abs(usable.max())
    return float(SLIPS[_USABLE][np.argmax(usable >= enough)])
