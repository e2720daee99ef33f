"""The vehicle on which a set is tried when the user names none."""

import numpy as np

from fitter.arrays import Array
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.description.catalogue import find
from fitter.vehicle.description.manoeuvre import Manoeuvre
from fitter.vehicle.description.vehicle import Vehicle, read_vehicle
from fitter.vehicle.grip import grip
from fitter.vehicle.mounting import LOAD_MARGIN

_CANDIDATES = ("sedan", "formula-student")  # The second is lower, so its loads vary less.
_WEIGHTS = 25  # Tried across the measured loads.
_MOST_OUTSIDE = 0.15  # Of the weight. An inner wheel at the limit is lighter than any rig's load.


def default_vehicle(tyre: Tyre, speed: float) -> Vehicle:
    """Return a built-in vehicle, upright and scaled so that its wheels keep to the set's loads.

    That is asked at rest, and at the limit of a stop and of a turn at `speed` [m/s]. `sedan` at
    the nominal load is preferred, and also serves where no vehicle keeps to them.
    """
    cars = [
        read_vehicle(find("vehicle", name, paths=False).settings).with_wheels(
            camber=0.0, roll_camber=0.0
        )
        for name in _CANDIDATES
    ]
    nominal = tyre.nominal_load
    low, high = tyre.ranges.get("Fz", (nominal, nominal))
    means = sorted([nominal, *np.linspace(low, high, _WEIGHTS)], key=lambda x: abs(x - nominal))
    for car in cars if low < high else ():
        shares = _limit_loads(car, tyre, speed)
        for mean in means:
            loads = mean * shares
            outside = (loads < low * (1 - LOAD_MARGIN)) | (loads > high * (1 + LOAD_MARGIN))
            if np.all((loads * outside).sum(axis=1) <= _MOST_OUTSIDE * loads.sum(axis=1)):
                return car.scaled_to(float(mean))
    return cars[0].scaled_to(nominal)


def _limit_loads(car: Vehicle, tyre: Tyre, speed: float) -> Array:
    """Return the wheels' loads over their mean at rest: standing, braking and cornering."""
    body, standing = car.body, np.array(car.static_loads) / (car.body.mass * GRAVITY)
    pressed = 1 + Manoeuvre.air_density / 2 * body.lift_area * speed**2 / (body.mass * GRAVITY)
    along, across = (
        pressed * grip(tyre, tyre.nominal_load, force=force).peak * body.centre_height
        for force in ("Fx", "Fy")
    )
    forwards = along / body.wheelbase / 2 * np.array([1, 1, -1, -1])
    roll = np.repeat([body.front_roll_share, 1 - body.front_roll_share], 2)
    outwards = across / body.track * roll * np.array([-1, 1, -1, 1])
    moved = [forwards] * ("Fx" in tyre.outputs) + [outwards] * ("Fy" in tyre.outputs)
    return 4 * np.maximum([standing, *(pressed * standing + change for change in moved)], 0.0)
