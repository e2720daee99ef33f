"""The g-g diagram of a vehicle at any speed, from its steady states at the limit of grip."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.symbolic.records import pointer_to
from fitter.vehicle.assembly import assemble, start_recording
from fitter.vehicle.description.manoeuvre import Manoeuvre, Scenario
from fitter.vehicle.dynamics.steady import Trim, settle
from fitter.vehicle.mounting import Mounting
from fitter.vehicle.simulator import series
from fitter.vehicle.track.profile import SHARES, Envelope

# The steering is wound on to the limit at a steady speed, and at these shares of the straight
# line's braking and drive.
_EFFORTS = np.array([0.0, -0.7, -0.5, -0.33, -0.16, 0.3])
# It is also wound on in this many steps with all the braking, and with all the drive, up to this
# sum of the axles' slip angles [rad], or to this many of the spans over which a tyre bends.
_STEPS, _MOST_SLIP, _MOST_BENDS = 14, 0.6, 12
_FLAT_OUT = 1e3  # m/s²
_FIRST_SLIP = 1.6  # In those spans. Few limits lie below it.
_GENTLER = np.array([0.0, 0.12, 0.25, 0.42, 0.65])  # Of the limit's slip, for the tyres' drag.
_SPEEDS = 160  # In an envelope's tables: enough to show each gear.
_SHIFT_LOSS = 1.5  # In shift times. The clutch is open for one, and closes over another.
_TRIM = np.dtype(Trim)

Trims = NDArray[np.void]
"""An array of `steady.Trim`, whose fields are its columns."""


class _Found(NamedTuple):
    """Steady states, by case and then in the order asked for."""

    trims: Trims
    rows: Array
    """Each as a row of a run's time series."""


class Edge(NamedTuple):
    """The states on the edge of the diagram, at one speed and in turns to one side."""

    steady: int
    """The limit at a steady speed."""
    drive: Indices
    brake: Indices
    """Each from the straight line up to the most cornering."""
    gentle: Indices
    """At a steady speed, from the straight line up to `steady`."""


class Pull(NamedTuple):
    """What the engine gives in its best gear, at some speeds."""

    force: Array
    """At the wheels' rims [N]."""
    mass: Array
    """What that moves [kg], with all that spins."""


class Limits:
    """A vehicle's steady states at the limit, at some rising `speeds` [m/s].

    The diagram is their convex hull. Between the speeds it follows the squared speed, as the air's
    forces do, and beyond them it stays as it is.
    """

    def __init__(self, car: Scenario, speeds: Array) -> None:
        self.car, self.speeds = car, speeds
        self.tyres = Mounting(replace(car, manoeuvre=Manoeuvre(gear="neutral")), steerable=True)
        self.sides = (1.0, -1.0)[: 1 + car.vehicle.lopsided]
        cases = len(self.sides) * len(speeds)
        sizes = (2 * (_STEPS + 1), len(_EFFORTS), len(_GENTLER))
        self._sim = assemble(self.tyres, 1.0)
        self._recorded = start_recording(self._sim, cases * sum(sizes))
        scale = float(np.mean([wheel.tyres[0].lateral_slip_scale for wheel in self._sim.wheels]))
        reach = np.arcsinh(min(_MOST_SLIP / scale, _MOST_BENDS))
        totals = scale * np.sinh(np.linspace(0, reach, _STEPS + 1))

        flat = self._found(np.repeat([_FLAT_OUT, -_FLAT_OUT], _STEPS + 1), np.tile(totals, 2))
        most, least = (flat.trims["ax"][:, [i]] for i in (0, _STEPS + 1))
        # Air and rolling may leave no drive at all, and the wheels' slips then stay at their peak.
        wanted = np.where(_EFFORTS > 0, np.maximum(most, 0.0), -least) * _EFFORTS
        tips = self._found(wanted, np.full(len(_EFFORTS), _FIRST_SLIP * scale), search=True)
        gentle = self._found(
            np.zeros(len(_GENTLER)), tips.trims["slip_angle_sum"][:, :1] * _GENTLER
        )
        self.trims: Trims = np.hstack([flat.trims, tips.trims, gentle.trims]).ravel()
        self._rows = np.hstack([flat.rows, tips.rows, gentle.rows]).reshape(len(self.trims), -1)
        along, across = _accelerations(self.trims)
        self.edges = []
        """For each side, and within it for each speed."""
        for first in range(0, len(self.trims), sum(sizes)):
            steady, own = first + sizes[0], np.arange(first, first + sizes[0] + sizes[1])
            if not (np.isfinite(along[own] + across[own]).all() and across[steady] > 0):
                speed = 3.6 * self.trims["speed"][first]
                raise DataError(
                    f"{car.vehicle.name} cannot corner on {car.name} at {speed:.3g} km/h. Check "
                    "its body.lift_area, its wheels' angles, and that its weight suits the tyre."
                )
            turning = own[(self.trims["slip_angle_sum"][own] > 0) & (across[own] > 0)]
            turning = turning[np.argsort(across[turning])]
            drive, brake = (
                _hull(np.append(straight, turning), across, way * along)
                for straight, way in ((first, 1), (first + _STEPS + 1, -1))
            )
            gentle_ones = np.append(own[-1] + 1 + np.arange(sizes[2]), steady)
            self.edges.append(Edge(steady, drive, brake, gentle_ones))

    def _found(self, wanted: Array, totals: Array, search: bool = False) -> _Found:
        """Return states for each side and speed, at these accelerations and sums of slip angles."""
        trims = np.zeros((len(self.sides) * len(self.speeds), totals.shape[-1]), _TRIM)
        trims["side"] = np.repeat(self.sides, len(self.speeds))[:, None]
        trims["speed"] = np.tile(self.speeds, len(self.sides))[:, None]
        trims["wanted_ax"], trims["slip_angle_sum"] = wanted, totals
        settle(self._sim, pointer_to(trims, Trim), trims.size, search)
        return _Found(trims, self._recorded[: trims.size].reshape(*trims.shape, -1).copy())

    def series(self, states: Indices) -> Mapping[str, Array]:
        """Return some of the states, as a run's time series has them."""
        return series(self._rows[states])

    def scaled(self, force: str, wheel: int, factor: float) -> Trims:
        """Return the states with one wheel's force multiplied, at the same slip angles.

        `wheel` is as in a left turn. In a right turn it is the one across from that.
        """
        trims, each = self.trims.copy(), len(self.speeds)
        for side in range(len(self.sides)):
            states = np.concatenate(self._corners[side * each : (side + 1) * each])
            some, tyre = trims[states], self._sim.wheels[wheel ^ side].tyres[0]
            factors = tyre.fx_factor, tyre.fy_factor
            tyre.fx_factor *= factor if force == "Fx" else 1.0
            tyre.fy_factor *= factor if force == "Fy" else 1.0
            settle(self._sim, pointer_to(some, Trim), len(some), False)
            tyre.fx_factor, tyre.fy_factor = factors
            trims[states] = some
        return trims

    @cached_property
    def unscaled(self) -> Trims:
        """What to compare `scaled` with. A state that had not quite settled moves on in both."""
        return self.scaled("Fx", 0, 1.0)

    @cached_property
    def _corners(self) -> list[Indices]:
        return [np.unique([edge.steady, *edge.drive, *edge.brake]) for edge in self.edges]

    def moves(self, trims: Trims) -> Array:
        """Return by what share each `scaled` state has moved the edge in or out."""
        (along, across), (new_along, new_across) = map(_accelerations, (self.unscaled, trims))
        ends = [(e.drive[0], e.brake[0], e.steady) for e in self.edges]
        drive, brake, steady = np.repeat(ends, len(trims) // len(ends), axis=0).T
        # The edge is near enough to a quarter of an ellipse, to tell which way is out.
        length = np.maximum(np.where(along > 0, along[drive], -along[brake]), across[steady] / 10)
        lengthways = along * (new_along - along) / length**2
        return np.abs(lengthways + across * (new_across - across) / across[steady] ** 2)

    def nearest(self, cases: Indices, angles: Array) -> Indices:
        """Return the state that sets the edge in each direction [rad] from straight ahead.

        `cases` are places in `edges`.
        """
        along, across = _accelerations(self.trims)
        states = []
        for edge in self.edges:
            drive, brake = (x[across[x] < across[edge.steady]] for x in (edge.drive, edge.brake))
            states.append(np.concatenate([drive, [edge.steady], brake[::-1]]))
        # Laid end to end, a whole turn apart, all cases are searched at once.
        turns = np.repeat(2 * np.pi * np.arange(len(states)), [len(x) for x in states])
        joined = np.concatenate(states)
        own = np.maximum.accumulate(np.arctan2(across[joined], along[joined]) + turns)
        return joined[np.searchsorted((own[1:] + own[:-1]) / 2, angles + 2 * np.pi * cases)]

    def weights(self, speeds: Array) -> Array:
        """Return by how much each of its own speeds counts at each of `speeds`."""
        own = np.eye(len(self.speeds))
        return np.transpose([np.interp(speeds**2, self.speeds**2, line) for line in own])

    def by_grip(self, top_speed: float, trims: Trims | None = None) -> Envelope:
        """Return what the tyres allow, in its own states or in `scaled` ones.

        No corner is taken faster than it could be held at a steady speed.
        """
        along, across = _accelerations(self.trims if trims is None else trims)
        corner = across[[edge.steady for edge in self.edges]]
        drive, brake = (
            np.array(
                [
                    np.interp(SHARES * most, np.maximum.accumulate(across[part]), along[part])
                    for most, part in zip(corner, parts, strict=True)
                ]
            )
            for parts in ([e.drive for e in self.edges], [e.brake for e in self.edges])
        )
        weights = self.weights(np.linspace(0, top_speed, _SPEEDS))
        corner = corner.reshape(len(self.sides), -1) @ weights.T
        return Envelope(
            top_speed, corner, weights @ self._by_side(drive), weights @ self._by_side(brake)
        )

    def by_engine(self, speeds: Array, *, shifting: bool = True) -> Array:
        """Return the acceleration that the engine allows, by side, speed and `SHARES`."""
        body, across = self._sim.body, _accelerations(self.trims)[1]
        force = body.mass * self.trims["rim_force"] - body.drag * self.trims["speed"] ** 2
        by_case = [
            np.interp(
                SHARES * across[e.steady], np.maximum.accumulate(across[e.gentle]), force[e.gentle]
            )
            for e in self.edges
        ]
        resisting = self.weights(speeds) @ self._by_side(np.array(by_case))
        pull = engine_pull(self.car, speeds, body.equivalent_mass, shifting=shifting)
        return ((pull.force - body.drag * speeds**2)[:, None] - resisting) / pull.mass[:, None]

    def _by_side(self, table: Array) -> Array:
        return table.reshape(len(self.sides), len(self.speeds), -1)


def _accelerations(trims: Trims) -> tuple[Array, Array]:
    return trims["ax"], np.maximum(trims["sustained_ay"], 0.0) * (trims["slip_angle_sum"] > 0)


def _hull(states: Indices, x: Array, y: Array) -> Indices:
    """Return those of some states, in order of `x`, that are the corners of their top edge."""
    kept: list[tuple[int, float, float]] = []
    for point in zip(states.tolist(), x[states].tolist(), y[states].tolist(), strict=True):
        while len(kept) > 1:
            (_, x0, y0), (_, x1, y1) = kept[-2:]
            if (y1 - y0) * (point[1] - x0) > (point[2] - y0) * (x1 - x0):
                break
            kept.pop()
        kept.append(point)
    return np.array([state for state, _, _ in kept])


def _geared_radius(car: Scenario) -> float:
    vehicle = car.vehicle
    parts = zip(vehicle.driveline.torque_shares, vehicle.wheels, vehicle.static_loads, strict=True)
    return sum(
        share * (wheel.geometry(load)["rolling_radius"] or 0.0) for share, wheel, load in parts
    )


def top_speed(car: Scenario) -> float:
    """Return the speed [m/s] at which the engine runs out in top gear."""
    return car.vehicle.engine.speeds[-1] / car.vehicle.overall_ratios[-1] * _geared_radius(car)


def engine_pull(
    car: Scenario, speeds: Array, equivalent_mass: float, *, shifting: bool = True
) -> Pull:
    """Return the pull at full throttle. With `shifting`, a gear bears the cost of its upshift."""
    vehicle, engine, efficiency = car.vehicle, car.vehicle.engine, car.vehicle.driveline.efficiency
    ratios = np.array(vehicle.overall_ratios)[:, None] / _geared_radius(car)
    ends = np.append(np.full(len(ratios) - 1, vehicle.gearbox.shift_up), engine.speeds[-1])[:, None]
    turning = ratios * speeds
    slipping = (turning < vehicle.clutch.engaged_speed) & (ratios == ratios[0])
    turning = np.where(slipping, vehicle.clutch.engaged_speed, turning)
    torque = np.minimum(
        np.interp(turning, engine.speeds, engine.torques[-1]), vehicle.clutch.torque
    )
    force = torque * ratios * efficiency * (turning <= ends * (1 + 1e-9))
    mass = equivalent_mass + efficiency * engine.inertia * ratios**2 * ~slipping
    spans = np.diff(ends / ratios, axis=0, prepend=-np.inf)
    mass += shifting * np.maximum(force, 0.0) * _SHIFT_LOSS * vehicle.gearbox.shift_time / spans
    best = np.argmax(force / mass, axis=0), np.arange(len(speeds))
    return Pull(force[best], mass[best])


def gg_diagram(car: Scenario, speed: float) -> tuple[tuple[float, float], ...]:
    """Return the diagram's left half, from drive to braking, as pairs of ax and ay [m/s²]."""
    limits = Limits(car, np.array([speed]))
    edge, (along, across) = limits.edges[0], _accelerations(limits.trims)
    levels = across[edge.steady] * SHARES[::-1]
    engine = limits.by_engine(limits.speeds, shifting=False)[0, 0, ::-1]
    ay = np.union1d(across[edge.drive], levels[::4])
    grip = np.interp(ay, across[edge.drive], along[edge.drive])
    least = np.interp(ay, across[edge.brake], along[edge.brake])
    ax = np.minimum(grip, np.interp(ay, levels, engine))
    ax, ay = ax[ax >= least], ay[ax >= least]
    back = edge.brake[across[edge.brake] < ay.max(initial=0.0)][::-1]
    points = zip([*ax, *along[back]], [*ay, *across[back]], strict=True)
    return tuple((float(x), float(y)) for x, y in points) or ((float(along[edge.brake[0]]), 0.0),)
