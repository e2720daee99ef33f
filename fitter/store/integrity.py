"""Finding damage in a store, and copying one that has none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fitter.cards import Card, Shown
from fitter.errors import StoreError
from fitter.files import drafted, removed_if_killed
from fitter.findings import Finding, command, lines
from fitter.store import measurements, schema, sets
from fitter.store.database import Database

_RESTORE = "Restore the store from a backup."
_ROWS_AT_ONCE = 2_000_000  # Read in one transaction, for which writers wait: about 0.1 s.


@dataclass(frozen=True)
class StoreCheck(Shown):
    """What reading a whole store showed."""

    sets: int
    measurements: int
    findings: tuple[Finding, ...]
    """One for each damaged thing."""

    @property
    def intact(self) -> bool:
        return not self.findings

    def summary(self) -> dict[str, Any]:
        counts = {"sets": self.sets, "measurements": self.measurements}
        return {"intact": self.intact, **counts, "damage": list(lines(self.findings, "poor"))}

    def card(self) -> Card:
        title = "The store is intact." if self.intact else "The store is damaged."
        counts = f"Sets read: {self.sets:,}. Measurements read: {self.measurements:,}."
        return Card(title, counts, [], list(lines(self.findings, "poor")))


def check(store: Database) -> StoreCheck:
    """Verify the file's structure, every sample against its digest, and every record."""
    found = [
        Finding("damaged-file", "poor", f"SQLite reports: {fault}.", _RESTORE)
        for fault in _structural_faults(store)
    ]
    m, s = schema.measurements.c, schema.samples.c
    with store.reading() as connection:
        set_ids = connection.scalars(sa.select(schema.sets.c.id)).all()
        size = sa.select(sa.cast(s.row_count, sa.Integer)).where(s.id == m.samples_id)
        sizes = {
            number: n or 0 for number, n in connection.execute(sa.select(m.id, size.label("n")))
        }
    for page in _pages_by_size(sizes):
        with store.reading() as connection:
            errors = list(measurements.damage(connection, page))
        found += [Finding("damaged-measurement", "poor", error.text) for error in errors]
    for page in schema.pages(set_ids):
        with store.reading() as connection:
            damaged = {*damaged_sets(connection, page), *_badly_validated(connection, page)}
        remedy = "Delete it, or restore the store from a backup."
        found += [
            Finding("damaged-set", "poor", f"Set {number} is damaged.", remedy)
            for number in sorted(damaged)
        ]
    return StoreCheck(len(set_ids), len(sizes), tuple(found))


def _structural_faults(store: Database) -> list[str]:
    with store.reading_as_stored() as (connection, _):
        faults = connection.exec_driver_sql("PRAGMA integrity_check(3)").scalars().all()
        orphans_table = connection.exec_driver_sql("PRAGMA foreign_key_check").scalar()
    orphans = [f"a row of {orphans_table} has lost its parent"] if orphans_table else []
    return [fault for fault in faults if fault != "ok"] + orphans


def _pages_by_size(sizes: Mapping[int, int]) -> Iterator[Sequence[int]]:
    """Yield the ids of measurements in pages, or one by one where a page has many samples."""
    for page in schema.pages(sorted(sizes)):
        if sum(sizes[number] for number in page) <= _ROWS_AT_ONCE:
            yield page
        else:
            yield from ([number] for number in page)


def damaged_sets(connection: sa.Connection, set_ids: Sequence[int]) -> Iterator[int]:
    """A set's coefficients are kept twice, in its record and for queries, and must agree."""
    c = schema.coefficients.c
    for page in schema.pages(set_ids):
        listed = defaultdict(list)
        query = sa.select(c.set_id, c.name, c.value).where(c.set_id.in_(page))
        for set_id, name, value in connection.execute(query):
            listed[set_id].append((name.rstrip(schema.TWIN), value))
        for set_id, fit in sets.readable(connection, page):
            if fit is None or any(fit.coefficients.get(name) != x for name, x in listed[set_id]):
                yield set_id


def _badly_validated(connection: sa.Connection, set_ids: Sequence[int]) -> list[int]:
    v = schema.validations.c
    found = connection.execute(sa.select(v.set_id, v.record).where(v.set_id.in_(set_ids)))
    return [set_id for set_id, record in found if not is_a_validation(record)]


def is_a_validation(record: str) -> bool:
    try:
        sets.validation(0, record)
    except StoreError:
        return False
    return True


def back_up(store: Database, path: Path, *, replace: bool) -> None:
    """Copy the store, and check the copy before it takes the place of anything."""
    with drafted(path, replace=replace) as draft, removed_if_killed(draft):
        store.copy_to(draft, shown=str(path))
        damage = check(Database(draft, shown="The store")).findings
        if damage:
            raise StoreError(
                f"No backup was written, because the store is damaged. {damage[0].line} "
                f"{command('check')} lists all damage."
            )
