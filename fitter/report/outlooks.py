"""Pictures of a plan of sweeps, and of a family of draws."""

import numpy as np

from fitter.arrays import Array
from fitter.report.family import conditions_text, extrapolated
from fitter.report.scene import slip_span
from fitter.report.sheet import (
    INK,
    MARKERS,
    SLIP_ANGLE,
    Curve,
    Dots,
    Panel,
    Sheet,
    distinct_colours,
    force_scale,
    input_scale,
    padded,
    slip_scale,
    stacked,
)
from fitter.results.draws import SLIDING, Draws
from fitter.results.sweep_plan import SweepPlan
from fitter.tyres.point import INPUTS, OUTPUTS, Point, Span
from fitter.tyres.region import slips_between

_HEIGHT = 1.3
_MOST_LINES = 40  # More draws would hide each other.
_FAINT = "#b4c7da"
_NEAR_RISE = 0.25  # Of the measured slips: the close view.


def plan_sheet(plan: SweepPlan) -> Sheet:
    """Draw the accuracy to expect as the test goes on, and each sweep's setting."""
    runs = np.arange(1.0, len(plan) + 1)
    accuracy = 100 * np.array([sweep.accuracy for sweep in plan])
    x, y = runs, accuracy
    if plan.accuracy is not None:
        x, y = np.append(0, runs), np.append(100 * plan.accuracy, accuracy)
    along = padded([np.zeros(1), runs])
    expected = Panel(
        title="Expected error",
        x_label="Sweeps run",
        y_label="Largest error [% of the peak]",
        curves=[Curve(x=x, y=y)],
        dots=_by_kind(plan, accuracy),
        x_span=along,
        y_span=(0.0, padded([y])[1]),
    )
    settings = []
    for name in ("Fz", "alpha", "gamma", "p"):
        held = np.array([sweep.point.get(name) for sweep in plan], dtype=np.float64)
        if name == "Fz" or len(np.unique(held[~np.isnan(held)])) > 1:
            scale = input_scale(name)
            settings.append(
                Panel(
                    title=INPUTS[name].label.capitalize(),
                    x_label="Run",
                    y_label=scale.label,
                    dots=_by_kind(plan, scale.show(held)),
                    x_span=along,
                    y_span=padded([scale.show(held)], 0.12),
                )
            )
    return Sheet(plan.title, "In running order", stacked([[expected], settings], 1.0))


def _by_kind(plan: SweepPlan, values: Array) -> list[Dots]:
    kinds = np.array(
        ["reference" if x.reference else f"{INPUTS[x.swept].label} sweep" for x in plan]
    )
    names = list(dict.fromkeys(kinds.tolist()))
    shown = [np.flatnonzero((kinds == name) & ~np.isnan(values)) for name in names]
    return [
        Dots(
            x=np.add(places, 1, dtype=np.float64),
            y=values[places],
            label=name,
            colour=colour,
            marker=marker,
        )
        for name, places, colour, marker in zip(
            names, shown, distinct_colours(len(names)), MARKERS, strict=False
        )
    ]


def draws_sheet(draws: Draws, at: Point) -> Sheet:
    """Draw each pure force of the family, near zero slip and as far as a wheel slides."""
    lines = []
    for force in draws.pure_forces:
        slip = OUTPUTS[force].slip
        low, high = slip_span(draws.fit.tyre, slip, "kappa")
        views = {"linear range": (_NEAR_RISE * low, _NEAR_RISE * high), "full range": SLIDING[slip]}
        lines.append([_family(draws, at, force, name, span) for name, span in views.items()])
    subtitle = f"{draws.fit.tyre.description}, at {conditions_text([draws.fit.tyre], at)}"
    return Sheet(f"{len(draws)} draws of {draws.fit.name}", subtitle, stacked(lines, _HEIGHT))


def _family(draws: Draws, at: Point, force: str, view: str, span: Span) -> Panel:
    tyre, slip, pure = draws.fit.tyre, OUTPUTS[force].slip, f"{force}0"
    slips = slips_between(span, np.linspace(0, 1, 121))
    at = at._replace(**{slip: slips})
    across, up = slip_scale("kappa") if slip == "kappa" else SLIP_ANGLE, force_scale(force, at.Fz)
    x, forces = across.show(slips), up.show(draws.forces(at, pure))
    edge = distinct_colours(2)[1]
    curves = [
        *(Curve(x=x, y=y, colour=_FAINT, width=0.6, label="draws") for y in forces[:_MOST_LINES]),
        *(
            Curve(x=x, y=y, colour=edge, width=1.2, label="lowest and highest")
            for y in (forces.min(axis=0), forces.max(axis=0))
        ),
        Curve(
            x=x,
            y=up.show(tyre.forces(at, [pure])[pure]),
            colour=INK,
            label="fitted",
            extrapolated=extrapolated(tyre, at),
        ),
    ]
    return Panel(
        title=f"{OUTPUTS[force].label.capitalize()}: {view}",
        x_label=across.label,
        y_label=up.label,
        curves=curves,
        x_span=across.span(span),
        y_span=padded([forces]),
    )
