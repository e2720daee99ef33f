"""Infers how far the true tyre lies from a curve, from the cells' residuals.

After Kennedy and O'Hagan (2001), each residual is a discrepancy plus noise. The discrepancy is a
sum of the functions of a `Basis`, with Gaussian weights of two sorts:

- *Changes* are what other coefficients would do to the curve. Their prior is wide, so the cells
  alone decide them, and where cells are lacking the uncertainty is large.
- *Misfit* is what no coefficients could do: a Gaussian process over slip. Its size is inferred
  too, with a factor on the noise. Few cells cannot show it, and it is then that of real tyres.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitter.arrays import Array, Mask, quantile
from fitter.fitting.data.cells import Cells
from fitter.results.basis import EVEN_CHANGES, EVEN_WAVES, KINKS, ODD_CHANGES, ODD_WAVES, Basis

# The prior's standard deviations, as shares of the peak, in the order of `Basis.shapes`.
_CHANGES = np.array([0.1, 0.3, 0.1, 0.05, 0.03, 0.05, 0.03, 0.03])
_LENGTH = 0.8  # In u: the length over which a real tyre's misfit keeps its sign.
_KINK_SLOPE = 3.5  # The slope that each kink adds at the centre, over the size of the misfit.
_USUAL_KINK = 0.02  # A real curve's kink is this large, however little else the formula misses.
_EVEN = 0.4  # A tyre's sides are nearly alike, so even waves are this much smaller than odd ones.
# Each further order in the conditions is this much smaller: of a change, and of the misfit.
_CHANGE_DECAY, _MISFIT_DECAY = 0.35, 0.55
# The size of real tyres' misfit is log-normal, with this median and this deviation of its log. The
# last is the chance of no misfit at all, as in data that the formula itself has made.
USUAL_MISFIT, _MISFIT_SPREAD, _NO_MISFIT = 0.018, 1.0, 0.4
# The grid: the misfit's size, and its square over the factor on the noise.
_SIZES, _RATIOS = np.geomspace(1e-6, 1.0, 100), np.geomspace(1e-12, 1.0, 48)
_NOISES = _SIZES**2 / _RATIOS[:, None]
_LOG_NOISES = np.log(_NOISES)
_HOLE = 0.5  # In u: the shortest stretch with no rows in which a curve could do as it likes.
# A curve's deviation in the middle of such a stretch, as a share of the peak: this times
# the square of its step in force, plus the other times the fourth power of its width in u.
_HOLE_STEP, _HOLE_WIDTH = 0.15, 0.0005
_SPINNING = 3.0  # Beyond this slip a tyre only slides, and its curve has no room for a bump.
_ROUNDING = 1e-5  # Of the peak: what a file's digits leave of an exact curve.


class Inference(NamedTuple):
    """The weights of a basis's functions, as shares of the peak."""

    mean: Array
    root: Array
    """An upper triangular matrix, whose product with its transpose is the covariance."""
    functions: Array
    """Their values at the cells."""
    unresolved: Array
    """What is left of each cell's residual that is too fine for the basis, and is no noise."""
    sweep_noise: float
    """The standard deviation of the mean over one setting's cells."""


def infer(cells: Cells, basis: Basis, offset_doubt: float = 0.0) -> Inference:
    """Return the posterior of the discrepancy, about the curve that the cells are residuals of.

    `offset_doubt` widens the prior of a constant discrepancy. It is a share of the peak.
    """
    conditions = {each.name: cells.centre(each.name) for each in basis.conditions}
    functions, spreads = basis.functions(cells.slip, conditions), prior_spreads(basis)
    changes = int(np.sum(basis.terms.family < KINKS))
    if offset_doubt:
        constant = (basis.terms.family == EVEN_CHANGES) & (basis.terms.rank == 0)
        spreads[constant] *= np.hypot(1.0, offset_doubt / spreads[constant].max())
    # Even exact cells are not known to better than a small share of their misfit.
    floor = max(np.sqrt(np.mean(cells.residual**2)) / 30, _ROUNDING)
    if np.ptp(cells.weight) > 0:  # Rows that the user trusts less count as noisier.
        trust = np.minimum(cells.weight / quantile(cells.weight), 1.0)
        cells = replace(cells, noise=np.sqrt(cells.noise**2 / trust + floor**2 * (1 / trust - 1)))
    white = cells.whitened(np.vstack([functions * spreads[:, None], cells.residual]), floor)
    gram = np.nan_to_num(white @ white.T)
    of_functions, of_residuals = gram[:-1, :-1], gram[:-1, -1]
    size, chance, noise = _sizes(gram, changes, len(cells))

    # In units of each weight's prior deviation, the posterior's precision is I + G.
    # Noise hides a kink sooner than it hides the slope that the kink adds. So the usual kink
    # stays, unless the cells speak against any misfit at all.
    kink = max(size, _USUAL_KINK * min(chance / _NO_MISFIT, 1.0) ** 2)
    sizes = np.array([1.0, 1.0, kink, size, size])  # By family.
    scales = sizes[basis.terms.family] / np.sqrt(noise)
    root = _inverse_root(of_functions * scales * scales[:, None])
    mean = root @ ((of_residuals * scales / np.sqrt(noise)) @ root)
    spreads = spreads * scales * np.sqrt(noise)
    mean, root = mean * spreads, root * spreads[:, None]
    # Noise beyond what the rows' own scatter shows may as well be the tyre's.
    excess = max(noise - 1, 0.0) * (quantile(cells.noise) ** 2 + floor**2)
    unresolved = (cells.residual - mean @ functions) * excess / (excess + cells.noise**2 + floor**2)
    information = np.sum(1 / (noise * (cells.noise**2 + floor**2) * cells.memory))
    settings = cells.rows.layout.setting_count
    return Inference(mean, root, functions, unresolved, float(np.sqrt(settings / information)))


def holes(cells: Cells, basis: Basis) -> tuple[tuple[float, float, float], ...]:
    """Return the stretches that no cell lies in, on either side and at any setting.

    Exact cells pin a few smooth functions even far from themselves, so the basis alone is too sure
    of what lies between sparse points. A curve may round a step in force early or late, unless the
    formula meets every cell to within rounding, and so is the very one that made them.
    """
    places = np.append(0.0, np.abs(basis.place(cells.slip)))
    ordered = np.sort(places)
    wide = np.flatnonzero(np.diff(ordered) > _HOLE)
    if not len(wide):
        return ()
    starts, ends = edges = np.array([ordered[wide], ordered[wide + 1]])
    # Several settings, and both sides, may have a cell at an edge.
    beside = np.abs(places - edges[..., None]) < _HOLE / 5
    before, after = beside @ np.append(0.0, np.abs(cells.measured)) / beside.sum(axis=2)
    inexact = min(np.sqrt(np.mean(cells.residual**2)) / (10 * _ROUNDING), 1.0)
    spinning = basis.place(np.array(_SPINNING))
    widths = np.minimum(ends, spinning) - np.minimum(starts, spinning)
    sizes = _HOLE_STEP * inexact * (after - before) ** 2 + _HOLE_WIDTH * widths**4
    return tuple(zip(starts.tolist(), ends.tolist(), np.minimum(sizes, 0.3).tolist(), strict=True))


def restricted(inference: Inference, allowed: Mask) -> Array:
    """Return the likeliest weights, given that those of all but some functions are zero."""
    mean, covariance, zero = inference.mean, inference.root @ inference.root.T, ~allowed
    shares = np.linalg.lstsq(covariance[np.ix_(zero, zero)], mean[zero], rcond=None)[0]
    return (mean - covariance[:, zero] @ shares) * allowed


def prior_spreads(basis: Basis) -> Array:
    """Return each weight's prior deviation. Those of the misfit are for a size of 1."""
    terms = basis.terms
    family, is_change = terms.family, terms.family <= EVEN_CHANGES
    # The waves have the spectrum of a Matérn process of order 3/2.
    length = _LENGTH / np.sqrt(3)
    rates = basis.rate * (terms.rank + np.where(family == ODD_WAVES, 0.5, 1.0))
    waves = np.sqrt(4 / np.pi * basis.rate * length) / (1 + (rates * length) ** 2)
    misfit = np.where(
        family == KINKS, _KINK_SLOPE, waves * np.where(family == EVEN_WAVES, _EVEN, 1)
    )
    change = _CHANGES[terms.shape * is_change] * _CHANGE_DECAY**terms.order
    return np.where(is_change, change, misfit * _MISFIT_DECAY**terms.order)


def is_odd(basis: Basis) -> Mask:
    """Mark the functions that are alike on both sides, whichever way the tyre leans or steers."""
    terms = basis.terms
    sided = np.array([c.name in ("gamma", "kappa", "alpha") for c in basis.conditions], int)
    skewed = (np.array(terms.degrees, int) @ sided > 0)[terms.polynomial]
    return np.isin(terms.family, (ODD_CHANGES, KINKS, ODD_WAVES)) & ~skewed


def _sizes(gram: Array, changes: int, count: int) -> tuple[float, float, float]:
    """Return the size of the misfit, the chance that there is any, and the factor on the noise.

    `gram` is of the whitened functions and residuals of `count` cells. Each result is a mean over
    a grid of sizes and factors, weighted by how likely each point makes the residuals.
    """
    # Take out what the changes can explain. In the axes of the rest, the waves are independent.
    root = _inverse_root(gram[:changes, :changes])
    followed = gram[changes:, :changes] @ root
    rest = gram[changes:, changes:] - followed @ followed.T
    freedom = count - changes + np.sum(root**2)
    strengths, axes = np.linalg.eigh(rest[:-1, :-1])
    strengths, pulls = np.maximum(strengths, 0.0), (rest[-1, :-1] @ axes) ** 2

    gains = 1 + _RATIOS[:, None] * strengths
    left = np.maximum(rest[-1, -1] - _RATIOS * np.sum(pulls / gains, axis=1), 0.0)
    # The factor has no usual size, but cells are hardly quieter than their own rows show.
    left += 0.4
    log_gains = np.log(gains).sum(axis=1)
    deviance = left[:, None] / _NOISES + freedom * _LOG_NOISES + log_gains[:, None]
    chances = np.exp(np.maximum(deviance.min() - deviance, -200) / 2) * _prior_of_sizes()
    chances /= chances.sum()
    of_size = chances.sum(axis=0)
    return (
        float(of_size @ _SIZES),
        float(of_size @ (_SIZES > USUAL_MISFIT / 20)),
        float(np.exp(np.vdot(chances, _LOG_NOISES))),
    )


@cache
def _prior_of_sizes() -> Array:
    usual = np.exp(-((np.log(_SIZES / USUAL_MISFIT) / _MISFIT_SPREAD) ** 2) / 2)
    none = _SIZES < _ROUNDING
    return (1 - _NO_MISFIT) * usual / usual.sum() + _NO_MISFIT * none / none.sum()


def _inverse_root(gram: Array) -> Array:
    """Return an upper triangular R, such that R·Rᵀ is the inverse of I + `gram`."""
    precision = gram.copy()
    precision.flat[:: len(gram) + 1] += 1 + 1e-13 * gram.diagonal()  # Against rounding.
    cholesky, _ = lapack.dpotrf(precision)
    inverse, _ = lapack.dtrtri(cholesky)
    return np.asarray(inverse, dtype=np.float64)
