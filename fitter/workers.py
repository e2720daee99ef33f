"""Where batches and the service's jobs run: in a pool of processes here, or on a Dask cluster.

The standard pool and loky would not do. Each fails every task when one worker dies, so that
nobody knows which file was to blame, and neither can stop one task or hear from it as it runs.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, NamedTuple, ParamSpec, Self, TypeVar

from fitter.errors import FitterError, needs_extra
from fitter.findings import option

CONNECT_WITHIN = 10  # s
_HEARTBEAT = 0.1  # s. How often a busy worker tells its progress, and so finds its parent gone.
_STACK_SLOTS = 1 << 15  # Leaves as many again free, which is room for about 1,500 calls.

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

Listener = Callable[[str, str], object]
"""Takes an event and its text from a task: `info` or `warning` for its log, or what it `ask`s."""


def cores() -> int:
    """Return how many threads or processes to use: FITTER_THREADS, else every core we may."""
    if (wanted := os.environ.get("FITTER_THREADS", "")).isdecimal():
        return max(1, int(wanted))
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_roomy_stack(work: Callable[[], object]) -> None:
    """Run `work` above one large frame, which makes CPython take one large block for its frames.

    Its usual blocks are 16 kB, and each call that crosses into a new one asks the system for it
    and gives it back. The imports of a fit do so 4,000 times.
    """

    def frame() -> None:
        work()

    frame.__code__ = frame.__code__.replace(co_stacksize=_STACK_SLOTS)
    frame()


class _Call(NamedTuple):
    task: Callable[..., object]
    args: tuple[object, ...]
    kwargs: dict[str, object]


class _News(NamedTuple):
    """What a worker sends while it works. With no event, it only tests the pipe."""

    event: str = ""
    text: str = ""
    needs_answer: bool = False


class _Outcome(NamedTuple):
    value: object = None
    error: Exception | None = None


class Pool(ThreadPoolExecutor):
    """Each thread hands its tasks to a process of its own. Shutting down kills them all.

    A process is a fresh interpreter on every system, and never runs the user's script. Without
    a `listener`, each warning that the tasks log is logged here once.
    """

    def __init__(
        self, count: int, threads_each: int | None = None, listener: Listener | None = None
    ) -> None:
        super().__init__(count, thread_name_prefix="fitter-worker")
        self._settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        if threads_each:
            self._settings["FITTER_THREADS"] = str(threads_each)
        self._listener = listener or self._log_once
        self._start = f"_work({logging.INFO if listener else logging.WARNING})"
        self._logged: set[str] = set()
        self._workers: dict[int, subprocess.Popen[bytes]] = {}
        self._starting = threading.Lock()
        self._stopped = False

    def submit(
        self,
        task: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        return super().submit(self._call, _Call(task, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._starting:
            self._stopped = True
            for worker in self._workers.values():
                _kill(worker)
        super().shutdown(wait, cancel_futures=cancel_futures)
        for worker in self._workers.values():
            _close(worker)

    def _call(self, call: _Call) -> Any:
        worker = self._own_worker()
        assert worker.stdin and worker.stdout
        try:
            _send(worker.stdin, call)
            while isinstance(message := pickle.load(worker.stdout), _News):
                answer = self._listener(message.event, message.text) if message.event else None
                if message.needs_answer:
                    _send(worker.stdin, answer)
        except (OSError, EOFError, pickle.UnpicklingError):
            _kill(worker)
            _close(worker)
            raise FitterError(
                "Its worker process died, perhaps for lack of memory. Try fewer rows or jobs."
            ) from None
        if message.error is not None:
            raise message.error
        return message.value

    def _own_worker(self) -> "subprocess.Popen[bytes]":
        thread = threading.get_ident()
        with self._starting:
            if self._stopped:
                raise FitterError("The work was stopped.")
            if thread in self._workers and self._workers[thread].poll() is not None:
                _close(self._workers.pop(thread))
            if thread not in self._workers:
                self._workers[thread] = subprocess.Popen(
                    # -P, as a task may work in an upload's folder, and must import nothing there.
                    [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.{self._start}"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | self._settings,
                    # Apart from our group, so that Ctrl-C reaches only us. Each system ignores one.
                    process_group=0 if os.name == "posix" else None,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            return self._workers[thread]

    def _log_once(self, event: str, text: str) -> None:
        if event == "warning" and text not in self._logged:
            self._logged.add(text)
            logging.getLogger("fitter").warning("%s", text)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _kill(worker: "subprocess.Popen[bytes]") -> None:
    """End a process now, with any compiler that it has started."""
    if sys.platform == "win32":
        worker.kill()
    elif worker.returncode is None:
        with suppress(ProcessLookupError, PermissionError):  # It has just ended.
            os.killpg(worker.pid, signal.SIGKILL)


def _close(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), worker:  # Leaving it closes the pipes and waits.
        pass


class _Parent(logging.Handler):
    """A worker's end of the pipes.

    No thread ever waits on standard input: on Windows, that hangs the import of NumPy. So the
    worker learns that its parent has gone by failing to write to it.
    """

    current: "_Parent"

    def __init__(self) -> None:
        super().__init__()
        self.calls, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # Whatever a library prints must not land among the replies.
        self._busy = threading.Event()
        self._progress = _News()  # Only the latest is sent, so a brief task sends none.
        self._writing = threading.RLock()
        threading.Thread(target=self._beat, daemon=True).start()

    def run(self, call: _Call) -> None:
        self._busy.set()
        try:
            outcome = _Outcome(call.task(*call.args, **call.kwargs))
        except Exception as error:
            outcome = _Outcome(error=error)
        self._busy.clear()
        self.tell(outcome)

    def tell(self, message: _News | _Outcome) -> None:
        try:
            with self._writing:
                self._progress = _News()
                _send(self._replies, message)
        except OSError:
            os._exit(0)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.INFO:
            self.tell(_News("warning", record.getMessage()))
        else:
            with self._writing:
                self._progress = _News("info", record.getMessage())

    def _beat(self) -> None:
        while self._busy.wait():
            time.sleep(_HEARTBEAT)
            with self._writing:
                self.tell(self._progress)


def ask(event: str) -> object:
    """From within a task, return what the pool's listener answers."""
    _Parent.current.tell(_News(event, needs_answer=True))
    return pickle.load(_Parent.current.calls)


def _work(log_level: int) -> None:
    """Run tasks until the parent closes its end of the pipes, as it also does by dying."""
    parent = _Parent.current = _Parent()
    log = logging.getLogger("fitter")
    log.addHandler(parent)
    log.setLevel(log_level)
    gc.disable()  # The first task's imports make a million objects that all live until exit.
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        on_roomy_stack(lambda: _take_calls(parent))
    os._exit(0)


def _take_calls(parent: _Parent) -> None:
    while True:
        parent.run(pickle.load(parent.calls))
        if not gc.isenabled():
            gc.freeze()
            gc.enable()


class Cluster:
    """A connection to a Dask cluster that hands out ordinary futures."""

    def __init__(self, address: str) -> None:
        with needs_extra("cluster", option("scheduler")):
            from distributed import Client

        try:
            self._client = Client(address, timeout=CONNECT_WITHIN, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FitterError(
                f"No Dask scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, and give its address as tcp://HOST:8786."
            ) from error
        self._address = address
        self._executor = self._client.get_executor(pure=False)
        self._idle = False
        # The files travel inside the tasks on purpose: workers need no shared disk.
        warnings.filterwarnings("ignore", "Sending large graph", module=r"distributed\.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()  # The scheduler then drops our tasks.

    def submit(self, task: Callable[..., Result], *args: object) -> Future[Result]:
        try:
            return self._executor.submit(task, *args)
        except Exception as error:
            if self._client.status == "running":
                raise
            raise self._lost() from error

    def threads(self) -> int:
        """Return how many tasks the cluster can run at the moment."""
        if self._client.status != "running":
            raise self._lost()
        try:
            count = sum(self._client.nthreads().values())
        except OSError as error:
            raise self._lost() from error
        if not count and not self._idle:
            logging.getLogger("fitter").warning(
                "The cluster has no workers. Waiting for one: dask worker %s", self._address
            )
        self._idle = not count
        return count

    def _lost(self) -> FitterError:
        return FitterError(
            f"Lost the scheduler at {self._address}. What was fitted is stored; "
            "run the same command again for the rest."
        )
