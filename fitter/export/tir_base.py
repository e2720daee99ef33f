"""Puts a set's longitudinal coefficients into a user's own .tir file."""

import re

from fitter.errors import DataError
from fitter.export.job import ExportJob
from fitter.export.refits import magic_keys, receiver
from fitter.findings import option
from fitter.tir.importing import read_tyre
from fitter.tir.keys import HOLDS_TO, section_terms
from fitter.tir.modes import COMBINED, FY_ONLY
from fitter.tir.syntax import parse
from fitter.tyres.models.magic_algebra import (
    LONGITUDINAL_FACTORS,
    Keys,
    at_pressure,
    fx_at_load,
    fx_at_reference_pressure,
    mirrored,
    times,
    with_factors,
)
from fitter.tyres.models.magic_coefficients import LOAD_DEPENDENT
from fitter.tyres.region import describe, forces_of
from fitter.tyres.tyre import Tyre

_SECTION = "LONGITUDINAL_COEFFICIENTS"
# What an earlier export noted of the terms that are now replaced.
_OLD_SLIP_RANGE = re.compile(rf"(?m)^(KPUM.. += \S+) +\${HOLDS_TO}\S+".encode())
_PRESSURE_TERMS = ("PPX1", "PPX2", "PPX3", "PPX4")


def as_read(content: bytes) -> Tyre:
    return read_tyre(parse(content, "The exported file")).tyre


def write_into_base(job: ExportJob) -> bytes:
    job.require_fx("A base file")
    if job.options.properties or job.options.side:
        raise DataError("A base file keeps its own dimensions and side. Edit them in that file.")
    assert isinstance(job.options.base, bytes)  # The workflow has read it.
    file = parse(_OLD_SLIP_RANGE.sub(rb"\1", job.options.base), "The base file")
    imported = read_tyre(file)
    base = imported.tyre

    keys = magic_keys(job, "mf61", job.region("kappa"), ["Fx"])
    keys = fx_at_load(keys, base.nominal_load)
    # A factor of zero would wipe out our term, so that factor alone has to change.
    revived = {key: 1.0 for key in LONGITUDINAL_FACTORS if base.coefficients.get(key) == 0}
    factors = {key: base.coefficients.get(key) or 1.0 for key in (*LONGITUDINAL_FACTORS, "LXAL")}
    keys = with_factors(keys, factors)
    names = [k.name.upper() for k in LOAD_DEPENDENT]
    names += ["PDX3"] if keys["PDX3"] else []
    if keys["RCX1"]:
        names += [k for k in section_terms(_SECTION, dict(base.coefficients)) if k[0] == "R"]
    has_pressure = "NOMPRES" in base.coefficients and any(keys[key] for key in _PRESSURE_TERMS)
    if has_pressure and not job.options.pressure:
        ours, theirs = keys["INFLPRES"] / 1e3, base.coefficients["INFLPRES"] / 1e3
        if ours != theirs:
            job.note(
                "base-pressure",
                f"The base file runs at {theirs:g} kPa, so Fx is the set's at that pressure, not "
                f"at its own {ours:g} kPa.",
                f"{option('pressure')} fixes the one to take.",
            )
        keys = fx_at_reference_pressure(keys, base.coefficients["NOMPRES"])
        names += _PRESSURE_TERMS
    else:
        keys = _without_pressure_effect(at_pressure(keys), imported.as_given)
        if any(imported.as_given[key] for key in _PRESSURE_TERMS):
            pressure = imported.as_given["INFLPRES"] / 1e3
            job.note(
                "base-pressure",
                f"Fx is the set's at the base file's pressure in use, {pressure:g} kPa.",
            )
    mode = int((file.numbers("USE_MODE") or [COMBINED])[-1])
    values = {key: (mirrored(keys) if mode < 0 else keys)[key] for key in names} | revived
    if abs(mode) % 10 == FY_ONLY:
        values["USE_MODE"] = both = mode + (COMBINED - FY_ONLY) * (-1 if mode < 0 else 1)
        job.note("base-use-mode", f"USE_MODE {mode} gives no Fx, so it is now {both}.")

    _note_limits(job, base, revived)
    content = file.edited(_SECTION, values, [])
    read_back = as_read(content)
    region = job.region("kappa")
    if "PPX1" in names:  # Our set is then compared at the pressure that the file runs at.
        region["p"] = (base.coefficients["INFLPRES"],) * 2
    job.check([forces_of(read_back)], ["Fx"], region)
    job.check_conditions([forces_of(read_back)])
    bare = receiver(read_back.definition, dict(read_back.coefficients))
    limits = {name: base.ranges[name] for name in ("Fz", "kappa") if name in base.ranges}
    if errors := job.check_limits([bare], ["Fx"], {**region, **limits}):
        job.note(
            "wider-limits",
            f"The base file's limits are {describe(limits)}. Out to those, it is off by up to "
            f"{errors}.",
        )
    if "p" not in region:
        job.check_beyond(bare, region, "a simulator that does not clip its inputs", ["Fx"])
    job.note(
        "base-kept",
        "The version, the lateral terms, the moments and all else are the base file's own.",
    )
    return file.edited(_SECTION, values, job.header())


def _without_pressure_effect(keys: Keys, base: Keys) -> Keys:
    """Undo what the base file's pressure terms, which stay, do at its pressure in use."""
    effect = at_pressure(base | {"PKX1": 1.0, "PDX1": 1.0})
    if not min(effect["PKX1"], effect["PDX1"]) > 0:
        raise DataError("The base file's pressure terms leave no force at its INFLPRES. Check it.")
    return times(times(keys, "PKX1 PKX2", 1 / effect["PKX1"]), "PDX1 PDX2", 1 / effect["PDX1"])


def _note_limits(job: ExportJob, base: Tyre, revived: Keys) -> None:
    if revived:
        job.note("base-factors", f"{', '.join(revived)} was 0 in the base file, and is now 1.")
    if scaled := [k for k in ("LMUX", "LKX") if base.coefficients[k] not in (0, 1)]:
        job.note(
            "base-factors",
            f"The terms allow for the base file's {' and '.join(scaled)}: Fx is the set's.",
        )
    for name, (low, high) in job.region("kappa").items():
        limits = base.ranges.get(name, (low, high))
        if min(limits) > low or max(limits) < high:
            job.note(
                "base-limits", f"Simulators may clip at the base file's {describe({name: limits})}."
            )
