"""A picture as plain numbers and text, which any plotting library can draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fitter.arrays import Array, Mask

Marker = Literal["o", "s", "D", "p", "h", "x"]
MARKERS: tuple[Marker, ...] = ("o", "s", "D", "p", "h")
"""One for each source. The cross is for figures read off the data."""
Span = tuple[float, float]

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
    place: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, width and height, on a sheet that is three units wide."""

    @property
    def marks(self) -> list[Curve | Dots]:
        return [*self.curves, *self.dots]


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str
    subtitle: str
    panels: Sequence[Panel]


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
