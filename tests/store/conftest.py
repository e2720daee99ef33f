import numpy as np
import pytest

from fitter import Fit, Measurement, Project, Tyre
from fitter.measurement import Conditions


@pytest.fixture
def project(tmp_path):
    """The store that the `cli` fixture uses too."""
    return Project(tmp_path / "fitter.db")


@pytest.fixture(scope="session")
def measured():
    def measured(seed=0, rows=200, name="run", source="rig", **conditions):
        random = np.random.default_rng(seed)
        slip, load = np.linspace(-0.6, 0.6, rows), random.uniform(2000, 6000, rows)
        force = Tyre("load-dependent").fx(slip, load) + random.normal(0, 30, rows)
        channels = {"kappa": slip, "Fz": load, "Fx": force}
        return Measurement(
            channels=channels, name=name, source=source, conditions=Conditions(**conditions)
        )

    return measured


@pytest.fixture(scope="session")
def fitted():
    def fitted(name="tyre", *data, verdict="good", **coefficients):
        tyre = Tyre("load-dependent", coefficients, {"Fz": (2000, 6000), "kappa": (-0.6, 0.6)})
        return Fit(tyre=tyre, name=name, rmse=30.0, verdict=verdict, measurements=data)

    return fitted
