"""`fitter load`."""

from typing import Any

import click

from fitter.cli.common import (
    db_option,
    files_argument,
    json_option,
    name_option,
    note,
    open_project,
    print_json,
    working,
)
from fitter.cli.reading_options import reading_options
from fitter.text import plain


@click.command()
@files_argument
@name_option
@reading_options
@json_option
@db_option
def load_command(
    files: tuple[str, ...], name: str | None, as_json: bool, db: str | None, **reading: Any
) -> None:
    """Store measurements without fitting them.

    `fitter fit` then takes a measurement's id or name in place of a file.

    \b
    Example:
      fitter load run12.csv --tyre "Alpine 5" --surface snow --pressure 2.2bar
    """
    project = open_project(db)
    with working("Reading"):
        loaded = project.load(files, name=name, **reading)
    for measurement in loaded:
        report, prefix = measurement.reading, f"{measurement.name}: " if len(loaded) > 1 else ""
        note(*(prefix + text for text in report.notes))
        note(*(f"{prefix}{n:,} rows left out: {why}" for why, n in report.left_out.items()))
        note(*(prefix + text for text in report.warnings), label="Warning")
    if as_json:
        print_json([project.measurements(where=f"id = {m.id}")[0] for m in loaded])
        return
    for m in loaded:
        click.echo(
            f"Measurement {m.id}: {plain(m.name)}, {len(m):,} rows of {', '.join(m.channels)}"
        )
