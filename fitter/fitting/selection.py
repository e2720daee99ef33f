"""Picks the rows that hold a longitudinal curve."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.errors import DataError
from fitter.fitting.cleaning import cleaned
from fitter.measurement import Measurement
from fitter.sweeps import levels

FEWEST_ROWS = 5
_SMALLEST_SLIP_RANGE = 0.002
_SMALLEST_SWEEP = 0.03  # A wheel that rolls freely in a corner stays within this slip.
_SAME_PRESSURE = 0.05
# For each angle: its name, and in degrees what counts as none and the most that can be ignored.
_ANGLES = {"alpha": ("slip angle", 0.3, 2.0), "gamma": ("camber", 0.5, 6.0)}


class Selection(NamedTuple):
    parts: tuple[Measurement, ...]
    """One for each measurement. Some may be empty."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def usable(part: Measurement) -> Measurement:
    """Drop the rows that no model can use."""
    if "Fz" in part:
        part = part.keep(part["Fz"] > 0, "no load on the wheel")
    if "weight" in part:
        part = part.keep(part["weight"] > 0, "zero weight")
    return part


def straight_rows(measurements: Sequence[Measurement]) -> Selection:
    """Return the straight, upright rows at the most-measured pressure."""
    parts, warnings, taken = [], [], []
    for part in measurements:
        _check_longitudinal(part)
        part = usable(part)
        for channel, (name, none, most) in _ANGLES.items():
            if channel not in part or not len(part):
                continue
            angle = np.degrees(np.abs(part[channel]))
            least = float(np.quantile(angle, 0.02))
            if least > most:
                raise DataError(
                    f"{part.name}: the {name} is never under {least:.1f}°, so there is no "
                    "straight-running curve. Fit the whole tyre with --model mf61."
                )
            limit = none if least < none else least + none
            if least >= none:
                warnings.append(
                    f"{part.name}: no rows are free of {name}; took those at {least:.1f}°."
                )
            if np.any(angle >= limit):
                part = part.keep(angle < limit, f"{name} over {limit:.2g}°")
                taken.append(f"{name} under {limit:.2g}°")
        parts.append(cleaned(part))
    for source in dict.fromkeys(part.source for part in parts):
        group = [i for i, p in enumerate(parts) if p.source == source and "p" in p and len(p)]
        pressure = keep_usual_pressure(parts, group)
        taken += [f"at {pressure / 1e3:.0f} kPa, the most-measured pressure"] if pressure else []
    _check_enough(parts)
    if not taken:
        return Selection(tuple(parts), (), tuple(warnings))
    note = (
        f"Took {sum(map(len, parts)):,} of {sum(part.rows_read for part in parts):,} rows: "
        f"{', '.join(dict.fromkeys(taken))}. A longitudinal model describes straight, upright "
        "running at one pressure; --model mf61 uses every row."
    )
    return Selection(tuple(parts), (note,), tuple(warnings))


def straight_sweeps(parts: Sequence[Measurement], pressure: float | None) -> list[Measurement]:
    """Return what a whole tyre's data holds of straight, upright sweeps of slip at `pressure`."""
    found = []
    for part in parts:
        if "kappa" not in part or "Fx" not in part:
            continue
        rows = np.ones(len(part), dtype=bool)
        for channel, (_, none, _) in _ANGLES.items():
            if channel in part:
                rows &= np.degrees(np.abs(part[channel])) < none
        if pressure and "p" in part:
            rows &= np.abs(part["p"] / pressure - 1) < _SAME_PRESSURE
        if rows.sum() >= FEWEST_ROWS and np.ptp(part["kappa"][rows]) > _SMALLEST_SWEEP:
            found.append(part.keep(rows, "not straight running at the set's pressure"))
    return found


def with_load(part: Measurement, load: float) -> Measurement:
    """Return friction-only data as forces at `load`, and other data as it is."""
    if "Fz" in part:
        return part
    channels = {name: values for name, values in part.channels.items() if name != "mu"}
    channels |= {"Fz": np.full(len(part), load), "Fx": part["mu"] * load}
    return replace(part, channels=channels)


def left_out(parts: Sequence[Measurement]) -> dict[str, int]:
    """Add up the rows that were dropped, by reason."""
    total: dict[str, int] = {}
    for part in parts:
        for reason, rows in part.reading.left_out.items():
            total[reason] = total.get(reason, 0) + rows
    return total


def keep_usual_pressure(parts: list[Measurement], group: Sequence[int]) -> float | None:
    """Narrow the parts in `group` to one pressure, and return it if there were several."""
    if not group:
        return None
    pressure = np.concatenate([parts[i]["p"] for i in group])
    held, level = levels(pressure, tolerance=0.03 * float(np.max(np.abs(pressure))))
    if len(held) == 1:
        return None
    usual = int(np.argmax(np.bincount(level)))
    edges = np.cumsum([len(parts[i]) for i in group])[:-1]
    for i, rows in zip(group, np.split(level == usual, edges), strict=True):
        parts[i] = parts[i].keep(rows, "another pressure")
    return float(held[usual])


def _check_longitudinal(part: Measurement) -> None:
    has_curve = "kappa" in part and ("mu" in part or ("Fx" in part and "Fz" in part))
    swept = has_curve and len(part) > 0 and np.ptp(part["kappa"]) >= _SMALLEST_SLIP_RANGE
    if "alpha" in part and len(part) and np.ptp(part["alpha"]) > 0.02 and not swept:
        raise DataError(
            f"{part.name} holds no longitudinal curve: it sweeps the slip angle, and has no range "
            "of longitudinal slip. Use drive/brake files alone, or fit it with --model mf61."
        )
    if not has_curve:
        raise DataError(f"{part.name} needs slip, with force and load or with friction.")


def _check_enough(parts: Sequence[Measurement]) -> None:
    names, rows = ", ".join(part.name for part in parts), sum(map(len, parts))
    if rows < FEWEST_ROWS:
        raise DataError(
            f"{names}: too few rows ({rows} usable). A curve needs at least {FEWEST_ROWS}, "
            "from small slip to past the peak."
        )
    slips = [part["kappa"] for part in parts if len(part)]
    low, high = min(slip.min() for slip in slips), max(slip.max() for slip in slips)
    if not any(np.any(part["Fx" if "Fx" in part else "mu"]) for part in parts):
        raise DataError(f"{names}: the force is zero in every row. Check the force column.")
    if high - low < max(_SMALLEST_SLIP_RANGE, 0.1 * max(abs(low), abs(high))):
        raise DataError(
            f"{names}: no slip range to fit; slip stays between {low:.4g} and {high:.4g}. "
            "Measure a sweep from small slip to past the peak, or check the slip column."
        )
