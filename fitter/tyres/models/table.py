"""The table tyre: friction over slip and load, with no formula between."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.symbolic.tracing import Value, element, position
from fitter.tyres.model import Forces, Model
from fitter.tyres.models import TABLE
from fitter.tyres.point import Point


@dataclass(frozen=True)
class Grid:
    """Fx/Fz at rising slips and loads [N]. It is bilinear inside, and holds its edges."""

    slips: tuple[float, ...]
    loads: tuple[float, ...]
    friction: tuple[tuple[float, ...], ...]
    """One line for each load."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "slips", tuple(map(float, self.slips)))
        object.__setattr__(self, "loads", tuple(map(float, self.loads)))
        object.__setattr__(self, "friction", tuple(tuple(map(float, x)) for x in self.friction))
        rising = np.all(np.diff(self.slips) > 0) and np.all(np.diff(self.loads) > 0)
        widths = {len(line) for line in self.friction}
        filled = len(self.friction) == len(self.loads) and widths == {len(self.slips)}
        if not (rising and filled and len(self.slips) > 1 and np.isfinite(self.friction).all()):
            raise DataError("A table needs rising slips and loads, and a friction value at each.")

    def scaled(self, friction: float, stiffness: float) -> "Grid":
        slips = tuple(slip * friction / stiffness for slip in self.slips)
        lines = tuple(tuple(friction * x for x in line) for line in self.friction)
        return Grid(slips, self.loads, lines)

    def without_offsets(self) -> "Grid":
        if not self.slips[0] <= 0 <= self.slips[-1]:
            raise DataError("The table does not reach zero slip, so its offset is unknown.")
        lines = [np.array(line) - np.interp(0, self.slips, line) for line in self.friction]
        return replace(self, friction=tuple(tuple(line.tolist()) for line in lines))


class LookUp(Model):
    """The model of one grid."""

    name = TABLE
    description = "table tyre"
    smooth = False
    stages = ()

    def __init__(self, grid: Grid) -> None:
        self.grid, self.slip_domain = grid, (grid.slips[0], grid.slips[-1])
        self.corners = {"kappa": grid.slips, "Fz": grid.loads}
        self.same_at_every_load = len(grid.loads) == 1

    @cached_property
    def vectors(self) -> Mapping[str, Array]:
        # The last line and column stand twice, so that an edge has a neighbour to blend with.
        friction = np.pad(self.grid.friction, ((0, 1), (0, 1)), mode="edge")
        nearest = sorted(sorted(self.grid.slips, key=abs)[:3])
        return {
            "slips": np.array(self.grid.slips, dtype=np.float64),
            "loads": np.array(self.grid.loads, dtype=np.float64),
            "friction": friction.ravel().astype(np.float64),
            "layout": np.array([friction.shape[1], nearest[0], nearest[-1]], dtype=np.float64),
        }

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        width, below_zero, above_zero = (element(c.layout, index) for index in (0.0, 1.0, 2.0))
        line = position(c.loads, at.Fz)
        row = np.floor(line)

        def friction(slip: Value) -> Value:
            place = position(c.slips, slip)
            column = np.floor(place)

            def along(first: Value) -> Value:
                left, right = element(c.friction, first), element(c.friction, first + 1)
                return left + (place - column) * (right - left)

            lighter, heavier = along(row * width + column), along((row + 1) * width + column)
            return lighter + (line - row) * (heavier - lighter)

        slope = (friction(above_zero) - friction(below_zero)) / (above_zero - below_zero)
        return Forces(Fx=at.Fz * friction(at.kappa), Kx=at.Fz * slope)
