"""Carries a fit's uncertainty through a run, to a figure of that run.

A few more runs show how the figure moves when one axle's force is scaled. The fit then says by
what share that force is uncertain, at the slips and loads that the run met. So the cost does not
grow with the number of coefficients, and any model's uncertainty will do.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import NORMAL_95, Array, Indices, Mask
from fitter.measurement import WHEELS
from fitter.results.figures import Estimate
from fitter.results.fit import Fit
from fitter.results.run import Run
from fitter.tyres.point import Point
from fitter.vehicle.description.manoeuvre import Distortion, Scenario
from fitter.vehicle.mounting import mirror
from fitter.vehicle.simulator import drives

NUDGE = 0.03
"""A change of force that is small enough to be linear, and large against an ABS's noise."""
MOSTLY = 0.5
"""A figure with more than this share outside the data says little about the data."""

_AXLES = ((0, 1), (2, 3))
_MOST_ROWS = 24  # Of a run. The uncertainty of a force changes slowly along it.
_FORCE_SERIES = {"Fx": "force", "Fy": "side_force"}
_EMPHASIS = 6  # A row at 80 % of the grip then counts a quarter as much as one at the limit.
_ACTS = 0.025  # A slip, or slip angle [rad], that takes enough from the other force to count.
_CLEARLY_BEYOND = 0.1  # Of a slip angle.
_WIDEST = 20.0  # Of an interval's logarithm, so that it stays a number.


class Thresholds(NamedTuple):
    """The shares by which a figure may be out before it earns each verdict."""

    caution: float
    poor: float


class Probe(NamedTuple):
    """One figure of a run."""

    force: str
    """The force that decides it, Fx or Fy."""
    value: Callable[[Scenario, Run], float]
    rows: Callable[[Scenario, Run], Indices] = lambda _, run: np.arange(len(run.series["time"]))
    """The rows of the time series that decide it."""


def distorted(scenario: Scenario, distortion: Distortion) -> Scenario:
    """Return the same car on a distorted tyre. Its controllers stay set up for the true one."""
    return replace(scenario, distortion=distortion)


def axle_slopes(scenario: Scenario, probes: Sequence[Probe]) -> Array:
    """Return each figure's slope by a factor on the front axle's force, and on the rear's."""
    scaled = [
        distorted(scenario, Distortion.of(probes[0].force, factor, factor, wheels))
        for wheels in _AXLES
        for factor in (1 + NUDGE, 1 - NUDGE)
    ]
    runs = list(zip(scaled, drives(scaled), strict=True))
    values = np.array([[probe.value(*run) for run in runs] for probe in probes])
    return (values[:, ::2] - values[:, 1::2]) / (2 * NUDGE)


class Visit:
    """Where on its curves a set worked, in the rows that decide a figure."""

    @classmethod
    def of(cls, scenario: Scenario, run: Run, probe: Probe) -> "Visit":
        rows = probe.rows(scenario, run)
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]
        return cls(scenario, {name: x[rows] for name, x in run.series.items()}, probe.force)

    def __init__(self, scenario: Scenario, rows: Mapping[str, Array], force: str) -> None:
        def by_wheel(name: str) -> Array:
            return np.array([rows[f"{name}_{wheel}"] for wheel in WHEELS])

        self.scenario, self.force = scenario, force
        names = [wheel.tyre for wheel in scenario.vehicle.wheels]
        self.sets = {
            name: (
                scenario.sets[name] if name else scenario.tyre,
                np.array([x == name for x in names]),
            )
            for name in dict.fromkeys(names)
        }
        """By name, each tyre and the wheels that it is on. None is the scenario's own."""
        self.mirror = np.array([[mirror(self.sets[name][0], i)] for i, name in enumerate(names)])
        self.forces = by_wheel(_FORCE_SERIES[force])
        # A tyre with grip to spare limits nothing, so a row counts by the friction in use.
        loads = by_wheel("load")
        used = np.abs(self.forces[::2] + self.forces[1::2]) / (loads[::2] + loads[1::2] + 1e-300)
        self.weights = np.repeat(used**_EMPHASIS, 2, axis=0)
        pressures = [wheel.pressure for wheel in scenario.vehicle.wheels]
        own = scenario.tyre.own_point.p
        known = own is not None or all(pressures)
        self.at = Point(
            loads,
            by_wheel("slip"),
            by_wheel("slip_angle") * self.mirror,
            by_wheel("camber") * self.mirror,
            np.array([[p or own] for p in pressures]) if known and any(pressures) else None,
        )

    def outside_share(self, *inputs: str) -> float:
        """Return the share of the force found outside the measured range of `inputs`, or of any."""
        if self.force not in self.scenario.tyre.outputs:
            return 1.0
        outside, work = self.work(*inputs)
        return float(outside.sum() / work.sum()) if work.any() else 0.0

    def work(self, *inputs: str) -> tuple[Array, Array]:
        """Return by wheel and row the weighted force outside that range, and all of it."""
        outside = np.full(self.forces.shape, self.force not in self.scenario.tyre.outputs)
        for tyre, wheels in self.sets.values():
            for name, marks in tyre.outside(self.at).items():
                counts = name in (inputs or ("Fz", *tyre.definition.inputs))
                outside |= marks & wheels[:, None] & counts
        work = self.weights * np.abs(self.forces)
        return work * outside, work

    def beyond_combined(self, fit: Fit) -> Mask:
        """Mark where both slips act, beyond the slip angles of any combined sweeps."""
        marks = np.zeros(self.forces.shape, dtype=bool)
        both_act = np.minimum(np.abs(self.at.kappa), np.abs(self.at.alpha)) > _ACTS
        for name, (_, wheels) in self.sets.items():
            uncertainty = self.scenario.uncertainties.get(name) if name else fit.uncertainty
            if uncertainty and uncertainty.is_from_sweeps:
                beyond = uncertainty.unseen_combined(self.at, self.force) > _CLEARLY_BEYOND
                marks |= beyond & both_act & wheels[:, None]
        return marks

    def changes(self, fit: Fit) -> Array | None:
        """Return by how much [N] each mode, at 95 %, moves each wheel in each row."""
        parts = []
        for name, (tyre, wheels) in self.sets.items():
            uncertainty = self.scenario.uncertainties.get(name) if name else fit.uncertainty
            if uncertainty and self.force in tyre.outputs:
                mean, modes = uncertainty.discrepancy(tyre, self.at, self.force)
                # The set's known offset from its data counts as one more mode.
                changes = np.concatenate([NORMAL_95 * modes, [mean]])
                parts += [changes * wheels[:, None]] * bool(modes.any())
        if not parts:
            return None
        return np.concatenate(parts) * (self.mirror if self.force == "Fy" else 1.0)

    def axle_modes(self, fit: Fit) -> Array | None:
        """Return the share by which each of them moves each axle's force."""
        if (changes := self.changes(fit)) is None:
            return None
        of_axle = np.repeat(self.forces[::2] + self.forces[1::2], 2, axis=0)
        weights = self.weights * np.sign(of_axle)
        moved, whole = ((x * weights).sum(axis=-1) for x in (changes, self.forces))
        return (moved[:, ::2] + moved[:, 1::2]) / np.maximum(whole[::2] + whole[1::2], 1e-300)


def with_interval(value: float, changes: Array | None, *, positive: bool = True) -> Estimate:
    """Return a figure with the interval that independent `changes` to it add up to."""
    if changes is None:
        return Estimate(value)
    half = float(np.linalg.norm(changes))
    if not (positive and value > 0):
        return Estimate(value, value - half, value + half)
    factor = math.exp(min(half / value, _WIDEST))  # A time or a distance cannot fall below zero.
    return Estimate(value, value / factor, value * factor)
