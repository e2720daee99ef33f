"""Reads a set from a .tir file, or from our own JSON form."""

import os
from pathlib import Path, PurePath

from fitter.errors import DataError
from fitter.export.record import read_record
from fitter.results.fit import Fit
from fitter.tir.reading import read_tyre
from fitter.tir.syntax import LARGEST_FILE, parse

_LARGEST_JSON = 500_000_000  # Bytes. It may hold its measurements.


def read_set(path: str | os.PathLike[str]) -> Fit:
    """Return the set in a .tir or .json file. Its notes say what had to be assumed."""
    limit = _LARGEST_JSON if _is_json(path) else LARGEST_FILE
    return parse_set(read_limited(path, limit), os.fspath(path))


def parse_set(content: bytes, file_name: str) -> Fit:
    """Return the set in the content of a file. The name's ending says which kind it is."""
    if _is_json(file_name):
        return read_record(content, file_name)
    found = read_tyre(parse(content, file_name))
    name = PurePath(file_name).stem
    return Fit(
        tyre=found.tyre, name=name, origin="import", notes=found.notes, warnings=found.warnings
    )


def read_limited(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise DataError(f"{path} is over {limit // 10**6} MB, which no tyre set is.")
    return content


def _is_json(path: str | os.PathLike[str]) -> bool:
    return PurePath(path).suffix.lower() == ".json"
