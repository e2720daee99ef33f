"""The whole-tyre fit against the same stages in SciPy, and bulk evaluation against NumPy."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import least_squares

import fitter
from benchmarks.harness import OUTSIDE_DATA, Figure, best_time, main, timed
from fitter.api.exchange import read_set
from fitter.api.reading import read
from fitter.fitting.data.preparing import prepare
from fitter.fitting.data.runs import point
from fitter.fitting.options import FitOptions
from fitter.fitting.pipeline import staged
from fitter.fitting.solve import penalties
from fitter.fitting.solve.gram import WEIGHT
from fitter.fitting.solve.staging import StageFit
from fitter.tyres.models import MODELS
from fitter.tyres.point import Point
from sample_data.make_whole import REFERENCE

MODEL = MODELS["mf61"]
PLAIN = {"loss": "linear", "no_lag": True, "keep_warm_up": True, "keep_ripple": True}
MOST_RMSE = {
    "Fx, slip angle under 0.3°": 118,
    "Fy, cornering": 75,
    "Mz, cornering": 7,
    "Fx, drive/brake": 128,
    "Fy, drive/brake": 90,
    "Mz, drive/brake": None,
    "Mx, cornering": None,
}


def errors(tyre, driven, cornering):
    """Return the RMSE on the rows as they were read, in the order of MOST_RMSE."""
    d, c = (
        {name: x - part[name] for name, x in tyre.forces(point(part)).items()}
        for part in (driven, cornering)
    )
    straight = d["Fx"][np.abs(driven["alpha"]) < np.radians(0.3)]
    residuals = (straight, c["Fy"], c["Mz"], d["Fx"], d["Fy"], d["Mz"], c["Mx"])
    return np.array([np.sqrt(np.mean(x**2)) for x in residuals])


def scipy_fit(measurements):
    """Least squares by finite differences, with our stages, rows, starts, bounds and firm limits.

    Like ours, each stage computes once what the earlier ones have settled.
    """
    options = FitOptions.of(model="mf61", **PLAIN)
    staging, _ = staged(MODEL, prepare(measurements, MODEL.inputs, options), options)
    for stage in MODEL.stages:
        if found := staging.rows_for(stage):
            _scipy_stage(staging, stage, found)
            staging.finished.append(StageFit(stage, None, None))
    return fitter.Tyre("mf61", staging.values)


def _scipy_stage(staging, stage, found):
    plan, problem = staging.problem(stage, found)
    values, names = problem.equation.values(problem.start), list(plan.bounds)
    at = Point(*found.table)
    known = {name: getattr(MODEL.state(values, at), name) for name in stage.known}
    scale = np.quantile(np.abs(found.measured), 0.95)
    watched = [limit for part in stage.parts for limit in part.limits]
    if watched:
        guard = penalties.limit_rows(
            MODEL, watched, staging.spans, found.size, len(found), staging.options
        )
        columns = dict(zip(guard.columns, guard.table, strict=False))

    def residual(x):
        trial = values | dict(zip(names, x, strict=True))
        state = MODEL.state(trial, at)
        vars(state).update(known)
        error = (getattr(state, stage.quantity or stage.output) - found.measured) / scale
        if not watched:
            return error
        short = penalties.shortfall(MODEL, guard.watches, trial, columns)
        return np.concatenate([error, guard.table[WEIGHT] * short])

    bounds = np.array(list(plan.bounds.values())).T
    start = np.clip([values[name] for name in names], *bounds)
    # Stops at about our own precision; SciPy's default of 1e-8 would take several times longer.
    found = least_squares(residual, start, bounds=bounds, x_scale="jac", ftol=1e-5)
    staging.values |= values | dict(zip(names, found.x.tolist(), strict=True))


def fit_figures():
    files = [OUTSIDE_DATA / f"measured/ttc_obscured_{n}.mat" for n in ("drivebrake", "cornering")]
    if not all(file.exists() for file in files):
        return []
    data = read(files)
    fits = {"default": partial(fitter.fit, data, "mf61")}
    fits["plain least squares"] = partial(fitter.fit, data, "mf61", **PLAIN)
    ours = {name: errors(fit().tyre, *data) for name, fit in fits.items()}
    slow, tyre = timed(lambda: scipy_fit(data))
    theirs = errors(tyre, *data)
    figures = [
        Figure(f"Whole tyre, rig RMSE of {name}", value, at_most=most, detail=f"SciPy {other:.4g}")
        for (name, most), value, other in zip(
            MOST_RMSE.items(), ours["default"], theirs, strict=True
        )
    ]
    for name, fit in fits.items():
        fast, ratios = best_time(fit), ours[name] / theirs
        figures += [
            Figure(
                f"Whole tyre, {name}: times faster than SciPy",
                slow / fast,
                at_least=40,
                detail=f"{fast:.2f} s against {slow:.1f} s, {sum(map(len, data)):,} rows",
            ),
            Figure(
                f"Whole tyre, {name}: RMSE over SciPy's, worst output",
                ratios.max(),
                # The default gives up a little of the measured rows for its priors and weights.
                at_most=None if name == "default" else 1.005,
                detail=", ".join(f"{ratio:.5f}" for ratio in ratios),
            ),
        ]
    return figures


def evaluation_figure():
    tyre, rng = replace(read_set(REFERENCE).tyre, ranges={}), np.random.default_rng(0)
    spans = ((1500, 8000), (-1, 1), (-0.3, 0.3), (-0.1, 0.1), (180e3, 300e3), (5, 40))
    at = Point(*(rng.uniform(*span, 1_000_000) for span in spans))

    def with_numpy():
        state = MODEL.state(tyre.coefficients, at)
        return [getattr(state, name) for name in tyre.outputs]

    tyre.forces(at)
    fast, slow = best_time(lambda: tyre.forces(at)), best_time(with_numpy)
    detail = f"{fast:.2f} s against {slow:.2f} s"
    name = "Five outputs at a million points: times faster than NumPy"
    return Figure(name, slow / fast, at_least=2, detail=detail)


def measure() -> list[Figure]:
    return [*fit_figures(), evaluation_figure()]


if __name__ == "__main__":
    main(measure)
