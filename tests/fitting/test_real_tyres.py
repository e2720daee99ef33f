"""Tyres that follow no formula: the accuracy, the intervals, and the flexible tyre."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitter
from benchmarks.real_tyres import held_out_rmse, trial
from benchmarks.rigs import real_tyre, rig_test
from fitter import Point
from fitter.fitting.data import runs
from fitter.tyres.characteristics import find_peak
from tests.coded import named

CASES = Path(__file__).parent / "cases"


def sampled(preset):
    return fitter.sample(fitter.preset(preset), np.linspace(-1, 0, 101))


@pytest.mark.parametrize("lateral", [False, True], ids=["Fx", "Fy"])
def test_what_a_fit_claims_holds_on_other_families_and_faulty_rigs(lateral):
    rng = np.random.default_rng(0)
    t = pd.DataFrame([trial(rig_test(rng, lateral=lateral)) for _ in range(50)])
    assert not np.any(t.good & (t.miss > 0.05))
    assert np.mean(t.miss <= t.accuracy) >= 0.9
    assert np.median(t.accuracy / (2 * t.miss + 0.01)) < 1
    assert min(t.peak.mean(), t["peak's slip"].mean(), t.stiffness.mean()) >= 0.84
    assert t["flexible miss"].median() < min(0.03, 0.8 * t.miss.median())


def test_shifts_are_not_spent_on_a_steep_rise():
    steep, wet = fitter.fit(CASES / "steep_rise.csv"), fitter.fit(sampled("asphalt-wet"))
    assert all(abs(fit.tyre.fx(0, 4000)) < 30 for fit in (steep, wet))
    assert steep.verdict != "good"
    stiffness = wet.characteristics["slip_stiffness"]
    assert stiffness.low < 25 < stiffness.high
    assert "flexible-is-better" in named(wet)


def test_an_unmeasured_side_mirrors_the_measured_one():
    assert fitter.fit(sampled("wet"), "mf61").tyre.fx(0.2, 4000) == pytest.approx(2993, rel=0.005)
    files = [CASES / f"one_sided_{kind}.csv" for kind in ("braking", "cornering")]
    assert fitter.fit(files, "mf61").tyre.fy(np.radians(-6), 1500) == pytest.approx(1175, rel=0.02)


def test_a_light_load_is_judged_alike_by_every_model():
    one, whole = (fitter.fit(CASES / "light_load.csv", m) for m in ("load-dependent", "mf61"))
    assert one.verdict == whole.verdict != "good"
    assert whole.accuracy["Fx"].value < 0.17
    assert whole.accuracy["Fx"].value == pytest.approx(one.accuracy["Fx"].value, rel=0.05)
    lightest, *others = whole.load_errors
    assert -0.13 < lightest.peak < -0.05 and all(abs(error.peak) < 0.14 for error in others)


def test_focus_moves_the_accuracy_to_the_rows_that_matter():
    fit = fitter.fit(CASES / "light_load.csv", focus="load < 900 N")
    (data,) = fit.measurements
    light = data.keep(data["Fz"] < 900, "heavier")
    error = (fit.tyre.fx(light["kappa"], light["Fz"]) - light["Fx"]).reshape(-1, 20).mean(axis=1)
    assert np.abs(error).max() < 0.05 * light["Fx"].max()
    assert "focus" in named(fit)
    with pytest.raises(fitter.DataError, match="No row meets"):
        fitter.fit(CASES / "light_load.csv", focus="load < 9 N")


@pytest.mark.parametrize("model", ["load-dependent", "flexible"])
def test_a_symmetric_tyre_is_the_same_both_ways(samples, model):
    slip, data = np.linspace(0, 0.5, 51), samples / "rig_sweeps.csv"
    free, tyre = (fitter.fit(data, model, symmetric=wanted).tyre for wanted in (False, True))
    assert tyre.fx(slip, 3000) == pytest.approx(-tyre.fx(-slip, 3000), abs=0.01)
    assert np.abs(free.fx(slip, 3000) + free.fx(-slip, 3000)).max() > 30


@pytest.mark.parametrize("model", ["auto", "mf61"])
def test_lateral_figures_can_be_held(samples, model):
    held = {"lateral_friction": 1.08, "cornering_stiffness": 15.0}
    figures = fitter.fit(samples / "rig_cornering.mat", model, **held).characteristics
    assert {name: figures[name].value for name in held} == pytest.approx(held, rel=0.01)


def test_intervals_beyond_the_data_hold_the_spread_of_real_tyres():
    slip, dry = np.linspace(-0.25, 0.25, 400), fitter.preset("dry")
    fit = fitter.fit({"slip": slip, "Fx": dry.fx(slip, 4000)}, "constant", load=4000)
    peak, locked = (fit.characteristics[name] for name in ("peak_friction", "locked_friction"))
    assert locked.low < 0.76 and locked.high <= peak.high < 1.001
    assert fit.band(Point(4000, 0.1)) < 1 < 100 < fit.band(Point(8000, 0.1))


@pytest.fixture(scope="module")
def heated():
    """A brush tyre whose grip falls by 0.5 % for each kelvin, in sweeps at six temperatures."""
    rng = np.random.default_rng(0)
    tyre = real_tyre(rng, "brush")
    slip = np.tile(0.3 * np.sin(np.linspace(0, 2 * np.pi, 200)), 18)
    load = tyre.nominal * np.repeat(np.tile([0.6, 1.0, 1.4], 6), 200)
    heat = np.repeat([50.0, 70, 40, 60, 45, 65], 600)

    def force(slip, load, heat):
        return tyre.force(slip, load) * (1 - 0.005 * (heat - 55))

    noisy = force(slip, load, heat) + rng.normal(0, 0.005 * tyre.nominal, len(slip))
    data = {"slip": slip, "Fz": load, "Fx": noisy, "TSTC [degC]": heat}
    return fitter.fit(data, "flexible", keep_warm_up=True), force, tyre.nominal


def test_flexible_follows_temperature_and_is_as_tested_without_one(heated):
    fit, force, load = heated
    slip = np.linspace(-0.3, 0.3, 61)
    for given, heat in (42, 42), (68, 68), (None, 55):
        found = fit.tyre.forces(Point(1.2 * load, slip, T=given))["Fx"]
        truth = force(slip, 1.2 * load, heat)
        assert np.abs(found - truth).max() < 0.015 * truth.max()


def test_the_correction_fades_beyond_the_data(heated):
    tyre, load = heated[0].tyre, heated[2]
    slips = np.append(np.linspace(0, 0.3, 31), 10)
    gap = np.abs(tyre.fx(slips, load) - tyre.formula_alone().fx(slips, load))
    assert gap.max() > 0.01 * load and gap[-1] == 0


def test_a_flexible_set_is_stored_scaled_and_driven(heated):
    fit, _, load = heated
    again = fitter.Fit.from_dict(json.loads(json.dumps(fit.to_dict())))
    assert (again.tyre, again.uncertainty, again.accuracy) == (
        fit.tyre,
        fit.uncertainty,
        fit.accuracy,
    )
    assert fitter.scale(fit, 0.5).tyre.fx(0.05, load) == pytest.approx(
        fit.tyre.fx(0.1, load) / 2, rel=1e-3
    )
    formula = fitter.simulate(fit.tyre.formula_alone()).distance
    assert fitter.simulate(fit).distance == pytest.approx(formula, rel=0.05)


@pytest.fixture(scope="module")
def rig(outside_data):
    names = ("drivebrake", "cornering")
    return fitter.read([outside_data / f"measured/ttc_obscured_{name}.mat" for name in names])


def test_the_real_tyre_is_sound_where_it_was_not_measured(rig):
    fit = fitter.fit(rig, "mf61")
    for load in 530, 1100, 1650, 2200, 2750:
        (driving, _), (braking, peak) = (find_peak(fit.tyre, load, side) for side in (1, -1))
        assert driving < 0.3 and -braking < 0.32
        assert -fit.tyre.friction(-1, load) < 0.97 * peak
    pressures = np.geomspace(10e3, 1e6, 50)
    assert np.all(fit.tyre.forces(Point(1650, 0.1, p=pressures))["Fx"] > 1500)
    assert max(fit.load_errors[:4], key=lambda error: error.accuracy).load < 600
    assert "temperature-confounded" in named(fit) and "lag" not in named(fit)


def test_focus_brings_the_real_tyres_lightest_load_within_a_twentieth(rig):
    light = rig[1].keep(rig[1]["Fz"] < 900, "heavier")
    tyre = fitter.fit(rig[1], "mf61", focus="load < 900 N").tyre
    degree = np.round(np.degrees(light["alpha"])).astype(int) + 10
    error = tyre.forces(runs.point(light), ["Fy"])["Fy"] - light["Fy"]
    miss, peak = (
        np.abs(np.bincount(degree, x) / np.bincount(degree)).max() for x in (error, light["Fy"])
    )
    assert miss < 0.05 * peak


def test_flexible_halves_the_real_tyres_held_out_error(rig):
    channels = {n: x for n, x in rig[1].channels.items() if n not in ("Mz", "Mx")}
    assert held_out_rmse(fitter.Measurement(channels=channels), "flexible", "Fy", folds=2) < 32
