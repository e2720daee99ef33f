"""Puts logs on even steps, without their glitches, pauses and standstill."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask, averaged, noise_size, quantile
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import WHEELS, Measurement
from fitter.vehicle.description.following import VIBRATION, log_sideslip
from fitter.vehicle.description.sensors import Sensors, without_glitches
from fitter.vehicle.description.vehicle import Vehicle

# Times and speeds are a car's. They go with the root of the wheelbase, as for any scale model.
_CAR_WHEELBASE = 2.5  # m
_CORNERING_STEP, _STRAIGHT_STEP = 0.04, 0.02  # s
STRAIGHT_BLOCK = 5
"""The steps of straight running that are summed into one miss."""
_SLOWEST = 3.0  # m/s. Below it, a slip is mostly the noise of the speeds.
_LEAST_ROWS, _DETAILED_ROWS = 16, 5000
_PAUSE, _PAUSE_ROWS = 0.25, 3.5  # A gap is bridged up to this time [s], or this many rows.
_NEARLY_STRAIGHT = 1.0  # m/s². Cornering so gently costs a tyre under 1 % of its Fx.
_LEAST_NOISE = 0.02  # m/s², of an accelerometer.
_LEAST_RATIO = 0.02  # s: of a speed's noise to an acceleration's.
_WARMING = 240.0  # s: about as long as tyres take to change, as they warm up.
_FUSING = 0.5  # s. Over shorter times, the acceleration tells the speed better than its own sensor.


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


def size(vehicle: Vehicle) -> float:
    """Return the factor between this vehicle's times and speeds, and a car's."""
    return math.sqrt(min(vehicle.body.wheelbase / _CAR_WHEELBASE, 1.0))


class Signals:
    """What some logs of one vehicle hold, with or without their wheel speeds."""

    def __init__(self, logs: Sequence[Measurement], vehicle: Vehicle, *, wheels: bool) -> None:
        self.logs, self.vehicle, self._wheels = logs, vehicle, wheels
        self.findings = list(dict.fromkeys(f for log in logs for f in log.reading.findings))
        self.has_spins = any(f"wheel_speed_{name}" in log for log in logs for name in WHEELS)
        """False where any wheel speeds are in m/s, by a radius that the logger assumed."""
        for log in logs:
            if "speed" not in log:
                raise DataError(
                    f"{log.name} has no speed. Name it with {option('columns', 'speed=NAME')}."
                )
        turning = [log for log in logs if "yaw_rate" in log]
        self.steering = max(
            ("steer", "steering_wheel"), key=lambda name: sum(name in log for log in turning)
        )
        """The channel that tells the steering."""
        self.parts = [part for index in range(len(logs)) for part in self._parts(index)]

    def _parts(self, index: int) -> list[Segment]:
        log = self.logs[index]
        times = log["t"]
        channels = {name: log[name] for name in ("speed", "yaw_rate", "ax", "ay") if name in log}
        if self.steering in log:
            channels["steer"] = log[self.steering]
        if (sideslip := log_sideslip(log)) is not None:
            channels["sideslip"] = sideslip
        if "yaw_rate" in channels and np.ptp(channels["yaw_rate"]):
            dead = [name for name, values in channels.items() if not np.ptp(values)]
            for name in (name for name in dead if name in ("sideslip", "ay")):
                del channels[name]
                text = f"{log.name}: {name} never changes, and was not used."
                self.findings.append(Finding("dead-channel", "warning", text))
        mended = {name: without_glitches(times, values, name) for name, values in channels.items()}
        counts = {name: np.count_nonzero(mended[name] != channels[name]) for name in channels}
        if listed := [f"{count} in {name}" for name, count in counts.items() if count]:
            text = f"{log.name}: glitches were mended, {', '.join(listed)}."
            self.findings.append(Finding("glitches", "note", text))
        mended |= self._spins(log) if self._wheels else {}
        intervals = np.diff(times)
        pauses = np.flatnonzero(intervals > max(_PAUSE, _PAUSE_ROWS * quantile(intervals))) + 1
        return [
            Segment(index, times[a:b], {name: values[a:b] for name, values in mended.items()})
            for a, b in zip([0, *pauses], [*pauses, len(times)], strict=True)
            if b - a >= _LEAST_ROWS
        ]

    def _spins(self, log: Measurement) -> dict[str, Array]:
        """Return each wheel's spin [rad/s], if each axle has one. It may stand for both wheels."""
        spins = {}
        for i, (name, wheel) in enumerate(zip(WHEELS, self.vehicle.wheels, strict=True)):
            if f"wheel_speed_{name}" in log:
                spins[i] = log[f"wheel_speed_{name}"]
            elif f"tread_speed_{name}" in log:
                spins[i] = log[f"tread_speed_{name}"] / wheel.radius
        if {i // 2 for i in spins} != {0, 1}:
            if spins:
                text = f"{log.name} has wheel speeds of one axle only, and they were not used."
                self.findings.append(Finding("one-axle", "warning", text))
            return {}
        spins = {i: spin if spin.sum() > 0 else -spin for i, spin in spins.items()}
        return {f"spin{i}": spins[i if i in spins else i ^ 1] for i in range(4)}

    def has(self, *names: str) -> bool:
        """Tell whether some log has all of these channels."""
        return any(set(names) <= part.channels.keys() for part in self.parts)

    def cornering(self, sensors: Sensors) -> TimeGrid | None:
        """Return the rows that have steering and a yaw rate, in the yaw rate's time."""
        step = _CORNERING_STEP * size(self.vehicle)

        def columns(part: Segment, t: Array) -> tuple[dict[str, Array], Mask]:
            found = _common(part, t, step, sensors, VIBRATION)
            found["next_ax"] = np.append(found["ax"][1:], found["ax"][-1])
            first, last = self.logs[part.log]["t"][[0, -1]]
            may_drift = min((last - first) / _WARMING, 1) ** 2
            found["before_end"] = (last - t) / (last - first) * may_drift
            for name in ("steer", "sideslip", "ay"):
                found[name] = _mean(part, name, t + getattr(sensors, f"{name}_delay"), step)
                found[f"{name}_rate"] = np.gradient(found[name], step)
            for name in ("sideslip", "ay"):
                found[f"has_{name}"] = np.full(len(t), float(name in part.channels))
            return found, np.full(len(t), True)

        return self._grid(("steer", "yaw_rate"), step, sensors, columns)

    def straight(self, sensors: Sensors) -> TimeGrid | None:
        """Return the rows that have wheel speeds and little cornering, in the wheels' time."""
        # A stop shows the stiffness only while its brakes come on, so a brief log keeps its detail.
        duration = sum(np.ptp(part.times) for part in self.parts)
        rows = min(sum(len(part.times) for part in self.parts), _DETAILED_ROWS)
        longest = _STRAIGHT_STEP * size(self.vehicle)
        step = float(np.clip(duration / max(rows, 1), longest / 10, longest))

        def columns(part: Segment, t: Array) -> tuple[dict[str, Array], Mask]:
            found = _common(part, t, step, sensors, step)
            found |= {f"spin{i}": _mean(part, f"spin{i}", t, step) for i in range(4)}
            radius = found["speed"].sum() / (np.abs(found["spin0"]).sum() + 1e-9)
            of_speed, of_spin = _noise(part, "speed", step), radius * _noise(part, "spin0", step)
            of_ax = of_speed / VIBRATION + _LEAST_NOISE
            if "ax" in part.channels:
                of_ax = _noise(part, "ax", step) + _LEAST_NOISE
                gained = (np.cumsum(found["ax"]) - found["ax"] / 2) * step
                found["speed"] = gained + averaged(t, found["speed"] - gained, t, _FUSING)
                rows = _FUSING / step
                drift = of_ax * step * math.sqrt(rows / 12)
                of_speed = math.hypot(of_speed / math.sqrt(rows), drift) * math.sqrt(STRAIGHT_BLOCK)
            for name, noise in (("speed_noise", of_speed), ("spin_noise", of_spin)):
                found[name] = np.full(len(t), (noise / of_ax) ** 2 + _LEAST_RATIO**2)
            block = STRAIGHT_BLOCK * step
            found["mean_ax"] = averaged(t, found["ax"], t, block)
            found["ax_rate"] = np.gradient(found["mean_ax"], step)
            # From the blocks on either side, since its own noise is in a block's miss.
            before, after = (np.interp(t + way * block, t, found["mean_ax"]) for way in (-1.5, 1.5))
            found["speed_rate"] = (before + after) / 2
            ay = found["speed"] * found["yaw_rate"] if "yaw_rate" in part.channels else None
            ay = _mean(part, "ay", t, step) if ay is None else ay
            return found, averaged(t, np.abs(ay), t, 2 * _FUSING) < _NEARLY_STRAIGHT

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
            usable &= found["speed"] > _SLOWEST * size(self.vehicle)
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
    part: Segment, t: Array, step: float, sensors: Sensors, width: float
) -> dict[str, Array]:
    speed = _mean(part, "speed", t + sensors.speed_delay, step)
    if "ax" in part.channels:
        ax = _mean(part, "ax", t + sensors.ax_delay, width) - sensors.ax_offset
    else:
        ax = averaged(t, np.gradient(speed, step), t, 2 * max(width, VIBRATION / 2))
    return {"speed": speed, "ax": ax, "yaw_rate": _mean(part, "yaw_rate", t, step)}
