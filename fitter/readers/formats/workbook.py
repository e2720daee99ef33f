"""Spreadsheets. A sheet is read as the text that it would be saved as."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import IO, TYPE_CHECKING

from fitter.errors import needs_extra
from fitter.readers.formats.delimited import read_rows
from fitter.readers.formats.sheets import asked_for, read_sheets
from fitter.readers.raw import RawTable, Request, check_limit, refusing_damage

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read_workbook(file: IO[bytes], request: Request) -> RawTable:
    with needs_extra("formats", "Reading a spreadsheet"):
        from python_calamine import CalamineWorkbook

    with refusing_damage("workbook"):
        _check_size(file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = asked_for(book.sheet_names, request.options.sheet)
        table = read_sheets(
            names,
            lambda name: read_rows(_rows(book.get_sheet_by_name(name)), request),
            request,
            "sheets",
        )
    return replace(table, format="spreadsheet")


def _rows(sheet: "CalamineSheet") -> Iterable[Sequence[object]]:
    """Return a sheet's rows one by one, as a list of all would busy the garbage collector."""
    rows = sheet.iter_rows() if sheet.height else ()
    return dropwhile(lambda row: all(cell == "" for cell in row), rows)


def _check_size(file: IO[bytes]) -> None:
    """Bound the unpacked bytes, and the rectangle of cells, which the library holds in full."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        check_limit("bytes when unpacked", sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            rows, letters = 0, b"Z"
            with archive.open(name) as part:
                while chunk := part.read(1 << 22):
                    found = re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', chunk)
                    letters = max([letters, *set(found)], key=lambda x: (len(x), x))
                    last = re.match(rb' r="[A-Z]*(\d{1,10})"[^>/]*>', chunk[_last_value(chunk) :])
                    rows = max(rows, int(last[1]) if last else 0)
            columns = sum((c - ord("A") + 1) * 26**i for i, c in enumerate(reversed(letters)))
            check_limit("columns", columns)
            check_limit("cells in a sheet", rows * columns)


def _last_value(xml: bytes) -> int:
    """Return where the last cell with a value is addressed. Formatted empty cells cost nothing."""
    return xml.rfind(b' r="', 0, max(xml.rfind(b"v>"), xml.rfind(b"is>"), 0))
