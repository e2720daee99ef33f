"""Reading measurements from files, DataFrames and arrays."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fitter.errors import DataError
from fitter.findings import command
from fitter.measurement import DataLike, Measurement, TableLike
from fitter.options import takes
from fitter.readers.columns import Recording
from fitter.readers.formats import read_table
from fitter.readers.formats.clocks import with_clock
from fitter.readers.inspection import Inspection
from fitter.readers.interpret import interpret
from fitter.readers.logs import interpret_log, is_log
from fitter.readers.options import ReadOptions
from fitter.readers.pivots import to_long
from fitter.readers.qualified import with_owners
from fitter.readers.raw import Request
from fitter.readers.repeats import once_each, without_repeats
from fitter.readers.row_filter import finish, group, select
from fitter.readers.tracks import interpret_line, is_driven, survey_of_log
from fitter.results.track import Survey
from fitter.where import leaves, parse_condition


@dataclass(frozen=True)
class SentFile:
    """A file with reading options of its own. Messages and records hold only its bare name."""

    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@takes(ReadOptions)
def read(data: DataLike, **options: Any) -> list[Measurement]:
    """Read tyre measurements, and convert them to SI units and ISO signs.

    Columns, units and axes are recognised from the file. `inspect` shows what was decided, and the
    options overrule it.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The path "-" is standard input. Columns of floats that need no conversion are shared with
        the input, not copied.

    Returns
    -------
    list of Measurement
        One for each input. A file with tables over different axes gives one for each table. Rows
        that are given twice count once. An input with no row that meets `where` is left out, if
        others have some.

    Raises
    ------
    DataError
        If a column or a unit cannot be recognised, no row is left, or the data is a vehicle's log.

    Examples
    --------
    >>> (data,) = fitter.read("sample_data/rig_sweeps.csv", where="load > 3 kN")
    >>> len(data), round(data["Fz"].max())
    (1391, 6072)
    """
    return without_repeats([finish(*pair) for pair in _recordings(data, options, logs=False)])


@takes(ReadOptions)
def read_log(data: DataLike, **options: Any) -> list[Measurement]:
    """Read logs of a vehicle, and convert them to SI units and ISO signs.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.

    Returns
    -------
    list of Measurement
        One for each different input. It has a rising time `t` [s] and the channels that were
        recorded, such as `speed` [m/s] and `yaw_rate` [rad/s]. They are positive forwards and to
        the left. Slower channels are interpolated to the fastest.

    Raises
    ------
    DataError
        If it cannot be read as a vehicle's log.

    Examples
    --------
    >>> (log,) = fitter.read_log("sample_data/track_log.csv")
    >>> "yaw_rate" in log, round(log["speed"].max())
    (True, 32)
    """
    logs = [finish(*pair) for pair in _recordings(data, options, logs=True)]
    return list({log.digest: log for log in logs}.values()) if len(logs) > 1 else logs


def read_any(data: DataLike, **options: Any) -> list[Measurement]:
    """Read each input whole, as the tyre's test or the vehicle's log that it is."""
    return [finish(*pair) for pair in _recordings(data, options)]


def read_survey(item: DataLike, **options: Any) -> Survey:
    """Read one track: its line, or a vehicle's log of it."""
    own, file = ReadOptions.of(**options), _file_of(item)
    if isinstance(item, SentFile):
        own = replace(own, **ReadOptions.checked(**item.options))
    with naming(item):
        if isinstance(item, Measurement):
            recording = select(Recording(item), _for_measurements(own, [item]))
            return survey_of_log(recording.measurement)
        tested = [test.name for text in own.where for test in leaves(parse_condition(text))]
        table = read_table(item, Request(own, tuple(tested)))
        name = "track" if file in (None, "-") else _stem(file or "")
        if not is_driven(table, own):
            return interpret_line(table, own, name)
        return survey_of_log(select(interpret_log(table, own, name, file), own).measurement)


@takes(ReadOptions)
def read_groups(
    data: DataLike, by: str | Sequence[str], **options: Any
) -> dict[str, list[Measurement]]:
    """Read measurements, and sort their rows into groups.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    by : str or list of str
        What tells the groups apart: columns, channels or conditions, or "file", "sheet" or "sweep".

    Returns
    -------
    dict of list of Measurement
        The data of each group, by a label such as "surface=wet, pressure=220 kPa".

    Examples
    --------
    >>> files = ["sample_data/winter/summer.csv", "sample_data/winter/studless.csv"]
    >>> list(fitter.read_groups(files, by="file"))
    ['file=summer', 'file=studless']
    """
    names = [part.strip() for x in ([by] if isinstance(by, str) else by) for part in x.split(",")]
    pairs = list(_recordings(data, options, names, logs=False))
    options_of = {id(recording.sources): own for recording, own in pairs}
    return {
        label: without_repeats([finish(part, options_of[id(part.sources)]) for part in parts])
        for label, parts in group([recording for recording, _ in pairs], names).items()
    }


@takes(ReadOptions)
def inspect(data: DataLike, **options: Any) -> list[Inspection]:
    """Show how each input is read, so that it can be checked before a fit.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        Tyre measurements or vehicle logs.

    Returns
    -------
    list of Inspection
        For each input: its columns, units, ranges, sweeps and the rows left out.

    Examples
    --------
    >>> (found,) = fitter.inspect("sample_data/rig_sweeps.csv")
    >>> found.measurement.reading.columns["Fz"]
    'Fz [N]'
    """
    inspections = []
    for recording, own in _recordings(data, options):
        used = [column.heading for column in recording.sources.values()]
        columns = recording.table.columns if recording.table else ()
        unused = [
            c.heading for c in columns if c.heading and not c.stated and c.heading not in used
        ]
        headings = tuple(column.heading for column in columns if not column.stated)
        measurement = once_each(finish(recording, own))
        inspections.append(Inspection(measurement, tuple(unused), headings))
    return inspections


def _recordings(
    data: DataLike, given: dict[str, Any], by: Sequence[str] = (), logs: bool | None = None
) -> Iterator[tuple[Recording, ReadOptions]]:
    """Yield each input with its own options. One with no row that meets `where` is passed over.

    `logs` says whether they must be vehicles' logs or tyres' tests; None takes either.
    """
    options = ReadOptions.of(**given)
    items = list(data) if isinstance(data, list | tuple | Iterator) else [data]
    if not items:
        raise DataError("There is nothing to read. Give at least one file.")
    read_already = [item for item in items if isinstance(item, Measurement)]
    if len(read_already) == len(items):
        options = _for_measurements(options, read_already)
    passed_over, has_rows = [], False
    for index, item in enumerate(items):
        own = options.for_file(index, len(items))
        if isinstance(item, SentFile):
            own = replace(own, **ReadOptions.checked(**item.options)).for_file(0, 1)
        tested = [test.name for text in own.where for test in leaves(parse_condition(text))]
        with naming(item):
            if isinstance(item, Measurement):
                _check_kind(item.source == "log", logs)
                parts, own = [Recording(item)], own.for_stored()
            else:
                parts = _parts(item, Request(own, (*tested, *by)), logs)
        for recording in parts:
            try:
                with naming(item):
                    recording = select(recording, own)
            except DataError as error:
                if error.code != "no-rows":
                    raise
                passed_over.append(error)
            else:
                has_rows = True
                yield recording, own
    if not has_rows:
        raise passed_over[0]
    for reason in passed_over:
        logging.getLogger("fitter").warning("Note: Left out %r", str(reason))


def _file_of(item: object) -> str | None:
    if isinstance(item, SentFile):
        return item.path.name
    return os.fspath(item) if isinstance(item, str | os.PathLike) else None


def _parts(item: TableLike, request: Request, logs: bool | None) -> list[Recording]:
    file = _file_of(item)
    if file:
        logging.getLogger("fitter").info("Reading %s", file)
    name = "data" if file is None else "stdin" if file == "-" else _stem(file)
    table = read_table(item, request)
    as_log = logs or is_log(table, request.options)
    _check_kind(as_log, logs)
    if as_log:
        return [interpret_log(table, request.options, name, file)]
    table = with_clock(table, request.options) if request.options.rate else table
    table = to_long(with_owners(table, request), request.options)
    return [interpret(part, request.options, name, file) for part in (table, *table.others)]


def _stem(file: str) -> str:
    return Path(re.sub(r"(?i)(\.[a-z]\w*)\.(gz|bz2|xz|zip)$", r"\1", file)).stem


def _check_kind(is_a_log: bool, logs: bool | None) -> None:
    if is_a_log and logs is False:
        raise DataError(
            "It is a vehicle's log, with no tyre forces. "
            f"{command('identify')} finds the tyres from it.",
            "is-a-log",
        )
    if logs and not is_a_log:
        raise DataError(f"It is a tyre's test, and no vehicle's log. Use {command('fit')}.")


def _for_measurements(options: ReadOptions, items: Sequence[Measurement]) -> ReadOptions:
    """Let a fit be repeated with its own options, but refuse new ones that come too late."""
    recorded = {name for item in items for name in item.reading.options}
    applicable = options.for_stored()
    if late := options.to_dict().keys() - applicable.to_dict().keys() - recorded:
        raise DataError(
            f"The reading option {min(late)!r} is for files, and this data has been read already. "
            "Give the file itself."
        )
    is_repeat = len(options.source) > 1 and "source" in recorded
    return replace(applicable, source=()) if is_repeat else applicable


@contextmanager
def naming(item: object) -> Iterator[None]:
    """Put the input's name before the message of any error in reading it."""
    try:
        with np.errstate(all="ignore"):  # What overflows is left out, as a missing value.
            yield
    except DataError as error:
        name = item.name if isinstance(item, Measurement) else _file_of(item) or "The data"
        raise DataError(
            f"{'Standard input' if name == '-' else name}: {error.text}", error.code
        ) from error
