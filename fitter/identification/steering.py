"""How a logged steering reaches the road wheels: at once, by a ratio, or by a servo's map."""

import math
from collections.abc import Mapping

import numpy as np

from fitter.arrays import Array, averaged
from fitter.identification.signals import TimeGrid
from fitter.identification.unknowns import COMMAND_MAP, Quantity
from fitter.symbolic.tracing import Value
from fitter.vehicle.description.vehicle import Vehicle

_UNDERSTEER = 0.8  # The share of a usual vehicle's steering that its path's curvature explains.
_LATEST_ANSWER = 0.5  # s, from a command to the yaw rate.
_USUAL_LAG = 0.04  # s, of a servo or a steering robot.
_POINTS = 21  # Of the map that is written. Lines between them are within 0.2 % of its reach.


def command_angle(command: Value, gain: Value, skew: Value, bend: Value) -> Value:
    """Return the wheels' angle [rad] at a command that runs from about −1 to 1.

    `gain` is the mean angle at the ends. `skew` makes the two sides unequal, and `bend` makes the
    middle flatter than the ends.
    """
    return gain * command * (1 + skew * command + bend * (command * command - 1))


class SteeringInput:
    """Turns the `steer` of a grid, which is the channel as logged, into what the step reads."""

    def __init__(self, channel: str, vehicle: Vehicle, grid: TimeGrid | None) -> None:
        self.channel, self._vehicle = channel if grid else "steer", vehicle
        self.commanded = self.channel == "steer_command"
        is_given = vehicle.steering.command and "steering.command" not in vehicle.identified
        self.seeks_map = self.commanded and not is_given
        self._centre, self._reach, self._slope, self._delay = 0.0, 1.0, 1.0, 0.0
        self._span = -1.0, 1.0
        if grid and self.channel != "steer":
            self._look(grid)

    def _look(self, grid: TimeGrid) -> None:
        """Find the line that takes the steering nearest to the path's curvature, and how late."""
        columns, scale = grid.columns, self._vehicle.scale
        steer = columns["steer"]
        angle = self._vehicle.body.wheelbase * columns["yaw_rate"] / columns["speed"]
        self._slope = angle.std() / (_UNDERSTEER * steer.std() + 1e-300)
        if not self.commanded:
            return
        own, times = steer - steer.mean(), grid.step * np.arange(grid.rows, dtype=np.float64)
        # Of the changes, since a long turn matches itself at any delay.
        rates = [np.gradient(averaged(times, x, times, scale.vibration)) for x in (steer, angle)]
        lags = range(min(int(_LATEST_ANSWER / grid.step), grid.rows // 4) + 1)
        lag = max(lags, key=lambda k: abs(rates[0][: grid.rows - k] @ rates[1][k:]))
        sense = math.copysign(1.0, own[: grid.rows - lag] @ angle[lag:])
        self._delay = grid.sensors.steer_delay - max(
            lag * grid.step - _USUAL_LAG - scale.vibration, 0.0
        )
        self._centre = float(steer.mean() - sense * angle.mean() / (_UNDERSTEER * self._slope))
        self._reach = sense * float(np.abs(steer - self._centre).max())
        self._span = float(steer.min()), float(steer.max())

    def quantities(self) -> list[Quantity]:
        # A command is logged before it acts, and its straight ahead is only a guess.
        offset, delay = (0.04, 0.1) if self.commanded else (0.015, 0.05)
        found = [
            Quantity("sensors.steer_offset", 0.0, offset, unit="rad"),
            Quantity("sensors.steer_delay", self._delay, delay, unit="s"),
        ]
        if self.channel == "steering_wheel":
            ratio = float(np.clip(1 / self._slope, 0.2, 50.0))
            found.append(Quantity("steering.ratio", ratio, 0.4, 0.1, 100.0))
        if self.commanded:
            found.append(Quantity("steering.command_lag", _USUAL_LAG, 0.9, 0.0, 5.0, "s"))
        if self.seeks_map:
            gain = float(np.clip(self._slope * abs(self._reach), 1e-3, 0.8))
            # Within these limits the map keeps rising.
            found += [
                Quantity("command_gain", gain, 0.4, 0.0, 1.2, "rad"),
                Quantity("command_skew", 0.0, 0.6, -0.25, 0.25),
                Quantity("command_bend", 0.0, 0.8, -0.5, 0.9),
            ]
        return found

    def add_input(self, grid: TimeGrid) -> None:
        """Add the column `steer_input`, and its rate."""
        columns = grid.columns
        columns["steer_input"] = self._converted(columns["steer"])
        ahead = self._converted(columns["steer"] + columns["steer_rate"] * grid.step)
        columns["steer_input_rate"] = (ahead - columns["steer_input"]) / grid.step

    def _converted(self, steer: Array) -> Array:
        if self.seeks_map:
            return (steer - self._centre) / self._reach
        return self._vehicle.steering.angle(steer) if self.commanded else steer

    def numbers(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return what the step reads of the steering."""
        gain = values.get("command_gain", 1.0)
        return {
            "steer_gain": 1 / values["steering.ratio"] if "steering.ratio" in values else gain,
            "command_lag": values.get("steering.command_lag", 0.0),
            **{name: values.get(name, 0.0) for name in COMMAND_MAP[1:]},
        }

    def table(self, values: Mapping[str, float]) -> list[list[float]]:
        """Return the map that was found, over the logged commands, as a vehicle's file has it."""
        commands = np.linspace(*self._span, _POINTS)
        angles = command_angle(self._converted(commands), *(values[key] for key in COMMAND_MAP))
        pairs = zip(commands, np.clip(angles, -1.2, 1.2), strict=True)
        return [[float(f"{command:.9g}"), round(float(angle), 6)] for command, angle in pairs]
