"""The commands that read measurements and fit them."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from fitter.cli import listing
from fitter.cli.common import (
    db_option,
    draw,
    files_argument,
    force_option,
    json_option,
    name_option,
    note,
    open_project,
    output_option,
    plot_option,
    present,
    present_judged,
    print_json,
    print_table,
    set_argument,
    tag_option,
    verbose_option,
    working,
)
from fitter.cli.flags import given, options_of
from fitter.fitting.options import FitOptions
from fitter.identification.options import IdentifyOptions
from fitter.readers.options import LogOptions, ReadOptions
from fitter.text import number, plain
from fitter.units import CONDITION_UNITS, in_shown_unit, shown_unit

if TYPE_CHECKING:
    from fitter.project.batch import BatchItem, Progress


commands = click.Group()

_UNITS = {"t": "s", "kappa": "-", "Fz": "N", "p": "Pa", "gamma": "rad", "alpha": "rad"}
_UNITS |= CONDITION_UNITS
_SWEEPS_SHOWN = 20


@commands.command()
@files_argument
@options_of(ReadOptions)
@click.option("--all-sweeps", is_flag=True, help=f"List more than {_SWEEPS_SHOWN} sweeps.")
@json_option
def inspect_command(
    files: tuple[str, ...], all_sweeps: bool, as_json: bool, **options: Any
) -> None:
    """Show how files are read: columns, units, sweeps and rows left out.

    \b
    Example:
      fitter inspect run.csv
      fitter inspect run.dat --column slip=SL --where "pressure == 83 kPa"
    """
    from fitter.api.reading import inspect

    with working("Reading"):
        summaries = [inspection.summary() for inspection in inspect(files, **options)]
    if as_json:
        return print_json(summaries[0] if len(summaries) == 1 else summaries)
    for index, summary in enumerate(summaries):
        click.echo("\n" * bool(index), nl=False)
        _print_rows_and_channels(summary)
        _print_conditions(summary)
        _print_sweeps(summary["sweeps"], None if all_sweeps else _SWEEPS_SHOWN)
        note(*summary["notes"])
        note(*summary["warnings"], label="Warning")
    return None


def _print_rows_and_channels(summary: dict[str, Any]) -> None:
    click.secho(plain(f"{summary['file']}: {summary['format']}"), bold=True)
    click.echo(f"{summary['rows_read']:,} rows read, {summary['rows_kept']:,} kept")
    for reason, count in summary["left_out"].items():
        click.echo(plain(f"  {count:,} left out: {reason}"))
    click.echo()
    rows = [
        [c["name"], c["column"], c["read_as"]]
        + [_shown(c[end], c["unit"]) for end in ("low", "high")]
        + [shown_unit(c["unit"])]
        for c in summary["channels"]
    ]
    print_table(
        ["Channel", "Column", "Unit in file", "From", "To", "Converted to"], rows, right="   rr"
    )
    if summary["unused_columns"]:
        click.echo(plain(f"Not used: {', '.join(summary['unused_columns'])}"))


def _print_conditions(summary: dict[str, Any]) -> None:
    click.echo(f"\nSource: {summary['source']}")
    for name, value in summary["conditions"].items():
        if value is not None:
            text = value if isinstance(value, str) else _with_unit([value], name)
            click.echo(plain(f"{name.capitalize()}: {text}"))
    for name, values in summary["levels"].items():
        click.echo(f"Levels of {name}: {_with_unit(values, name)}")


def _print_sweeps(sweeps: list[dict[str, Any]], most: int | None) -> None:
    swept = sweeps[0]["swept"]
    held = [name for name in sweeps[0] if name in _UNITS]
    header = ["Sweep", "Rows", f"{_titled(swept)} from", "to", *map(_titled, held)]
    rows = [
        [sweep["number"], sweep["rows"]]
        + [_shown(sweep[end], _UNITS[swept]) for end in ("low", "high")]
        + [_shown(sweep[name], _UNITS[name]) for name in held]
        for sweep in sweeps[:most]
    ]
    click.echo()
    print_table(header, rows, right="r" * len(header))
    if len(rows) < len(sweeps):
        click.echo(f"... and {len(sweeps) - len(rows)} more sweeps; --all-sweeps lists them.")


def _shown(value: float, unit: str) -> str:
    return number(round(in_shown_unit(value, unit), 2 if unit == "rad" else 6))


def _with_unit(values: list[float], name: str) -> str:
    unit = _UNITS[name]
    return f"{', '.join(_shown(value, unit) for value in values)} {shown_unit(unit)}"


def _titled(name: str) -> str:
    unit = shown_unit(_UNITS[name])
    return name if unit == "-" else f"{name} [{unit}]"


@commands.command()
@files_argument
@name_option
@options_of(ReadOptions)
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


@commands.command()
@files_argument
@name_option
@tag_option
@click.option("--group-by", multiple=True, metavar="COLUMN", help="Fit a set to each group.")
@options_of(FitOptions, ReadOptions)
@verbose_option
@json_option
@db_option
def fit_command(
    files: tuple[str, ...],
    group_by: tuple[str, ...],
    verbose: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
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
        present_judged(fit, as_json, verbose)


@commands.command()
@files_argument
@name_option
@tag_option
@options_of(IdentifyOptions, LogOptions)
@output_option("Write the vehicle, with what was found and with the sets on its wheels.")
@plot_option("Plot the axles' curves, the free runs and each lap's grip to this file.")
@force_option
@json_option
@db_option
def identify_command(
    files: tuple[str, ...],
    output: str | None,
    plot: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Find the tyres from a vehicle's log, and store them.

    The sets are NAME-front and NAME-rear. Steering with speed and yaw rate, or with a pose, gives
    the lateral curves, and wheel speeds the longitudinal ones.

    \b
    Examples:
      fitter identify laps.csv --vehicle car.toml --name track -o track.toml
      fitter identify laps.mf4 --vehicle car.toml --start rig-tyre
    """
    from fitter.files import drafted

    # The draft comes first, so that a file in the way stops it before anything is stored.
    writing = nullcontext() if output is None else drafted(output, replace=force)
    with open_project(db) as project, working("Reading"):
        with writing as draft:
            found = project.identify(list(files), **given(options))
            if draft:
                draft.write_bytes(found.vehicle_text().encode())
        draw(found, plot, force)
    present(found, as_json)


@commands.command()
@set_argument
@name_option
@options_of(FitOptions)
@verbose_option
@json_option
@db_option
def refit_command(
    reference: str, verbose: bool, as_json: bool, db: str | None, **options: Any
) -> None:
    """Repeat a stored fit from its record, with any changes.

    \b
    Example:
      fitter refit summer --fix pCx1=1.6
    """
    with open_project(db) as project, working("Fitting"):
        fit = project.refit(reference, **given(options))
    present_judged(fit, as_json, verbose)


@commands.command()
@files_argument
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    help="The number of processes. Default: one for each core.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster: tcp://HOST:8786.")
@tag_option
@options_of(FitOptions, ReadOptions)
@json_option
@db_option
def batch_command(files: tuple[str, ...], as_json: bool, db: str | None, **options: Any) -> None:
    """Fit each file as its own tyre, on all cores or a cluster.

    Folders are searched for data files. A bad file is named, and the others are stored.
    After an interruption, the same command skips what is done.

    \b
    Example:
      fitter batch winter-tests/ --tag winter
    """
    if options["jobs"] and options["scheduler"]:
        raise click.UsageError("--jobs is for this machine; a cluster's workers set their own.")
    project = open_project(db)
    with _progress_bar() as progress:
        items = project.batch(files, progress=progress, **given(options))

    ids = [item.set_id for item in items if item.set_id is not None]
    if as_json:
        listing.print_json_list(project.summaries(ids))
    elif ids:
        keys = [
            "id",
            "name",
            "model",
            "verdict",
            "warnings",
            "rmse",
            "nominal_load",
            *listing.FIGURES,
        ]
        listing.print_rows(list(project.overview(ids)), keys)
    for item in items:
        if item.error:
            named = item.error if item.error.startswith(item.file) else f"{item.file}: {item.error}"
            note(named, label="Error")
    counts = Counter(item.status for item in items)
    click.echo(
        f"{counts['fitted']:,} fitted, {counts['skipped']:,} skipped as done before, "
        f"{counts['failed']:,} failed.",
        err=True,
    )
    if counts["failed"]:
        sys.exit(1)


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = [rich.TextColumn("{task.description}"), rich.BarColumn()]
    columns += [rich.MofNCompleteColumn(), rich.TimeRemainingColumn()]
    failed = 0

    def advance(item: "BatchItem", total: int) -> None:
        nonlocal failed
        failed += item.status == "failed"
        label = f"Fitting ({failed} failed)" if failed else "Fitting"
        bar.update(task, total=total, advance=1, description=label)

    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield advance
