"""A process that does one job at a time, and the server's end of it.

They exchange lines. The server sends a job's id. The worker answers with any number of
`["progress", text]`, then `["done", null]` or `["failed", text]`. Before it writes to the store
it sends `["storing", null]` and waits for a line, so that a cancelled job has stored nothing.
"""

import asyncio
import gc
import json
import logging
import os
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from fitter.errors import FitterError

_LONGEST_TEXT = 4000
_DIED = "Its worker process died, perhaps for lack of memory. Try fewer rows or files."


class Worker:
    def __init__(self, store: Path, folder: Path) -> None:
        self._arguments = [str(store), str(folder)]
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        """Start the process, unless it is running."""
        if self._process is None or self._process.returncode is not None:
            settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
            # -P, as the worker reads from inside an upload's folder, and must import nothing there.
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__, *self._arguments),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | settings,
                # Apart from our group, so that Ctrl-C reaches only us. Each system ignores one.
                process_group=0 if os.name == "posix" else None,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    def send(self, line: str) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())

    async def receive(self) -> tuple[str, Any]:
        assert self._process and self._process.stdout
        line = await self._process.stdout.readline()
        if not line.endswith(b"\n"):
            await self.stop()
            return "failed", _DIED
        return tuple(json.loads(line))

    async def stop(self) -> None:
        """End the process now, with any compiler that it has started."""
        if self._process is None:
            return
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
        await self._process.communicate()
        self._process = None


class _Server(logging.Handler):
    """The worker's end. The library's log messages are the job's progress."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._replies = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)  # Whatever a library prints must not land among the replies.
        threading.Thread(target=self._listen, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        self.tell("progress", record.getMessage())

    def tell(self, event: str, text: str | None = None) -> None:
        with suppress(BrokenPipeError):
            self._replies.write(json.dumps([event, text and text[:_LONGEST_TEXT]]) + "\n")

    def ask_to_store(self) -> None:
        self.tell("storing")
        self.lines.get()

    def _listen(self) -> None:
        for line in sys.stdin:
            self.lines.put(line.strip())
        os._exit(0)  # The pipe closes however the server ends, even if it is killed.


def _work(store: Path, folder: Path) -> None:
    server, log = _Server(), logging.getLogger("fitter")
    log.addHandler(server)
    log.setLevel(logging.INFO)
    gc.set_threshold(200_000)
    if sys.platform != "win32":
        os.nice(5)  # Requests come first.

    from fitter.service.replies import discreet
    from fitter.service.tasks import Tasks

    tasks = Tasks(store, folder, server.ask_to_store)
    while True:
        try:
            tasks.run(server.lines.get())
        except (FitterError, OSError) as error:
            server.tell("failed", discreet(error, store))
        except MemoryError:
            server.tell("failed", "Out of memory. Try fewer rows or files.")
        except Exception as error:
            traceback.print_exc()
            kind = type(error).__name__
            server.tell("failed", f"A fault in fitter ({kind}). The server's log has the details.")
        else:
            server.tell("done")


if __name__ == "__main__":
    _work(*map(Path, sys.argv[1:]))
