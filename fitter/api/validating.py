"""Does a set drive, stop and turn like its data and like a real run, and how sure is that?"""

from __future__ import annotations

from dataclasses import replace

from fitter.api.exchange import as_set
from fitter.api.partners import Access, Resolver
from fitter.api.scenarios import build_scenario, on_trial, one_log, testing_scenario
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import DataLike
from fitter.options import Quantity, takes
from fitter.results.fit import Fit, SetLike
from fitter.results.validation import Validation
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.catalogue import RunLike, VehicleLike
from fitter.vehicle.description.logged import has_speed, with_speed
from fitter.vehicle.options import ValidateOptions
from fitter.vehicle.studies import replay
from fitter.vehicle.studies.grading import exposures, judge
from fitter.vehicle.studies.trials import matched_vehicle, run_trials, standard_runs


@takes(ValidateOptions)
def validate(
    subject: SetLike,
    vehicle: VehicleLike | None = None,
    *,
    speed: Quantity | None = None,
    measured: DataLike | None = None,
    run: RunLike | None = None,
    resolve: Resolver | None = None,
    paths: bool = True,
) -> Validation:
    """Check a set in a vehicle: in a launch, two stops and, if it has Fy, two turns.

    Each run is repeated on a tyre that follows the set's own data, which checks only that the two
    agree. To test the set on a road, give a `measured` run and the `vehicle` that made it.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set. One from `Project.get` needs `data=True`.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    Validation
        The runs, a verdict, and how large an error in the set they would have shown.

    Examples
    --------
    This data stops short of a locked wheel, so the locked stop is uncertain:

    >>> validation = fitter.validate(fitter.fit("sample_data/rig_sweeps.csv"))
    >>> validation.verdict
    'caution'
    >>> [trial.name for trial in validation.trials]
    ['launch', 'ABS stop', 'locked stop']
    """
    if measured is not None and vehicle is None:
        raise DataError(f"A measured run needs the vehicle that made it. Give {option('vehicle')}.")
    if run is not None and measured is None:
        raise DataError(
            f"{option('run')} describes a measured run. Give that with {option('measured')}."
        )
    access = Access(resolve=resolve, paths=paths)
    fit = as_set(subject)
    if fit.data_hint:
        raise DataError(
            f"{fit.name} was fetched without its data, on which the verdict depends."
            f"{fit.data_hint} Project.validate does that itself."
        )
    stop = testing_scenario(fit, vehicle, speed, **access)
    if vehicle is None:
        stop = replace(stop, vehicle=matched_vehicle(stop.tyre))
    beside, driven, runs, remarks = None, None, {}, []
    if measured is not None and vehicle is not None:
        read = one_log(measured, paths=paths)
        log = with_speed(read, stop.vehicle) if has_speed(read) else read
        usual = replay.usual_run(log, stop.vehicle.scale)
        scenario = on_trial(build_scenario(fit, vehicle, run or usual, {}, **access))
        replayed = replay.replay(scenario, log)
        remarks = [*replayed.scenario.manoeuvre.findings]
        if any(read.digest == own.digest for own in fit.measurements):
            text = "The set was identified from this log, so it is not an independent check."
            remarks.append(Finding("same-log", "caution", text, "Use another log."))
        beside, runs["measured run"] = replay.compare(replayed)
        driven = replayed, runs["measured run"]
    outcomes = list(run_trials(standard_runs(stop), fit, reference_tyres(fit)))
    exposed = exposures(fit, outcomes, driven)
    return Validation(
        name=fit.name,
        vehicle=stop.vehicle.name,
        findings=(*judge(fit, outcomes, beside, exposed), *remarks),
        trials=tuple(outcome.trial for outcome in outcomes),
        measured=beside,
        exposures=exposed,
        runs=runs | {outcome.trial.name: outcome.run for outcome in outcomes},
    )


def reference_tyres(fit: Fit) -> dict[str, Tyre]:
    """Return, for each force that has data, the tyre that the set is driven against.

    It is the flexible tyre that corrects the set towards its sweeps in pure slip. The two therefore
    differ only where there is data.
    """
    tyre = fit.tyre
    if not fit.measurements or tyre.definition.vectors:  # Such a set already is its data's curve.
        return {}
    from fitter.api.fitting import used_data
    from fitter.fitting.judge.review import corrected_towards

    return corrected_towards(tyre, parts) if (parts := used_data(fit)) else {}
