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
    """A set as another simulator takes it, with how far that is from the set."""

    format: str
    content: bytes = field(repr=False)
    file_name: str
    """The name that it was written under, or one to suggest."""
    deviations: tuple[Deviation, ...]
    """For each output, how far the receiver is from `eval`, and over which ranges."""
    wider: tuple[Deviation, ...] = field(default=(), repr=False)
    """The same out to the file's limits, at conditions that it lacks, and in other readers."""
    slips: Span
    loads: Span
    sound: Mapping[str, Span]
    """For each input that the receiver cannot follow everywhere, the span over which it can."""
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
    """Return the set in one of `fitter.export.FORMATS`, and write it to `path` if given.

    Without a format, the path's ending decides. The options are the fields of
    `ExportOptions`; quantities may be text with a unit. The file reports a `validation` of the set.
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
