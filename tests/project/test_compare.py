import json

import pytest

import fitter
from fitter import DataError, Tyre


def test_sets_are_compared_at_one_load():
    light = Tyre("load-dependent", {"Fz_nom": 2000, "pDx1": 1.2, "pDx2": -0.1})
    heavy = Tyre("load-dependent", {"Fz_nom": 8000, "pDx1": 1.0, "pDx2": -0.2}, {"Fz": (6e3, 9e3)})
    comparison = fitter.compare([light, heavy], load="4 kN")
    # pDx1 + pDx2·(Fz/Fz_nom − 1), with the second held at 6 kN.
    assert list(comparison.to_frame()["peak_friction"]) == pytest.approx([1.1, 1.05])
    assert [s.load_measured for s in comparison.sets] == [None, False]
    assert "6000 N" in comparison.notes[0]


def test_the_largest_difference_is_in_grip_and_over_shared_slips():
    braking = Tyre("constant", {"D": 0.8}, {"kappa": (-1, 0)})
    driving = Tyre("constant", {"D": 0.8}, {"kappa": (0.01, 1)})
    _, less = fitter.compare([Tyre("constant", {"D": 1}), braking]).sets
    assert (less.largest_difference, less.at_slip) == pytest.approx((-0.2, -0.18), abs=1e-3)
    assert fitter.compare([driving, braking]).sets[1].largest_difference is None


def test_intervals_next_to_the_nominal_load_match_the_fits_own(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv")
    beside = fitter.compare([fit, fit], fit.tyre.nominal_load + 0.01).sets[0].characteristics
    for name in ("peak_friction", "slip_stiffness", "locked_friction"):
        ours, own = beside[name], fit.characteristics[name]
        assert ours.high - ours.low == pytest.approx(own.high - own.low, rel=0.02)
        assert ours.extrapolated == own.extrapolated


def test_a_whole_tyre_brings_its_lateral_figures(cli, reference):
    tyre = fitter.read_set(reference / "mf52.tir").tyre
    whole, preset = json.loads(cli("compare", reference / "mf52.tir", "dry", "--json").stdout)[
        "sets"
    ]
    friction = tyre.coefficients["PDY1"] + abs(tyre.coefficients["PVY1"])
    assert whole["characteristics"]["lateral_friction"]["value"] == pytest.approx(
        friction, rel=0.01
    )
    assert "lateral_friction" not in preset["characteristics"]


def test_the_command_prints_a_table_and_writes_a_plot(cli, tmp_path):
    lines = cli("compare", "dry", "wet", "--load", "3kN", "--plot", "roads.png").stdout.splitlines()
    assert lines[0].split() == ["At", "3000", "N", "dry", "wet"]
    assert ["D", "1", "0.82"] in [line.split() for line in lines]
    assert (tmp_path / "roads.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in cli("compare", "dry", "wet", "--plot", "roads.png", status=1).stderr
    cli("compare", "dry", status=2)


@pytest.mark.parametrize("load", [0, -1, "nan", "3 m", 1e300])
def test_an_impossible_load_is_refused(load):
    with pytest.raises(DataError):
        fitter.compare([Tyre("constant")] * 2, load)


def test_locked_stops_follow_the_closed_form():
    bare = {"based_on": "sedan", "body": {"drag_area": 0}}
    comparison = fitter.compare([fitter.preset("dry"), fitter.preset("snow")], vehicle=bare)
    closed = [(100 / 3.6) ** 2 / (2 * 9.81 * locked) for locked in (0.9145, 0.2855)]
    frame = comparison.to_frame()
    assert list(frame["locked_distance"]) == pytest.approx(closed, rel=0.06)
    assert all(frame["abs_distance"] < frame["locked_distance"])


def test_tagged_sets_are_stopped_on_one_vehicle(cli, samples):
    for name in ("summer", "studless"):
        cli("fit", samples / "winter" / f"{name}.csv", "--tag", "winter")
    printed = cli("compare", "studless", "--tag", "winter", "--speed", "50 km/h", "--json").stdout
    sets = json.loads(printed)["sets"]
    assert [each["name"] for each in sets] == ["studless", "summer"]
    for each, peak in zip(sets, (0.4, 0.19), strict=True):
        stop = each["stops"]["abs_distance"]
        assert stop["low"] < stop["value"] < stop["high"]
        assert stop["value"] == pytest.approx((50 / 3.6) ** 2 / (2 * 9.81 * peak), rel=0.04)
    assert "autumn" in cli("compare", "--tag", "autumn", status=1).stderr


def test_a_repaired_file_replaces_its_earlier_fit_in_a_comparison(cli, samples, tmp_path):
    (folder := tmp_path / "tests").mkdir()
    (folder / "README.txt").write_text("Tested on a frozen lake.")
    for name in ("a.csv", "b.csv"):
        (folder / name).write_bytes((samples / "winter" / "summer.csv").read_bytes())
    cli("batch", folder)
    (folder / "b.csv").write_bytes((samples / "winter" / "studless.csv").read_bytes())
    cli("tag", "b", "winter")
    cli("batch", folder, "--tag", "winter")
    sets = json.loads(cli("compare", "--tag", "winter", "--json").stdout)["sets"]
    assert {s["name"]: round(s["coefficients"]["D"], 1) for s in sets} == {"a": 0.2, "b": 0.4}
