"""Measured samples in SI units and ISO signs, with where they came from."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import Array, Indices, Mask
from fitter.cards import Card, Shown
from fitter.findings import PYTHON, Finding, lines, speaking
from fitter.records import from_record, to_record
from fitter.sweeps import find_sweeps
from fitter.text import Table, number

if TYPE_CHECKING:
    import pandas as pd

SourceKind = Literal["rig", "fem", "brush", "log"]


class Channel(NamedTuple):
    meaning: str
    unit: str


WHEELS = {"fl": "front left", "fr": "front right", "rl": "rear left", "rr": "rear right"}
FRICTION_OF = {"Fx": "mu", "Fy": "mu_y"}
LOG_CHANNELS = {
    "speed": Channel("the vehicle's forward speed", "m/s"),
    "lateral_velocity": Channel("its speed to the left", "m/s"),
    "sideslip": Channel("the angle from its heading to its velocity, positive to the left", "rad"),
    "yaw_rate": Channel("yaw rate, positive to the left", "rad/s"),
    "steer": Channel("mean angle of the steered road wheels, positive to the left", "rad"),
    "steering_wheel": Channel("steering-wheel angle, positive to the left", "rad"),
    "steer_command": Channel("a steering input in any units, as a servo gets it", "-"),
    "x": Channel("position on the ground", "m"),
    "y": Channel("position on the ground, to the left of x", "m"),
    "latitude": Channel("latitude, positive to the north", "rad"),
    "longitude": Channel("longitude, positive to the east", "rad"),
    "heading": Channel("the angle from x or the east to its nose, positive to the left", "rad"),
    "roll": Channel("its lean against the level, positive with its left side up", "rad"),
    "ax": Channel("forward acceleration", "m/s^2"),
    "ay": Channel("acceleration to the left", "m/s^2"),
    **{
        f"wheel_speed_{w}": Channel(f"spin of the {name} wheel", "rad/s")
        for w, name in WHEELS.items()
    },
    **{
        f"tread_speed_{w}": Channel(f"{name} spin × the logger's radius", "m/s")
        for w, name in WHEELS.items()
    },
    "throttle": Channel("throttle travel, from 0 to 1", "-"),
    "brake": Channel("brake pedal travel, from 0 to 1", "-"),
    "brake_pressure": Channel("brake line pressure", "Pa"),
    "gear": Channel("gear; 0 is neutral", "-"),
    "lap": Channel("lap number", "-"),
}
"""What a vehicle's log may have beside the time `t`."""
POSE_SOURCE = "(the pose)"
"""Stands for the column of a channel that was worked out from a position and a heading."""

CHANNELS = {
    "kappa": Channel("longitudinal slip, positive in driving", "-"),
    "Fz": Channel("vertical load, positive", "N"),
    "Fx": Channel("longitudinal force", "N"),
    "mu": Channel("Fx/Fz, only where the load is unknown", "-"),
    "mu_y": Channel("Fy/Fz, only where the load is unknown", "-"),
    "alpha": Channel("slip angle", "rad"),
    "gamma": Channel("camber", "rad"),
    "p": Channel("inflation pressure", "Pa"),
    "Vx": Channel("road speed", "m/s"),
    "t": Channel("time", "s"),
    "Fy": Channel("lateral force", "N"),
    "Mz": Channel("aligning moment", "N*m"),
    "Mx": Channel("overturning moment", "N*m"),
    "My": Channel("rolling-resistance moment", "N*m"),
    "loaded_radius": Channel("loaded radius", "m"),
    "effective_radius": Channel("effective rolling radius", "m"),
    "temperature": Channel("tread temperature", "degC"),
    "weight": Channel("the user's weight for the row", "-"),
    "sweep": Channel("sweep number, from 1", "-"),
    **LOG_CHANNELS,
}
CONDITION_OF = {"p": "pressure", "Vx": "speed", "temperature": "temperature"}
"""The channels that are also a field of `Conditions`."""


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What was tested, and how. None where unknown."""

    tyre: str | None = None
    size: str | None = None
    surface: str | None = None
    pressure: float | None = None  # Pa
    speed: float | None = None  # m/s
    temperature: float | None = None  # degC


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file was read. Rows read equal rows kept plus the rows left out."""

    file: str | None = None
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each channel, the column that it came from."""
    units: Mapping[str, str] = field(default_factory=dict)
    """For each channel, the unit that it was converted from."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows dropped, by reason."""
    findings: tuple[Finding, ...] = ()
    """Notes on readings that we chose, such as unlabelled percent, and warnings."""
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def notes(self) -> tuple[str, ...]:
        return lines(self.findings, "note")

    @property
    def warnings(self) -> tuple[str, ...]:
        return lines(self.findings, "warning")

    def to_dict(self) -> dict[str, Any]:
        """Return it as JSON holds it: the findings, and the same as sentences."""
        with speaking(PYTHON):
            return to_record(self) | {"notes": self.notes, "warnings": self.warnings}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Reading":
        return from_record(cls, record, strict=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement(Shown):
    """Measured samples in SI units and ISO signs, in the order in which they were recorded.

    `read` and `read_log` make one. `data["Fz"]` is a channel, `"Fz" in data` tells whether it is
    there, and `len(data)` is the number of rows. Every value is finite.

    Longitudinal data has `kappa` [-] with `Fx` and `Fz` [N], or with the friction `mu` alone.
    Lateral data has `alpha` [rad] with `Fy` [N] or `Mz` [N·m] and `Fz`, or with `mu_y` alone. A log
    has a rising time `t` [s]. `fitter.measurement.CHANNELS` lists every channel and its unit.

    Attributes
    ----------
    channels : dict of ndarray
        The samples, by channel.
    name : str
        By default, the file's name without its ending.
    source : {"rig", "fem", "brush", "log"}
        Where the data comes from.
    conditions : Conditions
        The `tyre`, `size`, `surface`, `pressure` [Pa], `speed` [m/s] and `temperature` [°C] of the
        test. Each is None if unknown.
    reading : Reading
        The `file`, the `columns` and `units` that were read, the rows `left_out` by reason, and the
        `findings`.
    rows_read : int
        The rows kept and the rows left out, together.
    sweep : ndarray of int
        Each row's sweep number, from 1.
    digest : str
        A hash of the samples, which is equal for equal data from any file.

    Examples
    --------
    >>> (data,) = fitter.read("sample_data/rig_sweeps.csv")
    >>> data.name, len(data), int(data.sweep.max())
    ('rig_sweeps', 2000, 10)
    """

    channels: Mapping[str, Array] = field(repr=False)
    name: str = "data"
    source: SourceKind = "rig"
    conditions: Conditions = Conditions()
    reading: Reading = Reading()

    def __len__(self) -> int:
        return len(next(iter(self.channels.values())))

    def __getitem__(self, channel: str) -> Array:
        return self.channels[channel]

    def __contains__(self, channel: str) -> bool:
        return channel in self.channels

    @property
    def rows_read(self) -> int:
        return len(self) + sum(self.reading.left_out.values())

    @cached_property
    def sweep(self) -> Indices:
        """Each row's sweep number, from 1: the `sweep` channel, else found from the data."""
        if "sweep" in self:
            return self["sweep"].astype(np.intp)
        return find_sweeps(self.channels)

    @cached_property
    def digest(self) -> str:
        """A hash of the samples, equal for equal data whatever file held it."""
        digest = hashlib.sha256()
        for name in sorted(self.channels):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self[name], dtype="<f8").data)
        return digest.hexdigest()

    def has_force(self, force: str) -> bool:
        """Tell whether it has Fx or Fy, either with the load or as a friction."""
        return FRICTION_OF[force] in self or (force in self and "Fz" in self)

    def with_channels(self, channels: Mapping[str, Array]) -> "Measurement":
        """Return a copy with channels added or replaced.

        Parameters
        ----------
        channels : dict of ndarray
            A finite value for every row, in SI units and ISO signs. They are not checked.

        Returns
        -------
        Measurement

        Examples
        --------
        >>> zeroed = data.with_channels({"Fx": data["Fx"] - 25.0})
        >>> round(data["Fx"][0] - zeroed["Fx"][0])
        25
        """
        return replace(self, channels={**self.channels, **channels})

    def keep(self, rows: Mask, reason: str) -> "Measurement":
        """Return a copy with only some rows. Sweeps keep their numbers.

        Parameters
        ----------
        rows : ndarray of bool
            True for each row to keep.
        reason : str
            Why the others are left out. They are counted under it.

        Returns
        -------
        Measurement

        Examples
        --------
        >>> data.keep(data["kappa"] < 0, "driving").reading.left_out
        {'driving': 1000}
        """
        dropped = len(self) - int(np.count_nonzero(rows))
        if not dropped:
            return self
        channels = {name: values[rows] for name, values in self.channels.items()}
        channels["sweep"] = self.sweep[rows].astype(np.float64)
        left_out = dict(self.reading.left_out)
        left_out[reason] = left_out.get(reason, 0) + dropped
        return replace(self, channels=channels, reading=replace(self.reading, left_out=left_out))

    def noting(self, *findings: Finding) -> "Measurement":
        """Return it with these findings added to its reading."""
        new = tuple(found for found in findings if found not in self.reading.findings)
        reading = replace(self.reading, findings=self.reading.findings + new)
        return replace(self, reading=reading) if new else self

    def card(self) -> Card:
        reading = self.reading
        rows = [
            [name, reading.columns.get(name), number(x.min()), number(x.max()), CHANNELS[name].unit]
            for name, x in self.channels.items()
            if len(x)
        ]
        left_out = [f"{count:,} left out: {reason}" for reason, count in reading.left_out.items()]
        return Card(
            f"{self.name} ({self.source})",
            f"{self.rows_read:,} rows read, {len(self):,} kept.",
            [Table(["Channel", "Column", "From", "To", "Unit"], rows, "llrr")],
            [*left_out, *reading.notes],
            warnings=reading.warnings,
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return the samples as a table.

        Returns
        -------
        pandas.DataFrame
            A column for each channel, in SI units.

        Examples
        --------
        >>> list(data.to_frame().columns)
        ['kappa', 'Fz', 'Fx', 't']
        """
        import pandas as pd

        return pd.DataFrame({name: self[name] for name in CHANNELS if name in self})


TableLike = Union[str, os.PathLike[str], "pd.DataFrame", Mapping[str, ArrayLike], Measurement]
"""One table of samples: a file's path, a DataFrame, arrays by heading, or a measurement."""
DataLike = TableLike | Sequence[TableLike]
"""One table of samples, or several."""


def joined_sweeps(parts: Sequence[Measurement]) -> Indices:
    """Return the sweep of every row of `parts`, end to end, numbered on from part to part."""
    firsts = np.cumsum([0, *(part.sweep.max() for part in parts[:-1])])
    return np.concatenate([part.sweep + first for part, first in zip(parts, firsts, strict=True)])
