"""Puts logs on even steps, without their glitches, pauses and standstill."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask, averaged, noise_size, quantile
from fitter.findings import Finding
from fitter.measurement import POSE_SOURCE, WHEELS, Measurement
from fitter.vehicle.description.logged import (
    STANDING,
    STEERING,
    forward_acceleration,
    motion,
    pause_ends,
    steering_channel,
    wheel_spins,
    with_speed,
)
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import Sensors, true_sideslip
from fitter.vehicle.description.vehicle import Vehicle

STRAIGHT_BLOCK = 5
"""The steps of straight running that are summed into one miss."""
_SPINS = tuple(f"spin{i}" for i in range(4))
_LEAST_ROWS, _DETAILED_ROWS = 16, 5000
_NEARLY_STRAIGHT = 1.0  # m/s². Cornering so gently costs a tyre under 1 % of its Fx.
_TURNING, _MOSTLY = 0.2, 0.6  # Of the hardest cornering, and of both axles' rows beyond that.
_LEAST_NOISE = 0.02  # m/s², of an accelerometer.
_LEAST_RATIO = 0.02  # s in a car: of a speed's noise to an acceleration's.


class Segment(NamedTuple):
    """Some rows of a log with no pause among them."""

    log: int
    times: Array
    channels: dict[str, Array]


class TimeGrid(NamedTuple):
    """The rows of all logs that one kind of step can use."""

    step: float
    columns: dict[str, Array]
    """With the time `t`, and the `log` that each row comes from."""
    spans: Indices
    """The start and stop of each unbroken series of rows."""
    sensors: Sensors
    """Those whose delays were taken out."""

    @property
    def rows(self) -> int:
        return len(self.columns["t"])


class Signals:
    """What some logs of one vehicle hold, with or without their wheel speeds."""

    def __init__(self, logs: Sequence[Measurement], vehicle: Vehicle, *, wheels: bool) -> None:
        self.logs, self.vehicle, self.scale = logs, vehicle, vehicle.scale
        self._wheels, timed = wheels, [with_speed(log, vehicle) for log in logs]
        self.findings = list(dict.fromkeys(f for log in timed for f in log.reading.findings))
        self.has_spins = any(f"wheel_speed_{name}" in log for log in logs for name in WHEELS)
        """False where any wheel speeds are in m/s, by a radius that the logger assumed."""
        self.from_pose = {
            name
            for name in ("speed", "lateral_velocity", "yaw_rate")
            if all(log.reading.columns.get(name) == POSE_SOURCE for log in logs)
        }
        """The channels that are those of a marker on the body."""
        turning = [log for log in logs if "yaw_rate" in log]
        best = [steering_channel(log, mapped=True) for log in turning]
        self.steering = max(
            STEERING, key=lambda name: (sum(name in log for log in turning), best.count(name))
        )
        """The channel that tells the steering."""
        self.parts = [part for index, log in enumerate(timed) for part in self._parts(index, log)]

    def _parts(self, index: int, log: Measurement) -> list[Segment]:
        times, (mended, findings) = log["t"], motion(log, self.vehicle, self.steering)
        self.findings += findings
        mended |= self._spins(log) if self._wheels and "speed" in self.logs[index] else {}
        pauses = pause_ends(times)
        return [
            Segment(index, times[a:b], {name: values[a:b] for name, values in mended.items()})
            for a, b in zip([0, *pauses], [*pauses, len(times)], strict=True)
            if b - a >= _LEAST_ROWS
        ]

    def _spins(self, log: Measurement) -> dict[str, Array]:
        """Return each wheel's spin [rad/s], if each axle has one. It may stand for both wheels."""
        spins = wheel_spins(log, self.vehicle)
        if {i // 2 for i in spins} != {0, 1}:
            if spins:
                text = f"{log.name} has wheel speeds of one axle only, and they were not used."
                self.findings.append(Finding("one-axle", "warning", text))
            return {}
        if len(spins) == len(_SPINS) and _are_swapped(log, np.array([*spins.values()])):
            spins = {i: spins[i ^ 1] for i in spins}
            text = f"{log.name}: left and right wheels changed sides, to agree with the yaw rate."
            self.findings.append(Finding("wheels-swapped", "note", text))
        return {name: spins[i if i in spins else i ^ 1] for i, name in enumerate(_SPINS)}

    def has(self, *names: str) -> bool:
        """Tell whether some log has all of these channels."""
        return any(set(names) <= part.channels.keys() for part in self.parts)

    def cornering(self, sensors: Sensors) -> TimeGrid | None:
        """Return the rows that have steering and a yaw rate, in the yaw rate's time."""
        scale, step = self.scale, self.scale.cornering_step

        def columns(part: Segment, t: Array) -> tuple[dict[str, Array], Mask]:
            found = _common(part, t, step, sensors, scale, scale.vibration)
            found["next_ax"] = np.append(found["ax"][1:], found["ax"][-1])
            for name in ("steer", "sideslip", "ay"):
                found[name] = _mean(part, name, t + getattr(sensors, f"{name}_delay"), step)
                found[f"{name}_rate"] = np.gradient(found[name], step)
            found |= {name: _mean(part, name, t, step) for name in ("roll", *_SPINS)}
            for name in ("sideslip", "ay", "ax", "roll"):
                found[f"has_{name}"] = np.full(len(t), float(name in part.channels))
            # In a turn, one spin cannot stand for both wheels of an axle.
            are_own = all(np.any(found[f"spin{i}"] != found[f"spin{i + 1}"]) for i in (0, 2))
            spins = np.array([found[name] for name in _SPINS])
            found["has_spins"] = 1.0 * are_own * (spins.min(axis=0) > STANDING * spins.max(axis=0))
            return found, np.full(len(t), True)

        return self._grid(("steer", "yaw_rate"), step, sensors, columns)

    def straight(self, sensors: Sensors) -> TimeGrid | None:
        """Return the rows that have wheel speeds and little cornering, in the wheels' time."""
        # A stop shows the stiffness only while its brakes come on, so a brief log keeps its detail.
        duration = sum(np.ptp(part.times) for part in self.parts)
        rows = min(sum(len(part.times) for part in self.parts), _DETAILED_ROWS)
        # Over so short a time, the acceleration tells the speed better than its own sensor.
        scale, longest, fusing = self.scale, self.scale.straight_step, self.scale.response
        step = float(np.clip(duration / max(rows, 1), longest / 10, longest))

        def columns(part: Segment, t: Array) -> tuple[dict[str, Array], Mask]:
            found = _common(part, t, step, sensors, scale, step)
            found |= {name: _mean(part, name, t, step) for name in _SPINS}
            radius = found["speed"].sum() / (np.abs(found["spin0"]).sum() + 1e-9)
            of_speed, of_spin = _noise(part, "speed", step), radius * _noise(part, "spin0", step)
            of_ax = of_speed / scale.vibration + _LEAST_NOISE
            if "ax" in part.channels:
                of_ax = _noise(part, "ax", step) + _LEAST_NOISE
                gained = (np.cumsum(found["ax"]) - found["ax"] / 2) * step
                found["speed"] = gained + averaged(t, found["speed"] - gained, t, fusing)
                rows = fusing / step
                drift = of_ax * step * math.sqrt(rows / 12)
                of_speed = math.hypot(of_speed / math.sqrt(rows), drift) * math.sqrt(STRAIGHT_BLOCK)
            for name, noise in (("speed_noise", of_speed), ("spin_noise", of_spin)):
                found[name] = np.full(
                    len(t), (noise / of_ax) ** 2 + (_LEAST_RATIO * scale.factor) ** 2
                )
            block = STRAIGHT_BLOCK * step
            found["mean_ax"] = averaged(t, found["ax"], t, block)
            found["ax_rate"] = np.gradient(found["mean_ax"], step)
            # From the blocks on either side, since its own noise is in a block's miss.
            before, after = (np.interp(t + way * block, t, found["mean_ax"]) for way in (-1.5, 1.5))
            found["speed_rate"] = (before + after) / 2
            ay = found["speed"] * found["yaw_rate"] if "yaw_rate" in part.channels else None
            ay = _mean(part, "ay", t, step) if ay is None else ay
            return found, averaged(t, np.abs(ay), t, 2 * scale.response) < _NEARLY_STRAIGHT

        return self._grid(("spin0",), step, sensors, columns)

    def _grid(
        self,
        needs: Sequence[str],
        step: float,
        sensors: Sensors,
        columns: Callable[[Segment, Array], tuple[dict[str, Array], Mask]],
    ) -> TimeGrid | None:
        pieces: list[Mapping[str, Array]] = []
        for part in self.parts:
            t = np.arange(part.times[0] + step / 2, part.times[-1] - step / 2, step)
            if len(t) < _LEAST_ROWS or not set(needs) <= part.channels.keys():
                continue
            found, usable = columns(part, t)
            found |= {"t": t, "log": np.full(len(t), float(part.log))}
            usable &= found["speed"] > self.scale.slowest
            edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
            pieces += [
                {name: values[a:b] for name, values in found.items()}
                for a, b in edges
                if b - a >= _LEAST_ROWS
            ]
        if not pieces:
            return None
        ends = np.cumsum([0, *(len(piece["t"]) for piece in pieces)])
        joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        return TimeGrid(step, joined, np.column_stack([ends[:-1], ends[1:]]), sensors)


def _are_swapped(log: Measurement, spins: Array) -> bool:
    """Tell whether the inner wheels are the quicker, as where a log counts right turns positive.

    A driven one may really be so, but the other axle's is not.
    """
    if "yaw_rate" not in log:
        return False
    ay, left, right = log["speed"] * log["yaw_rate"], spins[::2], spins[1::2]
    top = quantile(np.abs(ay), 0.98)
    turning, straight = np.abs(ay) > _TURNING * top, np.abs(ay) <= quantile(np.abs(ay), 0.1)
    if top < _NEARLY_STRAIGHT:
        return False
    apart = (right - left) / np.maximum(right + left, quantile(spins[0], 0.9) / 2)
    apart -= np.median(apart[:, straight], axis=1, keepdims=True)  # The radii may differ.
    return bool(np.mean((apart * ay)[:, turning] < 0) > _MOSTLY)


def _mean(part: Segment, name: str, t: Array, width: float) -> Array:
    """Return a channel's means around the times `t`, or zeros if it was not logged."""
    if name not in part.channels:
        return np.zeros(len(t))
    return averaged(part.times, part.channels[name], t, width)


def _noise(part: Segment, name: str, step: float) -> float:
    """Return the standard deviation of a smooth channel's white noise, as of one row a step."""
    own = noise_size(part.channels[name])
    return own * math.sqrt(np.ptp(part.times) / len(part.times) / step)


def _common(
    part: Segment, t: Array, step: float, sensors: Sensors, scale: Scale, width: float
) -> dict[str, Array]:
    speed = _mean(part, "speed", t + sensors.speed_delay, step)
    yaw_rate = _mean(part, "yaw_rate", t, step)
    if "ax" in part.channels:
        ax = _mean(part, "ax", t + sensors.ax_delay, width) - sensors.ax_offset
    else:
        sideslip = _mean(part, "sideslip", t + sensors.sideslip_delay, step)
        if "sideslip" in part.channels:
            sideslip = true_sideslip(sensors, sideslip, yaw_rate, speed, scale)
        ax = forward_acceleration(t, speed, sideslip, yaw_rate, max(2 * width, scale.vibration))
    return {"speed": speed, "ax": ax, "yaw_rate": yaw_rate}
