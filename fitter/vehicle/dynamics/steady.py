"""The vehicle's steady states, and the limit among them, without waiting for a run to settle.

The loads, the wheels' angles, the tyres and the differentials are the step's own. Only time is left
out: each iteration moves the slips by Newton's method, until the torques and the yaw moment
balance. As in `driver.apply_ideal_torque`, a wheel gets its share of an ideal torque, but not past
its peak slip. To gain speed it has only the engine, and an open differential passes no more than
its weaker side can take.
"""

import math

from fitter.symbolic.procedures import Procedure
from fitter.symbolic.records import Pointer, record
from fitter.vehicle.dynamics import body, contact
from fitter.vehicle.dynamics.integrator import add_joints, solve
from fitter.vehicle.dynamics.parameters import PerWheel
from fitter.vehicle.dynamics.powertrain import limit_by_open_differentials
from fitter.vehicle.dynamics.recording import write_row
from fitter.vehicle.dynamics.records import (
    FIRST_LOCK,
    FREEDOMS,
    FRONT_LEFT,
    REAR_LEFT,
    RIGHT_SIDE,
    VX,
    VY,
    YAW_RATE,
    Simulation,
    Wheel,
)
from fitter.vehicle.dynamics.tables import clip

_ITERATIONS = 40
# The imbalance [m/s²] that is left, and the golden sections of a search. The limit at a steady
# speed sets that of every corner, and so is found more finely.
_TOLERANCE, _SECTIONS = 4e-3, 6
_FINE_TOLERANCE, _FINE_SECTIONS = 5e-4, 9
_UNDAMPED = 12  # Iterations. After them the moves shrink, which ends any circling.
_LEAST_SLOPE = 0.04  # Of a tyre's steepest. At its peak, Newton's method would leap.
_LONGEST_MOVE = 0.5  # Of a slip, as a share of itself and of the span of its bend.
# The search steps up the slip angles by this factor, to at most this sum [rad], and then narrows
# in on the best by golden sections.
_GROWTH, _MOST_SLIP = 1.3, 0.8
_GOLDEN = (3 - math.sqrt(5)) / 2
# What a state loses [m/s²] for each m/s² by which it misses what was asked, or is tipping over;
# and for each radian beyond the steering's lock. Each is steeper than anything gained by it.
_MISS_PENALTY, _LOCK_PENALTY = 4.0, 200.0


@record
class Trim:
    """A steady state. Its accelerations [m/s²] are along the path, and into the turn."""

    # What is asked.
    speed: float
    side: float
    """1 in a left turn, and −1 in a right one."""
    wanted_ax: float
    slip_angle_sum: float
    """Of the front and rear axles [rad]."""

    # What is found, and where the next search starts.
    slip_angle_difference: float
    """The front's less the rear's [rad]."""
    ax: float
    ay: float
    slips: PerWheel
    compliance_angles: PerWheel
    sustained_ay: float
    """What the vehicle could keep up: `ay`, less any imbalance and the penalties."""
    rim_force: float
    """The drive force at all four rims, per unit of the vehicle's mass [m/s²]."""
    oversteers: bool
    """Whether the rear has less left to give than the front."""

    # For the solver.
    fx_slopes: PerWheel
    """By κ, and never near zero."""
    most_forces: PerWheel
    """What each wheel can take at its rim [N]."""


def _set_state(sim: Simulation, trim: Trim) -> tuple[float, float]:
    """Put the vehicle in the state of `trim`, and return its sideslip's cosine and sine."""
    state, speeds, ay = sim.state, sim.state.speeds, trim.side * trim.ay
    front_angle = trim.side * (trim.slip_angle_sum + trim.slip_angle_difference) / 2
    rear_angle = trim.side * (trim.slip_angle_sum - trim.slip_angle_difference) / 2
    state.speed, speeds[YAW_RATE] = trim.speed, ay / trim.speed
    swing = -sim.wheels[REAR_LEFT].x * speeds[YAW_RATE] * math.cos(rear_angle) / trim.speed
    sideslip = math.asin(clip(swing, -0.9, 0.9)) - rear_angle
    cos, sin = math.cos(sideslip), math.sin(sideslip)
    speeds[VX], speeds[VY] = trim.speed * cos, trim.speed * sin
    front_vy = speeds[VY] + sim.wheels[FRONT_LEFT].x * speeds[YAW_RATE]
    sim.controls.steer = front_angle + math.atan2(front_vy, speeds[VX])
    state.ax, state.ay = trim.ax * cos - ay * sin, trim.ax * sin + ay * cos
    drag = body.drag(sim)
    state.fx, state.fy = sim.body.mass * state.ax - drag.x, sim.body.mass * state.ay - drag.y
    body.update_wheels(sim)
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.vx = wheel.predicted_vx = contact.slip_reference(contact.hub_vx(wheel, speeds))
        wheel.fx_line.slip = wheel.slip
        wheel.fy_line.slip = wheel.lateral_slip = contact.hub_vy(wheel, speeds) / wheel.vx
        speeds[i] = state.previous[i] = (1 + wheel.slip) * wheel.vx / wheel.radius
    contact.linearise_tyres(sim)
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.fx, wheel.fy = wheel.fx_line.force, wheel.fy_line.force
    return cos, sin


def _least_slope(sim: Simulation, wheel: Wheel, slip_scale: float) -> float:
    """Return the least slope of a force by its slip. Even a lifted wheel gets a little."""
    load = wheel.load + sim.state.normal_force / 100
    return _LEAST_SLOPE * wheel.tyres[wheel.tyre].peak_friction / slip_scale * load


def _rim_force(sim: Simulation, trim: Trim, i: int) -> float:
    """Return the force at its rim that wheel `i` takes up: for the road, and for its own spin."""
    wheel, inertia = sim.wheels[i], 0.0
    for j in range(4):
        inertia += sim.powertrain.wheel_inertia[i][j]
    return wheel.fx + (wheel.rolling_torque + inertia * trim.ax / wheel.radius) / wheel.radius


def _share_torque(sim: Simulation, trim: Trim, force: float) -> None:
    """Set the torques that add up to `force` at the rims, or come nearest to it."""
    sign = 1.0 if force > 0 else -1.0
    for i in range(4):
        wheel = sim.wheels[i]
        least = _least_slope(sim, wheel, wheel.tyres[wheel.tyre].slip_scale)
        trim.fx_slopes[i] = max(wheel.fx_slope, least)
        margin = (wheel.driving_slip if force > 0 else wheel.braking_slip) - sign * wheel.slip
        most = max(sign * _rim_force(sim, trim, i) + trim.fx_slopes[i] * margin, 0.0)
        braked = min(most, wheel.full_brake_torque / wheel.radius)
        trim.most_forces[i] = most if force > 0 else braked
    if force > 0 and trim.wanted_ax > 0:
        limit_by_open_differentials(sim, trim.most_forces)
    demand = 0.0
    for _ in range(5):  # Each pass finds one more wheel that can take no more.
        given = free = 0.0
        for i in range(4):
            wheel = sim.wheels[i]
            share = wheel.drive_share if force > 0 else wheel.brake_share
            own = min(share * demand, trim.most_forces[i])
            wheel.drive_torque = sign * own * wheel.radius
            given, free = given + own, free + share * (own < trim.most_forces[i])
        demand += (abs(force) - given) / free if free > 0 else 0.0


def _move_slips(sim: Simulation, trim: Trim, damping: float) -> tuple[float, float]:
    """Move the wheels' slips towards their torques. Return the force gained, and the sizes' sum."""
    system = sim.state.system
    for i in range(4):
        wheel = sim.wheels[i]
        for j in range(FREEDOMS + 1):
            system[i][j] = 0.0
        system[i][i] = trim.fx_slopes[i] * wheel.radius**2 / wheel.vx
        system[i][RIGHT_SIDE] = wheel.drive_torque - _rim_force(sim, trim, i) * wheel.radius
    add_joints(sim, 1.0)
    solve(sim.state, 4)
    gained = moved = 0.0
    for i in range(4):
        wheel = sim.wheels[i]
        change = system[i][RIGHT_SIDE] * wheel.radius / wheel.vx
        longest = _LONGEST_MOVE * (wheel.tyres[wheel.tyre].slip_scale + abs(wheel.slip))
        change = damping * clip(change, -longest, longest)
        wheel.slip = clip(wheel.slip + change, -1.0, 2.0)
        gained += change * wheel.fx_slope * wheel.cos_steer
        moved += abs(change) * trim.fx_slopes[i]
    return gained, moved


def _iterate(sim: Simulation, trim: Trim, damping: float) -> float:
    """Move `trim` by the share `damping` towards a balance. Return how far [m/s²] it was out."""
    mass, wheelbase, front_wheel = sim.body.mass, sim.body.wheelbase, sim.wheels[FRONT_LEFT]
    cos, sin = _set_state(sim, trim)
    fx, fy = body.drag(sim)
    yaw_moment = roll_moment = rim_force = least_stiffness = 0.0
    front_stiffness = rear_stiffness = front_load = rear_load = 0.0
    for i in range(4):
        wheel = sim.wheels[i]
        force = body.tyre_force(wheel)
        fx, fy = fx + force.x, fy + force.y
        yaw_moment += wheel.fx * wheel.fx_arm + wheel.fy * wheel.fy_arm + wheel.mz
        roll_moment += wheel.load * wheel.y
        rim_force += _rim_force(sim, trim, i)
        least_stiffness += _least_slope(sim, wheel, wheel.tyres[wheel.tyre].lateral_slip_scale) / 2
        if i < REAR_LEFT:
            front_stiffness -= wheel.fy_line.slope
            front_load += wheel.load
        else:
            rear_stiffness -= wheel.fy_line.slope
            rear_load += wheel.load
    ax, ay = (fx * cos + fy * sin) / mass, trim.side * (fy * cos - fx * sin) / mass
    yaw_moment *= trim.side
    a, b = front_wheel.x, -sim.wheels[REAR_LEFT].x  # From the centre of mass to each axle.

    # While the yaw moment is out, one axle gives more than the other can balance.
    trim.sustained_ay = min(ay, trim.ay) - max(yaw_moment / a, -yaw_moment / b) / mass
    tipping = trim.side * (roll_moment + sim.state.fy * sim.body.centre_height)
    trim.sustained_ay -= _MISS_PENALTY * max(tipping, 0.0) / (mass * sim.body.front_track)
    trim.sustained_ay -= _LOCK_PENALTY * max(abs(sim.controls.steer) - sim.body.steering_lock, 0.0)
    trim.rim_force = rim_force / mass
    trim.oversteers = rear_stiffness * front_load < front_stiffness * rear_load

    _share_torque(sim, trim, rim_force + mass * (trim.wanted_ax - ax))
    gained, moved = _move_slips(sim, trim, damping)
    stiffness = max(a * front_stiffness + b * rear_stiffness, wheelbase * least_stiffness) / 2
    scale = front_wheel.tyres[front_wheel.tyre].lateral_slip_scale
    longest = _LONGEST_MOVE * (scale + abs(trim.slip_angle_difference))
    turned = damping * clip(-yaw_moment / stiffness, -longest, longest)
    out = abs(ax - trim.ax) + abs(ay - trim.ay)
    trim.slip_angle_difference += turned
    trim.ax += damping * (ax - trim.ax) + gained / mass
    trim.ay += damping * (ay - trim.ay) + turned * (front_stiffness - rear_stiffness) / (2 * mass)
    return out + (moved + abs(yaw_moment) / wheelbase) / mass


def _balance(sim: Simulation, trim: Trim) -> float:
    """Balance the vehicle at `trim.slip_angle_sum`, and return how good a state that is."""
    tolerance = _TOLERANCE if trim.wanted_ax else _FINE_TOLERANCE
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.slip, wheel.compliance_angle = trim.slips[i], trim.compliance_angles[i]
    for done in range(_ITERATIONS):
        if _iterate(sim, trim, min(1.0, math.sqrt(_UNDAMPED / (done + 1)))) < tolerance:
            break
    return trim.sustained_ay - _MISS_PENALTY * abs(trim.ax - trim.wanted_ax)


def _find(sim: Simulation, trim: Trim, search: bool) -> None:
    # `best` lies between `low` and `high`, and `high` is 0 until the limit has been passed.
    low, best, high, most = 0.0, 0.0, 0.0, -math.inf
    left = -1 if not search else _SECTIONS if trim.wanted_ax else _FINE_SECTIONS
    kept = trim.slip_angle_difference, trim.ax, trim.ay
    while True:
        # Always from the best state so far. One past the limit may lead to another balance.
        trim.slip_angle_difference, trim.ax, trim.ay = kept
        tried, found = trim.slip_angle_sum, _balance(sim, trim)
        if found > most or left < 0:
            low, high = (best, high) if tried > best else (low, best)
            best, most, kept = tried, found, (trim.slip_angle_difference, trim.ax, trim.ay)
            for i in range(4):
                wheel = sim.wheels[i]
                trim.slips[i], trim.compliance_angles[i] = wheel.slip, wheel.compliance_angle
        else:
            low, high = (low, tried) if tried > best else (tried, high)
        if left < 0:
            break
        if high == 0 and not 0 < best < _MOST_SLIP:
            high = _MOST_SLIP
        if high == 0:
            trim.slip_angle_sum = min(best * _GROWTH, _MOST_SLIP)
        else:
            left -= 1
            wider = high - best if high - best > best - low else low - best
            trim.slip_angle_sum = best + _GOLDEN * wider * (left >= 0)


@Procedure
def settle(sim: Simulation, trims: Pointer[Trim], count: int, search: bool) -> None:
    """Balance the vehicle in each of `trims`, and write a row for each.

    With `search`, the slip angles of each are wound on to the limit.
    """
    sim.state.turning, sim.recorder.count = True, 0
    for joint in range(FIRST_LOCK):
        sim.joints[joint].capacity = 0.0
    for n in range(count):
        _find(sim, trims[n], search)
        write_row(sim)
