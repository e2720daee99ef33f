"""Chooses a model from what the data holds, and the simplest Pacejka form that it supports."""

from collections.abc import Sequence
from dataclasses import replace

from fitter.errors import DataError
from fitter.findings import option
from fitter.fitting.data.rows import Rows
from fitter.fitting.data.runs import has_other_conditions, swept_slip
from fitter.fitting.options import FitOptions
from fitter.fitting.solve.search import compete, settle
from fitter.fitting.solve.staging import StageFit, Staging
from fitter.fitting.solve.weights import USUAL_ERROR
from fitter.measurement import Measurement
from fitter.tyres.model import Model
from fitter.tyres.models import FLEXIBLE, MODELS
from fitter.tyres.models.formula import formula_model
from fitter.tyres.stages import BOTH_WAYS

_SIMPLEST_FIRST = ("nominal", "constant", "load-dependent")
_WHOLE_TYRE = "mf61"
_NEGLIGIBLE = 2e-4  # Of the peak, RMS: a gain that no engineer would see.


def candidates(measurements: Sequence[Measurement], options: FitOptions) -> list[Model]:
    """Return the models that the options and the kind of data allow, simplest first."""
    if options.formula:
        return [formula_model(options.formula)]
    swept = {swept_slip(part) for part in measurements}
    if options.model == FLEXIBLE:
        whole = not options.curve and has_other_conditions(measurements)
        options = replace(options, model=_WHOLE_TYRE if whole else "auto")
    if options.model == "auto" and len(swept) > 1 and not options.curve:
        return [MODELS[_WHOLE_TYRE]]
    lateral = options.curve == "lateral" if options.curve else swept == {"alpha"}
    models = [MODELS[n] for n in (_SIMPLEST_FIRST if options.model == "auto" else [options.model])]
    models = [m.lateral if lateral and m.outputs == ("Fx",) else m for m in models]
    if options.model != "auto":
        return models
    named = {name.lower() for name in (*options.fix, *options.bounds)} - {"fz_nom"}
    if not (models := [m for m in models if named <= {name.lower() for name in m.declared}]):
        raise DataError(
            f"No Pacejka form has all of: {', '.join((*options.fix, *options.bounds))}. "
            f"Check the names, or choose a {option('model')}."
        )
    # The fixed shape of the simplest form leaves no room for what is known.
    shapely = [model for model in models if model.name != _SIMPLEST_FIRST[0]]
    return shapely if options.known and shapely else models


def worth_trying(models: Sequence[Model], rows: Rows) -> list[Model]:
    """Leave out a form whose further terms the rows cannot excite."""
    if rows.excited.isdisjoint({"loads", *BOTH_WAYS.values()}):
        return [model for model in models if model.same_at_every_load] or list(models)
    return list(models)


def choose(stagings: Sequence[Staging], rows: Rows) -> tuple[Staging, dict[str, StageFit]]:
    """Finish the one-stage form for which the evidence is highest. Returns each one's fit too.

    The richest, which is last, gives the cells and their weights to all.
    """
    *simpler, richest = stagings
    rich = richest.draft(richest.model.stages[0], rows)
    fits = [*(_on_same_cells(staging, rich) for staging in simpler), rich]
    costs = [each.evidence.residual @ each.evidence.residual for each in fits]
    as_good = next(
        i for i, cost in enumerate(costs) if not cost > costs[-1] + len(rows) * _NEGLIGIBLE**2
    )
    index = max(range(as_good + 1), key=lambda i: fits[i].evidence.log_odds)
    stagings[index].finish(fits[index])
    fits[index] = stagings[index].finished[0]
    return stagings[index], {s.model.name: each for s, each in zip(stagings, fits, strict=True)}


def _on_same_cells(staging: Staging, rich: StageFit) -> StageFit:
    """Draft another form on the cells of the richest."""
    stage = staging.model.stages[0]
    plan, problem = staging.problem(stage, rich.rows)
    start = replace(rich.solution, problem=problem, x=problem.start)
    # No rival start makes up for a misfit that is several times the richest form's.
    hopeless = 3 * (
        rich.evidence.residual @ rich.evidence.residual + len(rich.rows) * USUAL_ERROR**2
    )
    objective = start.objective()
    best = compete(objective, problem.start, problem.rivals, hopeless)
    x = best.x if best.cost > hopeless else settle(objective, best.x)
    return StageFit(stage, plan, replace(start, x=x))
