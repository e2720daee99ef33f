"""Adding to a store what another has and it lacks."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from fitter.cards import Card, Shown
from fitter.errors import FitterError, StoreError
from fitter.findings import Finding, lines
from fitter.store import integrity, lineage, measurements, names, schema
from fitter.store.database import OTHER_FILE, Database
from fitter.store.schema import insert, pages

_OF_A_NEW_SET = (schema.records, schema.coefficients, schema.load_trends)
_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Merge(Shown):
    """What `Project.merge` added from another store.

    Attributes
    ----------
    sets : tuple of int
        The ids that the new sets have in this store.
    known_sets : int
        How many of the other store's sets were here already.
    measurements : int
        How many measurements were added.
    tags : int
        How many tags were added, to new sets and to known ones.
    validations : int
        How many validations were added.
    renamed : dict of str to str
        Each name that was taken here, with the name that the other store's sets got instead.
    findings : tuple of Finding
        A warning for each kind of thing that is damaged in the other store, and was left out.

    Examples
    --------
    >>> import fitter
    >>> ours, theirs = fitter.Project("ours.db"), fitter.Project("anna.db")
    >>> _ = ours.add(fitter.preset("dry"), "summer")
    >>> _ = theirs.add(fitter.preset("wet"), "summer", tags=["approved"])
    >>> merge = ours.merge("anna.db")
    >>> merge.sets, merge.tags, merge.renamed
    ((2,), 1, {'summer': 'summer@anna'})
    >>> ours.merge("anna.db").known_sets
    1
    """

    sets: tuple[int, ...]
    known_sets: int
    measurements: int
    tags: int
    validations: int
    renamed: dict[str, str]
    findings: tuple[Finding, ...]

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"warnings": lines(self.findings, "warning")}

    def card(self) -> Card:
        counts = {"set": len(self.sets), "measurement": self.measurements}
        counts |= {"tag": self.tags, "validation": self.validations}
        added = [f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n]
        pairs = [f"{old!r} is {new!r}" for old, new in self.renamed.items()]
        more = ", ..." * (len(pairs) > _MOST_NAMED)
        renamed = f"Names keep their meaning here, so its {', '.join(pairs[:_MOST_NAMED])}{more}."
        return Card(
            f"Added {', '.join(added)}." if added else "Nothing was new.",
            f"Sets that were here already: {self.known_sets:,}.",
            notes=[renamed] * bool(pairs),
            warnings=lines(self.findings, "warning"),
        )


def merge(store: Database, other: Database, label: str) -> Merge:
    """Add all or nothing. `other` is only read. `label` is added to names that are taken."""
    if not other.path.is_file():
        raise FitterError(f"There is no store {other.shown}. Check the name and the folder.")
    if store.path.exists() and store.path.samefile(other.path):
        raise FitterError(f"{other.shown} is this store itself. Name the other one.")
    try:
        with other.reading():  # What is no store must not create or upgrade this one.
            pass
    except StoreError as error:
        raise StoreError(error.text.replace(OTHER_FILE, "Name a store of fitter.")) from error
    # Two who merge each other's stores at once lock them in one order, and so never wait in turn.
    is_first = str(store.path.resolve()) < str(other.path.resolve())
    with ExitStack() as locks:
        early = None if is_first else locks.enter_context(other.reading())
        ours = locks.enter_context(store.writing(exclusive=True))
        return _Merger(ours, early or locks.enter_context(other.reading()), label).run()


class _Merger:
    """Rows are copied as they are, so a set keeps its identity, its record and its forces."""

    def __init__(self, ours: sa.Connection, theirs: sa.Connection, label: str) -> None:
        self.ours, self.theirs, self.label = ours, theirs, label
        self.measurement_ids: dict[int, int] = {}
        """For each of their ids, ours. So are the sets' ids."""
        self.set_ids: dict[int, int] = {}
        self.damaged: defaultdict[str, list[str]] = defaultdict(list)
        self.renamed: dict[str, str] = {}

    def run(self) -> Merge:
        new_measurements = self._add_measurements()
        links = self._by_set(schema.set_measurements, "position")
        new = self._add_sets(links)
        self._fill_in(links)
        self._add_rows(schema.batch_items)
        return Merge(
            sets=tuple(self.set_ids[number] for number in new),
            known_sets=len(self.set_ids) - len(new),
            measurements=new_measurements,
            tags=self._add_rows(schema.tags),
            validations=self._add_validations(),
            renamed=self.renamed,
            findings=tuple(self._warnings()),
        )

    def _add_measurements(self) -> int:
        m = schema.measurements.c
        known = {x.fingerprint: x.id for x in self.ours.execute(sa.select(m.fingerprint, m.id))}
        taken, count = set(self.ours.scalars(sa.select(m.name))), 0
        for row in _rows(self.theirs, schema.measurements, "id"):
            number = row.pop("id")
            if row["fingerprint"] not in known:
                try:
                    data = measurements.get(self.theirs, number)
                except (StoreError, sa.exc.NoResultFound):
                    self.damaged["measurement"].append(f"{number} ({row['name']})")
                    continue
                row["samples_id"] = measurements.add_samples(self.ours, data)
                if row["name"] in taken:  # It goes on meaning the data that was read here.
                    row["last_read"] = None
                added = self.ours.execute(insert(schema.measurements), row)
                known[row["fingerprint"]], count = added.lastrowid, count + 1
            self.measurement_ids[number] = known[row["fingerprint"]]
        return count

    def _add_sets(self, links: dict[int, list[dict[str, Any]]]) -> list[int]:
        """Find or add each of their sets, in their order. Return their ids of the new ones."""
        heads = {row.pop("id"): row for row in _rows(self.theirs, schema.sets, "id")}
        identities = lineage.identities(self.theirs, list(heads))
        known = lineage.with_identities(self.ours, identities.values())
        for number in heads:
            if twins := known.get(identities[number]):
                self.set_ids[number] = twins.pop(0)
        unknown, new = [number for number in heads if number not in self.set_ids], []
        damaged = set(integrity.damaged_sets(self.theirs, unknown))
        for number in unknown:
            has_data = all(x["measurement_id"] in self.measurement_ids for x in links[number])
            if number in damaged or not has_data:
                self.damaged["set"].append(f"{number} ({heads[number]['name']})")
            else:
                new.append(number)
        self._rename({number: head["name"] for number, head in heads.items()}, new)
        for number in new:
            name = heads[number]["name"]
            head = heads[number] | {"name": self.renamed.get(name, name), "parent_id": None}
            self.set_ids[number] = self.ours.execute(insert(schema.sets), head).lastrowid
        for table in _OF_A_NEW_SET:
            for page in pages(new):
                found = self.theirs.execute(sa.select(table).where(table.c.set_id.in_(page)))
                self._insert(table, [dict(row) for row in found.mappings()])
        return new

    def _rename(self, called: dict[int, str], new: list[int]) -> None:
        """Label those names of their new sets that are taken here.

        A labelled name passes only from one of their sets to a later one of the same name.
        """
        s, theirs = schema.sets.c, {own: number for number, own in self.set_ids.items()}
        meant = {x.name: x.id for x in self.ours.execute(sa.select(s.name, s.id).order_by(s.id))}
        newest = {called[number]: number for number in new}
        claimed = set(newest) - set(meant)
        for name in filter(meant.__contains__, newest):
            for place in itertools.count(1):
                wanted = names.labelled(name, self.label, place)
                last = theirs.get(meant.get(wanted, 0), 0)
                follows = called.get(last) == name and last < newest[name]
                if wanted not in claimed and (follows or wanted not in meant):
                    break
            claimed.add(self.renamed.setdefault(name, wanted))

    def _fill_in(self, links: dict[int, list[dict[str, Any]]]) -> None:
        """Give each set the parent and the data that it lacks, also one that came as JSON."""
        s = schema.sets.c
        orphans = set(self.ours.scalars(sa.select(s.id).where(s.parent_id.is_(None))))
        parents = [
            {"child": self.set_ids[child], "parent_id": self.set_ids[parent]}
            for child, parent in self.theirs.execute(sa.select(s.id, s.parent_id))
            if self.set_ids.get(child) in orphans and parent in self.set_ids
        ]
        if parents:
            self.ours.execute(schema.sets.update().where(s.id == sa.bindparam("child")), parents)
        with_data = set(self.ours.scalars(sa.select(schema.set_measurements.c.set_id)))
        lacking = [
            row | {"measurement_id": self.measurement_ids[row["measurement_id"]]}
            for number, own in self.set_ids.items()
            if own not in with_data
            and all(row["measurement_id"] in self.measurement_ids for row in links[number])
            for row in links[number]
        ]
        self._insert(schema.set_measurements, lacking)

    def _add_rows(self, table: sa.Table) -> int:
        """Add those of their rows whose key is not here, and return how many."""
        rows = [row for row in _rows(self.theirs, table, "set_id") if row["set_id"] in self.set_ids]
        return self._insert(table, rows, table.insert().prefix_with("OR IGNORE"))

    def _add_validations(self) -> int:
        """A set's validations are put in the order of time, as its last one is its newest."""
        table, count = schema.validations, 0
        for number, theirs in self._by_set(table, "id").items():
            if (own := self.set_ids.get(number)) is None:
                continue
            query = sa.select(table).where(table.c.set_id == own).order_by(table.c.id)
            ours = [dict(row) for row in self.ours.execute(query).mappings()]
            here, new = Counter((row["created"], row["record"]) for row in ours), []
            for row in theirs:
                key = row["created"], row["record"]
                here[key] -= 1
                if here[key] < 0 and integrity.is_a_validation(row["record"]):
                    new.append(row)
                elif here[key] < 0:
                    self.damaged["validation"].append(f"of set {number}")
            if new:
                self.ours.execute(table.delete().where(table.c.set_id == own))
                rows = sorted([*ours, *new], key=lambda row: row["created"])
                self._insert(table, [row | {"id": None, "set_id": number} for row in rows])
                count += len(new)
        return count

    def _by_set(self, table: sa.Table, order: str) -> dict[int, list[dict[str, Any]]]:
        found = defaultdict(list)
        for row in _rows(self.theirs, table, order):
            found[row["set_id"]].append(row)
        return found

    def _insert(
        self, table: sa.Table, rows: Sequence[dict[str, Any]], statement: sa.Insert | None = None
    ) -> int:
        """Insert rows that have their ids of sets, and return how many were taken."""
        own = [row | {"set_id": self.set_ids[row["set_id"]]} for row in rows]
        statement = insert(table) if statement is None else statement
        return self.ours.execute(statement, own).rowcount if own else 0

    def _warnings(self) -> Iterator[Finding]:
        for kind, which in self.damaged.items():
            listed = ", ".join(which[:_MOST_NAMED]) + ", ..." * (len(which) > _MOST_NAMED)
            text = f"Left out, for damage in the other store: {kind} {listed}."
            remedy = "Merge again once that is mended, or from its backup."
            yield Finding(f"damaged-{kind}", "warning", text, remedy)


def _rows(connection: sa.Connection, table: sa.Table, order: str) -> list[dict[str, Any]]:
    found = connection.execute(sa.select(table).order_by(table.c[order]))
    return [dict(row) for row in found.mappings()]
