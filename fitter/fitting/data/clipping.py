"""Tells a channel that was clipped from a tyre whose force has a plateau."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask, noise_size, quantile
from fitter.findings import Finding, option
from fitter.fitting.data.layout import BINS, conditions_of
from fitter.fitting.data.runs import RigRun, channel_of, clipped_channel
from fitter.sweeps import settings
from fitter.tyres.point import OUTPUTS

_FEWEST_TIES = 5  # Rows. Fewer may share a rounded value by chance.
_EXACT = 4e-4  # Of a value. Rows that follow a smooth curve this closely have no noise.
_FLAT = 0.01  # Of a value: the most that rounding makes of a plateau.


def with_clipping(runs: Sequence[RigRun]) -> tuple[list[RigRun], list[Finding]]:
    """Mark the rows at which an output sticks at its largest or smallest value, if no tyre would.

    A limit that one file shows holds for every file that stops at the same value.
    """
    runs, findings = list(runs), []
    for output in OUTPUTS:
        found: dict[bool, list[_Limit]] = {}
        for limit in _limits(runs, output):
            is_plateau = _is_plateau(limit) and not _lighter_load_falls(limit, runs)
            found.setdefault(is_plateau, []).append(limit)
        findings += [_described(limits, output, is_plateau) for is_plateau, limits in found.items()]
        for index, rows in (each for limit in found.get(False, ()) for each in limit.rows.items()):
            part, mark = runs[index].part, clipped_channel(output)
            marks = {mark: part.channels.get(mark, 0.0) + rows.astype(np.float64)}
            runs[index] = runs[index]._replace(part=part.with_channels(marks))
    return runs, findings


class _Limit(NamedTuple):
    """A value that an output does not pass, and that many rows share."""

    value: float
    channel: str
    runs: dict[int, RigRun]
    rows: dict[int, Mask]
    """Both are by the index of the run."""


def _limits(runs: Sequence[RigRun], output: str) -> Iterator[_Limit]:
    sharing: dict[tuple[float, str], dict[int, RigRun]] = {}
    for index, run in enumerate(runs):
        if len(run.part) and (channel := channel_of(run.part, output)) in run.part:
            for end in run.part[channel].min(), run.part[channel].max():
                sharing.setdefault((float(end), channel), {})[index] = run
    for (value, channel), own in sorted(sharing.items()):
        rows = {index: run.part[channel] == value for index, run in own.items()}
        count = sum(map(np.count_nonzero, rows.values()))
        if count >= _FEWEST_TIES and _sticks(
            [run.part[channel] for run in own.values()], value, count
        ):
            yield _Limit(value, channel, own, rows)


def _described(limits: Sequence[_Limit], output: str, is_plateau: bool) -> Finding:
    names = ", ".join(dict.fromkeys(run.part.name for x in limits for run in x.runs.values()))
    count = sum(np.count_nonzero(rows) for limit in limits for rows in limit.rows.values())
    unit = f" {OUTPUTS[output].unit}" * (limits[0].channel == output)
    at = f"{' and '.join(f'{limit.value:.4g}{unit}' for limit in limits)} in {count:,} rows"
    if not is_plateau:
        text = f"{names}: {output} is clipped at {at}. They count as bounds, and not as values."
        return Finding("clipped", "warning", text, output=output)
    text = f"{names}: {output} stays at {at}, which is taken as the tyre's own plateau."
    where = f"abs({limits[0].channel}) < {min(abs(limit.value) for limit in limits):.6g}"
    remedy = f"If the channel was clipped, {option('where', where)} leaves those rows out."
    return Finding("plateau", "note", text, remedy, output)


def _sticks(parts: Sequence[Array], limit: float, count: int) -> bool:
    """Tell whether far more rows are at the limit than at the next value, and it is no idling."""
    values = np.concatenate(parts)
    others = values[(values > values.min()) & (values < values.max())]
    if not len(others) or 3 * abs(limit) < np.abs(values).max():
        return False
    nearest = others[np.argmin(np.abs(others - limit))]
    if 2 * abs(nearest) < abs(limit):  # No curve leads up to it, so it is a spike.
        return False
    # Rounded noise also repeats its values, but its extremes least of all.
    return bool(count > 3 * np.count_nonzero(others == nearest))


def _is_plateau(limit: _Limit) -> bool:
    """Tell whether a tyre could give equal values: at one load, and in data that has no noise."""
    loads = [run.part["Fz"][limit.rows[i]] for i, run in limit.runs.items() if "Fz" in run.part]
    if loads and np.ptp(load := np.concatenate(loads)) > _EXACT * load.max():
        return False
    part, swept, recorded = limit.runs[max(limit.rows, key=lambda i: np.sum(~limit.rows[i]))]
    values, size = part[limit.channel], abs(limit.value)
    setting = settings(conditions_of(part, swept), len(part), part.sweep if recorded else None)
    free = np.abs(values) != size
    curve = free & (setting == np.bincount(setting, free).argmax())
    slips, first = np.unique(part[swept][curve], return_index=True)
    if len(slips) < BINS // 2:
        return True
    forces = values[curve][first]
    # The digits of the slip count too, by the slope of the curve.
    slope = quantile(np.abs(np.diff(forces) / np.diff(slips)))
    rounding = np.diff(np.unique(values)).min() + slope * _last_digit(slips) / 2
    return noise_size(forces, slips, order=4) < max(rounding, _EXACT * size)


def _last_digit(slips: Array) -> float:
    """Return the power of ten to which some rising slips were rounded, or 0."""
    for digit in 10.0 ** -np.arange(2, 7):
        if np.abs(slips / digit - np.round(slips / digit)).max() < 1e-3:
            # Even steps are the plan's own, and exact.
            is_uneven = np.mean(np.abs(np.diff(slips, 2)) > digit / 2) > 0.1
            return float(digit * is_uneven)
    return 0.0


def _lighter_load_falls(limit: _Limit, runs: Sequence[RigRun]) -> bool:
    """Tell whether the lightest load falls from a peak at the limit's slips, as no plateau does."""
    swept = next(iter(limit.runs.values())).swept
    flat = np.concatenate([run.part[swept][limit.rows[i]] for i, run in limit.runs.items()])
    names = ("Fz", swept, limit.channel)
    parts = [x.part for x in runs if x.swept == swept and all(name in x.part for name in names)]
    if not parts:
        return False
    load, slip, values = (np.concatenate([part[name] for part in parts]) for name in names)
    rows = (load == load.min()) & (flat.min() <= slip) & (slip <= flat.max())
    there = np.abs(values[rows])[np.argsort(np.abs(slip[rows]))]
    varies = len(np.unique(there)) >= max(_FEWEST_TIES, len(there) / 2)
    return bool(varies and np.max(np.maximum.accumulate(there) - there) > _FLAT * there.max())
