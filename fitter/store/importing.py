"""Storing the sets of files: each once, and linked to the set that it was exported from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from fitter.results.fit import Fit
from fitter.store import lineage, schema, sets

_MOST_TRIED = 200  # Sets of one name and one peak friction.


class Incoming(NamedTuple):
    """The set in a file."""

    fit: Fit
    rows: sets.SetRows
    source: str | None
    """The identity of the set that the file was exported from."""
    is_named: bool
    """Whether the user gave the name, which must then mean it."""


class Imported(NamedTuple):
    id: int
    is_new: bool
    parent: int | None = None


def add(
    connection: sa.Connection, files: Sequence[Incoming], labels: Sequence[str]
) -> list[Imported]:
    """Store those that are not here yet. All get the tags."""
    last = {file.rows.name: file for file in files}
    found = []
    for file in files:
        source = lineage.with_identity(connection, file.source) if file.source else None
        own = file.fit.provenance  # Only our own JSON, unedited, is the set itself.
        same = source if own and not file.is_named else None
        if own is None or source is not None:
            same = same or _equal_set(connection, file, last[file.rows.name] is file)
        if same is None:
            keeps_identity = own is not None and source is None
            head = file.rows.head | ({"created": own.created} if own and keeps_identity else {})
            (new,) = sets.add(connection, [replace(file.rows, head=head)], source, labels)
            found.append(Imported(new, True, source))
        else:
            sets.add_tags(connection, same, labels)
            if not lineage.data_of(connection, [same]):
                sets.add_data(connection, {same: file.rows})
            found.append(Imported(same, False))
    return found


def _equal_set(connection: sa.Connection, file: Incoming, is_last: bool) -> int | None:
    """Return a set of the same name and content.

    Afterwards a name means the last file that had it. So only the newest set can stand for that.
    """
    s, name = schema.sets.c, file.rows.name
    query = sa.select(s.id).where(s.name == name, s.name.collate("BINARY") == name)
    if not is_last:
        query = query.where(s.peak_friction.is_not_distinct_from(file.rows.head["peak_friction"]))
    digests = {data.digest for data in file.fit.measurements}
    ids = connection.scalars(query.order_by(s.id.desc()).limit(1 if is_last else _MOST_TRIED)).all()
    data = lineage.data_of(connection, ids)
    for number, stored in sets.readable(connection, ids):
        own = {source.digest for source in data.get(number, {}).values()}
        has_other_data = digests and own and digests != own
        if stored and sets.record_of(stored) == file.rows.record and not has_other_data:
            return number
    return None
