"""A description of how an input was read."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fitter.cards import Card, Shown
from fitter.measurement import CHANNELS, Measurement
from fitter.sweeps import levels

_HELD = {"Fz": None, "p": None, "gamma": 0.005, "alpha": 0.005}  # With the width of a level.


@dataclass(frozen=True)
class Inspection(Shown):
    """How one input was read: its columns, units, sweeps and rows left out."""

    measurement: Measurement
    unused_columns: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    """Of every column, in the order that numbers them."""

    def card(self) -> Card:
        card = self.measurement.card()
        unused = [f"Not used: {', '.join(self.unused_columns)}"] * bool(self.unused_columns)
        return card._replace(notes=[*card.notes, *unused])

    def summary(self) -> dict[str, Any]:
        """Return the object that `inspect` gives as JSON. Values are in SI."""
        data, reading = self.measurement, self.measurement.reading
        sweeps = self.sweeps()
        return {
            "name": data.name,
            "file": reading.file,
            "format": reading.format,
            "source": data.source,
            "rows_read": data.rows_read,
            "rows_kept": len(data),
            "left_out": dict(reading.left_out),
            "channels": [
                {
                    "name": name,
                    "column": reading.columns.get(name),
                    "read_as": reading.units.get(name),
                    "unit": CHANNELS[name].unit,
                    "low": float(values.min()),
                    "high": float(values.max()),
                }
                for name, values in data.channels.items()
                if name != "sweep" or name in reading.columns
            ],
            "unused_columns": list(self.unused_columns),
            "conditions": asdict(data.conditions),
            "levels": self.levels(),
            "sweeps": sweeps,
            "notes": list(reading.notes),
            "warnings": list(reading.warnings),
        }

    def levels(self) -> dict[str, list[float]]:
        """Return the levels of load, pressure, camber and, unless it was swept, slip angle."""
        data = self.measurement
        return {
            name: levels(data[name], data.sweep, width)[0].tolist()
            for name, width in _HELD.items()
            if name in data and name != self._swept()
        }

    def sweeps(self) -> list[dict[str, Any]]:
        """Return each sweep's number, rows, span of the swept slip and mean conditions."""
        data, swept = self.measurement, self._swept()
        order = np.argsort(data.sweep, kind="stable")
        numbers, starts, counts = np.unique(
            data.sweep[order], return_index=True, return_counts=True
        )
        columns = {
            "number": numbers,
            "rows": counts,
            "swept": np.full(len(numbers), swept),
            "low": np.minimum.reduceat(data[swept][order], starts),
            "high": np.maximum.reduceat(data[swept][order], starts),
        }
        for name in _HELD:
            if name in data and name != swept:
                columns[name] = np.add.reduceat(data[name][order], starts) / counts
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _swept(self) -> str:
        data = self.measurement
        slips = [name for name in ("kappa", "alpha") if name in data]
        return max(slips, key=lambda name: float(np.abs(np.diff(data[name])).sum()), default="t")
