"""What was measured stays known through scaling, exporting and importing."""

from dataclasses import replace

import numpy as np
import pytest

import fitter


@pytest.fixture(scope="module")
def fit(samples):
    return fitter.fit(samples / "rig_sweeps.csv", size="205/55 R16 91V")


def marks(fit):
    return [name for name, figure in fit.characteristics.items() if figure.extrapolated]


def test_a_tir_file_keeps_the_measured_slips_beside_its_wide_limits(fit, tmp_path):
    content = fitter.export_set(fit, "tir", tmp_path / "a.tir").content
    back = fitter.read_set(tmp_path / "a.tir")
    assert b"= -1.5" in content
    assert back.tyre.ranges["kappa"] == pytest.approx((-0.35, 0.35))
    assert marks(back) == ["locked_friction"]
    assert fitter.simulate(back, brakes="locked").outside_slips_share > 0.9


def test_new_terms_in_a_base_file_do_not_inherit_its_measured_slips(fit, tmp_path):
    base = fitter.export_set(fit, "tir").content
    fitter.export_set(fitter.preset("wet"), "tir", tmp_path / "b.tir", base=base)
    assert fitter.read_set(tmp_path / "b.tir").tyre.ranges["kappa"] == (-1.5, 1.5)


def test_a_scaled_peak_is_as_extrapolated_as_its_parent(samples):
    short = fitter.fit(samples / "rig_sweeps.csv", where="abs(slip) < 0.08")
    assert marks(short) == ["peak_friction", "peak_slip", "locked_friction"]
    assert marks(fitter.scale(short, 0.4)) == marks(short)


def test_scaling_to_a_stop_warns_of_a_vehicle_that_is_too_heavy():
    kart = fitter.Tyre("constant", ranges={"Fz": (300, 900)}, nominal_load=600)
    scaled = fitter.scale(kart, stopping_distance=50, speed="100 km/h")
    assert "outside the measured loads" in scaled.warnings[0]


def test_the_size_gives_the_dimensions(fit, tmp_path):
    fitter.export_set(fit, "tir", tmp_path / "a.tir")
    known = fitter.read_set(tmp_path / "a.tir").tyre.properties
    assert (known["WIDTH"], known["UNLOADED_RADIUS"]) == pytest.approx((0.205, 0.31595))


def test_a_base_file_says_or_takes_the_pressure(reference, tmp_path):
    base = reference / "mf61.tir"
    tyre = fitter.read_set(base).tyre
    soft = replace(tyre, coefficients={**tyre.coefficients, "INFLPRES": 190e3})
    assert "190 kPa" in " ".join(fitter.export_set(soft, "tir", base=base).notes)
    fitter.export_set(tyre, "tir", tmp_path / "a.tir", base=base, pressure="1.9 bar")
    assert fitter.read_set(tmp_path / "a.tir").tyre.fx(0.02, 4000) == pytest.approx(
        soft.fx(0.02, 4000)
    )


def test_a_conversion_states_its_largest_difference_in_newtons(fit):
    constant = fitter.convert(fit, "constant")
    slips, loads = np.linspace(-1, 1, 2001)[:, None], np.linspace(*fit.tyre.ranges["Fz"], 9)
    largest = np.abs(constant.tyre.fx(slips, loads) - fit.tyre.fx(slips, loads)).max()
    assert float(constant.notes[0].split()[-2]) == pytest.approx(largest, rel=0.02)
