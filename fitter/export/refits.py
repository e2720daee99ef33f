"""Brings a set into a receiver's own formula: exactly where that can be, and else by a refit."""

from collections.abc import Collection, Sequence

import numpy as np

from fitter.errors import DataError
from fitter.export.job import ExportJob
from fitter.findings import option
from fitter.fitting.solve.matching import match
from fitter.symbolic.tracing import Value
from fitter.tyres.model import Model
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic import PureCurve
from fitter.tyres.models.magic_algebra import Keys, in_version
from fitter.tyres.region import ROUNDING, ForceFunction, Region, points
from fitter.tyres.stages import Values


def receiver(model: Model, values: Values) -> ForceFunction:
    """Return the forces of the bare formula, with no input held at the edge of a range."""
    return lambda at, output: model.quantities(values, at, [output])[0]


def without_limit(curve: PureCurve, slip: Value) -> Value:
    """Return a Magic Formula's force as a receiver gives it that lets E exceed 1."""
    u = curve.B * (slip + curve.H)
    return curve.D * np.sin(curve.C * np.arctan(u - curve.E * (u - np.arctan(u)))) + curve.V


def magic_keys(job: ExportJob, version: str, region: Region, outputs: Sequence[str]) -> Keys:
    """Return the set as a whole Magic Formula, `mf52` or `mf61`, at the job's pressure.

    Another model is matched to it over `region`, from any Magic Formula that it builds on. Another
    version only loses the terms that this one lacks, and is left for `refitted`.
    """
    model, own = MODELS[version], job.tyre.formula_alone().magic_keys()
    conditions = job.tyre.own_conditions | job.conditions
    keys = {key: conditions[name] for key, name in model.references.items() if name in conditions}
    keys |= own or {}
    keys |= {"INFLPRES": job.conditions["p"]} if "p" in job.conditions else {}
    if "p" in job.tyre.inputs and "p" not in model.inputs:
        job.note(
            "one-pressure",
            f"This format has no pressure terms. The file is for {conditions['p'] / 1e3:g} kPa.",
        )
    keys = in_version(keys, model.declared)
    if job.tyre.magic_keys():
        return keys
    return refitted(job, model, keys, region, outputs, required=not own)


def refitted(
    job: ExportJob,
    model: Model,
    values: Values,
    region: Region,
    outputs: Sequence[str],
    *,
    free: Collection[str] | None = None,
    readings: Sequence[Model] = (),
    required: bool = False,
) -> Values:
    """Return `values`, refitted wherever the receiver's `model` would give other forces.

    Only the terms in `free` change. With `required`, `values` do not yet describe the set.
    """
    if not job.options.refit:
        if required:
            raise DataError(
                f"A {job.tyre.model} set fits this format only by a refit. Allow {option('refit')}."
            )
        return values
    found = match(
        model, values, job.target, region, outputs, free=free, readings=readings, tight=True
    )
    found = _under_ceilings(model, values, found, region)
    at = points(region, 50)
    after, before = receiver(model, found), receiver(model, found | values)
    changed = [
        output
        for output in outputs
        if required or abs((after(at, output) - before(at, output)) / at.Fz).max() > ROUNDING
    ]
    if changed:
        job.note(
            "refitted",
            f"Refitted, as this format's formula is not the set's: {', '.join(changed)}.",
        )
    return found


def _under_ceilings(model: Model, before: Values, found: Values, region: Region) -> Values:
    """Bring each refitted E down to 1. Where a receiver has no such limit, a hair above shows."""
    changed = {name.upper() for name, x in found.items() if x != before.get(name)}
    for part in model.parts_in(found):
        for limit in (each for each in part.limits if changed & set(each.proportional_to)):
            from fitter.fitting.solve.penalties import within_ceiling  # Deferred, with Numba.

            found = found | within_ceiling(limit, model, found, region)
    return found
