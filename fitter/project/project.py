"""Reading and fitting, with the results kept in a store."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fitter.errors import DataError, NotFoundError
from fitter.project.library import Library, Reference
from fitter.results.fit import Fit
from fitter.store import measurements
from fitter.store.measurements import StoredMeasurement
from fitter.store.names import tag_list

if TYPE_CHECKING:
    from fitter.project.batch import BatchItem, Progress


class Project(Library):
    """A store of measurements and sets, and the work that fills it.

    `path` defaults to FITTER_DB, else fitter.db in this folder. Only a write creates the file.
    Threads and processes may share it: no lock is held while anything is computed.
    """

    def data(self, references: Any) -> list[Any]:
        """Return the items with each stored measurement's id or name replaced by its data.

        An existing file wins over a name. Other items pass through.
        """
        several = isinstance(references, Sequence) and not isinstance(references, str)
        return [self._datum(item) for item in (references if several else [references])]

    def load(
        self, data: Any, *, name: str | None = None, **reading: Any
    ) -> list[StoredMeasurement]:
        """Read and store data without fitting it. Data that is stored already keeps its id."""
        from fitter.workflows.reading import read

        self._store.check()
        found = read(self.data(data), **reading)
        if name is not None:
            if len(found) > 1:
                raise DataError("One name cannot stand for several files. Load them one by one.")
            found = [replace(found[0], name=name)]
        for measurement in found:
            measurement.digest  # noqa: B018 (cached now, so that no lock is held while hashing)
        with self._store.writing() as connection:
            ids = [measurements.add(connection, measurement) for measurement in found]
        return [StoredMeasurement.of(*pair) for pair in zip(found, ids, strict=True)]

    def fit(
        self,
        data: Any,
        model: str = "auto",
        *,
        name: str | None = None,
        tags: Iterable[str] = (),
        **options: Any,
    ) -> Fit:
        """Fit as `fitter.fit` does, and store the set. Data may also be a stored measurement."""
        from fitter.workflows.fitting import fit

        self._store.check()
        return self.add(fit(self.data(data), model, name=name, **options), tags=tags)

    def fit_groups(
        self, data: Any, by: Sequence[str], *args: Any, tags: Iterable[str] = (), **options: Any
    ) -> list[Fit]:
        """Fit as `fitter.fit_groups` does, and store every set or none."""
        from fitter.workflows.fitting import fit_groups

        self._store.check()
        return self.add_all(fit_groups(self.data(data), by, *args, **options), tags=tags)

    def refit(
        self,
        reference: Reference,
        name: str | None = None,
        *,
        tags: Iterable[str] = (),
        **changed: Any,
    ) -> Fit:
        """Repeat a stored fit from its record, and store the result as its child.

        `changed` options replace the recorded ones; None or empty leaves one as it was.
        """
        from fitter.workflows.fitting import fit

        old = self.get(reference, data=True, paths=False)
        if old.origin != "fit" or not old.measurements:
            raise DataError(
                f"{old.name!r} has no fit to repeat: it was not fitted to data in this store. "
                "Fit some data with: fitter fit FILE"
            )
        new = fit(old.measurements, name=name or old.name, **{**old.options, **_given(changed)})
        return self.add(new, parent=old.id, tags=tags)

    def batch(
        self,
        paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        model: str = "auto",
        *,
        tags: Iterable[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: "Progress | None" = None,
        **options: Any,
    ) -> "list[BatchItem]":
        """Fit each file as its own tyre, and return what became of each. Folders are searched.

        It runs in `jobs` processes, by default one for each core, or on the Dask cluster at
        `scheduler`. A bad file is reported, not raised. A file that an earlier batch fitted
        with the same bytes and options is skipped.
        """
        from fitter.project.batch import Batch
        from fitter.project.batch_files import find_files

        if jobs is not None and jobs < 1:
            raise DataError(f"A batch needs at least one job, not {jobs}.")
        files = find_files([paths] if isinstance(paths, str | os.PathLike) else paths)
        options = _given({"model": model, **options})
        return Batch(self._store, files, options, tag_list(tags), progress).run(jobs, scheduler)

    def _datum(self, item: Any) -> Any:
        if isinstance(item, int):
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


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value not in (None, (), [], {})}
