"""Which column holds which quantity, and in what unit."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from fitter.arrays import Array, Indices, Mask
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import CHANNELS, Measurement, Reading
from fitter.readers.curve_shape import sample, span
from fitter.readers.headings import (
    LABELS,
    SLIPS,
    TRACK_QUANTITIES,
    VEHICLE_QUANTITIES,
    key,
    parse_heading,
)
from fitter.readers.options import QUANTITIES, ReadOptions
from fitter.readers.raw import Cells, Column, Origin, RawTable
from fitter.readers.stated import conditions_in_name
from fitter.units import POSSIBLE, conversion, everyday_unit, likely_unit, to_si, unit_factor

Entry = TypeVar("Entry")

UNITS = {name: unit for name, (_, unit) in CHANNELS.items()} | {
    "wheel_speed": "rad/s",
    "radius": "m",
    "distance": "m",
    "curvature": "1/m",
}
_PLAIN_NAMES = {
    "kappa": "slip",
    "Fz": "load",
    "Fx": "force",
    "mu": "friction",
    "p": "pressure",
    "Vx": "speed",
}
"""The plain word for a quantity, as messages put it in `columns` and `units`."""
_SPOKEN = {"alpha": "slip angle", "gamma": "camber", "mu_y": "lateral friction", "t": "time"}
_SYMBOLS = ("Fz", "Fx", "Fy", "Mz", "Mx", "My", "ax", "ay", "x", "y")
_ESSENTIAL = ("kappa", "Fz", "Fx", "mu", "alpha", "Fy", "mu_y")
_MOST_BARE_SLIP = 1.5
_LEAST_CORRELATION = 0.3  # Even a curve that falls after an early peak has more.
_LEAST_SWEEP = 0.02  # Of a slip, or a slip angle in rad.
_ESSENTIAL_IN_A_LOG = ("Vx", "yaw_rate", "steer", "steering_wheel", "ax", "ay")
_OF_A_TYRE = frozenset(QUANTITIES) - {*VEHICLE_QUANTITIES, *TRACK_QUANTITIES}


def _spoken(quantity: str, first: bool = False) -> str:
    """Name a quantity in a sentence, of which it may be the `first` word. A symbol may stay."""
    if quantity in _SYMBOLS:
        return quantity
    words = (_PLAIN_NAMES | _SPOKEN).get(quantity, quantity.replace("_", " "))
    return f"{'The' if first else 'the'} {words}"


def column_option(quantity: str, column: str = "NAME") -> str:
    """Mention the option that names a quantity's column."""
    return option("columns", f"{_PLAIN_NAMES.get(quantity, quantity)}={column}")


def unit_option(quantity: str, unit: str = "UNIT") -> str:
    """Mention the option that gives a quantity's unit."""
    return option("units", f"{_PLAIN_NAMES.get(quantity, quantity)}={unit}")


class Chosen(NamedTuple):
    column: Column
    sign: float = 1.0


@dataclass
class MeasurementDraft:
    """A measurement in the making, which each step of reading improves in place."""

    options: ReadOptions
    context: str = ""
    """The file's name and title."""
    channels: dict[str, Array] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    """Only those that the file or the user gave, or that were worked out."""
    derived: dict[str, str] = field(default_factory=dict)
    """Where each channel that has no column came from."""
    findings: list[Finding] = field(default_factory=list)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.channels

    def note(self, code: str, text: str, remedy: str = "") -> None:
        self.findings.append(Finding(code, "note", text, remedy))

    def warn(self, code: str, text: str, remedy: str = "") -> None:
        self.findings.append(Finding(code, "warning", text, remedy))

    def drop(self, quantity: str) -> None:
        for record in (self.channels, self.columns, self.units, self.derived):
            record.pop(quantity, None)

    def rename(self, quantity: str, new: str) -> None:
        def move(record: dict[str, Entry]) -> None:
            if quantity in record:
                record[new] = record.pop(quantity)

        move(self.channels)
        move(self.columns)
        move(self.units)
        move(self.derived)

    def finished_channels(self, order: Iterable[str]) -> dict[str, Array]:
        channels = self.channels
        return {name: np.ascontiguousarray(channels[name]) for name in order if name in channels}

    def reading(self, file: str | None, format: str, left_out: Mapping[str, int]) -> Reading:
        columns = {q: c for q, c in self.columns.items() if q in self or q in LABELS}
        return Reading(
            file=file,
            format=format,
            columns={q: f"({c.stated})" if c.stated else c.heading for q, c in columns.items()}
            | self.derived,
            units={q: self.units.get(q, UNITS[q]) for q in CHANNELS if q in self.channels},
            left_out=left_out,
            findings=tuple(self.findings),
        )

    def convert(self, quantity: str, unit: str, target: str | None = None) -> bool:
        """Take a channel from `unit` to SI. Return False if that is no unit of it."""
        change = conversion(unit, target or UNITS[quantity])
        if change is not None:
            if change.factor != 1:
                self.channels[quantity] = self.channels[quantity] * change.factor
            if change.offset:
                self.channels[quantity] = self.channels[quantity] + change.offset
            self.units[quantity] = unit
        return change is not None

    def check_possible(self, quantity: str, size: float) -> None:
        """Refuse a channel whose size, in SI units, no tyre has, and name the likely unit."""
        low, high = POSSIBLE[UNITS[quantity]]
        if low <= size <= high:
            return
        unit = self.units.get(quantity, UNITS[quantity])
        bare = size / unit_factor(unit, UNITS[quantity])
        likely = likely_unit(bare, UNITS[quantity]) or (low <= bare <= high and UNITS[quantity])
        remedy = (
            f"If it is in {likely}, give {unit_option(quantity, likely)}."
            if likely
            else f"Check the column, or name another with {column_option(quantity)}."
        )
        raise DataError(
            f"{self.heading(quantity)} comes to {bare:.4g} {unit}, which no tyre has. {remedy}"
        )

    def grip(self, name: str | None = None) -> Array:
        """Return a sample of a force per unit load, by default the longitudinal one."""
        name = name or ("Fx" if "Fx" in self else "mu")
        values = sample(self.channels[name])
        is_force = name not in ("mu", "mu_y") and "Fz" in self
        return values / sample(self.channels["Fz"]) if is_force else values

    def heading(self, quantity: str) -> str:
        return repr(self.columns[quantity].heading[:60]) if quantity in self.columns else quantity


@dataclass(frozen=True)
class Recording:
    """A measurement with the table that it came from, whose columns can select its rows."""

    measurement: Measurement
    table: RawTable | None = None
    rows: Indices | None = None
    """The table's row for each of the measurement's, unless they are the same."""
    sources: dict[str, Column] = field(default_factory=dict)
    """The column of each channel and label."""

    def cells(self, column: Column) -> Cells:
        values = np.asarray(column.values)
        return values if self.rows is None else values[self.rows]

    def keep(self, rows: Mask, reason: str) -> "Recording":
        kept = np.flatnonzero(rows) if self.rows is None else self.rows[rows]
        return replace(self, measurement=self.measurement.keep(rows, reason), rows=kept)


def with_named_conditions(
    table: RawTable, name: str, place: Origin, options: ReadOptions
) -> RawTable:
    """Add the conditions that a file's or a sheet's name states, and that the table lacks."""
    known = {column.meaning.quantity for column in table.columns} | options.columns.keys()
    known |= {"kappa"} if "wheel_speed" in known and "alpha" not in known else set()
    known |= options.held_inputs.keys()
    for quantity, value, unit in conditions_in_name(name, options.units).stated:
        if quantity in known or (quantity in SLIPS and known.isdisjoint(SLIPS)):
            continue  # With no slip at all, the table's own has a name that we do not know.
        if unit is None and quantity == "kappa":
            unit = "%" if abs(float(value)) > 1 else "-"
        elif unit is None and 0 < abs(float(value)) < 1:
            raise DataError(
                f"{place.capitalize()} gives {_spoken(quantity)} as {value:g}, with no unit. Give "
                f"{unit_option(quantity, 'rad')} or {unit_option(quantity, 'deg')}."
            )
        unit = unit or "deg"
        value = to_si(f"{value} {unit}", UNITS[quantity], f"{_spoken(quantity)} in {place}")
        text = f"{_spoken(quantity, True)} was taken from {place}, in {unit}."
        table = table.stating(quantity, value, UNITS[quantity], place)
        table = table.noting(Finding("stated-value", "note", text))
    return table


def find_column(table: RawTable, name: str) -> Column | None:
    """Return the column with this heading, with or without its unit."""
    columns = [column for column in table.columns if column.values is not None]
    for fits in (lambda c: name in (c.heading, c.meaning.name), lambda c: c.answers_to(name)):
        found = [column for column in columns if fits(column)]
        found = [column for column in found if not column.stated] or found[:1]
        if len(found) > 1:
            raise DataError(f"Several columns are named {name!r}. Rename one, or give its number.")
        if found:
            return found[0]
    return None


def choose_columns(
    table: RawTable, options: ReadOptions, quantities: Collection[str]
) -> tuple[dict[str, Chosen], list[Finding]]:
    """Return the column of each quantity, and notes on the choice."""
    if strange := options.columns.keys() - set(quantities):
        kind = "a tyre's test" if "Fx" in quantities else "a vehicle's log"
        raise DataError(f"It is read as {kind}, which has no {min(strange)}.")
    chosen = {q: _named(table, name) for q, name in options.columns.items()}
    taken = [choice.column for choice in chosen.values()]
    # What the user named also settles the other ways to the same quantity.
    settled = set(chosen) | ({"Fx", "mu"} if chosen.keys() & {"Fx", "mu"} else set())
    settled |= {"kappa"} if "wheel_speed" in chosen else set()
    candidates: dict[str, list[Column]] = {}
    for column in table.columns:
        quantity = column.meaning.quantity
        usable = column.values is not None and column.is_text == (quantity in LABELS)
        is_free = quantity not in settled and all(column is not c for c in taken)
        if quantity and quantity in quantities and usable and is_free:
            candidates.setdefault(quantity, []).append(column)
    notes = []
    for quantity, columns in candidates.items():
        best, *others = sorted(columns, key=lambda c: (bool(c.stated), c.meaning.rank))
        others = [column for column in others if not column.stated]
        if (
            others
            and quantity in SLIPS
            and not span(np.asarray(best.values))
            and _is_the_sweep(others[0], table)
        ):
            best, others = others[0], [best]  # A rig fills the channels that it does not use.
        if others and quantity in (_ESSENTIAL if "Fx" in quantities else _ESSENTIAL_IN_A_LOG):
            if quantity in _ESSENTIAL and _are_twins(best, others[0]):
                raise DataError(
                    f"Both {best.heading!r} and {others[0].heading!r} could be "
                    f"{_spoken(quantity)}. "
                    f"Choose one by its number, with {column_option(quantity, 'NUMBER')}."
                )
            subject = _spoken(quantity, True)
            text = f"{subject} was read from {best.heading!r}, not {others[0].heading!r}."
            remedy = f"To change that, give {column_option(quantity)}."
            notes.append(Finding("column-chosen", "note", text, remedy))
        chosen[quantity] = Chosen(best)
    return chosen, notes


def start_draft(
    table: RawTable, options: ReadOptions, quantities: Collection[str] = _OF_A_TYRE
) -> MeasurementDraft:
    """Take the columns that have a meaning, and convert those whose unit is given."""
    chosen, notes = choose_columns(table, options, quantities)
    for name, given in ("gains", options.gains), ("offsets", options.offsets):
        if lacking := given.keys() - chosen.keys():
            raise DataError(
                f"{option(name)} is for {min(lacking)}, which has no column. "
                f"Name one with {column_option(min(lacking))}."
            )
    draft = MeasurementDraft(options, findings=[*table.findings, *notes])
    for quantity, (column, sign) in chosen.items():
        draft.columns[quantity] = column
        if quantity in LABELS:
            continue
        if column.is_text:
            raise DataError(
                f"Column {column.heading!r} holds text, so it cannot be {_spoken(quantity)}."
            )
        values = np.asarray(column.values)
        draft.channels[quantity] = values if sign > 0 else -values
        unit = (
            column.unit if column.has_own_unit else options.units.get(quantity, column.meaning.unit)
        )
        if column.unit and quantity not in options.units:
            _check_units_agree(column, quantity)
        if quantity in options.gains or quantity in options.offsets:
            gain, offset = options.gains.get(quantity, 1.0), options.offsets.get(quantity, 0.0)
            draft.channels[quantity] = draft.channels[quantity] * gain + offset
        if quantity in options.gains.keys() - options.units.keys():
            # The heading's unit may be that of the counts.
            unit = unit if unit and conversion(unit, UNITS[quantity]) else UNITS[quantity]
        if quantity == "steer_command":  # Its map to the wheels takes any unit.
            continue
        # In a row of units, a dash is also written for "not stated".
        if unit is None or draft.convert(quantity, unit) or unit == column.unit == "-":
            continue
        if quantity.startswith("wheel_speed") and draft.convert(quantity, unit, "m/s"):
            continue
        asked = quantity in options.columns or quantity in options.units
        if asked or (quantity in _ESSENTIAL and len(key(column.meaning.name)) > 1):
            likely = _likely_unit(values, quantity)
            raise DataError(
                f"Column {column.heading!r} is read as {_spoken(quantity)}, but "
                f"{unit[:40]!r} is no unit "
                f"of that{table.encoding_hint(unit)}. Give one with "
                f"{unit_option(quantity, likely)}, or name another column with "
                f"{column_option(quantity)}."
            )
        text = f"{column.heading!r} was not read: {unit!r} is no unit of {_spoken(quantity)}."
        draft.note("column-not-read", text)
        draft.drop(quantity)
    return draft


def _likely_unit(values: Array, quantity: str) -> str:
    top = float(np.max(np.abs(values), initial=0, where=np.isfinite(values)))
    if quantity == "kappa":
        return "%" if top > _MOST_BARE_SLIP else "-"
    return likely_unit(top, UNITS[quantity]) or UNITS[quantity]


def _check_units_agree(column: Column, quantity: str) -> None:
    own = parse_heading(column.heading).unit
    scales = {conversion(unit, UNITS[quantity]) for unit in (own, column.meaning.unit) if unit}
    if len(scales - {None}) > 1:
        raise DataError(
            f"Column {column.heading!r} also has the unit {column.unit!r}. "
            f"Say which holds, with {unit_option(quantity)}."
        )


def _named(table: RawTable, name: str) -> Chosen:
    for sign, text in ((1.0, name), (-1.0, name[1:]))[name.startswith("-") :]:
        column = find_column(table, text)
        if column is None and text.isascii() and text.isdigit() and len(text) < 6:
            real = [c for c in table.columns if not c.stated]
            column = real[int(text) - 1] if 0 < int(text) <= len(real) else None
        if column is not None and column.values is not None:
            return Chosen(column, sign)
    raise DataError(f"It has no column {name.lstrip('-')!r}. Its columns: {table.headings()}.")


def _is_the_sweep(slip: Column, table: RawTable) -> bool:
    """Tell whether a slip moves, with some force moving along."""
    forces = ("Fy", "Mz", "mu_y", "mu") if slip.meaning.quantity == "alpha" else ("Fx", "mu")
    for column in table.numeric() if span(np.asarray(slip.values)) > _LEAST_SWEEP else ():
        pair = np.array([slip.values, column.values])
        pair = pair[:, np.isfinite(pair).all(axis=0)]
        comparable = column.meaning.quantity in forces and pair.shape[1] > 1
        if comparable and abs(np.corrcoef(pair)[0, 1]) > _LEAST_CORRELATION:
            return True
    return False


def _are_twins(one: Column, other: Column) -> bool:
    """Tell two different columns of one name from one column given in two units."""
    units = {everyday_unit(column.meaning.unit or "") for column in (one, other)}
    same_name = one.meaning.rank == other.meaning.rank and (len(units) == 1 or None in units)
    return same_name and not np.array_equal(
        np.asarray(one.values), np.asarray(other.values), equal_nan=True
    )
