"""The accuracy: a 95 % upper bound on a set's largest error, over the range that was measured.

The error is the true tyre's force less the set's. Nobody knows the true tyre, so possible ones are
drawn from the posterior. Each draw has a largest error among some check points, and the accuracy
is the value that 95 % of those stay below.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask, quantile
from fitter.fitting.data.cells import Cells
from fitter.fitting.data.grip import CLEAR
from fitter.fitting.judge.inference import Inference
from fitter.results.goodness import Accuracy
from fitter.results.posterior import Posterior, draws
from fitter.tyres.point import OUTPUTS, Point
from fitter.tyres.tyre import Tyre

_CONFIDENCE = 0.95
_CALIBRATION = 1.15
"""Errors are drawn at means of cells and from smooth functions, and the largest real one is larger.
This makes the bound hold as often as it says, on the tyres that the benchmarks calibrate on."""
WIDEST_STEP = 0.45
"""Between check points, in the stretched slip u of `Basis`. No function bends much within it."""


class CheckPoints(NamedTuple):
    """Where a set is compared with the true tyre."""

    inputs: dict[str, Array]
    """The slip and the conditions of each point, by their names in `Point`."""
    cell: Indices
    """For each point, a cell of the layout at the same setting: its own, if it has one."""

    def joined(self, other: "CheckPoints") -> "CheckPoints":
        inputs = {name: np.concatenate([x, other.inputs[name]]) for name, x in self.inputs.items()}
        return CheckPoints(inputs, np.concatenate([self.cell, other.cell]))

    @classmethod
    def at_centres(cls, cells: Cells, index: Indices) -> "CheckPoints":
        return cls({name: x[index] for name, x in cells.rows.layout.centres.items()}, index)


@dataclass(frozen=True, kw_only=True)
class TrueErrors:
    """The possible errors of a set at its check points, as shares of the peak at their loads."""

    output: str
    inputs: dict[str, Array]
    """As for `CheckPoints`."""
    load_level: Indices
    mean: Array
    """The error that the data shows."""
    correctable: Array
    """The part of the mean that a smooth correction could take away."""
    scatter: Array
    """What each draw adds to the mean. It has a row for each point, and a column for each draw."""

    def bound(self, points: Mask | slice = slice(None), corrected: bool = False) -> float:
        """Return the accuracy over some points: as it is, or as it would be once `corrected`."""
        sizes = self._sizes_about(self.mean - self.correctable) if corrected else self._sizes
        return error_bound(sizes[points].max(axis=0))

    @cached_property
    def variance(self) -> Array:
        """That of the error at each point."""
        return np.einsum("ij,ij->i", self.scatter, self.scatter) / self.scatter.shape[1]

    @property
    def misfit_is_clear(self) -> bool:
        """Whether the set's curve lies off the data anywhere, by clearly more than chance."""
        return bool(np.any(self.correctable**2 > CLEAR**2 * self.variance))

    def accuracy(self) -> Accuracy:
        """Return the bound, with the load and the slip at which the error may be largest."""
        worst, own = np.argmax(self.mean**2 + 4 * self.variance), OUTPUTS[self.output].slip
        slip = self.inputs[own][worst] if own in self.inputs else 0.0
        return Accuracy(self.bound(), float(self.inputs["Fz"][worst]), float(slip))

    @cached_property
    def _sizes(self) -> Array:
        return self._sizes_about(self.mean)

    def _sizes_about(self, mean: Array) -> Array:
        return np.abs(self.scatter + mean.astype(np.float32)[:, None])


def error_bound(largest: Array) -> float:
    """Return the accuracy, from the largest error of each draw."""
    return _CALIBRATION * quantile(largest, _CONFIDENCE)


def true_errors(tyre: Tyre, cells: Cells, inference: Inference, posterior: Posterior) -> TrueErrors:
    """Return the errors of a tyre, from cells and a posterior that are about its formula alone."""
    layout, output = cells.rows.layout, cells.rows.output
    points, functions = CheckPoints.at_centres(cells, cells.index), inference.functions
    further = _points_without_data(cells, posterior)
    if len(further.cell):
        there = posterior.basis.functions(further.inputs[layout.swept], further.inputs)
        points, functions = points.joined(further), np.hstack([functions, there])
    correctable = inference.mean @ functions
    mean = correctable.copy()
    mean[: len(cells)] += inference.unresolved
    if tyre.base:  # A flexible tyre has taken some of that away already.
        read = {*tyre.definition.inputs} - {"T"}
        at = Point(**{name: x for name, x in points.inputs.items() if name in read})
        own, bare = (each.forces(at, [output])[output] for each in (tyre, tyre.formula_alone()))
        correction = (own - bare) / (posterior.peak * at.Fz)
        mean, correctable = mean - correction, correctable - correction

    # Each draw has weights for the functions, and then for the modes that no row shows.
    unseen = posterior.unseen(points.inputs[layout.swept])
    root = np.eye(len(functions) + len(unseen))
    root[: len(functions), : len(functions)] = inference.root.T
    true_curve = cells.measured - cells.residual + mean[: len(cells)]
    peaks = layout.level_peaks(cells.index, true_curve)[points.cell]
    shapes = np.vstack([functions, unseen], dtype=np.float32) / np.float32(peaks)
    return TrueErrors(
        output=output,
        inputs=points.inputs,
        load_level=layout.load_level[points.cell],
        mean=mean / peaks,
        correctable=correctable / peaks,
        scatter=shapes.T @ draws(root).T,
    )


def _points_without_data(cells: Cells, posterior: Posterior) -> CheckPoints:
    """Return points in the measured range that no cell shows, so that they count too."""
    clipped = cells.clipped
    measured = np.union1d(cells.index, clipped) if len(clipped) else cells.index
    points = CheckPoints.at_centres(cells, clipped).joined(_between(cells, measured, posterior))
    if cells.rows.load_follows_slip:
        return points.joined(_at_extreme_loads(cells, measured))
    return points


def _between(cells: Cells, measured: Indices, posterior: Posterior) -> CheckPoints:
    """Return even steps between those neighbours in a sweep that lie too far apart."""
    layout, basis = cells.rows.layout, posterior.basis
    places = basis.place(layout.centres[layout.swept][measured])
    steps = np.diff(places) * (np.diff(layout.setting[measured]) == 0)
    added = (steps / WIDEST_STEP).astype(np.intp)
    step = np.repeat(np.arange(len(steps)), added)
    count_in_step = 1 + np.arange(len(step)) - (np.cumsum(added) - added)[step]
    between = places[step] + count_in_step / (added + 1)[step] * steps[step]
    points = CheckPoints.at_centres(cells, measured[step])
    points.inputs[layout.swept] = basis.centre + basis.scale * np.sinh(between)
    return points


def _at_extreme_loads(cells: Cells, measured: Indices) -> CheckPoints:
    """Return each slip at the lowest and the highest load, for a load that moves with the slip."""
    layout = cells.rows.layout
    _, first_in_band = np.unique(layout.band[measured], return_index=True)
    points = CheckPoints.at_centres(cells, np.tile(measured[first_in_band], 2))
    loads = layout.centres["Fz"]
    points.inputs["Fz"] = np.repeat([loads.min(), loads.max()], len(first_in_band))
    return points
