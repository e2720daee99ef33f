"""Puts a tyre, a vehicle and a run together as the `Simulation` that the step works on."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.results.run import SERIES
from fitter.symbolic.records import Pointer, array_of, pointer_to
from fitter.units import GRAVITY
from fitter.vehicle.description import road
from fitter.vehicle.description.manoeuvre import (
    Brakes,
    Distance,
    Manoeuvre,
    Scenario,
    Towing,
    Trace,
    steady,
)
from fitter.vehicle.description.road import RoadSurface
from fitter.vehicle.description.settings import TOP_SPEED
from fitter.vehicle.description.vehicle import CLUTCH_BITE, Vehicle
from fitter.vehicle.description.wheel import radii
from fitter.vehicle.dynamics.parameters import (
    BodyParameters,
    BrakeParameters,
    DriverParameters,
    PowertrainParameters,
    Regulator,
    RoadParameters,
    RunParameters,
    SpeedControl,
    SteeringControl,
    TyreOnRoad,
)
from fitter.vehicle.dynamics.powertrain import IDLE_BAND, LIMITER_BAND
from fitter.vehicle.dynamics.records import FIRST_LOCK, Row, Simulation, Wheel
from fitter.vehicle.dynamics.tables import Curve, DelayLine
from fitter.vehicle.grip import Grip, grip
from fitter.vehicle.mounting import Mounting

_REGULATORS = {"abs": Regulator.ABS, "open-loop": Regulator.OPEN_LOOP}
_LOCKING_MARGIN, _LOCKING_TIME = 1.5, 0.2  # Over the tyre's torque; to stop a wheel's spin [s].
_OVERSPEED = 1.05  # Of the engine's top speed: a start just on the limiter is allowed.
# A stuck joint's damping, over the body's inertia at a wheel. It then creeps by a ten-thousandth
# of one step's change of speed, and the system still keeps ten digits.
_JOINT_DAMPING = 1e4
# A tangent plane serves over this share of the span in which a tyre's force bends, which leaves
# an error near 1e-5 of the peak. Below a step of 1 ms it shrinks, so that results converge.
_TANGENT_REACH, _TANGENT_REACH_PER_SECOND = 0.005, 5.0
_AXLES = np.array([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])


def assemble(tyres: Mounting, duration: float) -> Simulation:
    """Return the simulation at the start of its run, which may last `duration` [s]."""
    scenario, sim = tyres.scenario, Simulation()
    vehicle, run = scenario.vehicle, scenario.manoeuvre
    _check(vehicle, run)
    inertia = _inertia(vehicle)
    _set_body(sim.body, vehicle, run.air_density, inertia)
    _set_road(sim.road, tyres)
    _set_driver(sim.driver, run, duration)
    _set_powertrain(sim.powertrain, vehicle, run, inertia)
    _set_brakes(sim.brakes, run.brakes)
    _set_run(sim.run, tyres, duration)
    _set_joints(sim, vehicle)
    for i, wheel in enumerate(sim.wheels):
        surfaces = tyres.sides[i % 2] + (tyres.sides[1 - i % 2] if sim.road.other_side else [])
        wheel.tyres = array_of([_tyre_on_road(tyres, i, surface) for surface in surfaces])
        _place_wheel(wheel, i, vehicle, tyres.lateral)
        _set_brake(sim, i, tyres)
    torque = sum(wheel.full_brake_torque for wheel in sim.wheels)
    for wheel in sim.wheels:
        wheel.brake_share = wheel.full_brake_torque / (torque or 1.0)
    _set_start(sim, scenario)
    sim.state.turning = tyres.turning
    return sim


def start_recording(sim: Simulation, count: int, stride: int = 1) -> Array:
    """Return the table in which `sim` will write up to `count` rows, one each `stride` steps."""
    rows = np.empty((count, len(SERIES)))
    recorder = sim.recorder
    recorder.rows, recorder.capacity, recorder.stride = pointer_to(rows, Row), count, stride
    return rows


def _check(vehicle: Vehicle, run: Manoeuvre) -> None:
    too_slow = run.brakes.regulator == "abs" and run.step > run.brakes.period * (1 + 1e-9)
    if too_slow and (run.brake.values.any() or not _has_ideal_torque(run)):
        raise DataError(
            f"The step, {run.step:g} s, is longer than the ABS period, {run.brakes.period:g} s. "
            "Shorten the step, or choose other brakes."
        )
    tightest = vehicle.body.wheelbase / math.sin(vehicle.steering.lock)
    if run.radius is not None and abs(run.radius) < tightest:
        raise DataError(f"{vehicle.name} cannot turn on a radius below {tightest:.3g} m.")
    # The clutch's grip and the limiter follow the engine's speed a step late, and could chatter.
    engine, clutch = vehicle.engine, vehicle.clutch
    biting = clutch.torque / (clutch.engaged_speed - CLUTCH_BITE * engine.idle_speed)
    band = min(IDLE_BAND * engine.idle_speed, LIMITER_BAND * engine.speeds[-1])
    governing = engine.peak_torque / band * run.step / (run.step + engine.lag)
    longest = engine.inertia / (biting + governing)
    if _gear(run) != "neutral" and run.step > longest:
        raise DataError(
            f"The engine of {vehicle.name} changes speed too quickly for a step of {run.step:g} s. "
            f"Check engine.inertia, or keep the step below {longest:.1g} s."
        )


def _has_ideal_torque(run: Manoeuvre) -> bool:
    return run.hold_speed or run.towing is not None


def _gear(run: Manoeuvre) -> int | str:
    """An ideal torque takes the engine's place where the speed is given."""
    return "neutral" if _has_ideal_torque(run) else run.gear


def _floats(values: ArrayLike) -> Pointer[float]:
    return pointer_to(np.array(values, np.float64, order="C"), float)


def _set_curve(curve: Curve, trace: Trace) -> None:
    curve.count, curve.x, curve.y = len(trace.times), _floats(trace.times), _floats(trace.values)


def _set_delay_line(line: DelayLine, delay: float) -> None:
    """Make room for a `delay` of this many samples."""
    length = 2 ** int(delay + 2).bit_length()
    line.values, line.mask = _floats(np.zeros(length)), length - 1


def _locks(vehicle: Vehicle) -> list[list[float]]:
    """Return for each locked differential the sum of the wheels' spins that it holds at zero."""
    line = vehicle.driveline
    differentials = [
        (line.front_differential, [1.0, -1.0, 0.0, 0.0]),
        (line.rear_differential, [0.0, 0.0, 1.0, -1.0]),
        (line.centre_differential, [0.5, 0.5, -0.5, -0.5]),
    ]
    return [coupling for kind, coupling in differentials if kind == "locked"]


def _set_joints(sim: Simulation, vehicle: Vehicle) -> None:
    locks = _locks(vehicle)
    sim.joint_count = FIRST_LOCK + len(locks)
    for shaft in range(FIRST_LOCK):  # Each wheel has its brake, and the engine its clutch.
        sim.joints[shaft].coupling[shaft] = sim.joints[shaft].sliding = 1.0
    for index, coupling in enumerate(locks, FIRST_LOCK):
        sim.joints[index].coupling[:4], sim.joints[index].capacity = coupling, math.inf


def _inertia(vehicle: Vehicle) -> Array:
    """Return the wheels' mass matrix. Each shaft counts at its case, by the square of its ratio."""
    line = vehicle.driveline
    matrix = np.diag([wheel.inertia for wheel in vehicle.wheels])
    output = np.array(line.torque_shares)
    shared = vehicle.gearbox.inertia * line.transfer_ratio**2 + line.transfer_inertia
    matrix += shared * line.final_drive**2 * np.outer(output, output)
    for axle in _AXLES[_AXLES @ output > 0]:
        case = line.differential_inertia + line.shaft_inertia * line.final_drive**2
        matrix += case * np.outer(axle, axle)
    return matrix


def _set_body(to: BodyParameters, vehicle: Vehicle, air_density: float, inertia: Array) -> None:
    body = vehicle.body
    to.mass, to.yaw_inertia = body.mass, body.yaw_inertia
    to.equivalent_mass = body.mass + inertia.sum() / vehicle.wheels[0].radius ** 2
    to.wheelbase, to.front_track, to.rear_track = body.wheelbase, body.track, body.rear_track
    to.centre_height, to.front_share = body.centre_height, body.front_share
    to.front_roll_share, to.front_lift_share = body.front_roll_share, body.front_lift_share
    to.roll_per_force = body.roll_per_g / (body.mass * GRAVITY)
    to.drag, to.downforce = air_density * body.drag_area / 2, air_density * body.lift_area / 2
    to.ackermann, to.steering_lock = vehicle.steering.ackermann, vehicle.steering.lock


def body_parameters(vehicle: Vehicle, air_density: float) -> BodyParameters:
    """Return a vehicle's body as the equations of `dynamics.body` take it."""
    parameters = BodyParameters()
    _set_body(parameters, vehicle, air_density, _inertia(vehicle))
    return parameters


def _set_road(to: RoadParameters, tyres: Mounting) -> None:
    run, weight = tyres.scenario.manoeuvre, tyres.scenario.vehicle.body.mass * GRAVITY
    to.normal_weight = weight * math.cos(run.road.grade)
    to.downhill_weight = weight * math.sin(run.road.grade)
    if run.towing and run.towing.bank:
        to.is_logged = True
        _set_curve(to.bank, run.towing.bank)
        _set_curve(to.grade, run.towing.grade or steady(0.0))
    edges, patches = run.road.stripes()
    to.stripe_count, to.stripe_edges = len(patches), _floats(edges)
    to.stripe_patches = pointer_to(patches.astype(np.int64), int)
    # Unless it turns off, the road is straight, and a wheel may cross to its other side.
    if tyres.turning and tyres.split and not (run.radius or run.steer.values.any()):
        to.other_side = len(run.road.patches)


def _set_driver(to: DriverParameters, run: Manoeuvre, duration: float) -> None:
    _set_curve(to.throttle, run.throttle)
    _set_curve(to.brake, run.brake)
    _set_curve(to.steer, run.steering)
    if _has_ideal_torque(run):
        to.speed_control = SpeedControl.IMPOSED if run.towing else SpeedControl.IDEAL_TORQUE
        targets = run.towing or Towing(steady(run.speed), steady(0.0))
        _set_curve(to.speed, _speed_ramp(run, duration) if run.acceleration else targets.speed)
        _set_curve(to.acceleration, targets.acceleration)
    if run.radius:
        to.steering_control, to.radius = SteeringControl.CIRCLE, run.radius
    elif run.path:
        to.steering_control = SteeringControl.PATH
        _set_curve(to.path, run.path)
    to.hold_steer_from = run.hold_steer_from


def _speed_ramp(run: Manoeuvre, duration: float) -> Trace:
    span = min(duration, run.speed / -run.acceleration if run.acceleration < 0 else 1e9)
    ends = np.array([0.0, max(span, run.step)])
    return Trace(ends, np.maximum(run.speed + run.acceleration * ends, 0.0))


def _set_powertrain(
    to: PowertrainParameters, vehicle: Vehicle, run: Manoeuvre, inertia: Array
) -> None:
    engine, gearbox, table = vehicle.engine, vehicle.gearbox, to.engine_map
    table.speed_count, table.speeds = len(engine.speeds), _floats(engine.speeds)
    table.throttle_count, table.throttles = len(engine.throttles), _floats(engine.throttles)
    table.torques = _floats(engine.torques)
    to.engine_inertia = engine.inertia
    to.idle_speed, to.limiter_speed = engine.idle_speed, engine.speeds[-1]
    to.delay_steps = engine.delay / run.step
    to.lag_share = -math.expm1(-run.step / engine.lag) if engine.lag else 1.0
    to.clutch_torque = vehicle.clutch.torque
    to.bite_speed, to.engaged_speed = CLUTCH_BITE * engine.idle_speed, vehicle.clutch.engaged_speed
    to.automatic, to.shift_time = _gear(run) == "auto", gearbox.shift_time
    to.upshift_speed, to.downshift_speed = gearbox.shift_up, gearbox.shift_down
    to.top_gear, to.ratios = len(gearbox.ratios), _floats([0.0, *vehicle.overall_ratios])
    to.efficiency, to.launch_slip = vehicle.driveline.efficiency, run.traction_slip or 0.0
    for line, values in zip(to.wheel_inertia, inertia.tolist(), strict=True):
        line[:] = values
    driven = np.sign(vehicle.driveline.torque_shares)
    to.driven_inertia = float(driven @ inertia @ driven)


def _set_brakes(to: BrakeParameters, brakes: Brakes) -> None:
    to.regulator, to.cut_out = _REGULATORS.get(brakes.regulator, Regulator.NONE), brakes.cut_out
    to.build_up, to.exponent = brakes.build_up, brakes.exponent
    to.apply_rate, to.release_rate = brakes.apply_rate, brakes.release_rate
    to.period, to.gain, to.valve_delay = brakes.period, brakes.gain, brakes.valve_delay
    to.estimate_speed = brakes.estimate_speed
    to.cycling, to.select_low = brakes.cycling, brakes.select_low
    to.frequency, to.depth, to.duty = brakes.frequency, brakes.depth, brakes.duty


def _set_run(to: RunParameters, tyres: Mounting, duration: float) -> None:
    vehicle, run = tyres.scenario.vehicle, tyres.scenario.manoeuvre
    to.step, to.duration, to.diverged_speed = run.step, duration, TOP_SPEED
    to.end_speed = run.until if isinstance(run.until, float) else 0.0
    to.end_distance = run.until.metres if isinstance(run.until, Distance) else 0.0
    to.ends_at_rest, to.ends_at_limit = run.until == "rest", run.until == "limit"
    to.off_path, to.lateral = tyres.scenario.off_path, tyres.lateral
    to.relaxation_speed = vehicle.scale.rolling
    to.joint_damping = _JOINT_DAMPING * vehicle.body.mass * vehicle.wheels[0].radius ** 2
    to.tangent_reach = min(_TANGENT_REACH, _TANGENT_REACH_PER_SECOND * run.step)


def _tyre_on_road(tyres: Mounting, i: int, surface: RoadSurface) -> TyreOnRoad:
    """Return wheel `i`'s tyre, with what the surface adds to its rolling resistance."""
    vehicle, tyre = tyres.scenario.vehicle, tyres.on_road(i, surface)
    wheel, load = vehicle.wheels[i], vehicle.static_loads[i]
    loaded_radius, radius = radii(wheel.radius, load * wheel.compliance)
    if surface.bumps and not wheel.unsprung_mass:
        raise DataError("A road with bumps needs the vehicle's wheels.unsprung_mass.")
    bumps = surface.bumps or 0.0, surface.bump_factor or 0.0
    rough = road.rough_road(*bumps, wheel.unsprung_mass * GRAVITY, 1.0, load, radius)
    evenness_factor = road.EVENNESS_FACTORS[vehicle.body.kind]
    tyre.bump_resistance = rough * load * loaded_radius
    tyre.uneven_resistance = road.uneven_road(surface.evenness or 0.0, evenness_factor, 1.0)
    return tyre


def _place_wheel(to: Wheel, i: int, vehicle: Vehicle, lateral: bool) -> None:
    body, wheel, is_front = vehicle.body, vehicle.wheels[i], i < 2
    to.side, to.load_share = (-1.0, 1 - body.left_share) if i % 2 else (1.0, body.left_share)
    to_front, to_rear = body.axles
    to.x, to.setback = (to_front, 0.0) if is_front else (-to_rear, body.wheelbase)
    to.y = to.side * (1 - to.load_share) * (body.track if is_front else body.rear_track)
    to.free_radius = wheel.radius
    _, to.radius = radii(wheel.radius, vehicle.static_loads[i] * wheel.compliance)
    to.loaded_radius_slope, to.rolling_radius_slope = radii(0.0, wheel.compliance)
    to.rolling_coefficient = wheel.rolling_coefficient
    to.rolling_arm = wheel.rolling_resistance.arm or 0.0
    to.drive_share = vehicle.driveline.torque_shares[i]
    to.camber, to.cos_steer, to.plane_tyre = -to.side * wheel.camber, 1.0, -1
    if lateral:
        to.toe, to.static_camber = -to.side * wheel.toe, to.camber
        to.roll_camber, to.compliance_steer = wheel.roll_camber, wheel.compliance_steer
        to.aligning_compliance = wheel.aligning_compliance


def _set_brake(sim: Simulation, i: int, tyres: Mounting) -> None:
    """Set a wheel's brake torque and the slips that its controllers aim for, and let it roll."""
    scenario, to = tyres.scenario, sim.wheels[i]
    vehicle, run, brakes = scenario.vehicle, scenario.manoeuvre, scenario.manoeuvre.brakes
    body, wheel, load = vehicle.body, vehicle.wheels[i], vehicle.static_loads[i]

    def tuned(surface: RoadSurface) -> Grip:
        return grip(tyres.under(wheel, surface, scenario.tuned_for), load, wheel.pressure)

    torque = brakes.front_torque if i < 2 else brakes.rear_torque
    if torque is None:
        torque = wheel.brake_torque
        if brakes.emergency or brakes.regulator == "locked":
            friction = max((s.friction or 1.0) * tuned(s).peak for s in tyres.sides[i % 2])
            gained = friction * body.centre_height / body.wheelbase if i < 2 else 0.0
            pressed = 1 + max(sim.body.downforce, 0) * run.speed**2 / (body.mass * GRAVITY)
            heaviest = pressed * (load + gained * body.mass * GRAVITY * to.load_share)
            spin = sum(sim.powertrain.wheel_inertia[i]) * run.speed / to.radius / _LOCKING_TIME
            torque = max(torque, _LOCKING_MARGIN * friction * heaviest * to.radius + spin)
    to.full_brake_torque = torque
    _set_delay_line(to.valve_rates, brakes.valve_delay / brakes.period)
    aim = tuned(run.road)  # A controller is set up for the road as a whole, and knows of no patch.
    to.braking_slip = (
        aim.braking_slip if brakes.target_slip == "auto" else float(brakes.target_slip)
    )
    to.driving_slip = run.traction_slip or aim.driving_slip
    if run.speed:
        first = tyres.under(wheel, tyres.sides[i % 2][0])
        to.slip = to.fx_line.slip = grip(first, load, wheel.pressure).free_slip


def _set_start(sim: Simulation, scenario: Scenario) -> None:
    """Start with the wheels rolling freely, and the engine matched to them or at idle."""
    vehicle, run, state = scenario.vehicle, scenario.manoeuvre, sim.state
    yaw_rate = run.yaw_rate or (run.speed / run.radius if run.radius else 0.0)
    # On a circle it starts with the rear axle rolling true, and its centre moving along the circle.
    _, to_rear = vehicle.body.axles
    sideslip = run.sideslip or (math.asin(to_rear / run.radius) if run.radius else 0.0)
    vx, vy = run.speed * math.cos(sideslip), run.speed * math.sin(sideslip)
    spins = np.array([(vx - yaw_rate * w.y) * (1 + w.slip) / w.radius for w in sim.wheels])
    if locks := _locks(vehicle):
        spins -= np.linalg.pinv(locks) @ (locks @ spins)
    sim.powertrain.driven_radius = sum(wheel.drive_share * wheel.radius for wheel in sim.wheels)
    gear, engine_speed = _first_gear(vehicle, run, float(vehicle.driveline.torque_shares @ spins))

    state.speeds[:] = [*spins, max(engine_speed, vehicle.engine.idle_speed), vx, vy, yaw_rate]
    state.speed = sim.peaks.speed = run.speed
    state.normal_force = sim.road.normal_weight
    state.yaw = -sideslip if run.radius else 0.0
    state.cos_yaw, state.sin_yaw = math.cos(state.yaw), math.sin(state.yaw)
    state.ay, state.fy = run.speed * yaw_rate, vehicle.body.mass * run.speed * yaw_rate
    sim.controls.filtered_sideslip = math.sin(sideslip)
    sim.controls.steer = (
        vehicle.body.wheelbase / run.radius if run.radius else run.steering.values[0]
    )
    sim.powertrain_state.gear, sim.powertrain_state.shifted_at = gear, -math.inf
    _set_delay_line(sim.powertrain_state.throttles, sim.powertrain.delay_steps)


def _first_gear(vehicle: Vehicle, run: Manoeuvre, spin: float) -> tuple[int, float]:
    """Return the gear to start in, and the engine's speed in it at the driven wheels' `spin`."""
    engine_speeds = [ratio * spin for ratio in (0.0, *vehicle.overall_ratios)]
    top_gear = len(vehicle.gearbox.ratios)
    if _gear(run) == "auto":
        gear = min(1 + sum(speed > vehicle.gearbox.shift_up for speed in engine_speeds), top_gear)
    else:
        gear = 0 if _gear(run) == "neutral" else int(run.gear)
    if gear > top_gear:
        raise DataError(f"The run asks for gear {gear}, and {vehicle.name} has {top_gear}.")
    if engine_speeds[gear] > _OVERSPEED * vehicle.engine.speeds[-1]:
        raise DataError(
            f"At {run.speed:.4g} m/s, gear {gear} would turn the engine of {vehicle.name} past its "
            'top speed. Start slower, or set gear to a higher one, "auto" or "neutral".'
        )
    return gear, engine_speeds[gear]
