"""Options and output that every command shares."""

import glob
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

import click
from click.shell_completion import CompletionItem

from fitter.errors import FitterError
from fitter.files import write_file
from fitter.findings import all_spelled, spelled
from fitter.text import Table, plain

if TYPE_CHECKING:
    from fitter.arrays import Array
    from fitter.cards import Card
    from fitter.project import Project
    from fitter.report.curves import Subject
    from fitter.results.fit import Fit
    from fitter.results.goodness import Score

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_COLOURS = {"good": "green", "caution": "yellow", "poor": "red"}
_ROWS_AT_ONCE = 50_000
_PLAIN_WORD = re.compile(r"\w[\w.+-]*")


db_option = click.option(
    "--db",
    metavar="FILE",
    type=click.Path(),
    callback=lambda ctx, _, path: path or ctx.meta.get("db"),
    help="The store. Default: FITTER_DB, else fitter.db in this folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
verbose_option = click.option("--verbose", is_flag=True, help="Print every finding and table.")
force_option = click.option("--force", is_flag=True, help="Replace an existing file.")
name_option = click.option("--name", help="A name to store it under.")
tag_option = click.option("--tag", "tags", multiple=True, help="Tag the set. May be repeated.")
files_argument = click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(readable=False),
    callback=lambda _, __, names: tuple(file for name in names for file in _matching(name)),
)


def _matching(name: str) -> list[str]:
    """Expand `~` and wildcards in the name of a file, as the shells of Windows do not."""
    # os.path, because a name too long for a path makes pathlib raise.
    if os.path.lexists(name):
        return [name]
    return sorted(glob.glob(os.path.expanduser(name))) or [name]  # noqa: PTH111, PTH207


def output_option(help: str, required: bool = False) -> Decorator:
    return click.option(
        "-o", "--output", metavar="FILE", type=click.Path(), required=required, help=help
    )


def plot_option(help: str) -> Decorator:
    return click.option("--plot", metavar="FILE", type=click.Path(), help=help)


def draw(subject: "Subject", path: str | None, force: bool, **look: Any) -> None:
    """Plot a result, if `--plot` asked for it."""
    if path is not None:
        from fitter.report.curves import plot

        plot(subject, path, force=force, **look)


def names_or_files(names: Iterable[str], start: str) -> list[CompletionItem]:
    """Offer the shell the names that begin with `start`, or else files."""
    # A shell pastes these in unquoted, so only plain words may pass.
    words = (n for n in dict.fromkeys(names) if n.startswith(start) and _PLAIN_WORD.fullmatch(n))
    return [CompletionItem(word) for word in words] or [CompletionItem(start, type="file")]


def complete_set(ctx: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
    from fitter.tyres.presets import PRESETS

    stored = []
    with suppress(FitterError):
        project = open_project(ctx.params.get("db"))
        stored = [row["name"] for row in project.overview(project.ids(name=f"{start}*", limit=200))]
    return names_or_files([*stored, *PRESETS], start)


set_argument = click.argument("reference", metavar="SET", shell_complete=complete_set)
sets_argument = click.argument(
    "references", metavar="SET...", nargs=-1, required=True, shell_complete=complete_set
)


def open_project(db: str | None) -> "Project":
    from fitter.project import Project

    return Project(db)


def print_json(value: object) -> None:
    click.echo(json.dumps(all_spelled(value), allow_nan=False, indent=2))


def note(*lines: str, label: str = "Note") -> None:
    for line in lines:
        click.echo(f"{label}: {plain(spelled(line))}", err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: str = "") -> None:
    """Print aligned columns. `right` has an `r` at the place of each right-aligned one."""
    for index, line in enumerate(Table(header, list(rows), right).lines()):
        click.secho(line, bold=index == 0 or None)


def put_csv(names: Sequence[str], values: "Array", output: str | None, force: bool) -> None:
    """Write a table of numbers to the file `output`, or else print it."""
    # `repr` is the shortest text that gives the same float back, and is quicker than `to_csv`.
    row = ",".join(["%r"] * len(names)) + "\n"
    blocks = (values[i : i + _ROWS_AT_ONCE] for i in range(0, len(values), _ROWS_AT_ONCE))
    lines = (row * len(block) % tuple(block.ravel().tolist()) for block in blocks)
    texts = chain([",".join(names) + "\n"], lines)
    if output:
        write_file(output, "".join(texts).encode(), replace=force)
        return
    for text in texts:
        click.echo(text, nl=False)


def print_card(card: "Card", *, details: bool = False) -> None:
    """Print a result, but for its warnings and notes."""

    def emphasis(text: str, role: str) -> str:
        return click.style(text, fg=_COLOURS.get(role), bold=True)

    click.echo(card.text(details=details, emphasis=emphasis))
    more = ["--verbose"] * bool(card.omitted)
    more += ["fitter show SET --coefficients"] * bool(card.details and not details)
    if more:
        click.echo(f"For more: {', or '.join(more)}")


class Result(Protocol):
    def summary(self) -> object: ...
    def card(self) -> "Card": ...


def present(result: Result, as_json: bool, card: "Card | None" = None) -> None:
    """Print a result's card or its summary, with its notes and warnings on standard error."""
    card = card or result.card()
    note(*card.notes)
    note(*(card.warnings if as_json else card.further_warnings), label="Warning")
    if as_json:
        print_json(result.summary())
        return
    print_card(card)


def present_judged(result: "Fit | Score", as_json: bool, verbose: bool) -> None:
    """Print a set or a score, in brief unless more is asked for."""
    present(result, as_json, result.card(verbose=verbose or as_json))


@contextmanager
def working(message: str) -> Iterator[None]:
    """On a terminal, show a spinner with the library's latest progress message."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    console, logger = Console(stderr=True), logging.getLogger("fitter")

    class Progress(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            text = Text(plain(spelled(record.getMessage())))
            (console.print if record.levelno > logging.INFO else status.update)(text)

    with console.status(Text(message)) as status:
        handler = Progress()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)
            logger.propagate = True
