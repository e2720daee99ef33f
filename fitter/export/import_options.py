"""What a user can say about coefficients that do not say it themselves."""

import math
from dataclasses import dataclass

from fitter.fitting.options import NOMINAL_LOAD, model_names
from fitter.options import Options, choice, declare, flag

SLIP_UNITS = {"rad": 1.0, "deg": 180 / math.pi, "fraction": 1.0, "percent": 100.0}
"""How many of each make one in SI."""
AXLES = ("front", "rear")


@dataclass(frozen=True, kw_only=True)
class ListOptions(Options):
    """What a list of coefficients is of."""

    model: str | None = declare(
        choice(model_names, "model"),
        "The tyre model. Default: the one that has these coefficients.",
    )
    fz_nom: float | None = declare(
        NOMINAL_LOAD,
        "The nominal load. Default: 4000 N, or one at which the forces are plausible.",
        label="Nominal load",
    )
    lateral: bool = declare(flag, "Read a single-force model as Fy against slip angle, not as Fx.")
    slip_unit: str | None = declare(
        choice(tuple(SLIP_UNITS), "slip unit"),
        "The slip unit of a single-force model's coefficients. Default: rad or fraction.",
    )


@dataclass(frozen=True, kw_only=True)
class ImportOptions(ListOptions):
    """What a file leaves open."""

    noun = "import option"

    axle: str | None = declare(
        choice(AXLES, "axle"), "The axle to read from a ForzaETH file. Default: both."
    )
