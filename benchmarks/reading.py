"""Reading, against a bare `pandas.read_csv` of the same file, and the memory that it takes."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import fitter
from benchmarks.harness import Figure, best_time, command_cost, main, timed

ROWS = 1_000_000
_REFUSAL = """
import resource, sys, time, pandas, fitter
resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000, 1_000_000_000))
start = time.perf_counter()
try:
    fitter.read(sys.argv[1])
except fitter.DataError as error:
    assert "which is the limit" in str(error), error
    print(time.perf_counter() - start)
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


def race(
    name: str, path: Path, at_most: float | None, other: Path | None = None, **how: object
) -> Figure:
    """Time both in turn, so that a busy moment costs them alike."""
    pairs = [
        (timed(lambda: fitter.read(path))[0], timed(lambda: pd.read_csv(other or path, **how))[0])
        for _ in range(5)
    ]
    ours, bare = np.min(pairs, axis=0)
    detail = f"{ours:.3f} s against {bare:.3f} s"
    return Figure(f"read {name} / pandas.read_csv", ours / bare, at_most=at_most, detail=detail)


def slowest_refusal(path: Path) -> Figure:
    """Try input past each limit, with 1 GB of memory and half a minute."""

    def sparse() -> None:
        with path.open("wb") as file:
            file.truncate(5_000_000_000)

    def packed() -> None:
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
        ):
            for _ in range(201):
                sheet.write(bytes(10_000_000))

    writers = {
        "size": sparse,
        "unpacked size": packed,
        "rows": lambda: path.write_bytes(b"slip,mu\n" + b"1,1\n" * 50_000_001),
        "columns": lambda: path.write_bytes((b"1," * 100_000 + b"\n") * 500),
        "line length": lambda: path.write_bytes(b"slip,mu\n0,0\n" + b"1" * 200_000_000),
    }
    seconds = {}
    for limit, write in writers.items():
        write()
        command = [sys.executable, "-c", _REFUSAL, str(path)]
        seconds[limit] = float(subprocess.check_output(command, timeout=30))
    slowest = max(seconds, key=seconds.__getitem__)
    return Figure("slowest refusal of input past a limit [s]", seconds[slowest], detail=slowest)


def measure() -> list[Figure]:
    frame = samples(ROWS)
    small = frame.iloc[:: ROWS // 2000].copy()
    with tempfile.TemporaryDirectory() as folder:
        names = ("clean", "messy", "in_utf8", "huge")
        clean, messy, in_utf8, huge = (Path(folder, f"{name}.csv") for name in names)
        header, rows = frame.to_csv(index=False).split("\n", 1)
        clean.write_text(f"{header}\n{rows}")
        huge.write_text(f"{header}\n{rows * 10}")
        messy.write_bytes((text := messy_text(frame)).encode("cp1252"))
        in_utf8.write_bytes(text.encode())
        # Told the dialect and every word that is no number, pandas parses at its full speed.
        words = ["Schlupf", "Radlast", "Längskraft", "%", "kN", "Ende der Messung"]
        told = {"sep": ";", "decimal": ",", "encoding": "cp1252", "skiprows": 2, "na_values": words}
        seconds, megabytes = command_cost("fit", huge, folder=folder, repeats=1)
        return [
            slowest_refusal(Path(folder, "too_much")),
            race("a clean CSV of 1,000,000 rows", clean, 1.3),
            race("a messy CSV of 1,000,000 rows", messy, 2, **told),
            race("the messy one, with pandas on the clean one", messy, 2, clean),
            race("the same in UTF-8, with pandas on the clean one", in_utf8, 2, clean),
            Figure(
                "fitter fit on a CSV of 10,000,000 rows: peak memory [GB]",
                megabytes / 1e3,
                at_most=2,
                detail=f"in {seconds:.1f} s",
            ),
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
