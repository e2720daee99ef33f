"""Sets from outside: typed in, or read from a file, and what a file's name says of its format."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from fitter.api.options import AddOptions
from fitter.errors import DataError, unknown
from fitter.export import FORMATS
from fitter.export.import_options import ImportOptions, ListOptions
from fitter.export.lists import from_names
from fitter.export.set_files import NO_SET, parse_set, parse_sets
from fitter.export.tracing import Stamp, read_stamp
from fitter.findings import Finding, option, spelled
from fitter.options import Quantity, as_list, pairs, quantity, takes
from fitter.results.fit import Fit, SetLike, as_fit
from fitter.tir.importing import UNREAD_DYNAMICS
from fitter.tir.syntax import LARGEST_FILE
from fitter.tyres.characteristics import check_possible
from fitter.tyres.model import DEFAULT_LOAD
from fitter.tyres.models.formula import formula_model
from fitter.tyres.presets import preset
from fitter.tyres.tyre import Tyre

_ENDINGS = {"yaml": "commonroad", "yml": "commonroad", "par": "carsim"}


def find_format(name: str | None, path: str | os.PathLike[str] | None = None) -> str:
    ending = PurePath(path or "").suffix.lower().lstrip(".")
    word = name.lower().replace("-", "").replace(".", "") if name else _ENDINGS.get(ending, ending)
    for known, entry in FORMATS.items():
        if word == known or word in entry.aliases:
            return known
    if name:
        raise unknown("format", name, FORMATS)
    raise DataError(f"Give a format: {', '.join(FORMATS)}.")


_LARGEST_JSON = 500_000_000  # Bytes. It may hold its measurements.


def as_set(subject: SetLike) -> Fit:
    """Return a set as it is, a bare tyre as a set, or the preset or the file that text names."""
    if not isinstance(subject, str | os.PathLike):
        return as_fit(subject)
    is_file = isinstance(subject, os.PathLike) or PurePath(subject).suffix
    return read_set(subject) if is_file else as_fit(preset(os.fspath(subject)))


@takes(ImportOptions)
def read_set(path: str | os.PathLike[str], *, quiet: bool = False, **options: Any) -> Fit:
    """Read a set from a file.

    Parameters
    ----------
    path : str or path
        A .tir file, our own JSON or CSV, another program's file, or a list of coefficients.
    quiet : bool, default False
        Do not log what had to be assumed. It is in the set's findings either way.

    Returns
    -------
    Fit

    Raises
    ------
    DataError
        If the file cannot be read, or holds no set.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.json")
    >>> fitter.read_set("wet.json").coefficients["D"]
    0.82
    """
    fit = parse_set(_content(path), os.fspath(path), ImportOptions.of(**options))
    if not quiet and fit.origin == "import":
        for finding in (f for f in fit.findings if f.code != UNREAD_DYNAMICS):
            label, line = finding.level.capitalize(), spelled(finding.line)
            logging.getLogger("fitter").warning("%s: %r: %s", label, PurePath(path).name, line)
    return fit


@takes(ImportOptions)
def read_sets(path: str | os.PathLike[str], **options: Any) -> list[Fit]:
    """Read every set in a file, such as the front and the rear tyre of a ForzaETH car.

    Parameters
    ----------
    path : str or path
        Any file that `read_set` reads.

    Returns
    -------
    list of Fit
        Nothing is logged; what had to be assumed is in their findings.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.json")
    >>> [fit.name for fit in fitter.read_sets("wet.json")]
    ['wet']
    """
    return parse_sets(_content(path), os.fspath(path), ImportOptions.of(**options))


def _content(path: str | os.PathLike[str]) -> bytes:
    is_json = PurePath(path).suffix.lower() == ".json"
    return read_limited(path, _LARGEST_JSON if is_json else LARGEST_FILE)


def stamp_in(path: str | os.PathLike[str]) -> Stamp | None:
    """Return what an exported file of any format says of its set, if anything."""
    return read_stamp(read_limited(path, _LARGEST_JSON))


def read_limited(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise DataError(f"{path} is over {limit // 10**6} MB, which no tyre set is.", NO_SET)
    return content


@takes(AddOptions)
def typed_set(
    coefficients: Mapping[str, float] | Sequence[str],
    model: str | None = None,
    fz_nom: Quantity | None = None,
    lateral: bool = False,
    formula: str | None = None,
    slip_unit: str | None = None,
) -> Fit:
    """Make a set from coefficients that you have, such as those in a paper.

    Parameters
    ----------
    coefficients : dict of float, or list of str
        Values by name, or texts such as "B=10". Names may be spelled as in a .tir file or as in
        Pacejka's book, such as `p_Dx1`. They imply the model.

    Returns
    -------
    Fit
        It has no intervals and no verdict.

    Raises
    ------
    DataError
        If the names fit no model, or the values give no possible tyre.

    Examples
    --------
    >>> typed = fitter.typed_set({"B": 10, "C": 1.9, "D": 1.1, "E": 0.97})
    >>> typed.model, round(typed.characteristics["peak_friction"].value, 2)
    ('constant', 1.1)
    """
    texts = [coefficients] if isinstance(coefficients, Mapping) else as_list(coefficients)
    given = [entry for text in texts for entry in pairs(text).items()]
    if formula and (model or lateral or slip_unit):
        raise DataError(
            f"A {option('formula')} is a model, and names its own slips. Give it alone."
        )
    findings: tuple[Finding, ...] = ()
    if formula:
        tyre = _typed_formula(formula, given, fz_nom)
    else:
        options = ListOptions.of(model=model, fz_nom=fz_nom, lateral=lateral, slip_unit=slip_unit)
        tyre, findings = from_names(given, options)
    check_possible(tyre)
    return Fit(tyre=tyre, name=f"typed {tyre.model}", origin="typed", findings=findings)


def _typed_formula(
    formula: str, given: Sequence[tuple[str, Quantity]], load: Quantity | None
) -> Tyre:
    model = formula_model(formula)
    values: dict[str, float] = {}
    for name, text in given:
        value = quantity()(text, name)
        if (first := values.setdefault(model.spelling(name), value)) != value:
            raise DataError(f"{name} is given twice, as {first:g} and as {value:g}. Keep one.")
    if lacking := [k.name for k in model.coefficients if k.fitted and k.name not in values]:
        raise DataError(f"The formula also needs a value for {', '.join(lacking)}.")
    return Tyre.of(model, values, None, AddOptions.of(fz_nom=load).fz_nom or DEFAULT_LOAD)
