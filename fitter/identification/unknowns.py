"""What a log may show, what vehicles are usually like, and what is taken as given.

The solver works on one number for each free quantity: how many prior spreads it lies from its
usual value, on a scale that keeps it within its limits. So none can end on a bound of its own.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import unknown
from fitter.fitting.solve.problem import Unknowns
from fitter.identification.recurrence import AXLES
from fitter.options import positive, quantity
from fitter.symbolic.tracing import Value
from fitter.vehicle.description.vehicle import Vehicle

FURTHEST = 12.0
"""Prior spreads. A quantity that goes so far is no vehicle's, and the log is misread."""
TORQUE_SHARE, BRAKE_SHARE = "driveline.front_torque_share", "front_brake_share"
DRIFTS = ("grip_drift", "balance_drift", "stiffness_drift")
"""The shares that both axles' grip gains during a log, the rear's beyond the front's, and the
stiffness. The sets are as at its end."""
COMMAND_MAP = ("command_gain", "command_skew", "command_bend")
"""See `steering.command_angle`."""

_LEAST_AY_SCALE = 0.95  # A body leans out of a turn. If ay falls further short, the road is banked.
_IMAGINARY = 1e-20  # A complex step this small gives a derivative to every digit.


class Quantity(NamedTuple):
    """With one limit its spread is of a logarithm, and with two of the logarithm of the odds."""

    key: str
    """Its setting in a vehicle's file, or an axle and a tyre's coefficient."""
    usual: float
    spread: float
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    subtle: bool = False
    """True where it refines a fair solution, but would lead a first guess astray."""
    least_doubt: float = 0.0
    """The share of its spread that no log takes away, since the step's own error is as large."""

    @property
    def is_confined(self) -> bool:
        """Whether it has two limits. Such shapes and shares get a prior that never lets go."""
        return math.isfinite(self.high - self.low)

    def _stretched(self, value: float) -> float:
        if math.isinf(self.low) and math.isinf(self.high):
            return value
        above = math.log(value - self.low) if math.isfinite(self.low) else 0.0
        return above - (math.log(self.high - value) if math.isfinite(self.high) else 0.0)

    def spreads(self, value: float) -> float:
        """Return how far a value lies from the usual one."""
        return (self._stretched(value) - self._stretched(self.usual)) / self.spread

    def value(self, spreads: Value) -> Value:
        stretched = self._stretched(self.usual) + self.spread * spreads
        if math.isinf(self.high):
            return stretched if math.isinf(self.low) else self.low + np.exp(stretched)
        if math.isinf(self.low):
            return self.high - np.exp(-stretched)
        return self.low + (self.high - self.low) / (1 + np.exp(-stretched))


class Tie(NamedTuple):
    """A prior on how far the rear's quantity lies above the front's, on their stretched scale."""

    name: str
    usual: float
    spread: float


def brake_share(vehicle: Vehicle) -> float:
    torques = [wheel.brake_torque for wheel in vehicle.wheels]
    return sum(torques[:2]) / (sum(torques) or 1.0)


def of_body(vehicle: Vehicle) -> list[Quantity]:
    """Return what both straight running and cornering show."""
    body = vehicle.body
    # Most vehicles have next to no downforce, and the prior's long side lets in those with wings.
    length, wings, drag = body.wheelbase, vehicle.scale.area(0.6, 1.5), vehicle.scale.area(0.7, 2.0)
    return [
        Quantity("body.centre_height", 0.2 * length, 0.35, 0.0, 0.7 * length, "m", subtle=True),
        Quantity("body.lift_area", 0.0, 0.45, -3 * wings, 12 * wings, unit="m^2", subtle=True),
        Quantity("body.front_lift_share", body.front_share, 0.35, 0.0, 1.0, subtle=True),
        Quantity("body.drag_area", drag, 0.5, 0.0, unit="m^2"),
        Quantity(TORQUE_SHARE, 0.45, 2.0, 0.0, 1.0),
        Quantity(BRAKE_SHARE, min(body.front_share + 0.17, 0.9), 0.5, 0.0, 1.0),
    ]


def of_cornering(vehicle: Vehicle, relaxation: float | None) -> list[Quantity]:
    body = vehicle.body
    inertia = body.mass * math.prod(body.axles)
    length = min(relaxation or 0.15 * body.wheelbase, body.wheelbase)
    return [
        Quantity("body.yaw_inertia", inertia, 0.33, 0.0, 4 * inertia, "kg*m^2", least_doubt=0.1),
        Quantity(
            "body.track", 0.6 * body.wheelbase, 0.25, 0.0, 1.4 * body.wheelbase, "m", subtle=True
        ),
        Quantity("body.front_roll_share", body.front_share, 0.5, 0.0, 1.0, subtle=True),
        *(
            Quantity(f"wheels.{axle}.relaxation_length", length, 0.7, 0.0, 20.0, "m")
            for axle in AXLES
        ),
        Quantity("grip_drift", 0.0, 0.15, -0.5, 0.5, subtle=True),
        Quantity("balance_drift", 0.0, 0.1, -0.5, 0.5, subtle=True),
        Quantity("stiffness_drift", 0.0, 0.45, -0.5, 0.5, subtle=True),
    ]


def grip_drift(values: Mapping[str, Value], axle: str) -> Value:
    """Return the share that an axle's grip gains during a log."""
    side = AXLES.index(axle) - 0.5
    return values.get("grip_drift", 0.0) + side * values.get("balance_drift", 0.0)


def of_sensors(vehicle: Vehicle, has_sideslip: bool, from_pose: Collection[str]) -> list[Quantity]:
    """Return those of the yaw rate, the sideslip and the speed.

    A pose's rates have no offsets, and share a clock. Its marker is stuck on wherever there is
    room, though, and less squarely than a sensor is mounted.
    """
    length, found = vehicle.body.wheelbase, []
    by_marker, by_gyro = "lateral_velocity" in from_pose, "yaw_rate" not in from_pose
    if by_gyro:
        found.append(Quantity("sensors.yaw_rate_offset", 0.0, 0.015, unit="rad/s"))
    if "speed" in from_pose:
        found.append(Quantity("sensors.speed_position", 0.0, 0.05 * length, unit="m"))
    if not has_sideslip:
        return found
    angle, position = (0.05, 0.3) if by_marker else (0.015, 0.08)
    found.append(Quantity("sensors.sideslip_offset", 0.0, angle, unit="rad"))
    if not by_marker:
        drift = 0.1 * vehicle.scale.factor
        found.append(Quantity("sensors.lateral_velocity_offset", 0.0, drift, unit="m/s"))
    if by_gyro or not by_marker:
        found.append(Quantity("sensors.sideslip_delay", 0.0, 0.05, unit="s"))
    return [*found, Quantity("sensors.sideslip_position", 0.0, position * length, unit="m")]


def of_ay(vehicle: Vehicle) -> list[Quantity]:
    return [
        Quantity("sensors.ay_offset", 0.0, 0.3, unit="m/s^2"),
        Quantity("sensors.ay_delay", 0.0, 0.05, unit="s"),
        Quantity("sensors.ay_position", 0.0, 0.08 * vehicle.body.wheelbase, unit="m"),
        Quantity("sensors.ay_scale", 1.0 + vehicle.body.roll_per_g, 0.5, _LEAST_AY_SCALE),
    ]


WHEEL_TIES = Tie("wheels.{}.relaxation_length", 0.0, 0.5), Tie("wheels.{}.inertia", 0.0, 0.2)


def of_wheels(vehicle: Vehicle, radii: Sequence[Quantity], has_ax: bool) -> list[Quantity]:
    """A wheel that is not driven shows its inertia, in the slip that it takes to spin it up."""
    inertias = (
        (axle, wheel.inertia * (radius.usual / wheel.radius) ** 2)
        for axle, wheel, radius in zip(AXLES, vehicle.wheels[::2], radii, strict=True)
    )
    return [
        *(Quantity(f"wheels.{axle}.inertia", x, 0.5, 0.0, unit="kg*m^2") for axle, x in inertias),
        Quantity("sensors.speed_delay", 0.0, 0.05, unit="s"),
        *[Quantity("sensors.ax_delay", 0.0, 0.05, unit="s")] * has_ax,
    ]


def setting_of(vehicle: Vehicle, key: str) -> Any:
    """Return what a vehicle has for a quantity."""
    if key == TORQUE_SHARE:
        return sum(vehicle.driveline.torque_shares[:2])
    if key == BRAKE_SHARE:
        return brake_share(vehicle)
    part, *within, name = key.split(".")
    owner = vehicle.wheels[2 * AXLES.index(within[0])] if within else getattr(vehicle, part)
    return getattr(owner, name)


def is_stated(settings: Mapping[str, Any], key: str) -> bool:
    """Tell whether a vehicle's file settles a quantity. None settles a radius finely enough."""
    if key == TORQUE_SHARE:
        return "drive" in settings.get("driveline", {})
    if key in (*DRIFTS, *COMMAND_MAP):
        return False
    part, *within, name = ("wheels", "brake_torque") if key == BRAKE_SHARE else key.split(".")
    table = settings.get(part, {})
    inner = (
        x
        for place, x in table.items()
        if isinstance(x, Mapping) and place.startswith(tuple(within or AXLES))
    )
    return name != "radius" and any(name in x for x in (table, *inner))


def matching(name: str, keys: Collection[str]) -> list[str]:
    """Return the keys that a user's name stands for. It may leave out a table or the axle."""
    words = set(name.lower().split("."))
    last = name.lower().rpartition(".")[2]
    found = [k for k in keys if words <= {*k.lower().split(".")} and k.lower().endswith(last)]
    if not found:
        raise unknown("quantity of this log", name, dict.fromkeys(k.split(".")[-1] for k in keys))
    return found


def fixed_values(fix: Mapping[str, Any], quantities: Sequence[Quantity]) -> dict[str, float]:
    """Return the user's values by key, checked and in SI units."""
    by_key, fixed = {one.key: one for one in quantities}, {}
    for name, given in fix.items():
        for key in matching(name, by_key):
            one = by_key[key]
            of_tyre = key.partition(".")[0] in AXLES  # The vehicle checks its own settings.
            fixed[key] = (positive if of_tyre and one.low >= 0 else quantity)(one.unit)(given, name)
    return fixed


class Parametrisation:
    """The free quantities, in the solver's order, and the values of those held."""

    def __init__(
        self, quantities: Sequence[Quantity], held: Mapping[str, float], ties: Sequence[Tie]
    ) -> None:
        self.free, self.held = [one for one in quantities if one.key not in held], dict(held)
        self.places = {one.key: place for place, one in enumerate(self.free)}
        count = len(self.free)
        far = np.full(count, FURTHEST)
        confined = np.array([one.is_confined for one in self.free], dtype=bool)
        self.unknowns = Unknowns(np.full(count, True), -far, far, np.zeros(count), 1.0 - confined)
        self._rows = np.vstack([np.zeros((len(ties), count + 1)), np.eye(count + 1)[:-1][confined]])
        for row, tie in zip(self._rows, ties, strict=False):
            keys = [tie.name.format(axle) for axle in AXLES]
            if all(key in self.places for key in keys):
                for sign, key in zip((-1, 1), keys, strict=True):
                    row[self.places[key]] = sign * self.free[self.places[key]].spread / tie.spread
                row[-1] = -tie.usual / tie.spread

    def values(self, x: Any) -> dict[str, Value]:
        """Return every quantity by its key. `x` may have a further axis."""
        return self.held | {one.key: one.value(at) for one, at in zip(self.free, x, strict=True)}

    def vector(self, values: Mapping[str, float]) -> Array:
        """Return the solver's numbers for some values, and the usual ones of the rest."""
        return np.array([one.spreads(values.get(one.key, one.usual)) for one in self.free])

    def varied(self, x: Array) -> dict[str, Value]:
        """Return `values`, each as complex numbers from which `slopes` reads the derivatives."""
        return self.values(x[:, None] + 1j * _IMAGINARY * np.eye(len(x)))

    def slopes(self, results: Sequence[Value]) -> Array:
        """Return the derivatives of what was computed from `varied`, a line for each."""
        slopes = np.zeros((len(results), len(self.free)))
        for line, result in zip(slopes, results, strict=True):
            line[:] = np.imag(result) / _IMAGINARY
        return slopes

    def normal_priors(self, x: Array, gram: Array) -> float:
        """The term of the normal priors: of what is confined, and that the axles are alike."""
        rows = self._rows.copy()
        rows[:, -1] += rows[:, :-1] @ x
        gram += rows.T @ rows
        return 0.0
