"""The findings that a verdict rests on. They follow from a tyre and its reviews alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fitter.findings import Finding, Level, option
from fitter.fitting.data.curve_end import FULL_SLIDE, end_slopes, rise
from fitter.fitting.judge import remarks
from fitter.fitting.judge.review import Review
from fitter.results.figures import Estimate
from fitter.results.goodness import GOOD_ACCURACY
from fitter.tyres.characteristics import PEAK_OF, STIFFNESS_OF, peak_side
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Point

# For each measure, the values above which it calls for caution, and is poor.
OUTLIERS = (0.05, 0.15)  # Of the rows
UNEXPLAINED = (0.1, 0.3)  # Of the variance
# The slope where the data ends, over the mean slope up to there. Lateral curves flatten slowly,
# and many never fall.
STILL_RISING = {"Fx": (0.04, 0.5), "Fy": (0.2, 0.7)}
_DIFFERENT_GRIP = 0.04  # Between sweeps or sources: more than a rig's repeatability.


def findings_of(reviews: Sequence[Review], figures: Mapping[str, Estimate]) -> list[Finding]:
    """Return all that some reviews of one tyre show. `figures` are at its nominal load."""
    found: list[Finding] = []
    for each in reviews:
        own = [*_residual_findings(each), *_accuracy_findings(each)]
        label = f"{each.kind.name}: " * (len(each.tyre.definition.stages) > 1)
        found += [
            replace(
                finding,
                text=label + finding.text,
                level="caution" if each.kind.minor and finding.level == "poor" else finding.level,
                output=each.output,
                combined=each.rows.is_combined,
            )
            for finding in own
        ]
    for force, each in curves(reviews).items():
        own = [*_coverage_findings(each, figures)]
        if each.rows.is_curve:
            own += [*_grip_findings(each, figures[PEAK_OF[force]].value), *remarks.on_curve(each)]
        found += [replace(finding, output=force) for finding in own]
    return found


def curves(reviews: Sequence[Review]) -> dict[str, Review]:
    """Return, for each force, the review of the rows that show it most purely."""
    return {F: own[0] for F in FORCES if (own := [each for each in reviews if each.output == F])}


def _graded(code: str, value: float, limits: tuple[float, float], text: str) -> Iterator[Finding]:
    if value > limits[0]:
        yield Finding(code, "caution" if value <= limits[1] else "poor", text)


def _accuracy_findings(review: Review) -> Iterator[Finding]:
    accuracy, output, cells = review.accuracy, review.output, review.residuals
    level, limit = accuracy.graded(output, review.rows.is_combined, cells.misfit(cells.residual))
    if level != "good":
        # Either the data shows an error, or it leaves the curve open.
        if accuracy.value > 3 * np.abs(review.true_errors.mean).max():
            code, text = "open-curve", "Sparse or noisy data allows an error of"
        else:
            code, text = "inaccurate", "The model may miss the true curve by"
        text += f" {accuracy.value:.1%} of the peak, near {accuracy.place(output)}. {limit}"
        yield Finding(code, level, text, load=accuracy.load)


def _residual_findings(review: Review) -> Iterator[Finding]:
    """Yield the ways in which the residuals do not bear out the statistical model."""
    cells, what = review.residuals, "force" if review.output in FORCES else "moment"
    mass = cells.count * cells.unit**2
    left, whole = (float(mass @ (x**2 + cells.scatter)) for x in (cells.residual, cells.measured))
    unexplained = min(left / max(whole, 1e-300), 1.0)
    text = f"The curve explains only {1 - unexplained:.0%} of the {what}'s variation."
    yield from _graded("unexplained", unexplained, UNEXPLAINED, text)
    share = cells.outliers / cells.compared.sum()
    yield from _graded(
        "outliers", share, OUTLIERS, f"{share:.0%} of the rows of {what} are outliers."
    )
    if OUTLIERS[0] / 25 < share <= OUTLIERS[0]:
        text = (
            f"{cells.outliers:,} rows ({share:.1%}) are outliers and get little weight. The RMSE "
            "includes them."
        )
        yield Finding("outliers", "warning" if what == "force" else "note", text)
    if review.rows.is_curve:
        yield from _disagreement(review)
        if review.rows.clipped is not None:
            remedy = "Give the force channel a wider range."
            yield Finding("peak-clipped", "caution", "Clipping hides the peak.", remedy)


def _disagreement(review: Review) -> Iterator[Finding]:
    """Say where two kinds of source differ most, if that is more than noise."""
    cells, layout = review.residuals, review.rows.layout
    if not layout.source.any():
        return
    # Wide bands, so that the sparse points of two sources meet each other.
    band, source = layout.band[cells.index] // 4, layout.source[cells.index]
    sums = np.zeros((source.max() + 1, band.max() + 1, 4))
    values = [np.ones(len(cells)), cells.residual, cells.noise**2 * cells.memory, cells.slip]
    np.add.at(sums, (source, band), np.transpose(values))
    counts, residuals, variances, slips = np.moveaxis(sums, 2, 0)
    count = np.where(counts > 0, counts, np.nan)
    excess, variance = residuals / count, np.nansum(variances / count**2, axis=0)
    gaps = np.nan_to_num(np.fmax.reduce(excess) - np.fmin.reduce(excess))
    worst = int(np.argmax(gaps * (gaps > 4 * np.sqrt(variance))))
    if gaps[worst] < max(_DIFFERENT_GRIP, 4 * np.sqrt(variance[worst])):
        return
    slip, shown = slips[:, worst].sum() / counts[:, worst].sum(), INPUTS[layout.swept]
    force, kinds = excess[:, worst] * np.sign(slip) * OUTPUTS[review.output].sign, layout.kinds
    high, low = (
        f"{', '.join(dict.fromkeys(p.name for p in layout.parts if p.source == kind))} ({kind})"
        for kind in (kinds[np.nanargmax(force)], kinds[np.nanargmin(force)])
    )
    text = (
        f"The sources disagree: near {shown.label} {shown.shown(float(f'{slip:.2g}'))}, {high} "
        f"gives more force than {low}, by {gaps[worst]:.0%} of the peak."
    )
    yield Finding("sources-disagree", "caution", text)


def _grip_findings(review: Review, peak: float | None) -> Iterator[Finding]:
    """Name grip that drifts or steps between sweeps."""
    gains = review.gains
    low, high = np.quantile(gains, [0.05, 0.95]) if gains.any() else (0.0, 0.0)
    if high - low < _DIFFERENT_GRIP:
        return
    ends = max(len(gains) // 4, 1)
    first, last = gains[:ends].mean(), gains[-ends:].mean()
    # It drifts if time explains over half of its variance.
    if peak and np.corrcoef(gains, np.arange(len(gains)))[0, 1] ** 2 > 0.5:
        way = "fell" if last < first else "rose"
        text = (
            f"Grip {way} from {peak * (1 + first):.3g} to {peak * (1 + last):.3g} during the test."
        )
    else:
        text = f"Sweeps of {review.output} differ in grip by {(high - low) / (1 + high):.0%}."
    text += " The set is their mean."
    level: Level = "caution" if high - low > 2 * GOOD_ACCURACY else "warning"
    yield Finding("grip-differs", level, text)


def _is_a_guess(stiffness: Estimate, review: Review) -> bool:
    """Tell whether the data leaves a stiffness open by more than half of it either way."""
    if not stiffness.value or (stiffness.high or np.inf) - (stiffness.low or 0.0) < stiffness.value:
        return False
    # A wide interval may also be a known error of the set's.
    slope = review.posterior.of_slope(Point(np.array([review.tyre.nominal_load])), np.zeros(1))
    return 2 * slope.half_width.item() > stiffness.value


def _coverage_findings(review: Review, figures: Mapping[str, Estimate]) -> Iterator[Finding]:
    """Yield what the measured slips, the set's own and these, leave open about a force's curve."""
    tyre, force, rows = review.tyre.formula_alone(), review.output, review.rows
    slip, stiffness = OUTPUTS[force].slip, figures[STIFFNESS_OF[force]]
    if rows.is_curve and _is_a_guess(stiffness, review):
        text = "Too few rows lie in the linear range: the stiffness is a guess."
        yield Finding("no-rise", "caution", text)
    if force == "Fx" and (locked := figures["locked_friction"].value) is not None and locked <= 0:
        yield Finding(
            "wrong-sign", "poor", "The force has the wrong sign when the wheel is locked."
        )
    if slip not in tyre.ranges:  # It does not claim to rest on measurements.
        return
    ends = [*tyre.ranges[slip], *(review.posterior.measured if rows.is_curve else ())]
    reach, further = max(ends) if peak_side(tyre, force) > 0 else min(ends), max(ends, key=abs)
    reaches, limits = np.array([reach, further]), STILL_RISING[force]
    if rows.is_curve:
        own, furthest = end_slopes(tyre, review.cells, reaches)
    else:
        own, furthest = rise(tyre, force, tyre.nominal_load, reaches)
    if abs(reach) < FULL_SLIDE:
        peak = figures["peak_slip"].value if force == "Fx" else None
        is_beyond = peak and abs(peak) > abs(reach)
        beyond = f"the peak, at {peak:.2g}, is extrapolated" if is_beyond else "it shows no peak"
        text = (
            f"{force} still rises where the data ends, at {INPUTS[slip].label} "
            f"{INPUTS[slip].shown(reach)}: {beyond}."
        )
        # A peak that the other side shows makes this one's no wild guess.
        yield from _graded("peak-not-reached", min(own, max(furthest, limits[1])), limits, text)
    elif own > limits[1] and force == "Fx":
        remedy = f"If that is 1 %, give {option('units', 'slip=%')}."
        text = "The force rises almost straight up to slip ratio 1."
        yield Finding("slip-in-percent", "caution", text, remedy)
