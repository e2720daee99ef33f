"""A tyre as a value: its model, its coefficients and the ranges that they hold for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.errors import DataError, unknown
from fitter.tyres.models import ANY_LOAD, MODELS, TABLE, find_model, is_whole
from fitter.tyres.pacejka import DEFAULT_LOAD
from fitter.tyres.point import Point
from fitter.tyres.table import Grid

# A whole tyre has an output when any of these coefficients is not zero.
_OUTPUT_TERMS = {"Fx": "PDX1", "Fy": "PDY1", "Mz": "QDZ", "Mx": "QSX", "My": "QSY1"}
_WORTH_COMPILING = 250_000  # Points. Below this, loading Numba costs more than it saves.


@dataclass(frozen=True)
class Tyre(Shown):
    """Coefficients may be given in any letter case. Those left out take their defaults."""

    model: str
    coefficients: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The measured span of `Fz`, `kappa`, `alpha`, `gamma` and `p`, where known."""
    nominal_load: float = DEFAULT_LOAD
    """The load [N] that characteristics refer to. Fz_nom or FNOMIN sets it, if there is one."""
    properties: Mapping[str, float] = field(default_factory=dict)
    """Known values that forces do not depend on, by .tir key, such as VERTICAL_STIFFNESS."""
    grid: Grid | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.model == TABLE) != (self.grid is not None):
            raise DataError("A table tyre, and no other, holds a grid. Build it from data.")
        values = {} if self.grid else _checked(self.model, self.coefficients)
        nominal = values.get("Fz_nom", values.get("FNOMIN", self.nominal_load))
        if not 0 < nominal < math.inf:
            raise DataError(f"The nominal load must be above 0 N, not {nominal}.")
        ranges = {name: (float(low), float(high)) for name, (low, high) in self.ranges.items()}
        if not ranges.get("Fz", ANY_LOAD)[1] > 0:
            raise DataError(f"The load range must reach above 0 N, not {ranges['Fz']}.")
        object.__setattr__(self, "coefficients", values)
        object.__setattr__(self, "ranges", ranges)
        object.__setattr__(self, "nominal_load", float(nominal * values.get("LFZO", 1)))

    @property
    def outputs(self) -> tuple[str, ...]:
        """Which of Fx, Fy, Mz, Mx and My this tyre has."""
        if not is_whole(self.model):
            return ("Fx",)
        used = [name for name, value in self.coefficients.items() if value]
        return tuple(
            output
            for output, stem in _OUTPUT_TERMS.items()
            if any(name.startswith(stem) for name in used)
        )

    @property
    def held_loads(self) -> tuple[float, float]:
        """The loads [N] beyond which the load terms are held."""
        low, high = self.ranges.get("Fz", ANY_LOAD)
        return max(low, ANY_LOAD[0]), max(high, ANY_LOAD[0])

    def fx(self, slip: ArrayLike, load: ArrayLike) -> Array:
        """Return the force [N] in straight, upright running. Slip κ and load [N] broadcast."""
        return self.forces(Point(load, slip), ["Fx0"])["Fx0"]

    def friction(self, slip: ArrayLike, load: ArrayLike | None = None) -> Array:
        """Return Fx/Fz, at the nominal load unless one is given."""
        load = np.asarray(self.nominal_load if load is None else load, dtype=np.float64)
        return self.fx(slip, load) / np.maximum(load, ANY_LOAD[0])

    def forces(
        self, at: Point, outputs: Sequence[str] | None = None, *, star: bool = False
    ) -> dict[str, Array]:
        """Return forces [N] and moments [N·m] at a point whose members broadcast.

        `outputs` defaults to all that the tyre has; `Kx` and `Ky` are the slip stiffnesses.
        With `star`, a whole tyre takes tan α and sin γ in place of the angles.
        """
        outputs = tuple(self.outputs if outputs is None else outputs)
        at = Point(*(x if x is None else np.asarray(x, dtype=np.float64) for x in at))
        shape = np.broadcast(*(x for x in at if x is not None)).shape
        if self.grid:
            friction = self.grid.friction_at(at.kappa, at.Fz)
            return dict.fromkeys(outputs, friction * np.maximum(at.Fz, 0))
        model = MODELS[self.model]
        convention = {"star": True} if star and model.whole else {}
        if math.prod(shape) >= _WORTH_COMPILING:
            from fitter.tyres.bulk import bulk_forces

            values = bulk_forces(model, self.coefficients, at, outputs, self.held_loads, convention)
        else:
            values = model.forces(self.coefficients, at, outputs, self.held_loads, **convention)
        return {
            name: value if np.shape(value) == shape else value + np.zeros(shape)
            for name, value in zip(outputs, values, strict=True)
        }

    def magic_keys(self) -> dict[str, float] | None:
        """Return the coefficients as .tir keys, or None if this is no Magic Formula."""
        convert = None if self.grid else MODELS[self.model].magic_keys
        if convert is None:
            return None
        return {"FNOMIN": self.nominal_load} | convert(SimpleNamespace(**self.coefficients))

    def card(self) -> Card:
        from fitter.tyres.display import tyre_card

        return tyre_card(self)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Tyre":
        grid = record.get("grid")
        if grid:
            lines = tuple(tuple(line) for line in grid["friction"])
            grid = Grid(tuple(grid["slips"]), tuple(grid["loads"]), lines)
        return cls(**{**record, "grid": grid})


def _checked(model_name: str, given: Mapping[str, float]) -> dict[str, float]:
    if model_name not in MODELS:
        raise unknown("model", model_name, [*MODELS, TABLE])
    model = find_model(model_name)
    values = {k.name: k.default for k in model.coefficients}
    values |= {model.spelling(name): float(value) for name, value in given.items()}
    for k in model.coefficients:
        value = values[k.name]
        if not math.isfinite(value):
            raise DataError(f"{k.name} must be a finite number, not {value}.")
        if (k.positive and value <= 0) or (k.upper < 0 <= value):
            side = "above" if k.positive else "below"
            raise DataError(f"{k.name} ({k.meaning}) must be {side} 0, not {value:g}.")
    return values
