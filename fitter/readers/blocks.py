"""Parsing a block of rows with pandas, around any lines of text among them."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.errors import DataError
from fitter.readers.decoding import decode, join_wrapped_cells
from fitter.readers.frames import is_wanted
from fitter.readers.header import SLIPS, split_headings, split_line
from fitter.readers.names import LABELS, parse_heading
from fitter.readers.numbers import decimal_mark, is_number, is_quantity, spaced_fortran, to_numbers
from fitter.readers.stated import Stated, stated_in_line
from fitter.readers.table import Column, Request
from fitter.units import everyday_unit

_GAPS = (
    *("", "-", "--", "---", "?", "#N/A", "#NV", "#Н/Д", "N/A", "n/a", "NA", "NaN", "nan", "NAN"),
    *("-nan", "null", "NULL", "None", "#DIV/0!", "#VALUE!", "#WERT!", "#REF!", "#NUM!", "<NA>"),
)
_SAMPLE_ROWS = 60
_MOST_TEXT_LINES = 20_000  # Different ones. Any more are counted, but not searched for a load.


class Piece(NamedTuple):
    """Rows that follow one another, and what the text above them stated."""

    stated: list[Stated]
    values: dict[int, NDArray[Any]]
    converted: dict[int, str | None]
    """The columns that pandas left as text, each with the unit written in its cells."""
    rows: int
    misfits: int


class BlockParser:
    """Knows a table's layout from its first rows. Several threads may call `parse`."""

    def __init__(
        self,
        columns: Sequence[Column],
        sample: Sequence[str],
        delimiter: str,
        encoding: str,
        request: Request,
    ):
        self.columns, self.delimiter, self.encoding = columns, delimiter, encoding
        rows = (split_line(line, delimiter) for line in sample)
        data = [row for row in rows if sum(map(is_quantity, row[:100])) >= min(2, len(columns))][
            :_SAMPLE_ROWS
        ]
        cells = [
            [row[i] for row in data if i < len(row) and row[i] not in _GAPS]
            for i in range(len(columns))
        ]
        self.is_text = [_is_text(*pair) for pair in zip(columns, cells, strict=True)]
        self.wanted = [i for i, column in enumerate(columns) if is_wanted(column, i, request)]
        first = next((i for i, column in enumerate(cells) if column), 0)
        self.text_line = _text_line(delimiter, None if self.is_text[first] else first)
        # Between blanks, a missing cell shifts the rest. The last column shows that.
        self.last = [len(cells) - 1] if delimiter == " " and cells[-1] else []
        self.parsed = sorted({*self.wanted, *self.last, *([] if self.is_text[first] else [first])})
        numbers = (cell for i in self.parsed if not self.is_text[i] for cell in cells[i])
        self.decimal = request.options.decimal or decimal_mark(numbers)
        self.decimal = self.decimal or ("." if delimiter == "," else None)
        self.seen: dict[bytes, list[Stated]] = {}

    def parse(self, block: bytes) -> tuple[list[Piece], int]:
        """Return the block's rows, and the number of its lines of text."""
        letters = _letters(block)
        if letters is None:  # So many that they are in the rows, which may well be in order.
            frame = self._frame([block])
            if not any(self._needs_conversion(frame, i) for i in self.parsed):
                return [self._piece(frame, [])], 0
        if letters != [] and b'"' in block:
            letters = _letters(block := join_wrapped_cells(block))
        pieces: list[Piece] = []
        stated: list[Stated] = []
        rows: list[bytes | memoryview] = []
        start = count = 0
        for line in self._text_lines(block, letters):
            rows.append(memoryview(block)[start : line.start()])
            start, count = line.end(), count + 1
            if line[0] not in self.seen and len(self.seen) < _MOST_TEXT_LINES:
                self.seen[line[0]] = self._read_text(decode(line[0], self.encoding).strip("\r\n"))
            if self.seen.get(line[0]):
                if any(rows):
                    pieces.append(self._piece(self._frame(rows), stated))
                    stated = []
                stated, rows = stated + self.seen[line[0]], []
        return [
            *pieces,
            self._piece(self._frame([*rows, memoryview(block)[start:]]), stated),
        ], count

    def _text_lines(self, block: bytes, letters: list[int] | None) -> Iterator[re.Match[bytes]]:
        if letters is None:
            yield from self.text_line.finditer(block)
        end = 0
        for place in letters or ():
            if place >= end:
                end = block.find(b"\n", place) + 1
                if line := self.text_line.match(block, block.rfind(b"\n", 0, place) + 1):
                    yield line

    def _read_text(self, line: str) -> list[Stated]:
        """Return what a line states. A repeated header must be the same as the first."""
        cells = split_headings(line, self.delimiter, len(self.columns))
        new = [parse_heading(cell) for cell in cells]
        old = [column.meaning for column in self.columns]
        names = [heading.quantity for heading in new if heading.quantity]
        if len(cells) == len(old) and all(map(everyday_unit, filter(None, cells))):
            differs = not set(cells) <= set(_GAPS) and any(
                b.quantity
                and b.unit
                and cell
                and everyday_unit(cell) not in (everyday_unit(b.unit), ("-", 1.0))
                for cell, b in zip(cells, old, strict=True)
            )
        else:
            is_header = (
                len(names) > 1 and set(names) & set(SLIPS) and not any(map(is_number, cells))
            )
            differs = bool(is_header) and any(
                a.quantity != b.quantity or (a.unit or b.unit) != b.unit
                for a, b in zip(new, old, strict=False)
                if b.quantity
            )
        if differs:
            raise DataError(
                f"Further down, the columns or units change: {line.strip()[:80]!r}. "
                "Save each table as a file of its own."
            )
        return stated_in_line(line)

    def parse_file(self, path: Path, skipped_lines: int, top: bytes, tail: bytes) -> Piece | None:
        """Let pandas map a whole file of plain rows, which is quickest. None if it is not one.

        `top` and `tail` are its first and last rows.
        """
        import pandas as pd

        (first, *more), text_lines = self.parse(top + tail)
        if more or text_lines or first.misfits or first.converted or not first.rows:
            return None
        types = {str(i): "str" if text else np.float64 for i, text in enumerate(self.is_text)}
        try:
            frame = pd.read_csv(
                path.absolute(),
                skiprows=skipped_lines,
                header=None,
                names=list(types),
                dtype=types,
                compression=None,
                encoding=self.encoding,
                **self._dialect(top),
            )
        except (ValueError, OverflowError):
            return None
        whole = self._piece(frame, [])
        # Pandas may count the lines above the rows differently.
        starts = [(whole.values[i][:1], first.values[i][:1]) for i in self.wanted]
        return whole if all(str(ours) == str(theirs) for ours, theirs in starts) else None

    def _frame(self, rows: Sequence[bytes | memoryview]) -> Any:
        import pandas as pd

        # Our own header is one cell longer, to catch rows that are too long.
        width = len(self.columns)
        names = self.delimiter.join(map(str, range(width + 1))).encode()
        block = b"".join([names, b"\n", *rows])
        if not block.isascii():
            block = decode(block, self.encoding).encode()
        try:
            return pd.read_csv(
                io.BytesIO(spaced_fortran(block) if self.delimiter == " " else block),
                usecols=[*self.parsed, width],
                dtype={str(i): object for i in self.parsed if self.is_text[i]} or None,
                low_memory=False,
                **self._dialect(block),
            )
        except (pd.errors.ParserError, OverflowError) as error:
            raise DataError(
                f"Its rows cannot be split into cells ({str(error).strip()[-80:]}). "
                "Look for a stray quotation mark."
            ) from error

    def _dialect(self, rows: bytes) -> dict[str, Any]:
        return {
            "sep": r"\s+" if self.delimiter == " " else self.delimiter,
            "decimal": self.decimal if self.decimal and self.delimiter != "," else ".",
            "na_values": _GAPS,
            "keep_default_na": False,
            "skipinitialspace": b" " in rows,
            "index_col": False,
        }

    def _needs_conversion(self, frame: Any, i: int) -> bool:
        return not self.is_text[i] and frame[str(i)].dtype.kind not in "fiu"

    def _piece(self, frame: Any, stated: list[Stated]) -> Piece:
        misfit = np.zeros(len(frame), dtype=bool)
        if (beyond := frame.get(str(len(self.columns)))) is not None:
            misfit |= beyond.notna().to_numpy()
            if beyond.dtype.kind not in "fiu":  # A remark after the last cell does no harm.
                misfit[misfit] = [is_number(str(cell)) for cell in beyond[misfit]]
        for i in self.last:
            misfit |= frame[str(i)].isna().to_numpy()
        misfits = int(np.count_nonzero(misfit))
        values, converted = {}, {}
        for i in self.wanted:
            cells = frame[str(i)][~misfit] if misfits else frame[str(i)]
            if self.is_text[i]:
                values[i] = cells.to_numpy(dtype=object, na_value="")
            elif self._needs_conversion(frame, i):
                name = self.columns[i].heading
                values[i], converted[i] = to_numbers(cells.tolist(), self.decimal, name)
            else:
                values[i] = cells.to_numpy(dtype=np.float64)
        return Piece(stated, values, converted, len(frame) - misfits, misfits)


def _letters(block: bytes) -> list[int] | None:
    """Return where there are letters other than an exponent's, or None if they abound."""
    codes = np.frombuffer(block, np.uint8)
    if codes.max(initial=0) <= ord(";"):
        return []
    found = (codes > ord(";")) & (codes | 0x20 != ord("e"))
    abound = np.count_nonzero(found) > 200 + len(codes) / 50
    return None if abound else np.flatnonzero(found).tolist()


def _is_text(column: Column, cells: Sequence[str]) -> bool:
    return column.meaning.quantity in LABELS or 2 * sum(map(is_quantity, cells)) < len(cells)


def _text_line(delimiter: str, first_number: int | None) -> re.Pattern[bytes]:
    """Match a line of text: one that starts with a word, or else has no cell with a number."""
    gap = re.escape(delimiter)
    if first_number is None:
        return re.compile(rf'(?m)^(?![^\n]*{gap}[ "]*+[-+]?[.,]?\d)[^\n]+\n'.encode())
    blanks = '[ "]*+' if delimiter == "\t" else '[ \t"]*+'
    word = r"""(?!−|–|\x96|\xef\xbc)[^-+(.\d\s,;|"']|---|[\d.,]++ ?k?N[\s;,"]*?$"""
    return re.compile(rf"(?m)^{gap}{{0,{first_number}}}+{blanks}(?:{word})[^\n]*\n".encode())
