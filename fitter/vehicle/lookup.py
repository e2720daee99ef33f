"""Bilinear tables held in one flat array: for a table tyre, an engine map and a pedal trace."""

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import Array
from fitter.vehicle.records import step_part


def flat_table(xs: ArrayLike, ys: ArrayLike, lines: ArrayLike) -> Array:
    """Pack a table that has one line of values over `xs` for each of `ys`."""
    return np.concatenate([[np.size(xs), np.size(ys)], np.ravel(xs), np.ravel(ys), np.ravel(lines)])


@step_part
def bracket(grid: Array, start: int, count: int, x: float) -> tuple[int, int, float]:
    """Return the nodes around `x` in `count` nodes from `start`, and how far between it lies."""
    low, high = 0, count - 1
    if x >= grid[start + high]:
        return high, high, 0.0
    if not x >= grid[start]:
        return 0, 0, 0.0
    while high - low > 1:
        middle = (low + high) // 2
        if grid[start + middle] <= x:
            low = middle
        else:
            high = middle
    return low, high, (x - grid[start + low]) / (grid[start + high] - grid[start + low])


@step_part
def look_up(numbers: Array, start: int, x: float, y: float) -> tuple[float, float]:
    """Return the value of the table at `start`, and its slope by `x`. It holds its edges."""
    width, height = int(numbers[start]), int(numbers[start + 1])
    xs = start + 2
    left, right, along = bracket(numbers, xs, width, x)
    lower, upper, up = bracket(numbers, xs + width, height, y)
    below = xs + width + height + lower * width
    above = xs + width + height + upper * width
    first = (1 - up) * numbers[below + left] + up * numbers[above + left]
    rise = (1 - up) * numbers[below + right] + up * numbers[above + right] - first
    slope = rise / (numbers[xs + right] - numbers[xs + left]) if right > left else 0.0
    return first + along * rise, slope


@step_part
def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
