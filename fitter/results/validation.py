"""Whether a set drives, stops and turns like its data and like a real run, and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fitter.cards import Card, Shown
from fitter.findings import Finding, Verdict, lines, worst
from fitter.records import from_record, to_record
from fitter.results.run import SERIES, Run
from fitter.text import Table, interval, number, signed_share


class Testable(NamedTuple):
    label: str
    force: str
    is_peak: bool


PROPERTIES = {
    "peak_friction": Testable("longitudinal peak friction", "Fx", True),
    "slip_stiffness": Testable("slip stiffness", "Fx", False),
    "lateral_friction": Testable("lateral peak friction", "Fy", True),
    "cornering_stiffness": Testable("cornering stiffness", "Fy", False),
}
"""What a validation may test of a set."""
ERRORS_TRIED = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
"""The errors in a property, as shares, for which a measured run is repeated."""
_SHOWN_AS = {"gentle turn": "mean tyre ", "limit turn": "steady "}  # Before the quantity.
_EXTRAPOLATED = "Extrapolated: the share of the run outside the measured slips / loads."


@dataclass(frozen=True)
class Exposure:
    """The least error in a property, as a share, that would have cost the verdict `good`.

    None where even a factor of two would have passed, or where nothing was compared.
    """

    name: str
    """One of `PROPERTIES`."""
    by_data: float | None
    by_run: float | None
    tested: bool
    """Whether the verdict covers it: by the measured run if there is one, else by the data."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One standard run, summed up in one figure."""

    name: str
    """`launch`, `ABS stop`, `locked stop`, `gentle turn` or `limit turn`."""
    quantity: str
    """What the figure is, such as `distance from 100 km/h`."""
    unit: str
    value: float
    low: float | None = None
    high: float | None = None
    """The 95 % interval, from the fit's uncertainty. None for a set that has none."""
    table_value: float | None = None
    """On a tyre that follows the data. None without data, or if the run lies mostly outside it."""
    difference: float | None = None
    """`value` over `table_value`, less 1."""
    outside_slips_share: float = 0.0
    outside_loads_share: float = 0.0
    load_excess: float = 0.0
    """How far the wheels' loads lie beyond the measured ones, as a share of the weight."""


@dataclass(frozen=True, kw_only=True)
class MeasuredRun:
    """A run measured on a real vehicle, beside its simulation. SI units."""

    name: str
    speed_rmse: float
    top_speed: float
    simulated_top_speed: float
    distance: float
    simulated_distance: float
    rmse: Mapping[str, float] = field(default_factory=dict)
    peaks: Mapping[str, float] = field(default_factory=dict)
    """Of each channel that was compared, by its name in the time series."""


@dataclass(frozen=True, kw_only=True)
class Validation(Shown):
    """The runs that a set was tried in and the verdict on them, from `validate`.

    Attributes
    ----------
    name, vehicle : str
        The names of the set and the vehicle.
    verdict : {"good", "caution", "poor"}
        The worst of the findings.
    scope : str
        A sentence that says which properties of the tyre the verdict covers.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    reasons : tuple of str
        What each check found, from worst to best.
    notes : tuple of str
        The warnings and notes that leave the verdict alone.
    trials : tuple of Trial
        For each standard run: its `value` in its `unit`, the 95 % interval from `low` to `high`,
        and its relative `difference` from the run on the data's own curve.
    measured : MeasuredRun or None
        The measured run beside its simulation, in SI units.
    exposures : tuple of Exposure
        For each peak friction and stiffness: the least relative error in it that would have cost
        the verdict "good".
    runs : dict of Run
        The set's own runs, by name. They are not stored.

    Examples
    --------
    >>> validation = fitter.validate(fitter.fit("sample_data/rig_sweeps.csv"))
    >>> stop = validation.trials[1]
    >>> stop.name, round(stop.value), stop.unit
    ('ABS stop', 36, 'm')
    """

    name: str
    vehicle: str
    findings: tuple[Finding, ...]
    trials: tuple[Trial, ...]
    measured: MeasuredRun | None = None
    exposures: tuple[Exposure, ...] = ()
    runs: Mapping[str, Run] = field(default_factory=dict, repr=False, compare=False)

    @property
    def verdict(self) -> Verdict:
        return worst(finding.level for finding in self.findings)

    @property
    def reasons(self) -> tuple[str, ...]:
        """What each check found, from worst to best."""
        return lines(self.findings, "poor", "caution", "good")

    @property
    def notes(self) -> tuple[str, ...]:
        return lines(self.findings, "warning", "note")

    def card(self) -> Card:
        title = f"Validation of {self.name} on {self.vehicle}"
        card = Card(title, "", self._tables(), self.notes, self.verdict, self.reasons, self.scope)
        return card._replace(footnotes=[_EXTRAPOLATED])

    @property
    def scope(self) -> str:
        """The sentence that says what the verdict covers."""
        tested, untested = (
            ", ".join(PROPERTIES[x.name].label for x in self.exposures if x.tested == wanted)
            for wanted in (True, False)
        )
        by = "the measured run" if self.measured else "the tyre data"
        sentences = (
            tested and f"Checked against {by}: {tested}.",
            untested and f"Not checked, as these runs would not show an error: {untested}.",
        )
        return " ".join(filter(None, sentences))

    def _tables(self) -> list[Table]:
        header = ["Manoeuvre", "Result", "On fit", "95 % interval", "On data", "Difference"]
        rows = [
            [
                trial.name,
                f"{_SHOWN_AS.get(trial.name, '')}{trial.quantity} [{trial.unit}]",
                number(trial.value),
                interval(trial.low, trial.high),
                None if trial.table_value is None else number(trial.table_value),
                signed_share(trial.difference),
                f"{trial.outside_slips_share:.0%} / {trial.outside_loads_share:.0%}",
            ]
            for trial in self.trials
        ]
        tables = [Table([*header, "Extrapolated"], rows, "llrrrrr")]
        if run := self.measured:
            rows = [
                ["Distance [m]", number(run.distance), number(run.simulated_distance)],
                ["Top speed [m/s]", number(run.top_speed), number(run.simulated_top_speed)],
            ]
            for name, miss in run.rmse.items():
                label = f"RMS {name.replace('_', ' ')} error [{SERIES[name].replace('^2', '²')}]"
                rows.append([label, "", number(miss, 2)])
            tables.append(Table([run.name, "Measured", "Simulated"], rows, "lrr"))
        compared = any(trial.table_value is not None for trial in self.trials)
        if self.exposures and (compared or self.measured):
            rows = [
                [
                    PROPERTIES[x.name].label,
                    _exposed(x.by_data) if compared else None,
                    _exposed(x.by_run) if self.measured else None,
                ]
                for x in self.exposures
            ]
            header = ["Smallest detectable tyre error", "Against the data", "In the measured run"]
            tables.append(Table(header, rows, "lrr"))
        return tables

    def summary(self) -> dict[str, Any]:
        """Return all but the runs, as `--json` prints it.

        Returns
        -------
        dict

        Examples
        --------
        >>> validation.summary()["verdict"]
        'caution'
        """
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Return the record that the store keeps."""
        return to_record(self) | {
            "verdict": self.verdict,
            "reasons": self.reasons,
            "notes": self.notes,
            "scope": self.scope,
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Validation":
        return from_record(cls, record, strict=False)


def _exposed(error: float | None) -> str:
    return "none" if error is None else f"{error:.0%}"
