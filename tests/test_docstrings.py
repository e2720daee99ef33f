"""Each public name has a whole numpydoc docstring, and its examples print what they show."""

import dataclasses
import doctest
import inspect
import re
import shutil
from functools import cached_property
from pathlib import Path

import pytest

import fitter
from docs.make_reference import methods_of, own_parameters, section

CLASSES = [name for name in fitter.__all__ if inspect.isclass(getattr(fitter, name))]
FUNCTIONS = {name: getattr(fitter, name) for name in fitter.__all__ if name not in CLASSES} | {
    f"{name}.{key}": method
    for name in CLASSES
    for key, method in methods_of(getattr(fitter, name)).items()
}


def described(subject, *headings):
    """Return the names that have an entry in these sections."""
    lines = [line for heading in headings for line in section(subject, heading)]
    names = (line.partition(" : ")[0] for line in lines if re.match(r"\S", line))
    return {name.lstrip("*") for several in names for name in several.split(", ")}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_what_it_takes_and_returns(name):
    function = FUNCTIONS[name]
    signature = inspect.signature(function)
    assert described(function, "Parameters") == signature.parameters.keys() - {"self"}
    gives = bool(section(function, "Returns") or section(function, "Yields"))
    assert gives == (signature.return_annotation not in (None, "None"))
    assert any(line.startswith(">>> ") for line in section(function, "Examples"))
    if any(p.kind is p.VAR_KEYWORD for p in own_parameters(function)):
        assert hasattr(function, "schemas"), "Name its options with fitter.options.takes."


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_each_field_and_property(name):
    cls = getattr(fitter, name)
    wanted = set(getattr(cls, "_fields", ()))
    if dataclasses.is_dataclass(cls):
        wanted = {field.name for field in dataclasses.fields(cls)}
    elif inspect.isfunction(cls.__init__) and not issubclass(cls, Exception):
        wanted = set(inspect.signature(cls).parameters)
    if cls is not fitter.Model:  # A user's subclass needs none of its properties.
        members = inspect.getmembers(cls, lambda x: isinstance(x, property | cached_property))
        wanted |= {key for key, _ in members if not key.startswith("_")}
    found = described(cls, "Parameters", "Attributes")
    assert wanted <= found
    assert found == wanted or not dataclasses.is_dataclass(cls)
    assert any(line.startswith(">>> ") for line in section(cls, "Examples"))


def run_examples(text, names):
    """Run the examples in a text, and return the variables that they leave."""
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
    return test.globs


@pytest.fixture
def empty_folder(samples, tmp_path, monkeypatch):
    """Work where there is nothing but the sample data."""
    shutil.copytree(samples, tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


def written():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("name", fitter.__all__)
def test_examples_print_what_they_show(name, empty_folder):
    subject = getattr(fitter, name)
    names, files = run_examples(subject.__doc__, {"fitter": fitter}), written()
    # A method's example goes on from that of its class, unless it says that it follows another.
    for method in methods_of(subject).values() if name in CLASSES else ():
        if "After the example of" not in method.__doc__:
            for path in written():
                path.unlink()
            for path, content in files.items():
                path.write_bytes(content)
        run_examples(method.__doc__, names)


def test_the_introduction_prints_what_it_shows(samples, empty_folder):
    page = (samples.parent / "docs" / "python.md").read_text("utf-8")
    blocks = re.findall(r"^```pycon\n(.*?)^```", page, re.M | re.S)
    assert "fit" in run_examples("\n".join(blocks), {})
