"""What turns the throttle into torque at the wheels: engine, gearbox and clutch."""

from fitter.vehicle.dynamics.parameters import PerWheel
from fitter.vehicle.dynamics.records import (
    CLUTCH,
    ENGINE,
    FIRST_LOCK,
    FRONT_LEFT,
    FRONT_RIGHT,
    REAR_LEFT,
    REAR_RIGHT,
    VX,
    Simulation,
)
from fitter.vehicle.dynamics.tables import clip, delayed, map_torque, remember

IDLE_BAND = 0.3
"""The governor opens the throttle fully at this share below the idle speed."""
LIMITER_BAND = 0.03
"""The limiter closes it fully at this share above the map's last speed."""
LAUNCH_RESPONSE = 0.01
"""The launch control's time constant [s], unless the step is too long for it."""
LAUNCH_RESET = 3.0
"""Its integral time, in time constants: nearly critical damping."""
LAUNCH_CREEP = 2.0
"""Below this speed [m/s], the launch control allows the slip speed that it would at this speed."""


def _ratio(sim: Simulation) -> float:
    return sim.powertrain.ratios[sim.powertrain_state.gear]


def steady_torque(sim: Simulation, throttle: float) -> float:
    """Return the map's torque, with the throttle that the governor and limiter let through."""
    powertrain, speed = sim.powertrain, sim.state.speeds[ENGINE]
    least = clip((1 - speed / powertrain.idle_speed) / IDLE_BAND, 0.0, 1.0)
    most = clip(1 - (speed / powertrain.limiter_speed - 1) / LIMITER_BAND, 0.0, 1.0)
    return map_torque(powertrain.engine_map, speed, clip(throttle, least, most))


def _delayed_throttle(sim: Simulation) -> float:
    past, now, delay = sim.powertrain_state.throttles, sim.state.steps, sim.powertrain.delay_steps
    remember(past, now, sim.controls.throttle)
    back = int(delay)
    newer, older = delayed(past, now - back), delayed(past, now - back - 1)
    return newer + (delay - back) * (older - newer)


def _shift(sim: Simulation) -> None:
    """Shift by road speed, so that a spinning wheel does not run up through the gears."""
    powertrain, now = sim.powertrain, sim.powertrain_state
    engine_speed = sim.state.speeds[VX] / powertrain.driven_radius * _ratio(sim)
    up = engine_speed > powertrain.upshift_speed and now.gear < powertrain.top_gear
    down = engine_speed < powertrain.downshift_speed and now.gear > 1
    if up or down:
        now.gear += 1 if up else -1
        now.shifted_at = sim.state.time


def _control_launch(sim: Simulation, step: float, most: float) -> float:
    """Return the torque allowed at the wheels, by a PI law on their mean speed."""
    now, speeds = sim.powertrain_state, sim.state.speeds
    tread_speed = speeds[VX] + sim.powertrain.launch_slip * max(speeds[VX], LAUNCH_CREEP)
    margin = 0.0
    for i in range(4):
        wheel = sim.wheels[i]
        margin += wheel.drive_share * (tread_speed / wheel.radius - speeds[i])
    response = max(LAUNCH_RESPONSE, 2 * step)
    change = margin - now.spin_margin + margin * step / (LAUNCH_RESET * response)
    now.spin_margin = margin
    allowed = now.allowed_torque + sim.powertrain.driven_inertia / response * change
    now.allowed_torque = clip(allowed, 0.0, most)
    return now.allowed_torque


def limit_by_open_differentials(sim: Simulation, forces: PerWheel) -> None:
    """Lower the drive force that each wheel could take, to what the differentials let it have."""
    front_locked = rear_locked = centre_locked = False
    for lock in range(FIRST_LOCK, sim.joint_count):
        coupling = sim.joints[lock].coupling
        front_locked |= coupling[FRONT_LEFT] * coupling[FRONT_RIGHT] < 0
        rear_locked |= coupling[REAR_LEFT] * coupling[REAR_RIGHT] < 0
        centre_locked |= coupling[FRONT_LEFT] * coupling[REAR_LEFT] < 0
    if not front_locked:
        forces[FRONT_LEFT] = forces[FRONT_RIGHT] = min(forces[FRONT_LEFT], forces[FRONT_RIGHT])
    if not rear_locked:
        forces[REAR_LEFT] = forces[REAR_RIGHT] = min(forces[REAR_LEFT], forces[REAR_RIGHT])
    front_share, rear_share = sim.wheels[FRONT_LEFT].drive_share, sim.wheels[REAR_LEFT].drive_share
    if front_share > 0 and rear_share > 0 and not centre_locked:
        front = (forces[FRONT_LEFT] + forces[FRONT_RIGHT]) / front_share
        rear = (forces[REAR_LEFT] + forces[REAR_RIGHT]) / rear_share
        for i in range(4):
            own = front if i < REAR_LEFT else rear
            forces[i] *= min(front, rear) / own if own > 0 else 1.0


def drive(sim: Simulation, step: float) -> float:
    """Set the gear and the clutch's capacity, and return the engine's mean torque in this step."""
    powertrain, now, clutch = sim.powertrain, sim.powertrain_state, sim.joints[CLUTCH]
    if powertrain.automatic and sim.state.time >= now.shifted_at + 2 * powertrain.shift_time:
        _shift(sim)
    # The clutch is open for one shift time, and closes over another.
    closing = (sim.state.time - now.shifted_at) / powertrain.shift_time - 1
    throttle = _delayed_throttle(sim)
    before = now.engine_torque
    wanted = steady_torque(sim, throttle if closing >= 0 else 0.0)
    now.engine_torque += powertrain.lag_share * (wanted - before)

    above_bite = sim.state.speeds[ENGINE] - powertrain.bite_speed
    bite = above_bite / (powertrain.engaged_speed - powertrain.bite_speed)
    engagement = clip(bite, 0.0, 1.0) * clip(closing, 0.0, 1.0) if now.gear else 0.0
    # The gears lose a share of the power whichever way it flows. The clutch's joint works with
    # the torque that reaches the wheels, and the solver scales the engine to match.
    now.efficiency = powertrain.efficiency if clutch.torque >= 0 else 1 / powertrain.efficiency
    clutch.capacity = powertrain.clutch_torque * engagement * now.efficiency
    ratio = _ratio(sim)
    if powertrain.launch_slip > 0 and now.gear > 0:
        clutch.capacity = _control_launch(sim, step, clutch.capacity * ratio) / ratio
    for i in range(4):
        clutch.coupling[i] = -ratio * sim.wheels[i].drive_share
    return (before + now.engine_torque) / 2
