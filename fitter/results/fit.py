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
_TRIED = ("Model tried", "Coefficients", "RMSE", "Cross-validated", "Error bound", "")
FIXED_WITHIN = 0.02
"""A penalty fixes a figure to within this share, and never exactly."""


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
    """A coefficient set: a tyre, with the evidence for it. Print it for a summary.

    A typed or preset set has no evidence, and nor has one from another program's file. Those
    attributes are then None or empty.

    Attributes
    ----------
    tyre : Tyre
        It gives the forces.
    model : str
        The name of the tyre's model.
    coefficients : dict of float
        The tyre's coefficients.
    name : str
        What the set is called.
    id : int or None
        Its id in the store, once it is there.
    origin : str
        "fit", "identified", "typed", "preset", "import", "converted" or "scaled".
    verdict : {"good", "caution", "poor"} or None
        How far it can be trusted within its ranges.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    reasons : tuple of str
        Why the verdict is what it is.
    advice : str or None
        The measurement that would help most.
    warnings, notes : tuple of str
        The findings that need attention, and those that need none, as sentences.
    accuracy : dict of Accuracy
        For each fitted output: a 95 % bound on its largest error, as a share of the peak (`value`),
        and the `load` [N] and `slip` at which that is.
    characteristics : dict of Estimate
        At the nominal load: `peak_friction`, `peak_slip`, `locked_friction` and `slip_stiffness`
        per unit load [-]. With Fy, also `lateral_friction` [-] and `cornering_stiffness` per unit
        load [1/rad], both positive.
    intervals : dict of (float, float)
        The 95 % interval of each fitted coefficient.
    held : dict of str
        The coefficients that were not fitted, each with the reason.
    rmse, held_out_rmse : float or None
        The RMS error of the first output, on the rows used and on rows left out of a trial fit.
    rmse_unit : str
        "N", or "-" for the friction where the data has no load.
    rows_read, rows_used : int or None
        The rows of the data, and those that were fitted.
    left_out : dict of int
        The other rows, counted by reason.
    by_output, by_source, by_load : tuple of Residuals
        The RMS errors of parts of the data.
    load_errors : tuple of LoadError
        At each measured load: the accuracy, and the relative errors in stiffness, peak and trail.
    own_figures : tuple of OwnFigures
        Peaks and slopes as read off the data, where the formula clearly misses it.
    comparison : tuple of Candidate
        The models that were tried.
    corrections : tuple of Correction
        For each measurement: the warm-up, force lag and ripple that were allowed for.
    options : dict
        The options that differ from the defaults, which are enough to repeat the fit.
    measurements : tuple of Measurement
        The data as it was read. `Project.get` attaches it only with `data=True`.
    data_hint : str
        A sentence that says so, if the data may be in the store. Otherwise it is empty.
    provenance : Provenance or None
        Its identity and the hashes of its data, once it is stored.
    uncertainty : Uncertainty or None
        The posterior or the covariance from which `band` and all later intervals come.
    full_uncertainty : Uncertainty or None
        The same, widened to cover the intervals of `characteristics`.
    reference : Tyre
        The best estimate of the true tyre: the set, corrected towards its data.

    Examples
    --------
    >>> fit = fitter.fit("sample_data/rig_sweeps.csv")
    >>> fit
    <Fit 'rig_sweeps': load-dependent, good>
    >>> fit.accuracy["Fx"].value < 0.05
    True
    >>> fit.tyre.friction([-1.0, 0.1], load=4000).round(1)
    array([-0.8,  1.1])
    """

    tyre: Tyre
    name: str = "tyre"
    id: int | None = None
    origin: Origin = "fit"
    characteristics: Mapping[str, Estimate] = field(default_factory=dict)
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    held: Mapping[str, str] = field(default_factory=dict)
    uncertainty: Uncertainty | None = None
    rmse: float | None = None
    rmse_unit: str = "N"
    held_out_rmse: float | None = None
    rows_read: int | None = None
    rows_used: int | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    verdict: Verdict | None = None
    accuracy: Mapping[str, Accuracy] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    load_errors: tuple[LoadError, ...] = ()
    own_figures: tuple[OwnFigures, ...] = field(default=(), repr=False)
    by_output: tuple[Residuals, ...] = ()
    by_source: tuple[Residuals, ...] = ()
    by_load: tuple[Residuals, ...] = ()
    comparison: tuple[Candidate, ...] = ()
    corrections: tuple[Correction, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    measurements: tuple[Measurement, ...] = field(default=(), repr=False, compare=False)
    provenance: Provenance | None = field(default=None, repr=False, compare=False)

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
    def full_uncertainty(self) -> Uncertainty | None:
        """Its uncertainty, with all that its own figures allow for."""
        return self.uncertainty and as_wide_as(self.characteristics, self.tyre, self.uncertainty)

    @property
    def reference(self) -> Tyre:
        """The best guess of the true tyre: the set, corrected towards its data."""
        return self.uncertainty.reference(self.tyre) if self.uncertainty else self.tyre

    def band(self, at: Point, output: str = "Fx0") -> Array | None:
        """Return how far the true force may lie from the set's, at 95 % confidence.

        Parameters
        ----------
        at : Point
            The operating points.
        output : str, default "Fx0"
            An output as in `Tyre.forces`. The default is Fx in pure slip.

        Returns
        -------
        ndarray or None
            Half the width of the interval [N, N·m], or None if that output was not fitted.

        Examples
        --------
        >>> fit.band(fitter.Point(4000, kappa=[0.1])).round(-1)
        array([10.])
        """
        return self.uncertainty.band(self.tyre, at, output) if self.uncertainty else None

    def summary(self, k_nom: float | None = None) -> dict[str, Any]:
        """Return the set and its evidence, as `--json` prints them.

        Parameters
        ----------
        k_nom : float, optional
            The slip κ [-] at which nominal traction is stated. Default: the driving peak.

        Returns
        -------
        dict
            Plain values in SI units. Unlike `to_dict`, it leaves out the uncertainty.

        Examples
        --------
        >>> summary = fit.summary()
        >>> summary["verdict"], round(summary["characteristics"]["peak_slip"]["value"], 1)
        ('good', 0.1)
        """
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
            [name, value, "fixed" if why_held else span, meaning]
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
            text += f", cross-validated {error(self.held_out_rmse, self.rmse_unit)}"
        return f"{text}."

    def figure_table(self) -> Table:
        side = "driving" if peak_side(self.tyre) > 0 else "braking"
        rows = [
            [
                FIGURES[name].capitalize() + f", {side}" * (name == "peak_friction"),
                number(figure.value),
                *self._interval_cells(name, figure),
            ]
            for name, figure in self.characteristics.items()
            if figure.value is not None or "Fx" in self.tyre.outputs
        ]
        header = [f"At {number(self.tyre.nominal_load)} N", "Value", "95 % interval", ""]
        return Table(header, rows, "lrr")

    def _interval_cells(self, name: str, figure: Estimate) -> tuple[str, str]:
        """Return a figure's interval, and a remark on it."""
        size = abs(figure.value or 0.0)
        match self.options.get(name):
            case [low, high] if low == high and abs(size - low) <= FIXED_WITHIN * low:
                return "", "fixed by you, and taken as exact"
        remarks = ["extrapolated"] * figure.extrapolated
        if figure.bias and size and figure.low is not None and figure.high is not None:
            way = "low" if figure.bias == "too small" else "high"
            remarks.insert(0, f"fit may be {(figure.high - figure.low) / size:.1%} {way}")
        return interval(figure.low, figure.high), ", ".join(remarks)

    def error_tables(self, *, every: bool = True) -> list[Table]:
        """Unless `every` one is wanted, leave out those that the others nearly repeat."""
        tried = [
            [each.model, each.coefficients]
            + [error(rmse, self.rmse_unit) for rmse in (each.rmse, each.held_out_rmse)]
            + [None if each.accuracy is None else f"{each.accuracy:.1%}"]
            + [_outcome(each)]
            for each in self.comparison
        ]
        against = "Conversion error" if self.origin == "converted" else "Output"
        return [
            load_error_table(self.load_errors, self.accuracy),
            residual_table(against, self.by_output),
            residual_table("Load", self.by_load if every else ()),
            residual_table("Source", self.by_source if every or not self.by_output else ()),
            Table(_TRIED, tried, "lrrrr"),
        ]

    def _traction(self, k_nom: float | None) -> str:
        triple = nominal_traction(self.tyre, k_nom)
        remark = "" if triple.at_peak or k_nom else " (the driving curve has no peak)"
        return (
            f"Nominal traction, for SimInTech: Fx_nom {number(triple.Fx_nom)} N at slip ratio "
            f"K_nom {number(triple.K_nom)} and Fz_nom {number(triple.Fz_nom)} N{remark}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the measurements and the provenance, for JSON.

        Returns
        -------
        dict
            What `from_dict` takes.

        Examples
        --------
        >>> fit.to_dict()["tyre"]["model"]
        'load-dependent'
        """
        with speaking(PYTHON):
            return to_record(self) | self.sentences()

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Fit":
        """Rebuild a set from its record. For a file, use `read_set`, which checks it.

        Parameters
        ----------
        record : dict
            What `to_dict` returned.

        Returns
        -------
        Fit

        Examples
        --------
        >>> fitter.Fit.from_dict(fit.to_dict()).tyre == fit.tyre
        True
        """
        return from_record(cls, record, strict=False)


def _outcome(tried: Candidate) -> str:
    if tried.chosen:
        return ": ".join(filter(None, ["chosen", tried.reason]))
    # `auto` finishes only the form that it chooses. The last steps give up some RMSE, for a truer
    # stiffness and peak.
    return "trial only; a full fit differs" * (tried.accuracy is None)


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
