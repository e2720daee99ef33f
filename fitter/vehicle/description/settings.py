"""Reads tables of settings into dataclasses whose fields say what they accept."""

import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, field, fields
from itertools import pairwise
from typing import Any, TypeVar

from fitter.errors import DataError
from fitter.findings import command
from fitter.options import quantity, refusal

Described = TypeVar("Described")
Reader = Callable[[object, str], Described]
"""Takes a value as written and its dotted key. Returns it checked, in SI units."""
Settings = Mapping[str, object]
"""A table as it was written, not yet checked."""

TOP_SPEED = 200.0  # m/s
TOP_START = 0.75 * TOP_SPEED
MOST_STEER = 1.2  # rad
START_SPEED, STEER = quantity("m/s", 0, TOP_START), quantity("rad", -MOST_STEER, MOST_STEER)
"""For a run's file and for options alike, so that a refusal sees the value as it was typed."""
ROLLING_SPEED = quantity("m/s", 0.1, TOP_SPEED)


def setting(read: Reader[object], default: object = MISSING) -> Any:
    """Declare a field of a description. One with no default must be given."""
    return field(default=default, metadata={"read": read})


def choice(*words: str, otherwise: Reader[Described] | None = None) -> Reader[str | Described]:
    def read(given: object, key: str) -> str | Described:
        if isinstance(given, str) and given.lower() in words:
            return given.lower()
        if otherwise and not (isinstance(given, str) and given.isalpha()):
            return otherwise(given, key)
        wanted = ", ".join(f'"{word}"' for word in words)
        raise refusal(key, f"one of {wanted}{' or a number' if otherwise else ''}", given)

    return read


def text(given: object, key: str) -> str:
    """A name, which for a stored set may be its id."""
    if isinstance(given, bool) or not isinstance(given, str | int) or given == "":
        raise refusal(key, "a name in quotes", given)
    return str(given)


def slope(given: object, key: str) -> float:
    """An angle. Percent means rise over run, as on road signs."""
    if isinstance(given, str) and given.rstrip().endswith("%"):
        return math.atan(quantity("", -10, 10)(given, key))
    return quantity("rad", -1.5, 1.5)(given, key)


def items(read_item: Reader[Described], most: int) -> Reader[tuple[Described, ...]]:
    def read(given: object, key: str) -> tuple[Described, ...]:
        if isinstance(given, str) or not isinstance(given, Sequence) or not 0 < len(given) <= most:
            raise refusal(key, f"a list of 1 to {most} items", given)
        return tuple(read_item(item, f"{key}[{n}]") for n, item in enumerate(given, 1))

    return read


def rising(read_item: Reader[float], most: int) -> Reader[tuple[float, ...]]:
    def read(given: object, key: str) -> tuple[float, ...]:
        values = items(read_item, most)(given, key)
        if len(values) < 2 or any(a >= b for a, b in pairwise(values)):
            raise refusal(key, "two or more rising values", given)
        return values

    return read


def as_table(given: object, key: str) -> Settings:
    if not isinstance(given, Mapping):
        raise refusal(key, "a table of settings", given)
    return given


def required(given: Settings, name: str, key: str = "") -> object:
    """Return a setting that must be in the table called `key`."""
    if name not in given:
        dotted = f"{key}.{name}" if key else name
        raise DataError(f"{dotted} is missing. {command('template')} shows every setting.")
    return given[name]


def readers(kind: type) -> dict[str, Reader[Any]]:
    """Return the reader of each setting of a dataclass."""
    return {one.name: one.metadata["read"] for one in fields(kind) if one.metadata}


def mandatory(kind: type) -> list[str]:
    """Return the settings of a dataclass that have no default."""
    return [one.name for one in fields(kind) if one.metadata and one.default is MISSING]


def read_setting(kind: type, name: str, given: Settings, key: str) -> Any:
    """Read one required field of the dataclass `kind`, ahead of the rest of its table."""
    return readers(kind)[name](required(given, name, key), f"{key}.{name}")


def table(kind: type[Described]) -> Reader[Described]:
    """A table with the fields of the dataclass `kind`."""
    declared, needed = readers(kind), mandatory(kind)

    def read(given: object, key: str) -> Described:
        prefix, settings = f"{key}." if key else "", as_table(given, key)
        for name in settings:
            if name not in declared:
                raise DataError(
                    f"Unknown setting {reprlib.repr(prefix + str(name))}. "
                    f"Choose from: {', '.join(declared)}."
                )
        for name in needed:
            required(settings, name, key)
        return kind(**{name: declared[name](x, prefix + name) for name, x in settings.items()})

    return read


def merged(base: Settings, changes: Settings) -> dict[str, Any]:
    """Return `base` with `changes` made, table by table. A change of None is no change."""
    result = dict(base)
    for name, change in changes.items():
        if isinstance(change, Mapping) and isinstance(before := result.get(name), Mapping):
            result[name] = merged(before, change)
        elif change is not None:
            result[name] = change
    return result
