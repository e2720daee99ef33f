"""Each fault of a rig is allowed for and named, and the figures come out right."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import fitter
from fitter.fitting.data.smoothing import lagged, straightened
from tests.coded import named, texts

CASES = Path(__file__).parent / "cases"
DRY = fitter.preset("dry")


def holds(figure, truth):
    return figure.low <= truth <= figure.high


@pytest.mark.parametrize(
    ("case", "code", "figure", "truth", "within"),
    [
        ("clipped", "clipped", "peak_friction", 0.995, 0.05),
        ("slip_noise", "slip-noise", "slip_stiffness", 28.4, 0.03),
        ("filtered_force", "lag", "slip_stiffness", 26.96, 0.02),
        ("braking_just_past_zero", "agrees", "peak_friction", 0.857, 0.005),
        ("sentinel_slip", "sentinel", "locked_friction", 0.915, 0.01),
        ("standstill", "standstill", "locked_friction", 0.796, 0.07),
        ("load_follows_force", "load-follows-slip", "peak_friction", 1.10, 0.01),
        ("load_follows_force", "slip-noise", "slip_stiffness", 21.8, 0.03),
    ],
)
def test_a_fault_is_named_and_the_figure_is_right(case, code, figure, truth, within):
    fit = fitter.fit(CASES / f"{case}.csv")
    found = fit.characteristics[figure]
    assert code in named(fit)
    assert found.value == pytest.approx(truth, rel=within)
    assert found.low - 1e-3 <= truth <= found.high + 1e-3
    assert found.extrapolated == (figure == "locked_friction" or case == "clipped")
    assert fit.rows_used + sum(fit.left_out.values()) == fit.rows_read


def test_clipping_hides_the_peak_and_so_is_not_good():
    fit = fitter.fit(CASES / "clipped.csv")
    assert fit.verdict != "good" and named(fit)["peak-clipped"].remedy


def test_an_exactly_flat_curve_is_no_clipping():
    slip, load = np.tile(np.linspace(-1, 1, 201), 2), np.repeat([3000.0, 5000.0], 201)
    force = fitter.Tyre("brush", {"mu_s": 0.9, "mu_d": 0.9}).fx(slip, load)
    assert "clipped" not in named(fitter.fit({"slip": slip, "Fz": load, "Fx": force}, "brush"))


def test_braking_just_past_zero_reports_its_own_side():
    fit = fitter.fit(CASES / "braking_just_past_zero.csv")
    assert fit.characteristics["peak_slip"].value < 0
    assert fitter.plan(fit, 1)[0].slips[1] > 0.15  # Driving is to be measured as well.


def test_a_load_that_follows_the_slip_gets_no_terms():
    fit = fitter.fit(CASES / "load_follows_force.csv", "load-dependent")
    assert {"pDx2", "pKx3"} <= set(fit.held)
    assert fit.tyre.fx(-0.1, 3300) == pytest.approx(-1.1 * 3300, rel=0.03)


def test_fading_grip_names_both_levels_and_drops_nothing():
    fit = fitter.fit(CASES / "fading_grip.csv")
    first, last = map(float, re.findall(r"\d\.\d+", texts(fit, "grip-differs")))
    assert (first, last) == pytest.approx((0.857, 0.727), abs=0.01)
    assert all(holds(fit.characteristics["peak_friction"], level) for level in (0.857, 0.727))
    assert fit.rows_used == fit.rows_read and fit.verdict != "good"


def test_sweeps_at_two_grip_levels_are_named_and_in_the_interval():
    fit = fitter.fit(CASES / "two_grip_levels.csv")
    peak = fit.characteristics["peak_friction"]
    assert any(f" {share}%" in named(fit)["grip-differs"].text for share in (14, 15, 16))
    assert peak.high / peak.low > 1.15 and fit.verdict != "good"


def test_a_short_cornering_sweep_asks_for_a_larger_angle():
    (first,) = fitter.plan(fitter.fit(CASES / "short_cornering.csv", "mf52"), 1)
    assert first.swept == "alpha" and first.slips[1] >= np.radians(10)


def sweeps(speeds=(10.0, 10.0, 10.0), noise=15.0):
    """Return a rig's channels, with the force still to come, and that force's noise."""
    row = np.arange(400 * len(speeds))
    slip = 0.3 * (1 - 2 * np.abs(row / 100 % 2 - 1))
    channels = {"time": row / 100, "slip": slip, "Fz": np.full(len(row), 4000.0)}
    channels["Vx [m/s]"] = np.repeat(speeds, 400)
    return channels, np.random.default_rng(0).normal(0, noise, len(row))


def first_order(values, rows):
    kept = rows / (1 + rows)
    return lfilter([1 - kept], [1, -kept], values, zi=kept * values[:1])[0]


def test_a_filter_is_told_from_a_delay():
    data, noise = sweeps()
    steady = DRY.fx(data["slip"], 4000)
    causes = {"filter": first_order(steady, 5), "delay": np.r_[[steady[0]] * 5, steady[:-5]]}
    for cause, force in causes.items():
        fit = fitter.fit(data | {"Fx": force + noise})
        assert (fit.corrections[0].lag_kind, fit.tyre.relaxation_length("Fx")) == (cause, None)
        assert fit.corrections[0].lag == pytest.approx(5, rel=0.02)
        assert fit.characteristics["slip_stiffness"].value == pytest.approx(19, rel=0.02)


def relaxing(length, speeds):
    data, noise = sweeps(speeds)
    felt = data["slip"].copy()
    for i in range(1, len(felt)):  # σ·dκ'/dt + V·κ' = V·κ, by implicit steps.
        step = data["Vx [m/s]"][i] * 0.01 / length
        felt[i] = (felt[i - 1] + step * data["slip"][i]) / (1 + step)
    return data | {"Fx": DRY.fx(felt, 4000) + noise}


def test_a_relaxation_length_is_found_and_reaches_the_tir(tmp_path):
    fit = fitter.fit(relaxing(0.3, (5.0, 10.0, 20.0)))
    assert fit.tyre.relaxation_length("Fx") == pytest.approx(0.3, rel=0.03)
    fitter.export_set(fit, "tir", tmp_path / "relaxing.tir", radius=0.3)
    read = fitter.read_set(tmp_path / "relaxing.tir").tyre
    assert read.relaxation_length("Fx") == pytest.approx(0.3, rel=0.03)


def test_a_given_relaxation_length_is_allowed_for_and_kept():
    fit = fitter.fit(relaxing(0.4, (10.0, 10.0)), longitudinal_relaxation="400 mm")
    assert fit.tyre.relaxation_length("Fx") == pytest.approx(0.4)
    assert fit.rmse < 16


def test_a_jitter_that_the_force_follows_is_not_smoothed_away():
    data, noise = sweeps()
    data["slip"] = data["slip"] + np.random.default_rng(1).normal(0, 0.005, len(noise))
    fit = fitter.fit(data | {"Fx": DRY.fx(data["slip"], 4000) + noise})
    assert "slip-noise" not in named(fit) and fit.rmse < 16


def test_soil_keeps_the_slip_at_which_it_gives_no_force():
    data, noise = sweeps(noise=10.0)
    slip = 0.4 + 1.5 * data["slip"]
    soil = fitter.Tyre("constant", {"B": 4, "C": 1.1, "D": 0.5, "E": 0, "Sv": -0.1})
    fit = fitter.fit(data | {"slip": slip, "Fx": soil.fx(slip, 4000) + noise})
    assert "slip-offset" not in named(fit)
    assert fit.tyre.fx(0, 4000) == pytest.approx(-400, abs=10)


@given(seed=st.integers(0, 999), rows=st.integers(100, 400), sweeps=st.integers(1, 12))
def test_smoothing_keeps_the_corners_of_a_zigzag(seed, rows, sweeps):
    truth = -0.5 * np.abs(np.arange(rows * sweeps) / rows % 2 - 1)
    noisy = truth + np.random.default_rng(seed).normal(0, 0.005, len(truth))
    error = straightened(noisy, 0.005) - truth
    assert np.sqrt(np.mean(error**2)) < 0.0015


@given(seed=st.integers(0, 999), rows=st.floats(0.1, 40))
def test_a_lag_equals_scipys_filter(seed, rows):
    values = np.random.default_rng(seed).normal(size=300)
    ours = lagged(values, rows, np.array([0, 120, 300]))
    theirs = np.r_[first_order(values[:120], rows), first_order(values[120:], rows)]
    assert ours == pytest.approx(theirs, abs=1e-5)


def loaded_tyre(slip, load):
    """A synthetic tyre that no fitted form holds exactly, and that grips less under load."""
    grip = 1 - 0.07 * (load / 4000 - 1)
    return load * grip * np.tanh(20 * slip) * (0.8 + 0.28 * np.exp(-((slip / 0.35) ** 2)))


def worst_miss(fit, reach, loads):
    slip = np.linspace(*reach, 401)
    curves = [(fit.tyre.fx(slip, load), loaded_tyre(slip, load)) for load in loads]
    return max(np.abs(own - true).max() / np.abs(true).max() for own, true in curves)


@pytest.mark.parametrize("noise", [0, 0.001, 0.002, 0.005])
def test_clipping_of_the_heaviest_load_is_found_however_quiet_the_rig(noise):
    slip, load = np.tile(np.linspace(-0.3, 0.3, 121), 3), np.repeat([2000.0, 4000, 6000], 121)
    force = loaded_tyre(slip, load) + noise * load * np.random.default_rng(0).normal(size=363)
    fit = fitter.fit({"slip": slip, "Fz": load, "Fx": force.clip(-5400, 5400)})
    assert "clipped" in named(fit)
    assert worst_miss(fit, (-0.3, 0.3), [6000]) < 0.02


@pytest.mark.parametrize("rows", [26, 160])
def test_a_driving_and_a_braking_ramp_make_no_loop(rows):
    ramp = np.linspace(0, 1, rows)
    slip, load = np.tile(np.r_[ramp, -ramp[1:]], 3), np.repeat([2000.0, 4000, 6000], 2 * rows - 1)
    sweep = np.cumsum(np.abs(np.diff(slip, prepend=9)) > 0.5)
    data = {"time": np.arange(len(slip)) / 50, "slip": slip, "Fz": load, "sweep": sweep}
    assert "lag" not in named(fitter.fit(data | {"Fx": loaded_tyre(slip, load)}))


@pytest.mark.parametrize("shape", ["ramp", "wave"])
def test_a_delay_is_found_while_the_load_drifts(shape):
    time = np.arange(3000) / 100
    slip = 2 / np.pi * np.arcsin(np.sin(2 * np.pi * time / 10))
    load = 2000 + 4000 * time / 30 if shape == "ramp" else 4000 + 1500 * np.sin(1.37 * time)
    force = loaded_tyre(np.interp(time - 0.03, time, slip), load)
    force += np.random.default_rng(0).normal(0, 8, len(time))
    fit = fitter.fit({"time": time, "slip": slip, "Fz": load, "Fx": force})
    assert fit.corrections[0].lag == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("slip", "load"),
    [
        (0.2 * np.sin(np.linspace(0, 2 * np.pi, 1000)), np.linspace(2000, 6000, 1000)),
        (np.array([0.02, 0.08, 0.2, 0.6]), np.array([2000.0, 3000, 4000, 5000])),
    ],
    ids=["recording", "points"],
)
def test_the_accuracy_covers_the_loads_at_which_a_slip_was_not_measured(slip, load):
    fit = fitter.fit({"slip": slip, "Fz": load, "Fx": loaded_tyre(slip, load)})
    miss = worst_miss(fit, (slip.min(), slip.max()), [load.min(), load.max()])
    assert 0.03 < miss < fit.accuracy["Fx"].value
