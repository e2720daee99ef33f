"""The standard runs of a validation, on a set, on its uncertainty, and on a reference tyre."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import SimulationError
from fitter.measurement import WHEELS
from fitter.results.fit import Fit
from fitter.results.run import Run
from fitter.results.validation import Trial
from fitter.tyres.tyre import Tyre
from fitter.units import GRAVITY
from fitter.vehicle.description.manoeuvre import Distance, Distortion, Manoeuvre, Scenario, Trace
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.grip import Grip, grip
from fitter.vehicle.readings import LINEAR_WINDOW, steady_cornering
from fitter.vehicle.simulator import drive, drives
from fitter.vehicle.studies.default_vehicle import default_vehicle
from fitter.vehicle.studies.intervals import (
    MOSTLY,
    NUDGE,
    Probe,
    Thresholds,
    Visit,
    axle_slopes,
    distorted,
    with_interval,
)

LAUNCH_SPEED, CORNERING_SPEED = 40 / 3.6, 80 / 3.6
SLOW_STEP = 0.01
"""The step [s] of a run that is all but steady. The step is implicit, so its size hardly shows."""
# The differences from the reference above which a figure earns caution, and poor. A stiffness is
# read from small forces, where a rig's noise and lag weigh more.
PEAK_LIMITS, STIFFNESS_LIMITS = Thresholds(0.02, 0.05), Thresholds(0.05, 0.15)

_POWER_PER_FRICTION = 2.0
_THROTTLE_RISE = 0.3  # s
_INSIDE = 0.9  # Of the measured slips: a controller that aims there stays within them.
_WORTH_AIMING = 1 / 3  # Of the peak's slip. Data that ends sooner is no curve to aim along.
# A slow ramp first uses this share of the grip a second, until the gradient's window has passed.
# The angle then grows by a tenth a second, which is as slow at the limit whatever the understeer.
_FIRST_RATE, _GROWTH = 0.0125, 0.1
_GENTLE_SHARE = 0.3  # Of the grip: well within the linear range, and well above a rig's noise.


class Standard(NamedTuple):
    """A run, and the one figure that sums it up."""

    scenario: Scenario
    probe: Probe
    quantity: str
    unit: str
    limits: Thresholds = PEAK_LIMITS


class Tried(NamedTuple):
    trial: Trial
    run: Run
    standard: Standard

    @property
    def gap(self) -> float:
        """The share by which its figure differs from the reference's."""
        return abs(self.trial.difference or 0.0)


def limit_within(angle: float) -> Probe:
    """The steady lateral acceleration that is reached with no slip angle above `angle` [rad]."""

    def sustained(scenario: Scenario, run: Run) -> Array:
        angles = np.abs([run.series[f"slip_angle_{wheel}"] for wheel in WHEELS]).max(axis=0)
        return steady_cornering(scenario, run.series) * (angles <= angle)

    return Probe(
        "Fy",
        lambda scenario, run: float(sustained(scenario, run).max()),
        lambda scenario, run: np.array([np.argmax(sustained(scenario, run))]),
    )


DURATION = Probe("Fx", lambda _, run: run.duration)
DISTANCE = Probe("Fx", lambda _, run: run.distance)
LIMIT = limit_within(np.inf)


def matched_vehicle(tyre: Tyre) -> Vehicle:
    """Return the set's default vehicle, with the power to make the tyre limit its launch."""
    vehicle = default_vehicle(tyre)
    load = vehicle.body.mass * GRAVITY / 4
    power = max(1.0, _POWER_PER_FRICTION * grip(tyre, load).peak)
    return replace(vehicle.scaled_to(load, power), name=vehicle.name)


def launch(car: Scenario, name: str, until: float | Distance, throttle: Trace) -> Scenario:
    """Return a start from rest, with a launch control at the tyre's peak."""
    slip = _aim(_nominal_grip(car).driving_slip, car.tyre.ranges.get("kappa", (0, 0))[1])
    run = Manoeuvre(name=name, until=until, throttle=throttle, traction_slip=slip, straight=True)
    return replace(car, manoeuvre=run)


def _nominal_grip(car: Scenario) -> Grip:
    """Return the tyre's Fx at its nominal load, and at the wheels' pressure if they share one."""
    first, *others = {wheel.pressure for wheel in car.vehicle.wheels}
    return grip(car.tyre, car.tyre.nominal_load, None if others else first)


def slow_ramp(scenario: Scenario, speed: float) -> Scenario:
    """Return a ramp of steering at a held speed, slow enough to be steady up to the limit."""
    tyre, vehicle = lateral_tyre(scenario), scenario.vehicle
    curve = grip(tyre, vehicle.body.mass * GRAVITY / 4, force="Fy")
    kinematic = vehicle.body.wheelbase * curve.peak * GRAVITY / speed**2
    knee = LINEAR_WINDOW[1]
    last = min(2 * (kinematic + curve.driving_slip), vehicle.steering.lock)
    first = _FIRST_RATE * knee * min(kinematic, last / 2)
    times = np.linspace(0, np.log(last / first) / _GROWTH, 50)
    steer = Trace(np.append(0, knee + times), np.append(0, first * np.exp(_GROWTH * times)))
    run = Manoeuvre(
        name="ramp-steer",
        figures="ramp-steer",
        speed=speed,
        hold_speed=True,
        steer=steer,
        until="limit",
        duration=float(steer.times[-1]),
        step=SLOW_STEP,
    )
    return replace(scenario, manoeuvre=run)


def lateral_tyre(scenario: Scenario) -> Tyre:
    """Return the tyre that gives the scenario's own its side force."""
    return scenario.tyre if "Fy" in scenario.tyre.outputs else scenario.lateral or scenario.tyre


def standard_runs(stop: Scenario) -> dict[str, Standard]:
    """Return the launch and the stops for a set with Fx, and the turns for one with Fy."""
    runs = {}
    if "Fx" in stop.tyre.outputs:
        vehicle = stop.vehicle
        flat_out = vehicle.gearbox.shift_up / vehicle.overall_ratios[-1] * vehicle.wheels[0].radius
        speed, pedal = min(LAUNCH_SPEED, flat_out / 2), np.array([0.0, 1.0])
        run = launch(stop, "launch", speed, Trace(_THROTTLE_RISE * pedal, pedal))
        quantity = f"time to {3.6 * speed:.3g} km/h"
        runs["launch"] = Standard(run, DURATION, quantity, "s")
        runs |= standard_stops(stop)
    if "Fy" in stop.tyre.outputs:
        ramp = slow_ramp(stop, min(CORNERING_SPEED, stop.manoeuvre.speed))
        curve = grip(stop.tyre, stop.tyre.nominal_load, force="Fy")
        gentle = _GENTLE_SHARE * GRAVITY * curve.peak
        runs["gentle turn"] = Standard(
            ramp,
            _slip_angle_at(gentle),
            f"slip angle at {gentle:.2g} m/s²",
            "deg",
            STIFFNESS_LIMITS,
        )
        low, high = stop.tyre.ranges.get("alpha", (0.0, 0.0))
        reach = max(-low, high)  # As the controllers do, it stays where there is data.
        limit = limit_within(reach) if reach > _WORTH_AIMING * curve.driving_slip else LIMIT
        runs["limit turn"] = Standard(ramp, limit, "lateral acceleration", "m/s²")
    return runs


def standard_stops(stop: Scenario) -> dict[str, Standard]:
    """Return `stop` with ABS, and with locked wheels."""
    peak = _nominal_grip(stop).braking_slip
    target = _aim(peak, -stop.tyre.ranges.get("kappa", (0.0, 0.0))[0])
    stop = stop.changed(straight=True)
    stops = {
        "ABS stop": stop.with_brakes(regulator="abs", target_slip=target),
        "locked stop": stop.with_brakes(regulator="locked"),
    }
    quantity = f"distance from {3.6 * stop.manoeuvre.speed:.3g} km/h"
    return {name: Standard(run, DISTANCE, quantity, "m") for name, run in stops.items()}


def _aim(peak: float, measured: float) -> float:
    """Return the slip of the peak, or one just inside the measured slips if those end before it.

    Launch control and ABS aim there, so that both test the curve where there is data.
    """
    return min(peak, _INSIDE * measured) if measured > _WORTH_AIMING * peak else peak


def _slip_angle_at(acceleration: float) -> Probe:
    """The wheels' mean slip angle [deg], when a ramp of steering first reaches `acceleration`."""

    def rows(_: Scenario, run: Run) -> Indices:
        reached = np.maximum.accumulate(run.series["lateral_acceleration"])
        after = np.clip(np.searchsorted(reached, acceleration), 1, len(reached) - 1)
        return np.array([after - 1, after])

    def value(scenario: Scenario, run: Run) -> float:
        around = rows(scenario, run)
        angles = np.mean([run.series[f"slip_angle_{wheel}"][around] for wheel in WHEELS], axis=0)
        return -float(
            np.degrees(np.interp(acceleration, run.series["lateral_acceleration"][around], angles))
        )

    return Probe("Fy", value, rows)


def run_trials(
    standards: Mapping[str, Standard], fit: Fit, reference: Mapping[str, Tyre] | None = None
) -> Iterator[Tried]:
    """Yield each run of a set, with its interval and its difference from the reference.

    `reference` has a tyre for each force on which there is something to compare with.
    """
    for name, standard in standards.items():
        logging.getLogger("fitter").info("Running the %s", name)
        try:
            yield _run_trial(name, standard, fit, (reference or {}).get(standard.probe.force))
        except SimulationError as error:
            raise SimulationError(f"The standard {name} failed. {error.text}") from error


def _run_trial(name: str, standard: Standard, fit: Fit, reference: Tyre | None) -> Tried:
    scenario, probe = standard.scenario, standard.probe
    run = drive(scenario, estimate_error=probe.force == "Fx")
    value, visit = probe.value(scenario, run), Visit.of(scenario, run, probe)
    modes = visit.axle_modes(fit)
    figure = with_interval(
        value, None if modes is None else modes @ axle_slopes(scenario, [probe])[0]
    )
    slips, loads = run.outside_slips_share, run.outside_loads_share
    at = np.array([run.series[f"load_{wheel}"] for wheel in WHEELS])
    if probe.force == "Fy":  # A ramp goes on past the rows that count.
        slips, loads, at = visit.outside_share("alpha"), visit.outside_share("Fz"), visit.at.Fz
    trial = Trial(
        name=name,
        quantity=standard.quantity,
        unit=standard.unit,
        value=value,
        low=figure.low,
        high=figure.high,
        outside_slips_share=slips,
        outside_loads_share=loads,
        load_excess=float(np.abs(at - np.clip(at, *fit.tyre.held_loads)).sum() / at.sum()),
    )
    if reference and slips <= MOSTLY:
        same_car = replace(scenario, tyre=reference, tuned_for=scenario.tyre)
        on_data = probe.value(same_car, drive(same_car, estimate_error=False))
        trial = replace(trial, table_value=on_data, difference=value / on_data - 1)
    return Tried(trial, run, standard)


def exposed_by_trials(outcomes: list[Tried], force: str, peak: bool) -> float | None:
    """Return the least error in a peak or a stiffness that would have earned a trial caution."""
    compared = [x for x in outcomes if x.standard.probe.force == force and x.trial.table_value]
    errors = [
        Distortion.of(force, *((f, 1.0) if peak else (1.0, f))) for f in (1 + NUDGE, 1 - NUDGE)
    ]
    found = []
    for trial, _, standard in compared:
        wrong = [distorted(standard.scenario, error) for error in errors]
        above, below = map(standard.probe.value, wrong, drives(wrong))
        if above != below:
            found.append(standard.limits.caution * 2 * NUDGE * trial.value / abs(above - below))
    return min(found, default=None)
