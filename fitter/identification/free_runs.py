"""Judges an identification by how its runs follow the log, with the limits of `validate`."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask, quantile
from fitter.findings import Finding, Verdict
from fitter.identification.estimation import Term
from fitter.identification.evidence import CorneringRuns, LogEvidence, StraightRuns
from fitter.results.goodness import Residuals
from fitter.results.identification import CHANNELS, LoggedChannel
from fitter.text import number
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.studies.grading import graded
from fitter.vehicle.studies.replay import LIMITS, SERIES_OF, Miss

_WORST = 0.03  # Of the rows. Near a spin, the least difference grows without bound.
_LOST = 1e3  # Stands for a run that has overflowed.
_SPUN = math.radians(30)  # Of sideslip.


class _Channel(NamedTuple):
    """One channel, in the rows that have it and that count."""

    held_out: LoggedChannel
    fitted: Array
    has_spun: Mask
    step: float
    """[s]"""


class _Error(NamedTuple):
    rms: float
    """Without vibration, in SI units."""
    share: float
    """Of the logged peak."""
    verdict: Verdict


class RunJudgement(NamedTuple):
    """Of the rows that show one force."""

    is_followed: bool
    """Whether the fit follows at least the rows that it was fitted to."""
    traces: list[LoggedChannel]
    errors: list[Residuals]
    findings: list[Finding]


def judge_runs(evidence: LogEvidence) -> dict[str, RunJudgement]:
    """Return a judgement for each force that the logs show."""
    scale, found = evidence.estimator.vehicle.scale, {}
    if runs := evidence.cornering:
        spun = _spun(runs)
        spins = list(_spins(spun[runs.term.counted].mean()))
        found["Fy"] = _judged("Fy", _cornering_channels(runs, spun), scale, spins)
    if evidence.straight:
        found["Fx"] = _judged("Fx", _straight_channels(evidence.straight), scale, [])
    return found


def _cornering_channels(runs: CorneringRuns, spun: Mask) -> Iterator[_Channel]:
    term, logged = runs.term, runs.term.inputs.logged
    fitted, free = runs.fitted.simulated, runs.held_out.simulated
    for name, has, *values in (
        ("yaw_rate", 1.0, logged.yaw_rate, fitted.yaw_rate, free.yaw_rate),
        ("sideslip", logged.has_sideslip, logged.sideslip, fitted.sideslip, free.sideslip),
        ("ay", logged.has_ay, logged.ay, fitted.ay, free.ay),
    ):
        yield _channel(name, term, term.counted & np.greater(has, 0), spun, *values)


def _straight_channels(runs: StraightRuns) -> Iterator[_Channel]:
    term, never = runs.term, np.zeros(runs.term.grid.rows, dtype=bool)
    values = term.inputs.logged.ax, runs.fitted.ax, runs.held_out.ax
    yield _channel("ax", term, term.counted, never, *values)


def _channel(
    name: str, term: Term, rows: Mask, spun: Mask, logged: Array, fitted: Array, held_out: Array
) -> _Channel:
    fitted, held_out = (
        np.nan_to_num(run[rows], nan=_LOST).astype(np.float64) for run in (fitted, held_out)
    )
    logs, times = term.grid.logged.log[rows].astype(np.float64), term.grid.logged.time[rows]
    trace = LoggedChannel(name, logs, times, logged[rows], held_out)
    return _Channel(trace, fitted, spun[rows], term.grid.step)


def _judged(
    force: str, channels: Iterator[_Channel], scale: Scale, findings: list[Finding]
) -> RunJudgement:
    is_followed, traces, errors = True, [], []
    for channel in (one for one in channels if len(one.fitted) > 1):
        trace = channel.held_out
        fitted = channel.fitted - trace.logged
        is_followed &= _error(channel, fitted, trace.logged, scale).verdict != "poor"
        # A spin would outweigh all else, and has a finding of its own.
        kept = ~channel.has_spun | (np.count_nonzero(~channel.has_spun) < 2)
        held_out = (trace.simulated - trace.logged)[kept]
        error = _error(channel, held_out, trace.logged[kept], scale)
        label, unit, per_si = CHANNELS[trace.channel]
        traces.append(trace)
        errors.append(
            Residuals(
                label=label,
                rows=len(fitted),
                rmse=_rms(fitted) * per_si,
                unit=unit,
                held_out_rmse=_rms(held_out) * per_si,
                verdict=error.verdict,
            )
        )
        text = (
            f"In cross-validation, the RMS error in {label} is "
            f"{number(error.rms * per_si, 2)} {unit}, or {error.share:.1%} of its peak, not "
            "counting vibration."
        )
        remedy = "Check the vehicle's figures and the log's units, and leave out kerbs and spins."
        remedy = "" if error.verdict == "good" else remedy
        findings.append(Finding("held-out", error.verdict, text, remedy, force))
    return RunJudgement(is_followed, traces, errors, findings)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _error(channel: _Channel, residuals: Array, logged: Array, scale: Scale) -> _Error:
    name, limit = SERIES_OF[channel.held_out.channel], quantile(np.abs(residuals), 1 - _WORST)
    times = channel.step * np.arange(len(residuals), dtype=np.float64)
    miss = Miss.of(name, times, np.clip(residuals, -limit, limit), logged, scale)
    return _Error(miss.rms, miss.rms / miss.peak, graded(miss.rms / miss.peak, LIMITS[name]))


def _spun(runs: CorneringRuns) -> Mask:
    """Mark the rows of each free run in which the vehicle spun, though the logged one did not."""
    marks = np.zeros(runs.term.grid.rows, dtype=bool)
    for leg in runs.term.legs():
        free, fitted = (
            np.abs(run.state.sideslip[leg.start : leg.stop]).max()
            for run in (runs.held_out, runs.fitted)
        )
        marks[leg.start : leg.stop] = not free < max(_SPUN, 2 * fitted)
    return marks


def _spins(share: float) -> Iterator[Finding]:
    if share:
        yield Finding(
            "spins",
            "poor" if share > 0.5 else "caution",
            f"Simulated open loop, the vehicle spins in {share:.0%} of the test segments, "
            "which the errors leave out. The rear's peak is too low, or only the driver kept the "
            "vehicle straight.",
            output="Fy",
        )
