"""Writes what follows from the option schemas and the docstrings. Run it after changing either.

`docs/reference.md` lists every command, Python name and route. `fitter/__init__.pyi` gives
editors and type checkers the public names, with their options.
"""

import ast
import builtins
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType

import click

import fitter
from fitter.cli import sections
from fitter.options import Option, Options

ROOT = Path(__file__).resolve().parents[1]
_MADE_BY = "Made by docs/make_reference.py. Do not edit."
_ANY_COMMAND = ("db", "as_json", "force", "options", "help")
# Methods that only the package calls: to show a result, or to fit, store or export a set.
_DISPLAY = "card csv_bytes rows sentences"
_INTERNAL = {
    "Comparison": "footnotes table",
    "Fit": "agreement error_tables figure_table",
    "Handling": "best_sentence setup_table",
    "LapStudy": "label to_dict",
    "Measurement": "has_force noting",
    "Merge": "summary",
    "Point": "get",
    "Project": "add_validation data shown_load",
    "Sweep": "sentence",
    "Tuning": "stops",
    "Tyre": "coefficient_table fitted_at formula_alone is_outside magic_keys of range_sentence "
    "with_correction",
    "Validation": "from_dict to_dict",
}


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


def _code(text: str) -> str:
    return f"<code>{text}</code>" if "|" in text else f"`{text}`"


def _schemas() -> dict[type[Options], list[str]]:
    """Return each schema, with the commands and the functions that take it."""
    users: dict[type[Options], list[str]] = {}
    for _, commands in sections():
        for name, command in commands.items():
            for schema in getattr(command.callback, "schemas", ()):
                users.setdefault(schema, []).append(f"`fitter {name}`")
    for name in fitter.__all__:
        for schema in getattr(getattr(fitter, name), "schemas", ()):
            users.setdefault(schema, []).append(f"`fitter.{name}`")
    return users


def _links(function: object) -> str:
    names = [schema.__name__ for schema in getattr(function, "schemas", ())]
    return ", ".join(f"[{name}](#{name.lower()})" for name in names)


def _commands() -> Iterator[str]:
    yield "## Commands"
    yield "See also the [conventions](commands.md), which cover the flags that many commands share."
    for _, commands in sections():
        for name, command in commands.items():
            context = click.Context(command, info_name=f"fitter {name}")
            text = inspect.cleandoc(command.help or "").partition("\b")[0]
            schemas = getattr(command.callback, "schemas", ())
            skipped = {*_ANY_COMMAND, *(key for schema in schemas for key in schema.declared())}
            flags = [p for p in command.params if isinstance(p, click.Option)]
            own = [p.get_help_record(context) for p in flags if p.name not in skipped]
            rows = [[_code(flag), help] for flag, help in filter(None, own)]
            shared = [f"`{p.opts[0]}`" for p in command.params if p.name in _ANY_COMMAND]
            yield f"### fitter {name}"
            yield f"`fitter {name} {' '.join(command.collect_usage_pieces(context))}`"
            yield " ".join(text.split())
            if takes := ", ".join(filter(None, [_links(command.callback), *shared])):
                yield f"It takes {takes}{', and:' if rows else '.'}"
            if rows:
                yield _table(["Flag", "Meaning"], rows)


def _options() -> Iterator[str]:
    yield "## Options"
    yield (
        "Python and HTTP use the name, and the command line the flag. A TOML file takes either. "
        "A bare number is in the unit given."
    )
    for schema, users in _schemas().items():
        rows = [
            [
                f"`{o.name}`",
                _code(f"{o.flag} {o.metavar or o.name.upper() * (o.kind.form != 'flag')}".strip()),
                o.description,
            ]
            for o in schema.declared().values()
        ]
        yield f"### {schema.__name__}"
        yield f"{inspect.getdoc(schema)} For {', '.join(users)}."
        yield _table(["Name", "Flag", "Meaning"], rows)


def methods_of(cls: type) -> dict[str, Callable[..., object]]:
    """Return the methods of a public class that are meant for users, in the order of the source."""
    if cls is fitter.Model:
        return {"equation": cls.equation}
    hidden = f"{_DISPLAY} {_INTERNAL.get(cls.__name__, '')}".split()
    hidden += [line.partition("(")[0] for line in section(cls, "Methods")]  # Described there.
    return {
        name: getattr(cls, name)
        for base in cls.__mro__
        if base.__module__.startswith("fitter.")
        for name, member in vars(base).items()
        if isinstance(member, FunctionType | classmethod) and name[0] != "_" and name not in hidden
    }


def own_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters in a function's source, without the options that a schema adds."""
    signature = getattr(function, "own_signature", None) or inspect.signature(function)
    return [p for p in signature.parameters.values() if p.name != "self"]


def section(subject: object, heading: str) -> list[str]:
    """Return the lines under one heading of a numpydoc docstring."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(subject), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True)).get(heading, "").strip().splitlines()


def _summary(subject: object) -> str:
    return " ".join(inspect.getdoc(subject).split("\n\n")[0].split())


def _function_row(name: str, function: Callable[..., object]) -> list[str]:
    """Return how it is called, without its keywords; what it does; its result; its options."""
    own = own_parameters(function)
    shown = [p.replace(annotation=p.empty) for p in own if p.kind < p.KEYWORD_ONLY]
    arguments = ", ".join([*map(str, shown), *["..."] * (len(shown) < len(own))])
    result, *_ = section(function, "Returns") or section(function, "Yields")
    result = f"iterator of {result}" if section(function, "Yields") else result
    return [f"`{name}({arguments})`", _summary(function), result, _links(function)]


def _python() -> Iterator[str]:
    public = {name: getattr(fitter, name) for name in fitter.__all__}
    classes = {name: item for name, item in public.items() if inspect.isclass(item)}
    yield "## Python"
    yield (
        "[Python](python.md) is the introduction. Each name here is an attribute of `fitter`. "
        "`help()` on it gives every parameter or attribute with its unit, and an example."
    )
    for title, functions in {
        "Functions": {name: item for name, item in public.items() if name not in classes},
        "Methods of Project": methods_of(fitter.Project),
    }.items():
        yield f"### {title}"
        rows = [_function_row(name, functions[name]) for name in sorted(functions)]
        yield _table(["Call", "Does", "Returns", "Options"], rows)
    rows = []
    for name, cls in classes.items():
        listed = [line.partition("(")[0] for line in section(cls, "Methods") if line[0] != " "]
        methods = ", ".join(f"`{method}`" for method in (*methods_of(cls), *listed))
        shown = "[Above](#methods-of-project)" if cls is fitter.Project else methods
        rows.append([f"`{name}`", _summary(cls), shown])
    yield "### Classes"
    yield _table(["Class", "Is", "Methods"], rows)


def _routes() -> Iterator[str]:
    from fitter.service import job_routes, library_routes

    rows = [
        [f"`{min(route.methods)} {route.path}`", " ".join(route.description.split())]
        for route in (*library_routes.router.routes, *job_routes.router.routes)
    ]
    yield "## Routes"
    yield "A running [service](service.md) describes each field at `/openapi.json`."
    yield _table(["Route", "Does"], rows)


def reference() -> str:
    parts = ["# Reference", f"<!-- {_MADE_BY} -->", *_commands(), *_options(), *_python()]
    return "\n\n".join([*parts, *_routes()]) + "\n"


def _imports(module: ast.Module, home: str, used: ast.AST) -> Iterator[str]:
    """Yield an import for each name in `used`, as the module at `home` has it."""
    statements = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                statements[alias.asname or alias.name] = f"{start}import {ast.unparse(alias)}"
    for node in ast.walk(used):
        if isinstance(node, ast.Name) and node.id not in (*dir(builtins), *fitter.__all__):
            yield statements.get(node.id, f"from {home} import {node.id}")


def _keyword(option: Option) -> str:
    meaning = "\n    ".join(textwrap.wrap(option.description.replace('"', "'"), 88))
    return f'    {option.name}: {option.kind.accepts} | None\n    """{meaning}"""\n'


def _wrapped(docstring: str) -> str:
    """Return it indented for a function, with no line too long."""
    lines = (
        textwrap.fill(line, 96, subsequent_indent="    ") if len(line) > 96 else line
        for line in docstring.splitlines()
    )
    return textwrap.indent("\n".join(lines), "    ").lstrip() + "\n    "


def _stub_of(function: object, name: str) -> tuple[list[str], list[str]]:
    """Return the imports and the definitions that declare a function with its options."""
    source = inspect.getmodule(function)
    module = ast.parse(inspect.getsource(source))
    (node,) = (n for n in module.body if getattr(n, "name", "") == function.__name__)
    node.name, node.decorator_list, node.body = name, [], node.body[:1]
    if not node.args.kwarg or function.takes_more:  # Else a TypedDict describes each option.
        node.body = [ast.Expr(ast.Constant(_wrapped(inspect.getdoc(function))))]
    arguments = node.args
    for holder in (*arguments.args, *arguments.kwonlyargs, node):
        slot = "returns" if holder is node else "annotation"
        if isinstance(text := getattr(getattr(holder, slot), "value", None), str):
            setattr(holder, slot, ast.parse(text, mode="eval").body)
    arguments.defaults = [ast.Constant(...) for _ in arguments.defaults]
    arguments.kw_defaults = [default and ast.Constant(...) for default in arguments.kw_defaults]
    imports = list(_imports(module, source.__name__, node))
    own = {argument.arg for argument in (*arguments.args, *arguments.kwonlyargs)}
    definitions = []
    if function.takes_more:
        for schema in function.schemas:
            for option in (o for o in schema.declared().values() if o.name not in own):
                accepts = ast.parse(f"{option.kind.accepts} | None", mode="eval").body
                arguments.kwonlyargs.append(ast.arg(option.name, accepts))
                arguments.kw_defaults.append(ast.Constant(...))
    elif arguments.kwarg:
        bases = []
        for schema in function.schemas:
            shadowed = sorted(own & schema.declared().keys())
            bases.append(f"_{schema.__name__}{''.join(f'_no_{key}' for key in shadowed)}")
            keys = "".join(_keyword(o) for o in schema.declared().values() if o.name not in own)
            definitions.append(f"class {bases[-1]}(TypedDict, total=False):\n{keys or '    ...'}")
        if len(bases) > 1:
            definitions.append(f"class {''.join(bases)}({', '.join(bases)}): ...")
        arguments.kwarg.annotation = ast.parse(f"Unpack[{''.join(bases)}]", mode="eval").body
    return imports, [*definitions, ast.unparse(node)]


def stub() -> str:
    imports = [
        "import os",
        "from collections.abc import Mapping, Sequence",
        "from typing import Any, TypedDict, Unpack",
        "from fitter.measurement import DataLike",
        "from fitter.options import Quantity",
        "from fitter.results.fit import SetLike",
        "from fitter.version import __version__ as __version__",
    ]
    definitions = []
    for name in fitter.__all__:
        item = getattr(fitter, name)
        if hasattr(item, "schemas"):
            needed, defined = _stub_of(item, name)
            imports, definitions = imports + needed, definitions + defined
        else:
            imports.append(f"from {item.__module__} import {name} as {name}")
    text = "\n".join([f"# {_MADE_BY}", *dict.fromkeys([*imports, *definitions])])
    for tidy in ["check", "--select", "I,F401", "--fix-only"], ["format"]:
        ruff = [
            sys.executable,
            "-m",
            "ruff",
            *tidy,
            "-q",
            "--stdin-filename",
            "fitter/__init__.pyi",
        ]
        text = subprocess.check_output(ruff, input=text, encoding="utf-8", cwd=ROOT)
    return text


FILES = {ROOT / "docs" / "reference.md": reference, ROOT / "fitter" / "__init__.pyi": stub}

if __name__ == "__main__":
    for path, make in FILES.items():
        path.write_text(make(), "utf-8", newline="\n")
