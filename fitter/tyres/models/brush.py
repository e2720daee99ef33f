"""The brush tyre: a rectangular patch of elastic bristles under parabolic pressure."""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.tyres.model import Forces, Model
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_FRICTION, LIKE_STIFFNESS, Outline, Prior, Values
from fitter.tyres.stages import Coefficient as K


class Brush(Model):
    name = "brush"
    description = "brush tyre"
    coefficients = (
        K("Ks", "slip stiffness", 80e3, 1e-6, 1e9, unit="N", positive=True,
          scaling=LIKE_STIFFNESS),
        K("mu_s", "static friction", 1.1, 0.005, 12.0, Prior(1.2, 0.7, "friction"),
          positive=True, scaling=LIKE_FRICTION),
        K("mu_d", "sliding friction", 0.9, 0.005, 8.0, Prior(0.9, 0.3, "friction"),
          positive=True, scaling=LIKE_FRICTION),
    )  # fmt: skip

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        sigma = at.kappa / np.maximum(1 + at.kappa, 1e-9)  # All slides from κ = −1 on.
        return Forces(Fx=_force(c, sigma, at.Fz), Kx=c.Ks)

    def lateral_equation(self, c: SimpleNamespace, at: Point) -> Forces:
        return Forces(Fy=_force(c, -np.tan(at.alpha), at.Fz), Ky=-c.Ks)

    def start(self, size: Outline) -> Values:
        return {"Ks": size.stiffness * size.load}

    def rivals(self, values: Mapping[str, float]) -> list[Values]:
        return [{"mu_s": ratio * values["mu_d"]} for ratio in (1.0, 2.0)]


def _force(c: SimpleNamespace, sigma: Value, load: Value) -> Value:
    """Return the force [N] at the theoretical slip `sigma`."""
    h = np.maximum(1 - c.Ks * abs(sigma) / (3 * c.mu_s * load), 0.0)  # The share that sticks.
    sliding = c.mu_d * load * (1 - 3 * h * h + 2 * h * h * h)
    return c.Ks * sigma * h * h + np.sign(sigma) * sliding


def patch_stiffness(tread_stiffness: float, length: float, width: float) -> float:
    """Return Ks [N] for a tread stiffness Cx [N/m³] and a contact patch [m]."""
    return tread_stiffness * width * length**2 / 2
