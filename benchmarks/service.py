"""The service: its rate beside `fitter batch`, a crowd of writers, and reads during a large fit.

`Server` starts `fitter serve` on loopback and drives its jobs, for other benchmarks and tests too.
"""

import json
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil

import fitter
from benchmarks.batch import FILES, run_batch, sweeps
from benchmarks.harness import Figure, main, timed

FITTER = [sys.executable, "-m", "fitter"]
CLIENTS = 16


class Server:
    """A real server on a free loopback port. Use it in a `with` block."""

    def __init__(self, store: Path, *options: str) -> None:
        self.store = Path(store)
        self._log = self.store.with_name("serve.log")
        command = [*FITTER, "serve", "--port", "0", "--db", self.store.name, *options]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, cwd=self.store.parent
            )
        self.address = self.process.stdout.readline().strip()
        if not self.address:
            self.process.communicate()
            raise RuntimeError(f"The server did not start: {self.log}")
        self.url, _, token = self.address.partition("#token=")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def stop(self, how: int = signal.SIGINT) -> None:
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.process.communicate()
        self.http.close()

    def get(self, path: str, **query):
        return self.http.get(f"api/{path}", params=query).raise_for_status().json()

    def post(self, path: str, body=None, **query):
        return self.http.post(f"api/{path}", json=body, params=query).raise_for_status().json()

    def upload(self, file: Path | bytes, name: str | None = None) -> str:
        content = file if isinstance(file, bytes) else file.read_bytes()
        reply = self.http.post("api/uploads", params={"name": name or file.name}, content=content)
        return reply.raise_for_status().json()["id"]

    def wait(self, job: dict) -> dict:
        while not job["ended"]:
            job = self.get(f"jobs/{job['id']}", wait=30)
        return job

    def job(self, kind: str, **body) -> dict:
        """Start a job, and return it once it has ended, well or not."""
        return self.wait(self.post(kind, body, wait=30))

    def result(self, kind: str, **body) -> dict:
        job = self.job(kind, **body)
        if job["state"] != "done":
            raise RuntimeError(f"The {kind} job is {job['state']}: {job['error']}")
        return job["result"]

    def fit(self, file: Path | bytes, name: str | None = None, **options) -> dict:
        return self.result("fit", files=[{"upload": self.upload(file, name)}], options=options)

    def export(self, reference: int | str, format: str, **options) -> bytes:
        job = self.job("export", set=reference, format=format, options=options)
        return self.http.get(f"api/jobs/{job['id']}/file").raise_for_status().content


def sweeps_csv(rows: int, peak: float = 1.0, seed: int = 0) -> bytes:
    """Return synthetic sweeps at four loads, of a tyre with this peak friction."""
    rng, length = np.random.default_rng(seed), min(rows // 4, 2500)
    slip = np.resize(np.linspace(-0.4, 0.4, length), rows)
    load = np.resize(np.repeat([2000.0, 3500.0, 5000.0, 6500.0], length), rows)
    x = 12 * slip
    friction = peak * np.sin(1.65 * np.arctan(x - 0.3 * (x - np.arctan(x))))
    force = load * (friction + rng.normal(0, 0.01, rows))
    values = np.column_stack([slip, load, force]).ravel().tolist()
    return ("kappa,Fz [N],Fx [N]\n" + "%.5f,%.0f,%.1f\n" * rows % tuple(values)).encode()


def crowd(server: Server, clients: int, fits: int, rows: int = 2000) -> tuple[int, int, int]:
    """Fit a different tyre in each request, while the command line writes to the same store.

    Return how many of those tyres the file holds exactly once, under the right name and id;
    then how many sets the command line wrote, and how many of them it holds.
    """
    peaks, finished = np.linspace(0.5, 1.5, fits), threading.Event()
    own = server.store.with_name("command-line.csv")
    own.write_bytes(sweeps_csv(rows))

    def write() -> int:
        count = 0
        while not (count and finished.is_set()):
            subprocess.run(
                [*FITTER, "fit", own, "--db", server.store], check=True, capture_output=True
            )
            count += 1
        return count

    def fit(index: int) -> int:
        return server.fit(sweeps_csv(rows, peaks[index], index), f"tyre-{index}.csv")["id"]

    with ThreadPoolExecutor(1) as terminal, ThreadPoolExecutor(clients) as pool:
        writer = terminal.submit(write)
        try:
            ids = list(pool.map(fit, range(fits)))
        finally:
            finished.set()
    with closing(sqlite3.connect(server.store)) as store:
        stored = store.execute("SELECT name, id, peak_friction FROM sets").fetchall()
    right = 0
    for index, (set_id, peak) in enumerate(zip(ids, peaks, strict=True)):
        found = [row for row in stored if row[0] == f"tyre-{index}"]
        right += len(found) == 1 and found[0][1] == set_id and abs(found[0][2] - peak) < 0.01
    return right, writer.result(), sum(row[0] == own.stem for row in stored)


def fit_each(server: Server, files: list[Path]) -> None:
    """Upload and fit each file, and read its result.

    These clients share the server's cores, so they use `http.client`, which costs far less than
    httpx does.
    """

    def client(share: list[Path]) -> None:
        def post(path: str, body: bytes, kind: str) -> dict:
            connection.request("POST", f"/api/{path}", body, {"Content-Type": kind})
            return json.load(connection.getresponse())

        with closing(HTTPConnection(urlsplit(server.url).netloc)) as connection:
            for file in share:
                upload = post(f"uploads?name={file.name}", file.read_bytes(), "text/csv")
                request = json.dumps({"files": [{"upload": upload["id"]}]}).encode()
                job = server.wait(post("fit?wait=60", request, "application/json"))
                if job["state"] != "done":
                    raise RuntimeError(f"{file.name} is {job['state']}: {job['error']}")

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, (files[first::CLIENTS] for first in range(CLIENTS))))


def _cpu_seconds(server: Server) -> np.ndarray:
    """Return the CPU time so far of the server's workers, of the server, and of its clients."""
    own = psutil.Process(server.process.pid)
    groups = own.children(), [own], [psutil.Process()]
    return np.array([sum(sum(each.cpu_times()[:2]) for each in group) for group in groups])


def beside_batch(folder: Path, count: int = FILES) -> list[Figure]:
    """Store the same files through `fitter batch`, as a whole command, and through a server."""
    random = np.random.default_rng(0)
    files = [folder / f"tyre{index:04}.csv" for index in range(count)]
    for file in files:
        sweeps(random)[0].to_csv(file, index=False)
    run_batch(files[:4], folder / "warm.db")  # Compiles, if that is still to do.
    batch, _ = run_batch(files, folder / "batch.db")
    launched = time.perf_counter()
    with Server(folder / "served.db") as server:
        fit_each(server, first := files[:CLIENTS])
        starting, before = time.perf_counter() - launched, _cpu_seconds(server)
        seconds, _ = timed(lambda: fit_each(server, files[len(first) :]))
        workers, own, clients = 1e3 * (_cpu_seconds(server) - before) / (count - len(first))
    if len(fitter.Project(server.store).ids()) != count:
        raise RuntimeError("The service did not store every file.")
    rate = (count - len(first)) / seconds
    return [
        Figure(
            "Fits a second that a running service stores / those of `batch`",
            rate / (count / batch),
            at_least=0.8,
            detail=f"{rate:.0f} against {count / batch:.0f}",
        ),
        Figure("The same, with the start of the server", batch / (starting + seconds)),
        Figure(
            "CPU time for each of those fits [ms]",
            workers + own + clients,
            detail=f"workers {workers:.1f}, server {own:.1f}, clients {clients:.1f}",
        ),
    ]


def _read_times(server: Server, busy) -> np.ndarray:
    times = []
    while busy(len(times)):
        times.append(timed(lambda: (server.get("sets", limit=50), server.get("sets/1")))[0])
        time.sleep(0.01)
    return np.array(times)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        rates = beside_batch(Path(folder))
    fits, large = 1000, sweeps_csv(1_000_000)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "fitter.db")) as server:
        server.fit(sweeps_csv(2000), "warm-up.csv")
        right, written, kept = crowd(server, CLIENTS, fits)
        idle = _read_times(server, lambda count: count < 100)
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(timed, lambda: server.fit(large, "large.csv"))
            busy = _read_times(server, lambda _: not job.done())
        fit_seconds, fitted = job.result()
        path = f"sets/{fitted['id']}"
        plot = timed(lambda: server.get(f"{path}/plots"))[0]
        zoom = timed(lambda: server.get(f"{path}/dots", low=0.05, high=0.1))[0]
    slow, usual = np.quantile(busy, 0.95), np.median(idle)
    return [
        *rates,
        Figure("Fits stored once and right, of 1,000 from 16 clients", right, at_least=fits),
        Figure(
            "Command-line sets lost beside them", written - kept, at_most=0, detail=f"of {written}"
        ),
        Figure(
            "Reads during a million-row fit, 95th percentile, over idle",
            slow / usual,
            at_most=10,
            detail=f"{1e3 * slow:.0f} ms against {1e3 * usual:.0f} ms, {len(busy)} reads",
        ),
        Figure(
            "The slowest of those reads, over the time of the fit",
            busy.max() / fit_seconds,
            at_most=0.25,
            detail=f"{1e3 * busy.max():.0f} ms against {fit_seconds:.1f} s",
        ),
        Figure("Plots of that set, first request [s]", plot),
        Figure("A zoom into them [s]", zoom),
    ]


if __name__ == "__main__":
    main(measure)
