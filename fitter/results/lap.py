"""What sets and setups are worth in a lap."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from fitter.arrays import Array
from fitter.cards import Card, Shown
from fitter.files import write_file
from fitter.findings import Finding, all_spelled, lines, of_sets
from fitter.results.comparison import ties_sentence
from fitter.results.figures import Estimate
from fitter.results.track import Track
from fitter.text import Table, number, spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd


class Swept(NamedTuple):
    """A setting of the vehicle that is varied."""

    key: str
    """As in the vehicle's file, such as `wheels.front.pressure`."""
    values: tuple[float | str, ...]
    """Rising numbers in SI units, or words."""
    unit: str = ""
    factor: float = 1.0
    """The unit that it is shown in, and that per SI unit."""

    @property
    def name(self) -> str:
        return self.key.partition(".")[2].replace(".", " ").replace("_", " ")

    def shown(self, value: float | str) -> str:
        if isinstance(value, str):
            return value
        return f"{number(round(value * self.factor, 9))} {self.unit}".rstrip()


@dataclass(frozen=True, kw_only=True)
class Lap:
    """One set's lap with one setup of the vehicle. It is an item of a `LapStudy`.

    Attributes
    ----------
    name, vehicle : str
        The names of the set and the vehicle.
    id : int or None
        The set's id in the store.
    setup : dict
        The value of each setting that was varied, in SI units.
    lap_time : Estimate
        The time [s], with the 95 % interval that the fit gives it.
    rank : int
        Its place among all the laps, from 1.
    loss : Estimate
        The time [s] lost to the fastest lap of all.
    beyond_chance : bool or None
        Whether that loss is significant. None for the fastest, and where a set has no interval.
    best_setup : bool
        Whether this is the set's fastest setup.
    setup_loss : Estimate
        The time [s] lost to the set's fastest setup.
    setup_beyond_chance : bool or None
        Whether that loss is significant.
    top_speed, lowest_speed : float
        Speeds [m/s].
    grip_share : float
        The share of the time at the limit of grip. In the rest, the engine is the limit.
    outside_share : float
        The share of the tyres' force in that time that lies outside the set's data.
    limiting_axle : str or None
        What sets the limit in the middle of most corners: "front", "rear" or "rollover".
    series : dict of ndarray
        At each point: `distance`, `x` and `y` [m], `curvature` [1/m], `time` [s], `speed` [m/s],
        `ax` and `ay` [m/s²], and the share of the force that is `outside` the data.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.

    Examples
    --------
    >>> dry, wet = fitter.lap(["dry", "wet"], vehicle="formula-student")
    >>> wet.rank, round(wet.loss.value)
    (2, 4)
    """

    name: str
    id: int | None
    vehicle: str
    setup: Mapping[str, float | str]
    lap_time: Estimate
    loss: Estimate
    beyond_chance: bool | None
    setup_loss: Estimate
    setup_beyond_chance: bool | None
    rank: int
    best_setup: bool
    grip_share: float
    outside_share: float
    limiting_axle: str | None
    series: Mapping[str, Array] = field(repr=False, compare=False)
    findings: tuple[Finding, ...] = ()

    @property
    def top_speed(self) -> float:
        return float(self.series["speed"].max())

    @property
    def lowest_speed(self) -> float:
        return float(self.series["speed"].min())

    def summary(self) -> dict[str, Any]:
        """Return all but the series and the findings as plain values, in SI units.

        Returns
        -------
        dict

        Examples
        --------
        >>> round(dry.summary()["lap_time"]["value"])
        39
        """
        record = {name: x for name, x in vars(self).items() if name not in ("series", "findings")}
        return record | {
            **{name: asdict(x) for name, x in record.items() if isinstance(x, Estimate)},
            "setup": dict(self.setup),
            "top_speed": self.top_speed,
            "lowest_speed": self.lowest_speed,
        }


@dataclass(frozen=True)
class LapStudy(Shown, Sequence[Lap]):
    """The laps of some sets and setups, from `lap`. Index or iterate it for each `Lap`.

    Attributes
    ----------
    laps : tuple of Lap
        For each set and, within it, for each setup, in the order given.
    best : Lap
        The fastest of all.
    bests : list of Lap
        Each set's fastest.
    track : Track
        The line that was driven.
    swept : tuple of Swept
        Each setting that was varied: its `key`, and its `values` in SI units.
    start_speed : float or None
        The speed [m/s] at the start, or None for a flying lap.
    conditions : str
        The track's length and the start, in words.
    findings : tuple of Finding
        Those that concern every lap.

    Examples
    --------
    >>> study = fitter.lap("dry", vehicle="formula-student", vary={"body.mass": [260, 300]})
    >>> study.best.setup
    {'body.mass': 260.0}
    """

    laps: tuple[Lap, ...]
    track: Track
    swept: tuple[Swept, ...] = ()
    start_speed: float | None = None
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.laps)

    @overload
    def __getitem__(self, index: int) -> Lap: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Lap]: ...
    def __getitem__(self, index: int | slice) -> Lap | Sequence[Lap]:
        return self.laps[index]

    @property
    def best(self) -> Lap:
        """The fastest lap of all."""
        return min(self.laps, key=lambda lap: lap.rank)

    @property
    def bests(self) -> list[Lap]:
        """Each set's fastest lap, in the order of the sets."""
        return [lap for lap in self.laps if lap.best_setup]

    def of_set(self, name: str) -> list[Lap]:
        """Return the laps of one set.

        Parameters
        ----------
        name : str
            The name of the set.

        Returns
        -------
        list of Lap
            One for each setup.

        Examples
        --------
        >>> [lap.rank for lap in study.of_set("dry")]
        [1, 2]
        """
        return [lap for lap in self.laps if lap.name == name]

    def label(self, lap: Lap) -> str:
        """Return a lap's setup in words."""
        return ", ".join(f"{x.name} {x.shown(lap.setup[x.key])}" for x in self.swept)

    def summary(self) -> list[dict[str, Any]]:
        """Return the laps as `--json` prints them.

        Returns
        -------
        list of dict
            Each `Lap.summary`, with the track and the findings.

        Examples
        --------
        >>> study.summary()[0]["track"]["name"]
        'autocross'
        """
        records = []
        for lap in self.laps:
            findings = (*self.findings, *lap.findings)
            said = {f"{level}s": lines(findings, level) for level in ("warning", "note")}
            found = {"track": self.track.summary(), "findings": list(map(asdict, findings))}
            records.append(lap.summary() | found | said)
        return records

    def to_dict(self) -> dict[str, Any]:
        """Return the track, the settings swept and the laps, as JSON holds them."""
        return all_spelled(
            {
                "track": self.track.summary(),
                "start_speed": self.start_speed,
                "swept": [swept._asdict() for swept in self.swept],
                "laps": self.summary(),
            }
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return each set's fastest lap, point by point.

        Returns
        -------
        pandas.DataFrame
            The name of the `set`, and the columns of `Lap.series`.

        Examples
        --------
        >>> list(study.to_frame().columns[:4])
        ['set', 'distance', 'x', 'y']
        """
        import pandas as pd

        laps = (pd.DataFrame({"set": lap.name, **lap.series}) for lap in self.bests)
        return pd.concat(laps, ignore_index=True)

    def write_csv(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the table of `to_frame` as CSV, in SI units.

        Parameters
        ----------
        path : str or path
            The file to write.
        force : bool, default False
            Replace a file that exists.

        Examples
        --------
        >>> study.write_csv("lap.csv")
        """
        write_file(path, self.csv_bytes(), replace=force)

    def csv_bytes(self) -> bytes:
        """Return what `write_csv` writes."""
        frame = self.to_frame()
        frame["set"] = frame["set"].map({x.name: spreadsheet_text(x.name) for x in self.bests})
        return frame.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()

    @property
    def conditions(self) -> str:
        """The track and the start, in words."""
        start = "a flying lap" if self.start_speed is None else "from a standing start"
        start = f"from {3.6 * self.start_speed:.3g} km/h" if self.start_speed else start
        return f"{number(self.track.length)} m, {start}"

    def card(self) -> Card:
        bests = self.bests
        findings = [*self.findings, *of_sets({lap.name: lap.findings for lap in bests})]
        sweeps = [self._setup_table(lap) for lap in bests if len(self) > len(bests)]
        shown = self.laps if sweeps else bests
        footnotes = ["± is the fit's 95 % interval."] * any(x.lap_time.low for x in shown)
        close = any(False in (x.beyond_chance, x.setup_beyond_chance) for x in shown)
        footnotes += ["≈ as fast as the best, within the uncertainty."] * close
        footnotes += ["* mostly extrapolated."] * any(x.lap_time.extrapolated for x in shown)
        logged = self.track.logged_time
        said = [self._ranking(), *map(self._best_sentence, bests if sweeps else ())]
        said += [f"The logged lap took {logged:.2f} s."] if logged else []
        return Card(
            f"Lap of {self.track.name} ({self.conditions}). Vehicle: {bests[0].vehicle}",
            " ".join(filter(None, said)),
            [self._table(), *sweeps],
            lines(findings, "note"),
            footnotes=footnotes,
            warnings=lines(findings, "warning"),
        )

    def _ranking(self) -> str:
        if len(self.bests) < 2:
            return ""
        first, second = sorted(self.bests, key=lambda lap: lap.rank)[:2]
        if not round(second.loss.value or 0.0, 3):
            return f"{first.name} and {second.name} are equally fast."
        verdict = {
            True: ", which is more than the uncertainty.",
            False: ", which is within the uncertainty.",
            None: ". The uncertainty of that gap is unknown, as a set has no intervals.",
        }[second.beyond_chance]
        return f"{first.name} is {_shown(second.loss)} s per lap faster than {second.name}{verdict}"

    def _best_sentence(self, best: Lap) -> str:
        others = [lap for lap in self.of_set(best.name) if lap is not best]
        near = sum(lap.setup_beyond_chance is False for lap in others)
        if near == len(others):
            return f"On {best.name}, all {near + 1} setups are equally fast within the uncertainty."
        text = f"{best.name} is fastest with {self.label(best)}: {best.lap_time.value:.3f} s."
        return text + ties_sentence(near)

    def _table(self) -> Table:
        bests = self.bests
        rows: list[list[object]] = [
            [swept.name.capitalize(), *(swept.shown(x.setup[swept.key]) for x in bests)]
            for swept in self.swept
        ]
        rows.append(["Lap time [s]", *(_shown(x.lap_time) for x in bests)])
        if len(bests) > 1:
            losses = (_lost(x.loss, x.beyond_chance, x is self.best) for x in bests)
            rows.append(["Behind the best [s]", *losses])
        rows += [
            ["Top speed [km/h]", *(f"{3.6 * x.top_speed:.1f}" for x in bests)],
            ["Lowest speed [km/h]", *(f"{3.6 * x.lowest_speed:.1f}" for x in bests)],
            ["Limiting axle", *(x.limiting_axle or "-" for x in bests)],
            ["At the limit of grip", *(f"{x.grip_share:.0%}" for x in bests)],
            ["  of that, extrapolated", *(f"{x.outside_share:.0%}" for x in bests)],
        ]
        return Table(["", *(x.name for x in bests)], rows, "l" + "r" * len(bests))

    def _setup_table(self, best: Lap) -> Table:
        rows = [
            [
                *(swept.shown(lap.setup[swept.key]) for swept in self.swept),
                _shown(lap.lap_time),
                _lost(lap.setup_loss, lap.setup_beyond_chance, lap is best),
                lap.limiting_axle or "-",
                f"{lap.outside_share:.0%}",
            ]
            for lap in self.of_set(best.name)
        ]
        header = [swept.name.capitalize() for swept in self.swept]
        header += [
            f"Lap on {best.name} [s]",
            "Behind the best [s]",
            "Limiting axle",
            "Extrapolated",
        ]
        return Table(header, rows, "r" * len(header))


def _shown(figure: Estimate) -> str:
    text = f"{figure.value:z.3f}"
    if figure.low is not None and figure.high is not None:
        text += f" ± {(figure.high - figure.low) / 2:.3f}"
    return text + "*" * figure.extrapolated


def _lost(loss: Estimate, beyond_chance: bool | None, is_best: bool) -> str:
    return "best" if is_best else "≈ " * (beyond_chance is False) + _shown(loss)
