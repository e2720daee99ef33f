"""Compiles an equation into a loop over rows, or into a function of one point."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fitter.arrays import Array
from fitter.compiled import in_parallel
from fitter.symbolic.lanes import LANES, Lanes
from fitter.symbolic.lowering import Cells, Index, Lowering, lowered, outline
from fitter.symbolic.tracing import Graph, Symbol, Value, vectors

RowKernel = Callable[[Array, Array, int, int, Array], None]

_BLOCK = 16_384  # Rows for each task of a thread.


def pack(constants: Iterable[Value]) -> Array:
    """Return numbers and arrays as one flat array, so that one kernel serves arrays of any size.

    Each constant has a place, in order. An array's place says where its length and elements are.
    """
    constants = list(constants)
    places, tail = [], list[float]()
    for constant in constants:
        if isinstance(constant, np.ndarray) and constant.ndim:
            places.append(len(constants) + len(tail))
            tail += [len(constant), *constant.tolist()]
        else:
            places.append(constant)
    return np.array(places + tail, dtype=np.float64)


def row_kernel(
    equation: Callable[[list[Symbol], list[Symbol]], Sequence[Value]], constants: int, columns: int
) -> RowKernel:
    """Compile `equation(constants, columns)` into `kernel(constants, table, start, stop, out)`.

    Its `constants` are as `pack` gives them, and `table` has one line per column. Output k of row
    `start + i` is written to `out[k, i]`. Both arrays are of floats, in C order.
    """
    graph = Graph()
    symbols = [graph.input(f"c{i}") for i in range(constants)]
    inputs = [graph.input(f"x{i}") for i in range(columns)]
    outputs = equation(symbols, inputs)

    def write(
        code: Lowering, packed: Cells, table: Cells, start: Index, stop: Index, out: Cells
    ) -> None:
        lanes = Lanes(code)
        known = lanes.shared(outputs, code.unpacked(packed, symbols, vectors(outputs)))
        with lanes.blocks(code.plus(stop, start, -1)) as i:
            row = code.plus(start, i)
            known |= {x: lanes.load(table, line, row) for line, x in enumerate(inputs)}
            for line, result in enumerate(lanes.computed(outputs, known)):
                lanes.store(result, out, line, i)

    compiled = lowered(write, outline(outputs))

    def kernel(packed: Array, table: Array, start: int, stop: int, out: Array) -> None:
        assert table.strides[1] == out.strides[1] == 8 or stop - start < LANES
        if (count := stop - start) >= LANES:
            compiled(packed, table, start, stop, out)
        elif count > 0:  # The last row fills the other lanes.
            padded = table[:, start:stop].take(range(LANES), axis=1, mode="clip")
            compiled(packed, padded, 0, LANES, results := np.empty((len(out), LANES)))
            out[:, :count] = results[:, :count]

    return kernel


def point_callback(
    constants: Sequence[Symbol], inputs: Sequence[Symbol], outputs: Sequence[Value]
) -> Any:
    """Compile a C function, for other compiled code to call by its `address`.

    It takes pointers to what `pack` made of the constants, to its outputs, and to its inputs.
    """

    def write(code: Lowering, packed: Cells, out: Cells, point: Cells) -> None:
        known = code.unpacked(packed, constants, vectors(outputs))
        known |= {x: point[index] for index, x in enumerate(inputs)}
        for index, result in enumerate(code.computed(outputs, known)):
            out[index] = result

    names = [x.operands[0] for x in inputs]
    return lowered(write, f"{names}{outline(outputs)}", callback=True)


def evaluate_compiled(
    equation: Callable[[list[Symbol], list[Symbol]], Sequence[Value]],
    constants: Sequence[Value],
    columns: Sequence[Array],
    outputs: int,
) -> list[Array]:
    """Return the `outputs` of an equation on columns that broadcast, using every core."""
    kernel, numbers = row_kernel(equation, len(constants), len(columns)), pack(constants)
    broadcast = np.broadcast_arrays(*columns)
    flat = [column.reshape(-1) for column in broadcast]
    result = np.empty((outputs, broadcast[0].size))

    def block(start: int) -> None:
        table = np.array([column[start : start + _BLOCK] for column in flat])
        out = np.empty((outputs, table.shape[1]))
        kernel(numbers, table, 0, table.shape[1], out)
        result[:, start : start + _BLOCK] = out

    in_parallel(block, range(0, result.shape[1], _BLOCK))
    return [line.reshape(broadcast[0].shape) for line in result]
