"""The names of what a log may show, and where each stands in a vehicle's file."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from fitter.errors import unknown
from fitter.identification.wheels import Axle
from fitter.symbolic.tracing import Value
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.description.wheel import POSITIONS

Settings = Mapping[str, Any]
"""The content of a vehicle's file."""


class Part(StrEnum):
    """What a quantity belongs to. All but the last two are tables of a vehicle's file."""

    BODY = "body"
    WHEELS = "wheels"
    DRIVELINE = "driveline"
    STEERING = "steering"
    SENSORS = "sensors"
    TYRE = "tyre"
    """A coefficient or a figure of an axle's set."""
    OTHER = "other"
    """What has no setting of its own."""


class Key(NamedTuple):
    """As text it is what users see: `body.track`, `wheels.rear.radius` or `front.PDY1`."""

    part: Part
    name: str
    axle: Axle | None = None

    def of(self, axle: Axle) -> "Key":
        return Key(self.part, self.name, axle)

    @property
    def tables(self) -> tuple[str, ...]:
        """The words before its name."""
        table = () if self.part in (Part.TYRE, Part.OTHER) else (self.part.value,)
        return (*table, self.axle.value) if self.axle else table

    def __str__(self) -> str:
        return ".".join((*self.tables, self.name))


Values = Mapping[Key, Value]


def sensor(name: str) -> Key:
    """`name` is a field of `Sensors`."""
    return Key(Part.SENSORS, name)


def tyre(name: str, axle: Axle | None = None) -> Key:
    return Key(Part.TYRE, name, axle)


CENTRE_HEIGHT = Key(Part.BODY, "centre_height")
YAW_INERTIA = Key(Part.BODY, "yaw_inertia")
TRACK, REAR_TRACK = Key(Part.BODY, "track"), Key(Part.BODY, "rear_track")
ROLL_SHARE, ROLL_GRADIENT = Key(Part.BODY, "front_roll_share"), Key(Part.BODY, "roll_per_g")
LIFT_AREA, LIFT_SHARE = Key(Part.BODY, "lift_area"), Key(Part.BODY, "front_lift_share")
DRAG_AREA = Key(Part.BODY, "drag_area")

RADIUS, WHEEL_INERTIA = Key(Part.WHEELS, "radius"), Key(Part.WHEELS, "inertia")
RELAXATION_LENGTH = Key(Part.WHEELS, "relaxation_length")
BRAKE_TORQUE, WHEEL_TYRE = Key(Part.WHEELS, "brake_torque"), Key(Part.WHEELS, "tyre")

DRIVE, TORQUE_SHARE = Key(Part.DRIVELINE, "drive"), Key(Part.DRIVELINE, "front_torque_share")
BRAKE_SHARE = Key(Part.OTHER, "front_brake_share")

STEERING_RATIO = Key(Part.STEERING, "ratio")
COMMAND_TABLE, COMMAND_LAG = Key(Part.STEERING, "command"), Key(Part.STEERING, "command_lag")
COMMAND_GAIN = Key(Part.OTHER, "command_gain")
COMMAND_SKEW, COMMAND_BEND = Key(Part.OTHER, "command_skew"), Key(Part.OTHER, "command_bend")
COMMAND_MAP = (COMMAND_GAIN, COMMAND_SKEW, COMMAND_BEND)
"""See `motion.command_angle`."""

AY_SCALE, SIDESLIP_SIGN = sensor("ay_scale"), sensor("sideslip_sign")

GRIP_DRIFT, BALANCE_DRIFT = Key(Part.OTHER, "grip_drift"), Key(Part.OTHER, "balance_drift")
STIFFNESS_DRIFT = Key(Part.OTHER, "stiffness_drift")
DRIFTS = (GRIP_DRIFT, BALANCE_DRIFT, STIFFNESS_DRIFT)
"""The shares that both axles' grip gains during a log, the rear's beyond the front's, and the
stiffness. The sets are as at its end."""


def setting_of(vehicle: Vehicle, key: Key) -> float:
    """Return what a vehicle has for a quantity."""
    if key == TORQUE_SHARE:
        return sum(vehicle.driveline.torque_shares[corner] for corner in Axle.FRONT.corners)
    if key == BRAKE_SHARE:
        torques = [wheel.brake_torque for wheel in vehicle.wheels]
        return sum(torques[corner] for corner in Axle.FRONT.corners) / (sum(torques) or 1.0)
    owner = vehicle.wheels[key.axle.left] if key.axle else getattr(vehicle, key.part)
    return getattr(owner, key.name)


def is_stated(settings: Settings, key: Key) -> bool:
    """Tell whether a vehicle's file settles a quantity. None settles a radius finely enough."""
    key = {TORQUE_SHARE: DRIVE, BRAKE_SHARE: BRAKE_TORQUE}.get(key, key)
    if key.part is Part.OTHER or key in map(RADIUS.of, Axle):
        return False
    tables = [table := settings.get(key.part, {})]
    if key.part is Part.WHEELS:
        for axle in [key.axle] if key.axle else Axle:
            places = (axle.value, *(POSITIONS[corner] for corner in axle.corners))
            tables += [table.get(place, {}) for place in places]
    return any(key.name in one for one in tables)


def matching(name: str, keys: Collection[Key]) -> list[Key]:
    """Return the keys that a user's name stands for. It may leave out a table or the axle."""
    *tables, last = name.lower().split(".")
    found = [key for key in keys if key.name.lower() == last and set(tables) <= set(key.tables)]
    if not found:
        raise unknown("quantity of this log", name, dict.fromkeys(key.name for key in keys))
    return found
