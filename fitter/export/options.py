"""What a user can choose about an export."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

from fitter.errors import unknown
from fitter.export.import_options import AXLES
from fitter.options import (
    LOAD,
    PRESSURE,
    RADIUS,
    Options,
    Span,
    a_file,
    choice,
    declare,
    flag,
    mapping,
    positive,
    quantity,
    refusal,
    span,
    text,
    whole,
)
from fitter.tir.keys import PROPERTIES, SIDES
from fitter.units import POSSIBLE

MOST_POINTS = 5001


def _loads(ends: Span, key: str) -> Span:
    low, high = ends
    if not (low >= 0 and 0 < high < 1e9):
        raise refusal(key, "LOW:HIGH, from 0 N up", ends)
    return ends


def _slips(ends: Span, key: str) -> Span:
    low, high = ends
    if not -100 <= low < high - 1e-3 < 100:
        raise refusal(key, "LOW:HIGH, as fractions, such as -0.3:0.3", ends)
    return ends


def _properties(given: Mapping[str, str], _: str) -> dict[str, float]:
    values = {key.upper(): value for key, value in given.items()}
    units = {key: p.unit for key, p in PROPERTIES.items()}
    units |= {"RELAXATION_LENGTH_X": "m", "RELAXATION_LENGTH_Y": "m"}
    for key in values.keys() - units.keys():
        raise unknown("property", key, units)
    kinds = {key: positive(unit.replace("m2", "m^2"), 1e-9) for key, unit in units.items()}
    kinds |= {key: RADIUS for key, unit in units.items() if unit == "m"}
    kinds |= {"ASPECT_RATIO": positive("", 0.1, 2), "MASS": positive("kg", 1e-4, 1e4)}
    return {key: kinds[key](x, key) for key, x in values.items()}


CAMBER = quantity("rad", -math.pi / 4, math.pi / 4)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """How to export. Each format takes only some of these."""

    noun = "export option"

    loads: Span | None = declare(
        span("N", 0, POSSIBLE["N"][1]).then(_loads),
        "The load range of the file. Default: as measured.",
    )
    slips: Span | None = declare(
        span().then(_slips),
        "The slip ratio range of the file. Default: -1 to 1, or more if measured.",
    )
    pressure: float | None = declare(
        PRESSURE, "The inflation pressure to export for. Default: the set's."
    )
    temperature: float | None = declare(
        quantity("degC", -50, 250), "The tread temperature to export for. Default: as tested."
    )
    refit: bool = declare(flag, "Refit where the simulator's formula differs (default).", True)
    radius: float | None = declare(
        RADIUS, "The unloaded radius, where the format needs one.", label="Unloaded radius"
    )
    properties: Mapping[str, float] = declare(
        mapping(text, "KEY=VALUE").then(_properties),
        "tir, chrono, gazebo: a tyre property, such as WIDTH=225mm.",
        flag="--property",
    )
    side: str | None = declare(
        choice([side.lower() for side in SIDES], "side"),
        "tir, chrono: the side that the tyre was measured for. Default: the set's, else left.",
    )
    base: str | os.PathLike[str] | bytes | None = declare(
        a_file,
        "An existing file to copy. tir replaces only its longitudinal coefficients, and forzaeth "
        "only its tyre.",
        label="Base file",
        metavar="FILE.tir",
    )
    parameterisation: str | None = declare(
        text,
        "simscape, simintech: the block's mode, constant or load-dependent. simintech also has "
        "nominal.",
        flag="--parameterisation --parameterization",
        metavar="NAME",
    )
    k_nom: float | None = declare(
        quantity(),
        "simintech: the slip ratio of nominal traction. Default: the peak's.",
        label="Nominal slip",
    )
    load: float | None = declare(
        LOAD,
        "commonroad, gazebo, forzaeth: the wheel load to match the curve at. Default: nominal.",
    )
    axle: str | None = declare(
        choice(AXLES, "axle"), "forzaeth: the axle that gets this tyre. Default: both."
    )
    road_friction: float = declare(
        quantity("", 0.1, 1), "chrono: your terrain's friction. Default: 0.8.", 0.8
    )
    template: str | None = declare(
        choice(("pac02", "pac89", "tmeasy", "fiala"), "template"),
        "chrono: the Chrono tyre model to write. Default: the set's own, else pac02.",
    )
    points: int = declare(
        whole(5, MOST_POINTS), "Tables: the number of slip values. Default: 201.", 201
    )
    camber: float = declare(CAMBER, "Tables: the camber angle. Default: 0.", 0.0)
    source_only: bool = declare(flag, "fmu: do not compile a binary.")
    adjustable: bool = declare(
        flag, "python, casadi, c: make the coefficients an argument of the function."
    )
    with_data: bool = declare(flag, "json: include the measurements.")

    def __post_init__(self) -> None:
        if self.radius is not None:
            sized = {**self.properties, "UNLOADED_RADIUS": self.radius}
            object.__setattr__(self, "properties", sized)
