"""The default fit against tyres whose true curve is known, from an independent formula."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from benchmarks.trust import stays_physical
from benchmarks.tyres import LOADS, TrueTyre, random_tyre
from fitter.tyres.presets import PRESETS
from tests.coded import named, texts

seeds = st.integers(0, 2**32 - 1)


def curve_of(tyre, low=-1.0, high=1.0, points=201):
    slip = np.linspace(low, high, points)
    return pd.DataFrame({"slip": slip, "mu": tyre.friction(slip)})


@pytest.mark.parametrize("span", [(-1, 1, 201), (0, 1, 21), (-1, 0, 101)], ids=str)
@pytest.mark.parametrize("name", PRESETS)
def test_noise_free_presets_are_recovered(name, span):
    truth, slip = PRESETS[name], np.linspace(-1, 1, 401)
    models = ["auto", "constant", "load-dependent"] if truth.model == "constant" else [truth.model]
    for model in models:
        fit = fitter.fit(curve_of(truth, *span), model)
        assert np.abs(fit.tyre.friction(slip) - truth.friction(slip)).max() < 1e-3
        assert (fit.verdict, fit.rmse_unit, fit.tyre.nominal_load) == ("good", "-", 4000)


def test_brush_parameters_are_recovered(samples):
    fit = fitter.fit(samples / "brush_curve.csv", "brush")
    assert fit.coefficients == pytest.approx({"Ks": 48_000, "mu_s": 0.95, "mu_d": 0.74}, rel=1e-4)


@given(seed=seeds, dropped=st.sampled_from([0, 0.02]), by_load=st.booleans())
def test_random_tyres_are_found(seed, dropped, by_load):
    rng = np.random.default_rng(seed)
    truth = random_tyre(rng)
    fit = fitter.fit(truth.measure(rng, 1000, dropped=dropped, by_load=by_load))
    assert truth.distance(fit.tyre.fx) < 0.003
    assert ("outliers" in named(fit)) == bool(dropped)


@given(seed=seeds)
def test_short_sweeps_give_a_physical_tyre(seed):
    rng = np.random.default_rng(seed)
    truth = random_tyre(rng)
    assert stays_physical(truth, fitter.fit(truth.measure(rng, reach=0.1)).tyre.fx)


@given(seed=seeds, order=st.sampled_from(["shuffled", "by slip", "reversed"]))
def test_row_order_does_not_matter(seed, order):
    rng = np.random.default_rng(seed)
    truth = random_tyre(rng)
    data = truth.measure(rng, 1000)
    rows = {
        "shuffled": rng.permutation(len(data)),
        "by slip": np.argsort(data["kappa"], kind="stable"),
        "reversed": slice(None, None, -1),
    }[order]
    assert truth.distance(fitter.fit(data.iloc[rows]).tyre.fx) < 0.003


def test_curvature_stays_at_most_one_when_the_data_asks_for_more():
    p = np.array([1.9, 1, -0.1, 0.95, 0.5, 0, 0.1, 19, 0, 0, 0, 0, 0, 0])
    data = TrueTyre(p, 4000).measure(np.random.default_rng(0), 2000, reach=0.8)
    tyre = fitter.fit(data, "load-dependent").tyre
    c, f = tyre.coefficients, np.linspace(-0.5, 0.5, 101)
    curvature = (c["pEx1"] + c["pEx2"] * f + c["pEx3"] * f**2) * (1 + abs(c["pEx4"]))
    assert 0.95 < curvature.max() <= 1


@pytest.mark.parametrize("friction", [0.02, 5.0])
def test_ice_and_drag_slicks_are_within_the_bounds(friction):
    truth = fitter.Tyre("constant", {"B": 9, "C": 1.5, "D": friction, "E": 0.2})
    fit = fitter.fit(curve_of(truth))
    assert fit.characteristics["peak_friction"].value == pytest.approx(friction, rel=1e-3)


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (fitter.Tyre("nominal"), "nominal"),
        (PRESETS["wet"], "constant"),
        (fitter.Tyre("load-dependent"), "load-dependent"),
    ],
)
@pytest.mark.parametrize("loads", [LOADS, [0.6, 1.4]], ids=["five loads", "two loads"])
def test_auto_takes_the_simplest_form_that_holds(truth, expected, loads):
    slip, load = np.tile(np.linspace(-0.5, 0.5, 300), len(loads)), np.repeat(loads, 300) * 4000
    force = truth.fx(slip, load) + np.random.default_rng(1).normal(0, 30, len(slip))
    fit = fitter.fit(pd.DataFrame({"slip": slip, "Fz": load, "Fx": force}))
    assert [c.model for c in fit.comparison if c.chosen] == [expected] == [fit.model]
    assert len(fit.comparison) == 3
    assert (fit.verdict, fit.warnings) == ("good", ())


def test_same_coefficients_on_any_number_of_threads(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    random_tyre(rng).measure(rng, 60_000).to_csv(path := tmp_path / "large.csv", index=False)
    script = "import fitter, sys; print(fitter.fit(sys.argv[1]).coefficients)"
    monkeypatch.setenv("FITTER_THREADS", "3")
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert printed.strip() == str(fitter.fit(path).coefficients)


def test_real_rig_file(outside_data):
    rig = outside_data / "measured" / "ttc_obscured_drivebrake.mat"
    fit = fitter.fit(rig, "load-dependent")
    score = fitter.score(fit, rig)
    assert (score.rows_used, fit.rows_read) == (4140, 76_484)
    assert score.rmse <= 113
    assert fit.rows_used + sum(fit.left_out.values()) == fit.rows_read
    assert "83 kPa" in texts(fit, "rows-narrowed")


def test_real_cornering_file_gives_a_lateral_curve_and_no_longitudinal_one(outside_data):
    rig = outside_data / "measured" / "ttc_obscured_cornering.mat"
    fit = fitter.fit(rig)
    assert (fit.model, fit.tyre.outputs) == ("load-dependent", ("Fy",))
    assert fit.rmse < 85
    with pytest.raises(fitter.DataError, match="no longitudinal curve"):
        fitter.fit(rig, curve="longitudinal")


@pytest.mark.parametrize("truth", ["wet", "asphalt-wet"])
def test_both_magic_formulas_agree_on_braking_alone(truth):
    data = fitter.sample(PRESETS[truth], np.linspace(-1, 0, 101))
    slip, load = np.linspace(-1, 1, 401), np.array([[2000], [4000], [6000]])
    first, second = (fitter.fit(data, m).tyre.fx(slip, load) for m in ("load-dependent", "mf61"))
    assert np.all(np.abs(first - second) < 0.02 * np.abs(first).max(axis=1, keepdims=True))
