import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from threadpoolctl import threadpool_info, threadpool_limits

import fitter
from benchmarks import baselines
from fitter.fitting.blas import one_blas_thread
from fitter.fitting.solve.gram import LIMIT, damped_step
from fitter.fitting.solve.problem import large_term, make_table, predict, term
from fitter.fitting.solve.staging import stage_equation
from fitter.tyres.models import MODELS


def longitudinal_equation(name):
    return stage_equation(MODELS[name], MODELS[name].stages[0])


@given(rows=st.integers(2, 40_000), seed=st.integers(0, 1000))
def test_gram_matrices_equal_the_handwritten_jacobian(rows, seed):
    rng = np.random.default_rng(seed)
    slip, load = rng.uniform(-1, 1, rows), rng.uniform(2000, 6000, rows)
    target, weight = rng.normal(0, 3000, rows), rng.uniform(0.5, 2, rows)
    table, x = make_table([load, slip], target, weight, rows), np.append(baselines.START, 4000)
    equation, gram = longitudinal_equation("load-dependent"), np.zeros((15, 15))
    large_term(equation, table, target, weight)(x, gram)
    force = baselines.force(baselines.START, slip, load, 4000)
    lines = np.c_[baselines.jacobian(baselines.START, slip, load, 4000), force - target]
    lines *= weight[:, None]
    scale = np.outer(*[np.linalg.norm(lines, axis=0)] * 2)
    assert np.abs((gram - lines.T @ lines) / scale).max() < 1e-8
    assert predict(equation, table, x) == pytest.approx(force)


@pytest.mark.parametrize(("residual", "cost"), [(1, 1), (2, 4), (4, 8), (1e9, 12)])
def test_the_cost_of_an_outlier_levels_off(residual, cost):
    table = make_table([4000.0, 0.0], residual, 1.0, 1)
    table[LIMIT] = 2
    x = np.array([10, 1.9, 1, 0.97, 0])
    gram = np.zeros((6, 6))
    excess = term(longitudinal_equation("constant"), table)(x, gram)
    assert gram[-1, -1] + excess == pytest.approx(cost)


def test_a_step_stops_at_a_bound_and_solves_for_the_rest():
    rng = np.random.default_rng(0)
    jacobian = rng.normal(size=(30, 4))
    residual = jacobian @ [1, -3, 0.5, 0.2]
    lines, bound, trial = np.c_[jacobian, residual], np.full(4, 2.0), np.zeros(4)
    gain = damped_step(lines.T @ lines, np.zeros(4), np.ones(4, bool), -bound, bound, 0.0, trial)
    best = lsq_linear(jacobian, -residual, (-2, 2), method="bvls")
    assert trial == pytest.approx(best.x)
    assert gain == pytest.approx(residual @ residual - 2 * best.cost)


@pytest.mark.parametrize("model", ["auto", "brush", "mf61"])
def test_lmfit_converges_by_its_own_test_and_its_answer_is_the_result(samples, monkeypatch, model):
    import lmfit

    real, outcomes = lmfit.minimize, []

    def watched(*arguments, **options):
        outcomes.append(real(*arguments, **options))
        return outcomes[-1]

    def spoiled(*arguments, **options):
        outcome = real(*arguments, **options)
        for parameter in outcome.params.values():
            parameter.value *= 0.9
        return outcome

    files = ["rig_drivebrake.mat", "rig_cornering.mat"] if model == "mf61" else ["rig_sweeps.csv"]
    data = fitter.read([samples / file for file in files])
    monkeypatch.setattr(lmfit, "minimize", watched)
    fit = fitter.fit(data, model)
    assert len(outcomes) >= len(fit.tyre.outputs)
    assert all(each.success and not each.aborted and each.status > 0 for each in outcomes)
    monkeypatch.setattr(lmfit, "minimize", spoiled)
    assert fitter.fit(data, model).rmse > 1.3 * fit.rmse


def test_overlapping_fits_leave_the_users_blas_threads_as_they_were(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)

    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in counts()
        second.__exit__(None, None, None)
        assert counts() == {2}
