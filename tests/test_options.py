"""One declaration serves every front end, and each speaks its own words."""

import ast
import inspect
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import fitter
from fitter.cli import sections
from fitter.cli.flags import FLAGS, options_of
from fitter.findings import option, speaking
from fitter.options import Options, declare, flag, mapping, positive, span, takes


@dataclass(frozen=True, kw_only=True)
class RimOptions(Options):
    """A rim."""

    rim_width: float | None = declare(positive("m"), "Between the flanges.")
    masses: dict = declare(mapping(span("kg")), "Of each part.", flag="--mass")
    painted: bool = declare(flag, "It has paint.", True)


EXPECTED = RimOptions(rim_width=0.1778, masses={"hub": (1.0, 2.0)}, painted=False)


def test_python_takes_text_with_units_and_shows_the_options():
    @takes(RimOptions)
    def rim(name, **options):
        """Make a rim."""
        return RimOptions.of(**options)

    assert rim("a", rim_width="177.8 mm", masses="hub=1:2", painted=False) == EXPECTED
    assert RimOptions.of(**EXPECTED.to_dict()) == EXPECTED
    assert list(inspect.signature(rim).parameters) == ["name", "rim_width", "masses", "painted"]
    assert "rim_width : float or str, optional\n    Between the flanges. [m]" in rim.__doc__
    with pytest.raises(fitter.DataError, match="`rim_width` must be above 0"):
        rim("a", rim_width=-1)


def test_flags_and_toml_give_the_same(tmp_path):
    @click.command()
    @options_of(RimOptions)
    def rim(**options):
        assert RimOptions.of(**options) == EXPECTED

    (file := tmp_path / "rim.toml").write_text(
        'rim-width = "177.8 mm"\npainted = false\n[masses]\nhub = [1, 2]\n'
    )
    typed = ["--rim-width", "177.8mm", "--mass", "hub=1:2", "--no-painted"]
    for arguments in typed, ["--options", str(file)]:
        assert CliRunner().invoke(rim, arguments, catch_exceptions=False).exit_code == 0
    with speaking(FLAGS):
        assert str(fitter.DataError(option("masses", "hub=1"))) == "--mass hub=1"


def test_a_request_takes_the_same():
    requests = pytest.importorskip("fitter.service.requests")
    body = {"rim_width": "177.8 mm", "masses": {"hub": [1, 2]}, "painted": False}
    assert RimOptions.of(**requests.model_of(RimOptions, "Rim")(**body).given()) == EXPECTED


def test_help_imports_nothing_heavy():
    program = """
import sys, click
from fitter.cli import main
for command in main, *(main.get_command(None, name) for name in ("fit", "export", "simulate")):
    command.get_help(click.Context(command))
assert not {"numpy", "pydantic", "sqlalchemy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def _texts(source):
    """Yield a module's strings, but for its docstrings and the flags that it declares."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {n.value for n in nodes if isinstance(n, ast.Expr)}
    skipped |= {n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "flag"}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_the_library_names_no_flag_and_no_command():
    commands = {name: c for _, section in sections() for name, c in section.items()}
    flags = {flag for c in commands.values() for p in c.params for flag in p.opts if "--" in flag}
    named = re.compile(rf"(?<![\w-])({'|'.join(flags)}|fitter ({'|'.join(commands)}))(?![\w-])")
    package = Path(fitter.__file__).parent
    found = [
        f"{file.relative_to(package)}: {text}"
        for file in package.rglob("*.py")
        if file.parent.name not in ("cli", "service")
        for text in _texts(file.read_text("utf-8"))
        if named.search(text)
    ]
    assert found == []
