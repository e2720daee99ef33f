"""Reads the data's own stiffness, trail and peaks off its cells, at each setting."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitter.arrays import Array
from fitter.fitting.data.cells import Cells, condense
from fitter.fitting.data.curve_end import FULL_SLIDE
from fitter.fitting.data.windows import Windows
from fitter.fitting.judge.review import kinds_of_rows, predicted, row_sets_of
from fitter.measurement import Measurement
from fitter.results.own_figures import OwnFigures
from fitter.tyres.tyre import Tyre


def beside(tyre: Tyre, parts: Sequence[Measurement]) -> tuple[OwnFigures, ...]:
    """Return the figures of some prepared measurements, with this tyre's errors in them."""
    kinds = (kind.rows for kind in kinds_of_rows(tyre, row_sets_of(tyre, parts)))
    return read_off(
        [condense(x, predicted(tyre, x.layout, [x.output])[x.output]) for x in kinds if x.is_pure]
    )


def read_off(curves: Sequence[Cells]) -> tuple[OwnFigures, ...]:
    """Return the figures of those curves that are pure. Fy comes before Mz."""
    found: list[OwnFigures] = []
    side_force = {}
    for cells in (each for each in curves if each.rows.is_pure):
        windows, layout = Windows(cells), cells.rows.layout
        slopes, settings = _slopes(windows), layout.setting[windows.first].tolist()
        if cells.rows.output == "Fy":
            side_force = {(layout, at): x for at, x in zip(settings, slopes.T, strict=True)}
        elif cells.rows.output == "Mz":
            of_force = [side_force.get((layout, at), (np.nan, np.nan)) for at in settings]
            slopes = -slopes / np.transpose(of_force)
        found += _listed(windows, *slopes)
    return tuple(found)


def _slopes(windows: Windows) -> Array:
    """Return the data's slope per unit load at each setting, and the set's, or NaN.

    One setting's few rows show it poorly. So its ratio to the set's leans on the others at its
    load, as far as noise explains their differences.
    """
    cells, figure = windows.cells, windows.slope
    ours = windows.sums(figure * (cells.measured - cells.residual))
    is_shown = np.abs(ours) > 0.2
    errors = np.where(is_shown, windows.sums(figure * cells.residual) / ours, 0.0)
    mean = windows.at_each_load(errors) / (
        windows.at_each_load(is_shown.astype(np.float64)) + 1e-300
    )
    errors = np.where(is_shown, errors, mean)
    noise, scatter = windows.noise(figure), windows.scatter(errors)
    own = np.maximum(1 - noise / (scatter + 1e-300), 0)
    ours = np.where(
        is_shown, cells.rows.size.friction * ours / windows.sums(figure * cells.slip), np.nan
    )
    return np.array([ours * (1 + mean + own * (errors - mean)), ours])


def _at_zero_slip(windows: Windows, slopes: Array) -> Array:
    """Return the size of a force's tangent, from its slope over the window, as for a tanh."""
    cells, figure = windows.cells, windows.slope
    reach = windows.sums(figure * cells.slip**3) / windows.sums(figure * cells.slip)
    peak = np.maximum(windows.highest(np.abs(cells.measured)).reshape(-1, 2).max(axis=1), 0.5)
    return np.abs(slopes) * (1 + reach * (slopes / peak / cells.rows.size.friction) ** 2 / 3)


def _listed(windows: Windows, slopes: Array, own_slopes: Array) -> Iterator[OwnFigures]:
    cells, rows, layout = windows.cells, windows.cells.rows, windows.cells.rows.layout
    slope_errors = own_slopes / slopes - 1
    slopes = _at_zero_slip(windows, slopes) if rows.is_curve else slopes
    curve, shares = np.abs(cells.measured - cells.residual), windows.tops(np.abs(cells.measured))
    filled, height, own = (
        np.bincount(windows.side, np.abs(shares * x), 2 * len(slopes))
        for x in (1.0, cells.measured, curve)
    )
    # The window rounds the top off, by up to a hundredth. The set's curve shows by how much.
    tops = height / filled * np.minimum(windows.highest(curve * (shares != 0)) * filled / own, 1.01)
    tops, ours = (x.reshape(-1, 2) for x in (tops, windows.highest(curve)))
    errors = np.fmax.reduce(ours, axis=1) / np.fmax.reduce(tops, axis=1) - 1
    if rows.output == "Fx":
        both = ours / tops - 1
        errors = np.take_along_axis(both, np.nan_to_num(abs(both)).argmax(axis=1)[:, None], 1)[:, 0]
    locked = np.full(len(slopes), np.nan)
    if rows.output == "Fx":
        is_locked = cells.count * (cells.slip < -FULL_SLIDE)
        locked = -windows.sums(is_locked * cells.measured) / windows.sums(is_locked)

    def held(name: str) -> Array:
        own = layout.centres.get(name)
        own = layout.means(layout.line(name)) if own is None and layout.has(name) else own
        if own is None:
            return np.full(len(slopes), 0.0 if name == "gamma" else np.nan)
        return windows.sums(cells.count * own[cells.index]) / windows.sums(cells.count)

    per_load = rows.size.friction * np.vstack([tops.T, locked])
    table = np.vstack([*map(held, ("Fz", "gamma", "p")), slopes, slope_errors, errors, per_load]).T
    for Fz, gamma, *row in table.tolist():
        p, slope, slope_error, error, negative, positive, sliding = (
            x if math.isfinite(x) else None for x in row
        )
        yield OwnFigures(
            output=rows.output,
            Fz=Fz,
            gamma=gamma,
            p=p,
            slope=slope,
            slope_error=slope_error,
            peaks=(negative, positive),
            peak_error=error,
            locked=sliding,
        )
