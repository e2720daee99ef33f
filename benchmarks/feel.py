"""Whether a default set has the figures that a car feels: its stiffnesses, its peaks and its trail.

The data and the set are read through the same windows, with none of the product's own code.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

import fitter
from benchmarks.harness import Figure, main
from benchmarks.real_tyres import RIG_FILES
from benchmarks.rigs import light_test
from benchmarks.whole_tyres import motorcycle_test, whole_test
from fitter.tyres.point import Point

WHOLE_TYRES, LIGHT_TYRES, MOTORCYCLES = 160, 200, 50
SLOPE_WITHIN = {"alpha": np.radians(0.8), "kappa": 0.012}
PEAK_BAND = {"alpha": np.radians(1.5), "kappa": 0.03}
MOST_ERROR = {
    **{"cornering stiffness": 8, "slip stiffness": 8, "trail": 10},
    **{"peak Fy": 4.5, "peak Fx": 4.5},
}
MOST_RMSE = {"Fy": 75, "Fx": 118, "Mz": 7}


def slope(rows, slip, output):
    near = rows[rows[slip].abs() < SLOPE_WITHIN[slip]]
    return np.polyfit(near[slip], near[output] / near["load"], 1)[0]


def peak(rows, slip, output):
    """The highest mean over a band of slip, averaged over both sides."""
    tops = []
    for side in (rows[rows[slip] > 0], rows[rows[slip] < 0]):
        size, band = side[slip].abs().to_numpy(), PEAK_BAND[slip]
        starts = np.linspace(0, size.max() - band, 60)[:, None]
        inside = (size >= starts) & (size <= starts + band)
        tops.append(np.max(inside @ (side[output] / side["load"]).abs() / inside.sum(axis=1)))
    return np.mean(tops)


def read_off(rows, slip):
    if slip == "kappa":
        return {"slip stiffness": slope(rows, slip, "Fx"), "peak Fx": peak(rows, slip, "Fx")}
    stiffness = slope(rows, slip, "Fy")
    return {
        "cornering stiffness": stiffness,
        "trail": slope(rows, slip, "Mz") / stiffness,
        "peak Fy": peak(rows, slip, "Fy"),
    }


def as_fitted(tyre, rows, load="load"):
    """Return the rows with the tyre's outputs in place of the measured ones."""
    at = Point(rows[load], *(rows[name] for name in ("kappa", "alpha", "gamma", "p")))
    return rows.assign(**tyre.forces(at, ["Fx", "Fy", "Mz"]))


def errors(tyre, cornering, straight):
    """Return each figure's error [%] at each load, as a mean over cambers and pressures.

    The rows have a `load` free of ripple, a `level` of it, and a `setting` of the other conditions.
    """
    found = []
    for rows, slip in (cornering, "alpha"), (straight, "kappa"):
        groups = (x.groupby(["level", "setting"]) for x in (rows, as_fitted(tyre, rows)))
        for ((level, _), measured), (_, fitted) in zip(*groups, strict=True):
            theirs, ours = read_off(measured, slip), read_off(fitted, slip)
            found += [(name, level, 100 * (ours[name] / theirs[name] - 1)) for name in ours]
    table = pd.DataFrame(found, columns=["figure", "level", "error"])
    return table.pivot_table("error", "figure", "level")


def rig_rows(part):
    rows = pd.DataFrame(dict(part.channels))
    stretch = (rows["Fz"].diff().abs() > 250).cumsum()
    rows["load"] = rows.groupby(stretch)["Fz"].transform(lambda x: uniform_filter1d(x, 50))
    rows["level"] = (rows["load"] / 550).round() * 550
    rows["setting"] = (np.degrees(rows["gamma"]) / 1.6).round() + 10 * (rows["p"] / 13.8e3).round()
    return rows


def rig_figures():
    if not all(file.exists() for file in RIG_FILES):
        return []
    data = fitter.read(RIG_FILES)
    fit, (driven, cornering) = fitter.fit(data), map(rig_rows, data)
    straight = driven[driven["alpha"].abs() < np.radians(0.3)]
    found = [
        Figure(
            f"Real rig: worst error of {name} at any load, %",
            row.abs().max(),
            at_most=MOST_ERROR[name],
            detail=", ".join(f"{x:+.1f}" for x in row.dropna()),
        )
        for name, row in errors(fit.tyre, cornering, straight).iterrows()
    ]
    for output, most in MOST_RMSE.items():
        rows = straight if output == "Fx" else cornering
        rmse = np.sqrt(np.mean((as_fitted(fit.tyre, rows, "Fz")[output] - rows[output]) ** 2))
        found.append(Figure(f"Real rig: RMSE of {output} on the rows as read", rmse, at_most=most))
    top = fit.characteristics["peak_slip"].value or np.inf
    return [*found, Figure("Real rig: slip at the peak of Fx", top, at_most=0.3)]


def whole_errors(rng, count):
    """Return the worst error [%] of each figure, for each of some fresh tyres."""
    tests = (whole_test(rng) for _ in range(count))
    worst = (errors(fitter.fit(x.data).tyre, x.cornering, x.straight).abs() for x in tests)
    return pd.DataFrame([table.max(axis=1) for table in worst])


def whole_figures(rng):
    worst = whole_errors(rng, WHOLE_TYRES)
    return [
        Figure(
            f"Other families: % with {name} within {most} % at every load",
            100 * np.mean(worst[name] <= most),
            at_least=90,
            detail=f"median {worst[name].median():.1f}, worst {worst[name].max():.1f}",
        )
        for name, most in MOST_ERROR.items()
    ]


def light_figures(rng):
    for lateral in (False, True):
        tests = (light_test(rng, lateral) for _ in range(LIGHT_TYRES))
        miss = 100 * np.median([test.miss(fitter.fit(test.data).tyre) for test in tests])
        name = f"{'Fy' if lateral else 'Fx'}: median miss down to 15 % of the load, %"
        yield Figure(name, miss, at_most=14)


def motorcycle_figure(rng):
    tests = (motorcycle_test(rng) for _ in range(MOTORCYCLES))
    misses = np.array([test.miss(fitter.fit(test.data, "mf61").tyre) for test in tests])
    name = f"Of {MOTORCYCLES} motorcycle tyres, those within 0.5 % of the peak"
    return Figure(name, np.sum(misses <= 0.005), at_least=48, detail=f"worst {misses.max():.2%}")


def measure(seed=None):
    rng = np.random.default_rng(seed)
    return [*rig_figures(), *whole_figures(rng), *light_figures(rng), motorcycle_figure(rng)]


if __name__ == "__main__":
    main(measure)
