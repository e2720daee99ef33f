"""One set with its data, and the conditions and axes at which it is drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitter.arrays import Array
from fitter.report.family import Family
from fitter.report.sheet import (
    SLIP_ANGLE,
    Panel,
    Scale,
    force_scale,
    input_scale,
    padded,
    slip_scale,
    times,
)
from fitter.results.fit import Fit
from fitter.results.own_figures import OwnFigures
from fitter.results.slices import Slice
from fitter.tyres.point import CONDITIONS, FORCES, OTHER_SLIP, OUTPUTS, Point, Span
from fitter.tyres.tyre import Tyre
from fitter.units import SPIN_SLIP, split_definition

_USUAL_ANGLE = np.radians(15)  # How far a set with no data is drawn.
# The levels at which a set with no data is drawn: shares of its own, or degrees.
_USUAL_SHARES = {"Fz": (0.5, 1.5), "p": (0.8, 1.2)}
_USUAL_DEGREES = {"gamma": (0, 2, 4), "alpha": (0, 2, 4, 8)}
_ROOM = 0.1  # Of the measured slips: how much extrapolation is drawn.
_WARMING = 1.0  # °C. A smaller spread of temperature is not worth a panel.


@dataclass(frozen=True, eq=False)
class Scene:
    fit: Fit
    rows: Slice
    own_figures: Callable[[], Sequence[OwnFigures]]
    """Gives those of the data. Not every view needs them."""
    definition: str
    """Of the longitudinal slip."""
    asked: Mapping[str, float]
    """The conditions that the user named, as members of `Point`."""
    loads: bool = True
    """False where the data had no load, so that only friction is known."""

    @property
    def tyre(self) -> Tyre:
        return self.fit.tyre

    def sweeps(self, slip: str) -> Slice:
        """Return the sweeps of a slip at what was asked, with levels of all that the set feels."""
        held = [n for n in (*CONDITIONS, OTHER_SLIP[slip]) if n in self.tyre.inputs]
        rows = self.rows if slip in self.rows else Slice()
        rows = (rows.sweeping(slip) if OTHER_SLIP[slip] in held else rows).levelled(*held)
        for name, value in self.asked.items():
            rows = rows.at(name, value) if name in rows.held else rows
        return rows

    def family(self, rows: Slice, output: str, swept: str, varied: str) -> Family:
        """Return an output against a slip, with all but the varied condition at its reference."""
        span = self.span(swept, rows)
        rows, held = self._at_reference(rows.having(output), swept, varied)
        usual = usual_levels(self.tyre, varied)
        if varied in self.asked or len(rows):
            usual = np.array([held.get(varied)])
        if varied in self.asked:
            rows = replace(rows, held={n: x for n, x in rows.held.items() if n != varied})
        return Family(
            fit=self.fit,
            rows=rows,
            own_figures=self.own_figures,
            output=output,
            swept=swept,
            span=span,
            varied=varied,
            usual_levels=usual,
            held=held,
            x=slip_scale(self.definition) if swept == "kappa" else SLIP_ANGLE,
            y=self.scale(output),
        )

    def span(self, slip: str, rows: Slice) -> Span:
        measured = rows.span(slip) if len(rows) else None
        return slip_span(self.tyre, slip, self.definition, measured)

    def scale(self, output: str) -> Scale:
        load = self.tyre.nominal_load
        if output not in FORCES:
            return times(f"{output} [N·m]", 1.0)
        if not self.loads:
            return friction_scale(output, self.definition, load)
        sign = force_sign(output, self.definition)
        return force_scale("Braking force −Fx" if sign < 0 else f"Force {output}", load, sign)

    def residuals(self, family: Family, rows: Slice, title: str = "") -> Panel:
        """Return the residuals of all of `rows`, of which the family's panel shows a slice."""
        output, label = family.output, "|Data| − |curve|" if family.in_size else "Data − curve"
        sign = 1.0 if family.in_size else force_sign(output, self.definition)
        y = times(f"{label} [{OUTPUTS[output].unit}]", sign)
        if not self.loads:
            y = times(label, sign / self.tyre.nominal_load)
        rows = rows.having(output)
        # A family that shows them all has already evaluated the tyre there.
        every = family if len(family.rows) == len(rows) else replace(family, rows=rows)
        return every.residual_panel(title or f"Residuals of {output}", y)

    def residuals_by_temperature(self, family: Family, rows: Slice) -> list[Panel]:
        """Return them against the tread temperature too, if the data has one that varies."""
        rows = rows.having(family.output)
        if "T" not in rows or np.ptp(rows["T"]) < _WARMING:
            return []
        # In size, since more grip must count alike on both sides of zero slip.
        warm = replace(
            family, swept="T", span=padded([rows["T"]]), x=input_scale("T"), in_size=True
        )
        return [self.residuals(warm, rows, f"Residuals of {family.output} by temperature")]

    def _at_reference(self, rows: Slice, swept: str, varied: str) -> tuple[Slice, Point]:
        """Return the rows at the reference level of each condition but one, and those levels.

        What was not asked for is upright, in pure slip, and as near the set's own load and
        pressure as it can be without losing a level of the varied condition: test plans have gaps.
        """
        held, other = self.tyre.own_point._asdict() | dict(self.asked), OTHER_SLIP[swept]
        for name in (other, "gamma", "Fz", "p"):
            if name != varied and name not in self.asked and name in rows.held and len(rows):
                keeping = varied if name in ("Fz", "p") else None
                rows = rows.nearest(name, held[name] or 0.0, keeping=keeping)
                held[name] = float(np.mean(rows[name]))
        for name in ("Vx", "T"):
            if name in rows and name in self.tyre.inputs:
                held[name] = float(np.median(rows[name]))
        return rows, Point(**held)


def usual_levels(tyre: Tyre, name: str) -> Array:
    """Return the levels of a condition at which to draw a set that comes with no data."""
    if name in _USUAL_SHARES:
        own = tyre.own_point.get(name)
        held = tyre.held_ranges.get(name, (own, own))
        low, high = np.clip(own * np.array(_USUAL_SHARES[name]), *held)
        return np.linspace(low, high, 3) if high > 1.1 * low else np.array([(low + high) / 2])
    angles = np.radians(_USUAL_DEGREES[name])
    low, high = tyre.ranges.get(name, (-1.0, 1.0))
    return np.unique(np.clip(angles if high >= -low / 2 else -angles, low, high))


def force_sign(output: str, definition: str) -> float:
    """Those who count braking slip as positive count braking force so too."""
    return -1.0 if output == "Fx" and split_definition(definition)[0] == "braking" else 1.0


def friction_scale(force: str, definition: str, load: float) -> Scale:
    sign = force_sign(force, definition)
    return times(f"Friction {'−' * (sign < 0)}{force}/Fz", sign / load)


def whole_span(definition: str) -> Span:
    """Return the κ that reach from −1 to 1 in a definition."""
    spans = {"driving": (-0.5, SPIN_SLIP), "symmetric": (-1.0, SPIN_SLIP)}
    return spans.get(split_definition(definition)[0], (-1.0, 1.0))


def slip_span(tyre: Tyre, slip: str, definition: str, measured: Span | None = None) -> Span:
    """Return the measured slips, else the tyre's, with zero and a little of what lies beyond."""
    widest = whole_span(definition) if slip == "kappa" else (-_USUAL_ANGLE, _USUAL_ANGLE)
    low, high = measured or np.clip(tyre.ranges.get(slip, widest), *widest).tolist()
    low, high = min(low, 0.0), max(high, 0.0)
    room = _ROOM * (high - low) if high < 2 else 0.0  # A spinning wheel has no beyond.
    before, after = (room if abs(end) > 0.3 * room else 0.0 for end in (low, high))
    if slip == "alpha" and measured:
        return low - before, high + after
    least = -1.0 if slip == "kappa" else widest[0]
    return max(low - before, min(low, least)), min(high + after, max(high, widest[1]))
