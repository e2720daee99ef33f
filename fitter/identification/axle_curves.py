"""The tyres of both axles: a Magic Formula found whole, or a known one that is scaled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitter.identification.recurrence import AXLES, Contact
from fitter.identification.unknowns import Quantity, Tie
from fitter.symbolic.tracing import Value, gradient
from fitter.tyres.characteristics import STIFFNESS_OF
from fitter.tyres.model import Model
from fitter.tyres.models import MODELS
from fitter.tyres.point import FORCES, Point, output_of
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.equations import LEAST_SLIP, combined
from fitter.vehicle.grip import grip
from fitter.vehicle.mounting import lacks_combined_slip

SCALE_FACTORS = {"Fx": ("LMUX", "LKX"), "Fy": ("LMUY", "LKY")}
"""Of each force's peak and of its stiffness."""

STIFFNESS_TERMS = {"Fx": "PKX1", "Fy": "PKY1"}

# A log shows an axle's two tyres together, so what they lose with load can hardly be told from
# their peak. The priors of the load terms are therefore what most predictions of a change in load
# transfer rest on. They span the tyres of cars, racing cars and trucks.
_SHAPES = {
    "Fx": (
        Quantity("slip_stiffness", 20.0, 0.6, 0.0),
        Quantity("PCX1", 1.6, 0.8, 1.0, 2.0),
        Quantity("PEX1", 0.2, 0.9, -4.0, 1.0),
        Quantity("PDX2", -0.02, 0.2, -0.5, 0.5, subtle=True),
        Quantity("PKX3", 0.0, 0.25, -1.0, 1.0, subtle=True),
    ),
    "Fy": (
        Quantity("cornering_stiffness", 17.0, 0.6, 0.0),
        Quantity("PCY1", 1.4, 0.6, 1.0, 1.9),
        Quantity("PEY1", -0.2, 0.8, -4.0, 1.0),
        Quantity("PDY2", -0.1, 0.6, -0.45, 0.05, subtle=True),
        Quantity("PKY2", 4.2, 0.7, 2.0, 30.0, subtle=True),
    ),
}
_OF_FX = {"PDX1", "PKX1", *SCALE_FACTORS["Fx"], *(one.key for one in _SHAPES["Fx"])}
# Combined slip. Each slope factor of the formula's weights is a multiple of a pure curve's
# stiffness over its peak. At the usual multiple, the two forces share a friction ellipse.
_WEIGHTS = {"RBY1": "Fx", "RBY2": "Fy", "RBX1": "Fy", "RBX2": "Fx"}
_ELLIPSE = Quantity("{}_ratio", 0.6, 0.4, 0.05, 3.0, subtle=True)
_PEAK_SPREAD, _SCALE_SPREAD = 0.35, 0.4
# Most vehicles are set up to understeer: the rear is the stiffer, and grips a little better.
_TIES = (
    *(Tie(name, 0.03, 0.1) for name in ("PDY1", "LMUY")),
    *(Tie(name, 0.1, 0.4) for name in ("cornering_stiffness", "LKY")),
    *(Tie(name, 0.0, 0.05) for name in ("PDX1", "LMUX", "PKX3")),
    *(Tie(name, 0.0, 0.05) for name in ("slip_stiffness", "LKX")),
    *(Tie(name, 0.0, 0.3) for name in ("PCX1", "PEX1")),
    *(Tie(name, 0.0, 0.5) for name in ("PCY1", "PEY1", "PKY2", "PDY2")),
    *(Tie(_ELLIPSE.key.format(name), 0.0, 0.25) for name in _WEIGHTS),
    Tie("PDX2", 0.0, 0.08),
)
# Times the most friction that the log used: a usual peak, and one too high to slide on.
_USUAL_MARGIN, _SAFE_MARGIN = 1.05, 1.25
_ROUNDS = 6  # Each leaves a fifth of the error in an axle's peak, or less.
_LEAST_GUESS = 0.5  # A gentle log is more likely a careful driver than ice.


class Form(NamedTuple):
    """All that decides a tyre's compiled code."""

    model: Model
    outputs: tuple[str, ...]
    varied: tuple[str, ...]
    given: tuple[str, ...]
    held: tuple[str, ...]
    """The inputs that have a span, beyond which their terms are held."""
    combining: str
    """`own`, `similarity`, or `isotropic` for one odd curve."""

    def contact(self, *, lateral: bool) -> Contact:
        """Return the equation of pure Fx and its slope or, with `lateral`, of Fx, Fy and Mz."""
        return partial(self._forces, lateral)

    def _forces(
        self, lateral: bool, numbers: Mapping[str, Value], slip: Value, tangent: Value, *at: Value
    ) -> list[Value]:
        values = {name: x for name, x in numbers.items() if name in self.model.declared}
        held = {name: (numbers[f"least_{name}"], numbers[f"most_{name}"]) for name in self.held}

        def tyre(names: list[str], slip: Value, tangent: Value) -> list[Value]:
            point = Point(at[0], slip, np.arctan(tangent), at[1], None, at[2])
            had = [name for name in names if output_of(name) in self.outputs]
            found = dict(zip(had, self.model.forces(values, point, had, held), strict=True))
            return [found.get(name, 0.0) for name in names]

        if not lateral:
            (force,) = tyre(["Fx0"], slip, 0.0)
            return [force, *gradient(force, [slip])]
        if self.combining == "own":
            return tyre(["Fx", "Fy", "Mz"], slip, tangent)
        if self.combining == "similarity":
            return combined([tyre], [self.outputs], slip, tangent, numbers.get("aspect", 1.0))
        # The same as `combined`, for a third of the work.
        resultant = np.sqrt(slip**2 + tangent**2 + LEAST_SLIP**2)
        secant = tyre(["Fy0"], 0.0, resultant)[0] / resultant
        return [-secant * slip, secant * tangent, 0.0]


class Curves:
    """Turns quantities into the two sets.

    `used` has the most friction that the log asks of each force that it shows. A `start` must be
    a whole Magic Formula. The sets' nominal loads are `pressed` times those at rest.
    """

    def __init__(
        self, vehicle: Vehicle, used: Mapping[str, float], start: Tyre | None, pressed: float
    ) -> None:
        self.used, self.start, self.pressed = used, start, pressed
        loads = [pressed * load for load in vehicle.static_loads]
        self.loads = {axle: sum(loads[2 * i : 2 * i + 2]) / 2 for i, axle in enumerate(AXLES)}
        self.kept = tuple(force for force in FORCES if start and force in start.outputs)
        """The forces whose shape is the start's."""
        self.outputs = tuple(force for force in FORCES if force in used or force in self.kept)
        self.weighted = self.outputs == FORCES != self.kept
        """Whether combined slip is sought too."""
        self.bases = {
            axle: _base(start, self.loads[axle], vehicle.wheels[2 * i].pressure, self.weighted)
            for i, axle in enumerate(AXLES)
        }
        self._grips = {
            (axle, force): grip(self.bases[axle], self.loads[axle], force=force)
            for axle in AXLES
            for force in self.kept
        }
        base = self.bases["front"]
        usual = {one.key: one.usual for one in self.quantities()}
        varied = tuple(self.coefficients(usual, "front"))
        both = self.outputs == FORCES
        if self.weighted or (both and not lacks_combined_slip(base, base.nominal_load)):
            combining = "own"
        else:
            combining = "similarity" if start else "isotropic"
        self._held = tuple(name for name in base.held_ranges if name in base.ranges and name != "p")
        acting = {
            k.name: None
            for tyre in self.bases.values()
            for k in base.definition.coefficients
            if tyre.coefficients[k.name] != k.default or k.name in base.definition.references
        }
        self.form = Form(
            base.definition,
            (*self.outputs, *["Mz"] * ("Mz" in base.outputs)),
            (*varied, *["aspect"] * (both and combining == "similarity")),
            (
                *(name for name in acting if name not in varied),
                *(f"{end}_{name}" for name in self._held for end in ("least", "most")),
            ),
            self._held,
            combining,
        )

    def peak_name(self, force: str) -> str:
        """Return the coefficient to which a force's peak is proportional."""
        return SCALE_FACTORS[force][0] if force in self.kept else f"PD{force[1].upper()}1"

    def quantities(self) -> list[Quantity]:
        own: list[Quantity] = []
        for force, used in self.used.items():
            if force in self.kept:
                own += [Quantity(name, 1.0, _SCALE_SPREAD, 0.0) for name in SCALE_FACTORS[force]]
            else:
                usual = max(1.0, _USUAL_MARGIN * used)
                peak = Quantity(self.peak_name(force), usual, _PEAK_SPREAD, 0.0)
                own += [peak, *_SHAPES[force]]
        own += [_ELLIPSE._replace(key=_ELLIPSE.key.format(n)) for n in _WEIGHTS] * self.weighted
        return [one._replace(key=f"{axle}.{one.key}") for axle in AXLES for one in own]

    def ties(self) -> list[Tie]:
        return [tie._replace(name=f"{{}}.{tie.name}") for tie in _TIES]

    def first_guess(self) -> dict[str, float]:
        """Return peaks with a margin over what was used, so that the first run does not slide."""
        return {
            f"{axle}.{self.peak_name(force)}": max(_SAFE_MARGIN * used, _LEAST_GUESS)
            / (self._grips[axle, force].peak if force in self.kept else 1.0)
            for axle in AXLES
            for force, used in self.used.items()
        }

    def _factors(self, values: Mapping[str, Value], axle: str, force: str) -> list[Value]:
        """Return what multiplies the start's peak and stiffness. One road sets both peaks."""
        if force in self.used:
            return [values[f"{axle}.{name}"] for name in SCALE_FACTORS[force]]
        others = (self._factors(values, axle, f)[0] for f in self.kept if f in self.used)
        return [next(others, 1.0), 1.0]

    def coefficients(self, values: Mapping[str, Value], axle: str) -> dict[str, Value]:
        """Return the coefficients that depend on the quantities."""
        found: dict[str, Value] = {}
        base = self.bases[axle].coefficients
        for force in self.outputs:
            if force in self.kept:
                factors = zip(SCALE_FACTORS[force], self._factors(values, axle, force), strict=True)
                found |= {name: base[name] * factor for name, factor in factors}
                continue
            names = (self.peak_name(force), *(one.key for one in _SHAPES[force][1:]))
            found |= {name: values[f"{axle}.{name}"] for name in names}
            stiffness = values[f"{axle}.{STIFFNESS_OF[force]}"]
            if force == "Fx":
                found["PKX1"] = stiffness
            else:  # sin(2·atan(1/z)) = 2 / (z + 1/z)
                found["PKY1"] = -stiffness * (found["PKY2"] + 1 / found["PKY2"]) / 2
        for name, force in _WEIGHTS.items() if self.weighted else ():
            peak, stiffness = self.outline(values, axle, force)
            found[name] = values[f"{axle}.{_ELLIPSE.key.format(name)}"] * stiffness / peak
        return found

    def outline(self, values: Mapping[str, Value], axle: str, force: str) -> Sequence[Value]:
        """Return the peak and the stiffness per unit load. A lacking force is like the other."""
        force = force if force in self.outputs else self.outputs[0]
        if force not in self.kept:
            return [
                values[f"{axle}.{name}"] for name in (self.peak_name(force), STIFFNESS_OF[force])
            ]
        known, (friction, stiffness) = self._grips[axle, force], self._factors(values, axle, force)
        return [known.peak * friction, known.peak / known.slip_scale * stiffness]

    def axle_peak(self, values: Mapping[str, Value], axle: str, transfer: Value) -> Value:
        """Return the most lateral friction of an axle's two tyres together.

        `transfer` is the share of the inner wheel's load that a friction of 1 moves outwards.
        """
        peak = own = values[f"{axle}.PDY1"]
        for _ in range(_ROUNDS):
            moved = peak * transfer
            peak = own + values[f"{axle}.PDY2"] * np.where(np.real(moved) < 1, moved, 1.0) ** 2
        return peak

    def numbers(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Return what a step reads of the tyres that depends on the quantities."""
        found: dict[str, Value] = {}
        for axle in AXLES:
            (along, slip_stiffness), (across, stiffness) = (
                self.outline(values, axle, force) for force in FORCES
            )
            found |= {f"{axle}.{name}": x for name, x in self.coefficients(values, axle).items()}
            found |= {
                f"{axle}_slip_stiffness": slip_stiffness,
                f"{axle}_cornering_stiffness": stiffness,
                f"{axle}_slip_scale": along / slip_stiffness,
                f"{axle}_lateral_scale": across / stiffness,
                f"{axle}.aspect": across / stiffness * slip_stiffness / along,
            }
        return found

    def constants(self, values: Mapping[str, float]) -> dict[str, float]:
        """Return the rest, with the slips at which the driver eases off at these values."""
        found: dict[str, float] = {}
        for axle, base in self.bases.items():
            found |= {f"{axle}.{name}": x for name, x in base.coefficients.items()}
            for name in self._held:
                low, high = base.held_ranges[name]
                found |= {f"{axle}.least_{name}": low, f"{axle}.most_{name}": high}
            usable = grip(self.tyre(values, axle), self.loads[axle])
            found[f"{axle}_braking_slip"] = usable.braking_slip
            found[f"{axle}_driving_slip"] = usable.driving_slip
        return found

    def tyre(self, values: Mapping[str, float], axle: str) -> Tyre:
        base = self.bases[axle]
        return replace(base, coefficients={**base.coefficients, **self.coefficients(values, axle)})


def _base(start: Tyre | None, load: float, pressure: float | None, weighted: bool) -> Tyre:
    """Return an axle's set before anything is found."""
    tyre = start or Tyre.of(MODELS["mf52"], {"FNOMIN": float(f"{load:.4g}")})
    changes = {"RCX1": 1.0, "RCY1": 1.0} if weighted else {}
    if "INFLPRES" in tyre.coefficients:
        span = tyre.held_ranges.get("p", (0.0, math.inf))
        changes["INFLPRES"] = float(np.clip(pressure or tyre.coefficients["INFLPRES"], *span))
    return replace(tyre, coefficients={**tyre.coefficients, **changes})


def shapes_fx(name: str) -> bool:
    """Tell whether a coefficient, or a quantity by its key, belongs to Fx in pure slip."""
    return name.rpartition(".")[2] in _OF_FX
