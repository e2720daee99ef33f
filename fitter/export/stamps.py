"""The lines by which an exported file leads back to its set, its data and its options.

A stamp is one word, `fitter-set:IDENTITY:SEAL`. The seal is a hash of the file's own content.
A writer leaves it open, and `tracing.sealed` fills it in. Files are traced for years, so what is
hashed must never change.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitter.results.fit import Fit
from fitter.results.provenance import IDENTITY, DataSource, Provenance

MARK = "fitter-set:"
OPEN_SEAL = "0" * 16
STAMP = re.compile(rf"{MARK}(?P<identity>{IDENTITY}):(?P<seal>[0-9a-f]{{16}})", re.ASCII)
KEY = "trace"
"""Where our own JSON has its stamp and its data's digests."""

_MOST_DATA = 50  # Lines. The store has the rest.
_LONGEST_OPTION = 300  # Characters. Only a formula, a vehicle or a start is longer.
_ABSOLUTE = r"(?:[A-Za-z]:[\\/]|\\\\|~?/(?=\w))"
_PATH = re.compile(rf"{_ABSOLUTE}[^\"']*|[^\"']*[\\/][^\"']*\.[A-Za-z]\w{{1,4}}")

_UNSEALED = (KEY, "notes", "name")  # In JSON, the header and the set's name.

Entry = tuple[str, ArrayLike]
"""A part of a file: its key with any words in its value, and its numbers."""


def provenance_of(fit: Fit) -> Provenance | None:
    return fit.provenance if fit.provenance and fit.provenance.tyre == fit.tyre else None


def open_stamp(provenance: Provenance) -> str:
    return f"{MARK}{provenance.identity}:{OPEN_SEAL}"


def stamp_lines(fit: Fit) -> list[str]:
    """Return the lines for a file's header. A set that is not stored has no identity or date."""
    lines, data = [], [DataSource(x.name, x.digest, x.reading.options) for x in fit.measurements]
    if provenance := provenance_of(fit):
        day, time = provenance.created[:10], provenance.created[11:16]
        lines.append(f"{open_stamp(provenance)} (stored {day} {time} UTC)")
        data = list(provenance.data)
    for source in data[:_MOST_DATA]:
        read = f", read with {options_text(source.options)}" if source.options else ""
        lines.append(f'Data: SHA-256 {source.digest} "{source.name[:200]}"{read}')
    lines += [f"Data: and {len(data) - _MOST_DATA} more."] * (len(data) > _MOST_DATA)
    return lines + [f"Options: {options_text(fit.options)}."] * bool(fit.options)


def options_text(options: Mapping[str, object]) -> str:
    texts = {
        name: re.sub(r'["{}\[\]]', "", json.dumps(value, ensure_ascii=False, default=str))
        for name, value in without_folders(options).items()
        if name != "found"  # What an identification found is kept among them, and is none.
    }
    return "; ".join(
        f"{name} {text[:_LONGEST_OPTION]}" + "..." * (len(text) > _LONGEST_OPTION)
        for name, text in texts.items()
    )


def without_folders(value: Any) -> Any:
    """Return plain values with each path cut to its file's name. Folders are the user's affair."""
    if isinstance(value, Mapping):
        return {name: x if name == "formula" else without_folders(x) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [without_folders(item) for item in value]
    if not isinstance(value, str) or len(value) > 5000 or not _PATH.fullmatch(value):
        return value
    return file_name(value)


def file_name(path: str) -> str:
    """Return the last part of a path of any system."""
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


def seal_of(entries: Iterable[Entry]) -> str:
    """Return a hash that the order of the entries, and the spelling of a number, do not change."""
    parts = sorted(
        hashlib.sha256(name.encode(errors="replace") + b"\0" + _bytes(values)).digest()
        for name, values in entries
    )
    return hashlib.sha256(b"".join(parts)).hexdigest()[: len(OPEN_SEAL)]


def _bytes(values: ArrayLike) -> bytes:
    return (np.asarray(values, "<f8") + 0.0).tobytes()  # The sum drops the sign of a zero.


def json_entries(value: object, path: str = "") -> Iterator[Entry]:
    """Yield each number and each text by its path."""
    if isinstance(value, dict):
        for name, item in value.items():
            if path or name.lower() not in _UNSEALED:
                yield from json_entries(item, f"{path}/{name}")
    elif isinstance(value, list) and set(map(type, value)) <= {int, float}:
        yield from [(path, value)] * bool(value)
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from json_entries(item, f"{path}/{place}")
    elif isinstance(value, int | float):
        yield path, value
    elif isinstance(value, str):
        yield f"{path}={value}", ()
