"""Turns a finished fit into a set: its reviews, its intervals, its findings and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fitter.arrays import NORMAL_95
from fitter.findings import Finding, option, worst
from fitter.fitting.judge import errors, flexible
from fitter.fitting.judge.checks import curves, findings_of
from fitter.fitting.judge.planning import measure_next
from fitter.fitting.judge.reading_off import read_off
from fitter.fitting.judge.review import Predictions, Review, review_all
from fitter.fitting.solve.plan import FIXED
from fitter.fitting.solve.problem import predict
from fitter.fitting.solve.staging import StageFit, Staging
from fitter.results.figures import Estimate, estimates
from fitter.results.fit import FIXED_WITHIN, Fit
from fitter.results.goodness import GOOD_ACCURACY
from fitter.results.posterior import Posterior
from fitter.results.uncertainty import Uncertainty
from fitter.tyres.characteristics import FIGURES, PEAK_OF, main_peaks
from fitter.tyres.models import FLEXIBLE
from fitter.tyres.point import Point, Span
from fitter.tyres.stages import NEEDS, Part
from fitter.tyres.tyre import Tyre

_FROM_START = "the data cannot show it, so it is that of the set to start from"
_ASSUMED = "assumed from the pure curves, by the friction ellipse"


def recorded(formula: Tyre, staging: Staging, assumed: Sequence[Part]) -> Fit:
    """Return the set that the stages have found, with its correction if one was asked for.

    The parts `assumed` were not fitted, but matched to the friction ellipse.
    """
    stages, options, several = staging.finished, staging.options, len(staging.model.stages) > 1
    is_flexible = options.model == FLEXIBLE
    reviews = review_all(formula, staging.row_sets, _predictions(formula, stages), fine=is_flexible)
    tyre, posteriors = formula, [each.posterior for each in reviews]
    is_missed = any(each.true_errors.misfit_is_clear for each in reviews)
    if is_flexible:
        tyre, posteriors = flexible.corrected(formula, reviews, options.symmetric)
        reviews = [each.of(tyre) for each in reviews]
    uncertainty = _uncertainty(stages, [_anchored(x, tyre, options.known) for x in posteriors])
    own_figures = read_off([each.residuals for each in reviews]) if is_missed else ()
    figures = estimates(tyre, uncertainty, own=own_figures)

    findings = findings_of(reviews, figures)
    findings += [*_remarks(reviews, options.symmetric), *_unheld(options.known, figures)]
    findings += [*_unconverged(stages), *_scope(tyre, staging, curves(reviews), assumed)]
    bounds = {name: span for each in stages for name, span in each.plan.bounds.items()}
    unexcited = {name: why for each in stages for name, why in each.plan.held.items()}
    # A model that was asked for by name was expected to be fitted in full.
    findings += _held_findings(unexcited, options.model == staging.model.name and not several)
    findings += _bound_findings(tyre, bounds)
    held_out = dict.fromkeys((each.stage.output for each in stages), 0.0)
    for each in stages:
        held_out[each.stage.output] += each.evidence.held_out_excess
    by_output = errors.by_output(reviews, findings, held_out)
    verdict = worst(finding.level for finding in findings)
    findings += [_agreement(stages)] if verdict == "good" else []
    findings.append(measure_next(tyre, uncertainty.posteriors, findings))

    has_load, main = "Fz" in tyre.ranges, by_output[0]
    per = 1.0 if has_load else tyre.nominal_load
    by_source = errors.by_source(reviews, None if has_load else "-", per)
    is_split = len(staging.row_sets.runs) > 1 and (has_load or not several)
    fixed = staging.fixed.keys() - (() if several else staging.model.references)
    return Fit(
        tyre=tyre,
        characteristics=figures,
        intervals=_intervals(tyre, uncertainty, bounds),
        held=_unfitted(staging, assumed) | unexcited | dict.fromkeys(fixed, FIXED),
        uncertainty=uncertainty,
        rmse=main.rmse / per,
        rmse_unit="N" if has_load else "-",
        held_out_rmse=(main.held_out_rmse or main.rmse) / per,
        verdict=verdict,
        accuracy=errors.accuracies(reviews),
        findings=tuple(findings),
        load_errors=tuple(errors.load_errors(reviews, own_figures)) if has_load else (),
        own_figures=own_figures,
        by_output=by_output if has_load and several else (),
        by_source=tuple(by_source) if is_split else (),
        by_load=errors.by_load(reviews, main.label) if has_load else (),
    )


def _predictions(formula: Tyre, stages: Sequence[StageFit]) -> Predictions:
    """Return the finished tyre's values where a stage's compiled equation gives them."""
    result = {}
    for each in stages:
        if not (each.stage.quantity or each.stage.disturbs):  # The last changes what it was given.
            equation = each.solution.problem.equation
            x = equation.vector(formula.coefficients)
            result[each.rows.layout, each.stage.output] = predict(equation, each.rows.table, x)
    return result


def _anchored(posterior: Posterior, tyre: Tyre, known: Mapping[str, Span]) -> Posterior:
    """Return it with uncertainty that grows from a friction which the user states, as from data."""
    force = posterior.output
    exact = {name for name, (low, high) in known.items() if high <= (1 + FIXED_WITHIN) * low}
    stated = [-1.0] if force == "Fx" and "locked_friction" in exact else []
    if PEAK_OF.get(force) in exact:
        stated += main_peaks(tyre, force, Point(tyre.nominal_load)).slip.tolist()
    return replace(posterior, stated=tuple(stated)) if stated else posterior


def _uncertainty(stages: Sequence[StageFit], posteriors: Sequence[Posterior]) -> Uncertainty:
    """Join the stages' covariances. Each takes the stages before it as exact."""
    names: list[str] = []
    blocks = [(each, each.evidence.covariance()) for each in stages]
    blocks = [(each, block) for each, block in blocks if np.isfinite(block).all()]
    covariance = np.zeros([sum(len(block) for _, block in blocks)] * 2)
    for each, block in blocks:
        own = slice(len(names), len(names) + len(block))
        covariance[own, own] = block
        names += [each.solution.problem.equation.varied[i] for i in each.evidence.free]
    rows = tuple(map(tuple, covariance.tolist()))
    return Uncertainty(tuple(names), rows, posteriors=tuple(posteriors))


def _intervals(tyre: Tyre, uncertainty: Uncertainty, bounds: Mapping[str, Span]) -> dict[str, Span]:
    """Return each fitted coefficient's 95 % interval, within its bounds."""
    result = {}
    for index, name in enumerate(uncertainty.names):
        half = NORMAL_95 * abs(uncertainty.covariance[index][index]) ** 0.5
        value, (low, high) = tyre.coefficients[name], bounds[name]
        result[name] = (max(value - half, min(low, value)), min(value + half, max(high, value)))
    return result


def _unfitted(staging: Staging, assumed: Sequence[Part]) -> dict[str, str]:
    """Return why each coefficient that no stage has reached was not fitted."""
    reasons = {part: part.lacking for part in staging.model.parts}
    reasons |= dict.fromkeys(assumed, _ASSUMED) | dict.fromkeys(staging.supplied, _FROM_START)
    unfitted = (part for part in staging.model.parts if part not in staging.fitted)
    return {k.name: reasons[part] for part in unfitted for k in staging.model.terms([part])}


def _remarks(reviews: Sequence[Review], symmetric: bool) -> Iterator[Finding]:
    """Yield the accuracy of the rows in focus, and any force that a correction would help."""
    for output, review in curves(reviews).items():
        possible, now = review.true_errors, review.accuracy.value
        if "focus" in possible.inputs and (in_focus := possible.inputs["focus"] > 0.5).any():
            within = possible.bound(in_focus)
            text = f"{output} error in the rows in focus: up to {within:.1%} of peak force."
            yield Finding("focus", "note", text, output=output)
        # It is worth a word where it would halve an error that matters.
        matters = now > GOOD_ACCURACY / 2 and not (review.tyre.base or symmetric)
        if matters and (corrected := possible.bound(corrected=True)) < now / 2:
            text = f"The {output} error could fall to {corrected:.1%}."
            remedy = f"Try {option('model', 'flexible')}."
            yield Finding("flexible-is-better", "note", text, remedy, output)


def _unheld(known: Mapping[str, Span], figures: Mapping[str, Estimate]) -> Iterator[Finding]:
    """Yield a finding for each figure that is not where the user set it."""
    for name, (low, high) in known.items():
        if (
            not (1 - FIXED_WITHIN) * low
            <= abs(figures[name].value or 0.0)
            <= (1 + FIXED_WITHIN) * high
        ):
            text = f"The {FIGURES[name]} could not be fixed at the value that you gave."
            yield Finding("not-held", "caution", text)


def _unconverged(stages: Sequence[StageFit]) -> Iterator[Finding]:
    for each in (each for each in stages if not each.solution.converged):
        text = f"The solver stopped before {each.stage.name} had converged."
        yield Finding("unconverged", "caution", text, output=each.stage.output)


def _scope(
    tyre: Tyre, staging: Staging, curves: Mapping[str, Review], assumed: Sequence[Part]
) -> Iterator[Finding]:
    """Say what kind of tyre this is, where it is less than its model can describe."""
    model = staging.model
    lacking = {s.output: s.parts[0].lacking for s in reversed(model.stages)}
    missing = [output for output in model.outputs if output not in tyre.outputs]
    if "Fx" in missing:
        text = (
            f"This is a lateral tyre: {lacking['Fx']}, so the set has no Fx and cannot drive or "
            "brake. Its RMSE is that of Fy."
        )
        yield Finding("no-fx", "warning", text)
    elif "Fx" in model.outputs and "Fx" not in curves:
        yield Finding("rmse-of-fy", "warning", f"The RMSE is that of Fy, since {lacking['Fx']}.")
    if "Fy" in missing:
        text = f"This is a longitudinal tyre: {lacking['Fy']}, so the set cannot corner."
        yield Finding("no-fy", "warning", text)
    elif "Mz" in missing:
        yield Finding("no-mz", "warning", f"The set has no aligning moment, since {lacking['Mz']}.")
    if "Fy" in curves and not curves["Fy"].rows.is_curve:
        text = "Fy rests on drive/brake rows alone, with no free-rolling sweep."
        yield Finding("no-cornering", "caution", text, output="Fy")
    if assumed:
        text = f"Combined slip was not measured. It is {_ASSUMED}."
        remedy = f"{option('start')} can supply it from a similar tyre."
        yield Finding("no-combined-slip", "caution", text, remedy, "Fx")
    if taken := [part.name for part in staging.supplied if part not in staging.fitted]:
        text = f"Taken from the starting set, and not from this data: {', '.join(taken)}."
        yield Finding("from-start", "warning", text)


def _held_findings(held: Mapping[str, str], warn: bool) -> Iterator[Finding]:
    """Name the coefficients that the data could not excite, one finding for each cause."""
    for cause in dict.fromkeys(held.values()):
        if cause in NEEDS.values():
            names = ", ".join(name for name in held if held[name] == cause)
            text = f"Fixed {names}, since {cause}."
            yield Finding("held", "warning" if warn else "note", text)


def _bound_findings(tyre: Tyre, bounds: Mapping[str, Span]) -> list[Finding]:
    names = [
        name
        for name, span in bounds.items()
        if any(abs(tyre.coefficients[name] - end) <= 1e-6 * abs(end) < np.inf for end in span)
    ]
    text = f"Stopped at a bound: {', '.join(names)}."
    return [Finding("on-bound", "note", text)] if names else []


def _agreement(stages: Sequence[StageFit]) -> Finding:
    stage = max(stages, key=lambda each: each.evidence.held_out_share)
    which = f" (worst: {stage.stage.output})" * (len(stages) > 1)
    share = stage.evidence.held_out_share
    text = f"Cross-validation RMS error, noise included: {share:.1%} of the peak{which}."
    return Finding("agrees", "good", text)
