"""Time columns, and channels that were sampled at different times."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.arrays import Array, Mask, quantile
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.readers.options import ReadOptions
from fitter.readers.qualified import is_of_a_vehicle, qualified
from fitter.readers.raw import Cells, Column, Origin, RawTable, check_limit
from fitter.units import conversion

_TIME_OF_DAY = (
    r"(?i)(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d(?:[.,]\d+)?) ?(?P<half>[ap]m)?"
)
_DAY = 86_400.0
_FIRST_EPOCH, _LAST_EPOCH = 1e8, 1e10  # Seconds since 1970, in 1973 and in 2286.
_FIRST_SERIAL, _LAST_SERIAL = 25_569, 73_050  # A spreadsheet's days, in 1970 and in 2100.
_LONGEST_SERIAL_STEP = 5.0  # s. Taken as seconds, such days would mean a rate above 17 kHz.
_DROPOUT = 5  # Times a channel's usual interval. A longer gap is not bridged...
_SHORTEST_DROPOUT = 0.25  # s. ...unless it is shorter than this, over which a car changes little.
_COUNTS = ("gear", "lap", "sweep")


def with_seconds(column: Column) -> Column:
    """Return as seconds a column of clock times (`14:03:07.25`, with or without a date), of times
    since 1970, or of a spreadsheet's days. Any other column is returned as it is.
    """
    if column.values is None or column.meaning.quantity != "t" or not len(column.values):
        return column
    if column.is_text:
        seconds = _time_of_day(column.values)
        return column if np.isnan(seconds).all() else column._replace(values=seconds, unit="s")
    last = np.fmax.reduce(column.values[-100:])
    step = quantile(np.diff(column.values[-100:]))
    is_day = _FIRST_SERIAL < last < _LAST_SERIAL or 0.1 < column.values[0] < 1
    if column.meaning.unit is None and is_day and 0 < step < _LONGEST_SERIAL_STEP / _DAY:
        start = np.fmin.reduce(column.values)
        return column._replace(values=np.round((column.values - start) * _DAY, 5), unit="s")
    for unit, per_second in ("ms", 1e3), ("us", 1e6), ("ns", 1e9):
        if column.meaning.unit is None and _FIRST_EPOCH < last / per_second < _LAST_EPOCH:
            return column._replace(unit=unit)
    return column


def _time_of_day(cells: Cells) -> Array:
    """Return the seconds from the first row. Dates are passed over, as their order is in doubt."""
    import pandas as pd

    parts = pd.Series(cells, dtype=object).astype(str).str.extract(_TIME_OF_DAY)
    hours, minutes = parts.hours.astype(float).fillna(0), parts.minutes.astype(float)
    hours = hours.where(parts.half.isna(), hours % 12 + 12 * (parts.half.str.lower() == "pm"))
    seconds = 3600 * hours + 60 * minutes + parts.seconds.str.replace(",", ".").astype(float)
    times = seconds.to_numpy(dtype=np.float64, copy=True)
    if (known := ~np.isnan(times)).any():
        period = _DAY if parts.hours.notna().any() else 3600.0
        times[known] = np.unwrap(times[known], period=period) - times[known][0]
    return times


def clock_of(table: RawTable) -> Column | None:
    """Return the column that best stands for the time."""
    clocks = [c for c in table.numeric() if c.meaning.quantity == "t"]
    return min(clocks, key=lambda column: column.meaning.rank, default=None)


def with_clock(table: RawTable, options: ReadOptions) -> RawTable:
    """Give a table with no time the one of `rate`, or of the rate that MoTeC states above it."""
    if clock_of(table) or "t" in options.columns:
        if options.rate:
            text = f"It has a time of its own, so {option('rate')} was not used."
            return table.noting(Finding("rate-not-used", "warning", text))
        return table
    stated = re.search(r"(?im)^\W*sample rate\W+([1-9]\d*(?:[.,]\d+)?)", table.title)
    if rate := options.rate or (stated and float(stated[1].replace(",", "."))):
        return table.adding(Column("time", np.arange(table.rows) / rate, "s", Origin.SAMPLE_RATE))
    return table


def rising(times: Array) -> Mask:
    """Mark the rows that are later than every row above them."""
    return times > np.fmax.accumulate(np.append(-np.inf, times[:-1]))


def resampled(column_times: Array, values: Array, times: Array, quantity: str | None) -> Array:
    """Return a channel at `times`, with NaN where it dropped out or was not yet logged.

    A count, such as the gear, is held. Any other `quantity` is interpolated linearly.
    """
    values = _unwrapped(values) if quantity == "heading" else values
    known = np.isfinite(values) & np.isfinite(column_times)
    known[known] = rising(column_times[known])
    own, values = column_times[known], values[known]
    if not len(own):
        return np.full(len(times), np.nan)
    usual = quantile(np.diff(own))
    before = np.maximum(np.searchsorted(own, times, side="right") - 1, 0)
    result = values[before] if quantity in _COUNTS else np.interp(times, own, values)
    bridged = np.append(np.diff(own) <= max(_DROPOUT * usual, _SHORTEST_DROPOUT), False)
    inside = bridged[before] & (times >= own[0])
    return np.where(inside | (np.abs(times - own[before]) <= 1.001 * usual), result, np.nan)


def aligned(tables: Sequence[RawTable], format: str) -> RawTable:
    """Join tables that each have a time column, at the rate of the fastest that is read."""
    timed: list[tuple[Array, Column]] = []
    unread: list[Column] = []
    for table in tables:
        clock = clock_of(table)
        read = [c for c in table.numeric() if c.meaning.quantity != "t"] if clock else []
        unread += [
            column._replace(values=None)
            for column in table.columns
            if not column.stated and column is not clock and all(column is not c for c in read)
        ]
        if clock and table.rows > 1:
            factor, _ = conversion(clock.meaning.unit or "s", "s") or (np.nan, 0)
            timed += [(factor * np.asarray(clock.values), column) for column in read]
    is_log = is_of_a_vehicle(column for _, column in timed)  # Its wheels' forces go unused.
    clocks = [own for own, column in timed if not (is_log and qualified(column.heading))]
    times = _common_times(clocks) if clocks else np.empty(0)
    check_limit("values", len(times) * len(timed))
    columns = [Column("time", times, "s")]
    for own, column in timed:
        if not np.array_equal(own, times):
            values = resampled(own, np.asarray(column.values), times, column.meaning.quantity)
            column = column._replace(values=values)
        columns.append(column)
    findings = tuple(dict.fromkeys(found for table in tables for found in table.findings))
    return RawTable(columns=columns + unread, rows=len(times), format=format, findings=findings)


def _unwrapped(values: Array) -> Array:
    """Return a heading without its jumps of a whole turn, so that it can be interpolated."""
    known = np.isfinite(values)
    if not known.any():
        return values
    jump = np.abs(np.diff(values[known])).max(initial=0.0)
    # Bare degrees that never wrap may change by more than π a row, but their span tells them.
    if jump > 180 or np.ptp(values[known]) < 2.01 * np.pi:
        values = values.copy()
        values[known] = np.unwrap(values[known], period=360.0 if jump > 180 else 2 * np.pi)
    return values


def by_own_clocks(table: RawTable) -> RawTable:
    """Align a table in which each channel, or group of them, follows a time column of its own."""
    best = clock_of(table)
    starts = [
        place
        for place, column in enumerate(table.columns)
        if best and column.values is not None and column.meaning == best.meaning
    ]
    if len(starts) < 2:
        return table
    parts = zip([0, *starts[1:]], [*starts[1:], None], strict=True)
    return aligned([replace(table, columns=table.columns[a:b]) for a, b in parts], table.format)


def _common_times(clocks: Sequence[Array]) -> Array:
    """Return the times of the fastest clock, continued at its rate as far as any other runs."""
    clocks = [times[np.isfinite(times)] for times in clocks]
    clocks = [
        times
        for times in (times[rising(times)] for times in clocks if len(times))
        if times.size > 1
    ]
    if not clocks:
        raise DataError("Its times do not rise. Check the time channel and its unit.")
    fastest = min(clocks, key=lambda times: quantile(np.diff(times)))
    step = quantile(np.diff(fastest))
    before = int((fastest[0] - min(times[0] for times in clocks)) / step)
    after = int((max(times[-1] for times in clocks) - fastest[-1]) / step)
    check_limit("rows", before + len(fastest) + after)
    earlier = fastest[0] - step * np.arange(before, 0, -1)
    later = fastest[-1] + step * np.arange(1, after + 1)
    return np.concatenate([earlier, fastest, later])
