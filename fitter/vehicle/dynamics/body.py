"""The body on its four wheels: their loads and angles, its travel, and its standing still."""

import math
from typing import Any

import numpy as np

from fitter.compiled import step_part
from fitter.units import GRAVITY
from fitter.vehicle.dynamics.records import (
    CLUTCH,
    ENGINE,
    FORWARD,
    SIDEWAYS,
    YAW,
    Machine,
    bracket,
    look_up,
)

REST_SPEED = 0.01  # m/s


@step_part
def turn_axes(state: Any, step: float) -> None:
    """Turn the body, and its velocity the other way in its axes. That keeps the energy exact."""
    angle = step * state.speeds[YAW]
    cos, sin, speeds = math.cos(angle), math.sin(angle), state.speeds
    forward, sideways = speeds[FORWARD], speeds[SIDEWAYS]
    speeds[FORWARD], speeds[SIDEWAYS] = (
        cos * forward + sin * sideways,
        cos * sideways - sin * forward,
    )
    state.yaw += angle
    state.cos_yaw, state.sin_yaw = (
        cos * state.cos_yaw - sin * state.sin_yaw,
        cos * state.sin_yaw + sin * state.cos_yaw,
    )


# The next three also run on symbols, in the step that fits a log.


@step_part
def pressing(bank: Any, grade: Any, centripetal: Any) -> Any:
    """Return the acceleration into a road, from its sines and the one to the left within it."""
    cos = np.sqrt(1 - bank * bank)
    return GRAVITY * cos * np.sqrt(1 - grade * grade) - centripetal * bank / cos


@step_part
def axle_loads(design: Any, weight: Any, forward_speed: Any, traction: Any) -> tuple[Any, Any]:
    """Return the front axle's load and the rear's.

    Inertia, grade and drag all act at the centre's height, and together they balance the tyres'
    forces. So those forces alone give the load transfer.
    """
    downforce = design.downforce * (forward_speed * forward_speed)
    total = np.maximum(weight + downforce, 0.0)
    front = weight * design.front_share + downforce * design.front_lift_share
    front = front - traction * design.centre_height / design.wheelbase
    front = np.minimum(np.maximum(front, 0.0), total)
    return front, total - front


@step_part
def roll_transfer(design: Any, loads: Any, side_force: Any) -> tuple[Any, Any]:
    """Return the load that moves to the right on each axle, from the four wheels' `loads`.

    What an axle cannot take, with a wheel lifted, the other does.
    """
    moment = side_force * design.centre_height
    ahead = moment * design.front_roll_share / design.front_track
    ahead = np.minimum(np.maximum(ahead, -loads[1]), loads[0])
    behind = (moment - ahead * design.front_track) / design.rear_track
    behind = np.minimum(np.maximum(behind, -loads[3]), loads[2])
    ahead = (moment - behind * design.rear_track) / design.front_track
    return np.minimum(np.maximum(ahead, -loads[1]), loads[0]), behind


@step_part
def _tilt(machine: Machine) -> None:
    """Put the vehicle on the road that its log shows at this time."""
    design, state = machine.design[0], machine.state[0]
    bank = look_up(machine.numbers, design.bank_at, state.time, 0.0)[0]
    grade = look_up(machine.numbers, design.grade_at, state.time, 0.0)[0]
    centripetal = state.speeds[FORWARD] * state.speeds[YAW]
    state.weight_across = design.mass * pressing(bank, grade, centripetal)
    state.downhill_forward = -design.mass * GRAVITY * grade
    state.downhill_sideways = -design.mass * GRAVITY * bank


@step_part
def _share_loads(machine: Machine) -> None:
    design, state, wheels = machine.design[0], machine.state[0], machine.wheels
    front, rear = axle_loads(design, state.weight_across, state.speeds[FORWARD], state.traction)
    for i in range(4):
        wheels[i].load = wheels[i].side_share * (front if i < 2 else rear)
    if state.turning:
        loads = wheels[0].load, wheels[1].load, wheels[2].load, wheels[3].load
        ahead, behind = roll_transfer(design, loads, state.side_force)
        for i in range(4):
            wheels[i].load -= wheels[i].side * (ahead if i < 2 else behind)


@step_part
def _point_wheels(machine: Machine) -> None:
    """Set each wheel's camber and steer angle, and so the directions of its forces."""
    design, state = machine.design[0], machine.state[0]
    # With Ackermann's geometry, the cotangents of the two angles differ by track over wheelbase.
    spread = design.ackermann * design.front_track / (2 * design.wheelbase)
    spread *= math.sin(state.steer) ** 2
    for i in range(4):
        wheel = machine.wheels[i]
        roll = design.roll_per_force * state.side_force
        wheel.camber = wheel.static_camber + wheel.roll_camber * roll
        # The side force moves with the deflection, so this is a step of Newton's method.
        yielded = (
            wheel.aligning_compliance * wheel.moment - wheel.compliance_steer * wheel.side_force
        )
        stiffness = 1 + abs(wheel.compliance_steer * wheel.line_side_slope)
        wheel.deflection += (yielded - wheel.deflection) / stiffness
        angle = wheel.toe + wheel.deflection + (state.steer + wheel.side * spread if i < 2 else 0.0)
        if angle != wheel.angle:
            wheel.angle, wheel.cos, wheel.sin = angle, math.cos(angle), math.sin(angle)
        wheel.along_arm = wheel.x * wheel.sin - wheel.y * wheel.cos
        wheel.across_arm = wheel.x * wheel.cos + wheel.y * wheel.sin


@step_part
def _find_contact(machine: Machine, wheel: Any) -> None:
    """Set the patch under a wheel, and whether it has crossed to the other side of the road."""
    design, state, numbers = machine.design[0], machine.state[0], machine.numbers
    position = state.distance - wheel.setback
    if not wheel.patch_from <= position < wheel.patch_to:
        edges, stripes = design.edges_at, design.stripes
        lap = max(position, 0.0) // numbers[edges + stripes] * numbers[edges + stripes]
        stripe = min(bracket(numbers, edges, stripes + 1, position - lap)[0], stripes - 1)
        wheel.patch = int(numbers[design.patches_at + stripe])
        wheel.patch_from = lap + numbers[edges + stripe] if position > 0 else -math.inf
        wheel.patch_to = lap + numbers[edges + stripe + 1]
    wheel.contact = wheel.patch
    if design.crossing:
        leftwards = state.y + wheel.x * state.sin_yaw + wheel.y * state.cos_yaw
        wheel.contact += design.crossing * (leftwards * wheel.side < 0)


@step_part
def stand_wheels(machine: Machine) -> None:
    """Set each wheel's load, angles, radius, patch and rolling resistance."""
    if machine.design[0].tilted:
        _tilt(machine)
    _share_loads(machine)
    if machine.design[0].lateral:
        _point_wheels(machine)
    speed_squared = machine.state[0].speed ** 2
    for i in range(4):
        wheel = machine.wheels[i]
        dynamic_radius = wheel.free_radius + wheel.dynamic_yield * wheel.load
        wheel.radius = wheel.free_radius + wheel.rolling_yield * wheel.load
        _find_contact(machine, wheel)
        contact = machine.contacts[i, wheel.contact]
        coefficient = wheel.rolling_coefficient + contact.uneven_drag * speed_squared
        arm = wheel.rolling_arm + coefficient * dynamic_radius
        wheel.rolling_torque = wheel.load * arm + contact.bump_drag * speed_squared


@step_part
def drag(machine: Machine) -> tuple[float, float]:
    """Return the air's force along the body's axes."""
    state = machine.state[0]
    damping = machine.design[0].drag * abs(state.speed)
    return -damping * state.speeds[FORWARD], -damping * state.speeds[SIDEWAYS]


@step_part
def gravity(machine: Machine) -> tuple[float, float]:
    """Return the weight's pull along the body's axes. The road rises along the first heading."""
    state, weight = machine.state[0], machine.design[0].weight_along
    return (
        state.downhill_forward - weight * state.cos_yaw,
        state.downhill_sideways + weight * state.sin_yaw,
    )


@step_part
def _force_span(machine: Machine, i: int) -> tuple[float, float]:
    """Return the least and most force that wheel `i` can put on the road without turning."""
    wheel, clutch = machine.wheels[i], machine.joints[CLUTCH]
    driving = wheel.drive_torque - clutch.coupling[i] * clutch.limit
    holding = machine.joints[i].limit
    grip = machine.contacts[i, wheel.contact].peak * wheel.load
    least, most = (driving - holding) / wheel.radius, (driving + holding) / wheel.radius
    return max(least, -grip), min(most, grip)


@step_part
def stay_parked(machine: Machine, step: float, torque: float) -> bool:
    """Hold the vehicle still if it is all but so, and its brakes and tyres can."""
    design, state, clutch = machine.design[0], machine.state[0], machine.joints[CLUTCH]
    if max(abs(state.speed), abs(state.speeds[YAW]) * design.wheelbase / 2) >= REST_SPEED:
        return False
    least = most = grip = 0.0
    for i in range(4):
        wheel = machine.wheels[i]
        low, high = _force_span(machine, i)
        if low > high or abs(state.speeds[i]) * wheel.radius >= 2 * REST_SPEED:
            return False
        least, most = least + low, most + high
        grip += machine.contacts[i, wheel.contact].peak * wheel.load
    forward, sideways = gravity(machine)
    if not (least <= -forward <= most and abs(design.weight_along) <= grip):
        return False
    used = (-forward - least) / (most - least) if most > least else 0.0
    for i in range(4):
        wheel, joint = machine.wheels[i], machine.joints[i]
        low, high = _force_span(machine, i)
        wheel.force = low + used * (high - low)
        wheel.side_force = -sideways * wheel.load / state.weight_across
        wheel.line_slip = wheel.line_lateral_slip = wheel.moment = 0.0
        joint.torque = joint.sliding = state.speeds[i] = 0.0
    clutch.torque, clutch.sliding = clutch.limit, 1.0
    state.speeds[ENGINE] += (
        step * (torque - clutch.torque / state.efficiency) / design.engine_inertia
    )
    state.speeds[FORWARD] = state.speeds[SIDEWAYS] = state.speeds[YAW] = 0.0
    return True


@step_part
def _path_speed(state: Any) -> float:
    """Return the speed along the path. It changes sign where the motion reverses, not in a spin."""
    before, after = state.previous, state.speeds
    if not state.turning:
        return after[FORWARD]
    onwards = before[FORWARD] * after[FORWARD] + before[SIDEWAYS] * after[SIDEWAYS]
    size = math.sqrt(after[FORWARD] ** 2 + after[SIDEWAYS] ** 2)
    slow = size < REST_SPEED or state.speed == 0
    return math.copysign(size, after[FORWARD] if slow else onwards * state.speed)


@step_part
def travel(machine: Machine, step: float) -> None:
    """Move the body on by the step just solved, and sum up its tyres' forces."""
    state = machine.state[0]
    before, after = state.previous, state.speeds
    state.speed_before, state.speed = state.speed, _path_speed(state)
    per_time = 0.0 if state.parked else 1 / step
    state.speed_rate = (state.speed - state.speed_before) * per_time
    state.acceleration = (after[FORWARD] - before[FORWARD]) * per_time
    state.lateral_acceleration = (after[SIDEWAYS] - before[SIDEWAYS]) * per_time
    state.distance += step * (state.speed_before + state.speed) / 2
    forward = step * (before[FORWARD] + after[FORWARD]) / 2
    sideways = step * (before[SIDEWAYS] + after[SIDEWAYS]) / 2
    state.x += forward * state.cos_yaw - sideways * state.sin_yaw
    state.y += forward * state.sin_yaw + sideways * state.cos_yaw
    traction = side_force = 0.0
    for i in range(4):
        wheel = machine.wheels[i]
        traction += wheel.force * wheel.cos - wheel.side_force * wheel.sin
        side_force += wheel.force * wheel.sin + wheel.side_force * wheel.cos
    state.traction, state.side_force = traction, side_force if state.turning else 0.0
