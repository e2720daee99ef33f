"""A whole tyre in cornering and in combined slip."""

from dataclasses import replace

import numpy as np

from fitter.report import longitudinal
from fitter.report.family import CONDITIONS, Family, curve, grid, outside
from fitter.report.longitudinal import from_zero, load_panel, load_scale, load_span
from fitter.report.rows import Rows
from fitter.report.scales import SLIP_ANGLE, Scale, force_scale, slip_scale, times
from fitter.report.sheet import INK, Curve, Panel, Span, padded
from fitter.results.fit import Fit
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

_NAMES = {"Fy": "Lateral force", "Mz": "Aligning moment", "Mx": "Overturning moment"}
_USUAL_ANGLE = np.radians(15)
_ROW_HEIGHT = 1.05


def cornering_panels(fit: Fit, rows: Rows) -> list[Panel]:
    """Return Fy and Mz for each load, camber and pressure, then what the load does to Fy."""
    tyre, rows = fit.tyre, rows.sweeping("alpha").nearest("kappa", 0.0)
    outputs = [output for output in _NAMES if output in tyre.outputs]
    panels, by_load = [], {}
    for output in outputs:
        for varied in ("Fz", "gamma", "p") if output != "Mx" else ("Fz",):
            chosen, held = at_reference(tyre, rows.having(output), varied)
            family = Family(
                fit=fit,
                rows=chosen,
                output=output,
                swept="alpha",
                span=angle_span(tyre, rows),
                varied=varied,
                held=held,
                x=SLIP_ANGLE,
                y=output_scale(tyre, output),
            )
            by_load.setdefault(output, family)
            if output != "Mx" and (varied == "Fz" or len(family.levels[0]) > 1):
                panels.append(_titled(family, _NAMES[output]))
    panels += [_stiffness_panel(by_load["Fy"]), _friction_panel(by_load["Fy"])]
    if "Mx" in by_load:
        panels.append(_titled(by_load["Mx"], _NAMES["Mx"]))
    for output in outputs:
        if len(measured := rows.having(output)):
            error = times(f"Data − curve [{'N' if output == 'Fy' else 'N·m'}]", 1.0)
            every = replace(by_load[output], rows=measured)
            panels.append(every.residual_panel(f"Residuals of {output}, all conditions", error))
    return _in_threes(panels)


def combined_panels(fit: Fit, rows: Rows, definition: str) -> list[Panel]:
    """Return Fx and Fy against slip for each slip angle, and the friction ellipse."""
    tyre, rows = fit.tyre, rows.sweeping("kappa").having("Fx").having("Fy")
    rows, held = at_reference(tyre, rows, "alpha")
    if "alpha" not in rows or len(rows.levels("alpha")[0]) < 2:
        rows = Rows()
    along = Family(
        fit=fit,
        rows=rows,
        output="Fx",
        swept="kappa",
        span=longitudinal.slip_span(tyre, rows, definition),
        varied="alpha",
        held=held,
        x=slip_scale(definition),
        y=output_scale(tyre, "Fx"),
    )
    across = replace(along, output="Fy", y=output_scale(tyre, "Fy"))
    first = _titled(along, "Longitudinal force")
    second = _titled(across, _NAMES["Fy"])
    return [
        replace(first, place=(0, 0, 1.2, _ROW_HEIGHT)),
        replace(second, place=(0, _ROW_HEIGHT, 1.2, _ROW_HEIGHT)),
        replace(_ellipse(along, across), remark=first.remark, place=(1.2, 0, 1.8, 2 * _ROW_HEIGHT)),
    ]


def at_reference(tyre: Tyre, rows: Rows, varied: str) -> tuple[Rows, Point]:
    """Return the rows at the reference level of each condition but one, and those levels.

    The reference is upright, at the most-measured pressure, and near the nominal load.
    """
    pressure = tyre.coefficients.get("INFLPRES")  # MF 5.2 has none.
    wanted = {"p": rows.usual("p") if "p" in rows else pressure, "gamma": 0.0}
    wanted["Fz"] = tyre.nominal_load
    if not len(rows):
        wanted["gamma"] = float(np.clip(0.0, *tyre.ranges.get("gamma", (0.0, 0.0))))
    for name, value in wanted.items():
        if name != varied and name in rows:
            rows = rows.nearest(name, value or 0.0)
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


def _titled(family: Family, title: str) -> Panel:
    return with_conditions(family.panel(title), family.held, family.varied)


def _in_threes(panels: list[Panel]) -> list[Panel]:
    return [
        replace(panel, place=(index % 3, index // 3 * _ROW_HEIGHT, 1, _ROW_HEIGHT))
        for index, panel in enumerate(panels)
    ]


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
    angles = np.linspace(*np.clip(family.span, *tyre.ranges.get("alpha", family.span)), 201)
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


def _ellipse(along: Family, across: Family) -> Panel:
    tyre, held = along.fit.tyre, along.held
    curves = [
        replace(side, x=forward.y, band=None)
        for forward, side in zip(along.curves(), across.curves(), strict=True)
    ]
    if not len(along.rows):  # Turning the other way completes the picture.
        slips = grid(tyre, "kappa", along.span)
        for angle, line in zip(along.levels[0], curves.copy(), strict=True):
            fx, fy = tyre.forces(
                at := held._replace(kappa=slips, alpha=-angle), ["Fx", "Fy"]
            ).values()
            mirrored = {"x": along.y.show(fx), "y": across.y.show(fy)}
            curves.append(replace(line, **mirrored, extrapolated=outside(tyre, at)))
    # The envelope: in each direction, the operating point that reaches furthest.
    slips, angles = grid(tyre, "kappa", (-1, 1), 161), grid(tyre, "alpha", (-0.5, 0.5), 161)
    every = held._replace(kappa=np.tile(slips, len(angles)), alpha=np.repeat(angles, len(slips)))
    forces = np.array(list(tyre.forces(every, ["Fx", "Fy"]).values()))
    turn = np.linspace(0, 2 * np.pi, 91)
    best = [np.argmax(np.cos(angle) * forces[0] + np.sin(angle) * forces[1]) for angle in turn]
    x, y = along.y.show(forces[0, best]), across.y.show(forces[1, best])
    beyond = outside(tyre, every)[best]
    curves.append(Curve(x=x, y=y, extrapolated=beyond, label="limit", width=1.1))
    dots = []
    if len(across.rows):
        rows = across.picked
        dots = list(across.dots(along.y.show(rows["Fx"]), across.y.show(rows["Fy"])))
    return Panel(
        title="Friction ellipse",
        x_label=along.y.label,
        y_label=across.y.label,
        curves=curves,
        dots=dots,
        legend="Slip angle" if dots else "Slip angle, ±",
        x_span=padded([x], 0.12),
        y_span=padded([y], 0.12),
        round=True,
    )
