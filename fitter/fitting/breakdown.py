"""The error at each load and of each source."""

import numpy as np

from fitter.arrays import Array
from fitter.fitting import kernels as k
from fitter.fitting.noise import Scatter
from fitter.results.fit import Residuals
from fitter.sweeps import levels


def at_each_load(scatter: Scatter) -> dict[str, Array]:
    """Return the cells at each load, under its label."""
    loads, level = levels(scatter.samples.loads)
    groups = scatter.by_group.sum(axis=0)
    return {
        f"{load:.{2 * (load < 100)}f} N": groups[level == i]
        for i, load in enumerate(loads.tolist())
    }


def by_load(scatter: Scatter, unit: str = "N") -> tuple[Residuals, ...]:
    return tuple(_residuals(*group, scatter, unit) for group in at_each_load(scatter).items())


def by_source(scatter: Scatter, unit: str = "N", per: float = 1.0) -> tuple[Residuals, ...]:
    """Return the error of each measurement, in `unit`, which is `per` of the output's own."""
    return tuple(
        _residuals(f"{part.name} ({part.source})", groups, scatter, unit, per)
        for part, groups in zip(scatter.samples.parts, scatter.by_group, strict=True)
    )


def disagreement(scatter: Scatter) -> str | None:
    """Say where two measurements differ most, if that is more than noise."""
    samples = scatter.samples
    if len(samples.parts) < 2:
        return None
    sums = scatter.by_group.sum(axis=1)  # By part and slip bin
    # Four bins together, so that sparse points meet each other.
    sums = sums.reshape(len(sums), -1, 4, sums.shape[-1]).sum(axis=2)
    present = sums[..., k.MASS] > 0
    loads = np.where(present, sums[..., 0], 1.0)
    excess = np.where(present, sums[..., k.RESIDUAL] / loads / samples.peak, np.nan)
    gaps = np.nan_to_num(np.fmax.reduce(excess) - np.fmin.reduce(excess))
    worst = int(np.argmax(gaps))
    above, below = np.nanargmax(excess[:, worst]), np.nanargmin(excess[:, worst])
    fewest = min(sums[above, worst, k.ROWS], sums[below, worst, k.ROWS])
    chance = np.sqrt(scatter.within_cells / max(fewest / scatter.inflation, 1))
    if gaps[worst] < max(0.04, 4 * chance):
        return None
    slip = sums[:, worst, samples.swept].sum() / sums[:, worst, k.MASS].sum()
    high, low = samples.parts[above], samples.parts[below]
    if slip < 0:
        high, low = low, high
    return (
        f"The sources disagree: near {samples.place(slip)}, {high.name} ({high.source}) gives more "
        f"force than {low.name} ({low.source}), by {gaps[worst]:.0%} of the peak."
    )


def bias(cells: Array, scatter: Scatter) -> float:
    """Return the data's mean excess over the curve, away from zero, as a share of the peak."""
    excess = np.sum(cells[..., k.RESIDUAL] * np.sign(cells[..., k.MEASURED]))
    return float(excess / _weighted_peak(cells, scatter))


def bias_noise(cells: Array, scatter: Scatter) -> float:
    """Return the standard deviation that noise alone gives to `bias`."""
    variance = scatter.within_cells or scatter.variance
    noise = variance * min(scatter.inflation, 10.0)
    return float(np.sqrt(noise * cells[..., k.MASS].sum()) / _weighted_peak(cells, scatter))


def _weighted_peak(cells: Array, scatter: Scatter) -> float:
    return max(float(cells[..., 0].sum()) * scatter.samples.peak, 1e-300)


def _residuals(
    label: str, cells: Array, scatter: Scatter, unit: str, per: float = 1.0
) -> Residuals:
    rows, squares = cells[..., k.ROWS].sum(), cells[..., k.RAW_SQUARES].sum()
    return Residuals(
        label=label,
        rows=int(rows),
        rmse=float(np.sqrt(squares / max(rows, 1)) / per),
        unit=unit,
        bias=bias(cells, scatter),
    )
