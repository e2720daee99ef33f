import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, read_set
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point
from tests.coded import named, texts


@pytest.fixture(scope="module")
def text(reference):
    return (reference / "mf61.tir").read_text()


def read(text):
    return parse_set(text.encode(), "a.tir")


def with_values(text, **values):
    """Give keys other values. None removes the line."""
    for key, value in values.items():
        line = "" if value is None else f"{key} = {value}\n"
        text, count = re.subn(rf"(?m)^{key} .*\n", line, text, count=1)
        assert count
    return text


@pytest.mark.parametrize("name", ["mf52", "mf52_scaled", "mf61", "mf61_scaled"])
def test_gives_the_forces_of_mfeval(reference, name):
    table, fit = pd.read_csv(reference / f"{name}.csv"), read_set(reference / f"{name}.tir")
    assert (fit.name, fit.model, fit.notes, fit.warnings) == (name, name[:4], (), ())
    for output, values in fit.tyre.forces(Point(*table[list(Point._fields[:6])].T.values)).items():
        assert np.abs(values - table[output]).max() < 1e-4


def test_gives_the_published_forces_of_a_public_file(outside_data):
    table = pd.read_csv(outside_data / "tir" / "mfeval_MF61_published.csv")
    at = Point(table.Fz, table.kappa, table.alpha, table.gamma, table.P, table.Vx)
    for name in ("mfeval_MF61.tir", "mfeval_MF62.tir"):
        forces = read_set(outside_data / "tir" / name).tyre.forces(at, ["Fx", "Fy", "Mz"])
        assert all(np.abs(forces[key] - table[key]).max() < 1e-5 for key in forces)


def test_reads_every_public_file(outside_data):
    files = sorted((outside_data / "tir").glob("*.tir"))
    assert len(files) >= 8
    for file in files:
        fit = read_set(file)
        assert 0.7 < fit.characteristics["peak_friction"].value < 2.1, file
        assert fit.tyre.forces(Point(fit.tyre.nominal_load, alpha=0.1))["Fy"] < 0, file


SAVED_AS = {
    "crlf": lambda t: t.replace("\n", "\r\n").encode(),
    "cr": lambda t: t.replace("\n", "\r").encode(),
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.encode("utf-16"),
    "windows-1251": lambda t: f"! Шина испытана на стенде, данные синтетические\n{t}".encode(
        "cp1251"
    ),
    "lower case": lambda t: t.lower().encode(),
    "tabs": lambda t: re.sub(" +", "\t", t).encode(),
    "no spaces": lambda t: re.sub(" += ", "=", t).encode(),
    "comments": lambda t: t.replace("\n", "$ PDX1 = 9\n!PDX1 = 9\n").encode(),
    "trailing bang": lambda t: t.replace("\n", " ! why\n").encode(),
    "fortran": lambda t: with_values(t, PDX2="-.950000D-01").encode(),
    "table": lambda t: f"{t}[SHAPE]\n{{radial width}}\n 1.0 0.0\n0.9 1".encode(),
    "repeated": lambda t: f"{t}PDX1 = 1.14\n".encode(),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_give_the_same_set(text, saved):
    assert parse_set(saved(text), "a.tir") == read(text)


def test_converts_units(text):
    other = with_values(
        text,
        LENGTH="'mm'",
        FORCE="'kN'",
        ANGLE="'degrees'",
        FNOMIN=4.5,
        FZMIN=0.2,
        FZMAX=10,
        UNLOADED_RADIUS=325,
        LONGVL=20000,
        VERTICAL_STIFFNESS=0.235,
        CAMMIN=-6,
    )
    tyre = read(other).tyre
    assert "units-converted" in named(read(other))
    assert tyre.coefficients == pytest.approx(read(text).coefficients)
    assert tyre.ranges["Fz"] == (200, 10000)
    assert tyre.ranges["gamma"][0] == pytest.approx(np.radians(-6))
    assert tyre.properties["VERTICAL_STIFFNESS"] == pytest.approx(235000)
    assert tyre.properties["MASS"] == 10.2


def test_missing_and_empty_keys_have_no_effect_and_are_named(text):
    fit = read(with_values(text, PDX2=None, LMUX="", PKY4=None, INFLPRES="", FZMAX=None))
    assert [fit.coefficients[k] for k in ("PDX2", "LMUX", "PKY4", "INFLPRES")] == [0, 1, 2, 240e3]
    assert "Fz" not in fit.tyre.ranges
    assert all(key in texts(fit, "missing-terms") for key in ("PDX2", "LMUX"))
    assert "INFLPRES" in texts(fit, "missing-reference") and "no-load-range" in named(fit)


def test_reading_a_file_logs_what_was_assumed(text, tmp_path, caplog):
    (tmp_path / "a.tir").write_text(with_values(text, PDX2=None))
    assert texts(read_set(tmp_path / "a.tir"), "missing-terms") in caplog.text


def test_a_key_given_two_values_is_a_warning(text):
    fit = read(text + "pdx1 = 0.9\n")
    assert fit.coefficients["PDX1"] == 0.9
    assert "PDX1" in texts(fit, "repeated-key") and fit.warnings


def test_zero_longitudinal_terms_make_a_lateral_tyre(text):
    fit = read(re.sub(r"(?m)^(P.X\d) .*", r"\1 = 0", text))
    assert "Fx" not in fit.tyre.outputs
    assert "no-longitudinal-force" in named(fit)


def test_a_zero_shape_factor_leaves_no_force(text):
    fit = read(with_values(text, PCY1=0))
    assert "Fy" not in fit.tyre.outputs and "PCY1" in texts(fit, "zero-term")


def test_pac2002_pressure_terms_act_at_the_files_pressure(reference):
    plain = (reference / "mf52.tir").read_text()
    more = plain + "PPX3 = -0.2\n[TIRE_CONDITIONS]\nIP = 300000\nIP_NOM = 200000\n"
    assert read(more).coefficients["PDX1"] == pytest.approx(1.09 * (1 - 0.2 * 0.5))
    assert "one-pressure" in named(read(more))
    assert "QSX4" in texts(read(plain + "QSX4 = 0.5\n"), "foreign-terms")


@pytest.mark.parametrize(("fit_type", "model"), [(6, "mf52"), (52, "mf52"), (None, "mf61")])
def test_finds_the_version(text, fit_type, model):
    fit = read(with_values(text, FITTYP=fit_type))
    assert fit.model == model and ("version-inferred" in named(fit)) == (fit_type != 6)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"PKY1": 20}, "lateral-sign"),
        ({"FZMIN": 0.2, "FZMAX": 10}, "nominal-load-outside"),
        ({"KPUMIN": 2}, "reversed-range"),
    ],
)
def test_a_likely_slip_of_the_pen_is_a_warning(text, changes, code):
    assert named(read(with_values(text, **changes)))[code].level == "warning"


def test_dynamics_that_are_not_read_are_named(text):
    assert "base" in named(read(f"{text}[STRUCTURAL]\nFREQ_LONG = 80\n"))["unread-dynamics"].remedy


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"PDX1": "1,14"}, r"line \d+: PDX1 is '1,14'.*decimal point"),
        ({"PDX1": "nan"}, "not a usable number"),
        ({"PDX1": "1e999"}, "not a usable number"),
        ({"PKX3": "1e6"}, "no finite force"),
        ({"NOMPRES": 1e-300}, "no finite force"),
        ({"FNOMIN": None}, "no FNOMIN"),
        ({"FNOMIN": -1}, "FNOMIN.*above 0"),
        ({"FNOMIN": 1e-300}, "no tyre carries"),
        ({"PKX1": None}, "lacks PKX1"),
        ({"FITTYP": 70}, "FITTYP 70"),
        ({"FITTYP": None, "USE_MODE": "4\nPROPERTY_FILE_FORMAT = 'FIALA'"}, "FIALA"),
        ({"PDX1": "1.1\nPDX2 -0.1"}, "no equals sign"),
        ({"LENGTH": "'cubit'"}, "Unknown LENGTH unit"),
        ({"INFLPRES": -5}, "above 0"),
    ],
    ids=str,
)
def test_refuses_with_the_cause(text, changes, message):
    with pytest.raises(DataError, match=message):
        read(with_values(text, **changes))


def test_refuses_other_files(tmp_path):
    for content, message in (b"", "no Magic"), (bytes(range(256)), "a.tir"), (b" " * 2**21, "MB"):
        (tmp_path / "a.tir").write_bytes(content)
        with pytest.raises(DataError, match=message):
            read_set(tmp_path / "a.tir")
    with pytest.raises(DataError, match="Cannot read"):
        read_set(tmp_path / "absent.tir")


@given(st.integers(0, 210), st.one_of(st.text(max_size=12), st.floats().map(repr)))
def test_any_value_gives_a_finite_tyre_or_a_message(text, line, value):
    lines = text.splitlines()
    lines[line] = f"{lines[line].partition('=')[0]}= {value}"
    try:
        tyre = read("\n".join(lines)).tyre
    except DataError:
        return
    assert np.isfinite(tyre.fx(0.1, tyre.nominal_load))


def test_a_load_range_that_ends_at_zero_is_no_range(text):
    assert "Fz" not in read(with_values(text, FZMIN=-700, FZMAX=0)).tyre.ranges
