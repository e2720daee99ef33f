"""Puts the road that a log shows under the rows that are fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, run_starts
from fitter.findings import Finding
from fitter.identification.signals import TimeGrid
from fitter.vehicle.description.banking import Tilt, tilt
from fitter.vehicle.description.following import road_findings
from fitter.vehicle.description.scale import Scale
from fitter.vehicle.description.sensors import true_sideslip


class Road(NamedTuple):
    findings: list[Finding]
    into_turns: bool
    """As in `Tilt`."""


def add_road(
    grid: TimeGrid, scale: Scale, ay_scale: float, simulated: Array | None, level_gain: float = 1.0
) -> Road:
    """Add the columns `bank` and `grade`, and say what was found.

    A `simulated` sideslip serves for the logs that have none. `level_gain` is as in `tilt`.
    """
    columns, sensors, parts = grid.columns, replace(grid.sensors, ay_scale=ay_scale), []
    breaks = np.isin(np.arange(grid.rows), grid.spans[:, 0])
    yaw_rate = columns["yaw_rate"] - sensors.yaw_rate_offset
    logged = true_sideslip(sensors, columns["sideslip"], yaw_rate, columns["speed"], scale)
    sideslip = np.where(columns["has_sideslip"], logged, 0.0 if simulated is None else simulated)
    for rows in np.split(np.arange(grid.rows), run_starts(columns["log"])[1:]):
        names = [
            name for name in ("ax", "ay", "roll", "sideslip") if columns[f"has_{name}"][rows[0]]
        ]
        own = {name: columns[name][rows] for name in ("speed", "yaw_rate", *names)}
        parts.append(
            tilt(
                own,
                np.nan_to_num(sideslip[rows]),
                breaks[rows],
                grid.step,
                sensors,
                scale,
                level_gain,
            )
        )
    for name in ("bank", "grade"):
        columns[name] = np.concatenate([getattr(part, name) for part in parts])
    into_turns = any(part.into_turns for part in parts)
    from_roll = any(part.from_roll for part in parts)
    found = road_findings(Tilt(columns["bank"], columns["grade"], into_turns, from_roll))
    if columns["has_roll"].any() and not from_roll:
        text = "The roll was not used: it does not agree with the accelerations."
        found.append(Finding("channel-not-used", "note", text))
    return Road(found, into_turns)
