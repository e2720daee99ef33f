"""`fitter list` and `fitter show`."""

import re
from typing import Any

import click

from fitter.cli import listing
from fitter.cli.common import (
    db_option,
    json_option,
    note,
    open_project,
    print_json,
    set_argument,
)
from fitter.text import plain

_VERDICTS = click.Choice(["good", "caution", "poor"])


@click.command()
@listing.filter_options
@click.option("--tag", "tags", multiple=True, metavar="PATTERN", help="Only with this tag.")
@click.option("--model", metavar="PATTERN", help="Only this model.")
@click.option("--verdict", type=_VERDICTS, help="Only with this verdict on the fit.")
@click.option("--validation", type=_VERDICTS, help="Only with this verdict from `validate`.")
@click.option(
    "--origin", type=click.Choice(["fit", "typed", "preset", "import", "converted", "scaled"])
)
@click.option(
    "--where",
    multiple=True,
    metavar="COMPARISON",
    help='A characteristic, coefficient or condition: "peak_friction > 1.1 at 4kN".',
)
@click.option("--load", metavar="FORCE", help="Take characteristics at this load, not Fz_nom.")
@click.option("--sort", metavar="KEY", help="A column or coefficient; -KEY for largest first.")
@json_option
@listing.csv_option
@db_option
def list_command(
    db: str | None, as_json: bool, as_csv: bool, everything: bool, **filters: Any
) -> None:
    """List the stored sets, or search them.

    Every filter given must hold. JSON and CSV have all the sets that pass.

    \b
    Example:
      fitter list --surface snow --where "peak_friction > 0.3 at 4kN" --sort -peak_friction
    """
    listing.one_format(as_json, as_csv)
    project = open_project(db)
    capped = not (as_json or as_csv or everything) and filters["limit"] is None
    ids = project.ids(**filters | ({"limit": listing.TABLE_ROWS + 1} if capped else {}))
    if as_json:
        listing.print_json_list(project.summaries(ids))
    elif as_csv:
        every = project.overview(ids, load=filters["load"], coefficients=True)
        listing.print_csv(every, project.SET_COLUMNS)
    elif rows := list(project.overview(ids, load=filters["load"], coefficients=True)):
        listing.print_some(rows, _columns(filters, list(rows[0])), capped, bool(filters["sort"]))
    elif project.ids(limit=1):
        note("No set passes the filters.")
    else:
        note(f"No sets are stored in {project.path}.")


@click.command()
@set_argument
@click.option("--k-nom", type=float, metavar="SLIP", help="Give nominal traction at this slip.")
@json_option
@db_option
def show_command(reference: str, k_nom: float | None, as_json: bool, db: str | None) -> None:
    """Show one set: its coefficients, figures and verdict.

    SET is an id, a name, a preset or a .tir file.

    \b
    Example:
      fitter show dry
    """
    project = open_project(db)
    fit = project.get(reference)
    ids = [] if fit.id is None else [fit.id]
    if as_json:
        print_json(next(project.summaries(ids, k_nom), None) or fit.summary(k_nom))
        return
    from fitter.cli.summary import print_fit

    print_fit(fit, k_nom)
    for row in project.overview(ids):
        _print_provenance(row, project.measurements(of=row["id"]))
    if record := project.validation(fit.id):
        from fitter.cli.validate import print_validation
        from fitter.results.validation import Validation

        click.echo()
        print_validation(Validation.from_dict(record))


def _columns(filters: dict[str, Any], available: list[str]) -> list[str]:
    """Return the usual columns, then any other that the query names."""
    load = "nominal_load" if filters["load"] is None else "load"
    usual = [
        "id",
        "name",
        "model",
        "verdict",
        "validation",
        "rmse",
        load,
        *listing.FIGURES,
        "tags",
        "created",
    ]
    named = re.findall(r"\w+", " ".join([*filters["where"], filters["sort"] or ""]).lower())
    named += [key for key, value in filters.items() if value]
    return usual + [key for key in available if key.lower() in named and key not in usual]


def _print_provenance(row: listing.Row, measurements: list[dict[str, Any]]) -> None:
    parent = f", from set {row['parent_id']}" if row["parent_id"] else ""
    tags = f" Tags: {plain(row['tags'])}." if row["tags"] else ""
    stored = listing.local_time(row["created"])
    click.echo(f"\nStored {stored} by fitter {plain(row['version'])}{parent}.{tags}")
    if measurements:
        rows = [m | {"measurement": m["id"]} for m in measurements]
        listing.print_rows(rows, ["measurement", "name", "row_count", *listing.CONDITIONS])
