"""Finds vehicles and runs: built in, in a TOML file, or given as data."""

import io
import os
import re
import reprlib
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fitter.errors import DataError, unknown
from fitter.vehicle.description.settings import merged

Source = str | os.PathLike[str] | Mapping[str, Any]
"""A built-in name, the path of a TOML file, or such a file's content as a mapping."""
VehicleLike = Source
"""A vehicle, such as "sedan"."""
RunLike = Source
"""A manoeuvre with its road, such as "brake"."""

LARGEST_FILE = 1_000_000  # bytes
# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){16}""")
_BUILT_IN = Path(__file__).parent / "builtin"


class SettingsFile(NamedTuple):
    settings: Mapping[str, Any]
    label: str
    """What an error calls it."""
    folder: Path
    """Where the files that it names are looked for."""


@cache
def built_in(kind: str) -> dict[str, Path]:
    """Return the file of each built-in `vehicle`, `run` or `track`, by name."""
    pattern = "*.csv" if kind == "track" else "*.toml"
    return {path.stem: path for path in sorted((_BUILT_IN / f"{kind}s").glob(pattern))}


def template(name: str) -> str:
    """Return a built-in vehicle or run as commented TOML, to start your own from.

    Parameters
    ----------
    name : str
        A vehicle, such as "sedan", or a run, such as "brake".

    Returns
    -------
    str

    Raises
    ------
    DataError
        If there is none of that name. The message lists them.

    Examples
    --------
    >>> import tomllib
    >>> car = tomllib.loads(fitter.template("sedan"))
    >>> car["body"]["mass"]
    '1500 kg'
    """
    files = built_in("vehicle") | built_in("run")
    if name not in files:
        raise unknown("template", name, files)
    return files[name].read_text("utf-8")


def find(kind: str, source: Source, *, paths: bool) -> SettingsFile:
    """Return the settings of a `vehicle` or `run`, over those of any that it is `based_on`."""
    names = built_in(kind)
    if isinstance(source, str) and source in names:
        return SettingsFile(_built_in_settings(source), source, Path())
    if isinstance(source, Mapping):
        settings, name, label, folder = dict(source), kind, f"The {kind}", Path()
    elif paths and isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        path = Path(source)
        with path.open("rb") as file:
            settings = parse(file.read(LARGEST_FILE + 1), str(path))
        name, label, folder = path.stem, str(path), path.parent
    else:
        raise unknown(kind, source, [*names, "or the path of a TOML file"] if paths else names)
    base = settings.pop("based_on", None)
    if base is not None and not (isinstance(base, str) and base in names):
        raise DataError(f"{label}: based_on is {reprlib.repr(base)}. Choose: {', '.join(names)}.")
    inherited = _built_in_settings(base) if base else {}
    return SettingsFile(merged(inherited, {"name": name} | settings), label, folder)


def parse(content: bytes, label: str) -> dict[str, Any]:
    if len(content) > LARGEST_FILE:
        raise DataError(f"{label} is over 1 MB. Put a long trace in a CSV file, named by `trace`.")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        if _LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise DataError(f"{label} is not UTF-8 text, as TOML must be. Save it as that.") from None
    except RecursionError:
        raise DataError(f"{label} is nested too deeply to be a vehicle or a run.") from None
    except ValueError as error:
        raise DataError(
            f'{label} is not valid TOML: {error}. A value with a unit goes in quotes: "1500 kg".'
        ) from None


@cache
def _built_in_settings(name: str) -> dict[str, Any]:
    return {"name": name} | tomllib.loads(template(name))
