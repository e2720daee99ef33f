"""Finds the ripple that a wheel out of round or out of balance adds to a recording, and removes it.

It is a line in the spectrum over the wheel's angle. No steady tyre gives one, unless its slip or
its load has the same line, or the sweep is so fast that the curve itself changes within a turn.
"""

import numpy as np

from fitter.arrays import Array, Indices, quantile, run_starts, spread_picks
from fitter.fitting.data.grip import CLEAR
from fitter.fitting.data.layout import SAMPLE
from fitter.fitting.data.rows import Rows
from fitter.fitting.data.runs import RigRun, channel_of, clipped_channel
from fitter.fitting.data.smoothing import despiked
from fitter.fitting.data.timing import find_breaks, row_time, speed_ratio
from fitter.tyres.point import FORCE_OF, OUTPUTS

_STRETCHES, _LONGEST = 8, 16_384  # So many, of up to so many rows, are searched.
_FEWEST = 5  # Turns in a stretch, and rows in a turn. With fewer, a line is not sharp.
# Of a channel's largest value. A cell averages a smaller ripple away, and a load that swings by
# more is cycled on purpose.
_SMALLEST, _LARGEST = 0.01, 0.15
# A tyre's force and its moment, per unit load, change by at most this share of a change in load.
_OF_FORCE, _OF_MOMENT = 0.3, 0.8


def find_ripple(run: RigRun) -> float:
    """Return the ripple's frequency [Hz] on a wheel that rolls freely at the usual speed, or 0."""
    part = run.part
    if not (run.recorded and row_time(part)):
        return 0.0
    rolled, edges = _rolled(run), _edges(run)
    spans = rolled[edges[1:] - 1] - rolled[edges[:-1]]
    lengths = np.diff(edges)
    long = np.flatnonzero(lengths >= quantile(np.repeat(lengths, np.minimum(lengths, 100))))
    chosen = long[spread_picks(len(long), _STRETCHES)]
    count = min(int(lengths[chosen].min()), _LONGEST)
    span = float(np.min(spans[chosen] * count / lengths[chosen]))
    if count < 2 * _FEWEST**2 or not span > 0:
        return 0.0
    at = rolled[edges[chosen], None] + np.linspace(0, span, count)
    load = np.interp(at, rolled, part["Fz"]) if "Fz" in part else np.ones(at.shape)
    slip = np.interp(at, rolled, part[run.swept])
    turns, of_load = np.arange(_FEWEST, count // _FEWEST + 1), _power(_relative(load))
    power = np.zeros(len(turns))
    for name, explained in (channel_of(part, FORCE_OF[run.swept]), _OF_FORCE), ("Mz", _OF_MOMENT):
        if name in part:
            per_load = np.interp(at, rolled, _without_spikes(part[name])) / load
            own = _in_lines(_power(_relative(per_load)), turns)
            power = np.maximum(power, own * (own > explained**2 * of_load[turns]))
    if power.max() < _SMALLEST**2:
        return 0.0
    best = turns[np.argmax(power)]
    # An oval wheel ripples most twice in a turn.
    half = np.abs(turns - best / 2) < 1
    best = best / 2 if np.any(power[half] > power.max() / CLEAR**2) else best
    rise = Rows.of_force(run).size.rise
    swept_in_a_turn = np.abs(np.diff(slip[:, :: count // _FEWEST])).mean() * _FEWEST / best
    # All that lies near the two waves is taken out with them, so the slip must have nothing there.
    of_slip = _power(slip)[round(0.7 * best) : round(2.5 * best)].max() / rise**2
    is_clear = swept_in_a_turn < 1.4 * rise and of_slip < power.max() / 2
    return float(best / span) if is_clear and of_load[round(best)] < _LARGEST**2 else 0.0


def without_ripple(run: RigRun, frequency: float) -> dict[str, Array]:
    """Return the load and the outputs, less their waves of once and twice in each turn.

    Each wave's size and phase are those of three turns about it, since they follow the force.
    """
    part, edges = run.part, _edges(run)
    turned, lengths = frequency * _rolled(run), np.diff(edges)
    stretch = np.repeat(np.arange(len(lengths)), lengths)
    first, last = turned[edges[:-1]], turned[edges[1:] - 1]
    # The last turn of each stretch takes in what is left over.
    turn = np.minimum(turned - first[stretch], np.maximum(last - first - 1, 0)[stretch])
    starts = np.union1d(run_starts(np.floor(turn)), edges[:-1])
    rows = np.diff(starts, append=len(part))
    # A second difference over a third of a turn drops the curve, and triples both waves.
    step = round(1 / (3 * frequency * row_time(part)))
    inner = np.zeros(len(part))
    inner[step:-step] = stretch[: -2 * step] == stretch[2 * step :]
    once = np.exp(2j * np.pi * turned).astype(np.complex64)
    waves = np.array([once, once * once])
    rate = (turned[starts + rows - 1] - turned[starts]) / np.maximum(rows - 1, 1)
    gains = 4 * np.sin(np.pi * step * rate * [[1], [2]]) ** 2
    joined = np.diff(stretch[starts]) == 0

    def pooled(sums: Array) -> Array:
        result = 2 * sums
        result[..., 1:] += sums[..., :-1] * joined
        result[..., :-1] += sums[..., 1:] * joined
        return result

    counted = np.add.reduceat(inner, starts)
    # A wheel that nearly stands or spins is left as it is, and so is a stub of a stretch.
    usable = (gains > 1) & (pooled(counted * rate) > 1.5)
    per_sum = -2 * usable / (pooled(counted * gains) + 1e-300)
    probes, result = waves.conj() * inner.astype(np.float32), {}
    for output in ("Fz", *OUTPUTS):
        if (channel := channel_of(part, output)) not in part:
            continue
        values, bend = part[channel], np.zeros(len(part), np.float32)
        sound = _without_spikes(values)
        bend[step:-step] = sound[: -2 * step] + sound[2 * step :] - 2 * sound[step:-step]
        sizes = per_sum * pooled(np.add.reduceat(probes * bend, starts, axis=1))
        ripple = (np.repeat(sizes.astype(np.complex64), rows, axis=1) * waves).real.sum(axis=0)
        result[channel] = values - ripple * (1 - part.channels.get(clipped_channel(output), 0))
    return result


def _relative(stretches: Array) -> Array:
    return stretches / (np.abs(stretches).max(axis=1, keepdims=True) + 1e-300)


def _power(stretches: Array) -> Array:
    """Return the mean squared size of the waves that fit 0, 1, 2... times in a stretch."""
    count = stretches.shape[1]
    ramps = np.linspace(stretches[:, 0], stretches[:, -1], count, axis=1)
    spectra = np.fft.rfft((stretches - ramps) * np.hanning(count)) * (4 / count)
    return np.asarray(np.mean(np.abs(spectra) ** 2, axis=0))


def _without_spikes(values: Array) -> Array:
    """Return values with no lone outliers, which would pass for ripple in the turns about them."""
    middle, some = despiked(values), spread_picks(len(values) - 1, SAMPLE)
    usual_step = quantile(np.abs(values[some + 1] - values[some]), 0.8)
    return np.where(np.abs(values - middle) > 3 * usual_step, middle, values)


def _in_lines(power: Array, turns: Indices) -> Array:
    """Return a spectrum's power at `turns` where it stands clear of both its flanks, and else 0."""
    sums, near = np.cumsum(power), 2 + turns // 12
    far = near + 1 + turns // 6
    below, above = (
        (sums[turns + last] - sums[turns + first - 1]) / (last - first + 1)
        for first, last in ((-far, -near), (near, far))
    )
    return power[turns] * (power[turns] > 2 * CLEAR**2 * np.maximum(below, above))


def _rolled(run: RigRun) -> Array:
    """Return how far the wheel has turned, as the time [s] that free rolling would have taken."""
    part = run.part
    steps = np.clip(np.diff(part["t"], prepend=part["t"][0]), 0, _FEWEST * row_time(part))
    spin = np.clip(1 + part.channels.get("kappa", 0.0), 0, _FEWEST)
    return np.cumsum(steps * speed_ratio(part) * spin)


def _edges(run: RigRun) -> Indices:
    """Return those of the stretches in which the rig goes steadily on."""
    part = run.part
    return np.union1d(run_starts(part.sweep), find_breaks(part[run.swept], part.channels.get("Fz")))
