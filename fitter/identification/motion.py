"""The equations of a two-track vehicle that follows a log. `variables.py` has units and signs.

Forces and loads are as in `vehicle.dynamics`. The step is forty times as long: the body's is of
second order, and each wheel is kept near the slip that its torque calls for. The equations are
traced, so they choose with `np.where`, and never with `if` on a value.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from fitter.identification.variables import (
    Chassis,
    Contact,
    CorneringChannels,
    CorneringInputs,
    CorneringState,
    CorneringStep,
    Features,
    Parameters,
    StraightInputs,
    StraightResiduals,
    StraightStep,
    WheelState,
)
from fitter.identification.wheels import Axle, Corner, PerWheel, axle_sum, per_wheel
from fitter.symbolic.tracing import Value
from fitter.units import GRAVITY
from fitter.vehicle.description.sensors import logged_ay, logged_sideslip
from fitter.vehicle.description.wheel import radii
from fitter.vehicle.dynamics.body import ackermann_spread, axle_loads, pressing, roll_transfer

Tyres = Callable[[Corner, Contact], list[Value]]
"""Gives a wheel's Fx, Fy and Mz in cornering, and its Fx and ∂Fx/∂κ in straight running."""

# A step is stable if it takes the tyres to be stiffer than they are, as light loads make them.
_STIFFNESS_MARGIN = 1.2
_EXTRAPOLATED = 0.8  # Of the side force's last change. Less than all, to keep the loads damped.
_SPLIT_NOISE = 0.005  # The accelerometer hardly enters the split, but a sliding tyre must not rule.
_STARTING_DECAY = 0.75  # What each step leaves of the extra gain with which a run starts.
_SLIP_ERROR = 0.01  # What a wheel's logged slip may be off by, through its radius and its path.
_LEAST_AX_NOISE = 0.2  # Of the accelerometer's noise, so that no row's weight is unbounded.


def _wheel_y(p: Parameters, corner: Corner) -> Value:
    """Return how far [m] a wheel is to the left of the centre of mass."""
    return p.wheels[corner].y_per_track * p.chassis.track(corner.axle)


def _wheel_loads(
    chassis: Chassis, weight: Value, speed: Value, traction: Value, side_force: Value
) -> PerWheel[Value]:
    """Return the loads [N], with downforce and the transfer by the tyres' forces along x and y."""
    front, rear = axle_loads(chassis, weight, speed, traction)
    left, right = chassis.left_share, 1 - chassis.left_share
    upright = PerWheel(front * left, front * right, rear * left, rear * right)
    to_right = roll_transfer(chassis, upright, side_force)
    return per_wheel(lambda corner: upright[corner] - corner.side * corner.axle.pick(*to_right))


def _wheel_losses(p: Parameters, ax: Value, loads: PerWheel[Value]) -> PerWheel[Value]:
    """Return the force [N] at each wheel's rim that goes into rolling it and spinning it up."""
    return per_wheel(
        lambda corner: (
            p.wheels[corner].rolling_resistance * loads[corner] + p.axle(corner.axle).spin_mass * ax
        )
    )


# Cornering


class _Midstep(NamedTuple):
    """The body in the middle of a step, as the last step's rates predict it."""

    speed: Value
    """[m/s] of the centre of mass, along its path."""
    forward: Value
    sideways: Value
    """The same along x and y."""
    yaw_rate: Value
    steer: Value
    """[rad], the mean of the front wheels."""
    side_force: Value
    """[N] of all tyres."""


class _Wheel(NamedTuple):
    """One wheel in the middle of a step."""

    state: WheelState
    """With the slip κ that it has in this step."""
    hub_speed: Value
    """[m/s] along its heading."""
    Fx: Value
    Fy: Value
    """Both [N], in its own axes."""
    traction: Value
    side_force: Value
    """The same in the body's axes."""
    cornering_drag: Value
    """[N], the part of Fy that points backwards."""
    yaw_moment: Value
    """[N·m] about the centre of mass."""
    damping: Value
    """At least the side force that a lateral velocity takes away [N·s/m]."""
    force_per_slip: Value
    """At least the force [N] that it takes to raise κ by one within a step."""
    normalised_slip: Value


def command_angle(command: Value, gain: Value, skew: Value, bend: Value) -> Value:
    """Return the wheels' angle [rad] at a command that runs from about −1 to 1.

    `gain` is the mean angle at the ends. `skew` makes the two sides unequal, and `bend` makes the
    middle flatter than the ends.
    """
    return gain * command * (1 + skew * command + bend * (command * command - 1))


def _steer_angle(
    state: CorneringState, row: CorneringInputs, p: Parameters, features: Features
) -> Value:
    """Return the road wheels' angle [rad], with the sensor's offset still in it."""
    steering, steer = p.steering, row.steer + p.errors_left.steer_delay * row.steer_rate
    if not features.steer_command:
        return steer * steering.gain
    asked = command_angle(steer, steering.gain, steering.skew, steering.bend)
    return asked + steering.lag / (steering.lag + p.step) * (state.servo_angle - asked)


def _demanded_fx(
    p: Parameters, ax: Value, resistance: Value, loads: PerWheel[Value]
) -> PerWheel[Value]:
    """Return the Fx [N] that each tyre must give for `ax`, with open differentials."""
    chassis, losses = p.chassis, _wheel_losses(p, ax, loads)
    force = chassis.mass * ax + resistance + sum(losses)
    front = force * np.where(force > 0, chassis.front_torque_share, chassis.front_brake_share)
    return per_wheel(lambda corner: corner.axle.pick(front, force - front) / 2 - losses[corner])


def _limited_slip(
    corner: Corner,
    demanded: Value,
    hub_speed: Value,
    row: CorneringInputs,
    p: Parameters,
    features: Features,
) -> Value:
    """Return the possible slip κ that is nearest to the one that a wheel's torque calls for.

    Near the peak a torque no longer tells the slip, but a logged wheel speed does. Without one,
    the driver is taken to ease off there.
    """
    tyre = p.axle(corner.axle).tyre
    eased = np.clip(demanded, -tyre.braking_slip, tyre.driving_slip)
    if not features.wheel_speeds:
        return eased
    logged = row.tread_speed[corner] / hub_speed - 1
    # On the rise, so small an error would be a large force, and the torque tells the slip better.
    margin = _SLIP_ERROR + np.maximum(tyre.reference_slip - abs(logged), 0.0)
    near = np.clip(demanded, logged - margin, logged + margin)
    return np.where(row.logged.has_spins > 0, near, eased)


def _wheel(
    corner: Corner,
    before: WheelState,
    body: _Midstep,
    load: Value,
    row: CorneringInputs,
    p: Parameters,
    tyres: Tyres,
    features: Features,
) -> _Wheel:
    """Return a wheel's slips and forces."""
    wheel, axle, chassis = p.wheels[corner], p.axle(corner.axle), p.chassis
    x, y, mirror, tyre = wheel.x, _wheel_y(p, corner), wheel.mirror, axle.tyre

    angle = wheel.toe
    if corner.axle is Axle.FRONT:
        spread = ackermann_spread(chassis, p.steering.ackermann, np.sin(body.steer))
        angle += body.steer + corner.side * spread
    if features.compliance_steer:
        angle += before.compliance_angle
    cos, sin = np.cos(angle), np.sin(angle)
    vx, vy = body.forward - body.yaw_rate * y, body.sideways + body.yaw_rate * x
    hub_speed = np.maximum(abs(cos * vx + sin * vy), p.crawl / 10)

    slip = _limited_slip(corner, before.slip, hub_speed, row, p, features)
    # A backward Euler step of σ·d(tan α)/dt + Vx·tan α = Vy, for the relaxation length σ.
    lag = axle.relaxation_length / p.step
    lateral_slip = (lag * before.lateral_slip + cos * vy - sin * vx) / (hub_speed + lag)
    camber = wheel.camber + wheel.camber_per_force * body.side_force

    # Earlier in the log, the curve is the final one with its peak and its slope scaled.
    grip = 1 - axle.grip_drift * row.drift_to_come
    stiffer = 1 - p.stiffness_drift * row.drift_to_come
    scaled_slip = lateral_slip * mirror * stiffer / grip
    Fx, Fy, Mz = tyres(corner, Contact(slip, scaled_slip, load, camber * mirror, body.speed))
    Fy, Mz = Fy * mirror * grip, Mz * mirror
    traction, side_force = Fx * cos - Fy * sin, Fx * sin + Fy * cos

    stiffness, compliance_angle = _STIFFNESS_MARGIN * tyre.cornering_stiffness * load, None
    if features.compliance_steer:  # Fy moves with the angle, so this is a step of Newton's method.
        at_rest = wheel.aligning_compliance * Mz - wheel.compliance_steer * Fy
        feedback = 1 + abs(wheel.compliance_steer) * stiffness / 2
        compliance_angle = before.compliance_angle + (at_rest - before.compliance_angle) / feedback

    squared = (slip / tyre.reference_slip) ** 2 + (lateral_slip / tyre.reference_lateral_slip) ** 2
    # The secant of a curve that bends like this tyre's.
    secant = _STIFFNESS_MARGIN * tyre.slip_stiffness * load / np.sqrt(1 + squared)
    return _Wheel(
        state=WheelState(slip=slip, lateral_slip=lateral_slip, compliance_angle=compliance_angle),
        hub_speed=hub_speed,
        Fx=Fx,
        Fy=Fy,
        traction=traction,
        side_force=side_force,
        cornering_drag=Fy * sin,
        yaw_moment=x * side_force - y * traction + Mz,
        damping=stiffness / (body.speed + lag),
        force_per_slip=secant + axle.spin_mass * body.speed / p.step,
        normalised_slip=np.sqrt(squared),
    )


def _next_wheel_states(
    wheels: PerWheel[_Wheel],
    demanded: PerWheel[Value],
    speed: Value,
    yaw_acceleration: Value,
    p: Parameters,
    features: Features,
) -> PerWheel[WheelState]:
    """Move each wheel's slip κ towards the one at which it gives the `demanded` Fx."""
    slips = {}
    for corner, wheel in zip(Corner, wheels, strict=True):
        spinning_up = -p.axle(corner.axle).spin_mass * _wheel_y(p, corner) * yaw_acceleration
        lacking = demanded[corner] - spinning_up - wheel.Fx
        slips[corner] = wheel.state.slip + lacking / wheel.force_per_slip
    for axle in features.locked_axles:
        # Both treads have one speed, so their slips differ as their hubs' speeds do.
        left, right = wheels[axle.left], wheels[axle.right]
        apart = (right.hub_speed - left.hub_speed) / speed
        weighted = left.force_per_slip * slips[axle.left]
        weighted += right.force_per_slip * (slips[axle.right] + apart)
        slips[axle.left] = weighted / (left.force_per_slip + right.force_per_slip)
        slips[axle.right] = slips[axle.left] - apart
    return per_wheel(lambda corner: replace(wheels[corner].state, slip=slips[corner]))


def cornering(
    state: CorneringState, row: CorneringInputs, p: Parameters, tyres: Tyres, *, features: Features
) -> CorneringStep:
    """Follow a row's steering, speed and ax, and compare its yaw rate, sideslip and ay.

    A row stands for the middle of a step. An observer takes a share of each error out of the
    state. With a low gain, the residuals are those of a free run. With a high one the state is the
    logged one, and they are those of the forces at the logged slips.
    """
    logged, chassis, mass, half = row.logged, p.chassis, p.chassis.mass, p.step / 2

    # Predict the middle of the step, and find the wheels' forces there.
    speed = logged.speed + p.sensors.speed_position * logged.yaw_rate
    sideslip = state.sideslip + half * state.sideslip_rate
    yaw_rate = state.yaw_rate + half * state.yaw_acceleration
    cos, sin, steer = np.cos(sideslip), np.sin(sideslip), _steer_angle(state, row, p, features)
    body = _Midstep(
        speed=speed,
        forward=speed * cos,
        sideways=speed * sin,
        yaw_rate=yaw_rate,
        steer=steer - p.sensors.steer_offset,
        side_force=state.side_force + state.side_force_change,  # Or the loads would be a step late.
    )
    weight = mass * pressing(row.bank, row.grade, body.forward * yaw_rate)
    traction = state.excess_traction + mass * logged.ax
    loads = _wheel_loads(chassis, weight, speed, traction, body.side_force)
    wheels = per_wheel(
        lambda at: _wheel(at, state.wheels[at], body, loads[at], row, p, tyres, features)
    )
    traction = sum(wheel.traction for wheel in wheels)
    side_force = sum(wheel.side_force for wheel in wheels)
    yaw_moment = sum(wheel.yaw_moment for wheel in wheels)
    damping = sum(wheel.damping for wheel in wheels)
    yaw_damping = sum(wheels[at].damping * p.wheels[at].x ** 2 for at in Corner)

    # Correct the rates, by one step of Newton's method on the implicit midpoint rule.
    across_path = (side_force / mass - GRAVITY * row.bank) * cos
    across_path -= (traction / mass - GRAVITY * row.grade) * sin
    rate_change = across_path / speed - yaw_rate - state.sideslip_rate
    rate_change /= 1 + half * damping / mass
    acceleration_change = yaw_moment - chassis.yaw_inertia * state.yaw_acceleration
    acceleration_change /= chassis.yaw_inertia + half * yaw_damping
    sideslip_rate = state.sideslip_rate + rate_change
    yaw_acceleration = state.yaw_acceleration + acceleration_change
    sideslip, yaw_rate = sideslip + half * rate_change, yaw_rate + half * acceleration_change
    side_force -= half * damping * rate_change * speed

    # Compare with the sensors.
    ay = (side_force - chassis.drag * body.sideways * speed) / mass
    simulated = CorneringChannels(
        yaw_rate=yaw_rate + p.sensors.yaw_rate_offset,
        sideslip=logged_sideslip(p.sensors, sideslip, yaw_rate, speed, p.crawl),
        ay=logged_ay(p.sensors, ay, yaw_acceleration),
    )
    errors = _errors(simulated, row, p)

    gain = p.observer_on * row.observer_gain + state.starting_gain
    resistance = chassis.drag * (speed * speed) + state.cornering_drag
    demanded = _demanded_fx(p, logged.next_ax, resistance, loads)
    after = CorneringState(
        sideslip=sideslip + half * sideslip_rate - gain * p.sensors.sideslip_sign * errors.sideslip,
        yaw_rate=yaw_rate + half * yaw_acceleration - gain * errors.yaw_rate,
        sideslip_rate=sideslip_rate,
        yaw_acceleration=yaw_acceleration,
        wheels=_next_wheel_states(wheels, demanded, speed, state.yaw_acceleration, p, features),
        servo_angle=steer if features.steer_command else None,
        side_force=side_force,
        side_force_change=_EXTRAPOLATED * (side_force - state.side_force),
        excess_traction=traction - mass * logged.ax,
        cornering_drag=sum(wheel.cornering_drag for wheel in wheels),
        starting_gain=_STARTING_DECAY * state.starting_gain,
    )
    own_sideslip_error = errors.sideslip - row.sideslip_per_yaw_rate * errors.yaw_rate
    return CorneringStep(
        state=after,
        residuals=replace(errors, sideslip=own_sideslip_error),
        simulated=simulated,
        sideslip_error=errors.sideslip,
        load=loads,
        Fy=per_wheel(lambda corner: wheels[corner].Fy),
        normalised_slip=reduce(np.maximum, (wheel.normalised_slip for wheel in wheels), 0.0),
    )


def _errors(simulated: CorneringChannels, row: CorneringInputs, p: Parameters) -> CorneringChannels:
    """Return the simulated channels less the logged ones, and 0 for those that do not count."""
    logged = row.logged
    sideslip = logged.sideslip + p.errors_left.sideslip_delay * logged.sideslip_rate
    ay = logged.ay + p.errors_left.ay_delay * logged.ay_rate
    return CorneringChannels(
        yaw_rate=simulated.yaw_rate - logged.yaw_rate,
        sideslip=(simulated.sideslip - sideslip) * (logged.has_sideslip * p.uses_sideslip),
        ay=(simulated.ay - ay) * logged.has_ay,
    )


def constant_in_cornering(p: Parameters) -> list[Value]:
    """Return the `Fitted` parameters that need no derivatives there.

    Only straight running feels the wheels' inertia enough, and a sign has none.
    """
    return [p.front.spin_mass, p.rear.spin_mass, p.sensors.sideslip_sign]


# Straight running


def straight(state: None, row: StraightInputs, p: Parameters, tyres: Tyres) -> StraightStep:
    """Take each wheel's slip from its spin, and compare the forces with ax and the torque split."""
    logged, chassis, mass = row.logged, p.chassis, p.chassis.mass
    speed = logged.speed + p.errors_left.speed_delay * logged.speed_rate
    ax = logged.ax + p.errors_left.ax_delay * logged.ax_rate - p.errors_left.ax_offset
    drag, side_force = chassis.drag * logged.speed**2, mass * logged.speed * logged.yaw_rate
    loads = _wheel_loads(chassis, mass * GRAVITY, logged.speed, mass * ax + drag, side_force)

    slips, forces, ax_per_speed = {}, {}, {}
    for corner, wheel, load in zip(Corner, p.wheels, loads, strict=True):
        _, rolling_radius = radii(p.axle(corner.axle).radius, load * wheel.vertical_compliance)
        hub_speed = speed - logged.yaw_rate * _wheel_y(p, corner)
        slips[corner] = logged.spin[corner] * rolling_radius / hub_speed - 1
        contact = Contact(slips[corner], 0.0, load, wheel.camber * wheel.mirror, logged.speed)
        forces[corner], slope = tyres(corner, contact)
        ax_per_speed[corner] = slope / (mass * logged.speed)
    Fx = PerWheel(*forces.values())

    def noise(weight: Callable[[Corner], Value], own_variance: Value) -> Value:
        """Return that of a weighted sum of the forces, over the accelerometer's.

        A residual is divided by it, or the noise of the speeds would favour the softest tyre.
        """
        parts = [weight(corner) * ax_per_speed[corner] for corner in Corner]
        of_wheels = logged.spin_variance * sum(part * part for part in parts)
        return np.sqrt(own_variance + logged.speed_variance * sum(parts) ** 2 + of_wheels)

    def in_split(corner: Corner) -> Value:
        return corner.axle.pick(1 - chassis.front_torque_share, -chassis.front_torque_share)

    simulated = (sum(Fx) - drag) / mass
    # The accelerometer's noise also moves the loads, and a tall vehicle would follow some of it.
    front, rear = (axle_sum(Fx, axle) / (axle_sum(loads, axle) + 1e-9) for axle in Axle)
    followed = (rear - front) * chassis.centre_height / chassis.wheelbase
    ax_noise = np.maximum(1 - followed, _LEAST_AX_NOISE)
    losses = _wheel_losses(p, ax, loads)
    split = sum(in_split(corner) * (Fx[corner] + losses[corner]) for corner in Corner) / mass
    residuals = StraightResiduals(
        ax=(simulated - ax) / noise(lambda _: 1.0, ax_noise**2),
        torque_split=split * row.is_unbraked / noise(in_split, _SPLIT_NOISE),
    )
    return StraightStep(
        residuals=residuals, ax=simulated, slip=PerWheel(*slips.values()), load=loads, Fx=Fx
    )
