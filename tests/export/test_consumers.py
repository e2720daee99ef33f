"""The exports in the programs that they are meant for."""

import io
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from fitter import Fit, export_set
from fitter.tyres.point import Point

CODED = ["preset", "load-dependent", "brush", "rational", "table", "mf52", "mf61", "lateral"]
# It would end a string, a comment or a line, or run, in one language or another.
NAME = (
    "=a'b\"c $(touch run) */ ??/\n%{\r\nerror('run');\n#error run\\\n\x1b[2J coding: utf-7 шина\\"
)


@pytest.fixture(scope="module")
def rows():
    """Points inside and beyond the load ranges, and off the ground."""
    rng = np.random.default_rng(3)
    spans = [(-1.5, 2), (-500, 15000), (-0.4, 0.4), (-0.1, 0.1), (1.8e5, 3e5), (5, 30)]
    table = np.column_stack([rng.uniform(*span, 200) for span in spans])
    table[::2, 0] /= 10
    table[:2, :2] = [[0, 4000], [0.1, 0]]
    return table


def inputs(tyre, rows):
    return rows if tyre.model.startswith("mf") else rows[:, :2]


def agrees(export, tyre, rows, results):
    kappa, Fz, *others = inputs(tyre, rows).T
    expected = np.column_stack(list(tyre.forces(Point(Fz, kappa, *others)).values()))
    assert np.abs(np.reshape(results, expected.shape) - expected).max() <= export.error < 1e-4


@pytest.mark.parametrize("name", CODED)
def test_python_runs_the_module(tyres, rows, tmp_path, name):
    tyre = tyres[name]
    export = export_set(Fit(tyre=tyre, name=NAME), "python", tmp_path / "tyre.py")
    module = runpy.run_path(tmp_path / "tyre.py")
    if "forces" in module:
        agrees(export, tyre, rows, np.column_stack(list(module["forces"](*rows.T).values())))
        assert module["forces"](0.1, 3000) == pytest.approx(tyre.forces(Point(3000, 0.1)))
    else:
        agrees(export, tyre, rows, module["fx"](*rows.T[:2]))


@pytest.mark.parametrize("name", CODED)
def test_a_c_compiler_builds_the_header(tyres, rows, tmp_path, cc, name):
    tyre = tyres[name]
    export = export_set(Fit(tyre=tyre, name=NAME), "c", tmp_path / "2 tyre.h")
    call = 'printf("%.17g ", tyre_2_tyre_fx(u[0], u[1]));'
    if tyre.model.startswith("mf"):
        call = "tyre_2_tyre_output y = tyre_2_tyre_forces(u[0], u[1], u[2], u[3], u[4], u[5]);"
        call += "".join(f'printf("%.17g ", y.{output});' for output in tyre.outputs)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "2 tyre.h"\n#include "2 tyre.h"\n'
        f"int main(void) {{ double u[6]; while (fread(u, 8, 6, stdin) == 6) {{ {call} }} }}\n"
    )
    cc("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main", "-lm")
    done = subprocess.run(
        [tmp_path / "main"], input=rows.tobytes(), capture_output=True, check=True
    )
    agrees(export, tyre, rows, np.array(done.stdout.split(), dtype=float))


def test_octave_runs_the_functions(tyres, rows, tmp_path, octave):
    np.savetxt(tmp_path / "rows.txt", rows)
    script, exports = "u = num2cell(load('rows.txt'), 1);", {}
    for i, name in enumerate(CODED):
        tyre = tyres[name]
        exports[name] = export_set(Fit(tyre=tyre, name=NAME), "matlab", tmp_path / f"t{i}.m")
        script += f"y = cell(1, {len(tyre.outputs)});"
        script += f"[y{{:}}] = t{i}(u{{1:{inputs(tyre, rows).shape[1]}}});"
        script += f"printf('%.17g ', [y{{:}}]', t{i}(0.1, 3000)); disp('');"
    for name, line in zip(CODED, octave(script).splitlines(), strict=True):
        *results, by_default = map(float, line.split())
        agrees(exports[name], tyres[name], rows, results)
        assert by_default == pytest.approx(
            next(iter(tyres[name].forces(Point(3000, 0.1)).values()))
        )


def simulate_fmu(fmpy, file, tyre, rows):
    names = ["kappa", "Fz", "alpha", "gamma", "p", "Vx"][: inputs(tyre, rows).shape[1]]
    signals = np.rec.fromarrays(
        [np.arange(len(rows)), *inputs(tyre, rows).T], names=["time", *names]
    )
    result = fmpy.simulate_fmu(
        file,
        stop_time=len(rows) - 1,
        output_interval=1,
        input=signals,
        output=[*names, *tyre.outputs],
        fmi_type="CoSimulation",
    )
    assert len(set(result["kappa"])) > len(rows) - 3
    return (np.column_stack([result[key] for key in keys]) for keys in (names, tyre.outputs))


@pytest.mark.parametrize("name", ["load-dependent", "table", "mf61"])
def test_fmpy_simulates_the_fmu(tyres, rows, tmp_path, cc, name):
    fmpy, validation = pytest.importorskip("fmpy"), pytest.importorskip("fmpy.validation")
    export = export_set(Fit(tyre=tyres[name], name=NAME), "fmu", tmp_path / "tyre.fmu")
    assert validation.validate_fmu(tmp_path / "tyre.fmu") == []
    agrees(export, tyres[name], *simulate_fmu(fmpy, tmp_path / "tyre.fmu", tyres[name], rows))
    exchange = fmpy.simulate_fmu(
        tmp_path / "tyre.fmu",
        fmi_type="ModelExchange",
        solver="Euler",
        stop_time=0.1,
        start_values={"kappa": 0.1, "Fz": 3000},
    )
    assert exchange["Fx"] == pytest.approx(float(tyres[name].fx(0.1, 3000)))


def test_fmpy_compiles_an_fmu_of_source_only(tyres, rows, tmp_path, cc):
    fmpy = pytest.importorskip("fmpy")
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    file = tmp_path / "tyre.fmu"
    export = export_set(tyres["brush"], "fmu", file, source_only=True)
    assert not any("binaries" in name for name in zipfile.ZipFile(file).namelist())
    subprocess.run([sys.executable, "-m", "fmpy", "compile", file], check=True, capture_output=True)
    agrees(export, tyres["brush"], *simulate_fmu(fmpy, file, tyres["brush"], rows))


def test_an_fmu_without_a_compiler_says_so(tyres, monkeypatch):
    monkeypatch.setenv("PATH", "")
    export = export_set(tyres["preset"], "fmu")
    assert "sources/model.c" in zipfile.ZipFile(io.BytesIO(export.content)).namelist()
    assert "no working C compiler" in export.notes[0]


@pytest.mark.parametrize("name", ["preset", "offset", "load-dependent", "brush", "mf61", "lateral"])
def test_commonroad_loads_the_parameters(tyres, tmp_path, holds, name):
    parameters = pytest.importorskip("vehiclemodels.vehicle_parameters")
    model = pytest.importorskip("vehiclemodels.utils.tire_model")
    shutil.copy(Path(parameters.__file__).parent / "parameters/parameters_vehicle2.yaml", tmp_path)
    fit = Fit(tyre=tyres[name], name=NAME)
    export = export_set(fit, "commonroad", tmp_path / "parameters_tire.yaml")
    p = parameters.setup_vehicle_parameters(2, tmp_path).tire
    assert None not in vars(p).values() and p.p_vx1 == 0 and p.p_ky1 < 0

    @np.vectorize
    def forces(Fz, kappa, alpha, gamma):
        Fx = model.formula_longitudinal(-kappa, gamma, Fz, p)
        Fy, mu = model.formula_lateral(alpha, gamma, Fz, p)
        Fy = model.formula_lateral_comb(-kappa, alpha, gamma, mu, Fz, Fy, p)
        return model.formula_longitudinal_comb(-kappa, alpha, Fx, p), Fy

    holds(export, tyres[name], lambda at, output: forces(*at[:4])[output == "Fy"])
    assert export.deviations[0].error < 0.04 * export.deviations[0].peak


@pytest.fixture
def run_script(tmp_path, octave):
    """Run a script in Octave with a stand-in for Simulink, and return what it set."""
    (tmp_path / "set_param.m").write_text(
        "function set_param(block, varargin)\nprintf('%s\\n', varargin{:});\nend\n"
    )
    (tmp_path / "get_param.m").write_text("function s = get_param(~, ~)\ns.r_e = 1;\nend\n")

    def run(then=""):
        lines = octave(f"block = 'model/tyre'; exported; {then}").splitlines()
        return dict(zip(lines[::2], lines[1::2], strict=True))

    return run


@pytest.mark.parametrize(
    ("name", "mode"),
    [("preset", "constant"), ("offset", "load"), ("mf61", "load"), ("brush", "load")],
)
def test_octave_runs_the_simscape_script(
    tyres, tmp_path, run_script, holds, block_force, name, mode
):
    fit = Fit(tyre=tyres[name], name=NAME)
    export = export_set(fit, "simscape", tmp_path / "exported.m", radius=0.31)
    values = run_script()
    assert values.pop("parameterization") == f"sdl.enum.magic_tire_model.{mode}"
    assert (values["r_e"], values["r_e_unit"]) == ("0.31", "m")
    assert all(f"{key}_unit" in values for key in values if not key.endswith("_unit"))
    holds(export, tyres[name], block_force({k.removesuffix("_m"): x for k, x in values.items()}))
    assert (export.error < 1e-4) == (name != "brush")


def test_octave_runs_the_simulink_script(tyres, tmp_path, run_script, holds):
    from scipy.io import loadmat

    fit = Fit(tyre=tyres["mf61"], name=NAME)
    export = export_set(fit, "simulink", tmp_path / "exported.m")
    values = run_script("save('-v7', 'tables.mat', 'tyre');")
    assert (values["Table"], values["ExtrapMethod"]) == ("tyre.Fx.table", "Clip")
    tables = loadmat(tmp_path / "tables.mat", simplify_cells=True)["tyre"]

    def look_up(at, output):
        *axes, table = tables[output + "_combined" * bool(at.kappa.any() & at.alpha.any())].items()
        between = RegularGridInterpolator([axis for _, axis in axes], table[1])
        return between(np.column_stack([getattr(at, name) for name, _ in axes]))

    holds(export, tyres["mf61"], look_up)
    assert export.error < 0.015 * export.deviations[0].peak
