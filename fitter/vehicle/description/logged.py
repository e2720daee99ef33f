"""What a log says of a vehicle's motion, for a fit and for a replay alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, averaged, hold_time, quantile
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
_PAUSE, _PAUSE_ROWS = 0.25, 3.5  # A gap is bridged up to this time [s], or this many rows.
STANDING = 0.1
"""Of the vehicle's speed. A slower wheel is locked, or its sensor has failed."""
_BRAKING = 0.5  # m/s². Even on ice, a locked wheel slows a vehicle by more.


class Motion(NamedTuple):
    channels: dict[str, Array]
    """Those that were logged of `speed` along the path, `yaw_rate`, `sideslip`, `ax`, `ay`, `roll`
    and `steer`, which is in the unit of its channel. They have no glitches."""
    steering: str | None
    """The channel that `steer` is from."""
    findings: list[Finding]
    """What was left out or mended, after all that was noted when the log was read."""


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


def pause_ends(times: Array) -> Indices:
    """Return the rows that follow a pause in a log."""
    intervals = np.diff(times)
    return np.flatnonzero(intervals > max(_PAUSE, _PAUSE_ROWS * quantile(intervals))) + 1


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


def has_yaw_rate(log: Measurement) -> bool:
    """Tell whether a log has one, and it does not stick while the steering moves."""
    steers = any(np.ptp(log[name]) for name in STEERING if name in log)
    return "yaw_rate" in log and bool(np.ptp(log["yaw_rate"]) or not steers)


def _without_dead_wheels(log: Measurement, vehicle: Vehicle) -> Measurement:
    """Return a log without the wheels that stand still while the vehicle drives on."""
    spins, times, scale = wheel_spins(log, vehicle), log["t"], vehicle.scale
    treads = {i: np.abs(spin) * vehicle.wheels[i].radius for i, spin in spins.items()}
    if len(treads) < (1 if "speed" in log else 3) or len(times) < 3:
        return log
    speed = log["speed"] if "speed" in log else np.sort([*treads.values()], axis=0)[1]
    gain = np.gradient(averaged(times, speed, times, scale.response), times)
    is_driving = (speed > scale.slowest) & (gain > -_BRAKING)
    for i, tread in treads.items():
        still = np.count_nonzero(is_driving & (tread < STANDING * speed))
        if still * quantile(np.diff(times)) > scale.response:
            short, name = list(WHEELS.items())[i]
            text = f"{log.name}: the {name} wheel's speed was not used. It reads 0 while driving."
            kept = {k: x for k, x in log.channels.items() if not k.endswith(f"_speed_{short}")}
            log = replace(log, channels=kept).noting(Finding("dead-channel", "warning", text))
    return log


def with_speed(log: Measurement, vehicle: Vehicle) -> Measurement:
    """Return a log without its dead wheel speeds, and with the others' speed if it has none.

    That is the undriven wheels', if it can be.
    """
    log = _without_dead_wheels(log, vehicle)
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
    sides = []  # Each counts the same, or a turn would change the speed.
    for side in ([i for i in spins if i % 2 == parity] for parity in (0, 1)):
        if rolling := [i for i in side if not vehicle.driveline.torque_shares[i]] or side:
            sides.append(np.mean([spins[i] * vehicle.wheels[i].radius for i in rolling], axis=0))
    speed = np.mean(sides, axis=0)
    text = f"{log.name} has no speed, so wheel speed is used and the slip ratio is unknown."
    return log.with_channels({"speed": speed}).noting(Finding("speed-from-wheels", "note", text))


def dead_channel(log: Measurement, name: str) -> Finding:
    text = f"{log.name}: {name} never changes, and was not used."
    return Finding("dead-channel", "warning", text)


def motion(log: Measurement, vehicle: Vehicle, steering: str | None) -> Motion:
    """`log` must have a speed, and `steering` is one of `STEERING`."""
    times, scale, findings = log["t"], vehicle.scale, [*log.reading.findings]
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
    if "yaw_rate" in channels and not has_yaw_rate(log):
        findings.append(dead_channel(log, "yaw_rate"))
        del channels["yaw_rate"]
    if "yaw_rate" in channels and np.ptp(channels["yaw_rate"]):
        quickest = min(hold_time(times, log[name]) for name in ("speed", "yaw_rate"))
        pace = max(_STALE_STEPS * scale.cornering_step, _STALER * quickest)
        for name in (name for name in ("sideslip", "ay", "ax") if name in channels):
            if not np.ptp(channels[name]) and name != "ax":
                findings.append(dead_channel(log, name))
                del channels[name]
            elif name != "sideslip" and pace < (held := hold_time(times, log[name])) < np.inf:
                text = f"{log.name}: {name} is updated only every {held:.2g} s, and was not used."
                findings.append(Finding("channel-not-used", "note", text))
                del channels[name]
    mended = {name: without_glitches(times, x, name, scale) for name, x in channels.items()}
    counts = {name: np.count_nonzero(mended[name] != channels[name]) for name in channels}
    if listed := [f"{count} in {name}" for name, count in counts.items() if count]:
        text = f"{log.name}: spikes were removed ({', '.join(listed)})."
        findings.append(Finding("glitches", "note", text))
    return Motion(mended, steering, findings)


def followed_motion(log: Measurement, vehicle: Vehicle) -> Motion:
    """Return it with the steering that this vehicle can follow."""
    return motion(log, vehicle, steering_channel(log, mapped=vehicle.steering.command is not None))


def forward_acceleration(
    times: Array, speed: Array, sideslip: Array, yaw_rate: Array, width: float
) -> Array:
    """Return what an accelerometer would read on the level, as a mean over `width` [s]."""
    rate = np.gradient(speed * np.cos(sideslip), times) - yaw_rate * speed * np.sin(sideslip)
    return averaged(times, rate, times, width)
