"""From a vehicle's logs to its tyres."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding
from fitter.identification.estimation import Estimator
from fitter.identification.evidence import LogEvidence
from fitter.identification.free_runs import judge_runs
from fitter.identification.keys import Settings
from fitter.identification.options import IdentifyOptions
from fitter.identification.result import gathered
from fitter.identification.signals import Signals
from fitter.identification.vehicle_file import identified_settings
from fitter.measurement import Measurement
from fitter.results.identification import Identification
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.vehicle import Vehicle, read_vehicle

_WHEELS_UNEXPLAINED = Finding(
    "wheel-speeds-unexplained",
    "warning",
    "The wheel speeds do not explain the acceleration, so the sets have no longitudinal curve.",
    "That needs a speed over the ground that is no wheel's, and hard driving in a straight line.",
    "Fx",
)


def identified(
    logs: Sequence[Measurement],
    vehicle: Vehicle,
    settings: Settings,
    start: Tyre | None,
    options: IdentifyOptions,
    name: str,
) -> Identification:
    """`settings` is the file of `vehicle`, and `start` a whole Magic Formula."""

    def solved(*, wheels: bool) -> LogEvidence:
        signals = Signals(logs, vehicle, wheels=wheels)
        estimator = Estimator(signals, settings, start, options.fix, options.free)
        read_vehicle(identified_settings(settings, estimator, name))  # Refuses an impossible `fix`.
        found = estimator.solve()
        if not np.isfinite(found.gram).all():
            raise DataError(
                "No simulation follows this log. Check the vehicle's figures and the log's units."
            )
        return LogEvidence(estimator, found)

    evidence = solved(wheels=True)
    runs = judge_runs(evidence)
    if evidence.cornering and evidence.straight and not runs["Fx"].is_followed:
        # A wrong longitudinal curve would spoil the lateral one too, through combined slip.
        with suppress(DataError):  # As where the user has fixed a part of that curve.
            evidence = solved(wheels=False)
            evidence.estimator.findings.append(_WHEELS_UNEXPLAINED)
            runs = judge_runs(evidence)
    return gathered(evidence, runs, name, settings)
