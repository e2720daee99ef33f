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
    """How one input was read, from `inspect`. Print it to see its columns and their ranges.

    Attributes
    ----------
    measurement : Measurement
        The data. Its `reading` has the columns, the units and the rows left out.
    unused_columns : tuple of str
        The headings of the columns that were not read.
    headings : tuple of str
        Of every column, in the order that numbers them.

    Examples
    --------
    >>> (found,) = fitter.inspect("sample_data/rig_sweeps.csv")
    >>> found.headings
    ('Time [s]', 'Slip [-]', 'Fz [N]', 'Fx [N]')
    """

    measurement: Measurement
    unused_columns: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()

    def card(self) -> Card:
        card = self.measurement.card()
        unused = [f"Not used: {', '.join(self.unused_columns)}"] * bool(self.unused_columns)
        return card._replace(notes=[*card.notes, *unused])

    def summary(self) -> dict[str, Any]:
        """Return what `--json` prints.

        Returns
        -------
        dict
            The channels with their ranges in SI units, the levels, the sweeps and the rows left
            out.

        Examples
        --------
        >>> found.summary()["rows_kept"]
        2000
        """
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
        """Return the values at which the test held each condition.

        Returns
        -------
        dict of list of float
            Those that it has of `Fz` [N], `p` [Pa], `gamma` [rad] and, unless it was swept, `alpha`
            [rad].

        Examples
        --------
        >>> [round(load, -2) for load in found.levels()["Fz"]]
        [2000.0, 3000.0, 4000.0, 5000.0, 6000.0]
        """
        data = self.measurement
        return {
            name: levels(data[name], data.sweep, width)[0].tolist()
            for name, width in _HELD.items()
            if name in data and name != self._swept()
        }

    def sweeps(self) -> list[dict[str, Any]]:
        """Describe each sweep.

        Returns
        -------
        list of dict
            Its `number` and `rows`, the slip that was `swept` from `low` to `high`, and the mean of
            each condition, in SI units.

        Examples
        --------
        >>> first = found.sweeps()[0]
        >>> first["swept"], round(first["low"], 1), round(first["high"], 1)
        ('kappa', -0.3, 0.3)
        """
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
