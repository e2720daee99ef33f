"""Each operation that reads from a store or adds to it. The front ends only translate."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from fitter.api.options import ConvertOptions, ReportOptions, ScaleOptions
from fitter.errors import UNKNOWN, DataError, NotFoundError
from fitter.export.import_options import ImportOptions
from fitter.findings import command
from fitter.fitting.options import FitOptions, RigOptions
from fitter.identification.options import IdentifyOptions
from fitter.measurement import TableLike
from fitter.options import as_list, pairs, takes
from fitter.project.library import Reference
from fitter.project.sharing import SharedLibrary
from fitter.readers.options import LogOptions, ReadOptions, TrackOptions
from fitter.results.fit import Fit
from fitter.store import measurements, names, sets
from fitter.store.measurements import StoredMeasurement
from fitter.vehicle.description.catalogue import VehicleLike, built_in
from fitter.vehicle.options import LapOptions, ValidateOptions

if TYPE_CHECKING:
    from fitter.api.fitting import AnyModel
    from fitter.api.partners import Access
    from fitter.project.batch import BatchItem, Progress
    from fitter.results.goodness import Score
    from fitter.results.identification import Identification
    from fitter.results.lap import LapStudy
    from fitter.results.track import TrackLike
    from fitter.results.validation import Validation

StoredData = TableLike | int | Sequence[TableLike | int]
"""Data as `fitter.read` takes it, where an id or a name may stand for a stored measurement."""

_HOLDS = ("fix", "bounds")


class Project(SharedLibrary):
    """A store of measurements and sets, and the work that fills it.

    `path` defaults to FITTER_DB, else fitter.db in this folder. Only a write creates the file.
    Threads and processes may share it: no lock is held while anything is computed.
    """

    @property
    def access(self) -> Access:
        """The arguments that let a vehicle's wheels and a road's patches name stored sets."""
        return {"resolve": self.get, "paths": self._paths}

    def data(self, references: StoredData) -> list[TableLike]:
        """Return the items with each stored measurement's id or name replaced by its data.

        An existing file wins over a name. Other items pass through.
        """
        if isinstance(references, Sequence) and not isinstance(references, str):
            return [self._datum(item) for item in references]
        return [self._datum(references)]

    @takes(ReadOptions)
    def load(
        self, data: StoredData, *, name: str | None = None, **reading: Any
    ) -> list[StoredMeasurement]:
        """Read and store data without fitting it. Data that is stored already keeps its id."""
        from fitter.api.reading import read_any

        self._check(name, ())
        found = read_any(self.data(data), **reading)
        if name is not None:
            if len(found) > 1:
                raise DataError("One name cannot stand for several files. Load them one by one.")
            found = [replace(found[0], name=name)]
        for measurement in found:
            measurement.digest  # noqa: B018 (cached now, so that no lock is held while hashing)
        with self._store.writing() as connection:
            ids = [measurements.add(connection, measurement) for measurement in found]
        return [StoredMeasurement.of(*pair) for pair in zip(found, ids, strict=True)]

    @takes(FitOptions, ReadOptions)
    def fit(
        self,
        data: StoredData,
        model: AnyModel = "auto",
        *,
        name: str | None = None,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> Fit:
        """Fit as `fitter.fit` does, and store the set. Data may also be a stored measurement."""
        from fitter.api.fitting import fit

        labels = self._check(name, tags)
        result = fit(self.data(data), model, name=name, **self._resolved(options))
        return self.add(result, tags=labels)

    @takes(FitOptions, ReadOptions)
    def fit_groups(
        self,
        data: StoredData,
        by: str | Sequence[str],
        model: AnyModel = "auto",
        *,
        name: str | None = None,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> list[Fit]:
        """Fit as `fitter.fit_groups` does, and store every set or none."""
        from fitter.api.fitting import fit_groups

        labels = self._check(name, tags)
        fits = fit_groups(self.data(data), by, model, name=name, **self._resolved(options))
        return self.add_all(fits, tags=labels)

    @takes(IdentifyOptions, LogOptions)
    def identify(
        self,
        data: StoredData,
        vehicle: VehicleLike | None = None,
        *,
        name: str | None = None,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> Identification:
        """Identify as `fitter.identify` does, and store both sets, as children of any `start`."""
        from fitter.api.identifying import identify

        labels, options = self._check(name, tags), self._resolved(options)
        found = identify(self.data(data), vehicle, name=name, paths=self._paths, **options)
        parent = start.id if isinstance(start := options.get("start"), Fit) else None
        front, rear = self.add_all([found.front, found.rear], parent=parent, tags=labels)
        return replace(found, front=front, rear=rear)

    def partner(self, reference: Reference) -> Fit:
        """Return the other axle's set, of one that was identified from a log."""
        from fitter.api.partners import partner

        return partner(self.get(reference), self.get)

    def vehicle_text(self, reference: Reference) -> str:
        """Return the vehicle that a set was identified with, as TOML, with both sets on it."""
        from fitter.api.partners import own_vehicle
        from fitter.results.identification import vehicle_text

        fit = self.get(reference)
        # An id, where the name has passed to a newer set.
        names = [
            one.name if one.id is None or self.get(one.name).id == one.id else str(one.id)
            for one in (fit, self.partner(reference))
        ]
        return vehicle_text(own_vehicle(fit, names))

    @takes(FitOptions)
    def refit(
        self,
        reference: Reference,
        name: str | None = None,
        *,
        tags: Iterable[str] = (),
        **changed: Any,
    ) -> Fit:
        """Repeat a stored fit from its record, and store the result as its child.

        `changed` options replace the recorded ones, and None leaves one as it was. `fix` and
        `bounds` add to the recorded ones, where a coefficient given as None or "" is freed.
        """
        from fitter.api.fitting import fit

        old = self.get(reference, data=True, paths=False)
        if old.origin != "fit" or not old.measurements:
            why = f"it was not fitted to data in this store. Fit some data with {command('fit')}"
            if old.origin == "identified":
                why = f"it comes from a vehicle's log. Give that to {command('identify')} again"
            raise DataError(f"{old.name!r} has no fit to repeat: {why}.")
        options = self._resolved(_merged(old.options, changed))
        try:
            new = fit(old.measurements, name=name or old.name, **options)
        except DataError as error:
            held = [x for key in _HOLDS for x in old.options.get(key, ()) if x in options[key]]
            if error.code != UNKNOWN or not held:
                raise
            raise DataError(
                f"{error.text} The earlier fit still fixes or bounds {', '.join(held)}. To free "
                "one, give it an empty value.",
                "still-held",
            ) from None
        return self.add(new, parent=old.id, tags=tags)

    @takes(FitOptions, ReadOptions)
    def batch(
        self,
        paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        model: str = "auto",
        *,
        tags: Iterable[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> list[BatchItem]:
        """Fit each file as its own tyre, and return what became of each. Folders are searched.

        It runs in `jobs` processes, by default one for each core, or on the Dask cluster at
        `scheduler`. A bad file is reported, not raised. A file that an earlier batch fitted
        with the same bytes and options is skipped.
        """
        from fitter.project.batch import Batch
        from fitter.project.batch_files import checked_options, find_files

        if jobs is not None and jobs < 1:
            raise DataError(f"A batch needs at least one job, not {jobs}.")
        files = find_files([paths] if isinstance(paths, str | os.PathLike) else paths)
        options = checked_options(model, self._resolved(options))
        batch = Batch(self._store, files, options, names.tag_list(tags), progress)
        return batch.run(jobs, scheduler)

    @takes(ImportOptions)
    def import_sets(
        self,
        paths: Sequence[str | os.PathLike[str]],
        name: str | None = None,
        *,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> list[Fit]:
        """Store the sets in each file, all or none, and return those.

        A set that is stored already is returned as it is. Any other export of a stored set
        becomes its child. The tyres of two axles are NAME-front and NAME-rear.
        """
        from fitter.api.exchange import read_sets

        if name is not None and len(paths) > 1:
            raise DataError("One name cannot stand for several files. Import them one by one.")
        found = [(path, fit) for path in paths for fit in read_sets(path, **options)]
        if name is not None and len(found) > 1:  # Each keeps the ending that tells it apart.
            found = [(p, replace(x, name=f"{name}-{x.name.rpartition('-')[2]}")) for p, x in found]
            name = None
        return self._add_imported(found, name, tags)

    @takes(ConvertOptions)
    def convert(
        self,
        reference: Reference,
        model: str,
        name: str | None = None,
        *,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> Fit:
        """Convert as `fitter.convert` does, and store the result as the set's child."""
        from fitter.api.converting import convert

        given = ConvertOptions.checked(model=model, **options)
        source = self._with_pressure(self.get(reference, data=given["model"] == "table"))
        return self.add(convert(source, **given), name, parent=source.id, tags=tags)

    @takes(ScaleOptions)
    def scale(
        self,
        reference: Reference,
        name: str | None = None,
        *,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> Fit:
        """Scale as `fitter.scale` does, and store the result as the set's child."""
        from fitter.api.scaling import scale

        source = self._with_pressure(self.get(reference))
        scaled = scale(source, **self.access, **ScaleOptions.checked(**options))
        return self.add(scaled, name, parent=source.id, tags=tags)

    @takes(RigOptions, ReadOptions)
    def score(self, reference: Reference, data: StoredData, **options: Any) -> Score:
        """Score as `fitter.score` does. Data may also be a stored measurement."""
        from fitter.api.fitting import score

        fit = self._with_pressure(self.get(reference, data=True))
        return score(fit, self.data(data), **options)

    @takes(ValidateOptions)
    def validate(self, reference: Reference, **options: Any) -> Validation:
        """Validate as `fitter.validate` does, and keep the verdict with a stored set."""
        from fitter.api.validating import validate

        fit = self.get(reference, data=True)
        # Where the store has no data for it, the set is not one that was fetched without.
        whole = fit if fit.measurements else replace(fit, id=None)
        validation = validate(whole, **self.access, **ValidateOptions.checked(**options))
        if fit.id is not None:
            self.add_validation(fit.id, validation.to_dict())
        return validation

    @takes(LapOptions, TrackOptions)
    def lap(
        self,
        references: Reference | Sequence[Reference],
        track: TrackLike | int | None = None,
        **options: Any,
    ) -> LapStudy:
        """Time laps as `fitter.lap` does. The track may also be a stored log."""
        from fitter.api.lapping import lap

        fits = [self.get(reference) for reference in as_list(references)]
        is_built_in = isinstance(track, str) and track in built_in("track")
        return lap(fits, track if is_built_in else self._datum(track), **self.access, **options)

    @takes(ReportOptions)
    def report(self, reference: Reference, **options: Any) -> str:
        """Return a set's HTML report, with its data and its newest validation."""
        from fitter.report.html import render_report

        fit = self.get(reference, data=True)
        return render_report(fit, self.validation(fit.id), **options)

    def _check(self, name: str | None, tags: Iterable[str]) -> list[str]:
        """Refuse now what could not be stored after a long fit. Return the tags."""
        self._store.check()
        if name is not None:
            names.checked(name)
        return names.tag_list(tags)

    def _with_pressure(self, fit: Fit) -> Fit:
        """Return a set with the pressure of its data, which the store may know and it not."""
        if fit.id is None:
            return fit
        with self._store.reading() as connection:
            return replace(fit, tyre=fit.tyre.fitted_at(sets.pressure(connection, fit.id)))

    def _resolved(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options with a `start` that names a set replaced by that set."""
        start = options.get("start")
        if isinstance(start, int | str | os.PathLike):
            return options | {"start": self.get(start)}
        return options

    def _datum(self, item: Any) -> Any:
        if isinstance(item, Integral):
            return self.measurement(int(item))
        if isinstance(item, str) and not self._paths:
            return self.measurement(item)
        # os.path, because a name too long for a path makes pathlib raise.
        if not isinstance(item, str) or item == "-":
            return item
        if os.path.exists(item) and not os.path.isdir(item):  # noqa: PTH110, PTH112
            return item
        try:
            return self.measurement(item)
        except NotFoundError:
            return item  # The reader says that the file is missing.


def _merged(recorded: Mapping[str, Any], changed: Mapping[str, Any]) -> dict[str, Any]:
    options = {**recorded, **{key: value for key, value in changed.items() if value is not None}}
    for key, other in ("model", "formula"), ("formula", "model"):
        if changed.get(key) and not changed.get(other):  # Each takes the place of the other.
            options.pop(other, None)
    own = set(re.findall(r"\w+", str(options.get("formula", ""))))  # It may have both b and B.
    for key in _HOLDS:
        new = pairs(changed.get(key) or {})
        kept = {
            old: value
            for old, value in recorded.get(key, {}).items()
            if not any(x.lower() == old.lower() and (x == old or {x, old} - own) for x in new)
        }
        options[key] = kept | {k: v for k, v in new.items() if v not in (None, "")}
    return options
