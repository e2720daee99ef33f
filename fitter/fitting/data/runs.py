"""Picks the rows that a model can describe, and sorts them into cornering and drive/brake runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fitter.arrays import Array, Mask, quantile
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import FRICTION_OF, Measurement, Reading
from fitter.sweeps import CONTROL, find_sweeps, levels
from fitter.tyres.point import FORCE_OF, INPUTS, Point
from fitter.tyres.stages import RowKind
from fitter.tyres.tyre import Tyre
from fitter.units import POSSIBLE

Slip = Literal["kappa", "alpha"]

FEWEST_ROWS = 4
FREE_ROLLING = CONTROL["kappa"].amount
"""A wheel with no torque on it stays well within this slip."""
SMALLEST_RANGE = {"kappa": 0.002, "alpha": float(np.radians(1.0))}
"""The least by which a slip must vary to count as swept."""
STRAIGHT = CONTROL["alpha"].amount
"""The slip angle that a rig holds when it runs straight."""
SLIP_ERROR, SLIP_BLUR = "slip error", "slip blur"
"""Channels for the uncertainty that a treatment leaves: the standard deviation of a shift of the
slip, and the width over which the curve may have been blurred, or sharpened."""


class _Negligible(NamedTuple):
    """How much can be ignored of an input that a model lacks."""

    as_none: float
    at_most: float
    """Where no row has less."""


_NEGLIGIBLE = {
    "kappa": _Negligible(FREE_ROLLING, 2 * FREE_ROLLING),
    "alpha": _Negligible(STRAIGHT, float(np.radians(2.0))),
    "gamma": _Negligible(float(np.radians(0.5)), float(np.radians(6.0))),
}
_CURVE = {"kappa": "longitudinal", "alpha": "lateral"}
_SAME_PRESSURE = 0.05  # Rigs hold a pressure to a few percent, and step it by ten or more.
_SHORTEST_STRETCH = 8  # Rows. A wheel that is swept through zero slip rolls freely for fewer.
_STRAY_SHARE = 0.02  # Of the rows. So few may be glitches, or the way from one test to the next.
_PASSING_SHARE = 0.1  # A sweep spends less of its rows near any one slip.


class RigRun(NamedTuple):
    """Rows from one measurement in which one slip is swept."""

    part: Measurement
    swept: Slip
    recorded: bool = False
    """True once the rows are known to be in the order of time."""


def channel_of(part: Measurement, output: str) -> str:
    """Return the channel that would hold an output: a friction's, where there is no load."""
    return output if "Fz" in part else FRICTION_OF.get(output, "")


def clipped_channel(output: str) -> str:
    """Return the channel that is 1 in the rows where an output is only a bound."""
    return f"clipped {output}"


def swept_slip(part: Measurement) -> Slip:
    """Return `alpha` if a measurement holds a lateral curve alone, and else `kappa`."""
    if "alpha" not in part or not len(part) or np.ptp(part["alpha"]) < SMALLEST_RANGE["alpha"]:
        return "kappa"
    if "kappa" not in part or not part.has_force("Fx"):
        return "alpha"
    return "alpha" if part.has_force("Fy") and _rolls_freely(part["kappa"]) else "kappa"


def find_runs(
    measurements: Sequence[Measurement], inputs: Collection[str], pressure: float | None = None
) -> tuple[list[RigRun], list[Finding]]:
    """Return the rows that a model with these inputs can describe, and what was done.

    There is one run for each measurement, or two if it holds both kinds. Some may be empty.
    With no pressure among the inputs, the rows are those nearest to a set's own `pressure` [Pa],
    or else those at the most-measured one.
    """
    slips = [name for name in ("kappa", "alpha") if name in inputs]
    parts, findings, taken = [], list[Finding](), list[str]()
    has_force = [any(map(part.has_force, FRICTION_OF)) for part in measurements]
    for part, is_needed in zip(measurements, has_force, strict=True):
        if len(slips) == 1 and any(has_force) and not is_needed and "Mz" in part:
            part = part.keep(np.zeros(len(part), dtype=bool), "only a moment, and no force")
            taken.append("those with a force")
        else:
            _check_kind(part, slips)
        part = _usable(part, inputs)
        for name in _NEGLIGIBLE:
            if name not in inputs and name in part and len(part):
                part = _without(part, name, findings, taken)
        parts.append(part)
    if "p" not in inputs:
        taken += _keep_one_pressure(parts, pressure)
    if len(slips) == 2:
        runs = [run for part in parts for run in _split(part)]
    else:
        runs = [RigRun(part, slips[0]) for part in parts]  # type: ignore[arg-type]
    _check_enough([run.part for run in runs], slips)
    if taken:
        used, given = sum(len(run.part) for run in runs), sum(map(len, measurements))
        # Rows that the user's filters or the reader left out are not the model's doing.
        which = "selected " * (given < sum(part.rows_read for part in measurements))
        text = (
            f"Used {used:,} of {given:,} {which}rows: {', '.join(dict.fromkeys(taken))}. The model "
            "has no terms for the other conditions."
        )
        remedy = f"{option('model', 'mf61')} uses them all."
        findings.append(Finding("rows-narrowed", "note", text, remedy))
    return runs, findings


def has_other_conditions(measurements: Sequence[Measurement]) -> bool:
    """Tell whether a model of one slip and the load would have to leave out some conditions."""
    for part in measurements:
        for name in {*_NEGLIGIBLE} & part.channels.keys() - {swept_slip(part)}:
            if np.mean(np.abs(part[name]) > _NEGLIGIBLE[name].as_none) > _STRAY_SHARE:
                return True
    return bool(_keep_one_pressure(list(measurements)))


def held_pressure(parts: Sequence[Measurement]) -> float | None:
    """Return the pressure [Pa] at which these rows were measured, if it is one and is known."""
    each = (quantile(part["p"]) if "p" in part else part.conditions.pressure for part in parts)
    known = [p for p in each if p and POSSIBLE["Pa"][0] <= p <= POSSIBLE["Pa"][1]]
    is_one = known and max(known) / min(known) - 1 < _SAME_PRESSURE
    return float(np.mean(known)) if is_one else None


def pick(runs: Sequence[RigRun], rows: RowKind, output: str) -> dict[int, RigRun]:
    """Return the runs of a kind that have `output`, by their index."""
    swept = {"cornering": ("alpha",), "all": ("kappa", "alpha")}.get(rows, ("kappa",))
    return {
        index: run
        for index, run in enumerate(runs)
        if run.swept in swept and output in run.part and np.any(run.part[output])
    }


def straight(runs: Sequence[RigRun]) -> list[RigRun]:
    """Return the rows with no slip angle, unless they are only a sweep's passes through zero."""
    kept = [
        run._replace(part=subset(run.part, np.abs(run.part["alpha"]) < STRAIGHT))
        if "alpha" in run.part
        else run
        for run in runs
    ]
    if sum(len(run.part) for run in kept) < _PASSING_SHARE * sum(len(run.part) for run in runs):
        return []
    return [run for run in kept if len(run.part)]


def straight_sweeps(parts: Sequence[Measurement], pressure: float | None) -> list[Measurement]:
    """Return what the parts hold of straight, upright sweeps of slip at `pressure` [Pa]."""
    found = []
    for part in parts:
        if "kappa" not in part or not part.has_force("Fx"):
            continue
        rows = np.ones(len(part), dtype=bool)
        for name in {"alpha", "gamma"} & part.channels.keys():
            rows &= np.abs(part[name]) < _NEGLIGIBLE[name].as_none
        if pressure and "p" in part:
            rows &= np.abs(part["p"] / pressure - 1) < _SAME_PRESSURE
        if rows.sum() >= FEWEST_ROWS and np.ptp(part["kappa"][rows]) > 2 * FREE_ROLLING:
            found.append(part.keep(rows, "not straight running at the set's pressure"))
    return found


def subset(part: Measurement, rows: Mask) -> Measurement:
    """Return some rows, without counting the others as left out."""
    if rows.all():
        return part
    channels = {name: x[rows] for name, x in part.channels.items()}
    return replace(part, channels=channels | {"sweep": part.sweep[rows].astype(np.float64)})


def point(part: Measurement) -> Point:
    """Return the operating point of every row."""
    return Point(**{name: part[x.channel] for name, x in INPUTS.items() if x.channel in part})


def with_load(part: Measurement, load: float) -> Measurement:
    """Return friction-only data as forces at `load` [N], and other data as it is."""
    if "Fz" in part:
        return part
    channels = {n: x for n, x in part.channels.items() if n not in FRICTION_OF.values()}
    forces = {force: part[name] * load for force, name in FRICTION_OF.items() if name in part}
    return replace(part, channels=channels | forces | {"Fz": np.full(len(part), load)})


def left_out(parts: Sequence[Measurement]) -> dict[str, int]:
    """Add up the rows that were dropped, by reason."""
    total: dict[str, int] = {}
    for part in parts:
        for reason, rows in part.reading.left_out.items():
            total[reason] = total.get(reason, 0) + rows
    return total


def _rolls_freely(kappa: Array) -> bool:
    return bool(np.mean(np.abs(kappa) < 2 * FREE_ROLLING) > 1 - _STRAY_SHARE)


def _check_kind(part: Measurement, slips: Sequence[str]) -> None:
    if "Fy" in part and not any(name in part for name in ("Fz", *FRICTION_OF.values())):
        raise DataError(
            f"{part.name} has a force but no load. Give one, as in {option('load', '4kN')}."
        )
    if len(slips) == 2:
        has_output = any(part.has_force(force) for force in FRICTION_OF) or (
            "Fz" in part and any(moment in part for moment in ("Mz", "Mx", "My"))
        )
        if not has_output or not any(slip in part for slip in slips):
            raise DataError(f"{part.name} needs slip or slip angle, with force and load.")
        return
    (slip,) = slips
    swept = swept_slip(part)
    if swept != slip and swept in part and (slip == "kappa" or slip not in part):
        raise DataError(
            f"{part.name} holds no {_CURVE[slip]} curve: it sweeps the {INPUTS[swept].label}, and "
            f"has no range of {INPUTS[slip].label}. Use files of one kind, or fit them together "
            f"with {option('model', 'mf61')}."
        )
    if slip not in part or not part.has_force(FORCE_OF[slip]):
        label = INPUTS[slip].label
        raise DataError(f"{part.name} needs {label}, with force and load or with friction.")


def _usable(part: Measurement, inputs: Collection[str]) -> Measurement:
    """Drop the rows that no model can use, and give stated conditions a channel."""
    if "Fz" in part:
        part = part.keep(part["Fz"] > 0, "no load on the wheel")
    if "weight" in part:
        part = part.keep(part["weight"] > 0, "zero weight")
    stated = {"p": part.conditions.pressure, "Vx": part.conditions.speed}
    if filled := {n: x for n, x in stated.items() if x and n in inputs and n not in part}:
        steady = {name: np.full(len(part), value) for name, value in filled.items()}
        part = part.with_channels(steady)
    if "p" not in part or "p" not in inputs:
        return part
    if np.any(part["p"] > 0):
        return part.keep(part["p"] > 0, "no pressure")
    return replace(part, channels={n: x for n, x in part.channels.items() if n != "p"})


def _without(
    part: Measurement, name: str, findings: list[Finding], taken: list[str]
) -> Measurement:
    """Return the rows with least of an input, and add what was done to the two lists."""
    (none, most), shown = _NEGLIGIBLE[name], INPUTS[name]
    size = np.abs(part[name])
    least = quantile(size, _STRAY_SHARE)
    if least > most:
        raise DataError(
            f"{part.name}: the {shown.label} is never under {shown.shown(least)}, and the model "
            f"has no terms for it. Fit the whole tyre with {option('model', 'mf61')}."
        )
    limit = none if least < none else least + none
    if least >= none:
        text = (
            f"{part.name}: no rows are free of {shown.label}; used those at {shown.shown(least)}."
        )
        findings.append(Finding("no-pure-rows", "warning", text))
    if np.any(size >= limit):
        key = shown.label.removesuffix(" ratio")  # Programs read the keys of `left_out`.
        part = part.keep(size < limit, f"{key} over {shown.shown(limit)}")
        taken.append(f"{shown.label} under {shown.shown(limit)}")
    return part


def _keep_one_pressure(parts: list[Measurement], own: float | None = None) -> list[str]:
    """Narrow the parts of each source to one pressure, and name it if there were several."""
    taken = []
    for source in dict.fromkeys(part.source for part in parts):
        group = [i for i, p in enumerate(parts) if p.source == source and "p" in p and len(p)]
        if not group:
            continue
        pressure = np.concatenate([parts[i]["p"] for i in group])
        held, level = levels(pressure, tolerance=CONTROL["p"].tolerance(pressure.max()))
        if len(held) > 1:
            chosen = int(np.argmin(abs(held - own)) if own else np.argmax(np.bincount(level)))
            why = "the nearest to the set's own pressure" if own else "the most-measured pressure"
            edges = np.cumsum([len(parts[i]) for i in group])[:-1]
            for i, rows in zip(group, np.split(level == chosen, edges), strict=True):
                parts[i] = parts[i].keep(rows, "another pressure")
            taken.append(f"at {INPUTS['p'].shown(held[chosen])}, {why}")
    return taken


def _split(part: Measurement) -> list[RigRun]:
    """Return a part's runs. Each has κ, α and γ, if only as zeros."""
    channels = dict.fromkeys(("kappa", "alpha", "gamma"), np.zeros(len(part))) | {**part.channels}
    whole = replace(part, channels=channels)
    if not len(part):
        return [RigRun(whole, "kappa")]
    cornering = _cornering_rows(channels["kappa"], channels["alpha"])
    if not _STRAY_SHARE < (share := np.mean(cornering)) < 1 - _STRAY_SHARE:
        return [RigRun(whole, "alpha" if share > 0.5 else "kappa")]
    rolling = replace(subset(whole, cornering), reading=Reading())  # Rows left out count once.
    runs = [RigRun(subset(whole, ~cornering), "kappa"), RigRun(rolling, "alpha")]
    # Sweeps that were found on one slip say nothing of the other.
    return [RigRun(_with_own_sweeps(piece), swept) for piece, swept, _ in runs]


def _cornering_rows(kappa: Array, alpha: Array) -> Mask:
    """Mark the stretches in which the wheel rolls freely while the slip angle is swept."""
    if _rolls_freely(kappa):
        return np.full(len(kappa), np.ptp(alpha) > SMALLEST_RANGE["alpha"])
    rolling = np.abs(kappa) < FREE_ROLLING
    starts = np.flatnonzero(np.diff(rolling, prepend=~rolling[0]))
    lengths = np.diff(starts, append=len(kappa))
    span = np.maximum.reduceat(alpha, starts) - np.minimum.reduceat(alpha, starts)
    # A step from one held angle to the next is no sweep.
    steps = np.abs(np.diff(alpha, prepend=alpha[0]))
    steps[starts] = 0
    gradual = np.maximum.reduceat(steps, starts) < (1 - _PASSING_SHARE) * span
    swept = gradual & (span > SMALLEST_RANGE["alpha"])
    return np.repeat(rolling[starts] & (lengths >= _SHORTEST_STRETCH) & swept, lengths)


def _with_own_sweeps(part: Measurement) -> Measurement:
    sweep = find_sweeps(part.channels).astype(np.float64)
    return part.with_channels({"sweep": sweep})


def _check_enough(parts: Sequence[Measurement], slips: Sequence[str]) -> None:
    names, rows = ", ".join(dict.fromkeys(p.name for p in parts)), sum(map(len, parts))
    if rows < FEWEST_ROWS:
        raise DataError(
            f"{names}: too few rows ({rows} usable). A curve needs at least {FEWEST_ROWS}, "
            "from small slip to past the peak."
        )
    if len(slips) == 2:  # Each stage checks its own rows.
        return
    (slip,), parts = slips, [part for part in parts if len(part)]
    force, shown = FORCE_OF[slip], INPUTS[slip]
    if not any(np.any(part[force if "Fz" in part else FRICTION_OF[force]]) for part in parts):
        raise DataError(f"{names}: the force is zero in every row. Check the force column.")
    low, high = min(p[slip].min() for p in parts), max(p[slip].max() for p in parts)
    if not is_swept(slip, low, high):
        raise DataError(
            f"{names}: no slip range to fit; {shown.label} stays between {shown.shown(low)} and "
            f"{shown.shown(high)}. Measure a sweep from small slip to past the peak, or check the "
            f"{shown.label} column."
        )


def is_swept(slip: str, low: float, high: float) -> bool:
    """Tell whether a slip varies by more than a held one does."""
    return high - low >= max(SMALLEST_RANGE[slip], max(abs(low), abs(high)) / 10)


def scored_inputs(tyre: Tyre) -> Sequence[str]:
    """Return the inputs over which a given set is compared with data.

    One that responds to a single slip and the load alone describes nothing else. Nor does a whole
    tyre describe pressures or cambers for which it has no terms, or no data.
    """
    if len(set(tyre.inputs) - {"Vx", "T"}) <= 2:
        return tyre.inputs[:2]
    low, high = tyre.ranges.get("gamma", (-np.inf, np.inf))
    upright = max(-low, high) < _NEGLIGIBLE["gamma"].as_none
    upright |= "gamma" not in tyre.inputs and low <= 0 <= high
    describes = {"p": "p" in tyre.inputs, "gamma": not upright}
    return [name for name in tyre.definition.inputs if describes.get(name, True)]
