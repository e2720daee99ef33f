"""Finds the quantities at which the simulated vehicle does what the logged one did."""

import math
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any

import numpy as np

from fitter.arrays import Array, averaged
from fitter.findings import Finding
from fitter.fitting.solve.problem import Objective
from fitter.fitting.solve.solver import Minimum, descend, minimise
from fitter.identification import first_look, motion, unknowns
from fitter.identification.axle_curves import HELD, Curves, Form, shapes_fx
from fitter.identification.recurrence import AXLES, Recurrence
from fitter.identification.signals import STRAIGHT_BLOCK, Signals, TimeGrid
from fitter.identification.stretches import FOLDS, Pace, Stretches
from fitter.identification.unknowns import (
    BRAKE_SHARE,
    DRIFTS,
    TORQUE_SHARE,
    Parametrisation,
    Quantity,
    Tie,
)
from fitter.symbolic.tracing import Value
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.description.following import VIBRATION
from fitter.vehicle.description.manoeuvre import Manoeuvre
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.mounting import mirror

CHANNELS = {"Fy": ("yaw_rate", "sideslip", "ay"), "Fx": ("ax", "ax")}
"""The logged channel of each miss, in the step that shows each force."""

MOSTLY_OPEN = 0.7
"""A quantity that keeps more of its prior's spread than this was not shown."""

_PACES = {
    "Fy": Pace(block=2, run_in=12, memory=24),
    "Fx": Pace(block=STRAIGHT_BLOCK, run_in=0, memory=20),
}
# The share of a miss that each step makes up. The first keeps any guess on the road. The second
# is nearly a free run, but holds a vehicle that only its driver kept from spinning.
_FIRM_PULL, _LIGHT_PULL = 0.25, 0.02
_ROUGH_STRETCHES = 64  # Enough to get near the answer, however long the log.
_LEAST_USE = {"Fy": 0.05, "Fx": 0.1}  # Friction. Below it, a log shows nothing of a force.
_COASTING = 0.03  # Friction. Any harder, and the brakes may be on, whose split is not steady.
_ONE_AXLE = 0.15  # An axle with less of the torque is taken to have none.
# These refine a fair solution, but would lead a first guess astray.
_SUBTLE = (
    *("lift_area", "lift_share", "roll_share", "centre_height", "track", "drift"),
    *("_ratio", "Y2", "X2", "X3"),  # A tyre's combined slip and load terms.
)
_SIGN = "sensors.sideslip_sign"
_DELAYED = ("steer", "sideslip", "ay", "speed", "ax")
_OF_BODY = ("centre_height", "front_lift_share", "yaw_inertia", "front_roll_share", "track")
_VARIED = (
    *(*_OF_BODY, "downforce", "drag", "front_torque_share", "front_brake_share", "steer_gain"),
    *(*DRIFTS, "rear_track"),
    *(f.name for f in fields(Sensors) if f.name != "sideslip_sign"),
    *(f"{name}_shift" for name in _DELAYED),
    *(f"{axle}_{name}" for axle in AXLES for name in ("relaxation", "radius")),
)
_ROUGH_GAIN, _ROUGH_STEPS = 1.0, 15  # A gain under one variance ends a rough descent.
_MOST_USE = 0.95  # Of the peak. A guessed state stays on the rise, where its slip is known.
_FIRST_PULL = 0.5  # What a run adds to its pull at first, since its state is a guess.
_POSITION_COST = 50  # A sensor's position explains a miss this much more cheaply than noise.


@cache
def _recurrence(
    force: str, form: Form, both: bool, compliant: bool, locked: tuple[bool, ...]
) -> Recurrence:
    """Return the step that shows a force. With `both`, the other force has a step of its own."""
    varied = [name for name in form.varied if not both or shapes_fx(name) == (force == "Fx")]
    given = [name for name in (*form.varied, *form.given) if name not in varied]
    step = partial(motion.cornering, compliant=compliant, locked=locked)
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
        used = {
            force: first_look.used_friction(force, grid) for force, grid in grids.items() if grid
        }
        if not (used := {force: x for force, x in used.items() if x > _LEAST_USE[force]}):
            raise first_look.nothing_shown(signals)
        self.curves = Curves(vehicle, used, start)
        self.grids = {force: grid for force in self.curves.used if (grid := grids[force])}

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
        usual = {f"{axle}.{name}": x for axle in AXLES for name, x in HELD.items()}
        usual = {key: x for key, x in usual.items() if key in keys and key not in freed}
        self._ties = [*self.curves.ties(), Tie("wheels.{}.relaxation_length", 0.0, 0.5)]
        self.plan = Parametrisation(self.quantities, usual | self.stated | self.fixed, self._ties)
        self.x = self.plan.vector(self.curves.first_guess())
        self._own_rear_track = unknowns.is_stated(settings, "body.rear_track")
        was_found = _SIGN in vehicle.identified
        self._sign_is_stated = unknowns.is_stated(settings, _SIGN) and not was_found
        self.pull, self.heeds_sideslip = _FIRM_PULL, False
        self.terms: dict[str, Stretches] = {}
        self.constants: dict[str, float] = {}
        self._settled: dict[str, float] = {}

    def _quantities(self, start: Tyre | None) -> list[Quantity]:
        """Return those of the vehicle and its sensors that these logs have a bearing on."""
        vehicle, signals = self.vehicle, self.signals
        found = unknowns.of_body(vehicle)
        if grid := self.grids.get("Fy"):
            relaxation = start.relaxation_length("Fy") if start else None
            found += unknowns.of_cornering(vehicle, relaxation)
            found += unknowns.of_sideslip(vehicle) * signals.has("steer", "yaw_rate", "sideslip")
            found += unknowns.of_ay(vehicle) * signals.has("steer", "yaw_rate", "ay")
            if signals.steering == "steering_wheel":
                ratio = first_look.apparent_ratio(grid, vehicle.body.wheelbase)
                found.append(Quantity("steering.ratio", ratio, 0.4, 0.1, 100.0))
        if grid := self.grids.get("Fx"):
            is_known = not signals.has_spins or "wheels.radius" not in vehicle.assumed
            known = [wheel.radius for wheel in vehicle.wheels[::2]] if is_known else None
            found += first_look.radii(grid, known) + unknowns.of_wheels(signals.has("spin0", "ax"))
        if signals.has("ax"):
            offset = first_look.ax_offset(self.grids.get("Fx") or self.grids["Fy"])
            found.append(offset._replace(usual=offset.usual + vehicle.sensors.ax_offset))
        return found

    def solve(self) -> Minimum:
        """Get near with a firm pull and no sideslip, whose sign may be wrong, and then finish."""
        self._prepare(robust=False)
        self.x = descend(
            self.objective(_ROUGH_STRETCHES, _SUBTLE), self.x, _ROUGH_GAIN, _ROUGH_STEPS
        ).x
        self._settle_sideslip()
        self.pull, self.heeds_sideslip = _LIGHT_PULL, True
        for robust in (False, True):
            self._prepare(robust=robust)
            self.x = descend(self.objective(_ROUGH_STRETCHES), self.x, _ROUGH_GAIN, _ROUGH_STEPS).x
            self._settle_drive()
        self._prepare(robust=True)
        found = minimise(self.objective(), self.x)
        self.x = found.x
        return found

    def objective(self, most: int | None = None, waiting: tuple[str, ...] = ()) -> Objective:
        """Return the cost on `most` stretches, with the quantities named in `waiting` held."""

        def logs(x: Array, gram: Array) -> float:
            for grams in self.grams(x, most):
                gram += grams.sum(axis=0)
            return 0.0

        free = np.array([not key.endswith(waiting) for key in self.plan.places], dtype=bool)
        return Objective(
            replace(self.plan.unknowns, free=free), 1.0, [logs, self.plan.normal_priors]
        )

    def grams(self, x: Array, most: int | None = None) -> list[Array]:
        """Return the Gram matrices of each term's groups."""
        values, found = self.plan.varied(x), []
        for force, term in self.terms.items():
            numbers = self._numbers(values | self._settled if force == "Fy" else values)
            slopes = self.plan.slopes([numbers[name] for name in term.recurrence.varied])
            found.append(term.grams(self._packed(term, numbers), slopes, most))
        return found

    def packed(self, term: Stretches, x: Array, **changed: float) -> Array:
        """Return the numbers that a term's kernel takes."""
        return self._packed(term, self._numbers(self.plan.values(x)) | changed)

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
        self.constants |= {"pull": self.pull, "heeds_sideslip": float(self.heeds_sideslip)}
        compliant = any(w.compliance_steer or w.aligning_compliance for w in vehicle.wheels)
        line = vehicle.driveline
        locked = line.front_differential == "locked", line.rear_differential == "locked"
        for force in self.grids:
            grid = self.grids[force] = self._grids[force](self._sensors) or self.grids[force]
            if force == "Fx":
                grid.columns["split_known"] = self._unbraked(grid, values)
            both = len(self.grids) > 1
            recurrence = _recurrence(force, self.curves.form, both, compliant, locked)
            guess = partial(self._guess, grid, values)
            term = Stretches(recurrence, grid, CHANNELS[force], _PACES[force], guess)
            term.attune(self.packed(term, self.x), robust=robust)
            self.terms[force] = term
        if len(self.terms) > 1:
            self._settled = {key: values[key] for key in self._shown_straight()}

    def _shown_straight(self) -> list[str]:
        """Return the quantities that straight running settles, and cornering then takes as given.

        Cornering feels them mostly through combined slip, whose law is only assumed. Downforce
        it feels directly.
        """
        term, numbers = self.terms["Fx"], self._numbers(self.plan.varied(self.x))
        slopes = self.plan.slopes([numbers[name] for name in term.recurrence.varied])
        gram = term.grams(self._packed(term, numbers), slopes, _ROUGH_STRETCHES).sum(axis=0)
        left_open = np.sqrt(np.diag(np.linalg.inv(gram[:-1, :-1] + np.eye(len(self.x)))))
        return [
            key
            for key, share in zip(self.plan.places, left_open, strict=True)
            if (share < MOSTLY_OPEN and "lift" not in key) or shapes_fx(key)
        ]

    def _unbraked(self, grid: TimeGrid, values: Mapping[str, float]) -> Array:
        """Return 1 for the rows whose force is shared by the driveline, and else 0."""
        drag = self._numbers(values)["drag"] / self.vehicle.body.mass
        need = (grid.columns["mean_ax"] + drag * grid.columns["speed"] ** 2) / GRAVITY
        times = grid.step * np.arange(grid.rows, dtype=np.float64)
        braked = averaged(times, np.where(need < -_COASTING, 1.0, 0.0), times, 2 * VIBRATION)
        return np.where(braked < 1e-6, 1.0, 0.0)

    def _guess(self, grid: TimeGrid, values: Mapping[str, float], row: int) -> dict[str, float]:
        """Return the state of a steady turn at this row's speed and yaw rate."""
        speed, yaw_rate = grid.columns["speed"][row], grid.columns["yaw_rate"][row]
        yaw_rate -= values.get("sensors.yaw_rate_offset", 0.0)
        peak, stiffness = self.curves.outline(values, "rear", "Fy")
        use = np.clip(speed * yaw_rate / (GRAVITY * peak), -_MOST_USE, _MOST_USE)
        slip = -math.atanh(use) * peak / stiffness
        return {
            "yaw_rate": yaw_rate,
            "sideslip": self.vehicle.body.axles[1] * yaw_rate / speed + slip,
            "side_force": self.vehicle.body.mass * speed * yaw_rate,
            "settling": _FIRST_PULL,
        } | {f"lateral_slip{i}": slip for i in range(4)}

    def _numbers(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return what the steps read that depends on the quantities."""

        def value(key: str) -> Value:
            return values[key] if key in values else unknowns.setting_of(self.vehicle, key)

        sensors, dynamic_pressure = self.sensors(values), Manoeuvre.air_density / 2
        by_wheel = self.signals.steering == "steering_wheel" and "Fy" in self.grids
        return {
            **self.curves.numbers(values),
            **vars(sensors),
            **{key: values.get(key, 0.0) for key in DRIFTS},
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
            "steer_gain": 1 / value("steering.ratio") if by_wheel else 1.0,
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
    found = vars(body) | {"weight": weight, "ackermann": vehicle.steering.ackermann}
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
            "spin_mass": wheel.inertia / wheel.radius**2,
            "compliance": wheel.compliance,
            "compliance_steer": wheel.compliance_steer,
            "aligning_compliance": wheel.aligning_compliance,
        }
        found |= {f"{name}{i}": value for name, value in own.items()}
    return found
