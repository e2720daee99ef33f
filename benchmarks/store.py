"""Queries on a large store, tracing, merging and backing up, and storing a long run."""

import shutil
import sqlite3
import subprocess
import tempfile
import time
import timeit
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import fitter
from benchmarks.batch import sweeps
from benchmarks.harness import Figure, command_cost, main, python_cost, time_ratio
from fitter.measurement import Conditions

DISTINCT, MANY, TEAM = 500, 100_000, 5_000
BACKED_UP, RELEASE = 10_000, "8a2a821"
ROOT = Path(__file__).resolve().parents[1]
QUERIES = {
    "name": ["--name", "needle", "--json"],
    "tag": ["--tag", "rare", "--json"],
    "tyre and pressure": ["--tyre", "rare*", "--pressure", "2.2bar", "--json"],
    "coefficient": ["--where", "pDx1 > 1.9", "--json"],
    "peak friction at 5.3 kN, few pass": ["--where", "peak_friction > 1.9 at 5.3kN", "--json"],
    "peak friction at 4 kN, most pass": ["--where", "peak_friction > 0.6 at 4kN"],
    "model and source, sorted": ["--model", "load*", "--source", "rig", "--sort", "-pKx1"],
    "sorted at 3 kN": ["--load", "3kN", "--sort", "-peak_friction", "--limit", "20"],
}
# The columns that must differ in a copied row.
_COPIED = {
    "samples": {"id": "id + :n", "digest": "digest || :n"},
    "measurements": {
        "id": "id + :n",
        "samples_id": "samples_id + :n",
        "fingerprint": "fingerprint || :n",
    },
    "sets": {"id": "id + :n", "name": "name || '-' || :n"},
    "set_measurements": {"set_id": "set_id + :n", "measurement_id": "measurement_id + :n"},
    **{t: {"set_id": "set_id + :n"} for t in ("records", "coefficients", "load_trends", "tags")},
}
_LONG_RUN = """
import sys
import numpy as np
from fitter import Fit, Measurement, Project, Tyre
rows = np.random.rand(3, 10_000_000)
data = Measurement(channels=dict(zip(("kappa", "Fz", "Fx"), rows[:, : int(sys.argv[2])])))
Project(sys.argv[1]).add(Fit(tyre=Tyre("constant"), measurements=(data,)))
"""
_FILL = """
import pathlib, sys
import numpy as np
import fitter
from benchmarks import batch, store
assert pathlib.Path(fitter.__file__).parents[1].samefile(".")
model = fitter.fit(batch.sweeps(np.random.default_rng(1))[0], model="load-dependent")
store.fill(pathlib.Path(sys.argv[1]), int(sys.argv[2]), model, int(sys.argv[2]))
"""


def variations(model: fitter.Fit, count: int) -> list[fitter.Fit]:
    random = np.random.default_rng(0)
    return [
        variation(model, random, f"t{i}", random.uniform(0.3, 1.5), f"make {i}")
        for i in range(count)
    ]


def variation(
    model: fitter.Fit, random: np.random.Generator, name: str, friction: float, tyre: str
) -> fitter.Fit:
    changes = {"pDx1": friction, "pDx2": random.uniform(-0.15, 0), "pKx1": random.uniform(12, 30)}
    data = fitter.Measurement(
        channels={"kappa": random.random(9), "mu": random.random(9)},
        conditions=Conditions(tyre=tyre, pressure=2.2e5),
    )
    changed = replace(model.tyre, coefficients={**model.coefficients, **changes})
    return replace(model, tyre=changed, name=name, characteristics={}, measurements=(data,))


def fill(path: Path, count: int, model: fitter.Fit, distinct: int = DISTINCT) -> None:
    """Store variations of one real fit, copy them up to `count`, and add one rare set.

    The copies have false digests, so only a store without them passes `check`.
    """
    project, distinct = fitter.Project(path), min(count, distinct)
    project.add_all(variations(model, distinct), tags=["common"])
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA cache_size = -400000")
        for table, changes in _COPIED.items():
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changes.get(column, column) for column in columns)
            connection.executemany(
                f"INSERT INTO {table} SELECT {values} FROM {table} "
                f"WHERE {next(iter(changes))} <= {distinct}",
                [{"n": n} for n in range(distinct, count, distinct)],
            )
    needle = variation(model, np.random.default_rng(1), "needle", 2.1, "rare make")
    project.add(needle, tags=["rare"])


def sharing(folder: Path, model: fitter.Fit) -> list[Figure]:
    """Trace a file in a small and a large store, and merge the large one, once and again."""
    costs = []
    for count in 100, TEAM:
        project = fitter.Project(folder / f"team{count}.db")
        fits = variations(model, count)
        start = time.process_time()
        project.add_all(fits, tags=["common"])
        storing = time.process_time() - start
        file = folder / f"team{count}.tir"
        project.export(count // 2, path=file)
        trace = partial(project.trace, file)
        costs.append(min(timeit.repeat(trace, timer=time.process_time, number=20)) / 20)
    label, detail = f"trace, {TEAM:,} sets / 100, CPU time", f"{1e3 * costs[1]:.1f} ms"
    figures = [Figure(label, costs[1] / costs[0], at_most=1.5, detail=detail)]
    ours = fitter.Project(folder / "ours.db")
    for label, target in ("merge", 1.0), ("merge again", 0.2):
        start = time.process_time()
        ours.merge(project.path)
        seconds = time.process_time() - start
        label = f"{label} of {TEAM:,} sets / storing them, CPU time"
        figures.append(Figure(label, seconds / storing, at_most=target, detail=f"{seconds:.2f} s"))
    return figures


def backing_up(folder: Path, count: int = BACKED_UP) -> list[Figure]:
    """Time `fitter backup` now and at `RELEASE`. Each stores the same sets in its own format."""
    archive, released = folder / "released.zip", folder / "released"
    try:
        command = ["git", "archive", "--output", archive, RELEASE]
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        print(f"Skipped `backup`: its baseline needs git, and commit {RELEASE} in the history.")
        return []
    shutil.unpack_archive(archive, released)
    costs = []
    for tree in ROOT, released:  # Python imports from its working folder first.
        store, copy = folder / "whole.db", folder / "copy.db"
        python_cost("-c", _FILL, store, count, folder=tree, repeats=1)
        arguments = "backup", "--db", store, "-o", copy, "--force"
        costs.append(command_cost(*arguments, folder=tree, repeats=2))
        store.unlink()
        copy.unlink()
    return [time_ratio(f"backup of {count:,} sets, verified / that of {RELEASE}", *costs, 1 / 3)]


def measure() -> list[Figure]:
    frame, _ = sweeps(np.random.default_rng(1))
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = folder / "small.db", folder / "large.db"
        model = fitter.fit(frame, model="load-dependent")
        fill(small, 100, model)
        fill(large, MANY, model)
        for label, query in QUERIES.items():
            few, many = (command_cost("list", *query, "--db", db) for db in (small, large))
            figures.append(time_ratio(f"list, 100,000 sets / 100: {label}", many, few, 2))
        large.unlink()
        figures += sharing(folder, model)
        figures += backing_up(folder)

        short, long = (
            python_cost("-c", _LONG_RUN, folder / f"{rows}.db", rows, repeats=1)
            for rows in (10, 10_000_000)
        )
        label = "memory added by storing 10 million rows / their size"
        added, detail = long.megabytes - short.megabytes, f"in {long.seconds - short.seconds:.1f} s"
        figures.append(Figure(label, added / 240, at_most=0.1, detail=detail))
    return figures


if __name__ == "__main__":
    main(measure)
