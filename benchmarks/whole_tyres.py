"""Synthetic whole tyres: racing ones that follow no Magic Formula, and motorcycle ones."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fitter
from benchmarks.rigs import FAMILIES, real_tyre
from fitter.tyres.point import Point

OTHER_FAMILIES = [name for name in FAMILIES if name != "Magic Formula"]
LOADS = (1.0, 0.65, 0.3, 1.3, 1.6)  # Of the nominal load.
CAMBERS, PRESSURES = np.radians([0, 2, 4]), (70e3, 85e3, 100e3)
RATE, SPEED = 100, 11.0  # Hz, m/s
ROWS = 300  # Each way.


class WholeTyre:
    """One family's shape in both directions, which share the grip by the size of the whole slip."""

    def __init__(self, rng):
        self.along = real_tyre(rng, rng.choice(OTHER_FAMILIES))
        friction, stiffness = rng.uniform([0.85, 0.6], [1.0, 0.95])
        self.across = replace(
            self.along,
            friction=friction * self.along.friction,
            stiffness=stiffness * self.along.stiffness,
            stiffness_power=rng.uniform(-0.5, -0.15),
        )
        self.trail, self.trail_power = rng.uniform([0.02, 0.45], [0.04, 0.8])
        self.thrust, self.ply_steer = rng.uniform([0.5, -0.004], [1.5, 0.004])
        self.softening, self.slickness = rng.uniform(0, [0.5, 0.2])  # With pressure.
        self.radius = rng.uniform(0.2, 0.33)

    def outputs(self, Fz, kappa, alpha, gamma, p):
        along, across, inflation = self.along, self.across, p / PRESSURES[1]
        reach = inflation ** (self.slickness - self.softening)
        angle = np.tan(alpha) + self.ply_steer + self.thrust * gamma / across.slope(Fz)
        x = kappa * reach * along.slope(Fz) / along.peak(Fz)
        y = -angle * reach * across.slope(Fz) / across.peak(Fz)
        whole = np.hypot(x, y) + 1e-12
        grip = Fz * along.shape(whole) / whole * inflation**-self.slickness
        trail = self.trail * (Fz / along.nominal / inflation) ** self.trail_power
        trail = trail * (1.05 * np.exp(-0.45 * whole - 0.2 * whole**2) - 0.05)
        Fy = grip * y * across.peak(Fz)
        return {"Fx": grip * x * along.peak(Fz), "Fy": Fy, "Mz": -trail * Fy}


@dataclass(frozen=True)
class WholeTest:
    tyre: WholeTyre
    data: list[pd.DataFrame]
    cornering: pd.DataFrame
    straight: pd.DataFrame
    """These two are free of noise and ripple."""


def whole_test(rng, ripple=None):
    """Sweep a fresh tyre as a flat-belt rig does. Half of the wheels are out of round."""
    tyre, data, exact = WholeTyre(rng), [], []
    ripple = rng.choice([0, 0.04]) if ripple is None else ripple
    for swept, reach in ("alpha", np.radians(12)), ("kappa", 0.2):
        settings = list(product(CAMBERS, PRESSURES))
        steers = [0.0] if swept == "alpha" else np.radians([0, 4])
        held = [(z, a, i, *settings[i]) for a in steers for i in range(9) for z in LOADS]
        held = np.repeat([x for x in held if not x[1] or x[2] == 1], 2 * ROWS, axis=0)
        rows = pd.DataFrame(held, columns=["level", "alpha", "setting", "gamma", "p"])
        there = np.linspace(-reach, reach, ROWS)
        rows = rows.assign(kappa=0.0, load=rows["level"] * tyre.along.nominal)
        rows[swept] = np.resize(np.append(there, there[::-1]), len(rows))
        inputs = [rows[name].to_numpy() for name in ("kappa", "alpha", "gamma", "p")]
        exact.append(rows.assign(**tyre.outputs(rows["load"].to_numpy(), *inputs)))

        turn = np.cumsum(SPEED * (1 + inputs[0]) / RATE / tyre.radius)
        force = tyre.along.nominal
        load = rows["load"].to_numpy() + ripple * force * (np.sin(turn) + 0.2 * np.cos(2 * turn))
        measured = tyre.outputs(load, *inputs) | {"Fz": load}
        measured["Mz"] = measured["Mz"] + ripple * force * tyre.trail * np.cos(turn)
        for name, size in ("Fx", force), ("Fy", force), ("Mz", force * tyre.trail), ("Fz", force):
            noise = lfilter([0.8], [1, -0.6], rng.normal(size=len(rows)))
            measured[name] = measured[name] + 0.007 * size * noise
        logged = {"t": np.arange(len(rows)) / RATE, "Vx": SPEED}
        data.append(rows[["kappa", "alpha", "gamma", "p"]].assign(**measured, **logged))
    return WholeTest(tyre, data, exact[0], exact[1][exact[1]["alpha"] == 0])


MOTORCYCLE = {
    **{"PCY1": (1.1, 1.8), "PDY1": (1.0, 1.6), "PDY2": (-0.15, 0), "PDY3": (-0.1, 0.7)},
    **{"PEY1": (-1.2, 0.5), "PEY2": (-1.2, 0.3), "PEY4": (-1.5, 1.5), "PEY5": (-12, 1)},
    **{"PKY1": (-28, -12), "PKY2": (0.7, 2.2), "PKY3": (-0.3, 0.5), "PKY4": (1.0, 2.0)},
    **{"PKY5": (0, 1.6), "PKY6": (-1.3, -0.6), "PKY7": (-0.1, 0.3)},
    **{"PVY3": (-0.8, -0.1), "PVY4": (-0.2, 0.1)},
}


@dataclass(frozen=True)
class MotorcycleTest:
    data: pd.DataFrame

    def miss(self, found):
        """The largest gap from the exact rows, of the peak at that load."""
        rows = self.data
        at = Point(rows["Fz"], alpha=rows["alpha"], gamma=rows["gamma"])
        gaps = np.abs(found.forces(at, ["Fy"])["Fy"] - rows["Fy"])
        return float(np.max(gaps / rows["Fy"].abs().groupby(rows["Fz"]).transform("max")))


def motorcycle_test(rng):
    """Sweep a fresh tyre with no noise, at up to 55° of camber: to one side, or to both."""
    values = {name: rng.uniform(*span) for name, span in MOTORCYCLE.items()}
    tyre = fitter.Tyre("mf61", values | {"FNOMIN": 1500})
    leans = np.radians([0, 10, 20, 30, 45, 55] if rng.random() < 0.5 else [-55, -30, 0, 15, 40, 55])
    grid = product([800.0, 1500.0, 2400.0], leans, np.radians(np.arange(-12, 12.1, 0.5)))
    rows = pd.DataFrame(grid, columns=["Fz", "gamma", "alpha"])
    at = Point(rows["Fz"], alpha=rows["alpha"], gamma=rows["gamma"])
    return MotorcycleTest(rows.assign(**tyre.forces(at, ["Fy"])))
