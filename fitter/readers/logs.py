"""From a raw table to a vehicle's log: its channels in SI units, on one rising clock."""

import math
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask, quantile
from fitter.errors import DataError
from fitter.findings import option
from fitter.measurement import LOG_CHANNELS, WHEELS, Measurement
from fitter.readers.columns import (
    MeasurementDraft,
    Recording,
    column_option,
    start_draft,
    unit_option,
)
from fitter.readers.curve_shape import reach, sample
from fitter.readers.formats.clocks import by_own_clocks, resampled, rising, with_clock
from fitter.readers.headings import LABELS, TELLING_QUANTITIES, VEHICLE_QUANTITIES, key, words
from fitter.readers.options import ReadOptions
from fitter.readers.pose import POSE, UNIT_MISMATCH, forget_lost_pose, has_position, settle_pose
from fitter.readers.raw import RawTable
from fitter.readers.unused_channels import name_unused
from fitter.units import GRAVITY, conversion

_READ = ("t", "Vx", *VEHICLE_QUANTITIES, *LABELS)
_LATERAL = ("lateral_velocity", "sideslip", "yaw_rate", "steer", "steering_wheel", "ay")
_TYPED_ROWS = 50  # A shorter log was typed, so a gap in it is a mistake and no dropout.
_LEAST_KEPT = 0.5  # Of the rows. A channel that would leave fewer is not read.
_MOST_LATE = 0.1  # Of the rows. A few arrive out of turn; more mean that the time restarts.
_PEDAL_SLACK = 0.05  # How far a pedal's sensor may stray past its ends.
_MOVING = 1.0  # m/s
_CLEAR_CORRELATION = 0.5
_CORNERED = 0.9  # The correlation of ay with V·r, below which a log has too little of either.
_LEAST_FELT = 0.5  # Of V·r, by ay. Hard cornering on a steep bank still gives this much.
_STEEPEST_BANK = math.radians(35)  # About that of the steepest ovals.
# What no vehicle passes, in SI units, and the unit that such a bare number is then likely in.
_LARGEST = {
    "Vx": (150.0, "km/h"),
    "yaw_rate": (7.0, "deg/s"),
    "steer": (1.0, "deg"),
    "sideslip": (1.6, "deg"),
    "steering_wheel": (14.0, "deg"),
}
_QUICKEST_MODEL, _HARDEST_TURN = 40.0, 60.0  # rad/s, of a model car; and m/s², of any.
_MOST_ROLL = 0.8  # rad
_MOST_ROAD_WHEEL = 0.8  # rad
_LONGEST_APPARENT_WHEELBASE = 12.0  # m. Steer over curvature; understeer adds to the real one.


def is_log(table: RawTable, options: ReadOptions) -> bool:
    """Tell a vehicle's log from a tyre's test, unless the source is given."""
    if options.source:
        return options.source == ("log",)
    known = {column.meaning.quantity for column in table.numeric()} | options.columns.keys()
    has_forces = bool(known & {"Fx", "Fy", "Mz", "mu", "mu_y"})
    is_timed = "t" in known or "kappa" not in known  # A log that lacks its time is told so later.
    has_pose = len(known & set(POSE)) > 2
    return is_timed and not has_forces and bool(has_pose or known & set(TELLING_QUANTITIES))


def interpret_log(table: RawTable, options: ReadOptions, name: str, file: str | None) -> Recording:
    """Give a log's table its meaning. Offsets, delays and glitches stay for the fit to find."""
    table = by_own_clocks(with_clock(table, options))
    table = _with_vehicle_names(table, options)
    draft = start_draft(table, options, _READ)
    for quantity, column in list(draft.columns.items()):
        if column.stated and quantity not in ("t", *LABELS):
            draft.drop(quantity)
    if "t" not in draft:
        raise DataError(
            f"It needs a column named time, and has: {table.headings()}. "
            f"Name it with {column_option('time')}, or give the rows a second, as in "
            f"{option('rate', '50Hz')}."
        )
    forget_lost_pose(draft)
    rows, left_out = _on_one_clock(draft, table)
    if len(draft.channels) > 1:
        _settle_commands(draft)
        _check_time(draft)
        settle_pose(draft)
        _settle_units(draft)
        _check_ay(draft)
        _settle_wheel_units(draft)
        _settle_pedals(draft, is_typed=table.rows < _TYPED_ROWS)
        _settle_signs(draft)
        _settle_steering(draft)
        name_unused(draft, table)
    else:
        raise DataError(
            f"It has no column named throttle, brake, speed, steer or yaw rate among: "
            f"{table.headings()}. Name them as in {column_option('speed')}."
        )
    for wheel in WHEELS:
        if conversion(draft.units.get(f"wheel_speed_{wheel}", "rad/s"), "m/s"):
            draft.rename(f"wheel_speed_{wheel}", f"tread_speed_{wheel}")
    draft.rename("Vx", "speed")
    measurement = Measurement(
        channels=draft.finished_channels(("t", *LOG_CHANNELS)),
        name=name,
        source="log",
        reading=draft.reading(file, table.format, left_out),
    )
    return Recording(measurement, table, np.flatnonzero(rows), draft.columns)


def _with_vehicle_names(table: RawTable, options: ReadOptions) -> RawTable:
    """Add the columns whose names mean one thing on a rig and another in a vehicle."""
    known = {column.meaning.quantity for column in table.numeric()} | options.columns.keys()
    for column in table.numeric():
        name, quantity = key(column.meaning.name), None
        if name in ("omega", "ω", "r"):
            quantity = "yaw_rate"
        elif column.meaning.quantity == "alpha" and "side" in words(column.meaning.name):
            quantity = "sideslip"
        if quantity and quantity not in known:
            table = table.meaning(column, quantity)
    return table


def _on_one_clock(draft: MeasurementDraft, table: RawTable) -> tuple[Mask, dict[str, int]]:
    """Fill the gaps of slower channels, and leave out the rows where one dropped out.

    Return the rows kept, and the counts of the others by reason.
    """
    times = draft.channels["t"]
    filled = ~np.all(np.isnan(list(draft.channels.values())), axis=0)
    if table.rows < _TYPED_ROWS:
        _check_typed(draft, table, filled)
    rows = rising(times)
    if np.count_nonzero(rows) < 2 or np.mean(times < np.fmax.accumulate(times)) > _MOST_LATE:
        raise DataError(
            f"The times in {draft.heading('t')} must rise from row to row. Save each run as a "
            f"file of its own, or name a time that never restarts with {column_option('time')}."
        )
    ordered = np.count_nonzero(rows)
    left_out = {**table.left_out, "a time that does not rise": int(filled.sum() - ordered)}
    for quantity, values in list(draft.channels.items()):
        if quantity == "t" or np.isfinite(values).all():
            continue
        values = resampled(times, values, times, quantity)
        if (share := np.count_nonzero(rows & ~np.isnan(values)) / ordered) < _LEAST_KEPT:
            text = f"{draft.heading(quantity)} was not read: it covers {share:.0%} of the time."
            draft.warn("column-not-read", text)
            draft.drop(quantity)
        else:
            draft.channels[quantity] = values
            rows &= ~np.isnan(values)
            draft.note("gaps-filled", f"{draft.heading(quantity)} was interpolated over its gaps.")
    left_out["a channel that dropped out"] = int(ordered - np.count_nonzero(rows))
    if not rows.all():
        draft.channels = {quantity: values[rows] for quantity, values in draft.channels.items()}
    return rows, {reason: count for reason, count in left_out.items() if count}


def _check_typed(draft: MeasurementDraft, table: RawTable, filled: Mask) -> None:
    if table.left_out:
        raise DataError("Some lines among its rows are not numbers. Correct or delete them.")
    for quantity, values in draft.channels.items():
        if (gaps := np.flatnonzero(filled & ~np.isfinite(values))).size:
            heading = draft.heading(quantity)
            raise DataError(f"Column {heading} has no number in data row {gaps[0] + 1}.")
    if np.any(np.diff(draft.channels["t"][filled]) <= 0):
        raise DataError("Its times must rise from row to row.")


def _settle_commands(draft: MeasurementDraft) -> None:
    """Tell what was asked of the vehicle from what it did."""
    for quantity in ("Vx", "yaw_rate", "lateral_velocity", "ax", "ay"):
        column = draft.columns.get(quantity)
        if column and column.meaning.is_command and quantity not in draft.options.columns:
            remedy = f"If it was measured, give {column_option(quantity)}."
            if quantity == "Vx" and not has_position(draft):
                text = f"The speed {draft.heading(quantity)} is a command, and may not be true."
                draft.warn("commanded", text, remedy)
            else:
                text = f"{draft.heading(quantity)} was not used: it is a command."
                draft.note("channel-not-used", text, remedy)
                draft.drop(quantity)
    if "steer_command" in draft:
        column = draft.columns["steer_command"]
        is_only = not ("steer" in draft or "steering_wheel" in draft)
        if is_only and conversion(column.meaning.unit or "-", "rad"):
            draft.channels["steer"] = draft.channels["steer_command"]
            draft.columns["steer"] = column
            draft.convert("steer", column.meaning.unit or "rad")
    elif "steer" in draft and "steer" not in draft.options.columns:
        _settle_bare_steering(draft)


def _settle_bare_steering(draft: MeasurementDraft) -> None:
    """A `steering` with no unit may be an angle or a servo's command, so it is kept as both.

    It is no angle if it ends at exactly 1, or if it counts from far off zero.
    """
    column, values = draft.columns["steer"], draft.channels["steer"]
    is_bare = "steer" not in draft.units and "angle" not in words(column.meaning.name)
    is_bare &= _may_be_either(draft, "steer")
    top = np.abs(values).max()
    is_no_angle = "steer" not in draft.units and (top == 1 or values.min() > max(1, top / 4))
    is_no_angle &= len(values) >= _TYPED_ROWS
    if column.meaning.is_command or (is_bare and (top <= 1 or is_no_angle)):
        draft.channels["steer_command"], draft.columns["steer_command"] = values, column
        text = f"{draft.heading('steer')} is taken for a command, with a map to the wheels."
        remedy = f"If it is their measured angle, give {column_option('steer')}."
        draft.note("steer-command", text, remedy)
        if is_no_angle:
            draft.drop("steer")


def _check_time(draft: MeasurementDraft) -> None:
    channels = draft.channels
    step = quantile(np.diff(channels["t"][:1000]))
    if "t" not in draft.units and len(channels["t"]) >= _TYPED_ROWS and step >= 2:
        raise DataError(
            f"The time {draft.heading('t')} has no unit, and rises by {step:g} a row. "
            f"Give it, as in {unit_option('time', 'ms')}."
        )


def _settle_units(draft: MeasurementDraft) -> None:
    """Take bare angles as degrees where radians are impossible, and refuse what cannot be."""
    channels = draft.channels
    if "roll" in draft and reach(sample(channels["roll"])) > _MOST_ROLL:
        if "roll" in draft.units:
            text = f"{draft.heading('roll')} was not read: no vehicle rolls so far."
            draft.warn("column-not-read", text, f"Give its unit with {unit_option('roll')}.")
            draft.drop("roll")
        else:
            draft.convert("roll", "deg")
            draft.note("degrees", f"{draft.heading('roll')} has no unit, and was read in deg.")
    for quantity, (largest, likely) in _LARGEST.items():
        top = reach(sample(channels[quantity])) if quantity in draft else 0.0
        if quantity == "yaw_rate" and _is_in_radians(draft):
            largest = _QUICKEST_MODEL
        if quantity in draft.derived and top > largest:
            raise DataError(
                f"The pose moves or turns at {top:.3g} in SI units, which no vehicle does. Give "
                f"the units, as in {unit_option('x', 'mm')} and {unit_option('y', 'mm')}."
            )
        if top <= largest or (quantity in draft.units and _may_be_either(draft, quantity)):
            continue
        if quantity in draft.units or quantity == "Vx":
            raise DataError(
                f"{draft.heading(quantity)} reaches {top:.3g} in SI units, which no vehicle does. "
                f"Give its unit with {unit_option(quantity)}, or another column with "
                f"{column_option(quantity)}."
            )
        draft.convert(quantity, likely)
        draft.note("degrees", f"{draft.heading(quantity)} has no unit, and was read in {likely}.")


def _level_ay(draft: MeasurementDraft) -> Array:
    """Return ay as on a level road, as far as a logged roll shows the bank.

    The signs are not settled yet, so each is tried.
    """
    channels = draft.channels
    if not {"Vx", "yaw_rate", "roll"} <= channels.keys():
        return channels["ay"]
    centripetal, gravity = channels["Vx"] * channels["yaw_rate"], GRAVITY * np.sin(channels["roll"])
    return min(
        (channels["ay"] + share * gravity for share in (0, 1, -1)),
        key=lambda ay: min(np.std(sample(ay - sign * centripetal)) for sign in (1, -1)),
    )


def _check_ay(draft: MeasurementDraft) -> None:
    """Refuse an ay that is far from V·r, unless a steep bank is the likelier cause.

    A wrong unit and a bank can give the same shortfall, so that takes units that are stated.
    """
    channels, names = draft.channels, {"Vx", "yaw_rate", "ay"}
    if not names <= channels.keys():
        return
    centripetal = channels["Vx"] * channels["yaw_rate"]
    correlation, ratio = _relation(centripetal, _level_ay(draft))
    if abs(correlation) <= _CORNERED or _LEAST_FELT < ratio < UNIT_MISMATCH:
        return
    text = (
        f"{draft.heading('ay')} is {ratio:.3g} times {draft.heading('Vx')} × "
        f"{draft.heading('yaw_rate')}, and should be equal to it on a level road."
    )
    units = (
        f"their units, as in {unit_option('ay', 'g')}, {unit_option('speed', 'km/h')} or "
        f"{unit_option('yaw_rate', 'deg/s')}."
    )
    sine = (1 - ratio) * reach(sample(centripetal)) / GRAVITY
    if not 0 < sine < math.sin(_STEEPEST_BANK):
        raise DataError(f"{text} Give {units}")
    bank = f"banked by about {math.degrees(math.asin(sine)):.0f}°"
    if not names <= {*draft.units, *draft.derived}:
        raise DataError(
            f"{text} Either a unit is wrong, or the turns are {bank}. To settle which, give all "
            f"{units}"
        )
    text = f"{text} The turns are taken to be {bank}."
    draft.warn("steep-bank", text, f"If they are not, correct {units}")


def _settle_wheel_units(draft: MeasurementDraft) -> None:
    """Take bare wheel speeds that are about as large as the speed to be in its unit."""
    channels = draft.channels
    for quantity in (f"wheel_speed_{wheel}" for wheel in WHEELS):
        if quantity in draft and quantity not in draft.units and "Vx" in draft:
            unit = draft.units.get("Vx", "m/s")
            to_si = conversion(unit, "m/s")
            road = reach(sample(channels["Vx"])) / (to_si.factor if to_si else 1.0)
            if 0.8 * road < reach(sample(channels[quantity])) < 1.25 * road:
                draft.convert(quantity, unit, "m/s")
                draft.note(
                    "unit-assumed", f"The wheel speeds were read in {unit}, as the speed is."
                )


def _is_in_radians(draft: MeasurementDraft) -> bool:
    """Tell whether a slow vehicle's yaw rate is surely in rad/s, however large it is."""
    channels = draft.channels
    if not {"Vx", "yaw_rate"} <= channels.keys():
        return False
    need = reach(sample(channels["Vx"] * channels["yaw_rate"]))
    if "yaw_rate" in draft.units or "yaw_rate" in draft.derived:
        return need < _HARDEST_TURN
    return "ay" in draft and _LEAST_FELT * need < reach(sample(channels["ay"]))


def _may_be_either(draft: MeasurementDraft, quantity: str) -> bool:
    """Tell a steering angle whose name does not say whether it is the driver's or the wheels'."""
    is_named = quantity in draft.options.columns
    return not is_named and draft.columns[quantity].meaning.definition == "either"


def _settle_pedals(draft: MeasurementDraft, is_typed: bool) -> None:
    for pedal in ("throttle", "brake"):
        if pedal not in draft:
            continue
        top = draft.channels[pedal].max() if is_typed else quantile(draft.channels[pedal], 0.999)
        if pedal not in draft.units and not is_typed and 1.5 < top <= 100 * (1 + _PEDAL_SLACK):
            draft.convert(pedal, "%")
            draft.note("percent", f"{draft.heading(pedal)} has no unit, and was read as percent.")
            top /= 100
        if top <= 1 + _PEDAL_SLACK and quantile(draft.channels[pedal], 0.001) >= -_PEDAL_SLACK:
            draft.channels[pedal] = np.clip(draft.channels[pedal], 0, 1)
        elif is_typed or pedal in draft.options.columns:
            raise DataError(
                f"Column {draft.heading(pedal)} must lie from 0 to 1. If it is in percent, "
                f"head it '{pedal} [%]'."
            )
        else:
            text = f"{draft.heading(pedal)} was not read: it is no travel from 0 to 100 %."
            draft.warn("column-not-read", text)
            draft.drop(pedal)


def _settle_signs(draft: MeasurementDraft) -> None:
    """Make the channels agree: a steer to the left gives a positive yaw rate and `ay`.

    Whether all of them are mirrored cannot be told, and makes no difference to the tyres.
    """
    channels = draft.channels
    if draft.options.axes in ("sae", "adapted-sae"):
        channels |= {name: -channels[name] for name in _LATERAL if name in draft}
    turning = [name for name in ("yaw_rate", "ay", "steer", "steering_wheel") if name in draft]
    forward = np.sign(channels["Vx"]) if "Vx" in draft else 1.0
    # Slowly round a steep bank, ay truly runs against the yaw rate.
    level = {name: _level_ay(draft) if name == "ay" else channels[name] for name in turning}
    against = [name for name in turning[1:] if _opposes(forward * level[turning[0]], level[name])]
    if 2 * len(against) > len(turning):
        against = [name for name in turning if name not in against]
    if "ax" in draft and "Vx" in draft:
        # Over half a second, as the difference of neighbouring speeds is mostly noise.
        lag = max(1, int(0.25 / quantile(np.diff(channels["t"][:1000]))))
        gain = channels["Vx"][2 * lag :] - channels["Vx"][: -2 * lag]
        against += ["ax"] if _opposes(gain, channels["ax"][lag:-lag]) else []
    if "yaw_rate" in against and "yaw_rate" in draft.derived:  # The pose's axes set the sense.
        against = [name for name in (*turning, "ax") if (name in against) == (name == "ax")]
    for name in against:
        channels[name] = -channels[name]
        draft.note("negated", f"{draft.heading(name)} ran against the others, and was negated.")


def _settle_steering(draft: MeasurementDraft) -> None:
    """Tell from its size whether a `steering angle` is the steering wheel's."""
    if "steer" not in draft or not _may_be_either(draft, "steer"):
        return
    channels = draft.channels
    is_hand_wheel = reach(sample(channels["steer"])) > _MOST_ROAD_WHEEL
    if "Vx" in draft and "yaw_rate" in draft:
        moving = channels["Vx"] > _MOVING
        curvature = channels["yaw_rate"][moving] / channels["Vx"][moving]
        correlation, wheelbase = _relation(curvature, channels["steer"][moving])
        is_hand_wheel |= (
            correlation > _CLEAR_CORRELATION and wheelbase > _LONGEST_APPARENT_WHEELBASE
        )
    other, whose = (
        ("steer", "steering wheel's") if is_hand_wheel else ("steering_wheel", "road wheels'")
    )
    remedy = f"If not, give {option('columns', f'{other}=NAME')}."
    if draft.columns.get("steer_command") is not draft.columns["steer"]:  # That has its own note.
        text = f"By its size, {draft.heading('steer')} is the {whose} angle."
        draft.note("steering", text, remedy)
    if is_hand_wheel and "steering_wheel" in draft:
        draft.drop("steer")
    elif is_hand_wheel:
        draft.rename("steer", "steering_wheel")


class _Relation(NamedTuple):
    correlation: float = 0.0
    ratio: float = 1.0
    """Of the second channel's spread to the first's."""


def _opposes(x: Array, y: Array) -> bool:
    return _relation(x, y).correlation < -_CLEAR_CORRELATION


def _relation(x: Array, y: Array) -> _Relation:
    x, y = sample(x), sample(y)
    if len(x) < _TYPED_ROWS // 2:
        return _Relation()
    x, y = (np.clip(v, quantile(v, 0.01), quantile(v, 0.99)) for v in (x, y))  # Without glitches.
    if not (np.ptp(x) and np.ptp(y)):
        return _Relation()
    return _Relation(float(np.corrcoef(x, y)[0, 1]), float(y.std() / x.std()))
