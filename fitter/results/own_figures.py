"""The figures that a set's data shows of itself. Every table and plot takes them from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.results.slices import level_gap
from fitter.tyres.point import Point


@dataclass(frozen=True, kw_only=True)
class OwnFigures:
    """Of Fx, Fy or Mz in pure slip, at one setting of the rig. None where the data shows none."""

    output: str
    Fz: float
    gamma: float
    p: float | None
    slope: float | None
    """The size of the slope at zero slip, per unit load. For Mz, the trail [m]."""
    slope_error: float | None
    """The set's over the data's, less 1, where both are read through the same window."""
    peaks: tuple[float | None, ...]
    """The top's size per unit load, at negative slip and then at positive slip."""
    peak_error: float | None
    """The set's top over the data's, less 1: on the worse side for Fx, and else of the higher."""
    locked: float | None = None
    """The friction of a locked wheel."""

    def errors(self) -> dict[str, float | None]:
        """Return the set's figures over these, less 1, by their names in a `LoadError`."""
        name = "trail" if self.output == "Mz" else "stiffness"
        return {name: self.slope_error, "peak": self.peak_error}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "OwnFigures":
        negative, positive = record["peaks"]
        return cls(**{**record, "peaks": (negative, positive)})


class ShownFigures(NamedTuple):
    """The same at each of some conditions. NaN where there is no sweep."""

    slope: Array
    peaks: Array
    """A line for each side."""
    locked: Array


def shown_at(own: Sequence[OwnFigures], output: str, at: Point) -> ShownFigures:
    """Return the figures at the conditions `at`, which are numbers or flat arrays."""
    conditions = np.broadcast_arrays(np.atleast_1d(at.Fz), at.gamma, np.array(at.p, np.float64))
    found = np.full((4, len(conditions[0])), np.nan)
    if listed := [each for each in own if each.output == output]:
        away = _distances(listed, *conditions)
        values = np.array([[x.slope, *x.peaks, x.locked] for x in listed], dtype=np.float64).T
        found = np.where(away.min(axis=1) <= 1, values[:, away.argmin(axis=1)], np.nan)
    return ShownFigures(found[0], found[1:3], found[3])


def nearest(own: Sequence[OwnFigures], output: str, at: Point) -> OwnFigures | None:
    """Return those at the load of one point that are nearest to its camber and pressure."""
    gap = level_gap("Fz", at.Fz)
    listed = [each for each in own if each.output == output and abs(each.Fz - at.Fz) <= gap]
    conditions = np.array([[at.Fz], [at.gamma], [at.p]], dtype=np.float64)
    return listed[_distances(listed, *conditions).argmin()] if listed else None


def _distances(listed: Sequence[OwnFigures], *conditions: Array) -> Array:
    """Return how far each of some conditions is from each setting. Up to 1 is the same level."""
    held = np.array([[x.Fz, x.gamma, x.p] for x in listed], dtype=np.float64).T
    apart = [
        np.abs(asked[:, None] - own) / level_gap(name, asked[:, None])
        for name, asked, own in zip(("Fz", "gamma", "p"), conditions, held, strict=True)
    ]
    return np.asarray(np.linalg.norm(np.nan_to_num(apart), 4, axis=0))
