"""From a set that a log gave to the rest of its identification: its partner, vehicle and log."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict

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


def _record(subject: Fit | Tyre) -> Mapping[str, Any]:
    record = subject.options.get(FOUND) if isinstance(subject, Fit) else None
    try:  # It may come from a file.
        if record and record["axle"] in _OTHER and all(_named(record, axle) for axle in _OTHER):
            return dict(record)
    except (KeyError, TypeError):
        pass
    raise DataError(
        f"This set has no vehicle of its own: {command('identify')} stores one with its sets. "
        f"Give a file with {option('vehicle')}."
    )


def _named(record: Mapping[str, Any], axle: str) -> str:
    return str(record["vehicle"]["wheels"][axle]["tyre"])


def own_vehicle(subject: Fit | Tyre, names: Sequence[str] = ()) -> dict[str, Any]:
    """Return the vehicle's settings, with any new `names` for this set and for its partner."""
    record = _record(subject)
    axles = record["axle"], _OTHER[record["axle"]]
    wheels = {axle: {"tyre": name} for axle, name in zip(axles, names, strict=False)}
    return merged(record["vehicle"], {"wheels": wheels})


def partner(subject: Fit | Tyre, resolve: Resolver | None) -> Fit:
    """Return the set of the other axle. Its name may have changed, or passed to a newer set."""
    record = _record(subject)
    other, references = _OTHER[record["axle"]], []
    if isinstance(subject, Fit) and subject.id is not None:  # The two were stored in one go.
        references.append(str(subject.id + (1 if other == "rear" else -1)))
    for reference in (*references, _named(record, other)):
        with suppress(FitterError):
            found = resolve(reference) if resolve else None
            if isinstance(found, Fit) and _record(found) == {**record, "axle": other}:
                return found
    how = "" if resolve else " In Python, give resolve=: Project.get or Identification.resolve."
    raise DataError(
        f"Its partner on the {other} axle, {_named(record, other)!r}, is not here.{how}"
    )


def with_partner(subject: Fit | Tyre, resolve: Resolver | None) -> Resolver:
    """Return a resolver for `own_vehicle`, by which its wheels get these very sets."""
    record = _record(subject)
    own, other = (_named(record, axle) for axle in (record["axle"], _OTHER[record["axle"]]))
    sets = {own: subject, other: partner(subject, resolve)}
    return lambda name: sets[name] if name in sets or resolve is None else resolve(name)


def own_log(fit: Fit) -> Measurement:
    """Return the first log that a set was identified from."""
    _record(fit)
    if not fit.measurements:
        raise DataError(
            f"The log of {fit.name} is not here. Give it with {option('trace')}. In Python, "
            "Project.get(..., data=True) attaches it."
        )
    return fit.measurements[0]
