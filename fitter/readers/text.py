"""Tables of text: CSV, TSV, the Tire Test Consortium's .dat, and aligned FEM reports."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, TextIO

from fitter.errors import DataError
from fitter.readers.body import Body
from fitter.readers.header import SLIPS, find_header, split_line
from fitter.readers.limits import LIMITS, check_limit
from fitter.readers.names import parse_heading
from fitter.readers.numbers import is_number
from fitter.readers.table import Request, Table
from fitter.units import everyday_unit

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "gb18030", "cp1250"]
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "blanks"}
_BLOCK = 4_000_000  # Characters parsed at once.
_MOST_TITLE_LINES = 2000
_SAMPLE_ROWS = 60


def read_text(file: IO[bytes], request: Request) -> Table:
    if file.seek(0, io.SEEK_END) > 4 * LIMITS["rows"]:  # Counting is far quicker than parsing.
        file.seek(0)
        rows = 0
        while chunk := file.read(_BLOCK):
            check_limit("rows", rows := rows + chunk.count(b"\n"))
    return parse_text(decoded(file), request)


def decoded(file: IO[bytes]) -> TextIO:
    """Return the file as text, with any line end as a newline."""
    from charset_normalizer import from_bytes

    file.seek(0)
    head = file.read(1 << 16)
    file.seek(0)
    if b"\0" not in head:  # Digits say nothing of the code page.
        lines = head.splitlines()[: None if len(head) < 1 << 16 else -1]
        head = b"\n".join(line for line in lines if not line.isascii())
    readings = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    # A few words are too few for statistics. The right code page gives words that we know.
    best = max(readings, key=lambda text: _known_names(str(text)), default=None)
    if best is None or "\0" in str(best):
        raise DataError("It is not text, nor any format that can be read. Save it as CSV.")
    encoding = "utf_8_sig" if best.encoding == "utf_8" else best.encoding
    return io.TextIOWrapper(file, encoding, errors="backslashreplace")


def parse_text(stream: TextIO, request: Request, delimiter: str | None = None) -> Table:
    blocks = text_blocks(stream)
    first = next(blocks, "")
    lines = _top_lines(first)
    if not any(line.strip() for line in lines):
        raise DataError("It is empty. Give a file with a header and rows of numbers.")
    delimiter = delimiter or _delimiter(lines)
    if turned := _turned(lines, delimiter, first):
        return parse_text(turned, request, "\t")
    header = find_header(lines, delimiter, request)
    body = Body(header, lines[header.data_line :], delimiter, request)
    for block in chain([first[sum(len(line) + 1 for line in lines[: header.data_line]) :]], blocks):
        body.add(block)
    return body.table(f"text, separated by {_DELIMITERS[delimiter]}")


def text_blocks(stream: TextIO) -> Iterator[str]:
    """Yield the text in whole lines."""
    longest = LIMITS["characters in a line"]
    while block := stream.read(_BLOCK):
        block += stream.readline(longest + 1)
        inside_quotes = '"' in block and block.count('"') % 2
        for _ in range(100 if inside_quotes else 0):  # A quoted cell may hold line ends.
            block += (line := stream.readline(longest + 1))
            if line.count('"') % 2:
                break
        start = 0
        while len(block) - start > longest:
            end = block.rfind("\n", start, start + longest + 1)
            check_limit("characters in a line", longest + (end < 0))
            start = end + 1
        yield block


def _top_lines(block: str) -> list[str]:
    """Return the lines down to a good sample of the numbers."""
    lines = block[:1_000_000].split("\n", _MOST_TITLE_LINES)
    if len(block) > 1_000_000 or len(lines) > _MOST_TITLE_LINES:
        lines.pop()
    run = 0
    for count, line in enumerate(lines):
        run = run + 1 if re.match(r"[\s\"]{0,30}[-+]?[.,]?\d", line) else run * (not line.strip())
        if run == _SAMPLE_ROWS:
            return lines[:count]
    return lines


def _delimiter(lines: list[str]) -> str:
    rows = [re.sub(r'"[^"]*"', "0", line[:2000]).strip() for line in lines]
    rows = [row for row in rows if re.search(r"\d\D{0,40}[\t;|, ]\D{0,40}\d", row)]
    numeric = [row for row in rows if not re.search(r"[^\W\d_]{2}", row)]
    rows = numeric if 4 * len(numeric) > len(rows) else rows
    # One typical row of numbers: titles and prose would mislead the sniffer.
    row = re.sub(r",\s+", ",", rows[2 * len(rows) // 3] if rows else lines[0][:2000])
    row = re.sub(r"(?<=[^\W\d])[;|] |['\"]", "", row)
    if " " in row and all(map(is_number, row.split(" "))) and max(_commas(row)) < 2:
        row = row.replace(",", ".")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    # The added blank stands for a row of one cell, which is refused later.
    return sniffer.sniff(
        row.encode("ascii", "ignore").decode() + " ", "".join(_DELIMITERS)
    ).delimiter


def _commas(row: str) -> Iterator[int]:
    return (cell.count(",") + cell.count(".") for cell in row.split())


def _turned(lines: list[str], delimiter: str, block: str) -> TextIO | None:
    """Return a table that has one quantity in each row as one with them in columns."""
    if len(lines) > 40 or len(block) > sum(map(len, lines)) + len(lines):
        return None
    rows = [row for line in lines if sum(map(is_number, row := split_line(line, delimiter))) > 3]
    quantities = [parse_heading(row[0]).quantity for row in rows]
    if not set(quantities) & set(SLIPS) or any(is_number(row[0]) for row in rows):
        return None
    if len({len(row) for row in rows}) > 1:
        raise DataError("Its rows hold the quantities, and differ in length. Fill the gaps.")
    return as_tabbed(zip(*rows, strict=True))


def as_tabbed(rows: Iterable[Iterable[object]]) -> TextIO:
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(rows)
    stream.seek(0)
    return stream


def _known_names(text: str) -> int:
    cells = re.split(r"[\t;,|\r\n\[\]()\"]| {2}", text[:4000])
    return sum(bool(parse_heading(cell).quantity or everyday_unit(cell)) for cell in cells)
