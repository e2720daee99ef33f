"""Makes flags of the options that a schema declares, and reads them from a TOML file too."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fitter.cli.common import Decorator, complete_set, names_or_files
from fitter.errors import DataError, unknown
from fitter.findings import PythonSpelling, spelled
from fitter.options import Kind, Option, Options, declared_anywhere, is_given

_LARGEST_FILE = 1_000_000


class FlagSpelling(PythonSpelling):
    """Names options and commands as they are typed."""

    def option(self, name: str, value: str | None) -> str:
        ctx = click.get_current_context(silent=True)
        command = ctx.command if ctx else None
        if ctx and isinstance(command, click.Group) and ctx.invoked_subcommand:
            command = command.get_command(ctx, ctx.invoked_subcommand)  # An error has left it.
        own = [p for p in (command.params if command else ()) if isinstance(p, click.Option)]
        flags = [max(p.opts, key=len) for p in own if p.name == name]
        flags += [found.flags[0]] if (found := declared_anywhere(name)) else []
        flag = flags[0] if flags else f"--{name.replace('_', '-')}"
        return flag if value is None else f'{flag} "{value}"' if " " in value else f"{flag} {value}"

    def command(self, name: str) -> str:
        return f"`fitter {name}`"


FLAGS = FlagSpelling()


def options_of(*schemas: type[Options], required: Sequence[str] = ()) -> Decorator:
    """Add a flag for each option of these schemas, and `--options`.

    They reach the command under their Python names, as typed. Those not given are None or ().
    Of two with one name, the first schema's is taken.
    """
    declared: dict[str, Option] = {}
    for schema in schemas:
        declared |= {name: x for name, x in schema.declared().items() if name not in declared}
    flags = [_flag(option, name in required) for name, option in declared.items()]

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        command.schemas = schemas  # type: ignore[attr-defined]
        for flag in reversed([*flags, _file_option]):
            command = flag(command)
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if is_given(value)}


class _Choice(click.Choice[str]):
    """Looks its choices up only when they are needed."""

    case_sensitive = False

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return self._kind.choices


def _flag(option: Option, required: bool) -> Decorator:
    kind, flags = option.kind, option.flags
    details: dict[str, Any] = {"metavar": option.metavar or None, "multiple": bool(kind.many)}
    match kind.form:
        case "flag":
            details = {"is_flag": True, "default": None}
            flags = tuple(f"{flag}/--no-{flag[2:]}" if option.default else flag for flag in flags)
        case "choice":
            details["type"] = _Choice(kind)
        case "whole":
            details["type"] = int
        case "file":
            details["type"] = click.Path()
        case "set":
            details["shell_complete"] = complete_set
        case "described":
            details["shell_complete"] = lambda _, __, start: names_or_files(kind.choices, start)
    if kind.many == "mapping":
        details["callback"] = _check_pairs
    help = spelled(option.help, FLAGS)
    return click.option(*flags, option.name, help=help, required=required, **details)


def _check_pairs(_: click.Context, flag: click.Parameter, texts: Sequence[str]) -> Sequence[str]:
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} needs the form {flag.metavar}.")
    return texts


def _defaults_from_file(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make a file's values the defaults, so that the command line wins over them."""
    if path is None:
        return
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise DataError(f"{path} is over 1 MB, which is too large for a file of options.")
    try:
        given = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    options = {
        spelling.lstrip("-").replace("_", "-"): option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.expose_value
        for spelling in (*option.opts, option.name or "")
    }
    defaults = {}
    for key, value in given.items():
        option = options.get(key.lower().replace("_", "-"))
        if option is None:
            raise unknown(f"option in {path}:", key, sorted(options))
        defaults[option.name or ""] = _as_typed(value, option)
    ctx.default_map = defaults


def _as_typed(value: object, option: click.Option) -> str | list[str]:
    """Return a TOML value in the form that the command line would give."""

    def text(item: object) -> str:
        return ":".join(map(str, item)) if isinstance(item, list) else str(item)

    if not option.multiple:
        return text(value)
    if isinstance(value, dict):
        return [f"{name}={text(item)}" for name, item in value.items()]
    return [text(item) for item in (value if isinstance(value, list) else [value])]


_file_option = click.option(
    "--options",
    type=click.Path(path_type=Path),
    metavar="FILE.toml",
    is_eager=True,
    expose_value=False,
    callback=_defaults_from_file,
    help="Take any of these options from a file.",
)
