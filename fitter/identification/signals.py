"""Resamples logs on even steps, without their glitches, pauses and standstill."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fitter.arrays import Array, Indices, Mask, averaged, noise_size, quantile
from fitter.findings import Finding
from fitter.identification.records import mapped
from fitter.identification.wheels import Axle, Corner, PerWheel, per_wheel
from fitter.measurement import POSE_SOURCE, WHEELS, Measurement
from fitter.vehicle.description.logged import (
    STANDING,
    STEERING,
    forward_acceleration,
    has_yaw_rate,
    motion,
    pause_ends,
    steering_channel,
    wheel_spins,
    with_speed,
)
from fitter.vehicle.description.sensors import Sensors, true_sideslip
from fitter.vehicle.description.vehicle import Vehicle

STRAIGHT_BLOCK = 5
"""The steps of straight running that are summed into one residual."""
_LEAST_ROWS, _DETAILED_ROWS = 16, 5000
_NEARLY_STRAIGHT = 1.0  # m/s². Cornering so gently costs a tyre under 1 % of its Fx.
_TURNING, _MOSTLY = 0.2, 0.6  # Of the hardest cornering, and of both axles' rows beyond that.
_LEAST_NOISE = 0.02  # m/s², of an accelerometer.
_LEAST_RATIO = 0.02  # s in a car: of a speed's noise to an acceleration's.


@dataclass(frozen=True, kw_only=True)
class Logged:
    """Channels on even steps, in ISO axes. Their delays are taken out, and the offset of `ax`.

    A channel that was not logged is 0.
    """

    time: Array
    """[s], by its log's clock."""
    log: Indices
    """Which log each row is from."""
    speed: Array
    """[m/s], along the path."""
    ax: Array
    """[m/s²], as an accelerometer reads it. Where none was logged, it is from the speed."""
    yaw_rate: Array
    """[rad/s]"""
    spin: PerWheel[Array]
    """[rad/s]"""


@dataclass(frozen=True, kw_only=True)
class CorneringLog(Logged):
    """A rate is per second. Each `has_` is 1 where its channel was logged, and else 0."""

    next_ax: Array
    """That of the row after."""
    steer: Array
    """In the unit of its channel: the road wheels' angle, the steering wheel's, or a command."""
    steer_rate: Array
    sideslip: Array
    """[rad], at its sensor."""
    sideslip_rate: Array
    ay: Array
    """[m/s²], at its sensor."""
    ay_rate: Array
    roll: Array
    """[rad], from the horizontal."""
    has_sideslip: Array
    has_ax: Array
    has_ay: Array
    has_roll: Array
    has_spins: Array
    """Only where each wheel has its own, and none stands still."""


@dataclass(frozen=True, kw_only=True)
class StraightLog(Logged):
    """Its speed is smoothed with the accelerometer's help."""

    mean_ax: Array
    """Over a block of steps."""
    ax_rate: Array
    speed_rate: Array
    """Both per second."""
    speed_variance: Array
    spin_variance: Array
    """Of the noise in the speed and in a tread's speed, over that in `ax` [s²]."""


LoggedT_co = TypeVar("LoggedT_co", bound=Logged, covariant=True)


@dataclass(frozen=True)
class TimeGrid(Generic[LoggedT_co]):
    """The rows of all logs that one kind of step can use."""

    step: float
    """[s]"""
    logged: LoggedT_co
    starts: Indices
    stops: Indices
    """Of each unbroken series of rows."""
    sensors: Sensors
    """Those whose delays were taken out."""

    @property
    def rows(self) -> int:
        return len(self.logged.time)


class Segment(NamedTuple):
    """Some rows of a log with no pause among them."""

    log: int
    times: Array
    channels: dict[str, Array]
    """As `logged.motion` names them."""
    spin: PerWheel[Array] | None

    def mean(self, name: str, times: Array, width: float) -> Array:
        """Return a channel's means over `width` [s] around `times`, or zeros if it is lacking."""
        if name not in self.channels:
            return np.zeros(len(times))
        return averaged(self.times, self.channels[name], times, width)

    def noise(self, values: Array, step: float) -> float:
        """Return the standard deviation of a smooth channel's white noise, at one row a step."""
        return noise_size(values) * math.sqrt(np.ptp(self.times) / len(self.times) / step)


class Signals:
    """What some logs of one vehicle hold, with or without their wheel speeds."""

    def __init__(self, logs: Sequence[Measurement], vehicle: Vehicle, *, wheels: bool) -> None:
        self.logs, self.vehicle, self.scale = logs, vehicle, vehicle.scale
        completed = [with_speed(log, vehicle) for log in logs]
        self.findings: list[Finding] = []
        self.shows_radii = any(f"wheel_speed_{name}" in log for log in logs for name in WHEELS)
        """False where any wheel speeds are in m/s, by a radius that the logger assumed."""
        self.from_pose = {
            name
            for name in ("speed", "lateral_velocity", "yaw_rate")
            if all(log.reading.columns.get(name) == POSE_SOURCE for log in logs)
        }
        """The channels that are those of a marker on the body."""
        turning = [log for log in logs if has_yaw_rate(log)]
        best = [steering_channel(log, mapped=True) for log in turning]
        self.steering = max(
            STEERING, key=lambda name: (sum(name in log for log in turning), best.count(name))
        )
        """The channel that tells the steering."""
        self._segments = [
            segment
            for index, log in enumerate(completed)
            for segment in self._split(index, log, wheels=wheels and "speed" in logs[index])
        ]

    def _split(self, index: int, log: Measurement, *, wheels: bool) -> list[Segment]:
        times, mended = log["t"], motion(log, self.vehicle, self.steering)
        self.findings += [found for found in mended.findings if found not in self.findings]
        spin, pauses = self._spins(log) if wheels else None, pause_ends(times)
        return [
            Segment(
                index,
                times[a:b],
                {name: values[a:b] for name, values in mended.channels.items()},
                mapped(itemgetter(slice(a, b)), spin),
            )
            for a, b in zip([0, *pauses], [*pauses, len(times)], strict=True)
            if b - a >= _LEAST_ROWS
        ]

    def _spins(self, log: Measurement) -> PerWheel[Array] | None:
        """Return each wheel's spin [rad/s], if each axle has one. It may stand for both wheels."""
        own = {Corner(i): spin for i, spin in wheel_spins(log, self.vehicle).items()}
        if {corner.axle for corner in own} != set(Axle):
            if own:
                text = f"{log.name} has wheel speeds of one axle only, and they were not used."
                self.findings.append(Finding("one-axle", "warning", text))
            return None
        spin = per_wheel(lambda corner: own[corner if corner in own else corner.opposite])
        if len(own) < len(Corner) or not _are_swapped(log, spin):
            return spin
        text = f"{log.name}: left and right wheel speeds were swapped, to agree with the yaw rate."
        self.findings.append(Finding("wheels-swapped", "note", text))
        return per_wheel(lambda corner: spin[corner.opposite])

    def has(self, *names: str, wheel_speeds: bool = False) -> bool:
        """Tell whether some log has all of these channels."""
        return bool(self._having(*names, wheel_speeds=wheel_speeds))

    def _having(self, *names: str, wheel_speeds: bool = False) -> list[Segment]:
        segments = (one for one in self._segments if set(names) <= one.channels.keys())
        return [one for one in segments if one.spin or not wheel_speeds]

    def cornering(self, sensors: Sensors) -> TimeGrid[CorneringLog] | None:
        """Return the rows that have steering and a yaw rate, in the yaw rate's time."""
        step = self.scale.cornering_step

        def resampled(segment: Segment, t: Array) -> tuple[CorneringLog, Mask]:
            def has(name: str) -> Array:
                return np.full(len(t), float(name in segment.channels))

            common = self._common(segment, t, step, sensors, ax_width=self.scale.vibration)
            steer = segment.mean("steer", t + sensors.steer_delay, step)
            sideslip = segment.mean("sideslip", t + sensors.sideslip_delay, step)
            ay, spin = segment.mean("ay", t + sensors.ay_delay, step), common.spin
            # In a turn, one spin cannot stand for both wheels of an axle.
            are_own = all(np.any(spin[axle.left] != spin[axle.right]) for axle in Axle)
            logged = CorneringLog(
                **vars(common),
                next_ax=np.append(common.ax[1:], common.ax[-1]),
                steer=steer,
                steer_rate=np.gradient(steer, step),
                sideslip=sideslip,
                sideslip_rate=np.gradient(sideslip, step),
                ay=ay,
                ay_rate=np.gradient(ay, step),
                roll=segment.mean("roll", t, step),
                has_sideslip=has("sideslip"),
                has_ax=has("ax"),
                has_ay=has("ay"),
                has_roll=has("roll"),
                has_spins=1.0 * are_own * (np.min(spin, axis=0) > STANDING * np.max(spin, axis=0)),
            )
            return logged, np.full(len(t), True)

        return self._grid(self._having("steer", "yaw_rate"), step, sensors, resampled)

    def straight(self, sensors: Sensors) -> TimeGrid[StraightLog] | None:
        """Return the rows that have wheel speeds and little cornering, in the wheels' time."""
        # A stop shows the stiffness only while its brakes come on, so a brief log keeps its detail.
        duration = sum(np.ptp(segment.times) for segment in self._segments)
        rows = min(sum(len(segment.times) for segment in self._segments), _DETAILED_ROWS)
        longest = self.scale.straight_step
        step = float(np.clip(duration / max(rows, 1), longest / 10, longest))

        def resampled(segment: Segment, t: Array) -> tuple[StraightLog, Mask]:
            logged = self._straight_log(segment, t, step, sensors)
            has_gyro = "yaw_rate" in segment.channels
            ay = logged.speed * logged.yaw_rate if has_gyro else segment.mean("ay", t, step)
            return logged, averaged(t, np.abs(ay), t, 2 * self.scale.response) < _NEARLY_STRAIGHT

        return self._grid(self._having(wheel_speeds=True), step, sensors, resampled)

    def _straight_log(
        self, segment: Segment, t: Array, step: float, sensors: Sensors
    ) -> StraightLog:
        assert segment.spin
        scale, common = self.scale, self._common(segment, t, step, sensors, ax_width=step)
        speed, ax = common.speed, common.ax
        radius = speed.sum() / (np.abs(common.spin.front_left).sum() + 1e-9)
        spin_noise = radius * segment.noise(segment.spin.front_left, step)
        speed_noise = segment.noise(segment.channels["speed"], step)
        ax_noise = speed_noise / scale.vibration + _LEAST_NOISE
        if "ax" in segment.channels:
            # Over so short a time, the acceleration tells the speed better than its own sensor.
            gained = (np.cumsum(ax) - ax / 2) * step
            speed = gained + averaged(t, speed - gained, t, scale.response)
            ax_noise = segment.noise(segment.channels["ax"], step) + _LEAST_NOISE
            rows = scale.response / step
            drift = ax_noise * step * math.sqrt(rows / 12)
            speed_noise = math.hypot(speed_noise / math.sqrt(rows), drift)
            speed_noise *= math.sqrt(STRAIGHT_BLOCK)
        block, least = STRAIGHT_BLOCK * step, _LEAST_RATIO * scale.factor
        mean_ax = averaged(t, ax, t, block)
        # From the blocks on either side, since its own noise is in a block's residual.
        before, after = (np.interp(t + way * block, t, mean_ax) for way in (-1.5, 1.5))
        return StraightLog(
            **vars(replace(common, speed=speed)),
            mean_ax=mean_ax,
            ax_rate=np.gradient(mean_ax, step),
            speed_rate=(before + after) / 2,
            speed_variance=np.full(len(t), (speed_noise / ax_noise) ** 2 + least**2),
            spin_variance=np.full(len(t), (spin_noise / ax_noise) ** 2 + least**2),
        )

    def _common(
        self, segment: Segment, t: Array, step: float, sensors: Sensors, ax_width: float
    ) -> Logged:
        speed = segment.mean("speed", t + sensors.speed_delay, step)
        yaw_rate = segment.mean("yaw_rate", t, step)
        if "ax" in segment.channels:
            ax = segment.mean("ax", t + sensors.ax_delay, ax_width) - sensors.ax_offset
        else:
            sideslip = segment.mean("sideslip", t + sensors.sideslip_delay, step)
            if "sideslip" in segment.channels:
                sideslip = true_sideslip(sensors, sideslip, yaw_rate, speed, self.scale)
            width = max(2 * ax_width, self.scale.vibration)
            ax = forward_acceleration(t, speed, sideslip, yaw_rate, width)
        spin = mapped(lambda own: averaged(segment.times, own, t, step), segment.spin)
        return Logged(
            time=t,
            log=np.full(len(t), segment.log),
            speed=speed,
            ax=ax,
            yaw_rate=yaw_rate,
            spin=spin or per_wheel(lambda _: np.zeros(len(t))),
        )

    def _grid(
        self,
        segments: Sequence[Segment],
        step: float,
        sensors: Sensors,
        resampled: Callable[[Segment, Array], tuple[LoggedT_co, Mask]],
    ) -> TimeGrid[LoggedT_co] | None:
        """`resampled` gives a segment's channels at some times, and marks the usable rows."""
        pieces: list[LoggedT_co] = []
        for segment in segments:
            t = np.arange(segment.times[0] + step / 2, segment.times[-1] - step / 2, step)
            if len(t) < _LEAST_ROWS:
                continue
            logged, usable = resampled(segment, t)
            usable &= logged.speed > self.scale.slowest
            for a, b in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2):
                if b - a >= _LEAST_ROWS:
                    pieces.append(mapped(itemgetter(slice(a, b)), logged))
        if not pieces:
            return None
        ends = np.cumsum([0, *(len(piece.time) for piece in pieces)])
        joined = mapped(lambda *parts: np.concatenate(parts), *pieces)
        return TimeGrid(step, joined, ends[:-1], ends[1:], sensors)


def _are_swapped(log: Measurement, spin: PerWheel[Array]) -> bool:
    """Tell whether the inner wheels are the quicker, as where a log counts right turns positive.

    A driven one may really be so, but the other axle's is not.
    """
    if not has_yaw_rate(log):
        return False
    ay = log["speed"] * log["yaw_rate"]
    top = quantile(np.abs(ay), 0.98)
    if top < _NEARLY_STRAIGHT:
        return False
    turning, straight = np.abs(ay) > _TURNING * top, np.abs(ay) <= quantile(np.abs(ay), 0.1)
    left = np.array([spin.front_left, spin.rear_left])
    right = np.array([spin.front_right, spin.rear_right])
    apart = (right - left) / np.maximum(right + left, quantile(spin.front_left, 0.9) / 2)
    apart -= np.median(apart[:, straight], axis=1, keepdims=True)  # The radii may differ.
    return bool(np.mean((apart * ay)[:, turning] < 0) > _MOSTLY)
