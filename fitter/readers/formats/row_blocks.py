"""Cutting text into blocks of rows, and parsing each, around any lines of prose.

Blocks stay bytes, and only their lines with letters are decoded. Decoding the digits too would
take as long as parsing them, and could not be shared among threads.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

import numpy as np

from fitter.errors import DataError
from fitter.readers.formats.layout import GAPS, Layout
from fitter.readers.formats.numbers import is_number, spaced_fortran, to_numbers
from fitter.readers.raw import LIMITS, Cells, check_limit
from fitter.readers.stated import Stated

if TYPE_CHECKING:
    import pandas as pd

_ASCII = bytes(range(128))
_DIGIT = re.compile(rb"\d|\xef\xbc[\x90-\x99]")  # Or a full-width one.
_PLAIN_LINE = re.compile(rb"[\t -~]*+\r?\n")
_WRAPPED = re.compile(r'"(?<![^\t;,|\n]")[^"\n]*+\n(?:[^"]|""){0,2000}+"(?![^\t;,|\n])')
_BLOCK = 3_000_000  # Bytes: enough that a call to pandas costs little beside its work.
_SMALL_BLOCK = 250_000  # Bytes that NumPy parses in the time that pandas needs to start.
_MOST_WRAPPED_LINES = 20  # Of one quoted cell.
_MOST_TEXT_LINES = 20_000  # Different ones in a block.
_MOST_LETTERS = 0.02  # Beyond this share of a block, they stand in its rows.

_Rows = list[bytes | memoryview]
"""Stretches of whole lines, in UTF-8."""


class Lines(NamedTuple):
    """Whole lines, in an encoding that leaves ASCII as it is."""

    content: bytes
    encoding: str = "utf-8"

    def text(self) -> str:
        text = self.content.decode(self.encoding, "backslashreplace")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text.replace("\ufeff", "")  # Joined files have a byte-order mark each.


def line_blocks(text: TextIO) -> Iterator[Lines]:
    """Yield a text, of which nothing has been read yet, in blocks."""
    longest = LIMITS["bytes in a line"]
    is_raw = _can_stay_bytes(text)

    def read_on(size: int) -> bytes:
        """Read to the end of the line in which `size` ends."""
        if is_raw:
            return text.buffer.read(size) + text.buffer.readline(longest + 1)
        return (text.read(size) + text.readline(longest + 1)).encode()

    size = min(_SMALL_BLOCK, _BLOCK)  # The first block is decoded whole, to find the header.
    while block := read_on(size):
        size = _BLOCK
        is_open = b'"' in block and block.count(b'"') % 2
        for _ in range(_MOST_WRAPPED_LINES * is_open):  # A quoted cell may run on.
            block += (line := read_on(0))
            if line.count(b'"') % 2:
                break
        start = 0
        while len(block) - start > longest:
            end = block.rfind(b"\n", start, start + longest + 1)
            check_limit("bytes in a line", longest + (end < 0))
            start = end + 1
        block = block if block.endswith(b"\n") else block + b"\n"
        yield Lines(block, text.encoding if is_raw else "utf-8")


def _can_stay_bytes(text: TextIO) -> bool:
    """Tell whether its digits are ASCII, as they are not in UTF-16, and its lines end in LF."""
    start = text.buffer.read(4096)
    text.buffer.seek(0)
    keeps_ascii = _ASCII.decode(text.encoding, "replace") == _ASCII.decode()
    return keeps_ascii and start.count(b"\r") <= start.count(b"\n") + 1


def join_wrapped_cells(text: str) -> str:
    """Put each quoted cell on one line."""
    return _WRAPPED.sub(lambda cell: cell[0].replace("\n", " "), text) if '"' in text else text


class Piece(NamedTuple):
    """Rows that follow one another, and what the text above them stated."""

    stated: list[Stated]
    values: dict[int, Cells]
    converted: dict[int, str | None]
    """The columns that pandas left as text, each with the unit written in its cells."""
    rows: int
    misfits: int


class Block(NamedTuple):
    pieces: list[Piece]
    text_lines: int = 0
    captions: tuple[str, ...] = ()
    """Lines of text above further rows, which state nothing that we know."""


class _Section(NamedTuple):
    """A line of text, and the rows down to the next one."""

    line: str
    rows: _Rows


class BlockParser:
    """Several threads may call `parse` at once."""

    def __init__(self, layout: Layout):
        self.layout = layout
        self.parsed = sorted(
            {*layout.wanted, *(i for i in (layout.first, layout.last) if i is not None)}
        )

    def parse(self, lines: Lines) -> Block:
        if len(lines.content) < _SMALL_BLOCK and (piece := self._plain_piece(lines)):
            return Block([piece])
        lettered = _lines_with_letters(lines.content)
        if lettered is None:  # They are in the rows, which may well be in order.
            frame = self._frame([_for_pandas(lines.text())])
            if not self._may_hold_text_lines(frame):
                return Block([self._piece(frame, [])])
        if lettered != [] and b'"' in lines.content:
            lines = Lines(join_wrapped_cells(lines.text()).encode())
            lettered = _lines_with_letters(lines.content)
        top, *sections = self._sections(lines, lettered)
        texts = dict.fromkeys(section.line for section in sections)
        if len(texts) > _MOST_TEXT_LINES:
            raise DataError(
                "Most of its lines are text, not rows. Check that it is the right file."
            )
        meanings = {line: self.layout.read_text(line) for line in texts}
        pieces: list[Piece] = []
        stated: list[Stated] = []
        rows, above_rows = top.rows, 0
        for place, section in enumerate(sections, 1):
            if meaning := meanings[section.line]:
                if _has_digits(rows):
                    pieces.append(self._piece(self._frame(rows), stated))
                    stated, rows = [], []
                stated = stated + meaning
            rows += section.rows
            above_rows = place if _has_digits(section.rows) else above_rows
        pieces.append(self._piece(self._frame(rows), stated))
        captions = (line for line, _ in sections[:above_rows] if meanings[line] is None)
        return Block(pieces, len(sections), tuple(dict.fromkeys(captions)))

    def _plain_piece(self, lines: Lines) -> Piece | None:
        """Read rows that are full of numbers and hold nothing else. None if they are not such."""
        layout, text = self.layout, lines.text()
        if any(layout.is_text) or layout.thousands or text.isspace() or not text:
            return None
        if layout.decimal == "," and layout.delimiter != ",":
            if "." in text:  # It may stand between thousands.
                return None
            text = text.replace(",", ".")
        try:
            table = np.loadtxt(
                text.split("\n"),
                delimiter=None if layout.delimiter == " " else layout.delimiter,
                comments=None,
                ndmin=2,
            )
        except ValueError:
            return None
        if table.shape[1] != len(layout.columns) or not np.isfinite(table).all():
            return None
        return Piece([], {i: table[:, i].copy() for i in layout.wanted}, {}, len(table), 0)

    def _sections(self, lines: Lines, lettered: list[slice] | None) -> list[_Section]:
        """Cut a block at its lines of text. The first section has none above it."""
        content, text_line = memoryview(lines.content), self.layout.text_line()
        sections, done = [_Section("", [])], 0
        for part in [slice(0, len(content))] if lettered is None else lettered:
            raw = lines.content[part]
            if lettered and _PLAIN_LINE.fullmatch(raw) and not text_line.match(raw.decode()):
                continue  # A row with a gap such as #N/A, which pandas reads as it is.
            text = Lines(raw, lines.encoding).text()
            rows, *rest = text_line.split(text)
            sections[-1].rows.extend([content[done : part.start], _for_pandas(rows)])
            for line, rows in zip(rest[::2], rest[1::2], strict=True):
                sections.append(_Section(line, [_for_pandas(rows)]))
            done = part.stop
        sections[-1].rows.append(content[done:])
        return sections

    def parse_file(self, path: Path, skipped_lines: int, top: Lines) -> Piece | None:
        """Read a whole file of plain rows, of which `top` are the first. None if it is not one.

        Pandas maps a path into memory and parses it on several cores, which is quicker still.
        """
        import pandas as pd

        probe = self.parse(top)
        first = probe.pieces[0]
        if probe.text_lines or first.misfits or first.converted or self.layout.thousands:
            return None
        types = {i: "str" if text else float for i, text in enumerate(self.layout.is_text)}
        plain = {"skiprows": skipped_lines, "header": None, "compression": None}
        try:
            frame = pd.read_csv(
                path.absolute(),
                names=list(types),
                dtype=types,
                **plain,
                **self._dialect(top.content),
            )
        except (ValueError, OverflowError):
            return None
        whole = self._piece(frame, [])
        # Pandas may count the lines above the rows differently.
        starts = [(whole.values[i][:1], first.values[i][:1]) for i in self.layout.wanted]
        return whole if all(str(ours) == str(theirs) for ours, theirs in starts) else None

    def _frame(self, rows: _Rows) -> "pd.DataFrame":
        """Parse rows. If any are too long, a further column holds their first extra cells."""
        import pandas as pd

        width = len(self.layout.columns)
        if len(self.parsed) == width:  # Pandas then fails on a long row, and is a tenth quicker.
            with suppress(pd.errors.ParserError, OverflowError):
                return self._read(rows, width, None)
        try:
            return self._read(rows, width + 1, [*self.parsed, width])
        except (pd.errors.ParserError, OverflowError) as error:
            raise DataError(
                f"Its rows cannot be split into cells ({str(error).strip()[-80:]}). "
                "Look for a stray quotation mark."
            ) from error

    def _read(self, rows: _Rows, width: int, columns: list[int] | None) -> "pd.DataFrame":
        import pandas as pd

        # Pandas takes the number of cells from the first row, so that one is ours.
        zeros = self.layout.delimiter.join("0" * width) + "\n"
        block = b"".join([zeros.encode(), *rows])
        # Pandas drops the mark wherever it stands, so it must be nowhere but between thousands.
        mark = self.layout.thousands
        if (
            mark in (".", ",")
            and mark != self.layout.delimiter
            and re.search(rf"\{mark}(?!\d{{3}}\D)".encode(), block)
        ):
            mark = None
        if self.layout.delimiter == " ":
            block = spaced_fortran(block.decode()).encode()
        frame = pd.read_csv(
            io.BytesIO(block),
            header=None,
            usecols=columns,
            dtype={i: object for i in self.parsed if self.layout.is_text[i]} or None,
            low_memory=False,
            thousands=mark,
            **self._dialect(block),
        )
        return frame.iloc[1:]

    def _dialect(self, rows: bytes) -> dict[str, object]:
        return {
            "sep": r"\s+" if self.layout.delimiter == " " else self.layout.delimiter,
            "decimal": self.layout.decimal or ".",
            "na_values": GAPS,
            "keep_default_na": False,
            "skipinitialspace": b" " in rows,
            "index_col": False,
        }

    def _may_hold_text_lines(self, frame: "pd.DataFrame") -> bool:
        """Such a line puts a word among numbers or, where rows start with text, has no number."""
        numbers = frame[[i for i in self.parsed if not self.layout.is_text[i]]]
        if any(dtype.kind not in "fiu" for dtype in numbers.dtypes):
            return True
        return self.layout.first is None and bool(numbers.isna().all(axis=1).any())

    def _piece(self, frame: "pd.DataFrame", stated: list[Stated]) -> Piece:
        misfit = np.zeros(len(frame), dtype=bool)
        if (beyond := frame.get(len(self.layout.columns))) is not None:
            misfit |= beyond.notna().to_numpy()
            if beyond.dtype.kind not in "fiu":  # A remark after the last cell does no harm.
                misfit[misfit] = [is_number(str(cell)) for cell in beyond[misfit]]
        if self.layout.last is not None:
            misfit |= frame[self.layout.last].isna().to_numpy()
        misfits = int(np.count_nonzero(misfit))
        values, converted = {}, {}
        for i in self.layout.wanted:
            cells = frame[i][~misfit] if misfits else frame[i]
            if self.layout.is_text[i]:
                values[i] = cells.to_numpy(dtype=object, na_value="")
            elif cells.dtype.kind not in "fiu":
                name = self.layout.columns[i].heading
                values[i], converted[i] = to_numbers(cells.tolist(), self.layout.decimal, name)
            else:
                values[i] = cells.to_numpy(dtype=np.float64)
        return Piece(stated, values, converted, len(frame) - misfits, misfits)


def _for_pandas(rows: str) -> bytes:
    """Encode rows, with plain blanks for the non-breaking ones that stand between thousands."""
    return rows.replace("\u00a0", " ").replace("\u202f", " ").encode()


def _has_digits(rows: _Rows) -> bool:
    return any(map(_DIGIT.search, rows))


def _lines_with_letters(block: bytes) -> list[slice] | None:
    """Return the lines with letters other than an exponent's, or None if letters abound.

    All that must be decoded counts: any byte beyond ASCII, and a CR that ends a line by itself.
    """
    codes = np.frombuffer(block, np.uint8)
    marks = bytearray(len(block))
    is_letter = np.frombuffer(marks, np.bool_)
    np.greater(codes, ord(";"), out=is_letter)
    if b"e" in block or b"E" in block:
        is_letter &= codes | 0x20 != ord("e")
    if b"\r" in block:
        is_letter[:-1] |= (codes[:-1] == ord("\r")) > (codes[1:] == ord("\n"))
    if np.count_nonzero(is_letter) > 200 + _MOST_LETTERS * len(block):
        return None
    lines, end = [], 0
    while (place := marks.find(1, end)) >= 0:
        end = block.find(b"\n", place) + 1 or len(block)
        lines.append(slice(block.rfind(b"\n", 0, place) + 1, end))
    return lines
