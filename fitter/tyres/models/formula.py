"""A user's own tyre: a formula as text, or a subclass of `Model`, which is then written as one.

A single expression is a friction: Fx/Fz if it reads `kappa`, and else −Fy/Fz against `alpha`.
Statements may set `Fx`, `Fy`, `Mz`, `Mx` and `My` instead, in N and N·m and in ISO signs. Every
name that is no member of `Point` is a coefficient.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from fitter.errors import DataError
from fitter.symbolic.parsing import parse, written
from fitter.symbolic.tracing import Graph, Value, dependencies, vectors
from fitter.tyres.model import Forces, Model
from fitter.tyres.models import FLEXIBLE, FORMULA, MODELS, TABLE
from fitter.tyres.point import FORCES, INPUTS, OTHER_SLIP, OUTPUTS, Point
from fitter.tyres.stages import Coefficient, Outline, Part, RowKind, Stage, Values

FRICTION = "mu"
"""What a formula's single expression is called."""
MOST_COEFFICIENTS = 100
_SPELLINGS = {name.lower(): name for name in (*INPUTS, *FORCES, "Mz") if len(name) > 1}
_SPELLINGS |= {"κ": "kappa", "α": "alpha", "γ": "gamma", "μ": FRICTION}
_AS_TESTED = {"p": 220e3, "Vx": 16.7, "T": 50.0}  # For a typed set that does not say.
_LONGEST_SHOWN = 120  # Characters of a formula in its description.
_FULL_SLIDING = {"kappa": 1.0, "alpha": 1.5}
_SWEEPS: dict[str, tuple[RowKind, str]] = {
    "kappa": ("straight", "slips"),
    "alpha": ("cornering", "slip angles"),
}
# A coefficient acts on an output if, at a few of so many random points, doubling it moves that.
_TRIALS, _FEWEST_MOVED, _MOVED = 2000, 4, 1e-3

Change = Callable[[Callable[..., dict[str, Value]], Point], Mapping[str, Value]]
"""Takes a function from changed inputs to a formula's results, and the inputs. Gives new ones."""


class Formula(Model):
    """The model of one text."""

    name = FORMULA
    knows_its_starts = False

    def __init__(self, text: str) -> None:
        self.program = parse(text, FRICTION, _SPELLINGS)
        self.text, assigned = self.program.text, self.program.statements
        self.results = [name for name in OUTPUTS if name in assigned] or [FRICTION]
        if set(self.results).isdisjoint(assigned.keys() & {FRICTION, *FORCES}):
            raise DataError("A formula is a friction, such as D*tanh(B*kappa), or sets Fx or Fy.")
        names = [name for name in self.program.unknowns if name not in INPUTS]
        self._check_names(names, [name for name in assigned if name in INPUTS])
        acting = {n.operands[0] for n in dependencies(self._traced().values()) if n.operands}
        if idle := [name for name in self.program.unknowns if name not in acting]:
            raise DataError(f"{idle[0]} has no effect in the formula. Take it out.")
        self.inputs = tuple(name for name in Point._fields if name in (*acting, "Fz"))
        self.outputs = tuple(self.results)
        if self.results == [FRICTION]:
            self.outputs = ("Fx" if "kappa" in acting or "alpha" not in acting else "Fy",)
            self.same_at_every_load = "Fz" not in acting
        for force in (force for force in FORCES if force in self.outputs):
            if OUTPUTS[force].slip not in acting:
                raise DataError(
                    "The formula reads no slip. Call it kappa for Fx, and alpha [rad] for Fy."
                )
        self.references = {f"{name}_test": name for name in _AS_TESTED if name in acting}
        tested = (
            Coefficient(key, f"{INPUTS[name].label} as tested", _AS_TESTED[name], fitted=False)
            for key, name in self.references.items()
        )
        self.coefficients = (*(Coefficient(name, "", 1.0) for name in names), *tested)
        self.description = f"formula {self.text}" if len(text) <= _LONGEST_SHOWN else "own formula"

    def _check_names(self, names: Sequence[str], inputs_set: Sequence[str]) -> None:
        reserved = [n for n in names if n in OUTPUTS or n.removesuffix("_test") in _AS_TESTED]
        if taken := [*inputs_set, *reserved]:
            raise DataError(f"{taken[0]} has a meaning of its own. Choose another name.")
        if len(names) > MOST_COEFFICIENTS:
            raise DataError(f"A formula may have at most {MOST_COEFFICIENTS} coefficients.")

    def spelling(self, name: str) -> str:
        alike = [own for own in self.declared if own.lower() == name.lower()]
        if len(alike) > 1 and name not in alike:
            raise DataError(f"{name} could be {' or '.join(alike)}. Write it as the formula does.")
        return super().spelling(name)

    def equation(self, c: SimpleNamespace, at: Point) -> Any:
        found = self.program.run(vars(c) | self.at_own_conditions(vars(c), at)._asdict())
        if self.results != [FRICTION]:
            return Forces(**{output: found[output] for output in self.outputs})
        (force,) = self.outputs
        return Forces(**{force: OUTPUTS[force].sign * at.Fz * found[FRICTION]})

    def at_own_conditions(self, values: Mapping[str, Value], at: Point) -> Point:
        tested = {name: values[key] for key, name in self.references.items() if name in _AS_TESTED}
        return at._replace(**{n: x for n, x in tested.items() if at.get(n) is None})

    def scaled(self, values: Mapping[str, float], friction: float, stiffness: float) -> Values:
        return dict(values)  # Nothing is known of them, so it is the text that is `stretched`.

    def stretched(self, friction: float, stiffness: float) -> str:
        """Return the text with its peak forces and its slip stiffnesses multiplied."""
        factor = stiffness / friction

        def change(run: Callable[..., dict[str, Value]], at: Point) -> dict[str, Value]:
            slips = {name: factor * at.get(name) for name in _FULL_SLIDING}
            if factor > 1:  # Past full sliding, a formula may say anything.
                slips = {n: np.clip(slips[n], -end, end) for n, end in _FULL_SLIDING.items()}
            return {name: friction * value for name, value in run(**slips).items()}

        return self.rewritten(change)

    def centred(self, values: Mapping[str, float], load: float) -> str:
        """Return the text with nothing at zero slip and camber."""
        if not any(self.forces(values, Point(load), self.outputs)):
            return self.text
        zeros = dict.fromkeys(("kappa", "alpha", "gamma"), 0.0)
        return self.rewritten(lambda run, at: {n: x - run(**zeros)[n] for n, x in run().items()})

    def mirrored(self) -> str:
        """Return the text of a friction that is read as one of the slip's size."""
        name = OUTPUTS[self.outputs[0]].slip

        def change(run: Callable[..., dict[str, Value]], at: Point) -> dict[str, Value]:
            slip = at.get(name)
            return {FRICTION: np.sign(slip) * run(**{name: abs(slip)})[FRICTION]}

        return self.rewritten(change)

    def narrowed(self, outputs: Collection[str]) -> "Formula":
        """Return the model of only these of its outputs."""
        return formula_model(self.rewritten(lambda run, at: {n: run()[n] for n in outputs}))

    def rewritten(self, change: Change) -> str:
        return written(self._traced(change), FRICTION)

    def _traced(self, change: Change = lambda run, at: run()) -> Mapping[str, Value]:
        graph = Graph()
        symbols = {name: graph.input(name) for name in (*self.program.unknowns, *Point._fields)}

        def run(**changed: Value) -> dict[str, Value]:
            found = self.program.run(symbols | changed, guarded=False)
            return {name: found[name] for name in self.results}

        return change(run, Point(*(symbols[name] for name in Point._fields)))

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """Each coefficient is fitted to the first output that it acts on, in pure slip if so."""
        cases = [(output, True) for output in self.outputs]
        cases += [(output, False) for output in self.outputs if set(OTHER_SLIP) <= {*self.inputs}]
        groups = defaultdict(list)
        for k in (k for k in self.coefficients if k.fitted):
            acts_in = tuple(case for case in cases if self._acts(k.name, *case))
            groups[acts_in or tuple(cases)].append(k)
        parts = {acts_in: self._part(terms, *acts_in[0]) for acts_in, terms in groups.items()}
        stages, fallbacks = [], []
        for case in cases:
            (output, pure), slip = case, OUTPUTS[case[0]].slip
            acting = tuple(part for acts_in, part in parts.items() if case in acts_in)
            own = tuple(part for acts_in, part in parts.items() if case == acts_in[0])
            own = own or acting * pure
            shared = tuple(part for part in acting if part not in own)
            rows, need = _SWEEPS[slip] if slip in self.inputs else _SWEEPS[OTHER_SLIP[slip]]
            if own and pure:
                stages.append(Stage(output, output, rows, own, (need,), shares=shared))
                fallbacks.append(stages[-1]._replace(rows="drive/brake"))
            elif own:
                name, needs = f"{output} in combined slip", ("slips", "slip angles")
                fallbacks.append(Stage(name, output, "drive/brake", own, needs, shares=shared))
        return (*stages, *fallbacks) if len(cases) > len(self.outputs) else tuple(stages)

    def _part(self, terms: Sequence[Coefficient], output: str, pure: bool) -> Part:
        how = "" if pure else " in combined slip"
        return Part(
            f"{OUTPUTS[output].label}{how}",
            tuple(terms),
            f"the data has no {output}{how}",
            lambda size, so_far: self.start(size),
            self.rivals,
            self.limits if output == self.outputs[0] else (),
        )

    def _acts(self, name: str, output: str, pure: bool) -> bool:
        rng = np.random.default_rng(0)

        def draw(low: float, high: float) -> Value:
            return np.exp(rng.uniform(np.log(low), np.log(high), _TRIALS))

        values = {k.name: draw(1e-3, 1e6) if k.fitted else k.default for k in self.coefficients}
        angles = (draw(1e-3, 1) * rng.choice([-1, 1], _TRIALS) for _ in range(3))
        at = Point(draw(1, 1e4), *angles, **_AS_TESTED)
        if pure and OUTPUTS[output].slip in self.inputs:
            at = at._replace(**{OTHER_SLIP[OUTPUTS[output].slip]: 0.0})
        with np.errstate(all="ignore"):
            before, after = (
                getattr(self.state(values | {name: factor * values[name]}, at), output)
                for factor in (1.0, 2.0)
            )
            return bool(np.sum(abs(after - before) > _MOVED * abs(before)) >= _FEWEST_MOVED)


class _Remembering(str):
    """The text of an `Adopted` model, which it keeps until it is stored or sent elsewhere."""

    model: "Adopted"

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class Adopted(Formula):
    """A user's subclass of `Model`, with the text that its equation traces to."""

    def __init__(self, source: Model, outputs: Collection[str] = ()) -> None:
        self.source, graph = source, Graph()
        kind = type(source).__name__
        if strange := {*source.outputs} - {*OUTPUTS} | {*source.inputs} - {*INPUTS}:
            raise DataError(f"{kind} cannot have {strange.pop()!r} as an input or an output.")
        self._given = {k.name: k.default for k in source.coefficients} | {**source.vectors}
        at = Point(**{name: graph.input(name) for name in ("Fz", *source.inputs)})
        try:
            state = source.state({name: graph.input(name) for name in self._given}, at)
            traced = {output: getattr(state, output) for output in outputs or source.outputs}
        except (TypeError, AttributeError, NotImplementedError) as error:
            raise DataError(f"The equation of {kind} cannot be traced: {error}") from error
        if vectors(traced.values()):
            raise DataError(f"{kind} reads a table, which no formula can hold.")
        super().__init__(written(traced, FRICTION))
        self.text = _Remembering(self.text)
        self.text.model = self
        self.coefficients = tuple(source.declared.get(k.name, k) for k in self.coefficients)
        self.references = {**source.references, **self.references}
        self.references = {
            key: name for key, name in self.references.items() if key in self.declared
        }
        self.limits, self.same_at_every_load = source.limits, source.same_at_every_load
        self.name = name if is_own_name(name := getattr(source, "name", kind)) else FORMULA
        self.description = getattr(source, "description", kind)
        if type(source).stages is not Model.stages:
            self.stages = tuple(stage for stage in source.stages if stage.output in self.outputs)

    def equation(self, c: SimpleNamespace, at: Point) -> Any:
        return self.source.state(self._given | vars(c), self.at_own_conditions(vars(c), at))

    def start(self, size: Outline) -> Values:
        return self.source.start(size)

    def rivals(self, values: Mapping[str, float]) -> Sequence[Values]:
        return self.source.rivals(self._given | {**values})  # type: ignore[arg-type]

    def narrowed(self, outputs: Collection[str]) -> Formula:
        return Adopted(self.source, outputs)


def adopted(model: Model) -> Model:
    """Return one of our models as it is, and any other with its text."""
    return model if type(model).__module__.startswith("fitter.") else Adopted(model)


def is_own_name(name: str) -> bool:
    """Tell whether a formula may go by this name, which no model of ours has."""
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]{0,39}", name, re.A)
    return bool(is_plain) and name not in (*MODELS, TABLE, FLEXIBLE)


def formula_model(text: str) -> Formula:
    """Return the model of a formula."""
    if not isinstance(text, str):
        raise DataError("A formula must be text.")
    return text.model if isinstance(text, _Remembering) else _parsed(text)


_parsed = lru_cache(maxsize=64)(Formula)
