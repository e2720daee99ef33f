"""Builds a table tyre from measured rows, with no formula between."""

from collections.abc import Mapping, Sequence

import numpy as np

from fitter.arrays import Array, noise_size
from fitter.errors import DataError
from fitter.fitting.data.coverage import covers_both_ways
from fitter.fitting.data.preparing import prepare
from fitter.fitting.data.runs import with_load
from fitter.fitting.options import RigOptions
from fitter.measurement import Measurement, joined_sweeps
from fitter.sweeps import levels
from fitter.tyres.model import DEFAULT_LOAD
from fitter.tyres.models.table import Grid
from fitter.tyres.tyre import Tyre

_MOST_SLIPS = 81
_ROWS_PER_POINT = 6
_NOISY = 1.2e-3  # Of the peak: more than a smooth curve bends from row to row.
_KNEE = 0.1  # Bins are even below about this slip, and widen beyond it.
_OUTLIER = 5  # In median distances from the median.


def table_tyre(measurements: Sequence[Measurement]) -> Tyre:
    """Return the measured friction over slip and load, averaged where rows are dense.

    Its ranges are the measured ones, though its grid may go on as their mirror image.
    """
    parts = prepare(measurements, ("Fz", "kappa"), RigOptions()).parts
    known = [part["Fz"] for part in parts if "Fz" in part]
    nominal = float(np.median(np.concatenate(known))) if known else DEFAULT_LOAD
    parts = [with_load(part, nominal) for part in parts]
    slip, load, force = (np.concatenate([p[name] for p in parts]) for name in ("kappa", "Fz", "Fx"))
    loads, level = levels(load, joined_sweeps(parts))
    curves = {
        float(at): _curve(slip[level == index], (force / load)[level == index])
        for index, at in enumerate(loads)
    }
    curves = {at: curve for at, curve in sorted(curves.items()) if len(curve[0]) > 1}
    if not curves:
        raise DataError("A table needs a sweep of slip at a steady load.")
    measured = np.concatenate([points for points, _ in curves.values()])
    ranges = {"kappa": (measured.min(), measured.max())}
    ranges |= {"Fz": (load.min(), load.max())} if known else {}
    return Tyre("table", ranges=ranges, nominal_load=nominal, grid=two_sided_grid(curves))


def two_sided_grid(curves: Mapping[float, tuple[Array, Array]]) -> Grid:
    """Return the grid of a curve of friction against rising slip at each rising load [N].

    Where a curve has little or nothing on one side of zero slip, that side mirrors the other.
    """
    whole = [_mirrored(*curve) for curve in curves.values()]
    slips = np.unique(np.concatenate([points for points, _ in whole]))
    lines = tuple(tuple(np.interp(slips, *curve)) for curve in whole)
    return Grid(tuple(slips), tuple(curves), lines)


def _mirrored(slip: Array, friction: Array) -> tuple[Array, Array]:
    if covers_both_ways(slip[0], slip[-1]):
        return slip, friction
    # A driven wheel spins on without limit, but a braked one goes no further than to lock.
    images = np.unique(np.maximum(-slip, -1.0))
    images = images[(images < slip[0]) | (images > slip[-1])]
    slips = np.concatenate([slip, images])
    order = np.argsort(slips)
    return slips[order], np.concatenate([friction, -np.interp(-images, slip, friction)])[order]


def _curve(slip: Array, friction: Array) -> tuple[Array, Array]:
    """Return rising slips and the typical friction at each."""
    order = np.argsort(slip, kind="stable")
    slip, friction = slip[order], friction[order]
    points, starts = np.unique(slip, return_index=True)
    noisy = noise_size(friction) > _NOISY * np.max(np.abs(friction))
    if len(points) > (_MOST_SLIPS if noisy else 5 * _MOST_SLIPS):
        # Narrow near zero slip, where the curve bends most.
        place = np.arcsinh(slip / _KNEE)
        count = min(_MOST_SLIPS if noisy else 3 * _MOST_SLIPS, len(slip) // _ROWS_PER_POINT)
        starts = np.unique(np.searchsorted(place, np.linspace(place[0], place[-1], count + 1)[:-1]))
    bins = zip(np.split(slip, starts[1:]), np.split(friction, starts[1:]), strict=True)
    slips, frictions = np.array([_typical(*each) for each in bins]).T
    return slips, frictions


def _typical(slip: Array, friction: Array) -> tuple[float, float]:
    """Return the mean of the rows in a bin, outliers aside."""
    away = np.abs(friction - np.median(friction))
    usual = away <= _OUTLIER * np.median(away)
    return float(slip[usual].mean()), float(friction[usual].mean())
