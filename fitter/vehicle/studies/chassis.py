"""What a chassis engineer asks of a tyre on a car, each answered by slow runs of the simulator."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from fitter.arrays import Array, Indices
from fitter.compiled import threads
from fitter.errors import DataError
from fitter.findings import Finding
from fitter.results.figures import Estimate
from fitter.results.fit import Fit
from fitter.results.handling import (
    HANDLING_FIGURES,
    SKIDPAD_RADIUS,
    SPRINT,
    STAGING,
    Handling,
    Setup,
    setup_in_words,
)
from fitter.results.run import Run
from fitter.units import GRAVITY
from fitter.vehicle.description.manoeuvre import (
    Distance,
    Manoeuvre,
    Scenario,
    steady,
)
from fitter.vehicle.description.varying import MOST_SETUPS
from fitter.vehicle.grip import grip
from fitter.vehicle.readings import LINEAR_WINDOW, on_circle
from fitter.vehicle.simulator import drive
from fitter.vehicle.studies.envelope import gg_diagram
from fitter.vehicle.studies.intervals import MOSTLY, Probe, Visit, axle_slopes, with_interval
from fitter.vehicle.studies.trials import (
    LIMIT,
    SLOW_STEP,
    lateral_tyre,
    launch,
    slow_ramp,
)

_SWEPT = 5  # Pressures, and cambers, across the measured range.
_WORTH_SWEEPING = 0.1  # Of the highest pressure. A narrower range is one pressure that drifted.
_LEAST_CAMBER = math.radians(1)
# On the skidpad the speed starts at this share of a point mass's limit, and gains this share a
# second. That takes under 2 % of the grip. On a slippery road it would take more, and is slower.
_FIRST_SPEED, _SPEED_GAIN, _MOST_SLOWER = 0.5, 0.015, 10
_LONGEST_SKIDPAD = 150.0  # s
# Of a neutral car's. With less, a ramp is too far from steady for a gradient.
_LEAST_STABILITY = 0.5
_SETUP_CODES = {
    "isotropic",
    "lateral-borrowed",
    "combined-slip-assumed",
    "vehicle-assumed",
    "outside-pressures",
    "outside-cambers",
}


def _window_rows(_: Scenario, run: Run) -> Indices:
    time = np.minimum(run.series["time"], LINEAR_WINDOW[1] + SLOW_STEP)
    return np.flatnonzero((time >= min(LINEAR_WINDOW[0], time[-1])) & (time <= LINEAR_WINDOW[1]))


def _gradient(_: Scenario, run: Run) -> float:
    found = run.figures.get("understeer_gradient")
    return found if isinstance(found, float) else math.nan


def _lap_time(scenario: Scenario, run: Run) -> float:
    limit = on_circle(scenario, run.series).max()
    return 2 * math.pi * math.sqrt(SKIDPAD_RADIUS / limit) if limit > 0 else math.nan


def _sprint_time(_: Scenario, run: Run) -> float:
    """The clock starts as the car crosses the line."""
    crossing = np.interp(STAGING, np.maximum.accumulate(run.series["distance"]), run.series["time"])
    return run.duration - float(crossing)


_SPRINT = Probe("Fx", _sprint_time)
_GRADIENT = Probe("Fy", _gradient, _window_rows)
_LAP = Probe("Fy", _lap_time, lambda at, run: np.array([np.argmax(on_circle(at, run.series))]))


class _Measured:
    """One figure of one run, and the changes to it that the fit's uncertainty allows."""

    def __init__(self, fit: Fit, scenario: Scenario, run: Run, probe: Probe) -> None:
        self.value, visit = probe.value(scenario, run), Visit.of(scenario, run, probe)
        self.outside, self.modes = visit.outside_share(), visit.axle_modes(fit)
        self.positive = probe is not _GRADIENT

    def estimate(self, slopes: Array | None) -> Estimate:
        if math.isnan(self.value):
            return Estimate(None)
        changes = None
        if self.modes is not None and slopes is not None and np.isfinite(slopes).all():
            changes = self.modes @ slopes
        figure = with_interval(self.value, changes, positive=self.positive)
        return replace(figure, extrapolated=self.outside > MOSTLY)


def study(
    fit: Fit, car: Scenario, speed: float, pressures: Sequence[float], cambers: Sequence[float]
) -> Handling:
    """Return a set's handling on a car. A single pressure or camber holds for every figure."""
    logging.getLogger("fitter").info("Driving on %s", fit.name)
    fixed = {n: x[0] for n, x in (("pressure", pressures), ("camber", cambers)) if len(x) == 1}
    car = replace(car, vehicle=car.vehicle.with_wheels(**fixed))
    figures: dict[str, Estimate] = dict.fromkeys(HANDLING_FIGURES, Estimate(None))
    outside: dict[str, float] = {}
    slopes: dict[str, Array] = {}

    def measure(scenario: Scenario, **probes: Probe) -> Run:
        run = drive(scenario, estimate_error=False)
        found = {name: _Measured(fit, scenario, run, probe) for name, probe in probes.items()}
        if any(one.modes is not None for one in found.values()):
            slopes.update(zip(probes, axle_slopes(scenario, list(probes.values())), strict=True))
        for name, one in found.items():
            figures[name], outside[name] = one.estimate(slopes.get(name)), one.outside
        return run

    ramp = slow_ramp(car, speed)
    turn = measure(ramp, understeer_gradient=_GRADIENT, max_lateral_acceleration=LIMIT)
    findings = [finding for finding in turn.findings if finding.code in _SETUP_CODES]
    gradient_speed, wheelbase = speed, car.vehicle.body.wheelbase
    for _ in range(4):  # An oversteering car nears its critical speed, and is tried more slowly.
        gradient = figures["understeer_gradient"].value
        if gradient is not None and gradient * gradient_speed**2 / wheelbase > _LEAST_STABILITY - 1:
            break
        gradient_speed /= 2
        measure(slow_ramp(car, gradient_speed), understeer_gradient=_GRADIENT)
    findings += _stability_findings(figures["understeer_gradient"].value, wheelbase, speed)
    setups: tuple[Setup, ...] = ()
    engine_assumed = "engine" in car.vehicle.assumed
    if wheelbase / math.sin(car.vehicle.steering.lock) < SKIDPAD_RADIUS:
        measure(_skidpad(car), skidpad_time=_LAP)
        setups = _sweep(fit, car, pressures, cambers, slopes.get("skidpad_time"))
    if "Fx" in fit.tyre.outputs:
        sprint = launch(car, "acceleration", Distance(STAGING + SPRINT), steady(1.0))
        limited = measure(sprint, acceleration_time=_SPRINT).findings
        findings += [
            replace(x, text=f"{SPRINT:g} m acceleration on {fit.name}: {x.text}", remedy="")
            for x in limited
            if x.code == "engine-limited" and not engine_assumed
        ]
    axle = turn.figures.get("limiting_axle")
    return Handling(
        name=fit.name,
        id=fit.id,
        vehicle=car.vehicle.name,
        speed=speed,
        **fixed,
        figures=figures,
        outside_shares=outside,
        limiting_axle=axle if isinstance(axle, str) else None,
        gg=gg_diagram(car, speed),
        setups=setups,
        baseline=_baseline(car, setups),
        engine_assumed=engine_assumed,
        findings=(*findings, *uncertainty_findings(fit)),
        run=turn,
    )


def _baseline(car: Scenario, setups: Sequence[Setup]) -> str:
    """Name the car's own pressure and camber, as far as the sweep varies them."""
    has_pressure = len({setup.pressure for setup in setups}) > 1
    has_camber = len({setup.camber for setup in setups}) > 1
    wheels = (
        setup_in_words(
            (wheel.pressure or car.tyre.own_point.p) if has_pressure else None,
            wheel.camber if has_camber else None,
        )
        for wheel in car.vehicle.wheels
    )
    return " / ".join(dict.fromkeys(", ".join(parts) for parts in wheels))


def _stability_findings(gradient: float | None, wheelbase: float, speed: float) -> list[Finding]:
    if gradient is None or wheelbase + gradient * speed**2 > 0:
        return []
    critical = 3.6 * math.sqrt(-wheelbase / gradient)
    text = f"The car oversteers, and is unstable above its critical speed of {critical:.0f} km/h."
    return [Finding("unstable", "warning", text)]


def uncertainty_findings(fit: Fit) -> Iterator[Finding]:
    if fit.verdict == "poor":
        yield Finding("poor-fit", "warning", f"The fit of {fit.name} is poor.")


def point_mass_limit(car: Scenario) -> float:
    """Return a point mass's limit [m/s²] on the car's tyre."""
    return GRAVITY * grip(lateral_tyre(car), car.vehicle.body.mass * GRAVITY / 4, force="Fy").peak


def _skidpad(car: Scenario) -> Scenario:
    peak = point_mass_limit(car)
    limit = math.sqrt(peak * SKIDPAD_RADIUS)
    slower = float(np.clip(GRAVITY / peak, 1, _MOST_SLOWER))
    run = Manoeuvre(
        name="skidpad",
        radius=SKIDPAD_RADIUS,
        speed=_FIRST_SPEED * limit,
        hold_speed=True,
        acceleration=_SPEED_GAIN * limit / slower,
        until="limit",
        duration=_LONGEST_SKIDPAD * slower,
        step=SLOW_STEP,
    )
    return replace(car, manoeuvre=run)


def _sweep(
    fit: Fit,
    car: Scenario,
    pressures: Sequence[float],
    cambers: Sequence[float],
    slopes: Array | None,
) -> tuple[Setup, ...]:
    """Return the skidpad time at each pressure and camber: those given, else those measured."""
    tyre = fit.tyre
    if "Fy" in tyre.outputs:
        low, high = tyre.ranges.get("p", (0.0, 0.0))
        if not pressures and "p" in tyre.inputs and high - low > _WORTH_SWEEPING * high:
            pressures = np.round(np.linspace(low, high, _SWEPT), -3).tolist()
        lean = max(map(abs, tyre.ranges.get("gamma", (0.0,))))
        if not cambers and "gamma" in tyre.inputs and lean > _LEAST_CAMBER:
            degrees = np.round(np.linspace(0, -math.degrees(lean), _SWEPT), 1)
            cambers = np.radians(degrees).tolist()
    own: Sequence[float | None] = [None]
    grid = list(product(pressures or own, cambers or own))
    if len(grid) > MOST_SETUPS:
        raise DataError(f"Sweep at most {MOST_SETUPS} pairs of pressure and camber.")
    if len(grid) < 2:
        return ()
    changes = ({"pressure": p, "camber": c} for p, c in grid)
    given = ({name: x for name, x in one.items() if x is not None} for one in changes)
    laps = [_skidpad(replace(car, vehicle=car.vehicle.with_wheels(**one))) for one in given]

    def timed_lap(lap: Scenario) -> _Measured:  # Each run's time series is let go at once.
        return _Measured(fit, lap, drive(lap, estimate_error=False), _LAP)

    found = list(threads().map(timed_lap, laps))
    timed = [(at, one) for at, one in zip(grid, found, strict=True) if not math.isnan(one.value)]
    best = min((one for _, one in timed), key=lambda one: one.value, default=found[0])

    def loss(one: _Measured) -> Estimate:
        """Much of the uncertainty is shared with the best setup, and cancels."""
        gaps = None
        if one.modes is not None and best.modes is not None and slopes is not None:
            gaps = (one.modes - best.modes) @ slopes
        return with_interval(one.value - best.value, gaps, positive=False)

    return tuple(Setup(*at, one.estimate(slopes), loss(one)) for at, one in timed)
