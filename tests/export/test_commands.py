"""What holds for every format, and the import and export commands."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import fitter
from fitter import DataError, Fit, export_set
from fitter.export import FORMATS
from fitter.export.set_files import parse_set


@pytest.fixture(scope="module")
def fitted(samples):
    return fitter.fit(samples / "rig_sweeps.csv", "load-dependent", name="rig")


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("fmu", "table")])
def test_a_name_stays_text(tyres, format):
    name = "=1+1'\"\nPDX1 = 9\r[UNITS]\u2028x = 1;$(run) */ \\\n" + "run " * 99
    export = export_set(
        Fit(tyre=tyres["lateral" if format == "forzaeth" else "preset"], name=name), format
    )
    text = export.content.decode()
    assert export.file_name.isascii() and export.file_name.replace(".", "").isidentifier()
    if format in ("json", "chrono"):
        assert name in json.loads(text).values()
    elif format == "csv":
        assert {row["set"][:5] for row in csv.DictReader(io.StringIO(text))} == {"'=1+1"}
    elif format.startswith("gazebo"):
        assert "run " in text and "run " not in text.partition("-->")[2]
    else:
        mentions = [line for line in text.splitlines() if "run " in line or "= 9" in line]
        assert mentions and all(line.startswith(("! ", "% ", "# ", "// ")) for line in mentions)
        assert "*/" not in text or format.startswith("tir")


def test_json_imports_back_whole(tyres, fitted):
    for fit in [fitted, *(Fit(tyre=tyre, origin="typed") for tyre in tyres.values())]:
        back = parse_set(export_set(fit, "json").content, "a.json")
        assert json.dumps(back.to_dict()) == json.dumps(fit.to_dict())
        assert back.measurements == ()
    (before,) = fitted.measurements
    (after,) = parse_set(export_set(fitted, "json", with_data=True).content, "a.json").measurements
    assert (after.digest, after.conditions) == (before.digest, before.conditions)
    assert parse_set(json.dumps(fitted.summary()).encode(), "a.json").tyre == fitted.tyre


@pytest.mark.parametrize(
    "change",
    [
        {"name": 3},
        {"name": "\ud800"},
        {"verdict": "superb"},
        {"rmse": float("nan")},
        {"rows_used": 10**30},
        {"intervals": {"pDx1": [1]}},
        {"tyre": {"model": "constant", "ranges": {"Fz": [5, 1]}}, "uncertainty": None},
        {"tyre": {"model": "constant", "coefficients": {"B": 1e308}}, "uncertainty": None},
        {"tyre": {"model": "constant", "coefficients": {"B": "1"}}},
        {"tyre": {"model": "magic"}},
        {"uncertainty": {"names": ["B"], "covariance": [[1]], "student_t": 2}},
        {"measurements": [{"channels": {"Fx": [1, 2], "Fz": [1]}}]},
        {"version": 2},
    ],
    ids=ascii,
)
def test_damaged_json_is_refused(fitted, change):
    record = json.loads(export_set(fitted, "json").content) | change
    with pytest.raises(DataError, match=r"a\.json"):
        parse_set(json.dumps(record).encode(), "a.json")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"{}", b"[" * 10**5, b'{"tyre": 1', b"\xff"], ids=len
)
def test_other_json_is_refused(content):
    with pytest.raises(DataError, match=r"a\.json"):
        parse_set(content, "a.json")


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("c", {"radius": 0.3}, "is for tir"),
        ("tir", {"radius": -1}, "above 0"),
        ("tir", {"radius": "3 kN"}, "Cannot read"),
        ("tir", {"properties": {"COLOUR": 1}}, "Unknown property"),
        ("tir", {"loads": (5000, 1000)}, "LOW:HIGH"),
        ("tir", {"pressure": "2 bar"}, "no pressure terms"),
        ("tir", {"colour": 1}, "Unknown export option"),
        ("modelica", {"points": 10**9}, "points"),
        ("chrono", {"road_friction": 1.2}, "0.1 to 1"),
        ("simscape", {"parameterisation": "x"}, "Unknown param"),
        ("excel", {}, "Unknown format"),
    ],
)
def test_bad_options_are_refused(tyres, format, options, message):
    with pytest.raises(DataError, match=message):
        export_set(tyres["preset"], format, **options)


def test_a_poor_fit_says_so_in_the_file(fitted):
    assert b"verdict is poor" in export_set(replace(fitted, verdict="poor"), "c").content


def test_export_prints_the_error_and_keeps_an_existing_file(cli):
    printed = cli("export", "dry", "-o", "dry.tir").stdout
    assert (
        "reproduces the set's Fx exactly" in printed
        and "slip ratio -1 to 1, load 1000 to 8000 N" in printed
    )
    dry = Path("dry.tir").read_bytes()
    assert "--force" in cli("export", "wet", "-o", "dry.tir", status=1).stderr
    assert Path("dry.tir").read_bytes() == dry
    summary = json.loads(cli("export", "wet", "-o", "dry.tir", "--force", "--json").stdout)
    assert summary["format"] == "tir" and summary["error"] < 1e-4
    assert Path("dry.tir").read_bytes() != dry
    assert [path.name for path in Path().iterdir()] == ["dry.tir"]


def test_ranges_that_outputs_share_are_said_once(example):
    first, *others = export_set(example("mf61"), "c").accuracy
    assert "slip ratio -1 to 1" in first
    assert others and all(sentence.endswith("for the same ranges.") for sentence in others)


def test_export_to_standard_output_is_only_the_file(cli, tyres):
    result = cli("export", "wet", "--format", "PAC2002", "--property", "width = 225mm")
    assert parse_set(result.stdout_bytes, "a.tir").tyre.properties["WIDTH"] == 0.225
    assert "reproduces the set's Fx exactly" in result.stderr
    for arguments in [], ["--format", "fmu"], ["--format", "x"], ["-f", "tir", "--property", "x"]:
        cli("export", "wet", *arguments, status=2)


def test_import_stores_all_files_or_none(cli, reference):
    Path("bad.tir").write_text("[MODEL]\nFITTYP = 6\n")
    cli("import", reference / "mf52.tir", "bad.tir", status=1)
    assert not Path("fitter.db").exists()
    cli("import", reference / "mf52.tir", reference / "mf61.tir")
    cli("export", "mf61", "--format", "json", "-o", "set.json")
    copy = json.loads(cli("import", "set.json", "--name", "copy", "--json").stdout)
    assert (copy["id"], copy["name"]) == (3, "copy")
    assert copy["coefficients"] == fitter.read_set(reference / "mf61.tir").coefficients
    cli("export", "copy", "--format", "c", "-o", "fitter.db", "--force", status=1)


def test_exact_exports_load_no_heavy_library(tmp_path, reference):
    script = (
        "import sys, fitter\n"
        "for name in 'tir tir52 simscape simintech commonroad simulink c csv json'.split():\n"
        "    fitter.export_set(fitter.preset('dry'), name)\n"
        f"fitter.export_set(fitter.read_set({str(reference / 'mf61.tir')!r}), 'tir', radius='1m')\n"
        "print(*{'lmfit', 'numba', 'scipy', 'pandas', 'pint'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
