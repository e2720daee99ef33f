"""A curve's residuals as a mean in each cell, and the one model of their noise.

The rows' noise has a size in each cell, which their scatter about the cell's mean shows, and one
correlation from row to row. From those follow the noise of each mean, and its correlation with
the mean before.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fitter.arrays import Array, Indices, quantile, spread_picks
from fitter.compiled import fast_kernel, in_parallel
from fitter.fitting.data.layout import SAMPLE
from fitter.fitting.data.rows import Rows

GROSS = 0.35
"""Of the peak: no formula misses a few rows by this much, so they are faults even side by side."""
_OUTLIER_SIGMAS = 3.5  # Normal noise passes this in one row of 2,000.
_SMALLEST_OUTLIER = 0.05  # Of the peak. Less may be the formula's misfit, and must count in full.
_ROWS_TO_POOL = 20  # With so many rows, their own scatter counts as much as that of all rows.
# Rows: far enough apart to show a filter's memory, and close beside any misfit. Longer memories
# than the last cannot be told from misfit.
_SPACING, _CORRELATIONS = 12, np.linspace(0, 0.95, 96)
# What each of those correlations does to the variance of second differences, from spacing 1 on.
_GROWTHS = np.divide(*(3 - 4 * _CORRELATIONS**n + _CORRELATIONS ** (2 * n) for n in (_SPACING, 1)))
# The variance of a growth's log, on simulated first-order noise: the first over the rows that were
# sampled, plus the second over all rows.
_OF_SAMPLE, _OF_RECORD = 7.0, 17.0
_AROUND = np.array([[-_SPACING], [-1], [0], [1], [_SPACING]])
_MIXED_GAINS = (1.3, 2.6)  # Averaging two sweeps about doubles the growth that their mix shows.
_UNCLIPPED = 0.7  # Of a cell's rows. With fewer, only the low side of their noise is left.
_SHARE = 50_000  # Rows for each task of a thread. Fixed, so that sums repeat on any machine.
# The sums that `_add_rows` keeps for each cell. The first three count every row alike. The others
# count each by its share, which is small for an outlier, and from _MASS on by its weight too.
_COMPARED, _OUTLIERS, _SQUARES, _COUNT, _MASS, _RESIDUAL, _SPREAD, _MEASURED = _SUMS = range(8)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """The cells that show the tyre: neither clipped, nor outliers as a whole.

    `residual`, `measured` and `noise` are shares of `unit`.
    """

    rows: Rows
    index: Indices
    """Each one's number in the layout."""
    unit: Array
    """The rough peak of the output at its load."""
    residual: Array
    """The mean excess of the data over the curve."""
    measured: Array
    noise: Array
    """The standard deviation of those means."""
    carried: Array
    """The correlation of that noise with the one in the cell before."""
    count: Array
    """Its rows, outliers aside."""
    weight: Array
    """The mean of the user's weights."""
    scatter: Array
    """The variance of its rows about their mean."""
    outliers: int
    """Of all rows."""
    squares: Array
    """For each cell of the layout, its rows' sum of squared errors, outliers included."""
    compared: Array
    """For each cell of the layout, the rows in that sum: all that were not clipped."""

    def __len__(self) -> int:
        return len(self.index)

    @property
    def clipped(self) -> Indices:
        """The cells of the layout that clipping hides."""
        return np.flatnonzero(self.compared < _UNCLIPPED * self.rows.layout.count)

    def centre(self, name: str) -> Array:
        return self.rows.layout.centres[name][self.index]

    @cached_property
    def slip(self) -> Array:
        return self.centre(self.rows.swept)

    @property
    def rmse(self) -> float:
        """Of every row, outliers included, in the output's unit."""
        return float(np.sqrt(self.squares.sum() / self.compared.sum()))

    @cached_property
    def memory(self) -> Array:
        """How many of these cells average their noise as well as one independent cell would."""
        return (1 + self.carried) / (1 - self.carried)

    def misfit(self, residual: Array, fitted: int = 0) -> float:
        """Return the RMS of `residual` that is clearly more than noise, as a share of the peak."""
        spare, noise = len(self) - fitted, self.noise**2
        if spare <= 0:
            return 0.0
        squares = residual**2 * (len(self) / spare)
        weight = (noise + squares.mean() + 1e-30) ** -2.0  # A noisy cell says little of it.
        error = np.sqrt(2 * (weight * noise) ** 2 @ self.memory)
        return float(np.sqrt(max(weight @ (squares - noise) - 2 * error, 0.0) / weight.sum()))

    def whitened(self, curves: Array, floor: float) -> Array:
        """Change curves along the cells in place, so that their noise is white and of size 1.

        A white noise of size `floor` is added first, since exact data has none.
        """
        noise = np.hypot(self.noise, floor)
        share = self.noise / noise
        carried = self.carried[1:] * share[1:] * share[:-1]
        own = np.append(1.0, 1 - carried**2) ** -0.5 / noise
        before = curves[..., :-1] * (own[1:] * carried * noise[1:] / noise[:-1])
        curves *= own
        curves[..., 1:] -= before
        return curves


def condense(rows: Rows, predicted: Array, robust: bool = True) -> Cells:
    """Return the cells of the rows' excess over `predicted`. If `robust`, outliers barely count."""
    layout = rows.layout
    unit = rows.size.friction * layout.centres["Fz"]
    limit = _outlier_limit(rows, predicted, unit) if robust else np.full(len(unit), np.inf)
    given = rows.measured, np.ascontiguousarray(predicted), rows.weight, layout.cell
    gross = GROSS * unit

    def share(start: int) -> Array:
        sums = np.zeros((len(unit), len(_SUMS)))
        _add_rows(*given, limit, gross, start, min(start + _SHARE, len(rows)), sums)
        return sums

    sums = reduce(np.add, in_parallel(share, range(0, len(rows), _SHARE)))
    compared, outliers, squares = sums.T[:_COUNT]
    shown = (outliers < 0.8 * compared) & (compared >= _UNCLIPPED * layout.count)
    index = np.flatnonzero(shown if shown.any() else compared)
    count, mass, residual, spread, measured = sums[index].T[_COUNT:]
    residual, measured, unit = residual / mass, measured / mass, unit[index]
    spread = np.maximum(spread / mass - residual**2, 0.0)

    # For a first-order autoregressive noise: the variance of one pass's mean, over that of a row.
    rho, of_noise, mixed = _correlation(rows, predicted)
    passes = np.clip(layout.sweeps if layout.is_timed else mixed, 1, layout.count)[index]
    each = np.maximum(count / passes, 1.0)
    onward = (1 - rho**each) / (1 - rho)
    of_pass = ((1 + rho) * each - 2 * rho * onward) / (1 - rho) / each**2
    of_mean, shared = of_pass / passes, onward / each / np.sqrt(of_pass)
    carried = rho * shared[1:] * shared[:-1] * (np.diff(layout.setting[index]) == 0)
    variance = _row_variance(rows, index, count * spread, np.maximum(count * (1 - of_mean), 0.0))
    return Cells(
        rows=rows,
        index=index,
        unit=unit,
        residual=residual / unit,
        measured=measured / unit,
        noise=np.sqrt(of_noise * variance * of_mean) / unit,
        carried=np.append(0.0, carried),
        count=count,
        weight=mass / count,
        scatter=spread / unit**2,
        outliers=int(outliers.sum()),
        squares=squares,
        compared=compared,
    )


def _outlier_limit(rows: Rows, predicted: Array, unit: Array) -> Array:
    """Return, for each cell, the residual beyond which a lone row loses its influence."""
    layout, picks = rows.layout, spread_picks(len(rows), SAMPLE)
    size, load = np.abs(rows.measured[picks] - predicted[picks]), layout.load[picks]
    # Noise may be the same at every load, or grow with it. 80 % of it is within 1.28 deviations.
    sigma = (
        np.maximum(quantile(size, 0.8), quantile(size / load, 0.8) * layout.centres["Fz"]) / 1.28
    )
    # The further a row is from its neighbours, the more of its residual may be the tyre's shape.
    places = np.arcsinh(layout.centres[rows.swept] / rows.size.rise)
    steps = np.where(np.diff(layout.setting) == 0, np.diff(places), 0.0)
    apart = np.maximum(np.append(steps, 0.0), np.append(0.0, steps)) * (layout.count < 3)
    return np.maximum(_OUTLIER_SIGMAS * sigma, _SMALLEST_OUTLIER * unit * np.maximum(4 * apart, 1))


def _row_variance(rows: Rows, index: Indices, squares: Array, freedom: Array) -> Array:
    """Return the variance of a row's noise in each cell, from its scatter about the cell's mean.

    A cell with few rows leans on its setting, and a setting with few on its kind of source.
    """
    layout = rows.layout
    setting, source, load = layout.setting[index], layout.source[index], layout.centres["Fz"][index]
    # A variance in proportion to the load is half way between the two usual laws.
    usual = np.bincount(source, squares / load) / np.maximum(np.bincount(source, freedom), 1.0)
    variance = usual[source] * load
    for own_squares, own_freedom in (
        (np.bincount(setting, squares)[setting], np.bincount(setting, freedom)[setting]),
        (squares, freedom),
    ):
        variance = (own_squares + _ROWS_TO_POOL * variance) / (own_freedom + _ROWS_TO_POOL)
    return variance


def _correlation(rows: Rows, predicted: Array) -> tuple[float, float, float]:
    """Return the noise's correlation from row to row, its share of the scatter in a cell, and how
    many sweeps the sorting of rows with no time seems to have mixed.

    Second differences of the residuals grow with their spacing, the more so the longer the noise's
    memory. If they grow far more than any memory explains, the scatter is a smooth misfit.
    """
    growth, mixed = _growth(rows, predicted, 1), 1.0
    # Mixed sweeps hide their memory, until each row is averaged with those of the others.
    for more in () if rows.layout.is_timed or growth == 1 else (2, 4):
        gain = _growth(rows, predicted, more) / growth
        # Belief grows with the evidence, so that one more row makes no jump.
        belief = float(np.interp(gain, _MIXED_GAINS, (0, 1))) * min(growth - 1, 1.0)
        growth, mixed = growth * gain**belief, mixed + belief * (more - mixed)
    if growth == 1:
        return 0.0, 1.0, 1
    rho = _likely_correlation(growth, len(rows))
    return rho, min(5 * _GROWTHS[-1] / growth, 1.0), mixed


def _likely_correlation(growth: float, count: int) -> float:
    """Return the correlation to reckon with, given the growth that `count` rows show.

    A long memory barely adds to the growth, yet the variance of a mean rises with its square. So
    the square is averaged over all memories that chance allows, each decade as likely as another.
    """
    memory = 1 / (1 - _CORRELATIONS)
    scatter = np.sqrt(_OF_SAMPLE / min(count, SAMPLE) + _OF_RECORD / count)
    scatter *= 1 - 1 / growth  # So that the result makes no jump from white noise.
    deviance = (np.log(growth / _GROWTHS) / scatter) ** 2
    chances = memory * np.exp((deviance.min() - deviance) / 2)
    return float(1 - np.sqrt(chances.sum() / (chances @ memory**2)))


def _growth(rows: Rows, predicted: Array, block: int) -> float:
    """Return the variance of second differences at `_SPACING`, over that at 1, less chance's part.

    They are of the residuals' means over blocks of rows.
    """
    count = len(rows) // block
    if count < 3 * _SPACING * rows.layout.setting_count:
        return 1.0
    middle = _SPACING + spread_picks(count - 2 * _SPACING, SAMPLE)
    around = block * (middle + _AROUND)
    blocks = (rows.measured[i:].take(around) - predicted[i:].take(around) for i in range(block))
    far_before, before, own, after, far_after = reduce(np.add, blocks)
    near, far = (
        quantile(np.abs(x - 2 * own), 0.7) for x in (before + after, far_before + far_after)
    )
    excess, chance = far / max(near, 1e-3 * far, 1e-300) - 1, 4 / np.sqrt(len(middle))
    return float(1 + excess - chance**2 / excess) ** 2 if excess > chance else 1.0


@fast_kernel
def _add_rows(
    measured: Array,
    predicted: Array,
    weight: Array,
    cell: Indices,
    limits: Array,
    gross: Array,
    start: int,
    stop: int,
    sums: Array,
) -> None:
    """Add some rows to their cells' sums. Beyond its limit, a row's share falls as a cube."""
    for i in range(start, stop):
        if weight[i] == 0:
            continue
        c, residual, share = cell[i], measured[i] - predicted[i], 1.0
        if abs(residual) > limits[c]:
            # If two of its four neighbours are also far off, that is misfit or a noisy stretch.
            largest = second = 0.0
            for j in range(i - 2, i + 3):
                size = abs(measured[j] - predicted[j]) if j != i and 0 <= j < len(cell) else 0.0
                second = largest if size > largest else size if size > second else second
                largest = size if size > largest else largest
            excused = 3 * second if 3 * second < gross[c] else gross[c]
            trust = (excused if excused > limits[c] else limits[c]) / abs(residual)
            share = trust * trust * trust if trust < 1 else 1.0
        mass = weight[i] * share
        sums[c, _COMPARED] += 1
        sums[c, _OUTLIERS] += share < 1 / 3
        sums[c, _SQUARES] += residual * residual
        sums[c, _COUNT] += share
        sums[c, _MASS] += mass
        sums[c, _RESIDUAL] += mass * residual
        sums[c, _SPREAD] += mass * residual * residual
        sums[c, _MEASURED] += mass * measured[i]
