"""The vehicle on which a set is tried when the user names none."""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.assembly import body_parameters
from fitter.vehicle.description.catalogue import find
from fitter.vehicle.description.manoeuvre import Manoeuvre
from fitter.vehicle.description.vehicle import Vehicle, read_vehicle
from fitter.vehicle.dynamics.body import axle_loads, roll_transfer
from fitter.vehicle.grip import grip
from fitter.vehicle.mounting import covered_loads

_WEIGHTS = 25  # Tried across the measured loads.
_MOST_OUTSIDE = 0.15  # Of the weight. An inner wheel at the limit is lighter than any rig's load.


def default_vehicle(tyre: Tyre) -> Vehicle:
    """Return a generic car, upright and scaled so that its wheels keep to the set's loads.

    That is asked at rest, and at the limit of a stop and of a turn. `sedan` at the nominal load
    is preferred, and also serves where no car keeps to them.
    """
    sedan = _upright("sedan")
    nominal = tyre.nominal_load
    low, high = tyre.ranges.get("Fz", (nominal, nominal))
    lightest, heaviest = covered_loads(tyre)
    means = sorted([nominal, *np.linspace(low, high, _WEIGHTS)], key=lambda x: abs(x - nominal))
    for car in (sedan, _low_car(sedan)) if low < high else ():
        shares = _limit_loads(car, tyre)
        for mean in means:
            loads = mean * shares
            outside = (loads < lightest) | (loads > heaviest)
            if np.all((loads * outside).sum(axis=1) <= _MOST_OUTSIDE * loads.sum(axis=1)):
                return car.scaled_to(float(mean))
    return sedan.scaled_to(nominal)


def _upright(name: str) -> Vehicle:
    car = read_vehicle(find("vehicle", name, paths=False).settings)
    return car.with_wheels(camber=0.0, roll_camber=0.0)


def _low_car(sedan: Vehicle) -> Vehicle:
    """Return a car whose wheel loads vary less than the sedan's.

    It has a racing car's chassis but the sedan's resistance for its mass, and no wings: their
    downforce and drag would make any tyre seem to have more grip than it has.
    """
    car = _upright("formula-student")
    drag_area = sedan.body.drag_area * car.body.mass / sedan.body.mass
    car = car.with_wheels(rolling_resistance=sedan.wheels[0].rolling_resistance)
    body = replace(car.body, lift_area=0.0, drag_area=drag_area)
    return replace(car, name="a generic low car without downforce", body=body)


def _limit_loads(car: Vehicle, tyre: Tyre) -> Array:
    """Return the wheels' loads over their mean at rest: standing, braking and cornering."""
    body, weight = body_parameters(car, Manoeuvre.air_density), car.body.mass * GRAVITY
    sides = car.body.left_share, 1 - car.body.left_share

    def loads(fx: float, fy: float) -> Array:
        straight = np.outer(axle_loads(body, weight, 0.0, fx), sides).ravel()
        return straight + np.outer(roll_transfer(body, straight.tolist(), fy), [-1, 1]).ravel()

    def limit(force: str) -> float:
        return grip(tyre, tyre.nominal_load, force=force).peak * weight

    cases = [np.array(car.static_loads)]
    cases += [loads(-limit("Fx"), 0.0)] if "Fx" in tyre.outputs else []
    cases += [loads(0.0, limit("Fy"))] if "Fy" in tyre.outputs else []
    return np.array(cases) / (weight / 4)
