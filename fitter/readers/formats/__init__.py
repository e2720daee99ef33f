"""From bytes to raw columns: opening an input, and telling its format from its first bytes."""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import IO

from fitter.errors import DataError
from fitter.findings import command, option
from fitter.readers.formats.frames import NamedArrays, read_frame
from fitter.readers.formats.sheets import asked_for, read_sheets
from fitter.readers.raw import LIMITS, RawTable, Request, check_limit, refusing_damage

_TYDEX = rb"(?is)(?:.{0,4096}[\r\n])?\W{0,3}\*\0?\*\0?(?:H\0?E\0?A\0?D\0?E\0?R|MEASURCHANNELS)\0?\s"
# Each reader, by how its files start. Only the one that is needed gets imported.
_FORMATS = {
    rb"(?s)MATLAB \d\.\d MAT-file|[\0-\x33]\0\0\0.{8}[\0\1]\0\0\0.\0\0\0\w": "matlab:read_matlab",
    rb"(?:# Created by Octave.*\s+)?# name: \w+\s+# type: ": "matlab:read_matlab",
    rb"PAR1": "frames:read_parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook:read_workbook",
    rb"MDF {5}|UnFinMF ": "loggers:read_mdf",
    rb"TDSm": "loggers:read_tdms",
    rb"#ROSBAG V|\x89MCAP|(?s:SQLite format 3\0.*CREATE TABLE topics)": "loggers:read_bag",
    rb"\W{0,3}PARSFILE|(?s:.{0,4096})_TIRE_CARPET": "lookups:read_lookups",
    rb"\W{0,3}#1\s+(?:#[^\r\n]*+\s++)*+double ": "lookups:read_lookups",
    rb"\W{0,3}(?:%[^\r\n]*+\s++)*+tyre = struct": "lookups:read_lookups",
    _TYDEX: "tydex:read_tydex",
    rb"": "delimited:read_delimited",
}
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_OTHER_ARCHIVES = rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar"
_WORKBOOK_PARTS = ("xl/", "mimetype")
_START = 1 << 16  # Bytes by which a format is told.


def read_table(data: object, request: Request) -> RawTable:
    """Read a path, "-" for standard input, a DataFrame or a mapping of arrays."""
    if isinstance(data, NamedArrays):
        return read_frame(data, request)
    if not isinstance(data, str | os.PathLike):
        raise DataError(
            f"Cannot read a {type(data).__name__}. Give a path, a DataFrame or a dict of arrays."
        )
    if os.path.isfile(Path(data, "metadata.yaml")):  # noqa: PTH113 (pathlib raises on long names)
        from fitter.readers.formats.loggers import read_bag

        return read_bag(Path(data), request)
    with _opened(os.fspath(data)) as file:
        start = file.read(_START)
        file.seek(0)
        for pattern, module in _COMPRESSIONS.items():
            if re.match(pattern, start):
                with refusing_damage("archive"), import_module(module).open(file) as packed:
                    return _read_unpacked(packed, Path(data).stem, request)
        if start.startswith(b"PK") and (table := _read_zip(file, request)):
            return table
        return _read_file(file, request)


def _read_file(file: IO[bytes], request: Request) -> RawTable:
    file.seek(0)
    start = file.read(_START)
    file.seek(0)
    if any(re.match(pattern, start) for pattern in (*_COMPRESSIONS, _OTHER_ARCHIVES)):
        raise DataError("It is an archive that cannot be read. Unpack it first.")
    name = next(name for pattern, name in _FORMATS.items() if re.match(pattern, start))
    if start.startswith(b"SQLite format 3") and name != "loggers:read_bag":
        raise DataError(f"It is a database, perhaps a store. {command('merge')} adds its sets.")
    return _reader(name)(file, request)


def _reader(name: str) -> Callable[[IO[bytes], Request], RawTable]:
    return resolve_name(f"{__name__}.{name}")


def _read_unpacked(packed: IO[bytes], name: str, request: Request) -> RawTable:
    with _spooled(packed, "bytes when unpacked", Path(name).suffix) as copy:
        return _read_file(copy, request)


def _read_zip(file: IO[bytes], request: Request) -> RawTable | None:
    """Read the files in a zip archive as a workbook's sheets. None if it is a workbook."""
    import zipfile

    if not zipfile.is_zipfile(file):
        return None
    with refusing_damage("archive"), zipfile.ZipFile(file) as archive:
        if any(name.startswith(_WORKBOOK_PARTS) for name in archive.namelist()):
            return None
        check_limit("bytes when unpacked", sum(part.file_size for part in archive.infolist()))
        # The hidden ones are what macOS adds.
        paths = [x for x in archive.namelist() if not re.search(r"/$|(^|/)\.", x)]
        members = {re.sub(r"\.[a-zA-Z]\w*$", "", path): path for path in paths}
        members = members if len(members) == len(paths) else {path: path for path in paths}
        # A single file may have sheets of its own.
        inner = (
            request
            if len(paths) == 1
            else Request(replace(request.options, sheet=None), request.names)
        )

        def read(name: str) -> RawTable:
            with archive.open(members[name]) as packed:
                return _read_unpacked(packed, members[name], inner)

        asked = asked_for(list(members), None if len(paths) == 1 else request.options.sheet)
        if len(asked) > LIMITS["files"]:
            raise DataError(
                f"It has {len(asked):,} files, and the limit is {LIMITS['files']:,}. "
                f"Choose one with {option('sheet', 'NAME')}, "
                f"or unpack it and use {command('batch')}."
            )
        return read_sheets(asked, read, request, "files")


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    if "\0" in path:
        raise DataError("No file can have such a name.")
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
def _spooled(pipe: IO[bytes], limit: str = "bytes", suffix: str = "") -> Iterator[IO[bytes]]:
    """Copy a pipe to a file, as readers go back to the start."""
    name = "input" + suffix * suffix[1:].isalnum()  # The reader of ROS bags goes by it.
    with tempfile.TemporaryDirectory() as folder, Path(folder, name).open("w+b") as copy:
        while chunk := pipe.read(1 << 20):
            copy.write(chunk)
            check_limit(limit, copy.tell())
        copy.seek(0)
        yield copy
