"""Names the columns of a log that look like a channel which it lacks."""

import re

from fitter.readers.columns import MeasurementDraft, column_option
from fitter.readers.headings import key
from fitter.readers.pose import has_position
from fitter.readers.raw import RawTable

_MOST_NAMED = 3
# For each channel: those that do its job, and what the heading of a column with it may contain.
_HINTS = {
    "Vx": (("Vx",), r"^(?!.*(wheel|engine|motor|wind|steer|ang|yaw)).*(speed|spd|veloc)"),
    "steer": (("steer", "steering_wheel", "steer_command"), r"steer|servo|lenk"),
    "yaw_rate": (("yaw_rate",), r"yaw|gyr|gier"),
    "sideslip": (("sideslip", "lateral_velocity"), r"sideslip|slipangle|beta|^vy|latvel|vellat"),
    "ay": (("ay",), r"^ay|acc.*(lat|y$)|lat.*acc|glat"),
    "ax": (("ax",), r"^ax|acc.*(lon|x$)|lon.*acc|glon"),
    "wheel_speed_fl": (("wheel_speed_fl", "wheel_speed_fr"), r"(wheel|whl).*(speed|spd|rpm|vel)"),
    "heading": (("heading", "sideslip", "lateral_velocity"), r"heading|^ph?s?i$|^theta"),
}


def name_unused(draft: MeasurementDraft, table: RawTable) -> None:
    taken = {column.heading for column in draft.columns.values()}
    strange = [
        column
        for column in table.columns
        if not (column.stated or column.heading in taken or column.meaning.quantity)
    ]
    has_place = has_position(draft)
    for quantity, (doing, pattern) in _HINTS.items():
        if any(name in draft for name in doing) or (quantity == "heading" and not has_place):
            continue
        alike = [c.heading[:60] for c in strange if re.search(pattern, key(c.meaning.name))]
        if alike:
            names = ", ".join(map(repr, alike[:_MOST_NAMED])) + ", ..." * (len(alike) > _MOST_NAMED)
            text = f"Not recognised, though it might help: {names}."
            draft.note("channel-not-used", text, f"To use it, give {column_option(quantity)}.")
