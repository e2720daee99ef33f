"""MATLAB files: vectors, structs, cells, tables and logged signals, in any version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from fitter.errors import DataError
from fitter.files import as_text
from fitter.findings import Finding
from fitter.readers.formats.clocks import aligned, clock_of
from fitter.readers.formats.delimited import read_rows
from fitter.readers.formats.frames import from_arrays, with_unit
from fitter.readers.formats.matlab_files import load_matlab
from fitter.readers.formats.octave import load_octave
from fitter.readers.formats.sheets import asked_for, has_curve, join_sheets
from fitter.readers.headings import SLIPS, key, parse_heading, words
from fitter.readers.pivots import load_of, to_long
from fitter.readers.qualified import for_each_output, qualified, unqualified, with_owners
from fitter.readers.raw import (
    LIMITS,
    Cells,
    Column,
    Origin,
    RawTable,
    Request,
    listed,
    refusing_damage,
    stack,
)

_Struct = Mapping[str, Any]
"""A file's variables, or a struct's fields. Each may be whatever MATLAB can hold."""
_Variables = dict[str, Cells]
_DEEPEST = 8


class _Vector(NamedTuple):
    heading: str
    cells: Cells


class _Merit(NamedTuple):
    """How likely vectors of one length are to be the data, the weightiest sign first."""

    has_slip: bool
    known_names: int
    rows: int


def read_matlab(file: IO[bytes], request: Request) -> RawTable:
    is_text = file.read(2) == b"# "
    file.seek(0)
    with refusing_damage("MATLAB file"):
        content = (
            load_octave(as_text(file, request.options.encoding)) if is_text else load_matlab(file)
        )
    content = {name: value for name, value in content.items() if not str(name).startswith("__")}
    structs: dict[str, list[RawTable]] = defaultdict(list)
    failures: dict[str, DataError] = {}
    for name, variables in _records(content):
        try:
            table = _tables(variables, request)
        except DataError as error:
            if _merit(variables, 0, request).has_slip and not request.options.sheet:
                raise
            failures[name or "top level"] = error  # It has no slip, so it may not be needed.
        else:
            structs[name or "top level"] += [table] * bool(table.rows)
    asked = asked_for([*structs, *(x for x in failures if x not in structs)], request.options.sheet)
    tables = {name: _one_table(structs[name], request) for name in asked if structs[name]}
    unread = {name: failures[name].text for name in asked if name in failures}
    if unread and not any(has_curve(table, request) for table in tables.values()):
        raise failures[next(iter(unread))]
    unread |= {name: "it cannot be decoded." for name, x in content.items() if x is None}
    if not tables:
        raise DataError(
            f"These variables cannot be decoded: {listed(unread)}. Save the data as a struct."
            if unread
            else 'It holds no vectors of numbers. A MATLAB table needs pip install ".[formats]"; '
            "save any other object as a struct."
        )
    notes = [Finding("column-not-read", "note", f"Not read: {listed(unread)}.")] * bool(unread)
    return join_sheets(tables, request, "structs").noting(*notes)


def _tables(variables: _Variables, request: Request) -> RawTable:
    """Make a table for each output that has inputs of its own, as their lengths may differ."""
    is_chosen = bool(request.options.columns)
    groups = [list(variables)] if is_chosen else for_each_output(variables)
    parts = (_table({name: variables[name] for name in group}, request) for group in groups)
    first, *others = (to_long(with_owners(part, request), request.options) for part in parts)
    return replace(first, others=(*first.others, *others))


def _one_table(elements: list[RawTable], request: Request) -> RawTable:
    """Join the elements of a struct array: sweeps in turn, or signals side by side."""
    curves = [table for table in elements if has_curve(table, request)]
    if not curves and len(elements) > 1 and all(map(clock_of, elements)):
        return aligned(elements, "MATLAB")
    table = stack(curves or elements[:1], "structs")
    others = len(elements) - max(len(curves), 1)
    text = f"{others} of {len(elements)} elements hold no curve, and were not read."
    return table.noting(Finding("column-not-read", "warning", text)) if others else table


def _signals(name: str, struct: _Struct) -> _Struct:
    """Name the values of Simulink's "Structure With Time", or of a channel with its own time."""
    fields = {field.lower(): value for field, value in struct.items()}
    if "time" not in fields:
        return struct
    signals = fields.get("signals", fields)
    signals = [signals] if isinstance(signals, Mapping) else signals
    named = {"time": fields["time"]} if np.size(fields["time"]) else {}
    for number, signal in enumerate(signals if _is_structs(signals) else (), 1):
        values = next((signal[k] for k in ("values", "value", "data") if k in signal), None)
        if values is None:
            return struct
        label = next(
            (x for x in (signal.get("label"), signal.get("name")) if isinstance(x, str) and x), None
        )
        label = (label or (name if len(signals) == 1 else f"{name}.{number}")).strip("<>")
        named[with_unit(label, signal.get("units", signal.get("unit")))] = values
    return named if len(named) > ("time" in named) else struct


def _cells_as_structs(content: _Struct) -> list[_Struct]:
    """Return cell arrays with one vector for each sweep as one struct for each sweep.

    A vector with one number for each cell, such as the loads, is shared out among them.
    """
    lists = {n: v for n, v in content.items() if isinstance(v, np.ndarray) and v.ndim == 1}
    counts = {len(v) for v in lists.values() if len(v) and isinstance(v[0], np.ndarray)}
    return [
        {name: cells[place] for name, cells in lists.items() if len(cells) == count}
        for count in counts
        for place in range(count)
    ]


def _records(
    content: _Struct, path: tuple[str, ...] = (), outer: _Variables | None = None
) -> Iterator[tuple[str, _Variables]]:
    """Yield each struct that holds vectors: its name, and its variables with the single
    values around it. The elements of a struct array share a name.
    """
    variables: _Variables = {}
    inner = [("cells", part) for part in _cells_as_structs(content)]
    shared_out = {name for _, part in inner for name in part}
    content = {name: value for name, value in content.items() if name not in shared_out}
    for name, value in content.items():
        if isinstance(value, Mapping):
            inner.append((name, _signals(name, value)))
        elif _is_structs(value):
            inner += [(name, part) for part in _joined([_signals(name, x) for x in value])]
        elif isinstance(value, str | int | float | list | np.ndarray | np.number):
            try:
                variables[name] = np.squeeze(np.asarray(value))
            except ValueError:  # A ragged cell array.
                continue
    # The Tire Test Consortium lists its units in a struct of their own.
    for _, part in inner:
        if {"name", "units"} <= part.keys():
            names = map(key, np.ravel(part["name"]).astype(str))
            units = dict(zip(names, np.ravel(part["units"]), strict=False))
            variables = {
                with_unit(name, units.get(key(name))): value for name, value in variables.items()
            }
    variables = (outer or {}) | variables
    if any(_is_sheet(v) or (v.ndim and v.dtype.kind in "fiub") for v in variables.values()):
        yield ".".join(path), variables
    single = {name: value for name, value in variables.items() if not value.ndim}
    for name, part in inner if len(path) < _DEEPEST else ():
        yield from _records(part, (*path, name), single)


def _is_sheet(value: Cells) -> bool:
    """Tell a cell array with headings above numbers, as `readcell` gives."""
    is_cells = value.ndim == 2 and value.dtype == object and value.size > 0
    return is_cells and any(isinstance(x, str) for x in value[0])


def _is_structs(value: Any) -> bool:
    is_list = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return is_list and len(value) > 0 and all(isinstance(item, Mapping) for item in value)


def _joined(elements: list[_Struct]) -> list[_Struct]:
    """Make one struct of an array that has one sample in each element."""
    if not elements:
        return []
    single = [
        name
        for name in elements[0]
        if all(np.isscalar(e.get(name)) or _is_empty(e.get(name)) for e in elements)
    ]
    is_slip = {name: parse_heading(name).quantity in SLIPS for name in elements[0]}
    slips_are_single = [name in single for name in is_slip if is_slip[name]]
    if not all(slips_are_single or [2 * len(single) >= len(is_slip)]):
        return elements
    return [
        {
            name: np.array([np.nan if _is_empty(e[name]) else e[name] for e in elements])
            for name in single
        }
    ]


def _is_empty(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.size == 0


def _table(variables: _Variables, request: Request) -> RawTable:
    """Make a table of the variables. Vectors that it cannot hold are named in a warning."""
    by_length: dict[int, list[_Vector]] = defaultdict(list)
    for name, value in variables.items():
        for vector in _columns(name, value, variables):
            by_length[len(vector.cells)].append(vector)
    merits = {
        rows: _merit([vector.heading for vector in vectors], rows, request)
        for rows, vectors in by_length.items()
    }
    groups = [by_length[rows] for rows in sorted(merits, key=merits.__getitem__, reverse=True)]
    timed = [items for items in map(_with_clock, groups) if items]
    sheet = next(filter(_is_sheet, variables.values()), None)
    curves = [item for items in groups for item in items if load_of(item.heading)]
    if len({len(cells) for _, cells in curves}) > 1:  # Each load has vectors of its own length.
        rows = max(len(cells) for _, cells in curves)
        read = [_Vector(n, np.append(x, np.full(rows - len(x), np.nan))) for n, x in curves]
        table = from_arrays(read, request, "MATLAB")
    elif len(timed) > 1:
        read = [item for items in timed for item in items]
        table = aligned([from_arrays(items, request, "MATLAB") for items in timed], "MATLAB")
    elif sheet is not None and not any(merit.has_slip for merit in merits.values()):
        read = []
        table = replace(_sheet_table(sheet, request), format="MATLAB")
    else:
        table = from_arrays(read := groups[0] if groups else [], request, "MATLAB")
    names = {name for name, _ in read}
    left = [Column(name, None) for items in groups for name, _ in items if name not in names]
    is_grid = any("@" in name for name in names)  # Whose loads came from one of them.
    lost = [c.heading for c in left if c.meaning.quantity not in (None, "t", "Fz" * is_grid)]
    table = replace(table, columns=[*table.columns, *(c for c in left if not is_grid)])
    if lost:
        text = (
            f"These vectors differ in length from the others, and were not read: {', '.join(lost)}."
        )
        table = table.noting(Finding("column-not-read", "warning", text))
    for name, value in variables.items():
        column = Column(name, None)
        if (found := qualified(name)) and found.owner in variables:  # As the load of `Fz_Fy`.
            column = Column(found.stem, None)
        if (
            not value.ndim
            and value.dtype.kind in "fiuU"
            and (column.meaning.quantity or request.named(column))
        ):
            table = table.stating(column.heading, value.item(), None, Origin.VARIABLE)
    title = [
        str(value) for value in variables.values() if not value.ndim and value.dtype.kind == "U"
    ]
    return replace(table, title="\n".join(title))


def _with_clock(items: list[_Vector]) -> list[_Vector]:
    """Return vectors of one length with one such as `t_imu` as their time, or none of them."""
    for place, (name, cells) in enumerate(items):
        if len(items) > 1 and {"t", "time", "tout", "timestamp"} & set(words(name)):
            clock = _Vector(with_unit("time", parse_heading(name).unit), cells)
            return [clock, *items[:place], *items[place + 1 :]]
    return []


def _sheet_table(cells: Cells, request: Request) -> RawTable:
    if len(cells) == 2 and np.size(cells[1, 0]) > 1:  # A vector below each heading.
        return from_arrays(cells.T, request, "MATLAB")
    return read_rows(([x if np.size(x) else "" for x in row] for row in cells), request)


def _columns(name: str, value: Cells, variables: _Variables) -> list[_Vector]:
    if value.ndim == 1 and len(value):
        return [_Vector(name, value)]
    if value.ndim != 2 or value.dtype.kind not in "fiu":
        return []
    vectors = {parse_heading(n).quantity: v for n, v in variables.items() if v.ndim == 1}
    loads, slips = vectors.get("Fz"), vectors.get("kappa", vectors.get("alpha"))
    if (
        loads is not None
        and slips is not None
        and sorted(value.shape) == sorted([len(loads), len(slips)])
    ):
        if len(loads) == len(slips):
            if parse_heading(name).quantity is None and vectors.keys() & {"Fx", "Fy", "mu", "mu_y"}:
                return []  # The vectors are the data, a row for each sample.
            raise DataError(f"{name} is square, so its rows could be slips or loads. Save vectors.")
        curves = value if len(value) == len(loads) else value.T
        return [
            _Vector(f"{name} @ Fz={abs(load):f}", curve)
            for load, curve in zip(loads.astype(float), curves, strict=True)
        ]
    if parse_heading(name).quantity:  # Grids, as meshgrid makes.
        return [_Vector(name, value.ravel(order="F" if value.shape[0] > value.shape[1] else "C"))]
    curves = value.T if value.shape[0] >= value.shape[1] else value
    if len(curves) > LIMITS["columns"]:  # An image, or the like.
        return []
    names = [v for v in variables.values() if v.shape == (len(curves),) and v.dtype.kind in "OU"]
    headings = names[0] if names else range(1, len(curves) + 1)
    return [
        _Vector(str(heading).strip(), curve)
        for heading, curve in zip(headings, curves, strict=True)
    ]


def _merit(headings: Iterable[str], rows: int, request: Request) -> _Merit:
    columns = [unqualified(Column(heading, None)) for heading in headings]
    known = sum(bool(column.meaning.quantity or request.named(column)) for column in columns)
    has_slip = any(c.meaning.quantity in SLIPS or request.named(c) for c in columns)
    return _Merit(has_slip, known, rows)
