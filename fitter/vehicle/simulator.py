"""Runs a scenario to its end and sums it up, or advances it one step at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping
from struct import Struct
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.compiled import threads
from fitter.errors import DataError, SimulationError
from fitter.findings import Finding, option
from fitter.measurement import WHEELS
from fitter.results.run import SERIES, Run
from fitter.vehicle.assembly import assemble, start_recording
from fitter.vehicle.description.manoeuvre import (
    Distance,
    Manoeuvre,
    Scenario,
    steady,
)
from fitter.vehicle.description.sensors import as_logged
from fitter.vehicle.description.settings import MOST_STEER, TOP_SPEED
from fitter.vehicle.dynamics.body import REST_SPEED
from fitter.vehicle.dynamics.parameters import SpeedControl
from fitter.vehicle.dynamics.records import ENGINE, VX, Simulation, Status
from fitter.vehicle.dynamics.stepping import advance, crossed_end_speed
from fitter.vehicle.mounting import Mounting
from fitter.vehicle.readings import read_figures

TIME_LIMIT = 600.0
"""A run with no duration must reach its end within this many seconds."""
MOST_STEPS = 100_000_000
USUAL_ROWS, MOST_ROWS = 20_001, 1_000_001
_STEPS_AT_ONCE = 100_000  # Between these, Python can notice Ctrl-C.
_NOTABLE_SHARE = 0.1  # Of a run. Any start or stop leaves the measured range for a moment.
_NOTABLE_ERROR, _LEAST_ERROR = 0.02, 0.01  # Of the distance, and in m.
_NEAR_CUT_OUT = 0.2  # m/s
_PLACES = {name: place for place, name in enumerate(SERIES)}
_DIVERGED = Status.DIVERGED  # Looking up a member of an enum would slow a real-time step.
_read_number = Struct("d").unpack_from


class RunOutcome(NamedTuple):
    distance: float
    duration: float
    final_speed: float
    locked_share: float
    outside_slips_share: float


def outcome(scenario: Scenario) -> RunOutcome:
    """Return a run's main figures, at the least cost."""
    return _outcome(_unrecorded(scenario))


def outcomes(scenarios: Iterable[Scenario]) -> list[RunOutcome]:
    """Return the outcome of each, working on every core."""
    return list(threads().map(outcome, scenarios))


def drives(scenarios: Iterable[Scenario]) -> list[Run]:
    """Return the whole run of each, with no estimate of its error, working on every core."""
    return list(threads().map(lambda scenario: drive(scenario, estimate_error=False), scenarios))


def drive(scenario: Scenario, *, estimate_error: bool = True) -> Run:
    """Return the whole run. Its error is estimated by running it again at half the step."""
    manoeuvre, vehicle, tyres = scenario.manoeuvre, scenario.vehicle, Mounting(scenario)
    if (manoeuvre.duration or 0) / manoeuvre.step > MOST_STEPS:
        raise DataError(f"The run needs over {MOST_STEPS:,} steps. Shorten it, or widen the step.")
    sim = _start(tyres)
    rows = _record(sim, manoeuvre)
    kinetic_at_start = _kinetic_energy(sim)
    _finish(sim, manoeuvre, rows)
    result, peaks, times = _outcome(sim), sim.peaks, sim.times
    error = _error(scenario, sim) if estimate_error else None
    standing = zip(WHEELS, vehicle.wheels, vehicle.static_loads, strict=True)
    recorded = series(rows[: sim.recorder.count])
    return Run(
        name=scenario.name,
        sets=tyres.names if any(tyres.used) else (),
        vehicle=vehicle.name,
        run=manoeuvre.name,
        brakes=manoeuvre.brakes.regulator,
        start_speed=manoeuvre.speed,
        top_speed=peaks.speed,
        peak_acceleration=peaks.acceleration,
        peak_deceleration=peaks.deceleration,
        extrapolated_share=_share(times.outside, times.moving),
        outside_loads_share=_share(times.outside_loads, times.moving),
        spun=peaks.spun,
        figures=_peaks(sim) | read_figures(scenario, recorded, peaks.spun),
        step=manoeuvre.step,
        error=error,
        energy=_energy(sim, kinetic_at_start),
        wheels={name: wheel.geometry(load) for name, wheel, load in standing},
        findings=(*_course_findings(manoeuvre, sim, result, error), *tyres.findings()),
        series=as_logged(vehicle.sensors, recorded, vehicle.scale)
        if manoeuvre.towing
        else recorded,
        **result._asdict(),
    )


def series(rows: Array) -> dict[str, Array]:
    """Return recorded rows by the names of `results.run.SERIES`."""
    return dict(zip(SERIES, rows.T, strict=True))


def _diverged(sim: Simulation) -> SimulationError:
    return SimulationError(
        f"The run diverged at {sim.state.time:.4g} s: the vehicle passed {TOP_SPEED:g} "
        "m/s, or a shaft ran away. Check the grade, inertias and torques, or shorten the step."
    )


def _start(tyres: Mounting) -> Simulation:
    run = tyres.scenario.manoeuvre
    if run.duration is None and run.until == "duration":
        raise DataError(f'The run {run.name} has no end. Give it a duration, or until = "rest".')
    pushed = run.throttle.values.any() or run.road.grade or run.acceleration or run.towing
    if run.speed < REST_SPEED and not pushed and run.duration is None:
        raise DataError(f"The run {run.name} starts at rest and has no throttle. Give it a speed.")
    return assemble(tyres, run.duration or TIME_LIMIT)


def _record(sim: Simulation, run: Manoeuvre) -> Array:
    stride = 1 if run.interval is None else max(1, round(run.interval / run.step))
    count = math.ceil(sim.run.duration / (stride * run.step)) + 1
    if run.interval and run.duration and count > MOST_ROWS:
        raise DataError(f"The time series would have {count:,} rows. Widen the interval.")
    # An odd count keeps the last row when every second one is dropped.
    return start_recording(sim, min(count, MOST_ROWS if run.interval else USUAL_ROWS) | 1, stride)


def _unrecorded(scenario: Scenario) -> Simulation:
    """Return the simulation at the end of its run."""
    sim = _start(Mounting(scenario))
    _finish(sim, scenario.manoeuvre)
    return sim


def _finish(sim: Simulation, run: Manoeuvre, rows: Array | None = None) -> None:
    state, recorder = sim.state, sim.recorder
    while state.status == Status.RUNNING:
        if rows is not None and recorder.count == len(rows):
            # Keep every second row, so that memory is bounded.
            recorder.count, recorder.stride = len(rows) // 2 + 1, 2 * recorder.stride
            rows[: recorder.count] = rows[::2]
        advance(sim, _STEPS_AT_ONCE)
    if state.status == Status.DIVERGED:
        raise _diverged(sim)
    if run.duration is None and state.time >= TIME_LIMIT - run.step / 2:
        speed, advice = state.speed, "Check the pedals, the grade and the grip"
        if run.until == "rest" and abs(speed - run.brakes.cut_out) < _NEAR_CUT_OUT:
            advice = "Below that, locked wheels cannot hold this grade. Lower brakes.cut_out"
        raise SimulationError(
            f"The run never ends: after {TIME_LIMIT:g} s the vehicle has not {_goal(run)}, and "
            f"moves at {speed:.3g} m/s. {advice}, or give the run a duration."
        )


def _goal(run: Manoeuvre) -> str:
    if isinstance(run.until, Distance):
        return f"covered {run.until.metres:.4g} m"
    if isinstance(run.until, float):
        return f"reached {run.until:.4g} m/s"
    return "come to rest" if run.until == "rest" else "reached its limit"


def _outcome(sim: Simulation) -> RunOutcome:
    """Return the figures at the moment, within the last step, at which the run met its end."""
    run, state, times = sim.run, sim.state, sim.times
    distance, duration, speed, rate = state.distance, state.time, state.speed, state.speed_rate
    if rate and crossed_end_speed(sim):
        overrun = (speed - run.end_speed) / rate
        distance, duration, speed = distance - overrun * speed, duration - overrun, run.end_speed
    elif 0 < run.end_distance <= distance and speed > 0:
        overrun = (distance - run.end_distance) / speed
        distance, duration, speed = run.end_distance, duration - overrun, speed - overrun * rate
    elif _rolled_back(sim):
        overrun = speed / rate
        distance, duration, speed = distance - overrun * speed / 2, duration - overrun, 0.0
    locked, outside = _share(times.locked, times.fast), _share(times.outside_slips, times.moving)
    return RunOutcome(distance, duration, speed, locked, outside)


def _peaks(sim: Simulation) -> dict[str, float]:
    """Return the figures that every run has if it turns."""
    peaks = sim.peaks
    if not sim.state.turning:
        return {}
    return {
        "peak_lateral_acceleration": peaks.lateral_acceleration,
        "peak_yaw_rate": peaks.yaw_rate,
        "peak_sideslip": math.asin(min(peaks.sideslip_sine, 1.0)),
    } | ({"peak_path_error": peaks.path_error} if peaks.path_error else {})


def _error(scenario: Scenario, sim: Simulation) -> dict[str, float]:
    """The method is of first order, so halving the step removes half of the error."""
    finer = _unrecorded(scenario.changed(step=scenario.manoeuvre.step / 2))
    coarse, fine = (_outcome(one)._asdict() | _peaks(one) for one in (sim, finer))
    names = (name for name in coarse if name in fine and not name.endswith("_share"))
    return {name: 2 * abs(coarse[name] - fine[name]) for name in names}


def _rolled_back(sim: Simulation) -> bool:
    """Tell whether a run until rest ended because the vehicle began to roll backwards."""
    state = sim.state
    turned = state.speed < -REST_SPEED and state.speed_rate < 0
    return sim.run.ends_at_rest and state.distance > 0 and turned


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _kinetic_energy(sim: Simulation) -> float:
    body, speeds = sim.body, np.array(sim.state.speeds)
    wheels = speeds[:ENGINE] @ np.array(sim.powertrain.wheel_inertia) @ speeds[:ENGINE]
    engine = sim.powertrain.engine_inertia * speeds[ENGINE] ** 2
    return float(wheels + engine + [body.mass, body.mass, body.yaw_inertia] @ speeds[VX:] ** 2) / 2


def _energy(sim: Simulation, kinetic_at_start: float) -> dict[str, float]:
    """Return the engine's work [J], and where it went."""
    work = sim.work
    return {
        "engine": work.engine,
        "clutch": work.clutch,
        "driveline": work.driveline,
        "brakes": work.brakes,
        "rolling": work.rolling,
        "slip": work.slip,
        "drag": work.drag,
        "kinetic": _kinetic_energy(sim) - kinetic_at_start,
        "potential": sim.road.downhill_weight * sim.state.x + work.climb,
    }


def _course_findings(
    run: Manoeuvre, sim: Simulation, result: RunOutcome, error: dict[str, float] | None
) -> Iterator[Finding]:
    times = sim.times
    if (share := _share(times.outside_slips, times.moving)) > _NOTABLE_SHARE:
        text = f"{share:.0%} of the run lies outside the measured slips."
        yield Finding("outside-slips", "warning", text)
    if (share := _share(times.outside_loads, times.moving)) > _NOTABLE_SHARE:
        text = f"{share:.0%} of the run lies outside the measured loads."
        yield Finding("outside-loads", "warning", text)
    reached = result.distance if isinstance(run.until, Distance) else result.final_speed
    goal = run.until.metres if isinstance(run.until, Distance) else run.until
    if goal not in ("duration", "limit") and reached != (0.0 if goal == "rest" else goal):
        text = "The run reached its time limit before its end condition, `until`."
        yield Finding("cut-short", "warning", text)
    is_launch = run.throttle.values[-1] == 1 and not (run.brake.values.any() or run.steered)
    is_launch &= run.gear != "neutral"
    is_launch &= sim.driver.speed_control == SpeedControl.PEDALS and times.moving > 0
    if is_launch and (share := _share(times.traction_limited, times.moving)) < _NOTABLE_SHARE:
        text = (
            f"The run is power-limited {1 - share:.0%} of the time, and so says little of the tyre."
        )
        remedy = f"A steeper {option('grade')} or another {option('vehicle')} may test it."
        yield Finding("engine-limited", "note", text, remedy)
    if _rolled_back(sim):
        text = "The vehicle stops, but is not held: it then rolls back down the grade."
        yield Finding("rolls-back", "warning", text)
    if sim.peaks.spun:
        yield Finding("spun", "warning", "The vehicle spins.")
    if (tipping := _share(times.tipping, times.moving)) > 0:
        text = f"Two wheels are off the ground for {tipping:.0%} of the run."
        yield Finding("tipping", "warning", f"{text} A real vehicle might tip over.")
    elif (lifted := _share(times.one_wheel_lifted, times.moving)) > 0:
        yield Finding(
            "wheel-lift", "note", f"A wheel is off the ground for {lifted:.0%} of the run."
        )
    if error and error["distance"] > max(_NOTABLE_ERROR * abs(result.distance), _LEAST_ERROR):
        text = f"The integration error of the distance may be {error['distance']:.2g} m."
        yield Finding("coarse-step", "warning", text, f"Shorten {option('step')}.")


class Instant(Mapping[str, float]):
    """One row of the time series, by the names of `SERIES`. `dict(row)` makes it a plain dict."""

    __slots__ = ("_numbers",)  # A dict of them all would take longer than the step itself.
    _numbers: bytes

    def __getitem__(self, name: str) -> float:
        return _read_number(self._numbers, 8 * _PLACES[name])[0]

    def __iter__(self) -> Iterator[str]:
        return iter(SERIES)

    def __len__(self) -> int:
        return len(SERIES)

    def __repr__(self) -> str:
        return repr(dict(self))


class Stepper:
    """Of the scenario's run it takes the start, gear, brakes, road and step. It never ends."""

    def __init__(self, scenario: Scenario) -> None:
        run = scenario.manoeuvre
        self.step_size = run.step
        self._most_steer = 0.0 if run.straight else MOST_STEER
        self._scenario = scenario.changed(
            until="duration",
            throttle=steady(run.throttle.values[0]),
            brake=steady(0.0),
            steer=steady(run.steering.values[0]),
            waveform=None,
        )
        self.reset()

    def reset(self) -> None:
        """Go back to the start."""
        tyres = Mounting(self._scenario, steerable=bool(self._most_steer))
        self._sim = sim = assemble(tyres, math.inf)
        self.findings = tuple(tyres.findings())
        """What was assumed, such as a side force for when it is steered."""
        self._row = start_recording(sim, 1).data
        # Each is looked up once, as that takes about as long as a step.
        self._state, driver = sim.state, sim.driver
        self._throttle, self._brake, self._steer = driver.throttle.y, driver.brake.y, driver.steer.y
        # This sets the start and loads the compiled code, so that the first step is not late.
        self._advance = advance.bound(sim, 1)

    def step(self, throttle: float = 0.0, brake: float = 0.0, steer: float = 0.0) -> Instant:
        """Advance with the pedals held, each from 0 to 1, and the front wheels at `steer` [rad]."""
        if not (0 <= throttle <= 1 and 0 <= brake <= 1):
            raise DataError(f"Throttle and brake must be from 0 to 1, not {throttle} and {brake}.")
        if steer and not abs(steer) <= self._most_steer:
            raise DataError(f"The steer angle must be within ±{self._most_steer} rad, not {steer}.")
        self._throttle[0], self._brake[0], self._steer[0] = throttle, brake, steer
        self._advance()
        if self._state.status == _DIVERGED:
            raise _diverged(self._sim)
        row = Instant()
        row._numbers = self._row.tobytes()
        return row
