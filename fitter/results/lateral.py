"""The figures that sum up a lateral curve, with their intervals."""

import numpy as np

from fitter.results.fit import Estimate, Uncertainty
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

_ANGLES = np.linspace(-0.6, 0.6, 601)


def lateral_figures(
    tyre: Tyre, uncertainty: Uncertainty | None, load: float
) -> dict[str, Estimate]:
    """Return the cornering stiffness per unit load [1/rad], and the peak of Fy/Fz.

    The peak is the higher side's, unless only one side was measured.
    """
    if "Fy" not in tyre.outputs:
        return {}
    low, high = tyre.ranges.get("alpha", (-1.0, 1.0))
    angles = _ANGLES[np.where(_ANGLES < 0, -low >= 0.5 * high, high >= -0.5 * low)]
    top = float(angles[np.argmax(np.abs(tyre.forces(Point(load, alpha=angles), ["Fy0"])["Fy0"]))])
    figures = {}
    for name, output, angle in ("cornering_stiffness", "Ky", 0.0), ("lateral_friction", "Fy0", top):
        at = Point(load, alpha=np.array([angle]))
        value = abs(float(tyre.forces(at, [output])[output][0])) / load
        ends: tuple[float | None, float | None] = (None, None)
        if uncertainty and (band := uncertainty.band(tyre, at, output)) is not None:
            half = float(band[0]) / load
            ends = (max(value - half, 0.0), value + half)
        figures[name] = Estimate(
            value, *ends, extrapolated=bool(angle) and not low <= angle <= high
        )
    return figures
