"""Tells which kind of file sets are in and reads them, or says what else the file is."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from fitter.errors import DataError
from fitter.export import forzaeth
from fitter.export.import_options import AXLES, ImportOptions, ListOptions
from fitter.export.job import STATED_DOUBT
from fitter.export.lists import from_text
from fitter.export.readings import AMBIGUOUS
from fitter.export.record import CSV_HEADING, read_csv, read_record
from fitter.files import encoding_of
from fitter.findings import Finding, command, option, worst
from fitter.results.fit import Fit
from fitter.tir import carsim
from fitter.tir.adams import MODEL_OF, read_adams
from fitter.tir.importing import read_tyre
from fitter.tir.syntax import LARGEST_FILE, parse
from fitter.tir.values import Found, listed
from fitter.tyres.characteristics import check_possible

_CHRONO = re.compile(r'"Template"\s*:')
_OWN_JSON = re.compile(r'"(?:tyre|coefficients)"\s*:')
_TIR = re.compile(
    r"(?mi)^[ \t]*\[\s*(?:MDI_HEADER|MODEL|UNITS|\w+_COEFFICIENTS)\s*\]|^[ \t]*FITTYP\b"
)
_START = 100_000  # Bytes that tell the kind.
_AXLE = "axle"
NO_SET = "no-set"
"""The code of an error about a file that holds no coefficients at all."""

_FIT_IT = f"To make a set of it, use {command('fit')}."
_EXPORT_AGAIN = "Export the set as json, tir or csv to read it back."
_RESAMPLE = f"Its equations are others. Save its forces as a table, and use {command('fit')}."
_OTHER_KINDS = (
    (rb"\ASQLite format 3", "a database, perhaps a store", f"{command('merge')} adds its sets."),
    (rb"\APK\x03\x04.{26}modelDescription", "an FMU", _EXPORT_AGAIN),
    (rb"\APK\x03\x04", "a zip archive or a workbook", "Save its coefficients as text or CSV."),
    (rb"\AMATLAB \d", "a MATLAB data file", f"If it holds measurements, use {command('fit')}."),
    (rb"Inputs: kappa \(", "exported code", _EXPORT_AGAIN),
    (rb"\*\*MEASURCHANNELS", "a TYDEX measurement", _FIT_IT),
    (rb"_TIRE_CARPET", "a CarSim table of forces", _FIT_IT),
    (rb"\A#1\s", "a Modelica table of forces", _FIT_IT),
    (rb"tyre\.F[xy]\.table = ", "a Simulink table of forces", _FIT_IT),
    (rb"<slip_compliance_l", "Gazebo's wheel slip", _EXPORT_AGAIN),
    (rb"FileIdent\s{0,9}=\s{0,9}CarMaker", "a CarMaker file", "Give the .tir file that it names."),
    (rb"\n(?:DY_REF|DY0)=", "a tyre of Assetto Corsa", _RESAMPLE),
    (rb"\[(?:SLIPCURVE|QuasiStaticAnalysis)\]", "a tyre of rFactor", _RESAMPLE),
)


def parse_set(content: bytes, file_name: str, options: ImportOptions | None = None) -> Fit:
    """Return the one set in the content of a file, whatever its name's ending."""
    first, *others = fits = parse_sets(content, file_name, options)
    if others:
        is_axles = first.name.endswith(AXLES)
        raise DataError(
            f"{file_name} holds {len(fits)} tyres: {listed(fit.name for fit in fits)}. "
            f"{command('import')} stores them all{f', and takes {option(_AXLE)}' * is_axles}.",
            AMBIGUOUS,
        )
    return first


def parse_sets(content: bytes, file_name: str, options: ImportOptions | None = None) -> list[Fit]:
    """Return every set in a file. Several get its name with an ending, such as `-front`."""
    text, options = _start(content), options or ImportOptions()
    if _OWN_JSON.search(text) and text.lstrip().startswith("{"):
        _takes(options, file_name)
        return [read_record(content, file_name)]
    fits = _coefficients_in(content, text, file_name, options)
    # The numbers may have been edited since, so only a verdict against them is believed.
    if doubts := STATED_DOUBT.findall(text):
        verdict = worst(doubts)
        said = Finding("stated-verdict", verdict, f"Its file says that its verdict is {verdict}.")
        return [replace(fit, verdict=verdict, findings=(*fit.findings, said)) for fit in fits]
    return fits


def _takes(options: ImportOptions, file_name: str, *names: str) -> None:
    for name in options.to_dict().keys() - names:
        raise DataError(f"{file_name} leaves no choice of {option(name)}. Leave that out.")


def _coefficients_in(
    content: bytes, text: str, file_name: str, options: ImportOptions
) -> list[Fit]:
    path = PurePath(file_name)
    if CSV_HEADING.search(text) and len(content) <= LARGEST_FILE:
        _takes(options, file_name)
        return [read_csv(content.decode(encoding_of(content), "replace"), file_name)]
    found = _property_file(content, text, file_name, options)
    if not found:
        for pattern, kind, remedy in _OTHER_KINDS:
            if re.search(pattern, content[:_START], re.DOTALL):
                raise DataError(
                    f"{file_name} is {kind}, not a set of coefficients. {remedy}", NO_SET
                )
        found = _named_values(text, len(content), file_name, options)
    if not found and path.suffix.lower() == ".json":
        return [read_record(content, file_name)]  # It says what is wrong with the JSON.
    if not found and path.suffix.lower() == ".tir":
        found = {"": _tir(content, file_name, options)}
    if not found:
        raise DataError(
            f"{file_name} has no coefficients that are known here. Give a .tir file, Chrono's "
            "JSON, CarSim's Pacejka 5.2 data, the YAML of CommonRoad or ForzaETH, or lines such "
            f"as b0 = 1.6. For measurements, use {command('fit')}.",
            NO_SET,
        )
    with _naming(file_name):
        for tyre, _ in found.values():
            check_possible(tyre, takes_units=False)
            json.dumps(Fit(tyre=tyre).summary(), allow_nan=False)
    return [
        Fit(
            tyre=tyre,
            name=path.stem + f"-{part}" * (len(found) > 1),
            origin="import",
            findings=said,
        )
        for part, (tyre, said) in found.items()
    ]


def _property_file(
    content: bytes, text: str, file_name: str, options: ImportOptions
) -> dict[str, Found]:
    """Return the tyres of a file that has the keys of a .tir file, in any syntax."""
    if _TIR.search(text):
        return {"": _tir(content, file_name, options)}
    # A whole run's parsfile has its tyres far from its start.
    whole = _start(content, LARGEST_FILE) if len(content) > _START else text
    if not carsim.KEYWORD.search(whole):
        return {}
    _takes(options, file_name)
    return {str(at): found for at, found in enumerate(carsim.read_carsim(whole, file_name), 1)}


def _tir(content: bytes, file_name: str, options: ImportOptions) -> Found:
    file = parse(content, file_name)
    if file.word("PROPERTY_FILE_FORMAT") in MODEL_OF:
        _takes(options, file_name, "fz_nom")
        with np.errstate(all="ignore"):
            return read_adams(file, options.fz_nom)
    _takes(options, file_name)
    imported = read_tyre(file)
    return Found(imported.tyre, imported.findings)


def _start(content: bytes, size: int = _START) -> str:
    try:
        return re.sub("\r\n?", "\n", content[:size].decode(encoding_of(content), "replace"))
    except DataError:
        return ""


def _named_values(text: str, size: int, file_name: str, options: ImportOptions) -> dict[str, Found]:
    from fitter.export.chrono.reading import read  # Deferred, with the matcher behind it.

    is_chrono, is_forzaeth = _CHRONO.search(text), forzaeth.KEYWORD.search(text)
    taken = () if is_chrono else (_AXLE, "fz_nom") if is_forzaeth else ListOptions.declared()
    _takes(options, file_name, *taken)
    with _naming(file_name):
        if is_forzaeth and not is_chrono:
            found = forzaeth.read(text, options)
        else:
            one = read(text) if is_chrono else from_text(text, options)
            found = {"": one} if one else {}
        if found and size > _START:
            raise DataError("It is far too long for a list of coefficients.")
        if not all(tyre.outputs for tyre, _ in found.values()):
            raise DataError("Its coefficients give no force. Check that it is complete.")
        return found


@contextmanager
def _naming(file_name: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except DataError as error:
        raise DataError(f"{file_name}: {error.text}", error.code) from None
    except (ValueError, ArithmeticError):
        raise DataError(f"{file_name}: Its coefficients give no finite force.") from None
