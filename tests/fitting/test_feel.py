"""A default set has the figures that a car feels, and every command tells the same of the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from benchmarks import feel
from benchmarks.rigs import light_test
from benchmarks.tyres import random_tyre
from benchmarks.whole_tyres import MOTORCYCLE, motorcycle_test, whole_test
from fitter.fitting.solve import weights
from fitter.report.curves import sheets
from tests.coded import texts
from tests.fitting.test_rig_faults import CASES

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def racing():
    test = whole_test(np.random.default_rng(7), ripple=0.04)
    return test, fitter.fit(test.data)


def test_the_real_rig_has_its_figures(outside_data):
    assert [figure.name for figure in feel.rig_figures() if not figure.met] == []


def test_a_tyre_of_another_family_has_its_figures(racing):
    test, fit = racing
    worst = feel.errors(fit.tyre, test.cornering, test.straight).abs().max(axis=1)
    plain = fitter.fit(test.data, loss="linear").tyre
    worst_of_plain = feel.errors(plain, test.cornering, test.straight).abs().max(axis=1)
    assert all(worst[name] <= 1.15 * most for name, most in feel.MOST_ERROR.items())
    assert worst["cornering stiffness"] < 0.6 * worst_of_plain["cornering stiffness"]
    assert worst["trail"] < 0.6 * worst_of_plain["trail"]


def test_figures_change_nothing_where_the_formula_follows(monkeypatch):
    rng = np.random.default_rng(0)
    data = random_tyre(rng).measure(rng, 2000)
    usual = fitter.fit(data).coefficients
    monkeypatch.setattr(weights, "handling_figures", lambda *given: None)
    assert fitter.fit(data).coefficients == usual


def test_a_very_light_load_is_not_given_up():
    rng = np.random.default_rng(0)
    tests = [light_test(rng) for _ in range(15)]
    ours, plain = (
        np.median([test.miss(fitter.fit(test.data, loss=loss).tyre) for test in tests])
        for loss in ("robust", "linear")
    )
    assert ours < 0.15 and plain > 0.22


def test_fit_metrics_and_plot_agree_about_the_data(racing):
    test, fit = racing
    errors = [each for each in fit.load_errors if each.output == "Fy"]
    found = fitter.metrics(fit, loads=[each.load for each in errors])
    for name, own in ("cornering_stiffness", "stiffness"), ("lateral_friction", "peak"):
        ratios = found.figures[name].value / found.measured[name] - 1
        assert ratios == pytest.approx([getattr(each, own) for each in errors], abs=0.03)
    for name, measured in found.measured.items():
        assert np.all(
            (found.figures[name].low <= measured) & (measured <= found.figures[name].high)
        )
    upright = test.cornering[test.cornering["setting"] == 1].groupby("level")
    true = pd.DataFrame([feel.read_off(rows, "alpha") for _, rows in upright]).abs()
    assert found.measured["lateral_friction"] == pytest.approx(true["peak Fy"], rel=0.02)
    assert found.measured["trail"] == pytest.approx(true["trail"], rel=0.12)
    panel = next(x for x in sheets(fit)["cornering"].panels if x.title == "Lateral friction")
    higher = np.fmax(*(dots.y for dots in panel.dots))
    assert higher == pytest.approx(found.measured["lateral_friction"])


def test_the_datas_figures_are_stored_with_the_set(racing):
    _, fit = racing
    bare = fitter.Fit.from_dict(fit.to_dict())
    assert not bare.measurements and bare.own_figures == fit.own_figures
    assert fitter.metrics(bare).summary() == fitter.metrics(fit).summary()


def test_a_motorcycles_own_coefficients_come_back():
    fit = fitter.fit(CASES / "motorcycle_sweeps.csv", "mf61")
    own = {"PKY4": 1.05, "PEY5": -10, "PKY5": 1.1, "PDY3": 0.6, "PKY6": -0.9}
    assert {name: fit.coefficients[name] for name in own} == pytest.approx(own, rel=0.01)
    assert fit.rmse < 0.1


@settings(max_examples=10)
@given(seed=seeds)
def test_random_motorcycle_tyres_come_back(seed):
    test = motorcycle_test(np.random.default_rng(seed))
    assert test.miss(fitter.fit(test.data, "mf61").tyre) < 0.005


def test_auto_tries_the_other_models_before_it_says_poor():
    fit = fitter.fit(CASES / "sand_wheel.csv", slip_definition="symmetric")
    assert (fit.model, fit.verdict) == ("pacejka94", "caution") and fit.rmse < 9
    assert fit.characteristics["peak_friction"].value == pytest.approx(0.06, abs=0.012)
    assert "pacejka94" in texts(fit, "another-model") and fit.comparison[0].reason
    asked = fitter.fit(CASES / "sand_wheel.csv", "load-dependent", slip_definition="symmetric")
    assert (asked.model, asked.verdict) == ("load-dependent", "poor")


def test_a_force_is_not_fitted_as_a_friction():
    force = "(D1+D2*Fz/1000)*Fz*sin(C*atan(B*alpha))"
    with pytest.raises(fitter.DataError, match="Write Fy ="):
        fitter.fit(CASES / "force_formula.csv", formula=force)
    found = fitter.fit(CASES / "force_formula.csv", formula=f"Fy = {force}").coefficients
    assert [found["D1"], found["D2"]] == pytest.approx([1.6, -0.2], abs=0.001)
    assert fitter.fit(CASES / "force_formula.csv", formula="D*Fz**n*tanh(B*alpha)").rmse < 60


@pytest.mark.parametrize("seed", range(4))
def test_a_motorcycle_tyre_is_found_from_sweeps_of_camber(seed):
    rng = np.random.default_rng(seed)
    values = {name: rng.uniform(*span) for name, span in MOTORCYCLE.items()} | {"PEY5": 0.0}
    alpha = np.radians(np.append(np.linspace(-10, 10, 81), np.zeros(201)))
    gamma = np.radians(np.append(np.zeros(81), np.linspace(-50, 50, 201)))
    load = np.repeat([800.0, 1500, 2400], len(alpha))
    at = fitter.Point(load, alpha=np.tile(alpha, 3), gamma=np.tile(gamma, 3))
    true = fitter.Tyre("mf61", values | {"FNOMIN": 1500}).forces(at, ["Fy"])["Fy"]
    noisy = true + 0.01 * load * rng.normal(size=len(load))
    found = fitter.fit({"Fz": load, "alpha": at.alpha, "gamma": at.gamma, "Fy": noisy}, "mf61").tyre
    assert np.abs((found.forces(at, ["Fy"])["Fy"] - true) / load).max() < 0.03


def test_the_datas_figures_do_not_depend_on_the_set(racing):
    test, fit = racing
    loads = [each.load for each in fit.load_errors if each.output == "Fy"]
    ours, other = (
        fitter.metrics(each, loads=loads).measured
        for each in (fit, fitter.fit(test.data, "flexible"))
    )
    for name, values in ours.items():
        assert other[name] == pytest.approx(values, rel=0.05), name
