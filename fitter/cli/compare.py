"""`fitter compare`."""

from typing import Any

import click

from fitter.cli.common import (
    complete_set,
    db_option,
    force_option,
    json_option,
    note,
    open_project,
    plot_option,
    print_json,
    print_table,
    working,
)
from fitter.cli.run_options import vehicle_option
from fitter.text import plain


@click.command()
@click.argument("references", metavar="[SET]...", nargs=-1, shell_complete=complete_set)
@click.option("--tag", "tags", multiple=True, help="Add the newest set of each name with this tag.")
@click.option("--load", metavar="FORCE", help="Compare at this load. Default: the first's Fz_nom.")
@click.option("--speed", metavar="SPEED", help='Add stopping distances from this speed: "50 km/h".')
@vehicle_option("The vehicle of the stops. Default: sedan, scaled to the load.")
@click.option("--coefficients", is_flag=True, help="List the coefficients, however many.")
@plot_option("Plot the curves to this file.")
@force_option
@json_option
@db_option
def compare_command(
    references: tuple[str, ...],
    tags: tuple[str, ...],
    coefficients: bool,
    plot: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Put sets side by side, at one load.

    \b
    Examples:
      fitter compare dry wet snow --load 4kN --plot roads.png
      fitter compare --tag winter --speed "50 km/h"
    """
    if len(references) < 2 and not tags:
        raise click.UsageError("Name at least two sets, or a --tag: fitter compare dry wet")
    import fitter

    project = open_project(db)
    fits = [project.get(reference) for reference in references]
    if tags:
        named = {fit.id for fit in fits}
        fits += [fit for fit in project.newest(tags=list(tags)) if fit.id not in named]
    with working("Comparing"):
        comparison = fitter.compare(fits, resolve=project.get, **options)
        if plot is not None:
            fitter.plot(fits, plot, force=force, load=comparison.load)
    if as_json:
        print_json(comparison.summary())
    else:
        print_table(*comparison.table(coefficients))
        for line in comparison.footnotes():
            click.echo(plain(line))
    note(*comparison.notes)
