"""Bringing a store to the newest format with the Alembic revisions: for good, or just to read."""

import itertools
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from fitter.store.schema import sample_blocks

_ALEMBIC_LOCK = threading.Lock()  # alembic.context and alembic.op are process-wide.
# SQLite makes its own objects, which it names so, as it needs them.
_OBJECTS = """SELECT type, tbl_name, sql FROM sqlite_master
WHERE name NOT GLOB 'sqlite_*' AND tbl_name != ? ORDER BY type != 'table', rowid"""


def scripts() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "_migrations"
    return in_wheel if in_wheel.is_dir() else package.parent / "migrations"


def upgrade(connection: sa.Connection) -> None:
    """Bring a store to the newest format, inside the caller's write transaction.

    Foreign keys must be off: rebuilding a table drops the old one, which would cascade.
    """
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
    with _ALEMBIC_LOCK:
        command.upgrade(config, "head")


class UpgradedView:
    """An older store as the newest format shows it: a private copy, upgraded.

    The copy leaves out the samples, which are most of a store. They are read from the store itself.
    """

    def __init__(self, stored: sqlite3.Connection) -> None:
        # With no name, SQLite keeps it in memory while it is small, and never leaves a file behind.
        copy = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, copy.close)
        self._engine = sa.create_engine("sqlite://", creator=lambda: copy, poolclass=sa.StaticPool)
        self._reader = threading.Lock()
        objects = stored.execute(_OBJECTS, [sample_blocks.name]).fetchall()
        with self._engine.begin() as connection:
            for kind, table, definition in objects:
                copy.execute(definition)
                if kind == "table":
                    _copy_rows(stored, copy, table)
            upgrade(connection)
        copy.execute("PRAGMA query_only = ON")

    @contextmanager
    def reading(self, stored: sa.Connection) -> Iterator[sa.Connection]:
        """Yield the copy, whose `samples` option is the connection to the store."""
        with self._reader, self._engine.connect() as connection:
            yield connection.execution_options(samples=stored)


def unused_name(store: Path, revision: str) -> Path:
    """Return the place for the copy that is kept of a store, such as `fitter.format-0001.db`."""
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (store.with_stem(f"{store.stem}.format-{revision}{number}") for number in numbers)
    return next(name for name in names if not name.exists())


def is_whole_copy(copy: sqlite3.Connection, stored: sqlite3.Connection) -> bool:
    """Tell whether a copy is a sound file with exactly the store's rows.

    A damaged set or sample is no obstacle, since it takes a write to delete or to mend it.
    """
    if copy.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        return False
    tables = stored.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return all(
        ours == theirs
        for (table,) in [("sqlite_master",), *tables]
        for ours, theirs in itertools.zip_longest(_rows(copy, table), _rows(stored, table))
    )


def _copy_rows(source: sqlite3.Connection, target: sqlite3.Connection, table: str) -> None:
    rows = _rows(source, table)
    places = ", ".join("?" * len(rows.description))
    target.executemany(f"INSERT INTO {_quoted(table)} VALUES ({places})", rows)


def _rows(connection: sqlite3.Connection, table: str) -> sqlite3.Cursor:
    return connection.execute(f"SELECT * FROM {_quoted(table)}")


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
