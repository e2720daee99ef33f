"""Searches for the brake settings that stop shortest."""

import logging
import math
from dataclasses import replace

import numpy as np

from fitter.arrays import Array
from fitter.compiled import threads
from fitter.errors import DataError, SimulationError
from fitter.results.tuning import Tuning
from fitter.tyres.characteristics import find_peaks
from fitter.tyres.models import TABLE
from fitter.tyres.models.table import Grid
from fitter.tyres.point import Point
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.assembly import assemble
from fitter.vehicle.description.manoeuvre import Scenario
from fitter.vehicle.mounting import Mounting
from fitter.vehicle.simulator import drive, outcome

_SLIPS, _GAINS = (0.01, 0.7), (0.05, 1.0)
_LEAST_TORQUE = 0.02  # As a share of the run's own, which is the most.
_GENERATIONS, _POPULATION = 14, 7  # The population is this many for each setting.
_FAILED = 1e12


def tune(scenario: Scenario) -> Tuning:
    """Return the target slip, gain and torques with the shortest stop that locks no wheel."""
    from scipy.optimize import OptimizeResult, differential_evolution

    if not (scenario.manoeuvre.brake.values.any() and scenario.manoeuvre.speed):
        raise DataError(f"The run {scenario.manoeuvre.name} is no stop. Give it speed and brake.")
    scenario = scenario.changed(until="rest", duration=None).with_brakes(regulator="abs")
    untuned = outcome(scenario)
    wheels = assemble(Mounting(scenario), 1.0).wheels
    front, rear = (max(w.full_brake_torque for w in axle) for axle in (wheels[:2], wheels[2:]))
    start = {
        "target_slip": wheels[0].braking_slip,
        "gain": scenario.manoeuvre.brakes.gain,
        "front_torque": front,
        "rear_torque": rear,
    }
    bounds = np.array([_SLIPS, _GAINS, *((_LEAST_TORQUE * x, x) for x in (front, rear))])
    patience = 3 * untuned.duration  # A weak setting need not be followed to its end.

    def settings(values: Array) -> dict[str, float]:
        # Rounded here, so that the figures shown are those that were simulated.
        return {name: float(f"{x:.4g}") for name, x in zip(start, values, strict=True)}

    def cost(values: Array) -> float:
        stop = outcome(scenario.changed(duration=patience).with_brakes(**settings(values)))
        if stop.final_speed:
            return 2 * _FAILED + abs(stop.final_speed)
        return _FAILED * (1 + stop.locked_share / 2) if stop.locked_share else stop.distance

    def report(intermediate_result: OptimizeResult) -> None:
        logging.getLogger("fitter").info("Tried %d stops", intermediate_result.nfev)

    best = differential_evolution(
        cost,
        bounds,
        x0=np.clip(list(start.values()), bounds[:, 0] * (1 + 1e-9), bounds[:, 1] * (1 - 1e-9)),
        popsize=_POPULATION,
        maxiter=_GENERATIONS,
        tol=0,
        polish=False,
        seed=0,
        updating="deferred",
        workers=threads().map,
        callback=report,
    )
    if best.fun >= _FAILED:
        raise SimulationError(
            "No setting stops the vehicle without locking a wheel. "
            "Try a shorter brakes.period, a faster release_rate, or a lower cut_out."
        )
    run = drive(scenario.with_brakes(**settings(best.x)))
    return Tuning(
        name=scenario.name,
        vehicle=scenario.vehicle.name,
        speed=scenario.manoeuvre.speed,
        settings={"regulator": "abs"} | settings(best.x),
        distance=run.distance,
        untuned_distance=untuned.distance,
        untuned_locked_share=untuned.locked_share,
        locked_distance=_locked_distance(scenario),
        limit_distance=_limit_distance(scenario),
        runs_tried=int(best.nfev),
        run=run,
    )


def _locked_distance(scenario: Scenario) -> float | None:
    locked = scenario.with_brakes(regulator="locked", front_torque=None, rear_torque=None)
    try:
        return outcome(locked).distance
    except SimulationError:  # Downhill, locked wheels may slide on where the ABS stops.
        return None


def _limit_distance(scenario: Scenario) -> float:
    """Return the stop on tyres that give their peak at any slip, with the wheels locked at once."""
    weight = scenario.vehicle.body.mass * GRAVITY
    loads = np.linspace(0.01, 1, 34) * weight

    def at_peak(tyre: Tyre) -> Tyre:
        peaks = find_peaks(tyre, "Fx", -1, Point(loads)).friction
        lines = tuple((-peak, peak) for peak in peaks)
        return Tyre(TABLE, grid=Grid((-1e-3, 1e-3), tuple(loads), lines))

    sets = {name: at_peak(tyre) for name, tyre in scenario.sets.items()}
    ideal = replace(scenario, tyre=at_peak(scenario.tyre), sets=sets)
    ideal = ideal.changed(straight=not scenario.manoeuvre.steered)
    torque = 100 * weight * math.fsum(wheel.radius for wheel in scenario.vehicle.wheels)
    at_once = {"build_up": 0.0, "front_torque": torque, "rear_torque": torque}
    return outcome(ideal.with_brakes(regulator="none", **at_once)).distance
