"""The motion of a vehicle from its pose, as cameras, satellites or odometry give it."""

import math
from itertools import pairwise, product

import numpy as np

from fitter.arrays import Array, Indices, averaged, hold_time, noise_size, quantile, run_starts
from fitter.errors import DataError
from fitter.findings import option
from fitter.measurement import POSE_SOURCE
from fitter.readers.columns import MeasurementDraft, unit_option
from fitter.readers.curve_shape import reach, sample
from fitter.sweeps import find_sweeps
from fitter.units import GRAVITY

_ON_GROUND, _ON_GLOBE = _POSITIONS = ("x", "y"), ("latitude", "longitude")
POSE = (*_ON_GROUND, *_ON_GLOBE, "heading")

_EQUATOR, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3  # WGS 84
_FEWEST_ROWS = 8
_SPEED_NOISE = 0.004  # Of the usual speed. Differences are averaged until they are this smooth...
_WIDEST = 0.2  # s. ...but no longer, since a vehicle answers about as fast.
_AGREEING = 0.8  # The mean cosine between heading and path. A sideslip of 35° still gives it.
_STRAIGHTEST = 0.25  # The share of the path that shows the heading's zero.
_ASKEW = math.radians(12)  # A marker that is turned less is left for a fit to find exactly.
# Any tyre slips by 1° or more at 1 g. A heading that leaves less sideslip is the path's own.
_LEAST_SIDESLIP = math.radians(0.15) / GRAVITY
UNIT_MISMATCH = 1.5  # Between two measures of a speed. The nearest units, mph and km/h, give 1.61.
_MOST_BARE = 4.0  # A bare speed in another unit reads too high: in km/h, 3.6 times.
_LEAP = 10  # Times a quick step of the pose.
_POSE_PREFERRED = 3.0  # It replaces a sensor that holds its values this many times as long.


def has_position(draft: MeasurementDraft) -> bool:
    return any(first in draft for first, _ in _POSITIONS)


def forget_lost_pose(draft: MeasurementDraft) -> None:
    """Empty the rows in which a pose leaps to exactly zero, as a tracker's does when it is lost."""
    channels = draft.channels
    for first, second in (pair for pair in _POSITIONS if set(pair) <= channels.keys()):
        known = np.isfinite(channels[first] + channels[second])
        path = (channels[first] + 1j * channels[second])[known]
        steps, is_zero = np.abs(np.diff(path)), path == 0
        at_edge = np.diff(is_zero)
        usual = quantile(steps[~at_edge & (steps > 0)], 0.9)
        if at_edge.any() and steps[at_edge].max() > _LEAP * usual:
            lost = np.flatnonzero(known)[is_zero]
            for name in {first, second, "heading"} & channels.keys():
                channels[name] = channels[name].copy()
                channels[name][lost] = np.nan
            text = f"The pose leaps to 0 in {len(lost)} rows, which were taken as empty."
            draft.note("pose-lost", text)


def settle_pose(draft: MeasurementDraft) -> None:
    """Add the speed, lateral velocity and yaw rate that a pose gives, where the log has no better.

    They are the marker's, in its own axes. Its place on the body is for a fit to find.
    """
    channels = draft.channels
    for name in (name for name in (*POSE, "roll") if name in draft and not np.ptp(channels[name])):
        if name not in draft.options.columns:
            draft.drop(name)
    for name in _ON_GLOBE:
        if name in draft and name not in draft.units:
            draft.convert(name, "deg")
    place = next((pair for pair in _POSITIONS if all(name in draft for name in pair)), None)
    if place is None or len(channels["t"]) < _FEWEST_ROWS:
        return
    times, first, second = (channels[name] for name in ("t", *place))
    pace = hold_time(times, first)
    lacking = [
        name
        for name in ("Vx", "lateral_velocity", "yaw_rate")
        if not (name == "lateral_velocity" and "sideslip" in draft)
        and name not in draft.options.columns
        and (
            name not in draft
            or _POSE_PREFERRED * pace < hold_time(times, channels[name]) < math.inf
        )
    ]
    rows = np.union1d(run_starts(first), run_starts(second))
    if not lacking or len(rows) < _FEWEST_ROWS:
        return
    if pace <= 1.5 * quantile(np.diff(times)):  # Else it is a slow sensor, in a quick logger.
        rows = np.arange(rows[1] - 1, rows[-1] + 1)  # At both ends, a pose may be merely held.
    moves = ground_moves(first[rows], second[rows], on_globe=place == _ON_GLOBE)
    has_heading = "heading" in draft and _settle_heading(draft, rows, moves)
    found = _motion(times, rows, moves, channels["heading"][rows] if has_heading else None)
    if not _agrees_with_speed(draft, found["Vx"]):
        return
    if has_heading and _is_course(found):
        text = f"{draft.heading('heading')} is the direction of travel, so it gives no sideslip."
        draft.note("channel-not-used", text)
        del found["lateral_velocity"]
    taken = [name for name in lacking if name in found]
    for name in taken:
        if name in draft:
            text = f"{draft.heading(name)} was not used: the pose is renewed far more often."
            remedy = f"To use it, give {option('columns', f'{_plain(name)}=NAME')}."
            draft.note("channel-not-used", text, remedy)
            draft.drop(name)
        channels[name], draft.derived[name] = found[name], POSE_SOURCE
    if taken:
        draft.note("from-pose", f"The pose gave {', '.join(map(_plain, taken))}.")


def _agrees_with_speed(draft: MeasurementDraft, speed: Array) -> bool:
    """Tell whether the pose's `speed` is the logged one. Refuse a log where that may be wrong."""
    if "Vx" not in draft or not (logged := reach(sample(draft.channels["Vx"]))):
        return True
    ratio = reach(sample(speed)) / logged
    if 1 / UNIT_MISMATCH < ratio < UNIT_MISMATCH:
        return True
    text = f"moves {ratio:.3g} times as fast as {draft.heading('Vx')} says."
    remedy = f"Give their units, as in {unit_option('speed', 'km/h')} or {unit_option('x', 'mm')}."
    if "Vx" not in draft.units and 1 / _MOST_BARE < ratio < 1:
        raise DataError(f"The pose {text} {remedy}")
    draft.warn("channel-not-used", f"The pose was not used: it {text}", remedy)
    return False


def _plain(name: str) -> str:
    return "speed" if name == "Vx" else name


def ground_moves(first: Array, second: Array, *, on_globe: bool) -> Array:
    """Return each step as x + iy, or as east + i·north from a latitude and a longitude."""
    if not on_globe:
        return np.diff(first + 1j * second)
    bulge = 1 - _ECCENTRICITY_SQUARED * np.sin(first[1:]) ** 2
    east = np.diff(np.unwrap(second)) * np.cos(first[1:])
    north = np.diff(first) * (1 - _ECCENTRICITY_SQUARED) / bulge
    return _EQUATOR / np.sqrt(bulge) * (east + 1j * north)


def _settle_heading(draft: MeasurementDraft, rows: Indices, moves: Array) -> bool:
    """Make the heading the path's kind of angle, and tell whether it follows the path at all.

    Its unit, its sense and its zero differ from logger to logger: a compass runs clockwise from
    the north, in degrees.
    """
    heading = draft.channels["heading"]
    units = (1.0,) if "heading" in draft.units else (1.0, math.radians(1))
    own_moves = {
        sense * unit: moves * np.exp(-1j * sense * unit * heading[rows][1:])
        for unit, sense in product(units, (1, -1))
    }
    factor = max(own_moves, key=lambda one: abs(own_moves[one].sum()))
    # Noise at rest lengthens the path, so each second's steps are summed first.
    seconds = run_starts(np.floor(draft.channels["t"][rows][1:]))
    if abs(own_moves[factor].sum()) < _AGREEING * np.abs(np.add.reduceat(moves, seconds)).sum():
        text = f"{draft.heading('heading')} was not used: it does not follow the path."
        draft.warn("channel-not-used", text)
        draft.drop("heading")
        return False
    heading = np.unwrap(factor * heading)
    turns = np.add.reduceat(np.diff(heading[rows]), seconds)
    zero = _straight_ahead(np.add.reduceat(own_moves[factor], seconds), turns)
    square = math.pi / 2 * round(zero / (math.pi / 2))
    zero = square if abs(zero - square) < _ASKEW else zero
    draft.channels["heading"] = heading + zero
    changes = ["read in degrees"] * (abs(factor) != 1) + ["negated"] * (factor < 0)
    if changes := changes + [f"turned by {math.degrees(zero):.0f}°"] * bool(zero):
        text = f"To follow the path, {draft.heading('heading')} was {', '.join(changes)}."
        draft.note("heading", text)
    return True


def _straight_ahead(moves: Array, turns: Array) -> float:
    """Return the direction [rad] of the straightest `moves`, which are in the marker's axes.

    Their mean would take the sideslip of a vehicle that drifts one way for the marker's angle.
    """
    moves = moves[np.argsort(np.abs(turns) / (np.abs(moves) + 1e-300))]
    travelled = np.cumsum(np.abs(moves))
    last = np.searchsorted(travelled, _STRAIGHTEST * travelled[-1])
    return float(np.angle(moves[: last + 1].sum()))


def _motion(times: Array, rows: Indices, moves: Array, heading: Array | None) -> dict[str, Array]:
    """Return the smoothed velocities at all `times`, from the steps between some `rows`."""
    own = times[rows]
    steps = np.diff(own)
    if heading is None:
        rates = {"Vx": np.abs(moves) / steps}
    else:
        velocity = moves * np.exp(-0.5j * (heading[1:] + heading[:-1])) / steps
        rates = {"Vx": velocity.real, "lateral_velocity": velocity.imag}
        rates["yaw_rate"] = np.diff(heading) / steps
    path = np.cumsum(moves)
    noise = math.hypot(*(noise_size(x, own[1:], order=3) for x in (path.real, path.imag)))
    usual, interval = quantile(np.abs(rates["Vx"]), 0.75), quantile(steps)
    width = np.clip(noise / (_SPEED_NOISE * usual + 1e-9), interval, max(_WIDEST, interval))
    found = {name: np.zeros(len(times)) for name in rates}
    for start, stop in pairwise([*run_starts(find_sweeps({"t": times})), len(times)]):
        within = np.flatnonzero((rows[:-1] >= start) & (rows[1:] < stop))
        middles = own[within] + steps[within] / 2
        for name, rate in rates.items() if len(within) > 1 else ():
            found[name][start:stop] = averaged(middles, rate[within], times[start:stop], width)
    return found


def _is_course(motion: dict[str, Array]) -> bool:
    """Tell whether the sideslip has next to nothing to do with the cornering."""
    speed = motion["Vx"]
    moving = speed > quantile(speed, 0.75) / 2
    if moving.sum() < _FEWEST_ROWS:
        return False
    speed, yaw_rate, sideways = (motion[x][moving] for x in ("Vx", "yaw_rate", "lateral_velocity"))
    causes = np.column_stack([speed * yaw_rate, yaw_rate / speed])
    causes -= causes.mean(axis=0)
    explained = causes @ np.linalg.lstsq(causes, sideways / speed)[0]
    return bool(explained.std() < _LEAST_SIDESLIP * causes[:, 0].std())
