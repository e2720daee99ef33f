"""A family of curves over their data: one output against a slip, at levels of one condition."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitter.api.converting import slip_grid
from fitter.arrays import Array, Indices, Mask, quantile, spread_picks
from fitter.report.sheet import (
    MARKERS,
    Curve,
    Dots,
    Panel,
    Scale,
    level_text,
    padded,
    rising_colours,
    thin_dots,
)
from fitter.results.fit import Fit
from fitter.results.own_figures import OwnFigures, ShownFigures, shown_at
from fitter.results.slices import Slice
from fitter.text import number
from fitter.tyres.point import CONDITIONS, INPUTS, Point, Span
from fitter.tyres.tyre import Tyre

_DOTS = 4000  # In one panel, strays aside.
_DENSE = 120  # Rows of one source, beyond which they are a cloud.
_POINTS, _POINTS_WITH_KINKS = 201, 801  # Of a curve against slip.
_BAND_REACH = 0.25  # Of the curves' span: a wider band may leave the axes.
_WILD = 5  # Times the usual residual. The axis does not stretch to hold a larger one.
_FINEST_RESIDUAL = 1e-3  # Of the output's size, so that exact data is not magnified into noise.


def extrapolated(tyre: Tyre, at: Point) -> Mask:
    """Tell which points lie outside any of the ranges that a tyre holds for."""
    beyond = np.zeros(np.broadcast(*(x for x in at if x is not None)).shape, dtype=bool)
    for name, marks in tyre.outside(at).items():
        # A condition that was held wavers about its setting, but a swept one has exact ends.
        values = at.get(name)
        beyond |= values != np.clip(values, *tyre.valid_ranges[name]) if np.ndim(values) else marks
    return beyond


def samples(tyre: Tyre, name: str, span: Span, count: int | None = None) -> Array:
    """Return values of an input over a span, among them the ends of the tyre's range."""
    count = count or (_POINTS if tyre.definition.smooth else _POINTS_WITH_KINKS)
    points = np.linspace(*span, count) if name == "Fz" else slip_grid(*span, count)
    return np.union1d(points, [x for x in tyre.ranges.get(name, ()) if span[0] < x < span[1]])


def curve(fit: Fit, at: Point, output: str, x: Array, y: Scale, label: str, colour: str) -> Curve:
    """Return an output at `at` with its band, to be drawn against `x`."""
    band = fit.band(at, output)
    return Curve(
        x=x,
        y=y.show(fit.tyre.forces(at, [output])[output]),
        band=None if band is None else np.abs(y.show(band)),
        extrapolated=extrapolated(fit.tyre, at),
        label=label,
        colour=colour,
    )


def extents(curves: list[Curve]) -> list[Array]:
    """Return the values that an axis must hold: the curves, and their bands within reason."""
    values = [line.y for line in curves]
    reach = _BAND_REACH * np.ptp(padded(values))
    bands = [(line.y, np.minimum(line.band, reach)) for line in curves if line.band is not None]
    return [*values, *(y + side * band for y, band in bands for side in (-1, 1))]


class Levels(NamedTuple):
    """The levels of the condition that is varied, and which of them each row is at."""

    values: Array
    of_row: Indices


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    fit: Fit
    rows: Slice
    own_figures: Callable[[], Sequence[OwnFigures]]
    output: str
    swept: str
    span: Span
    """Of the swept input, in SI."""
    varied: str
    usual_levels: Array
    """Of the varied condition, where the rows do not give them."""
    held: Point
    """The other conditions."""
    x: Scale
    y: Scale
    in_size: bool = False
    """True where a residual is positive for a force larger than the set's, of either sign."""

    @cached_property
    def levels(self) -> Levels:
        if self._measured_levels:
            level = np.searchsorted(self.rows.present(self.varied), self.rows.level(self.varied))
            return Levels(np.bincount(level, self.rows[self.varied]) / np.bincount(level), level)
        return Levels(self.usual_levels, np.zeros(len(self.rows), np.intp))

    @cached_property
    def colours(self) -> list[str]:
        """A level keeps its colour in a slice of the data that lacks some of the others."""
        if not self._measured_levels:
            return rising_colours(len(self.usual_levels))
        every = rising_colours(len(self.rows.held[self.varied]))
        return [every[index] for index in self.rows.present(self.varied)]

    @cached_property
    def predicted(self) -> Array:
        return self.rows.predicted(self.fit.tyre, self.output)

    @cached_property
    def shown(self) -> ShownFigures:
        """The data's own figures at each level."""
        at = self.held._replace(**{self.varied: self.levels.values})
        return shown_at(self.own_figures(), self.output, at)

    def curves(self, labelled: bool = True) -> list[Curve]:
        slips = samples(self.fit.tyre, self.swept, self.span)
        return [
            curve(
                self.fit,
                self.held._replace(**{self.swept: slips, self.varied: level}),
                self.output,
                self.x.show(slips),
                self.y,
                level_text(self.varied, level) if labelled else "",
                colour,
            )
            for level, colour in zip(self.levels.values.tolist(), self.colours, strict=True)
        ]

    def panel(self, title: str, labelled: bool = True) -> Panel:
        curves, dots = self.curves(labelled), []
        shown = extents(curves)
        if len(self.rows):
            measured = self.y.show(self.picked[self.output])
            dots = list(self.dots(self.x.show(self.picked[self.swept]), measured))
            # A wild sample must not flatten the curves. It is marked at the edge instead.
            low, high = padded([*shown, np.quantile(measured, [0.1, 0.9])], 0.5)
            shown.append(measured[(measured > low) & (measured < high)])
        legend = INPUTS[self.varied].label.capitalize() if labelled else None
        panel = self.frame(title, self.y.label, curves, dots, padded(shown), legend)
        return replace(panel, remark=self.conditions, output=self.output)

    @property
    def conditions(self) -> str:
        return conditions_text([self.fit.tyre], self.held, without=self.varied)

    def residual_panel(self, title: str, y: Scale) -> Panel:
        x = self.x.show(self.picked[self.swept])
        dots = list(self.dots(x, y.show(self._residuals[self._picks])))
        size = np.sqrt(np.mean(y.show(self._residuals) ** 2))
        panel = self.frame(title, y.label, [], dots, y.span(self._residual_span))
        return replace(panel, remark=f"{len(self.rows):,} rows, RMS {number(size, 3)}")

    def dots(self, x: Array, y: Array) -> Iterator[Dots]:
        """Split the picked rows' coordinates by source and level, the sparsest source on top."""
        source, level = self.picked["source"], self.levels.of_row[self._picks]
        counts = np.bincount(source.astype(np.intp))
        for index in np.argsort(-counts, kind="stable").tolist():
            for place, colour in enumerate(self.colours):
                if (mine := (source == index) & (level == place)).any():
                    yield Dots(
                        x=x[mine],
                        y=y[mine],
                        label=self.rows.sources[index],
                        colour=colour,
                        marker=MARKERS[index],
                        dense=bool(counts[index] > _DENSE),
                    )

    @cached_property
    def picked(self) -> Slice:
        """The rows that are drawn."""
        return self.rows.take(self._picks)

    def frame(
        self,
        title: str,
        y_label: str,
        curves: list[Curve],
        dots: list[Dots],
        y_span: Span,
        legend: str | None = None,
    ) -> Panel:
        covered = self.fit.tyre.ranges.get(self.swept)
        return Panel(
            title=title,
            x_label=self.x.label,
            y_label=y_label,
            curves=curves,
            dots=dots,
            legend=legend,
            x_span=self.x.span(self.span),
            y_span=y_span,
            covered=covered and self.x.span(covered),
            log_beyond=self.x.log_beyond(self.span),
        )

    @property
    def _measured_levels(self) -> bool:
        return self.varied in self.rows.held and len(self.rows) > 0

    @cached_property
    def _residuals(self) -> Array:
        residuals = self.rows[self.output] - self.predicted
        return residuals * np.sign(self.predicted) if self.in_size else residuals

    @cached_property
    def _residual_span(self) -> Span:
        size = np.abs(self._residuals)
        floor = _FINEST_RESIDUAL * float(np.abs(self.predicted).max()) or 1.0
        usual = max(quantile(size[spread_picks(len(size), _DOTS)], 0.9), floor)
        reach = float(size.max(where=size < _WILD * usual, initial=usual))
        return padded([np.array([-reach, reach])])

    @cached_property
    def _picks(self) -> Indices:
        """Thinned in the plane of the residuals, where a stray row stands out most."""
        x, source = self.x.show(self.rows[self.swept]), self.rows["source"]
        picks, x_span = [], padded([x])
        groups = [np.flatnonzero(source == index) for index in range(len(self.rows.sources))]
        count = _DOTS // sum(len(rows) > _DENSE for rows in groups) if len(x) > _DOTS else _DOTS
        for rows in groups:
            kept = thin_dots(x[rows], self._residuals[rows], x_span, self._residual_span, count)
            picks.append(rows[kept])
        return np.concatenate(picks)


def conditions_text(tyres: list[Tyre], at: Point, without: str = "") -> str:
    """Name the load, and the camber and pressure where one of the tyres responds to them."""
    return ", ".join(
        "camber " * (name == "gamma") + level_text(name, at.get(name))
        for name in CONDITIONS
        if name != without and any(name in tyre.inputs for tyre in tyres)
    )
