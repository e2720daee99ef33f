"""Commands as whole processes, beside importing the libraries that any such script needs."""

import compileall
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import fitter
from benchmarks.batch import sweeps
from benchmarks.harness import Figure, command_cost, main, python_cost, time_ratio
from benchmarks.store import fill
from sample_data.make_whole import HERE, REFERENCE

COMMANDS = {
    "--help": (["--help"], 0.15),
    "fit --help": (["fit", "--help"], 0.15),
    "list": (["list"], 0.5),
    "list --json, 100 sets": (["list", "--json"], 0.5),
    "show": (["show", "needle"], 0.5),
    "export of a preset to .tir": (["export", "dry", "--format", "tir"], 0.5),
    "export of a whole tyre to .tir": (["export", REFERENCE, "--format", "tir"], 0.7),
    "export with a refit to Chrono": (["export", "dry", "--format", "chrono"], 1.7),
    "fit of 2,000 rows": (["fit", "run.csv"], 1.1),
}
RIG = [HERE / f"rig_{name}.mat" for name in ("cornering", "drivebrake")]
FIRST_RUNS = {
    "fit": (["fit", "run.csv"], 3),
    "whole tyre": (["fit", *RIG, "--model", "mf61"], 4),
    "simulation": (["simulate", "dry"], 5),
}


def first_run(name: str, folder: str) -> Figure:
    """Time a command that finds nothing compiled, and then the same command again."""
    (arguments, most), first = FIRST_RUNS[name], []
    for _ in range(2):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)):
            first.append(command_cost(*arguments, folder=folder, repeats=1))
            later = command_cost(*arguments, folder=folder, repeats=2)
    return time_ratio(f"the first {name} / a later one", min(first), later, most)


def measure() -> list[Figure]:
    compileall.compile_dir(Path(fitter.__file__).parent, quiet=1)  # As installing it does.
    frame, _ = sweeps(np.random.default_rng())
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "run.csv"), index=False)
        fill(Path(folder, "fitter.db"), 100, fitter.fit(frame, model="load-dependent"))
        imports = python_cost("-c", "import lmfit, pandas, sqlalchemy")
        costs = {
            name: (command_cost(*arguments, folder=folder), most)
            for name, (arguments, most) in COMMANDS.items()
        }
        fresh = (
            command_cost("fit", "run.csv", "--db", f"new{index}.db", folder=folder, repeats=1)
            for index in range(3)
        )
        costs["fit, creating the store"] = min(fresh), 1.7
        first_runs = [first_run(name, folder) for name in FIRST_RUNS]
    return [
        time_ratio(f"{name} / importing the libraries", cost, imports, most)
        for name, (cost, most) in costs.items()
    ] + first_runs


if __name__ == "__main__":
    main(measure)
