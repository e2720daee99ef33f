"""What the shape of a curve says about its signs and units, judged on a sample of its rows."""

from functools import lru_cache

import numpy as np

from fitter.arrays import Array, Indices, quantile, spread_picks

_SAMPLE = 1000
_NEAR_ZERO = 0.05  # Of the largest slip: where an offset could decide the force's sign.
_LEAST_SLIP = 0.004  # Less is a rig's zero, and shows nothing.
_CLEAR_MAJORITY = 0.8
_CHANCE = 2.5  # A majority must also lie √10 standard deviations from an even split.


def sample(values: Array) -> Array:
    """Return the same rows of every channel, spread evenly but in step with no sweep."""
    return values if len(values) <= _SAMPLE else values[_sample_rows(len(values))]


@lru_cache(maxsize=4)
def _sample_rows(count: int) -> Indices:
    return spread_picks(count, _SAMPLE)


def reach(values: Array) -> float:
    """Return the largest magnitude, stray values apart."""
    return quantile(np.abs(values), 0.99)


def span(values: Array) -> float:
    """Return how far a channel moves, gaps apart."""
    finite = values[np.isfinite(values)]
    return float(np.ptp(finite)) if len(finite) else 0.0


def direction(slip: Array, grip: Array) -> int:
    """Return 1 if the force goes with the slip, −1 if against it, and 0 if the data cannot tell.

    `grip` is the force per unit load. Rows where it dropped to zero have no say.
    """
    if not grip.all():
        slip, grip = slip[(grip != 0) | (slip == 0)], grip[(grip != 0) | (slip == 0)]
    size = np.abs(slip)
    top = quantile(size, 0.99)
    ahead, behind = grip[slip > _NEAR_ZERO * top], grip[slip < -_NEAR_ZERO * top]
    moving = len(ahead) + len(behind)
    if moving < 3 or np.ptp(slip) < 0.3 * top or top < _LEAST_SLIP:
        return 0
    if min(len(ahead), len(behind)) >= max(2, 0.1 * moving):
        # The level between the two sides, so that an offset in the force does not count.
        middle = (quantile(ahead) + quantile(behind)) / 2
        with_slip = np.count_nonzero(ahead > middle) + np.count_nonzero(behind < middle)
        against = np.count_nonzero(ahead < middle) + np.count_nonzero(behind > middle)
        return _clear(int(with_slip), moving) - _clear(int(against), moving)
    side, outer = (1, ahead) if len(ahead) > len(behind) else (-1, behind)
    if _clear(int(np.count_nonzero(side * outer > 0)), len(outer)):
        return 1
    if not _clear(int(np.count_nonzero(side * outer < 0)), len(outer)):
        return 0
    # On soil, pull starts negative and rises. A negated force starts at zero and falls.
    order = np.argsort(size)
    few = max(1, len(order) // 100)
    start = side * quantile(grip[order[:few]])
    if size[order[few // 2]] <= 0.02 * top:
        return -1 if start > 0.7 * side * quantile(outer, 0.5 - 0.25 * side) else 0
    return -1 if side * quantile(grip[order[-1 - len(order) // 5 :]]) < 0.6 * start else 0


def _clear(agreeing: int, count: int) -> bool:
    """Tell whether so many rows agree that chance is no explanation."""
    beyond_chance = (agreeing - count / 2) ** 2 >= min(count**2 / 4, _CHANCE * count)
    return agreeing >= _CLEAR_MAJORITY * count and beyond_chance


def grips_below_one(slip: Array, grip: Array) -> bool:
    """Tell whether the force nears its peak before a slip of 1, as it does unless that is 1 %."""
    forward, size = np.sign(slip) * grip, np.abs(slip)
    for low, high in ((0.3, 1.0), (0.05, 0.3)):
        inside = forward[(size > low) & (size <= high) & (grip != 0)]
        if len(inside):
            return quantile(inside) > 0.5 * quantile(np.abs(forward), 0.9)
    return False


def levels_off(slip: Array, grip: Array) -> bool:
    """Tell whether the force has stopped growing by half of the largest slip."""
    size, force = np.abs(slip), np.abs(grip)
    top = quantile(size, 0.99)
    middle, end = force[(size > 0.25 * top) & (size <= 0.5 * top)], force[size > 0.75 * top]
    return len(middle) > 0 and quantile(middle) > 0.8 * quantile(end) > 0
