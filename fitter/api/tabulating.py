"""An engineer's figures of a set at any conditions, beside those read off its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from fitter.api.exchange import as_set
from fitter.api.fitting import own_figures
from fitter.api.options import MOST_CONDITIONS, MetricsOptions
from fitter.arrays import NORMAL_95, Array
from fitter.errors import DataError
from fitter.options import takes
from fitter.results.figures import Figure, figures, holding, measured_figures
from fitter.results.fit import Fit, SetLike
from fitter.results.metrics import METRICS, Metrics
from fitter.results.slices import level_gap
from fitter.tyres.characteristics import LINEAR_RANGE, PEAK_OF, STIFFNESS_OF, main_peaks
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Point
from fitter.tyres.tyre import Tyre

_BLOCK = 250  # Conditions at once, each of which takes some hundred draws of a curve.
_STEP, _LOAD_STEP = 1e-6, 1e-4  # For slopes by differences: of a slip or angle, and a load's share.
_ROUNDING = 1e-12  # Frictions that differ by less are equal.
_NUDGE = 1e-3  # Of a standard deviation, for its effect on a figure.
_WIDEST_MOMENT = 0.35  # rad. Beyond, Mz has turned over, and what it does there is no peak.
_ANGLES = 141  # In the search for the peak of Mz, which a parabola finishes.
_SENSITIVITY = {"Fx": "load_sensitivity", "Fy": "lateral_load_sensitivity"}

Probe = tuple[str, Point]
"""An output at some points."""


@takes(MetricsOptions)
def metrics(subject: SetLike, **options: Any) -> Metrics:
    """Tabulate a set's stiffnesses, peaks, pneumatic trail and load sensitivity.

    They are taken at every combination of the loads, cambers and pressures.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.

    Returns
    -------
    Metrics
        Each figure with its 95 % interval, and its value in the data where that is known.

    Examples
    --------
    >>> fit = fitter.fit("sample_data/rig_sweeps.csv")
    >>> table = fitter.metrics(fit, loads=["2 kN", "6 kN"])
    >>> table.figures["peak_friction"].value.round(1)
    array([1.2, 1.1])
    """
    fit, asked = as_set(subject), MetricsOptions.of(**options)
    own = fit.tyre.own_point
    given = {"Fz": asked.loads, "gamma": asked.cambers, "p": asked.pressures}
    levels = {n: x or (own.get(n),) for n, x in given.items() if x or n != "p" or own.p}
    if (count := int(np.prod([len(x) for x in levels.values()]))) > MOST_CONDITIONS:
        raise DataError(f"These make {count:,} conditions. Ask for at most {MOST_CONDITIONS:,}.")
    table = np.array(list(product(*levels.values()))).T
    blocks = (table[:, first : first + _BLOCK] for first in range(0, count, _BLOCK))
    found = [figures_at(fit, Point(**dict(zip(levels, x, strict=True)))) for x in blocks]
    if not found[0]:
        raise DataError(f"{fit.name} has neither a longitudinal nor a lateral force.")
    joined = {
        name: Figure(*map(np.concatenate, zip(*(each[name] for each in found), strict=True)))
        for name in found[0]
    }
    at = Point(**dict(zip(levels, table, strict=True)))
    notes = unfelt_notes(fit, [name for name in given if given[name]])
    measured = measured_figures(own_figures(fit), fit.tyre, at, joined)
    joined = holding(joined, measured) if fit.own_figures else joined
    return Metrics(fit, at, joined, measured, notes)


def unfelt_notes(fit: Fit, asked: Sequence[str]) -> tuple[str, ...]:
    """Say to which of the conditions that were asked for a set does not respond."""
    labels = [INPUTS[name].label for name in asked if name not in fit.tyre.inputs]
    return (f"{fit.name} is the same at any {' and '.join(labels)}.",) if labels else ()


def figures_at(fit: Fit, at: Point) -> dict[str, Figure]:
    """Return those of `METRICS` that a set has. The conditions of `at` are flat arrays."""
    tyre, found = fit.tyre, figures(fit.tyre, fit.uncertainty, at)
    for force in (force for force in FORCES if force in tyre.outputs):
        found[STIFFNESS_OF[force]] = _at_zero_slip(tyre, force, at, found[STIFFNESS_OF[force]])
        found[_SENSITIVITY[force]] = _load_sensitivity(fit, force, at, found[PEAK_OF[force]])
    if "Fx" in tyre.outputs:
        found |= _braking(fit, at)
    if "Fy" in tyre.outputs and "gamma" in tyre.inputs:
        found["camber_stiffness"] = _camber_stiffness(fit, at)
    if {"Fy", "Mz"} <= set(tyre.outputs):
        found |= moment_figures(fit, at)
    beyond = tyre.is_outside(at._replace(kappa=None, alpha=None))
    return {
        name: found[name]._replace(extrapolated=found[name].extrapolated | beyond)
        for name in METRICS
        if name in found
    }


def moment_figures(fit: Fit, at: Point) -> dict[str, Figure]:
    """Return the pneumatic trail [m] at zero slip angle, and the peak of Mz [N·m]."""
    probes, spanning = (
        [*_about("Mz", at, "alpha", step), *_about("Fy", at, "alpha", step)]
        for step in (_STEP, LINEAR_RANGE["alpha"])
    )
    spreads = fit.uncertainty.spreads if fit.uncertainty else ()
    slope = max((each.slope for each in spreads if each.output == "Mz"), default=0.0)
    least = NORMAL_95 * slope * at.Fz / abs(fit.tyre.forces(at, ["Ky"])["Ky"])
    trail = _derived(fit, probes, lambda m0, m1, f0, f1: (m1 - m0) / (f0 - f1), least, spanning)
    return {"trail": trail, "aligning_moment": _peak_moment(fit, at)}


def _about(output: str, at: Point, name: str, step: float = _STEP) -> list[Probe]:
    """Return an output a small step below and above one input."""
    value = at.get(name)
    away = _LOAD_STEP * value if name == "Fz" else step
    return [(output, at._replace(**{name: value + side * away})) for side in (-1, 1)]


def _inside(tyre: Tyre, at: Point, name: str) -> Point:
    """Move what lies on an edge, beyond which terms are held, to the side that was measured."""
    value, (low, high) = at.get(name), tyre.held_ranges.get(name, (-np.inf, np.inf))
    step = _LOAD_STEP * value if name == "Fz" else _STEP
    on_edge = 1.0 * (abs(value - low) < step) - (abs(value - high) < step)
    return at._replace(**{name: value + step * on_edge})


def _values(tyre: Tyre, probes: Sequence[Probe]) -> list[Array]:
    return [tyre.forces(at, [output])[output] for output, at in probes]


def _derived(
    fit: Fit,
    probes: Sequence[Probe],
    formula: Callable[..., Array],
    least: Array,
    spanning: Sequence[Probe] | None = None,
) -> Figure:
    """Return a formula of some outputs, with the interval that their uncertainty gives it.

    Its half-width is at `least` that given, and NaN there means none. The data is compared with
    the set at the same probes, or else at `spanning` ones.
    """
    tyre, uncertainty = fit.tyre, fit.uncertainty
    value = formula(*_values(tyre, probes))
    true, half = value, np.full(len(value), np.nan)
    if uncertainty:
        compared = spanning or probes
        discrepancies = [uncertainty.discrepancy(tyre, at, output) for output, at in compared]
        own = _values(tyre, compared)
        true = (
            value
            + formula(*(x + d.mean for x, d in zip(own, discrepancies, strict=True)))
            - formula(*own)
        )
        if uncertainty.is_from_sweeps:  # Each output's modes are its own.
            changes = [
                [
                    each.modes if name == output else 0.0
                    for each, (name, _) in zip(discrepancies, compared, strict=True)
                ]
                for output in dict(compared)
            ]
        else:
            own = _values(tyre, probes)
            changes = [[uncertainty.of_coefficients(tyre, at, output) for output, at in probes]]
        moved = (
            formula(*(x + _NUDGE * dx for x, dx in zip(own, each, strict=True))) for each in changes
        )
        deviations = (np.concatenate(list(moved)) - formula(*own)) / _NUDGE
        half = np.maximum(NORMAL_95 * np.linalg.norm(deviations, axis=0), least)
    low, high = np.minimum(true - half, value), np.maximum(true + half, value)
    return Figure(value, low, high, np.zeros(len(value), dtype=bool))


def _least_half_width(fit: Fit, output: str, at: Point, name: str) -> Array:
    """Return the least half-width of a slope along a condition: NaN if that hardly varied.

    An older record has no such interval, so it gets that of two sweeps at the ends of the range.
    """
    low, high = fit.tyre.ranges.get(name, (0.0, 0.0))
    if not fit.uncertainty or high - low <= 2 * level_gap(name, high):
        return np.full(len(at.Fz), np.nan)
    if not fit.uncertainty.spreads:
        return np.zeros(len(at.Fz))
    spreads = replace(fit.uncertainty, names=(), covariance=())
    return np.sqrt(2) * spreads.discrepancy(fit.tyre, at, output).half_width / at.Fz / (high - low)


def _camber_stiffness(fit: Fit, at: Point) -> Figure:
    probes = _about("Fy", _inside(fit.tyre, at, "gamma"), "gamma")
    least = _least_half_width(fit, "Fy", at, "gamma")
    return _derived(fit, probes, lambda a, b: (a - b) / (2 * _STEP * at.Fz), least)


def _at_zero_slip(tyre: Tyre, force: str, at: Point, steepest: Figure) -> Figure:
    """Return the stiffness at zero slip, which a shifted curve passes beside its steepest point."""
    below, above = _values(tyre, _about(force, at, OUTPUTS[force].slip))
    slope = (above - below) / (2 * _STEP * at.Fz)
    share = abs(slope / np.where(steepest.value == 0, np.nan, steepest.value))
    value, low, high, extrapolated = steepest
    return Figure(share * value, share * low, share * high, extrapolated)


def _load_sensitivity(fit: Fit, force: str, at: Point, peak: Figure) -> Figure:
    """Return the slope [1/N] of a peak friction against the load."""
    tyre, slip = fit.tyre, OUTPUTS[force].slip
    probes = [
        (output, near._replace(**{slip: main_peaks(tyre, force, near).slip}))
        for output, near in _about(f"{force}0", _inside(tyre, at, "Fz"), "Fz")
    ]
    light, heavy = (near.Fz for _, near in probes)

    def slope(lighter: Array, heavier: Array) -> Array:
        gain = abs(heavier) / heavy - abs(lighter) / light
        return np.where(np.isnan(peak.value), np.nan, gain / (heavy - light))

    value, low, high, _ = _derived(fit, probes, slope, _least_half_width(fit, *probes[0], "Fz"))
    value = np.where(abs(value * (heavy - light)) < _ROUNDING, 0.0, value)
    return Figure(value, np.minimum(low, value), np.maximum(high, value), peak.extrapolated)


def _braking(fit: Fit, at: Point) -> dict[str, Figure]:
    """Return the peak of the tyre as if only its braking side had been measured."""
    tyre = fit.tyre
    low = min(tyre.ranges.get("kappa", (-np.inf, 0.0))[0], -_STEP)
    braked = replace(tyre, ranges={**tyre.ranges, "kappa": (low, 0.0)})
    found = figures(braked, fit.uncertainty, at, ["Fx"])
    return {"braking_friction": found["peak_friction"], "braking_slip": found["peak_slip"]}


def _peak_moment(fit: Fit, at: Point) -> Figure:
    """Return the largest size of Mz within the measured slip angles."""
    low, high = np.clip(fit.tyre.ranges.get("alpha", (-1, 1)), -_WIDEST_MOMENT, _WIDEST_MOMENT)
    angles, step = np.linspace(low, high, _ANGLES, retstep=True)
    sizes = abs(fit.tyre.forces(at._replace(alpha=angles[:, None]), ["Mz"])["Mz"])
    best = np.clip(np.argmax(sizes, axis=0), 1, _ANGLES - 2)
    before, top, after = (sizes[best + k, np.arange(len(best))] for k in (-1, 0, 1))
    shift = np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-300), -1, 1)
    peak = at._replace(alpha=angles[best] + step * shift)
    value, band = abs(fit.tyre.forces(peak, ["Mz"])["Mz"]), fit.band(peak, "Mz")
    half = np.nan if band is None else band
    return Figure(value, np.maximum(value - half, 0), value + half, abs(shift) == 1)
