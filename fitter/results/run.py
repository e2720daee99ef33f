"""One simulated run of a vehicle: its figures and its time series."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.files import write_file
from fitter.findings import Finding, lines
from fitter.measurement import WHEELS
from fitter.records import to_record
from fitter.text import Table, number
from fitter.units import GRAVITY

if TYPE_CHECKING:
    import pandas as pd


class Display(NamedTuple):
    """How a figure is shown."""

    label: str
    unit: str
    per_si: float
    """The size of one SI unit in `unit`."""


VEHICLE_SERIES = {
    "time": "s",
    "distance": "m",
    "speed": "m/s",
    "acceleration": "m/s^2",
    "throttle": "-",
    "brake": "-",
    "gear": "-",
    "engine_speed": "rad/s",
    "engine_torque": "N*m",
}
WHEEL_SERIES = {
    "slip": "-",
    "load": "N",
    "force": "N",
    "torque": "N*m",  # The tyre's force times the rolling radius.
    "slip_power": "W",
    "wheel_speed": "rad/s",
    "brake_torque": "N*m",
}
TURNING_SERIES = {
    "steer": "rad",
    "yaw_rate": "rad/s",
    "sideslip": "rad",
    "lateral_acceleration": "m/s^2",
    "x": "m",
    "y": "m",
    "yaw": "rad",
}
TURNING_WHEEL_SERIES = {"slip_angle": "rad", "side_force": "N", "camber": "rad"}
SERIES_GROUPS = VEHICLE_SERIES | WHEEL_SERIES | TURNING_SERIES | TURNING_WHEEL_SERIES
BY_WHEEL = WHEEL_SERIES | TURNING_WHEEL_SERIES
SERIES = {
    f"{name}{suffix}": unit
    for name, unit in SERIES_GROUPS.items()
    for suffix in ([f"_{wheel}" for wheel in WHEELS] if name in BY_WHEEL else [""])
}
"""The name and unit of each series. A wheel's is named like `slip_fl`."""

_DEGREES = 180 / np.pi
TURNING_FIGURES = {
    "peak_lateral_acceleration": Display("Peak lateral acceleration", "m/s²", 1.0),
    "peak_yaw_rate": Display("Peak yaw rate", "°/s", _DEGREES),
    "peak_sideslip": Display("Peak sideslip", "°", _DEGREES),
    "final_yaw": Display("Final heading, to the left", "°", _DEGREES),
    "final_offset": Display("Final offset, to the left", "m", 1.0),
    "peak_path_error": Display("Peak distance from the path", "m", 1.0),
    "peak_steer": Display("Peak steer angle", "°", _DEGREES),
    "steady_yaw_rate": Display("Steady yaw rate", "°/s", _DEGREES),
    "steady_lateral_acceleration": Display("Steady lateral acceleration", "m/s²", 1.0),
    "steady_sideslip": Display("Steady sideslip", "°", _DEGREES),
    "yaw_rate_gain": Display("Yaw rate over steer angle", "1/s", 1.0),
    "response_time": Display("Response time of the yaw rate", "s", 1.0),
    "overshoot": Display("Overshoot of the yaw rate", "%", 100.0),
    "understeer_gradient": Display("Understeer gradient", "°/g", GRAVITY * _DEGREES),
    "max_lateral_acceleration": Display("Limit lateral acceleration", "m/s²", 1.0),
    "limiting_axle": Display("Limiting axle", "", 1.0),
    "limit_speed": Display("Limit speed", "m/s", 1.0),
    "lap_time": Display("Lap time at the limit", "s", 1.0),
    "yaw_rate_ratio_early": Display("Yaw rate 1 s after the steering, of its peak", "%", 100.0),
    "yaw_rate_ratio_late": Display("Yaw rate 1.75 s after the steering, of its peak", "%", 100.0),
    "lateral_displacement": Display("Offset 1.07 s into the steering", "m", 1.0),
    "yaw_rate_deviation": Display("Excess yaw rate 1 s into braking, to the left", "°/s", _DEGREES),
    "yaw_deviation": Display("Excess heading 1 s into braking, to the left", "°", _DEGREES),
    "braking_distance": Display("Distance under braking", "m", 1.0),
}
"""The keys that `Run.figures` may have."""
_RUN_FIGURES = {
    "distance": "m",
    "duration": "s",
    "start_speed": "m/s",
    "final_speed": "m/s",
    "top_speed": "m/s",
    "peak_acceleration": "m/s²",
    "peak_deceleration": "m/s²",
}
_LEAST_ENERGY = 50.0  # J. Less would be shown as 0.0 kJ.


@dataclass(frozen=True, kw_only=True)
class Run(Shown):
    """One simulated run, in SI units. A share is a part of the time, from 0 to 1."""

    name: str
    """The name of the set."""
    vehicle: str
    run: str
    brakes: str
    distance: float
    duration: float
    start_speed: float
    final_speed: float
    top_speed: float
    peak_acceleration: float
    peak_deceleration: float
    locked_share: float
    """Of the time above 3 m/s, with any wheel at κ < −0.9."""
    extrapolated_share: float
    """Of the time in motion, with any wheel outside its tyre's measured slips or loads."""
    outside_slips_share: float
    outside_loads_share: float
    step: float
    error: Mapping[str, float] | None = None
    """The estimated integration error of `distance`, `duration`, `final_speed` and any peaks."""
    energy: Mapping[str, float] = field(default_factory=dict)
    """The `engine` work [J], and where it went: each loss, and gains of stored energy."""
    wheels: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    """Each wheel's load, radii, contact patch and rolling resistance, standing on the level."""
    sets: tuple[str, ...] = ()
    """The sets that were under the wheels, where a wheel or the road named any."""
    spun: bool = False
    """Whether the rear axle's slip angle passed 30°."""
    figures: Mapping[str, float | str | None] = field(default_factory=dict)
    """Of a run that turns: some of `TURNING_FIGURES`. None is one that it did not reach."""
    findings: tuple[Finding, ...] = ()
    series: Mapping[str, Array] = field(default_factory=dict, repr=False, compare=False)
    """An array for each name in `SERIES`."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return lines(self.findings, "warning")

    @property
    def notes(self) -> tuple[str, ...]:
        return lines(self.findings, "note")

    @property
    def tyres(self) -> str:
        """What was under the wheels, for a title."""
        return " and ".join(self.sets or [self.name])

    def card(self, *, verbose: bool = False) -> Card:
        """With `verbose`, it also has the integration errors and the energies."""
        braked = f", brakes {self.brakes}" if self.series["brake"].any() else ""
        title = f"{self.tyres} on {self.vehicle}: {self.run}{braked}"
        energy = {
            name: f"{j / 1e3:.1f}" for name, j in self.energy.items() if abs(j) >= _LEAST_ENERGY
        }
        balance = Table(["Energy", *energy], [["kJ", *energy.values()]], "l" + "r" * len(energy))
        tables = [self._figure_table(verbose), *[balance] * bool(verbose and energy)]
        return Card(title, "", tables, self.notes, warnings=self.warnings)

    def _figure_table(self, with_errors: bool) -> Table:
        errors = self.error if self.error and with_errors else {}
        values = to_record(self)
        rows = [
            [
                name.replace("_", " ").capitalize(),
                f"{values[name]:z.2f}",
                unit,
                f"± {number(errors[name], 1)}" if errors.get(name) else "",
            ]
            for name, unit in _RUN_FIGURES.items()
        ]
        for name, value in self.figures.items():
            label, unit, factor = TURNING_FIGURES[name]
            shown = f"{factor * value:z.2f}" if isinstance(value, float) else value or "-"
            error = f"± {number(factor * errors[name], 1)}" if errors.get(name) else ""
            rows.append([label, shown, unit, error])
        rows.append(["A wheel locked", f"{100 * self.locked_share:.0f}", "%", ""])
        rows.append(["Outside the measured range", f"{100 * self.extrapolated_share:.0f}", "%", ""])
        return Table(["", "Value", "", "Integration error"], rows, "lr")

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        return to_record(self) | {"warnings": self.warnings, "notes": self.notes}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(dict(self.series))

    def write_csv(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the time series, in the units of `SERIES`."""
        write_file(path, self.csv_bytes(), replace=force)

    def csv_bytes(self) -> bytes:
        """Return what `write_csv` writes."""
        line = ",".join(["%.10g"] * len(self.series)) + "\n"
        rows = np.column_stack(list(self.series.values())) + 0.0  # Adding zero turns −0 into 0.
        texts = [(line % tuple(row.tolist())).encode() for row in rows]
        return b"".join([f"{','.join(self.series)}\n".encode(), *texts])
