"""Judges each output of a given tyre against measurements."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding, worst
from fitter.fitting.blas import one_blas_thread
from fitter.fitting.data.coverage import some_rows
from fitter.fitting.data.preparing import prepare
from fitter.fitting.data.rows import RowSets
from fitter.fitting.data.runs import scored_inputs, with_load
from fitter.fitting.judge import errors
from fitter.fitting.judge.checks import findings_of
from fitter.fitting.judge.review import review_all
from fitter.fitting.options import RigOptions
from fitter.measurement import Measurement
from fitter.results.figures import estimates
from fitter.results.goodness import GOOD_ACCURACY, Score
from fitter.tyres.point import FORCES, INPUTS, Point
from fitter.tyres.tyre import Tyre


@one_blas_thread()
def score_tyre(
    tyre: Tyre,
    name: str,
    measurements: Sequence[Measurement],
    options: RigOptions,
    known: Sequence[Finding] = (),
) -> Score:
    """`known` are findings that hold for this tyre and data, and that the rows cannot show."""
    prepared = prepare(measurements, scored_inputs(tyre), options, tyre.own_conditions.get("p"))
    # Another model is a remedy for a fit. Here the set is given.
    findings = [
        replace(x, remedy="") if x.code == "rows-narrowed" else x for x in prepared.findings
    ]
    has_load, load = any("Fz" in part for part in prepared.parts), tyre.nominal_load
    runs = [run._replace(part=with_load(run.part, load)) for run in prepared.runs if len(run.part)]
    row_sets = RowSets(runs, tyre.formula_alone().definition.inputs, tyre.references)
    reviews = review_all(tyre, row_sets, fine=bool(tyre.base))
    if not reviews or reviews[0].output not in FORCES:
        raise DataError(
            f"The data sweeps none of the forces that {name} has. Fx needs drive/brake data, "
            "and Fy needs a range of slip angles."
        )
    findings += [*findings_of(reviews, estimates(tyre, None)), *known]
    by_output = errors.by_output(reviews, findings, {})
    if by_output[0].label != "Fx":
        text = "The RMSE and the errors at each load are those of Fy."
        findings.append(Finding("rmse-of-fy", "note", text))
    if worst(finding.level for finding in findings) == "good":
        text = f"The force error is under the {GOOD_ACCURACY:.0%} limit, and no other check fails."
        findings.append(Finding("agrees", "good", text))
    return Score(
        name=name,
        tyre=tyre,
        rmse=by_output[0].rmse / (1.0 if has_load else load),
        rmse_unit="N" if has_load else "-",
        rows_read=sum(part.rows_read for part in measurements),
        rows_used=sum(map(len, prepared.parts)),
        findings=(*findings, *_outside(tyre, [run.part for run in runs])),
        accuracy=errors.accuracies(reviews),
        by_load=errors.by_load(reviews, reviews[0].output) if has_load else (),
        by_output=by_output if len(scored_inputs(tyre)) > 2 else (),
        measurements=tuple(measurements),
        used=tuple(prepared.parts),
    )


def _outside(tyre: Tyre, parts: Sequence[Measurement]) -> Iterator[Finding]:
    names = [
        name for name in tyre.valid_ranges if all(INPUTS[name].channel in part for part in parts)
    ]
    lines = some_rows(parts, [INPUTS[name].channel for name in names])
    at = Point(tyre.nominal_load)._replace(**dict(zip(names, lines, strict=True)))
    for name, beyond in tyre.outside(at).items():
        if name in names and (share := np.mean(beyond)) >= 0.01:
            label = INPUTS[name].label
            text = f"{share:.0%} of the rows lie outside the set's valid range of {label}."
            yield Finding("outside-ranges", "note", text)
