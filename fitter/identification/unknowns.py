"""The unknowns of a vehicle and its sensors, their priors, and the solver's view of them.

The solver works on one number for each free quantity: its standard score under its prior, on a
scale that keeps it within its limits. So none can end on a bound of its own.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.fitting.solve.problem import Unknowns
from fitter.identification import keys
from fitter.identification.keys import Key, Part, Values, sensor
from fitter.identification.wheels import Axle
from fitter.options import positive, quantity
from fitter.symbolic.tracing import Value
from fitter.vehicle.description.vehicle import Vehicle

FURTHEST = 12.0
"""A standard score. A quantity that goes so far is no vehicle's, and the log is misread."""

_LEAST_AY_SCALE = 0.95  # A body rolls out of a turn. If ay falls further short, the road is banked.
_IMAGINARY = 1e-20  # A complex step this small gives a derivative to every digit.


class Quantity(NamedTuple):
    """An unknown and its prior.

    The prior is on the value itself if it has no limits, on its logarithm if it has one, and on
    its logit if it has two.
    """

    key: Key
    centre: float
    """The usual value, in `unit`."""
    spread: float
    """The prior's standard deviation, on that scale."""
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    secondary: bool = False
    """True where it refines a fair solution, but would lead a first guess astray."""
    least_spread: float = 0.0
    """The share of its spread that no log takes away, since the step's own error is as large."""

    @property
    def has_two_limits(self) -> bool:
        """Such shapes and shares get a normal prior. The others' has heavy tails."""
        return math.isfinite(self.high - self.low)

    def of(self, axle: Axle) -> "Quantity":
        return self._replace(key=self.key.of(axle))

    def _unbounded(self, value: float) -> float:
        if math.isinf(self.low) and math.isinf(self.high):
            return value
        above = math.log(value - self.low) if math.isfinite(self.low) else 0.0
        return above - (math.log(self.high - value) if math.isfinite(self.high) else 0.0)

    def score(self, value: float) -> float:
        """Return how many spreads a value lies above the centre."""
        return (self._unbounded(value) - self._unbounded(self.centre)) / self.spread

    def value(self, score: Value) -> Value:
        unbounded = self._unbounded(self.centre) + self.spread * score
        if math.isinf(self.high):
            return unbounded if math.isinf(self.low) else self.low + np.exp(unbounded)
        if math.isinf(self.low):
            return self.high - np.exp(-unbounded)
        return self.low + (self.high - self.low) / (1 + np.exp(-unbounded))


class AxleDifference(NamedTuple):
    """A prior on how far the rear's quantity lies above the front's, on their own priors' scale."""

    key: Key
    """With no axle."""
    centre: float
    spread: float


WHEEL_DIFFERENCES = (
    AxleDifference(keys.RELAXATION_LENGTH, 0.0, 0.5),
    AxleDifference(keys.WHEEL_INERTIA, 0.0, 0.2),
)


def of_body(vehicle: Vehicle) -> list[Quantity]:
    """Return what both straight running and cornering show."""
    body = vehicle.body
    # Most vehicles have next to no downforce, and the prior's long side lets in those with wings.
    length, wings, drag = body.wheelbase, vehicle.scale.area(0.6, 1.5), vehicle.scale.area(0.7, 2.0)
    return [
        Quantity(keys.CENTRE_HEIGHT, 0.2 * length, 0.35, 0.0, 0.7 * length, "m", secondary=True),
        Quantity(keys.LIFT_AREA, 0.0, 0.45, -3 * wings, 12 * wings, "m^2", secondary=True),
        Quantity(keys.LIFT_SHARE, body.front_share, 0.35, 0.0, 1.0, secondary=True),
        Quantity(keys.DRAG_AREA, drag, 0.5, 0.0, unit="m^2"),
        Quantity(keys.TORQUE_SHARE, 0.45, 2.0, 0.0, 1.0),
        Quantity(keys.BRAKE_SHARE, min(body.front_share + 0.17, 0.9), 0.5, 0.0, 1.0),
    ]


def of_cornering(vehicle: Vehicle, relaxation: float | None) -> list[Quantity]:
    """`relaxation` [m] is the relaxation length of the set to start from, if it has one."""
    body, length = vehicle.body, vehicle.body.wheelbase
    inertia = body.mass * math.prod(body.axles)
    relaxation = min(relaxation or 0.15 * length, length)
    return [
        Quantity(keys.YAW_INERTIA, inertia, 0.33, 0.0, 4 * inertia, "kg*m^2", least_spread=0.1),
        Quantity(keys.TRACK, 0.6 * length, 0.25, 0.0, 1.4 * length, "m", secondary=True),
        Quantity(keys.ROLL_SHARE, body.front_share, 0.5, 0.0, 1.0, secondary=True),
        *map(Quantity(keys.RELAXATION_LENGTH, relaxation, 0.7, 0.0, 20.0, "m").of, Axle),
        Quantity(keys.GRIP_DRIFT, 0.0, 0.15, -0.5, 0.5, secondary=True),
        Quantity(keys.BALANCE_DRIFT, 0.0, 0.1, -0.5, 0.5, secondary=True),
        Quantity(keys.STIFFNESS_DRIFT, 0.0, 0.45, -0.5, 0.5, secondary=True),
    ]


def grip_drift(values: Values, axle: Axle) -> Value:
    """Return the share that an axle's grip gains during a log."""
    balance = axle.pick(-0.5, 0.5) * values.get(keys.BALANCE_DRIFT, 0.0)
    return values.get(keys.GRIP_DRIFT, 0.0) + balance


def of_sensors(vehicle: Vehicle, has_sideslip: bool, from_pose: Collection[str]) -> list[Quantity]:
    """Return those of the yaw rate, the sideslip and the speed.

    A pose's rates have no offsets, and share a clock. Its marker is stuck on wherever there is
    room, though, and less squarely than a sensor is mounted.
    """
    length, found = vehicle.body.wheelbase, []
    by_marker, by_gyro = "lateral_velocity" in from_pose, "yaw_rate" not in from_pose
    if by_gyro:
        found.append(Quantity(sensor("yaw_rate_offset"), 0.0, 0.015, unit="rad/s"))
    if "speed" in from_pose:
        found.append(Quantity(sensor("speed_position"), 0.0, 0.05 * length, unit="m"))
    if not has_sideslip:
        return found
    angle, position = (0.05, 0.3) if by_marker else (0.015, 0.08)
    found.append(Quantity(sensor("sideslip_offset"), 0.0, angle, unit="rad"))
    if not by_marker:
        drift = 0.1 * vehicle.scale.factor
        found.append(Quantity(sensor("lateral_velocity_offset"), 0.0, drift, unit="m/s"))
    if by_gyro or not by_marker:
        found.append(Quantity(sensor("sideslip_delay"), 0.0, 0.05, unit="s"))
    return [*found, Quantity(sensor("sideslip_position"), 0.0, position * length, unit="m")]


def of_ay(vehicle: Vehicle) -> list[Quantity]:
    return [
        Quantity(sensor("ay_offset"), 0.0, 0.3, unit="m/s^2"),
        Quantity(sensor("ay_delay"), 0.0, 0.05, unit="s"),
        Quantity(sensor("ay_position"), 0.0, 0.08 * vehicle.body.wheelbase, unit="m"),
        Quantity(keys.AY_SCALE, 1.0 + vehicle.body.roll_per_g, 0.5, _LEAST_AY_SCALE),
    ]


def of_wheels(vehicle: Vehicle, radii: Mapping[Axle, Quantity], has_ax: bool) -> list[Quantity]:
    """A wheel that is not driven shows its inertia, in the slip that it takes to spin it up."""
    found = list(radii.values())
    for axle, radius in radii.items():
        wheel = vehicle.wheels[axle.left]
        inertia = wheel.inertia * (radius.centre / wheel.radius) ** 2
        found.append(Quantity(keys.WHEEL_INERTIA.of(axle), inertia, 0.5, 0.0, unit="kg*m^2"))
    found.append(Quantity(sensor("speed_delay"), 0.0, 0.05, unit="s"))
    if has_ax:
        found.append(Quantity(sensor("ax_delay"), 0.0, 0.05, unit="s"))
    return found


def fixed_values(fix: Mapping[str, str], quantities: Sequence[Quantity]) -> dict[Key, float]:
    """Return the user's values by key, checked and in SI units."""
    by_key, fixed = {one.key: one for one in quantities}, {}
    for name, given in fix.items():
        for key in keys.matching(name, by_key):
            one = by_key[key]
            # The vehicle checks its own settings.
            kind = positive if key.part is Part.TYRE and one.low >= 0 else quantity
            fixed[key] = kind(one.unit)(given, name)
    return fixed


class Parametrisation:
    """The free quantities, in the order of the solver's vector `x`, and the values of the rest."""

    def __init__(
        self,
        quantities: Sequence[Quantity],
        held: Mapping[Key, float],
        differences: Sequence[AxleDifference],
    ) -> None:
        self.free, self.held = [one for one in quantities if one.key not in held], dict(held)
        self.places = {one.key: place for place, one in enumerate(self.free)}
        count = len(self.free)
        far = np.full(count, FURTHEST)
        is_normal = np.array([one.has_two_limits for one in self.free], dtype=bool)
        self.unknowns = Unknowns(np.full(count, True), -far, far, np.zeros(count), 1.0 - is_normal)
        linked = [self._difference(one) for one in differences]
        self._prior_rows = np.vstack([*linked, np.eye(count, count + 1)[is_normal]])

    def _difference(self, prior: AxleDifference) -> Array:
        """Return its residual's derivatives by `x`, and then that residual at x = 0."""
        row = np.zeros(len(self.free) + 1)
        if all(prior.key.of(axle) in self.places for axle in Axle):
            for axle in Axle:
                place = self.places[prior.key.of(axle)]
                row[place] = axle.pick(-1, 1) * self.free[place].spread / prior.spread
            row[-1] = -prior.centre / prior.spread
        return row

    def values(self, x: Value) -> dict[Key, Value]:
        """Return every quantity by its key. `x` may have a further axis."""
        return self.held | {one.key: one.value(at) for one, at in zip(self.free, x, strict=True)}

    def vector(self, values: Mapping[Key, float]) -> Array:
        """Return `x` for some values, with the rest at their priors' centres."""
        return np.array([one.score(values.get(one.key, one.centre)) for one in self.free])

    def perturbed(self, x: Array) -> dict[Key, Value]:
        """Return `values` with a complex step in each direction, from which `jacobian` reads."""
        return self.values(x[:, None] + 1j * _IMAGINARY * np.eye(len(x)))

    def jacobian(self, results: Sequence[Value]) -> Array:
        """Return the derivatives by `x` of what was computed from `perturbed`, a line for each."""
        jacobian = np.zeros((len(results), len(self.free)))
        for line, result in zip(jacobian, results, strict=True):
            line[:] = np.imag(result) / _IMAGINARY
        return jacobian

    def normal_priors(self, x: Array, gram: Array) -> float:
        """The problem's term for quantities with two limits, and for the axles' differences."""
        rows = self._prior_rows.copy()
        rows[:, -1] += rows[:, :-1] @ x
        gram += rows.T @ rows
        return 0.0


def unperturbed(result: Value) -> float:
    """Return the value of something that was computed from `Parametrisation.perturbed`."""
    return float(result.flat[0].real if isinstance(result, np.ndarray) else result)
