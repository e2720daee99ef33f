"""How a simulated vehicle is kept near the logged one: where it starts, and how it is pulled."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from fitter.arrays import Array
from fitter.identification.signals import TimeGrid
from fitter.units import GRAVITY
from fitter.vehicle.description.vehicle import Body
from fitter.vehicle.dynamics.body import pressing

FIRM_PULL, LIGHT_PULL = 0.25, 0.05
"""The share of a miss that each step makes up.

The first keeps any guess on the road. The second is nearly a free run.
"""
# The rear's slip, over that at which its first slope would reach the peak, across which the pull
# turns from light to firm. A usual curve peaks at 3.
_SLIDING = (3.0, 4.0)
_MOST_USE = 0.95  # Of the peak. A guessed state stays on the rise, where its slip is known.
_FIRST_PULL = 0.5  # What a run adds to its pull at first, since its state is a guess.


class RearAxle(NamedTuple):
    """As far as it is known yet. It decides the sideslip, and whether the vehicle is stable."""

    body: Body
    peak: float
    stiffness: float
    """Both per unit load."""

    def pull(self, run: Mapping[str, Array], reach: int) -> Array:
        """Return each row's pull, from a `run` under the firm one.

        Past its peak the rear makes the vehicle unstable, and only the driver held it. A free run
        says nothing within `reach` rows of there, but the forces at the logged slips do.
        """
        slip = np.abs(np.nan_to_num(run["lateral_slip2"] + run["lateral_slip3"])) / 2
        strain = maximum_filter1d(slip * self.stiffness / self.peak, 2 * reach + 1)
        return np.interp(strain, _SLIDING, (LIGHT_PULL, FIRM_PULL))

    def sideslip_per_yaw_rate(self, grid: TimeGrid) -> Array:
        """Return the logged sideslip of a steady turn at each row, for a unit of yaw rate.

        An error in the steering makes the yaw rate miss, and the sideslip by this much with it.
        Counted twice, it would favour the tyres that answer the steering least.
        """
        sensors, speed = grid.sensors, grid.columns["speed"]
        arm = sensors.sideslip_position + self.body.axles[1]
        steady = arm / speed - speed / (GRAVITY * self.stiffness)
        return sensors.sideslip_sign * steady * grid.columns["has_sideslip"]

    def steady_state(self, grid: TimeGrid, steer_gain: float, row: int) -> dict[str, float]:
        """Return the state of a steady turn at this row's speed and yaw rate."""
        speed, yaw_rate, bank, grade, steer = (
            grid.columns[name][row]
            for name in ("speed", "yaw_rate", "bank", "grade", "steer_input")
        )
        yaw_rate -= grid.sensors.yaw_rate_offset
        ay = speed * yaw_rate + GRAVITY * bank
        use = ay / (pressing(bank, grade, speed * yaw_rate) * self.peak)
        slip = -math.atanh(np.clip(use, -_MOST_USE, _MOST_USE)) * self.peak / self.stiffness
        return {
            "yaw_rate": yaw_rate,
            "sideslip": self.body.axles[1] * yaw_rate / speed + slip,
            "side_force": self.body.mass * ay,
            "steer": steer * steer_gain,
            "settling": _FIRST_PULL,
        } | {f"lateral_slip{i}": slip for i in range(4)}
