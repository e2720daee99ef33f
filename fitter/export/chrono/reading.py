"""Makes a tyre of one of Chrono's files. Each key is obeyed, known to be idle, or named."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.export.chrono import forces
from fitter.export.chrono.layout import (
    COMMON,
    ELLIPSE_MODE,
    FRICTION,
    MISSING,
    NEXT_TO_NOTHING,
    PAC02,
    REMARKS,
    ROLLING,
    TEMPLATES,
    TIRE_SIDE,
    TMEASY_OPTIONAL,
    USE_MODE,
    Place,
    Template,
    found,
    named,
    number,
)
from fitter.export.deviations import amount, rounded_up
from fitter.findings import Finding, command
from fitter.tir.importing import read_keys
from fitter.tir.keys import ASSUMED, NO_EFFECT
from fitter.tir.modes import COMBINED, FX_ONLY
from fitter.tir.values import Found, listed
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import Keys, in_version, times
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.plausible import as_published
from fitter.tyres.point import FORCES, OUTPUTS, Point
from fitter.tyres.region import SMOOTH_SCAN, ForceFunction, forces_of, largest_gap, usual_region
from fitter.tyres.stages import Values
from fitter.tyres.tyre import Tyre

Record = Mapping[str, object]

_TIR_FILE = "TIR Specification File"
_OWN_KEYS: dict[str, Iterable[Place]] = {
    "Pac02Tire": [(USE_MODE,), (TIRE_SIDE,), (ELLIPSE_MODE,)],
    "TMeasyTire": TMEASY_OPTIONAL.values(),
}
# Chrono's own values: of a pressure that is left out, of a QSY1 that is not above 0, and of g.
_PRESSURE, _RESISTANCE, _GRAVITY = 2e5, 0.01, 9.81
_NEED_PRESSURES = "PPX1 PPX2 PPX3 PPX4 PPY1 PPY2 PPY3 PPY4 QSY1 QSY2 QSY8"
_OF_TIR_FILES = ("missing-terms", "missing-reference")  # Chrono's defaults are known, and taken.
_FRICTIONS = (0.1, 1.0)  # Of the terrain, as Chrono limits it.
_MODES = range(FX_ONLY, COMBINED + 1)
_WORTH_SAYING = 0.005  # Of the peak.


def read(text: str) -> Found:
    """Return the tyre in one of Chrono's files, which may have comments."""
    record, repeated = _parsed(text)
    name = str(record["Template"])[:40]
    if name not in _READERS:
        raise DataError(
            f"It is Chrono's {name}, which has no equations of ours. Those that are read are "
            f"{', '.join(_READERS)}."
        )
    tyre, findings = _READERS[name](record)
    said = [*findings, *_unread(record, name), *_terrain(record)]
    if repeated:
        text = f"{listed(repeated)} is given more than once. As in Chrono, the first counts."
        said.append(Finding("repeated-key", "warning", text))
    if resistance := tyre.properties.get(ROLLING):
        text = f"The set has no My. Its rolling resistance, {resistance:g}, is kept for Chrono."
        said.append(Finding("outputs-lost", "note", text))
    return Found(tyre, tuple(said))


def _parsed(text: str) -> tuple[Record, list[str]]:
    repeated: dict[str, None] = {}

    def first_of_each(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
        group: dict[str, object] = {}
        for key, value in pairs:
            if group.setdefault(key, value) != value:
                repeated[key[:40]] = None
        return group

    try:
        try:
            record = json.loads(text, object_pairs_hook=first_of_each)
        except ValueError:
            import json5  # It allows comments, and is a hundred times slower.

            record = json5.loads(text, object_pairs_hook=first_of_each)
        record["Template"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise DataError(f"It is not valid JSON, even with comments: {str(error)[:100]}.") from None
    return record, list(repeated)


def _unread(record: Record, name: str) -> Iterator[Finding]:
    """Name the keys that Chrono 9 does not read: a slip of the pen, or those of another release."""
    template = TEMPLATES.get(name, PAC02)
    places = [*template.coefficients.values(), *template.properties.values(), *template.idle]
    places += [*COMMON, (FRICTION,), *_OWN_KEYS.get(name, ())]
    known = {tuple(step for step in place if isinstance(step, str)) for place in places}
    groups = {place[:depth] for place in known for depth in range(1, len(place))}

    def strangers(group: Record, above: Place) -> Iterator[str]:
        for key, value in group.items():
            if (*above, key) in groups and isinstance(value, dict):
                yield from strangers(value, (*above, key))
            elif (*above, key) not in known:
                yield repr(key[:40]) + f" in {named(above)}" * bool(above)

    if names := list(strangers(record, ())):
        text = f"Chrono 9 does not read {listed(names)}, and so neither does the set."
        yield Finding("unread-keys", "warning", text)


def _terrain(record: Record) -> Iterator[Finding]:
    if (friction := number(record, (FRICTION,))) is None:
        return
    if not friction > 0:
        raise DataError(f"Its {FRICTION} is {friction:g}. Chrono divides by it; make it above 0.")
    text = f"These are the forces that Chrono gives on terrain of friction {friction:g}."
    if (nearest := float(np.clip(friction, *_FRICTIONS))) == friction:
        yield Finding("terrain-friction", "note", text)
    else:
        text += f" It takes such terrain as {nearest:g}, and so has {nearest / friction:.3g} times"
        remedy = f"For those forces, use {command('scale')}."
        yield Finding("terrain-friction", "warning", f"{text} the set's grip there.", remedy)


def _pure_slip_gap(tyre: Tyre, chrono: ForceFunction) -> str:
    """Return in words how far the set's forces are from Chrono's in pure slip, if notably."""
    usual, own, gaps = usual_region(tyre), forces_of(tyre), []
    for force in (force for force in FORCES if force in tyre.outputs):
        region = {name: usual[name] for name in (OUTPUTS[force].slip, "Fz")}

        def difference(at: Point, force: str = force) -> Array:
            return abs(own(at, force) - chrono(at, force))

        gap = largest_gap(difference, own, force, region, SMOOTH_SCAN)
        if math.inf > gap.size > _WORTH_SAYING * gap.peak:
            gaps.append(f"{amount(rounded_up(gap.size), force)} in {force}")
    return ", ".join(gaps)


def _coefficients(record: Record, name: str) -> Values:
    """Return those of a template that needs all of them."""
    places = TEMPLATES[name].coefficients
    values = {key: x for key, place in places.items() if (x := number(record, place)) is not None}
    if lacking := [places[key] for key in places if key not in values]:
        # Where nothing is given, the groups say more than their members.
        names = ([x for x in place if isinstance(x, str)][-1 if values else 0] for place in lacking)
        raise DataError(f"It is Chrono's {name}, but it lacks {listed(dict.fromkeys(names))}.")
    return values


def _properties(record: Record, template: Template) -> Values:
    """Return those that the file gives, but for the stand-ins that our own export marks."""
    values = {key: number(record, place) for key, place in template.properties.items()}
    stand_ins = {key for key in values if found(record, (REMARKS, key)) in (ASSUMED, NO_EFFECT)}
    return {key: x for key, x in values.items() if x and x > 0 and key not in stand_ins}


def _fiala(record: Record) -> Found:
    properties = _properties(record, TEMPLATES["FialaTire"])
    text = (
        "The set's slip is the one that Chrono computes with, by the loaded radius. Chrono "
        "reports another, by the unloaded one."
    )
    tyre = Tyre("fiala", _coefficients(record, "FialaTire"), properties=properties)
    return Found(tyre, (Finding("slip-radius", "note", text),))


def _pac89(record: Record) -> Found:
    values = _coefficients(record, "Pac89Tire")
    values |= {"c2": 0.0} if values["c2"] == NEXT_TO_NOTHING else {}
    tyre = Tyre("pacejka89", values, properties=_properties(record, TEMPLATES["Pac89Tire"]))
    if "gamma" in tyre.inputs:
        tyre = replace(tyre, ranges={"gamma": (-forces.PAC89_CAMBER, forces.PAC89_CAMBER)})
    text = (
        "In combined slip, the set's forces share a friction ellipse. Chrono has none: it takes "
        "the slip angle over the speed of the tread, and makes Mx and a part of Mz from the "
        "Lateral Stiffness."
    )
    tyre, of_curvature = as_published(tyre)
    findings = [Finding("combined-slip-differs", "note", text), *of_curvature]
    if gap := _pure_slip_gap(tyre, forces.pac89(values, math.inf)[0]):
        text = (
            f"In pure slip, Chrono differs from the set by up to {gap}. It does not take a "
            "negative a3 for SAE axes."
        )
        findings.append(Finding("pure-slip-differs", "warning", text))
    return Found(tyre, tuple(findings))


def _tmeasy(record: Record) -> Found:
    if "Parameters" not in record:
        raise DataError(
            "It is Chrono's TMeasyTire without its Parameters. From a load rating alone, Chrono "
            "guesses a typical tyre, which is no data on yours."
        )
    values = _coefficients(record, "TMeasyTire")
    values |= {key: values[key] / (values[key[:-2]] or 1.0) for key in values if key[-2:] == "_2"}
    properties, findings = _properties(record, TEMPLATES["TMeasyTire"]), []
    if damping := number(record, TMEASY_OPTIONAL["VERTICAL_DAMPING"]):
        is_stand_in = found(record, (REMARKS, "VERTICAL_DAMPING")) == ASSUMED
        properties = ({} if is_stand_in else {"VERTICAL_DAMPING": damping}) | properties
    spring, load = _spring(record), values["Fz_nom"]
    if spring.bottoming_radius >= spring.radius:
        spring = spring._replace(bottoming_stiffness=0.0)
        text = "Its bottoming radius is not below its unloaded radius, so bottoming is left out."
        findings.append(Finding("bottoming-ignored", "warning", text))
    # The trail is a share of the contact length. Ours grows with the root of the load.
    once, twice = spring.contact_length(np.array([load, 2 * load])).tolist()
    if not once > 0:
        raise DataError("Its nominal load gives no contact length, from which its trail follows.")
    values |= {"L_nom": once, "nL0_2": values["nL0_2"] * twice / (once * math.sqrt(2))}
    if found(record, TEMPLATES["TMeasyTire"].properties["VERTICAL_STIFFNESS"]) is MISSING:
        properties["VERTICAL_STIFFNESS"] = load / float(spring.deflection(load))
    most = number(record, TMEASY_OPTIONAL["most_load"])
    ranges = {} if most is None else {"Fz": (0.0, most)}
    return Found(Tyre("tmeasy", values, ranges, properties=properties), tuple(findings))


def _spring(record: Record) -> forces.Spring:
    places = TEMPLATES["TMeasyTire"].properties
    keys = ("UNLOADED_RADIUS", "RIM_RADIUS", "VERTICAL_STIFFNESS")
    radius, rim, linear = (number(record, places[key]) for key in keys)
    quadratic = 0.0
    if linear is None:  # Chrono fits a parabola through zero to the curve.
        try:
            depths, loads = np.array(found(record, TMEASY_OPTIONAL["curve"]), float).T
            terms = np.asarray_chkfinite(np.column_stack([depths, depths**2]))
            linear, quadratic = np.linalg.lstsq(terms, loads, rcond=None)[0].tolist()
        except (TypeError, ValueError):
            linear = None
    if not (radius and radius > 0 and linear and linear > 0):
        raise DataError("It lacks a radius or a vertical stiffness, from which its trail follows.")
    names = ("bottoming_radius", "bottoming_stiffness")
    given = {name: x for name in names if (x := number(record, TMEASY_OPTIONAL[name]))}
    return forces.Spring.usual(radius, rim or 0.0, linear)._replace(quadratic=quadratic, **given)


def _pac02(record: Record) -> Found:
    if _TIR_FILE in record:
        raise DataError(
            f"Its {_TIR_FILE} says that its coefficients are in {str(record[_TIR_FILE])[:200]!r}. "
            f"Give that file to {command('import')}, which reads it by the standard formula."
        )
    places = {**PAC02.coefficients, "UNLOADED_RADIUS": PAC02.properties["UNLOADED_RADIUS"]}
    given = {key: x for key, place in places.items() if (x := number(record, place)) is not None}
    if not given.keys() & {"PDX1", "PDY1"}:
        raise DataError("It is Chrono's Pac02Tire, but it lacks its coefficients.")
    mode, ellipse, side = _switches(record)
    keys = _standard_keys(given)
    # Only MF 6.1 has the terms of load in Mx and My.
    model = MODELS["mf61" if keys["QSX4"] or keys["QSY7"] != NEUTRAL["QSY7"] else "mf52"]
    if model.name == "mf61":
        keys = in_version(keys, model.declared)
    else:  # Chrono's camber is zero, so the others of MF 6.1 have no effect there.
        keys |= {key: NEUTRAL[key] for key in keys.keys() - model.declared if key[:2] == "QS"}
    keys = {key: x for key, x in keys.items() if x != NEUTRAL[key] or key in given}
    switches = {"USE_MODE": mode, "FE_METHOD": "YES" if ellipse else "NO", "TYRESIDE": side}
    imported = read_keys({**keys, **switches}, model)
    properties = _properties(record, PAC02) | {"TYRESIDE": imported.tyre.properties["TYRESIDE"]}
    tyre = replace(imported.tyre, properties=properties)

    upright = in_version(tyre.coefficients, MODELS["mf52"].declared)
    gap = _pure_slip_gap(tyre, forces.pac02(upright, tyre.variant, mode)[0])
    text = "The set gives the standard forces, which fall past the peak. Chrono's stay flat there"
    findings = [
        *(each for each in imported.findings if each.code not in _OF_TIR_FILES),
        Finding("flat-past-peak", "warning", text + f", up to {gap} away" * bool(gap) + "."),
        Finding(
            "side",
            "note",
            f"The set is the tyre that Chrono puts on a {side.lower()} wheel. On the side that "
            f"{TIRE_SIDE} names, Chrono mirrors the coefficients.",
        ),
    ]
    if "gamma" in tyre.inputs:
        text = "The set obeys the file's camber terms. Chrono takes every camber as zero."
        findings.append(Finding("no-camber", "note", text))
    return Found(tyre, tuple(findings))


class _Switches(NamedTuple):
    use_mode: int
    has_ellipse: bool
    side: str
    """The side of the vehicle that gets the coefficients as they are."""


def _switches(record: Record) -> _Switches:
    mode, ellipse = record.get(USE_MODE), record.get(ELLIPSE_MODE, True)
    if isinstance(mode, bool) or not isinstance(mode, int | float) or mode not in _MODES:
        given = "missing" if mode is None else repr(mode)[:40]
        raise DataError(
            f"Its {USE_MODE} is {given}, with which Chrono gives no force but the load. Make it "
            "1, 2, 3 or, for combined slip, 4."
        )
    if not isinstance(ellipse, bool):
        raise DataError(f"Its {ELLIPSE_MODE} is {str(ellipse)[:40]!r}. Make it true or false.")
    if not isinstance(side := record.get(TIRE_SIDE, "left"), str):
        raise DataError(f'Its {TIRE_SIDE} is {str(side)[:40]!r}. Make it "left" or "right".')
    return _Switches(int(mode), ellipse, "RIGHT" if side in ("left", "unknown") else "LEFT")


def _standard_keys(given: Keys) -> Keys:
    """Return a whole set that gives by the standard formula what Pac02 makes of these keys."""
    keys = NEUTRAL | {"INFLPRES": _PRESSURE, "NOMPRES": _PRESSURE, "QSY7": 0.0} | given
    if not min(keys["LFZO"], keys["INFLPRES"], keys["NOMPRES"], keys.get("LIP", 1.0)) > 0:
        raise DataError("LFZO, LIP and its Tire Conditions must be above 0.")
    if given.get("QSY1", _RESISTANCE) <= 0:
        keys["QSY1"] = _RESISTANCE
    if keys["QSY1"] == NEXT_TO_NOTHING:
        keys["QSY1"] = 0.0
    if not {"INFLPRES", "NOMPRES"} <= given.keys():
        keys = times(keys, _NEED_PRESSURES, 0.0)
    rolling = (keys["INFLPRES"] / keys["NOMPRES"]) ** keys["QSY8"]
    keys = times(keys, "QSY1 QSY2 QSY3 QSY4 QSY5 QSY6", rolling)
    keys["NOMPRES"] *= keys.pop("LIP", 1.0)
    camber = keys.pop("LKYG", 1.0)
    keys = times(keys, "PHY3 PVY3 PVY4", camber)
    speed = math.sqrt(_GRAVITY * abs(keys["UNLOADED_RADIUS"]))  # That My refers to.
    keys |= {"QSY7": keys["QSY7"] + 1, "QSY8": 0.0, "QSX6": 1.0}
    keys |= {"LONGVL": speed} if keys["QSY3"] or keys["QSY4"] else {}
    return times(forces.as_standard(keys), "QSX1 QSX3 QSX8", -1.0)  # It reverses Mx.


_READERS = {"Pac02Tire": _pac02, "Pac89Tire": _pac89, "FialaTire": _fiala, "TMeasyTire": _tmeasy}
