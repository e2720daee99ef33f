"""Storing, finding and tidying sets and measurements."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fitter.errors import DataError, FitterError, NotFoundError
from fitter.files import drafted
from fitter.findings import command
from fitter.measurement import CHANNELS, Measurement
from fitter.options import Quantity, takes
from fitter.results.fit import Fit, as_fit
from fitter.store import integrity, lineage, measurements, names, query, schema, sets
from fitter.store.database import Database, EmptyStoreError
from fitter.store.filters import comparisons, load_of, shown_load
from fitter.store.measurements import StoredMeasurement
from fitter.store.options import Filter, MeasurementFilter
from fitter.tyres.presets import PRESETS
from fitter.tyres.tyre import Tyre

if TYPE_CHECKING:
    import pandas as pd

Reference = int | str | Fit
"""An id; a name, which means the newest of that name; or a stored set itself."""

_BLOCK_ROWS = 20_000


class Library:
    """The sets and measurements in one store. Threads and processes may share it.

    `path` defaults to FITTER_DB, else fitter.db in this folder. Only a write creates the file.
    Without `paths`, no text that it is given is taken for a file's name.
    """

    SET_COLUMNS = (*schema.set_overview.c.keys(), "extrapolated")
    """The keys of each row of `overview`, before any load and coefficients."""
    MEASUREMENT_COLUMNS = tuple(schema.measurement_overview.c.keys())

    def __init__(self, path: str | os.PathLike[str] | None = None, *, paths: bool = True) -> None:
        self._store = Database(path or os.environ.get("FITTER_DB") or "fitter.db")
        self._paths = paths

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing stays open between calls."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._store.path

    def get(
        self, reference: Reference | os.PathLike[str], *, data: bool = False, paths: bool = True
    ) -> Fit:
        """Return a stored set, a preset, or the set in a file.

        Parameters
        ----------
        reference : int, str, path or Fit
            An id; a name, which means the newest set of that name; the name of a preset; the path
            of a set's file, such as a .tir; or a stored set itself.
        data : bool, default False
            Attach its measurements, which plots and validation need.
        paths : bool, default True
            With False, no file is read.

        Returns
        -------
        Fit

        Raises
        ------
        NotFoundError
            If there is no such set.

        Examples
        --------
        >>> [data.name for data in project.get("summer", data=True).measurements]
        ['rig_sweeps']
        """
        text = str(_key(reference) if isinstance(reference, Fit) else reference)
        if text in PRESETS:
            return Fit(tyre=PRESETS[text], name=text, origin="preset")
        is_file = isinstance(reference, os.PathLike) or text.lower().endswith(names.SET_FILES)
        if is_file and paths and self._paths:
            from fitter.api.exchange import read_set

            return read_set(text)
        try:
            with self._store.reading() as connection:
                set_id = sets.resolve(connection, text)
                (fit,) = lineage.with_provenance(connection, sets.get(connection, [set_id]))
                ids = measurements.of_set(connection, set_id) if data else []
                attached = tuple(measurements.get(connection, i) for i in ids)
        except EmptyStoreError as error:
            raise NotFoundError(
                f"There is no set {text!r}. {error.text} Fit some data, open another store, "
                f"or use a preset: {', '.join(PRESETS)}."
            ) from None
        return replace(fit, measurements=attached)

    def add(
        self,
        fit: Fit | Tyre,
        name: str | None = None,
        *,
        parent: int | None = None,
        tags: Iterable[str] = (),
    ) -> Fit:
        """Store a set, with its measurements.

        Parameters
        ----------
        fit : Fit or Tyre
            The set.
        name : str, optional
            Default: its own. A name that would mean an id, a preset or a file is changed.
        parent : int, optional
            The id of the set that it was derived from.
        tags : list of str, optional
            Labels by which to find it later.

        Returns
        -------
        Fit
            The set, with its `id` and its final name.

        Examples
        --------
        >>> project.add(fitter.preset("wet").scaled(0.9), "worn").id
        2
        """
        named = as_fit(fit) if name is None else replace(as_fit(fit), name=name)
        return self.add_all([named], parent=parent, tags=tags)[0]

    def add_all(
        self, fits: Iterable[Fit], *, parent: int | None = None, tags: Iterable[str] = ()
    ) -> list[Fit]:
        """Store several sets, all or none.

        Parameters
        ----------
        fits : list of Fit
            The sets.
        parent : int, optional
            The id of the set that they were derived from.
        tags : list of str, optional
            Labels for every set.

        Returns
        -------
        list of Fit
            The sets, with their ids and their final names.

        Examples
        --------
        >>> roads = [fitter.scale(fit, factor, name=f"road {factor}") for factor in (0.7, 0.8)]
        >>> [road.id for road in project.add_all(roads, parent=fit.id)]
        [2, 3]
        """
        labels = names.tag_list(tags)
        ready = [(fit, sets.SetRows.of(fit)) for fit in fits]
        with self._store.writing() as connection:
            ids = sets.add(connection, [rows for _, rows in ready], parent, labels)
            stored = [
                replace(fit, id=set_id, name=rows.head["name"])
                for set_id, (fit, rows) in zip(ids, ready, strict=True)
            ]
            stored = lineage.with_provenance(connection, stored)
        for fit, rows in ready:
            self._note_hidden(fit.name, rows.head["name"])
        return stored

    @staticmethod
    def _note_hidden(wanted: str, given: str) -> None:
        if names.is_hidden(wanted):
            logging.getLogger("fitter").warning(
                "Note: %r would mean an id, a preset or a file, so the set is called %r.",
                *(wanted, given),
            )

    @takes(Filter)
    def find(self, **filters: Any) -> list[Fit]:
        """Return the stored sets that pass every filter given.

        Returns
        -------
        list of Fit
            Without their measurements.

        Examples
        --------
        >>> project.find(tags="belt", where="peak_friction > 1 at 4 kN")
        [<Fit 'summer': load-dependent, good>]
        """
        return list(self.each(self.ids(**filters)))

    @takes(Filter)
    def newest(self, **filters: Any) -> list[Fit]:
        """Return the newest set of each name, among those that pass every filter given.

        Returns
        -------
        list of Fit

        Raises
        ------
        NotFoundError
            If no set passes.

        Examples
        --------
        >>> [fit.name for fit in project.newest(tags="belt")]
        ['summer']
        """
        ids = self.ids(**filters)
        latest = {row["name"]: row["id"] for row in self.overview(sorted(ids))}
        if not latest:
            wanted = ", ".join(f"{name} {value!r}" for name, value in filters.items())
            raise NotFoundError(f"No set has {wanted}. {command('list')} shows what is stored.")
        if older := len(ids) - len(latest):
            logging.getLogger("fitter").warning(
                "Note: Older sets of the same names left out: %d.", older
            )
        return list(self.each(list(latest.values())))

    @takes(Filter)
    def ids(self, **filters: Any) -> list[int]:
        """Return the ids of the sets that pass every filter given, without loading them.

        Returns
        -------
        list of int

        Examples
        --------
        >>> project.ids(name="sum*")
        [1]
        """
        wanted = Filter.of(**filters)
        with suppress(EmptyStoreError), self._store.reading() as connection:
            return query.set_ids(connection, wanted)
        comparisons(wanted)  # A mistake is a mistake in an empty store too.
        return []

    @takes(Filter)
    def count(self, **filters: Any) -> int:
        """Count the sets that pass every filter given. `limit` and `offset` are ignored.

        Returns
        -------
        int

        Examples
        --------
        >>> project.count(verdict="poor")
        0
        """
        return len(self.ids(**filters | {"limit": None, "offset": 0, "sort": None}))

    def each(self, ids: Sequence[int]) -> Iterator[Fit]:
        """Go through many sets, with only a few in memory at a time.

        Parameters
        ----------
        ids : list of int
            Stored sets, as `ids` returns them.

        Yields
        ------
        Fit

        Examples
        --------
        >>> [fit.name for fit in project.each(project.ids())]
        ['summer']
        """
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                fits = lineage.with_provenance(connection, sets.get(connection, page))
            yield from fits

    def summaries(self, ids: Sequence[int], k_nom: float | None = None) -> Iterator[dict[str, Any]]:
        """Go through many sets as plain values, as `--json` prints them.

        Parameters
        ----------
        ids : list of int
            Stored sets, as `ids` returns them.
        k_nom : float, optional
            The slip κ [-] at which nominal traction is stated. Default: the driving peak.

        Yields
        ------
        dict
            Each set's `Fit.summary`, with its `tags`, `parent` and `validation` if it has any.

        Examples
        --------
        >>> [summary["tags"] for summary in project.summaries(project.ids())]
        [['belt']]
        """
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                fits, extras = sets.get(connection, page), sets.extras(connection, page)
            yield from (fit.summary(k_nom) | extras.get(fit.id, {}) for fit in fits)

    def summary(self, reference: Reference, k_nom: float | None = None) -> dict[str, Any]:
        """Return one set as plain values, as `summaries` does.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.
        k_nom : float, optional
            The slip κ [-] at which nominal traction is stated. Default: the driving peak.

        Returns
        -------
        dict

        Examples
        --------
        >>> project.summary("summer")["model"]
        'load-dependent'
        """
        fit = self.get(reference)
        for summary in [fit.summary(k_nom)] if fit.id is None else self.summaries([fit.id], k_nom):
            return summary
        raise NotFoundError(f"Set {fit.id} has just been deleted.")

    def overview(
        self, ids: Sequence[int], *, load: Quantity | None = None, coefficients: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Go through many sets as the rows of a table. `table` gives a DataFrame of them.

        Parameters
        ----------
        ids : list of int
            Stored sets, as `ids` returns them.
        load : float or str, optional
            The load [N] of the characteristics. Default: each set's nominal load.
        coefficients : bool, default False
            Add a column for each coefficient.

        Yields
        ------
        dict
            A set's figures, tags and test conditions, in SI units. All have the same keys.
            `extrapolated` names, between commas, the figures that lie outside the measured slips.

        Examples
        --------
        >>> (row,) = project.overview([fit.id], load="6 kN")
        >>> round(row["peak_friction"], 1)
        1.1
        """
        blank = dict.fromkeys(self._coefficient_names(ids) if coefficients else ())
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                rows = query.set_overviews(connection, page, load_of(load), coefficients)
            for row in rows:
                own = {key: row.pop(key) for key in blank if key in row}
                yield row | blank | own

    @takes(Filter)
    def shown_load(self, **filters: Any) -> float | None:
        """Return the load [N] that these filters name, by itself or as in `at 4 kN`, if any."""
        return shown_load(Filter.of(**filters))

    @takes(Filter)
    def table(self, **filters: Any) -> pd.DataFrame:
        """Return the sets that pass every filter given as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each set, by id: its figures and test conditions in SI units, and its
            coefficients.

        Examples
        --------
        >>> project.table(sort="-peak_friction")["name"].to_dict()
        {1: 'summer'}
        """
        import pandas as pd

        rows = self.overview(
            self.ids(**filters), load=self.shown_load(**filters), coefficients=True
        )
        return pd.DataFrame(list(rows) or {key: [] for key in self.SET_COLUMNS}).set_index("id")

    @takes(MeasurementFilter)
    def measurements(self, *, of: Reference | None = None, **filters: Any) -> list[dict[str, Any]]:
        """Describe the stored measurements that pass every filter given.

        Parameters
        ----------
        of : int, str or Fit, optional
            Only the measurements of this stored set.

        Returns
        -------
        list of dict
            Each one's id, name, file, number of rows and conditions in SI units, but no samples.

        Examples
        --------
        >>> [(each["name"], each["row_count"]) for each in project.measurements(of="summer")]
        [('rig_sweeps', 2000)]
        """
        with suppress(EmptyStoreError), self._store.reading() as connection:
            ids = None
            if of is not None:
                ids = measurements.of_set(connection, sets.resolve(connection, _key(of)))
            return query.measurement_overviews(connection, Filter.of(**filters), ids)
        return []

    def measurement(self, reference: int | str) -> StoredMeasurement:
        """Return a stored measurement with its samples.

        Parameters
        ----------
        reference : int or str
            Its id or its name.

        Returns
        -------
        Measurement
            It also has its `id`.

        Raises
        ------
        NotFoundError
            If there is no such measurement.

        Examples
        --------
        >>> len(project.measurement("rig_sweeps"))
        2000
        """
        with self._store.reading() as connection:
            return measurements.get(connection, measurements.resolve(connection, reference))

    def write_measurement(
        self, reference: int | str, path: str | os.PathLike[str], *, force: bool = False
    ) -> Path:
        """Write a stored measurement as CSV, in SI units and ISO signs.

        Parameters
        ----------
        reference : int or str
            Its id or its name.
        path : str or path
            The file to write.
        force : bool, default False
            Replace a file that exists.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> project.write_measurement("rig_sweeps", "rows.csv").read_text().splitlines()[0]
        'kappa [-],Fz [N],Fx [N],t [s]'
        """
        with drafted(path, replace=force) as draft, draft.open("wb") as file:
            file.writelines(csv_blocks(self.measurement(reference)))
        return Path(path)

    def change(
        self,
        reference: Reference,
        *,
        name: str | None = None,
        add_tags: Iterable[str] = (),
        remove_tags: Iterable[str] = (),
    ) -> int:
        """Rename a set and change its tags in one step, all or nothing.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.
        name : str, optional
            Its new name.
        add_tags, remove_tags : list of str, optional
            The tags to give it, and those to take from it.

        Returns
        -------
        int
            Its id.

        Examples
        --------
        >>> project.change("summer", name="touring", add_tags=["approved"])
        1
        """
        if name is not None and names.is_hidden(name):
            raise DataError(f"{name!r} would mean an id, a preset or a file. Choose another name.")
        added, removed = names.tag_list(add_tags), names.tag_list(remove_tags)
        set_id = self._id(reference)
        if name is not None or added or removed:
            with self._store.writing() as connection:
                sets.resolve(connection, set_id)
                if name is not None:
                    sets.rename(connection, set_id, names.checked(name))
                if removed:
                    sets.remove_tags(connection, set_id, removed)
                if added:
                    sets.add_tags(connection, set_id, added)
        return set_id

    def tag(self, reference: Reference, *tags: str, remove: bool = False) -> list[str]:
        """Add tags to a set, or remove them.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.
        *tags : str
            The tags.
        remove : bool, default False
            Remove them instead.

        Returns
        -------
        list of str
            The tags that it then has.

        Examples
        --------
        >>> project.tag("summer", "approved")
        ['approved', 'belt']
        """
        added, removed = ((), tags) if remove else (tags, ())
        set_id = self.change(reference, add_tags=added, remove_tags=removed)
        with self._store.reading() as connection:
            return sets.tags_of(connection, set_id)

    def rename(self, reference: Reference, name: str) -> Fit:
        """Give a set another name.

        Parameters
        ----------
        reference : int, str or Fit
            The id or the name of a stored set, or that set itself.
        name : str
            Its new name.

        Returns
        -------
        Fit

        Raises
        ------
        DataError
            If the name would mean an id, a preset or a file.

        Examples
        --------
        >>> project.rename("summer", "touring").name
        'touring'
        """
        return self.get(self.change(reference, name=name))

    def resolve(self, *references: Reference) -> list[int]:
        """Return the ids of stored sets. A name means the newest set that has it.

        Parameters
        ----------
        *references : int, str or Fit
            Ids or names of stored sets, or those sets themselves.

        Returns
        -------
        list of int
            Each id once.

        Examples
        --------
        >>> project.resolve("summer", fit)
        [1]
        """
        return list(dict.fromkeys(self._id(reference) for reference in references))

    def delete(self, *references: Reference, data: bool = False) -> list[int]:
        """Delete sets, all or none.

        Parameters
        ----------
        *references : int, str or Fit
            Ids or names of stored sets, or those sets themselves.
        data : bool, default False
            Also delete their measurements, unless another set uses them.

        Returns
        -------
        list of int
            The ids that they had.

        Examples
        --------
        >>> project.delete("summer"), project.count()
        ([1], 0)
        """
        ids = self.resolve(*references)
        with self._store.writing() as connection:
            used = {m for set_id in ids for m in measurements.of_set(connection, set_id)}
            for set_id in ids:
                sets.delete(connection, set_id)
            for measurement_id in used if data else ():
                if not measurements.users(connection, measurement_id):
                    measurements.delete(connection, measurement_id)
        return ids

    def delete_measurements(self, *references: int | str) -> list[int]:
        """Delete measurements that no set uses, all or none.

        Parameters
        ----------
        *references : int or str
            Their ids or names.

        Returns
        -------
        list of int
            The ids that they had.

        Examples
        --------
        >>> (snow,) = project.load("sample_data/winter/studless.csv")
        >>> project.delete_measurements(snow.id)
        [2]
        """
        with self._store.reading() as connection:
            ids = list(dict.fromkeys(measurements.resolve(connection, r) for r in references))
        with self._store.writing() as connection:
            for measurement_id in ids:
                measurements.delete(connection, measurement_id)
        return ids

    def backup(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write a checked copy of the store, whole or not at all. Others may go on using it.

        Parameters
        ----------
        path : str or path
            The file to write.
        force : bool, default False
            Replace a file that exists.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> fitter.Project(project.backup("copy.db")).count()
        1
        """
        if Path(path).exists() and self.path.exists() and self.path.samefile(path):
            raise FitterError(f"{path} is the store itself. Choose another name.")
        integrity.back_up(self._store, Path(path), replace=force)
        return Path(path)

    def check(self) -> integrity.StoreCheck:
        """Read the whole store, to find any damage.

        Returns
        -------
        StoreCheck
            It has the numbers of `sets` and `measurements`, a finding in `findings` for each
            damaged thing, and `intact`.

        Examples
        --------
        >>> project.check().intact
        True
        """
        return integrity.check(self._store)

    def add_validation(self, set_id: int, record: dict[str, Any]) -> None:
        """Keep a `Validation.to_dict()` with its set."""
        self._id(set_id)
        with self._store.writing() as connection:
            sets.add_validation(connection, sets.resolve(connection, set_id), record)

    def validation(self, set_id: int | None) -> dict[str, Any] | None:
        """Return the record of a set's newest validation.

        Parameters
        ----------
        set_id : int or None
            The set's `id`.

        Returns
        -------
        dict or None
            As `Validation.summary` gives it, or None if the set has not been validated.

        Examples
        --------
        >>> print(project.validation(fit.id))
        None
        """
        if set_id is not None:
            with suppress(EmptyStoreError), self._store.reading() as connection:
                return sets.extras(connection, [set_id])[set_id].get("validation")
        return None

    def _id(self, reference: Reference) -> int:
        """Resolve by reading, so that a failed change never creates a store."""
        with self._store.reading() as connection:
            return sets.resolve(connection, _key(reference))

    def _coefficient_names(self, ids: Sequence[int]) -> list[str]:
        found: set[str] = set()
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                found |= query.coefficient_names(connection, page)
        return sorted(found)


def csv_blocks(measurement: Measurement) -> Iterator[bytes]:
    """Yield CSV in pieces that read back as the same samples: in SI units and ISO signs."""
    names = [name for name in CHANNELS if name in measurement]
    yield ",".join(f"{name} [{CHANNELS[name].unit}]" for name in names).encode() + b"\n"
    for start in range(0, len(measurement), _BLOCK_ROWS):
        columns = [map(repr, measurement[name][start:][:_BLOCK_ROWS].tolist()) for name in names]
        yield "\n".join(map(",".join, zip(*columns, strict=True))).encode() + b"\n"


def _key(reference: Reference) -> int | str:
    if not isinstance(reference, Fit):
        return reference
    if reference.id is None:
        raise NotFoundError(f"{reference.name!r} is not stored. Store it with `add` first.")
    return reference.id
