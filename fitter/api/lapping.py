"""Times sets and setups on a track."""

from __future__ import annotations

import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

from fitter.api.partners import Resolver
from fitter.api.reading import SentFile, naming, read_survey
from fitter.api.scenarios import on_one_vehicle
from fitter.errors import DataError
from fitter.options import takes
from fitter.readers.options import TrackOptions
from fitter.results.fit import SetLike
from fitter.results.lap import LapStudy
from fitter.results.track import Track, TrackLike
from fitter.text import told_apart
from fitter.vehicle.description.catalogue import VehicleLike, built_in
from fitter.vehicle.description.varying import Variation
from fitter.vehicle.options import LapOptions
from fitter.vehicle.studies.ranking import study
from fitter.vehicle.track.course import make_track

MOST_LAPS = 1000
_USUAL_TRACK = "autocross"


@takes(LapOptions, TrackOptions)
def lap(
    sets: SetLike | Sequence[SetLike],
    track: TrackLike | None = None,
    vehicle: VehicleLike | None = None,
    *,
    resolve: Resolver | None = None,
    paths: bool = True,
    **options: Any,
) -> LapStudy:
    """Time sets and vehicle setups on a track, with a quasi-steady lap simulation.

    Parameters
    ----------
    sets : Fit, Tyre, str or path, or a list of them
        The sets. Text is the name of a preset, or a file that holds a set.
    track : str, path, DataFrame, dict of arrays, Measurement or Track, optional
        The line to drive: `x` and `y` [m], `latitude` and `longitude`, or `distance` [m] and
        `curvature` [1/m], positive to the left. It may also be a vehicle's log, or the `track` of
        an earlier result. Default: the built-in "autocross".
    vary : dict, optional
        Values to try for settings of the vehicle, as in `{"front.pressure": "70:100 kPa:4",
        "body.mass": [260, 280]}`. Every combination is timed.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    LapStudy
        A `Lap` for each set with each setup. Its `best` is the fastest.

    Raises
    ------
    DataError
        If the vehicle cannot drive the line, or there are over 1,000 laps to time.

    Examples
    --------
    >>> study = fitter.lap(["dry", "wet"], vehicle="formula-student")
    >>> study.best.name, round(study.best.lap_time.value)
    ('dry', 39)
    """
    reading = {name: options.pop(name) for name in TrackOptions.declared() if name in options}
    given = LapOptions.of(**options)
    variation = Variation(given.vary)
    found = on_one_vehicle(
        sets, vehicle, given.load, lateral=given.lateral, resolve=resolve, paths=paths
    )
    cars = [(fit, car) for fit, car, _ in found]
    if len(cars) * len(variation.setups) > MOST_LAPS:
        raise DataError(f"Time at most {MOST_LAPS:,} laps at once. Give fewer sets or setups.")
    names = told_apart([fit for fit, _ in cars])
    cars = [(replace(fit, name=name), car) for (fit, car), name in zip(cars, names, strict=True)]
    closed = None if given.ends is None else given.ends == "closed"
    course = _track(track, closed, reading, paths)
    start = 0.0 if given.start_speed is None and not course.closed else given.start_speed
    return study(cars, course, variation, start)


def _track(
    source: TrackLike | None, closed: bool | None, reading: dict[str, Any], paths: bool
) -> Track:
    source, reading = _USUAL_TRACK if source is None else source, TrackOptions.checked(**reading)
    if isinstance(source, Track):
        if reading or closed not in (None, source.closed):
            raise DataError("This track has been read already. For other options, give its file.")
        return source
    if isinstance(source, list | tuple) and len(source) == 1:  # As `read_log` returns it.
        source = source[0]
    if isinstance(source, str) and source in built_in("track"):
        if not reading:
            return deepcopy(_built_in_track(source, closed))
        source = SentFile(built_in("track")[source])
    elif isinstance(source, str | os.PathLike) and not (paths or isinstance(source, SentFile)):
        raise DataError("A track cannot be named by a path here. Give its columns as lists.")
    try:
        survey = read_survey(source, **reading)
    except DataError as error:
        if error.code != "no-table":
            raise
        with naming(source):
            raise DataError("It has no rows of x and y, or of distance and curvature.") from error
    with naming(source):
        return make_track(survey, closed)


@cache
def _built_in_track(name: str, closed: bool | None) -> Track:
    return make_track(read_survey(built_in("track")[name]), closed)
