"""Numba compilation with a disk cache that cannot go stale.

Numba keys its cache on a function's own file, so it misses edits to a callee elsewhere.
Putting a hash of everything that a kernel depends on into its name closes that gap.

What Numba's manual does not promise, here and in `symbolic`, has a test of its own in
`tests/test_numba.py`.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import types
from numba.core import event
from numba.extending import intrinsic, register_jitable

from fitter.workers import cores

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

Writer = Callable[[Any, Any, Any, Any], None]
"""Writes instructions, given Numba's context and builder, and the arguments' types and values."""

# Lets sums vectorise, but keeps NaN and infinity meaningful.
_REORDER = {"reassoc", "contract", "arcp", "nsz"}
_CONTRACT = {"contract", "arcp"}
_CALLBACK = types.void(*[types.CPointer(types.float64)] * 3)
_KERNELS: set[object] = set()
_WRITERS: dict[int, Writer] = {}
_GENERATED: dict[int, Any] = {}


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It may call into its own folder."""
    return _compile(function, fingerprint(function))


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, with floating-point sums free to be reordered."""
    return _compile(function, fingerprint(function), fastmath=_REORDER)


def kernel_part(function: Function) -> Function:
    """Let a `kernel` call `function`. Inlined, it need not be handed each array in turn."""
    return register_jitable(forceinline=True, error_model="numpy", fastmath=_CONTRACT)(function)


def direct(compiled: Function) -> Function:
    """Return a kernel that has run as a function that takes the same types, unchecked.

    That counts where a call lasts a microsecond, as a vehicle's step does.
    """
    return compiled.get_overload(compiled.signatures[0])  # type: ignore[attr-defined]


def generated_kernel(write: Writer, outline: str, *, callback: bool = False) -> Any:
    """Compile a function that returns nothing, and whose instructions we `write`.

    They must follow from `outline` and the files in the folder of `write`. A `callback` is a C
    function of three pointers to doubles. Any other takes the arguments that it is called with.
    """
    digest = _digest(f"{fingerprint(write)}{outline}".encode())
    key = int(digest, 16) >> 1  # Numba's constants are signed.

    # Numba's cache reads a function's source, so these must stand in a file as they are.
    def function(*arguments: Any) -> None:
        _instructions(key, arguments)

    def c_function(first: Any, second: Any, third: Any) -> None:
        _instructions(key, (first, second, third))

    if key not in _GENERATED:
        _WRITERS[key] = write
        entry, signature = (c_function, _CALLBACK) if callback else (function, None)
        _GENERATED[key] = _compile(entry, digest, signature, fastmath=_CONTRACT)
    return _GENERATED[key]


@intrinsic(prefer_literal=True)
def _instructions(typing: Any, key: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        each = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        _WRITERS[key.literal_value](context, builder, arguments, each)
        return context.get_dummy_value()

    return types.void(key, arguments), generate


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, on all cores. NumPy's error state holds in each call.

    The function must not itself wait for several items: all threads could then be waiting.
    """
    items = list(items)
    if len(items) < 2:
        return [function(item) for item in items]
    callers = copy_context()
    return list(threads().map(lambda item: callers.copy().run(function, item), items))


@cache
def threads() -> ThreadPoolExecutor:
    """Return the shared pool. Kernels release the GIL, so they run on it in parallel."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="fitter")


if hasattr(os, "register_at_fork"):  # A forked child has the pool but not its threads.
    os.register_at_fork(after_in_child=threads.cache_clear)


def _compile(function: Any, key: str, signature: Any = None, **options: Any) -> Any:
    # Without the scope, since the name becomes a file's, and Windows limits a path's length.
    function.__qualname__ = f"{function.__name__}_{key}"
    options["error_model"] = "numpy"
    jit = partial(numba.njit, nogil=True) if signature is None else partial(numba.cfunc, signature)
    try:
        compiled = jit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        compiled = jit(**options)(function)
    _KERNELS.add(compiled)
    return compiled


def fingerprint(function: Any) -> str:
    """Return a hash of the sources in the folder of `function`, and of how they are compiled."""
    return _folder_digest(Path(function.__code__.co_filename).parent)


@cache
def _folder_digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.rglob("*.py"))]
    return _digest(b"".join(path.read_bytes() for path in sources))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once per process why the first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in _KERNELS:
            self.said = True
            logging.getLogger("fitter").warning(
                "Compiling for this machine. It takes a few seconds, once for each kind of job."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
