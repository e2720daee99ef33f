"""The structure of a test: its sweeps, and the levels at which a condition was held."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, quantile, run_starts, spread_picks

_SHORTEST_SWEEP = 3
_STEPS = 16
_REVERSAL_STEPS = 4  # Slip must come back by about a fifth of its range to start a new sweep.
_MOST_LEVELS = 12
_CONTINUOUS_LEVELS = 5
_SAMPLE = 4000
_LOAD_STEP = 0.08  # Of the highest load: more than a rig's control lets it stray.
_STEP_OVER_NOISE = 8
_PAUSE = 20  # Times the usual interval between rows.
_STUB = 0.05  # Of the usual length of a sweep.
_MOST_LOAD_STEPS = 0.3  # Of the rows. With more, a table goes through its loads at each slip.
# Rows are in order if this share of the steps goes one way, or if the mean step is under the
# second, as a share of the range. Shuffled rows give a half, and a third.
_ONE_WAY, _SHORT_STEP = 0.75, 0.15
_HELD = 0.3  # Of a condition's scatter: the most that may lie within sweeps.
_WIDEST_LEVEL = 6  # In tolerances. A wider one is a ramp.


class Control(NamedTuple):
    """How closely a rig holds a condition: to a share of its largest value, plus an amount."""

    share: float = 0.0
    amount: float = 0.0
    widest_band: float = np.inf
    """Where it was varied continuously: the most over which a tyre stays about the same."""

    def tolerance(self, size: float) -> float:
        return self.share * abs(size) + self.amount


CONTROL = {
    "Fz": Control(share=0.05),
    "kappa": Control(amount=0.015),
    "alpha": Control(amount=float(np.radians(0.3))),
    "gamma": Control(amount=float(np.radians(0.3)), widest_band=0.08),
    "p": Control(share=0.03),
    "Vx": Control(share=0.12, amount=0.1),
    "T": Control(amount=1.0),
    "weight": Control(share=0.05),
}
"""Values that are closer than this, in SI units, are the same setting."""


def find_sweeps(channels: Mapping[str, Array]) -> Indices:
    """Number each row's sweep, from 1. A sweep is one pass of the slip in one direction.

    A step in the load or a pause in the time also starts one. Where the rows are in no
    such order, each load level counts as one sweep.
    """
    if not channels.keys() & {"kappa", "alpha"}:  # A vehicle's log, in stretches.
        return 1 + np.searchsorted(_pauses(channels["t"]), np.arange(len(channels["t"])), "right")
    slip, load = swept_channel(channels), channels.get("Fz")
    rows = len(slip)
    if rows <= _SHORTEST_SWEEP:
        return np.ones(rows, dtype=np.intp)
    steps = np.empty(0, dtype=np.intp)
    if load is not None:
        jump = load[1:] - load[:-1]
        np.abs(jump, out=jump)
        steps = np.flatnonzero(jump > _LOAD_STEP * load.max()) + 1
    if not is_ordered(slip) or len(steps) > _MOST_LOAD_STEPS * rows:
        return np.ones(rows, dtype=np.intp) if load is None else levels(load)[1] + 1
    if len(steps):  # A noisy load channel jumps all the time; a real step stands out.
        steps = steps[jump[steps - 1] > _STEP_OVER_NOISE * _median(jump)]
    starts = [_reversals(slip), steps]
    if "t" in channels:
        starts.append(_pauses(channels["t"]))
    edges = _merge_short(np.unique(np.concatenate([[0, rows], *starts])))
    return np.repeat(np.arange(1, len(edges)), np.diff(edges))


def swept_channel(channels: Mapping[str, Array]) -> Array:
    """Return the slip or the slip angle, whichever the test moves more."""
    slips = [channels[name] for name in ("kappa", "alpha") if name in channels]
    if len(slips) == 2:
        slips.sort(key=lambda slip: -float(np.abs(np.diff(slip)).sum()))
    slip = slips[0]
    if len(slip) and slip.max() > 1:  # Driving slip s: a spinning wheel stays in scale.
        return slip / (1 + np.maximum(slip, 0))
    return slip


def is_ordered(slip: Array) -> bool:
    """Tell whether neighbouring rows have neighbouring slips, as in a recording."""
    at = spread_picks(len(slip) - 1, _SAMPLE // 8)
    step = slip[at + 1] - slip[at]
    if max(np.count_nonzero(step >= 0), np.count_nonzero(step <= 0)) > _ONE_WAY * len(step):
        return True
    return bool(np.mean(np.abs(step)) < _SHORT_STEP * np.ptp(slip[at]))


def levels(
    values: Array,
    sweep: Indices | None = None,
    tolerance: float | None = None,
    widest_band: float = np.inf,
) -> tuple[Array, Indices]:
    """Return the levels at which a condition was held, rising, and each row's level.

    With `sweep`, noise within a sweep does not blur the levels. Values closer than
    `tolerance` (by default 5 % of the largest) are one level. A condition that varied
    continuously is cut into five bands, or into even ones if those would pass the `widest_band`.
    """
    if tolerance is None:
        tolerance = CONTROL["Fz"].tolerance(float(np.max(np.abs(values))))
    picks = spread_picks(len(values), _SAMPLE)
    held, sample, counts, by_sweep = values, values[picks], None, False
    if sweep is not None:
        starts = run_starts(sweep)
        stretches, number = np.diff(starts, append=len(sweep)), sweep[starts]
        lengths = np.bincount(number, stretches)
        means = np.bincount(number, np.add.reduceat(values, starts)) / np.maximum(lengths, 1)
        of_sweeps = means[sweep[picks]]
        within = np.std(sample - of_sweeps)
        if within < tolerance or within < _HELD * np.std(sample):
            held, sample, counts, by_sweep = means, of_sweeps, lengths, True
    sample = np.sort(sample)
    gaps = np.flatnonzero(np.diff(sample) > tolerance)
    ends = np.concatenate([[-1], gaps, [len(sample) - 1]])
    widest = np.max(sample[ends[1:]] - sample[ends[:-1] + 1])
    if len(gaps) >= _MOST_LEVELS or widest > _WIDEST_LEVEL * tolerance:
        cuts = np.unique(np.quantile(sample, np.arange(1, _CONTINUOUS_LEVELS) / _CONTINUOUS_LEVELS))
        if np.diff([sample[0], *cuts, sample[-1]]).max() > widest_band:
            first, last = np.round(sample[[0, -1]] / widest_band)
            cuts = widest_band * (np.arange(first, last) + 0.5)
    else:
        cuts = (sample[gaps] + sample[gaps + 1]) / 2
    level = np.searchsorted(cuts, held)
    sizes = np.bincount(level, counts)
    totals = np.bincount(level, held if counts is None else held * counts)
    is_used = sizes > 0
    if not is_used.all():
        level = (np.cumsum(is_used) - 1)[level]
    if by_sweep:
        level = np.repeat(level[number], stretches)
    return totals[is_used] / sizes[is_used], level


def settings(conditions: Mapping[str, Array], count: int, sweep: Indices | None = None) -> Indices:
    """Return a number for each of `count` rows, the same where all `conditions` are at one level.

    With `sweep`, noise within a sweep does not blur the levels.
    """
    key, size = np.zeros(count, np.intp), 1
    for name, values in conditions.items():
        low, high = values.min(), values.max()
        if high - low > (tolerance := CONTROL[name].tolerance(max(high, -low))):
            held, level = levels(values, sweep, tolerance, CONTROL[name].widest_band)
            key, size = key * len(held) + level if size > 1 else level, size * len(held)
    return key


def _pauses(times: Array) -> Indices:
    """Return the first row after each pause or restart of the time."""
    interval = np.diff(times)
    usual = _median(interval) if len(interval) else 0.0
    return np.flatnonzero(((interval > _PAUSE * usual) | (interval < 0)) & (usual > 0)) + 1


def _median(values: Array) -> float:
    return quantile(values[spread_picks(len(values), _SAMPLE)])


def _reversals(slip: Array) -> Indices:
    """Return the first row after each turn of the slip."""
    low = slip.min()
    span = slip.max() - low
    if span == 0:
        return np.empty(0, dtype=np.intp)
    # Coarse steps first, so that the loop below sees turns and not rows.
    coarse = ((slip - low) * (_STEPS / span)).astype(np.int8)
    runs = run_starts(coarse)
    rising = np.diff(coarse[runs]) > 0
    runs = runs[np.concatenate([[True], rising[1:] != rising[:-1], [True]])]
    heights = coarse[runs].tolist()
    crossings, direction, top, bottom = [], 0, heights[0], heights[0]
    for row, height in zip(runs.tolist(), heights, strict=True):
        top, bottom = max(top, height), min(bottom, height)
        turn = (height - bottom >= _REVERSAL_STEPS) - (top - height >= _REVERSAL_STEPS)
        if turn:
            top = bottom = height
            if turn != direction:
                crossings.append((row, turn))
                direction = turn
    turns = [
        start + int(np.argmax(way * slip[start:end])) + 1
        for (start, way), (end, _) in pairwise(crossings)
    ]
    return np.array(turns, dtype=np.intp)


def _merge_short(edges: Indices) -> Indices:
    """Join stubs, such as the jump back between two sweeps, to the sweep that follows."""
    lengths = np.diff(edges)
    typical = np.sum(lengths * lengths) / edges[-1]
    long_enough = lengths >= max(_SHORTEST_SWEEP, _STUB * typical)
    return np.concatenate([[0], edges[1:][long_enough][:-1], edges[-1:]])
