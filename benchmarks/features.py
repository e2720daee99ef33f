"""Every feature through each interface that offers it, at up to three sizes.

The figure is the largest growth. In Python and HTTP, that is of the time from the middle size to
the largest, which is ten times as much. A command is run only at the smallest size and the largest,
since its start-up is most of it, and its time and its memory are held to the same limit.
Name part of a feature to time only that: `python -m benchmarks.features export`.
"""

import logging
import shlex
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fitter
from benchmarks.files import WRITERS
from benchmarks.harness import Figure, command_cost, main, timed
from benchmarks.service import Server
from benchmarks.store import fill
from benchmarks.tyres import random_tyre
from fitter.export import FORMATS
from fitter.report.html import render_report
from fitter.tyres.models import MODELS
from sample_data import make_log
from sample_data.make_whole import REFERENCE, rig_run

MOST_GROWTH = 13
QUICK = 0.5  # s. A job that takes less is timed again, as noise would be a large part of it.
FORMULA = "D*sin(C*atan(B*kappa))"


class Feature(NamedTuple):
    name: str
    python: Callable[[], object]
    command: str
    http: Callable[[], object] | None = None
    family: str = ""
    """Those of one family start alike, so only the first has its command run at the small size."""
    repeatable: bool = True


def rig_rows(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng()
    frame = random_tyre(rng).measure(rng, rows).round(5)
    return frame.set_axis(["slip", "load", "force"], axis=1)


def readers(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    frame = rig_rows(2000 * size)
    for name, write in WRITERS.items():
        write(frame, file := folder / name)
        yield Feature(
            f"read {name}",
            partial(fitter.inspect, file),
            f"inspect {name}",
            lambda file=file: server.result("inspect", upload=server.upload(file)),
            "read",
        )


def models(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    rig_rows(2000 * size).to_csv(straight := folder / "straight.csv", index=False)
    levels = {"Fz": (2500, 4500, 6500), "gamma": (0.0, 0.05), "p": (200e3, 260e3)}
    run = partial(rig_run, fitter.read_set(REFERENCE).tyre, np.random.default_rng(), **levels)
    path = np.linspace(-0.25, 0.25, 42 * size)
    runs = run("alpha", path), run("kappa", path, alpha=(0.0, 0.04, -0.08))
    pd.concat(map(pd.DataFrame, runs)).to_csv(whole := folder / "whole.csv", index=False)
    for model in ("auto", "flexible", "all", *MODELS):
        file = whole if model in MODELS and MODELS[model].defaults_are_neutral else straight
        yield Feature(
            f"fit {model}",
            partial(fitter.fit, file, model),
            f"fit {file.name} --model {model}",
            partial(server.fit, file, model=model),
            "fit",
        )
    yield Feature(
        "fit a formula",
        partial(fitter.fit, straight, formula=FORMULA),
        f"fit straight.csv --formula {shlex.quote(FORMULA)}",
        partial(server.fit, straight, formula=FORMULA),
        "fit",
    )
    pd.DataFrame(runs[0]).to_csv(cornering := folder / "cornering.csv", index=False)
    yield Feature(
        "fit in groups",
        partial(fitter.fit_groups, cornering, "pressure"),
        "fit cornering.csv --group-by pressure",
        lambda: server.result(
            "fit", files=[{"upload": server.upload(cornering)}], group_by=["pressure"]
        ),
        "fit",
    )


def whole_tyres(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    project = fitter.Project(server.store)
    fit = project.fit(sorted(make_log.HERE.glob("rig_*.mat")), name="tyre")
    loads = f"2kN:6kN:{5 * size}"
    yield Feature(
        "metrics",
        partial(fitter.metrics, fit, loads=loads),
        f"metrics tyre --csv --load {loads}",
        partial(server.post, "metrics", {"set": "tyre", "loads": [loads]}),
    )
    steps = round(size**0.5)
    cambers, pressures = np.linspace(-0.05, 0, steps), np.linspace(2e5, 2.6e5, steps)
    setups = {"camber": cambers.round(4).tolist(), "pressure": pressures.round().tolist()}
    yield Feature(
        "handling",
        partial(fitter.handling, fit, **setups),
        "handling tyre" + "".join(f" --{name}={x}" for name in setups for x in setups[name]),
        partial(server.result, "handling", sets=["tyre"], **setups),
    )
    vary = {"front_roll_share": f"0.4:0.7:{2 * size}"}
    yield Feature(
        "lap",
        partial(fitter.lap, fit, vary=vary),
        f"lap tyre --vary front_roll_share={vary['front_roll_share']}",
        partial(server.result, "lap", sets=["tyre"], vary=vary),
    )
    planning = (fitter.plan, "sweeps", 2 * size), (fitter.draws, "count", 5 * size)
    for function, option, many in planning:
        name = function.__name__
        yield Feature(
            name,
            partial(function, fit, many),
            f"{name} tyre --{option} {many} --json",
            partial(server.result, name, set="tyre", **{option: many}),
        )


def logs(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    manoeuvres = make_log.manoeuvres(1.55, 1.3)
    runs = make_log.drive(make_log.CAR, make_log.FRONT, make_log.REAR, manoeuvres)
    frame = make_log.logged(runs * size, np.random.default_rng(), rate=50)
    pd.DataFrame(frame).to_csv(log := folder / "log.csv", index=False)
    car = make_log.HERE / "track_car.toml"
    vehicle = tomllib.loads(car.read_text(encoding="utf-8"))
    yield Feature(
        "identify",
        partial(fitter.identify, log, car),
        f"identify log.csv --vehicle {shlex.quote(str(car))}",
        lambda: server.result("identify", files=[{"upload": server.upload(log)}], vehicle=vehicle),
    )


def judging(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    (frame := rig_rows(2000 * size)).to_csv(data := folder / "data.csv", index=False)
    project, job = fitter.Project(server.store), partial(partial, server.result)
    fit = project.fit(data, name="tyre")
    points = {"Fz": frame["load"][:100_000].tolist(), "kappa": frame["slip"][:100_000].tolist()}
    pd.DataFrame(points).to_csv(folder / "points.csv", index=False)
    yield Feature("load", partial(project.load, data), "load data.csv")
    yield Feature("refit", partial(project.refit, "tyre"), "refit tyre", job("refit", set="tyre"))
    yield Feature(
        "write a measurement",
        partial(project.write_measurement, "data", folder / "back.csv", force=True),
        "measurements data -o back.csv --force",
    )
    yield Feature(
        "score",
        partial(fitter.score, fit, data),
        "score tyre data.csv",
        lambda: server.result("score", set="tyre", files=[{"upload": server.upload(data)}]),
    )
    yield Feature(
        "sample",
        partial(fitter.sample, fit, np.linspace(-1, 1, 2000 * size), [4000]),
        f"sample tyre --slips -1:1:{2000 * size} --load 4000 -o sampled.csv --force",
    )
    yield Feature(
        "eval",
        partial(fitter.evaluate, fit, folder / "points.csv"),
        "eval tyre --at points.csv",
        partial(server.post, "evaluate", {"set": "tyre", "points": points}),
    )
    yield Feature(
        "plot",
        lambda: fitter.plot(fit).to_bytes("png"),
        "plot tyre --force",
        partial(server.get, "sets/tyre/plots"),
    )
    yield Feature(
        "report", partial(render_report, fit), "report tyre --force", job("report", set="tyre")
    )
    yield Feature(
        "validate", partial(fitter.validate, fit), "validate tyre", job("validate", set="tyre")
    )
    for model in ("table", "brush"):
        yield Feature(
            f"convert to {model}",
            partial(fitter.convert, fit, model),
            f"convert tyre --model {model}",
            job("convert", set="tyre", model=model),
        )


def sizeless(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    """Jobs on one set, whose time does not depend on its data."""
    project, job = fitter.Project(server.store), partial(partial, server.result)
    fit, wet = project.fit(rig_rows(2000 * size), name="tyre"), fitter.preset("wet")
    yield Feature(
        "critical-step",
        partial(fitter.critical_step, wet),
        "critical-step wet",
        job("critical-step", set="wet"),
    )
    yield Feature(
        "scale",
        partial(fitter.scale, fit, 0.7),
        "scale tyre --factor 0.7 --name scaled",
        job("scale", set="tyre", factor=0.7, name="scaled"),
    )
    typed = {"B": 10, "C": 1.9}
    yield Feature(
        "add", partial(fitter.typed_set, typed), "add B=10 C=1.9", job("add", coefficients=typed)
    )
    yield Feature(
        "template",
        partial(fitter.template, "sedan"),
        "template sedan",
        partial(server.get, "templates/sedan"),
    )

    whole = project.add(fitter.read_set(REFERENCE), "whole")
    for name in FORMATS:
        subject = whole if name == "forzaeth" else fit  # It takes only a lateral force.
        yield Feature(
            f"export {name}",
            partial(fitter.export_set, subject, name),
            f"export {subject.name} --format {name} -o exported --force",
            partial(server.export, subject.name, name),
        )


def driving(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    wet, run = fitter.preset("wet"), {"based_on": "launch", "duration": 3 * size}
    yield Feature(
        "simulate",
        partial(fitter.simulate, wet, run=run),
        f"simulate wet --run launch --duration {3 * size} -o run.csv --force",
        partial(server.result, "simulate", set="wet", run=run),
    )
    speed = 5 * size**0.5
    yield Feature(
        "tune-abs",
        partial(fitter.tune_abs, wet, speed=speed),
        f"tune-abs wet --speed {speed}",
        partial(server.result, "tune-abs", set="wet", speed=speed),
    )


def library(size: int, folder: Path, server: Server) -> Iterator[Feature]:
    model = fitter.fit(rig_rows(2000), "load-dependent")
    fill(server.store, 100 * size, model, 100 * size)
    project, where = fitter.Project(server.store), "peak_friction > 1.9 at 4kN"
    yield Feature(
        "search",
        partial(project.find, where=where),
        f"list --where '{where}'",
        partial(server.get, "sets", where=where),
    )
    yield Feature("list all", project.table, "list --csv")
    yield Feature("list measurements", project.measurements, "measurements --csv")
    yield Feature(
        "tag",
        partial(project.tag, "needle", "seen"),
        "tag needle seen",
        lambda: server.http.patch(
            "api/sets/needle", json={"add_tags": ["seen"]}
        ).raise_for_status(),
    )
    project.export("needle", path=(exported := folder / "needle.tir"))
    yield Feature(
        "trace",
        partial(project.trace, exported),
        "trace needle.tir",
        lambda: server.result("trace", upload=server.upload(exported)),
    )
    yield Feature(
        "show", partial(project.get, "needle"), "show needle", partial(server.get, "sets/needle")
    )
    ids = list(range(1, 2 * size + 1))
    yield Feature(
        "compare",
        lambda: fitter.compare(list(project.each(ids))),
        f"compare {' '.join(map(str, ids))}",
        partial(server.post, "compare", {"sets": ids}),
    )
    yield Feature(
        "export many",
        partial(project.export_all, ids, "tir", folder / "many", force=True),
        f"export {' '.join(map(str, ids))} --format tir -o many --force",
    )
    yield Feature(
        "import",
        partial(project.import_sets, [REFERENCE]),
        f"import {shlex.quote(str(REFERENCE))}",
        lambda: server.result("import", upload=server.upload(REFERENCE)),
    )
    yield Feature("check", project.check, "check", partial(server.result, "check"))
    backup = partial(project.backup, folder / "copy.db", force=True)
    yield Feature("backup", backup, "backup -o copy.db --force")
    (files := folder / "files").mkdir()
    for index in range(2 * size):
        rig_rows(2000).to_csv(files / f"{index}.csv", index=False)
    stores = (fitter.Project(folder / f"batch{index}.db") for index in count())
    yield Feature(
        "batch", lambda: next(stores).batch(files), "batch files --db batch.db", repeatable=False
    )
    fill(other := folder / "other.db", 20 * size, model, 20 * size)
    yield Feature(
        "merge",
        lambda: next(stores).merge(other),
        "merge other.db --db merged.db",
        lambda: server.result("merge", upload=server.upload(other)),
        repeatable=False,
    )


# Each size counts 2,000 rows or points, 100 sets, 20 to merge, 2 files, 5 loads, a setup, an 85 s
# log or a 3 s run. The library comes first, as it needs an empty store.
SIZES = {
    library: (1, 5, 50),
    readers: (1, 5, 50),
    models: (1, 10, 100),
    whole_tyres: (1, 3, 30),
    logs: (1, 3, 30),
    judging: (1, 10, 100),
    driving: (1, 10, 100),
    sizeless: (1,),
}


def milliseconds(job: Callable[[], object], *, repeatable: bool, is_first: bool) -> float:
    """The first call of a kind imports and loads what it needs, so it is repeated too."""
    seconds, _ = timed(job)
    if repeatable and (is_first or seconds < QUICK):
        seconds = min(seconds, timed(job)[0])
    return 1e3 * seconds


class Costs:
    """For each feature and each thing that is measured, its values from small to large."""

    def __init__(self) -> None:
        self.found = defaultdict(lambda: defaultdict(list))
        self._small_command = {}

    def add(self, feature: Feature, folder: Path, *, is_first: bool, is_last: bool) -> None:
        own = self.found[feature.name]
        for what, job in ("Python [ms]", feature.python), ("HTTP [ms]", feature.http):
            if job:
                own[what].append(
                    milliseconds(job, repeatable=feature.repeatable, is_first=is_first)
                )
        if is_first or is_last:
            family = feature.family or feature.name
            cost = self._small_command.get(family) if is_first else None
            cost = cost or command_cost(*shlex.split(feature.command), folder=folder, repeats=1)
            self._small_command.setdefault(family, cost)
            own["command [ms]"].append(1e3 * cost.seconds)
            own["command [MB]"].append(cost.megabytes)

    def figures(self) -> Iterator[Figure]:
        for name, own in self.found.items():
            detail = "; ".join(
                f"{what} {' / '.join(f'{x:.0f}' for x in values)}" for what, values in own.items()
            )
            if growths := [values[-1] / values[-2] for values in own.values() if values[1:]]:
                yield Figure(f"{name}: growth with size", max(growths), None, MOST_GROWTH, detail)
            else:
                yield Figure(f"{name}: Python [ms]", own["Python [ms]"][0], detail=detail)


def measure() -> Iterator[Figure]:
    logging.disable()
    costs = Costs()
    for place in range(3):
        with (
            tempfile.TemporaryDirectory() as name,
            Server(Path(name, "fitter.db"), "--jobs", "1") as server,
        ):
            for group, sizes in SIZES.items():
                for feature in group(sizes[place], Path(name), server) if sizes[place:] else ():
                    if all(word in feature.name for word in sys.argv[1:]):
                        is_last = place == len(sizes) - 1
                        costs.add(feature, Path(name), is_first=place == 0, is_last=is_last)
    return costs.figures()


if __name__ == "__main__":
    main(measure)
