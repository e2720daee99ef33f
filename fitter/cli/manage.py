"""`fitter tag`, `rename`, `delete` and `backup`."""

import click

from fitter.cli.common import (
    db_option,
    force_option,
    open_project,
    output_option,
    set_argument,
    sets_argument,
    working,
)
from fitter.text import plain


@click.command()
@set_argument
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take these tags off.")
@db_option
def tag_command(reference: str, tags: tuple[str, ...], remove: bool, db: str | None) -> None:
    """Tag a set, and print the tags that it has.

    \b
    Example:
      fitter tag summer approved 2026
      fitter list --tag approved
    """
    for tag in open_project(db).tag(reference, *tags, remove=remove):
        click.echo(plain(tag))


@click.command()
@set_argument
@click.argument("name")
@db_option
def rename_command(reference: str, name: str, db: str | None) -> None:
    """Give a set another name.

    \b
    Example:
      fitter rename 12 summer-worn
    """
    fit = open_project(db).rename(reference, name)
    click.echo(f"Set {fit.id} is now called {plain(fit.name)}.")


@click.command()
@sets_argument
@click.option("--data", is_flag=True, help="Also delete their data, unless another set uses it.")
@click.option("--measurement", is_flag=True, help="Delete measurements, which no set may use.")
@db_option
def delete_command(
    references: tuple[str, ...], data: bool, measurement: bool, db: str | None
) -> None:
    """Delete sets or measurements.

    A name means only the newest of that name. The data of a set that remains is never deleted.

    \b
    Example:
      fitter delete 12 13 --data
    """
    project = open_project(db)
    if measurement:
        kind, ids = "measurement", project.delete_measurements(*references)
    else:
        kind, ids = "set", project.delete(*references, data=data)
    click.echo(f"Deleted {kind}{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}.")


@click.command()
@output_option("The copy to write.", required=True)
@force_option
@db_option
def backup_command(output: str, force: bool, db: str | None) -> None:
    """Copy the store, even while it is in use.

    The copy is a store: use it with --db, or copy it back to restore.

    \b
    Example:
      fitter backup -o tyres-2026-03.db
    """
    with working("Copying"):
        path = open_project(db).backup(output, force=force)
    click.echo(f"Wrote {plain(path)}.")
