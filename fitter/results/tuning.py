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
    """The brake settings that stop shortest. Distances are in m."""

    name: str
    vehicle: str
    speed: float
    settings: Mapping[str, float | str | Sequence[float]]
    """For a run's `[brakes]` table."""
    distance: float
    untuned_distance: float
    untuned_locked_share: float
    locked_distance: float | None
    """None where locked wheels cannot stop the vehicle."""
    limit_distance: float
    """With every tyre at its peak from the first instant."""
    runs_tried: int
    run: Run = field(repr=False, compare=False)
    """The tuned stop."""

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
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
