"""Plans of sweeps: what they choose, and whether the accuracy that they expect is then reached."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

import fitter
from benchmarks import gallery_tyres, planning
from fitter.fitting.judge.forecasts import FitErrorForecast, VarianceForecast, _weights
from fitter.fitting.judge.rig import Rig, design_spaces
from tests.coded import named


@pytest.fixture(scope="module")
def summer(samples):
    return fitter.fit(samples / "rig_sweeps.csv", name="summer")


@pytest.fixture(scope="module")
def whole(samples):
    return fitter.fit([samples / f"rig_{kind}.mat" for kind in ("drivebrake", "cornering")])


def test_a_sweep_updates_the_doubt_as_gaussian_conditioning_does(summer):
    (space,) = design_spaces(summer.tyre, summer.uncertainty.posteriors, (), Rig())
    forecast = VarianceForecast(space)
    choice, (span, index) = [*space.choices.items()][7]
    lines, seen = space.modes.reshape(len(space.modes), -1), space.modes[:, index]
    shared = lines.T @ seen
    removed = shared @ np.linalg.solve(seen.T @ seen + space.noise[span, index], shared.T)
    assert forecast.gains()[7] == pytest.approx(np.diag(removed) @ space.weights.ravel())
    forecast.add(choice)
    after = forecast.modes.reshape(lines.shape)
    assert after.T @ after == pytest.approx(lines.T @ lines - removed, abs=1e-10)


def test_a_new_tyres_miss_is_that_of_least_squares_on_the_stacked_sweeps(whole):
    (space, *_) = design_spaces(whole.tyre, whole.uncertainty.posteriors, (), Rig(), fresh=True)
    tyres, weights = np.vstack([space.modes, space.misfit.mean[None]]), _weights(space)

    def mean_square(settings):
        ways = space.sensitivities[:, settings].reshape(len(space.sensitivities), -1)
        weighted = ways @ block_diag(*weights[settings])
        fit = np.linalg.solve(weighted @ ways.T + np.eye(len(ways)), weighted)
        noise = np.linalg.cholesky(block_diag(*space.noise[0, settings])).T
        data = np.vstack([tyres[:, settings].reshape(len(tyres), -1), noise])
        miss = np.tensordot(data @ fit.T, space.sensitivities, 1)
        miss[: len(tyres)] -= tyres
        return np.sum(miss**2 * space.weights)

    forecast, choices, run = FitErrorForecast(space), list(space.choices), [0, 13, 20]
    for index in [*run, 5]:
        forecast.add(choices[index])
    before = forecast.gains()
    forecast.add(choices[5], -1)
    gains = [mean_square(run) - mean_square([*run, index]) for index in (3, 22)]
    assert forecast.gains()[[3, 22]] == pytest.approx(gains)
    assert before[[3, 22]] != pytest.approx(gains)


def test_measure_next_is_the_first_line(summer, whole):
    for fit in summer, whole:
        for count in 1, 8:
            first = fitter.plan(fit, count)[0]
            sentence = first.sentence(fit.tyre)
            assert fit.advice.startswith(sentence.replace("-", "−"))
            assert first.slips[0] == -1  # Neither has seen a locked wheel.


def test_the_plan_starts_from_the_stated_accuracy_and_locks_once(summer):
    plan = fitter.plan(summer, 10)
    assert plan.accuracy == pytest.approx(summer.accuracy["Fx"].value, rel=0.1)
    assert plan[-1].accuracy < 0.7 * plan.accuracy
    assert sum(sweep.slips[0] == -1 for sweep in plan) == 1
    assert {sweep.slips for sweep in fitter.plan(summer, 3, slips=0.2)} == {(-0.2, 0.2)}


def test_it_says_what_a_plan_cannot_give(summer, samples):
    assert named(fitter.plan(summer, 3, slips=0.02)).keys() == {"peak-not-reached"}
    assert not named(fitter.plan(summer, 1, slips=0.3))
    stiff = fitter.fit(samples / "brush_curve.csv", "nominal")
    assert "little-gain" in named(fitter.plan(stiff, 3, loads=stiff.tyre.nominal_load))
    with pytest.raises(fitter.DataError, match="4kN"):
        fitter.plan(summer, loads=4)


def test_it_goes_where_nothing_was_measured(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", where="load < 4.5 kN")
    plan = fitter.plan(fit, 1, loads="2kN:6kN:5", slips=0.35)
    assert plan[0].Fz == 6000 and plan[0].accuracy < plan.accuracy / 2


@settings(max_examples=10)
@given(count=st.integers(1, 40), loads=st.sets(st.integers(2, 8), min_size=1), fresh=st.booleans())
def test_any_plan_keeps_to_the_rig(summer, count, loads, fresh):
    loads = {1000.0 * load for load in loads}
    plan = fitter.plan(summer, count, loads=list(loads), fresh=fresh)
    used, accuracies = {sweep.Fz for sweep in plan}, [sweep.accuracy for sweep in plan]
    assert len(plan) == count and used <= loads
    assert accuracies == sorted(accuracies, reverse=True) and accuracies[-1] > 0
    if fresh and count > 2:  # The set that it gives must hold over all of them.
        assert {min(loads), max(loads)} <= used
    references = [place for place, sweep in enumerate(plan) if sweep.reference]
    if count >= 6:
        assert references[0] == (not fresh) and references[-1] == count - 1  # A lock comes first.
        assert np.diff(references).max() <= 13
        assert len({(plan[i].Fz, plan[i].slips) for i in references}) == 1


@pytest.mark.parametrize("fresh", [False, True])
def test_a_rig_may_offer_conditions_that_the_set_never_had(summer, fresh):
    rig = {"loads": [1e3, 8e3], "cambers": [0, 0.05], "pressures": [2e5, 3e5]}
    plan = fitter.plan(summer, 5, fresh=fresh, **rig)
    assert "needs-terms" in named(plan) and {sweep.Fz for sweep in plan} == {1e3, 8e3}
    assert {sweep.p for sweep in plan} == {2e5, 3e5}


def test_a_whole_tyre_gets_every_kind_of_sweep_and_few_changes_of_pressure(whole):
    plan = fitter.plan(whole, 30, fresh=True)
    kinds = Counter((sweep.swept, bool(sweep.alpha)) for sweep in plan)
    assert len(kinds) == 3 and min(kinds.values()) >= 4
    pressures = [sweep.p for sweep in plan if not sweep.reference]
    assert len(set(pressures)) == 3 and np.count_nonzero(np.diff(pressures)) <= 5


@pytest.mark.parametrize("fresh", [False, True])
def test_the_expected_accuracy_is_reached(fresh):
    rng = np.random.default_rng(7)
    assert 1 / 1.3 < np.median([planning.promise(rng, fresh) for _ in range(12)]) < 1.3


@pytest.mark.parametrize("kind", gallery_tyres.SECOND, ids=lambda kind: kind.__name__)
def test_any_kind_of_test_has_a_plan(kind):
    specimen = kind(np.random.default_rng(2))
    fit = fitter.fit(specimen.files, **specimen.options)
    for fresh in False, True:
        assert 0 < fitter.plan(fit, 6, fresh=fresh)[-1].accuracy < 0.5


def test_a_set_with_no_data_is_planned_afresh(summer):
    for subject in "dry", fitter.convert("dry", "table"), fitter.Tyre("tmeasy"):
        plan = fitter.plan(subject, 5, loads=[2000, 4000, 6000])
        assert plan.accuracy is None and "no-posterior" in named(plan)
        assert len({sweep.Fz for sweep in plan}) == 3
    assert "needs-terms" in named(fitter.plan(summer, cambers=["0 deg", "3 deg"]))
    converted = fitter.plan(fitter.convert(summer, "constant"), 1)
    assert converted[0].Fz == fitter.plan(summer, 1)[0].Fz


def test_planned_sweeps_of_the_real_rig_match_all_of_them(outside_data):
    (cornering,) = fitter.read([outside_data / "measured/ttc_obscured_cornering.mat"])
    test = planning.FullTest(cornering, "Fy")
    chosen = test.planned(fitter.fit(cornering, "mf61"))
    assert test.error(chosen) < test.error(test.setting)


def test_the_command(cli, samples, tmp_path):
    cli("fit", samples / "rig_sweeps.csv", "--name", "summer")
    rig = "--load", "2kN", "--load", "5kN", "--pressure", "2bar", "--fresh"
    sweeps = json.loads(cli("plan", "summer", "--sweeps", 3, *rig, "--json").stdout)
    assert [(x["swept"], x["gamma"], x["p"]) for x in sweeps] == [("kappa", 0, 2e5)] * 3
    assert {x["Fz"] for x in sweeps} == {2000, 5000} and sweeps[-1]["accuracy"] < 0.05
    assert "reference" in cli("plan", "summer", "--plot", "plan.png").stdout
    assert (tmp_path / "plan.png").stat().st_size > 10_000
    assert len(cli("plan", "summer", "--csv").stdout.splitlines()) == 13
    assert "zero slip" in cli("plan", "summer", "--slips", "0.1:0.3", status=1).stderr
    assert "at most" in cli("plan", "summer", "--load", "1kN:9kN:900", status=1).stderr
