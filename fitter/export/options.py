"""What a user can choose about an export."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from fitter.errors import DataError, unknown
from fitter.tir.keys import PROPERTIES, SIDES

MOST_POINTS = 5001


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """In SI units. `FORMATS` says which of these each format takes."""

    loads: tuple[float, float] | None = None
    """The loads that the export must hold for. Default: the measured ones."""
    slips: tuple[float, float] | None = None
    """Likewise for κ. Default: −1 to 1, or further where the data went further."""
    pressure: float | None = None
    """The inflation pressure at which to take an MF 6.1 set. Default: its own."""
    refit: bool = True
    """False keeps the coefficients, whatever the receiver makes of them."""
    radius: float | None = None
    properties: Mapping[str, float] = field(default_factory=dict)
    """Other values that a file needs, by .tir key."""
    side: str | None = None
    base: str | os.PathLike[str] | bytes | None = None
    """A .tir file, or its content, to put the longitudinal coefficients into."""
    parameterisation: str | None = None
    k_nom: float | None = None
    load: float | None = None
    """The one load at which CommonRoad is matched. Default: the nominal load."""
    road_friction: float = 0.8
    """The friction of the Chrono terrain on which the tyre gives our force."""
    points: int = 201
    camber: float = 0.0
    source_only: bool = False
    with_data: bool = False

    def __post_init__(self) -> None:
        properties = {key.upper(): value for key, value in self.properties.items()}
        if self.radius is not None:
            properties["UNLOADED_RADIUS"] = self.radius
        object.__setattr__(self, "properties", properties)
        for key in properties.keys() - PROPERTIES.keys():
            raise unknown("property", key, PROPERTIES)
        if self.side and self.side.upper() not in SIDES:
            raise unknown("side", self.side, (side.lower() for side in SIDES))
        sizes = {"The pressure": self.pressure, "The load": self.load} | properties
        for name, value in sizes.items():
            if value is not None and not 1e-9 < value < 1e12:
                raise DataError(f"{name} must be above 0, in SI units, not {value:g}.")
        if self.loads and not (0 <= self.loads[0] <= self.loads[1] < 1e9 and self.loads[1] > 0):
            raise DataError("Give the loads as LOW:HIGH, from 0 N up.")
        if self.slips and not -100 <= self.slips[0] < self.slips[1] - 1e-3 < 100:
            raise DataError("Give the slips as LOW:HIGH, as fractions, such as -0.3:0.3.")
        if not 0.1 <= self.road_friction <= 1:
            raise DataError("Chrono limits the road's friction to 0.1 to 1. Give a value there.")
        if not 5 <= self.points <= MOST_POINTS:
            raise DataError(f"A table takes 5 to {MOST_POINTS} points, not {self.points}.")
        if not abs(self.camber) < math.pi / 4:
            raise DataError('The camber is in radians unless it has a unit, as in "2 deg".')
