"""What the user can say about an identification."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fitter.options import Options, a_set, declare, mapping, several, text
from fitter.vehicle.description.catalogue import Source
from fitter.vehicle.options import VEHICLE


@dataclass(frozen=True, kw_only=True)
class IdentifyOptions(Options):
    """The vehicle that was logged, and what is known of its tyres."""

    vehicle: Source | None = declare(
        VEHICLE,
        "The vehicle's TOML file, with at least mass, wheelbase and front_share. Values that it "
        "gives are not fitted.",
    )
    start: Any = declare(
        a_set,
        "A set whose curve shape is kept, so that only grip and stiffness are fitted.",
        label="Start from set",
    )
    fix: Mapping[str, str] = declare(
        mapping(text),
        "Fix a parameter, such as steer_delay at 20 ms or rear.PCY1 at 1.4.",
        label="Fixed values",
    )
    free: tuple[str, ...] = declare(
        several(text),
        "Fit a parameter even though the vehicle file gives it, such as yaw_inertia.",
        label="Fit anyway",
        metavar="NAME",
    )
