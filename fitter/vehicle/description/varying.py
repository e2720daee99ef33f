"""A vehicle with other values of some settings, which are named as in its file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fitter.errors import DataError, unknown
from fitter.findings import option
from fitter.options import as_list, refusal, whole
from fitter.results.lap import Swept
from fitter.units import as_written, conversion, in_shown_unit, sharing_unit, shown_unit
from fitter.vehicle.description.settings import Reader, readers
from fitter.vehicle.description.vehicle import POWERTRAIN, Body, Gearbox, Steering, Vehicle
from fitter.vehicle.description.wheel import POSITIONS, Rolling, Wheel

MOST_SETUPS = 400
Setup = Mapping[str, float | str]
"""The value of each varied setting, by its dotted name: a number in SI units, or a word."""

_PARTS: dict[str, type] = {"body": Body, "steering": Steering, **POWERTRAIN}
_WHEELS = {"wheels": (0, 1, 2, 3), "wheels.front": (0, 1), "wheels.rear": (2, 3)}
_WHEELS |= {f"wheels.{position}": (i,) for i, position in enumerate(POSITIONS)}
_TABLES = ("wheels.tyre", "engine.speeds", "engine.throttles", "engine.torques", "steering.command")
_GEAR = re.compile(r"(?:gearbox\.)?ratios?[.\[_](\d{1,2})\]?")
_FORM = "LOW:HIGH:N, or values with commas between"


class _Setting(NamedTuple):
    part: str
    name: str
    read: Reader[Any]
    gear: int | None = None

    @property
    def key(self) -> str:
        return f"{self.part}.{self.name}" + (f"[{self.gear}]" if self.gear else "")

    def on(self, vehicle: Vehicle, value: float | str) -> Vehicle:
        """Return the vehicle with this value of the setting."""
        changes: dict[str, Any] = {self.name: value}
        if self.part in _WHEELS:
            if self.name == "rolling_resistance":
                changes[self.name] = Rolling(value=float(value))
            chosen = _WHEELS[self.part]
            wheels = (
                replace(w, **changes) if i in chosen else w for i, w in enumerate(vehicle.wheels)
            )
            return replace(vehicle, wheels=tuple(wheels))
        part = getattr(vehicle, self.part)
        if self.gear:
            if self.gear > len(part.ratios):
                raise DataError(f"{vehicle.name} has {len(part.ratios)} gears.")
            changes = {"ratios": (*part.ratios[: self.gear - 1], value, *part.ratios[self.gear :])}
        elif self.key == "body.track" and part.rear_track == part.track:  # As in a file.
            changes["rear_track"] = value
        return replace(vehicle, **{self.part: replace(part, **changes)})


@cache
def _settings() -> dict[str, _Setting]:
    kinds = _PARTS | dict.fromkeys(_WHEELS, Wheel)
    found = (
        _Setting(part, name, read)
        for part, kind in kinds.items()
        for name, read in readers(kind).items()
        if f"{part.partition('.')[0]}.{name}" not in (*_TABLES, "gearbox.ratios")
    )
    return {setting.key: setting for setting in found}


def _words(key: str) -> list[str]:
    return sorted(re.findall(r"[a-z0-9]+", key.lower()))


def _setting(key: str) -> _Setting:
    """Find a setting by its dotted name. The table's name may be left out, if none shares it."""
    if (gear := _GEAR.fullmatch(key.lower())) and int(gear[1]):
        ratios = readers(Gearbox)["ratios"]
        return _Setting("gearbox", "ratios", lambda x, name: ratios([x], name)[0], int(gear[1]))
    known = _settings()
    for form in (lambda name: name, lambda name: name.partition(".")[2]):
        found = [name for name in known if _words(form(name)) == _words(key)]
        if len(found) > 1:
            raise DataError(f"{key!r} could be {' or '.join(found)}. Give one of those.")
        if found:
            return known[found[0]]
    usual = [name for name in known if name.count(".") == 1]
    raise unknown("setting to vary", key, [*usual, "gearbox.ratios[N]", "wheels.front.NAME"])


def _swept(key: str, given: object) -> tuple[_Setting, Swept]:
    setting, name = _setting(key), option("vary", key)
    unit = getattr(setting.read, "unit", "")

    def read(one: object) -> Any:
        value = setting.read(one, name)
        return value.value if isinstance(value, Rolling) else value

    if isinstance(given, str) and ":" in given:
        if len(parts := given.split(":")) != 3:
            raise refusal(name, _FORM, given)
        count = whole(1, MOST_SETUPS)(parts[2], f"The count N of {name}")
        typed = sharing_unit(parts[:2])
        low, high = map(read, typed)
        if isinstance(low, str) or (count == 1 and low != high):
            raise refusal(name, "values with commas between" if count > 1 else _FORM, given)
        values = [float(f"{x:.12g}") for x in np.linspace(low, high, count)]
    else:
        typed = [x.strip() for x in given.split(",")] if isinstance(given, str) else as_list(given)
        if not 0 < len(typed) <= MOST_SETUPS:
            raise refusal(name, f"from 1 to {MOST_SETUPS} values", given)
        typed = sharing_unit(typed)
        values = list(map(read, typed))
    values = list(dict.fromkeys(values))
    if isinstance(values[0], str):
        return setting, Swept(setting.key, tuple(values))
    shown, factor = shown_unit(unit), in_shown_unit(1.0, unit)
    if unit != (own := as_written(typed[-1], unit)[1]) and (change := conversion(own, unit or "-")):
        shown, factor = own, 1 / change[0]
    return setting, Swept(setting.key, tuple(sorted(values)), shown, factor)


class Variation:
    """Every combination of the values that are asked for. With none asked, it has one setup."""

    def __init__(self, vary: Mapping[str, object]) -> None:
        # One axle's value wins over that of all wheels, as in a file.
        pairs = [_swept(key, given) for key, given in vary.items()]
        self._settings = sorted((x for x, _ in pairs), key=lambda x: -len(_WHEELS.get(x.part, ())))
        self.swept = tuple(swept for _, swept in pairs)
        keys = [swept.key for swept in self.swept]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise DataError(f"{option('vary')} names {twice[0]} twice.")
        if (count := np.prod([float(len(x.values)) for x in self.swept])) > MOST_SETUPS:
            raise DataError(
                f"{option('vary')} makes {count:.0f} setups. The most is {MOST_SETUPS}."
            )
        grid = product(*(swept.values for swept in self.swept))
        self.setups = [dict(zip(keys, values, strict=True)) for values in grid]

    def vehicle(self, base: Vehicle, setup: Setup) -> Vehicle:
        """Return the vehicle with one setup. All its other settings stay as they are."""
        for setting in self._settings:
            base = setting.on(base, setup[setting.key])
        return base
