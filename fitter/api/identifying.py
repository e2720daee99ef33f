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
    """Find a front and a rear set from one or more logs of a vehicle, given as for `read_log`.

    Steering with speed and yaw rate, or with a pose, gives the lateral curves, and wheel speeds
    the longitudinal ones. No database is touched. With `paths=False`, `vehicle` cannot name a file.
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
