"""The fit of any model, from measurements to a judged set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding, command, option
from fitter.fitting.blas import one_blas_thread
from fitter.fitting.data import coverage
from fitter.fitting.data.corrections import relaxation_length
from fitter.fitting.data.preparing import Prepared, prepare
from fitter.fitting.data.rows import RowSets
from fitter.fitting.data.runs import held_pressure, left_out, with_load
from fitter.fitting.options import FitOptions
from fitter.fitting.record import recorded
from fitter.fitting.solve import choice
from fitter.fitting.solve.ellipse import missing_weights, with_ellipse
from fitter.fitting.solve.matching import closest
from fitter.fitting.solve.plan import fixed_values
from fitter.fitting.solve.radius import fit_radii
from fitter.fitting.solve.staging import StageFit, Staging
from fitter.measurement import Measurement
from fitter.results.fit import Fit
from fitter.results.goodness import Candidate
from fitter.tyres.characteristics import FIGURES_OF, check_fixed
from fitter.tyres.model import DEFAULT_LOAD, Model, StartingSet
from fitter.tyres.point import FORCE_OF, FORCES, INPUTS, OUTPUTS, Span
from fitter.tyres.region import usual_region
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre

_FAR_LOAD = 50  # A nominal load this many times off the measured ones is in another unit.


@one_blas_thread()
def fit_tyre(measurements: Sequence[Measurement], options: FitOptions) -> Fit:
    """Prepare the rows, run the model's stages, and judge the result."""
    models = choice.candidates(measurements, options)
    prepared = prepare(measurements, models[-1].inputs, options)
    staging, radius_findings = staged(models[-1], prepared, options)
    compared: Mapping[str, StageFit] = {}
    if len(models) > 1 and (rows := staging.rows_for(staging.model.stages[0])):
        stagings = [
            staging if model is staging.model else _beside(staging, model)
            for model in choice.worth_trying(models, rows)
        ]
        staging, compared = choice.choose(stagings, rows)
    else:
        staging.run()
    _check_outcome(staging, measurements)

    findings, first = [*prepared.findings, *radius_findings], staging.finished[0].rows
    if "loads" not in first.excited and first.load_follows_slip:
        text = "The load moves with the slip, so load sensitivity cannot be fitted."
        findings.append(Finding("load-follows-slip", "warning", text))
    tyre = _finished_tyre(staging, prepared)
    assumed = [
        p for p in missing_weights(tyre) if not staging.fixed.keys() & {k.name for k in p.terms}
    ]
    fit = recorded(with_ellipse(tyre, assumed) if assumed else tyre, staging, assumed)
    per = 1.0 if fit.rmse_unit == "N" else fit.tyre.nominal_load
    parts = [run.part for run in prepared.runs]
    return replace(
        fit,
        rows_read=sum(part.rows_read for part in measurements),
        rows_used=sum(map(len, parts)),
        left_out=left_out(parts),
        findings=(*findings, *fit.findings),
        corrections=prepared.corrections,
        comparison=tuple(
            _candidate(name, compared, per, name == staging.model.name) for name in compared
        ),
    )


def _candidate(model: str, compared: Mapping[str, StageFit], per: float, chosen: bool) -> Candidate:
    """`compared` has the fit of each form, with the richest last."""
    fit, is_richest = compared[model], model == [*compared][-1]
    reason = "clearly the best fit" if is_richest else "more terms do not clearly help"
    evidence, rows = fit.evidence, fit.solution.cells.compared.sum()
    return Candidate(
        model=model,
        coefficients=fit.solution.problem.fitted,
        rmse=float(np.sqrt(evidence.squares / rows)) / per,
        held_out_rmse=float(np.sqrt((evidence.squares + evidence.held_out_excess) / rows)) / per,
        chosen=chosen,
        reason=reason * (chosen and len(compared) > 1),
    )


def staged(
    model: Model, prepared: Prepared, options: FitOptions
) -> tuple[Staging, tuple[Finding, ...]]:
    """Settle the references and the radius. Returns the stages, ready to run."""
    parts = prepared.parts
    usual = _usual_conditions(model, parts)
    fixed = fixed_values(model, options)
    chosen_load = _chosen_load(model, options)
    start = _start(model, options.start)
    given = model.given_values(usual, start, chosen_load)
    load = chosen_load or (start and start.nominal_load) or usual["Fz"]
    check_fixed(model, fixed, load)
    blank = Tyre.of(model, given | fixed, nominal_load=load)

    runs = [run for run in prepared.runs if len(run.part)]
    runs = [run._replace(part=with_load(run.part, blank.nominal_load)) for run in runs]
    parts = [run.part for run in runs]
    spans = coverage.spans(parts, model.inputs)
    low, high = spans["Fz"]
    if not low / _FAR_LOAD < blank.nominal_load < _FAR_LOAD * high:
        raise DataError(
            f"The nominal load, {blank.nominal_load:g} N, lies far from the measured {low:.0f} to "
            f"{high:.0f} N. Give it with its unit, as in {option('fz_nom', '4kN')}."
        )
    properties = dict(options.start.properties if options.start else {})
    findings: tuple[Finding, ...] = ()
    if "Mz" in model.outputs:  # Moments refer to the radius.
        pressure = next(
            (x for n, x in blank.coefficients.items() if model.references.get(n) == "p"), None
        )
        radii = fit_radii(parts, blank.nominal_load, pressure)
        properties, findings = properties | radii.properties, radii.findings
    if radius := fixed.get("UNLOADED_RADIUS", properties.get("UNLOADED_RADIUS")):
        given, properties["UNLOADED_RADIUS"] = model.with_radius(given, radius), radius
    blank = replace(blank, coefficients=given | fixed, ranges=spans, properties=properties)
    prior_centres = {n: x for n, x in given.items() if start and model.declared[n].fitted}
    return Staging(
        blank, RowSets(runs, model.inputs, blank.references), prior_centres, options
    ), findings


def _beside(staging: Staging, model: Model) -> Staging:
    """Return the stages of another one-force model, on the same rows and references."""
    like, options = staging.blank, staging.options
    start = _start(model, options.start)
    given = model.given_values({"Fz": like.nominal_load}, start, like.nominal_load)
    blank = Tyre.of(model, given | fixed_values(model, options), like.ranges, like.nominal_load)
    prior_centres = {n: x for n, x in given.items() if model.declared[n].fitted}
    return Staging(
        replace(blank, properties=like.properties), staging.row_sets, prior_centres, options
    )


def _usual_conditions(model: Model, parts: Sequence[Measurement]) -> dict[str, float]:
    """Return the median of the load, and of each other input that the model refers to."""
    usual = {"Fz": DEFAULT_LOAD}
    for name in {"Fz", *model.references.values()}:
        channel = INPUTS[name].channel
        if values := [part[channel] for part in parts if channel in part]:
            usual[name] = abs(float(np.median(np.concatenate(values), overwrite_input=True)))
    return {name: value for name, value in usual.items() if value}


def _chosen_load(model: Model, options: FitOptions) -> float | None:
    """Return the nominal load that the user gave, as an option or as a fixed coefficient."""
    names = {"fz_nom", *(name.lower() for name, held in model.references.items() if held == "Fz")}
    fixed = [value for name, value in options.fix.items() if name.lower() in names]
    return FitOptions.of(fz_nom=fixed[0]).fz_nom if fixed else options.fz_nom


def _start(model: Model, start: Tyre | None) -> StartingSet | None:
    """Return a set to start from, as `model` can read it."""
    if start is None:
        return None
    start = start.formula_alone()
    if start.definition is not model and min(len(start.definition.outputs), len(model.outputs)) > 1:
        region = {name: x for name, x in usual_region(start).items() if name in model.inputs}
        start = replace(closest(start, Tyre.of(model, {}), region), ranges=start.ranges)
    own = start.coefficients if start.definition is model else None
    return StartingSet(
        own, start.magic_keys(), start.nominal_load if "Fz" in start.ranges else None
    )


def _check_outcome(staging: Staging, measurements: Sequence[Measurement]) -> None:
    fitted = {each.stage.output for each in staging.finished}
    if fitted.isdisjoint(FORCES):
        raise DataError(
            f"{', '.join(m.name for m in measurements)}: nothing to fit. A tyre needs Fx over a "
            "range of slip, or Fy over a range of slip angle. Check the columns with "
            f"{command('inspect')}."
        )
    for force, data in ("Fx", "drive/brake"), ("Fy", "cornering"):
        if force not in fitted and staging.options.known.keys() & FIGURES_OF[force]:
            raise DataError(f"Known figures of {force} need {data} data to act on.")


def _finished_tyre(staging: Staging, prepared: Prepared) -> Tyre:
    """Return the tyre with the spans that it holds for, and without outputs that nothing gave."""
    model, start, values = staging.model, staging.options.start, dict(staging.values)
    present = {k.name for k in model.terms([*staging.fitted, *staging.supplied])} | {*staging.fixed}
    for names in model.output_terms.values():
        values |= {name: 0.0 for name in names if name in values and name not in present}
    ranges: dict[str, Span] = dict(staging.blank.ranges)
    excited = {need for each in staging.finished for need in each.rows.excited}
    fitted = {OUTPUTS[o.stage.output].slip for o in staging.finished if o.stage.output in FORCES}
    unmeasured = {"kappa": "kappa" not in fitted, "Fz": not any("Fz" in x for x in prepared.parts)}
    unmeasured["alpha"] = not np.ptp(ranges.get("alpha", 0.0))
    if start:  # Its terms act where the data has only one level.
        levels = {"gamma": "cambers", "p": "pressures"}
        unmeasured |= {n: need not in excited and n in start.inputs for n, need in levels.items()}
    for name in (name for name, missing in unmeasured.items() if missing and name in ranges):
        del ranges[name]
        if start and name in start.ranges:
            ranges[name] = start.ranges[name]
    properties = {**staging.blank.properties, **_relaxation_lengths(prepared, staging.options)}
    properties.pop("INFLPRES", None)  # That of a set to start from.
    if "p" not in model.inputs and (p := held_pressure(prepared.parts)):
        properties["INFLPRES"] = p
    return replace(staging.blank, coefficients=values, ranges=ranges, properties=properties)


def _relaxation_lengths(prepared: Prepared, options: FitOptions) -> dict[str, float]:
    """Return the lengths [m] that were given, or else found, as a tyre's properties."""
    found: dict[str, list[float]] = {}
    for (part, swept, _), correction in zip(prepared.runs, prepared.corrections, strict=True):
        if length := relaxation_length(part, correction):
            found.setdefault(FORCE_OF[swept], []).append(length)
    lengths = {force: float(np.mean(each)) for force, each in found.items()}
    lengths |= options.relaxation_lengths
    return {RELAXATION_KEYS[force]: length for force, length in lengths.items()}
