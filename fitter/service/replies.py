"""JSON replies, and the status that each kind of error gets."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from fitter.errors import DAMAGED, FitterError, NotFoundError, StoreError
from fitter.findings import all_spelled
from fitter.service.limits import BusyError, ConflictError, TooLargeError
from fitter.service.spelling import mentioned
from fitter.store.schema import to_json

_STATUS = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413, BusyError: 429}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}
_warnings: ContextVar[list[str]] = ContextVar("warnings")


class Problem(BaseModel):
    """Why a request was refused, and what to do."""

    detail: str
    fields: list[str] = Field(default=[], description="The options that it names.")


class Json(JSONResponse):
    """Takes arrays too, and gives null for NaN. Bytes are JSON already."""

    def render(self, content: object) -> bytes:
        return content if isinstance(content, bytes) else to_json(all_spelled(content)).encode()


def problem(status: int, detail: str) -> Json:
    names = mentioned(detail)
    return Json(
        {"detail": detail} | ({"fields": names} if names else {}), status, _ADVICE.get(status)
    )


def status_of(error: FitterError) -> int:
    if isinstance(error, StoreError):
        return 409 if error.code == DAMAGED else 503
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 422)


@contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """Collect the warnings that the library logs in this request, for its client to see."""
    found: list[str] = []
    token = _warnings.set(found)
    try:
        yield found
    finally:
        _warnings.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    found = _warnings.get(None)
    if found is not None and record.levelno >= logging.WARNING:
        found.append(record.getMessage().removeprefix("Warning: "))
    return found is None


logging.getLogger("fitter").addFilter(_divert)


def attachment(name: str) -> dict[str, str]:
    """Return the header that makes a browser save a reply under `name`."""
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
