"""Numbers and the memory that holds them, as instructions, with the meaning that Python gives."""

import ast
import ctypes
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from llvmlite import ir
from numba import float64, int64
from numba.core import cgutils

from fitter.symbolic.lowering import Lowering
from fitter.symbolic.records import CType

BOOL, INT, FLOAT, _BYTE = ir.IntType(1), ir.IntType(64), ir.DoubleType(), ir.IntType(8)
_WIDENING = [BOOL, INT, FLOAT]
_LAYOUTS = [ctypes.c_bool, ctypes.c_int64, ctypes.c_double]
_ADDRESS = _BYTE.as_pointer()

_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_BY_NUMBA = {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod}
_MATHS = {math.sqrt, math.sin, math.cos, math.asin, math.atan, math.atan2, math.copysign}
_FROM_NUMPY: dict[object, Callable[..., object]] = {
    np.sqrt: math.sqrt,
    np.minimum: min,
    np.maximum: max,
}


@dataclass(frozen=True)
class Place:
    """Memory of some `layout`, which begins `offset` bytes after `pointer`."""

    pointer: ir.Value
    layout: CType
    offset: int = 0

    def field(self, name: str) -> "Place":
        offset = self.offset + getattr(self.layout, name).offset
        return Place(self.pointer, dict(self.layout._fields_)[name], offset)


def constant(number: float) -> ir.Constant:
    if isinstance(number, bool):
        return BOOL(number)
    return INT(int(number)) if isinstance(number, int) else FLOAT(float(number))


class Instructions:
    """Writes the operations on numbers. None raises: a division by zero gives infinity."""

    def __init__(self, code: Lowering) -> None:
        self.context, self.builder = code.context, code.builder

    def variable(self, kind: ir.Type) -> Place:
        """Return new memory for one number."""
        stored = _BYTE if kind == BOOL else kind
        return Place(cgutils.alloca_once(self.builder, stored), _LAYOUTS[_WIDENING.index(kind)])

    def at(self, address: ir.Value, layout: CType) -> Place:
        """Return the record at an address, or the array if `layout` is a pointer's."""
        pointer = self.builder.inttoptr(address, _ADDRESS)
        return Place(pointer, layout if issubclass(layout, ctypes.Structure) else layout._type_ * 0)

    def element(self, array: Place, index: ir.Value) -> Place:
        layout = array.layout._type_
        if isinstance(index, ir.Constant):
            return Place(
                array.pointer, layout, array.offset + index.constant * ctypes.sizeof(layout)
            )
        skipped = self.builder.mul(
            self.widened(index, INT), INT(ctypes.sizeof(layout)), flags=["nsw"]
        )
        return Place(self.builder.gep(array.pointer, [skipped], True), layout, array.offset)

    def read(self, place: Place) -> ir.Value | Place:
        """Return the number in a place, or the array that it points to, or else the place."""
        if place.layout is ctypes.c_bool:
            return self.builder.trunc(self._load(place, _BYTE), BOOL)
        if place.layout in _LAYOUTS:
            return self._load(place, _WIDENING[_LAYOUTS.index(place.layout)])
        if hasattr(place.layout, "contents"):
            return Place(self._load(place, _ADDRESS), place.layout._type_ * 0)
        return place

    def write(self, place: Place, number: ir.Value) -> None:
        if place.layout not in _LAYOUTS:
            raise TypeError("Only numbers can be assigned.")
        number = self.widened(number, _WIDENING[_LAYOUTS.index(place.layout)])
        stored = self.builder.zext(number, _BYTE) if number.type == BOOL else number
        self.builder.store(stored, self._address(place, stored.type))

    def call(self, function: Place, arguments: list[Place]) -> None:
        """Call the C function whose address a place holds."""
        kind = ir.FunctionType(ir.VoidType(), [_ADDRESS] * len(arguments))
        addresses = [self._address(argument, _BYTE) for argument in arguments]
        self.builder.call(self._load(function, kind.as_pointer()), addresses)

    def _address(self, place: Place, kind: ir.Type) -> ir.Value:
        pointer = place.pointer
        if place.offset:
            pointer = self.builder.gep(pointer, [INT(place.offset)], True)
        return self.builder.bitcast(pointer, kind.as_pointer())

    def _load(self, place: Place, kind: ir.Type) -> ir.Value:
        return self.builder.load(self._address(place, kind))

    def widened(self, number: ir.Value, kind: ir.Type) -> ir.Value:
        """Return a bool as an int, or either as a float. The other way would lose its value."""
        if number.type == kind:
            return number
        if _WIDENING.index(number.type) > _WIDENING.index(kind):
            raise TypeError("A number keeps the type that it was first given, and this is wider.")
        whole = self.builder.zext(number, INT)
        return whole if kind == INT else self.builder.sitofp(whole, FLOAT)

    def _alike(self, least: ir.Type, *numbers: ir.Value) -> list[ir.Value]:
        kind = max(least, *(number.type for number in numbers), key=_WIDENING.index)
        return [self.widened(number, kind) for number in numbers]

    def truth(self, number: ir.Value) -> ir.Value:
        return number if number.type == BOOL else self.compare(ast.NotEq(), number, number.type(0))

    def compare(self, operation: ast.cmpop, a: ir.Value, b: ir.Value) -> ir.Value:
        sign, (a, b) = _COMPARISONS[type(operation)], self._alike(INT, a, b)
        if a.type == INT:
            return self.builder.icmp_signed(sign, a, b)
        with_nan = self.builder.fcmp_unordered if sign == "!=" else self.builder.fcmp_ordered
        return with_nan(sign, a, b)

    def negative(self, number: ir.Value) -> ir.Value:
        if number.type == FLOAT:
            return self.builder.fneg(number)
        return self.builder.neg(self.widened(number, INT))

    def binary(self, operation: ast.operator, a: ir.Value, b: ir.Value) -> ir.Value:
        builder = self.builder
        match operation:
            case ast.BitAnd():
                return builder.and_(*self._alike(BOOL, a, b))
            case ast.BitOr():
                return builder.or_(*self._alike(BOOL, a, b))
            case ast.Div():
                return builder.fdiv(*self._alike(FLOAT, a, b))
            case ast.Pow():
                return self._by_numba(operator.pow, self._alike(FLOAT, a, b))
        a, b = self._alike(INT, a, b)
        match operation:
            case ast.Add():
                return (builder.add if a.type == INT else builder.fadd)(a, b)
            case ast.Sub():
                return (builder.sub if a.type == INT else builder.fsub)(a, b)
            case ast.Mult():
                return (builder.mul if a.type == INT else builder.fmul)(a, b)
        return self._by_numba(_BY_NUMBA[type(operation)], [a, b])

    def built_in(self, function: Callable[..., object], numbers: list[ir.Value]) -> ir.Value:
        """Return `min` or `max` of two numbers, `abs`, `int`, or a function of `math`."""
        builder, function = self.builder, _FROM_NUMPY.get(function, function)
        if function in _MATHS:
            return self._by_numba(function, self._alike(FLOAT, *numbers))
        match self._alike(INT, *numbers):
            case [a, b] if function in (min, max):
                beyond = self.compare(ast.Lt() if function is min else ast.Gt(), b, a)
                return builder.select(beyond, b, a)
            case [a] if function is abs:
                return self._by_numba(abs, [a])
            case [a] if function is int:
                return a if a.type == INT else builder.fptosi(a, INT)
        raise TypeError(f"{function.__name__} of {len(numbers)} numbers is not compiled.")

    def _by_numba(self, function: Callable[..., object], numbers: list[ir.Value]) -> ir.Value:
        kind = int64 if numbers[0].type == INT else float64
        written = self.context.get_function(function, kind(*[kind] * len(numbers)))
        return written(self.builder, numbers)
