"""What the rows show that has two readings. It was taken as the tyre's, and the user may know."""

from collections.abc import Iterator

import numpy as np

from fitter.arrays import Array
from fitter.findings import Finding, option
from fitter.fitting.judge.review import Review
from fitter.results.goodness import GOOD_ACCURACY
from fitter.tyres.point import INPUTS, OUTPUTS

_LARGE_OFFSET = 0.12  # Of the peak: more than a road tyre's ply steer and conicity give together.


def on_curve(review: Review) -> Iterator[Finding]:
    """Yield the remarks on a force against its own slip. None of them changes the verdict."""
    slip, force = _own_curve(review)
    if len(slip) > 1 and slip[0] <= 0 <= slip[-1]:
        yield from _shifted_origin(review, slip, force)
    if review.posterior.basis.both_ways:
        yield from _unequal_sides(review, slip, force)
    if "temperatures" in review.rows.excited:
        yield from _heat(review)


def _own_curve(review: Review) -> tuple[Array, Array]:
    """Return the data's smooth curve at the setting nearest to the set's own conditions.

    The force is a share of the peak, and rises with the slip.
    """
    cells, layout = review.cells, review.rows.layout
    setting, away = layout.setting[cells.index], np.zeros(len(cells))
    for each in review.posterior.basis.conditions:
        away += np.abs(layout.held(each.name)[setting] - each.usual) / (each.high - each.low)
    own = setting == setting[np.argmin(away)]
    smooth = cells.measured - cells.residual + review.inference.mean @ review.inference.functions
    return cells.slip[own], OUTPUTS[review.output].sign * smooth[own]


def _shifted_origin(review: Review, slip: Array, force: Array) -> Iterator[Finding]:
    at_zero, shown = float(np.interp(0.0, slip, force)), INPUTS[review.rows.swept]
    if abs(at_zero) < _LARGE_OFFSET:
        return
    causes = "a soft ground's resistance" if review.output == "Fx" else "ply steer or camber"
    text = (
        f"{review.output} is {abs(at_zero):.0%} of its peak at zero {shown.label}. That is fitted "
        f"as a real offset, such as {causes} gives."
    )
    crossings = np.flatnonzero((force[:-1] < 0) & (force[1:] >= 0))
    offset = None
    if len(crossings):
        at = crossings[np.argmin(np.abs(slip[crossings]))]
        zero = np.interp(0.0, force[at : at + 2], slip[at : at + 2]) * shown.shown_per_si
        offset = f"{zero:.3g}{'deg' * (review.output == 'Fy')}"
    remedy = f"If the {shown.label} sensor is off instead, give {option('slip_offset', offset)}."
    yield Finding("shifted-origin", "warning", text, remedy)


def _unequal_sides(review: Review, slip: Array, force: Array) -> Iterator[Finding]:
    away = slip - review.posterior.basis.centre
    shared = np.abs(away) <= min(-away[0], away[-1])
    sides = [float(np.max(side * force[shared], initial=0.0)) for side in (1, -1)]
    if min(sides) > 0 and (gap := 1 - min(sides) / max(sides)) > 2 * GOOD_ACCURACY:
        text = f"The two sides of {review.output} differ by {gap:.0%}, which is fitted as real."
        remedy = f"If the rig causes that, {option('symmetric')} fits their mean."
        yield Finding("unequal-sides", "note", text, remedy)


def _heat(review: Review) -> Iterator[Finding]:
    """Yield each condition whose terms may have absorbed an effect of temperature."""
    layout = review.rows.layout
    heat = layout.centres["T"]
    for each in review.posterior.basis.conditions:
        if each.name in ("p", "gamma"):
            level = layout.level(each.name)
            means = np.bincount(level, heat * layout.count) / np.bincount(level, layout.count)
            # With a correlation of a half, two effects are hard to tell apart.
            if 2 * np.std(means[level]) > np.std(heat):
                label = INPUTS[each.name].label
                text = (
                    f"The tread was {np.ptp(means):.0f} K warmer at one {label}, which may bias "
                    f"{review.output}'s {label} terms."
                )
                yield Finding("temperature-confounded", "warning", text)
