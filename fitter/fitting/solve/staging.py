"""Runs a model's stages, each of which fits some of its coefficients to one output."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import option
from fitter.fitting.data.cells import Cells
from fitter.fitting.data.curve_end import levelled
from fitter.fitting.data.rows import Rows, RowSets
from fitter.fitting.options import FitOptions
from fitter.fitting.solve import penalties
from fitter.fitting.solve.evidence import Evidence
from fitter.fitting.solve.guessing import with_guessed_start
from fitter.fitting.solve.plan import (
    Plan,
    fixed_values,
    plan_coefficients,
    with_small_shifts,
    without_unseen_shifts,
)
from fitter.fitting.solve.problem import Equation, Problem, in_all_rows, unknowns_for
from fitter.fitting.solve.search import Solution, draft, finish
from fitter.symbolic.kernels import RowKernel, row_kernel
from fitter.symbolic.tracing import Symbol, Value
from fitter.tyres.characteristics import FIGURES_OF
from fitter.tyres.model import Model
from fitter.tyres.models import FLEXIBLE
from fitter.tyres.point import Point
from fitter.tyres.stages import BOTH_WAYS, Part, Stage, Values
from fitter.tyres.tyre import Tyre

log = logging.getLogger("fitter")


@dataclass(frozen=True)
class StageFit:
    """A stage, with what was decided for its coefficients and what was found."""

    stage: Stage
    plan: Plan
    solution: Solution

    @property
    def rows(self) -> Rows:
        return self.solution.cells.rows

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.solution)


class Staging:
    """The tyre so far, and the stages that have made it."""

    def __init__(
        self, blank: Tyre, row_sets: RowSets, prior_centres: Values, options: FitOptions
    ) -> None:
        """`blank` has the references and fixed values, and `prior_centres` those of a start."""
        self.blank, self.model, self.options = blank, blank.definition, options
        self.row_sets, self.values = row_sets, dict(blank.coefficients)
        self.prior_centres = prior_centres
        self.supplied = self.model.parts_in(prior_centres) if prior_centres else []
        self.finished: list[StageFit] = []

    @property
    def fitted(self) -> list[Part]:
        return [part for each in self.finished for part in each.stage.parts]

    @property
    def fixed(self) -> Values:
        return fixed_values(self.model, self.options)

    @property
    def spans(self) -> Mapping[str, tuple[float, float]]:
        """The measured spans, with the set's own pressure where none was measured."""
        own = self.model.at_own_conditions(self.values, Point(0.0)).p
        return ({"p": (own, own)} if own else {}) | {**self.blank.ranges}

    def run(self) -> None:
        for stage in self.model.stages:
            if rows := self.rows_for(stage):
                self.finish(self.draft(stage, rows))

    def rows_for(self, stage: Stage) -> Rows | None:
        """Return a stage's rows, or None if it is passed over."""
        if any(part in self.fitted for part in stage.parts):
            return None
        if not all(part in (*self.fitted, *self.supplied) for part in stage.builds_on):
            return None
        rows = self.row_sets.get(stage.rows, stage.output)
        return rows if rows and rows.excited >= set(stage.needs) else None

    def draft(self, stage: Stage, rows: Rows) -> StageFit:
        """Come close to a stage's minimum."""
        log.info(f"Fitting {stage.name} to {len(rows):,} rows")
        shared = tuple(part for part in stage.shares if part not in self.fitted)
        stage = stage._replace(parts=stage.parts + shared)
        plan, problem = self.problem(stage, rows)
        # Where the form is chosen by its evidence, the priors make up for few rows.
        is_chosen = self.options.model in ("auto", FLEXIBLE) and not self.options.formula
        if len(rows) < problem.fitted and not is_chosen:
            raise DataError(
                f"Too few rows: {len(rows)} cannot determine the {problem.fitted} coefficients "
                f"of {stage.name} in the {self.model.name} model. Measure more points, choose a "
                f"simpler {option('model')}, or hold some coefficients with {option('fix')}."
            )
        if stage.known:
            x = np.array([self.values[name] for name in self.model.declared])
            known = in_all_rows(
                _known_kernel(self.model, stage.known), x, rows.table, len(stage.known)
            )
            rows = rows.knowing(dict(zip(stage.known, known, strict=True)))
        if not self.model.knows_its_starts:
            problem = with_guessed_start(problem, rows)
        return StageFit(stage, plan, draft(problem, rows))

    def finish(self, drafted: StageFit) -> None:
        """Take a stage to its minimum, and then any earlier one that it disturbs."""
        self.finished.append(self._finished(drafted))
        for index, earlier in enumerate(self.finished):
            if earlier.stage.name == drafted.stage.disturbs:
                x = earlier.solution.problem.equation.vector(self.values)
                moved = replace(earlier, solution=replace(earlier.solution, x=x))
                self.finished[index] = self._finished(moved)

    def _finished(self, drafted: StageFit) -> StageFit:
        stage, solution = drafted.stage, finish(drafted.solution)
        if not np.isfinite([*solution.x, solution.cells.rmse]).all():
            raise DataError(
                f"No curve could be fitted to {stage.name}. Check the units of its channels."
            )
        self.values |= solution.problem.equation.values(solution.x)
        chosen = {name.upper() for name in (*self.options.fix, *self.options.bounds)}
        for limit in (limit for part in stage.parts for limit in part.limits):
            if limit.proportional_to and chosen.isdisjoint(limit.proportional_to):
                self.values |= penalties.within_ceiling(limit, self.model, self.values, self.spans)
        x = solution.problem.equation.vector(self.values)
        return replace(drafted, solution=replace(solution, x=x))

    def problem(self, stage: Stage, rows: Rows) -> tuple[Plan, Problem]:
        model, options, equation = self.model, self.options, stage_equation(self.model, stage)
        supplied = model.terms([part for part in stage.parts if part in self.supplied])
        prior_centres = {
            k.name: self.prior_centres[k.name] for k in supplied if k.name in self.prior_centres
        }
        terms, size = model.terms(stage.parts), rows.size
        plan = plan_coefficients(model, terms, rows.excited, size, options, prior_centres)
        finds_curve = rows.is_curve and not stage.known
        one_sided = finds_curve and BOTH_WAYS[stage.slip] not in rows.excited
        shifts = [name for name in plan.bounds if one_sided and model.declared[name].offset]
        if shifts and options.loss == "robust":
            bounded = set(map(model.spelling, options.bounds))
            plan = without_unseen_shifts(plan, [n for n in shifts if n not in bounded], rows)
            shifts = [name for name in shifts if name in plan.bounds]
        base = self.values | plan.values

        def vector(values: Mapping[str, float], changes: Mapping[str, float]) -> Array:
            free = {name: x for name, x in changes.items() if name in plan.bounds}
            return equation.vector({**values, **free})

        so_far = model.state(self.values, Point(self.blank.nominal_load))
        start = vector(base, {n: x for p in stage.parts for n, x in p.start(size, so_far).items()})

        def rivals(x: Array) -> list[Array]:
            values = equation.values(x)
            others = [vector(values, r) for part in stage.parts for r in part.rivals(values)]
            return [*others, vector(base, prior_centres)] if prior_centres else others

        watched = [limit for part in stage.parts for limit in part.limits]
        guard = penalties.limit_rows(model, watched, self.spans, size, len(rows), options)
        first = all(each.stage.output != stage.output for each in self.finished)
        figures = FIGURES_OF.get(stage.output, ()) if first else ()
        known = {name: span for name, span in options.known.items() if name in figures}
        held = [penalties.hold_known(known, self.blank, equation, len(rows))] if known else []

        def how_level(x: Array, cells: Cells) -> float:
            if not (finds_curve and np.isfinite(x).all()):
                return 0.0
            return levelled(replace(self.blank, coefficients=equation.values(x)), cells)

        if shifts and options.loss == "robust":
            plan = with_small_shifts(plan, shifts, equation, start, rows)
        return plan, Problem(
            equation=equation,
            unknowns=unknowns_for(equation, plan.bounds, plan.priors),
            start=start,
            rivals=rivals,
            limits=lambda *costs: [guard.term(equation, *costs), *held] if guard else held,
            levelled=how_level,
            robust=options.loss == "robust",
            pinned=bool(shifts),
        )


@cache
def _known_kernel(model: Model, known: tuple[str, ...]) -> RowKernel:
    """Compile the quantities that earlier stages settle, from the coefficients and the inputs."""

    def quantities(constants: list[Symbol], inputs: list[Symbol]) -> list[Value]:
        values = dict(zip(model.declared, constants, strict=True))
        state = model.state(values, Point(**dict(zip(model.inputs, inputs, strict=True))))
        return [getattr(state, name) for name in known]

    return row_kernel(quantities, len(model.declared), len(model.inputs))


@cache
def stage_equation(model: Model, stage: Stage) -> Equation:
    known = {name: f"known {name}" for name in stage.known}

    def function(values: Mapping[str, Value], x: Mapping[str, Value]) -> Value:
        state = model.state(values, Point(**{name: x[name] for name in model.inputs}))
        vars(state).update({name: x[column] for name, column in known.items()})
        return getattr(state, stage.quantity or stage.output)

    varied = [k.name for k in model.terms(stage.parts)]
    given = [name for name in model.declared if name not in varied]
    return Equation(function, varied, given, (*model.inputs, *known.values()))
