"""A compiled procedure does what Python does with the same source, or is refused."""

import inspect
import math
from collections.abc import MutableSequence
from enum import IntEnum
from textwrap import dedent
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fitter.symbolic.procedures import Procedure
from fitter.symbolic.records import Pointer, pointer_to, record


class Colour(IntEnum):
    RED = 3
    GREEN = 5


class Pair(NamedTuple):
    low: float
    high: float


@record
class Counter:
    is_odd: bool
    count: int


@record
class Bench:
    x: float
    y: float
    m: int
    n: int
    colour: Colour
    counters: Annotated[MutableSequence[Counter], 3]
    written: int
    out: Pointer[float]


ENDS = Pair(-1.5, 2.0)


def put(bench, value):
    bench.out[bench.written] = value
    bench.written += 1
    return value > 0


def put_pair(bench, pair):
    put(bench, pair[0])
    put(bench, pair[1])


def ordered(a, b):
    if a > b:
        return Pair(b, a)
    return Pair(a, b)


def least_factor(n):
    for factor in range(2, n):
        if n % factor == 0:
            return factor
    return n


@Procedure
def arithmetic(bench: Bench):
    x, y, m, n = bench.x, bench.y, bench.m, bench.n
    put_pair(bench, (x + m - y * n, m / n))
    put_pair(bench, (x // y, x % y))
    put_pair(bench, (m // n, m % n))
    put_pair(bench, (m & n, m | n))
    put_pair(bench, (-x, -m))
    put_pair(bench, (abs(x), abs(m)))
    put_pair(bench, (int(x), int(m)))
    put_pair(bench, (x**2, abs(y) ** 0.3))
    put_pair(bench, (min(x, m), max(m, n)))
    put_pair(bench, (np.minimum(x, y), np.maximum(x, y)))
    put_pair(bench, (math.atan2(x, y), math.copysign(n, y)))
    put_pair(bench, (math.sin(x) + math.cos(m), np.sqrt(abs(x)) * math.tau))
    put_pair(bench, ((x > 0) + (y > 0), y * (m < n) - (x > y)))


@Procedure
def comparisons(bench: Bench):
    x, y = bench.x, bench.y
    put_pair(bench, (x < y, x <= y))
    put_pair(bench, (x > y, x >= y))
    put_pair(bench, (x == y, x != y))
    put_pair(bench, (not x, 1.0 if y else 2))
    put_pair(bench, (min(x, y), max(x, y)))
    put_pair(bench, (ENDS.low < x <= y < ENDS.high, bench.colour == Colour.GREEN))
    put(bench, put(bench, x) and put(bench, y) and put(bench, 1))
    put(bench, put(bench, x) or put(bench, y))
    put(bench, x < y < put(bench, 2))


@Procedure
def control(bench: Bench):
    m, n = bench.m, bench.n
    m, n = n, m
    low, high = pair = ordered(bench.x, bench.y)
    put_pair(bench, (pair.high - low, high))
    put(bench, least_factor(abs(m)))
    for i in range(n):
        counter = bench.counters[i % 3]
        if i == m:
            continue
        for _ in range(i, 5):
            counter.count += 1
            if counter.count > 6:
                break
        counter.is_odd |= counter.count % 2 == 1
        n -= 1  # The range was read at the start.
    for i in range(3):
        counter = bench.counters[i]
        put_pair(bench, (counter.count * (low, high, 0.5)[i], counter.is_odd))
    while True:
        m += 7
        if m > 20:
            break
        if m > 10:
            m += 1
    put_pair(bench, (m, n))


def results(run, x, y, m, n):
    bench, out = Bench(x, y, m, n, Colour.GREEN if m > 0 else Colour.RED), np.zeros(40)
    bench.out = pointer_to(out, float)
    run(bench)
    return out[: bench.written]


SIZES, WHOLE = st.floats(1e-3, 1e3), st.integers(-30, 30)
NUMBERS = SIZES | SIZES.map(lambda x: -x)


@pytest.mark.parametrize("procedure", [arithmetic, control], ids=["arithmetic", "control"])
@given(NUMBERS, NUMBERS, WHOLE, WHOLE.filter(bool))
@example(1.0, 0.1, -7, 2)
@settings(max_examples=100)
def test_it_gives_what_python_gives(procedure, x, y, m, n):
    compiled, plain = (results(run, x, y, m, n) for run in (procedure, procedure.python))
    assert len(plain) > 10 and compiled == pytest.approx(plain, rel=1e-12, abs=1e-11)


def test_comparisons_agree_on_nan_and_skip_what_python_skips():
    numbers = [-math.inf, -1.0, 0.0, 1.0, 3.0, math.nan]
    for x in numbers:
        for y in numbers:
            both = (results(run, x, y, x > 0, 0) for run in (comparisons, comparisons.python))
            np.testing.assert_array_equal(*both)


def narrows(bench: Bench):
    total = 0
    total += bench.x  # Refused


def takes_a_number_from_or(bench: Bench):
    bench.x = bench.y or 1.0  # Refused


def chooses_a_record(bench: Bench):
    counter = bench.counters[0]
    if bench.x:
        counter = bench.counters[1]  # Refused
    counter.count = 1


def keeps_a_record_past_its_block(bench: Bench):
    for i in range(3):
        counter = bench.counters[i]
    counter.count = 1  # Refused


def counts_in_steps(bench: Bench):
    for i in range(0, 4, 2):  # Refused
        bench.m += i


def misspells(bench: Bench):
    bench.z = 1.0  # Refused


def makes_a_list(bench: Bench):
    bench.x = [1.0, 2.0][bench.m]  # Refused


def calls_another_folder(bench: Bench):
    dedent(bench.x)  # Refused


@pytest.mark.parametrize(
    "function",
    [
        narrows,
        takes_a_number_from_or,
        chooses_a_record,
        keeps_a_record_past_its_block,
        counts_in_steps,
        misspells,
        makes_a_list,
        calls_another_folder,
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_line(function):
    lines, first = inspect.getsourcelines(function)
    line = first + ["# Refused" in text for text in lines].index(True)
    with pytest.raises(NotImplementedError, match=rf"test_procedures\.py, line {line}: "):
        Procedure(function)(Bench())


def test_a_record_refuses_a_misspelt_field_and_keeps_its_arrays_alive():
    bench = Bench()
    with pytest.raises(AttributeError):
        bench.z = 1.0
    bench.out = pointer_to(np.full(100, 7.0), float)
    others = [np.zeros(100) for _ in range(10)]
    assert bench.out[99] == 7 and not np.any(others)
