"""Turns the standard runs into a verdict, with its reasons."""

from collections.abc import Iterator, Sequence

from fitter.results.fit import Verdict
from fitter.results.validation import MeasuredRun, Trial
from fitter.vehicle.trials import MOSTLY

# The shares above which each earns caution, and poor.
TABLE_LIMITS = (0.02, 0.05)
INTERVAL_LIMITS = (0.05, 0.20)
MEASURED_LIMITS = (0.05, 0.15)
# Friction changes by about a seventh of a change in load, so this is worth 2 % of a run.
LOAD_EXCESS_LIMIT = 0.15


def judge(
    trials: Sequence[Trial], measured: MeasuredRun | None, fit_verdict: Verdict | None
) -> tuple[Verdict, tuple[str, ...]]:
    """Return the worst verdict that anything earns, and the reasons from worst to best."""
    order: list[Verdict] = ["poor", "caution", "good"]
    findings = sorted(_findings(trials, measured, fit_verdict), key=lambda f: order.index(f[0]))
    return findings[0][0], tuple(reason for _, reason in findings)


def _graded(share: float, limits: tuple[float, float]) -> Verdict:
    return "good" if share <= limits[0] else "caution" if share <= limits[1] else "poor"


def _findings(
    trials: Sequence[Trial], measured: MeasuredRun | None, fit_verdict: Verdict | None
) -> Iterator[tuple[Verdict, str]]:
    if fit_verdict == "poor":
        yield "poor", "The fit itself is poor."
    differences = {t.name: abs(t.difference) for t in trials if t.difference is not None}
    if differences:
        name, worst = max(differences.items(), key=lambda item: item[1])
        grade = _graded(worst, TABLE_LIMITS)
        reason = f"The set and its data's table differ by at most {worst:.1%}, in the {name}."
        if grade != "good":
            reason = (
                f"The set misses its data's table by {worst:.1%} in the {name}. Look at the "
                "residuals near the peak, and fit only the loads and conditions that matter."
            )
        yield grade, reason
    elif measured is None:
        yield "caution", "No run could be compared with data."
    widths = {t.name: t.high / t.value - 1 for t in trials if t.high is not None}
    if widths:
        name, worst = max(widths.items(), key=lambda item: item[1])
        amount = f"up to {worst:.1%}" if worst < 1 else "more than its own size"
        yield _graded(worst, INTERVAL_LIMITS), f"The fit leaves the {name} uncertain by {amount}."
    if names := ", ".join(t.name for t in trials if t.outside_slips_share > MOSTLY):
        yield "caution", f"Mostly outside the measured slips: {names}. Measure at those slips."
    if names := ", ".join(t.name for t in trials if t.load_excess > LOAD_EXCESS_LIMIT):
        yield "caution", f"Far outside the measured loads: {names}. Measure a wider range of loads."
    elif any(t.outside_loads_share > MOSTLY for t in trials):
        yield "good", "The wheels leave the measured loads, but by too little to matter."
    if measured:
        share = measured.speed_rmse / measured.top_speed
        yield (
            _graded(share, MEASURED_LIMITS),
            f"The simulated speed misses the measured run by {share:.1%} of its top speed (RMS).",
        )
