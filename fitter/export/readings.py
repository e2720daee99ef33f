"""Chooses among the ways to read a list of coefficients, or asks: its form, units and load."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.errors import DataError
from fitter.export.import_options import SLIP_UNITS, ListOptions
from fitter.findings import Finding, option
from fitter.text import number
from fitter.tir.values import Found
from fitter.tyres.characteristics import check_possible
from fitter.tyres.plausible import (
    are_alike,
    as_published,
    at_its_load,
    curve_of,
    forces_in,
    is_tyre_at,
    tyre_loads,
)
from fitter.tyres.point import STIFFNESS, Point
from fitter.tyres.tyre import Tyre

AMBIGUOUS = "ambiguous"
"""The code of a refusal that an option settles."""

# For each force: the units of its slip, SI first, and what a stiffness is then per.
_UNITS = {
    "Fx": {"fraction": "unit of slip", "percent": "percent"},
    "Fy": {"rad": "radian", "deg": "degree"},
}


def settled(
    forms: Sequence[Found], options: ListOptions, hints: Sequence[tuple[Tyre, str]] = ()
) -> Found:
    """Return the one of `forms` that is a tyre, in its slip unit and at a load that suits it.

    `hints` are readings that need the user's word, each with the sentence that asks for it.
    """
    is_stated = options.fz_nom is not None
    usual, *_ = forms = [Found(_in_unit(tyre, options.slip_unit), said) for tyre, said in forms]
    tyres = [found for found in forms if _is_tyre(found.tyre, is_rival=found is not usual)]
    (tyre, said), *others = tyres or [usual]
    if rivals := [other.tyre for other in others if not are_alike(other.tyre, tyre)]:
        both = [tyre, *rivals]
        raise DataError(
            f"These coefficients give a tyre as {' and as '.join(x.description for x in both)}, "
            f"with other forces. Give {' or '.join(option('model', x.model) for x in both)}.",
            AMBIGUOUS,
        )
    loaded, of_load = at_its_load(tyre, is_stated=is_stated)
    for other, remedy in () if tyres or is_stated else hints:
        if forces_in(other) and _is_tyre(other, is_rival=True):
            raise DataError(f"As {tyre.description}, they give no tyre. {remedy}", AMBIGUOUS)
    check_possible(loaded)
    if not options.slip_unit:
        _check_unit(tyre)
    if not (tyres or is_stated or options.slip_unit):
        raise DataError(
            f"As {tyre.description}, these coefficients give a tyre's forces at no load. Check "
            f"their names, signs and units. To keep them even so, give {option('fz_nom')}.",
            AMBIGUOUS,
        )
    if tyre is not usual.tyre:
        text = f"As {usual.tyre.description} they give no tyre, so they are {tyre.description}."
        said += (Finding("form-chosen", "note", text, f"To choose, give {option('model')}."),)
    tyre, of_curvature = as_published(loaded)
    return Found(tyre, (*said, *of_load, *of_curvature))


def _is_tyre(tyre: Tyre, *, is_rival: bool) -> bool:
    """A rival to the form that the names suggest must also lie within its model's bounds."""
    values, terms = tyre.coefficients, tyre.definition.coefficients
    is_within = all(k.lower <= values[k.name] <= k.upper for k in terms if values[k.name])
    return (is_within or not is_rival) and tyre_loads(tyre) is not None


def _in_unit(tyre: Tyre, unit: str | None) -> Tyre:
    """Return the tyre whose coefficients, written for slips in this unit, are now for SI."""
    if unit is None:
        return tyre
    force, *others = tyre.definition.outputs
    if others:
        raise DataError(
            f"{option('slip_unit')} is for a model of one force. {tyre.model} has its own units."
        )
    if unit not in _UNITS[force]:
        turn = f"give {option('lateral')}" if force == "Fx" else f"leave out {option('lateral')}"
        raise DataError(
            f"The slip of {force} is in {' or '.join(_UNITS[force])}. For {unit}, {turn}."
        )
    return _stiffer(tyre, SLIP_UNITS[unit])


def _stiffer(tyre: Tyre, factor: float) -> Tyre:
    values = tyre.definition.scaled(tyre.coefficients, 1.0, factor)
    shifts = {name: x / factor for name, x in values.items() if name.startswith("pH")}
    return replace(tyre, coefficients=values | shifts)


def _check_unit(tyre: Tyre) -> None:
    """Ask, where a force is no tyre's at the nominal load, but would be in the other slip unit."""
    load, model = tyre.nominal_load, tyre.definition
    for force in forces_in(tyre):
        si, other = _UNITS[force]
        own, other = (other, si) if model.in_degrees else (si, other)
        turned = _stiffer(tyre, SLIP_UNITS[other] / SLIP_UNITS[own])
        if is_tyre_at(tyre, load, force) or not is_tyre_at(turned, load, force):
            continue
        friction, words = curve_of(turned, force, np.array([load])).friction[0], _UNITS[force]
        slope = abs(turned.forces(Point(load), [STIFFNESS[force]])[STIFFNESS[force]]) / load
        subject, remedy = f"The stiffness of {force}", f"Give it per {words[own]}."
        if len(model.outputs) == 1:
            changed = [
                name for name, x in tyre.coefficients.items() if turned.coefficients[name] != x
            ]
            subject = changed[0]
            remedy = (
                f"For that, give {option('slip_unit', other)}. To take it as it stands, give "
                f"{option('slip_unit', own)}."
            )
        if tyre_loads(tyre) and "Fz" not in tyre.references:
            remedy += f" If it is a tyre for another load, give that as {option('fz_nom')}."
        raise DataError(
            f"{subject} looks per {words[other]}, which gives a peak friction of "
            f"{friction:.2g} and a stiffness of {number(float(slope), 4)}"
            f"{' /rad' * (force == 'Fy')} per unit load. Per {words[own]}, it gives no tyre at "
            f"{number(load)} N. {remedy}",
            AMBIGUOUS,
        )
