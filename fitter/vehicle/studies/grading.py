"""Turns the standard runs and a measured one into findings, and so into a verdict."""

from collections.abc import Iterator, Sequence

from fitter.findings import Finding, Verdict, option, worst
from fitter.results.fit import Fit
from fitter.results.run import Run
from fitter.results.validation import ERRORS_TRIED, PROPERTIES, Exposure, MeasuredRun
from fitter.vehicle.studies.intervals import MOSTLY, Thresholds
from fitter.vehicle.studies.replay import LIMITS, Replay, exposed_by_replay
from fitter.vehicle.studies.trials import Tried, exposed_by_trials

INTERVAL_LIMITS = Thresholds(0.05, 0.20)
"""The upper ends of an interval, over its figure, above which it earns caution, and poor."""
# Friction changes by about a seventh of a change in load, so this is worth 2 % of a run.
LOAD_EXCESS_LIMIT = 0.15
TESTED_WITHIN = 0.2
"""A run tests what it would have shown to be this wrong: about a dry road against a wet one."""

_FORCE_NAMES = {"Fx": "longitudinal force", "Fy": "lateral force"}
_RUN_NAMES = {"locked stop": "locked-wheel stop"}
_REMEDIES = {
    "Fx": "Measure a stop at the limit of grip.",
    "Fy": "Measure a turn at the limit of grip.",
}


def graded(share: float, limits: tuple[float, float]) -> Verdict:
    """`limits` are the shares above which it earns caution, and poor."""
    caution, poor = limits
    return "good" if share <= caution else "caution" if share <= poor else "poor"


def exposures(
    fit: Fit, outcomes: list[Tried], measured: tuple[Replay, Run] | None
) -> tuple[Exposure, ...]:
    """Return how large an error the runs would have exposed, for each property that the set has."""
    found = []
    for name, (_, force, peak) in PROPERTIES.items():
        if force in fit.tyre.outputs:
            by_data = exposed_by_trials(outcomes, force, peak)
            by_data = by_data if by_data and by_data <= ERRORS_TRIED[-1] else None
            by_run = exposed_by_replay(*measured, force, peak) if measured else None
            decisive = by_run if measured else by_data
            tested = decisive is not None and decisive <= TESTED_WITHIN
            found.append(Exposure(name, by_data, by_run, tested))
    return tuple(found)


def judge(
    fit: Fit, outcomes: Sequence[Tried], measured: MeasuredRun | None, exposed: Sequence[Exposure]
) -> Iterator[Finding]:
    """Yield what each check earns."""
    if fit.verdict == "poor":
        yield Finding("poor-fit", "poor", "The fit itself is poor.")
    yield from _against_data(outcomes)
    yield from _uncertainty_findings(outcomes)
    if measured:
        yield from _against_run(measured, exposed)
    for force, name in _FORCE_NAMES.items():
        compared = any(x.trial.table_value and x.standard.probe.force == force for x in outcomes)
        driven = measured and ("speed" in measured.rmse) == (force == "Fx")
        if force in fit.tyre.outputs and not (compared or driven):
            text = f"The {name} could not be compared with data in any run."
            remedy = f"Give a run of a real vehicle with {option('measured')}."
            yield Finding("nothing-compared", "caution", text, remedy, force)
    if fit.origin == "fit" and not fit.measurements and fit.rows_used and measured:
        text = "The data that the set was fitted to is not here, so it was not checked against it."
        yield Finding("data-missing", "caution", text)


def _against_data(outcomes: Sequence[Tried]) -> Iterator[Finding]:
    compared = [x for x in outcomes if x.trial.difference is not None]
    if not compared:
        return
    nearest = max(compared, key=lambda x: x.gap / x.standard.limits.caution)
    grade = worst(graded(x.gap, x.standard.limits) for x in compared)
    if grade == "good":
        text = (
            "Simulations on the fit and on the tyre data agree within "
            f"{max(0.001, *(x.gap for x in compared)):.1%}. This does not replace a road test."
        )
        yield Finding("against-data", grade, text)
    else:
        text = (
            f"Simulations on the fit and on the tyre data differ by {nearest.gap:.1%} in the "
            f"{nearest.trial.name}."
        )
        remedy = (
            f"Refit with {option('focus')} on the loads and conditions that matter, "
            f"or with {option('model', 'flexible')}."
        )
        yield Finding("against-data", grade, text, remedy)


def _uncertainty_findings(outcomes: Sequence[Tried]) -> Iterator[Finding]:
    trials = [outcome.trial for outcome in outcomes]
    widths = {t.name: t.high / t.value - 1 for t in trials if t.high is not None}
    outside = [t.name for t in trials if t.outside_slips_share > MOSTLY]
    if widths:
        # Beyond the data, an interval is as wide as real tyres differ. That is no fault of the set.
        poor = INTERVAL_LIMITS.poor
        capped = {name: min(x, poor) if name in outside else x for name, x in widths.items()}
        name = max(capped, key=capped.__getitem__)
        amount = f"up to {widths[name]:.1%}" if widths[name] < 1 else "more than its own size"
        grade = graded(capped[name], INTERVAL_LIMITS)
        text = f"The result of the {_RUN_NAMES.get(name, name)} is uncertain by {amount}."
        if grade == "good":
            text = f"Every result is known to within {max(widths[name], 0.001):.1%}."
        yield Finding("interval", grade, text)
    else:
        yield Finding("no-intervals", "note", "The set has no uncertainty, and so no intervals.")
    if outside:
        names = ", ".join(_RUN_NAMES.get(name, name) for name in outside)
        text = f"Mostly outside the measured slips: {names}."
        yield Finding("outside-slips", "caution", text, "Measure at those slips.")
    if names := ", ".join(t.name for t in trials if t.load_excess > LOAD_EXCESS_LIMIT):
        text = f"Far outside the measured loads: {names}."
        yield Finding("outside-loads", "caution", text, "Measure a wider range of loads.")
    elif excess := [t.load_excess for t in trials if t.outside_loads_share > MOSTLY]:
        text = (
            "A wheel is often outside the measured loads, but by no more than "
            f"{max(excess):.1%} of the vehicle's weight in total."
        )
        yield Finding("outside-loads", "note", text)


def _against_run(measured: MeasuredRun, exposed: Sequence[Exposure]) -> Iterator[Finding]:
    for name, miss in measured.rmse.items():
        share = miss / measured.peaks[name]
        text = (
            f"The simulated {name.replace('_', ' ')} differs from the measured run by "
            f"{share:.1%} of its peak (RMS)."
        )
        yield Finding("against-run", graded(share, LIMITS[name]), text)
    force = "Fx" if "speed" in measured.rmse else "Fy"
    if not any(x.tested and PROPERTIES[x.name].is_peak for x in exposed):
        text = (
            "The measured run spends too little time at the limit to check the peak friction: "
            f"an error of {TESTED_WITHIN:.0%} would go unnoticed."
        )
        yield Finding("peak-not-tested", "caution", text, _REMEDIES[force], force)
