"""Units and slip definitions. Everything else in the package is in SI, with ISO slip κ."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from fitter.errors import DataError, unknown
from fitter.findings import bare_unit

if TYPE_CHECKING:
    import pint
    from numpy.typing import ArrayLike

    from fitter.arrays import Array

Given = TypeVar("Given")


class Unit(NamedTuple):
    """A unit, as a multiple of the SI unit of the same quantity."""

    si: str
    factor: float


class Conversion(NamedTuple):
    """From one unit to another: multiply by the factor, then add the offset."""

    factor: float
    offset: float = 0.0


GRAVITY = 9.81  # m/s²
SPIN_SLIP = 1e4
"""The κ that stands for a wheel spinning on the spot, where every curve is at its limit."""

_SLIPS = {
    "kappa": "κ = (ωR − V)/V",
    "driving": "s = (ωR − V)/(ωR)",
    "braking": "S = (V − ωR)/V",
    "symmetric": "(ωR − V)/max(ωR, V)",
}
SLIP_DEFINITIONS = _SLIPS | {f"{name}-percent": f"{text}, in %" for name, text in _SLIPS.items()}
"""The name of each definition, with its formula."""

CONDITION_UNITS = {"pressure": "Pa", "speed": "m/s", "temperature": "degC"}
_SHOWN_IN = {"Pa": "kPa", "rad": "deg"}

POSSIBLE = {
    "N": (1e-3, 3e6),  # From a toy's wheel to thrice a mining truck's.
    "Pa": (5e3, 5e6),  # Swamp tyres hold 0.1 bar, and those of aircraft 25.
    "m": (5e-3, 3.0),
    "rad": (-math.pi / 2, math.pi / 2),
    "m/s": (1e-4, 350.0),
    "degC": (-100.0, 250.0),
}
"""The load, pressure, radius or width, angle, speed and temperature that a tyre can have."""
MOST_FRICTION = 8.0
"""Drag slicks reach 5."""
# For an SI unit, the others that people mean, each with the numbers that are usual in it.
_LIKELY = {
    "Pa": (("bar", 0.3, 12), ("psi", 12, 50), ("kPa", 50, 2500), ("Pa", 3e4, 2.5e6)),
    "m": (("in", 4, 20), ("cm", 20, 60), ("mm", 60, 2500)),
    "rad": (("deg", 1, 90.5),),
    "m/s": (("km/h", 100, 600),),
    "degC": (("K", 250, 420),),
    "s": (("ms", 0.05, 1000),),
}

_KGF, _LBF = 9.80665, 4.4482216152605
# (SI unit, factor): spellings. Pint knows every other unit, but takes half a second to load
# and reads some of these differently from a tyre engineer: `Nm`, `lb`, `kg`, `deg C`.
EVERYDAY_UNITS = {
    ("-", 1.0): "- -- --- 1 none nd unitless dimensionless ratio fraction frac sae iso n/n o.e "
    "о.е отн.ед доли б/р 无量纲",
    ("-", 0.01): "% pct perc percent prozent проц 百分比",
    ("N", 1.0): "n newton newtons н 牛 牛顿",
    ("N", 10.0): "dan дан",
    ("N", 1e3): "kn kilonewton kilonewtons кн 千牛",
    ("N", _KGF): "kgf kg kp кгс кг 公斤 千克",
    ("N", 1e3 * _KGF): "tf тс т tonne tonnes",
    ("N", _LBF): "lbf lb lbs pound pounds",
    ("N*m", 1.0): "nm n-m n*m n.m нм н*м н-м 牛米 牛*米",
    ("N*m", 1e-3): "nmm n-mm n*mm",
    ("N*m", 1e3): "knm kn-m kn*m кнм кн*м",
    ("N*m", _LBF * 0.3048): "lb-ft ft-lb lbft ftlb lbf*ft ft*lbf lbf-ft ft-lbf ft-lbs lb*ft ft*lb",
    ("N*m", _LBF * 0.0254): "lb-in in-lb lbf*in in*lbf lbf-in in-lbf",
    ("rad", 1.0): "rad radian radians рад 弧度",
    ("rad", math.pi / 180): "deg ° degree degrees grad град 度",
    ("Pa", 1.0): "pa па",
    ("Pa", 1e3): "kpa кпа 千帕",
    ("Pa", 1e5): "bar бар",
    ("Pa", 1e6): "mpa мпа",
    ("Pa", 101325.0): "atm атм",
    ("Pa", 1e4 * _KGF): "kgf/cm2 кгс/см2",
    ("Pa", _LBF / 0.0254**2): "psi",
    ("m/s", 1.0): "m/s mps m/sec м/с 米/秒",
    ("m/s", 1 / 3.6): "km/h kph kmh kmph km/hr км/ч",
    ("m/s", 0.44704): "mph",
    ("m/s", 1852 / 3600): "kt kts knot knots",
    ("rad/s", 1.0): "rad/s rad/sec 1/s рад/с 1/с",
    ("rad/s", math.pi / 30): "rpm 1/min u/min r/min об/мин",
    ("rad/s", math.pi / 180): "deg/s deg/sec °/s °/sec dps grad/s град/с",
    ("m/s^2", 1.0): "m/s^2 m/s2 m/s/s m/s**2 m/sec2 м/с2",
    ("m/s^2", _KGF): "g",
    ("m", 1.0): "m м 米",
    ("m", 1e3): "km км",
    ("m", 0.3048): "ft feet",
    ("1/m", 1.0): "1/m rad/m m^-1 m-1 1pm radpm 1/м",
    ("1/m", math.pi / 180): "deg/m °/m",
    ("m", 1e-2): "cm см",
    ("m", 1e-3): "mm мм 毫米",
    ("m", 0.0254): "in inch",
    ("s", 1.0): "s sec seconds с сек 秒",
    ("s", 1e-3): "ms мс",
    ("s", 1e-6): "us μs",
    ("s", 1e-9): "ns",
    ("degC", 1.0): "degc °c c °с celsius",
    ("degC", 5 / 9): "degf °f f fahrenheit",
}
_EVERYDAY = {word: Unit(*unit) for unit, words in EVERYDAY_UNITS.items() for word in words.split()}
_QUANTITY = re.compile(
    r"(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<unit>.*)", re.ASCII | re.DOTALL
)
# Pint evaluates arithmetic, so it sees only products of names with one-digit powers.
_PLAIN_UNIT = re.compile(r"[^\W\d]{1,24}(\^-?\d)?([*/ ][^\W\d]{1,24}(\^-?\d)?){0,3}")


def shown_unit(unit: str) -> str:
    """Return the unit in which engineers read an SI unit."""
    return _SHOWN_IN.get(unit, unit)


def in_shown_unit(value: float, unit: str) -> float:
    """Return a value of an SI unit in its `shown_unit`."""
    return value * unit_factor(unit, shown_unit(unit))


@lru_cache(maxsize=256)
def everyday_unit(text: str) -> Unit | None:
    """Return the SI unit and the factor of a usual spelling, else None."""
    word = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    word = re.sub("[·⋅•]", "*", re.sub("[−–—]", "-", word))
    return _EVERYDAY.get("".join(word.split()).strip("[]()").rstrip("."))


def si_unit_of(text: str | None) -> str | None:
    """Return the SI unit of what a usual spelling measures: "N" for "lbf"."""
    unit = everyday_unit(text) if text else None
    return unit.si if unit else None


def unit_factor(given: str, unit: str) -> float:
    """Return how many of `unit` make one of `given`, or 1 if they do not convert."""
    change = conversion(given, unit)
    return change.factor if change else 1.0


@lru_cache(maxsize=256)
def conversion(given: str, unit: str) -> Conversion | None:
    """Return the factor and offset that take `given` to `unit`, or None if nothing does."""
    if given == unit:
        return Conversion(1.0)
    source, target = everyday_unit(given), everyday_unit(unit)
    if source and target and (target.si != "degC" or target.factor == 1):
        if source.si != target.si:
            return None
        fahrenheit = source == ("degC", 5 / 9)
        return Conversion(source.factor / target.factor, -32 * 5 / 9 if fahrenheit else 0.0)
    if unit == "-" or not _PLAIN_UNIT.fullmatch(given := given.strip().replace("**", "^")):
        return None
    registry = _registry()  # A library that fails to load is no fault of the unit.
    try:
        zero, one = (registry.Quantity(x, given).to(unit).magnitude for x in (0.0, 1.0))
    except Exception:  # Pint's parser raises many unrelated types.
        return None
    return Conversion(one - zero, zero)


def as_written(value: object, unit: str) -> tuple[float, str]:
    """Return a quantity's number, or NaN, and its own unit, which for a bare number is `unit`."""
    match = _QUANTITY.fullmatch(str(value).strip().replace("−", "-"))
    return (float(match["number"]), match["unit"] or unit) if match else (math.nan, unit)


def to_si(value: float | str, unit: str, what: str) -> float:
    """Return a quantity in `unit`. A bare number is in `unit` already; "4 kN" is converted."""
    number, own_unit = as_written(value, unit)
    factor, offset = conversion(own_unit, unit) or (math.nan, 0.0)
    result = number * factor + offset
    if not math.isfinite(result):
        measure = "" if unit == "-" else f" in {bare_unit(unit, what)}, or a number and its unit"
        raise DataError(
            f"Cannot read {str(value)[:60]!r} as {what}. Give a number{measure}, "
            "with a point for decimals."
        )
    return result


def likely_unit(number: float, unit: str) -> str | None:
    """Return the unit in which a number that cannot be in the SI `unit` is a usual one."""
    usual = (other for other, low, high in _LIKELY.get(unit, ()) if low <= abs(number) < high)
    return next(usual, None)


def sharing_unit(texts: Sequence[Given]) -> list[Given | str]:
    """Give the last value's unit to the bare ones before it: `1` and `8 kN` are both in kN.

    A number above the last, as in `500` and `8 kN`, can only be meant in SI, and is left.
    """
    parts = [_QUANTITY.fullmatch(x.strip()) if isinstance(x, str) else None for x in texts]
    if not parts or not (last := parts[-1]) or not last["unit"]:
        return list(texts)
    return [
        f"{part['number']} {last['unit']}"
        if part and not part["unit"] and float(part["number"]) <= float(last["number"])
        else text
        for text, part in zip(texts, parts, strict=True)
    ]


def slip_to_kappa(slip: "ArrayLike", definition: str) -> "Array":
    """Return κ for a slip in one of `SLIP_DEFINITIONS`."""
    import numpy as np

    kind, scale = split_definition(definition)
    values = np.asarray(slip, dtype=np.float64) / scale
    if kind in ("kappa", "braking"):
        return values if kind == "kappa" else 0.0 - values
    kappa = np.minimum(values / np.maximum(1 - values, 0.5 / SPIN_SLIP), SPIN_SLIP)
    return kappa if kind == "driving" else np.where(values > 0, kappa, values)


def kappa_to_slip(kappa: "ArrayLike", definition: str) -> "Array":
    """Return κ in one of `SLIP_DEFINITIONS`. A locked wheel has a driving slip of −SPIN_SLIP."""
    import numpy as np

    kind, scale = split_definition(definition)
    values = np.asarray(kappa, dtype=np.float64)
    if kind in ("kappa", "braking"):
        return scale * (values if kind == "kappa" else 0.0 - values)
    driving = np.where(values >= SPIN_SLIP, 1.0, values / np.maximum(1 + values, 1 / SPIN_SLIP))
    return scale * (driving if kind == "driving" else np.where(values > 0, driving, values))


def split_definition(definition: str) -> tuple[str, float]:
    """Return a slip definition's kind, and 100 if it is in percent, else 1."""
    if definition not in SLIP_DEFINITIONS:
        raise unknown("slip definition", definition, SLIP_DEFINITIONS)
    kind, _, percent = definition.partition("-")
    return kind, 100.0 if percent else 1.0


@cache
def _registry() -> "pint.UnitRegistry[float]":
    import pint

    return pint.UnitRegistry()
