"""Fits that take several runs of the pipeline: a user's formula, and every model in turn."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.fitting.data.preparing import prepare
from fitter.fitting.data.runs import RigRun, is_swept, point, swept_slip, with_load
from fitter.fitting.options import ALL, FitOptions
from fitter.fitting.pipeline import fit_tyre
from fitter.measurement import FRICTION_OF, Measurement
from fitter.results.fit import Fit
from fitter.results.goodness import Candidate
from fitter.tyres.models import MODELS
from fitter.tyres.models.formula import FRICTION, Formula, formula_model
from fitter.tyres.point import FORCE_OF, FORCES, INPUTS, OUTPUTS, Point
from fitter.tyres.tyre import Tyre

log = logging.getLogger("fitter")

_LOPSIDED = 0.5  # Of the peak. No tyre's two sides of zero slip differ by this much.
_ROUNDING = 1e-9
_CLEARLY_BETTER = 0.9  # Times an error.
_AS_GOOD = 1.02  # Errors within this factor are a tie, won by simplicity, then accuracy.
_NEGLIGIBLE = 2e-4  # Of the forces: so are errors that differ by less.
_ONE_SIDE = np.linspace(0, 1, 21)


def fit_as_asked(measurements: Sequence[Measurement], options: FitOptions) -> Fit:
    """Fit the formula, the model or all the models that the options name."""
    if options.formula:
        return _fit_formula(measurements, options, formula_model(options.formula))
    if options.model == ALL:
        return _fit_all(measurements, options)
    fit = fit_tyre(measurements, options)
    misses_shape = any(x.code == "inaccurate" and x.level == "poor" for x in fit.findings)
    if options.model == "auto" and misses_shape and len(fit.tyre.definition.outputs) == 1:
        return _another_model(measurements, options, fit)
    return fit


def _another_model(measurements: Sequence[Measurement], options: FitOptions, poor: Fit) -> Fit:
    """Return the best of all models in place of a `poor` Pacejka form, unless it is poor too."""
    best = _fit_all(measurements, options, poor)
    if best.verdict == "poor":
        text = "No other model suits this data either."
        return replace(poor, findings=(*poor.findings, Finding("no-model-suits", "note", text)))
    text = f"No Pacejka form suits this data, so every model was tried. {best.model} does."
    return replace(best, findings=(Finding("another-model", "warning", text), *best.findings))


def _fit_formula(measurements: Sequence[Measurement], options: FitOptions, model: Formula) -> Fit:
    """Fit a formula as it stands and, if it proves to be one for positive slip, mirrored."""
    model = _for_data(model, measurements, options)
    if not any(k.fitted for k in model.coefficients):
        raise DataError("The formula has no coefficient to fit. Write one, as in D*tanh(B*kappa).")
    literal = fit_tyre(measurements, replace(options, formula=model.text))
    if model.results == [FRICTION] and not model.same_at_every_load and literal.verdict != "good":
        _check_is_no_force(measurements, options, model, literal)
    if model.results != [FRICTION] or _lopsidedness(_any_tyre(model)) < _ROUNDING:
        return literal
    # A fit to both sides may have become odd only by giving up its even terms, and so be poor.
    if (skew := _lopsidedness(literal.tyre)) < _LOPSIDED and literal.verdict == "good":
        return literal
    mirrored = fit_tyre(measurements, replace(options, formula=model.mirrored()))
    if skew < _LOPSIDED and (mirrored.rmse or 0) > _CLEARLY_BETTER * (literal.rmse or 0):
        return literal
    text = "The formula is valid for positive slip only, so it is mirrored for negative slip."
    return replace(
        mirrored, findings=(Finding("formula-mirrored", "note", text), *mirrored.findings)
    )


def _for_data(model: Formula, measurements: Sequence[Measurement], options: FitOptions) -> Formula:
    """Return the part of a formula that the data can fit, in the slip that the data sweeps."""
    swept = {swept_slip(part) for part in measurements}
    lateral = options.curve == "lateral" if options.curve else swept == {"alpha"}
    if lateral and model.results == [FRICTION] and "alpha" not in model.inputs:
        model = formula_model(model.rewritten(lambda run, at: run(kappa=at.alpha)))

    def is_measured(output: str) -> bool:
        slip, names = OUTPUTS[output].slip, (output, FRICTION_OF.get(output, output))
        having = [part for part in measurements if any(name in part for name in names)]
        return any(slip in p and is_swept(slip, p[slip].min(), p[slip].max()) for p in having)

    outputs = [output for output in model.outputs if is_measured(output)]
    if len(outputs) < len(model.outputs) and not set(outputs).isdisjoint(FORCES):
        model = model.narrowed(outputs)
    for name in set(model.inputs) - {"Fz", "kappa", "alpha"}:
        shown = INPUTS[name]
        for part in measurements:
            if shown.channel not in part and not getattr(part.conditions, shown.label, None):
                raise DataError(
                    f"The formula reads {name}, the {shown.label}, and {part.name} has none. If "
                    f"{name} is a coefficient, give it another name."
                )
    return model


def _any_tyre(model: Formula) -> Tyre:
    """Return a tyre whose coefficients are in no special relation, by which terms could cancel."""
    names = [k.name for k in model.coefficients if k.fitted]
    return Tyre.of(model, {name: math.log(place) for place, name in enumerate(names, 2)})


def _check_is_no_force(
    measurements: Sequence[Measurement], options: FitOptions, model: Formula, literal: Fit
) -> None:
    """Refuse a friction that reads the load, if it follows the data far better as a force."""
    (force,) = model.outputs
    text = model.rewritten(lambda run, at: {force: run()[FRICTION]})
    as_force = fit_tyre(measurements, replace(options, formula=text))
    if 2 * (as_force.rmse or 0) < (literal.rmse or 0):
        raise DataError(
            "A bare formula is read as a friction, but this one suits the data as a force. Write "
            f"{force} = before it."
        )


def _lopsidedness(tyre: Tyre) -> float:
    """Return how far a curve is from odd, over the sizes of slip that it holds for, in peaks."""
    force = tyre.outputs[0]
    name = OUTPUTS[force].slip
    low, high = np.clip(tyre.ranges.get(name, (-0.9, 0.9)), -1, 1)
    slips = np.outer([1, -1], max(high, -low) * _ONE_SIDE)
    values = tyre.forces(Point(tyre.nominal_load)._replace(**{name: slips}), [force])[force]
    skew = np.abs(values.sum(axis=0)).max() / (np.abs(values[int(-low > high)]).max() or 1.0)
    return float(skew) if math.isfinite(skew) else math.inf


def _fit_all(
    measurements: Sequence[Measurement], options: FitOptions, poor: Fit | None = None
) -> Fit:
    """Fit each model that suits the data. Return the best, with the ranking as its comparison.

    Given a `poor` fit to be bettered, a model that is poor too wins only if all are.
    """
    both = len({swept_slip(part) for part in measurements}) > 1 and not options.curve
    fits, refusals = [], {}
    for name in (name for name, model in MODELS.items() if len(model.outputs) > 1 or not both):
        log.info(f"Trying {name}")
        try:
            done = poor if poor and poor.model == name else None
            fits.append(done or fit_tyre(measurements, replace(options, model=name)))
        except DataError as error:
            refusals[name] = error
    if not fits:
        raise next(iter(refusals.values()))
    # All are judged on the same rows, so that none gains by leaving out what it cannot describe.
    widest = max(fits, key=lambda fit: (fit.rows_used or 0, -(fit.held_out_rmse or 0)))
    prepared = prepare(
        measurements, widest.tyre.definition.inputs, options, known=widest.corrections
    )
    runs = [run for run in prepared.runs if len(run.part)]
    if options.curve:
        runs = [run for run in runs if (run.swept == "alpha") == (options.curve == "lateral")]
    tried = [_candidate(fit, runs) for fit in fits]
    sound = [x for x, fit in zip(tried, fits, strict=True) if not (poor and fit.verdict == "poor")]
    tie = _AS_GOOD * min(x.held_out_rmse for x in sound or tried) + _NEGLIGIBLE * _size(runs)
    ties = (each for each in sound or tried if each.held_out_rmse <= tie)
    chosen = min(ties, key=lambda each: (each.coefficients, round(each.accuracy or 1.0, 2)))
    others = sorted((x for x in tried if x is not chosen), key=lambda each: each.held_out_rmse)
    best, findings = fits[tried.index(chosen)], []
    if refusals:
        text = f"These models cannot take this data or these options: {', '.join(refusals)}."
        remedy = f"Fit one with {option('model')} to see why."
        findings.append(Finding("models-left-out", "note", text, remedy))
    ranking = (replace(chosen, chosen=True, reason=_reason(chosen, others, sound)), *others)
    return replace(best, comparison=ranking, findings=(*best.findings, *findings))


def _reason(chosen: Candidate, others: Sequence[Candidate], sound: Sequence[Candidate]) -> str:
    """Say why a model won. The `others` are in order of their errors."""
    if not others or chosen.held_out_rmse <= (lowest := others[0]).held_out_rmse:
        return "lowest cross-validated error"
    if sound and lowest not in sound:
        return "the best that is not poor"
    is_simpler = chosen.coefficients < lowest.coefficients
    return f"as good as {lowest.model}{', and simpler' * is_simpler}"


def _candidate(fit: Fit, runs: Sequence[RigRun]) -> Candidate:
    """Return a fit's error in the swept force of `runs`, and what it would be on unseen rows."""
    tyre, squares, count = fit.tyre, 0.0, 0
    for part, swept, _ in runs:
        part, force = with_load(part, tyre.nominal_load), FORCE_OF[swept]
        if force in part:
            predicted = tyre.forces(point(part), [force])[force] * (force in tyre.outputs)
            squares, count = squares + np.sum((part[force] - predicted) ** 2), count + len(part)
    rmse = math.sqrt(squares / count) / (1.0 if fit.rmse_unit == "N" else tyre.nominal_load)
    # Its own folds show how much of its closeness to its own rows is overfitting.
    own, unseen = fit.rmse or 0.0, fit.held_out_rmse or fit.rmse or 0.0
    return Candidate(
        model=fit.model,
        coefficients=len(fit.uncertainty.names) if fit.uncertainty else 0,
        rmse=rmse,
        held_out_rmse=math.sqrt(rmse**2 + max(unseen**2 - own**2, 0.0)),
        chosen=False,
        accuracy=max((x.value for name, x in fit.accuracy.items() if name in FORCES), default=None),
    )


def _size(runs: Sequence[RigRun]) -> float:
    """Return the largest force [N] in some runs, or the largest friction if they have no load."""
    pairs = ((part, FORCE_OF[swept]) for part, swept, _ in runs)
    channels = (part.channels.get(F, part.channels.get(FRICTION_OF[F], 0.0)) for part, F in pairs)
    return max(float(np.max(np.abs(values))) for values in channels)
