"""The commands that make and judge sets."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from tests.coded import named

FIGURES = {"peak_friction", "peak_slip", "slip_stiffness", "locked_friction"}


def test_fit_stores_what_show_prints(cli, samples):
    fit = json.loads(cli("fit", samples / "rig_sweeps.csv", "--name", "summer", "--json").stdout)
    assert (fit["id"], fit["name"], fit["model"]) == (1, "summer", "load-dependent")
    assert (fit["rows_read"], fit["rows_used"], fit["verdict"]) == (2000, 2000, "good")
    assert fit["warnings"] == []
    assert fit["coefficients"]["pDx1"] == pytest.approx(1.12, abs=0.005)
    assert set(fit["characteristics"]) == FIGURES
    assert all(e["low"] < e["value"] < e["high"] for e in fit["characteristics"].values())
    shown = json.loads(cli("show", "summer", "--json").stdout)
    assert {key: shown[key] for key in fit} == fit


def test_summary_is_readable(cli, samples):
    text = cli("fit", samples / "rig_sweeps.csv").stdout
    for part in ("Peak friction", "extrapolated", "Nominal traction", "chosen", "Verdict: good"):
        assert part in text


def test_refit_repeats_a_fit(cli, samples):
    first = json.loads(cli("fit", samples / "rig_sweeps.csv", "--fix", "pcx1=1.5", "--json").stdout)
    again = json.loads(cli("refit", 1, "--json").stdout)
    assert (again["id"], again["coefficients"]) == (2, first["coefficients"])


def test_options_from_a_file_yield_to_the_command_line(cli, samples):
    Path("fit.toml").write_text(
        'model = "constant"\nname = "from file"\nfz_nom = "3 kN"\nlocked-friction = [0.7, 0.71]\n'
        "[fix]\nC = 1.6\n[bounds]\nE = [-1, 0.2]\n"
    )
    arguments = samples / "rig_sweeps.csv", "--options", "fit.toml", "--name", "typed", "--json"
    fit = json.loads(cli("fit", *arguments).stdout)
    assert (fit["name"], fit["Fz_nom"], fit["coefficients"]["C"]) == ("typed", 3000, 1.6)
    assert fit["coefficients"]["E"] <= 0.2
    assert fit["characteristics"]["locked_friction"]["value"] == pytest.approx(0.705, abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"), [("modle = 1", "modle"), ("model = ", "not valid TOML")]
)
def test_bad_options_file(cli, samples, text, cause):
    Path("fit.toml").write_text(text)
    assert cause in cli("fit", samples / "rig_sweeps.csv", "--options", "fit.toml", status=1).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "data.csv"),
        ("", "empty"),
        ("load,force\n" + "4000,100\n" * 9, "slip"),
        ("slip,mu\n0,0\n0.1,0.9\n0.2,1\n", "too few rows"),
        ("slip,mu\n" + "0.1,0.9\n0.1,0.91\n" * 20, "no slip range"),
    ],
)
def test_bad_data_is_refused_and_makes_no_store(cli, content, cause):
    if content is not None:
        Path("data.csv").write_text(content)
    result = cli("fit", "data.csv", status=1)
    assert cause in result.stderr
    assert result.stdout == ""
    assert not Path("fitter.db").exists()


def test_typed_set(cli):
    typed = json.loads(cli("add", "b=12", "c=2.3", "d=0.82", "e=1", "--json").stdout)
    assert typed["coefficients"] == {"B": 12, "C": 2.3, "D": 0.82, "E": 1, "Sv": 0}
    assert typed["characteristics"]["peak_slip"]["value"] == pytest.approx(0.0882, abs=1e-4)
    assert typed["verdict"] is None
    assert "No model has" in cli("add", "B=1", "Ks=2", status=1).stderr


def test_brush_parameters_in_and_pacejka_out(cli):
    patch = "Cx=1.2e7", "length=0.2", "width=0.2", "mu_s=0.95", "mu_d=0.74"
    brush = json.loads(cli("add", *patch, "--fz-nom", "5kN", "--name", "b", "--json").stdout)
    assert brush["coefficients"]["Ks"] == pytest.approx(48_000)
    result = cli("convert", "b", "--model", "constant", "--json")
    assert "conversion-loss" in named(result)
    locked = json.loads(result.stdout)["characteristics"]["locked_friction"]["value"]
    assert locked == pytest.approx(0.74, abs=0.03)


@pytest.mark.parametrize("model", ["load-dependent", "mf52", "mf61"])
def test_conversion_to_a_richer_form_loses_nothing(cli, model):
    assert list(named(cli("convert", "wet", "--model", model, "--json"))) == ["converted"]


def test_table_of_a_fitted_set_follows_its_data(cli, samples):
    cli("fit", samples / "rig_sweeps.csv")
    cli("convert", 1, "--model", "table", "--name", "table")
    score = json.loads(cli("score", "table", samples / "rig_sweeps.csv", "--json").stdout)
    assert score["rmse"] < 45  # The sample's noise is 40 N.


def test_sampled_set_fits_back(cli):
    table = pd.read_csv(
        io.StringIO(cli("sample", "dry", "--slips=0:0.1:2", "--load", "1kN").stdout)
    )
    assert table["Fx"].tolist() == pytest.approx([0, 955.842], abs=1e-3)
    cli("sample", "wet", "--name", "points")
    fit = json.loads(cli("fit", "points", "--json").stdout)
    assert fit["coefficients"]["D"] == pytest.approx(0.82, abs=1e-4)


def test_score_tells_a_right_set_from_a_wrong_one(cli, samples):
    rig = samples / "rig_sweeps.csv"
    cli("fit", rig, "--where", "Fz < 5500")
    own, wet = (json.loads(cli("score", name, rig, "--json").stdout) for name in (1, "wet"))
    assert (own["verdict"], wet["verdict"]) == ("good", "poor")
    assert [load["rows"] for load in own["by_load"]] == [400] * 5
    assert "outside-ranges" in named(own)
    assert all(load["bias"] > 0.1 for load in wet["by_load"])
    assert "Verdict: poor" in cli("score", "wet", rig).stdout


@pytest.mark.parametrize(
    "command", ["sample dry", "simulate dry", "template sedan", "report dry", "export dry -f c"]
)
def test_no_output_replaces_the_store(cli, command):
    cli("add", "B=9", "--name", "kept")
    refusal = cli(*command.split(), "-o", "fitter.db", "--force", status=1)
    assert "store itself" in refusal.stderr
    assert "kept" in cli("list").stdout
