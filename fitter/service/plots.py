"""The library's pictures for the page: kept between requests, and finer where it zooms in."""

import threading
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fitter.api.fitting import used_data
from fitter.api.options import PlotOptions
from fitter.api.tabulating import metrics
from fitter.arrays import Array, Mask
from fitter.errors import DataError
from fitter.measurement import Measurement
from fitter.project import Project
from fitter.report.curves import sheets, usual_definition
from fitter.report.sheet import (
    SLIP_ANGLE,
    Curve,
    Dots,
    Panel,
    Scale,
    Sheet,
    level_text,
    padded,
    rising_colours,
    slip_scale,
    stacked,
    thin_dots,
    thin_line,
)
from fitter.results.fit import Fit
from fitter.results.metrics import Metrics
from fitter.sweeps import levels
from fitter.tyres.point import Span
from fitter.units import SLIP_DEFINITIONS

_PREVIEW_DOTS = 6000
_LOG_PREVIEW = {
    "speed": ("Speed", "km/h", 3.6),
    "steer": ("Steer angle", "°", np.degrees(1)),
    "steering_wheel": ("Steering wheel", "°", np.degrees(1)),
    "yaw_rate": ("Yaw rate", "°/s", np.degrees(1)),
    "ax": ("Forward acceleration", "m/s²", 1.0),
    "brake": ("Brake", "%", 100.0),
}
_LOG_PANELS = 3
_ZOOMED_ROWS = 50_000  # Rows that a closer look picks its dots from.
_CONTEXT_ROWS = 2000


class Plots:
    def __init__(self, project: Project) -> None:
        self._one_at_a_time = threading.Lock()  # Each may hold millions of rows.
        # A stored set never changes, and its id is never used again.
        self._with_data = lru_cache(1)(partial(project.get, data=True))
        self._used = lru_cache(2)(self._with_used_rows)
        self._sheets = lru_cache(16)(self._draw)

    def of_set(self, fit: Fit, look: PlotOptions) -> dict[str, Sheet]:
        if fit.id is None:
            return sheets(fit, **look.to_dict())
        with self._one_at_a_time:
            return self._sheets(fit.id, look)

    def metrics(self, fit: Fit, **conditions: Any) -> Metrics:
        """Return a set's metrics, beside those of its data."""
        with self._one_at_a_time:
            return metrics(fit if fit.id is None else self._with_data(fit.id), **conditions)

    def closer(self, fit: Fit, look: PlotOptions, view: str, index: int, span: Span) -> list[Dots]:
        """Return one panel's dots within a span of its x axis, as many as the whole panel has."""
        drawn = self.of_set(fit, look)
        if view not in drawn or index >= len(drawn[view].panels):
            raise DataError(f"The plots of this set have no panel {index} in {view!r}.")
        panel = drawn[view].panels[index]
        finer = (
            self._finer(fit.id, replace(look, view=view), drawn[view], panel, span)
            if fit.id and panel.dots
            else []
        )
        return [_within(span, dots, finer) for dots in panel.dots]

    def _with_used_rows(self, set_id: int) -> Fit:
        fit = self._with_data(set_id)
        return replace(fit, measurements=used_data(fit), corrections=(), options={})

    def _draw(self, set_id: int, look: PlotOptions) -> dict[str, Sheet]:
        return sheets(self._with_data(set_id), **look.to_dict())

    def _finer(
        self, set_id: int, look: PlotOptions, drawn: Sheet, panel: Panel, span: Span
    ) -> list[Dots]:
        """Draw the sheet again from rows that mostly lie in the span."""
        axes = {slip_scale(name).label: name for name in SLIP_DEFINITIONS}
        if panel.x_label not in (*axes, SLIP_ANGLE.label):
            return []
        definition = axes.get(panel.x_label)
        channel, scale = ("kappa", slip_scale(definition)) if definition else ("alpha", SLIP_ANGLE)
        with self._one_at_a_time:
            fit = self._used(set_id)
            parts = tuple(
                part.keep(_mostly_within(scale.show(part[channel]), span), "zoom")
                if channel in part
                else part
                for part in fit.measurements
            )
            look = replace(look, slip_definition=definition)
            (again,) = sheets(replace(fit, measurements=parts), **look.to_dict()).values()
        if _conditions(again) != _conditions(drawn):
            return []  # These rows have made another condition the reference.
        same = (p for p in again.panels if _identity(p) == _identity(panel))
        return [dots for found in same for dots in found.dots]


def _conditions(sheet: Sheet) -> list[str]:
    return [panel.remark for panel in sheet.panels if panel.curves and panel.dots]


def _identity(panel: Panel) -> object:
    return panel.title, panel.place, {dots.colour for dots in panel.dots}


def _mostly_within(x: Array, span: Span) -> Mask:
    """Some rows from outside stay, so that sweeps and levels are still found as they were."""
    low, high = span
    inside = (low <= x) & (x <= high)
    count = int(np.count_nonzero(inside))
    context = max(_CONTEXT_ROWS, min(count, _ZOOMED_ROWS) // 8)
    chance = np.where(inside, _ZOOMED_ROWS / max(count, 1), context / max(len(x) - count, 1))
    return np.random.default_rng(0).random(len(x)) < chance


def _within(span: Span, dots: Dots, finer: list[Dots]) -> Dots:
    alike = [d for d in finer if (d.label, d.colour) == (dots.label, dots.colour)]
    points = np.unique(np.concatenate([d.x + 1j * d.y for d in (dots, *alike)]))
    low, high = span
    points = points[(low <= points.real) & (points.real <= high)]
    return replace(dots, x=points.real, y=points.imag)


class _Preview(NamedTuple):
    slip: str
    scale: Scale
    output: str
    title: str
    y_label: str


def preview(data: Measurement) -> Sheet:
    """Return a measurement's forces against its slips, coloured by load, before any fit."""
    if data.source == "log":
        return _log_preview(data)
    slip = slip_scale(usual_definition((), data["kappa"].max() if "kappa" in data else 0.0))
    wanted = [
        _Preview("kappa", slip, "Fx", "Longitudinal force", "Fx [N]"),
        _Preview("kappa", slip, "mu", "Friction", "Fx/Fz"),
        _Preview("alpha", SLIP_ANGLE, "Fy", "Lateral force", "Fy [N]"),
        _Preview("alpha", SLIP_ANGLE, "mu_y", "Lateral friction", "Fy/Fz"),
        _Preview("alpha", SLIP_ANGLE, "Mz", "Aligning moment", "Mz [N·m]"),
    ]
    held = [each for each in wanted if each.slip in data and each.output in data]
    held = [each for each in held if each.output != "Mz" or "Fy" not in data]
    shown = [each for each in held if _is_swept(data, each.slip)] or held
    loads, level = levels(data["Fz"], data.sweep) if "Fz" in data else ((), np.zeros(len(data)))
    colours, nothing, panels = rising_colours(len(loads) or 1), np.empty(0), []
    key = [
        Curve(x=nothing, y=nothing, label=level_text("Fz", load), colour=colour)
        for load, colour in zip(loads, colours, strict=False)
    ]
    for place, (swept, scale, output, title, label) in enumerate(shown):
        x, y, width = scale.show(data[swept]), data[output], 3 / len(shown)
        x_span, y_span = padded([x]), padded([y])
        rows = thin_dots(x, y, x_span, y_span, _PREVIEW_DOTS)
        groups = [(rows[level[rows] == i], colour) for i, colour in enumerate(colours)]
        panels.append(
            Panel(
                title=title,
                x_label=scale.label,
                y_label=label,
                curves=key,
                dots=[Dots(x=x[g], y=y[g], colour=c, dense=len(x) > 150) for g, c in groups],
                legend="Load",
                x_span=x_span,
                y_span=y_span,
                place=(place * width, 0, width, 1.4),
            )
        )
    return Sheet(data.name, "", panels)


def _log_preview(log: Measurement) -> Sheet:
    """Return the first few of a log's main channels over time."""
    lines = []
    for name in [name for name in _LOG_PREVIEW if name in log][:_LOG_PANELS]:
        title, unit, per_si = _LOG_PREVIEW[name]
        rows = thin_line(log[name])
        line = Curve(x=log["t"][rows], y=per_si * log[name][rows], width=0.8)
        lines.append([Panel(title=title, x_label="Time [s]", y_label=f"[{unit}]", curves=[line])])
    return Sheet(log.name, "", stacked(lines, 0.6))


def _is_swept(data: Measurement, slip: str) -> bool:
    means = np.bincount(data.sweep, data[slip]) / np.maximum(np.bincount(data.sweep), 1)
    return bool(np.std(data[slip] - means[data.sweep]) > 0.005)


def plain(picture: Sheet | Dots) -> dict[str, Any]:
    """Return a picture for JSON. Six digits are more than a screen shows, and half the bytes."""
    return asdict(picture, dict_factory=lambda items: {k: _rounded(v) for k, v in items})


def plain_sheets(named: Mapping[str, Sheet]) -> dict[str, Any]:
    return {name: plain(sheet) for name, sheet in named.items()}


def _rounded(value: object) -> object:
    if not (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
        return value
    size = np.clip(np.nan_to_num(np.abs(value)), 1e-9, 1e5)
    scale = 10.0 ** (5 - np.floor(np.log10(size)))
    return np.round(value * scale) / scale
