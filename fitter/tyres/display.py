"""A tyre in words and as a table, and the card that shows it in a notebook."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fitter.cards import Card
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


def tyre_card(tyre: "Tyre") -> Card:
    line = f"Nominal load {number(tyre.nominal_load)} N. {ranges(tyre)}"
    return Card(description(tyre), line, [coefficient_table(tyre)])
