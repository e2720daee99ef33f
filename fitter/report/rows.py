"""The measured rows behind a picture, with the conditions at which they were held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitter.arrays import Array, Indices, Mask
from fitter.measurement import Measurement
from fitter.report.sheet import MARKERS
from fitter.sweeps import levels
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre

OUTPUTS = ("Fx", "Fy", "Mz", "Mx", "My")
_LEVEL_GAPS = {"kappa": 0.02, "alpha": np.radians(0.5), "gamma": np.radians(0.4)}
_SWEPT = {"kappa": 0.01, "alpha": np.radians(0.5)}  # The standard deviation within a sweep.


@dataclass(frozen=True, eq=False)
class Rows:
    """Every measurement end to end. An output that one of them lacks is NaN there."""

    columns: Mapping[str, Any] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """What each number in the `source` column stands for."""
    held: Mapping[str, Array] = field(default_factory=dict)
    """The levels of each condition that `levelled` was asked for."""

    @classmethod
    def of(cls, parts: Sequence[Measurement], tyre: Tyre) -> "Rows":
        if not parts:
            return cls()
        names = [f"{part.name} ({part.source})" for part in parts]
        if len(parts) > len(MARKERS):
            names = [f"{part.source} data" for part in parts]
        sources = list(dict.fromkeys(names))
        absent = {"Fz": tyre.nominal_load, "kappa": 0.0, "alpha": 0.0, "gamma": 0.0}
        absent |= {"p": tyre.coefficients.get("INFLPRES", 0.0)}
        absent |= {"Vx": tyre.coefficients.get("LONGVL", 0.0)} | dict.fromkeys(OUTPUTS, np.nan)
        tables, sweeps = [], 0
        for part, name in zip(parts, names, strict=True):
            table = {**part.channels, "sweep": part.sweep + sweeps}
            table["source"] = np.full(len(part), sources.index(name), dtype=np.int8)
            if "Fz" not in part:
                table["Fx"] = part["mu"] * tyre.nominal_load
            tables.append(table)
            sweeps = int(table["sweep"].max())
        kept = {name for table in tables for name in table if name in absent}
        columns: dict[str, Any] = {}
        for name in kept | {"Fz", "kappa", "sweep", "source"}:
            each = [
                t[name] if name in t else np.full(len(t["sweep"]), absent[name]) for t in tables
            ]
            columns[name] = np.concatenate(each) if len(each) > 1 else each[0]
        return cls(columns, sources)

    def __len__(self) -> int:
        return len(self.columns.get("Fz", ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns and len(self) > 0

    def take(self, rows: Mask | Indices | slice) -> "Rows":
        return replace(self, columns={name: x[rows] for name, x in self.columns.items()})

    def having(self, output: str) -> "Rows":
        if output not in self:
            return Rows()
        missing = np.isnan(self[output])
        return self.take(~missing) if missing.any() else self

    @property
    def point(self) -> Point:
        return Point(**{name: self[name] for name in Point._fields if name in self})

    def span(self, name: str) -> tuple[float, float]:
        return float(self[name].min()), float(self[name].max())

    def levelled(self, *names: str) -> "Rows":
        """Return the rows with the levels of some conditions, which any part of them keeps."""
        columns, held = dict(self.columns), dict(self.held)
        for name in filter(self.__contains__, names):
            gap = 0.03 * float(self["p"].max()) if name == "p" else _LEVEL_GAPS.get(name)
            held[name], level = levels(self[name], self._sweep, gap)
            columns[f"{name} level"] = level
        return replace(self, columns=columns, held=held)

    def level(self, name: str) -> Indices:
        """Return each row's place among `held[name]`."""
        return self.columns[f"{name} level"]

    def present(self, name: str) -> Indices:
        """Return the levels that these rows have."""
        return np.flatnonzero(np.bincount(self.level(name)))

    def nearest(self, name: str, value: float, *, keeping: str | None = None) -> "Rows":
        """Return the rows at the level nearest to `value`.

        With `keeping`, only the levels that have the most levels of that condition compete.
        """
        if name not in self:
            return self
        level, choices = self.level(name), self.present(name)
        if keeping and keeping in self.held:
            met = np.zeros((len(self.held[name]), len(self.held[keeping])), dtype=np.bool_)
            met[level, self.level(keeping)] = True
            choices = np.flatnonzero(met.sum(axis=1) == met.sum(axis=1).max())
        return self.take(level == choices[np.argmin(np.abs(self.held[name][choices] - value))])

    def sweeping(self, name: str) -> "Rows":
        """Return the sweeps that move the slip or the slip angle.

        Of those that move both, only the rows where the other one is near zero are kept.
        """
        if name not in self:
            return Rows()
        other = "alpha" if name == "kappa" else "kappa"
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
