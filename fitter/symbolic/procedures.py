"""Hands Numba a function that branches and loops over records, as instructions.

Numba would infer the types in each function that a procedure calls, and compile each apart. Here
the records give the types, and each call is written in its caller's place.

A procedure is plain Python, and runs as such through `Procedure.python`, where a debugger can
follow it. It may use what follows, and anything else is refused with its file and line:

- Numbers, the fields of `records`, and tuples and named tuples of numbers.
- Assignment, `if`, `while`, `for` over a `range` with no step, `break`, `continue` and `return`.
- Arithmetic, comparisons, `a if b else c`, `not`, and `and` and `or` between bools.
- The functions of `Instructions.built_in`, and those in its own folder, with no recursion.

A variable keeps the type of its first value. An argument cannot be assigned to, and nor can a name
for a record or an array, which lasts to the end of its block. No index is checked or negative.
"""

import ast
import builtins
import ctypes
import inspect
import textwrap
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from types import FunctionType, ModuleType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeAlias, get_type_hints

from llvmlite import ir

from fitter.compiled import direct, fingerprint
from fitter.symbolic.instructions import BOOL, INT, Instructions, Place, constant
from fitter.symbolic.lowering import Lowering, lowered
from fitter.symbolic.records import c_type

Arguments = ParamSpec("Arguments")

Term: TypeAlias = "ir.Value | Place | tuple[Term, ...] | ModuleType | Callable[..., object] | None"
"""What an expression stands for while it is compiled."""

_RESULT = "return"  # The variable that holds a function's result. No other can have this name.


class Procedure(Generic[Arguments]):
    """Decorates a function of records, pointers, ints and bools, to compile it on first use."""

    def __init__(self, function: Callable[Arguments, None]) -> None:
        self.python = function
        """The same function, not compiled."""
        # Taken on import, so that it is that of the records' layout, whatever is edited later.
        self._key = f"{fingerprint(function)} {function.__module__} {function.__name__}"

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        self._kernel(*map(_passed, arguments), **named)

    def bound(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Callable[[], None]:
        """Call it, and return the quickest way to do so again. Keep its records alive meanwhile."""
        self(*arguments, **named)
        return partial(direct(self._kernel), tuple(map(_passed, arguments)))

    @cached_property
    def _kernel(self) -> Callable[..., None]:
        function = self.python

        def write(code: Lowering, *values: ir.Value) -> None:
            emit, hints = Instructions(code), get_type_hints(function)
            kinds = (hints[name] for name in inspect.signature(function).parameters)
            arguments = [
                value if kind in (int, bool) else emit.at(value, c_type(kind))
                for value, kind in zip(values, kinds, strict=True)
            ]
            _Call(emit, function, arguments).written()

        return lowered(write, self._key)


def _passed(argument: Any) -> int:
    """Return a number as it is, and a record or a pointer as its address."""
    if isinstance(argument, int):
        return argument
    return ctypes.addressof(
        argument if isinstance(argument, ctypes.Structure) else argument.contents
    )


@cache
def _definition(function: Callable[..., object]) -> ast.FunctionDef:
    lines, first = inspect.getsourcelines(function)
    (definition,) = ast.parse("\n" * (first - 1) + textwrap.dedent("".join(lines))).body
    assert isinstance(definition, ast.FunctionDef)
    return definition


def _term(value: Any) -> Term:
    """Return what a constant, a module or a function stands for."""
    if isinstance(value, tuple):
        return _like(value, map(_term, value))
    return constant(value) if isinstance(value, int | float) else value


def _like(model: tuple[object, ...], items: Iterable[Term]) -> tuple[Term, ...]:
    """Return a tuple that has the names of another, if that has any."""
    return getattr(model, "_make", tuple)(items)


def _in_memory(term: Term) -> Place:
    if not isinstance(term, Place):
        raise TypeError("This needs a variable, a record or an array.")
    return term


class _Loop(NamedTuple):
    again: ir.Block
    done: ir.Block


class _Call:
    """Writes the body of a function where it is called."""

    def __init__(
        self, emit: Instructions, function: Callable[..., object], arguments: list[Term]
    ) -> None:
        self.emit, self.builder, self.function = emit, emit.builder, function
        names = (argument.arg for argument in _definition(function).args.args)
        self.fixed: dict[str, Term] = dict(zip(names, arguments, strict=True))
        """The arguments, and the names for records and arrays."""
        self.variables: dict[str, Term] = {}
        """The places of the numbers, and of the tuples of them."""
        self.loops: list[_Loop] = []
        self.end = self.builder.append_basic_block()

    def written(self) -> Term:
        """Write the body, and return its result."""
        self.block(_definition(self.function).body)
        self.move_on(self.end)
        return self.load(self.variables.get(_RESULT))

    def move_on(self, block: ir.Block) -> None:
        self.builder.branch(block)
        self.builder.position_at_end(block)

    def jump(self, block: ir.Block) -> None:
        """Leave for a block. Whatever is written next cannot be reached."""
        self.builder.branch(block)
        self.builder.position_at_end(self.builder.append_basic_block())

    def block(self, statements: list[ast.stmt]) -> None:
        outer = dict(self.fixed)
        for statement in statements:
            try:
                self.statement(statement)
            except (TypeError, LookupError, AttributeError, ValueError) as error:
                where = f"{inspect.getfile(self.function)}, line {statement.lineno}"
                raise NotImplementedError(f"{where}: {error}") from error
        self.fixed = outer

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()):  # A docstring.
                pass
            case ast.Expr(expression):
                self.value(expression)
            case ast.Assign(targets, expression):
                value = self.value(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.AugAssign(target, operation, expression):
                place = self.place(target)
                before = self.emit.read(place)
                self.emit.write(place, self.emit.binary(operation, before, self.value(expression)))
            case ast.If(test, body, otherwise):
                self.either(
                    self.value(test), lambda: self.block(body), lambda: self.block(otherwise)
                )
            case ast.While(test, body, []):
                self.loop(lambda: self.value(test), lambda: self.block(body))
            case ast.For(target, ast.Call(ast.Name("range"), [_] | [_, _] as ends), body, []):
                self.count(target, [INT(0), *map(self.value, ends)][-2:], body)
            case ast.Break():
                self.jump(self.loops[-1].done)
            case ast.Continue():
                self.jump(self.loops[-1].again)
            case ast.Return(expression):
                if expression:
                    self.set(_RESULT, self.value(expression))
                self.jump(self.end)
            case _:
                raise TypeError(f"`{ast.unparse(node).splitlines()[0]}` is not compiled.")

    def either(self, test: ir.Value, then: Callable[[], None], other: Callable[[], None]) -> None:
        with self.builder.if_else(self.emit.truth(test)) as branches:
            for branch, write in zip(branches, (then, other), strict=True):
                with branch:
                    write()

    def loop(self, test: Callable[[], ir.Value], body: Callable[[], None]) -> None:
        again, inside, done = (self.builder.append_basic_block() for _ in range(3))
        self.move_on(again)
        self.builder.cbranch(self.emit.truth(test()), inside, done)
        self.builder.position_at_end(inside)
        self.loops.append(_Loop(again, done))
        body()
        self.loops.pop()
        self.builder.branch(again)
        self.builder.position_at_end(done)

    def count(self, target: ast.expr, ends: list[ir.Value], body: list[ast.stmt]) -> None:
        emit, (start, stop), counter = self.emit, ends, self.emit.variable(INT)

        def each() -> None:
            index = emit.read(counter)
            emit.write(counter, self.builder.add(index, INT(1), flags=["nsw"]))
            self.assign(target, index)
            self.block(body)

        emit.write(counter, start)
        self.loop(lambda: emit.compare(ast.Lt(), emit.read(counter), stop), each)

    def assign(self, target: ast.expr, value: Term) -> None:
        match target, value:
            case ast.Tuple(targets), tuple(values):
                for one, own in zip(targets, values, strict=True):
                    self.assign(one, own)
            case ast.Name(name), _ if name in self.fixed:
                raise TypeError(f"{name} cannot be assigned to.")
            case ast.Name(name), Place() if name not in self.variables:
                self.fixed[name] = value
            case ast.Name(name), _:
                self.set(name, value)
            case _:
                self.emit.write(self.place(target), value)

    def set(self, name: str, value: Term) -> None:
        if name not in self.variables:
            self.variables[name] = self.room_for(value)
        self.store(self.variables[name], value)

    def room_for(self, value: Term) -> Term:
        if isinstance(value, tuple):
            return _like(value, map(self.room_for, value))
        if not isinstance(value, ir.Value):
            raise TypeError("A variable or a result holds only numbers.")
        return self.emit.variable(value.type)

    def store(self, room: Term, value: Term) -> None:
        if isinstance(room, tuple) and isinstance(value, tuple):
            for place, own in zip(room, value, strict=True):
                self.store(place, own)
        else:
            self.emit.write(_in_memory(room), value)

    def load(self, room: Term) -> Term:
        if isinstance(room, tuple):
            return _like(room, map(self.load, room))
        return self.emit.read(room) if isinstance(room, Place) else room

    def place(self, node: ast.expr) -> Place:
        """Return the memory that an assignment is to."""
        if not isinstance(node, ast.Name):
            return _in_memory(self.member(node))
        if node.id not in self.variables:
            raise TypeError(f"{node.id} cannot be assigned to.")
        return _in_memory(self.variables[node.id])

    def member(self, node: ast.expr) -> Term:
        """Return a field or an element. One that lies in memory is not yet read."""
        if not isinstance(node, ast.Attribute | ast.Subscript):
            raise TypeError(f"`{ast.unparse(node)}` is not compiled.")
        owner = self.value(node.value)
        if isinstance(node, ast.Attribute):
            if isinstance(owner, Place):
                return owner.field(node.attr)
            return _term(getattr(owner, node.attr))
        index = self.value(node.slice)
        if not isinstance(owner, tuple):
            return self.emit.element(_in_memory(owner), index)
        if isinstance(index, ir.Constant):
            return owner[index.constant]
        chosen = owner[0]
        for position, item in enumerate(owner[1:], 1):
            is_it = self.emit.compare(ast.Eq(), index, INT(position))
            chosen = self.builder.select(is_it, item, chosen)
        return chosen

    def value(self, node: ast.expr) -> Term:
        emit = self.emit
        match node:
            case ast.Constant(int(number) | float(number)):
                return constant(number)
            case ast.Name(name) if name in self.fixed:
                return self.fixed[name]
            case ast.Name(name) if name in self.variables:
                return self.load(self.variables[name])
            case ast.Name(name) if name not in self.function.__code__.co_varnames:
                module = self.function.__globals__
                return _term(module[name] if name in module else getattr(builtins, name))
            case ast.Name(name):
                raise TypeError(f"{name} has no value in this block.")
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.UnaryOp(ast.USub(), operand):
                return emit.negative(self.value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self.builder.not_(emit.truth(self.value(operand)))
            case ast.BinOp(left, operation, right):
                return emit.binary(operation, self.value(left), self.value(right))
            case ast.Compare(left, operations, rights):
                return self.compared(self.value(left), operations, rights)
            case ast.BoolOp(operation, operands):
                return self.joined(operation, operands)
            case ast.IfExp(test, then, other):
                return self.choice(
                    self.value(test), lambda: self.value(then), lambda: self.value(other)
                )
            case ast.Call(function, arguments, []):
                return self.called(self.value(function), [*map(self.value, arguments)])
        return self.load(self.member(node))

    def choice(self, test: ir.Value, then: Callable[[], Term], other: Callable[[], Term]) -> Term:
        """Return one of two values, and work out only that one."""
        name = f"choice {len(self.builder.function.blocks)}"
        self.either(test, lambda: self.set(name, then()), lambda: self.set(name, other()))
        return self.load(self.variables[name])

    def compared(self, left: Term, operations: list[ast.cmpop], rights: list[ast.expr]) -> Term:
        right = self.value(rights[0])
        holds = self.emit.compare(operations[0], left, right)
        if len(rights) == 1:
            return holds
        return self.choice(
            holds, lambda: self.compared(right, operations[1:], rights[1:]), lambda: holds
        )

    def joined(self, operation: ast.boolop, operands: list[ast.expr]) -> Term:
        first = self.value(operands[0])
        if not (isinstance(first, ir.Value) and first.type == BOOL):
            raise TypeError(f"`{ast.unparse(operands[0])}` is not a bool.")
        if len(operands) == 1:
            return first
        goes_on = first if isinstance(operation, ast.And) else self.builder.not_(first)
        return self.choice(goes_on, lambda: self.joined(operation, operands[1:]), lambda: first)

    def called(self, function: Term, arguments: list[Term]) -> Term:
        if isinstance(function, Place):
            self.emit.call(function, [*map(_in_memory, arguments)])
            return None
        if not callable(function):
            raise TypeError("Only a function can be called.")
        if hasattr(function, "_make"):  # A named tuple.
            return function._make(arguments)
        if not isinstance(function, FunctionType):
            return self.emit.built_in(function, arguments)
        if fingerprint(function) != fingerprint(self.function):  # The cache would miss its edits.
            raise TypeError(f"{function.__name__} is in another folder.")
        return _Call(self.emit, function, arguments).written()
