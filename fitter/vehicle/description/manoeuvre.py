"""The description of a run: what the driver does, how the brakes work, and the road."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import Finding
from fitter.options import flag, quantity, refusal, whole
from fitter.results.uncertainty import Uncertainty
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.road import Road
from fitter.vehicle.description.settings import (
    ROLLING_SPEED,
    START_SPEED,
    STEER,
    Reader,
    choice,
    items,
    setting,
    table,
    text,
)
from fitter.vehicle.description.vehicle import Vehicle

REGULATORS = ("none", "open-loop", "abs", "locked")
"""`locked` is no regulator, in an emergency stop."""
LONGEST_RUN = 86_400.0  # s
FIGURES = (
    "step-steer",
    "ramp-steer",
    "constant-radius",
    "sine-with-dwell",
    "lane-change",
    "braking-yaw",
)
"""The sets of figures that a run can ask to have read off it."""

_PEDAL, _TIME = quantity("", 0, 1), quantity("s", 0, LONGEST_RUN)
_RATE, _LENGTH = quantity("1/s", 0.1, 1e4), quantity("m", -1e6, 1e6)
_WIDE_SHARE = 0.08  # Of the radius. A model car needs more room than its own length.
_SINE_POINTS = 201  # Straight lines between them stay within 0.02 % of the sine.


class Trace(NamedTuple):
    """A value over rising times [s], or for a path over distances [m]. It holds its ends."""

    times: Array
    values: Array


class Distance(NamedTuple):
    """The `until` of a run that ends after a distance."""

    metres: float


class Towing(NamedTuple):
    """What a vehicle's log dictates."""

    speed: Trace
    acceleration: Trace
    """What the tyres are asked to give. What they do not, the vehicle is pulled by."""
    bank: Trace | None = None
    grade: Trace | None = None
    """The sines of the road's, along the vehicle's own axes. See `banking`."""


def steady(value: float) -> Trace:
    return Trace(np.zeros(1), np.array([value]))


def _trace(
    value: Reader[float], noun: str, over: Reader[float] = _TIME, across: str = "time"
) -> Reader[Trace]:
    """One value, or pairs of time and value."""

    def pair(given: object, key: str) -> tuple[float, float]:
        if isinstance(given, str) or not isinstance(given, Sequence) or len(given) != 2:
            raise refusal(key, f"a pair [{across}, {noun}]", given)
        return over(given[0], f"The {across} of {key}"), value(given[1], f"The {noun} of {key}")

    def read(given: object, key: str) -> Trace:
        if isinstance(given, Trace):
            return given
        if isinstance(given, str) or not isinstance(given, Sequence):
            return steady(value(given, key))
        times, values = np.array(items(pair, 100_000)(given, key)).T
        if np.any(np.diff(times) <= 0):
            raise DataError(f"The {across}s of {key} must rise.")
        return Trace(times, values)

    return read


def _end(given: object, key: str) -> float | Distance:
    """A speed, or a distance with its unit."""
    try:
        return ROLLING_SPEED(given, key)
    except DataError as error:
        if not isinstance(given, str) or given.rstrip()[-1:].isdigit():
            raise
        try:
            return Distance(quantity("m", 0.01, 1e7)(given, key))
        except DataError:
            raise error from None


@dataclass(frozen=True, kw_only=True)
class Waveform:
    """How a single `steer` angle is played out in time."""

    shape: str = setting(choice("ramp", "sine"))
    start: float = setting(_TIME, 0.0)
    rise: float = setting(quantity("s", 1e-3, LONGEST_RUN), 0.1)
    frequency: float = setting(quantity("Hz", 0.01, 20), 0.7)
    dwell: float = setting(quantity("s", 0, 100), 0.0)
    """The sine is one period long, and pauses at its second peak."""

    @property
    def end(self) -> float:
        """The time [s] at which the steering stops moving."""
        return self.start + (self.rise if self.shape == "ramp" else 1 / self.frequency + self.dwell)

    def trace(self, angle: float) -> Trace:
        if self.shape == "ramp":
            return Trace(np.array([self.start, self.end]), np.array([0.0, angle]))
        turns = np.linspace(0, 1, _SINE_POINTS)
        if self.dwell:
            turns = np.sort([*turns, 0.75])
        paused = np.arange(len(turns)) > 0.75 * (_SINE_POINTS - 1)
        times = self.start + turns / self.frequency + self.dwell * paused
        return Trace(times, angle * np.sin(2 * np.pi * turns))


@dataclass(frozen=True, kw_only=True)
class Brakes:
    regulator: str = setting(choice(*REGULATORS), "abs")
    emergency: bool = setting(flag, False)
    """Raise the vehicle's brake torques, where they could not lock the wheels."""
    front_torque: float | None = setting(quantity("N*m", 0, 1e7), None)
    rear_torque: float | None = setting(quantity("N*m", 0, 1e7), None)
    """At each wheel, in place of the vehicle's."""
    build_up: float = setting(quantity("s", 0, 100), 0.2)
    exponent: float = setting(quantity("", 0.1, 10), 1.0)
    apply_rate: float = setting(_RATE, 10.0)
    release_rate: float = setting(_RATE, 25.0)
    """How fast a regulator can change the torque, in full torques per second."""
    period: float = setting(quantity("s", 1e-4, 0.2), 0.005)
    target_slip: float | str = setting(choice("auto", otherwise=quantity("", 0.005, 0.9)), "auto")
    gain: float = setting(quantity("", 0.01, 2), 0.5)
    cut_out: float = setting(quantity("m/s", 0, 50), 0.25)
    frequency: float = setting(quantity("Hz", 0.1, 100), 5.0)
    depth: float = setting(quantity("", 0, 1), 0.9)
    duty: float = setting(quantity("", 0, 1), 0.5)
    estimate_speed: bool = setting(flag, False)
    """The ABS estimates the vehicle's speed from the wheels, in place of knowing it."""
    valve_delay: float = setting(quantity("s", 0, 0.2), 0.0)
    cycling: bool = setting(flag, False)
    """The valves only apply, hold or release, in place of following a PI law."""
    select_low: bool = setting(flag, False)
    """Both rear wheels get the torque that the one with less grip can take."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Manoeuvre:
    name: str = setting(text, "run")
    speed: float = setting(START_SPEED, 0.0)
    duration: float | None = setting(quantity("s", 1e-3, LONGEST_RUN), None)
    until: float | str | Distance = setting(
        choice("rest", "limit", "duration", otherwise=_end), "duration"
    )
    """`limit` is a spin, or leaving the path."""
    throttle: Trace = setting(_trace(_PEDAL, "travel"), steady(0.0))
    brake: Trace = setting(_trace(_PEDAL, "travel"), steady(0.0))
    hold_speed: bool = setting(flag, False)
    """An ideal torque at the driven wheels keeps the speed, until the brake is pressed."""
    acceleration: float = setting(quantity("m/s^2", -50, 50), 0.0)
    """The rate at which the held speed rises."""
    towing: Towing | None = None
    findings: tuple[Finding, ...] = ()
    """What was made of the log that it follows."""
    steer: Trace = setting(_trace(STEER, "angle"), steady(0.0))
    """The mean angle of the front wheels, positive to the left."""
    waveform: Waveform | None = setting(table(Waveform), None)
    radius: float | None = setting(_LENGTH, None)
    """Of a circle for the driver to follow, positive to the left."""
    path: Trace | None = setting(_trace(_LENGTH, "offset", _LENGTH, "distance"), None)
    """For the driver to follow: offsets to the left, over the distance ahead."""
    hold_steer_from: float = setting(_TIME, math.inf)
    """The time from which that driver keeps the wheel still."""
    yaw_rate: float = setting(quantity("rad/s", -20, 20), 0.0)
    sideslip: float = setting(STEER, 0.0)
    """Both at the start."""
    straight: bool = setting(flag, False)
    """Hold the vehicle straight, as on rails."""
    figures: str | None = setting(choice(*FIGURES), None)
    gear: int | str = setting(choice("auto", "neutral", otherwise=whole(1, 24)), "auto")
    traction_slip: float | None = setting(quantity("", 0.005, 5), None)
    """The driving slip that a launch control holds, by slipping the clutch."""
    step: float = setting(quantity("s", 1e-5, 0.05), 1e-3)
    interval: float | None = setting(quantity("s", 1e-5, 1e3), None)
    """Between the rows of the time series."""
    air_density: float = setting(quantity("kg/m^3", 0, 10), 1.2)
    brakes: Brakes = setting(table(Brakes), Brakes())
    road: Road = setting(table(Road), Road())

    def __post_init__(self) -> None:
        if bool(self.steer.values.any()) + (self.radius is not None) + (self.path is not None) > 1:
            raise DataError("Give only one of steer, radius and path.")
        if self.straight and self.steered:
            raise DataError("A run that is held straight cannot steer.")
        if self.hold_speed and self.throttle.values.any():
            raise DataError("hold_speed takes the place of the throttle. Give only one of them.")
        if self.acceleration and not self.hold_speed:
            raise DataError("acceleration changes a held speed, and so needs hold_speed = true.")

    @property
    def steered(self) -> bool:
        guided = self.radius is not None or self.path is not None
        return bool(guided or self.steer.values.any() or self.yaw_rate or self.sideslip)

    @property
    def steering(self) -> Trace:
        """The steer angle over time."""
        if self.waveform and len(self.steer.values) == 1:
            return self.waveform.trace(float(self.steer.values[0]))
        return self.steer


class Distortion(NamedTuple):
    """Factors on a set's peak forces and slip stiffnesses, to find what a run makes of an error."""

    friction: float = 1.0
    stiffness: float = 1.0
    side_friction: float = 1.0
    side_stiffness: float = 1.0
    wheels: tuple[int, ...] | None = None
    """Those that get it, whatever their sets. By default, those on the scenario's own."""

    @classmethod
    def of(
        cls, force: str, friction: float, stiffness: float, wheels: tuple[int, ...] | None = None
    ) -> "Distortion":
        """Return the distortion of Fx alone, or of Fy alone."""
        factors = (
            (friction, stiffness, 1.0, 1.0) if force == "Fx" else (1.0, 1.0, friction, stiffness)
        )
        return cls(*factors, wheels)


@dataclass(frozen=True)
class Scenario:
    """Everything that decides a run."""

    tyre: Tyre
    vehicle: Vehicle
    manoeuvre: Manoeuvre
    sets: Mapping[str, Tyre] = field(default_factory=dict)
    """The tyres that wheels and patches name."""
    name: str = "tyre"
    tuned_for: Tyre | None = None
    """The tyre that the brakes are set up for, if not `tyre`, so that tyres meet the same car."""
    lateral: Tyre | None = None
    """Lends its Fy and Mz to each tyre that has none."""
    distortion: Distortion = Distortion()
    uncertainties: Mapping[str, Uncertainty | None] = field(default_factory=dict)
    """Of the `sets`."""

    @property
    def off_path(self) -> float:
        """The distance [m] from its path at which a vehicle has left it."""
        return max(self.vehicle.body.wheelbase, _WIDE_SHARE * abs(self.manoeuvre.radius or 0.0))

    def changed(self, **settings: Any) -> "Scenario":
        """Return it with other settings of the run."""
        return replace(self, manoeuvre=replace(self.manoeuvre, **settings))

    def with_brakes(self, **settings: Any) -> "Scenario":
        return self.changed(brakes=replace(self.manoeuvre.brakes, **settings))
