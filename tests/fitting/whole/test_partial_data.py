"""Data that shows only part of a tyre, or comes in another order."""

import json

import numpy as np
import pytest

import fitter
from fitter.errors import DataError
from fitter.fitting.solve.radius import fit_radii
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import Point
from sample_data.make_whole import cornering, drive_brake, rig_run
from tests.coded import named, texts


def worst(found):
    return max(rms for rms, _ in found.values())


def only(run, *names):
    return {name: run[name] for name in names}


def test_cornering_alone_gives_a_lateral_tyre_and_says_so(cli, samples):
    file = samples / "rig_cornering.mat"
    assert "no longitudinal curve" in cli("fit", file, "--curve", "longitudinal", status=1).stderr
    fit = json.loads(cli("fit", file, "--model", "mf61", "--json").stdout)
    assert named(fit)["no-fx"].level == "warning"
    assert [e["label"] for e in fit["by_output"]] == ["Fy", "Mz", "Mx", "My"]
    assert fit["rmse"] == pytest.approx(30, rel=0.05)
    assert fit["characteristics"]["peak_friction"]["value"] is None
    stiffness = 19.4 * np.sin(1.92 * np.arctan(1 / 1.85))
    assert fit["characteristics"]["cornering_stiffness"]["value"] == pytest.approx(stiffness, 0.01)
    assert "longitudinal slip" in fit["held"]["PDX1"]
    cli("export", 1, "--format", "tir", "-o", "lateral.tir")
    assert "rmse-of-fy" in named(cli("score", "lateral.tir", file, "--json"))


def test_drive_brake_alone_fits_what_its_slip_angles_show(measured, driven, miss):
    fit = fitter.fit(measured(driven), "mf61")
    assert fit.verdict != "good"
    assert "no-cornering" in named(fit) and "slip angle" in texts(fit, "measure-next")
    assert worst(miss(fit.tyre, ["Fx"])) < 0.003
    assert worst(miss(fit.tyre, ["Fy", "Mz", "Mx"])) < 0.03


def test_without_camber_pressure_or_moments_those_terms_stay_neutral(truth, measured, miss):
    rng, steady = np.random.default_rng(4), {"gamma": [0.0], "p": [240e3]}
    runs = drive_brake(truth, rng, **steady), cornering(truth, rng, **steady)
    fit = fitter.fit(measured(*(only(r, "kappa", "alpha", "Fz", "Fx", "Fy") for r in runs)), "mf61")
    assert fit.tyre.outputs == ("Fx", "Fy") and "no-mz" in named(fit)
    for name, cause in {"PDY3": "camber", "PPX1": "pressure", "QDZ1": "Mz", "QSX1": "Mx"}.items():
        assert cause in fit.held[name]
    assert all(fit.coefficients[name] == NEUTRAL[name] for name in fit.held)
    assert not fit.tyre.properties
    assert worst(miss(fit.tyre, gamma=(0, 0), p=(240e3, 240e3))) < 0.005


def test_one_load_holds_the_load_terms(truth, measured, miss):
    rng = np.random.default_rng(5)
    runs = drive_brake(truth, rng, Fz=[4500]), cornering(truth, rng, Fz=[4500])
    fit = fitter.fit(measured(*runs), "mf61")
    assert {"PDX2", "PDY2", "PKY2", "QDZ2", "REY2"} <= set(fit.held)
    assert "VERTICAL_STIFFNESS" not in fit.tyre.properties
    assert worst(miss(fit.tyre, Fz=(4500, 4500))) < 0.01


def test_missing_combined_slip_is_assumed_and_calls_for_caution(truth, measured, rolling, miss):
    straight = drive_brake(truth, np.random.default_rng(6), alpha=[0.0])
    fit = fitter.fit(measured(straight, rolling), "mf61")
    assert fit.verdict == "caution"
    assert fit.reasons[0] == texts(fit, "no-combined-slip") and "RBX1" in fit.held
    slips = np.linspace(-1, 1, 201)
    at = Point(np.array([2200, 4500, 6800])[:, None, None], slips[:, None], 0.3 * slips)
    resultant = np.hypot(*fit.tyre.forces(at, ["Fx", "Fy"]).values()).max(axis=(1, 2))
    pure = np.abs([*fit.tyre.forces(at, ["Fx0", "Fy0"]).values()]).max(axis=(0, 2, 3))
    assert np.all(resultant < 1.01 * pure)
    assert worst(miss(fit.tyre, ["Fx", "Fy"])) < 0.1


def test_longitudinal_files_give_a_longitudinal_tyre(samples):
    for file in (samples / "rig_sweeps.csv", samples / "winter" / "summer.csv"):
        fit = fitter.fit(file, "mf61")
        assert fit.tyre.outputs == ("Fx",) and "no-fy" in named(fit)
        assert fit.rmse == pytest.approx(fitter.fit(file, "load-dependent").rmse, rel=0.02)


def test_both_kinds_of_run_in_one_file(measured, driven, rolling, whole, miss):
    joined = {name: np.concatenate([rolling[name], driven[name]]) for name in driven}
    fit = fitter.fit(measured(joined), "mf61")
    assert (fit.verdict, fit.rows_used) == ("good", whole.rows_used)
    assert worst(miss(fit.tyre, other=whole.tyre)) < 0.001


def test_shuffled_rows(measured, driven, rolling, miss):
    order = np.random.default_rng(7).permutation(len(driven["t"]))
    runs = [{n: x[order] for n, x in run.items() if n != "t"} for run in (driven, rolling)]
    assert worst(miss(fitter.fit(measured(*runs), "mf61").tyre)) < 0.004


def test_slip_angle_swept_at_held_slips(truth, measured, miss):
    there = np.linspace(-0.2, 0.2, 60)
    run = rig_run(
        truth, np.random.default_rng(8), "alpha", np.concatenate([there, there[::-1]]),
        Fz=(2200, 4500, 6800), kappa=(-0.25, -0.12, -0.06, -0.025, 0, 0.025, 0.06, 0.12, 0.25),
        gamma=[0.0], p=[240e3],
    )  # fmt: skip
    fit = fitter.fit(measured(run), "mf61")
    assert worst(miss(fit.tyre, gamma=(0, 0), p=(240e3, 240e3))) < 0.005


def test_scattered_points_with_no_pure_slip(truth, measured, miss):
    spans = ((2200, 6800), (-0.25, 0.25), (-0.2, 0.2), (-0.07, 0.07), (200e3, 280e3), (20, 20))
    at = Point(*(np.random.default_rng(i).uniform(*span, 2000) for i, span in enumerate(spans)))
    fit = fitter.fit(measured(dict(list(at._asdict().items())[:6]) | truth.forces(at)), "mf61")
    assert worst(miss(fit.tyre)) < 0.005


def test_data_that_is_no_tyre_is_refused_or_poor(measured, rolling):
    still = only(rolling, "kappa", "Fz", "Fx")
    with pytest.raises(DataError, match="nothing to fit"):
        fitter.fit(measured(still), "mf61")
    with pytest.raises(DataError, match="Too few rows"):
        fitter.fit(measured({name: x[:42:7] for name, x in rolling.items()}), "mf61")
    noise = np.random.default_rng(9).normal(0, 1000, len(rolling["Fy"]))
    assert fitter.fit(measured(rolling | {"Fy": noise}), "mf61").verdict == "poor"


def test_runs_of_two_radii_may_be_two_tyres(measured, driven, rolling):
    larger = rolling | {"loaded_radius": rolling["loaded_radius"] + 0.05}
    radii = fit_radii(measured(driven, larger), 4500, 240e3)
    assert radii.properties["UNLOADED_RADIUS"] == pytest.approx(0.325, abs=1e-3)
    assert "0.375 m" in texts(radii, "radii-differ")


def test_a_tread_that_is_warmer_at_one_pressure_is_named(measured, rolling):
    warmth = 60 + (rolling["p"] - 240e3) / 4e3
    fit = fitter.fit(measured(rolling | {"temperature": warmth}), "mf61")
    assert f"{np.ptp(warmth):.0f} K" in texts(fit, "temperature-confounded")
