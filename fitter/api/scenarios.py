"""Puts a set, a vehicle and a run together, as the user names them."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, cast

from fitter.api.exchange import as_set
from fitter.api.partners import Access, Resolver, own_vehicle, with_partner
from fitter.errors import DataError
from fitter.findings import option
from fitter.measurement import DataLike, Measurement
from fitter.options import Quantity
from fitter.results.fit import Fit, SetLike, named_tyre
from fitter.tyres.presets import PRESETS, preset
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.catalogue import RunLike, SettingsFile, VehicleLike, find
from fitter.vehicle.description.following import following
from fitter.vehicle.description.manoeuvre import Distance, Manoeuvre, Scenario
from fitter.vehicle.description.settings import Described, merged, table
from fitter.vehicle.description.vehicle import read_vehicle
from fitter.vehicle.options import (
    IDENTIFIED,
)
from fitter.vehicle.studies.default_vehicle import default_vehicle
from fitter.vehicle.studies.replay import rehearsal
from fitter.vehicle.studies.trials import CORNERING_SPEED

MOST_SETS = 50


def build_scenario(
    subject: SetLike,
    vehicle: VehicleLike,
    run: RunLike,
    changes: Mapping[str, Any],
    *,
    resolve: Resolver | None,
    paths: bool,
) -> Scenario:
    """Read and check everything. Without `paths`, nothing given can make it open a file."""
    subject = subject if isinstance(subject, Tyre) else as_set(subject)
    tyre, name = named_tyre(subject)
    if isinstance(vehicle, str) and vehicle == IDENTIFIED:
        vehicle, resolve = own_vehicle(subject), with_partner(subject, resolve)
    found_vehicle, found_run = find("vehicle", vehicle, paths=paths), find("run", run, paths=paths)
    changes = {name: change for name, change in changes.items() if change is not None}
    if isinstance(changes.get("brakes"), str):
        changes["brakes"] = {"regulator": changes["brakes"]}
    road = {name: changes.pop(name) for name in ("grade", "friction") if name in changes}
    settings = merged(merged(found_run.settings, changes), {"road": road} if road else {})
    trace = settings.pop("trace", None)
    lender = settings.pop("lateral", None)
    car = _described(read_vehicle, found_vehicle)
    manoeuvre = _described(lambda x: table(Manoeuvre)(x, ""), found_run._replace(settings=settings))
    if isinstance(manoeuvre.until, Distance) and changes.keys() & {"until", "duration"} == {
        "until"
    }:
        manoeuvre = replace(manoeuvre, duration=None)  # The run's own was meant for its own end.

    way = manoeuvre.road
    surfaces = [way, *way.surfaces("left"), *way.surfaces("right")]
    folders = {wheel.tyre: found_vehicle.folder for wheel in car.wheels}
    folders |= {surface.set: found_run.folder for surface in surfaces}
    fits = {name: _named_set(name, folders[name], resolve, paths) for name in folders if name}
    sets = {name: named_tyre(fit)[0] for name, fit in fits.items()}
    uncertainties = {name: fit.uncertainty for name, fit in fits.items() if isinstance(fit, Fit)}
    if isinstance(lender, str | int):
        folder = Path() if "lateral" in changes else found_run.folder
        lender = _named_set(str(lender), folder, resolve, paths)
    lateral = None if lender is None else named_tyre(lender)[0]
    if lateral and "Fy" not in lateral.outputs:
        raise DataError(f"The set of {option('lateral')} has no lateral force to lend.")
    scenario = Scenario(
        tyre, car, manoeuvre, sets, name, lateral=lateral, uncertainties=uncertainties
    )
    if trace is None:
        return scenario
    log = one_log(trace, Path() if "trace" in changes else found_run.folder, paths=paths)
    return replace(scenario, manoeuvre=following(manoeuvre, log, car, rehearsal(scenario)))


def on_trial(scenario: Scenario) -> Scenario:
    """Return it with the scenario's own set on each wheel that is to test it.

    Those are the wheels that name it or no set. On a vehicle that a log gave, any other set takes
    the place of both of its own.
    """
    car = scenario.vehicle
    own = [
        not wheel.tyre or wheel.tyre == scenario.name or scenario.sets[wheel.tyre] == scenario.tyre
        for wheel in car.wheels
    ]
    if not any(own) and not car.identified:
        raise DataError("Every wheel of this vehicle has a tyre of its own, so none tests the set.")
    wheels = (
        replace(wheel, tyre=None) if is_own or not any(own) else wheel
        for wheel, is_own in zip(car.wheels, own, strict=True)
    )
    return replace(scenario, vehicle=replace(car, wheels=tuple(wheels)))


def testing_scenario(
    subject: SetLike,
    vehicle: VehicleLike | None,
    speed: Quantity | None,
    lateral: SetLike | None = None,
    **access: Unpack[Access],
) -> Scenario:
    """Return the `brake` run on a vehicle that tests the set, which is `sedan` unless given."""
    changes = {"speed": speed, "lateral": lateral}
    stop = build_scenario(
        subject, "sedan" if vehicle is None else vehicle, "brake", changes, **access
    )
    if speed is None:
        stop = stop.changed(speed=stop.vehicle.scale.road_speed(stop.manoeuvre.speed))
    return on_trial(stop)


def standard_stop(
    subject: SetLike, vehicle: VehicleLike | None, speed: Quantity | None, **access: Unpack[Access]
) -> Scenario:
    """Return the `testing_scenario` of a set that must be able to stop."""
    stop = testing_scenario(subject, vehicle, speed, **access)
    check_driven(stop)
    return stop


def on_one_vehicle(
    sets: SetLike | Sequence[SetLike],
    vehicle: VehicleLike | None,
    load: float | None,
    speed: float | None = None,
    lateral: SetLike | None = None,
    **access: Unpack[Access],
) -> Iterator[tuple[Fit, Scenario, float]]:
    """Yield each set, the car on which they are compared, and its speed [m/s] in a corner."""
    several = isinstance(sets, Sequence) and not isinstance(sets, str)
    fits = [as_set(one) for one in cast(Sequence[Fit | Tyre], sets if several else [sets])]
    if not 1 <= len(fits) <= MOST_SETS:
        raise DataError(f"Give from 1 to {MOST_SETS} sets, not {len(fits)}.")
    for place, fit in enumerate(fits, 1):
        if fit.name == "tyre" and len(fits) > 1:
            fit = replace(fit, name=f"tyre {place}")
        car = testing_scenario(fit, vehicle, None, lateral, **access)
        own_speed = speed or car.vehicle.scale.road_speed(CORNERING_SPEED)
        if load:
            car = replace(car, vehicle=car.vehicle.scaled_to(load))
        elif vehicle is None:
            car = replace(car, vehicle=default_vehicle(fits[0].tyre))
        yield fit, car, own_speed


def one_log(data: DataLike, folder: Path = Path(), *, paths: bool) -> Measurement:
    """Read a log: a file in `folder`, an upload, a DataFrame, a mapping or a measurement."""
    from fitter.api.reading import SentFile, read_log

    if isinstance(data, str | os.PathLike) and not isinstance(data, SentFile):
        if not paths:
            raise DataError("A log cannot be named by a path here. Give its columns as lists.")
        data = folder / data
    elif isinstance(data, list | tuple) and len(data) == 1 and isinstance(data[0], Measurement):
        data = data[0]  # As `read_log` returns it.
    elif not (isinstance(data, Mapping | Measurement | SentFile) or hasattr(data, "columns")):
        raise DataError(f"A log must be one file or one table, not {reprlib.repr(data)}.")
    return read_log(data)[0]


def check_driven(scenario: Scenario) -> None:
    """Refuse a straight run on a lateral set, since it would show nothing but an assumption."""
    on_a_wheel = not all(wheel.tyre for wheel in scenario.vehicle.wheels)
    if on_a_wheel and "Fx" not in scenario.tyre.outputs and not scenario.manoeuvre.steered:
        raise DataError(
            f"{scenario.name} has no longitudinal force, so it serves only in a run that turns, "
            f"such as {option('run', 'step-steer')}."
        )


def _described(read: Callable[[Mapping[str, Any]], Described], found: SettingsFile) -> Described:
    try:
        return read(found.settings)
    except DataError as error:
        raise DataError(f"{found.label}: {error.text}") from None


def _named_set(name: str, folder: Path, resolve: Resolver | None, paths: bool) -> Fit | Tyre:
    if name in PRESETS:
        return preset(name)
    file = folder / name
    # os.path, because a name too long for a path makes pathlib raise.
    if paths and file.suffix.lower() in (".tir", ".json") and os.path.isfile(file):  # noqa: PTH113
        return as_set(file)
    return (resolve or preset)(name)
