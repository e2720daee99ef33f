"""A result is taken at the condition that it names, and a set only where it holds."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from fitter import Point, Tyre

# Fx alone, with a friction of 1 − 0.5·dp, times 1 − 20·γ².
KEYS = {"FNOMIN": 4000, "NOMPRES": 200e3, "INFLPRES": 200e3, "PCX1": 1.6, "PDX1": 1, "PKX1": 20}
KEYS |= {"PPX3": -0.5, "PDX3": 20}
RESPONSIVE = Tyre("mf61", KEYS, {"p": (150e3, 300e3), "gamma": (-0.1, 0.1)})


def test_stops_are_run_at_the_pressure_and_camber_of_the_heading():
    friction = (1 - 0.5 * 0.4) * (1 - 20 * math.radians(4) ** 2)
    same = Tyre("mf61", KEYS | {"PPX3": 0, "PDX3": 0, "PDX1": friction})
    found = fitter.compare([RESPONSIVE, same], pressure="280kPa", camber="4deg", speed="100km/h")
    at_own = fitter.compare([RESPONSIVE, same], speed="100km/h").sets[0].stops
    for name, stop in found.sets[0].stops.items():
        assert stop.value == pytest.approx(found.sets[1].stops[name].value, rel=5e-3)
        assert stop.value > 1.25 * at_own[name].value and not stop.extrapolated


def test_a_chosen_vehicle_gets_the_pressure_and_keeps_its_weight():
    car = {"based_on": "sedan", "wheels": {"pressure": "160 kPa"}}
    found = fitter.compare([RESPONSIVE, "dry"], pressure="280kPa", vehicle=car)
    car["wheels"]["pressure"] = "280 kPa"
    locked = fitter.simulate(RESPONSIVE, car, brakes="locked").distance
    assert found.sets[0].stops["locked_distance"].value == pytest.approx(locked)
    assert any("wheel loads and camber" in note for note in found.notes)


def test_handling_runs_at_the_load_and_pressure_of_its_heading(example):
    tyre = example("mf61")
    study = fitter.handling(tyre, load="3 kN", pressure="190 kPa", camber="-2 deg")
    assert "3000 N per wheel, 190 kPa, -2.0° camber" in study.card().title
    start = {name: values[0] for name, values in study[0].run.series.items()}
    assert np.mean([start[f"load_{x}"] for x in ("fl", "fr", "rl", "rr")]) == pytest.approx(
        3e3, 0.02
    )
    assert start["camber_fl"] == pytest.approx(math.radians(2))  # The tyre's γ, as in `compare`.
    other = fitter.handling(tyre, load="3 kN", pressure="250 kPa", camber="-2 deg")
    assert abs(other[0].skidpad_time.value / study[0].skidpad_time.value - 1) > 2e-3


@given(st.tuples(*[st.floats(-15, 15)] * 4), st.floats(1e4, 1e6))
def test_a_set_with_no_pressure_range_stays_a_tyre_at_any_pressure(terms, pressure):
    tyre = Tyre("mf61", KEYS | dict(zip(("PPX1", "PPX2", "PPX3", "PPX4"), terms, strict=True)))
    stiffness = tyre.forces(Point(4000, p=pressure), ["Kx"])["Kx"] / 4000
    assert 20 / 1.51 < stiffness < 20 * 1.51
    assert tyre.forces(Point(4000, -1, p=pressure), ["Fx"])["Fx"] < 0


def test_it_holds_near_its_own_pressure_and_is_marked_beyond():
    bare = replace(RESPONSIVE, ranges={})
    peaks = [fitter.compare(["dry", bare], pressure=p).sets[1] for p in (240e3, 400e3)]
    near, far = (each.characteristics["peak_friction"] for each in peaks)
    assert (near.value, near.extrapolated) == (pytest.approx(0.9), False)
    assert (far.value, far.extrapolated) == (pytest.approx(0.875), True)  # As at 250 kPa.
    assert "pressure 150 to 250 kPa" in bare.range_sentence()
    run = fitter.simulate(bare, {"based_on": "sedan", "wheels": {"pressure": "4 bar"}})
    assert "outside-pressures" in [found.code for found in run.findings]


def test_a_typed_formula_keeps_its_own_law_of_pressure():
    tyre = fitter.typed_set({"D": 1e-6}, formula="D*p*tanh(30*kappa)").tyre
    assert tyre.forces(Point(1000, 1.0, p=8e5))["Fx"] == pytest.approx(800)


def test_a_real_file_with_no_pressure_range_beside_a_car_tyre(outside_data, example):
    slick = fitter.read_set(outside_data / "tir" / "teasit_obfuscated_61.tir")
    assert "no-pressure-range" in [found.code for found in slick.findings]
    found = fitter.compare([example("mf61"), slick], pressure="240 kPa", speed="50 km/h").sets[1]
    figures = [*found.characteristics.values(), *found.stops.values()]
    assert all(figure.value > 0 and figure.extrapolated for figure in figures)


@pytest.fixture(scope="module")
def three_pressures():
    """The grip falls by a fifth from each to the next, and the highest is measured most."""
    pressure = np.repeat([160e3, 200e3, 240e3, 240e3], 200)
    slip = np.tile(np.linspace(-0.5, 0.5, 200), 4)
    friction = (2 - pressure / 200e3) * np.sin(1.6 * np.arctan(12 * slip))
    noise = np.random.default_rng(0).normal(0, 20, slip.size)
    return {"kappa": slip, "Fz": 4000 + 0 * slip, "p": pressure, "Fx": 4000 * friction + noise}


@pytest.mark.parametrize("model", ["constant", "mf52", "mf61", "flexible"])
def test_a_set_is_scored_at_its_own_pressure(three_pressures, model, tmp_path):
    project = fitter.Project(tmp_path / "sets.db")
    project.fit(three_pressures, model, pressure="160 kPa", name="soft")
    project.export("soft", "tir", tmp_path / "soft.tir")
    for fit in project.get("soft"), project.scale("soft", factor=1), tmp_path / "soft.tir":
        score = fitter.score(fit, three_pressures)
        assert (score.verdict, score.rows_used) == ("good", 200) and score.rmse < 25


def test_a_stored_set_that_lacks_its_pressure_takes_that_of_its_data(three_pressures, tmp_path):
    fit = fitter.fit(three_pressures, pressure="160 kPa")
    lacking = replace(fit, tyre=replace(fit.tyre, properties={}))
    assert fitter.score(lacking, three_pressures).rmse == pytest.approx(fit.rmse)
    project = fitter.Project(tmp_path / "sets.db")
    project.add(lacking, "old")
    for each in "old", project.scale("old", factor=1), project.convert("old", "mf61"):
        assert project.score(each, three_pressures).rmse == pytest.approx(fit.rmse, rel=1e-3)


def test_a_set_from_one_pressure_is_marked_at_another(three_pressures):
    fit = fitter.fit(three_pressures, pressure="160 kPa", name="soft")
    there, elsewhere = (fitter.compare([RESPONSIVE, fit], pressure=p) for p in (160e3, 240e3))
    assert not there.sets[1].characteristics["peak_friction"].extrapolated
    assert elsewhere.sets[1].characteristics["peak_friction"].extrapolated
    (note,) = elsewhere.notes
    assert "160 kPa" in note


def test_a_conversion_with_no_loss_scores_alike(samples):
    fit = fitter.fit(samples / "rig_cornering.mat", "load-dependent")
    score = fitter.score(fitter.convert(fit, "mf61"), samples / "rig_cornering.mat")
    assert score.rows_used == fitter.score(fit, samples / "rig_cornering.mat").rows_used


def test_a_whole_tyre_from_upright_rows_is_scored_on_those(samples):
    fit = fitter.fit(samples / "rig_cornering.mat", "mf61", where="abs(camber) < 0.5 deg")
    score = fitter.score(fit, samples / "rig_cornering.mat")
    assert score.rows_used == pytest.approx(fit.rows_used, rel=0.1)
    assert score.rows_used < 0.6 * score.rows_read


def test_the_real_rig_at_69_kpa_scores_as_it_was_fitted(outside_data, cli):
    file = outside_data / "measured" / "ttc_obscured_cornering.mat"
    fitted = cli("fit", file, "--pressure", "69kPa", "--name", "soft").stdout
    scored = cli("score", "soft", file).stdout
    assert re.search(r"RMSE [\d.]+ N", fitted)[0] in scored and "Verdict: caution" in scored
