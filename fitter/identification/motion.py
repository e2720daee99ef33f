"""The simulator's vehicle as it follows a log, in equations that can be traced.

Forces and loads are as in `vehicle.dynamics`. The step is forty times as long: the body's is of
second order, and each wheel is kept near the slip that its torque calls for.

`c` has the vehicle's numbers and its sensors', `row` one row of the log, and `state` what the row
before left. Wheels are numbered as in `POSITIONS`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitter.identification.recurrence import AXLES, Step
from fitter.identification.steering import command_angle
from fitter.symbolic.tracing import Value
from fitter.units import GRAVITY
from fitter.vehicle.description.sensors import logged_ay, logged_sideslip
from fitter.vehicle.description.wheel import radii
from fitter.vehicle.dynamics.body import axle_loads, pressing, roll_transfer

Tyres = Callable[..., list[Value]]

# A step is stable if it takes the tyres to be stiffer than they are, as light loads make them.
_STIFFER = 1.2
_FORESIGHT = 0.8  # Of the side force's last change. Less than all, to keep the loads damped.
_SPLIT_NOISE = 0.005  # The accelerometer hardly enters the split, but a sliding tyre must not rule.
_SETTLING = 0.75  # What each step leaves of the pull with which a run starts.
_SLIP_DOUBT = 0.01  # What a wheel's logged slip may be off by, through its radius and its path.
_LEAST_UNFOLLOWED = 0.2  # Of the accelerometer's noise, so that no row's weight is unbounded.


def _of(c: Any, name: str, wheel: int) -> Value:
    return getattr(c, f"{name}{wheel}")


def _axle(c: Any, name: str, wheel: int) -> Value:
    return getattr(c, f"{AXLES[wheel // 2]}_{name}")


def _leftwards(c: Any, wheel: int) -> Value:
    return _of(c, "track_share", wheel) * (c.front_track if wheel < 2 else c.rear_track)


def _loads(c: Any, weight: Value, speed: Value, traction: Value, side_force: Value) -> list[Value]:
    sides = c.left_share, 1 - c.left_share
    own = [axle * side for axle in axle_loads(c, weight, speed, traction) for side in sides]
    ahead, behind = roll_transfer(c, own, side_force)
    return [own[0] - ahead, own[1] + ahead, own[2] - behind, own[3] + behind]


def _lost(c: Any, ax: Value, loads: list[Value], spin_masses: list[Value]) -> list[Value]:
    """Return the force at each wheel's rim that goes into rolling it and into spinning it up."""
    return [_of(c, "rolling", i) * loads[i] + spin_masses[i] * ax for i in range(4)]


def _wanted(c: Any, ax: Value, resisting: Value, loads: list[Value]) -> list[Value]:
    """Return the force that each tyre must give, where the torque is shared as in the vehicle."""
    lost = _lost(c, ax, loads, [_of(c, "spin_mass", i) for i in range(4)])
    force = c.mass * ax + resisting + sum(lost)
    front = force * np.where(force > 0, c.front_torque_share, c.front_brake_share)
    return [(front if i < 2 else force - front) / 2 - lost[i] for i in range(4)]


def _shifted(c: Any, row: Any, name: str) -> Value:
    """Return a channel without the part of its delay that its column still has."""
    return getattr(row, name) + getattr(c, f"{name}_shift") * getattr(row, f"{name}_rate")


def _possible_slip(wanted: Value, row: Any, c: Any, wheel: int, hub: Value) -> Value:
    """Return the slip nearest to the one that a wheel's torque calls for.

    Near the peak a torque no longer tells the slip, but a spin that the `row` has does. Without
    one, the driver is taken to ease off there.
    """
    eased = np.clip(wanted, -_axle(c, "braking_slip", wheel), _axle(c, "driving_slip", wheel))
    if row is None:
        return eased
    logged = _of(row, "tread", wheel) / hub - 1
    # On the rise, that doubt would be a large force, and the torque is the better witness.
    doubt = _SLIP_DOUBT + np.maximum(_axle(c, "slip_scale", wheel) - abs(logged), 0.0)
    near = np.clip(wanted, logged - doubt, logged + doubt)
    return np.where(row.has_spins > 0, near, eased)


def cornering(
    state: Any,
    row: Any,
    c: Any,
    tyre: Tyres,
    *,
    compliant: bool,
    locked: Any,
    commanded: bool,
    spun: bool,
) -> Step:
    """Follow a row's steering, speed and acceleration, and miss its yaw rate, sideslip and ay.

    A row stands for the middle of a step. Each step makes up the share `row.pull` of what is
    missed, and more while a run settles from a guessed state. Under a light pull the misses are
    those of a free run. Under a firm one the state is the logged one, and they are those of the
    forces at the logged slips.
    """
    half, speed = c.step / 2, row.speed + c.speed_position * row.yaw_rate
    sideslip = state.sideslip + half * state.sideslip_rate
    yaw_rate = state.yaw_rate + half * state.yaw_acceleration
    cos, sin = np.cos(sideslip), np.sin(sideslip)
    forward, sideways = speed * cos, speed * sin
    after: dict[str, Value] = {}
    steer = row.steer_input + c.steer_shift * row.steer_input_rate
    if commanded:
        asked = command_angle(steer, c.steer_gain, c.command_skew, c.command_bend)
        kept = c.command_lag / (c.command_lag + c.step)
        steer = after["steer"] = asked + kept * (state.steer - asked)
    else:
        steer = steer * c.steer_gain
    steer = steer - c.steer_offset
    spread = c.ackermann * c.front_track / (2 * c.wheelbase) * np.sin(steer) ** 2
    weight = c.mass * pressing(row.bank, row.grade, forward * yaw_rate)
    rolling = state.side_force + state.side_force_gain  # Or the loads would be a step late.
    loads = _loads(c, weight, speed, state.surplus + c.mass * row.ax, rolling)
    wanted = _wanted(c, row.next_ax, c.drag * (speed * speed) + state.scrub, loads)
    stiffer = 1 - c.stiffness_drift * row.before_end

    shown: dict[str, Value] = {}
    traction = side_force = scrub = moment = swaying = yawing = 0.0
    slips, lacking, firmness, hubs = [], [], [], []
    for i, side in enumerate((1.0, -1.0, 1.0, -1.0)):
        x, y, mirror = _of(c, "x", i), _leftwards(c, i), _of(c, "mirror", i)
        angle = _of(c, "toe", i) + (steer + side * spread if i < 2 else 0.0)
        angle += _of(state, "deflection", i) if compliant else 0.0
        along, across = np.cos(angle), np.sin(angle)
        ahead, aside = forward - yaw_rate * y, sideways + yaw_rate * x
        hubs.append(np.maximum(abs(along * ahead + across * aside), c.crawl / 10))
        lag = _axle(c, "relaxation", i) / c.step
        slip = _possible_slip(_of(state, "slip", i), row if spun else None, c, i, hubs[i])
        slips.append(slip)
        lateral_slip = lag * _of(state, "lateral_slip", i) + along * aside - across * ahead
        after[f"lateral_slip{i}"] = lateral_slip = lateral_slip / (hubs[i] + lag)
        camber = _of(c, "camber", i) + _of(c, "camber_per_force", i) * rolling
        grip = 1 - _axle(c, "grip_drift", i) * row.before_end
        Fx, Fy, Mz = tyre(
            i, slip, lateral_slip * mirror * stiffer / grip, loads[i], camber * mirror, speed
        )
        Fy, Mz = Fy * mirror * grip, Mz * mirror
        pushing, turning = Fx * along - Fy * across, Fx * across + Fy * along
        traction, side_force, scrub = traction + pushing, side_force + turning, scrub + Fy * across
        moment += x * turning - y * pushing + Mz

        stiffness = _STIFFER * _axle(c, "cornering_stiffness", i) * loads[i]
        swaying += stiffness / (speed + lag)
        yawing += stiffness / (speed + lag) * (x * x)
        if compliant:
            yielded = _of(c, "aligning_compliance", i) * Mz - _of(c, "compliance_steer", i) * Fy
            left = yielded - _of(state, "deflection", i)
            feedback = 1 + abs(_of(c, "compliance_steer", i)) * stiffness / 2
            after[f"deflection{i}"] = _of(state, "deflection", i) + left / feedback
        # The secant of a curve that bends like this tyre's, and the wheel's inertia.
        used = (slip / _axle(c, "slip_scale", i)) ** 2
        used += (lateral_slip / _axle(c, "lateral_scale", i)) ** 2
        shown["strain"] = np.maximum(shown.get("strain", 0.0), np.sqrt(used))
        secant = _STIFFER * _axle(c, "slip_stiffness", i) * loads[i] / np.sqrt(1 + used)
        firmness.append(secant + _of(c, "spin_mass", i) * speed / c.step)
        spinning_up = -_of(c, "spin_mass", i) * y * state.yaw_acceleration  # As the vehicle yaws.
        lacking.append(wanted[i] - spinning_up - Fx)
        shown |= {f"load{i}": loads[i], f"Fy{i}": Fy}

    slips = [slips[i] + lacking[i] / firmness[i] for i in range(4)]
    for i, j in ((0, 1), (2, 3)):
        if locked[i // 2]:  # Both treads have one speed, so their slips differ as their hubs do.
            apart = (hubs[j] - hubs[i]) / speed
            both = firmness[i] + firmness[j]
            slips[i] = (firmness[i] * slips[i] + firmness[j] * (slips[j] + apart)) / both
            slips[j] = slips[i] - apart
    after |= {f"slip{i}": slip for i, slip in enumerate(slips)}

    # One step of Newton's method on the implicit midpoint rule, from the last step's rates.
    across = (side_force / c.mass - GRAVITY * row.bank) * cos
    across -= (traction / c.mass - GRAVITY * row.grade) * sin
    sway = across / speed - yaw_rate - state.sideslip_rate
    sway /= 1 + half * swaying / c.mass
    turn = (moment - c.yaw_inertia * state.yaw_acceleration) / (c.yaw_inertia + half * yawing)
    sideslip_rate, yaw_acceleration = state.sideslip_rate + sway, state.yaw_acceleration + turn
    sideslip, yaw_rate = sideslip + half * sway, yaw_rate + half * turn
    side_force -= half * swaying * sway * speed
    ay = (side_force - c.drag * sideways * speed) / c.mass
    simulated = {
        "yaw_rate": yaw_rate + c.yaw_rate_offset,
        "sideslip": logged_sideslip(c, sideslip, yaw_rate, speed, c.crawl),
        "ay": logged_ay(c, ay, yaw_acceleration),
    }
    misses = [
        simulated["yaw_rate"] - row.yaw_rate,
        (simulated["sideslip"] - _shifted(c, row, "sideslip"))
        * (row.has_sideslip * c.heeds_sideslip),
        (simulated["ay"] - _shifted(c, row, "ay")) * row.has_ay,
    ]
    pull = c.pull * row.pull + state.settling
    after |= {
        "settling": _SETTLING * state.settling,
        "sideslip": sideslip + half * sideslip_rate - pull * c.sideslip_sign * misses[1],
        "yaw_rate": yaw_rate + half * yaw_acceleration - pull * misses[0],
        "sideslip_rate": sideslip_rate,
        "yaw_acceleration": yaw_acceleration,
        "side_force": side_force,
        "side_force_gain": _FORESIGHT * (side_force - state.side_force),
        "surplus": traction - c.mass * row.ax,
        "scrub": scrub,
    }
    shown["sideslip_miss"] = misses[1]
    misses[1] -= row.sideslip_per_yaw_rate * misses[0]
    return Step(after, misses, shown | {f"logged_{name}": x for name, x in simulated.items()})


def straight(state: Any, row: Any, c: Any, tyre: Tyres) -> Step:
    """Take each wheel's slip from its spin, and miss the row's acceleration.

    The second miss is in the axles' shares of the force, where the driveline alone sets them.
    """
    speed, ax = _shifted(c, row, "speed"), _shifted(c, row, "ax") - c.ax_offset
    drag = c.drag * (row.speed * row.speed)
    loads = _loads(
        c, c.mass * GRAVITY, row.speed, c.mass * ax + drag, c.mass * row.speed * row.yaw_rate
    )
    forces, gains = [], []
    shown: dict[str, Value] = {}
    for i in range(4):
        radius = radii(_axle(c, "radius", i), loads[i] * _of(c, "compliance", i))[1]
        slip = _of(row, "spin", i) * radius / (speed - row.yaw_rate * _leftwards(c, i)) - 1
        camber = _of(c, "camber", i) * _of(c, "mirror", i)
        force, slope = tyre(i, slip, 0.0, loads[i], camber, row.speed)
        forces.append(force)
        gains.append(slope / (c.mass * row.speed))
        shown |= {f"slip{i}": slip, f"load{i}": loads[i], f"Fx{i}": force}

    def noise(shares: list[Value], own: Value) -> Value:
        """Return that of a sum of the forces, over the accelerometer's.

        A miss is divided by it, or the noise of the speeds would favour the softest tyre.
        """
        parts = [share * gain for share, gain in zip(shares, gains, strict=True)]
        of_wheels = row.spin_noise * sum(part * part for part in parts)
        return np.sqrt(own + row.speed_noise * sum(parts) ** 2 + of_wheels)

    simulated = (sum(forces) - drag) / c.mass
    # The accelerometer's noise also moves the loads, and a tall vehicle would follow some of it.
    ahead, behind = (sum(forces[i : i + 2]) / (sum(loads[i : i + 2]) + 1e-9) for i in (0, 2))
    unfollowed = np.maximum(1 - (behind - ahead) * c.centre_height / c.wheelbase, _LEAST_UNFOLLOWED)
    front = c.front_torque_share
    shares = [1 - front, 1 - front, -front, -front]
    spin_masses = [_axle(c, "spin_mass", i) for i in range(4)]
    rims = zip(shares, forces, _lost(c, ax, loads, spin_masses), strict=True)
    split = sum(share * (force + lost) for share, force, lost in rims) / c.mass
    misses = [
        (simulated - ax) / noise([1.0] * 4, unfollowed**2),
        split * row.split_known / noise(shares, _SPLIT_NOISE),
    ]
    return Step({}, misses, shown | {"logged_ax": simulated})
