"""The brake settings that stop shortest, beside what else is possible on that road."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fitter.results.run import Run


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Distances are in m."""

    name: str
    vehicle: str
    speed: float
    settings: Mapping[str, Any]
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
        record = {name: value for name, value in vars(self).items() if name != "run"}
        return record | {"warnings": self.run.warnings}
