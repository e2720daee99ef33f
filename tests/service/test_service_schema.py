"""Schemathesis makes requests from the API's own description."""

import os
import subprocess
import sys

import pytest

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
# Made-up ids would all end at 404, so most bodies get real ones and reach the library.
HOOKS = """
import schemathesis

def real(value, key=None):
    if isinstance(value, dict):
        return {name: real(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [real(item, key) for item in value]
    return IDS.get(key, value) if isinstance(value, str) and len(value) % 4 != 3 else value

@schemathesis.hook
def map_body(context, body):
    return real(body)
"""


def test_no_request_makes_a_server_error(start_server, samples, tmp_path):
    pytest.importorskip("schemathesis")
    with start_server(tmp_path / "fitter.db", "--jobs", "1") as server:
        upload = server.upload(samples / "rig_sweeps.csv")
        fit = server.result("fit", files=[{"upload": upload}])
        ids = {"upload": upload, "set": fit["id"], "sets": fit["id"]}
        (tmp_path / "hooks.py").write_text(f"IDS = {ids}{HOOKS}")
        # Waiting for a job would add time and nothing else.
        settings = 'hooks = "hooks"\n[parameters]\n"query.wait" = 0\n'
        (tmp_path / "schemathesis.toml").write_text(settings)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}openapi.json"]
        command += ["--checks", CHECKS, "--phases", "examples,fuzzing"]
        command += ["--max-examples", "10", "--seed", "1", "--suppress-health-check", "all"]
        loopback = os.environ | {"no_proxy": "127.0.0.1"}
        run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=loopback)
        jobs = [server.wait(job) for job in server.get("jobs", limit=1000)]
    assert {"inspect", "refit", "export"} <= {job["kind"] for job in jobs}
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
    assert "Traceback" not in server.log  # Nor in any job that it started.
