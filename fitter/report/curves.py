"""The pictures of any result: as plain numbers in display units, or as a matplotlib figure."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from fitter.api.comparing import common_point, named_sets
from fitter.api.exchange import as_set
from fitter.api.fitting import own_figures, used_data
from fitter.api.options import PlotOptions
from fitter.errors import DataError, unknown
from fitter.files import write_file
from fitter.measurement import WHEELS, Measurement
from fitter.options import Quantity, takes
from fitter.report.carpets import metrics_sheet
from fitter.report.family import conditions_text, extrapolated
from fitter.report.identified import identification_sheets
from fitter.report.laps import lap_sheet
from fitter.report.outlooks import draws_sheet, plan_sheet
from fitter.report.overlay import comparison_panels
from fitter.report.runs import handling_sheet, run_sheet
from fitter.report.scene import Scene
from fitter.report.sheet import Sheet
from fitter.report.views import VIEWS, measured_levels, views_of
from fitter.results.draws import Draws
from fitter.results.fit import Fit, SetLike
from fitter.results.goodness import Score
from fitter.results.handling import HandlingStudy
from fitter.results.identification import Identification
from fitter.results.lap import LapStudy
from fitter.results.metrics import Metrics
from fitter.results.run import Run
from fitter.results.slices import Slice
from fitter.results.sweep_plan import SweepPlan
from fitter.text import error
from fitter.tyres.point import CONDITIONS, INPUTS

if TYPE_CHECKING:
    from fitter.report.picture import Picture

Subject = (
    SetLike
    | Score
    | Run
    | Identification
    | Metrics
    | HandlingStudy
    | LapStudy
    | SweepPlan
    | Draws
    | Sequence[SetLike]
)
FORMATS = ("png", "svg", "pdf")
_SPINNING = 4.0  # κ. Data that goes further is drawn in a definition that ends at 1.
_BETWEEN = "  ·  "


@takes(PlotOptions)
def plot(
    subject: Subject,
    path: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    slip_definition: str | None = None,
    load: Quantity | None = None,
    camber: Quantity | None = None,
    pressure: Quantity | None = None,
    view: str | None = None,
) -> Picture:
    """Draw a set over its data, several sets together, or another result.

    A set has the views "longitudinal", "cornering" and "combined", as far as its outputs allow. A
    `load`, `camber` or `pressure` holds in every panel.

    Parameters
    ----------
    subject : set, list of sets, or result
        A set as `simulate` takes it, or a `Score`, `Run`, `Identification`, `Metrics`,
        `HandlingStudy`, `LapStudy`, `SweepPlan` or `Draws`.
    path : str or path, optional
        A file to write, ending in .png, .svg or .pdf.
    force : bool, default False
        Replace a file that exists.

    Returns
    -------
    matplotlib.figure.Figure
        It shows in a notebook, and opens no window.

    Examples
    --------
    >>> figure = fitter.plot(["dry", "wet"], "roads.png")
    >>> figure.axes[0].get_ylabel()
    'Friction Fx/Fz'
    """
    format = "png" if path is None else Path(path).suffix[1:].lower()
    if format not in FORMATS:
        raise DataError(f"Cannot tell what to write to {path}. End it in .png, .svg or .pdf.")
    conditions = {"load": load, "camber": camber, "pressure": pressure}
    found = sheets(subject, slip_definition=slip_definition, view=view, **conditions)
    from fitter.report.picture import Picture

    picture = Picture.of(list(found.values()))
    if path is not None:
        write_file(path, picture.to_bytes(format), replace=force)
    return picture


def sheets(
    subject: Subject,
    *,
    slip_definition: str | None = None,
    load: Quantity | None = None,
    camber: Quantity | None = None,
    pressure: Quantity | None = None,
    view: str | None = None,
) -> dict[str, Sheet]:
    """Return the pictures of a set, a score, a run, metrics or several sets, by name.

    A set has the views `longitudinal`, `cornering` and `combined`, as its outputs allow; `view`
    picks one. A `load` [N], `camber` [rad] or `pressure` [Pa] holds in every panel.
    """
    options = PlotOptions.of(
        slip_definition=slip_definition, load=load, camber=camber, pressure=pressure, view=view
    )
    if isinstance(subject, Identification):
        return identification_sheets(subject)
    if isinstance(subject, HandlingStudy):
        return {"handling": handling_sheet(subject)}
    if isinstance(subject, SweepPlan):
        return {"plan": plan_sheet(subject)}
    if isinstance(subject, Draws):
        return {"draws": draws_sheet(subject, common_point([subject.fit], options))}
    if isinstance(subject, LapStudy):
        return {"lap": lap_sheet(subject)}
    if isinstance(subject, Metrics):
        return {"metrics": metrics_sheet(subject)}
    if isinstance(subject, list | tuple) and len(subject) == 1:
        return sheets(subject[0], **options.to_dict())
    if isinstance(subject, str) or not isinstance(subject, Sequence | Run):
        return _set_sheets(subject if isinstance(subject, Score) else as_set(subject), options)
    if options.view is not None:
        raise DataError("A view is a part of one set's picture. Leave it out, or plot one set.")
    if not isinstance(subject, Run):
        fits = named_sets(cast(Sequence[SetLike], subject))
        return {"comparison": _comparison_sheet(fits, options)}
    if options.conditions:
        raise DataError("A run has its own load, camber and pressure. Leave them out.")
    largest = max(float(np.max(subject.series[f"slip_{wheel}"])) for wheel in WHEELS)
    return {"run": run_sheet(subject, options.slip_definition or usual_definition((), largest))}


def _set_sheets(subject: Fit | Score, options: PlotOptions) -> dict[str, Sheet]:
    tyre, parts = subject.tyre, used_data(subject) if subject.measurements else ()
    fit = Fit(tyre=tyre, name=subject.name) if isinstance(subject, Score) else subject
    loads = any("Fz" in part for part in parts) if parts else fit.rmse_unit != "-"
    if not loads:  # It was fitted at the nominal load, and knows no other.
        only = (tyre.nominal_load, tyre.nominal_load)
        fit = replace(fit, tyre=replace(tyre, ranges={**tyre.ranges, "Fz": only}))
    rows = Slice.of(parts, tyre)
    largest = rows.span("kappa")[1] if "kappa" in rows else tyre.ranges.get("kappa", (0, 1))[1]
    definition = options.slip_definition or usual_definition(parts, largest)
    figures = cache(partial(own_figures, subject, parts))
    scene = Scene(fit, rows, figures, definition, options.conditions if loads else {}, loads)
    if not (views := views_of(scene)):
        raise DataError(f"{fit.name} has neither a longitudinal nor a lateral force to plot.")
    if options.view not in (None, *views):
        raise unknown(f"view of {fit.name}:", options.view, views)
    title, facts, result = fit.name, _facts(subject, scene.asked), {}
    if definition == "symmetric" and not options.slip_definition:
        facts += f"{_BETWEEN}the slip axis is not κ: 1 is full spin"
    if isinstance(subject, Score):
        title += f" against {', '.join(dict.fromkeys(part.name for part in parts))}"
    for view in [options.view] if options.view else views:
        heading = f"{title}: {view}{' slip' * (view == 'combined')}"
        panels, levels = VIEWS[view](scene), measured_levels(scene, view)
        bare = levels and not any(panel.dots for panel in panels if panel.output)
        said = f"{facts}{_BETWEEN}no data at this condition" if bare else facts
        result[view] = Sheet(heading if len(views) > 1 else title, said, panels, levels)
    measured = {name: sheet for name, sheet in result.items() if any(p.dots for p in sheet.panels)}
    return measured if measured and isinstance(subject, Score) else result


def _comparison_sheet(fits: Sequence[Fit], options: PlotOptions) -> Sheet:
    tyres, at = [fit.tyre for fit in fits], common_point(fits, options)
    largest = max(tyre.ranges.get("kappa", (0, 1))[1] for tyre in tyres)
    panels = comparison_panels(fits, at, options.slip_definition or usual_definition((), largest))
    facts = [f"At {conditions_text(tyres, at)}"]
    conditions = at._replace(kappa=None, alpha=None)
    if elsewhere := [fit.name for fit in fits if extrapolated(fit.tyre, conditions)]:
        facts.append(f"not measured there: {', '.join(elsewhere)}")
    return Sheet(f"{len(fits)} sets compared", _BETWEEN.join(facts), panels)


def usual_definition(parts: Sequence[Measurement], largest: float) -> str:
    """Return the definition that the user named for the data, else one that holds its slips."""
    named = {name for part in parts for name in part.reading.options.get("slip_definition", ())}
    return named.pop() if len(named) == 1 else "symmetric" if largest > _SPINNING else "kappa"


def _facts(subject: Fit | Score, asked: Mapping[str, float]) -> str:
    facts = [subject.tyre.description]
    if subject.rows_used is not None:
        facts.append(f"{subject.rows_used:,} rows")
        if len(subject.tyre.outputs) == 1:  # Of several outputs, each panel gives its own.
            facts.append(f"RMSE {error(subject.rmse, subject.rmse_unit)}")
    if subject.verdict:
        facts.append(f"verdict: {subject.verdict}")
    if all(part.source == "log" for part in subject.measurements):
        facts.append("drawn without data")
    unfelt = [n for n in CONDITIONS if n in asked and n not in subject.tyre.inputs]
    facts += [f"the same at any {INPUTS[name].label}" for name in unfelt]
    return _BETWEEN.join(facts)
