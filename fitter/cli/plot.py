"""`fitter plot` and `fitter report`."""

import click

from fitter.cli.common import (
    db_option,
    force_option,
    open_project,
    output_option,
    set_argument,
    sets_argument,
    working,
)
from fitter.text import plain
from fitter.units import SLIP_DEFINITIONS

_slip_option = click.option(
    "--slip-definition",
    type=click.Choice(list(SLIP_DEFINITIONS)),
    metavar="NAME",
    help="Show slip as kappa, driving, braking or symmetric; each also as NAME-percent.",
)


@click.command("plot")
@sets_argument
@output_option("PNG, SVG or PDF. Default: NAME.png.")
@click.option(
    "--view",
    type=click.Choice(["longitudinal", "cornering", "combined"]),
    help="Draw one part of a whole tyre.",
)
@click.option("--load", metavar="FORCE", help="Compare at this load. Default: the first's Fz_nom.")
@_slip_option
@force_option
@db_option
def plot_command(
    references: tuple[str, ...], output: str | None, force: bool, db: str | None, **look: str | None
) -> None:
    """Draw a set over its data, or several sets together.

    \b
    Example:
      fitter plot summer -o summer.png
      fitter plot dry wet snow -o roads.pdf --slip-definition braking-percent
    """
    with open_project(db) as project, working("Drawing"):
        fits = [project.get(reference, data=len(references) == 1) for reference in references]
        from fitter.report.plots import plot

        output = output or _file_name(fits[0].name if len(fits) == 1 else "comparison", "png")
        plot(fits, output, force=force, **look)
    click.echo(f"Wrote {plain(output)}")


@click.command("report")
@set_argument
@output_option("Default: NAME.html.")
@_slip_option
@force_option
@db_option
def report_command(
    reference: str, output: str | None, slip_definition: str | None, force: bool, db: str | None
) -> None:
    """Write all that is known of a set as one HTML file.

    \b
    Example:
      fitter report summer -o summer.html
    """
    with open_project(db) as project, working("Writing the report"):
        fit = project.get(reference, data=True)
        from fitter.report.html import write_report

        output, validation = output or _file_name(fit.name, "html"), project.validation(fit.id)
        write_report(
            fit, output, validation=validation, force=force, slip_definition=slip_definition
        )
    click.echo(f"Wrote {plain(output)}")


def _file_name(name: str, ending: str) -> str:
    """Return a name in this folder, whatever the set is called."""
    stem = "".join(c if c.isalnum() or c in "-_." else "_" for c in name[:60]).strip("-_.")
    return f"{stem or 'tyre'}.{ending}"
