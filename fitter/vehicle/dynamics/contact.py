"""The contact of tyre and road: slips from speeds, and forces from the tyre's own equation.

Each equation is compiled apart and called by its address, so that no model lengthens the step's
compilation. It gives a tangent plane: Fx, Fy and Mz, each with its slopes by κ, tan α, load and
camber. The plane serves until the wheel has moved a little way along it, often for many steps.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fitter.compiled import step_part
from fitter.vehicle.dynamics.records import FORWARD, SIDEWAYS, YAW, Machine, clip

THRESHOLD_SPEED = 0.1  # m/s
THRESHOLD_SLIP = 0.001

_CAMBER_SCALE = 0.1  # rad: the camber over which a tyre's response to it bends.
_SAME_SLIP = 1e-9
# A tyre stores no more deflection once it slides, from about this many times `slip_scale`.
_SLIDING = 3.0


@intrinsic
def _call(context: Any, address: Any, numbers: Any, start: Any, plane: Any, point: Any) -> Any:
    """Fill `plane` by the equation at `address`, from the numbers that begin at `start`.

    `point` holds κ, tan α, the load, the camber and the speed.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, target, inputs = (
            context.make_array(signature.args[i])(context, builder, values[i]).data
            for i in (1, 3, 4)
        )
        arguments = [builder.gep(source, [values[2]]), target, inputs]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(address, numbers, start, plane, point), generate


@step_part
def slip_reference(speed: float) -> float:
    """Return the speed by which a slip speed is divided to give slip. It never falls to zero."""
    if abs(speed) >= THRESHOLD_SPEED:
        return abs(speed)
    return (THRESHOLD_SPEED + speed * speed / THRESHOLD_SPEED) / 2


@step_part
def along(wheel: Any, speeds: Any) -> float:
    """Return the hub's speed in the direction in which the wheel points."""
    return (
        wheel.cos * speeds[FORWARD] + wheel.sin * speeds[SIDEWAYS] + wheel.along_arm * speeds[YAW]
    )


@step_part
def across(wheel: Any, speeds: Any) -> float:
    """Return the hub's speed to the wheel's left."""
    return (
        wheel.cos * speeds[SIDEWAYS] - wheel.sin * speeds[FORWARD] + wheel.across_arm * speeds[YAW]
    )


@step_part
def slips(wheel: Any, i: int, speeds: Any) -> tuple[float, float]:
    """Return the κ and tan α that the tread of wheel `i` reaches, if the step ends at `speeds`."""
    return (
        wheel.memory + wheel.gain * (speeds[i] * wheel.radius - along(wheel, speeds)),
        wheel.lateral_memory + wheel.lateral_gain * across(wheel, speeds),
    )


@step_part
def _relaxing(length: float, slip: float, scale: float, pace: float) -> float:
    """Return the relaxation length that acts at this slip, and this share of `relaxing_speed`.

    Below that speed it fades out, since an undamped tread would ring at every stop.
    """
    if length == 0:
        return 0.0
    fade = min(abs(pace), 1.0) ** 2
    return length * fade / max(1.0, abs(slip) / (_SLIDING * scale))


@step_part
def begin_step(machine: Machine, step: float) -> None:
    """Set how each wheel's slips depend on the speeds at the end of the step.

    Backward Euler on σ·ds/dt + |V|·s = slip speed gives the steady slip where σ is 0.
    """
    state = machine.state[0]
    for i in range(4):
        wheel = machine.wheels[i]
        contact = machine.contacts[i, wheel.contact]
        gained = wheel.cos * state.acceleration + wheel.sin * state.lateral_acceleration
        wheel.expected = speed = along(wheel, state.previous) + step * gained
        pace = speed / machine.design[0].relaxing_speed
        wheel.lag = _relaxing(contact.relaxation, wheel.slip, contact.slip_scale, pace) / step
        length = contact.lateral_relaxation
        wheel.lateral_lag = (
            _relaxing(length, wheel.lateral_slip, contact.lateral_scale, pace) / step
        )
        wheel.gain = 1 / (slip_reference(speed) + wheel.lag)
        wheel.lateral_gain = 1 / (slip_reference(speed) + wheel.lateral_lag)
        wheel.memory = wheel.slip * wheel.lag * wheel.gain
        wheel.lateral_memory = wheel.lateral_slip * wheel.lateral_lag * wheel.lateral_gain


@step_part
def end_step(machine: Machine) -> None:
    """Set each wheel's slips from the speeds that the step has reached."""
    state = machine.state[0]
    for i in range(4):
        wheel = machine.wheels[i]
        wheel.along = along(wheel, state.speeds)
        reference = slip_reference(wheel.along)
        sliding = state.speeds[i] * wheel.radius - wheel.along
        wheel.slip = (wheel.lag * wheel.slip + sliding) / (reference + wheel.lag)
        if abs(sliding) == reference and wheel.lag == 0:  # Locked: exact, despite fast division.
            wheel.slip = 1.0 if sliding > 0 else -1.0
        if machine.design[0].lateral:
            drifting = wheel.lateral_lag * wheel.lateral_slip + across(wheel, state.speeds)
            wheel.lateral_slip = drifting / (reference + wheel.lateral_lag)


@step_part
def _on_plane(wheel: Any, output: int, moved: tuple[float, float, float, float]) -> float:
    plane = wheel.plane
    by_slips = plane[output, 1] * moved[0] + plane[output, 2] * moved[1]
    return plane[output, 0] + by_slips + plane[output, 3] * moved[2] + plane[output, 4] * moved[3]


@step_part
def _forces(machine: Machine, wheel: Any, contact: Any, slip: float) -> tuple[float, float, float]:
    """Return Fx, Fy and Mz of the wheel's tyre, at `slip` and at its line's lateral slip."""
    reach, at, speed = machine.design[0].plane_reach, wheel.plane_at, abs(wheel.expected)
    point = (
        slip * contact.stretch,
        wheel.line_lateral_slip * contact.side_stretch * contact.mirror,
        wheel.load,
        wheel.camber * contact.mirror,
        speed,
    )
    moved = point[0] - at[0], point[1] - at[1], point[2] - at[2], point[3] - at[3]
    if not (
        abs(moved[0]) <= reach * (contact.slip_scale + abs(at[0]))
        and abs(moved[1]) <= reach * (contact.lateral_scale + abs(at[1]))
        and abs(moved[2]) <= reach * at[2]
        and abs(moved[3]) <= reach * _CAMBER_SCALE
        and abs(speed - at[4]) * contact.follows_speed <= reach * speed
        and wheel.plane_contact == wheel.contact
    ):
        at[0], at[1], at[2], at[3], at[4] = point
        _call(contact.equation, machine.numbers, contact.start, wheel.plane, at)
        wheel.plane_contact, moved = wheel.contact, (0.0, 0.0, 0.0, 0.0)
    sideways = contact.side_friction * contact.mirror
    # The trail lies behind the centre of the patch, whichever way the wheel rolls.
    heading = clip(wheel.expected / THRESHOLD_SPEED, -1.0, 1.0)
    return (
        contact.friction * _on_plane(wheel, 0, moved),
        sideways * _on_plane(wheel, 1, moved),
        sideways * heading * _on_plane(wheel, 2, moved),
    )


@step_part
def _draw_line(machine: Machine, wheel: Any, contact: Any) -> None:
    """Set a wheel's forces at its line's slips, and their slopes. Only at rest do shifts fade."""
    slip, speed, shift = wheel.line_slip, abs(wheel.expected), 0.0
    resting = speed < THRESHOLD_SPEED and abs(slip) < THRESHOLD_SLIP
    if resting:
        shift = _forces(machine, wheel, contact, 0.0)[0] * (1 - speed / THRESHOLD_SPEED)
    force, wheel.line_side_force, wheel.moment = _forces(machine, wheel, contact, slip)
    wheel.line_force = force - shift * (1 - abs(slip) / THRESHOLD_SLIP)
    # The steeper side of the fade, and no falling slope: both keep the solver stable.
    slope = contact.friction * contact.stretch * wheel.plane[0, 1] + abs(shift) / THRESHOLD_SLIP
    wheel.slope, wheel.line_slope = slope, max(slope, 0.0)
    wheel.line_side_slope = min(
        contact.side_friction * contact.side_stretch * wheel.plane[1, 2], 0.0
    )


@step_part
def _mirrors(machine: Machine, right: int) -> bool:
    """Tell whether a right wheel is in the mirror image of the left one's state."""
    wheel, left = machine.wheels[right], machine.wheels[right - 1]
    contact, beside = (
        machine.contacts[right, wheel.contact],
        machine.contacts[right - 1, left.contact],
    )
    return bool(
        abs(wheel.line_slip - left.line_slip) < _SAME_SLIP * (1 + abs(left.line_slip))
        and abs(wheel.line_lateral_slip + left.line_lateral_slip) < _SAME_SLIP
        and wheel.load == left.load
        and wheel.camber == -left.camber
        and contact.start == beside.start
        and contact.friction == beside.friction
    )


@step_part
def draw_lines(machine: Machine) -> None:
    """Replace each tyre's forces by their tangents at its line's slips."""
    for i in range(4):
        wheel = machine.wheels[i]
        # Mirrored wheels share one result. That halves the work, and keeps rounding errors from
        # choosing a wheel to spin on a road that is the same on both sides.
        if i % 2 and not machine.state[0].turning and _mirrors(machine, i):
            left = machine.wheels[i - 1]
            wheel.line_slip, wheel.line_lateral_slip = left.line_slip, -left.line_lateral_slip
            wheel.line_force, wheel.line_slope = left.line_force, left.line_slope
            wheel.line_side_force, wheel.moment = -left.line_side_force, -left.moment
            wheel.slope, wheel.line_side_slope = left.slope, left.line_side_slope
        else:
            _draw_line(machine, wheel, machine.contacts[i, wheel.contact])
