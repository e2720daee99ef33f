"""Undoes the ripple, the lag and the warm-up that were found in a recording, and names them."""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array, Indices, quantile
from fitter.findings import Finding, option
from fitter.fitting.data.layout import SAMPLE
from fitter.fitting.data.ripple import without_ripple
from fitter.fitting.data.runs import SLIP_BLUR, RigRun, channel_of, clipped_channel
from fitter.fitting.data.smoothing import blurred, delayed, despiked, lagged
from fitter.fitting.data.timing import find_breaks, row_length, row_time, speed_ratio
from fitter.measurement import Measurement
from fitter.results.fit import Correction
from fitter.tyres.point import FORCE_OF, OUTPUTS

_CAUSES = {"delay": "a delay", "filter": "a filter", "relaxation": "the tyre's relaxation"}


def corrected(run: RigRun, correction: Correction) -> RigRun:
    """Return a run with no ripple or warm-up, and each force beside the slip that caused it."""
    part, swept, _ = run
    if correction.ripple or correction.lag:  # Its sweeps are not to be found anew.
        part = part.with_channels({"sweep": part.sweep.astype(np.float64)})
    if correction.ripple:
        part = part.with_channels(without_ripple(run, correction.ripple))
    if correction.lag:
        channels, run = dict(part.channels), run._replace(part=part)
        if correction.lag_rivals and "filter" in (correction.lag_kind, *correction.lag_rivals):
            # A filter blurs the curve over its lag, and the others do not.
            rate = quantile(np.abs(np.diff(part[swept][: 10 * SAMPLE])))
            channels[SLIP_BLUR] = np.broadcast_to(correction.lag * rate / np.sqrt(2), len(part))
        if correction.lag_kind == "filter":
            breaks = find_breaks(part[swept], part.channels.get("Fz"))
            known = np.ones(len(part), dtype=bool)
            known[breaks[1:-1]] = False
            part = replace(part, channels=channels | _unfiltered(run, correction.lag, breaks))
            part = part.keep(known, "the filter still holds the sweep before")
        else:
            channels[swept] = felt_slip(part[swept], correction, speed_ratio(part))
            part = replace(part, channels=channels)
    if correction.warm_up:
        part = part.keep(~np.isin(part.sweep, correction.warm_up), "warm-up sweep")
    return run._replace(part=part)


def describe(part: Measurement, correction: Correction) -> list[Finding]:
    """Name what was allowed for in one run."""
    findings = []
    if frequency := correction.ripple:
        text = f"{part.name}: removed wheel ripple at {frequency:.2g} Hz."
        findings.append(Finding("ripple", "note", text, f"{option('keep_ripple')} keeps it."))
    if sweeps := correction.warm_up:
        which = f"sweep {sweeps[0]}" if len(sweeps) == 1 else f"sweeps {sweeps[0]}-{sweeps[-1]}"
        text = (
            f"{part.name}: left out {which} as warm-up, since later sweeps at such loads grip more."
        )
        remedy = f"{option('keep_warm_up')} keeps them."
        findings.append(Finding("warm-up", "warning", text, remedy))
    if lag := correction.lag:
        amount = f"{abs(lag):.1f} rows"
        if step := row_time(part):
            amount += f" ({1e3 * abs(lag) * step:.0f} ms)"
        cause = " or ".join(_CAUSES[kind] for kind in (correction.lag_kind, *correction.lag_rivals))
        if length := relaxation_length(part, correction):
            cause += f" over {length:.2g} m"
        way = "lags" if lag > 0 else "leads"
        text = f"{part.name}: the force {way} the slip by {amount}, through {cause}."
        remedy = f"This lag is corrected; {option('no_lag')} turns that off."
        findings.append(Finding("lag", "warning", text, remedy))
    return findings


def given_relaxation(part: Measurement, length: float | None) -> Correction:
    """Return the lag of a relaxation length [m], where the rows have a time and a speed."""
    if not (length and (step := row_length(part))):
        return Correction()
    return Correction(lag=length / step, lag_kind="relaxation")


def relaxation_length(part: Measurement, correction: Correction) -> float | None:
    """Return the distance [m] over which the force relaxes, if that is what its lag is."""
    return (correction.lag_kind == "relaxation" and correction.lag * row_length(part)) or None


def felt_slip(
    slip: Array, correction: Correction, speed: Array | float, breaks: Indices | None = None
) -> Array:
    """Return the slip that the force answers to. `speed` is over the usual one."""
    breaks = find_breaks(slip) if breaks is None else breaks
    if correction.lag_kind == "relaxation":  # The tread relaxes over a distance, not a time.
        return lagged(slip, correction.lag / speed, breaks)
    return delayed(slip, correction.lag, breaks)


def _unfiltered(run: RigRun, lag: float, breaks: Indices) -> dict[str, Array]:
    """Return each output as it was before a first-order filter: y + lag·Δy.

    Δy is smoothed, or its noise would swamp the rows, but over less than the rise lasts.
    """
    part, result = run.part, {}
    force = despiked(part[channel_of(part, FORCE_OF[run.swept])])
    reach = max(int(lag), 1)
    fastest = quantile(np.abs(force[reach:] - force[:-reach]), 0.98) / reach
    width = max(min(lag / 2, np.abs(force).max() / (8 * fastest + 1e-300)), 0.6)
    for output in OUTPUTS:
        if (channel := channel_of(part, output)) not in part:
            continue
        smooth = []
        for values in np.split(part[channel], breaks[1:-1]):
            steps = np.diff(despiked(values), prepend=values[0])
            steps[0] = steps[min(1, len(steps) - 1)]
            # Blurring what a first blur has missed restores the bends that it rounded off.
            once = blurred(steps, width)
            smooth.append(once + blurred(steps - once, width))
        unclipped = 1 - part.channels.get(clipped_channel(output), 0)
        result[channel] = part[channel] + lag * np.concatenate(smooth) * unclipped
    return result
