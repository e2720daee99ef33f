"""How each axle's grip changes during a log: from lap to lap, and over the whole."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from fitter.arrays import NORMAL_95
from fitter.findings import Finding
from fitter.identification import keys
from fitter.identification.evidence import LogEvidence
from fitter.identification.laps import pieces
from fitter.identification.unknowns import grip_drift
from fitter.identification.wheels import Axle
from fitter.results.figures import Estimate
from fitter.results.identification import Lap
from fitter.symbolic.tracing import Value

_CHANGE = 0.15  # How far a lap's grip may be from the rest's, as a standard deviation.
_SHOWN = 0.1  # Half of the widest interval at which a lap still shows its grip, as a share.
_NOTABLE_GRIP, _NOTABLE_STIFFNESS = 0.015, 0.03  # Changes during a log, as shares.


def grip_by_lap(evidence: LogEvidence, peaks: Mapping[Axle, float | None]) -> tuple[Lap, ...]:
    """Return each axle's lateral peak in each lap, where the sets' own are `peaks`.

    All else is held as it was found, so the intervals are for comparing one lap with another.
    """
    estimator = evidence.estimator
    plan, term = estimator.plan, estimator.cornering
    peak_keys = [keys.tyre(estimator.curves.peak_name("Fy"), axle) for axle in Axle]
    if not term or not any(peaks.values()) or set(peak_keys) - plan.places.keys():
        return ()
    found = list(pieces(term.grid, estimator.signals.logs, estimator.vehicle.scale))
    if len(found) < 2:
        return ()
    firsts = [piece.first for piece in found]
    places = [plan.places[key] for key in peak_keys]
    spreads = np.array([plan.free[place].spread for place in places])
    laps, logged, values = [], term.inputs.logged, estimator.values
    grams = estimator.grams(term, estimator.x, parts=np.array(firsts))
    for piece, gram, stop in zip(found, grams, [*firsts[1:], term.grid.rows], strict=True):
        # One step of Newton's method on this lap alone, in the logarithms of the two peaks.
        own = gram[np.ix_(places, places)] / np.outer(spreads, spreads)
        covariance = np.linalg.inv(own + np.eye(2) / _CHANGE**2)
        changes = -covariance @ (gram[places, -1] / spreads)
        to_come, figures = term.inputs.drift_to_come[piece.first : stop].mean(), []
        for axle, change, variance in zip(Axle, changes, np.diag(covariance), strict=True):
            peak, half = peaks[axle], NORMAL_95 * math.sqrt(variance)
            if peak is None or half > _SHOWN:
                figures.append(Estimate(None))
                continue
            peak *= (1 - grip_drift(values, axle) * to_come) * math.exp(change)
            value, low, high = (float(peak * math.exp(x)) for x in (0, -half, half))
            figures.append(Estimate(value, low, high))
        log = estimator.signals.logs[logged.log[piece.first]]
        start, end = (float(logged.time[row] - log["t"][0]) for row in (piece.first, stop - 1))
        laps.append(Lap(piece.kind, log.name, start, end, *figures))
    return tuple(laps) if any(lap.front.value or lap.rear.value for lap in laps) else ()


def drift_findings(evidence: LogEvidence) -> Iterator[Finding]:
    """Say what changed during the log, beyond doubt and by enough to matter."""
    estimator = evidence.estimator
    if not estimator.cornering:
        return
    perturbed = estimator.plan.perturbed(estimator.x)
    span = estimator.cornering.inputs.drift_to_come.max()

    def described(what: str, drift: Value, notable: float) -> str | None:
        value, margin = (span * x for x in evidence.with_margin(drift))
        if not abs(value) > max(margin, notable):
            return None
        change = value / (1 - value)  # A drift is a share of the value at the end.
        return (
            f"The {what} changed by {change:+.1%} (±{margin:.1%}) during the log, perhaps from "
            "temperature or wear. The sets describe the end of the log."
        )

    for axle in Axle:
        if text := described(f"{axle} axle's grip", grip_drift(perturbed, axle), _NOTABLE_GRIP):
            yield Finding("fade", "note", text)
    if text := described("tyres' stiffness", perturbed[keys.STIFFNESS_DRIFT], _NOTABLE_STIFFNESS):
        yield Finding("drift", "note", text)
