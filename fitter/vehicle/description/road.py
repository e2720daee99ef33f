"""A road: its grade, the patches of surface along it, and the resistance to rolling on it.

Coefficients of resistance are per unit of load, and arguments are in SI. The published table
gives no units. Where they matter, the docstring states our reading.
"""

import math
from dataclasses import dataclass

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.options import quantity, whole
from fitter.units import GRAVITY
from fitter.vehicle.description.settings import choice, items, setting, slope, table, text

EVENNESS_FACTORS = {"car": 4.0, "truck": 5.5}

_RANDOM_STRIPES = 4096  # After these, a random road repeats.


@dataclass(frozen=True, kw_only=True)
class RoadSurface:
    """What lies under a wheel. None leaves a setting to the patch, and then to the road."""

    set: str | None = setting(text, None)
    friction: float | None = setting(quantity("", 1e-3, 10), None)
    """A factor on the tyre's force."""
    bumps: float | None = setting(quantity("", 0, 1), None)
    bump_factor: float | None = setting(quantity("", 0, 1e3), None)
    evenness: float | None = setting(quantity("", 0, 1e5), None)


@dataclass(frozen=True, kw_only=True)
class Patch(RoadSurface):
    length: float | None = setting(quantity("m", 0.01, 1e7), None)
    left: RoadSurface = setting(table(RoadSurface), RoadSurface())
    right: RoadSurface = setting(table(RoadSurface), RoadSurface())


@dataclass(frozen=True, kw_only=True)
class Road(RoadSurface):
    grade: float = setting(slope, 0.0)
    left: RoadSurface = setting(table(RoadSurface), RoadSurface())
    right: RoadSurface = setting(table(RoadSurface), RoadSurface())
    patches: tuple[Patch, ...] = setting(items(table(Patch), 1000), (Patch(),))
    pattern: str = setting(choice("once", "repeat", "random"), "once")
    seed: int = setting(whole(0, 2**63 - 1), 0)

    def __post_init__(self) -> None:
        measured = self.patches[:-1] if self.pattern == "once" else self.patches
        if any(patch.length is None for patch in measured):
            raise DataError(
                'Each of road.patches needs a length, except the last where pattern is "once".'
            )
        for surface in self.surfaces("left") + self.surfaces("right"):
            if surface.bumps and surface.bump_factor is None:
                raise DataError("A road with bumps needs bump_factor, the empirical k of its law.")

    def surfaces(self, side: str) -> list[RoadSurface]:
        """Return the surface of each patch on the `left` or `right` side."""
        if side == "left":
            return [_combined((self, self.left, patch, patch.left)) for patch in self.patches]
        return [_combined((self, self.right, patch, patch.right)) for patch in self.patches]

    def stripes(self) -> tuple[Array, Indices]:
        """Return the edges [m] of the stripes from 0, and the patch of each. They then repeat."""
        order = np.arange(len(self.patches))
        lengths = np.array([patch.length or 0.0 for patch in self.patches])
        if self.pattern == "once":
            lengths[-1] = 1e12
        elif self.pattern == "random":
            order = np.tile(order, _RANDOM_STRIPES // len(order))
            lengths = lengths[order] * np.random.default_rng(self.seed).uniform(
                0.2, 1.8, len(order)
            )
        return np.concatenate([[0.0], np.cumsum(lengths)]), order


def _combined(layers: tuple[RoadSurface, ...]) -> RoadSurface:
    """Let each layer's settings win over those before it. Factors on friction multiply."""
    settings = {
        n: x for s in layers for n in vars(RoadSurface()) if (x := getattr(s, n)) is not None
    }
    if "friction" in settings:
        settings["friction"] = math.prod(layer.friction or 1.0 for layer in layers)
    return RoadSurface(**settings)


def from_rated_load(rated_load: float) -> float:
    """Return f for a tyre rated to carry `rated_load` [N]. We read the law as taking kgf."""
    return 0.28 * (rated_load / GRAVITY) ** -0.48


def from_arm(
    arm: float, dynamic_radius: float, rolling_radius: float, torque_per_load: float = 0.0
) -> float:
    """Return f from the arm of the road's reaction, and the wheel's torque over its load.

    The torque's term is the loss to slip, which a simulated tyre already has.
    """
    slip_loss = (dynamic_radius - rolling_radius) / (dynamic_radius * rolling_radius)
    return arm / dynamic_radius + torque_per_load * slip_loss


def size_factor(width: float, diameter: float, pressure: float) -> float:
    """Return a number to which f is proportional, to carry a known f to another tyre."""
    return (width * (diameter + width)) ** -0.3 * pressure**-0.5


def rough_road(
    bumps: float, factor: float, unsprung_weight: float, speed: float, load: float, radius: float
) -> float:
    """Return what a rough road adds to f. `bumps` is their summed height over the length."""
    return 13 * factor * unsprung_weight * speed**2 * bumps / (GRAVITY * load * radius)


def uneven_road(evenness: float, factor: float, speed: float) -> float:
    """Return what an evenness index [cm/km] adds to f. We read the law as taking km/h."""
    return factor * 1e-8 * evenness * (3.6 * speed) ** 2
