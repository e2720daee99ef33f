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
from fitter.readers.layout import GAPS, Layout
from fitter.readers.numbers import is_number, spaced_fortran, to_numbers
from fitter.readers.stated import Stated

_DIGIT = re.compile(rb"\d")
_MOST_TEXT_LINES = 20_000  # Different ones in a block.


class Piece(NamedTuple):
    """Rows that follow one another, and what the text above them stated."""

    stated: list[Stated]
    values: dict[int, NDArray[Any]]
    converted: dict[int, str | None]
    """The columns that pandas left as text, each with the unit written in its cells."""
    rows: int
    misfits: int


class Block(NamedTuple):
    pieces: list[Piece]
    text_lines: int = 0
    captions: tuple[str, ...] = ()
    """Lines of text above further rows, which state nothing that we know."""


class BlockParser:
    """Several threads may call `parse` at once."""

    def __init__(self, layout: Layout):
        self.layout = layout
        self.parsed = sorted(
            {*layout.wanted, *(i for i in (layout.first, layout.last) if i is not None)}
        )
        self.text_line = layout.text_line()

    def parse(self, block: bytes) -> Block:
        letters = _letters(block)
        if letters is None:  # So many that they are in the rows, which may well be in order.
            frame = self._frame([block])
            if not any(self._needs_conversion(frame, i) for i in self.parsed):
                return Block([self._piece(frame, [])])
        if letters != [] and b'"' in block:
            letters = _letters(block := join_wrapped_cells(block))
        lines = list(self._text_lines(block, letters))
        texts = {line[0]: decode(line[0], self.layout.encoding).strip("\r\n") for line in lines}
        if len(texts) > _MOST_TEXT_LINES:
            raise DataError(
                "Most of its lines are text, not rows. Check that it is the right file."
            )
        meanings = {line: self.layout.read_text(text) for line, text in texts.items()}
        ends = [*(line.start() for line in lines), len(block)]
        rows = [memoryview(block)[: ends[0]]]
        pieces: list[Piece] = []
        stated: list[Stated] = []
        for line, end in zip(lines, ends[1:], strict=True):
            if meaning := meanings[line[0]]:
                if any(map(_DIGIT.search, rows)):
                    pieces.append(self._piece(self._frame(rows), stated))
                    stated, rows = [], []
                stated = stated + meaning
            rows.append(memoryview(block)[line.end() : end])
        pieces.append(self._piece(self._frame(rows), stated))
        last_rows = max(
            (
                x.end()
                for x, end in zip(lines, ends[1:], strict=True)
                if _DIGIT.search(block, x.end(), end)
            ),
            default=0,
        )
        captions = (texts[x[0]] for x in lines if meanings[x[0]] is None and x.end() <= last_rows)
        return Block(pieces, len(lines), tuple(dict.fromkeys(captions)))

    def _text_lines(self, block: bytes, letters: list[int] | None) -> Iterator[re.Match[bytes]]:
        if letters is None:
            yield from self.text_line.finditer(block)
        end = 0
        for place in letters or ():
            if place >= end:
                end = block.find(b"\n", place) + 1
                if line := self.text_line.match(block, block.rfind(b"\n", 0, place) + 1):
                    yield line

    def parse_file(self, path: Path, skipped_lines: int, top: bytes, tail: bytes) -> Piece | None:
        """Let pandas map a whole file of plain rows, which is quickest. None if it is not one.

        `top` and `tail` are its first and last rows.
        """
        import pandas as pd

        probe = self.parse(top + tail)
        first = probe.pieces[0]
        if probe.text_lines or first.misfits or first.converted or self.layout.thousands:
            return None
        types = {
            str(i): "str" if text else np.float64 for i, text in enumerate(self.layout.is_text)
        }
        try:
            frame = pd.read_csv(
                path.absolute(),
                skiprows=skipped_lines,
                header=None,
                names=list(types),
                dtype=types,
                compression=None,
                encoding=self.layout.encoding,
                **self._dialect(top),
            )
        except (ValueError, OverflowError):
            return None
        whole = self._piece(frame, [])
        # Pandas may count the lines above the rows differently.
        starts = [(whole.values[i][:1], first.values[i][:1]) for i in self.layout.wanted]
        return whole if all(str(ours) == str(theirs) for ours, theirs in starts) else None

    def _frame(self, rows: Sequence[bytes | memoryview]) -> Any:
        import pandas as pd

        # Our own header is one cell longer, to catch rows that are too long.
        width = len(self.layout.columns)
        names = self.layout.delimiter.join(map(str, range(width + 1))).encode()
        block = b"".join([names, b"\n", *rows])
        if not block.isascii():
            block = decode(block, self.layout.encoding).encode()
            block = block.replace(b"\xc2\xa0", b" ").replace(
                b"\xe2\x80\xaf", b" "
            )  # No-break spaces.
        # Pandas drops the mark wherever it stands, so it must be nowhere but between thousands.
        mark = self.layout.thousands
        if (
            mark in (".", ",")
            and mark != self.layout.delimiter
            and re.search(rf"\{mark}(?!\d{{3}}\D)".encode(), block)
        ):
            mark = None
        try:
            return pd.read_csv(
                io.BytesIO(spaced_fortran(block) if self.layout.delimiter == " " else block),
                usecols=[*self.parsed, width],
                dtype={str(i): object for i in self.parsed if self.layout.is_text[i]} or None,
                low_memory=False,
                thousands=mark,
                **self._dialect(block),
            )
        except (pd.errors.ParserError, OverflowError) as error:
            raise DataError(
                f"Its rows cannot be split into cells ({str(error).strip()[-80:]}). "
                "Look for a stray quotation mark."
            ) from error

    def _dialect(self, rows: bytes) -> dict[str, Any]:
        return {
            "sep": r"\s+" if self.layout.delimiter == " " else self.layout.delimiter,
            "decimal": self.layout.decimal or ".",
            "na_values": GAPS,
            "keep_default_na": False,
            "skipinitialspace": b" " in rows,
            "index_col": False,
        }

    def _needs_conversion(self, frame: Any, i: int) -> bool:
        return not self.layout.is_text[i] and frame[str(i)].dtype.kind not in "fiu"

    def _piece(self, frame: Any, stated: list[Stated]) -> Piece:
        misfit = np.zeros(len(frame), dtype=bool)
        if (beyond := frame.get(str(len(self.layout.columns)))) is not None:
            misfit |= beyond.notna().to_numpy()
            if beyond.dtype.kind not in "fiu":  # A remark after the last cell does no harm.
                misfit[misfit] = [is_number(str(cell)) for cell in beyond[misfit]]
        if self.layout.last is not None:
            misfit |= frame[str(self.layout.last)].isna().to_numpy()
        misfits = int(np.count_nonzero(misfit))
        values, converted = {}, {}
        for i in self.layout.wanted:
            cells = frame[str(i)][~misfit] if misfits else frame[str(i)]
            if self.layout.is_text[i]:
                values[i] = cells.to_numpy(dtype=object, na_value="")
            elif self._needs_conversion(frame, i):
                name = self.layout.columns[i].heading
                values[i], converted[i] = to_numbers(cells.tolist(), self.layout.decimal, name)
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
