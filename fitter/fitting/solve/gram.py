"""The compiled loops of a fit: Gram matrices, and a step from one.

A table has a line for each of the equation's columns, and then TARGET, WEIGHT and LIMIT.
A residual r counts as (WEIGHT·r)² up to LIMIT. Beyond it the cost levels off, at three
times that at LIMIT, so that a far outlier has no influence.

Every first fit waits for these to compile. So they do without `min`, `max` and `**`, each of
which Numba would compile as a function of its own.
"""

import math

import numpy as np

from fitter.arrays import Array, Indices, Mask
from fitter.compiled import fast_kernel, kernel

TARGET, WEIGHT, LIMIT = -3, -2, -1
NO_LIMIT = 1e100

_STRIP = 256  # Rows whose Jacobian fits in the fastest cache.
_PRIOR_TAILS = 5.0  # The degrees of freedom of each prior.


def add_gram(out: Array, table: Array, start: int, stop: int, at: int, gram: Array) -> float:
    """Add [J r]ᵀ[J r] of some rows to `gram`, and return the outliers' further cost.

    `out` holds the equation's output for those rows, from its column `at`. It is overwritten.
    """
    return _add_strips(out, table, start, stop, at, gram, np.empty(_STRIP))


@fast_kernel
def _add_strips(
    out: Array, table: Array, start: int, stop: int, at: int, gram: Array, scale: Array
) -> float:
    size, excess = out.shape[0], 0.0
    for first in range(start, stop, _STRIP):
        # An unsigned index cannot count from the end, which lets the loops vectorise.
        count = np.uintp(_STRIP if stop - first > _STRIP else stop - first)
        row, lo = np.uintp(first), np.uintp(at + first - start)
        for i in range(count):
            weight, limit = table[WEIGHT, row + i], table[LIMIT, row + i]
            residual = out[size - 1, lo + i] - table[TARGET, row + i]
            trust = limit / (limit if abs(residual) < limit else abs(residual))
            out[size - 1, lo + i], scale[i] = residual, weight * trust * math.sqrt(trust)
            reach = weight * limit
            excess += 3 * reach * reach * (1 - trust) if abs(residual) > limit else 0.0
        for a in range(size):
            for i in range(count):
                out[a, lo + i] *= scale[i]
        # Two lines against two at a time: half the memory reads for each product.
        for a in range(0, size, 2):
            a2 = a + (a + 1 < size)
            for b in range(0, a + 1, 2):
                b2 = b + (b + 1 < size)
                pu = pv = qu = qv = 0.0
                for i in range(lo, lo + count):
                    p, q, u, v = out[a, i], out[a2, i], out[b, i], out[b2, i]
                    pu, pv, qu, qv = pu + p * u, pv + p * v, qu + q * u, qv + q * v
                gram[a, b] += pu
                if b2 < a:
                    gram[a, b2] += pv
                if a2 > a:
                    gram[a2, b] += qu
                    gram[a2, b2] += qv
    for a in range(size):
        for b in range(a):
            gram[b, a] = gram[a, b]
    return excess


def summed(out: Array, rows: Indices, shares: Array, starts: Indices, targets: Array) -> Array:
    """Return [J r] of weighted sums over some `rows` of an equation's output.

    Each sum runs from its place in `starts` to the next.
    """
    lines = np.zeros((len(out), len(targets)))
    _add_sums(out, rows, shares, starts, lines)
    lines[-1] -= targets
    return lines


@fast_kernel
def _add_sums(out: Array, rows: Indices, shares: Array, starts: Indices, lines: Array) -> None:
    for a in range(lines.shape[0]):
        for each in range(lines.shape[1]):
            total = 0.0
            for i in range(starts[each], starts[each + 1]):
                total += shares[i] * out[a, rows[i]]
            lines[a, each] = total


def prior_gram(x: Array, centre: Array, precision: Array, noise: float) -> Array:
    """Return the Gram matrix of the priors alone.

    Each is a Student's t, whose long tails let go of an unusual tyre, such as one on soil.
    """
    gram = np.zeros((len(centre) + 1, len(centre) + 1))
    _add_priors(x, centre, precision, noise, gram)
    return gram


@kernel
def _add_priors(x: Array, centre: Array, precision: Array, noise: float, gram: Array) -> None:
    size = centre.size
    for a in range(size):
        away = x[a] - centre[a]
        spreads_squared = precision[a] * away * away
        gram[a, a] = noise * precision[a] / (1 + spreads_squared / _PRIOR_TAILS)
        gram[a, size] = gram[size, a] = gram[a, a] * away
        gram[size, size] += noise * _PRIOR_TAILS * math.log1p(spreads_squared / _PRIOR_TAILS)


def damped_step(
    gram: Array, x: Array, free: Mask, lower: Array, upper: Array, damping: float, trial: Array
) -> float:
    """Write a Levenberg-Marquardt step within the bounds to `trial`; return its expected gain."""
    return _step(gram, x, free, lower, upper, damping, trial, free.copy(), np.zeros(gram.shape))


@kernel
def _step(
    gram: Array,
    x: Array,
    free: Mask,
    lower: Array,
    upper: Array,
    damping: float,
    trial: Array,
    moving: Mask,
    factor: Array,
) -> float:
    size, blocked = free.size, True
    step = factor[size]  # Cholesky's factor leaves this line spare.
    while blocked:
        for a in range(size):  # Cholesky and the forward solve, over the moving coefficients.
            if not moving[a]:
                continue
            descent = -gram[a, size]
            for b in range(size):
                if not moving[b]:
                    descent -= gram[a, b] * step[b]
                    factor[a, b] = 0.0
                elif b <= a:
                    rest = gram[a, b] * (1 + damping * (a == b))
                    for c in range(b):
                        rest -= factor[a, c] * factor[b, c]
                    if b < a:
                        factor[a, b] = rest / factor[b, b]
                        descent -= factor[a, b] * step[b]
                    else:
                        least = 1e-13 * abs(gram[a, a]) + 1e-100
                        factor[a, a] = math.sqrt(least if rest < least else rest)
            step[a] = descent / factor[a, a]
        blocked = False
        for a in range(size - 1, -1, -1):
            trial[a] = x[a]
            if moving[a]:
                step[a] /= factor[a, a]
                for b in range(a):
                    step[b] -= factor[a, b] * step[a]
            if free[a]:
                wanted, low, high = x[a] + step[a], lower[a], upper[a]
                trial[a] = low if wanted < low else high if wanted > high else wanted
                if moving[a] and (wanted < low or wanted > high):
                    step[a], moving[a], blocked = trial[a] - x[a], False, True
    gain = 0.0
    for a in range(size):
        gain -= 2 * step[a] * gram[a, size]
        for b in range(size):
            gain -= step[a] * gram[a, b] * step[b]
    return gain
