"""Makes a track of what a file has: where its lap starts and ends, and whether it is closed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from fitter.arrays import Array, Indices, noise_size, quantile
from fitter.errors import DataError
from fitter.findings import Finding, Level, option
from fitter.results.track import Survey, Track
from fitter.text import number
from fitter.vehicle.track.laps import Circuit, find_laps
from fitter.vehicle.track.smoothing import (
    COARSE,
    Positions,
    Smoothed,
    along_curvature,
    stepped,
    through_points,
    traced,
    turning_along,
)

SHORTEST, LONGEST = 0.5, 100_000.0  # m
_FEWEST_POINTS = 4
_CLEAR_OF_NOISE = 12  # In deviations. A chord this long has the path's direction and length.
_MOST_CHORDS = 20_000
_TURNING_BACK = math.radians(120)
_OVERLAP = 0.1  # Of a line's length: how far it may run on past its start, and still be one lap.
# A line is closed if its ends are within this share of its length, and this angle. A curvature's
# small errors add up along it, so it has more room.
_GAP, _SUMMED_GAP, _ASKEW = 0.01, 0.2, math.radians(45)
_NEARLY_CLOSED = 0.25  # Likewise. It is then as likely a circuit with a piece missing.
_ONE_STEP = 0.05  # Likewise. A table with shorter steps may leave out the one that closes it.
_MOVING = 0.1  # Of a log's usual speed. Below it, a yaw rate or an acceleration shows no path.
_SAME_LAP = 0.005  # Of a lap's length. One that differs more took another way, or is misjudged.


class _Path(NamedTuple):
    """Points x + iy, and how far along the path [m] each lies."""

    along: Array
    points: Positions
    corners: Indices
    """Those of them that are far enough apart for their noise not to matter."""

    @classmethod
    def of(cls, points: Positions) -> "_Path":
        raw = np.append(0.0, np.cumsum(np.abs(np.diff(points))))
        new = np.append(True, np.diff(raw) > 0)
        if new.sum() < 2:
            raise DataError("All its points are the same. Check the columns.")
        noise = min(_noise(points[new], None), _noise(points[new], raw[new]))
        least = max(_CLEAR_OF_NOISE * noise, raw[-1] / _MOST_CHORDS / 10)
        # A few corners, typed by hand, would all look like noise.
        least = min(least, float(np.abs(points - points[0]).max()) / 30)
        corners, last = [0], points[0]
        for i, point in enumerate(points.tolist()):
            if abs(point - last) > least:
                corners.append(i)
                last = point
        chords = np.append(0.0, np.cumsum(np.abs(np.diff(points[corners]))))
        along = np.interp(raw, raw[corners], chords)
        along[corners[-1] :] += np.abs(points[corners[-1] :] - last)
        return cls(np.maximum.accumulate(along), points, np.array(corners))

    @property
    def circuit(self) -> Circuit:
        return Circuit.through(self.along[self.corners], self.points[self.corners])


def _noise(points: Positions, places: Array | None) -> float:
    return math.hypot(*(noise_size(x, places, order=3) for x in (points.real, points.imag)))


def make_track(survey: Survey, closed: bool | None = None) -> Track:
    """Return the line to drive. Unless `closed` is given, its ends tell whether it is."""
    channels = survey.channels
    least = 2 if "curvature" in channels else _FEWEST_POINTS
    if len(next(iter(channels.values()))) < least:
        raise DataError(f"It has too few rows to be a track, which needs at least {least}.")
    make = _from_log if "t" in channels else _from_points if "x" in channels else _from_curvature
    track = make(channels, closed)
    findings = [*survey.findings, *track.findings]
    if closed is None and not track.closed:
        gap = abs(track.line.place[-1] - track.line.place[0])
        text = f"{survey.name} is taken to be open: it ends {number(gap, 3)} m from its start."
        remedy = f"If it is a circuit, give {option('ends', 'closed')}."
        level: Level = "warning" if gap < _NEARLY_CLOSED * track.length else "note"
        findings.append(Finding("track-open", level, text, remedy))
    return replace(track, name=survey.name, findings=tuple(findings))


def _track(found: Smoothed, closed: bool, *findings: Finding) -> Track:
    return Track(
        name="track",
        closed=closed,
        line=found.line,
        smoothing=found.width,
        rivals=found.rivals,
        findings=findings,
    )


def _check_length(length: float) -> None:
    if not SHORTEST <= length <= LONGEST:
        raise DataError(
            f"It is {number(length, 3)} m long, and a track is from {SHORTEST:g} m to "
            f"{LONGEST / 1e3:g} km. Give its units, as in {option('units', 'x=mm')} and "
            f"{option('units', 'y=mm')}, or {option('units', 'distance=km')}."
        )


def _from_points(channels: Mapping[str, Array], closed: bool | None) -> Track:
    path = _positions(channels)
    length, findings = float(path.along[-1]), []
    _check_length(length)
    circuit, spacing = path.circuit, np.diff(path.along[path.corners])
    # The step that closes a line is left out, and may be as long as any other.
    reach = max(_GAP * length, min(1.5 * spacing.max(), length / 2))
    passes = circuit.returns(0.0, _GAP * length)
    if passes and passes[0] < (1 - _OVERLAP) * length:
        text = f"The line passes its start again after {number(passes[0])} m. All of it is timed."
        findings.append(
            Finding("track-repeats", "warning", text, "For one lap, give only its rows.")
        )
    end = passes[-1] if passes and passes[-1] > (1 - _OVERLAP) * length else None
    if closed is None:
        closed = end is not None or circuit.closes(reach)
    found, coarse = _through(path, 0.0, end if closed and end else length, closed, drifts=False)
    return _track(found, closed, *findings, *coarse)


def _through(
    path: _Path, start: float, end: float, closed: bool, *, drifts: bool
) -> tuple[Smoothed, list[Finding]]:
    """Return the line through a stretch of a path. One that `drifts` need not meet itself."""
    rows = np.flatnonzero((path.along >= start) & (path.along <= end))
    along, points, circuit = path.along[rows] - start, path.points[rows], path.circuit
    length = end - start
    if closed:
        gap = circuit.place(start) - circuit.place(end)
        heading = circuit.direction(start) + circuit.direction(end)
        ahead = abs(gap) * (end >= path.along[-1])
        if drifts or not ahead:  # The step sideways is spread over the lap, or it would be a kink.
            ahead = (gap * heading.conjugate()).real / abs(heading or 1.0)
            points = points + (gap - ahead * heading / abs(heading or 1.0)) * along / length
        length += max(ahead, 0.0)
    else:
        along, length = along - along[0], along[-1] - along[0]
    corners = path.corners[(path.corners >= rows[0]) & (path.corners <= rows[-1])]
    chords = np.diff(path.points[corners])
    turns = np.abs(np.angle(chords[1:] / chords[:-1]))
    if turns.max(initial=0.0) > _TURNING_BACK:
        row = corners[np.argmax(turns) + 1]
        where = path.points[row]
        raise DataError(
            f"The line turns back on itself at its point {row + 1}, where x is "
            f"{where.real:.6g} m and y is {where.imag:.6g} m. Correct that point, put the rows in "
            f"driving order, or choose some with {option('where')}."
        )
    found = through_points(along, points, length, closed)
    coarse = list(_coarse_findings(found, np.append(along, length)))
    return found._replace(along=found.along + start), coarse


def _coarse_findings(found: Smoothed, along: Array) -> Iterator[Finding]:
    turns = np.diff(np.interp(along, found.along, turning_along(found.line)))
    if turns.max() > COARSE:
        text = (
            f"The line turns by {math.degrees(turns.max()):.0f}° between two of its points, "
            f"{number(along[np.argmax(turns)], 3)} m from the start, so its radius is a guess."
        )
        yield Finding("track-coarse", "warning", text, "Give more points in the corners.")


def _from_curvature(channels: Mapping[str, Array], closed: bool | None) -> Track:
    distance, curvature = channels["distance"] - channels["distance"][0], channels["curvature"]
    steps = np.diff(distance)
    if (falls := np.flatnonzero(steps < 0)).size:
        raise DataError(
            f"Its distance falls at data row {falls[0] + 2}. Give the distance from the start, in "
            "driving order, and one lap only."
        )
    _check_length(length := float(distance[-1]))
    # Two rows at one distance are a step in the curvature.
    distance = distance + 1e-9 * length * np.append(0, np.cumsum(steps == 0))
    fine = np.union1d(distance, np.linspace(0, length, 2000))
    line = traced(fine, np.interp(fine, distance, curvature))
    usual, gap = quantile(steps), line.place[0] - line.place[-1]
    if closed is None:
        askew = math.remainder(np.trapezoid(line.curvature, fine), math.tau)
        closed = bool(abs(gap) < _SUMMED_GAP * length and abs(askew) < _ASKEW)
    if closed and usual < _ONE_STEP * length and abs(gap - usual) < abs(gap):
        distance, curvature = (
            np.append(distance, length + usual),
            np.append(curvature, curvature[0]),
        )
    track = _track(along_curvature(distance, curvature, closed), closed)
    if track.smoothing:
        return track
    # A short table may as well mean that each curvature holds until the next row.
    held = traced(
        np.repeat(distance, 2)[1:] + 1e-9 * length * np.arange(2 * len(distance) - 1),
        np.repeat(curvature, 2)[:-1],
        closed,
    )
    return replace(track, rivals=(*track.rivals, stepped(held)))


def _from_log(channels: Mapping[str, Array], closed: bool | None) -> Track:
    speed = channels["speed"]
    if "lateral_velocity" in channels:
        speed = np.copysign(np.hypot(speed, channels["lateral_velocity"]), speed)
    moving = speed > _MOVING * quantile(speed[speed > 0], 0.9)
    if moving.sum() < _FEWEST_POINTS:
        raise DataError("The vehicle in it does not drive forwards.")
    log = {name: values[moving] for name, values in {**channels, "speed": speed}.items()}
    # No time passes in a stop or a gap, as far as the path is concerned.
    steps = np.diff(log["t"])
    clock = np.append(0.0, np.cumsum(steps * (np.diff(np.flatnonzero(moving)) == 1)))
    driven = cumulative_trapezoid(log["speed"], clock, initial=0)
    course = _course(log, clock)
    # Laps are found by any positions, since summed-up turning drifts.
    path = _positions(log) if "x" in log and not isinstance(course, _Path) else course
    along = path.along if isinstance(path, _Path) else driven
    if not along[-1] >= SHORTEST:
        _check_length(along[-1])
    circuit = path.circuit if isinstance(path, _Path) else Circuit.reckoned(driven, path)
    laps = [] if closed is False else find_laps(circuit)
    start, end, findings = 0.0, float(along[-1]), []
    if laps:
        lengths, took = np.diff(laps)[:, 0], np.diff(np.interp(laps, along, log["t"]))[:, 0]
        usual = np.abs(lengths / quantile(lengths) - 1) < _SAME_LAP
        start, end = laps[int(np.argmin(np.where(usual, took / lengths, np.inf)))]
    closed = bool(laps) or (circuit.closes(circuit.room * end) if closed is None else closed)
    first, last = np.interp([start, end], along, log["t"])
    _check_length(end - start)
    if laps:
        text = f"The track is the log's quickest lap, from {first:.1f} s to {last:.1f} s."
        remedy = f"To choose other rows, give {option('where')}."
        findings.append(Finding("lap-chosen", "note", text, remedy))
    if isinstance(course, _Path):
        found, coarse = _through(course, start, end, closed, drifts=True)
        findings += coarse
    else:
        start, end = np.interp([start, end], along, driven)
        found, along = _along_heading(driven, course, start, end, closed), driven
    return replace(
        _track(found, closed, *findings),
        logged_time=float(last - first),
        logged_speed=np.interp(found.along, along, log["speed"]),
    )


def _positions(channels: Mapping[str, Array]) -> _Path:
    return _Path.of(channels["x"] + 1j * channels["y"])


def _course(log: Mapping[str, Array], clock: Array) -> Array | _Path:
    """Return what best shows the curvature: the direction of travel [rad], or the positions."""
    if "yaw_rate" in log and log["yaw_rate"].any():
        sideslip = log.get("sideslip", 0.0)
        if "lateral_velocity" in log:
            sideslip = np.arcsin(log["lateral_velocity"] / log["speed"])
        return cumulative_trapezoid(log["yaw_rate"], clock, initial=0) + sideslip
    if "x" in log:
        return _positions(log)
    if "ay" in log:
        return cumulative_trapezoid(log["ay"] / log["speed"], clock, initial=0)
    raise DataError(
        "A log needs a position, a yaw rate or a lateral acceleration to show a track. Name one, "
        f"as in {option('columns', 'yaw_rate=NAME')}."
    )


def _along_heading(
    driven: Array, heading: Array, start: float, end: float, closed: bool
) -> Smoothed:
    rows = int(np.count_nonzero((driven >= start) & (driven <= end)))
    edges = np.linspace(start, end, min(max(rows, _FEWEST_POINTS), _MOST_CHORDS))
    turned = np.interp(edges, driven, heading)
    # A lap turns by whole circles. The rest is the sensor's offset.
    offset = closed * math.remainder(turned[-1] - turned[0], math.tau) / (end - start)
    found = along_curvature(edges - start, np.gradient(turned, edges) - offset, closed)
    return found._replace(along=found.along + start)
