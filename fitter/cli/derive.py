"""The commands that make sets without a fit, and exchange them with other programs."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import fitter
from fitter.api.options import AddOptions, ConvertOptions, SampleOptions, ScaleOptions
from fitter.cli.common import (
    complete_set,
    db_option,
    files_argument,
    force_option,
    json_option,
    name_option,
    note,
    open_project,
    output_option,
    present,
    present_judged,
    print_json,
    put_csv,
    set_argument,
    tag_option,
    verbose_option,
    working,
)
from fitter.cli.flags import given, options_of
from fitter.errors import DataError
from fitter.export import FORMATS
from fitter.export.import_options import ImportOptions
from fitter.export.options import ExportOptions
from fitter.findings import lines
from fitter.store.options import Filter
from fitter.text import plain

if TYPE_CHECKING:
    from fitter.arrays import Array
    from fitter.project.sharing import Exported

commands = click.Group()


class _ListsCoefficients(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from fitter.tyres.models import MODELS

        for model in MODELS.values():
            if not model.defaults_are_neutral:
                with formatter.section(f"{model.name} (with defaults)"):
                    formatter.write_dl(
                        [
                            (f"{k.name}={k.default:g}", f"{k.meaning} [{k.unit}]")
                            for k in model.coefficients
                        ]
                    )


@commands.command(cls=_ListsCoefficients)
@click.argument("values", metavar="NAME=VALUE...", nargs=-1)
@options_of(AddOptions)
@name_option
@json_option
@db_option
def add_command(
    values: tuple[str, ...], name: str | None, as_json: bool, db: str | None, **options: Any
) -> None:
    """Store a set by typing its coefficients.

    Names may be in any letter case; mf52 and mf61 take .tir keys or the book's, such as p_Dx1,
    and bakker87, pacejka89 and pacejka94 take a0, b0, c0 and so on. A brush tyre may give its
    tread stiffness Cx [N/m³] and its patch's length and width [m] in place of Ks.

    \b
    Examples:
      fitter add B=10 C=1.9 D=1 E=0.97 --name tarmac
      fitter add Cx=1.6e7 length=0.2 width=0.22 mu_s=1.0 mu_d=0.8 --fz-nom 5kN
    """
    present(open_project(db).add(fitter.typed_set(values, **options), name), as_json)


@commands.command()
@set_argument
@options_of(ConvertOptions, required=["model"])
@name_option
@tag_option
@verbose_option
@json_option
@db_option
def convert_command(
    reference: str, verbose: bool, as_json: bool, db: str | None, **options: Any
) -> None:
    """Store the closest set of another model, and state the error.

    \b
    Example:
      fitter convert my-brush --model load-dependent
    """
    with working("Converting"):
        fit = open_project(db).convert(reference, **options)
    present_judged(fit, as_json, verbose)


@commands.command()
@set_argument
@click.option(
    "--slips", metavar="LOW:HIGH:COUNT", help="Evenly spaced slip ratios. Default: the set's range."
)
@options_of(SampleOptions)
@output_option("A CSV file. Default: standard output.")
@click.option("--name", help="Store the points under this name, to fit them like a measurement.")
@force_option
@db_option
def sample_command(
    reference: str,
    slips: str | None,
    loads: tuple[str, ...],
    output: str | None,
    name: str | None,
    force: bool,
    db: str | None,
) -> None:
    """Compute a set's force at a grid of slips and loads.

    \b
    Examples:
      fitter sample wet --slips -1:1:101 --load 3kN --load 5kN -o wet.csv
      fitter sample my-brush --name brush-points
    """
    import numpy as np

    from fitter.measurement import CHANNELS

    with open_project(db) as project:
        points = fitter.sample(project.get(reference), _even_slips(slips), loads or None)
        note(*points.reading.notes)
        note(*points.reading.warnings, label="Warning")
        if name is not None:
            project.load(points, name=name)
            note(f"Stored {len(points):,} computed points as {name!r}.")
    if output or name is None:
        names = [channel for channel in CHANNELS if channel in points]
        put_csv(names, np.column_stack([points[channel] for channel in names]), output, force)


def _even_slips(text: str | None) -> "Array | None":
    import numpy as np

    if text is None:
        return None
    try:
        low, high, count = text.split(":")
        return np.linspace(float(low), float(high), min(int(count), 10**7 + 1))
    except ValueError:
        raise click.BadParameter(
            "Use LOW:HIGH:COUNT, such as -1:1:101.", None, None, "--slips"
        ) from None


@commands.command()
@set_argument
@options_of(ScaleOptions)
@name_option
@tag_option
@verbose_option
@json_option
@db_option
def scale_command(
    reference: str, verbose: bool, as_json: bool, db: str | None, **options: Any
) -> None:
    """Derive a set for a road with more or less grip.

    The new set is stored with its parent, and a .tir export carries the factors as LMUX and LKX.

    \b
    Examples:
      fitter scale summer --factor 0.7 --remove-offsets
      fitter scale summer --peak-friction 1.05 --load 4kN
      fitter scale summer --stopping-distance 41m --speed "100 km/h" --brakes abs
    """
    with working("Scaling"):
        fit = open_project(db).scale(reference, **options)
    present_judged(fit, as_json, verbose)


@commands.command()
@files_argument
@options_of(ImportOptions)
@name_option
@tag_option
@json_option
@db_option
def import_command(
    files: tuple[str, ...],
    name: str | None,
    tags: tuple[str, ...],
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Store sets from .tir files, other programs' files, or exports.

    Reads Magic Formula 5.2 (PAC2002), 6.1 and 6.2, Adams' PAC89, PAC94 and Fiala, Chrono's JSON,
    CarSim's Pacejka 5.2 data, the YAML of CommonRoad and ForzaETH, lists of coefficients, and our
    own JSON and CSV. If one file is refused, none is stored.

    \b
    Example:
      fitter import supplier.tir --name supplier
    """
    if name is not None and len(files) > 1:
        raise click.UsageError("One name cannot stand for several files. Import them one by one.")
    stored = open_project(db).import_sets(files, name, tags=tags, **options)
    for fit in stored:
        prefix = f"{fit.name}: " if len(stored) > 1 else ""
        note(*(prefix + text for text in fit.notes))
        note(*(prefix + text for text in fit.warnings), label="Warning")
        if not as_json:
            outputs = ", ".join(fit.tyre.outputs)
            click.echo(f"Set {fit.id}: {plain(fit.name)}, {fit.model}, with {outputs}")
    if as_json:
        summaries = [fit.summary() for fit in stored]
        print_json(summaries if len(files) > 1 else summaries[0])


_FORMAT_LIST = "\n".join(f"  {name:<12}{entry.description}" for name, entry in FORMATS.items())


@commands.command(epilog=f"\b\nFormats:\n{_FORMAT_LIST}")
@click.argument("references", metavar="[SET]...", nargs=-1, shell_complete=complete_set)
@click.option("--all", "everything", is_flag=True, help="Every stored set.")
@click.option(
    "-f",
    "--format",
    "format_name",
    metavar="FORMAT",
    shell_complete=lambda _, __, start: [name for name in FORMATS if name.startswith(start)],
    help="One of those below. Default: by the ending of the output file.",
)
@output_option("The file, or a folder for several. Default: standard output.")
@force_option
@options_of(ExportOptions, Filter)
@json_option
@db_option
def export_command(
    references: tuple[str, ...],
    everything: bool,
    format_name: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Write a set for another simulator.

    It prints the largest difference between the receiver's force and that of `eval`, and the
    slips and loads that this holds for. Quantities take SI numbers or a unit.

    Several sets go to a folder. With no SET, they are those that `list` shows for the same
    filters; --pressure, --temperature and --load are then filters too.

    \b
    Examples:
      fitter export summer --format tir --radius 316mm -o summer.tir
      fitter export summer --format tir --base supplier.tir -o merged.tir
      fitter export dry --format simscape
      fitter export --tag approved --format tir -o approved
    """
    from fitter.api.exchange import find_format

    output, options = None if output == "-" else output, given(options)
    for_export = ExportOptions.declared() if references else {}
    filters = {x: options.pop(x) for x in Filter.declared() if x in options and x not in for_export}
    if bool(references) == bool(filters or everything):
        raise click.UsageError("Give either SET, or filters such as --tag, or --all.")
    # os.path, because a name too long for a path makes pathlib raise.
    is_folder = output is not None and (output.endswith(("/", os.sep)) or os.path.isdir(output))  # noqa: PTH112
    is_folder = is_folder or len(references) != 1
    try:
        format_name = find_format(format_name, None if is_folder else output)
    except DataError as error:
        raise click.UsageError(str(error)) from error
    project = open_project(db)
    if is_folder:
        if output is None:
            raise click.UsageError("Several sets need a folder. Add -o FOLDER.")
        if not (chosen := references or project.ids(**filters)):
            raise click.ClickException("No set passes the filters, so nothing was written.")
        with working("Exporting"):
            outcomes = project.export_all(chosen, format_name, output, force=force, **options)
        _present_exports(outcomes, as_json)
        return
    if output is None and (as_json or format_name == "fmu"):
        raise click.UsageError(f"{'--json' if as_json else 'An FMU'} needs a file. Add -o FILE.")
    with working("Exporting"):
        export = project.export(references[0], format_name, output, force=force, **options)
    if output is None:
        click.echo(export.content, nl=False)
    if as_json:
        print_json(export.summary())
    else:
        if output is not None:
            click.echo(f"Wrote {plain(output)}")
        for sentence in export.errors_in_brief:
            click.echo(sentence, err=output is None)
    note(*lines(export.findings, "warning"), label="Warning")
    note(*export.own_notes)


def _present_exports(outcomes: "Sequence[Exported]", as_json: bool) -> None:
    """Print each file with its largest error. The exit status is 1 if any set was refused."""
    if as_json:
        print_json([outcome.summary() for outcome in outcomes])
    for _, name, path, export, refusal in outcomes:
        if export is None:
            note(f"{name}: {refusal}", label="Error")
            continue
        if not as_json:
            click.echo(f"Wrote {plain(path)}, with a largest force error of {export.error:g} N")
        note(*(f"{name}: {x}" for x in lines(export.findings, "warning")), label="Warning")
    if any(outcome.export is None for outcome in outcomes):
        sys.exit(1)
