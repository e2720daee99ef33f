"""What the user can say about a fit. Nothing has to be said."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fitter.errors import DataError
from fitter.findings import option
from fitter.options import (
    Options,
    a_set,
    choice,
    declare,
    flag,
    mapping,
    positive,
    quantity,
    refusal,
    span,
    words,
)
from fitter.options import Span as Span
from fitter.units import POSSIBLE, as_written, conversion, to_si

if TYPE_CHECKING:
    from fitter.tyres.tyre import Tyre

ALL = "all"
"""In place of a model's name: try each, and keep the best."""
LOSSES = ("robust", "linear")
_RELAXATION = positive("m", 1e-3, 5.0)
_LARGEST_OFFSET = 0.2  # As κ, or in radians: about the slip at a peak.
NOMINAL_LOAD = positive("N", 1e-2, POSSIBLE["N"][1])


def model_names() -> list[str]:
    from fitter.tyres.models import MODELS

    return list(MODELS)


def _figure(label: str, example: str, most: float = 1e12, *, signed: bool = False) -> Any:
    """Declare a figure of the curve that may be held. A `signed` one may be given for braking."""

    def check(ends: Span, key: str) -> Span:
        low, high = (-ends[1], -ends[0]) if signed and ends[1] < 0 else ends
        if high <= 0 or low > most:
            wrong = high if high <= 0 else low
            raise DataError(f"{key} cannot be {wrong:g}. Give a positive fraction, not percent.")
        return low, high

    help = f"Fix or bound the {label.lower()} at the nominal load: {example}."
    return declare(span().then(check), help, label=label, metavar="VALUE|LOW:HIGH")


def _formula(given: Any, key: str) -> str:
    from fitter.tyres.models.formula import formula_model

    return formula_model(given).text


FORMULA = replace(words, read=_formula)


def _tyre(given: Any, key: str) -> "Tyre":
    from fitter.tyres.tyre import Tyre

    tyre = Tyre.from_dict(given) if isinstance(given, Mapping) else getattr(given, "tyre", given)
    if not isinstance(tyre, Tyre):
        raise refusal(key, "a set or a tyre", given)
    return tyre


def _slip_offset(given: Any, key: str) -> float | str:
    """Return a bare number or a percentage as a number, and an angle as text in radians."""
    unit = as_written(given, "")[1] if isinstance(given, str) else ""
    if unit and unit != "%" and conversion(unit, "rad"):
        return f"{quantity('rad', -_LARGEST_OFFSET, _LARGEST_OFFSET)(given, key)!r} rad"
    if abs(offset := quantity()(given, key)) > _LARGEST_OFFSET:
        raise DataError(f"{key} cannot be {given}. Give it with its unit, as in 1.3deg or 2%.")
    return float(offset)


@dataclass(frozen=True, kw_only=True)
class RigOptions(Options):
    """What the user knows of the rig. A fit and a score take these alike."""

    slip_offset: float | str | None = declare(
        replace(quantity(), read=_slip_offset),
        "What the sensor reads at zero slip: 0.02 for slip ratio, or 1.3deg for slip angle. "
        "Otherwise any offset is fitted as a horizontal shift.",
        metavar="VALUE",
    )
    longitudinal_relaxation: float | None = declare(
        _RELAXATION, "The relaxation length of Fx, if known.", label="Relaxation length of Fx"
    )
    lateral_relaxation: float | None = declare(
        _RELAXATION, "The relaxation length of Fy, if known.", label="Relaxation length of Fy"
    )
    keep_warm_up: bool = declare(flag, "Fit the warm-up sweeps too.", label="Keep warm-up sweeps")
    no_lag: bool = declare(
        flag, "Do not correct a lag of the force behind the slip.", label="No lag correction"
    )
    keep_ripple: bool = declare(
        flag, "Do not remove the force ripple of the turning wheel.", label="Keep ripple"
    )

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of some options that are about the rig."""
        return {name: x for name, x in options.items() if name in RigOptions.__dataclass_fields__}

    def offset_of(self, swept: Collection[str]) -> tuple[str, float]:
        """Return the slip that has the offset, and its size. A bare number is of a `swept` one."""
        if isinstance(self.slip_offset, str):
            return "alpha", to_si(self.slip_offset, "rad", option("slip_offset"))
        return "kappa" if "kappa" in swept else "alpha", self.slip_offset or 0.0

    @property
    def relaxation_lengths(self) -> dict[str, float]:
        """The lengths [m] that the user has given, by force."""
        given = {"Fx": self.longitudinal_relaxation, "Fy": self.lateral_relaxation}
        return {force: length for force, length in given.items() if length}


@dataclass(frozen=True, kw_only=True)
class _ModelOptions(Options):
    """What the user knows of the tyre, and wants of its model."""

    model: str = declare(
        choice(lambda: ("auto", ALL, "flexible", *model_names()), "model"),
        "The tyre model. Default: auto, the simplest Pacejka form that the data supports. With "
        "all, every model is fitted and the best is kept.",
        "auto",
    )
    formula: str | None = declare(
        FORMULA, "Your own friction curve to fit, such as D*tanh(B*kappa).", metavar="TEXT"
    )
    curve: str | None = declare(
        choice(("longitudinal", "lateral"), "curve"),
        "Which force to fit, if the model has only one. Default: the one that the data sweeps.",
    )
    fix: Mapping[str, float] = declare(
        mapping(quantity()), "Fix a coefficient: pCx1=1.6.", label="Fixed coefficients"
    )
    bounds: Mapping[str, Span] = declare(
        mapping(span(), "NAME=LOW:HIGH"), "Bound a coefficient: pCx1=1.4:1.8.", flag="--bound"
    )
    peak_friction: Span | None = _figure("Peak friction", "1.1, or 1.0:1.2", most=8)
    peak_slip: Span | None = _figure("Peak slip ratio", "0.12", most=1, signed=True)
    slip_stiffness: Span | None = _figure("Slip stiffness per load", "22, as Kx/Fz")
    locked_friction: Span | None = _figure("Locked-wheel friction", "0.75", most=8)
    lateral_friction: Span | None = _figure("Peak lateral friction", "1.4", most=8)
    cornering_stiffness: Span | None = _figure(
        "Cornering stiffness per load", "18, as |Ky|/Fz in 1/rad"
    )
    fz_nom: float | None = declare(
        NOMINAL_LOAD, "The nominal load. Default: the median load.", label="Nominal load"
    )
    start: "Tyre | None" = declare(
        a_set.then(_tyre),
        "A similar tyre's set. It gives the starting values, and what the data cannot determine.",
        label="Start from set",
    )
    loss: str = declare(
        choice(LOSSES, "loss"),
        "How errors count. Default: robust. With linear, the fit is plain least squares: no "
        "outlier rule, priors or weights.",
        "robust",
    )
    focus: str | None = declare(
        words,
        "Give more weight to the rows that meet a condition, such as 'load < 900 N'.",
        metavar="CONDITION",
    )
    symmetric: bool = declare(flag, "Make the curves symmetric in positive and negative slip.")


@dataclass(frozen=True, kw_only=True)
class FitOptions(RigOptions, _ModelOptions):
    """How to fit. Nothing has to be given."""

    noun = "fit option"

    def __post_init__(self) -> None:
        if self.formula and self.model != "auto":
            raise DataError(f"Give a {option('model')} or a {option('formula')}, not both.")

    @property
    def known(self) -> dict[str, Span]:
        """The figures that the user has fixed or bounded."""
        from fitter.tyres.characteristics import FIGURES_OF

        names = (name for names in FIGURES_OF.values() for name in names)
        return {name: ends for name in names if (ends := getattr(self, name))}

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model} | super().to_dict()
