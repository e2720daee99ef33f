"""The tyre as an FMI 2.0 unit, for co-simulation and model exchange."""

import io
import logging
import platform
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as xml

from fitter.export.code import all_forces, c_source, check_code, input_defaults, usage
from fitter.export.job import ExportJob, identifier, text_file
from fitter.symbolic.printing import C
from fitter.tyres.point import INPUTS, OUTPUTS
from fitter.version import __version__


class _Platform(NamedTuple):
    path: str
    """Its library's place among an FMU's binaries, with `{}` for the name."""
    zig_target: str


_OLDEST_MACOS = "11.0"  # The first for Arm. Left to itself, a compiler demands a recent one.
# The folders of FMI 2 that end in 64 are for x86-64, so Arm takes those of FMI 3.
_PLATFORMS = {
    "Windows x86-64": _Platform("win64/{}.dll", "x86_64-windows-gnu"),
    "Linux x86-64": _Platform("linux64/{}.so", "x86_64-linux-gnu.2.17"),
    "macOS x86-64": _Platform("darwin64/{}.dylib", f"x86_64-macos.{_OLDEST_MACOS}"),
    "Windows Arm": _Platform("aarch64-windows/{}.dll", "aarch64-windows-gnu"),
    "Linux Arm": _Platform("aarch64-linux/{}.so", "aarch64-linux-gnu.2.17"),
    "macOS Arm": _Platform("aarch64-darwin/{}.dylib", f"aarch64-macos.{_OLDEST_MACOS}"),
}
_SYSTEMS = {"win32": "Windows", "linux": "Linux", "darwin": "macOS"}
_PROCESSORS = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "Arm", "arm64": "Arm"}
_NOTICE_AFTER = 2  # Seconds.
_BASE_UNITS = {
    "1": {},
    "N": {"kg": "1", "m": "1", "s": "-2"},
    "N.m": {"kg": "1", "m": "2", "s": "-2"},
    "rad": {"rad": "1"},
    "Pa": {"kg": "1", "m": "-1", "s": "-2"},
    "m/s": {"m": "1", "s": "-1"},
    "degC": {"K": "1", "offset": "273.15"},
}


def write(job: ExportJob) -> bytes:
    check_code(job)
    name = identifier(job.stem)
    starts = {"kappa": 0.0, "Fz": job.tyre.nominal_load} | input_defaults(job)
    model = _model(job, starts)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(model))}}}"
    head = [
        "// Source code names its functions for the model, so that several link into one program.",
        f"// A shared library must not, and CMake tells of one by {name}_EXPORTS.",
        "#if !defined(FMI2_FUNCTION_PREFIX) && !defined(FMI2_OVERRIDE_FUNCTION_PREFIX) \\",
        f"    && !defined(DISABLE_PREFIX) && !defined({name}_EXPORTS)",
        f"#define FMI2_FUNCTION_PREFIX {name}_",
        "#endif",
        f'#define GUID "{guid}"',
    ]
    source = text_file([*head, *model, ""]) + files("fitter.export").joinpath("fmu.c").read_bytes()
    binaries = {} if job.options.source_only else _binaries(source)
    _note_binaries(job, list(binaries))
    members = {"modelDescription.xml": _description(job, name, guid, starts)}
    members[f"sources/{name}.c"] = source
    members |= {f"binaries/{_PLATFORMS[key].path.format(name)}": x for key, x in binaries.items()}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, member in members.items():
            entry = zipfile.ZipInfo(path)  # With no date, equal sets give equal files.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _model(job: ExportJob, starts: dict[str, float]) -> list[str]:
    outputs = job.tyre.outputs
    arguments = ", ".join(f"u[{i}]" for i in range(len(starts)))
    body = [f"const tyre_output out = tyre_forces({arguments});"]
    body += [f"y[{i}] = out.{output};" for i, output in enumerate(outputs)]
    return [
        *c_source(job, "tyre", [all_forces(job, C)]),
        "",
        f"enum {{ INPUTS = {len(starts)}, OUTPUTS = {len(outputs)} }};",
        f"static const double starts[INPUTS] = {{{', '.join(map(repr, starts.values()))}}};",
        "",
        "static void compute(const double *u, double *y)",
        "{",
        *(f"    {line}" for line in body),
        "}",
    ]


def _binaries(source: bytes) -> dict[str, bytes]:
    """Return the libraries that can be built here: with Zig all usual ones, else the host's."""
    host = f"{_SYSTEMS.get(sys.platform)} {_PROCESSORS.get(platform.machine().lower())}"
    compilers = {}
    if find_spec("ziglang"):
        compilers = {
            key: [sys.executable, "-m", "ziglang", "cc", "-target", each.zig_target, "-s"]
            for key, each in _PLATFORMS.items()
            if key.endswith("x86-64") or key == host
        }
    elif host in _PLATFORMS and (cc := next(filter(shutil.which, ("cc", "gcc", "clang")), None)):
        oldest = [f"-mmacosx-version-min={_OLDEST_MACOS}"] if sys.platform == "darwin" else []
        compilers = {host: [cc, *oldest]}
    built = {key: _compiled(compiler, source) for key, compiler in compilers.items()}
    return {key: binary for key, binary in built.items() if binary}


def _compiled(compiler: list[str], source: bytes) -> bytes | None:
    flags = ["-O1", "-shared", "-fPIC", "-DDISABLE_PREFIX", "-o", "model.bin", "model.c", "-lm"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_bytes(source)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*compiler, *flags], cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet
        ) as run:
            try:
                run.wait(_NOTICE_AFTER)
            except subprocess.TimeoutExpired:
                logging.getLogger("fitter").warning(
                    "Preparing the compiler for a platform. It takes up to a minute, once."
                )
        return None if run.returncode else Path(folder, "model.bin").read_bytes()


def _note_binaries(job: ExportJob, platforms: list[str]) -> None:
    text = f"The FMU has binaries for {', '.join(platforms)}."
    if not platforms:
        cause = "" if job.options.source_only else ", as no working C compiler was found"
        text = f"The FMU has only its C source{cause}."
    remedy = "For another platform, or for FMPy on Arm, run there: python -m fmpy compile FILE.fmu"
    if not (job.options.source_only or find_spec("ziglang")):
        remedy = f'For Windows, Linux and macOS at once, run: pip install ".[fmu]". {remedy}'
    job.note("binaries" if platforms else "source-only", text, remedy)


def _description(job: ExportJob, name: str, guid: str, starts: dict[str, float]) -> bytes:
    root = xml.Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=name,
        guid=guid,
        description=" ".join(line.strip() for line in job.comments("", usage(job))),
        generationTool=f"fitter {__version__}",
        numberOfEventIndicators="0",
    )
    for kind in "ModelExchange", "CoSimulation":
        interface = xml.SubElement(
            root, kind, modelIdentifier=name, canNotUseMemoryManagementFunctions="true"
        )
        if kind == "CoSimulation":
            interface.set("canHandleVariableCommunicationStepSize", "true")
        xml.SubElement(xml.SubElement(interface, "SourceFiles"), "File", name=f"{name}.c")
    units = xml.SubElement(root, "UnitDefinitions")
    for unit, exponents in _BASE_UNITS.items():
        xml.SubElement(xml.SubElement(units, "Unit", name=unit), "BaseUnit", exponents)
    xml.SubElement(root, "DefaultExperiment", startTime="0", stopTime="1", stepSize="0.01")

    variables = xml.SubElement(root, "ModelVariables")
    for index, key in enumerate([*starts, *job.tyre.outputs]):
        described = INPUTS.get(key) or OUTPUTS[key]
        variable = xml.SubElement(
            variables,
            "ScalarVariable",
            name=key,
            valueReference=str(index),
            description=described.label,
            causality="input" if key in starts else "output",
        )
        start = {"start": repr(starts[key])} if key in starts else {}
        xml.SubElement(
            variable, "Real", start, unit=described.unit.replace("·", ".").replace("-", "1")
        )
    structure = xml.SubElement(root, "ModelStructure")
    for kind in "Outputs", "InitialUnknowns":
        unknowns = xml.SubElement(structure, kind)
        for index in range(len(job.tyre.outputs)):
            xml.SubElement(unknowns, "Unknown", index=str(len(starts) + index + 1))
    xml.indent(root)
    return xml.tostring(root, encoding="UTF-8", xml_declaration=True)
