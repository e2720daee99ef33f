"""Every time and speed that goes with a vehicle's size.

Vehicles on like tyres move alike at one Froude number V²/(g·L). So accelerations and angles are
the same at any size, and both times and speeds go with the root of the wheelbase.
"""

import math
from dataclasses import dataclass

_CAR_WHEELBASE, _KART_WHEELBASE = 2.5, 1.0  # m


@dataclass(frozen=True)
class Scale:
    """The defaults are a car's, in s and m/s."""

    factor: float = 1.0
    """Any other time or speed of a car is multiplied by this."""
    cornering_step: float = 0.04
    straight_step: float = 0.02
    """The steps in which a log is fitted."""
    vibration: float = 0.1
    """A logged acceleration is averaged over this, to leave what the tyres gave."""
    response: float = 0.5
    """A vehicle answers no faster, so a noisy channel can be averaged over it."""
    road: float = 0.8
    """A road's bank and grade change no faster."""
    stint: float = 60.0
    """Enough driving to show the grip."""
    crawl: float = 1.0
    """Keeps a sideslip finite at rest."""
    rolling: float = 2.0
    """Below this speed a logged sideslip is noise, and a tread's relaxation fades out."""
    slowest: float = 3.0
    """Below this speed a slip is mostly the noise of the speeds."""

    @classmethod
    def of(cls, wheelbase: float) -> "Scale":
        factor = math.sqrt(wheelbase / _CAR_WHEELBASE)
        return cls(*(factor * value for value in vars(cls()).values()))

    @property
    def wheelbase(self) -> float:
        return _CAR_WHEELBASE * self.factor**2

    def road_speed(self, speed: float) -> float:
        """Return a test's usual speed for this vehicle. Anything from a kart up keeps a car's."""
        return speed * math.sqrt(min(self.wheelbase / _KART_WHEELBASE, 1.0))

    def area(self, area: float, reached_at: float) -> float:
        """Return an area that a body has from the wheelbase `reached_at` [m] on."""
        return area * min(self.wheelbase / reached_at, 1.0) ** 2
