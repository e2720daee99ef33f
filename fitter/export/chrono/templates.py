"""Writes Project Chrono's Pac89Tire, TMeasyTire and FialaTire, and chooses the template."""

from collections.abc import Callable
from typing import NamedTuple

from fitter.arrays import Array
from fitter.export.chrono import forces, pac02
from fitter.export.chrono.common import file_of, note_speed, note_terrain
from fitter.export.chrono.layout import (
    NEXT_TO_NOTHING,
    ROLLING,
    TEMPLATES,
    TMEASY_OPTIONAL,
    Template,
)
from fitter.export.dimensions import Known, dimensions, note_defaults, side
from fitter.export.job import ExportJob
from fitter.export.refits import refitted
from fitter.findings import option
from fitter.fitting.solve.matching import match
from fitter.tir.keys import ASSUMED, NO_EFFECT
from fitter.tyres.model import Model
from fitter.tyres.models import MODELS
from fitter.tyres.point import FORCES, OTHER_SLIP, OUTPUTS, Point
from fitter.tyres.region import ForceFunction, points
from fitter.tyres.stages import Values

_BOTH_SLIPS = {"kappa": (-1.0, 1.0), "alpha": (-0.3, 0.3)}
_NO_MOMENT = {"c0": 2.4, "c2": NEXT_TO_NOTHING}  # Chrono divides by their product.
# Here Pac89's slip angle takes every value, while the wheel's own is next to nothing.
_NEARLY_LOCKED = {"kappa": (-1.0, -0.9995), "alpha": (-5e-4, 5e-4)}
_RIGID = 1e12  # In N/m.


class _Written(NamedTuple):
    """A set as one template takes it."""

    numbers: Values
    readings: list[ForceFunction]
    sizes: dict[str, Known]


def write(job: ExportJob) -> bytes:
    """Write the template that was asked for; else the set's own, if Chrono has it; else Pac02."""
    wanted = job.options.template
    for name, template in TEMPLATES.items():
        if name.lower() == f"{wanted}tire" or (not wanted and template.model == job.tyre.model):
            return _write(job, name, template)
    return pac02.write(job)


def _write(job: ExportJob, name: str, template: Template) -> bytes:
    model = MODELS[template.model]
    sizes = dict.fromkeys(template.properties, Known(0.0, NO_EFFECT)) | dimensions(job)
    if resistance := job.tyre.properties.get(ROLLING):
        sizes[ROLLING] = Known(resistance)
    numbers, readings, sizes = _AS_CHRONO_HAS_IT[name](job, _matched(job, model), sizes)

    outputs = [output for output in model.outputs if output in job.tyre.outputs]
    _check(job, name, readings, outputs)
    note_terrain(job, name)
    if lost := [output for output in job.tyre.outputs if output not in outputs]:
        job.note("outputs-lost", f"The file does not have the set's {' and '.join(lost)}.")
    sizes = {key: sizes[key] for key in template.properties if key not in numbers}
    note_defaults(job, sizes, sizes)
    places = {**template.properties, **template.coefficients}
    places["most_load"] = TMEASY_OPTIONAL["most_load"]
    return file_of(job, name, places, sizes, numbers)


def _check(job: ExportJob, name: str, readings: list[ForceFunction], outputs: list[str]) -> None:
    """Chrono gives both sides of a vehicle the same tyre, where the other side's is a mirror."""
    region, chrono = job.region("kappa", "alpha", "gamma"), readings[0]
    at, other = points(region, 50), forces.mirrored(chrono)
    is_one_sided = any(abs(other(at, x) - chrono(at, x)).max() > job.rounding for x in outputs)
    others = [forces.mirrored(each) for each in readings if is_one_sided]
    pure = {output: job.region(OUTPUTS[output].slip, "gamma") for output in outputs}
    for output in outputs:
        job.check(readings, [output], pure[output])
    if others:
        wheels = f"{'left' if side(job) == 'RIGHT' else 'right'} wheels"
        for output in outputs:
            job.check(others, [output], pure[output], wheels)
        job.note(
            "not-mirrored",
            f"Chrono gives the {wheels} the same tyre, not its mirror image, so the offsets of "
            "the two sides do not cancel. Their errors are from the mirrored set.",
        )
    if {"kappa", "alpha"} <= region.keys():
        spike = _NEARLY_LOCKED if name == "Pac89Tire" and min(job.slips) <= -1 else None
        job.check([*readings, *others], outputs, region, "combined slip", spike=spike)
    job.check_conditions(readings)
    job.check_beyond(chrono, job.region(OUTPUTS[outputs[0]].slip), "Chrono", outputs[:1])


def _matched(job: ExportJob, model: Model) -> Values:
    """Return the set in a model with both forces. Chrono would divide by those of a missing one."""
    tyre, own = job.tyre, job.tyre.model == model.name
    values = dict(tyre.coefficients) if own else dict.fromkeys(model.references, tyre.nominal_load)
    missing = [force for force in FORCES if force not in tyre.outputs]
    if own and not missing:
        return values
    region = _BOTH_SLIPS | job.region("kappa", "alpha", "gamma")
    region = {name: span for name, span in region.items() if name in model.inputs}
    if "gamma" in region:  # Further out, no coefficient changes what Chrono gives.
        lean = min(max(region["gamma"]), forces.PAC89_CAMBER)
        region["gamma"] = (-lean, lean)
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


def _pac89(job: ExportJob, values: Values, sizes: dict[str, Known]) -> _Written:
    if values["a3"] < 0:  # SAE axes, in which the slip angle has the other sign.
        turned = ("a3", "a8", "a9", "a10", "c3", "c4", "c11", "c12", "c13")
        values = values | {name: -values[name] for name in turned}
    if "Mz" not in job.tyre.outputs:
        values = values | _NO_MOMENT
    if sizes["LATERAL_STIFFNESS"].remark == ASSUMED:  # Chrono would make moments of a guess.
        sizes = sizes | {"LATERAL_STIFFNESS": Known(_RIGID, NO_EFFECT)}
    job.warn(
        "no-combined-slip",
        "Chrono's Pac89Tire has no combined-slip model. Fx ignores the slip angle. Fy takes the "
        "slip angle over the speed of the tread, so braking raises it. A locked wheel has no Fy.",
        f"For braking or driving in a corner, give {option('template')} pac02.",
    )
    return _Written(values, forces.pac89(values, sizes["LATERAL_STIFFNESS"].value), sizes)


def _fiala(job: ExportJob, values: Values, sizes: dict[str, Known]) -> _Written:
    if not values["WIDTH"]:
        values = values | {"WIDTH": sizes["WIDTH"].value}
        job.warn("typical-terms", "The set has no Mz. Chrono makes one from the tyre's width.")
    load, radius = job.tyre.nominal_load, sizes["UNLOADED_RADIUS"].value
    loaded = radius - load / sizes["VERTICAL_STIFFNESS"].value
    rolling = f"{radius / loaded - 1:.2g}" if loaded > 0 else "any size"
    job.warn(
        "slip-radius",
        "Chrono's FialaTire computes its slip with the loaded radius, and reports it with the "
        f"unloaded one. At {load:.0f} N, a wheel that rolls freely reports a slip of {rolling}. "
        "The errors are for the slip that it computes with.",
    )
    return _Written(values, forces.fiala(values), sizes)


def _tmeasy(job: ExportJob, values: Values, sizes: dict[str, Known]) -> _Written:
    keys = ("UNLOADED_RADIUS", "RIM_RADIUS", "VERTICAL_STIFFNESS")
    spring, load = forces.Spring.usual(*(sizes[key].value for key in keys)), values["Fz_nom"]
    values = values | {"nL0": values["nL0"] * values["L_nom"] / float(spring.contact_length(load))}
    numbers = values | {key: x * values[key[:-2]] for key, x in values.items() if key[-2:] == "_2"}
    if max(job.loads) > (most := forces.TMEASY_LOAD * load):
        numbers["most_load"] = most = max(job.loads)
    note_speed(job, blends=True)
    return _Written(numbers, forces.tmeasy(values, spring, most), sizes)


_AS_CHRONO_HAS_IT: dict[str, Callable[[ExportJob, Values, dict[str, Known]], _Written]] = {
    "Pac89Tire": _pac89,
    "FialaTire": _fiala,
    "TMeasyTire": _tmeasy,
}
