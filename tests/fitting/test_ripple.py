"""The ripple of a turning wheel is taken out, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from fitter.api.fitting import used_data
from tests.coded import named

RATE, SPEED, ROWS = 100, 11.0, 400


def force(slip, load):
    return load * 1.2 * np.sin(1.5 * np.arctan(11 * slip))


def recording(rng, radius=0.22, ripple=0.0, slip=None, noise=8.0):
    """Return sweeps out and back at two loads, and the force with no ripple or noise."""
    there = np.linspace(-0.2, 0.2, ROWS)
    slip = np.tile(np.append(there, there[::-1]), 2) if slip is None else slip
    steady = np.repeat([1000.0, 2500.0], len(slip) // 2)
    turn = np.cumsum(SPEED * (1 + slip) / RATE / radius)
    load = steady + ripple * (np.sin(turn) + 0.3 * np.cos(2 * turn))
    measured = force(slip, load) + 0.8 * ripple * np.cos(turn) + rng.normal(0, noise, len(slip))
    columns = {"t": np.arange(len(slip)) / RATE, "Vx": SPEED, "kappa": slip, "Fz": load}
    return pd.DataFrame(columns | {"Fx": measured}), force(slip, steady)


def ripple_of(data, **options):
    return fitter.fit(data, **options).corrections[0].ripple


@settings(max_examples=15)
@given(seed=st.integers(0, 999), radius=st.floats(0.17, 0.33), size=st.floats(60, 150))
def test_ripple_is_found_at_the_wheels_rotation_and_taken_out(seed, radius, size):
    data, steady = recording(np.random.default_rng(seed), radius, size)
    fit = fitter.fit(data)
    assert fit.corrections[0].ripple == pytest.approx(SPEED / radius / 2 / np.pi, rel=0.06)
    (used,) = used_data(fit)
    assert np.std(used["Fx"] - steady) < 0.3 * np.std(data["Fx"] - steady)
    assert np.std(used["Fz"][: 2 * ROWS]) < size / 6
    assert np.ptp(used["Fz"]) <= np.ptp(data["Fz"])
    assert fit.verdict == "good" and "ripple" in named(fit)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), noise=st.floats(0, 100))
def test_none_is_found_in_noise(seed, noise):
    assert ripple_of(recording(np.random.default_rng(seed), noise=noise)[0]) == 0


@pytest.mark.parametrize("kind", ["steps", "wobble", "sine"])
def test_a_force_that_follows_its_slip_has_none(kind):
    rows, there = np.arange(4 * ROWS), np.linspace(-0.2, 0.2, ROWS)
    ramps = np.tile(np.append(there, there[::-1]), 2)
    slip = {
        "steps": ramps[rows // 20 * 20],
        "wobble": ramps + 0.01 * np.sin(0.5 * np.cumsum(1 + ramps)),
        "sine": 0.2 * np.sin(rows / 8),
    }[kind]
    assert ripple_of(recording(np.random.default_rng(0), slip=slip)[0]) == 0


def test_it_is_kept_on_request_and_where_there_is_no_time():
    data, _ = recording(np.random.default_rng(0), ripple=100)
    assert ripple_of(data, keep_ripple=True) == ripple_of(data.drop(columns="t")) == 0
    assert fitter.fit(data, keep_ripple=True).rmse > 3 * fitter.fit(data).rmse


def test_a_score_and_split_files_are_treated_alike():
    data, _ = recording(np.random.default_rng(0), ripple=100)
    fit = fitter.fit(data)
    assert fitter.score(fit, data).rmse == pytest.approx(fit.rmse)
    halves = fitter.fit([data[: 2 * ROWS], data[2 * ROWS :]])
    assert halves.tyre.fx([0.02, 0.1], 1000) == pytest.approx(fit.tyre.fx([0.02, 0.1], 1000), 0.003)


@pytest.mark.parametrize(("swing", "rate"), [(0.5, 0.12), (0.05, 0.5)])
def test_a_force_that_follows_its_load_has_none(swing, rate):
    data, _ = recording(np.random.default_rng(0))
    data["Fz"] *= 1 + swing * np.sin(rate * np.cumsum(1 + data["kappa"]))
    data["Fx"] = force(data["kappa"], data["Fz"]) * (data["Fz"] / 1500) ** -0.1
    assert ripple_of(data) == 0


def test_outliers_do_not_spread_into_the_turns_about_them():
    rng = np.random.default_rng(0)
    data, steady = recording(rng, ripple=100)
    dropped = rng.random(len(data)) < 0.02
    fit = fitter.fit(data.assign(Fx=data["Fx"] * ~dropped))
    assert fit.corrections[0].ripple and fit.verdict == "good"
    assert np.std((used_data(fit)[0]["Fx"] - steady)[~dropped]) < 30
