"""What the first rows of a text table say about all of them, and what lines of text may say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fitter.errors import DataError
from fitter.findings import option
from fitter.readers.formats.frames import is_wanted
from fitter.readers.formats.header import split_headings, split_line
from fitter.readers.formats.numbers import decimal_mark, group_mark, is_number, is_quantity
from fitter.readers.headings import LABELS, SLIPS, parse_heading
from fitter.readers.raw import Column, Request
from fitter.readers.stated import Stated, stated_in_line
from fitter.units import everyday_unit

GAPS = (
    *("", "-", "--", "---", "?", "#N/A", "#NV", "#Н/Д", "N/A", "n/a", "NA", "NaN", "nan", "NAN"),
    *("-nan", "null", "NULL", "None", "#DIV/0!", "#VALUE!", "#WERT!", "#REF!", "#NUM!", "<NA>"),
)
_SAMPLE_ROWS = 60


@dataclass(frozen=True, kw_only=True)
class Layout:
    columns: Sequence[Column]
    delimiter: str
    decimal: str | None
    thousands: str | None
    is_text: Sequence[bool]
    wanted: Sequence[int]
    first: int | None
    """The first column that is filled, if it holds numbers. A word there marks a line of text."""
    last: int | None
    """Between blanks, a missing cell shifts the rest. The last column shows that."""

    def text_line(self) -> re.Pattern[str]:
        """Capture a line of text: one that starts with a word, or has no cell with a number."""
        gap = re.escape(self.delimiter)
        if self.first is None:
            return re.compile(rf'(?m)^(?![^\n]*{gap}[ "]*+[-+]?[.,]?\d)([^\n]+)\n')
        blanks = '[ "]*+' if self.delimiter == "\t" else '[ \t"]*+'
        # Not words: typographic minus signs and full-width digits. A word too: "4 kN" alone.
        word = r"""(?![−–\uff00-\uffef])[^-+(.\d\s,;|"']|---|[\d.,]++ ?k?N[\s;,"]*?$"""
        empty = "|".join(re.escape(cell) for cell in GAPS if cell.strip("-"))
        start = rf"{gap}{{0,{self.first}}}+{blanks}(?!(?:{empty}){gap})"
        return re.compile(rf"(?am)^({start}(?:{word})[^\n]*)\n")

    def read_text(self, line: str) -> list[Stated] | None:
        """Return what a line among the rows states, or None for a heading that means nothing
        to us. A repeated header must be the same as the first.
        """
        cells = split_headings(line, self.delimiter, len(self.columns))
        old = [column.meaning for column in self.columns]
        new = [parse_heading(cell) for cell in cells]
        names = [heading.quantity for heading in new if heading.quantity]
        numbers = sum(map(is_number, cells))
        if len(cells) == len(old) and all(map(everyday_unit, filter(None, cells))):
            changes = [
                everyday_unit(cell) not in (everyday_unit(was.unit), everyday_unit("-"), None)
                for cell, was in zip(cells, old, strict=True)
                if was.quantity and was.unit
            ]
        elif len(names) > 1 and set(names) & set(SLIPS) and not numbers:
            changes = [
                now.quantity != was.quantity or now.unit not in (None, was.unit)
                for now, was in zip(new, old, strict=False)
                if was.quantity
            ]
        else:
            is_row = set(cells) <= set(GAPS) or numbers >= max(len(old) // 2, 2)
            is_rule = not any(map(str.isalnum, line))
            is_header = [h.name for h in new] == [h.name for h in old]
            return stated_in_line(line) or ([] if is_row or is_rule or is_header else None)
        if any(changes):
            raise DataError(
                f"Further down, the columns or units change: {line.strip()[:80]!r}. "
                "Save each table as a file of its own."
            )
        return []


def find_layout(
    columns: Sequence[Column], lines: Sequence[str], delimiter: str, request: Request
) -> Layout:
    """Work out the layout from the first `lines` below the header."""
    if not columns:
        raise DataError("Its header names no columns. Put a line of names above the numbers.")
    rows = (split_line(line, delimiter) for line in lines)
    least = min(2, sum(column.meaning.quantity != "t" for column in columns))  # It may be a clock.
    data = [row for row in rows if sum(map(is_quantity, row[:100])) >= least][:_SAMPLE_ROWS]
    cells = [[r[i] for r in data if i < len(r) and r[i] not in GAPS] for i in range(len(columns))]
    is_text = [
        column.meaning.quantity in LABELS or 2 * sum(map(is_quantity, sample)) < len(sample)
        for column, sample in zip(columns, cells, strict=True)
    ]
    numbers = [cell for i, sample in enumerate(cells) if not is_text[i] for cell in sample]
    decimal = request.options.decimal or decimal_mark(numbers)
    decimal = decimal or ("." if delimiter == "," else None)
    if decimal is None and "Fz" not in request.options.units:
        _check_load_has_no_thousands(columns, cells)
    first = next((i for i, sample in enumerate(cells) if sample), 0)
    return Layout(
        columns=columns,
        delimiter=delimiter,
        decimal=decimal,
        thousands=group_mark(numbers, decimal) if decimal else None,
        is_text=is_text,
        wanted=[i for i, column in enumerate(columns) if is_wanted(column, i, request)],
        first=None if is_text[first] else first,
        last=len(cells) - 1 if delimiter == " " and cells[-1] else None,
    )


def _check_load_has_no_thousands(columns: Sequence[Column], cells: Sequence[list[str]]) -> None:
    """Refuse a load of `4.000` N where nothing shows whether the point is a decimal mark."""
    for column, sample in zip(columns, cells, strict=True):
        heading = column.meaning
        in_newtons = everyday_unit(heading.unit or "N") == ("N", 1.0)
        if heading.quantity == "Fz" and in_newtons and group_mark(sample, ",") == ".":
            raise DataError(
                f"In column {column.heading!r}, {sample[0]!r} could have a decimal point or a "
                f"thousands point. Give the decimal mark with {option('decimal')}."
            )
