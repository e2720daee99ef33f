"""Results as sentences and tables, for the terminal, notebooks and the report alike."""

from collections.abc import Sequence

from fitter.results.fit import Fit, Residuals
from fitter.results.run import Run
from fitter.results.score import Score
from fitter.results.validation import Validation
from fitter.text import Table, error, interval, number, signed_share
from fitter.tyres.characteristics import FIGURES, peak_side

_RUN_FIGURES = {
    "distance": "m",
    "duration": "s",
    "start_speed": "m/s",
    "final_speed": "m/s",
    "top_speed": "m/s",
    "peak_acceleration": "m/s²",
    "peak_deceleration": "m/s²",
}


def title(fit: Fit) -> str:
    return fit.name if fit.id is None else f"Set {fit.id}, {fit.name}"


def agreement(result: Fit | Score) -> str:
    """Return the sentences on the rows used and the error, or none for a set with no data."""
    if result.rows_used is None:
        return ""
    text = f"{result.rows_used:,} of {result.rows_read:,} rows used. "
    several = isinstance(result, Fit) and result.by_output and len(result.tyre.outputs) > 1
    text += f"RMSE of {result.by_output[0].label} " if several else "RMSE "
    text += error(result.rmse, result.rmse_unit)
    if isinstance(result, Fit) and result.held_out_rmse is not None:
        text += f", on held-out data {error(result.held_out_rmse, result.rmse_unit)}"
    return f"{text}."


def characteristic_table(fit: Fit) -> Table:
    side = "driving" if peak_side(fit.tyre) > 0 else "braking"
    rows = [
        [
            FIGURES[name].capitalize() + f", {side}" * (name == "peak_friction"),
            number(figure.value),
            interval(figure.low, figure.high),
            "extrapolated" * figure.extrapolated,
        ]
        for name, figure in fit.characteristics.items()
        if figure.value is not None or "Fx" in fit.tyre.outputs
    ]
    header = [f"At {number(fit.tyre.nominal_load)} N", "Value", "95 % interval", ""]
    return Table(header, rows, "lrr")


def candidate_table(fit: Fit) -> Table:
    rows = [
        [
            each.model,
            each.coefficients,
            error(each.rmse, fit.rmse_unit),
            error(each.held_out_rmse, fit.rmse_unit),
            "chosen" * each.chosen,
        ]
        for each in fit.comparison
    ]
    return Table(["Model tried", "Fitted", "RMSE", "Held out", ""], rows, "lrrr")


def residual_table(heading: str, parts: Sequence[Residuals]) -> Table:
    rows = [
        [
            part.label,
            f"{part.rows:,}",
            error(part.rmse, part.unit),
            error(part.held_out_rmse, part.unit),
            signed_share(part.bias),
            part.verdict,
        ]
        for part in parts
    ]
    return Table([heading, "Rows", "RMSE", "Held out", "Data over curve", "Verdict"], rows, "lrrrr")


def run_title(run: Run) -> str:
    braked = f", brakes {run.brakes}" if run.series["brake"].any() else ""
    return f"{run.name} on {run.vehicle}: {run.run}{braked}"


def run_table(run: Run) -> Table:
    errors = run.error or {}
    rows = [
        [
            name.replace("_", " ").capitalize(),
            f"{getattr(run, name):z.2f}",
            unit,
            f"± {number(errors[name], 1)}" if errors.get(name) else "",
        ]
        for name, unit in _RUN_FIGURES.items()
    ]
    rows.append(["A wheel locked", f"{100 * run.locked_share:.0f}", "%", ""])
    rows.append(["Outside the measured range", f"{100 * run.extrapolated_share:.0f}", "%", ""])
    return Table(["", "Value", "", "Integration error"], rows, "lr")


def validation_tables(validation: Validation) -> list[Table]:
    header = ["Run", "Figure", "Set", "95 % interval", "Table", "Difference"]
    rows = [
        [
            trial.name,
            f"{trial.quantity} [{trial.unit}]",
            number(trial.value),
            interval(trial.low, trial.high),
            None if trial.table_value is None else number(trial.table_value),
            signed_share(trial.difference),
            f"{trial.outside_slips_share:.0%}",
            f"{trial.outside_loads_share:.0%}",
        ]
        for trial in validation.trials
    ]
    tables = [Table([*header, "Outside slips", "loads"], rows, "llrrrrrr")]
    if run := validation.measured:
        rows = [
            ["Distance [m]", number(run.distance), number(run.simulated_distance)],
            ["Top speed [m/s]", number(run.top_speed), number(run.simulated_top_speed)],
            ["RMS speed error [m/s]", "", number(run.speed_rmse, 2)],
        ]
        tables.append(Table([run.name, "Measured", "Simulated"], rows, "lrr"))
    return tables
