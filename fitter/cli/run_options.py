"""Options that the commands which drive a vehicle share."""

from collections.abc import Callable
from typing import Any

import click

vehicle_option = click.option(
    "--vehicle",
    metavar="VEHICLE",
    default="sedan",
    help="sedan (the default), offroad, or a TOML file.",
)

_RUN_OPTIONS = (
    click.option("--run", metavar="RUN", help="brake (the default), launch, or a TOML file."),
    click.option("--speed", metavar="SPEED", help='At the start: m/s, or such as "80 km/h".'),
    click.option("--gear", metavar="GEAR", help="A gear to hold, auto or neutral."),
    click.option("--grade", metavar="SLOPE", help='Uphill is positive: "8 %" or "5 deg".'),
    click.option("--friction", metavar="FACTOR", help="A factor on the tyre's force."),
    click.option("--step", metavar="TIME", help="The integration step. Default: 1 ms."),
    click.option("--plot", metavar="FILE", type=click.Path(), help="Plot the run to this file."),
)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return vehicle_option(command)


def run_changes(
    gear: str | None, grade: str | None, friction: str | None, **others: Any
) -> dict[str, Any]:
    """Return the options as changes to a run's settings."""
    road = {name: x for name, x in {"grade": grade, "friction": friction}.items() if x is not None}
    numbered = gear is not None and gear.isdecimal() and len(gear) < 9
    return others | {"gear": int(gear) if gear and numbered else gear, "road": road or None}
