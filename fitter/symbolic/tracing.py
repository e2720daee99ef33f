"""Runs an equation on symbols, to differentiate it or to print it in another language.

Equations use NumPy's functions and never branch on values, so one run records all of them.
To choose, they use `np.where`, with `<`, `<=`, `>`, `>=` or `np.equal`. Both of its sides are
computed, so both must be finite.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fitter.errors import unknown

Value = Any
"""A number, an array or a `Symbol`: whatever an equation is run on."""


class Graph:
    """The operations traced so far. Equal operations are one node."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[object, ...], Symbol] = {}

    def input(self, text: str) -> "Symbol":
        """Return a variable, which is printed as `text`: a number, or an array for `element`."""
        return self._node("input", (text,))

    def apply(self, operation: str, *operands: Value) -> Value:
        if operation in _COMPOSITES:
            return _COMPOSITES[operation](*operands)
        if operation not in _PARTIALS:
            raise unknown("function", operation, FUNCTIONS)
        operands = tuple(x if isinstance(x, Symbol) else float(x) for x in operands)
        simpler = _simplify(operation, *operands)
        return self._node(operation, operands) if simpler is None else simpler

    def _node(self, operation: str, operands: tuple[Value, ...]) -> "Symbol":
        key = (operation, *operands)
        if key not in self.nodes:
            self.nodes[key] = Symbol(self, len(self.nodes), operation, operands)
        return self.nodes[key]


def _operator(operation: str, swapped: bool = False) -> Callable[..., Value]:
    def method(self: "Symbol", *other: Value) -> Value:
        return self.graph.apply(operation, *((*other, self) if swapped else (self, *other)))

    return method


class Symbol:
    """A value in a traced equation. `operation` is the name of a NumPy function."""

    __slots__ = ("graph", "index", "operands", "operation")

    def __init__(
        self, graph: Graph, index: int, operation: str, operands: tuple[Value, ...]
    ) -> None:
        self.graph, self.index, self.operation, self.operands = graph, index, operation, operands

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Value) -> Value:
        return self.graph.apply(ufunc.__name__, *operands)

    def __array_function__(
        self,
        function: Callable[..., Value],
        types: object,
        operands: Sequence[Value],
        named: Mapping[str, Value],
    ) -> Value:
        return self.graph.apply(function.__name__, *operands, *named.values())

    def __bool__(self) -> bool:
        raise TypeError("An equation must not branch on a value. Use np.where.")

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", swapped=True)
    __pos__, __neg__, __abs__ = _operator("positive"), _operator("negative"), _operator("absolute")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")
    __invert__ = _operator("logical_not")


def _simplify(operation: str, a: Value, b: Value = None, c: Value = None) -> Value:
    """Fold zeros and ones, so that the terms a model leaves out cost nothing."""
    match operation, a, b:
        case ("multiply" | "divide", 0.0, _) | ("multiply", _, 0.0):
            return 0.0
        case ("add", 0.0, other) | ("multiply", 1.0, other):
            return other
        case ("add" | "subtract", other, 0.0) | ("multiply" | "divide" | "power", other, 1.0):
            return other
        case "power", _, 0.0:
            return 1.0
        case "power", base, 2.0:
            return base * base
        case "where", float(), _:
            return b if a else c
    return None


_TINY = 1e-100  # Stands in for zero below a division or in a logarithm.

# The operations that a language must spell, each with the derivative of its result y by each
# operand. A comparison gives 1.0 or 0.0.
_PARTIALS: dict[str, Callable[..., tuple[Value, ...]]] = {
    "add": lambda y, a, b: (1.0, 1.0),
    "subtract": lambda y, a, b: (1.0, -1.0),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y * (1 / b)),
    "power": lambda y, a, b: (b * y / (a + np.equal(a, 0.0)), y * np.log(np.maximum(a, _TINY))),
    "negative": lambda y, a: (-1.0,),
    "absolute": lambda y, a: (np.sign(a),),
    "sign": lambda y, a: (0.0,),
    "floor": lambda y, a: (0.0,),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
    "tan": lambda y, a: (1 + y * y,),
    "arcsin": lambda y, a: (1 / np.sqrt(1 - a * a),),
    "arctan": lambda y, a: (1 / (1 + a * a),),
    "arctan2": lambda y, a, b: (b / (a * a + b * b + _TINY), -a / (a * a + b * b + _TINY)),
    "sinh": lambda y, a: (np.cosh(a),),
    "cosh": lambda y, a: (np.sinh(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "arcsinh": lambda y, a: (1 / np.sqrt(1 + a * a),),
    "arctanh": lambda y, a: (1 / (1 - a * a),),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (y + 1,),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "sqrt": lambda y, a: (0.5 / np.maximum(y, math.ulp(1.0)),),
    "minimum": lambda y, a, b: (a <= b, b < a),
    "maximum": lambda y, a, b: (b <= a, a < b),
    "less": lambda y, a, b: (0.0, 0.0),
    "less_equal": lambda y, a, b: (0.0, 0.0),
    "equal": lambda y, a, b: (0.0, 0.0),
    "where": lambda y, chosen, a, b: (0.0, chosen, 1 - chosen),
    "element": lambda y, vector, index: (0.0, 0.0),
    "rank": lambda y, vector, x: (0.0, 0.0),  # How many elements of a rising vector are <= x.
}

# Functions that are traced as the operations above.
_COMPOSITES: dict[str, Callable[..., Value]] = {
    "positive": lambda a: a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "cbrt": lambda a: np.sign(a) * abs(a) ** (1 / 3),
    "clip": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    "ceil": lambda a: -np.floor(-a),
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "copysign": lambda a, b: np.where(b < 0, -abs(a), abs(a)),
    "heaviside": lambda a, at_zero: (a > 0) + np.equal(a, 0.0) * at_zero,
    "arccos": lambda a: math.pi / 2 - np.arcsin(a),
    "arccosh": lambda a: np.log(a + np.sqrt(a * a - 1)),
    "exp2": lambda a: np.exp(math.log(2) * a),
    "log2": lambda a: np.log(a) / math.log(2),
    "log10": lambda a: np.log(a) / math.log(10),
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: 1 - np.equal(a, b),
    "fabs": np.absolute,
    "fmin": np.minimum,
    "fmax": np.maximum,
    **dict.fromkeys(("degrees", "rad2deg"), lambda a: a * (180 / math.pi)),
    **dict.fromkeys(("radians", "deg2rad"), lambda a: a * (math.pi / 180)),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: a * b),
    **dict.fromkeys(("logical_or", "bitwise_or"), np.maximum),
    "logical_not": lambda a: 1 - a,
}

FUNCTIONS = tuple(sorted({*_PARTIALS, *_COMPOSITES} - {"element", "rank"}))
"""The NumPy functions that an equation may use."""


def partials(node: Symbol) -> list[tuple[Value, Value]]:
    """Return each operand of a node, with the node's derivative by it."""
    if node.operation == "input":
        return []
    return list(zip(node.operands, _PARTIALS[node.operation](node, *node.operands), strict=True))


def gradient(output: Value, variables: Sequence[Symbol]) -> list[Value]:
    """Return the derivatives of `output` by `variables`, in one reverse pass."""
    nodes = dependencies([output])
    varying = set(variables)
    for node in nodes:
        if any(operand in varying for operand in node.operands):
            varying.add(node)
    adjoints: dict[Symbol, Value] = {output: 1.0}
    for node in reversed(nodes):
        if node not in adjoints:
            continue
        for operand, partial in partials(node):
            if operand in varying:
                adjoints[operand] = adjoints.get(operand, 0.0) + adjoints[node] * partial
    return [adjoints.get(variable, 0.0) for variable in variables]


def dependencies(outputs: Iterable[Value], known: Container[Symbol] = ()) -> list[Symbol]:
    """Return every node that `outputs` need beyond the `known` ones, each after its operands."""
    found: set[Symbol] = set()
    pending = list(outputs)
    while pending:
        node = pending.pop()
        if isinstance(node, Symbol) and node not in found and node not in known:
            found.add(node)
            pending.extend(node.operands)
    return sorted(found, key=lambda node: node.index)


def vectors(outputs: Iterable[Value]) -> set[Symbol]:
    """Return the inputs that `outputs` read as arrays."""
    return {n.operands[0] for n in dependencies(outputs) if n.operation in ("element", "rank")}


def element(vector: Value, index: Value) -> Value:
    """Return the element of a constant array at a whole-numbered `index`, held at its ends.

    To trace it, give the array as an input of the graph. It has no derivative.
    """
    if isinstance(vector, Symbol):
        return vector.graph.apply("element", vector, index)
    return np.take(vector, np.nan_to_num(index).astype(np.intp), mode="clip")


def position(vector: Value, x: Value) -> Value:
    """Return the fractional index of `x` in a rising constant array, held at its ends."""
    if not isinstance(vector, Symbol):
        return np.interp(x, vector, np.arange(len(vector)))
    index = np.maximum(vector.graph.apply("rank", vector, x) - 1, 0.0)
    start = element(vector, index)
    width = element(vector, index + 1) - start
    return index + np.minimum(width, np.maximum(x - start, 0.0)) / np.maximum(width, _TINY)
