"""Plots and reports, beside a plain matplotlib script that draws the same rows."""

import io
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Canvas

import fitter
from benchmarks.harness import Figure, best_time, command_cost, main, python_cost, time_ratio
from fitter.report.html import render_report

ROOT = Path(__file__).resolve().parents[1]
LOADS = (2000.0, 3000.0, 4000.0, 5000.0, 6000.0)


def rig_fit(rows: int) -> fitter.Fit:
    slip = 0.3 * np.sin(np.linspace(0, 20 * np.pi, rows))
    load = np.repeat(LOADS, rows // len(LOADS))
    force = fitter.preset("dry").fx(slip, load) + np.random.default_rng(0).normal(0, 40, rows)
    return fitter.fit({"kappa": slip, "Fz": load, "Fx": force}, "load-dependent")


def plain_plot(fit: fitter.Fit) -> None:
    """The same five panels at the same size, with every row, and no bands."""
    (data,), slips, loads = fit.measurements, np.linspace(-1, 1, 201), np.array(LOADS)
    canvas = Canvas((12, 8.1), dpi=130, layout="constrained")
    axes = canvas.subplot_mosaic("aac;aad;bbe")
    for load in LOADS:
        slip, force = (data[name][data["Fz"] == load] for name in ("kappa", "Fx"))
        axes["a"].plot(slip, force, ".", markersize=2)
        axes["a"].plot(0.4 * slips, fit.tyre.fx(0.4 * slips, load), label=f"{load} N")
        axes["b"].plot(slip, force - fit.tyre.fx(slip, load), ".", markersize=2)
        axes["c"].plot(slips, fit.tyre.friction(slips, load))
    axes["d"].plot(loads, fit.tyre.friction(slips[:, None], loads).max(axis=0))
    axes["e"].plot(loads, fit.tyre.fx(1e-3, loads) / 1e-3)
    axes["a"].legend(loc="upper left")
    for each in axes.values():
        each.set(title="Title", xlabel="x", ylabel="y")
        each.grid()
    canvas.savefig(io.BytesIO(), format="png")


def png_time(subject: object) -> float:
    return best_time(lambda: fitter.plot(subject).to_bytes("png"))


def measure() -> list[Figure]:
    small, large = rig_fit(2000), rig_fit(1_000_000)
    plain = {
        rows: best_time(lambda f=fit: plain_plot(f)) for rows, fit in enumerate((small, large))
    }
    whole = fitter.read_set(ROOT / "tests" / "reference" / "mf61.tir")
    run = fitter.simulate(small, "sedan", "brake")
    reports = [best_time(lambda f=fit: render_report(f)) for fit in (small, large)]
    cases = {
        "plot, 2,000 rows": (png_time(small), plain[0], 1.2),
        "plot, 1,000,000 rows": (png_time(large), plain[1], 0.6),
        "report, 2,000 rows": (reports[0], plain[0], 1.5),
        "report, 1,000,000 rows": (reports[1], plain[1], 0.6),
        "plot of a whole tyre, 17 panels": (png_time(whole), plain[0], 4),
        "plot of an ABS stop, 8 panels": (png_time(run), plain[0], 2),
        "plot of 20 sets": (png_time([small] * 20), plain[0], 3),
    }
    figures = [
        Figure(
            f"{name}: time over the plain script's",
            ours / base,
            at_most=most,
            detail=f"{ours:.2f} s",
        )
        for name, (ours, base, most) in cases.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        with fitter.Project(Path(folder) / "fitter.db") as project:
            project.add(small, "tyre")
        imports = python_cost("-c", "import matplotlib.pyplot, sqlalchemy")
        for command in ("plot", "report"):
            ours = command_cost(command, "tyre", "--force", folder=folder)
            name = f"fitter {command}: time over importing pyplot and SQLAlchemy"
            figures.append(time_ratio(name, ours, imports, 2.5))
    size = len(render_report(large)) / 1e6
    return [*figures, Figure("report, 1,000,000 rows: size in MB", size, at_most=1.5)]


if __name__ == "__main__":
    main(measure)
