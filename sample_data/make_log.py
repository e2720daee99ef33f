"""Writes the sample log beside this file. It is synthetic.

The simulator drives an invented car, and imperfect sensors log it. The tests and benchmarks draw
their logs from here too.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import fitter
from fitter.measurement import WHEELS

HERE = Path(__file__).parent
GRAVITY = 9.81
NOISE = {"speed": 0.03, "steer": 3e-4, "yaw_rate": 0.004, "sideslip": 0.002, "ax": 0.15, "ay": 0.15}
NOISE |= {f"wheel_speed_{wheel}": 0.05 for wheel in WHEELS}
SERIES = {"ax": "acceleration", "ay": "lateral_acceleration"}
SLIDING = np.radians(14)
"""A driver gives up at this sideslip."""


def tyre(load, *, peak, stiffness, traction, slip_stiffness, **others):
    """Return a whole tyre with these figures at `load`, and combined slip of its own."""
    keys = {"PCY1": 1.45, "PEY1": -0.4, "PKY2": 2.0, "PCX1": 1.6, "PEX1": 0.3} | others
    keys |= {"PDY1": peak, "PKY1": -stiffness * (keys["PKY2"] + 1 / keys["PKY2"]) / 2}
    keys |= {"FNOMIN": load, "PDX1": traction, "PKX1": slip_stiffness}
    combined = {"RBX1": 12, "RBX2": 11, "RCX1": 1, "RBY1": 10, "RBY2": 9, "RCY1": 1}
    return fitter.Tyre("mf52", combined | keys)


def steering(times, most):
    """A slalom that grows to `most` [rad], a quicker one, and a ramp to twice as much."""
    slalom = most * np.minimum(times / 12, 1) * np.sin(2 * np.pi * 0.4 * times) * (times < 15)
    quick = 0.4 * most * np.sin(2 * np.pi * 1.25 * times) * ((times > 16) & (times < 20))
    return slalom + quick + np.interp(times, [21, 28, 30], [0, 2 * most, 0])


def manoeuvres(wheelbase, grip):
    """Return two runs that corner at different speeds, a launch, and a stop after some dabs."""
    times, runs = np.arange(0, 31, 0.05), []
    for speed, side in ((14.0, 1), (24.0, -1)):
        most = side * (0.9 * wheelbase * grip * GRAVITY / speed**2 + 0.035)
        steer = np.column_stack([times, steering(times, most)]).tolist()
        runs.append({"speed": speed, "hold_speed": True, "steer": steer, "duration": 31})
    launch = {"speed": 4, "throttle": [[1, 0], [3, 1]], "duration": 8}
    stop = {"speed": 25, "duration": 17, "until": "rest"}
    stop["throttle"] = [[1, 0], [2, 1], [4, 1], [4.5, 0], [7.5, 0], [8, 1], [11, 1], [11.5, 0]]
    stop["brake"] = [[5, 0], [6, 0.35 * grip], [7, 0], [12, 0], [15, 1]]
    return [*runs, launch, stop]


def drive(car, front, rear, runs):
    """Return the true time series of each run, for as long as the car is under control."""
    wheels = car.get("wheels", {})
    named = {axle: wheels.get(axle, {}) | {"tyre": axle} for axle in ("front", "rear")}
    car, sets, found = car | {"wheels": wheels | named}, {"front": front, "rear": rear}, []
    for run in runs:
        run = run | {"interval": 0.005}
        series = fitter.simulate(front, car, run, resolve=sets.get, estimate_error=False).series
        lost = np.flatnonzero((np.abs(series["sideslip"]) > SLIDING) & (series["speed"] > 1))
        found.append({name: x[: lost[0] if len(lost) else None] for name, x in series.items()})
    return found


def logged(runs, rng, *, rate=100, noises=NOISE, offsets=(), delays=(), position=0.0):
    """Return what a logger makes of some runs, with a pause between them.

    The sideslip sensor is `position` [m] ahead of the centre of mass.
    """
    parts, clock = [], 0.0
    for series in runs:
        times = np.arange(0, series["time"][-1], 1 / rate)
        true = {name: series.get(SERIES.get(name, name)) for name in NOISE}
        turning = series["yaw_rate"] / np.maximum(
            series["speed"], min(series["speed"].max() / 9, 1)
        )
        true["sideslip"] = series["sideslip"] + position * turning
        part = {"time": clock + times}
        for name, values in true.items():
            if values is not None:
                part[name] = np.interp(times - dict(delays).get(name, 0), series["time"], values)
                part[name] += rng.normal(dict(offsets).get(name, 0), noises[name], len(times))
        parts.append(pd.DataFrame(part))
        clock += np.ceil(times[-1]) + 5
    units = {"time": "s", "speed": "m/s", "yaw_rate": "rad/s", "ax": "m/s^2", "ay": "m/s^2"}
    units |= {"steer": "rad", "sideslip": "rad"}
    log = pd.concat(parts, ignore_index=True)
    return log.rename(columns=lambda name: f"{name} [{units.get(name, 'rad/s')}]")


CAR = {
    "based_on": "formula-student",
    "body": {"lift_area": 0, "yaw_inertia": 150, "roll_per_g": 0},
    "steering": {"ackermann": 1},
    "wheels": {"camber": 0, "relaxation_length": 0.25},
}
FRONT = tyre(645, peak=1.3, stiffness=21, traction=1.35, slip_stiffness=27)
REAR = tyre(728, peak=1.38, stiffness=26, traction=1.35, slip_stiffness=27)
STEERING_RATIO = 5.0


def main():
    runs = drive(CAR, FRONT, REAR, manoeuvres(1.55, 1.3))
    faults = {
        "offsets": {"steer": np.radians(0.3), "yaw_rate": np.radians(-0.5), "ay": 0.2},
        "delays": {"steer": -0.03, "speed": 0.06},
    }
    log = logged(runs, np.random.default_rng(0), rate=50, **faults)
    shown = {
        "Time [s]": log["time [s]"].round(2),
        "Speed [km/h]": (3.6 * log["speed [m/s]"]).round(1),
        "Steering wheel [deg]": np.degrees(STEERING_RATIO * log["steer [rad]"]).round(1),
        "Yaw rate [deg/s]": np.degrees(log["yaw_rate [rad/s]"]).round(1),
        **{f"{axis} [g]": (log[f"{axis} [m/s^2]"] / GRAVITY).round(2) for axis in ("ax", "ay")},
        **{
            f"Wheel speed {wheel.upper()} [rpm]": np.rint(
                log[f"wheel_speed_{wheel} [rad/s]"] * 30 / np.pi
            ).astype(int)
            for wheel in WHEELS
        },
    }
    table = pd.DataFrame(shown)
    table.loc[[400, 2100], "Steering wheel [deg]"] = 327.6  # Glitches.
    table.to_csv(HERE / "track_log.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
