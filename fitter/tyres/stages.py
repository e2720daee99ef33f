"""What a model tells the fit: its coefficients, their limits, and the stages that find them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fitter.symbolic.tracing import Value

Values = dict[str, float]

NEEDS = {
    "loads": "the data has only one load at each slip",
    "three loads": "the data has fewer than three loads",
    "both ways": "the data does not cover both driving and braking",
    "slips": "the data has no range of longitudinal slip",
    "slip angles": "the data has only one slip angle",
    "both slip angles": "the data has slip angles of only one sign",
    "cambers": "the data has only one camber",
    "three cambers": "the data has fewer than three sizes of camber",
    "both cambers": "the data has camber of only one sign",
    "pressures": "the data has only one pressure",
    "three pressures": "the data has fewer than three pressures",
    "speeds": "the data has only one speed",
    "three speeds": "the data has fewer than three speeds",
}
"""What data may have to cover to excite a coefficient, with the words for its absence."""


BOTH_WAYS = {"kappa": "both ways", "alpha": "both slip angles"}
CAR_CAMBER = 0.2
"""The most camber [rad] that a car's wheel sees. A motorcycle's leans five times as far."""


class Prior(NamedTuple):
    """What tyres are usually like. It decides only what the data leaves open."""

    centre: float
    """Also the value at which a coefficient is held when the data cannot excite it."""
    spread: float
    times: 'Literal["friction", "stiffness"] | Callable[[Outline], float] | None' = None
    """Makes both numbers multiples of the tyre's peak friction, its stiffness or another size."""

    def unit(self, size: "Outline") -> float:
        """Return what both numbers are multiples of, for a curve of this size."""
        if callable(self.times):
            return self.times(size)
        return getattr(size, self.times) if self.times else 1.0


# How a coefficient changes with the road: the powers of the friction factor and of the
# stiffness factor that multiply it.
LIKE_FRICTION, LIKE_STIFFNESS, LIKE_SLIP, PER_SLIP = (1, 0), (0, 1), (1, -1), (-1, 1)


@dataclass(frozen=True)
class Coefficient:
    """One coefficient of a `Model`. Only its name and its meaning are needed.

    Attributes
    ----------
    name : str
        What the equation calls it.
    meaning : str
        A few words, for tables and reports.
    default : float
        Its value in a typed or imported set that does not give it.
    lower, upper : float
        The bounds of a fit. A typed or imported set may lie outside them.
    prior : Prior or None
        Its usual value and spread. This decides only what the data leaves open.
    needs : tuple of str
        What the data must cover for it to be fitted, such as "loads": keys of `NEEDS`.
    unit : str
        Its unit, or "-".
    fitted : bool
        False for a reference value, such as the nominal load.
    positive : bool
        True where the equation makes no sense unless it is above zero.
    scaling : (int, int)
        The powers of the friction factor and the stiffness factor by which `scale` multiplies it.
    offset : bool
        True where it gives a force or a moment at zero slip.
    asymmetric : bool
        True where it makes the curve on one side of zero slip differ from that on the other.

    Examples
    --------
    >>> fitter.Coefficient("mu", "peak friction", default=1.0, lower=0.0).upper
    inf
    """

    name: str
    meaning: str
    default: float = 0.0
    lower: float = -math.inf
    upper: float = math.inf
    prior: Prior | None = None
    needs: tuple[str, ...] = ()
    unit: str = "-"
    fitted: bool = True
    positive: bool = False
    scaling: tuple[int, int] = (0, 0)
    offset: bool = False
    asymmetric: bool = False


class Outline(NamedTuple):
    """The rough size of a measured curve, from which starting values follow."""

    friction: float
    """The peak of the output, per unit load."""
    stiffness: float
    """The size of its slope at zero slip, per unit load."""
    load: float
    offset: float = 0.0
    """The size of its value at zero slip, per unit load, beyond what any road tyre has."""

    @property
    def rise(self) -> float:
        """Half the slip at which the first slope would reach the peak."""
        return 0.5 * self.friction / self.stiffness


class Limit(NamedTuple):
    """`watched` stays above `floor` at these slips, and at every load, camber and pressure.

    Other simulators run the bare formula, so limits act on the coefficients, as penalties. A
    firm limit outweighs the data. A soft one has a spread, and counts as much as a prior.
    """

    watched: Callable[[Any], Value]
    """Takes what the model's equation returns."""
    floor: float
    kappa: tuple[float, ...] = (0.0,)
    alpha: tuple[float, ...] = (0.0,)
    spread: float | None = None
    loads: Literal["ends", "throughout", "beyond"] = "ends"
    """Of the measured loads."""
    per: Literal["friction", "stiffness"] | None = None
    """Makes the floor a share of the tyre's own figure."""
    stands_for_lock: bool = False
    """True for a guess that gives way to a measured or known locked friction."""
    once_levelled: bool = False
    """True for what holds of real tyres whose measured curve has levelled off. It counts as far as
    the formula misses the data, since it is then no guide beyond it."""
    from_edge: bool = False
    """True where the slips are multiples of the furthest measured one."""
    proportional_to: tuple[str, ...] = ()
    """For a ceiling that must hold exactly: the coefficients that scale the quantity."""
    most_camber: float = math.inf
    """The camber [rad] up to which it holds."""


@dataclass(frozen=True, eq=False)
class Part:
    """A group of coefficients that are fitted together."""

    name: str
    terms: tuple[Coefficient, ...] = field(repr=False)
    lacking: str
    """Why no stage would fit it."""
    start: Callable[[Outline, Any], Values] = lambda size, so_far: {}
    """Takes the size of the stage's data, and the equation so far at its nominal load."""
    rivals: Callable[[Mapping[str, float]], Sequence[Values]] = lambda values: ()
    """Given a fair solution, returns changes to it from which a better one may be reached."""
    limits: tuple[Limit, ...] = ()


RowKind = Literal["straight", "drive/brake", "cornering", "all"]


class Stage(NamedTuple):
    """One least-squares fit of some parts to one output.

    Stages run in order. One is passed over if it finds no rows, if a part that it builds on is
    missing, or if an earlier stage has fitted one of its parts.
    """

    name: str
    output: str
    rows: RowKind
    parts: tuple[Part, ...]
    needs: tuple[str, ...] = ()
    """What its rows must cover."""
    builds_on: tuple[Part, ...] = ()
    known: tuple[str, ...] = ()
    """Quantities of the equation that earlier stages settle, and so are computed only once."""
    quantity: str | None = None
    """What is fitted to the output, if not the output itself."""
    shares: tuple[Part, ...] = ()
    """Parts that it fits too, unless an earlier stage has."""
    minor: bool = False
    """True where a poor fit calls for caution, but does not spoil the tyre."""
    disturbs: str | None = None
    """An earlier stage whose output this one changes, and which is then finished again."""

    @property
    def slip(self) -> str:
        """The slip that its rows sweep."""
        return "alpha" if self.rows == "cornering" else "kappa"
