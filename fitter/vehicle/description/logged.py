"""What a log says of a vehicle's motion, for a fit and for a replay alike."""

from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, averaged, hold_time
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import WHEELS, Measurement
from fitter.vehicle.description.sensors import without_glitches
from fitter.vehicle.description.vehicle import Vehicle

STEERING = ("steer", "steering_wheel", "steer_command")
"""The channels that may tell the steering, best first."""

# An accelerometer shows nothing if it holds each value for this many steps, and this many times as
# long as the speed or the yaw rate.
_STALE_STEPS, _STALER = 4.0, 3.0


class Motion(NamedTuple):
    channels: dict[str, Array]
    """Those that were logged of `speed` along the path, `yaw_rate`, `sideslip`, `ax`, `ay`, `roll`
    and `steer`, which is in the unit of its channel. They have no glitches."""
    findings: list[Finding]


def steering_channel(log: Measurement, *, mapped: bool) -> str | None:
    """Return the channel that tells the steering.

    A column that may be an angle or a command is taken for a command if that can be `mapped`.
    """
    logged = [name for name in STEERING if name in log]
    columns = log.reading.columns
    is_either = "steer_command" in log and any(
        name in columns and columns[name] == columns.get("steer_command") for name in logged[:-1]
    )
    return "steer_command" if mapped and is_either else next(iter(logged), None)


def wheel_spins(log: Measurement, vehicle: Vehicle) -> dict[int, Array]:
    """Return the spin [rad/s] of each wheel that was logged, by its number."""
    spins = {}
    for i, (name, wheel) in enumerate(zip(WHEELS, vehicle.wheels, strict=True)):
        if f"wheel_speed_{name}" in log:
            spins[i] = log[f"wheel_speed_{name}"]
        elif f"tread_speed_{name}" in log:
            spins[i] = log[f"tread_speed_{name}"] / wheel.radius
    return {i: spin if spin.sum() > 0 else -spin for i, spin in spins.items()}


def has_speed(log: Measurement) -> bool:
    return any(name.startswith(("speed", "wheel_speed", "tread_speed")) for name in log.channels)


def with_speed(log: Measurement, vehicle: Vehicle) -> Measurement:
    """Return a log that has no speed with that of its wheels, the undriven ones if it can."""
    if "speed" in log:
        return log
    if not (spins := wheel_spins(log, vehicle)):
        raise DataError(
            f"{log.name} has no speed. Name it with {option('columns', 'speed=NAME')}, or log "
            "the wheels' speeds or a pose."
        )
    if "wheels.radius" in vehicle.assumed and any(f"wheel_speed_{w}" in log for w in WHEELS):
        raise DataError(
            f"{log.name} has no speed but its wheels' spins, so the vehicle needs wheels.radius."
        )
    rolling = [i for i in spins if not vehicle.driveline.torque_shares[i]] or list(spins)
    speed = np.mean([spins[i] * vehicle.wheels[i].radius for i in rolling], axis=0)
    text = f"{log.name} has no speed, so it is the wheels'. That shows no longitudinal slip."
    return log.with_channels({"speed": speed}).noting(Finding("speed-from-wheels", "note", text))


def motion(log: Measurement, vehicle: Vehicle, steering: str | None) -> Motion:
    """`log` must have a speed, and `steering` is one of `STEERING`."""
    times, scale, findings = log["t"], vehicle.scale, []
    names = ("speed", "yaw_rate", "sideslip", "ax", "ay", "roll")
    channels = {name: log[name] for name in names if name in log}
    if steering and steering in log:
        channels["steer"] = log[steering]
    if "lateral_velocity" in log and "sideslip" not in log:
        channels["sideslip"] = np.arctan2(log["lateral_velocity"], log["speed"])
        channels["speed"] = np.copysign(
            np.hypot(log["speed"], log["lateral_velocity"]), log["speed"]
        )
    if "sideslip" in channels:
        channels["sideslip"] = channels["sideslip"] * (log["speed"] > scale.rolling)
    if "yaw_rate" in channels and np.ptp(channels["yaw_rate"]):
        quickest = min(hold_time(times, log[name]) for name in ("speed", "yaw_rate"))
        pace = max(_STALE_STEPS * scale.cornering_step, _STALER * quickest)
        for name in (name for name in ("sideslip", "ay", "ax") if name in channels):
            if not np.ptp(channels[name]) and name != "ax":
                text = f"{log.name}: {name} never changes, and was not used."
                findings.append(Finding("dead-channel", "warning", text))
                del channels[name]
            elif name != "sideslip" and pace < (held := hold_time(times, log[name])) < np.inf:
                text = f"{log.name}: {name} is renewed only every {held:.2g} s, and was not used."
                findings.append(Finding("channel-not-used", "note", text))
                del channels[name]
    mended = {name: without_glitches(times, x, name, scale) for name, x in channels.items()}
    counts = {name: np.count_nonzero(mended[name] != channels[name]) for name in channels}
    if listed := [f"{count} in {name}" for name, count in counts.items() if count]:
        text = f"{log.name}: glitches were mended, {', '.join(listed)}."
        findings.append(Finding("glitches", "note", text))
    return Motion(mended, findings)


def forward_acceleration(
    times: Array, speed: Array, sideslip: Array, yaw_rate: Array, width: float
) -> Array:
    """Return what an accelerometer would read on the level, as a mean over `width` [s]."""
    rate = np.gradient(speed * np.cos(sideslip), times) - yaw_rate * speed * np.sin(sideslip)
    return averaged(times, rate, times, width)
