"""Judges each output of a given whole tyre against measurements."""

from collections.abc import Iterator, Sequence

import numpy as np

from fitter.errors import DataError
from fitter.fitting import breakdown, selection, verdict
from fitter.fitting.noise import Scatter, set_limits
from fitter.fitting.whole import runs as r
from fitter.measurement import Measurement
from fitter.results.fit import Residuals
from fitter.results.score import Score
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

UNITS = {"Fx": "N", "Fy": "N", "Mz": "N·m", "Mx": "N·m", "My": "N·m"}
_RANGES = {
    "kappa": "slips",
    "alpha": "slip angles",
    "Fz": "loads",
    "gamma": "cambers",
    "p": "pressures",
}


def standard(output: str, rows: str) -> tuple[str, float]:
    """Return the word for an output, and how much more misfit it may have than a pure force.

    Moments are small differences of large ones, and combined slip has few coefficients.
    """
    if output.startswith("M"):
        return "moment", 3.0
    return "force", 2.0 if rows == "drive/brake" else 1.0


def scatter_of(tyre: Tyre, parts: Sequence[Measurement], output: str, swept: str) -> Scatter:
    samples = r.lay_out(parts, output, swept, tyre.coefficients)
    predicted = tyre.forces(Point(*samples.table[: len(r.INPUTS)]), [output])[output]
    set_limits(samples, predicted)
    return Scatter(samples, predicted, 0)


def score_whole(tyre: Tyre, name: str, measurements: Sequence[Measurement]) -> Score:
    runs, notes = r.find_runs(measurements, tyre.model)
    runs = [run._replace(part=selection.with_load(run.part, tyre.nominal_load)) for run in runs]
    by_output, reasons, by_load = [], [], []
    for output in tyre.outputs:
        scatters = dict(_scatters(tyre, runs, output))
        if not scatters:
            continue
        levels = []
        for rows, scatter in scatters.items():
            found = verdict.error_concerns(scatter, *standard(output, rows))
            minor = output in ("Mx", "My") or (output, rows) == ("Mz", "drive/brake")
            levels += ["caution" if minor else c.verdict for c in found]
            reasons += [f"{output}, {rows}: {' '.join(c.reason for c in found)}"] if found else []
            by_load.append(breakdown.by_load(scatter, UNITS[output]))
        count = sum(len(scatter.samples) for scatter in scatters.values())
        squares = sum(len(scatter.samples) * scatter.rmse**2 for scatter in scatters.values())
        by_output.append(
            Residuals(
                label=output,
                rows=count,
                rmse=(squares / count) ** 0.5,
                unit=UNITS[output],
                verdict=verdict.worst(levels),
            )
        )
    if not by_output or by_output[0].unit != "N":
        raise DataError(
            f"The data sweeps none of the forces that {name} has. Fx needs drive/brake data, "
            "and Fy needs a range of slip angles."
        )
    if by_output[0].label != "Fx":
        notes.append("The RMSE and the errors at each load are those of Fy.")
    parts = [run.part for run in runs if len(run.part)]
    return Score(
        name=name,
        tyre=tyre,
        rmse=by_output[0].rmse,
        rmse_unit="N",
        rows_read=sum(part.rows_read for part in measurements),
        rows_used=sum(map(len, parts)),
        verdict=verdict.worst(each.verdict for each in by_output if each.verdict),
        reasons=tuple(reasons) or ("Beyond the noise, each output follows the data.",),
        notes=(*notes, *_outside(tyre, parts)),
        by_load=by_load[0],
        by_output=tuple(by_output),
        measurements=tuple(measurements),
    )


def _scatters(tyre: Tyre, runs: Sequence[r.Run], output: str) -> Iterator[tuple[str, Scatter]]:
    """Yield the residuals of each kind of run that says something of `output`."""
    cornering = [] if output == "Fx" else list(r.pick(runs, "cornering", output).values())
    if cornering:
        yield "cornering", scatter_of(tyre, cornering, output, "alpha")
    driven = list(r.pick(runs, "drive/brake", output).values())
    if not driven or "Fx" not in tyre.outputs or (output == "Mx" and cornering):
        return
    # In straight running, Fy and Mz are little but the rig's offsets.
    if output not in ("Fy", "Mz") or max(np.abs(p["alpha"]).max() for p in driven) > np.radians(1):
        yield "drive/brake", scatter_of(tyre, driven, output, "kappa")


def _outside(tyre: Tyre, parts: Sequence[Measurement]) -> Iterator[str]:
    for channel, (low, high) in tyre.ranges.items():
        if having := [part for part in parts if channel in part]:
            (values,), margin = r.some_rows(having, [channel]), 0.02 * max(-low, high) + 1e-3
            if (share := np.mean((values < low - margin) | (values > high + margin))) >= 0.01:
                what = _RANGES[channel]
                yield f"{share:.0%} of the rows lie outside the {what} that the set holds for."
