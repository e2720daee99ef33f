"""One self-contained HTML file with all that is known of a set."""

from __future__ import annotations

import json
import os
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import jinja2

from fitter import cards
from fitter.api.exchange import as_set
from fitter.api.options import ReportOptions
from fitter.files import write_file
from fitter.measurement import CHANNELS, Measurement
from fitter.options import Quantity, takes
from fitter.report.curves import sheets
from fitter.report.picture import Picture
from fitter.results import migration
from fitter.results.fit import SetLike
from fitter.results.validation import Validation
from fitter.text import Table, number
from fitter.units import CONDITION_UNITS, in_shown_unit, shown_unit
from fitter.version import __version__

_ORIGINS = {
    "identified": "Identified from a vehicle's log.",
    "typed": "The coefficients were typed in.",
    "preset": "A preset: typical of such a road, and not a measured tyre.",
    "import": "Imported from a file.",
    "converted": "Converted from another set.",
    "scaled": "Scaled from another set.",
}
_TITLES = {
    "longitudinal": "Straight running",
    "cornering": "Cornering",
    "combined": "Combined slip",
}


@takes(ReportOptions)
def write_report(
    subject: SetLike,
    path: str | os.PathLike[str],
    *,
    validation: Validation | Mapping[str, Any] | None = None,
    force: bool = False,
    slip_definition: str | None = None,
    load: Quantity | None = None,
    camber: Quantity | None = None,
    pressure: Quantity | None = None,
) -> Path:
    """Write all that is known of a set as one HTML file, which needs no network.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    path : str or path
        The file to write.
    validation : Validation or dict, optional
        A validation to include, or its record from `Project.validation`.
    force : bool, default False
        Replace a file that exists.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> fitter.write_report("dry", "dry.html").name
    'dry.html'
    """
    look = {"slip_definition": slip_definition, "load": load, "camber": camber}
    page = render_report(subject, validation, **look, pressure=pressure)
    return write_file(path, page.encode(errors="replace"), replace=force)


def render_report(
    subject: SetLike,
    validation: Validation | Mapping[str, Any] | None = None,
    **look: Quantity | None,
) -> str:
    """Return a page that runs no script and loads nothing. `validation` may be its record."""
    fit = as_set(subject)
    if isinstance(validation, Mapping):
        validation = Validation.from_dict(migration.validation(dict(validation)))
    pictures = [
        {
            "title": _TITLES[view],
            "panels": ", ".join(dict.fromkeys(panel.title for panel in sheet.panels)),
            "svg": b64encode(Picture.of([sheet], headings=False).to_bytes("svg")).decode(),
        }
        for view, sheet in sheets(fit, **ReportOptions.checked(**look)).items()
    ]
    read = {line for measurement in fit.measurements for line in measurement.reading.notes}
    brief = fit.card()
    return _template().render(
        fit=fit,
        origin=_ORIGINS.get(fit.origin),
        card=fit.card(verbose=True),
        brief=brief,
        concerns=[line for line in fit.warnings if line in brief.omitted],
        notes=[line for line in fit.notes if line not in read and line not in brief.line],
        pictures=pictures,
        validation=validation,
        files=[_file(measurement) for measurement in fit.measurements],
        left_out=_left_out_table(fit.left_out),
        options=_option_text(fit.options),
        properties=Table(
            ["Property", "Value [SI]"],
            [[name, number(value, 5)] for name, value in fit.tyre.properties.items()],
            "lr",
        ).html(),
        version=__version__,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitter.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"show": cards, "number": number}
    return environment.get_template("report.html", globals=helpers)


def _left_out_table(left_out: Mapping[str, int]) -> str:
    rows = [[reason, f"{count:,}"] for reason, count in left_out.items()]
    return Table(["Left out", "Rows"], rows, "lr").html()


class _File(NamedTuple):
    """What the report says of one measurement."""

    data: Measurement
    name: str
    conditions: str
    channels: str
    options: str


def _file(measurement: Measurement) -> _File:
    reading = measurement.reading
    channels = [
        [name, meaning, reading.columns.get(name), reading.units.get(name)]
        + [_shown(float(end), unit) for end in (measurement[name].min(), measurement[name].max())]
        for name, (meaning, unit) in CHANNELS.items()
        if name in measurement and len(measurement) and (name != "sweep" or name in reading.columns)
    ]
    conditions = [
        f"{name} {_shown(value, CONDITION_UNITS[name]) if name in CONDITION_UNITS else value}"
        for name, value in asdict(measurement.conditions).items()
        if value is not None
    ]
    return _File(
        data=measurement,
        # A report is passed on, and the folders of its author are no part of it.
        name=PurePath(reading.file).name if reading.file else measurement.name,
        conditions=", ".join(conditions),
        channels=Table(
            ["Channel", "Meaning", "Column", "Unit in file", "From", "To"], channels, "llllrr"
        ).html(),
        options=_option_text(reading.options),
    )


def _shown(value: float, unit: str) -> str:
    text, shown = number(in_shown_unit(value, unit)), shown_unit(unit).replace("*", "·")
    return text if shown == "-" else f"{text} {shown}"


def _option_text(options: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False, default=str)}"
        for name, value in options.items()
    )
