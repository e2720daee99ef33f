"""Drives a vehicle on a set: a whole run, a search over stops, or one step at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fitter.api.exchange import as_set
from fitter.api.partners import Resolver, own_log
from fitter.api.scenarios import build_scenario, check_driven, on_one_vehicle
from fitter.errors import DataError
from fitter.findings import option
from fitter.options import Quantity, quantity, takes
from fitter.results.critical_steps import CriticalSteps
from fitter.results.fit import SetLike
from fitter.results.handling import HandlingStudy
from fitter.results.run import Run
from fitter.results.tuning import Tuning
from fitter.vehicle.description.catalogue import RunLike, VehicleLike
from fitter.vehicle.description.settings import ROLLING_SPEED
from fitter.vehicle.description.wheel import POSITIONS, radii
from fitter.vehicle.options import (
    IDENTIFIED,
    CriticalStepOptions,
    HandlingOptions,
    RunOptions,
    SimulateOptions,
)
from fitter.vehicle.simulator import Stepper, drive
from fitter.vehicle.studies.brake_search import tune
from fitter.vehicle.studies.chassis import study
from fitter.vehicle.studies.critical_step import METHODS, RollingWheel
from fitter.vehicle.studies.trials import CORNERING_SPEED

_CRUISE = {"name": "steady speed", "speed": CORNERING_SPEED, "duration": 10.0}


@takes(SimulateOptions, more=True)
def simulate(
    subject: SetLike,
    vehicle: VehicleLike | None = None,
    run: RunLike | None = None,
    *,
    estimate_error: bool = True,
    resolve: Resolver | None = None,
    paths: bool = True,
    **changes: Any,
) -> Run:
    """Drive `vehicle` through `run` on a set.

    Each is a built-in name, a TOML file, or such a file's content as a mapping. The vehicle is
    `sedan`, or for a `replay` the set's own, which "identified" also names. The run is
    `brake` unless one is given, or a `trace` or `hold_speed` is. `changes` replace the run's
    settings, as in `speed="80 km/h"`, `brakes="locked"` or `grade="5 %"`.

    Wheels and patches may name presets and .tir files, and any set that `resolve` returns.
    With `paths=False`, no file is opened; pass a `resolve` that opens none either.
    """
    if changes.pop("replay", None):
        if changes.get("trace") is not None:
            raise DataError(f"Give only one of {option('replay')} and {option('trace')}.")
        changes["trace"], vehicle = own_log(as_set(subject)), vehicle or IDENTIFIED
    vehicle = "sedan" if vehicle is None else vehicle
    if run is None and changes.get("trace") is not None:
        run = {"name": "trace"}
    elif run is None:
        run = _CRUISE if changes.get("hold_speed") else "brake"
    scenario = build_scenario(subject, vehicle, run, changes, resolve=resolve, paths=paths)
    check_driven(scenario)
    return drive(scenario, estimate_error=estimate_error)


@takes(RunOptions, more=True)
def tune_abs(
    subject: SetLike,
    vehicle: VehicleLike = "sedan",
    run: RunLike = "brake",
    *,
    resolve: Resolver | None = None,
    paths: bool = True,
    **changes: Any,
) -> Tuning:
    """Find the brake and ABS settings that stop shortest without locking a wheel.

    The run gives the speed, the road and the brakes' hardware. Arguments are as in `simulate`.
    """
    scenario = build_scenario(subject, vehicle, run, changes, resolve=resolve, paths=paths)
    check_driven(scenario)
    return tune(scenario)


@takes(HandlingOptions)
def handling(
    sets: SetLike | Sequence[SetLike],
    vehicle: VehicleLike | None = None,
    *,
    resolve: Resolver | None = None,
    paths: bool = True,
    **options: Any,
) -> HandlingStudy:
    """Return each set's understeer, limit, g-g diagram, and skidpad and 75 m times on one vehicle.

    The skidpad is also timed over the measured pressures and cambers, or over those given.
    """
    given = HandlingOptions.of(**options)
    cars = on_one_vehicle(
        sets, vehicle, given.load, given.speed, given.lateral, resolve=resolve, paths=paths
    )
    found = []
    for fit, car, speed in cars:
        found.append(replace(study(fit, car, speed, given.pressure, given.camber), load=given.load))
    return HandlingStudy(tuple(found))


class RealTime(Stepper):
    """A vehicle that advances by one fixed step at each call of `step(throttle, brake, steer)`.

    It starts at rest on the level, with automatic shifts, ABS and a step of 1 ms, unless `run`
    or `changes` say otherwise. Arguments are as in `simulate`.
    """

    def __init__(
        self,
        subject: SetLike,
        vehicle: VehicleLike = "sedan",
        run: RunLike | None = None,
        *,
        resolve: Resolver | None = None,
        **changes: Any,
    ) -> None:
        super().__init__(
            build_scenario(subject, vehicle, run or {}, changes, resolve=resolve, paths=True)
        )


@takes(CriticalStepOptions)
def critical_step(
    subject: SetLike,
    speed: Quantity = "100 km/h",
    vehicle: VehicleLike = "sedan",
    *,
    load: Quantity | None = None,
    radius: Quantity | None = None,
    inertia: Quantity | None = None,
    resolve: Resolver | None = None,
    paths: bool = True,
) -> CriticalSteps:
    """Return the steps above which Euler, RK2 and RK4 make a freely rolling wheel oscillate.

    The wheel's load, radius and inertia are the vehicle's, unless they are given.
    """
    scenario = build_scenario(subject, vehicle, {}, {}, resolve=resolve, paths=paths)
    check_driven(scenario)
    car, wheels = scenario.vehicle, {}
    for position, wheel, own_load in zip(POSITIONS, car.wheels, car.static_loads, strict=True):
        own_radius = radii(wheel.radius, own_load * wheel.compliance)[1]
        wheels[position] = RollingWheel(
            scenario.sets[wheel.tyre] if wheel.tyre else scenario.tyre,
            ROLLING_SPEED(speed, "The speed"),
            own_load if load is None else quantity("N", 0.01, 1e7)(load, "The load"),
            own_radius if radius is None else quantity("m", 0.01, 5)(radius, "The radius"),
            wheel.inertia
            if inertia is None
            else quantity("kg*m^2", 1e-7, 1e5)(inertia, "The inertia"),
        )
    position, worst = min(wheels.items(), key=lambda item: item[1].predicted("euler"))
    return CriticalSteps(
        wheel=position,
        speed=worst.speed,
        load=worst.load,
        radius=worst.radius,
        inertia=worst.inertia,
        slip_stiffness=worst.stiffness(worst.free_slip()),
        predicted={method: worst.predicted(method) for method in METHODS},
        found={method: worst.found(method) for method in METHODS},
    )
