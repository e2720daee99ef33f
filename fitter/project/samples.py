"""A measurement back out, as CSV that reads in again as the same samples."""

from collections.abc import Iterator

from fitter.measurement import CHANNELS, Measurement

_BLOCK_ROWS = 20_000


def csv_blocks(measurement: Measurement) -> Iterator[bytes]:
    """Yield the text in pieces, in SI units and ISO signs, at full precision."""
    names = [name for name in CHANNELS if name in measurement]
    yield ",".join(f"{name} [{CHANNELS[name][1]}]" for name in names).encode() + b"\n"
    for start in range(0, len(measurement), _BLOCK_ROWS):
        columns = [map(repr, measurement[name][start:][:_BLOCK_ROWS].tolist()) for name in names]
        yield "\n".join(map(",".join, zip(*columns, strict=True))).encode() + b"\n"
