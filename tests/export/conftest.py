import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from fitter import Tyre, convert, preset, read_set
from fitter.tyres.models import MODELS
from fitter.tyres.models.flexible import Condition, Surface
from fitter.tyres.models.table import Grid
from fitter.tyres.point import Point


@pytest.fixture(scope="session")
def tyres(reference):
    """One invented set of every kind."""
    ranges = {"Fz": (2000, 7000), "kappa": (-0.3, 0.3)}
    varying = Tyre("load-dependent", {"pDx2": -0.15, "pEx4": 0.1, "pVx1": 0.02}, ranges)
    slips = np.sinh(np.linspace(-3, 3, 41)) / np.sinh(3)
    lines = tuple(tuple(varying.friction(slips, load).tolist()) for load in (2000, 6000))
    grid = Grid(tuple(slips.tolist()), (2000.0, 6000.0), lines)
    whole = read_set(reference / "mf61_scaled.tir").tyre
    lateral = {
        k: 0 if k[0] == "R" or k[0:3:2] == "PX" else x for k, x in whole.coefficients.items()
    }
    # A bump in friction, which falls with the temperature and rises with the speed.
    bump = 0.05 * np.sin(np.linspace(-np.pi, np.pi, 33))
    surface = Surface(
        output="Fx",
        slip="kappa",
        scale=0.05,
        reach=3.0,
        conditions=(Condition("T", 30, 90, 60), Condition("Vx", 5, 30, 11)),
        degrees=((0, 0), (1, 0), (0, 1)),
        curves=tuple(tuple((share * bump).tolist()) for share in (0.3, -1, 0.2)),
    )
    plain = replace(surface, conditions=surface.conditions[1:], degrees=((0,), (1,), (2,)))
    return {
        "flexible": varying.with_correction([plain, surface]),
        "flexible mf61": whole.with_correction([plain, surface]),
        # Its names mean something else in one language or another.
        "formula": Tyre(
            "formula",
            {"double": 1.1, "end": 14, "v1": 2e-5, "np": 1e-3},
            ranges,
            formula="(double - v1*Fz - np*T)*tanh(end*kappa)",
        ),
        "lateral formula": Tyre("formula", {"D": 1.2, "B": 9}, formula="D*tanh(B*alpha)"),
        "preset": preset("wet"),
        "offset": Tyre("constant", {"B": 11, "C": 1.5, "D": 1.1, "E": 0.3, "Sv": 0.03}, ranges),
        "nominal": Tyre("nominal", ranges={"Fz": (4000, 4000)}),
        "load-dependent": varying,
        "brush": Tyre("brush", ranges=ranges),
        "rational": preset("asphalt-dry"),
        "table": Tyre("table", ranges={"Fz": (2000, 6000), "kappa": (-1, 1)}, grid=grid),
        "mf52": read_set(reference / "mf52_scaled.tir").tyre,
        "mf61": whole,
        "lateral": replace(whole, coefficients=lateral),
        "dugoff": Tyre("dugoff", {"fade": 0.2}, ranges),
        "lateral curve": Tyre("constant", {"C": 1.4, "E": -0.5}, lateral=True),
        "lateral table": convert(whole, "table", lateral=True).tyre,
    }


UNREGISTERED = ["table", "flexible", "flexible mf61", "formula"]
LATERAL = ["lateral curve", "lateral table", "lateral formula"]


@pytest.fixture(params=[*MODELS, *UNREGISTERED, *LATERAL])
def any_tyre(request, tyres, example):
    """A set of each model that there is, and lateral ones."""
    return tyres.get(request.param) or replace(example(request.param), ranges={"Fz": (2000, 7000)})


@pytest.fixture(scope="session")
def inside():
    """Return random points of a region, half of them at small slips."""

    def points(region, count=300):
        rng = np.random.default_rng(7)
        members = {name: rng.uniform(*span, count) for name, span in region.items()}
        for name in {"kappa", "alpha"} & members.keys():
            members[name][::2] = np.clip(members[name][::2] / 7, *region[name])
        zeros = np.zeros(count)
        return Point(**{"kappa": zeros, "alpha": zeros, "gamma": zeros} | members)

    return points


@pytest.fixture(scope="session")
def holds(inside):
    """Check a consumer, `forces(at, output)`, against every error that an export printed."""

    def check(export, tyre, forces, part=""):
        deviations = [d for d in (*export.deviations, *export.wider) if d.part == part]
        assert deviations
        for d in deviations:
            at = inside(d.region)
            error = np.abs(forces(at, d.output) - tyre.forces(at, [d.output])[d.output]).max()
            assert error <= d.error, d
            assert d.error < max(8 * error, 1e-2), f"needlessly large: {d}"

    return check


def _program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")

    def run(*arguments, cwd, stdin=None):
        done = subprocess.run(
            [name, *arguments], cwd=cwd, input=stdin, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def octave(tmp_path):
    run = _program("octave-cli")
    return lambda script: run("--no-init-file", "--no-history", "--eval", script, cwd=tmp_path)


@pytest.fixture
def cc(tmp_path):
    run = _program("cc")
    return lambda *arguments: run(*arguments, cwd=tmp_path)
