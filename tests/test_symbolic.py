"""Every function of the tracer, in every language, against NumPy and against differences."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitter.errors import FitterError
from fitter.symbolic.kernels import evaluate_compiled, row_kernel
from fitter.symbolic.printing import C_RANK, CASADI, CASADI_VECTOR, MATLAB, NUMPY, C, statements
from fitter.symbolic.tracing import FUNCTIONS, Graph, element, gradient, position

KNOTS = np.array([-0.5, -0.1, 0.25, 0.6])
X = np.array([-0.83, -0.31, 0.07, 0.42, 0.91])
LOGICAL = ("logical_and", "logical_or", "logical_not", "bitwise_and", "bitwise_or")


def everything(knots, x):
    def call(name):
        function = getattr(np, name)
        if name in LOGICAL:
            return np.where(function(*(x > 0, x < 0.5)[: function.nin]), x, 2.0)
        if name in ("where", "clip"):
            return np.where(~(x > 0) | (x >= 0.5), x * x, np.clip(x, 0.1, 0.5))
        if name in ("log", "log2", "log10", "sqrt", "power", "arccosh"):
            return function(*(x + 2, x)[: function.nin])
        return 1.0 * function(*(x, 0.3 - x * x)[: function.nin])

    place = position(knots, x)
    tables = [place, element(knots, np.floor(place)), element(knots, np.floor(9 * x))]
    return [*map(call, FUNCTIONS), 2.0**x, x * position(knots, 0.0), *tables]


def with_slopes(knots, x):
    values = everything(knots, x)
    return [*values, *(gradient(value, [x])[0] for value in values)]


def printed(language):
    graph = Graph()
    lines, results = statements(with_slopes(graph.input("knots"), graph.input("x")), language)
    return [language.constant("knots", KNOTS), *lines], results


def in_python(language, **scope):
    lines, results = printed(language)
    exec("\n".join([CASADI_VECTOR, *lines]), scope)
    return [eval(result, scope) for result in results]


def in_numpy(folder):
    return [value + 0 * X for value in in_python(NUMPY, np=np, x=X)]


def in_numba(folder):
    count = 2 * len(everything(KNOTS, X))
    return evaluate_compiled(lambda c, x: with_slopes(c[1], x[0]), [7.0, KNOTS], [X], count)


def in_casadi(folder):
    ca = pytest.importorskip("casadi")
    x = ca.SX.sym("x")
    return ca.Function("f", [x], [ca.vertcat(*in_python(CASADI, ca=ca, x=x))])(X[None]).full()


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def in_c(folder):
    lines, results = printed(C)
    shown = [f'printf("%.17g ", (double)({result}));' for result in results]
    calls = [f"show({x});" for x in X]
    head = ["#include <math.h>", "#include <stdio.h>", C_RANK, "void show(double x) {"]
    (folder / "f.c").write_text("\n".join([*head, *lines, *shown, "} int main() {", *calls, "}"]))
    output_of("gcc", "-Wall", "-Werror", folder / "f.c", "-o", folder / "f", "-lm")
    return np.array(output_of(folder / "f"), float).reshape(len(X), -1).T


def in_matlab(folder):
    lines, results = printed(MATLAB)
    shown = [f"fprintf('%.17g ', {result} + 0 * x);" for result in results]
    (folder / "f.m").write_text("\n".join([f"x = {X.tolist()}';", *lines, *shown]))
    return np.array(output_of("octave-cli", "-q", folder / "f.m"), float).reshape(-1, len(X))


@pytest.mark.parametrize("run", [in_numpy, in_numba, in_casadi, in_c, in_matlab])
def test_values_and_derivatives(run, tmp_path):
    values, slopes = np.split(np.array(run(tmp_path)), 2)
    above, below = (np.array(everything(KNOTS, X + step)) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(values, everything(KNOTS, X), rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(slopes, (above - below) / 2e-6, rtol=1e-6, atol=1e-7)


def test_derivatives_are_finite_at_zero_and_at_the_ends_of_a_table():
    graph = Graph()
    x, n, knots = graph.input("x"), graph.input("n"), graph.input("knots")
    value = abs(x) ** n + np.hypot(x, x) + np.arctan2(x, x) + position(knots, x)
    lines, results = statements(gradient(value, [x, n]), NUMPY)
    scope = {"np": np, "x": np.float64(0), "n": 1.5, "knots": np.array([-1.0, 0.0])}
    exec("\n".join(lines), scope)
    assert [eval(result, scope) for result in results] == [0, 0]


@pytest.mark.parametrize("function", [np.sinc, np.rint])
def test_a_function_that_it_lacks_is_named(function):
    with pytest.raises(FitterError, match=function.__name__):
        function(Graph().input("x"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(start=st.integers(0, 9), count=st.integers(0, 11))
def test_a_kernel_writes_the_rows_that_were_asked_for_and_no_others(start, count):
    """It works on several rows at once, whatever their count."""

    def equation(c, x):
        return [np.sin(c[0] * c[1] * x[0]) - np.sqrt(abs(x[1])), c[0] * c[1], c[1], x[1], 2.0]

    constants, table = np.array([0.7, 3.0]), np.random.default_rng(0).normal(size=(2, 20))
    out = np.full((5, 13), -9.0)
    row_kernel(equation, 2, 2)(constants, table, start, start + count, out)
    expected = np.broadcast_arrays(*equation(constants, table[:, start : start + count]))
    assert out[:, :count] == pytest.approx(np.array(expected), rel=1e-14)
    assert np.all(out[:, count:] == -9.0)
