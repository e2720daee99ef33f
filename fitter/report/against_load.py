"""What the load does to a force: its peak friction and its stiffness, beside the data's."""

from dataclasses import replace
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.report.family import Family, curve, samples
from fitter.report.sheet import INK, Curve, Dots, Panel, Scale, force_scale, padded
from fitter.results.fit import Fit
from fitter.tyres.characteristics import find_peaks, measured_sides, reaches_lock
from fitter.tyres.point import OUTPUTS, STIFFNESS, Point, Span

_ROSE, _SLATE = "#b8558f", "#8b96a1"
_SIDES = {
    "Fx": {1: ("driving peak", INK), -1: ("braking peak", _ROSE)},
    "Fy": {1: ("Fy < 0", INK), -1: ("Fy > 0", _ROSE)},
}
_PEAK_TITLES = {"Fx": "Friction against load", "Fy": "Lateral friction"}
STIFFNESS_TITLES = {"Fx": "Slip stiffness against load", "Fy": "Cornering stiffness"}
READ_OFF: dict[str, Any] = {"label": "read off the data", "marker": "x"}
_LOADS = 41  # Points of a curve.


def friction_panel(family: Family) -> Panel:
    """Return the peak friction on each measured side, and the locked friction."""
    fit, tyre, force = family.fit, family.fit.tyre, family.output
    loads, x = _loads(family), load_scale(tyre.nominal_load)
    at, sides = family.held._replace(Fz=loads), measured_sides(tyre, force)
    curves = [peak_curve(fit, at, force, side, x, *_SIDES[force][side]) for side in sides]
    if len(curves) == 2 and np.allclose(curves[0].y, curves[1].y, rtol=1e-3):
        curves = [replace(curves[0], label="peak")]
    if force == "Fx" and reaches_lock(tyre):
        per_load = Scale("", lambda values: -values / loads)
        line = curve(fit, at._replace(kappa=-1.0), "Fx0", x.show(loads), per_load, "locked", _SLATE)
        curves.append(replace(line, band=None))  # Its band is in the panel of all slips.
    dots = [_measured_peaks(family, side, x) for side in sides if len(family.rows)]
    panel = _panel(family, _PEAK_TITLES[force], f"Friction |{force}|/Fz", curves, dots)
    return replace(panel, legend="")


def stiffness_panel(family: Family) -> Panel:
    fit, force, loads = family.fit, family.output, _loads(family)
    x, y = load_scale(fit.tyre.nominal_load), stiffness_scale(force, fit.tyre.nominal_load)
    line = curve(fit, family.held._replace(Fz=loads), STIFFNESS[force], x.show(loads), y, "", INK)
    dots = [_measured_slopes(family, x, y)] if len(family.rows) else []
    panel = _panel(family, STIFFNESS_TITLES[force], y.label, [line], dots)
    # Beyond its range a set keeps the friction curve of the nearest load, which makes a kink here.
    beyond = (line.y / loads)[loads > fit.tyre.held_loads[1]]
    is_proportional = len(beyond) > 1 and np.allclose(beyond, beyond[0])
    return replace(panel, remark="dashed: ∝ Fz" * is_proportional)


def load_scale(load: float) -> Scale:
    return force_scale("Load Fz", load)


def stiffness_scale(force: str, load: float) -> Scale:
    if force == "Fx":
        return force_scale("Kx = ∂Fx/∂κ", load)
    return Scale("|Ky| [N/°]", lambda slope: np.radians(np.abs(slope)))


def peak_curve(
    fit: Fit, at: Point, force: str, side: int, x: Scale, label: str, colour: str
) -> Curve:
    """Return the peak friction at the loads of `at`, on one side of zero slip.

    A curve that only rises is taken at its last slip, and that counts as extrapolated.
    """
    slip, sign = OUTPUTS[force].slip, side * OUTPUTS[force].sign
    peaks = find_peaks(fit.tyre, force, side, at)
    last = np.clip(peaks.slip, *fit.tyre.ranges.get(slip, (-np.inf, np.inf)))
    at = at._replace(**{slip: np.where(peaks.is_peak, peaks.slip, last)})
    per_load = Scale("", lambda values: sign * values / at.Fz)
    line = curve(fit, at, f"{force}0", x.show(at.Fz), per_load, label, colour)
    return replace(line, extrapolated=line.extrapolated | ~peaks.is_peak)


def from_zero(panel: Panel) -> Panel:
    values = [np.zeros(1), *(each.y for each in panel.marks)]
    return replace(panel, y_span=(padded(values, 0)[0], padded(values, 0.15)[1]))


def _load_span(family: Family) -> Span:
    """Return the loads drawn, with some of the extrapolation on both sides."""
    loads = family.levels.values
    low, high = family.fit.tyre.ranges.get("Fz", (loads.min(), loads.max()))
    high = min(max(high, loads.max()), 2 * max(loads.max(), family.fit.tyre.nominal_load))
    return 0.4 * min(max(low, 0.2 * high), loads.min()), 1.3 * high


def _loads(family: Family) -> Array:
    return samples(family.fit.tyre, "Fz", _load_span(family), _LOADS)


def _panel(
    family: Family, title: str, y_label: str, curves: list[Curve], dots: list[Dots]
) -> Panel:
    x, covered = load_scale(family.fit.tyre.nominal_load), family.fit.tyre.ranges.get("Fz")
    panel = Panel(
        title=title,
        x_label=x.label,
        y_label=y_label,
        curves=curves,
        dots=dots,
        x_span=(0.0, x.span(_load_span(family))[1]),
        covered=covered and x.span(covered),
    )
    return from_zero(panel)


def _measured_peaks(family: Family, side: int, x: Scale) -> Dots:
    peaks, (_, colour) = family.shown.peaks[int(side > 0)], _SIDES[family.output][side]
    return Dots(x=x.show(family.levels.values), y=peaks, colour=colour, **READ_OFF)


def _measured_slopes(family: Family, x: Scale, y: Scale) -> Dots:
    loads = family.levels.values
    return Dots(x=x.show(loads), y=y.show(family.shown.slope * loads), **READ_OFF)
