"""The table tyre's grid: friction over slip and load, with no formula between."""

from dataclasses import dataclass

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError


@dataclass(frozen=True)
class Grid:
    """Fx/Fz at rising slips and loads [N]. It is bilinear inside, and holds its edges."""

    slips: tuple[float, ...]
    loads: tuple[float, ...]
    friction: tuple[tuple[float, ...], ...]
    """One line for each load."""

    def __post_init__(self) -> None:
        rising = np.all(np.diff(self.slips) > 0) and np.all(np.diff(self.loads) > 0)
        widths = {len(line) for line in self.friction}
        filled = len(self.friction) == len(self.loads) and widths == {len(self.slips)}
        if not (rising and filled and len(self.slips) > 1 and np.isfinite(self.friction).all()):
            raise DataError("A table needs rising slips and loads, and a friction value at each.")

    def friction_at(self, slip: Array, load: Array) -> Array:
        place = np.interp(load, self.loads, np.arange(len(self.loads)))
        return sum(
            np.maximum(1 - abs(place - index), 0) * np.interp(slip, self.slips, line)
            for index, line in enumerate(self.friction)
        )  # type: ignore[return-value]
