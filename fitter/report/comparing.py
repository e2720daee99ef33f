"""Several sets in one picture, at one load."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.arrays import Array
from fitter.report import lateral, longitudinal
from fitter.report.family import curve, extents, grid
from fitter.report.rows import Rows
from fitter.report.scales import SLIP_ANGLE, force_scale, slip_scale, times
from fitter.report.sheet import Curve, Panel, distinct_colours, padded
from fitter.results.fit import Fit
from fitter.tyres.characteristics import peak_side
from fitter.tyres.point import Point

_Named = tuple[Fit, str, str]
_MOST_BANDS = 8  # More would hide the curves.


def comparison_panels(fits: Sequence[Fit], load: float, definition: str) -> list[Panel]:
    if len(fits) > _MOST_BANDS:
        fits = [replace(fit, uncertainty=None) for fit in fits]
    names = [fit.name for fit in fits]
    labels = [
        fit.name if names.count(fit.name) == 1 else f"{fit.name} ({fit.id or place})"
        for place, fit in enumerate(fits, 1)
    ]
    sets = list(zip(fits, labels, distinct_colours(len(fits)), strict=True))
    straight = [each for each in sets if "Fx" in each[0].tyre.outputs]
    panels = _straight(straight, load, definition) if straight else []
    top = 2.4 if panels else 0.0
    for left, output in ((0.0, "Fy"), (1.5, "Mz")):
        if having := [each for each in sets if output in each[0].tyre.outputs]:
            panels.append(replace(_cornering(having, load, output), place=(left, top, 1.5, 1.2)))
    return panels


def _straight(sets: list[_Named], load: float, definition: str) -> list[Panel]:
    tyres = [fit.tyre for fit, _, _ in sets]
    lows, highs = zip(*(longitudinal.slip_span(t, Rows(), definition) for t in tyres), strict=True)
    span, x = (min(lows), max(highs)), slip_scale(definition)
    y = longitudinal.friction_scale(definition, load)
    slips = np.unique(np.concatenate([grid(tyre, "kappa", span) for tyre in tyres]))
    at, shown = Point(load, slips), x.show(slips)
    curves = [curve(fit, at, "Fx0", shown, y, *look) for fit, *look in sets]
    differences = [_difference(line, curves[0], np.sign(shown)) for line in curves[1:]]
    friction = Panel(
        title="Friction against slip",
        x_label=x.label,
        y_label=y.label,
        curves=curves,
        x_span=x.span(span),
        y_span=padded(extents(curves)),
        log_beyond=x.log_beyond(span),
        place=(0, 0, 2, 1.55),
    )
    if not differences:
        return [replace(friction, place=(0, 0, 2, 2.4)), *_against_load(sets, load)]
    difference = replace(
        friction,
        title=f"Difference from {sets[0][1]}",
        y_label="More grip, in Fx/Fz",
        curves=differences,
        y_span=padded([np.zeros(1), *extents(differences)], 0.1),
        place=(0, 1.55, 2, 0.85),
    )
    return [friction, difference, *_against_load(sets, load)]


def _difference(line: Curve, first: Curve, sign: Array) -> Curve:
    """The two fits are taken to be independent."""
    bands = [each.band for each in (line, first) if each.band is not None]
    return replace(
        line,
        y=sign * (line.y - first.y),
        band=np.linalg.norm(bands, axis=0) if bands else None,
        extrapolated=line.extrapolated | first.extrapolated,
    )


def _against_load(sets: list[_Named], load: float) -> list[Panel]:
    span = (0.2 * load, 2 * load)
    x, y = force_scale("Load Fz", load), force_scale("Kx = ∂Fx/∂κ", load)
    peaks = [longitudinal.peak_curve(f, span, peak_side(f.tyre), x, *look) for f, *look in sets]
    slopes = [longitudinal.stiffness_curve(f, span, x, y, *look) for f, *look in sets]
    return [
        longitudinal.from_zero(
            Panel(
                title=title,
                x_label=x.label,
                y_label=label,
                curves=curves,
                x_span=x.span((0.0, span[1])),
                place=(2, top, 1, 1.2),
            )
        )
        for title, label, curves, top in (
            ("Peak friction against load", "Friction |Fx|/Fz", peaks, 0.0),
            ("Slip stiffness against load", y.label, slopes, 1.2),
        )
    ]


def _cornering(sets: list[_Named], load: float, output: str) -> Panel:
    lows, highs = zip(*(lateral.angle_span(f.tyre, Rows()) for f, _, _ in sets), strict=True)
    span, curves = (min(lows), max(highs)), []
    y = times("Friction Fy/Fz", 1 / load) if output == "Fy" else times("Mz [N·m]", 1.0)
    for fit, label, colour in sets:
        angles = grid(fit.tyre, "alpha", span)
        at = Point(load, alpha=angles)
        curves.append(curve(fit, at, output, SLIP_ANGLE.show(angles), y, label, colour))
    return Panel(
        title="Lateral friction" if output == "Fy" else "Aligning moment",
        x_label=SLIP_ANGLE.label,
        y_label=y.label,
        curves=curves,
        x_span=SLIP_ANGLE.span(span),
        y_span=padded(extents(curves)),
    )
