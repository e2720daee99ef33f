"""The tables as this release sees them. `migrations/` creates them.

To change them:

1. Add an Alembic revision in `migrations/versions/`. Never edit a released one. The upgrade runs
   in one transaction with foreign keys off. Rebuilding a table needs its views dropped and made
   again, and its COLLATE NOCASE and AUTOINCREMENT restated. It also runs on the copy through
   which an older store is read, and that has no `sample_blocks`.
2. Append its id to `REVISIONS`, and update the tables here.
3. Add a dump of a populated store beside `tests/store/format_0001.sql`.

A new field of `Fit` needs only a default. Renaming or removing one needs a step in
`results/migration.py`, and a revision, so that older releases keep out. `Measurement.digest` must
never change, and nor must what a set's identity is made of: its `created`, its `nominal_load` and
its `coefficients`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

REVISIONS = ("0001", "0002")
"""Every revision in `migrations/`, oldest first, so that an ordinary open needs no Alembic."""

LARGEST_ID = 2**63 - 1
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
"""What reading a damaged record raises."""

_PAGE = 200  # Sets read in one transaction, so that a long listing never keeps writers waiting.
_Item = TypeVar("_Item")

_STRING_OR_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|NaN')
_FINITE_SPELLING = {"Infinity": "1e999", "NaN": "null"}
_ENCODER = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda array: array.tolist()
)


def to_json(value: object) -> str:
    """Return strict JSON, which SQLite's own functions can read. 1e999 reads back as infinity."""
    text = _ENCODER.encode(value)
    if any(word in text for word in _FINITE_SPELLING):
        return _STRING_OR_NOT_FINITE.sub(lambda m: _FINITE_SPELLING.get(m[0], m[0]), text)
    return text


def pages(keys: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (keys[start : start + _PAGE] for start in range(0, len(keys), _PAGE))


def timestamp(moment: datetime | None = None) -> str:
    """Return a moment, by default this one, as UTC text that sorts in the order of time."""
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


class _Label(sa.TypeDecorator[str]):
    """Users' text. A file name that is not UTF-8 arrives with surrogates, which SQLite refuses."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.encode(errors="replace").decode()


metadata = sa.MetaData()


def _table(name: str, /, **columns: type[sa.types.TypeEngine[Any]]) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        *(sa.Column(key, kind, primary_key=key == "id") for key, kind in columns.items()),
    )


@cache
def insert(table: sa.Table) -> sa.Insert:
    """Return the same statement each time, as making one costs more than running it."""
    return table.insert()


def insert_plain(
    connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[float | str | None, ...]]
) -> None:
    """Insert rows of a set's id and then the other columns, which SQLite takes as they are.

    A set has dozens of rows, and SQLAlchemy takes longer to convert one than SQLite to store it.
    """
    if rows:
        others = (column.name for column in table.c if column is not table.c.set_id)
        names, places = ", ".join(["set_id", *others]), ", ".join("?" * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({places})", rows)


samples = _table("samples", id=sa.Integer, digest=sa.Text, row_count=sa.Integer)
"""Each distinct body of data, with its SHA-256."""

sample_blocks = _table(
    "sample_blocks",
    id=sa.Integer,
    samples_id=sa.Integer,
    channel=sa.Text,
    first_row=sa.Integer,
    data=sa.LargeBinary,
)
"""For each channel, little-endian float64 blobs of up to 131,072 rows from `first_row`."""

measurements = _table(
    "measurements",
    id=sa.Integer,
    name=_Label,
    created=sa.Text,
    last_read=sa.Text,
    samples_id=sa.Integer,
    source=sa.Text,
    tyre=_Label,
    size=_Label,
    surface=_Label,
    pressure=sa.Float,
    speed=sa.Float,
    temperature=sa.Float,
    fingerprint=sa.Text,
    reading=sa.Text,
)
"""A name and conditions for samples. `reading` is JSON: file, columns, units, options, left out."""

sets = _table(
    "sets",
    id=sa.Integer,
    name=_Label,
    created=sa.Text,
    model=sa.Text,
    origin=sa.Text,
    parent_id=sa.Integer,
    verdict=sa.Text,
    rmse=sa.Float,
    rmse_unit=sa.Text,
    rows_used=sa.Integer,
    nominal_load=sa.Float,
    peak_friction=sa.Float,
    peak_slip=sa.Float,
    slip_stiffness=sa.Float,
    locked_friction=sa.Float,
    version=sa.Text,
    cornering_stiffness=sa.Float,
    lateral_friction=sa.Float,
)
"""Name, parent, program version and the figures that lists show."""

records = _table("records", set_id=sa.Integer, record=sa.Text)
"""Each set whole, as the JSON of `Fit.to_dict()`. Sets are read back from this."""

set_measurements = _table(
    "set_measurements",
    set_id=sa.Integer,
    position=sa.Integer,
    measurement_id=sa.Integer,
    pressure=sa.Float,
)
"""The data of each set, in order, with the pressure that it was used at."""

coefficients = _table(
    "coefficients", set_id=sa.Integer, name=sa.Text, value=sa.Float, low=sa.Float, high=sa.Float
)
TWIN = "'"
"""Names in `coefficients` ignore letter case, so of a formula's B and b, the second is b'."""

load_trends = _table(
    "load_trends",
    name=sa.Text,
    set_id=sa.Integer,
    load_low=sa.Float,
    load_high=sa.Float,
    held=sa.Boolean,
    c0=sa.Float,
    c1=sa.Float,
    c2=sa.Float,
    error=sa.Float,
)
"""Each figure as c0 + c1·x + c2·x², with x from 0 at `load_low` to 1 at `load_high`.

`error` is an estimated bound. A filter at a load evaluates the tyre itself where that bound or the
range leaves a doubt. Sorting goes by the parabola, so sets closer than the error may swap.
"""

tags = _table("tags", set_id=sa.Integer, tag=_Label)

validations = _table(
    "validations",
    id=sa.Integer,
    set_id=sa.Integer,
    created=sa.Text,
    verdict=sa.Text,
    version=sa.Text,
    record=sa.Text,
)
"""Every validation of a set, as JSON."""

batch_items = _table("batch_items", fingerprint=sa.Text, set_id=sa.Integer)
"""The fingerprint of each file that a batch has fitted."""


def _view(name: str, columns: str) -> sa.TableClause:
    return sa.table(
        name,
        *(
            sa.column(c, measurements.c[c].type if c in measurements.c else None)
            for c in columns.split()
        ),
    )


_CONDITIONS = "source tyre size surface pressure speed temperature"

set_overview = _view(
    "set_overview",
    "id name created model origin parent_id verdict validation warnings rmse rmse_unit rows_used "
    "nominal_load peak_friction peak_slip slip_stiffness locked_friction "
    f"tags {_CONDITIONS} version cornering_stiffness lateral_friction",
)
set_data = _view("set_data", f"set_id position measurement_id name {_CONDITIONS} digest")
measurement_overview = _view(
    "measurement_overview", f"id name created {_CONDITIONS} row_count set_count file digest"
)
