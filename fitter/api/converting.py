"""Turns a set into a measurement, or into another model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fitter.api.deriving import NO_LOSS, derived, gap, losses_of, parent_verdict
from fitter.api.exchange import as_set
from fitter.api.fitting import used_data
from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.fitting.data.runs import straight_sweeps
from fitter.fitting.measured_table import table_tyre, two_sided_grid
from fitter.fitting.solve.matching import closest
from fitter.measurement import Measurement, Reading
from fitter.results.fit import Fit, SetLike
from fitter.results.goodness import Residuals
from fitter.text import number
from fitter.tyres.characteristics import pure_force
from fitter.tyres.models import TABLE, find_model
from fitter.tyres.point import FORCES, INPUTS, OUTPUTS, Span
from fitter.tyres.region import (
    Region,
    describe,
    forces_of,
    is_one_load,
    largest_gap,
    points,
    slips_between,
    usual_region,
    whole_region,
)
from fitter.tyres.tyre import Tyre
from fitter.units import sharing_unit, to_si

_MOST_POINTS = 10_000_000
_LOADS = 5
_USUAL_LOADS = (0.5, 1.5)  # Times the nominal load, for a set with no range.
# Times the nominal load. A range that starts below the first is a file's customary limit, and
# is taken from the second.
_NO_LOAD, _LIGHT_LOAD = 0.1, 0.25
_WIDEST_ANGLE = 0.35  # Radians of slip angle. A match is not spent on what lies beyond.


def sample(
    subject: SetLike, slips: ArrayLike | None = None, loads: ArrayLike | None = None
) -> Measurement:
    """Make a synthetic measurement of a set's force in pure slip.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    slips : array_like, optional
        Slips κ [-], positive in driving. For a set that has only Fy, slip angles [rad]. Default:
        201 over the measured slips, or else from −1 to 1.
    loads : array_like, optional
        Loads [N], or text such as "4 kN". Default: five over the measured loads, or else from 0.5
        to 1.5 times the nominal load.

    Returns
    -------
    Measurement
        Fx [N], or else Fy, at every pair of slip and load. It has no noise.

    Examples
    --------
    >>> data = fitter.sample("dry", slips=[0.05, 0.1], loads="4 kN")
    >>> data["Fx"].round()
    array([2942., 3823.])
    """
    source = as_set(subject)
    tyre, force = source.tyre, source.tyre.outputs[0]
    name = OUTPUTS[force].slip
    if slips is None:
        low, high = tyre.ranges.get(name, usual_region(tyre)[name])
        slips = slip_grid(max(low, -1.0), min(high, max(1.0, 2 * low)))
    slips, loads = _in_si(slips, INPUTS[name].unit, "the slip"), _loads(tyre, loads)
    if not (np.isfinite(slips).all() and 0 < slips.size * loads.size <= _MOST_POINTS):
        raise DataError(f"Ask for finite slips, and between 1 and {_MOST_POINTS:,} points.")
    slip, load = np.tile(slips, len(loads)), np.repeat(loads, len(slips))
    said = f"Synthetic: sampled from the {tyre.model} set {source.name}."
    cautions = [replace(x, level="warning") for x in parent_verdict(source) if x.level != "good"]
    return Measurement(
        channels={name: slip, "Fz": load, force: pure_force(tyre, force, slip, load)},
        name=f"{source.name} sampled",
        source="brush" if tyre.model == "brush" else "fem",
        reading=Reading(findings=(Finding("synthetic", "note", said), *cautions)),
    )


def convert(
    subject: SetLike,
    model: str,
    *,
    loads: ArrayLike | None = None,
    lateral: bool = False,
    symmetric: bool = False,
) -> Fit:
    """Find the set of another model that is closest to a set.

    Every output that both models have is matched, from a locked wheel to slip 1. What is lost is
    added to the accuracy and the intervals, so the verdict cannot improve.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    model : str
        The model to convert to. A "table" is built from the set's own measurements, if it has any.
    loads : array_like, optional
        Loads [N], or text such as "4 kN". The sets are matched from the least to the greatest.
        Default: as in `sample`.
    lateral : bool, default False
        Convert Fy and not Fx, if the new model has only one force. A set without Fx always gives
        Fy.
    symmetric : bool, default False
        Make the curves symmetric in positive and negative slip, with no offsets.

    Returns
    -------
    Fit
        The new set. Its first finding states what was lost.

    Examples
    --------
    >>> simpler = fitter.convert("dry", "burckhardt")
    >>> simpler.findings[0].code
    'conversion-loss'
    >>> round(simpler.characteristics["peak_friction"].value, 1)
    1.0
    """
    source = as_set(subject)
    tyre = source.tyre
    if lateral and "Fy" not in tyre.outputs:
        raise DataError(f"{source.name} has no lateral force to convert.")
    lateral = lateral or "Fx" not in tyre.outputs
    at_loads = _loads(tyre, loads)
    load_span, measured = (at_loads.min(), at_loads.max()), None
    if symmetric and model == TABLE:
        raise DataError(f"A table cannot be made symmetric. Leave out {option('symmetric')}.")
    if model == tyre.model != TABLE and lateral == ("Fx" not in tyre.outputs) and not symmetric:
        result, region = tyre, _shared_region(tyre, tyre, load_span)
    elif model == TABLE:
        measured = None if lateral else measured_table(source)
        result = measured or _tabulated(tyre, at_loads, lateral)
        region = _shared_region(result, tyre, load_span)
        if measured or (tyre.grid and not lateral):  # A side that it mirrors is no loss.
            region = {**region, "kappa": result.ranges["kappa"]}
    else:
        other = Tyre(model, lateral=lateral and find_model(model).outputs == ("Fx",))
        if loads is None and "Fz" not in tyre.ranges and other.definition.same_at_every_load:
            load_span = (tyre.nominal_load, tyre.nominal_load)  # One curve can match only one load.
        region = _shared_region(tyre, other, load_span)
        result = _with_ranges(closest(tyre, other, region, symmetric), tyre)
    errors, loss = _loss(source, result, region)
    has_load_terms = any("loads" in k.needs for k in result.definition.coefficients)
    is_one_curve = result.definition.same_at_every_load and not tyre.definition.same_at_every_load
    if loss.code == "conversion-loss" and is_one_curve and not is_one_load(region["Fz"]):
        remedy = f"This model has no load terms: {option('loads')} can match it at one load."
        loss = replace(loss, remedy=remedy)
    own_loads = loads is None and "Fz" in tyre.ranges
    # What was refitted holds where it was matched, and no further.
    if loss.code == "conversion-loss" and has_load_terms and not own_loads:
        result = replace(result, ranges={**result.ranges, "Fz": region["Fz"]})
    elif loss.code == "conversion-loss" and loads is not None and not result.grid:
        shared = tuple(np.clip(region["Fz"], *tyre.held_loads))
        result = replace(result, ranges={**result.ranges, "Fz": shared})
    child = Fit(
        tyre=result,
        name=f"{source.name} {model}",
        origin="converted",
        uncertainty=source.full_uncertainty and source.full_uncertainty.converted(tyre),
        rmse=errors[0].rmse,
        by_output=tuple(errors) if len(errors) > 1 else (),
        findings=(loss, *_left_behind(source, result)),
    )
    # Where a table follows its data and the formula does not, that is no loss.
    original = source.reference if measured else tyre
    losses = losses_of(result, original, _with_claims(region, result)) if source.verdict else {}
    return derived(child, source, losses)


def measured_table(fit: Fit) -> Tyre | None:
    """Return the table tyre of a set's own straight-running data, if it has any."""
    parts = list(used_data(fit))
    if len(fit.tyre.definition.outputs) > 1 or "Fx" not in fit.tyre.outputs:
        pressure = fit.tyre.own_conditions.get("p") if "p" in fit.tyre.definition.inputs else None
        parts = straight_sweeps(parts, pressure)
    return table_tyre(parts) if parts else None


def slip_grid(low: float, high: float, count: int = 201) -> Array:
    """Return slips that lie closest together near zero, where a curve bends most."""
    return np.clip(np.round(slips_between((low, high), np.linspace(0, 1, count)), 9), low, high)


def _in_si(given: ArrayLike, unit: str, what: str) -> Array:
    values = np.ravel(given)
    if values.dtype.kind in "iuf":
        return values.astype(np.float64)
    return np.array([to_si(value, unit, what) for value in sharing_unit(values.tolist())])


def _loads(tyre: Tyre, given: ArrayLike | None) -> Array:
    if given is None:
        low, high = tyre.ranges.get("Fz", np.multiply(_USUAL_LOADS, tyre.nominal_load))
        usual = min(high, tyre.nominal_load)
        low = low if low >= _NO_LOAD * usual else _LIGHT_LOAD * usual
        return np.unique(np.linspace(low, high, _LOADS))
    loads = _in_si(given, "N", "the load")
    if not (loads.size and np.isfinite(loads).all() and np.all(loads > 0)):
        raise DataError("Loads must be finite numbers above 0 N.")
    return loads


def _shared_region(tyre: Tyre, other: Tyre, loads: Span) -> Region:
    region = usual_region(tyre) | {"Fz": (float(loads[0]), float(loads[1]))}
    if "kappa" in region and not tyre.definition.corners:
        region["kappa"] = (-1.0, 1.0)
    if "alpha" in region:
        reach = min(region["alpha"][1], _WIDEST_ANGLE)
        region["alpha"] = (-reach, reach)
    if "gamma" in region:  # The result claims every camber that the set does.
        region["gamma"] = whole_region(tyre)["gamma"]
    return {name: span for name, span in region.items() if name in other.definition.inputs}


def _tabulated(tyre: Tyre, loads: Array, lateral: bool) -> Tyre:
    """Return the table of a set's own pure force. As in any model, Fy(α) is Fx(κ = −α)."""
    force, name = ("Fy", "alpha") if lateral else ("Fx", "kappa")
    span = tyre.definition.slip_domain if tyre.definition.corners and not lateral else (-1.0, 1.0)
    slips, loads = slip_grid(*span), np.unique(loads)
    curves = {
        load: (slips, pure_force(tyre, force, -slips if lateral else slips, load) / load)
        for load in loads
    }
    ranges = {name: tuple(np.clip(tyre.ranges.get(name, span), *span)), "Fz": (loads[0], loads[-1])}
    grid = two_sided_grid(curves)
    return Tyre(TABLE, {}, ranges, tyre.nominal_load, tyre.properties, grid, lateral)


def _with_ranges(result: Tyre, tyre: Tyre) -> Tyre:
    ranges = {name: x for name, x in tyre.ranges.items() if name in result.definition.inputs}
    if "p" in tyre.ranges and "p" not in ranges and (pressure := tyre.own_conditions.get("p")):
        ranges["p"] = (pressure, pressure)
    return replace(result, ranges=ranges, properties=tyre.properties)


def _with_claims(matched: Region, result: Tyre) -> Region:
    """Return the region in which two sets were matched, or the result claims to hold."""
    ends = {name: (*span, *result.ranges.get(name, ())) for name, span in matched.items()}
    region = {name: (min(each), max(each)) for name, each in ends.items()}
    low, high = region["Fz"]
    return region | {"Fz": (low or matched["Fz"][0], high)}  # A wheel in a log may have lifted.


def _loss(source: Fit, result: Tyre, region: Region) -> tuple[list[Residuals], Finding]:
    """Compare the two at other points than were matched."""
    tyre, at = source.tyre, points(region, 4000)
    errors, losses = [], []
    shared = [name for name in tyre.outputs if name in result.outputs]
    for output in shared:
        unit = OUTPUTS[output].unit
        error = partial(gap, result, tyre, output)
        peak = np.max(abs(tyre.forces(at, [output])[output]) / at.Fz) + 1e-300
        rmse, typical = (
            float(np.sqrt(np.mean(x**2))) for x in (error(at), error(at) / at.Fz / peak)
        )
        errors.append(Residuals(label=output, rows=len(at.Fz), rmse=rmse, unit=unit))
        most = largest_gap(error, forces_of(tyre), output, region)
        if most.share > NO_LOSS:
            loss = f"{output} {most.share:.2%} ({number(most.size, 3)} {unit})"
            if output in FORCES:
                slip = OUTPUTS[output].slip
                loss += (
                    f" at {INPUTS[slip].label} {INPUTS[slip].shown(float(most.place.get(slip)))}"
                )
            # Of several outputs, a table has the RMS errors.
            losses.append(loss + f", with an RMS of {typical:.2%}" * (len(shared) == 1))
    origin = f"Converted from {source.name} ({tyre.model})"
    if not losses:
        return errors, Finding(
            "converted", "note", f"{origin} with no loss over {describe(region)}."
        )
    text = (
        f"{origin}, over {describe(region)}. Largest conversion error, as a share of the peak: "
        f"{'; '.join(losses)}."
    )
    return errors, Finding("conversion-loss", "note", text)


def _left_behind(source: Fit, result: Tyre) -> Iterator[Finding]:
    tyre = source.tyre
    if lost := [output for output in tyre.outputs if output not in result.outputs]:
        yield Finding("outputs-lost", "note", f"The new set has no {', '.join(lost)}.")
    conditions = {"alpha": 0.0, "kappa": 0.0, "gamma": 0.0} | tyre.own_conditions
    ignored = [name for name in tyre.inputs if name not in result.definition.inputs]
    if fixed := {name: (conditions[name],) * 2 for name in ignored if name in conditions}:
        yield Finding("inputs-lost", "note", f"The new set assumes {describe(fixed)}.")
    if result.model == TABLE and source.data_hint:
        text = f"The table is of the formula, not of data.{source.data_hint}"
        yield Finding("table-of-formula", "note", text)
