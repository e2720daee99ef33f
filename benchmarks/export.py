"""Exports and imports: their time, and how well a refit holds the force."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, best_time, main
from fitter import Tyre, export_set, preset, read_set, scale
from fitter.export import FORMATS
from fitter.export.set_files import parse_set
from fitter.tyres.models.table import Grid

WHOLE = Path(__file__).resolve().parents[1] / "tests" / "reference" / "mf61.tir"


def _table(slips: int) -> Tyre:
    kappa, loads = np.linspace(-1, 1, slips), (2000.0, 4000.0, 6000.0)
    lines = tuple(tuple(Tyre("brush").friction(kappa, load).tolist()) for load in loads)
    return Tyre(
        "table", ranges={"Fz": (2000, 6000)}, grid=Grid(tuple(kappa.tolist()), loads, lines)
    )


def measure() -> list[Figure]:
    whole = read_set(WHOLE).tyre
    varying = Tyre("load-dependent", {"pVx1": 0.02}, {"Fz": (2000, 7000)})
    figures = []
    for label, tyre in ("longitudinal set", varying), ("whole tyre", whole):
        formats = [name for name in FORMATS if name != "forzaeth" or "Fy" in tyre.outputs]
        times = {name: best_time(partial(export_set, tyre, name), 2) for name in formats}
        slowest = max(times, key=times.__getitem__)
        median = float(np.median(list(times.values())))
        figures.append(Figure(f"export of a {label}, median format [ms]", 1e3 * median))
        figures.append(
            Figure(f"export of a {label}, slowest [ms]", 1e3 * times[slowest], detail=slowest)
        )

    content = WHOLE.read_bytes()
    figures.append(
        Figure("reading a .tir file [ms]", 1e3 * best_time(lambda: parse_set(content, "a")))
    )
    short, long = (content + b" 0.01 2004.5\n" * rows for rows in (10_000, 100_000))
    small, large = _table(500), _table(5000)
    for label, usual, tenfold in (
        ("reading a .tir", partial(parse_set, short, "a"), partial(parse_set, long, "a")),
        ("a table tyre to C", partial(export_set, small, "c"), partial(export_set, large, "c")),
    ):
        ratio = best_time(tenfold) / best_time(usual)
        figures.append(Figure(f"{label}, ten times the size / time", ratio, at_most=13))
    stop = partial(scale, varying, stopping_distance=55, speed=27.8, brakes="abs")
    figures.append(Figure("scale to a stopping distance [ms]", 1e3 * best_time(stop, 2)))

    for label, tyre in ("dry preset", preset("dry")), ("whole tyre", whole):
        refitted, kept = (export_set(tyre, "chrono", refit=refit) for refit in (True, False))
        detail = f"{refitted.error:g} N against {kept.error:g} N"
        name = f"Chrono, {label}: largest error with a refit / without"
        figures.append(Figure(name, refitted.error / kept.error, at_most=1, detail=detail))
    return figures


if __name__ == "__main__":
    main(measure)
