"""How often the default fit finds the true curve, stays physical, and states honest intervals."""

import sys
import warnings
from functools import partial

import numpy as np

import fitter
from benchmarks import baselines
from benchmarks.harness import OUTSIDE_DATA, Figure, main
from benchmarks.tyres import random_tyre

TYRES = 200
BASELINES = (baselines.expert_scipy, baselines.plain_lmfit)


def baseline_curve(script, data, nominal):
    with warnings.catch_warnings(action="ignore"):
        p = script(*data.to_numpy().T, nominal)
    return partial(baselines.force, p, nominal=nominal)


def share_passing(name, passes, rng, scripts, at_least, **measuring):
    """Return the share of fresh tyres on which `passes(tyre, curve)`, beside the scripts'."""
    results = []
    for _ in range(TYRES):
        tyre = random_tyre(rng)
        data = tyre.measure(rng, **measuring)
        curves = [
            fitter.fit(data).tyre.fx,
            *(baseline_curve(s, data, tyre.nominal) for s in scripts),
        ]
        results.append([passes(tyre, curve) for curve in curves])
    ours, *theirs = 100 * np.mean(results, axis=0)
    detail = ", ".join(f"{s.__name__} {x:.1f}" for s, x in zip(scripts, theirs, strict=True))
    return Figure(name, ours, at_least=at_least, detail=detail)


def is_close(tyre, curve):
    return tyre.distance(curve) <= 0.003


def stays_physical(tyre, curve):
    """From where the data ends out to slip ±1, at 0.1 to 3 times the nominal load."""
    reach = np.linspace(0.1, 1, 46)
    slip = np.concatenate([-reach, reach])
    return all(
        np.min(np.sign(slip) * curve(slip, load)) >= 0.2 * tyre.peak(load)
        for load in tyre.nominal * np.array([0.1, 0.3, 0.5, 1, 1.5, 2, 3])
    )


def coverage(rng, **measuring):
    """Return how often the intervals of peak friction and slip stiffness hold the truth."""
    hits = {"peak_friction": [], "slip_stiffness": []}
    for _ in range(2 * TYRES):
        tyre = random_tyre(rng)
        figures = fitter.fit(tyre.measure(rng, **measuring)).characteristics
        truth = {
            "peak_friction": tyre.peak(tyre.nominal) / tyre.nominal,
            "slip_stiffness": tyre.p[7],
        }
        for name, found in hits.items():
            if figures[name].low is not None:
                found.append(figures[name].low <= truth[name] <= figures[name].high)
    return {name: 100 * np.mean(found) for name, found in hits.items()}


def measure(seed=None, scripts=BASELINES):
    rng = np.random.default_rng(seed)
    cases = {
        "500 rows in all": {},
        "500 rows in all, 2 % dropped to zero": {"dropped": 0.02},
        "500 rows at each load": {"rows": 2500},
        "500 rows at each load, 2 % dropped to zero": {"rows": 2500, "dropped": 0.02},
    }
    figures = [
        share_passing(f"% within 0.3 %: {name}", is_close, rng, scripts, 99, **measuring)
        for name, measuring in cases.items()
    ]
    name = "% physical out to slip ±1, fitted from ±0.1"
    figures.append(share_passing(name, stays_physical, rng, scripts, 100, reach=0.1))
    for rows in (500, 2500):
        figures += [
            Figure(f"% of {name} intervals that cover, correlated, {rows} rows", share, 90, 99)
            for name, share in coverage(rng, rows=rows, correlation=0.9).items()
        ]
    if (rig := OUTSIDE_DATA / "measured" / "ttc_obscured_drivebrake.mat").exists():
        score = fitter.score(fitter.fit(rig, model="load-dependent"), rig)
        name = f"RMSE [N] on the rig's {score.rows_used} straight, upright rows"
        figures.append(Figure(name, score.rmse, at_most=113))
    return figures


if __name__ == "__main__":
    main(partial(measure, scripts=() if "--no-baselines" in sys.argv else BASELINES))
