"""Each axle's set, with what the log showed of its curves and what it did not."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import NORMAL_95
from fitter.findings import Finding, Level
from fitter.fitting.solve.plan import FIXED
from fitter.identification import keys
from fitter.identification.clouds import axle_clouds
from fitter.identification.evidence import LogEvidence
from fitter.identification.keys import Part
from fitter.identification.wheels import Axle
from fitter.results.figures import Estimate, estimates
from fitter.results.fit import Fit
from fitter.results.identification import Cloud, unseen_margin
from fitter.results.uncertainty import Uncertainty
from fitter.text import number
from fitter.tyres.characteristics import FIGURES_OF, PEAK_OF, STIFFNESS_OF, pure_force
from fitter.tyres.point import OUTPUTS, Span
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre
from fitter.units import GRAVITY

_REACHED, _NEARED = 0.95, 0.8  # The share of its peak that an axle's curve was seen to give.
_VAGUE, _UNKNOWN = 0.15, 0.5  # Half an interval, as a share of its figure.
_VAGUE_ON_BANK = 0.05  # Less is allowed of a peak there, since much of its error is a bias.
# Standard deviations, as shares. No stretch tells an error that all of them have alike, from the
# body's roll and pitch and from the formula's shape.
_PEAK_MODEL_ERROR, _STIFFNESS_MODEL_ERROR = 0.012, 0.014
# With no sideslip, only the quickness of the yaw rate shows a stiffness, and any other lag or loss
# passes for it. This covers most synthetic vehicles that another simulator drove.
_NO_SIDESLIP_ERROR = 0.06
_CURVES = {"Fx": "longitudinal", "Fy": "lateral"}
_STIFFNESSES = {"Fx": "slip stiffness", "Fy": "cornering stiffness"}
_MANOEUVRES = {
    ("Fy", Axle.FRONT): "a ramp steer: at a steady speed, wind on lock until the front runs wide",
    ("Fy", Axle.REAR): "a slalom or a step steer that grows until the rear starts to slide",
    ("Fx", Axle.FRONT): "a straight stop, hard enough to bring the front wheels near to locking",
    ("Fx", Axle.REAR): "a launch that spins the rear wheels, or a stop that nearly locks them",
}


class AxleSet(NamedTuple):
    fit: Fit
    """With its own findings only, and no verdict yet."""
    clouds: list[Cloud]


class _Peak(NamedTuple):
    """What a log showed of one curve's peak friction."""

    estimate: Estimate
    """That of the fitted curve, whether or not it is claimed."""
    used: float
    """The friction that the axle is known to have given."""
    is_neared: bool
    is_reached: bool
    is_claimed: bool
    on_bank: bool


def axle_set(evidence: LogEvidence, axle: Axle, *, followed: Mapping[str, bool]) -> AxleSet:
    """Return an axle's set. `followed` tells for each force whether the fit follows the log."""
    estimator, clouds = evidence.estimator, axle_clouds(evidence, axle)
    tyre = _with_sizes(estimator.curves.tyre(estimator.values, axle), evidence, axle)
    ranges = {OUTPUTS[cloud.force].slip: cloud.visited for cloud in clouds}
    if estimator.curves.found_whole:
        ranges["Fz"] = _load_range(evidence, axle)
    uncertainty = _uncertainty(evidence, tyre, axle)
    figures = estimates(replace(tyre, ranges={**tyre.ranges, **ranges}), uncertainty)
    if evidence.cornering and not estimator.has_sideslip:
        figures["cornering_stiffness"] = _without_sideslip(figures["cornering_stiffness"])
    findings: list[Finding] = []
    for cloud in clouds:
        force, name = cloud.force, PEAK_OF[cloud.force]
        peak = _judged_peak(evidence, axle, tyre, cloud, figures[name], followed[force])
        if peak.is_claimed:
            figures[name] = replace(peak.estimate, extrapolated=not peak.is_reached)
        else:
            figures |= {x: Estimate(None) for x in FIGURES_OF[force] if x != STIFFNESS_OF[force]}
            figures[name] = Estimate(None, peak.used if followed[force] else None, None, True)
        if peak.is_claimed and peak.is_reached and force in estimator.curves.scaled:
            del ranges[OUTPUTS[force].slip]  # Beyond the peak, the rig's shape holds.
        findings += _findings(axle, force, peak, figures)
    margins = NORMAL_95 * np.sqrt(np.diag(np.array(uncertainty.covariance, ndmin=2)))
    held = (key.name for key in estimator.plan.held if key.part is Part.TYRE and key.axle is axle)
    fit = Fit(
        tyre=replace(tyre, ranges={**tyre.ranges, **ranges}),
        origin="identified",
        characteristics=figures,
        intervals={
            name: (tyre.coefficients[name] - margin, tyre.coefficients[name] + margin)
            for name, margin in zip(uncertainty.names, margins.tolist(), strict=False)
        },
        held={name: FIXED for name in held if name in tyre.coefficients},
        uncertainty=uncertainty if uncertainty.names else None,
        findings=tuple(findings),
    )
    return AxleSet(fit, clouds)


def _judged_peak(
    evidence: LogEvidence, axle: Axle, tyre: Tyre, cloud: Cloud, peak: Estimate, is_followed: bool
) -> _Peak:
    """`peak` is that of one tyre at its nominal load."""
    force, curves, roll = cloud.force, evidence.estimator.curves, evidence.body_roll
    visited = pure_force(tyre, force, np.linspace(*cloud.visited, 201), tyre.nominal_load)
    used = float(np.abs(visited).max()) / tyre.nominal_load
    if force == "Fy" and force in curves.found_whole and peak.value:
        used, peak = _with_load_transfer(evidence, axle, used, peak)
    peak = _as_far_as_shown(evidence, force, used, peak)
    is_reached = is_followed and used >= _REACHED * (peak.value or math.inf)
    is_neared = is_followed and used > _NEARED * (peak.value or math.inf)
    on_bank = force == "Fy" and roll.may_be_banked
    is_claimed = is_neared and _relative_margin(peak) < (_VAGUE_ON_BANK if on_bank else _VAGUE)
    if not is_claimed:
        if force == "Fy":  # The curve may be wrong, but what the whole vehicle did is known.
            used = min(used, curves.used[force])
        used *= roll.share_left(force) - NORMAL_95 * roll.bank_error(force)
    return _Peak(peak, used, is_neared, is_reached, is_claimed, on_bank)


def _as_far_as_shown(evidence: LogEvidence, force: str, used: float, peak: Estimate) -> Estimate:
    """Return a peak whose interval allows for the rise beyond `used`, and for hidden body roll."""
    if not peak.value or peak.low is None or peak.high is None:
        return peak
    unseen = float(unseen_margin(peak.value, used))
    below, above = (math.hypot(end - peak.value, unseen) for end in (peak.low, peak.high))
    low = max(peak.value - below, peak.low * min(used / peak.value, 1.0))  # It was used, at least.
    return replace(peak, low=low * evidence.body_roll.share_left(force), high=peak.value + above)


def _without_sideslip(stiffness: Estimate) -> Estimate:
    """Return it with the uncertainty that both axles share, and that leaves their balance alone."""
    if stiffness.value is None or stiffness.low is None:
        return stiffness
    half = stiffness.value * math.hypot(_relative_margin(stiffness), NORMAL_95 * _NO_SIDESLIP_ERROR)
    return replace(stiffness, low=max(stiffness.value - half, 0.0), high=stiffness.value + half)


def _with_load_transfer(
    evidence: LogEvidence, axle: Axle, used: float, peak: Estimate
) -> tuple[float, Estimate]:
    """Return the friction used and the peak of one tyre at its nominal load, as the axle's own.

    That is what the log shows, whatever the tyres lose as load moves across the axle.
    """
    estimator = evidence.estimator
    perturbed = estimator.plan.perturbed(estimator.x)
    chassis = estimator.model.chassis(perturbed)
    roll_share, weight_share = axle.share(chassis.front_roll_share), axle.share(chassis.front_share)
    transfer = 2 * chassis.centre_height * roll_share / (chassis.track(axle) * weight_share)
    whole, margin = evidence.with_margin(estimator.curves.axle_peak(perturbed, axle, transfer))
    ratio = whole / estimator.values[keys.tyre("PDY1", axle)]
    value = ratio * (peak.value or 0.0)
    if peak.low is None:
        return ratio * used, Estimate(value)
    model_error = math.hypot(_PEAK_MODEL_ERROR, evidence.body_roll.bank_error("Fy"))
    margin = math.hypot(margin, NORMAL_95 * model_error * value)
    return ratio * used, Estimate(value, max(value - margin, 0.0), value + margin)


def _with_sizes(tyre: Tyre, evidence: LogEvidence, axle: Axle) -> Tyre:
    """Return a set with the radius and the relaxation length that are known, for its exports."""
    estimator, values = evidence.estimator, evidence.estimator.values
    radius = values.get(keys.RADIUS.of(axle)) if estimator.signals.shows_radii else None
    if radius is None and str(keys.RADIUS) not in estimator.vehicle.assumed:
        radius = estimator.vehicle.wheels[axle.left].radius
    if radius and not estimator.curves.start:
        tyre = replace(
            tyre,
            coefficients=tyre.definition.with_radius(tyre.coefficients, radius),
            properties={**tyre.properties, "UNLOADED_RADIUS": radius},
        )
    if not evidence.shows(key := keys.RELAXATION_LENGTH.of(axle)):
        return tyre
    return replace(tyre, properties={**tyre.properties, RELAXATION_KEYS["Fy"]: values[key]})


def _relative_margin(figure: Estimate) -> float:
    """Return half a figure's interval as a share of it. One that was given has none."""
    if figure.value is None:
        return np.inf
    return ((figure.high or 0.0) - (figure.low or 0.0)) / 2 / abs(figure.value)


def _uncertainty(evidence: LogEvidence, tyre: Tyre, axle: Axle) -> Uncertainty:
    """Return the coefficients' covariance, with what the model and a bank add to it."""
    estimator, curves, roll = evidence.estimator, evidence.estimator.curves, evidence.body_roll
    perturbed = curves.coefficients(estimator.plan.perturbed(estimator.x), axle)
    names = [name for name, value in perturbed.items() if np.any(np.imag(value))]
    covariance = evidence.covariance_of([perturbed[name] for name in names])
    for force in curves.outputs:
        of_road = roll.bank_error(force), (1 - roll.share_left(force)) / NORMAL_95
        for name, of_model in (
            (curves.peak_name(force), _PEAK_MODEL_ERROR),
            (curves.slope_name(force), _STIFFNESS_MODEL_ERROR),
        ):
            if name in names:
                place, share = names.index(name), math.hypot(of_model, *of_road)
                covariance[place, place] += (share * tyre.coefficients[name]) ** 2
    return Uncertainty(tuple(names), tuple(map(tuple, covariance.tolist())))


def _load_range(evidence: LogEvidence, axle: Axle) -> Span:
    loads = [
        runs.fitted.load[corner][runs.term.counted]
        for runs in evidence.runs
        for corner in axle.corners
    ]
    return min(float(x.min()) for x in loads), max(float(x.max()) for x in loads)


def _findings(
    axle: Axle, force: str, peak: _Peak, figures: Mapping[str, Estimate]
) -> Iterator[Finding]:
    """`figures` has only what is claimed."""
    claim, low, high = figures[PEAK_OF[force]], peak.estimate.low, peak.estimate.high
    curve = f"The {axle} axle's {_CURVES[force]} curve"
    if claim.value is None and peak.is_neared and low and high:
        cause = "is poorly defined at" if peak.is_reached else "was not driven to"
        text = (
            f"{curve} {cause} its peak, so the peak friction is only known to be between "
            f"{number(low, 2)} and {number(high, 2)}."
        )
        yield Finding("peak-vague", "caution", text, output=force)
    elif claim.value is None:
        bound = f"The peak friction is at least {number(peak.used, 2)}. " if claim.low else ""
        text = f"{curve} shows no peak in this log. {bound}The rest of the curve is a guess."
        yield Finding("peak-not-reached", "caution", text, output=force)
    elif claim.extrapolated:
        share = peak.used / claim.value
        text = f"{curve} was driven to {share:.0%} of its peak, which is extrapolated."
        yield Finding("peak-neared", "caution", text, output=force)
    else:
        yield Finding("peak-reached", "good", f"{curve} was driven to its peak.", output=force)

    if (margin := _relative_margin(figures[STIFFNESS_OF[force]])) > _VAGUE:
        remedy = "Log quick steering at several speeds, or the sideslip." if force == "Fy" else ""
        text = f"The {axle} {_STIFFNESSES[force]} is known only to ±{margin:.0%}."
        level: Level = "poor" if margin > _UNKNOWN and claim.value is None else "caution"
        yield Finding("stiffness-vague", level, text, remedy, force)

    if claim.extrapolated and (peak.on_bank or not peak.is_reached):
        drive = "On a level road, drive" if peak.on_bank else "Drive"
        hard = f", past {number(peak.used * GRAVITY, 2)} m/s²" if force == "Fy" else ""
        text = f"{drive} {_MANOEUVRES[force, axle]}{hard}."
        yield Finding("drive-next", "advice", text, output=force)
