"""Tables that come as named arrays: DataFrames, mappings and Parquet files."""

from collections.abc import Iterable
from typing import IO, Protocol, runtime_checkable

import numpy as np

from fitter.errors import DataError, needs_extra
from fitter.readers.formats.clocks import with_seconds
from fitter.readers.formats.header import is_unit_row
from fitter.readers.formats.numbers import decimal_mark, is_quantity, to_numbers
from fitter.readers.headings import LABELS, parse_heading
from fitter.readers.pivots import corner_of, load_of
from fitter.readers.qualified import qualified
from fitter.readers.raw import Cells, Column, RawTable, Request, check_limit, refusing_damage


@runtime_checkable
class NamedArrays(Protocol):
    """A DataFrame, or a mapping from headings to arrays, lists or single values."""

    def items(self) -> Iterable[tuple[object, object]]: ...


def read_frame(frame: NamedArrays, request: Request) -> RawTable:
    """Read a DataFrame or a mapping of arrays, without copying columns of floats."""
    items = list(frame.items())
    if hasattr(frame, "index"):
        for name in frame.index.names:
            if name is not None and all(name != heading for heading, _ in items):
                items.insert(0, (name, frame.index.get_level_values(name)))
    return from_arrays(items, request, "arrays")


def is_wanted(column: Column, place: int | None, request: Request) -> bool:
    heading = column.heading
    return bool(
        column.meaning.quantity
        or request.named(column, place)
        or load_of(heading)
        or corner_of(heading)
        or qualified(heading)
    )


def with_unit(name: str, unit: object) -> str:
    """Return the heading of a channel whose unit is kept apart from its name."""
    return f"{name} [{unit}]" if isinstance(unit, str) and unit.strip() else name


def from_arrays(items: Iterable[tuple[object, object]], request: Request, format: str) -> RawTable:
    """Make a table of named arrays. A single value holds for every row."""
    columns = []
    for place, (name, cells) in enumerate(items):
        column = Column(" ".join(map(str, name)) if isinstance(name, tuple) else str(name), None)
        if cells is not None and is_wanted(column, place, request):
            column = column._replace(values=_array(cells, column.heading))
        columns.append(column)
    check_limit("columns", len(columns))
    arrays = [column.values for column in columns if column.values is not None]
    lengths = {len(values) for values in arrays if values.ndim}
    if len(lengths) > 1:
        raise DataError(f"Its columns differ in length: {sorted(lengths)}. Make them equal.")
    rows = max(lengths, default=0)
    check_limit("rows", rows)
    tops = [values[0] for values in arrays if values.ndim and rows and values.dtype == object]
    has_units = len(tops) > 1 and is_unit_row([x if isinstance(x, str) else "" for x in tops])
    decimal = request.options.decimal
    columns = [with_seconds(_typed(column, rows, has_units, decimal)) for column in columns]
    return RawTable(columns=columns, rows=rows - has_units, format=format)


def _array(cells: object, name: str) -> Cells:
    try:
        values = np.asarray(cells.to_numpy() if hasattr(cells, "to_numpy") else cells)
    except ValueError as error:
        raise DataError(f"Column {name!r} is no plain list of values.") from error
    if values.ndim > 1 and values.size != max(values.shape):
        raise DataError(f"Column {name!r} has the shape {values.shape}. Give one value a row.")
    values = values.reshape(-1) if values.ndim > 1 else values
    if values.dtype.kind in "mM" and values.size:  # Times, as seconds from the first.
        return (values - values.flat[0]) / np.timedelta64(1, "s")
    if values.dtype.kind in "fiub" and parse_heading(name).quantity not in LABELS:
        return values.astype(np.float64, order="C", copy=False)
    return values.astype(str).astype(object)


def _typed(column: Column, rows: int, has_units: bool, decimal: str | None) -> Column:
    values = column.values
    if values is None:
        return column
    if values.ndim == 0:
        values = np.broadcast_to(values, rows)
    if has_units:
        top, values = str(values[0]), values[1:]
        column = column._replace(
            unit=top.strip("[]() ") if column.is_text and top != "nan" else None
        )
    if column.is_text and column.meaning.quantity not in LABELS:
        sample = [
            cell for cell in values[:: 1 + rows // 100] if cell not in ("nan", "None", "<NA>")
        ]
        if 2 * sum(map(is_quantity, sample)) >= len(sample):
            values, unit = to_numbers(values, decimal or decimal_mark(sample), column.heading)
            column = column._replace(unit=unit or column.unit)
    return column._replace(values=values)


def read_parquet(file: IO[bytes], request: Request) -> RawTable:
    with needs_extra("formats", "Reading Parquet"):
        import pyarrow.parquet

    with refusing_damage("Parquet file"):
        source = pyarrow.parquet.ParquetFile(file)
        metadata, names = source.metadata, source.schema_arrow.names
        check_limit("columns", len(names))
        check_limit("rows", metadata.num_rows)
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        check_limit("bytes when unpacked", sum(group.total_byte_size for group in groups))
        wanted = [n for i, n in enumerate(names) if is_wanted(Column(n, None), i, request)]
        check_limit("values", metadata.num_rows * len(wanted))
        content = source.read(wanted)
        arrays = {name: content[name].to_numpy() for name in wanted}
    return from_arrays([(name, arrays.get(name)) for name in names], request, "Parquet")
