"""The three views of one set: straight running, cornering and combined slip."""

from dataclasses import replace

import numpy as np

from fitter.report.against_load import friction_panel, stiffness_panel
from fitter.report.family import Family, curve, extents, extrapolated, samples
from fitter.report.scene import Scene, friction_scale, whole_span
from fitter.report.sheet import Curve, Panel, level_text, padded, stacked
from fitter.results.slices import Slice
from fitter.tyres.point import CONDITIONS, OTHER_SLIP, OUTPUTS, Point

_HEIGHT, _LOW = 1.15, 0.9  # Of a line of panels, and of one of residuals.
_STRAIGHT = np.radians(0.5)  # A smaller slip angle is straight running.
# The friction ellipse's limit is sought over these slips, and drawn in this many directions.
_ENVELOPE = {"kappa": (-1.0, 1.0), "alpha": (-0.5, 0.5)}
_ENVELOPE_POINTS, _DIRECTIONS = 161, 96


def views_of(scene: Scene) -> list[str]:
    """Return the views that a set's inputs and outputs allow."""
    outputs = scene.tyre.outputs
    has_fx, has_fy = "Fx" in outputs, "Fy" in outputs
    turns = "alpha" in scene.tyre.inputs and (has_fy or len(_turned(scene)) > 0)
    allowed = {"longitudinal": has_fx, "cornering": has_fy, "combined": has_fx and turns}
    return [view for view in allowed if allowed[view]]


def longitudinal_panels(scene: Scene) -> list[Panel]:
    """Return Fx for each load with its residuals, beside what the load does to it."""
    sweeps = scene.sweeps("kappa")
    rows, family = sweeps.nearest("alpha", 0.0), scene.family(sweeps, "Fx", "kappa", "Fz")
    has_rows = len(rows.having("Fx")) > 0
    main = _titled(family) if scene.loads else family.panel("Friction", labelled=False)
    panels = [replace(main, place=(0, 0, 2, (2 if has_rows else 3) * _LOW))]
    if has_rows:
        residuals = scene.residuals(family, rows, "Residuals")
        panels.append(replace(residuals, place=(0, 2 * _LOW, 2, _LOW)))
    side = [_whole_range(scene, family)]
    side += [friction_panel(family), stiffness_panel(family)] if scene.loads else []
    height = 3 * _LOW / len(side)
    panels += [replace(p, place=(2, height * i, 1, height)) for i, p in enumerate(side)]
    below = scene.residuals_by_temperature(family, rows)
    if "My" in scene.tyre.outputs:
        below += _with_residuals(scene, scene.family(sweeps, "My", "kappa", "Fz"), sweeps)
    return panels + stacked([below], _LOW, top=3 * _LOW)


def cornering_panels(scene: Scene) -> list[Panel]:
    """Return Fy and Mz for each load, camber and pressure, then what the load does to Fy."""
    tyre, rows = scene.tyre, scene.sweeps("alpha").nearest("kappa", 0.0)
    outputs = [o for o in tyre.outputs if OUTPUTS[o].slip == "alpha" or "Fx" not in tyre.outputs]
    by_load = {output: scene.family(rows, output, "alpha", "Fz") for output in outputs}
    main = [output for output in outputs if OUTPUTS[output].sign]
    lines = []
    for output in main:
        others = [
            scene.family(rows, output, "alpha", n) for n in ("gamma", "p") if n in tyre.inputs
        ]
        families = [by_load[output], *(each for each in others if len(each.levels.values) > 1)]
        # The legends of Fy serve Mz too, whose curves leave no corner free.
        lines.append([_titled(each, output == "Fy" and scene.loads) for each in families])
    if all(len(line) == 1 for line in lines):
        lines = [[line[0] for line in lines]]
    force, figures = by_load["Fy"], (stiffness_panel, friction_panel) if scene.loads else ()
    lines.append([replace(panel(force), remark=force.conditions) for panel in figures])
    lines[-1] += [_titled(by_load[output]) for output in outputs if output not in main]
    lines.append([scene.residuals(f, rows) for f in by_load.values() if len(rows.having(f.output))])
    lines.append([p for o in main for p in scene.residuals_by_temperature(by_load[o], rows)])
    return stacked(lines, _HEIGHT)


def combined_panels(scene: Scene) -> list[Panel]:
    """Return each output against slip for each slip angle, and the friction ellipse."""
    tyre, rows = scene.tyre, _turned(scene)
    outputs = [output for output in tyre.outputs if OUTPUTS[output].sign]
    # A driven hub adds its unbalance to Mx, which is drawn here only for want of other rows.
    if "Mx" in tyre.outputs and "Mx" in rows and "Mx" not in scene.sweeps("alpha"):
        outputs.append("Mx")
    span = scene.span("kappa", scene.sweeps("kappa"))
    families = {o: replace(scene.family(rows, o, "kappa", "alpha"), span=span) for o in outputs}
    shown = {output: _titled(each, output == "Fx") for output, each in families.items()}
    panels = []
    if "Fy" in families:
        ellipse = _ellipse(families["Fx"], families["Fy"])
        panels = [
            replace(shown.pop("Fx"), place=(0, 0, 1.3, _HEIGHT)),
            replace(shown.pop("Fy"), place=(0, _HEIGHT, 1.3, _HEIGHT)),
            replace(ellipse, place=(1.3, 0, 1.7, 2 * _HEIGHT)),
        ]
    residuals = [scene.residuals(f, rows) for f in families.values() if len(rows.having(f.output))]
    return panels + stacked([list(shown.values()), residuals], _HEIGHT, 2 * _HEIGHT * bool(panels))


VIEWS = {
    "longitudinal": longitudinal_panels,
    "cornering": cornering_panels,
    "combined": combined_panels,
}


def measured_levels(scene: Scene, view: str) -> dict[str, list[float]]:
    """Return the levels of each condition in the rows of a view, whatever was asked for."""
    whole = replace(scene, asked={})
    if view == "combined":
        rows = _turned(whole)
    else:
        slip = "alpha" if view == "cornering" else "kappa"
        rows = whole.sweeps(slip).nearest(OTHER_SLIP[slip], 0.0)
    held = [name for name in CONDITIONS if name in rows.held and len(rows) and scene.loads]
    return {name: rows.held[name][rows.present(name)].tolist() for name in held}


def _turned(scene: Scene) -> Slice:
    """Return the sweeps of slip, unless only straight running was measured."""
    rows = scene.sweeps("kappa")
    return rows if "alpha" in rows and np.abs(rows.held["alpha"]).max() > _STRAIGHT else Slice()


def _titled(family: Family, labelled: bool = True) -> Panel:
    return family.panel(OUTPUTS[family.output].label.capitalize(), labelled)


def _with_residuals(scene: Scene, family: Family, rows: Slice) -> list[Panel]:
    measured = len(rows.having(family.output)) > 0
    return [_titled(family, labelled=False), *([scene.residuals(family, rows)] if measured else [])]


def _whole_range(scene: Scene, family: Family) -> Panel:
    fit, loads, span = family.fit, family.levels.values, whole_span(scene.definition)
    slips, curves = samples(fit.tyre, "kappa", span), []
    # One band, since those of all the loads would blur together.
    banded = np.argmin(np.abs(loads - fit.tyre.nominal_load))
    for index, (load, colour) in enumerate(zip(loads.tolist(), family.colours, strict=True)):
        at = family.held._replace(Fz=load, kappa=slips)
        y = friction_scale("Fx", scene.definition, load)
        source = fit if index == banded else replace(fit, uncertainty=None)
        curves.append(curve(source, at, "Fx", family.x.show(slips), y, "", colour))
    wide = replace(family, span=span)
    return wide.frame("Friction over all slips", y.label, curves, [], padded(extents(curves)))


def _ellipse(along: Family, across: Family) -> Panel:
    tyre, held = along.fit.tyre, along.held

    def path(at: Point, **look: object) -> Curve:
        fx, fy = tyre.forces(at, ["Fx", "Fy"]).values()
        line = Curve(x=along.y.show(fx), y=across.y.show(fy), extrapolated=extrapolated(tyre, at))
        return replace(line, **look)  # type: ignore[arg-type]

    slips, curves = samples(tyre, "kappa", along.span), []
    for angle, colour in zip(along.levels.values.tolist(), along.colours, strict=True):
        # With no data to follow, turning the other way completes the picture.
        for turn in [angle] if len(along.rows) else [angle, -angle]:
            at = held._replace(kappa=slips, alpha=turn)
            curves.append(path(at, label=level_text("alpha", angle), colour=colour))
    limit, dots = path(_envelope(along), label="limit", width=1.1), []
    if len(across.rows) and "Fx" in across.rows:
        rows = across.picked
        dots = list(across.dots(along.y.show(rows["Fx"]), across.y.show(rows["Fy"])))
    return Panel(
        title="Friction ellipse",
        remark=along.conditions,
        x_label=along.y.label,
        y_label=across.y.label,
        curves=[*curves, limit],
        dots=dots,
        legend="Slip angle" if len(along.rows) else "Slip angle, ±",
        x_span=padded([limit.x, *(each.x for each in dots)], 0.1),
        y_span=padded([limit.y], 0.1),
        round=True,
    )


def _envelope(family: Family) -> Point:
    """Return, for each direction of the force, the operating point that reaches furthest."""
    tyre = family.fit.tyre
    axes = [samples(tyre, name, span, _ENVELOPE_POINTS) for name, span in _ENVELOPE.items()]
    slips, angles = (values.ravel() for values in np.meshgrid(*axes))
    fx, fy = tyre.forces(family.held._replace(kappa=slips, alpha=angles), ["Fx", "Fy"]).values()
    outermost = np.argsort(-np.hypot(fx, fy))
    direction = np.floor(np.arctan2(fy, fx)[outermost] * _DIRECTIONS / (2 * np.pi))
    best = outermost[np.unique(direction, return_index=True)[1]]
    closed = np.append(best, best[0])
    return family.held._replace(kappa=slips[closed], alpha=angles[closed])
