"""Matches a model to forces that are known exactly, such as another tyre's.

Conversions and the refits of exports both come here. A match runs through the model's own
stages, as a fit does, on points that are spread over a region in place of measured rows.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from fitter.arrays import Array, Mask
from fitter.tyres.model import Model
from fitter.tyres.models.magic_algebra import at_pressure, in_version, unscaled
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import OUTPUTS, Point, Span
from fitter.tyres.region import (
    ROUNDING,
    ForceFunction,
    Region,
    forces_of,
    placed,
    points,
    responds,
    slips_between,
)
from fitter.tyres.stages import Coefficient, Outline, Part, Stage, Values
from fitter.tyres.tyre import Tyre

if TYPE_CHECKING:
    from fitter.fitting.solve.problem import Equation, Objective

_POINTS = 400  # For each input that varies.
# Straying by one spread from its start costs a term as much as this error, as a share of the peak.
# That settles terms that can stand in for each other, and costs the match nothing that shows.
_TOLERATED = 1e-4
_WORTH_A_CHANGE = 0.99  # Of the largest error before. Short of that, terms keep their values.
_UPRIGHT_SHARE = 0.01  # Of the largest error. If no more is left upright, camber is the cause.
_GRIP_RANGE = 0.12  # Of either slip: a little more than an export reports on.
_LEVELLING_ROUNDS = 8
_KEPT_WEIGHT = 0.05  # In each round, by a row with no error, beside the one that is furthest off.
_FIXED_SLIP = {"straight": "alpha", "cornering": "kappa"}

# What a term may need, by the input that must then vary, and whether to both sides of zero.
_NEEDS = {
    ("Fz", False): ("loads", "three loads"),
    ("kappa", False): ("slips",),
    ("kappa", True): ("both ways",),
    ("alpha", False): ("slip angles",),
    ("alpha", True): ("both slip angles",),
    ("gamma", False): ("cambers", "three cambers"),
    ("gamma", True): ("both cambers",),
    ("p", False): ("pressures", "three pressures"),
    ("Vx", False): ("speeds", "three speeds"),
}


def closest(tyre: Tyre, other: Tyre, region: Region, symmetric: bool = False) -> Tyre:
    """Return the set of the model of `other` that comes closest to `tyre` over a region.

    It has the outputs that the two have in common. Terms that mean the same are carried over.
    In a `symmetric` one, the terms that tell the two sides apart are zero.
    """
    model = other.definition
    outputs = [output for output in model.outputs if output in tyre.outputs]
    zeros = {k.name: 0.0 for k in model.coefficients if symmetric and k.asymmetric}
    free = model.declared.keys() - zeros if zeros else None
    start = {name: zeros.get(name, x) for name, x in _carried(tyre, model).items()}
    values = match(model, start, forces_of(tyre), region, outputs, free=free) | zeros
    for output in model.output_terms.keys() - outputs:
        values |= dict.fromkeys(values.keys() & model.output_terms[output], 0.0)
    return replace(other, coefficients=values, nominal_load=tyre.nominal_load)


def _carried(tyre: Tyre, model: Model) -> Values:
    """Return the coefficients of `model` that follow from a tyre's own with no fit."""
    conditions, tyre = tyre.own_conditions, tyre.formula_alone()
    if tyre.definition is model:
        return dict(tyre.coefficients)
    values = {key: conditions[name] for key, name in model.references.items() if name in conditions}
    sizes = {k.name for k in model.coefficients if not k.fitted and k.unit == "m"}
    values |= {key: x for key, x in tyre.properties.items() if key in sizes}
    defaults = SimpleNamespace(**{k.name: k.default for k in model.coefficients})
    if (keys := tyre.magic_keys()) is None or model.tir_keys(defaults) is None:
        return values
    if model.defaults_are_neutral:  # It has the keys themselves.
        keys = in_version(values | keys, model.declared)
        return {key: keys[key] for key in model.declared}
    return values | model.from_tir_keys(unscaled(at_pressure(NEUTRAL | keys)))


def match(
    model: Model,
    values: Mapping[str, float],
    target: ForceFunction,
    region: Region,
    outputs: Collection[str],
    *,
    parts: Collection[Part] | None = None,
    free: Collection[str] | None = None,
    readings: Sequence[Model] = (),
    tight: bool = False,
) -> Values:
    """Return a model's coefficients, changed to bring its `outputs` closest to `target`.

    Errors count per unit load. A part that has no effect in `values`, or is missing there, gets
    the model's own start; one that agrees already stays as it is. Only `parts` change, if given,
    and of their terms only those in `free`. The result is also to hold under `readings`, which
    are other ways to evaluate the same coefficients.

    A `tight` match is for a file, of which only the curve and its largest error matter. It lowers
    that error, and its terms may leave the bounds within which they describe a tyre.
    """
    known = {part for part in model.parts_in(values) if any(k.name in values for k in part.terms)}
    values = {k.name: k.default for k in model.coefficients} | dict(values)
    open_parts = set(model.parts if parts is None else parts)
    for stage in model.stages:
        ready = set(stage.parts) <= open_parts and set(stage.builds_on) <= known
        if not (ready and stage.output in outputs):
            continue
        chosen = [part for part in (*stage.parts, *stage.shares) if part in open_parts]
        step = Step.of(model, stage._replace(parts=tuple(chosen)), target, region, readings, tight)
        # A part that the target does not call for, such as combined slip, stays without effect.
        if set(stage.needs) <= step.excited(values if known >= set(chosen) else None):
            with np.errstate(all="ignore"):  # Trial points may overflow.
                values = step.matched(values, [p for p in chosen if p not in known], free)
            open_parts -= set(chosen)
            known |= set(chosen)
    return dict(values)


@dataclass(frozen=True)
class Step:
    """One stage of a match."""

    model: Model
    stage: Stage
    target: ForceFunction
    region: Region
    readings: Sequence[Model]
    tight: bool

    @classmethod
    def of(
        cls,
        model: Model,
        stage: Stage,
        target: ForceFunction,
        region: Region,
        readings: Sequence[Model] = (),
        tight: bool = False,
    ) -> "Step":
        """Return the stage on the part of a region that its kind of rows covers."""
        spans = {name: x for name, x in region.items() if name != _FIXED_SLIP.get(stage.rows)}
        return cls(model, stage, target, spans, (model, *readings), tight)

    def matched(self, values: Values, new: Sequence[Part], free: Collection[str] | None) -> Values:
        before = self.error(values, self.region)
        if before <= ROUNDING:
            return values
        size = self.outline()
        start = self.started(values, new, size)
        terms = [k for k in self.terms(start) if free is None or k.name in free]
        upright = self.error(values, {**self.region, "gamma": (0.0, 0.0)})
        if upright <= max(ROUNDING, _UPRIGHT_SHARE * before):
            # Leaving the other terms alone keeps the upright tyre as it is.
            cambered = [k for k in terms if any("cambers" in need for need in k.needs)]
            terms = cambered if cambered or not self.tight else terms
        found = self.solved(start, terms, size, new) if terms else start
        # A new part's defaults are no match at all, even if they happen to lie near one.
        better = new and not self.model.defaults_are_neutral
        return (
            found if better or self.error(found, self.region) < _WORTH_A_CHANGE * before else values
        )

    def source(self, values: Values, model: Model | None = None) -> ForceFunction:
        return lambda at, output: (model or self.model).quantities(values, at, [output])[0]

    def error(self, values: Values, region: Region) -> float:
        """Return the largest error over the highest load, under the worst reading."""
        at, output = points(region, _POINTS * len(region)), self.stage.output
        wanted = self.target(at, output)
        errors = [self.source(values, model)(at, output) - wanted for model in self.readings]
        return float(np.nan_to_num(np.max(np.abs(errors)) / region["Fz"][1], nan=np.inf))

    def excited(self, values: Values | None) -> set[str]:
        """Return the needs that the region meets, as far as the target or `values` show them."""
        sources = [self.target, *([self.source(values)] if values else [])]
        varying = {
            name
            for name in self.region
            if any(responds(source, self.stage.output, self.region, name) for source in sources)
        }
        return {
            need
            for (name, both_sides), needs in _NEEDS.items()
            if name in varying and not (both_sides and np.prod(self.region[name]) >= 0)
            for need in needs
        }

    def terms(self, values: Values) -> list[Coefficient]:
        """Return the terms that have something to match. Shifts are not spent on shape."""
        at, output = points(self.region, _POINTS), self.stage.output
        at_rest = at._replace(kappa=0.0, alpha=0.0, gamma=0.0)
        mirrored = at._replace(kappa=-at.kappa, alpha=-at.alpha, gamma=-at.gamma)
        offset = skew = False
        for source in self.target, self.source(values):
            offset |= np.max(abs(source(at_rest, output)) / at.Fz) > ROUNDING
            difference = abs(source(at, output)) - abs(source(mirrored, output))
            skew |= np.max(abs(difference) / at.Fz) > ROUNDING
        offset |= skew and self.tight  # A lopsided curve has no other terms to lean it.
        excited = self.excited(values)
        return [
            k
            for k in (self.model.declared[k.name] for k in self.model.terms(self.stage.parts))
            if set(k.needs) <= excited and (offset or not k.offset) and (skew or not k.asymmetric)
        ]

    def outline(self) -> Outline:
        load, name = sum(self.region["Fz"]) / 2, OUTPUTS[self.stage.output].slip
        slips = slips_between(self.region.get(name, (-1.0, 1.0)), np.linspace(0, 1, _POINTS))
        friction = self.target(Point(load, **{name: slips}), self.stage.output) / load
        peak = max(float(np.max(abs(friction))), ROUNDING)
        return Outline(
            peak, max(float(np.max(abs(np.diff(friction) / np.diff(slips)))), peak), load
        )

    def started(self, values: Values, new: Sequence[Part], size: Outline) -> Values:
        for part in new:
            usual = {
                k.name: k.prior.centre * k.prior.unit(size)
                for k in self.model.terms([part])
                if k.prior
            }
            so_far = self.model.state(values, Point(size.load))
            values = values | usual | part.start(size, so_far)
        return values

    def solved(
        self, start: Values, terms: Sequence[Coefficient], size: Outline, new: Sequence[Part]
    ) -> Values:
        # Deferred, with Numba and lmfit behind them: a set that agrees already needs neither.
        from scipy.stats import qmc

        from fitter.fitting.options import FitOptions
        from fitter.fitting.solve.penalties import limit_rows
        from fitter.fitting.solve.problem import Objective, make_table, term, unknowns_for
        from fitter.fitting.solve.search import compete, settle
        from fitter.fitting.solve.solver import minimise
        from fitter.fitting.solve.staging import stage_equation

        model, stage, count = self.model, self.stage, _POINTS * len(self.region)
        cube = qmc.Halton(len(self.region), scramble=False).random(count).T
        at = placed(self.region, cube)
        own = {name: start[key] for key, name in model.references.items()}
        at = at._replace(**{name: x for name, x in own.items() if at.get(name) is None})
        equation, state = stage_equation(model, stage), model.state(start, at)
        columns = [at.get(name) for name in model.inputs]
        columns += [getattr(state, quantity) for quantity in stage.known]
        wanted = self.target(placed(self.region, cube), stage.output)
        table = make_table(columns, wanted, 1 / (size.friction * at.Fz), count)
        penalties, noise = [term(equation, table)], _TOLERATED**2 * count
        # Terms that were carried over may break a limit already, and holding them to it would spoil
        # the match. Only the ceilings stay, beyond which other programs disagree.
        limits = [x for p in stage.parts for x in p.limits if p in new or x.proportional_to]
        spans = {name: (x, x) for name, x in own.items()} | dict(self.region)
        # Soft limits are guesses at what data leaves open, and a plain loss does without them.
        if rows := limit_rows(model, limits, spans, size, count, FitOptions(loss="linear")):
            penalties.append(rows.term(equation, noise))
        # An imported set may lie outside the bounds of a fit.
        bounds = {k.name: (min(k.lower, start[k.name]), max(k.upper, start[k.name])) for k in terms}
        if self.tight and not stage.builds_on:
            bounds = {name: _widened(*span) for name, span in bounds.items()}
        priors = {
            k.name: (start[k.name], k.prior.spread * k.prior.unit(size)) for k in terms if k.prior
        }
        objective = Objective(unknowns_for(equation, bounds, priors), noise, penalties)

        def rivals(x: Array) -> list[Array]:
            found = equation.values(x)
            changes = [change for part in self.stage.parts for change in part.rivals(found)]
            return [
                equation.vector(found | {name: change[name] for name in change.keys() & bounds})
                for change in changes
            ]

        best = compete(objective, equation.vector(start), rivals)
        x = minimise(objective, settle(objective, best.x)).x
        if self.tight:
            gripping = np.maximum(abs(at.kappa), abs(at.alpha)) <= _GRIP_RANGE
            x = _levelled(objective, equation, table, x, np.broadcast_to(gripping, count))
        return start | equation.values(x)


def _widened(low: float, high: float) -> Span:
    """Return twice the room. A ceiling of 1 is the formula's own, and stays."""
    return min(low / 2, 2 * low), high if high == 1 else max(high, 2 * high)


def _levelled(
    objective: "Objective", equation: "Equation", table: Array, x: Array, gripping: Mask
) -> Array:
    """Lower the largest error, by Lawson's method: weight moves to the rows that are furthest off.

    The grip range counts against its own largest error, so that a receiver which cannot follow
    a sliding tyre does not give up the gripping one for it. The objective reads `table`.
    """
    from fitter.fitting.solve.gram import TARGET, WEIGHT
    from fitter.fitting.solve.solver import descend

    def errors(x: Array) -> Array:
        return abs(equation.evaluate(x, table).value - table[TARGET])

    first, total = errors(x), np.linalg.norm(table[WEIGHT])
    before = np.where(gripping, first[gripping].max(initial=0.0), first.max()) + ROUNDING
    best, least, shares = x, 1.0, first / before
    for _ in range(_LEVELLING_ROUNDS):
        table[WEIGHT] *= np.sqrt(_KEPT_WEIGHT + shares)
        table[WEIGHT] *= total / np.linalg.norm(table[WEIGHT])
        x = descend(objective, x).x
        if (shares := errors(x) / before).max() < least:
            best, least = x, shares.max()
    return best
