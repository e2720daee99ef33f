"""Fewer points that make the same picture."""

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array, Indices
from fitter.report.sheet import Span

COLUMNS, LINES = 80, 40


def thin_dots(x: Array, y: Array, x_span: Span, y_span: Span, count: int) -> Indices:
    """Return `count` random rows, which show the density, and one of every stray group.

    The spans are cut into a grid, and each cell that holds a row still holds one afterwards.
    What lies beyond the spans has cells of its own.
    """
    if len(x) <= count:
        return np.arange(len(x))
    cell = _bins(x, x_span, COLUMNS) * (LINES + 2) + _bins(y, y_span, LINES)
    sample, empty = random_rows(len(x), count), np.ones((COLUMNS + 2) * (LINES + 2), dtype=bool)
    empty[cell[sample]] = False
    # Shuffled, or the first load would win every cell.
    strays = np.random.default_rng(0).permutation(np.flatnonzero(empty[cell]))
    return np.union1d(sample, strays[np.unique(cell[strays], return_index=True)[1]])


def random_rows(length: int, count: int) -> Indices:
    """Return at most `count` rows, the same each time. A stride could alias with the sweeps."""
    return np.sort(np.random.default_rng(0).choice(length, min(count, length), replace=False))


def thin_line(y: Array, stretches: int = 1000) -> Indices:
    """Return the ends of a series, and the lowest and highest row of each stretch of it."""
    if len(y) <= 2 * stretches:
        return np.arange(len(y))
    length = -(-len(y) // stretches)
    blocks = np.pad(y, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(blocks))
    extremes = [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.union1d(np.concatenate(extremes), [0, len(y) - 1])


def _bins(values: Array, span: Span, count: int) -> NDArray[np.int16]:
    place = values - span[0]
    place *= count / (span[1] - span[0])
    place += 1
    return np.clip(place, 0, count + 1, out=place).astype(np.int16)
