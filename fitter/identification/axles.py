"""Each axle's set, with what the log showed of its curves and what it did not."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import NORMAL_95, Array, averaged, quantile
from fitter.findings import Finding
from fitter.fitting.solve.plan import FIXED
from fitter.identification.axle_curves import SCALE_FACTORS, STIFFNESS_TERMS
from fitter.identification.estimation import MOSTLY_OPEN
from fitter.identification.evidence import LogEvidence
from fitter.identification.recurrence import AXLES
from fitter.results.figures import Estimate, estimates
from fitter.results.fit import Fit
from fitter.results.identification import Cloud
from fitter.results.uncertainty import Uncertainty
from fitter.text import number
from fitter.tyres.characteristics import FIGURES_OF, PEAK_OF, STIFFNESS_OF
from fitter.tyres.point import OUTPUTS, Point, Span
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre
from fitter.units import GRAVITY

_REACHED, _NEARED = 0.95, 0.8  # The share of its peak that an axle's curve was seen to give.
_VAGUE, _UNKNOWN = 0.15, 0.5  # Half an interval, as a share of its figure.
_VAGUE_ON_BANK = 0.05  # Less is allowed of a peak there, since much of its doubt is a bias.
# The rise beyond the log rests on the formula's shape. This share of it is its standard deviation,
# which covers the tyres of an independent single-track model.
_UNSEEN_RISE = 0.5
_DWELL = 6  # Rows. A slip counts as visited if the axle spent this long beyond it.
_SMOOTHING = 5.0  # Rows, for a force taken from the accelerations.
# No stretch tells what all of them miss alike: the body's roll and pitch, and the formula's shape.
_SHARED_ERROR = {"peak": 0.012, "stiffness": 0.014}
# With no sideslip, only the quickness of the yaw rate shows a stiffness, and any other lag or loss
# passes for it. This covers most synthetic vehicles that another simulator drove.
_BY_RESPONSE_ALONE = 0.06
_WORDS = {"Fx": "longitudinal", "Fy": "lateral"}
_MANOEUVRES = {
    ("Fy", "front"): "a ramp steer: at a steady speed, wind on lock until the front runs wide",
    ("Fy", "rear"): "a slalom or a step steer that grows until the rear starts to slide",
    ("Fx", "front"): "a straight stop, hard enough to bring the front wheels near to locking",
    ("Fx", "rear"): "a launch that spins the rear wheels, or a stop that nearly locks them",
}


class Axle(NamedTuple):
    fit: Fit
    """With its own findings only, and no verdict yet."""
    clouds: list[Cloud]


def axle_set(evidence: LogEvidence, axle: str, *, followed: Mapping[str, bool]) -> Axle:
    """Return an axle's set. `followed` tells for each force whether the fit follows the log."""
    search = evidence.search
    tyre = _with_sizes(search.curves.tyre(search.values, axle), evidence, axle)
    clouds = {force: _cloud(evidence, axle, force) for force in search.terms}
    ranges = {OUTPUTS[force].slip: cloud.visited for force, cloud in clouds.items()}
    if "Fz" not in tyre.ranges and not search.curves.start:
        ranges["Fz"] = _loads(evidence, axle)
    uncertainty = _uncertainty(evidence, tyre, axle)
    figures = estimates(replace(tyre, ranges={**tyre.ranges, **ranges}), uncertainty)
    if "Fy" in clouds and not search.has_sideslip:
        figures["cornering_stiffness"] = _without_sideslip(figures["cornering_stiffness"])
    findings: list[Finding] = []
    for force, cloud in clouds.items():
        used, peak = _used(tyre, force, cloud.visited), figures[PEAK_OF[force]]
        if force == "Fy" and force not in search.curves.kept and peak.value:
            used, peak = _of_axle(evidence, axle, used, peak)
        peak = _as_far_as_shown(evidence, force, used, peak)
        is_reached = followed[force] and used >= _REACHED * (peak.value or math.inf)
        is_neared = followed[force] and used > _NEARED * (peak.value or math.inf)
        on_bank = force == "Fy" and evidence.lean.may_be_banked
        if not (is_neared and _share(peak) < (_VAGUE_ON_BANK if on_bank else _VAGUE)):
            if force == "Fy":  # The curve may be wrong, but what the whole vehicle did is known.
                used = min(used, search.curves.used[force])
            used *= evidence.lean.share_left(force) - NORMAL_95 * evidence.lean.bank_error(force)
            figures |= {
                name: Estimate(None) for name in FIGURES_OF[force] if name != STIFFNESS_OF[force]
            }
            figures[PEAK_OF[force]] = Estimate(None, used if followed[force] else None, None, True)
        elif not is_reached:
            figures[PEAK_OF[force]] = replace(peak, extrapolated=True)
        else:
            figures[PEAK_OF[force]] = replace(peak, extrapolated=False)
            if force in search.curves.kept:  # Beyond the peak, the rig's shape holds.
                del ranges[OUTPUTS[force].slip]
        findings += _findings(axle, force, used, figures, peak if is_neared else None)
        if figures[PEAK_OF[force]].extrapolated and (on_bank or not is_reached):
            findings.append(_drive_next(axle, force, used, on_bank=on_bank))
    half = NORMAL_95 * np.sqrt(np.diag(np.array(uncertainty.covariance, ndmin=2)))
    fit = Fit(
        tyre=replace(tyre, ranges={**tyre.ranges, **ranges}),
        origin="identified",
        characteristics=figures,
        intervals={
            name: (tyre.coefficients[name] - width, tyre.coefficients[name] + width)
            for name, width in zip(uncertainty.names, half.tolist(), strict=False)
        },
        held={
            key.partition(".")[2]: FIXED
            for key in search.plan.held
            if key.startswith(axle) and key.partition(".")[2] in tyre.coefficients
        },
        uncertainty=uncertainty if uncertainty.names else None,
        findings=tuple(findings),
    )
    return Axle(fit, list(clouds.values()))


def _as_far_as_shown(evidence: LogEvidence, force: str, used: float, peak: Estimate) -> Estimate:
    """Return a peak whose interval allows for the rise beyond `used`, and for a hidden lean."""
    if not peak.value or peak.low is None or peak.high is None:
        return peak
    unseen = NORMAL_95 * _UNSEEN_RISE * max(peak.value - used, 0.0)
    below, above = (math.hypot(end - peak.value, unseen) for end in (peak.low, peak.high))
    low = max(peak.value - below, peak.low * min(used / peak.value, 1.0))  # It was used, at least.
    return replace(peak, low=low * evidence.lean.share_left(force), high=peak.value + above)


def _without_sideslip(stiffness: Estimate) -> Estimate:
    """Return it with the doubt that both axles share, and that leaves their balance alone."""
    if stiffness.value is None or stiffness.low is None:
        return stiffness
    half = stiffness.value * math.hypot(_share(stiffness), NORMAL_95 * _BY_RESPONSE_ALONE)
    return replace(stiffness, low=max(stiffness.value - half, 0.0), high=stiffness.value + half)


def _shared_error(evidence: LogEvidence, force: str, kind: str) -> float:
    """Return the standard deviation of a peak or a stiffness that no stretch tells, as a share."""
    return math.hypot(_SHARED_ERROR[kind], evidence.lean.bank_error(force))


def _of_axle(
    evidence: LogEvidence, axle: str, used: float, peak: Estimate
) -> tuple[float, Estimate]:
    """Return the friction used and the peak of one tyre at its nominal load, as the axle's own.

    That is what the log shows, whatever the tyres lose as load moves across the axle.
    """
    search, body = evidence.search, evidence.search.vehicle.body
    varied = search.plan.varied(search.x)
    numbers, is_front = search.numbers(varied), axle == "front"
    roll, share = (
        x if is_front else 1 - x for x in (numbers["front_roll_share"], body.front_share)
    )
    transfer = 2 * numbers["centre_height"] * roll / (numbers[f"{axle}_track"] * share)
    whole, half = evidence.of(search.curves.axle_peak(varied, axle, transfer))
    ratio = whole / search.values[f"{axle}.PDY1"]
    value = ratio * (peak.value or 0.0)
    if peak.low is None:
        return ratio * used, Estimate(value)
    half = math.hypot(half, NORMAL_95 * _shared_error(evidence, "Fy", "peak") * value)
    return ratio * used, Estimate(value, max(value - half, 0.0), value + half)


def _with_sizes(tyre: Tyre, evidence: LogEvidence, axle: str) -> Tyre:
    """Return a set with the radius and the relaxation length that are known, for its exports."""
    search, radius = evidence.search, None
    if search.signals.has_spins:
        radius = search.values.get(f"wheels.{axle}.radius")
    if radius is None and "wheels.radius" not in search.vehicle.assumed:
        radius = search.vehicle.wheels[2 * AXLES.index(axle)].radius
    if radius and not search.curves.start:
        tyre = replace(tyre, coefficients=tyre.definition.with_radius(tyre.coefficients, radius))
    key = f"wheels.{axle}.relaxation_length"
    if evidence.left_open.get(key, 1.0) > MOSTLY_OPEN:
        return tyre
    return replace(tyre, properties={**tyre.properties, RELAXATION_KEYS["Fy"]: search.values[key]})


def _share(figure: Estimate) -> float:
    """Return half a figure's interval as a share of it. One that was given has none."""
    if figure.value is None:
        return np.inf
    return ((figure.high or 0.0) - (figure.low or 0.0)) / 2 / abs(figure.value)


def _uncertainty(evidence: LogEvidence, tyre: Tyre, axle: str) -> Uncertainty:
    search = evidence.search
    varied = search.curves.coefficients(search.plan.varied(search.x), axle)
    names = [name for name, value in varied.items() if np.any(np.imag(value))]
    covariance = evidence.covariance_of([varied[name] for name in names])
    for force in search.curves.outputs:
        slope = SCALE_FACTORS[force][1] if force in search.curves.kept else STIFFNESS_TERMS[force]
        leaning = (1 - evidence.lean.share_left(force)) / NORMAL_95
        for kind, name in ("peak", search.curves.peak_name(force)), ("stiffness", slope):
            if name in names:
                place = names.index(name)
                share = math.hypot(_shared_error(evidence, force, kind), leaning)
                covariance[place, place] += (share * tyre.coefficients[name]) ** 2
    return Uncertainty(tuple(names), tuple(map(tuple, covariance.tolist())))


def _loads(evidence: LogEvidence, axle: str) -> Span:
    first = 2 * AXLES.index(axle)
    loads = [
        run[f"load{i}"][evidence.search.terms[force].counted]
        for force, run in evidence.fitted.items()
        for i in (first, first + 1)
    ]
    return min(float(x.min()) for x in loads), max(float(x.max()) for x in loads)


def _cloud(evidence: LogEvidence, axle: str, force: str) -> Cloud:
    """Return an axle's slips and frictions as the sensors alone give them."""
    search, first = evidence.search, 2 * AXLES.index(axle)
    term, run, body = search.terms[force], evidence.fitted[force], search.vehicle.body
    columns, rows = term.grid.columns, np.arange(term.grid.rows, dtype=np.float64)

    def both(name: str) -> Array:
        return np.asarray(run[f"{name}{first}"] + run[f"{name}{first + 1}"], dtype=np.float64)

    if force == "Fy":
        own = np.arctan(both("lateral_slip") / 2)
        arm, other = body.axles if axle == "front" else (-body.axles[1], -body.axles[0])
        sign = search.sensors(search.values).sideslip_sign
        slip = own - sign * run["sideslip_miss"] - arm * run["miss0"] / columns["speed"]
        ay = np.where(columns["has_ay"], run["miss2"], columns["speed"] * run["miss0"])
        turning = search.values["body.yaw_inertia"] * np.gradient(run["miss0"], term.grid.step)
        missed = (body.mass * ay * other + turning) / (arm + other)
    else:
        own = slip = both("slip") / 2
        share = (np.abs(both("Fx")) + 1.0) / sum(np.abs(run[f"Fx{i}"]) + 0.5 for i in range(4))
        missed = body.mass * share * (run["logged_ax"] - columns["ax"])
    friction = (both(force) - averaged(rows, missed, rows, _SMOOTHING)) / (both("load") + 1e-9)
    seen = own[term.counted]
    edge = min(_DWELL / len(seen), 0.25)
    low, high = min(quantile(seen, edge), 0.0), max(quantile(seen, 1 - edge), 0.0)
    visited = (low, high) if force == "Fx" else (-max(high, -low), max(high, -low))
    load = search.curves.loads[axle]
    return Cloud(axle, force, load, visited, slip[term.counted], friction[term.counted])


def _used(tyre: Tyre, force: str, visited: Span) -> float:
    """Return the highest friction of a curve over the slips that were visited."""
    at = Point(tyre.nominal_load, **{OUTPUTS[force].slip: np.linspace(*visited, 201)})
    return float(np.abs(tyre.forces(at, [f"{force}0"])[f"{force}0"]).max()) / tyre.nominal_load


def _drive_next(axle: str, force: str, used: float, *, on_bank: bool) -> Finding:
    hard = f", past {number(used * GRAVITY, 2)} m/s²" if force == "Fy" else ""
    text = f"{'On a level road, drive' if on_bank else 'Drive'} {_MANOEUVRES[force, axle]}{hard}."
    return Finding("drive-next", "advice", text, output=force)


def _findings(
    axle: str, force: str, used: float, figures: Mapping[str, Estimate], neared: Estimate | None
) -> Iterator[Finding]:
    """`neared` is the peak, claimed or not, if the axle was driven near it."""
    peak, vagueness = figures[PEAK_OF[force]], _share(figures[STIFFNESS_OF[force]])
    curve = f"The {axle} axle's {_WORDS[force]} curve"
    if peak.value is None and neared and neared.low and neared.high:
        span = f"from {number(neared.low, 2)} to {number(neared.high, 2)}"
        text = f"{curve} was driven near its peak, which may be anything {span}."
        yield Finding("peak-vague", "caution", text, output=force)
    elif peak.value is None:
        bound = f"It is at least {number(used, 2)}. " if peak.low else ""
        text = f"{curve} has no peak that the log shows. {bound}Beyond that, the curve is a guess."
        yield Finding("peak-not-reached", "caution", text, output=force)
    elif peak.extrapolated:
        text = f"{curve} was driven to {used / peak.value:.0%} of its peak, which is extrapolated."
        yield Finding("peak-neared", "caution", text, output=force)
    else:
        yield Finding("peak-reached", "good", f"{curve} was driven to its peak.", output=force)
    if vagueness > _VAGUE:
        name = STIFFNESS_OF[force].replace("_", " ")
        remedy = "Log quick steering at several speeds, or the sideslip." * (force == "Fy")
        text = f"The {axle} {name} is known only to ±{vagueness:.0%}."
        level = "poor" if vagueness > _UNKNOWN and peak.value is None else "caution"
        yield Finding("stiffness-vague", level, text, remedy, force)  # type: ignore[arg-type]
