"""What the exports to each of Chrono's templates write and say alike."""

import json
from collections.abc import Mapping

from fitter.export.chrono.forces import LEAST_SPEED
from fitter.export.chrono.layout import FRICTION, REMARKS, Place, nested
from fitter.export.dimensions import Known
from fitter.export.job import ExportJob
from fitter.findings import option


def file_of(
    job: ExportJob,
    template: str,
    places: Mapping[str, Place],
    sizes: Mapping[str, Known],
    numbers: Mapping[str, float],
    switches: Mapping[str, int | str] | None = None,
) -> bytes:
    """Return the JSON with each of the sizes and numbers at its place."""
    head = {
        "Name": job.fit.name,
        "Type": "Tire",
        "Template": template,
        "Notes": job.header(),
        REMARKS: {key: known.remark for key, known in sizes.items() if known.remark},
        FRICTION: float(job.options.road_friction),
        **(switches or {}),
    }
    values = {**numbers, **{key: known.value for key, known in sizes.items()}}
    entries: dict[Place, object] = {(key,): value for key, value in head.items()}
    entries |= {place: float(values[key]) + 0.0 for key, place in places.items() if key in values}
    *inertia, _ = places["IXX"]
    entries[(*inertia, 2)] = values["IXX"]  # About the vertical axis, as about the forward one.
    return (json.dumps(nested(entries), indent=2, allow_nan=False) + "\n").encode()


def note_terrain(job: ExportJob, template: str) -> None:
    scaled = "the whole curve, its slope too," if template == "Pac89Tire" else "the peak force"
    job.note(
        "terrain-friction",
        f"These forces are for terrain of friction {job.options.road_friction:g}. Chrono scales "
        f"{scaled} with the terrain's friction, which it limits to between 0.1 and 1.",
        f"Give your terrain's as {option('road_friction')}.",
    )


def note_speed(job: ExportJob, *, blends: bool) -> None:
    code, below = "least-speed", "computes with less slip than the wheel has"
    if blends:
        code, below = "low-speed", "blends into a friction model of its own"
    job.note(code, f"The errors apply from {LEAST_SPEED:g} m/s up. Below that, Chrono {below}.")
