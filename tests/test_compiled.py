import os
import subprocess
import sys

import numpy as np
import pytest

from fitter.compiled import in_parallel
from fitter.symbolic.kernels import evaluate_compiled


def test_an_edited_callee_is_never_run_stale(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from callee import answer\n"
        "from fitter.compiled import kernel\n"
        "@kernel\n"
        "def ask(): return answer()\n"
        "print(ask())\n"
    )

    def run(answer):
        (tmp_path / "callee.py").write_text(
            "from numba.extending import register_jitable\n"
            "@register_jitable\n"
            f"def answer(): return {answer}\n"
        )
        command, env = [sys.executable, "-B", tmp_path / "caller.py"], dict(os.environ)
        env.pop("NUMBA_CACHE_DIR", None)
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=env)
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [(1, True), (1, False), (2, True)]


def test_a_procedure_is_cached_until_its_folder_changes(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from callee import answer\n"
        "from fitter.symbolic.procedures import Procedure\n"
        "from fitter.symbolic.records import record\n"
        "@record\n"
        "class Box: value: int\n"
        "@Procedure\n"
        "def ask(box: Box): box.value = answer()\n"
        "ask(box := Box())\n"
        "print(box.value)\n"
    )

    def run(answer):
        (tmp_path / "callee.py").write_text(f"def answer(): return {answer}\n")
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=env)
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [(1, True), (1, False), (2, True)]


def test_the_run_that_compiles_gives_the_same_coefficients_as_later_ones(tmp_path):
    script = (
        "import fitter, numpy as np\n"
        "slip = np.linspace(-0.5, 0.5, 400)\n"
        "mu = np.sin(1.6 * np.arctan(12 * slip)) + np.random.default_rng(0).normal(0, 0.01, 400)\n"
        "print(fitter.fit({'kappa': slip, 'mu': mu}, 'constant').coefficients)"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True, env=env
        )
        for _ in range(2)
    )
    assert "Compiling" in first.stderr and "Compiling" not in later.stderr
    assert first.stdout == later.stdout


def test_equations_that_barely_differ_do_not_share_a_kernel():
    x, y = np.array([1.0, 2.0]), np.array([5.0, 3.0])
    for equation in (
        lambda _, v: [v[0] - v[1], 1.0],
        lambda _, v: [v[1] - v[0], 1.0],
        lambda _, v: [v[1] - v[0], 1.0 + 1e-15],
        lambda _, v: [1.0, v[1] - v[0]],
    ):
        found, expected = evaluate_compiled(equation, [], [x, y], 2), equation([], [x, y])
        assert all(np.all(ours == theirs) for ours, theirs in zip(found, expected, strict=True))


def test_parallel_calls_keep_their_order_and_the_callers_error_state():
    assert in_parallel(str, range(5)) == ["0", "1", "2", "3", "4"]
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        in_parallel(np.log, [1.0, 0.0])
