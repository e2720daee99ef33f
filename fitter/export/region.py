"""Boxes of operating points, and the largest difference between two tyres inside one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fitter.arrays import Array
from fitter.tyres.point import Point

Span = tuple[float, float]
Region = Mapping[str, Span]
"""The span of each member of `Point` that varies. The others keep their defaults."""

_KNEE = 0.06  # Slips are spaced evenly below about this, and geometrically above it.
_LABELS = {
    "kappa": ("slip", 1.0, ""),
    "alpha": ("slip angle", 180 / math.pi, " deg"),
    "Fz": ("load", 1.0, " N"),
    "gamma": ("camber", 180 / math.pi, " deg"),
    "p": ("pressure", 1e-3, " kPa"),
}


@dataclass(frozen=True)
class Deviation:
    """The largest difference between what the receiver computes and what `eval` gives."""

    output: str
    error: float
    """In N or N·m, rounded up."""
    peak: float
    """The largest magnitude of that output in the region."""
    region: Region
    part: str = ""
    """Which of a file's alternatives it is about."""

    def __str__(self) -> str:
        unit = "N" if self.output[0] == "F" else "Nm"
        share = 100 * self.error / (self.peak or math.inf)
        size = "rounding only" if share < 1e-4 else f"{_digits(share, 2)} % of the peak"
        part = f" ({self.part})" if self.part else ""
        return (
            f"Largest {self.output} error{part}: {self.error:g} {unit} ({size}), "
            f"for {describe(self.region)}."
        )


def _digits(value: float, count: int) -> str:
    return f"{float(f'{value + 0.0:.{count}g}'):.10g}"


def describe(region: Region) -> str:
    parts = []
    for name, (label, factor, unit) in _LABELS.items():
        if name in region:
            ends = dict.fromkeys(_digits(x * factor, 4) for x in region[name])
            parts.append(f"{label} {' to '.join(ends)}{unit}")
    return ", ".join(parts)


def slips_between(span: Span, shares: Array) -> Array:
    """Return slips at `shares` (0 to 1) of the way, crowded where the curve bends most."""
    low, high = np.arcsinh(np.array(span) / _KNEE)
    return np.clip(_KNEE * np.sinh(low + (high - low) * shares), *span)


def _scatter(count: int, dimensions: int) -> Array:
    """Return evenly scattered points of the unit cube, some of them on its faces."""
    root = 2.0
    for _ in range(30):  # Roberts' generalised golden ratio.
        root = (1 + root) ** (1 / (dimensions + 1))
    steps = root ** -np.arange(1.0, dimensions + 1)
    return np.clip((0.5 + steps[:, None] * np.arange(count)) % 1 * 1.1 - 0.05, 0, 1)


def _placed(region: Region, cube: Array) -> Point:
    members = {
        name: slips_between(span, shares)
        if name in ("kappa", "alpha")
        else span[0] + (span[1] - span[0]) * shares
        for (name, span), shares in zip(region.items(), cube, strict=True)
    }
    return Point(**members)


def points(region: Region, count: int) -> Point:
    return _placed(region, _scatter(count, len(region)))


def largest(function: Callable[[Point], Array], region: Region, negligible: float) -> float:
    """Return the maximum of `function`, by a scan and then closer looks at its highest points."""
    dimensions, kept = len(region), 24
    cube = _scatter(4000 * dimensions, dimensions)
    around = _scatter(60, dimensions)[:, None, :] - 0.5
    width = 3 * cube.shape[1] ** (-1 / dimensions)
    values = function(_placed(region, cube))
    if not negligible < values.max() < math.inf:
        return float(values.max())
    centres, best = cube[:, np.argsort(values)[-kept:]], float(values.max())
    for _ in range(8):
        cube = np.clip(centres[:, :, None] + width * around, 0, 1)
        values = function(_placed(region, cube.reshape(dimensions, -1))).reshape(kept, -1)
        centres, width = cube[:, np.arange(kept), values.argmax(axis=1)], width * 0.6
        best = max(best, float(values.max()))
    return best


def rounded_up(error: float) -> float:
    """Round up to two digits, with room for a maximum that the search stopped just short of."""
    step = 10.0 ** (math.floor(math.log10(error)) - 1)
    return float(f"{math.ceil(1.005 * error / step) * step:.2g}")
