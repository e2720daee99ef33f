"""The rational road function: a line over a quadratic whose roots S1 and S2 are negative."""

from collections.abc import Mapping
from types import SimpleNamespace

from fitter.tyres.model import Forces, Model
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_SLIP, LIKE_STIFFNESS, Outline, Prior, Values
from fitter.tyres.stages import Coefficient as K


class Rational(Model):
    name = "rational"
    description = "rational road function"
    same_at_every_load = True
    coefficients = (
        K("Kc", "slip stiffness per unit load", 15.1, 0.01, 2000.0, positive=True,
          scaling=LIKE_STIFFNESS),
        K("S1", "far root of the denominator", -1.711, -100.0, -1e-3, Prior(-1.5, 5.0),
          scaling=LIKE_SLIP),
        K("S2", "near root of the denominator", -0.079, -100.0, -1e-4, scaling=LIKE_SLIP),
    )  # fmt: skip

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        S, Kx = abs(at.kappa), c.Kc * at.Fz
        return Forces(Fx=Kx * at.kappa / ((1 - S / c.S1) * (1 - S / c.S2)), Kx=Kx)

    def start(self, size: Outline) -> Values:
        # It bends from the origin on, so its slope there is above the outline's.
        return {"Kc": 1.5 * size.stiffness, "S1": -1.5, "S2": -size.friction / size.stiffness}

    def rivals(self, values: Mapping[str, float]) -> list[Values]:
        return [{"S1": root} for root in (-0.4, -8.0)]
