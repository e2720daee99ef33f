"""Puts a tyre, a vehicle and a run together as the arrays that the step works on."""

import math
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.units import GRAVITY
from fitter.vehicle.description import road
from fitter.vehicle.description.manoeuvre import (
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
from fitter.vehicle.dynamics import records
from fitter.vehicle.dynamics.powertrain import IDLE_BAND, LIMITER_BAND
from fitter.vehicle.dynamics.records import CLUTCH, ENGINE, SHAFTS, Machine, flat_table
from fitter.vehicle.grip import Grip, grip
from fitter.vehicle.mounting import Mounting

_REGULATORS = {"abs": records.ABS, "open-loop": records.OPEN_LOOP}
_BRAKE_FIELDS = set(records.DESIGN.names or ()) - {"regulator"}
_LOCKING_MARGIN, _LOCKING_TIME = 1.5, 0.2  # Over the tyre's torque; to stop a wheel's spin [s].
_OVERSPEED = 1.05  # Of the engine's top speed: a start just on the limiter is allowed.
# A stuck joint's damping, over the body's inertia at a wheel. It then creeps by a ten-thousandth
# of one step's change of speed, and the system still keeps ten digits.
_JOINT_STIFFNESS = 1e4
# A tangent plane serves over this share of the span in which a tyre's force bends, which leaves
# an error near 1e-5 of the peak. Below a step of 1 ms it shrinks, so that results converge.
_PLANE_REACH, _PLANE_REACH_PER_SECOND = 0.005, 5.0
_AXLES = np.array([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])
_LOCKS = {
    "front_differential": (1, -1, 0, 0),
    "rear_differential": (0, 0, 1, -1),
    "centre_differential": _AXLES[0] - _AXLES[1],
}


def assemble(tyres: Mounting, duration: float, rows: int = 0) -> Machine:
    """Return the machine at the start of its run, which may last `duration` [s]."""
    vehicle, run = tyres.scenario.vehicle, tyres.scenario.manoeuvre
    _check(vehicle, run)
    # Unless it turns off, the road is straight, and a wheel may cross to its other side.
    crossing = tyres.turning and tyres.split and not (run.radius or run.steer.values.any())
    machine = Machine(
        design=np.zeros(1, records.DESIGN),
        state=np.zeros(1, records.STATE),
        tally=np.zeros(1, records.TALLY),
        wheels=np.zeros(4, records.WHEEL),
        joints=_joints(vehicle),
        contacts=np.zeros((4, len(run.road.patches) * (1 + crossing)), records.CONTACT),
        numbers=np.empty(0),
        rows=np.empty(rows, records.ROW),
    )
    design = machine.design[0]
    _fill(
        design,
        crossing=crossing * len(run.road.patches),
        lateral=tyres.lateral,
        off_path=tyres.scenario.off_path,
    )
    _set_vehicle(design, vehicle, run)
    _set_run(design, run, duration)
    for name, table in _tables(design, vehicle, run, duration).items():
        design[f"{name}_at"] = tyres.numbers.add(table)
    for i in range(4):
        surfaces = tyres.sides[i % 2] + (tyres.sides[1 - i % 2] if crossing else [])
        for contact, surface in zip(machine.contacts[i], surfaces, strict=True):
            _fill(contact, **tyres.contact(i, surface), **_resistance(vehicle, i, surface))
        _place_wheel(machine.wheels[i], i, vehicle, tyres.lateral)
        _set_brake(machine, i, tyres)
    torques = machine.wheels["full_torque"]
    machine.wheels["brake_share"] = torques / (torques.sum() or 1.0)
    _set_start(machine, tyres.scenario)
    machine.state["turning"] = tyres.turning
    return machine._replace(numbers=tyres.numbers.joined())


def _check(vehicle: Vehicle, run: Manoeuvre) -> None:
    too_slow = run.brakes.regulator == "abs" and run.step > run.brakes.period * (1 + 1e-9)
    if too_slow and (run.brake.values.any() or not _paced(run)):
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


def _paced(run: Manoeuvre) -> bool:
    return run.hold_speed or run.towing is not None


def _gear(run: Manoeuvre) -> int | str:
    """An ideal torque takes the engine's place where the speed is given."""
    return "neutral" if _paced(run) else run.gear


def _fill(record: Any, **values: Any) -> None:
    for name, value in values.items():
        record[name] = value


def _joints(vehicle: Vehicle) -> Any:
    locks = [row for name, row in _LOCKS.items() if getattr(vehicle.driveline, name) == "locked"]
    joints = np.zeros(CLUTCH + 1 + len(locks), records.JOINT)
    joints["coupling"] = [*np.eye(SHAFTS), *([*row, 0] for row in locks)]
    joints["limit"][CLUTCH + 1 :] = np.inf
    return joints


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


def _set_vehicle(design: Any, vehicle: Vehicle, run: Manoeuvre) -> None:
    body, engine, gearbox = vehicle.body, vehicle.engine, vehicle.gearbox
    weight, radius = body.mass * GRAVITY, vehicle.wheels[0].radius
    inertia, driven = _inertia(vehicle), np.sign(vehicle.driveline.torque_shares)
    _fill(
        design,
        inertia=inertia,
        driven_inertia=driven @ inertia @ driven,
        mass=body.mass,
        moving_mass=body.mass + inertia.sum() / radius**2,
        yaw_inertia=body.yaw_inertia,
        weight_across=weight * math.cos(run.road.grade),
        weight_along=weight * math.sin(run.road.grade),
        relaxing_speed=vehicle.scale.rolling,
        front_share=body.front_share,
        wheelbase=body.wheelbase,
        centre_height=body.centre_height,
        front_track=body.track,
        rear_track=body.rear_track,
        front_roll_share=body.front_roll_share,
        roll_per_force=body.roll_per_g / weight,
        drag=run.air_density * body.drag_area / 2,
        downforce=run.air_density * body.lift_area / 2,
        front_lift_share=body.front_lift_share,
        ackermann=vehicle.steering.ackermann,
        lock=vehicle.steering.lock,
        engine_inertia=engine.inertia,
        idle_speed=engine.idle_speed,
        limit_speed=engine.speeds[-1],
        delay_steps=engine.delay / run.step,
        lag_share=-math.expm1(-run.step / engine.lag) if engine.lag else 1.0,
        clutch_torque=vehicle.clutch.torque,
        bite_speed=CLUTCH_BITE * engine.idle_speed,
        engaged_speed=vehicle.clutch.engaged_speed,
        shift_up=gearbox.shift_up,
        shift_down=gearbox.shift_down,
        shift_time=gearbox.shift_time,
        top_gear=len(gearbox.ratios),
        efficiency=vehicle.driveline.efficiency,
        joint_stiffness=_JOINT_STIFFNESS * body.mass * radius**2,
    )


def _set_run(design: Any, run: Manoeuvre, duration: float) -> None:
    guidance = records.ON_PATH if run.path else records.BY_TRACE
    _fill(
        design,
        step=run.step,
        duration=duration,
        top_speed=TOP_SPEED,
        plane_reach=min(_PLANE_REACH, _PLANE_REACH_PER_SECOND * run.step),
        automatic=_gear(run) == "auto",
        traction_slip=run.traction_slip or 0.0,
        pace=records.TOWED if run.towing else records.HELD if run.hold_speed else records.BY_PEDALS,
        guidance=records.ON_CIRCLE if run.radius else guidance,
        tilted=bool(run.towing and run.towing.bank),
        radius=run.radius or 0.0,
        hold_steer_from=run.hold_steer_from,
        target_speed=run.until if isinstance(run.until, float) else 0.0,
        target_distance=run.until.metres if isinstance(run.until, Distance) else 0.0,
        ends_at_rest=run.until == "rest",
        ends_at_limit=run.until == "limit",
        regulator=_REGULATORS.get(run.brakes.regulator, records.UNREGULATED),
        **{name: value for name, value in vars(run.brakes).items() if name in _BRAKE_FIELDS},
    )


def _tables(design: Any, vehicle: Vehicle, run: Manoeuvre, duration: float) -> dict[str, Any]:
    """Return each of `records.TABLES`, and note in the design how long some are."""
    speed, acceleration, bank, grade = run.towing or Towing(steady(run.speed), steady(0.0))
    if run.acceleration:
        span = min(duration, run.speed / -run.acceleration if run.acceleration < 0 else 1e9)
        ends = np.array([0.0, max(span, run.step)])
        speed = Trace(ends, np.maximum(run.speed + run.acceleration * ends, 0.0))
    traces = {
        "throttle": run.throttle,
        "brake": run.brake,
        "steer": run.steering,
        "speed": speed,
        "acceleration": acceleration,
        "bank": bank or steady(0.0),
        "grade": grade or steady(0.0),
        "path": run.path or steady(0.0),
    }
    engine, (edges, patches) = vehicle.engine, run.road.stripes()
    # Each delay line is a power of two long, so that a mask wraps an index round.
    throttles, commands = (
        2 ** int(steps + 2).bit_length()
        for steps in (engine.delay / run.step, run.brakes.valve_delay / run.brakes.period)
    )
    _fill(design, stripes=len(patches), throttle_mask=throttles - 1, valve_mask=commands - 1)
    return {
        name: flat_table(trace.times, [0.0], trace.values) for name, trace in traces.items()
    } | {
        "engine_map": flat_table(engine.speeds, engine.throttles, engine.torques),
        "ratios": [0.0, *vehicle.overall_ratios],
        "edges": edges,
        "patches": patches,
        "past_throttle": np.zeros(throttles),
        "past_valves": np.zeros(4 * commands),
    }


def _resistance(vehicle: Vehicle, i: int, surface: RoadSurface) -> dict[str, float]:
    """Return what a surface adds to a wheel's rolling resistance, per squared speed."""
    wheel, load = vehicle.wheels[i], vehicle.static_loads[i]
    dynamic_radius, radius = radii(wheel.radius, load * wheel.compliance)
    if surface.bumps and not wheel.unsprung_mass:
        raise DataError("A road with bumps needs the vehicle's wheels.unsprung_mass.")
    bumps = surface.bumps or 0.0, surface.bump_factor or 0.0
    rough = road.rough_road(*bumps, wheel.unsprung_mass * GRAVITY, 1.0, load, radius)
    evenness_factor = road.EVENNESS_FACTORS[vehicle.body.kind]
    return {
        "bump_drag": rough * load * dynamic_radius,
        "uneven_drag": road.uneven_road(surface.evenness or 0.0, evenness_factor, 1.0),
    }


def _place_wheel(record: Any, i: int, vehicle: Vehicle, lateral: bool) -> None:
    body, wheel, side = vehicle.body, vehicle.wheels[i], -1 if i % 2 else 1
    side_share = 1 - body.left_share if i % 2 else body.left_share
    yields = radii(0.0, wheel.compliance)  # The change of each radius per unit of load.
    _fill(
        record,
        side=side,
        x=body.axles[0] if i < 2 else -body.axles[1],
        y=side * (1 - side_share) * (body.track if i < 2 else body.rear_track),
        setback=0.0 if i < 2 else body.wheelbase,
        side_share=side_share,
        free_radius=wheel.radius,
        radius=radii(wheel.radius, vehicle.static_loads[i] * wheel.compliance)[1],
        dynamic_yield=yields[0],
        rolling_yield=yields[1],
        rolling_coefficient=wheel.rolling_coefficient,
        rolling_arm=wheel.rolling_resistance.arm or 0.0,
        torque_share=vehicle.driveline.torque_shares[i],
        camber=-side * wheel.camber,  # As the tyre's γ, which is positive leaning to the right.
        cos=1.0,
        plane_contact=-1,
    )
    if lateral:
        _fill(
            record,
            toe=-side * wheel.toe,
            static_camber=record["camber"],
            roll_camber=wheel.roll_camber,
            compliance_steer=wheel.compliance_steer,
            aligning_compliance=wheel.aligning_compliance,
        )


def _set_brake(machine: Machine, i: int, tyres: Mounting) -> None:
    """Set a wheel's brake torque and the slips that its controllers aim for, and let it roll."""
    scenario, record = tyres.scenario, machine.wheels[i]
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
            downforce = max(machine.design[0]["downforce"], 0) * run.speed**2
            pressed = 1 + downforce / (body.mass * GRAVITY)
            heaviest = pressed * (load + gained * body.mass * GRAVITY * record["side_share"])
            radius = record["radius"]
            spin = machine.design[0]["inertia"][i].sum() * run.speed / radius / _LOCKING_TIME
            torque = max(torque, _LOCKING_MARGIN * friction * heaviest * radius + spin)
    aim = tuned(run.road)  # A controller is set up for the road as a whole, and knows of no patch.
    first = tyres.under(wheel, tyres.sides[i % 2][0])
    free_slip = grip(first, load, wheel.pressure).free_slip if run.speed else 0.0
    _fill(
        record,
        full_torque=torque,
        target_slip=aim.braking_slip if brakes.target_slip == "auto" else brakes.target_slip,
        driving_slip=run.traction_slip or aim.driving_slip,
        slip=free_slip,
        line_slip=free_slip,
    )


def _set_start(machine: Machine, scenario: Scenario) -> None:
    """Start with the wheels rolling freely, and the engine matched to them or at idle."""
    vehicle, run = scenario.vehicle, scenario.manoeuvre
    wheels, design = machine.wheels, machine.design[0]
    yaw_rate = run.yaw_rate or (run.speed / run.radius if run.radius else 0.0)
    steer = vehicle.body.wheelbase / run.radius if run.radius else run.steering.values[0]
    # On a circle it starts with the rear axle rolling true, and its centre moving along the circle.
    sideslip = run.sideslip or (
        math.asin(vehicle.body.axles[1] / run.radius) if run.radius else 0.0
    )
    yaw = -sideslip if run.radius else 0.0
    forward, sideways = run.speed * math.cos(sideslip), run.speed * math.sin(sideslip)
    spins = (forward - yaw_rate * wheels["y"]) * (1 + wheels["slip"]) / wheels["radius"]
    if locks := list(machine.joints["coupling"][CLUTCH + 1 :, :ENGINE]):
        spins -= np.linalg.pinv(locks) @ (locks @ spins)
    design["gear_radius"] = wheels["torque_share"] @ wheels["radius"]
    engine_speeds = np.array([0.0, *vehicle.overall_ratios]) * (wheels["torque_share"] @ spins)
    top_gear = len(vehicle.gearbox.ratios)
    if _gear(run) == "auto":
        gear = min(1 + int(np.sum(engine_speeds > vehicle.gearbox.shift_up)), top_gear)
    else:
        gear = 0 if _gear(run) == "neutral" else int(run.gear)
    if gear > top_gear:
        raise DataError(f"The run asks for gear {gear}, and {vehicle.name} has {top_gear}.")
    if engine_speeds[gear] > _OVERSPEED * design["limit_speed"]:
        raise DataError(
            f"At {run.speed:.4g} m/s, gear {gear} would turn the engine of {vehicle.name} past its "
            'top speed. Start slower, or set gear to a higher one, "auto" or "neutral".'
        )
    engine_speed = max(engine_speeds[gear], vehicle.engine.idle_speed)
    _fill(
        machine.state[0],
        speeds=[*spins, engine_speed, forward, sideways, yaw_rate],
        speed=run.speed,
        weight_across=design["weight_across"],
        gear=gear,
        shifted_at=-math.inf,
        yaw=yaw,
        cos_yaw=math.cos(yaw),
        sin_yaw=math.sin(yaw),
        felt_sideslip=math.sin(sideslip),
        steer=steer,
        lateral_acceleration=run.speed * yaw_rate,
        side_force=vehicle.body.mass * run.speed * yaw_rate,
    )
    _fill(machine.tally[0], top_speed=run.speed, stride=1)
    machine.joints["sliding"][: CLUTCH + 1] = 1.0
