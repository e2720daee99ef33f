"""Brings older JSON to today's form, for stores and for exported files.

Format 0001 had sentences where there now are findings, and refused no values. Its records lie
unchanged in stores of every format, and its files have today's version number. So each is known by
what it lacks, and is migrated as it is read. No other module knows that form.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from fitter.findings import Finding, Level
from fitter.tyres.characteristics import impossibilities
from fitter.tyres.tyre import Tyre

Record = dict[str, Any]

_CSV_COLUMNS = ("set", "model", "coefficient", "value", "low", "high", "unit", "meaning")
_OFFSET = re.compile(
    r" reads (-?\d+\.?\d*)(°?) where the force is zero\. That offset is the sensor's"
)


def stored_set(record: Record) -> Record:
    """Return a set's record as `Fit.from_dict` takes it."""
    if "findings" in record:
        return _with_slip_offset(record)
    reasons, advice = record.get("reasons", ()), record.get("advice")
    sentences: Mapping[Level, Sequence[str]] = {
        record.get("verdict") or "good": reasons,
        "warning": [line for line in record.get("warnings", ()) if line not in reasons],
        "note": record.get("notes", ()),
        "advice": [advice] if advice else [],
    }
    return record | {"findings": _findings("stored", sentences)}


def _with_slip_offset(record: Record) -> Record:
    """Format 0002 first took out a slip offset unasked. It becomes the option that does so now.

    Only its finding has the size. Plots and refits then take the rows as the set did.
    """
    texts = [x.get("text", "") for x in record["findings"] if x.get("code") == "slip-offset"]
    found = [match for text in texts if (match := _OFFSET.search(text))]
    if not found or len({match[2] for match in found}) > 1:
        return record
    size = sum(float(match[1]) for match in found) / len(found)
    offset = f"{size:g} deg" if found[0][2] else size
    return record | {"options": record.get("options", {}) | {"slip_offset": offset}}


def exported_set(record: Record) -> Record:
    """Like `stored_set`. A value that an import now refuses gets the warning that lets it in."""
    if "findings" in record or "origin" not in record:  # Without an origin, a user typed it.
        return stored_set(record)
    warnings = map(asdict, impossibilities(Tyre.from_dict(record["tyre"])))
    return record | {"findings": [*stored_set(record)["findings"], *warnings]}


def exported_table(record: Record, columns: Sequence[str]) -> Record:
    """Return the record that was read from a CSV file with these columns, for `exported_set`."""
    if tuple(columns) != _CSV_COLUMNS:
        return record
    return {key: value for key, value in record.items() if key != "findings"}


def reading(record: Record) -> Record:
    """Return how a file was read, as `Reading.from_dict` takes it."""
    if "findings" in record:
        return record
    sentences: Mapping[Level, Sequence[str]] = {
        "note": record.get("notes", ()),
        "warning": record.get("warnings", ()),
    }
    return record | {"findings": _findings("reading", sentences)}


def validation(record: Record) -> Record:
    """Return a validation's record as `Validation.from_dict` takes it."""
    if "findings" in record or "reasons" not in record:
        return record
    sentences: Mapping[Level, Sequence[str]] = {
        record["verdict"]: record["reasons"],
        "note": record["notes"],
    }
    run = record["measured"]
    if run:  # Only the speed was compared.
        run = run | {"rmse": {"speed": run["speed_rmse"]}, "peaks": {"speed": run["top_speed"]}}
    return record | {"findings": _findings("stored", sentences), "measured": run, "exposures": []}


def _findings(code: str, sentences: Mapping[Level, Sequence[str]]) -> list[Record]:
    """Return a finding for each of the sentences of each level."""
    found = [Finding(code, level, text) for level, texts in sentences.items() for text in texts]
    if not all(isinstance(finding.text, str) for finding in found):
        raise TypeError("A sentence must be text.")
    return [dict(vars(finding)) for finding in found]
