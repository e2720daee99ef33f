"""`fitter measurements`."""

import sys
from typing import Any

import click

from fitter.cli import listing
from fitter.cli.common import (
    db_option,
    force_option,
    json_option,
    note,
    open_project,
    output_option,
    working,
)


@click.command()
@click.argument("reference", metavar="[MEASUREMENT]", required=False)
@listing.filter_options
@click.option("--where", multiple=True, metavar="COMPARISON", help='Such as "pressure > 2bar".')
@click.option("--set", "of", metavar="SET", help="Only the data of this set.")
@output_option("Write the samples to this CSV file.")
@force_option
@json_option
@listing.csv_option
@db_option
def measurements_command(
    reference: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    as_csv: bool,
    everything: bool,
    db: str | None,
    **filters: Any,
) -> None:
    """List the stored measurements, or get one back out.

    With an id or a name, print its samples as CSV, in SI units and ISO signs.

    \b
    Example:
      fitter measurements --surface snow
      fitter measurements 3 -o run12.csv
    """
    listing.one_format(as_json, as_csv)
    project = open_project(db)
    if reference is not None:
        if as_json or any(filters.values()):
            raise click.UsageError("Samples come as CSV. Filters and --json are for the list.")
        from fitter.project.samples import csv_blocks

        if output is None:
            sys.stdout.buffer.writelines(csv_blocks(project.measurement(reference)))
        else:
            with working("Writing"):
                project.write_measurement(reference, output, force=force)
        return
    if output is not None:
        raise click.UsageError("Name the measurement to write: fitter measurements 3 -o run.csv")

    capped = not (as_json or as_csv or everything) and filters["limit"] is None
    rows = project.measurements(**filters | ({"limit": listing.TABLE_ROWS + 1} if capped else {}))
    if as_json:
        listing.print_json_list(rows)
    elif as_csv:
        listing.print_csv(rows, project.MEASUREMENT_COLUMNS)
    elif not rows:
        note(f"No such measurements are stored in {project.path}.")
    else:
        keys = ["id", "name", "row_count", *listing.CONDITIONS, "set_count", "created"]
        listing.print_some(rows, keys, capped)
