"""The declaration of one coefficient. Fitting, help texts, reports and docs all read it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Coefficient:
    name: str
    meaning: str
    default: float = 0.0
    """Its value when not given, or when the data cannot excite it; the centre of its prior."""
    lower: float = -math.inf
    upper: float = math.inf
    """The bounds of a fit. A typed or imported set may lie outside them."""
    spread: float = math.inf
    """The standard deviation of its weak prior; infinite for none."""
    needs: tuple[str, ...] = ()
    """What the data must hold to excite it: keys of `fitting.excitation.NEEDS`."""
    unit: str = "-"
    fitted: bool = True
    """False for a reference value, such as the nominal load."""
    positive: bool = False
    """True where the equations make no sense unless it is above zero."""
