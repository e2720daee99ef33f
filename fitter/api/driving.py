"""Drives a vehicle on a set: a whole run, a search over stops, or one step at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fitter.api.exchange import as_set
from fitter.api.partners import Resolver, own_log
from fitter.api.scenarios import build_scenario, check_driven, on_one_vehicle, one_log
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
from fitter.vehicle.studies.replay import against_log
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
    """Simulate a vehicle manoeuvre with this tyre.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    vehicle : str, path or dict, optional
        A built-in name, a TOML file, or such a file's content. "identified" is the vehicle that the
        set was identified with. Default: "sedan", or "identified" for a `replay`.
    run : str, path or dict, optional
        The manoeuvre and the road, given in the same ways. Default: "brake", which is a stop from
        100 km/h. With `trace` or `hold_speed`, no run is needed.
    estimate_error : bool, default True
        Repeat the run at half the step, to estimate its integration error.
    resolve : callable, optional
        Looks up a stored set by name, such as `Project.get`. It is needed only if the vehicle or
        the run names a stored set, for a wheel or for a patch of road.
    paths : bool, default True
        For servers: False forbids the vehicle and the run to refer to files. It does not restrict
        what `resolve` opens.
    **changes
        Any other key of a run's TOML file, to replace the run's own value.

    Returns
    -------
    Run
        The distance and other figures, and the time series.

    Raises
    ------
    DataError
        If a setting is wrong, or a set with no Fx is driven straight.
    SimulationError
        If the run diverges or never ends.

    Examples
    --------
    >>> round(fitter.simulate("dry", speed="80 km/h").distance)
    26
    >>> round(fitter.simulate("dry", speed="80 km/h", brakes="locked", grade="-5 %").distance)
    30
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
    log = None
    if changes.get("trace") is not None:
        log = changes["trace"] = one_log(changes["trace"], paths=paths)
    scenario = build_scenario(subject, vehicle, run, changes, resolve=resolve, paths=paths)
    check_driven(scenario)
    driven = drive(scenario, estimate_error=estimate_error)
    errors = [] if log is None else against_log(scenario, log, driven)
    return replace(driven, findings=(*driven.findings, *errors))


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

    The run gives the speed, the road and the brakes' hardware.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.
    **changes
        Any other key of a run's TOML file, to replace the run's own value.

    Returns
    -------
    Tuning
        The settings, and their stop beside an untuned and a locked one.

    Examples
    --------
    >>> tuning = fitter.tune_abs("wet", speed="50 km/h")
    >>> round(tuning.distance), round(tuning.locked_distance)
    (13, 16)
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
    """Rank sets by how one vehicle handles on each.

    The skidpad is also timed over the measured pressures and cambers, or over those given.

    Parameters
    ----------
    sets : Fit, Tyre, str or path, or a list of them
        The sets. Text is the name of a preset, or a file that holds a set.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    HandlingStudy
        For each set: the understeer gradient, the cornering limit, the g-g diagram, and the Formula
        Student skidpad and 75 m times.

    Examples
    --------
    >>> study = fitter.handling(["dry", "wet"], "formula-student")
    >>> [round(each.skidpad_time.value, 1) for each in study]
    [6.2, 6.8]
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
    """A vehicle that you advance step by step, from a controller or a driving simulator.

    It starts at rest on a level road, with automatic shifts, ABS and a step of 1 ms, unless `run`
    or `changes` say otherwise. It never ends.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    vehicle : str, path or dict, default "sedan"
        A built-in name, a TOML file, or such a file's content.
    run : str, path or dict, optional
        Gives the starting speed, the gear, the brakes, the road and the step.
    resolve : callable, optional
        Looks up stored sets by name. See `simulate`.
    **changes
        Settings of the run, such as `speed="50 km/h"` or `step="2 ms"`.

    Attributes
    ----------
    step_size : float
        The time [s] by which each call of `step` advances.
    findings : tuple of Finding
        What was assumed, such as a lateral force for a set that has none.

    Methods
    -------
    step(throttle=0.0, brake=0.0, steer=0.0)
        Advance by one step. The pedals are from 0 to 1, and `steer` is the front wheels' angle
        [rad], positive to the left. Returns the new state, as a mapping with the names and units of
        `Run.series`.
    reset()
        Go back to the start.

    Examples
    --------
    >>> car = fitter.RealTime("dry", speed="50 km/h")
    >>> for _ in range(1000):
    ...     state = car.step(brake=1.0)
    >>> round(state["time"], 2), round(state["speed"])
    (1.0, 5)
    >>> car.reset()
    >>> round(car.step()["speed"])
    14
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
    """Find the longest time step at which an explicit integrator can roll this tyre.

    Above it, the slip of a freely rolling wheel oscillates and grows. Use it to choose the step of
    another simulator; that of `simulate` is implicit, and always stable.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    CriticalSteps
        The steps [s] for Euler, RK2 and RK4, on the wheel that needs the shortest.

    Examples
    --------
    >>> steps = fitter.critical_step("dry", speed="60 km/h")
    >>> round(1000 * steps.predicted["euler"], 2)  # In ms
    4.45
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
