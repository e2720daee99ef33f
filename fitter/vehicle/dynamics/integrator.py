"""One backward-Euler step of the eight speeds: four wheels, the engine, and the body's three.

The tyres grow stiff without bound as the speed falls, so their forces are taken at the end of
the step, by Newton's method. Brakes, clutch and differential locks are joints with dry friction:
each either slides at its capacity, or sticks as a very stiff damper.
"""

from fitter.vehicle.dynamics.contact import linearise_tyres, slips
from fitter.vehicle.dynamics.records import (
    ENGINE,
    FREEDOMS,
    RIGHT_SIDE,
    SHAFTS,
    VX,
    VY,
    YAW_RATE,
    Force,
    Joint,
    Linearised,
    Simulation,
    Speeds,
    State,
)

_NEWTON_STEPS = 25
_JOINT_CHANGES = 40
_TRUSTED_SHARE = 0.05  # A tangent serves this far, as a share of the slip over which a curve bends.
_SLIDING_SHARE = 1 - 1e-6  # Of its capacity. Rounding must not make a sliding joint stick.


def relative_speed(joint: Joint, speeds: Speeds) -> float:
    """Return the speed at which a joint's two sides pass each other."""
    total = 0.0
    for j in range(SHAFTS):
        total += joint.coupling[j] * speeds[j]
    return total


def _force_at(line: Linearised, slip: float) -> float:
    return line.force + line.slope * (slip - line.slip)


def _add_to_body(
    state: State, direction: tuple[float, float, float], impulse: float, damping: float
) -> None:
    """Add a force, of which each newton gives the body the Fx, Fy and Mz in `direction`."""
    for j in range(3):
        state.system[VX + j][RIGHT_SIDE] += impulse * direction[j]
        for k in range(j, 3):
            state.system[VX + j][VX + k] += damping * direction[j] * direction[k]


def _add_tyres(sim: Simulation, step: float) -> None:
    state, system = sim.state, sim.state.system
    for i in range(4):
        wheel = sim.wheels[i]
        slip, lateral_slip = slips(wheel, i, state.previous)
        fx, fy = _force_at(wheel.fx_line, slip), _force_at(wheel.fy_line, lateral_slip)
        damping = step * wheel.fx_line.slope * wheel.slip_law.gain
        forwards = wheel.cos_steer, wheel.sin_steer, wheel.fx_arm
        system[i][i] += damping * wheel.radius * wheel.radius
        system[i][RIGHT_SIDE] = step * (wheel.drive_torque - fx * wheel.radius)
        for j in range(3):
            system[i][VX + j] = -damping * wheel.radius * forwards[j]
        _add_to_body(state, forwards, step * fx, damping)
        if sim.run.lateral:
            damping = -step * wheel.fy_line.slope * wheel.lateral_slip_law.gain
            leftwards = -wheel.sin_steer, wheel.cos_steer, wheel.fy_arm
            _add_to_body(state, leftwards, step * fy, damping)
            system[YAW_RATE][RIGHT_SIDE] += step * wheel.mz


def add_joints(sim: Simulation, step: float) -> None:
    damping, state = sim.run.joint_damping, sim.state
    for index in range(sim.joint_count):
        joint = sim.joints[index]
        if joint.capacity == 0:
            continue
        if joint.sliding:
            impulse = step * joint.capacity * joint.sliding
        else:
            impulse = damping * relative_speed(joint, state.previous)
            for j in range(SHAFTS):
                for k in range(SHAFTS):
                    state.system[j][k] += damping * joint.coupling[j] * joint.coupling[k]
        for j in range(SHAFTS):
            state.system[j][RIGHT_SIDE] -= impulse * joint.coupling[j]


def _assemble(sim: Simulation, step: float, engine_torque: float, external: Force) -> None:
    """Write the upper triangle of the linear system for the change of the speeds."""
    system, efficiency = sim.state.system, sim.powertrain_state.efficiency
    for j in range(FREEDOMS):
        for k in range(FREEDOMS + 1):
            system[j][k] = sim.powertrain.wheel_inertia[j][k] if j < 4 and k < 4 else 0.0
    system[ENGINE][ENGINE] = efficiency * sim.powertrain.engine_inertia
    system[VX][VX] = system[VY][VY] = sim.body.mass
    system[YAW_RATE][YAW_RATE] = sim.body.yaw_inertia
    system[ENGINE][RIGHT_SIDE] = efficiency * step * engine_torque
    system[VX][RIGHT_SIDE], system[VY][RIGHT_SIDE] = step * external.x, step * external.y
    _add_tyres(sim, step)
    add_joints(sim, step)


def solve(state: State, size: int) -> None:
    """Solve for the first `size` speeds. The system is symmetric and positive definite."""
    system = state.system
    for j in range(size):
        system[j][j] = 1 / system[j][j]
        for k in range(j + 1, size):
            factor = system[j][k] * system[j][j]
            for column in range(k, size):
                system[k][column] -= factor * system[j][column]
            system[k][RIGHT_SIDE] -= factor * system[j][RIGHT_SIDE]
    for back in range(size):
        j = size - 1 - back
        change = system[j][RIGHT_SIDE]
        for k in range(j + 1, size):
            change -= system[j][k] * system[k][RIGHT_SIDE]
        system[j][RIGHT_SIDE] = change * system[j][j]
        state.speeds[j] = state.previous[j] + system[j][RIGHT_SIDE]


def _joints_agree(sim: Simulation, step: float) -> bool:
    """Check whether each joint slides or sticks as assumed, and change the first that does not.

    Changing only the first cannot go round in circles (Murty's least-index rule).
    """
    damping = sim.run.joint_damping / step
    for index in range(sim.joint_count):
        joint = sim.joints[index]
        holding = damping * relative_speed(joint, sim.state.speeds)
        if joint.capacity == 0:
            joint.sliding = 1.0 if holding >= 0 else -1.0
        elif joint.sliding != 0 and holding * joint.sliding < joint.capacity * _SLIDING_SHARE:
            joint.sliding = 0.0
            return False
        elif joint.sliding == 0 and abs(holding) > joint.capacity:
            joint.sliding = 1.0 if holding > 0 else -1.0
            return False
        joint.torque = joint.capacity * joint.sliding if joint.sliding else holding
    return True


def _move_line(line: Linearised, slip: float, scale: float) -> bool:
    """Set the slip of the next tangent, and return whether the last could be trusted at `slip`."""
    trusted = abs(slip - line.slip) <= _TRUSTED_SHARE * (scale + abs(line.slip))
    # From its steep middle, Newton's method climbs a tyre's curve without overshooting.
    line.slip = slip if trusted or slip * line.slip >= 0 else 0.0
    return trusted


def _tyres_converged(sim: Simulation) -> bool:
    """Take each force from its tangent, and say whether all stayed close enough to trust."""
    converged = True
    for i in range(4):
        wheel = sim.wheels[i]
        tyre = wheel.tyres[wheel.tyre]
        slip, lateral_slip = slips(wheel, i, sim.state.speeds)
        wheel.fx, wheel.fy = _force_at(wheel.fx_line, slip), _force_at(wheel.fy_line, lateral_slip)
        converged &= _move_line(wheel.fx_line, slip, tyre.slip_scale)
        converged &= _move_line(wheel.fy_line, lateral_slip, tyre.lateral_slip_scale)
    return converged


def advance_speeds(sim: Simulation, step: float, engine_torque: float, external: Force) -> None:
    """Advance the speeds under the engine's torque, and the `external` force of air and grade."""
    state = sim.state
    for _ in range(_NEWTON_STEPS):
        linearise_tyres(sim)
        for _ in range(_JOINT_CHANGES):
            _assemble(sim, step, engine_torque, external)
            if state.turning:  # With a constant size, the compiler unrolls each.
                solve(state, FREEDOMS)
            else:
                solve(state, VX + 1)
            if _joints_agree(sim, step):
                break
        if _tyres_converged(sim):
            break
    for i in range(4):
        if not sim.joints[i].sliding:  # Its brake holds it.
            state.speeds[i] = 0.0
