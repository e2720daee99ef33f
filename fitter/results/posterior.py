"""What a set's data says of the true tyre: a Gaussian over its difference from the set.

The difference is a weighted sum of the functions of a `Basis`, so its distribution is the weights'
mean, and a square root of their covariance.

Uncertainty about a curve is passed around as *modes*: independent changes of that curve, each by
one standard deviation. The sum of their squares is the variance, and `draws` mixes them at random
into possible tyres.
"""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import NORMAL_95, Array, Mask
from fitter.errors import DataError
from fitter.results.basis import Basis
from fitter.symbolic.tracing import Value
from fitter.tyres.models.flexible import Gate, Surface
from fitter.tyres.point import Point, Span

_DRAWS = 200
# Tyres that agree up to one slip differ further out by this share of the peak, times the log of
# the slips' ratio to the power ¾. It gives published tyres' spread at lock, seen from their peak.
_REAL_SPREAD = 0.09
ASYMMETRY = 0.03
"""Of the peak: how far one side of a real tyre is from the other's mirror image."""
_FADE = 0.7  # In u. Beyond the data, a correction falls to 1/e over this, a doubling of the slip.
_KNOTS = 129


class Discrepancy(NamedTuple):
    """The true value less a set's value at some points: a Gaussian, in the unit of that value."""

    mean: Array
    modes: Array
    """The first axis lists them."""

    @property
    def half_width(self) -> Array:
        """Half the width of the 95 % interval about the mean."""
        return NORMAL_95 * np.sqrt(np.einsum("i...,i...", self.modes, self.modes))


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Of one output, on one kind of rows."""

    output: str
    slip: str
    """The slip that those rows sweep."""
    gate: Gate
    """Where they lie in the other slip."""
    measured: Span
    """The slips that show the output. Those at which it was clipped show nothing."""
    peak: float
    """The output's rough peak per unit load, of which the weights are shares."""
    basis: Basis
    mean: tuple[float, ...] = field(repr=False)
    packed_root: str = field(repr=False)
    """See `root` and `packed`."""
    holes: tuple[tuple[float, float, float], ...] = ()
    """Stretches with no rows: each one's ends in |u|, and the deviation in its middle."""
    gain: float = 0.0
    """The standard deviation of the grip between sweeps, as a share."""
    shift: float = 0.0
    blur: float = 0.0
    """How far a treatment of the rig may have left the slip shifted, and the curve blurred."""
    asymmetry: float = ASYMMETRY
    """That of a side which was not measured, as a share of the peak."""
    flatter: float = 0.0
    """By how much the set is less steep at the centre than where it is steepest, per unit load.

    Its stiffness is the steepest slope, which a shift may move out of the measured side."""
    stated: tuple[float, ...] = ()
    """The slips at which the user has stated the friction."""
    sweep_noise: float | None = None
    """The standard deviation of one whole sweep's mean, as a share of the peak, if it is known."""

    @cached_property
    def root(self) -> Array:
        """An upper triangular matrix, whose product with its transpose is the covariance."""
        root = np.zeros((len(self.mean), len(self.mean)))
        root[_upper(len(root))] = np.frombuffer(base64.b64decode(self.packed_root), "<f2")
        return root

    def of_curve(self, at: Point, friction: Array) -> Discrepancy:
        """Return the discrepancy per unit load, at points where the set has this `friction`."""
        slip, basis = at.get(self.slip), self.basis
        functions = self.peak * basis.functions(slip, at._asdict())
        modes = [self.root.T @ functions, self.peak * self.unseen(slip), self.gain * friction]
        return Discrepancy(np.array(self.mean) @ functions, np.vstack(modes))

    def of_slope(self, at: Point, stiffness: Array) -> Discrepancy:
        """Return the same of the slope at the centre, where the set has this `stiffness`."""
        step, count = self.basis.scale / 100, len(stiffness)
        slips = self.basis.centre + np.repeat([-step, step], count)
        conditions = {n: x if x is None else np.tile(x, 2) for n, x in at._asdict().items()}
        mean, modes = self.of_curve(Point(**conditions)._replace(**{self.slip: slips}), 0 * slips)
        mean, modes = ((x[..., count:] - x[..., :count]) / (2 * step) for x in (mean, modes))
        return Discrepancy(mean - self.flatter, np.vstack([modes, self.gain * stiffness]))

    def unseen(self, slip: Array) -> Array:
        """Return the modes for what no row shows, as shares of the peak.

        They are a bump in each hole, and what `shift` and `blur` would do to a tanh.
        """
        if not (self.holes or self.shift or self.blur):
            return np.empty((0, len(slip)))
        width, u = 2 * self.basis.scale, self.basis.place(slip)
        curve = np.tanh((slip - self.basis.centre) / width)
        modes = [(1 - curve**2) * x for x in (self.shift / width, (self.blur / width) ** 2 * curve)]
        for low, high, size in self.holes:
            across = np.clip((np.abs(u) - low) / (high - low), 0, 1)
            modes.append(size * np.sign(u) * 4 * across * (1 - across))
        return np.array(modes)

    def beyond(self, slip: Array) -> Array:
        """Return the mode for how far real tyres differ beyond the measured slips."""
        sided = self.asymmetry * np.tanh(slip / self.basis.scale)
        return self.peak * spread_beyond(slip, self.measured, _REAL_SPREAD, sided, self.stated)

    def surface(self) -> Surface:
        """Return the mean as a correction of the set, which fades beyond the data."""
        basis = self.basis
        reach = (
            float(np.arcsinh(np.sinh(basis.reach) + abs(basis.centre) / basis.scale)) + 3 * _FADE
        )
        slips = basis.scale * np.sinh(np.linspace(-reach, reach, _KNOTS))
        fading = np.exp(-((np.maximum(np.abs(basis.place(slips)) - basis.reach, 0) / _FADE) ** 2))
        fading[[0, -1]] = 0.0
        return Surface(
            output=self.output,
            slip=self.slip,
            scale=basis.scale,
            reach=reach,
            conditions=basis.conditions,
            degrees=basis.terms.degrees,
            curves=rounded(basis.curves(np.array(self.mean), slips) * fading * self.peak),
            **vars(self.gate),
        )

    def scaled(self, friction: float, stiffness: float) -> "Posterior":
        """Return that of the same tyre with its peaks and its slip stiffnesses multiplied."""
        basis, stretch = self.basis, friction / stiffness
        return replace(
            self,
            measured=(self.measured[0] * stretch, self.measured[1] * stretch),
            peak=self.peak * friction,
            basis=replace(basis, centre=basis.centre * stretch, scale=basis.scale * stretch),
            shift=self.shift * stretch,
            blur=self.blur * stretch,
            flatter=self.flatter * stiffness,
            stated=tuple(slip * stretch for slip in self.stated),
        )

    def check(self) -> None:
        """Refuse one from a file, if its parts do not belong together."""
        sound = len(self.mean) == len(self.basis.terms.shape) and np.isfinite(self.root).all()
        if not (sound and all(low < high for low, high, _ in self.holes) and 0 not in self.stated):
            raise DataError("The uncertainty of this set is damaged.")
        self.surface()

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Posterior":
        lists = {name: tuple(record[name]) for name in ("measured", "mean", "stated")}
        parts = {"basis": Basis.from_dict(record["basis"]), "gate": Gate(**record["gate"])}
        return cls(**{**record, **lists, **parts, "holes": tuple(map(tuple, record["holes"]))})


def packed(root: Array) -> str:
    """Return a root's upper triangle as text: rows of little-endian half floats, in base 64.

    Three digits are enough for a deviation, and a whole tyre has a hundred thousand of them.
    """
    return base64.b64encode(root[_upper(len(root))].astype("<f2").tobytes()).decode()


def spread_beyond(
    slip: Array, measured: Span, size: float, asymmetry: Array, stated: tuple[float, ...]
) -> Array:
    """Return how far tyres differ at a slip if they are alike over the `measured` ones.

    It is a share of the peak. The other side, mirrored, may be nearer, at the cost of `asymmetry`.
    """
    low, high = measured

    def past(edge: Value) -> Array:
        further = np.log(np.maximum(np.abs(slip) / np.maximum(edge, 1e-3), 1.0))
        for known in stated:
            further = np.minimum(further, abs(np.log(np.maximum(slip / known, 1e-3))))
        return size * np.minimum(further, 3.0) ** 0.75  # Past that, a curve is flat.

    mirrored = np.hypot(past(max(high, -low)), asymmetry)
    return np.sign(slip) * np.minimum(past(np.where(slip > 0, high, -low)), mirrored)


def draws(modes: Array) -> Array:
    """Return random sums of some modes, in pairs of opposite sign, and the same in every run."""
    flat = _normal(len(modes)) @ modes.reshape(len(modes), -1).astype(np.float32)
    return np.concatenate([flat, -flat]).reshape(_DRAWS, *modes.shape[1:])


def rounded(curves: Array) -> tuple[tuple[float, ...], ...]:
    """Return curves to a millionth of the largest value, which halves their size as text."""
    digits = 6 - int(np.log10(max(np.abs(curves).max(), 1e-3)) // 1 + 1)
    return tuple(map(tuple, np.round(np.nan_to_num(curves), digits).tolist()))


@cache
def _normal(size: int) -> Array:
    return np.random.default_rng(0).normal(size=(size, _DRAWS // 2)).T.astype(np.float32)


@cache
def _upper(size: int) -> Mask:
    return np.triu(np.ones((size, size), dtype=bool))
