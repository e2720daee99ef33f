"""Fiala's tyre, in the form and with the names that Adams and Chrono give it.

The two forces share one friction, which falls with the combined slip. They do not weaken each
other in any other way, and neither stiffness changes with the load.
"""

from types import SimpleNamespace

import numpy as np

from fitter.tyres.model import Forces, Model
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_FRICTION, LIKE_STIFFNESS, Part, Prior, Stage
from fitter.tyres.stages import Coefficient as K

_TINY = 1e-12
_TRAILS_PER_WIDTH = 3  # At small slip angles, Mz is −Fy times a third of WIDTH.

# fmt: off
_ALONG = Part(
    "longitudinal force",
    (K("CSLIP", "slip stiffness", 80e3, 1e-6, 1e9, unit="N", scaling=LIKE_STIFFNESS),),
    "the data has no sweep of longitudinal slip",
    lambda size, so_far: {"CSLIP": size.stiffness * size.load},
)
_ACROSS = Part(
    "lateral force",
    (K("CALPHA", "cornering stiffness", 60e3, 1e-6, 1e9, unit="N/rad", scaling=LIKE_STIFFNESS),),
    "the data has no Fy over a range of slip angles",
    lambda size, so_far: {"CALPHA": size.stiffness * size.load},
)
_FRICTION = Part(
    "friction",
    (
        K("UMAX", "friction at zero slip", 1.1, 0.005, 12.0, Prior(1.1, 0.7, "friction"),
          positive=True, scaling=LIKE_FRICTION),
        K("UMIN", "friction at a slip of 1", 0.8, 0.005, 8.0, Prior(0.85, 0.3, "friction"),
          positive=True, scaling=LIKE_FRICTION),
    ),
    "the data has no sweep",
)
_MOMENT = Part(
    "aligning moment",
    (K("WIDTH", "width of the tread; three times the trail", 0.0, 1e-6, 10.0, unit="m"),),
    "the data has no Mz with Fy over a range of slip angles",
    lambda size, so_far: {"WIDTH": _TRAILS_PER_WIDTH * size.stiffness * size.load / -so_far.Ky},
)
# fmt: on


class Fiala(Model):
    name = "fiala"
    description = "Fiala's tyre"
    inputs = ("Fz", "kappa", "alpha")
    outputs = ("Fx", "Fy", "Mz")
    output_terms = {"Fx": ("CSLIP",), "Fy": ("CALPHA",), "Mz": ("WIDTH",)}  # noqa: RUF012
    coefficients = (*_ALONG.terms, *_ACROSS.terms, *_FRICTION.terms, *_MOMENT.terms)
    stages = (
        Stage("Fx in straight running", "Fx", "straight", (_ALONG, _FRICTION), ("slips",)),
        Stage("Fx", "Fx", "drive/brake", (_ALONG, _FRICTION), ("slips",)),
        Stage(
            "Fy in cornering", "Fy", "cornering", (_ACROSS,), ("slip angles",), shares=(_FRICTION,)
        ),
        Stage("Fy", "Fy", "drive/brake", (_ACROSS,), ("slip angles",), (_FRICTION,)),
        Stage("Mz in cornering", "Mz", "cornering", (_MOMENT,), ("slip angles",), (_ACROSS,)),
    )

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        sideways = np.tan(at.alpha)
        sliding = np.minimum(np.sqrt(at.kappa**2 + sideways**2 + _TINY**2), 1.0)
        grip = at.Fz * (c.UMAX - (c.UMAX - c.UMIN) * sliding)
        # Linear up to half of the grip, and then grip − grip²/(4·CSLIP·|κ|).
        elastic = c.CSLIP * at.kappa
        share = grip / np.maximum(2 * abs(elastic), grip)
        # The signed share of the patch that slides sideways, and H, which is the rest.
        slid = np.minimum(np.maximum(c.CALPHA * sideways / (3 * grip), -1.0), 1.0)
        H = 1 - abs(slid)
        return Forces(
            Fx=elastic * share * (2 - share),
            Fy=-grip * slid * (1 + H + H * H),
            Mz=grip * c.WIDTH * slid * H**3,
            Kx=c.CSLIP,
            Ky=-c.CALPHA,
        )
