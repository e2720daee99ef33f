"""A tyre on a vehicle, in a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fitter.tyres.tyre import Tyre
from fitter.vehicle.manoeuvre import Manoeuvre
from fitter.vehicle.vehicle import Vehicle


@dataclass(frozen=True)
class Scenario:
    """Everything that decides a run."""

    tyre: Tyre
    vehicle: Vehicle
    manoeuvre: Manoeuvre
    sets: Mapping[str, Tyre] = field(default_factory=dict)
    """The tyres that wheels and patches name."""
    name: str = "tyre"
    tuned_for: Tyre | None = None
    """The tyre that the brakes are set up for, if not `tyre`, so that tyres meet the same car."""

    def changed(self, **settings: Any) -> "Scenario":
        """Return it with other settings of the run."""
        return replace(self, manoeuvre=replace(self.manoeuvre, **settings))

    def with_brakes(self, **settings: Any) -> "Scenario":
        return self.changed(brakes=replace(self.manoeuvre.brakes, **settings))
