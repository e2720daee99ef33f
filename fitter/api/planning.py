"""What to measure next, and what a design must allow for. Both come from a set's posterior."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from fitter.api.exchange import as_set
from fitter.api.options import DrawOptions, PlanOptions
from fitter.errors import DataError
from fitter.findings import Finding, command, option
from fitter.options import takes
from fitter.results.draws import Draws
from fitter.results.fit import Fit, SetLike
from fitter.results.sweep_plan import Sweep, SweepPlan
from fitter.results.uncertainty import Inherited
from fitter.tyres.characteristics import find_peaks, pure_force
from fitter.tyres.point import FORCE_OF, FORCES, INPUTS, Point, Span
from fitter.tyres.tyre import Tyre

MOST_SETTINGS = 500  # Combinations of levels. A thorough test has 75.
_FAR_LOAD = 50  # A load this many times off the nominal one is in another unit.
_NEAR_PEAK = 0.97  # Of the peak. A curve that ends below this is still rising.
_LITTLE_GAIN = (
    0.9  # Of the accuracy: sweeps that leave more than this are not worth the rig's time.
)


@takes(PlanOptions)
def plan(subject: SetLike, sweeps: int | None = None, **options: Any) -> SweepPlan:
    """Choose the sweeps that would improve a set's accuracy most.

    The options say what the rig can set. With none, the first sweep is the one that the set advises
    under "Measure next".

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set. With `fresh`, it stands for a similar tyre that has not been measured.

    Returns
    -------
    SweepPlan
        The sweeps in running order, each with the accuracy to expect after it.

    Examples
    --------
    >>> plan = fitter.plan("dry", sweeps=6, loads=["2 kN", "4 kN"])
    >>> len(plan), sorted({sweep.Fz for sweep in plan})
    (6, [2000.0, 4000.0])
    """
    from fitter.fitting.judge.planning import planned  # Deferred, with SciPy and Numba behind it.
    from fitter.fitting.judge.rig import Rig, design_spaces

    fit, asked = as_set(subject), PlanOptions.of(sweeps=sweeps, **options)
    tyre, uncertainty = fit.tyre, fit.uncertainty
    if isinstance(uncertainty, Inherited):  # It is the tyre that is measured, whatever its model.
        tyre, uncertainty = uncertainty.source, uncertainty.of_source
    if set(FORCES).isdisjoint(tyre.outputs):
        raise DataError(f"{fit.name} has neither a longitudinal nor a lateral force.")
    given = {"Fz": asked.loads, "gamma": asked.cambers, "p": asked.pressures}
    levels = {name: sorted(set(values)) for name, values in given.items() if values}
    if (count := prod(map(len, levels.values()))) > MOST_SETTINGS:
        raise DataError(f"These make {count:,} settings. List at most {MOST_SETTINGS}.")
    for load in asked.loads:
        if not 1 / _FAR_LOAD < load / tyre.nominal_load < _FAR_LOAD:
            raise DataError(
                f"A load of {load:g} N lies far from the set's {tyre.nominal_load:.4g} N. Give it "
                f"with its unit, as in {option('loads', '4kN')}."
            )
    spans = {"kappa": asked.slips, "alpha": asked.slip_angles}
    rig = Rig(levels, {name: span for name, span in spans.items() if span})
    posteriors = uncertainty.posteriors if uncertainty else ()
    fresh = asked.fresh or not posteriors
    with np.errstate(all="ignore"):
        found = list(design_spaces(tyre, posteriors, fit.findings, rig, fresh))
        now, chosen = planned(found, asked.sweeps, fit.accuracy)
    findings = [*_short_of_the_peak(tyre, rig.slips)]
    findings += [] if fresh else _diminishing(fit, chosen, now)
    if not posteriors:
        text = (
            f"{fit.name} has no record of a rig's sweeps, so the plan assumes a typical "
            "rig's noise and a typical model error."
        )
        findings.append(Finding("no-posterior", "note", text))
    inputs = tyre.formula_alone().definition.inputs
    if lacking := [INPUTS[n].label for n, x in levels.items() if len(x) > 1 and n not in inputs]:
        text = f"The {tyre.model} model has no terms for {' or '.join(lacking)}."
        remedy = f"Fit these sweeps with {option('model', 'mf61')}."
        findings.append(Finding("needs-terms", "warning", text, remedy))
    return SweepPlan(
        name=fit.name,
        sweeps=tuple(chosen),
        accuracy=None if fresh else now,
        findings=tuple(findings),
    )


def _diminishing(fit: Fit, sweeps: Sequence[Sweep], now: float) -> Iterator[Finding]:
    is_missed = any(finding.code == "flexible-is-better" for finding in fit.findings)
    if is_missed and sweeps[-1].accuracy > _LITTLE_GAIN * now:
        text = "The model cannot follow this tyre's curve, so more sweeps hardly cut the error."
        yield Finding("little-gain", "note", text, f"{option('model', 'flexible')} follows it.")


def _short_of_the_peak(tyre: Tyre, slips: Mapping[str, Span]) -> Iterator[Finding]:
    for slip, (low, high) in slips.items():
        if (force := FORCE_OF[slip]) in tyre.outputs:
            at, side = Point(tyre.nominal_load), 1 if high > -low else -1
            reached = abs(pure_force(tyre, force, max(low, high, key=abs), at.Fz)) / at.Fz
            place, peak, _ = (x[0] for x in find_peaks(tyre, force, side, at))
            if abs(place) > max(high, -low) and reached < _NEAR_PEAK * peak:
                text = f"These sweeps reach only {reached / peak:.0%} of the peak of {force}."
                remedy = "A fit cannot be good unless they pass it."
                yield Finding("peak-not-reached", "warning", text, remedy, force)


@takes(DrawOptions)
def draws(subject: SetLike, count: int | None = None, **options: Any) -> Draws:
    """Draw tyres that a set's data allows, to check a design against all of them.

    Their spread covers the noise in the data, the formula's error of shape, and what is unknown
    beyond the measured slips. The first draws are the same for any `count`.

    Parameters
    ----------
    subject : Fit or path
        A fitted or identified set, or one that was converted or scaled from such a set.

    Returns
    -------
    Draws
        Physically valid tyres of the set's own model, each as likely as the next.

    Raises
    ------
    DataError
        If the set has no uncertainty, as a preset or a typed set has none.

    Examples
    --------
    >>> family = fitter.draws(fitter.fit("sample_data/rig_sweeps.csv"), 5)
    >>> len(family), family[0].model
    (5, 'load-dependent')
    """
    from fitter.fitting.solve.family import drawn_tyres  # Deferred, with Numba behind it.

    fit, asked = as_set(subject), DrawOptions.of(count=count, **options)
    if not (uncertainty := fit.full_uncertainty):
        raise DataError(
            f"{fit.name} has no uncertainty to draw from. That comes from {command('fit')} or "
            f"{command('identify')}, and stays with a set that is then converted, scaled or "
            "exported as JSON."
        )
    if not (free := _free_coefficients(fit)):
        raise DataError(
            f"{fit.name} has no fitted coefficients to draw. {command('convert')} gives it some."
        )
    return Draws(fit, tuple(drawn_tyres(fit.tyre, uncertainty, free, asked.count, asked.seed)))


def _free_coefficients(fit: Fit) -> dict[str, Span]:
    """Return the bounds of each coefficient that the data decided: its own, or the user's."""
    model = fit.tyre.formula_alone().definition
    chosen = {model.spelling(name): span for name, span in fit.options.get("bounds", {}).items()}
    free = {}
    for k in model.coefficients:
        if k.fitted and k.name not in fit.held:
            ends, own = chosen.get(k.name, (None, None)), fit.coefficients[k.name]
            low, high = (
                usual if end is None or np.isinf(end) else end
                for end, usual in zip(ends, (k.lower, k.upper), strict=True)
            )
            free[k.name] = (min(low, own), max(high, own))
    return free
