"""Results as HTML tables, for notebooks and the report."""

from collections.abc import Sequence
from html import escape

from fitter.results.fit import Fit, Residuals, Verdict
from fitter.results.run import Run
from fitter.results.score import Score
from fitter.results.validation import Validation
from fitter.tyres.characteristics import CHARACTERISTICS
from fitter.tyres.display import (
    card,
    coefficient_table,
    description,
    folded,
    interval,
    number,
    ranges,
    table,
)

_FIGURES = {"cornering_stiffness": "cornering stiffness per unit load [1/rad]"} | CHARACTERISTICS
_COLOURS = {"good": "#1c7c45", "caution": "#a86400", "poor": "#c0302b"}


def fit_html(fit: Fit) -> str:
    return card(
        fit.name if fit.id is None else f"Set {fit.id}, {fit.name}",
        f"{description(fit.tyre)}. {agreement(fit)} {ranges(fit.tyre)}",
        verdict_html(fit.verdict, fit.reasons),
        bullets([f"Measure next: {fit.advice}"] if fit.advice else []),
        bullets([f"Warning: {line}" for line in fit.warnings if line not in fit.reasons]),
        characteristic_table(fit),
        folded("Coefficients", coefficient_table(fit.tyre, fit.intervals, fit.held)),
        residual_table("Output", fit.by_output),
        residual_table("Source", fit.by_source),
        bullets(fit.notes),
    )


def score_html(score: Score) -> str:
    return card(
        f"Score of {score.name}",
        agreement(score),
        verdict_html(score.verdict, score.reasons),
        residual_table("Output", score.by_output),
        residual_table("Load", score.by_load),
        bullets(score.notes),
    )


def run_html(run: Run) -> str:
    rows = [
        ["Distance", number(run.distance), "m"],
        ["Duration", number(run.duration), "s"],
        ["Top speed", number(run.top_speed), "m/s"],
        ["Final speed", number(run.final_speed), "m/s"],
        ["Peak acceleration", number(run.peak_acceleration), "m/s²"],
        ["Peak deceleration", number(run.peak_deceleration), "m/s²"],
        ["With a wheel locked", f"{100 * run.locked_share:.0f}", "% of the time"],
        ["Outside the set's range", f"{100 * run.extrapolated_share:.0f}", "% of the time"],
    ]
    return card(
        f"{run.name}: {run.vehicle}, {run.run}",
        f"Brakes: {run.brakes}.",
        table(["Figure", "Value", "Unit"], rows, "lr"),
        bullets([f"Warning: {line}" for line in run.warnings]),
    )


def validation_html(validation: Validation) -> str:
    return card(
        f"Validation of {validation.name}",
        f"On {validation.vehicle}.",
        verdict_html(validation.verdict, validation.reasons),
        trial_tables(validation),
        bullets(validation.notes),
    )


def agreement(result: Fit | Score) -> str:
    """Return the sentences on the rows used and the error, or none for a set with no data."""
    if result.rows_used is None:
        return ""
    text = f"{result.rows_used:,} of {result.rows_read:,} rows used. "
    outputs = result.tyre.outputs
    text += f"RMSE of {outputs[0]} " if isinstance(result, Fit) and len(outputs) > 1 else "RMSE "
    text += error(result.rmse, result.rmse_unit)
    if isinstance(result, Fit) and result.held_out_rmse is not None:
        text += f", on held-out data {error(result.held_out_rmse, result.rmse_unit)}"
    return f"{text}."


def error(value: float | None, unit: str) -> str:
    return "" if value is None else f"{number(value, 3)} {'in friction' if unit == '-' else unit}"


def verdict_html(verdict: Verdict | None, reasons: Sequence[str]) -> str:
    if verdict is None:
        return ""
    look = f"background:{_COLOURS.get(verdict)};color:#fff;padding:.1em .6em;border-radius:1em"
    return f'<p>Verdict: <b style="{look}">{escape(verdict)}</b></p>{bullets(reasons)}'


def bullets(lines: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""


def characteristic_table(fit: Fit) -> str:
    rows = [
        [
            _FIGURES.get(name, name.replace("_", " ")).capitalize(),
            number(figure.value),
            interval(figure.low, figure.high),
            "extrapolated" * figure.extrapolated,
        ]
        for name, figure in fit.characteristics.items()
        if figure.value is not None
    ]
    return table(
        [f"At {number(fit.tyre.nominal_load)} N", "Value", "95 % interval", ""], rows, "lrr"
    )


def residual_table(heading: str, parts: Sequence[Residuals]) -> str:
    rows = [
        [
            part.label,
            f"{part.rows:,}",
            error(part.rmse, part.unit),
            error(part.held_out_rmse, part.unit),
            None if part.bias is None else f"{round(part.bias, 3) + 0.0:+.1%}",
            part.verdict,
        ]
        for part in parts
    ]
    return table([heading, "Rows", "RMSE", "Held out", "Data over curve", "Verdict"], rows, "lrrrr")


def trial_tables(validation: Validation) -> str:
    header = ["Run", "Figure", "Set", "95 % interval", "Table tyre", "Difference"]
    rows = [
        [
            trial.name,
            f"{trial.quantity} [{trial.unit}]",
            number(trial.value),
            interval(trial.low, trial.high),
            number(trial.table_value),
            None if trial.difference is None else f"{round(trial.difference, 3) + 0.0:+.1%}",
            f"{trial.outside_slips_share:.0%}",
            f"{trial.outside_loads_share:.0%}",
        ]
        for trial in validation.trials
    ]
    html = table([*header, "Outside slips", "Outside loads"], rows, "llrrrrrr")
    if run := validation.measured:
        rows = [
            ["Distance [m]", number(run.distance), number(run.simulated_distance)],
            ["Top speed [m/s]", number(run.top_speed), number(run.simulated_top_speed)],
            ["RMS speed error [m/s]", "", number(run.speed_rmse, 2)],
        ]
        html += table([run.name, "Measured", "Simulated"], rows, "lrr")
    return html
