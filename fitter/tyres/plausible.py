"""Whether coefficients describe a tyre, and at which loads.

A list of numbers states neither its form, nor its units, nor the size of its tyre. Each way to
read it is put to this one check.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.findings import Finding, option
from fitter.text import number
from fitter.tyres.model import UNLIMITED
from fitter.tyres.point import FORCES, OUTPUTS, STIFFNESS, Point, Span
from fitter.tyres.tyre import Tyre
from fitter.units import MOST_FRICTION

_LOADS = np.geomspace(0.1, 1e6, 281)  # From a toy's wheel to a mining truck's, in steps of 6 %.
_SLIPS = np.geomspace(1e-4, 1.0, 25)
_LEAST_FRICTION = 0.01  # A fifth of wet ice's.
_MOST_STIFFNESS = 300.0  # Per unit load. Racing slicks reach 80.
# The peak over the slope is the slip at which a curve bends. At 1, it is straight up to slip 1.
# Wheels on soil reach 0.65, and a slope per degree that is read per radian gives 0.85 or more.
_LATEST_BEND, _USUAL_BEND = 0.8, 0.15
_GRIPPING = 0.25  # Up to this slip, every tyre resists it.
_LEAN, _LEAST_WHEN_LEANING = 0.1, 0.25  # Radians of camber, and the share of stiffness then left.
_LEAST_KEPT = 0.5  # Of its friction at lighter loads. Below this, the load terms have run away.
_HEADROOM = 2.0  # Load transfer and exports take a set to this many times its nominal load.
_NEGLIGIBLE = 1e-6  # Of the largest value of an output.


class Curve(NamedTuple):
    """A pure force per unit load, without its offset, at each of some loads."""

    friction: Array
    stiffness: Array
    resists: Mask

    @property
    def bend(self) -> Array:
        return self.friction / self.stiffness


def curve_of(tyre: Tyre, force: str, loads: Array) -> Curve:
    name, output = f"{force}0", OUTPUTS[force]
    at = Point(loads[:, None], **{output.slip: np.concatenate([_SLIPS, -_SLIPS])})
    one_way, other_way = np.split(tyre.forces(at, [name])[name] / at.Fz, 2, axis=1)
    curve = (one_way - other_way) / 2
    if force == "Fy":  # Its sign is a matter of axes.
        curve *= np.sign(curve[:, :1])
    resists = np.all(curve[:, _SLIPS <= _GRIPPING] > 0, axis=1)
    if "gamma" in tyre.inputs:
        leaning = Point(loads, gamma=np.array([[0.0], [-_LEAN], [_LEAN]]))
        (slopes,) = tyre.forces(leaning, [STIFFNESS[force]]).values()
        resists &= np.all(slopes / slopes[0] > _LEAST_WHEN_LEANING, axis=0)
    return Curve(curve.max(axis=1), (curve / _SLIPS).max(axis=1), resists)


def forces_in(tyre: Tyre) -> list[str]:
    return [force for force in FORCES if force in tyre.outputs]


def tyre_loads(tyre: Tyre, *forces: str) -> Span | None:
    """Return the loads [N] at which these forces, or else all, are a tyre's; None if at none.

    A tyre's force resists the slip, upright and leaning. It levels off, at a possible friction,
    and keeps at least half of the friction that it has at lighter loads.
    """
    holds = np.ones(len(_LOADS), bool)
    for force in forces or forces_in(tyre):
        with np.errstate(all="ignore"):
            curve = curve_of(tyre, force, _LOADS)
            own = curve.resists & (curve.stiffness < _MOST_STIFFNESS) & (curve.bend < _LATEST_BEND)
            own &= (curve.friction > _LEAST_FRICTION) & (curve.friction <= MOST_FRICTION)
            own &= curve.friction > _LEAST_KEPT * np.maximum.accumulate(own * curve.friction)
        # Past the first failure, a parabola may come back as a tyre that nobody meant.
        holds &= own & ~np.logical_or.accumulate(np.logical_or.accumulate(own) & ~own)
    return (float(_LOADS[holds][0]), float(_LOADS[holds][-1])) if holds.any() else None


def is_tyre_at(tyre: Tyre, load: float, *forces: str) -> bool:
    loads = tyre_loads(tyre, *forces)
    return bool(loads and loads[0] <= min(max(load, _LOADS[0]), _LOADS[-1]) <= loads[1])


def at_its_load(tyre: Tyre, *, is_stated: bool) -> tuple[Tyre, list[Finding]]:
    """Return the tyre with a nominal load at which it is one, unless its own `is_stated`."""
    loads, nominal = tyre_loads(tyre), tyre.nominal_load
    if loads is None:
        return tyre, [Finding("not-a-tyre", "warning", "The forces are implausible at every load.")]
    low, high = loads
    ends = [f"from {number(low, 2)} N"] * bool(low > _LOADS[0])
    ends += [f"up to {number(high, 2)} N"] * bool(high < _LOADS[-1])
    said = f"The forces are plausible only {' '.join(ends)}"
    if is_stated or "Fz" in tyre.references:
        text = f"{said}, and its nominal load is {number(nominal)} N."
        is_one = is_tyre_at(tyre, nominal)
        return tyre, [] if is_one else [Finding("not-a-tyre", "warning", text)]
    if low <= nominal <= high / _HEADROOM:
        return tyre, []
    carried = _LOADS[(low <= _LOADS) & (max(high / _HEADROOM, low) >= _LOADS)]
    bend = np.max([curve_of(tyre, force, carried).bend for force in forces_in(tyre)], axis=0)
    load = float(f"{carried[bend <= max(_USUAL_BEND, bend.min())][-1]:.2g}")
    text = f"{said}, so its nominal load is taken as {number(load)} N."
    chosen = Finding("nominal-load-chosen", "note", text, f"For another, give {option('fz_nom')}.")
    return replace(tyre, nominal_load=load), [chosen]


def are_alike(one: Tyre, other: Tyre) -> bool:
    """Tell whether two tyres have the same outputs, at the loads to which a vehicle takes one."""
    slips = np.concatenate([_SLIPS, -_SLIPS])
    loads = one.nominal_load * np.array([[0.05], [0.5], [1.0], [_HEADROOM]])
    at = Point(loads, slips, slips, np.array([[[-_LEAN]], [[0.0]], [[_LEAN]]]))
    with np.errstate(all="ignore"):
        ours, theirs = one.forces(at), other.forces(at)
    return ours.keys() == theirs.keys() and all(
        np.allclose(x, theirs[name], rtol=0, atol=_NEGLIGIBLE * abs(x).max(), equal_nan=True)
        for name, x in ours.items()
    )


def as_published(tyre: Tyre) -> tuple[Tyre, list[Finding]]:
    """Return the tyre with E free to pass 1, if it does, and its form knows no such limit."""
    if UNLIMITED not in tyre.definition.variants:
        return tyre, []
    free = replace(tyre, variant=f"{tyre.variant or ''} {UNLIMITED}".strip())
    if are_alike(free, tyre):
        return tyre, []
    said = "Its curvature factor E passes 1, and is applied as given."
    slips = np.linspace(0.01, math.pi / 2, 157)
    for force in forces_in(free):
        pure = (free.fx if force == "Fx" else free.fy)(np.array([slips, -slips]), free.nominal_load)
        if (is_reversed := OUTPUTS[force].sign * (pure[0] - pure[1]) < 0).any():
            where = f"slip {slips[is_reversed][0]:.2g}" + " rad" * (force == "Fy")
            said += f" {force} therefore changes sign beyond {where}."
    return free, [Finding("curvature-above-1", "warning", said)]
