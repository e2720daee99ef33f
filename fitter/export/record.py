"""Our own forms of a set, JSON and CSV, both ways."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields, is_dataclass, replace
from datetime import datetime
from itertools import zip_longest
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from fitter.errors import DataError
from fitter.export import stamps
from fitter.export.job import ExportJob
from fitter.export.tables import write_csv as write_forces
from fitter.findings import command
from fitter.measurement import CHANNELS, Conditions, Measurement, Reading, SourceKind
from fitter.results import migration
from fitter.results.fit import Fit
from fitter.results.provenance import DataSource, Provenance, created_of
from fitter.text import spreadsheet_text
from fitter.tyres.characteristics import IMPOSSIBLE, check_possible, impossibilities
from fitter.tyres.region import forces_of
from fitter.tyres.tyre import Tyre
from fitter.version import __version__

FORM, VERSION = "fitter set", 1
# A line with these three headings in any order. Its first delimiter is captured.
CSV_HEADING = re.compile(
    "(?mi)^"
    + "".join(
        rf'(?=(?:.{{0,99}}[,;\t])?[ "]*+{x}[ "]*+(?:[,;\t\r]|$))'
        for x in ("model", "coefficient", "value")
    )
    + r'[\w "]{1,20}([,;\t])'
)
UNREADABLE_CSV = (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error)
_COLUMNS = ("set", "model", "coefficient", "value", "low", "high", "unit", "meaning", "details")
_CELL = 30_000  # Characters. A spreadsheet cuts a cell at 32,767.


def write_json(job: ExportJob) -> bytes:
    fit = flagged(job.fit)
    job.check_copy(forces_of(read_record(write_record(fit), "The exported file").tyre))
    if job.options.with_data and not job.fit.measurements:
        job.note("no-data", f"The set has no measurements to include.{job.fit.data_hint}")
    return write_record(fit, with_data=job.options.with_data)


def write_csv(job: ExportJob) -> bytes:
    """A row for each coefficient. The last column has the rest of the tyre, as JSON."""
    fit = job.fit
    if not fit.coefficients:
        job.note("no-coefficients", "The set has no coefficients, so these are its forces.")
        return write_forces(job)
    rest = {
        key: x
        for key, x in fit.tyre.to_dict().items()
        if x and key not in ("model", "coefficients")
    }
    flags = [asdict(f) for f in flagged(fit).findings if f.code == IMPOSSIBLE]
    details = json.dumps({"notes": job.header(), "tyre": rest, "findings": flags})
    # Between bars, no piece can be taken for a number or a formula.
    cells = [f"|{details[start : start + _CELL]}|" for start in range(0, len(details), _CELL)]
    rows = [
        [spreadsheet_text(fit.name), fit.model, k.name, fit.coefficients[k.name],
         *fit.intervals.get(k.name, ("", "")), k.unit.strip("-"), k.meaning]
        for k in fit.tyre.definition.coefficients
    ]  # fmt: skip
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    writer.writerows([*(row or [""] * 8), cell or ""] for row, cell in zip_longest(rows, cells))
    job.check_copy(forces_of(read_csv(text.getvalue(), "The exported file").tyre))
    return text.getvalue().encode()


class CsvCells(NamedTuple):
    name: str
    model: str
    values: list[tuple[str, float]]
    details: dict[str, Any]
    columns: list[str]


def csv_cells(text: str) -> CsvCells:
    """Take apart what `write_csv` wrote, also once a spreadsheet has saved it in its own way."""
    heading = CSV_HEADING.search(text)
    assert heading
    lines = io.StringIO(text[heading.start() :], newline=None)
    table = csv.DictReader(lines, restval="", delimiter=heading[1], skipinitialspace=True)
    table.fieldnames = columns = [name.strip().lower() for name in table.fieldnames or ()]
    rows = list(table)
    details = json.loads("".join(row.get("details", "").strip()[1:-1] for row in rows) or "{}")
    rows = [row for row in rows if row["coefficient"].strip() not in ("", "coefficient")]
    point = {ord("−"): "-"} | ({} if heading[1] == "," else {ord(","): "."})
    values = [(row["coefficient"].strip(), float(row["value"].translate(point))) for row in rows]
    name, model = rows[0].get("set", "tyre").removeprefix("'"), rows[0]["model"].strip()
    return CsvCells(name, model, values, details, columns)


def read_csv(text: str, source: str) -> Fit:
    try:
        name, model, rows, details, columns = csv_cells(text)
        values = dict(rows)
        tyre = {"model": model, "coefficients": values} | details.get("tyre", {})
    except UNREADABLE_CSV as error:
        raise DataError(
            f"{source} is a set as CSV, but a cell is damaged ({str(error)[:80]})."
        ) from None
    if len(values) < len(rows):
        raise DataError(f"{source} holds more than one set, or a coefficient twice. Keep one.")
    record = {"tyre": tyre, "name": name, "origin": "import"}
    record["findings"] = details.get("findings", [])
    record = migration.exported_table(record, columns)
    fit = read_record(json.dumps(record).encode(), source)
    given = {fit.tyre.definition.spelling(key) for key in values}
    if lacking := [key for key in fit.coefficients if key not in given]:
        raise DataError(f"{source} lacks the row of {lacking[0]}. Check that it is complete.")
    return fit


def flagged(fit: Fit) -> Fit:
    """Return a set that is kept although it is impossible with a warning, which travels with it."""
    new = [finding for finding in impossibilities(fit.tyre) if finding not in fit.findings]
    return replace(fit, findings=(*fit.findings, *new))


def write_record(fit: Fit, *, with_data: bool = False) -> bytes:
    record: dict[str, object] = {"format": FORM, "version": VERSION}
    record["written_by"] = f"fitter {__version__}"
    if provenance := stamps.provenance_of(fit):
        sources = [stamps.without_folders(asdict(source)) for source in provenance.data]
        stamp = stamps.open_stamp(provenance)
        record[stamps.KEY] = {"stamp": stamp, "stored": provenance.created, "data": sources}
    record |= replace(fit, id=None, options=stamps.without_folders(fit.options)).to_dict()
    text = json.dumps(record, indent=1, allow_nan=False)
    if with_data:  # On one line: a line for each sample would double the size and the time.
        data = json.dumps([_measurement_record(m) for m in fit.measurements], allow_nan=False)
        text = text.removesuffix("\n}") + f',\n "measurements": {data}\n}}'
    return f"{text}\n".encode()


def _measurement_record(measurement: Measurement) -> dict[str, object]:
    channels = {name: values.tolist() for name, values in measurement.channels.items()}
    file = measurement.reading.file and stamps.file_name(measurement.reading.file)
    parts = {"channels": channels, "reading": measurement.reading.to_dict() | {"file": file}}
    return asdict(replace(measurement, channels={})) | parts


def read_record(content: bytes, source: str) -> Fit:
    """Read what `write_record` wrote, or the object that `show --json` prints."""
    try:
        record = json.loads(content)
        if record.get("version", VERSION) != VERSION:
            raise DataError(f"Its version is not {VERSION}. A newer fitter may read it.")
        trace = _intact_trace(record)
        if "tyre" not in record:
            tyre = {key: record[key] for key in ("model", "coefficients")}
            tyre |= {f.name: record[f.name] for f in fields(Tyre) if f.name in record}
            record["tyre"] = tyre | {"nominal_load": record.get("Fz_nom", 4000.0)}
        data = tuple(_measurement(part) for part in record.pop("measurements", None) or ())
        _check(record, Fit, "the set")
        with np.errstate(all="ignore"):
            fit = Fit.from_dict(migration.exported_set(record))
            json.dumps(fit.summary(), allow_nan=False)  # Raises if its forces overflow.
        if any(low > high for low, high in fit.tyre.ranges.values()):
            raise DataError("Each of its ranges must run from low to high.")
        if fit.uncertainty:
            fit.uncertainty.check(fit.tyre)
        if not any(finding.code == IMPOSSIBLE for finding in fit.findings):
            check_possible(fit.tyre)
        provenance = trace and Provenance(*trace, fit.tyre)
        provenance = provenance if provenance and provenance.is_sound else None
        return replace(fit, id=None, measurements=data, provenance=provenance)
    except DataError as error:
        raise DataError(f"{source}: {error.text}") from None
    except json.JSONDecodeError as error:
        raise DataError(f"{source}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError):
        raise DataError(
            f"{source} is not a tyre set. Write one with {command('export')}, as json."
        ) from None


def _intact_trace(record: dict[str, Any]) -> tuple[str, tuple[DataSource, ...]] | None:
    """Return the identity and the data that a record names, unless it was edited."""
    with suppress(LookupError, TypeError, ValueError):  # The set is whole without it.
        trace = record[stamps.KEY]
        _check(trace["data"], tuple[DataSource, ...], "its data")
        found = stamps.STAMP.fullmatch(trace["stamp"])
        if found and found["seal"] == stamps.seal_of(stamps.json_entries(record)):
            datetime.fromisoformat(created_of(found["identity"]))  # Raises if it is no date.
            return found["identity"], tuple(DataSource(**source) for source in trace["data"])
    return None


def _measurement(record: dict[str, Any]) -> Measurement:
    channels = {name: np.array(x, dtype=np.float64) for name, x in record["channels"].items()}
    shapes = {values.shape for values in channels.values()}
    finite = all(np.isfinite(values).all() for values in channels.values())
    if not (finite and [len(shape) for shape in shapes] == [1] and set(channels) <= set(CHANNELS)):
        raise DataError("Its measurements are damaged.")
    parts = {"name": str, "source": SourceKind, "conditions": Conditions, "reading": Reading}
    for name, kind in parts.items():
        _check(record[name], kind, name)
    return Measurement(
        channels=channels,
        name=record["name"],
        source=record["source"],
        conditions=Conditions(**record["conditions"]),
        reading=Reading.from_dict(migration.reading(record["reading"])),
    )


def _check(value: object, kind: object, name: str) -> None:
    """Refuse a JSON value that does not have the type declared for it, at any depth."""
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Always of the form `T | None`.
        return None if value is None else _check(value, members[0], name)
    if kind is Any:
        json.dumps(value, allow_nan=False)
    elif is_dataclass(kind) and isinstance(value, dict):
        for field, declared in get_type_hints(kind).items():
            if field in value:
                _check(value[field], declared, field)
    elif origin is Mapping and isinstance(value, dict):
        for key, item in value.items():
            _check(key, str, name)
            _check(item, members[1], f"{key[:40]} in {name}")
    elif origin is tuple and isinstance(value, list):
        kinds = members[:1] * len(value) if members[-1] is ... else members
        for item, declared in zip(value, kinds, strict=True):
            _check(item, declared, name)
    elif not _is_plain(value, kind):
        raise DataError(f"{str(value)[:40]!r} is not a possible value for {name}.")
    return None


def _is_plain(value: object, kind: object) -> bool:
    if kind in (float, int) and isinstance(value, int | float):
        limit = math.inf if kind is float else 2**63
        return type(value) in (int, kind) and abs(float(value)) < limit
    if kind is str and isinstance(value, str):
        value.encode()  # Raises on half a surrogate pair, which no file or store could take.
    return value in get_args(kind) if get_origin(kind) is Literal else type(value) is kind
