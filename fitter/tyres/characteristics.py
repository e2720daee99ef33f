"""The figures that sum up a curve."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.errors import DataError
from fitter.findings import Finding
from fitter.options import PRESSURE, RADIUS, quantity
from fitter.symbolic.tracing import Value
from fitter.tyres.model import Model
from fitter.tyres.point import OUTPUTS, Point
from fitter.tyres.stages import LIKE_FRICTION
from fitter.tyres.tyre import Tyre
from fitter.units import MOST_FRICTION, POSSIBLE

CHARACTERISTICS = {
    "peak_friction": "peak friction",
    "peak_slip": "peak slip ratio",
    "slip_stiffness": "slip stiffness per unit load",
    "locked_friction": "locked-wheel friction",
}
FIGURES = CHARACTERISTICS | {
    "lateral_friction": "peak lateral friction",
    "cornering_stiffness": "cornering stiffness per unit load [1/rad]",
}
"""With those of the lateral curve, which are magnitudes."""
FIGURES_OF = {"Fx": tuple(CHARACTERISTICS), "Fy": ("cornering_stiffness", "lateral_friction")}

PEAK_OF = {"Fx": "peak_friction", "Fy": "lateral_friction"}
PEAK_SLIP_OF = {"Fx": "peak_slip", "Fy": "peak_slip_angle"}
STIFFNESS_OF = {"Fx": "slip_stiffness", "Fy": "cornering_stiffness"}
DEFAULT_K_NOM = 0.1
IMPOSSIBLE = "impossible-value"
LINEAR_RANGE = {"kappa": 0.018, "alpha": 0.014}
"""The slip, or slip angle [rad], either side of zero over which a slope is read off data."""
FURTHEST_PEAK = {"Fx": 1.0, "Fy": 0.6}
"""The slip up to which a peak is looked for. A lateral curve that still rises there peaks there."""
_FURTHEST_SPIN = 10.0
_PAST_MOST_PEAKS = 0.15  # A side that is measured this far is measured, whatever the other.
_SEARCH = np.linspace(0, 1, 129) ** 2
_ZOOM = np.linspace(0, 1, 65)
_USUAL_SLIPS = np.linspace(-1, 1, 21) ** 3
_KINDS = {"UNLOADED_RADIUS": RADIUS, "INFLPRES": PRESSURE, "NOMPRES": PRESSURE}
_KINDS |= dict.fromkeys(["WIDTH", "RIM_RADIUS", "RIM_WIDTH"], quantity("m", 0, POSSIBLE["m"][1]))
_SMOOTH_ZOOMS, _KINKED_ZOOMS = 2, 5  # Each narrows the search 32 times.
_NEIGHBOURS = np.array([-1, 0, 1])


class NominalTraction(NamedTuple):
    Fz_nom: float
    Fx_nom: float
    K_nom: float
    at_peak: bool


class Peaks(NamedTuple):
    """The highest point of a pure curve on one side, at each of some conditions."""

    slip: Array
    friction: Array
    is_peak: Mask
    """False where the curve only rises."""


def pure_force(tyre: Tyre, force: str, slip: Value, load: Value) -> Array:
    """Return Fx against κ, or Fy against α, of an upright tyre."""
    return tyre.fx(slip, load) if force == "Fx" else tyre.fy(slip, load)


def measured_sides(tyre: Tyre, force: str = "Fx") -> list[int]:
    """Return the signs of the slip that the data covers well, the positive one first."""
    low, high = tyre.ranges.get(OUTPUTS[force].slip, (-1.0, 1.0))
    enough = min(0.5 * max(high, -low), _PAST_MOST_PEAKS)
    return [side for side, reach in ((1, high), (-1, -low)) if reach >= enough]


def peak_side(tyre: Tyre, force: str = "Fx") -> int:
    """Return 1 for the driving side, or −1 where mainly braking was measured."""
    return measured_sides(tyre, force)[0]


def find_peaks(tyre: Tyre, force: str, side: int, at: Point) -> Peaks:
    """Search a pure curve on one side. The members of `at` are numbers or flat arrays."""
    name, pure = OUTPUTS[force].slip, f"{force}0"
    reach = FURTHEST_PEAK[force]
    if force == "Fx" and side > 0:
        reach = min(max(tyre.ranges.get("kappa", (0, 1))[1], 1.0), _FURTHEST_SPIN)
    reach = max(min(reach, side * tyre.definition.slip_domain[side > 0]), 0.0)
    at = Point(*(x if x is None else np.reshape(x, (-1, 1)) for x in at))
    each = np.arange(max(len(x) for x in at if x is not None))
    slips = np.tile(side * reach * _SEARCH, (len(each), 1))
    for zoom in range(_SMOOTH_ZOOMS if tyre.definition.smooth or tyre.base else _KINKED_ZOOMS):
        forces = tyre.forces(at._replace(**{name: slips}), [pure])[pure]
        # An imported set may have its lateral axis either way.
        friction = (side * forces if force == "Fx" else abs(forces)) / at.Fz
        best, last = np.argmax(friction, axis=1), slips.shape[1] - 1
        if zoom == 0:
            is_peak = (best > 0) & (best < last)
        around = each[:, None], np.clip(best[:, None] + _NEIGHBOURS, 0, last)
        (low, slip, high), (before, top, after) = slips[around].T, friction[around].T
        slips = low[:, None] + (high - low)[:, None] * _ZOOM
    # The top of the parabola through the last three points.
    bend = np.where((best > 0) & (best < last), before - 2 * top + after, 0.0)
    step = np.divide(before - after, 2 * bend, np.zeros(len(each)), where=bend < 0)
    return Peaks(slip + step * (high - low) / 2, top - (before - after) * step / 4, is_peak)


def reported_sides(tyre: Tyre, force: str) -> list[int]:
    """Return the signs of the slip among which a set's peak is the highest."""
    return measured_sides(tyre, force)[: 1 if force == "Fx" else 2]


def main_peaks(tyre: Tyre, force: str, at: Point) -> Peaks:
    """Return the peaks that a set reports: the driving one, and the higher lateral one."""
    first, *others = (find_peaks(tyre, force, side, at) for side in reported_sides(tyre, force))
    for other in others:
        higher = other.friction > first.friction
        first = Peaks(*(np.where(higher, *pair) for pair in zip(other, first, strict=True)))
    return first


def find_peak(tyre: Tyre, load: float, side: int) -> tuple[float, float] | None:
    """Return the slip and friction at the peak of Fx, or None if the curve only rises."""
    slip, friction, is_peak = (x[0] for x in find_peaks(tyre, "Fx", side, Point(load)))
    return (float(slip), float(friction)) if is_peak else None


def reaches_lock(tyre: Tyre) -> bool:
    """Tell whether a tyre says anything of a locked wheel. A table may stop short."""
    return tyre.definition.slip_domain[0] < -0.95


def check_possible(tyre: Tyre, *, takes_units: bool = True) -> None:
    """Refuse a set from outside whose size, pressure or grip no tyre has. Zero means unknown.

    Unless its source `takes_units` beside its numbers, the refusal suggests none.
    """
    _check_sizes({**tyre.properties, **tyre.coefficients}, takes_units)
    load = tyre.nominal_load
    for force, curve in ("Fx", tyre.fx), ("Fy", tyre.fy):
        with np.errstate(all="ignore"):
            forces = curve(_USUAL_SLIPS, load) if force in tyre.outputs else np.zeros(1)
        _check_friction(float(np.max(np.abs(forces))) / load, load, "Its friction reaches")


def impossibilities(tyre: Tyre) -> list[Finding]:
    """Return what `check_possible` would refuse, as a warning for a set that is kept even so."""
    try:
        check_possible(tyre)
    except DataError as error:
        return [Finding(IMPOSSIBLE, "warning", error.text)]
    return []


def check_fixed(model: Model, values: Mapping[str, float], load: float) -> None:
    """Refuse coefficients that no tyre has, whatever the others are. `load` is nominal [N]."""
    _check_sizes(values)
    for name, value in values.items():
        k = model.declared[name]
        is_friction = name in ("PDX1", "PDY1") or (k.scaling == LIKE_FRICTION and k.unit == "-")
        if is_friction and abs(value) > k.upper:  # Without one, it has a scale of its own.
            _check_friction(abs(value), load, f"{name} is a friction of")


def _check_sizes(given: Mapping[str, float], takes_units: bool = True) -> None:
    for name in filter(given.get, _KINDS):
        try:
            _KINDS[name](given[name], name)
        except DataError:
            if takes_units:
                raise
            raise DataError(
                f"{name} comes to {given[name]:g} {_KINDS[name].unit}, which no tyre has. Check "
                "that value, and the units that the file is in."
            ) from None


def _check_friction(friction: float, load: float, subject: str) -> None:
    if friction > MOST_FRICTION:
        is_force = 0.05 < friction / load < MOST_FRICTION / 2
        hint = f" If that is a force in N, divide it by the load, {load:g} N." * is_force
        raise DataError(f"{subject} {friction:.4g}, which no tyre gives.{hint}")


def nominal_traction(tyre: Tyre, k_nom: float | None = None) -> NominalTraction:
    """Return the driving peak at the nominal load, or the force at the slip `k_nom`.

    A curve with no peak, as on soil, is taken at slip 0.1.
    """
    if k_nom is not None and not 0 < k_nom < np.inf:
        raise DataError(f"K_nom must be a driving slip above 0, not {k_nom}.")
    load = tyre.nominal_load
    if k_nom is None and "K_nom" in tyre.coefficients:
        return NominalTraction(load, tyre.coefficients["Fx_nom"], tyre.coefficients["K_nom"], True)
    peak = find_peak(tyre, load, 1) if k_nom is None else None
    slip = peak[0] if peak else k_nom or DEFAULT_K_NOM
    return NominalTraction(load, float(tyre.fx(slip, load)), slip, peak is not None)
