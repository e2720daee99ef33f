"""A text file as blocks of whole lines. They stay bytes, as decoding digits would be a waste."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, repeat, takewhile
from typing import IO, Any

from fitter.errors import DataError
from fitter.readers.limits import LIMITS, check_limit
from fitter.readers.names import parse_heading
from fitter.units import everyday_unit

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "gb18030", "cp1250"]
_SAMPLE = 1 << 16
_BLOCK = 3_000_000
_WRAPPED = re.compile(rb'"(?<![^\t;,|\n]")[^"\n]*+\n(?:[^"]|""){0,2000}+"(?![^\t;,|\r\n])')


def text_blocks(file: IO[bytes]) -> tuple[Iterator[bytes], str]:
    """Return the blocks, and their encoding, in which digits and line ends are ASCII."""
    encoding = _encoding(file)
    file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    # A small first block, as it may be needed for the header alone.
    sizes = chain([_BLOCK // 10], repeat(_BLOCK))
    chunks: Iterator[bytes] = takewhile(bool, map(file.read, sizes))
    if encoding.startswith(("utf_16", "gb")):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, "backslashreplace"))
        encoding = "utf_8"
    return _whole_lines(chunks), encoding


def decode(text: bytes, encoding: str) -> str:
    return text.decode(encoding, "backslashreplace").lstrip("\ufeff")


def plain_lines(text: bytes) -> bytes:
    """End every line with a newline, and put each quoted cell on one line."""
    return join_wrapped_cells(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def join_wrapped_cells(text: bytes) -> bytes:
    return _WRAPPED.sub(lambda cell: b" ".join(cell[0].splitlines()), text)


def _encoding(file: IO[bytes]) -> str:
    from charset_normalizer import from_bytes

    file.seek(0)
    head = file.read(_SAMPLE)
    file.seek(0)
    if b"\0" not in head:  # Digits say nothing of the code page.
        lines = head.splitlines()[: None if len(head) < _SAMPLE else -1]
        head = b"\n".join(line for line in lines if not line.isascii())
    readings = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    # A few words are too few for statistics. The right code page gives words that we know.
    best = max(readings, key=_merit, default=None)
    if best is None or "\0" in str(best):
        raise DataError("It is not text, nor any format that can be read. Save it as CSV.")
    return best.encoding


def _merit(reading: Any) -> tuple[bool, bool, int]:
    text = str(reading)[:4000]
    cells = set(re.split(r"[\t;,|\r\n\[\]()\"]| {2}", text))
    known = sum(bool(parse_heading(cell).quantity or everyday_unit(cell)) for cell in cells)
    return "\0" not in text, reading.encoding == "utf_8", known


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        if b"\n" not in chunk:
            chunk = chunk.replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        block, rest = (rest + memoryview(chunk)[:end], chunk[end:]) if end else (b"", rest + chunk)
        if b'"' in block and block.count(b'"') % 2:  # A quoted cell may run into the next block.
            start = block.rfind(b"\n", 0, block.rfind(b'"')) + 1
            if start > max(_BLOCK // 20, len(block) - 2000):
                block, rest = block[:start], block[start:] + rest
        check_limit("bytes in a line", len(rest) - rest.rfind(b"\n") - 1)
        _check_lines(block)
        if block:
            yield block
    if rest:
        yield rest + b"\n"


def _check_lines(block: bytes) -> None:
    longest, start = LIMITS["bytes in a line"], 0
    while len(block) - start > longest:
        end = block.rfind(b"\n", start, start + longest + 1)
        check_limit("bytes in a line", longest + (end < 0))
        start = end + 1
