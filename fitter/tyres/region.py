"""Boxes of operating points, and how the forces of tyres compare inside one."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array
from fitter.tyres.models.flexible import AS_TESTED, optional_spans
from fitter.tyres.point import INPUTS, Point, Span
from fitter.tyres.tyre import Tyre

Region = Mapping[str, Span]
"""The span of each member of `Point` that varies. The others keep their defaults."""
ForceFunction = Callable[[Point, str], Array]
"""Gives an output, by its name, at some points: a tyre, or what another program makes of one."""

ROUNDING = 1e-9
"""Of the load. A smaller difference between two forces is no difference."""

_KNEE = 0.06  # Slips are spaced evenly below about this, and geometrically above it.
_RIG_SCATTER = 1.3  # Loads within this ratio are one setting of a rig.
_CUSTOMARY_SLIP_LIMIT = 1.5  # In a .tir file, this is no measured slip.
_MOST_SLIP = 10.0
# Radians either way. A simulator goes further than a rig, so a match must hold to the least slip
# angle, measured or not. Beyond the most, imported ranges are customary limits.
_LEAST_ANGLE, _MOST_ANGLE = 0.3, 0.5
_USUAL_CAMBER, _MOST_CAMBER = 0.1, 0.15
_TO_FACES = 0.5  # Of the coordinates of every other point of a scan.
_ON_FACES = 0.05  # The share of points that lies on each face of a box, where errors peak.
# The search for a maximum: points for each dimension, peaks followed, points around each, rounds.
SCAN, _PEAKS, _AROUND, _ZOOMS = 4000, 24, 60, 8
_CUSPS = 8  # Peaks followed in a small region that is known to have one.
SMOOTH_SCAN = 400
"""Enough for a difference that has no narrow peaks."""
_PEAK_LOADS, _PEAK_POINTS = 9, 400  # Enough to follow a smooth peak over the loads.
_WIDEST_ANGLE = 1.57  # At a right angle, a slip angle has no tangent.


def forces_of(tyre: Tyre) -> ForceFunction:
    return lambda at, output: tyre.forces(at, [output])[output]


def usual_region(tyre: Tyre) -> dict[str, Span]:
    """Return, for each input of a tyre, the span over which a copy of it should hold."""

    def both_ways(name: str, usual: float, least: float, most: float) -> Span:
        reach = min(max(*map(abs, tyre.ranges.get(name, (usual,))), least), most)
        return -reach, reach

    highest = tyre.ranges.get("kappa", (-1.0, 1.0))[1]
    slips = (-1.0, min(highest, _MOST_SLIP) if highest > _CUSTOMARY_SLIP_LIMIT else 1.0)
    domain = tyre.definition.slip_domain
    spans = {
        "Fz": (tyre.nominal_load / 4, 2 * tyre.nominal_load),
        **optional_spans(tyre.correction),
        **tyre.ranges,
        "kappa": domain if math.isfinite(domain[0]) else slips,
        "alpha": both_ways("alpha", _LEAST_ANGLE, _LEAST_ANGLE, _MOST_ANGLE),
        "gamma": both_ways("gamma", _USUAL_CAMBER, 0.0, _MOST_CAMBER),
    }
    return {name: spans[name] for name in Point._fields if name in spans and name in tyre.inputs}


def whole_region(tyre: Tyre) -> dict[str, Span]:
    """Return the usual region, widened to all that the tyre claims to hold for."""
    region = usual_region(tyre)
    for name, (low, high) in tyre.valid_ranges.items():
        if name in ("alpha", "gamma"):  # A vehicle turns and leans its wheels both ways.
            high = min(max(abs(low), abs(high)), _WIDEST_ANGLE)
            low = -high
        if name == "kappa":
            high = min(high, _MOST_SLIP)
            low = max(low, -_MOST_SLIP)
        if name in tyre.inputs:
            usual = region.get(name, (low, high))
            region[name] = (min(low, usual[0]), max(high, usual[1]))
    return {name: region[name] for name in Point._fields if name in region}


def is_one_load(loads: Span) -> bool:
    return loads[1] < _RIG_SCATTER * loads[0]


def describe(region: Region) -> str:
    """Return the spans in ASCII, as in `slip ratio -1 to 1, load 1000 to 8000 N`."""
    parts = []
    for name, shown in INPUTS.items():
        if region.get(name) == (AS_TESTED, AS_TESTED):
            parts.append(f"{shown.label} as tested")
        elif name in region:
            ends = dict.fromkeys(digits(x * shown.shown_per_si, 4) for x in region[name])
            parts.append(f"{shown.label} {' to '.join(ends)} {shown.shown_unit}".strip())
    return ", ".join(parts).replace("°", "deg")


def digits(value: float, count: int) -> str:
    return f"{float(f'{value + 0.0:.{count}g}'):.10g}"


def slips_between(span: Span, shares: Array) -> Array:
    """Return slips at `shares` (0 to 1) of the way, crowded where the curve bends most."""
    low, high = np.arcsinh(np.array(span) / _KNEE)
    return np.clip(_KNEE * np.sinh(low + (high - low) * shares), *span)


def placed(region: Region, cube: Array) -> Point:
    """Return the points of a region for those of the unit cube, with a line for each input."""
    cube = np.clip(cube * (1 + 2 * _ON_FACES) - _ON_FACES, 0, 1)
    members = {
        name: slips_between(span, shares)
        if name in ("kappa", "alpha")
        else span[0] + (span[1] - span[0]) * shares
        for (name, span), shares in zip(region.items(), cube, strict=True)
    }
    return Point(**members)


def points(region: Region, count: int) -> Point:
    """Return scattered points, the same each time. Unlike `scipy.stats.qmc`, this loads at once."""
    return placed(region, np.random.default_rng(0).random((len(region), count)))


def responds(source: ForceFunction, output: str, region: Region, name: str) -> bool:
    """Tell whether an output per unit load changes with an input, anywhere in a region."""
    if name not in region or (name == "Fz" and is_one_load(region[name])):
        return False
    at = points(region, 50)
    moved = at._replace(**{name: at.get(name)[::-1]})
    change = source(at, output) / at.Fz - source(moved, output) / moved.Fz
    return bool(np.max(np.abs(change)) > ROUNDING)


class Gap(NamedTuple):
    """How far a copy is from its source, at worst, in one output."""

    size: float
    """In N or N·m."""
    share: float
    """Of the source's peak at the same load. It may be largest elsewhere than `size` is."""
    place: Point
    """Where that share is."""
    peak: float
    """The largest magnitude of the source, at any load."""


def largest_gap(
    gap: Callable[[Point], Array],
    source: ForceFunction,
    output: str,
    region: Region,
    scan: int = SCAN,
) -> Gap:
    """Return the maximum of `gap` [N, N·m] over a region, as it is and as a share of the peak.

    The peak is that of the `output` of `source`. The scan has `scan` points for each input.
    """
    loads = np.linspace(*region["Fz"], _PEAK_LOADS)
    curves = source(points(region, _PEAK_POINTS)._replace(Fz=loads[:, None]), output)
    peaks = np.abs(curves).max(axis=1)

    def both(at: Point) -> Array:
        size = gap(at)
        return np.stack([size, size / at.Fz / np.interp(at.Fz, loads, peaks / loads + ROUNDING)])

    followed, negligible = (_PEAKS, _PEAKS // 2), ROUNDING * loads[-1]
    (size, _), (share, place) = _maxima(both, followed, region, negligible, scan)
    return Gap(size, share, place, float(peaks.max()))


def largest(
    function: Callable[[Point], Array], region: Region, negligible: float, scan: int = SCAN
) -> tuple[float, Point]:
    """Return the maximum of `function` and its place. It looks closely enough to climb a cusp."""
    return _maxima(lambda at: function(at)[None], [_CUSPS], region, negligible, scan, 2 * _ZOOMS)[0]


def _maxima(
    measures: Callable[[Point], Array],
    followed: Sequence[int],
    region: Region,
    negligible: float,
    scan: int,
    zooms: int = _ZOOMS,
) -> list[tuple[float, Point]]:
    """Search for several measures of one thing at once, following some of the peaks of each."""
    random, dimensions = np.random.default_rng(0), len(region)
    cube = random.random((dimensions, scan * dimensions))
    # Errors peak on the edges and corners of a box, which few scattered points would meet.
    is_moved = random.random(cube.shape) < _TO_FACES * (np.arange(cube.shape[1]) % 2)
    cube = np.where(is_moved, np.where(cube < 0.5, _ON_FACES / 2, 1 - _ON_FACES / 2), cube)
    values = measures(placed(region, cube))
    if negligible < values[0].max() < math.inf:
        width = 3 * cube.shape[1] ** (-1 / dimensions)
        cells = np.ravel_multi_index(
            tuple((cube // width).astype(int)), [int(1 / width) + 1] * dimensions
        )
        highest = [_apart(line, cells, n) for line, n in zip(values, followed, strict=True)]
        cube, each = cube[:, np.concatenate(highest)], np.arange(sum(followed))
        measure = np.repeat(np.arange(len(followed)), followed)
        for zoom in range(zooms):
            steps = random.random((dimensions, len(each), _AROUND)) - 0.5
            steps[:, :, 0] = 0  # The best so far stays in the running.
            near = cube[:, :, None] + width * 0.6**zoom * steps
            tried = measures(placed(region, near))
            best = tried[measure, each].argmax(axis=1)
            cube, values = near[:, each, best], tried[:, each, best]
    return [(float(line.max()), placed(region, cube[:, line.argmax()])) for line in values]


def _apart(values: Array, cells: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """Return the places of the highest values, one from each cell, so that they climb apart."""
    order = np.argsort(-values)
    return np.resize(order[np.sort(np.unique(cells[order], return_index=True)[1])], count)
