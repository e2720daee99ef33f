"""Finds by how much a recorded force trails its slip, and tells three causes of that apart.

A delay shifts the force in time. A filter lags the force. Relaxation lags the slip, over a
distance. All three open a sweep and its return into a loop, which no steady curve can follow. So
each setting gets a curve of any shape, and the lag is the one that lets those curves fit best.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from fitter.arrays import Array, Indices, quantile, spread_picks
from fitter.fitting.data.corrections import felt_slip
from fitter.fitting.data.grip import CLEAR
from fitter.fitting.data.layout import BINS, Sweeps
from fitter.fitting.data.runs import SLIP_ERROR, RigRun, channel_of
from fitter.fitting.data.slip_faults import NOTICEABLE
from fitter.fitting.data.smoothing import despiked, lagged
from fitter.fitting.data.timing import find_breaks, speed_ratio
from fitter.results.fit import Correction, LagKind
from fitter.tyres.point import FORCE_OF

# So many loops, each of up to so many sweeps and thinned to so many rows, show a lag to about 1 %.
_LOOPS, _SWEEPS, _ROWS = 5, 4, 600
_DEGREE = 18  # Of a free curve: enough to follow a tyre to a few thousandths of its peak.
_SEARCHED = 2.0  # A factor either way from the first guess, which takes every lag for a delay.


def find_lag(run: RigRun, sweeps: Sweeps) -> Correction:
    """Return the rows by which the force trails the slip, and why, if that is clear."""
    if (loops := _Loops.of(run, sweeps)) is None:
        return Correction()
    guess, error = loops.delay_step(0.0)
    # A first step understates a wide loop, since that flattens the curve through it.
    if 2 * abs(guess) < CLEAR * error or abs(guess) * loops.rate < loops.least_shift:
        return Correction()
    for _ in range(2):
        step, _ = loops.clear_of_jumps(guess).delay_step(guess)
        guess += step
    if not 0 < abs(guess) < loops.weight.sum(axis=1).max() / (2 * _SWEEPS):  # Or out of order.
        return Correction()
    from scipy.optimize import minimize_scalar

    loops, found = loops.clear_of_jumps(guess), {}
    correlation = loops.correlation(loops.residual(Correction(lag=guess), 0.0))

    def cost(lag: float, kind: LagKind) -> float:
        return float(np.sum(loops.residual(Correction(lag=lag, lag_kind=kind), correlation) ** 2))

    kinds: tuple[LagKind, ...] = ("delay", "filter", "relaxation") if guess > 0 else ("delay",)
    for kind in kinds:
        bounds, precision = sorted((guess / _SEARCHED, guess * _SEARCHED)), abs(guess) / 200
        found[kind] = minimize_scalar(cost, None, bounds, (kind,), options={"xatol": precision})
    lowest = min(each.fun for each in found.values())
    clearly = CLEAR**2 * loops.variance(lowest)
    if cost(0.0, "delay") < lowest + clearly:
        return Correction()
    # Where they tie, a filter is the usual cause. A relaxation length goes into the set, so it must
    # be clearly better than the others.
    handicap = {"filter": 0.0, "delay": clearly / 8, "relaxation": clearly}
    first, *others = sorted(found, key=lambda kind: found[kind].fun + handicap[kind])
    rivals = tuple(kind for kind in others if found[kind].fun < found[first].fun + clearly)
    return Correction(lag=float(found[first].x) * loops.stride, lag_kind=first, lag_rivals=rivals)


@dataclass(frozen=True, kw_only=True)
class _Loops:
    """Sweeps both ways at one setting each. An array has a line for each such loop.

    A line also has some rows from before and after the loop, to which a lag may reach.
    """

    slip: Array
    force: Array
    load: Array
    speed: Array
    weight: Array
    """1 for a row that counts, and else 0."""
    changes: Array
    """Shares by which the grip may change in each loop: by sweep, with heat and with load."""
    jumps: Indices
    """The edges of the stretches in which the slip has no jump, along the lines end to end."""
    stride: int
    """The rows of the recording for each of these."""
    rise: float
    least_shift: float
    """The least by which a lag must move the slip, to matter and not to be left by smoothing."""

    @classmethod
    def of(cls, run: RigRun, sweeps: Sweeps) -> "_Loops | None":
        part = run.part
        if not (chosen := _loops_of(run, sweeps)):
            return None
        stride = -(-max(map(len, chosen)) // _ROWS)
        chosen = [rows[::stride] for rows in chosen]
        length = max(map(len, chosen)) + 2 * BINS
        around = stride * np.arange(1, length)
        at = np.array(
            [np.r_[x[0] - around[:BINS][::-1], x, x[-1] + around][:length] for x in chosen]
        )
        joints = np.flatnonzero(np.abs(np.diff(at, prepend=-len(part)) - stride) >= stride)
        at, own = np.clip(at, 0, len(part) - 1), np.arange(length) - BINS
        # Each stands for the mean of the rows that it replaces, or of some of them.
        block = np.minimum(at[..., None] + np.arange(0, stride, -(-stride // 8)), len(part) - 1)
        slip, force = (
            part[name][block].mean(axis=2)
            for name in (run.swept, channel_of(part, FORCE_OF[run.swept]))
        )
        load = part["Fz"][block].mean(axis=2) if "Fz" in part else np.ones(at.shape)
        force = despiked(force.ravel()).reshape(at.shape)
        weight = np.where((own > 0) & (own < [[len(rows)] for rows in chosen]), 1.0, 0.0)
        later = np.cumsum((np.diff(part.sweep[at], prepend=0) != 0) * weight, axis=1)
        changes = [1.0 * (later == number) for number in range(1, _SWEEPS) if number <= later.max()]
        rise = _rise(slip, force / load)
        drifting = [load] if sweeps.load_drifts else []
        drifting += [part["temperature"][at]] if "temperature" in part else []
        for values in (x for x in drifting if np.ptp(x) > 0):
            drift = (values - values.mean(axis=1, keepdims=True)) / values.std()
            changes += [drift, drift**2, drift * np.exp(-np.abs(slip) / rise / 2)]
        smoothed = part[SLIP_ERROR][0] / np.sqrt(len(at)) if SLIP_ERROR in part else 0.0
        return cls(
            slip=slip,
            force=force,
            load=load,
            speed=speed_ratio(part, at),
            weight=weight,
            changes=np.reshape(changes, (-1, *at.shape)).swapaxes(0, 1),
            jumps=np.union1d(find_breaks(slip.ravel()), joints),
            stride=stride,
            rise=rise,
            least_shift=max(NOTICEABLE * rise, CLEAR * smoothed),
        ).clear_of_jumps(1.0)

    @property
    def rate(self) -> float:
        """The usual step of the slip from row to row."""
        return float(np.average(np.abs(np.diff(self.slip)), weights=self.weight[:, 1:] + 1e-300))

    def clear_of_jumps(self, lag: float) -> "_Loops":
        """Return them without the rows beside a jump, whose past or future is unknown."""
        rows, reach = np.arange(self.weight.size), max(_SEARCHED * abs(lag), 1)
        after = np.searchsorted(self.jumps, rows, "right")
        since, until = rows - self.jumps[after - 1], self.jumps[after] - 1 - rows
        clear = (np.minimum(since, until) > 0) & ((since if lag > 0 else until) >= reach)
        return replace(self, weight=self.weight * clear.reshape(self.weight.shape))

    def residual(self, correction: Correction, correlation: float) -> Array:
        """Return what the best curves leave of the force under a lag, whitened."""
        regressors, force = self._regressors(correction)
        return self._whitened(force - self._fitted(regressors, force, correlation), correlation)

    def delay_step(self, delay: float) -> tuple[float, float]:
        """Return by how much the best delay differs from this one, and its standard error."""
        regressors, force = self._regressors(Correction(lag=delay))
        curve = self._fitted(regressors, force, 0.0)
        effect = -np.gradient(curve / self.load, axis=1) * self.load
        # What another shape of curve could explain is no evidence of a lag.
        own, left = effect - self._fitted(regressors, effect, 0.0), force - curve
        if not np.sum(own**2 * self.weight) > np.sum(effect**2 * self.weight) / 20:
            return 0.0, np.inf
        step = np.sum(own * left * self.weight) / np.sum(own**2 * self.weight)
        correlation = self.correlation((left - step * own) * self.weight)
        own, left = self._whitened(own, correlation), self._whitened(left - step * own, correlation)
        return float(step), float(np.sqrt(self.variance(np.sum(left**2)) / np.sum(own**2)))

    def variance(self, squares: float) -> float:
        """Return that of a row, from a whitened sum of `squares`.

        It is doubled, since the curves and the median against spikes take up part of the noise.
        """
        return 2 * squares / max(self.weight.sum() - len(self.weight) * self._degree, 1.0)

    @staticmethod
    def correlation(residual: Array) -> float:
        """Return the correlation from row to row. More than 0.95 is misfit."""
        carried = np.sum(residual[:, 1:] * residual[:, :-1]) / max(np.sum(residual**2), 1e-300)
        return float(np.clip(carried, 0.0, 0.95))

    @property
    def _degree(self) -> int:
        return min(_DEGREE, (self.slip.shape[1] - 2 * BINS) // 5)

    def _regressors(self, correction: Correction) -> tuple[Array, Array]:
        """Return the functions of which each loop's force may be made, and that force."""
        slip, force, shape = self.slip, self.force, self.slip.shape
        if correction.lag and correction.lag_kind != "filter":
            slip = felt_slip(slip.ravel(), correction, self.speed.ravel(), self.jumps).reshape(
                shape
            )
        place = np.arcsinh(slip / self.rise)
        counted = np.where(self.weight > 0, place, place[:, BINS, None])
        low, high = counted.min(axis=1, keepdims=True), counted.max(axis=1, keepdims=True)
        place = np.clip((2 * place - low - high) / np.maximum(high - low, 1e-12), -1, 1)
        curves = np.moveaxis(chebvander(place, self._degree), 2, 0) * self.load
        if correction.lag_kind == "filter":  # Where a loop starts, it holds what was measured.
            edges = np.union1d(self.jumps, np.arange(BINS, force.size, shape[1]))
            lines = np.vstack([curves.reshape(len(curves), -1), np.zeros(force.size)])
            lines[:, edges[:-1]] = 0.0
            lines[-1, edges[:-1]] = force.ravel()[edges[:-1]]
            lines = lagged(lines, correction.lag, edges).reshape(-1, *shape)
            curves, force = lines[:-1], force - lines[-1]
        curves = np.moveaxis(curves, 0, 1)
        gained = self._fitted(curves, force, 0.0)[:, None] * self.changes
        return np.concatenate([curves, gained], axis=1), force

    def _fitted(self, regressors: Array, values: Array, correlation: float) -> Array:
        """Return the sum of `regressors` that comes closest to `values` in each loop."""
        white = self._whitened(regressors.swapaxes(0, 1), correlation).swapaxes(0, 1)
        gram = white @ white.swapaxes(1, 2)
        gram += np.eye(gram.shape[1]) * (1e-9 * gram[:, :1, :1] + 1e-300)
        shares = np.linalg.solve(gram, white @ self._whitened(values, correlation)[:, :, None])
        return np.asarray((shares.swapaxes(1, 2) @ regressors)[:, 0])

    def _whitened(self, lines: Array, correlation: float) -> Array:
        """Return the rows that count, each less a share of the one before, so slow noise fades."""
        return (
            lines - correlation * np.roll(lines, 1, axis=-1) if correlation else lines
        ) * self.weight


def _rise(slip: Array, grip: Array) -> float:
    """Return about half the slip in which a curve would reach its peak at its steepest."""
    span = BINS // 8
    steps, gains = (np.abs(x[:, span:] - x[:, :-span]).ravel() for x in (slip, grip))
    steep = gains >= quantile(gains, 0.97)
    rise = (
        quantile(steps[steep] / (gains[steep] + 1e-300)) * quantile(np.abs(grip).ravel(), 0.97) / 2
    )
    return float(np.clip(rise, np.ptp(slip) / 200, np.ptp(slip) / 10))


def _loops_of(run: RigRun, sweeps: Sweeps) -> list[Indices]:
    """Return the rows of some groups of sweeps that go both ways at one setting."""
    slip, (starts, lengths, setting, _) = run.part[run.swept], sweeps
    # From the fourth row, since a jump back may begin a sweep.
    first, last = slip[starts + np.minimum(3, lengths - 1)], slip[starts + lengths - 1]
    travel = last - first
    way = np.sign(travel) * (5 * np.abs(travel) > np.abs(travel).max()) * (lengths >= BINS // 2)
    if way.min() * way.max() >= 0:  # In one direction, a lag equals a shift.
        return []

    def is_loop(chunk: Indices) -> bool:
        """Ramps that leave zero slip either way share no slips, and so show no lag."""
        up, down = chunk[way[chunk] > 0, None], chunk[way[chunk] < 0]
        shared = np.minimum(last[up], first[down]) - np.maximum(first[up], last[down])
        return bool(np.any(shared > np.abs(travel[chunk]).min() / 4))

    groups: list[Indices] = []
    for own in (np.flatnonzero((setting == each) & (way != 0)) for each in np.unique(setting)):
        chunks = (own[max(stop - _SWEEPS, 0) : stop] for stop in range(len(own), 0, -_SWEEPS))
        groups += filter(is_loop, chunks)
    return [
        np.concatenate([np.arange(starts[i], starts[i] + lengths[i]) for i in groups[index]])
        for index in spread_picks(len(groups), _LOOPS)
    ]
