"""Judges a given tyre against measurements."""

from collections.abc import Sequence

import numpy as np

from fitter.errors import DataError
from fitter.fitting import breakdown, selection, verdict
from fitter.fitting.forms import COLUMNS
from fitter.fitting.noise import Scatter, set_limits
from fitter.fitting.samples import build_samples
from fitter.measurement import Measurement
from fitter.results.score import Score
from fitter.tyres.tyre import Tyre


def score_longitudinal(tyre: Tyre, name: str, measurements: Sequence[Measurement]) -> Score:
    if "Fx" not in tyre.outputs:
        raise DataError(f"{name} has no longitudinal force. Score it against cornering data.")
    chosen = selection.straight_rows(measurements)
    has_load = any("Fz" in part for part in chosen.parts)
    parts = [selection.with_load(part, tyre.nominal_load) for part in chosen.parts if len(part)]
    samples = build_samples(parts, "Fx", COLUMNS, "kappa")
    load, slip = samples.table[:2]
    predicted = tyre.fx(slip, load)
    set_limits(samples, predicted)
    scatter = Scatter(samples, predicted, 0)
    concerns = verdict.error_concerns(scatter) + verdict.load_concerns(scatter)
    notes = [*chosen.notes, *chosen.warnings]
    for channel, values, what in (("kappa", slip, "slips"), ("Fz", load, "loads")):
        low, high = tyre.ranges.get(channel, (-np.inf, np.inf))
        margin = 0.02 * max(abs(low), abs(high))
        if (share := np.mean((values < low - margin) | (values > high + margin))) >= 0.01:
            notes.append(f"{share:.0%} of the rows lie outside the {what} that the set holds for.")
    agreement = f"Beyond the noise, the curve is within {scatter.structure:.1%} of the peak (RMS)."
    return Score(
        name=name,
        tyre=tyre,
        rmse=scatter.rmse / (1.0 if has_load else tyre.nominal_load),
        rmse_unit="N" if has_load else "-",
        rows_read=sum(part.rows_read for part in measurements),
        rows_used=len(samples),
        verdict=verdict.worst(c.verdict for c in concerns),
        reasons=tuple(c.reason for c in concerns) or (agreement,),
        notes=tuple(notes),
        by_load=breakdown.by_load(scatter) if has_load else (),
        measurements=tuple(measurements),
    )
