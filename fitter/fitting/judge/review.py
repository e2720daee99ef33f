"""Holds a tyre against each kind of rows. A fit and a score are both judged here, and alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.compiled import in_parallel
from fitter.fitting.data.cells import Cells, condense
from fitter.fitting.data.coverage import VARIED
from fitter.fitting.data.grip import sweep_gains
from fitter.fitting.data.layout import Layout
from fitter.fitting.data.rows import Rows, RowSets
from fitter.fitting.data.runs import (
    SLIP_BLUR,
    SLIP_ERROR,
    SMALLEST_RANGE,
    RigRun,
    swept_slip,
    with_load,
)
from fitter.fitting.judge.accuracy import TrueErrors, true_errors
from fitter.fitting.judge.inference import Inference, holes, infer
from fitter.measurement import Measurement
from fitter.results.basis import Basis
from fitter.results.goodness import Accuracy
from fitter.results.posterior import ASYMMETRY, Posterior, packed
from fitter.results.slices import BLOCK
from fitter.tyres.characteristics import pure_force
from fitter.tyres.models.flexible import Condition, Gate
from fitter.tyres.point import FORCES, INPUTS, Point
from fitter.tyres.stages import BOTH_WAYS
from fitter.tyres.tyre import WORTH_COMPILING, Tyre

# The other slip at which a correction of pure slip gives way: to one of combined slip, well
# before a rig's first step, or else to the bare formula, about at the peak.
_HANDOVER, _PURE_REACH = 0.025, 0.1
_USUAL_RISE = 0.025  # For an output that has no rise of its own against the swept slip.

Predictions = Mapping[tuple[Layout, str], Array]
"""A tyre's values of some outputs, in the rows of some layouts."""


class Kind(NamedTuple):
    """One output on one kind of rows."""

    name: str
    rows: Rows
    gate: Gate
    minor: bool
    """True where a poor result calls for caution, but does not spoil the tyre."""


class _Rise(NamedTuple):
    """Where a formula's curve rises, and how fast."""

    centre: float
    scale: float
    """Both as in `Basis`."""
    flatter: float = 0.0
    """As in `Posterior`."""
    offset: float = 0.0
    """The size of the curve at zero slip, as a share of the peak."""


@dataclass(frozen=True, kw_only=True)
class Review:
    """What one kind of rows says of a tyre. `cells` and `posterior` are about its formula alone."""

    kind: Kind
    tyre: Tyre
    cells: Cells
    inference: Inference
    posterior: Posterior
    true_errors: TrueErrors
    gains: Array
    """How much more force each repeated sweep gave than the others, as a share."""
    of_formula: Array
    """The formula's value in each row."""

    @property
    def rows(self) -> Rows:
        return self.kind.rows

    @property
    def output(self) -> str:
        return self.rows.output

    def of(self, corrected: Tyre) -> "Review":
        """Return the review of the same formula with a correction."""
        errors = true_errors(corrected, self.cells, self.inference, self.posterior)
        return replace(self, tyre=corrected, true_errors=errors)

    @cached_property
    def values(self) -> Array:
        """The tyre's own value in each row, with any correction."""
        if not self.tyre.base:
            return self.of_formula
        return predicted(self.tyre, self.rows.layout, [self.output])[self.output]

    @cached_property
    def residuals(self) -> Cells:
        """The data's excess over those values, as cells."""
        return condense(self.rows, self.values) if self.tyre.base else self.cells

    @cached_property
    def accuracy(self) -> Accuracy:
        return self.true_errors.accuracy()


def review_all(
    tyre: Tyre, row_sets: RowSets, known: Predictions | None = None, *, fine: bool = False
) -> list[Review]:
    """Review every output on each kind of rows that says something of it.

    `known` has values of its formula that need not be computed again. A `fine` basis is for a
    tyre that has a correction, or is to get one.
    """
    formula, kinds = tyre.formula_alone(), list(kinds_of_rows(tyre, row_sets))
    values = dict(known or {})
    for layout in dict.fromkeys(kind.rows.layout for kind in kinds):
        wanted = [k.rows.output for k in kinds if k.rows.layout is layout]
        if outputs := [output for output in wanted if (layout, output) not in values]:
            values |= {(layout, n): x for n, x in predicted(formula, layout, outputs).items()}
    own = [values[kind.rows.layout, kind.rows.output] for kind in kinds]
    jobs = [(kind, x, condense(kind.rows, x)) for kind, x in zip(kinds, own, strict=True)]
    with np.errstate(all="ignore"):
        return in_parallel(lambda job: review(tyre, *job, fine), jobs)


def review(tyre: Tyre, kind: Kind, values: Array, cells: Cells, fine: bool) -> Review:
    """Infer the true tyre from some rows. `values` and `cells` are those of its formula."""
    rows, formula = kind.rows, tyre.formula_alone()
    both_ways = BOTH_WAYS[rows.swept] in rows.excited
    slip = rows.layout.slip
    slip = slip if rows.clipped is None or rows.clipped.all() else slip[~rows.clipped]
    # A lone wild slip is an outlier, and has no cell.
    slack = np.abs(cells.slip).max() / 5
    low, high = max(slip.min(), cells.slip.min() - slack), min(slip.max(), cells.slip.max() + slack)
    rise = _rise(formula, rows, both_ways)
    clipped = rows.layout.centres[rows.swept][cells.clipped]
    furthest = np.abs(np.append(clipped, [low, high]) - rise.centre).max()
    basis = Basis(
        centre=rise.centre,
        scale=rise.scale,
        reach=max(float(np.arcsinh(furthest / rise.scale)), 0.1),
        both_ways=both_ways,
        conditions=tuple(_conditions(formula, rows)),
        fine=fine,
    )
    # On one side, a formula may spend its offset on the shape of the rise, so all is in doubt.
    inference = infer(cells, basis, offset_doubt=0.0 if both_ways else rise.offset)
    gains = sweep_gains(rows).clear if rows.is_curve else np.empty(0)
    # A force at zero slip may be a shift of the slip, or add to one side and take from the other.
    nearest = abs(cells.measured[np.argmin(np.abs(cells.slip))])
    at_zero = nearest if low * high <= 0 else rise.offset
    shift, blur = map(rows.layout.left_by_treatment, (SLIP_ERROR, SLIP_BLUR))
    posterior = Posterior(
        output=rows.output,
        slip=rows.swept,
        gate=kind.gate,
        measured=(float(low), float(high)),
        peak=rows.size.friction,
        basis=basis,
        mean=tuple(inference.mean.tolist()),
        packed_root=packed(inference.root),
        holes=holes(cells, basis) if rows.is_curve else (),
        gain=float(np.sqrt(np.mean(gains**2))) if len(gains) else 0.0,
        shift=shift * rows.is_curve,
        blur=blur * rows.is_curve,
        asymmetry=float(np.hypot(ASYMMETRY, 2 * at_zero)),
        flatter=rise.flatter,
        sweep_noise=inference.sweep_noise,
    )
    return Review(
        kind=kind,
        tyre=tyre,
        cells=cells,
        inference=inference,
        posterior=posterior,
        true_errors=true_errors(tyre, cells, inference, posterior),
        gains=gains,
        of_formula=values,
    )


def kinds_of_rows(tyre: Tyre, row_sets: RowSets) -> Iterator[Kind]:
    """Yield each output with its rows in pure slip, and then with those in combined slip."""
    for output in tyre.outputs:
        pure = row_sets.get("straight" if output == "Fx" else "cornering", output)
        other = "alpha" if output == "Fx" else "kappa"
        driven = row_sets.get("drive/brake", output) if "Fx" in tyre.outputs or not pure else None
        angles = driven.layout.centres.get("alpha", 0.0) if driven else 0.0
        steered = np.abs(angles).max() > SMALLEST_RANGE["alpha"]
        if output == "Fx":
            pure = pure if pure and "slips" in pure.excited else None
            driven = driven if steered or not pure else None
        elif (output in ("Fy", "Mz") and not steered) or (output == "Mx" and pure):
            driven = None  # In straight running, Fy and Mz are little but the rig's offsets.
        if pure:
            reach = _HANDOVER if driven else _PURE_REACH if other in tyre.inputs else None
            name = f"{output} in {'straight running' if output == 'Fx' else 'cornering'}"
            yield Kind(name, pure, Gate(other, reach), output in ("Mx", "My"))
        if driven:
            name = f"{output} in {'combined slip' if steered else 'driving and braking'}"
            gate = Gate(other, combined_beyond=_HANDOVER if pure else None)
            yield Kind(name, driven, gate, output not in FORCES)


def row_sets_of(tyre: Tyre, parts: Sequence[Measurement]) -> RowSets:
    """Return those of measurements that have been prepared already."""
    runs = [RigRun(with_load(x, tyre.nominal_load), swept_slip(x), "t" in x) for x in parts]
    return RowSets(runs, tyre.definition.inputs, tyre.references)


def corrected_towards(tyre: Tyre, parts: Sequence[Measurement]) -> dict[str, Tyre]:
    """Return, for each force that has sweeps in pure slip, the tyre corrected towards them."""
    result = {}
    for kind in kinds_of_rows(tyre, row_sets_of(tyre, parts)):
        if (
            kind.rows.is_curve
            and not kind.rows.is_combined
            and (force := kind.rows.output) not in result
        ):
            alone = kind._replace(
                gate=replace(kind.gate, pure_within=kind.gate.pure_within and _PURE_REACH)
            )
            values = predicted(tyre, kind.rows.layout, [force])[force]
            found = review(tyre, alone, values, condense(kind.rows, values), fine=False)
            result[force] = tyre.with_correction([found.posterior.surface()])
    return result


def predicted(tyre: Tyre, layout: Layout, outputs: Sequence[str]) -> dict[str, Array]:
    """Return a tyre's outputs in the rows of a layout."""
    given = dict(zip(layout.columns, layout.table, strict=True))
    for name in {*tyre.definition.inputs} - given.keys():
        given |= (
            {name: layout.line(INPUTS[name].channel)} if layout.has(INPUTS[name].channel) else {}
        )
    if not layout.has("temperature"):
        given.pop("T", None)
    if not BLOCK < len(layout) < WORTH_COMPILING:
        return tyre.forces(Point(**given), outputs)

    def block(start: int) -> dict[str, Array]:
        at = Point(**{name: x[start : start + BLOCK] for name, x in given.items()})
        return tyre.forces(at, outputs)

    with np.errstate(all="ignore"):
        blocks = in_parallel(block, range(0, len(layout), BLOCK))
    return {name: np.concatenate([each[name] for each in blocks]) for name in outputs}


def _rise(tyre: Tyre, rows: Rows, both_ways: bool) -> _Rise:
    """Return the rise at the nominal load. Ply steer moves its centre off zero slip."""
    if not rows.is_curve:
        return _Rise(0.0, _USUAL_RISE)
    size, load = rows.size, tyre.nominal_load
    slips = size.rise * np.sinh(np.linspace(-3, 3, 200))
    curve = np.nan_to_num(pure_force(tyre, rows.output, slips, load)) / load
    slopes, middles = np.diff(curve) / np.diff(slips), (slips[1:] + slips[:-1]) / 2
    weights = slopes**4 * np.diff(slips)
    steepest, zero = np.argmax(np.abs(slopes)), len(slopes) // 2  # Places among the slopes.
    at_zero = float(curve[zero] + curve[zero + 1]) / 2
    # Sparse rows only show that the rise is no longer than their first step.
    scale = min(size.rise, 0.6 * size.friction / (abs(slopes[steepest]) + 1e-300))
    rise = _Rise(0.0, scale, offset=abs(at_zero) / size.friction)
    if both_ways and weights.any():
        return rise._replace(centre=float(weights @ middles / weights.sum()))
    if size.offset and slopes[zero]:
        # One side shows a shift only by its force at zero slip. Distances are towards that side.
        side = np.sign(rows.layout.centres[rows.swept].sum())
        no_force = max(-side * at_zero / slopes[zero], slips[0])
        if no_force < 0:  # The rise began before the rows did, so its slope is extrapolated.
            return rise._replace(centre=float(side * no_force))
        # Soil also gives no force until some slip, and yet is steepest at zero.
        rise = rise._replace(centre=float(side * np.clip(side * middles[steepest], 0.0, no_force)))
    return rise._replace(flatter=float(slopes[steepest] - np.interp(rise.centre, middles, slopes)))


def _conditions(tyre: Tyre, rows: Rows) -> Iterator[Condition]:
    """Yield each condition that was varied, over its span. The tyre is as warm as it was."""
    usual = tyre.references | {"Fz": tyre.nominal_load, "gamma": 0.0, "alpha": 0.0, "kappa": 0.0}
    for name, need in VARIED.items():
        follows = name == "Fz" and rows.load_follows_slip
        if follows or (need in rows.excited and name != rows.swept and name != "T"):
            held = rows.layout.centres[name] if follows else rows.layout.held(name)
            low, high = float(held.min()), float(held.max())
            yield Condition(name, low, high, min(max(usual.get(name, (low + high) / 2), low), high))
