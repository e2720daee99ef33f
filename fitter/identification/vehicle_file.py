"""The vehicle's settings, with what a log has shown and with the new sets on its wheels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitter.identification.estimation import Search
from fitter.identification.recurrence import AXLES
from fitter.identification.unknowns import BRAKE_SHARE, COMMAND_MAP, DRIFTS, TORQUE_SHARE
from fitter.vehicle.description.wheel import POSITIONS

_SHARES = (0.05, 0.95)  # What a file may give for the front's share of the torque.


def plain(value: Any) -> Any:
    """Return a copy of some settings, in the types that TOML and JSON hold."""
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def with_findings(settings: Mapping[str, Any], search: Search, *names: str) -> dict[str, Any]:
    """Return the settings on which a run repeats the fit. `names` are of the two sets."""
    vehicle, result = search.vehicle, plain(settings)
    tyres = tuple(f"{axle}." for axle in AXLES)
    found: dict[str, Any] = {
        key: float(f"{value:.6g}")
        for key, value in search.values.items()
        if key not in (*search.stated, *DRIFTS, *COMMAND_MAP) and not key.startswith(tyres)
    }
    if not search.signals.has_spins:  # A speed in m/s is a spin times a radius that is not known.
        found = {key: value for key, value in found.items() if not key.endswith(".radius")}
    if search.steering.seeks_map:
        found["steering.command"] = search.steering.table(search.values)
    sought = [key for key in (*vehicle.identified, *found) if key not in search.fixed]
    changes: dict[str, Any] = dict(found)
    if (share := changes.pop(TORQUE_SHARE, None)) is not None:
        changes["driveline.drive"] = {0.0: "rear", 1.0: "front"}.get(share, "all")
        changes |= {TORQUE_SHARE: float(np.clip(share, *_SHARES))} if 0 < share < 1 else {}
    if (share := changes.pop(BRAKE_SHARE, None)) is not None:
        total = sum(wheel.brake_torque for wheel in vehicle.wheels) / 2
        for axle, own in zip(AXLES, (share, 1 - share), strict=True):
            changes[f"wheels.{axle}.brake_torque"] = float(f"{total * own:.6g}")
    changes |= {f"wheels.{axle}.tyre": name for axle, name in zip(AXLES, names, strict=True)}
    for key, value in changes.items():
        *tables, name = key.split(".")
        table = result
        for part in tables:
            table = table.setdefault(part, {})
        table[name] = value
        for position in POSITIONS:  # One wheel's own setting would hide its axle's.
            if position.startswith(tables[-1]):
                result["wheels"].get(position, {}).pop(name, None)
    return result | ({"identified": list(dict.fromkeys(sought))} if sought else {})
