"""Fitting many files, each as its own tyre. Workers fit; only this process writes."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from fitter.api.fitting import fit
from fitter.errors import FitterError
from fitter.project.batch_files import BatchFile, fingerprinted
from fitter.store import sets
from fitter.store.database import Database, EmptyStoreError
from fitter.version import __version__
from fitter.workers import Cluster, Pool, cores

_COMMIT_EVERY = 0.3  # s. A commit waits for the disk, so sets share one.
_WAIT_FOR_TURN = 2.0  # s
_FILES_PER_WORKER = 8  # Enough to keep it busy through a commit.
_BYTES_AT_ONCE = 256 << 20  # Files larger than this in all are not queued ahead.


@dataclass(frozen=True, slots=True)
class BatchItem:
    file: str
    status: Literal["fitted", "skipped", "failed"]
    """Skipped means fitted by an earlier run."""
    set_id: int | None = None
    error: str | None = None


class _Fitted(NamedTuple):
    file: BatchFile
    rows: sets.SetRows


Progress = Callable[[BatchItem, int], None]
"""Is told of each file as it ends, and how many files there are in all."""

Submit = Callable[[BatchFile], Future[sets.SetRows]]


def fit_file(file: BatchFile, options: Mapping[str, Any]) -> sets.SetRows:
    return sets.SetRows.of(fit(Path(file.path), name=file.name, **options))


def fit_content(
    file: BatchFile, options: Mapping[str, Any], content: bytes, version: str
) -> sets.SetRows:
    """Fit a file on a machine that does not have it, as if it were read where it lies."""
    if version != __version__:
        raise FitterError(f"A worker has fitter {__version__}. Install {version} on each.")
    with TemporaryDirectory(prefix="fitter-") as folder:
        copy = Path(folder, Path(file.path).name)
        copy.write_bytes(content)
        try:
            rows = fit_file(replace(file, path=str(copy)), options)
        except FitterError as error:
            raise FitterError(error.text.replace(str(copy), file.path)) from None
    (data,) = rows.measurements
    return replace(
        rows, measurements=(replace(data, reading=replace(data.reading, file=file.path)),)
    )


class Batch:
    """One run. Only a few files are in the workers' hands at a time, so memory stays flat."""

    def __init__(
        self,
        store: Database,
        names: Mapping[str, str],
        options: Mapping[str, Any],
        tags: Sequence[str],
        progress: Progress | None,
    ) -> None:
        self._store, self._names, self._options, self._tags = store, names, options, tags
        self._progress = progress
        self._place = {path: place for place, path in enumerate(names)}
        self._overdue_at = math.inf
        self._items: dict[str, BatchItem] = {}
        self._waiting: deque[BatchFile] = deque()
        self._running: dict[Future[sets.SetRows], BatchFile] = {}
        self._unsaved: list[_Fitted] = []

    def run(self, jobs: int | None, scheduler: str | None) -> list[BatchItem]:
        """Return what became of each file, in the order of the files."""
        self._sort_out()
        if self._waiting and scheduler:
            self._run_on_cluster(scheduler)
        elif self._waiting:
            self._run_here(jobs)
        return [self._items[path] for path in self._names]

    def _sort_out(self) -> None:
        """Queue the files that no earlier run has fitted."""
        paths = iter(self._names)
        while page := list(islice(paths, 500)):
            files = []
            for path in page:
                try:
                    files.append(fingerprinted(path, self._names[path], self._options))
                except (OSError, FitterError) as error:
                    self._fail(path, error)
            done = {}
            with suppress(EmptyStoreError), self._store.reading() as connection:
                done = sets.batch_sets(connection, [file.fingerprint for file in files])
            if done and self._tags:
                with self._store.writing() as connection:
                    for set_id in done.values():
                        sets.add_tags(connection, set_id, self._tags)
            for file in files:
                if file.fingerprint in done:
                    self._report(BatchItem(file.path, "skipped", done[file.fingerprint]))
                else:
                    self._waiting.append(file)

    def _run_here(self, jobs: int | None) -> None:
        count = min(jobs or cores(), len(self._waiting))
        with Pool(count, max(1, cores() // count)) as pool:
            self._drive(lambda file: pool.submit(fit_file, file, self._options), lambda: count)

    def _run_on_cluster(self, address: str) -> None:
        def send(file: BatchFile) -> Future[sets.SetRows]:
            content = Path(file.path).read_bytes()
            return cluster.submit(fit_content, file, self._options, content, __version__)

        with Cluster(address) as cluster:
            self._drive(send, cluster.threads)

    def _drive(self, submit: Submit, workers: Callable[[], int]) -> None:
        while self._waiting or self._running:
            room = _FILES_PER_WORKER * max(workers(), 1)
            commit_at = time.monotonic() + _COMMIT_EVERY
            try:
                while (self._waiting or self._running) and time.monotonic() < commit_at:
                    self._hand_out(submit, room)
                    self._collect()
            except FitterError:
                self._commit(at_once=True)
                raise
            self._commit()

    def _hand_out(self, submit: Submit, room: int) -> None:
        while self._waiting and len(self._running) < room:
            queued = len(self._running) * _FILES_PER_WORKER >= room
            if queued and sum(file.size for file in self._running.values()) > _BYTES_AT_ONCE:
                return
            file = self._waiting.popleft()
            try:
                self._running[submit(file)] = file
            except OSError as error:
                self._fail(file.path, error)

    def _collect(self) -> None:
        done, _ = wait(self._running, _COMMIT_EVERY, FIRST_COMPLETED)
        for future in [future for future in self._running if future in done]:
            file = self._running.pop(future)
            try:
                self._unsaved.append(_Fitted(file, future.result()))
            except CancelledError:  # The cluster dropped it, which is not the file's fault.
                self._waiting.appendleft(file)
            except Exception as error:  # Whatever one file does, the others are stored.
                self._fail(file.path, error)

    def _commit(self, *, at_once: bool = False) -> None:
        """Store what has come back, in the order of the files unless one is very late."""
        unsaved = sorted(self._unsaved, key=lambda done: self._place[done.file.path])
        self._unsaved = []
        if self._running and time.monotonic() < self._overdue_at and not at_once:
            turn = min(self._place[file.path] for file in self._running.values())
            count = sum(self._place[file.path] < turn for file, _ in unsaved)
            unsaved, self._unsaved = unsaved[:count], unsaved[count:]
        if unsaved:
            self._overdue_at = math.inf
            self._store_all(unsaved)
        elif self._unsaved:
            self._overdue_at = min(self._overdue_at, time.monotonic() + _WAIT_FOR_TURN)

    def _store_all(self, unsaved: Sequence[_Fitted]) -> None:
        with self._store.writing() as connection:
            # Another run of the same batch may have got there meanwhile.
            done = sets.batch_sets(connection, [file.fingerprint for file, _ in unsaved])
            new = {file.fingerprint: rows for file, rows in unsaved if file.fingerprint not in done}
            ids = dict(zip(new, sets.add(connection, new.values(), labels=self._tags), strict=True))
            sets.add_batch_items(connection, ids)
        for file, _ in unsaved:
            if file.fingerprint in done:
                self._report(BatchItem(file.path, "skipped", done[file.fingerprint]))
            else:
                self._report(BatchItem(file.path, "fitted", ids[file.fingerprint]))

    def _fail(self, path: str, error: Exception) -> None:
        if isinstance(error, FitterError):
            message = str(error)
        elif isinstance(error, OSError) and error.strerror:
            message = f"{error.strerror}. Check the path and its rights."
        else:
            message = f"{type(error).__name__}: {error}"
        self._report(BatchItem(path, "failed", error=message))

    def _report(self, item: BatchItem) -> None:
        self._items[item.file] = item
        if self._progress:
            self._progress(item, len(self._names))
