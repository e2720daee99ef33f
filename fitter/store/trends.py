"""Characteristics at any load, quickly enough to filter a large store.

Working one out takes a search along the curve. So each set stores a parabola in load for
each characteristic, with a bound on its error. SQL decides by the parabola, and asks the
tyre itself only where that is too close to call, or does not reach.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from fitter.results.figures import Linear, estimates, linearised
from fitter.store.database import driver_of
from fitter.store.schema import MALFORMED, load_trends, records
from fitter.tyres.characteristics import FIGURES
from fitter.tyres.point import FORCES, Point
from fitter.tyres.tyre import Tyre

EXTRAPOLATED = "extrapolated"
"""Asked for like a characteristic, it gives the names of those that lie outside the data."""

_PLACES = np.linspace(0, 1, 5)
_POWERS = np.vander(_PLACES, 3, increasing=True)
_LEAST_SQUARES = np.linalg.pinv(_POWERS)
_USUAL_LOADS = (0.25, 3.0)  # Times the nominal load, for a set with no range of its own.
_SAFETY = 8  # The error between the sampled loads, over the largest error at them.
_SMOOTH = 0.02  # A parabola that may be further off than this share is not trusted at all.


class Trend(NamedTuple):
    """A row of `load_trends`, after its set's id. One that is not trusted has no parabola."""

    name: str
    load_low: float
    load_high: float
    held: bool
    c0: float | None = None
    c1: float | None = None
    c2: float | None = None
    error: float | None = None


def trend_rows(tyre: Tyre) -> list[Trend]:
    held = "Fz" in tyre.ranges
    low, high = tyre.held_loads if held else (k * tyre.nominal_load for k in _USUAL_LOADS)
    at, found = Point(low + (high - low) * _PLACES), dict[str, Linear]()
    with np.errstate(all="ignore"):
        for force in (force for force in FORCES if force in tyre.outputs):
            found |= linearised(tyre, force, (), np.empty((0, 0)), at)
    if not (names := [name for name in FIGURES if name in found]):
        return []
    sampled = np.array(
        [np.where(found[name].defined, found[name].value, np.nan) for name in names]
    ).T
    parabolas = _LEAST_SQUARES @ sampled
    sizes = np.abs(sampled).max(axis=0)
    errors = _SAFETY * np.abs(_POWERS @ parabolas - sampled).max(axis=0) + 1e-5 * sizes
    # A table has a kink at each of its loads, which five samples can miss.
    trusted = (errors <= _SMOOTH * sizes) & tyre.definition.smooth
    terms = np.vstack([parabolas, errors]).T.tolist()
    return [
        Trend(name, float(low), float(high), held, *(own if is_trusted else ()))
        for name, own, is_trusted in zip(names, terms, trusted, strict=True)
    ]


@contextmanager
def evaluating(connection: sa.Connection) -> Iterator[None]:
    """Let this connection run the expressions of `exact` and `estimate`."""
    raised: list[BaseException] = []

    def characteristic(record: bytes | None, load: float, name: str) -> float | str | None:
        try:
            return _of_record(record, load).get(name) if record else None
        except BaseException as error:
            raised.append(error)
            raise

    driver_of(connection).create_function("characteristic", 3, characteristic)
    try:
        yield
    except sa.exc.OperationalError as error:
        # SQLite reports anything raised in a function, Ctrl-C included, as its own failure.
        raise (raised[0] if raised else error) from None


def exact(
    set_id: sa.ColumnElement[int], name: str | sa.ColumnElement[str], load: float
) -> sa.ColumnElement[float]:
    content = sa.cast(records.c.record, sa.LargeBinary)  # Damaged text could not be handed over.
    record = sa.select(content).where(records.c.set_id == set_id).correlate_except(records)
    return sa.func.characteristic(record.scalar_subquery(), load, name)


def nearest_load(set_id: sa.ColumnElement[int], load: float) -> sa.ColumnElement[float]:
    """Return the load whose characteristics a set has at `load`: beyond its range, the edge."""
    t = load_trends.c
    inside = sa.func.min(sa.func.max(load, t.load_low), t.load_high)
    held = sa.select(inside).where(t.set_id == set_id, t.held).limit(1).scalar_subquery()
    return sa.func.coalesce(held, load)


def estimate(load: float, *, exact_near: float | None = None) -> sa.ColumnElement[float]:
    """Return a row of `load_trends` at `load`, on the right side of `exact_near`."""
    t = load_trends.c
    inside = sa.func.min(sa.func.max(load, t.load_low), t.load_high)
    x = (inside - t.load_low) / sa.func.max(t.load_high - t.load_low, 1e-9)
    parabola = t.c0 + x * (t.c1 + x * t.c2)
    usable = sa.or_(t.held, inside == load) & t.error.is_not(None)
    if exact_near is not None:
        usable &= sa.func.abs(parabola - exact_near) > t.error
    return sa.case((usable, parabola), else_=exact(t.set_id, t.name, load))


@lru_cache(maxsize=1)  # A row asks for its characteristics in turn.
def _of_record(record: bytes, load: float) -> dict[str, float | str | None]:
    try:
        with np.errstate(all="ignore"):
            found = estimates(Tyre.from_dict(json.loads(record)["tyre"]), None, load)
    except MALFORMED:  # A damaged set has no figures, and must not stop a search among the rest.
        return {}
    beyond = ",".join(name for name, estimate in found.items() if estimate.extrapolated)
    return {name: x.value for name, x in found.items()} | {EXTRAPOLATED: beyond or None}
