"""Draws sheets with matplotlib. Call these inside `picture.styled`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, MaxNLocator

from fitter.arrays import Mask
from fitter.report.sheet import INK, SHEET_WIDTH, Curve, Dots, Panel, Sheet
from fitter.text import plain
from fitter.tyres.point import Span

# Sizes are in inches. They are fixed, since a layout engine would double the time.
WIDTH = 12.0
_UNIT_HEIGHT = 2.6
_HEADER, _SIDE, _KEY_LINE = 0.72, 0.12, 0.21
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.68, 0.1, 0.32, 0.5
_GREY, _SHADE = "#66727e", "#eef0f3"
_DASHES = (0, (3, 2))
_BAND_ALPHA = 0.2
_CLOUD = 2500  # Dots, among which a curve of their colour would vanish.
_LONGEST_LABEL, _LONGEST_TITLE = 48, 90
_REMARK: dict[str, Any] = {"ha": "right", "size": 7.5, "color": _GREY}
_Entries = list[tuple[str, Artist]]


def draw_sheets(figure: Figure, sheets: Sequence[Sheet], headings: bool = True) -> None:
    """Stack the sheets on a figure, and size it to fit."""
    keys = [_key(sheet) for sheet in sheets]
    header = _HEADER if headings else 0.05
    bodies = [_UNIT_HEIGHT * max(p.bottom for p in s.panels) for s in sheets]
    footers = [0.15 + _KEY_LINE * -(-len(key) // _key_columns(key)) for key in keys]
    height = sum(bodies) + sum(footers) + header * len(sheets)
    figure.set_size_inches(WIDTH, height)
    top, unit = height, (WIDTH - 2 * _SIDE) / SHEET_WIDTH
    for sheet, key, body, footer in zip(sheets, keys, bodies, footers, strict=True):
        if headings:
            left, title = (_SIDE + _LEFT) / WIDTH, _short(sheet.title, _LONGEST_TITLE)
            figure.text(left, (top - 0.36) / height, title, size=14, weight="bold")
            figure.text(left, (top - 0.6) / height, _short(sheet.subtitle, 160), color=_GREY)
        top -= header
        for panel in sheet.panels:
            x, y, wide, tall = np.multiply(panel.place, [unit, _UNIT_HEIGHT] * 2)
            box = [_SIDE + x + _LEFT, top - y - tall + _BOTTOM]
            box += [wide - _LEFT - _RIGHT, tall - _TOP - _BOTTOM]
            _draw_panel(figure.add_axes(tuple(np.divide(box, [WIDTH, height] * 2))), panel, box[2:])
        top -= body
        if key:
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, top / height)}
            _legend(figure, key, ncols=_key_columns(key), frameon=False, borderpad=0, **place)
        top -= footer


def _draw_panel(axes: Axes, panel: Panel, inches: Sequence[float]) -> None:
    width, height = inches
    # An explicit y spares matplotlib from measuring every tick label to place the title.
    axes.set_title(_short(panel.title, _LONGEST_TITLE - 20), loc="left", y=1)
    if panel.remark:
        axes.text(1, 1 + 0.08 / height, panel.remark, transform=axes.transAxes, **_REMARK)
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label)
    axes.xaxis.set_label_coords(0.5, -0.26 / height)
    axes.yaxis.set_label_coords(-0.46 / width, 0.5)
    for axis, bins in ((axes.xaxis, 1.2 * width + 3), (axes.yaxis, 1.6 * height + 4)):
        axis.set_major_locator(MaxNLocator(int(bins), steps=[1, 2, 5, 10]))
    if panel.log_beyond:
        axes.set_xscale("symlog", linthresh=panel.log_beyond, linscale=3)
        ticks = panel.log_beyond * np.array([0, 0.2, 0.5, 1, 10, 100, 1e4])
        axes.xaxis.set_major_locator(FixedLocator(np.union1d(-ticks[1:], ticks).tolist()))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:.9g}".replace("-", "−"))
    x_span, y_span = panel.x_span, panel.y_span
    if panel.round and x_span and y_span:
        spans = np.array([x_span, y_span])
        half = np.max(np.ptp(spans, axis=1) / inches) * np.array(inches) / 2
        x_span, y_span = ((mid - h, mid + h) for mid, h in zip(spans.mean(1), half, strict=True))
    if x_span:
        axes.set_xlim(x_span)
    if y_span:
        axes.set_ylim(y_span)
    for low, high in _uncovered(panel):
        axes.axvspan(low, high, color=_SHADE, linewidth=0, zorder=0)
    if y_span and y_span[0] < 0 < y_span[1]:
        axes.axhline(0, color=_GREY, linewidth=0.6, zorder=1 if panel.curves else 2.5)
    counts: Counter[str] = Counter()
    for dots in panel.dots:
        counts[dots.label] += len(dots.x)
    for dots in panel.dots:
        _draw_dots(axes, dots, y_span, counts[dots.label] / np.prod(inches))
    for curve in panel.curves:
        shown = replace(curve, band=None) if panel.crowded else curve
        _draw_curve(axes, shown, outlined=counts.total() > _CLOUD)
    if panel.legend is not None and (named := _named_curves([panel])):
        columns = 1 + (len(named) - 1) // int(2.5 * height + 1)
        corner = _emptiest_corner(panel, axes)
        _legend(
            axes, named, title=panel.legend or None, ncols=columns, loc=corner, handlelength=1.3
        )


def _draw_curve(axes: Axes, curve: Curve, outlined: bool) -> None:
    x, y = curve.x, curve.y
    look: dict[str, Any] = {"color": curve.colour, "zorder": 3}
    if curve.band is not None:
        low, high = y - curve.band, y + curve.band
        axes.fill_between(x, low, high, color=curve.colour, alpha=_BAND_ALPHA, lw=0, zorder=2.6)
    beyond = curve.extrapolated
    if not beyond.all():
        if outlined:
            axes.plot(x, np.where(beyond, np.nan, y), color="white", lw=curve.width + 1, alpha=0.6)
        axes.plot(x, np.where(beyond, np.nan, y), linewidth=curve.width, **look)
    if beyond.any():
        dashed = np.where(_with_neighbours(beyond), y, np.nan)
        axes.plot(x, dashed, linewidth=0.8 * curve.width, linestyle=_DASHES, **look)


def _draw_dots(axes: Axes, dots: Dots, y_span: Span | None, per_square_inch: float) -> None:
    look = _dot_look(dots)
    look |= {"zorder": 1.9 if dots.dense else 2.8, "rasterized": dots.dense}
    if dots.dense:
        crowding = np.log10(per_square_inch)
        look["markersize"] = np.interp(crowding, [1, 2.8], [4.2, 2.0])
        look["alpha"] = np.interp(crowding, [1, 2.8], [0.65, 0.4])
    low, high = y_span or (-np.inf, np.inf)
    inside = (dots.y >= low) & (dots.y <= high)
    # Unclipped, so that a point at the very end of the axis is whole.
    axes.plot(dots.x[inside], dots.y[inside], clip_on=dots.dense, **look)
    for edge, marker, beyond in _off_scale(dots, y_span):
        x = dots.x[beyond]
        axes.plot(x, np.full(len(x), edge), marker, color=dots.colour, markersize=4, clip_on=False)


def _dot_look(dots: Dots) -> dict[str, Any]:
    look = {"linestyle": "none", "marker": dots.marker, "color": dots.colour, "markersize": 4.5}
    if dots.dense:
        return look | {"markeredgewidth": 0}
    return look | {"markerfacecolor": "white", "markeredgewidth": 1.1}


def _off_scale(dots: Dots, y_span: Span | None) -> list[tuple[float, str, Mask]]:
    if y_span is None:
        return []
    low, high = y_span
    sides = [(low, "v", dots.y < low), (high, "^", dots.y > high)]
    return [(edge, marker, beyond) for edge, marker, beyond in sides if beyond.any()]


def _uncovered(panel: Panel) -> list[Span]:
    if not (panel.covered and panel.x_span):
        return []
    (low, high), (first, last) = panel.x_span, panel.covered
    return [(a, b) for a, b in ((low, min(first, high)), (max(last, low), high)) if a < b]


def _with_neighbours(mask: Mask) -> Mask:
    return np.convolve(mask, [1, 1, 1])[1:-1] > 0


def _emptiest_corner(panel: Panel, axes: Axes) -> str:
    """Matplotlib's own search tests every dot against every place, on each drawing."""
    points = np.vstack([np.column_stack([each.x, each.y]) for each in panel.marks])
    axes.get_ylim()  # Settles the limits that are automatic.
    x, y = (axes.transScale + axes.transLimits).transform(points).T
    corners = {
        "upper left": (0, 1),
        "upper right": (1, 1),
        "lower right": (1, 0),
        "lower left": (0, 0),
    }
    return max(
        corners,
        key=lambda name: round(
            np.nanmin(np.maximum(abs(x - corners[name][0]), abs(y - corners[name][1]))), 2
        ),
    )


def _named_curves(panels: Sequence[Panel]) -> _Entries:
    curves = {curve.label: curve for panel in panels for curve in panel.curves if curve.label}
    return [(name, Line2D([], [], color=c.colour, lw=c.width + 0.4)) for name, c in curves.items()]


def _key(sheet: Sheet) -> _Entries:
    """Return what the sheet's marks mean, of those that it has."""
    key = _named_curves([panel for panel in sheet.panels if panel.legend is None])
    curves = [curve for panel in sheet.panels for curve in panel.curves]
    clouds = [(dots, panel.y_span) for panel in sheet.panels for dots in panel.dots]
    for label, dots in {dots.label: dots for dots, _ in clouds}.items():
        key.append((label, Line2D([], [], **_dot_look(replace(dots, colour=_GREY)))))
    if any(_off_scale(*cloud) for cloud in clouds):
        key.append(("off the scale", Line2D([], [], marker="^", ls="none", color=_GREY, ms=4)))
    if any(c.band is not None for p in sheet.panels if not p.crowded for c in p.curves):
        key.append(("95 % band", Patch(color=INK, alpha=_BAND_ALPHA, linewidth=0)))
    if any(curve.extrapolated.any() for curve in curves):
        key.append(("extrapolated", Line2D([], [], color=INK, lw=1.2, linestyle=_DASHES)))
    if any(map(_uncovered, sheet.panels)):
        key.append(("outside the valid range", Patch(facecolor=_SHADE, edgecolor="#d5d9de")))
    return key


def _key_columns(key: _Entries) -> int:
    widths = [0.5 + 0.068 * min(len(label), _LONGEST_LABEL) for label, _ in key]
    return max(len(key), 1) if sum(widths) < WIDTH - 0.5 else int((WIDTH - 0.5) / max(widths))


def _legend(parent: Figure | Axes, entries: _Entries, **look: Any) -> None:
    # Labels are set afterwards: matplotlib drops those that start with an underscore.
    legend = parent.legend([mark for _, mark in entries], ["-"] * len(entries), **look)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(_short(label, _LONGEST_LABEL))


def _short(text: str, length: int) -> str:
    """Return one printable line. The middle goes, as names often differ only at their end."""
    line = plain(text)
    return line if len(line) <= length else f"{line[: length // 2]}…{line[1 - length // 2 :]}"
