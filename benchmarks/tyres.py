"""Random tyres and synthetic measurements of them. The truth is the baselines' own formula."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.baselines import force

LOADS = np.array([0.5, 0.75, 1.0, 1.25, 1.5])
UNMEASURED_LOADS = np.array([0.62, 0.88, 1.12, 1.38])


@dataclass(frozen=True)
class TrueTyre:
    p: np.ndarray
    nominal: float

    def fx(self, slip, load):
        return force(self.p, slip, load, self.nominal)

    def peak(self, load):
        """The largest driving force at one load, up to slip 1."""
        return self.fx(np.linspace(0, 1, 4001), load).max()

    def distance(self, curve, reach=0.3):
        """The RMS distance of `curve(slip, load)` at unmeasured loads, as a share of the peak."""
        slip, load = np.linspace(-reach, reach, 121), self.nominal * UNMEASURED_LOADS[:, None]
        truth = self.fx(slip, load)
        error = (curve(slip, load) - truth) / np.abs(truth).max(axis=1, keepdims=True)
        return float(np.sqrt(np.mean(error**2)))

    def measure(
        self, rng, rows=500, reach=0.3, noise=0.01, dropped=0.0, correlation=0.0, by_load=True
    ):
        """One sweep at each of five loads, `rows` in all.

        The noise is a share of the peak force: at each load, or else at the nominal one.
        """
        slip = np.tile(np.linspace(-reach, reach, rows // 5), 5)
        load = np.repeat(self.nominal * LOADS, rows // 5)
        white = rng.normal(size=(5, rows // 5))
        white[:, 1:] *= np.sqrt(1 - correlation**2)
        scatter = lfilter([1], [1, -correlation], white).ravel()
        size = noise * self.p[1] * (load if by_load else self.nominal)
        measured = self.fx(slip, load) + size * scatter
        measured[rng.random(len(slip)) < dropped] = 0.0
        return pd.DataFrame({"kappa": slip, "Fz": load, "Fx": measured})


def random_tyre(rng):
    """Draw a tyre that keeps 55 to 98 % of its peak when locked."""
    while True:
        D, B, C, E = rng.uniform([0.1, 5, 1.2, -1.5], [2.6, 22, 2.0, 0.8])
        K = B * C * D
        terms = rng.uniform(-1, 1, 10)
        p = np.array(
            [
                *(C, D, D * (-0.08 + 0.08 * terms[0])),
                *(E, 0.15 * terms[1], 0.05 * terms[2], 0.1 * terms[3]),
                *(K, 0.1 * K * terms[4], 0.3 * terms[5]),
                *(0.003 * terms[6], 0.002 * terms[7], 0.015 * D * terms[8], 0.01 * D * terms[9]),
            ]
        )
        tyre = TrueTyre(p, float(np.exp(rng.uniform(np.log(800), np.log(30_000)))))
        if 0.55 <= -tyre.fx(-1.0, tyre.nominal) / tyre.peak(tyre.nominal) <= 0.98:
            return tyre
