"""What the user can say about deriving, evaluating and comparing sets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fitter.errors import DataError
from fitter.export.import_options import ListOptions
from fitter.export.options import CAMBER
from fitter.fitting.options import FORMULA, model_names
from fitter.options import (
    FRICTION,
    LOAD,
    PRESSURE,
    Kind,
    Options,
    Span,
    choice,
    declare,
    flag,
    positive,
    quantity,
    refusal,
    several,
    span,
    whole,
)
from fitter.readers.options import SLIP_DEFINITION, SLIP_NAMES, ReadOptions
from fitter.vehicle.description.catalogue import Source
from fitter.vehicle.options import BRAKES, STOP_SPEED, VEHICLE

_READING = ReadOptions.declared()
MOST_CONDITIONS = 10_000


@dataclass(frozen=True, kw_only=True)
class AddOptions(ListOptions):
    """What typed coefficients are of."""

    formula: str | None = declare(
        FORMULA,
        "Your own friction curve in place of a model, such as D*tanh(B*kappa).",
        metavar="TEXT",
    )


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    """Where a set is sampled."""

    loads: tuple[float, ...] = declare(
        several(LOAD),
        "A vertical load, such as 4kN, or several. Default: five over the set's range.",
        flag="--load",
    )


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(SampleOptions):
    """What a set is converted to, and where the two are matched."""

    model: str = declare(
        choice(lambda: dict.fromkeys([*model_names(), "table"]), "model"),
        "The model to convert to.",
    )
    lateral: bool = declare(flag, "Convert Fy and not Fx, if the new model has only one force.")
    symmetric: bool = declare(flag, "Make the curves symmetric in positive and negative slip.")


@dataclass(frozen=True, kw_only=True)
class ScaleOptions(Options):
    """How much grip the road has: give a factor, a peak friction or a stop."""

    factor: float | None = declare(quantity(), "The factor on the friction.")
    peak_friction: float | None = declare(
        FRICTION, "The peak friction to reach, in place of a factor."
    )
    load: float | None = declare(
        LOAD, "The load at which the peak friction is reached. Default: the nominal load."
    )
    stopping_distance: float | None = declare(
        positive("m"), "A measured stopping distance to match, in place of a factor."
    )
    speed: float | None = declare(STOP_SPEED, "The speed at the start of the measured stop.")
    vehicle: Source | None = declare(VEHICLE, "The vehicle of the measured stop. Default: sedan.")
    brakes: str | None = declare(BRAKES, "How the brakes were controlled in the measured stop.")
    stiffness_factor: float = declare(quantity(), "The factor on the slip stiffness.", 1.0)
    remove_offsets: bool = declare(flag, "Remove the force offsets at zero slip.")


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    """How the points are read."""

    slip_definition: str | None = declare(
        SLIP_DEFINITION, f"How the points' slip ratio is defined: {SLIP_NAMES}"
    )
    load: float | None = declare(LOAD, "The load, for points without one: 4kN.")
    columns: Mapping[str, str] = declare(
        _READING["columns"].kind, _READING["columns"].help, flag="--column"
    )
    units: Mapping[str, str] = declare(
        _READING["units"].kind, _READING["units"].help, flag="--unit"
    )
    star: bool = declare(
        flag, "Give the Magic Formula tan(alpha) and sin(gamma), and not the angles."
    )


def _levels(kind: Kind) -> Kind:
    """Several values, where LOW:HIGH:COUNT stands for evenly spaced ones."""

    def spread(given: object, key: str) -> list[float]:
        if not isinstance(given, str) or ":" not in given:
            return [kind(given, key)]
        if given.count(":") != 2:
            raise refusal(key, "a value or LOW:HIGH:COUNT", given)
        *ends, count = given.split(":")
        (low, high), steps = (kind(x, key) for x in ends), whole(2, MOST_CONDITIONS)(count, key) - 1
        return [low + (high - low) * step / steps for step in range(steps + 1)]

    def joined(groups: tuple[list[float], ...], key: str) -> tuple[float, ...]:
        return tuple(value for values in groups for value in values)

    return several(replace(kind, read=spread)).then(joined)


@dataclass(frozen=True, kw_only=True)
class MetricsOptions(Options):
    """The conditions of the figures. Every combination is taken."""

    loads: tuple[float, ...] = declare(
        _levels(LOAD), "A load, or LOW:HIGH:COUNT. Default: the nominal load.", flag="--load"
    )
    cambers: tuple[float, ...] = declare(
        _levels(CAMBER),
        'A camber, such as "2 deg", or 0:4deg:5. Default: upright.',
        flag="--camber",
    )
    pressures: tuple[float, ...] = declare(
        _levels(PRESSURE),
        "An inflation pressure, or LOW:HIGH:COUNT. Default: the set's own.",
        flag="--pressure",
    )


def _reach(unit: str, most: float) -> Kind:
    """How far a slip is swept: LOW:HIGH, or one value for as far both ways."""

    def about_zero(ends: Span, key: str) -> Span:
        low, high = (-abs(ends[0]), abs(ends[0])) if ends[0] == ends[1] else ends
        if not -most <= low <= 0 <= high <= most or low == high:
            raise DataError(f"{key} needs both ends, and must hold zero slip.")
        return low, high

    return span(unit, -most, most).then(about_zero)


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Options):
    """How much time the rig has, and what it can set."""

    sweeps: int = declare(whole(1, 200), "How many sweeps there is time for, repeats included.", 12)
    fresh: bool = declare(
        flag,
        "Plan for an unmeasured tyre that is similar to this set.",
        label="For a new, similar tyre",
    )
    loads: tuple[float, ...] = declare(
        _levels(LOAD),
        "A load that the rig can set, or LOW:HIGH:COUNT. Default: five over the set's range.",
        flag="--load",
    )
    cambers: tuple[float, ...] = declare(
        _levels(CAMBER), 'A camber that the rig can set, such as "2 deg".', flag="--camber"
    )
    pressures: tuple[float, ...] = declare(
        _levels(PRESSURE), "A pressure that the rig can set.", flag="--pressure"
    )
    slips: Span | None = declare(
        _reach("", 1.0),
        "The rig's range of slip ratio: -0.3:0.2. Default: as far as lock, if needed.",
    )
    slip_angles: Span | None = declare(
        _reach("rad", 1.0), "The rig's range of slip angle: -12:12deg."
    )


@dataclass(frozen=True, kw_only=True)
class DrawOptions(Options):
    """Which possible tyres are drawn."""

    count: int = declare(whole(1, 10_000), "The number of draws (Monte Carlo samples).", 100)
    seed: int = declare(whole(0, 2**32), "The random seed. Another one gives other draws.", 0)


@dataclass(frozen=True, kw_only=True)
class ConditionOptions(Options):
    """The one condition at which sets are drawn or compared."""

    load: float | None = declare(
        LOAD, "The vertical load. Default for several sets: the first one's nominal load."
    )
    camber: float | None = declare(CAMBER, 'The camber, such as "2 deg". Default: upright.')
    pressure: float | None = declare(
        PRESSURE, "The inflation pressure. Default: the first set's own."
    )

    @property
    def conditions(self) -> dict[str, float]:
        """Those that were given, as members of `Point`."""
        given = {"Fz": self.load, "gamma": self.camber, "p": self.pressure}
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ConditionOptions):
    """Where sets are compared."""

    speed: float | None = declare(
        STOP_SPEED, 'Add stopping distances from this speed: "50 km/h".', label="Stop from"
    )
    vehicle: Source | None = declare(
        VEHICLE, "The vehicle for the stopping distances. Default: sedan, scaled to the load."
    )


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ConditionOptions):
    """How a set is drawn."""

    slip_definition: str | None = declare(
        SLIP_DEFINITION, f"The definition of slip ratio to plot: {SLIP_NAMES}"
    )


@dataclass(frozen=True, kw_only=True)
class PlotOptions(ReportOptions):
    """How sets are drawn."""

    view: str | None = declare(
        choice(("longitudinal", "cornering", "combined"), "view"), "Plot only this view of a set."
    )
