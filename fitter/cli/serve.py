"""`fitter serve`."""

from typing import Any

import click

from fitter.cli.common import db_option
from fitter.errors import needs_extra

_COUNT = click.IntRange(1)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0: any.")
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. Default: this machine only. Any other requires a token.",
)
@click.option(
    "--token",
    envvar="FITTER_TOKEN",
    help="The secret that clients must send. Default: FITTER_TOKEN, else made where required.",
)
@click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="NAME",
    help="Another name that users reach this server by. It requires a token.",
)
@click.option("--jobs", "workers", type=_COUNT, metavar="N", help="Jobs at once. Default: 2 to 8.")
@click.option("--max-queue", "queue", type=_COUNT, metavar="N", help="Open jobs. Default: 1000.")
@click.option("--max-upload", type=_COUNT, metavar="MB", help="Largest file. Default: 1000.")
@db_option
def serve_command(
    db: str | None, workers: int | None, queue: int | None, max_upload: int | None, **where: Any
) -> None:
    """Serve the store as a web page and an HTTP API.

    The page is at /, and /openapi.json describes the API. Ctrl-C stops it.

    \b
    Example:
      fitter serve --port 8000
    """
    with needs_extra("service", "The service"):
        from fitter.service.limits import Limits
        from fitter.service.server import serve

    given = {"workers": workers, "queue": queue, "upload_bytes": max_upload and max_upload * 10**6}
    limits = Limits(**{name: value for name, value in given.items() if value})
    serve(db, limits=limits, ready=_announce, **where)


def _announce(address: str) -> None:
    click.echo(address)
    click.echo("Open that address in a browser. Ctrl-C stops the server.", err=True)
