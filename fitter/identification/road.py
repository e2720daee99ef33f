"""The bank and the grade under the rows that are fitted."""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array, run_starts
from fitter.findings import Finding
from fitter.identification.signals import CorneringLog, TimeGrid
from fitter.vehicle.description import following
from fitter.vehicle.description.banking import Tilt, tilt
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import true_sideslip


def road_under(
    grid: TimeGrid[CorneringLog],
    scale: Scale,
    ay_scale: float,
    level_gain: float = 1.0,
    simulated_sideslip: Array | float = 0.0,
) -> Tilt:
    """Return the road of all logs. `level_gain` is as in `tilt`.

    The simulated sideslip serves for the logs that have none.
    """
    logged, sensors, parts = grid.logged, replace(grid.sensors, ay_scale=ay_scale), []
    breaks = np.isin(np.arange(grid.rows), grid.starts)
    yaw_rate = logged.yaw_rate - sensors.yaw_rate_offset
    measured = true_sideslip(sensors, logged.sideslip, yaw_rate, logged.speed, scale)
    sideslip = np.nan_to_num(np.where(logged.has_sideslip, measured, simulated_sideslip))
    optional = {
        "ax": (logged.ax, logged.has_ax),
        "ay": (logged.ay, logged.has_ay),
        "roll": (logged.roll, logged.has_roll),
        "sideslip": (logged.sideslip, logged.has_sideslip),
    }
    for rows in np.split(np.arange(grid.rows), run_starts(logged.log)[1:]):
        own = {"speed": logged.speed[rows], "yaw_rate": logged.yaw_rate[rows]}
        own |= {name: values[rows] for name, (values, has) in optional.items() if has[rows].any()}
        parts.append(tilt(own, sideslip[rows], breaks[rows], grid.step, sensors, scale, level_gain))
    return Tilt(
        bank=np.concatenate([part.bank for part in parts]),
        grade=np.concatenate([part.grade for part in parts]),
        into_turns=any(part.into_turns for part in parts),
        from_roll=any(part.from_roll for part in parts),
    )


def road_findings(road: Tilt, logged: CorneringLog) -> list[Finding]:
    found = following.road_findings(road)
    if logged.has_roll.any() and not road.from_roll:
        text = "The roll was not used: it does not agree with the accelerations."
        found.append(Finding("channel-not-used", "note", text))
    return found
