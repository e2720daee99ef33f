"""A list of coefficients is checked for being a tyre: in which form, units and at which loads."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Point, Tyre, export_set, read_set, scale, typed_set
from fitter.export.set_files import parse_set
from fitter.tyres.models import MODELS
from fitter.tyres.plausible import is_tyre_at
from fitter.tyres.presets import PRESETS
from tests.coded import named, texts

EITHER = ["a0=1.3", "a1=-20", "a2=1000", "a3=1500", "a4=2", "a5=0.05", "a6=0", "a7=-0.3", "a8=0.05"]
PER_DEGREE = ["B=0.15", "C=1.5", "D=1.2", "E=-2"]


def magic(x, B, C, D, E):
    return D * np.sin(C * np.arctan(B * x - E * (B * x - np.arctan(B * x))))


def test_bakkers_list_is_read_in_its_own_form(cases):
    fit = read_set(cases / "bakker87.txt")
    assert fit.model == "bakker87" and "form-chosen" in named(fit)
    assert fit.tyre.fy(-math.radians(2), 6000) == pytest.approx(2154, abs=0.5)
    text = (cases / "bakker87.txt").read_text()
    for other in text.replace("a0", "C"), text.replace("a0 = 1.3", ""):
        assert parse_set(other.encode(), "a.txt").tyre == fit.tyre
    assert typed_set(text.replace(" ", "").split()).tyre == fit.tyre


def test_bakkers_model_is_the_papers(example):
    tyre, z, x, g = example("bakker87"), 5.0, np.linspace(-12, 12, 25), 3.0
    a, b, c = ([v for k, v in tyre.coefficients.items() if k[0] == letter] for letter in "abc")

    def paper(a, BCD, x, g=0.0, flattening=1.0):
        D, E = a[1] * z**2 + a[2] * z, (a[6] * z**2 + a[7] * z + a[8]) / flattening
        shift, offset, loss = (a[9] * g, (a[10] * z + a[11]) * z * g, a[12] * g) if g else (0, 0, 0)
        B = BCD / (a[0] * D) * (1 - loss)
        phi = (1 - E) * (x + shift) + E / B * np.arctan(B * (x + shift))
        return D * np.sin(a[0] * np.arctan(B * phi)) + offset

    ours = tyre.forces(Point(1000 * z, alpha=np.radians(x), gamma=math.radians(g)))
    assert -ours["Fy"] == pytest.approx(paper(a, a[3] * np.sin(a[4] * np.arctan(a[5] * z)), x, g))
    slope_x, slope_z = ((k[3] * z**2 + k[4] * z) / np.exp(k[5] * z) for k in (b, c))
    assert -ours["Mz"] == pytest.approx(paper(c, slope_z, x, g, 1 - c[13] * g))
    assert tyre.fx(x / 100, 1000 * z) == pytest.approx(paper(b, slope_x, x))


def test_where_both_forms_are_tyres_it_asks():
    with pytest.raises(DataError, match=r"pacejka89.*bakker87") as refusal:
        typed_set(EITHER)
    assert refusal.value.code == "ambiguous"
    for model in "pacejka89", "bakker87":
        assert typed_set(EITHER, model).model == model


def test_a_list_that_is_a_tyre_only_as_something_else_says_as_what(cases):
    along = "a1=-20 a2=1100 a3=50 a4=220 a5=0.07 a6=0 a7=0.05 a8=0.5"
    with pytest.raises(DataError, match="call them b1"):
        typed_set(along.split())
    assert typed_set(along.replace("a", "b").split()).tyre.outputs == ("Fx",)
    padded = (cases / "bakker87.txt").read_text() + "a13 = 0\n"
    with pytest.raises(DataError, match="bakker87"):
        parse_set(padded.encode(), "a.txt")


SPLIT = [1.5, -40, 1400, 2200, 8, 0.01, -0.2, 0.6, -0.05, 0.02, -0.15, -6, -9, 15, -30]


@pytest.mark.parametrize("names", ["a11 a12 a13 a14", "a111 a112 a12 a13"])
def test_pacejka89_with_a11_split_in_two(names):
    a, z, x, g = SPLIT, 5.0, np.linspace(-12, 12, 25), 3.0
    c = [2.3, -3, -3, -1, -7, 0, 0.01, 0.04, -0.5, 0.2, 0, 0.03, -0.01, 0.2, 0.1, -1, 0.3, -2]
    names = [f"a{n}" for n in range(11)] + names.split() + [f"c{n}" for n in range(18)]
    text = "".join(f"{name}={value}\n" for name, value in zip(names, a + c, strict=True))
    if "a14" in names:
        with pytest.raises(DataError, match=r"pacejka89.*pacejka94"):
            parse_set(text.encode(), "a.txt")
        assert typed_set(text.split(), "pacejka94").coefficients["a8"] == a[8]
    fit = typed_set(text.split(), "pacejka89")
    assert "renumbered" in named(fit)
    assert "a14" in names or parse_set(text.encode(), "a.txt").tyre == fit.tyre
    ours = fit.tyre.forces(Point(1000 * z, alpha=np.radians(x), gamma=math.radians(g)))

    D, slope = (a[1] * z + a[2]) * z, a[3] * np.sin(2 * np.arctan(z / a[4])) * (1 - a[5] * g)
    Fy = magic(x + a[8] * g + a[9] * z + a[10], slope / a[0] / D, a[0], D, a[6] * z + a[7])
    assert -ours["Fy"] == pytest.approx(Fy + ((a[11] * z + a[12]) * g + a[13]) * z + a[14])
    D, slope = (c[1] * z + c[2]) * z, (c[3] * z + c[4]) * z * (1 - c[6] * g)
    E = (c[7] * z + c[8]) * z + c[9]
    Mz = magic(x + c[11] * g + c[12] * z + c[13], slope / c[0] / D, c[0], D, E)
    assert -ours["Mz"] == pytest.approx(Mz + (c[14] * z + c[15]) * z * g + c[16] * z + c[17])
    flattened = typed_set(text.replace("c10=0", "c10=0.02").split(), "pacejka89")
    assert "first-order" in named(flattened) and flattened.coefficients["c10"] == -0.02


def test_a_section_called_tire_is_not_always_commonroads():
    text = "tire:\n  FNOMIN: 4000\n  PCY1: 1.3\n  PDY1: 1\n  PKY1: -20\n  PKY2: 1.8\n"
    B = 20 * math.sin(2 * math.atan(1 / 1.8)) / 1.3
    tyre = parse_set(text.encode(), "a.yaml").tyre
    assert tyre.fy(-0.05, 4000) == pytest.approx(magic(0.05, B, 1.3, 4000, 0))


def test_the_books_scale_factors_of_camber_and_combined_slip():
    given = ["p_Hy3=0.03", "lambda__gamma__y=0.5", "λ_γz=0.7", "λ_xα=0.9", "p_Dx1=1", "p_Cx1=1.6"]
    values = typed_set([*given, "p_Kx1=20"]).coefficients
    assert (values["LGAY"], values["LGAZ"], values["LXAL"]) == (0.5, 0.7, 0.9)


def test_a_bicycles_list_gets_a_bicycles_load(cases):
    fit = read_set(cases / "bicycle_pac89.txt")
    assert 300 <= fit.tyre.nominal_load <= 600 and "nominal-load-chosen" in named(fit)
    for tyre in fit.tyre, parse_set(export_set(fit, "tir").content, "a.tir").tyre:
        assert tyre.fy(-math.radians(4), 400) == pytest.approx(292.5, abs=0.3)
    chosen = read_set(cases / "bicycle_pac89.txt", fz_nom="350 N")
    assert (chosen.tyre.nominal_load, chosen.findings) == (350, ())
    assert "not-a-tyre" in named(read_set(cases / "bicycle_pac89.txt", fz_nom=2000))


def test_a_scripts_other_variables_do_not_matter(cases):
    fit = read_set(cases / "script.m")
    assert (fit.model, fit.coefficients["a2"], fit.tyre.nominal_load) == ("pacejka89", 1150, 4000)


def test_e_above_1_is_applied_as_typed_and_stored_sets_keep_their_forces():
    fit = typed_set(["B=7", "C=1.7", "D=1", "E=1.3"], lateral=True)
    assert "curvature-above-1" in named(fit)
    copies = [parse_set(export_set(fit, x).content, "a") for x in ("json", "csv", "forzaeth")]
    for each in fit, scale(fit, 1.0), *copies:
        assert each.tyre.fy(-0.5, 1000) == pytest.approx(817, abs=0.5)
    export = export_set(fit, "tir")
    error = parse_set(export.content, "a.tir").tyre.fy(0.3, 4000) - fit.tyre.fy(0.3, 4000)
    assert abs(error) <= export.error < 0.1 * 4000
    stored = {"model": "constant", "coefficients": dict(fit.coefficients), "lateral": True}
    assert Tyre.from_dict(stored).fy(-0.5, 1) == pytest.approx(magic(0.5, 7, 1.7, 1, 1))


def test_e_above_1_in_a_list_of_pacejka89():
    tyre = typed_set(["b0=1.6", "b2=1000", "b4=160", "b8=1.05"]).tyre
    assert tyre.fx(0.9, 4000) == pytest.approx(magic(0.9, 10, 1.6, 4000, 1.05))


def test_a_stiffness_per_degree_is_asked_about():
    with pytest.raises(DataError, match=r"B looks per degree.* 1\.2 .* 15\.47 /rad.*slip_unit"):
        typed_set(PER_DEGREE, lateral=True)
    with pytest.raises(DataError, match="B looks per percent"):
        typed_set(PER_DEGREE, fz_nom=3000)
    for unit, x in ("deg", 5), ("rad", math.radians(5)):
        fit = typed_set(PER_DEGREE, lateral=True, slip_unit=unit)
        assert fit.tyre.fy(-math.radians(5), 1) == pytest.approx(magic(x, 0.15, 1.5, 1.2, -2))
        assert ("not-a-tyre" in named(fit)) == (unit == "rad")


def test_a_slip_unit_also_turns_the_shifts():
    values = {"pKx1": 0.2, "pKx2": -0.02, "pHx1": 0.3, "pHx2": 0.1}
    ours = typed_set(values, slip_unit="percent").tyre
    assert ours.fx(0.05, 5000) == pytest.approx(Tyre("load-dependent", values).fx(5, 5000))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ("D=1.2 D=0.97", {}, "D is given twice"),
        ("D=1.2 d=0.97 B=9", {"formula": "D*tanh(B*kappa)"}, "given twice"),
        ("CALPHA=1000", {}, "Fy looks per degree"),
        ("a0=1.3 a2=1000 a3=60000 a4=10", {}, "Fy looks per radian"),
        ("b0=1.6 b2=1000 b4=-160", {}, "at no load"),
        ("B=10", {"slip_unit": "deg"}, "lateral"),
        ("CALPHA=1000", {"slip_unit": "deg"}, "one force"),
        ("Fz_nom=3000 pDx1=1", {"fz_nom": 5000}, "3000 N"),
    ],
)
def test_what_is_refused(values, options, message):
    with pytest.raises(DataError, match=message):
        typed_set(values.split(), **options)


def test_the_command_line_takes_the_options(cli, cases, tmp_path):
    (tmp_path / "either.txt").write_text("\n".join(EITHER))
    assert "--model bakker87" in cli("import", "either.txt", status=1).stderr
    assert "bakker87" in cli("import", "either.txt", "--model", "bakker87").stdout
    assert "--slip-unit deg" in cli("add", *PER_DEGREE, "--lateral", status=1).stderr
    assert "forzaeth-rear" in cli("import", cases / "forzaeth.txt").stdout


def test_usual_tyres_pass(example):
    for tyre in (*PRESETS.values(), *map(example, MODELS)):
        assert is_tyre_at(tyre, tyre.nominal_load), tyre


def test_the_public_files_pass(outside_data):
    files = [
        *(outside_data / "tir").glob("*.tir"),
        *(outside_data / "chrono").glob("*[8a]*Tire.json"),
    ]
    assert len(files) >= 10
    for path in (path for path in files if "TMeasy" not in path.name):
        tyre = read_set(path, quiet=True).tyre
        assert is_tyre_at(tyre, tyre.nominal_load), path


@given(st.floats(3, 25), st.floats(1.1, 2), st.floats(0.1, 2), st.floats(-2, 0.9))
def test_a_curve_per_radian_is_taken_and_one_per_degree_never_in_silence(B, C, D, E):
    values = {"B": B, "C": C, "D": D, "E": E}
    assert typed_set(values, lateral=True).findings == ()
    with pytest.raises(DataError, match="per degree"):
        typed_set(values | {"B": math.radians(B)}, lateral=True)


@given(st.floats(1.3, 4.7))
def test_the_nominal_load_follows_the_tyres_size(size):
    z = 10**size / 1000
    values = {"a0": 1.4, "a1": -150 / z, "a2": 1150, "a3": 300 * z, "a4": 2 * z, "a13": 0}
    tyre = typed_set(values).tyre
    assert tyre.nominal_load < 2000 * z and is_tyre_at(tyre, 2 * tyre.nominal_load * 0.95)


def test_typed_coefficients_that_are_left_at_their_defaults_are_named():
    said = texts(typed_set(["B=12", "D=1.1"]), "defaults")
    assert "C = " in said and "B = " not in said


def test_commonroads_shifts_mean_something_else_here():
    text = "tire:\n  p_cy1: 1.3\n  p_dy1: 1\n  p_ky1: -20\n"
    assert "commonroad-shifts" not in named(parse_set(text.encode(), "a.yaml"))
    fit = parse_set(f"{text}  p_hy1: 0.01\n".encode(), "a.yaml")
    assert "PHY1" in texts(fit, "commonroad-shifts") and fit.tyre.fy(0, 4000) == 0
