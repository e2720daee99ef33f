"""From a table to a measurement: its curves, its usable rows, its units and signs."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Indices, Mask
from fitter.errors import DataError
from fitter.measurement import CHANNELS, Measurement, Reading, Source
from fitter.readers import physics
from fitter.readers.columns import UNITS, Draft, start_draft
from fitter.readers.evidence import quantile, sample
from fitter.readers.names import LABELS, words
from fitter.readers.options import ReadOptions
from fitter.readers.stated import load_in_name, pressure_in_name
from fitter.readers.table import Column, Table
from fitter.readers.wide import to_long

_OUTPUTS = ("Fx", "Fy", "Mz", "Mx", "My", "weight", "kappa", "mu")
_NO_MEASUREMENT = 1e15  # Loggers mark a gap with numbers such as 9.9e37.
_SOURCE_WORDS = {
    "fem": {"fem", "fea", "abaqus", "ansys", "nastran", "dyna", "мкэ", "有限元"},
    "brush": {"brush", "buerstenmodell"},
}


@dataclass(frozen=True)
class Recording:
    """A measurement with the table that it came from, whose columns can select its rows."""

    measurement: Measurement
    table: Table | None = None
    rows: Indices | None = None
    """The table's row for each of the measurement's, unless they are the same."""
    sources: dict[str, Column] = field(default_factory=dict)
    """The column of each channel and label."""

    def cells(self, column: Column) -> NDArray[Any]:
        values = np.asarray(column.values)
        return values if self.rows is None else values[self.rows]

    def keep(self, rows: Mask, reason: str) -> "Recording":
        kept = np.flatnonzero(rows) if self.rows is None else self.rows[rows]
        return replace(self, measurement=self.measurement.keep(rows, reason), rows=kept)


class _Rows:
    """The rows that remain, and why the others went."""

    def __init__(self, draft: Draft, table: Table):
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


def interpret(table: Table, options: ReadOptions, name: str, file: str | None) -> Recording:
    """Give a table its meaning. `options` are those of this one file."""
    table = to_long(table, options)
    if file and (pressure := pressure_in_name(name)):
        table = table.stating(*pressure, "the file's name")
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
        physics.slip_from_speeds(draft)
    for helper in ("wheel_speed", "radius"):
        draft.drop(helper)
    needed = _needed_channels(draft, table)
    rows = _Rows(draft, table)
    _close_gaps(draft, rows, needed)
    physics.settle_axes(draft)
    if "Fz" in draft:
        _leave_out_false_loads(draft, rows)
    physics.settle_forces(draft)
    if computed:
        physics.check_computed_slip(draft)
    if "kappa" in needed:
        if not computed and (braking := _braking_sheets(table)) is not None:
            physics.settle_braking_sheets(
                draft, braking if rows.kept is None else braking[rows.kept]
            )
        physics.settle_slip(draft, computed)
    if "mu" in draft and "Fz" in draft:
        draft.channels["Fx"] = draft.channels["mu"] * draft.channels["Fz"]
        draft.columns["Fx"] = draft.columns["mu"]
        draft.units["Fx"] = "times the load"
        draft.drop("mu")
    physics.settle_angles(draft)
    if "alpha" in draft:
        physics.settle_lateral(draft)
    physics.settle_conditions(draft)
    _check_counters(draft, rows)
    return Recording(_finish(draft, table, rows, name, file), table, rows.kept, draft.columns)


def _braking_sheets(table: Table) -> Mask | None:
    """Return the rows that come from sheets named for braking, if there are any."""
    sheets = next((c.values for c in table.columns if c.stated and c.heading == "sheet"), None)
    if sheets is None:
        return None
    firsts = np.flatnonzero(np.append(True, sheets[1:] != sheets[:-1]))
    braking = [physics.speaks_of_braking(str(name)) for name in sheets[firsts]]
    return np.repeat(braking, np.diff(firsts, append=len(sheets))) if any(braking) else None


def _supply_load(draft: Draft, table: Table, file_name: str) -> None:
    """Take the load from its column, else the option, else the text, else the file's name."""
    column = draft.columns.get("Fz")
    if column and not column.stated:
        if draft.options.load:
            draft.warnings.append(f"--load was not used: the load is in {column.heading!r}.")
        return
    if draft.options.load:
        value, unit, place = draft.options.load[0], cast(str | None, "N"), "--load"
    elif column:
        draft.notes.append(f"The load was taken from {column.stated}.")
        return
    elif found := load_in_name(file_name):
        value, unit, place = float(found[0].value), found[0].unit, "the file's name"
    else:
        return
    draft.drop("Fz")
    draft.channels["Fz"] = np.full(table.rows, value)
    draft.columns["Fz"] = Column("Fz", None, unit, place)
    if unit := unit or draft.options.units.get("Fz"):
        draft.convert("Fz", unit)
    if not draft.options.load:
        draft.notes.append(f"The load, {value:g} {unit or 'N'}, was taken from the file's name.")


def _needed_channels(draft: Draft, table: Table) -> list[str]:
    """Return the channels that a row cannot do without, or say what the table lacks."""
    if "mu" in draft and "Fx" in draft:
        draft.drop("mu" if "Fz" in draft else "Fx")
    force = "mu" if "mu" in draft else "Fx"
    has_longitudinal = "kappa" in draft and force in draft
    has_lateral = "alpha" in draft and ("Fy" in draft or "Mz" in draft)
    if not has_longitudinal and not has_lateral:
        lacking, option = (
            ("slip", "slip=NAME")
            if "kappa" not in draft and ("alpha" not in draft or force in draft)
            else ("force or friction", "force=NAME or --column friction=NAME")
        )
        if [column.heading for column in table.columns[:2]] == ["1", "2"]:
            raise DataError(
                "It has no header. Give its columns by number, as in "
                "--column slip=1 --column load=2 --column force=3."
            )
        raise DataError(
            f"No column of {lacking} was found among: {table.headings() or 'none'}. "
            f"Name it with --column {option}."
        )
    if not table.rows:
        raise DataError("It has a header but no rows. Check that the file is complete.")
    if "Fz" not in draft and has_longitudinal and force == "Fx":
        raise DataError(
            f"It has a force but no load among: {table.headings()}. "
            "Give one, as in --load 4kN, or name its column with --column load=NAME."
        )
    if "Fz" not in draft and has_lateral:
        draft.warnings.append("It has no load, which a lateral fit needs. Give one with --load.")
    if not has_longitudinal:
        draft.drop("mu")
        if "kappa" not in draft:
            draft.drop("Fx")
    needed = ["kappa", force] if has_longitudinal else ["alpha", "Fy" if "Fy" in draft else "Mz"]
    return needed + ["Fz"] * ("Fz" in draft)


def _close_gaps(draft: Draft, rows: _Rows, needed: list[str]) -> None:
    """Leave out rows that lack a measured value. A condition holds until its next value."""
    missing = np.zeros(0, dtype=bool)
    for name, values in list(draft.channels.items()):
        if values.min() > -_NO_MEASUREMENT and values.max() < _NO_MEASUREMENT:
            continue
        gaps = ~((values > -_NO_MEASUREMENT) & (values < _NO_MEASUREMENT))
        share = np.count_nonzero(gaps) / len(gaps)
        # A load written once for each sweep, as merged cells leave it, is a condition too.
        is_condition = (
            share > 0.6 and not gaps[0] if name == "Fz" else name not in (*_OUTPUTS, *needed)
        )
        if name not in needed and (share == 1 or (share > 0.1 and not is_condition)):
            draft.warnings.append(
                f"{draft.heading(name)} was not read: {share:.0%} of it is empty."
            )
            draft.drop(name)
        elif is_condition:
            last = np.maximum.accumulate(np.where(gaps, np.argmin(gaps), np.arange(len(gaps))))
            draft.channels[name] = values[last]
            if share > 0.1:
                draft.notes.append(f"Gaps in {draft.heading(name)} took the value above them.")
        elif share == 1:
            raise DataError(f"Column {draft.heading(name)} holds no numbers. Check --column.")
        else:
            missing = missing | gaps if len(missing) else gaps
    rows.leave_out(missing, "a missing value")


def _leave_out_false_loads(draft: Draft, rows: _Rows) -> None:
    """Leave out a lifted wheel, and spikes and dropouts of the load channel."""
    loads = sample(draft.channels["Fz"])
    most = 100 * quantile(loads, 0.9)
    least = max(0.012 * quantile(loads, 0.9), 1e-6)
    lowest, highest = draft.channels["Fz"].min(), draft.channels["Fz"].max()
    if lowest <= least:
        rows.leave_out(draft.channels["Fz"] <= least, "no load")
    if highest > most > 100 * least:
        rows.leave_out(draft.channels["Fz"] > most, "a load 100 times the others")
    low, high = (quantile(loads[loads > least], share) for share in (0.04, 0.96))
    if rows.count >= 50 and (lowest < low / 2 or highest > 2 * high):
        far = np.pad((draft.channels["Fz"] < low / 2) | (draft.channels["Fz"] > 2 * high), 2)
        # Three or more in a row are a short sweep at that load.
        runs = far[:-2] & far[1:-1] & far[2:]
        rows.leave_out(far[2:-2] & ~(runs[:-2] | runs[1:-1] | runs[2:]), "a glitch in the load")


def _check_counters(draft: Draft, rows: _Rows) -> None:
    channels = draft.channels
    if "kappa" in draft and channels["kappa"].min() < -3:
        rows.leave_out(channels["kappa"] < -3, "a slip far beyond a locked wheel")
    if "weight" in draft and channels["weight"].min() <= 0:
        rows.leave_out(channels["weight"] <= 0, "a weight of zero or less")
    if "sweep" in draft:
        sweep = channels["sweep"]
        if sweep.min() < 1 or sweep.max() > 100_000 or np.any(sweep % 1):
            channels["sweep"] = np.unique(sweep, return_inverse=True)[1].astype(np.float64) + 1
            draft.notes.append("The sweeps were numbered again, from 1.")


def _finish(draft: Draft, table: Table, rows: _Rows, name: str, file: str | None) -> Measurement:
    lost = sum(rows.left_out.values())
    if lost > 0.2 * (lost + rows.count) and lost > 10:
        reason = max(rows.left_out, key=rows.left_out.__getitem__)
        draft.warnings.append(
            f"{lost:,} of {lost + rows.count:,} rows were left out, most for {reason}."
        )
    source = next(iter(draft.options.source), None)
    if source is None and file:
        said = {re.sub(r"\d+$", "", word) for word in words(draft.context)}
        source = next((kind for kind, clues in _SOURCE_WORDS.items() if said & clues), None)
        if source:
            draft.notes.append(f"The source was taken as {source}, from the name or the title.")
    channels = {
        channel: np.ascontiguousarray(draft.channels[channel])
        for channel in CHANNELS
        if channel in draft
    }
    columns = {q: c for q, c in draft.columns.items() if q in channels or q in LABELS}
    reading = Reading(
        file=file,
        format=table.format,
        columns={q: f"({c.stated})" if c.stated else c.heading for q, c in columns.items()},
        units={channel: draft.units.get(channel, UNITS[channel]) for channel in channels},
        left_out=rows.left_out,
        notes=tuple(draft.notes),
        warnings=tuple(draft.warnings),
    )
    return Measurement(
        channels=channels, name=name, source=cast(Source, source or "rig"), reading=reading
    )
