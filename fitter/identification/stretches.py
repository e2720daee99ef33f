"""Simulated stretches of a log, as a term of the problem.

Each stretch starts from the state that the log had there (multiple shooting), so a poor guess
cannot spin the vehicle for the rest of the log.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fitter.arrays import Array, Indices, Mask, quantile, run_starts, spread_picks
from fitter.compiled import threads
from fitter.fitting.solve.gram import LIMIT, NO_LIMIT, WEIGHT, add_gram
from fitter.identification.records import leaves
from fitter.identification.recurrence import Recurrence, StepT_co
from fitter.identification.signals import Logged, TimeGrid
from fitter.identification.unknowns import unperturbed
from fitter.identification.variables import Parameters

GROUPS, FOLDS = 32, 8
"""A log is cut into at least this many stretches, which are held out in this many folds."""

_LONGEST_STRETCH, _LONGEST_LEG = 400, 3000  # Rows
_TURNS = 6  # Rounds in which stretches with no run-in are dealt out to the groups.
_WORTH_A_THREAD = 1500  # Rows
_OUTLIER, _OUTLIER_SHARE = 5.0, 0.15  # Times the RMS residual, and a share of the channel's range.
# A model is off in the same corner alike on every lap, so a longer log does not average its error
# away. That counts as this many independent residuals.
_INDEPENDENT_MODEL_ERRORS = 60
# Rows are weighted in bands of the normalised slip of their hardest-working tyre. A model's flaws
# at the limit then do not bend its stiffness.
_SLIP_BANDS = (1.0, 2.0)
_WILD = 3  # Times the 90th centile, which normal noise never reaches.
_WILD_SHARE = 0.25  # What still counts of a residual beyond that, lest a few rows rule the fit.
_FINEST = 0.001  # Of a channel's RMS: as closely as the step follows a perfect log.
_NO_SUMS, _NO_OUTPUTS = np.empty((0, 0)), np.empty((0, 0), dtype=np.float32)
_LEAST_IN_BAND = 3  # Times the correlation time: the rows that show a band's own noise.
_LONGER = 4  # Times the correlation time, for a second look at the model's error.
_FEWEST_SUMS = 8  # From which the model's error is judged.

InputsT_co = TypeVar("InputsT_co", covariant=True)


class Stretch(NamedTuple):
    first: int
    """The row from which it is simulated."""
    start: int
    """The row from which it counts."""
    stop: int
    group: int
    after_break: bool


class Windows(NamedTuple):
    """In rows."""

    block: int
    """Residuals are summed over this many."""
    run_in: int
    """A stretch takes this long to forget how it was started."""
    correlation: int
    """A residual is about independent of those this long before."""


class Stretches(Generic[InputsT_co, StepT_co]):
    """`inputs` is the step's record of the rows of `grid`.

    `first_state` guesses the state at a row, if the step has one.
    """

    def __init__(
        self,
        recurrence: Recurrence[StepT_co],
        grid: TimeGrid[Logged],
        inputs: InputsT_co,
        windows: Windows,
        first_state: Callable[[int], object] = lambda _: None,
    ) -> None:
        self.recurrence, self.grid, self.inputs = recurrence, grid, inputs
        self.windows, self._first_state = windows, first_state
        self._table, self._stretches = recurrence.table(inputs), _cut(grid, windows)
        self.counted: Mask = np.zeros(grid.rows, dtype=bool)
        for stretch in self._stretches:
            self.counted[stretch.start : stretch.stop] = True
        self._states: Array | None = None

    def _state(self, stretch: Stretch) -> Array:
        if self._states is not None and not stretch.after_break:
            return self._states[:, stretch.first - 1].astype(np.float64)
        return self.recurrence.state_vector(self._first_state(stretch.first))

    def _numbers(self, parameters: Parameters) -> Array:
        return np.array([unperturbed(x) for x in self.recurrence.numbers(parameters)])

    def simulate(self, parameters: Parameters) -> StepT_co:
        """Return a run through all rows, with an array in each field."""
        return self._simulate([self._numbers(parameters)] * FOLDS)

    def simulate_folds(self, parameters: Sequence[Parameters]) -> StepT_co:
        """Return one in which each fold has its own parameters."""
        return self._simulate([self._numbers(own) for own in parameters])

    def _simulate(self, numbers: Sequence[Array]) -> StepT_co:
        outputs = np.zeros((self.recurrence.output_count, self.grid.rows), dtype=np.float32)

        def run(leg: Stretch) -> None:
            own = np.empty((len(outputs), leg.stop - leg.first), dtype=np.float32)
            inputs = numbers[fold_of(leg.group)], self._table, self._state(leg)
            self.recurrence.run(*inputs, leg.first, leg.stop, 0, _NO_SUMS, own)
            first = leg.first if leg.after_break else leg.start
            outputs[:, first : leg.stop] = own[:, first - leg.first :]

        list(_mapper(self._stretches)(run, self.legs()))
        return self.recurrence.as_record(outputs)

    def legs(self) -> list[Stretch]:
        """Return the stretches joined, as far as they are unbroken and of one fold."""
        legs: list[Stretch] = []
        for one in self._stretches:
            joins = legs and not one.after_break and fold_of(one.group) == fold_of(legs[-1].group)
            if joins and one.stop - legs[-1].first <= _LONGEST_LEG:
                legs[-1] = legs[-1]._replace(stop=one.stop)
            else:
                legs.append(one)
        return legs

    def reweight(self, parameters: Parameters, channels: object, *, robust: bool) -> None:
        """Take the stretches' first states, and each residual's weights, from a run of the log.

        `channels` is a record like the residuals, of the logged channels that give them a scale.
        A model's error lasts for many rows. So a channel is weighted by its slow residuals, and
        the priors then count for as much as they should.
        """
        run, block = self.simulate(parameters), self.windows.block
        self._states = np.nan_to_num(self.recurrence.state_vector(run.state))
        self._states = self._states.reshape(-1, self.grid.rows)
        self._weights = np.zeros((self.grid.rows, self.recurrence.residual_count))
        self._limits = np.full(self.recurrence.residual_count, NO_LIMIT)
        bands, logged = np.digitize(run.normalised_slip, _SLIP_BANDS), leaves(channels)
        for k, (name, residuals) in enumerate(leaves(run.residuals).items()):
            residuals = np.nan_to_num(residuals)
            rows = self.counted & (residuals != 0)
            if rows.sum() < block:
                continue
            channel = logged[name][rows]
            usual = self._noise(residuals[rows], channel)
            noises = [
                self._noise(residuals[own], channel)
                if (own := rows & (bands == band)).sum() > _LEAST_IN_BAND * self.windows.correlation
                else usual
                for band in range(len(_SLIP_BANDS) + 1)
            ]
            # A model is no better where its tyres work harder.
            noise = np.maximum.accumulate(np.maximum(noises, usual))[bands]
            self._weights[:, k] = 1 / (noise * np.sqrt(block))
            if robust:
                wild = _OUTLIER * np.sqrt(np.mean(residuals[rows] ** 2))
                self._limits[k] = block * max(wild, _OUTLIER_SHARE * np.ptp(channel))

    def _noise(self, residuals: Array, channel: Array) -> float:
        """Return the white noise that would blur the answer as much as these residuals do.

        They are of some of the rows of a logged `channel`. White noise looks the same in sums of
        any length, so what longer sums show beyond it is the model's error.
        """
        white = _scatter(residuals, self.windows.block)
        alike = min(self.windows.correlation, max(len(residuals) // _FEWEST_SUMS, 1))
        variance = max(_scatter(residuals, alike) ** 2 - white**2, 0.0) / alike
        if len(residuals) >= _FEWEST_SUMS * (longer := _LONGER * alike):
            # Vibration cancels in a sum, and so hides some error from the first comparison.
            gained = _scatter(residuals, longer) ** 2 - _scatter(residuals, alike) ** 2
            variance = max(variance, gained / (longer - alike))
        variance += _FINEST**2 * np.mean(channel**2) + 1e-18
        repeats = max(alike, len(channel) / _INDEPENDENT_MODEL_ERRORS)
        return float(np.sqrt(white**2 + variance * repeats))

    def grams(
        self,
        parameters: Parameters,
        jacobian: Array,
        most: int | None = None,
        parts: Indices | None = None,
    ) -> Array:
        """Return each group's Gram matrix for the solver's vector, on about `most` stretches.

        `jacobian` has the derivatives of the recurrence's fitted numbers by that vector. `parts`
        has the first rows of other parts of the log, to return theirs instead.
        """
        chosen, numbers = self._stretches, self._numbers(parameters)
        if most and self.grid.rows > most * _LONGEST_STRETCH:
            chosen = [chosen[i] for i in spread_picks(len(chosen), most)]
        size, count, block = len(jacobian) + 1, self.recurrence.residual_count, self.windows.block
        grams = np.zeros((GROUPS if parts is None else len(parts), size, size))
        longest = max(one.stop - one.first for one in chosen) // block

        def add(stretches: Sequence[Stretch]) -> None:
            out, table = np.empty((size, longest * count + 1)), np.zeros((3, longest, count))
            table[LIMIT] = self._limits
            for one in stretches:
                inputs = numbers, self._table, self._state(one), one.first, one.stop
                self.recurrence.run(*inputs, block, out, _NO_OUTPUTS)
                weights = self._weights[one.start : one.stop : block]
                table[WEIGHT, : len(weights)] = weights
                skipped = (one.start - one.first) // block * count
                owners = np.full(len(weights), one.group)
                if parts is not None:
                    owners = np.searchsorted(parts, range(one.start, one.stop, block), "right") - 1
                for a, b in pairwise([*run_starts(owners), len(owners)]):
                    gram, first, stop = grams[owners[a]], int(a * count), int(b * count)
                    excess = add_gram(out, table.reshape(3, -1), first, stop, skipped + first, gram)
                    gram[-1, -1] += excess

        shares = [[one for one in chosen if fold_of(one.group) == k] for k in range(FOLDS)]
        list((_mapper(chosen) if parts is None else map)(add, shares))  # Parts span folds.
        chain = np.zeros((size, jacobian.shape[1] + 1))
        chain[:-1, :-1], chain[-1, -1] = jacobian, 1.0
        return np.asarray(chain.T @ grams @ chain)


def fold_of(group: int) -> int:
    return group * FOLDS // GROUPS


def _mapper(stretches: Sequence[Stretch]) -> Callable[..., Iterable[None]]:
    rows = sum(one.stop - one.first for one in stretches)
    return threads().map if rows > _WORTH_A_THREAD else map


def _scatter(residuals: Array, rows: int) -> float:
    """Return the noise of one row, judged from sums over `rows`. The wildest count for less."""
    whole = residuals[: len(residuals) // rows * rows]
    sums = np.abs(whole.reshape(-1, rows).sum(axis=1, dtype=float))
    usual = np.minimum(sums, _WILD * quantile(sums, 0.9))
    return float(np.sqrt(np.mean(usual**2 + _WILD_SHARE * (sums**2 - usual**2)) / rows))


def _cut(grid: TimeGrid[Logged], windows: Windows) -> list[Stretch]:
    """Return the stretches, each in its group.

    Those with a run-in are grouped in order, so that a fold makes a long free run. The others are
    dealt out in turn, or a log's only stop would be held out whole.
    """
    block, run_in = windows.block, windows.run_in
    turns = 1 if run_in else _TURNS
    length = np.clip(grid.rows / GROUPS / turns, max(2 * run_in, block), _LONGEST_STRETCH)
    stretches = []
    for first, stop in zip(grid.starts.tolist(), grid.stops.tolist(), strict=True):
        blocks = (stop - first - run_in) // block
        count = min(max(round(blocks * block / length), 1), blocks)
        edges = [first + run_in + i * blocks // count * block for i in range(count)]
        edges += [first + run_in + blocks * block] * bool(edges)
        for a, b in pairwise(edges):
            group = (a + b) * GROUPS * turns // (2 * grid.rows) % GROUPS
            stretches.append(Stretch(a - run_in, a, b, group, a == edges[0]))
    return stretches
