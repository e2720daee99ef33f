"""Combined slip for a tyre of which only the pure curves were measured: the friction ellipse."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitter.arrays import Array
from fitter.fitting.solve.matching import match
from fitter.tyres.characteristics import find_peaks
from fitter.tyres.point import FORCES, Point
from fitter.tyres.region import points, usual_region
from fitter.tyres.stages import Part
from fitter.tyres.tyre import Tyre

_LATEST_PEAK = 0.25  # A curve that peaks later, or never, slides from here on.
# The formula's weights cannot follow an ellipse exactly. It is flattened in these steps until
# they keep the resultant within the larger peak.
_FLATTENINGS = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2)
_CHECKED_POINTS = 3000
_CHECKED_LOADS = 50  # A peak changes so slowly with the load that the rest are interpolated.
_TOLERATED = 1.002  # Times the larger peak: too little for a vehicle to feel.


def missing_weights(tyre: Tyre) -> list[Part]:
    """Return the parts for combined slip that a set with both forces lacks."""
    model = tyre.definition
    if not set(FORCES) <= set(tyre.outputs):
        return []
    weights = (stage.parts[0] for stage in model.stages if stage.output in FORCES and stage.known)
    return [part for part in weights if part not in model.parts_in(tyre.coefficients)]


def with_ellipse(tyre: Tyre, parts: Sequence[Part]) -> Tyre:
    """Return the tyre with `parts` matched to the friction ellipse of its pure curves.

    Each slip is divided by that of its own peak. Their resultant says how far along each pure
    curve the tyre is, and their ratio how the force is shared.
    """
    model, plain = tyre.definition, tyre.without_offsets()
    region = {name: x for name, x in usual_region(tyre).items() if name in ("Fz", "kappa", "alpha")}
    peak_slip, peak_angle = (
        min(find_peaks(plain, force, 1, Point(tyre.nominal_load)).slip[0], _LATEST_PEAK)
        for force in FORCES
    )
    symmetric = [k for k in model.terms(parts) if not k.asymmetric]
    checked = points(region, _CHECKED_POINTS)
    loads = np.sort(checked.Fz[:_CHECKED_LOADS])
    peaks = [find_peaks(plain, f, side, Point(loads)).friction for f in FORCES for side in (1, -1)]
    grip = np.interp(checked.Fz, loads, np.max(peaks, axis=0)) * checked.Fz
    for flattening in _FLATTENINGS:

        def ellipse(at: Point, output: str, flattening: float = flattening) -> Array:
            along, across = at.kappa / peak_slip, at.alpha / peak_angle
            slip = np.hypot(along, across) + 1e-12
            along, across = abs(along) / slip, abs(across) / slip
            kept = 1 - flattening * 2 * along * across * np.minimum(slip, 1)
            if output == "Fx":
                return kept * along * plain.fx(np.sign(at.kappa) * slip * peak_slip, at.Fz)
            return kept * across * plain.fy(np.sign(at.alpha) * slip * peak_angle, at.Fz)

        names = [k.name for k in symmetric]
        values = match(model, plain.coefficients, ellipse, region, FORCES, parts=parts, free=names)
        combined = {k.name: values[k.name] for k in model.terms(parts)}
        trial = replace(plain, coefficients={**plain.coefficients, **combined})
        if np.all(np.hypot(*trial.forces(checked, FORCES).values()) <= _TOLERATED * grip):
            break
    return replace(tyre, coefficients={**tyre.coefficients, **combined})
