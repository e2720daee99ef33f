"""`fitter inspect` and `fitter eval`, and fits of other people's files."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fitter


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_inspect_shows_columns_rows_and_sweeps(cli, curves, save):
    path = save(
        "slip,Fz [kN],Fx,\x1b[2Jtorque", *curves.lines("{pct:.1f},{zk},{x:.2f},1"), "5,4,,1"
    )
    result = cli("inspect", path)
    assert "124 rows read, 123 kept\n  1 left out: a missing value" in result.stdout
    assert "Levels of Fz: 2000, 4000, 6000 N" in result.stdout
    assert "\x1b" not in result.stdout
    assert fitter.read(path)[0].reading.notes[0] in " ".join(result.stderr.split())
    summary = json.loads(cli("inspect", path, "--json", "--skip-sweeps", 1).stdout)
    assert [(s["number"], s["rows"], s["Fz"]) for s in summary["sweeps"]] == [
        (2, 41, 4000),
        (3, 41, 6000),
    ]
    assert summary["channels"][1] == {
        "name": "Fz",
        "column": "Fz [kN]",
        "read_as": "kN",
        "unit": "N",
        "low": 4000,
        "high": 6000,
    }


def test_standard_input(cli, curves):
    text = "\n".join(["slip,Fz,Fx", *curves.lines()])
    assert "123 kept" in cli("inspect", "-", stdin=text.encode("utf-16")).stdout
    assert "Standard input: It is empty" in cli("inspect", "-", stdin="", status=1).stderr


def test_a_plain_csv_needs_no_heavy_or_optional_library(curves, save):
    path = save("Slip [%],Fz [kN],Fx [N]", *curves.lines("{pct:.1f},{zk},{x:.2f}"))
    script = (
        "import sys; sys.modules.update(dict.fromkeys("
        "['pint', 'pyarrow', 'h5py', 'python_calamine', 'numba', 'scipy']));"
        "import fitter; print(len(fitter.read(sys.argv[1], where='load > 3 kN')[0]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"82"


def test_eval_prints_full_precision(cli):
    frame = table(cli("eval", "dry", "--at", "-", stdin="kappa,Fz\n0.1,4000\n,\n1,2000\n0.1,0\n"))
    assert list(frame) == ["Fz", "kappa", "Fx"]
    assert frame["Fx"].tolist() == pytest.approx([0.955842 * 4000, 0.9145 * 2000, 0], rel=1e-4)
    assert frame["Fx"][0] == pytest.approx(fitter.preset("dry").fx(0.1, 4000), rel=1e-15)


def test_eval_infers_nothing():
    frame = fitter.evaluate(fitter.preset("dry"), {"Fz": 4, "kappa": [5, 20]})
    assert frame[["Fz", "kappa"]].to_numpy().tolist() == [[4, 5], [4, 20]]


def test_eval_gives_every_output_of_a_whole_tyre(cli, reference):
    expected = pd.read_csv(reference / "mf61.csv")
    frame = table(cli("eval", reference / "mf61.tir", "--at", reference / "mf61.csv"))
    assert list(frame) == ["Fz", "kappa", "alpha", "gamma", "p", "Vx", "Fx", "Fy", "Mz", "Mx", "My"]
    np.testing.assert_allclose(frame, expected[list(frame)], atol=1e-4, rtol=0)


@pytest.mark.parametrize("header", ["slip", "slip [%]"])
def test_eval_in_the_users_slip_definition(cli, header):
    options = ["--load", "4kN", "--slip-definition", "driving-percent"]
    frame = table(cli("eval", "dry", "--at", "-", *options, stdin=f"{header}\n0\n50\n"))
    assert frame["driving_slip_percent"].tolist() == [0, 50]
    assert frame["kappa"].tolist() == [0, 1]
    assert frame["Fx"][1] == pytest.approx(0.9145 * 4000, rel=1e-4)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ("kappa,x\n0.1,1\n", "No column Fz"),
        ("Fz,kappa\n4000,0.1\n4000,x\n", "Point 2 has no number"),
        ("Fz,kappa\n4000,0.1\n4000,0.1\n4000,0,2\n", "too many"),
    ],
)
def test_eval_skips_no_point_silently(cli, points, message):
    assert message in cli("eval", "dry", "--at", "-", stdin=points, status=1).stderr


def test_eval_keeps_an_existing_file(cli, save):
    path = save("Fz,kappa", "4000,0.1")
    assert "--force" in cli("eval", "dry", "--at", path, "-o", path, status=1).stderr
    cli("eval", "dry", "--at", path, "-o", path, "--force")
    assert path.read_text().startswith("Fz,kappa,Fx\n4000.0,0.1,3823.3")


def test_files_with_the_load_in_their_names(outside_data):
    fit = fitter.fit(sorted((outside_data / "layouts").glob("*.csv")), "load-dependent")
    assert fit.rmse <= 22


def test_soil_curves_fit_as_groups(outside_data):
    path = outside_data / "measured" / "rover_single_wheel_digitised.csv"
    fits = fitter.fit_groups(path, ["source", "grouser_count"])
    assert [fit.rows_used for fit in fits] == [6, 6, 5, 5, 5]
    assert fits[0].measurements[0]["Fx"][0] < 0


def test_a_struct_array_with_column_options(outside_data):
    path = outside_data / "measured" / "cmu_sand_smooth_wheel.mat"
    (data,) = fitter.read(path, columns=["force=-avg_Fy", "load=-avg_Fz", "alpha=beta"])
    assert len(data) == 189
    assert data["alpha"].max() == pytest.approx(np.pi / 2)
    assert np.corrcoef(data["kappa"], data["Fx"])[0, 1] > 0.5


def test_rig_cornering_data_has_iso_slopes(outside_data):
    (data,) = fitter.read(outside_data / "measured" / "ttc_obscured_cornering.mat")
    near = np.abs(data["alpha"]) < 0.03
    straight = np.abs(data["alpha"]) < 0.005
    assert np.corrcoef(data["alpha"][near], data["Fy"][near])[0, 1] < -0.8
    assert np.corrcoef(data["alpha"][near], data["Mz"][near])[0, 1] > 0.7
    assert np.corrcoef(data["gamma"][straight], data["Fy"][straight])[0, 1] < -0.3
    assert "effective_radius" not in data
