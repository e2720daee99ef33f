"""Loading the variables of a binary MATLAB file, in any version, as plain values."""

import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from itertools import zip_longest
from typing import IO, Any

import numpy as np

from fitter.errors import needs_extra
from fitter.readers.formats.frames import with_unit
from fitter.readers.raw import check_limit

_COMPRESSED = 15


def load_matlab(file: IO[bytes]) -> Mapping[str, object]:
    """Return each variable by its name. One that the libraries cannot decode is None."""
    header = file.read(128)
    file.seek(0)
    return _load_hdf5(file) if _is_hdf5(header) else _load(file)


def _load(file: IO[bytes]) -> Mapping[str, object]:
    from scipy.io import loadmat

    header = file.read(128)
    order, unpacked = "<" if header[126:] == b"IM" else ">", 0
    is_packed = header.startswith(b"MATLAB")  # Version 4 packs nothing.
    while is_packed and len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        end = file.tell() + size
        if kind == _COMPRESSED:  # It starts with the tag of what it holds.
            inner = zlib.decompressobj().decompress(file.read(min(size, 1024)), 8)
            size = struct.unpack(f"{order}II", inner)[1]
        check_limit("bytes when unpacked", unpacked := unpacked + size)
        file.seek(end)
    file.seek(0)
    content = loadmat(file, simplify_cells=True)
    has_objects = "__function_workspace__" in content
    if not (has_objects and find_spec("matio")):
        return content
    return {name: content.get(name) if x is None else x for name, x in _with_objects(file).items()}


def _is_hdf5(header: bytes) -> bool:
    return b"MATLAB 7.3" in header or header[124:128] in (b"\0\2IM", b"\2\0MI")


def _load_hdf5(file: IO[bytes]) -> Mapping[str, object]:
    with needs_extra("formats", "Reading a MATLAB 7.3 file"):
        import h5py
        import matio  # noqa: F401

    sizes: list[int] = []
    with h5py.File(file, "r") as content:
        content.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    check_limit("bytes when unpacked", sum(sizes))
    return _with_objects(file)


def _with_objects(file: IO[bytes]) -> Mapping[str, object]:
    from matio import load_from_mat, whosmat

    # It raises whatever an odd object leads it to, which must cost no other variable.
    with suppress(Exception):
        return _simplified(load_from_mat(file.name, add_table_attrs=True))
    content = dict.fromkeys(whosmat(file.name))
    for name in content:
        with suppress(Exception):
            content |= _simplified(load_from_mat(file.name, None, [name], add_table_attrs=True))
    return content


def _simplified(value: Any) -> Any:
    """Return a value as SciPy's `simplify_cells` would, and a table as a struct of its columns."""
    if hasattr(value, "columns"):
        units = value.attrs.get("VariableUnits") or value.attrs.get("varUnits") or []
        pairs = zip_longest(value.items(), units)
        columns = {with_unit(name, unit): cells.to_numpy() for (name, cells), unit in pairs}
        is_timetable = value.index.dtype.kind in "mM" and len(value)
        seconds = is_timetable and (value.index - value.index[0]).total_seconds().to_numpy()
        return {"time": seconds} | columns if is_timetable else columns
    if isinstance(value, Mapping):
        return {str(name): _simplified(item) for name, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        structs = [{n: _simplified(x[n]) for n in value.dtype.names} for x in value.ravel("F")]
        return structs[0] if len(structs) == 1 else structs
    if value.dtype == object:
        value = np.frompyfunc(_simplified, 1, 1)(value)
    value = value.astype(object) if value.dtype.kind == "T" else value
    return value.item() if value.size == 1 else value.squeeze()
