"""How a recording runs: its time and distance from row to row, and where it jumps."""

import numpy as np

from fitter.arrays import Array, Indices, quantile, spread_picks
from fitter.fitting.data.layout import SAMPLE
from fitter.measurement import Measurement

# Of its range, and of the largest, in one row: the rig has started another sweep.
_SLIP_JUMP, _LOAD_JUMP = 0.2, 0.08


def find_breaks(slip: Array, load: Array | None = None) -> Indices:
    """Return the edges of the stretches in which the slip, and any load, move without a jump."""
    jumps = np.abs(np.diff(slip)) > _SLIP_JUMP * np.ptp(slip)
    if load is not None:
        steps = np.abs(np.diff(load))
        usual = quantile(steps[spread_picks(len(steps), SAMPLE)], 0.9)  # Of noise, or of ripple.
        jumps |= steps > max(_LOAD_JUMP * load.max(), 3 * usual)
    return np.concatenate([[0], np.flatnonzero(jumps) + 1, [len(slip)]])


def speed_ratio(part: Measurement, rows: Indices | slice = slice(None)) -> Array:
    """Return the speed of some rows over the usual one, or ones where it is unknown."""
    if "Vx" not in part or not (usual := _usual_speed(part)):
        return np.ones(len(part))[rows]
    return np.maximum(np.abs(part["Vx"][rows]) / usual, 0.01)


def _usual_speed(part: Measurement) -> float:
    """Return the road speed [m/s], or 0 if it is unknown."""
    if "Vx" in part:
        return quantile(np.abs(part["Vx"][spread_picks(len(part), SAMPLE)]))
    return part.conditions.speed or 0.0


def row_time(part: Measurement) -> float:
    """Return the time [s] from one row to the next, or 0 if it is unknown."""
    return max(quantile(np.diff(part["t"][:SAMPLE])), 0.0) if "t" in part else 0.0


def row_length(part: Measurement) -> float:
    """Return the distance [m] from one row to the next, or 0 if it is unknown."""
    return row_time(part) * _usual_speed(part)
