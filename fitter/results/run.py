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
    "yaw_rate_gain": Display("Yaw rate gain", "1/s", 1.0),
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
AGAINST_LOG = "against-log"
"""The code of the finding that gives the error of a run that follows a log."""
_LEAST_ENERGY = 50.0  # J. Less would be shown as 0.0 kJ.


@dataclass(frozen=True, kw_only=True)
class Run(Shown):
    """One simulated run of a vehicle, from `simulate`. A share is from 0 to 1.

    Attributes
    ----------
    name, vehicle, run, brakes : str
        The names of the set, the vehicle, the manoeuvre and the brake regulator.
    sets : tuple of str
        The sets under the wheels, where a wheel or the road named any.
    tyres : str
        The sets that it ran on, in words.
    distance : float
        Along the path [m].
    duration : float
        Time [s].
    start_speed, final_speed, top_speed : float
        Speeds [m/s].
    peak_acceleration, peak_deceleration : float
        Along the path [m/s²]. Neither is negative.
    figures : dict
        For a run that turns: figures such as `peak_yaw_rate` [rad/s] and `understeer_gradient` [rad
        per m/s²], in SI units. None is one that it did not reach.
    spun : bool
        Whether the rear axle's slip angle passed 30°.
    locked_share : float
        Of the time above 3 m/s, with any wheel at κ < −0.9.
    extrapolated_share : float
        Of the time in motion, with any wheel outside its set's measured slips or loads.
    outside_slips_share, outside_loads_share : float
        The same for the slips alone, and for the loads alone.
    step : float
        The integration step [s].
    error : dict of float or None
        The estimated integration error of `distance`, `duration`, `final_speed` and any peaks, in
        their own units.
    energy : dict of float
        The `engine` work [J], and where it went: each loss, and the gains of stored energy.
    wheels : dict of dict
        Each wheel's load [N], radii and contact patch [m] and rolling resistance, at rest.
    series : dict of ndarray
        The time series, in SI units and positive forwards and to the left: `time`, `speed`,
        `yaw_rate` and so on. A wheel's is named like `slip_fl`, for the front left.
        `fitter.results.run.SERIES` lists each with its unit.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    warnings, notes : tuple of str
        The findings that need attention, and those that need none, as sentences.

    Examples
    --------
    >>> run = fitter.simulate("wet", speed="80 km/h", brakes="locked")
    >>> round(run.distance), round(run.series["slip_fl"].min())
    (40, -1)
    """

    name: str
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
    extrapolated_share: float
    outside_slips_share: float
    outside_loads_share: float
    step: float
    error: Mapping[str, float] | None = None
    energy: Mapping[str, float] = field(default_factory=dict)
    wheels: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    sets: tuple[str, ...] = ()
    spun: bool = False
    figures: Mapping[str, float | str | None] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    series: Mapping[str, Array] = field(default_factory=dict, repr=False, compare=False)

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
        manoeuvre = "replay of a log" if self.run == "trace" else self.run
        title = f"{self.tyres} on {self.vehicle}: {manoeuvre}{braked}"
        against_log = " ".join(x.text for x in self.findings if x.code == AGAINST_LOG)
        notes = lines([x for x in self.findings if x.code != AGAINST_LOG], "note")
        energy = {
            name: f"{j / 1e3:.1f}" for name, j in self.energy.items() if abs(j) >= _LEAST_ENERGY
        }
        balance = Table(["Energy", *energy], [["kJ", *energy.values()]], "l" + "r" * len(energy))
        tables = [self._figure_table(verbose), *[balance] * bool(verbose and energy)]
        return Card(title, against_log, tables, notes, warnings=self.warnings)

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
        rows.append(["A wheel locked, above 3 m/s", f"{100 * self.locked_share:.0f}", "%", ""])
        rows.append(["Outside the measured range", f"{100 * self.extrapolated_share:.0f}", "%", ""])
        return Table(["", "Value", "", "Integration error"], rows, "lr")

    def summary(self) -> dict[str, Any]:
        """Return all but the time series, as `--json` prints it.

        Returns
        -------
        dict

        Examples
        --------
        >>> run.summary()["vehicle"]
        'sedan'
        """
        return to_record(self) | {"warnings": self.warnings, "notes": self.notes}

    def to_frame(self) -> "pd.DataFrame":
        """Return the time series as a table.

        Returns
        -------
        pandas.DataFrame
            A column for each of `series`, in SI units.

        Examples
        --------
        >>> list(run.to_frame().columns[:3])
        ['time', 'distance', 'speed']
        """
        import pandas as pd

        return pd.DataFrame(dict(self.series))

    def write_csv(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the time series as CSV, in SI units.

        Parameters
        ----------
        path : str or path
            The file to write.
        force : bool, default False
            Replace a file that exists.

        Examples
        --------
        >>> run.write_csv("stop.csv")
        """
        write_file(path, self.csv_bytes(), replace=force)

    def csv_bytes(self) -> bytes:
        """Return what `write_csv` writes."""
        line = ",".join(["%.10g"] * len(self.series)) + "\n"
        rows = np.column_stack(list(self.series.values())) + 0.0  # Adding zero turns −0 into 0.
        texts = [(line % tuple(row.tolist())).encode() for row in rows]
        return b"".join([f"{','.join(self.series)}\n".encode(), *texts])
