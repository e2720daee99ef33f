"""Receivers that cannot be run here, against their reference table or their documented layout."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from fitter import DataError, Tyre, export_set, fit, preset
from fitter.tyres.point import Point
from tests.coded import named, texts
from tests.export.receivers import as_carsim, as_modelica, block_force, modelica_tables


@pytest.mark.parametrize(
    ("name", "format", "limits"),
    [
        ("mf61", "tir52", [240, 280, 27, 38, 3.7]),
        ("brush", "simintech", [490, 2300, 3000]),
    ],
)
def test_refits_are_as_close_as_the_first_release_made_them(reference, name, format, limits):
    export = export_set(reference / "mf61.tir" if name == "mf61" else Tyre(name), format)
    assert np.all(np.array([d.error for d in export.deviations]) <= limits), export.deviations


@pytest.mark.parametrize("name", ["preset", "offset", "load-dependent", "rational"])
def test_simintech_gets_three_parameterisations_without_sv(tyres, holds, name):
    export = export_set(tyres[name], "simintech")
    groups = [
        dict(re.findall(r"(?m)^(\w+) = (.*);$", x)) for x in export.content.decode().split("\n\n")
    ]
    _, varying, constant, nominal, common = groups
    assert (varying["p_Vx"], constant["Sv"], common["R"]) == ("[0, 0]", "0", "0.3")
    holds(export, tyres[name], block_force(varying), "load-dependent")
    holds(export, tyres[name], block_force(constant), "constant")
    assert {"formulas-assumed", "nominal-traction"} <= named(export).keys()
    slips = np.linspace(0, 1, 100001)
    force = tyres[name].fx(slips, float(nominal["Fz_nom"]))
    assert float(nominal["Fx_nom"]) == pytest.approx(force.max())
    assert float(nominal["K_nom"]) == pytest.approx(slips[force.argmax()], abs=1e-5)


def test_a_wheel_that_barely_pulls_has_no_nominal_traction():
    on_soil = Tyre("constant", {"B": 2, "C": 1, "D": 0.4, "E": 0, "Sv": -0.15})
    export = export_set(on_soil, "simintech")
    assert b"Fx_nom =" not in export.content and "k_nom" in texts(export, "no-nominal-traction")
    assert b"K_nom = 0.6;" in export_set(on_soil, "simintech", k_nom=0.6).content


def test_a_refit_makes_up_for_a_lost_offset(tyres):
    options = {"parameterisation": "load-dependent", "slips": (0, 1)}
    dropped = export_set(tyres["offset"], "simintech", refit=False, **options)
    assert dropped.error == pytest.approx(0.03 * 7000, rel=0.05)
    assert export_set(tyres["offset"], "simintech", **options).error < dropped.error / 5


def test_simscape_is_right_whether_or_not_it_limits_e(holds):
    tyre = Tyre("load-dependent", {"pEx1": 0.9, "pEx2": 0.3}, {"Fz": (2000, 8000)})
    export = export_set(tyre, "simscape")
    values = dict(re.findall(r"'(\w+)', '([^']*)'", export.content.decode()))
    holds(export, tyre, block_force(values))
    assert export.error < export_set(tyre, "simscape", refit=False).error / 5


def test_a_refit_leaves_e_no_hair_above_one():
    steep = {"pEx1": 0.464, "pEx2": 0.3, "pEx3": 0.068, "pKx1": 22.3, "pKx2": 0.49, "pKx3": 0.21}
    tyre = Tyre("load-dependent", steep, {"Fz": (225, 10125), "kappa": (-1.5, 1.5)})
    export = export_set(tyre, "simscape")
    terms = json.loads(re.search(r"'p_Ex', '([^']*)'", export.content.decode())[1])
    assert np.polyval(terms[2::-1], 10125 / 4000 - 1) * (1 + abs(terms[3])) <= 1
    assert export.error < 0.15 * export.deviations[0].peak  # With E at 1.05, it is over half.


@pytest.mark.parametrize(("Sv", "is_constant"), [(0, True), (-0.004, True), (0.03, False)])
def test_simscape_gets_b_c_d_and_e_where_sv_is_negligible(holds, Sv, is_constant):
    own = {"B": 11, "C": 1.5, "D": 1.1, "E": 0.3}
    tyre = Tyre("constant", own | {"Sv": Sv})
    export = export_set(tyre, "simscape")
    values = dict(re.findall(r"'(\w+?)(?:_m)?', '([^']*)'", export.content.decode()))
    assert values["parameterization"].endswith("constant" if is_constant else "load")
    assert not is_constant or {key: float(values[key]) for key in own} == pytest.approx(own)
    holds(export, tyre, block_force(values))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("lowest", [-1, 0])
def test_simscape_gets_b_c_d_and_e_from_a_noisy_sweep(seed, lowest):
    slips = np.linspace(lowest, 1, 201)
    force = preset("dry").fx(slips, 4000) + np.random.default_rng(seed).normal(0, 60, 201)
    data = pd.DataFrame({"kappa": slips, "Fx": force, "Fz": 4000})
    assert b"'B_m'" in export_set(fit(data, model="constant"), "simscape").content


def test_blocks_refuse_what_they_cannot_hold(tyres):
    with pytest.raises(DataError, match="does not publish"):
        export_set(tyres["preset"], "simscape", parameterisation="peak")
    with pytest.raises(DataError, match="lateral tyre"):
        export_set(tyres["lateral"], "simintech")


@pytest.mark.parametrize("name", ["preset", "nominal", "brush", "table", "mf61", "lateral"])
def test_modelica_tables(tyres, holds, name):
    export = export_set(tyres[name], "modelica")
    tables = modelica_tables(export.content.decode())
    assert tuple(tables) == tyres[name].outputs
    assert ("pure-slip-only" in named(export)) == (name == "mf61")
    assert ("one-condition" in named(export)) == (name in ("mf61", "lateral"))
    holds(export, tyres[name], as_modelica(export.content.decode()))
    assert export.error < 0.003 * export.deviations[0].peak
    if "Fx" in tables:  # Beyond the loads, friction is held as eval holds it.
        for load in 0, 100, 3 * export.loads[1]:
            assert tables["Fx"]((-1, load)) == pytest.approx(tyres[name].fx(-1, load), rel=1e-5)


@pytest.mark.parametrize(("name", "slips"), [("preset", None), ("brush", (-1, 0)), ("mf61", None)])
def test_carsim_tables(tyres, holds, name, slips):
    export = export_set(tyres[name], "carsim", slips=slips)
    assert "symmetric-only" in named(export)
    holds(export, tyres[name], as_carsim(export.content.decode("ascii")))
    assert export.error < (0.03 if name == "mf61" else 0.002) * export.deviations[0].peak


@pytest.mark.parametrize("name", ["load-dependent", "mf61", "lateral"])
def test_the_csv_table_holds_the_forces(tyres, name):
    export = export_set(tyres[name], "table", points=51, camber="2 deg")
    table = pd.read_csv(io.BytesIO(export.content))
    at = Point(**{key: table[key] for key in Point._fields if key in table})
    assert table.gamma[0] == pytest.approx(np.radians(2))
    for output, values in tyres[name].forces(at).items():
        assert table[output].values == pytest.approx(values, rel=1e-6, abs=1e-9)
