"""Parquet files."""

from typing import IO

from fitter.errors import DataError, needs_extra
from fitter.readers.frames import from_arrays, is_wanted
from fitter.readers.limits import check_limit
from fitter.readers.table import Column, Request, Table


def read_parquet(file: IO[bytes], request: Request) -> Table:
    with needs_extra("formats", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet

    try:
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
    except (pyarrow.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise DataError(f"It is a damaged Parquet file ({error}). Save it again.") from error
    return from_arrays([(name, arrays.get(name)) for name in names], request, "Parquet")
