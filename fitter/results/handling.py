"""How a car handles on each of some sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, overload

from fitter.cards import Card, Shown
from fitter.findings import Finding, lines, of_sets
from fitter.results.comparison import chance_clause, ties_sentence
from fitter.results.figures import Estimate
from fitter.results.run import TURNING_FIGURES, Display, Run
from fitter.text import Table, number, told_apart

SKIDPAD_RADIUS, SPRINT, STAGING = 9.125, 75.0, 0.30
"""Formula Student's, in m: the skidpad's centre line, the acceleration run, and how far before its
starting line the car stands."""
HANDLING_FIGURES = {
    "understeer_gradient": TURNING_FIGURES["understeer_gradient"],
    "max_lateral_acceleration": TURNING_FIGURES["max_lateral_acceleration"],
    "skidpad_time": Display("Skidpad lap", "s", 1.0),
    "acceleration_time": Display(f"{SPRINT:g} m acceleration", "s", 1.0),
}
_TIME_DIGITS = 3  # A lap is timed to the millisecond.


@dataclass(frozen=True)
class Setup:
    """One pressure [Pa] and camber [rad] of all four wheels. None is the vehicle's own."""

    pressure: float | None
    camber: float | None
    skidpad_time: Estimate
    loss: Estimate
    """The time lost to the best setup. If its interval holds 0, the data cannot tell the two."""

    @property
    def label(self) -> str:
        return " and ".join(setup_in_words(self.pressure, self.camber))


def setup_in_words(pressure: float | None, camber: float | None) -> list[str]:
    parts = [] if pressure is None else [f"{pressure / 1e3:.0f} kPa"]
    return parts + ([] if camber is None else [f"{math.degrees(camber):z.1f}° camber"])


@dataclass(frozen=True, kw_only=True)
class Handling:
    """How one vehicle handles on one set. It is an item of a `HandlingStudy`.

    Attributes
    ----------
    name, vehicle : str
        The names of the set and the vehicle.
    id : int or None
        The set's id in the store.
    speed : float
        The speed [m/s] of the understeer gradient, the limit and the g-g diagram.
    load, pressure, camber : float or None
        The mean wheel load [N], and the wheels' pressure [Pa] and camber [rad], where one was given
        for every figure. A negative camber leans the wheels' tops inwards.
    understeer_gradient : Estimate
        In rad per m/s². It is negative for oversteer.
    max_lateral_acceleration : Estimate
        The cornering limit [m/s²].
    skidpad_time : Estimate
        A lap [s] of the Formula Student skidpad, whose radius is 9.125 m.
    acceleration_time : Estimate
        The time [s] for 75 m from rest.
    figures : dict of Estimate
        Those four, by name.
    outside_shares : dict of float
        For each of them: the share of the tyres' force that lies outside the set's data.
    limiting_axle : str or None
        The axle that slides first, "front" or "rear", or "rollover" if the inner wheels lift first.
    gg : tuple of (float, float)
        The edge of the g-g diagram in a left turn: ax and ay [m/s²], from driving to braking.
    max_acceleration, max_deceleration : float
        The two ends of that edge [m/s²], both positive.
    setups : tuple of Setup
        The `skidpad_time` [s] at each `pressure` [Pa] and `camber` [rad] that was tried.
    best : Setup or None
        The fastest of those.
    baseline : str
        Where setups were tried: the pressure and camber of all the other results, in words.
    engine_assumed : bool
        Whether the vehicle gave no engine, so that its acceleration is that of a typical one.
    run : Run
        The slow steering ramp that gave the gradient and the limit.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.

    Examples
    --------
    >>> (car,) = fitter.handling("dry", "formula-student")
    >>> round(car.max_lateral_acceleration.value), round(car.acceleration_time.value)
    (12, 5)
    """

    name: str
    id: int | None
    vehicle: str
    speed: float
    load: float | None = None
    pressure: float | None = None
    camber: float | None = None
    figures: Mapping[str, Estimate]
    outside_shares: Mapping[str, float]
    limiting_axle: str | None
    gg: tuple[tuple[float, float], ...]
    setups: tuple[Setup, ...] = ()
    baseline: str = ""
    engine_assumed: bool = False
    findings: tuple[Finding, ...] = ()
    run: Run = field(repr=False, compare=False)

    @property
    def understeer_gradient(self) -> Estimate:
        return self.figures["understeer_gradient"]

    @property
    def max_lateral_acceleration(self) -> Estimate:
        return self.figures["max_lateral_acceleration"]

    @property
    def skidpad_time(self) -> Estimate:
        return self.figures["skidpad_time"]

    @property
    def acceleration_time(self) -> Estimate:
        return self.figures["acceleration_time"]

    @property
    def max_acceleration(self) -> float:
        ax, _ = self.gg[0]
        return ax

    @property
    def max_deceleration(self) -> float:
        ax, _ = self.gg[-1]
        return -ax

    @property
    def best(self) -> Setup | None:
        """The setup that is fastest on the skidpad, if any were swept."""
        return min(self.setups, key=lambda setup: setup.loss.value or 0.0, default=None)

    def summary(self) -> dict[str, Any]:
        """Return all but the run as plain values, in SI units.

        Returns
        -------
        dict

        Examples
        --------
        >>> round(car.summary()["skidpad_time"]["value"], 1)
        6.2
        """
        return {
            "name": self.name,
            "id": self.id,
            "vehicle": self.vehicle,
            "speed": self.speed,
            "load": self.load,
            "pressure": self.pressure,
            "camber": self.camber,
            **{name: asdict(figure) for name, figure in self.figures.items()},
            "limiting_axle": self.limiting_axle,
            "outside_shares": dict(self.outside_shares),
            "max_acceleration": self.max_acceleration,
            "max_deceleration": self.max_deceleration,
            "gg": self.gg,
            "best": self.best and asdict(self.best),
            "setups": [asdict(setup) for setup in self.setups],
            "findings": [asdict(finding) for finding in self.findings],
            "warnings": lines(self.findings, "warning"),
            "notes": lines(self.findings, "note"),
        }

    def best_sentence(self) -> str:
        """Say which setup is fastest, and whether the data really shows that."""
        best = self.best
        if best is None:
            return ""
        if not any(setup.loss.value for setup in self.setups):
            return f"On {self.name}, the setups swept make no difference."
        text = f"{self.name} is fastest on the skidpad at {best.label}: "
        text += f"{number(best.skidpad_time.value)} s."
        near = [
            s for s in self.setups if s is not best and s.loss.low is not None and s.loss.low <= 0
        ]
        ends = [
            *_end("pressure", best.pressure, [setup.pressure for setup in self.setups]),
            *_end("camber", best.camber, [setup.camber for setup in self.setups]),
        ]
        text += f" That is {' and '.join(ends)} tried." * bool(ends)
        return text + ties_sentence(len(near))

    def setup_table(self) -> Table:
        """Return the skidpad times, with a row for each pressure and a column for each camber."""
        cells = {}
        for setup in self.setups:
            close = setup.loss.low is not None and setup.loss.low <= 0
            mark = " best" if setup is self.best else " ≈" * close
            time = f"{setup.skidpad_time.value:.3f}" + "*" * setup.skidpad_time.extrapolated
            cells[setup.pressure, setup.camber] = time + mark
        pressures, cambers = (list(dict.fromkeys(x)) for x in zip(*cells, strict=True))
        header = ["time" if c is None else f"{math.degrees(c):z.1f}°" for c in cambers]
        rows = [
            ["default pressure" if p is None else f"{p / 1e3:.0f} kPa"]
            + [cells.get((p, c), "-") for c in cambers]
            for p in pressures
        ]
        return Table([f"Skidpad lap [s] on {self.name}", *header], rows)


@dataclass(frozen=True)
class HandlingStudy(Shown, Sequence[Handling]):
    """A `Handling` for each set, from `handling`. Index or iterate it for each.

    Attributes
    ----------
    sets : tuple of Handling
        In the order given.
    ranks : list of int
        Each set's place, from 1: on the skidpad, or else by its cornering limit.
    labelled : HandlingStudy
        The same study, with equal names made different.

    Examples
    --------
    >>> study = fitter.handling(["wet", "dry"], "formula-student")
    >>> study.ranks
    [2, 1]
    """

    sets: tuple[Handling, ...]

    def __len__(self) -> int:
        return len(self.sets)

    @overload
    def __getitem__(self, index: int) -> Handling: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Handling]: ...
    def __getitem__(self, index: int | slice) -> Handling | Sequence[Handling]:
        return self.sets[index]

    @property
    def ranks(self) -> list[int]:
        """Each set's place on the skidpad, from 1, or else by its limit."""
        keys = [
            (round(x.skidpad_time.value, _TIME_DIGITS), 0.0)
            if x.skidpad_time.value
            else (math.inf, -(x.max_lateral_acceleration.value or 0))
            for x in self.sets
        ]
        return [sorted(keys).index(key) + 1 for key in keys]

    @property
    def labelled(self) -> "HandlingStudy":
        """The same with names that differ, as those of a set and its refit do not."""
        named = zip(self.sets, told_apart(self.sets), strict=True)
        return HandlingStudy(tuple(replace(one, name=name) for one, name in named))

    def summary(self) -> list[dict[str, Any]]:
        """Return the figures as `--json` prints them.

        Returns
        -------
        list of dict
            Each set's `Handling.summary`, with its `rank`.

        Examples
        --------
        >>> [(each["name"], each["rank"]) for each in study.summary()]
        [('wet', 2), ('dry', 1)]
        """
        return [x.summary() | {"rank": rank} for x, rank in zip(self.sets, self.ranks, strict=True)]

    def card(self) -> Card:
        return self.labelled._card()

    def _card(self) -> Card:
        findings = of_sets({one.name: one.findings for one in self.sets})
        figures = [figure for one in self.sets for figure in one.figures.values()]
        footnotes = ["± is the fit's 95 % interval."] * any(x.low is not None for x in figures)
        footnotes += ["* mostly extrapolated."] * any(x.extrapolated for x in figures)
        first = self.sets[0]
        footnotes += ["Acceleration is left out, as no engine was given."] * first.engine_assumed
        conditions = [f"{3.6 * first.speed:.3g} km/h"]
        conditions += [f"{number(first.load)} N per wheel"] if first.load else []
        conditions += setup_in_words(first.pressure, first.camber)
        return Card(
            f"Handling on {first.vehicle}, at {', '.join(conditions)}",
            " ".join(filter(None, [self._ranking(), *(x.best_sentence() for x in self.sets)])),
            [self._table(), *(one.setup_table() for one in self.sets if one.setups)],
            lines(findings, "note"),
            footnotes=footnotes,
            warnings=lines(findings, "warning"),
        )

    def _ranking(self) -> str:
        timed = [x for x in self.sets if x.skidpad_time.value]
        if len(timed) < 2:
            return ""
        first, second = sorted(timed, key=lambda x: x.skidpad_time.value or 0.0)[:2]
        gap = (second.skidpad_time.value or 0.0) - (first.skidpad_time.value or 0.0)
        if not round(gap, _TIME_DIGITS):
            return f"{first.name} and {second.name} are equally fast."
        text = f"{first.name} is {gap:.{_TIME_DIGITS}f} s per lap faster than {second.name}"
        return f"{text}{chance_clause(gap, first.skidpad_time, second.skidpad_time)}."

    def _table(self) -> Table:
        sets = self.sets
        rows: list[list[object]] = [["Rank", *self.ranks]] * (len(sets) > 1)
        rows += [["Setup", *(x.baseline or "-" for x in sets)]] * any(x.baseline for x in sets)
        has_engine = not any(x.engine_assumed for x in sets)
        for name, (label, unit, factor) in HANDLING_FIGURES.items():
            if name == "acceleration_time" and not has_engine:
                continue
            rows.append([f"{label} [{unit}]", *(_shown(x.figures[name], factor) for x in sets)])
            shares = [x.outside_shares.get(name, 0.0) for x in sets]
            if max(shares) >= 0.005:
                rows.append(["  extrapolated", *(f"{share:.0%}" for share in shares)])
        rows.append(["Limiting axle", *(x.limiting_axle or "-" for x in sets)])
        if has_engine:
            rows.append(["Max. acceleration [m/s²]", *(f"{x.max_acceleration:z.1f}" for x in sets)])
        rows.append(["Max. deceleration [m/s²]", *(f"{x.max_deceleration:z.1f}" for x in sets)])
        return Table(["", *(x.name for x in sets)], rows, "l" + "r" * len(sets))


def _end(name: str, value: float | None, swept: Sequence[float | None]) -> list[str]:
    """Name the end of a sweep at which a value lies, if it does."""
    values = {x for x in swept if x is not None}
    ends = {min(values): "lowest", max(values): "highest"} if len(values) > 1 else {}
    return [f"the {word} {name}" for end, word in ends.items() if end == value]


def _half(figure: Estimate) -> float:
    return 0.0 if figure.low is None or figure.high is None else (figure.high - figure.low) / 2


def _shown(figure: Estimate, factor: float) -> str:
    if figure.value is None:
        return "-"
    spread = "" if figure.low is None else f" ± {number(factor * _half(figure), 2)}"
    return f"{factor * figure.value:z.3f}{spread}" + "*" * figure.extrapolated
