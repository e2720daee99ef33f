"""Other programs' files and lists of coefficients, in and out. All values here are invented."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Fit, Tyre, export_set, read_set, typed_set
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point
from tests.coded import named

AT = Point(np.array([[2500.0], [6000.0]]), np.linspace(-0.6, 0.6, 25), 0.06)
BOOK = "F_z0 = 4000\np_Cx1 = 1.6\np_Dx1 = 1.1\np_Ex1 = 0.3\np_Kx1 = 21.12\n"
PAC89 = "".join(f"b{i}={x}\n" for i, x in enumerate((1.6, 0, 1100, 0, 211.2, 0, 0, 0, 0.3, 0, 0)))
LISTS = {
    "book": BOOK,
    "LaTeX": re.sub(r"_(\w+)", r"_{\1}", BOOK),
    "with a unit": BOOK.replace("4000", "4 kN"),
    "with camber terms": BOOK + "p_Dx3 = 0\nlambda_mux = 1\nR_0 = 0.31",
    "pac89": PAC89,
    "one line": PAC89.replace("\n", ", "),
    "spaces": PAC89.replace("=", " "),
    "two columns": "name;value\n" + PAC89.replace("=", ";"),
    "script": "% b0 = 9\n" + re.sub(r"(.*)=(.*)", r"tyre.\1 = \2; % a remark", PAC89),
    "vector": "b = [1.6 0 1100 0 211.2 ...\n 0 0 0 0.3 0 0];",
    "JSON": json.dumps({"b0": 1.6, "b2": 1100, "b4": 211.2, "b8": 0.3}),
    "pac94": PAC89 + "b11=0\nb12=0\nb13=0",
    "CommonRoad": "tire:\n  p_cx1: 1.6\n  p_dx1: 1.1\n  p_ex1: 0.3 # E\n  p_kx1: 21.12\n",
    "constant": "B: 12\nC: 1.6\nD: 1.1\nE: 0.3",
    "under a heading": "tire:\n  B: 12\n  C: 1.6\n  D: 1.1\n  E: 0.3",
    "beside a vehicle": "b = 1.4; c = 900;\nB = 12; C = 1.6; D = 1.1; E = 0.3;",
    "NumPy": "b = np.array([1.6, 0, 1100, 0, 211.2, 0, 0, 0, 0.3], dtype=float)",
    "C array": "const float b[9] = {1.6f, 0.f, 1.1e3f, 0, 211.2f,\n 0, 0, 0, .3f};",
    "elements": re.sub(r"b(\d+)=(.*)", r"b[\1] = \2f;", PAC89),
    "vector from 1": "C = 1.6;\nb = [0 1100 0 211.2 0 0 0 0.3];",
    "C comment": "/* Before:\nb9 = 2;\n*/\n" + PAC89,
    "MATLAB comment": "%{\nb9 = 2;\n%}\nfiles = 'runs/*.csv';\n" + PAC89,
    "docstring": '"""Before:\nb9 = 2\n"""\n' + PAC89,
    "INI and Lua comments": "; b9 = 2\n-- b10 = 2\n" + PAC89,
}


def read(text, name="a.txt"):
    return parse_set(text if isinstance(text, bytes) else text.encode(), name)


def same_forces(one, other, outputs=None, at=AT):
    for output, values in other.forces(at, outputs).items():
        assert one.forces(at, [output])[output] == pytest.approx(values, abs=1e-3), output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_every_list_gives_the_same_tyre(text, encoding):
    fit = read(text.replace("\n", "\r\n").encode(encoding))
    u = 12 * AT.kappa
    expected = AT.Fz * 1.1 * np.sin(1.6 * np.arctan(u - 0.3 * (u - np.arctan(u))))
    assert fit.tyre.fx(AT.kappa, AT.Fz) == pytest.approx(expected, abs=1e-6)
    assert (fit.tyre.outputs, fit.warnings) == (("Fx",), ())


def test_a_name_that_is_left_out_is_a_warning():
    assert "pdx9" in named(read(BOOK + "p_Dx9 = 1"))["ignored-names"].text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAC89.replace("b2=1100\n", "b1=3\n"), "given twice"),
        (LISTS["vector"] + "\nb(2) = 900;", "given twice"),
        (PAC89.replace("b4=211.2\n", ""), "lacks b4"),
        (PAC89.replace("1.6", "1,6"), "b0"),
        (PAC89.replace("1.6", ""), "b0"),
        (BOOK.replace("p_Cx1 = 1.6", ""), "lacks pCx1"),
        (BOOK + "p_Kx3 = 1e9\np_Kx2 = nan", "pKx2"),
        ("kappa,Fx\n0.1,3000\n", "For measurements"),
        ("**HEADER\n**MEASURCHANNELS\n", "a TYDEX measurement"),
        ("[FRONT]\nDY_REF=1.3\n", "Assetto Corsa"),
        ("[MODEL]\nPROPERTY_FILE_FORMAT = 'PAC94'\n", "PAC94"),
        ('{"Type": "Tire", // a remark\n "Template": "Pac89Tire"}', "lacks Lateral Coeff"),
        ('{"Template": "TMsimpleTire"}', "Chrono's TMsimpleTire"),
        ('{"Template": "TMeasyTire", "Load Index": 90}', "load rating"),
        ('{"Template": "Pac02Tire", "TIR Specification File": "x/y.tir"}', "x/y.tir"),
        ('{"Template": "FialaTire", ', "not valid JSON"),
    ],
)
def test_what_is_not_read_is_named(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize("format", ["c", "python", "matlab", "carsim", "modelica", "simulink"])
def test_our_code_and_tables_are_named(tyres, format):
    with pytest.raises(DataError, match="not a set of coefficients"):
        read(export_set(tyres["preset"], format).content)


def test_add_takes_the_same_names():
    book = typed_set([*BOOK.replace(" ", "").split(), "r_Bx1=12", "λ_μx=0.9"]).coefficients
    assert (book["FNOMIN"], book["PDX1"], book["RBX1"], book["LMUX"]) == (4000, 1.1, 12, 0.9)
    assert typed_set(PAC89.split()).model == "pacejka89"
    assert typed_set(["c1=1.2", "c2=24", "c3=0.5"]).model == "burckhardt"
    assert typed_set(["CSLIP=9e4", "UMIN=0.7", "WIDTH=200 mm"]).coefficients["WIDTH"] == 0.2
    assert typed_set(["p_Dy1=1.2"], lateral=True).tyre.outputs == ("Fy",)


def test_our_csv_reads_back_whole(any_tyre):
    if any_tyre.coefficients:
        fit = Fit(tyre=replace(any_tyre, properties={"WIDTH": 0.2}), name="=front")
        text = export_set(fit, "csv").content.decode()
        back = read(text, "a.csv")
        assert (back.tyre, back.name) == (fit.tyre, fit.name)


def test_our_csv_as_a_spreadsheet_saves_it(tyres):
    text = export_set(tyres["offset"], "csv").content.decode()
    rows = [line.split(",")[:4] for line in text.replace('"', "").splitlines()]
    saved = "".join(";".join(row).replace(".", ",") + "\r\n" for row in rows)
    assert read(saved.encode("utf-8-sig")).coefficients == tyres["offset"].coefficients
    with pytest.raises(DataError, match="lacks the row of Sv"):
        read(saved[: saved.index("tyre;constant;Sv")])


@pytest.mark.parametrize("format", ["simscape", "simintech", "commonroad"])
@pytest.mark.parametrize("name", ["preset", "brush"])
def test_the_blocks_and_commonroad_read_back(tyres, name, format):
    export = export_set(tyres[name], format)
    at = Point(4000, AT.kappa)
    error = read(export.content).tyre.forces(at)["Fx"] - tyres[name].forces(at)["Fx"]
    assert abs(error).max() <= export.deviations[0].error


def test_commonroads_own_file_gives_its_forces():
    parameters = pytest.importorskip("vehiclemodels.vehicle_parameters")
    model = pytest.importorskip("vehiclemodels.utils.tire_model")
    path = parameters.__file__.replace("vehicle_parameters.py", "parameters/parameters_tire.yaml")
    tyre, p = read_set(path).tyre, parameters.setup_vehicle_parameters(2).tire
    p.p_vx1 = 0  # Which it adds to an angle.
    for Fz, kappa, alpha in (2000, -0.1, 0.03), (6000, 0.04, -0.1):
        Fx = model.formula_longitudinal(-kappa, 0, Fz, p)
        Fy, mu = model.formula_lateral(alpha, 0, Fz, p)
        Fx = model.formula_longitudinal_comb(-kappa, alpha, Fx, p)
        Fy = model.formula_lateral_comb(-kappa, alpha, 0, mu, Fz, Fy, p)
        assert tyre.forces(Point(Fz, kappa, alpha)) == pytest.approx({"Fx": Fx, "Fy": Fy}, abs=0.1)


@pytest.mark.parametrize("model", ["pacejka89", "fiala", "tmeasy"])
def test_chronos_templates_go_out_and_back(example, model):
    tyre = example(model)
    export = export_set(tyre, "chrono")
    back = read(export.content, "a.json")
    assert back.model == model and "MASS" not in back.tyre.properties
    assert ("combined-slip-differs" in named(back)) == (model == "pacejka89")
    assert ("not-mirrored" in named(export)) == (model == "pacejka89")
    same_forces(back.tyre, tyre, tyre.outputs)


def test_chronos_pac02_goes_out_and_back(tyres):
    export = export_set(tyres["mf52"], "chrono", refit=False)
    back = read(export.content, "a.json")
    same_forces(back.tyre, tyres["mf52"], ["Fx", "Fy", "Mz", "Mx"])
    assert back.tyre.properties["TYRESIDE"] == 1 and {"side", "no-camber"} <= named(back).keys()
    assert named(back)["flat-past-peak"].level == "warning"
    assert {"flat-past-peak", "no-camber"} <= named(export).keys()


def test_chrono_gets_pacejka89_in_its_own_axes(example):
    values = dict(example("pacejka89").coefficients) | {"a10": 0.2, "c13": 0.3, "a13": 40.0}
    sae = Tyre("pacejka89", values | {key: -values[key] for key in ("a3", "c3", "c4")})
    back = read(export_set(sae, "chrono").content, "a.json").tyre
    assert sae.coefficients["a3"] < 0 < back.coefficients["a3"]
    same_forces(back, sae, at=AT._replace(gamma=0.03))


@pytest.mark.parametrize("template", ["pac89", "tmeasy", "fiala"])
@pytest.mark.parametrize("name", ["preset", "lateral curve"])
def test_one_force_is_mirrored_for_chrono(tyres, holds, name, template):
    export = export_set(tyres[name], "chrono", template=template, loads=(3000, 5000))
    back = read(export.content, "a.json").tyre
    holds(export, tyres[name], lambda at, output: back.forces(at)[output])
    assert back.fy(-0.05, 4000) == pytest.approx(back.fx(0.05, 4000), rel=0.15)
    assert "typical-terms" in named(export)


def places(record, path=()):
    if isinstance(record, dict):
        return {x for key, item in record.items() for x in places(item, (*path, key))}
    return {(*path, len(record))} if isinstance(record, list) else {path}


@pytest.mark.parametrize("name", ["HMMWV_FialaTire", "HMMWV_Pac89Tire", "van_TMeasyTireFull"])
def test_chronos_own_files_come_out_as_they_went_in(outside_data, name):
    import json5

    path = outside_data / "chrono" / f"{name}.json"
    theirs, ours = (
        json5.loads(path.read_text()),
        json.loads(export_set(read_set(path), "chrono").content),
    )
    optional = re.compile("Visual|Curve Data|Bottoming|Vehicle Type|Load Index|Inflation|Name")
    for place in (x for x in places(theirs) if not optional.search(str(x))):
        given, written = theirs, ours
        for key in (key for key in place if isinstance(key, str)):
            # The van's file spells its damping as Chrono no longer reads it.
            given, written = given[key], written[key.replace("Vertical Tire D", "Tire Vertical D")]
        # Its spring comes out straight, and the trail's share makes up for the contact length.
        assert written == pytest.approx(given, rel=0.02 if "Normalized" in key else None), place


@pytest.fixture(scope="module")
def texts(example):
    exports = [export_set(example(x), "chrono") for x in ("pacejka89", "fiala", "tmeasy")]
    exports += [export_set(Tyre("constant"), x) for x in ("csv", "simscape", "commonroad")]
    return [*LISTS.values(), *(export.content.decode() for export in exports)]


@given(st.randoms(), st.one_of(st.text(max_size=8), st.floats().map(repr), st.just("[]")))
def test_any_value_gives_a_finite_tyre_or_a_message(texts, random, value):
    for text in random.sample(texts, 4):
        start, stop = random.choice(list(re.finditer(r"(?<![\w.])\d[\d.]*", text))).span()
        try:
            fit = read((text[:start] + value + text[stop:]).encode(errors="replace"))
        except DataError:
            continue
        json.dumps(fit.summary(), allow_nan=False)


@pytest.mark.parametrize(
    ("name", "format", "options", "code"),
    [
        ("preset", "json", {"with_data": True}, "no-data"),
        ("table", "csv", {}, "no-coefficients"),
        ("preset", "matlab", {"path": "sin.m"}, "file-name"),
    ],
)
def test_a_file_that_is_not_quite_what_was_asked_says_so(
    tyres, tmp_path, monkeypatch, name, format, options, code
):
    monkeypatch.chdir(tmp_path)
    assert code in named(export_set(tyres[name], format, **options))
    assert code not in named(export_set(tyres["offset"], format))


def test_the_sentences_of_the_first_format_come_back_as_findings(reference):
    fit = read_set(reference.parent / "store" / "format_0001.json")
    assert list(named(fit)) == ["stored"]
    assert list(named(fit.measurements[0].reading)) == ["reading"]
