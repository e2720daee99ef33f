"""Filters as SQL."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from fitter.errors import DAMAGED, DataError
from fitter.store import names, trends
from fitter.store.filters import (
    COUNTS,
    DATA_LABELS,
    LONGEST_TERM,
    MOST_TERMS,
    SET_LABELS,
    Criterion,
    comparisons,
    criterion,
    figure,
    moment,
    shown_load,
)
from fitter.store.options import Filter
from fitter.store.schema import (
    LARGEST_ID,
    TWIN,
    coefficients,
    load_trends,
    measurement_overview,
    measurements,
    records,
    set_data,
    set_overview,
    sets,
    tags,
    timestamp,
    validations,
)
from fitter.tyres.characteristics import FIGURES
from fitter.units import CONDITION_UNITS
from fitter.where import COMPARISONS, holds, leaves

Test = sa.ColumnElement[bool]
Query = sa.Select[Any]

EQUAL_WITHIN = 0.02
"""Measured values are never exactly 83 kPa, so `=` allows this share either way."""

_OF_DATA = (*DATA_LABELS, *CONDITION_UNITS)
_ONLY_FOR_SETS = ("tags", "validation", "load", "sort")


def set_ids(connection: sa.Connection, wanted: Filter) -> list[int]:
    """Return the ids of the sets that pass, in the order asked for, else oldest first."""
    tests, of_data = _dates(sets, wanted), []
    for part in comparisons(wanted):
        if all(criterion(test, wanted).name in _OF_DATA for test in leaves(part)):
            of_data.append(holds(part, lambda test: _compare(set_data, criterion(test, wanted))))
        else:
            tests.append(holds(part, lambda test: _passes(criterion(test, wanted))))
    if len(labels := names.tag_list(wanted.tags)) > MOST_TERMS:
        raise DataError(f"A query may have at most {MOST_TERMS} tags.")
    tests += [sets.c.id.in_(sa.select(tags.c.set_id).where(_like(tags.c.tag, t))) for t in labels]
    if wanted.validation is not None:
        v = validations.c
        newest = sa.select(sa.func.max(v.id)).group_by(v.set_id)
        passed = sa.select(v.set_id).where(v.verdict == wanted.validation, v.id.in_(newest))
        tests.append(sets.c.id.in_(passed))
    if of_data:  # One measurement must meet them all.
        tests.append(sets.c.id.in_(sa.select(set_data.c.set_id).where(*of_data)))

    query = sa.select(sets.c.id).where(*tests)
    if wanted.sort:
        query, key = _sort_key(query, wanted.sort.removeprefix("-"), shown_load(wanted))
        query = query.order_by(
            (key.desc() if wanted.sort.startswith("-") else key.asc()).nulls_last()
        )
    with trends.evaluating(connection):
        found = list(connection.scalars(_page(query.order_by(sets.c.id.desc()), wanted)))
    return found if wanted.sort else found[::-1]


def set_overviews(
    connection: sa.Connection, ids: Sequence[int], load: float | None, with_coefficients: bool
) -> list[dict[str, Any]]:
    """Return rows of the `set_overview` view, with the characteristics at `load` if given.

    They were really taken at `at_load`, and `load_measured` says whether that is `load`. A set
    whose record is no JSON has the verdict `damaged`. `extrapolated` names, between commas, the
    characteristics that lie outside the measured slips.
    """
    view, record = set_overview.c, records.c.record
    is_readable = sa.exists().where(records.c.set_id == view.id, sa.func.json_valid(record))
    # The view counts a set's warnings in its record, and fails as a whole if that is no JSON.
    guarded = {
        "warnings": sa.case((is_readable, view.warnings)),
        "verdict": sa.case((is_readable, view.verdict), else_=DAMAGED),
    }
    figures = sa.func.json_each(record, "$.characteristics").table_valued("key", "value")
    beyond = sa.select(sa.func.group_concat(figures.c.key)).select_from(records)
    beyond = beyond.join(figures, sa.func.json_extract(figures.c.value, "$.extrapolated") == 1)
    marks = sa.case((is_readable, beyond.where(records.c.set_id == view.id).scalar_subquery()))
    shown = [guarded.get(c.name, c).label(c.name) for c in view]
    query = sa.select(*shown, marks.label(trends.EXTRAPOLATED)).where(view.id.in_(ids))
    rows = {row["id"]: dict(row) for row in connection.execute(query).mappings()}
    if load is not None:
        asked = (*FIGURES, trends.EXTRAPOLATED)
        values = [trends.exact(sets.c.id, name, load).label(name) for name in asked]
        nearest = trends.nearest_load(sets.c.id, load).label("at_load")
        query = sa.select(sets.c.id, *values, nearest).where(sets.c.id.in_(ids))
        with trends.evaluating(connection):
            for row in connection.execute(query).mappings():
                rows[row["id"]] |= {**row, "load": load}
                rows[row["id"]]["load_measured"] = abs(row["at_load"] / load - 1) <= EQUAL_WITHIN
    if with_coefficients:
        c = coefficients.c
        query = sa.select(c.set_id, c.name, c.value).where(c.set_id.in_(ids))
        for term in connection.execute(query):
            rows[term.set_id][term.name.rstrip(TWIN)] = term.value
    return [rows[set_id] for set_id in ids if set_id in rows]


def coefficient_names(connection: sa.Connection, ids: Sequence[int]) -> set[str]:
    query = sa.select(coefficients.c.name.collate("BINARY")).where(coefficients.c.set_id.in_(ids))
    return {name.rstrip(TWIN) for name in connection.scalars(query.distinct())}


def measurement_overviews(
    connection: sa.Connection, wanted: Filter, ids: Sequence[int] | None = None
) -> list[dict[str, Any]]:
    """Return rows of the `measurement_overview` view, oldest first."""
    parts = comparisons(wanted)
    asked = [criterion(test, wanted).name for part in parts for test in leaves(part)]
    others = [name for name in asked if name not in ("id", "name", *_OF_DATA)]
    if others := others + [name for name in _ONLY_FOR_SETS if getattr(wanted, name)]:
        raise DataError(f"Measurements have no {others[0]}. Filter by name, date or conditions.")
    tests = _dates(measurements, wanted)
    tests += [holds(p, lambda test: _compare(measurements, criterion(test, wanted))) for p in parts]
    if ids is not None:
        tests.append(measurements.c.id.in_(ids))
    passing = sa.select(measurements.c.id).where(*tests).order_by(measurements.c.id.desc())
    view = measurement_overview
    query = sa.select(view).where(view.c.id.in_(_page(passing, wanted)))
    return [dict(row) for row in connection.execute(query.order_by(view.c.id)).mappings()]


def _page(query: Query, wanted: Filter) -> Query:
    limit = LARGEST_ID if wanted.limit is None else wanted.limit
    if limit < 0 or wanted.offset < 0:
        raise DataError("The limit and the offset cannot be negative.")
    return query.limit(min(limit, LARGEST_ID)).offset(min(wanted.offset, LARGEST_ID))


def _like(column: sa.ColumnElement[str], pattern: str) -> Test:
    if len(pattern) > LONGEST_TERM:
        raise DataError(f"A pattern may have at most {LONGEST_TERM} characters.")
    if "*" not in pattern:
        return column == pattern
    return column.like(re.sub(r"[\\%_]", r"\\\g<0>", pattern).replace("*", "%"), escape="\\")


def _dates(table: sa.Table, wanted: Filter) -> list[Test]:
    tests = []
    if wanted.since is not None:
        tests.append(table.c.created >= timestamp(moment(wanted.since)))
    if wanted.until is not None:
        tests.append(table.c.created <= timestamp(moment(wanted.until, end=True)))
    return tests


def _within(c: Criterion, value_near: Callable[[float], sa.ColumnElement[Any]]) -> Test:
    """Compare a number. `value_near(x)` need only be right about its side of `x`."""

    def side(compare: Callable[[Any, float], Test], bound: float) -> Test:
        if not c.absolute:
            return compare(value_near(bound), bound)
        signs = (compare(value_near(bound), bound), compare(-value_near(-bound), bound))
        return sa.and_(*signs) if compare in (operator.lt, operator.le) else sa.or_(*signs)

    value = float(c.value)
    if c.operator not in ("==", "!="):
        return side(COMPARISONS[c.operator], value)
    margin = 0 if c.name in COUNTS else EQUAL_WITHIN * abs(value)
    equal = side(operator.ge, value - margin) & side(operator.le, value + margin)
    return equal if c.operator == "==" else ~equal


def _compare(table: sa.TableClause, c: Criterion) -> Test:
    if not isinstance(c.value, str):
        return _within(c, lambda _: table.c[c.name])
    equal = _like(table.c[c.name], c.value)
    return equal if c.operator == "==" else ~equal


def _passes(c: Criterion) -> Test:
    """Return the test of a set, wherever the store keeps what is compared."""
    if (load := c.load) is not None:
        test = _within(c, lambda bound: trends.estimate(load, exact_near=bound))
        passing = sa.select(load_trends.c.set_id).where(load_trends.c.name == c.name, test)
        passing = passing.correlate(None)  # Sorting may use the same table.
    elif c.name in sets.c:
        return _compare(sets, c)
    elif c.name in _OF_DATA:
        passing = sa.select(set_data.c.set_id).where(_compare(set_data, c))
    else:
        k = coefficients.c
        passing = sa.select(k.set_id).where(k.name == c.name, _within(c, lambda _: k.value))
    return sets.c.id.in_(passing)


def _sort_key(query: Query, name: str, load: float | None) -> tuple[Query, sa.ColumnElement[Any]]:
    """Return `query` joined to whatever holds `name`, and the expression to sort by."""
    if name == "verdict":
        return query, sa.case({"good": 0, "caution": 1, "poor": 2}, value=sets.c.verdict)
    if name not in (*SET_LABELS, *DATA_LABELS, "created"):
        name, _ = figure(name)
    if load is not None and name in FIGURES:
        t = load_trends.c
        joined = query.outerjoin(load_trends, (t.name == name) & (t.set_id == sets.c.id))
        return joined, trends.estimate(load)
    if name in sets.c:
        return query, sets.c[name]
    if name in set_data.c:
        least = sa.select(sa.func.min(set_data.c[name])).where(set_data.c.set_id == sets.c.id)
        return query, least.scalar_subquery()
    k = coefficients.alias()
    return query.outerjoin(k, (k.c.name == name) & (k.c.set_id == sets.c.id)), k.c.value
