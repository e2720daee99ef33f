"""An engineer's figures of one set, over loads, cambers and pressures."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.results.figures import Estimate, Figure
from fitter.results.fit import Fit
from fitter.text import Table, number
from fitter.tyres.point import CONDITIONS, INPUTS, Point

if TYPE_CHECKING:
    import pandas as pd


_EVEN = 0.2  # Of an interval: its two sides may differ by this much, and be shown as one.


class Metric(NamedTuple):
    """How one figure is shown."""

    label: str
    table: Literal["driving", "braking", "cornering", "steering", "load"]
    shown_unit: str = ""
    shown_per_si: float = 1.0

    @property
    def heading(self) -> str:
        return f"{self.label} [{self.shown_unit}]" if self.shown_unit else self.label


METRICS = {
    "peak_friction": Metric("Peak friction", "driving"),
    "peak_slip": Metric("Peak slip ratio", "driving"),
    "slip_stiffness": Metric("Slip stiffness/Fz", "driving"),
    "braking_friction": Metric("Braking peak", "braking"),
    "braking_slip": Metric("Braking peak slip ratio", "braking"),
    "locked_friction": Metric("Locked-wheel friction", "braking"),
    "lateral_friction": Metric("Lateral friction", "cornering"),
    "peak_slip_angle": Metric("Peak slip angle", "cornering", "°", 180 / np.pi),
    "cornering_stiffness": Metric("Cornering stiffness/Fz", "cornering", "1/rad"),
    "trail": Metric("Pneumatic trail", "steering", "mm", 1e3),
    "aligning_moment": Metric("Peak Mz", "steering", "N·m"),
    "camber_stiffness": Metric("Camber stiffness/Fz", "steering", "1/rad"),
    "load_sensitivity": Metric("Peak friction by load", "load", "1/kN", 1e3),
    "lateral_load_sensitivity": Metric("Lateral friction by load", "load", "1/kN", 1e3),
}


@dataclass(frozen=True, eq=False)
class Metrics(Shown):
    """A set's figures over loads, cambers and pressures, from `metrics`.

    Each array has one value for each condition, and NaN where it is undefined.

    Attributes
    ----------
    fit : Fit
        The set.
    conditions : Point
        `Fz` [N], `gamma` [rad] and `p` [Pa]. The pressure is None where the set has none.
    figures : dict of Figure
        Each has the arrays `value`, `low`, `high` and `extrapolated`. A set has those that its
        outputs allow: `peak_friction`, `peak_slip`, `slip_stiffness`, `braking_friction`,
        `braking_slip`, `locked_friction` and `lateral_friction` [-]; `peak_slip_angle` [rad];
        `cornering_stiffness` and `camber_stiffness` [1/rad]; `trail` [m]; `aligning_moment` [N·m];
        `load_sensitivity` and `lateral_load_sensitivity` [1/N]. Stiffnesses are per unit load.
    measured : dict of ndarray
        The same figures as read off the data, where it has a sweep at that condition.
    notes : tuple of str
        Remarks, such as that the set does not respond to camber.

    Examples
    --------
    >>> table = fitter.metrics("dry", loads="2kN:6kN:3")
    >>> table.conditions.Fz
    array([2000., 4000., 6000.])
    >>> table.figures["slip_stiffness"].value.round()
    array([19., 19., 19.])
    """

    fit: Fit
    conditions: Point
    figures: Mapping[str, Figure]
    measured: Mapping[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.conditions.Fz)

    def summary(self) -> list[dict[str, Any]]:
        """Return the figures as `--json` prints them.

        Returns
        -------
        list of dict
            One for each condition, in which each figure has its `value`, `low`, `high`,
            `extrapolated` and `measured`.

        Examples
        --------
        >>> round(table.summary()[0]["peak_slip"]["value"], 2)
        0.18
        """
        return [
            self._condition(index)
            | {
                name: asdict(figure.estimate(index)) | {"measured": self._measured(name, index)}
                for name, figure in self.figures.items()
            }
            for index in range(len(self))
        ]

    def rows(self) -> list[dict[str, Any]]:
        """Return the same as flat rows, with columns such as `trail` and `trail_low`."""
        rows = []
        for entry in self.summary():
            row = {name: entry[name] for name in CONDITIONS}
            for name in self.figures:
                row[name] = entry[name].pop("value")
                row |= {f"{name}_{part}": value for part, value in entry[name].items()}
            rows.append(row)
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """Return the figures as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each condition, with columns such as `trail` and `trail_low`, in SI units.

        Examples
        --------
        >>> table.to_frame()[["Fz", "locked_friction"]].round(2)
               Fz  locked_friction
        0  2000.0             0.91
        1  4000.0             0.91
        2  6000.0             0.91
        """
        import pandas as pd

        return pd.DataFrame(self.rows())

    def card(self) -> Card:
        inputs = self.fit.tyre.inputs
        shown = [
            name
            for name in CONDITIONS
            if (values := self.conditions.get(name)) is not None
            and (name in inputs or np.any(values))
        ]
        leading = [
            [INPUTS[name].shown(self.conditions.get(name)[index]) for name in shown]
            for index in range(len(self))
        ]
        tables = []
        for table in dict.fromkeys(METRICS[name].table for name in self.figures):
            names = [name for name in self.figures if METRICS[name].table == table]
            header = [INPUTS[name].label.capitalize() for name in shown]
            header += [text for name in names for text in (METRICS[name].heading, "data")]
            rows = [
                [*first, *(cell for name in names for cell in self._cells(name, index))]
                for index, first in enumerate(leading)
            ]
            tables.append(Table(header, rows, "r" * len(header)))
        marked = any(figure.extrapolated.any() for figure in self.figures.values())
        has_intervals = any(not np.isnan(figure.low).all() for figure in self.figures.values())
        footnotes = ["± is the fit's 95 % interval."] * has_intervals
        footnotes += ["* extrapolated: outside the measured slips or conditions"] * marked
        title = f"{self.fit.name}: {self.fit.tyre.description}"
        return Card(title, self.fit.tyre.range_sentence(), tables, self.notes, footnotes=footnotes)

    def _condition(self, index: int) -> dict[str, float | None]:
        members = ((name, self.conditions.get(name)) for name in CONDITIONS)
        return {name: None if x is None else float(x[index]) for name, x in members}

    def _measured(self, name: str, index: int) -> float | None:
        value = self.measured[name][index] if name in self.measured else np.nan
        return None if np.isnan(value) else float(value)

    def _cells(self, name: str, index: int) -> tuple[str, str]:
        scale, measured = METRICS[name].shown_per_si, self._measured(name, index)
        text = estimate_text(self.figures[name].estimate(index), scale)
        return text or "-", "" if measured is None else number(scale * measured)


def estimate_text(estimate: Estimate | None, scale: float = 1.0) -> str | None:
    """Return a figure with its interval, and a star if it is extrapolated."""
    if estimate is None or estimate.value is None:
        return None
    text = number(scale * estimate.value)
    if estimate.low is not None and estimate.high is not None:
        above = scale * (estimate.high - estimate.value)
        below = scale * (estimate.value - estimate.low)
        lopsided = abs(above - below) > _EVEN * (above + below)
        width = f"± {number((above + below) / 2, 2)}"
        width = f"+{number(above, 2)} −{number(below, 2)}" if lopsided else width
        if estimate.bias:
            way, end = ("up", estimate.high) if above > below else ("down", estimate.low)
            width = f"(true: {way} to {number(scale * end)})"
        text += f" {width}"
    return text + "*" * estimate.extrapolated
