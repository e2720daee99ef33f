"""Validation must pass a set that fits its data, and fail one that does not."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fitter import (
    DataError,
    Fit,
    Project,
    Tyre,
    fit,
    handling,
    preset,
    read_set,
    simulate,
    validate,
)
from fitter.results import migration
from fitter.results.figures import Uncertainty
from fitter.results.validation import Validation
from tests.coded import named

TRUTH = Tyre("constant", {"B": 11, "C": 1.6, "D": 0.9, "E": 0.4})


def measured(reach=1.0, loads=(1500, 4000, 6500), scale=1.0):
    sweep = reach * np.linspace(-1, 1, 301) * abs(np.linspace(-1, 1, 301))
    slip, load = np.tile(sweep, 2 * len(loads)), scale * np.repeat(loads * 2, len(sweep))
    noise = np.random.default_rng(1).normal(0, 0.01, len(slip))
    return {"kappa": slip, "Fz": load, "Fx": TRUTH.fx(slip, load) + noise * load}


@pytest.fixture(scope="module")
def good():
    return fit(measured(), "constant")


def test_a_good_fit_drives_like_its_table_and_close_to_the_truth(good):
    result, truth = validate(good), validate(TRUTH)
    assert result.verdict == named(result)["against-data"].level == "good"
    assert named(result)["interval"].level == "good" and "no-intervals" in named(truth)
    for trial, true in zip(result.trials, truth.trials, strict=True):
        assert abs(trial.difference) < 0.01
        assert trial.low < trial.value < trial.high
        assert trial.value == pytest.approx(true.value, rel=0.005)
    assert Validation.from_dict(json.loads(json.dumps(result.to_dict()))) == result


def test_a_set_that_misses_its_data_is_poor_in_every_run(good):
    wrong = replace(good.tyre, coefficients={**good.coefficients, "D": 1.05})
    result = validate(replace(good, tyre=wrong))
    assert result.verdict == named(result)["against-data"].level == "poor"
    assert all(trial.difference < -0.05 for trial in result.trials)


def test_runs_beyond_the_data_are_not_compared_and_earn_caution():
    result = validate(fit(measured(reach=0.12, loads=(4000,)), "constant"))
    launch, with_abs, locked = result.trials
    assert launch.table_value and with_abs.table_value and locked.table_value is None
    assert with_abs.outside_slips_share < 0.1 and locked.outside_slips_share > 0.9
    assert result.verdict != "good"
    assert named(result)["outside-loads"].level == named(result)["outside-slips"].level == "caution"


def test_sweeps_that_pass_the_peak_but_stop_short_of_lock_are_not_poor():
    result = validate(fit(measured(reach=0.25), "constant"))
    locked = result.trials[2]
    assert locked.high > 1.2 * locked.value and locked.outside_slips_share > 0.9
    assert result.verdict == "caution"


def test_the_vehicle_is_scaled_to_a_small_tyre(good):
    small = validate(fit(measured(scale=0.02), "constant"))
    assert "33 kg" in small.vehicle
    values = [trial.value for trial in validate(good).trials]
    assert [trial.value for trial in small.trials] == pytest.approx(values, rel=1e-3)


@pytest.mark.parametrize(
    ("loads", "name"), [((500, 2700), "sedan"), ((900, 2500), "a generic low")]
)
def test_the_default_vehicle_keeps_to_the_measured_loads(loads, name):
    grippy = Tyre("constant", {"B": 11, "C": 1.6, "D": 1.2, "E": 0.4}, ranges={"Fz": loads})
    result = validate(grippy)
    assert result.vehicle.startswith(name) and handling(grippy)[0].vehicle == result.vehicle
    assert all(trial.load_excess < 0.03 for trial in result.trials)


def test_intervals_match_stops_on_tyres_at_the_ends_of_the_doubt():
    doubt = Uncertainty(("D",), ((0.02**2,),), 2.0)
    locked = validate(Fit(tyre=TRUTH, uncertainty=doubt), "sedan").trials[2]
    ends = (replace(TRUTH, coefficients={**TRUTH.coefficients, "D": d}) for d in (0.94, 0.86))
    distances = [simulate(tyre, brakes="locked").distance for tyre in ends]
    assert [locked.low, locked.high] == pytest.approx(distances, rel=0.003)
    vague = Uncertainty(("D",), ((25.0,),), 2.0)
    assert validate(Fit(tyre=TRUTH, uncertainty=vague)).verdict == "poor"


def test_doubt_in_lateral_terms_does_not_widen_a_stop(reference):
    whole = read_set(reference / "mf61.tir")
    alone, both = (
        validate(replace(whole, uncertainty=Uncertainty(names, covariance, 2.0))).trials[1]
        for names, covariance in [(("PDX1",), ((1e-4,),)), (("PDY1", "PDX1"), ((1, 0), (0, 1e-4)))]
    )
    assert alone == both and alone.high > 1.005 * alone.value


def test_a_measured_run_tells_the_right_road_from_the_wrong_one():
    log = simulate(preset("wet"), speed=20).to_frame()[["time", "speed"]][::50]
    right, wrong = (validate(preset(name), "sedan", measured=log) for name in ("wet", "snow"))
    assert (right.verdict, wrong.verdict) == ("good", "poor")
    assert right.measured.simulated_distance == pytest.approx(right.measured.distance, rel=1e-3)
    with pytest.raises(DataError, match="needs the vehicle"):
        validate(preset("wet"), measured=log)


def test_a_measured_run_is_driven_by_its_own_pedals():
    trip = {"throttle": [[0, 0], [1, 0.7], [3, 0]], "brake": [[3, 0], [4, 0.3]], "duration": 5}
    log = simulate(TRUTH, run=trip).to_frame()[::20]
    assert validate(TRUTH, "sedan", measured=log).measured.speed_rmse < 0.02


def test_a_validation_is_stored_and_shown(cli, samples):
    cli("fit", samples / "rig_sweeps.csv", "--name", "summer")
    record = json.loads(cli("validate", "summer", "--json").stdout)
    assert json.loads(cli("show", "summer", "--json").stdout)["validation"] == record
    assert "ABS stop" in cli("show", "summer").stdout


def test_a_real_racing_tyre_stops_like_its_table(outside_data):
    file = outside_data / "measured" / "ttc_obscured_drivebrake.mat"
    result = validate(fit(file, where="p > 76 kPa and p < 90 kPa"))
    assert result.runs["ABS stop"].locked_share == 0
    assert abs(result.trials[1].difference) < 0.05
    assert result.trials[2].table_value is None


def gentle_or_hard_stop(pedal):
    stop = {"speed": 27.8, "brake": pedal, "duration": 3}
    return simulate(preset("wet"), run=stop).to_frame()[["time", "speed", "brake"]][::20]


def test_a_gentle_stop_cannot_make_a_wrong_peak_good():
    glue = Tyre("constant", {"D": 2.5})
    gentle = validate(glue, "sedan", measured=gentle_or_hard_stop(0.25))
    assert gentle.verdict == "caution" and gentle.measured.speed_rmse < 0.1
    assert "peak-not-tested" in [finding.code for finding in gentle.findings]
    assert not any(exposure.tested for exposure in gentle.exposures)
    assert validate(glue, "sedan", measured=gentle_or_hard_stop(1)).verdict != "good"


def test_the_error_that_a_run_would_expose_is_exposed_and_a_smaller_one_is_not():
    log = simulate(preset("wet"), speed=20).to_frame()[["time", "speed"]][::50]
    right = validate(preset("wet"), "sedan", measured=log)
    peak, stiffness = right.exposures
    assert peak.tested and not stiffness.tested and "show an error: slip stiffness" in right.scope

    def agrees(error):
        wrong = validate(preset("wet").scaled(1 + error, 1), "sedan", measured=log)
        return all(x.level == "good" for x in wrong.findings if x.code == "against-run")

    assert not agrees(peak.by_run) and agrees(peak.by_run / 2)


def test_a_measured_turn_tests_the_lateral_half_as_far_as_it_went():
    front, rear = (Tyre("constant", {"B": b, "C": 1.4, "E": 0}, lateral=True) for b in (9, 14))
    car = {"based_on": "sedan", "wheels": {"rear": {"tyre": "rear"}}}

    def judged(tyre, steer):
        run = simulate(front, car, "step-steer", steer=steer, resolve=lambda _: rear)
        log = run.to_frame()[["time", "speed", "steer", "yaw_rate", "lateral_acceleration"]][::10]
        log["lateral_acceleration"] += np.random.default_rng(0).normal(0, 0.5, len(log))
        return validate(tyre, car, measured=log, resolve=lambda _: rear)

    gentle, hard = judged(front.scaled(2), 0.02), judged(front, 0.15)
    assert gentle.verdict == "caution" and [x.tested for x in gentle.exposures] == [False, True]
    assert hard.verdict == "good" and hard.exposures[0].tested
    assert judged(front.scaled(1.5), 0.15).verdict == "poor"


def test_a_straight_run_does_not_make_a_lateral_half_good(reference):
    whole = read_set(reference / "mf61.tir").tyre
    whole = replace(whole, ranges={})
    log = simulate(whole, speed=20).to_frame()[::50]
    result = validate(whole, "sedan", measured=log)
    assert [(x.code, x.output) for x in result.findings if x.level == "caution"] == [
        ("nothing-compared", "Fy")
    ]


@pytest.mark.parametrize(("friction", "stiffness", "trial"), [(1.1, 1, 1), (1, 1.25, 0)])
def test_a_set_with_fy_corners_against_its_data(friction, stiffness, trial):
    data = measured(reach=0.4)
    right = fit({"alpha": -data["kappa"], "Fz": data["Fz"], "Fy": data["Fx"]}, "constant")
    result = validate(right)
    assert result.verdict == "good" and "against the tyre data" in result.scope
    assert max(abs(one.difference) for one in result.trials) < 0.02
    wrong = replace(right.tyre.scaled(friction, stiffness), ranges=right.tyre.ranges)
    result = validate(replace(right, tyre=wrong))
    assert result.verdict == "poor" and abs(result.trials[trial].difference) > 0.05


def test_a_turn_is_compared_within_slip_angles_that_end_before_the_peak():
    data = measured(reach=0.1)
    short = fit({"alpha": -data["kappa"], "Fz": data["Fz"], "Fy": data["Fx"]}, "constant")
    limit = validate(short).trials[1]
    assert limit.outside_slips_share == 0 and abs(limit.difference) < 0.02


def test_a_set_fetched_without_its_data_is_refused(good, tmp_path):
    with Project(tmp_path / "sets.db") as project:
        stored = project.add(good)
        with pytest.raises(DataError, match="without its data"):
            validate(project.get(stored.id))
        assert project.validate(stored.id).verdict == "good"


def test_a_set_without_its_data_says_so_beside_a_measured_run(good):
    log = simulate(good, speed=20).to_frame()[["time", "speed"]][::50]
    assert "data-missing" in named(validate(replace(good, measurements=()), "sedan", measured=log))
    assert "data-missing" not in named(validate(good, "sedan", measured=log))


def test_a_poor_fit_stays_poor_in_a_vehicle():
    poor = Fit(tyre=TRUTH, verdict="poor")
    assert named(validate(poor))["poor-fit"].level == "poor"
    assert named(handling(poor)[0])["poor-fit"].level == "warning"


def test_a_validation_of_the_first_release_opens_whole():
    trial = {"name": "launch", "quantity": "time", "unit": "s", "value": 3.0}
    run = dict.fromkeys(("speed_rmse", "top_speed", "simulated_top_speed", "distance"), 1.5)
    record = {"name": "a", "vehicle": "b", "verdict": "caution", "trials": [trial]}
    record |= {"reasons": ["Worst.", "Best."], "notes": ["Noted."]}
    record["measured"] = run | {"name": "c", "simulated_distance": 2}
    opened = Validation.from_dict(migration.validation(record))
    assert (opened.verdict, opened.reasons) == ("caution", ("Worst.", "Best."))
    assert all(text in str(opened) for text in ("Noted.", "RMS speed error", "launch"))
