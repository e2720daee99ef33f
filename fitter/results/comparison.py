"""Several sets side by side, at one load, camber and pressure."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from fitter.cards import Card, Shown
from fitter.findings import Verdict, all_spelled
from fitter.results.figures import Estimate
from fitter.results.metrics import estimate_text
from fitter.text import Table, error, number, told_apart
from fitter.tyres.characteristics import FIGURES
from fitter.tyres.point import INPUTS

if TYPE_CHECKING:
    import pandas as pd

COMPARED = FIGURES | {
    "aligning_moment": "peak aligning moment [N·m]",
    "trail": "pneumatic trail [m]",
}
STOPS = {"abs_distance": "ABS stop [m]", "locked_distance": "locked-wheel stop [m]"}
_BRAKED = {"abs_distance": "With ABS", "locked_distance": "With locked wheels"}
_SHORT_SET = 20  # Coefficients. A whole tyre's hundreds would bury the figures.


@dataclass(frozen=True, kw_only=True)
class Compared:
    id: int | None
    name: str
    model: str
    verdict: Verdict | None
    rmse: float | None
    rmse_unit: str
    coefficients: Mapping[str, float]
    characteristics: Mapping[str, Estimate]
    """The figures that the set has, at the comparison's load."""
    load_measured: bool | None
    """Whether that load lies within the set's range. None if it has no range."""
    largest_difference: float | None
    """From the first set, in Fx/Fz, over the slips that both cover. Positive is more grip."""
    at_slip: float | None
    largest_lateral_difference: float | None = None
    """The same in Fy/Fz."""
    at_slip_angle: float | None = None
    stops: Mapping[str, Estimate] = field(default_factory=dict)
    """With a speed: `abs_distance` and `locked_distance` [m]."""


@dataclass(frozen=True)
class Comparison(Shown):
    """Sets side by side at one condition, from `compare`. Print it for a table.

    Attributes
    ----------
    sets : tuple of Compared
        For each set: its `name`, `verdict`, `characteristics`, any `stops` [m], and its
        `largest_difference` in Fx/Fz from the first set.
    load : float
        The load [N].
    camber : float
        The camber γ [rad].
    pressure : float or None
        The pressure [Pa], or None if none was given and no set responds to it.
    speed : float or None
        The speed [m/s] at which the stops began, if there are any.
    vehicle : str or None
        The vehicle of the stops.
    notes : tuple of str
        Remarks, such as that a set was not measured at this condition.

    Examples
    --------
    >>> comparison = fitter.compare(["dry", "wet"])
    >>> round(comparison.sets[1].characteristics["peak_friction"].value, 2)
    0.82
    """

    load: float
    sets: tuple[Compared, ...]
    notes: tuple[str, ...] = ()
    speed: float | None = None
    vehicle: str | None = None
    camber: float = 0.0
    pressure: float | None = None

    def summary(self) -> dict[str, Any]:
        """Return the attributes as plain values, as `--json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> comparison.summary()["load"]
        4000.0
        """
        return all_spelled(asdict(self))

    def to_frame(self) -> "pd.DataFrame":
        """Return the figures and the coefficients as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each set, by name, in SI units and without intervals.

        Examples
        --------
        >>> round(comparison.to_frame().loc["wet", "locked_friction"].item(), 2)
        0.64
        """
        import pandas as pd

        rows = [
            {"name": s.name, "id": s.id, "model": s.model, "verdict": s.verdict, "rmse": s.rmse}
            | {name: estimate.value for name, estimate in {**s.characteristics, **s.stops}.items()}
            | {"largest_difference": s.largest_difference, **s.coefficients}
            for s in self.sets
        ]
        return pd.DataFrame(rows).set_index("name")

    def card(self, all_coefficients: bool = False) -> Card:
        tables = [self.table(all_coefficients)]
        stops = " ".join(filter(None, map(self._shortest, STOPS)))
        return Card("", stops, tables, self.notes, footnotes=self.footnotes())

    def table(self, all_coefficients: bool = False) -> Table:
        """Return a column for each set. Coefficients are listed if they are few and alike."""
        sets = self.sets
        lines: dict[str, list[object]] = {
            "id": [s.id for s in sets],
            "model": [s.model for s in sets],
            "verdict": [s.verdict for s in sets],
            "RMSE": [error(s.rmse, s.rmse_unit) or None for s in sets],
        }
        for name, label in (COMPARED | STOPS).items():
            lines[label] = [estimate_text({**s.characteristics, **s.stops}.get(name)) for s in sets]
        lines["largest μ difference from the first"] = [
            None if s.at_slip is None else f"{s.largest_difference:+.3f} at slip {s.at_slip:.2f}"
            for s in sets
        ]
        lines["largest lateral μ difference"] = [
            None
            if s.at_slip_angle is None
            else f"{s.largest_lateral_difference:+.3f} at {INPUTS['alpha'].shown(s.at_slip_angle)}"
            for s in sets
        ]
        conditions = [f"At {number(self.load)} N"]
        conditions += [f"camber {INPUTS['gamma'].shown(self.camber)}"] * bool(self.camber)
        conditions += [INPUTS["p"].shown(self.pressure)] if self.pressure else []
        names = dict.fromkeys(name for s in sets for name in s.coefficients)
        if all_coefficients or (len({s.model for s in sets}) == 1 and len(names) <= _SHORT_SET):
            lines |= {name: [number(s.coefficients.get(name)) for s in sets] for name in names}
        rows = [[label, *("-" if c is None else c for c in row)] for label, row in lines.items()]
        return Table(
            [", ".join(conditions), *told_apart(sets)],
            [row for row in rows if set(row[1:]) != {"-"}],
            "l" + "r" * len(sets),
        )

    def footnotes(self) -> list[str]:
        figures = [e for s in self.sets for e in (*s.characteristics.values(), *s.stops.values())]
        starred = any(e.extrapolated for e in figures)
        lines = ["± is the fit's 95 % interval."] * any(e.low is not None for e in figures)
        lines += ["* outside the measured slips or conditions"] * starred
        if self.speed is not None:
            lines.append(f"Stops from {3.6 * self.speed:.4g} km/h on {self.vehicle}.")
        return lines

    def _shortest(self, stop: str) -> str:
        """Say by how much the shortest stop beats the next, and whether the fits show that."""
        made = [
            (found.value, name, found)
            for one, name in zip(self.sets, told_apart(self.sets), strict=True)
            if (found := one.stops.get(stop)) and found.value is not None
        ]
        if len(made) < 2:
            return ""
        (best, first, one), (next_best, second, other) = sorted(made, key=lambda x: x[0])[:2]
        gap = next_best - best
        text = f"{_BRAKED[stop]}, {first} stops {gap:.2f} m shorter than "
        return text + f"{second}{chance_clause(gap, one, other)}."


def chance_clause(gap: float, one: Estimate, other: Estimate) -> str:
    """Say whether two sets' figures differ by more than their intervals, taken as independent."""
    ends = ((x.low, x.high) for x in (one, other))
    halves = [(high - low) / 2 for low, high in ends if low is not None and high is not None]
    if not halves:
        return ""
    if abs(gap) <= math.hypot(*halves):
        return ", which is within the fits' uncertainty"
    proviso = " if the set with no interval is exact" * (len(halves) < 2)
    return f", which is more than the uncertainty{proviso}"


def ties_sentence(count: int) -> str:
    """Say how many other setups are as fast as the best, as far as the fit can tell."""
    others = "One other setup (≈) is" if count == 1 else f"{count} other setups (≈) are"
    return f" {others} equally fast within the uncertainty." * bool(count)
