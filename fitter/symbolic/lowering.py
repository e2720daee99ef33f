"""Hands a traced equation to Numba as instructions, from within a `numba.extending.intrinsic`.

Given the same equation as text, Numba takes ten times as long: it must parse each line and
infer its types, which here are all known.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import float64, types
from numba.core import cgutils

from fitter.compiled import fingerprint, generated_kernel
from fitter.symbolic.printing import LIBM, in_order
from fitter.symbolic.tracing import Symbol, Value, dependencies

if TYPE_CHECKING:
    from numba.core.base import BaseContext

Index: TypeAlias = "int | ir.Value"
"""A whole number that is known now, or only when the code runs."""

_NUMBER, _INDEX = ir.DoubleType(), ir.IntType(64)
ZERO = _NUMBER(0.0)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_FUNCTIONS = {"absolute": math.fabs, "power": operator.pow}


def outline(outputs: Sequence[Value]) -> str:
    """Return a text that differs whenever the instructions for `outputs` do."""
    place = {node: f"v{index}" for index, node in enumerate(in_order(outputs))}
    lines = [[node.operation, *(place.get(x, x) for x in node.operands)] for node in place]
    return repr([*lines, [place.get(x, x) for x in outputs]])


def lowered(write: Callable[..., None], outlined: str, *, callback: bool = False) -> Any:
    """Compile the function that `write(code, *arguments)` describes to a `Lowering`.

    An array or a pointer arrives as `Cells`. What is written must follow from `outlined` and the
    files in the folder of `write`. A `callback` is a C function of three pointers.
    """

    def generate(
        context: "BaseContext",
        builder: ir.IRBuilder,
        kinds: Sequence[types.Type],
        arguments: Sequence[ir.Value],
    ) -> None:
        code = Lowering(context, builder)
        write(code, *map(code.argument, kinds, arguments))

    key = f"{fingerprint(write)} {write.__qualname__} {outlined}"
    return generated_kernel(generate, key, callback=callback)


def _whole(index: Index) -> ir.Value:
    return _INDEX(index) if isinstance(index, int) else index


class Cells:
    """Numbers in memory. Reading or assigning one writes the instructions to do so, unchecked."""

    def __init__(
        self, code: "Lowering", place: Callable[..., ir.Value], kind: types.Type = float64
    ) -> None:
        self._code, self._place, self._kind = code, place, kind

    def __getitem__(self, index: "Index | tuple[Index, ...]") -> ir.Value:
        context, builder = self._code.context, self._code.builder
        return context.cast(builder, builder.load(self.address(index)), self._kind, float64)

    def __setitem__(self, index: "Index | tuple[Index, ...]", value: float | ir.Value) -> None:
        context, builder = self._code.context, self._code.builder
        value = _NUMBER(value) if isinstance(value, float) else value
        builder.store(context.cast(builder, value, float64, self._kind), self.address(index))

    def after(self, start: Index) -> "Cells":
        """Return the cells from `start` on."""
        return Cells(self._code, lambda i: self._place(self._code.plus(start, i)), self._kind)

    def address(self, index: "Index | tuple[Index, ...]") -> ir.Value:
        return self._place(*map(_whole, index if isinstance(index, tuple) else [index]))


class Vector(NamedTuple):
    """A constant array."""

    elements: Cells
    length: ir.Value
    """As a float."""


Operand: TypeAlias = "ir.Value | Vector"


class Lowering:
    """Writes instructions with the `context` and `builder` that Numba gives an intrinsic."""

    number: ir.Type = _NUMBER

    def __init__(self, context: "BaseContext", builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder

    def argument(self, kind: types.Type, value: ir.Value) -> Cells | ir.Value:
        context, builder = self.context, self.builder
        if isinstance(kind, types.CPointer):
            return Cells(self, lambda index: builder.gep(value, [index], inbounds=True))
        if not isinstance(kind, types.Array):
            return value
        array = context.make_array(kind)(context, builder, value)
        return Cells(
            self,
            lambda *index: cgutils.get_item_pointer(context, builder, kind, array, index),
            kind.dtype,
        )

    def zeros(self, *shape: int) -> Cells:
        """Return a small array of the function's own."""
        kind = reduce(ir.ArrayType, reversed(shape), _NUMBER)
        first = cgutils.alloca_once(self.builder, kind)
        cgutils.memset(self.builder, first, _INDEX(8 * math.prod(shape)), 0)
        return Cells(self, lambda *index: self.builder.gep(first, [_INDEX(0), *index], True))

    def plus(self, index: Index, other: Index, times: int = 1) -> ir.Value:
        """Return the whole number `index + times·other`."""
        return self.builder.add(_whole(index), self.builder.mul(_whole(other), _INDEX(times)))

    @contextmanager
    def loop(self, count: Index) -> Iterator[ir.Value]:
        """Repeat what is written within, and yield the index."""
        with cgutils.for_range(self.builder, _whole(count)) as each:
            yield each.index

    def unpacked(
        self, packed: Cells, constants: Sequence[Symbol], arrays: set[Symbol]
    ) -> dict[Symbol, Operand]:
        """Return the value of each constant, from what `kernels.pack` made of them."""
        values = {constant: packed[index] for index, constant in enumerate(constants)}
        for array in (constant for constant in constants if constant in arrays):
            head = packed.after(self.builder.fptosi(values[array], _INDEX))
            values[array] = Vector(head.after(1), head[0])
        return values

    def computed(
        self, outputs: Sequence[Value], inputs: Mapping[Symbol, Operand]
    ) -> list[ir.Value]:
        """Return the values of `outputs`, from those of the nodes that are `inputs` to them."""
        known = dict(inputs)

        def value(x: Value) -> Operand:
            return known[x] if isinstance(x, Symbol) else self.number(float(x))

        needed = set(dependencies(outputs, known))
        for node in in_order(outputs):
            if node in needed:
                known[node] = self._apply(node.operation, *map(value, node.operands))
        return [value(output) for output in outputs]

    def _apply(self, operation: str, *x: Any) -> ir.Value:
        builder, zero = self.builder, self.number(0.0)
        compare, choose = builder.fcmp_ordered, builder.select
        if operation in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[operation])(*x)
        if operation in _COMPARISONS:
            return choose(compare(_COMPARISONS[operation], *x), self.number(1.0), zero)
        match operation:
            case "negative":
                return builder.fneg(*x)
            case "sign":
                return builder.fsub(self._apply("less", zero, *x), self._apply("less", *x, zero))
            case "minimum" | "maximum":
                return choose(compare("<" if operation == "minimum" else ">", *x), *x)
            case "where":
                return choose(builder.fcmp_unordered("!=", x[0], zero), *x[1:])
        return self.function(operation, *x)

    def function(self, operation: str, *x: Any) -> ir.Value:
        """Write an operation that is neither arithmetic nor a choice."""
        builder = self.builder
        match operation:
            case "floor":  # Python's own gives a whole number.
                return builder.call(builder.module.declare_intrinsic("llvm.floor", [_NUMBER]), x)
            case "element":
                (elements, count), index = x
                index = self._apply("maximum", index, ZERO)
                index = self._apply("minimum", index, builder.fsub(count, _NUMBER(1.0)))
                return elements[builder.fptosi(index, _INDEX)]
            case "rank":
                return self._rank(*x)
        function = _FUNCTIONS.get(operation) or getattr(math, LIBM.get(operation, operation))
        return self.context.get_function(function, float64(*[float64] * len(x)))(builder, x)

    def _rank(self, rising: Vector, x: ir.Value) -> ir.Value:
        """Return how many elements of a rising array are at most x, by halving."""
        builder = self.builder
        low = cgutils.alloca_once_value(builder, _INDEX(0))
        high = cgutils.alloca_once_value(builder, builder.fptosi(rising.length, _INDEX))
        test, halve, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        lower, upper = builder.load(low), builder.load(high)
        builder.cbranch(builder.icmp_signed("<", lower, upper), halve, done)
        builder.position_at_end(halve)
        middle = builder.lshr(builder.add(lower, upper), _INDEX(1))
        below = builder.fcmp_ordered("<", x, rising.elements[middle])
        builder.store(builder.select(below, lower, builder.add(middle, _INDEX(1))), low)
        builder.store(builder.select(below, middle, upper), high)
        builder.branch(test)
        builder.position_at_end(done)
        return builder.sitofp(lower, _NUMBER)
