import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter.sweeps import find_sweeps, levels


@given(sweeps=st.integers(1, 30), rows=st.integers(40, 500), noise=st.floats(0, 0.01))
def test_each_pass_of_a_triangle_is_a_sweep(sweeps, rows, noise):
    phase = np.arange(sweeps * rows) / rows
    slip = 0.3 * (1 - 2 * np.abs(phase % 2 - 1))
    slip += np.random.default_rng(rows).normal(0, noise, len(slip))
    found = find_sweeps({"kappa": slip})
    assert found.max() == sweeps
    assert np.mean(found == phase.astype(int) + 1) > 0.93


def test_a_jump_back_is_no_sweep():
    found = find_sweeps({"kappa": np.tile([0, 0.1, 0.2, 0.4, 0.6], 3)})
    assert found.tolist() == [1] * 5 + [2] * 5 + [3] * 5


def test_a_load_step_or_a_pause_starts_a_sweep():
    slip, halves = np.linspace(0, 0.3, 100), np.repeat([1, 2], 50)
    assert np.array_equal(find_sweeps({"kappa": slip, "Fz": 1000.0 * halves}), halves)
    assert np.array_equal(find_sweeps({"kappa": slip, "t": slip + 10 * halves}), halves)


def test_interleaved_loads_are_a_sweep_each():
    slip, load = np.repeat(np.linspace(0, 1, 20), 3), np.tile([1e3, 2e3, 3e3], 20)
    assert find_sweeps({"kappa": slip, "Fz": load}).tolist() == [1, 2, 3] * 20


def test_ripple_within_sweeps_does_not_blur_the_levels():
    sweep = np.repeat([1, 2, 3, 4], 500)
    load = np.repeat([2000, 500, 2000, 1600], 500) + 150 * np.sin(np.arange(2000))
    held, level = levels(load, sweep)
    assert held == pytest.approx([500, 1600, 2000], abs=2)
    assert level[::500].tolist() == [2, 0, 2, 1]
