"""Decides which tyre is under each wheel, what it lacks, and whether the vehicle can turn."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitter.findings import Finding, option
from fitter.results.identification import setting_in_words
from fitter.tyres.model import UNCOMBINED
from fitter.tyres.point import Point, Span
from fitter.tyres.tyre import Tyre
from fitter.vehicle.description.manoeuvre import Distortion, Scenario
from fitter.vehicle.description.road import RoadSurface
from fitter.vehicle.description.wheel import Wheel
from fitter.vehicle.dynamics.parameters import Limits, TyreOnRoad
from fitter.vehicle.equations import TyreCode, equation
from fitter.vehicle.grip import grip

# How far past the measured range a vehicle's wheel still counts as within it.
_SLIP_MARGIN, _CAMBER_MARGIN = 0.01, math.radians(0.5)
_LOAD_MARGIN = 0.05  # Of the load.
_PRESSURE_MARGIN = 0.05  # Of the pressure: as much as a tyre gains in warming up on a rig.

_ANYWHERE = (-math.inf, math.inf)
_SQUARE = math.pi / 2
_SLIDING_ANGLE = 0.1  # rad


class _Packed(NamedTuple):
    """A tyre at one pressure, ready for the step."""

    code: TyreCode
    identity: int
    lateral_tyre: Tyre
    """The one that gives Fy."""
    lent_friction: float
    """The factor on an Fy that is borrowed."""


class Mounting:
    """The tyres of a scenario. Each is packed once.

    A `steerable` vehicle may be steered later, though its run does not say so.
    """

    def __init__(self, scenario: Scenario, *, steerable: bool = False) -> None:
        self.scenario = scenario
        vehicle, run = scenario.vehicle, scenario.manoeuvre
        self.sides = run.road.surfaces("left"), run.road.surfaces("right")
        self.used = {
            surface.set or wheel.tyre: self.under(wheel, surface)
            for i, wheel in enumerate(vehicle.wheels)
            for surface in self.sides[i % 2]
        }
        """By name, where None is the scenario's own tyre."""
        self.split = self.sides[0] != self.sides[1]
        whole = bool(scenario.lateral) or all("Fy" in tyre.outputs for tyre in self.used.values())
        self.turning = not run.straight and (
            run.steered or self.split or (whole and vehicle.lopsided)
        )
        aligned = any(wheel.toe or wheel.camber for wheel in vehicle.wheels)
        self.lateral = self.turning or steerable or (whole and aligned)
        """Whether the tyres give side forces. On a straight run those cancel, but toe drags."""
        self._packed: dict[tuple[Tyre, float | None], _Packed] = {}
        self._uncombined: set[Tyre] = set()

    def under(self, wheel: Wheel, surface: RoadSurface, own: Tyre | None = None) -> Tyre:
        name = surface.set or wheel.tyre
        return self.scenario.sets[name] if name else own or self.scenario.tyre

    def on_road(self, i: int, surface: RoadSurface) -> TyreOnRoad:
        """Return the tyre of wheel `i` on a surface, as the step takes it."""
        scenario = self.scenario
        wheel, load = scenario.vehicle.wheels[i], scenario.vehicle.static_loads[i]
        tyre = self.under(wheel, surface)
        packed, along = self._pack(tyre, load, wheel.pressure), grip(tyre, load, wheel.pressure)
        sideways = packed.lateral_tyre
        across = grip(sideways, load, wheel.pressure, "Fy") if self.lateral else along
        chosen = scenario.distortion.wheels
        on_trial = not surface.set and (not wheel.tyre if chosen is None else i in chosen)
        error, road = scenario.distortion if on_trial else Distortion(), surface.friction or 1.0

        to = TyreOnRoad()
        to.equation, to.coefficients, to.depends_on_speed = packed.code
        to.identity, to.mirror = packed.identity, mirror(sideways, i)
        to.fx_factor = road * error.friction
        to.fy_factor = road * error.side_friction * packed.lent_friction
        to.slip_factor = error.stiffness / error.friction
        to.lateral_slip_factor = error.side_stiffness / error.side_friction
        to.peak_friction = to.fx_factor * along.peak
        to.slip_scale, to.lateral_slip_scale = along.slip_scale, across.slip_scale
        to.relaxation_length = tyre.relaxation_length("Fx") or 0.0
        own = wheel.relaxation_length
        to.lateral_relaxation_length = (
            sideways.relaxation_length("Fy") if own is None else own
        ) or 0.0

        _set_limits(to.measured_slips, _covered_slips(tyre))
        lateral_slips = _covered_lateral_slips(sideways, to.mirror) if self.lateral else _ANYWHERE
        _set_limits(to.measured_lateral_slips, lateral_slips)
        _set_limits(to.measured_loads, covered_loads(tyre))
        return to

    def _pack(self, tyre: Tyre, load: float, pressure: float | None) -> _Packed:
        if (tyre, pressure) in self._packed:
            return self._packed[tyre, pressure]
        along, lender, aspect, lent_friction = grip(tyre, load, pressure), None, 1.0, 1.0
        if self.lateral and "Fy" not in tyre.outputs and self.scenario.lateral:
            lender = self.scenario.lateral
            # A slippery patch must not borrow the grip of the road that the lender stands for.
            lent_friction = along.peak / grip(self.scenario.tyre, load, pressure).peak
        elif self.lateral and not _is_uncombined(tyre) and lacks_combined_slip(tyre, load):
            lender = tyre
            self._uncombined.add(tyre)
        if lender:
            aspect = grip(lender, load, pressure, "Fy").slip_scale / along.slip_scale
        code = equation(tyre, pressure, lateral=self.lateral, lender=lender, aspect=aspect)
        packed = _Packed(code, len(self._packed), lender or tyre, lent_friction)
        return self._packed.setdefault((tyre, pressure), packed)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the sets under the wheels."""
        return tuple(dict.fromkeys(name or self.scenario.name for name in self.used))

    def findings(self) -> Iterator[Finding]:
        """Say what was assumed of the tyres, the run and the vehicle."""
        vehicle = self.scenario.vehicle
        fitted = [
            (self.under(wheel, surface), wheel)
            for i, wheel in enumerate(vehicle.wheels)
            for surface in self.sides[i % 2]
        ]
        if not all(_covers_pressure(tyre, wheel) for tyre, wheel in fitted):
            text = "The wheels' pressure lies outside the measured pressures."
            yield Finding("outside-pressures", "warning", text)
        if not all(_covers_camber(tyre, wheel) for tyre, wheel in fitted):
            text = "The wheels' camber lies outside the measured cambers."
            yield Finding("outside-cambers", "warning", text)
        yield from self._set_findings()
        yield from self.scenario.manoeuvre.findings
        if parts := ", ".join(map(setting_in_words, vehicle.assumed)):
            text = f"Not given for {vehicle.name}, so typical values are used: {parts}."
            yield Finding("vehicle-assumed", "note", text)

    def _set_findings(self) -> Iterator[Finding]:
        scenario, borrow = self.scenario, f"Borrow Fy from another set with {option('lateral')}."
        if scenario.name not in self.names:
            text = f"{scenario.name} is not on any wheel: the run is on {' and '.join(self.names)}."
            yield Finding("set-replaced", "note", text)
        if scenario.vehicle.lopsided and not (self.lateral or scenario.manoeuvre.straight):
            text = (
                "The vehicle's sides differ, but a set has no side force, so it is held straight."
            )
            yield Finding("held-straight", "warning", text, borrow)
        for key, tyre in self.used.items():
            name = key or scenario.name
            if "Fx" not in tyre.outputs:
                text = f"{name} has no longitudinal force, so its Fy curve is used for Fx too."
                yield Finding("isotropic", "note" if self.turning else "warning", text, output="Fx")
            elif self.lateral and _is_uncombined(tyre):
                text = (
                    f"{name} is uncombined, as its file asks, so it has too much grip where it "
                    "brakes or drives in a turn."
                )
                yield Finding("uncombined", "warning", text, "Import the file with USE_MODE = 4.")
            elif tyre in self._uncombined:
                text = f"{name} has no combined-slip terms, so they are estimated from pure slip."
                yield Finding("combined-slip-assumed", "note", text)
            elif self.lateral and "Fy" not in tyre.outputs and scenario.lateral:
                text = f"{name} takes its Fy from the other set. Combined slip is assumed."
                yield Finding("lateral-borrowed", "note", text, output="Fy")
            elif self.lateral and "Fy" not in tyre.outputs:
                text = f"{name} has no lateral force, so its Fx curve is used for Fy too."
                yield Finding("isotropic", "warning", text, borrow, "Fy")


def _is_uncombined(tyre: Tyre) -> bool:
    """Tell whether its forces ignore the other slip by request, and not for want of data."""
    return UNCOMBINED in (tyre.variant or "")


def mirror(tyre: Tyre, i: int) -> float:
    """Return −1 if wheel `i` gets the tyre's mirror image. A set is a left tyre, unless it says."""
    return (-1.0 if i % 2 else 1.0) * (tyre.properties.get("TYRESIDE") or 1.0)


def _set_limits(to: Limits, span: Span) -> None:
    to.low, to.high = span


def _covered_slips(tyre: Tyre) -> Span:
    low, high = tyre.ranges.get("kappa", _ANYWHERE) if "Fx" in tyre.outputs else _ANYWHERE
    return low - _SLIP_MARGIN, high + _SLIP_MARGIN


def _covered_lateral_slips(tyre: Tyre, mirrored: float) -> Span:
    angles = tyre.ranges.get("alpha", _ANYWHERE) if "Fy" in tyre.outputs else _ANYWHERE
    low, high = sorted(mirrored * math.tan(min(max(x, -_SQUARE), _SQUARE)) for x in angles)
    return low - _SLIP_MARGIN, high + _SLIP_MARGIN


def covered_loads(tyre: Tyre) -> Span:
    """Return the loads [N] between which a wheel counts as within the tyre's data."""
    low, high = tyre.ranges.get("Fz", (0.0, math.inf))
    return low * (1 - _LOAD_MARGIN), high * (1 + _LOAD_MARGIN)


def _covers_pressure(tyre: Tyre, wheel: Wheel) -> bool:
    low, high = tyre.valid_ranges.get("p", (0.0, math.inf))
    low, high = low * (1 - _PRESSURE_MARGIN), high * (1 + _PRESSURE_MARGIN)
    return not wheel.pressure or low <= wheel.pressure <= high


def _covers_camber(tyre: Tyre, wheel: Wheel) -> bool:
    return abs(wheel.camber) <= max(map(abs, tyre.ranges.get("gamma", _ANYWHERE))) + _CAMBER_MARGIN


def lacks_combined_slip(tyre: Tyre, load: float) -> bool:
    """Tell whether a tyre has both forces, and corners as well locked as it does rolling."""
    if not {"Fx", "Fy"} <= set(tyre.outputs):
        return False
    rolling, locked = tyre.forces(Point(load, np.array([0.0, -1.0]), _SLIDING_ANGLE), ["Fy"])["Fy"]
    return bool(rolling == locked)
