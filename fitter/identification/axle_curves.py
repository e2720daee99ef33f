"""The tyres of both axles: a Magic Formula found whole, or a known one that is scaled."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitter.identification import keys
from fitter.identification.keys import Key, Values
from fitter.identification.tyre_equation import CombinedSlip, TyreForm
from fitter.identification.unknowns import AxleDifference, Quantity
from fitter.identification.variables import AxleTyre, CurveSize, SlipLimits
from fitter.identification.wheels import Axle
from fitter.symbolic.tracing import Value
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import at_load
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import FORCES
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.grip import grip
from fitter.vehicle.mounting import lacks_combined_slip


class CurveTerms(NamedTuple):
    """The Magic Formula's coefficients of one pure-slip curve."""

    peak: str
    slope: str
    peak_factor: str
    stiffness_factor: str
    """The two scale factors, which are all that is sought of a known curve."""
    stiffness: Quantity
    """Per unit load, at the nominal load. It is sought in place of `slope`."""
    shape: tuple[Quantity, ...]

    @property
    def scale_factors(self) -> tuple[str, str]:
        return self.peak_factor, self.stiffness_factor

    @property
    def names(self) -> set[str]:
        sought = (one.key.name for one in (self.stiffness, *self.shape))
        return {self.peak, self.slope, *self.scale_factors, *sought}


# A log shows an axle's two tyres together, so what they lose with load can hardly be told from
# their peak. The priors of the load terms are therefore what most predictions of a change in load
# transfer rest on. They span the tyres of cars, racing cars and trucks.
TERMS = {
    "Fx": CurveTerms(
        peak="PDX1",
        slope="PKX1",
        peak_factor="LMUX",
        stiffness_factor="LKX",
        stiffness=Quantity(keys.tyre("slip_stiffness"), 20.0, 0.6, 0.0),
        shape=(
            Quantity(keys.tyre("PCX1"), 1.6, 0.8, 1.0, 2.0),
            Quantity(keys.tyre("PEX1"), 0.2, 0.9, -4.0, 1.0),
            Quantity(keys.tyre("PDX2"), -0.02, 0.2, -0.5, 0.5, secondary=True),
            Quantity(keys.tyre("PKX3"), 0.0, 0.25, -1.0, 1.0, secondary=True),
        ),
    ),
    "Fy": CurveTerms(
        peak="PDY1",
        slope="PKY1",
        peak_factor="LMUY",
        stiffness_factor="LKY",
        stiffness=Quantity(keys.tyre("cornering_stiffness"), 17.0, 0.6, 0.0),
        shape=(
            Quantity(keys.tyre("PCY1"), 1.4, 0.6, 1.0, 1.9),
            Quantity(keys.tyre("PEY1"), -0.2, 0.8, -4.0, 1.0),
            Quantity(keys.tyre("PDY2"), -0.1, 0.6, -0.45, 0.05, secondary=True),
            Quantity(keys.tyre("PKY2"), 4.2, 0.7, 2.0, 30.0, secondary=True),
        ),
    ),
}


class _Weighting(NamedTuple):
    """A slope factor of combined slip, sought as a `ratio` to a curve's stiffness over its peak."""

    coefficient: str
    ratio: Key
    force: str


_WEIGHTINGS = (
    _Weighting("RBY1", keys.tyre("RBY1_ratio"), "Fx"),
    _Weighting("RBY2", keys.tyre("RBY2_ratio"), "Fy"),
    _Weighting("RBX1", keys.tyre("RBX1_ratio"), "Fy"),
    _Weighting("RBX2", keys.tyre("RBX2_ratio"), "Fx"),
)
_ELLIPSE_RATIO = 0.6  # At this ratio, the two forces share a friction ellipse.
_PEAK_SPREAD, _SCALE_SPREAD = 0.35, 0.4


def _differences(centre: float, spread: float, *names: str) -> list[AxleDifference]:
    return [AxleDifference(keys.tyre(name), centre, spread) for name in names]


# Most vehicles are set up to understeer: the rear is the stiffer, and grips a little better.
TYRE_DIFFERENCES = (
    *_differences(0.03, 0.1, "PDY1", "LMUY"),
    *_differences(0.1, 0.4, "cornering_stiffness", "LKY"),
    *_differences(0.0, 0.05, "PDX1", "LMUX", "PKX3", "slip_stiffness", "LKX"),
    *_differences(0.0, 0.3, "PCX1", "PEX1"),
    *_differences(0.0, 0.5, "PCY1", "PEY1", "PKY2", "PDY2"),
    *(AxleDifference(one.ratio, 0.0, 0.25) for one in _WEIGHTINGS),
    *_differences(0.0, 0.08, "PDX2"),
)
# Times the most friction that the log used: a usual peak, and one too high to slide on.
_USUAL_MARGIN, _SAFE_MARGIN = 1.05, 1.25
_ROUNDS = 6  # Each leaves a fifth of the error in an axle's peak, or less.
_LEAST_GUESS = 0.5  # A gentle log is more likely a careful driver than ice.


class AxleCurves:
    """Turns values of the unknowns into the two sets.

    `used` has the most friction that the log asks of each force that it shows. A `start` must be
    a whole Magic Formula. Where a curve is found whole, the sets' nominal loads are `load_factor`
    times those at rest.
    """

    def __init__(
        self, vehicle: Vehicle, used: Mapping[str, float], start: Tyre | None, load_factor: float
    ) -> None:
        self.used, self.start, self.load_factor = used, start, load_factor
        self.loads = {
            axle: sum(load_factor * vehicle.static_loads[corner] for corner in axle.corners) / 2
            for axle in Axle
        }
        """On one wheel [N]."""
        self.scaled = tuple(force for force in FORCES if start and force in start.outputs)
        """The forces whose curve is the start's, with other scale factors."""
        self.found_whole = tuple(force for force in used if force not in self.scaled)
        self.outputs = tuple(force for force in FORCES if force in used or force in self.scaled)
        seeks_combined_slip = self.outputs == FORCES and self.scaled != FORCES
        self._weightings = _WEIGHTINGS if seeks_combined_slip else ()
        self.bases = {axle: self._base(axle, vehicle.wheels[axle.left].pressure) for axle in Axle}
        """The sets before anything is found."""
        self._spans = {axle: base.held_ranges for axle, base in self.bases.items()}
        self._grips = {
            (axle, force): grip(self.bases[axle], self.loads[axle], force=force)
            for axle in Axle
            for force in self.scaled
        }
        self.equation = self._equation()

    def _base(self, axle: Axle, pressure: float | None) -> Tyre:
        load = float(f"{self.loads[axle]:.4g}")
        if not self.start:
            tyre = Tyre.of(MODELS["mf52"], {"FNOMIN": load})
        else:
            tyre = at_wheel_load(self.start, load) if self.found_whole else self.start
        changes = {"RCX1": 1.0, "RCY1": 1.0} if self._weightings else {}
        if "INFLPRES" in tyre.coefficients:
            span = tyre.held_ranges.get("p", (0.0, math.inf))
            changes["INFLPRES"] = float(np.clip(pressure or tyre.coefficients["INFLPRES"], *span))
        return replace(tyre, coefficients={**tyre.coefficients, **changes})

    def _equation(self) -> TyreForm:
        base = self.bases[Axle.FRONT]
        centres = {one.key: one.centre for one in self.quantities()}
        fitted = tuple(self.coefficients(centres, Axle.FRONT))
        acting = dict.fromkeys(
            k.name
            for tyre in self.bases.values()
            for k in base.definition.coefficients
            if tyre.coefficients[k.name] != k.default or k.name in base.definition.references
        )
        has_both = self.outputs == FORCES
        if self._weightings or (has_both and not lacks_combined_slip(base, base.nominal_load)):
            combined_slip = CombinedSlip.OWN
        else:
            combined_slip = CombinedSlip.SIMILARITY
        return TyreForm(
            model=base.definition,
            outputs=(*self.outputs, "Mz") if "Mz" in base.outputs else self.outputs,
            fitted=fitted,
            given=tuple(name for name in acting if name not in fitted),
            spanned=tuple(name for name in base.held_ranges if name in base.ranges and name != "p"),
            combined_slip=combined_slip,
        )

    def peak_name(self, force: str) -> str:
        """Return the fitted coefficient to which a force's peak is proportional."""
        return TERMS[force].peak_factor if force in self.scaled else TERMS[force].peak

    def slope_name(self, force: str) -> str:
        """Return the one to which its stiffness is."""
        return TERMS[force].stiffness_factor if force in self.scaled else TERMS[force].slope

    def quantities(self) -> list[Quantity]:
        own: list[Quantity] = []
        for force, used in self.used.items():
            terms = TERMS[force]
            if force in self.scaled:
                factors = map(keys.tyre, terms.scale_factors)
                own += [Quantity(key, 1.0, _SCALE_SPREAD, 0.0) for key in factors]
            else:
                usual = max(1.0, _USUAL_MARGIN * used)
                peak = Quantity(keys.tyre(terms.peak), usual, _PEAK_SPREAD, 0.0)
                own += [peak, terms.stiffness, *terms.shape]
        for one in self._weightings:
            own.append(Quantity(one.ratio, _ELLIPSE_RATIO, 0.4, 0.05, 3.0, secondary=True))
        return [one.of(axle) for axle in Axle for one in own]

    def first_guess(self) -> dict[Key, float]:
        """Return peaks with a margin over what was used, so that the first run does not slide."""
        return {
            keys.tyre(self.peak_name(force), axle): max(_SAFE_MARGIN * used, _LEAST_GUESS)
            / (self._grips[axle, force].peak if force in self.scaled else 1.0)
            for axle in Axle
            for force, used in self.used.items()
        }

    def _factors(self, values: Values, axle: Axle, force: str) -> CurveSize:
        """Return what multiplies the start's peak and stiffness. One road sets both peaks."""
        if force in self.used:
            return CurveSize(*(values[keys.tyre(x, axle)] for x in TERMS[force].scale_factors))
        others = (self._factors(values, axle, f).peak for f in self.scaled if f in self.used)
        return CurveSize(peak=next(others, 1.0), stiffness=1.0)

    def coefficients(self, values: Values, axle: Axle) -> dict[str, Value]:
        """Return the coefficients that depend on the unknowns."""
        found: dict[str, Value] = {}
        base = self.bases[axle].coefficients
        for force in self.outputs:
            terms = TERMS[force]
            if force in self.scaled:
                factors = zip(terms.scale_factors, self._factors(values, axle, force), strict=True)
                found |= {name: base[name] * factor for name, factor in factors}
                continue
            found[terms.peak], stiffness = self.size(values, axle, force)
            found |= {one.key.name: values[one.key.of(axle)] for one in terms.shape}
            if force == "Fx":
                found["PKX1"] = stiffness
            else:  # sin(2·atan(1/z)) = 2 / (z + 1/z)
                found["PKY1"] = -stiffness * (found["PKY2"] + 1 / found["PKY2"]) / 2
        for one in self._weightings:
            size = self.size(values, axle, one.force)
            found[one.coefficient] = values[one.ratio.of(axle)] * size.stiffness / size.peak
        return found

    def size(self, values: Values, axle: Axle, force: str) -> CurveSize:
        """Return a curve's peak and stiffness. A force that the sets lack is like the other."""
        if force not in self.outputs:
            (force,) = self.outputs
        if force not in self.scaled:
            peak, slope = keys.tyre(TERMS[force].peak), TERMS[force].stiffness.key
            return CurveSize(values[peak.of(axle)], values[slope.of(axle)])
        known, factors = self._grips[axle, force], self._factors(values, axle, force)
        stiffness = known.peak / known.slip_scale
        return CurveSize(known.peak * factors.peak, stiffness * factors.stiffness)

    def axle_peak(self, values: Values, axle: Axle, transfer: Value) -> Value:
        """Return the most lateral friction of an axle's two tyres together.

        `transfer` is the share of the inner wheel's load that a friction of 1 moves outwards.
        """
        peak = nominal = values[keys.tyre("PDY1", axle)]
        load_sensitivity = values[keys.tyre("PDY2", axle)]
        for _ in range(_ROUNDS):
            moved = peak * transfer
            peak = nominal + load_sensitivity * np.where(np.real(moved) < 1, moved, 1.0) ** 2
        return peak

    def slip_limits(self, values: Values, axle: Axle) -> SlipLimits:
        usable = grip(self.tyre(values, axle), self.loads[axle])
        return SlipLimits(usable.braking_slip, usable.driving_slip)

    def parameters(self, values: Values, axle: Axle, limits: SlipLimits) -> AxleTyre:
        """Return what a step reads of an axle's tyres."""
        along, across = self.size(values, axle, "Fx"), self.size(values, axle, "Fy")
        return AxleTyre(
            coefficients={**self.bases[axle].coefficients, **self.coefficients(values, axle)},
            spans=self._spans[axle],
            slip_stiffness=along.stiffness,
            cornering_stiffness=across.stiffness,
            reference_slip=along.reference_slip,
            reference_lateral_slip=across.reference_slip,
            braking_slip=limits.braking,
            driving_slip=limits.driving,
        )

    def tyre(self, values: Values, axle: Axle) -> Tyre:
        base = self.bases[axle]
        return replace(base, coefficients={**base.coefficients, **self.coefficients(values, axle)})


def at_wheel_load(start: Tyre, load: float) -> Tyre:
    """Return a Magic Formula whose nominal load is a wheel's [N], with the same forces there.

    A curve that is found from a log has its priors and its figures at the nominal load. The result
    has no range of loads, since the start's would hold that curve's load terms too. Beyond that
    range, the friction at its nearest end is scaled to the wheel's load.
    """
    nearest = float(np.clip(load, *start.held_loads))
    keys = at_load({**NEUTRAL, **start.coefficients}, nearest)
    keys["LFZO"] *= load / nearest
    ranges = {name: span for name, span in start.ranges.items() if name != "Fz"}
    return replace(start, coefficients={n: keys[n] for n in start.coefficients}, ranges=ranges)
