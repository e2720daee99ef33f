"""What a log tells before anything is simulated, so that it needs no starting values."""

import math
from collections.abc import Sequence

import numpy as np

from fitter.arrays import averaged, quantile
from fitter.errors import DataError
from fitter.findings import option
from fitter.identification.recurrence import AXLES
from fitter.identification.signals import Signals, TimeGrid
from fitter.identification.unknowns import Quantity
from fitter.units import GRAVITY
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.dynamics.body import pressing

_HARDEST = 0.75  # The quantile of the cornering from which it is hard.
_MOMENT = 12.0  # Rows: about half a second. A briefer force is a kerb or a glitch.
_WHEEL_RADII = (0.03, 0.6)  # Of the wheelbase: from a bus's to a monster truck's.
_STRAIGHT_AY = 2.0  # m/s². Below it, sideslip puts little of ay into ax.
_GYRO_OFFSET = 0.05  # rad/s. A steady yaw rate up to this may be no turn at all.
_ROLLING, _ROLLING_ROWS = 0.6, 10  # m/s², and the rows below it that show a radius by themselves.
_DRIVING = 1.0  # m/s²
_RADIUS_SPREAD, _KNOWN_RADIUS_SPREAD = 0.03, 0.005


def used_friction(force: str, grid: TimeGrid) -> float:
    """Return the most friction that a log asks for, brief spikes aside."""
    columns, rows = grid.columns, np.arange(grid.rows, dtype=np.float64)
    if force == "Fy" and not np.ptp(columns["steer"]):
        return 0.0
    offset = np.clip(quantile(columns["yaw_rate"]), -_GYRO_OFFSET, _GYRO_OFFSET)
    need = columns["ax"] / GRAVITY
    if force == "Fy":
        turning, bank = columns["speed"] * (columns["yaw_rate"] - offset), columns["bank"]
        need = (turning + GRAVITY * bank) / pressing(bank, columns["grade"], turning)
    return float(np.abs(averaged(rows, need, rows, _MOMENT)).max())


def pressed(grid: TimeGrid) -> float:
    """Return how many times its weight a bank puts on the vehicle, where it corners hardest.

    The log shows the tyres at that load, and only a prior would take them to another.
    """
    columns = grid.columns
    turning = columns["speed"] * columns["yaw_rate"]
    hard = np.abs(turning) >= quantile(np.abs(turning), _HARDEST)
    return quantile(pressing(columns["bank"], 0.0, turning)[hard]) / GRAVITY


def nothing_shown(signals: Signals) -> DataError:
    if signals.has("steer", "yaw_rate") or signals.has("spin0"):
        return DataError(
            "The vehicle hardly steers, drives or brakes in this log, above a walking pace. "
            "Check the units of its channels, or log some harder driving."
        )
    return DataError(
        "A log needs steering and a yaw rate, or else the wheel speeds of both axles. "
        f"Name its columns as in {option('columns', 'yaw_rate=NAME')}."
    )


def radii(grid: TimeGrid, known: Sequence[float] | None, scale: Scale) -> list[Quantity]:
    """Return each axle's radius, about where its slip changes sign with the acceleration.

    A launch or a stop may never roll freely. It then only bounds a radius, and a `known` one
    within the bounds is leant on.
    """
    columns, spans = grid.columns, []
    ax = columns["mean_ax"]
    rolling = np.abs(ax) < _ROLLING
    for i in (0, 2):
        ratio = (
            2 * columns["speed"] / np.maximum(columns[f"spin{i}"] + columns[f"spin{i + 1}"], 1e-9)
        )
        if rolling.sum() >= _ROLLING_ROWS:
            spans.append((quantile(ratio[rolling]),) * 2)
        else:
            low, high = quantile(ratio[ax > 0], 0.98), quantile(ratio[ax < 0], 0.0)
            spans.append((low, max(high or math.inf, low)))
    lows, highs = zip(*spans, strict=True)
    # A wheel that is not driven, or that has not yet begun to slip, stands in for the other.
    common = min(highs) if math.isfinite(min(highs)) else max(lows)
    found = []
    for index, (axle, (low, high)) in enumerate(zip(AXLES, spans, strict=True)):
        radius, spread = float(np.clip(common, low, high)), _RADIUS_SPREAD
        if known and low != high and low / (1 + spread) < known[index] < high * (1 + spread):
            radius, spread = known[index], _KNOWN_RADIUS_SPREAD
        if not _WHEEL_RADII[0] < radius / scale.wheelbase < _WHEEL_RADII[1]:
            raise DataError(
                f"The {axle} wheel speeds and the speed give a radius of {radius:.3g} m. Give "
                f"their units, as in {option('units', 'wheel_speed_fl=rpm')}."
            )
        found.append(Quantity(f"wheels.{axle}.radius", radius, spread, 0.0, unit="m"))
    return found


def front_drive(grid: TimeGrid, radii: Sequence[float]) -> float | None:
    """Return the front's share of the slip while the vehicle gains speed, if it ever does."""
    columns = grid.columns
    if (rows := columns["mean_ax"] > _DRIVING).sum() < _ROLLING_ROWS:
        return None
    treads = (
        x * (columns[f"spin{i}"] + columns[f"spin{i + 1}"]) / 2
        for i, x in zip((0, 2), radii, strict=True)
    )
    front, rear = (max(quantile((x / columns["speed"])[rows]) - 1, 1e-6) for x in treads)
    return float(np.clip(front / (front + rear), 0.05, 0.95))


def ax_offset(grid: TimeGrid, scale: Scale) -> Quantity:
    """Return the accelerometer's offset, as the speed tells it while the vehicle runs straight."""
    columns, rows = grid.columns, np.full(grid.rows, True)
    rows[grid.spans.ravel() - np.tile([0, 1], len(grid.spans))] = False
    rows &= np.abs(columns["speed"] * columns["yaw_rate"]) < _STRAIGHT_AY
    excess = (columns["ax"] - np.gradient(columns["speed"], grid.step))[rows]
    # In m/s²: the road's slope, and the error of the speed at both ends over the time between.
    spread = 0.02 + 0.3 / max(len(excess) * grid.step / scale.factor, 1.0)
    usual = float(excess.sum()) / (len(excess) + scale.factor / grid.step)
    # Confined, since it would otherwise stand in for a driven wheel's radius.
    return Quantity("sensors.ax_offset", float(np.clip(usual, -3, 3)), spread / 5, -10, 10, "m/s^2")
