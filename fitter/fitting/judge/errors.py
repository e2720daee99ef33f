"""A tyre's errors on its reviewed rows: by output, by load and by measurement."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fitter.findings import Finding, worst
from fitter.fitting.judge.review import Review
from fitter.results.goodness import Accuracy, LoadError, Residuals
from fitter.results.own_figures import OwnFigures, nearest
from fitter.tyres.point import INPUTS, OUTPUTS

_MOST_LOADS = 8  # More make no table to read.


def widest(reviews: Sequence[Review], output: str) -> list[Review]:
    """Return the reviews that hold each row of an output once. Driven rows include straight."""
    return list({each.rows.swept: each for each in reviews if each.output == output}.values())


def accuracies(reviews: Sequence[Review]) -> dict[str, Accuracy]:
    """Return each output's accuracy on the rows where it is worst."""
    return {
        output: max(own, key=lambda accuracy: accuracy.value)
        for output in OUTPUTS
        if (own := [each.accuracy for each in reviews if each.output == output])
    }


def by_output(
    reviews: Sequence[Review], findings: Sequence[Finding], held_out: Mapping[str, float]
) -> tuple[Residuals, ...]:
    """`held_out` has, for some outputs, by how much the sum of squares grows on unseen rows."""
    result = []
    for output in dict.fromkeys(each.output for each in reviews):
        own = [each.residuals for each in widest(reviews, output)]
        count = sum(cells.compared.sum() for cells in own)
        squares = sum(cells.squares.sum() for cells in own)
        unseen = squares + held_out.get(output, np.nan)
        result.append(
            Residuals(
                label=output,
                rows=int(count),
                rmse=float(np.sqrt(squares / count)),
                unit=OUTPUTS[output].unit,
                held_out_rmse=None if np.isnan(unseen) else float(np.sqrt(unseen / count)),
                verdict=worst(finding.level for finding in findings if finding.output == output),
            )
        )
    return tuple(result)


def by_load(reviews: Sequence[Review], output: str) -> tuple[Residuals, ...]:
    """Return an output's residuals at each load, on the first kind of rows that has it."""
    review, *_ = widest(reviews, output)
    cells, layout = review.residuals, review.rows.layout
    level, count = layout.load_level, layout.load_level.max() + 1
    rows, squares = (np.bincount(level, x) for x in (cells.compared, cells.squares))
    mass = cells.count * cells.unit
    excess = np.bincount(level[cells.index], mass * cells.residual * np.sign(cells.measured), count)
    bias = excess / np.maximum(np.bincount(level[cells.index], mass, count), 1e-300)
    return tuple(
        Residuals(label=INPUTS["Fz"].shown(load), rows=int(n), rmse=(total / n) ** 0.5, bias=share)
        for load, n, total, share in zip(
            *(x.tolist() for x in (layout.loads, rows, squares, bias)), strict=True
        )
        if n
    )


def by_source(reviews: Sequence[Review], unit: str | None, per: float) -> Iterator[Residuals]:
    """Yield the error of each output in each measurement, in a `unit` that is `per` of its own."""
    outputs = dict.fromkeys(each.output for each in reviews)
    for review in (each for output in outputs for each in widest(reviews, output)):
        rows, layout = review.rows, review.rows.layout
        number = layout.ordered(np.repeat(range(len(layout.runs)), list(map(len, layout.parts))))
        error, used = rows.measured - review.values, rows.weight > 0
        summed = 1.0, error**2, error * np.sign(rows.measured), rows.size.friction * layout.load
        sums = (np.bincount(number, used * each).tolist() for each in summed)
        for part, count, squares, excess, peak in zip(layout.parts, *sums, strict=True):
            if count:
                label = f"{review.output}, " * (len(review.tyre.definition.stages) > 1)
                yield Residuals(
                    label=f"{label}{part.name} ({part.source})",
                    rows=int(count),
                    rmse=(squares / count) ** 0.5 / per,
                    unit=unit or OUTPUTS[review.output].unit,
                    bias=excess / peak,
                )


def load_errors(reviews: Sequence[Review], own: Sequence[OwnFigures]) -> Iterator[LoadError]:
    """Yield, for each pure curve and load, the accuracy and how far the set's figures are off."""
    for review in (each for each in reviews if each.rows.is_pure):
        output, loads, errors = review.output, review.rows.layout.loads, review.true_errors
        for level, load in enumerate(loads.tolist() if len(loads) <= _MOST_LOADS else ()):
            if (points := errors.load_level == level).any():
                found = nearest(own, output, review.tyre.own_point._replace(Fz=load))
                shares = found.errors() if found else {}
                yield LoadError(output=output, load=load, accuracy=errors.bound(points), **shares)
