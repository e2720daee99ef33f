from dataclasses import replace

import numpy as np
import pytest

import fitter
from fitter.measurement import Measurement
from fitter.tyres.point import Point


@pytest.fixture(scope="session")
def rig(samples):
    return fitter.fit(samples / "rig_sweeps.csv")


@pytest.fixture(scope="session")
def whole(reference):
    return fitter.read_set(reference / "mf61.tir")


@pytest.fixture(scope="session")
def whole_with_data(whole):
    """Exact sweeps of the reference tyre: cornering, then driving and braking."""
    sweeps = [
        {"Fz": load, "gamma": camber, "p": pressure} | slips
        for slips in (
            {"kappa": 0.0, "alpha": np.linspace(-0.2, 0.2, 60)},
            {"kappa": np.linspace(-0.3, 0.3, 60), "alpha": 0.0},
            {"kappa": np.linspace(-0.3, 0.3, 60), "alpha": np.radians(3)},
        )
        for load in (2000.0, 4500.0, 7000.0)
        for camber in np.radians([0, 3])
        for pressure in (200e3, 240e3)
    ]
    channels = {
        name: np.concatenate([np.broadcast_to(sweep[name], 60) for sweep in sweeps])
        for name in sweeps[0]
    }
    channels |= whole.tyre.forces(Point(**channels), ["Fx", "Fy", "Mz"])
    channels["sweep"] = np.repeat(np.arange(len(sweeps)) + 1.0, 60)
    return replace(whole, measurements=(Measurement(channels=channels),))
