"""Measurements into and out of the store.

Samples are kept once, by their digest. Each way of labelling them (name, source, conditions,
rows left out) is a measurement of its own that points to them.
"""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import sqlalchemy as sa

from fitter.arrays import Array
from fitter.errors import DAMAGED, FitterError, NotFoundError, StoreError
from fitter.findings import command
from fitter.measurement import Conditions, Measurement, Reading
from fitter.results import migration
from fitter.store import names
from fitter.store.database import driver_of
from fitter.store.schema import (
    MALFORMED,
    insert,
    measurements,
    sample_blocks,
    samples,
    set_measurements,
    timestamp,
    to_json,
)

# SQLite copies each value that it writes or reads, so a long channel goes in pieces.
BLOCK_ROWS = 1 << 17

_SAMPLES_ID = sa.select(samples.c.id).where(samples.c.digest == sa.bindparam("digest"))
_MEASUREMENT_ID = sa.select(measurements.c.id).where(
    measurements.c.fingerprint == sa.bindparam("fingerprint")
)
_CONDITIONS = tuple(field.name for field in fields(Conditions))
_HEADS = (
    sa.select(
        *measurements.c["id", "name", "source", "samples_id", "reading"],
        samples.c.digest,
        *measurements.c[_CONDITIONS],
    )
    .join_from(measurements, samples, samples.c.id == measurements.c.samples_id)
    .where(measurements.c.id.in_(sa.bindparam("ids")))
    .order_by(measurements.c.id)
)
# In the order of the index, so nothing is sorted. For the driver itself: a check runs it for each
# measurement, and SQLAlchemy would take longer than the reading.
_BLOCKS = "SELECT channel, data FROM sample_blocks WHERE samples_id = ? ORDER BY channel, first_row"


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredMeasurement(Measurement):
    id: int
    """The id of the stored measurement that this is, or was cut from."""

    @classmethod
    def of(cls, measurement: Measurement, stored_id: int) -> "StoredMeasurement":
        values = {f.name: getattr(measurement, f.name) for f in fields(Measurement)}
        values["name"] = names.measurement_name(measurement.name)
        return cls(id=stored_id, **values)


def add(connection: sa.Connection, measurement: Measurement) -> int:
    """Store `measurement` unless it is there already, and return its id.

    Samples that are there but damaged are mended.
    """
    reading = measurement.reading
    labels = {"name": names.measurement_name(measurement.name), "source": measurement.source}
    labels |= vars(measurement.conditions)
    # Where the file lay and how its columns were spelt make no difference to a fit.
    said = [[f.line for f in reading.findings if f.level == level] for level in ("note", "warning")]
    identity = [measurement.digest, labels, dict(reading.left_out), *said]
    fingerprint = hashlib.sha256(to_json(identity).encode()).hexdigest()
    # A name means the data last read from outside, never a part cut from stored data.
    last_read = None if isinstance(measurement, StoredMeasurement) else timestamp()

    samples_id = add_samples(connection, measurement)
    known = connection.scalar(_MEASUREMENT_ID, {"fingerprint": fingerprint})
    if known is None:
        row = labels | {
            "created": timestamp(),
            "last_read": last_read,
            "samples_id": samples_id,
            "fingerprint": fingerprint,
            "reading": to_json(reading.to_dict()),
        }
        return connection.execute(insert(measurements), row).lastrowid
    if last_read:
        change = measurements.update().where(measurements.c.id == known)
        connection.execute(change, {"last_read": last_read, "samples_id": samples_id})
    return known


def resolve(connection: sa.Connection, reference: int | str) -> int:
    """Return the id of the measurement with this id or name."""
    m = measurements.c
    if (number := names.as_id(reference)) is not None:
        query = sa.select(m.id).where(m.id == number)
    else:
        query = sa.select(m.id).where(m.name == reference, m.name.collate("BINARY") == reference)
    found = connection.scalar(query.order_by(m.last_read.desc(), m.id.desc()).limit(1))
    if found is None:
        raise NotFoundError(
            f"No stored measurement is called {str(reference)!r}. See {command('measurements')}."
        )
    return found


def get(connection: sa.Connection, measurement_id: int) -> StoredMeasurement:
    return _verified(connection, connection.execute(_HEADS, {"ids": [measurement_id]}).one())


def damage(connection: sa.Connection, measurement_ids: Sequence[int]) -> Iterator[StoreError]:
    """Yield what `get` raises for each of these that exists and is damaged."""
    for head in connection.execute(_HEADS, {"ids": measurement_ids}).all():
        try:
            _verified(connection, head)
        except StoreError as error:
            yield error


def _verified(connection: sa.Connection, head: Iterable[Any]) -> StoredMeasurement:
    """Return the measurement of a row of `_HEADS`, if its samples still have their digest."""
    number, name, source, samples_id, reading, digest, *conditions = head
    try:
        measurement = StoredMeasurement(
            id=number,
            channels=_channels(connection, samples_id),
            name=name,
            source=source,
            conditions=Conditions(**dict(zip(_CONDITIONS, conditions, strict=True))),
            reading=Reading.from_dict(migration.reading(json.loads(reading))),
        )
    except MALFORMED:
        measurement = None
    if measurement is None or measurement.digest != digest:
        raise StoreError(
            f"Measurement {number} ({name}) is damaged. To mend its samples, read its file "
            f"again with {command('load')} and the same options; or restore a backup.",
            DAMAGED,
        )
    return measurement


def _channels(connection: sa.Connection, samples_id: int) -> dict[str, Array]:
    blocks: dict[str, bytearray] = defaultdict(bytearray)
    holder = connection.get_execution_options().get("samples", connection)  # See `UpgradedView`.
    for channel, data in driver_of(holder).execute(_BLOCKS, [samples_id]):
        blocks[channel] += data
    return {name: np.frombuffer(data, "<f8", len(data) // 8) for name, data in blocks.items()}


def of_set(connection: sa.Connection, set_id: int) -> list[int]:
    link = set_measurements.c
    query = sa.select(link.measurement_id).where(link.set_id == set_id).order_by(link.position)
    return list(connection.scalars(query))


def users(connection: sa.Connection, measurement_id: int) -> list[int]:
    """Return the ids of the first few sets that rest on a measurement."""
    link = set_measurements.c
    query = sa.select(link.set_id).where(link.measurement_id == measurement_id)
    return list(connection.scalars(query.distinct().limit(5)))


def delete(connection: sa.Connection, measurement_id: int) -> None:
    """Delete a measurement that no set uses, and its samples unless another shares them."""
    if set_ids := users(connection, measurement_id):
        raise FitterError(
            f"Measurement {measurement_id} is the data of set {', '.join(map(str, set_ids))}. "
            "Delete its sets first. Nothing was deleted."
        )
    m = measurements.c
    samples_id = connection.scalar(sa.select(m.samples_id).where(m.id == measurement_id))
    connection.execute(measurements.delete().where(m.id == measurement_id))
    shared = sa.exists().where(m.samples_id == samples_id)
    connection.execute(samples.delete().where(samples.c.id == samples_id, ~shared))


def add_samples(connection: sa.Connection, measurement: Measurement) -> int:
    row = {"digest": measurement.digest, "row_count": len(measurement)}
    samples_id = connection.scalar(_SAMPLES_ID, row)
    if samples_id is None:
        samples_id = connection.execute(insert(samples), row).lastrowid
    elif Measurement(channels=_channels(connection, samples_id)).digest == measurement.digest:
        return samples_id
    else:
        connection.execute(sample_blocks.delete().where(sample_blocks.c.samples_id == samples_id))
        logging.getLogger("fitter").warning(
            "Note: The stored samples of %r were damaged, and have been mended.", measurement.name
        )
    for first_row in range(0, len(measurement), BLOCK_ROWS):
        blocks = [
            {
                "samples_id": samples_id,
                "channel": channel,
                "first_row": first_row,
                "data": np.ascontiguousarray(values[first_row:][:BLOCK_ROWS], "<f8").data,
            }
            for channel, values in measurement.channels.items()
        ]
        connection.execute(insert(sample_blocks), blocks)
    return samples_id
