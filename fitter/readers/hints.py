"""What to tell the user of a table with no curve. No hint makes a slip angle the slip."""

import re

from fitter.errors import DataError
from fitter.readers.columns import MeasurementDraft, column_option
from fitter.readers.headings import words
from fitter.readers.raw import BY_NUMBER, Column, RawTable, listed
from fitter.units import si_unit_of

_OF_AN_ANGLE = re.compile(
    r"al[pf]h?a|α|ang|winkel|schraeg|угол|увод|角|yaw|steer|side|\b(?:sa|lat\w*|deg\w*|rad|y)\b"
)


def no_curve(draft: MeasurementDraft, table: RawTable) -> DataError:
    """Return the error for a table that lacks a slip, or the force that goes with it."""
    if [column.heading for column in table.columns[:2]] == ["1", "2"]:
        return DataError(f"It has no header. Give its columns by number, as in {BY_NUMBER}.")
    taken = {column.heading for column in draft.columns.values()}
    spare = [c for c in table.columns if c.heading and not c.stated and c.heading not in taken]
    is_lateral = any(name in draft for name in ("Fy", "mu_y", "Mz"))
    is_straight = "Fx" in draft or "mu" in draft
    as_angle = f"a slip angle with {column_option('alpha')}"
    as_slip = f"a longitudinal slip with {column_option('kappa')}"
    if "alpha" in draft and ("kappa" not in draft or not is_straight):
        lacking = "lateral force or friction"
        remedy = f"Name it with {column_option('Fy')} or {column_option('mu_y')}."
        if "kappa" in draft:
            lacking = "force or friction"
            remedy = (
                f"Name a lateral force with {column_option('Fy')}, or a longitudinal one with "
                f"{column_option('Fx')} or {column_option('mu')}."
            )
        elif is_straight and (others := [c.heading for c in spare if not _may_be_an_angle(c)]):
            remedy += f" Or, among {listed(others)}, name {as_slip}."
    elif "kappa" in draft and is_lateral:
        lacking, slip = "slip angle", draft.columns.get("kappa")
        remedy = f"Name it with {column_option('alpha')}."
        if slip and not slip.stated:
            remedy += f" If {slip.heading!r} is one, give {column_option('alpha', slip.heading)}."
    elif "kappa" in draft:
        lacking = "force or friction"
        remedy = f"Name it with {column_option('Fx')} or {column_option('mu')}."
    elif (is_lateral and not is_straight) or any(map(_may_be_an_angle, spare)):
        lacking, remedy = "slip angle", f"Name it with {column_option('alpha')}"
        remedy += "." if is_lateral else f", and the lateral force with {column_option('Fy')}."
        others = [c.heading for c in spare if not _may_be_an_angle(c)]
        if is_straight and others:
            lacking = "slip or slip angle"
            remedy = f"Name {as_angle}. Or, among {listed(others)}, name {as_slip}."
    else:
        lacking, remedy = "slip", f"Name {as_slip}, or {as_angle}."
    return DataError(
        f"No column of {lacking} was found among: {table.headings() or 'none'}. {remedy}"
    )


def _may_be_an_angle(column: Column) -> bool:
    has_angle_unit = si_unit_of(column.meaning.unit) == "rad"
    return has_angle_unit or bool(_OF_AN_ANGLE.search(" ".join(words(column.heading))))
