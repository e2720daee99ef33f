"""The declaration of one coefficient. Fitting, help texts, reports and docs all read it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Prior(NamedTuple):
    """What tyres are usually like. It decides only what the data leaves open."""

    centre: float
    """Also the value at which a coefficient is held when the data cannot excite it."""
    spread: float
    times: Literal["friction", "stiffness"] | None = None
    """Makes both numbers multiples of the tyre's peak friction or slip stiffness."""


@dataclass(frozen=True)
class Coefficient:
    name: str
    meaning: str
    default: float = 0.0
    """Its value in a typed or imported set that does not give it."""
    lower: float = -math.inf
    upper: float = math.inf
    """The bounds of a fit. A typed or imported set may lie outside them."""
    prior: Prior | None = None
    needs: tuple[str, ...] = ()
    """What the data must hold to excite it: keys of `fitting.excitation.NEEDS`."""
    unit: str = "-"
    fitted: bool = True
    """False for a reference value, such as the nominal load."""
    positive: bool = False
    """True where the equations make no sense unless it is above zero."""
