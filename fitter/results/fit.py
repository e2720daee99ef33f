"""A coefficient set with the evidence for it."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from fitter.arrays import Array
from fitter.cards import SHORT_TABLE, Card, Shown
from fitter.errors import DataError
from fitter.findings import PYTHON, Finding, Verdict, notes, speaking
from fitter.measurement import Measurement
from fitter.records import from_record, to_record
from fitter.results.brief import in_brief
from fitter.results.figures import Estimate, as_wide_as, estimates
from fitter.results.goodness import (
    Accuracy,
    Candidate,
    Judged,
    LoadError,
    Residuals,
    accuracy_sentence,
    good_for,
    load_error_table,
    residual_table,
)
from fitter.results.own_figures import OwnFigures
from fitter.results.provenance import Provenance
from fitter.results.uncertainty import Uncertainty
from fitter.text import Table, error, interval, number
from fitter.tyres.characteristics import FIGURES, nominal_traction, peak_side
from fitter.tyres.point import OTHER_SLIP, Point
from fitter.tyres.presets import PRESETS
from fitter.tyres.tyre import Tyre

LagKind = Literal["delay", "filter", "relaxation"]
Origin = Literal["fit", "identified", "typed", "preset", "import", "converted", "scaled"]
_FORM = ("lateral", "formula", "base", "correction", "variant")
_COSTS = ("converted", "conversion-loss", "scaled")  # What a derived set says first.


@dataclass(frozen=True)
class Correction:
    """What was allowed for in one measurement before it was fitted."""

    warm_up: tuple[int, ...] = ()
    """The numbers of the sweeps that were left out."""
    lag: float = 0.0
    """The rows by which the force trails the slip."""
    lag_kind: LagKind = "delay"
    lag_rivals: tuple[LagKind, ...] = ()
    """The other causes that explain the lag about as well."""
    ripple: float = 0.0
    """The frequency [Hz] of the ripple that was taken out, on a wheel that rolls freely."""


@dataclass(frozen=True, kw_only=True)
class Fit(Judged, Shown):
    """A tyre and what is known about it. A typed, preset or imported set has no evidence."""

    tyre: Tyre
    name: str = "tyre"
    id: int | None = None
    """Its id in the store, once it is there."""
    origin: Origin = "fit"
    characteristics: Mapping[str, Estimate] = field(default_factory=dict)
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """95 % intervals of the fitted coefficients."""
    held: Mapping[str, str] = field(default_factory=dict)
    """Coefficients that were not fitted, with the reason."""
    uncertainty: Uncertainty | None = None
    rmse: float | None = None
    """Of Fx in N; of the friction coefficient where the data has no load."""
    rmse_unit: str = "N"
    held_out_rmse: float | None = None
    rows_read: int | None = None
    rows_used: int | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows not used, by reason."""
    verdict: Verdict | None = None
    accuracy: Mapping[str, Accuracy] = field(default_factory=dict)
    """For each output that was fitted."""
    findings: tuple[Finding, ...] = ()
    load_errors: tuple[LoadError, ...] = ()
    own_figures: tuple[OwnFigures, ...] = field(default=(), repr=False)
    """Those of the data, where the formula clearly misses it."""
    by_output: tuple[Residuals, ...] = ()
    by_source: tuple[Residuals, ...] = ()
    by_load: tuple[Residuals, ...] = ()
    comparison: tuple[Candidate, ...] = ()
    corrections: tuple[Correction, ...] = ()
    """One for each measurement."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The fit options that differ from the defaults, as plain values: enough to repeat it."""
    measurements: tuple[Measurement, ...] = field(default=(), repr=False, compare=False)
    """The data as it was read. Not part of `to_dict`; the store keeps it separately."""
    provenance: Provenance | None = field(default=None, repr=False, compare=False)
    """Its identity and its data's digests, once it is stored. Not part of `to_dict` either."""

    def __post_init__(self) -> None:
        if not self.characteristics:
            object.__setattr__(self, "characteristics", estimates(self.tyre, self.uncertainty))

    @property
    def model(self) -> str:
        return self.tyre.model

    @property
    def coefficients(self) -> Mapping[str, float]:
        return self.tyre.coefficients

    @property
    def data_hint(self) -> str:
        """A sentence to follow a complaint of no data, if the store may have some."""
        detached = self.origin == "fit" and self.id is not None and not self.measurements
        return " In Python, attach its data with Project.get(..., data=True)." * detached

    @property
    def doubts(self) -> Uncertainty | None:
        """Its uncertainty, with all that its own figures allow for."""
        return self.uncertainty and as_wide_as(self.characteristics, self.tyre, self.uncertainty)

    @property
    def reference(self) -> Tyre:
        """The best guess of the true tyre: the set, corrected towards its data."""
        return self.uncertainty.reference(self.tyre) if self.uncertainty else self.tyre

    def band(self, at: Point, output: str = "Fx0") -> Array | None:
        """Return the half-width of the curve's 95 % interval, or None if it has none."""
        return self.uncertainty.band(self.tyre, at, output) if self.uncertainty else None

    def summary(self, k_nom: float | None = None) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        record = self.to_dict()
        del record["uncertainty"], record["own_figures"]
        record["findings"] = [asdict(finding.spelled()) for finding in self.findings]
        tyre = record.pop("tyre")
        traction = nominal_traction(self.tyre, k_nom) if "Fx" in self.tyre.outputs else None
        head = {
            "id": self.id,
            "name": self.name,
            "model": self.model,
            "coefficients": tyre["coefficients"],
            "Fz_nom": self.tyre.nominal_load,
            "ranges": tyre["ranges"],
            "properties": tyre["properties"],
            **{key: tyre[key] for key in _FORM if tyre.get(key)},
            "nominal_traction": traction._asdict() if traction else None,
        }
        return head | record | self.sentences()

    def __repr__(self) -> str:
        verdict = f", {self.verdict}" if self.verdict else ""
        return f"<Fit {self.name!r}: {self.model}{verdict}>"

    def card(self, k_nom: float | None = None, *, verbose: bool = False) -> Card:
        """With `verbose`, it has every finding in full, and every table."""
        tyre = self.tyre
        title = self.name if self.id is None else f"Set {self.id}, {self.name}"
        header, rows, right = tyre.coefficient_table(self.intervals, self.held)
        # A terminal has no room for why each is held; the notes say that.
        rows = [
            [name, value, "held" if why_held else span, meaning]
            for name, value, span, meaning, why_held in rows
        ]
        coefficients, few = Table(header[:4], rows, right), len(rows) <= SHORT_TABLE
        costs = [each for each in self.findings if each.code in _COSTS]
        rest = [each for each in self.findings if each not in costs]
        has_traction = "Fx" in tyre.outputs and (verbose or k_nom or len(tyre.outputs) == 1)
        # A table has each output's rows and error.
        is_tabled = self.by_output and self.rows_used == self.rows_read and not verbose
        agreement = "" if is_tabled else self.agreement()
        card = Card(
            f"{title}: {tyre.description} ({tyre.model})",
            " ".join(filter(None, [*notes(costs), agreement, tyre.range_sentence()])),
            [self.figure_table(), *[coefficients] * few, *self.error_tables(every=verbose)],
            notes(rest),
            self.verdict,
            self.reasons,
            headline=self._headline(),
            advice=self.advice,
            footnotes=[self._traction(k_nom)] if has_traction else [],
            details=[] if few else [coefficients],
            warnings=self.warnings,
        )
        return card if verbose else in_brief(card, rest)

    def _headline(self) -> str:
        if "Fz" not in self.tyre.ranges:
            return accuracy_sentence(self.accuracy, with_load=False)
        return good_for(self.accuracy, self.load_errors, set(OTHER_SLIP) <= set(self.tyre.inputs))

    def agreement(self) -> str:
        """Return the sentences on the rows used and the error, or none for a set with no data."""
        if self.rows_used is None:
            return ""
        text = f"{self.rows_used:,} of {self.rows_read:,} rows used. "
        if self.rmse is None:  # A log has no force to compare with.
            return text.strip()
        several = self.by_output and len(self.tyre.outputs) > 1
        text += f"RMSE of {self.by_output[0].label} " if several else "RMSE "
        text += error(self.rmse, self.rmse_unit)
        if self.held_out_rmse is not None:
            text += f", on held-out data {error(self.held_out_rmse, self.rmse_unit)}"
        return f"{text}."

    def figure_table(self) -> Table:
        side = "driving" if peak_side(self.tyre) > 0 else "braking"
        rows = [
            [
                FIGURES[name].capitalize() + f", {side}" * (name == "peak_friction"),
                number(figure.value),
                interval(figure.low, figure.high),
                ", ".join(filter(None, [figure.bias, "extrapolated" * figure.extrapolated])),
            ]
            for name, figure in self.characteristics.items()
            if figure.value is not None or "Fx" in self.tyre.outputs
        ]
        header = [f"At {number(self.tyre.nominal_load)} N", "Value", "95 % interval", ""]
        return Table(header, rows, "lrr")

    def error_tables(self, *, every: bool = True) -> list[Table]:
        """Unless `every` one is wanted, leave out those that the others nearly repeat."""
        tried = [
            [each.model, each.coefficients]
            + [error(rmse, self.rmse_unit) for rmse in (each.rmse, each.held_out_rmse)]
            + [None if each.accuracy is None else f"{each.accuracy:.1%}"]
            + [": ".join(filter(None, ["chosen" * each.chosen, each.reason]))]
            for each in self.comparison
        ]
        against = "Against its parent" if self.origin == "converted" else "Output"
        return [
            load_error_table(self.load_errors),
            residual_table(against, self.by_output),
            residual_table("Load", self.by_load if every else ()),
            residual_table("Source", self.by_source if every or not self.by_output else ()),
            Table(["Model tried", "Fitted", "RMSE", "Held out", "Within", ""], tried, "lrrrr"),
        ]

    def _traction(self, k_nom: float | None) -> str:
        triple = nominal_traction(self.tyre, k_nom)
        remark = "" if triple.at_peak or k_nom else " (the driving curve has no peak)"
        return (
            f"Nominal traction: Fx_nom {number(triple.Fx_nom)} N at K_nom {number(triple.K_nom)} "
            f"and Fz_nom {number(triple.Fz_nom)} N{remark}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the measurements, as values that JSON can hold."""
        with speaking(PYTHON):
            return to_record(self) | self.sentences()

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Fit":
        return from_record(cls, record, strict=False)


SetLike = Fit | Tyre | str | os.PathLike[str]
"""A set, a bare tyre, a preset's name, or the path of a file that holds a set."""


def as_fit(subject: Fit | Tyre) -> Fit:
    """Return a set as it is, and a bare tyre as a set with no evidence."""
    if isinstance(subject, Fit):
        return subject
    tyre, name = named_tyre(subject)
    return Fit(tyre=tyre, name=name, origin="preset" if name in PRESETS else "typed")


def named_tyre(subject: Fit | Tyre) -> tuple[Tyre, str]:
    """Return a set's tyre and its name, without the cost of working out its figures."""
    if isinstance(subject, Fit):
        return subject.tyre, subject.name
    if not isinstance(subject, Tyre):
        raise DataError(
            f"The set must be a Fit or a Tyre, such as fitter.preset('dry'), not {subject!r:.60}."
        )
    return subject, next((name for name, tyre in PRESETS.items() if tyre == subject), "tyre")
