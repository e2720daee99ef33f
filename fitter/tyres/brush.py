"""The brush tyre: a rectangular patch of elastic bristles under parabolic pressure."""

from typing import Any

import numpy as np

from fitter.tyres.coefficient import Coefficient as K
from fitter.tyres.coefficient import Prior
from fitter.tyres.point import Point

BRUSH = (
    K("Ks", "slip stiffness", 80e3, 1e-6, 1e9, unit="N", positive=True),
    K("mu_s", "static friction", 1.1, 0.005, 12.0, Prior(1.2, 0.7, "friction"), positive=True),
    K("mu_d", "sliding friction", 0.9, 0.005, 8.0, Prior(0.9, 0.3, "friction"), positive=True),
)


class Brush:
    def __init__(self, c: Any, at: Point) -> None:
        sigma = abs(at.kappa) / np.maximum(1 + at.kappa, 1e-9)  # All slides from κ = −1 on.
        h = np.maximum(1 - c.Ks * sigma / (3 * c.mu_s * at.Fz), 0.0)  # The share that sticks.
        sliding = c.mu_d * at.Fz * (1 - 3 * h * h + 2 * h * h * h)
        self.Fx0 = np.sign(at.kappa) * (c.Ks * sigma * h * h + sliding)
        self.Kx = c.Ks


def patch_stiffness(tread_stiffness: float, length: float, width: float) -> float:
    """Return Ks [N] for a tread stiffness Cx [N/m³] and a contact patch [m]."""
    return tread_stiffness * width * length**2 / 2
