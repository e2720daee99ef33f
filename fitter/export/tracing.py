"""Sealing an exported file of any format, and reading its stamp back."""

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fitter.errors import DataError
from fitter.export import stamps
from fitter.export.record import CSV_HEADING, UNREADABLE_CSV, csv_cells
from fitter.export.stamps import MARK, OPEN_SEAL, STAMP, Entry, json_entries
from fitter.files import encoding_of
from fitter.results.fit import Fit

_EARLIER = "fitter-was:"  # As long as `MARK`.
_BYTES = ("ascii", "utf-16-le")  # Shifted by one byte, the second is also UTF-16 BE.
_MEMBERS = (".xml", ".c")  # Of an FMU. Its binaries are made from these, and may be added later.
_LARGEST_MEMBER = 50_000_000  # Bytes.
_DIGITS = 15  # What a spreadsheet keeps of a number.
_BLOCK_COMMENTS = (("<!--", "-->"), ("/*", "*/"))
_XML_REMARK = re.compile(r'\sdescription\s*+=\s*+"[^"]*+"')
_LINE_COMMENT = re.compile(rf"(?m)^[ \t]*+([^\w\s]{{1,4}}+)[ \t]*+{MARK}")
_JSON_COMMENT = r"//.*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"  # Chrono allows them.
_JSON = re.compile(rf"(?:\s|{_JSON_COMMENT})*+\{{")
_KEY = re.compile(r"(?<![\w.])([A-Za-z_]\w*+)(?=\s*+[=:\]])", re.ASCII)  # Or a [HEADING].
# A number, or else a word or an operator. Formatters change quotes, commas and brackets.
_TOKEN = re.compile(r"(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([A-Za-z_]\w*|[-*/^<>])", re.ASCII)


class Stamp(NamedTuple):
    """What a file says of the set that it was exported from."""

    identity: str
    edited: bool
    """Whether its numbers or its words, comments aside, are no longer those that were written."""


def sealed(content: bytes, fit: Fit) -> bytes:
    """Return a new export of `fit` with the hash of its content in its stamp, if it has one."""
    provenance = stamps.provenance_of(fit)
    texts = _texts(content) if provenance else []
    if not provenance or not texts:
        return content
    blank = stamps.open_stamp(provenance)
    # A base file may hold the stamp of an earlier export, which is now history.
    retired = blank.replace(MARK, _EARLIER)
    texts = [text.replace(MARK, _EARLIER).replace(retired, blank) for text in texts]
    final = blank.removesuffix(OPEN_SEAL) + _seal(texts)

    def filled(part: bytes) -> bytes:
        for old, new in (MARK, _EARLIER), (retired, final):
            for encoding in _BYTES:
                part = part.replace(old.encode(encoding), new.encode(encoding))
        return part

    if not _is_zip(content):
        return filled(content)
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for entry in old.infolist():
            member = old.read(entry)
            new.writestr(entry, filled(member) if entry.filename.endswith(_MEMBERS) else member)
    return out.getvalue()


def read_stamp(content: bytes) -> Stamp | None:
    """Return the stamp in the content of a file, or None if it has none."""
    texts = _texts(content)
    found = next(filter(None, map(STAMP.search, texts)), None)
    return Stamp(found["identity"], edited=found["seal"] != _seal(texts)) if found else None


def _is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def _texts(content: bytes) -> list[str]:
    """Return a file as text, or an FMU as its texts. If nothing in it is stamped, return none."""
    parts = [content]
    if _is_zip(content):
        unreadable = (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError)
        with suppress(*unreadable), zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [x for x in archive.infolist() if x.filename.endswith(_MEMBERS)]
            if sum(entry.file_size for entry in entries) < _LARGEST_MEMBER:
                parts = [archive.read(x) for x in sorted(entries, key=lambda x: x.filename)]
    if not any(MARK.encode(encoding) in part for part in parts for encoding in _BYTES):
        return []
    try:
        decoded = [part.decode(encoding_of(part), "replace") for part in parts]
    except DataError:
        return []
    return [text.lstrip("\ufeff").replace("\r", "\n") for text in decoded]


def _seal(texts: list[str]) -> str:
    entries: list[Entry] = []
    try:
        for text in texts:
            if _JSON.match(text):
                entries += json_entries(_parsed(text))
            elif CSV_HEADING.search(text[:100_000]):
                entries += _csv_entries(text)
            else:
                entries += _text_entries(text)
    except (*UNREADABLE_CSV, ArithmeticError):
        return ""  # It was edited until it could not be read.
    return stamps.seal_of(entries)


def _parsed(text: str) -> object:
    def with_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        """Readers differ in which of two equal keys they take, so both count."""
        found: dict[str, object] = {}
        for place, (name, value) in enumerate(pairs):
            found[f"{name} {place}" if name in found else name] = value
        return found

    with suppress(json.JSONDecodeError):
        return json.loads(text, object_pairs_hook=with_repeats)
    bare = re.sub(rf'("(?:[^"\\]|\\.)*+"?)|{_JSON_COMMENT}', lambda found: found[1] or " ", text)
    return json.loads(bare, object_pairs_hook=with_repeats)


def _csv_entries(text: str) -> Iterator[Entry]:
    cells = csv_cells(text)
    yield cells.model, ()
    yield from ((name, float(f"{value:.{_DIGITS}g}")) for name, value in cells.values)
    yield from json_entries(cells.details)


def _text_entries(text: str) -> Iterator[Entry]:
    """Yield what stands outside the comments, from each key to the next.

    A line's comment starts as that of the stamp does. A .tir file has two such signs.
    """
    if sign := _LINE_COMMENT.search(text):
        is_block = any(sign[1] == start for start, _ in _BLOCK_COMMENTS)
        start = "[!$]" if sign[1] in ("!", "$") else re.escape(sign[1])
        text = text if is_block else re.sub(rf"{start}.*", "", text)
    text = _XML_REMARK.sub(" ", text)
    for start, end in _BLOCK_COMMENTS:
        first, *others = text.split(start)
        text = " ".join([first, *(other.partition(end)[2] for other in others)])
    # A dash before a number is its sign, also that of a YAML list. Two of them cancel.
    text = re.sub(r"-\s+", "-", text).replace("--", " ")
    pieces, seen = _KEY.split("start=" + text), Counter[str]()
    for key, value in zip(pieces[1::2], pieces[2::2], strict=True):
        seen[key] += 1
        tokens = _TOKEN.findall(value)
        words = " ".join(word or "0" for _, word in tokens)
        yield f"{key} {seen[key]} {words}", [float(number) for number, _ in tokens if number]
