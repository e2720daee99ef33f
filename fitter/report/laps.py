"""The picture of a lap: the speeds, and where one set or setup gains on another."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fitter.arrays import Indices
from fitter.report.sheet import (
    INK,
    Curve,
    Dots,
    Panel,
    Sheet,
    distinct_colours,
    padded,
    rising_colours,
    stacked,
)
from fitter.results.lap import Lap, LapStudy, Swept

_MOST_POINTS = 1500
_PALE = "#aab2bb"
_SPEED_BANDS = 5
_EVEN, _MUCH = 0.08, 0.4  # Of the largest gain in a metre. Below the first, two laps are level.
_DISTANCE = "Distance [m]"
_HEIGHT, _MAP_WIDTH = 0.95, 1.3


def lap_sheet(study: LapStudy) -> Sheet:
    """Return the speed traces, the map, the gaps, and the time lost over each setting."""
    laps, names = study.bests, [lap.name for lap in study.bests]
    colours = dict(zip(names, distinct_colours(len(laps)), strict=True))
    if len(laps) == 1 and len(study) > 1:
        laps = [study.best, max(study, key=lambda lap: lap.rank)]
        names = ["best setup", "worst setup"]
    line = study.track.line
    count = len(line.distance)
    rows = np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int))
    looks = [
        Curve(x=line.distance[rows], y=3.6 * lap.series["speed"][rows], label=name, colour=colour)
        for lap, name, colour in zip(laps, names, distinct_colours(len(laps)), strict=True)
    ]
    speeds = [
        replace(look, extrapolated=lap.series["outside"][rows] > 0.5)
        for lap, look in zip(laps, looks, strict=True)
    ]
    if (logged := study.track.logged_speed) is not None:
        speeds.insert(0, replace(looks[0], y=3.6 * logged[rows], label="logged", colour=_PALE))
    span, wide = (0.0, study.track.length), 3 - _MAP_WIDTH
    order = sorted(range(len(laps)), key=lambda i: laps[i].rank)
    if len(laps) > 1:
        first = laps[order[0]].series["time"]
        lower = [
            replace(x, y=(lap.series["time"] - first)[rows])
            for lap, x in zip(laps, looks, strict=True)
        ]
        title, label = "Time behind the fastest", "Gap [s]"
        route = _gain_map([laps[i] for i in order[:2]], [looks[i] for i in order[:2]], rows)
    else:
        lower = [
            replace(looks[0], y=laps[0].series[name][rows], label=name, colour=colour)
            for name, colour in (("ay", _PALE), ("ax", INK))
        ]
        title, label, route = "Acceleration", "[m/s²]", _speed_map(laps[0], rows)
    panels = [
        Panel(
            title="Speed",
            x_label=_DISTANCE,
            y_label="Speed [km/h]",
            curves=speeds,
            x_span=span,
            place=(0, 0, wide, _HEIGHT),
        ),
        Panel(
            title=title,
            x_label=_DISTANCE,
            y_label=label,
            curves=lower,
            x_span=span,
            place=(0, _HEIGHT, wide, _HEIGHT),
        ),
        replace(route, place=(wide, 0, _MAP_WIDTH, 2 * _HEIGHT)),
    ]
    sweeps = [_sweep_panel(study, x, colours) for x in study.swept if _is_drawn(x)]
    panels += stacked([sweeps[i : i + 3] for i in range(0, len(sweeps), 3)], _HEIGHT, 2 * _HEIGHT)
    times = [f"{lap.name}: {lap.lap_time.value:.3f} s" for lap in study.bests]
    times += [study.label(study.best)] * bool(study.swept and len(study.bests) == 1)
    title = f"Lap of {study.track.name}. Vehicle: {laps[0].vehicle}"
    return Sheet(title, "  ·  ".join([study.conditions, *times]), panels)


def _map(
    title: str,
    legend: str,
    lap: Lap,
    rows: Indices,
    kinds: Indices,
    looks: Sequence[tuple[str, str]],
) -> Panel:
    """Draw the track, with each step in the label and the colour of its kind."""
    x, y = lap.series["x"][rows], lap.series["y"][rows]
    curves = []
    for kind, (label, colour) in enumerate(looks):
        shown = np.convolve(kinds == kind, [1, 1]) > 0
        if shown.any():
            curves.append(
                Curve(x=x, y=np.where(shown, y, np.nan), label=label, colour=colour, width=3)
            )
    return Panel(
        title=title,
        x_label="x [m]",
        y_label="y [m]",
        curves=curves,
        dots=[Dots(x=x[:1], y=y[:1], label="start")],
        legend=legend,
        x_span=padded([x]),
        y_span=padded([y]),
        round=True,
    )


def _gain_map(laps: Sequence[Lap], looks: Sequence[Curve], rows: Indices) -> Panel:
    first, second = (lap.series for lap in laps)
    gain = np.diff((second["time"] - first["time"])[rows]) / np.diff(first["distance"][rows])
    kinds = np.digitize(-gain / max(np.abs(gain).max(), 1e-12), [-_MUCH, -_EVEN, _EVEN, _MUCH])
    (ahead, its_colour), (behind, colour) = ((look.label, look.colour) for look in looks)
    named = [
        (f"{ahead}: large gain", its_colour),
        (f"{ahead}: small gain", _paler(its_colour)),
        ("equal", _PALE),
        (f"{behind}: small gain", _paler(colour)),
        (f"{behind}: large gain", colour),
    ]
    return _map("Where time is gained", "", laps[0], rows, kinds, named)


def _paler(colour: str) -> str:
    return f"#{bytes((part + 255) // 2 for part in bytes.fromhex(colour[1:])).hex()}"


def _speed_map(lap: Lap, rows: Indices) -> Panel:
    speed = 3.6 * lap.series["speed"][rows][1:]
    low, high = np.floor(speed.min()), np.floor(speed.max()) + 1
    edges = np.unique(np.linspace(low, high, _SPEED_BANDS + 1).round())
    labels = [f"{a:.0f} to {b:.0f}" for a, b in pairwise(edges)]
    looks = list(zip(labels, rising_colours(len(labels)), strict=True))
    return _map("Speed on the track", "km/h", lap, rows, np.digitize(speed, edges) - 1, looks)


def _is_drawn(swept: Swept) -> bool:
    return len(swept.values) > 1 and not isinstance(swept.values[0], str)


def _sweep_panel(study: LapStudy, swept: Swept, colours: dict[str, str]) -> Panel:
    """The time that each set loses over one setting, with any others at their best."""
    curves = []
    for best in study.bests:
        own = [
            x
            for x in study.of_set(best.name)
            if x.setup == {**best.setup, swept.key: x.setup[swept.key]}
        ]
        halves = [(x.setup_loss.high or 0.0) - (x.setup_loss.value or 0.0) for x in own]
        curves.append(
            Curve(
                x=np.array(swept.values) * swept.factor,
                y=np.array([x.setup_loss.value for x in own]),
                label=best.name * (len(colours) > 1),
                colour=colours[best.name],
                band=None if best.lap_time.low is None else np.array(halves),
                extrapolated=np.array([x.lap_time.extrapolated for x in own]),
            )
        )
    return Panel(
        title=swept.name.capitalize(),
        x_label=swept.name.capitalize() + f" [{swept.unit}]" * bool(swept.unit),
        y_label="Behind the best setup [s]",
        remark="the others at their best" * (len(study.swept) > 1),
        curves=curves,
    )
