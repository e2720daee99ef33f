"""What a fit says about itself: intervals, verdict, faults in the recording."""

import numpy as np
import pandas as pd
import pytest

import fitter
from benchmarks.tyres import LOADS, TrueTyre, random_tyre
from fitter.api.fitting import used_data
from fitter.fitting.solve import solver
from fitter.tyres.point import Point
from tests.coded import named, texts

TRUTH = TrueTyre(np.array([1.6, 1.1, -0.1, 0.3, 0.1, 0, 0, 22, 1, -0.2, 0.001, 0, 0, 0]), 4000)


def there_and_back(lag=0.0, cold=(), rows=200):
    """Triangular sweeps at five loads, after one at nominal load for each `cold` share of grip."""
    loads = 4000 * np.array([1.0] * len(cold) + list(LOADS))
    row = np.arange(2 * rows * len(loads))
    slip, felt = (0.3 * (1 - 2 * np.abs((at / rows) % 2 - 1)) for at in (row, row - lag))
    load, grip = np.repeat(loads, 2 * rows), np.repeat([*cold, 1, 1, 1, 1, 1], 2 * rows)
    force = grip * TRUTH.fx(felt, load) + np.random.default_rng(0).normal(0, 40, len(row))
    return pd.DataFrame({"time": row / 100, "slip": slip, "Fz": load, "Fx": force})


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_intervals_cover_the_truth(correlation):
    rng, hits = np.random.default_rng(0), []
    for _ in range(120):
        truth = random_tyre(rng)
        fit = fitter.fit(truth.measure(rng, correlation=correlation))
        stiffness, load = fit.characteristics["slip_stiffness"], truth.nominal
        error = abs(fit.tyre.fx(-0.05, load) - truth.fx(-0.05, load))
        hits.append(
            [stiffness.low <= truth.p[7] <= stiffness.high, error <= fit.band(Point(load, -0.05))]
        )
    of_figure, of_band = np.mean(hits, axis=0)
    assert (
        0.89 < of_figure < 1 and of_band > 0.89
    )  # A band is as wide on both sides as on the wider.


def test_a_short_record_of_correlated_noise_is_not_trusted_too_much():
    rng, covered = np.random.default_rng(1), []
    for _ in range(400):
        truth = random_tyre(rng)
        peak = fitter.fit(truth.measure(rng, correlation=0.9)).characteristics["peak_friction"]
        covered.append(peak.low <= truth.peak(truth.nominal) / truth.nominal <= peak.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("loads", [[4000.0], [2500.0, 4000.0, 5500.0]])
def test_braking_alone_does_not_make_a_free_wheel_pull(loads):
    # Burckhardt's curve bends from the origin on, which a shift of the formula would imitate.
    rng, pulls = np.random.default_rng(0), []
    slip, load = (x.ravel() for x in np.meshgrid(np.linspace(-1, 0, 300), loads))
    friction = -0.857 * (1 - np.exp(33.8 * slip)) - 0.347 * slip
    for _ in range(30):
        force = load * (friction + rng.normal(0, 0.03, len(slip)))
        tyre = fitter.fit({"kappa": slip, "Fz": load, "Fx": force}).tyre
        pulls.append(abs(tyre.fx(0.0, 4000)) / 4000)
    assert np.mean(pulls) < 0.012


@pytest.mark.parametrize("higher_side", [-1, 1])
def test_a_symmetric_set_allows_for_the_higher_of_two_lateral_peaks(higher_side):
    alpha = np.linspace(-0.25, 0.25, 200)
    friction = np.sin(1.5 * np.arctan(11 * alpha)) + 0.012 * higher_side
    friction += np.random.default_rng(0).normal(0, 0.025, len(alpha))
    fit = fitter.fit({"alpha": alpha, "Fz": 4000, "Fy": -4000 * friction}, symmetric=True)
    peak = fit.characteristics["lateral_friction"]
    assert peak.low < 1.012 < peak.high


def test_interval_of_white_noise_has_its_closed_form():
    # With only D free and a fixed shape, the fit is linear: sd(D) = σ / |shape|.
    slip, shape = np.linspace(-1, 1, 2000), fitter.preset("dry")
    mu = shape.friction(slip) + np.random.default_rng(0).normal(0, 0.02, len(slip))
    fixed = {"B": 10, "C": 1.9, "E": 0.97, "Sv": 0}
    low, high = fitter.fit(pd.DataFrame({"slip": slip, "mu": mu}), fix=fixed).intervals["D"]
    expected = 1.96 * 0.02 / np.linalg.norm(shape.friction(slip))
    assert (high - low) / 2 == pytest.approx(expected, rel=0.1)


def test_clean_data_is_good_with_no_warning():
    fit = fitter.fit(there_and_back())
    assert (fit.verdict, fit.warnings, fit.held) == ("good", (), {})
    assert fit.characteristics["locked_friction"].extrapolated
    assert not fit.characteristics["peak_friction"].extrapolated
    assert fit.rmse < fit.held_out_rmse < 1.1 * fit.rmse


@pytest.mark.parametrize(("reach", "verdict"), [(0.09, "caution"), (0.02, "poor")])
def test_short_sweeps_are_doubted(reach, verdict):
    fit = fitter.fit(TRUTH.measure(np.random.default_rng(0), 2000, reach=reach))
    assert fit.verdict == verdict
    assert fit.characteristics["peak_friction"].extrapolated
    assert fitter.plan(fit, 1)[0].slips[1] > 2 * reach
    assert fit.advice == texts(fit, "measure-next")


def test_wrong_model_is_doubted():
    fit = fitter.fit(there_and_back(), "rational")
    assert fit.verdict != "good"
    assert named(fit)["inaccurate"].level == fit.verdict


def test_unexcited_coefficients_are_held_and_named():
    fit = fitter.fit(there_and_back(), "load-dependent", where="Fz == 4000 and slip < 0")
    held = {"pDx2", "pEx2", "pEx3", "pEx4", "pKx2", "pKx3", "pHx2", "pVx1", "pVx2"}
    assert set(fit.held) == held
    assert all(fit.coefficients[name] == 0 and name in texts(fit, "held") for name in held)
    assert fit.characteristics["peak_slip"].value < 0


@pytest.mark.parametrize("lag", [1.5, 6, -12])
def test_lag_is_found_and_allowed_for(lag):
    fit = fitter.fit(there_and_back(lag))
    assert fit.corrections[0].lag == pytest.approx(lag, abs=0.15)
    assert TRUTH.distance(fit.tyre.fx) < 0.0025
    assert f"{10 * abs(fit.corrections[0].lag):.0f} ms" in texts(fit, "lag")
    assert fitter.fit(there_and_back(lag), no_lag=True).rmse > 1.5 * fit.rmse


def test_warm_up_is_found_and_left_out():
    data = there_and_back(lag=3, cold=(0.88, 0.95))
    fit = fitter.fit(data)
    assert fit.corrections[0].warm_up == (1, 2, 3, 4) and "warm-up" in named(fit)
    assert TRUTH.distance(fit.tyre.fx) < 0.002
    assert fit.rows_used + fit.left_out["warm-up sweep"] == len(data)
    assert sum(map(len, used_data(fit))) == fit.rows_used
    assert fitter.fit(data, keep_warm_up=True).rows_used == len(data)


def test_a_first_load_that_never_returns_is_no_warm_up():
    assert fitter.fit(there_and_back(), "constant").corrections[0].warm_up == ()


def test_few_fem_points_are_not_drowned_and_disagreement_is_said():
    dry, slip = fitter.preset("dry"), np.tile(np.linspace(-0.3, 0.3, 10_000), 5)
    noise = np.random.default_rng(0).normal(0, 40, len(slip))
    rig = pd.DataFrame({"slip": slip, "Fz": 4000, "Fx": dry.fx(slip, 4000) + noise})
    slip = np.linspace(-0.3, 0.3, 20)
    fem = pd.DataFrame({"slip": slip, "Fz": 4000, "Fx": 1.1 * dry.fx(slip, 4000)})
    fit = fitter.fit([rig, fem], source=["rig", "fem"])
    assert fit.characteristics["peak_friction"].value == pytest.approx(1.05, abs=0.025)
    assert [part.rows for part in fit.by_source] == [50_000, 20]
    assert fit.by_source[0].bias < -0.02 < 0.02 < fit.by_source[1].bias
    assert named(fit)["sources-disagree"].level == "caution"


def test_a_race_log_gives_no_confident_tyre(outside_data):
    log = pd.read_csv(outside_data / "measured" / "iac_putnam_run4_2.csv")
    log = log[log["vx(m/s)"] > 5]
    slip = (log["wheel_rl(kmph)"] + log["wheel_rr(kmph)"]) / 7.2 / log["vx(m/s)"] - 1
    data = pd.DataFrame({"slip": slip, "mu": log["ax(m/s^2)"] / 9.81})
    assert fitter.fit(data).verdict == "poor"


def test_the_sand_wheel_is_not_good(outside_data):
    columns = {"force": "-avg_Fy", "load": "-avg_Fz"}
    path = outside_data / "measured" / "cmu_sand_smooth_wheel.mat"
    assert fitter.fit(path, columns=columns, where="beta == 0").verdict == "poor"


@pytest.mark.parametrize(
    ("slips", "cause"),
    [
        (np.linspace(0.5, 1, 300), "no-rise"),
        (np.resize([0.02, 0.3], 300), "open-curve"),
        (np.r_[np.linspace(0, 0.02, 150), np.linspace(0.8, 1, 150)], "open-curve"),
    ],
)
def test_exact_data_with_a_gap_is_doubted(slips, cause):
    fit = fitter.fit({"slip": slips, "mu": fitter.preset("dry").friction(slips)})
    assert fit.verdict != "good"
    assert cause in named(fit)


def test_a_bias_at_a_light_load_is_not_hidden_by_the_heavy_ones():
    slip, load = np.tile(np.linspace(-0.4, 0.4, 400), 3), np.repeat([400.0, 5000, 8000], 400)
    force = fitter.preset("dry").fx(slip, load) * np.where(load < 1000, 1.12, 1)
    force += np.random.default_rng(0).normal(0, 40, len(slip))
    data = {"slip": slip, "Fz": load, "Fx": force}
    for result in fitter.score(fitter.preset("dry"), data), fitter.fit(data, "constant"):
        assert result.verdict == "caution"
        assert named(result)["inaccurate"].load == pytest.approx(400)
        assert 0.1 < result.accuracy["Fx"].value < 0.2


def test_a_dead_force_channel_is_refused():
    data = {"slip": np.linspace(-1, 1, 50), "Fz": np.full(50, 4000), "Fx": np.zeros(50)}
    for job in (fitter.fit, lambda data: fitter.score(fitter.preset("dry"), data)):
        with pytest.raises(fitter.DataError, match="zero in every row"):
            job(data)


def test_a_table_states_its_loss_between_its_points():
    dry = fitter.preset("dry")
    table, slips = fitter.convert(dry, "table"), np.linspace(-1, 1, 20001)
    worst = np.abs(table.tyre.friction(slips) - dry.friction(slips)).max()
    assert f"{worst:.2%}" in texts(table, "conversion-loss")


def test_the_held_out_error_of_few_points_is_that_of_real_refits():
    driving = np.array([0, 2, 5, 10, 15, 20, 30, 50, 80]) / 100
    slip = driving / (1 - driving)
    force = fitter.Tyre("brush", {"Ks": 63360, "mu_s": 0.95, "mu_d": 0.7}).fx(slip, 6000)

    def fitted(rows):
        return fitter.fit({"kappa": slip[rows], "Fx": force[rows]}, "constant", load=6000)

    misses = [fitted(slip != left).tyre.fx(left, 6000) for left in slip] - force
    fit = fitted(slice(None))
    assert fit.held_out_rmse == pytest.approx(np.sqrt(np.mean(misses**2)), rel=0.3)
    assert fit.verdict != "poor"


def test_the_stated_error_is_the_sets_own_where_two_coefficients_merge(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", "rational")  # Its best roots are equal.
    assert fitter.score(fit, samples / "rig_sweeps.csv").rmse == pytest.approx(fit.rmse, rel=1e-3)
    assert fit.characteristics["peak_friction"].value == pytest.approx(1.11, abs=0.03)


def test_a_stated_friction_narrows_its_interval_to_what_was_stated(samples):
    free, stated = (
        fitter.fit(samples / "rig_sweeps.csv", locked_friction=given) for given in (None, 0.8)
    )
    wide, narrow = (fit.characteristics["locked_friction"] for fit in (free, stated))
    assert wide.high - wide.low > 0.25 and 0.78 < narrow.low < narrow.high < 0.82
    loose = fitter.fit(samples / "rig_sweeps.csv", locked_friction="0.3:1.2").characteristics
    assert loose["locked_friction"].low == pytest.approx(wide.low, abs=0.01)
    assert fitter.Fit.from_dict(stated.to_dict()).uncertainty == stated.uncertainty
    assert all(error.peak is None for error in free.load_errors)  # The data shows no misfit.


def test_noise_as_large_as_the_force_is_doubted():
    slip = np.linspace(-1, 1, 2000)
    mu = fitter.preset("dry").friction(slip) + np.random.default_rng(0).normal(0, 1, len(slip))
    score = fitter.score(fitter.preset("dry"), {"slip": slip, "mu": mu})
    assert named(score)["unexplained"].level == score.verdict == "poor"


def test_a_locked_wheel_that_drives_the_car_is_poor():
    slip, tyre = np.linspace(-0.3, 0.3, 200), fitter.Tyre("constant", {"C": 2.4, "E": 0})
    score = fitter.score(tyre, {"slip": slip, "mu": tyre.friction(slip)})
    assert tyre.friction(-1) > 0 and named(score)["wrong-sign"].level == score.verdict == "poor"


def test_a_solver_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_PASSES", 1)
    assert named(fitter.fit(there_and_back(), "constant"))["unconverged"].level == "caution"


def test_a_score_says_how_many_rows_lie_beyond_the_sets_loads():
    data = there_and_back()
    light = fitter.fit(data, where="Fz <= 4000")
    assert f"{np.mean(data['Fz'] > 4000):.0%}" in texts(fitter.score(light, data), "outside-ranges")
    assert "outside-ranges" not in named(fitter.score(light, data, where="Fz <= 4000"))


def test_rows_at_a_camber_are_left_out_unless_there_are_no_others():
    leaning = there_and_back().assign(**{"camber [deg]": 3.0})
    fit = fitter.fit(leaning, "constant")
    assert fit.rows_used == len(leaning) and "3.0°" in texts(fit, "no-pure-rows")
    fit = fitter.fit(pd.concat([leaning, leaning.assign(**{"camber [deg]": 0.0})]), "constant")
    assert fit.rows_used == len(leaning) and "no-pure-rows" not in named(fit)
    assert "mf61" in named(fit)["rows-narrowed"].remedy
