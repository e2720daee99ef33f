"""A wheel, rigid or elastic, and the geometry that its load gives it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fitter.errors import DataError
from fitter.options import quantity
from fitter.vehicle.description import road
from fitter.vehicle.description.settings import as_table, setting, table, text

POSITIONS = ("front_left", "front_right", "rear_left", "rear_right")
_LENGTH, _PRESSURE = quantity("m", 0.002, 5), quantity("Pa", 1e3, 5e6)
_ALIGNMENT = quantity("rad", -0.3, 0.3)


def radii(free_radius: float, deflection: float) -> tuple[float, float]:
    """Return the dynamic radius, from hub to road, and the rolling radius."""
    return free_radius - deflection, free_radius - deflection / 3


@dataclass(frozen=True, kw_only=True)
class Rolling:
    """Rolling resistance: a coefficient, a rated load, or an arm."""

    value: float | None = setting(quantity("", 0, 1), None)
    rated_load: float | None = setting(quantity("N", 1, 1e7), None)
    arm: float | None = setting(quantity("m", 0, 1), None)
    width: float | None = setting(_LENGTH, None)
    diameter: float | None = setting(_LENGTH, None)
    pressure: float | None = setting(_PRESSURE, None)
    """With `width` and `diameter`, of the tyre on which `value` was measured."""

    def __post_init__(self) -> None:
        given = {name for name, value in vars(self).items() if value is not None}
        laws = ({"value"}, {"rated_load"}, {"arm"}, {"value", "width", "diameter", "pressure"})
        if given not in laws:
            raise DataError(
                "wheels.rolling_resistance takes a number, or a table with rated_load, with arm, "
                "or with value, width, diameter and pressure."
            )


def _rolling(given: object, key: str) -> Rolling:
    if isinstance(given, Mapping):
        return table(Rolling)(given, key)
    return Rolling(value=quantity("", 0, 1)(given, key))


@dataclass(frozen=True, kw_only=True)
class Wheel:
    radius: float = setting(_LENGTH)
    inertia: float = setting(quantity("kg*m^2", 1e-12, 1e6))
    brake_torque: float = setting(quantity("N*m", 0, 1e8))
    tyre: str | None = setting(text, None)
    """A set of its own, in place of the one being simulated."""
    width: float | None = setting(_LENGTH, None)
    pressure: float | None = setting(_PRESSURE, None)
    vertical_stiffness: float | None = setting(quantity("N/m", 1, 1e9), None)
    stiffness_pressure: float | None = setting(_PRESSURE, None)
    """The pressure at which `vertical_stiffness` holds, if not `pressure`."""
    unsprung_mass: float = setting(quantity("kg", 0, 1e5), 0.0)
    rolling_resistance: Rolling = setting(_rolling)
    toe: float = setting(_ALIGNMENT, 0.0)
    """Positive where it points inwards."""
    camber: float = setting(_ALIGNMENT, 0.0)
    """Negative where its top leans inwards."""
    roll_camber: float = setting(quantity("", -2, 2), 0.0)
    """The share of the body's roll by which it leans the same way."""
    compliance_steer: float = setting(quantity("rad/N", -1, 1), 0.0)
    """How far it steers away from its side force."""
    aligning_compliance: float = setting(quantity("rad/(N*m)", 0, 10), 0.0)
    """How far it steers with its aligning moment."""
    relaxation_length: float | None = setting(quantity("m", 0, 20), None)
    """Of the side force, in place of the set's own."""

    def __post_init__(self) -> None:
        if self.rolling_resistance.width and None in (self.width, self.pressure):
            raise DataError("To scale rolling_resistance by size, give wheels.width and pressure.")
        if self.stiffness_pressure and None in (self.vertical_stiffness, self.pressure):
            raise DataError("wheels.stiffness_pressure needs vertical_stiffness and pressure too.")

    @property
    def compliance(self) -> float:
        """Deflection per unit load [m/N]; 0 for a rigid wheel."""
        if self.vertical_stiffness is None:
            return 0.0
        if self.pressure and self.stiffness_pressure:
            return self.stiffness_pressure / (self.pressure * self.vertical_stiffness)
        return 1 / self.vertical_stiffness

    @property
    def rolling_coefficient(self) -> float:
        """f, which is 0 where the arm is given instead."""
        law = self.rolling_resistance
        if law.rated_load:
            return road.from_rated_load(law.rated_load)
        known = law.value or 0.0
        if law.width and law.diameter and law.pressure and self.width and self.pressure:
            own = road.size_factor(self.width, 2 * self.radius, self.pressure)
            return known * own / road.size_factor(law.width, law.diameter, law.pressure)
        return known

    def scaled(self, factor: float) -> "Wheel":
        """Return a wheel of the same size that moves alike under `factor` times the forces."""
        return replace(
            self,
            inertia=factor * self.inertia,
            brake_torque=factor * self.brake_torque,
            vertical_stiffness=self.vertical_stiffness and factor * self.vertical_stiffness,
            unsprung_mass=factor * self.unsprung_mass,
            compliance_steer=self.compliance_steer / factor,
            aligning_compliance=self.aligning_compliance / factor,
        )

    def geometry(self, load: float) -> dict[str, float | None]:
        """Return its lengths [m] and f under `load` [N]. A rigid wheel has no patch."""
        deflection = load * self.compliance
        dynamic, rolling = radii(self.radius, deflection)
        length = 2 * math.sqrt(2 * self.radius * deflection - deflection**2)
        arm = self.rolling_resistance.arm or self.rolling_coefficient * dynamic
        return {
            "load": load,
            "deflection": deflection,
            "dynamic_radius": dynamic,
            "rolling_radius": rolling,
            "patch_length": length or None,
            "patch_width": load / (self.pressure * length) if self.pressure and length else None,
            "rolling_arm": arm,
            "rolling_resistance": road.from_arm(arm, dynamic, rolling),
        }


def read_wheels(given: object, key: str) -> tuple[Wheel, ...]:
    """Read settings for all wheels, which `front`, `rear` and each of `POSITIONS` may change."""
    shared = dict(as_table(given, key))
    parts = {
        part: as_table(shared.pop(part, {}), f"{key}.{part}")
        for part in ("front", "rear", *POSITIONS)
    }
    wheels = []
    for position in POSITIONS:
        axle = position.split("_")[0]
        settings = {**shared, **parts[axle], **parts[position]}
        wheels.append(table(Wheel)(settings, f"{key}.{position}" if parts[position] else key))
    return tuple(wheels)
