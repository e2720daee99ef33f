"""What we rely on in Numba, and its manual does not promise. A failure names what has changed."""

import inspect
import re
from pathlib import Path

import numba
import pytest
from numba.core import cgutils
from numba.core.base import BaseContext

import fitter
from fitter import compiled
from fitter.symbolic.kernels import point_callback
from fitter.symbolic.lowering import lowered
from fitter.symbolic.tracing import Graph

# The helpers for writing instructions, each with the arguments that we give it in order.
HELPERS = {
    "cgutils.alloca_once": "builder ty",
    "cgutils.alloca_once_value": "builder value",
    "cgutils.for_range": "builder count",
    "cgutils.get_item_pointer": "context builder aryty ary inds",
    "cgutils.memset": "builder ptr size value",
    "context.cast": "self builder val fromty toty",
    "context.get_dummy_value": "self",
    "context.get_function": "self fn sig",
    "context.make_array": "self typ",
}


def test_every_helper_that_we_use_is_listed():
    sources = (path.read_text("utf-8") for path in Path(fitter.__file__).parent.rglob("*.py"))
    lowering = "".join(text for text in sources if re.search("import.* (intrinsic|Lowering)", text))
    lowering += inspect.getsource(fitter.symbolic.lowering)
    assert set(re.findall(r"\b(?:cgutils|context)\.\w+", lowering)) == set(HELPERS)


@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_takes_what_we_give_it(name):
    owner, member = name.split(".")
    helper = getattr({"cgutils": cgutils, "context": BaseContext}[owner], member, None)
    assert helper, f"Numba {numba.__version__} has no {name}."
    given = HELPERS[name].split()
    assert list(inspect.signature(helper).parameters)[: len(given)] == given


def test_a_kernel_can_be_called_without_its_dispatcher():
    """That is `Dispatcher.get_overload`."""
    double = numba.njit(lambda x: 2 * x)
    double(1.5)
    assert repr(compiled.direct(double)(4)) == "8.0"  # The dispatcher would compile for an int.


def test_generated_kernels_have_the_source_that_they_run():
    """Numba's cache reads it, and from Python 3.13 on a wrong place in a file is an error."""
    x = Graph().input("x")
    rows, point = lowered(lambda code: None, "nothing"), point_callback([], [x], [x * x])
    for function in rows.py_func, point.__wrapped__:
        assert inspect.getsource(function).split()[1].startswith(f"{function.__name__}(")
