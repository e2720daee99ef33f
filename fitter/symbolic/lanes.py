"""Instructions that work on several rows at once, with the processor's vector arithmetic.

A tyre's equation is one long chain, in which each step waits for the last. Rows side by side fill
those waits, and the Jacobian of a row then takes half the time.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from llvmlite import ir

from fitter.symbolic.lowering import Cells, Index, Lowering, Operand, Vector
from fitter.symbolic.tracing import Symbol, Value, dependencies

LANES = 4
"""Rows at once. Eight gain little more, and take longer to compile."""

_LANE = ir.IntType(32)
_NUMBERS = ir.VectorType(ir.DoubleType(), LANES)
_IN_HARDWARE = {"absolute": "fabs", "floor": "floor", "sqrt": "sqrt"}


class Lanes(Lowering):
    """Each of its numbers is `LANES` numbers, of rows that lie next to each other in memory."""

    number = _NUMBERS

    def __init__(self, single: Lowering) -> None:
        super().__init__(single.context, single.builder)
        self._single = single

    @contextmanager
    def blocks(self, count: ir.Value) -> Iterator[ir.Value]:
        """Repeat what is written within for `LANES` rows or more, and yield each block's first.

        The last block ends at the last row, and so may do some rows again.
        """
        builder, last = self.builder, self.plus(count, -LANES)
        with self.loop(builder.sdiv(self.plus(count, LANES - 1), count.type(LANES))) as block:
            first = self.plus(0, block, LANES)
            yield builder.select(builder.icmp_signed("<", first, last), first, last)

    def load(self, cells: Cells, *first: Index) -> ir.Value:
        return self.builder.load(self._address(cells, first), align=8)

    def store(self, value: ir.Value, cells: Cells, *first: Index) -> None:
        self.builder.store(value, self._address(cells, first), align=8)

    def shared(
        self, outputs: Sequence[Value], constants: Mapping[Symbol, Operand]
    ) -> dict[Symbol, Operand]:
        """Work out once what `outputs` need of the constants alone, and put that in every lane."""
        fixed, needed = set(constants), list(outputs)
        for node in dependencies(outputs):
            operands = [x for x in node.operands if isinstance(x, Symbol)]
            if operands and fixed.issuperset(operands):
                fixed.add(node)
            else:
                needed += operands
        needed = [x for x in dict.fromkeys(needed) if x in fixed]
        values = self._single.computed(needed, constants)
        return {node: self._in_every_lane(x) for node, x in zip(needed, values, strict=True)}

    def _in_every_lane(self, value: Operand) -> Operand:
        if isinstance(value, Vector):
            return value
        first = self.builder.insert_element(_NUMBERS(None), value, _LANE(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))

    def _address(self, cells: Cells, first: tuple[Index, ...]) -> ir.Value:
        return self.builder.bitcast(cells.address(first), _NUMBERS.as_pointer())

    def function(self, operation: str, *x: Operand) -> ir.Value:
        builder = self.builder
        if operation in _IN_HARDWARE:
            name = f"llvm.{_IN_HARDWARE[operation]}.v{LANES}f64"
            signature = ir.FunctionType(_NUMBERS, [_NUMBERS])
            return builder.call(builder.module.declare_intrinsic(name, (), signature), x)
        result = _NUMBERS(None)
        for lane in map(_LANE, range(LANES)):
            own = (a if isinstance(a, Vector) else builder.extract_element(a, lane) for a in x)
            result = builder.insert_element(result, self._single.function(operation, *own), lane)
        return result
