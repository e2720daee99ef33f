"""The program ends briskly, and still does all that an ending should."""

import subprocess
import sys

import pytest

_PROGRAM = """
import atexit, sys, threading, time
from fitter.cli.ending import brisk_exit
try:
    with brisk_exit():
        atexit.register(print, "handler", end="")
        threading.Thread(target=lambda: time.sleep(0.05) or print("thread", end=" ")).start()
        sys.exit({status!r})
finally:
    {afterwards}
"""


@pytest.mark.parametrize(
    ("status", "afterwards", "expected"),
    [(0, "pass", 0), (3, "pass", 3), ("Refused.", "pass", 1), (0, "1 / 0", 1)],
)
def test_threads_handlers_output_and_status_all_arrive(status, afterwards, expected, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    program = _PROGRAM.format(status=status, afterwards=afterwards)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (expected, "thread handler")
