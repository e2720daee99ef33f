"""Finding the headings, the units and the first row of numbers at the top of a table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from fitter.errors import DataError
from fitter.findings import option
from fitter.readers.formats.numbers import is_number, is_quantity, spaced_fortran
from fitter.readers.headings import SLIPS, TELLING_QUANTITIES, parse_heading
from fitter.readers.pivots import corner_of, load_of
from fitter.readers.qualified import unqualified
from fitter.readers.raw import BY_NUMBER, Column, Request, check_limit
from fitter.readers.stated import load_in_name
from fitter.units import everyday_unit

_COMMENT = re.compile(r"^\s*(?:#(?![,;\t]|N/A)|//|[!$*]|%(?=\s*\w))[#!$*%]*")
_RULE = re.compile(r"[-=_*+|:#,;\s]*")
_MOST_LINES_TO_DATA = 4  # Below a header: units, loads and a remark or two.
_MOST_LINES_BELOW_A_PLAIN_HEADER = 40
_LEAST_CARPET_LOAD = 100  # N. Smaller numbers beside a zero are a first row of data.
_MOST_CARPET_SLIP = 1.5  # More could be degrees as well as percent.


class Header(NamedTuple):
    columns: list[Column]
    title: list[str]
    """The other lines above the data."""
    data_line: int
    """The index of the first line of data."""


def split_line(line: str, delimiter: str) -> list[str]:
    """Return a line's cells. A blank as the delimiter means any run of blanks."""
    if delimiter == " ":
        line = line.strip().replace("\t", " ")
        if re.match(r"[-+.\d]", line):
            line = spaced_fortran(line)
    elif '"' not in line and 0 < len(line) < csv.field_size_limit():
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise DataError(
            f"It is no table of text ({error}). Check that it is the right file."
        ) from None
    return [cell.strip() for cell in cells]


def is_unit_row(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    units = [c for c in filled if everyday_unit(c) or (c[0] in "[(" and not is_number(c))]
    return 0 < len(filled) <= 3 * len(units) and all(c == "1" or not is_number(c) for c in filled)


def _is_mostly_units(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(bool(everyday_unit(cell)) for cell in filled) > len(filled)


def find_header(lines: Sequence[str], delimiter: str, request: Request) -> Header:
    """Choose the line with the most names of quantities that has numbers soon below it."""
    rows = [split_line(line, delimiter) for line in lines]
    check_limit("columns", max((_filled_width(row) for row in rows), default=0))
    counts = [_count_numbers(row, line, delimiter) for row, line in zip(rows, lines, strict=True)]
    least = 2 if max(counts) > 1 else 1  # Points to evaluate may be one column.
    is_data = [count >= least for count in counts]
    if not any(is_data):
        raise DataError(
            "It has no rows of numbers. It needs a column each for slip and for force or friction.",
            "no-table",
        )
    filled = [i for i, line in enumerate(lines) if any(rows[i]) and not _is_rule(line)]
    best: tuple[tuple[bool, bool, int], Header] | None = None
    for place, at in enumerate(filled):
        if best and all(best[0][:2]) and sum(is_data[best[1].data_line : at]) > 2:
            break  # Any other header belongs to another table.
        # Comments and rows with gaps may part a header that is plainly one from its numbers.
        is_plain = sum(bool(parse_heading(cell).quantity) for cell in rows[at][:100]) > 1
        reach = _MOST_LINES_BELOW_A_PLAIN_HEADER if is_plain else _MOST_LINES_TO_DATA
        below = filled[place + 1 : place + 1 + reach]
        if not any(is_data[i] for i in below) or all(map(is_quantity, filter(None, rows[at]))):
            continue
        follows_data = is_data[at] and place and is_data[filled[place - 1]]
        if best and (follows_data or all(map(everyday_unit, filter(None, rows[at])))):
            continue
        if best and best[0][0] and at < best[1].data_line and _is_mostly_units(rows[at]):
            continue  # "N" and "s" are names of quantities too.
        header = _header_at(
            at, filled[place - 1] if place else None, below, is_data, lines, rows, delimiter
        )
        sure = [c for c in header.columns if request.named(c) or corner_of(c.heading)]
        known = [c for c in header.columns if unqualified(c).meaning.quantity or c in sure]
        named = {unqualified(column).meaning.quantity for column in known}
        is_usable = bool(sure or named & {*SLIPS, *TELLING_QUANTITIES}) or named >= {"t", "Vx"}
        score = (is_usable, not any(map(is_number, rows[at])), len(known))
        fits = len(header.columns) == len(rows[header.data_line]) and not is_data[at]
        if (known or (fits and not all(map(everyday_unit, filter(None, rows[at]))))) and (
            not best or score > best[0]
        ):
            best = score, header
    first = is_data.index(True)
    header = best[1] if best else Header([], list(lines[:first]), first)
    numbers = [row[: _filled_width(row)] for i, row in enumerate(rows) if is_data[i]]
    is_named = best and any(unqualified(column).meaning.quantity for column in header.columns)
    is_carpet = not is_named and _is_carpet(numbers, request)
    if is_carpet or (not best and _has_corner(rows[first : first + 2])):
        headings = [("kappa" if is_carpet else rows[first][0]) or "slip", *rows[first][1:]]
        header = Header(
            [Column(heading, None) for heading in headings], [*lines[:first]], first + 1
        )
    body = [row for i, row in enumerate(rows) if is_data[i] and i >= header.data_line]
    width = Counter(map(_filled_width, body)).most_common(1)[0][0] if body else 0
    if delimiter == " " and len(header.columns) > max(map(len, body), default=len(header.columns)):
        if not all(
            name.lstrip("-").isdigit() for name in request.options.columns.values() or ["?"]
        ):
            raise DataError(
                f"Its header cannot be matched to its {width} columns. Give them by number, "
                f"as in {BY_NUMBER}."
            )
        header = header._replace(columns=[])
    if not header.columns:
        return header._replace(columns=[Column(str(i + 1), None) for i in range(width)])
    extra = [cell for row in body[:20] for cell in row[len(header.columns) :] if is_number(cell)]
    if width > len(header.columns) and extra:
        cause = (
            "Numbers that hold commas need ; between them"
            if delimiter == ","
            else "Name every column"
        )
        raise DataError(
            f"Its rows have {width} cells, but the header names {len(header.columns)}. {cause}."
        )
    return header


def split_headings(line: str, delimiter: str, width: int) -> list[str]:
    """Return the headings in a line. Between blanks, one heading may be several words."""
    cells = split_line(line, delimiter)
    if cells[:1] == ["%"] and (delimiter != " " or len(cells) == width):
        return cells  # A unit, not MATLAB's comment sign.
    line = _COMMENT.sub("", line)
    cells = split_line(line, delimiter)
    if delimiter == "\t" and len(cells) > width == sum(map(bool, cells)):
        return list(filter(None, cells))  # Aligned with more tabs than the numbers need.
    if delimiter != " " or len(cells) == width:
        return cells
    with_units = re.findall(r"\S+(?:\s+[\[(][^\])]{0,30}[\])])?", line.strip())
    by_gaps = re.split(r"\s{2,}|\t", line.strip())
    by_names: list[str] = []
    for part in with_units:
        joined = f"{by_names[-1]} {part}" if by_names else ""
        if parse_heading(joined).quantity:
            by_names[-1] = joined
        else:
            by_names.append(part)
    return next((way for way in (by_gaps, with_units, by_names) if len(way) == width), cells)


def _header_at(
    at: int,
    above: int | None,
    below: Sequence[int],
    is_data: Sequence[bool],
    lines: Sequence[str],
    rows: Sequence[list[str]],
    delimiter: str,
) -> Header:
    data = [i for i in below if is_data[i]]
    width = len(rows[data[0]])
    headings = split_headings(lines[at], delimiter, width)
    units = [""] * len(headings)
    used = {at}
    known = [parse_heading(heading).quantity for heading in headings]
    has_loads = "Fz" in known or sum(map(bool, map(load_of, headings))) > 1
    for i in [*below, *([] if above is None else [above])]:
        if i > data[0]:
            continue
        cells = split_headings(lines[i], delimiter, width)
        if is_unit_row(cells) and not any(units):
            if delimiter == " " and len(cells) != len(headings):
                cells = _aligned(lines[at], headings, lines[i])
            units = [*cells, *units][: len(cells)] + units[len(cells) :]
            used.add(i)
        elif not has_loads and (loads := _row_of_loads(cells, known, is_above=i < at)):
            headings = _with_loads(headings, loads)
            units += [""] * (len(headings) - len(units))
            used.add(i)
    if any(units) and rows[data[0]][1:4] in (["1", "2", "3"], ["2", "3", "4"]):
        counted = [cell for cell in rows[data[0]] if cell]
        if counted == [str(number + 1) for number in range(len(counted))]:
            used.add(data[0])  # AiM's export numbers its channels below their units.
    data_line = next((i for i in data if i not in used), data[-1] + 1)
    # Rows with gaps are data too, and must be counted.
    partial = [i for i in below if max(used) < i < data_line and _starts_row(rows[i], width)]
    data_line = min([data_line, *partial])
    columns = [
        Column(heading, None, unit.strip("[]() ") or None)
        for heading, unit in zip(headings, units, strict=False)
    ]
    return Header(columns, [lines[i] for i in range(data_line) if i not in used], data_line)


def _has_corner(rows: Sequence[list[str]]) -> bool:
    """Tell a first row of numbers whose corner cell is empty or a word, as in a pivot table."""
    return len(rows) == 2 and all(rows) and not is_number(rows[0][0]) and is_number(rows[1][0])


def _is_carpet(rows: Sequence[list[str]], request: Request) -> bool:
    """Tell CarSim's layout: a zero and rising loads, above rising slips and their forces."""
    if len(rows) < 3 or request.options.columns.keys() - {"kappa", "alpha"}:
        return False
    try:
        (corner, *loads), *body = ([float(x.replace(",", ".")) for x in row] for row in rows)
    except ValueError:
        return False
    slips = [row[0] for row in body]
    are_rising = all(a < b for axis in (loads, slips) for a, b in pairwise(axis))
    if corner or len(loads) < 2 or loads[0] < _LEAST_CARPET_LOAD or not are_rising:
        return False
    if slips[-1] > _MOST_CARPET_SLIP and not request.options.columns:
        raise DataError(
            f"It is a carpet whose first column reaches {slips[-1]:g}. For slip angles, give "
            f"{option('columns', 'alpha=1')}; for slip, {option('columns', 'slip=1')}."
        )
    return True


def _row_of_loads(cells: list[str], known: list[str | None], is_above: bool) -> list[str]:
    """Return the loads of a second header row, which gives one to each column of forces."""
    cells = [cell if parse_heading(cell).quantity != "Fz" else "" for cell in cells]
    loads = [cell for cell in cells if cell]
    spelled_out = all(load_in_name(cell) for cell in loads)
    slip_is_free = not any(c for c, name in zip(cells, known, strict=False) if name in SLIPS)
    spans = len(known) < len(cells) or None in known or len(set(known)) < len(known)
    bare = all(map(is_number, loads)) and slip_is_free and spans and any(k in SLIPS for k in known)
    if len(loads) < 2 or len(set(loads)) < len(loads) or not (spelled_out or bare):
        return []
    if is_above:  # A merged cell spans the columns to its right.
        cells += [""] * (len(known) - len(cells))
        for i in range(1, len(cells)):
            cells[i] = cells[i] or cells[i - 1]
    names = chain(known, repeat(None))
    if len({c for c, name in zip(cells, names, strict=False) if c and name not in SLIPS}) < 2:
        return []
    return [f"Fz={cell}" if is_number(cell) else cell for cell in cells]


def _with_loads(headings: list[str], loads: list[str]) -> list[str]:
    headings = headings + [""] * (len(loads) - len(headings))
    result, last = [], ""
    for i, heading in enumerate(headings):
        load = loads[i] if i < len(loads) else ""
        is_slip = parse_heading(heading).quantity in SLIPS
        last = "" if is_slip else heading or last
        result.append(f"{last} @ {load}" if load and not is_slip else heading)
    return result


def _aligned(header_line: str, headings: Sequence[str], unit_line: str) -> list[str]:
    """Give each unit to the heading above it, where some headings have none."""
    centres, start = [], 0
    for heading in headings:
        start = max(header_line.find(heading, start), start) + len(heading)
        centres.append(start - len(heading) / 2)
    units = [""] * len(headings)
    for match in re.finditer(r"(?i)deg [cf]\b|[^\s#!$]+", unit_line if headings else ""):
        middle = (match.start() + match.end()) / 2
        units[min(range(len(centres)), key=lambda i: abs(centres[i] - middle))] = match[0]
    return units


def _count_numbers(cells: Sequence[str], line: str, delimiter: str) -> int:
    count = sum(map(is_quantity, cells[:100]))
    is_prose = delimiter == " " and 3 * count < len(cells[:100])
    return 0 if is_prose or _COMMENT.match(line) or "=" in line[:20] else count


def _starts_row(cells: Sequence[str], width: int) -> bool:
    return (
        len(cells) == width and any(map(is_number, cells)) and not parse_heading(cells[0]).quantity
    )


def _is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None and re.search(r"---|===|___|\*\*\*", line) is not None


def _filled_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width
