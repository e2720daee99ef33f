"""`fitter batch`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from fitter.cli import listing
from fitter.cli.common import db_option, files_argument, json_option, note, open_project, tag_option
from fitter.cli.fit_options import fit_options, given
from fitter.cli.reading_options import reading_options

if TYPE_CHECKING:
    from fitter.project.batch import BatchItem, Progress


@click.command()
@files_argument
@click.option("--jobs", type=click.IntRange(1, 1024), help="Processes. Default: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster: tcp://HOST:8786.")
@tag_option
@fit_options
@reading_options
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
        rows = [{key: row[key] for key in [*keys, "rmse_unit"]} for row in project.overview(ids)]
        listing.print_rows(rows, keys)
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
