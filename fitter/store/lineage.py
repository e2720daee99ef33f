"""Stored sets by their identity, which holds in any store, and what each was made from."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from fitter.results.fit import Fit
from fitter.results.provenance import IDENTITY, DataSource, Provenance, created_of, identity_of
from fitter.store.schema import (
    MALFORMED,
    coefficients,
    measurements,
    pages,
    samples,
    set_measurements,
    sets,
)

# Built once, since each set that is read or stored runs them, and building takes the longer.
_IDS = sa.bindparam("ids", type_=sa.Integer)
_VALUES = sa.select(*coefficients.c["set_id", "value"]).where(coefficients.c.set_id.in_(_IDS))
_HEADS = sa.select(*sets.c["id", "created", "nominal_load"]).where(sets.c.id.in_(_IDS))
_CHILDREN = sa.select(sets.c.id).where(sets.c.id.in_(_IDS), sets.c.parent_id.is_not(None))
_DATA = (
    sa.select(set_measurements.c.set_id, *measurements.c["id", "name", "reading"], samples.c.digest)
    .where(
        set_measurements.c.set_id.in_(_IDS),
        measurements.c.id == set_measurements.c.measurement_id,
        samples.c.id == measurements.c.samples_id,
    )
    .order_by(set_measurements.c.position)
)


def identities(connection: sa.Connection, set_ids: Sequence[int]) -> dict[int, str]:
    """Return the identity of each set. It comes from columns, so no record has to be read."""
    found = {}
    for page in pages(set_ids):
        values = defaultdict(list)
        for set_id, value in connection.execute(_VALUES, {"ids": page}):
            values[set_id].append(value)
        for set_id, created, load in connection.execute(_HEADS, {"ids": page}):
            found[set_id] = identity_of(created, load, values[set_id])
    return found


def with_identities(connection: sa.Connection, wanted: Iterable[str]) -> dict[str, list[int]]:
    """Return the sets with these identities, oldest first.

    Two have the same only if an older release stored equal numbers within one tick of the clock.
    """
    wanted, found = set(wanted), defaultdict(list)
    for page in pages(sorted(set(map(created_of, wanted)))):
        ids = connection.scalars(sa.select(sets.c.id).where(sets.c.created.in_(page))).all()
        for set_id, identity in sorted(identities(connection, ids).items()):
            if identity in wanted:
                found[identity].append(set_id)
    return dict(found)


def with_identity(connection: sa.Connection, identity: str) -> int | None:
    return with_identities(connection, [identity]).get(identity, [None])[0]


def ancestors(connection: sa.Connection, set_id: int) -> list[int]:
    """Return a set's parent, that one's parent, and so on."""
    line, query = [set_id], sa.select(sets.c.parent_id).where(sets.c.id == sa.bindparam("child"))
    while (parent := connection.scalar(query, {"child": line[-1]})) and parent not in line:
        line.append(parent)
    return line[1:]


def data_of(connection: sa.Connection, set_ids: Sequence[int]) -> dict[int, dict[int, DataSource]]:
    """Return the measurements, by id, of those sets that have some."""
    found: dict[int, dict[int, DataSource]] = {}
    for row in connection.execute(_DATA, {"ids": set_ids}):
        options = {}
        with suppress(*MALFORMED):  # A damaged reading must not hide the digest.
            options = dict(json.loads(row.reading)["options"])
        found.setdefault(row.set_id, {})[row.id] = DataSource(row.name, row.digest, options)
    return found


def inherited_data(connection: sa.Connection, set_id: int) -> tuple[int, dict[int, DataSource]]:
    """Return the nearest of a set and its ancestors that has measurements, and those."""
    line = [set_id, *ancestors(connection, set_id)]
    data = data_of(connection, line)
    return next(((owner, data[owner]) for owner in line if owner in data), (set_id, {}))


def with_provenance(connection: sa.Connection, fits: Sequence[Fit]) -> list[Fit]:
    """Return stored sets with what an export says of where they came from."""
    known: dict[int, str] = {}
    data: dict[int, dict[int, DataSource]] = {}
    children: set[int] = set()
    for page in pages([fit.id for fit in fits if fit.id is not None]):
        known |= identities(connection, page)
        data |= data_of(connection, page)
        children.update(connection.scalars(_CHILDREN, {"ids": page}))
    for set_id in children - data.keys():
        _, data[set_id] = inherited_data(connection, set_id)

    def traced(fit: Fit) -> Fit:
        if fit.id is None or not re.fullmatch(IDENTITY, known.get(fit.id, "")):
            return fit
        sources = tuple(data.get(fit.id, {}).values())
        return replace(fit, provenance=Provenance(known[fit.id], sources, fit.tyre))

    return [traced(fit) for fit in fits]
