"""Whether what a fit claims holds on kinds of tyre and test that had no part in its making."""

import sys

import numpy as np
import pandas as pd

import fitter
from benchmarks.gallery_tyres import CALIBRATION, HELD_OUT, SECOND
from benchmarks.harness import Figure, main
from fitter import Point

TYRES = 400  # Of each kind. With 100, chance alone moves a kind's coverage by 3 points.
TREATMENTS = {"slip-noise", "slip-offset", "lag", "warm-up", "clipped", "glitch", "free-rolling"}
INTERVALS = ("peak", "stiffness", "locked")


def miss(specimen, tyre):
    """The largest gap from the true curve over what was measured, of the peak at that load."""
    slip = np.linspace(*specimen.span, 801)
    load, camber = specimen.loads[:, None, None], specimen.cambers[:, None]
    true = load * specimen.friction(slip, load, camber)
    if specimen.lateral:
        found = -tyre.forces(Point(load, alpha=slip, gamma=camber), ["Fy"])["Fy"]
    else:
        found = tyre.fx(slip, load)
    return float(np.max(np.abs(found - true) / np.abs(true).max(axis=(1, 2), keepdims=True)))


def true_figures(specimen, load):
    """Return the name and the true value of each figure that a set of this specimen states."""
    low, high = specimen.span

    def curve(slip):
        return specimen.friction(np.asarray(slip, dtype=float), load)

    near = np.linspace(-0.06, 0.06, 12_001)  # A shifted curve is steepest beside zero slip.
    slope = np.max(np.diff(curve(near)) / np.diff(near))
    if specimen.lateral:
        peak = np.abs(curve(np.linspace(-0.6 * (low < 0), 0.6, 4001))).max()
        return {"peak": ("lateral_friction", peak), "stiffness": ("cornering_stiffness", slope)}
    side = 1 if high >= min(-0.5 * low, 0.15) else -1
    return {
        "peak": ("peak_friction", (side * curve(side * np.linspace(0, 1, 4001))).max()),
        "stiffness": ("slip_stiffness", slope),
        "locked": ("locked_friction", -float(curve(-1.0))),
    }


def trial(specimen):
    """Fit one specimen, and compare all that the set claims with the truth."""
    try:
        fit = fitter.fit(specimen.files, **specimen.options)
    except fitter.DataError:
        return {"refused": True, "good": False, "holds": False, "treated": False}
    (accuracy,) = (x.value for x in fit.accuracy.values())
    row = {"refused": False, "good": fit.verdict == "good", "accuracy": accuracy}
    row |= {"miss": miss(specimen, fit.tyre), "holds": miss(specimen, fit.tyre) <= accuracy}
    row["treated"] = any(finding.code in TREATMENTS for finding in fit.findings)
    for label, (name, true) in true_figures(specimen, fit.tyre.nominal_load).items():
        if (figure := fit.characteristics[name]).low is not None:
            row[label] = float(figure.low <= true <= figure.high)
            row[f"{label} width"] = (figure.high - figure.low) / 2 / abs(true)
    return row


def trials(kinds, seed=None, count=TYRES):
    rng = np.random.default_rng(seed)
    rows = [{"kind": kind.__name__} | trial(kind(rng)) for kind in kinds for _ in range(count)]
    return pd.DataFrame(rows)


def measure(seed=None, kinds=HELD_OUT):
    t = trials(kinds, seed)
    figures = [
        Figure("% refused", 100 * t.refused.mean(), at_most=0),
        Figure("% good with a miss over 5 %", 100 * np.mean(t.good & (t.miss > 0.05)), at_most=1),
        Figure("% whose accuracy holds", 100 * t.holds.mean(), at_least=93),
        Figure("% treated for a fault", 100 * t.treated.mean(), at_most=1),
        *(Figure(f"% of {x} intervals that cover", 100 * t[x].mean(), 88, 99) for x in INTERVALS),
    ]
    for kind, own in t.groupby("kind", sort=False):
        detail = (
            f"median miss {own.miss.median():.1%}, stated {own.accuracy.median():.1%}, "
            f"good {own.good.mean():.0%}"
        )
        figures.append(
            Figure(f"% whose accuracy holds: {kind}", 100 * own.holds.mean(), 85, None, detail)
        )
    return figures


if __name__ == "__main__":
    groups = {"calibration": CALIBRATION, "second": SECOND, "held-out": HELD_OUT}
    main(lambda: measure(kinds=groups[sys.argv[1] if sys.argv[1:] else "held-out"]))
