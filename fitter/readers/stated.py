"""Values stated outside the columns: in a title, a heading, or the name of a file or sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from fitter.readers.headings import LABELS, parse_heading, words
from fitter.units import everyday_unit, si_unit_of

_HELD = ("Fz", "p", "Vx", "temperature", "alpha", "gamma", "radius", "effective_radius")
_VALUE = r"\d{1,3}(?:[ ']\d{3}(?!\d))+|\d{1,9}(?:[.,p]\d{1,9})?(?:[eEdD][-+]\d{1,2})?"
_SETTING = re.compile(rf"(?<![\d.])(-?(?:{_VALUE}))(?![\d.]|[,;/-] ?\d)")
_IN_NAME = re.compile(rf"(?<![\d.])({_VALUE})(?!\d)[ _]?([^\W\d_]{{1,4}}(?![^\W\d_]))?")
_UNIT_AFTER = re.compile(r"[\s,;|]{0,4}[\[(]?(deg ?[CF]\b|[^\s\d,;|()\[\]=:]{1,8})[\])]?")
_LABEL = re.compile(r"[#!$*\s]*([^:=;,\t]{1,40})[:=;,\t]+([^;,\t]{1,100})[;,\s]*")
_QUANTITY_OF = {
    **dict.fromkeys(["slipangle", "alpha", "α", "sa"], "alpha"),
    **dict.fromkeys(["camber", "inclination", "gamma", "γ", "ia", "sturz"], "gamma"),
    **dict.fromkeys(["slipratio", "slip", "kappa", "κ", "sr", "sl"], "kappa"),
}
_LABELLED = re.compile(
    rf"(?i)(?<![^\W\d_])(slip[ _-](?:angle|ratio)|{'|'.join(_QUANTITY_OF)})"
    r"([ _=]{0,3}(?:[-+]|minus|neg|m)?)(\d{1,3}(?:[.,p]\d{1,9})?)(?![\d.]|-\d|[ _]?to[ _]?-?\d)"
    r"[ _]?(deg|°|rad|%|pct)?(?![^\W\d_]*(?<=\d)(?:k?n|kg|bar|kpa|psi|mm)(?![^\W\d_]))"
)
_LARGEST_IN_A_NAME = 90  # Degrees or percent. "SL500" is no slip.
_LONGEST_LINE = 500


class Stated(NamedTuple):
    quantity: str
    value: float | str
    unit: str | None


class LoadInName(NamedTuple):
    stated: Stated
    rest: str
    """The name without it."""


class ConditionsInName(NamedTuple):
    stated: list[Stated]
    rest: str
    """The name without them."""


def stated_in_line(line: str) -> list[Stated]:
    """Return what a line such as `Fz = 4 kN, pressure: 2,2 bar` or `Surface; wet` states."""
    line = unicodedata.normalize("NFKC", line[:_LONGEST_LINE]).replace('"', "")
    label = _LABEL.fullmatch(line)
    if label and (quantity := parse_heading(label[1]).quantity) in LABELS:
        return [Stated(quantity, label[2].strip(), None)]
    found, start = [], 0
    for match in _SETTING.finditer(line):
        before = line[start : match.start()].rstrip(" \t=:,;|")
        name = re.split(r"[;|\t:]|,(?! ?\w{1,3}$)|\b(?:at|for|with|bei|при)\b", before)[-1]
        heading = parse_heading(name)
        after = _UNIT_AFTER.match(line, match.end())
        unit = after[1] if after and everyday_unit(after[1]) else None
        start = after.end() if after and unit else match.end()
        quantity, unit = heading.quantity, unit or heading.unit
        alone = not words(line[: match.start()] + line[start:]) and si_unit_of(unit) == "N"
        if quantity is None and (alone or words(name)[-1:] in (["fz"], ["pz"], ["rz"])):
            quantity = "Fz"
        if quantity in _HELD and (unit or quantity == "Fz"):
            found.append(Stated(quantity, _number(match[1], unit), unit))
    loads = [m for m in _IN_NAME.finditer(line) if si_unit_of(m[2]) == "N"]
    if len(loads) > 1 or re.search(r"\d ?\w{0,3} (to|and|bis|und|до|и) \d|\d ?\.\.", line):
        return [stated for stated in found if stated.quantity != "Fz"]  # A list or a range.
    return found


def load_in_name(name: str) -> LoadInName | None:
    """Return the one load in a name such as `FZ3000` or `Fx @ 3.5 kN`."""
    name = unicodedata.normalize("NFKC", name[:_LONGEST_LINE])
    found = []
    for match in _IN_NAME.finditer(name):
        unit = match[2] if si_unit_of(match[2]) == "N" else None
        label = re.search(r"([^\W\d_]+)[\s_=:-]*$", name[: match.start()])
        labelled = label is not None and parse_heading(label[1]).quantity == "Fz"
        value = _number(match[1], unit)
        # In "205/55R16 91N" and "run2n", the N is no newton.
        plausible = unit is not None and (unit.lower() != "n" or value >= 130)
        if labelled or plausible:
            start = label.start() if label and labelled else match.start()
            rest = f"{name[:start]} {name[match.end() if unit else match.end(1) :]}"
            found.append(LoadInName(Stated("Fz", value, unit), rest))
    return found[0] if len(found) == 1 else None


def conditions_in_name(name: str, units: Mapping[str, str]) -> ConditionsInName:
    """Return the pressure, slip angle, camber and slip in a name such as `SA-4deg_IA2_83kPa`.

    Angles and slips get the unit in `units`, if they have none.
    """
    name = unicodedata.normalize("NFKC", name[:_LONGEST_LINE])
    found: list[tuple[Stated, str]] = [
        (Stated("p", _number(m[1], m[2]), m[2]), m[0])
        for m in _IN_NAME.finditer(name)
        if si_unit_of(m[2]) == "Pa"
    ]
    hyphens_part_words = re.search(r"-[^\W\d_]", name) is not None
    for match in _LABELLED.finditer(name):
        label, between, digits, unit = match.groups()
        quantity = _QUANTITY_OF[re.sub(r"[\W_]", "", label.lower())]
        value = _number(digits, "-")
        if between.endswith(("m", "neg", "minus")) or ("-" in between and not hyphens_part_words):
            value = -value
        is_run_number = label.lower() == "slip" and digits.isdigit() and not unit and value
        unit = unit or units.get(quantity)
        if label.lower() == "slip" and si_unit_of(unit) == "rad":
            quantity = "alpha"
        if not is_run_number and abs(value) <= _LARGEST_IN_A_NAME:
            found.append((Stated(quantity, value, unit), match[0]))
    counts = Counter(stated.quantity for stated, _ in found)
    found = [(x, text) for x, text in found if counts[x.quantity] == 1]  # Not a list or a range.
    for _, text in found:
        name = name.replace(text, " ")
    return ConditionsInName([stated for stated, _ in found], name)


def _number(text: str, unit: str | None) -> float:
    """Read `4,000 N` as thousands and `4,000 kN` as decimals: only one makes a load."""
    known = everyday_unit(unit or "N")
    small_unit = known is not None and known.si in ("N", "Pa") and known.factor < 100
    if small_unit and re.fullmatch(r"-?[1-9]\d?[.,]\d{3}", text):
        text = re.sub("[.,]", "", text)
    return float(re.sub("[,p]", ".", re.sub("[ ']", "", text)).lower().replace("d", "e"))
