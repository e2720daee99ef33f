"""What a real tyre could explain stays, and is named with the option that settles it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitter
from fitter import Point
from fitter.api.fitting import used_data
from tests.coded import named, texts

CASES = Path(__file__).parent / "cases"
DRY = fitter.preset("dry")


def test_camber_thrust_in_a_file_for_each_lean_is_the_tyres():
    files = sorted(CASES.glob("lean_*.csv"))
    apart = fitter.fit(files, "mf61")
    together = fitter.fit(pd.concat(map(pd.read_csv, files)), "mf61")
    at = Point(1500, gamma=np.radians([30, 45]))
    assert apart.tyre.forces(at)["Fy"] == pytest.approx([-675, -959], abs=4)
    assert apart.tyre.forces(at)["Fy"] == pytest.approx(together.tyre.forces(at)["Fy"], abs=0.1)
    assert apart.verdict == fitter.score(together, files).verdict == "good"


@pytest.mark.parametrize("rows", [30, 88, 89, 104, 301])
def test_a_soils_resistance_stays_with_any_number_of_rows(rows):
    data = pd.read_csv(CASES / "firm_soil.csv")
    fit = fitter.fit(data.iloc[np.linspace(0, len(data) - 1, rows).round().astype(int)])
    assert fit.tyre.fx(0, 5000) == pytest.approx(-500, abs=15)
    assert "slip_offset" in named(fit)["shifted-origin"].remedy


@pytest.mark.parametrize("side", [1, -1])
def test_a_resistance_is_found_though_no_row_is_at_zero_slip(side):
    slip, load = np.tile(np.linspace(0.03, 0.6, 40), 3), np.repeat([6e3, 8e3, 10e3], 40)
    friction = 0.7 * (load / 8e3) ** -0.3 * np.tanh(8 * slip) - 0.12
    fit = fitter.fit({"slip": side * slip, "Fz": load, "Fx": side * friction * load})
    assert fit.tyre.friction(0.0, 8e3) == pytest.approx(-0.12 * side, abs=0.015)


@pytest.mark.parametrize("first", [0.02, 0.05, -0.05])
def test_a_rise_that_lies_before_the_first_row_is_no_offset(first):
    slip = np.linspace(first, 12 * first, 40)
    data = {"slip": slip, "mu": -np.sign(slip) * np.expm1(-22 * np.abs(slip))}
    fit = fitter.fit(data)
    assert fit.tyre.friction(0.0) == 0
    assert "Sv" not in fitter.fit(data, "constant", bounds="Sv=-0.2:0.2").held


@pytest.mark.parametrize("first", [0.05, 0.1])
def test_a_slow_gain_by_ploughing_is_no_offset(first):
    slip = np.linspace(first, 0.5, 9)
    fit = fitter.fit({"slip": slip, "mu": 0.3 * np.tanh(40 * slip) + 0.25 * slip})
    assert fit.tyre.friction(0.0) == 0


def test_a_force_too_high_for_any_rise_from_zero_slip_is_an_offset():
    angle = np.linspace(1, 14, 100)
    force = -4000 * np.tanh(16 * np.radians(angle + 2))
    fit = fitter.fit({"SA [deg]": angle, "Fz": np.full(100, 4000.0), "Fy": force})
    assert fit.tyre.fy(0, 4000) == pytest.approx(-4000 * np.tanh(16 * np.radians(2)), rel=0.1)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("ply_steer", [-1.5, 1.5])
def test_the_stiffness_of_a_shifted_curve_is_in_its_interval_from_one_side(side, ply_steer):
    angle, load = side * np.tile(np.linspace(0, 14, 120), 3), np.repeat([3e3, 4e3, 5e3], 120)
    used = np.clip(np.radians(angle + ply_steer) * 20 / 3, -1, 1)  # A brush of stiffness 20.
    force = -load * np.sign(used) * (1 - (1 - np.abs(used)) ** 3)
    force += np.random.default_rng(0).normal(0, 20, len(force))
    fit = fitter.fit({"SA [deg]": angle, "Fz": load, "Fy": force})
    stiffness = fit.characteristics["cornering_stiffness"]
    assert 4 < stiffness.low < 20 < stiffness.high < 32


def test_ply_steer_stays_unless_the_user_calls_it_an_offset():
    angle, load = np.tile(np.linspace(-12, 12, 200), 2), np.repeat([3000.0, 5000.0], 200)
    force = -DRY.fx(np.radians(angle - 1.3), load) + np.random.default_rng(0).normal(0, 20, 400)
    data = {"SA [deg]": angle, "Fz": load, "Fy": force}
    kept, removed = fitter.fit(data), fitter.fit(data, slip_offset="1.3deg")
    assert kept.tyre.fy(0, 4000) == pytest.approx(DRY.fx(np.radians(1.3), 4000), rel=0.01)
    assert "slip_offset='1.3" in named(kept)["shifted-origin"].spelled().remedy
    assert abs(removed.tyre.fy(0, 4000)) < 10 and "shifted-origin" not in named(removed)
    assert "1.3°" in texts(removed, "slip-offset")
    assert used_data(removed)[0]["alpha"].max() == pytest.approx(np.radians(10.7))
    assert fitter.fit(removed.measurements, **removed.options).tyre == removed.tyre


@pytest.mark.parametrize("offset", ["0.02", "2%"])
def test_a_slip_offset_is_taken_out_on_the_command_line(cli, offset):
    done = cli("fit", CASES / "slip_offset.csv", "--slip-offset", offset, "--name", "zeroed")
    assert "--slip-offset" not in done.stderr
    with fitter.Project("fitter.db") as project:
        fit = project.get("zeroed")
    assert abs(fit.tyre.fx(0, 4000)) < 40
    assert fit.characteristics["peak_friction"].value == pytest.approx(0.857, abs=0.004)


@pytest.mark.parametrize(
    ("offset", "message"), [(1.3, "1.3deg"), ("40deg", "must be from"), ("1deg", "has none")]
)
def test_an_impossible_offset_is_refused(offset, message):
    with pytest.raises(fitter.DataError, match=message):
        fitter.fit(CASES / "slip_offset.csv", slip_offset=offset)


def test_an_exact_plateau_at_uneven_slips_is_the_tyres():
    fit = fitter.fit(CASES / "plateau.csv")
    assert fit.verdict == "good" and "clipped" not in named(fit)
    assert "142" in named(fit)["plateau"].text
    assert fitter.fit(CASES / "plateau.csv", where="abs(Fx) < 4000").rows_used == 200 - 142


def test_a_plateau_without_noise_in_noisy_data_is_clipping():
    slip = np.linspace(-0.5, 0.5, 400)
    force = np.clip(DRY.fx(slip, 4000) + np.random.default_rng(0).normal(0, 30, 400), -3500, 3500)
    assert "clipped" in named(fitter.fit({"slip": slip, "Fx": force}, load=4000))


def test_rows_sorted_by_force_are_no_recording():
    fit = fitter.fit(CASES / "sorted_by_force.csv")
    assert fit.verdict == "good" and named(fit).keys().isdisjoint({"lag", "slip-noise"})
    assert fit.tyre.fx(0, 4000) == pytest.approx(5, abs=5)


def test_unequal_sides_stay_and_are_named():
    slip = np.linspace(-0.4, 0.4, 300)
    force = DRY.fx(slip, 4000) * np.where(slip < 0, 0.85, 1.0)
    fit = fitter.fit({"slip": slip, "Fx": force}, "flexible", load=4000)
    assert fit.tyre.fx(slip, 4000) == pytest.approx(force, abs=20)
    assert "symmetric" in named(fit)["unequal-sides"].remedy and "grip-differs" not in named(fit)


def test_five_points_leave_the_rise_open():
    fit = fitter.fit(CASES / "five_points.csv")
    peak, stiffness = (fit.characteristics[name] for name in ("peak_friction", "slip_stiffness"))
    assert peak.low < 1.10 < peak.high and stiffness.low < 19.8 < stiffness.high
    assert stiffness.value == pytest.approx(19.8, rel=0.3)
    assert fit.verdict != "good" and 0 < fit.accuracy["Fx"].slip < 0.125
    assert "−0.0" in texts(fit, "measure-next")


def test_four_points_are_enough_to_fit():
    slip = np.array([0.0, 0.05, 0.15, 0.5])
    fit = fitter.fit({"slip": slip, "Fx": fitter.preset("wet").fx(slip, 4000)}, load=4000)
    between = np.linspace(0, 0.5, 200)
    error = fit.tyre.friction(between) - fitter.preset("wet").friction(between)
    assert np.abs(error).max() / 0.82 < fit.accuracy["Fx"].value < 0.3


def test_the_top_step_of_a_staircase_is_no_glitch():
    steps = np.linspace(0, 1, 16) ** 2
    slip = np.tile(np.repeat(np.r_[steps, steps[-2:0:-1]], 10), 3)
    force = DRY.fx(slip, 4000) + np.random.default_rng(0).normal(0, 10, len(slip))
    fit = fitter.fit({"slip": slip, "Fz": np.full(len(slip), 4000.0), "Fx": force})
    assert fit.rows_used == len(slip)


@pytest.mark.parametrize("reach", [0.17, 0.3])
def test_a_plateau_that_the_lightest_load_reaches_last_is_no_clipping(reach):
    slip, load = np.tile(np.linspace(-reach, reach, 121), 3), np.repeat([2000.0, 4000, 6000], 121)
    sliding = np.minimum(np.abs(slip) * 20 * np.sqrt(load / 4000) / 3, 1)
    force = load * np.sign(slip) * (1 - (1 - sliding) ** 3)
    found = named(fitter.fit({"slip": slip, "Fz": load, "Fx": force}))
    assert "plateau" in found and "clipped" not in found


@pytest.mark.parametrize("digits", [3, 4, 9])
def test_the_rounding_of_the_slip_is_no_noise(digits):
    slip = np.linspace(-0.3, 0.3, 140)
    force = 4000 * np.sign(slip) * (1 - (1 - np.minimum(np.abs(slip) * 20 / 3, 1)) ** 3)
    found = named(fitter.fit({"slip": slip.round(digits), "Fx": force}, load=4000))
    assert "plateau" in found and "clipped" not in found


def test_equal_spikes_are_outliers_and_no_clipping():
    slip = np.linspace(-0.4, 0.4, 600)
    force = DRY.fx(slip, 4000) + np.random.default_rng(0).normal(0, 30, 600)
    force[50::100] = 9999.0
    fit = fitter.fit({"slip": slip, "Fx": force}, load=4000)
    assert "clipped" not in named(fit)
    assert fit.tyre.fx(slip, 4000) == pytest.approx(DRY.fx(slip, 4000), abs=25)


def test_a_point_at_full_spin_leaves_no_hole_before_it(samples):
    fit = fitter.fit(samples / "fem_driving.csv")
    assert fit.tyre.ranges["kappa"][1] > 1000
    assert fit.verdict == "good" and fit.accuracy["Fx"].value < 0.03
