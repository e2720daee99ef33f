"""From belt to road: the same tyre on a surface with more or less grip."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Unpack

from fitter.api.deriving import derived, losses_of
from fitter.api.exchange import as_set
from fitter.api.options import ScaleOptions
from fitter.api.partners import Access, Resolver
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.options import FRICTION, LOAD, Quantity, takes
from fitter.results.fit import Fit, SetLike
from fitter.results.run import Run
from fitter.tyres.characteristics import check_possible, main_peaks
from fitter.tyres.point import Point
from fitter.tyres.region import usual_region
from fitter.tyres.tyre import Tyre
from fitter.units import to_si
from fitter.vehicle.description.catalogue import VehicleLike

_LEAST, _MOST = 0.01, 10.0
_NEAR_ENOUGH = 0.01  # A controller's cycles make a stop uneven, so that it may have no exact match.
_PEAK_TOLERANCE, _STOP_TOLERANCE = 1e-9, 2e-4  # Of the factor
_OVERSHOOT = 1.2  # Of the step to a proportional guess, so that it passes the answer.


@takes(ScaleOptions)
def scale(
    subject: SetLike,
    factor: float | None = None,
    *,
    peak_friction: float | None = None,
    load: Quantity | None = None,
    stopping_distance: Quantity | None = None,
    speed: Quantity | None = None,
    vehicle: VehicleLike | None = None,
    brakes: str | None = None,
    stiffness_factor: float = 1.0,
    remove_offsets: bool = False,
    name: str | None = None,
    resolve: Resolver | None = None,
    paths: bool = True,
) -> Fit:
    """Carry a set over to a road with more or less grip than the rig's belt.

    Friction is scaled as LMUX and LMUY scale it in a .tir file. Give one of `factor`,
    `peak_friction` and `stopping_distance`. Slip stiffness belongs to the tread rather than the
    road, so only `stiffness_factor` changes it.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    name : str, optional
        The name of the new set. Default: NAME-scaled.
    resolve, paths : optional
        How other sets and files are found, as in `simulate`.

    Returns
    -------
    Fit
        The new set. It keeps the verdict, the uncertainty and the accuracy of the old one. Any
        offsets that are removed count against that accuracy.

    Raises
    ------
    DataError
        If the target needs a factor outside 0.01 to 10.

    Examples
    --------
    >>> road = fitter.scale("dry", peak_friction=0.7)
    >>> road.name, round(road.options["factor"], 2)
    ('dry-scaled', 0.7)
    """
    parent = as_set(subject)
    targets = sum(x is not None for x in (factor, peak_friction, stopping_distance))
    if targets > 1 or not (targets or remove_offsets or stiffness_factor != 1):
        raise DataError("Give one of a factor, a peak friction and a stopping distance.")
    if load is not None and peak_friction is None:
        raise DataError("The load is where the peak friction applies. Give both, or neither.")
    if stopping_distance is None and any(x is not None for x in (speed, vehicle, brakes)):
        raise DataError("Speed, vehicle and brakes describe a stop. Give its distance too.")
    _require_factor(stiffness_factor, "The stiffness factor")
    tyre = parent.tyre.without_offsets() if remove_offsets else parent.tyre

    def scaled(friction: float) -> Tyre:
        return tyre.scaled(friction, stiffness_factor)

    reason, warnings = "", []
    if peak_friction is not None:
        at = tyre.nominal_load if load is None else LOAD(load, option("load"))
        peak = FRICTION(peak_friction, option("peak_friction"))
        factor = _solve(
            lambda x: _peak(scaled(x), at), peak, 1, "a peak friction of", _PEAK_TOLERANCE
        )
        reason = f", for a peak friction of {peak:g} at {at:.0f} N"
    elif stopping_distance is not None:
        if speed is None:
            raise DataError("A stopping distance needs the speed that the stop began at.")
        distance = _positive(stopping_distance, "m", "the stopping distance")
        start = _positive(speed, "m/s", "the speed")
        factor, stop = _factor_for_stop(
            scaled, distance, start, vehicle, brakes, resolve=resolve, paths=paths
        )
        how = f" (brakes: {stop.brakes})"
        warnings = [
            replace(finding, text=f"The stop on {stop.vehicle}: {finding.text}", level="warning")
            for finding in stop.findings
            if finding.level in ("warning", "caution", "poor")
        ]
        reason = (
            f", so that {stop.vehicle} stops from {3.6 * start:.4g} km/h in {distance:g} m{how}"
        )
    factor = 1.0 if factor is None else factor
    _require_factor(factor, "The friction factor")

    check_possible(scaled(factor))
    source = f"set {parent.id}, {parent.name}" if parent.id else parent.name
    notes = [f"Scaled from {source}: friction × {factor:.4g}{reason}."]
    notes += [f"Slip stiffness is scaled by {stiffness_factor:g}."] * (stiffness_factor != 1)
    notes += ["The offsets at zero slip are removed."] * remove_offsets
    notes += ["The lateral terms are scaled alike."] * ("Fy" in tyre.outputs)
    notes += ["Errors and intervals exclude the factor's own uncertainty."] * bool(parent.accuracy)
    child = Fit(
        tyre=scaled(factor),
        name=name or f"{parent.name}-scaled",
        origin="scaled",
        held=parent.held,
        uncertainty=parent.full_uncertainty
        and parent.full_uncertainty.scaled(parent.tyre, factor, stiffness_factor),
        findings=(*(Finding("scaled", "note", text) for text in notes), *warnings),
        options={
            "parent": parent.name,
            "factor": factor,
            "stiffness_factor": stiffness_factor,
            "remove_offsets": remove_offsets,
        },
    )
    is_graded = remove_offsets and parent.verdict
    losses = losses_of(tyre, parent.tyre, usual_region(tyre)) if is_graded else {}
    return derived(child, parent, losses, factor / stiffness_factor)


def _positive(value: Quantity, unit: str, what: str) -> float:
    if (number := to_si(value, unit, what)) <= 0:
        raise DataError(f"{what.capitalize()} must be above 0, not {number:g}.")
    return number


def _require_factor(value: float, what: str) -> None:
    if not _LEAST <= value <= _MOST:
        raise DataError(f"{what} must be from {_LEAST:g} to {_MOST:g}, not {value:g}.")


def _peak(tyre: Tyre, load: float) -> float:
    """Return the peak friction that `show` gives, or the highest on a curve that has none."""
    return float(main_peaks(tyre, tyre.outputs[0], Point(load)).friction[0])


def _factor_for_stop(
    scaled: Callable[[float], Tyre],
    distance: float,
    speed: float,
    vehicle: VehicleLike | None,
    brakes: str | None,
    **access: Unpack[Access],
) -> tuple[float, Run]:
    from fitter.api.driving import simulate
    from fitter.api.scenarios import standard_stop

    standard_stop(scaled(1.0), vehicle, speed, **access)  # It must test the set.

    @cache
    def stop(factor: float) -> Run:
        logging.getLogger("fitter").info("Braking with friction scaled by %.4g", factor)
        return simulate(
            scaled(factor),
            vehicle or "sedan",
            estimate_error=False,
            speed=speed,
            brakes=brakes or None,
            **access,
        )

    what = "a stopping distance, in m, of"
    factor = _solve(lambda x: stop(x).distance, distance, -1, what, _STOP_TOLERANCE)
    return factor, stop(factor)


def _solve(
    result: Callable[[float], float], target: float, power: int, what: str, tolerance: float
) -> float:
    """Return the factor that gives `target`, for a result roughly proportional to factor**power."""
    from scipy.optimize import brentq

    @cache
    def miss(logarithm: float) -> float:
        return power * math.log(max(result(math.exp(logarithm)), 1e-300) / target)

    # The whole range would bracket it too, but a stop with almost no grip is slow to simulate.
    near, far, step = 0.0, 0.0, -_OVERSHOOT * miss(0.0)
    low, high = math.log(_LEAST), math.log(_MOST)
    while miss(near) * miss(far) > 0 and low < far < high:
        near, far, step = far, min(max(far + step, low), high), 2 * step
    if miss(near) * miss(far) < 0:
        far = brentq(miss, near, far, xtol=tolerance)
    if abs(miss(far)) > _NEAR_ENOUGH:
        raise DataError(
            f"No friction factor from {_LEAST:g} to {_MOST:g} gives {what} {target:g}; "
            f"the nearest is {result(math.exp(far)):.4g}. Check the values and their units."
        )
    return min(max(math.exp(far), _LEAST), _MOST)
