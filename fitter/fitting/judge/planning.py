"""Chooses the sweeps that would leave the least uncertainty about a tyre, and says what to expect.

The plan minimises the mean square error of the forces (I-optimality). It is built up one sweep at a
time. For a new tyre, each sweep is then exchanged for the best in view of all the others.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.compiled import in_parallel
from fitter.findings import Finding
from fitter.fitting.blas import one_blas_thread
from fitter.fitting.judge.accuracy import error_bound
from fitter.fitting.judge.design_space import CandidateSweep, DesignSpace
from fitter.fitting.judge.forecasts import FitErrorForecast, Forecast, VarianceForecast
from fitter.fitting.judge.inference import USUAL_MISFIT
from fitter.fitting.judge.rig import Rig, design_spaces
from fitter.results.goodness import Accuracy
from fitter.results.posterior import Posterior, draws
from fitter.results.sweep_plan import Sweep
from fitter.tyres.point import INPUTS
from fitter.tyres.tyre import Tyre

_SLOWEST_FIRST = ("p", "gamma", "alpha", "Fz")
# The reference sweep is run again last, and after at most this many others. A shorter test than the
# second number is over before a tyre drifts.
_BETWEEN_REFERENCES, _SHORT_TEST = 12, 6
# Of the peak: a formula's largest error on a tyre, if none is known.
_USUAL_MISS = 2 * USUAL_MISFIT
# Three rounds of exchanges settle a short plan. In a long one, each single sweep matters less.
_ROUNDS, _MOST_EXCHANGES = 3, 40


def measure_next(
    tyre: Tyre, posteriors: Sequence[Posterior], findings: Sequence[Finding]
) -> Finding:
    """Return the first sweep of a plan, as advice."""
    found = list(design_spaces(tyre, posteriors, findings, Rig()))
    forecasts = in_parallel(VarianceForecast, found)
    choice = _best(forecasts, _allowed(found, [], 1))
    owner = next(each for each in forecasts if choice in each.space.choices)
    sweep, slip = _sweep(choice, found), owner.least_certain(choice)
    text, shown = sweep.sentence(tyre), INPUTS[choice.swept]
    if slip not in sweep.slips:  # At an end, the span says so itself.
        slip = float(f"{slip * shown.shown_per_si:.2g}") / shown.shown_per_si
        text += f" {owner.space.output} is least certain near {shown.shown(slip)}."
    return Finding("measure-next", "advice", text.replace("-", "−"))


@one_blas_thread()
def planned(
    found: Sequence[DesignSpace], count: int, stated: Mapping[str, Accuracy]
) -> tuple[float, list[Sweep]]:
    """Return the accuracy now, and `count` sweeps in running order with that after each.

    `stated` is the accuracy of the set that the design spaces have their posteriors from.
    """
    repeats = -(-(count - 1) // (_BETWEEN_REFERENCES + 1)) * (count >= _SHORT_TEST)
    if any(each.is_measured for each in found):
        chosen = _further_sweeps(found, count - repeats, repeats)
    else:
        chosen = _first_sweeps(found, count - repeats)
    order, references = _running_order(chosen, repeats)
    forecasts, unexplained = [VarianceForecast(each) for each in found], _unexplained(found, stated)

    def accuracy(forecast: VarianceForecast) -> float:
        space = forecast.space
        return _bound(space, forecast.modes, space.new_misfit) + unexplained[space.output]

    accuracies, sweeps = {each: accuracy(each) for each in forecasts}, list[Sweep]()
    after = now = min(max(accuracies.values()), 1.0)  # A curve that is this far off is unknown.
    for place, choice in enumerate(order):
        for each in forecasts:
            if each.space.place(choice):
                each.add(choice)
                accuracies[each] = accuracy(each)
        # Draws scatter a little, and a sweep cannot make things worse.
        after = min(max(accuracies.values()), after)
        sweeps.append(replace(_sweep(choice, found), reference=place in references, accuracy=after))
    return now, sweeps


def _further_sweeps(found: Sequence[DesignSpace], count: int, repeats: int) -> list[CandidateSweep]:
    """Return the sweeps that leave the least uncertainty about a tyre that has been measured."""
    forecasts, chosen = [VarianceForecast(each) for each in found], list[CandidateSweep]()
    while len(chosen) < count:
        chosen.append(_best(forecasts, _allowed(found, chosen, count - len(chosen))))
        # The reference's repeats count from the start, so that no other sweep is spent there.
        is_reference = [choice for choice in chosen if not choice.span] == chosen[-1:]
        for choice in chosen[-1:] * (1 + repeats * is_reference):
            for each in forecasts:
                each.add(choice)
    return chosen


def _first_sweeps(found: Sequence[DesignSpace], count: int) -> list[CandidateSweep]:
    """Return the sweeps from which a formula would come closest to a new tyre."""
    forecasts, chosen = [FitErrorForecast(each) for each in found], list[CandidateSweep]()

    for step in range(count + min(_ROUNDS * count, _MOST_EXCHANGES)):
        if step >= count:
            oldest = chosen.pop(0)
            for each in forecasts:
                each.add(oldest, -1)
        allowed, runs = _allowed(found, chosen, count - len(chosen)), Counter(chosen)
        # A fit joins the sweeps of one setting, so a repeat would not weigh as the forecast thinks.
        fewest = min(runs[choice] for choice in allowed)
        chosen.append(_best(forecasts, [choice for choice in allowed if runs[choice] == fewest]))
        for each in forecasts:
            each.add(chosen[-1])
    # The one that is best on its own goes first, and so becomes the reference.
    chosen.insert(
        0, chosen.pop(chosen.index(_best([FitErrorForecast(each) for each in found], chosen)))
    )
    return chosen


def _allowed(
    found: Sequence[DesignSpace], chosen: Sequence[CandidateSweep], left: int
) -> list[CandidateSweep]:
    """Return the sweeps that may follow those `chosen`, with `left` still to choose."""
    locked = {choice.swept for choice in chosen if choice.span}  # That ruins a tread.
    choices = [x for each in found for x in each.choices if not (x.span and x.swept in locked)]
    # A set holds only between the levels that it was measured at, so the last sweeps go to any
    # highest or lowest level that is still missing.
    missing = {
        (each.swept, (name, end))
        for each in found
        for name, levels in each.levels.items()
        for end in (min(levels), max(levels))
        if not each.is_measured
    } - {(choice.swept, level) for choice in chosen for level in choice.setting}
    # One sweep can supply an end of every condition, so each kind of sweep needs two at most.
    ends = Counter((swept, name) for swept, (name, _) in missing)
    needed = {swept: count for (swept, _), count in reversed(ends.most_common())}
    if not chosen or left > sum(needed.values()):
        return choices
    met = [sum((x.swept, level) in missing for level in x.setting) for x in choices]
    return [choice for choice, count in zip(choices, met, strict=True) if count == max(met)]


def _best(forecasts: Sequence[Forecast], choices: Sequence[CandidateSweep]) -> CandidateSweep:
    """Return the one of some sweeps that gains most."""
    pairs = zip(forecasts, in_parallel(Forecast.gains, forecasts), strict=True)
    found = [dict(zip(each.space.choices, own.tolist(), strict=True)) for each, own in pairs]
    gains = {x: sum(own.get(x, own.get(x.usual, 0.0)) for own in found) for x in choices}
    # Of equal ones, as by symmetry, rounding must not choose.
    best = max(gains.values())
    return next(choice for choice, gain in gains.items() if not gain < best - 1e-6 * abs(best))


def _sweep(choice: CandidateSweep, found: Sequence[DesignSpace]) -> Sweep:
    spans = next(each.spans for each in found if choice in each.choices)
    setting: dict[str, Any] = dict(choice.setting)
    return Sweep(swept=choice.swept, slips=spans[choice.span], **setting)


def _running_order(
    chosen: Sequence[CandidateSweep], repeats: int
) -> tuple[list[CandidateSweep], set[int]]:
    """Return the sweeps with the reference's repeats, and the places of the reference.

    The most useful sweep is first. The reference is the first that has the usual span. The rest
    change what is slowest to change least often: the kind of sweep, then the pressure, the camber,
    the slip angle and the load.
    """
    place = next((i for i, choice in enumerate(chosen) if not choice.span), 0)
    reference, start = chosen[place], dict(chosen[place].setting)

    def slowest_first(choice: CandidateSweep) -> list[float]:
        levels = {name: dict(choice.setting).get(name, 0.0) for name in _SLOWEST_FIRST}
        ranks = (x for n, level in levels.items() for x in (abs(level - start.get(n, 0.0)), level))
        return [choice.span, choice.swept != reference.swept, *ranks]

    order = [*chosen[: place + 1], *sorted(chosen[place + 1 :], key=slowest_first)]
    places = np.linspace(place, len(chosen) + repeats - 1, repeats + 1).round().astype(int).tolist()
    for later in places[1:]:
        order.insert(later, reference)
    return order, set(places if repeats else ())


def _bound(space: DesignSpace, modes: Array, more: Array) -> float:
    """Return the accuracy over the usual slips, if the formula misses as now and by `more`."""
    usual = space.usual_slips
    errors = np.abs(space.misfit.mean[:, usual] + draws(modes[..., usual])) + more[:, usual]
    return error_bound(errors.max(axis=(1, 2)))


def _unexplained(found: Sequence[DesignSpace], stated: Mapping[str, Accuracy]) -> dict[str, float]:
    """Return the part of each force's accuracy that no posterior holds, and no sweep removes.

    It is misfit that is too fine for the basis, and what the rig's faults leave uncertain.
    """
    result = {}
    for force in {each.output for each in found}:
        own = [
            _bound(x, x.misfit.modes, 0 * x.misfit.mean)
            for x in found
            if x.output == force and x.like
        ]
        known = bool(own) and force in stated
        result[force] = max(stated[force].value - max(own), 0.0) if known else _USUAL_MISS
    return result
