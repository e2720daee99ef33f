"""Creating and upgrading a store with the Alembic revisions."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from fitter.errors import StoreError

_ALEMBIC_LOCK = threading.Lock()  # alembic.context and alembic.op are process-wide.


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
    if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise StoreError(
            "The store was not upgraded, because some of its rows have lost their parent. "
            "Restore it from a backup."
        )
