"""The description of a vehicle. Fields are named as in its TOML file, and held in SI units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.options import quantity, refusal
from fitter.units import GRAVITY
from fitter.vehicle.description.catalogue import find
from fitter.vehicle.description.road import EVENNESS_FACTORS
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.settings import (
    STEER,
    Settings,
    as_table,
    choice,
    items,
    mandatory,
    merged,
    read_setting,
    required,
    rising,
    setting,
    table,
    text,
)
from fitter.vehicle.description.wheel import POSITIONS, Wheel, read_wheels

CLUTCH_BITE = 1.1
"""The clutch starts to grip at this multiple of the idle speed."""

# Of the wheelbase, where a file gives none: the proportions of most cars.
_USUAL_TRACK, _USUAL_HEIGHT = 0.57, 0.2

_TRACK, _ANY_SHARE = quantity("m", 0.005, 45), quantity("", 0, 1)
_SHAFT_SPEED, _INERTIA = quantity("rad/s", 1, 5e3), quantity("kg*m^2", 0, 1e5)
_RATIO, _SHARE = quantity("", 0.05, 500), quantity("", 0.05, 0.95)
_DIFFERENTIAL = choice("open", "locked")


@dataclass(frozen=True, kw_only=True)
class Body:
    mass: float = setting(quantity("kg", 0.01, 1e6))
    wheelbase: float = setting(quantity("m", 0.03, 30))
    centre_height: float = setting(quantity("m", 0, 10))
    front_share: float = setting(_SHARE)
    left_share: float = setting(_SHARE, 0.5)
    drag_area: float = setting(quantity("m^2", 0, 1e3), 0.0)
    kind: str = setting(choice(*EVENNESS_FACTORS), "car")
    # `read_vehicle` fills in each of these five that a file leaves out.
    track: float = setting(_TRACK)
    rear_track: float = setting(_TRACK)
    yaw_inertia: float = setting(quantity("kg*m^2", 1e-9, 1e9))
    front_roll_share: float = setting(_ANY_SHARE)
    """Of the roll stiffness, and so of the load that moves in a turn."""
    front_lift_share: float = setting(_ANY_SHARE)
    lift_area: float = setting(quantity("m^2", -1e3, 1e3), 0.0)
    """The coefficient of downforce times its area. It is negative where the air lifts."""
    roll_per_g: float = setting(quantity("rad", 0, 0.5), 0.0)

    @property
    def axles(self) -> tuple[float, float]:
        """The distances [m] from the centre of mass to the front axle and to the rear one."""
        return self.wheelbase * (1 - self.front_share), self.wheelbase * self.front_share

    def __post_init__(self) -> None:
        if self.centre_height > 0.75 * self.wheelbase:
            raise DataError(
                "body.centre_height is over 0.75 of the wheelbase, so the vehicle would tip over. "
                "Check both, and their units."
            )


def _command_map(given: object, key: str) -> tuple[tuple[float, ...], ...]:
    pairs = items(items(lambda value, _: value, 2), 1000)(given, key)
    if any(len(pair) != 2 for pair in pairs):
        raise refusal(key, "pairs [command, angle]", given)
    commands = rising(quantity(), 1000)([x for x, _ in pairs], f"The commands of {key}")
    angles = (STEER(angle, f"An angle of {key}") for _, angle in pairs)
    return tuple(zip(commands, angles, strict=True))


@dataclass(frozen=True, kw_only=True)
class Steering:
    ackermann: float = setting(quantity("", -2, 2), 1.0)
    """At 1 both front wheels point along their circles in a slow turn, and at 0 are parallel."""
    lock: float = setting(quantity("rad", 0.01, 1.2), math.radians(35))
    """The most that a driver who follows a path can steer."""
    ratio: float | None = setting(quantity("", 0.1, 100), None)
    """The steering wheel's angle over the road wheels', for logs that have only the first."""
    command: tuple[tuple[float, ...], ...] | None = setting(_command_map, None)
    """Pairs of a `steer_command` and the road wheels' angle, for logs that have only a command."""
    command_lag: float = setting(quantity("s", 0, 5), 0.0)
    """The time constant with which the wheels follow it."""

    def angle(self, command: Array) -> Array:
        """Return the road wheels' angle [rad] at a command. The map's ends go on straight."""
        commands, angles = np.array(self.command).T
        slopes = np.diff(angles) / np.diff(commands)
        beyond = command - np.clip(command, commands[0], commands[-1])
        return np.interp(command, commands, angles) + beyond * np.where(
            beyond < 0, *slopes[[0, -1]]
        )


@dataclass(frozen=True, kw_only=True)
class Engine:
    speeds: tuple[float, ...] = setting(rising(quantity("rad/s", 0, 5e3), 200))
    throttles: tuple[float, ...] = setting(rising(quantity("", 0, 1), 50), (0.0, 1.0))
    torques: tuple[tuple[float, ...], ...] = setting(
        items(items(quantity("N*m", -1e7, 1e7), 200), 50)
    )
    idle_speed: float = setting(_SHAFT_SPEED)
    inertia: float = setting(quantity("kg*m^2", 1e-12, 1e5))
    delay: float = setting(quantity("s", 0, 2), 0.0)
    lag: float = setting(quantity("s", 0, 10), 0.0)

    def __post_init__(self) -> None:
        widths = {len(line) for line in self.torques}
        if len(self.torques) != len(self.throttles) or widths != {len(self.speeds)}:
            raise DataError(
                f"engine.torques needs {len(self.throttles)} lists, one for each throttle, "
                f"of {len(self.speeds)} torques, one for each speed."
            )
        if self.peak_torque <= 0:
            raise DataError("engine.torques has no torque above 0, so the engine cannot run.")

    @property
    def peak_torque(self) -> float:
        return max(map(max, self.torques))


@dataclass(frozen=True, kw_only=True)
class Clutch:
    torque: float = setting(quantity("N*m", 1e-6, 1e7))
    engaged_speed: float = setting(_SHAFT_SPEED)


@dataclass(frozen=True, kw_only=True)
class Gearbox:
    ratios: tuple[float, ...] = setting(items(_RATIO, 24))
    shift_up: float = setting(_SHAFT_SPEED)
    shift_down: float = setting(_SHAFT_SPEED)
    shift_time: float = setting(quantity("s", 0.01, 5), 0.3)
    inertia: float = setting(_INERTIA, 0.0)

    def __post_init__(self) -> None:
        steps = [higher / lower for lower, higher in pairwise(self.ratios)]
        if any(step >= 1 for step in steps):
            raise DataError("gearbox.ratios must fall, from first gear to top gear.")
        if steps and self.shift_down >= (landing := self.shift_up * min(steps)):
            raise DataError(
                f"gearbox.shift_down must be below {landing:.4g} rad/s, where an upshift lands, "
                "or the gearbox would shift straight back."
            )


@dataclass(frozen=True, kw_only=True)
class Driveline:
    drive: str = setting(choice("front", "rear", "all"))
    final_drive: float = setting(_RATIO)
    transfer_ratio: float = setting(_RATIO, 1.0)
    efficiency: float = setting(quantity("", 0.1, 1), 1.0)
    front_torque_share: float = setting(_SHARE, 0.5)
    front_differential: str = setting(_DIFFERENTIAL, "open")
    rear_differential: str = setting(_DIFFERENTIAL, "open")
    centre_differential: str = setting(_DIFFERENTIAL, "open")
    transfer_inertia: float = setting(_INERTIA, 0.0)
    shaft_inertia: float = setting(_INERTIA, 0.0)
    differential_inertia: float = setting(_INERTIA, 0.0)

    def __post_init__(self) -> None:
        if self.centre_differential == "locked" and self.drive != "all":
            raise DataError('driveline.centre_differential can be locked only with drive = "all".')

    @property
    def torque_shares(self) -> tuple[float, ...]:
        """Each wheel's share of the torque, with every differential open."""
        front = {"front": 1.0, "rear": 0.0, "all": self.front_torque_share}[self.drive]
        return front / 2, front / 2, (1 - front) / 2, (1 - front) / 2


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    name: str = setting(text, "vehicle")
    body: Body = setting(table(Body))
    wheels: tuple[Wheel, ...] = setting(read_wheels)
    engine: Engine = setting(table(Engine))
    clutch: Clutch = setting(table(Clutch))
    gearbox: Gearbox = setting(table(Gearbox))
    driveline: Driveline = setting(table(Driveline))
    steering: Steering = setting(table(Steering), Steering())
    sensors: Sensors = setting(table(Sensors), Sensors())
    identified: tuple[str, ...] = setting(items(text, 100), ())
    """The settings that were found from a log, and are found anew from the next."""
    assumed: tuple[str, ...] = ()
    """The parts that its file left out, and that are a typical car's."""

    def __post_init__(self) -> None:
        engine, top = self.engine, self.engine.speeds[-1]
        if not CLUTCH_BITE * engine.idle_speed < self.clutch.engaged_speed < top:
            raise DataError(
                f"clutch.engaged_speed must lie between {CLUTCH_BITE} times engine.idle_speed "
                "and the last of engine.speeds."
            )
        if self.gearbox.shift_up > top:
            raise DataError("gearbox.shift_up is above the last of engine.speeds. Lower it.")
        if sum(wheel.unsprung_mass for wheel in self.wheels) >= self.body.mass:
            raise DataError("The unsprung masses exceed body.mass, which includes them.")
        for position, wheel, load in zip(POSITIONS, self.wheels, self.static_loads, strict=True):
            if load * wheel.compliance > wheel.radius / 3:
                raise DataError(
                    f"The {position} tyre would be flat: {load:.4g} N deflects it by over a third "
                    "of its radius. Check wheels.vertical_stiffness and its unit."
                )

    @property
    def scale(self) -> Scale:
        return Scale.of(self.body.wheelbase)

    @property
    def static_loads(self) -> tuple[float, ...]:
        """Each wheel's load [N], standing on the level."""
        body = self.body
        return tuple(
            body.mass * GRAVITY * axle * side
            for axle in (body.front_share, 1 - body.front_share)
            for side in (body.left_share, 1 - body.left_share)
        )

    @property
    def overall_ratios(self) -> tuple[float, ...]:
        """Engine speed over differential-case speed, in each gear."""
        beyond = self.driveline.transfer_ratio * self.driveline.final_drive
        return tuple(ratio * beyond for ratio in self.gearbox.ratios)

    @property
    def lopsided(self) -> bool:
        """Whether its left and right sides differ."""
        return self.body.left_share != 0.5 or self.wheels[::2] != self.wheels[1::2]

    def with_wheels(self, **settings: Any) -> "Vehicle":
        """Return it with other settings of all four wheels."""
        return replace(self, wheels=tuple(replace(wheel, **settings) for wheel in self.wheels))

    def scaled_to(self, wheel_load: float, power: float = 1.0) -> "Vehicle":
        """Return a vehicle that moves alike, with this mean load [N] on a wheel.

        Its engine and clutch are `power` times as strong again.
        """
        k = 4 * wheel_load / (self.body.mass * GRAVITY)
        body, engine, line = self.body, self.engine, self.driveline
        return replace(
            self,
            name=f"{self.name}, scaled to {k * body.mass:.0f} kg",
            body=replace(
                body,
                mass=k * body.mass,
                yaw_inertia=k * body.yaw_inertia,
                drag_area=k * body.drag_area,
                lift_area=k * body.lift_area,
            ),
            wheels=tuple(wheel.scaled(k) for wheel in self.wheels),
            engine=replace(
                engine,
                inertia=k * power * engine.inertia,
                torques=tuple(tuple(k * power * x for x in curve) for curve in engine.torques),
            ),
            clutch=replace(self.clutch, torque=k * power * self.clutch.torque),
            gearbox=replace(self.gearbox, inertia=k * self.gearbox.inertia),
            driveline=replace(
                line,
                transfer_inertia=k * line.transfer_inertia,
                shaft_inertia=k * line.shaft_inertia,
                differential_inertia=k * line.differential_inertia,
            ),
        )


POWERTRAIN: dict[str, type] = {
    "engine": Engine,
    "clutch": Clutch,
    "gearbox": Gearbox,
    "driveline": Driveline,
}


def read_vehicle(given: Settings) -> Vehicle:
    """Read a vehicle. Given only its mass, wheelbase and front share, the rest is typical."""
    body = as_table(required(given, "body"), "body")
    mass, wheelbase, share = (
        read_setting(Body, name, body, "body") for name in ("mass", "wheelbase", "front_share")
    )
    track = _TRACK(body.get("track", _USUAL_TRACK * wheelbase), "body.track")
    usual = {
        "centre_height": _USUAL_HEIGHT * wheelbase,
        "track": track,
        "rear_track": track,
        "yaw_inertia": mass * wheelbase**2 * share * (1 - share),  # As two masses on the axles.
        "front_roll_share": share,
        "front_lift_share": share,
    }
    settings, assumed = _completed(given, mass, wheelbase, share)
    assumed = ["body.centre_height"] * ("centre_height" not in body) + assumed
    vehicle = table(Vehicle)(settings | {"body": usual | dict(body)}, "")
    return replace(vehicle, assumed=tuple(assumed)) if assumed else vehicle


def _completed(
    given: Settings, mass: float, wheelbase: float, front_share: float
) -> tuple[dict[str, object], list[str]]:
    """Return the settings with those of `sedan`, scaled, for parts left out, and their names."""
    wheels = dict(as_table(given.get("wheels", {}), "wheels"))
    for position in POSITIONS:
        as_table(wheels.get(position, {}), f"wheels.{position}")
    axles = {
        axle: dict(as_table(wheels.get(axle, {}), f"wheels.{axle}")) for axle in ("front", "rear")
    }
    lacking = [
        (axle, name)
        for axle, own in axles.items()
        for name in ("radius", "inertia", "brake_torque", "rolling_resistance")
        if name not in wheels | own
    ]
    stated = {part: as_table(given.get(part, {}), part) for part in POWERTRAIN}
    unstated = [
        part
        for part, kind in POWERTRAIN.items()
        if any(name not in stated[part] for name in mandatory(kind))
    ]
    if not (lacking or unstated):
        return dict(given), []
    sedan = read_vehicle(find("vehicle", "sedan", paths=False).settings)
    length = wheelbase / sedan.body.wheelbase
    torque = mass / sedan.body.mass * length
    for axle, name in lacking:
        wheel = sedan.wheels[0 if axle == "front" else 2]
        axles[axle][name] = {
            "radius": wheel.radius * length,
            "inertia": wheel.inertia * torque * length,
            "brake_torque": wheel.brake_torque * torque,
            "rolling_resistance": wheel.rolling_coefficient,
        }[name]
    settings = {**given, "wheels": wheels | axles}
    assumed = list(dict.fromkeys(f"wheels.{name}" for _, name in lacking))
    if unstated:
        # A model is geared up, or its small wheels would leave it far slower than such cars are.
        gearing = Scale.of(wheelbase).road_speed(1.0)
        parts = _usual_powertrain(sedan, stated, torque / gearing, length / gearing)
        # Driven in proportion to their loads, neither axle is made to let go first.
        line = {"drive": "all", "front_torque_share": front_share}
        parts["driveline"] = line | {"final_drive": gearing * sedan.driveline.final_drive}
        settings = merged({part: parts[part] for part in unstated}, settings)
        assumed += [part for part in unstated if part == "engine" or "engine" not in unstated]
        assumed += ["driveline"] * ("engine" in unstated and "driveline" not in given)
    return settings, assumed


def _usual_powertrain(
    sedan: Vehicle, stated: Mapping[str, Settings], torque: float, length: float
) -> dict[str, Settings]:
    """Return the sedan's engine, clutch and gearbox, scaled, and suited to whatever is stated."""

    def own(part: str, name: str, usual: object) -> Any:
        if name not in stated[part]:
            return usual
        return read_setting(POWERTRAIN[part], name, stated[part], part)

    engine, clutch, gearbox = sedan.engine, sedan.clutch, sedan.gearbox
    # The engine must turn fast enough for any of its speeds that is stated.
    ratios = [
        own("engine", "idle_speed", 0.0) / engine.idle_speed,
        own("clutch", "engaged_speed", 0.0) / clutch.engaged_speed,
        own("gearbox", "shift_up", 0.0) / gearbox.shift_up,
        own("gearbox", "shift_down", 0.0) / gearbox.shift_down,
    ]
    quicker = max(ratios) or 1.0
    torques = own("engine", "torques", None)
    speeds = quicker * np.array(engine.speeds)
    speeds = np.linspace(speeds[0], speeds[-1], len(torques[0])) if torques else speeds
    speeds = np.array(own("engine", "speeds", speeds))
    quicker = speeds[-1] / engine.speeds[-1]
    throttles = own("engine", "throttles", np.linspace(0, 1, len(torques) if torques else 2))
    closed, full = (np.interp(speeds / quicker, engine.speeds, x) for x in engine.torques)
    torques = torques or (torque / quicker * (closed + np.outer(throttles, full - closed))).tolist()
    stronger = max(np.max(torques), 1e-5) / engine.peak_torque
    idle = own("engine", "idle_speed", quicker * engine.idle_speed)
    steps = own("gearbox", "ratios", gearbox.ratios)
    shift_up = own("gearbox", "shift_up", quicker * gearbox.shift_up)
    landing = shift_up * min((b / a for a, b in pairwise(steps)), default=1.0)
    return {
        "engine": vars(engine)
        | {
            "speeds": speeds.tolist(),
            "throttles": list(throttles),
            "torques": torques,
            "idle_speed": idle,
            "inertia": engine.inertia * stronger * length / quicker,
        },
        "clutch": {
            "torque": clutch.torque * stronger,
            "engaged_speed": max(quicker * clutch.engaged_speed, (4 * idle + speeds[-1]) / 5),
        },
        "gearbox": vars(gearbox)
        | {
            "inertia": 0.0,
            "shift_up": shift_up,
            "shift_down": min(quicker * gearbox.shift_down, 0.8 * landing),
        },
    }
