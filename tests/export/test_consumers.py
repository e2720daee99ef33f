"""The exports in the programs that they are meant for."""

import io
import runpy
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from fitter import Fit, export_set
from fitter.tyres.point import Point
from tests.coded import named
from tests.export.receivers import as_commonroad, block_force

ORDER = ["kappa", "Fz", "alpha", "gamma", "p", "Vx", "T"]
CODED = [
    "preset",
    "brush",
    "table",
    "mf52",
    "mf61",
    "lateral",
    "dugoff",
    "lateral table",
    "flexible",
    "formula",
]
# It would end a string, a comment or a line, or run, in one language or another.
NAME = (
    "=a'b\"c $(touch run) */ ??/\n%{\r\nerror('run');\n#error run\\\n\x1b[2J coding: utf-7 шина\\"
)


@pytest.fixture(scope="module")
def rows():
    """Points inside and beyond the ranges of load, camber and pressure, and off the ground."""
    rng = np.random.default_rng(3)
    spans = [(-1.5, 2), (-500, 15000), (-0.4, 0.4), (-0.25, 0.25), (1e5, 4e5), (5, 30), (10, 110)]
    table = np.column_stack([rng.uniform(*span, 200) for span in spans])
    table[::2, 0] /= 10
    table[:2, :2] = [[0, 4000], [0.1, 0]]
    return table


def inputs(tyre, rows):
    return rows[:, : 1 + max(map(ORDER.index, tyre.definition.inputs))]


def agrees(export, tyre, rows, results):
    kappa, Fz, *others = inputs(tyre, rows).T
    expected = np.column_stack(list(tyre.forces(Point(Fz, kappa, *others)).values()))
    assert np.abs(np.reshape(results, expected.shape) - expected).max() <= export.error < 1e-4


def run_module(module, tyre, columns):
    if "forces" in module:
        return list(module["forces"](*columns).values())
    return [module["fx"](*columns)]


def test_python_runs_the_module(any_tyre, rows, tmp_path):
    tyre = any_tyre
    export = export_set(Fit(tyre=tyre, name=NAME), "python", tmp_path / "tyre.py")
    module = runpy.run_path(tmp_path / "tyre.py")
    agrees(export, tyre, rows, np.column_stack(run_module(module, tyre, inputs(tyre, rows).T)))
    expected = list(tyre.forces(Point(3000, 0.1)).values())
    assert run_module(module, tyre, (0.1, 3000)) == pytest.approx(expected)
    if "Fy" in tyre.outputs:
        assert module["fy"](0.1, 3000) == pytest.approx(tyre.fy(0.1, 3000))


@pytest.mark.parametrize("kind", ["SX", "MX"])
def test_casadi_evaluates_and_differentiates_the_module(any_tyre, rows, tmp_path, kind):
    ca, tyre = pytest.importorskip("casadi"), any_tyre
    export = export_set(Fit(tyre=tyre, name=NAME), "casadi", tmp_path / "tyre.py")
    module, table = runpy.run_path(tmp_path / "tyre.py"), inputs(tyre, rows)
    u = getattr(ca, kind).sym("u", table.shape[1])
    y = ca.vertcat(*run_module(module, tyre, ca.vertsplit(u)))
    function = ca.Function("f", [u], [y, ca.jacobian(y, u)])
    agrees(export, tyre, rows, function(table.T)[0].full().T)
    # A controller is linearised at zero slip, where the formulas have their corners.
    # TMeasy has no derivative at that very point, but only one for each direction.
    start = 1e-9 if tyre.model == "tmeasy" else 0
    slopes = function([start, 4000, 0, 0, 2e5, 20, 50][: table.shape[1]])[1].full()
    slip = "kappa" if "Fx" in tyre.outputs else "alpha"
    step = -1e-7 if tyre.lateral else 1e-7
    at = Point(4000, p=2e5, Vx=20, T=50, **{slip: np.array([0, step])})
    force = tyre.forces(at)[tyre.outputs[0]]
    assert np.isfinite(slopes).all()
    assert slopes[0, 0 if slip == "kappa" else 2] == pytest.approx(np.diff(force)[0] / step, 1e-3)


def test_a_c_compiler_builds_the_header(any_tyre, rows, tmp_path, cc):
    tyre, count = any_tyre, inputs(any_tyre, rows).shape[1]
    export = export_set(Fit(tyre=tyre, name=NAME), "c", tmp_path / "2 tyre.h")
    call = 'printf("%.17g ", tyre_2_tyre_fx(u[0], u[1]));'
    if count > 2:
        arguments = ",".join(f"u[{i}]" for i in range(count))
        call = f"tyre_2_tyre_output y = tyre_2_tyre_forces({arguments});"
        call += "".join(f'printf("%.17g ", y.{output});' for output in tyre.outputs)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "2 tyre.h"\n#include "2 tyre.h"\n'
        f"int main(void) {{ double u[7]; while (fread(u, 8, 7, stdin) == 7) {{ {call} }} }}\n"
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
    names = ORDER[: inputs(tyre, rows).shape[1]]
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


def for_fmpy(file):
    """On Arm too, FMPy looks for an FMI 2 library in the folder of x86-64."""
    with zipfile.ZipFile(file, "a") as archive:
        for name in archive.namelist():
            if "aarch64-linux" in name:
                archive.writestr(name.replace("aarch64-linux", "linux64"), archive.read(name))


@pytest.fixture
def without_zig(monkeypatch):
    monkeypatch.setattr("fitter.export.fmu.find_spec", lambda name: None)


@pytest.mark.parametrize("name", ["load-dependent", "table", "mf61", "dugoff", "flexible"])
def test_fmpy_simulates_the_fmu(tyres, rows, tmp_path, cc, without_zig, name):
    fmpy, validation = pytest.importorskip("fmpy"), pytest.importorskip("fmpy.validation")
    export = export_set(Fit(tyre=tyres[name], name=NAME), "fmu", tmp_path / "tyre.fmu")
    assert validation.validate_fmu(tmp_path / "tyre.fmu") == [] and "binaries" in named(export)
    for_fmpy(tmp_path / "tyre.fmu")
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


def test_an_fmu_carries_a_library_for_each_platform(tyres):
    pytest.importorskip("ziglang")
    archive = zipfile.ZipFile(io.BytesIO(export_set(tyres["table"], "fmu").content))
    windows, linux, macos = (
        archive.read(f"binaries/{path}")
        for path in ("win64/tyre.dll", "linux64/tyre.so", "darwin64/tyre.dylib")
    )
    assert b"PE\0\0\x64\x86" in windows[:400]  # Each header names x86-64.
    assert linux[:4] + linux[18:20] == b"\x7fELF\x3e\0"
    assert macos[:8] == b"\xcf\xfa\xed\xfe\x07\0\0\x01"
    # LC_BUILD_VERSION, with its size and the platform macOS. The least version follows.
    version = macos.index(struct.pack("<3I", 0x32, 32, 1)) + 12
    assert macos[version : version + 4] == struct.pack("<BBH", 0, 0, 11)
    for library in windows, linux, macos:
        assert b"fmi2DoStep" in library and b"tyre_fmi2" not in library


def test_the_sources_of_two_fmus_link_into_one_program(tyres, tmp_path, cc):
    main = "#include <stdio.h>\n#include <stddef.h>\nint main(void) {"
    for stem, name in ("front", "table"), ("rear", "mf61"):
        export = export_set(tyres[name], "fmu", tmp_path / f"{stem}.fmu", source_only=True)
        archive = zipfile.ZipFile(io.BytesIO(export.content))
        archive.extract(f"sources/{stem}.c", tmp_path)
        guid = ElementTree.fromstring(archive.read("modelDescription.xml")).get("guid")
        main += f"""{{
            void *{stem}_fmi2Instantiate(char *, int, char *, char *, void *, int, int);
            int {stem}_fmi2SetReal(void *, unsigned *, size_t, double *);
            int {stem}_fmi2GetReal(void *, unsigned *, size_t, double *);
            void *m = {stem}_fmi2Instantiate("", 1, "{guid}", "", 0, 0, 0);
            unsigned places[] = {{0, 1, {2 if name == "table" else 6}}};
            double values[] = {{0.1, 3000, 0}};
            {stem}_fmi2SetReal(m, places, 2, values);
            {stem}_fmi2GetReal(m, places + 2, 1, values + 2);
            printf("%.17g ", values[2]); }}"""
    (tmp_path / "main.c").write_text(main + "}")
    cc("main.c", "sources/front.c", "sources/rear.c", "-o", "main", "-lm")
    forces = map(float, subprocess.check_output([tmp_path / "main"]).split())
    assert list(forces) == pytest.approx([tyres[x].fx(0.1, 3000) for x in ("table", "mf61")])


def test_an_fmu_without_a_compiler_says_so(tyres, monkeypatch, without_zig):
    monkeypatch.setenv("PATH", "")
    export = export_set(tyres["preset"], "fmu")
    assert "sources/wet.c" in zipfile.ZipFile(io.BytesIO(export.content)).namelist()
    assert named(export).keys() & {"source-only", "binaries"} == {"source-only"}


@pytest.mark.parametrize("name", ["preset", "offset", "load-dependent", "brush", "mf61", "lateral"])
def test_commonroad_loads_the_parameters(tyres, tmp_path, holds, name):
    parameters = pytest.importorskip("vehiclemodels.vehicle_parameters")
    shutil.copy(Path(parameters.__file__).parent / "parameters/parameters_vehicle2.yaml", tmp_path)
    fit = Fit(tyre=tyres[name], name=NAME)
    export = export_set(fit, "commonroad", tmp_path / "parameters_tire.yaml")
    p = parameters.setup_vehicle_parameters(2, tmp_path).tire
    assert None not in vars(p).values() and p.p_vx1 == 0 and p.p_ky1 < 0
    holds(export, tyres[name], as_commonroad(p))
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
def test_octave_runs_the_simscape_script(tyres, tmp_path, run_script, holds, name, mode):
    fit = Fit(tyre=tyres[name], name=NAME)
    export = export_set(fit, "simscape", tmp_path / "exported.m", radius=0.31)
    values = run_script()
    assert values.pop("parameterization") == f"sdl.enum.magic_tire_model.{mode}"
    assert (values["r_e"], values["r_e_unit"]) == ("0.31", "m")
    assert all(f"{key}_unit" in values for key in values if not key.endswith("_unit"))
    holds(export, tyres[name], block_force({k.removesuffix("_m"): x for k, x in values.items()}))
    assert ("straight-only" in named(export)) == (name == "mf61")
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
