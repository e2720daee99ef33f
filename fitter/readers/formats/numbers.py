"""Numbers as people and programs write them: `1.234,5`, `1 234.5`, `1.5D+03`, `12 %`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import option
from fitter.units import everyday_unit

_NUMBER = re.compile(  # But no date.
    r"(?!\d+\.\d\d?\.)['\"]?[-+−–(]?(?:\d[\d.,'’ \u00a0\u202f\u2009]{0,40}|[.,]\d{1,40})"
    r"(?:[eEdD][-+]?\d{1,3})?[)-]?\s?%?"
)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+(?:\{other}\d*)?")
    for mark, other in (".,", ",.")
}
_WITH_UNIT = re.compile(r"(?m)(?<=\d)[^\S\n]?([^\W\d_]|[%°])[^\d\n]{0,7}$")
_TIDY = {"−": "-", "–": "-", "D": "e", "d": "e"} | dict.fromkeys(" \t'’", "")
_REMEMBERED_CELLS = 512  # Those at the top of a table are asked about again and again.


@lru_cache(maxsize=_REMEMBERED_CELLS)
def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


@lru_cache(maxsize=_REMEMBERED_CELLS)
def is_quantity(cell: str) -> bool:
    """Tell whether a cell is a number, perhaps with a unit."""
    cell = cell.strip()[:60]
    suffix = None if cell[-1:].isdecimal() else _WITH_UNIT.search(cell)
    return is_number(cell[: suffix.start()] if suffix and everyday_unit(suffix[0]) else cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most cells prove to be the decimal one. `1,234` proves nothing."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        last = max(cell.rfind("."), cell.rfind(","))
        if last >= 0 and is_number(cell) and cell.count(mark := cell[last]) == 1:
            votes[mark] += not _GROUPED[mark].fullmatch(cell.strip())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def group_mark(cells: Iterable[str], decimal: str) -> str | None:
    """Return the mark that stands between the thousands of some cells, and nowhere else."""
    other = "." if decimal == "," else ","
    cells = [" ".join(cell.split()) for cell in cells]
    for mark in (other, " ", "'"):
        marked = [cell.replace(mark, other) for cell in cells if mark in cell]
        if marked and all(map(_GROUPED[other].fullmatch, marked)):
            return mark
    return None


def to_numbers(cells: Iterable[object], decimal: str | None, name: str) -> tuple[Array, str | None]:
    """Return a column's numbers, NaN where a cell holds none, and the unit written in the cells.

    `decimal` is the file's mark, if known. The column's own cells can overrule it.
    """
    import pandas as pd

    lines = [str(cell).strip().replace("\n", " ") for cell in cells]
    text = unicodedata.normalize("NFKC", "\n".join(lines))
    suffixes = {match[0].strip() for match in _WITH_UNIT.finditer(text)}
    units = sorted(filter(everyday_unit, suffixes))
    if len(units) > 1:
        raise DataError(f"Column {name!r} mixes the units {units[0]} and {units[1]}. Keep to one.")
    if units:
        text = re.sub(rf"(?m)(?<=\d)[^\S\n]?{re.escape(units[0])}$", "", text)
    for old, new in _TIDY.items():
        text = text.replace(old, new)
    if "(" in text or "-\n" in text or text.endswith("-"):  # Accountants' minus signs.
        text = re.sub(r"(?m)^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", text)
    if "," in text or decimal == ",":
        text = _with_decimal_points(text, decimal, name)
    if lines:
        lines = text.split("\n")
    numbers = pd.to_numeric(np.array(lines, dtype=object), errors="coerce")
    return np.asarray(numbers, dtype=np.float64), units[0] if units else None


def spaced_fortran(text: str) -> str:
    """Part numbers that fill their fields, and mend the exponents of `1.5D+03` and `1.5-100`."""
    for exponent in ("D+", "D-", "d+", "d-"):
        if exponent[:1] in text:
            text = text.replace(exponent, "E" + exponent[1:])
    if re.search(r"-(?<=\d-)", text):
        text = re.sub(r"-(?<=\d-)(?=\d*+\.)", " -", text)
        text = re.sub(r"(\.\d++)(-\d{3})(?![\d.])", r"\1E\2", text)
    return text


def _with_decimal_points(text: str, decimal: str | None, name: str) -> str:
    cells = text.split("\n", 2000)[:2000]
    decimal = decimal_mark(cells) or decimal
    doubtful = re.search(rf"(?m)^{_GROUPED[','].pattern}$", text) if decimal is None else None
    if doubtful:
        raise DataError(
            f"In column {name!r}, {doubtful[0]!r} could have a decimal comma or a thousands "
            f"comma. Give the decimal mark with {option('decimal')}."
        )
    group = "." if decimal == "," else ","
    if group in text:  # Where it does not stand between thousands, it is a decimal mark too.
        text = re.sub(
            rf"(?m)^{_GROUPED[group].pattern}$", lambda match: match[0].replace(group, ""), text
        )
    return text.replace(",", ".")
