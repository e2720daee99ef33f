"""A tyre in words and as a table, and the card that shows it in a notebook."""

import math
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING

from fitter.text import Table, interval, number
from fitter.tyres.models import MODELS

if TYPE_CHECKING:
    from fitter.tyres.tyre import Tyre

_RANGES = {  # The label, the form of a number, its factor from SI, and its unit
    "kappa": ("slip", "{:.3g}", 1.0, ""),
    "alpha": ("slip angle", "{:.1f}°", 180 / math.pi, ""),
    "Fz": ("load", "{:.0f}", 1.0, " N"),
    "gamma": ("camber", "{:.1f}°", 180 / math.pi, ""),
    "p": ("pressure", "{:.0f}", 1e-3, " kPa"),
}
_SPINNING = 1000.0  # A slip that only a wheel spinning on the spot reaches.
_SHORT_TABLE = 20  # Rows. A notebook folds longer ones away.


def card(title: str, line: str, *blocks: str) -> str:
    """Return what a notebook shows: a title, a line of text, and blocks that are HTML already."""
    # The classes keep MathJax off a `$` in a name, in Jupyter and in its classic notebook.
    opening = '<div class="fitter tex2jax_ignore mathjax_ignore">'
    return f"{opening}<p><b>{escape(title)}</b><br>{escape(line)}</p>{''.join(blocks)}</div>"


def folded(title: str, table: Table) -> str:
    if len(table.rows) < _SHORT_TABLE:
        return table.html()
    return f"<details><summary>{escape(title)}</summary>{table.html()}</details>"


def description(tyre: "Tyre") -> str:
    text = MODELS[tyre.model].description if tyre.model in MODELS else "table tyre"
    return text[0].upper() + text[1:]


def ranges(tyre: "Tyre") -> str:
    """Return the sentence that says what a tyre holds for, if that is known."""
    spans = []
    for name, (label, form, factor, unit) in _RANGES.items():
        if name in tyre.ranges:
            low, high = (form.format(end * factor) for end in tyre.ranges[name])
            if name == "kappa" and tyre.ranges[name][1] >= _SPINNING:
                high = "full spin"
            spans.append(f"{label} {low if low == high else f'{low} to {high}'}{unit}")
    return f"Holds for {', '.join(spans)}." if spans else ""


def coefficient_table(
    tyre: "Tyre",
    intervals: Mapping[str, tuple[float, float]] | None = None,
    held: Mapping[str, str] | None = None,
) -> Table:
    """Of a whole tyre's keys, those that act are listed."""
    if tyre.grid:
        return Table([], [])
    model, intervals, held = MODELS[tyre.model], intervals or {}, held or {}
    rows = [
        [
            k.name,
            number(tyre.coefficients[k.name], 5),
            interval(*intervals.get(k.name, (None, None))),
            k.meaning if k.unit == "-" else f"{k.meaning} [{k.unit}]",
            held.get(k.name),
        ]
        for k in model.coefficients
        if not model.whole or k.name in intervals or tyre.coefficients[k.name] != k.default
    ]
    return Table(["Coefficient", "Value", "95 % interval", "Meaning", "Held"], rows, "lrr")


def tyre_html(tyre: "Tyre") -> str:
    line = f"Nominal load {number(tyre.nominal_load)} N. {ranges(tyre)}"
    return card(description(tyre), line, folded("Coefficients", coefficient_table(tyre)))
