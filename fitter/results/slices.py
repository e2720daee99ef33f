"""Measured rows, cut by the conditions at which they were held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitter.arrays import Array, Indices, Mask
from fitter.measurement import FRICTION_OF, Measurement, joined_sweeps
from fitter.sweeps import CONTROL, levels
from fitter.symbolic.tracing import Value
from fitter.tyres.point import INPUTS, OTHER_SLIP, OUTPUTS, Point, Span
from fitter.tyres.tyre import Tyre

MOST_SOURCES = 5
"""With more measurements than this, rows are told apart only by their kind of source."""
_SWEPT = {"kappa": 0.01, "alpha": np.radians(0.5)}  # The standard deviation within a sweep.
BLOCK = 16_384  # Rows. They stay in the cache, and one pass is not worth compiling for.


@dataclass(frozen=True, eq=False)
class Slice:
    """Rows of several measurements, by the names in `INPUTS` and `OUTPUTS`.

    An output that one of the measurements lacks is NaN there.
    """

    columns: Mapping[str, Any] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """What each number in the `source` column stands for."""
    held: Mapping[str, Array] = field(default_factory=dict)
    """The levels of each condition that `levelled` was asked for."""

    @classmethod
    def of(cls, parts: Sequence[Measurement], tyre: Tyre) -> "Slice":
        if not parts:
            return cls()
        names = [f"{part.name} ({part.source})" for part in parts]
        if len(parts) > MOST_SOURCES:
            names = [f"{part.source} data" for part in parts]
        sources = list(dict.fromkeys(names))
        tables = [_columns(part, tyre) for part in parts]
        usual = tyre.own_point._asdict() | dict.fromkeys(OUTPUTS, np.nan)
        columns: dict[str, Any] = {"sweep": joined_sweeps(parts)}
        for name in {name for table in tables for name in table}:
            given = [table[name] for table in tables if name in table]
            absent = given[0].mean() if usual[name] is None else usual[name]
            each = [t[name] if name in t else np.full(len(t["Fz"]), absent) for t in tables]
            columns[name] = np.concatenate(each) if len(each) > 1 else each[0]
        places = np.array([sources.index(name) for name in names], dtype=np.int8)
        return cls(columns | {"source": np.repeat(places, [len(p) for p in parts])}, sources)

    def __len__(self) -> int:
        return len(self.columns.get("Fz", ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns and len(self) > 0

    def take(self, rows: Mask | Indices | slice) -> "Slice":
        return replace(self, columns={name: x[rows] for name, x in self.columns.items()})

    def having(self, output: str) -> "Slice":
        if output not in self:
            return Slice()
        missing = np.isnan(self[output])
        return self.take(~missing) if missing.any() else self

    @property
    def point(self) -> Point:
        return Point(**{name: self[name] for name in INPUTS if name in self})

    def predicted(self, tyre: Tyre, output: str) -> Array:
        """Return a tyre's output at each row's own conditions."""
        blocks = (self.take(slice(i, i + BLOCK)) for i in range(0, len(self), BLOCK))
        return np.concatenate([tyre.forces(block.point, [output])[output] for block in blocks])

    def span(self, name: str) -> Span:
        return float(self[name].min()), float(self[name].max())

    def levelled(self, *names: str) -> "Slice":
        """Return the rows with the levels of some conditions, which any part of them keeps."""
        columns, held = dict(self.columns), dict(self.held)
        for name in filter(self.__contains__, names):
            gap = level_gap(name, float(self[name].max()))
            held[name], columns[f"{name} level"] = levels(self[name], self._sweep, gap)
        return replace(self, columns=columns, held=held)

    def level(self, name: str) -> Indices:
        """Return each row's place among `held[name]`."""
        return self.columns[f"{name} level"]

    def present(self, name: str) -> Indices:
        """Return the levels that these rows have."""
        return np.flatnonzero(np.bincount(self.level(name)))

    def nearest(self, name: str, value: float, *, keeping: str | None = None) -> "Slice":
        """Return the rows at the level nearest to `value`, if the condition was levelled.

        With `keeping`, only the levels that have the most levels of that condition compete.
        """
        if name not in self.held or not len(self):
            return self
        level, choices = self.level(name), self.present(name)
        if keeping and keeping in self.held:
            met = np.zeros((len(self.held[name]), len(self.held[keeping])), dtype=np.bool_)
            met[level, self.level(keeping)] = True
            choices = np.flatnonzero(met.sum(axis=1) == met.sum(axis=1).max())
        return self.take(level == choices[np.argmin(np.abs(self.held[name][choices] - value))])

    def at(self, name: str, value: float) -> "Slice":
        """Return the rows that were measured at `value` of a levelled condition, if any."""
        rows = self.nearest(name, value)
        missed = name in rows and abs(rows[name].mean() - value) > level_gap(name, value)
        return Slice() if missed else rows

    def cells(self, *names: str) -> list["Slice"]:
        """Return the rows of each combination of levels that was measured."""
        cell = np.zeros(len(self), dtype=np.intp)
        for name in filter(self.held.__contains__, names):
            cell = cell * len(self.held[name]) + self.level(name)
        return [self.take(cell == index) for index in np.unique(cell)]

    def sweeping(self, name: str) -> "Slice":
        """Return the sweeps that move the slip or the slip angle.

        Of those that move both, only the rows where the other one is near zero are kept.
        """
        if name not in self:
            return Slice()
        other = OTHER_SLIP[name]
        rows = (self._spread(name) > _SWEPT[name])[self._sweep]
        if other in self:
            resting = (self._spread(other) < _SWEPT[other])[self._sweep]
            rows &= resting | (np.abs(self[other]) < _SWEPT[other] / 2)
        return self.take(rows)

    @cached_property
    def _sweep(self) -> Indices:
        return self["sweep"].astype(np.intp, copy=False)

    def _spread(self, name: str) -> Array:
        counts = np.maximum(np.bincount(self._sweep), 1)
        mean, square = (np.bincount(self._sweep, self[name] ** n) / counts for n in (1, 2))
        return np.sqrt(np.maximum(square - mean**2, 0))


def level_gap(name: str, size: Value) -> Value:
    """Return how far apart two values of a condition, of about this size, are still one level."""
    return CONTROL[name].amount + CONTROL[name].share * size


def _columns(part: Measurement, tyre: Tyre) -> dict[str, Array]:
    """Return a measurement's inputs and outputs. One with no load is at the nominal load."""
    channels = {name: shown.channel for name, shown in INPUTS.items()} | {n: n for n in OUTPUTS}
    columns = {name: part[channel] for name, channel in channels.items() if channel in part}
    if "Fz" not in part:
        columns["Fz"] = np.full(len(part), tyre.nominal_load)
    return columns | {F: part[mu] * columns["Fz"] for F, mu in FRICTION_OF.items() if mu in part}
