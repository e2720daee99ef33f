"""Putting sets side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fitter.api.exchange import as_set
from fitter.api.options import CompareOptions, ConditionOptions
from fitter.api.tabulating import moment_figures, unfelt_notes
from fitter.errors import DataError
from fitter.findings import option
from fitter.options import Quantity, takes
from fitter.results.comparison import COMPARED, STOPS, Compared, Comparison
from fitter.results.figures import Estimate, figures
from fitter.results.fit import Fit, SetLike
from fitter.text import told_apart
from fitter.tyres.point import CONDITIONS, FORCES, INPUTS, OUTPUTS, Point
from fitter.tyres.tyre import Tyre

if TYPE_CHECKING:
    from fitter.api.partners import Resolver
    from fitter.vehicle.description.catalogue import VehicleLike

MOST_SETS = 200
_COMPARED_OVER = {"Fx": 1.0, "Fy": 0.35}  # The furthest slip, and slip angle [rad].


@takes(CompareOptions)
def compare(
    sets: Sequence[SetLike],
    load: Quantity | None = None,
    *,
    camber: Quantity | None = None,
    pressure: Quantity | None = None,
    speed: Quantity | None = None,
    vehicle: VehicleLike | None = None,
    resolve: Resolver | None = None,
    paths: bool = True,
) -> Comparison:
    """Put sets side by side at one load, camber and pressure.

    A `speed` or a `vehicle` adds each set's stopping distances, with ABS and with locked wheels.
    The stops are from 100 km/h unless a speed is given. Their tyres have the comparison's pressure,
    and its camber if one is given.

    Parameters
    ----------
    sets : list of Fit, Tyre, str or path
        From 2 to 200 sets. Differences are taken from the first.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    Comparison
        Each set's characteristics, with their 95 % intervals.

    Examples
    --------
    >>> comparison = fitter.compare(["dry", "wet"], load="3 kN")
    >>> comparison.to_frame()["peak_friction"].round(2).to_dict()
    {'dry': 1.0, 'wet': 0.82}
    """
    fits = [_ranged(fit) for fit in named_sets(sets)]
    asked = ConditionOptions.of(load=load, camber=camber, pressure=pressure)
    at = common_point(fits, asked)
    compared = tuple(_compared(fit, fits[0].tyre, at) for fit in fits)
    labelled = [replace(fit, name=name) for fit, name in zip(fits, told_apart(fits), strict=True)]
    notes = [note for fit in labelled for note in _elsewhere(fit, at)]
    for fit in labelled:  # Of a condition beyond its range, that has been said.
        beyond = fit.tyre.outside(at)
        notes += unfelt_notes(fit, [name for name in asked.conditions if not beyond.get(name)])
    comparison = Comparison(at.Fz, compared, tuple(notes), camber=at.gamma, pressure=at.p)
    if speed is None and vehicle is None:
        return comparison
    return _with_stops(comparison, fits, asked.camber, speed, vehicle, resolve, paths)


def named_sets(sets: Sequence[SetLike]) -> list[Fit]:
    """Return the sets of a comparison, with a name for each bare tyre."""
    if isinstance(sets, str | Fit | Tyre):
        sets = [sets]
    if not 2 <= len(sets) <= MOST_SETS:
        raise DataError(f"Compare from 2 to {MOST_SETS} sets, not {len(sets)}.")
    return [
        replace(fit, name=f"tyre {place}") if fit.name == "tyre" and fit.id is None else fit
        for place, fit in enumerate(map(as_set, sets), 1)
    ]


def _ranged(fit: Fit) -> Fit:
    """Return a set that was fitted at one pressure with that as its range."""
    tyre = fit.tyre
    if "p" in tyre.valid_ranges or not (own := tyre.properties.get("INFLPRES")):
        return fit
    return replace(fit, tyre=replace(tyre, ranges={**tyre.ranges, "p": (own, own)}))


def common_point(fits: Sequence[Fit], options: ConditionOptions) -> Point:
    """Return the condition asked for; else upright, at the first load and pressure of the sets."""
    pressures = [fit.tyre.own_point.p for fit in fits if "p" in fit.tyre.inputs]
    usual = Point(fits[0].tyre.nominal_load, p=next(iter(pressures), None))
    return usual._replace(**options.conditions)


def _with_stops(
    comparison: Comparison,
    fits: Sequence[Fit],
    camber: float | None,
    speed: Quantity | None,
    vehicle: VehicleLike | None,
    resolve: Resolver | None,
    paths: bool,
) -> Comparison:
    from fitter.api.scenarios import standard_stop
    from fitter.vehicle.mounting import mirror
    from fitter.vehicle.studies.intervals import MOSTLY
    from fitter.vehicle.studies.trials import run_trials, standard_stops

    columns = []
    for fit, column in zip(fits, comparison.sets, strict=True):
        stop = standard_stop(fit, vehicle, speed, resolve=resolve, paths=paths)
        car = stop.vehicle.scaled_to(comparison.load) if vehicle is None else stop.vehicle
        if comparison.pressure is not None:
            car = car.with_wheels(pressure=comparison.pressure)
        if camber is not None:  # A left tyre's γ is positive where its wheel's camber is negative.
            car = car.with_wheels(camber=-mirror(fit.tyre, 0) * camber)
        is_beyond = bool(fit.tyre.is_outside(Point(None, None, None, camber, comparison.pressure)))
        trials = (x.trial for x in run_trials(standard_stops(replace(stop, vehicle=car)), fit))
        stops = {
            key: Estimate(x.value, x.low, x.high, is_beyond or x.outside_slips_share > MOSTLY)
            for key, x in zip(STOPS, trials, strict=True)
        }
        columns.append(replace(column, stops=stops))
    notes = list(comparison.notes)
    if vehicle is not None:
        own = "wheel loads" if camber is not None else "wheel loads and camber"
        notes.append(f"The stops have the {own} of {car.name}.")
    return replace(
        comparison,
        sets=tuple(columns),
        notes=tuple(notes),
        speed=stop.manoeuvre.speed,
        vehicle=car.name,
    )


def _compared(fit: Fit, first: Tyre, at: Point) -> Compared:
    tyre, flat = fit.tyre, Point(*(x if x is None else np.array([x]) for x in at))
    found = figures(tyre, fit.uncertainty, flat)
    if {"Fy", "Mz"} <= set(tyre.outputs):
        found |= moment_figures(fit, flat)
    beyond = {name: bool(mark) for name, mark in tyre.outside(at).items() if name in CONDITIONS}
    found = {
        name: x._replace(extrapolated=x.extrapolated | any(beyond.values()))
        for name, x in found.items()
    }
    along, across = (_largest_difference(tyre, first, at, force) for force in FORCES)
    return Compared(
        id=fit.id,
        name=fit.name,
        model=fit.model,
        verdict=fit.verdict,
        rmse=fit.rmse,
        rmse_unit=fit.rmse_unit,
        coefficients=fit.coefficients,
        characteristics={name: found[name].estimate() for name in COMPARED if name in found},
        load_measured=not beyond["Fz"] if "Fz" in beyond else None,
        largest_difference=along.friction,
        at_slip=along.slip,
        largest_lateral_difference=across.friction,
        at_slip_angle=across.slip,
    )


def _elsewhere(fit: Fit, at: Point) -> list[str]:
    """Say which of a set's figures were taken at another condition than the comparison's."""
    notes = []
    for name, beyond in fit.tyre.outside(at).items():
        if beyond and name in CONDITIONS:
            value, shown, tyre = at.get(name), INPUTS[name], fit.tyre
            held = tyre.held_ranges if name in tyre.inputs else tyre.ranges
            nearest = np.clip(value, *held.get(name, (value, value)))
            taken = f"those of its nearest {shown.label}, {shown.shown(nearest)}"
            notes.append(
                f"{fit.name} was not measured at {shown.shown(value)}, so its figures are "
                f"{'extrapolated' if nearest == value else taken}. "
                f"Choose another with {option(shown.label)}."
            )
    return notes


class _Difference(NamedTuple):
    friction: float | None = None
    slip: float | None = None


def _largest_difference(tyre: Tyre, first: Tyre, at: Point, force: str) -> _Difference:
    """Return the largest difference in friction from the first tyre, and the slip there."""
    slip, reach = OUTPUTS[force].slip, _COMPARED_OVER[force]
    lows, highs = zip(*(t.ranges.get(slip, (-reach, reach)) for t in (tyre, first)), strict=True)
    low, high = max(*lows, -reach), min(*highs, reach)
    if tyre is first or low >= high or not all(force in t.outputs for t in (tyre, first)):
        return _Difference()
    slips, pure = np.linspace(low, high, 2001), f"{force}0"
    own, other = (t.forces(at._replace(**{slip: slips}), [pure])[pure] for t in (tyre, first))
    differences = OUTPUTS[force].sign * np.sign(slips) * (own - other) / at.Fz
    worst = int(np.argmax(np.abs(differences)))
    return _Difference(float(differences[worst]), float(slips[worst]))
