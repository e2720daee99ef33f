"""The same tyre in each binary format, in TYDEX and in memory."""

import gzip

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import fitter
from fitter import DataError


@pytest.fixture
def vectors(curves):
    return {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force}


def test_a_frame_is_neither_copied_nor_changed(curves, vectors):
    frame = pd.DataFrame(vectors)
    assert np.shares_memory(curves.check(frame)["Fx"], frame["Fx"].to_numpy())
    turned = {"slip": 100 * curves.slip, "Fz": -curves.load, "Fx": -curves.force}
    before = {name: values.copy() for name, values in turned.items()}
    curves.check(turned)
    np.testing.assert_equal(turned, before)


def test_frames_of_other_types(curves, vectors):
    frame = pd.DataFrame(vectors)
    curves.check(frame.set_index("slip"))
    curves.check(frame.convert_dtypes())
    curves.check(frame.map(lambda x: f"{x:.5f}".replace(".", ",")))
    units = pd.DataFrame([["-", "kN", "kN"]], columns=frame.columns)
    curves.check(pd.concat([units, frame / [1, 1000, 1000]]))
    curves.check(frame.pivot(index="slip", columns="Fz", values="Fx"))


def test_a_measurement_survives_its_own_frame(curves, vectors):
    data = curves.check(vectors)
    assert fitter.read(data) == [data]
    assert curves.check(data.to_frame()).digest == data.digest


def test_parquet(curves, vectors, tmp_path):
    pd.DataFrame(vectors | {"surface": "wet"}).to_parquet(tmp_path / "run.parquet")
    assert curves.check(tmp_path / "run.parquet").conditions.surface == "wet"


def _layouts(curves):
    k, z, x = curves.slip, curves.load, curves.force
    fields = [("slip", "O"), ("Fz", "O"), ("Fx", "O")]
    sweeps = [(k[i : i + 41], z[i], x[i : i + 41]) for i in (0, 41, 82)]
    return {
        "vectors": {"slip": k[:, None], "Fz": z, "Fx": x, "gains": np.arange(3.0), "note": "x"},
        "struct": {"run": {"data": {"slip": k, "Fz": z, "Fx": x}, "operator": "me"}},
        "samples": {"rows": np.array(list(zip(k, z, x, strict=True)), dtype=fields)},
        "sweeps": {"runs": np.array(sweeps, dtype=fields)},
        "matrix": {"data": np.c_[k, z, x], "colheaders": np.array(["slip", "Fz", "Fx"], "O")},
        "grid": {"slip": k[:41], "Fz": z[::41], "Fx": x.reshape(3, 41).T},
        "mesh": {"slip": k.reshape(3, 41), "Fz": z.reshape(3, 41), "Fx": x.reshape(3, 41)},
    }


@pytest.mark.parametrize(
    "layout", ["vectors", "struct", "samples", "sweeps", "matrix", "grid", "mesh"]
)
def test_matlab(curves, tmp_path, layout):
    savemat(tmp_path / "run.mat", _layouts(curves)[layout], do_compression=layout != "struct")
    curves.check(tmp_path / "run.mat")


def test_structs_of_different_tests_are_not_mixed(curves, vectors, tmp_path):
    savemat(tmp_path / "run.mat", {"dry": vectors, "wet": vectors})
    with pytest.raises(DataError, match=r"dry, wet.*`sheet"):
        fitter.read(tmp_path / "run.mat")
    curves.check(tmp_path / "run.mat", sheet="wet")


def test_matlab_4(curves, vectors, tmp_path):
    savemat(tmp_path / "run.mat", vectors, format="4")
    curves.check(tmp_path / "run.mat")


def test_consortium_mat_in_us_units(curves, tmp_path):
    channel = {
        "name": np.array(["SL", "FZ", "FX"], "O"),
        "units": np.array(["none", "lb", "lb"], "O"),
    }
    pounds = {"FZ": -curves.load / 4.448222, "FX": curves.force / 4.448222}
    savemat(tmp_path / "run.mat", {"SL": curves.slip, "channel": channel} | pounds)
    curves.check(tmp_path / "run.mat")


@pytest.mark.parametrize("struct_array", [False, True])
def test_matlab_7_3(curves, vectors, tmp_path, struct_array):
    path = tmp_path / "run.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("run")
        group.attrs["MATLAB_class"] = np.bytes_("struct")

        def double(name, values):
            dataset = file.create_dataset(name, data=np.atleast_2d(values))
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
            return dataset.ref

        for name, values in vectors.items():
            if struct_array:
                parts = [
                    [double(f"#refs#/{name}{i}", x)] for i, x in enumerate(np.split(values, 3))
                ]
                group.create_dataset(name, data=parts, dtype=h5py.ref_dtype)
            else:
                double(f"run/{name}", values)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    curves.check(path)


def _workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


def test_workbook_with_a_title_and_a_sheet_of_notes(curves, vectors, tmp_path):
    rows = [[None, *row] for row in zip(*vectors.values(), strict=True)]
    top = [["Test 4"], [], [None, "Slip\nratio", "Load", "Force"], [None, "-", "N", "N"]]
    curves.check(_workbook(tmp_path / "run.xlsx", {"Data": [*top, *rows, [None, "#N/A"]]}))


def test_a_sheet_for_each_load(curves, tmp_path):
    rows = np.c_[curves.slip, curves.force].reshape(3, 41, 2)
    sheets = {f"{2 + 2 * i} kN": [["slip", "Fx"], *rows[i]] for i in range(3)}
    curves.check(_workbook(tmp_path / "run.xlsx", sheets))


def test_sheets_of_different_tests_are_not_mixed(curves, vectors, tmp_path):
    rows = [list(vectors), *zip(*vectors.values(), strict=True)]
    wet = [rows[0], *((*row[:-1], 0.8 * row[-1] + 1) for row in rows[1:42])]
    path = _workbook(tmp_path / "run.xlsx", {"dry": rows, "wet": wet})
    with pytest.raises(DataError, match=r"dry, wet.*`sheet"):
        fitter.read(path)
    curves.check(path, sheet="Dry")
    assert len(fitter.read(path, sheet="all")[0]) == 164
    groups = fitter.read_groups(path, "sheet")
    assert {name: len(data[0]) for name, data in groups.items()} == {
        "sheet=dry": 123,
        "sheet=wet": 41,
    }


def _tydex_line(key, text, unit, *numbers):
    return f"{key:<10}{text:<30}{unit:<10}" + "".join(f"{x:<10}" for x in numbers)


TYDEX = [
    "**HEADER",
    _tydex_line("RELEASE", "Release of TYDEX-format", "", "1.3"),
    "**CONSTANTS",
    _tydex_line("INFLPRES", "Inflation pressure", "bar", 2.5),
    _tydex_line("TRDTEMP", "Tread temperature 1", "deg C", 31),
    _tydex_line("TRCKSURF", "Surface", "", "asphalt"),
    "**MEASURCHANNELS",
    "! a comment",
    _tydex_line("LONGSLIP", "Longitudinal slip", "%", 1, 0, 0),
    _tydex_line("FZH", "Vertical force", "kN", 0.001),
    _tydex_line("FXH", "Longitudinal force", "N"),
]


@pytest.mark.parametrize("row", ["{pct:.2f} {z} {x:.3f}", "{pct:.2f} {z}\n{x:.6E}"])
@pytest.mark.parametrize("shift", [0, 2])
def test_tydex(curves, save, row, shift):
    header = [line[:30] + line[30 + shift :] for line in TYDEX]
    data = curves.check(save(*header, "**MEASURDATA", *curves.lines(row), "**END"))
    assert (data.conditions.pressure, data.conditions.temperature) == (250e3, 31)
    assert data.conditions.surface == "asphalt"


def test_a_tydex_constant_is_read_before_a_remark_or_is_named(codes, curves, save):
    top = [*TYDEX[:3], f"{TYDEX[3]} cold, gauge 4", "INCLANGL unknown", *TYDEX[4:], "**MEASURDATA"]
    data = curves.check(save(*top, *curves.lines("{pct:.2f} {z} {x:.3f}")))
    assert data.conditions.pressure == 250e3
    assert codes(data, "warning") == ["column-not-read"] and "INCLANGL" in data.reading.warnings[0]


def test_tydex_offsets_and_a_constant_load(codes, save):
    channels = [_tydex_line("LONGSLIP", "", "-"), _tydex_line("FX", "", "N", 2, 10, 100)]
    constant = _tydex_line("FZW", "Load", "kN", 4)
    lines = ["**HEADER", "**CONSTANTS", constant, "**MEASURCHANNELS", *channels, "**MEASURDATA"]
    (data,) = fitter.read(save(*lines, "0.1 1000", "0.2 1500"))
    assert (data["Fx"].tolist(), data["Fz"].tolist()) == ([2120, 3120], [4000, 4000])
    assert codes(data) == ["tydex-offsets", "stated-value"]


def test_tydex_forces_in_wheel_axes_are_turned_upright(save):
    keys = [("SLIPANGL", "rad"), ("INCLANGL", "deg"), ("FYC", "N"), ("FZC", "N")]
    channels = [_tydex_line(key, "", unit) for key, unit in keys]
    # A purely vertical 4 kN, seen from a wheel that leans by 30°.
    (data,) = fitter.read(
        save("**MEASURCHANNELS", *channels, "**MEASURDATA", "0 30 2000 3464.1016")
    )
    assert (data["Fy"][0], data["Fz"][0]) == pytest.approx((0, 4000), abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1 4000 500", "2 4000", "3 4000", "4 4000", "5 4000 900"], "does not have 3 values"),
        (["1 4000 500", "2 4000 x"], "'x'.*no number"),
        ([], "needs"),
    ],
)
def test_damaged_tydex(save, rows, message):
    with pytest.raises(DataError, match=message):
        fitter.read(save(*TYDEX, "**MEASURDATA", *rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"MATLAB 5.0 MAT-file" + b"x" * 200, "damaged MATLAB|limit"),
        (b"MATLAB 7.3 MAT-file" + b"x" * 200, "damaged MATLAB"),
        (b"PAR1" + b"x" * 200, "damaged Parquet"),
        (b"PK\x03\x04" + b"x" * 200, "damaged workbook"),
        (gzip.compress(b"slip,mu", mtime=0)[:-6], "damaged archive"),
        (b"Rar!\x1a" + b"x" * 200, "Unpack"),
    ],
)
def test_damaged_files(tmp_path, content, message):
    (tmp_path / "run").write_bytes(content)
    with pytest.raises(DataError, match=message):
        fitter.read(tmp_path / "run")


def test_paths_that_are_no_file(tmp_path):
    with pytest.raises(DataError, match=r"gone\.csv: No such file"):
        fitter.read(tmp_path / "gone.csv")
    with pytest.raises(DataError, match="folder"):
        fitter.read(tmp_path)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sheet_named_for_braking_holds_braking(curves, tmp_path, sign):
    slip = np.linspace(0, 0.3, 31)
    force = curves.at(slip, 4000)
    sheets = {
        name: [["Schlupf [%]", "Fx"], *np.c_[100 * slip, way * force].tolist()]
        for name, way in {"Antrieb": 1, "Bremsen": sign}.items()
    }
    path = _workbook(tmp_path / "run.xlsx", sheets)
    for sheet, slips in {"all": np.r_[slip, -slip], "Bremsen": -slip, "Antrieb": slip}.items():
        (data,) = fitter.read(path, sheet=sheet, load=4000)
        assert data["kappa"] == pytest.approx(slips)
        assert data["Fx"] == pytest.approx(curves.at(slips, 4000))


def test_a_table_far_from_the_corner_of_its_sheet_is_read_beside_an_empty_sheet(tmp_path, vectors):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="openpyxl") as book:
        book.book.create_sheet("empty")
        pd.DataFrame(vectors).to_excel(book, sheet_name="data", index=False, startrow=9, startcol=3)
    (read,) = fitter.read(path)
    assert read["Fx"] == pytest.approx(vectors["Fx"])
