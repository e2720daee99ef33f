"""Carpet plots: each force over load and slip, and each figure over the conditions asked for."""

import numpy as np

from fitter.api.tabulating import metrics
from fitter.arrays import Array
from fitter.report.against_load import READ_OFF, load_scale
from fitter.report.family import conditions_text, curve, extents
from fitter.report.scene import slip_span, usual_levels
from fitter.report.sheet import (
    Curve,
    Dots,
    Panel,
    Sheet,
    force_scale,
    input_scale,
    level_text,
    padded,
    rising_colours,
    stacked,
    times,
)
from fitter.results.metrics import METRICS, Metrics
from fitter.tyres.point import CONDITIONS, FORCES, OUTPUTS, Point

_LOADS = 25  # Points of a line against load.
_SLIP_SHARES = np.array([0.05, 0.1, 0.2, 0.4, 0.8])  # Of the furthest slip: a carpet's lines.
_FURTHEST = 0.5  # Slip. Lines beyond it would lie on each other.
_MOST_NAMED = 12  # Lines. A longer key would say nothing.
_MOST_BANDS = 3  # More of these lines lie so close that their bands become one.
# The least span of an axis, as a share of its values and outright: rounding is no trend.
_FLAT, _NOTHING = 0.05, 1e-4
_ACROSS, _HEIGHT = 3, 1.0


def metrics_sheet(table: Metrics) -> Sheet:
    """Draw the figures against whichever condition has the most values."""
    fit, at = table.fit, table.conditions
    given = {name: x for name in CONDITIONS if (x := at.get(name)) is not None}
    if len(table) == 1:  # One condition makes no line, so the load is varied about it.
        table = metrics(fit, loads=_loads(table), cambers=at.gamma, pressures=given.get("p", ()))
        return metrics_sheet(table)
    along = max(given, key=lambda name: len(np.unique(given[name])))
    first = Point(**{name: float(x[0]) for name, x in given.items()})
    panels = [_carpet(table, first, output) for output in fit.tyre.outputs if OUTPUTS[output].sign]
    figures = [_figure(table, name, along, given) for name in table.figures]
    lines = [figures[start : start + _ACROSS] for start in range(0, len(figures), _ACROSS)]
    return Sheet(f"{fit.name}: metrics", fit.tyre.description, stacked([panels, *lines], _HEIGHT))


def _loads(table: Metrics) -> Array:
    """Return loads over those of the table, or over the set's own if the table has only one."""
    loads, tyre = table.conditions.Fz, table.fit.tyre
    if not np.ptp(loads):
        own = usual_levels(tyre, "Fz")
        loads = np.append(loads, own if len(own) > 1 else own * [0.5, 1.5])
    return np.linspace(loads.min(), loads.max(), _LOADS)


def _carpet(table: Metrics, held: Point, output: str) -> Panel:
    """Return an output against load, with a line for each of some slips."""
    fit, slip, loads = table.fit, OUTPUTS[output].slip, _loads(table)
    furthest = np.clip(
        max(slip_span(fit.tyre, slip, "kappa")[::-1], key=abs), -_FURTHEST, _FURTHEST
    )
    unit = 1.0 if slip == "kappa" else np.pi / 180
    slips = [float(f"{value / unit:.1g}") * unit for value in furthest * _SLIP_SHARES]
    x, size = load_scale(loads[-1]), loads[-1]
    y = force_scale(output, size) if output in FORCES else times(f"{output} [N·m]", 1.0)
    curves = []
    for value, colour in zip(slips, rising_colours(len(slips)), strict=True):
        at = held._replace(Fz=loads, **{slip: value})
        curves.append(curve(fit, at, output, x.show(loads), y, level_text(slip, value), colour))
    return Panel(
        title=OUTPUTS[output].label.capitalize(),
        remark=conditions_text([fit.tyre], held, without="Fz"),
        x_label=x.label,
        y_label=y.label,
        curves=curves,
        legend="Slip" if slip == "kappa" else "Slip angle",
        x_span=x.span((0.0, size)),
        y_span=padded([np.zeros(1), *extents(curves)]),
    )


def _figure(table: Metrics, name: str, along: str, given: dict[str, Array]) -> Panel:
    """Return a figure against one condition, with a line for each combination of the others."""
    figure, scale = table.figures[name], METRICS[name].shown_per_si
    x = load_scale(given["Fz"].max()) if along == "Fz" else input_scale(along)
    others = [other for other in given if other != along and np.ptp(given[other])]
    keys = np.array([given[other] for other in others] or [np.zeros(len(table))]).T
    combinations, line = np.unique(keys, axis=0, return_inverse=True)
    curves, dots = [], []
    for index, colour in enumerate(rising_colours(len(combinations))):
        mine = np.flatnonzero(line == index)
        mine = mine[np.argsort(given[along][mine])]
        places, half = x.show(given[along][mine]), scale * (figure.high - figure.low)[mine] / 2
        label = ", ".join(map(level_text, others, combinations[index]))
        curves.append(
            Curve(
                x=places,
                y=scale * figure.value[mine],
                colour=colour,
                label=label if len(combinations) <= _MOST_NAMED else "",
                band=None if np.isnan(half).all() else np.nan_to_num(half),
                extrapolated=figure.extrapolated[mine],
            )
        )
        if name in table.measured and not np.isnan(values := table.measured[name][mine]).all():
            dots.append(Dots(x=places, y=scale * values, colour=colour, **READ_OFF))
    low, high = padded([*extents(curves), *(each.y for each in dots)])
    room = max(_FLAT * max(-low, high) - (high - low), _NOTHING) / 2
    return Panel(
        title=METRICS[name].label,
        x_label=x.label,
        y_label=METRICS[name].heading,
        curves=curves,
        dots=dots,
        x_span=padded([x.show(given[along])]),
        y_span=(low - room, high + room),
        crowded=len(curves) > _MOST_BANDS,
    )
