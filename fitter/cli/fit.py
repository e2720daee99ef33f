"""`fitter fit` and `fitter refit`."""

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
    set_argument,
    tag_option,
    working,
)
from fitter.cli.fit_options import fit_options, given
from fitter.cli.reading_options import reading_options
from fitter.cli.summary import present


@click.command("fit")
@files_argument
@name_option
@tag_option
@click.option("--group-by", multiple=True, metavar="COLUMN", help="Fit a set to each group.")
@fit_options
@reading_options
@json_option
@db_option
def fit_command(
    files: tuple[str, ...], group_by: tuple[str, ...], as_json: bool, db: str | None, **options: Any
) -> None:
    """Fit a tyre to measurements, and store it.

    Several files are one tyre. A FILE may also be a stored measurement, or - for standard input.

    \b
    Examples:
      fitter fit rig.csv --name summer
      fitter fit rig.csv fem.csv --source rig --source fem --locked-friction 0.75
      fitter fit drivebrake.mat cornering.mat --model mf61
    """
    with open_project(db) as project, working("Reading"):
        if group_by:
            fits = project.fit_groups(list(files), list(group_by), **given(options))
        else:
            fits = [project.fit(list(files), **given(options))]
    if group_by and as_json:
        for fit in fits:
            note(*(f"{fit.name}: {line}" for line in fit.warnings), label="Warning")
        print_json([fit.summary() for fit in fits])
        return
    for index, fit in enumerate(fits):
        if index:
            click.echo("\n")
        present(fit, as_json)


@click.command("refit")
@set_argument
@name_option
@fit_options
@json_option
@db_option
def refit_command(reference: str, as_json: bool, db: str | None, **options: Any) -> None:
    """Repeat a stored fit from its record, with any changes.

    \b
    Example:
      fitter refit summer --fix pCx1=1.6
    """
    with open_project(db) as project, working("Fitting"):
        fit = project.refit(reference, **given(options))
    present(fit, as_json)
