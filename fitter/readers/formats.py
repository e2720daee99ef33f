"""Opening an input, and telling its format from its first bytes."""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from fitter.errors import DataError
from fitter.readers.frames import read_frame
from fitter.readers.limits import check_limit
from fitter.readers.table import Request, Table

# The module, whose `read_<module>` takes the file and the request, by how the file starts.
FORMATS = {
    "matlab": rb"(?s)MATLAB \d\.\d MAT-file|[\0-\x33]\0\0\0.{8}[\0\1]\0\0\0.\0\0\0\w",
    "parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "tydex": rb"(?is)(?:.*[\r\n])?\W{0,3}\*\0?\*\0?(?:H\0?E\0?A\0?D\0?E\0?R|MEASURCHANNELS)\0?\s",
    "text": rb"",
}
_PACKED = rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd"


def read_table(data: Any, request: Request) -> Table:
    """Read a path, "-" for standard input, a DataFrame or a mapping of arrays."""
    if hasattr(data, "items"):
        return read_frame(data, request)
    if not isinstance(data, str | os.PathLike):
        raise DataError(
            f"Cannot read a {type(data).__name__}. Give a path, a DataFrame or a dict of arrays."
        )
    with _opened(os.fspath(data)) as file:
        start = file.read(4096)
        file.seek(0)
        if re.match(_PACKED, start):
            raise DataError("It is a compressed archive. Unpack it first.")
        name = next(name for name, pattern in FORMATS.items() if re.match(pattern, start))
        return getattr(import_module(f"fitter.readers.{name}"), f"read_{name}")(file, request)


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    try:
        if path == "-":
            with _spooled(sys.stdin.buffer) as copy:
                yield copy
            return
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            check_limit("bytes", status.st_size)
            if stat.S_ISREG(status.st_mode):
                yield file
            else:
                with _spooled(file) as copy:
                    yield copy
    except FileNotFoundError:
        raise DataError("No such file. Check the name and the folder.") from None
    except IsADirectoryError:
        raise DataError("It is a folder. Name the files in it.") from None
    except OSError as error:
        raise DataError(f"{error.strerror or error}. Check the file and its rights.") from error


@contextmanager
def _spooled(pipe: IO[bytes]) -> Iterator[IO[bytes]]:
    """Copy a pipe to a file, as readers go back to the start."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "input").open("w+b") as copy:
        while chunk := pipe.read(1 << 20):
            copy.write(chunk)
            check_limit("bytes", copy.tell())
        copy.seek(0)
        yield copy
