"""Turns a vehicle's log into a run that follows it."""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array, averaged
from fitter.errors import DataError
from fitter.measurement import Measurement
from fitter.vehicle.description.manoeuvre import (
    LONGEST_RUN,
    Manoeuvre,
    Towing,
    Trace,
    steady,
)
from fitter.vehicle.description.sensors import logged_sideslip, without_glitches
from fitter.vehicle.description.settings import MOST_STEER, TOP_START
from fitter.vehicle.description.vehicle import Vehicle

SMOOTHING = 0.25
"""Half the time [s] over which a noisy channel is averaged. A vehicle answers no faster."""
VIBRATION = 0.1
"""The time [s] over which a logged acceleration is averaged, to leave what the tyres gave."""

_ROLLING = 2.0  # m/s. Below it a logged sideslip is noise.


def log_times(log: Measurement) -> Array:
    """Return the times from the first row."""
    times = log["t"] - log["t"][0]
    if not 1e-3 <= times[-1] <= LONGEST_RUN:
        raise DataError(f"The times of {log.name} must span from 1 ms to a day.")
    return times


def log_sideslip(log: Measurement) -> Array | None:
    """Return the sideslip as logged or from the lateral velocity, and zero near rest."""
    if "sideslip" in log:
        return log["sideslip"] * (log["speed"] > _ROLLING)
    if "lateral_velocity" in log:
        return np.arctan2(log["lateral_velocity"], log["speed"]) * (log["speed"] > _ROLLING)
    return None


def is_steered(log: Measurement) -> bool:
    """Tell whether a log has a speed, and a steering angle that is not zero throughout."""
    angles = [log[name] for name in ("steer", "steering_wheel") if name in log]
    return bool("speed" in log and angles and (angles[0].any() or not has_pedals(log)))


def has_pedals(log: Measurement) -> bool:
    return "throttle" in log or "brake" in log


def rate_of(times: Array, values: Array) -> Array:
    """Return the rate of change of a noisy channel."""
    before, after = (np.clip(times + shift, 0, times[-1]) for shift in (-SMOOTHING, SMOOTHING))
    return (np.interp(after, times, values) - np.interp(before, times, values)) / (after - before)


def by_pedals(run: Manoeuvre, log: Measurement) -> Manoeuvre:
    """Return the run with the log's pedals. One that was not logged is never pressed."""
    times = log_times(log)
    throttle, brake = (
        Trace(times, log[pedal]) if pedal in log else steady(0.0) for pedal in ("throttle", "brake")
    )
    return replace(run, throttle=throttle, brake=brake, hold_speed=False, acceleration=0.0)


def by_steering(run: Manoeuvre, log: Measurement, vehicle: Vehicle) -> Manoeuvre:
    """Return the run that starts from the log's first row, and follows its steering and speed."""
    times, sensors = log_times(log), vehicle.sensors

    def mended(name: str, delay: float) -> Array:
        return np.interp(times + delay, times, without_glitches(times, log[name], name))

    if "steer" in log:
        steer = mended("steer", sensors.steer_delay)
    elif vehicle.steering.ratio:
        steer = mended("steering_wheel", sensors.steer_delay) / vehicle.steering.ratio
    else:
        raise DataError(
            f"{log.name} has the steering wheel's angle, so {vehicle.name} needs steering.ratio."
        )
    speed = np.maximum(mended("speed", sensors.speed_delay), 0.0)
    if speed.max() > TOP_START:
        raise DataError(f"The speed in {log.name} reaches {speed.max():.4g} m/s. Check its unit.")
    if "ax" in log:
        acceleration = averaged(times, mended("ax", sensors.ax_delay), times, VIBRATION)
        acceleration -= sensors.ax_offset
    else:
        acceleration = rate_of(times, speed)
    yaw_rate = float(log["yaw_rate"][0]) - sensors.yaw_rate_offset if "yaw_rate" in log else 0.0
    sideslip, logged = 0.0, log_sideslip(log)
    if logged is not None and speed[0] > _ROLLING:
        misread = logged_sideslip(sensors, 0.0, yaw_rate, speed[0])
        sideslip = float(logged[0] - misread) / sensors.sideslip_sign
    return replace(
        run,
        speed=float(speed[0]),
        yaw_rate=yaw_rate,
        sideslip=sideslip,
        steer=Trace(times, np.clip(steer - sensors.steer_offset, -MOST_STEER, MOST_STEER)),
        towing=Towing(Trace(times, speed), Trace(times, acceleration)),
        throttle=steady(0.0),
        brake=steady(0.0),
        hold_speed=False,
        acceleration=0.0,
        waveform=None,
        radius=None,
        path=None,
    )


def following(run: Manoeuvre, log: Measurement, vehicle: Vehicle) -> Manoeuvre:
    """Return the run that follows a log's steering and speed, or else its pedals."""
    if is_steered(log):
        run = by_steering(run, log, vehicle)
    elif has_pedals(log):
        run = by_pedals(run, log)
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
