"""What the user can say about a drive, beside the vehicle's and the run's own files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fitter.options import (
    LOAD,
    Kind,
    Options,
    a_file,
    a_set,
    choice,
    declare,
    described,
    flag,
    mapping,
    positive,
    quantity,
    several,
    text,
)
from fitter.units import POSSIBLE
from fitter.vehicle.description.catalogue import Source, built_in
from fitter.vehicle.description.settings import ROLLING_SPEED, START_SPEED, STEER, TOP_START, slope

VEHICLE = replace(described(lambda: built_in("vehicle")), metavar="VEHICLE")
IDENTIFIED = "identified"
"""Names the vehicle that a set was identified with, which has its partner on the other axle."""
_DRIVEN = replace(described(lambda: (*built_in("vehicle"), IDENTIFIED)), metavar="VEHICLE")
RUN = replace(described(lambda: built_in("run")), metavar="RUN")
BRAKES = choice(("abs", "locked", "open-loop", "none"), "regulator")
STOP_SPEED = positive("m/s", POSSIBLE["m/s"][0], TOP_START)
_LATERAL = (
    "The set to take Fy and Mz from, if the tyre has only Fx. Default: assume that Fy follows the "
    "same curve as Fx."
)
_VEHICLE = "The vehicle: a built-in name, a TOML file, or identified for the one found from a log."
_SUITED = f"{_VEHICLE} Default: a generic car, scaled to the set's loads."
_WHEEL_LOAD = "Scale the vehicle to this mean static load per wheel."


def _gear(given: str, _: str) -> int | str:
    return int(given) if given.isdecimal() and len(given) < 9 else given


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """A vehicle, a run, and changes to the run's settings."""

    vehicle: Source | None = declare(_DRIVEN, f"{_VEHICLE} Default: sedan.")
    run: Source | None = declare(
        RUN, "The manoeuvre: a built-in name or a TOML file. Default: brake."
    )
    speed: float | None = declare(START_SPEED, 'The initial speed, such as "80 km/h".')
    gear: int | str | None = declare(
        text.then(_gear), "The gear: a number, auto or neutral.", metavar="GEAR"
    )
    grade: float | None = declare(
        Kind("quantity", slope, "SLOPE", "rad"),
        'The road gradient, positive uphill: "8 %" or "5 deg".',
    )
    friction: float | None = declare(
        quantity(),
        "Road friction, as a factor on the tyre's forces.",
        label="Friction factor",
        metavar="FACTOR",
    )
    step: float | None = declare(quantity("s"), "The integration step. Default: 1 ms.")
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(RunOptions):
    """What to drive, and how."""

    brakes: Source | None = declare(
        replace(described(BRAKES.names), metavar="REGULATOR"),
        "Brake control: abs, locked, open-loop or none. Default: the run's, else an ideal ABS.",
    )
    duration: float | None = declare(quantity("s"), "End the run at this time at the latest.")
    until: str | None = declare(
        text,
        'End the run at "rest", at its "limit", at a speed, or at a distance such as "75 m".',
        metavar="END",
    )
    steer: float | None = declare(
        STEER, 'The road-wheel steer angle, positive to the left, such as "2 deg".'
    )
    radius: float | None = declare(
        quantity("m"), "The radius of a circle to follow. Negative turns right."
    )
    hold_speed: bool = declare(flag, "Keep the speed until the brake is pressed.")
    straight: bool = declare(flag, "Hold the vehicle straight, as on rails.")
    trace: Any = declare(
        a_file, "A log whose steering and speed, or else pedals, the vehicle follows."
    )
    replay: bool = declare(
        flag, "Replay the log that the set was identified from, on the identified vehicle."
    )
    interval: float | None = declare(quantity("s"), "The time step of the output.")


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(Options):
    """What to validate a set on."""

    vehicle: Source | None = declare(_DRIVEN, _SUITED)
    speed: float | None = declare(
        STOP_SPEED, "The initial speed of the stops. Default: 100 km/h.", label="Stop from"
    )
    measured: Any = declare(
        a_file,
        "A log to compare with: time and speed, plus pedals or steering and yaw rate.",
        label="Measured run",
    )
    run: Source | None = declare(
        RUN, "A run file with the road, gear and pedals of the measured run."
    )


@dataclass(frozen=True, kw_only=True)
class HandlingOptions(Options):
    """The car on which sets are ranked, and the setups to try."""

    vehicle: Source | None = declare(_DRIVEN, _SUITED)
    speed: float | None = declare(
        quantity("m/s", 1, 150),
        "The speed for the understeer gradient, cornering limit and g-g diagram. Default: 80 km/h.",
    )
    load: float | None = declare(LOAD, _WHEEL_LOAD)
    pressure: tuple[float, ...] = declare(
        several(quantity("Pa", 1e3, 5e6)),
        "Inflation pressure: one for all results, or several to compare on the skidpad. Default: "
        "compare the measured ones.",
    )
    camber: tuple[float, ...] = declare(
        several(quantity("rad", -0.3, 0.3)),
        "Static camber, negative with the tops inwards: one for all results, or several to compare "
        "on the skidpad. Default: compare the measured ones.",
    )
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class LapOptions(Options):
    """The track, the car, and the setups to try."""

    track: Any = declare(
        a_file,
        "The track: a file of x and y, of curvature and distance, or a log. Default: autocross.",
    )
    vehicle: Source | None = declare(_DRIVEN, _SUITED)
    vary: Mapping[str, object] = declare(
        mapping(Kind("text", lambda given, _: given), "KEY=LOW:HIGH:N"),
        "Sweep a vehicle's setting: front.pressure=70:100kPa:4, body.mass=260,280.",
    )
    load: float | None = declare(LOAD, _WHEEL_LOAD)
    ends: str | None = declare(
        choice(("closed", "open"), "kind of track"),
        "Whether the track is a circuit. Default: closed if its ends meet.",
    )
    start_speed: float | None = declare(
        START_SPEED,
        "The initial speed. Default: a flying lap if the track is closed, else from rest.",
    )
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class CriticalStepOptions(Options):
    """The wheel that rolls."""

    speed: float | None = declare(ROLLING_SPEED, "The road speed. Default: 100 km/h.")
    vehicle: Source | None = declare(
        VEHICLE, "The vehicle: a built-in name or a TOML file. Default: sedan."
    )
    load: float | None = declare(positive("N"), "The wheel's load. Default: the vehicle's.")
    radius: float | None = declare(positive("m"), "The wheel's radius. Default: the vehicle's.")
    inertia: float | None = declare(
        positive("kg*m^2"),
        "The wheel's moment of inertia. Default: the vehicle's.",
        metavar="KG_M2",
    )
