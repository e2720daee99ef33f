"""What the data covers: its spans, the coefficients that it can excite, and its rough size."""

from collections.abc import Collection, Sequence

import numpy as np

from fitter.arrays import Array, quantile, spread_picks
from fitter.fitting.data.layout import BINS, SAMPLE, Layout
from fitter.fitting.data.runs import is_swept
from fitter.measurement import Measurement
from fitter.sweeps import CONTROL
from fitter.tyres.point import FORCE_OF, OTHER_SLIP, OUTPUTS, Span
from fitter.tyres.stages import BOTH_WAYS, Outline

VARIED = {
    **{"Fz": "loads", "kappa": "slips", "alpha": "slip angles", "gamma": "cambers"},
    **{"p": "pressures", "Vx": "speeds", "T": "temperatures"},
}
"""For each input, the need that the data meets by varying it."""
_STEP = 2.3  # Times what a rig's control lets a condition stray: an effect then stands out.
_SPIKE = 1.5  # A lone load or pressure this many times beyond the others is no measurement.
# The shorter side of a sweep must reach this share of the longer, or of a slip past most peaks.
_SHORT_SIDE, _PAST_PEAK = 0.2, 0.3
_USUAL_OFFSET = 0.05  # Of the peak: rolling resistance, or conicity, and a cell's noise.
_NEAR_PEAK = 0.9  # Above this share of the peak, noise hides how fast a curve still rises.
# Beyond this slip, a wheel on loose ground may gain only by ploughing. That is slower than any
# hyperbola, and would pass for an offset.
_ON_THE_RISE = 0.03
_SLOPES = (0.2, 300)  # Over the peak: the softest and the stiffest, from soil to ice.


def some_rows(parts: Sequence[Measurement], names: Sequence[str]) -> Array:
    """Return a line for each of `names`, with rows drawn evenly from the parts."""
    total = sum(map(len, parts))
    picks = [spread_picks(len(part), max(SAMPLE * len(part) // total, BINS)) for part in parts]
    return np.array(
        [np.concatenate([p[n][rows] for p, rows in zip(parts, picks, strict=True)]) for n in names]
    )


def spans(parts: Sequence[Measurement], inputs: Collection[str]) -> dict[str, Span]:
    """Return the measured span of each input but the speed."""
    result = {}
    for name in ("Fz", "kappa", "alpha", "gamma", "p"):
        if name not in inputs or not (having := [p for p in parts if name in p and len(p)]):
            continue
        low, high = min(p[name].min() for p in having), max(p[name].max() for p in having)
        if name in ("Fz", "p") and sum(map(len, having)) > SAMPLE // 4:
            usual = np.sort(some_rows(having, [name])[0])[[3, -4]]
            low, high = max(low, usual[0] / _SPIKE), min(high, _SPIKE * usual[1])
        result[name] = (float(low), float(high))
    return result


def covers_both_ways(low: float, high: float) -> bool:
    """Tell whether the shorter side of a sweep reaches far enough to show its own shape."""
    return min(-low, high) > _SHORT_SIDE * min(max(-low, high), _PAST_PEAK)


def excitation(layout: Layout, follows: bool) -> frozenset[str]:
    """Return which needs of coefficients some rows meet. `follows` is `load_follows_slip`."""
    met: set[str] = set()
    for name, need in VARIED.items():
        if name not in layout.centres:
            continue
        values = layout.centres[name] if name == layout.swept else layout.held(name)
        if name == "T" and name not in layout.columns:  # It is no setting, and varies in a cell.
            values = np.quantile(some_rows(layout.parts, ["temperature"]), [0.05, 0.95])
        low, high = values.min(), values.max()
        if name in OTHER_SLIP:
            if is_swept(name, low, high):
                met |= {need, BOTH_WAYS[name]} if covers_both_ways(low, high) else {need}
        elif name == "gamma":
            if high - low > (least := _STEP * CONTROL[name].amount):
                met |= {need} | levels_met(name, np.abs(values))
                met |= {"both cambers"} if min(-low, high) > least else set()
        elif name != "Fz" or len(layout) < 2 * BINS or not follows:
            # Among a few points the load always seems to follow, and the priors must decide.
            met |= levels_met(name, values)
    return frozenset(met)


def levels_met(name: str, held: Array) -> set[str]:
    """Return a condition's need if the levels `held` differ, and "three" of it if more do."""
    low, high, need = held.min(), held.max(), VARIED[name]
    if high - low < _STEP * CONTROL[name].tolerance(low):
        return set()
    # A level near to an end shows no bend.
    between = np.any(np.minimum(held - low, high - held) > (high - low) / 10)
    return {need, f"three {need}"} if between else {need}


def load_follows_slip(layout: Layout) -> bool:
    """Tell whether the load moves with the slip, as on a vehicle, so that its effect is hidden."""
    load, rows = layout.centres["Fz"], layout.count
    if not levels_met("Fz", load):
        return False
    at_slip = np.bincount(layout.band, rows * load) / np.maximum(np.bincount(layout.band, rows), 1)
    own, whole = (
        rows @ (load - mean) ** 2 for mean in (at_slip[layout.band], rows @ load / rows.sum())
    )
    return bool(own < whole / 4)


def outline(layout: Layout, means: Array, output: str) -> Outline:
    """Estimate an output's peak and first slope from its cells' `means` per unit load."""
    centres = layout.centres
    own = OUTPUTS[output].slip if OUTPUTS[output].slip in centres else layout.swept
    slip, pure = centres[own], np.ones(len(means), dtype=bool)
    for name in {OTHER_SLIP[own], "gamma"} & centres.keys():
        size = np.abs(centres[name])
        pure &= size <= quantile(size[pure], 0.3) + CONTROL[name].amount
    slip, means = slip[pure], means[pure]
    peak = max(quantile(np.abs(means), 0.95), 0.006)  # A moment may be all but zero.
    offset = 0.0
    if output == FORCE_OF[layout.swept]:
        # The rise starts from the force at zero slip, which on soil or with ply steer is large.
        band = layout.band[pure]
        count = np.bincount(band)
        slips, forces = (np.bincount(band, x)[count > 0] / count[count > 0] for x in (slip, means))
        sign = OUTPUTS[output].sign
        at_zero = sign * _at_zero_slip(slips, sign * forces)
        means, offset = means - at_zero, max(abs(at_zero) - _USUAL_OFFSET * peak, 0.0)
    load = quantile(layout.load[spread_picks(len(layout), SAMPLE)])
    risen = (slip != 0) & (np.abs(means) > peak / 5)
    if not risen.any():
        return Outline(peak, 10 * peak, load)
    reach, size = np.abs(slip[risen]), np.abs(means[risen])
    nearest = np.argsort(reach)[: max(1, len(reach) // 4)]
    # Undo the curve's bend, as if it were a tanh.
    slope = quantile(np.arctanh(np.minimum(size[nearest] / peak, 0.999)) / reach[nearest])
    return Outline(peak, peak * min(max(slope, _SLOPES[0]), _SLOPES[1]), load, offset)


def _at_zero_slip(slips: Array, forces: Array) -> float:
    """Return the force at zero slip that some points of a rising curve show. Their slips ascend.

    Where they stop short of zero slip, the curve is drawn back from the nearest two. A tyre's rise
    bends more than a line and less than a hyperbola, so the force lies between those two. The
    result is the value in that span which is nearest to zero.
    """
    if slips[0] <= 0 <= slips[-1]:
        return float(np.interp(0.0, slips, forces))
    if slips[-1] < 0:
        return -_at_zero_slip(-slips[::-1], -forces[::-1])
    if len(slips) < 2 or (peak := forces.max()) <= 0:
        return 0.0
    # The two lie as far apart as the first does from zero, or they would magnify the noise.
    second = min(int(np.searchsorted(slips, 2 * slips[0])), len(slips) - 1)
    steps_back = slips[0] / (slips[second] - slips[0])
    line = forces[0] - steps_back * (forces[second] - forces[0])
    near, far = forces[0] / peak, forces[: second + 1].max() / peak
    if line <= 0 or far > _NEAR_PEAK or slips[0] > _ON_THE_RISE:
        return min(float(line), 0.0)
    near, far = near / (1 - near), far / (1 - far)  # This makes a hyperbola straight.
    hyperbola = max(near - steps_back * (far - near), 0.0)
    return float(peak * hyperbola / (1 + hyperbola))
