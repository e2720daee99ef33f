"""Writes the samples beside this file. All are synthetic: no tyre was measured for them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fitter import Tyre

HERE = Path(__file__).parent

ROAD_TYRE = Tyre(
    "load-dependent",
    {
        **{"Fz_nom": 4000, "pCx1": 1.6, "pDx1": 1.12, "pDx2": -0.11},
        **{"pEx1": 0.35, "pEx2": 0.12, "pEx3": -0.03, "pEx4": 0.08},
        **{"pKx1": 23.0, "pKx2": 1.5, "pKx3": -0.2},
        **{"pHx1": 0.0008, "pHx2": -0.0005, "pVx1": -0.008, "pVx2": 0.004},
    },
)
OFF_ROAD_TYRE = Tyre("brush", {"Ks": 48_000, "mu_s": 0.95, "mu_d": 0.74}, nominal_load=5000)


def write(name, title, columns):
    table = pd.DataFrame(columns).to_csv(index=False, float_format="%.6g", lineterminator="\n")
    (HERE / name).write_text(f"# Synthetic data: {title}\n{table}")


def filtered_noise(rng, size, rows):
    """Noise with the correlation that a rig's low-pass filter leaves."""
    return size * lfilter([0.8], [1, -0.6], rng.normal(size=rows))


def rig_sweeps(rng):
    """A sweep from braking to driving and back, at each of five loads."""
    there = np.linspace(-0.35, 0.35, 200)
    slip = np.tile(np.concatenate([there, there[::-1]]), 5)
    load = np.repeat([2000, 3000, 4000, 5000, 6000], 400) + filtered_noise(rng, 25, len(slip))
    force = ROAD_TYRE.fx(slip, load) + filtered_noise(rng, 40, len(slip))
    columns = {
        "Time [s]": np.arange(len(slip)) / 100,
        "Slip [-]": slip.round(5),
        "Fz [N]": load.round(1),
        "Fx [N]": force.round(1),
    }
    write("rig_sweeps.csv", "rig-like sweeps of an invented road tyre", columns)


def fem_driving(rng):
    """A few points in driving slip, up to a wheel that spins on the spot."""
    percent = np.array([0, 1, 2, 3, 4, 6, 8, 10, 12.5, 15, 20, 25, 30, 40, 50, 60, 80, 100])
    slip = percent / np.maximum(100 - percent, 0.01)
    tyre = Tyre("constant", {"B": 7.6, "C": 1.4, "D": 0.82, "E": -0.3})
    force = tyre.fx(slip, 5000) * (1 + rng.normal(0, 0.004, len(slip)))
    columns = {"Driving slip [%]": percent, "Load [N]": 5000, "Traction force [N]": force.round(1)}
    write("fem_driving.csv", "an FEM-like curve of an invented off-road tyre", columns)


def brush_curve():
    slip = np.linspace(-1, 1, 201).round(2)
    columns = {"Slip [-]": slip, "Fz [N]": 5000, "Fx [N]": OFF_ROAD_TYRE.fx(slip, 5000).round(2)}
    write("brush_curve.csv", "a brush tyre with Ks 48 kN and mu_s 0.95 and mu_d 0.74", columns)


def winter_tests(rng):
    """Braking friction of three tyres on snow, one file each."""
    (HERE / "winter").mkdir(exist_ok=True)
    shapes = {"all_season": (7, 1.6, 0.31), "studless": (8, 1.5, 0.4), "summer": (8, 1.7, 0.19)}
    slip = np.tile(np.linspace(0, -1, 101), 3).round(2)
    for name, (B, C, D) in shapes.items():
        force = Tyre("constant", {"B": B, "C": C, "D": D, "E": 0.5}).fx(slip, 4000)
        force += filtered_noise(rng, 18, len(slip))
        columns = {"Slip [-]": slip, "Fz [N]": 4000, "Fx [N]": force.round(1)}
        write(f"winter/{name}.csv", "three stops of an invented tyre on snow", columns)


if __name__ == "__main__":
    rig_sweeps(np.random.default_rng(1))
    fem_driving(np.random.default_rng(2))
    brush_curve()
    winter_tests(np.random.default_rng(3))
