"""How a logged steering reaches the road wheels: at once, by a ratio, or by a servo's map."""

import math

import numpy as np

from fitter.arrays import Array, averaged
from fitter.identification import keys
from fitter.identification.keys import Values
from fitter.identification.motion import command_angle
from fitter.identification.signals import CorneringLog, TimeGrid
from fitter.identification.unknowns import Quantity
from fitter.identification.variables import SteeringSystem
from fitter.vehicle.description.vehicle import Vehicle

_UNDERSTEER = 0.8  # The share of a usual vehicle's steering that its path's curvature explains.
_LATEST_ANSWER = 0.5  # s, from a command to the yaw rate.
_USUAL_LAG = 0.04  # s, of a servo or a steering robot.
_POINTS = 21  # Of the map that is written. Lines between them are within 0.2 % of its reach.


class SteeringInput:
    """Turns the steering as it was logged, in this `channel`, into what the step reads."""

    def __init__(self, channel: str, vehicle: Vehicle, grid: TimeGrid[CorneringLog] | None) -> None:
        self._channel, self._vehicle = channel if grid else "steer", vehicle
        self.is_command = self._channel == "steer_command"
        is_given = vehicle.steering.command and str(keys.COMMAND_TABLE) not in vehicle.identified
        self.seeks_map = self.is_command and not is_given
        self._centre, self._reach, self._slope, self._delay = 0.0, 1.0, 1.0, 0.0
        self._span = -1.0, 1.0
        if grid and self._channel != "steer":
            self._guess(grid)

    def _guess(self, grid: TimeGrid[CorneringLog]) -> None:
        """Find the line that takes the steering nearest to the path's curvature, and how late."""
        logged, scale = grid.logged, self._vehicle.scale
        steer, angle = logged.steer, self._vehicle.body.wheelbase * logged.yaw_rate / logged.speed
        self._slope = angle.std() / (_UNDERSTEER * steer.std() + 1e-300)
        if not self.is_command:
            return
        own, times = steer - steer.mean(), grid.step * np.arange(grid.rows, dtype=np.float64)
        # Of the changes, since a long turn matches itself at any delay.
        steer_change, angle_change = (
            np.gradient(averaged(times, x, times, scale.vibration)) for x in (steer, angle)
        )
        lags = range(min(int(_LATEST_ANSWER / grid.step), grid.rows // 4) + 1)
        lag = max(lags, key=lambda k: abs(steer_change[: grid.rows - k] @ angle_change[k:]))
        sense = math.copysign(1.0, own[: grid.rows - lag] @ angle[lag:])
        self._delay = grid.sensors.steer_delay - max(
            lag * grid.step - _USUAL_LAG - scale.vibration, 0.0
        )
        self._centre = float(steer.mean() - sense * angle.mean() / (_UNDERSTEER * self._slope))
        self._reach = sense * float(np.abs(steer - self._centre).max())
        self._span = float(steer.min()), float(steer.max())

    def quantities(self) -> list[Quantity]:
        # A command is logged before it acts, and its straight ahead is only a guess.
        offset, delay = (0.04, 0.1) if self.is_command else (0.015, 0.05)
        found = [
            Quantity(keys.sensor("steer_offset"), 0.0, offset, unit="rad"),
            Quantity(keys.sensor("steer_delay"), self._delay, delay, unit="s"),
        ]
        if self._channel == "steering_wheel":
            ratio = float(np.clip(1 / self._slope, 0.2, 50.0))
            found.append(Quantity(keys.STEERING_RATIO, ratio, 0.4, 0.1, 100.0))
        if self.is_command:
            found.append(Quantity(keys.COMMAND_LAG, _USUAL_LAG, 0.9, 0.0, 5.0, "s"))
        if self.seeks_map:
            gain = float(np.clip(self._slope * abs(self._reach), 1e-3, 0.8))
            # Within these limits the map keeps rising.
            found += [
                Quantity(keys.COMMAND_GAIN, gain, 0.4, 0.0, 1.2, "rad"),
                Quantity(keys.COMMAND_SKEW, 0.0, 0.6, -0.25, 0.25),
                Quantity(keys.COMMAND_BEND, 0.0, 0.8, -0.5, 0.9),
            ]
        return found

    def with_rate(self, grid: TimeGrid[CorneringLog]) -> tuple[Array, Array]:
        """Return the steering that the step reads at each row, and its rate."""
        steer = self._converted(grid.logged.steer)
        ahead = self._converted(grid.logged.steer + grid.logged.steer_rate * grid.step)
        return steer, (ahead - steer) / grid.step

    def _converted(self, steer: Array) -> Array:
        if self.seeks_map:
            return (steer - self._centre) / self._reach
        return self._vehicle.steering.angle(steer) if self.is_command else steer

    def parameters(self, values: Values) -> SteeringSystem:
        ratio = values.get(keys.STEERING_RATIO)
        return SteeringSystem(
            gain=values.get(keys.COMMAND_GAIN, 1.0) if ratio is None else 1 / ratio,
            skew=values.get(keys.COMMAND_SKEW, 0.0),
            bend=values.get(keys.COMMAND_BEND, 0.0),
            lag=values.get(keys.COMMAND_LAG, 0.0),
            ackermann=self._vehicle.steering.ackermann,
        )

    def table(self, values: Values) -> list[list[float]]:
        """Return the map that was found, over the logged commands, as a vehicle's file has it."""
        commands, found = np.linspace(*self._span, _POINTS), self.parameters(values)
        angles = command_angle(self._converted(commands), found.gain, found.skew, found.bend)
        pairs = zip(commands, np.clip(angles, -1.2, 1.2), strict=True)
        return [[float(f"{command:.9g}"), round(float(angle), 6)] for command, angle in pairs]
