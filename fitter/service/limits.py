"""How much the service takes on, and its refusals past that."""

from dataclasses import dataclass

from fitter.errors import FitterError
from fitter.workers import cores

MOST_FILES = 200  # In one fit.
MOST_POINTS = 100_000  # In one evaluation.
MOST_LISTED = 1000
LONGEST_WAIT = 60.0  # s


@dataclass(frozen=True, kw_only=True)
class Limits:
    upload_bytes: int = 1_000_000_000
    kept_bytes: int = 20_000_000_000
    """Of all uploads together."""
    kept_uploads: int = 20_000
    kept_days: float = 30
    json_bytes: int = 16_000_000
    queue: int = 1000
    """Jobs that wait or run."""
    kept_jobs: int = 2000
    """Jobs that have ended."""
    job_seconds: float = 3600
    workers: int = min(max(cores(), 2), 8)


class TooLargeError(FitterError):
    """A request that would not fit however long the client waited."""


class BusyError(FitterError):
    """A request that may succeed later."""


class ConflictError(FitterError):
    """A request that the state of a job or an upload rules out."""


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.6g} MB"
