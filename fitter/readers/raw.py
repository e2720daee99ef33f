"""A file's columns as they were saved, before any meaning is given to them."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.errors import DataError, FitterError
from fitter.findings import Finding, option
from fitter.readers.headings import Heading, key, parse_heading
from fitter.readers.options import ReadOptions

# How large an input may be. Each limit lies far above real files.
LIMITS = {
    "bytes": 4_000_000_000,
    "bytes when unpacked": 2_000_000_000,
    "rows": 50_000_000,
    "columns": 2_000,
    "files": 1_000,
    "values": 250_000_000,
    "cells in a sheet": 50_000_000,
    "bytes in a line": 1_000_000,
}
BY_NUMBER = "{} for a longitudinal slip, or {} for a slip angle".format(
    *(
        " ".join(option("columns", entry) for entry in (f"{slip}=1", "load=2", f"{force}=3"))
        for slip, force in (("slip", "force"), ("alpha", "Fy"))
    )
)
"""How to name columns that have no headings, for messages."""
MOST_LISTED = 12

Cells = NDArray[Any]
"""A column's values: floats, with NaN for gaps, or objects, for text."""


def listed(names: Iterable[str], most: int = MOST_LISTED) -> str:
    """List names in a message, which stays short however many there are."""
    first = [name[:60] for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + ", ..." * (len(first) > most)


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise DataError(
            f"It has more than {LIMITS[what]:,} {what}, which is the limit. "
            "Check that it is the right file; split or thin it if so."
        )


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Refuse a file that a library fails on. They raise whatever the damage leads them to."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except FitterError:
        raise
    except Exception as error:
        raise DataError(f"It is a damaged {kind} ({str(error)[:200]}). Save it again.") from error


class Origin(StrEnum):
    """Where a value was stated, if not in a column. Messages show these words."""

    OPTION = "the option"
    FILE_NAME = "the file's name"
    SHEET_NAME = "the sheet's name"
    TEXT = "the text"
    SAMPLE_RATE = "the sample rate"
    VARIABLE = "a variable"
    TYDEX_CONSTANTS = "**CONSTANTS"


class Column(NamedTuple):
    heading: str
    values: Cells | None
    """None if nothing asked for it."""
    unit: str | None = None
    """From outside the heading, such as a row of units."""
    stated: Origin | None = None
    """For a value that is no column of the file, where it stood."""
    quantity: str | None = None
    """What it holds, where the file's kind says so and not the heading."""
    is_command: bool = False
    """Likewise, that it was asked for and not measured."""
    stem: str | None = None
    """The heading without the wheel or the output that it belongs to, once that one is read."""

    @classmethod
    def constant(
        cls, heading: str, value: float | str, unit: str | None, place: Origin, rows: int
    ) -> "Column":
        cell = np.array(value, dtype=object if isinstance(value, str) else np.float64)
        return cls(heading, np.broadcast_to(cell, rows), unit, place)

    @property
    def meaning(self) -> Heading:
        meaning = parse_heading(self.stem or self.heading, self.unit)
        meaning = meaning.commanded() if self.is_command else meaning
        return meaning._replace(quantity=self.quantity) if self.quantity else meaning

    @property
    def has_own_unit(self) -> bool:
        """Tell a value that an option or a name gave with a unit: `units` does not apply to it."""
        is_given = self.stated in (Origin.OPTION, Origin.FILE_NAME, Origin.SHEET_NAME)
        return is_given and bool(self.unit)

    @property
    def is_text(self) -> bool:
        return self.values is not None and self.values.dtype == object

    def answers_to(self, name: str) -> bool:
        return key(name) in (key(self.heading), key(self.meaning.name)) and bool(key(name))


@dataclass(frozen=True, kw_only=True)
class RawTable:
    columns: Sequence[Column]
    rows: int
    format: str
    title: str = ""
    left_out: Mapping[str, int] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    code_page: str | None = None
    """The encoding, where it was a guess."""
    others: tuple["RawTable", ...] = ()
    """Further tables in the same file, over other axes. Each is a measurement of its own."""

    def headings(self) -> str:
        """List the columns, for a message."""
        names = listed((column.heading[:40] for column in self.columns if not column.stated), 30)
        return names + self.encoding_hint(names)

    def encoding_hint(self, shown: str) -> str:
        """Return what to add to a message that shows letters which may have been misread."""
        if self.code_page is None or shown.isascii():
            return ""
        return f" (read as {self.code_page}; if the letters are wrong, give {option('encoding')})"

    def noting(self, *findings: Finding) -> "RawTable":
        return replace(self, findings=(*self.findings, *findings))

    def stating(
        self, heading: str, value: float | str, unit: str | None, place: Origin
    ) -> "RawTable":
        """Return the table with one more value that holds for every row."""
        return self.adding(Column.constant(heading, value, unit, place, self.rows))

    def overruling(self, quantity: str, value: float, unit: str) -> "RawTable":
        """Return the table with an option's value in place of any that its text or name states."""
        kept = [c for c in self.columns if not (c.stated and c.meaning.quantity == quantity)]
        return replace(self, columns=kept).stating(quantity, value, unit, Origin.OPTION)

    def adding(self, column: Column) -> "RawTable":
        return replace(self, columns=[*self.columns, column])

    def meaning(self, column: Column, quantity: str) -> "RawTable":
        """Return the table with one of its columns taken as `quantity`."""
        taken = column._replace(quantity=quantity)
        return replace(self, columns=[taken if c is column else c for c in self.columns])

    def numeric(self) -> list[Column]:
        """Return the file's own columns of numbers, of those that were read."""
        return [c for c in self.columns if c.values is not None and not (c.is_text or c.stated)]


@dataclass(frozen=True)
class Request:
    """What a reader must deliver. Other columns need not be parsed or held in memory."""

    options: ReadOptions
    names: tuple[str, ...] = ()
    """Further columns, by which rows are selected or grouped."""

    def named(self, column: Column, place: int | None = None) -> bool:
        """Tell whether the user named this column, which is at `place` from 0."""
        names = (*(name.lstrip("-") for name in self.options.columns.values()), *self.names)
        number = None if place is None else str(place + 1)
        return any(name == number or column.answers_to(name) for name in names)


def stack(tables: Sequence[RawTable], what: str) -> RawTable:
    """Put tables with the same columns one below the other."""
    if len(tables) == 1:
        return tables[0]
    rows = sum(table.rows for table in tables)
    check_limit("rows", rows)
    check_limit("values", rows * len(tables[0].columns))
    read = [[c for c in table.columns if c.values is not None] for table in tables]
    for columns in read:
        columns.sort(key=lambda column: (key(column.meaning.name), column.stated or ""))
    layouts = {
        tuple((key(c.meaning.name), c.meaning.unit, c.is_text) for c in columns) for columns in read
    }
    if len(layouts) > 1 or len({len(table.others) for table in tables}) > 1:
        raise DataError(f"Its {what} differ in their columns or units. Read them one at a time.")
    joined = {
        id(parts[0]): np.concatenate([c.values for c in parts if c.values is not None])
        for parts in zip(*read, strict=True)
    }
    reasons = {reason for table in tables for reason in table.left_out}
    return replace(
        tables[0],
        columns=[c._replace(values=joined.get(id(c))) for c in tables[0].columns],
        rows=rows,
        others=tuple(stack(x, what) for x in zip(*(t.others for t in tables), strict=True)),
        left_out={r: sum(table.left_out.get(r, 0) for table in tables) for r in sorted(reasons)},
        findings=tuple(dict.fromkeys(f for table in tables for f in table.findings)),
    )
