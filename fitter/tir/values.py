"""The values of a .tir file of any model, in SI units, with what had to be assumed."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from fitter.errors import DataError
from fitter.findings import Finding
from fitter.tir.catalogue import ADAMS_NAMES, IDLE_SECTIONS, Fate, group_of
from fitter.tir.keys import ASSUMED, HOLDS_TO, PROPERTIES, RANGES, SIDES, TERM_SECTIONS
from fitter.tir.syntax import TirFile
from fitter.tyres.point import Span
from fitter.tyres.tyre import Tyre

# Each unit's spellings, without underscores or a plural, and its size in SI.
_UNITS = {
    "LENGTH": {
        "M METER METRE": 1.0,
        "MM MILLIMETER MILLIMETRE": 1e-3,
        "CM CENTIMETER CENTIMETRE": 1e-2,
        "KM KILOMETER KILOMETRE": 1e3,
        "MILE": 1609.344,
        "IN INCH INCHE": 0.0254,
        "FT FOOT FEET": 0.3048,
    },
    "FORCE": {
        "N NEWTON": 1.0,
        "KN KNEWTON KILONEWTON": 1e3,
        "LBF POUNDFORCE POUND": 4.4482216152605,
        "KIP KPOUNDFORCE": 4448.2216152605,
        "OUNCEFORCE": 0.27801385095,
        "DYNE": 1e-5,
        "KGF KGFORCE KILOGRAMFORCE": 9.80665,
    },
    "ANGLE": {"RAD RADIAN": 1.0, "DEG DEGREE": math.pi / 180},
    "MASS": {
        "KG KILOGRAM": 1.0,
        "G GRAM": 1e-3,
        "TONNE TON MEGAGRAM": 1e3,
        "LBM POUNDMASS": 0.45359237,
        "KPOUNDMASS": 453.59237,
        "OUNCEMASS": 0.028349523125,
        "SLUG": 14.5939029,
    },
    "TIME": {"S SEC SECOND": 1.0, "MS MILLI MILLISECOND": 1e-3, "MIN MINUTE": 60.0, "HOUR": 3600.0},
    "PRESSURE": {"PA PASCAL": 1.0, "KPA KPASCAL KILOPASCAL": 1e3, "BAR": 1e5, "PSI": 6894.757293},
}
_OWN_LIMIT = re.compile(rf"{HOLDS_TO}(-?\d{{1,9}}(\.\d+)?(e-\d\d)?)\s*$")
_USUAL_SLIPS = {"kappa": 1.0, "alpha": 0.5}  # As far as a vehicle goes that is under control.


class Found(NamedTuple):
    """A tyre that was read, with what had to be assumed or left out."""

    tyre: Tyre
    findings: tuple[Finding, ...]


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class ValueReader:
    def __init__(self, file: TirFile) -> None:
        self.file = file
        self.findings: dict[Finding, None] = {}
        self.sizes = {"": 1.0}

    def note(self, code: str, text: str, remedy: str = "") -> None:
        self.findings[Finding(code, "note", text, remedy)] = None

    def warn(self, code: str, text: str) -> None:
        self.findings[Finding(code, "warning", text)] = None

    def refusal(self, text: str) -> DataError:
        return DataError(f"{self.file.source}: {text}")

    def value(self, key: str, unit: str = "") -> float | None:
        values = self.file.numbers(key) or self.file.numbers(ADAMS_NAMES.get(key, key))
        if len(set(values)) > 1:
            self.warn(
                "repeated-key",
                f"{key} is given more than once. The last value, {values[-1]:g}, is used.",
            )
        return values[-1] * self.sizes[unit] if values else None

    def read_units(self) -> None:
        size = {quantity: self.unit_size(quantity) for quantity in _UNITS}
        m, N, rad, kg, s, Pa = size.values()
        if any(x != 1 for x in size.values()):
            self.note(
                "units-converted",
                "Lengths, loads and ranges were converted to SI. A Magic Formula's terms keep "
                "the formula's own units.",
            )
        # With no unit of its own, a pressure is force over area, unless it is plainly in Pa.
        if not self.file.word("UNITS.PRESSURE") and (self.value("NOMPRES") or 0) < 1e4:
            Pa = N / m**2
        self.sizes |= {"m": m, "N": N, "rad": rad, "kg": kg, "Pa": Pa, "m/s": m / s}
        self.sizes |= {"kg m2": kg * m * m, "N/m": N / m, "N s/m": N * s / m, "N/rad": N / rad}

    def unit_size(self, quantity: str) -> float:
        word = re.sub(r"[_ -]", "", self.file.word(f"UNITS.{quantity}"))
        for spellings, size in _UNITS[quantity].items():
            if not word or {word, word.removesuffix("S")} & set(spellings.split()):
                return size
        known = ", ".join(spellings.split()[0].lower() for spellings in _UNITS[quantity])
        raise self.refusal(f"Unknown {quantity} unit {word[:40].lower()!r}. Use one of: {known}.")

    def ranges(self) -> dict[str, Span]:
        ranges = {}
        for name, (_, low_key, high_key, unit) in RANGES.items():
            low, high = self.limit(low_key, unit), self.limit(high_key, unit)
            if name == "Fz" and high is not None:
                low = max(low or 0.0, 0.0)
            if low is None or high is None:
                if low or high:
                    given, lacking = (low_key, high_key) if low else (high_key, low_key)
                    self.warn("half-range", f"{given} has no {lacking}, so it is ignored.")
                continue
            if low == high == 0:
                continue
            if low > high:
                self.warn(
                    "reversed-range", f"{low_key} lies above {high_key}, so that range is ignored."
                )
            else:
                ranges[name] = (low, high)
        return ranges

    def note_slip_limits(self, tyre: Tyre) -> None:
        """Programs differ in what these mean, so say which meaning the set has."""
        limits = [
            key
            for name, reach in _USUAL_SLIPS.items()
            if name in tyre.ranges and name in tyre.inputs
            for key, side in ((RANGES[name].low, -1), (RANGES[name].high, 1))
            if side * (self.value(key, RANGES[name].unit) or 0.0) < reach
        ]
        if limits:
            self.note(
                "slip-limits",
                f"Beyond {listed(limits)}, the curves go on as in Chrono, and results are marked "
                "as extrapolated. MFeval would clip the slip there.",
            )

    def limit(self, key: str, unit: str) -> float | None:
        """Return a range's end, or the narrower one that our own export notes beside it."""
        value = self.value(key, unit)
        own = value is not None and _OWN_LIMIT.search(self.file.line_of(key))
        return float(own[1]) if own else value

    def properties(self) -> dict[str, float]:
        values = {key: self.value(key, p.unit) for key, p in PROPERTIES.items()}
        known = {
            key: value
            for key, value in values.items()
            if value and value > 0 and ASSUMED not in self.file.line_of(key)
        }
        side = self.file.word("TYRESIDE")
        return known | ({"TYRESIDE": SIDES[side]} if side in SIDES else {})

    def check_keys(self, model: str) -> None:
        """Refuse a key that may change the forces and is not obeyed, and name unknown ones."""
        unknown, form = [], self.file.word("PROPERTY_FILE_FORMAT")[:40]
        kind = model if model.startswith("mf") else form
        for key, entries in self.file.entries.items():
            group, last = group_of(key, model), entries[-1]
            if group and group.fate is Fate.REFUSED:
                self._require(key, group.neutral, f"gives {group.subject}, which is not modelled")
            elif group or not last.assigned or last.section in IDLE_SECTIONS:
                continue
            elif last.section in TERM_SECTIONS:
                neutral = float(last.section.startswith("SCALING") or key.startswith("L"))
                self._require(key, neutral, f"is no known key of {kind}")
            elif self.file.word(key) and (last.section == "MODEL" or not last.is_text):
                unknown.append(key[:40])
        if unknown:
            self.warn("unknown-keys", f"Unknown keys were ignored: {listed(unknown)}.")

    def _require(self, key: str, neutral: float, cause: str) -> None:
        if (value := self.value(key)) not in (None, neutral):
            raise self.refusal(
                f"{key[:40]} = {value:g} {cause}. To read the file without it, make it {neutral:g}."
            )
