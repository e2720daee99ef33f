"""A verdict follows every derivation, and what each step loses adds to the accuracy."""

import re
from dataclasses import replace

import numpy as np
import pytest

import fitter
from fitter import Fit, Tyre
from fitter.export import FORMATS
from fitter.findings import Finding
from fitter.results.goodness import Accuracy
from tests.coded import named, texts

SLIPS, LOADS = np.linspace(-1, 1, 4001), np.linspace(2000, 6000, 9)[:, None]
TYRE = Tyre("load-dependent", {"pDx2": -0.1}, {"Fz": (2000, 6000), "kappa": (-1, 1)})


def judged(verdict="good", accuracy=0.01):
    stated = {"Fx": Accuracy(accuracy, 2000, 0.1)} if accuracy else {}
    return Fit(tyre=TYRE, name="rig", verdict=verdict, accuracy=stated)


def largest_gap(copy, tyre):
    """As a share of the peak at each load, on a plain grid."""
    true = tyre.fx(SLIPS, LOADS)
    return np.max(np.abs(copy.fx(SLIPS, LOADS) - true) / np.abs(true).max(axis=1, keepdims=True))


@pytest.fixture(scope="module")
def poor(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", where="abs(slip) < 0.03", name="short")
    assert fit.verdict == "poor"
    return fit


def test_poor_follows_scaling_converting_and_the_store(poor, cli):
    fitter.Project().add(poor)
    cli("scale", "short", "--factor", "0.8", "--name", "road")
    cli("convert", "road", "--model", "mf61", "--name", "whole")
    assert fitter.Project().ids(verdict="poor") == [1, 2, 3]
    whole = fitter.Project().get("whole")
    assert texts(whole, "inherited").count(named(poor)["peak-not-reached"].text) == 1
    assert "verdict poor" in cli("export", "whole", "--format", "tir").stdout


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("table", "fmu")])
def test_every_file_with_a_header_says_poor(poor, format):
    child = fitter.convert(fitter.scale(poor, 0.8), "constant")
    if format == "forzaeth":  # It takes only a lateral force.
        child = replace(child, tyre=replace(child.tyre, lateral=True, ranges={}), accuracy={})
    export = fitter.export_set(child, format)
    assert b"poor" in export.content and "poor-fit" in named(export)


def test_a_step_with_no_loss_keeps_the_verdict_and_the_accuracy():
    child = fitter.convert(fitter.scale(judged(), 0.5), "mf61")
    assert (child.verdict, child.accuracy) == ("good", {"Fx": Accuracy(0.01, 2000, 0.05)})


@pytest.mark.parametrize("model", ["constant", "burckhardt", "dugoff", "table"])
def test_the_loss_of_a_conversion_adds_to_the_accuracy(model):
    child = fitter.convert(judged(), model)
    total = 0.01 + largest_gap(child.tyre, TYRE)
    assert child.accuracy["Fx"].value == pytest.approx(total, rel=0.02)
    assert child.verdict == ("good" if total < 0.05 else "caution" if total < 0.25 else "poor")


def test_losses_add_up_along_a_chain_and_into_the_file(tmp_path):
    first = fitter.convert(judged(), "constant")
    second = fitter.convert(first, "burckhardt")
    own = second.accuracy["Fx"].value
    assert own == pytest.approx(
        first.accuracy["Fx"].value + largest_gap(second.tyre, first.tyre), rel=0.02
    )
    export = fitter.export_set(second, "tir", tmp_path / "a.tir")
    (stated,) = re.findall(rb"Accuracy of this file.*Fx within ([\d.]+)%", export.content)
    in_file = fitter.read_set(tmp_path / "a.tir").tyre
    assert float(stated) / 100 == pytest.approx(own + largest_gap(in_file, second.tyre), abs=2e-3)
    assert largest_gap(in_file, TYRE) < float(stated) / 100


def test_a_set_that_is_matched_at_one_load_claims_no_other():
    child = fitter.convert(judged(), "constant", loads=[3000])
    assert child.tyre.ranges["Fz"] == (3000, 3000) and child.verdict == "good"


def test_no_evidence_is_made_up():
    typed = fitter.convert(TYRE, "dugoff")
    assert (typed.verdict, typed.accuracy) == (None, {})
    unstated = fitter.convert(judged(accuracy=None), "dugoff")
    assert unstated.verdict != "good" and unstated.accuracy == {}


def test_a_warning_follows_though_the_set_has_no_verdict():
    warned = replace(judged(None, None), findings=(Finding("any", "warning", "Take care."),))
    (warning,) = fitter.scale(fitter.scale(warned, 0.9), 0.9).warnings
    assert warning.count("rig") == warning.count("Take care.") == 1


def test_a_fit_to_the_samples_of_a_poor_set_says_so(poor):
    assert "parent-verdict" in named(fitter.fit(fitter.sample(poor)))
    assert list(named(fitter.sample(judged()).reading)) == ["synthetic"]


def test_a_poor_fit_or_score_gives_no_assurance(poor, samples):
    assert "peak-not-reached" in named(poor)
    score = fitter.score("snow", samples / "rig_sweeps.csv")
    assert score.verdict == "poor"
    assert "good" not in [found.level for found in (*poor.findings, *score.findings)]


def test_a_table_of_driving_points_brakes_on_their_mirror_image(samples):
    fit = fitter.fit(samples / "fem_driving.csv")
    table, (data,) = fitter.convert(fit, "table"), fit.measurements
    rows = data["kappa"] <= 1
    assert table.tyre.fx(-data["kappa"][rows], 5000) == pytest.approx(-data["Fx"][rows], abs=1)
    assert table.characteristics["locked_friction"].extrapolated
    stop, by_formula = fitter.simulate(table), fitter.simulate(fit)
    assert stop.distance == pytest.approx(by_formula.distance, rel=0.02)
    assert stop.outside_slips_share > 0.9


@pytest.mark.parametrize(("low", "high"), [(-0.8, -0.01), (-0.8, 0.02), (0.01, 0.8), (-0.5, 0.8)])
def test_a_table_mirrors_only_a_side_that_was_not_measured(low, high):
    slip = np.linspace(low, high, 120)
    friction = np.tanh(12 * slip) * np.where(slip < 0, 0.9, 1.0)
    fit = fitter.fit({"kappa": slip, "mu": friction}, "constant")
    expected = {-0.8: [-0.9, 0.9], 0.01: [-1.0, 1.0], -0.5: [-0.9, 1.0]}[low]
    found = fitter.convert(fit, "table").tyre.friction([-0.7, 0.7])
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_one_sided_table_keeps_its_forces_until_it_is_converted():
    record = {"slips": [0, 0.1, 2], "loads": [4000], "friction": [[0, 1, 0.81]]}
    stored = Tyre.from_dict({"model": "table", "grid": record, "ranges": {"kappa": (0, 2)}})
    assert stored.friction(-1) == 0
    again = fitter.convert(stored, "table")
    assert again.tyre.friction(-1) == pytest.approx(-0.91, abs=1e-3) and again.rmse < 10


@pytest.mark.parametrize("format", ["tir", "tir52", "csv", "simscape", "chrono", "commonroad"])
def test_a_bad_verdict_comes_back_with_its_file_and_a_good_one_does_not(format, tmp_path):
    for verdict, expected in ("poor", "poor"), ("caution", "caution"), ("good", None):
        fitter.export_set(judged(verdict), format, tmp_path / "set.txt", force=True)
        back = fitter.read_set(tmp_path / "set.txt")
        fitter.export_set(back, "tir", tmp_path / "again.tir", force=True)
        assert back.verdict == fitter.read_set(tmp_path / "again.tir").verdict == expected
        assert ("stated-verdict" in named(back)) == bool(expected)


@pytest.mark.parametrize("model", ["mf52", "tmeasy", "table", "constant"])
def test_no_accuracy_is_claimed_beyond_the_measured_loads(model):
    child = fitter.convert(judged(), model, loads=[20e3, 30e3])
    claims_more = child.tyre.ranges["Fz"][1] > 6000
    assert claims_more == (not child.accuracy) == (model != "constant")
    assert ("outside-loads" in named(child)) == claims_more
    assert child.verdict != "good" or not claims_more


def test_a_table_of_the_data_is_not_charged_its_formulas_misfit_again(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", formula="D*tanh(B*kappa)")
    table = fitter.convert(fit, "table")
    assert table.verdict == fit.verdict == "caution"
    assert 0 < table.accuracy["Fx"].value - fit.accuracy["Fx"].value < 0.04


def test_offsets_that_are_removed_add_to_the_accuracy():
    shifted = replace(judged(), tyre=Tyre("constant", {"D": 1, "Sv": 0.05}, TYRE.ranges))
    child = fitter.scale(shifted, 0.7, remove_offsets=True)
    assert child.accuracy["Fx"].value == pytest.approx(0.01 + 0.05 / 1.05, rel=1e-3)
    assert child.verdict == "caution"


def test_a_conversion_is_matched_over_every_camber_that_it_claims(reference):
    motorcycle = fitter.read_set(reference / "motorcycle.tir").tyre
    converted, at = fitter.convert(motorcycle, "mf52").tyre, fitter.Point(1500, 0, -0.1, 0.9)
    assert converted.ranges["gamma"] == motorcycle.ranges["gamma"]
    assert converted.forces(at)["Fy"] == pytest.approx(motorcycle.forces(at)["Fy"], abs=100)


def test_a_conversion_names_the_outputs_and_inputs_that_it_leaves_behind(example):
    child = fitter.convert(example("mf61"), "load-dependent")
    assert "Fy, Mz, Mx, My" in texts(child, "outputs-lost")
    assert "240 kPa" in texts(child, "inputs-lost")
    assert list(named(fitter.convert(TYRE, "mf61"))) == ["converted"]


def test_a_table_of_a_set_that_was_fetched_without_its_data_says_so(poor, tmp_path):
    with fitter.Project(tmp_path / "a.db") as project:
        number = project.add(poor).id
        for data in False, True:
            table = fitter.convert(project.get(number, data=data), "table")
            assert ("table-of-formula" in named(table)) != data


def test_the_log_that_a_set_came_from_cannot_make_it_good():
    wet = fitter.preset("wet")
    (log,) = fitter.read_log(fitter.simulate(wet, speed=20).to_frame()[["time", "speed"]][::50])
    checked = fitter.validate(Fit(tyre=wet, measurements=(log,)), "sedan", measured=log)
    assert named(checked)["same-log"].level == checked.verdict == "caution"
