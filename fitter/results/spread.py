"""The uncertainty of a curve as format 0002 first stored it, read as the modes of a posterior.

Such a record has the standard deviation at each slip, and not how it is shared between slips.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitter.arrays import NORMAL_95, Array
from fitter.results.posterior import ASYMMETRY, Discrepancy, spread_beyond
from fitter.tyres.models.flexible import Gate, Surface
from fitter.tyres.point import OTHER_SLIP, Point, Span
from fitter.tyres.tyre import Tyre

_BEYOND = 0.075  # Of the peak: the spread beyond the data that these sets were given.
_PEAK_REACH = 1.4  # The factor of slip over which the uncertainty of a curve can tilt its top.
_MOST_LEEWAY = 3.0  # On a plateau the peak is anywhere, and this factor says so.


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

    def of_curve(self, at: Point, friction: Array) -> Discrepancy:
        size = self.surface.value(at) / np.maximum(self.gate.share(at), 1e-300)
        return Discrepancy(0 * size, np.array([size, self.gain * friction]))

    def of_slope(self, at: Point, stiffness: Array) -> Discrepancy:
        modes = np.array([self.slope + 0 * stiffness, self.gain * stiffness])
        return Discrepancy(0 * stiffness, modes)

    def beyond(self, slip: Array) -> Array:
        sided = ASYMMETRY * np.tanh(slip / self.surface.scale)
        return self.peak * spread_beyond(slip, self.measured, _BEYOND, sided, self.stated)

    def peak_leeway(self, reference: Tyre, peak: Point) -> Array:
        """Return the factor by which the true peak's slip may differ from that of `reference`.

        A flat top moves far when the curve tilts by its spread, and a sharp one hardly.
        """
        pure, slip = f"{self.output}0", peak.get(self.slip)
        around = peak._replace(**{self.slip: np.outer([1 / _PEAK_REACH, 1, _PEAK_REACH], slip)})
        before, top, after = np.abs(reference.forces(around, [pure])[pure]) / peak.Fz
        drop = np.maximum(top - np.maximum(before, after), 1e-9)
        tilt = NORMAL_95 * self.surface.value(peak._replace(**{OTHER_SLIP[self.slip]: 0.0}))
        return np.exp(np.minimum(np.log(_PEAK_REACH) * tilt / drop, np.log(_MOST_LEEWAY)))

    def scaled(self, friction: float, stiffness: float) -> "Spread":
        stretch = friction / stiffness
        return replace(
            self,
            surface=self.surface.scaled(friction, stiffness),
            slope=self.slope * stiffness,
            measured=(self.measured[0] * stretch, self.measured[1] * stretch),
            peak=self.peak * friction,
            stated=tuple(slip * stretch for slip in self.stated),
        )

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Spread":
        lists = {name: tuple(record.get(name, ())) for name in ("measured", "stated")}
        return cls(**{**record, **lists, "surface": Surface.from_dict(record["surface"])})
