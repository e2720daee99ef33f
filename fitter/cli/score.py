"""`fitter score`."""

from typing import Any

import click

from fitter.cli.common import (
    db_option,
    files_argument,
    force_option,
    json_option,
    note,
    open_project,
    plot_option,
    print_filled,
    print_json,
    set_argument,
    working,
)
from fitter.cli.reading_options import reading_options
from fitter.cli.summary import print_verdict
from fitter.text import plain


@click.command("score")
@set_argument
@files_argument
@plot_option("Draw the set over the data.")
@force_option
@reading_options
@json_option
@db_option
def score_command(
    reference: str,
    files: tuple[str, ...],
    plot: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **reading: Any,
) -> None:
    """Judge any set against new data.

    \b
    Example:
      fitter score supplier.tir our_rig.csv --plot overlay.png
    """
    import fitter
    from fitter.results import tables

    with open_project(db) as project, working("Scoring"):
        score = fitter.score(project.get(reference), project.data(list(files)), **reading)
        if plot:
            fitter.plot(score, plot, force=force)
    note(*score.notes)
    if as_json:
        print_json(score.summary())
        return
    click.secho(f"{plain(score.name)} against {plain(', '.join(files))}", bold=True)
    click.echo(tables.agreement(score))
    print_filled(tables.residual_table("Output", score.by_output))
    print_filled(tables.residual_table("Load", score.by_load))
    print_verdict(score.verdict, score.reasons)
