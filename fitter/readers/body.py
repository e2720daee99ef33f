"""The rows below a header, parsed block by block."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitter.errors import DataError
from fitter.readers.frames import is_wanted
from fitter.readers.header import SLIPS, Header, is_unit_row, split_headings, split_line
from fitter.readers.limits import check_limit
from fitter.readers.names import LABELS, parse_heading
from fitter.readers.numbers import decimal_mark, is_number, is_quantity, spaced_fortran, to_numbers
from fitter.readers.stated import Stated, stated_in_line
from fitter.readers.table import Column, Request, Table

GAPS = (
    *("", "-", "--", "---", "?", "#N/A", "#NV", "#Н/Д", "N/A", "n/a", "NA", "NaN", "nan", "NAN"),
    *("-nan", "null", "NULL", "None", "#DIV/0!", "#VALUE!", "#WERT!", "#REF!", "#NUM!", "<NA>"),
)
_MOST_NOTES = 20_000  # Different lines of text among the rows.


class Body:
    """Collects the wanted columns. A line of text among the rows may state a new load."""

    def __init__(self, header: Header, sample: Sequence[str], delimiter: str, request: Request):
        self.header, self.delimiter = header, delimiter
        self.columns = list(header.columns)
        rows = [split_line(line, delimiter) for line in sample]
        rows = [row for row in rows if sum(map(is_quantity, row[:100])) >= 2][:200]
        cells = [
            [row[i] for row in rows if i < len(row) and row[i] not in GAPS]
            for i in range(len(self.columns))
        ]
        self.is_text = [_is_text(*pair) for pair in zip(self.columns, cells, strict=True)]
        wanted = {i for i, column in enumerate(self.columns) if is_wanted(column, i, request)}
        first = next((i for i, column in enumerate(cells) if column), 0)
        self.text_line = _text_line(delimiter, None if self.is_text[first] else first)
        # Between blanks, a missing cell shifts the rest. The last column shows that.
        self.last = [len(cells) - 1] if delimiter == " " and cells[-1] else []
        self.parsed = sorted({*wanted, *self.last, *([] if self.is_text[first] else [first])})
        self.parts: dict[int, list[NDArray[Any]]] = {i: [] for i in sorted(wanted)}
        numbers = (cell for i in self.parsed if not self.is_text[i] for cell in cells[i])
        self.decimal = request.options.decimal or decimal_mark(numbers)
        self.decimal = self.decimal or ("." if delimiter == "," else None)
        self.rows, self.has_text = 0, False
        self.left_out: Counter[str] = Counter()
        self.stated = [(0, s) for line in header.title for s in stated_in_line(line)]
        self.seen: dict[str, list[Stated]] = {}

    def add(self, block: str) -> None:
        check_limit("rows", self.rows)
        check_limit("values", self.rows * len(self.parts))
        frame = None if self.has_text else self._parse(block)
        if frame is None or any(self._needs_conversion(frame, i) for i in self.parsed):
            # The slow way, in turn for the lines of text and for the cells that remain.
            pieces = self.text_line.split(f"\n{block}")
            self.has_text = len(pieces) > 1
            if self.has_text:
                return self._add_around_text(pieces)
        return self._keep(self._parse(block) if frame is None else frame)

    def table(self, format: str) -> Table:
        check_limit("rows", self.rows)
        columns = list(self.columns)
        for i, parts in self.parts.items():
            values = np.concatenate(parts) if len(parts) > 1 else parts[0]
            columns[i] = columns[i]._replace(values=values)
            parts.clear()
        table = Table(
            columns=columns,
            rows=self.rows,
            format=format + (", with decimal commas" if self.decimal == "," else ""),
            title="\n".join(self.header.title),
            left_out=dict(+self.left_out),
        )
        for quantity in dict.fromkeys(stated.quantity for _, stated in self.stated):
            columns += _stated_column([s for s in self.stated if s[1].quantity == quantity], table)
        return table

    def _add_around_text(self, pieces: list[str]) -> None:
        """Take pieces that are in turn rows of numbers and one line of text."""
        start = 0
        for line in dict.fromkeys(pieces[1::2]):
            if line not in self.seen and len(self.seen) < _MOST_NOTES:
                self.seen[line] = self._read_text_line(line)
        self.left_out["text in place of numbers"] += len(pieces) // 2
        for end in range(1, len(pieces), 2):
            if stated := self.seen.get(pieces[end]):
                self._keep(self._parse("".join(pieces[start:end:2])))
                self.stated += [(self.rows, value) for value in stated]
                start = end + 1
        self._keep(self._parse("".join(pieces[start::2])))

    def _read_text_line(self, line: str) -> list[Stated]:
        cells = split_headings(line, self.delimiter, len(self.columns))
        headings = [parse_heading(cell) for cell in cells]
        ours = [column.meaning for column in self.columns]
        pairs = list(zip(headings, ours, cells, strict=False))
        if sum(bool(h.quantity) for h in headings) > 1 and any(
            h.quantity in SLIPS for h in headings
        ):
            differs = any(
                new.quantity != old.quantity or (new.unit or old.unit) != old.unit
                for new, old, _ in pairs
                if old.quantity
            ) and not any(map(is_number, cells))
        else:
            differs = (
                len(cells) == len(ours)
                and is_unit_row(cells)
                and any(old.unit and cell.strip("[]() ") != old.unit for _, old, cell in pairs)
                and not set(cells) <= set(GAPS)
            )
        if differs:
            raise DataError(
                f"Further down, the columns or units change: {line.strip()[:80]!r}. "
                "Save each table as a file of its own."
            )
        return stated_in_line(line)

    def _parse(self, block: str) -> Any:
        import pandas as pd

        width = len(self.columns)
        if self.delimiter == " ":
            block = spaced_fortran(block)
        # Our own header is one cell longer, to catch rows that are too long.
        names = self.delimiter.join(map(str, range(width + 1)))
        try:
            return pd.read_csv(
                io.BytesIO(f"{names}\n{block}".encode(errors="replace")),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                decimal=self.decimal if self.decimal and self.delimiter != "," else ".",
                usecols=[*self.parsed, width],
                dtype={str(i): object for i in self.parsed if self.is_text[i]} or None,
                na_values=GAPS,
                keep_default_na=False,
                skipinitialspace=True,
                index_col=False,
                low_memory=False,
            )
        except (pd.errors.ParserError, OverflowError) as error:
            raise DataError(
                f"Its rows cannot be split into cells ({str(error).strip()[-80:]}). "
                "Look for a stray quotation mark."
            ) from error

    def _needs_conversion(self, frame: Any, i: int) -> bool:
        return not self.is_text[i] and frame[str(i)].dtype.kind not in "fiu"

    def _keep(self, frame: Any) -> None:
        values = {i: self._values(frame, i) for i in self.parts}
        beyond = frame[str(len(self.columns))]
        misfit = beyond.notna().to_numpy(copy=True)
        if beyond.dtype.kind not in "fiu":  # A remark after the last cell does no harm.
            misfit[misfit] = [is_number(str(cell)) for cell in beyond[misfit]]
        for i in self.last:
            misfit |= frame[str(i)].isna().to_numpy()
        self.left_out["too many or too few cells"] += (count := int(np.count_nonzero(misfit)))
        for i, column in values.items():
            self.parts[i].append(column[~misfit] if count else column)
        self.rows += len(frame) - count

    def _values(self, frame: Any, i: int) -> NDArray[Any]:
        cells, column = frame[str(i)], self.columns[i]
        if self.is_text[i]:
            return cells.to_numpy(dtype=object, na_value="")
        if not self._needs_conversion(frame, i):
            return cells.to_numpy(dtype=np.float64)
        numbers, unit = to_numbers(cells.tolist(), self.decimal, column.heading)
        self.columns[i] = column._replace(unit=unit or column.unit)
        return numbers


def _is_text(column: Column, cells: Sequence[str]) -> bool:
    quantity = column.meaning.quantity
    return quantity in LABELS or 2 * sum(map(is_quantity, cells)) < len(cells)


def _text_line(delimiter: str, first_number: int | None) -> re.Pattern[str]:
    """Match a line of text: one that starts with a word, or else has no cell with a number."""
    gap = re.escape(delimiter)
    if first_number is None:
        return re.compile(rf"\n((?![^\n]*{gap}[ \"]*[-+−]?[.,]?\d)[^\n]+)")
    blanks = '[ \t"]*+' if delimiter != "\t" else '[ "]*+'
    start = rf"{gap}{{0,{first_number}}}+{blanks}"
    return re.compile(rf"\n({start}(?:[^-+−–(.\d\s,;|\"']|---)[^\n]*)")


def _stated_column(changes: list[tuple[int, Stated]], table: Table) -> list[Column]:
    """Return the column of a quantity that lines of text state, each for the rows below it."""
    stated = [value for _, value in changes]
    starts = [row for row, _ in changes]
    if len(set(stated)) == 1:
        return [table.stating(*stated[0], "the text").columns[-1]]
    if starts[0] or len({value.unit for value in stated}) > 1 or len(set(starts)) < len(starts):
        return []  # There is no telling which rows each value is for.
    is_text = isinstance(stated[0].value, str)
    values = np.array([value.value for value in stated], dtype=object if is_text else np.float64)
    column = np.repeat(values, np.diff([*starts, table.rows]))
    return [Column(stated[0].quantity, column, stated[0].unit, "the text")]
