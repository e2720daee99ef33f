"""Straight running: force against slip, and what the load does to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.report.family import Family, curve, extents, grid, outside
from fitter.report.rows import Rows
from fitter.report.scales import Scale, force_scale, slip_scale, times
from fitter.report.sheet import INK, Curve, Dots, Panel, Span, padded
from fitter.results.fit import Fit
from fitter.tyres.characteristics import characteristics, find_peak, peak_side
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre
from fitter.units import SPIN_SLIP, split_definition

_SIDES = {1: ("driving peak", INK), -1: ("braking peak", "#b8558f")}
_LOCKED = "#8b96a1"
_READ_OFF: dict[str, Any] = {"label": "read off the data", "marker": "x"}
_FEWEST_NEAR = 3  # Rows from which a figure is read off the data.


def longitudinal_panels(
    fit: Fit, rows: Rows, held: Point, definition: str, loads: bool
) -> list[Panel]:
    """Return the panels of one set. Without `loads`, only its friction is known."""
    tyre, slip = fit.tyre, slip_scale(definition)
    sign = force_sign(definition)
    force = force_scale("Braking force −Fx" if sign < 0 else "Force Fx", tyre.nominal_load, sign)
    span = slip_span(tyre, rows, definition)
    if not loads:  # It was fitted at the nominal load, and knows no other.
        fit = replace(fit, tyre=replace(tyre, ranges={**tyre.ranges, "Fz": (held.Fz, held.Fz)}))
    family = Family(
        fit=fit,
        rows=rows,
        output="Fx",
        swept="kappa",
        span=span,
        varied="Fz",
        held=held,
        x=slip,
        y=force if loads else friction_scale(definition, tyre.nominal_load),
    )
    height = 1.8 if len(rows) else 2.7
    main = family.panel("Longitudinal force" if loads else "Friction", labelled=loads)
    whole = _whole_range(family, whole_span(definition), definition)
    panels = [replace(main, place=(0, 0, 2, height))]
    if len(rows):
        error = (
            times("Data − curve [N]", sign) if loads else replace(family.y, label="Data − curve")
        )
        panels.append(replace(family.residual_panel("Residuals", error), place=(0, 1.8, 2, 0.9)))
    if not loads:
        return [*panels, replace(whole, place=(2, 0, 1, 2.7))]
    side = [whole, _friction_panel(family), _stiffness_panel(family)]
    return panels + [replace(p, place=(2, 0.9 * i, 1, 0.9)) for i, p in enumerate(side)]


def force_sign(definition: str) -> float:
    """Those who count braking slip as positive count braking force so too."""
    return -1.0 if split_definition(definition)[0] == "braking" else 1.0


def friction_scale(definition: str, load: float) -> Scale:
    sign = force_sign(definition)
    return times("Friction −Fx/Fz" if sign < 0 else "Friction Fx/Fz", sign / load)


def whole_span(definition: str) -> Span:
    """Return the κ that reach from −1 to 1 in a definition."""
    spans = {"driving": (-0.5, SPIN_SLIP), "symmetric": (-1.0, SPIN_SLIP)}
    return spans.get(split_definition(definition)[0], (-1.0, 1.0))


def slip_span(tyre: Tyre, rows: Rows, definition: str) -> Span:
    """Return the measured slips, with zero and a little of what lies beyond."""
    widest = whole_span(definition)
    if len(rows):
        low, high = rows.span("kappa")
    else:
        low, high = np.clip(tyre.ranges.get("kappa", widest), *widest).tolist()
    low, high = min(low, 0.0), max(high, 0.0)
    room = 0.1 * (high - low) if high < 2 else 0.0
    before, after = (room if abs(end) > 0.3 * room else 0.0 for end in (low, high))
    return max(low - before, min(low, -1.0)), min(high + after, max(high, widest[1]))


def load_span(tyre: Tyre, loads: Array) -> Span:
    """Return the loads drawn, with some of the extrapolation on both sides."""
    low, high = tyre.ranges.get("Fz", (loads.min(), loads.max()))
    high = min(max(high, loads.max()), 2 * loads.max())
    return 0.4 * min(max(low, 0.2 * high), loads.min()), 1.3 * high


def load_panel(tyre: Tyre, span: Span, title: str, y_label: str, curves: list[Curve]) -> Panel:
    x, covered = load_scale(tyre), tyre.ranges.get("Fz")
    return Panel(
        title=title,
        x_label=x.label,
        y_label=y_label,
        curves=curves,
        x_span=(0.0, x.span(span)[1]),
        covered=covered and x.span(covered),
    )


def load_scale(tyre: Tyre) -> Scale:
    return force_scale("Load Fz", tyre.nominal_load)


def peak_curve(fit: Fit, span: Span, side: int, x: Scale, label: str, colour: str) -> Curve:
    """Return the peak friction against load.

    A curve that only rises is taken at its end, and that counts as extrapolated.
    """
    tyre, loads = fit.tyre, grid(fit.tyre, "Fz", span, 21)
    peaks = [find_peak(tyre, load, side) for load in loads.tolist()]
    end = np.clip(side, *tyre.ranges.get("kappa", (-1.0, 1.0)))
    at = Point(loads, np.array([peak[0] if peak else end for peak in peaks]))
    per_load = Scale("", lambda force: side * force / loads)
    line = curve(fit, at, "Fx0", x.show(loads), per_load, label, colour)
    return replace(line, extrapolated=line.extrapolated | np.array([not peak for peak in peaks]))


def stiffness_curve(fit: Fit, span: Span, x: Scale, y: Scale, label: str, colour: str) -> Curve:
    tyre, loads = fit.tyre, grid(fit.tyre, "Fz", span, 41)
    if not tyre.grid:
        return curve(fit, Point(loads), "Kx", x.show(loads), y, label, colour)
    slopes = np.array([characteristics(tyre, load).slip_stiffness for load in loads.tolist()])
    beyond = outside(tyre, Point(loads))
    return Curve(
        x=x.show(loads), y=y.show(slopes * loads), extrapolated=beyond, label=label, colour=colour
    )


def measured_peaks(family: Family, side: int, x: Scale, colour: str) -> Dots:
    """Return each load's friction in the rows where the set is near its peak on one side."""
    peaks = []
    for rows, predicted in family.by_level():
        theirs, ours = (side * force / rows["Fz"] for force in (rows[family.output], predicted))
        # Not the largest sample, which is the peak plus the largest noise.
        top = np.quantile(ours, 0.99, method="higher")
        near, reached = ours >= 0.97 * top, top > 0.5 * np.abs(ours).max()
        peaks.append(top + np.median(theirs[near] - ours[near]) if reached else np.nan)
    return Dots(x=x.show(family.levels[0]), y=np.array(peaks), colour=colour, **_READ_OFF)


def measured_slopes(family: Family, stiffness: Curve, x: Scale) -> Dots:
    """Return each load's stiffness: the set's, times the data's slope over the set's near zero."""
    ratios = np.full(len(family.levels[0]), np.nan)
    for index, (rows, ours) in enumerate(family.by_level()):
        near = (np.abs(ours) < 0.5 * np.abs(ours).max()) & (np.abs(rows[family.swept]) < 0.1)
        ours, excess = ours[near], (rows[family.output] - ours)[near]
        if len(ours) >= _FEWEST_NEAR and (upper := ours > ours.mean()).any() and not upper.all():
            rise, run = (np.median(v[upper]) - np.median(v[~upper]) for v in (excess, ours))
            ratios[index] = 1 + rise / run
    at = x.show(family.levels[0])
    return Dots(x=at, y=ratios * np.interp(at, stiffness.x, stiffness.y), **_READ_OFF)


def from_zero(panel: Panel) -> Panel:
    values = [np.zeros(1), *(each.y for each in panel.marks)]
    return replace(panel, y_span=(padded(values, 0)[0], padded(values, 0.15)[1]))


def _whole_range(family: Family, span: Span, definition: str) -> Panel:
    fit, loads = family.fit, family.levels[0]
    slips, curves = grid(fit.tyre, "kappa", span), []
    # One band, since those of all the loads would blur together.
    banded = np.argmin(np.abs(loads - fit.tyre.nominal_load))
    for index, (load, colour) in enumerate(zip(loads.tolist(), family.colours, strict=True)):
        at, y = family.held._replace(Fz=load, kappa=slips), friction_scale(definition, load)
        source = fit if index == banded else replace(fit, uncertainty=None)
        curves.append(curve(source, at, "Fx", family.x.show(slips), y, "", colour))
    wide = replace(family, span=span)
    return wide.frame("Friction over all slips", y.label, curves, [], padded(extents(curves)))


def _friction_panel(family: Family) -> Panel:
    fit, tyre = family.fit, family.fit.tyre
    span, x = load_span(tyre, family.levels[0]), load_scale(tyre)
    low, high = tyre.ranges.get("kappa", (-1.0, 1.0))
    sides = [1, -1] if min(high, -low) > 0.1 * min(max(high, -low), 1) else [peak_side(tyre)]
    curves = [peak_curve(fit, span, side, x, *_SIDES[side]) for side in sides]
    if len(curves) == 2 and np.allclose(curves[0].y, curves[1].y, rtol=1e-3):
        curves = [replace(curves[0], label="peak")]
    if characteristics(tyre).locked_friction is not None:
        loads = grid(tyre, "Fz", span, 21)
        per_load = Scale("", lambda force: -force / loads)
        at = Point(loads, -1.0)
        locked = curve(fit, at, "Fx0", x.show(loads), per_load, "locked", _LOCKED)
        curves.append(replace(locked, band=None))  # Its band is in the panel above.
    dots = [measured_peaks(family, s, x, _SIDES[s][1]) for s in sides if len(family.rows)]
    panel = load_panel(tyre, span, "Friction against load", "Friction |Fx|/Fz", curves)
    return from_zero(replace(panel, dots=dots, legend=""))


def _stiffness_panel(family: Family) -> Panel:
    tyre = family.fit.tyre
    span, x = load_span(tyre, family.levels[0]), load_scale(tyre)
    y = force_scale("Kx = ∂Fx/∂κ", tyre.nominal_load)
    line = stiffness_curve(family.fit, span, x, y, "", INK)
    dots = [measured_slopes(family, line, x)] if len(family.rows) else []
    panel = load_panel(tyre, span, "Slip stiffness against load", y.label, [line])
    return from_zero(replace(panel, dots=dots))
