"""What turns the brake pedal into torques: the build-up, and the regulators."""

from fitter.vehicle.dynamics.contact import slip_reference
from fitter.vehicle.dynamics.parameters import Regulator
from fitter.vehicle.dynamics.records import FIRST_LOCK, REAR_LEFT, REAR_RIGHT, Simulation, Wheel
from fitter.vehicle.dynamics.tables import clip, delayed, remember

INTEGRAL_SHARE = 0.2
"""The ABS's integral gain per period, over its proportional gain."""
REAPPLY_SHARE = 0.2
"""Of `apply_rate`. Cycling valves rebuild the torque slowly, to stay near the peak for long."""

# The estimate of speed falls no faster than a deceleration [m/s²]. That starts at more than a road
# tyre gives, and is then what was last measured with a margin, so that it can rise again.
_FIRST_DECELERATION, _DECELERATION_MARGIN, _LEAST_DECELERATION = 12.0, 1.1, 0.2
_PROBE_INTERVAL = 0.3  # s, between one rear wheel's release and the other's.

# A target that locked wheels share moves by this much of the gap between theirs in a second. It
# creeps on while the falling slopes leave this share of the rising ones.
_CREEP, _RETREAT, _WORTH_GAINING = 2.0, 10.0, 0.4
_REACH = 3.0  # Times the lagging wheels' share of the load: lifted, they steady nothing.


def _estimate_speed(sim: Simulation) -> None:
    """Estimate the speed from the wheels alone.

    While all four slip, none shows it. So each rear wheel in turn is released until it has
    caught up with the road, which fixes the speed and how fast it falls.
    """
    ecu, spins, time = sim.brake_state, sim.state.speeds, sim.state.time
    fastest = 0.0
    for i in range(4):
        fastest = max(fastest, spins[i] * sim.wheels[i].radius)
    if ecu.braking_time == 0 or ecu.samples == 0:
        ecu.estimated_speed, ecu.estimated_deceleration = fastest, _FIRST_DECELERATION
        ecu.intervened = ecu.probing = False
    slowest = ecu.estimated_speed - ecu.estimated_deceleration * sim.brakes.period
    ecu.estimated_speed = max(slowest, fastest)
    if not ecu.intervened:
        ecu.known_speed, ecu.known_at = ecu.estimated_speed, time
    elif ecu.probing:
        wheel = sim.wheels[REAR_LEFT + ecu.probe]
        tread_speed = spins[REAR_LEFT + ecu.probe] * wheel.radius
        if tread_speed < ecu.probe_speed:  # Free, and no longer speeding up.
            deceleration = max(ecu.known_speed - fastest, 0.0) / (time - ecu.known_at)
            ecu.estimated_deceleration = _DECELERATION_MARGIN * deceleration + _LEAST_DECELERATION
            ecu.estimated_speed = ecu.known_speed = fastest
            ecu.known_at, ecu.probing, ecu.probe = time, False, 1 - ecu.probe
        ecu.probe_speed = tread_speed if wheel.valve_torque == 0 else -1.0
    elif time >= ecu.known_at + _PROBE_INTERVAL:
        ecu.probing, ecu.probe_speed = True, -1.0


def _pending_slowing(sim: Simulation, i: int) -> float:
    """Return by how much the commands that are still on their way will slow wheel `i` a period."""
    wheel, period = sim.wheels[i], sim.brakes.period
    left, sample, torque = sim.brakes.valve_delay, sim.brake_state.samples - 1, 0.0
    while left > 0 and sample >= 0:
        torque += delayed(wheel.valve_rates, sample) * wheel.full_brake_torque * min(left, period)
        left, sample = left - period, sample - 1
    return max(torque, -wheel.valve_torque) * period / sim.powertrain.wheel_inertia[i][i]


def _set_target_spins(sim: Simulation) -> None:
    """Set the spin at which each wheel is to be held.

    Wheels that a differential locks together differ in radius, and so in slip. Aiming each at its
    own peak would set their brakes against each other. They share a target between the two, which
    takes some past their peak only as far as the others gain more than those lose.
    """
    ecu, wheels = sim.brake_state, sim.wheels
    for i in range(4):
        speed = ecu.estimated_speed if sim.brakes.estimate_speed else wheels[i].vx
        wheels[i].target_spin = speed * (1 - wheels[i].braking_slip) / wheels[i].radius
    for index in range(FIRST_LOCK, sim.joint_count):
        lock, gap = sim.joints[index], 0.0
        for i in range(4):
            gap += lock.coupling[i] * wheels[i].target_spin
        net_slope = rising_slope = load = lagging_load = 0.0
        for i in range(4):
            share = abs(lock.coupling[i])
            net_slope += share * wheels[i].fx_slope
            rising_slope += share * wheels[i].fx_line.slope
            load += share * wheels[i].load
            lagging_load += share * wheels[i].load * (lock.coupling[i] * gap < 0)
        gains = net_slope > _WORTH_GAINING * rising_slope and ecu.braking_time > 0
        moved = lock.past_peak + sim.brakes.period * (_CREEP if gains else -_RETREAT)
        lock.past_peak = clip(moved, 0.0, min(_REACH * lagging_load / max(load, 1e-9), 1.0))
        for i in range(4):
            if lock.coupling[i]:
                lagging = lock.coupling[i] * gap < 0
                wheels[i].target_spin += abs(gap) * (lagging - lock.past_peak)


def _tyre_damping(sim: Simulation, wheel: Wheel) -> float:
    """Return the torque that the tyre adds within a period, for each rad/s that the wheel slows."""
    relaxation = wheel.slip_law.relaxation * sim.run.step / sim.brakes.period
    return wheel.fx_line.slope * wheel.radius**2 / (slip_reference(wheel.vx) + relaxation)


def _valve_rate(sim: Simulation, i: int) -> float:
    """Return how fast wheel `i`'s torque should change, in full torques per second."""
    brakes, ecu, wheel = sim.brakes, sim.brake_state, sim.wheels[i]
    spin, inertia = sim.state.speeds[i], sim.powertrain.wheel_inertia[i][i]
    error = spin - wheel.target_spin
    change = error - wheel.spin_error if sim.state.steps else 0.0
    gained = spin - wheel.sampled_spin
    wheel.spin_error, wheel.sampled_spin = error, spin
    # It acts on the wheel as that will be when this command arrives. A gripping tyre takes up
    # a change of torque, so only the share `free` of that goes into slowing the wheel.
    slowing, damping = _pending_slowing(sim, i), _tyre_damping(sim, wheel)
    free = 1 / (1 + damping * brakes.valve_delay / (2 * inertia))
    error += free * (change - slowing / 2) * brakes.valve_delay / brakes.period
    ecu.intervened |= error < 0
    if ecu.probing and i == REAR_LEFT + ecu.probe:
        return -brakes.release_rate
    if brakes.cycling and error < 0:
        return 0.0 if gained > slowing else -brakes.release_rate
    if brakes.cycling or wheel.full_brake_torque == 0:
        return brakes.apply_rate * (REAPPLY_SHARE if ecu.intervened else 1.0)
    # A PI law on the wheel's speed. On a stiff tyre, most of the torque goes into its slip.
    spinning = free * (change - slowing) + INTEGRAL_SHARE * error
    torque = inertia / brakes.period * spinning + damping * error
    rate = brakes.gain * torque / (brakes.period * wheel.full_brake_torque)
    return clip(rate, -brakes.release_rate, brakes.apply_rate)


def _run_abs(sim: Simulation) -> None:
    """Take one sample, and queue its commands for the valves."""
    ecu = sim.brake_state
    if sim.brakes.estimate_speed:
        _estimate_speed(sim)
    elif ecu.braking_time == 0:
        ecu.intervened = False
    _set_target_spins(sim)
    for i in range(4):
        remember(sim.wheels[i].valve_rates, ecu.samples, _valve_rate(sim, i))
    if sim.brakes.select_low:
        left, right = sim.wheels[REAR_LEFT].valve_rates, sim.wheels[REAR_RIGHT].valve_rates
        lower = min(delayed(left, ecu.samples), delayed(right, ecu.samples))
        remember(left, ecu.samples, lower)
        remember(right, ecu.samples, lower)
    ecu.next_sample += sim.brakes.period
    ecu.samples += 1


def apply_brakes(sim: Simulation, step: float) -> None:
    """Set each wheel's mean brake torque in this step."""
    brakes, ecu, demand = sim.brakes, sim.brake_state, sim.controls.brake
    middle = sim.state.time + step / 2
    ecu.braking_time = ecu.braking_time + step if demand > 0 else 0.0
    if ecu.braking_time < brakes.build_up:
        demand = min(demand, (ecu.braking_time / brakes.build_up) ** brakes.exponent)
    if brakes.regulator == Regulator.ABS and middle >= ecu.next_sample:
        _run_abs(sim)
    sample = ecu.samples - 1  # The one whose commands have reached the valves.
    if brakes.valve_delay:
        sample = min(sample, int((middle - brakes.valve_delay) // brakes.period))
    regulating = sim.state.speed > brakes.cut_out
    releasing = (
        brakes.regulator == Regulator.OPEN_LOOP
        and regulating
        and (ecu.braking_time - step / 2) * brakes.frequency % 1 > brakes.duty
    )
    for i in range(4):
        wheel = sim.wheels[i]
        before, full = wheel.valve_torque, wheel.full_brake_torque
        if brakes.regulator == Regulator.NONE:
            after = demand * full
        elif releasing:
            released = before - brakes.release_rate * full * step
            after = max(released, min(before, (1 - brakes.depth) * (demand * full)))
        elif brakes.regulator == Regulator.ABS and regulating and sample >= 0:
            after = before + delayed(wheel.valve_rates, sample) * full * step
        else:
            after = before + brakes.apply_rate * full * step
        wheel.valve_torque = clip(after, 0.0, demand * full)
        wheel.brake_torque = (before + wheel.valve_torque) / 2
