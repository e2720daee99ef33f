"""Takes apart and builds records: dataclasses, which may hold others and `PerWheel`s.

One class of record serves with symbols in its fields, to trace an equation, and with numbers or
arrays, to feed the compiled code. A field is known by its path, as in `wheels.rear_left.toe`.
"""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from types import NoneType
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from fitter.identification.wheels import PerWheel
from fitter.symbolic.tracing import Value

R = TypeVar("R")

FITTED = "fitted"
Fitted = Annotated[Value, FITTED]
"""A parameter that may depend on the unknowns, so the compiled step carries derivatives by it."""


def filled(kind: type[R], make: Callable[[str, bool], Value]) -> R:
    """Return a record that has `make(path, is_fitted)` in each field."""

    def part(hint: Any, path: tuple[str, ...], is_fitted: bool) -> Any:
        if get_origin(hint) is Annotated:
            inner, *marks = get_args(hint)
            return part(inner, path, FITTED in marks)
        if get_origin(hint) is PerWheel:
            hint, hints = PerWheel, dict.fromkeys(PerWheel._fields, *get_args(hint))
        elif isinstance(hint, type) and is_dataclass(hint):
            hints = get_type_hints(hint, include_extras=True)
        else:
            return None if hint is NoneType else make(".".join(path), is_fitted)
        return hint(**{name: part(x, (*path, name), is_fitted) for name, x in hints.items()})

    return part(kind, (), False)


def _members(record: object) -> dict[str, Any] | None:
    if isinstance(record, PerWheel):
        return record._asdict()
    return vars(record) if is_dataclass(record) else None


def leaves(record: object) -> dict[str, Value]:
    """Return the values in a record by their paths, without those that are None."""

    def walk(part: object, path: tuple[str, ...]) -> Iterator[tuple[str, Value]]:
        if (members := _members(part)) is not None:
            for name, member in members.items():
                yield from walk(member, (*path, name))
        elif part is not None:
            yield ".".join(path), part

    return dict(walk(record, ()))


def mapped(function: Callable[..., Value], record: R, *others: R) -> R:
    """Return the record of a function of each value, and of the same field of any `others`."""
    if (members := _members(record)) is None:
        return record if record is None else function(record, *others)
    return type(record)(
        **{
            name: mapped(function, member, *(getattr(other, name) for other in others))
            for name, member in members.items()
        }
    )
