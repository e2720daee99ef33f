"""The body on its four wheels: their loads and angles, its travel, and its standing still."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.units import GRAVITY
from fitter.vehicle.dynamics.records import (
    CLUTCH,
    ENGINE,
    FRONT_LEFT,
    FRONT_RIGHT,
    REAR_LEFT,
    REAR_RIGHT,
    VX,
    VY,
    YAW_RATE,
    Force,
    Simulation,
    State,
    Wheel,
)
from fitter.vehicle.dynamics.tables import bracket, value_at

REST_SPEED = 0.01  # m/s


class Geometry(Protocol):
    """What load transfer and steering need of `BodyParameters`, as numbers or as symbols."""

    @property
    def wheelbase(self) -> Value: ...
    @property
    def front_track(self) -> Value: ...
    @property
    def rear_track(self) -> Value: ...
    @property
    def centre_height(self) -> Value: ...
    @property
    def front_share(self) -> Value: ...
    @property
    def front_roll_share(self) -> Value: ...
    @property
    def downforce(self) -> Value: ...
    @property
    def front_lift_share(self) -> Value: ...


# The next four also run on symbols, in the step that fits a log.


def ackermann_spread(body: Geometry, ackermann: Value, sin_steer: Value) -> Value:
    """Return how far [rad] the left front wheel steers beyond the mean, and the right short of it.

    With Ackermann's geometry, the cotangents of the two angles differ by track over wheelbase.
    """
    return ackermann * body.front_track / (2 * body.wheelbase) * sin_steer**2


def pressing(bank: Value, grade: Value, centripetal: Value) -> Value:
    """Return the acceleration into a road, from its sines and the one to the left within it."""
    cos = np.sqrt(1 - bank * bank)
    return GRAVITY * cos * np.sqrt(1 - grade * grade) - centripetal * bank / cos


def axle_loads(body: Geometry, weight: Value, vx: Value, fx: Value) -> tuple[Value, Value]:
    """Return the front axle's load and the rear's [N], where the tyres' forces add up to `fx`.

    Inertia, grade and drag all act at the centre's height, and together they balance the tyres'
    forces. So those forces alone give the load transfer.
    """
    downforce = body.downforce * (vx * vx)
    total = np.maximum(weight + downforce, 0.0)
    front = weight * body.front_share + downforce * body.front_lift_share
    front = front - fx * body.centre_height / body.wheelbase
    front = np.minimum(np.maximum(front, 0.0), total)
    return front, total - front


def roll_transfer(body: Geometry, loads: Sequence[Value], fy: Value) -> tuple[Value, Value]:
    """Return the load that moves to the right on each axle, from the four wheels' `loads`.

    What an axle cannot take, with a wheel lifted, the other does.
    """
    moment = fy * body.centre_height
    front = moment * body.front_roll_share / body.front_track
    front = np.minimum(np.maximum(front, -loads[FRONT_RIGHT]), loads[FRONT_LEFT])
    rear = (moment - front * body.front_track) / body.rear_track
    rear = np.minimum(np.maximum(rear, -loads[REAR_RIGHT]), loads[REAR_LEFT])
    front = (moment - rear * body.rear_track) / body.front_track
    return np.minimum(np.maximum(front, -loads[FRONT_RIGHT]), loads[FRONT_LEFT]), rear


def rotate_axes(state: State, step: float) -> None:
    """Turn the body, and its velocity the other way in its axes. That keeps the energy exact."""
    angle = step * state.speeds[YAW_RATE]
    cos, sin, vx, vy = math.cos(angle), math.sin(angle), state.speeds[VX], state.speeds[VY]
    state.speeds[VX], state.speeds[VY] = cos * vx + sin * vy, cos * vy - sin * vx
    state.yaw += angle
    state.cos_yaw, state.sin_yaw = (
        cos * state.cos_yaw - sin * state.sin_yaw,
        cos * state.sin_yaw + sin * state.cos_yaw,
    )


def _follow_logged_road(sim: Simulation) -> None:
    state, mass = sim.state, sim.body.mass
    bank, grade = value_at(sim.road.bank, state.time), value_at(sim.road.grade, state.time)
    state.normal_force = mass * pressing(bank, grade, state.speeds[VX] * state.speeds[YAW_RATE])
    state.logged_gravity_x = -mass * GRAVITY * grade
    state.logged_gravity_y = -mass * GRAVITY * bank


def _set_loads(sim: Simulation) -> None:
    state, wheels = sim.state, sim.wheels
    front, rear = axle_loads(sim.body, state.normal_force, state.speeds[VX], state.fx)
    for i in range(4):
        wheels[i].load = wheels[i].load_share * (front if i < REAR_LEFT else rear)
    if state.turning:
        loads = wheels[0].load, wheels[1].load, wheels[2].load, wheels[3].load
        front, rear = roll_transfer(sim.body, loads, state.fy)
        for i in range(4):
            wheels[i].load -= wheels[i].side * (front if i < REAR_LEFT else rear)


def _set_angles(sim: Simulation) -> None:
    """Set each wheel's camber and steer angle, and so the directions of its forces."""
    body, steer = sim.body, sim.controls.steer
    spread = ackermann_spread(body, body.ackermann, math.sin(steer))
    roll = body.roll_per_force * sim.state.fy
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.camber = wheel.static_camber + wheel.roll_camber * roll
        # The side force moves with the compliance steer, so this is a step of Newton's method.
        wanted = wheel.aligning_compliance * wheel.mz - wheel.compliance_steer * wheel.fy
        stiffness = 1 + abs(wheel.compliance_steer * wheel.fy_line.slope)
        wheel.compliance_angle += (wanted - wheel.compliance_angle) / stiffness
        steered = steer + wheel.side * spread if i < REAR_LEFT else 0.0
        angle = wheel.toe + wheel.compliance_angle + steered
        if angle != wheel.steer:
            wheel.steer, wheel.cos_steer, wheel.sin_steer = angle, math.cos(angle), math.sin(angle)
        wheel.fx_arm = wheel.x * wheel.sin_steer - wheel.y * wheel.cos_steer
        wheel.fy_arm = wheel.x * wheel.cos_steer + wheel.y * wheel.sin_steer


def _find_patch(sim: Simulation, wheel: Wheel) -> None:
    """Set the patch under a wheel, and whether it has crossed to the other side of the road."""
    road, state = sim.road, sim.state
    position = state.distance - wheel.setback
    if not wheel.patch_from <= position < wheel.patch_to:
        edges, count = road.stripe_edges, road.stripe_count
        repeat_from = max(position, 0.0) // edges[count] * edges[count]
        stripe = min(bracket(edges, count + 1, position - repeat_from).low, count - 1)
        wheel.patch = road.stripe_patches[stripe]
        wheel.patch_from = repeat_from + edges[stripe] if position > 0 else -math.inf
        wheel.patch_to = repeat_from + edges[stripe + 1]
    wheel.tyre = wheel.patch
    if road.other_side:
        leftwards = state.y + wheel.x * state.sin_yaw + wheel.y * state.cos_yaw
        wheel.tyre += road.other_side * (leftwards * wheel.side < 0)


def update_wheels(sim: Simulation) -> None:
    """Set each wheel's load, angles, radius, patch and rolling resistance."""
    if sim.road.is_logged:
        _follow_logged_road(sim)
    _set_loads(sim)
    if sim.run.lateral:
        _set_angles(sim)
    speed_squared = sim.state.speed**2
    for i in range(4):
        wheel = sim.wheels[i]
        loaded_radius = wheel.free_radius + wheel.loaded_radius_slope * wheel.load
        wheel.radius = wheel.free_radius + wheel.rolling_radius_slope * wheel.load
        _find_patch(sim, wheel)
        tyre = wheel.tyres[wheel.tyre]
        coefficient = wheel.rolling_coefficient + tyre.uneven_resistance * speed_squared
        arm = wheel.rolling_arm + coefficient * loaded_radius
        wheel.rolling_torque = wheel.load * arm + tyre.bump_resistance * speed_squared


def drag(sim: Simulation) -> Force:
    damping = sim.body.drag * abs(sim.state.speed)
    return Force(-damping * sim.state.speeds[VX], -damping * sim.state.speeds[VY])


def gravity(sim: Simulation) -> Force:
    """Return the weight's pull within the road's plane."""
    state, downhill = sim.state, sim.road.downhill_weight
    return Force(
        state.logged_gravity_x - downhill * state.cos_yaw,
        state.logged_gravity_y + downhill * state.sin_yaw,
    )


def tyre_force(wheel: Wheel) -> Force:
    """Return a tyre's force, turned into the body's axes."""
    return Force(
        wheel.fx * wheel.cos_steer - wheel.fy * wheel.sin_steer,
        wheel.fx * wheel.sin_steer + wheel.fy * wheel.cos_steer,
    )


def _static_fx_range(sim: Simulation, i: int) -> tuple[float, float]:
    """Return the least and most force that wheel `i` can put on the road without turning."""
    wheel, clutch = sim.wheels[i], sim.joints[CLUTCH]
    driving = wheel.drive_torque - clutch.coupling[i] * clutch.capacity
    holding = sim.joints[i].capacity
    grip = wheel.tyres[wheel.tyre].peak_friction * wheel.load
    least, most = (driving - holding) / wheel.radius, (driving + holding) / wheel.radius
    return max(least, -grip), min(most, grip)


def stay_parked(sim: Simulation, step: float, engine_torque: float) -> bool:
    """Hold the vehicle still if it is all but so, and its brakes and tyres can."""
    state, clutch = sim.state, sim.joints[CLUTCH]
    if max(abs(state.speed), abs(state.speeds[YAW_RATE]) * sim.body.wheelbase / 2) >= REST_SPEED:
        return False
    least = most = grip = 0.0
    for i in range(4):
        wheel = sim.wheels[i]
        low, high = _static_fx_range(sim, i)
        if low > high or abs(state.speeds[i]) * wheel.radius >= 2 * REST_SPEED:
            return False
        least, most = least + low, most + high
        grip += wheel.tyres[wheel.tyre].peak_friction * wheel.load
    pull = gravity(sim)
    if not (least <= -pull.x <= most and abs(sim.road.downhill_weight) <= grip):
        return False
    used = (-pull.x - least) / (most - least) if most > least else 0.0
    for i in range(4):
        wheel, brake = sim.wheels[i], sim.joints[i]
        low, high = _static_fx_range(sim, i)
        wheel.fx = low + used * (high - low)
        wheel.fy = -pull.y * wheel.load / state.normal_force
        wheel.fx_line.slip = wheel.fy_line.slip = wheel.mz = 0.0
        brake.torque = brake.sliding = state.speeds[i] = 0.0
    clutch.torque, clutch.sliding = clutch.capacity, 1.0
    net_torque = engine_torque - clutch.torque / sim.powertrain_state.efficiency
    state.speeds[ENGINE] += step * net_torque / sim.powertrain.engine_inertia
    state.speeds[VX] = state.speeds[VY] = state.speeds[YAW_RATE] = 0.0
    return True


def _path_speed(state: State) -> float:
    """Return the speed along the path. It changes sign where the motion reverses, not in a spin."""
    before, after = state.previous, state.speeds
    if not state.turning:
        return after[VX]
    onwards = before[VX] * after[VX] + before[VY] * after[VY]
    size = math.sqrt(after[VX] ** 2 + after[VY] ** 2)
    slow = size < REST_SPEED or state.speed == 0
    return math.copysign(size, after[VX] if slow else onwards * state.speed)


def travel(sim: Simulation, step: float) -> None:
    """Move the body on by the step just solved, and sum up its tyres' forces."""
    state = sim.state
    before, after = state.previous, state.speeds
    state.previous_speed, state.speed = state.speed, _path_speed(state)
    per_time = 0.0 if state.parked else 1 / step
    state.speed_rate = (state.speed - state.previous_speed) * per_time
    state.ax, state.ay = (after[VX] - before[VX]) * per_time, (after[VY] - before[VY]) * per_time
    state.distance += step * (state.previous_speed + state.speed) / 2
    forward, sideways = step * (before[VX] + after[VX]) / 2, step * (before[VY] + after[VY]) / 2
    state.x += forward * state.cos_yaw - sideways * state.sin_yaw
    state.y += forward * state.sin_yaw + sideways * state.cos_yaw
    fx = fy = 0.0
    for i in range(4):
        force = tyre_force(sim.wheels[i])
        fx, fy = fx + force.x, fy + force.y
    state.fx, state.fy = fx, fy if state.turning else 0.0
