"""The options of every command that reads measurements."""

import click

from fitter.cli.common import option_group
from fitter.readers.options import AXES, SOURCES
from fitter.units import SLIP_DEFINITIONS

column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="QUANTITY=COLUMN",
    help="Name a column by heading or number: slip=SR, load=3, force=-Fy.",
)
unit_option = click.option(
    "--unit", "units", multiple=True, metavar="QUANTITY=UNIT", help="A column's unit: load=kN."
)
reading_options = option_group(
    column_option,
    unit_option,
    click.option(
        "--slip-definition",
        multiple=True,
        type=click.Choice(list(SLIP_DEFINITIONS)),
        metavar="NAME",
        help="kappa, driving, braking or symmetric; each also as NAME-percent.",
    ),
    click.option(
        "--axes",
        type=click.Choice(list(AXES), case_sensitive=False),
        help="The file's axes. Default: sae if the load is negative, else iso.",
    ),
    click.option(
        "--load", multiple=True, metavar="FORCE", help="The load of a file without one: 4kN."
    ),
    click.option("--radius", metavar="LENGTH", help="Rolling radius, for slip from wheel speed."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number, or all."),
    click.option(
        "--where", multiple=True, metavar="CONDITION", help='Keep these rows: "load > 2 kN".'
    ),
    click.option("--skip-sweeps", metavar="NUMBERS", help="Leave out these sweeps: 1-3,7."),
    click.option(
        "--source",
        multiple=True,
        type=click.Choice(SOURCES, case_sensitive=False),
        help="Where the data comes from.",
    ),
    click.option("--tyre", help="Record the tyre's name."),
    click.option("--size", help="Record the tyre's size."),
    click.option("--surface", help="Record the surface."),
    click.option("--pressure", metavar="PRESSURE", help="Record the pressure: 2.2bar."),
    click.option("--speed", metavar="SPEED", help='Record the road speed: "60 km/h".'),
    click.option("--temperature", metavar="DEGREES", help="Record the temperature, in °C."),
)
"""They arrive as keyword arguments named as in `ReadOptions`."""
