"""Writes a set for another simulator, and says how far that simulator will be from it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from fitter.api.exchange import as_set, find_format, read_limited
from fitter.cards import Card, Shown
from fitter.errors import DataError
from fitter.export import FORMATS
from fitter.export.deviations import Deviation, brief_error_sentences, error_sentences
from fitter.export.job import ExportJob, identifier
from fitter.export.options import ExportOptions
from fitter.export.tracing import sealed
from fitter.files import write_file
from fitter.findings import Finding, lines, option
from fitter.options import takes
from fitter.results.fit import SetLike
from fitter.results.validation import Validation
from fitter.tir.syntax import LARGEST_FILE
from fitter.tyres.point import FORCES, Span

_OF_CHRONO = ("not-for-chrono", "trail-at-zero-slip")


@dataclass(frozen=True, kw_only=True)
class Export(Shown):
    """A set in another simulator's format, and how far that simulator will be from the set.

    Attributes
    ----------
    format : str
        The name of the format.
    content : bytes
        The file.
    file_name : str
        The name that it was written under, or one to suggest.
    error : float
        The largest force error [N].
    deviations : tuple of Deviation
        For each `output`: the largest `error` and the `peak` [N, N·m], in a `region` of inputs.
    wider : tuple of Deviation
        The same out to the file's limits, at conditions that it lacks, and in other readers.
    slips, loads : (float, float)
        The slips κ [-] and the loads [N] that the file was made for.
    sound : dict of (float, float)
        For each input that the simulator cannot follow everywhere, the span over which it can, in
        SI units.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.
    notes : tuple of str
        Every finding as a sentence, warnings first.
    own_notes : tuple of str
        The notes that concern the simulators of this format.
    accuracy, errors_in_brief : list of str
        A sentence on each deviation. The second has one for all that are only rounding.

    Examples
    --------
    >>> export = fitter.export_set("dry", "tir", radius="316 mm")
    >>> export.file_name, export.error < 1
    ('dry.tir', True)
    """

    format: str
    content: bytes = field(repr=False)
    file_name: str
    deviations: tuple[Deviation, ...]
    wider: tuple[Deviation, ...] = field(default=(), repr=False)
    slips: Span
    loads: Span
    sound: Mapping[str, Span]
    findings: tuple[Finding, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """Every finding as a sentence, warnings first."""
        return lines(self.findings, "warning", "note")

    @property
    def error(self) -> float:
        """The largest force error [N]."""
        return max(d.error for d in self.deviations if d.output in FORCES)

    @property
    def accuracy(self) -> list[str]:
        """A sentence on each of the deviations."""
        return list(error_sentences(self.deviations))

    @property
    def errors_in_brief(self) -> list[str]:
        """The same, with one sentence for all errors that are rounding only."""
        return brief_error_sentences(self.deviations)

    @property
    def own_notes(self) -> tuple[str, ...]:
        """The notes that concern this format's own receivers."""
        is_other = self.format != "chrono"
        return lines([x for x in self.findings if not (is_other and x.code in _OF_CHRONO)], "note")

    def card(self) -> Card:
        return Card(
            f"{self.file_name} ({self.format})",
            notes=[*self.errors_in_brief, *self.own_notes],
            warnings=lines(self.findings, "warning"),
        )

    def summary(self) -> dict[str, Any]:
        """Return all but the file's content, as `--json` prints it.

        Returns
        -------
        dict

        Examples
        --------
        >>> export.summary()["format"]
        'tir'
        """
        record = asdict(replace(self, content=b""))
        del record["content"]
        record["wider"] = [each for each in record["wider"] if np.isfinite(each["error"])]
        return {"error": self.error, "notes": self.notes} | record


@takes(ExportOptions)
def export_set(
    subject: SetLike,
    format: str | None = None,
    path: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    validation: Validation | None = None,
    **options: Any,
) -> Export:
    """Write a set in the format of another simulator.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    format : str, optional
        One of tir, tir52, tir62, simscape, simintech, chrono, commonroad, gazebo, gazebo-classic,
        forzaeth, simulink, modelica, carsim, table, fmu, c, matlab, python, casadi, csv, json.
        Default: by the ending of `path`.
    path : str or path, optional
        The file to write. Without it, nothing is written.
    force : bool, default False
        Replace a file that exists.
    validation : Validation, optional
        A validation of the set, for the file to report.

    Returns
    -------
    Export
        The file's content, and the error that its format causes.

    Raises
    ------
    DataError
        If the format cannot hold the set, or does not take an option.
    FitterError
        If the file exists or cannot be written.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.tir", radius="316 mm")
    >>> export.format, export.error < 1
    ('tir', True)
    """
    fit = as_set(subject)
    name = find_format(format, path)
    file_name = (
        PurePath(path).name if path else FORMATS[name].file_name.format(identifier(fit.name))
    )
    job = ExportJob(fit, checked_options(name, options), PurePath(file_name).stem, validation)
    module, function = FORMATS[name].writer.rsplit(".", 1)
    try:
        with np.errstate(all="ignore"):  # What is written is checked to be finite.
            content = getattr(import_module(f"fitter.export.{module}"), function)(job)
    except ArithmeticError:
        raise DataError(
            f"The set's coefficients overflow or divide by zero in the form of {name}. Check "
            "that its shape, peak and stiffness factors are of a usual size."
        ) from None
    content = sealed(content, fit)
    if path is not None:
        write_file(Path(path), content, replace=force)
    return Export(
        format=name,
        content=content,
        file_name=file_name,
        deviations=tuple(job.deviations),
        wider=tuple(job.wider),
        slips=job.slips,
        loads=job.loads,
        sound=job.sound,
        findings=tuple(job.findings),
    )


def checked_options(format: str, options: dict[str, Any]) -> ExportOptions:
    given, usual = ExportOptions.checked(**options), ExportOptions()
    for name, value in given.items():
        if name not in FORMATS[format].options and value != getattr(usual, name):
            takers = ", ".join(key for key, entry in FORMATS.items() if name in entry.options)
            raise DataError(f"{option(name)} is for {takers}. Leave it out for {format}.")
    if not isinstance(given.get("base", b""), bytes):
        given["base"] = read_limited(given["base"], LARGEST_FILE)
    return ExportOptions(**given)
