"""The values that a file needs and forces do not depend on, and where each one came from."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fitter.export.job import ExportJob
from fitter.findings import option
from fitter.tir.keys import ASSUMED, FROM_SIZE, GIVEN, PROPERTIES, SIDES
from fitter.tyres.model import DEFAULT_LOAD
from fitter.tyres.tyre import RELAXATION_KEYS

_INCH = 0.0254
_NUMBER = r"(\d{1,3}(?:[.,]\d{1,2})?)"
# Two numbers and then the rim, as in 205/55R16, 205/470R13, 16x7.5-10 or 31x10.5R15.
_SIZE = re.compile(rf"(?i)(?<![\d.,]){_NUMBER} ?[/x×х*] ?{_NUMBER}(?: ?(?:-|Z?R|B|D) ?| ){_NUMBER}")
_LEAST_MILLIMETRES = 70  # No tyre is as many inches wide, and none fewer millimetres.
_MOST_NAMED = 4
_FROM_VEHICLE = "the wheel radius of the identified vehicle"


class Known(NamedTuple):
    value: float
    remark: str = ""
    """Says how it is known, unless it was measured."""


def marked_size(size: str) -> dict[str, float]:
    """Return the dimensions [m] in a tyre's size, by .tir key, or nothing if it gives none."""
    if not (found := _SIZE.search(size)):
        return {}
    first, second, rim = (float(text.replace(",", ".")) for text in found.groups())
    rim *= _INCH / 2
    if first < _LEAST_MILLIMETRES:  # Diameter and width in inches. Makers differ in their order.
        width, radius = min(first, second) * _INCH, max(first, second) * _INCH / 2
    else:  # The width, and the sidewall in percent of it or, on racing tyres, the diameter.
        width = first / 1e3
        radius = rim + width * second / 100 if second <= 100 else second / 2e3
    if not (width > 0 and radius > rim > 0):
        return {}
    marked = {"WIDTH": width, "ASPECT_RATIO": (radius - rim) / width, "RIM_RADIUS": rim}
    return {key: round(x, 5) for key, x in (marked | {"UNLOADED_RADIUS": radius}).items()}


def dimensions(job: ExportJob) -> dict[str, Known]:
    """Return every value in `PROPERTIES`, and any relaxation length."""
    tyre = job.tyre
    sizes = {m.conditions.size for m in job.fit.measurements if m.conditions.size}
    marked = marked_size(*sizes) if len(sizes) == 1 else {}
    if sizes and not marked:
        job.warn(
            "size-unread",
            f"No dimensions follow from the tyre size {' and '.join(sorted(sizes))[:80]}.",
            "Sizes such as 205/55R16 and 16x7.5-10 are read.",
        )
    names = [*PROPERTIES, *RELAXATION_KEYS.values()]
    known = {key: Known(x, FROM_SIZE) for key, x in marked.items()}
    known |= {key: Known(float(x)) for key, x in tyre.properties.items() if key in names and x > 0}
    if (
        job.fit.origin == "identified"
        and "UNLOADED_RADIUS" in known
        and not job.fit.options.get("start")
    ):
        known["UNLOADED_RADIUS"] = known["UNLOADED_RADIUS"]._replace(remark=_FROM_VEHICLE)
    known |= {key: Known(float(x), GIVEN) for key, x in job.options.properties.items()}
    usual_radius = PROPERTIES["UNLOADED_RADIUS"].default
    reference = (tyre.formula_alone().magic_keys() or {}).get("UNLOADED_RADIUS", usual_radius)
    radius = known.setdefault("UNLOADED_RADIUS", Known(reference, ASSUMED)).value
    size, weight = radius / usual_radius, tyre.nominal_load / DEFAULT_LOAD
    scales = {"m": size, "kg": weight, "kg m2": weight * size**2, "N/m": weight / size}
    defaults = {key: p.default * scales.get(p.unit, 1.0) for key, p in PROPERTIES.items()}
    return {key: Known(float(f"{x:.3g}"), ASSUMED) for key, x in defaults.items()} | known


def note_defaults(job: ExportJob, values: Mapping[str, Known], used: Iterable[str]) -> None:
    """Say which of the values that went into the file are defaults."""
    if assumed := [f"{key} {values[key].value:g}" for key in used if values[key].remark == ASSUMED]:
        more = len(assumed) - _MOST_NAMED
        job.note(
            "default-dimensions",
            f"Defaults, marked in the file as not measured: {', '.join(assumed[:_MOST_NAMED])}"
            f"{f' and {more} more' if more > 0 else ''}.",
            f"Give yours with {option('radius')} and {option('properties')}.",
        )


def side(job: ExportJob) -> str:
    """Return the side of the vehicle that the tyre was measured for, as TYRESIDE has it."""
    recorded = {code: name for name, code in SIDES.items()}
    return (
        job.options.side or recorded.get(job.tyre.properties.get("TYRESIDE", 1), "LEFT")
    ).upper()


def use_mode(job: ExportJob) -> int:
    outputs = job.tyre.outputs
    if "Fy" not in outputs:
        job.note(
            "no-lateral-force",
            "The set has no lateral force, so a vehicle on this tyre cannot steer.",
            f"To add one, merge it into a whole tyre's .tir file with {option('base')}.",
        )
        return 1
    if "Fx" not in outputs:
        job.note(
            "no-longitudinal-force",
            "The set has no longitudinal force, so a vehicle on it cannot drive or brake.",
        )
        return 2
    return 4
