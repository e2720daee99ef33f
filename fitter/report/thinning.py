"""Fewer points that make the same picture."""

import numpy as np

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
    # Random, as a stride could alias with the sweeps, and the last load would win every cell.
    shuffled = np.random.default_rng(0).permutation(len(x))
    sample, member = shuffled[:count], np.full((COLUMNS + 2) * (LINES + 2), -1)
    member[cell[shuffled]] = shuffled
    member[cell[sample]] = -1
    return np.union1d(sample, member[member >= 0])


def thin_line(y: Array, stretches: int = 1000) -> Indices:
    """Return the ends of a series, and the lowest and highest row of each stretch of it."""
    if len(y) <= 2 * stretches:
        return np.arange(len(y))
    length = -(-len(y) // stretches)
    blocks = np.pad(y, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(blocks))
    extremes = [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.union1d(np.concatenate(extremes), [0, len(y) - 1])


def _bins(values: Array, span: Span, count: int) -> Indices:
    place = (values - span[0]) * (count / (span[1] - span[0])) + 1
    return np.clip(place, 0, count + 1).astype(np.intp)
