"""Judges a fit from its held-out error, the structure of its residuals, and its coverage."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.fitting import breakdown
from fitter.fitting import kernels as k
from fitter.fitting.evidence import Evidence
from fitter.fitting.excitation import FIXED, covers_both_ways
from fitter.fitting.noise import Scatter
from fitter.fitting.options import Span
from fitter.results.fit import Estimate, Uncertainty, Verdict
from fitter.tyres.characteristics import CHARACTERISTICS, peak_side
from fitter.tyres.tyre import Tyre

# For each measure, the values above which it calls for caution, and is poor.
STRUCTURE = (0.02, 0.06)  # Of the peak
HELD_OUT = (0.08, 0.2)  # Of the peak
OUTLIERS = (0.05, 0.15)  # Of the rows
UNEXPLAINED = (0.1, 0.3)  # Of the variance
WIDTH = {"peak_friction": (0.08, 0.3), "slip_stiffness": (0.25, 1.0)}  # Half, of the value
LOAD_BIAS = (0.05, 0.25)  # Of the peak at that load
STILL_RISING = (0.04, 0.5)  # The slope where the data ends, over the mean slope up to there
_FLANK = (0.05, 0.92)  # Of the peak: the forces that show the slip stiffness.
_WIDEST_GAP = 4.0  # Between the measured slips on either side of the peak, as a ratio.

_ORDER: tuple[Verdict, ...] = ("good", "caution", "poor")


class Concern(NamedTuple):
    verdict: Verdict
    reason: str


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_ORDER.index, default="good")


def concern(value: float, limits: tuple[float, float], reason: str) -> list[Concern]:
    """Return a concern if `value` is above one of its limits."""
    if value <= limits[0]:
        return []
    return [Concern("caution" if value <= limits[1] else "poor", reason)]


def width_concern(figure: Estimate, limits: tuple[float, float], label: str) -> list[Concern]:
    """Return a concern if half the figure's interval, as a share of it, is above a limit."""
    if not figure.value or figure.high is None:
        return []
    width = figure.high / figure.value - 1
    return concern(width, limits, f"The {label} is uncertain by ±{width:.0%}.")


def rise(force: Callable[[Array], Array], reach: float | Array) -> Array:
    """Return the slope of `force` at the slip `reach`, over its mean slope from zero up to it."""
    origin, before, at = force(np.multiply.outer([0.0, 0.99, 1.0], reach))
    return (at - before) / (0.01 * (at - origin) + 1e-300)


def worst_first(concerns: Sequence[Concern]) -> tuple[str, ...]:
    return tuple(c.reason for c in sorted(concerns, key=lambda c: c.verdict != "poor"))


def error_concerns(scatter: Scatter, what: str = "force", slack: float = 1.0) -> list[Concern]:
    """Return what is wrong with any curve that leaves these residuals.

    `slack` widens the limits on the error, for an output that the formula follows less closely.
    """
    explained, outliers = scatter.explained, scatter.outliers / len(scatter.samples)
    return [
        *concern(
            1 - explained,
            UNEXPLAINED,
            f"The curve explains only {explained:.0%} of the variation in {what}.",
        ),
        *concern(
            scatter.structure / slack,
            STRUCTURE,
            f"The curve misses the shape of the {what} by {scatter.structure:.1%} of its peak "
            f"(RMS), more than noise explains{_where_worst(scatter)}.",
        ),
        *concern(outliers, OUTLIERS, f"{outliers:.0%} of the rows of {what} are outliers."),
    ]


def fit_concerns(evidence: Evidence, what: str = "force", slack: float = 1.0) -> list[Concern]:
    """Return what is wrong with a fitted curve, whatever its model."""
    solution, scatter = evidence.solution, evidence.scatter
    concerns = error_concerns(scatter, what, slack)
    concerns += concern(
        evidence.held_out / slack,
        HELD_OUT,
        f"Held-out data is predicted with an error of {evidence.held_out:.0%} of the peak {what}.",
    )
    rows = len(scatter.samples)
    if rows < 2 * scatter.fitted + 2:
        reason = f"{rows} rows are too few to check {scatter.fitted} coefficients."
        concerns.append(Concern("caution", reason))
    if not solution.converged:
        concerns.append(Concern("caution", "The solver stopped before it had converged."))
    return concerns


def load_concerns(scatter: Scatter) -> list[Concern]:
    """Return a concern if the curve is off at one load, which a light one's small forces hide."""
    groups = breakdown.at_each_load(scatter)
    if len(groups) < 2:
        return []
    clear = {
        label: bias
        for label, cells in groups.items()
        if abs(bias := breakdown.bias(cells, scatter)) > 3 * breakdown.bias_noise(cells, scatter)
    }
    label, bias = max(clear.items(), key=lambda item: abs(item[1]), default=("", 0.0))
    way = "less" if bias > 0 else "more"
    reason = (
        f"At {label}, the curve gives {way} force than the data, by {abs(bias):.0%} of the peak."
    )
    return concern(abs(bias), LOAD_BIAS, reason)


def _gap_concerns(tyre: Tyre, peak: float | None, scatter: Scatter) -> Iterator[Concern]:
    """Yield the parts of the curve that fall between the measured slips."""
    slips = scatter.cells[:, scatter.samples.swept] / scatter.cells[:, k.MASS]
    rise = np.abs(tyre.friction(np.append(slips, peak or 0.0)) - tyre.friction(0.0))
    sizes, share = np.abs(slips), rise[:-1] / max(rise.max(), 1e-300)
    if not np.any((share > _FLANK[0]) & (share < _FLANK[1]) & (sizes < abs(peak or np.inf))):
        yield Concern("caution", "No row lies on the rise to the peak: the stiffness is a guess.")
    elif peak and sizes.max() > abs(peak):
        before, after = sizes[sizes < abs(peak)].max(), sizes[sizes >= abs(peak)].min()
        if after > _WIDEST_GAP * before and rise[:-1].max() < 0.99 * rise[-1]:
            reason = f"The peak falls in a gap in the data, from slip {before:.2g} to {after:.2g}."
            yield Concern("caution", reason)


def coverage_concerns(
    tyre: Tyre, figures: Mapping[str, Estimate], scatter: Scatter
) -> Iterator[Concern]:
    """Yield what the measured slips leave open about a longitudinal curve."""
    yield from _gap_concerns(tyre, figures["peak_slip"].value, scatter)
    if (distinct := np.count_nonzero(scatter.by_group[..., k.MASS].any(axis=(0, 1)))) < 5:
        yield Concern("caution", f"Only {distinct} different slips cannot show the curve's shape.")
    low, high = tyre.ranges["kappa"]
    side = peak_side(tyre)
    reach, further = (high if side > 0 else low), max(low, high, key=abs)
    if abs(reach) < 0.9:
        rising = _rising(tyre, tyre.nominal_load, np.array([reach, further]))
        peak = figures["peak_slip"].value
        beyond = f"the peak, at {peak:.2g}, is extrapolated" if peak else "it shows no peak"
        reason = f"The force is still rising where the data ends, at slip {reach:.2g}: {beyond}."
        # A peak that the other side shows makes this one's no wild guess.
        yield from concern(min(rising[0], max(rising[1], STILL_RISING[1])), STILL_RISING, reason)
    elif _rising(tyre, tyre.nominal_load, np.array([reach]))[0] > STILL_RISING[1]:
        reason = "The force rises almost straight up to slip 1. If that is 1 %, give --unit slip=%."
        yield Concern("caution", reason)
    for name, limits in WIDTH.items():
        yield from width_concern(figures[name], limits, CHARACTERISTICS[name])
    if (figures["locked_friction"].value or 0) <= 0:
        yield Concern("poor", "The force has the wrong sign when the wheel is locked.")


def unheld_concerns(known: Mapping[str, Span], figures: Mapping[str, Estimate]) -> list[Concern]:
    """Return a concern for each characteristic that is not where the user set it."""
    return [
        Concern("caution", f"The {CHARACTERISTICS[name]} could not be held where you set it.")
        for name, (low, high) in known.items()
        if not 0.98 * low <= abs(figures[name].value or 0.0) <= 1.02 * high
    ]


def advise(tyre: Tyre, scatter: Scatter, concerns: Sequence[Concern], has_load: bool) -> str:
    """Name the measurement that would help most."""
    samples, (low, high) = scatter.samples, tyre.ranges["kappa"]
    if 1 - scatter.explained > UNEXPLAINED[0]:
        return "Measure the force directly, in slow sweeps of slip at a steady load."
    sums = scatter.by_group.sum(axis=0)
    slips = sums[..., samples.swept] / np.maximum(sums[..., k.MASS], 1e-300)
    reaches = slips[np.arange(len(slips)), np.argmax(np.abs(slips), axis=1)]
    rising = _rising(tyre, samples.loads, reaches) * (np.abs(reaches) < 0.9)
    if np.max(rising) > STILL_RISING[0]:
        level = int(np.argmax(rising))
        place = {len(reaches) - 1: "the highest load", 0: "the lowest load"}.get(level)
        where = f" at {place or f'{samples.loads[level]:.0f} N'}" if len(reaches) > 1 else ""
        ahead = np.sign(reaches[level]) * np.linspace(abs(reaches[level]), 1, 50)
        top = abs(ahead[np.argmax(np.abs(tyre.fx(ahead, samples.loads[level])))])
        return f"Sweep past slip {min(np.ceil(12 * top) / 10, 1):.1g}{where}, to pass the peak."
    if any("stiffness" in c.reason for c in concerns):
        return "Measure more points at small slip, where the force is under half its peak."
    if any("gap in" in c.reason or "different slips" in c.reason for c in concerns):
        return "Measure more slips, most of them near the peak."
    if any("disagree" in c.reason for c in concerns):
        return "Measure on a rig where the sources disagree, to tell which one is right."
    if not covers_both_ways(low, high):
        return f"Measure {'braking' if peak_side(tyre) > 0 else 'driving'} as well."
    if not has_load or len(samples.loads) < 3:
        return "Repeat the sweep at about half and at one and a half times the load."
    if low > -0.9 and not concerns:
        return "Brake on to a locked wheel (slip −1) once, since locked friction is extrapolated."
    return "Repeat each sweep on a warm tyre, to tell scatter from the tyre's shape."


def _rising(tyre: Tyre, load: float | Array, reach: Array) -> Array:
    return rise(lambda slip: tyre.fx(slip, load), reach)


def _where_worst(scatter: Scatter) -> str:
    if scatter.structure <= STRUCTURE[0]:
        return ""
    cells = scatter.cells
    cell = cells[np.argmax(cells[:, k.RESIDUAL] ** 2 / cells[:, k.MASS])]
    return f"; most near {scatter.samples.place(cell[scatter.samples.swept] / cell[k.MASS])}"


def reasons(concerns: Sequence[Concern], evidence: Evidence) -> tuple[str, ...]:
    """Return the concerns, worst first, or else why there are none."""
    if concerns:
        return worst_first(concerns)
    held_out = "sweeps" if evidence.scatter.samples.whole_sweeps else "rows"
    return (
        f"Held-out {held_out} are predicted within {evidence.held_out:.1%} of the peak (RMS), "
        "the residuals show little structure, and the data reaches where the curve levels off.",
    )


def held_lines(held: Mapping[str, str]) -> list[str]:
    """Name the coefficients that the data could not excite, one line for each cause."""
    return [
        f"Held {', '.join(name for name in held if held[name] == cause)} fixed, since {cause}."
        for cause in dict.fromkeys(held.values())
        if cause != FIXED
    ]


def outlier_lines(scatter: Scatter) -> list[str]:
    share = scatter.outliers / len(scatter.samples)
    if not 0.002 < share <= OUTLIERS[0]:  # More is a concern, and said there.
        return []
    return [
        f"{scatter.outliers:,} rows ({share:.1%}) are outliers and barely count in the fit. "
        "The RMSE includes them."
    ]


def bound_lines(tyre: Tyre, bounds: Mapping[str, Span]) -> list[str]:
    names = [
        name
        for name, span in bounds.items()
        if any(abs(tyre.coefficients[name] - end) <= 1e-6 * abs(end) for end in span)
    ]
    return [f"On a bound, which set the value: {', '.join(names)}."] if names else []


def intervals(
    tyre: Tyre, uncertainty: Uncertainty | None, bounds: Mapping[str, Span]
) -> dict[str, Span]:
    """Return each fitted coefficient's 95 % interval, within its bounds."""
    if uncertainty is None:
        return {}
    result = {}
    for index, name in enumerate(uncertainty.names):
        half = uncertainty.student_t * abs(uncertainty.covariance[index][index]) ** 0.5
        value, (low, high) = tyre.coefficients[name], bounds[name]
        result[name] = (max(value - half, min(low, value)), min(value + half, max(high, value)))
    return result
