"""Exports to a .tir file of MF 5.2, 6.1 or 6.2."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fitter.arrays import Array
from fitter.export.chrono.pac02 import note_as_tir
from fitter.export.dimensions import Known, dimensions, note_defaults, side, use_mode
from fitter.export.job import ExportJob
from fitter.export.refits import magic_keys, receiver, refitted
from fitter.export.tir_base import as_read, write_into_base
from fitter.findings import option
from fitter.tir import modes
from fitter.tir.keys import ASSUMED, GIVEN, HOLDS_TO, NO_EFFECT, PROPERTIES, RANGES
from fitter.tir.syntax import tir_text
from fitter.tyres.model import Model, combining
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import (
    RELAXATION_TERMS,
    Keys,
    relaxation_keys,
    with_factors,
    with_radius,
)
from fitter.tyres.point import Point, Span
from fitter.tyres.region import ForceFunction, Region, describe, digits, forces_of, is_one_load
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre

# The customary limits, for what the set has no terms or no range of.
_ANY_SLIP, _ANY_CAMBER, _ANY_PRESSURE = 1.5, 0.175, (1e4, 1e6)
_LOPSIDED_CAMBER = 0.005  # rad. Ends that differ by less are one setting and a rig's scatter.
_ANY_LOAD = (0.05, 3)  # Times the set's load.


def _write(job: ExportJob, fit_type: int) -> bytes:
    if job.options.base is not None:
        return write_into_base(job)
    model, tyre = MODELS["mf52" if fit_type == 6 else "mf61"], job.tyre
    region = job.region(*(name for name in model.inputs if name != "Vx"))
    keys = magic_keys(job, model.name, region, tyre.outputs)
    if switches := modes.written(tyre.variant, fit_type):
        model = model.varied(combining(tyre.variant) or "")
    is_other_version = (tyre.magic_keys() or {}).keys() - model.declared
    if is_other_version or (tyre.magic_keys() and combining(tyre.variant) != model.variant):
        keys = refitted(job, model, keys, region, tyre.outputs)
    known = dimensions(job)
    keys = with_radius(keys, known["UNLOADED_RADIUS"].value)
    if "LMUX" not in tyre.coefficients:
        # `scale` records its factors, so that the file shows the rig's tyre and the road apart.
        factors = {key: tyre.properties.get(key) for key in ("LMUX", "LKX")}
        keys = with_factors(keys, {key: factor for key, factor in factors.items() if factor})
    used = [key for key, p in PROPERTIES.items() if fit_type > 6 or not p.only_6]
    entries = _terms(job, model, keys) | {key: known[key] for key in used}
    entries |= _relaxation(job, model, keys, known)
    values = {key: entry.value for key, entry in entries.items()}
    remarks = {key: entry.remark for key, entry in entries.items()}
    ranges = _ranges(job, model, region, keys | values)
    remarks |= _beside_limits(job, ranges) | _mirrored_camber(job, ranges["gamma"])
    settings: dict[str, int | str] = {"USE_MODE": use_mode(job), "TYRESIDE": side(job)}
    text = partial(tir_text, fit_type, settings | switches, values, ranges, remarks)

    read_back = as_read(text([]))
    job.check([forces_of(read_back)], tyre.outputs, region)
    _note_limits(job, receiver(model, keys), region, ranges)
    job.check_conditions([forces_of(read_back)])
    _note_tangents(job, read_back, region)
    # Limits that we chose lie beyond the region, so heeding them does not help.
    who = "a simulator that does not clip its inputs" if ranges["Fz"] == job.loads else "this file"
    job.check_beyond(receiver(model, keys), region, who)
    if fit_type == 6:
        note_as_tir(job, keys, model.variant, int((settings | switches)["USE_MODE"]))
    header = job.header()
    note_defaults(job, entries, used)  # In the file, each is marked where it stands.
    return text(header)


write_52, write_61, write_62 = (partial(_write, fit_type=number) for number in (6, 61, 62))


def _terms(job: ExportJob, model: Model, keys: Keys) -> dict[str, Known]:
    """Return the model's coefficients, with a remark beside each that no data supports."""
    own = job.tyre.formula_alone().magic_keys() or {}
    remarks = {
        name.upper(): "not measured: assumed or held in the fit" for name in job.fit.held if own
    }
    idle = [part for part in model.parts if part not in model.parts_in(keys)]
    remarks |= {k.name: NO_EFFECT for part in idle for k in part.terms}
    entries = {key: Known(keys[key], remarks.get(key, "")) for key in model.declared}
    # The test's speed and pressure are recorded even where no force depends on them.
    tests = [measurement.conditions for measurement in job.fit.measurements]
    for name, stated in ("Vx", {x.speed for x in tests}), ("p", {x.pressure for x in tests}):
        references = [key for key, x in model.references.items() if x == name and key not in own]
        value = stated.pop() if len(stated) == 1 else None
        value = job.tyre.properties.get("INFLPRES", value) if name == "p" else value
        if name not in job.tyre.inputs:
            for key in references:
                entries[key] = (
                    Known(float(value)) if value and value > 0 else Known(keys[key], ASSUMED)
                )
    return entries


def _relaxation(
    job: ExportJob, model: Model, keys: Keys, known: Mapping[str, Known]
) -> dict[str, Known]:
    """Return the keys that give the set's relaxation lengths in this version."""
    entries: dict[str, Known] = {}
    for force, name in RELAXATION_KEYS.items():
        if name in known and force in job.tyre.outputs:
            length, remark = known[name]
            terms = relaxation_keys(keys, model, force, length)
            if not any(key in known and known[key].remark == GIVEN for key in terms):
                remark = remark or f"from a relaxation length of {length:.4g} m"
                entries |= {key: Known(value, remark) for key, value in terms.items()}
    if entries:
        mode = use_mode(job)
        job.note(
            "relaxation-off",
            "The file has the set's relaxation length. To turn relaxation on in most simulators, "
            f"change USE_MODE from {mode} to {mode + 10}.",
        )
    if entries.keys() & RELAXATION_TERMS:  # Or readers would supply the others.
        return (
            dict.fromkeys(RELAXATION_TERMS, Known(0.0, NO_EFFECT))
            | {"PTY2": Known(1.0, NO_EFFECT)}
            | entries
        )
    return entries


def _ranges(job: ExportJob, model: Model, region: Region, keys: Keys) -> dict[str, Span]:
    """Receivers clamp at these, so only the inputs that we hold too have their measured range."""
    angle = max([*region.get("alpha", ()), _ANY_SLIP])
    ranges = {
        "Fz": _load_range(job),
        "kappa": (min(*job.slips, -_ANY_SLIP), max(*job.slips, _ANY_SLIP)),
        "alpha": (-angle, angle),
        "gamma": (-_ANY_CAMBER, _ANY_CAMBER),
    }
    if "gamma" in job.tyre.ranges.keys() & region.keys():
        ranges["gamma"] = region["gamma"]
    if "p" in model.inputs:
        pressures = (*_ANY_PRESSURE, keys["INFLPRES"])
        ranges["p"] = region.get("p", (min(pressures), max(pressures)))
    return ranges


def _beside_limits(job: ExportJob, ranges: Region) -> dict[str, str]:
    """Return a remark for each limit of slip that is wider than the set's own range."""
    own = {name: job.tyre.ranges[name] for name in job.tyre.ranges.keys() & {"kappa", "alpha"}}
    if job.options.slips:  # The refit, and so the file, holds for no more than these.
        own["kappa"] = tuple(np.clip(own.get("kappa", job.slips), *job.slips))
    return {
        key: f"{HOLDS_TO}{end:.6g}"
        for name, span in own.items()
        for key, end, limit in zip(
            (RANGES[name].low, RANGES[name].high), span, ranges[name], strict=True
        )
        if end != limit
    }


def _mirrored_camber(job: ExportJob, limits: Span) -> dict[str, str]:
    """Say so if a camber limit is the mirror image of the other, and return its remark."""
    own, keys = job.tyre.ranges.get("gamma"), (RANGES["gamma"].low, RANGES["gamma"].high)
    if own is None or "gamma" not in job.tyre.inputs or abs(sum(own)) < _LOPSIDED_CAMBER:
        return {}
    job.note(
        "camber-mirrored",
        f"The set's data covers {describe({'gamma': own})}. The file's limits are symmetric, "
        f"{describe({'gamma': limits})}, since a wheel leans both ways.",
    )
    return {keys[sum(own) < 0]: "not measured: mirrors the other limit"}


def _note_limits(job: ExportJob, formula: ForceFunction, region: Region, ranges: Region) -> None:
    """State the errors out to each limit that had to be wider than the region."""
    wider = {name: x for name, x in ranges.items() if name in region and x != region[name]}
    if wider and (errors := job.check_limits([formula], job.tyre.outputs, {**region, **wider})):
        job.note(
            "wider-limits",
            f"So that simulators do not clip the inputs, the file's limits are {describe(wider)}. "
            f"Out to those, it is off by up to {errors}.",
        )


def _load_range(job: ExportJob) -> Span:
    low, high = job.loads
    if not job.options.loads and (is_one_load(job.loads) or "Fz" not in job.tyre.ranges):
        cause = "was measured at one load" if is_one_load(job.loads) else "has no load range"
        middle = high if is_one_load(job.loads) else job.tyre.nominal_load
        low, high = (float(f"{middle * share:.3g}") for share in _ANY_LOAD)
        job.note(
            "load-limits-chosen", f"The set {cause}, so FZMIN and FZMAX are chosen, not measured."
        )
    wider = f"{low:.0f}:{digits(1.5 * high, 2)}"
    job.note(
        "load-limit",
        f"Simulators may clip the load at FZMAX, {high:.0f} N.",
        f"To raise it, give a range such as {option('loads', wider)}.",
    )
    return low, high


def _note_tangents(job: ExportJob, read_back: Tyre, region: Region) -> None:
    """A .tir file cannot say whether it is meant for the angles, or for tan α and sin γ."""

    def with_tangents(at: Point, output: str) -> Array:
        return read_back.forces(at, [output], star=True)[output]

    outputs = [name for name in ("Fx", "Fy", "Mz") if name in job.tyre.outputs]
    if "alpha" in region and (
        errors := job.check_wider([with_tangents], outputs, region, "with tangents")
    ):
        job.note(
            "tangent-readers",
            "The file is for simulators that use alpha and gamma directly. One that uses "
            "tan(alpha) and sin(gamma), such as MFeval in mode 121 or OpenTire, differs from the "
            f"set by up to {errors}.",
        )
