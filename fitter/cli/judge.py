"""The commands that show, evaluate, score and compare sets."""

from typing import Any

import click

import fitter
from fitter.api.options import (
    CompareOptions,
    ConditionOptions,
    DrawOptions,
    EvaluateOptions,
    MetricsOptions,
    PlanOptions,
    PlotOptions,
    ReportOptions,
)
from fitter.cli import listing
from fitter.cli.common import (
    complete_set,
    db_option,
    draw,
    files_argument,
    force_option,
    json_option,
    note,
    open_project,
    output_option,
    plot_option,
    present,
    present_judged,
    print_card,
    print_json,
    put_csv,
    set_argument,
    sets_argument,
    verbose_option,
    working,
)
from fitter.cli.flags import given, options_of
from fitter.files import write_file
from fitter.fitting.options import RigOptions
from fitter.readers.options import ReadOptions
from fitter.text import plain

commands = click.Group()
_coefficients_option = click.option(
    "--coefficients", is_flag=True, help="List the coefficients, however many."
)


@commands.command()
@set_argument
@click.option(
    "--k-nom", type=float, metavar="SLIP", help="Give nominal traction at this slip ratio."
)
@_coefficients_option
@verbose_option
@json_option
@db_option
def show_command(
    reference: str,
    k_nom: float | None,
    coefficients: bool,
    verbose: bool,
    as_json: bool,
    db: str | None,
) -> None:
    """Show one set: its coefficients, figures and verdict.

    SET is an id, a name, a preset or a .tir file.

    \b
    Example:
      fitter show dry
    """
    project = open_project(db)
    if as_json:
        print_json(project.summary(reference, k_nom))
        return
    from fitter.results.validation import Validation

    fit = project.get(reference)
    print_card(fit.card(k_nom, verbose=verbose), details=coefficients)
    for row in project.overview([] if fit.id is None else [fit.id]):
        _print_provenance(row, project.measurements(of=row["id"]))
    if record := project.validation(fit.id):
        click.echo()
        print_card(Validation.from_dict(record).card())


def _print_provenance(row: listing.Row, measurements: list[dict[str, Any]]) -> None:
    parent = f", from set {row['parent_id']}" if row["parent_id"] else ""
    tags = f" Tags: {plain(row['tags'])}." if row["tags"] else ""
    stored = listing.local_time(row["created"])
    click.echo(f"\nStored {stored} by fitter {plain(row['version'])}{parent}.{tags}")
    if measurements:
        rows = [m | {"measurement": m["id"]} for m in measurements]
        listing.print_rows(rows, ["measurement", "name", "row_count", *listing.CONDITIONS])


@commands.command()
@set_argument
@click.option(
    "--at",
    "points",
    required=True,
    metavar="FILE",
    type=click.Path(allow_dash=True, readable=False),
    help="Columns Fz and kappa; optionally alpha, gamma, p and Vx. SI units, ISO signs.",
)
@options_of(EvaluateOptions)
@output_option("Write the CSV to this file.")
@force_option
@db_option
def eval_command(
    reference: str, points: str, output: str | None, force: bool, db: str | None, **options: Any
) -> None:
    """Print a set's forces and moments at given points, as CSV.

    \b
    Example:
      fitter eval dry --at points.csv
      fitter eval summer --at slips.csv --load 4kN --slip-definition driving-percent
    """
    frame = fitter.evaluate(open_project(db).get(reference), points, **given(options))
    put_csv(frame.columns, frame.to_numpy(), output, force)


@commands.command()
@set_argument
@files_argument
@plot_option("Plot the set over the data.")
@force_option
@options_of(RigOptions, ReadOptions)
@verbose_option
@json_option
@db_option
def score_command(
    reference: str,
    files: tuple[str, ...],
    plot: str | None,
    force: bool,
    verbose: bool,
    as_json: bool,
    db: str | None,
    **reading: Any,
) -> None:
    """Check any set against new data.

    \b
    Example:
      fitter score supplier.tir our_rig.csv --plot overlay.png
    """
    with open_project(db) as project, working("Scoring"):
        score = project.score(reference, list(files), **reading)
        draw(score, plot, force)
    present_judged(score, as_json, verbose)


@commands.command()
@click.argument("references", metavar="[SET]...", nargs=-1, shell_complete=complete_set)
@click.option("--tag", "tags", multiple=True, help="Add the newest set of each name with this tag.")
@options_of(CompareOptions)
@_coefficients_option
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
    """Put sets side by side, at one load, camber and pressure.

    \b
    Examples:
      fitter compare dry wet snow --load 4kN --plot roads.png
      fitter compare --tag winter --speed "50 km/h"
    """
    if len(references) < 2 and not tags:
        raise click.UsageError("Name at least two sets, or a --tag: fitter compare dry wet")
    project = open_project(db)
    fits = [project.get(reference) for reference in references]
    if tags:
        named = {fit.id for fit in fits}
        fits += [fit for fit in project.newest(tags=list(tags)) if fit.id not in named]
    with working("Comparing"):
        comparison = fitter.compare(fits, resolve=project.get, **options)
        draw(fits, plot, force, **{name: options[name] for name in ConditionOptions.declared()})
    present(comparison, as_json, comparison.card(coefficients))


@commands.command()
@set_argument
@options_of(MetricsOptions)
@plot_option("Write carpet plots to this file.")
@force_option
@json_option
@listing.csv_option
@db_option
def metrics_command(
    reference: str,
    plot: str | None,
    force: bool,
    as_json: bool,
    as_csv: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Tabulate stiffnesses, peaks and trail over loads, cambers and pressures.

    \b
    Example:
      fitter metrics dry --load 2kN:6kN:5 --plot carpets.png
    """
    listing.one_format(as_json, as_csv)
    with open_project(db) as project, working("Working out the figures"):
        table = fitter.metrics(project.get(reference, data=True), **options)
        draw(table, plot, force)
    if as_csv:
        note(*table.notes)
        listing.print_csv(table.rows(), ())
    else:
        present(table, as_json)


@commands.command()
@set_argument
@options_of(PlanOptions)
@plot_option("Plot the plan to this file.")
@force_option
@json_option
@listing.csv_option
@db_option
def plan_command(
    reference: str,
    plot: str | None,
    force: bool,
    as_json: bool,
    as_csv: bool,
    db: str | None,
    **options: Any,
) -> None:
    """List the rig's sweeps that would improve a set most.

    \b
    Examples:
      fitter plan summer --sweeps 6
      fitter plan summer --fresh --sweeps 12 --load 2kN:6kN:5
    """
    listing.one_format(as_json, as_csv)
    with open_project(db) as project, working("Planning"):
        plan = fitter.plan(project.get(reference), **options)
        draw(plan, plot, force)
    if as_csv:
        note(*plan.card().remarks())
        listing.print_csv(plan.rows(), ())
    else:
        present(plan, as_json)


@commands.command()
@set_argument
@options_of(DrawOptions)
@click.option(
    "--curves", is_flag=True, help="Print the lowest and highest force of any draw, as CSV."
)
@plot_option("Plot the draws to this file.")
@force_option
@json_option
@listing.csv_option
@db_option
def draws_command(
    reference: str,
    curves: bool,
    plot: str | None,
    force: bool,
    as_json: bool,
    as_csv: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Generate Monte Carlo samples of a set's coefficients.

    \b
    Examples:
      fitter draws front --count 200 --json
      fitter draws front --curves --plot family.png
    """
    listing.one_format(as_json, as_csv)
    with open_project(db) as project, working("Drawing"):
        family = fitter.draws(project.get(reference), **options)
        draw(family, plot, force)
    if not (curves or as_json or as_csv):
        present(family, False)
        click.echo("For every draw's coefficients: --csv, or --json")
        return
    note(*family.warnings, label="Warning")
    rows = family.curves() if curves else family.summary()
    if as_json:
        listing.print_json_list(rows)
    else:
        listing.print_csv(rows, ())


@commands.command()
@sets_argument
@output_option("PNG, SVG or PDF. Default: NAME.png.")
@options_of(PlotOptions)
@force_option
@db_option
def plot_command(
    references: tuple[str, ...], output: str | None, force: bool, db: str | None, **look: str | None
) -> None:
    """Plot a set over its data, or several sets together.

    \b
    Example:
      fitter plot summer -o summer.png
      fitter plot dry wet snow -o roads.pdf --slip-definition braking-percent
    """
    with open_project(db) as project, working("Drawing"):
        fits = [project.get(reference, data=len(references) == 1) for reference in references]
        output = output or _file_name(fits[0].name if len(fits) == 1 else "comparison", "png")
        draw(fits, output, force, **look)
    click.echo(f"Wrote {plain(output)}")


@commands.command()
@set_argument
@output_option("Default: NAME.html.")
@options_of(ReportOptions)
@force_option
@db_option
def report_command(
    reference: str, output: str | None, force: bool, db: str | None, **look: Any
) -> None:
    """Write all that is known of a set as one HTML file.

    \b
    Example:
      fitter report summer -o summer.html
    """
    with open_project(db) as project, working("Writing the report"):
        output = output or _file_name(project.get(reference).name, "html")
        write_file(
            output, project.report(reference, **look).encode(errors="replace"), replace=force
        )
    click.echo(f"Wrote {plain(output)}")


def _file_name(name: str, ending: str) -> str:
    """Return a name in this folder, whatever the set is called."""
    stem = "".join(c if c.isalnum() or c in "-_." else "_" for c in name[:60]).strip("-_.")
    return f"{stem or 'tyre'}.{ending}"
