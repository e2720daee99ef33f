"""The flexible tyre: a formula plus the mean of its posterior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.arrays import Array
from fitter.fitting.data.cells import condense
from fitter.fitting.data.layout import Layout
from fitter.fitting.data.rows import Rows
from fitter.fitting.judge.inference import Inference, infer, is_odd, restricted
from fitter.fitting.judge.review import Review, predicted
from fitter.results.basis import Basis
from fitter.results.posterior import Posterior, rounded
from fitter.tyres.models.flexible import Condition, Surface
from fitter.tyres.tyre import Tyre


def corrected(
    formula: Tyre, reviews: Sequence[Review], symmetric: bool
) -> tuple[Tyre, list[Posterior]]:
    """Return the tyre with its correction, and the posteriors about that tyre."""
    surfaces, posteriors = [], []
    for each in reviews:
        posterior = each.posterior
        weights = _weights(each.inference, posterior.basis, symmetric)
        surfaces.append(replace(posterior, mean=tuple(weights.tolist())).surface())
        posteriors.append(replace(posterior, mean=tuple((each.inference.mean - weights).tolist())))
        if "temperatures" in each.rows.excited:
            surfaces.append(_less(_by_temperature(formula, each, symmetric), surfaces[-1]))
    return formula.with_correction(surfaces), posteriors


def _weights(inference: Inference, basis: Basis, symmetric: bool) -> Array:
    return restricted(inference, is_odd(basis)) if symmetric else inference.mean


def _by_temperature(formula: Tyre, as_tested: Review, symmetric: bool) -> Surface:
    """Return the correction that the same rows give with the temperature as one more condition."""
    own, output, posterior = as_tested.rows.layout, as_tested.output, as_tested.posterior
    layout = Layout.of(own.runs, own.swept, own.columns, formula.references, also=["T"])
    cells = condense(Rows(layout, output), predicted(formula, layout, [output])[output])
    low, high = float(cells.centre("T").min()), float(cells.centre("T").max())
    conditions = (*posterior.basis.conditions, Condition("T", low, high, (low + high) / 2))
    basis = replace(posterior.basis, conditions=conditions)
    weights = _weights(infer(cells, basis), basis, symmetric)
    peak = cells.rows.size.friction
    return replace(posterior, basis=basis, peak=peak, mean=tuple(weights.tolist())).surface()


def _less(warm: Surface, as_tested: Surface) -> Surface:
    """Return what a surface with one more condition, its last, adds to one without."""
    plain = {
        (*degrees, 0): curve
        for degrees, curve in zip(as_tested.degrees, as_tested.curves, strict=True)
    }
    pairs = zip(warm.degrees, warm.curves, strict=True)
    curves = [np.subtract(curve, plain.get(degrees, 0.0)) for degrees, curve in pairs]
    return replace(warm, curves=rounded(np.array(curves)))
