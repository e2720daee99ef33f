"""What is kept of each step: the work done, the peaks, the times, and the time series."""

import math

from fitter.vehicle.dynamics.contact import hub_vx, hub_vy
from fitter.vehicle.dynamics.integrator import relative_speed
from fitter.vehicle.dynamics.parameters import Limits, SpeedControl
from fitter.vehicle.dynamics.records import (
    CLUTCH,
    ENGINE,
    FREEDOMS,
    REAR_LEFT,
    VX,
    VY,
    YAW_RATE,
    Force,
    Simulation,
    Speeds,
    Wheel,
)

LOCKED_SLIP, LOCKED_ABOVE = -0.9, 3.0  # A locked wheel counts only above this speed [m/s].
SPIN_SLIP, SPIN_ABOVE = math.tan(math.radians(30)), 1.0  # Of the rear axle, above this [m/s].
_AT_LIMIT = 0.9  # Of the peak's friction or slip, which move by about a tenth with the load.


def _slip_loss(wheel: Wheel, i: int, speeds: Speeds) -> float:
    """Return the power that a tyre loses at these speeds, or the work over these travels."""
    lengthways = wheel.fx * (speeds[i] * wheel.radius - hub_vx(wheel, speeds))
    return lengthways - wheel.fy * hub_vy(wheel, speeds) - wheel.mz * speeds[YAW_RATE]


def add_work(sim: Simulation, step: float, engine_torque: float, drag: Force) -> None:
    state, work, clutch, travel = sim.state, sim.work, sim.joints[CLUTCH], sim.state.travel
    for j in range(FREEDOMS):
        travel[j] = step * (state.previous[j] + state.speeds[j]) / 2
    clutch_slip = relative_speed(clutch, travel)
    clutch_torque = clutch.torque / sim.powertrain_state.efficiency
    work.engine += engine_torque * travel[ENGINE]
    work.clutch += clutch_torque * clutch_slip
    work.driveline += (clutch_torque - clutch.torque) * (travel[ENGINE] - clutch_slip)
    work.drag -= drag.x * travel[VX] + drag.y * travel[VY]
    work.climb -= state.logged_gravity_x * travel[VX] + state.logged_gravity_y * travel[VY]
    for i in range(4):
        wheel, brake = sim.wheels[i], sim.joints[i]
        work.engine += wheel.drive_torque * travel[i]
        work.slip += _slip_loss(wheel, i, travel)
        if brake.capacity > 0:
            used = brake.torque * travel[i] / brake.capacity
            work.brakes += used * wheel.brake_torque
            work.rolling += used * wheel.rolling_torque


def update_peaks(sim: Simulation) -> None:
    state, peaks, speeds = sim.state, sim.peaks, sim.state.speeds
    peaks.speed = max(peaks.speed, abs(state.speed))
    peaks.acceleration = max(peaks.acceleration, state.ax)
    peaks.deceleration = max(peaks.deceleration, -state.ax)
    if not state.turning:
        return
    peaks.lateral_acceleration = max(peaks.lateral_acceleration, abs(state.ay))
    peaks.yaw_rate = max(peaks.yaw_rate, abs(speeds[YAW_RATE]))
    peaks.path_error = max(peaks.path_error, abs(sim.controls.path_error))
    if abs(state.speed) > SPIN_ABOVE:  # The sine is cheap, and past a right angle it is a spin.
        peaks.sideslip_sine = max(peaks.sideslip_sine, abs(speeds[VY] / state.speed))
    rear_vy = speeds[VY] + sim.wheels[REAR_LEFT].x * speeds[YAW_RATE]
    peaks.spun |= abs(rear_vy) > SPIN_SLIP * max(abs(speeds[VX]), SPIN_ABOVE)


def _is_outside(value: float, measured: Limits) -> bool:
    return not measured.low <= value <= measured.high


def add_times(sim: Simulation, step: float) -> None:
    times = sim.times
    locked = outside_slips = outside_loads = at_limit = False
    lifted = 0
    for i in range(4):
        wheel = sim.wheels[i]
        tyre = wheel.tyres[wheel.tyre]
        locked |= (wheel.slip if wheel.vx > 0 else -wheel.slip) < LOCKED_SLIP
        outside_slips |= _is_outside(wheel.slip, tyre.measured_slips)
        outside_slips |= _is_outside(wheel.lateral_slip, tyre.measured_lateral_slips)
        outside_loads |= _is_outside(wheel.load, tyre.measured_loads)
        at_limit |= wheel.fx > _AT_LIMIT * tyre.peak_friction * wheel.load
        at_limit |= wheel.slip > _AT_LIMIT * wheel.driving_slip  # A launch control's aim, if any.
        lifted += wheel.load <= 0
    if abs(sim.state.speed) > LOCKED_ABOVE:
        times.fast += step
        times.locked += step * locked
    times.moving += step
    times.outside_slips += step * outside_slips
    times.outside_loads += step * outside_loads
    times.outside += step * (outside_slips or outside_loads)
    times.traction_limited += step * at_limit
    times.one_wheel_lifted += step * (lifted == 1)
    times.tipping += step * (lifted > 1)


def write_row(sim: Simulation) -> None:
    state, controls, speeds = sim.state, sim.controls, sim.state.speeds
    row = sim.recorder.rows[sim.recorder.count]
    sim.recorder.count += 1
    row.time, row.distance, row.speed = state.time, state.distance, state.speed
    row.acceleration, row.lateral_acceleration = state.ax, state.ay
    row.throttle, row.brake, row.steer = controls.throttle, controls.brake, controls.steer
    row.gear, row.engine_torque = sim.powertrain_state.gear, sim.powertrain_state.engine_torque
    row.engine_speed, row.yaw_rate = speeds[ENGINE], speeds[YAW_RATE]
    row.sideslip = math.atan2(speeds[VY], speeds[VX]) if speeds[VY] else 0.0
    row.x, row.y, row.yaw = state.x, state.y, state.yaw
    by_pedal = sim.driver.speed_control == SpeedControl.PEDALS
    for i in range(4):
        wheel = sim.wheels[i]
        row.slip[i], row.load[i], row.force[i] = wheel.slip, wheel.load, wheel.fx
        row.torque[i], row.slip_power[i] = wheel.fx * wheel.radius, _slip_loss(wheel, i, speeds)
        row.wheel_speed[i] = speeds[i]
        row.brake_torque[i] = wheel.valve_torque if by_pedal else wheel.brake_torque
        row.slip_angle[i] = math.atan(wheel.lateral_slip) if wheel.lateral_slip else 0.0
        row.side_force[i], row.camber[i] = wheel.fy, wheel.camber
