"""Finding tyres from a vehicle's log."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from fitter.api.exchange import as_set
from fitter.api.partners import FOUND
from fitter.api.reading import read_log
from fitter.errors import DataError, unknown
from fitter.findings import option
from fitter.identification.options import IdentifyOptions
from fitter.measurement import DataLike
from fitter.options import takes
from fitter.readers.options import LogOptions
from fitter.results.fit import Fit
from fitter.results.identification import Identification
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.catalogue import VehicleLike, find
from fitter.vehicle.description.vehicle import read_vehicle


@takes(IdentifyOptions, LogOptions)
def identify(
    data: DataLike,
    vehicle: VehicleLike | None = None,
    *,
    name: str | None = None,
    paths: bool = True,
    **options: Any,
) -> Identification:
    """Find a front and a rear tyre from logs of a vehicle, where there is no rig data.

    The lateral curves need the steering, with either speed and yaw rate or position and heading.
    The longitudinal curves need wheel speeds. Nothing is stored; `Project.identify` does that.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        Logs of one vehicle, as `read_log` takes them.
    vehicle : str, path or dict
        A built-in name, a TOML file, or such a file's content. Its `body` needs `mass` [kg],
        `wheelbase` [m] and `front_share`, which is the front axle's share of the weight.
    name : str, optional
        The sets are called NAME-front and NAME-rear. Default: the name of the first log.
    paths : bool, default True
        For servers: False forbids `vehicle` to name a file.

    Returns
    -------
    Identification
        Both sets, the vehicle as it was found, and a verdict.

    Raises
    ------
    DataError
        If no vehicle is given, or the logs lack the channels that are needed.

    Examples
    --------
    >>> found = fitter.identify("sample_data/track_log.csv", "sample_data/track_car.toml")
    >>> round(found.front.characteristics["lateral_friction"].value, 1)
    1.3
    """
    own, reading = IdentifyOptions.declared(), LogOptions.declared()
    if strange := options.keys() - own.keys() - reading.keys():
        raise unknown("option", min(strange), (*own, *reading))
    given = IdentifyOptions.of(vehicle=vehicle, **{k: x for k, x in options.items() if k in own})
    if given.vehicle is None:
        raise DataError(
            f"Describe the vehicle with {option('vehicle')}. Its [body] needs mass, wheelbase "
            "and front_share, which is the front axle's share of the weight."
        )
    described = find("vehicle", given.vehicle, paths=paths)
    try:
        car = read_vehicle(described.settings)
    except DataError as error:
        raise DataError(f"{described.label}: {error.text}") from None
    start = None if given.start is None else as_set(given.start)
    logs = read_log(data, **{k: x for k, x in options.items() if k in reading})

    # Deferred, with Numba behind it: a file that cannot be read is refused at once.
    from fitter.identification.from_logs import identified
    from fitter.identification.vehicle_file import plain

    logging.getLogger("fitter").info("Identifying")
    with np.errstate(all="ignore"):  # Trial points may overflow; the result is checked.
        shape = _whole(start) if start else None
        found = identified(logs, car, described.settings, shape, given, name or logs[0].name)
    record = replace(given, vehicle=plain(described.settings), start=start and start.name).to_dict()
    front, rear = (
        replace(fit, options=record | {FOUND: {"axle": axle, "vehicle": found.vehicle}})
        for axle, fit in (("front", found.front), ("rear", found.rear))
    )
    return replace(found, front=front, rear=rear)


def _whole(start: Fit) -> Tyre:
    """Return a set as a whole Magic Formula, which has scale factors."""
    from fitter.api.converting import convert

    return start.tyre if start.model in ("mf52", "mf61") else convert(start, "mf61").tyre
