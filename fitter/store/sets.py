"""Sets into and out of the store. The record is the truth; the other rows serve queries."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from fitter.errors import DAMAGED, NotFoundError, StoreError
from fitter.findings import command
from fitter.measurement import Measurement
from fitter.results import migration
from fitter.results.fit import Fit
from fitter.store import measurements, names
from fitter.store.schema import (
    MALFORMED,
    TWIN,
    batch_items,
    coefficients,
    insert,
    insert_plain,
    load_trends,
    records,
    set_measurements,
    sets,
    tags,
    timestamp,
    to_json,
    validations,
)
from fitter.store.trends import Trend, trend_rows
from fitter.tyres.characteristics import FIGURES
from fitter.tyres.presets import PRESETS
from fitter.version import __version__

_LATEST = sa.select(sa.func.max(sets.c.created)).where(
    sets.c.created.between(sa.bindparam("first"), sa.bindparam("last"))
)
_RECORDS = (
    sa.select(sets.c.id, sets.c.name, records.c.record)
    .outerjoin_from(sets, records, records.c.set_id == sets.c.id)
    .where(sets.c.id.in_(sa.bindparam("ids")))
)


class CoefficientRow(NamedTuple):
    """A row of `coefficients`, after its set's id."""

    name: str
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class SetRows:
    """A set, ready to insert. Building this takes no lock, and a batch does it in its workers."""

    head: dict[str, Any]
    """Its row of `sets`, by column."""
    record: str
    coefficients: list[CoefficientRow]
    trends: list[Trend]
    measurements: tuple[Measurement, ...]
    pressure: float | None
    """That of the rows used, where a measurement has several."""

    @property
    def name(self) -> str:
        return self.head["name"]

    @classmethod
    def of(cls, fit: Fit) -> "SetRows":
        head = {
            "name": names.set_name(fit.name),
            "model": fit.model,
            "origin": fit.origin,
            "verdict": fit.verdict,
            "rmse": fit.rmse,
            "rmse_unit": None if fit.rmse is None else fit.rmse_unit,
            "rows_used": fit.rows_used and int(fit.rows_used),
            "nominal_load": fit.tyre.nominal_load,
            "version": __version__,
        }
        for key in FIGURES:
            head[key] = fit.characteristics[key].value if key in fit.characteristics else None
        values, alike = [], defaultdict[str, list[str]](list)
        for key in sorted(fit.coefficients):
            alike[key.lower()].append(key)
        for key, value in fit.coefficients.items():
            spelt = key + TWIN * alike[key.lower()].index(key)
            ends = (None if end is None else float(end) for end in fit.intervals.get(key, ()))
            values.append(CoefficientRow(spelt, value, *ends))
        for measurement in fit.measurements:
            measurement.digest  # noqa: B018 (cached now, so that no lock is held while hashing)
        trends = trend_rows(fit.tyre)
        return cls(head, record_of(fit), values, trends, fit.measurements, _pressure_used(fit))


def record_of(fit: Fit) -> str:
    record = fit.to_dict()
    del record["id"], record["name"]
    return to_json(record)


def add(
    connection: sa.Connection,
    new: Iterable[SetRows],
    parent: int | None = None,
    labels: Sequence[str] = (),
) -> list[int]:
    """Insert sets with their data, and return their ids."""
    if parent is not None:  # It may have been deleted while its child was being worked out.
        parent = connection.scalar(sa.select(sets.c.id).where(sets.c.id == int(parent)))
    added: dict[int, SetRows] = {}
    for rows, created in zip(new, _unused_times(connection), strict=False):
        head = {"created": created, "parent_id": parent} | rows.head
        added[connection.execute(insert(sets), head).lastrowid] = rows
    each = added.items()
    insert_plain(connection, records, [(i, rows.record) for i, rows in each])
    insert_plain(connection, coefficients, [(i, *x) for i, rows in each for x in rows.coefficients])
    insert_plain(connection, load_trends, [(i, *x) for i, rows in each for x in rows.trends])
    add_data(connection, added)
    _tag_all(connection, added, labels)
    return list(added)


def _unused_times(connection: sa.Connection) -> Iterator[str]:
    """Yield the time, but never twice: it is part of an identity, and Windows' clock is coarse."""
    now = last = datetime.now(UTC)
    this_tick = {"first": timestamp(now), "last": timestamp(now + timedelta(seconds=0.1))}
    if latest := connection.scalar(_LATEST, this_tick):
        last = datetime.fromisoformat(latest)
    while True:
        yield timestamp(last := max(datetime.now(UTC), last + timedelta(microseconds=1)))


def add_data(connection: sa.Connection, without_data: Mapping[int, SetRows]) -> None:
    """Store the measurements of these sets, which have none yet."""
    links = [
        {
            "set_id": set_id,
            "position": position,
            "measurement_id": measurements.add(connection, measurement),
            "pressure": measurement.conditions.pressure or rows.pressure,
        }
        for set_id, rows in without_data.items()
        for position, measurement in enumerate(rows.measurements)
    ]
    if links:
        connection.execute(insert(set_measurements), links)


def resolve(connection: sa.Connection, reference: int | str) -> int:
    """Return the id of the set with this id, or of the newest with this name."""
    s = sets.c
    if (number := names.as_id(reference)) is not None:
        query = sa.select(s.id).where(s.id == number)
    else:
        query = sa.select(s.id).where(s.name == reference, s.name.collate("BINARY") == reference)
    found = connection.scalar(query.order_by(s.id.desc()).limit(1))
    if found is not None:
        return found
    if reference in PRESETS:
        raise NotFoundError(
            f"{reference} is a preset, and not stored. {command('add')} stores a copy."
        )
    what = f"the name {reference!r}" if number is None else f"the id {reference}"
    raise NotFoundError(f"No stored set has {what}. {command('list')} shows what there is.")


def get(connection: sa.Connection, set_ids: Sequence[int]) -> list[Fit]:
    """Return those of the sets that exist, in the order given, without their measurements."""
    found = {row.id: _decode(*row) for row in connection.execute(_RECORDS, {"ids": set_ids}).all()}
    return [found[set_id] for set_id in set_ids if set_id in found]


def readable(connection: sa.Connection, set_ids: Sequence[int]) -> Iterator[tuple[int, Fit | None]]:
    """Yield those of the sets that exist, each with its id. A damaged one is None."""
    for row in connection.execute(_RECORDS, {"ids": set_ids}).all():
        try:
            yield row.id, _decode(*row)
        except StoreError:
            yield row.id, None


def extras(connection: sa.Connection, set_ids: Sequence[int]) -> dict[int | None, dict[str, Any]]:
    """Return what the store knows of these sets beyond their records, where it knows any."""
    found: dict[int | None, dict[str, Any]] = defaultdict(dict)
    s, v = sets.c, validations.c
    for set_id, tag in connection.execute(sa.select(tags).where(tags.c.set_id.in_(set_ids))):
        found[set_id].setdefault("tags", []).append(tag)
    children = sa.select(s.id, s.parent_id).where(s.id.in_(set_ids), s.parent_id.is_not(None))
    for set_id, parent in connection.execute(children):
        found[set_id]["parent"] = parent
    newest = sa.select(sa.func.max(v.id)).where(v.set_id.in_(set_ids)).group_by(v.set_id)
    for set_id, record in connection.execute(sa.select(v.set_id, v.record).where(v.id.in_(newest))):
        found[set_id]["validation"] = validation(set_id, record)
    return found


def validation(set_id: int, text: str) -> dict[str, Any]:
    """Return the record of one of a set's validations, from the text that is stored."""
    with _decoding(set_id):
        return migration.validation(json.loads(text))


def pressure(connection: sa.Connection, set_id: int) -> float | None:
    """Return the pressure [Pa] at which a set used its data, if that is one and is known."""
    link = set_measurements.c
    query = sa.select(link.pressure).where(link.set_id == set_id, link.pressure.is_not(None))
    found = connection.scalars(query.distinct()).all()
    return found[0] if len(found) == 1 else None


def rename(connection: sa.Connection, set_id: int, name: str) -> None:
    connection.execute(sets.update().where(sets.c.id == set_id), {"name": name})


def delete(connection: sa.Connection, set_id: int) -> None:
    connection.execute(sets.delete().where(sets.c.id == set_id))


def add_tags(connection: sa.Connection, set_id: int, labels: Sequence[str]) -> None:
    _tag_all(connection, [set_id], labels)


def _tag_all(connection: sa.Connection, set_ids: Iterable[int], labels: Sequence[str]) -> None:
    if rows := [{"set_id": set_id, "tag": label} for set_id in set_ids for label in labels]:
        connection.execute(tags.insert().prefix_with("OR IGNORE"), rows)


def remove_tags(connection: sa.Connection, set_id: int, labels: Iterable[str]) -> None:
    connection.execute(tags.delete().where(tags.c.set_id == set_id, tags.c.tag.in_(labels)))


def tags_of(connection: sa.Connection, set_id: int) -> list[str]:
    return list(connection.scalars(sa.select(tags.c.tag).where(tags.c.set_id == set_id)))


def add_validation(connection: sa.Connection, set_id: int, record: dict[str, Any]) -> None:
    row = {"set_id": set_id, "created": timestamp(), "version": __version__}
    row |= {"verdict": record.get("verdict"), "record": to_json(record)}
    connection.execute(validations.insert(), row)


def batch_sets(connection: sa.Connection, fingerprints: Sequence[str]) -> dict[str, int]:
    """Return the set's id for each of these batch items that is done."""
    query = sa.select(batch_items).where(batch_items.c.fingerprint.in_(fingerprints))
    return {row.fingerprint: row.set_id for row in connection.execute(query)}


def add_batch_items(connection: sa.Connection, set_ids: Mapping[str, int]) -> None:
    """Mark the batch items with these fingerprints as done."""
    if rows := [{"fingerprint": key, "set_id": set_id} for key, set_id in set_ids.items()]:
        connection.execute(insert(batch_items), rows)


def _pressure_used(fit: Fit) -> float | None:
    mixed = any("p" in data and data.conditions.pressure is None for data in fit.measurements)
    if not mixed:
        return None
    if "p" in fit.tyre.ranges:
        low, high = fit.tyre.ranges["p"]
        return (low + high) / 2 if high < 1.1 * low else None
    from fitter.api.fitting import fitted_pressure

    return fitted_pressure(fit)


def _decode(set_id: int, name: str, text: str) -> Fit:
    with _decoding(set_id):
        return Fit.from_dict(migration.stored_set(json.loads(text)) | {"id": set_id, "name": name})


@contextmanager
def _decoding(set_id: int) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise StoreError(
            f"Set {set_id} is damaged, and cannot be read ({error}). Delete it, or restore the "
            "store from a backup. If a newer release wrote it, upgrade fitter.",
            DAMAGED,
        ) from error
