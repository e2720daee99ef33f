"""Ctrl-C at the moments that are hardest to survive."""

import subprocess
import sys

import pytest

_PROGRAM = """
import pathlib, signal, sys, time, weakref
import fitter.cli

def as_another_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ValueError("Invalid bounding box") from None

def in_a_finaliser():
    weakref.finalize(lambda: 0, signal.raise_signal, signal.SIGINT)
    for _ in range(3000):
        time.sleep(0.01)

def plainly():
    signal.raise_signal(signal.SIGINT)

def write_bytes(path, content):
    path.write_text("half")
    {moment}()

pathlib.Path.write_bytes = write_bytes
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = ["export", "dry", "-o", "dry.tir"]
fitter.cli.run()
"""


@pytest.mark.parametrize("moment", ["plainly", "as_another_error", "in_a_finaliser"])
def test_it_leaves_no_traceback_and_no_file(tmp_path, moment):
    command = [sys.executable, "-c", _PROGRAM.format(moment=moment)]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (1, "Aborted!")
    assert not list(tmp_path.iterdir())
