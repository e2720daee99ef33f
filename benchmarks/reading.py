"""Reading, against a bare `pandas.read_csv` of the same file, and the memory that it takes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fitter
from benchmarks.harness import Figure, best_time, main, timed

ROWS = 1_000_000
_PEAK_MEMORY = """
import resource, sys, fitter
assert len(fitter.read(sys.argv[1])[0]) == 10_000_000
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def samples(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    slip = 0.3 * np.sin(np.arange(rows) / 80)
    load = np.repeat([2000, 4000, 6000, 8000], rows // 4) + random.normal(0, 20, rows)
    force = load * np.sin(1.6 * np.arctan(12 * slip)) + random.normal(0, 40, rows)
    return pd.DataFrame({"slip": slip.round(5), "load": load.round(1), "force": force.round(1)})


def messy_text(frame: pd.DataFrame) -> str:
    """German Excel: a title, units, decimal commas, gaps, repeated headers and a footer."""
    frame = (frame * [100, -1e-3, 1e-3]).round(4)
    frame.iloc[::997, 2] = np.nan
    rows = frame.to_csv(sep=";", decimal=",", na_rep="#N/A", header=False, index=False).split()
    header = ["Schlupf;Radlast;Längskraft", "%;kN;kN"]
    lines = ["Prüfstand 2;;", ";;"]
    for start in range(0, len(rows), 5000):
        lines += [*header, *rows[start : start + 5000], ";;"]
    return "\r\n".join([*lines, "Ende der Messung;;"])


def race(name: str, path: Path, at_most: float | None, **how: object) -> Figure:
    """Time both in turn, so that a busy moment costs them alike."""
    pairs = [
        (timed(lambda: fitter.read(path))[0], timed(lambda: pd.read_csv(path, **how))[0])
        for _ in range(5)
    ]
    ours, bare = np.min(pairs, axis=0)
    detail = f"{ours:.3f} s against {bare:.3f} s"
    return Figure(f"read {name} / pandas.read_csv", ours / bare, at_most=at_most, detail=detail)


def measure() -> list[Figure]:
    frame = samples(ROWS)
    small = frame.iloc[:: ROWS // 2000].copy()
    with tempfile.TemporaryDirectory() as folder:
        clean, messy, huge = (Path(folder, f"{name}.csv") for name in ("clean", "messy", "huge"))
        header, rows = frame.to_csv(index=False).split("\n", 1)
        clean.write_text(f"{header}\n{rows}")
        huge.write_text(f"{header}\n{rows * 10}")
        messy.write_bytes(messy_text(frame).encode("cp1252"))
        # Told the dialect and every word that is no number, pandas parses at its full speed.
        words = ["Schlupf", "Radlast", "Längskraft", "%", "kN", "Ende der Messung"]
        told = {"sep": ";", "decimal": ",", "encoding": "cp1252", "skiprows": 2, "na_values": words}
        memory = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, huge])
        return [
            race("a clean CSV of 1,000,000 rows", clean, 1.3),
            race("a messy CSV of 1,000,000 rows", messy, 2, **told),
            Figure("peak memory in reading 10,000,000 rows [GB]", int(memory) / 1e9, at_most=1.2),
            Figure(
                "read a DataFrame of 2,000 rows [ms]",
                1e3 * best_time(lambda: fitter.read(small), 50),
            ),
            Figure(
                "read a DataFrame of 1,000,000 rows [ms]",
                1e3 * best_time(lambda: fitter.read(frame)),
            ),
        ]


if __name__ == "__main__":
    main(measure)
