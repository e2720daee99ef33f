"""Simulated stretches of a log, as a term of the problem.

Each stretch starts from the state that the log had there (multiple shooting), so a poor guess
cannot spin the vehicle for the rest of the log.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array, Indices, Mask, quantile, run_starts, spread_picks
from fitter.compiled import threads
from fitter.fitting.solve.gram import LIMIT, NO_LIMIT, WEIGHT, add_gram
from fitter.identification.recurrence import Recurrence
from fitter.identification.signals import TimeGrid

GROUPS, FOLDS = 32, 8
"""A log is cut into at least this many stretches, which are held out in this many folds."""

_LONGEST_STRETCH, _LONGEST_LEG = 400, 3000  # Rows
_TURNS = 6  # Rounds in which stretches with no run-in are dealt out to the groups.
_WORTH_A_THREAD = 1500  # Rows
_OUTLIER, _OUTLIER_SHARE = 5.0, 0.15  # Times the RMS miss, and a share of the channel's range.
# A model misses the same corner alike on every lap, so a longer log does not average its misfit
# away. It counts as this many independent misses.
_KINDS_OF_MISFIT = 60
# Rows are weighed apart by the slip of their hardest-working tyre, over that at which its first
# slope would reach the peak. A model's flaws at the limit then do not bend its stiffness.
_STRAINS = (1.0, 2.0)
_WILD = 3  # Times the 90th centile, which normal noise never reaches.
_WILD_SHARE = 0.25  # What still counts of a miss beyond that, lest a few such rows rule the fit.
_FINEST = 0.001  # Of a channel's RMS: as closely as the step follows a perfect log.
_NOTHING, _NOTHING_SHOWN = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32)
_FEWEST_MEMORIES = 3  # Rows at one strain must last this many memories to show their own noise.
_LONGER = 4  # Times the memory, for a second look at the slow miss.
_FEWEST_SUMS = 8  # From which a slow miss is judged.


class Stretch(NamedTuple):
    first: int
    """The row from which it is simulated."""
    start: int
    """The row from which it counts."""
    stop: int
    group: int
    after_break: bool


class Pace(NamedTuple):
    """In rows."""

    block: int
    """Misses are summed over this many."""
    run_in: int
    """A stretch takes this long to forget how it was started."""
    memory: int
    """A miss is about independent of those this long before."""


class Stretches:
    """`channels` names the column that each miss is in the unit of.

    `guess` gives some of the states at a row.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        grid: TimeGrid,
        channels: Sequence[str],
        pace: Pace,
        guess: Callable[[int], Mapping[str, float]],
    ) -> None:
        self.recurrence, self.grid, self.channels = recurrence, grid, channels
        self.pace, self._guess = pace, guess
        self.table = np.array([grid.columns[name] for name in recurrence.columns])
        self.stretches = _cut(grid, pace)
        self.counted: Mask = np.zeros(grid.rows, dtype=bool)
        for stretch in self.stretches:
            self.counted[stretch.start : stretch.stop] = True
        self._states: Array | None = None

    def _state(self, stretch: Stretch) -> Array:
        if self._states is not None and not stretch.after_break:
            return self._states[:, stretch.first - 1].astype(np.float64)
        known = self._guess(stretch.first)
        return np.array([known.get(name, 0.0) for name in self.recurrence.states])

    def follow(self, numbers: Sequence[Array]) -> dict[str, Array]:
        """Simulate the log in long legs, each with the `numbers` of its fold."""
        shown = np.zeros((len(self.recurrence.shown), self.grid.rows), dtype=np.float32)

        def run(leg: Stretch) -> None:
            own = np.empty((len(shown), leg.stop - leg.first), dtype=np.float32)
            inputs = numbers[fold_of(leg.group)], self.table, self._state(leg)
            self.recurrence.run(*inputs, leg.first, leg.stop, 0, _NOTHING, own)
            first = leg.first if leg.after_break else leg.start
            shown[:, first : leg.stop] = own[:, first - leg.first :]

        list(self._mapper(self.stretches)(run, self.legs()))
        return dict(zip(self.recurrence.shown, shown, strict=True))

    def legs(self) -> list[Stretch]:
        """Return the stretches joined, as far as they are unbroken and of one fold."""
        legs: list[Stretch] = []
        for one in self.stretches:
            joins = legs and not one.after_break and fold_of(one.group) == fold_of(legs[-1].group)
            if joins and one.stop - legs[-1].first <= _LONGEST_LEG:
                legs[-1] = legs[-1]._replace(stop=one.stop)
            else:
                legs.append(one)
        return legs

    def attune(self, numbers: Array, *, robust: bool) -> dict[str, Array]:
        """Take the stretches' first states, and each channel's weight, from a run of the log.

        What a vehicle's model misses lasts for many rows. So a channel is weighted by its slow
        misses, and the priors then count for as much as they should.
        """
        shown = self.follow([numbers] * FOLDS)
        states = [shown[name] for name in self.recurrence.states]
        self._states = np.nan_to_num(np.array(states).reshape(len(states), self.grid.rows))
        self._weights = np.zeros((self.grid.rows, len(self.channels)))
        self._limits = np.full(len(self.channels), NO_LIMIT)
        strain = np.digitize(shown["strain"], _STRAINS) if "strain" in shown else 0 * self.counted
        for k, name in enumerate(self.channels):
            misses, logged = np.nan_to_num(shown[f"miss{k}"]), self.grid.columns[name]
            rows = self.counted & (misses != 0)
            if rows.sum() < self.pace.block:
                continue
            usual = self._noise(misses[rows], logged[rows], rows.sum())
            noises = [
                self._noise(misses[own], logged[rows], rows.sum())
                if (own := rows & (strain == level)).sum() > _FEWEST_MEMORIES * self.pace.memory
                else usual
                for level in range(len(_STRAINS) + 1)
            ]
            # A model is no better where its tyres work harder.
            noise = np.maximum.accumulate(np.maximum(noises, usual))[strain]
            self._weights[:, k] = 1 / (noise * np.sqrt(self.pace.block))
            if robust:
                wild = _OUTLIER * np.sqrt(np.mean(misses[rows] ** 2))
                self._limits[k] = self.pace.block * max(wild, _OUTLIER_SHARE * np.ptp(logged[rows]))
        return shown

    def _noise(self, misses: Array, logged: Array, rows: int) -> float:
        """Return the white noise that would blur the answer as much as these misses do."""
        quick = _scatter(misses, self.pace.block)
        alike = min(self.pace.memory, max(len(misses) // _FEWEST_SUMS, 1))
        misfit = max(_scatter(misses, alike) ** 2 - quick**2, 0.0) / alike
        if len(misses) >= _FEWEST_SUMS * (longer := _LONGER * alike):
            # Vibration cancels in a sum, and so hides some misfit from the first comparison.
            gained = _scatter(misses, longer) ** 2 - _scatter(misses, alike) ** 2
            misfit = max(misfit, gained / (longer - alike))
        misfit += _FINEST**2 * np.mean(logged**2) + 1e-18
        return float(np.sqrt(quick**2 + misfit * max(alike, rows / _KINDS_OF_MISFIT)))

    def grams(
        self, numbers: Array, slopes: Array, most: int | None = None, parts: Indices | None = None
    ) -> Array:
        """Return each group's Gram matrix for the solver's numbers, on about `most` stretches.

        `parts` has the first rows of other parts of the log, to return theirs instead.
        """
        chosen = self.stretches
        if most and self.grid.rows > most * _LONGEST_STRETCH:
            chosen = [chosen[i] for i in spread_picks(len(chosen), most)]
        size, misses, block = len(slopes) + 1, self.recurrence.misses, self.pace.block
        grams = np.zeros((GROUPS if parts is None else len(parts), size, size))
        longest = max(one.stop - one.first for one in chosen) // block

        def add(stretches: Sequence[Stretch]) -> None:
            out, table = np.empty((size, longest * misses + 1)), np.zeros((3, longest, misses))
            table[LIMIT] = self._limits
            for one in stretches:
                inputs = numbers, self.table, self._state(one), one.first, one.stop
                self.recurrence.run(*inputs, block, out, _NOTHING_SHOWN)
                weights = self._weights[one.start : one.stop : block]
                table[WEIGHT, : len(weights)] = weights
                skipped = (one.start - one.first) // block * misses
                owners = np.full(len(weights), one.group)
                if parts is not None:
                    owners = np.searchsorted(parts, range(one.start, one.stop, block), "right") - 1
                for a, b in pairwise([*run_starts(owners), len(owners)]):
                    gram, first, stop = grams[owners[a]], int(a * misses), int(b * misses)
                    excess = add_gram(out, table.reshape(3, -1), first, stop, skipped + first, gram)
                    gram[-1, -1] += excess

        shares = [[one for one in chosen if fold_of(one.group) == k] for k in range(FOLDS)]
        list((self._mapper(chosen) if parts is None else map)(add, shares))  # Parts span folds.
        chain = np.zeros((size, slopes.shape[1] + 1))
        chain[:-1, :-1], chain[-1, -1] = slopes, 1.0
        return np.asarray(chain.T @ grams @ chain)

    @staticmethod
    def _mapper(stretches: Sequence[Stretch]) -> Callable[..., Iterable[None]]:
        rows = sum(one.stop - one.first for one in stretches)
        return threads().map if rows > _WORTH_A_THREAD else map


def fold_of(group: int) -> int:
    return group * FOLDS // GROUPS


def _scatter(misses: Array, rows: int) -> float:
    """Return the noise of one row, judged from sums over `rows`. The wildest count for less."""
    sums = np.abs(misses[: len(misses) // rows * rows].reshape(-1, rows).sum(axis=1, dtype=float))
    usual = np.minimum(sums, _WILD * quantile(sums, 0.9))
    return float(np.sqrt(np.mean(usual**2 + _WILD_SHARE * (sums**2 - usual**2)) / rows))


def _cut(grid: TimeGrid, pace: Pace) -> list[Stretch]:
    """Return the stretches, each in its group.

    Those with a run-in are grouped in order, so that a fold makes a long free run. The others are
    dealt out in turn, or a log's only stop would be held out whole.
    """
    turns = 1 if pace.run_in else _TURNS
    length = np.clip(grid.rows / GROUPS / turns, max(2 * pace.run_in, pace.block), _LONGEST_STRETCH)
    stretches = []
    for first, stop in grid.spans.tolist():
        blocks = (stop - first - pace.run_in) // pace.block
        count = min(max(round(blocks * pace.block / length), 1), blocks)
        edges = [first + pace.run_in + i * blocks // count * pace.block for i in range(count)]
        edges += [first + pace.run_in + blocks * pace.block] * bool(edges)
        for a, b in pairwise(edges):
            group = (a + b) * GROUPS * turns // (2 * grid.rows) % GROUPS
            stretches.append(Stretch(a - pace.run_in, a, b, group, a == edges[0]))
    return stretches
