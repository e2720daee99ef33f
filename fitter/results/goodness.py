"""Goodness of fit: how far a set is from data, whether or not it was fitted to that data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.findings import Finding, Verdict, lines, notes, reasons, warnings, worst
from fitter.measurement import Measurement
from fitter.records import to_record
from fitter.results.brief import in_brief
from fitter.text import Table, error, signed_share
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Point
from fitter.tyres.region import SMOOTH_SCAN, ForceFunction, Gap, Region, largest_gap
from fitter.tyres.tyre import Tyre

GOOD_ACCURACY = 0.05  # Of the peak: about what the same tyre changes from one day to the next.
_POOR_ACCURACY, _POOR_MISFIT = 0.25, 0.06  # Of the peak: at the worst place, and as an RMS.
_MOMENT_SLACK = 3.0  # Moments are small differences of large ones.
_COMBINED_SLACK = 2.0  # Combined slip has few coefficients.
_NOTABLY = 1.15  # A factor between two accuracies that is worth more words.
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
    return Table([heading, "Rows", "RMSE", "Cross-validated", "Bias", "Verdict"], rows, "lrrrr")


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
    reason: str = ""
    """Why it was chosen, if it was."""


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
        return self.graded(output, combined, misfit)[0]

    def graded(self, output: str, combined: bool, misfit: float = 0.0) -> tuple[Verdict, str]:
        """Return the verdict, with a sentence on the limit that decided it."""
        slack = 1.0 if output in FORCES else _MOMENT_SLACK
        if self.value <= (good := GOOD_ACCURACY * slack):
            return "good", ""
        slack = max(slack, _COMBINED_SLACK if combined else 1.0)
        if self.value > (most := _POOR_ACCURACY * slack):
            return "poor", f"Over {most:.0%} is poor."
        if misfit > (most := _POOR_MISFIT * slack):
            return "poor", f"The RMS model error is {misfit:.1%}, and over {most:.0%} is poor."
        return "caution", f"Good needs {good:.0%}."

    @classmethod
    def of_copy(
        cls, gap: Callable[[Point], Array], source: ForceFunction, output: str, region: Region
    ) -> "Accuracy":
        """Return the largest size of the `gap` [N, N·m] between a copy and its source."""
        return cls.of_gap(largest_gap(gap, source, output, region, SMOOTH_SCAN), output)

    @classmethod
    def of_gap(cls, gap: Gap, output: str) -> "Accuracy":
        return cls(gap.share, float(gap.place.Fz), float(gap.place.get(OUTPUTS[output].slip)))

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

    def sentences(self) -> dict[str, tuple[str, ...] | str | None]:
        return {
            "reasons": self.reasons,
            "advice": self.advice,
            "warnings": self.warnings,
            "notes": self.notes,
        }


def accuracy_sentence(accuracy: Mapping[str, Accuracy], with_load: bool = True) -> str:
    """Return the accuracy of each force, with its place, and then that of each moment."""
    forces = [
        f"{name} error: up to {x.value:.1%} of peak force; worst near {x.place(name, with_load)}."
        for name, x in accuracy.items()
        if name in FORCES
    ]
    moments = [f"{name} {x.value:.0%}" for name, x in accuracy.items() if name not in FORCES]
    return " ".join(forces + [f"Moments: {', '.join(moments)}."] * bool(moments))


def good_for(accuracy: Mapping[str, Accuracy], by_load: Sequence[LoadError], combined: bool) -> str:
    """Return how close each force is over which loads, where it was measured at several.

    A set that responds to `combined` slip may be less close there than in pure slip.
    """
    sentences, further = list[str](), list[str]()
    for force in (force for force in FORCES if force in accuracy):
        own = {each.load: each.accuracy for each in by_load if each.output == force}
        if len(own) < 2:
            return accuracy_sentence(accuracy)
        most, loads = max(own.values()), sorted(own)
        if combined and accuracy[force].value > _NOTABLY * most:
            further.append(f"{force} {accuracy[force].value:.1%}")
        else:  # The bound over all loads at once is a little wider than any one load's.
            own[max(own, key=own.__getitem__)] = max(most, accuracy[force].value)
        (near, span), *rest = sorted(
            (max(own[x] for x in part), part) for part in _split(loads, own)
        )
        at = "at" if sentences else "of peak force at Fz"
        sentences.append(f"{force} error: up to {near:.1%} {at} {_loads(span)}")
        sentences[-1] += "".join(f"; {far:.1%} at {_loads(part)}" for far, part in rest) + "."
    sentences += [f"In combined slip: {', '.join(further)}."] * bool(further)
    moments = {name: x for name, x in accuracy.items() if name not in FORCES}
    return " ".join([*sentences, accuracy_sentence(moments)]).strip()


def _split(loads: list[float], accuracy: Mapping[float, float]) -> list[list[float]]:
    """Return the loads as a lighter and a heavier part, if one of them is notably closer."""

    def total(parts: list[list[float]]) -> float:
        return sum(len(part) * max(map(accuracy.__getitem__, part)) for part in parts)

    best = min(([loads[:cut], loads[cut:]] for cut in range(1, len(loads))), key=total)
    return best if _NOTABLY * total(best) < total([loads]) else [loads]


def _loads(loads: Sequence[float]) -> str:
    low, high = (
        f"{float(f'{load:.3g}'):.0f}" if load > 100 else f"{load:.3g}"
        for load in (loads[0], loads[-1])
    )
    return f"{high} N" if len(loads) == 1 else f"{low} to {high} N"


def load_error_table(errors: Sequence[LoadError], accuracy: Mapping[str, Accuracy]) -> Table:
    """An output's `accuracy` gets a row too: a bound on all rows at once is wider than any one."""
    rows = []
    for output in dict.fromkeys(each.output for each in errors if len(errors) > 1):
        own = [each for each in errors if each.output == output]
        rows += [
            [output, INPUTS["Fz"].shown(each.load), f"{each.accuracy:.1%}"]
            + [signed_share(share) for share in (each.stiffness, each.peak, each.trail)]
            for each in own
        ]
        if output in accuracy and len(own) > 1:
            rows.append([output, "all data", f"{accuracy[output].value:.1%}", "", "", ""])
    header = ["Error by load", "Load", "95 % bound", "In stiffness", "In peak", "In trail"]
    return Table(header, rows, "lrrrrr")


@dataclass(frozen=True, kw_only=True)
class Score(Judged, Shown):
    """How well a set describes some measurements, from `score`.

    Attributes
    ----------
    name : str
        The name of the set.
    tyre : Tyre
        Its tyre.
    verdict : {"good", "caution", "poor"}
        Judged as a fit is.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    reasons : tuple of str
        Why the verdict is what it is.
    advice : str or None
        The measurement that would help most.
    warnings : tuple of str
        The findings that need attention, as sentences.
    notes : tuple of str
        The warnings and notes that leave the verdict alone.
    accuracy : dict of Accuracy
        For each output, as in `Fit`.
    rmse : float
        The RMS error of the first output.
    rmse_unit : str
        Its unit, which is "-" for the friction where the data has no load.
    rows_read, rows_used : int
        The rows of the data, and those that were compared.
    by_load, by_output : tuple of Residuals
        The RMS errors of parts of the data.
    measurements, used : tuple of Measurement
        The data as it was read, and as it was compared once the rig's faults were treated.

    Examples
    --------
    >>> score = fitter.score("dry", "sample_data/rig_sweeps.csv")
    >>> score.accuracy["Fx"].value > 0.05, score.rmse_unit
    (True, 'N')
    """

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

    @property
    def verdict(self) -> Verdict:
        return worst(finding.level for finding in self.findings)

    @property
    def notes(self) -> tuple[str, ...]:
        return lines(self.findings, "warning", "note")

    def card(self, *, verbose: bool = False) -> Card:
        """With `verbose`, it has every finding in full."""
        card = Card(
            f"{self.name} against {', '.join(dict.fromkeys(m.name for m in self.measurements))}",
            f"{self.rows_used:,} of {self.rows_read:,} rows used. "
            f"RMSE {error(self.rmse, self.rmse_unit)}.",
            [residual_table("Output", self.by_output), residual_table("Load", self.by_load)],
            self.notes,
            self.verdict,
            self.reasons,
            accuracy_sentence(self.accuracy, self.rmse_unit == "N"),
        )
        return card if verbose else in_brief(card, self.findings)

    def summary(self) -> dict[str, Any]:
        """Return the errors and the verdict, as `--json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> score.summary()["name"]
        'dry'
        """
        record = to_record(self)
        del record["tyre"]
        record["findings"] = [asdict(finding.spelled()) for finding in self.findings]
        return record | {"verdict": self.verdict, "reasons": self.reasons, "notes": self.notes}
