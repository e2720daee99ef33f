"""A road: its grade, and patches of surface laid along it."""
# ruff: noqa: RUF009 (`setting` returns a dataclass field)

import math
from dataclasses import dataclass

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.vehicle.settings import choice, items, quantity, setting, slope, table, text, whole

_RANDOM_STRIPES = 4096  # After these, a random road repeats.


@dataclass(frozen=True, kw_only=True)
class Surface:
    """What lies under a wheel. None leaves a setting to the patch, and then to the road."""

    set: str | None = setting(text, None)
    friction: float | None = setting(quantity("", 1e-3, 10), None)
    """A factor on the tyre's force."""
    bumps: float | None = setting(quantity("", 0, 1), None)
    bump_factor: float | None = setting(quantity("", 0, 1e3), None)
    evenness: float | None = setting(quantity("", 0, 1e5), None)


@dataclass(frozen=True, kw_only=True)
class Patch(Surface):
    length: float | None = setting(quantity("m", 0.01, 1e7), None)
    left: Surface = setting(table(Surface), Surface())
    right: Surface = setting(table(Surface), Surface())


@dataclass(frozen=True, kw_only=True)
class Road(Surface):
    grade: float = setting(slope, 0.0)
    left: Surface = setting(table(Surface), Surface())
    right: Surface = setting(table(Surface), Surface())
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

    def surfaces(self, side: str) -> list[Surface]:
        """Return the surface of each patch on the `left` or `right` side."""
        layers = [
            (self, getattr(self, side), patch, getattr(patch, side)) for patch in self.patches
        ]
        return [_combined(stack) for stack in layers]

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


def _combined(layers: tuple[Surface, ...]) -> Surface:
    """Let each layer's settings win over those before it. Factors on friction multiply."""
    settings = {n: x for s in layers for n in vars(Surface()) if (x := getattr(s, n)) is not None}
    if "friction" in settings:
        settings["friction"] = math.prod(layer.friction or 1.0 for layer in layers)
    return Surface(**settings)
