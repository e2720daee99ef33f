"""The queue of long work. Each job is a folder, so that it outlasts the server.

Everything here runs on the event loop, and so needs no locks.
"""

import asyncio
import itertools
import json
import logging
import secrets
import shutil
from collections import deque
from collections.abc import Container, Iterable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from fitter.errors import FitterError, NotFoundError, StoreError
from fitter.findings import spelled
from fitter.service import tasks
from fitter.service.limits import BusyError, ConflictError, Limits
from fitter.service.spelling import Client, mentioned, spelling_for
from fitter.service.storing import Unstored, Writer
from fitter.service.tasks import FILE, REQUEST, RESULT
from fitter.store.schema import to_json
from fitter.workers import Pool

RECORD = "job.json"
"""A line for each state that a job has had. Adding one costs far less than replacing the file."""

State = Literal["queued", "running", "storing", "done", "failed", "cancelled"]
_AHEAD = ("inspect", "columns", "export", "report", "trace")  # Brief, and someone is waiting.
_MOST_ATTEMPTS = 2  # The job itself may be what brings the machine down.
_LONGEST_TEXT = 4000
_TIME_TO_STORE = 10.0  # s


class Job(BaseModel):
    id: str
    kind: str
    subject: str = Field(description="The file or set that it is about.")
    state: State = "queued"
    progress: str | None = Field(default=None, description="What it is doing now.")
    error: str | None = Field(default=None, description="Why it failed, and what to do.")
    code: str | None = Field(default=None, description="A stable name for some causes of failure.")
    fields: list[str] = Field(default=[], description="The options that its error names.")
    client: Client = Field(default="api", description="Whose words its messages use.")
    uploads: list[str]
    attempts: int = 0
    paused: bool = Field(default=False, description="Whether it is queued until it is resumed.")
    created: datetime
    started: datetime | None = None
    ended: datetime | None = None
    result: dict[str, Any] | None = Field(
        default=None, description="Once it is done. Not in a list."
    )


class Jobs:
    def __init__(self, store: Path, folder: Path, limits: Limits) -> None:
        self._store, self._folder, self._limits = store, folder / "jobs", limits
        self._known: dict[str, Job] = {}
        self._open: dict[str, asyncio.Event] = {}  # Each is set when its job ends.
        self._ended: deque[str] = deque()
        self._running: dict[str, asyncio.Task[bool]] = {}
        self._storing: set[asyncio.Task[None]] = set()  # Of fits that their workers handed over.
        self._queue: asyncio.PriorityQueue[tuple[bool, int, str]] = asyncio.PriorityQueue()
        self._order = itertools.count()
        self._feeders: list[asyncio.Task[None]] = []
        self._stopping = False
        self._folder.mkdir(exist_ok=True)
        for job in sorted(self._saved(), key=lambda job: job.created):
            self._recover(job)

    def start(self) -> None:
        self._writer = Writer(self._store)
        self._feeders = [asyncio.create_task(self._feed()) for _ in range(self._limits.workers)]

    async def stop(self) -> None:
        """End every worker. Jobs that were cut short run again after the next start."""
        self._stopping = True
        if storing := [t for i, t in self._running.items() if self._known[i].state == "storing"]:
            await asyncio.wait(storing, timeout=_TIME_TO_STORE)
        for task in self._feeders:
            task.cancel()
        await asyncio.gather(*self._feeders, return_exceptions=True)
        self._writer.close()
        if self._storing:
            _, late = await asyncio.wait(self._storing, timeout=_TIME_TO_STORE)
            for task in late:
                task.cancel()
        for job_id, ended in self._open.items():
            if (job := self._known[job_id]).state == "running":
                self._change(job, state="queued", attempts=job.attempts - 1, progress=None)
            ended.set()

    def submit(
        self,
        kind: str,
        subject: str,
        request: object,
        uploads: Iterable[str],
        *,
        client: Client = "api",
        job_id: str | None = None,
    ) -> Job:
        """Queue a job. An id that is known already gives that job instead."""
        job_id = job_id or secrets.token_hex(8)
        if job_id in self._known:
            return self._known[job_id]
        if len(self._open) >= self._limits.queue:
            raise BusyError(f"The queue is full, at {self._limits.queue:,} jobs. Try again soon.")
        job = Job(
            id=job_id,
            kind=kind,
            subject=subject,
            client=client,
            uploads=list(uploads),
            created=datetime.now(UTC),
        )
        try:
            (self._folder / job.id).mkdir(exist_ok=True)
            (self._folder / job.id / REQUEST).write_bytes(to_json([kind, request]).encode())
            self._save(job)
        except OSError as error:
            raise StoreError("The server cannot keep the job. Its disk may be full.") from error
        self._enqueue(job)
        return job

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._known

    def get(self, job_id: str) -> Job:
        if job_id not in self._known:
            raise NotFoundError(f"There is no job {job_id!r}. It may have been too old to keep.")
        return self._known[job_id]

    def newest(self, count: int, without: Container[str] = (), offset: int = 0) -> list[Job]:
        """Return a page of jobs, the newest first. The first pages hold all that are open."""
        jobs = [j for j in reversed(self._known.values()) if not (j.ended and j.kind in without)]
        ranked = sorted(jobs, key=lambda job: job.ended is not None)
        kept = {job.id for job in ranked[offset : offset + count]}
        return [job for job in jobs if job.id in kept]

    def needed_uploads(self) -> set[str]:
        return {upload for job_id in self._open for upload in self._known[job_id].uploads}

    async def outcome(self, job_id: str, wait: float = 0) -> bytes:
        """Return a job and any result as JSON, as soon as it ends or after `wait` seconds."""
        if wait and job_id in self._open and not self._known[job_id].paused:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._open[job_id].wait(), wait)
        job = self.get(job_id)
        result = (self._folder / job.id / RESULT).read_bytes() if job.state == "done" else b"null"
        # Joined as text, since parsing a large result would hold up every other request.
        head = job.model_dump_json(exclude={"result"}).encode()
        return b'%b,"result":%b}' % (head[:-1], result)

    def file(self, job_id: str) -> tuple[Path, str]:
        """Return the file that a job made, and the name to save it under."""
        folder = self._folder / self.get(job_id).id
        if self.get(job_id).state != "done" or not (folder / FILE).exists():
            raise ConflictError("This job has no file. A finished export, report or run has one.")
        return folder / FILE, json.loads((folder / RESULT).read_bytes())["file_name"]

    def resume(self, job_id: str) -> None:
        """Let a job that a restart has paused take its turn."""
        if (job := self.get(job_id)).paused:
            job.paused = False
            self._line_up(job)

    async def cancel(self, job_id: str) -> None:
        """Stop a job, unless it has ended or is already writing its result to the store."""
        job = self.get(job_id)
        if job.state in ("queued", "running"):
            self._end(job, "cancelled")
            if task := self._running.get(job_id):
                task.cancel()
                await asyncio.wait([task])

    async def _feed(self) -> None:
        """Run job after job in one process, and in a new one after each that had to be killed."""
        loop = asyncio.get_running_loop()
        job: Job | None = None

        def listen(event: str, text: str) -> bool:
            if event == tasks.STORING:
                return asyncio.run_coroutine_threadsafe(self._let_store(job), loop).result()
            loop.call_soon_threadsafe(self._hear, job, event, text)
            return True

        while not self._stopping:
            pool = Pool(1, listener=listen)
            try:
                pool.submit(tasks.prepare)  # Ahead of need, as its imports take a second or two.
                usable = True
                while usable and not self._stopping:
                    *_, job_id = await self._queue.get()
                    if job_id in self._open and not self._stopping:
                        job = self._known[job_id]
                        task = self._running[job_id] = asyncio.create_task(self._run(job, pool))
                        (outcome,) = await asyncio.gather(task, return_exceptions=True)
                        usable = outcome is True
                        del self._running[job_id]
            finally:
                await asyncio.to_thread(pool.shutdown)

    async def _run(self, job: Job, pool: Pool) -> bool:
        """Return whether the pool is still there for the next job."""
        self._change(job, state="running", started=datetime.now(UTC), attempts=job.attempts + 1)
        work = pool.submit(tasks.run, self._store, self._folder / job.id, job.client)
        try:
            async with asyncio.timeout(self._limits.job_seconds):
                unstored = await asyncio.wrap_future(work)
            if unstored is None:
                self._end(job, "done")
            elif await self._let_store(job):
                ids = self._writer.add(unstored.sets, can_wait=not self._queue.empty())
                self._storing.add(task := asyncio.create_task(self._finish(job, unstored, ids)))
                task.add_done_callback(self._storing.discard)
        except (TimeoutError, asyncio.CancelledError) as error:
            if isinstance(error, TimeoutError):
                limit = self._limits.job_seconds
                self._end(job, "failed", f"It ran past the limit of {limit:g} s.")
            await asyncio.to_thread(pool.shutdown)
            return False
        except FitterError as error:
            self._fail(job, error)
        except Exception as error:
            self._end(job, "failed", f"The server could not run it: {error}.")
        return True

    async def _finish(self, job: Job, unstored: Unstored, ids: Future[list[int]]) -> None:
        try:
            with tasks.explained(self._store):
                result = unstored.result_with(await asyncio.wrap_future(ids))
                tasks.leave(result, self._folder / job.id)
            self._end(job, "done")
        except FitterError as error:
            self._fail(job, error)

    def _fail(self, job: Job, error: FitterError) -> None:
        job.code = error.code
        self._end(job, "failed", error.text)

    async def _let_store(self, job: Job | None) -> bool:
        """Return whether a job may write to the store. A cancelled one may not."""
        if job is None or job.ended:
            return False
        self._change(job, state="storing", progress="Storing")
        return True

    def _hear(self, job: Job | None, event: str, text: str) -> None:
        """Take a line of a job's log."""
        if job is None or job.ended:
            return
        if job.state == "running":
            job.progress = spelled(text, spelling_for(job.client, job.kind))[:_LONGEST_TEXT]
        elif event == "warning":  # What storing has to say, such as that it upgraded the store.
            logging.getLogger("fitter").warning("%s", text)

    def _saved(self) -> Iterable[Job]:
        for folder in self._folder.glob("*/"):
            if job := _last_state(folder / RECORD):
                yield job
            else:  # Cut off before it was accepted.
                shutil.rmtree(folder)

    def _recover(self, job: Job) -> None:
        self._known[job.id] = job
        if job.ended:
            self._ended.append(job.id)
        elif (self._folder / job.id / RESULT).exists():
            self._end(job, "done")
        elif job.state == "storing":  # Running it again could store the set twice.
            advice = "Look in the library, and repeat the job if its result is not there."
            self._end(job, "failed", f"The server stopped while storing the result. {advice}")
        elif job.attempts >= _MOST_ATTEMPTS:
            self._end(job, "failed", "The server died twice while running it.")
        else:
            # Someone may have pressed Cancel while the server was down. Their page will say.
            job.state, job.progress, job.paused = "queued", None, job.client == "page"
            self._enqueue(job)

    def _enqueue(self, job: Job) -> None:
        self._known[job.id], self._open[job.id] = job, asyncio.Event()
        if not job.paused:
            self._line_up(job)

    def _line_up(self, job: Job) -> None:
        self._queue.put_nowait((job.kind not in _AHEAD, next(self._order), job.id))

    def _end(self, job: Job, state: State, error: str | None = None) -> None:
        if job.ended:
            return
        if error:
            job.fields = mentioned(error, job.client)
            error = spelled(error, spelling_for(job.client, job.kind))[:_LONGEST_TEXT]
        now = datetime.now(UTC)
        self._change(job, state=state, error=error, progress=None, paused=False, ended=now)
        if ended := self._open.pop(job.id, None):
            ended.set()
        self._ended.append(job.id)
        while len(self._ended) > self._limits.kept_jobs:
            oldest = self._known.pop(self._ended.popleft())
            shutil.rmtree(self._folder / oldest.id, ignore_errors=True)

    def _change(self, job: Job, **changes: Any) -> None:
        for name, value in changes.items():
            setattr(job, name, value)
        try:
            self._save(job)
        except OSError as error:  # A full disk must not leave the job open for ever.
            logging.getLogger("fitter").warning("Cannot keep job %s: %s", job.id, error.strerror)

    def _save(self, job: Job) -> None:
        with (self._folder / job.id / RECORD).open("ab") as file:
            file.write(b"\n" + job.model_dump_json().encode())


def _last_state(record: Path) -> Job | None:
    """Return a job as it was last saved whole. A crash or a full disk may cut a line short."""
    for line in reversed(record.read_bytes().splitlines() if record.exists() else []):
        with suppress(ValueError):
            return Job.model_validate_json(line)
    return None
