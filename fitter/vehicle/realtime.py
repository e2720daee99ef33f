"""A vehicle that advances one fixed step at a time, for hardware in the loop."""

import math

import numpy as np

from fitter.errors import DataError
from fitter.results.run import SERIES
from fitter.vehicle.assembly import assemble
from fitter.vehicle.lookup import flat_table
from fitter.vehicle.records import ROW
from fitter.vehicle.scenario import Scenario
from fitter.vehicle.simulator import check_sound
from fitter.vehicle.stepping import advance


class Stepper:
    """Of the scenario's run it takes the start, gear, brakes, road and step. It never ends."""

    def __init__(self, scenario: Scenario) -> None:
        self.step_size = scenario.manoeuvre.step
        self._scenario = scenario.changed(until="duration")
        self._throttle, self._brake = (flat_table([0.0], [0.0], [0.0]) for _ in range(2))
        self._row = np.zeros(1, ROW)
        self._values = self._row.view(np.float64)  # In the order of SERIES.
        self.reset()

    def reset(self) -> None:
        """Go back to the start."""
        self._machine = assemble(self._scenario, math.inf)
        self._rows_written = self._machine.tally["rows"]
        self._throttle[-1] = self._scenario.manoeuvre.throttle.values[0]
        # This also loads the compiled code, so that the first step is not late.
        advance(self._machine, self._throttle, self._brake, 0, self._row)

    def step(self, throttle: float = 0.0, brake: float = 0.0) -> dict[str, float]:
        """Advance with the pedals held, each from 0 to 1. Return a value for each of `SERIES`."""
        if not (0 <= throttle <= 1 and 0 <= brake <= 1):
            raise DataError(f"Throttle and brake must be from 0 to 1, not {throttle} and {brake}.")
        self._throttle[-1], self._brake[-1], self._rows_written[0] = throttle, brake, 0
        advance(self._machine, self._throttle, self._brake, 1, self._row)
        check_sound(self._machine)
        return dict(zip(SERIES, self._values.tolist(), strict=True))
