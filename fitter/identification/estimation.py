"""Finds the unknowns at which the simulated vehicle does what the logged one did."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from types import NoneType

import numpy as np

from fitter.arrays import Array, Indices, averaged
from fitter.findings import Finding
from fitter.fitting.solve.problem import Objective
from fitter.fitting.solve.solver import Minimum, descend, minimise
from fitter.identification import first_guess, keys, motion, unknowns
from fitter.identification.axle_curves import TERMS, TYRE_DIFFERENCES, AxleCurves
from fitter.identification.keys import Key, Part, Settings, Values
from fitter.identification.laps import drift_to_come
from fitter.identification.observer import HIGH_GAIN, Observer
from fitter.identification.parameters import VehicleModel
from fitter.identification.recurrence import Recurrence, Step
from fitter.identification.road import road_findings, road_under
from fitter.identification.signals import (
    STRAIGHT_BLOCK,
    CorneringLog,
    Signals,
    StraightLog,
    TimeGrid,
)
from fitter.identification.steering import SteeringInput
from fitter.identification.stretches import Stretches, Windows
from fitter.identification.tyre_equation import CombinedSlip, TyreForm
from fitter.identification.unknowns import Parametrisation, Quantity
from fitter.identification.variables import (
    CorneringChannels,
    CorneringInputs,
    CorneringState,
    CorneringStep,
    Features,
    Parameters,
    StraightInputs,
    StraightResiduals,
    StraightStep,
)
from fitter.identification.wheels import Axle, per_wheel
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.description.banking import Tilt

Term = Stretches[object, Step]
CorneringTerm = Stretches[CorneringInputs, CorneringStep]
StraightTerm = Stretches[StraightInputs, StraightStep]

USUAL_ROLL_GRADIENT = 0.01
"""rad at 1 g, of a body for which it is not stated. Those who drive on banks have stiff cars."""

# Cornering's residuals are summed over a quarter of a second. What is quicker is the wobble of
# wheels and body, which no tyre explains.
_CORNERING_WINDOWS = Windows(block=6, run_in=12, correlation=24)
_STRAIGHT_WINDOWS = Windows(block=STRAIGHT_BLOCK, run_in=0, correlation=20)
_DIFFERENCES = (*TYRE_DIFFERENCES, *unknowns.WHEEL_DIFFERENCES)
_ROUGH_STRETCHES = 64  # Enough to get near the answer, however long the log.
_ROUGH_GAIN, _ROUGH_STEPS = 1.0, 15  # A gain under one variance ends a rough descent.
_LEAST_FRICTION = {"Fy": 0.05, "Fx": 0.1}  # Below it, a log shows nothing of a force.
_COASTING = 0.03  # Friction. Any harder, and the brakes may be on, whose split is not steady.
_ONE_AXLE = 0.15  # An axle with less of the torque is taken to have none.
_UNTOUCHED = 0.95  # Straight running that leaves more of a prior's spread has no bearing on it.
_POSITION_COST = 50  # A sensor's position explains a residual this much more cheaply than noise.


@cache
def _cornering_step(tyre: TyreForm, features: Features) -> Recurrence[CorneringStep]:
    step = partial(motion.cornering, features=features)
    return Recurrence(step, CorneringState, CorneringInputs, tyre, motion.constant_in_cornering)


@cache
def _straight_step(tyre: TyreForm) -> Recurrence[StraightStep]:
    pure = tyre._replace(combined_slip=CombinedSlip.NONE)
    return Recurrence(motion.straight, NoneType, StraightInputs, pure)


class Estimator:
    """One identification. `settings` is the vehicle's file, which holds what is not sought.

    Cornering shows Fy, and straight running Fx. Each is a term of one least-squares problem.
    """

    def __init__(
        self,
        signals: Signals,
        settings: Settings,
        start: Tyre | None,
        fix: Mapping[str, str],
        free: Collection[str],
    ) -> None:
        self.signals, self.vehicle = signals, signals.vehicle
        vehicle, self.findings = self.vehicle, list(signals.findings)
        self.has_sideslip = signals.has("steer", "yaw_rate", "sideslip")
        stated_roll = vehicle.body.roll_per_g
        self.knows_roll_gradient = bool(stated_roll) or keys.is_stated(settings, keys.ROLL_GRADIENT)
        roll_gradient = stated_roll if self.knows_roll_gradient else USUAL_ROLL_GRADIENT

        self.road = Tilt(np.empty(0), np.empty(0))
        """Under the cornering rows."""
        cornering, straight = signals.cornering(vehicle.sensors), signals.straight(vehicle.sensors)
        used, load_factor = {}, 1.0
        if cornering:
            self.road = road_under(cornering, vehicle.scale, 1 + roll_gradient)
            used["Fy"] = first_guess.lateral_friction(cornering.logged, self.road)
            load_factor = first_guess.load_factor(cornering.logged, self.road)
        if straight:
            used["Fx"] = first_guess.longitudinal_friction(straight.logged)
        if not (used := {force: x for force, x in used.items() if x > _LEAST_FRICTION[force]}):
            raise first_guess.nothing_shown(signals)
        self._cornering_grid = cornering if "Fy" in used else None
        self._straight_grid = straight if "Fx" in used else None
        self.curves = AxleCurves(vehicle, used, start, load_factor)
        self.steering = SteeringInput(signals.steering, vehicle, self._cornering_grid)
        self.model = VehicleModel(vehicle, settings, self.curves, self.steering)

        of_vehicle = self._vehicle_quantities(start)
        self.quantities = [*self.curves.quantities(), *of_vehicle]
        every = [one.key for one in self.quantities]
        freed = {key for name in free for key in keys.matching(name, every)}
        self.fixed = unknowns.fixed_values(fix, self.quantities)
        """What the user holds by an option."""

        def is_stated(key: Key) -> bool:
            return keys.is_stated(settings, key) and str(key) not in vehicle.identified

        self.stated = {
            one.key: keys.setting_of(vehicle, one.key)
            for one in of_vehicle
            if is_stated(one.key) and one.key not in {*freed, *self.fixed}
        }
        """What the vehicle's file holds."""
        self.plan = Parametrisation(self.quantities, self.stated | self.fixed, _DIFFERENCES)
        self.x = self.plan.vector(self.curves.first_guess() | self._first_torque_share())
        # A bank hides the accelerometer's gain, and adds to the weight that it feels as it rolls.
        self._ay_scale = self.plan.held.get(keys.AY_SCALE, 1 + roll_gradient * load_factor)
        self._is_sign_stated, self._uses_sideslip = is_stated(keys.SIDESLIP_SIGN), False
        self.cornering: CorneringTerm | None = None
        self.straight: StraightTerm | None = None
        self._from_straight: dict[Key, float] = {}

    def _vehicle_quantities(self, start: Tyre | None) -> list[Quantity]:
        """Return those of the vehicle and its sensors that these logs have a bearing on."""
        vehicle, signals = self.vehicle, self.signals
        found = unknowns.of_body(vehicle)
        if self._cornering_grid:
            relaxation = start.relaxation_length("Fy") if start else None
            found += unknowns.of_cornering(vehicle, relaxation) + self.steering.quantities()
            found += unknowns.of_sensors(vehicle, self.has_sideslip, signals.from_pose)
            found += unknowns.of_ay(vehicle) if signals.has("steer", "yaw_rate", "ay") else []
        if self._straight_grid:
            are_known = not signals.shows_radii or str(keys.RADIUS) not in vehicle.assumed
            radii = first_guess.radii(self._straight_grid.logged, vehicle, are_known=are_known)
            found += unknowns.of_wheels(vehicle, radii, signals.has("ax", wheel_speeds=True))
        if signals.has("ax") and (grid := self._straight_grid or self._cornering_grid):
            found.append(first_guess.ax_offset(grid, vehicle))
        return found

    def _first_torque_share(self) -> dict[Key, float]:
        if not self._straight_grid:
            return {}
        centres = {one.key: one.centre for one in self.quantities}
        radii = {axle: centres[keys.RADIUS.of(axle)] for axle in Axle}
        share = first_guess.front_torque_share(self._straight_grid.logged, radii)
        return {} if share is None else {keys.TORQUE_SHARE: share}

    @property
    def values(self) -> dict[Key, float]:
        """The present estimate of every quantity, with those that are held."""
        return {key: float(value) for key, value in self.plan.values(self.x).items()}

    @property
    def terms(self) -> dict[str, Term]:
        """By the force that each shows."""
        terms: dict[str, Term | None] = {"Fy": self.cornering, "Fx": self.straight}
        return {force: term for force, term in terms.items() if term}

    def solve(self) -> Minimum:
        """Get near with a high observer gain and no sideslip, whose sign may be wrong. Finish."""
        self._prepare(robust=False)
        self._descend(self.objective(_ROUGH_STRETCHES, secondary=False))
        self._settle_sideslip_sign()
        self._uses_sideslip = True
        for robust in (False, True):
            self._prepare(robust=robust)
            self._descend(self.objective(_ROUGH_STRETCHES))
            self._settle_driven_axle()
        self._prepare(robust=True)
        found = minimise(self.objective(), self.x)
        self.x = found.x
        if self.cornering:
            self.findings += road_findings(self.road, self.cornering.inputs.logged)
        return found

    def _descend(self, objective: Objective) -> None:
        self.x = descend(objective, self.x, _ROUGH_GAIN, _ROUGH_STEPS).x

    def objective(self, most: int | None = None, *, secondary: bool = True) -> Objective:
        """Return the cost on `most` stretches. Without `secondary`, such quantities are held."""

        def logs(x: Array, gram: Array) -> float:
            for term in self.terms.values():
                gram += self.grams(term, x, most).sum(axis=0)
            return 0.0

        free = np.array([secondary or not one.secondary for one in self.plan.free], dtype=bool)
        return Objective(
            replace(self.plan.unknowns, free=free), 1.0, [logs, self.plan.normal_priors]
        )

    def grams(
        self, term: Term, x: Array, most: int | None = None, parts: Indices | None = None
    ) -> Array:
        """Return a term's Gram matrices, as `Stretches.grams` does."""
        values = self.plan.perturbed(x) | (self._from_straight if term is self.cornering else {})
        parameters = self.parameters(term, values)
        jacobian = self.plan.jacobian(term.recurrence.fitted(parameters))
        return term.grams(parameters, jacobian, most, parts)

    def parameters(self, term: Term, values: Values, *, is_free_run: bool = False) -> Parameters:
        return self.model.parameters(
            values,
            term.grid,
            self._slip_limits,
            uses_sideslip=self._uses_sideslip,
            is_free_run=is_free_run,
        )

    def _prepare(self, *, robust: bool) -> None:
        """Take the delays found so far out of the logs, and weight each channel anew."""
        values = self.values
        sensors = self.model.sensors(values)
        self._slip_limits = {axle: self.curves.slip_limits(values, axle) for axle in Axle}
        of_cornering = of_straight = equation = self.curves.equation
        if self._cornering_grid and self._straight_grid:  # Each then fits only its own curve.
            of_straight = equation.fitting(TERMS["Fx"].names)
            of_cornering = equation.fitting(set(equation.fitted) - TERMS["Fx"].names)
        if self._cornering_grid:
            grid = self.signals.cornering(sensors) or self._cornering_grid
            self.cornering = self._cornering_term(grid, of_cornering, robust=robust)
        if self._straight_grid:
            rows = self.signals.straight(sensors) or self._straight_grid
            self.straight = self._straight_term(rows, of_straight, robust=robust)
        if self.cornering and self.straight:
            self._from_straight = {key: values[key] for key in self._shown_by(self.straight)}

    def _cornering_term(
        self, grid: TimeGrid[CorneringLog], tyre: TyreForm, *, robust: bool
    ) -> CorneringTerm:
        """Give the rows their steering, their road and the observer's gain, and weight them."""
        logged, scale, values = grid.logged, self.vehicle.scale, self.values
        step = _cornering_step(tyre, self.model.features(wheel_speeds=bool(self._straight_grid)))
        rear = self.curves.size(values, Axle.REAR, "Fy")
        steering_gain = values.get(keys.COMMAND_GAIN, 1.0)
        observer = Observer(self.vehicle.body, grid.sensors, rear, steering_gain)

        def stretches(inputs: CorneringInputs) -> CorneringTerm:
            first_state = partial(observer.steady_state, inputs)
            return Stretches(step, grid, inputs, _CORNERING_WINDOWS, first_state)

        level_gain = self.plan.held.get(keys.AY_SCALE, 1.0)
        self.road = road_under(grid, scale, self._ay_scale, level_gain)
        steer, steer_rate = self.steering.with_rate(grid)
        radii = {axle: self.model.value(values, keys.RADIUS.of(axle)) for axle in Axle}
        term = stretches(
            CorneringInputs(
                logged=logged,
                steer=steer,
                steer_rate=steer_rate,
                bank=self.road.bank,
                grade=self.road.grade,
                tread_speed=per_wheel(lambda corner: logged.spin[corner] * radii[corner.axle]),
                drift_to_come=drift_to_come(grid, self.signals.logs, scale),
                observer_gain=np.full(grid.rows, HIGH_GAIN),
                sideslip_per_yaw_rate=observer.sideslip_per_yaw_rate(logged) * self._uses_sideslip,
            )
        )
        parameters = self.parameters(term, values)
        if self._uses_sideslip:  # The estimate is fair by now, so a run can refine the inputs.
            run = term.simulate(parameters)
            if not logged.has_sideslip.all():
                self.road = road_under(grid, scale, self._ay_scale, level_gain, run.state.sideslip)
            gain = observer.gain(run, term.windows.run_in)
            term = stretches(
                replace(term.inputs, bank=self.road.bank, grade=self.road.grade, observer_gain=gain)
            )
        scales = CorneringChannels(yaw_rate=logged.yaw_rate, sideslip=logged.sideslip, ay=logged.ay)
        term.reweight(parameters, scales, robust=robust)
        return term

    def _straight_term(
        self, grid: TimeGrid[StraightLog], tyre: TyreForm, *, robust: bool
    ) -> StraightTerm:
        """Mark the rows in which the brakes are surely off, and weight all."""
        logged, values = grid.logged, self.values
        chassis = self.model.chassis(values)
        friction = (logged.mean_ax + chassis.drag / chassis.mass * logged.speed**2) / GRAVITY
        times = grid.step * np.arange(grid.rows, dtype=np.float64)
        width = 2 * self.vehicle.scale.vibration
        braked = averaged(times, np.where(friction < -_COASTING, 1.0, 0.0), times, width)
        inputs = StraightInputs(logged=logged, is_unbraked=np.where(braked < 1e-6, 1.0, 0.0))
        term = Stretches(_straight_step(tyre), grid, inputs, _STRAIGHT_WINDOWS)
        scales = StraightResiduals(ax=logged.ax, torque_split=logged.ax)
        term.reweight(self.parameters(term, values), scales, robust=robust)
        return term

    def _shown_by(self, straight: StraightTerm) -> list[Key]:
        """Return the quantities that straight running settles, and cornering then takes as given.

        Cornering feels them mostly through combined slip, whose law is only assumed. Downforce
        it feels directly.
        """
        gram = self.grams(straight, self.x, _ROUGH_STRETCHES).sum(axis=0)
        spreads = np.sqrt(np.diag(np.linalg.inv(gram[:-1, :-1] + np.eye(len(self.x)))))
        return [
            key
            for key, spread in zip(self.plan.places, spreads, strict=True)
            if (spread < _UNTOUCHED and key not in (keys.LIFT_AREA, keys.LIFT_SHARE))
            or (key.part is Part.TYRE and key.name in TERMS["Fx"].names)
        ]

    def _settle_sideslip_sign(self) -> None:
        """Negate a logged sideslip if it runs against the one simulated without it."""
        if not (term := self.cornering) or not self.has_sideslip or self._is_sign_stated:
            return
        logged = term.inputs.logged
        rows = term.counted & (logged.has_sideslip > 0)
        simulated = term.simulate(self.parameters(term, self.values)).simulated.sideslip[rows]
        if len(simulated) < 2:
            return
        curvature = (logged.yaw_rate / logged.speed)[rows]
        curvature -= curvature.mean()
        reach = self.vehicle.body.wheelbase

        def cost(sign: float) -> float:
            """Only the sensor's offset may differ, and its position by a wheelbase or so."""
            error = sign * logged.sideslip[rows] - simulated
            position = np.clip(error @ curvature / (curvature @ curvature + 1e-30), -reach, reach)
            explained = position * curvature
            return float(np.var(error - explained) + np.var(explained) / _POSITION_COST)

        if cost(-1) < cost(1) / 2:
            self._hold(keys.SIDESLIP_SIGN, -self.vehicle.sensors.sideslip_sign)
            text = "The sideslip's sign disagreed with the other channels, and was reversed."
            self.findings.append(Finding("negated", "note", text))

    def _settle_driven_axle(self) -> None:
        share = self.values[keys.TORQUE_SHARE]
        if keys.TORQUE_SHARE in self.plan.places and min(share, 1 - share) < _ONE_AXLE:
            self._hold(keys.TORQUE_SHARE, round(share))

    def _hold(self, key: Key, value: float) -> None:
        self.x = self.x[[other != key for other in self.plan.places]]
        self.plan = Parametrisation(self.quantities, self.plan.held | {key: value}, _DIFFERENCES)
