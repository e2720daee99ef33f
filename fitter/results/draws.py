"""A family of sets that a tyre's data allows, for a design that must suit them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.cards import SHORT_TABLE, Card, Shown
from fitter.results.figures import linearised
from fitter.results.fit import Fit
from fitter.text import Table, interval, number
from fitter.tyres.characteristics import FIGURES, PEAK_OF
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Point, Span
from fitter.tyres.region import slips_between
from fitter.tyres.tyre import Tyre

SLIDING = {"kappa": (-1.0, 1.0), "alpha": (-0.35, 0.35)}
"""The slips, and slip angles [rad], over which the lowest and the highest curve are given."""
_CURVE_POINTS = 101
_SHOWN_SLIPS = {
    "kappa": (0.02, 0.05, 0.1, 0.2, 0.5, 1.0),
    "alpha": np.radians([1, 2, 4, 8, 12, 20]),
}
_MOST_JUDGED = 200  # Draws whose figures are worked out. More would hardly move a band.
_FEW = 39  # With fewer draws, even the outermost two do not hold 95 % between them.
_MOST_COLUMNS = 6  # Coefficients that fit across a terminal.


class Envelope(NamedTuple):
    """The least and the greatest value [N, N·m] of any draw, at each of some points."""

    lowest: Array
    highest: Array


def _figures(tyre: Tyre) -> dict[str, float]:
    """Return those at the nominal load. A curve that only rises counts with its highest friction,
    or the band of the peak would leave out the draws that grip best."""
    return {
        name: float(figure.value[0])
        for force in FORCES
        if force in tyre.outputs
        for name, figure in linearised(tyre, force, (), np.empty((0, 0))).items()
        if figure.defined[0] or name == PEAK_OF[force]
    }


@dataclass(frozen=True, eq=False)
class Draws(Shown):
    """Tyres that a set's data allows, from `draws`. Index or iterate it for each `Tyre`.

    Each is a Monte Carlo sample. Its coefficients are correlated, so do not mix different draws.

    Attributes
    ----------
    fit : Fit
        The set that they were drawn about.
    tyres : tuple of Tyre
        The draws, each as likely as the next.
    bands : dict of (float, float)
        For each of the set's characteristics: the span that holds 95 % of the draws. With under 39
        draws, it holds less of the possible tyres.
    pure_forces : list of str
        Which of Fx and Fy they have.
    warnings : list of str
        A sentence if the set's verdict is poor.

    Examples
    --------
    >>> family = fitter.draws(fitter.fit("sample_data/rig_sweeps.csv"), 5)
    >>> [round(end, 1) for end in family.bands["peak_friction"]]
    [1.1, 1.1]
    """

    fit: Fit
    tyres: tuple[Tyre, ...]

    def __len__(self) -> int:
        return len(self.tyres)

    def __iter__(self) -> Iterator[Tyre]:
        return iter(self.tyres)

    def __getitem__(self, index: int) -> Tyre:
        return self.tyres[index]

    def summary(self) -> list[dict[str, float]]:
        """Return the coefficients, as `--json` prints them.

        Returns
        -------
        list of dict of float
            One for each draw.

        Examples
        --------
        >>> family.summary()[0] == family[0].coefficients
        True
        """
        return [dict(tyre.coefficients) for tyre in self]

    def forces(self, at: Point, output: str) -> Array:
        """Evaluate every draw.

        Parameters
        ----------
        at : Point
            The operating points.
        output : str
            An output as in `Tyre.forces`, such as "Fy".

        Returns
        -------
        ndarray
            The force [N] or moment [N·m], with a row for each draw.

        Examples
        --------
        >>> family.forces(fitter.Point(4000, [0.02, 0.1]), "Fx").shape
        (5, 2)
        """
        return np.array([tyre.forces(at, [output])[output] for tyre in self])

    def envelope(self, at: Point, output: str) -> Envelope:
        """Return the least and the greatest value of any draw. No one draw need be either.

        Parameters
        ----------
        at : Point
            The operating points.
        output : str
            An output as in `Tyre.forces`, such as "Fy".

        Returns
        -------
        lowest, highest : ndarray
            The force [N] or moment [N·m] at each point.

        Examples
        --------
        >>> lowest, highest = family.envelope(fitter.Point(4000, [0.02, 0.1]), "Fx")
        >>> lowest < highest
        array([ True,  True])
        """
        forces = self.forces(at, output)
        return Envelope(forces.min(axis=0), forces.max(axis=0))

    def curves(self, at: Point | None = None) -> list[dict[str, float | str]]:
        """Return the envelope of each force in pure slip, as the rows of a table.

        Parameters
        ----------
        at : Point, optional
            One load, camber and pressure. Default: the tyre's `own_point`.

        Returns
        -------
        list of dict
            Each has the `force`, its `slip` κ [-] or α [rad], and `Fz`, `lowest`, `set` and
            `highest` [N].

        Examples
        --------
        >>> first = family.curves()[0]
        >>> first["force"], first["slip"]
        ('Fx', -1.0)
        """
        at, rows = at or self.fit.tyre.own_point, []
        for force in self.pure_forces:
            name = OUTPUTS[force].slip
            slips = slips_between(SLIDING[name], np.linspace(0, 1, _CURVE_POINTS)).round(6) + 0.0
            along = at._replace(**{name: slips})
            low, high = self.envelope(along, f"{force}0")
            own = self.fit.tyre.forces(along, [f"{force}0"])[f"{force}0"]
            rows += [
                {"force": force, "slip": x, "Fz": at.Fz, "lowest": a, "set": b, "highest": c}
                for x, a, b, c in np.transpose([slips, low, own, high]).tolist()
            ]
        return rows

    @property
    def pure_forces(self) -> list[str]:
        return [force for force in FORCES if force in self.fit.tyre.outputs]

    @property
    def warnings(self) -> list[str]:
        text = f"The verdict of {self.fit.name} is poor, so the draws may miss the real tyre."
        return [text] * (self.fit.verdict == "poor")

    @cached_property
    def bands(self) -> dict[str, Span]:
        """For each figure at the nominal load: the span that holds 95 % of the draws."""
        found = [_figures(tyre) for tyre in self.tyres[:_MOST_JUDGED]]
        bands = {}
        for name, own in self.fit.characteristics.items():
            values = [each[name] for each in found if name in each]
            if values and (own.value, own.low) != (None, None):
                low, high = np.quantile(values, [0.025, 0.975], method="weibull").tolist()
                bands[name] = (low, high)
        return bands

    def card(self) -> Card:
        fit, tyre = self.fit, self.fit.tyre
        varied = [
            n for n, x in tyre.coefficients.items() if any(t.coefficients[n] != x for t in self)
        ]
        rows = [
            [index, *(number(each.coefficients[name], 5) for name in varied)]
            for index, each in enumerate(self.tyres[:SHORT_TABLE], 1)
        ]
        listed = [Table(["Draw", *varied], rows, "r" * (len(varied) + 1))]
        figures = [
            [FIGURES[name].capitalize(), number(x.value), interval(*band), interval(x.low, x.high)]
            for name, band in self.bands.items()
            for x in [fit.characteristics[name]]
        ]
        header = [
            f"At {number(tyre.nominal_load)} N",
            "Fitted",
            "95 % of the draws",
            "Fit's interval",
        ]
        is_whole = len(self) <= SHORT_TABLE and len(varied) <= _MOST_COLUMNS
        differ = "A draw has only the model's shapes, so the two ranges differ. Allow for both."
        few = f"With under {_FEW} draws, the ranges cover less than 95 % of the possible tyres."
        return Card(
            f"{len(self)} draws of {fit.name}: {tyre.description} ({tyre.model})",
            "Each is a Monte Carlo sample of the coefficients. They are correlated, so do not mix "
            "those of different draws.",
            [
                Table(header, figures, "lrrr"),
                *map(self._curve_table, self.pure_forces),
                *listed * is_whole,
            ],
            [few] * (len(self) < _FEW),
            footnotes=[differ],
            warnings=self.warnings,
        )

    def _curve_table(self, force: str) -> Table:
        tyre, name = self.fit.tyre, OUTPUTS[force].slip
        low, high = tyre.ranges.get(name, (-np.inf, np.inf))
        slips = np.array(_SHOWN_SLIPS[name]) * (1 if high >= -low / 2 else -1)
        at, pure = tyre.own_point._replace(**{name: slips}), f"{force}0"
        envelope, fitted = self.envelope(at, pure), tyre.forces(at, [pure])[pure]
        rows = [
            [
                INPUTS[name].shown(slip),
                *map(number, (least, own, most)),
                "extrapolated" * (not low <= slip <= high),
            ]
            for slip, least, most, own in zip(slips, *envelope, fitted, strict=True)
        ]
        header = [INPUTS[name].label.capitalize(), f"Lowest {force} [N]", "Fitted", "Highest", ""]
        return Table(header, rows, "rrrr")
