"""The commands that drive a vehicle on a set."""

from typing import Any

import click

import fitter
from fitter.cli.common import (
    db_option,
    draw,
    force_option,
    json_option,
    names_or_files,
    open_project,
    output_option,
    plot_option,
    present,
    set_argument,
    sets_argument,
    working,
)
from fitter.cli.flags import options_of
from fitter.errors import DataError, NotFoundError
from fitter.readers.options import TrackOptions
from fitter.vehicle.options import (
    RUN,
    VEHICLE,
    CriticalStepOptions,
    HandlingOptions,
    LapOptions,
    RunOptions,
    SimulateOptions,
    ValidateOptions,
)

commands = click.Group()


@commands.command()
@set_argument
@options_of(SimulateOptions)
@plot_option("Plot the run to this file.")
@output_option("Write the time series to this CSV file.")
@click.option("--verbose", is_flag=True, help="Also print the integration errors and the energies.")
@force_option
@json_option
@db_option
def simulate_command(
    reference: str,
    plot: str | None,
    output: str | None,
    verbose: bool,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Drive, brake or steer a vehicle on a set.

    \b
    Example:
      fitter simulate wet --speed "80 km/h" --brakes locked
      fitter simulate dry --vehicle offroad --run launch -o launch.csv --plot launch.png
      fitter simulate dry --run lane-change --speed "90 km/h" --plot path.png
    """
    project = open_project(db)
    with working("Simulating"):
        given = SimulateOptions.checked(**options)
        fit = project.get(reference, data=bool(given.get("replay")))
        run = fitter.simulate(fit, **project.access, **given)
        draw(run, plot, force)
        if output is not None:
            run.write_csv(output, force=force)
    present(run, as_json, run.card(verbose=verbose))


@commands.command()
@set_argument
@options_of(ValidateOptions)
@json_option
@db_option
def validate_command(reference: str, as_json: bool, db: str | None, **options: Any) -> None:
    """Check that a set drives like its data, or like a real run.

    The verdict is stored with the set, and appears in `show` and `report`.

    \b
    Example:
      fitter validate summer
      fitter validate summer --vehicle car.toml --measured stop.csv
    """
    with working("Validating"):
        validation = open_project(db).validate(reference, **options)
    present(validation, as_json)


@commands.command()
@sets_argument
@options_of(HandlingOptions)
@plot_option("Plot the g-g diagram, the understeer and the sweep to this file.")
@force_option
@json_option
@db_option
def handling_command(
    references: tuple[str, ...],
    plot: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Rank sets by how a car corners and accelerates on them.

    Gives the understeer, the limit, the g-g diagram, and the skidpad and 75 m times, and finds
    the fastest pressure and camber.

    \b
    Example:
      fitter handling slick rain --vehicle formula-student --plot gg.png
    """
    project = open_project(db)
    with working("Driving"):
        fits = [project.get(reference) for reference in references]
        study = fitter.handling(fits, **project.access, **options)
        draw(study, plot, force)
    present(study, as_json)


@commands.command()
@sets_argument
@options_of(LapOptions, TrackOptions)
@plot_option("Plot the speeds, and a map of where one set gains on another, to this file.")
@output_option("Write each set's fastest lap to this CSV file, point by point.")
@force_option
@json_option
@db_option
def lap_command(
    references: tuple[str, ...],
    plot: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Time sets and setups on a track.

    Gives each lap time with its interval, says whether a gap exceeds the uncertainty, and finds
    the fastest values of any of the vehicle's settings.

    \b
    Example:
      fitter lap slick rain --vehicle formula-student --plot lap.png
      fitter lap slick --track circuit.csv --vary front.pressure=70:100kPa:4
    """
    with working("Lapping"):
        study = open_project(db).lap(references, **options)
        draw(study, plot, force)
        if output is not None:
            study.write_csv(output, force=force)
    present(study, as_json)


@commands.command()
@set_argument
@options_of(RunOptions)
@plot_option("Plot the run to this file.")
@force_option
@json_option
@db_option
def tune_abs_command(
    reference: str, plot: str | None, force: bool, as_json: bool, db: str | None, **options: Any
) -> None:
    """Find the brake and ABS settings that stop shortest.

    No wheel may lock. The run gives the speed and the road.

    \b
    Example:
      fitter tune-abs wet --speed "80 km/h" --grade "-5 %"
    """
    project = open_project(db)
    with working("Tuning"):
        given = RunOptions.checked(**options)
        tuning = fitter.tune_abs(project.get(reference), **project.access, **given)
        draw(tuning.run, plot, force)
    present(tuning, as_json)


@commands.command()
@set_argument
@options_of(CriticalStepOptions)
@json_option
@db_option
def critical_step_command(reference: str, as_json: bool, db: str | None, **options: Any) -> None:
    """Give the longest stable step of Euler, RK2 and RK4.

    Above it, the slip of a freely rolling wheel oscillates. It is proportional to the speed.

    \b
    Example:
      fitter critical-step asphalt-wet --speed "60 km/h"
    """
    project, given = open_project(db), CriticalStepOptions.checked(**options)
    present(fitter.critical_step(project.get(reference), **project.access, **given), as_json)


@commands.command()
@click.argument(
    "name", shell_complete=lambda _, __, start: names_or_files(VEHICLE.choices + RUN.choices, start)
)
@output_option("Write it to this file.")
@force_option
@db_option
def template_command(name: str, output: str | None, force: bool, db: str | None) -> None:
    """Write out a vehicle or a run, to edit.

    NAME is a vehicle, such as sedan, or a run, such as brake or step-steer. The name of a set from
    a log gives the vehicle that was identified with it.

    \b
    Example:
      fitter template sedan -o car.toml
    """
    from fitter.files import write_file
    from fitter.vehicle.description.catalogue import template

    try:
        text = template(name)
    except DataError as error:
        try:
            text = open_project(db).vehicle_text(name)
        except NotFoundError:
            raise error from None
    if output is None:
        click.echo(text, nl=False)
    else:
        write_file(output, text.encode(), replace=force)
