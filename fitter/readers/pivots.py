"""Tables with slip down the side and one column for each load."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import Finding
from fitter.readers.headings import Heading, parse_heading
from fitter.readers.options import ReadOptions
from fitter.readers.raw import Column, RawTable, check_limit
from fitter.readers.stated import LoadInName, Stated, load_in_name
from fitter.tyres.point import FORCE_OF
from fitter.units import conversion

_OUTPUTS = ("Fx", "Fy", "mu", "mu_y", "Mz")
_LEAST_BARE_LOAD = 100  # N. The 2 of "Fx2" numbers a run, and the 2000 of "Fx2000" is a load.
_MOST_FRICTION = 5
_BARE_LOAD = re.compile(
    r"(?P<symbol>[^\W\d_]{1,3})?[ @]*(?P<load>\d[\d.,' ]*(?:[eE]\+?\d\d?)?(?:[^\W\d_]{1,3})?)"
)


class LoadHeading(NamedTuple):
    load: Stated
    meaning: Heading
    """What the heading says besides."""


class Corner(NamedTuple):
    """The halves of a corner cell: the heading of the slips below it, and of the loads beside."""

    slip: str
    load: str


class _Curve(NamedTuple):
    """One load's column of a force, a friction or a moment, and the slips that go with it."""

    slip: Column
    output: Column
    load: Stated
    meaning: Heading

    @property
    def unit(self) -> str | None:
        return self.output.unit or self.meaning.unit

    @property
    def form(self) -> tuple[object, ...]:
        """What all curves of a table must share."""
        slip, has_load_unit = self.slip.meaning, self.load.unit is not None
        of_slip = slip.quantity, slip.definition, slip.unit
        return *of_slip, self.meaning.quantity, self.unit, has_load_unit


def load_of(heading: str) -> LoadHeading | None:
    """Return the load in a heading such as `2000`, `Fz=2kN` or `mu @ 2 kN`, and the rest."""
    if not re.search(r"\d", heading) or parse_heading(heading).quantity:
        return None
    heading = heading.removeprefix("-")  # A load in SAE axes.
    found = load_in_name(heading) or _bare_load(heading)
    if found is None:
        return None
    rest = re.sub(r"\b(?:at|bei|при)\b|[@=]|\(\s*\)|\[\s*\]", " ", found.rest.replace("_", " "))
    meaning = parse_heading(rest.strip(" ,:"))
    if meaning.quantity in (*_OUTPUTS, *FORCE_OF) or not re.search(r"\w", meaning.name):
        return LoadHeading(found.stated, meaning)
    return None


def _bare_load(heading: str) -> LoadInName | None:
    """Return a load that nothing marks as one, as in `2000`, `Fx2000` or `2 [kN]`."""
    stem = parse_heading(heading.replace("_", " "))
    if not (bare := _BARE_LOAD.fullmatch(stem.name)):
        return None
    symbol, load = bare["symbol"] or "", bare["load"]
    if symbol and float(re.sub(r"\D.*", "", load)) < _LEAST_BARE_LOAD:
        return None
    found = load_in_name(f"{symbol} Fz={load} [{stem.unit or ''}]")
    if found and not symbol and stem.unit and not found.stated.unit:
        return LoadInName(found.stated._replace(unit=stem.unit), "")
    return found


def corner_of(heading: str) -> Corner | None:
    r"""Return the two halves of a corner cell such as `slip \ Fz [kN]`."""
    for match in re.finditer(r"[\\/|]", heading[:200]):
        side, top = heading[: match.start()], heading[match.end() :]
        if parse_heading(side).quantity in FORCE_OF and parse_heading(top).quantity == "Fz":
            return Corner(side.strip(), top.strip())
    return None


def to_long(table: RawTable, options: ReadOptions) -> RawTable:
    """Return a table with a column for each load as one row for each cell; any other as it is."""
    if "Fz" in options.columns or options.columns.keys() & set(_OUTPUTS):
        return table
    real = [c for c in table.columns if not c.stated and c.values is not None and not c.is_text]
    quantities = [column.meaning.quantity for column in real]
    if {"Fz", *_OUTPUTS} & set(quantities):
        return table
    slips = [column for column in real if column.meaning.quantity in FORCE_OF]
    # Of several, each serves the columns to its right. The only one may stand anywhere.
    slip, load_unit, curves = slips[0] if len(slips) == 1 else None, None, []
    headed = [(column, found) for column in real if (found := load_of(column.heading))]
    own = {load: _own_slip(c, rest) for c, (load, rest) in headed if rest.quantity in FORCE_OF}
    if len(own) < sum(rest.quantity in FORCE_OF for _, (_, rest) in headed):
        own = {}  # A load that was run twice: each force goes with the slip to its left.
    for place, column in enumerate(table.columns):
        if column.values is None or column.is_text or column.stated:
            continue
        found, corner = load_of(column.heading), corner_of(column.heading)
        if corner:
            slip, load_unit = column._replace(heading=corner.slip), parse_heading(corner.load).unit
        elif named := [
            q for q in FORCE_OF if options.columns.get(q) in (column.heading, str(place + 1))
        ]:
            heading = "slip" if named == ["kappa"] else "alpha"
            slip = column._replace(heading=heading, unit=column.meaning.unit)
        elif column.meaning.quantity in FORCE_OF:
            slip = column
        elif found and found.meaning.quantity in FORCE_OF:
            slip = _own_slip(column, found.meaning)
        elif found and (its := own.get(found.load, slip)) and table.columns[0].heading != "1":
            curves += [_Curve(its, column, *found)] * (its.meaning.quantity in FORCE_OF)
    if not curves:
        return table
    used = [curve.output.heading for curve in curves]
    if unread := [c.heading for c in table.columns if _is_unknown(c) and c.heading not in used]:
        text = f"No load was found in these headings, so they were not read: {', '.join(unread)}."
        table = table.noting(Finding("column-not-read", "warning", text))
    return _unpivot(table, curves, load_unit)


def _own_slip(column: Column, meaning: Heading) -> Column:
    """Return the column of slip that one load has to itself, without the load in its heading."""
    definition = meaning.definition if meaning.definition != "kappa" else None
    name = f"{definition} slip" if definition else meaning.name
    return column._replace(heading=name, unit=column.unit or meaning.unit)


def _is_unknown(column: Column) -> bool:
    return bool(column.heading) and column.values is None


def _unpivot(table: RawTable, curves: list[_Curve], load_unit: str | None) -> RawTable:
    check_limit("rows", table.rows * len(curves))
    if any(curve.meaning.quantity == "Fx" for curve in curves):
        curves = [curve for curve in curves if curve.meaning.quantity != "mu"]
    moments = [curve for curve in curves if curve.meaning.quantity == "Mz"]
    if 0 < len(moments) < len(curves):
        others = (_unpivot(table, moments, load_unit),)
        rest = [curve for curve in curves if curve.meaning.quantity != "Mz"]
        return replace(_unpivot(table, rest, load_unit), others=others)
    if len({curve.form for curve in curves}) > 1:
        raise DataError("Its columns for the loads differ in quantity or unit. Make them alike.")
    slip, _, load, meaning = first = curves[0]
    loads = np.array([float(curve.load.value) * _newtons(curve.load.unit) for curve in curves])
    forces = [np.asarray(curve.output.values) for curve in curves]
    slips = np.concatenate([np.asarray(curve.slip.values) for curve in curves])
    unit, name = first.unit, meaning.name
    if meaning.quantity is None:
        is_friction = _looks_like_friction(forces, loads) if unit is None else conversion(unit, "-")
        name = "mu" if is_friction else FORCE_OF[str(slip.meaning.quantity)]
    columns = [
        slip._replace(values=slips),
        Column("Fz", np.repeat(loads, table.rows), "N" if load.unit else load_unit),
        Column(name, np.concatenate(forces), unit),
    ]
    columns += [
        c._replace(values=np.tile(c.values, len(curves)))
        for c in table.columns
        if c.values is not None
        and c.meaning.quantity not in (*FORCE_OF, "Fz")
        and (c.meaning.quantity or c.stated or c.is_text)
    ]
    note = f"Each of {len(curves)} columns was read as {name} at the load in its heading."
    # Where the curves differ in length, the shorter ones end in empty cells.
    filled = ~(np.isnan(slips) & np.isnan(np.concatenate(forces)))
    columns = [column._replace(values=np.asarray(column.values)[filled]) for column in columns]
    rows = int(np.count_nonzero(filled))
    return replace(table, columns=columns, rows=rows).noting(Finding("unpivoted", "note", note))


def _newtons(unit: str | None) -> float:
    change = conversion(unit or "N", "N")
    if change is None:
        raise DataError(f"{unit!r} in the headings is no unit of load. Write them as 2000 N.")
    return change.factor


def _looks_like_friction(curves: list[Array], loads: Array) -> bool:
    """Friction is of order one, and does not grow with the load as a force in kN would."""
    peaks = np.array([np.max(np.abs(c), initial=0, where=np.isfinite(c)) for c in curves])
    low, high = np.argmin(loads), np.argmax(loads)
    grows = peaks[high] ** 2 * loads[low] > peaks[low] ** 2 * loads[high]
    return bool(peaks.max() <= _MOST_FRICTION and not grows)
