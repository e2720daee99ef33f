"""The contact of tyre and road: slips from speeds, and forces from the tyre's own equation.

Each equation is compiled apart and called by its address, so that no model lengthens the step's
compilation. It gives a tangent plane: Fx, Fy and Mz, each with its slopes by κ, tan α, load and
camber. The plane serves until the wheel has moved a little way along it, often for many steps.
"""

from typing import NamedTuple

from fitter.vehicle.dynamics.parameters import Tangent, TyreOnRoad
from fitter.vehicle.dynamics.records import VX, VY, YAW_RATE, Simulation, SlipLaw, Speeds, Wheel
from fitter.vehicle.dynamics.tables import clip

THRESHOLD_SPEED = 0.1  # m/s
THRESHOLD_SLIP = 0.001

_CAMBER_SCALE = 0.1  # rad: the camber over which a tyre's response to it bends.
_SAME_SLIP = 1e-9
# A tyre stores no more deflection once it slides, from about this many times `slip_scale`.
_SLIDING = 3.0


class _Offset(NamedTuple):
    """From the operating point of a tangent plane."""

    slip: float
    lateral_slip: float
    load: float
    camber: float


class _Forces(NamedTuple):
    fx: float
    fy: float
    mz: float


def slip_reference(speed: float) -> float:
    """Return the speed by which a slip speed is divided to give slip. It never falls to zero."""
    if abs(speed) >= THRESHOLD_SPEED:
        return abs(speed)
    return (THRESHOLD_SPEED + speed * speed / THRESHOLD_SPEED) / 2


def hub_vx(wheel: Wheel, speeds: Speeds) -> float:
    """Return the hub's speed in the direction in which the wheel points."""
    translation = wheel.cos_steer * speeds[VX] + wheel.sin_steer * speeds[VY]
    return translation + wheel.fx_arm * speeds[YAW_RATE]


def hub_vy(wheel: Wheel, speeds: Speeds) -> float:
    """Return the hub's speed to the wheel's left."""
    translation = wheel.cos_steer * speeds[VY] - wheel.sin_steer * speeds[VX]
    return translation + wheel.fy_arm * speeds[YAW_RATE]


def slips(wheel: Wheel, i: int, speeds: Speeds) -> tuple[float, float]:
    """Return the κ and tan α that the tread of wheel `i` reaches, if the step ends at `speeds`."""
    along, across = wheel.slip_law, wheel.lateral_slip_law
    return (
        along.carried + along.gain * (speeds[i] * wheel.radius - hub_vx(wheel, speeds)),
        across.carried + across.gain * hub_vy(wheel, speeds),
    )


def _relaxation_length(length: float, slip: float, scale: float, fade: float) -> float:
    """Return what acts of a relaxation length at this slip."""
    if length == 0:
        return 0.0
    return length * fade / max(1.0, abs(slip) / (_SLIDING * scale))


def _set_slip_law(law: SlipLaw, slip: float, vx: float, relaxation: float) -> None:
    """Backward Euler on σ·ds/dt + |V|·s = slip speed. It gives the steady slip where σ is 0."""
    law.relaxation = relaxation
    law.gain = 1 / (slip_reference(vx) + relaxation)
    law.carried = slip * relaxation * law.gain


def begin_step(sim: Simulation, step: float) -> None:
    """Set how each wheel's slips depend on the speeds at the end of the step."""
    state = sim.state
    for i in range(4):
        wheel = sim.wheels[i]
        tyre, slip, lateral_slip = wheel.tyres[wheel.tyre], wheel.slip, wheel.lateral_slip
        acceleration = wheel.cos_steer * state.ax + wheel.sin_steer * state.ay
        wheel.predicted_vx = vx = hub_vx(wheel, state.previous) + step * acceleration
        # Relaxation fades out with the speed, since an undamped tread would ring at every stop.
        fade = min(abs(vx / sim.run.relaxation_speed), 1.0) ** 2
        length = _relaxation_length(tyre.relaxation_length, slip, tyre.slip_scale, fade)
        _set_slip_law(wheel.slip_law, slip, vx, length / step)
        length = _relaxation_length(
            tyre.lateral_relaxation_length, lateral_slip, tyre.lateral_slip_scale, fade
        )
        _set_slip_law(wheel.lateral_slip_law, lateral_slip, vx, length / step)


def end_step(sim: Simulation) -> None:
    """Set each wheel's slips from the speeds that the step has reached."""
    speeds = sim.state.speeds
    for i in range(4):
        wheel = sim.wheels[i]
        wheel.vx = hub_vx(wheel, speeds)
        reference, relaxation = slip_reference(wheel.vx), wheel.slip_law.relaxation
        slip_speed = speeds[i] * wheel.radius - wheel.vx
        wheel.slip = (relaxation * wheel.slip + slip_speed) / (reference + relaxation)
        if abs(slip_speed) == reference and relaxation == 0:  # Locked: exact, despite rounding.
            wheel.slip = 1.0 if slip_speed > 0 else -1.0
        if sim.run.lateral:
            relaxation, slip_speed = wheel.lateral_slip_law.relaxation, hub_vy(wheel, speeds)
            carried = relaxation * wheel.lateral_slip
            wheel.lateral_slip = (carried + slip_speed) / (reference + relaxation)


def _extrapolated(tangent: Tangent, by: _Offset) -> float:
    by_slips = tangent.by_slip * by.slip + tangent.by_lateral_slip * by.lateral_slip
    return tangent.value + by_slips + tangent.by_load * by.load + tangent.by_camber * by.camber


def _forces(wheel: Wheel, tyre: TyreOnRoad, slip: float, reach: float) -> _Forces:
    """Return the tyre's forces at `slip`, and at the lateral slip of `wheel.fy_line`."""
    at, plane, speed = wheel.plane_at, wheel.plane, abs(wheel.predicted_vx)
    kappa, camber = slip * tyre.slip_factor, wheel.camber * tyre.mirror
    tan_alpha = wheel.fy_line.slip * tyre.lateral_slip_factor * tyre.mirror
    offset = _Offset(
        kappa - at.slip, tan_alpha - at.lateral_slip, wheel.load - at.load, camber - at.camber
    )
    if not (
        abs(offset.slip) <= reach * (tyre.slip_scale + abs(at.slip))
        and abs(offset.lateral_slip) <= reach * (tyre.lateral_slip_scale + abs(at.lateral_slip))
        and abs(offset.load) <= reach * at.load
        and abs(offset.camber) <= reach * _CAMBER_SCALE
        and abs(speed - at.speed) * tyre.depends_on_speed <= reach * speed
        and wheel.plane_tyre == wheel.tyre
    ):
        at.slip, at.lateral_slip, at.load = kappa, tan_alpha, wheel.load
        at.camber, at.speed = camber, speed
        tyre.equation(tyre.coefficients, plane, at)
        wheel.plane_tyre, offset = wheel.tyre, _Offset(0.0, 0.0, 0.0, 0.0)
    fy_factor = tyre.fy_factor * tyre.mirror
    # The trail lies behind the centre of the patch, whichever way the wheel rolls.
    direction = clip(wheel.predicted_vx / THRESHOLD_SPEED, -1.0, 1.0)
    return _Forces(
        tyre.fx_factor * _extrapolated(plane.fx, offset),
        fy_factor * _extrapolated(plane.fy, offset),
        fy_factor * direction * _extrapolated(plane.mz, offset),
    )


def _linearise(wheel: Wheel, reach: float) -> None:
    """Set the forces and slopes of a wheel's two lines, at their slips.

    At rest, the force that a shifted curve has at zero slip fades out, or it would push the car.
    """
    tyre, plane = wheel.tyres[wheel.tyre], wheel.plane
    slip, speed, shift = wheel.fx_line.slip, abs(wheel.predicted_vx), 0.0
    if speed < THRESHOLD_SPEED and abs(slip) < THRESHOLD_SLIP:
        shift = _forces(wheel, tyre, 0.0, reach).fx * (1 - speed / THRESHOLD_SPEED)
    fx, wheel.fy_line.force, wheel.mz = _forces(wheel, tyre, slip, reach)
    wheel.fx_line.force = fx - shift * (1 - abs(slip) / THRESHOLD_SLIP)
    # The steeper side of the fade, and no falling slope: both keep the solver stable.
    slope = tyre.fx_factor * tyre.slip_factor * plane.fx.by_slip + abs(shift) / THRESHOLD_SLIP
    wheel.fx_slope, wheel.fx_line.slope = slope, max(slope, 0.0)
    slope = tyre.fy_factor * tyre.lateral_slip_factor * plane.fy.by_lateral_slip
    wheel.fy_line.slope = min(slope, 0.0)


def _are_mirror_images(left: Wheel, right: Wheel) -> bool:
    left_tyre, right_tyre = left.tyres[left.tyre], right.tyres[right.tyre]
    return (
        abs(right.fx_line.slip - left.fx_line.slip) < _SAME_SLIP * (1 + abs(left.fx_line.slip))
        and abs(right.fy_line.slip + left.fy_line.slip) < _SAME_SLIP
        and right.load == left.load
        and right.camber == -left.camber
        and right_tyre.identity == left_tyre.identity
        and right_tyre.fx_factor == left_tyre.fx_factor
    )


def linearise_tyres(sim: Simulation) -> None:
    """Replace each tyre's Fx and Fy by their tangents, at the slips of its two lines."""
    for i in range(4):
        wheel = sim.wheels[i]
        # Mirrored wheels share one result. That halves the work, and keeps rounding errors from
        # choosing a wheel to spin on a road that is the same on both sides.
        if i % 2 == 1 and not sim.state.turning and _are_mirror_images(sim.wheels[i - 1], wheel):
            left, fx, fy = sim.wheels[i - 1], wheel.fx_line, wheel.fy_line
            fx.slip, fx.force, fx.slope = left.fx_line.slip, left.fx_line.force, left.fx_line.slope
            fy.slip, fy.force = -left.fy_line.slip, -left.fy_line.force
            fy.slope, wheel.fx_slope, wheel.mz = left.fy_line.slope, left.fx_slope, -left.mz
        else:
            _linearise(wheel, sim.run.tangent_reach)
