"""Plots of sets, scores, runs and comparisons."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from fitter.errors import DataError
from fitter.files import write_file
from fitter.report.curves import Subject, sheets

if TYPE_CHECKING:
    from fitter.report.picture import Picture

FORMATS = ("png", "svg", "pdf")


def plot(
    subject: Subject,
    path: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    slip_definition: str | None = None,
    load: float | str | None = None,
    view: str | None = None,
) -> "Picture":
    """Return a matplotlib figure of a set, a score, a run or a list of sets.

    With `path`, it is also written as PNG, SVG or PDF, by the name's ending. `load` is that at
    which sets are compared. `view` picks `longitudinal`, `cornering` or `combined`.
    """
    format = "png" if path is None else Path(path).suffix[1:].lower()
    if format not in FORMATS:
        raise DataError(f"Cannot tell what to write to {path}. End it in .png, .svg or .pdf.")
    found = sheets(subject, slip_definition=slip_definition, load=load, view=view)
    from fitter.report.picture import Picture

    picture = Picture.of(list(found.values()))
    if path is not None:
        write_file(path, picture.to_bytes(format), replace=force)
    return picture
