"""Prepares measurements for a fit, a score or a plot: the one place that changes a user's rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.fitting.data.clipping import with_clipping
from fitter.fitting.data.corrections import corrected, describe, given_relaxation
from fitter.fitting.data.grip import find_warm_up
from fitter.fitting.data.lag import find_lag
from fitter.fitting.data.layout import Sweeps
from fitter.fitting.data.ripple import find_ripple
from fitter.fitting.data.runs import RigRun, find_runs, swept_slip
from fitter.fitting.data.slip_faults import with_slip_treated
from fitter.fitting.options import RigOptions
from fitter.measurement import Measurement
from fitter.results.fit import Correction
from fitter.tyres.point import FORCE_OF, INPUTS


class Prepared(NamedTuple):
    runs: list[RigRun]
    """One for each measurement, or two if it holds both kinds of run. Some may be empty."""
    corrections: tuple[Correction, ...]
    """One for each run."""
    findings: list[Finding]

    @property
    def parts(self) -> list[Measurement]:
        return [run.part for run in self.runs if len(run.part)]


def prepare(
    measurements: Sequence[Measurement],
    inputs: Collection[str],
    options: RigOptions,
    pressure: float | None = None,
    known: Sequence[Correction] = (),
) -> Prepared:
    """Return the rows that a model with these inputs can describe, with the rig's faults treated.

    `pressure` is as for `find_runs`. Corrections that are `known` are not looked for again.
    """
    measurements, findings = _without_offset(measurements, options)
    runs, narrowed = find_runs(measurements, inputs, pressure)
    findings += narrowed
    for index, run in enumerate(runs):
        runs[index], done = with_slip_treated(run)
        findings += done
    runs, done = with_clipping(runs)
    findings += done
    if len(known) == len(runs):
        treated = [(corrected(run, each), each) for run, each in zip(runs, known, strict=True)]
    else:
        from fitter.compiled import in_parallel  # Deferred: a plot knows them, and needs no Numba.

        with np.errstate(all="ignore"):
            treated = in_parallel(partial(_found_and_corrected, options=options), runs)
    for run, (_, correction) in zip(runs, treated, strict=True):
        findings += describe(run.part, correction)
    return Prepared([run for run, _ in treated], tuple(each for _, each in treated), findings)


def _found_and_corrected(run: RigRun, options: RigOptions) -> tuple[RigRun, Correction]:
    """Ripple hides a lag, and a lag makes every sweep look off. So they go in this order."""
    ripple = 0.0 if options.keep_ripple else find_ripple(run)
    run = corrected(run, Correction(ripple=ripple))
    lag = given_relaxation(run.part, options.relaxation_lengths.get(FORCE_OF[run.swept]))
    # The other two show only between sweeps at one setting.
    if not (run.recorded and (sweeps := Sweeps.of(run)).are_repeated):
        return corrected(run, lag), replace(lag, ripple=ripple)
    lag = lag if lag.lag or options.no_lag else find_lag(run, sweeps)
    run = corrected(run, lag)
    cold = () if options.keep_warm_up else find_warm_up(run)
    return corrected(run, Correction(warm_up=cold)), replace(lag, warm_up=cold, ripple=ripple)


def _without_offset(
    measurements: Sequence[Measurement], options: RigOptions
) -> tuple[Sequence[Measurement], list[Finding]]:
    """Take out what the user says that a slip sensor reads at zero slip."""
    if not options.slip_offset:
        return measurements, []
    name, offset = options.offset_of({swept_slip(part) for part in measurements})
    shown = INPUTS[name]
    if not any(name in part for part in measurements):
        raise DataError(f"{option('slip_offset')} is a {shown.label}, and the data has none.")
    text = f"Removed an offset of {shown.shown(offset)} from the {shown.label}, as you asked."
    return [
        part.with_channels({name: part[name] - offset}) if name in part else part
        for part in measurements
    ], [Finding("slip-offset", "note", text)]
