"""Several sets in one picture, at one load, camber and pressure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.report.against_load import (
    STIFFNESS_TITLES,
    from_zero,
    load_scale,
    peak_curve,
    stiffness_scale,
)
from fitter.report.family import curve, extents, samples
from fitter.report.scene import friction_scale, slip_span
from fitter.report.sheet import (
    SLIP_ANGLE,
    Curve,
    Panel,
    distinct_colours,
    padded,
    slip_scale,
    stacked,
    times,
)
from fitter.results.fit import Fit
from fitter.text import told_apart
from fitter.tyres.characteristics import peak_side
from fitter.tyres.point import FORCES, OUTPUTS, STIFFNESS, Point

_MOST_BANDS = 8  # More would hide the curves.
_LOAD_SHARES = np.linspace(0.2, 2, 37)  # Of the comparison's load.
_MAIN, _DIFFERENCE = 1.55, 0.85  # Heights.
_TITLES = {"Fx": "Friction against slip", "Fy": "Lateral friction", "Mz": "Aligning moment"}
_PEAK_TITLES = {"Fx": "Peak friction against load", "Fy": "Peak lateral friction"}


class _Entry(NamedTuple):
    fit: Fit
    label: str
    colour: str


def comparison_panels(fits: Sequence[Fit], at: Point, definition: str) -> list[Panel]:
    """Return a block of panels for each force that some set has, and one panel for Mz."""
    if len(fits) > _MOST_BANDS:
        fits = [replace(fit, uncertainty=None) for fit in fits]
    entries = list(map(_Entry, fits, told_apart(fits), distinct_colours(len(fits))))
    panels: list[Panel] = []
    for output in _TITLES:
        if having := [each for each in entries if output in each.fit.tyre.outputs]:
            top = max((p.bottom for p in panels), default=0.0)
            main = _against_slip(having, at, output, definition)
            if output in FORCES:
                panels += _force_block(having, at, output, main, top)
            else:
                panels += stacked([[main]], 1.2, top)
    return panels


def _against_slip(entries: list[_Entry], at: Point, output: str, definition: str) -> Panel:
    slip, tyres = OUTPUTS[output].slip, [each.fit.tyre for each in entries]
    lows, highs = zip(*(slip_span(tyre, slip, definition) for tyre in tyres), strict=True)
    span = (min(lows), max(highs))
    slips = np.unique(np.concatenate([samples(tyre, slip, span) for tyre in tyres]))
    x = slip_scale(definition) if slip == "kappa" else SLIP_ANGLE
    y = friction_scale(output, definition, at.Fz) if output in FORCES else times("Mz [N·m]", 1.0)
    swept = at._replace(**{slip: slips})
    curves = [curve(fit, swept, output, x.show(slips), y, *look) for fit, *look in entries]
    return Panel(
        title=_TITLES[output],
        x_label=x.label,
        y_label=y.label,
        curves=curves,
        x_span=x.span(span),
        y_span=padded(extents(curves)),
        log_beyond=x.log_beyond(span),
    )


def _force_block(
    entries: list[_Entry], at: Point, force: str, main: Panel, top: float
) -> list[Panel]:
    """Return the force, its difference from the first set's, and what the load does to it."""
    first, *others = main.curves
    grip_sign = OUTPUTS[force].sign * np.sign(first.x)
    differences = [_difference(line, first, grip_sign) for line in others]
    panels = [replace(main, place=(0, top, 2, _MAIN + _DIFFERENCE * (not others)))]
    if others:
        difference = replace(
            main,
            title=f"Difference from {first.label}",
            y_label=f"More grip, in {force}/Fz",
            curves=differences,
            y_span=padded([np.zeros(1), *extents(differences)], 0.1),
            place=(0, top + _MAIN, 2, _DIFFERENCE),
        )
        panels.append(difference)
    x, y, height = load_scale(at.Fz), stiffness_scale(force, at.Fz), (_MAIN + _DIFFERENCE) / 2
    loads = at._replace(Fz=at.Fz * _LOAD_SHARES)
    peaks = [
        peak_curve(fit, loads, force, peak_side(fit.tyre, force), x, *look)
        for fit, *look in entries
    ]
    slopes = [curve(f, loads, STIFFNESS[force], x.show(loads.Fz), y, *look) for f, *look in entries]
    rows = [
        (_PEAK_TITLES[force], f"Friction |{force}|/Fz", peaks),
        (STIFFNESS_TITLES[force], y.label, slopes),
    ]
    for row, (title, label, curves) in enumerate(rows):
        panel = Panel(
            title=title,
            x_label=x.label,
            y_label=label,
            curves=curves,
            x_span=x.span((0.0, loads.Fz[-1])),
            place=(2, top + row * height, 1, height),
        )
        panels.append(from_zero(panel))
    return panels


def _difference(line: Curve, first: Curve, sign: Array) -> Curve:
    """The two fits are taken to be independent."""
    bands = [each.band for each in (line, first) if each.band is not None]
    return replace(
        line,
        y=sign * (line.y - first.y),
        band=np.linalg.norm(bands, axis=0) if bands else None,
        extrapolated=line.extrapolated | first.extrapolated,
    )
