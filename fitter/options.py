"""How an operation declares its options, once for Python, the command line, HTTP and the page.

A schema is a frozen dataclass that derives from `Options`, and each field is made by `declare`.
Schemas import nothing heavy, so that `--help` stays quick.
"""

import inspect
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cache, cached_property
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeVar

from fitter.errors import DataError, unknown
from fitter.findings import PYTHON, option, spelled
from fitter.units import (
    MOST_FRICTION,
    POSSIBLE,
    as_written,
    conversion,
    likely_unit,
    sharing_unit,
    to_si,
)

Quantity = float | str
"""A number in SI units, or text with a unit of its own, such as "4 kN"."""
Span = tuple[float, float]
"""A range. A single value is one with equal ends, and an open end is infinite."""
Names = Iterable[str] | Callable[[], Iterable[str]]
"""Names, or a function that gives them, where that takes an import."""
Form = Literal["flag", "text", "choice", "whole", "quantity", "span", "set", "file", "described"]

Function = TypeVar("Function", bound=Callable[..., Any])

_LARGEST = 1e12  # Of any number that a user means.
_DIGITS = 4  # Of a limit in a refusal.
_PAIR = r"[\w.]+=[^\s,`]*[\w%]"
_PAIRS = re.compile(rf"(?<= ){_PAIR}(?:, {_PAIR})*")
_ACCEPTS = {
    "flag": "bool",
    "text": "str | int",
    "choice": "str",
    "whole": "int",
    "quantity": "Quantity",
    "span": "Quantity | Sequence[Quantity | None]",
    "set": "SetLike | int",
    "file": "DataLike",
    "described": "str | os.PathLike[str] | Mapping[str, Any]",
}
_IN_WORDS = {
    "flag": "bool",
    "text": "str",
    "choice": "str",
    "whole": "int",
    "quantity": "float or str",
    "span": "float, (low, high) or str",
    "set": "Fit, Tyre or str",
    "file": "path or table",
    "described": "str, path or dict",
}
_METAVARS = {
    "N": "FORCE",
    "m": "LENGTH",
    "m/s": "SPEED",
    "Pa": "PRESSURE",
    "rad": "ANGLE",
    "s": "TIME",
    "degC": "DEGREES",
}


@dataclass(frozen=True)
class Kind:
    """What values an option takes."""

    form: Form
    """Tells each front end how to ask for it."""
    read: Callable[[Any, str], Any]
    """Takes a value as given, and what to call it in a refusal. Returns it checked, in SI units."""
    metavar: str = ""
    unit: str = ""
    names: Names = ()
    """The choices, or the built-in names of something `described`."""
    many: Literal["list", "mapping"] | None = None
    narrowed: str = ""
    """The type of one value, if Python may give less than the form allows."""

    def __call__(self, given: object, key: str) -> Any:
        return self.read(given, key)

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(self.names() if callable(self.names) else self.names)

    @property
    def accepts(self) -> str:
        """The type of what Python may give."""
        one = self.narrowed or _ACCEPTS[self.form]
        if self.many == "mapping":
            return f"Mapping[str, {one}] | str | Sequence[str]"
        return f"{one} | Sequence[{one}]" if self.many else one

    @property
    def in_words(self) -> str:
        """The same, as a docstring says it."""
        one = _IN_WORDS[self.form]
        return {"mapping": f"dict of {one}", "list": f"{one}, or a list", None: one}[self.many]

    def then(self, check: Callable[[Any, str], Any]) -> "Kind":
        """Return this kind, with each value passed on through `check(value, key)`."""
        return replace(self, read=lambda given, key: check(self(given, key), key))


def refusal(key: str, wanted: str, given: object) -> DataError:
    return DataError(f"{key} must be {wanted}, not {reprlib.repr(given)}.")


def _read_flag(given: object, key: str) -> bool:
    if not isinstance(given, bool):
        raise refusal(key, "true or false", given)
    return given


def _as_given(given: object, _: str) -> object:
    return given


flag = Kind("flag", _read_flag)
text = Kind("text", lambda given, _: str(given), "TEXT")
words = replace(text, narrowed="str")
"""Text for which no number can stand, as one can for a column or a sheet."""
a_set = Kind("set", _as_given, "SET")
"""A set itself or, where there is a store, its id or name."""
a_file = Kind("file", _as_given, "FILE")
"""A path. Over HTTP it is the id of an upload."""


def described(names: Names) -> Kind:
    """A built-in name, a TOML file, or such a file's content as a mapping."""
    return Kind("described", _as_given, names=names)


def choice(names: Names, noun: str) -> Kind:
    """One of `names`, in any letter case. A refusal calls it a `noun`."""

    def read(given: object, _: str) -> str:
        if (word := str(given).lower()) not in kind.choices:
            raise unknown(noun, given, kind.choices)
        return word

    kind = Kind("choice", read, names=names)
    return kind


def whole(low: int, high: int) -> Kind:
    def read(given: Any, key: str) -> int:
        digits = isinstance(given, str) and given.strip().isdecimal() and len(given) < 20
        if isinstance(given, bool) or not (digits or isinstance(given, Integral)):
            raise refusal(key, "a whole number", given)
        if not low <= int(given) <= high:
            raise refusal(key, f"from {low} to {high}", given)
        return int(given)

    return Kind("whole", read, "N")


def quantity(unit: str = "", low: float = -_LARGEST, high: float = _LARGEST) -> Kind:
    """A number in `unit`, which is SI, or text with a unit of its own."""

    def read(given: Quantity, key: str) -> float:
        value = to_si(given, unit or "-", key)
        if not low <= value <= high:
            raise _out_of_range(given, key, unit, (low, high))
        return value

    return Kind("quantity", read, _METAVARS.get(unit, "NUMBER"), unit)


def _out_of_range(given: Quantity, key: str, unit: str, allowed: Span) -> DataError:
    """Return the refusal in the unit that the user wrote, with the unit that was likely meant."""
    number, own_unit = as_written(given, unit)
    factor, offset = conversion(own_unit or "-", unit or "-") or (1.0, 0.0)
    # Rounded inwards, so that each end is itself allowed.
    low, high = (
        float(Context(_DIGITS, rounding).create_decimal(f"{(end - offset) / factor:.12g}"))
        for end, rounding in zip(allowed, (ROUND_CEILING, ROUND_FLOOR), strict=True)
    )
    text = refusal(key, f"from {low:g} to {high:g} {own_unit}".rstrip(), given).text
    likely = likely_unit(number, unit)
    if likely and allowed[0] <= to_si(f"{number} {likely}", unit, key) <= allowed[1]:
        text += f" If that is in {likely}, write {number:g}{likely}."
    return DataError(text)


def positive(unit: str = "", low: float = 1 / _LARGEST, high: float = _LARGEST) -> Kind:
    """A quantity above 0."""
    signed, bounded = quantity(unit), quantity(unit, low, high)

    def read(given: Quantity, key: str) -> float:
        if signed(given, key) <= 0:
            raise refusal(key, f"above 0 {as_written(given, unit)[1]}".rstrip(), given)
        return bounded(given, key)

    return replace(bounded, read=read)


LOAD, PRESSURE, RADIUS, SPEED = (positive(x, *POSSIBLE[x]) for x in ("N", "Pa", "m", "m/s"))
ANGLE, TEMPERATURE = (quantity(x, *POSSIBLE[x]) for x in ("rad", "degC"))
FRICTION = positive("", 1e-4, MOST_FRICTION)
"""A tyre's quantities. Each refuses what no tyre has, and names the unit that was likely meant."""


def span(unit: str = "", low: float = -_LARGEST, high: float = _LARGEST) -> Kind:
    """A value, a pair, or LOW:HIGH. An end may be left open, and one unit holds for both."""
    number = quantity(unit, low, high)

    def read(given: object, key: str) -> Span:
        ends = sharing_unit(re.split(":| to ", given) if isinstance(given, str) else as_list(given))
        if len(ends) == 1:
            return (number(ends[0], key),) * 2
        if len(ends) != 2:
            raise refusal(key, "a number or a range LOW:HIGH", given)
        first, last = (
            open_end if end in (None, "", open_end) else number(end, key)
            for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if first > last:
            raise DataError(f"{key} is LOW:HIGH, and its lower end {ends[0]} is above {ends[1]}.")
        return first, last

    return Kind("span", read, "LOW:HIGH", unit)


def several(item: Kind) -> Kind:
    """A tuple of values. One alone will do, and a flag is repeated."""
    return replace(
        item, read=lambda given, key: tuple(item(x, key) for x in as_list(given)), many="list"
    )


def mapping(item: Kind, metavar: str = "NAME=VALUE") -> Kind:
    """A value for each of some names: a mapping, or texts of the form NAME=VALUE."""

    def read(given: object, _: str) -> dict[str, Any]:
        return {name: item(value, name) for name, value in pairs(given, metavar).items()}

    return replace(item, read=read, metavar=metavar, many="mapping")


def as_list(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def pairs(given: object, form: str = "NAME=VALUE") -> dict[str, Any]:
    """Read a mapping, or texts of the form NAME=VALUE."""
    if isinstance(given, Mapping):
        return {str(name): item for name, item in given.items()}
    result = {}
    for entry in as_list(given):
        name, equals, item = str(entry).partition("=")
        if not equals:
            raise DataError(f"{entry!r} needs the form {form}.")
        result[name.strip()] = item.strip()
    return result


@dataclass(frozen=True)
class Option:
    """One declared option, as the front ends see it."""

    name: str
    kind: Kind
    help: str
    default: Any
    label: str
    """What a form calls it."""
    flags: tuple[str, ...]
    """What the command line calls it. Messages use the first."""
    metavar: str

    @property
    def flag(self) -> str:
        """The flag that changes it from its default."""
        return f"--no-{self.flags[0][2:]}" if self.default is True else self.flags[0]

    @property
    def description(self) -> str:
        """The help, with the choices, and the unit of a bare number."""
        listed = self.kind.form == "choice" and not self.metavar
        choices = f" ({' | '.join(self.kind.choices)})" if listed else ""
        return spelled(self.help, PYTHON) + choices + f" [{self.kind.unit}]" * bool(self.kind.unit)

    @cached_property  # Many functions share an option, and every command waits for their import.
    def parameter(self) -> inspect.Parameter:
        """It as a keyword in a function's signature."""
        kind, default = inspect.Parameter.KEYWORD_ONLY, self.default
        return inspect.Parameter(self.name, kind, default=default, annotation=self.kind.accepts)

    @cached_property
    def entry(self) -> str:
        """It in the Parameters section of a docstring."""
        is_said = self.default in (None, (), {}) or "default" in self.help.lower()
        default = "optional" if is_said else f"default {self.default!r}"
        said = self.description
        said = _PAIRS.sub(_as_dict, said) if self.kind.many == "mapping" else said
        return f"{self.name} : {self.kind.in_words}, {default}\n    {said}"


def _as_dict(example: re.Match[str]) -> str:
    """Return a help's `a=1, b=kN` as Python writes it."""
    entries = (
        f'"{name}": {value}' if re.fullmatch(r"-?[\d.]+", value) else f'"{name}": "{value}"'
        for name, value in pairs(example[0].split(", ")).items()
    )
    return f"{{{', '.join(entries)}}}"


def declare(
    kind: Kind,
    help: str,
    default: Any = MISSING,
    *,
    label: str = "",
    flag: str = "",
    metavar: str = "",
) -> Any:
    """Declare a field of a schema. Unless given, its label and its flag follow from its name.

    The default is None, False or empty, as the kind suggests. Every front end shows `help`, so
    it names another option only through `findings.option`. `flag` may list several spellings.
    """
    if default is MISSING:
        single = False if kind.form == "flag" else None
        default = {"list": (), "mapping": {}, None: single}[kind.many]

    def named(name: str) -> Option:
        flags = tuple(flag.split()) or (f"--{name.replace('_', '-')}",)
        title = label or name.replace("_", " ").capitalize()
        return Option(name, kind, help, default, title, flags, metavar or kind.metavar)

    if default == {}:
        return field(default_factory=dict, metadata={"option": named})
    return field(default=default, metadata={"option": named})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one operation, in SI units. Build them with `of`."""

    noun: ClassVar[str] = "option"

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return dict(_declared(cls))  # type: ignore[arg-type]

    @classmethod
    def checked(cls, **given: Any) -> dict[str, Any]:
        """Return the options that a user gave, checked and in SI units. None or empty is none."""
        declared = cls.declared() if given else {}
        for name in given:
            if name not in declared:
                raise unknown(cls.noun, name, declared)
        return {
            name: declared[name].kind(value, option(name))
            for name, value in given.items()
            if is_given(value)
        }

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Take options as a user gives them: also as text with units, or one value for a list."""
        return cls(**cls.checked(**given))

    def to_dict(self) -> dict[str, Any]:
        """Return the options that are not at their defaults, as values that JSON can hold."""
        return {
            name: _plain(value)
            for name, declared in self.declared().items()
            if (value := getattr(self, name)) != declared.default
        }


@cache
def _declared(schema: type) -> dict[str, Option]:
    return {f.name: f.metadata["option"](f.name) for f in fields(schema)}


def takes(*schemas: type[Options], more: bool = False) -> Callable[[Function], Function]:
    """Add the options of `schemas` to a public function's signature and numpydoc docstring.

    An option that the Parameters section describes already keeps that text. `more` means that
    the function takes other keywords too.
    """

    def shown(function: Any) -> Any:
        options = {name: o for schema in schemas for name, o in schema.declared().items()}
        signature = function.own_signature = inspect.signature(function)
        *named, last = signature.parameters.values()
        if last.kind is last.VAR_KEYWORD:
            added = [o.parameter for name, o in options.items() if name not in signature.parameters]
            signature = signature.replace(parameters=[*named, *added, *[last] * more])
            function.__signature__ = signature
        function.__doc__ = _with_options(function.__doc__ or "", signature.parameters, options)
        function.schemas, function.takes_more = schemas, more
        return function

    return shown


def _with_options(docstring: str, names: Iterable[str], options: Mapping[str, Option]) -> str:
    """Return it with an entry for each of `names`, in their order, just before its Returns."""
    head, returns, tail = docstring.partition("Returns\n")
    newline = "\n" + head.rpartition("\n")[2] * bool(returns)  # With the docstring's indentation.
    heading = f"Parameters{newline}----------"
    summary, _, section = head.rstrip().partition(heading)
    entries = re.split(rf"{newline}(?=\S)", section)[1:]
    own = {entry.split(maxsplit=1)[0].strip("*,"): entry for entry in entries}
    merged = [
        own.get(name) or options[name].entry.replace("\n", newline)
        for name in names
        if name in own or name in options
    ]
    return newline.join([summary.rstrip(), "", heading, *merged, "", returns + tail])


def declared_anywhere(name: str) -> Option | None:
    """Return an option of this name from any schema that is loaded, for a message to name it."""
    schemas = Options.__subclasses__()
    for schema in schemas:
        if name in schema.__dataclass_fields__:
            return schema.declared()[name]
        schemas += schema.__subclasses__()
    return None


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str | tuple | list | Mapping) and not value)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return None
    return value.to_dict() if hasattr(value, "to_dict") else value
