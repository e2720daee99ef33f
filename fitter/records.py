"""Dataclasses as the plain values that JSON holds, and back again by their fields' types."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import UnionType
from typing import TYPE_CHECKING, Any, TypeVar, Union, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Result = TypeVar("Result", bound="DataclassInstance")
Reader = Callable[[Any], Any]


def to_record(result: "DataclassInstance") -> dict[str, Any]:
    """Return its fields as plain values, but for attachments, which have `compare=False`."""
    return {f.name: _plain(getattr(result, f.name)) for f in fields(result) if f.compare}


def from_record(cls: type[Result], record: Mapping[str, Any], *, strict: bool = True) -> Result:
    """Build a dataclass from its record. A nested one is read by its `from_dict`, if it has one.

    A missing or an unknown key is a TypeError. Unless `strict`, keys that `to_record` would not
    write are passed over.
    """
    values = {**record} if strict else {f: record[f] for f in _recorded(cls) if f in record}
    for name, read in _readers(cls).items():
        if name in values:
            values[name] = read(values[name])
    return cls(**values)


def _plain(value: Any) -> Any:
    """Like `asdict`, which takes ten times as long because it copies each number."""
    if type(value) is tuple:
        return value if value and isinstance(value[0], float) else tuple(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value)}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _recorded(cls: "type[DataclassInstance]") -> list[str]:
    return [f.name for f in fields(cls) if f.compare]


def _find_readers(cls: "type[DataclassInstance]") -> dict[str, Reader]:
    return {name: read for name, kind in get_type_hints(cls).items() if (read := _reader(kind))}


_readers: Callable[[type], dict[str, Reader]] = cache(_find_readers)


def _reader(kind: Any) -> Reader | None:
    """Return what turns JSON into a value of this type, or None if JSON has it as it is."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union) and (present := _reader(parts[0])):
        return lambda given: present(given) if given else None
    if origin is tuple and (item := _reader(parts[0])):
        return lambda given: tuple(map(item, given))
    if origin is tuple:
        return tuple
    if origin is Mapping and (entry := _reader(parts[1])):
        return lambda given: {name: entry(value) for name, value in given.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        return getattr(kind, "from_dict", None) or partial(from_record, kind)
    return None
