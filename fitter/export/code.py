"""The tyre as a function in C, MATLAB, NumPy or CasADi, printed from the equations of `eval`."""

from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.export.job import ExportJob, identifier, text_file
from fitter.symbolic.printing import (
    C_RANK,
    CASADI,
    CASADI_VECTOR,
    MATLAB,
    NUMPY,
    C,
    Language,
    statements,
)
from fitter.symbolic.tracing import Graph, Value, dependencies
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import INPUTS, OUTPUTS, Point, output_of

_ORDER = ("kappa", "Fz", "alpha", "gamma", "p", "Vx", "T")
_USUAL = {"p": NEUTRAL["INFLPRES"], "Vx": NEUTRAL["LONGVL"]}
_PURE = {"Fx": "straight, upright running", "Fy": "upright, free rolling"}
# A MATLAB function with one of these names would not parse, or would call itself.
_MATLAB_WORDS = (
    "break case catch classdef continue else elseif end for function global if otherwise parfor "
    "persistent return spmd switch try while do until abs asin asinh atan atan2 atanh cos cosh "
    "double exp expm1 floor log log1p max min nargin numel realmax reshape sign sin sinh size sqrt "
    "sum tan tanh"
)
_AS_VECTOR = '''def as_vector(coefficients):
    """Return a vector in the order of COEFFICIENTS. A dict may give only some of them."""
    if not isinstance(coefficients, dict):
        return coefficients
    if unknown := coefficients.keys() - COEFFICIENTS.keys():
        raise KeyError(f"No such coefficients: {sorted(unknown)}")
    return list({**COEFFICIENTS, **coefficients}.values())'''


class Function(NamedTuple):
    """One function of the exported code."""

    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    body: list[str]
    results: list[str]

    @property
    def is_pure(self) -> bool:
        return self.name != "forces"

    @property
    def purpose(self) -> str:
        if self.is_pure:
            return f"{self.outputs[0]} [N] in {_PURE[self.outputs[0]]}."
        return "Forces [N] and moments [N m]."


def input_defaults(job: ExportJob) -> dict[str, float]:
    """Return the inputs after slip and load, each with the value that `eval` assumes.

    They run up to the last one that the model reads, so that each has the same place for any set.
    """
    count = 1 + max(map(_ORDER.index, job.tyre.definition.inputs))
    values = _USUAL | job.tyre.own_conditions | job.conditions
    return {name: values.get(name, 0.0) for name in _ORDER[2:count]}


def functions(job: ExportJob, language: Language) -> list[Function]:
    """Return `fx` and `fy` for the forces that the set has, and `forces` if it has more inputs."""
    found = [
        function(job, language, force.lower(), [OUTPUTS[force].slip, "Fz"], [f"{force}0"])
        for force in _PURE
        if force in job.tyre.outputs
    ]
    return [*found, all_forces(job, language)] if input_defaults(job) else found


def all_forces(job: ExportJob, language: Language) -> Function:
    inputs = ["kappa", "Fz", *input_defaults(job)]
    return function(job, language, "forces", inputs, job.tyre.outputs)


def function(
    job: ExportJob, language: Language, name: str, inputs: Sequence[str], outputs: Sequence[str]
) -> Function:
    """Return the statements for some outputs, led by the constants that they use."""
    tyre, model, graph = job.tyre, job.tyre.definition, Graph()
    constants: dict[str, Value] = {}
    arguments: dict[str, str] = {}

    def named(text: str, value: Value) -> Value:
        constants[text] = value
        return graph.input(text)

    def coefficient(place: int, key: str, value: Value) -> Value:
        k = model.declared.get(key)
        if k and job.options.adjustable:
            arguments[_variable(place, key)] = f"coefficients[{place}]"
            return graph.input(_variable(place, key))
        if k and value in (0, 1) and (value == 0 or (model.defaults_are_neutral and not k.fitted)):
            return value  # The terms that it switches off are then left out.
        return named(_variable(place, key), value)

    symbols = {key: coefficient(i, key, x) for i, (key, x) in enumerate(tyre.constants.items())}
    held = {
        key: (named(f"{key}_low", low), named(f"{key}_high", high))
        for key, (low, high) in tyre.held_ranges.items()
    }
    at = Point(**job.conditions | {key: graph.input(key) for key in inputs})
    traced = model.forces(symbols, at, outputs, held)
    used = {node.operands[0] for node in dependencies(traced) if node.operation == "input"}
    head = [language.constant(key, value) for key, value in constants.items() if key in used]
    head += [language.assignment.format(key, x) for key, x in arguments.items() if key in used]
    if language is C:
        head += [f"(void){key};" for key in inputs if key not in used]
    lines, results = statements(traced, language)
    return Function(name, inputs, [output_of(x) for x in outputs], head + lines, results)


def _variable(place: int, key: str) -> str:
    # The prefix keeps the names in a user's formula apart from the words of any language.
    return f"c_{key}" if key.isascii() and key.isidentifier() else f"c{place}"


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _python_source(job: ExportJob, language: Language) -> list[str]:
    lines = ["import numpy as np" if language is NUMPY else "import casadi as ca"]
    if language is CASADI and job.tyre.definition.vectors:
        lines += ["", "", *CASADI_VECTOR.splitlines()]
    if job.options.adjustable:
        own = (f"{key!a}: {value!r}," for key, value in job.tyre.coefficients.items())
        lines += ["", "COEFFICIENTS = {", *_indented([*own]), "}", "", "", *_AS_VECTOR.splitlines()]
    defaults = input_defaults(job)
    for f in functions(job, language):
        names = ", ".join(f.inputs)
        signature, result = names, f.results[0]
        if not f.is_pure:
            signature = ", ".join(f"{x}={defaults[x]!r}" if x in defaults else x for x in f.inputs)
            pairs = (f'"{key}": {x}' for key, x in zip(f.outputs, f.results, strict=True))
            result = f"{{{', '.join(pairs)}}}"
        body = [f'"""{f.purpose}"""']
        if job.options.adjustable:
            signature += ", coefficients=COEFFICIENTS"
            body.append("coefficients = as_vector(coefficients)")
        if language is NUMPY:
            body.append(
                f"{names} = np.broadcast_arrays(*(np.asarray(x, float) for x in ({names})))"
            )
        lines += ["", "", f"def {f.name}({signature}):"]
        lines += _indented([*body, *f.body, f"return {result}"])
    return lines


def check_code(job: ExportJob) -> None:
    """Run the printed statements. The languages differ only in how they spell them."""
    if job.options.adjustable and not job.tyre.coefficients:
        raise DataError(f"{job.fit.name} has no coefficients to adjust. Convert it to a formula.")
    module = ModuleType("exported")
    exec("\n".join(_python_source(job, NUMPY)), vars(module))  # A user's names are only strings.

    def printed(at: Point, output: str) -> Array:
        if not (others := input_defaults(job)):
            return np.asarray(module.fx(at.kappa, at.Fz))
        more = {name: x for name, x in at._asdict().items() if name in others and x is not None}
        return np.asarray(module.forces(at.kappa, at.Fz, **more)[output])

    job.check_copy(printed)


def usage(job: ExportJob) -> str:
    inputs = ", ".join(
        f"{name} ({INPUTS[name].label} [{INPUTS[name].unit}])"
        for name in ("kappa", "Fz", *input_defaults(job))
    )
    limited = (name for name in job.tyre.held_ranges if name in job.tyre.valid_ranges)
    held = ", ".join(INPUTS[name].label for name in limited)
    beyond = f"Beyond the set's {held}, friction stays as at the edge. " if held else ""
    return f"Inputs: {inputs}. {beyond}Off the ground, every output is zero."


def _write_module(job: ExportJob, language: Language, arguments: str) -> bytes:
    check_code(job)
    # The user's text must stay below line 2, where Python would take "coding:" as an order.
    lines = [f'"""A tyre\'s steady-state forces. Arguments are numbers or {arguments}."""', ""]
    return text_file([*lines, *job.comments("#", usage(job)), "", *_python_source(job, language)])


def write_python(job: ExportJob) -> bytes:
    return _write_module(job, NUMPY, "arrays")


def write_casadi(job: ExportJob) -> bytes:
    return _write_module(job, CASADI, "CasADi's SX, MX or DM")


def c_source(job: ExportJob, prefix: str, printed: Sequence[Function]) -> list[str]:
    lines = ["#include <math.h>"]
    lines += ["", *C_RANK.splitlines()] if job.tyre.definition.vectors else []
    if job.options.adjustable:
        own = job.tyre.coefficients
        places = [f"{prefix}_{_variable(place, key)}," for place, key in enumerate(own)]
        lines += ["", "// The place of each coefficient in a vector, and the set's own vector."]
        lines += ["enum {", *_indented([*places, f"{prefix}_count"]), "};"]
        lines.append(C.constant(f"{prefix}_coefficients", [*own.values()]))
    for f in printed:
        kind, ending, remark = "double", [f"return {f.results[0]};"], f.purpose
        if not f.is_pure:
            kind = f"{prefix}_output"
            lines += ["", f"typedef struct {{ double {', '.join(f.outputs)}; }} {kind};"]
            ending = [f"const {kind} out = {{{', '.join(f.results)}}};", "return out;"]
            usual = [f"{name} is {x:g}" for name, x in input_defaults(job).items() if x]
            remark += f" The set's own {', '.join(usual)}." if usual else ""
        arguments = ", ".join(f"double {name}" for name in f.inputs)
        arguments += ", const double *coefficients" * job.options.adjustable
        lines += ["", f"// {remark}", f"static inline {kind} {prefix}_{f.name}({arguments})"]
        lines += ["{", *_indented([*f.body, *ending]), "}"]
    return lines


def write_c(job: ExportJob) -> bytes:
    check_code(job)
    prefix = identifier(job.stem)
    guard = f"FITTER_{prefix.upper()}_H"
    lines = [*job.comments("//", usage(job)), f"#ifndef {guard}", f"#define {guard}", ""]
    return text_file([*lines, *c_source(job, prefix, functions(job, C)), "", "#endif"])


def write_matlab(job: ExportJob) -> bytes:
    check_code(job)
    name = job.stem if job.stem.isascii() and job.stem.isidentifier() else identifier(job.stem)
    if name in (*_MATLAB_WORDS.split(), *INPUTS, *OUTPUTS) or name[0] == "_":
        name = f"tyre_{name}"
    if name != job.stem:
        job.note(
            "file-name", f"MATLAB calls a function by its file's name. Save this one as {name}.m."
        )
    f = all_forces(job, MATLAB)
    lines = [f"function [{', '.join(f.outputs)}] = {name}({', '.join(f.inputs)})"]
    lines += job.comments("%", usage(job))
    lines += [
        f"if nargin < {place}, {key} = {value!r}; end"
        for place, (key, value) in enumerate(input_defaults(job).items(), start=3)
    ]
    results = [f"{key} = {x};" for key, x in zip(f.outputs, f.results, strict=True)]
    return text_file([*lines, *f.body, *results, "end"])
