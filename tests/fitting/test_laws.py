"""The same data gives the same answer, and a score says what the fit said."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from benchmarks import gallery_tyres as kinds
from benchmarks.gallery import miss, trials
from benchmarks.rigs import FAULTS, real_tyre, rig_test
from fitter import Point

seeds = st.integers(0, 2**32 - 1)
any_kind = st.sampled_from([k for k in kinds.CALIBRATION if k is not kinds.motorcycle])
few = settings(max_examples=25)


def table(kind, seed):
    """Return a specimen, and its rows in one frame with no time."""
    specimen = kind(np.random.default_rng(seed))
    rows = pd.concat(specimen.files, ignore_index=True)
    return specimen, rows.drop(columns="time [s]", errors="ignore")


def curves(fit, specimen):
    """Return the set's friction over what was measured, as shares of its peak."""
    slip, load = np.linspace(*specimen.span, 101), specimen.loads[:, None]
    friction = (fit.tyre.fy if specimen.lateral else fit.tyre.fx)(slip, load) / load
    return friction / np.abs(specimen.friction(slip, load)).max()


def accuracy(result):
    return max(each.value for each in result.accuracy.values())


def assert_same(one, other, specimen, within):
    assert (one.model, one.verdict) == (other.model, other.verdict)
    assert np.abs(curves(one, specimen) - curves(other, specimen)).max() < within
    assert accuracy(one) == pytest.approx(accuracy(other), abs=2 * within)


@few
@given(kind=any_kind, seed=seeds)
def test_splitting_into_files_changes_nothing(kind, seed):
    specimen, rows = table(kind, seed)
    if len(specimen.loads) > 1 and seed % 2:
        file = np.abs(rows["Fz [N]"].to_numpy()[:, None] - specimen.loads).argmin(axis=1)
    else:
        file = np.random.default_rng(seed).permutation(len(rows)) % (1 + len(rows) // 20 % 3)
    files = [rows[file == index] for index in np.unique(file)]
    assert_same(fitter.fit(rows), fitter.fit(files), specimen, 1e-4)


@few
@given(kind=any_kind, seed=seeds)
def test_units_change_nothing(kind, seed):
    specimen, rows = table(kind, seed)
    units = {"[N]": ("[kN]", 1e-3), "[rad]": ("[deg]", 180 / np.pi), "[-]": ("[%]", 100)}
    other = {
        f"{name} {units[unit][0]}": values * units[unit][1]
        for (name, unit), values in ((heading.split(), x) for heading, x in rows.items())
    }
    assert_same(fitter.fit(rows), fitter.fit(other), specimen, 1e-4)


@few
@given(kind=any_kind, seed=seeds, order=st.sampled_from(["shuffled", "reversed", "slip", "force"]))
def test_the_order_of_a_tables_rows_changes_nothing(kind, seed, order):
    specimen, rows = table(kind, seed)
    places = {
        "shuffled": np.random.default_rng(seed).permutation(len(rows)),
        "reversed": np.arange(len(rows))[::-1],
        "slip": np.argsort(rows.iloc[:, 0]),
        "force": np.argsort(rows.iloc[:, 2]),
    }[order]
    assert_same(fitter.fit(rows), fitter.fit(rows.iloc[places]), specimen, 1e-4)


@few
@given(kind=any_kind, seed=seeds, place=st.floats(0, 1, exclude_max=True))
def test_one_more_row_moves_each_figure_by_less_than_its_interval(kind, seed, place):
    rows = table(kind, seed)[1]
    if len(rows) == 4:
        return
    fewer, more = fitter.fit(rows.drop(index=int(place * len(rows)))), fitter.fit(rows)
    for name, figure in fewer.characteristics.items():
        if figure.value and (other := more.characteristics[name]).value:
            width = max(each.high - each.low for each in (figure, other))
            assert abs(abs(other.value) - abs(figure.value)) <= width


@pytest.mark.parametrize("lateral", [False, True], ids=["Fx", "Fy"])
def test_a_growing_shift_shows_no_jump(lateral):
    rng = np.random.default_rng(0)
    tyre = real_tyre(rng, "brush")
    slip = np.tile(np.linspace(-0.28, 0.28, 150), 3)
    load, noise = tyre.nominal * np.repeat([0.6, 1.0, 1.4], 150), rng.normal(0, 0.005, 450)
    misses, stated = [], []
    for shift in np.radians(np.linspace(0, 3, 31)):
        true = tyre.force(slip + shift, load)
        names, sign = (("alpha [rad]", "Fy"), -1) if lateral else (("kappa", "Fx"), 1)
        fit = fitter.fit({names[0]: slip, "Fz": load, names[1]: sign * (true + noise * load)})
        found = sign * (fit.tyre.fy if lateral else fit.tyre.fx)(slip, load)
        misses.append(np.max(np.abs(found - true) / (load * tyre.peak(load))))
        stated.append(accuracy(fit))
    assert np.all(np.array(misses) < stated) and max(stated) < 0.07
    assert max(np.abs(np.diff(misses)).max(), np.abs(np.diff(stated)).max()) < 0.01


@few
@given(seed=seeds, fault=st.sampled_from(FAULTS), model=st.sampled_from(["auto", "flexible"]))
def test_a_score_of_a_fits_own_data_is_that_fit(seed, fault, model):
    test = rig_test(np.random.default_rng(seed), fault=fault, lateral=seed % 2 == 1)
    fit = fitter.fit(test.data, model)
    score = fitter.score(fit.tyre, test.data)
    assert (score.verdict, score.rows_used) == (fit.verdict, fit.rows_used)
    assert score.rmse == pytest.approx(fit.rmse, rel=1e-6)
    assert accuracy(score) == pytest.approx(accuracy(fit), rel=1e-3)


def test_a_score_takes_a_sets_own_data_as_its_fit_did(tmp_path):
    first, second = (rig_test(np.random.default_rng(n), fault="filter").data for n in (1, 2))
    with fitter.Project(tmp_path / "fitter.db") as project:
        fit = project.fit(first, no_lag=True, slip_offset=0.01)
        own, other = project.score(fit.id, first), project.score(fit.id, second)
    assert own.rmse == pytest.approx(fit.rmse) and own.verdict == fit.verdict
    assert {"lag", "slip-offset"} & {finding.code for finding in other.findings} == {"lag"}


def test_a_whole_tyres_score_has_each_outputs_verdict_and_error(samples):
    data = fitter.read([samples / f"rig_{name}.mat" for name in ("drivebrake", "cornering")])
    fit = fitter.fit(data, "mf61")
    score = fitter.score(fit, data)
    assert score.verdict == fit.verdict
    for own, scored in zip(fit.by_output, score.by_output, strict=True):
        assert (scored.label, scored.rows, scored.verdict) == (own.label, own.rows, own.verdict)
        assert scored.rmse == pytest.approx(own.rmse, rel=1e-6)
        assert score.accuracy[own.label].value == pytest.approx(
            fit.accuracy[own.label].value, rel=1e-3
        )


def test_what_a_fit_claims_holds_on_the_gallery():
    t = trials(kinds.CALIBRATION, seed=0, count=10)
    assert not (t.refused.any() or t.treated.any() or np.any(t.good & (t.miss > 0.05)))
    assert t.holds.mean() >= 0.93 and min(t.peak.mean(), t.stiffness.mean()) >= 0.88


def test_doubt_grows_beyond_the_measured_cambers_and_loads():
    specimen = kinds.motorcycle(np.random.default_rng(0))
    slip, load, camber = np.meshgrid(np.linspace(-0.25, 0.25, 60), specimen.loads, [0, 0.035, 0.07])
    force = -load * specimen.friction(slip, load, camber)
    rows = {"alpha [rad]": slip, "Fz": load, "camber [rad]": camber, "Fy": force}
    fit = fitter.fit({name: np.ravel(x.swapaxes(1, 2)) for name, x in rows.items()}, "mf61")
    found = fitter.metrics(fit, cambers=["2deg", "45deg"]).figures
    for name in ("lateral_friction", "cornering_stiffness", "camber_stiffness"):
        near, far = found[name].high - found[name].low
        assert far > 2 * near
    at = Point(specimen.loads[1] * np.array([[1], [3]]), alpha=0.1, gamma=np.radians([2, 45]))
    error = fit.tyre.forces(at, ["Fy"])["Fy"] + at.Fz * specimen.friction(at.alpha, at.Fz, at.gamma)
    assert np.all(np.abs(error) < fit.band(at, "Fy"))
    assert miss(specimen, fit.tyre) > 0.2  # What those bands must allow for.


@pytest.mark.parametrize("model", ["tmeasy", "pacejka94"])
def test_a_fit_reports_the_errors_of_the_finished_tyre(model):
    """With combined slip alone, a later stage changes the force that an earlier one fitted."""
    slip, angle, load = np.random.default_rng(0).uniform(
        [[-0.4], [-0.25], [2000]], [[0.4], [0.25], [6000]], (3, 300)
    )
    total = np.hypot(slip, angle)
    force = load * np.tanh(15 * total) / total
    data = {"slip": slip, "alpha [rad]": angle, "Fz": load}
    data |= {"Fx": force * slip, "Fy": -force * angle}
    fit = fitter.fit(data, model)
    assert fit.rmse == pytest.approx(fitter.score(fit, data).rmse)
