"""A whole tyre in cornering and in combined slip."""

from dataclasses import replace

import numpy as np

from fitter.report import longitudinal
from fitter.report.family import CONDITIONS, Family, curve, grid, outside
from fitter.report.longitudinal import from_zero, load_panel, load_scale, load_span
from fitter.report.rows import Rows
from fitter.report.scales import SLIP_ANGLE, Scale, angle_text, force_scale, slip_scale, times
from fitter.report.sheet import INK, Curve, Panel, Span, padded
from fitter.results.fit import Fit
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

_NAMES = {"Fy": "Lateral force", "Mz": "Aligning moment", "Mx": "Overturning moment"}
_USUAL_ANGLE = np.radians(15)
_HEIGHT = 1.15
_DIRECTIONS = 96


def cornering_panels(fit: Fit, rows: Rows) -> list[Panel]:
    """Return Fy and Mz for each load, camber and pressure, then what the load does to Fy."""
    tyre, rows = fit.tyre, rows.sweeping("alpha").levelled("kappa").nearest("kappa", 0.0)
    rows = rows.levelled("Fz", "gamma", "p")
    span = angle_span(tyre, rows)

    def family(output: str, varied: str) -> Family:
        chosen, held = at_reference(tyre, rows.having(output), varied)
        return Family(
            fit=fit,
            rows=chosen,
            output=output,
            swept="alpha",
            span=span,
            varied=varied,
            held=held,
            x=SLIP_ANGLE,
            y=output_scale(tyre, output),
        )

    by_load = {output: family(output, "Fz") for output in _NAMES if output in tyre.outputs}
    lines = []
    for output in [name for name in by_load if name != "Mx"]:
        others = [each for v in ("gamma", "p") if len((each := family(output, v)).levels[0]) > 1]
        # The legends of Fy serve Mz too, whose curves leave no corner free.
        lines.append([_titled(each, output == "Fy") for each in (by_load[output], *others)])
    if all(len(line) == 1 for line in lines):
        lines = [[line[0] for line in lines]]
    lines.append([_stiffness_panel(by_load["Fy"]), _friction_panel(by_load["Fy"])])
    lines[-1] += [_titled(by_load["Mx"])] if "Mx" in by_load else []
    lines.append([_residuals(each, rows) for each in by_load.values() if len(each.rows)])
    return [
        replace(panel, place=(3 * column / len(line), top * _HEIGHT, 3 / len(line), _HEIGHT))
        for top, line in enumerate(lines)
        for column, panel in enumerate(line)
    ]


def combined_panels(fit: Fit, rows: Rows, definition: str) -> list[Panel]:
    """Return Fx and Fy against slip for each slip angle, and the friction ellipse."""
    tyre, every = fit.tyre, rows.sweeping("kappa").having("Fx").having("Fy").levelled(*CONDITIONS)
    rows, held = at_reference(tyre, every, "alpha")
    if "alpha" not in rows or np.degrees(np.abs(rows.held["alpha"]).max()) < 0.5:
        rows = Rows()  # Only straight running was measured.
    along = Family(
        fit=fit,
        rows=rows,
        output="Fx",
        swept="kappa",
        span=longitudinal.slip_span(tyre, every, definition),
        varied="alpha",
        held=held,
        x=slip_scale(definition),
        y=output_scale(tyre, "Fx"),
    )
    across = replace(along, output="Fy", y=output_scale(tyre, "Fy"))
    first, second = _titled(along), _titled(across, labelled=False)
    panels = [
        replace(first, place=(0, 0, 1.3, _HEIGHT)),
        replace(second, place=(0, _HEIGHT, 1.3, _HEIGHT)),
        replace(_ellipse(along, across), remark=first.remark, place=(1.3, 0, 1.7, 2 * _HEIGHT)),
    ]
    for family, left, width in ((along, 0, 1.3), (across, 1.3, 1.7)) if len(rows) else ():
        panels.append(replace(_residuals(family, every), place=(left, 2 * _HEIGHT, width, 0.9)))
    return panels


def at_reference(tyre: Tyre, rows: Rows, varied: str) -> tuple[Rows, Point]:
    """Return the rows at the reference level of each condition but one, and those levels.

    The reference is upright. It is as near the nominal load and the tyre's own pressure as it
    can be without losing a level of the varied condition, since test plans have gaps.
    """
    wanted = {
        "gamma": float(np.clip(0.0, *tyre.ranges.get("gamma", (0.0, 0.0)))),
        "Fz": tyre.nominal_load,
        "p": tyre.coefficients.get("INFLPRES") or (np.median(rows["p"]) if "p" in rows else None),
    }
    for name, value in wanted.items():
        if name != varied and name in rows:
            rows = rows.nearest(name, value or 0.0, keeping=None if name == "gamma" else varied)
            wanted[name] = float(np.mean(rows[name]))
    speed = float(np.median(rows["Vx"])) if "Vx" in rows else None
    return rows, Point(**wanted, Vx=speed)


def angle_span(tyre: Tyre, rows: Rows) -> Span:
    if len(rows):
        return padded([np.array(rows.span("alpha"))], 0.08)
    low, high = padded([np.array(tyre.ranges.get("alpha", (-1.0, 1.0)))], 0.08)
    return max(low, -_USUAL_ANGLE), min(high, _USUAL_ANGLE)


def output_scale(tyre: Tyre, output: str) -> Scale:
    return (
        force_scale(output, tyre.nominal_load) if output[0] == "F" else times(f"{output} [N·m]", 1)
    )


def with_conditions(panel: Panel, held: Point, varied: str) -> Panel:
    """Return a panel that names the conditions which its curves share."""
    named = [
        ("camber " if name == "gamma" else "") + CONDITIONS[name][1](value)
        for name in ("Fz", "gamma", "p")
        if name != varied and (value := getattr(held, name)) is not None
    ]
    return replace(panel, remark=", ".join(named))


def _titled(family: Family, labelled: bool = True) -> Panel:
    title = _NAMES.get(family.output, "Longitudinal force")
    return with_conditions(family.panel(title, labelled), family.held, family.varied)


def _residuals(family: Family, rows: Rows) -> Panel:
    """The other panels show a slice of the data; this one shows every row."""
    error = times(f"Data − curve [{'N' if family.output[0] == 'F' else 'N·m'}]", 1.0)
    every = replace(family, rows=rows.having(family.output))
    panel = every.residual_panel(f"Residuals of {family.output}", error)
    return replace(panel, remark=f"all sweeps, {panel.remark}")


def _stiffness_panel(family: Family) -> Panel:
    tyre = family.fit.tyre
    span, x = load_span(tyre, family.levels[0]), load_scale(tyre)
    loads, y = grid(tyre, "Fz", span, 41), Scale("|Ky| [N/°]", lambda k: np.radians(np.abs(k)))
    line = curve(family.fit, family.held._replace(Fz=loads), "Ky", x.show(loads), y, "", INK)
    dots = [longitudinal.measured_slopes(family, line, x)] if len(family.rows) else []
    panel = load_panel(tyre, span, "Cornering stiffness", y.label, [line])
    return with_conditions(from_zero(replace(panel, dots=dots)), family.held, "Fz")


def _friction_panel(family: Family) -> Panel:
    """The largest Fy/Fz within the measured slip angles: tests often stop short of the peak."""
    fit, tyre = family.fit, family.fit.tyre
    span, x = load_span(tyre, family.levels[0]), load_scale(tyre)
    loads = grid(tyre, "Fz", span, 41)
    low, high = np.clip(family.span, *tyre.ranges.get("alpha", family.span))
    angles = np.linspace(low, high, 201)
    force = tyre.forces(family.held._replace(Fz=loads[:, None], alpha=angles), ["Fy"])["Fy"]
    curves, dots = [], []
    for side, label, colour in ((1, "Fy > 0", INK), (-1, "Fy < 0", "#b8558f")):
        if np.max(side * force) < 0.5 * np.abs(force).max():
            continue
        at = family.held._replace(Fz=loads, alpha=angles[np.argmax(side * force, axis=1)])
        per_load = Scale("", lambda values: np.abs(values) / loads)
        curves.append(curve(fit, at, "Fy", x.show(loads), per_load, label, colour))
        dots += [longitudinal.measured_peaks(family, side, x, colour)] if len(family.rows) else []
    panel = load_panel(tyre, span, "Lateral friction", "Largest |Fy|/Fz", curves)
    return with_conditions(from_zero(replace(panel, dots=dots, legend="")), family.held, "Fz")


def _force_path(tyre: Tyre, at: Point, scale: Scale) -> Curve:
    fx, fy = tyre.forces(at, ["Fx", "Fy"]).values()
    return Curve(x=scale.show(fx), y=scale.show(fy), extrapolated=outside(tyre, at))


def _ellipse(along: Family, across: Family) -> Panel:
    tyre, held = along.fit.tyre, along.held
    slips, curves = grid(tyre, "kappa", along.span), []
    for angle, colour in zip(along.levels[0].tolist(), along.colours, strict=True):
        # With no data to follow, turning the other way completes the picture.
        for turn in [angle] if len(along.rows) else [angle, -angle]:
            line = _force_path(tyre, held._replace(kappa=slips, alpha=turn), along.y)
            curves.append(replace(line, label=angle_text(angle), colour=colour))
    # The envelope: in each direction, the operating point that reaches furthest.
    slips, angles = grid(tyre, "kappa", (-1, 1), 161), grid(tyre, "alpha", (-0.5, 0.5), 161)
    every = held._replace(kappa=np.tile(slips, len(angles)), alpha=np.repeat(angles, len(slips)))
    fx, fy = tyre.forces(every, ["Fx", "Fy"]).values()
    outermost = np.argsort(-np.hypot(fx, fy))
    direction = np.floor(np.arctan2(fy, fx)[outermost] * _DIRECTIONS / (2 * np.pi))
    best = outermost[np.unique(direction, return_index=True)[1]]
    best = np.append(best, best[0])
    furthest = held._replace(kappa=every.kappa[best], alpha=every.alpha[best])
    limit = replace(_force_path(tyre, furthest, along.y), label="limit", width=1.1)
    dots = []
    if len(across.rows):
        rows = across.picked
        dots = list(across.dots(along.y.show(rows["Fx"]), across.y.show(rows["Fy"])))
    return Panel(
        title="Friction ellipse",
        x_label=along.y.label,
        y_label=across.y.label,
        curves=[*curves, limit],
        dots=dots,
        legend="Slip angle" if dots else "Slip angle, ±",
        x_span=padded([limit.x, *(each.x for each in dots)], 0.1),
        y_span=padded([limit.y], 0.1),
        round=True,
    )
