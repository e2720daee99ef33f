"""Choosing rows by condition or by sweep, and parting them into groups."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask, quantile
from fitter.errors import DataError
from fitter.findings import Finding, command, option
from fitter.measurement import CONDITION_OF, Conditions, Measurement, joined_sweeps
from fitter.readers.columns import UNITS, Recording, find_column
from fitter.readers.curve_shape import reach, sample
from fitter.readers.headings import LABELS, key, parse_heading
from fitter.readers.options import ReadOptions
from fitter.readers.raw import Cells
from fitter.sweeps import levels
from fitter.units import in_shown_unit, shown_unit, to_si
from fitter.where import COMPARISONS, Clause, holds, parse_condition

_MOST_SET_VALUES = 30  # A column with more different values than this was measured, not set.
_NEARLY_ALL = 0.9
_TEMPERATURE_BAND = 5.0  # °C, over which grip changes by about a percent.
_MOST_TEMPERATURE_BANDS = 5
_MOST_GROUPS = 1000
_LEVEL_WIDTH = 0.05  # Of the largest value: how far a rig lets a held condition stray.


class Values(NamedTuple):
    cells: Cells
    unit: str | None = None
    channel: str | None = None
    """The channel that holds the same quantity in SI."""


def values_of(recording: Recording, name: str) -> Values:
    """Return a column as the file has it; else a channel in SI; else a condition."""
    data, table = recording.measurement, recording.table
    quantity = name if name in data else parse_heading(name).quantity
    quantity = "speed" if quantity == "Vx" and "speed" in data else quantity
    column = find_column(table, name) if table and quantity != "sweep" else None
    if column and name in data and name not in (column.heading, column.meaning.name):
        column = None  # `Fz` is the channel, where the file's column is `FZ`.
    column = column or (recording.sources.get(quantity) if quantity in LABELS else None)
    if column:
        channel = next((q for q, c in recording.sources.items() if c is column and q in data), None)
        unit = data.reading.units[channel] if channel else column.meaning.unit
        return Values(recording.cells(column), unit, channel)
    if quantity == "sweep":
        return Values(data.sweep.astype(np.float64))
    if quantity and quantity in data:
        return Values(data[quantity], UNITS[quantity], quantity)
    if quantity == "mu" and "Fx" in data and "Fz" in data:
        return Values(data["Fx"] / data["Fz"], "-")
    facts = {"file": data.name, "name": data.name, "source": data.source} | vars(data.conditions)
    fact = facts.get(CONDITION_OF.get(quantity or "", quantity) or key(name))
    if isinstance(fact, str):
        return Values(np.full(len(data), fact, dtype=object))
    if fact is not None and quantity:
        return Values(np.full(len(data), fact), UNITS[quantity])
    known = table.headings() if table else ", ".join(data.channels)
    raise DataError(f"It has no column or condition {name!r}. It has: {known}.")


def select(recording: Recording, options: ReadOptions) -> Recording:
    """Apply `skip_sweeps` and `where`, unless this measurement was read with them."""
    done = recording.measurement.reading.options
    if skipped := sorted(set(options.skip_sweeps) - set(done.get("skip_sweeps", ()))):
        sweep = recording.measurement.sweep
        rows = ~np.isin(sweep, skipped)
        if not rows.any() or skipped[0] > sweep.max():
            raise DataError(
                f"{option('skip_sweeps')} leaves out {'none' if rows.any() else 'all'} of its "
                f"{sweep.max()} sweeps. {command('inspect')} lists them."
            )
        recording = recording.keep(rows, "a skipped sweep")
    for text in options.where:
        if text not in done.get("where", ()):
            recording = _where(recording, text)
    for name in (*LABELS, *CONDITION_OF):
        condition = CONDITION_OF.get(name, name)
        value = getattr(options, condition)
        is_recorded = name in recording.measurement or name in recording.sources
        if value is not None and is_recorded and (recording.table or done.get(condition) != value):
            recording = _at_condition(recording, name, value)
    return recording


def _at_condition(recording: Recording, name: str, value: float | str) -> Recording:
    """Keep the rows at a stated condition, so that no others are stored under it."""
    condition = CONDITION_OF.get(name, name)
    if isinstance(value, str):
        names, index = _distinct(values_of(recording, name).cells)
        if len(set(names) - {""}) < 2:
            return recording  # Another name for the only one.
        rows = np.array([text.casefold() == value.casefold() for text in names])[index]
        shown, found, is_level = value, ", ".join(names[:12]), True
    else:
        cells = recording.measurement[name]
        width = _TEMPERATURE_BAND if name == "temperature" else _level_width(cells)
        distance = np.abs(cells - value)
        rows = distance <= width
        if np.mean(rows) > _NEARLY_ALL:
            return recording
        is_level = np.count_nonzero(distance <= 1.5 * width) * _NEARLY_ALL <= rows.sum()
        unit = shown_unit(UNITS[name])
        factor = in_shown_unit(1.0, UNITS[name])
        low, high = (factor * quantile(sample(cells), share) for share in (0.01, 0.99))
        shown, found = f"{factor * value:.4g} {unit}", f"{low:.3g} to {high:.3g} {unit}"
    if not (rows.any() and is_level):
        raise DataError(
            f"{option(condition)} is {shown}, but the {condition} was not held there: the data has "
            f"{found}. Leave the option out, or choose rows with {option('where')}.",
            None if rows.any() else "no-rows",
        )
    return recording.keep(rows, f"another {condition} than {shown}")


def rows_where(data: Measurement, text: str, option_name: str = "where") -> Mask:
    """Return the rows, perhaps none, that meet a condition such as `load < 900 N`.

    Names are channels and conditions, and a bare number is in SI. Errors name `option_name`.
    """
    recording = Recording(data)
    return holds(parse_condition(text, option_name), lambda test: _compare(recording, test, [], []))


def _where(recording: Recording, text: str) -> Recording:
    spans: list[str] = []
    doubts: list[Finding] = []
    rows = holds(parse_condition(text), lambda test: _compare(recording, test, spans, doubts))
    if not rows.any():
        found = "; ".join(dict.fromkeys(spans))
        raise DataError(f"No row meets {option('where')} {text!r}: {found}.", "no-rows")
    recording = replace(recording, measurement=recording.measurement.noting(*doubts))
    return recording.keep(rows, f"not {text}")


def _compare(recording: Recording, test: Clause, spans: list[str], doubts: list[Finding]) -> Mask:
    """Return the rows that pass. What the values span, and any doubt, are added to the lists."""
    cells, unit, channel = values_of(recording, test.name)
    if cells.dtype == object:
        if test.operator not in ("==", "!=") or test.absolute:
            raise DataError(f"{test.name!r} holds text. Compare it with ==, != or in.")
        names, index = _distinct(cells)
        spans.append(f"{test.name} is one of {', '.join(names[:12])}")
        equal = np.array([name.casefold() == test.value.casefold() for name in names])[index]
        return equal if test.operator == "==" else ~equal
    what = f"a value of {test.name}"
    try:
        value, is_bare = to_si(float(test.value), "-", what), True
    except ValueError:
        if channel:
            cells, unit = recording.measurement[channel], UNITS[channel]
        value, is_bare = to_si(test.value, unit or "-", what), False
    cells = np.abs(cells) if test.absolute else cells
    finite = cells[np.isfinite(cells)]
    span = f"from {finite.min():.4g} to {finite.max():.4g}" if len(finite) else "empty"
    spans.append(f"{test.name} is {span} {unit if unit not in (None, '-') else ''}".rstrip())
    # Rounding in a conversion must not decide whether 2 kN is at least 2000 N.
    width = 1e-9 * abs(value)
    if test.operator in ("==", "!=") and _is_measured(finite, channel):
        width = _level_width(finite)
    rows = COMPARISONS[test.operator](np.where(np.abs(cells - value) <= width, value, cells), value)
    if is_bare and channel and (rows.all() or not rows.any()):
        changed = not np.array_equal(sample(cells), sample(recording.measurement[channel]))
        if changed and not test.absolute:
            text = (
                f"In {option('where')}, {test.name} {test.operator} {test.value} holds for all "
                f"rows or none: {spans[-1]}."
            )
            doubts.append(Finding("bare-number", "warning", text, "Add a unit to the value."))
    return rows


def _level_width(values: Array) -> float:
    """Return how far apart two values of one level may be: less where close levels are sharp."""
    few = sample(values)
    width = _LEVEL_WIDTH * reach(few)
    centres, level = levels(few, tolerance=width / 5)
    half_gap = np.diff(centres).min(initial=2 * width) / 2
    return float(half_gap if 4 * np.std(few - centres[level]) < half_gap else width)


def _is_measured(values: Array, channel: str | None) -> bool:
    """Tell a noisy signal from set values. Whole numbers of no known quantity are counters."""
    few = sample(values)
    counts = channel == "sweep" or (channel is None and not np.any(few % 1))
    return not counts and len(np.unique(few)) > _MOST_SET_VALUES


def _distinct(cells: Cells) -> tuple[list[str], Indices]:
    """Return the different texts, in the order of their first rows, and each row's index."""
    import pandas as pd

    index, texts = pd.factorize(cells)
    merged, names = pd.factorize(np.array([str(text).strip() for text in texts], dtype=object))
    return list(names), merged[index]


def finish(recording: Recording, options: ReadOptions) -> Measurement:
    """Return the measurement with its conditions: the options', else those its rows share."""
    data = recording.measurement
    found: dict[str, Any] = {}
    findings = list(data.reading.findings)
    for label in LABELS:
        if label in recording.sources:
            texts, _ = _distinct(recording.cells(recording.sources[label]))
            names = [text for text in texts if text]
            found[label] = names[0] if len(names) == 1 else None
            if len(names) > 1:
                text = f"Its rows differ in {label} ({', '.join(names[:5])})."
                remedy = f"Part them with {option('group_by', label)}, or use {option('where')}."
                findings.append(Finding("mixed-conditions", "warning", text, remedy))
    for channel, condition in CONDITION_OF.items():
        if channel in data and (recording.table or getattr(data.conditions, condition) is None):
            values = sample(data[channel])
            spread = quantile(values, 0.95) - quantile(values, 0.05)
            if channel == "temperature" or spread <= 2 * _LEVEL_WIDTH * abs(quantile(values)):
                found[condition] = quantile(values)
    given = {name: getattr(options, name) for name in vars(data.conditions)}
    given = {name: value for name, value in given.items() if value is not None}
    used = options.to_dict()
    for name in ("where", "skip_sweeps"):
        if name in used:
            used[name] = list(dict.fromkeys([*data.reading.options.get(name, ()), *used[name]]))
    reading = replace(
        data.reading, findings=tuple(findings), options={**data.reading.options, **used}
    )
    result = replace(
        data,
        conditions=Conditions(**vars(data.conditions) | found | given),
        source=next(iter(options.source), data.source),
        reading=reading,
    )
    is_same = (result.conditions, result.source, reading) == (
        data.conditions,
        data.source,
        data.reading,
    )
    return data if is_same else result  # The same object keeps its sweeps and its hash.


def group(recordings: Sequence[Recording], by: Sequence[str]) -> dict[str, list[Recording]]:
    """Part the rows of all recordings by their values of `by`. Noisy values fall into levels."""
    ends = np.cumsum([len(recording.measurement) for recording in recordings])
    labels: list[tuple[str, ...]] = [()]
    index = np.zeros(ends[-1], dtype=np.intp)
    for name in by:
        names, level = _levels(recordings, name)
        pairs, index = np.unique(index * len(names) + level, return_inverse=True)
        if len(pairs) > _MOST_GROUPS:
            raise DataError(f"Grouping by {name!r} gives over {_MOST_GROUPS} groups, the limit.")
        labels = [(*labels[pair // len(names)], names[pair % len(names)]) for pair in pairs]
    groups: dict[str, list[Recording]] = {}
    for recording, part in zip(recordings, np.split(index, ends[:-1]), strict=True):
        for number in np.unique(part):
            label = ", ".join(f"{n}={text}" for n, text in zip(by, labels[number], strict=True))
            groups.setdefault(label, []).append(recording.keep(part == number, "another group"))
    order = [", ".join(map("=".join, zip(by, label, strict=True))) for label in labels]
    return {label: groups[label] for label in order}


def _levels(recordings: Sequence[Recording], name: str) -> tuple[list[str], Indices]:
    found = [values_of(recording, name) for recording in recordings]
    if any(values.cells.dtype == object for values in found):
        return _distinct(np.concatenate([values.cells.astype(object) for values in found]))
    unit = found[0].unit
    if all(values.channel for values in found):  # Files may differ in their units.
        si = UNITS[str(found[0].channel)]
        unit = shown_unit(si)
        factor = in_shown_unit(1.0, si)
        pairs = zip(recordings, found, strict=True)
        cells = factor * np.concatenate([r.measurement[str(v.channel)] for r, v in pairs])
    else:
        factor = 1e-3 if unit == "Pa" else 1.0
        unit = "kPa" if unit == "Pa" else unit
        cells = factor * np.concatenate([values.cells for values in found])
    is_temperature = (
        found[0].channel == "temperature"
        and len(np.unique(sample(cells))) > _MOST_TEMPERATURE_BANDS
    )
    if is_temperature or (_is_measured(cells, found[0].channel) and np.isfinite(cells).all()):
        sweep = joined_sweeps([recording.measurement for recording in recordings])
        centres, index = (
            _temperature_bands(cells, sweep)
            if is_temperature
            else levels(cells, sweep, _level_width(cells))
        )
        digits = 2 - int(np.floor(np.log10(np.max(np.abs(centres)) or 1)))
        centres = np.round(centres, digits)
    else:
        centres, index = np.unique(cells, return_inverse=True)
    suffix = "" if unit in (None, "-") else f" {unit}"
    return [f"{centre + 0.0:.10g}{suffix}" for centre in centres], index


def _temperature_bands(cells: Array, sweep: Indices) -> tuple[Array, Indices]:
    """Bin a tread's temperature. It rises with the slip, so each sweep stays whole in one band."""
    counts = np.bincount(sweep)
    if np.count_nonzero(counts) > 1:
        cells = (np.bincount(sweep, cells) / np.maximum(counts, 1))[sweep]
    centres, index = levels(cells, tolerance=_TEMPERATURE_BAND)
    if len(centres) > _MOST_TEMPERATURE_BANDS or np.ptp(cells - centres[index]) > _TEMPERATURE_BAND:
        count = min(math.ceil(np.ptp(cells) / _TEMPERATURE_BAND), _MOST_TEMPERATURE_BANDS)
        cuts = np.quantile(cells, np.arange(1, count) / count)
        index = np.unique(np.searchsorted(cuts, cells), return_inverse=True)[1]
        centres = np.bincount(index, cells) / np.bincount(index)
    return centres, index
