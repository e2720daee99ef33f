"""What an expert would write to identify tyres: SciPy around a compiled single-track model.

It has 18 unknowns, starts each stretch from the measured state, and takes its derivatives by
differences.
"""

import numba
import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.optimize import least_squares

GRAVITY = 9.81
_STRETCH = 3.0  # s
_ENOUGH = 1e-4  # Of the cost. SciPy's default takes several times as long, for the same answer.
UNKNOWNS = {  # The start and the bounds.
    **{f"B_{axle}": (10.0, 2.0, 40.0) for axle in "fr"},
    **{f"C_{axle}": (1.4, 1.0, 2.0) for axle in "fr"},
    **{f"D_{axle}": (1.2, 0.5, 2.0) for axle in "fr"},
    **{f"E_{axle}": (0.0, -3.0, 1.0) for axle in "fr"},
    "inertia": (1.0, 0.5, 2.0),
    "steer_offset": (0.0, -0.02, 0.02),
    "sideslip_offset": (0.0, -0.02, 0.02),
    "height": (0.15, 0.0, 0.35),
    "load_sensitivity": (0.1, 0.0, 0.8),
    "downforce": (0.0, -0.5, 0.5),
    "relaxation": (0.4, 0.05, 2.0),
    "front_braking": (0.3, 0.0, 1.0),
    "rear_braking": (0.3, 0.0, 1.0),
    "rear_driving": (0.3, 0.0, 2.0),
}


@numba.njit(cache=True)
def _friction(slip, B, C, D, E):
    x = B * slip
    return D * np.sin(C * np.arctan(x - E * (x - np.arctan(x))))


@numba.njit(cache=True)
def _run(p, a, b, step, restart, speed, steer, ax, sideslip, yaw_rate):
    """`p` has the `UNKNOWNS`. `a` and `b` are from the centre of mass to each axle."""
    B_f, B_r, C_f, C_r, D_f, D_r, E_f, E_r = p[:8]
    inertia, steer_offset, sideslip_offset, height, load_sensitivity = p[8:13]
    downforce, relaxation, front_braking, rear_braking, rear_driving = p[13:]
    out, length = np.empty((2, len(speed))), a + b
    beta = r = front_slip = rear_slip = 0.0
    for i in range(len(speed)):
        v, angle, pull = speed[i], steer[i] - steer_offset, ax[i] / GRAVITY
        if i % restart == 0:
            beta, r = sideslip[i] - sideslip_offset, yaw_rate[i]
            front_slip, rear_slip = angle - beta - a * r / v, b * r / v - beta
        share = 1 - np.exp(-v * step / relaxation)
        front_slip += share * (angle - beta - a * r / v - front_slip)
        rear_slip += share * (b * r / v - beta - rear_slip)
        air = 1 + downforce * (v / 50) ** 2
        ahead = max(air - height * pull * length / b, 0.05) ** (1 - load_sensitivity)
        behind = max(air + height * pull * length / a, 0.05) ** (1 - load_sensitivity)
        ahead *= np.sqrt(max(1 - front_braking * min(pull, 0.0) ** 2, 0.05))
        behind *= np.sqrt(max(1 - (rear_braking if pull < 0 else rear_driving) * pull**2, 0.05))
        front = GRAVITY * b / length * ahead * _friction(front_slip, B_f, C_f, D_f, E_f)
        rear = GRAVITY * a / length * behind * _friction(rear_slip, B_r, C_r, D_r, E_r)
        out[0, i], out[1, i] = beta + sideslip_offset, r
        r += step * (a * front * np.cos(angle) - b * rear) / (inertia * a * b)
        beta += step * ((front * np.cos(angle) + rear - ax[i] * beta) / v - r)
    return out


def _channels(log):
    sideslip = np.arctan2(log["lateral_velocity"], log["speed"])
    inputs = log["speed"], median_filter(log["steer"], 5), uniform_filter1d(log["ax"], 11)
    return np.array([*inputs, sideslip, log["yaw_rate"]])


def _simulated(p, body, log, channels, restart):
    front = body["wheelbase"] * (1 - body["front_share"])
    step = np.median(np.diff(log["t"][:100]))
    rows = round(restart / step)
    return _run(p, front, body["wheelbase"] - front, step, rows, *channels)


def identify(log, body):
    channels, (start, low, high) = _channels(log), np.array(list(UNKNOWNS.values())).T
    sizes = np.radians([[0.3], [1.2]])

    def misses(p):
        return ((_simulated(p, body, log, channels, _STRETCH) - channels[3:]) / sizes).ravel()

    return least_squares(misses, start, bounds=(low, high), x_scale=high - low, ftol=_ENOUGH).x


def errors(p, log, body):
    """Return the RMS errors of one free run: of the sideslip [°] and of the yaw rate [°/s]."""
    channels = _channels(log)
    misses = _simulated(p, body, log, channels, 1e6) - channels[3:]
    return np.degrees(np.sqrt(np.mean(misses**2, axis=1)))
