"""Jobs can be cancelled, and outlast a server however it ends. Its workers do not."""

import asyncio
import json
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

import fitter

pytest.importorskip("fastapi", reason="the service extra is not installed")
psutil = pytest.importorskip("psutil")

from fitter.service.limits import Limits  # noqa: E402
from fitter.service.state import Service  # noqa: E402
from fitter.service.storing import NewSets, Writer  # noqa: E402
from fitter.store.sets import SetRows  # noqa: E402


def start_reading(server, upload):
    """Start a fit, and return it once its worker reports that it is reading."""
    job = server.post("fit", {"files": [{"upload": upload}]})
    while not (job["progress"] or "").startswith("Reading") and not job["ended"]:
        job = server.get(f"jobs/{job['id']}", wait=0.02)
    assert job["state"] == "running"
    return job


def workers(server):
    found = psutil.Process(server.process.pid).children(recursive=True)
    assert found
    return found


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancelling_ends_the_work_while_reads_and_other_jobs_go_on(server, stalled, fitted):
    job = start_reading(server, stalled(server)[0])
    assert job["progress"] == "Reading stalled.csv"
    assert server.get(f"sets/{fitted['id']}")["name"] == fitted["name"]
    assert b"PDX1" in server.export("dry", "tir")
    before = workers(server)
    assert server.post(f"jobs/{job['id']}/cancel")["state"] == "cancelled"
    assert sum(map(alive, before)) == len(before) - 1
    assert server.get("sets", name="stalled")["sets"] == []


def test_cancelling_a_finished_job_changes_nothing(server):
    job = server.job("export", set="dry", format="csv")
    assert server.post(f"jobs/{job['id']}/cancel") == job


def test_a_job_that_is_storing_is_not_called_cancelled(server, fitted):
    with closing(sqlite3.connect(server.store, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        job = server.post("refit", {"set": fitted["id"], "name": "late"})
        while job["state"] in ("queued", "running"):
            job = server.get(f"jobs/{job['id']}", wait=0.02)
        assert server.post(f"jobs/{job['id']}/cancel")["state"] == "storing"
    assert server.wait(job)["result"]["id"] == server.get("sets/late")["id"]


def test_fits_that_wait_for_the_store_each_get_their_own_set(server, samples):
    data = (samples / "rig_sweeps.csv").read_bytes()
    files = [{"upload": server.upload(data, "queued.csv")}]
    with closing(sqlite3.connect(server.store, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        jobs = [
            server.post("fit", {"files": files, "name": f"queued{n}", "tags": [f"tag{n}"]})
            for n in range(4)
        ]
        for job in jobs:
            while job["state"] in ("queued", "running"):
                job = server.get(f"jobs/{job['id']}", wait=0.02)
            assert server.post(f"jobs/{job['id']}/cancel")["state"] == "storing"
    for n, job in enumerate(jobs):
        assert server.wait(job)["result"] | {"tags": [f"tag{n}"]} == server.get(f"sets/queued{n}")


def test_fits_that_are_stored_together_keep_their_tags_and_fail_alone(tmp_path):
    def rows(name, data_name="data"):
        data = fitter.Measurement(channels={"kappa": np.ones(3), "mu": np.ones(3)}, name=data_name)
        return SetRows.of(fitter.Fit(tyre=fitter.Tyre("constant"), name=name, measurements=(data,)))

    def stored(*orders):
        with closing(Writer(project.path)) as writer:
            futures = [writer.add(order, can_wait=True) for order in orders]
        return [type(each.exception()) if each.exception() else each.result() for each in futures]

    project = fitter.Project(tmp_path / "f.db")
    one, two = NewSets([rows("a")], []), NewSets([rows("b"), rows("c")], [])
    tagged, unnamed = NewSets([rows("d")], ["own"]), NewSets([rows("e", " ")], [])
    assert stored(two, one, tagged) == [[1, 2], [3], [4]]
    assert stored(one, unnamed, one) == [[5], fitter.DataError, [6]]
    assert [fit.name for fit in project.find()] == [*"bcadaa"] and project.ids(tags="own") == [4]


def test_a_restart_loses_nothing_and_no_worker_stays(start_server, stalled, samples, tmp_path):
    store, data = tmp_path / "fitter.db", samples / "rig_sweeps.csv"
    with start_server(store, "--jobs", "1") as server:
        upload, pipe = stalled(server)
        doomed = start_reading(server, upload)
        workers(server)[0].kill()
        assert "worker process died" in server.wait(doomed)["error"]

        running = start_reading(server, upload)
        queued = server.post("fit", {"files": [{"upload": server.upload(data)}]})
        (busy,) = workers(server)
        server.stop(signal.SIGINT)
        assert server.process.returncode == 0 and not alive(busy)

    with start_server(store, "--jobs", "1") as server:
        while not server.get(f"jobs/{running['id']}", wait=0.02)["progress"]:
            pass
        unused = server.upload(data, "unused.csv")
        (busy,) = workers(server)
        server.stop(signal.SIGKILL)
        for _ in range(600):
            if alive(busy):
                time.sleep(0.1)
        assert not alive(busy)

    pipe.unlink()
    pipe.write_bytes(data.read_bytes())
    with start_server(store, "--jobs", "1") as server:
        states = [server.wait(job)["state"] for job in (doomed, running, queued)]
        assert states == ["failed", "done", "done"]
        assert server.result("inspect", upload=unused)["rows_read"] == 2000
    assert [fit.name for fit in fitter.Project(store).find()] == ["stalled", "rig_sweeps"]
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("saved", "result", "state"),
    [
        ({"state": "running", "attempts": 1}, False, "queued"),
        ({"state": "running", "attempts": 2}, False, "failed"),
        ({"state": "storing", "attempts": 1}, False, "failed"),
        ({"state": "storing", "attempts": 1}, True, "done"),
    ],
)
def test_what_becomes_of_a_job_that_a_crash_cut_off(tmp_path, saved, result, state):
    with closing(Service(tmp_path / "f.db", Limits())) as service:
        job = service.jobs.submit("fit", "tyre", {}, [])
    folder = tmp_path / "f.db.service" / "jobs" / job.id
    (folder / "job.json").write_text(json.dumps(job.model_dump(mode="json") | saved))
    if result:
        (folder / "result.json").write_text("{}")
    with closing(Service(tmp_path / "f.db", Limits())) as service:
        assert service.jobs.get(job.id).state == state


def test_a_state_that_was_cut_short_leaves_the_one_before_and_spoils_no_later_one(tmp_path):
    with closing(Service(tmp_path / "f.db", Limits())) as service:
        job = service.jobs.submit("fit", "tyre", {}, [])
    with (tmp_path / "f.db.service" / "jobs" / job.id / "job.json").open("ab") as record:
        record.write(b'\n{"id":"')
    with closing(Service(tmp_path / "f.db", Limits())) as service:
        assert service.jobs.get(job.id).state == "queued"
        asyncio.run(service.jobs.cancel(job.id))
    with closing(Service(tmp_path / "f.db", Limits())) as service:
        assert service.jobs.get(job.id).state == "cancelled"


def test_a_job_that_never_ends_is_stopped(tmp_path):
    async def run(service):
        job = service.jobs.submit("inspect", "a.csv", {"upload": "1", "reading": {}}, [])
        service.jobs.start()
        try:
            return json.loads(await service.jobs.outcome(job.id, 60))
        finally:
            await service.jobs.stop()

    with closing(Service(tmp_path / "f.db", Limits(job_seconds=0.1, workers=1))) as service:
        (tmp_path / "f.db.service/uploads/1").mkdir()
        os.mkfifo(tmp_path / "f.db.service/uploads/1/a.csv")
        assert asyncio.run(run(service))["error"] == "It ran past the limit of 0.1 s."


def test_the_command_explains_why_it_cannot_start(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("serve", "--port", taken.getsockname()[1], status=1).output
    assert "at least 16" in cli("serve", "--port", 0, "--token", "short", status=1).output
    (tmp_path / "text.db").write_text("Not a store.")
    assert "not a database" in cli("serve", "--port", 0, "--db", "text.db", status=1).output
    assert [path.name for path in tmp_path.iterdir()] == ["text.db"]
