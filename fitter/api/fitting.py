"""Fits a tyre to files, frames or measurements, and judges any set against new data."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from fitter.api.reading import read, read_groups
from fitter.errors import DataError, unknown
from fitter.findings import Finding, option
from fitter.fitting.data.preparing import prepare
from fitter.fitting.data.runs import held_pressure
from fitter.fitting.options import FitOptions, RigOptions
from fitter.measurement import DataLike, Measurement
from fitter.options import takes
from fitter.readers.options import ReadOptions
from fitter.readers.row_filter import rows_where
from fitter.results.fit import Fit, SetLike
from fitter.results.goodness import Score
from fitter.results.own_figures import OwnFigures
from fitter.tyres.model import Model
from fitter.tyres.models.formula import Formula, adopted

AnyModel = str | Model | type[Model]
"""A model's name, or a user's own subclass of `Model`."""

_FIT_OPTIONS = tuple(f.name for f in fields(FitOptions))
_READ_OPTIONS = tuple(f.name for f in fields(ReadOptions))
# The concerns that arise in fitting a set to some data, and not in comparing the two.
_AS_RECORDED = ("no_lag", "keep_warm_up", "keep_ripple")
_OF_THE_FIT = ("unconverged", "not-held", "no-cornering", "no-combined-slip")


@takes(FitOptions, ReadOptions)
def fit(
    data: DataLike, model: AnyModel = "auto", *, name: str | None = None, **options: Any
) -> Fit:
    """Fit one tyre to measurements, and judge how far the result can be trusted.

    No starting values are needed. Nothing is stored; `Project.fit` does that.

    Every option may be left out. From `formula` to `symmetric` they describe the model and its
    constraints, from `slip_offset` to `keep_ripple` the rig, and from `columns` on the file.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    model : str or Model subclass, default "auto"
        A model's name, such as "mf61". With "auto", it is chosen to suit the data.
    name : str, optional
        The name of the new set. Default: that of the first measurement.

    Returns
    -------
    Fit
        The tyre, with its 95 % intervals, its errors and a verdict. A poor fit is returned with the
        verdict "poor", and raises nothing.

    Raises
    ------
    DataError
        If the data cannot be read or is too little for the model, or an option is wrong.

    Examples
    --------
    >>> fit = fitter.fit("sample_data/rig_sweeps.csv")
    >>> fit.model, fit.verdict
    ('load-dependent', 'good')
    >>> round(fit.characteristics["peak_friction"].value, 1)
    1.1

    Choose the model, and fix one of its coefficients:

    >>> fit = fitter.fit("sample_data/winter/summer.csv", "constant", fix={"C": 1.6})
    >>> fit.coefficients["C"]
    1.6
    """
    settings, reading = split_options(model, options)
    return _fit(read(data, **reading), settings, name)


@takes(FitOptions, ReadOptions)
def fit_groups(
    data: DataLike,
    by: str | Sequence[str],
    model: AnyModel = "auto",
    *,
    name: str | None = None,
    **options: Any,
) -> list[Fit]:
    """Fit a separate tyre to each group of rows, such as each pressure or surface.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    by : str or list of str
        What tells the groups apart: columns, channels or conditions, or "file", "sheet" or "sweep".
    model : str or Model subclass, default "auto"
        A model's name, such as "mf61". With "auto", it is chosen to suit the data.
    name : str, optional
        What each set's name begins with, before the label of its group.

    Returns
    -------
    list of Fit
        One for each group.

    Raises
    ------
    DataError
        If any group cannot be fitted. The message names it.

    Examples
    --------
    >>> files = ["sample_data/winter/summer.csv", "sample_data/winter/studless.csv"]
    >>> for fit in fitter.fit_groups(files, by="file"):
    ...     print(fit.name, round(fit.characteristics["peak_friction"].value, 1))
    file=summer 0.2
    file=studless 0.4
    """
    settings, reading = split_options(model, options)
    fits = []
    for label, parts in read_groups(data, [by] if isinstance(by, str) else by, **reading).items():
        # A label alone would be the same for the next tyre's file, unless it names the file.
        names_the_file = any(part.startswith("file=") for part in label.split(", "))
        stem = name or ("" if names_the_file else parts[0].name)
        try:
            fits.append(_fit(parts, settings, f"{stem} {label}" if stem else label))
        except DataError as error:
            raise DataError(
                f"Group {label}: {error.text} {option('where')} can leave it out."
            ) from error
    return fits


def used_data(subject: Fit | Score) -> tuple[Measurement, ...]:
    """Return the rows of its measurements that a fit or a score used, as it used them."""
    if all(part.source == "log" for part in subject.measurements):  # A log has no tyre's rows.
        return ()
    if isinstance(subject, Score):
        return subject.used
    # What the set has no record of was not found, and is not looked for now.
    rig = RigOptions.among(subject.options) | dict.fromkeys(_AS_RECORDED, True)
    inputs = subject.tyre.formula_alone().definition.inputs
    prepared = prepare(
        subject.measurements, inputs, RigOptions.of(**rig), known=subject.corrections
    )
    return tuple(prepared.parts)


def own_figures(subject: Fit | Score, used: Sequence[Measurement] = ()) -> Sequence[OwnFigures]:
    """Return the figures of a set's data. Its `used` rows may be given, to save preparing them."""
    if isinstance(subject, Fit) and subject.own_figures:
        return subject.own_figures
    if not (parts := used or used_data(subject)):
        return ()
    from fitter.fitting.judge.reading_off import beside  # Deferred, with Numba behind it.

    with np.errstate(all="ignore"):
        return beside(subject.tyre, parts)


def fitted_pressure(fit: Fit) -> float | None:
    """Return the one pressure [Pa] of a set's rows: as its tyre has it, or else from its data."""
    if pressure := fit.tyre.properties.get("INFLPRES"):
        return pressure
    is_known = any("p" in part or part.conditions.pressure for part in fit.measurements)
    return held_pressure(used_data(fit)) if is_known else None


def split_options(model: AnyModel, options: dict[str, Any]) -> tuple[FitOptions, dict[str, Any]]:
    """Return the checked fit options, and the options that are for reading."""
    for given in options:
        if given not in _FIT_OPTIONS and given not in _READ_OPTIONS:
            raise unknown("option", given, (*_FIT_OPTIONS, *_READ_OPTIONS))
    settings = {name: value for name, value in options.items() if name in _FIT_OPTIONS}
    reading = {name: value for name, value in options.items() if name in _READ_OPTIONS}
    if isinstance(start := settings.get("start"), str | os.PathLike) and start:
        from fitter.api.exchange import as_set

        settings["start"] = as_set(start)
    if isinstance(own := model() if isinstance(model, type) else model, Model):
        if isinstance(own := adopted(own), Formula):
            model, settings["formula"] = "auto", own.text
        else:
            model = own.name
    return FitOptions.of(model=model, **settings), reading


def _fit(measurements: Sequence[Measurement], options: FitOptions, name: str | None) -> Fit:
    # Deferred, with Numba behind it: a file that cannot be read is refused at once.
    from fitter.fitting.trying import fit_as_asked

    with np.errstate(all="ignore"):  # Trial points may overflow; the result is checked.
        result = fit_as_asked(_focused(measurements, options.focus), options)
    return replace(
        result,
        name=name or measurements[0].name,
        findings=(*_reading_findings(measurements), *_with_filter(result.findings, measurements)),
        options=options.to_dict(),
        measurements=tuple(measurements),
    )


def _with_filter(findings: Sequence[Finding], measurements: Sequence[Measurement]) -> list[Finding]:
    """A fit sees only the selected rows, so it may advise a sweep that the file has already."""
    is_filtered = any(part.reading.options.get("where") for part in measurements)
    remedy = f"Your {option('where')} may have left out such a sweep."
    return [
        replace(x, remedy=remedy) if is_filtered and x.level == "advice" else x for x in findings
    ]


def _focused(measurements: Sequence[Measurement], focus: str | None) -> Sequence[Measurement]:
    """Return the measurements with a channel that is 1 in the rows that matter most."""
    if not focus:
        return measurements
    chosen = [rows_where(part, focus, "focus") for part in measurements]
    if not any(rows.any() for rows in chosen):
        raise DataError(f"No row meets {option('focus')} {focus!r}. Check its values and units.")
    return [
        part.with_channels({"focus": rows.astype(np.float64)})
        for part, rows in zip(measurements, chosen, strict=True)
    ]


def _reading_findings(measurements: Sequence[Measurement]) -> tuple[Finding, ...]:
    return tuple(dict.fromkeys(f for part in measurements for f in part.reading.findings))


@takes(RigOptions, ReadOptions)
def score(subject: SetLike, data: DataLike, **options: Any) -> Score:
    """Judge a set against measurements, without changing it.

    The rows are prepared and judged as for a fit. If they are the set's own data, they are prepared
    with the options of its fit.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.

    Returns
    -------
    Score
        The errors by load and by output, and a verdict.

    Examples
    --------
    >>> fitter.score("wet", "sample_data/rig_sweeps.csv").verdict
    'poor'
    """
    from fitter.api.exchange import as_set  # Deferred, with the exports behind it.

    rig = RigOptions.among(options)
    given = RigOptions.checked(**rig)
    reading = {name: x for name, x in options.items() if name not in rig}
    measurements, fit = read(data, **reading), as_set(subject)
    from fitter.fitting.judge.scoring import score_tyre  # Deferred, as the fit is.

    tyre = fit.tyre
    if "p" not in tyre.own_conditions:  # Finding it takes a pass over the set's own data.
        tyre = tyre.fitted_at(fitted_pressure(fit))
    own, known = RigOptions.among(fit.options), [x for x in fit.findings if x.code in _OF_THE_FIT]
    if (own or known) and _digests(measurements) != _digests(fit.measurements):
        own, known = {}, []
    with np.errstate(all="ignore"):
        result = score_tyre(tyre, fit.name, measurements, RigOptions.of(**own | given), known)
    return replace(result, findings=(*_reading_findings(measurements), *result.findings))


def _digests(measurements: Sequence[Measurement]) -> set[str]:
    return {part.digest for part in measurements}
