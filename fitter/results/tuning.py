"""The brake settings that stop shortest, beside what else is possible on that road."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fitter.cards import Card, Shown
from fitter.records import to_record
from fitter.results.run import Run
from fitter.text import Table


@dataclass(frozen=True, kw_only=True)
class Tuning(Shown):
    """The brake settings that stop shortest, from `tune_abs`.

    Attributes
    ----------
    name, vehicle : str
        The names of the set and the vehicle.
    speed : float
        The speed [m/s] at which each stop began.
    settings : dict
        For the `[brakes]` table of a run, or `simulate`'s `brakes`. Torques are in N·m.
    distance : float
        The stopping distance [m] with those settings.
    untuned_distance : float
        The same [m] with ABS before tuning.
    untuned_locked_share : float
        The share of that stop's time with a wheel locked, from 0 to 1.
    locked_distance : float or None
        The same [m] with locked wheels, or None if they cannot stop the vehicle.
    limit_distance : float
        The same [m] with every tyre at its peak from the first instant.
    runs_tried : int
        How many stops were simulated.
    run : Run
        The tuned stop.

    Examples
    --------
    >>> tuning = fitter.tune_abs("wet", speed="50 km/h")
    >>> tuning.limit_distance < tuning.distance < tuning.locked_distance
    True
    """

    name: str
    vehicle: str
    speed: float
    settings: Mapping[str, float | str | Sequence[float]]
    distance: float
    untuned_distance: float
    untuned_locked_share: float
    locked_distance: float | None
    limit_distance: float
    runs_tried: int
    run: Run = field(repr=False, compare=False)

    def summary(self) -> dict[str, Any]:
        """Return all but the run, as `--json` prints it.

        Returns
        -------
        dict

        Examples
        --------
        >>> tuning.summary()["settings"]["regulator"]
        'abs'
        """
        return to_record(self) | {"warnings": self.run.warnings}

    def card(self) -> Card:
        start = f"{self.name} on {self.vehicle}, from {3.6 * self.speed:.4g} km/h"
        settings = [f"{name} = {json.dumps(value)}" for name, value in self.settings.items()]
        return Card(
            f"{start}: the best of {self.runs_tried} stops",
            tables=[self.stops()],
            footnotes=["For a run file (torques in N*m at each wheel):", "", "[brakes]", *settings],
            warnings=self.run.warnings,
        )

    def stops(self) -> Table:
        locking = self.untuned_locked_share
        distances = {
            "Friction limit": self.limit_distance,
            "Tuned ABS": self.distance,
            f"Untuned ABS{f', locked {locking:.0%}' if locking else ''}": self.untuned_distance,
            "Locked wheels": self.locked_distance,
        }
        rows = [
            [name, "no stop", ""]
            if distance is None
            else [name, f"{distance:.2f}", f"{distance / self.limit_distance - 1:+.1%}"]
            for name, distance in distances.items()
        ]
        return Table(["", "Distance [m]", "Over the limit"], rows, "lrr")
