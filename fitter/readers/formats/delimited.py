"""Tables of text: CSV, TSV, the Tire Test Consortium's .dat, and aligned FEM reports."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, TextIO

import numpy as np

from fitter.errors import DataError
from fitter.files import as_text
from fitter.findings import Finding
from fitter.readers.formats.clocks import with_seconds
from fitter.readers.formats.header import Header, find_header, split_line
from fitter.readers.formats.layout import Layout, find_layout
from fitter.readers.formats.numbers import is_number
from fitter.readers.formats.row_blocks import (
    Block,
    BlockParser,
    Lines,
    Piece,
    join_wrapped_cells,
    line_blocks,
)
from fitter.readers.headings import SLIPS, parse_heading
from fitter.readers.raw import LIMITS, Column, Origin, RawTable, Request, check_limit
from fitter.readers.stated import Stated, stated_in_line
from fitter.workers import cores

# Where a row has several of these, the first parts its cells.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "blanks"}
_QUOTED_LINE = re.compile(r'(?m)^"((?:[^"\n]++|"")*+)"(?:;*+|,*+)$')
_STARTS_WITH_NUMBER = re.compile(r'[\s"]{0,30}[-+]?[.,]?\d')
_QUOTED_CELL = re.compile(r'"[^"]*"')
_TWO_NUMBERS = re.compile(r"\d\D{0,40}[\t;|, ]\D{0,40}\d")
_DECIMAL_COMMA = re.compile(r"[-+−]?\d+,\d+(?:[eEdD][-+]?\d+)?")
_WORD = re.compile(r"[^\W\d_]{2}")
_TOP = 100_000  # Characters in which the header is sought.
_MOST_TITLE_LINES = 2000
_SAMPLE_ROWS = 30
_MOST_THREADS = 8
_MAPPED_SIZES = range(2_000_000, 150_000_000)  # Bytes. Beyond them, blocks save memory.


def read_delimited(file: IO[bytes], request: Request) -> RawTable:
    size = file.seek(0, io.SEEK_END)
    if size > 4 * LIMITS["rows"]:  # Counting is far quicker than parsing.
        rows = file.seek(0)
        while chunk := file.read(1 << 22):
            check_limit("rows", rows := rows + chunk.count(b"\n"))
    with as_text(file, request.options.encoding) as text:
        encoding = text.encoding.lower()
        path = Path(file.name) if size in _MAPPED_SIZES and encoding == "utf-8" else None
        table = _read(text, request, path=path)
    is_guess = not (request.options.encoding or encoding.startswith("utf"))
    return replace(table, code_page=encoding) if is_guess else table


def read_rows(rows: Iterable[Iterable[object]], request: Request) -> RawTable:
    """Read cells as the text that they would be saved as."""
    text = io.StringIO(newline=None)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return _read(as_text(io.BytesIO(text.getvalue().encode()), "utf-8"), request, "\t")


def _read(
    text: TextIO, request: Request, delimiter: str = "", path: Path | None = None
) -> RawTable:
    """Read a table. `path` is where pandas may map the same text."""
    blocks = line_blocks(text)
    first = next(blocks, Lines(b"")).text()
    if '"' in first and any(map(_is_a_row, _QUOTED_LINE.findall(first))):
        first, path = _unquoted(first), None
        blocks = (Lines(_unquoted(block.text()).encode()) for block in blocks)
    cut = first.find("\n", _TOP) + 1 or len(first)
    top = join_wrapped_cells(first[:cut])
    lines = _down_to_numbers(top)
    if not any(line.strip() for line in lines):
        raise DataError("It is empty. Give a file with a header and rows of numbers.", "no-table")
    delimiter = delimiter or _delimiter(lines)
    if top.count("\n") < _SAMPLE_ROWS and (turned := _turned(first, delimiter)):
        if next(blocks, None):
            raise DataError("Its rows hold the quantities, and are too long. Save it as columns.")
        return read_rows(turned, request)
    header = find_header(lines, delimiter, request)
    layout = find_layout(header.columns, lines[header.data_line :], delimiter, request)
    parser, top_rows = (
        BlockParser(layout),
        top[sum(len(x) + 1 for x in lines[: header.data_line]) :],
    )
    if path and not any(layout.is_text) and _has_words_further_down(path):
        path = None
    if path and (whole := parser.parse_file(path, header.data_line, Lines(top_rows.encode()))):
        return _table(header, layout, [Block([whole])])
    below_header = Lines((top_rows + first[cut:]).encode())
    return _table(header, layout, _parsed(parser, chain([below_header], blocks)))


def _has_words_further_down(path: Path) -> bool:
    """Tell at a glance most files on which pandas would fail, after it had parsed them twice."""
    parts = np.array_split(np.memmap(path, np.uint8, "r")[_TOP:], 16)  # To stop at the first word.
    return any(part.max(initial=0) > ord("e") for part in parts)


def _is_a_row(cell: str) -> bool:
    """Tell a whole row in one cell, as a spreadsheet saves a CSV that it opened in one column."""
    if is_number(cell) or not ('""' in cell or re.match(r"\s*[-+]?[.,]?\d", cell)):
        return False
    return sum(map(is_number, re.split(r"[,;\t]", cell[:2000].replace('"', "")))) > 1


def _unquoted(block: str) -> str:
    return _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), block)


def _parsed(parser: BlockParser, blocks: Iterator[Lines]) -> Iterator[Block]:
    """Parse the blocks on threads, a few at a time, as pandas releases the GIL."""
    ahead = list(islice(blocks, 2))
    if len(ahead) == 1:
        yield parser.parse(ahead[0])
        return
    threads = min(cores(), _MOST_THREADS)
    pending: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in chain(ahead, blocks):
            pending.append(pool.submit(parser.parse, block))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _table(header: Header, layout: Layout, blocks: Iterable[Block]) -> RawTable:
    stated = [(0, value) for line in header.title for value in stated_in_line(line)]
    pieces: list[Piece] = []
    rows = text_lines = 0
    captions: list[str] = []
    for block in blocks:
        text_lines += block.text_lines
        captions += block.captions[:1]
        pieces += block.pieces
        for piece in block.pieces:
            stated += [(rows, value) for value in piece.stated]
            rows += piece.rows
        check_limit("rows", rows)
        check_limit("values", rows * len(layout.wanted))
    columns = list(header.columns)
    for i in layout.wanted:
        units = {piece.converted.get(i) for piece in pieces} - {None}
        if len(units) > 1:
            raise DataError(f"Column {columns[i].heading!r} mixes units. Keep to one.")
        parts = [piece.values.pop(i) for piece in pieces]
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        unit = next(iter(units), columns[i].unit)
        columns[i] = with_seconds(columns[i]._replace(values=values, unit=unit))
    for quantity in dict.fromkeys(value.quantity for _, value in stated):
        columns += _stated_column([(row, x) for row, x in stated if x.quantity == quantity], rows)
    left_out = {
        "text in place of numbers": text_lines,
        "too many or too few cells": sum(piece.misfits for piece in pieces),
    }
    commas = ", with decimal commas" if layout.decimal == "," else ""
    return RawTable(
        columns=columns,
        rows=rows,
        format=f"text, separated by {_DELIMITERS[layout.delimiter]}{commas}",
        title="\n".join(header.title),
        left_out={reason: count for reason, count in left_out.items() if count},
        findings=tuple(
            Finding(
                "caption-between-rows",
                "warning",
                f"The line {caption.strip()[:60]!r} stands between its rows, which were all read "
                "as one test.",
                "If they are several, save each as a file of its own.",
            )
            for caption in captions[:1]
        ),
    )


def _stated_column(changes: list[tuple[int, Stated]], rows: int) -> list[Column]:
    """Return the column of a quantity that lines of text state, each for the rows below it."""
    changes = list(dict.fromkeys(changes))
    starts, stated = [row for row, _ in changes], [value for _, value in changes]
    if len(set(stated)) == 1:
        return [Column.constant(*stated[0], Origin.TEXT, rows)]
    if starts[0] or len({value.unit for value in stated}) > 1 or len(set(starts)) < len(starts):
        return []  # There is no telling which rows each value is for.
    is_text = isinstance(stated[0].value, str)
    values = np.array([value.value for value in stated], dtype=object if is_text else np.float64)
    column = np.repeat(values, np.diff([*starts, rows]))
    return [Column(stated[0].quantity, column, stated[0].unit, Origin.TEXT)]


def _down_to_numbers(text: str) -> list[str]:
    """Return the lines down to a good sample of the numbers."""
    top, run = [], 0
    for match in islice(re.finditer(r"(?m)^.*", text), _MOST_TITLE_LINES):
        top.append(line := match[0])
        run = run + 1 if _STARTS_WITH_NUMBER.match(line) else run * (not line.strip())
        if run == _SAMPLE_ROWS:
            break
    return top


def _delimiter(lines: list[str]) -> str:
    rows = [_QUOTED_CELL.sub("0", line[:2000]).strip() for line in lines]
    rows = [row for row in rows if _TWO_NUMBERS.search(row)]
    numeric = [row for row in rows if not _WORD.search(row)]
    rows = numeric if 4 * len(numeric) > len(rows) else rows
    # One typical row of numbers: titles and prose hold marks of every kind.
    row = re.sub(r",\s+", ",", rows[2 * len(rows) // 3] if rows else lines[0][:2000])
    row = re.sub(r"(?<=[^\W\d])[;|] |['\"]", "", row)
    if _has_decimal_commas(row.split(" ")):
        row = row.replace(",", ".")
    return next((mark for mark in _DELIMITERS if mark in row), " ")


def _has_decimal_commas(cells: list[str]) -> bool:
    """Tell whether the cells between blanks are numbers, whose commas then part nothing."""
    with_comma = [cell for cell in cells if "," in cell]
    return sum(map(is_number, cells)) > 1 and all(map(_DECIMAL_COMMA.fullmatch, with_comma))


def _turned(block: str, delimiter: str) -> list[tuple[str, ...]]:
    """Return a table that has one quantity in each row as one with them in columns."""
    lines = block.split("\n")[:_SAMPLE_ROWS]
    rows = [row for line in lines if sum(map(is_number, row := split_line(line, delimiter))) > 3]
    quantities = {parse_heading(row[0]).quantity for row in rows}
    if len(rows) < 2 or not quantities & set(SLIPS) or any(is_number(row[0]) for row in rows):
        return []
    if len({len(row) for row in rows}) > 1:
        raise DataError("Its rows hold the quantities, and differ in length. Fill the gaps.")
    return list(zip(*rows, strict=True))
