"""From a table to a measurement: its curves, its usable rows, its units and signs."""

import re

import numpy as np

from fitter.arrays import Indices, Mask, quantile
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import CHANNELS, FRICTION_OF, Measurement, SourceKind
from fitter.readers import conventions, slips
from fitter.readers.columns import (
    UNITS,
    MeasurementDraft,
    Recording,
    column_option,
    start_draft,
    with_named_conditions,
)
from fitter.readers.curve_shape import sample
from fitter.readers.headings import words
from fitter.readers.hints import no_curve
from fitter.readers.options import MOST_SWEEPS, ReadOptions
from fitter.readers.raw import Column, Origin, RawTable
from fitter.readers.stated import load_in_name

_OUTPUTS = ("Fx", "Fy", "Mz", "Mx", "My", "weight", "kappa", "mu", "mu_y")
_NO_MEASUREMENT = 1e15  # Loggers mark a gap with numbers such as 9.9e37.
_MOSTLY_EMPTY = 0.6  # A load with more gaps than this share is written once for each sweep.
_MANY_GAPS = 0.1  # An optional channel with more would cost too many rows.
_LIFTED = 0.012  # Of the high loads: what a load cell reads with the wheel in the air.
_SPIKE = 100  # Times the high loads.
_ROWS_TO_SHOW_A_GLITCH = 50
_GUARD = 3  # Times the load before it.
_LOWEST_SLIP = -3  # The wheel would turn backwards at twice the road speed.
_MANY_LEFT_OUT = 0.2
_SOURCE_WORDS: dict[SourceKind, set[str]] = {
    "fem": {"fem", "fea", "abaqus", "ansys", "nastran", "dyna", "мкэ", "有限元"},
    "brush": {"brush", "buerstenmodell"},
}


class _RemainingRows:
    """The rows that remain, and why the others went."""

    def __init__(self, draft: MeasurementDraft, table: RawTable):
        self.draft, self.count = draft, table.rows
        self.kept: Indices | None = None
        self.left_out = dict(table.left_out)

    def leave_out(self, rows: Mask, reason: str) -> None:
        if not (count := int(np.count_nonzero(rows))):
            return
        if count == self.count:
            raise DataError(f"Every row is left out, for this reason: {reason}. Check the columns.")
        self.left_out[reason] = self.left_out.get(reason, 0) + count
        self.count -= count
        keep = ~rows
        self.kept = np.flatnonzero(keep) if self.kept is None else self.kept[keep]
        for name, values in self.draft.channels.items():
            self.draft.channels[name] = values[keep]


def interpret(table: RawTable, options: ReadOptions, name: str, file: str | None) -> Recording:
    """Give a table, with one row for each sample, its meaning. `options` are this file's."""
    if file:
        table = with_named_conditions(table, name, Origin.FILE_NAME, options)
    table = _with_tread_temperature(_with_given_conditions(table, options))
    draft = start_draft(table, options)
    draft.context = f"{name} {table.title[:2000]}" if file else ""
    _supply_load(draft, table, name if file else "")
    computed = (
        "kappa" not in draft
        and "wheel_speed" in draft
        and bool({"Fx", "mu"} & draft.channels.keys())
    )
    computed = computed and ("Vx" in draft or options.speed is not None or "alpha" not in draft)
    if computed:
        slips.slip_from_speeds(draft)
    for helper in ("wheel_speed", "radius"):
        draft.drop(helper)
    slips.settle_free_wheel(draft)
    needed = _needed_channels(draft, table)
    rows = _RemainingRows(draft, table)
    _close_gaps(draft, rows, needed)
    conventions.settle_axes(draft)
    if "Fz" in draft:
        _leave_out_false_loads(draft, rows)
    conventions.settle_forces(draft)
    if computed:
        slips.check_computed_slip(draft)
    if "kappa" in needed:
        if not computed and (braking := _braking_sheets(table)) is not None:
            slips.settle_braking_sheets(draft, braking if rows.kept is None else braking[rows.kept])
        slips.settle_slip(draft, computed)
    for force, friction in FRICTION_OF.items():
        if friction in draft and "Fz" in draft:
            draft.channels[friction] = draft.channels[friction] * draft.channels["Fz"]
            draft.units[friction] = "times the load"
            draft.rename(friction, force)
    conventions.settle_angles(draft)
    conventions.settle_conditions(draft)
    conventions.settle_hub_moment(draft)
    if "alpha" in draft:
        conventions.settle_lateral(draft)
    _check_counters(draft, rows)
    return Recording(_finish(draft, table, rows, name, file), table, rows.kept, draft.columns)


def _with_given_conditions(table: RawTable, options: ReadOptions) -> RawTable:
    """Let options stand in for missing columns, and overrule what a title or a name states."""
    own = {c.meaning.quantity: c.heading for c in table.numeric()} | dict(options.columns)
    for quantity, given in options.held_inputs.items():
        if quantity in own:
            text = f"{option(given.option)} was not used: the file has {own[quantity]!r}."
            remedy = f"To choose among its rows, give {option('where')}."
            table = table.noting(Finding("option-not-used", "warning", text, remedy))
        else:
            # It is in ISO signs, whatever the file's axes are.
            table = table.overruling(quantity, given.value, UNITS[quantity])
    stated = {column.meaning.quantity for column in table.columns if column.stated}
    conditions = {"p": options.pressure, "Vx": options.speed, "temperature": options.temperature}
    for quantity, value in conditions.items():
        if quantity in stated and value is not None:
            table = table.overruling(quantity, value, UNITS[quantity])
    return table


def _with_tread_temperature(table: RawTable) -> RawTable:
    """Take a bare `T` for the temperature, unless it is the only time and runs like one."""
    clocks = [column for column in table.numeric() if column.meaning.quantity == "t"]
    for column in clocks:
        if column.heading.strip() == "T" and column.meaning.unit is None:
            rises = np.diff(np.asarray(column.values)[:1000]) > 0
            if len(clocks) > 1 or np.count_nonzero(rises) < 0.9 * len(rises):
                return table.meaning(column, "temperature")
    return table


def _braking_sheets(table: RawTable) -> Mask | None:
    """Return the rows that come from sheets named for braking, if there are any."""
    sheets = next((c.values for c in table.columns if c.stated and c.heading == "sheet"), None)
    if sheets is None:
        return None
    firsts = np.flatnonzero(np.append(True, sheets[1:] != sheets[:-1]))
    braking = [slips.speaks_of_braking(str(name)) for name in sheets[firsts]]
    return np.repeat(braking, np.diff(firsts, append=len(sheets))) if any(braking) else None


def _supply_load(draft: MeasurementDraft, table: RawTable, file_name: str) -> None:
    """Take the load from its column, else the option, else the text, else the file's name."""
    column = draft.columns.get("Fz")
    if column and not column.stated:
        if draft.options.load:
            text = f"{option('load')} was not used: the load is in {column.heading!r}."
            draft.warn("option-not-used", text)
        return
    unit: str | None
    if draft.options.load:
        value, unit, place = draft.options.load[0], "N", Origin.OPTION
    elif column:
        draft.note("stated-value", f"The load was taken from {column.stated}.")
        return
    elif found := load_in_name(file_name):
        value, unit, place = float(found.stated.value), found.stated.unit, Origin.FILE_NAME
    else:
        return
    draft.drop("Fz")
    draft.channels["Fz"] = np.full(table.rows, value)
    draft.columns["Fz"] = Column("Fz", None, unit, place)
    if unit := unit or draft.options.units.get("Fz"):
        draft.convert("Fz", unit)
    if not draft.options.load:
        draft.note(
            "stated-value", f"The load, {value:g} {unit or 'N'}, was taken from the file's name."
        )


def _needed_channels(draft: MeasurementDraft, table: RawTable) -> list[str]:
    """Return the channels that a row cannot do without, or say what the table lacks."""
    for force, friction in FRICTION_OF.items():
        if friction in draft and force in draft:
            draft.drop(friction if "Fz" in draft else force)
    force = "mu" if "mu" in draft else "Fx"
    lateral = [name for name in ("Fy", "mu_y", "Mz") if name in draft]
    has_longitudinal = "kappa" in draft and force in draft
    has_lateral = "alpha" in draft and bool(lateral)
    if not has_longitudinal and not has_lateral:
        raise no_curve(draft, table)
    if not table.rows:
        raise DataError("It has a header but no rows. Check that the file is complete.")
    if "Fz" not in draft and has_longitudinal and force == "Fx":
        raise DataError(
            f"It has a force but no load among: {table.headings()}. "
            f"Give one, as in {option('load', '4kN')}, or name its column with "
            f"{column_option('Fz')}."
        )
    if "Fz" not in draft and has_lateral and "mu_y" not in draft:
        draft.warn("no-load", "It has no load.", f"Give one with {option('load')}.")
    if not has_longitudinal:
        draft.drop("mu")
        if "kappa" not in draft:
            draft.drop("Fx")
    needed = ["kappa", force] if has_longitudinal else ["alpha", lateral[0]]
    return needed + ["Fz"] * ("Fz" in draft)


def _close_gaps(draft: MeasurementDraft, rows: _RemainingRows, needed: list[str]) -> None:
    """Leave out rows that lack a measured value. A condition holds until its next value."""
    missing = np.zeros(0, dtype=bool)
    for name, values in list(draft.channels.items()):
        if values.min() > -_NO_MEASUREMENT and values.max() < _NO_MEASUREMENT:
            continue
        gaps = ~((values > -_NO_MEASUREMENT) & (values < _NO_MEASUREMENT))
        share = np.count_nonzero(gaps) / len(gaps)
        # A load written once for each sweep, as merged cells leave it, is a condition too.
        is_condition = (
            share > _MOSTLY_EMPTY and not gaps[0]
            if name == "Fz"
            else name not in (*_OUTPUTS, *needed)
        )
        if name not in needed and (share == 1 or (share > _MANY_GAPS and not is_condition)):
            draft.warn(
                "column-not-read",
                f"{draft.heading(name)} was not read: {share:.0%} of it is empty.",
            )
            draft.drop(name)
        elif is_condition:
            last = np.maximum.accumulate(np.where(gaps, np.argmin(gaps), np.arange(len(gaps))))
            draft.channels[name] = values[last]
            if share > _MANY_GAPS:
                draft.note(
                    "gaps-filled", f"Gaps in {draft.heading(name)} took the value above them."
                )
        elif share == 1:
            raise DataError(
                f"Column {draft.heading(name)} holds no numbers. "
                f"Name another with {column_option(name)}."
            )
        else:
            missing = missing | gaps if len(missing) else gaps
    rows.leave_out(missing, "a missing value")


def _leave_out_false_loads(draft: MeasurementDraft, rows: _RemainingRows) -> None:
    """Leave out a lifted wheel, and spikes and dropouts of the load channel."""
    loads = sample(draft.channels["Fz"])
    most = _SPIKE * quantile(loads, 0.9)
    least = max(_LIFTED * quantile(loads, 0.9), 1e-6)
    lowest, highest = draft.channels["Fz"].min(), draft.channels["Fz"].max()
    may_be_a_table = lowest == 0 or any(found.code == "carpet" for found in draft.findings)
    if may_be_a_table and (guard := _guard_rows(draft)) is not None:
        rows.leave_out(guard, "a load that only extends a table")
        loads = sample(draft.channels["Fz"])
        least = _LIFTED * quantile(loads, 0.9)
    if lowest <= least:
        rows.leave_out(draft.channels["Fz"] <= least, "no load")
    if highest > most > _SPIKE * least:
        rows.leave_out(draft.channels["Fz"] > most, "a load 100 times the others")
    low, high = (quantile(loads[loads > least], share) for share in (0.04, 0.96))
    if rows.count >= _ROWS_TO_SHOW_A_GLITCH and (lowest < low / 2 or highest > 2 * high):
        far = np.pad((draft.channels["Fz"] < low / 2) | (draft.channels["Fz"] > 2 * high), 2)
        # Three or more in a row are a short sweep at that load.
        runs = far[:-2] & far[1:-1] & far[2:]
        rows.leave_out(far[2:-2] & ~(runs[:-2] | runs[1:-1] | runs[2:]), "a glitch in the load")


def _guard_rows(draft: MeasurementDraft) -> Mask | None:
    """Return a look-up table's last load, if it lies far out and repeats the friction before it."""
    load, force = draft.channels["Fz"], draft.channels.get("Fx", draft.channels.get("Fy"))
    far = load == load.max()
    near = load == np.max(load, where=~far, initial=0)
    if force is None or far.sum() != near.sum() or not 0 < _GUARD * load[near][0] < load.max():
        return None
    return far if np.allclose(force[far] / load[far], force[near] / load[near], 1e-4) else None


def _check_counters(draft: MeasurementDraft, rows: _RemainingRows) -> None:
    channels = draft.channels
    if "kappa" in draft and channels["kappa"].min() < _LOWEST_SLIP:
        rows.leave_out(channels["kappa"] < _LOWEST_SLIP, "a slip far beyond a locked wheel")
    if "weight" in draft and channels["weight"].min() <= 0:
        rows.leave_out(channels["weight"] <= 0, "a weight of zero or less")
    if "sweep" in draft:
        sweep = channels["sweep"]
        if sweep.min() < 1 or sweep.max() > MOST_SWEEPS or np.any(sweep % 1):
            channels["sweep"] = np.unique(sweep, return_inverse=True)[1].astype(np.float64) + 1
            draft.note("sweeps-renumbered", "The sweeps were numbered again, from 1.")


def _finish(
    draft: MeasurementDraft, table: RawTable, rows: _RemainingRows, name: str, file: str | None
) -> Measurement:
    lost = sum(rows.left_out.values())
    if lost > _MANY_LEFT_OUT * (lost + rows.count) and lost > 10:
        reason = max(rows.left_out, key=rows.left_out.__getitem__)
        draft.warn(
            "many-left-out",
            f"{lost:,} of {lost + rows.count:,} rows were left out, most for {reason}.",
        )
    source = next(iter(draft.options.source), None)
    if source is None and file:
        said = {re.sub(r"\d+$", "", word) for word in words(draft.context)}
        source = next((kind for kind, clues in _SOURCE_WORDS.items() if said & clues), None)
        if source:
            draft.note("source", f"Treated as {source} data, because of the file's name or title.")
    channels = draft.finished_channels(CHANNELS)
    reading = draft.reading(file, table.format, rows.left_out)
    return Measurement(channels=channels, name=name, source=source or "rig", reading=reading)
