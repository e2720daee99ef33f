"""A mapping that is a value, for the members of a frozen dataclass."""

from typing import Any, NoReturn, TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class FrozenDict(dict[Key, Item]):
    """A dict that cannot change, and so has a hash. `copy` and `|` give ordinary dicts.

    Unlike a `MappingProxyType`, it can be pickled and written as JSON.
    """

    __slots__ = ()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "This mapping cannot be changed. Make a changed copy of what holds it, as in "
            'dataclasses.replace(tyre, coefficients=tyre.coefficients | {"D": 0.9}).'
        )

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        return self | dict(other)  # As `+=` does with a tuple, it leaves this one as it is.

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
