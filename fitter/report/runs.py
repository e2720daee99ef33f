"""Pictures of a run, and of how a car handles."""

import numpy as np

from fitter.arrays import Indices
from fitter.measurement import WHEELS
from fitter.report.sheet import (
    INK,
    Curve,
    Panel,
    Scale,
    Sheet,
    distinct_colours,
    force_scale,
    padded,
    rising_colours,
    slip_scale,
    thin_line,
    times,
)
from fitter.results.handling import Handling, HandlingStudy
from fitter.results.run import Run
from fitter.units import GRAVITY

# Left and right often coincide, so the left one is pale and wide, under the right one.
_WHEEL_LOOKS = {
    "fl": ("#8cc4e8", 2.8),
    "fr": ("#00588c", 1.0),
    "rl": ("#f5bd85", 2.8),
    "rr": ("#b34700", 1.0),
}
_HEIGHT = 0.8
_DEGREES = 180 / np.pi
_SLENDER = 6  # A path that is this many times longer than wide is not drawn to scale.


def run_sheet(run: Run, definition: str) -> Sheet:
    time = run.series["time"]

    def line(name: str, y: Scale, label: str = "", colour: str = INK, width: float = 1.4) -> Curve:
        rows = thin_line(run.series[name])
        values = y.show(run.series[name][rows])
        return Curve(x=time[rows], y=values, label=label, colour=colour, width=width)

    def wheels(name: str, y: Scale) -> list[Curve]:
        return [line(f"{name}_{w}", y, WHEELS[w], *look) for w, look in _WHEEL_LOOKS.items()]

    load = max(float(np.max(run.series[f"load_{wheel}"])) for wheel in WHEELS)
    pedal = times("Pedal [%]", 100.0)
    scales = {
        "speed": ("Speed", times("Speed [km/h]", 3.6)),
        "acceleration": ("Acceleration", times("ax [m/s²]", 1.0)),
        "slip": (slip_scale(definition).label, slip_scale(definition)),
        "load": ("Wheel load", force_scale("Fz", load)),
        "force": ("Tyre force", force_scale("Fx", load)),
        "torque": ("Tyre torque", times("Torque [N·m]", 1.0)),
        "slip_power": ("Power lost to slip", times("Power [kW]", 1e-3)),
        "pedals": ("Throttle and brake", pedal),
    }
    if not (run.series["throttle"].any() or run.series["brake"].any()):
        del scales["pedals"]  # A speed that is held or follows a log needs neither.
    panels, across = [], 2
    if turns := bool(run.series["yaw_rate"].any()):
        del scales["torque"], scales["slip_power"]
        scales = {
            "steer": ("Steer angle", times("δ [°]", _DEGREES)),
            "yaw_rate": ("Yaw rate", times("r [°/s]", _DEGREES)),
            "lateral_acceleration": ("Lateral acceleration", times("ay [m/s²]", 1.0)),
            "sideslip": ("Sideslip", times("β [°]", _DEGREES)),
            "slip_angle": ("Slip angle", times("α [°]", _DEGREES)),
            "side_force": ("Side force", force_scale("Fy", load)),
        } | scales
        panels, across = [_path_panel(run), _trace_panel(run)], 3
    for index, (name, (title, y)) in enumerate(scales.items(), 3 * turns):
        slip_label = "Slip [%]" if y.whole_slip == 100 else "Slip"
        if name == "pedals":
            curves = [
                line("throttle", y, "throttle", "#14a083"),
                line("brake", y, "brake", "#d03a2b"),
            ]
        else:
            curves = [line(name, y)] if name in run.series else wheels(name, y)
        panels.append(
            Panel(
                title=title,
                x_label="Time [s]",
                y_label=slip_label if name == "slip" else y.label,
                curves=curves,
                x_span=padded([time], 0.01),
                place=(index % across * 3 / across, index // across * _HEIGHT, 3 / across, _HEIGHT),
            )
        )
    facts = [
        f"{run.distance:.4g} m in {run.duration:.3g} s",
        f"{3.6 * run.start_speed:.0f} to {3.6 * run.final_speed:.0f} km/h",
        f"brakes: {run.brakes}",
        f"locked {run.locked_share:.0%} of the time",
        f"outside the set's range {run.extrapolated_share:.0%} of the time",
    ]
    facts += ["it spins"] * run.spun
    return Sheet(f"{run.tyres}: {run.vehicle}, {run.run}", "  ·  ".join(facts), panels)


def _rows(run: Run, *names: str) -> Indices:
    """Return few enough rows to draw, with the extremes of each of these series."""
    return np.unique(
        np.concatenate([np.arange(len(run.series[n]))[thin_line(run.series[n])] for n in names])
    )


def _path_panel(run: Run) -> Panel:
    x, y = (run.series[name][_rows(run, "x", "y")] for name in ("x", "y"))
    to_scale = bool(np.ptp(x) < _SLENDER * np.ptp(y))
    return Panel(
        title="Path",
        x_label="Ahead [m]",
        y_label="To the left [m]",
        remark="" if to_scale else "stretched sideways",
        curves=[Curve(x=x, y=y)],
        x_span=padded([x]),
        y_span=padded([y]),
        round=to_scale,
        place=(0, 0, 2, _HEIGHT),
    )


def _trace_panel(run: Run) -> Panel:
    names = "lateral_acceleration", "acceleration"
    across, along = (run.series[name][_rows(run, *names)] / GRAVITY for name in names)
    return _gg_panel([Curve(x=across, y=along)], (2, 0, 1, _HEIGHT))


def _gg_panel(curves: list[Curve], place: tuple[float, float, float, float]) -> Panel:
    return Panel(
        title="g-g diagram",
        x_label="ay, to the left [g]",
        y_label="ax [g]",
        curves=curves,
        x_span=padded([curve.x for curve in curves]),
        y_span=padded([curve.y for curve in curves]),
        round=True,
        place=place,
    )


def handling_sheet(study: HandlingStudy) -> Sheet:
    """Return each set's g-g diagram and steering curve, and its sweep if it has one."""
    edges, steering, study = [], [], study.labelled
    for one, colour in zip(study, distinct_colours(len(study)), strict=True):
        along, across = np.array(one.gg).T / GRAVITY
        x, y = np.append(across, -across[::-1]), np.append(along, along[::-1])
        edges.append(Curve(x=x, y=y, label=one.name, colour=colour))
        lateral, steer = (one.run.series[name] for name in ("lateral_acceleration", "steer"))
        rows = np.linspace(0, np.argmax(lateral), 200).astype(int)
        steering.append(
            Curve(
                x=lateral[rows] / GRAVITY, y=steer[rows] * _DEGREES, label=one.name, colour=colour
            )
        )
    panels = [
        _gg_panel(edges, (0, 0, 1.5, 1.2)),
        Panel(
            title="Steering up to the limit",
            x_label="ay [g]",
            y_label="δ [°]",
            curves=steering,
            place=(1.5, 0, 1.5, 1.2),
        ),
    ]
    swept = [one for one in study if one.setups]
    panels += [
        _sweep_panel(one, (i % 2 * 1.5, 1.2 + i // 2, 1.5, 1), _camber_colours(swept))
        for i, one in enumerate(swept)
    ]
    return Sheet(f"Handling on {study[0].vehicle}", f"at {3.6 * study[0].speed:.3g} km/h", panels)


def _camber_label(camber: float | None) -> str:
    return "" if camber is None else f"{camber * _DEGREES:z.1f}°"


def _camber_colours(swept: list[Handling]) -> dict[str, str]:
    """Return a colour for each camber's label, which is the same for every set."""
    cambers = {setup.camber for one in swept for setup in one.setups if setup.camber is not None}
    labels = list(dict.fromkeys(map(_camber_label, sorted(cambers))))
    return {"": INK} | dict(zip(labels, rising_colours(len(labels)), strict=True))


def _sweep_panel(
    one: Handling, place: tuple[float, float, float, float], colours: dict[str, str]
) -> Panel:
    """Lap times over the pressure with a curve for each camber, or else over the camber."""
    by_pressure = len({setup.pressure for setup in one.setups}) > 1
    groups: dict[float | None, list[tuple[float, float]]] = {}
    for setup in one.setups:
        x = (setup.pressure or 0.0) / 1e3 if by_pressure else (setup.camber or 0.0) * _DEGREES
        group = groups.setdefault(setup.camber if by_pressure else None, [])
        group.append((x, setup.skidpad_time.value or np.nan))
    curves = []
    for camber, points in groups.items():
        label = _camber_label(camber)
        xs, laps = np.array(sorted(points)).T
        curves.append(Curve(x=xs, y=laps, label=label, colour=colours[label]))
    return Panel(
        title=f"Skidpad on {one.name}",
        x_label="Pressure [kPa]" if by_pressure else "Camber [°]",
        y_label="Lap [s]",
        curves=curves,
        legend="Camber" if curves[0].label else None,
        place=place,
    )
