"""The tyres that a vehicle's log shows, and what else it does."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import NORMAL_95, Array
from fitter.cards import SHORT_TABLE, Card, Shown
from fitter.errors import unknown
from fitter.files import write_file
from fitter.findings import Finding, Verdict
from fitter.results.figures import Estimate
from fitter.results.fit import Fit
from fitter.results.goodness import Judged, Residuals, residual_table
from fitter.results.run import Display
from fitter.text import Table, interval, number
from fitter.tyres.characteristics import FIGURES
from fitter.tyres.point import Span

CHANNELS = {
    "yaw_rate": Display("yaw rate", "°/s", 180 / math.pi),
    "sideslip": Display("sideslip", "°", 180 / math.pi),
    "ay": Display("lateral acceleration", "m/s²", 1.0),
    "ax": Display("forward acceleration", "m/s²", 1.0),
}
"""The channels that are simulated."""

BODY = ("mass", "wheelbase", "front_share")
"""The least that must be known of a vehicle."""

_SHOWN = {"rad": ("°", 180 / math.pi), "rad/s": ("°/s", 180 / math.pi), "s": ("ms", 1e3)}
_SHOWN |= {"m^2": ("m²", 1.0), "kg*m^2": ("kg·m²", 1.0), "m/s^2": ("m/s²", 1.0)}
_MAIN_FIGURES = ("cornering_stiffness", "lateral_friction", "slip_stiffness", "peak_friction")
_TERMS = {
    "centre_height": "CG height",
    "lift_area": "downforce area ClA",
    "drag_area": "drag area CdA",
    "front_lift_share": "aero balance",
    "front_brake_share": "brake bias",
    "front_roll_share": "front roll stiffness share",
    "track": "track width",
    "ay_position": "ay sensor ahead of CG",
    "grip_drift": "change of grip over time",
    "balance_drift": "change of balance over time",
    "stiffness_drift": "change of stiffness over time",
}
"""The field's terms for the settings whose keys do not spell them."""
_HEADING = "# Identified from a log. A bare number is in SI units.\n"
# The rise beyond the log rests on the formula's shape. This share of it is its standard deviation,
# which covers the tyres of an independent single-track model.
_UNSEEN_RISE = 0.5


def unseen_margin(friction: ArrayLike, used: float) -> Array:
    """Return half the 95 % interval that a friction has from lying above the most that was used."""
    return NORMAL_95 * _UNSEEN_RISE * np.maximum(np.abs(friction) - used, 0.0)


@dataclass(frozen=True)
class IdentifiedQuantity:
    """A quantity of the vehicle or its sensors, with its 95 % interval."""

    value: float
    low: float | None
    high: float | None
    unit: str
    basis: str
    """`log` where the log shows it, `usual` where it rests on what is usual, or `given`."""


@dataclass(frozen=True)
class Lap:
    """Each axle's lateral peak friction in one part of a log. It is None where that hides it."""

    kind: str
    """`lap`, or `stint` where no laps were found."""
    log: str
    start: float
    end: float
    """From the log's first row [s]."""
    front: Estimate
    rear: Estimate


class LoggedChannel(NamedTuple):
    """One channel as it was logged, and as simulated by a fit that did not see those rows."""

    channel: str
    logs: Array
    """Which log each row is of."""
    times: Array
    logged: Array
    simulated: Array


class Cloud(NamedTuple):
    """An axle's slips, and its force per unit load at each, as the sensors give them."""

    axle: str
    force: str
    load: float
    """On one wheel [N]: the set's nominal load."""
    visited: Span
    slips: Array
    frictions: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Identification(Judged, Shown):
    """A set for each axle, and the vehicle on which they repeat a log. From `identify`.

    Attributes
    ----------
    name : str
        What the names of both sets begin with.
    front, rear : Fit
        The sets. Each is for one wheel of its axle.
    verdict : {"good", "caution", "poor"}
        How far they can be trusted.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    reasons : tuple of str
        Why the verdict is what it is.
    advice : str or None
        The measurement that would help most.
    warnings, notes : tuple of str
        The findings that need attention, and those that need none, as sentences.
    errors : tuple of Residuals
        The RMS error of each simulated channel, in the `unit` that it names.
    quantities : dict of IdentifiedQuantity
        Those of the vehicle and its sensors, by their keys in a vehicle's file. Each has a `value`,
        a 95 % interval, an SI `unit`, and its `basis`: "log", "usual" or "given".
    vehicle : dict
        The content of that file, with the sets' names on its wheels.
    body : dict of float
        The `mass` [kg], `wheelbase` [m] and `front_share` on which every figure rests.
    laps : tuple
        Each axle's peak lateral friction in each lap or stint. These intervals are for comparing
        laps, and leave out the error that all of them share.
    traces : tuple of LoggedChannel
        Each channel as it was logged, and as simulated by a fit that did not see those rows.
    clouds : tuple of Cloud
        Each axle's measured friction against its slip, for plots.

    Examples
    --------
    >>> found = fitter.identify("sample_data/track_log.csv", "sample_data/track_car.toml")
    >>> found.front.name, found.rear.name
    ('track_log-front', 'track_log-rear')
    """

    name: str
    front: Fit
    rear: Fit
    verdict: Verdict
    findings: tuple[Finding, ...]
    errors: tuple[Residuals, ...]
    quantities: Mapping[str, IdentifiedQuantity]
    vehicle: Mapping[str, Any]
    body: Mapping[str, float]
    laps: tuple[Lap, ...] = ()
    traces: tuple[LoggedChannel, ...] = field(repr=False)
    clouds: tuple[Cloud, ...] = field(repr=False)

    def resolve(self, name: str) -> Fit:
        """Return one of the two sets. Pass this method on to drive `vehicle` with no store.

        Parameters
        ----------
        name : str
            The name of the front or the rear set.

        Returns
        -------
        Fit

        Examples
        --------
        >>> run = fitter.simulate(found.front, found.vehicle, "step-steer", resolve=found.resolve)
        >>> run.sets
        ('track_log-front', 'track_log-rear')
        """
        sets = {self.front.name: self.front, self.rear.name: self.rear}
        if name not in sets:
            raise unknown("set", name, sets)
        return sets[name]

    def vehicle_text(self) -> str:
        """Return the vehicle as it was identified.

        Returns
        -------
        str
            The TOML of a vehicle's file.

        Examples
        --------
        >>> print(found.vehicle_text().splitlines()[0])
        # Identified from a log. A bare number is in SI units.
        """
        return vehicle_text(self.vehicle)

    def write_vehicle(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write the vehicle as it was identified, as a TOML file.

        Parameters
        ----------
        path : str or path
            The file to write.
        force : bool, default False
            Replace a file that exists.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> found.write_vehicle("car.toml").name
        'car.toml'
        """
        return write_file(path, self.vehicle_text().encode(), replace=force)

    def summary(self) -> dict[str, Any]:
        """Return both sets, the vehicle and the evidence, as `--json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> found.summary()["front"]["origin"]
        'identified'
        """
        return {
            "name": self.name,
            "verdict": self.verdict,
            **self.sentences(),
            "findings": [asdict(finding.spelled()) for finding in self.findings],
            "errors": [asdict(part) for part in self.errors],
            "quantities": {key: asdict(found) for key, found in self.quantities.items()},
            "laps": [asdict(lap) for lap in self.laps],
            "vehicle": self.vehicle,
            "body": dict(self.body),
            "front": self.front.summary(),
            "rear": self.rear.summary(),
        }

    def __repr__(self) -> str:
        return f"<Identification {self.name!r}: {self.verdict}>"

    def card(self) -> Card:
        sets = (self.front, self.rear)
        titles = [fit.name if fit.id is None else f"{fit.name} (set {fit.id})" for fit in sets]
        figures = [
            [
                FIGURES[name].capitalize(),
                *(x for f in sets for x in _cells(f.characteristics[name])),
            ]
            for name in _MAIN_FIGURES
            if self.front.characteristics.get(name, Estimate(None)) != Estimate(None)
        ]
        loads = ["At the load [N]", *(x for f in sets for x in (number(f.tyre.nominal_load), ""))]
        hidden = [setting_in_words(key) for key, x in self.quantities.items() if x.basis == "usual"]
        typical = f"Not identifiable, so left near typical values: {', '.join(hidden)}."
        delays = any(
            key.endswith("_delay") and x.basis == "log" for key, x in self.quantities.items()
        )
        mass, wheelbase, share = (self.body[name] for name in BODY)
        return Card(
            f"{self.name}: {' and '.join(titles)}",
            f"{self.front.rows_used:,} of {self.front.rows_read:,} rows used. The vehicle has a "
            f"mass of {number(mass)} kg, a wheelbase of {number(wheelbase)} m and "
            f"{number(100 * share, 3)} % of its weight on the front.",
            [
                Table(["", "Front", "95 %", "Rear", "95 %"], [*figures, loads], "lrrrr"),
                residual_table("Channel", self.errors),
                self._found(),
                self._laps(),
            ],
            [*self.notes, *[typical] * bool(hidden)],
            self.verdict,
            self.reasons,
            advice=self.advice,
            footnotes=["A negative delay means that the channel is logged early."] * delays,
            warnings=self.warnings,
        )

    def _laps(self) -> Table:
        """Return the grip lap by lap. Of many, some are shown, with the first and the last."""
        every = max(math.ceil(len(self.laps) / (SHORT_TABLE - 1)), 1)
        rows = [
            [f"{lap.kind} {place}", f"{lap.start:.0f}", *_cells(lap.front), *_cells(lap.rear)]
            for place, lap in enumerate(self.laps, 1)
            if (place - 1) % every == 0 or place == len(self.laps)
        ]
        return Table(["Peak friction", "From [s]", "Front", "95 %", "Rear", "95 %"], rows, "lrrrrr")

    def _found(self) -> Table:
        rows = []
        for key, found in self.quantities.items():
            if found.basis == "log":
                unit, factor = _SHOWN.get(found.unit, (found.unit, 1.0))
                ends = (
                    x if x is None else float(f"{x * factor:.3g}") for x in (found.low, found.high)
                )
                value = number(found.value * factor, 3)
                rows.append([setting_in_words(key), value, interval(*ends), unit, key])
        return Table(["Identified", "Value", "95 %", "Unit", "Setting"], rows, "lrr")


def setting_in_words(key: str) -> str:
    """Name a setting, such as wheels.front.radius, as "front wheel radius"."""
    *tables, name = key.split(".")
    if name in _TERMS:
        return _TERMS[name]
    if tables[:1] == ["wheels"]:
        tables = [*tables[1:], "wheel"]
    whose = [table for table in tables if table not in ("body", "sensors", "driveline")]
    return " ".join([*whose, name.replace("_", " ")])


def vehicle_text(settings: Mapping[str, Any]) -> str:
    import tomli_w

    return _HEADING + tomli_w.dumps(settings)


def _cells(figure: Estimate) -> tuple[str, str]:
    return number(figure.value), interval(figure.low, figure.high)
