"""The longest time steps at which explicit integrators keep a rolling wheel stable."""

from dataclasses import asdict, dataclass
from typing import Any

from fitter.cards import Card, Shown
from fitter.text import Table, number


@dataclass(frozen=True, kw_only=True)
class CriticalSteps(Shown):
    """The longest stable time step of each explicit method, from `critical_step`.

    Attributes
    ----------
    wheel : str
        The wheel that needs the shortest step, such as "front_left".
    speed : float
        Road speed [m/s].
    load : float
        That wheel's load [N].
    radius : float
        Its rolling radius [m].
    inertia : float
        Its moment of inertia [kg·m²].
    slip_stiffness : float
        The slope of Fx/Fz against κ [-], where it rolls freely.
    predicted : dict of float
        By method: the step [s] from the linearised equation.
    found : dict of float or None
        By method: the shortest step [s] at which a slip disturbance of 1e-6 grows.

    Examples
    --------
    >>> steps = fitter.critical_step("dry")
    >>> steps.wheel, list(steps.predicted)
    ('front_left', ['euler', 'rk2', 'rk4'])
    """

    wheel: str
    speed: float
    load: float
    radius: float
    inertia: float
    slip_stiffness: float
    predicted: dict[str, float]
    found: dict[str, float | None]

    def summary(self) -> dict[str, Any]:
        """Return the attributes by name, as `--json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> round(steps.summary()["slip_stiffness"])
        19
        """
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
