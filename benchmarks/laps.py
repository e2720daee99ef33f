"""Synthetic laps with a known bank and fade, from a single track that shares no code with ours."""

import math

import numpy as np
import pandas as pd

GRAVITY = 9.81
BODY = {"mass": 1300, "wheelbase": 2.6, "front_share": 0.54}
STIFFNESS, PEAK = (13.0, 17.0), (1.0, 1.08)
LAP = 700.0  # m
_HEIGHT, _SHAPE, _STEP = 0.45, 1.45, 0.005
# Each turn's start and end in shares of a lap, and its side.
OVAL = ((0.05, 0.33, 1), (0.55, 0.83, 1))
CIRCUIT = ((0.03, 0.22, 1), (0.30, 0.42, -1), (0.50, 0.72, 1), (0.80, 0.93, -1))
_NOISE = {"speed": 0.03, "steer": 3e-4, "yaw_rate": 0.004, "ax": 0.15, "ay": 0.15}
_NOISE |= {"sideslip": 0.002, "roll": 0.002}
_UNITS = {"time": "s", "speed": "m/s", "yaw_rate": "rad/s", "ax": "m/s^2", "ay": "m/s^2"}


def _turning(turns, share):
    """Return 1 in a left turn and −1 in a right one, with smooth ends."""
    return sum(
        side * (math.tanh((share - start) / 0.02) - math.tanh((share - end) / 0.02)) / 2
        for start, end, side in turns
    )


def laps(seed, *, count=4, turns=OVAL, bank=0.0, grade=0.0, fade=(0.0, 0.0), body_roll=0.0):
    """Return a log of laps at the front's limit, with the channels of `_NOISE`, at 50 Hz.

    Each turn is banked inwards by `bank` [rad], and the road rises and falls by `grade` [rad].
    Each axle loses the share `fade` of its peak, evenly. The body leans `body_roll` [rad] a g.
    """
    rng, length = np.random.default_rng(seed), BODY["wheelbase"]
    a, b = length * (1 - BODY["front_share"]), length * BODY["front_share"]
    phases, rows = rng.uniform(0, math.tau, 3), []
    time = distance = sideways = yaw_rate = 0.0
    while distance < count * LAP:
        share, worn = distance / LAP % 1, distance / (count * LAP)
        turning = _turning(turns, share)
        speed = 21 + 4 * math.sin(math.tau * share + phases[0]) + math.sin(0.13 * time)
        gain = 4 * math.cos(math.tau * share + phases[0]) * math.tau * speed / LAP
        gain += 0.13 * math.cos(0.13 * time)
        inwards, uphill = bank * turning, grade * math.sin(2 * math.tau * share + phases[1])
        limit = GRAVITY * (PEAK[0] + math.tan(bank)) / (1 - PEAK[0] * math.tan(bank))
        steer = turning * (length * limit * math.cos(bank) / speed**2 + 0.06)
        steer *= 1 + 0.12 * math.sin(3.1 * time + phases[2])
        # The specific forces along the road's axes. The path's bend presses the car into a bank.
        ax = gain - yaw_rate * sideways + GRAVITY * math.sin(uphill)
        az = GRAVITY * math.cos(inwards) * math.cos(uphill) + speed * yaw_rate * math.tan(inwards)
        loads = (az * b - ax * _HEIGHT) / length, (az * a + ax * _HEIGHT) / length
        slips = (
            steer - math.atan2(sideways + a * yaw_rate, speed),
            math.atan2(b * yaw_rate - sideways, speed),
        )
        forces = []
        for load, slip, stiffness, peak, lost in zip(
            loads, slips, STIFFNESS, PEAK, fade, strict=True
        ):
            peak *= 1 - lost * worn
            curve = math.sin(_SHAPE * math.atan(stiffness / (_SHAPE * peak) * slip))
            forces.append(load * peak * curve)
        ay = forces[0] * math.cos(steer) + forces[1]
        lean = body_roll * ay / GRAVITY
        felt = ay * math.cos(lean) + az * math.sin(lean)
        sideslip = math.atan2(sideways, speed)
        rows.append((time, speed, steer, yaw_rate, ax, felt, sideslip, lean - inwards))
        sideways += _STEP * (ay + GRAVITY * math.sin(inwards) * math.cos(uphill) - speed * yaw_rate)
        yaw_rate += _STEP * (a * forces[0] * math.cos(steer) - b * forces[1]) / (0.95 * a * b)
        time, distance = time + _STEP, distance + _STEP * speed
    log = pd.DataFrame(rows[::4], columns=["time", *_NOISE])
    for name, noise in _NOISE.items():
        log[name] += rng.normal(0, noise, len(log))
    return log.rename(columns=lambda name: f"{name} [{_UNITS.get(name, 'rad')}]")
