"""Options that the commands which drive a vehicle share."""

from functools import partial
from typing import Any

import click

from fitter.cli.common import Decorator, names_or_files, option_group, plot_option

VEHICLES, RUNS = ("sedan", "offroad"), ("brake", "launch")
brakes_option = partial(
    click.option, "--brakes", type=click.Choice(["abs", "locked", "open-loop", "none"])
)


def vehicle_option(
    help: str = "sedan (the default), offroad, or a TOML file.", default: str | None = None
) -> Decorator:
    return _built_in_or_file("vehicle", VEHICLES, help, default)


def run_option(help: str = "brake (the default), launch, or a TOML file.") -> Decorator:
    return _built_in_or_file("run", RUNS, help, None)


def _built_in_or_file(
    kind: str, names: tuple[str, ...], help: str, default: str | None
) -> Decorator:
    return click.option(
        f"--{kind}",
        metavar=kind.upper(),
        default=default,
        shell_complete=lambda _, __, start: names_or_files(names, start),
        help=help,
    )


run_options = option_group(
    vehicle_option(default="sedan"),
    run_option(),
    click.option("--speed", metavar="SPEED", help='At the start: m/s, or such as "80 km/h".'),
    click.option("--gear", metavar="GEAR", help="A gear to hold, auto or neutral."),
    click.option("--grade", metavar="SLOPE", help='Uphill is positive: "8 %" or "5 deg".'),
    click.option("--friction", metavar="FACTOR", help="A factor on the tyre's force."),
    click.option("--step", metavar="TIME", help="The integration step. Default: 1 ms."),
    plot_option("Plot the run to this file."),
)


def run_changes(gear: str | None, **others: Any) -> dict[str, Any]:
    """Return the options as changes to a run's settings."""
    numbered = gear is not None and gear.isdecimal() and len(gear) < 9
    return others | {"gear": int(gear) if gear and numbered else gear}
