"""Damage is found, is never copied over a good backup, and is mended from the file."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from fitter import StoreError


def flip_a_sample(project, data):
    content = bytearray(project.path.read_bytes())
    content[content.index(data["Fx"][5:9].tobytes())] ^= 1
    project.path.write_bytes(content)


def test_a_damaged_store_never_replaces_a_backup_and_loading_mends_it(
    project, measured, fitted, tmp_path, cli
):
    data = measured()
    project.add(fitted("a", data))
    good = project.backup(tmp_path / "copy.db").read_bytes()
    assert "intact" in cli("check", "--db", str(project.path)).stdout
    flip_a_sample(project, data)
    files = set(tmp_path.iterdir())

    with pytest.raises(StoreError, match=r"No backup.*Measurement 1"):
        project.backup(tmp_path / "copy.db", force=True)
    assert ((tmp_path / "copy.db").read_bytes(), set(tmp_path.iterdir())) == (good, files)
    found = json.loads(cli("check", "--db", str(project.path), "--json", status=1).stdout)
    assert (found["intact"], len(found["damage"])) == (False, 1)

    assert project.load(data)[0].id == 1
    assert project.check().intact
    assert np.array_equal(project.get("a", data=True).measurements[0]["Fx"], data["Fx"])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("UPDATE records SET record = substr(record, 2)", "damaged-set"),
        ("UPDATE coefficients SET value = value + 1e-9 WHERE name = 'pDx1'", "damaged-set"),
        ("DELETE FROM records", "damaged-set"),
        ("UPDATE measurements SET reading = '{'", "damaged-measurement"),
        ("DELETE FROM sample_blocks WHERE channel = 'Fx'", "damaged-measurement"),
        ("UPDATE samples SET digest = 'x' || digest", "damaged-measurement"),
        ("DELETE FROM samples", "damaged-file"),
    ],
)
def test_each_kind_of_damage_is_found(project, measured, fitted, change, code):
    project.add(fitted("a", measured()))
    with closing(sqlite3.connect(project.path)) as connection, connection:
        connection.execute(change)
    assert [found.code for found in project.check().findings] == [code]


@pytest.mark.parametrize("rows_at_once", [1, 10**6])
def test_only_the_damaged_are_named_among_many(project, measured, monkeypatch, rows_at_once):
    monkeypatch.setattr("fitter.store.integrity._ROWS_AT_ONCE", rows_at_once)
    project.load([measured(seed, rows=10) for seed in range(205)])
    with closing(sqlite3.connect(project.path)) as connection, connection:
        connection.execute(
            "UPDATE sample_blocks SET data = zeroblob(80) WHERE samples_id IN (1, 200, 201, 205)"
        )
    found = project.check()
    assert found.measurements == 205
    assert [int(each.text.split()[1]) for each in found.findings] == [1, 200, 201, 205]


def test_a_killed_backup_leaves_no_file(project, fitted, tmp_path):
    project.add(fitted())
    (folder := tmp_path / "backups").mkdir()
    script = f"""import fitter, fitter.store.integrity as integrity
integrity.check = lambda _: print(flush=True) or input()
fitter.Project({str(project.path)!r}).backup({str(folder / "copy.db")!r})"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        assert len(list(folder.iterdir())) == 1
        process.kill()
    for _ in range(600):
        if not any(folder.iterdir()):
            break
        time.sleep(0.1)
    assert not any(folder.iterdir())
