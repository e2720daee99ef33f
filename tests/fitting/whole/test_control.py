"""Options, scores and conversions of a whole tyre."""

import json

import pytest

import fitter
from fitter.api.exchange import read_set
from fitter.errors import FitterError
from tests.coded import named, texts


def worst(found):
    return max(rms for rms, _ in found.values())


@pytest.fixture
def fit(measured, driven, rolling):
    return lambda **options: fitter.fit(measured(driven, rolling), "mf61", **options)


def test_fixed_and_bounded_coefficients_stay_put(fit, miss):
    fix = {"pcy1": 1.3, "QCZ1": 1.2, "UNLOADED_RADIUS": 0.31, "LMUX": 0.9, "NOMPRES": 220e3}
    found = fit(fix=fix, bounds={"PCX1": (1.7, 1.8), "rcx1": (1.0, 1.0)})
    for name, value in (fix | {"RCX1": 1.0}).items():
        assert found.coefficients[name.upper()] == value
        assert found.held[name.upper()] == found.held["PCY1"] != found.held["QSY3"]
    assert 1.7 <= found.coefficients["PCX1"] <= 1.8
    assert worst(miss(found.tyre)) < 0.005


def test_nominal_load_changes_the_coefficients_and_not_the_tyre(fit, miss):
    found = fit(fz_nom="3 kN")
    assert found.coefficients["FNOMIN"] == 3000
    assert worst(miss(found.tyre)) < 0.004


def test_known_locked_friction_is_held(fit):
    found = fit(locked_friction=0.7).characteristics["locked_friction"]
    assert found.value == pytest.approx(0.7, rel=0.02)


def test_plain_least_squares_is_no_further_from_the_rows(fit, whole):
    assert fit(loss="linear").by_output[1].rmse <= 1.0005 * whole.by_output[1].rmse


def test_a_start_supplies_what_the_data_cannot_show(truth, measured, rolling, miss):
    found = fitter.fit(measured(rolling), "mf61", start=truth)
    assert found.coefficients["RBY1"] == truth.coefficients["RBY1"]
    assert "PDX1" in found.held and {"from-start", "rmse-of-fy"} <= named(found).keys()
    assert worst(miss(found.tyre)) < 0.004


def test_a_longitudinal_start_keeps_its_curve_at_another_nominal_load(samples, measured, rolling):
    start = fitter.fit(samples / "rig_sweeps.csv").tyre
    found = fitter.fit(measured(rolling), "mf61", start=start, fz_nom=5000).tyre
    assert found.fx([-0.5, 0.05], 3000) == pytest.approx(start.fx([-0.5, 0.05], 3000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": {"PDY9": 1}}, "PDY9"),
        ({"fix": {"FNOMIN": -1}}, "above 0"),
        ({"bounds": {"LMUX": (0.5, 1)}}, "not fitted"),
        ({"locked_friction": 0.7}, "drive/brake"),
    ],
)
def test_impossible_options_are_refused(measured, rolling, options, message):
    with pytest.raises(FitterError, match=message):
        fitter.fit(measured(rolling), "mf61", **options)


def test_score_tells_the_right_tyre_from_a_wrong_one(truth, reference, measured, driven, rolling):
    right = fitter.score(truth, measured(driven, rolling))
    assert right.verdict == "good"
    assert [e.rmse for e in right.by_output] == pytest.approx([35, 30, 1.2, 2, 0.3], rel=0.05)
    slippery = fitter.Tyre("mf61", {**truth.coefficients, "LMUY": 0.7})
    wrong = {
        e.label: e.verdict for e in fitter.score(slippery, measured(driven, rolling)).by_output
    }
    assert (wrong["Fx"], wrong["Fy"]) == ("good", "poor")


@pytest.mark.parametrize(("source", "target"), [("mf52", "mf61"), ("mf61_scaled", "mf52")])
def test_conversion_keeps_every_output(reference, miss, source, target):
    original = read_set(reference / f"{source}.tir").tyre
    converted = fitter.convert(original, target)
    pressure = (original.coefficients.get("INFLPRES", 220e3),) * 2
    assert converted.tyre.outputs == original.outputs
    assert worst(miss(converted.tyre, other=original, p=pressure)) < 0.025
    assert "Mz" in texts(converted, "conversion-loss")
    if target == "mf61":
        assert worst(miss(converted.tyre, other=original, p=pressure, gamma=(0, 0))) < 1e-9


def test_the_store_repeats_a_whole_fit(cli, samples):
    files = samples / "rig_drivebrake.mat", samples / "rig_cornering.mat"
    first = json.loads(cli("fit", *files, "--model", "mf61", "--json").stdout)
    shown = json.loads(cli("show", 1, "--json").stdout)
    assert first["verdict"] == "good"
    for key in ("coefficients", "by_output", "characteristics", "properties"):
        assert shown[key] == first[key]
    assert json.loads(cli("refit", 1, "--json").stdout)["coefficients"] == first["coefficients"]
