"""Each axle's slips and frictions as the sensors alone give them, to plot under its curves.

They are those of the fitted run, less what that run's residuals say it got wrong.
"""

import numpy as np

from fitter.arrays import Array, Mask, averaged, quantile
from fitter.identification import keys
from fitter.identification.estimation import Estimator
from fitter.identification.evidence import CorneringRuns, LogEvidence, StraightRuns
from fitter.identification.wheels import Axle, PerWheel, axle_sum, per_wheel
from fitter.results.identification import Cloud
from fitter.tyres.point import Span

_DWELL = 6  # Rows. A slip counts as visited if the axle spent this long beyond it.
_SMOOTHING = 5.0  # Rows, for a force taken from the accelerations.


def axle_clouds(evidence: LogEvidence, axle: Axle) -> list[Cloud]:
    clouds = []
    if evidence.cornering:
        clouds.append(_lateral(evidence.estimator, evidence.cornering, axle))
    if evidence.straight:
        clouds.append(_longitudinal(evidence.estimator, evidence.straight, axle))
    return clouds


def _lateral(estimator: Estimator, runs: CorneringRuns, axle: Axle) -> Cloud:
    run, logged, counted = runs.fitted, runs.term.inputs.logged, runs.term.counted
    body, values, yaw_rate_error = estimator.vehicle.body, estimator.values, run.residuals.yaw_rate
    to_front, to_rear = body.axles
    x, other_arm = axle.pick((to_front, to_rear), (-to_rear, -to_front))

    lateral_slips = per_wheel(lambda corner: run.state.wheels[corner].lateral_slip)
    simulated = np.arctan(_total(lateral_slips, axle) / 2)
    sideslip_error = estimator.model.sensors(values).sideslip_sign * run.sideslip_error
    slip_angle = simulated - sideslip_error - x * yaw_rate_error / logged.speed

    ay_error = np.where(logged.has_ay, run.residuals.ay, logged.speed * yaw_rate_error)
    moment_error = values[keys.YAW_INERTIA] * np.gradient(yaw_rate_error, runs.term.grid.step)
    force_error = (body.mass * ay_error * other_arm + moment_error) / (x + other_arm)
    friction = _friction(run.Fy, force_error, run.load, axle)

    low, high = _visited(simulated, counted)
    reach, load = max(high, -low), estimator.curves.loads[axle]
    return Cloud(axle.value, "Fy", load, (-reach, reach), slip_angle[counted], friction[counted])


def _longitudinal(estimator: Estimator, runs: StraightRuns, axle: Axle) -> Cloud:
    run, counted = runs.fitted, runs.term.counted
    slip = _total(run.slip, axle) / 2
    # The axles share the error as they do the force. Half a newton a wheel keeps that defined.
    share = (np.abs(_total(run.Fx, axle)) + 1.0) / sum(np.abs(Fx) + 0.5 for Fx in run.Fx)
    force_error = estimator.vehicle.body.mass * share * (run.ax - runs.term.inputs.logged.ax)
    friction, load = _friction(run.Fx, force_error, run.load, axle), estimator.curves.loads[axle]
    return Cloud(axle.value, "Fx", load, _visited(slip, counted), slip[counted], friction[counted])


def _total(values: PerWheel[Array], axle: Axle) -> Array:
    return np.asarray(axle_sum(values, axle), dtype=np.float64)


def _friction(forces: PerWheel[Array], error: Array, loads: PerWheel[Array], axle: Axle) -> Array:
    rows = np.arange(len(error), dtype=np.float64)
    force = _total(forces, axle) - averaged(rows, error, rows, _SMOOTHING)
    return force / (_total(loads, axle) + 1e-9)


def _visited(slips: Array, counted: Mask) -> Span:
    seen = slips[counted]
    edge = min(_DWELL / len(seen), 0.25)
    return min(quantile(seen, edge), 0.0), max(quantile(seen, 1 - edge), 0.0)
