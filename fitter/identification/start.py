"""Prepares a set to start from, where a log must supply one of its curves."""

import math
from dataclasses import replace

import numpy as np
from numpy.polynomial import Polynomial

from fitter.tyres.tyre import Tyre

# The Magic Formula's polynomials in dfz = Fz/(LFZO·FNOMIN) − 1, each from its constant term up.
_POLYNOMIALS = (
    "PDX1 PDX2, PEX1 PEX2 PEX3, PKX1 PKX2, PHX1 PHX2, PVX1 PVX2, REX1 REX2, "
    "PDY1 PDY2, PEY1 PEY2, PKY6 PKY7, PHY1 PHY2, PVY1 PVY2, PVY3 PVY4, REY1 REY2, RHY1 RHY2, "
    "RVY1 RVY2, QBZ1 QBZ2 QBZ3, QDZ1 QDZ2, QDZ6 QDZ7, QDZ8 QDZ9, QDZ10 QDZ11, QEZ1 QEZ2 QEZ3, "
    "QHZ1 QHZ2, QHZ3 QHZ4, SSZ3 SSZ4"
)


def at_wheel_load(start: Tyre, load: float) -> Tyre:
    """Return a Magic Formula whose nominal load is a wheel's [N], with the same forces there.

    A curve that is found from a log has its priors and its figures at the nominal load. The result
    has no range of loads, since the start's would hold that curve's load terms too. Beyond that
    range, the friction at its nearest end is scaled to the wheel's load.
    """
    nearest = float(np.clip(load, *start.held_loads))
    terms, ratio = dict(start.coefficients), nearest / start.nominal_load
    for names in map(str.split, _POLYNOMIALS.split(",")):
        if names[0] in terms:  # MF 5.2 lacks some.
            shifted = Polynomial([terms[name] for name in names])(Polynomial([ratio - 1, ratio]))
            terms |= zip(names, [*map(float, shifted.coef), 0.0, 0.0], strict=False)
    growth = math.exp(terms["PKX3"] * (ratio - 1))
    factors = {"PKX1": growth, "PKX2": growth, "PKX3": ratio, "LFZO": load / start.nominal_load}
    factors |= dict.fromkeys(("PKY1", "PKY2", "PKY5"), 1 / ratio)
    terms |= {name: terms[name] * factor for name, factor in factors.items() if name in terms}
    ranges = {name: span for name, span in start.ranges.items() if name != "Fz"}
    return replace(start, coefficients=terms, ranges=ranges)
