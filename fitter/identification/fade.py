"""How each axle's grip changes during a log: from lap to lap, and over the whole."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from fitter.arrays import NORMAL_95
from fitter.findings import Finding
from fitter.identification.evidence import LogEvidence
from fitter.identification.laps import pieces
from fitter.identification.recurrence import AXLES
from fitter.identification.unknowns import grip_drift
from fitter.results.figures import Estimate
from fitter.results.identification import Lap

_CHANGE = 0.15  # How far a lap's grip may be from the rest's, as a standard deviation.
_SHOWN = 0.1  # Half of the widest interval at which a lap still shows its grip, as a share.
_NOTABLE = {"fade": 0.015, "drift": 0.03}  # Of the grip, and of the stiffness.


def grip_by_lap(evidence: LogEvidence, peaks: Mapping[str, float | None]) -> tuple[Lap, ...]:
    """Return each axle's lateral peak in each lap, where the sets' own are `peaks`.

    All else is held as it was found, so the intervals are for comparing one lap with another.
    """
    search = evidence.search
    keys = [f"{axle}.{search.curves.peak_name('Fy')}" for axle in AXLES]
    if "Fy" not in search.terms or not any(peaks.values()) or set(keys) - search.plan.places.keys():
        return ()
    grid = search.terms["Fy"].grid
    found = list(pieces(grid, search.signals.logs, search.vehicle.scale))
    if len(found) < 2:
        return ()
    edges = [*(piece.first for piece in found), grid.rows]
    places = [search.plan.places[key] for key in keys]
    spreads = np.array([search.plan.free[place].spread for place in places])
    laps, columns = [], grid.columns
    grams = search.term_grams("Fy", search.x, parts=np.array(edges[:-1]))
    for piece, gram, stop in zip(found, grams, edges[1:], strict=True):
        own = gram[np.ix_(places, places)] / np.outer(spreads, spreads)
        covariance = np.linalg.inv(own + np.eye(2) / _CHANGE**2)
        changes = -covariance @ (gram[places, -1] / spreads)
        before_end, figures = columns["before_end"][piece.first : stop].mean(), []
        for axle, change, variance in zip(AXLES, changes, np.diag(covariance), strict=True):
            peak, half = peaks[axle], NORMAL_95 * math.sqrt(variance)
            if peak is None or half > _SHOWN:
                figures.append(Estimate(None))
                continue
            peak *= (1 - grip_drift(search.values, axle) * before_end) * math.exp(change)
            value, low, high = (float(peak * math.exp(x)) for x in (0, -half, half))
            figures.append(Estimate(value, low, high))
        log = search.signals.logs[int(columns["log"][piece.first])]
        start, end = (float(columns["t"][row] - log["t"][0]) for row in (piece.first, stop - 1))
        laps.append(Lap(piece.kind, log.name, start, end, *figures))
    return tuple(laps) if any(lap.front.value or lap.rear.value for lap in laps) else ()


def drift_findings(evidence: LogEvidence) -> Iterator[Finding]:
    """Say what changed during the log, beyond doubt and by enough to matter."""
    search = evidence.search
    if "Fy" not in search.terms:
        return
    varied = search.plan.varied(search.x)
    drifts = {f"{axle} axle's grip": ("fade", grip_drift(varied, axle)) for axle in AXLES}
    drifts["tyres' stiffness"] = "drift", varied["stiffness_drift"]
    span = search.terms["Fy"].grid.columns["before_end"].max()
    for what, (code, drift) in drifts.items():
        value, half = (span * x for x in evidence.of(drift))
        if abs(value) > max(half, _NOTABLE[code]):
            change = value / (1 - value)  # A drift is a share of the value at the end.
            text = (
                f"The {what} changed by {change:+.1%} (±{half:.1%}) during the log, as warmth or "
                "wear does. The sets are as at its end."
            )
            yield Finding(code, "note", text)
