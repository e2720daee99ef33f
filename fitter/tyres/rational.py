"""The rational road function: a line over a quadratic whose roots S1 and S2 are negative."""

from typing import Any

from fitter.tyres.coefficient import Coefficient as K
from fitter.tyres.coefficient import Prior
from fitter.tyres.point import Point

RATIONAL = (
    K("Kc", "slip stiffness per unit load", 15.1, 0.01, 2000.0, positive=True),
    K("S1", "far root of the denominator", -1.711, -100.0, -1e-3, Prior(-1.5, 5.0)),
    K("S2", "near root of the denominator", -0.079, -100.0, -1e-4),
)


class Rational:
    def __init__(self, c: Any, at: Point) -> None:
        S = abs(at.kappa)
        self.Kx = c.Kc * at.Fz
        self.Fx0 = self.Kx * at.kappa / ((1 - S / c.S1) * (1 - S / c.S2))
