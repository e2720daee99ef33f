"""Writes Project Chrono's Pac02Tire, as inline JSON. It does not compute the standard force."""

from fitter.export.chrono import forces
from fitter.export.chrono.common import file_of, note_speed, note_terrain
from fitter.export.chrono.layout import ELLIPSE_MODE, NEXT_TO_NOTHING, PAC02, TIRE_SIDE, USE_MODE
from fitter.export.dimensions import Known, dimensions, note_defaults, side, use_mode
from fitter.export.job import ExportJob
from fitter.export.refits import magic_keys, refitted
from fitter.findings import option
from fitter.tir.modes import COMBINED, EACH_ALONE
from fitter.tyres.model import ELLIPSE, UNCOMBINED, combining
from fitter.tyres.models.magic_algebra import Keys, times, unscaled, with_radius
from fitter.tyres.point import FORCES
from fitter.tyres.region import ForceFunction

_GRIP_SLIP = 0.1  # Up to about here, a tyre grips and Chrono's force is not yet flat.
_ZERO_SLIP = "at a slip of exactly 0"
# Without both, Chrono drops the rolling resistance. No term depends on their value.
_PRESSURES = {"INFLPRES": 2e5, "NOMPRES": 2e5}


def write(job: ExportJob) -> bytes:
    variant = combining(job.tyre.variant)
    outputs, upright = job.tyre.outputs, job.region("kappa", "alpha")
    model, mode, known = forces.pac02_model(variant), use_mode(job), dimensions(job)
    mode = EACH_ALONE if (mode, variant) == (COMBINED, UNCOMBINED) else mode
    sizes = {key: known[key] for key in PAC02.properties}
    keys = unscaled(magic_keys(job, "mf52", upright, outputs))
    keys = with_radius(keys, sizes["UNLOADED_RADIUS"].value)
    # Chrono refers the speed terms of My to another speed, so they are fixed at the set's own.
    keys |= {"QSY1": keys["QSY1"] + keys["QSY3"] + keys["QSY4"], "QSY3": 0.0, "QSY4": 0.0}
    keys = refitted(job, model, keys, upright, outputs)
    if variant == ELLIPSE:  # At zero slip, it would divide zero by zero.
        keys |= {key: NEXT_TO_NOTHING for key in ("PHX1", "PHY1") if not keys[key]}
    note_defaults(job, sizes, sizes)
    if keys["QSY1"] <= 0:  # Chrono would make it 0.01.
        keys["QSY1"] = NEXT_TO_NOTHING
        sizes["QSY1"] = Known(NEXT_TO_NOTHING, "not measured: no rolling resistance")

    readings = forces.pac02(keys, variant, mode)
    _check(job, readings)
    if _has_trail_fault(job, variant, mode):
        job.check(_at_zero_slip(readings), ["Mz"], job.region("alpha", "gamma"), _ZERO_SLIP)
        _note_zero_slip(job)
    job.check_beyond(readings[0], upright, "Chrono")
    note_terrain(job, "Pac02Tire")
    note_speed(job, blends=mode >= EACH_ALONE)
    # Chrono mirrors the tyre on the side that the file names, and reverses Mx on the other.
    keys = times({key: keys[key] for key in model.declared}, "QSX1 QSX3", -1.0)
    switches: dict[str, int | str] = {
        USE_MODE: mode,
        TIRE_SIDE: "left" if side(job) == "RIGHT" else "right",
        ELLIPSE_MODE: variant == ELLIPSE,
    }
    places = {**PAC02.properties, **PAC02.coefficients}
    return file_of(job, "Pac02Tire", places, sizes, keys | _PRESSURES, switches)


def _check(job: ExportJob, readings: list[ForceFunction]) -> None:
    outputs, region = job.tyre.outputs, job.region("kappa", "alpha", "gamma")
    job.check(readings, outputs, region)
    job.check_conditions(readings)
    if "gamma" in region:
        leaning = [force for force in FORCES if force in outputs]
        job.check(readings, leaning, job.region("kappa", "alpha"), "upright")
        job.note("no-camber", "Chrono ignores camber.")
    if "Fx" in outputs and min(job.slips) < -_GRIP_SLIP and max(job.slips) > _GRIP_SLIP:
        job.check(readings, ["Fx"], job.region() | {"kappa": (-_GRIP_SLIP, _GRIP_SLIP)})
        job.note(
            "flat-past-peak",
            "Chrono's force is flat from about the peak on, so it cannot follow a falling curve.",
            f"To favour the grip range, give narrower {option('slips')}, or no {option('refit')}.",
        )


def note_as_tir(job: ExportJob, keys: Keys, variant: str | None, mode: int) -> None:
    """Say how far Chrono is from the set, if it loads a .tir file with these MF 5.2 keys.

    No such file can suit both Chrono and the readers that compute the standard formula.
    """
    readings = forces.pac02(forces.as_standard(keys), variant, mode)
    outputs = [output for output in (*FORCES, "Mz") if output in job.tyre.outputs]
    errors = job.check_wider(readings, outputs, job.region("kappa", "alpha"), "in Chrono")
    job.note(
        "not-for-chrono",
        "Chrono loads this file, but computes another formula. "
        + f"Upright, it is off by up to {errors}. " * bool(errors)
        + "It also mirrors the tyre on the file's own side, and its rolling resistance can be "
        "far off.",
        "For Chrono, export the format chrono.",
    )
    if _has_trail_fault(job, variant, mode):
        part = f"in Chrono, {_ZERO_SLIP}"
        _note_zero_slip(
            job, job.check_wider(_at_zero_slip(readings), ["Mz"], job.region("alpha"), part)
        )


def _has_trail_fault(job: ExportJob, variant: str | None, mode: int) -> bool:
    return "Mz" in job.tyre.outputs and mode == COMBINED and variant != ELLIPSE


def _at_zero_slip(readings: list[ForceFunction]) -> list[ForceFunction]:
    def reading(chrono: ForceFunction) -> ForceFunction:
        return lambda at, _: chrono(at, "Mz_at_zero_slip")

    return [reading(chrono) for chrono in readings]


def _note_zero_slip(job: ExportJob, error: str = "") -> None:
    job.note(
        "trail-at-zero-slip",
        "At a slip of exactly 0, Chrono's trail does not fall with the slip angle"
        + f", so it is off by up to {error}" * bool(error)
        + ". No coefficient can change that.",
        "On a test rig in Chrono, set a slip of 1e-6.",
    )
