"""What a rig can set and sweep: as the user says, or else as a set's own test suggests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fitter.findings import Finding
from fitter.fitting.data.coverage import covers_both_ways
from fitter.fitting.judge.design_space import DesignSpace
from fitter.results.posterior import Posterior
from fitter.tyres.characteristics import FURTHEST_PEAK, pure_force
from fitter.tyres.point import CONDITIONS, FORCE_OF, FORCES, INPUTS, OUTPUTS, Point, Span
from fitter.tyres.region import slips_between
from fitter.tyres.tyre import Tyre

# Over a measured range: one more level than the posterior has terms in it, as most rigs have.
_LEVELS = {"Fz": 5, "gamma": 3, "p": 3, "alpha": 3}
# Where a test had one level: the usual ones, as shares of it and in degrees.
_USUAL_SHARES = {"Fz": (0.5, 1.0, 1.5), "p": (0.85, 1.0, 1.15)}
_USUAL_DEGREES = {"gamma": (0.0, 2.0, 4.0), "alpha": (0.0, 3.0, 6.0)}
_USUAL_SLIPS = {"kappa": (-0.3, 0.3), "alpha": (-np.radians(12), np.radians(12))}
_FURTHEST = {"kappa": 1.0, "alpha": FURTHEST_PEAK["Fy"]}
_PAST_THE_PEAK = 8.0  # Times the scale of the rise. Most curves peak at 4 to 8 times that.
_PAST_MOST = {"kappa": 0.2, "alpha": np.radians(10)}  # For a rise too short to show its scale.
_FURTHER = 1.5  # Times the slip at which a curve was still rising.
_WORTH_GOING = 1.2  # A sweep that would reach less than this many times as far is the usual one.


@dataclass(frozen=True)
class Rig:
    """What it leaves open follows from the set."""

    levels: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of the load [N], camber [rad] and pressure [Pa], by their names in `Point`."""
    slips: Mapping[str, Span] = field(default_factory=dict)
    """How far it can sweep `kappa`, and `alpha` [rad]."""


def design_spaces(
    tyre: Tyre,
    posteriors: Sequence[Posterior],
    findings: Sequence[Finding],
    rig: Rig,
    fresh: bool = False,
) -> Iterator[DesignSpace]:
    """Yield one for each force of a set in pure slip, and in combined slip if it has both.

    With `fresh`, they are of a tyre that is like the set, and has not been measured.
    """
    forces = [force for force in FORCES if force in tyre.outputs]
    rising = {each.output for each in findings if each.code == "peak-not-reached"}
    has_combined = len(forces) > 1 and {"kappa", "alpha"} <= set(tyre.inputs)
    for combined in (False, True)[: 1 + has_combined]:
        for force in forces:
            swept = "kappa" if combined else OUTPUTS[force].slip
            own = (x for x in posteriors if x.output == force and _is_combined(x) == combined)
            like = next(own, None)
            levels = {
                n: tuple(rig.levels.get(n) or _levels(tyre, n, posteriors, fresh))
                for n in CONDITIONS
            }
            if combined:
                driven = [each for each in posteriors if _is_combined(each)]
                # Each slip angle multiplies the settings, and three loads show their effect.
                if "Fz" not in rig.levels and len(levels["Fz"]) == _LEVELS["Fz"]:
                    levels["Fz"] = levels["Fz"][::2]
                levels["alpha"] = _levels(tyre, "alpha", driven, fresh)
            scale = _scale(tyre, swept, posteriors)
            spans = [rig.slips.get(swept) or _usual_span(tyre, swept, posteriors)]
            if FORCE_OF[swept] in rising and swept not in rig.slips:
                spans = [_past_the_peak(spans[0], swept, scale)]
            if not (fresh or combined or swept in rig.slips):
                spans += _longer(spans[0], swept, scale)
            yield DesignSpace(
                tyre=tyre,
                output=force,
                swept=swept,
                levels={name: x for name, x in levels.items() if x},
                spans=tuple(spans),
                scale=scale,
                like=like,
                is_measured=bool(like) and not fresh,
            )


def _is_combined(posterior: Posterior) -> bool:
    steered = any(each.name == "alpha" for each in posterior.basis.conditions)
    is_own_slip = posterior.slip == OUTPUTS[posterior.output].slip
    return steered or bool(posterior.gate.combined_beyond) or not is_own_slip


def _levels(
    tyre: Tyre, name: str, posteriors: Sequence[Posterior], fresh: bool
) -> tuple[float, ...]:
    """Return levels over the range that a condition was varied in, or else about the set's own."""
    own, definition = tyre.own_point.get(name), tyre.formula_alone().definition
    varied = [x for each in posteriors for x in each.basis.conditions if x.name == name]
    if name not in definition.inputs:
        own = tyre.own_conditions.get(name, own)
        levels = [] if own is None else [own]
    elif varied:
        low, high = min(x.low for x in varied), max(x.high for x in varied)
        levels = np.linspace(low, high, _LEVELS[name]).tolist()
        if covers_both_ways(low, high):  # An angle, whose middle level is then zero.
            levels[1] = 0.0
    elif name != "alpha" and posteriors and (fresh or name not in tyre.ranges):
        levels = [own] * (name != "p")  # A test like the set's, or a rig with no such channel.
    elif name in _USUAL_DEGREES:
        levels = np.radians(_USUAL_DEGREES[name]).tolist()
    else:
        levels = [] if own is None else [own * share for share in _USUAL_SHARES[name]]
    return tuple(dict.fromkeys(_round(name, level) for level in levels))


def _round(name: str, level: float) -> float:
    """Return a level as an operator would set it."""
    if INPUTS[name].unit == "rad":
        return float(np.radians(round(np.degrees(level), 1))) + 0.0
    return float(f"{level:.{2 if name == 'Fz' else 3}g}")


def _scale(tyre: Tyre, swept: str, posteriors: Sequence[Posterior]) -> float:
    """Return half the slip at which the first slope would reach the peak."""
    force = FORCE_OF[swept]
    for each in posteriors:
        if (each.output, each.slip) == (force, swept):
            return each.basis.scale
    slips = slips_between(_USUAL_SLIPS[swept], np.linspace(0, 1, 101))
    curve = pure_force(tyre, force, slips, Point(tyre.nominal_load).Fz)
    return float(np.abs(curve).max() / np.abs(np.gradient(curve, slips)).max() / 2)


def _usual_span(tyre: Tyre, swept: str, posteriors: Sequence[Posterior]) -> Span:
    """Return the slips of the set's own sweeps, or else those of most rigs."""
    is_swept = swept in tyre.ranges and any(each.slip == swept for each in posteriors)
    low, high = tyre.ranges[swept] if is_swept else _USUAL_SLIPS[swept]
    return _neat(swept, min(low, 0.0), max(high, 0.0))


def _past_the_peak(usual: Span, swept: str, scale: float) -> Span:
    """Return the span that a curve needs, which was still rising at the end of the `usual` one."""
    past = max(_FURTHER * max(usual[1], -usual[0]), _PAST_THE_PEAK * scale, _PAST_MOST[swept])
    return _neat(swept, *(past * np.sign(usual)))


def _longer(usual: Span, swept: str, scale: float) -> list[Span]:
    """Return a span that goes both ways and locks the wheel, unless the usual one does."""
    reach = max(usual[1], -usual[0])
    other_side = reach if swept == "alpha" else min(reach, _PAST_THE_PEAK * scale)
    least = 0.0 if covers_both_ways(*usual) else other_side
    wanted = _neat(swept, -1.0 if swept == "kappa" else -least, least)
    low, high = (
        new if abs(new) > _WORTH_GOING * abs(old) else old
        for old, new in zip(usual, wanted, strict=True)
    )
    return [(low, high)] * ((low, high) != usual)


def _neat(swept: str, low: float, high: float) -> Span:
    """Return a span to two digits in its shown unit, and no further than any rig goes."""
    per, most = INPUTS[swept].shown_per_si, _FURTHEST[swept]
    first, last = (float(f"{np.clip(x, -most, most) * per:.2g}") / per for x in (low, high))
    near_zero = (last - first) / 50
    return first * (first < -near_zero) + 0.0, last * (last > near_zero)
