"""Sorts rows into cells. A cell is one narrow band of slip at one setting of the conditions.

Which cell a row is in does not depend on its file, or on its place in that file.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array, Indices, Mask, quantile, run_starts, spread_picks
from fitter.fitting.data.runs import RigRun
from fitter.measurement import Measurement
from fitter.sweeps import CONTROL, is_ordered, levels, settings
from fitter.tyres.point import FORCE_OF, INPUTS, Point

BINS = 40
"""Bands of slip at each setting: about ten on each rise, and as many on each fall."""
MISFIT_ERRORS = 6  # Along one sweep, a smooth misfit is worth about so many independent errors.
_MOST_CELLS = 2000  # With many settings, each gets fewer bands.
_KNEE = 1 / 40  # Of the largest slip. Bands are even below this, and widen in proportion beyond.
_EVEN = 1.5  # An even share of the spacing, so that the last bands still show the curve's fall.
SAMPLE = 2000
"""Rows that stand for the rest, in a quantile."""
_SORTED = 0.98  # Of the steps. No noisy channel goes one way so often, unless it was sorted.


def conditions_of(part: Measurement, swept: str) -> dict[str, Array]:
    """Return the channels that a rig holds while it sweeps a slip."""
    return {n: part[n] for n in Point._fields if n in part and n != swept}


def is_recording(part: Measurement, swept: str, force: Array) -> bool:
    """Tell whether the rows are in the order of time, and so are no mere table of points."""
    slip = part[swept]
    if len(slip) < BINS or not is_ordered(slip):
        return False
    at = spread_picks(len(slip) - 1, SAMPLE)
    for name, values in conditions_of(part, swept).items():
        usual_step = quantile(np.abs(values[at + 1] - values[at]), 0.7)
        if usual_step > 2 * CONTROL[name].tolerance(values[at].max()):
            return False

    def is_sorted(before: Array, after: Array) -> bool:
        return bool(max(np.mean(after >= before), np.mean(after <= before)) > _SORTED)

    if "t" in part:
        return True
    if is_sorted(slip[at], slip[at + 1]):  # Ramps one after another, unless it is all one.
        return bool(np.any(slip[1:] < slip[:-1]) and np.any(slip[1:] > slip[:-1]))
    pair = force[at], force[at + 1]
    return not (is_sorted(*pair) or is_sorted(*np.abs(pair)))


class Sweeps(NamedTuple):
    """The sweeps of a recording."""

    starts: Indices
    lengths: Indices
    setting: Indices
    load_drifts: bool
    """True where the load moves during the sweeps, and so is no part of their setting."""

    @property
    def are_repeated(self) -> bool:
        """Whether any setting was swept more than once."""
        return len(set(self.setting.tolist())) < len(self.setting)

    @classmethod
    def of(cls, run: RigRun) -> "Sweeps":
        sweep = run.part.sweep
        starts = run_starts(sweep)
        lengths = np.diff(starts, append=len(sweep))
        held = conditions_of(run.part, run.swept)
        means = {name: np.add.reduceat(x, starts) / lengths for name, x in held.items()}
        drifts = False
        if "Fz" in held and lengths.min() > 1:
            edges = np.sort(np.append(starts, starts + lengths // 2))
            halves = np.add.reduceat(held["Fz"], edges) / np.diff(edges, append=len(sweep))
            drift = quantile(np.abs(halves[1::2] - halves[::2]))
            if drifts := drift > CONTROL["Fz"].tolerance(halves.mean()) / 2:
                del means["Fz"]
        return cls(starts, lengths, settings(means, len(starts)), bool(drifts))


def slip_bands(slip: Array, count: int = BINS) -> Indices:
    """Return each row's band, from 0 to `count`. They are narrow about zero slip, which is in the
    middle of one, so that noise does not cut a long spell of free rolling in two."""
    low, high = slip.min(), slip.max()
    reach = max(high, -low) or 1.0
    knee = _KNEE * min(reach, 1.0)
    ends = np.arcsinh([low / knee, high / knee])
    grid = np.linspace(ends[0] - 1, ends[1] + 1, 4 * BINS)
    slips = knee * np.sinh(grid)
    first, last = ends + _EVEN * np.array([low, high]) / reach
    width = max(last - first, 1e-12) / count
    places = (round(first / width) + 0.5 + np.arange(count)) * width
    edges = np.interp(places, grid + _EVEN * slips / reach, slips)
    return np.searchsorted(edges, slip)


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """The rows of some runs, end to end, each with its cell. Cells go by setting, then by slip."""

    runs: tuple[RigRun, ...]
    swept: str
    columns: tuple[str, ...]
    """The inputs that `table` has a row for."""
    table: Array
    cell: Indices
    """For each row."""
    count: Indices
    """For each cell, as are the following: its rows."""
    setting: Indices
    band: Indices
    source: Indices
    """The same for rows from the same kind of source, such as a rig."""
    sweep: Indices | None
    """For each row, where all are of recordings."""
    order: Indices | None
    """For each row, its place in the runs end to end. None if it is still there."""

    def __len__(self) -> int:
        return self.table.shape[1]

    @property
    def load(self) -> Array:
        """Fz [N] in each row."""
        return self.table[self.columns.index("Fz")]

    @property
    def slip(self) -> Array:
        """The swept slip in each row."""
        return self.table[self.columns.index(self.swept)]

    @property
    def setting_count(self) -> int:
        return int(self.setting[-1]) + 1

    @property
    def parts(self) -> list[Measurement]:
        return [run.part for run in self.runs]

    @cached_property
    def centres(self) -> dict[str, Array]:
        """Each cell's mean of the columns, and of any speed, temperature and focus."""
        lines = dict(zip(self.columns, self.table, strict=True))
        for name, channel in ("Vx", "Vx"), ("T", "temperature"), ("focus", "focus"):
            if name not in lines and self.has(channel):
                lines[name] = self.line(channel)
        return {name: self.means(line) for name, line in lines.items()}

    @property
    def kinds(self) -> list[str]:
        """The kind of each `source`."""
        return sorted({run.part.source for run in self.runs})

    @cached_property
    def load_level(self) -> Indices:
        return self.level("Fz")

    @cached_property
    def loads(self) -> Array:
        """The mean load [N] at each level."""
        level = self.load_level
        return np.bincount(level, self.centres["Fz"] * self.count) / np.bincount(level, self.count)

    @cached_property
    def sweeps(self) -> Indices:
        """For each cell, how many sweeps end at its setting."""
        if self.sweep is None:
            return np.ones(len(self.count), np.intp)
        setting = np.full(self.sweep.max() + 1, self.setting_count)
        picks = spread_picks(len(self), 10 * SAMPLE)
        setting[self.sweep[picks]] = self.setting[self.cell[picks]]
        return np.bincount(setting, minlength=self.setting_count)[self.setting]

    @property
    def is_timed(self) -> bool:
        """Whether the rows are in the order of their time. Else they are sorted by slip."""
        return self.order is None and self.has("t")

    def has(self, channel: str) -> bool:
        return all(channel in run.part for run in self.runs)

    def left_by_treatment(self, channel: str) -> float:
        """Return the largest uncertainty that is left in any run, such as `SLIP_BLUR`."""
        return max((float(part[channel][0]) for part in self.parts if channel in part), default=0.0)

    def line(self, channel: str, default: float = 0.0) -> Array:
        """Return a channel for every row. A run that lacks it has the `default`."""
        return self.ordered(_joined(self.parts, channel, default))

    def ordered(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return values of the runs' rows, end to end, in the order of this layout."""
        return values if self.order is None else values[self.order]

    def means(self, values: Array | Mask) -> Array:
        """Return each cell's mean of some values of the rows."""
        starts, cells = self._stretches
        return np.bincount(cells, np.add.reduceat(values, starts, dtype=np.float64)) / self.count

    @cached_property
    def _stretches(self) -> tuple[Indices, Indices]:
        """The first row of each run of rows in one cell, and that cell."""
        starts = run_starts(self.cell)
        return starts, self.cell[starts]

    def held(self, name: str) -> Array:
        """Return each setting's mean of a condition."""
        totals = np.bincount(self.setting, self.centres[name] * self.count)
        return totals / np.bincount(self.setting, self.count)

    def level(self, name: str) -> Indices:
        """Return, for each cell, the level of a condition. They rise from 0."""
        held = self.held(name)
        _, level = levels(held, tolerance=CONTROL[name].tolerance(np.abs(held).max()))
        return level[self.setting]

    def level_peaks(self, index: Indices, values: Array) -> Array:
        """Return, for each cell, the largest size at its load of the `values` of some cells."""
        peaks = np.zeros(self.load_level.max() + 1)
        np.maximum.at(peaks, self.load_level[index], np.abs(values))
        # A level at which only the foot of the curve was measured shows no peak of its own.
        return np.maximum(peaks, peaks.max() / 2 + 1e-12)[self.load_level]

    @classmethod
    def of(
        cls,
        runs: Sequence[RigRun],
        swept: str,
        inputs: Sequence[str],
        usual: Mapping[str, float] | None = None,
        also: Collection[str] = (),
    ) -> "Layout":
        """Lay out runs against a model's `inputs`. One that was not measured is at its `usual`.

        The conditions `also` tell settings apart too, where every run has them.
        """
        parts, usual = [run.part for run in runs], usual or {}
        edges = np.cumsum([0, *map(len, parts)])
        channels = {n: INPUTS[n].channel if n in INPUTS else n for n in (*inputs, "Vx", *also)}
        table = np.empty((len(inputs), edges[-1]))
        for line, name in zip(table, inputs, strict=True):
            line[:] = _joined(parts, channels[name], usual.get(name, 0.0))
        conditions = dict(zip(inputs, table, strict=True))
        for name in ("Vx", *also):
            if name not in conditions and all(channels[name] in part for part in parts):
                conditions[name] = _joined(parts, channels[name])
        slip, sweep = conditions.pop(swept), _sweeps(runs)
        key = settings(conditions, len(slip), sweep)
        kinds, sources = sorted({part.source for part in parts}), int(key.max()) + 1
        for part, start, stop in zip(parts, edges, edges[1:], strict=False):
            if kind := kinds.index(part.source):
                key[start:stop] += sources * kind
        in_use = int(np.count_nonzero(np.bincount(key[spread_picks(len(key), 5 * SAMPLE)])))
        bands = min(max(_MOST_CELLS // in_use, BINS // 8), BINS)
        key *= bands + 1
        key += slip_bands(slip, bands)

        order = _sorting(runs, key, slip, swept)
        if order is not None:
            key, table = key[order], table.take(order, axis=1)
            sweep = sweep if sweep is None else sweep[order]
        count = np.bincount(key)
        keys = np.flatnonzero(count)
        setting, band = np.divmod(keys, bands + 1)
        return cls(
            runs=tuple(runs),
            swept=swept,
            columns=tuple(inputs),
            table=table,
            cell=(np.cumsum(count > 0) - 1)[key],
            count=count[keys],
            setting=np.cumsum(np.diff(setting, prepend=setting[0]) > 0),
            band=band,
            source=setting // sources,
            sweep=sweep if all(run.recorded for run in runs) else None,
            order=order,
        )


def _joined(parts: Sequence[Measurement], channel: str, default: float = 0.0) -> Array:
    lines = [part[channel] if channel in part else np.full(len(part), default) for part in parts]
    return lines[0] if len(lines) == 1 else np.concatenate(lines)


def _sweeps(runs: Sequence[RigRun]) -> Indices | None:
    """Number the sweeps, on from run to run. Each row of a table counts as one."""
    if not any(run.recorded for run in runs):
        return None
    numbers, last = [], 0
    for part, _, recorded in runs:
        own = part.sweep if recorded else np.arange(len(part))
        numbers.append(own + (last - own.min()) if len(runs) > 1 else own)
        last = int(numbers[-1].max()) + 1
    return numbers[0] if len(numbers) == 1 else np.concatenate(numbers)


def _sorting(runs: Sequence[RigRun], key: Indices, slip: Array, swept: str) -> Indices | None:
    """Return the order that puts rows with no time in order of cell and slip, unless they are.

    A row's neighbours then do not depend on how it was listed, or on its file.
    """
    timed = [run.recorded and "t" in run.part for run in runs]
    if all(timed) or np.all(
        (key[1:] > key[:-1]) | ((key[1:] == key[:-1]) & (slip[1:] > slip[:-1]))
    ):
        return None
    keeps = np.repeat(timed, [len(run.part) for run in runs])
    free = np.flatnonzero(~keeps)
    # NumPy sorts narrow integers by radix, in linear time.
    free = free[np.lexsort((slip[free], key[free].astype(np.min_scalar_type(key.max()))))]
    steps = (np.diff(slip[free], prepend=0) != 0) | (np.diff(key[free], prepend=0) != 0)
    place = np.cumsum(steps)
    tied = np.flatnonzero(np.bincount(place)[place] > 1)
    # Rows at one slip go by force, and are then mixed in a fixed way, or noise would look smooth.
    force = _joined([run.part for run in runs], FORCE_OF[swept])
    by_force = free[tied][np.lexsort((force[free[tied]], place[tied]))]
    mixed = (place + np.random.default_rng(0).random(len(free)))[tied]
    free[tied] = by_force[np.argsort(mixed, kind="stable")]
    return np.append(np.flatnonzero(keeps), free)
