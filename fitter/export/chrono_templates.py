"""Project Chrono's tyre files both ways: Pac89Tire, TMeasyTire and FialaTire, and Pac02Tire in.

Each template is a table of where a value stands in the JSON, which reading and writing share.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.export import chrono
from fitter.export.dimensions import dimensions, note_defaults
from fitter.export.job import ExportJob
from fitter.export.lists import Found
from fitter.export.refits import receiver, refitted, without_limit
from fitter.findings import Finding, command
from fitter.fitting.solve.matching import match
from fitter.tir.importing import listed, read_keys
from fitter.tir.keys import ASSUMED, NO_EFFECT
from fitter.tyres.model import Model
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import FORCES, OTHER_SLIP, OUTPUTS, Point
from fitter.tyres.region import ForceFunction
from fitter.tyres.stages import Values
from fitter.tyres.tyre import Tyre

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

_PAC89_CAMBER = math.radians(3)  # Chrono holds the camber beyond this.
_TMEASY_LOAD = 3.5  # Times the nominal load. Chrono takes no higher one.
_BOTH_SLIPS = {"kappa": (-1.0, 1.0), "alpha": (-0.3, 0.3)}
_NO_MOMENT = {"c0": 2.4, "c2": 1e-9}  # Chrono divides by their product.
_ROLLING = "ROLLING_RESISTANCE"  # Our own property: it only passes from one such file to another.


class Template(NamedTuple):
    model: str
    coefficients: Mapping[str, Place]
    properties: Mapping[str, Place]


def _under(*parents: str, **names: str | int) -> dict[str, Place]:
    return {key: (*parents, name) for key, name in names.items()}


def _pairs(group: str, **names: str) -> dict[str, Place]:
    """TMeasy has each figure at the nominal load and at twice that load."""
    return {
        key + suffix: ("Parameters", group, name, index)
        for key, name in names.items()
        for index, suffix in enumerate(("", "_2"))
    }


def _curve(group: str, x: str) -> dict[str, Place]:
    names = {
        f"dF{x}0": f"Initial Slopes dF{x}/ds{x} [N]",
        f"F{x}M": f"Maximum F{x} Load [N]",
        f"F{x}S": f"Sliding F{x} Load [N]",
        f"s{x}M": f"Slip s{x} at Maximum F{x}",
        f"s{x}S": f"Slip s{x} where sliding begins",
    }
    return _pairs(group, **names)


_BODY = {"MASS": ("Mass",), **_under("Inertia", IXX=0, IYY=1)}
_DESIGN = {
    "UNLOADED_RADIUS": "Unloaded Radius",
    "WIDTH": "Width",
    "VERTICAL_STIFFNESS": "Vertical Stiffness",
    "VERTICAL_DAMPING": "Vertical Damping",
    _ROLLING: "Rolling Resistance",
}
_PAC89_GROUPS = {"a": ("Lateral", 14), "b": ("Longitudinal", 11), "c": ("Aligning", 18)}
TEMPLATES = {
    "Pac89Tire": Template(
        "pacejka89",
        {
            f"{letter}{number}": (f"{group} Coefficients", f"{letter}{number}")
            for letter, (group, count) in _PAC89_GROUPS.items()
            for number in range(count)
        },
        _BODY | _under("Design Parameters", **_DESIGN, LATERAL_STIFFNESS="Lateral Stiffness"),
    ),
    "FialaTire": Template(
        "fiala",
        _under(
            "Fiala Parameters", WIDTH="Width", **{x: x for x in ("CSLIP", "CALPHA", "UMIN", "UMAX")}
        ),
        _BODY
        | _under(
            "Fiala Parameters",
            **_DESIGN,
            RELAXATION_LENGTH_X="X Relaxation Length",
            RELAXATION_LENGTH_Y="Y Relaxation Length",
        ),
    ),
    "TMeasyTire": Template(
        "tmeasy",
        _under("Parameters", "Vertical", Fz_nom="Nominal Vertical Force [N]")
        | _curve("Longitudinal", "x")
        | _curve("Lateral", "y")
        | _pairs(
            "Aligning",
            nL0="Normalized Trail at Zero Slip sy",
            sy0="Slip sy where Trail Changes Sign",
            syE="Slip sy where Trail Tends to Zero",
        ),
        _under(
            "Design",
            UNLOADED_RADIUS="Unloaded Radius [m]",
            MASS="Mass [kg]",
            WIDTH="Width [m]",
            RIM_RADIUS="Rim Radius [m]",
        )
        | _under("Design", "Inertia [kg.m2]", IXX=0, IYY=1)
        | _under(
            "Parameters",
            "Vertical",
            VERTICAL_STIFFNESS="Vertical Tire Stiffness [N/m]",
            VERTICAL_DAMPING="Vertical Tire Damping [Ns/m]",
        )
        | {_ROLLING: ("Rolling Resistance Coefficient",)},
    ),
}
_PAC02_PROPERTIES = {
    **_BODY,
    **{key: ("Dimension", name) for name, key in chrono.DIMENSION.items()},
    **{key: ("Vertical", name) for name, key in chrono.VERTICAL.items()},
}


def write(job: ExportJob) -> bytes:
    """Write the template that was asked for; else the set's own, if Chrono has it; else Pac02."""
    wanted = job.options.template
    for name, template in TEMPLATES.items():
        if name.lower() == f"{wanted}tire" or (not wanted and template.model == job.tyre.model):
            return _write(job, name, template)
    return chrono.write(job)


def _write(job: ExportJob, name: str, template: Template) -> bytes:
    model, known = MODELS[template.model], dimensions(job)
    properties = dict.fromkeys(template.properties, 0.0) | {key: x for key, (x, _) in known.items()}
    properties[_ROLLING] = job.tyre.properties.get(_ROLLING, 0.0)
    numbers, forces = _AS_CHRONO_HAS_IT[name](job, model, _matched(job, model), properties)

    outputs = [output for output in model.outputs if output in job.tyre.outputs]
    for output in outputs:
        job.check([forces], [output], job.region(OUTPUTS[output].slip, "gamma"))
    region = job.region("kappa", "alpha", "gamma")
    if set(FORCES) <= set(outputs):
        job.check([forces], outputs, region, "combined slip")
    job.check_beyond(forces, job.region(OUTPUTS[outputs[0]].slip), "Chrono", outputs[:1])
    chrono.note_terrain(job)
    if lost := [output for output in job.tyre.outputs if output not in outputs]:
        job.note("outputs-lost", f"The file does not hold the set's {' and '.join(lost)}.")
    used = [key for key in template.properties if key in known and key not in numbers]
    note_defaults(job, known, used)

    remarks = {key: known[key].remark for key in used if known[key].remark}
    remarks |= {key: NO_EFFECT for key in template.properties if not properties[key]}
    record = chrono.heading(job, name, remarks)
    places = {**template.properties, **template.coefficients}
    for key, place in places.items():
        _put(record, place, (properties | numbers)[key])
    _put(record, (*places["IXX"][:-1], 2), properties["IXX"])
    return (json.dumps(record, indent=2, allow_nan=False) + "\n").encode()


def _matched(job: ExportJob, model: Model) -> Values:
    """Return the set in a model with both forces. Chrono would divide by those of a missing one."""
    tyre, own = job.tyre, job.tyre.definition is model
    values = dict(tyre.coefficients) if own else dict.fromkeys(model.references, tyre.nominal_load)
    missing = [force for force in FORCES if force not in tyre.outputs]
    if own and not missing:
        return values
    region = _BOTH_SLIPS | job.region("kappa", "alpha", "gamma")
    region = {name: span for name, span in region.items() if name in model.inputs}
    if not own:
        outputs = [output for output in model.outputs if output in tyre.outputs]
        values = refitted(job, model, values, region, outputs, required=True)
    for force in missing:
        job.warn(
            "typical-terms",
            f"The set has no {force}, which Chrono needs. It mirrors the other force.",
        )
        slip, other = OUTPUTS[force].slip, FORCES[force == "Fx"]

        def mirrored(at: Point, _: str, slip: str = slip, other: str = other) -> Array:
            return job.target(Point(at.Fz, **{OTHER_SLIP[slip]: -getattr(at, slip)}), other)

        part = next(stage.parts[0] for stage in model.stages if stage.output == force)
        free = {k.name for k in part.terms}
        kept = {name: x for name, x in values.items() if name not in free}
        values = match(model, kept, mirrored, region, [force], free=free, tight=True)
    no_moment = model.output_terms["Mz"] if "Mz" not in tyre.outputs else ()
    return values | dict.fromkeys(no_moment, 0.0)


def _pac89(
    job: ExportJob, model: Model, values: Values, properties: Values
) -> tuple[Values, ForceFunction]:
    if values["a3"] < 0:  # SAE axes, in which the slip angle has the other sign.
        turned = ("a3", "a8", "a9", "a10", "c3", "c4", "c11", "c12", "c13")
        values = values | {name: -values[name] for name in turned}
    if "Mz" not in job.tyre.outputs:
        values = values | _NO_MOMENT
    job.warn("no-combined-slip", "In Chrono's Pac89Tire, neither slip weakens the other's force.")

    def forces(at: Point, output: str) -> Array:
        state = model.state(
            values, at._replace(gamma=np.clip(at.gamma, -_PAC89_CAMBER, _PAC89_CAMBER))
        )
        Fx = without_limit(state.longitudinal, np.clip(at.kappa, -1, 1))
        Fy, Mz = (without_limit(curve, at.alpha) for curve in (state.lateral, state.aligning))
        arm = Fy / properties["LATERAL_STIFFNESS"]
        return np.asarray({"Fx": Fx, "Fy": Fy, "Mz": Mz + Fx * arm}[output])

    return values, forces


def _fiala(
    job: ExportJob, model: Model, values: Values, properties: Values
) -> tuple[Values, ForceFunction]:
    if not values["WIDTH"]:
        values = values | {"WIDTH": properties["WIDTH"]}
        job.warn("typical-terms", "The set has no Mz. Chrono makes one from the tyre's width.")
    return values, receiver(model, values)


def _tmeasy(
    job: ExportJob, model: Model, values: Values, properties: Values
) -> tuple[Values, ForceFunction]:
    trail = values["nL0"] * values["L_nom"] / _contact_length(properties, values["Fz_nom"])
    numbers = values | {"nL0": trail}
    numbers |= {key: x * numbers[key[:-2]] for key, x in numbers.items() if key.endswith("_2")}
    bare, most = receiver(model, values), _TMEASY_LOAD * values["Fz_nom"]
    return numbers, lambda at, output: bare(at._replace(Fz=np.minimum(at.Fz, most)), output)


_AS_CHRONO_HAS_IT: dict[str, Callable[..., tuple[Values, ForceFunction]]] = {
    "Pac89Tire": _pac89,
    "FialaTire": _fiala,
    "TMeasyTire": _tmeasy,
}


def _contact_length(sizes: Mapping[str, float], load: float) -> float:
    return 2 * math.sqrt(sizes["UNLOADED_RADIUS"] * load / sizes["VERTICAL_STIFFNESS"])


def read(text: str) -> Found:
    """Return the tyre in one of Chrono's files, which may have comments."""
    import json5

    try:
        record = json5.loads(text)
        name = str(record["Template"])[:40]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise DataError(f"It is not valid JSON, even with comments: {str(error)[:100]}.") from None
    if name != "Pac02Tire" and name not in TEMPLATES:
        raise DataError(
            f"It is Chrono's {name}, which has no equations of ours. Those that are read are "
            f"Pac02Tire, {', '.join(TEMPLATES)}."
        )
    tyre, findings = _read_pac02(record) if name == "Pac02Tire" else _read(record, name)
    if friction := _number(record, ("Coefficient of Friction",)):
        said = f"These are the forces that Chrono gives on terrain of friction {friction:g}."
        findings += (Finding("terrain-friction", "note", said),)
    return tyre, findings


def _read(record: Mapping[str, Any], name: str) -> Found:
    template = TEMPLATES[name]
    found = {key: _number(record, place) for key, place in template.coefficients.items()}
    values = {key: x for key, x in found.items() if x is not None}
    if name == "TMeasyTire" and "Parameters" not in record:
        raise DataError(
            "It is Chrono's TMeasyTire without its Parameters. From a load rating alone, Chrono "
            "guesses a typical tyre, which is no data on yours."
        )
    if lacking := [template.coefficients[key] for key in found if key not in values]:
        # Where nothing is given, the groups say more than their members.
        names = ([x for x in place if isinstance(x, str)][-1 if values else 0] for place in lacking)
        raise DataError(f"It is Chrono's {name}, but it lacks {listed(dict.fromkeys(names))}.")
    properties, findings = _properties(record, template.properties), []
    if name == "TMeasyTire":
        ratios = [key for key in values if key.endswith("_2")]
        values |= {key: values[key] / (values[key[:-2]] or 1.0) for key in ratios}
        sizes = _properties({**record, "Not measured": {}}, template.properties)
        if "VERTICAL_STIFFNESS" not in sizes:
            stiffness = _secant_stiffness(record, values["Fz_nom"])
            sizes["VERTICAL_STIFFNESS"] = properties["VERTICAL_STIFFNESS"] = stiffness
        if not (sizes.get("UNLOADED_RADIUS") and sizes["VERTICAL_STIFFNESS"] > 0):
            raise DataError(
                "It lacks a radius or a vertical stiffness, from which its trail follows."
            )
        values["L_nom"] = _contact_length(sizes, values["Fz_nom"])
    if name == "Pac89Tire":
        values |= {"c2": 0.0} if values["c2"] == _NO_MOMENT["c2"] else {}
        said = "In combined slip, the forces share a friction ellipse. In Chrono they do not."
        findings.append(Finding("combined-slip-differs", "note", said))
    return Tyre(template.model, values, properties=properties), tuple(findings)


def _secant_stiffness(record: Mapping[str, Any], load: float) -> float:
    """Return the load [N] over the deflection [m] that a TMeasy file's spring curve has, or 0."""
    try:
        curve = np.array(record["Parameters"]["Vertical"]["Tire Spring Curve Data"], float)
        load = min(load, curve[-1, 1])
        return float(load / np.interp(load, curve[:, 1], curve[:, 0]))
    except (KeyError, IndexError, TypeError, ValueError):
        return 0.0


def _read_pac02(record: Mapping[str, Any]) -> Found:
    if "TIR Specification File" in record:
        raise DataError(
            f"Its coefficients are in {str(record['TIR Specification File'])[:200]!r}. "
            f"Give that file to {command('import')}."
        )
    groups = ["Scaling Factors", *(f"{group} Coefficients" for group in chrono.GROUPS)]
    places: dict[str, Place] = {
        key: (group, key) for group in groups for key in NEUTRAL if _has(record, group, key)
    }
    places["FNOMIN"] = ("Vertical", "Nominal Wheel Load")
    places["UNLOADED_RADIUS"] = _PAC02_PROPERTIES["UNLOADED_RADIUS"]
    keys = {key: x for key, place in places.items() if (x := _number(record, place)) is not None}
    if not keys.keys() & {"PDX1", "PDY1"}:
        raise DataError("It is Chrono's Pac02Tire, but it lacks its coefficients.")
    # As in the export: Chrono gives the file's tyre on the other side, with Mx reversed.
    keys |= {key: -keys[key] for key in keys.keys() & {"QSX1", "QSX3"}}
    keys |= {"QSY1": 0.0} if keys.get("QSY1") == chrono.NO_RESISTANCE else {}
    imported = read_keys(keys, MODELS["mf52"])
    side = -1.0 if record.get("Tire Side", "left") in ("left", "unknown") else 1.0
    properties = _properties(record, _PAC02_PROPERTIES) | {"TYRESIDE": side}
    said = "The set gives the standard forces, which fall past the peak. Chrono's stay flat there."
    findings = (*imported.findings, Finding("flat-past-peak", "warning", said))
    return replace(imported.tyre, properties=properties), findings


def _properties(record: Mapping[str, Any], places: Mapping[str, Place]) -> Values:
    """Return those that the file gives, but for the defaults that our own export marks."""
    values = {key: _number(record, place) for key, place in places.items()}
    assumed = {
        key
        for key in places
        if _has(record, "Not measured", key) and record["Not measured"][key] == ASSUMED
    }
    return {key: x for key, x in values.items() if x and x > 0 and key not in assumed}


def _has(record: Mapping[str, Any], group: str, key: str) -> bool:
    return isinstance(record.get(group), dict) and key in record[group]


def _number(record: Any, place: Place) -> float | None:
    try:
        for step in place:
            record = record[step]
    except (KeyError, IndexError, TypeError):
        return None
    if type(record) not in (int, float) or not abs(record) < 1e30:
        where = ", ".join(step for step in place if isinstance(step, str))
        raise DataError(f"{where} is {str(record)[:40]!r}, which is not a usable number.")
    return float(record)


def _put(record: dict[str, Any], place: Place, value: float) -> None:
    holder: Any = record
    for step, following in pairwise(place):
        holder = holder.setdefault(step, [] if isinstance(following, int) else {})
    if isinstance(holder, list):  # Its elements come in order.
        holder.append(value + 0.0)
    else:
        holder[place[-1]] = value + 0.0
