"""Fuzzes --where: `python -m fuzz.where -max_total_time=60`."""

from pathlib import Path

import numpy as np

import fitter
from fuzz.tables import fuzz

SLIP = np.linspace(-0.3, 0.3, 40)
COLUMNS = {
    "slip": SLIP,
    "FZ [kN]": np.repeat([-2.0, -4.0], 20),
    "mu": np.tanh(20 * SLIP),
    "surface": np.repeat(["dry", "wet"], 20),
    "gappy": np.where(SLIP > 0, SLIP, np.nan),
    "empty": np.full(40, np.nan),
}
SEEDS = [
    "load > 3 kN and surface == 'wet'",
    "not (abs(slip) <= 5 % || sweep in (1, 2))",
    "-3 < `FZ` < 0 or gappy != 0.1 or file not in (a)",
]
WORDS = 'and or not in abs ( ) == < empty mu Fx p source 1e999 nan kip degF m^9/s 0 -1 " ,'


def check(content: bytes, _: Path) -> None:
    """A condition is refused with a message, or keeps some rows and accounts for the rest."""
    try:
        (data,) = fitter.read(COLUMNS, where=content.decode(errors="surrogateescape"))
    except fitter.FitterError:
        return
    assert 0 < len(data) <= data.rows_read == len(SLIP)


if __name__ == "__main__":
    fuzz(check, SEEDS, WORDS)
