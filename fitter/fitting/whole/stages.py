"""The stages of a whole-tyre fit, as data.

They run in order. One is passed over if it finds no rows, if a part that it builds on is
missing, or if an earlier stage has fitted one of its parts.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fitter.fitting.starts import TWINS, Outline, Values
from fitter.fitting.whole import limits
from fitter.fitting.whole.runs import Rows
from fitter.tyres import magic_coefficients as terms
from fitter.tyres.coefficient import Coefficient
from fitter.tyres.magic import MagicFormula
from fitter.tyres.models import MODELS


@dataclass(frozen=True, eq=False)
class Part:
    """A group of coefficients, with all that a stage needs in order to fit it."""

    name: str
    terms: tuple[Coefficient, ...] = field(repr=False)
    lacking: str
    """Why no stage would fit it."""
    start: Callable[[Outline, MagicFormula], Values] = lambda size, tyre: {}
    """Takes the size of the stage's data, and the tyre so far at its nominal load."""
    shapes: tuple[Mapping[str, float], ...] = ()
    """Changes to a fair solution from which a better one may be reached."""
    guards: tuple[limits.Limit, ...] = ()


def _lateral_start(size: Outline, tyre: MagicFormula) -> Values:
    z = size.load / tyre.F1
    return {"PDY1": size.friction, "PKY1": -size.stiffness * z / np.sin(2 * np.arctan(z / 1.8))}


def _like(factor: float, usual: float) -> float:
    """Return a slope factor between the usual one and a pure curve's, if the tyre has that."""
    return (abs(factor) * usual) ** 0.5 or usual


def _usual(group: Sequence[Coefficient]) -> Values:
    return {k.name: k.prior.centre for k in group if k.prior}


FX = Part(
    "longitudinal force",
    terms.LONGITUDINAL,
    "the data has no sweep of longitudinal slip",
    lambda size, tyre: {"PDX1": size.friction, "PKX1": size.stiffness},
    tuple({n.upper(): x for n, x in twin.items()} for twin in TWINS["load-dependent"]({})),
    limits.LONGITUDINAL,
)
FX_WEIGHT = Part(
    "loss of Fx with slip angle",
    terms.LONGITUDINAL_COMBINED,
    "the data has no Fx under slip and slip angle together",
    lambda size, tyre: {"RBX2": _like(0.8 * tyre.longitudinal.B, 11.0)},
    (_usual(terms.LONGITUDINAL_COMBINED),),
    limits.FX_WEIGHT,
)
FY = Part(
    "lateral force",
    terms.LATERAL,
    "the data has no Fy over a range of slip angles",
    _lateral_start,
    ({"PCY1": 1.15, "PEY1": -1.2, "PEY2": 0.0}, {"PCY1": 1.8, "PEY1": 0.6, "PEY2": 0.0}),
    limits.LATERAL,
)
FY_WEIGHT = Part(
    "loss of Fy with slip",
    terms.LATERAL_COMBINED,
    "the data has no Fy under slip and slip angle together",
    lambda size, tyre: {"RBY1": _like(0.8 * tyre.longitudinal.B, 10.0)},
    (_usual(terms.LATERAL_COMBINED),),
    limits.FY_WEIGHT,
)
MZ = Part(
    "aligning moment",
    terms.ALIGNING,
    "the data has no Mz with Fy over a range of slip angles",
    lambda size, tyre: {"QBZ1": _like(tyre.lateral.B, 10.0)},
    ({"QCZ1": 1.6, "QEZ1": 0.3, "QEZ2": 0.0, "QEZ3": 0.0},),
    limits.TRAIL,
)
ARM = Part("arm of Fx", terms.ALIGNING_COMBINED, "the data has no Mz under longitudinal slip")
MX = Part("overturning moment", terms.OVERTURNING, "the data has no Mx")
MY = Part("rolling-resistance moment", terms.ROLLING, "the data has no My")
PARTS = (FX, FX_WEIGHT, FY, FY_WEIGHT, MZ, ARM, MX, MY)


def declared(model: str, parts: Sequence[Part]) -> list[Coefficient]:
    """Return the coefficients of `parts` that `model` has and a fit may vary."""
    known = MODELS[model].declared
    return [k for part in parts for k in part.terms if k.fitted and k.name in known]


def parts_in(keys: Mapping[str, float]) -> list[Part]:
    """Return the parts that act in a set."""
    return [
        part for part in PARTS if any(keys.get(k.name, k.default) != k.default for k in part.terms)
    ]


class Stage(NamedTuple):
    name: str
    output: str
    rows: Rows
    parts: tuple[Part, ...]
    needs: tuple[str, ...] = ()
    """What its rows must cover."""
    builds_on: tuple[Part, ...] = ()
    known: tuple[str, ...] = ()
    """Quantities of `MagicFormula` that earlier stages settle, and so are computed only once."""
    quantity: str | None = None
    """What is fitted to the output, if not the output itself."""
    corrects: bool = False
    """Whether it looks for lag and warm-up, on behalf of all later stages."""
    minor: bool = False
    """True where a poor fit calls for caution, but does not spoil the tyre."""
    disturbs: str | None = None
    """An earlier stage whose output this one changes, and which is then finished again."""


_SLIPS, _ANGLES = ("slips",), ("slip angles",)
_FOR_TRAIL = ("Fx", "Fy", "trailing_force", "kappa_as_angle", "residual_shift", "ByCy")

# fmt: off
STAGES = (
    Stage("Fx in straight running", "Fx", "straight", (FX,), _SLIPS,
          quantity="Fx0", corrects=True),
    Stage("Fx", "Fx", "drive/brake", (FX, FX_WEIGHT), _SLIPS, corrects=True),
    Stage("Fy in cornering", "Fy", "cornering", (FY,), _ANGLES, quantity="Fy0", corrects=True),
    Stage("Fx in combined slip", "Fx", "drive/brake", (FX_WEIGHT,), _SLIPS + _ANGLES,
          (FX,), ("Fx0",)),
    Stage("Fy in combined slip", "Fy", "drive/brake", (FY_WEIGHT,), _SLIPS + _ANGLES,
          (FY,), ("Fy0", "Dy")),
    Stage("Fy", "Fy", "drive/brake", (FY, FY_WEIGHT), _SLIPS + _ANGLES),
    Stage("Mz in cornering", "Mz", "cornering", (MZ,), _ANGLES, (FY,), _FOR_TRAIL),
    Stage("Mz in combined slip", "Mz", "drive/brake", (ARM,), _SLIPS,
          (FX, MZ), ("Fx", "Fy", "Mz_without_Fx"), minor=True, disturbs="Mz in cornering"),
    Stage("Mz", "Mz", "drive/brake", (MZ, ARM), _SLIPS + _ANGLES, (FX, FY), _FOR_TRAIL,
          minor=True),
    # A driven hub adds its unbalance to Mx, so free-rolling rows are preferred.
    Stage("Mx", "Mx", "cornering", (MX,), (), (FY,), ("Fy",), minor=True),
    Stage("Mx", "Mx", "drive/brake", (MX,), (), (), ("Fy",), minor=True),
    Stage("My", "My", "all", (MY,), (), (), ("Fx",), minor=True),
)
# fmt: on
