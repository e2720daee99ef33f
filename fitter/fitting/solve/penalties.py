"""Terms that keep a curve physical where nothing was measured, or where the user has set it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fitter.arrays import Array, Mask
from fitter.fitting.options import FitOptions
from fitter.fitting.solve.gram import WEIGHT
from fitter.fitting.solve.problem import Equation, Term, make_table, term
from fitter.results.figures import linearised
from fitter.symbolic.tracing import Value
from fitter.tyres.model import Model
from fitter.tyres.point import Point, Span
from fitter.tyres.stages import Limit, Outline, Values
from fitter.tyres.tyre import Tyre

Watch = Callable[[Any], Value]

_INPUTS = ("Fz", "kappa", "alpha", "gamma", "p")
_BEYOND = (0.1, 2.0)  # Times the lowest and the highest load: as far as a vehicle may take a tyre.
_NEAR_LOCK = 0.6  # A sweep that reaches this slip shows what a locked wheel does.
_FIRMNESS = 5.0  # An error in a figure that the user has set counts as this many in every row.
_BELOW_PEAK = 0.95  # Of its highest point: the locked friction that gives a rising curve a peak.


class LimitRows(NamedTuple):
    """Limits laid out as a table, with a column that switches each watched quantity on."""

    model: Model
    watches: tuple[Watch, ...]
    table: Array
    spreads: Array
    """Zero for a firm row."""
    once_levelled: Mask

    @property
    def columns(self) -> tuple[str, ...]:
        return _columns(self.watches)

    def term(self, fitted: Equation, noise: float, misfit: float = 0.0) -> Term:
        """`misfit` is the cost of one standard deviation for the rows that are `once_levelled`."""
        table, soft = self.table.copy(), self.spreads > 0
        weight = np.sqrt(np.where(self.once_levelled, misfit, noise))
        table[WEIGHT, soft] = weight[soft] / self.spreads[soft]
        acting = np.ascontiguousarray(table[:, table[WEIGHT] > 0])
        return term(_equation(self.model, fitted, self.watches), acting)


def limit_rows(
    model: Model,
    limits: Sequence[Limit],
    spans: Mapping[str, Span],
    size: Outline,
    rows: int,
    options: FitOptions,
) -> LimitRows | None:
    """Lay out the limits of a stage that has `rows` rows of data, if any apply."""
    low, high = spans["Fz"]
    loads = {
        "ends": sorted({low, high}),
        "throughout": sorted({low + (high - low) * step / 4 for step in range(5)}),
        "beyond": [_BEYOND[0] * low, _BEYOND[1] * high],
    }
    if model.same_at_every_load:
        loads = dict.fromkeys(loads, loads["ends"][:1])
    pressures = sorted({*spans.get("p", (1.0,))})
    lock_is_known = options.locked_friction or _reach(spans, "kappa") > _NEAR_LOCK
    watches = tuple(dict.fromkeys(limit.watched for limit in limits))
    lines, spreads, levelled = [], [], []
    for limit in limits:
        if (limit.stands_for_lock and lock_is_known) or (limit.spread and options.loss != "robust"):
            continue
        factor = 1 / getattr(size, limit.per) if limit.per else 1.0
        watch = [factor * (limit.watched is each) for each in watches]
        everywhere = limit.per or limit.once_levelled
        kappa = np.multiply(limit.kappa, _reach(spans, "kappa") if limit.from_edge else 1.0)
        alpha = np.multiply(limit.alpha, _reach(spans, "alpha") if limit.from_edge else 1.0)
        camber = min(_reach(spans, "gamma"), limit.most_camber)
        cambers = sorted({-camber, 0.0, camber})  # A vehicle leans its wheels both ways.
        leans = list(product(cambers, pressures if everywhere else pressures[:1]))
        for *slips, lean in product(loads[limit.loads], kappa, alpha, leans):
            lines.append([*slips, *lean, limit.floor, *watch])
            spreads.append((limit.spread or 0.0) * len(leans) ** 0.5)
            levelled.append(limit.once_levelled)
    if not lines:
        return None
    table = make_table(list(np.array(lines).T), 0.0, np.sqrt(rows), len(lines))
    return LimitRows(model, watches, table, np.array(spreads), np.array(levelled))


def shortfall(
    model: Model, watches: Sequence[Watch], values: Mapping[str, Value], x: Mapping[str, Value]
) -> Value:
    """Return how far the watched quantity of each row is below its floor."""
    state = model.state(values, Point(*(x[name] for name in _INPUTS)))
    watched = sum(x[f"watch {i}"] * watch(state) for i, watch in enumerate(watches))
    return np.maximum(x["floor"] - watched, 0.0)


def within_ceiling(
    limit: Limit, model: Model, values: Mapping[str, float], spans: Mapping[str, Span]
) -> Values:
    """Return the change that removes the hair by which a penalty lets a ceiling be passed."""
    camber = min(_reach(spans, "gamma"), limit.most_camber)
    leans = np.linspace(-camber, camber, 9 if camber else 1)
    axes = np.linspace(*spans["Fz"], 100), np.array(limit.kappa), np.array(limit.alpha), leans
    share = limit.watched(model.state(values, Point(*np.ix_(*axes)))) / limit.floor
    # Between the points of the grid, a parabola rises by an eighth of its second difference.
    bends = (np.diff(share, 2, axis) for axis in (0, 3) if np.shape(share)[axis:][:1] > (2,))
    largest = float(np.max(share) + sum(np.abs(bend).max() for bend in bends) / 8)
    names = [name for name in values if name.upper() in limit.proportional_to]
    return {name: values[name] / (largest + 1e-12) for name in names} if largest > 1 else {}


def hold_known(known: Mapping[str, Span], like: Tyre, equation: Equation, rows: int) -> Term:
    """Return a penalty on figures outside their `known` spans, for the ranges of `like`."""
    firmness, each_alone = _FIRMNESS * np.sqrt(rows), np.eye(len(equation.varied))
    force = "Fy" if known.keys() & {"lateral_friction", "cornering_stiffness"} else "Fx"

    def add(x: Array, gram: Array) -> float:
        tyre = replace(like, coefficients=equation.values(x))
        sizes = np.maximum(np.abs(x[: len(each_alone)]), 0.01)
        figures = linearised(tyre, force, equation.varied, each_alone * sizes)
        spans = dict(known)
        if known.keys() & {"peak_friction", "peak_slip"} and not figures["peak_slip"].defined[0]:
            # A curve with no peak is drawn towards one through its highest point.
            spans.setdefault(
                "locked_friction", (0.0, _BELOW_PEAK * figures["peak_friction"].value[0])
            )
        for name, (low, high) in spans.items():
            value, slopes = figures[name].value[0], figures[name].changes[:, 0] / sizes
            if name == "peak_slip":
                value, slopes = abs(value), np.sign(value) * np.nan_to_num(slopes)
            wanted = min(max(value, low), high)
            if wanted != value or low == high:
                row = np.append(slopes, value - wanted) * (firmness / wanted)
                gram += np.outer(row, row)
        return 0.0

    return add


def _reach(spans: Mapping[str, Span], name: str) -> float:
    """Return the largest size at which an input was measured."""
    return max(map(abs, spans.get(name, (0.0,))))


def _columns(watches: Sequence[Watch]) -> tuple[str, ...]:
    return (*_INPUTS, "floor", *(f"watch {i}" for i in range(len(watches))))


@cache
def _equation(model: Model, fitted: Equation, watches: tuple[Watch, ...]) -> Equation:
    function, given = partial(shortfall, model, watches), fitted.names[len(fitted.varied) :]
    return Equation(function, fitted.varied, given, _columns(watches))
