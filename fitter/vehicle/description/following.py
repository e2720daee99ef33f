"""Turns a vehicle's log into a run that follows it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitter.arrays import Array, averaged
from fitter.errors import DataError
from fitter.findings import Finding, command
from fitter.measurement import Measurement
from fitter.units import GRAVITY
from fitter.vehicle.description.banking import Tilt, stated_gain, tilt
from fitter.vehicle.description.logged import (
    Motion,
    followed_motion,
    forward_acceleration,
    has_speed,
    pause_ends,
    steering_channel,
    with_speed,
)
from fitter.vehicle.description.manoeuvre import LONGEST_RUN, Manoeuvre, Towing, Trace, steady
from fitter.vehicle.description.sensors import true_sideslip
from fitter.vehicle.description.settings import MOST_STEER, TOP_START
from fitter.vehicle.description.vehicle import Vehicle

Rehearsal = Callable[[Manoeuvre], Trace]
"""Drives a run, and returns the sideslip of the centre of mass."""

_MOST_ROWS = 2_000_000  # On which a lag or a road is worked out.


def log_times(log: Measurement) -> Array:
    """Return the times from the first row."""
    times = log["t"] - log["t"][0]
    if not 1e-3 <= times[-1] <= LONGEST_RUN:
        raise DataError(f"The times of {log.name} must span from 1 ms to a day.")
    return times


def is_steered(log: Measurement) -> bool:
    """Tell whether a log has a speed, and a steering that is not zero throughout."""
    name = steering_channel(log, mapped=False)
    return bool(has_speed(log) and name and (log[name].any() or not has_pedals(log)))


def has_pedals(log: Measurement) -> bool:
    return "throttle" in log or "brake" in log


def by_pedals(run: Manoeuvre, log: Measurement) -> Manoeuvre:
    """Return the run with the log's pedals. One that was not logged is never pressed."""
    times = log_times(log)
    throttle, brake = (
        Trace(times, log[pedal]) if pedal in log else steady(0.0) for pedal in ("throttle", "brake")
    )
    return replace(run, throttle=throttle, brake=brake, hold_speed=False, acceleration=0.0)


def by_steering(
    run: Manoeuvre, log: Measurement, motion: Motion, vehicle: Vehicle, rehearse: Rehearsal
) -> Manoeuvre:
    """Return the run that starts from the log's first row, and follows its steering and speed.

    It is on the road that the log shows. With no logged sideslip, a bank needs a rehearsal's.
    """
    times, sensors, scale = log_times(log), vehicle.sensors, vehicle.scale
    logged = {
        name: np.interp(times + sensors.delays.get(name, 0.0), times, values)
        for name, values in motion.channels.items()
    }
    yaw_rate = logged["yaw_rate"] - sensors.yaw_rate_offset if "yaw_rate" in logged else 0 * times
    speed = logged["speed"] = np.maximum(logged["speed"] + sensors.speed_position * yaw_rate, 0.0)
    if speed.max() > TOP_START:
        raise DataError(f"The speed in {log.name} reaches {speed.max():.4g} m/s. Check its unit.")
    sideslip = 0 * times
    if "sideslip" in logged:
        sideslip = true_sideslip(sensors, logged["sideslip"], yaw_rate, speed, scale)
    if "ax" in logged:
        felt = averaged(times, logged["ax"], times, scale.vibration) - sensors.ax_offset
    else:
        felt = forward_acceleration(times, speed, sideslip, yaw_rate, 2 * scale.vibration)
    steer = _road_wheels(Trace(times, logged["steer"]), motion.steering, vehicle, log.name)
    run = replace(
        run,
        speed=float(speed[0]),
        yaw_rate=float(yaw_rate[0]),
        sideslip=float(sideslip[0]),
        steer=Trace(
            steer.times, np.clip(steer.values - sensors.steer_offset, -MOST_STEER, MOST_STEER)
        ),
        towing=Towing(Trace(times, speed), Trace(times, felt)),
        throttle=steady(0.0),
        brake=steady(0.0),
        hold_speed=False,
        acceleration=0.0,
        waveform=None,
        radius=None,
        path=None,
        findings=tuple(motion.findings),
    )
    even = _evenly(times, scale.cornering_step)
    if run.road.grade or len(even) < 3:  # The user's word on the road holds.
        return run
    step = float(even[1])
    coarse = {name: averaged(times, values, even, step) for name, values in logged.items()}

    # Nothing is known of the road during a pause, as at rest.
    after = np.searchsorted(times, even + step * np.array([[-1], [0], [1]]))
    paused = np.isin(after, pause_ends(times))
    coarse["speed"] *= ~paused[1]

    def on_road(sideslip: Trace) -> Manoeuvre:
        at_rows = averaged(*sideslip, even, step)
        road = tilt(coarse, at_rows, paused.max(axis=0), step, sensors, scale, stated_gain(vehicle))
        if road.is_level:
            return run
        gain = Trace(times, felt - GRAVITY * np.interp(times, even, road.grade))
        towing = Towing(Trace(times, speed), gain, Trace(even, road.bank), Trace(even, road.grade))
        return replace(run, towing=towing, findings=(*run.findings, *road_findings(road)))

    first = on_road(Trace(times, sideslip))
    if "sideslip" in logged or not (first.towing and first.towing.bank):
        return first
    return on_road(rehearse(replace(first, duration=float(times[-1]), until="duration")))


def road_findings(road: Tilt) -> list[Finding]:
    """Say how steep a road was found to be, unless that is too little to mention."""
    bank, grade = (
        np.degrees(np.arcsin(np.quantile(np.abs(x), 0.98))) for x in (road.bank, road.grade)
    )
    parts = [f"is banked by up to {bank:.0f}°"] * bool(bank > 1)
    parts += [f"slopes by up to {grade:.0f}°"] * bool(grade > 1)
    source = "roll" if road.from_roll else "accelerations"
    text = f"Judging by the logged {source}, the road {' and '.join(parts)}. This is modelled."
    return [Finding("road-tilt", "note", text)] * bool(parts)


def _evenly(times: Array, step: float) -> Array:
    return np.linspace(0, times[-1], min(int(times[-1] / step), _MOST_ROWS) + 1)


def _road_wheels(logged: Trace, channel: str | None, vehicle: Vehicle, name: str) -> Trace:
    """Return the angle of the road wheels, but for its offset."""
    steering = vehicle.steering
    if channel == "steer":
        return logged
    if channel == "steering_wheel":
        if not steering.ratio:
            raise DataError(
                f"{name} has the steering wheel's angle, so {vehicle.name} needs steering.ratio."
            )
        return Trace(logged.times, logged.values / steering.ratio)
    if steering.command is None:
        raise DataError(
            f"{name} has a steering command, so {vehicle.name} needs steering.command. "
            f"{command('identify')} finds it."
        )
    if not steering.command_lag:
        return Trace(logged.times, steering.angle(logged.values))
    from scipy.signal import lfilter

    times = _evenly(logged.times, min(vehicle.scale.cornering_step / 4, logged.times[-1]))
    angles = steering.angle(np.interp(times, *logged))
    kept = steering.command_lag / (steering.command_lag + times[1])
    return Trace(times, angles[0] + lfilter([1 - kept], [1, -kept], angles - angles[0]))


def following(run: Manoeuvre, log: Measurement, vehicle: Vehicle, rehearse: Rehearsal) -> Manoeuvre:
    """Return the run that follows a log's steering and speed, or else its pedals."""
    if is_steered(log):
        motion = followed_motion(with_speed(log, vehicle), vehicle)
        run = by_steering(run, log, motion, vehicle, rehearse)
    elif has_pedals(log):
        run = replace(by_pedals(run, log), findings=log.reading.findings)
    elif "brake_pressure" in log:
        raise DataError(
            f"The brake in {log.name} has the unit of a pressure. Give its travel, in %."
        )
    else:
        raise DataError(
            f"{log.name} has no column named throttle or brake, nor both steering and speed."
        )
    endless = run.duration is None and run.until == "duration"
    return replace(run, duration=float(log_times(log)[-1])) if endless else run
