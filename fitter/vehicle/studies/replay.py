"""Drives a set through a run that was measured, and finds what that run could have shown."""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, averaged
from fitter.errors import DataError, SimulationError
from fitter.findings import Finding
from fitter.measurement import Measurement
from fitter.results.identification import CHANNELS
from fitter.results.run import AGAINST_LOG, Display, Run
from fitter.results.validation import ERRORS_TRIED, MeasuredRun
from fitter.text import number
from fitter.vehicle.description import following
from fitter.vehicle.description.logged import (
    dead_channel,
    followed_motion,
    has_speed,
    has_yaw_rate,
    with_speed,
)
from fitter.vehicle.description.manoeuvre import Distortion, Manoeuvre, Scenario, Trace
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.settings import TOP_START
from fitter.vehicle.simulator import drive, drives
from fitter.vehicle.studies.intervals import Thresholds, distorted

LIMITS = {
    "speed": Thresholds(0.05, 0.15),
    "yaw_rate": Thresholds(0.05, 0.15),
    "lateral_acceleration": Thresholds(0.05, 0.15),
    # A body's pitch and roll tilt these sensors, and the simulator has neither.
    "acceleration": Thresholds(0.10, 0.30),
    "sideslip": Thresholds(0.10, 0.30),
}
"""The RMS error of each channel, as a share of its peak, above which it earns caution and poor."""
SERIES_OF = {"speed": "speed", "yaw_rate": "yaw_rate", "sideslip": "sideslip"}
SERIES_OF |= {"ax": "acceleration", "ay": "lateral_acceleration"}
"""The time series that stands for each channel of a log."""

_TURNING, _STRAIGHT = ("yaw_rate", "ay", "sideslip"), ("speed", "ax")  # What each run compares.
_SHOWN = CHANNELS | {"speed": Display("speed", "m/s", 1.0)}
_LEAST_SIDESLIP = np.radians(1)  # A peak below this is judged as this, as no sensor is finer.
_LONGEST_STEP = 0.01  # s
_CORNERING = 1.0  # m/s². A run that stays below this is a straight one, whatever its steering.
_MOST_ROWS = 100_000  # Of the simulation. Ten hours then still have three a second.


class Miss(NamedTuple):
    """How far a simulated channel is from a logged one."""

    rms: float
    peak: float
    """Of the logged one."""

    @classmethod
    def of(cls, name: str, times: Array, miss: Array, logged: Array, scale: Scale) -> "Miss":
        """`name` is one of `LIMITS`. Vibration is left out, since no tyre explains it."""
        if name != "speed":
            miss, logged = (averaged(times, x, times, scale.response) for x in (miss, logged))
        least = _LEAST_SIDESLIP if name == "sideslip" else 1e-9
        return cls(float(np.sqrt(np.mean(miss**2))), float(max(np.abs(logged).max(), least)))


class Replay(NamedTuple):
    """A measured run, and the scenario that repeats it."""

    scenario: Scenario
    log: Measurement
    channels: dict[str, Array]
    """What was measured and is not dictated, by the names of the time series."""

    def misses(self, run: Run, against: Run | None = None) -> dict[str, Miss]:
        """Return each channel's miss, against the log or another run."""
        times, found = following.log_times(self.log), {}
        for name, measured in self.channels.items():
            ours, theirs = (
                np.interp(times, one.series["time"], one.series[name]) if one else measured
                for one in (run, against)
            )
            found[name] = Miss.of(name, times, ours - theirs, measured, self.scenario.vehicle.scale)
        return found


def rehearsal(scenario: Scenario) -> following.Rehearsal:
    """Return what drives the scenario's vehicle through a run, in coarse steps."""
    car = replace(scenario.vehicle, sensors=Sensors())
    step = min(car.scale.cornering_step / 4, _LONGEST_STEP)

    def sideslip(run: Manoeuvre) -> Trace:
        coarse = replace(run, step=step, interval=max(step, (run.duration or 0) / _MOST_ROWS))
        coarse = replace(coarse, brakes=replace(run.brakes, regulator="none"))
        series = drive(
            replace(scenario, vehicle=car, manoeuvre=coarse), estimate_error=False
        ).series
        return Trace(series["time"], series["sideslip"])

    return sideslip


def _corners(log: Measurement, scale: Scale) -> bool:
    if not following.is_steered(log):
        return False
    if not has_yaw_rate(log) and "ay" not in log:
        return False
    lateral = log["speed"] * log["yaw_rate"] if has_yaw_rate(log) else log["ay"]
    return bool(np.abs(averaged(log["t"], lateral, log["t"], scale.response)).max() > _CORNERING)


def usual_run(log: Measurement, scale: Scale) -> str | dict[str, object]:
    """Return the run that supplies what a log lacks, where the user names none."""
    if "speed" not in log or not 0 < log["speed"].max() <= TOP_START:
        raise DataError(f"{log.name} needs a column named speed, in which the vehicle moves.")
    settings: dict[str, object] = {"name": "measured"}
    if not (following.has_pedals(log) or _corners(log, scale)):
        settings["based_on"] = "launch" if log["speed"][-1] > log["speed"][0] else "brake"
    gears = np.unique(log["gear"]) if "gear" in log else np.empty(0)
    if len(gears) == 1 and gears[0] in range(25):
        settings["gear"] = int(gears[0]) or "neutral"
    return settings


def replay(scenario: Scenario, log: Measurement) -> Replay:
    """A run that corners follows the log's steering and speed, and a straight one its pedals."""
    times, run, vehicle = following.log_times(log), scenario.manoeuvre, scenario.vehicle
    logged = followed_motion(log, vehicle)
    if _corners(log, vehicle.scale):
        run = following.by_steering(run, log, logged, vehicle, rehearsal(scenario))
        compared: tuple[str, ...] = _TURNING
    else:
        run = following.by_pedals(run, log) if following.has_pedals(log) else run
        run = replace(run, speed=max(float(log["speed"][0]), 0.0), findings=tuple(logged.findings))
        compared = _STRAIGHT
    measured = {name: logged.channels[name] for name in compared if name in logged.channels}
    channels = {SERIES_OF[name]: values for name, values in measured.items() if values.any()}
    dead = (dead_channel(log, name) for name in measured if SERIES_OF[name] not in channels)
    run = replace(run, findings=(*run.findings, *dead))
    interval = max(float(np.median(np.diff(times))) / 2, times[-1] / _MOST_ROWS, run.step)
    run = replace(run, duration=float(times[-1]), until="duration", interval=interval)
    return Replay(replace(scenario, manoeuvre=run), log, channels)


def compare(replayed: Replay) -> tuple[MeasuredRun, Run]:
    log, run = replayed.log, drive(replayed.scenario)
    times, misses = following.log_times(log), replayed.misses(run)
    beside = MeasuredRun(
        name=log.name,
        speed_rmse=misses["speed"].rms if "speed" in misses else 0.0,
        top_speed=float(log["speed"].max()),
        simulated_top_speed=run.top_speed,
        distance=float(np.trapezoid(log["speed"], times)),
        simulated_distance=run.distance,
        rmse={name: miss for name, (miss, _) in misses.items()},
        peaks={name: peak for name, (_, peak) in misses.items()},
    )
    return beside, run


def against_log(scenario: Scenario, log: Measurement, run: Run) -> list[Finding]:
    """Say how far a run that followed a log is from the channels that it did not dictate."""
    vehicle, times = scenario.vehicle, following.log_times(log)
    rows = times <= run.duration
    if not has_speed(log) or rows.sum() < 2:
        return []
    logged, errors = followed_motion(with_speed(log, vehicle), vehicle).channels, []
    for channel in _TURNING if scenario.manoeuvre.towing else _STRAIGHT:
        if channel in logged and (values := logged[channel][rows]).any():
            name, (label, unit, factor) = SERIES_OF[channel], _SHOWN[channel]
            ours = np.interp(times[rows], run.series["time"], run.series[name])
            rms, peak = Miss.of(name, times[rows], ours - values, values, vehicle.scale)
            errors.append(f"{label} {number(factor * rms, 2)} {unit} ({rms / peak:.1%} of peak)")
    text = f"RMS error against {log.name}, 0 to {number(run.duration, 3)} s: {', '.join(errors)}."
    return [Finding(AGAINST_LOG, "note", text)] * bool(errors)


def exposed_by_replay(replayed: Replay, run: Run, force: str, peak: bool) -> float | None:
    """Return the least error in a peak or a stiffness that would have earned caution either way.

    That is found by taking the set for true, and repeating the run on a tyre that is so wrong.
    """
    if (force == "Fy") != (replayed.scenario.manoeuvre.towing is not None):
        return None  # A run that is towed shows nothing of Fx, and a straight one nothing of Fy.

    def shows(error: float) -> bool:
        factors = [(f, 1.0) if peak else (1.0, f) for f in (1 + error, 1 / (1 + error))]
        wrong = [distorted(replayed.scenario, Distortion.of(force, *pair)) for pair in factors]
        try:
            misses = [replayed.misses(other, run) for other in drives(wrong)]
        except SimulationError:  # A run that diverges does not pass unnoticed.
            return True
        return all(
            any(miss > LIMITS[name].caution * top for name, (miss, top) in found.items())
            for found in misses
        )

    least = bisect_left(ERRORS_TRIED, True, key=shows)
    return ERRORS_TRIED[least] if least < len(ERRORS_TRIED) else None
