"""Logs with a known answer: from CommonRoad's multi-body model, and from random cars."""

import numpy as np
from scipy.integrate import odeint
from vehiclemodels.init_mb import init_mb
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb
from vehiclemodels.vehicle_parameters import setup_vehicle_parameters

from sample_data import make_log
from sample_data.make_log import GRAVITY, SLIDING

AXLES = ("front", "rear")
_LINEAR_UP_TO = 0.4  # Friction: an axle's stiffness is the slope of its curve up to here.
_REACHED = 0.98  # Of its true peak: what an axle must give, for the log to have reached it.
_LEVELLED = 0.75  # Of the furthest slip. A curve that gives that much by here has levelled off.
# Places in their state vector. An axle has its unsprung mass's roll, lateral velocity and height.
_STEER, _VX, _YAW_RATE, _VY = 2, 3, 5, 10
_FRONT_ROLL, _FRONT_VY, _FRONT_Z, _REAR_ROLL, _REAR_VY, _REAR_Z = 13, 15, 16, 18, 20, 21


def faults(rng, wheelbase):
    """Return the offsets, delays and position of a logger's sensors."""
    sizes = {"steer": 0.005, "yaw_rate": 0.008, "sideslip": 0.008, "ay": 0.2, "ax": 0.15}
    late = ("steer", "sideslip", "ay", "ax", "speed")
    return {
        "offsets": {name: rng.normal(0, size) for name, size in sizes.items()},
        "delays": {name: rng.uniform(-0.03, 0.06) for name in late},
        "position": rng.uniform(-0.1, 0.1) * wheelbase,
    }


def multi_body(p, speed, times, steer):
    """Return the time series of one of their vehicles, until it slides or lifts a wheel.

    Their tyres pull on the road under a negative load, so it is no vehicle after that.
    """
    turning = np.gradient(steer, times)

    def rates(x, t):
        inputs = [np.interp(t, times, turning), np.clip(speed - x[_VX], -1, 1)]
        return vehicle_dynamics_mb(list(x), inputs, p)

    def loads(x):
        """Return each axle's load, and the load that has moved across it."""
        for z, roll, track in (
            (x[_FRONT_Z], x[_FRONT_ROLL], p.T_f),
            (x[_REAR_Z], x[_REAR_ROLL], p.T_r),
        ):
            yield 2 * p.K_zt * (z + p.R_w * (np.cos(roll) - 1)), p.K_zt * track * np.sin(roll)

    states = [init_mb([0, 0, 0, speed, 0, 0, 0], p)]
    for first in range(0, len(times) - 1, 10):
        x = states[-1]
        if abs(x[_VY]) > SLIDING * x[_VX] or any(abs(moved) > load for load, moved in loads(x)):
            break
        states += list(odeint(rates, x, times[first : first + 11], rtol=1e-5, atol=1e-5)[1:])
    x, reached = np.array(states).T, times[: len(states)]
    dx = np.array([rates(state, t) for state, t in zip(states, reached, strict=True)]).T
    centripetal = x[_YAW_RATE] * x[_VX]
    ay = dx[_VY] + centripetal
    series = {"time": reached, "speed": x[_VX], "steer": x[_STEER], "yaw_rate": x[_YAW_RATE]}
    series |= {"sideslip": np.arctan2(x[_VY], x[_VX]), "lateral_acceleration": ay}
    series["acceleration"] = dx[_VX] - x[_YAW_RATE] * x[_VY]
    # Each axle's force per unit load and its slip angle, as the body sees them.
    whole = p.m_s * ay + p.m_uf * (dx[_FRONT_VY] + centripetal)
    whole += p.m_ur * (dx[_REAR_VY] + centripetal)
    for axle, (load, _), arm, other in zip(AXLES, loads(x), (p.a, -p.b), (p.b, -p.a), strict=True):
        angle = x[_STEER] * (axle == "front")
        force = (whole * other + p.I_z * dx[_YAW_RATE]) / (arm + other) / np.cos(angle)
        series[f"{axle}_friction"] = force / load
        series[f"{axle}_slip"] = angle - np.arctan2(x[_VY] + arm * x[_YAW_RATE], x[_VX])
    return series


def gentle_slope(slip, friction, grip):
    """Return the slope of a line from the origin through the first part of a rising curve."""
    gentle = np.maximum.accumulate(friction) < _LINEAR_UP_TO * grip
    return friction[gentle] @ slip[gentle] / (slip[gentle] @ slip[gentle])


def multi_body_car(number, grip, speeds=(12.0, 17.0, 25.0)):
    """Return one of their vehicles, some runs to its limit, and each axle's stiffness and peak.

    `grip` multiplies their tyre's friction. Both figures are read off the axles' own curves, and
    a peak only where the curve levels off.
    """
    p, times = setup_vehicle_parameters(number), np.arange(0, 31, 0.01)
    p.tire.p_dx1, p.tire.p_dy1 = grip * p.tire.p_dx1, grip * p.tire.p_dy1
    wheelbase, runs, truth = p.a + p.b, [], {}
    for index, speed in enumerate(speeds):
        most = (-1) ** index * 0.95 * grip * wheelbase * GRAVITY / speed**2
        runs.append(multi_body(p, speed, times, make_log.steering(times, most)))
    ramp = multi_body(p, 20.0, times[:1500], times[:1500] * 0.002)
    for axle in AXLES:
        slip, friction = ramp[f"{axle}_slip"], ramp[f"{axle}_friction"]
        truth[axle] = {"cornering_stiffness": gentle_slope(slip, friction, grip)}
        slip, friction = (
            np.abs(np.concatenate([run[f"{axle}_{name}"] for run in runs]))
            for name in ("slip", "friction")
        )
        peak = max(np.quantile(np.abs(run[f"{axle}_friction"]), 0.995) for run in runs)
        if slip[friction > _REACHED * peak].min() < _LEVELLED * slip.max():
            truth[axle]["lateral_friction"] = peak
    weight = p.m_s * p.b / wheelbase + p.m_uf
    return {"body": {"mass": p.m, "wheelbase": wheelbase, "front_share": weight / p.m}}, runs, truth


def random_car(rng, softest=11, load_sensitivity=0.0):
    """Return a car, its runs to the limit, and each axle's stiffnesses and the peaks reached.

    Its tyres lose the share `load_sensitivity` of their lateral grip when their load doubles.
    """
    wheelbase = rng.uniform(1.6, 3.1)
    mass, share = rng.uniform(130, 220) * wheelbase**2, rng.uniform(0.42, 0.6)
    body = {"mass": mass, "wheelbase": wheelbase, "front_share": share}
    body |= {
        "centre_height": rng.uniform(0.14, 0.21) * wheelbase,
        "track": rng.uniform(0.54, 0.66) * wheelbase,
        "yaw_inertia": rng.uniform(0.75, 1.2) * mass * wheelbase**2 * share * (1 - share),
        "front_roll_share": rng.uniform(0.45, 0.65),
        "drag_area": rng.uniform(0.5, 1.0),
        "lift_area": rng.choice([0.0, rng.uniform(0, 1.5)]),
    }
    grip, stiffness, traction = rng.uniform(0.6, 1.2), rng.uniform(softest, 24), rng.uniform(14, 30)
    truth, tyres = {}, []
    along = {"PCX1": rng.uniform(1.4, 1.8), "PEX1": rng.uniform(-0.3, 0.6)}
    along |= {name: rng.uniform(7, 14) for name in ("RBX1", "RBX2", "RBY1", "RBY2")}
    for axle, load in zip(AXLES, (share, 1 - share), strict=True):
        rear = axle == "rear"
        own = truth[axle] = {
            "cornering_stiffness": stiffness * (rng.uniform(1.0, 1.35) if rear else 1),
            "lateral_friction": grip * (rng.uniform(1.0, 1.1) if rear else 1),
            "slip_stiffness": traction * rng.uniform(0.95, 1.05),
            "peak_friction": grip * rng.uniform(1.02, 1.1),
        }
        shape = {"PCY1": rng.uniform(1.25, 1.6), "PEY1": rng.uniform(-1.2, 0.3)}
        tyres.append(
            make_log.tyre(
                load * mass * GRAVITY / 2,
                peak=own["lateral_friction"],
                stiffness=own["cornering_stiffness"],
                traction=own["peak_friction"],
                slip_stiffness=own["slip_stiffness"],
                PKY2=rng.uniform(1.6, 4.0),
                PDY2=-load_sensitivity * own["lateral_friction"],
                **shape | along,
            )
        )
    car = {
        "body": body,
        "wheels": {"relaxation_length": rng.uniform(0.1, 0.6)},
        "driveline": {"drive": str(rng.choice(["front", "rear"]))},
    }
    runs = make_log.drive(car, *tyres, make_log.manoeuvres(wheelbase, grip))
    for axle, tyre in zip(AXLES, tyres, strict=True):
        for peak, name, force, among in (
            ("lateral_friction", "slip_angle", tyre.fy, runs[:2]),
            ("peak_friction", "slip", tyre.fx, runs[2:]),
        ):
            slips = [run[f"{name}_{axle[0]}l"][run["speed"] > 3] for run in among]
            used = np.abs(force(np.concatenate(slips), tyre.nominal_load)) / tyre.nominal_load
            if np.quantile(used, 0.995) < _REACHED * truth[axle][peak]:
                del truth[axle][peak]
        if "lateral_friction" in truth[axle]:
            truth[axle]["lateral_friction"] = axle_peak(tyre, body, axle)
    return car, runs, truth


def axle_peak(tyre, body, axle):
    """Return the most friction of an axle's two tyres, with the load that this friction moves."""
    roll, share = (
        body[name] if axle == "front" else 1 - body[name]
        for name in ("front_roll_share", "front_share")
    )
    slips, load, peak = np.linspace(0, 0.6, 601), tyre.nominal_load, 1.0
    for _ in range(8):
        moved = min(2 * peak * body["centre_height"] * roll / (body["track"] * share), 0.999)
        forces = sum(tyre.fy(slips, load * (1 + side * moved)) for side in (1, -1))
        peak = np.abs(forces).max() / (2 * load)
    return peak


def any_vehicle(rng):
    """Return the three known figures, a log and the truth, of anything from 1:43 to a truck.

    It moves like a random car of its own proportions, in Froude's sense. Its logger does not
    shrink as far: it is no quicker than 250 Hz, and its delays are at least a third of a car's.
    """
    car, runs, truth = random_car(rng, softest=7, load_sensitivity=rng.uniform(0, 0.15))
    wheelbase = np.exp(rng.uniform(np.log(0.062), np.log(5.5)))
    mass = np.exp(rng.uniform(np.log(60), np.log(180))) * wheelbase**2.7
    root = np.sqrt(wheelbase / car["body"]["wheelbase"])
    powers = {"time": 1, "speed": 1, "yaw_rate": -1, "wheel_speed": -1}
    similar = [
        {
            name: values * root ** powers.get(name, powers.get(name[:-3], 0))
            for name, values in run.items()
        }
        for run in runs
    ]
    wrong = faults(rng, wheelbase)
    wrong["delays"] = {name: x * np.clip(root, 1 / 3, 1) for name, x in wrong["delays"].items()}
    noises = make_log.NOISE | {"speed": make_log.NOISE["speed"] * root}
    log = make_log.logged(similar, rng, rate=min(100 / min(root, 1), 250), noises=noises, **wrong)
    body = {"mass": mass, "wheelbase": wheelbase, "front_share": car["body"]["front_share"]}
    return {"body": body}, log, truth
