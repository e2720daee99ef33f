"""TYDEX files (.tdx), release 1.3."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple, TextIO

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.files import as_text
from fitter.findings import Finding
from fitter.readers.formats.numbers import spaced_fortran
from fitter.readers.formats.row_blocks import Lines, line_blocks
from fitter.readers.headings import LABELS, parse_heading
from fitter.readers.raw import Column, Origin, RawTable, Request, check_limit
from fitter.units import everyday_unit

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d{1,3})?", re.ASCII)
_UNIT_COLUMNS = range(37, 50)  # The standard says from 40; real files are a little out of line.
_MOST_HEADER_LINES = 20_000


class _Declaration(NamedTuple):
    key: str
    unit: str | None
    numbers: list[float]


def read_tydex(file: IO[bytes], request: Request) -> RawTable:
    lines: dict[str, list[str]] = {"CONSTANTS": [], "MEASURCHANNELS": [], "COMMENTS": []}
    parts: list[Array] = []
    count = 0
    for block, text in _sections(as_text(file, request.options.encoding)):
        if block == "MEASURDATA":
            parts.append(_numbers(text, len(lines["MEASURCHANNELS"])))
            check_limit("values", count := count + len(parts[-1]))
        elif block in lines:
            if parts and block != "COMMENTS":
                raise DataError("It holds several measurements. Save each as a file of its own.")
            lines[block] += [line.rstrip() for line in text.split("\n") if line.strip()]
            check_limit("columns", len(lines["MEASURCHANNELS"]))
            del lines[block][_MOST_HEADER_LINES:]
    channels = [_entry(line) for line in lines["MEASURCHANNELS"]]
    if not channels or not count:
        raise DataError("A TYDEX file needs **MEASURCHANNELS, then **MEASURDATA with numbers.")
    if count % len(channels):
        raise DataError(
            f"Its {count} values do not fill rows of {len(channels)} channels. "
            "The file may be cut short; remove the incomplete row."
        )
    check_limit("rows", count // len(channels))
    data = np.concatenate(parts).reshape(-1, len(channels))
    table = RawTable(
        columns=[_column(entry, values) for entry, values in zip(channels, data.T, strict=True)],
        rows=len(data),
        format="TYDEX",
        title="\n".join(lines["COMMENTS"]),
        findings=tuple(_doubts(channels)),
    )
    for line in lines["CONSTANTS"]:
        # Where a constant keeps to its columns, a remark may follow its value.
        value = _NUMBER.match(line[50:].lstrip()) if everyday_unit(line[40:50]) else None
        entry = _entry(line[:50] + value[0] if value and line[49] == " " else line)
        if parse_heading(entry.key).quantity in LABELS and line[48:].strip():
            table = table.stating(entry.key, line[48:].strip(), None, Origin.TYDEX_CONSTANTS)
        elif entry.numbers and len(table.columns) < len(channels) + 200:
            table = table.stating(entry.key, entry.numbers[0], entry.unit, Origin.TYDEX_CONSTANTS)
        elif parse_heading(entry.key).quantity not in (None, *LABELS):
            text = f"The constant {entry.key} was not read: its line does not end in a number."
            table = table.noting(Finding("column-not-read", "warning", text))
    return replace(table, columns=_upright(list(table.columns)))


def _sections(file: TextIO) -> Iterator[tuple[str, str]]:
    """Yield each block's name with its text, perhaps in several pieces, without comments."""
    name = ""
    for text in map(Lines.text, line_blocks(file)):
        if "!" in text:
            text = re.sub(r"(?m)^[ \t]*+!.*\n?", "", text)
        pieces = re.split(r"(?m)^ {0,3}\*\*(\w*).*\n?", text) if "*" in text else [text]
        yield name, pieces[0]
        for name, piece in zip(map(str.upper, pieces[1::2]), pieces[2::2], strict=True):
            yield name, piece


def _numbers(text: str, channels: int) -> Array:
    """Return the values in order. Records may wrap, so lines mean nothing, unless they do not."""
    if not text.strip():
        return np.empty(0)
    text = spaced_fortran(text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            values = np.fromstring(text, sep=" ")
    except (ValueError, DeprecationWarning):
        word = next((word for word in text.split() if not _NUMBER.fullmatch(word)), "")
        raise DataError(f"{word[:40]!r} in **MEASURDATA is no number. Remove that row.") from None
    # One short row would shift every later value into the wrong channel.
    lines = text.strip().split("\n")
    if len(lines[0].split()) == channels and len(values) != channels * len(lines):
        for line in lines:
            if len(line.split()) not in (0, channels):
                raise DataError(
                    f"The row {line.strip()[:60]!r} does not have {channels} values. Remove it."
                )
    return values


def _entry(line: str) -> _Declaration:
    """Read a key, a description, a unit and numbers, whether or not they keep to their columns."""
    key, *parts = re.finditer(r"(?i)deg [cf]\b|\S+", line[:200] if line[:200].strip() else "?")
    numbers: list[float] = []
    while parts and _NUMBER.fullmatch((last := parts[-1])[0]):
        is_unit_one = last[0] == "1" and numbers and 39 <= last.start() <= 42 and len(line) > 50
        if is_unit_one and not everyday_unit(parts[-2][0] if len(parts) > 1 else ""):
            break
        numbers.insert(0, float(last[0].lower().replace("d", "e")))
        parts.pop()
    word = parts[-1] if parts else None
    is_unit = word and (
        everyday_unit(word[0]) or (word.start() in _UNIT_COLUMNS and line[word.start() - 2] == " ")
    )
    return _Declaration(key[0], word[0] if word and is_unit else None, numbers)


def _column(entry: _Declaration, raw: Array) -> Column:
    numbers = [*entry.numbers, *(1, 0, 0)[len(entry.numbers) :]]
    factor, measured_offset, physical_offset = numbers[-3:]
    with np.errstate(all="ignore"):
        return Column(entry.key, factor * (raw + measured_offset) + physical_offset, entry.unit)


def _doubts(channels: list[_Declaration]) -> Iterator[Finding]:
    for entry in channels:
        if any(entry.numbers[1:]) and parse_heading(entry.key).quantity:
            text = f"{entry.key} has offsets, applied as a·(raw + b) + c."
            yield Finding("tydex-offsets", "warning", text, "Check its range.")


def _upright(columns: list[Column]) -> list[Column]:
    """Turn forces in C axes, which tilt with the wheel, to the road's axes."""
    by_key = {column.heading.upper(): column for column in reversed(columns)}
    camber = by_key.get("INCLANGL")
    if camber is None or "FZW" in by_key or not {"FYC", "FZC"} <= by_key.keys():
        return columns
    gamma = _in_si(camber)
    side, load = _in_si(by_key["FYC"]), _in_si(by_key["FZC"])
    with np.errstate(all="ignore"):
        turned = {
            "FYC": side * np.cos(gamma) - load * np.sin(gamma),
            "FZC": side * np.sin(gamma) + load * np.cos(gamma),
        }
    return [
        c._replace(values=turned[c.heading.upper()], unit="N") if c.heading.upper() in turned else c
        for c in columns
    ]


def _in_si(column: Column) -> Array:
    known = everyday_unit(column.unit or "-")
    if known is None:
        raise DataError(f"{column.heading} has the unknown unit {column.unit!r}. Correct it.")
    return np.asarray(column.values, dtype=np.float64) * known.factor
