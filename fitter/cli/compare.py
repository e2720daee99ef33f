"""`fitter compare`."""

from typing import TYPE_CHECKING, Any

import click

from fitter.cli.common import (
    complete_set,
    db_option,
    force_option,
    json_option,
    note,
    open_project,
    plot_option,
    print_json,
    print_table,
    working,
)
from fitter.cli.run_options import vehicle_option
from fitter.errors import DataError
from fitter.text import number, plain

if TYPE_CHECKING:
    from fitter.results.comparison import Comparison
    from fitter.results.fit import Estimate

_SHORT_SET = 20  # Coefficients. A whole tyre's hundreds would bury the figures.


@click.command()
@click.argument("references", metavar="[SET]...", nargs=-1, shell_complete=complete_set)
@click.option("--tag", "tags", multiple=True, help="Add every set with this tag.")
@click.option("--load", metavar="FORCE", help="Compare at this load. Default: the first's Fz_nom.")
@click.option("--speed", metavar="SPEED", help='Add stopping distances from this speed: "50 km/h".')
@vehicle_option("The vehicle of the stops. Default: sedan, scaled to the load.")
@click.option("--coefficients", is_flag=True, help="List the coefficients, however many.")
@plot_option("Plot the curves to this file.")
@force_option
@json_option
@db_option
def compare_command(
    references: tuple[str, ...],
    tags: tuple[str, ...],
    coefficients: bool,
    plot: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Put sets side by side, at one load.

    \b
    Examples:
      fitter compare dry wet snow --load 4kN --plot roads.png
      fitter compare --tag winter --speed "50 km/h"
    """
    if len(references) < 2 and not tags:
        raise click.UsageError("Name at least two sets, or a --tag: fitter compare dry wet")
    import fitter

    project = open_project(db)
    fits = [project.get(reference) for reference in references]
    if tags:
        named = {fit.id for fit in fits}
        tagged = project.ids(tags=tags)
        if not tagged:
            raise DataError(f"No set has the tag {' and '.join(tags)}. `fitter list` shows them.")
        fits += project.each([each for each in tagged if each not in named])
    with working("Comparing"):
        comparison = fitter.compare(fits, resolve=project.get, **options)
        if plot is not None:
            fitter.plot(fits, plot, force=force, load=comparison.load)
    if as_json:
        print_json(comparison.summary())
    else:
        _print_comparison(comparison, coefficients)
    note(*comparison.notes)


def _print_comparison(comparison: "Comparison", all_coefficients: bool) -> None:
    from fitter.results.comparison import STOPS
    from fitter.tyres.characteristics import FIGURES

    sets = comparison.sets
    lines: dict[str, list[object]] = {
        "id": [s.id for s in sets],
        "model": [s.model for s in sets],
        "verdict": [s.verdict for s in sets],
        "RMSE": [s.rmse and number(s.rmse, 3) + " N" * (s.rmse_unit == "N") for s in sets],
    }
    for name, label in FIGURES.items():
        lines[label] = [_estimate(s.characteristics.get(name)) for s in sets]
    for name, label in STOPS.items():
        lines[label] = [_estimate(s.stops.get(name)) for s in sets]
    lines["largest μ difference from the first"] = [
        None if s.at_slip is None else f"{s.largest_difference:+.3f} at slip {s.at_slip:.2f}"
        for s in sets
    ]
    names = dict.fromkeys(name for s in sets for name in s.coefficients)
    if all_coefficients or (len({s.model for s in sets}) == 1 and len(names) <= _SHORT_SET):
        for name in names:
            lines[name] = [number(s.coefficients.get(name)) for s in sets]
    rows = [[label, *("-" if c is None else c for c in cells)] for label, cells in lines.items()]
    header = [f"At {number(comparison.load)} N", *(plain(s.name) for s in sets)]
    print_table(header, (row for row in rows if set(row[1:]) != {"-"}), "l" + "r" * len(sets))
    if comparison.speed is not None:
        click.echo(plain(f"Stops from {3.6 * comparison.speed:.4g} km/h on {comparison.vehicle}."))
    if any(e.extrapolated for s in sets for e in (*s.characteristics.values(), *s.stops.values())):
        click.echo("* outside the measured slips")


def _estimate(estimate: "Estimate | None") -> str | None:
    if estimate is None or estimate.value is None:
        return None
    text = number(estimate.value)
    if estimate.low is not None and estimate.high is not None:
        text += f" ± {number((estimate.high - estimate.low) / 2, 2)}"
    return text + "*" * estimate.extrapolated
