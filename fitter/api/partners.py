"""From a set that a log gave to the rest of its identification: its partner, vehicle and log."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict

from fitter.errors import DataError, FitterError
from fitter.findings import command, option
from fitter.measurement import Measurement
from fitter.results.fit import Fit
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.settings import merged

FOUND = "found"
"""The key in a set's `options` of its `axle`, and of the `vehicle` as it was identified."""

Resolver = Callable[[str], Fit | Tyre]
"""Returns the set that a wheel or a patch names, as `Project.get` does."""


class Access(TypedDict):
    """How the sets and files that a vehicle or a run names are found. See `simulate`."""

    resolve: Resolver | None
    paths: bool


_OTHER = {"front": "rear", "rear": "front"}


class _Mounted(NamedTuple):
    """Where an identified set belongs."""

    axle: str
    vehicle: Mapping[str, Any]

    @property
    def other_axle(self) -> str:
        return _OTHER[self.axle]

    def name_on(self, axle: str) -> str:
        """Return what the set on an axle was called when it was identified."""
        return str(self.vehicle["wheels"][axle]["tyre"])


def _mounted(subject: Fit | Tyre) -> _Mounted:
    if isinstance(subject, Fit):
        with suppress(KeyError, TypeError):  # It may come from a file.
            found = _Mounted(subject.options[FOUND]["axle"], subject.options[FOUND]["vehicle"])
            if found.name_on(found.axle) and found.name_on(found.other_axle):
                return found
    raise DataError(
        f"This set has no vehicle of its own: {command('identify')} stores one with its sets. "
        f"Give a file with {option('vehicle')}."
    )


def own_vehicle(subject: Fit | Tyre, names: Sequence[str] = ()) -> dict[str, Any]:
    """Return the vehicle's settings, with any new `names` for this set and for its partner."""
    mounted = _mounted(subject)
    axles = mounted.axle, mounted.other_axle
    wheels = {axle: {"tyre": name} for axle, name in zip(axles, names, strict=False)}
    return merged(mounted.vehicle, {"wheels": wheels})


def partner(subject: Fit | Tyre, resolve: Resolver | None) -> Fit:
    """Return the set of the other axle. Its name may have changed, or passed to a newer set."""
    mounted = _mounted(subject)
    other, references = mounted.other_axle, []
    if isinstance(subject, Fit) and subject.id is not None:  # The two were stored in one go.
        references.append(str(subject.id + (1 if other == "rear" else -1)))
    for reference in (*references, mounted.name_on(other)):
        with suppress(FitterError):
            found = resolve(reference) if resolve else None
            if isinstance(found, Fit) and _mounted(found) == mounted._replace(axle=other):
                return found
    how = "" if resolve else " In Python, give resolve=: Project.get or Identification.resolve."
    raise DataError(
        f"Its partner on the {other} axle, {mounted.name_on(other)!r}, is not here.{how}"
    )


def with_partner(subject: Fit | Tyre, resolve: Resolver | None) -> Resolver:
    """Return a resolver for `own_vehicle`, by which its wheels get these very sets."""
    mounted = _mounted(subject)
    own, other = (mounted.name_on(axle) for axle in (mounted.axle, mounted.other_axle))
    sets = {own: subject, other: partner(subject, resolve)}
    return lambda name: sets[name] if name in sets or resolve is None else resolve(name)


def own_log(fit: Fit) -> Measurement:
    """Return the first log that a set was identified from."""
    _mounted(fit)
    if not fit.measurements:
        raise DataError(
            f"The log of {fit.name} is not here. Give it with {option('trace')}. In Python, "
            "Project.get(..., data=True) attaches it."
        )
    return fit.measurements[0]
