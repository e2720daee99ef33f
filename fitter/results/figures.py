"""A set's figures, such as its peak friction, with the intervals that its uncertainty gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import NORMAL_95, Array, Mask
from fitter.results.own_figures import OwnFigures, shown_at
from fitter.results.true_figures import Ends, true_figures
from fitter.results.uncertainty import STEP, Uncertainty, nudged
from fitter.tyres.characteristics import (
    FIGURES_OF,
    PEAK_OF,
    PEAK_SLIP_OF,
    STIFFNESS_OF,
    main_peaks,
    peak_side,
    reaches_lock,
)
from fitter.tyres.point import FORCES, OUTPUTS, STIFFNESS, Point
from fitter.tyres.tyre import Tyre

_PEAK_WIDTH = 0.01  # Of the peak's slip, for the curve's bend there.
# Data that comes this close to zero slip shows the slope there, and this close to lock, the
# sliding friction.
_SHOWS_STIFFNESS, _SHOWS_LOCK = 0.1, 0.03

_UNSHOWN = 0.3  # Of a peak that a log says nothing of: how far dry roads and tyres differ.


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95 % interval, in that figure's SI unit.

    Attributes
    ----------
    value : float or None
        None where it is undefined, as the peak is of a curve that only rises. It is never NaN.
    low, high : float or None
        The ends of the interval, or None where there is none.
    extrapolated : bool
        True where it rests on slips or conditions that were not measured.
    bias : str
        "too small" or "too large", if the interval lies all to one side of the value.

    Examples
    --------
    >>> peak = fitter.fit("sample_data/rig_sweeps.csv").characteristics["peak_friction"]
    >>> round(peak.value, 1), peak.low < peak.value < peak.high, peak.extrapolated
    (1.1, True, False)
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    extrapolated: bool = False

    @property
    def bias(self) -> str:
        """Which way its size errs, in words, if the truth lies all to one side of it."""
        if self.value is None or self.low is None or self.high is None:
            return ""
        edge = (self.high - self.low) / 50
        is_low, is_high = self.value - self.low < edge, self.high - self.value < edge
        return (
            "too small"
            if (is_low if self.value > 0 else is_high)
            else "too large" * (is_low or is_high)
        )


class Linear(NamedTuple):
    """A figure at each of some conditions, and its response to the coefficients."""

    value: Array
    changes: Array
    """A line for each change of the coefficients."""
    slip: Array
    """Where on the curve it is taken."""
    quantity: str | None
    """The output of which it is the size per unit load, if any."""
    defined: Mask


class Figure(NamedTuple):
    """A figure at each of some conditions, with its 95 % interval. NaN is undefined."""

    value: Array
    low: Array
    high: Array
    extrapolated: Mask

    def estimate(self, index: int = 0) -> Estimate:
        value, low, high = (
            None if np.isnan(x[index]) else float(x[index])
            for x in (self.value, self.low, self.high)
        )
        return Estimate(value, low, high, value is not None and bool(self.extrapolated[index]))


def linearised(
    tyre: Tyre, force: str, names: Sequence[str], changes: Array, at: Point | None = None
) -> dict[str, Linear]:
    """Return the figures of one force, and how each line of `changes` to `names` moves them.

    The members of `at` are numbers or flat arrays. By default it is the nominal load.
    """
    at = at or Point(tyre.nominal_load)
    peaks, sign = main_peaks(tyre, force, at), OUTPUTS[force].sign
    width, locked = _PEAK_WIDTH * peaks.slip, np.full_like(peaks.slip, -1.0)
    slips = np.array([peaks.slip - width, peaks.slip, peaks.slip + width, locked])
    where = at._replace(**{OUTPUTS[force].slip: slips})
    curve, slope = nudged(tyre, names, changes, where, [f"{force}0", STIFFNESS[force]])
    before, top, after, sliding = np.moveaxis(curve, 1, 0) * sign / at.Fz
    bend = before[0] - 2 * top[0] + after[0]
    shift = width * (before - after) / np.where(bend == 0, np.nan, 2 * bend)

    def figure(
        value: Array, moved: Array, slip: Array, of: str | None, defined: Mask | bool = True
    ) -> Linear:
        return Linear(value, (moved[1:] - moved[0]) / STEP, slip, of, np.full(len(slip), defined))

    stiffness = slope[:, 0] * sign / at.Fz
    # A lateral curve may flatten and never fall, and its top is still its grip.
    peak = figure(
        peaks.friction,
        np.sign(top[0]) * top,
        peaks.slip,
        f"{force}0",
        peaks.is_peak | (force == "Fy"),
    )
    if force == "Fy":
        turned = np.sign(stiffness[0]) * stiffness  # An imported set may have other axes.
        return {
            "cornering_stiffness": figure(turned[0], turned, 0 * locked, "Ky"),
            "lateral_friction": peak,
            "peak_slip_angle": figure(peaks.slip, shift, peaks.slip, None, peaks.is_peak),
        }
    return {
        "peak_friction": peak,
        "peak_slip": figure(peaks.slip, shift, peaks.slip, None, peaks.is_peak),
        "slip_stiffness": figure(stiffness[0], stiffness, 0 * locked, "Kx"),
        "locked_friction": figure(-sliding[0], -sliding, locked, "Fx0", reaches_lock(tyre)),
    }


def figures(
    tyre: Tyre, uncertainty: Uncertainty | None, at: Point, forces: Sequence[str] = FORCES
) -> dict[str, Figure]:
    """Return the figures of each force that a tyre has, at the conditions `at`.

    Its load, camber and pressure are numbers or flat arrays, and its slips are not read.
    """
    result: dict[str, Figure] = {}
    for force in (force for force in forces if force in tyre.outputs):
        result |= _figures_of(force, tyre, uncertainty, at)
    return result


def _figures_of(
    force: str, tyre: Tyre, uncertainty: Uncertainty | None, at: Point
) -> dict[str, Figure]:
    uncertainty = uncertainty or Uncertainty((), ())
    if uncertainty.has_posterior(force):
        found = linearised(tyre, force, (), np.empty((0, 0)), at)
        true = true_figures(tyre, uncertainty, force, at, found[PEAK_SLIP_OF[force]].value)
        names = PEAK_OF[force], PEAK_SLIP_OF[force], STIFFNESS_OF[force], "locked_friction"
        ends = dict(zip(names, true, strict=True))
    else:
        found = linearised(tyre, force, uncertainty.names, uncertainty.deviations, at)
        ends = _by_coefficients(force, tyre, uncertainty, at, found) if uncertainty.names else {}
    first, last = uncertainty.measured_slips(tyre, force)
    result: dict[str, Figure] = {}
    for name, (value, _, slip, _, defined) in found.items():
        least, most = ends.get(name, (value, value))
        # It holds the set's own figure too, and keeps that figure's sign. No width means that
        # the fit took the value as given, not that it is certain.
        sign = np.where(defined & (most != least) & np.isfinite(most), np.sign(value), np.nan)
        span = sign * [np.clip(least, 0, abs(value)), np.maximum(most, abs(value))]
        margin = _SHOWS_STIFFNESS * (slip == 0) + _SHOWS_LOCK * (slip == -1)
        beyond = (slip < first - margin) | (slip > last + margin)
        result[name] = Figure(np.where(defined, value, np.nan), span.min(0), span.max(0), beyond)
    return result


def _by_coefficients(
    force: str, tyre: Tyre, uncertainty: Uncertainty, at: Point, found: dict[str, Linear]
) -> dict[str, Ends]:
    """Return the figures' intervals, to first order, for a force that has no posterior."""
    reference, slip = uncertainty.reference(tyre), OUTPUTS[force].slip
    true = found if reference is tyre else linearised(reference, force, (), np.empty((0, 0)), at)
    ends = {}
    for name, (_, changes, _, quantity, _) in found.items():
        size, there = abs(true[name].value), at._replace(**{slip: true[name].slip})
        half, factor = NORMAL_95 * np.linalg.norm(changes, axis=0), np.ones(1)
        if quantity:
            half = uncertainty.discrepancy(tyre, there, quantity).half_width / at.Fz * (half > 0)
        elif spread := uncertainty.spread_of(force):
            factor = spread.peak_leeway(reference, there)
        ends[name] = Ends(
            np.minimum(size - half, size / factor), np.maximum(size + half, size * factor)
        )
    if force == "Fx":  # No sliding tyre grips better than at its peak, if that was measured.
        peak, (low, high) = found["peak_friction"], uncertainty.measured_slips(tyre, force)
        shown = peak.defined & (low <= peak.slip) & (peak.slip <= high)
        ceiling = np.where(shown, np.maximum(ends["peak_friction"].high, peak.value), np.inf)
        locked = ends["locked_friction"]
        ends["locked_friction"] = Ends(locked.low, np.minimum(locked.high, ceiling))
    return ends


def as_wide_as(stated: Mapping[str, Estimate], tyre: Tyre, uncertainty: Uncertainty) -> Uncertainty:
    """Return a covariance under which each stiffness and peak is as open as it is `stated` to be.

    A log's figures allow for more than its coefficients show, such as a peak that was not reached.
    """
    if uncertainty.posteriors or uncertainty.spreads or not uncertainty.names:
        return uncertainty
    lines = uncertainty.deviations
    for force in (force for force in FORCES if force in tyre.outputs):
        for name in (STIFFNESS_OF[force], PEAK_OF[force]):
            value, changes, *_ = linearised(tyre, force, uncertainty.names, lines)[name]
            changes = np.nan_to_num(changes[:, 0] / abs(value[0]))
            variance, wanted = (
                changes @ changes,
                (_half_share(stated[name], value[0]) / NORMAL_95) ** 2,
            )
            if 0 < variance < wanted:  # Further along the way in which the figure is open already.
                lines = np.vstack([lines, changes @ lines * np.sqrt(wanted - variance) / variance])
    covariance = tuple(map(tuple, (lines.T @ lines).tolist()))
    return replace(uncertainty, covariance=covariance, student_t=NORMAL_95)


def _half_share(stated: Estimate, own: float) -> float:
    """Return the wider side of an interval as a share of the figure, which may not be stated."""
    if stated.value is None:
        return 1 - stated.low / own if stated.low else _UNSHOWN
    ends = (end for end in (stated.low, stated.high) if end is not None)
    return max((abs(end / stated.value - 1) for end in ends), default=0.0)


def measured_figures(
    own: Sequence[OwnFigures], tyre: Tyre, at: Point, found: Mapping[str, Figure]
) -> dict[str, Array]:
    """Return the data's value of a tyre's figures `found`, or NaN where it has no sweep."""
    along, across, moment = (shown_at(own, output, at) for output in ("Fx", "Fy", "Mz"))
    shown = {
        "peak_friction": along.peaks[int(peak_side(tyre) > 0)],
        "braking_friction": along.peaks[0],
        "locked_friction": along.locked,
        "slip_stiffness": along.slope,
        "lateral_friction": np.fmax(*across.peaks),
        "cornering_stiffness": across.slope,
        "aligning_moment": np.fmax(*moment.peaks) * at.Fz,
        "trail": moment.slope,
    }
    return {name: x for name, x in shown.items() if name in found and not np.isnan(x).all()}


def holding(found: Mapping[str, Figure], measured: Mapping[str, Array]) -> dict[str, Figure]:
    """Return figures whose intervals, where they have one, reach to the data's own values."""
    result = dict(found)
    for name, values in measured.items():
        _, low, high, _ = found[name]
        ends = np.minimum(low, np.fmin(low, values)), np.maximum(high, np.fmax(high, values))
        result[name] = found[name]._replace(low=ends[0], high=ends[1])
    return result


def estimates(
    tyre: Tyre,
    uncertainty: Uncertainty | None,
    load: float | None = None,
    own: Sequence[OwnFigures] = (),
) -> dict[str, Estimate]:
    """Return the characteristics at a load [N], by default the nominal one.

    Their intervals hold any of the data's `own` figures there.
    """
    at = Point(load or tyre.nominal_load)
    found = figures(tyre, uncertainty, at)
    if own:
        found = holding(found, measured_figures(own, tyre, at._replace(p=tyre.own_point.p), found))
    result = dict.fromkeys(FIGURES_OF["Fx"], Estimate(None))
    names = (name for force in FORCES for name in FIGURES_OF[force] if name in found)
    return result | {name: found[name].estimate() for name in names}
