"""Keeps the linear algebra library to one thread while a tyre is fitted or judged.

A fit runs many small matrices on threads of its own. The library's threads spin while they wait for
work, and so take the cores from those: a whole tyre then takes nearly twice as long.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

# The limit holds for the whole process. So the first caller sets it, and the last one lifts it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold the limit within, and then restore the user's own setting."""
    global _callers
    with _lock:
        # The command line and the workers start with one thread, and need not find the libraries.
        if not _callers and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()


@cache
def _libraries() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")  # It has a copy of its own, which is found only once loaded.
    return ThreadpoolController()
