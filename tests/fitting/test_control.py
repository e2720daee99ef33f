"""What the user can tell a fit."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import fitter
from benchmarks.baselines import force
from tests.coded import named, texts


@pytest.fixture(scope="module")
def short(samples):
    return fitter.read(samples / "rig_sweeps.csv", where="abs(kappa) < 0.1")


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("locked_friction", 0.7, 0.7),
        ("peak_friction", 1.13, 1.13),
        ("peak_slip", 0.16, 0.16),
        ("slip_stiffness", (10, 22), 22),
    ],
)
def test_known_characteristic_is_held(short, name, given, expected):
    fit = fitter.fit(short, **{name: given})
    assert fit.characteristics[name].value == pytest.approx(expected, rel=2e-3)
    assert fit.rmse < 50


def test_an_open_range_moves_a_characteristic_only_to_its_end(short):
    fit = fitter.fit(short, locked_friction="0.9:")
    assert 0.899 < fit.characteristics["locked_friction"].value < 0.905
    assert fit.rmse < 50


def test_fix_and_bound_in_any_letter_case(short):
    fit = fitter.fit(short, fix={"PCX1": 1.4, "fz_nom": 3000}, bounds=["pex1=0:0.1"])
    assert (fit.coefficients["pCx1"], fit.coefficients["Fz_nom"]) == (1.4, 3000)
    assert 0 <= fit.coefficients["pEx1"] <= 0.1
    assert set(fit.held) == {"pCx1"} and "held" not in named(fit)


def test_every_coefficient_fixed(short):
    fixed = {"B": 12, "C": 1.6, "D": 1.1, "E": 0.3, "Sv": 0}
    assert fitter.fit(short, fix=fixed).coefficients == fixed


def test_a_start_supplies_what_the_data_cannot_show(samples, short):
    whole = fitter.fit(samples / "rig_sweeps.csv")
    fit = fitter.fit(short, "load-dependent", where="3500 < Fz < 4500", start=whole)
    assert fit.coefficients["pDx2"] == whole.coefficients["pDx2"] < -0.05


def test_recorded_options_repeat_the_fit(short):
    options = {"bounds": "pCx1=:1.5", "locked_friction": "0.6:", "start": fitter.preset("dry")}
    fit = fitter.fit(short, **options)
    record = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert fitter.fit(fit.measurements, **record["options"]).coefficients == fit.coefficients
    assert fitter.Fit.from_dict(record).summary() == fit.summary() | {"options": record["options"]}


def test_plain_least_squares_equals_scipy(samples):
    (data,) = fitter.read(samples / "rig_sweeps.csv")
    frame = data.to_frame()
    frame.loc[::50, "Fx"] = 0
    fit = fitter.fit(frame, "load-dependent", loss="linear", fz_nom=4000)
    ours = list(fit.coefficients.values())[1:]
    best = least_squares(lambda p: force(p, frame.kappa, frame.Fz, 4000) - frame.Fx, ours)
    assert fit.rmse == pytest.approx(np.sqrt(np.mean(best.fun**2)), rel=1e-4)


def test_row_weights_count():
    slip, dry = np.tile(np.linspace(-1, 1, 200), 2), fitter.preset("dry")
    mu = dry.friction(slip) * np.repeat([1, 0.96], 200)
    data = pd.DataFrame({"slip": slip, "mu": mu, "weight": np.repeat([3.0, 1.0], 200)})
    peak = fitter.fit(data, loss="linear").characteristics["peak_friction"].value
    assert peak == pytest.approx(0.99, abs=1e-3)


def test_a_correction_passes_over_rows_of_little_weight():
    slip, dry = np.linspace(-1, 1, 600), fitter.preset("dry")
    bad = (slip > 0.3) & (slip < 0.5)
    mu = dry.friction(slip) - 0.1 * bad + np.random.default_rng(0).normal(0, 0.005, 600)
    data = {"slip": slip, "mu": mu, "weight": np.where(bad, 1e-6, 1.0)}
    assert fitter.fit(data, "flexible").tyre.friction(0.4) == pytest.approx(
        dry.friction(0.4), abs=0.01
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "magic"}, "Unknown model"),
        ({"fixx": {}}, "Unknown option"),
        ({"fix": "C"}, "NAME=VALUE"),
        ({"fix": "C=nan"}, "Cannot read 'nan' as C"),
        ({"fix": "C=0"}, "above 0"),
        ({"fix": "Q=1"}, "No Pacejka form"),
        ({"fix": "C=1.5", "model": "brush"}, "Unknown brush coefficient"),
        ({"bounds": "C=2:1"}, "lower end"),
        ({"bounds": "C=3:"}, "no room"),
        ({"locked_friction": 75}, "percent"),
        ({"fz_nom": 0}, "above 0"),
    ],
)
def test_bad_options_are_refused(short, options, message):
    with pytest.raises(fitter.DataError, match=message):
        fitter.fit(short, **options)


def test_a_formula_does_not_wind_through_a_few_rows():
    slip = np.linspace(-1, 0, 6)
    data = {"slip": slip, "Fz": np.full(6, 4000.0), "Fx": fitter.preset("dry").fx(slip, 4000)}
    fit = fitter.fit(data, formula="D*sin(C*atan(B*kappa))")
    assert np.all(fit.tyre.fx(np.linspace(-1, -0.01, 200), 4000) < 0)


def test_flexible_takes_as_few_rows_as_the_default():
    slip, load = np.tile([0.03, 0.12, 0.6], 3), np.repeat([2000.0, 4000, 6000], 3)
    force = fitter.preset("dry").fx(slip, load)
    fit = fitter.fit({"slip": slip, "Fz": load, "Fx": force}, "flexible")
    assert fit.tyre.fx(slip, load) == pytest.approx(force, rel=0.02)


def test_a_figure_that_the_fixed_coefficients_rule_out_is_named(short):
    fit = fitter.fit(short, "constant", fix={"D": 1.1, "Sv": 0}, locked_friction=1.5)
    assert named(fit)["not-held"].level == "caution"


def test_a_bound_that_sets_a_value_is_named(short):
    fit = fitter.fit(short, "constant", bounds="D=:0.9")
    assert fit.coefficients["D"] == pytest.approx(0.9) and "D" in texts(fit, "on-bound")
