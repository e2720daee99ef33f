"""Burckhardt's friction curve: μ = c1·(1 − exp(−c2·s)) − c3·s, for the size s of the slip.

The defaults are the values usually quoted for dry asphalt.
"""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.tyres.model import Forces, Model
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_FRICTION, PER_SLIP, Limit, Outline, Prior, Values
from fitter.tyres.stages import Coefficient as K

_SCALING_ROUNDS = 60  # Each brings the peak a few times closer.


class Burckhardt(Model):
    name = "burckhardt"
    description = "Burckhardt's friction curve"
    same_at_every_load = True
    coefficients = (
        K("c1", "friction that the rise tends to", 1.2801, 0.005, 12.0,
          Prior(1.1, 0.7, "friction"), positive=True, scaling=LIKE_FRICTION),
        K("c2", "rate of the rise", 23.99, 0.05, 2000.0, positive=True, scaling=PER_SLIP),
        K("c3", "fall of friction with slip", 0.52, 0.0, 12.0, Prior(0.3, 0.3, "friction"),
          scaling=LIKE_FRICTION),
    )  # fmt: skip
    limits = (
        Limit(lambda state: state.friction, 0.3, (-1.0,), per="friction", stands_for_lock=True),
    )

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        # The curve is defined up to a slip of 1. Beyond, the falling line would change its sign.
        s = abs(at.kappa)
        friction = _at(c.c1, c.c2, c.c3, s)
        Fx = np.sign(at.kappa) * at.Fz * friction
        return Forces(Fx=Fx, Kx=at.Fz * (c.c1 * c.c2 - c.c3), friction=friction)

    def scaled(self, values: Mapping[str, float], friction: float, stiffness: float) -> Values:
        # Stretching the curve along the slip would move its locked friction, which must scale too.
        c1, c2, c3 = values["c1"], values["c2"], values["c3"]
        peak, locked = friction * _peak(c1, c2, c3), friction * _at(c1, c2, c3, 1.0)
        slope = stiffness * (c1 * c2 - c3)
        c1, c3 = friction * c1, friction * c3
        for _ in range(_SCALING_ROUNDS):
            c2 = (slope + c3) / c1
            c3 = max(c3 + _at(c1, c2, c3, 1.0) - locked, 0.0)
            c1 += peak - _peak(c1, c2, c3)
        return {"c1": c1, "c2": (slope + c3) / c1, "c3": c3}

    def start(self, size: Outline) -> Values:
        return {"c2": 1.3 * size.stiffness / size.friction}


def _at(c1: Value, c2: Value, c3: Value, s: Value) -> Value:
    return c1 * (1 - np.exp(-c2 * s)) - c3 * np.minimum(s, 1.0)


def _peak(c1: float, c2: float, c3: float) -> float:
    """Return the highest friction up to a slip of 1."""
    return float(_at(c1, c2, c3, np.clip(np.log(c1 * c2 / c3) / c2, 0, 1) if c3 > 0 else 1.0))
