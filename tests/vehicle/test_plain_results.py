"""A result must not look better, or other, than it is: defaults, stand-ins and assumed parts."""

from dataclasses import replace

import numpy as np
import pytest

import fitter
from fitter.report.identified import identification_sheets
from fitter.report.laps import lap_sheet
from fitter.report.runs import run_sheet
from fitter.units import SPIN_SLIP
from sample_data import make_log
from tests.coded import named, texts

CURVE = {"B": 11, "C": 1.6, "D": 1.2, "E": 0.4}


@pytest.fixture(scope="module")
def found(samples):
    return fitter.identify(samples / "track_log.csv", samples / "track_car.toml")


@pytest.mark.parametrize("loads", [(500, 2700), (900, 2500)])
def test_no_default_vehicle_stops_harder_than_its_tyre_grips(loads):
    stop = fitter.validate(fitter.Tyre("constant", CURVE, ranges={"Fz": loads})).trials[1]
    assert stop.value == pytest.approx((100 / 3.6) ** 2 / (2 * 9.81 * CURVE["D"]), rel=0.05)


def test_a_sweep_names_the_setup_of_the_other_results(reference):
    tyre = fitter.read_set(reference / "mf61.tir").tyre
    car = {"based_on": "sedan", "wheels": {"pressure": "230 kPa"}}
    study = fitter.handling(tyre, car, pressure=["200 kPa", "220 kPa"])
    assert study[0].baseline == "230 kPa, 0.0° camber" and "230 kPa" in str(study)


def test_an_engine_that_was_not_given_is_not_timed():
    bare = {"body": {"mass": 1500, "wheelbase": 2.7, "front_share": 0.58}}
    assert "75 m" not in str(fitter.handling("dry", bare))
    assert "75 m" in str(fitter.handling("dry", "sedan"))


def test_a_sweep_of_laps_draws_the_loss_that_its_band_is_of():
    study = fitter.lap("dry", vehicle="formula-student", vary={"body.mass": [260, 300]})
    (curve,) = lap_sheet(study).panels[-1].curves
    assert curve.y == pytest.approx([0, study[1].lap_time.value - study[0].lap_time.value])


def test_a_replay_gives_its_error_against_the_log(found):
    def yaw_error(**changes):
        run = fitter.simulate(
            found.front, replay=True, duration=8, resolve=found.resolve, **changes
        )
        assert "Throttle and brake" not in [x.title for x in run_sheet(run, "kappa").panels]
        return float(texts(run, "against-log").split("yaw rate ")[1].split()[0])

    assert yaw_error() < 0.3 < yaw_error(friction=0.5)


def test_a_fitted_track_claims_no_interval_and_its_wheel_lift_is_told(found):
    assert found.quantities["body.track"].low is None
    assert texts(found, "wheel-lift")


def test_the_band_beyond_the_log_is_as_wide_as_the_peak_is_vague(found):
    (curve,) = identification_sheets(found)["axles"].panels[1].curves
    top = np.argmax(curve.y)
    assert curve.band[top] > 0.15 > 2 * curve.band[~curve.extrapolated].max()
    assert abs(curve.y[top] - make_log.REAR.coefficients["PDY1"]) < curve.band[top]


def test_an_export_knows_the_identified_radius_and_hides_its_stand_ins(found):
    export = fitter.export_set(found.front, "tir")
    assert "UNLOADED_RADIUS" not in texts(export, "default-dimensions")
    assert "load 0 to" in export.errors_in_brief[0]
    assert "keep load below" in texts(export, "receiver-range")
    spinning = fitter.Tyre("constant", CURVE, ranges={"kappa": (-1, SPIN_SLIP)})
    assert b"-1 to full spin" in fitter.export_set(spinning, "python").content


def test_a_mirrored_camber_limit_is_marked(reference):
    tyre = fitter.read_set(reference / "mf61.tir").tyre
    export = fitter.export_set(replace(tyre, ranges={**tyre.ranges, "gamma": (-0.03, 0.07)}), "tir")
    (line,) = (x for x in export.content.decode().splitlines() if x.startswith("CAMMIN"))
    assert "-0.07" in line and "not measured" in line and texts(export, "camber-mirrored")


def test_with_its_true_track_the_car_lifts_no_wheel(samples):
    body = {"mass": 280, "wheelbase": 1.55, "front_share": 0.47, "track": 1.2}
    found = fitter.identify(samples / "track_log.csv", {"body": body})
    assert "wheel-lift" not in named(found) and "roll" in texts(found, "load-transfer")
