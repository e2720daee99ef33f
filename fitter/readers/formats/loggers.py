"""The files of data loggers: ASAM MDF, ROS bags and MCAP, and TDMS."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, TypeGuard

import numpy as np

from fitter.arrays import Array, quantile
from fitter.errors import DataError, needs_extra
from fitter.findings import Finding
from fitter.readers.formats.clocks import aligned, clock_of
from fitter.readers.formats.frames import from_arrays, is_wanted, with_unit
from fitter.readers.formats.sheets import asked_for, has_curve, join_sheets
from fitter.readers.qualified import with_owners
from fitter.readers.raw import Cells, Column, RawTable, Request, check_limit, refusing_damage
from fitter.units import conversion, unit_factor

if TYPE_CHECKING:
    from asammdf import Signal
    from rosbags.highlevel import AnyReader
    from rosbags.interfaces import TopicInfo


class _Quaternion(Protocol):
    w: float
    x: float
    y: float
    z: float


class _Waveform(NamedTuple):
    """A TDMS channel with evenly spaced samples."""

    group: str
    heading: str
    values: Cells
    start: np.datetime64
    offset: float
    increment: float
    unit: str
    """Of the offset and the increment."""


_LONGEST_ARRAY = 16  # In a message. Longer ones are covariances, scans and images.
_MOST_LATENCY = 1.0  # s. A header's stamp that is further from the bag's is on another clock.
_BY_TIME, _BY_DISTANCE = 1, 3  # MDF 4's `cn_sync_type` of a master channel.
_NO_DATE, _FIRST_DATE = np.datetime64("1904-01-01", "us"), np.datetime64("1905-01-01", "us")
_ANGLES: dict[str | int, Callable[[_Quaternion], float]] = {
    "yaw": lambda q: math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2),
    "roll": lambda q: math.atan2(2 * (q.w * q.x + q.y * q.z), q.w**2 - q.x**2 - q.y**2 + q.z**2),
}
# The usual messages of a car-like robot that ROS itself does not ship. They hold commands.
_ACKERMANN = {
    "ackermann_msgs/msg/AckermannDrive": "\n".join(
        f"float32 {name}"
        for name in ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
    ),
    "ackermann_msgs/msg/AckermannDriveStamped": "std_msgs/Header header\nAckermannDrive drive",
}

_FieldPath = tuple[str | int, ...]


def read_mdf(file: IO[bytes], request: Request) -> RawTable:
    with needs_extra("logs", "Reading an MDF file"):
        from asammdf import MDF

    logging.getLogger("asammdf").disabled = True  # It prints what it raises anyway.
    tables: dict[int, list[RawTable]] = {_BY_TIME: [], _BY_DISTANCE: []}
    with refusing_damage("MDF file"), MDF(file.name) as mdf:
        groups: Any = mdf.groups
        for number, group in enumerate(groups):
            master = mdf.masters_db.get(number)
            axis = None if master is None else getattr(group.channels[master], "sync_type", None)
            for index, channel in enumerate(group.channels):
                if index == master:
                    continue
                table = from_arrays([(channel.name, None)], request, "MDF")
                if is_wanted(table.columns[0], None, request):
                    check_limit("rows", group.channel_group.cycles_nr)
                    signal = mdf.get(group=number, index=index)
                    table = _mdf_channel(channel.name, signal, axis or _BY_TIME, request)
                if axis == _BY_DISTANCE and table.rows:
                    metres = unit_factor(group.channels[master].unit or "m", "m")
                    tables[axis].append(_with_times(table, partial(np.multiply, metres)))
                else:
                    tables[_BY_TIME].append(table)
    found = aligned(tables[_BY_TIME] + _timed_by_speed(tables[_BY_DISTANCE]), "MDF")
    if not found.rows and any(c.heading.startswith("CAN_DataFrame") for c in found.columns):
        raise DataError(
            "It holds raw CAN frames. Decode them with the vehicle's DBC file, as asammdf's "
            "extract_bus_logging does, and give the result."
        )
    if not found.rows and found.findings:
        raise DataError(found.findings[0].text)
    return found


def _mdf_channel(name: str, signal: "Signal", axis: int, request: Request) -> RawTable:
    samples = signal.samples
    if samples.dtype.kind in "SUO" and Column(name, None).meaning.quantity == "gear":
        texts, index = np.unique(samples, return_inverse=True)
        samples = np.array([_gear(text) for text in texts])[index]
    if axis not in (_BY_TIME, _BY_DISTANCE):
        reason = "it is logged over an angle or a count, and not over time"
    elif samples.dtype.kind in "fiub" and samples.ndim == 1:
        items = [("time", signal.timestamps), (with_unit(name, signal.unit), samples)]
        return from_arrays(items, request, "MDF")
    else:
        reason = "it holds no plain numbers"
    unread = Finding("column-not-read", "warning", f"{name!r} was not read: {reason}.")
    return from_arrays([(name, None)], request, "MDF").noting(unread)


def _gear(label: bytes | str) -> float:
    """Return the gear that a label such as `G3`, `2nd` or `Neutral` names."""
    text = (label.decode("latin-1") if isinstance(label, bytes) else str(label)).strip().lower()
    digits = re.search(r"\d{1,2}", text)
    usual = float(digits[0]) if digits else {"n": 0.0, "p": 0.0}.get(text[:1], np.nan)
    return -1.0 if text.startswith("r") else usual


def _with_times(table: RawTable, change: Callable[[Array], Array]) -> RawTable:
    clock, *others = table.columns
    return replace(
        table, columns=[clock._replace(values=change(np.asarray(clock.values))), *others]
    )


def _timed_by_speed(tables: list[RawTable]) -> list[RawTable]:
    """Return channels that were logged over distance, over the time that their speed gives."""
    if not tables:
        return []
    speeds = [table for table in tables if table.columns[1].meaning.quantity == "Vx"]
    best = min(speeds, key=lambda table: table.columns[1].meaning.rank, default=None)
    unit = best and conversion(best.columns[1].meaning.unit or "-", "m/s")
    if best and unit:
        distances, speed = (np.asarray(column.values) for column in best.columns)
        means = unit.factor * (speed[1:] + speed[:-1]) / 2
    if not (best and unit and np.all(means > 0)):
        raise DataError(
            "Its channels are logged over distance, and no speed with a unit, that stays above "
            "zero, gives their time. Export it over time."
        )
    times = np.append(0.0, np.cumsum(np.diff(distances) / means))
    text = "It is logged over distance, so its time was worked out from the speed."
    return [
        _with_times(table, lambda own: np.interp(own, distances, times, np.nan, np.nan)).noting(
            Finding("time-from-speed", "note", text)
        )
        for table in tables
    ]


def read_tdms(file: IO[bytes], request: Request) -> RawTable:
    """Read groups with a time channel, or else waveforms, on one clock.

    Groups with neither, and groups that each hold a tyre's curve, are like sheets.
    """
    with needs_extra("logs", "Reading a TDMS file"):
        from nptdms import TdmsFile

    plain: dict[str, list[tuple[str, Cells | None]]] = {}
    waveforms: list[_Waveform] = []
    with refusing_damage("TDMS file"), TdmsFile.open(file) as tdms:
        for name in asked_for([group.name for group in tdms.groups()], request.options.sheet):
            channels, plain[name] = tdms[name].channels(), []
            columns = [
                Column(with_unit(x.name, x.properties.get("unit_string")), None) for x in channels
            ]
            timed = {
                len(channel)
                for channel, column in zip(channels, columns, strict=True)
                if column.meaning.quantity == "t"
            }
            for channel, column in zip(channels, columns, strict=True):
                check_limit("rows", len(channel))
                wanted = is_wanted(column, None, request) and len(channel)
                if wanted and "wf_increment" in channel.properties and len(channel) not in timed:
                    own = channel.properties
                    waveform = _Waveform(
                        group=name,
                        heading=column.heading,
                        values=channel[:],
                        start=own.get("wf_start_time", _NO_DATE),
                        offset=own.get("wf_start_offset", 0.0),
                        increment=own["wf_increment"],
                        unit=str(own.get("wf_xunit_string") or "s"),
                    )
                    waveforms.append(waveform)
                else:
                    plain[name].append((column.heading, channel[:] if wanted else None))
    starts = [waveform.start for waveform in waveforms]
    starts += [x[0] for items in plain.values() for _, x in items if _are_stamps(x)]
    first = min((start for start in starts if start >= _FIRST_DATE), default=_NO_DATE)

    def seconds(stamps: Cells) -> Array:
        """LabVIEW counts from 1904, so a date in that year is a time from the start."""
        origin = first if np.max(stamps) >= _FIRST_DATE else _NO_DATE
        return (stamps - origin) / np.timedelta64(1, "s")

    groups = {
        name: from_arrays(
            [(h, seconds(x) if _are_stamps(x) else x) for h, x in items], request, "TDMS"
        )
        for name, items in plain.items()
    }
    tables: dict[str, list[RawTable]] = {name: [] for name in groups}
    for wave in waveforms:
        if not (change := conversion(wave.unit, "s")):
            raise DataError(
                f"{wave.heading!r} is logged over {wave.unit[:20]!r}. Export it over time."
            )
        times = wave.offset + wave.increment * np.arange(len(wave.values))
        times = change.factor * times + seconds(np.asarray(wave.start))
        items = [("time", times), (wave.heading, wave.values)]
        tables[wave.group].append(from_arrays(items, request, "TDMS"))
    if not groups:
        raise DataError("It holds no channels.")
    runs = {
        name: with_owners(aligned([*tables[name], rest], "TDMS") if tables[name] else rest, request)
        for name, rest in groups.items()
    }
    is_timed = waveforms or any(map(clock_of, groups.values()))
    if is_timed and sum(has_curve(run, request) for run in runs.values()) < 2:
        return aligned([*chain(*tables.values()), *groups.values()], "TDMS")
    return join_sheets(runs, request, "groups")


def _are_stamps(values: Cells | None) -> TypeGuard[Cells]:
    return values is not None and values.dtype.kind == "M"


def read_bag(file: IO[bytes] | Path, request: Request) -> RawTable:
    """Read a ROS 1 bag, or a ROS 2 bag as its folder, its `.db3` or its `.mcap`.

    Each number in a message is a column named by its topic and field: `/imu/angular_velocity.z`.
    """
    with needs_extra("logs", "Reading a ROS bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    path = file if isinstance(file, Path) else Path(file.name)
    # Bags from before ROS 2 Iron do not describe their messages.
    standard = get_typestore(Stores.LATEST)
    for name, definition in _ACKERMANN.items():
        standard.register(get_types_from_msg(definition, name))
    with refusing_damage("ROS bag"), AnyReader([path], default_typestore=standard) as bag:
        tables = [_topic(bag, name, topic, request) for name, topic in bag.topics.items()]
    return aligned(tables, "ROS bag")


def _topic(bag: "AnyReader", name: str, topic: "TopicInfo", request: Request) -> RawTable:
    first = next(bag.messages(topic.connections), None)
    unread = from_arrays([(name, None)], request, "ROS bag")
    if first is None:
        return unread
    if topic.msgtype not in bag.typestore.fielddefs:
        text = f"{name} was not read: the bag does not describe its type, {topic.msgtype}."
        remedy = "Record or convert it with ROS 2 Iron or later, or as MCAP."
        return unread.noting(Finding("column-not-read", "warning", text, remedy))
    *_, first_raw = first
    paths = {
        f"{name}/{'.'.join(map(str, path))}".removesuffix("/data"): path
        for path in _number_fields(bag.deserialize(first_raw, topic.msgtype))
    }
    wanted = {h: path for h, path in paths.items() if is_wanted(Column(h, None), None, request)}
    columns: dict[str, Array | None] = dict.fromkeys(paths)
    if wanted:
        check_limit("rows", topic.msgcount)
        rows = []
        for _, received, raw in bag.messages(topic.connections):
            message = bag.deserialize(raw, topic.msgtype)
            stamp = getattr(getattr(message, "header", None), "stamp", None)
            sent = stamp.sec + 1e-9 * stamp.nanosec if stamp else 0.0
            numbers = (reduce(_member, path, message) for path in wanted.values())
            rows.append((1e-9 * received, sent, *numbers))
        received, sent, *values = np.array(rows, dtype=np.float64).T
        is_stamped = quantile(np.abs(sent - received), 0.99) < _MOST_LATENCY
        columns |= {"time": sent if is_stamped else received} | dict(
            zip(wanted, values, strict=True)
        )
    table = from_arrays(columns.items(), request, "ROS bag")
    if topic.msgtype in _ACKERMANN:
        table = replace(table, columns=[c._replace(is_command=True) for c in table.columns])
    return table


def _number_fields(value: object, path: _FieldPath = ()) -> Iterator[_FieldPath]:
    if getattr(value, "__msgtype__", None) == "geometry_msgs/msg/Quaternion":
        yield from ((*path, angle) for angle in _ANGLES)
    elif is_dataclass(value):
        for member in fields(value):
            if member.name not in ("header", "covariance") and member.name[:1].islower():
                yield from _number_fields(getattr(value, member.name), (*path, member.name))
    elif isinstance(value, list | np.ndarray) and len(value) <= _LONGEST_ARRAY:
        for index, item in enumerate(value):
            yield from _number_fields(item, (*path, index))
    elif isinstance(value, int | float | np.number):
        yield path


def _member(value: Any, step: str | int) -> Any:
    if step in _ANGLES and hasattr(value, "w"):
        return _ANGLES[step](value)
    if isinstance(step, str):
        return getattr(value, step, np.nan)
    return value[step] if step < np.size(value) else np.nan
