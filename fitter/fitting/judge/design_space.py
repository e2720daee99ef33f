"""Every sweep of one kind that a rig could run, and what is still unknown of a force there.

The uncertainty is the posterior's, as modes on a grid of settings and slips. How much of it a
further sweep removes depends on where the sweep lies and on its noise, and not on what it will
measure. So a plan can be judged before it is run.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.fitting.judge.accuracy import WIDEST_STEP
from fitter.fitting.judge.inference import USUAL_MISFIT, prior_spreads
from fitter.results.basis import EVEN_CHANGES, KINKS, Basis
from fitter.results.posterior import Discrepancy, Posterior
from fitter.results.uncertainty import STEP, beyond_conditions, nudged
from fitter.tyres.models.flexible import Condition
from fitter.tyres.point import Point, Span
from fitter.tyres.stages import Outline
from fitter.tyres.tyre import Tyre

# Of the peak: the mean of a sweep of 400 rows, each with a noise of 2 %.
_USUAL_SWEEP_NOISE = 0.001
_USUAL_SPREAD = 0.3  # Of a coefficient that has no prior: how far it differs between tyres.
_USUAL_CHANGE = 0.5  # Of the prior's changes, in a misfit. Fitted tyres show 0.2 to 0.9.
_NEGLIGIBLE = 0.003  # Of the peak: less uncertainty than a rig can measure away.
# Of the uncertainty beyond the data: the part that a formula then fails to follow. Set on synthetic
# tyres that were measured at one or two loads, and then at five.
_UNFOLLOWED = 0.125
_UNSWEPT = 1e-12  # The share of a sweep's rows at a slip that it does not reach.
USUAL_SPAN = 0
"""The place of a usual sweep's slips in `DesignSpace.spans`."""


class CandidateSweep(NamedTuple):
    """A sweep that a rig can run."""

    swept: str
    setting: tuple[tuple[str, float], ...]
    span: int
    """Its place in `DesignSpace.spans`."""

    @property
    def usual(self) -> "CandidateSweep":
        """The same over the usual span, which a longer sweep passes too."""
        return CandidateSweep(self.swept, self.setting, USUAL_SPAN) if self.span else self


class Place(NamedTuple):
    """Where a sweep lies among a design space's `spans` and `settings`."""

    span: int
    setting: int


class _Prior(NamedTuple):
    """The modes of a tyre that has not been measured."""

    followed: Array
    """Those that its formula can follow."""
    misfit: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class DesignSpace:
    """Arrays have an axis for the settings, and then one for the slips. Forces are shares of the
    peak at their setting."""

    tyre: Tyre
    output: str
    swept: str
    levels: Mapping[str, tuple[float, ...]]
    """Of each condition. The settings are all their combinations."""
    spans: tuple[Span, ...]
    """The slips of a usual sweep, and then those of one that also sees the rest, if any."""
    scale: float
    """As for `Basis`."""
    like: Posterior | None
    """That of this tyre or a similar one, which gives the rig's noise and the formula's misfit."""
    is_measured: bool
    """Whether `like` is of this very tyre."""

    @cached_property
    def settings(self) -> list[dict[str, float]]:
        return [dict(zip(self.levels, x, strict=True)) for x in product(*self.levels.values())]

    @cached_property
    def choices(self) -> dict[CandidateSweep, Place]:
        # Straight running is also combined slip at no slip angle.
        straight = {"alpha": 0.0} if self.swept == "kappa" else {}
        settings = [tuple(sorted((straight | each).items())) for each in self.settings]
        return {
            CandidateSweep(self.swept, setting, span): Place(span, index)
            for span in range(len(self.spans))
            for index, setting in enumerate(settings)
        }

    def place(self, choice: CandidateSweep) -> Place | None:
        """Return where a sweep shows this force, if it does."""
        return self.choices.get(choice, self.choices.get(choice.usual))

    @property
    def is_combined(self) -> bool:
        return "alpha" in self.levels

    @cached_property
    def loads(self) -> Array:
        """Each setting's [N]."""
        return self._shaped(self._grid.Fz)[:, 0]

    @cached_property
    def curves(self) -> Array:
        """The set's own force."""
        return self._as_shares(self._friction)

    @cached_property
    def slips(self) -> Array:
        ends = np.unique(self.spans)
        places = np.arcsinh(ends / self.scale)
        counts = np.cumsum(np.append(0, np.ceil(np.diff(places) / WIDEST_STEP)))
        slips = self.scale * np.sinh(np.interp(np.arange(counts[-1] + 1), counts, places))
        slips[counts.astype(np.intp)] = ends  # Exactly, so that each end is within its span.
        return np.asarray(slips)

    def within(self, span: Span) -> Mask:
        return (self.slips >= span[0]) & (self.slips <= span[1])

    @property
    def usual_slips(self) -> Mask:
        """Marks those of a usual sweep."""
        return self.within(self.spans[USUAL_SPAN])

    @property
    def modes(self) -> Array:
        """Independent changes of the true force by one standard deviation, on the first axis."""
        modes = (self._own.modes, self._beyond()) if self.is_measured else self._prior
        return self._as_shares(np.vstack(modes))

    @property
    def sensitivities(self) -> Array:
        """The changes of a new tyre's force that its formula can make, each by one deviation."""
        return self._as_shares(self._prior.followed)

    @cached_property
    def misfit(self) -> Discrepancy:
        """How far the tyre of `like` lies from its formula."""
        return Discrepancy(*map(self._as_shares, self._own))

    @cached_property
    def misfit_variance(self) -> float:
        """The mean square of that, or of a usual formula's."""
        usual = self.misfit.mean[:, self.usual_slips]
        return float(np.mean(usual**2)) if self.like else USUAL_MISFIT**2

    @cached_property
    def weights(self) -> Array:
        """The weight of each point in the mean variance. They add up to 1.

        An error as a share of the peak would favour the light loads, and one in newtons the heavy
        ones. Between them lies a fit's own measure: against the rig's noise at that load.
        """
        weights = self._shaped(self._grid.Fz)
        return np.asarray(weights / weights.sum())

    @property
    def new_misfit(self) -> Array:
        """By how much more the formula will miss where `like` was not measured."""
        return _UNFOLLOWED * self._as_shares(self._size_beyond)

    @cached_property
    def variances(self) -> Array:
        """Those of a sweep's noise at its slips: for each span, and each setting.

        A sweep takes the same time over any span, at a steady rate.
        """
        widths = np.gradient(self.slips) * [self.within(span) for span in self.spans]
        shares = np.maximum(widths / widths.sum(axis=1, keepdims=True), _UNSWEPT)
        of_sweep = (self.like and self.like.sweep_noise) or _USUAL_SWEEP_NOISE
        # As in the cells' own model, the variance in newtons grows as the load.
        by_load = self.tyre.nominal_load / self.loads[:, None]
        return np.asarray(of_sweep**2 * by_load / shares[:, None])

    @cached_property
    def noise(self) -> Array:
        """The covariance of the same. A sweep's grip may also differ as a whole."""
        gains = (self.like.gain if self.like else 0.0) * self.curves
        own = self.variances[..., None] * np.eye(len(self.slips))
        return own + gains[..., None] * gains[:, None]

    @cached_property
    def _grid(self) -> Point:
        axes = np.meshgrid(*self.levels.values(), self.slips, indexing="ij")
        return Point(**dict(zip((*self.levels, self.swept), map(np.ravel, axes), strict=True)))

    @cached_property
    def _friction(self) -> Array:
        return self.tyre.forces(self._grid, [self.output])[self.output] / self._grid.Fz

    @cached_property
    def _peaks(self) -> Array:
        """Each setting's peak friction. One that shows only the foot of its curve has half."""
        peaks = np.abs(self._shaped(self._friction)).max(axis=1, keepdims=True)
        return np.maximum(peaks, peaks.max() / 2 + 1e-12)

    def _shaped(self, values: Array) -> Array:
        return values.reshape(*values.shape[:-1], len(self.settings), len(self.slips))

    def _as_shares(self, frictions: Array) -> Array:
        return self._shaped(frictions) / self._peaks

    @cached_property
    def _own(self) -> Discrepancy:
        """The posterior's mean and modes, without the rig's faults, which no sweep removes."""
        if self.like is None:
            return Discrepancy(0 * self._friction, np.zeros((0, len(self._friction))))
        of_tyre = replace(self.like, gain=0.0, shift=0.0, blur=0.0)
        return of_tyre.of_curve(self._grid, self._friction)

    @cached_property
    def _basis(self) -> Basis:
        """The one that a fit would have, if every setting were swept over the longest span."""
        low, high = self.spans[-1]
        varied = {name: (min(x), max(x)) for name, x in self.levels.items() if min(x) < max(x)}
        return Basis(
            centre=0.0,
            scale=self.scale,
            reach=float(np.arcsinh(max(high, -low) / self.scale)),
            both_ways=low < 0 < high,
            conditions=tuple(Condition(name, *span, span[0]) for name, span in varied.items()),
        )

    def _functions(self, at: Point) -> Array:
        functions = self._basis.functions(at.get(self.swept), at._asdict())
        return np.asarray(functions * prior_spreads(self._basis)[:, None])

    @cached_property
    def _prior(self) -> _Prior:
        """A new tyre's coefficients are as open as their priors, and its misfit is as `like`'s.

        Where the formula has no terms for a condition, any curve may go with that condition.
        """
        terms, like, model = self._basis.terms, self.like, self.tyre.formula_alone().definition
        peak = like.peak if like else float(self._peaks.max())
        sizes = np.array([*[_USUAL_CHANGE] * KINKS, *[USUAL_MISFIT] * 3])
        followed = set(model.inputs) - ({"Fz"} if model.same_at_every_load else set())
        if like:
            family = like.basis.terms.family
            squares = np.square(like.mean) + np.sum(like.root**2, axis=1)
            squares /= prior_spreads(like.basis) ** 2
            for each in np.unique(family):
                sizes[each] = np.sqrt(squares[family == each].mean())
            followed |= {each.name for each in like.basis.conditions}
        lacking = np.array([each.name not in followed for each in self._basis.conditions], int)
        is_open = (np.array(terms.degrees, int) @ lacking > 0)[terms.polynomial]
        of_coefficients = self._of_coefficients(
            Outline(peak, peak / 2 / self.scale, self.tyre.nominal_load)
        )
        is_open = (is_open | (len(of_coefficients) == 0)) & (terms.family < KINKS)
        functions = peak * self._functions(self._grid)
        misfit = sizes[terms.family, None] * functions
        return _Prior(np.vstack([of_coefficients, functions[is_open]]), misfit[~is_open])

    def _of_coefficients(self, size: Outline) -> Array:
        """Return the change of the friction as each coefficient strays by its prior's spread."""
        tyre = self.tyre.formula_alone()
        # Those of the first stage that fits these sweeps. In combined slip, the pure curves are
        # another design space's to find.
        model = tyre.definition
        stages = [each for each in model.stages if each.output == self.output]
        own = [x for x in stages if x.slip == self.swept and bool(x.builds_on) == self.is_combined]
        parts = [part for stage in (own or stages)[:1] for part in stage.parts]
        spreads = {
            k.name: k.prior.spread * k.prior.unit(size)
            if k.prior
            else _USUAL_SPREAD * tyre.coefficients[k.name]
            for k in model.terms(parts)
        }
        changes = np.diag(np.array([*spreads.values()]))
        (moved,) = nudged(tyre, [*spreads], changes, self._grid, [self.output])
        modes = np.nan_to_num((moved[1:] - moved[0]) / STEP / self._grid.Fz)
        return np.asarray(modes[modes.any(axis=1)])

    @cached_property
    def _measured(self) -> dict[str, Span]:
        """The spans of the slip and the conditions that `like` rests on."""
        assert self.like
        own = self.tyre.own_point._asdict()
        spans = {name: (own[name],) * 2 for name in self.levels if own[name] is not None}
        varied = (each for each in self.like.basis.conditions if each.name in self.levels)
        spans |= {each.name: (each.low, each.high) for each in varied}
        return spans | {self.swept: self.like.measured}

    @cached_property
    def _size_beyond(self) -> Array:
        """The standard deviation that any interval has for what lies beyond those."""
        if not (like := self.like):
            return 0 * self._friction
        thrust, slips = like.peak * (self.output == "Fy"), self._grid.get(self.swept)
        conditions = beyond_conditions(self._measured, self._grid, self._friction, thrust)
        return np.asarray(np.linalg.norm([like.beyond(slips), *conditions], axis=0))

    def _beyond(self) -> Array:
        """Return modes of that size. What one sweep says of its neighbours is what the prior says:
        they follow how its changes differ from those at the nearest measured point."""
        at, size = self._grid, self._size_beyond
        if self._as_shares(size).max() < _NEGLIGIBLE:  # A rounded level may lie a hair outside.
            return np.zeros((0, len(size)))
        spans = dict.fromkeys(self.levels, (-np.inf, np.inf)) | self._measured
        nearest = {name: np.clip(at.get(name), *x) for name, x in spans.items()}
        both = at._replace(**{name: np.append(at.get(name), x) for name, x in nearest.items()})
        there, near = np.split(
            self._functions(both)[self._basis.terms.family <= EVEN_CHANGES], 2, 1
        )
        modes = there - near
        return np.asarray(modes * size / np.maximum(np.linalg.norm(modes, axis=0), 1e-12))
