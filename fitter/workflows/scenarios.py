"""From a set, a vehicle and a run as users give them, to a scenario that can be driven."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fitter.errors import DataError
from fitter.results.fit import Fit
from fitter.tyres.presets import PRESETS, preset
from fitter.tyres.tyre import Tyre
from fitter.vehicle.catalogue import Found, Source, find
from fitter.vehicle.manoeuvre import Manoeuvre
from fitter.vehicle.scenario import Scenario
from fitter.vehicle.settings import Described, merged, refusal, table
from fitter.vehicle.vehicle import Vehicle

Resolver = Callable[[str], Fit | Tyre]
"""Returns the set that a wheel or a patch names, as `Project.get` does."""


def build_scenario(
    subject: Fit | Tyre,
    vehicle: Source,
    run: Source,
    changes: Mapping[str, Any],
    *,
    resolve: Resolver | None,
    paths: bool,
) -> Scenario:
    """Read and check everything. Without `paths`, nothing given can make it open a file."""
    if not isinstance(subject, Fit | Tyre):
        raise refusal("The set", "a Fit or a Tyre, such as fitter.preset('dry')", subject)
    found_vehicle, found_run = find("vehicle", vehicle, paths=paths), find("run", run, paths=paths)
    changes = {name: change for name, change in changes.items() if change is not None}
    if isinstance(changes.get("brakes"), str):
        changes["brakes"] = {"regulator": changes["brakes"]}
    settings = merged(found_run.settings, changes)
    if (trace := settings.pop("trace", None)) is not None:
        settings |= _follow(trace, Path() if "trace" in changes else found_run.folder, paths)
        if "duration" not in settings and settings.get("until", "duration") == "duration":
            settings["duration"] = float(settings["throttle"].times[-1])
    car = _described(Vehicle, found_vehicle)
    manoeuvre = _described(Manoeuvre, found_run._replace(settings=settings))

    road = manoeuvre.road
    surfaces = [road, *road.surfaces("left"), *road.surfaces("right")]
    folders = {wheel.tyre: found_vehicle.folder for wheel in car.wheels}
    folders |= {surface.set: found_run.folder for surface in surfaces}
    sets = {name: _named_set(name, folders[name], resolve, paths) for name in folders if name}
    name = subject.name if isinstance(subject, Fit) else subject.model
    return Scenario(_tyre_of(subject), car, manoeuvre, sets, name)


def standard_stop(
    subject: Fit | Tyre, vehicle: Source | None, speed: float | str | None, **access: Any
) -> Scenario:
    """Return the `brake` run that tests a set, on `sedan` unless a vehicle is given."""
    stop = build_scenario(
        subject, "sedan" if vehicle is None else vehicle, "brake", {"speed": speed}, **access
    )
    if all(wheel.tyre for wheel in stop.vehicle.wheels):
        raise DataError("Every wheel of this vehicle has a tyre of its own, so none tests the set.")
    return stop


def _tyre_of(subject: Fit | Tyre) -> Tyre:
    return subject.tyre if isinstance(subject, Fit) else subject


def _described(kind: type[Described], found: Found) -> Described:
    try:
        return table(kind)(found.settings, "")
    except DataError as error:
        raise DataError(f"{found.label}: {error}") from None


def _follow(trace: Any, folder: Path, paths: bool) -> dict[str, Any]:
    from fitter.workflows.recordings import read_recording

    recording = read_recording(trace, folder=folder, paths=paths)
    if not recording.pedals:
        raise DataError(f"{recording.name} has no column named throttle or brake.")
    return recording.pedals


def _named_set(name: str, folder: Path, resolve: Resolver | None, paths: bool) -> Tyre:
    if name in PRESETS:
        return preset(name)
    file = folder / name
    # os.path, because a name too long for a path makes pathlib raise.
    if paths and file.suffix.lower() in (".tir", ".json") and os.path.isfile(file):  # noqa: PTH113
        from fitter.workflows.importing import read_set

        return read_set(file).tyre
    return _tyre_of((resolve or preset)(name))
