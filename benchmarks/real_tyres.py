"""Whether the verdict, the accuracy and the intervals hold on tyres that no formula made."""

import numpy as np
import pandas as pd

import fitter
from benchmarks.harness import OUTSIDE_DATA, Figure, main
from benchmarks.rigs import rig_test
from fitter.fitting.data import runs
from fitter.results.figures import figures
from fitter.tyres.point import Point

TYRES = 300
MAGIC_TYRES = 300  # For each fault.
MOST_MISS = {"slip noise": 3.0, "filter": 2.5, "clipping": 4.5}
RIG_FILES = [OUTSIDE_DATA / f"measured/ttc_obscured_{n}.mat" for n in ("drivebrake", "cornering")]


def trial(test, flexible=True):
    """Fit one rig test with default options, and compare all that it claims with the truth."""
    fit, tyre = fitter.fit(test.data), test.tyre
    load = fit.tyre.nominal_load
    peak, slope = (
        ("lateral_friction", "cornering_stiffness")
        if test.lateral
        else ("peak_friction", "slip_stiffness")
    )
    truth = {"peak": (peak, tyre.peak(load)), "stiffness": (slope, tyre.slope(load))}
    if not test.lateral:
        truth["locked"] = ("locked_friction", tyre.force(1.0, load) / load)
    row = {"family": tyre.family, "fault": test.fault, "sweep": test.sweep[1]}
    row |= {"good": fit.verdict == "good", "passes": test.passes_the_peak}
    row |= {"miss": test.miss(fit.tyre), "accuracy": next(iter(fit.accuracy.values())).value}
    for label, (name, true) in truth.items():
        figure = fit.characteristics[name]
        row[label] = figure.low is not None and figure.low <= true <= figure.high
        row[f"{label} width"] = (figure.high - figure.low) / 2 / true if figure.high else np.inf
    found = figures(fit.tyre, fit.uncertainty, Point(load))
    place = found["peak_slip_angle" if test.lateral else "peak_slip"].estimate()
    if place.low is not None and not place.extrapolated:
        nearest, furthest = sorted(np.abs([place.low, place.high]))
        row["peak's slip"] = float(nearest <= tyre.peak_slip(load) <= furthest)
        row["peak's slip width"] = (furthest - nearest) / 2 / tyre.peak_slip(load)
    if flexible:
        fit = fitter.fit(test.data, "flexible")
        row["flexible miss"] = test.miss(fit.tyre)
        row["flexible accuracy"] = next(iter(fit.accuracy.values())).value
    return row


def family_figures(rng, lateral):
    force = "Fy" if lateral else "Fx"
    t = pd.DataFrame([trial(rig_test(rng, lateral=lateral)) for _ in range(TYRES)])
    sound = t[(t.fault == "none") & (t.miss <= 0.025) & t.passes]
    found = [
        Figure("% good with a miss over 5 %", 100 * np.mean(t.good & (t.miss > 0.05)), at_most=1),
        Figure(
            "% good, of the fault-free within 2.5 %",
            100 * sound.good.mean(),
            at_least=80,
            detail=f"of {len(sound)}",
        ),
        Figure("% whose accuracy holds", 100 * np.mean(t.miss <= t.accuracy), at_least=93),
        Figure(
            "median accuracy, over twice the miss plus 1 %",
            np.median(t.accuracy / (2 * t.miss + 0.01)),
            at_most=1,
        ),
        *(
            Figure(f"% of {name} intervals that cover", 100 * t[name].mean(), at_least=88)
            for name in ("peak", "peak's slip", "stiffness", "locked")
            if name in t
        ),
        Figure("median half-width of the peak's, %", 100 * t["peak width"].median(), at_most=3),
        Figure("median miss, %", 100 * t.miss.median()),
        Figure("median miss of flexible, %", 100 * t["flexible miss"].median(), at_most=3),
        Figure(
            "% whose accuracy holds, flexible",
            100 * np.mean(t["flexible miss"] <= t["flexible accuracy"]),
            at_least=93,
        ),
    ]
    for fault, most in MOST_MISS.items():
        tests = (rig_test(rng, "Magic Formula", fault, lateral) for _ in range(MAGIC_TYRES))
        miss = np.median([test.miss(fitter.fit(test.data).tyre) for test in tests])
        found.append(
            Figure(f"median miss of a Magic Formula, {fault}, %", 100 * miss, at_most=most)
        )
    return [Figure(f"{force}: {f.name}", f.value, f.at_least, f.at_most, f.detail) for f in found]


def held_out_rmse(part, model, output, folds=5):
    """Return the RMSE on sweeps that were left out, a fifth of them at a time."""
    errors = []
    for fold in range(folds):
        unseen = part.sweep % folds == fold
        tyre = fitter.fit(part.keep(~unseen, "held out"), model).tyre
        rest = part.keep(unseen, "fitted")
        errors.append(tyre.forces(runs.point(rest), [output])[output] - rest[output])
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def rig_figures():
    if not all(file.exists() for file in RIG_FILES):
        return []
    driven, cornering = fitter.read(RIG_FILES)
    straight = driven.keep(np.abs(driven["alpha"]) < runs.STRAIGHT, "steered")
    found = []
    for name, part, output, most in (
        ("cornering", cornering, "Fy", 32),
        ("straight", straight, "Fx", 90),
    ):
        formula, flexible = (held_out_rmse(part, m, output) for m in ("mf61", "flexible"))
        label = f"Real rig, held-out RMSE of flexible [N], {name} {output}"
        found.append(Figure(label, flexible, at_most=most, detail=f"mf61 {formula:.1f}"))
    return found


def measure(seed=None):
    rng = np.random.default_rng(seed)
    return [*family_figures(rng, False), *family_figures(rng, True), *rig_figures()]


if __name__ == "__main__":
    main(measure)
