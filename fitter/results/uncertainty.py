"""How far the true tyre may be from a set, at any point. Every interval is read from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitter.arrays import NORMAL_95, Array
from fitter.errors import DataError
from fitter.results.posterior import Discrepancy, Posterior
from fitter.results.spread import Spread
from fitter.tyres.model import ANY_LOAD
from fitter.tyres.models.flexible import Surface
from fitter.tyres.point import FORCES, OTHER_SLIP, OUTPUTS, STIFFNESS, Point, Span, output_of
from fitter.tyres.tyre import Tyre

STEP = 1e-5
"""Of a change of the coefficients, for its effect by differences."""
# Beyond the measured conditions, an output drifts by this share of itself: for each factor of e in
# the load or the pressure, and for each radian of camber. Real tyres differ by about as much.
_DRIFT = {"Fz": 0.2, "p": 0.3, "gamma": 0.3}
_CAMBER_THRUST = 0.5  # Of the peak for each radian: tyres give from a fifth of it to all of it.
# Of the force that the other slip takes away: how far tyres differ where that was not measured.
_COMBINED = 0.25
_BLOCK = 4096  # Points at once, each of which has some hundred modes.


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of a set's fitted coefficients, and the posteriors of its outputs.

    A set from a vehicle's log has no posteriors, so its coefficients give all the uncertainty.
    """

    names: tuple[str, ...]
    covariance: tuple[tuple[float, ...], ...] = field(repr=False)
    student_t: float = NORMAL_95
    """The factor that makes the covariance 95 %."""
    posteriors: tuple[Posterior, ...] = field(default=(), repr=False)
    misfit: tuple[Surface, ...] = field(default=(), repr=False)
    spreads: tuple[Spread, ...] = field(default=(), repr=False)
    """With `misfit`: what an older record has in place of posteriors."""

    def reference(self, tyre: Tyre) -> Tyre:
        """Return the tyre that follows the data's own curves."""
        return tyre.with_correction(self._means) if self._means and not tyre.base else tyre

    @cached_property
    def _means(self) -> tuple[Surface, ...]:
        return self.misfit + tuple(each.surface() for each in self.posteriors)

    def band(self, tyre: Tyre, at: Point, output: str) -> Array | None:
        """Return how far the true output may lie from the set's, or None if it was not fitted.

        That is half of a 95 % interval, made as wide on both sides as it is on the wider.
        """
        flat, shape = _flattened(at)
        blocks = []
        for start in range(0, max(len(flat.Fz), 1), _BLOCK):
            some = Point(*(x if x is None else x[start : start + _BLOCK] for x in flat))
            found = self.discrepancy(tyre, some, output)
            blocks.append(found.half_width + np.abs(found.mean))
        band = np.concatenate(blocks).reshape(shape)
        return band if band.any() else None

    def discrepancy(
        self, tyre: Tyre, at: Point, output: str, value: Array | None = None
    ) -> Discrepancy:
        """Return the discrepancy of an output, a pure force or a stiffness, such as Fx, Fx0 or Kx.

        The set's own `value` may be given, to save evaluating it.
        """
        force, is_slope = output_of(output), output in STIFFNESS.values()
        slip = OUTPUTS[force].slip
        at, shape = _flattened(at if force == output else at._replace(**{OTHER_SLIP[slip]: 0.0}))
        value = tyre.forces(at, [output])[output] if value is None else value.ravel()
        load = np.maximum(at.Fz, ANY_LOAD[0])
        at, per_load = at._replace(Fz=load), value / load
        own = [each for each in self._curves(force) if each.slip == slip or not is_slope]
        offset, within, outside = np.zeros(len(load)), [np.zeros((0, len(load)))], []
        for each in own:
            mean, modes = (each.of_slope if is_slope else each.of_curve)(at, per_load)
            share = each.gate.share(at)
            offset += mean * share
            # With no rows in combined slip, the uncertainty there is that of the pure curve.
            share = share if len(own) > 1 else 1.0
            within.append(modes * share)
            outside += [] if is_slope else [each.beyond(at.get(each.slip)) * share]
        modes = np.vstack(within)
        if not self.has_posterior(force):
            modes = self._with_coefficients(tyre, at, output, modes)
        if self.misfit:
            offset += (self.reference(tyre).forces(at, [output])[output] - value) / load
        if own:
            outside += beyond_conditions(
                tyre.ranges, at, per_load, own[0].peak * (slip == "alpha") * (not is_slope)
            )
        if self.posteriors and output in FORCES and OTHER_SLIP.keys() <= set(tyre.inputs):
            lost = tyre.forces(at, [f"{force}0"])[f"{force}0"] / load - per_load
            outside.append(_COMBINED * lost * self.unseen_combined(at, force))
        modes = np.vstack([modes, *outside]) * load
        return Discrepancy((offset * load).reshape(shape), modes.reshape(len(modes), *shape))

    def has_posterior(self, output: str) -> bool:
        """Tell whether it has one from sweeps of an output's own slip."""
        return any((x.output, x.slip) == (output, OUTPUTS[output].slip) for x in self.posteriors)

    def scaled(self, tyre: Tyre, friction: float, stiffness: float) -> "Uncertainty":
        """Return that of `tyre.scaled`, which takes the factors as exact."""
        before, after = tyre.coefficients, tyre.scaled(friction, stiffness).coefficients
        ratios = np.array([after[n] / before[n] if before[n] else 1.0 for n in self.names])
        covariance = np.reshape(self.covariance, (len(ratios),) * 2) * ratios * ratios[:, None]
        return replace(
            self,
            covariance=tuple(map(tuple, covariance.tolist())),
            posteriors=tuple(each.scaled(friction, stiffness) for each in self.posteriors),
            misfit=tuple(each.scaled(friction, stiffness) for each in self.misfit),
            spreads=tuple(each.scaled(friction, stiffness) for each in self.spreads),
        )

    def converted(self, tyre: Tyre) -> "Uncertainty":
        """Return that of any set which is made from `tyre`, whose uncertainty this is."""
        return Inherited((), (), source=tyre, of_source=self)

    @property
    def is_from_sweeps(self) -> bool:
        """Whether posteriors give the uncertainty, and not the coefficients."""
        return bool(self.posteriors)

    def check(self, tyre: Tyre) -> None:
        """Refuse one from a file, if its parts do not belong together."""
        square = np.shape(self.covariance) in ((len(self.names),) * 2, (0,))
        if not (square and set(self.names) <= set(tyre.coefficients)):
            raise DataError("Its covariance does not belong to its coefficients.")
        for posterior in self.posteriors:
            posterior.check()

    def spread_of(self, output: str) -> Spread | None:
        """Return what an older record has in place of that."""
        own = (x for x in self.spreads if (x.output, x.slip) == (output, OUTPUTS[output].slip))
        return next(own, None)

    def measured_slips(self, tyre: Tyre, force: str) -> Span:
        """Return the slips that show a force. Those at which it was clipped show nothing."""
        slip = OUTPUTS[force].slip
        low, high = tyre.ranges.get(slip, (-np.inf, np.inf))
        own = (each.measured for each in self._curves(force) if each.slip == slip)
        first, last = next(own, (low, high))
        return max(low, first), min(high, last)

    def of_coefficients(self, tyre: Tyre, at: Point, output: str) -> Array:
        """Return the modes that the coefficients' own uncertainty gives to an output."""
        (moved,) = nudged(tyre, self.names, self.deviations, at, [output])
        return (moved[1:] - moved[0]) / STEP

    def unseen_combined(self, at: Point, output: str) -> Array:
        """Return how far no rows show an output's combined slip at some points, from 0 to 1.

        That is the share of the slip angle that lies beyond those held in drive/brake sweeps.
        """
        driven = [x for x in self.posteriors if (x.output, x.slip) == (output, "kappa")]
        held = (x for each in driven for x in each.basis.conditions if x.name == "alpha")
        reach = max((max(-x.low, x.high) for x in held), default=0.0)
        return np.asarray(1 - reach / np.maximum(np.abs(at.alpha), max(reach, 1e-12)))

    def _curves(self, output: str) -> list[Posterior | Spread]:
        curves: list[Posterior | Spread] = [*self.posteriors, *self.spreads]
        return [each for each in curves if each.output == output]

    def _with_coefficients(self, tyre: Tyre, at: Point, output: str, modes: Array) -> Array:
        """Return the coefficients' modes, and whatever `modes` have beyond them."""
        own = self.of_coefficients(tyre, at, output) / at.Fz
        whole = np.maximum(np.sum(modes**2, axis=0), 1e-300)
        rest = 1 - np.minimum(np.sum(own**2, axis=0), whole) / whole
        return np.vstack([own, modes * np.sqrt(rest)])

    @cached_property
    def deviations(self) -> Array:
        """Independent changes of the coefficients by one deviation, one in each row."""
        covariance = np.array(self.covariance).reshape(len(self.names), len(self.names))
        scale = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
        variances, axes = np.linalg.eigh(covariance / scale / scale[:, None])
        sizes = np.sqrt(np.maximum(variances, 0)) * self.student_t / NORMAL_95
        return sizes[:, None] * axes.T * scale

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Uncertainty":
        if "source" in record:
            return cls.from_dict(record["of_source"]).converted(Tyre.from_dict(record["source"]))
        return cls(
            tuple(record["names"]),
            tuple(map(tuple, record["covariance"])),
            record["student_t"],
            tuple(map(Posterior.from_dict, record.get("posteriors", ()))),
            tuple(map(Surface.from_dict, record.get("misfit", ()))),
            tuple(map(Spread.from_dict, record.get("spreads", ()))),
        )


@dataclass(frozen=True, kw_only=True)
class Inherited(Uncertainty):
    """That of a converted set. The true tyre is the same, so only the set's gap from it differs."""

    source: Tyre = field(repr=False)
    """The tyre that the data gave."""
    of_source: Uncertainty = field(repr=False)

    def discrepancy(
        self, tyre: Tyre, at: Point, output: str, value: Array | None = None
    ) -> Discrepancy:
        value = tyre.forces(at, [output])[output] if value is None else value
        there = self._as_matched(tyre, at)
        own = self.source.forces(there, [output])[output]
        offset, modes = self.of_source.discrepancy(self.source, there, output, own)
        return Discrepancy((offset + own - value) * modes.any(), modes)

    def of_coefficients(self, tyre: Tyre, at: Point, output: str) -> Array:
        return self.of_source.of_coefficients(self.source, self._as_matched(tyre, at), output)

    def unseen_combined(self, at: Point, output: str) -> Array:
        return self.of_source.unseen_combined(at, output)

    def has_posterior(self, output: str) -> bool:
        sliding = Point(self.source.nominal_load, 1.0, 1.0)
        return bool(self.of_source.discrepancy(self.source, sliding, f"{output}0").modes.any())

    def measured_slips(self, tyre: Tyre, force: str) -> Span:
        return self.of_source.measured_slips(self.source, force)

    def scaled(self, tyre: Tyre, friction: float, stiffness: float) -> Uncertainty:
        scaled = self.of_source.scaled(self.source, friction, stiffness)
        return scaled.converted(self.source.scaled(friction, stiffness))

    def converted(self, tyre: Tyre) -> Uncertainty:
        return self

    @property
    def is_from_sweeps(self) -> bool:
        return self.of_source.is_from_sweeps

    def check(self, tyre: Tyre) -> None:
        self.of_source.check(self.source)

    def _as_matched(self, tyre: Tyre, at: Point) -> Point:
        """Return the points with each input that `tyre` lacks as it was in the conversion."""
        at, shape = _flattened(at)
        given = {n: x for n, x in at._asdict().items() if x is not None}
        return Point(
            **{n: x.reshape(shape) for n, x in given.items() if n in tyre.definition.inputs}
        )


def nudged(
    tyre: Tyre, names: Sequence[str], changes: Array, at: Point, outputs: Sequence[str]
) -> list[Array]:
    """Return outputs as they are, and then after a small step along each row of `changes`."""
    shape = np.broadcast(*(x for x in at if x is not None)).shape
    steps = np.vstack([np.zeros(len(names)), STEP * changes])
    values = tyre.constants
    for name, step in zip(names, steps.T, strict=True):
        values[name] = values[name] + step.reshape(-1, *[1] * len(shape))
    moved = tyre.definition.forces(values, at, outputs, tyre.held_ranges)
    return [np.broadcast_to(x, (len(steps), *shape)) for x in moved]


def beyond_conditions(
    measured: Mapping[str, Span], at: Point, value: Array, peak: float
) -> list[Array]:
    """Return modes for the loads, cambers and pressures beyond the measured ones.

    `peak` is that of an output to which camber adds a thrust, and else 0.
    """
    modes = []
    for name, drift in _DRIFT.items():
        given, (low, high) = at.get(name), measured.get(name, (0.0, 0.0))
        if name == "gamma" and name in measured:
            past = given - np.clip(given, low, high)
            modes += [drift * past * value, _CAMBER_THRUST * past * peak]
        elif given is not None and high > 0:
            modes.append(drift * np.log(given / np.clip(given, low, high)) * value)
    return modes


def _flattened(at: Point) -> tuple[Point, tuple[int, ...]]:
    shape = np.broadcast(*(x for x in at if x is not None)).shape
    zeros = np.zeros(shape)
    return Point(*(x if x is None else (x + zeros).ravel() for x in at)), shape
