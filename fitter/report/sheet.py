"""A picture as plain numbers and text, which any plotting library can draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array, Indices, Mask, spread_picks
from fitter.tyres.point import INPUTS, Span
from fitter.units import SLIP_DEFINITIONS, kappa_to_slip, split_definition

Marker = Literal["o", "s", "D", "p", "h", "x"]
MARKERS: tuple[Marker, ...] = ("o", "s", "D", "p", "h")
"""One for each source. The cross is for figures read off the data."""

SHEET_WIDTH = 3.0
"""In the units of `Panel.place`."""
COLUMNS, LINES = 80, 40
"""The grid over a panel in whose cells thinning keeps stray dots."""
_LONGEST_LINEAR = 4.0  # Slip. A longer axis would squeeze the peak against zero.
_SLIP_NAMES = {"driving": "Driving slip", "braking": "Braking slip"}

INK = "#27313b"
_RISING = ("#3b2f96", "#1f7fc4", "#14a083", "#dc9a00", "#d03a2b")
_DISTINCT = ("#0072b2", "#d55e00", "#009e73", "#b8558f", "#e69f00", "#56b4e9", "#6a4c9c", "#7a6a53")


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    x: Array
    y: Array
    """NaN where there is no value."""
    label: str = ""
    colour: str = INK
    width: float = 1.5
    band: Array | None = None
    """The half-width of the 95 % interval."""
    extrapolated: Mask = field(default_factory=lambda: np.zeros(1, dtype=bool))
    """The points outside the slips or loads that the set holds for. It broadcasts."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dots:
    x: Array
    y: Array
    label: str = ""
    """The measurement that they come from."""
    colour: str = INK
    marker: Marker = "o"
    dense: bool = False
    """True for a cloud of samples, false for points that count one by one."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Panel:
    title: str
    x_label: str
    y_label: str
    remark: str = ""
    """The conditions that its curves share."""
    output: str | None = None
    """The force or moment that it shows against a slip, for a finding to lead here."""
    curves: Sequence[Curve] = ()
    dots: Sequence[Dots] = ()
    legend: str | None = None
    """The title of its legend, perhaps empty. With None, curves are named in the sheet's key."""
    x_span: Span | None = None
    y_span: Span | None = None
    """Dots beyond it are to be marked at the edge, never dropped."""
    covered: Span | None = None
    """The span of x that the set holds for."""
    log_beyond: float | None = None
    """The size of x past which the axis is logarithmic."""
    round: bool = False
    """True where x and y must share one scale."""
    crowded: bool = False
    """True where the curves' bands would hide each other, and so suit only a curve on its own."""
    place: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, width and height, on a sheet that is three units wide."""

    @property
    def bottom(self) -> float:
        _, top, _, height = self.place
        return top + height

    @property
    def marks(self) -> list[Curve | Dots]:
        return [*self.curves, *self.dots]


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str
    subtitle: str
    panels: Sequence[Panel]
    levels: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of a set's view: the loads, cambers and pressures that its data has, in SI units."""


def stacked(lines: Sequence[Sequence[Panel]], height: float, top: float = 0.0) -> list[Panel]:
    """Place lines of panels under each other, each across the whole sheet."""
    placed = []
    for row, line in enumerate(filter(None, lines)):
        width = SHEET_WIDTH / len(line)
        for column, panel in enumerate(line):
            placed.append(replace(panel, place=(column * width, top + row * height, width, height)))
    return placed


def rising_colours(count: int) -> list[str]:
    """Return colours from cool to warm, for levels of a load or an angle."""
    if count < 5:
        return [_RISING[i] for i in ((), (1,), (1, 4), (1, 2, 4), (1, 2, 3, 4))[count]]
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _RISING])
    places = np.linspace(0, len(stops) - 1, count)
    mixed = np.transpose([np.interp(places, range(len(stops)), part) for part in stops.T])
    return [f"#{bytes(colour).hex()}" for colour in mixed.round().astype(int).tolist()]


def distinct_colours(count: int) -> list[str]:
    """Return colours for things in no order. The first eight suit colour-blind readers."""
    return list(_DISTINCT[:count]) if count <= len(_DISTINCT) else rising_colours(count)


def padded(values: Sequence[Array], margin: float = 0.06) -> Span:
    """Return the span of the finite values, with a margin on each side."""
    joined = np.concatenate([np.ravel(part) for part in values])
    joined = joined[np.isfinite(joined)]
    low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 1.0)
    room = margin * (high - low or abs(high) or 1.0)
    return low - room, high + room


@dataclass(frozen=True)
class Scale:
    """How SI values appear on an axis."""

    label: str
    show: Callable[[Array], Array]
    whole_slip: float | None = None
    """For a slip, what is shown for a slip of 1."""

    def span(self, span: Span) -> Span:
        low, high = np.sort(self.show(np.array(span, dtype=np.float64))).tolist()
        return low, high

    def log_beyond(self, span: Span) -> float | None:
        if self.whole_slip is None:
            return None
        long = max(map(abs, self.span(span))) > _LONGEST_LINEAR * self.whole_slip
        return self.whole_slip if long else None


def times(label: str, factor: float) -> Scale:
    return Scale(label, lambda values: values * factor)


def force_scale(name: str, load: float, sign: float = 1.0) -> Scale:
    """Return kN for a tyre that carries kilonewtons, else N."""
    return times(f"{name} [kN]", sign * 1e-3) if load >= 1000 else times(f"{name} [N]", sign)


def slip_scale(definition: str) -> Scale:
    kind, whole = split_definition(definition)
    label = f"{_SLIP_NAMES.get(kind, 'Slip')} {SLIP_DEFINITIONS[kind]}{' [%]' * (whole == 100)}"
    return Scale(label, partial(kappa_to_slip, definition=definition), whole)


def input_scale(name: str, symbol: str = "") -> Scale:
    """Return the axis of a member of `Point`, in the unit that engineers read it in."""
    shown = INPUTS[name]
    return times(f"{shown.label.capitalize()}{symbol} [{shown.shown_unit}]", shown.shown_per_si)


SLIP_ANGLE = input_scale("alpha", " α")


def level_text(name: str, value: float) -> str:
    """Name a level of a condition. A rig's mean load of 1996 N is the level 2000 N."""
    return INPUTS[name].shown(float(f"{value:.3g}")).replace("-", "−")


def thin_dots(x: Array, y: Array, x_span: Span, y_span: Span, count: int) -> Indices:
    """Return `count` random rows, which show the density, and one of every stray group.

    The spans are cut into a grid, and each cell that holds a row still holds one afterwards.
    What lies beyond the spans has cells of its own.
    """
    if len(x) <= count:
        return np.arange(len(x))
    cell = _bins(x, x_span, COLUMNS) * (LINES + 2) + _bins(y, y_span, LINES)
    sample, empty = spread_picks(len(x), count), np.ones((COLUMNS + 2) * (LINES + 2), dtype=bool)
    empty[cell[sample]] = False
    # Shuffled, or the first load would win every cell.
    strays = np.random.default_rng(0).permutation(np.flatnonzero(empty[cell]))
    return np.union1d(sample, strays[np.unique(cell[strays], return_index=True)[1]])


def thin_line(y: Array, stretches: int = 1000) -> Indices:
    """Return the ends of a series, and the lowest and highest row of each stretch of it."""
    if len(y) <= 2 * stretches:
        return np.arange(len(y))
    length = -(-len(y) // stretches)
    blocks = np.pad(y, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(blocks))
    extremes = [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.union1d(np.concatenate(extremes), [0, len(y) - 1])


def _bins(values: Array, span: Span, count: int) -> NDArray[np.int16]:
    place = values - span[0]
    place *= count / (span[1] - span[0])
    place += 1
    return np.clip(place, 0, count + 1, out=place).astype(np.int16)
