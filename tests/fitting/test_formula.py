"""A user's own formula, as text or as a subclass of Model."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from benchmarks.models import FORMULAS, formula_miss, miss, rig_data
from fitter import Coefficient, DataError, Forces, Model, Point, Tyre
from fuzz.formula import SEEDS, WORDS, check
from tests.coded import named

TANH = "D*tanh(B*kappa)"
SLIPS = np.linspace(-0.6, 0.6, 241)


def curve(friction, slips=SLIPS, noise=0.004):
    scatter = np.random.default_rng(0).normal(0, noise, len(slips))
    return {"kappa": slips, "Fz": 4000 + 0 * slips, "Fx": 4000 * (friction(slips) + scatter)}


@pytest.fixture(scope="module")
def fitted():
    return fitter.fit(curve(lambda x: 1.1 * np.tanh(17 * x)), formula=TANH)


@pytest.mark.parametrize("text", list(FORMULAS)[3::3])
def test_formulas_fit_with_no_starting_values(text):
    assert formula_miss(text, np.random.default_rng(0)) < 0.005


def test_coefficients_and_intervals_are_those_of_plain_least_squares(fitted):
    from scipy.optimize import curve_fit

    data = curve(lambda x: 1.1 * np.tanh(17 * x))
    best, covariance = curve_fit(
        lambda x, D, B: 4000 * D * np.tanh(B * x), SLIPS, data["Fx"], [1, 9]
    )
    assert list(fitted.coefficients) == ["D", "B"]
    assert list(fitted.coefficients.values()) == pytest.approx(best, rel=1e-3)
    assert "on-bound" not in named(fitted)
    widths = [np.ptp(fitted.intervals[name]) for name in "DB"]
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(np.diag(covariance)), rel=0.35)


@pytest.mark.parametrize("slips", [SLIPS, SLIPS[120:], SLIPS[:121]], ids=["both", "drive", "brake"])
def test_a_formula_for_positive_slip_is_mirrored(slips):
    def burckhardt(x):
        return np.sign(x) * (1.28 * (1 - np.exp(-24 * abs(x))) - 0.52 * abs(x))

    fit = fitter.fit(curve(burckhardt, slips), formula="c1*(1 - exp(-c2*kappa)) - c3*kappa")
    assert list(fit.coefficients.values()) == pytest.approx([1.28, 24, 0.52], rel=0.03)
    assert fit.tyre.friction(SLIPS) == pytest.approx(burckhardt(SLIPS), abs=0.005)
    assert "formula-mirrored" in named(fit)


def test_cornering_data_takes_a_formula_in_either_slip():
    angles = SLIPS / 3
    data = {"alpha [rad]": angles, "Fz": 3e3 + 0 * angles, "Fy": -3.6e3 * np.tanh(15 * angles)}
    for text in TANH, "D*tanh(B*α)":
        fit = fitter.fit(data, formula=text)
        assert fit.tyre.outputs == ("Fy",)
        assert dict(fit.coefficients) == pytest.approx({"D": 1.2, "B": 15}, rel=1e-3)


def test_coefficients_that_the_data_cannot_tell_apart_still_give_the_curve():
    fit = fitter.fit(curve(lambda x: np.tanh(17 * x)), formula="(D1 + D2*Fz)*tanh(B*kappa)")
    assert fit.tyre.friction(SLIPS) == pytest.approx(np.tanh(17 * SLIPS), abs=0.003)
    assert np.all(fit.band(Point(4000, SLIPS)) < 0.02 * 4000)


def test_an_input_that_the_data_lacks_is_named():
    with pytest.raises(DataError, match="pressure"):
        fitter.fit(curve(np.tanh), formula="p*tanh(B*kappa)")


def test_a_formula_in_temperature_is_as_tested_unless_one_is_given():
    slips, warmth = np.tile(SLIPS, 3), np.repeat([40.0, 60, 80], len(SLIPS))
    data = curve(lambda x: (0.8 + 0.005 * warmth) * np.tanh(17 * x), slips) | {
        "temperature": warmth
    }
    tyre = fitter.fit(data, formula="(D + a*T)*tanh(B*kappa)").tyre
    assert tyre.friction(0.5) == pytest.approx(1.1, abs=0.005)
    assert tyre.forces(Point(4000, 0.5, T=80))["Fx"] == pytest.approx(4800, rel=0.005)


def test_it_is_stored_as_text_and_refitted(cli, samples):
    text = "D*sin(C*atan(B*kappa))"
    cli("fit", samples / "winter" / "summer.csv", "--formula", text, "--name", "own")
    shown = json.loads(cli("show", "own", "--json").stdout)
    assert (shown["model"], shown["formula"]) == ("formula", text)
    again = json.loads(cli("refit", "own", "--fix", "C=1.5", "--json").stdout)
    assert (again["formula"], again["coefficients"]["C"]) == (text, 1.5)
    assert (
        json.loads(cli("refit", "own", "--model", "constant", "--json").stdout)["model"]
        == "constant"
    )
    cli("add", "D=0.9", "B=20", "--formula", TANH, "--name", "typed")
    assert TANH in cli("show", "typed").stdout
    assert "formula" in cli("add", "D=1", "--formula", TANH, status=1).stderr


def test_it_stops_a_car_as_the_closed_form_says(fitted):
    bare = {"based_on": "sedan", "body": {"drag_area": 0}}
    frame = fitter.compare([fitted, fitted], vehicle=bare).to_frame()
    closed = (100 / 3.6) ** 2 / (2 * 9.81 * 1.1)
    assert frame["locked_distance"].iloc[0] == pytest.approx(closed, rel=0.08)


def test_exported_code_computes_it_whatever_the_names():
    names = {"double": 1.1, "np": 17.0, "end": 0.2, "math": 2.0, "self": 0.01}
    text = "double*tanh(np*kappa)*(1 - end*abs(kappa)^math) + self"
    scope = {}
    exec(fitter.export_set(Tyre("formula", names, formula=text), "python").content, scope)
    wanted = 4000 * (1.1 * np.tanh(17 * SLIPS) * (1 - 0.2 * SLIPS**2) + 0.01)
    assert scope["fx"](SLIPS, 4000.0) == pytest.approx(wanted)


@pytest.mark.parametrize(("friction", "stiffness"), [(0.3, 1), (1.4, 0.8)])
def test_scaling_multiplies_the_peak_and_the_stiffness(friction, stiffness):
    values = {"c1": 1.28, "c2": 24, "c3": 0.52}
    tyre = Tyre("formula", values, formula=list(FORMULAS)[4])
    old, new = (fitter.metrics(t).summary()[0] for t in (tyre, tyre.scaled(friction, stiffness)))
    for name, factor in ("peak_friction", friction), ("slip_stiffness", stiffness):
        assert new[name]["value"] == pytest.approx(factor * old[name]["value"], rel=1e-3)
    assert new["locked_friction"]["value"] >= 0.999 * friction * old["locked_friction"]["value"]


def test_offsets_can_be_removed():
    tyre = Tyre("formula", {"B": 17, "H": 0.004, "V": 0.02}, formula="tanh(B*(kappa + H)) + V")
    moved = tyre.without_offsets().friction(SLIPS)
    assert moved == pytest.approx(tyre.friction(SLIPS) - tyre.friction(0.0))


@pytest.mark.parametrize(
    "text",
    [
        "__import__('pathlib').Path('made').touch()",
        "open(made, w)*kappa",
        "kappa.__class__",
        "np.tanh(kappa)",
        "(lambda: kappa)()",
        "[x for x in (kappa,)]",
        "(x := kappa)",
        "import os; kappa",
        "D*kappa */ int x; /*",
        "D*kappa # comment",
        "tanh(x=kappa)",
        "tanh(*kappa)",
        "9**9**9**9*kappa",
        "1j*kappa",
        "True*kappa",
        "D*kappa\x00",
        "(" * 4000 + "kappa" + ")" * 4000,
        "-" * 9000 + "kappa",
        "kappa" + "+a" * 4000,
        "a" * 20_000,
        "",
        "D*tanh(B*slip)",
        "kappa = 1; D*kappa",
        "0*A + kappa",
        "D*kappa + 0*T",
        "Mz = D*alpha",
        "D tanh(kappa)",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_what_is_no_formula_is_refused_and_does_nothing(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError):
        Tyre("formula", formula=text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["fiala", "x */ y", "table"])
def test_a_formula_cannot_pass_for_another_model(model):
    with pytest.raises(DataError):
        Tyre(model, formula=TANH)


@given(
    st.sampled_from(SEEDS), st.integers(0, 60), st.lists(st.sampled_from(WORDS.split()), max_size=3)
)
def test_a_damaged_formula_is_refused_or_works(seed, place, words):
    check((seed[:place] + "".join(words) + seed[place:]).encode(), None)


def test_powers_and_signs_bind_as_in_mathematics():
    tyre = Tyre("formula", {"a": 3}, formula="-a^2*kappa + 2^-1*kappa² + 2^3^2*kappa/512")
    for each in tyre, tyre.scaled(1.0):
        assert each.friction(0.5) == pytest.approx(-4.5 + 0.125 + 0.5)


class Ellipse(Model):
    name = "ellipse"
    inputs, outputs = ("Fz", "kappa", "alpha"), ("Fx", "Fy", "Mz")
    coefficients = tuple(
        Coefficient(name, name, 1.0) for name in ("Cs", "Ca", "mx", "my", "t", "a0")
    )

    def equation(self, c, at):
        x, y = c.Cs * at.kappa / (c.mx * at.Fz), -c.Ca * np.tan(at.alpha) / (c.my * at.Fz)
        used = np.hypot(x, y) + 1e-9
        Fx, Fy = (at.Fz * np.tanh(used) / used * part for part in (c.mx * x, c.my * y))
        return Forces(Fx=Fx, Fy=Fy, Mz=-c.t * Fy / (1 + (at.alpha / c.a0) ** 2))


@pytest.fixture(scope="module")
def ellipse():
    values = {"Cs": 9e4, "Ca": 6e4, "mx": 1.2, "my": 1.05, "t": 0.03, "a0": 0.08}
    ranges = {"Fz": (2e3, 6e3), "kappa": (-0.5, 0.5), "alpha": (-0.3, 0.3)}
    true = replace(Tyre.of(Ellipse(), values), ranges=ranges)
    return true, rig_data(true, np.random.default_rng(0))


def test_a_subclass_of_model_is_fitted_in_stages_and_opens_without_its_class(ellipse, tmp_path):
    true, data = ellipse
    fit = fitter.fit(data, Ellipse)
    assert (fit.model, fit.tyre.outputs) == ("ellipse", ("Fx", "Fy", "Mz"))
    assert dict(fit.coefficients) == pytest.approx(dict(true.coefficients), rel=0.01)
    assert set(fit.intervals) == set(true.coefficients)
    project, at = fitter.Project(tmp_path / "own.db"), Point(3e3, SLIPS, SLIPS[::-1] / 5)
    stored = project.get(project.add(fit).id)
    for tyre in stored.tyre, pickle.loads(pickle.dumps(fit.tyre)):
        assert tyre == fit.tyre and type(tyre.formula) is str
        for output, values in fit.tyre.forces(at).items():
            assert tyre.forces(at)[output] == pytest.approx(values)
    assert fitter.simulate(stored, "sedan", "step-steer").series["yaw_rate"][-1] > 0


def test_outputs_with_no_data_are_left_out(ellipse):
    true, (_, cornering) = ellipse
    fit = fitter.fit(cornering, Ellipse())
    assert fit.tyre.outputs == ("Fy", "Mz")
    assert max(miss(fit.tyre, true).values()) < 0.005


def test_an_equation_that_branches_is_refused():
    class Branching(Ellipse):
        def equation(self, c, at):
            return Forces(Fx=c.Cs if at.kappa > 0 else -c.Cs)

    with pytest.raises(DataError, match=r"np\.where"):
        fitter.fit(curve(np.tanh), Branching)


def test_a_lateral_force_with_no_load_asks_for_one():
    data = {"alpha [rad]": SLIPS / 3, "Fy [N]": -3.6e3 * np.tanh(5 * SLIPS)}
    with pytest.raises(DataError, match="load='4kN'"):
        fitter.fit(data, formula=TANH)
    assert fitter.fit(data, formula=TANH, load="3 kN").coefficients["D"] == pytest.approx(1.2, 1e-3)


def test_coefficients_may_differ_only_in_their_letter_case(tmp_path):
    slip = np.linspace(-0.5, 0.5, 101)
    data = {"slip": slip, "mu": 1.1 * np.tanh(14 * slip) - 0.3 * slip}
    with fitter.Project(tmp_path / "a.db") as project:
        fit = project.fit(data, formula="D*tanh(B*kappa) - b*kappa", fix={"B": 14})
        assert dict(fit.coefficients) == pytest.approx({"D": 1.1, "B": 14, "b": 0.3}, abs=1e-3)
        assert project.refit(fit.id, fix={"b": 0.25}).options["fix"] == {"B": 14, "b": 0.25}
        stored = project.get(fit.id)
        assert project.table().loc[fit.id, ["B", "b"]].tolist() == [14, fit.coefficients["b"]]
        assert project.check().intact
    for ending in ("csv", "json"):
        fitter.export_set(stored, path=tmp_path / f"set.{ending}")
        assert fitter.read_set(tmp_path / f"set.{ending}").coefficients == fit.coefficients
    rows = (tmp_path / "set.csv").read_text().splitlines()
    (tmp_path / "cut.csv").write_text("\n".join(x.replace('"b",', '"",') for x in rows))
    with pytest.raises(fitter.DataError, match="lacks the row of b"):
        fitter.read_set(tmp_path / "cut.csv")
    fitter.export_set(stored, path=tmp_path / "set.py")
    exec((tmp_path / "set.py").read_text(), code := {})
    assert code["fx"](0.2, 1000.0) == pytest.approx(1000 * (1.1 * np.tanh(2.8) - 0.06), rel=1e-3)
    with pytest.raises(fitter.DataError, match="could be Bb or bB"):
        fitter.fit(data, formula="Bb*tanh(bB*kappa)", fix={"bb": 1})
