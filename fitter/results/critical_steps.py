"""The longest time steps at which explicit integrators keep a rolling wheel stable."""

from dataclasses import asdict, dataclass
from typing import Any

from fitter.cards import Card, Shown
from fitter.text import Table, number


@dataclass(frozen=True, kw_only=True)
class CriticalSteps(Shown):
    """The longest stable step of each explicit method, in SI units."""

    wheel: str
    """The wheel with the smallest step."""
    speed: float
    load: float
    radius: float
    inertia: float
    slip_stiffness: float
    """Per unit load, where the wheel rolls freely."""
    predicted: dict[str, float]
    found: dict[str, float | None]
    """By method: the least step at which a slip disturbance of 1e-6 grows."""

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        return asdict(self)

    def card(self) -> Card:
        rows = [
            [method, number(1e3 * step), number((found := self.found[method]) and 1e3 * found)]
            for method, step in self.predicted.items()
        ]
        return Card(
            f"The {self.wheel.replace('_', ' ')} wheel at {number(self.speed)} m/s",
            f"Load {number(self.load)} N, radius {number(self.radius)} m, "
            f"inertia {number(self.inertia)} kg·m², slip stiffness {number(self.slip_stiffness)}.",
            [Table(["Method", "Predicted [ms]", "Found [ms]"], rows, "lrr")],
        )
