"""Files with several named tables: the sheets of a workbook, the structs of a MATLAB file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.readers.columns import with_named_conditions
from fitter.readers.formats.clocks import aligned, clock_of
from fitter.readers.headings import SLIPS, key
from fitter.readers.pivots import to_long
from fitter.readers.qualified import with_owners
from fitter.readers.raw import MOST_LISTED, Origin, RawTable, Request, listed, stack
from fitter.readers.stated import conditions_in_name, load_in_name

_OUTPUTS = frozenset(["Fx", "mu", "mu_y", "Fy", "Mz"])


def asked_for(names: Sequence[str], sheet: str | None) -> list[str]:
    """Return the name that `sheet` gives, by itself or by number; else all of them."""
    if sheet is None or (sheet == "all" and sheet not in names):
        return list(names)
    found = [name for name in names if name.casefold() == sheet.casefold()]
    found = found or [name for number, name in enumerate(names, 1) if str(number) == sheet]
    if not found:
        raise DataError(f"It has no sheet {sheet!r}. It has: {listed(names)}.")
    return found[:1]


def read_sheets(
    names: Sequence[str], read: Callable[[str], RawTable], request: Request, kind: str
) -> RawTable:
    """Read and join named parts. Those that are no table, such as notes, are passed over."""
    tables: dict[str, RawTable] = {}
    failures: dict[str, DataError] = {}
    curves: list[str] = []
    for name in names:
        try:
            tables[name] = to_long(with_owners(read(name), request), request.options)
        except DataError as error:
            failures[name] = error
        else:
            curves += [name] * has_curve(tables[name], request)
            if len(curves) == MOST_LISTED + 1:  # The rest would not even be named.
                _check_one_test(curves, request, kind)
    for name, failure in failures.items():
        if not tables or load_in_name(name):
            raise DataError(f"In {name!r}: {failure.text}")
    if not tables:
        raise DataError(f"It has no {kind}.")
    table = join_sheets(tables, request, kind)
    empty = [name for name, failure in failures.items() if failure.code == "no-table"]
    if empty:
        text = f"{listed(map(repr, empty))} {'hold' if empty[1:] else 'holds'} no table."
        table = table.noting(Finding("sheets-read", "note", text))
    texts = [f"{x!r} was not read: {why.text}" for x, why in failures.items() if x not in empty]
    if len(texts) > MOST_LISTED:
        texts[MOST_LISTED:] = [f"Nor were {len(texts) - MOST_LISTED:,} more {kind}."]
    return table.noting(*(Finding("sheet-not-read", "warning", text) for text in texts))


def join_sheets(tables: Mapping[str, RawTable], request: Request, kind: str) -> RawTable:
    """Return the one table with a curve, or several that are plainly one test."""
    chosen = {name: table for name, table in tables.items() if has_curve(table, request)}
    if not chosen and sum(map(bool, map(clock_of, tables.values()))) > 1:  # One for each sensor.
        return aligned(list(tables.values()), next(iter(tables.values())).format)
    if not chosen:
        name = max(tables, key=lambda name: bool(clock_of(tables[name])))
        chosen = {name: tables[name]}
    _check_one_test(list(chosen), request, kind)
    # Mz may be on other sheets than Fy.
    by_outputs: dict[frozenset[str | None], list[RawTable]] = {}
    for name, whole in chosen.items():
        for part in (whole, *whole.others):
            outputs = frozenset(c.meaning.quantity for c in part.numeric()) & _OUTPUTS
            by_outputs.setdefault(outputs, []).append(
                _labelled(replace(part, others=()), name, request)
            )
    first, *others = (stack(parts, kind) for parts in by_outputs.values())
    table = replace(first, others=tuple(others))
    text = f"Of its {kind}, these were read: {listed(chosen)}."
    return table.noting(Finding("sheets-read", "note", text)) if len(tables) > 1 else table


def _check_one_test(names: list[str], request: Request, kind: str) -> None:
    together = request.options.sheet == "all" or "sheet" in map(str.lower, request.names)
    if len(names) > 1 and not together and not _differ_only_in_conditions(names):
        raise DataError(
            f"Several {kind} hold data: {listed(names)}. Choose with "
            f"{option('sheet', 'NAME')}, read them as one tyre with {option('sheet', 'all')}, "
            f"or fit each with {option('group_by', 'sheet')}."
        )


def has_curve(table: RawTable, request: Request) -> bool:
    columns = [(i, c) for i, c in enumerate(table.columns) if not c.stated]
    known = {c.meaning.quantity for _, c in columns}
    if any(request.named(column, place) for place, column in columns):
        known |= request.options.columns.keys()
    return bool(table.rows and known & set(SLIPS) and known & _OUTPUTS)


def _differ_only_in_conditions(names: list[str]) -> bool:
    rests = set()
    for name in names:
        rest = conditions_in_name(name, {}).rest
        load = load_in_name(rest)
        rests.add(key(load.rest if load else rest) if load or rest != name else None)
    return len(rests) == 1 and None not in rests


def _labelled(table: RawTable, name: str, request: Request) -> RawTable:
    load = load_in_name(name)
    if load and not any(column.meaning.quantity == "Fz" for column in table.columns):
        table = table.stating(*load.stated, Origin.SHEET_NAME)
    table = with_named_conditions(table, name, Origin.SHEET_NAME, request.options)
    return table.stating("sheet", name, None, Origin.SHEET_NAME)
