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
        """Return the set with this id or name, a preset, or the set in a .tir or .json file.

        `data` attaches its measurements. Without `paths`, no file is ever read.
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
        """Store a new set with its measurements, and return it with its id and final name."""
        named = as_fit(fit) if name is None else replace(as_fit(fit), name=name)
        return self.add_all([named], parent=parent, tags=tags)[0]

    def add_all(
        self, fits: Iterable[Fit], *, parent: int | None = None, tags: Iterable[str] = ()
    ) -> list[Fit]:
        """Store several sets, all or none."""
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
        """Return the sets that pass `filters`, which are the fields of `Filter`."""
        return list(self.each(self.ids(**filters)))

    @takes(Filter)
    def newest(self, **filters: Any) -> list[Fit]:
        """Return the newest set of each name among those that pass `filters`. Some must."""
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
        """Return only the ids of the sets that `find` would."""
        wanted = Filter.of(**filters)
        with suppress(EmptyStoreError), self._store.reading() as connection:
            return query.set_ids(connection, wanted)
        comparisons(wanted)  # A mistake is a mistake in an empty store too.
        return []

    @takes(Filter)
    def count(self, **filters: Any) -> int:
        """Return how many sets pass `filters`, whatever their limit and offset."""
        return len(self.ids(**filters | {"limit": None, "offset": 0, "sort": None}))

    def each(self, ids: Sequence[int]) -> Iterator[Fit]:
        """Yield these sets, with only a few in memory at a time."""
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                fits = lineage.with_provenance(connection, sets.get(connection, page))
            yield from fits

    def summaries(self, ids: Sequence[int], k_nom: float | None = None) -> Iterator[dict[str, Any]]:
        """Yield each set's `Fit.summary`, with `tags`, `parent` and `validation` if it has any."""
        for page in schema.pages(ids):
            with self._store.reading() as connection:
                fits, extras = sets.get(connection, page), sets.extras(connection, page)
            yield from (fit.summary(k_nom) | extras.get(fit.id, {}) for fit in fits)

    def summary(self, reference: Reference, k_nom: float | None = None) -> dict[str, Any]:
        """Return one set as `summaries` does. It may also be a preset or a file."""
        fit = self.get(reference)
        for summary in [fit.summary(k_nom)] if fit.id is None else self.summaries([fit.id], k_nom):
            return summary
        raise NotFoundError(f"Set {fit.id} has just been deleted.")

    def overview(
        self, ids: Sequence[int], *, load: Quantity | None = None, coefficients: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Yield a flat row for each set: figures, tags and test conditions, all with one header.

        With `load`, the characteristics are those at that load. `extrapolated` names, between
        commas, those that lie outside the measured slips.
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
        """Return the sets that pass `filters` as a DataFrame, with their coefficients."""
        import pandas as pd

        rows = self.overview(
            self.ids(**filters), load=self.shown_load(**filters), coefficients=True
        )
        return pd.DataFrame(list(rows) or {key: [] for key in self.SET_COLUMNS}).set_index("id")

    @takes(MeasurementFilter)
    def measurements(self, *, of: Reference | None = None, **filters: Any) -> list[dict[str, Any]]:
        """Describe the stored measurements, or those `of` one set, without their samples.

        They can be filtered by name, source, conditions and date.
        """
        with suppress(EmptyStoreError), self._store.reading() as connection:
            ids = None
            if of is not None:
                ids = measurements.of_set(connection, sets.resolve(connection, _key(of)))
            return query.measurement_overviews(connection, Filter.of(**filters), ids)
        return []

    def measurement(self, reference: int | str) -> StoredMeasurement:
        """Return a stored measurement with its samples."""
        with self._store.reading() as connection:
            return measurements.get(connection, measurements.resolve(connection, reference))

    def write_measurement(
        self, reference: int | str, path: str | os.PathLike[str], *, force: bool = False
    ) -> Path:
        """Write a measurement's samples as CSV, in SI units and ISO signs."""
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
        """Rename a set and change its tags, all or nothing. Return its id."""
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
        """Add or remove tags, and return those that the set then has."""
        added, removed = ((), tags) if remove else (tags, ())
        set_id = self.change(reference, add_tags=added, remove_tags=removed)
        with self._store.reading() as connection:
            return sets.tags_of(connection, set_id)

    def rename(self, reference: Reference, name: str) -> Fit:
        """Give a set another name."""
        return self.get(self.change(reference, name=name))

    def resolve(self, *references: Reference) -> list[int]:
        """Return the ids of the stored sets that these mean now, each once."""
        return list(dict.fromkeys(self._id(reference) for reference in references))

    def delete(self, *references: Reference, data: bool = False) -> list[int]:
        """Delete sets, all or none, and return their ids.

        Their measurements stay. With `data`, those that no remaining set uses go too.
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
        """Delete measurements that no set uses, all or none, and return their ids."""
        with self._store.reading() as connection:
            ids = list(dict.fromkeys(measurements.resolve(connection, r) for r in references))
        with self._store.writing() as connection:
            for measurement_id in ids:
                measurements.delete(connection, measurement_id)
        return ids

    def backup(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write a checked copy of the store, whole or not at all, even while it is in use."""
        if Path(path).exists() and self.path.exists() and self.path.samefile(path):
            raise FitterError(f"{path} is the store itself. Choose another name.")
        integrity.back_up(self._store, Path(path), replace=force)
        return Path(path)

    def check(self) -> integrity.StoreCheck:
        """Read the whole store, and return what in it is damaged."""
        return integrity.check(self._store)

    def add_validation(self, set_id: int, record: dict[str, Any]) -> None:
        """Keep a `Validation.to_dict()` with its set."""
        self._id(set_id)
        with self._store.writing() as connection:
            sets.add_validation(connection, sets.resolve(connection, set_id), record)

    def validation(self, set_id: int | None) -> dict[str, Any] | None:
        """Return a set's newest validation. A set that is not stored has none."""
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
