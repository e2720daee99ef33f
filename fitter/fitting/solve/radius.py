"""The free radius, the vertical stiffness and the effective rolling radius.

loaded radius    = R0 − Fz/Cz
effective radius = R0 − (FNOMIN/Cz)·(DREFF·atan(BREFF·z) + FREFF·z),  z = Fz/FNOMIN
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.findings import Finding
from fitter.fitting.data.coverage import levels_met, some_rows
from fitter.measurement import Measurement
from fitter.sweeps import levels

_BREFF = 8.0  # It shapes the radius only at loads too light for a rig.
_SAME_TYRE = 0.03  # Of the free radius.
_FEWEST_ROWS = 10
_DEEPEST = 0.6  # Of the free radius: no tyre sinks further.
_ROLLING = 0.3  # A slip up to which a cubic follows the logged radius.
_OTHER_PRESSURE = 0.02  # Of the nominal one, RMS: more than a rig's control lets it stray.
_PASSES, _OUTLIER = 3, 6  # The second is in median errors, and is four standard deviations.


class Radii(NamedTuple):
    properties: dict[str, float]
    """By .tir key."""
    findings: tuple[Finding, ...] = ()


def fit_radii(parts: Sequence[Measurement], load: float, pressure: float | None) -> Radii:
    """Return what the rig's radius channels show, at the nominal load [N] and pressure [Pa]."""
    parts = [part for part in parts if "loaded_radius" in part and len(part) >= _FEWEST_ROWS]
    # Drive/brake files come first: their radius is the one that slip and torque refer to.
    parts.sort(key=lambda part: ("effective_radius" not in part, -np.ptp(part["kappa"])))
    own = [(part, _loaded([part], pressure)) for part in parts]
    measured = [(part, found[0]) for part, found in own if found]
    warnings = []
    for part, free in measured:
        first, usual = measured[0]
        if abs(free / usual - 1) > _SAME_TYRE:
            parts = [each for each in parts if each is not part]
            text = (
                f"The free radius is {usual:.3f} m in {first.name} but {free:.3f} m in "
                f"{part.name}, so the tyres may differ. The set has the first."
            )
            warnings.append(Finding("radii-differ", "warning", text))
    if not (found := _loaded(parts, pressure) if parts else None):
        return Radii({})
    free, stiffness = found
    properties = {"UNLOADED_RADIUS": free, "VERTICAL_STIFFNESS": stiffness}
    rolling = [part for part in parts if "effective_radius" in part]
    if rolling and _varies(rolling, "Fz"):
        properties |= _effective(rolling, free, load / stiffness, load, pressure)
    return Radii(properties, tuple(warnings))


def _loaded(parts: Sequence[Measurement], pressure: float | None) -> tuple[float, float] | None:
    """Return R0 and Cz, or None if the rows cannot show them."""
    if not _varies(parts, "Fz"):
        return None
    load, radius, camber = some_rows(parts, ["Fz", "loaded_radius", "gamma"])
    # Camber, pressure and horizontal forces move the axle too, and must not pass for load.
    others = [camber**2] if _varies(parts, "gamma") else []
    others += [load * q for q in _pressure_change(parts, pressure)]
    for name in ("Fx", "Fy"):
        if all(name in part for part in parts):
            others.append(some_rows(parts, [name])[0] ** 2 / load)
    free, give = _regress([np.ones_like(load), -load, *others], radius)[:2]
    return (free, 1 / give) if 0 < give * load.max() < _DEEPEST * free else None


def _effective(
    parts: Sequence[Measurement], free: float, sag: float, nominal: float, pressure: float | None
) -> dict[str, float]:
    load, radius, slip = some_rows(parts, ["Fz", "effective_radius", "kappa"])
    z, rolling = load / nominal, np.abs(slip) < _ROLLING
    # Some rigs give road speed over wheel speed, which is the radius over 1 + κ.
    shapes = [sag * np.arctan(_BREFF * z), sag * z, slip, slip**2, slip**3]
    shapes += _pressure_change(parts, pressure)
    if np.count_nonzero(rolling) < 2 * len(shapes):
        return {}
    D, F = _regress([shape[rolling] for shape in shapes], free - radius[rolling])[:2]
    if not abs(D) + abs(F) < 3:  # It sinks further than the axle does: no radius of this tyre.
        return {}
    return {"BREFF": _BREFF, "DREFF": D, "FREFF": F, "Q_RE0": 1.0}


def _pressure_change(parts: Sequence[Measurement], nominal: float | None) -> list[Array]:
    if not nominal or not all("p" in part for part in parts):
        return []
    q = some_rows(parts, ["p"])[0] / nominal - 1
    return [q] if np.std(q) > _OTHER_PRESSURE else []


def _regress(columns: Sequence[Array], target: Array) -> list[float]:
    """Return the least-squares coefficients, found again without the outliers."""
    design = np.array(columns).T
    scale = np.maximum(np.abs(design).max(axis=0), 1e-12)
    kept = np.ones(len(target), dtype=bool)
    for _ in range(_PASSES):
        solution = np.linalg.lstsq(design[kept] / scale, target[kept], rcond=1e-6)[0] / scale
        error = np.abs(design @ solution - target)
        kept = error <= _OUTLIER * np.median(error)
    return solution.tolist()


def _varies(parts: Sequence[Measurement], name: str) -> bool:
    """Tell whether a condition was held at more than one level."""
    return bool(levels_met(name, levels(some_rows(parts, [name])[0])[0]))
