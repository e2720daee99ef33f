"""Times one set and setup on a track, within the vehicle's g-g diagram at each speed.

Uncertainty is carried as in `intervals`: the lap is timed again with each wheel's force scaled, and
the fit says by what share that force is uncertain, in the states that limit the lap.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.results.fit import Fit
from fitter.results.track import Line
from fitter.text import number
from fitter.tyres.point import FORCES
from fitter.units import GRAVITY
from fitter.vehicle.description.manoeuvre import Manoeuvre, Scenario
from fitter.vehicle.description.settings import TOP_SPEED
from fitter.vehicle.studies.chassis import point_mass_limit, uncertainty_findings
from fitter.vehicle.studies.envelope import Limits, engine_pull, top_speed
from fitter.vehicle.studies.intervals import MOSTLY, NUDGE, Visit
from fitter.vehicle.track.profile import SHARES, Envelope, fastest, times_along

_SPEEDS = 5  # At which the diagram is found.
_SLOWER, _FASTER = 0.8, 1.08  # They span this much more than a point mass's lap.
_STANDING = 0.2  # Of the top speed. Below it, the air hardly changes the diagram.
_OFF_LOCK = 1.2  # Of the tightest radius. Any closer, the steering would be the limit.
_AT_LIMIT = 0.9, 0.99  # Of the diagram. Between these, a point comes to count as on its edge.
_UNCARRIED = 0.004  # Of a lap time, at 95 %: from the aligning moment and the peak's slip.
_IDLE = 0.02  # Of a wheel's mean load. Scaling a force below this shows nothing but rounding.
_STALLED = 0.01  # m/s


class Timed(NamedTuple):
    series: dict[str, Array]
    grip_share: float
    outside_share: float
    limiting_axle: str | None
    changes: Array | None
    """What each mode of the fit's uncertainty, at 95 %, does to the time."""
    findings: tuple[Finding, ...]

    @property
    def time(self) -> float:
        return float(self.series["time"][-1])


class Lapping:
    """One vehicle on one line. With no `start` speed [m/s], the lap is a flying one."""

    def __init__(self, car: Scenario, line: Line, start: float | None) -> None:
        self.car, self.line, self.start = car, line, start
        vehicle, peak = car.vehicle, point_mass_limit(car)
        tightest = vehicle.body.wheelbase / math.sin(vehicle.steering.lock)
        if (bend := float(np.abs(line.curvature).max())) * tightest > 1:
            where = line.distance[np.argmax(np.abs(line.curvature))]
            raise DataError(
                f"The track has a radius of {number(1 / bend, 3)} m, {number(where, 3)} m from its "
                f"start, and {vehicle.name} cannot turn on less than {number(tightest, 3)} m. "
                f"Check the track there and its units, or give another {option('vehicle')}."
            )
        self._least = math.sqrt(peak * _OFF_LOCK * tightest) * _SLOWER
        self._most = min(top_speed(car), TOP_SPEED)
        self._cover(self.along(self._point_mass(peak)))
        # A vehicle that is far from a point mass, such as one that tips over, is looked at again.
        slowest, fastest_ = self._span(self.speed)
        if slowest < self.limits.speeds[0] or fastest_ > self.limits.speeds[-1]:
            self._cover(self.speed)
        if self.speed[1:].min() < _STALLED:
            raise DataError(f"{vehicle.name} cannot keep moving. Check its engine and its gears.")

    def along(self, envelope: Envelope, line: Line | None = None) -> Array:
        line = line or self.line
        return fastest(envelope, line.distance, line.curvature, self.start)

    def time(self, envelope: Envelope, line: Line | None = None) -> float:
        return float(times_along((line or self.line).distance, self.along(envelope, line))[-1])

    def _point_mass(self, peak: float) -> Envelope:
        body, speeds = self.car.vehicle.body, np.linspace(0, self._most, 64)
        air = Manoeuvre.air_density / 2 * speeds**2 / body.mass
        grip = peak * np.maximum(1 + air * body.lift_area / GRAVITY, 0.1)
        drive = engine_pull(self.car, speeds, body.mass).force / body.mass - air * body.drag_area
        return Envelope.circle(self._most, grip, drive)

    def _span(self, speed: Array) -> tuple[float, float]:
        slowest = max(speed.min(), _STANDING * speed.max() * (self.start is not None))
        return max(float(slowest), self._least), float(speed.max())

    def _cover(self, speed: Array) -> None:
        """Find the diagram over the span of these speeds, and drive the lap within it."""
        slowest, highest = self._span(speed)
        low = max(_SLOWER * slowest, self._least)
        self.limits = Limits(self.car, np.geomspace(low, _FASTER * max(highest, low), _SPEEDS))
        self.grip = self.limits.by_grip(min(self._most, _FASTER * self.limits.speeds[-1]))
        self._engine = self.limits.by_engine(self.grip.speeds)
        self.envelope = self._powered(self.grip)
        self.speed = self.along(self.envelope)

    def _powered(self, grip: Envelope) -> Envelope:
        return grip._replace(drive=np.minimum(grip.drive, self._engine))

    def slopes(self, force: str, counts: Array) -> Array:
        """Return the time's slope by a factor on each wheel's force, in each state of the limit.

        The lap is timed again for each wheel. Its states share that slope by how long they are
        used, which `counts` has, and by how far they move.
        """
        limits, slopes = self.limits, np.zeros((4, len(counts)))
        time = self.time(self._powered(limits.by_grip(self.grip.top_speed, limits.unscaled)))
        for wheel in range(4):
            # Only down: more grip would lift a wheel off its peak slip, which the limit stays on.
            trims = limits.scaled(force, wheel, 1 - NUDGE)
            weaker = self._powered(limits.by_grip(self.grip.top_speed, trims))
            weights = counts * limits.moves(trims)
            slopes[wheel] = (time - self.time(weaker)) / NUDGE * weights / (weights.sum() or 1.0)
        return np.where(limits.trims["side"] > 0, slopes, slopes[[1, 0, 3, 2]])

    def states(self, ax: Array) -> tuple[Indices, Array]:
        """Return the two of the limit's states that each point is nearest to, and their weights.

        A point's weights add up to 1 on the edge of the diagram, and to 0 well within it.
        """
        limits, grip, speed = self.limits, self.grip, self.speed
        side = (self.line.curvature < 0) * (len(limits.sides) - 1)
        place = np.minimum(speed / grip.top_speed, 1.0) * (len(grip.speeds) - 1)
        row, ay = np.rint(place).astype(int), speed**2 * np.abs(self.line.curvature)
        share = np.minimum(ay / grip.corner[side, row], 1.0)
        column = np.rint(np.sqrt(1 - share) * (len(SHARES) - 1)).astype(int)
        edge = np.where(ax > 0, grip.drive[side, row, column], grip.brake[side, row, column])
        used = np.hypot(ax, ay) / np.maximum(np.hypot(edge, ay), 1e-9)
        used = np.interp(np.maximum(used, share), _AT_LIMIT, (0.0, 1.0))
        between = np.interp(speed**2, limits.speeds**2, np.arange(float(_SPEEDS)))
        below = np.minimum(between.astype(int), _SPEEDS - 2)
        cases = side * _SPEEDS + np.array([below, below + 1])
        angle = np.where(share > _AT_LIMIT[1], np.pi / 2, np.arctan2(ay, ax))
        weights = used * np.array([1 + below - between, between - below])
        return limits.nearest(cases, np.broadcast_to(angle, cases.shape)), weights


def _outside(fit: Fit, visits: Sequence[Visit]) -> Array:
    """Return for each state the share of its force that lies outside the data."""
    beyond, whole = np.zeros((2, visits[0].forces.shape[1]))
    for visit in visits:
        outside, work = visit.work()
        beyond += np.where(visit.beyond_combined(fit), work, outside).sum(axis=0)
        whole += work.sum(axis=0)
    return beyond / np.maximum(whole, 1e-300)


def _changes(fit: Fit, lapping: Lapping, visits: Sequence[Visit], counts: Array) -> Array | None:
    """Return what each mode of the fit's uncertainty, at 95 %, does to the time."""
    if not set(FORCES) <= set(fit.tyre.outputs):  # Nothing says how wrong the other force is.
        return None
    changes = []
    for visit in visits:
        if (moved := visit.changes(fit)) is not None:
            slopes = lapping.slopes(visit.force, counts)[:, counts > 0]
            least = _IDLE * visit.at.Fz.mean()
            per_newton = slopes * visit.forces / (visit.forces**2 + least**2)
            changes.append(np.einsum("lws,ws->l", moved, per_newton))
    if changes and fit.uncertainty and fit.uncertainty.is_from_sweeps:
        uncarried = _UNCARRIED * lapping.time(lapping.envelope)
        return np.append(np.concatenate(changes), uncarried)
    return np.concatenate(changes) if changes else None


def timed(fit: Fit, lapping: Lapping) -> Timed:
    """Return a lap point by point, with what the fit says of it."""
    line, speed, limits = lapping.line, lapping.speed, lapping.limits
    time = times_along(line.distance, speed)
    spent = np.gradient(time)
    ax = np.gradient(speed) / spent
    states, weights = lapping.states(ax)
    counts = np.bincount(states.ravel(), (weights * spent).ravel(), len(limits.trims)).astype(float)
    used, outside = np.flatnonzero(counts), np.zeros(len(counts))
    changes = np.zeros(1) if fit.uncertainty else None  # If the engine alone decides the lap.
    if used.size:
        visits = [Visit(lapping.car, limits.series(used), force) for force in FORCES]
        outside[used], changes = _outside(fit, visits), _changes(fit, lapping, visits, counts)
    series = {
        "distance": line.distance,
        "x": line.place.real,
        "y": line.place.imag,
        "curvature": line.curvature,
        "time": time,
        "speed": speed,
        "ax": ax,
        "ay": speed**2 * line.curvature,
        "outside": (weights * outside[states]).sum(axis=0),
    }
    return Timed(
        series,
        float(counts.sum() / spent.sum()),
        float(counts @ outside / max(counts.sum(), 1e-300)),
        _limiting_axle(limits, counts),
        changes,
        (*limits.tyres.findings(), *uncertainty_findings(fit), *_start_findings(lapping)),
    )


def _limiting_axle(limits: Limits, counts: Array) -> str | None:
    """Return the axle that lets go first in most of the time spent in the middle of corners."""
    steady = [edge.steady for edge in limits.edges]
    if not counts[steady].any():
        return None
    rows = limits.series(np.array(steady))
    left, right = (rows[f"load_f{side}"] + rows[f"load_r{side}"] for side in "lr")
    states = [np.minimum(left, right) < _IDLE * (left + right), limits.trims["oversteers"][steady]]
    tipping, rear = np.average(states, axis=1, weights=counts[steady])
    if tipping > MOSTLY:
        return "rollover"
    return "rear" if rear > MOSTLY else "front"


def _start_findings(lapping: Lapping) -> Iterator[Finding]:
    if lapping.start and lapping.speed[0] < _AT_LIMIT[1] * lapping.start:
        text = (
            f"The initial speed is cut to {3.6 * lapping.speed[0]:.3g} km/h, to stay on the track."
        )
        yield Finding("start-lowered", "warning", text)
