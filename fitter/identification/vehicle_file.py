"""The vehicle's settings, with what a log has shown and with the new sets on its wheels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitter.identification import keys
from fitter.identification.estimation import Estimator
from fitter.identification.keys import Key, Part, Settings
from fitter.identification.wheels import Axle
from fitter.vehicle.description.wheel import POSITIONS

_TORQUE_SHARES = (0.05, 0.95)  # What a file may give for the front's.


def plain(value: Any) -> Any:
    """Return a copy of some settings, in the types that TOML and JSON hold."""
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def set_name(name: str, axle: Axle) -> str:
    return f"{name}-{axle}"


def identified_settings(settings: Settings, estimator: Estimator, name: str) -> dict[str, Any]:
    """Return the settings on which a run repeats the fit. `name` is the identification's."""
    vehicle, left_out = estimator.vehicle, {*estimator.stated, *keys.DRIFTS, *keys.COMMAND_MAP}
    if not estimator.signals.shows_radii:
        left_out.update(map(keys.RADIUS.of, Axle))
    found = {
        key: _rounded(value)
        for key, value in estimator.values.items()
        if key not in left_out and key.part is not Part.TYRE
    }
    changes: dict[Key, object] = dict(found)
    if estimator.steering.seeks_map:
        changes[keys.COMMAND_TABLE] = estimator.steering.table(estimator.values)
    fixed = set(map(str, estimator.fixed))
    sought = [key for key in (*vehicle.identified, *map(str, changes)) if key not in fixed]

    if (share := found.get(keys.TORQUE_SHARE)) is not None:
        del changes[keys.TORQUE_SHARE]
        changes[keys.DRIVE] = {0.0: "rear", 1.0: "front"}.get(share, "all")
        if 0 < share < 1:
            changes[keys.TORQUE_SHARE] = float(np.clip(share, *_TORQUE_SHARES))
    if (share := found.get(keys.BRAKE_SHARE)) is not None:
        del changes[keys.BRAKE_SHARE]
        one_side = sum(wheel.brake_torque for wheel in vehicle.wheels) / 2
        changes |= {keys.BRAKE_TORQUE.of(x): _rounded(one_side * x.share(share)) for x in Axle}
    changes |= {keys.WHEEL_TYRE.of(axle): set_name(name, axle) for axle in Axle}

    result = plain(settings)
    for key, value in changes.items():
        table = result
        for part in key.tables:
            table = table.setdefault(part, {})
        table[key.name] = value
        for corner in key.axle.corners if key.axle else ():
            # One wheel's own setting would hide its axle's.
            result["wheels"].get(POSITIONS[corner], {}).pop(key.name, None)
    return result | ({"identified": list(dict.fromkeys(sought))} if sought else {})


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
