"""The figures that sum up a longitudinal curve."""

from typing import NamedTuple

import numpy as np

from fitter.errors import DataError
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

CHARACTERISTICS = {
    "peak_friction": "peak friction",
    "peak_slip": "slip at the peak",
    "slip_stiffness": "slip stiffness per unit load",
    "locked_friction": "locked friction",
}
FIGURES = CHARACTERISTICS | {
    "lateral_friction": "peak lateral friction",
    "cornering_stiffness": "cornering stiffness per unit load [1/rad]",
    "aligning_moment": "peak aligning moment [N·m]",
}
"""With those that only a whole tyre has, which are magnitudes."""

DEFAULT_K_NOM = 0.1
_SEARCH = np.linspace(0, 1, 129) ** 2
_ZOOM = np.linspace(0, 1, 65)


class Characteristics(NamedTuple):
    """Frictions are magnitudes; the peak slip is κ, negative in braking. None is undefined."""

    peak_friction: float | None = None
    peak_slip: float | None = None
    slip_stiffness: float | None = None
    locked_friction: float | None = None


class NominalTraction(NamedTuple):
    Fz_nom: float
    Fx_nom: float
    K_nom: float
    at_peak: bool


def peak_side(tyre: Tyre) -> int:
    """Return 1 for the driving side, or −1 where only braking was measured."""
    low, high = tyre.ranges.get("kappa", (-1.0, 1.0))
    return -1 if high < -0.1 * low else 1


def find_peak(tyre: Tyre, load: float, side: int) -> tuple[float, float] | None:
    """Return the slip and friction at the peak on one side, or None if the curve only rises."""
    reach = 1.0 if side < 0 else float(np.clip(tyre.ranges.get("kappa", (0, 1))[1], 1, 10))
    if tyre.grid:
        reach = min(reach, side * tyre.grid.slips[-1 if side > 0 else 0])
    slips = side * reach * _SEARCH
    for zoom in range(4):
        friction = side * tyre.friction(slips, load)
        best = int(np.argmax(friction))
        if zoom == 0 and (reach <= 0 or best in (0, len(slips) - 1)):
            return None
        slip = float(slips[best])
        low, high = slips[max(best - 1, 0)], slips[min(best + 1, len(slips) - 1)]
        slips = low + (high - low) * _ZOOM
    return slip, float(friction[best])


def characteristics(tyre: Tyre, load: float | None = None) -> Characteristics:
    """Return the characteristics at `load` [N], by default the nominal load."""
    if "Fx" not in tyre.outputs:
        return Characteristics()
    load = tyre.nominal_load if load is None else load
    side = peak_side(tyre)
    slip, friction = find_peak(tyre, load, side) or (None, None)
    if tyre.grid:
        near = np.sort(sorted(tyre.grid.slips, key=abs)[:3])
        stiffness = np.ptp(tyre.friction(near, load)) / np.ptp(near)
        locked = -float(tyre.friction(-1.0, load)) if tyre.grid.slips[0] < -0.95 else None
        return Characteristics(friction, slip, float(stiffness), locked)
    at_lock = tyre.forces(Point(load, -1.0), ["Kx", "Fx0"])
    return Characteristics(
        friction, slip, float(at_lock["Kx"]) / load, -float(at_lock["Fx0"]) / load
    )


def extrapolated(tyre: Tyre, peak_slip: float | None) -> dict[str, bool]:
    """Tell which characteristics lie outside the slips that the tyre holds for."""
    low, high = tyre.ranges.get("kappa", (-np.inf, np.inf))
    beyond = peak_slip is not None and not low <= peak_slip <= high
    return Characteristics(beyond, beyond, low > 0.1 or high < -0.1, low > -0.97)._asdict()


def nominal_traction(tyre: Tyre, k_nom: float | None = None) -> NominalTraction:
    """Return the driving peak at the nominal load, or the force at the slip `k_nom`.

    A curve with no peak, as on soil, is taken at slip 0.1.
    """
    if k_nom is not None and not 0 < k_nom < np.inf:
        raise DataError(f"K_nom must be a driving slip above 0, not {k_nom}.")
    load = tyre.nominal_load
    if k_nom is None and tyre.model == "nominal":
        return NominalTraction(load, tyre.coefficients["Fx_nom"], tyre.coefficients["K_nom"], True)
    peak = find_peak(tyre, load, 1) if k_nom is None else None
    slip = peak[0] if peak else k_nom or DEFAULT_K_NOM
    return NominalTraction(load, float(tyre.fx(slip, load)), slip, peak is not None)
