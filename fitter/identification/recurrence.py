"""Compiles a step through a log's rows, with the derivatives of its residuals.

The step and the tyre are traced apart, so that the tyre's code is there once and not four times.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from fitter.arrays import Array
from fitter.identification.motion import Tyres
from fitter.identification.records import filled, leaves, mapped
from fitter.identification.tyre_equation import TyreForm
from fitter.identification.variables import Contact, Parameters
from fitter.identification.wheels import Axle, Corner, PerWheel
from fitter.symbolic.lowering import ZERO, Cells, Lowering, lowered, outline
from fitter.symbolic.tangents import Edges, Sum, tangents
from fitter.symbolic.tracing import Graph, Symbol, Value, dependencies, gradient


class Step(Protocol):
    """A record of what one row leads to. Its first fields are `state` and `residuals`."""

    @property
    def state(self) -> object: ...

    @property
    def residuals(self) -> object: ...

    @property
    def load(self) -> PerWheel[Value]: ...

    @property
    def normalised_slip(self) -> Value: ...


StateT = TypeVar("StateT")
InputsT = TypeVar("InputsT")
StepT_co = TypeVar("StepT_co", bound=Step, covariant=True)


class Recurrence(Generic[StepT_co]):
    """The compiled `step(state, row, parameters, tyres)`, whose first two are of these kinds.

    `constant` picks the `Fitted` parameters that this step is not differentiated by.

    The kernel is `run(numbers, table, state, start, stop, block, out, outputs)`, and the methods
    here make its first three arguments. For each `block` of rows and each residual, it writes a
    column of `out`: the sums of the derivatives by the `fitted` numbers, and then of the residual.
    With a `block` of 0 it writes a column of `outputs` for each row instead, for `as_record`.
    """

    def __init__(
        self,
        step: Callable[[StateT, InputsT, Parameters, Tyres], StepT_co],
        state_kind: type[StateT],
        inputs_kind: type[InputsT],
        tyre: TyreForm,
        constant: Callable[[Parameters], Sequence[Value]] = lambda _: (),
    ) -> None:
        self._tyre, self._graph = tyre, Graph()
        self._trace_tyre()
        self._contacts: dict[Corner, Contact] = {}
        self._force_edges: dict[Symbol, Edges] = {}
        self._plane_cells: dict[Symbol, tuple[int, ...]] = {}
        self._tyre_fitted = {
            axle: [self._graph.input(f"{axle} tyre {k}") for k in range(tyre.fitted_count)]
            for axle in Axle
        }
        fitted_paths = set()

        def parameter(path: str, is_fitted: bool) -> Symbol:
            if is_fitted:
                fitted_paths.add(path)
            return self._graph.input(f"parameter {path}")

        state = filled(state_kind, lambda path, _: self._graph.input(f"state {path}"))
        row = filled(inputs_kind, lambda path, _: self._graph.input(f"row {path}"))
        parameters = filled(Parameters, parameter)
        self._traced = step(state, row, parameters, self._forces)

        self._outputs = list(leaves(self._traced).values())
        contacts = list(chain(*self._contacts.values()))
        assert not self._force_edges.keys() & dependencies(contacts), "Tyres come in one batch."
        read = set(dependencies([*self._outputs, *contacts]))
        self._row = {path: x for path, x in leaves(row).items() if x in read}
        self._parameters = {path: x for path, x in leaves(parameters).items() if x in read}
        self._before = {path: attrgetter(path)(state) for path in leaves(self._traced.state)}
        held = set(constant(parameters))
        own = {p: x for p, x in self._parameters.items() if p in fitted_paths and x not in held}
        self._fitted = [*chain(*self._tyre_fitted.values()), *own.values()]
        self._read_parameters, self._read_fitted = attrgetter(*self._parameters), attrgetter(*own)
        self.residual_count = len(leaves(self._traced.residuals))
        self.output_count = len(self._outputs)
        self._trace_tangents()

        equations = [*self._outputs, *contacts, *self._weights], [*chain(*self._plane)]
        layout: list[object] = [tyre.size, tyre.fitted_count, [*leaves(self._traced)]]
        layout += [[*x] for x in (own, self._row, self._parameters, self._contacts)]
        layout += [[*total] for total in (*self._named.values(), *self._ends)]
        self.run = lowered(self._write, repr([layout, *map(outline, equations)]))

    def numbers(self, parameters: Parameters) -> list[Value]:
        """Return all that the kernel reads: each axle's tyre, and then the other parameters."""
        tyres = (self._tyre.numbers(parameters.axle(axle).tyre) for axle in Axle)
        return [*chain(*tyres), *self._read_parameters(parameters)]

    def fitted(self, parameters: Parameters) -> list[Value]:
        """Return those by which it gives derivatives, in their order."""
        count = self._tyre.fitted_count
        tyres = (islice(self._tyre.numbers(parameters.axle(axle).tyre), count) for axle in Axle)
        return [*chain(*tyres), *self._read_fitted(parameters)]

    def table(self, inputs: object) -> Array:
        """Return a line for each of the inputs that the step reads."""
        return np.array([attrgetter(path)(inputs) for path in self._row])

    def state_vector(self, state: object) -> Array:
        """Return an element for each state, or a line where the record has arrays."""
        return np.array([attrgetter(path)(state) for path in self._before])

    def as_record(self, outputs: NDArray[np.float32]) -> StepT_co:
        """Return a run's `outputs` as the step's record, with an array in each field."""
        lines = iter(outputs)
        return mapped(lambda _: next(lines), self._traced)

    def _trace_tyre(self) -> None:
        """Find a tyre's tangent plane: for each force, a line of its value and its derivatives."""
        graph = Graph()
        self._contact = Contact(*map(graph.input, Contact._fields))
        self._numbers = [graph.input(f"number {k}") for k in range(self._tyre.size)]
        causes = [*_causes(self._contact), *self._numbers[: self._tyre.fitted_count]]
        forces = self._tyre.forces(self._numbers, self._contact)
        self._plane = [[force, *gradient(force, causes)] for force in forces]

    def _forces(self, corner: Corner, contact: Contact) -> list[Value]:
        """Stand in for a tyre while the step is traced, with the cells of its plane as inputs."""

        def cell(*place: int) -> Symbol:
            symbol = self._graph.input(f"plane {place}")
            self._plane_cells[symbol] = place
            return symbol

        self._contacts[corner] = contact
        causes, forces = [*_causes(contact), *self._tyre_fitted[corner.axle]], []
        for j, line in enumerate(self._plane):
            force, *slopes = (
                cell(corner.value, j, k) if isinstance(x, Symbol) else x for k, x in enumerate(line)
            )
            if isinstance(force, Symbol):
                self._force_edges[force] = list(zip(causes, slopes, strict=True))
            forces.append(force)
        return forces

    def _trace_tangents(self) -> None:
        """Find how the tangents of the next state and of the residuals follow from earlier ones."""
        known = {x: f"line {k}" for k, x in enumerate([*self._before.values(), *self._fitted])}
        ends = self._outputs[: len(self._before) + self.residual_count]
        self._lines = list(known.values())
        self._named, self._ends = tangents(ends, known, self._force_edges)
        self._weights = [
            x for total in (*self._named.values(), *self._ends) for x in total.values()
        ]

    def _write(
        self,
        code: Lowering,
        numbers: Cells,
        table: Cells,
        state: Cells,
        start: ir.Value,
        stop: ir.Value,
        block: ir.Value,
        out: Cells,
        outputs: Cells,
    ) -> None:
        builder, lanes = code.builder, len(self._fitted)
        states, residuals = len(self._before), self.residual_count
        # Every tangent lives in one array at a constant place, which lets their loop vectorise.
        # Its lines are those of the states and of the fitted, and then the residuals' sums.
        width, first_sum = lanes + -lanes % 4, len(self._lines)
        work, sums = code.zeros(first_sum + residuals, width), code.zeros(residuals)
        with code.loop(lanes) as j:
            work[code.plus(states, j), j] = 1.0
        now = code.zeros(states)
        for k in range(states):
            now[k] = state[k]
        after_tyres = len(Axle) * self._tyre.size
        known = {x: numbers[k] for k, x in enumerate(self._parameters.values(), after_tyres)}
        contacts = code.zeros(len(Corner), len(Contact._fields))
        plane = code.zeros(len(Corner), len(self._plane), len(self._plane[0]))
        with code.loop(code.plus(stop, start, -1)) as i:
            known |= {x: table[k, code.plus(start, i)] for k, x in enumerate(self._row.values())}
            known |= {x: now[k] for k, x in enumerate(self._before.values())}
            for corner, contact in self._contacts.items():
                for k, value in enumerate(code.computed(contact, known)):
                    contacts[corner.value, k] = value
            self._write_tyres(code, numbers, contacts, plane)
            known |= {x: plane[place] for x, place in self._plane_cells.items()}
            values = code.computed([*self._outputs, *self._weights], known)
            values, weights = values[: len(self._outputs)], values[len(self._outputs) :]
            has_blocks = builder.icmp_signed("!=", block, block.type(0))
            with builder.if_else(has_blocks) as (summing, showing):
                with summing:
                    with code.loop(width) as j:
                        self._write_tangents(builder, iter(weights), work, j)
                    for k in range(residuals):
                        sums[k] = builder.fadd(sums[k], values[states + k])
                    blocks = builder.udiv(i, block)
                    is_full = builder.icmp_signed(
                        "!=", builder.udiv(code.plus(i, 1), block), blocks
                    )
                    with builder.if_then(is_full), code.loop(residuals) as residual:
                        line = code.plus(first_sum, residual)
                        column = code.plus(residual, blocks, residuals)
                        with code.loop(lanes) as j:
                            out[j, column], work[line, j] = work[line, j], 0.0
                        out[lanes, column], sums[residual] = sums[residual], 0.0
                with showing:
                    for k, value in enumerate(values):
                        outputs[k, i] = value
            for k in range(states):
                now[k] = values[k]

    def _write_tyres(self, code: Lowering, numbers: Cells, contacts: Cells, plane: Cells) -> None:
        """Fill each wheel's plane from its contact."""
        cells = {
            (j, k): value
            for j, line in enumerate(self._plane)
            for k, value in enumerate(line)
            if isinstance(value, Symbol)
        }
        with code.loop(len(Corner)) as wheel:
            axle = code.builder.udiv(wheel, wheel.type(2))
            own = numbers.after(code.plus(0, axle, len(self._numbers)))
            known = {x: own[k] for k, x in enumerate(self._numbers)}
            known |= {x: contacts[wheel, k] for k, x in enumerate(self._contact)}
            for place, value in zip(cells, code.computed([*cells.values()], known), strict=True):
                plane[wheel, *place] = value

    def _write_tangents(
        self, builder: ir.IRBuilder, weights: Iterator[ir.Value], work: Cells, j: ir.Value
    ) -> None:
        """Carry the derivatives by the `j`-th fitted number over one row."""
        found = {name: work[line, j] for line, name in enumerate(self._lines)}

        def summed(total: Sum) -> ir.Value:
            terms = [builder.fmul(next(weights), found[name]) for name in total]
            return reduce(builder.fadd, terms) if terms else ZERO

        for name, total in self._named.items():
            found[name] = summed(total)
        ends, states = [summed(total) for total in self._ends], len(self._before)
        for line, end in enumerate(ends[:states]):
            work[line, j] = end
        for line, end in enumerate(ends[states:], len(self._lines)):
            work[line, j] = builder.fadd(work[line, j], end)


def _causes(contact: Contact) -> list[Value]:
    """Return the members by which a tyre's forces are differentiated."""
    return [contact.slip, contact.lateral_slip, contact.load, contact.camber]
