import os

import pytest


@pytest.fixture(scope="session")
def start_server():
    pytest.importorskip("fastapi", reason="the service extra is not installed")
    from benchmarks.service import Server

    return Server


@pytest.fixture(scope="session")
def server(start_server, tmp_path_factory):
    """One real server on loopback, for the tests that do not stop it."""
    with start_server(tmp_path_factory.mktemp("served") / "fitter.db", "--jobs", "2") as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="session")
def fitted(server, samples):
    return server.fit(samples / "rig_sweeps.csv")


@pytest.fixture
def stalled():
    """Make an upload whose reading never ends, and return its id and its file."""
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")

    def make(server, name="stalled.csv"):
        upload = server.upload(b"", name)
        file = server.store.with_name("fitter.db.service") / "uploads" / upload / name
        file.unlink()
        os.mkfifo(file)
        return upload, file

    return make
