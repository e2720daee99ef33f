"""The driver: steers by a trace or along a path, and keeps a speed without the pedals."""

import math
from typing import NamedTuple

from fitter.vehicle.dynamics.body import drag, gravity
from fitter.vehicle.dynamics.contact import THRESHOLD_SPEED
from fitter.vehicle.dynamics.parameters import SpeedControl, SteeringControl
from fitter.vehicle.dynamics.powertrain import LAUNCH_CREEP, LAUNCH_RESPONSE
from fitter.vehicle.dynamics.records import VX, VY, YAW_RATE, Simulation
from fitter.vehicle.dynamics.tables import Curve, bracket, clip, value_and_slope, value_at

# Times [s] of a practised driver. Together they follow a path without weaving, up to the limit.
_PREVIEW = 0.7  # How far ahead the driver aims to be back on the path.
_ANTICIPATION = 0.15  # Steering for a bend starts this early, as the vehicle answers late.
_STEERING_LAG = 0.05
_TRIM_TIME = 0.5  # Over which the driver trims out understeer.
_SIDESLIP_FILTER = 1.0  # Over which the driver gets used to a sideslip.
_SPEED_RESPONSE = 0.3  # Over which an error in speed is made up.
# Where V²/wheelbase is below this [m/s²], the driver corrects less. A slow vehicle needs no
# catching, and on tyres that relax it would be set shaking.
_HALF_GAIN = 30.0
_LEAST_PREVIEW = 2.0  # In wheelbases.


class _PathPoint(NamedTuple):
    y: float
    slope: float
    curvature: float


class _Tracking(NamedTuple):
    error: float
    """How far the vehicle is to the left of its path [m]."""
    cos_heading: float
    sin_heading: float
    curvature: float
    """These three are the path's."""


def _path_at(path: Curve, x: float) -> _PathPoint:
    """Cycloids join the path's points, so that its curvature has no jump."""
    left, right, share = bracket(path.x, path.count, x)
    if left == right:
        return _PathPoint(path.y[left], 0.0, 0.0)
    rise, length = path.y[right] - path.y[left], path.x[right] - path.x[left]
    cos, sin = math.cos(math.tau * share), math.sin(math.tau * share)
    slope, bend = rise / length * (1 - cos), math.tau * rise / length**2 * sin
    y = path.y[left] + rise * (share - sin / math.tau)
    return _PathPoint(y, slope, bend / (1 + slope**2) ** 1.5)


def _tracking(sim: Simulation) -> _Tracking:
    driver, state = sim.driver, sim.state
    if driver.steering_control == SteeringControl.CIRCLE:
        inwards = driver.radius - state.y
        radius = math.copysign(math.sqrt(state.x**2 + inwards**2), driver.radius)
        error = driver.radius - radius
        return _Tracking(error, inwards / radius, state.x / radius, 1 / driver.radius)
    here = _path_at(driver.path, state.x)
    ahead = _path_at(driver.path, state.x + _ANTICIPATION * state.speed)
    cos = 1 / math.sqrt(1 + here.slope**2)
    return _Tracking((state.y - here.y) * cos, cos, here.slope * cos, ahead.curvature)


def _follow_path(sim: Simulation, step: float) -> None:
    """Aim for the arc that regains the path, and steer until the yaw rate is that arc's."""
    state, controls = sim.state, sim.controls
    wheelbase, lock = sim.body.wheelbase, sim.body.steering_lock
    controls.path_error, cos, sin, curvature = _tracking(sim)
    speed = max(state.speed, LAUNCH_CREEP)
    sideslip = state.speeds[VY] / speed
    controls.filtered_sideslip += (sideslip - controls.filtered_sideslip) * step / _SIDESLIP_FILTER
    course_error = cos * state.sin_yaw - sin * state.cos_yaw + controls.filtered_sideslip
    preview = max(_PREVIEW * speed, _LEAST_PREVIEW * wheelbase)
    curvature -= 2 * (controls.path_error + preview * course_error) / preview**2
    missing = wheelbase * (curvature * state.speed - state.speeds[YAW_RATE]) / speed
    controls.steer_trim = clip(controls.steer_trim + missing * step / _TRIM_TIME, -lock, lock)
    gain = speed**2 / (speed**2 + _HALF_GAIN * wheelbase)
    wanted = clip(wheelbase * curvature + gain * missing + controls.steer_trim, -lock, lock)
    controls.steer += (wanted - controls.steer) * step / (_STEERING_LAG + step)


def steer(sim: Simulation, step: float) -> None:
    """Set the mean angle of the front wheels at the end of the step."""
    if sim.driver.steering_control == SteeringControl.OPEN_LOOP:
        sim.controls.steer = value_at(sim.driver.steer, sim.state.time + step)
    elif sim.state.time < sim.driver.hold_steer_from:
        _follow_path(sim, step)
    if sim.controls.steer != 0:
        sim.state.turning = True


def _wanted_force(sim: Simulation, step: float) -> float:
    """Return the force at the wheels' rims that gives the speed, or the logged acceleration."""
    state, speeds = sim.state, sim.state.speeds
    if sim.driver.speed_control == SpeedControl.IMPOSED:
        ax = value_at(sim.driver.acceleration, state.time + step)
    elif sim.controls.brake > 0 or abs(speeds[VY]) > speeds[VX]:
        return 0.0  # The driver lifts to brake, and in a spin.
    else:
        speed, ax = value_and_slope(sim.driver.speed, state.time)
        ax += (speed - state.speed) / _SPEED_RESPONSE - speeds[YAW_RATE] * speeds[VY]
    force = sim.body.equivalent_mass * ax - drag(sim).x - gravity(sim).x
    for i in range(4):
        wheel = sim.wheels[i]
        force += wheel.rolling_torque / wheel.radius + wheel.fy * wheel.sin_steer
    return force


def apply_ideal_torque(sim: Simulation, step: float) -> None:
    """Drive or brake each wheel by its share of an ideal torque, but not past its peak slip."""
    force, response = _wanted_force(sim, step), max(LAUNCH_RESPONSE, 2 * step)
    sign = 1.0 if force > 0 else -1.0
    for i in range(4):
        wheel = sim.wheels[i]
        share = wheel.drive_share if force > 0 else wheel.brake_share
        peak_slip = wheel.driving_slip if force > 0 else wheel.braking_slip
        slip_speed = sign * (sim.state.speeds[i] * wheel.radius - wheel.vx)
        margin = (peak_slip * max(wheel.vx, LAUNCH_CREEP) - slip_speed) / wheel.radius
        reaction = sign * (wheel.fx * wheel.radius + wheel.rolling_torque)
        allowed = reaction + sim.powertrain.wheel_inertia[i][i] * margin / response
        torque = clip(allowed, 0.0, abs(force) * share * wheel.radius)
        wheel.drive_torque = torque if force > 0 else 0.0
        wheel.brake_torque += 0.0 if force > 0 else torque


def impose_speed(sim: Simulation) -> None:
    """Put the vehicle at the logged speed, as a slope or a wind would. That counts as work."""
    state, speeds, inertia = sim.state, sim.state.speeds, sim.powertrain.wheel_inertia
    speed = value_at(sim.driver.speed, state.time)
    before, work = speeds[VX], sim.body.mass * (speed**2 - state.speed**2) / 2
    if state.speed > THRESHOLD_SPEED:
        speeds[VX] *= speed / state.speed
        speeds[VY] *= speed / state.speed
    else:
        speeds[VX], speeds[VY] = speed, 0.0
    for i in range(4):
        wheel = sim.wheels[i]
        change = (speeds[VX] - before) * wheel.cos_steer / wheel.radius
        work += inertia[i][i] * change**2 / 2
        for j in range(4):
            work += inertia[i][j] * speeds[j] * change
        speeds[i] += change
    state.speed = speed
    sim.work.engine += work
