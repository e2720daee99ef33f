"""`fitter compare`."""

from typing import TYPE_CHECKING

import click

from fitter.cli.common import (
    db_option,
    force_option,
    json_option,
    note,
    open_project,
    print_json,
    print_table,
)
from fitter.text import number, plain

if TYPE_CHECKING:
    from fitter.results.comparison import Comparison
    from fitter.results.fit import Estimate

_SHORT_SET = 20  # Coefficients. A whole tyre's hundreds would bury the figures.


@click.command()
@click.argument("references", metavar="SET SET...", nargs=-1, required=True)
@click.option("--load", metavar="FORCE", help="Compare at this load. Default: the first's Fz_nom.")
@click.option("--coefficients", is_flag=True, help="List the coefficients, however many.")
@click.option("-o", "--output", type=click.Path(), help="Also plot the curves to this file.")
@force_option
@json_option
@db_option
def compare_command(
    references: tuple[str, ...],
    load: str | None,
    coefficients: bool,
    output: str | None,
    force: bool,
    as_json: bool,
    db: str | None,
) -> None:
    """Put sets side by side, at one load.

    \b
    Example:
      fitter compare dry wet snow --load 4kN -o roads.png
    """
    if len(references) < 2:
        raise click.UsageError("Name at least two sets: fitter compare dry wet")
    from fitter.workflows.comparing import compare

    project = open_project(db)
    fits = [project.get(reference) for reference in references]
    comparison = compare(fits, load)
    if output is not None:
        from fitter.report.plots import plot

        plot(fits, output, force=force, load=comparison.load)
    if as_json:
        print_json(comparison.summary())
    else:
        _print_comparison(comparison, coefficients)
    note(*comparison.notes)


def _print_comparison(comparison: "Comparison", all_coefficients: bool) -> None:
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
    if any(e.extrapolated for s in sets for e in s.characteristics.values()):
        click.echo("* outside the measured slips")


def _estimate(estimate: "Estimate | None") -> str | None:
    if estimate is None or estimate.value is None:
        return None
    text = number(estimate.value)
    if estimate.low is not None and estimate.high is not None:
        text += f" ± {number((estimate.high - estimate.low) / 2, 2)}"
    return text + "*" * estimate.extrapolated
