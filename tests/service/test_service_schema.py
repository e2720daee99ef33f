"""Schemathesis makes requests from the API's own description."""

import os
import subprocess
import sys

import pytest

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_no_request_makes_a_server_error(start_server, samples, tmp_path):
    pytest.importorskip("schemathesis")
    with start_server(tmp_path / "fitter.db", "--jobs", "1") as server:
        server.fit(samples / "rig_sweeps.csv")
        # Waiting for a job adds time and nothing else.
        (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n')
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}openapi.json"]
        command += ["--checks", CHECKS, "--phases", "examples,fuzzing"]
        command += ["--max-examples", "10", "--seed", "1", "--suppress-health-check", "all"]
        loopback = os.environ | {"no_proxy": "127.0.0.1"}
        run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=loopback)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
    assert "Traceback" not in server.log  # Nor in any job that it started.
