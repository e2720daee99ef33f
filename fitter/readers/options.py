"""What the user can say about a file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from fitter.errors import DataError, unknown
from fitter.readers.names import NAMES, parse_heading
from fitter.units import SLIP_DEFINITIONS, to_si

AXES = {
    "iso": (),
    "sae": ("alpha", "Fy", "Mz", "My"),
    "adapted-sae": ("Fy", "Mz", "My"),
    "adapted-iso": ("alpha", "gamma"),
}
"""Each axis convention, with the channels besides the load that it negates against ISO."""

SOURCES = ("rig", "fem", "brush")
QUANTITIES = tuple(dict.fromkeys(entry.partition(":")[0] for entry in NAMES))
_PER_FILE = ("load", "source", "slip_definition")
_FILE_ONLY = ("columns", "units", "slip_definition", "axes", "load", "radius", "decimal", "sheet")
_MOST_SWEEPS = 100_000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Build it with `of`, which also takes text, units and single values for lists."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For a quantity, its column's heading or number from 1. A leading minus negates it."""
    units: Mapping[str, str] = field(default_factory=dict)
    slip_definition: tuple[str, ...] = ()
    """Like `load` and `source`: one for all files, or one for each."""
    axes: str | None = None
    load: tuple[float, ...] = ()
    radius: float | None = None
    decimal: str | None = None
    sheet: str | None = None
    where: tuple[str, ...] = ()
    skip_sweeps: tuple[int, ...] = ()
    source: tuple[str, ...] = ()
    tyre: str | None = None
    size: str | None = None
    surface: str | None = None
    pressure: float | None = None
    speed: float | None = None
    temperature: float | None = None

    @classmethod
    def of(cls, **given: Any) -> "ReadOptions":
        """Check options as a user gives them. None or empty means not given."""
        values = {}
        for name, value in given.items():
            if name not in _PARSERS:
                raise unknown("reading option", name, _PARSERS)
            if value is not None and not (hasattr(value, "__len__") and len(value) == 0):
                values[name] = _PARSERS[name](value)
        return cls(**values)

    def for_file(self, index: int, count: int) -> "ReadOptions":
        """Return the options of one file among several."""
        changes: dict[str, Any] = {}
        for name in _PER_FILE:
            values = getattr(self, name)
            if len(values) not in (0, 1, count):
                raise DataError(
                    f"--{name.replace('_', '-')} is given {len(values)} times for {count} "
                    "file(s). Give it once, or once for each file."
                )
            if len(values) > 1:
                changes[name] = (values[index],)
        return replace(self, **changes) if changes else self

    def for_stored(self) -> "ReadOptions":
        """Return the options that still apply to data that has been read."""
        return replace(self, **{name: getattr(ReadOptions(), name) for name in _FILE_ONLY})

    def to_dict(self) -> dict[str, Any]:
        """Return the options that were given, as values that JSON can hold."""
        values = ((f.name, getattr(self, f.name)) for f in fields(self))
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values
            if value not in (None, (), {})
        }


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _by_quantity(value: Any, example: str) -> dict[str, str]:
    pairs = (
        value.items()
        if isinstance(value, Mapping)
        else [str(text).partition("=")[::2] for text in _several(value)]
    )
    result = {}
    for name, text in pairs:
        if not str(text).strip():
            raise DataError(f"{name!r} needs the form {example}.")
        quantity = parse_heading(str(name)).quantity
        if quantity is None:
            raise unknown("quantity", name, ["slip", "load", "force", "friction", *QUANTITIES])
        result[quantity] = str(text).strip()
    return result


def _choice(value: Any, kind: str, known: Iterable[str]) -> str:
    if str(value).lower() not in known:
        raise unknown(kind, value, map(repr, known))
    return str(value).lower()


def _positive(value: Any, unit: str, what: str) -> float:
    number = to_si(value, unit, what)
    if number <= 0:
        raise DataError(f"{what.capitalize()} must be above 0, not {value}.")
    return number


def _pressure(value: Any) -> float:
    pressure = _positive(value, "Pa", "the pressure")
    if pressure < 1000:
        raise DataError(f"A pressure of {pressure:g} Pa is no tyre's. Add its unit, as in 2.2bar.")
    return pressure


def _sweep_numbers(value: Any) -> tuple[int, ...]:
    numbers: set[int] = set()
    for part in ",".join(map(str, _several(value))).split(","):
        match = re.fullmatch(r"\s*(\d{1,6})\s*(?:-\s*(\d{1,6})\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= _MOST_SWEEPS:
            raise DataError(f"Cannot read {part!r} as sweeps. Number them from 1, as in 1-3,7.")
        numbers.update(range(first, last + 1))
    return tuple(sorted(numbers))


_PARSERS: dict[str, Any] = {
    "columns": lambda value: _by_quantity(value, "QUANTITY=COLUMN, such as slip=SR or load=3"),
    "units": lambda value: _by_quantity(value, "QUANTITY=UNIT, such as load=kN"),
    "slip_definition": lambda value: tuple(
        _choice(x, "slip definition", SLIP_DEFINITIONS) for x in _several(value)
    ),
    "axes": lambda value: _choice(value, "axis convention", AXES),
    "load": lambda value: tuple(_positive(x, "N", "the load") for x in _several(value)),
    "radius": lambda value: _positive(value, "m", "the radius"),
    "decimal": lambda value: _choice(value, "decimal mark", (".", ",")),
    "sheet": str,
    "where": lambda value: tuple(map(str, _several(value))),
    "skip_sweeps": _sweep_numbers,
    "source": lambda value: tuple(_choice(x, "source", SOURCES) for x in _several(value)),
    "tyre": str,
    "size": str,
    "surface": str,
    "pressure": _pressure,
    "speed": lambda value: _positive(value, "m/s", "the speed"),
    "temperature": lambda value: to_si(value, "degC", "the temperature"),
}
