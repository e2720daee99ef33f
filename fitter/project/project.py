"""Each operation that reads from a store or adds to it. The front ends only translate."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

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

Given = TypeVar("Given")

_HOLDS = ("fix", "bounds")


class Project(SharedLibrary):
    """A store of measurements and sets in one SQLite file, and the work that fills it.

    Threads and processes may share it, since no lock is held while anything is computed. Nothing
    stays open between calls, so `with` is optional.

    Parameters
    ----------
    path : str or path, optional
        The file. Default: that named by FITTER_DB, or else fitter.db in this folder. Only a write
        creates it.
    paths : bool, default True
        With False, the name of a set, a measurement or a vehicle is never taken for a file's.

    Attributes
    ----------
    path : pathlib.Path
        The file.
    access : dict
        Pass `**project.access` to `simulate` and its like, so that wheels and roads may name stored
        sets.

    Examples
    --------
    The examples of the methods go on from here.

    >>> project = fitter.Project("tyres.db")
    >>> fit = project.fit("sample_data/rig_sweeps.csv", name="summer", tags=["belt"])
    >>> fit.id, project.get("summer").verdict
    (1, 'good')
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
        """Read and store measurements or logs, without fitting them.

        Parameters
        ----------
        data : path, DataFrame, dict of arrays, Measurement, int or str, or a list of them
            As `fitter.read` takes it, or the id or name of a stored measurement.
        name : str, optional
            The name for a single measurement. Default: that of its file.

        Returns
        -------
        list of Measurement
            Each also has its `id`. Data that is stored already keeps the one that it has.

        Examples
        --------
        >>> (snow,) = project.load("sample_data/winter/studless.csv")
        >>> snow.id, snow.name
        (2, 'studless')
        """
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
        """Fit a tyre as `fitter.fit` does, and store the set with its data.

        Parameters
        ----------
        data : path, DataFrame, dict of arrays, Measurement, int or str, or a list of them
            As `fitter.read` takes it, or the id or name of a stored measurement.
        model : str or Model subclass, default "auto"
            A model's name, such as "mf61". With "auto", it is chosen to suit the data.
        name : str, optional
            The name of the new set. Default: that of the first measurement.
        tags : list of str, optional
            Labels by which to find it later.

        Returns
        -------
        Fit
            The set, with its `id`.

        Examples
        --------
        >>> project.fit("sample_data/winter/studless.csv", "constant", surface="snow").id
        2
        """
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
        """Fit a tyre to each group as `fitter.fit_groups` does, and store all or none.

        Parameters
        ----------
        data : path, DataFrame, dict of arrays, Measurement, int or str, or a list of them
            As `fitter.read` takes it, or the id or name of a stored measurement.
        by : str or list of str
            What tells the groups apart: columns, channels or conditions, or "file", "sheet" or
            "sweep".
        model : str or Model subclass, default "auto"
            A model's name, such as "mf61". With "auto", it is chosen to suit the data.
        name : str, optional
            What each set's name begins with, before the label of its group.
        tags : list of str, optional
            Labels for every set.

        Returns
        -------
        list of Fit

        Examples
        --------
        >>> files = ["sample_data/winter/summer.csv", "sample_data/winter/studless.csv"]
        >>> [fit.id for fit in project.fit_groups(files, by="file")]
        [2, 3]
        """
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
        """Find tyres from a vehicle's logs as `fitter.identify` does, and store both sets.

        Parameters
        ----------
        data : path, DataFrame, dict of arrays, Measurement, int or str, or a list of them
            As `fitter.read` takes it, or the id or name of a stored measurement.
        name : str, optional
            The sets are called NAME-front and NAME-rear. Default: the name of the first log.
        tags : list of str, optional
            Labels for both sets.

        Returns
        -------
        Identification
            Its sets have their ids. A stored `start` is their parent.

        Examples
        --------
        >>> log, car = "sample_data/track_log.csv", "sample_data/track_car.toml"
        >>> found = project.identify(log, car, name="race")
        >>> found.front.id, found.rear.id
        (2, 3)
        """
        from fitter.api.identifying import identify

        labels, options = self._check(name, tags), self._resolved(options)
        found = identify(self.data(data), vehicle, name=name, paths=self._paths, **options)
        parent = start.id if isinstance(start := options.get("start"), Fit) else None
        front, rear = self.add_all([found.front, found.rear], parent=parent, tags=labels)
        return replace(found, front=front, rear=rear)

    def partner(self, reference: Reference) -> Fit:
        """Return the set of the other axle, for a set that was identified from a log.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.

        Returns
        -------
        Fit

        Raises
        ------
        DataError
            If the set was not identified, or the other one is no longer stored.

        Examples
        --------
        After the example of `identify`:

        >>> project.partner("race-front").name
        'race-rear'
        """
        from fitter.api.partners import partner

        return partner(self.get(reference), self.get)

    def vehicle_text(self, reference: Reference) -> str:
        """Return the vehicle that a set was identified with.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.

        Returns
        -------
        str
            The TOML of a vehicle's file, with both sets on its wheels.

        Examples
        --------
        After the example of `identify`:

        >>> 'tyre = "race-rear"' in project.vehicle_text("race-front")
        True
        """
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
        """Repeat a stored fit on its stored data, with some options changed.

        An option that is not given stays as it was. `fix` and `bounds` add to the earlier ones;
        give a coefficient None to free it.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.
        name : str, optional
            The name of the new set. Default: that of the old one.
        tags : list of str, optional
            Labels by which to find it later.

        Returns
        -------
        Fit
            The new set, which is stored as a child of the old one.

        Raises
        ------
        DataError
            If the set was not fitted to data in this store.

        Examples
        --------
        >>> project.refit("summer", "stiffer", fix={"pCx1": 1.7}).coefficients["pCx1"]
        1.7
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
        """Fit and store each of many files as a tyre of its own.

        A file that an earlier batch fitted with the same bytes and options is skipped, so a batch
        that was stopped can be run again.

        Parameters
        ----------
        paths : str or path, or a list of them
            Files, or folders to search.
        model : str, default "auto"
            A model's name. With "auto", it is chosen for each file.
        tags : list of str, optional
            Labels for every set.
        jobs : int, optional
            The number of processes. Default: one for each core.
        scheduler : str, optional
            The address of a Dask scheduler, to fit on its cluster instead.
        progress : callable, optional
            Called as each file ends, with its item and the number of files in all.

        Returns
        -------
        list of BatchItem
            Each has the `file`, its `status` ("fitted", "skipped" or "failed"), and its `set_id` or
            `error`. A bad file raises nothing.

        Examples
        --------
        >>> [item.status for item in project.batch("sample_data/winter", jobs=1)]
        ['fitted', 'fitted', 'fitted']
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
        """Read the sets in some files, and store all or none.

        A set that is stored already is not added again. Any other export of a stored set becomes
        that set's child.

        Parameters
        ----------
        paths : list of str or path
            Files that `fitter.read_set` reads.
        name : str, optional
            The name for the set of a single file. The tyres of two axles become NAME-front and
            NAME-rear.
        tags : list of str, optional
            Labels for every set.

        Returns
        -------
        list of Fit

        Examples
        --------
        >>> export = fitter.export_set("wet", path="supplier.tir", radius="316 mm")
        >>> project.import_sets(["supplier.tir"], name="supplier")[0].origin
        'import'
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
        """Convert a set as `fitter.convert` does, and store the result as its child.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.
        name : str, optional
            The name of the new set. Default: the old name and the model's.
        tags : list of str, optional
            Labels by which to find it later.

        Returns
        -------
        Fit

        Examples
        --------
        >>> project.convert("summer", "burckhardt").name
        'summer burckhardt'
        """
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
        """Scale a set's grip as `fitter.scale` does, and store the result as its child.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.
        name : str, optional
            The name of the new set. Default: NAME-scaled.
        tags : list of str, optional
            Labels by which to find it later.

        Returns
        -------
        Fit

        Examples
        --------
        >>> road = project.scale("summer", "road", peak_friction=0.9)
        >>> round(road.characteristics["peak_friction"].value, 2)
        0.9
        """
        from fitter.api.scaling import scale

        source = self._with_pressure(self.get(reference))
        scaled = scale(source, **self.access, **ScaleOptions.checked(**options))
        return self.add(scaled, name, parent=source.id, tags=tags)

    @takes(RigOptions, ReadOptions)
    def score(self, reference: Reference, data: StoredData, **options: Any) -> Score:
        """Judge a set against measurements, as `fitter.score` does. Nothing is stored.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.
        data : path, DataFrame, dict of arrays, Measurement, int or str, or a list of them
            As `fitter.read` takes it, or the id or name of a stored measurement.

        Returns
        -------
        Score

        Examples
        --------
        >>> project.score("summer", "sample_data/winter/summer.csv").verdict
        'poor'
        """
        from fitter.api.fitting import score

        fit = self._with_pressure(self.get(reference, data=True))
        return score(fit, self.data(data), **options)

    @takes(ValidateOptions)
    def validate(self, reference: Reference, **options: Any) -> Validation:
        """Check a set in a vehicle as `fitter.validate` does, and store the verdict with it.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.

        Returns
        -------
        Validation

        Examples
        --------
        >>> project.validate("summer").verdict
        'caution'
        """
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
        """Time sets on a track, as `fitter.lap` does. Nothing is stored.

        Parameters
        ----------
        references : int, str or Fit, or a list of them
            Sets, as `get` takes them.
        track : optional
            As `fitter.lap` takes it, or the id or name of a stored log.

        Returns
        -------
        LapStudy

        Examples
        --------
        >>> project.lap(["summer", "wet"]).best.name
        'summer'
        """
        from fitter.api.lapping import lap

        fits = [self.get(reference) for reference in as_list(references)]
        is_built_in = isinstance(track, str) and track in built_in("track")
        return lap(fits, track if is_built_in else self._datum(track), **self.access, **options)

    @takes(ReportOptions)
    def report(self, reference: Reference, **options: Any) -> str:
        """Return the report of a set, with its data and its newest validation.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.

        Returns
        -------
        str
            A page of HTML, as `fitter.write_report` writes it.

        Examples
        --------
        >>> "summer" in project.report("summer")
        True
        """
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

    def _datum(self, item: Given | int) -> Given | StoredMeasurement:
        if isinstance(item, int | Integral):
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
