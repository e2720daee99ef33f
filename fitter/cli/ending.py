"""Ending the program without freeing its objects one by one, which takes 40 ms after a fit."""

import atexit
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache


class _Ending:
    """Exit handlers run in reverse, so those of the libraries that a command loads come first."""

    def __init__(self) -> None:
        self.status: int | None = None
        atexit.register(self._leave)

    def _leave(self) -> None:
        # A crash, a debugger and a coverage tool all need the interpreter's own ending.
        if self.status is None or hasattr(sys, "last_value") or sys.gettrace():
            return
        logging.shutdown()
        with suppress(OSError, ValueError, AttributeError):  # So does a closed or missing stream.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(self.status)


_ending = cache(_Ending)


@contextmanager
def brisk_exit() -> Iterator[None]:
    """If the block exits with a status, end with it once threads and exit handlers are done."""
    ending = _ending()
    ending.status = None
    try:
        yield
    except SystemExit as end:
        ending.status = end.code if isinstance(end.code, int) else None
        raise
