"""Synthetic tyres that follow no Magic Formula, measured by ordinarily imperfect rigs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FAULTS = ("none", "slip noise", "filter", "clipping", "light load")
SWEEPS = ((-0.3, 0.3), (-0.17, 0.17), (0.0, -0.4), (0.0, -1.0))
ROWS = 200  # Each way, at each load.
_FINE = np.concatenate([[0], np.geomspace(1e-6, 60, 4000)])


def _magic(rng):
    C, E = rng.uniform(1.3, 1.9), rng.uniform(-0.8, 0.8)
    return lambda x: np.sin(C * np.arctan(x - E * (x - np.arctan(x))))


def _brush(rng):
    sliding = rng.uniform(0.65, 0.95)

    def curve(x):
        h = np.maximum(1 - x / 3, 0)
        return x * h * h + sliding * (1 - 3 * h * h + 2 * h**3)

    return curve


def _burckhardt(rng):
    fall = rng.uniform(0.004, 0.018)
    return lambda x: 1 - np.exp(-x) - fall * np.minimum(x, 35)


def _tmeasy(rng):
    top, sliding = rng.uniform(2.1, 4), rng.uniform(0.7, 0.95)
    slides = top * rng.uniform(2.5, 6)

    def curve(x):
        r, s = x / top, np.clip((x - top) / (slides - top), 0, 1)
        return np.where(r < 1, x / (1 + r * (r + top - 2)), 1 - (1 - sliding) * s * s * (3 - 2 * s))

    return curve


def _lugre(rng):
    sliding, stribeck = rng.uniform(0.5, 0.75), rng.uniform(3, 12)

    def curve(x):
        grip = sliding + (1 - sliding) * np.exp(-np.sqrt(x / stribeck))
        length = 2 * np.maximum(x, 1e-9) / grip
        return grip * (1 + np.expm1(-length) / length)

    return curve


FAMILIES = {
    "Magic Formula": _magic,
    "brush": _brush,
    "Burckhardt": _burckhardt,
    "TMeasy": _tmeasy,
    "LuGre": _lugre,
}


@dataclass(frozen=True)
class RealTyre:
    """A shape of unit peak and unit slope, with friction and stiffness as powers of the load."""

    family: str
    shape: Callable
    nominal: float
    friction: float
    stiffness: float
    friction_power: float
    stiffness_power: float

    def peak(self, load):
        return self.friction * (load / self.nominal) ** self.friction_power

    def slope(self, load):
        return self.stiffness * (load / self.nominal) ** self.stiffness_power

    def peak_slip(self, load):
        return _FINE[self.shape(_FINE).argmax()] * self.peak(load) / self.slope(load)

    def force(self, slip, load):
        """Positive for a positive slip."""
        peak = self.peak(load)
        return np.sign(slip) * load * peak * self.shape(np.abs(slip) * self.slope(load) / peak)


def real_tyre(rng, family, fault="none"):
    raw = FAMILIES[family](rng)
    peak, slope = raw(_FINE).max(), raw(np.array(1e-5)) / 1e-5
    return RealTyre(
        family,
        lambda x: raw(x * peak / slope) / peak,
        nominal=float(np.exp(rng.uniform(np.log(1500), np.log(8000)))),
        friction=rng.uniform(0.7, 1.4),
        stiffness=rng.uniform(15, 32),
        friction_power=-0.25 if fault == "light load" else rng.uniform(-0.2, -0.03),
        stiffness_power=rng.uniform(-0.3, 0.0),
    )


@dataclass(frozen=True)
class RigTest:
    tyre: RealTyre
    fault: str
    sweep: tuple[float, float]
    loads: np.ndarray
    lateral: bool
    data: pd.DataFrame

    def miss(self, found):
        """The largest gap from the true curve over the measured slips, of the peak at that load."""
        slip, load = np.linspace(*self.sweep, 401), self.loads[:, None]
        curve = -found.fy(slip, load) if self.lateral else found.fx(slip, load)
        gaps = np.abs(curve - self.tyre.force(slip, load)) / (load * self.tyre.peak(load))
        return float(gaps.max())

    @property
    def passes_the_peak(self):
        slip = np.linspace(0, np.abs(self.sweep).max(), 200)
        return bool(np.argmax(self.tyre.force(slip, self.loads[-1])) < len(slip) - 1)


def rig_test(rng, family=None, fault=None, lateral=False):
    """Sweep a fresh tyre out and back at three or four loads, with filtered noise of 1 %."""
    family, fault = family or rng.choice(list(FAMILIES)), fault or rng.choice(FAULTS)
    tyre, sweep = real_tyre(rng, family, fault), SWEEPS[rng.integers(len(SWEEPS))]
    shares = np.linspace(0.5, 1.5, rng.integers(3, 5))
    shares[0] = rng.uniform(0.15, 0.25) if fault == "light load" else shares[0]
    there = np.linspace(*sweep, ROWS)
    slip = np.tile(np.concatenate([there, there[::-1]]), (len(shares), 1))
    load = tyre.nominal * shares[:, None] * (1 + 0.005 * rng.normal(size=slip.shape))
    force = tyre.force(slip, load)
    if fault == "filter":
        kept = np.exp(-1 / rng.uniform(3, 8))
        force = lfilter([1 - kept], [1, -kept], force, zi=kept * force[:, :1])[0]
    memory = rng.uniform(0.5, 0.9)
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=slip.size))
    size = load * tyre.peak(load) if rng.random() < 0.5 else tyre.nominal * tyre.friction
    force = force + 0.01 * size * noise.reshape(slip.shape)
    if fault == "clipping":
        top = rng.uniform(0.62, 0.9) * np.abs(force).max()
        force = np.clip(force, -top, top)
    if fault == "slip noise":
        slip = slip + rng.normal(0, rng.uniform(0.004, 0.01), slip.shape)
    names = ("alpha [rad]", "Fy [N]") if lateral else ("kappa [-]", "Fx [N]")
    columns = {"time [s]": np.arange(slip.size) / 100, "Fz [N]": load.ravel()}
    columns |= dict(zip(names, (slip.ravel(), force.ravel() * (-1 if lateral else 1)), strict=True))
    return RigTest(tyre, fault, sweep, tyre.nominal * shares, lateral, pd.DataFrame(columns))


def light_test(rng, lateral=False):
    """Sweep a tyre whose friction goes with Fz^-0.25, from 15 to 180 % of its nominal load."""
    tyre = real_tyre(rng, rng.choice(list(FAMILIES)), "light load")
    loads = tyre.nominal * np.array([0.15, 0.5, 1.0, 1.4, 1.8])
    slip, load = np.meshgrid(np.linspace(-0.3, 0.3, 300), loads)
    noise = 0.01 * tyre.friction * (load if rng.random() < 0.5 else tyre.nominal)
    force = tyre.force(slip, load) + noise * rng.normal(size=slip.shape)
    columns = {"alpha": slip, "Fy": -force} if lateral else {"kappa": slip, "Fx": force}
    data = pd.DataFrame({name: x.ravel() for name, x in (columns | {"Fz": load}).items()})
    return RigTest(tyre, "light load", (-0.3, 0.3), loads, lateral, data)
