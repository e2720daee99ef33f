"""The tyre as an FMI 2.0 unit, for co-simulation and model exchange."""

import io
import platform
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree as xml

from fitter.export.code import INPUTS, c_source, check_code, input_defaults
from fitter.export.job import Job, identifier, text_file
from fitter.measurement import CHANNELS
from fitter.version import __version__

_BINARIES = {"linux": "linux64/{}.so", "darwin": "darwin64/{}.dylib", "win32": "win64/{}.dll"}
_BASE_UNITS = {
    "1": {},
    "N": {"kg": "1", "m": "1", "s": "-2"},
    "N.m": {"kg": "1", "m": "2", "s": "-2"},
    "rad": {"rad": "1"},
    "Pa": {"kg": "1", "m": "-1", "s": "-2"},
    "m/s": {"m": "1", "s": "-1"},
}


def write(job: Job) -> bytes:
    check_code(job)
    name = identifier(job.stem)
    starts = {"kappa": 0.0, "Fz": job.tyre.nominal_load} | input_defaults(job.tyre)
    model = _model(job, starts)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(model))}}}"
    members = {
        "sources/model.h": text_file([f'#define GUID "{guid}"', *model]),
        "sources/model.c": files("fitter.export").joinpath("fmu.c").read_bytes(),
    }
    if binary := None if job.options.source_only else _compiled(members):
        members[f"binaries/{_BINARIES[sys.platform].format(name)}"] = binary
        job.note(
            f"The FMU has a binary for {platform.system()} on {platform.machine()}. "
            "For another platform, run there: python -m fmpy compile FILE.fmu"
        )
    else:
        cause = "" if job.options.source_only else ", as no working C compiler was found"
        job.note(
            f"The FMU has only its C source{cause}. "
            "To add a binary, run: python -m fmpy compile FILE.fmu"
        )
    members = {"modelDescription.xml": _description(job, name, guid, starts)} | members
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, member in members.items():
            entry = zipfile.ZipInfo(path)  # With no date, equal sets give equal files.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _model(job: Job, starts: dict[str, float]) -> list[str]:
    outputs = job.tyre.outputs
    arguments = ", ".join(f"u[{i}]" for i in range(len(starts)))
    body = [f"y[0] = tyre_fx({arguments});"]
    if len(starts) > 2:
        body = [f"const tyre_output out = tyre_forces({arguments});"]
        body += [f"y[{i}] = out.{output};" for i, output in enumerate(outputs)]
    return [
        *c_source(job.tyre, "tyre"),
        "",
        f"enum {{ INPUTS = {len(starts)}, OUTPUTS = {len(outputs)} }};",
        f"static const double starts[INPUTS] = {{{', '.join(map(repr, starts.values()))}}};",
        "",
        "static void compute(const double *u, double *y)",
        "{",
        *(f"    {line}" for line in body),
        "}",
    ]


def _compiled(sources: dict[str, bytes]) -> bytes | None:
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    if not compiler or sys.platform not in _BINARIES:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for path, content in sources.items():
            Path(folder, Path(path).name).write_bytes(content)
        command = [compiler, "-O1", "-shared", "-fPIC", "-o", "model.bin", "model.c", "-lm"]
        failed = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
        return None if failed else Path(folder, "model.bin").read_bytes()


def _description(job: Job, name: str, guid: str, starts: dict[str, float]) -> bytes:
    root = xml.Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=name,
        guid=guid,
        description=" ".join(line.strip() for line in job.comments("")),
        generationTool=f"fitter {__version__}",
        numberOfEventIndicators="0",
    )
    for kind in "ModelExchange", "CoSimulation":
        interface = xml.SubElement(
            root, kind, modelIdentifier=name, canNotUseMemoryManagementFunctions="true"
        )
        if kind == "CoSimulation":
            interface.set("canHandleVariableCommunicationStepSize", "true")
        xml.SubElement(xml.SubElement(interface, "SourceFiles"), "File", name="model.c")
    units = xml.SubElement(root, "UnitDefinitions")
    for unit, exponents in _BASE_UNITS.items():
        xml.SubElement(xml.SubElement(units, "Unit", name=unit), "BaseUnit", exponents)
    xml.SubElement(root, "DefaultExperiment", startTime="0", stopTime="1", stepSize="0.01")

    variables = xml.SubElement(root, "ModelVariables")
    for index, key in enumerate([*starts, *job.tyre.outputs]):
        meaning, unit = INPUTS.get(key) or CHANNELS[key]
        variable = xml.SubElement(
            variables,
            "ScalarVariable",
            name=key,
            valueReference=str(index),
            description=meaning,
            causality="input" if key in starts else "output",
        )
        start = {"start": repr(starts[key])} if key in starts else {}
        xml.SubElement(variable, "Real", start, unit=unit.replace("*", "."))
    structure = xml.SubElement(root, "ModelStructure")
    for kind in "Outputs", "InitialUnknowns":
        unknowns = xml.SubElement(structure, kind)
        for index in range(len(job.tyre.outputs)):
            xml.SubElement(unknowns, "Unknown", index=str(len(starts) + index + 1))
    xml.indent(root)
    return xml.tostring(root, encoding="UTF-8", xml_declaration=True)
