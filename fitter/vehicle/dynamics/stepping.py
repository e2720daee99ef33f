"""The order of work within a step, and the loop over the steps."""

from fitter.symbolic.procedures import Procedure
from fitter.vehicle.dynamics import body, brakes, contact, driver, powertrain, recording
from fitter.vehicle.dynamics.body import REST_SPEED
from fitter.vehicle.dynamics.integrator import advance_speeds
from fitter.vehicle.dynamics.parameters import SpeedControl
from fitter.vehicle.dynamics.records import FREEDOMS, SHAFTS, Force, Simulation, Status
from fitter.vehicle.dynamics.tables import remember, value_at

_DIVERGED_SPIN = 1e5  # rad/s
_SAME_TIME = 1e-9  # s


def _take_step(sim: Simulation, step: float) -> None:
    state = sim.state
    sim.controls.throttle = value_at(sim.driver.throttle, state.time + step / 2)
    sim.controls.brake = value_at(sim.driver.brake, state.time + step)
    if sim.run.lateral:
        driver.steer(sim, step)
    if state.turning:
        body.rotate_axes(state, step)
    for j in range(FREEDOMS):
        state.previous[j] = state.speeds[j]

    engine_torque = powertrain.drive(sim, step)
    brakes.apply_brakes(sim, step)
    body.update_wheels(sim)
    if sim.driver.speed_control != SpeedControl.PEDALS:
        driver.apply_ideal_torque(sim, step)
    for i in range(4):
        sim.joints[i].capacity = sim.wheels[i].brake_torque + sim.wheels[i].rolling_torque
    drag, gravity = body.drag(sim), body.gravity(sim)

    contact.begin_step(sim, step)
    state.parked = body.stay_parked(sim, step, engine_torque)
    if not state.parked:
        advance_speeds(sim, step, engine_torque, Force(drag.x + gravity.x, drag.y + gravity.y))
    state.steps += 1
    state.time = min(state.steps * sim.run.step, sim.run.duration)

    body.travel(sim, step)
    recording.add_work(sim, step, engine_torque, drag)
    if sim.driver.speed_control == SpeedControl.IMPOSED:
        driver.impose_speed(sim)
    contact.end_step(sim)
    if not state.parked:
        recording.update_peaks(sim)
        recording.add_times(sim, step)


def crossed_end_speed(sim: Simulation) -> bool:
    end, state = sim.run.end_speed, sim.state
    return end > 0 and (state.previous_speed - end) * (state.speed - end) <= 0


def _status(sim: Simulation) -> Status:
    run, state, peaks = sim.run, sim.state, sim.peaks
    for j in range(FREEDOMS):
        if not abs(state.speeds[j]) < (_DIVERGED_SPIN if j < SHAFTS else run.diverged_speed):
            return Status.DIVERGED
    done = state.time >= run.duration - _SAME_TIME
    done |= crossed_end_speed(sim) or 0 < run.end_distance <= state.distance
    if run.ends_at_rest and peaks.speed >= REST_SPEED:
        # Uphill, it may stop and roll straight back. Rolling back from the start is no stop.
        rolls_back = sim.road.downhill_weight != 0 and state.speed < -REST_SPEED
        done |= state.parked or (rolls_back and state.distance > 0)
    if run.ends_at_limit:
        done |= peaks.spun or peaks.path_error > run.off_path
    return Status.FINISHED if done else Status.RUNNING


def _begin(sim: Simulation) -> None:
    """The throttle and the steering are taken to have stood at their first values for long."""
    state, throttles = sim.state, sim.powertrain_state.throttles
    state.started = True
    sim.controls.throttle = throttle = value_at(sim.driver.throttle, 0.0)
    for count in range(throttles.mask + 1):
        remember(throttles, count, throttle)
    sim.powertrain_state.engine_torque = powertrain.steady_torque(sim, throttle)
    body.update_wheels(sim)
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.vx = contact.hub_vx(wheel, state.speeds)
        lateral_slip = contact.hub_vy(wheel, state.speeds) / contact.slip_reference(wheel.vx)
        wheel.lateral_slip = wheel.fy_line.slip = lateral_slip


@Procedure
def advance(sim: Simulation, steps: int) -> None:
    """Take up to `steps` steps, until the run ends or its rows fill. The first sets the start.

    Rows that the caller leaves full are written again from the first.
    """
    state, recorder = sim.state, sim.recorder
    if recorder.count == recorder.capacity:
        recorder.count = 0
    for _ in range(steps):
        if state.started:
            _take_step(sim, min(sim.run.step, sim.run.duration - state.time))
            state.status = _status(sim)
        else:
            _begin(sim)
        ended = state.status != Status.RUNNING
        if recorder.capacity > 0 and (ended or state.steps % recorder.stride == 0):
            recording.write_row(sim)
            if recorder.count == recorder.capacity:
                break
        if ended:
            break
