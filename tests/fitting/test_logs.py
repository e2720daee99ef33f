"""Recordings as trailers and rigs really log them: idling, glitches and changing conditions."""

import numpy as np
import pytest

import fitter
from tests.coded import named

LOADS = np.array([2000.0, 4000.0, 6000.0])
STOP = np.r_[np.linspace(0, -1, 300), -np.ones(100), np.linspace(-1, 0, 30)]
RAMP = np.linspace(0, -1, 200)


def true_force(slip, load):
    peak = 1.1 * (1 - 0.1 * (load / 4000 - 1))
    x = 22 / (1.6 * peak) * slip
    return load * peak * np.sin(1.6 * np.arctan(x - 0.3 * (x - np.arctan(x))))


def log(path, slip_noise=0.0, loads=LOADS):
    rng = np.random.default_rng(1)
    slip, load = np.tile(path, len(loads)), np.repeat(loads, len(path))
    force = true_force(slip, load) + rng.normal(0, 50, len(slip))
    return {"slip": slip + rng.normal(0, slip_noise, len(slip)), "Fz": load, "Fx": force}


def miss(fit, slips=RAMP):
    """Return the largest error, as a share of the load."""
    slip = np.asarray(slips)[:, None]
    return np.max(np.abs(fit.tyre.fx(slip, LOADS) - true_force(slip, LOADS)) / LOADS)


@pytest.mark.parametrize("idle", [300, 3000])
@pytest.mark.parametrize("slip_noise", [0, 0.001])
@pytest.mark.parametrize("path", [STOP, RAMP], ids=["released", "jumps back"])
def test_free_rolling_does_not_bend_the_curve(path, idle, slip_noise):
    data = log(np.r_[np.zeros(idle), path, np.zeros(idle)], slip_noise)
    fit = fitter.fit(data)
    assert (fit.verdict, fit.corrections[0].lag) == ("good", 0)
    assert miss(fit) < 0.04
    assert miss(fit, [0.1, 0.5]) < 0.12
    assert fit.rows_used == len(data["slip"])


def test_free_rolling_does_not_flatter_a_wrong_set():
    wrong = fitter.scale(fitter.fit(log(STOP)), 1.15)
    assert fitter.score(wrong, log(np.r_[np.zeros(3000), STOP])).verdict == "poor"


@pytest.mark.parametrize("shuffled", [False, True])
def test_points_crowded_near_zero_are_no_idling(shuffled):
    slip = np.geomspace(1e-5, 1, 200)
    slip = np.random.default_rng(0).permutation(slip) if shuffled else slip
    assert fitter.fit({"slip": slip, "Fx": true_force(slip, 4000)}, load=4000).left_out == {}


@pytest.mark.parametrize(
    ("column", "value"), [("Fz", 65535), ("Fz", 300), ("slip", 0), ("slip", 2.5)]
)
def test_glitches_in_the_load_or_the_slip_are_left_out(column, value):
    data = log(RAMP)
    data[column][[90, 150, 333, 512]] = value
    fit = fitter.fit(data)
    assert (fit.verdict, fit.rows_used) == ("good", 596)
    assert miss(fit) < 0.02


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lifted_wheel_sets_neither_the_nominal_load_nor_the_axes(sign):
    data = log(RAMP)
    data["Fz"] = sign * data["Fz"]
    lifted = {"slip": 0.0, "Fz": 30.0, "Fx": 1.0}
    fit = fitter.fit({name: np.r_[np.full(1000, lifted[name]), x] for name, x in data.items()})
    assert (fit.tyre.nominal_load, fit.left_out) == (4000, {"no load": 1000})


@pytest.mark.parametrize(
    "change",
    [{"slip": -1, "Fx": -1}, {"weight": 1e-4}, {"speed": 3}, {"surface": "wet"}],
    ids=lambda change: next(iter(change)),
)
def test_sweeps_under_other_conditions_are_no_warm_up(change):
    first = log(RAMP) | {"weight": np.ones(600), "speed": np.full(600, 10.0)}
    first["surface"] = np.full(600, "dry")
    later = first | {"Fx": 0.9 * first["Fx"]}
    later |= {n: np.full(600, x) if n == "surface" else x * later[n] for n, x in change.items()}
    fit = fitter.fit({name: np.r_[first[name], later[name]] for name in first})
    assert fit.rows_used == 1200


def test_a_stiffness_test_in_unlabelled_percent_is_doubted():
    slip = np.linspace(-1, 1, 101)
    fit = fitter.fit({"slip": slip, "Fx": true_force(slip / 100, 4000)}, load=4000)
    assert "slip-in-percent" in named(fit)


def test_a_nominal_load_in_kilonewtons_is_refused():
    with pytest.raises(fitter.DataError, match="4kN"):
        fitter.fit(log(RAMP), fz_nom=4)


@pytest.mark.parametrize("levels", [(800e3, 830e3, 860e3), (69e3, 83e3, 97e3)])
def test_noisy_pressures_in_whole_pascals_fall_into_their_levels(levels):
    data = log(RAMP, loads=np.full(3, 4000.0))
    noise = np.random.default_rng(2).normal(0, 0.002 * levels[0], 600)
    data["p [Pa]"] = (np.repeat(levels, 200) + noise).round()
    assert [len(part) for (part,) in fitter.read_groups(data, "pressure").values()] == [200] * 3
    assert len(fitter.read(data, where=f"pressure == {levels[1] / 1e3} kPa")[0]) == 200


def test_a_slip_that_sticks_for_some_rows_is_a_glitch():
    data = log(RAMP)
    data["slip"][120:126] = 0
    fit = fitter.fit(data)
    assert fit.rows_used == 594 and "glitch" in named(fit)
