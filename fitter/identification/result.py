"""Gathers an identification's sets, quantities and findings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fitter.findings import Finding, option, worst
from fitter.identification import keys
from fitter.identification.axle_curves import TERMS
from fitter.identification.axles import axle_set
from fitter.identification.estimation import Estimator
from fitter.identification.evidence import LogEvidence
from fitter.identification.fade import drift_findings, grip_by_lap
from fitter.identification.free_runs import RunJudgement
from fitter.identification.keys import Part, Settings
from fitter.identification.unknowns import FURTHEST
from fitter.identification.vehicle_file import identified_settings, set_name
from fitter.identification.wheels import Axle
from fitter.results.figures import Estimate
from fitter.results.identification import BODY, Identification, IdentifiedQuantity, setting_in_words
from fitter.text import number
from fitter.vehicle.options import IDENTIFIED

_VAGUE_HEIGHT = 1.3  # The ratio of its interval's ends, beyond which load transfer is in doubt.
_UNUSUAL = 0.5 * FURTHEST
_MOST_FRICTION = 2.6  # More than a racing slick gives.
# These act only through the force that load transfer costs an axle, so they take up any error in
# the tyres' load terms. The curvature of the cost then gives an interval that misses the truth.
_EFFECTIVE = (keys.TRACK, keys.ROLL_SHARE)
_BRIEF = 250  # Rows. Fewer leave too little to hold out.


def gathered(
    evidence: LogEvidence, runs: Mapping[str, RunJudgement], name: str, settings: Settings
) -> Identification:
    estimator, logs = evidence.estimator, tuple(evidence.estimator.signals.logs)
    errors = tuple(error for run in runs.values() for error in run.errors)
    shared = (
        *estimator.findings,
        *(finding for run in runs.values() for finding in run.findings),
        *_cautions(evidence),
        *drift_findings(evidence),
        *_notes(evidence),
    )
    followed = {force: run.is_followed for force, run in runs.items()}
    sets = {axle: axle_set(evidence, axle, followed=followed) for axle in Axle}
    rows_read, rows_used = sum(log.rows_read for log in logs), _rows_used(estimator)
    fits = {
        axle: replace(
            own.fit,
            name=set_name(name, axle),
            verdict=worst(finding.level for finding in (*own.fit.findings, *shared)),
            findings=(*own.fit.findings, *shared, _partner(set_name(name, axle.other))),
            by_output=errors,
            rows_read=rows_read,
            rows_used=rows_used,
            left_out={"at rest, or with nothing to show": rows_read - rows_used},
            measurements=logs,
        )
        for axle, own in sets.items()
    }
    every = (*(finding for own in sets.values() for finding in own.fit.findings), *shared)
    peaks = {
        axle: fit.characteristics.get("lateral_friction", Estimate(None)).value
        for axle, fit in fits.items()
    }
    return Identification(
        name=name,
        front=fits[Axle.FRONT],
        rear=fits[Axle.REAR],
        verdict=worst(finding.level for finding in every),
        findings=every,
        errors=errors,
        quantities=_quantities(evidence),
        vehicle=identified_settings(settings, estimator, name),
        body={key: getattr(estimator.vehicle.body, key) for key in BODY},
        laps=grip_by_lap(evidence, peaks),
        traces=tuple(trace for run in runs.values() for trace in run.traces),
        clouds=tuple(cloud for own in sets.values() for cloud in own.clouds),
    )


def _partner(name: str) -> Finding:
    text = (
        f"The other axle's set is {name}. To simulate both, give {option('vehicle', IDENTIFIED)}, "
        f"or {option('replay')} to follow their log."
    )
    return Finding("partner", "note", text)


def _cautions(evidence: LogEvidence) -> Iterator[Finding]:
    estimator, values = evidence.estimator, evidence.estimator.values
    if not evidence.converged:
        yield Finding("not-converged", "caution", "The search stopped before it had converged.")
    if sum(term.grid.rows for term in estimator.terms.values()) < _BRIEF:
        text = "The log is too short for cross-validation, so the intervals may be too narrow."
        yield Finding("brief-log", "caution", text)
    for key, score in zip(estimator.plan.places, estimator.x, strict=True):
        if abs(score) > _UNUSUAL:
            yield Finding(
                "unusual",
                "caution",
                f"{key} came out at {number(values[key], 3)}, which is implausible.",
                f"Check the log's channels, or fix it with {option('fix', f'{key}=VALUE')}.",
            )
    peak = max(estimator.curves.size(values, Axle.FRONT, force).peak for force in estimator.terms)
    if peak > _MOST_FRICTION:
        text = f"The friction came out at {number(peak, 2)}, which is implausible."
        yield Finding("unusual", "caution", text, "Check the log's rate and its units.")


def _notes(evidence: LogEvidence) -> Iterator[Finding]:
    """Say what the sets are, and what they rest on."""
    estimator, found_whole = evidence.estimator, evidence.estimator.curves.found_whole
    for force in found_whole if estimator.curves.start else ():
        text = (
            f"The set to start from has no {force}, so that curve was found from the log alone. "
            "The sets therefore refer to the loads on this vehicle's wheels."
        )
        yield Finding("start-lacks-force", "warning", text, output=force)
    if not found_whole:
        text = (
            "The sets are the starting tyre, scaled in grip and stiffness. The stiffness factor "
            "includes any compliance that the vehicle file leaves out."
        )
    else:
        text = (
            "The sets are effective axle characteristics, per wheel. They include any compliance "
            "and camber that the vehicle file leaves out. The lateral peak friction shown is the "
            "whole axle's, with load transfer."
        )
    yield Finding("axle-curves", "note", text)
    if evidence.cornering and not estimator.has_sideslip:
        text = (
            "Sideslip was not logged, so the cornering stiffnesses come from the yaw response. "
            "Both may have the same bias, which can exceed their intervals."
        )
        yield Finding("no-sideslip", "note", text)
    yield from evidence.body_roll.findings()
    yield from _load_transfer_findings(evidence)
    if evidence.straight and keys.CENTRE_HEIGHT in estimator.plan.places:
        low, high = evidence.interval(keys.CENTRE_HEIGHT)
        if high > _VAGUE_HEIGHT * low:
            text = "The longitudinal curves depend on the CG height, which is poorly identified."
            remedy = "Give body.centre_height, if it is known."
            yield Finding("height-vague", "note", text, remedy)


def _load_transfer_findings(evidence: LogEvidence) -> Iterator[Finding]:
    """Say that a fitted track and roll share are no measurements, and if they lift a wheel."""
    sought = [str(key) for key in _EFFECTIVE if key in evidence.estimator.plan.places]
    if not (sought and (runs := evidence.cornering)):
        return
    names = " and ".join(map(setting_in_words, sought))
    text = f"The fit cannot tell the {names} from the tyres' load sensitivity"
    remedy = f"Give {' and '.join(sought)}, if known."
    if any(loads[runs.term.counted].min() <= 0 for loads in runs.fitted.load):
        text += ". With the values found, the car lifts a wheel, which yours may not."
        yield Finding("wheel-lift", "warning", text, remedy)
    elif any(map(evidence.shows, _EFFECTIVE)):
        yield Finding("load-transfer", "note", f"{text}, so they may be far off.", remedy)


def _quantities(evidence: LogEvidence) -> dict[str, IdentifiedQuantity]:
    estimator, values, found = evidence.estimator, evidence.estimator.values, {}
    scale_factors = {name for terms in TERMS.values() for name in terms.scale_factors}
    for one in estimator.quantities:
        key, low, high = one.key, None, None
        if key.part is Part.TYRE and key.name not in scale_factors:
            continue  # The sets have these.
        if key in estimator.plan.places:
            low, high = evidence.interval(key)
            basis = "log" if evidence.shows(key) else "usual"
            if key in _EFFECTIVE and basis == "log":
                low = high = None
        else:
            basis = "given" if key in estimator.stated | estimator.fixed else "log"
        found[str(key)] = IdentifiedQuantity(values[key], low, high, one.unit, basis)
    return found


def _rows_used(estimator: Estimator) -> int:
    """Return how many of the logs' own rows lie in a stretch."""
    logs = estimator.signals.logs
    marks = [np.zeros(len(log), dtype=bool) for log in logs]
    for grid in (term.grid for term in estimator.terms.values()):
        for start, stop in zip(grid.starts, grid.stops, strict=True):
            index, times = grid.logged.log[start], grid.logged.time
            ends = times[start] - grid.step / 2, times[stop - 1] + grid.step / 2
            marks[index][slice(*np.searchsorted(logs[index]["t"], ends))] = True
    return sum(int(own.sum()) for own in marks)
