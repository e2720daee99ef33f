"""Forecasts of what one more sweep would gain, in the mean square error of a `DesignSpace`'s force.

For a tyre that has been measured, that error is the posterior's variance, and a sweep updates it as
a measurement does in a Kalman filter. For a new tyre the sweeps also decide where the formula gives
way, so the forecast is of the fitted formula's own error, as Box and Draper (1959) proposed.
"""

from abc import ABC, abstractmethod

import numpy as np

from fitter.arrays import Array
from fitter.fitting.data.layout import BINS, MISFIT_ERRORS
from fitter.fitting.data.windows import TOP, WIDEST_SLOPE, WORTH, load_emphasis
from fitter.fitting.judge.design_space import USUAL_SPAN, CandidateSweep, DesignSpace


class Forecast(ABC):
    """The error that is left in a design space, as sweeps are added."""

    space: DesignSpace
    _known_gains: Array | None = None

    def gains(self) -> Array:
        """Return by how much each of the design space's choices would lower its mean square."""
        if self._known_gains is None:
            self._known_gains = self._gains()
        return self._known_gains

    @abstractmethod
    def _gains(self) -> Array: ...


class VarianceForecast(Forecast):
    """What would remain unknown of the true tyre, as sweeps are added."""

    def __init__(self, space: DesignSpace) -> None:
        self.space, self.modes = space, space.modes

    def _gains(self) -> Array:
        flat, by_setting = self.modes.reshape(len(self.modes), -1), self.modes.swapaxes(0, 1)
        weighted = flat * np.sqrt(self.space.weights.ravel())
        spread = (weighted @ weighted.T @ flat).reshape(self.modes.shape).swapaxes(0, 1)
        seen, shared = (by_setting.mT @ x for x in (by_setting, spread))
        return np.einsum("...ii", np.linalg.solve(seen + self.space.noise, shared[None])).ravel()

    def add(self, choice: CandidateSweep) -> None:
        if place := self.space.place(choice):
            root = np.linalg.cholesky(self.space.noise[place])
            whitened = np.linalg.solve(root, self.modes[:, place.setting].T).T
            axes, sizes, _ = np.linalg.svd(whitened, full_matrices=False)
            shrink = axes * (1 - 1 / np.hypot(1, sizes))
            self.modes = self.modes - np.tensordot(shrink, np.tensordot(axes.T, self.modes, 1), 1)
            self._known_gains = None

    def least_certain(self, choice: CandidateSweep) -> float:
        """Return the slip at which a sweep would meet the most uncertainty."""
        space, place = self.space, self.space.choices[choice]
        variances = np.sum(self.modes[:, place.setting] ** 2, axis=0)
        return float(space.slips[np.argmax(variances * space.within(space.spans[place.span]))])


class FitErrorForecast(Forecast):
    """How far a formula would be from a new tyre, once it is fitted to some sweeps.

    The fit is taken to be linear: weighted least squares for the sizes of the design space's
    `sensitivities`, each with a prior of 1. The tyre is a random sum of its `modes`, plus the
    similar tyre's misfit.
    """

    def __init__(self, space: DesignSpace) -> None:
        self.space = space
        jacobian, tyres = space.sensitivities, np.vstack([space.modes, space.misfit.mean[None]])
        weighted = (jacobian * space.weights).reshape(len(jacobian), -1)
        self._error_per_step, self._error_of_tyres = (
            weighted @ x.reshape(len(x), -1).T for x in (jacobian, tyres)
        )
        # By setting, and weighted so that the fit is plain least squares.
        root = np.linalg.cholesky(_weights(space))
        self._jacobian, self._tyres = (x.swapaxes(0, 1) @ root for x in (jacobian, tyres))
        self._noise = root.mT @ space.noise[USUAL_SPAN] @ root
        # The normal equations: the matrix, each tyre's right side, and the noise's part in it.
        self._matrix = np.eye(len(jacobian))
        self._sides = np.zeros((len(jacobian), len(tyres)))
        self._scatter = np.zeros_like(self._matrix)

    def add(self, choice: CandidateSweep, times: int = 1) -> None:
        """Add a sweep, or take it out again with -1."""
        if place := self.space.place(choice):
            jacobian = self._jacobian[place.setting]
            self._matrix += times * jacobian @ jacobian.T
            self._sides += times * jacobian @ self._tyres[place.setting].T
            self._scatter += times * jacobian @ self._noise[place.setting] @ jacobian.T
            self._known_gains = None

    def _gains(self) -> Array:
        jacobian, inverse = self._jacobian, np.linalg.inv(self._matrix)
        fitted, scattered = inverse @ self._sides, inverse @ self._scatter @ inverse @ jacobian
        # A sweep moves the fit by `steps` times its residuals.
        pulls = inverse @ jacobian
        steps = np.linalg.solve(np.eye(jacobian.shape[2]) + jacobian.mT @ pulls, pulls.mT).mT
        residuals = self._tyres - fitted.T @ jacobian
        covariance = residuals.mT @ residuals + jacobian.mT @ scattered + self._noise
        # That gains as far as those go with today's miss, and loses by the step's own size.
        miss = self._error_of_tyres - self._error_per_step @ fitted
        shared = miss @ residuals + self._error_per_step @ scattered
        return np.asarray(
            np.sum(steps * (2 * shared - self._error_per_step @ steps @ covariance), axis=(1, 2))
        )


def _weights(space: DesignSpace) -> Array:
    """Return the weights that a fit would give to the residuals of a sweep at each setting.

    As in `solve/weights.py`, each counts by one over its noise plus its misfit. As in
    `solve/handling_figures.py`, the first slope and the peak count again, where the misfit
    outweighs the noise.
    """
    slips, curves, loads = space.slips, space.curves, space.loads
    misfit = space.misfit_variance * len(slips) / MISFIT_ERRORS * np.sqrt(loads.mean() / loads)
    each = 1 / (space.variances[USUAL_SPAN] + misfit[:, None])
    weights = each[..., None] * np.eye(len(slips))
    if space.is_combined:
        return weights
    near = np.abs(slips) <= WIDEST_SLOPE * space.scale
    slope = near * (slips - slips[near].mean())
    top = np.sign(curves) * (np.abs(curves) >= (1 - TOP) * np.abs(curves).max(axis=1)[:, None])
    usual = each.sum(axis=1) / BINS * (misfit * each.mean(axis=1)) ** 2 * load_emphasis(loads)
    for figure, worth in zip((slope, top), WORTH[space.output], strict=True):
        own = np.abs(np.sum(figure * curves, axis=1))
        shares = figure * (np.sqrt(worth * usual) / np.maximum(own, own.max() / 4 + 1e-9))[:, None]
        weights += shares[..., None] * shares[:, None]
    return weights
