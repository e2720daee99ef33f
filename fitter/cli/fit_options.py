"""The options of a fit, on the command line or in a TOML file."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fitter.cli.common import complete_set, option_group
from fitter.errors import DataError, unknown

MODELS = ("auto", "constant", "load-dependent", "nominal", "brush", "rational", "mf52", "mf61")
_LARGEST_FILE = 1_000_000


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


def _as_typed(value: Any, option: click.Option) -> Any:
    """Return a TOML value in the form that the command line would give."""

    def text(item: Any) -> str:
        return ":".join(map(str, item)) if isinstance(item, list) else str(item)

    if not option.multiple:
        return text(value)
    if isinstance(value, dict):
        return [f"{name}={text(item)}" for name, item in value.items()]
    return [text(item) for item in (value if isinstance(value, list) else [value])]


def _known(name: str, example: str) -> Callable[[Any], Any]:
    return click.option(
        f"--{name}",
        metavar="VALUE|LOW:HIGH",
        help=f"Hold this at the nominal load, such as {example}.",
    )


fit_options = option_group(
    click.option(
        "--model",
        type=click.Choice(MODELS, case_sensitive=False),
        help="Default: auto, the simplest Pacejka form that the data supports.",
    ),
    click.option("--fix", multiple=True, metavar="NAME=VALUE", help="Fix a coefficient."),
    click.option(
        "--bound", "bounds", multiple=True, metavar="NAME=LOW:HIGH", help="Bound a coefficient."
    ),
    _known("locked-friction", "0.75"),
    _known("peak-friction", "1.0:1.2"),
    _known("peak-slip", "0.12"),
    _known("slip-stiffness", "22 (per unit load)"),
    click.option("--fz-nom", metavar="FORCE", help="The nominal load. Default: the median load."),
    click.option(
        "--start",
        metavar="SET",
        shell_complete=complete_set,
        help="Start from this set, and lean on it in gaps.",
    ),
    click.option(
        "--loss",
        type=click.Choice(["robust", "linear"]),
        help="linear is plain least squares. Default: robust.",
    ),
    click.option("--keep-warm-up", is_flag=True, default=None, help="Keep warm-up sweeps."),
    click.option("--no-lag", is_flag=True, default=None, help="Do not allow for a force lag."),
    click.option(
        "--options",
        type=click.Path(path_type=Path),
        metavar="FILE.toml",
        is_eager=True,
        expose_value=False,
        callback=_defaults_from_file,
        help="Take any of these options from a file.",
    ),
)
"""They are named as in `FitOptions`. Those not given arrive as None or ()."""


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
