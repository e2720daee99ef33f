"""`fitter validate`."""

from typing import TYPE_CHECKING, Any

import click

from fitter.cli.common import (
    db_option,
    json_option,
    note,
    number,
    open_project,
    plain,
    print_json,
    print_table,
    set_argument,
    working,
)
from fitter.cli.summary import print_verdict

if TYPE_CHECKING:
    from fitter.results.validation import Validation


@click.command()
@set_argument
@click.option(
    "--vehicle",
    metavar="VEHICLE",
    help="sedan, offroad, or a TOML file. Default: sedan, scaled to the tyre's load.",
)
@click.option("--speed", metavar="SPEED", help="Stop from this speed. Default: 100 km/h.")
@click.option("--measured", type=click.Path(), help="A real run: time, speed and any pedals.")
@click.option("--run", metavar="RUN", help="The road, gear and pedals of the measured run.")
@json_option
@db_option
def validate_command(reference: str, as_json: bool, db: str | None, **options: Any) -> None:
    """Check that a set drives and stops like its data.

    The verdict is stored with the set, and appears in `show` and `report`.

    \b
    Example:
      fitter validate summer
      fitter validate summer --vehicle car.toml --measured stop.csv
    """
    project = open_project(db)
    fit = project.get(reference, data=True)
    with working("Validating"):
        from fitter.workflows.validating import validate

        validation = validate(fit, resolve=project.get, **options)
    if fit.id is not None:
        project.add_validation(fit.id, validation.to_dict())
    note(*validation.notes)
    if as_json:
        print_json(validation.to_dict())
    else:
        print_validation(validation)


def print_validation(validation: "Validation") -> None:
    click.secho(plain(f"Validation of {validation.name} on {validation.vehicle}") + "\n", bold=True)
    print_table(
        ["Run", "Figure", "Set", "95 % interval", "Table", "Outside slips", "loads"],
        [
            [
                trial.name,
                f"{trial.quantity} [{trial.unit}]",
                number(trial.value),
                "-" if trial.low is None else f"{number(trial.low)} to {number(trial.high)}",
                number(trial.table_value),
                f"{trial.outside_slips_share:.0%}",
                f"{trial.outside_loads_share:.0%}",
            ]
            for trial in validation.trials
        ],
        right="llrrrrr",
    )
    if run := validation.measured:
        click.echo()
        print_table(
            [plain(run.name), "Measured", "Simulated"],
            [
                ["Distance [m]", number(run.distance), number(run.simulated_distance)],
                ["Top speed [m/s]", number(run.top_speed), number(run.simulated_top_speed)],
                ["RMS speed error [m/s]", "", number(run.speed_rmse, 2)],
            ],
            right="lrr",
        )
    print_verdict(validation.verdict, validation.reasons)
