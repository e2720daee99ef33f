"""How large an input may be. Each limit lies far above real files."""

from fitter.errors import DataError

LIMITS = {
    "bytes": 4_000_000_000,
    "bytes when unpacked": 2_000_000_000,
    "rows": 50_000_000,
    "columns": 2_000,
    "values": 250_000_000,
    "cells in a sheet": 50_000_000,
    "bytes in a line": 1_000_000,
}


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise DataError(
            f"It has more than {LIMITS[what]:,} {what}, which is the limit. "
            "Check that it is the right file; split or thin it if so."
        )
