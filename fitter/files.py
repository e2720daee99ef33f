"""Reading a file as text, and writing one whole or not at all."""

import io
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fitter.errors import DataError, FitterError
from fitter.findings import option

_SQLITE = b"SQLite format 3\0"
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "gb18030"),
)
_SAMPLE_BYTES = 1 << 16
_REMOVER = (
    "import os, sys; sys.stdin.read(); os.path.exists(sys.argv[1]) and os.remove(sys.argv[1])"
)


def encoding_of(content: bytes) -> str:
    """Return the encoding of a text, judged by its start."""
    sample = content[:_SAMPLE_BYTES]
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    if b"\0" not in sample:  # Rows of digits say nothing of the code page, and drown what does.
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise DataError(
            "It is not text, nor any format that can be read. "
            f"Save it as CSV, or give its {option('encoding')}."
        )
    return encoding


def as_text(file: IO[bytes], encoding: str | None = None) -> io.TextIOWrapper:
    """Return a file from its start as text, with every line end as a newline.

    A byte that the encoding lacks is shown as an escape, so it never becomes part of a number.
    """
    file.seek(0)
    encoding = encoding or encoding_of(file.read(_SAMPLE_BYTES))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="backslashreplace")


def write_file(path: str | os.PathLike[str], content: bytes, *, replace: bool = False) -> Path:
    """Write `content` atomically. An existing file is kept unless `replace` is set."""
    with drafted(path, replace=replace) as draft:
        draft.write_bytes(content)
    return Path(path)


@contextmanager
def drafted(path: str | os.PathLike[str], *, replace: bool) -> Iterator[Path]:
    """Yield an empty file that becomes `path` if the block ends well."""
    target, real = Path(path), Path(os.path.realpath(path))
    if target.exists():
        if not target.is_file():
            raise FitterError(f"{target} is not a regular file. Give the name of a file to write.")
        if not replace:
            raise FitterError(
                f"{target} exists. Choose another name, or replace it with {option('force')}."
            )
    draft = real.with_name(f".fitter-{os.urandom(6).hex()}.tmp")
    try:
        try:
            draft.touch(exist_ok=False)
            yield draft
            if target.exists() and _is_database(target) and not _is_database(draft):
                raise FitterError(f"{target} may be the store itself. Choose another name.")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FitterError(
            f"Cannot write {target}: {error.strerror}. Check the folder and the free space."
        ) from error


@contextmanager
def removed_if_killed(draft: Path) -> Iterator[None]:
    """A process that is killed cannot tidy up, so a second one waits for its pipe to close."""
    arguments = [sys.executable, "-I", "-S", "-c", _REMOVER, str(draft)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, start_new_session=True) as remover:
        try:
            yield
        finally:
            remover.kill()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
