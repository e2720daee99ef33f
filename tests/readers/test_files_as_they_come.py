"""Rig files with names, groups and quoting of their own, and with things that are not needed.

All are synthetic.
"""

import csv
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.io import savemat

import fitter
from fitter import DataError
from fitter.api.reading import read_survey
from fitter.readers.formats import delimited

CASES = Path(__file__).parent / "cases"
ANGLES = np.linspace(-12, 12, 25)
SIDE = -4000 * np.sin(1.4 * np.arctan(0.2 * ANGLES))


def lateral_peak(fit, load):
    return np.abs(fit.tyre.fy(np.linspace(0, 0.6, 601), load)).max() / load


def test_columns_of_force_and_moment_for_each_load():
    fit = fitter.fit(CASES / "wide_fy_mz.csv")
    assert fit.tyre.outputs == ("Fy",)
    assert lateral_peak(fit, 4000) == pytest.approx(1.0, abs=0.005)
    assert (fit.rows_read, fit.rows_used) == (150, 75)
    shown = [x.measurement for x in fitter.inspect(CASES / "wide_fy_mz.csv")]
    assert [("Fy" in x, "Mz" in x) for x in shown] == [(True, False), (False, True)]


def test_the_slip_may_stand_last_and_lack_its_first_cell(save):
    rows = [line.split(",") for line in (CASES / "wide_fy_mz.csv").read_text().splitlines()]
    forces, _ = fitter.read(CASES / "wide_fy_mz.csv")
    turned, _ = fitter.read(save(*(",".join([*row[1:], row[0]]) for row in rows)))
    assert turned.digest == forces.digest
    rows[1][0] = ""
    gapped, _ = fitter.read(save(*map(",".join, rows)))
    assert gapped["Fy"] == pytest.approx(forces["Fy"][forces["alpha"] > forces["alpha"].min()])


def test_a_moment_alone_is_still_no_curve():
    with pytest.raises(DataError, match="needs slip angle, with force"):
        fitter.fit(CASES / "mz_FZ2000.csv")


def test_columns_named_for_their_wheel():
    fit = fitter.fit(CASES / "tester.csv")
    assert fit.tyre.outputs == ("Fy",)
    assert lateral_peak(fit, 5000) == pytest.approx(0.96, abs=0.005)


@pytest.mark.parametrize(
    "headings",
    [
        ("SA_FL [deg]", "Fz_FL [N]", "Fy_FL [N]"),
        ("RR slip angle", "RR load", "RR lateral force"),
        ("alpha_R2_deg", "load", "Fy_R2"),
        ("alpha", "Fz front left", "Fy"),
    ],
)
def test_spellings_of_a_wheel(save, headings):
    rows = (f"{a},4000,{y}" for a, y in zip(ANGLES, SIDE, strict=True))
    (data,) = fitter.read(save("Tester 4", ",".join(headings), *rows))
    assert data["alpha"] == pytest.approx(np.radians(ANGLES))
    assert (data["Fy"], data["Fz"]) == (pytest.approx(SIDE), pytest.approx(4000))


def test_one_of_several_wheels_is_chosen_by_any_of_its_columns():
    columns = {
        f"{name}_{wheel}": values
        for wheel, share in (("L1", 1.0), ("R1", 0.5))
        for name, values in (("Alpha", ANGLES), ("Fz", 4000 * share), ("Fy", SIDE * share))
    }
    with pytest.raises(DataError, match=r"several wheels: L1, R1.*'alpha': 'Alpha_L1'"):
        fitter.read(pd.DataFrame(columns))
    (data,) = fitter.read(pd.DataFrame(columns), columns="alpha=Alpha_R1")
    assert (data["Fy"], data["Fz"]) == (pytest.approx(SIDE / 2), pytest.approx(2000))


def test_a_log_with_forces_at_its_wheels_stays_a_log():
    t = np.arange(200) / 50
    log = {"t": t, "speed": 20 + t, "yaw rate": 0.1 * np.sin(t), "steer": 0.02 * np.sin(t)}
    log |= {"Alpha_L1": np.sin(t), "Fy_L1": -900 * np.sin(t), "Fz_L1": 4000 + t}
    assert fitter.inspect(log)[0].measurement.source == "log"


def test_inputs_named_for_their_output():
    forces, moments = fitter.read(CASES / "bicycle_struct.mat")
    assert (forces.reading.columns["alpha"], forces.reading.columns["Fz"]) == ("alphaFy", "Fz_Fy")
    assert (moments.reading.columns["alpha"], "Fy" in moments) == ("alphaMz", False)
    # The sweeps stop short of the peak, so D follows only once the shape is known.
    fit = fitter.fit(CASES / "bicycle_struct.mat", model="constant", fix={"C": 1.4})
    assert fit.tyre.outputs == ("Fy",)
    assert fit.coefficients["D"] == pytest.approx(0.95, abs=0.001)


def test_each_output_may_have_rows_of_its_own(tmp_path):
    moment = {"alphaMz": ANGLES[:20], "Mz": -SIDE[:20] / 99, "Fz_Mz": np.full(20, 3000.0)}
    savemat(tmp_path / "a.mat", {"alphaFy": ANGLES, "Fy": SIDE, "Fz_Fy": 4000.0} | moment)
    forces, moments = fitter.read(tmp_path / "a.mat")
    assert (forces["Fy"], forces["Fz"]) == (pytest.approx(SIDE), pytest.approx(4000))
    assert (moments["Mz"], moments["Fz"]) == (pytest.approx(moment["Mz"]), pytest.approx(3000))


@pytest.mark.parametrize(
    "headings",
    [
        ("X1", "Fz", "Fy"),
        ("slip", "Fz", "Fy"),
        ("alpha", "Fz", "force"),
        ("Alpha_rig", "Fz", "force"),
        ("X1 [deg]", "Fz", "X2"),
        ("Slip ang. 2", "Fz", "X2"),
        ("yaw of the wheel", "Fz", "friction"),
    ],
)
def test_what_could_be_a_slip_angle_is_not_offered_as_the_slip(headings):
    with pytest.raises(DataError, match=r"'alpha':|'Fy':") as refusal:
        fitter.read(dict(zip(headings, (ANGLES, np.full(25, 4000), SIDE), strict=True)))
    assert "'slip':" not in str(refusal.value)
    assert "'force':" not in str(refusal.value)


@pytest.mark.parametrize("header", [["X1,Fz,Fx"], ["X1,X2,X3"], []])
def test_where_nothing_tells_the_slip_both_are_offered(curves, save, header):
    with pytest.raises(DataError, match="longitudinal slip") as refusal:
        fitter.read(save(*header, *curves.lines()))
    assert "'slip':" in str(refusal.value)
    assert "'alpha':" in str(refusal.value)


def test_rows_that_a_spreadsheet_quoted():
    (data,) = fitter.read(CASES / "quoted_rows.csv")
    assert len(data) == 41
    assert data["Fx"].max() / 4000 == pytest.approx(1.10, abs=0.005)


@pytest.mark.parametrize("delimiter", ",;")
def test_a_table_saved_from_one_column(curves, save, delimiter):
    """With semicolons, only the rows that hold a quote get quotes."""
    notes = [',"a, b"' if row % 3 else ",c" for row in range(len(curves.slip))]
    lines = ["slip,Fz,Fx,note", *map(str.__add__, curves.lines(), notes)]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([line] for line in lines)
    curves.check(save(text.getvalue()))


def test_quoted_numbers_with_decimal_commas_are_no_rows(save):
    found = fitter.evaluate(fitter.preset("snow"), save("slip", '"0,05"', '"0,1"'), load=4000)
    assert list(found["kappa"]) == [0.05, 0.1]


@pytest.mark.parametrize(("sheet", "loads"), [("all", {2000, 4000}), ("4000 N", {4000})])
def test_runs_in_the_groups_of_a_tdms_file(tmp_path, sheet, loads):
    pytest.importorskip("nptdms")
    (tmp_path / "rig.tdms").write_bytes(lzma.decompress((CASES / "rig_runs.tdms.xz").read_bytes()))
    (data,) = fitter.read(tmp_path / "rig.tdms", sheet=sheet)
    assert (set(data["Fz"]), len(data), data.sweep.max()) == (loads, 300 * len(loads), len(loads))


def _unneeded():
    from matio.utils.matclass import MatlabContainerMap

    no_times = pd.to_timedelta([], unit="s").astype("timedelta64[ns]")
    return {
        "empty cell": np.empty((0, 0), dtype=object),
        "empty row of cells": np.empty((1, 0), dtype=object),
        "empty sheet": np.empty((0, 3), dtype=object),
        "cell of empties": np.array([[np.empty((0, 0)), "a"], [1.0, np.empty((0, 0))]], object),
        "words": np.array([["a", "b"], ["c", "d"]], dtype=object),
        "numeric keys": MatlabContainerMap({1.0: np.ones((1, 3)), 2.0: np.ones((1, 1))}),
        "empty map": MatlabContainerMap({}),
        "empty timetable": pd.DataFrame({"a": np.empty(0)}, index=no_times),
        "empty table": pd.DataFrame({"a": np.empty(0)}),
        "dates": np.array(["2024-01-01", "2024-01-02"], dtype="datetime64[ns]"),
        "categories": pd.Categorical(["a", "b"]),
        "empty": np.empty((0, 0)),
        "square": np.eye(123),
        "image": np.zeros((2001, 2001), dtype=np.uint8),
        "cube": np.ones((2, 3, 4)),
        "complex": np.ones(123) * 1j,
        "sparse": scipy.sparse.csc_array(np.eye(3)),
        "odd time": {"time": np.arange(3.0), "signals": np.empty((0, 0))},
        "odd units": {"name": np.empty((0, 0), dtype=object), "units": {"a": 1.0}},
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("inside", [False, True])
def test_variables_that_are_not_needed_do_not_matter(curves, tmp_path, version, inside):
    matio = pytest.importorskip("matio")
    vectors = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force}
    for kind, value in _unneeded().items():
        content = {"extra": value} | vectors
        path = tmp_path / f"{kind}.mat"
        matio.save_to_mat(str(path), {"run": content} if inside else content, version=version)
        assert curves.check(path).reading.warnings == (), kind


def _zipped(path, names, curves):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, "\n".join(["slip,Fz,Fx", *curves.lines()]))
    return path


@pytest.mark.parametrize(("count", "most_read"), [(5000, 0), (900, 13)])
def test_a_zip_of_many_files_is_refused_at_once(curves, tmp_path, monkeypatch, count, most_read):
    path = _zipped(tmp_path / "all.zip", (f"tyre{n}.csv" for n in range(count)), curves)
    read, real = [], delimited.read_delimited
    monkeypatch.setattr(delimited, "read_delimited", lambda *x: read.append(1) or real(*x))
    for options in {}, {"sheet": "other"}:
        with pytest.raises(DataError) as refusal:
            fitter.read(path, **options)
        assert len(str(refusal.value)) < 400 + len(str(path))
    assert len(read) == most_read
    curves.check(path, sheet="tyre77")


def test_the_wheel_that_was_read_is_noted(codes, curves):
    data = curves.check({"Kappa_L1": curves.slip, "Fz_L1": curves.load, "Fx_L1": curves.force})
    assert codes(data) == ["wheel-read"]


def test_a_track_says_which_lines_it_left_out(save):
    points = [f"{50 * np.cos(x):.2f},{50 * np.sin(x):.2f}" for x in np.arange(60) / 10]
    survey = read_survey(save("x,y", *points[:30], "1,2,3", *points[30:]))
    assert [found.code for found in survey.findings] == ["rows-left-out"]
