"""The readable summary of a set."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from fitter.cli.common import note, number, plain, print_json, print_table

if TYPE_CHECKING:
    from fitter.results.fit import Fit, Residuals

_COLOURS = {"good": "green", "caution": "yellow", "poor": "red"}
_WIDTH = 96


def present(fit: "Fit", as_json: bool) -> None:
    """Print a new set, with its notes and warnings on stderr."""
    note(*fit.notes)
    note(*(line for line in fit.warnings if as_json or line not in fit.reasons), label="Warning")
    if as_json:
        print_json(fit.summary())
    else:
        print_fit(fit)


def print_fit(fit: "Fit", k_nom: float | None = None) -> None:
    from fitter.tyres.models import MODELS

    tyre = fit.tyre
    kind = MODELS[tyre.model].description if tyre.model in MODELS else "table"
    title = plain(fit.name) if fit.id is None else f"Set {fit.id}, {plain(fit.name)}"
    click.secho(f"{title}: {kind} ({tyre.model})", bold=True)
    if fit.rows_used is not None:
        click.echo(
            f"{fit.rows_used:,} of {fit.rows_read:,} rows used. "
            f"RMSE {_error(fit.rmse, fit.rmse_unit)}, "
            f"on held-out data {_error(fit.held_out_rmse, fit.rmse_unit)}."
        )
    if spans := _spans(fit):
        click.echo(f"Holds for {spans}.")
    if "Fx" in tyre.outputs:
        _print_characteristics(fit, k_nom)
    if not tyre.grid:
        _print_coefficients(fit)
    print_residuals("Output", fit.by_output)
    print_residuals("Source", fit.by_source)
    if fit.comparison:
        click.echo()
        print_table(
            ["Model tried", "Fitted", "RMSE", "Held out", ""],
            [
                [c.model, c.coefficients, *(_error(e, fit.rmse_unit) for e in errors), mark]
                for c in fit.comparison
                for errors, mark in [((c.rmse, c.held_out_rmse), "chosen" * c.chosen)]
            ],
            right="lrrr",
        )
    if fit.verdict:
        print_verdict(fit.verdict, fit.reasons)
    if fit.advice:
        click.echo(_wrapped(fit.advice, "Measure next: "))


def print_verdict(verdict: str, reasons: Sequence[str]) -> None:
    click.echo("\nVerdict: " + click.style(verdict, fg=_COLOURS[verdict], bold=True))
    for reason in reasons:
        click.echo(_wrapped(reason, "  - "))


def print_residuals(heading: str, parts: "Sequence[Residuals]") -> None:
    if not parts:
        return
    columns: dict[str, list[str | None]] = {
        heading: [p.label for p in parts],
        "Rows": [f"{p.rows:,}" for p in parts],
        "RMSE": [_error(p.rmse, p.unit) for p in parts],
        "Held out": [_error(p.held_out_rmse, p.unit) if p.held_out_rmse else None for p in parts],
        "Data over curve": [None if p.bias is None else f"{p.bias:+.1%}" for p in parts],
        "Verdict": [p.verdict for p in parts],
    }
    shown = {name: [cell or "-" for cell in cells] for name, cells in columns.items() if any(cells)}
    click.echo()
    print_table(list(shown), zip(*shown.values(), strict=True), right="lrrrrr")


def _print_characteristics(fit: "Fit", k_nom: float | None) -> None:
    from fitter.tyres.characteristics import CHARACTERISTICS, nominal_traction

    rows = [
        [
            CHARACTERISTICS.get(name, name.replace("_", " ")).capitalize(),
            number(figure.value),
            _interval(figure.low, figure.high),
            "extrapolated" if figure.extrapolated else "",
        ]
        for name, figure in fit.characteristics.items()
    ]
    click.echo()
    header = [f"At {fit.tyre.nominal_load:.0f} N", "Value", "95 % interval", ""]
    _print_without_empty_columns(header, rows)
    triple = nominal_traction(fit.tyre, k_nom)
    remark = "" if triple.at_peak or k_nom else " (the driving curve has no peak)"
    click.echo(
        f"Nominal traction: Fx_nom {number(triple.Fx_nom)} N at K_nom {number(triple.K_nom)} "
        f"and Fz_nom {number(triple.Fz_nom)} N{remark}."
    )


def _print_coefficients(fit: "Fit") -> None:
    from fitter.tyres.models import MODELS

    model, rows = MODELS[fit.model], []
    for k in model.coefficients:
        value = fit.coefficients[k.name]
        if model.whole and value == k.default and k.name not in fit.intervals:
            continue  # Over a hundred keys: list those that act.
        doubt = (
            "held" if k.name in fit.held else _interval(*fit.intervals.get(k.name, (None, None)))
        )
        meaning = k.meaning if k.unit == "-" else f"{k.meaning} [{k.unit}]"
        rows.append([k.name, number(value, 5), doubt, meaning])
    click.echo()
    _print_without_empty_columns(["Coefficient", "Value", "95 % interval", "Meaning"], rows)


def _print_without_empty_columns(header: list[str], rows: list[list[str]]) -> None:
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    print_table([header[i] for i in kept], [[row[i] for i in kept] for row in rows], right="lr")


def _spans(fit: "Fit") -> str:
    forms = {
        "kappa": ("slip {:.3g} to {:.3g}", 1.0),
        "alpha": ("slip angle {:.1f}° to {:.1f}°", 57.29578),
        "Fz": ("load {:.0f} to {:.0f} N", 1.0),
        "gamma": ("camber {:.1f}° to {:.1f}°", 57.29578),
        "p": ("pressure {:.0f} to {:.0f} kPa", 1e-3),
    }
    return ", ".join(
        form.format(*(end * factor for end in fit.tyre.ranges[name]))
        for name, (form, factor) in forms.items()
        if name in fit.tyre.ranges
    )


def _interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low)} to {number(high)}"


def _error(value: float | None, unit: str) -> str:
    return f"{number(value, 3)} {'in friction' if unit == '-' else unit}"


def _wrapped(text: str, lead: str) -> str:
    return textwrap.fill(plain(text), _WIDTH, initial_indent=lead, subsequent_indent="    ")
