"""Dugoff's tyre, in combined slip: linear until half of the grip is used, then saturating.

After Dugoff, Fancher and Segel (1970), with a friction for each direction. Equal ones give the
original, whose loss of friction with sliding speed is here `fade` at the speed of the test.
"""

from types import SimpleNamespace

import numpy as np

from fitter.tyres.model import Forces, Model
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_FRICTION, LIKE_STIFFNESS, Part, Prior, Stage
from fitter.tyres.stages import Coefficient as K

_TINY = 1e-12
_FRICTION = Prior(1.1, 0.7, "friction")

# fmt: off
_ALONG = Part(
    "longitudinal force",
    (
        K("Cs", "slip stiffness", 80e3, 1e-6, 1e9, unit="N", scaling=LIKE_STIFFNESS),
        K("mu_x", "longitudinal friction", 1.0, 0.005, 12.0, _FRICTION, positive=True,
          scaling=LIKE_FRICTION),
    ),
    "the data has no sweep of longitudinal slip",
    lambda size, so_far: {"Cs": size.stiffness * size.load},
)
_ACROSS = Part(
    "lateral force",
    (
        K("Ca", "cornering stiffness", 60e3, 1e-6, 1e9, unit="N/rad", scaling=LIKE_STIFFNESS),
        K("mu_y", "lateral friction", 1.0, 0.005, 12.0, _FRICTION, positive=True,
          scaling=LIKE_FRICTION),
    ),
    "the data has no Fy over a range of slip angles",
    lambda size, so_far: {"Ca": size.stiffness * size.load},
)
_FADE = Part(
    "loss of friction in sliding",
    (K("fade", "share of friction lost at a slip of 1", 0.0, 0.0, 0.7, Prior(0.2, 0.2)),),
    "the data has no sweep",
)
# fmt: on


class Dugoff(Model):
    name = "dugoff"
    description = "Dugoff's tyre"
    inputs = ("Fz", "kappa", "alpha")
    outputs = ("Fx", "Fy")
    output_terms = {"Fx": ("Cs",), "Fy": ("Ca",)}  # noqa: RUF012
    coefficients = (*_ALONG.terms, *_ACROSS.terms, *_FADE.terms)
    stages = (
        Stage("Fx in straight running", "Fx", "straight", (_ALONG, _FADE), ("slips",)),
        Stage("Fy in cornering", "Fy", "cornering", (_ACROSS,), ("slip angles",), shares=(_FADE,)),
        Stage("Fx", "Fx", "drive/brake", (_ALONG,), ("slips",), shares=(_ACROSS, _FADE)),
        Stage("Fy", "Fy", "drive/brake", (_ACROSS,), ("slip angles",), (_ALONG,)),
    )

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        sideways = np.tan(at.alpha)
        sliding = np.minimum(np.sqrt(at.kappa**2 + sideways**2), 1.0)
        grip = at.Fz * np.maximum(1 - c.fade * sliding, _TINY)
        along, across = c.Cs * at.kappa, -c.Ca * sideways
        demand = np.sqrt((along / c.mu_x) ** 2 + (across / c.mu_y) ** 2) + _TINY
        rolling = np.maximum(1 + at.kappa, _TINY)
        # The book's λ·(2 − λ)/(1 + κ), arranged so that it is finite for a locked wheel.
        share = np.minimum(grip / (2 * demand), 1 / rolling)
        share = share * (2 - share * rolling)
        return Forces(Fx=along * share, Fy=across * share, Kx=c.Cs, Ky=-c.Ca)
