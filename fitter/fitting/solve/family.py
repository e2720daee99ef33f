"""Draws sets of a tyre's own model that are as likely as its data allows.

Each draw of the posterior is a possible true tyre: a curve, which no coefficients may give. The
model is matched to it under the limits of a fit, with its stiffness, peak and locked friction
counting most. Where the formula cannot follow it everywhere, random weights decide where it does,
as in a Bayesian bootstrap. So the family spans the misfit, and not only the coefficients' scatter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from fitter.arrays import NORMAL_95, Array, Indices, Mask
from fitter.fitting.options import FitOptions
from fitter.fitting.solve.gram import TARGET, WEIGHT
from fitter.fitting.solve.matching import Step
from fitter.fitting.solve.penalties import limit_rows, within_ceiling
from fitter.fitting.solve.problem import (
    Equation,
    Objective,
    Term,
    make_table,
    predict,
    term,
    unknowns_for,
)
from fitter.fitting.solve.solver import descend
from fitter.fitting.solve.staging import stage_equation
from fitter.results.uncertainty import Uncertainty
from fitter.tyres.characteristics import main_peaks, reported_sides
from fitter.tyres.point import FORCE_OF, FORCES, OUTPUTS, Point, Span
from fitter.tyres.region import Region, forces_of, placed, usual_region
from fitter.tyres.stages import Coefficient, Outline, Values
from fitter.tyres.tyre import Tyre

_SLIPS = 29  # At each setting, evenly in asinh(slip over the length of the rise).
_SETTINGS = 7  # For each condition that varies.
# A point counts by one over its uncertainty plus this share of the peak. With much less, the
# measured slips would leave the formula no freedom to be a different tyre beyond them.
_SLACK = 0.01
# An error of 1 % in a stiffness, and in a peak, counts as one of so many % at a single point.
_STIFFNESS_WORTH, _PEAK_WORTH = 4.0, 8.0
_FOCUS = 1.0  # The standard deviation of the log of the random weights.
# A draw may miss its own possible tyre by as much as the set does, plus this share of the peak,
# which matching a stiffness can cost.
_LEEWAY = 0.05
_EMPHASES = (1.0, 0.5, 0.0)
_PIECES = 7  # Stretches of slip that each have a weight of their own.
_NEGLIGIBLE = 1e-3  # Of the peak: a prior or a soft limit counts as one point that is this far off.
_LIGHTEST = 0.1  # Of the nominal load. A wheel that lifts in a log shows no friction.
_SLIDING = np.array([-1.0, -0.5, 0.5, 1.0])
_HALVINGS = 40


def drawn_tyres(
    tyre: Tyre, uncertainty: Uncertainty, free: Mapping[str, Span], count: int, seed: int
) -> list[Tyre]:
    """Return tyres that differ from `tyre` in the coefficients that `free` has bounds for.

    The first ones are the same for any count.
    """
    formula, region = tyre.formula_alone(), _region(tyre)
    model, own = formula.definition, dict(tyre.coefficients)
    drawn = [dict(own) for _ in range(count)]
    open_parts = set(model.parts_in(own))
    for stage in model.stages:
        if stage.output in tyre.outputs and set(stage.parts) <= open_parts:
            step = Step.of(model, stage, forces_of(formula), region)
            terms = [k for k in step.terms(own) if k.name in free]
            if terms and stage.slip in step.region:
                with np.errstate(all="ignore"):  # Trial points may overflow.
                    drawn = _Stage(tyre, uncertainty, step, terms, free).matched(drawn, seed)
            open_parts -= set(stage.parts)
    return [_physical(tyre, values) for values in drawn]


def _region(tyre: Tyre) -> Region:
    """Return the measured conditions, and slips that reach as far as a simulator's."""
    region, only = usual_region(tyre.formula_alone()), (tyre.nominal_load, tyre.nominal_load)
    region |= {
        name: tyre.ranges[name] for name in ("gamma",) if name in region.keys() & tyre.ranges
    }
    low, high = tyre.ranges.get("Fz", only)
    return region | {"Fz": (max(low, _LIGHTEST * min(tyre.nominal_load, high)), high)}


@dataclass(frozen=True)
class _Stage:
    """One stage of the model, on a grid with a line for each setting."""

    tyre: Tyre
    uncertainty: Uncertainty
    step: Step
    terms: list[Coefficient]
    bounds: Mapping[str, Span]

    @cached_property
    def size(self) -> Outline:
        return self.step.outline()

    @property
    def is_curve(self) -> bool:
        """Whether it gives a force against its own slip, which has a stiffness and a peak."""
        stage = self.step.stage
        return stage.output == FORCE_OF[stage.slip] and not stage.known

    @property
    def measured(self) -> Span:
        return self.uncertainty.measured_slips(self.tyre, self.step.stage.output)

    @cached_property
    def settings(self) -> Point:
        """The set's own conditions, and then others from all over the region. Each is a column."""
        spans = {name: x for name, x in self.step.region.items() if name != self.step.stage.slip}
        count = _SETTINGS * sum(low < high for low, high in spans.values())
        cube = qmc.Halton(len(spans), scramble=False).random(count + 1)[1:].T
        # Sampled points never reach an edge, where the formula is most likely to miss.
        spread = placed(spans, np.clip(1.2 * cube - 0.1, 0, 1))
        own = self.tyre.own_point._asdict() | self.tyre.references | {"Fz": self.tyre.nominal_load}
        own["p"] = self.tyre.own_point.p or own["p"]
        for name, span in spans.items():
            first = np.clip(sum(span) / 2 if own[name] is None else own[name], *span)
            own[name] = np.append(first, spread.get(name))
        return Point(**{n: x if x is None else np.reshape(x, (-1, 1)) for n, x in own.items()})

    @cached_property
    def grid(self) -> Point:
        """For a curve, each line ends with a slip either side of its steepest, and its peak's."""
        stage, rise, settings = self.step.stage, self.size.rise, self.settings
        low, high = np.arcsinh(np.array(self.step.region[stage.slip]) / rise)
        slips = np.tile(rise * np.sinh(np.linspace(low, high, _SLIPS)), (len(settings.Fz), 1))
        if self.is_curve:
            near = rise * np.sinh(np.linspace(-2, 2, 201))
            curves = forces_of(self.tyre)(settings._replace(**{stage.slip: near}), stage.output)
            steepest = near[np.argmax(np.abs(np.gradient(curves, near, axis=1)), axis=1)]
            step, (first, last) = rise / 100, self.measured
            steepest = np.clip(steepest, first + step, last - step)
            top = main_peaks(self.tyre, stage.output, settings).slip
            slips = np.column_stack([slips, steepest - step, steepest + step, top])
        at = settings._replace(**{stage.slip: slips})
        return Point(*(x if x is None else (x + 0 * slips).ravel() for x in at))

    def matched(self, drawn: list[Values], seed: int) -> list[Values]:
        """Return each of `drawn` with this stage matched to a possible tyre of its own."""
        model, stage, at = self.step.model, self.step.stage, self.grid
        own, equation = self.tyre.coefficients, stage_equation(model, stage)
        discrepancy = self.uncertainty.discrepancy(self.tyre, at, stage.output)
        # A flexible tyre keeps its correction, so its formula moves as the whole tyre does.
        mean = self.step.target(at, stage.output) + discrepancy.mean
        # As for any interval, the set's own curve is possible too.
        modes = np.vstack([discrepancy.mean / NORMAL_95, discrepancy.modes])
        unit = self.size.friction * at.Fz
        usual = _SLACK / np.hypot(np.linalg.norm(discrepancy.modes, axis=0), _SLACK * unit)
        if stage.slip == "kappa" and stage.known:  # So few terms cannot also follow unseen angles.
            usual *= self.uncertainty.unseen_combined(at, stage.output) == 0

        columns = [*(at.get(name) for name in model.inputs), *[0.0] * len(stage.known)]
        table, noise = make_table(columns, 0.0, 0.0, len(unit)), _NEGLIGIBLE**2
        limits = [limit for part in stage.parts for limit in part.limits]
        spans = {name: (x, x) for name, x in self.tyre.references.items()} | dict(self.step.region)
        # Without the slips, which would say that a locked wheel was measured, and lift its limits.
        spans = {name: x for name, x in spans.items() if name not in ("kappa", "alpha")}
        guard = limit_rows(model, limits, spans, self.size, len(unit), FitOptions())
        guards = [guard.term(equation, noise)] if guard else []
        bounds = {k.name: self.bounds[k.name] for k in self.terms}
        priors = {
            k.name: (own[k.name], k.prior.spread * k.prior.unit(self.size))
            for k in self.terms
            if k.prior
        }
        unknowns, result = unknowns_for(equation, bounds, priors), []
        for index, values in enumerate(drawn):
            # Stages of one output share their draw of the posterior, and with it their tyre.
            tyre_rng, weight_rng = (
                np.random.default_rng([seed, index, [*OUTPUTS].index(stage.output), use])
                for use in range(2)
            )
            possible = mean + tyre_rng.normal(size=len(modes)) @ modes
            table[TARGET] = self._with_one_peak(possible) if self.is_curve else possible
            state = model.state(values, at) if stage.known else None
            for line, quantity in zip(table[len(model.inputs) :], stage.known, strict=False):
                line[:] = getattr(state, quantity)
            start, focus = equation.vector(values), self._focus(weight_rng)
            # With no load terms, a curve that follows the lightest load misses the heaviest twice.
            most = (1 + model.same_at_every_load) * _largest_error(
                equation, start, table, usual
            ) + _LEEWAY
            # To follow one setting or figure, a rich formula may go wild elsewhere. It then tries
            # again with less emphasis, and at last with none.
            for emphasis in _EMPHASES:
                table[WEIGHT] = usual * focus**emphasis
                terms = [term(equation, table), *guards]
                if self.is_curve:
                    terms[0] = self._with_figures(equation, table, mean, emphasis, index)
                objective = Objective(unknowns, noise, terms)
                found = descend(objective, start, tolerance=1.0, share=1e-3).x
                if _largest_error(equation, found, table, usual) <= most:
                    values = values | equation.values(found)
                    break
            for limit in (limit for limit in limits if limit.proportional_to):
                change = within_ceiling(limit, model, values, spans)
                values |= {name: x for name, x in change.items() if name in bounds}
            result.append(values)
        return result

    def _with_one_peak(self, possible: Array) -> Array:
        """Return a curve that stays under its peak, wherever the measured slips have passed it."""
        stage, (first, last) = self.step.stage, self.measured
        slips = self.grid.get(stage.slip).reshape(len(self.settings.Fz), -1)
        curves, each = possible.reshape(slips.shape).copy(), np.arange(len(slips))
        for side in (-1, 1):
            own, sign = side * slips > 0, side * OUTPUTS[stage.output].sign
            # The other side stands for one that was not measured as far.
            shown = own & (np.abs(slips) <= max(-first, last))
            heights = np.where(shown, sign * curves, -np.inf)
            top, edge = heights.max(axis=1), np.argmax(shown * np.abs(slips), axis=1)
            ceiling = np.where(top > heights[each, edge], top, np.inf)[:, None]
            curves = np.where(own, sign * np.minimum(sign * curves, ceiling), curves)
        return curves.ravel()

    def _focus(self, rng: np.random.Generator) -> Array:
        """Return random weights for the grid: one for each setting, times one for each stretch."""
        of_setting = rng.normal(size=(len(self.settings.Fz), 1))
        pieces = rng.normal(size=_PIECES)
        of_slip = np.interp(np.linspace(0, _PIECES - 1, _SLIPS), range(_PIECES), pieces)
        weights = np.exp(_FOCUS * (of_setting + np.append(of_slip, [0.0] * 3 * self.is_curve)))
        return np.ravel(weights / np.sqrt(np.mean(weights**2)))

    def _with_figures(
        self, equation: Equation, table: Array, mean: Array, emphasis: float, draw: int
    ) -> Term:
        """Return the squared errors of the points, and of each setting's figures."""
        rows = np.arange(len(mean)).reshape(len(self.settings.Fz), -1)
        below, above, top = rows[:, _SLIPS:].T
        target, weight = table[TARGET], table[WEIGHT]
        # A point's weight is one over the peak, and a slope's over the difference that it makes.
        of_slope = weight[above] * np.abs(mean[top] / (mean[above] - mean[below]))
        of_slope = emphasis * _STIFFNESS_WORTH * np.nan_to_num(of_slope, posinf=0.0)
        of_peak = emphasis * _PEAK_WORTH * weight[top]
        # Or the measured slips would tie every draw to nearly the same locked friction.
        locked, of_lock = rows[:, 0], of_peak * (self.step.stage.slip == "kappa")

        may_peak = self._may_peak[draw % len(self._may_peak)]

        def highest(values: Array) -> Indices:
            return rows[:, 0] + np.argmax(np.abs(values[rows]) * may_peak, axis=1)

        # Its highest point would be too high, since a draw is rougher than a real curve.
        slope, peak = target[above] - target[below], np.abs(target[highest(mean)])

        def add(x: Array, gram: Array) -> float:
            lines = np.vstack(equation.evaluate(x, table))
            slopes, peaks = lines[:, above] - lines[:, below], lines[:, highest(lines[-1])]
            peaks *= np.sign(peaks[-1])
            slopes[-1], peaks[-1] = slopes[-1] - slope, peaks[-1] - peak
            lines[-1] -= target
            figures = slopes * of_slope, peaks * of_peak, lines[:, locked] * of_lock
            lines = np.hstack([lines * weight, *figures])
            gram += lines @ lines.T
            return 0.0

        return add

    @cached_property
    def _may_peak(self) -> list[Mask]:
        """Marks the grid's slips on the sides whose peak a set reports.

        A symmetric curve has one peak for both sides of a tyre that may not be symmetric. Its draws
        follow each side in turn, or they would all have the better side's grip.
        """
        force, slip = self.step.stage.output, self.step.stage.slip
        slips = self.grid.get(slip).reshape(len(self.settings.Fz), -1)
        sides = reported_sides(self.tyre, force)
        there, mirrored = (
            forces_of(self.tyre)(self.settings._replace(**{slip: x}), force)
            for x in (slips, -slips)
        )
        if np.allclose(there, -mirrored) and not any(k.asymmetric for k in self.terms):
            return [np.sign(slips) == side for side in sides]
        return [np.isin(np.sign(slips), sides)]


def _largest_error(equation: Equation, x: Array, table: Array, weight: Array) -> float:
    """Return the largest weighted error of some coefficients on a table."""
    return float(np.max(weight * np.abs(predict(equation, table, x) - table[TARGET])))


def _physical(tyre: Tyre, values: Values) -> Tyre:
    """Return the draw, moved towards the set until its sliding forces pull the same way.

    Limits see to that for a Magic Formula. Another model, or a user's formula, may have none.
    """
    loads = np.array(tyre.ranges.get("Fz", (tyre.nominal_load,)))[:, None]
    at = Point(loads, _SLIDING, _SLIDING)
    names = [f"{force}0" for force in FORCES if force in tyre.outputs]
    own = np.array([*tyre.forces(at, names).values()])
    for _ in range(_HALVINGS):
        drawn = replace(tyre, coefficients=values)
        with np.errstate(all="ignore"):
            if np.all(np.array([*drawn.forces(at, names).values()]) * own >= 0):
                return drawn
        values = {name: (x + tyre.coefficients[name]) / 2 for name, x in values.items()}
    return tyre
