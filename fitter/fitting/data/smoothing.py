"""Filters along time: a smoother that keeps corners, a lag, a delay and a blur."""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices

_LONGEST_PIECE = 4096  # Rows. Longer lines gain nothing, and sums over them lose digits.
_SHORTEST_PIECE = 3
_SPLIT_GAIN = 20.0  # In variances: noise alone gives this at some row about once in 100 pieces.
_NEGLIGIBLE = 1e-7  # The share of an earlier row at which a lag's memory is cut off.
_REFINEMENTS = 6  # Each moves every other cut.
_MEETING = 4  # In standard deviations. Two lines that are further apart at a cut show a jump.


def straightened(values: Array, noise: float) -> Array:
    """Return the fewest straight lines that follow a signal to within its noise.

    A rig's sweeps turn and jump, often at the very slips that matter, and a moving average
    would round those corners off. Lines meet wherever the signal does not jump.
    """
    sums = _Sums(values)
    edges = np.append(np.arange(0, len(values), _LONGEST_PIECE), len(values))
    enough = _SPLIT_GAIN * noise**2
    while True:
        cuts, gains = sums.best_cuts(edges[:-1], edges[1:])
        if not np.any(gains > enough):
            break
        edges = np.union1d(edges, cuts[gains > enough])
    # The first cuts of a zigzag miss its corners. Move each between its neighbours, or drop it.
    for turn in range(_REFINEMENTS):
        inner = np.arange(1 + turn % 2, len(edges) - 1, 2)
        cuts, gains = sums.best_cuts(edges[inner - 1], edges[inner + 1])
        needed = (gains > enough) | (edges[inner + 1] - edges[inner - 1] > _LONGEST_PIECE)
        edges[inner[gains > enough]] = cuts[gains > enough]
        edges = np.delete(edges, inner[~needed])
    starts, stops = edges[:-1], edges[1:]
    middles, lengths = (starts + stops - 1) / 2, stops - starts
    level, slope, _ = sums.lines(starts, stops)
    # Near a corner both lines fit, so the cut goes to where they cross.
    crossing = np.diff(slope * middles - level) / np.where(np.diff(slope), np.diff(slope), np.nan)
    gap = np.abs(np.diff(slope) * (crossing - starts[1:]))
    within = np.abs(crossing - starts[1:]) < np.minimum(lengths[:-1], lengths[1:]) / 2
    close = within & (gap < _MEETING * noise)
    edges[1:-1][close] = np.ceil(crossing[close])
    piece = np.repeat(np.arange(len(starts)), np.diff(edges))
    return level[piece] + slope[piece] * (np.arange(len(values)) - middles[piece])


class _Lines(NamedTuple):
    """The straight lines that fit some stretches best."""

    level: Array
    """The value at the middle."""
    slope: Array
    explained: Array
    """The sum of squares that each explains."""


class _Sums:
    """Running sums, from which the best line through any stretch follows at once."""

    def __init__(self, values: Array) -> None:
        self.plain = np.append(0.0, np.cumsum(values))
        self.moments = np.append(0.0, np.cumsum(values * np.arange(len(values))))

    def lines(self, starts: Indices, stops: Indices) -> _Lines:
        count = (stops - starts).astype(np.float64)
        total = self.plain[stops] - self.plain[starts]
        moment = self.moments[stops] - self.moments[starts] - total * (starts + stops - 1) / 2
        slope = moment * 12 / np.maximum(count**3 - count, 1)
        return _Lines(total / count, slope, total**2 / count + moment * slope)

    def best_cuts(self, starts: Indices, stops: Indices) -> tuple[Indices, Array]:
        """Return where two lines fit each stretch best, and what they gain over one."""
        cuts, gains = starts.copy(), np.zeros(len(starts))
        choices = np.maximum(stops - starts - 2 * _SHORTEST_PIECE + 1, 0)
        if not choices.any():
            return cuts, gains
        piece, firsts = np.repeat(np.arange(len(starts)), choices), np.cumsum(choices) - choices
        at = starts[piece] + _SHORTEST_PIECE + np.arange(len(piece)) - firsts[piece]
        explained = self.lines(starts[piece], at).explained + self.lines(at, stops[piece]).explained
        gains[choices > 0] = np.maximum.reduceat(explained, firsts[choices > 0])
        best = explained == gains[piece]
        cuts[piece[best]] = at[best]
        return cuts, np.where(choices > 0, gains - self.lines(starts, stops).explained, 0.0)


def lagged(values: Array, lag: Array | float, breaks: Indices) -> Array:
    """Return lines of values after a first-order lag of so many rows, begun anew at `breaks`."""
    memory = np.full(values.shape[-1], lag / (1 + lag))
    memory[breaks[:-1]] = 0.0
    result, reach = values * (1 - memory), 1
    while memory.max() > _NEGLIGIBLE:  # Each pass doubles the rows that have been summed.
        result[..., reach:] += memory[reach:] * result[..., :-reach]
        memory[reach:] *= memory[:-reach]
        reach *= 2
    return result


def delayed(values: Array, lag: float, breaks: Indices) -> Array:
    """Return the values `lag` rows earlier, taken from no further than the nearest break."""
    lengths, rows = np.diff(breaks), np.arange(len(values))
    first, last = np.repeat(breaks[:-1], lengths), np.repeat(breaks[1:] - 1, lengths)
    return np.interp(np.clip(rows - lag, first, last), rows, values)


def blurred(values: Array, width: float) -> Array:
    """Return values averaged with Gaussian weights, whose standard deviation is `width` rows.

    Each is taken from a weighted line, so that a slope does not bias those at the ends.
    """
    reach = min(int(3 * width) + 1, (len(values) - 1) // 2)
    if not reach:
        return values
    offsets = np.arange(-reach, reach + 1.0)
    weights = np.exp(-0.5 * (offsets / width) ** 2)
    mass, first, second = (
        np.convolve(np.ones(len(values)), weights * offsets**n, "same") for n in range(3)
    )
    level, tilt = (np.convolve(values, weights * offsets**n, "same") for n in range(2))
    return (second * level - first * tilt) / (mass * second - first**2)


def despiked(values: Array) -> Array:
    """Return the median of each value and its two neighbours, which is the value on a slope."""
    before, own, after = values[:-2], values[1:-1], values[2:]
    middle = np.clip(own, np.minimum(before, after), np.maximum(before, after))
    return np.concatenate([values[:1], middle, values[1:][-1:]])
