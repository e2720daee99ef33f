"""Decides, for each coefficient, whether it is fitted or held, and with what bounds and prior."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import option
from fitter.fitting.data.rows import Rows
from fitter.fitting.options import FitOptions
from fitter.fitting.solve.problem import Equation
from fitter.tyres.model import Model
from fitter.tyres.point import Span
from fitter.tyres.stages import NEEDS, Coefficient, Outline, Values

FIXED = "fixed by you"
LOOSENING = 1e3
"""Of the priors, for plain least squares. It needs a hair of them where the data is degenerate."""
_FREE_ROLLING = 0.02  # Of the peak: a road tyre's usual force at zero slip, as rolling resistance.
# Times `Outline.rise`. From rows that start further out, a shift that is spent on shape could give
# over 5 % of the peak at zero slip.
_NEAR_ZERO = 0.3


@dataclass
class Plan:
    values: Values = field(default_factory=dict)
    """The values of those held, and the prior centres of the others."""
    held: dict[str, str] = field(default_factory=dict)
    """For each coefficient that is not fitted, the reason."""
    bounds: dict[str, Span] = field(default_factory=dict)
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)


def fixed_values(model: Model, options: FitOptions) -> Values:
    """Return the coefficients that the user has fixed, or bounded to one value."""
    load = next((name for name, held in model.references.items() if held == "Fz"), None)
    fixed = {}
    for name, value in options.fix.items():
        if name.lower() != "fz_nom":
            fixed[model.spelling(name)] = value
        elif load:
            fixed[load] = value
    for name, (low, high) in options.bounds.items():
        name = model.spelling(name)
        if not low <= fixed.get(name, low) <= high:
            raise DataError(
                f"{name} is fixed outside its bounds. In a refit, {option('fix', f'{name}=')} "
                "frees it."
            )
        if low == high:
            fixed[name] = low
        elif not model.declared[name].fitted:
            raise DataError(f"{name} is not fitted, so it has no bounds. Use {option('fix')}.")
    return fixed


def plan_coefficients(
    model: Model,
    coefficients: Sequence[Coefficient],
    excited: Collection[str],
    size: Outline,
    options: FitOptions,
    prior_centres: Mapping[str, float],
) -> Plan:
    """Decide how each of `coefficients` is treated.

    `prior_centres` overrides the centres of the priors, as a set to start from does.
    """
    fixed = fixed_values(model, options)
    bounds = {model.spelling(name): span for name, span in options.bounds.items()}
    plan, loose = Plan(), 1.0 if options.loss == "robust" else LOOSENING
    for k in coefficients:
        low, high = _bounds(k, bounds.get(k.name))
        unit = k.prior.unit(size) if k.prior else 1.0
        centre = prior_centres.get(k.name, k.prior.centre * unit if k.prior else k.default)
        plan.values[k.name] = fixed.get(k.name, min(max(centre, low), high))
        unmet = [need for need in k.needs if need not in excited]
        if k.name in fixed:
            plan.held[k.name] = FIXED
        elif options.symmetric and k.asymmetric:
            plan.values[k.name], plan.held[k.name] = 0.0, "you asked for a symmetric tyre"
        elif k.offset and unmet == ["both ways"] and size.offset:
            # One side shows a soil's resistance too. A larger shift would be spent on shape.
            most = min(2 * size.offset, size.offset + size.friction / 20)
            ends = (low, high) if k.name in bounds else (centre - most, centre + most)
            plan.bounds[k.name], plan.priors[k.name] = ends, (centre, most * loose)
        elif unmet:
            plan.held[k.name] = NEEDS[unmet[0]]
        else:
            plan.bounds[k.name] = (low, high)
            if k.prior:
                plan.priors[k.name] = (centre, k.prior.spread * unit * loose)
    return plan


def without_unseen_shifts(plan: Plan, shifts: Collection[str], rows: Rows) -> Plan:
    """Hold `shifts` if the rows start well up the rise, and show no force at zero slip.

    Only the formula's shape would then decide that force, and no tyre has just that shape.
    """
    slips = rows.layout.centres[rows.swept]
    if rows.size.offset or max(slips.min(), -slips.max()) < _NEAR_ZERO * rows.size.rise:
        return plan
    return replace(
        plan,
        held=plan.held | dict.fromkeys(shifts, "the data has no rows near zero slip"),
        bounds={name: x for name, x in plan.bounds.items() if name not in shifts},
        priors={name: x for name, x in plan.priors.items() if name not in shifts},
    )


def with_small_shifts(
    plan: Plan, shifts: Sequence[str], equation: Equation, start: Array, rows: Rows
) -> Plan:
    """Narrow the priors of `shifts` to the force that the rows, or any tyre, have at zero slip.

    On one side of zero slip, a shift passes for a bend in the rise. The fit would spend it on
    that, and the wheel would then pull as it rolls freely.
    """
    at_zero = rows.centres.copy()
    at_zero[rows.layout.columns.index(rows.swept)] = 0.0
    per_load = equation.evaluate(start, at_zero).jacobian / rows.layout.centres["Fz"]
    effects = dict(zip(equation.varied, np.abs(per_load).max(axis=1).tolist(), strict=True))
    usual = _FREE_ROLLING * rows.size.friction + rows.size.offset
    narrowed = {
        name: (centre, usual / effects[name])
        for name, (centre, spread) in plan.priors.items()
        if name in shifts and spread * effects[name] > usual
    }
    return replace(plan, priors=plan.priors | narrowed)


def _bounds(k: Coefficient, wanted: Span | None) -> Span:
    """Return the user's bounds, with an open end taken from the declaration."""
    if wanted is None or wanted[0] == wanted[1]:
        return k.lower, k.upper
    low = wanted[0] if np.isfinite(wanted[0]) and not (k.positive and wanted[0] <= 0) else k.lower
    high = wanted[1] if np.isfinite(wanted[1]) and not k.upper < 0 <= wanted[1] else k.upper
    if low >= high:
        raise DataError(
            f"The bounds of {k.name} leave it no room: it usually lies between {k.lower:g} and "
            f"{k.upper:g}. Give both ends, or fix it."
        )
    return low, high
