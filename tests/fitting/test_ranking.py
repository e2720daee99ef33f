import json

import numpy as np
import pytest

import fitter
from benchmarks.models import random_tyre, rig_data
from fitter.fitting import trying
from fitter.tyres.models import MODELS
from tests.coded import named


@pytest.fixture(autouse=True)
def few_models(monkeypatch):
    """Each model costs a compilation."""
    names = ("constant", "brush", "burckhardt", "load-dependent", "fiala", "tmeasy")
    monkeypatch.setattr(trying, "MODELS", {name: MODELS[name] for name in names})


@pytest.mark.parametrize("model", ["brush", "burckhardt"])
def test_the_model_that_made_the_data_comes_first(model):
    tyre = fitter.Tyre(model, ranges={"Fz": (2e3, 6e3), "kappa": (-0.8, 0.8)})
    fit = fitter.fit(rig_data(tyre, np.random.default_rng(0)), "all")
    first, *others = fit.comparison
    assert (fit.model, first.model, first.chosen, len(others)) == (model, model, True, 5)
    assert first.rmse == pytest.approx(fit.rmse, rel=1e-4)
    assert first.accuracy == fit.accuracy["Fx"].value
    errors = [each.held_out_rmse for each in fit.comparison]
    assert errors == sorted(errors) and all(first.accuracy < each.accuracy for each in others)


def test_both_kinds_of_run_leave_only_the_models_of_both_forces():
    rng = np.random.default_rng(0)
    fit = fitter.fit(rig_data(random_tyre("fiala", rng), rng), "all")
    assert [each.model for each in fit.comparison] == ["fiala", "tmeasy"]


def test_models_that_cannot_take_the_options_are_named(cli, samples):
    done = cli("fit", samples / "rig_sweeps.csv", "--model", "all", "--fix", "c3=0.3", "--json")
    assert json.loads(done.stdout)["model"] == "burckhardt"
    assert "brush" in named(done)["models-left-out"].text


def test_a_curve_that_no_model_follows_stays_poor():
    slip = np.linspace(-1, 1, 400)
    fit = fitter.fit({"slip": slip, "mu": np.tanh(20 * slip) * (1 + 0.3 * np.cos(12 * slip))})
    assert fit.verdict == "poor" and "no-model-suits" in named(fit)
