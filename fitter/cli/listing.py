"""Options and output shared by the commands that list what is stored."""

import codecs
import csv
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import click

from fitter.cli.common import note, print_table
from fitter.findings import all_spelled
from fitter.text import number, spreadsheet_text

Row = Mapping[str, Any]

TABLE_ROWS = 50
FIGURES = (
    *("peak_friction", "peak_slip", "slip_stiffness", "locked_friction"),
    *("lateral_friction", "cornering_stiffness"),
)
CONDITIONS = ("source", "tyre", "size", "surface", "pressure", "speed", "temperature")

csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")

all_option = click.option(
    "--all", "everything", is_flag=True, help=f"No stop at {TABLE_ROWS} table rows."
)


def _scaled(factor: float) -> Callable[[float], str]:
    return lambda value: number(value * factor, 3)


def local_time(utc: str) -> str:
    return f"{datetime.fromisoformat(utc).astimezone():%Y-%m-%d %H:%M}"


class _Column(NamedTuple):
    heading: str
    show: Callable[[Any], str]


_COLUMNS = {
    "created": _Column("stored", local_time),
    "rmse": _Column("RMSE", str),
    "row_count": _Column("rows", str),
    "set_count": _Column("sets", str),
    "nominal_load": _Column("Fz_nom [N]", number),
    "at_load": _Column("at [N]", number),
    "peak_friction": _Column("peak μ", "{:.3f}".format),
    "peak_slip": _Column("at slip", "{:.3f}".format),
    "slip_stiffness": _Column("stiffness", "{:.2f}".format),
    "locked_friction": _Column("locked μ", "{:.3f}".format),
    "lateral_friction": _Column("lateral μ", "{:.3f}".format),
    "cornering_stiffness": _Column("cornering", "{:.2f}".format),
    "pressure": _Column("p [kPa]", _scaled(1e-3)),
    "speed": _Column("V [m/s]", _scaled(1)),
    "temperature": _Column("T [°C]", _scaled(1)),
}


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")


def print_json_list(items: Iterable[object]) -> None:
    """Print one JSON array, an item to a line, without holding it in memory."""
    sys.stdout.write("[")
    for index, item in enumerate(items):
        sys.stdout.write(
            ("," if index else "") + "\n" + json.dumps(all_spelled(item), allow_nan=False)
        )
    sys.stdout.write("\n]\n")


def print_csv(rows: Iterable[Row], header_if_none: Sequence[str]) -> None:
    """Print UTF-8, whatever the console's encoding, so that a name reaches a file whole."""
    utf8 = codecs.getwriter("utf-8")(sys.stdout.buffer, "replace")
    writer, rest = csv.writer(utf8, lineterminator="\n"), iter(rows)
    first = list(islice(rest, 1))
    writer.writerow(first[0] if first else header_if_none)
    writer.writerows(map(_cell, row.values()) for row in chain(first, rest))


def print_some(rows: Sequence[Row], keys: Sequence[str], capped: bool, first: bool = False) -> None:
    """Print a table; if `capped`, only its last or `first` rows, and say so."""
    if not capped or len(rows) <= TABLE_ROWS:
        print_rows(rows, keys)
        return
    print_rows(rows[:TABLE_ROWS] if first else rows[-TABLE_ROWS:], keys)
    note(f"These are only the {'first' if first else 'newest'} {TABLE_ROWS}. See the rest: --all")


def print_rows(rows: Sequence[Row], keys: Sequence[str]) -> None:
    """Print a table of those `keys` that any row has a value for."""
    shown = [key for key in keys if any(row.get(key) is not None for row in rows)]
    numeric = [any(isinstance(row.get(key), int | float) for row in rows) for key in shown]
    marked = [key for key in shown if any(_is_extrapolated(row, key) for row in rows)]
    print_table(
        [_COLUMNS[key].heading if key in _COLUMNS else key for key in shown],
        (
            [_text(row, key) + " ~"[_is_extrapolated(row, key)] * (key in marked) for key in shown]
            for row in rows
        ),
        "".join("r" if right else "l" for right in numeric),
    )
    if marked:
        click.echo("~ extrapolated: it lies outside the measured slips", err=True)


def _is_extrapolated(row: Row, key: str) -> bool:
    return row.get(key) is not None and key in (row.get("extrapolated") or "").split(",")


def _text(row: Row, key: str) -> str:
    value = row.get(key)
    if value is None:
        return "-"
    if key == "rmse":
        return number(value, 3) + (" N" if row["rmse_unit"] == "N" else "  ")
    if key == "at_load":
        return number(value) + (" " if row["load_measured"] else "*")
    if key in _COLUMNS:
        return _COLUMNS[key].show(value)
    return number(value) if isinstance(value, float) else str(value)


def _cell(value: object) -> object:
    return spreadsheet_text(value) if isinstance(value, str) else value
