"""`fitter template`."""

import click

from fitter.cli.common import force_option


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=click.Path(), help="Write it to this file.")
@force_option
def template_command(name: str, output: str | None, force: bool) -> None:
    """Write out a built-in vehicle or run, to edit.

    NAME is a vehicle, sedan or offroad, or a run, brake or launch.

    \b
    Example:
      fitter template sedan -o car.toml
    """
    from fitter.files import write_file
    from fitter.vehicle.catalogue import template

    if output is None:
        click.echo(template(name), nl=False)
    else:
        write_file(output, template(name).encode(), replace=force)
