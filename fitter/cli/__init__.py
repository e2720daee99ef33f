"""The `fitter` command. Each command parses, makes one library call, and presents."""

import codecs
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module

import click

from fitter.cli import interrupts
from fitter.cli.flags import FLAGS
from fitter.errors import FitterError
from fitter.findings import speaking, spelled
from fitter.text import spelled_out
from fitter.version import __version__
from fitter.workers import on_roomy_stack

# A section's module loads on demand, and its commands import nothing heavy until they run.
_SECTIONS = {
    "Read and fit": "read_and_fit",
    "Assess": "judge",
    "Drive": "drive",
    "Derive and exchange": "derive",
    "Store": "manage",
}


def sections() -> Iterator[tuple[str, Mapping[str, click.Command]]]:
    """Yield the title of each section of `--help`, with its commands by name."""
    for title, module in _SECTIONS.items():
        yield title, import_module(f"fitter.cli.{module}").commands.commands


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for _, commands in sections() for name in commands]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return next((commands[name] for _, commands in sections() if name in commands), None)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in sections():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, c.get_short_help_str(70)) for name, c in commands.items()]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            with interrupts.as_abort(), speaking(FLAGS):
                return super().invoke(ctx)
        except FitterError as error:
            raise click.ClickException(spelled(error.text, FLAGS)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{place}{error.strerror or error}. Check the path, its rights and the free space."
            ) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try fewer rows or files.") from error


def _remember_store(ctx: click.Context, _: click.Parameter, path: str | None) -> None:
    ctx.meta["db"] = path


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fitter")
@click.option("--db", hidden=True, expose_value=False, callback=_remember_store)
def main() -> None:
    """Fit, validate and export tyre models.

    \b
    Example:
      fitter fit data.csv --name summer
      fitter export summer --format tir -o summer.tir
    """


class _Spelled(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return spelled(super().format(record), FLAGS)


def run() -> None:
    """Run as a program."""
    interrupts.watch()
    # Piped output on Windows has a code page such as cp1252, which lacks κ and the minus sign.
    codecs.register_error("spelled-out", spelled_out)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled-out")
    # Our matrices are tiny, and idle BLAS threads would spin on the cores that kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Spelled())
    logging.basicConfig(handlers=[handler])
    # Importing the scientific stack makes nearly this many objects, which all live until exit.
    gc.set_threshold(600_000)
    try:
        # Click would expand every argument on Windows, also the `*` of a pattern or a formula.
        on_roomy_stack(lambda: main(prog_name="fitter", windows_expand_args=False))
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Nothing is left to clean up.
        gc.freeze()
