"""Starting values for the longitudinal models, read off the data."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.tyres.pacejka import NOMINAL_C, PEAK_ARGUMENT

Values = dict[str, float]


class Outline(NamedTuple):
    """A curve's rough size, per unit load."""

    friction: float
    stiffness: float
    load: float


def outline(slip: Array, friction: Array, load: float) -> Outline:
    """Estimate the peak and the slope at the origin, in ways that outliers barely move."""
    size, reach = np.abs(friction), np.abs(slip)
    peak = max(float(np.sort(size)[int(0.93 * len(size))]), 0.006)
    moving = (reach > 0) & (size > 0.1 * peak)
    if not moving.any():
        return Outline(peak, 10 * peak, load)
    slip, size = reach[moving], size[moving]
    nearest = np.argsort(slip)[: max(2, len(slip) // 8)]
    # Undo the curve's bend, as if it were a tanh.
    slopes = peak * np.arctanh(np.minimum(size[nearest] / peak, 0.95)) / slip[nearest]
    return Outline(peak, float(np.clip(np.median(slopes), 0.2 * peak, 300 * peak)), load)


def _rational(o: Outline) -> Values:
    return {"Kc": 1.5 * o.stiffness, "S1": -1.5, "S2": -o.friction / o.stiffness}


STARTS: dict[str, Callable[[Outline], Values]] = {
    "nominal": lambda o: {
        "Fx_nom": o.friction * o.load,
        "K_nom": PEAK_ARGUMENT * NOMINAL_C * o.friction / o.stiffness,
    },
    "constant": lambda o: {"B": o.stiffness / (1.65 * o.friction), "C": 1.65, "D": o.friction},
    "load-dependent": lambda o: {"pDx1": o.friction, "pKx1": o.stiffness},
    "brush": lambda o: {"Ks": o.stiffness * o.load},
    "rational": _rational,
}

# The Magic Formula has near-twin minima along a curved valley in (C, E). These lie along it.
_SHAPES = ((1.3, -0.8), (2.05, 0.9))

TWINS: dict[str, Callable[[Mapping[str, float]], list[Values]]] = {
    "nominal": lambda v: [],
    "constant": lambda v: [{"B": v["B"] * v["C"] / C, "C": C, "E": E} for C, E in _SHAPES],
    "load-dependent": lambda v: [
        {"pCx1": C, "pEx1": E, "pEx2": 0.0, "pEx3": 0.0, "pEx4": 0.0} for C, E in _SHAPES
    ],
    "brush": lambda v: [{"mu_s": ratio * v["mu_d"]} for ratio in (1.0, 2.0)],
    "rational": lambda v: [{"S1": root} for root in (-0.4, -8.0)],
}
"""For each model, the changes to a fair solution from which a better one may be reached."""
