"""How a simulated vehicle is kept near the logged one: its first state, and the observer's gain."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from fitter.arrays import Array
from fitter.identification.signals import CorneringLog
from fitter.identification.variables import (
    CorneringInputs,
    CorneringState,
    CorneringStep,
    CurveSize,
    WheelState,
)
from fitter.identification.wheels import Axle, per_wheel
from fitter.units import GRAVITY
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.vehicle import Body
from fitter.vehicle.dynamics.body import pressing

HIGH_GAIN, LOW_GAIN = 0.25, 0.05
"""The share of an error that each step takes out of the state.

The first keeps any guess on the road. The second is nearly a free run.
"""
# The rear's normalised slip, across which the gain turns from low to high. A usual peak is at 3.
_SLIDING = (3.0, 4.0)
_MOST_USE = 0.95  # Of the peak. A guessed state stays on the rise, where its slip is known.
_STARTING_GAIN = 0.5  # What a run adds to its gain at first, since its state is a guess.


class Observer(NamedTuple):
    """It rests on the rear axle, which decides the sideslip and whether the vehicle is stable."""

    body: Body
    sensors: Sensors
    rear: CurveSize
    """Its lateral curve, as far as that is known yet."""
    steering_gain: float
    """That of a command's map."""

    @property
    def _rear_arm(self) -> float:
        """The distance [m] from the centre of mass back to the rear axle."""
        return Axle.REAR.pick(*self.body.axles)

    def gain(self, run: CorneringStep, reach: int) -> Array:
        """Return each row's gain, from a `run` with the high one.

        Past its peak the rear makes the vehicle unstable, and only the driver held it. A free run
        says nothing within `reach` rows of there, but the forces at the logged slips do.
        """
        both = sum(run.state.wheels[corner].lateral_slip for corner in Axle.REAR.corners)
        normalised = np.abs(np.nan_to_num(both)) / 2 * self.rear.stiffness / self.rear.peak
        nearby = maximum_filter1d(normalised, 2 * reach + 1)
        return np.interp(nearby, _SLIDING, (LOW_GAIN, HIGH_GAIN))

    def sideslip_per_yaw_rate(self, logged: CorneringLog) -> Array:
        """Return the logged sideslip of a steady turn at each row, for a unit of yaw rate.

        An error in the steering shows in the yaw rate, and by this much in the sideslip with it.
        Counted twice, it would favour the tyres that answer the steering least.
        """
        arm = self.sensors.sideslip_position + self._rear_arm
        steady = arm / logged.speed - logged.speed / (GRAVITY * self.rear.stiffness)
        return self.sensors.sideslip_sign * steady * logged.has_sideslip

    def steady_state(self, inputs: CorneringInputs, row: int) -> CorneringState:
        """Return the state of a steady turn at this row's speed and yaw rate."""
        speed, bank, grade = inputs.logged.speed[row], inputs.bank[row], inputs.grade[row]
        yaw_rate = inputs.logged.yaw_rate[row] - self.sensors.yaw_rate_offset
        ay = speed * yaw_rate + GRAVITY * bank
        use = ay / (pressing(bank, grade, speed * yaw_rate) * self.rear.peak)
        slip = -math.atanh(np.clip(use, -_MOST_USE, _MOST_USE)) * self.rear.reference_slip
        return CorneringState(
            sideslip=self._rear_arm * yaw_rate / speed + slip,
            yaw_rate=yaw_rate,
            wheels=per_wheel(lambda _: WheelState(lateral_slip=slip)),
            servo_angle=inputs.steer[row] * self.steering_gain,
            side_force=self.body.mass * ay,
            starting_gain=_STARTING_GAIN,
        )
