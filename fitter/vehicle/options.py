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
_LATERAL = "Lends its Fy and Mz to a set that has none. Default: the Fx curve serves for Fy too."


def _gear(given: str, _: str) -> int | str:
    return int(given) if given.isdecimal() and len(given) < 9 else given


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """A vehicle, a run, and changes to the run's settings."""

    vehicle: Source | None = declare(
        _DRIVEN, "A built-in name, a TOML file, or identified for the set's own. Default: sedan."
    )
    run: Source | None = declare(RUN, "A built-in name or a TOML file. Default: brake.")
    speed: float | None = declare(START_SPEED, 'At the start, such as "80 km/h".')
    gear: int | str | None = declare(
        text.then(_gear), "A gear to hold, auto or neutral.", metavar="GEAR"
    )
    grade: float | None = declare(
        Kind("quantity", slope, "SLOPE", "rad"), 'Uphill is positive: "8 %" or "5 deg".'
    )
    friction: float | None = declare(
        quantity(), "A factor on the tyre's force.", label="Friction factor", metavar="FACTOR"
    )
    step: float | None = declare(quantity("s"), "The integration step. Default: 1 ms.")
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(RunOptions):
    """What to drive, and how."""

    brakes: Source | None = declare(
        replace(described(BRAKES.names), metavar="REGULATOR"),
        "abs, locked, open-loop or none. Default: the run's, else abs.",
    )
    duration: float | None = declare(quantity("s"), "End the run at this time at the latest.")
    until: str | None = declare(
        text,
        'End the run at "rest", at its "limit", at a speed, or at a distance such as "75 m".',
        metavar="END",
    )
    steer: float | None = declare(STEER, 'The front wheels\' angle to the left, such as "2 deg".')
    radius: float | None = declare(quantity("m"), "Of a circle to follow. Negative turns right.")
    hold_speed: bool = declare(flag, "Keep the speed until the brake is pressed.")
    straight: bool = declare(flag, "Hold the vehicle straight, as on rails.")
    trace: Any = declare(a_file, "Follow this log: its steering and speed, or else its pedals.")
    replay: bool = declare(flag, "Follow the log that the set was identified from, on its vehicle.")
    interval: float | None = declare(quantity("s"), "Between the rows of the time series.")


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(Options):
    """What to validate a set on."""

    vehicle: Source | None = declare(
        _DRIVEN,
        "A built-in name, a TOML file, or identified. Default: one that suits the set's loads.",
    )
    speed: float | None = declare(
        STOP_SPEED, "Stop from this speed. Default: 100 km/h.", label="Stop from"
    )
    measured: Any = declare(
        a_file,
        "A real run: time and speed, with any pedals, or with steering and yaw rate.",
        label="Measured run",
    )
    run: Source | None = declare(RUN, "The road, gear and pedals of the measured run.")


@dataclass(frozen=True, kw_only=True)
class HandlingOptions(Options):
    """The car on which sets are ranked, and the setups to try."""

    vehicle: Source | None = declare(
        _DRIVEN,
        "A built-in name, a TOML file, or identified. Default: one that suits the first set.",
    )
    speed: float | None = declare(
        quantity("m/s", 1, 150), "Of the gradient, the limit and the g-g diagram. Default: 80 km/h."
    )
    load: float | None = declare(LOAD, "Scale the vehicle to this mean load on a wheel.")
    pressure: tuple[float, ...] = declare(
        several(quantity("Pa", 1e3, 5e6)),
        "One for every figure, or several to sweep. Default: sweep those measured.",
    )
    camber: tuple[float, ...] = declare(
        several(quantity("rad", -0.3, 0.3)), "Likewise. Negative leans the wheels' tops inwards."
    )
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class LapOptions(Options):
    """The track, the car, and the setups to try."""

    track: Any = declare(
        a_file, "x and y, curvature against distance, or a log. Default: the built-in autocross."
    )
    vehicle: Source | None = declare(
        _DRIVEN,
        "A built-in name, a TOML file, or identified. Default: one that suits the first set.",
    )
    vary: Mapping[str, object] = declare(
        mapping(Kind("text", lambda given, _: given), "KEY=LOW:HIGH:N"),
        "Sweep a vehicle's setting: front.pressure=70:100kPa:4, body.mass=260,280.",
    )
    load: float | None = declare(LOAD, "Scale the vehicle to this mean load on a wheel.")
    ends: str | None = declare(
        choice(("closed", "open"), "kind of track"),
        "Whether the track is a circuit. Default: closed if its ends meet.",
    )
    start_speed: float | None = declare(
        START_SPEED, "Default: a flying lap if the track is closed, else from rest."
    )
    lateral: Any = declare(a_set, _LATERAL, label="Borrow the side force of")


@dataclass(frozen=True, kw_only=True)
class CriticalStepOptions(Options):
    """The wheel that rolls."""

    speed: float | None = declare(ROLLING_SPEED, "Default: 100 km/h.")
    vehicle: Source | None = declare(VEHICLE, "A built-in name or a TOML file. Default: sedan.")
    load: float | None = declare(positive("N"), "The wheel's load, in place of the vehicle's.")
    radius: float | None = declare(positive("m"), "The wheel's radius, likewise.")
    inertia: float | None = declare(
        positive("kg*m^2"), "The wheel's moment of inertia, likewise.", metavar="KG_M2"
    )
