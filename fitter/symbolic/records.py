"""Records that Python and compiled code share: annotated classes, laid out by `ctypes`.

| A field's annotation | What it holds |
|---|---|
| `float`, `int`, `bool` or an `IntEnum` | A number |
| Another record | That record, in place |
| `Annotated[MutableSequence[T], n]` | An array of `n`, in place |
| `Pointer[T]` | The address of an array of any length: see `pointer_to` and `array_of` |
| `Callable[[...], None]` | The address of a C function, which takes records and pointers |
"""

import ctypes
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Annotated, Any, Protocol, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")

CType = Any
"""One of the classes of `ctypes`, which have no public base."""

_NUMBERS = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}


class Pointer(Protocol[Item]):
    """An array that does not know its length, and so checks no index."""

    def __getitem__(self, index: int, /) -> Item: ...

    def __setitem__(self, index: int, value: Item, /) -> None: ...


def record(declared: type[Item]) -> type[Item]:
    """Make a class of annotated fields a record. A new one is all zeros."""
    hints = get_type_hints(declared, include_extras=True)
    members = {
        "_fields_": [(name, c_type(annotation)) for name, annotation in hints.items()],
        "__slots__": (),  # A misspelt field is then an error.
        "__doc__": declared.__doc__,
        "__module__": declared.__module__,
    }
    return type(declared.__name__, (ctypes.Structure,), members)


def c_type(annotation: Any) -> CType:
    """Return the layout of a field with this annotation."""
    if annotation in _NUMBERS:
        return _NUMBERS[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        sequence, length = arguments
        return c_type(*get_args(sequence)) * length
    if origin is Pointer:
        return ctypes.POINTER(c_type(*arguments))
    if origin is Callable:
        taken = (c_type(x) if get_origin(x) is Pointer else ctypes.POINTER(x) for x in arguments[0])
        return ctypes.CFUNCTYPE(None, *taken)
    return ctypes.c_int64 if issubclass(annotation, IntEnum) else annotation


def pointer_to(array: NDArray[np.generic], item: type[Item]) -> Pointer[Item]:
    """Return the memory of a contiguous array, read as `item`s. It keeps the array alive."""
    return cast(Pointer[Item], ctypes.pointer(c_type(item).from_buffer(array)))


def array_of(records: Sequence[Item]) -> Pointer[Item]:
    """Return copies of some records, one after the other in memory."""
    return (c_type(type(records[0])) * len(records))(*records)
