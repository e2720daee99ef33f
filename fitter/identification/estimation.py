"""Finds the quantities at which the simulated vehicle does what the logged one did."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any

import numpy as np

from fitter.arrays import Array, Indices, averaged
from fitter.findings import Finding
from fitter.fitting.solve.problem import Objective
from fitter.fitting.solve.solver import Minimum, descend, minimise
from fitter.identification import first_look, motion, unknowns
from fitter.identification.axle_curves import Curves, Form, shapes_fx
from fitter.identification.laps import before_end
from fitter.identification.pull import FIRM_PULL, RearAxle
from fitter.identification.recurrence import AXLES, Recurrence
from fitter.identification.road import Road, add_road
from fitter.identification.signals import STRAIGHT_BLOCK, Signals, TimeGrid
from fitter.identification.steering import SteeringInput
from fitter.identification.stretches import FOLDS, Pace, Stretches
from fitter.identification.unknowns import (
    BRAKE_SHARE,
    TORQUE_SHARE,
    Parametrisation,
    Quantity,
)
from fitter.symbolic.tracing import Value
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.description.manoeuvre import Manoeuvre
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.mounting import mirror

CHANNELS = {"Fy": ("yaw_rate", "sideslip", "ay"), "Fx": ("ax", "ax")}
"""The logged channel of each miss, in the step that shows each force."""

MOSTLY_OPEN = 0.7
"""A quantity that keeps more of its prior's spread than this was not shown."""

# Cornering's misses are summed over a quarter of a second. What is quicker is the wobble of wheels
# and body, which no tyre explains.
_PACES = {
    "Fy": Pace(block=6, run_in=12, memory=24),
    "Fx": Pace(block=STRAIGHT_BLOCK, run_in=0, memory=20),
}
_ROUGH_STRETCHES = 64  # Enough to get near the answer, however long the log.
_LEAST_USE = {"Fy": 0.05, "Fx": 0.1}  # Friction. Below it, a log shows nothing of a force.
_COASTING = 0.03  # Friction. Any harder, and the brakes may be on, whose split is not steady.
_ONE_AXLE = 0.15  # An axle with less of the torque is taken to have none.
_OF_DOWNFORCE = ("body.lift_area", "body.front_lift_share")
_UNTOUCHED = 0.95  # Straight running that leaves more of a prior's spread has no bearing on it.
USUAL_LEAN = 0.01
"""rad at 1 g, of a body whose lean is not stated. Those who drive on banks have stiff cars."""
_SIGN, AY_SCALE, _LEAN = "sensors.sideslip_sign", "sensors.ay_scale", "body.roll_per_g"
_DELAYED = ("steer", "sideslip", "ay", "speed", "ax")
_OF_BODY = ("centre_height", "front_lift_share", "yaw_inertia", "front_roll_share")
_VARIED = (
    *(*_OF_BODY, "downforce", "drag", "front_torque_share", "front_brake_share", "steer_gain"),
    *("stiffness_drift", "front_track", "rear_track"),
    *("command_lag", "command_skew", "command_bend"),
    *(f.name for f in fields(Sensors) if f.name != "sideslip_sign"),
    *(f"{name}_shift" for name in _DELAYED),
    *(
        f"{axle}_{name}"
        for axle in AXLES
        for name in ("relaxation", "radius", "grip_drift", "spin_mass")
    ),
)
_ROUGH_GAIN, _ROUGH_STEPS = 1.0, 15  # A gain under one variance ends a rough descent.
_POSITION_COST = 50  # A sensor's position explains a miss this much more cheaply than noise.


@cache
def _recurrence(
    force: str, form: Form, both: bool, compliant: bool, locked: tuple[bool, ...], commanded: bool
) -> Recurrence:
    """Return the step that shows a force. With `both`, the other force has a step of its own."""
    varied = [name for name in form.varied if not both or shapes_fx(name) == (force == "Fx")]
    given = [name for name in (*form.varied, *form.given) if name not in varied]
    step = partial(
        motion.cornering, compliant=compliant, locked=locked, commanded=commanded, spun=both
    )
    contact = form.contact(lateral=force == "Fy")
    return Recurrence(step if force == "Fy" else motion.straight, _VARIED, contact, varied, given)


class Search:
    """One identification. `settings` is the vehicle's file, which holds what is not sought."""

    def __init__(
        self,
        signals: Signals,
        settings: Mapping[str, Any],
        start: Tyre | None,
        fix: Mapping[str, Any],
        free: Collection[str],
    ) -> None:
        self.signals, self.vehicle = signals, signals.vehicle
        vehicle, self.findings = self.vehicle, list(signals.findings)
        self._grids = {"Fy": signals.cornering, "Fx": signals.straight}
        grids = {force: grid(vehicle.sensors) for force, grid in self._grids.items()}
        self.road = Road([], False)
        self.knows_lean = vehicle.body.roll_per_g or unknowns.is_stated(settings, _LEAN)
        lean = vehicle.body.roll_per_g if self.knows_lean else USUAL_LEAN
        if cornering := grids["Fy"]:
            self.road = add_road(cornering, vehicle.scale, 1 + lean, None)
        used = {
            force: first_look.used_friction(force, grid) for force, grid in grids.items() if grid
        }
        if not (used := {force: x for force, x in used.items() if x > _LEAST_USE[force]}):
            raise first_look.nothing_shown(signals)
        pressed = first_look.pressed(cornering) if cornering else 1.0
        self.curves = Curves(vehicle, used, start, pressed)
        self.grids = {force: grid for force in self.curves.used if (grid := grids[force])}
        self.steering = SteeringInput(signals.steering, vehicle, self.grids.get("Fy"))

        self.has_sideslip = signals.has("steer", "yaw_rate", "sideslip")
        own = self._quantities(start)
        self.quantities = [*self.curves.quantities(), *own]
        keys = [one.key for one in self.quantities]
        freed = {key for name in free for key in unknowns.matching(name, keys)}
        self.fixed = unknowns.fixed_values(fix, self.quantities)
        self.stated = {
            one.key: unknowns.setting_of(vehicle, one.key)
            for one in own
            if unknowns.is_stated(settings, one.key)
            and one.key not in {*freed, *vehicle.identified, *self.fixed}
        }
        self._ties = [*self.curves.ties(), *unknowns.WHEEL_TIES]
        self.plan = Parametrisation(self.quantities, self.stated | self.fixed, self._ties)
        # A bank hides the accelerometer's gain, and adds to the weight that it feels in a lean.
        self._ay_scale = self.plan.held.get(AY_SCALE, 1 + lean * pressed)
        self.x = self.plan.vector(self.curves.first_guess() | self._first_drive())
        self._own_rear_track = unknowns.is_stated(settings, "body.rear_track")
        was_found = _SIGN in vehicle.identified
        self._sign_is_stated = unknowns.is_stated(settings, _SIGN) and not was_found
        self.heeds_sideslip = False
        self.terms: dict[str, Stretches] = {}
        self.constants: dict[str, float] = {}
        self._settled: dict[str, float] = {}

    def _quantities(self, start: Tyre | None) -> list[Quantity]:
        """Return those of the vehicle and its sensors that these logs have a bearing on."""
        vehicle, signals = self.vehicle, self.signals
        found = unknowns.of_body(vehicle)
        if "Fy" in self.grids:
            relaxation = start.relaxation_length("Fy") if start else None
            found += unknowns.of_cornering(vehicle, relaxation) + self.steering.quantities()
            found += unknowns.of_sensors(vehicle, self.has_sideslip, signals.from_pose)
            found += unknowns.of_ay(vehicle) * signals.has("steer", "yaw_rate", "ay")
        if grid := self.grids.get("Fx"):
            is_known = not signals.has_spins or "wheels.radius" not in vehicle.assumed
            known = [wheel.radius for wheel in vehicle.wheels[::2]] if is_known else None
            radii = first_look.radii(grid, known, vehicle.scale)
            found += radii + unknowns.of_wheels(vehicle, radii, signals.has("spin0", "ax"))
        if signals.has("ax"):
            offset = first_look.ax_offset(self.grids.get("Fx") or self.grids["Fy"], vehicle.scale)
            found.append(offset._replace(usual=offset.usual + vehicle.sensors.ax_offset))
        return found

    def _first_drive(self) -> dict[str, float]:
        if not (grid := self.grids.get("Fx")):
            return {}
        usual = {one.key: one.usual for one in self.quantities}
        share = first_look.front_drive(grid, [usual[f"wheels.{axle}.radius"] for axle in AXLES])
        return {} if share is None else {TORQUE_SHARE: share}

    def solve(self) -> Minimum:
        """Get near with a firm pull and no sideslip, whose sign may be wrong, and then finish."""
        self._prepare(robust=False)
        self.x = descend(
            self.objective(_ROUGH_STRETCHES, roughly=True), self.x, _ROUGH_GAIN, _ROUGH_STEPS
        ).x
        self._settle_sideslip()
        self.heeds_sideslip = True
        for robust in (False, True):
            self._prepare(robust=robust)
            self.x = descend(self.objective(_ROUGH_STRETCHES), self.x, _ROUGH_GAIN, _ROUGH_STEPS).x
            self._settle_drive()
        self._prepare(robust=True)
        found = minimise(self.objective(), self.x)
        self.x = found.x
        self.findings += self.road.findings if "Fy" in self.terms else []
        return found

    def objective(self, most: int | None = None, *, roughly: bool = False) -> Objective:
        """Return the cost on `most` stretches. `roughly` holds the subtle quantities."""

        def logs(x: Array, gram: Array) -> float:
            for grams in self.grams(x, most):
                gram += grams.sum(axis=0)
            return 0.0

        free = np.array([not (roughly and one.subtle) for one in self.plan.free], dtype=bool)
        return Objective(
            replace(self.plan.unknowns, free=free), 1.0, [logs, self.plan.normal_priors]
        )

    def grams(self, x: Array, most: int | None = None) -> list[Array]:
        """Return the Gram matrices of each term's groups."""
        return [self.term_grams(force, x, most) for force in self.terms]

    def term_grams(
        self, force: str, x: Array, most: int | None = None, parts: Indices | None = None
    ) -> Array:
        """Return those of one term, as `Stretches.grams` does."""
        values, term = self.plan.varied(x), self.terms[force]
        numbers = self.numbers(values | self._settled if force == "Fy" else values)
        slopes = self.plan.slopes([numbers[name] for name in term.recurrence.varied])
        return term.grams(self._packed(term, numbers), slopes, most, parts)

    def packed(self, term: Stretches, x: Array, **changed: float) -> Array:
        """Return the numbers that a term's kernel takes."""
        return self._packed(term, self.numbers(self.plan.values(x)) | changed)

    def _packed(self, term: Stretches, numbers: Mapping[str, Value]) -> Array:
        every = {**self.constants, "step": term.grid.step, **numbers}
        values = (every[name] for name in term.recurrence.names)
        return np.array([x[0].real if isinstance(x, np.ndarray) else x for x in values], float)

    @property
    def values(self) -> dict[str, float]:
        return {key: float(value) for key, value in self.plan.values(self.x).items()}

    def sensors(self, values: Mapping[str, Value]) -> Sensors:
        own = {
            key.removeprefix("sensors."): x
            for key, x in values.items()
            if key.startswith("sensors.")
        }
        return replace(self.vehicle.sensors, **own)

    def _prepare(self, *, robust: bool) -> None:
        """Take the delays found so far out of the logs, and weigh each channel anew."""
        vehicle, values = self.vehicle, self.values
        self._sensors = self.sensors(values)
        self.constants = _constants(vehicle, self.curves) | self.curves.constants(values)
        self.constants |= {"pull": 1.0, "heeds_sideslip": float(self.heeds_sideslip)}
        compliant = any(w.compliance_steer or w.aligning_compliance for w in vehicle.wheels)
        line = vehicle.driveline
        locked = line.front_differential == "locked", line.rear_differential == "locked"
        for force in self.grids:
            grid = self._grids[force](self._sensors) or self.grids[force]
            if force == "Fx":
                grid.columns["split_known"] = self._unbraked(grid, values)
            both, commanded = len(self.grids) > 1, self.steering.commanded
            recurrence = _recurrence(force, self.curves.form, both, compliant, locked, commanded)
            stretches = partial(Stretches, recurrence, grid, CHANNELS[force], _PACES[force])
            term = self._cornering(grid, stretches) if force == "Fy" else stretches(lambda _: {})
            term.attune(self.packed(term, self.x), robust=robust)
            self.terms[force] = term
        if len(self.terms) > 1:
            self._settled = {key: values[key] for key in self._shown_straight()}

    def _cornering(self, grid: TimeGrid, stretches: Callable[..., Stretches]) -> Stretches:
        """Return the `stretches`, once the rows have their steering, their road and their pull."""
        columns, scale, values = grid.columns, self.vehicle.scale, self.values
        rear = RearAxle(self.vehicle.body, *self.curves.outline(values, "rear", "Fy"))
        guess = partial(rear.steady_state, grid, values.get("command_gain", 1.0))
        self.steering.add_input(grid)
        columns["before_end"] = before_end(grid, self.signals.logs, scale)
        for i in range(4) if "Fx" in self.grids else ():
            columns[f"tread{i}"] = columns[f"spin{i}"] * values[f"wheels.{AXLES[i // 2]}.radius"]
        columns["pull"] = np.full(grid.rows, FIRM_PULL)
        columns["sideslip_per_yaw_rate"] = rear.sideslip_per_yaw_rate(grid) * self.heeds_sideslip
        gain = self.plan.held.get(AY_SCALE, 1.0)
        self.road = add_road(grid, scale, self._ay_scale, None, gain)
        if self.heeds_sideslip:
            term = stretches(guess)
            run = term.follow([self.packed(term, self.x)] * FOLDS)
            if not columns["has_sideslip"].all():
                self.road = add_road(grid, scale, self._ay_scale, run["sideslip"], gain)
            columns["pull"] = rear.pull(run, term.pace.run_in)
        return stretches(guess)

    def _shown_straight(self) -> list[str]:
        """Return the quantities that straight running settles, and cornering then takes as given.

        Cornering feels them mostly through combined slip, whose law is only assumed. Downforce
        it feels directly.
        """
        gram = self.term_grams("Fx", self.x, _ROUGH_STRETCHES).sum(axis=0)
        left_open = np.sqrt(np.diag(np.linalg.inv(gram[:-1, :-1] + np.eye(len(self.x)))))
        return [
            key
            for key, share in zip(self.plan.places, left_open, strict=True)
            if (share < _UNTOUCHED and key not in _OF_DOWNFORCE) or shapes_fx(key)
        ]

    def _unbraked(self, grid: TimeGrid, values: Mapping[str, float]) -> Array:
        """Return 1 for the rows whose force is shared by the driveline, and else 0."""
        drag = self.numbers(values)["drag"] / self.vehicle.body.mass
        need = (grid.columns["mean_ax"] + drag * grid.columns["speed"] ** 2) / GRAVITY
        times = grid.step * np.arange(grid.rows, dtype=np.float64)
        width = 2 * self.vehicle.scale.vibration
        braked = averaged(times, np.where(need < -_COASTING, 1.0, 0.0), times, width)
        return np.where(braked < 1e-6, 1.0, 0.0)

    def numbers(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return what the steps read that depends on the quantities."""

        def value(key: str) -> Value:
            return values[key] if key in values else unknowns.setting_of(self.vehicle, key)

        sensors, dynamic_pressure = self.sensors(values), Manoeuvre.air_density / 2
        spin_masses = {
            axle: value(f"wheels.{axle}.inertia") / value(f"wheels.{axle}.radius") ** 2
            for axle in AXLES
        }
        return {
            **self.curves.numbers(values),
            # Only straight running feels them enough to need their derivatives.
            **{f"{axle}_spin_mass": x for axle, x in spin_masses.items()},
            **{f"spin_mass{i}": spin_masses[AXLES[i // 2]] for i in range(4)},
            **vars(sensors),
            **self.steering.numbers(values),
            **{f"{axle}_grip_drift": unknowns.grip_drift(values, axle) for axle in AXLES},
            "stiffness_drift": values.get("stiffness_drift", 0.0),
            "front_track": value("body.track"),
            **{name: value(f"body.{name}") for name in _OF_BODY},
            **{
                f"{name}_shift": getattr(sensors, f"{name}_delay")
                - getattr(self._sensors, f"{name}_delay")
                for name in _DELAYED
            },
            **{f"{axle}_radius": value(f"wheels.{axle}.radius") for axle in AXLES},
            **{f"{axle}_relaxation": value(f"wheels.{axle}.relaxation_length") for axle in AXLES},
            "rear_track": value("body.rear_track" if self._own_rear_track else "body.track"),
            "downforce": dynamic_pressure * value("body.lift_area"),
            "drag": dynamic_pressure * value("body.drag_area"),
            "front_torque_share": value(TORQUE_SHARE),
            "front_brake_share": value(BRAKE_SHARE),
            "ax_offset": sensors.ax_offset - self._sensors.ax_offset,
        }

    def _settle_sideslip(self) -> None:
        """Turn a logged sideslip round if it runs against the one simulated without it."""
        term = self.terms.get("Fy")
        if not term or "sensors.sideslip_offset" not in self.values or self._sign_is_stated:
            return
        columns = term.grid.columns
        rows = term.counted & (columns["has_sideslip"] > 0)
        simulated = term.follow([self.packed(term, self.x)] * FOLDS)["logged_sideslip"][rows]
        if len(simulated) < 2:
            return
        # Only the sensor's position and offset may differ, and the position by a wheelbase or so.
        turning = (columns["yaw_rate"] / columns["speed"])[rows]
        turning -= turning.mean()
        reach, left = self.vehicle.body.wheelbase, []
        for sign in (1, -1):
            miss = sign * columns["sideslip"][rows] - simulated
            position = np.clip(miss @ turning / (turning @ turning + 1e-30), -reach, reach)
            left.append(
                np.var(miss - position * turning) + np.var(position * turning) / _POSITION_COST
            )
        if left[1] < left[0] / 2:
            self._hold(_SIGN, -self.vehicle.sensors.sideslip_sign)
            text = "The sideslip ran against the other channels, and was negated."
            self.findings.append(Finding("negated", "note", text))

    def _settle_drive(self) -> None:
        share = self.values[TORQUE_SHARE]
        if TORQUE_SHARE in self.plan.places and min(share, 1 - share) < _ONE_AXLE:
            self._hold(TORQUE_SHARE, round(share))

    def _hold(self, key: str, value: float) -> None:
        self.x = self.x[[other != key for other in self.plan.places]]
        self.plan = Parametrisation(self.quantities, self.plan.held | {key: value}, self._ties)


def _constants(vehicle: Vehicle, curves: Curves) -> dict[str, float]:
    """Return what the steps read of a vehicle that is never sought."""
    body, weight = vehicle.body, vehicle.body.mass * GRAVITY
    found = vars(body) | {"crawl": vehicle.scale.crawl, "ackermann": vehicle.steering.ackermann}
    for i, wheel in enumerate(vehicle.wheels):
        side, share = (-1, body.left_share) if i % 2 else (1, 1 - body.left_share)
        own = {
            "x": body.axles[0] if i < 2 else -body.axles[1],
            "track_share": side * share,
            "mirror": mirror(curves.bases["front"], i),
            "toe": -side * wheel.toe,
            "camber": -side * wheel.camber,
            "camber_per_force": wheel.roll_camber * body.roll_per_g / weight,
            "rolling": wheel.geometry(vehicle.static_loads[i])["rolling_resistance"],
            "compliance": wheel.compliance,
            "compliance_steer": wheel.compliance_steer,
            "aligning_compliance": wheel.aligning_compliance,
        }
        found |= {f"{name}{i}": value for name, value in own.items()}
    return found
