"""Array types, the ways in which a few rows stand for many, and the normal distribution."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

NORMAL_95 = 1.96
"""Half the width of a normal distribution's 95 % interval, in standard deviations."""


def spread_picks(length: int, count: int) -> Indices:
    """Pick a row from each of `count` equal stretches. A plain stride could alias with a sweep."""
    if length <= count:
        return np.arange(length)
    return (_places(count) * (length / count)).astype(np.intp)


def quantile(values: Array, share: float = 0.5) -> float:
    """Return a quantile, or 0 of nothing. On few values it is far quicker than NumPy's."""
    if not len(values):
        return 0.0
    place, values = round(share * (len(values) - 1)), np.array(values)
    values.partition(place)
    return float(values[place])


def run_starts(values: NDArray[Any]) -> Indices:
    """Return the first index of each run of equal values."""
    return np.append(0, 1 + np.flatnonzero(values[1:] != values[:-1]))


def noise_size(values: Array, places: Array | None = None, order: int = 2) -> float:
    """Return the standard deviation of a smooth signal's white noise, from its differences.

    Uneven values need their rising `places`. A higher `order` leaves less of the signal's bend.
    """
    rows = spread_picks(max(len(values) - order, 0), 4000) + np.arange(order + 1)[:, None]
    at = np.arange(order + 1.0)[:, None] if places is None else places[rows]
    weights = 1 / np.prod(at[:, None] - at + np.eye(order + 1)[:, :, None], axis=1)
    differences = np.sum(weights * values[rows], axis=0) / np.linalg.norm(weights, axis=0)
    return quantile(np.abs(differences), 0.6827)  # The share within one standard deviation.


def averaged(times: Array, values: Array, centres: Array, width: float) -> Array:
    """Return the means of a channel over `width` [s] around each of `centres`."""
    spans, rises = np.diff(times), np.diff(values)
    areas = np.append(0.0, np.cumsum(spans * (values[:-1] + rises / 2)))
    middle = np.clip(centres, times[0], times[-1])
    low, high = np.maximum(middle - width / 2, times[0]), np.minimum(middle + width / 2, times[-1])

    def area(until: Array) -> Array:
        row = np.minimum(np.searchsorted(times, until, "right") - 1, len(spans) - 1)
        into = until - times[row]
        return areas[row] + into * (values[row] + rises[row] * into / (2 * spans[row]))

    return (area(high) - area(low)) / (high - low)


def hold_time(times: Array, values: Array) -> float:
    """Return the usual time for which a channel keeps its value: infinite if it hardly changes."""
    changes = times[run_starts(values)]
    return quantile(np.diff(changes)) if len(changes) > 2 else np.inf


@cache
def _places(count: int) -> Array:
    return np.arange(count) + np.random.default_rng(0).random(count)
