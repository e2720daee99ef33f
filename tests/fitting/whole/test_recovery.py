"""Known tyres are fitted back, and real ones as closely as others have managed."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from benchmarks.whole_tyre import MOST_RMSE, errors
from fitter.api.exchange import read_set
from fitter.tyres.models import MODELS
from fitter.tyres.point import Point
from sample_data.make_whole import cornering, drive_brake
from tests.coded import named

CORNERING = {"kappa": (0, 0), "alpha": (-0.24, 0.24)}


def assert_physical(tyre):
    """The bare formula, at every measured load and far beyond the measured slips."""
    lean = np.abs(tyre.ranges["gamma"]).max()
    slips = np.concatenate([-np.geomspace(1, 1e-3, 30), [0], np.geomspace(1e-3, 1, 30)])
    at = Point(
        *np.meshgrid(
            np.linspace(*tyre.ranges["Fz"], 12), slips, slips * np.pi / 2, [-lean, 0, lean],
            tyre.ranges["p"], indexing="ij", sparse=True,
        )
    )  # fmt: skip
    state = MODELS[tyre.model].state(tyre.coefficients, at)
    for E in (state.longitudinal.E, state.lateral.E, state.trail_factors.E, state.Exa, state.Eyk):
        assert E.max() <= 1
    for weight in (state.Gx, state.Gy):
        assert 0 <= weight.min() <= weight.max() <= 1.01
    assert np.all((state.Fx0 * at.kappa > 0) | (np.abs(at.kappa) < 0.05))
    assert np.all((state.Fy0 * at.alpha < 0) | (np.abs(at.alpha) < 0.1))
    assert state.trail_factors.D.min() > 0
    assert state.trail_factors.B.min() > 0


@pytest.mark.parametrize("region", [{}, CORNERING], ids=["combined", "cornering"])
def test_every_output_is_within_a_hundredth_at_unmeasured_conditions(whole, miss, region):
    found = miss(whole.tyre, ["Fy", "Mz", "Mx", "My"] if region else None, **region)
    assert len(found) == 5 - bool(region)
    assert max(largest for _, largest in found.values()) < 0.01, found


def test_clean_data_is_good_and_its_error_is_the_noise(whole):
    assert (whole.verdict, whole.warnings) == ("good", ())
    noise = {"Fx": 35, "Fy": 30, "Mz": 1.2, "Mx": 2, "My": 0.3}
    assert {e.label: e.rmse for e in whole.by_output} == pytest.approx(noise, rel=0.05)
    assert all(e.rmse < e.held_out_rmse < 1.05 * e.rmse for e in whole.by_output)
    assert set(whole.held) == {"QSY3", "QSY4"}
    assert set(whole.tyre.ranges) == {"Fz", "kappa", "alpha", "gamma", "p"}
    assert_physical(whole.tyre)


def test_radii_and_stiffness_are_recovered(whole):
    found = whole.tyre.properties
    assert found["UNLOADED_RADIUS"] == whole.coefficients["UNLOADED_RADIUS"]
    assert found["UNLOADED_RADIUS"] == pytest.approx(0.325, abs=1e-4)
    assert found["VERTICAL_STIFFNESS"] == pytest.approx(235e3, rel=0.005)
    sink = found["DREFF"] * np.arctan(found["BREFF"]) + found["FREFF"]
    assert sink == pytest.approx(0.24 * np.arctan(7.6) + 0.055, rel=0.02)


def test_bands_cover_the_true_curves(whole, truth):
    rng = np.random.default_rng(1)
    load, slip = rng.uniform(2200, 6800, 300), rng.uniform(-0.2, 0.2, 300)
    for output, at in ("Fx0", Point(load, slip)), ("Fy0", Point(load, alpha=slip)):
        error = whole.tyre.forces(at, [output])[output] - truth.forces(at, [output])[output]
        band = whole.band(at, output)
        assert np.mean(np.abs(error) < band) > 0.8
        assert band.max() < 0.01 * 6800


def test_dropouts_lag_and_warm_up_do_not_bias_it(truth, measured, miss):
    rng = np.random.default_rng(3)
    loads = (4500, 4500, 4500, 2200, 6800, 4500, 4500)
    runs = drive_brake(truth, rng, Fz=loads), cornering(truth, rng, Fz=loads)
    for run, cold in zip(runs, (100, 180), strict=True):
        for name in ("Fx", "Fy", "Mz", "Mx"):
            run[name][:cold] *= 0.85
            run[name][rng.random(len(run[name])) < 0.02] = 0
        slip = "kappa" if cold == 100 else "alpha"
        run[slip] = np.roll(run[slip], -2)
    fit = fitter.fit(measured(*runs), "mf61")
    assert [c.lag for c in fit.corrections] == pytest.approx([2, 2], abs=0.2)
    assert all(c.warm_up for c in fit.corrections)
    assert fit.rows_used + sum(fit.left_out.values()) == fit.rows_read
    assert sum(map(len, fitter.api.fitting.used_data(fit))) == fit.rows_used
    assert max(rms for rms, _ in miss(fit.tyre).values()) < 0.004


@settings(max_examples=6)
@given(st.floats(0.25, 1.6), st.floats(0.6, 1.5), st.floats(0.2, 7), st.integers(0, 99))
def test_tyres_of_any_grip_and_size_need_no_start(truth, measured, miss, grip, stiff, size, seed):
    scales = {"LMUX": grip, "LMUY": grip, "LKX": stiff, "LKY": stiff}
    other = replace(truth, coefficients={**truth.coefficients, **scales})
    rng = np.random.default_rng(seed)
    runs = [make(other, rng, noise=min(grip, 1)) for make in (drive_brake, cornering)]
    for run in runs:
        run |= {name: size * run[name] for name in ("Fz", "Fx", "Fy", "Mz", "Mx", "My")}
    tyre = fitter.fit(measured(*runs), "mf61").tyre
    assert_physical(tyre)
    unsized = {**tyre.coefficients, "FNOMIN": tyre.nominal_load / size}
    found = miss(replace(tyre, coefficients=unsized, ranges={}), other=other)
    assert max(rms for rms, _ in found.values()) < 0.01, found


def test_mf52_is_fitted_back_at_one_pressure(reference, measured, miss):
    other = read_set(reference / "mf52.tir").tyre
    rng = np.random.default_rng(2)
    fit = fitter.fit(measured(drive_brake(other, rng), cornering(other, rng)), "mf52")
    assert fit.left_out == {"another pressure": 2 * fit.rows_used}
    assert max(rms for rms, _ in miss(fit.tyre, other=other).values()) < 0.015


def test_real_rig_files_through_the_exported_tir(outside_data, cli):
    files = [outside_data / f"measured/ttc_obscured_{n}.mat" for n in ("drivebrake", "cornering")]
    assert "radii-differ" in named(cli("fit", *files, "--model", "mf61", "--json"))
    cli("export", 1, "--format", "tir", "-o", "whole.tir")
    tyre = read_set("whole.tir").tyre
    found = errors(tyre, *fitter.read(files))
    for (name, most), value in zip(MOST_RMSE.items(), found, strict=True):
        assert most is None or value <= most, name
    assert_physical(fitter.fit(files, "mf61", locked_friction=1.1).tyre)
    assert 150e3 < tyre.properties["VERTICAL_STIFFNESS"] < 300e3
    assert_physical(tyre)
