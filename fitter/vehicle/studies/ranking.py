"""Ranks sets and setups by their laps, and says what the ranking is worth."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitter.compiled import threads
from fitter.errors import DataError
from fitter.findings import Finding
from fitter.results.figures import Estimate
from fitter.results.fit import Fit
from fitter.results.lap import Lap, LapStudy
from fitter.results.track import Track
from fitter.text import number
from fitter.tyres.point import FORCES
from fitter.vehicle.description.manoeuvre import Scenario
from fitter.vehicle.description.varying import Setup, Variation
from fitter.vehicle.studies.intervals import MOSTLY, with_interval
from fitter.vehicle.studies.lapping import Lapping, Timed, timed

RESOLUTION = 4e-4
"""Of a lap time. The method's own unevenness from setup to setup stays within about this."""
_UNSETTLED = 0.005  # Of a lap time: as much as the method's own error.


def _loss(one: Timed, best: Timed, same_set: bool) -> tuple[Estimate, bool | None]:
    """Return the time lost, and whether it is beyond chance. A set's own error mostly cancels."""
    gap, least = one.time - best.time, RESOLUTION * best.time
    if one is best:
        return with_interval(
            0.0, None if one.changes is None else np.zeros(1), positive=False
        ), None
    if one.changes is None or best.changes is None:
        return Estimate(gap), None if gap > least else False
    shared = same_set and len(one.changes) == len(best.changes)
    gaps = [one.changes - best.changes] if shared else [one.changes, best.changes]
    loss = with_interval(gap, np.concatenate([*gaps, [least]]), positive=False)
    return loss, bool((loss.low or 0.0) > 0)


def study(
    cars: Sequence[tuple[Fit, Scenario]], track: Track, variation: Variation, start: float | None
) -> LapStudy:
    """Return the lap of each set on its car, with each setup."""
    findings = list(track.findings)

    def time_one(fit: Fit, car: Scenario, setup: Setup) -> Timed:
        try:
            car = replace(car, vehicle=variation.vehicle(car.vehicle, setup))
            lapping = Lapping(car, track.line, start)
        except DataError as error:
            where = ", ".join(f"{x.key} at {x.shown(setup[x.key])}" for x in variation.swept)
            raise DataError(f"With {where}: {error.text}" if where else error.text) from None
        if fit is cars[0][0] and setup is variation.setups[0]:
            findings.extend(_track_findings(track, lapping))
        return timed(fit, lapping)

    found = []
    for fit, car in cars:
        logging.getLogger("fitter").info("Lapping on %s", fit.name)
        found.append(list(threads().map(partial(time_one, fit, car), variation.setups)))
    order = sorted((one.time, i, j) for i, own in enumerate(found) for j, one in enumerate(own))
    ranks = {(i, j): rank for rank, (_, i, j) in enumerate(order, 1)}
    _, best_car, best_setup = order[0]
    (winner, _), fastest = cars[best_car], found[best_car][best_setup]
    laps = []
    for i, ((fit, car), own) in enumerate(zip(cars, found, strict=True)):
        best = min(own, key=lambda one: one.time)
        # A set that is given twice, or under two names, has the same uncertainty.
        is_twin = fit is winner or (fit.tyre, fit.uncertainty) == (winner.tyre, winner.uncertainty)
        for j, (setup, one) in enumerate(zip(variation.setups, own, strict=True)):
            loss, beyond_chance = _loss(one, fastest, is_twin)
            setup_loss, setup_beyond_chance = _loss(one, best, True)
            swept = _sweep_findings(fit, variation, own, j) if one is best else ()
            lap_time = with_interval(one.time, one.changes)
            laps.append(
                Lap(
                    name=fit.name,
                    id=fit.id,
                    vehicle=car.vehicle.name,
                    setup=setup,
                    lap_time=replace(lap_time, extrapolated=one.outside_share > MOSTLY),
                    loss=loss,
                    beyond_chance=beyond_chance,
                    setup_loss=setup_loss,
                    setup_beyond_chance=setup_beyond_chance,
                    rank=ranks[i, j],
                    best_setup=one is best,
                    grip_share=one.grip_share,
                    outside_share=one.outside_share,
                    limiting_axle=one.limiting_axle,
                    series=one.series,
                    findings=(*one.findings, *_outside_findings(fit, one), *swept),
                )
            )
    if start:  # It may have been lowered.
        start = max(float(lap.series["speed"][0]) for lap in laps)
    return LapStudy(tuple(laps), track, variation.swept, start, tuple(findings))


def _outside_findings(fit: Fit, one: Timed) -> Iterator[Finding]:
    if one.outside_share > MOSTLY and set(FORCES) <= set(fit.tyre.outputs):
        text = (
            f"{one.outside_share:.0%} of the tyre force at the limit is extrapolated in the lap on "
            f"{fit.name}."
        )
        yield Finding("lap-outside-data", "warning", text)


def _sweep_findings(
    fit: Fit, variation: Variation, own: Sequence[Timed], best: int
) -> Iterator[Finding]:
    """Say of each setting whether it matters, and whether a better value may lie beyond."""
    shape = [len(swept.values) for swept in variation.swept]
    times, at = np.reshape([one.time for one in own], shape), np.unravel_index(best, shape or 1)
    if own[best].limiting_axle == "rear" and any(x.limiting_axle == "front" for x in own):
        text = (
            f"With the best setup on {fit.name}, the car oversteers at the limit. A driver may be "
            "quicker with a setup that understeers."
        )
        yield Finding("best-oversteers", "warning", text)
    for axis, swept in enumerate(variation.swept):
        if len(swept.values) < 2:
            continue
        if np.ptp(times, axis=axis).max() <= RESOLUTION * times.min():
            text = f"On {fit.name}, {swept.key} makes no difference to the lap."
            felt = {"pressure": "p", "camber": "gamma"}.get(swept.key.rpartition(".")[2])
            text += " The set does not depend on it." * bool(felt and felt not in fit.tyre.inputs)
            yield Finding("no-effect", "warning", text)
        elif at[axis] in (0, shape[axis] - 1) and not isinstance(swept.values[0], str):
            end = "highest" if at[axis] else "lowest"
            text = f"The best {swept.name} on {fit.name} is the {end} tried."
            yield Finding("best-at-edge", "warning", text, "A better one may lie beyond.")


def _track_findings(track: Track, lapping: Lapping) -> Iterator[Finding]:
    time = lapping.time(lapping.envelope)
    change = max((abs(lapping.time(lapping.envelope, x) - time) for x in track.rivals), default=0.0)
    if change > _UNSETTLED * time:
        text = (
            f"The points of {track.name} are too noisy or too few to fix the line: another line "
            f"through them changes it by {number(change, 2)} s, or {change / time:.1%}. That is "
            "not in the intervals, and mostly cancels between sets."
        )
        yield Finding("track-uncertain", "warning", text, "Give a cleaner line, with more points.")
