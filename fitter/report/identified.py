"""The pictures of an identification: the log against its free runs, and each axle's curves."""

import numpy as np

from fitter.arrays import Array
from fitter.report.sheet import (
    INK,
    SLIP_ANGLE,
    Curve,
    Dots,
    Panel,
    Sheet,
    distinct_colours,
    padded,
    slip_scale,
    stacked,
    thin_dots,
    thin_line,
)
from fitter.results.fit import Fit
from fitter.results.identification import (
    CHANNELS,
    Cloud,
    Identification,
    LoggedChannel,
    unseen_margin,
)
from fitter.text import error, number
from fitter.tyres.point import OUTPUTS, Point

_LOGGED, _DOTS = "#a9b4bf", 3000
_BEYOND = 1.6  # How far past the visited slips a curve is drawn, as a factor.
_LEAST_SLIP = 0.12  # A curve is drawn at least to here, where most peak.
_DOTS_DIFFER = "Lines: a tyre at static load. Dots: the axle, which loses force to load transfer."
_BREAK = 20  # Steps. A line is not drawn across a longer pause.


def identification_sheets(found: Identification) -> dict[str, Sheet]:
    facts = f"verdict: {found.verdict}"
    sets = {"front": found.front, "rear": found.rear}
    curves = [
        [_curve(sets[c.axle], c) for c in found.clouds if c.force == force]
        for force in ("Fy", "Fx")
    ]
    held_out = {part.label: error(part.held_out_rmse, part.unit) for part in found.errors}
    starts = _starts(found)
    runs = [[_trace(trace, starts, held_out)] for trace in found.traces]
    return {
        "axles": Sheet(
            f"{found.name}: axle characteristics",
            f"{facts}  ·  {_DOTS_DIFFER}",
            stacked(curves, 1.1),
        ),
        "log": Sheet(
            f"{found.name}: logged and simulated (cross-validation)", facts, stacked(runs, 0.7)
        ),
    } | ({"laps": _lap_sheet(found, facts)} if found.laps else {})


def _lap_sheet(found: Identification, facts: str) -> Sheet:
    kind = "lap" if all(lap.kind == "lap" for lap in found.laps) else "stint"
    places, curves, dots = np.arange(1.0, len(found.laps) + 1), [], []
    axles = {"front": [lap.front for lap in found.laps], "rear": [lap.rear for lap in found.laps]}
    for (axle, figures), colour in zip(axles.items(), distinct_colours(2), strict=True):
        peaks, highs = np.array([(x.value, x.high) for x in figures], dtype=np.float64).T
        if (shown := ~np.isnan(peaks)).any():
            curves.append(Curve(x=places, y=peaks, label=axle, colour=colour, band=highs - peaks))
            dots.append(Dots(x=places[shown], y=peaks[shown], label=f"one {kind}", colour=colour))
    panel = Panel(
        title="Lateral peak friction",
        remark=f"The bands are for comparing one {kind} with another",
        x_label=kind.capitalize(),
        y_label="−Fy / Fz",
        curves=curves,
        dots=dots,
        legend="Axle",
        x_span=padded([places]),
    )
    return Sheet(f"{found.name}: grip from {kind} to {kind}", facts, stacked([[panel]], 1.1))


def _starts(found: Identification) -> Array:
    """Return what to add to each log's times, to lay several end to end."""
    times = [log["t"] for log in found.front.measurements]
    if len(times) == 1 and times[0][0] < 1e6:  # A date's seconds would crowd the axis.
        return np.zeros(1)
    return np.cumsum([0, *(np.ptp(t) for t in times[:-1])]) - np.array([t[0] for t in times])


def _trace(trace: LoggedChannel, starts: Array, held_out: dict[str, str]) -> Panel:
    label, unit, factor = CHANNELS[trace.channel]
    times = trace.times + starts[trace.logs.astype(np.intp)]
    steps = np.diff(times)
    pauses = np.flatnonzero(steps > _BREAK * np.median(steps))

    def line(values: Array, name: str, colour: str, width: float) -> Curve:
        rows = thin_line(values)
        breaks = np.unique(np.searchsorted(rows, pauses, "right"))
        x, y = (np.insert(x, breaks, np.nan) for x in (times[rows], values[rows] * factor))
        return Curve(x=x, y=y, label=name, colour=colour, width=width)

    return Panel(
        title=label.capitalize(),
        remark=f"RMS error {held_out[label]}",
        x_label="Time [s]",
        y_label=f"[{unit}]",
        curves=[
            line(trace.logged, "logged", _LOGGED, 1.8),
            line(trace.simulated, "simulated", distinct_colours(1)[0], 0.9),
        ],
        x_span=padded([times], 0.01),
        y_span=padded([trace.logged * factor], 0.2),
    )


def _curve(fit: Fit, cloud: Cloud) -> Panel:
    force, (low, high) = cloud.force, cloud.visited
    scale, sign = SLIP_ANGLE if force == "Fy" else slip_scale("kappa"), OUTPUTS[force].sign
    ends = max(min(_BEYOND * low, -_LEAST_SLIP), -1.0), min(max(_BEYOND * high, _LEAST_SLIP), 1.0)
    slips = np.linspace(*ends, 301)
    at, output = Point(cloud.load, **{OUTPUTS[force].slip: slips}), f"{force}0"
    friction = sign * fit.tyre.forces(at, [output])[output] / cloud.load
    band, beyond = fit.band(at, output), (slips < low) | (slips > high)
    unseen = unseen_margin(friction, np.abs(friction[~beyond]).max(initial=0.0))
    x, y = scale.show(cloud.slips), sign * cloud.frictions
    x_span, y_span = scale.span(ends), padded([friction], 0.2)
    rows = thin_dots(x, y, x_span, y_span, _DOTS)
    curve = Curve(
        x=scale.show(slips),
        y=friction,
        label="identified",
        colour=INK,
        band=None if band is None else np.hypot(band / cloud.load, unseen),
        extrapolated=beyond,
    )
    return Panel(
        title=f"{cloud.axle.capitalize()} axle, {OUTPUTS[force].label}",
        remark=f"{number(cloud.load)} N on each wheel, in pure slip",
        x_label=scale.label,
        y_label=f"{'−' * (sign < 0)}{force} / Fz",
        curves=[curve],
        dots=[Dots(x=x[rows], y=y[rows], label="log", colour=distinct_colours(1)[0], dense=True)],
        x_span=x_span,
        y_span=y_span,
        covered=scale.span(cloud.visited),
    )
