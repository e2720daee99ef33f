"""What the user can say about a fit. Nothing has to be said."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from fitter.errors import DataError, unknown
from fitter.tyres.characteristics import CHARACTERISTICS
from fitter.tyres.models import MODELS
from fitter.tyres.tyre import Tyre
from fitter.units import to_si

Span = tuple[float, float]
LOSSES = ("robust", "linear")


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """Build it with `of`, which also takes the text forms that the command line uses."""

    model: str = "auto"
    fix: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Span] = field(default_factory=dict)
    peak_friction: Span | None = None
    """Like the next three: known at the nominal load, as a value or a range."""
    peak_slip: Span | None = None
    slip_stiffness: Span | None = None
    locked_friction: Span | None = None
    fz_nom: float | None = None
    start: Tyre | None = None
    """A set to start from. It also supplies what the data cannot show."""
    loss: str = "robust"
    """`linear` is plain least squares: no outlier rule, no priors, no weighting by load."""
    keep_warm_up: bool = False
    no_lag: bool = False

    @classmethod
    def of(cls, **given: Any) -> "FitOptions":
        """Check options as a user gives them. None or empty means not given."""
        values = {}
        for name, value in given.items():
            if name not in _PARSERS:
                raise unknown("fit option", name, _PARSERS)
            if value not in (None, (), [], {}):
                values[name] = _PARSERS[name](value, name)
        return cls(**values)

    @property
    def known(self) -> dict[str, Span]:
        """The characteristics that the user has fixed or bounded."""
        return {name: span for name in CHARACTERISTICS if (span := getattr(self, name))}

    def to_dict(self) -> dict[str, Any]:
        """Return the model and the options that were given, as values that JSON can hold."""
        usual = FitOptions()
        given = {"model": self.model} | {
            f.name: value
            for f in fields(self)
            if (value := getattr(self, f.name)) != getattr(usual, f.name)
        }
        given |= {name: _plain(span) for name, span in self.known.items()}
        if self.bounds:
            given["bounds"] = {name: _plain(span) for name, span in self.bounds.items()}
        if self.start:
            given["start"] = self.start.to_dict()
        return given


def _plain(span: Span) -> list[float | None]:
    return [end if math.isfinite(end) else None for end in span]


def _number(value: Any, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) < 1e12:
        raise DataError(f"{what} must be a finite number, not {value!r}.")
    return number


def _span(value: Any, what: str) -> Span:
    """Read a value, a pair, or LOW:HIGH. An end may be left open."""
    ends = value.split(":") if isinstance(value, str) else value
    ends = list(ends) if isinstance(ends, Iterable) else [ends]
    if len(ends) == 1:
        return (_number(ends[0], what),) * 2
    if len(ends) != 2:
        raise DataError(f"{what} must be a number or a range, such as 0.7:0.8, not {value!r}.")
    low, high = (
        open_end if end in (None, "", open_end) else _number(end, what)
        for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise DataError(f"{what}: the lower end {low:g} is above the upper end {high:g}.")
    return low, high


def _characteristic(value: Any, name: str) -> Span:
    what = f"The {CHARACTERISTICS[name]}"
    low, high = _span(value, what)
    if name == "peak_slip" and high < 0:
        low, high = -high, -low
    if high <= 0 or (name.endswith("friction") and low > 8) or (name == "peak_slip" and low > 1):
        raise DataError(f"{what} cannot be {value}. Give it as a positive fraction, not percent.")
    return low, high


def pairs(value: Any, form: str = "NAME=VALUE") -> dict[str, Any]:
    """Read a mapping, or texts of the form NAME=VALUE."""
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    result = {}
    for text in value if isinstance(value, list | tuple) else [value]:
        name, equals, item = str(text).partition("=")
        if not equals:
            raise DataError(f"{text!r} needs the form {form}.")
        result[name.strip()] = item.strip()
    return result


def numbers(value: Any, _: str = "") -> dict[str, float]:
    return {name: _number(item, name) for name, item in pairs(value).items()}


def _choice(value: Any, kind: str, known: Iterable[str]) -> str:
    if str(value).lower() not in known:
        raise unknown(kind, value, known)
    return str(value).lower()


def _load(value: Any, _: str) -> float:
    load = to_si(value, "N", "the nominal load")
    if not 1e-2 <= load < 1e9:
        raise DataError(f"The nominal load must be above 0 N and below 1e9 N, not {value}.")
    return load


def _tyre(value: Any, _: str) -> Tyre:
    tyre = Tyre.from_dict(value) if isinstance(value, Mapping) else getattr(value, "tyre", value)
    if not isinstance(tyre, Tyre):
        raise DataError(f"The start must be a set or a tyre, not {value!r}.")
    return tyre


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise DataError(f"{name} must be true or false, not {value!r}.")
    return value


_PARSERS: dict[str, Any] = {
    "model": lambda value, name: _choice(value, name, ("auto", *MODELS)),
    "fix": numbers,
    "bounds": lambda value, _: {
        name: _span(span, name) for name, span in pairs(value, "NAME=LOW:HIGH").items()
    },
    **dict.fromkeys(CHARACTERISTICS, _characteristic),
    "fz_nom": _load,
    "start": _tyre,
    "loss": lambda value, name: _choice(value, name, LOSSES),
    "keep_warm_up": _flag,
    "no_lag": _flag,
}
