"""Commands as whole processes, beside importing the libraries that any such script needs."""

import tempfile
from pathlib import Path

import numpy as np

import fitter
from benchmarks.batch import sweeps
from benchmarks.harness import Figure, command_cost, main, python_cost, time_ratio
from benchmarks.store import fill
from sample_data.make_whole import REFERENCE

COMMANDS = {
    "--help": (["--help"], 0.15),
    "fit --help": (["fit", "--help"], 0.15),
    "list": (["list"], 0.5),
    "list --json, 100 sets": (["list", "--json"], 0.5),
    "show": (["show", "needle"], 0.5),
    "export of a preset to .tir": (["export", "dry", "--format", "tir"], 0.5),
    "export of a whole tyre to .tir": (["export", REFERENCE, "--format", "tir"], 0.7),
    "export with a refit to Chrono": (["export", "dry", "--format", "chrono"], 1.7),
    "fit of 2,000 rows": (["fit", "run.csv"], 1.7),
}


def measure() -> list[Figure]:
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
    return [
        time_ratio(f"{name} / importing the libraries", cost, imports, most)
        for name, (cost, most) in costs.items()
    ]


if __name__ == "__main__":
    main(measure)
