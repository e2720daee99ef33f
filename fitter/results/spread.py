"""The doubt about a curve as format 0002 first stored it, read as the lines of a posterior.

Such a record has the size of the doubt at each slip, and not how it is shared between slips.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.results.posterior import ASYMMETRY, spread_beyond
from fitter.tyres.models.flexible import Gate, Surface
from fitter.tyres.point import Point, Span

_BEYOND = 0.075  # Of the peak: the spread beyond the data that these sets were given.


@dataclass(frozen=True, kw_only=True)
class Spread:
    """Its fields are as for `Posterior`. Its mean is apart, in `Uncertainty.misfit`."""

    surface: Surface
    """The standard deviation over the measured slips, per unit load."""
    slope: float
    """That of the slope at zero slip."""
    gain: float
    measured: Span
    peak: float
    stated: tuple[float, ...] = ()

    @property
    def output(self) -> str:
        return self.surface.output

    @property
    def slip(self) -> str:
        return self.surface.slip

    @property
    def gate(self) -> Gate:
        return self.surface.gate

    def of_curve(self, at: Point, friction: Array) -> tuple[Array, Array]:
        """Two lines have its size, and take turns, as slips and conditions far apart would."""
        size = self.surface.value(at) / np.maximum(self.gate.share(at), 1e-300)
        turn = (
            np.arcsinh(getattr(at, self.slip) / self.surface.scale) + np.log(at.Fz) + 20 * at.gamma
        )
        return 0 * size, np.array([size * np.cos(turn), size * np.sin(turn), self.gain * friction])

    def of_slope(self, at: Point, stiffness: Array) -> tuple[Array, Array]:
        return 0 * stiffness, np.array([self.slope + 0 * stiffness, self.gain * stiffness])

    def beyond(self, slip: Array) -> Array:
        sided = ASYMMETRY * np.tanh(slip / self.surface.scale)
        return self.peak * spread_beyond(slip, self.measured, _BEYOND, sided, self.stated)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Spread":
        lists = {name: tuple(record.get(name, ())) for name in ("measured", "stated")}
        return cls(**{**record, **lists, "surface": Surface.from_dict(record["surface"])})
