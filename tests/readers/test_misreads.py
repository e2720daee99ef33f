"""Files that were once misread or refused. All are synthetic.

Unless stated, the tyre in `cases/` has at 4 kN a peak of 1.10 and a lateral peak of 1.0.
"""

import bz2
import gzip
import json
import lzma
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import fitter
from fitter import DataError
from fitter.options import span

CASES = Path(__file__).parent / "cases"


def read(name, **options):
    (data,) = fitter.read(CASES / name, **options)
    return data


def peaks(data, force="Fx"):
    return {load: np.abs(data[force][data["Fz"] == load]).max() / load for load in set(data["Fz"])}


def test_vectors_of_unequal_length(codes):
    data = read("unequal_vectors.mat")
    assert (len(data), data.rows_read) == (69, 69) and "unpivoted" in codes(data)
    assert peaks(data) == pytest.approx({2000: 1.15, 4000: 1.10, 6000: 1.05}, abs=0.01)


def test_vectors_are_paired_by_load_in_any_order(curves, tmp_path):
    parts = {2000: slice(0, 41), 4000: slice(41, 70)}
    vectors = {f"Fx_{load}": curves.force[rows] for load, rows in parts.items()}
    savemat(
        tmp_path / "a.mat", vectors | {f"SR_{x}": curves.slip[rows] for x, rows in parts.items()}
    )
    (data,) = fitter.read(tmp_path / "a.mat")
    assert data["Fx"] == pytest.approx(curves.at(data["kappa"], data["Fz"]))
    assert len(data) == 70


def test_a_vector_that_does_not_fit_is_named(codes, curves, tmp_path):
    vectors = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force, "camber": np.ones(7)}
    savemat(tmp_path / "a.mat", vectors)
    data = curves.check(tmp_path / "a.mat")
    assert codes(data) == ["column-not-read"] and "camber" in data.reading.warnings[0]


def test_a_slip_angle_in_the_name_needs_a_unit():
    with pytest.raises(DataError, match=r"slip angle as 0\.1, with no unit"):
        read("FZ4000_alpha0.1.csv")
    for given in ({"units": "alpha=rad"}, {"slip_angle": 0.1}):
        assert set(read("FZ4000_alpha0.1.csv", **given)["alpha"]) == {0.1}


def test_camber_in_the_names():
    paths = [CASES / f"FZ4000_camber{angle}deg.csv" for angle in (0, 4)]
    assert [np.degrees(x["gamma"][0]) for x in fitter.read(paths)] == pytest.approx([0, 4])
    given = fitter.read(paths, camber=["1deg", "-3deg"], axes="adapted-iso")
    assert [np.degrees(x["gamma"][0]) for x in given] == pytest.approx([1, -3])


@pytest.mark.parametrize(
    ("name", "degrees"),
    [
        ("SA-4deg_IA2", {"alpha": -4, "gamma": 2}),
        ("run-3-camber-2", {"gamma": 2}),
        ("slip angle = 2,5°", {"alpha": 2.5}),
        ("alpha_m1p5_gamma0", {"alpha": -1.5, "gamma": 0}),
        ("Sturz0.05rad", {"gamma": np.degrees(0.05)}),
        ("camber_0_to_4", {}),
        ("camber_2kN", {}),
        ("Vanilla2_USA3_SA500", {}),
    ],
)
def test_angles_in_a_name(curves, save, name, degrees):
    data = curves.check(save("slip,Fz,Fx", *curves.lines(), name=f"{name}.csv"))
    found = {angle: np.degrees(data[angle][0]) for angle in ("alpha", "gamma") if angle in data}
    assert found == pytest.approx(degrees)


@pytest.mark.parametrize(("name", "slip"), [("SR-5pct", -0.05), ("kappa0.1", 0.1), ("slip_2", 0)])
def test_slip_in_a_name(tmp_path, name, slip):
    path = shutil.copy(CASES / "fy_FZ4000.csv", tmp_path / f"{name}.csv")
    assert fitter.read(path, load=4000)[0].channels.get("kappa", [0])[0] == pytest.approx(slip)


def test_sheets_named_for_their_conditions_are_one_tyre(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for angle in (0, 4):
            sheet = pd.read_csv(CASES / f"FZ4000_camber{angle}deg.csv")
            sheet.to_excel(book, sheet_name=f"4 kN, IA {angle}", index=False)
    (data,) = fitter.read(tmp_path / "book.xlsx")
    assert np.degrees(data["gamma"]) == pytest.approx(np.repeat([0, 4], 25))


def test_what_was_measured_wins_over_its_set_point(codes):
    data = read("setpoint_and_actual.csv")
    assert [data.reading.columns[x] for x in ("kappa", "Fz")] == ["Slip actual", "Fz actual [N]"]
    assert codes(data) == ["column-chosen"] * 2
    assert fitter.fit(data).characteristics["peak_friction"].value == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("set_point", ["Fz set point", "FZ_cmd", "Radlast Soll", "target load"])
def test_a_set_point_loses_to_a_plain_name(curves, set_point):
    curves.check({set_point: 4500, "slip": curves.slip, "load": curves.load, "Fx": curves.force})


def test_the_moment_may_be_in_other_files_than_the_force():
    force, moment = fitter.read([CASES / "fy_FZ4000.csv", CASES / "mz_FZ4000.csv"])
    trail = moment["Mz"][13] / -force["Fy"][13]  # At 1°. It is 0.03 m at zero, and falls.
    assert 0.028 < trail < 0.03


@pytest.mark.parametrize("name", ["carpet.csv", "carpet.par"])
def test_carpets(codes, name):
    data = read(name)
    assert (len(data), data["kappa"].max(), data["Fx"][0]) == (30, 1, 842)
    assert peaks(data) == pytest.approx({2000: 1.15, 4000: 1.10, 6000: 1.05}, abs=0.01)
    assert not data.reading.warnings
    assert ("carpet" in codes(data)) == name.endswith(".par")


def test_a_carpet_as_a_spreadsheet_saves_it(save):
    rows = [f"{row}," for row in (CASES / "carpet.csv").read_text().splitlines()]
    assert fitter.read(save("Front tyre,,,,", *rows))[0].digest == read("carpet.csv").digest


def test_a_bare_carpet_of_degrees_is_not_taken_for_percent(save):
    path = save("0,2000,4000", "1,460,900", "4,1500,2900", "12,2000,3950")
    with pytest.raises(DataError, match="'alpha': '1'"):
        fitter.read(path)
    (data,) = fitter.read(path, columns="alpha=1")
    assert (data["alpha"][-1], data["Fy"][-1]) == pytest.approx((np.radians(12), -3950))


def test_lateral_friction(codes):
    data = read("lateral_mu.csv")
    assert list(data.channels) == ["mu_y", "alpha"] and "lateral-friction" in codes(data)
    assert (data["alpha"][1], data["mu_y"][1]) == pytest.approx((np.radians(1), -0.2323))
    assert read("lateral_mu.csv", load=4000)["Fy"] == pytest.approx(4000 * data["mu_y"])
    assert fitter.read(data.to_frame())[0].digest == data.digest


def test_an_unused_slip_channel_yields_to_the_swept_one():
    assert read("empty_SL.csv").reading.columns["kappa"] == "SR"


def test_a_slip_of_minus_one_marks_a_free_wheel_unless_it_drags(codes):
    free = read("free_rolling_flag.csv")
    assert not free["kappa"].any() and "free-rolling" in codes(free)
    locked = pd.read_csv(CASES / "free_rolling_flag.csv").assign(FX=-3200.0)
    assert set(fitter.read(locked.assign(FY=locked["FY"] / 6))[0]["kappa"]) == {-1}


def test_a_hint_leads_to_a_plausible_tyre():
    for units in ({}, {"alpha": "rad"}):
        with pytest.raises(DataError, match="'alpha': 'deg'"):
            read("wrong_unit.dat", units=units)
    assert read("wrong_unit.dat", units="alpha=deg")["alpha"].max() == pytest.approx(0.2094, 1e-3)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"p [Pa]": 97}, "97 Pa, which no tyre has.*'pressure': 'kPa'"),
        ({"camber [rad]": 4}, "'gamma': 'deg'"),
        ({"slip angle [deg]": 400}, "no tyre has. Check the column"),
        ({"Fz": None, "Fz [kN]": 4000}, "'load': 'N'"),
        ({"Fx": None, "mu": 4400}, "no tyre gives. If it is a force"),
        ({"Fx": 4e8}, "no tyre has. Check both"),
    ],
)
def test_an_impossible_column_is_refused(curves, changed, message):
    columns = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force} | changed
    with pytest.raises(DataError, match=message):
        fitter.read({name: x for name, x in columns.items() if x is not None})


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("export dry -o x.tir --radius 316", "write 316mm"),
        ("export dry -o x.tir --property WIDTH=225", "write 225mm"),
        ("export dry -o x.tir --pressure 97", "write 97kPa"),
        ("plot dry --pressure 2.2", "write 2.2bar"),
        ("plot dry --camber 3", "write 3deg"),
        ("inspect run.csv --slip-angle 6", "write 6deg"),
        ("inspect run.csv --radius 12.4", "write 12.4in"),
        ("inspect run.csv --temperature 313", "write 313K"),
        ("inspect run.csv --radius 31600", None),
        ("add B=10 C=1.9 D=4400 E=0.97", "divide it by the load"),
        ("add B=10 C=1.9 D=90 E=0.97", None),
        ("scale dry --peak-friction 4400", None),
        ("scale dry --factor 10", None),
    ],
)
def test_an_impossible_option_is_refused_with_a_hint_only_if_it_helps(cli, command, hint):
    said = " ".join(cli(*command.split(), status=1).stderr.split())
    assert "must be from" in said or "no tyre" in said
    assert hint in said if hint else "If that" not in said


def test_an_impossible_file_of_coefficients_is_refused(tmp_path, reference):
    text = re.sub(r"(UNLOADED_RADIUS *=) *\S+", r"\1 316", (reference / "mf61.tir").read_text())
    (tmp_path / "big.tir").write_text(text)
    with pytest.raises(DataError, match=r"UNLOADED_RADIUS comes to 316 m.*the units"):
        fitter.read_set(tmp_path / "big.tir")


@pytest.mark.parametrize(
    ("model", "name", "value", "hint"),
    [
        ("constant", "D", 4400, "divide it by the load"),
        ("auto", "pDx1", 4400, "divide it by the load"),
        ("mf61", "PDX1", 110, "no tyre gives.$"),
        ("mf61", "UNLOADED_RADIUS", 316, "316mm"),
        ("mf61", "NOMPRES", 97, "97kPa"),
    ],
)
def test_an_impossible_fixed_value_is_refused(curves, model, name, value, hint):
    data = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force}
    for option in {"fix": {name: value}}, {"bounds": {name: (value, value)}}:
        with pytest.raises(DataError, match=hint):
            fitter.fit(data, model=model, **option)


@pytest.mark.filterwarnings("error")
def test_rival_columns_with_one_usable_row_are_refused_quietly():
    with pytest.raises(DataError):
        fitter.fit({"SA": [-2, 3], "alpha": [1, 2], "FZ": [900, 900], "FY": [np.nan, 800]})


def test_an_impossible_record_is_refused(tmp_path):
    edited = json.loads(fitter.export_set("dry", "json").content)
    edited["tyre"]["coefficients"]["D"] = 4400
    typed = {key: edited["tyre"][key] for key in ("model", "coefficients")}
    table = fitter.export_set("dry", "csv").content.decode().replace('"D",1.0', '"D",4400')
    for text in json.dumps(edited), json.dumps(typed), table:
        (tmp_path / "set.txt").write_text(text)
        with pytest.raises(DataError, match="divide it by the load"):
            fitter.read_set(tmp_path / "set.txt")


@pytest.mark.parametrize("ending", ["json", "csv"])
def test_an_impossible_set_of_the_first_release_opens_with_a_warning(tmp_path, ending):
    old = fitter.read_set(CASES / f"first_release.{ending}")
    for format in "json", "csv":
        fitter.export_set(old, format, tmp_path / f"again.{format}")
        for fit in old, fitter.read_set(tmp_path / f"again.{format}"):
            assert [f.code for f in fit.findings].count("impossible-value") == 1
            assert fit.tyre.friction(0.18) == pytest.approx(4400, rel=1e-3)


def test_an_impossible_tir_file_is_refused_whoever_wrote_it():
    with pytest.raises(DataError, match="divide it by the load"):
        fitter.read_set(CASES / "first_release.tir")


@pytest.mark.parametrize("text", ["1:8kN", "1 to 8 kN", "1000:8kN", ["1", "8 kN"]])
def test_one_unit_holds_for_both_ends(text):
    assert span("N")(text, "loads") == (1000, 8000)


def test_a_few_sentinel_angles_pass_through_to_the_fit():
    alpha = np.linspace(-0.2, 0.2, 100)
    columns = {"alpha": np.where(np.arange(100) % 30, alpha, 999), "Fz": 4000}
    (data,) = fitter.read(columns | {"Fy": -4000 * np.tanh(15 * alpha)})
    assert np.array_equal(data["alpha"], columns["alpha"])


def test_a_model_cars_load_is_shown(cli):
    assert "0.2 N" in cli("fit", str(CASES / "small_car.csv")).stdout


def test_eval_refuses_degrees_as_radians():
    tyre = fitter.read_set(CASES / "tyre.tir")
    with pytest.raises(DataError, match="'alpha': 'deg'"):
        fitter.evaluate(tyre, CASES / "degrees.csv")
    forces = fitter.evaluate(tyre, CASES / "degrees.csv", units="alpha=deg")
    assert forces["Fy"].tolist() == pytest.approx([-1781, -3673, -3995], abs=1)


def test_eval_takes_a_temperature_and_says_what_is_outside(caplog):
    tyre = fitter.Tyre("load-dependent", {}, {"Fz": (2000, 6000), "kappa": (-0.3, 0.3)})
    points = fitter.evaluate(tyre, {"Fz": [4000, 9000], "kappa": 0.1, "T [degF]": [104, 140]})
    assert points["T"].tolist() == pytest.approx([40, 60])
    assert fitter.evaluate(tyre, {"Fz": [4000], "kappa": 0.1, "T": 40})["T"][0] == 40
    assert caplog.messages == [
        "Warning: 1 of 2 points lie outside the set's range of load, 2000 N to 6000 N."
    ]


@pytest.mark.parametrize("radius", [0.3, None])
def test_a_moment_about_the_wheel_centre_is_moved_to_the_road(codes, curves, save, radius):
    gamma, patch = np.radians(3), 0.01 * curves.force
    arm = 0.3 * np.array([0, np.sin(gamma), -np.cos(gamma)])  # From the centre to the patch.
    hub = patch + np.cross(arm, np.c_[curves.force, 0 * patch, curves.load])[:, 2]
    channels = ["LONGSLIP -", "FZH N", "FXH N", "MZH Nm"]
    rows = (" ".join(map(str, row)) for row in np.c_[curves.slip, curves.load, curves.force, hub])
    top = ["**HEADER", "**CONSTANTS", "INCLANGL deg 3", "**MEASURCHANNELS", *channels]
    data = curves.check(save(*top, "**MEASURDATA", *rows), radius=radius)
    if radius:
        assert data["Mz"] == pytest.approx(patch) and "hub-moment" in codes(data)
    else:
        assert "Mz" not in data
        assert codes(data, "warning") == ["column-not-read"]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(tmp_path, module):
    path = tmp_path / "fy_FZ2000.csv.gz"
    path.write_bytes(module.compress((CASES / "fy_FZ2000.csv").read_bytes()))
    (data,) = fitter.read(path)
    assert (data.name, data.digest) == ("fy_FZ2000", read("fy_FZ2000.csv").digest)


def test_the_files_in_a_zip_archive_are_like_sheets(codes, tmp_path):
    with zipfile.ZipFile(tmp_path / "test.zip", "w") as archive:
        archive.writestr("notes.txt", "Run on Tuesday.")
        archive.writestr("__MACOSX/._fy_FZ2000.csv", b"\0\1")
        for path in sorted(CASES.glob("??_FZ*.csv")):
            archive.write(path, path.name)
    with pytest.raises(DataError, match="Several files"):
        fitter.read(tmp_path / "test.zip")
    force, moment = fitter.read(tmp_path / "test.zip", sheet="all")
    assert peaks(force, "Fy") == {2000: 1, 4000: 1}
    assert len(moment) == 50 and codes(force).count("sheets-read") == 2


def test_a_file_in_an_archive_that_cannot_be_read_is_named_with_the_cause(codes, tmp_path):
    with zipfile.ZipFile(tmp_path / "test.zip", "w") as archive:
        archive.write(CASES / "empty_SL.csv", "dry.csv")
        archive.writestr("wet.csv", "slip;Fz;Fx\n10;4,000;3,500\n20;4,000;3,600\n")
    data = read(tmp_path / "test.zip")
    assert codes(data, "warning") == ["sheet-not-read"]
    assert re.match("'wet'.*`decimal`", data.reading.warnings[0])


def cells(*items):
    array = np.empty(len(items), dtype=object)
    array[:] = list(items)
    return array


@pytest.mark.parametrize("layout", ["sweeps", "sheet", "columns"])
def test_matlab_cell_arrays(curves, tmp_path, layout):
    names, columns = ["slip", "Fz", "Fx"], [curves.slip, curves.load, curves.force]
    slips, forces = (cells(*np.split(x, 3)) for x in (curves.slip, curves.force))
    content = {
        "sweeps": {"slip": slips, "Fx": forces, "Fz": curves.load[::41]},
        "sheet": {"raw": np.array([names, *zip(*columns, strict=True)], dtype=object)},
        "columns": {"data": np.stack([cells(*names), cells(*columns)])},
    }
    savemat(tmp_path / "run.mat", content[layout])
    curves.check(tmp_path / "run.mat")


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_tables(curves, tmp_path, version):
    from matio import save_to_mat

    table = pd.DataFrame({"slip": curves.slip, "Fz": curves.load, "Fx": curves.force})
    save_to_mat(tmp_path / "run.mat", {"results": table.assign(surface="wet")}, version=version)
    assert curves.check(tmp_path / "run.mat").conditions.surface == "wet"


def test_simulinks_structure_with_time(curves, tmp_path):
    time = np.arange(123) / 100
    logged = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force}
    blocks = {
        name: {"time": time, "signals": {"values": x, "dimensions": 1, "label": ""}}
        for name, x in logged.items()
    }
    savemat(tmp_path / "run.mat", blocks)
    assert curves.check(tmp_path / "run.mat")["t"] == pytest.approx(time)


@pytest.mark.skipif(not shutil.which("octave"), reason="Octave is not installed.")
def test_what_octave_saves(curves, tmp_path):
    script = """k = -0.6:0.03:0.6; z = [2000 4000 6000]; x = 12 * k;
        f = (z' .* (1.2 - 5e-5 * z')) * sin(1.6 * atan(x - 0.3 * (x - atan(x))));
        slip = k; Fz = z; Fx = f; surface = 'wet'; save grid.txt slip Fz Fx surface;
        for i = 1:3, runs(i) = struct('slip', k', 'Fz', z(i), 'Fx', f(i, :)'); end
        test.runs = runs; test.done = true; save structs.txt test;
        slip = {k, k, k}; Fx = num2cell(f, 2); save cells.txt slip Fz Fx;"""
    subprocess.run(["octave", "-q", "--eval", script], cwd=tmp_path, check=True)
    for name in ("structs", "cells", "grid"):
        data = curves.check(tmp_path / f"{name}.txt")
    assert data.conditions.surface == "wet"


def test_clock_times_on_a_rig(curves, save):
    rows = [f"09:59:{i / 2:04.1f},{row}" for i, row in enumerate(curves.lines()[:100])]
    assert fitter.read(save("time,slip,Fz,Fx", *rows))[0]["t"] == pytest.approx(np.arange(100) / 2)


@pytest.mark.parametrize("format", ["table", "carsim", "modelica", "simulink"])
@pytest.mark.parametrize("whole", [False, True])
def test_every_table_that_we_export_reads_back(tmp_path, reference, format, whole):
    tyre = fitter.read_set(reference / "mf61.tir").tyre if whole else fitter.preset("wet")
    fitter.export_set(tyre, format, tmp_path / "table")
    parts = fitter.read(tmp_path / "table")
    assert {name for part in parts for name in part.channels} >= {"Fx", "Fy" if whole else "Fx"}
    for part in parts:
        at = fitter.Point(**{x: part[x] for x in ("Fz", "kappa", "alpha") if x in part})
        forces = tyre.forces(at)
        if format == "carsim":  # One curve for both signs of slip.
            other_side = tyre.forces(at._replace(kappa=-at.kappa, alpha=-at.alpha))
            forces = {name: (values - other_side[name]) / 2 for name, values in forces.items()}
        for name, values in forces.items():
            if name in part:
                assert part[name] == pytest.approx(values, rel=1e-4, abs=0.1), name
