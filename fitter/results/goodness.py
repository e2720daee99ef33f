"""Goodness of fit: how far a set is from data, whether or not it was fitted to that data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.findings import Finding, Verdict, lines, notes, reasons, warnings, worst
from fitter.measurement import Measurement
from fitter.text import Table, error, signed_share
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Point
from fitter.tyres.region import ROUNDING, SMOOTH_SCAN, ForceFunction, Region, largest, points
from fitter.tyres.tyre import Tyre

GOOD_ACCURACY = 0.05  # Of the peak: about what the same tyre changes from one day to the next.
_POOR_ACCURACY, _POOR_MISFIT = 0.25, 0.06  # Of the peak: at the worst place, and as an RMS.
_MOMENT_SLACK = 3.0  # Moments are small differences of large ones.
_COMBINED_SLACK = 2.0  # Combined slip has few coefficients.
_PEAK_LOADS, _PEAK_POINTS = 9, 400  # Enough to follow a smooth peak over the loads.
_FULL_SPIN = 100  # A slip beyond this is a wheel that spins on the spot.


@dataclass(frozen=True, kw_only=True)
class Residuals:
    """The error on one part of the data: an output, a source or a load."""

    label: str
    rows: int
    rmse: float
    unit: str = "N"
    held_out_rmse: float | None = None
    bias: float | None = None
    """The mean excess of the data over the curve, as a share of the peak."""
    verdict: Verdict | None = None


def residual_table(heading: str, parts: Sequence[Residuals]) -> Table:
    rows = [
        [
            part.label,
            f"{part.rows:,}",
            error(part.rmse, part.unit),
            error(part.held_out_rmse, part.unit),
            signed_share(part.bias),
            part.verdict,
        ]
        for part in parts
    ]
    return Table([heading, "Rows", "RMSE", "Held out", "Data over curve", "Verdict"], rows, "lrrrr")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One model that `auto` or `all` tried."""

    model: str
    coefficients: int
    rmse: float
    held_out_rmse: float
    chosen: bool
    accuracy: float | None = None
    """Of its less accurate force, where it was fitted to the end."""


@dataclass(frozen=True)
class Accuracy:
    """A 95 % upper bound on the largest gap from the tyre's true steady curve, and its place.

    It holds over the measured slips and conditions.
    """

    value: float
    """A share of the peak at that load."""
    load: float
    """In N."""
    slip: float
    """The slip κ for Fx and My, and else the slip angle [rad]."""

    def plus(self, loss: "Accuracy") -> "Accuracy":
        """Return the bound for a copy that is `loss` from this set, placed at the larger part."""
        return replace(max(self, loss, key=lambda x: x.value), value=self.value + loss.value)

    def verdict(self, output: str, combined: bool, misfit: float = 0.0) -> Verdict:
        """It is poor if far off in one place, or if the RMS `misfit` is well off throughout."""
        slack = 1.0 if output in FORCES else _MOMENT_SLACK
        if self.value <= GOOD_ACCURACY * slack:
            return "good"
        slack = max(slack, _COMBINED_SLACK if combined else 1.0)
        is_poor = self.value > _POOR_ACCURACY * slack or misfit > _POOR_MISFIT * slack
        return "poor" if is_poor else "caution"

    @classmethod
    def of_copy(
        cls, gap: Callable[[Point], Array], source: ForceFunction, output: str, region: Region
    ) -> "Accuracy":
        """Return the largest size of the `gap` [N, N·m] between a copy and its source."""
        loads = np.linspace(*region["Fz"], _PEAK_LOADS)
        curves = source(points(region, _PEAK_POINTS)._replace(Fz=loads[:, None]), output)
        peaks = np.abs(curves).max(axis=1) / loads + ROUNDING

        def share(at: Point) -> Array:
            return gap(at) / at.Fz / np.interp(at.Fz, loads, peaks)

        most, at = largest(share, region, ROUNDING, SMOOTH_SCAN)
        return cls(most, float(at.Fz), float(getattr(at, OUTPUTS[output].slip)))

    def place(self, output: str, with_load: bool = True) -> str:
        slip = INPUTS[OUTPUTS[output].slip]
        load = f"{INPUTS['Fz'].shown(self.load)}, " if with_load else ""
        if self.slip > _FULL_SPIN:
            return f"{load}full spin"
        rounded = float(f"{self.slip:.2g}")
        return f"{load}{slip.label} {slip.shown(rounded)}"


@dataclass(frozen=True, kw_only=True)
class LoadError:
    """How far the set is from the data's own curve at one load.

    Each error is the set's figure over the data's, less 1. None where the data shows none.
    """

    output: str
    load: float
    accuracy: float
    stiffness: float | None = None
    peak: float | None = None
    trail: float | None = None


class Judged:
    """Gives a result its sentences, from its findings."""

    findings: tuple[Finding, ...]

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the verdict is what it is."""
        return reasons(self.findings)

    @property
    def advice(self) -> str | None:
        """The measurement that would help most."""
        return next(iter(lines(self.findings, "advice")), None)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings(self.findings)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done on the user's behalf; nothing to worry about."""
        return notes(self.findings)

    def sentences(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("reasons", "advice", "warnings", "notes")}


def accuracy_sentence(accuracy: Mapping[str, Accuracy], with_load: bool = True) -> str:
    """Return the accuracy of each force, with its place, and then that of each moment."""
    forces = [
        f"{name} is within {x.value:.1%} of the peak; worst at {x.place(name, with_load)}."
        for name, x in accuracy.items()
        if name in FORCES
    ]
    moments = [f"{name} within {x.value:.0%}" for name, x in accuracy.items() if name not in FORCES]
    return " ".join(forces + [f"{', '.join(moments)}."] * bool(moments))


def load_error_table(errors: Sequence[LoadError]) -> Table:
    rows = [
        [each.output, INPUTS["Fz"].shown(each.load), f"{each.accuracy:.1%}"]
        + [signed_share(share) for share in (each.stiffness, each.peak, each.trail)]
        for each in errors
    ]
    header = ["Against the data", "Load", "Within", "Stiffness", "Peak", "Trail"]
    return Table(header, rows if len(rows) > 1 else [], "lrrrrr")


@dataclass(frozen=True, kw_only=True)
class Score(Judged, Shown):
    """How well a set describes data that it was not fitted to."""

    name: str
    tyre: Tyre = field(repr=False)
    rmse: float
    rmse_unit: str
    rows_read: int
    rows_used: int
    findings: tuple[Finding, ...]
    accuracy: Mapping[str, Accuracy] = field(default_factory=dict)
    by_load: tuple[Residuals, ...] = ()
    by_output: tuple[Residuals, ...] = ()
    measurements: tuple[Measurement, ...] = field(default=(), repr=False, compare=False)
    used: tuple[Measurement, ...] = field(default=(), repr=False, compare=False)
    """The rows of those that were compared, with the rig's faults treated."""

    @property
    def verdict(self) -> Verdict:
        return worst(finding.level for finding in self.findings)

    @property
    def notes(self) -> tuple[str, ...]:
        return lines(self.findings, "warning", "note")

    def card(self) -> Card:
        return Card(
            f"{self.name} against {', '.join(dict.fromkeys(m.name for m in self.measurements))}",
            f"{self.rows_used:,} of {self.rows_read:,} rows used. "
            f"RMSE {error(self.rmse, self.rmse_unit)}.",
            [residual_table("Output", self.by_output), residual_table("Load", self.by_load)],
            self.notes,
            self.verdict,
            self.reasons,
            accuracy_sentence(self.accuracy, self.rmse_unit == "N"),
        )

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        record = asdict(replace(self, measurements=(), used=()))
        del record["measurements"], record["used"], record["tyre"]
        record["findings"] = [asdict(finding.spelled()) for finding in self.findings]
        return record | {"verdict": self.verdict, "reasons": self.reasons, "notes": self.notes}
