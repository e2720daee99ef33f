"""Transactions on the SQLite file, and what to tell the user when it cannot be used."""

import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import sqlalchemy as sa

from fitter.errors import NotFoundError, StoreError
from fitter.files import drafted, removed_if_killed
from fitter.findings import command, option
from fitter.store.schema import REVISIONS

if TYPE_CHECKING:
    from fitter.store.upgrade import UpgradedView

WAIT_FOR_LOCK = 60.0  # s
_ONE_WAIT = 0.1

OTHER_FILE = f"Name another file with {option('db')} or FITTER_DB."
_NO_SPACE = "Free some space, or use another disk. Nothing was changed."
_TROUBLE = {
    sqlite3.SQLITE_NOTADB: f"is not a database. {OTHER_FILE}",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a backup.",
    sqlite3.SQLITE_FULL: f"cannot grow, because the disk is full. {_NO_SPACE}",
    sqlite3.SQLITE_IOERR: f"cannot be read or written: the disk is full or failing. {_NO_SPACE}",
    sqlite3.SQLITE_READONLY: "is read-only, or its folder is. Allow writing, or work on a copy.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder exists, and your rights.",
    sqlite3.SQLITE_BUSY: "is kept locked by another program. Close that one, and try again.",
}


class EmptyStoreError(NotFoundError):
    """Nothing has been stored yet, so there is nothing to read."""


class _View(NamedTuple):
    file_state: tuple[int, ...]
    upgraded: "UpgradedView"


class Database:
    """One store. Each transaction has its own connection, so threads and processes can share it.

    The journal is SQLite's default. Unlike WAL it works on network drives, and leaves one
    file that is safe to copy. Only `writing` changes the file, whatever its format.
    """

    def __init__(self, path: str | os.PathLike[str], shown: str = "") -> None:
        self.path = Path(path).expanduser().absolute()
        self.shown = shown or os.fspath(path)
        self._engine = sa.create_engine("sqlite://", creator=self._open, poolclass=sa.NullPool)
        # SQLite makes waiting writers poll, which starves some. Threads queue here instead.
        self._writer = threading.Lock()
        self._view: _View | None = None

    def check(self) -> None:
        """Raise StoreError if the file exists and is not a store that this release can use."""
        if self.path.exists():
            with self._transaction("BEGIN") as connection:
                self._revision(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Read one consistent state, in the newest format. Writers wait, so keep it short."""
        with self.reading_as_stored() as (stored, revision):
            if revision == REVISIONS[-1]:
                yield stored
            else:
                with self._upgraded_view(stored).reading(stored) as connection:
                    yield connection

    @contextmanager
    def reading_as_stored(self) -> Iterator[tuple[sa.Connection, str]]:
        """Like `reading`, but of the file as it is. Its format comes with it."""
        if self.path.exists():
            with self._transaction("BEGIN") as connection:
                if revision := self._revision(connection):
                    yield connection, revision
                    return
        raise EmptyStoreError(f"Nothing is stored in {self.shown} yet.")

    @contextmanager
    def writing(self, *, exclusive: bool = False) -> Iterator[sa.Connection]:
        """Write all or nothing, creating the store or upgrading it first if need be.

        An `exclusive` writer waits for readers at its start, and never later.
        """
        # A reader that turns into a writer would fail at once instead of waiting.
        begin = "BEGIN EXCLUSIVE" if exclusive else "BEGIN IMMEDIATE"
        with self._writer:
            with self._transaction(begin) as connection:
                if self._revision(connection) == REVISIONS[-1]:
                    yield connection
                    return
            self._upgrade()
            with self._transaction(begin) as connection:
                yield connection

    def copy_to(self, target: Path, shown: str) -> None:
        """Write a consistent copy in the store's own format, even while others use it."""
        with (
            self.reading_as_stored() as (connection, _),
            _explained(shown),
            closing(sqlite3.connect(target)) as copy,
        ):
            copy.execute("PRAGMA journal_mode = OFF")  # A draft needs none, nor its extra file.
            # In steps, each of which lets Ctrl-C through.
            driver_of(connection).backup(copy, pages=4096, progress=lambda *_: None)

    def _open(self) -> sqlite3.Connection:
        # Left to itself, sqlite3 begins no transaction before DDL or SELECT.
        connection = sqlite3.connect(self.path, timeout=_ONE_WAIT, isolation_level=None)
        # Damaged text must spoil its own row, and not every query that passes over it.
        connection.text_factory = lambda text: text.decode(errors="replace")
        return connection

    @contextmanager
    def _transaction(self, begin: str, *, foreign_keys: bool = True) -> Iterator[sa.Connection]:
        with _explained(self.shown), self._engine.begin() as connection:
            driver_of(connection).execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")
            self._lock(connection, begin)
            yield connection

    def _lock(self, connection: sa.Connection, begin: str) -> None:
        """Wait in short spells, because Ctrl-C cannot interrupt SQLite's own waiting."""
        driver = driver_of(connection)
        give_up_at = time.monotonic() + WAIT_FOR_LOCK
        while True:
            try:
                driver.execute(begin)
                driver.execute("PRAGMA schema_version").fetchall()  # BEGIN alone locks nothing.
                break
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
                driver.rollback()
                logging.getLogger("fitter").info("Waiting for another user of %s", self.shown)
        driver.execute(f"PRAGMA busy_timeout = {WAIT_FOR_LOCK * 1000:.0f}")

    def _revision(self, connection: sa.Connection) -> str | None:
        """Return the store's format, or None for a blank file."""
        driver = driver_of(connection)
        tables = {
            x for (x,) in driver.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        if not tables:
            if self.path.stat().st_size == 1:  # SQLite takes any one-byte file for a blank one.
                raise StoreError(f"{self.shown} {_TROUBLE[sqlite3.SQLITE_NOTADB]}")
            return None
        if not tables >= {"alembic_version", "sets", "measurements"}:
            raise StoreError(f"{self.shown} is another program's database. {OTHER_FILE}")
        (revision,) = driver.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if revision not in REVISIONS:
            raise StoreError(
                f"{self.shown} comes from a newer release of fitter (format {revision!r}). "
                "Upgrade fitter to use it. It was not changed."
            )
        return revision

    def _upgraded_view(self, stored: sa.Connection) -> "UpgradedView":
        """Return the view of an older store, made anew once an older release has written to it."""
        from fitter.store.upgrade import UpgradedView

        file = self.path.stat()
        state, view = (file.st_ino, file.st_size, file.st_mtime_ns), self._view
        if view is None or view.file_state != state:
            view = self._view = _View(state, UpgradedView(driver_of(stored)))
        return view.upgraded

    def _upgrade(self) -> None:
        from fitter.store.upgrade import unused_name, upgrade

        with self._transaction("BEGIN IMMEDIATE", foreign_keys=False) as connection:
            revision = self._revision(connection)
            if revision is None:
                upgrade(connection)
            if revision in (None, REVISIONS[-1]):  # Another process may have won.
                return
            # A store that cannot be written to says so now, and not after a long copy.
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")
            kept = unused_name(self.path, revision)
            # The copy gets its name once the upgrade has worked, and before that is committed.
            with drafted(kept, replace=False) as draft, removed_if_killed(draft):
                self._copy_verified(draft, kept.name)
                upgrade(connection)
                if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                    raise self._not_upgraded("some of its rows have lost their parent")
        self._view = None
        logging.getLogger("fitter").warning(
            "Note: %s was upgraded from format %s to %s, which older releases cannot open. "
            "A verified copy of it as it was lies beside it: %s",
            *(self.shown, revision, REVISIONS[-1], kept.name),
        )

    def _copy_verified(self, draft: Path, shown: str) -> None:
        from fitter.store.upgrade import is_whole_copy

        shutil.copymode(self.path, draft)  # A private store has a private copy.
        self.copy_to(draft, shown)
        with (
            self.reading_as_stored() as (stored, _),
            Database(draft, self.shown).reading_as_stored() as (copy, _),
        ):
            if not is_whole_copy(driver_of(copy), driver_of(stored)):
                raise self._not_upgraded("no sound copy of it could be made")

    def _not_upgraded(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.shown} has an older format, and was not upgraded, because {cause}. Nothing "
            f"was changed. {command('check')} lists any damage; restore the store from a backup."
        )


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _code(error: object) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        trouble = _TROUBLE.get(_code(cause), f"cannot be used ({cause}). Restore it from a backup.")
        raise StoreError(f"{file} {trouble}") from error
