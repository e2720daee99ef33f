"""What each kind of job does in its worker. The request was checked when it was accepted."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa

import fitter
from fitter import workers
from fitter.api.options import CompareOptions
from fitter.api.reading import SentFile, naming
from fitter.cards import Card
from fitter.errors import DataError, FitterError
from fitter.export.readings import AMBIGUOUS
from fitter.export.set_files import NO_SET
from fitter.files import write_file
from fitter.findings import all_spelled, speaking
from fitter.project import Project
from fitter.readers.formats import read_table
from fitter.readers.options import ReadOptions
from fitter.readers.raw import Request
from fitter.report.curves import sheets
from fitter.results.comparison import STOPS
from fitter.results.draws import Draws
from fitter.results.fit import Fit
from fitter.results.lap import LapStudy
from fitter.results.run import Run
from fitter.results.sweep_plan import SweepPlan
from fitter.service.plots import plain, plain_sheets, preview
from fitter.service.spelling import UPLOADED, Client, spelling_for
from fitter.service.storing import MOST_ROWS, NewSets, Unstored
from fitter.store.database import Database
from fitter.store.names import tag_list
from fitter.store.schema import to_json
from fitter.store.sets import SetRows
from fitter.vehicle.description import catalogue
from fitter.vehicle.options import CriticalStepOptions, RunOptions, SimulateOptions

Record = dict[str, Any]

REQUEST, RESULT, FILE = "request.json", "result.json", "file"
"""In a job's folder. The worker writes the last two."""
STORING = "storing"
"""What a worker asks before it writes to the store, so that a cancelled job stores nothing."""
_NICENESS = 5
_MOST_RAMPS = 4  # Of the best sets in a study of handling. Each is a sheet of time series.


def prepare() -> None:
    """Make a new worker ready, while nobody waits."""
    if sys.platform != "win32":
        os.nice(_NICENESS)  # Requests come first.
    for module in "lmfit", "fitter.fitting.pipeline":
        import_module(module)


def run(store: Path, folder: Path, client: Client) -> Unstored | None:
    """Do the job in `folder`, and leave its result there. A small fit is returned instead."""
    kind, request = json.loads((folder / REQUEST).read_bytes())
    project = (_FittingProject if kind == "fit" else _AskingProject)(store)
    tasks = Tasks(project, folder.parents[1] / "uploads")
    with explained(store):
        with speaking(spelling_for(client, kind)):
            result = all_spelled(_WORK[kind](tasks, **request))
        if project.unstored:
            return Unstored(project.unstored, result)
        leave(result, folder)
    return None


def leave(result: Record, folder: Path) -> None:
    """Put a job's result, and any file in it, into its folder."""
    if "content" in result:
        write_file(folder / FILE, result.pop("content"), replace=True)
    write_file(folder / RESULT, to_json(result).encode(), replace=True)


@contextmanager
def explained(store: Path) -> Iterator[None]:
    """Turn whatever goes wrong into an error that a client may read."""
    try:
        yield
    except (FitterError, OSError) as error:
        code = error.code if isinstance(error, FitterError) else None
        raise FitterError(discreet(error, store), code) from None
    except MemoryError:
        raise FitterError("Out of memory. Try fewer rows or files.") from None
    except Exception as error:
        traceback.print_exc()
        fault = type(error).__name__
        raise FitterError(
            f"A fault in fitter ({fault}). The server's log has the details."
        ) from None


def discreet(error: Exception, store: Path) -> str:
    """Return an error's text without the place of the store, which is the server's affair."""
    text = error.text if isinstance(error, FitterError) else str(error)
    return text.replace(str(store), store.name)


class _AskingDatabase(Database):
    def check(self) -> None:
        """The server has checked the store. Any later trouble shows when it is used."""

    @contextmanager
    def writing(self, *, exclusive: bool = False) -> Iterator[sa.Connection]:
        if not workers.ask(STORING):
            raise FitterError("The job was cancelled.")
        with super().writing(exclusive=exclusive) as connection:
            yield connection


_database_at = cache(_AskingDatabase)  # Each compiles its SQL once.


class _AskingProject(Project):
    unstored: NewSets | None = None

    def __init__(self, path: Path) -> None:
        super().__init__(path, paths=False)
        self._store = _database_at(path)


class _FittingProject(_AskingProject):
    """Leaves small fits for the server to store."""

    def add_all(
        self, fits: Iterable[Fit], *, parent: int | None = None, tags: Iterable[str] = ()
    ) -> list[Fit]:
        fits = list(fits)
        if parent or sum(len(data) for fit in fits for data in fit.measurements) > MOST_ROWS:
            return super().add_all(fits, parent=parent, tags=tags)
        ready = [SetRows.of(fit) for fit in fits]
        self.unstored = NewSets(ready, tag_list(tags))
        return [replace(fit, name=rows.name) for fit, rows in zip(fits, ready, strict=True)]


_WORK: dict[str, Callable[..., Record]] = {}


def _job(kind: str) -> Callable[[Callable[..., Record]], Callable[..., Record]]:
    return lambda method: _WORK.setdefault(kind, method)


class Tasks:
    """The work of each kind of job. A method's arguments are the fields of its request."""

    def __init__(self, project: Project, uploads: Path) -> None:
        self._project, self._uploads = project, uploads

    @_job("inspect")
    def inspect_job(self, **file: Any) -> Record:
        try:
            found, *others = fitter.inspect(self._sent(**file))
        except DataError as error:
            if not self._holds_a_set(file["upload"], has_table=error.code != "no-table"):
                raise
            raise DataError("It holds coefficients, and no measurements.", "is-a-set") from error
        return found.summary() | {
            "headings": found.headings,
            "other_tables": len(others),
            "preview": plain(preview(found.measurement)),
        }

    @_job("columns")
    def columns_job(self, upload: str, reading: Record) -> Record:
        with naming(file := self._sent(upload)):
            table = read_table(file, Request(ReadOptions.of(**reading)))
        return {"columns": [column.heading for column in table.columns if not column.stated]}

    @_job("fit")
    def fit_job(
        self,
        files: list[Record],
        measurements: list[int],
        options: Record,
        group_by: list[str] | None = None,
        **storing: Any,
    ) -> Record:
        data = self._data(files, measurements)
        if not group_by:
            return self._project.fit(data, **options, **storing).summary()
        fits = self._project.fit_groups(data, group_by, **options, **storing)
        return {"sets": [fit.summary() for fit in fits]}

    @_job("refit")
    def refit_job(self, set: int | str, options: Record, **storing: Any) -> Record:
        return self._project.refit(set, **options, **storing).summary()

    @_job("identify")
    def identify_job(self, files: list[Record], measurements: list[int], **options: Any) -> Record:
        found = self._project.identify(self._data(files, measurements), **self._opened(options))
        return _shown(found) | {
            "plots": plain_sheets(sheets(found)),
            "file_name": _file_name(found.name, "toml"),
            "content": found.vehicle_text().encode(),
        }

    @_job("import")
    def import_job(self, upload: str, **storing: Any) -> Record:
        with self._beside(upload) as name:
            sets = [fit.summary() for fit in self._project.import_sets([name], **storing)]
        return sets[0] | ({"sets": sets} if sets[1:] else {})

    @_job("add")
    def add_job(self, tags: list[str], name: str | None = None, **typed: Any) -> Record:
        return self._project.add(fitter.typed_set(**typed), name, tags=tags).summary()

    @_job("convert")
    def convert_job(self, set: int | str, **options: Any) -> Record:
        return self._project.convert(set, **options).summary()

    @_job("scale")
    def scale_job(self, set: int | str, **options: Any) -> Record:
        return self._project.scale(set, **self._opened(options)).summary()

    @_job("score")
    def score_job(self, set: int | str, files: list[Record], measurements: list[int]) -> Record:
        score = self._project.score(set, self._data(files, measurements))
        return _shown(score) | {"plots": plain_sheets(sheets(score))}

    @_job("compare-stops")
    def compare_stops_job(self, sets: list[int | str], **options: Any) -> Record:
        given = CompareOptions.checked(**self._opened(options))
        fits = [self._project.get(each) for each in sets]
        comparison = fitter.compare(fits, **self._project.access, **given)
        table = comparison.table()
        stops = table._replace(rows=[row for row in table.rows if row[0] in STOPS.values()])
        return comparison.summary() | {"card": comparison.card()._replace(tables=[stops]).to_dict()}

    @_job("validate")
    def validate_job(self, set: int | str, **options: Any) -> Record:
        validation = self._project.validate(set, **self._opened(options))
        plots = {name: plain(sheets(run)["run"]) for name, run in validation.runs.items()}
        return _shown(validation) | {"plots": plots}

    @_job("simulate")
    def simulate_job(self, set: int | str, **options: Any) -> Record:
        given = SimulateOptions.checked(**self._opened(options))
        fit = self._project.get(set, data=bool(given.get("replay")))
        run = fitter.simulate(fit, **self._project.access, **given)
        return _shown(run) | _course(run)

    @_job("handling")
    def handling_job(self, sets: list[int | str], **options: Any) -> Record:
        fits = [self._project.get(each) for each in sets]
        study = fitter.handling(fits, **self._project.access, **self._opened(options))
        drawn = dict(sheets(study))
        ranked = sorted(zip(study.ranks, study.labelled, strict=True), key=lambda pair: pair[0])
        for rank, one in ranked[:_MOST_RAMPS]:
            whose = f" on {rank}: {one.name}" if len(study) > 1 else ""
            drawn[f"ramp steer{whose}"] = sheets(one.run)["run"]
        return {
            "sets": study.summary(),
            "card": study.card().to_dict(),
            "plots": plain_sheets(drawn),
        }

    @_job("lap")
    def lap_job(self, sets: list[int | str], **options: Any) -> Record:
        study = self._project.lap(sets, **self._opened(options))
        file = {"file_name": _file_name(study.track.name, "csv"), "content": study.csv_bytes()}
        return study.to_dict() | _pictured(study) | file

    @_job("plan")
    def plan_job(self, set: int | str, **options: Any) -> Record:
        plan = fitter.plan(self._project.get(set), **options)
        return {"sweeps": plan.summary()} | _pictured(plan) | _csv(f"{plan.name} plan", plan.rows())

    @_job("draws")
    def draws_job(self, set: int | str, **options: Any) -> Record:
        draws = fitter.draws(self._project.get(set), **options)
        lists = {"draws": draws.summary(), "curves": draws.curves()}
        return lists | _pictured(draws) | _csv(f"{draws.fit.name} draws", draws.summary())

    @_job("trace")
    def trace_job(self, upload: str) -> Record:
        with self._beside(upload) as name:
            found = self._project.trace(name)
        # A command-line user's `file` is a path on the server.
        data = tuple(row | {"file": None} for row in found.measurements)
        return _shown(replace(found, measurements=data))

    @_job("merge")
    def merge_job(self, upload: str, label: str | None = None) -> Record:
        with self._beside(upload) as name:
            # The library would take the usual name's label from its folder, which is ours.
            usual = "merged" if Path(name).stem == "fitter" else None
            return _shown(self._project.merge(name, label=label or usual))

    @_job("tune-abs")
    def tune_abs_job(self, set: int | str, **options: Any) -> Record:
        given = RunOptions.checked(**self._opened(options))
        tuning = fitter.tune_abs(self._project.get(set), **self._project.access, **given)
        return _shown(tuning) | _course(tuning.run)

    @_job("critical-step")
    def critical_step_job(self, set: int | str, **options: Any) -> Record:
        given = CriticalStepOptions.checked(**self._opened(options))
        return _shown(fitter.critical_step(self._project.get(set), **self._project.access, **given))

    @_job("export")
    def export_job(self, set: int | str, format: str, options: Record) -> Record:
        with self._beside(options["base"]) if "base" in options else nullcontext() as base:
            options["base"] = base
            export = self._project.export(set, format, **options)
        return _shown(export) | {"accuracy": export.accuracy, "content": export.content}

    @_job("report")
    def report_job(self, set: int | str, **options: Any) -> Record:
        name = _file_name(self._project.get(set).name, "html")
        return {"file_name": name, "content": self._project.report(set, **options).encode()}

    @_job("check")
    def check_job(self) -> Record:
        return _shown(self._project.check())

    def _holds_a_set(self, upload: str, *, has_table: bool) -> bool:
        """Beside a table, a faulty list of coefficients may well be the data's header."""
        try:
            return bool(fitter.read_sets(self._sent(upload).path))
        except DataError as error:
            return error.code == AMBIGUOUS or not (has_table or error.code == NO_SET)

    def _sent(self, upload: str, reading: Record | None = None) -> SentFile:
        (path,) = (self._uploads / upload).iterdir()
        return SentFile(path, reading or {})

    @contextmanager
    def _beside(self, upload: str) -> Iterator[str]:
        """Yield an upload's bare name, so that no message or record holds the server's path."""
        path = self._sent(upload).path
        with chdir(path.parent):
            yield path.name

    def _data(self, files: list[Record], measurements: list[int]) -> list[Any]:
        return [*(self._sent(**file) for file in files), *self._project.data(measurements)]

    def _opened(self, options: Record) -> Record:
        """Return the options with each upload read, so that the run itself opens no file."""
        for kind in UPLOADED:
            if upload := options.pop(f"{kind}_upload", None):
                with (path := self._sent(upload).path).open("rb") as file:
                    settings = catalogue.parse(file.read(catalogue.LARGEST_FILE + 1), path.name)
                options[kind] = {"name": path.stem} | settings
        for key in options.keys() & {"measured", "trace", "track"}:
            options[key] = self._sent(options[key])
        return options


class _Result(Protocol):
    def summary(self) -> Record: ...
    def card(self) -> Card: ...


def _file_name(name: str, ending: str) -> str:
    from fitter.export.job import identifier

    return f"{identifier(name)}.{ending}"


def _course(run: Run) -> Record:
    """Return a run's picture, and its time series as the job's file."""
    name = _file_name(f"{run.name} {run.run}", "csv")
    return {"plot": plain(sheets(run)["run"]), "file_name": name, "content": run.csv_bytes()}


def _csv(name: str, rows: Sequence[Mapping[str, Any]]) -> Record:
    """Return rows that hold no user's text as the job's file."""
    import pandas as pd

    text = pd.DataFrame(rows).to_csv(index=False, lineterminator="\n")
    return {"file_name": _file_name(name, "csv"), "content": text.encode()}


def _pictured(result: LapStudy | SweepPlan | Draws) -> Record:
    (sheet,) = sheets(result).values()
    return {"card": result.card().to_dict(), "plot": plain(sheet)}


def _shown(result: _Result) -> Record:
    return result.summary() | {"card": result.card().to_dict()}
