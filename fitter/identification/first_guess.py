"""What a log tells before anything is simulated, so that it needs no starting values."""

import math
from collections.abc import Mapping

import numpy as np

from fitter.arrays import Array, averaged, quantile
from fitter.errors import DataError
from fitter.findings import option
from fitter.identification import keys
from fitter.identification.signals import CorneringLog, Logged, Signals, StraightLog, TimeGrid
from fitter.identification.unknowns import Quantity
from fitter.identification.wheels import Axle, axle_sum
from fitter.units import GRAVITY
from fitter.vehicle.description.banking import Tilt
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.dynamics.body import pressing

_HARDEST = 0.75  # The quantile of the cornering from which it is hard.
_SUSTAINED = 12.0  # Rows: about half a second. A briefer force is a kerb or a glitch.
_LEAST_RADIUS, _MOST_RADIUS = 0.03, 0.6  # Of the wheelbase: from a bus's to a monster truck's.
_STRAIGHT_AY = 2.0  # m/s². Below it, sideslip puts little of ay into ax.
_GYRO_OFFSET = 0.05  # rad/s. A steady yaw rate up to this may be no turn at all.
_ROLLING, _ROLLING_ROWS = 0.6, 10  # m/s², and the rows below it that show a radius by themselves.
_DRIVING = 1.0  # m/s²
_RADIUS_SPREAD, _KNOWN_RADIUS_SPREAD = 0.03, 0.005


def _sustained_peak(friction: Array) -> float:
    rows = np.arange(len(friction), dtype=np.float64)
    return float(np.abs(averaged(rows, friction, rows, _SUSTAINED)).max())


def longitudinal_friction(logged: StraightLog) -> float:
    """Return the most that a log asks for."""
    return _sustained_peak(logged.ax / GRAVITY)


def lateral_friction(logged: CorneringLog, road: Tilt) -> float:
    """Return the most that a log asks for, or 0 if it never steers."""
    if not np.ptp(logged.steer):
        return 0.0
    offset = np.clip(quantile(logged.yaw_rate), -_GYRO_OFFSET, _GYRO_OFFSET)
    centripetal = logged.speed * (logged.yaw_rate - offset)
    ay = centripetal + GRAVITY * road.bank
    return _sustained_peak(ay / pressing(road.bank, road.grade, centripetal))


def load_factor(logged: CorneringLog, road: Tilt) -> float:
    """Return how many times its weight a bank puts on the vehicle, where it corners hardest.

    The log shows the tyres at that load, and only a prior would take them to another.
    """
    centripetal = logged.speed * logged.yaw_rate
    hard = np.abs(centripetal) >= quantile(np.abs(centripetal), _HARDEST)
    return quantile(pressing(road.bank, 0.0, centripetal)[hard]) / GRAVITY


def nothing_shown(signals: Signals) -> DataError:
    if signals.has("steer", "yaw_rate") or signals.has(wheel_speeds=True):
        return DataError(
            "The vehicle hardly steers, drives or brakes in this log, above a walking pace. "
            "Check the units of its channels, or log some harder driving."
        )
    return DataError(
        "A log needs steering and a yaw rate, or else the wheel speeds of both axles. "
        f"Name its columns as in {option('columns', 'yaw_rate=NAME')}."
    )


def radii(logged: StraightLog, vehicle: Vehicle, *, are_known: bool) -> dict[Axle, Quantity]:
    """Return each axle's radius, about where its slip changes sign with the acceleration.

    A launch or a stop may never roll freely. It then only bounds a radius, and the vehicle's is
    leant on if it is known and within the bounds.
    """
    ax, lows, highs = logged.mean_ax, {}, {}
    rolling = np.abs(ax) < _ROLLING
    for axle in Axle:
        apparent = 2 * logged.speed / np.maximum(axle_sum(logged.spin, axle), 1e-9)
        if rolling.sum() >= _ROLLING_ROWS:
            lows[axle] = highs[axle] = quantile(apparent[rolling])
        else:
            lows[axle] = quantile(apparent[ax > 0], 0.98)
            highs[axle] = max(quantile(apparent[ax < 0], 0.0) or math.inf, lows[axle])
    # A wheel that is not driven, or that has not yet begun to slip, stands in for the other.
    common = min(highs.values()) if math.isfinite(min(highs.values())) else max(lows.values())
    found = {}
    for axle in Axle:
        low, high, known = lows[axle], highs[axle], vehicle.wheels[axle.left].radius
        radius, spread = float(np.clip(common, low, high)), _RADIUS_SPREAD
        if are_known and low != high and low / (1 + spread) < known < high * (1 + spread):
            radius, spread = known, _KNOWN_RADIUS_SPREAD
        if not _LEAST_RADIUS < radius / vehicle.body.wheelbase < _MOST_RADIUS:
            raise DataError(
                f"The {axle} wheel speeds and the speed give a radius of {radius:.3g} m. Give "
                f"their units, as in {option('units', 'wheel_speed_fl=rpm')}."
            )
        found[axle] = Quantity(keys.RADIUS.of(axle), radius, spread, 0.0, unit="m")
    return found


def front_torque_share(logged: StraightLog, radii: Mapping[Axle, float]) -> float | None:
    """Return the front's share of the slip while the vehicle gains speed, if it ever does."""
    if (rows := logged.mean_ax > _DRIVING).sum() < _ROLLING_ROWS:
        return None
    treads = (radii[axle] * axle_sum(logged.spin, axle) / 2 for axle in Axle)
    front, rear = (max(quantile((x / logged.speed)[rows]) - 1, 1e-6) for x in treads)
    return float(np.clip(front / (front + rear), 0.05, 0.95))


def ax_offset(grid: TimeGrid[Logged], vehicle: Vehicle) -> Quantity:
    """Return the accelerometer's offset, as the speed tells it while the vehicle runs straight."""
    logged, factor = grid.logged, vehicle.scale.factor
    rows = np.abs(logged.speed * logged.yaw_rate) < _STRAIGHT_AY
    rows[grid.starts] = rows[grid.stops - 1] = False  # The speed's rate would span a break.
    excess = (logged.ax - np.gradient(logged.speed, grid.step))[rows]
    # In m/s²: the road's slope, and the error of the speed at both ends over the time between.
    spread = 0.02 + 0.3 / max(len(excess) * grid.step / factor, 1.0)
    left = float(np.clip(excess.sum() / (len(excess) + factor / grid.step), -3, 3))
    # With two limits its prior never lets go, or it would stand in for a driven wheel's radius.
    centre = left + grid.sensors.ax_offset
    return Quantity(keys.sensor("ax_offset"), centre, spread / 5, -10, 10, "m/s^2")
