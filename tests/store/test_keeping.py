"""What goes into the store comes out again, once."""

import json
import math
import sqlite3
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, Fit, FitterError, Measurement, Project, StoreError, Tyre
from fitter.errors import NotFoundError
from fitter.store.measurements import BLOCK_ROWS
from fitter.store.schema import to_json
from fitter.tyres.models import MODELS
from fitter.tyres.models.table import Grid


def count(project, table):
    with sqlite3.connect(project.path) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize("model", [*MODELS, "table"])
def test_every_model_comes_back_equal(project, model):
    grid = Grid((-1.0, 0.0, 0.2, 1.0), (4000.0,), ((-0.8, 0.0, 1.0, 0.8),))
    stored = project.add(Tyre(model, grid=grid if model == "table" else None), "typed")
    assert project.get(stored.id) == project.get("typed") == stored


@pytest.mark.parametrize("rows", [1, BLOCK_ROWS, 2 * BLOCK_ROWS + 1])
def test_samples_come_back_bit_for_bit(project, measured, fitted, rows):
    data = measured(rows=rows, tyre="A", pressure=2.2e5)
    strided = replace(data, channels={k: np.repeat(v, 2)[::2] for k, v in data.channels.items()})
    project.add(fitted("a", strided))
    (back,) = project.get("a", data=True).measurements
    assert all(back[name].tobytes() == data[name].tobytes() for name in data.channels)
    assert (back.conditions, back.reading) == (data.conditions, data.reading)


def test_storing_a_long_measurement_copies_none_of_it(project, fitted):
    project.add(fitted("first"))
    data = Measurement(channels={"kappa": np.arange(2e6), "mu": np.arange(2e6)})
    tracemalloc.start()
    project.add(fitted("long", data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data["mu"].nbytes / 4


def test_the_same_data_is_stored_once(project, measured, fitted):
    project.add(fitted("a", measured()))
    project.add(fitted("b", measured(), measured()))
    assert (count(project, "samples"), count(project, "measurements")) == (1, 1)
    assert len(project.get("b", data=True).measurements) == 2


def test_the_same_samples_under_other_conditions_lose_nothing(project, measured, fitted):
    project.add(fitted("a", measured(surface="snow")))
    project.add(fitted("b", measured(surface="ice")))
    assert count(project, "samples") == 1
    surfaces = [project.get(n, data=True).measurements[0].conditions.surface for n in "ab"]
    assert surfaces == ["snow", "ice"]
    project.delete("a", data=True)
    assert len(project.get("b", data=True).measurements[0]) == 200


def test_a_measurements_name_means_the_data_last_read(project, measured, fitted):
    for seed in (1, 2, 1):
        project.add(fitted("a", measured(seed)))
    assert project.measurement("run").id == 1
    older = project.measurement(2)
    project.add(fitted("b", older, older.keep(older["Fz"] > 3000, "light")))
    assert project.measurement("run").id == 1


def test_a_name_means_the_newest_and_ids_are_never_reused(project, fitted):
    project.add_all([fitted("a"), fitted("a"), fitted("A")])
    assert project.get("a").id == 2
    project.delete(3)
    assert project.add(fitted()).id == 4


@pytest.mark.parametrize("name", ["dry", "asphalt-wet", "7", "007", "old.tir"])
def test_no_set_gets_a_name_that_would_be_hidden(project, fitted, name):
    stored = project.add(fitted(name))
    assert project.get(stored.name).id == stored.id
    with pytest.raises(DataError, match="Choose another name"):
        project.rename(stored.id, name)


@given(name=st.text(st.characters(), min_size=1, max_size=30).filter(str.strip))
def test_any_name_finds_its_set_again(tmp_path_factory, name):
    project = Project(tmp_path_factory.getbasetemp() / "names.db")
    stored = project.add(Tyre("rational"), name)
    assert project.get(stored.name) == stored


def test_a_file_name_that_is_not_utf8_can_be_stored(project, measured, fitted):
    stored = project.add(fitted("caf\udce9", measured(name="caf\udce9")))
    assert project.get("caf\udce9").id == stored.id


def test_records_are_strict_json_even_with_open_bounds(project, fitted):
    options = {"bounds": {"pDx1": [np.float32(1), math.inf]}, "note": 'NaN "Infinity"'}
    stored = project.add(replace(fitted(), options=options, rows_used=np.int64(3)))
    assert project.get(stored.id).options == options
    assert project.ids(where="rows_used = 3") == [stored.id]
    assert json.loads(to_json([math.nan]), parse_constant=pytest.fail) == [None]
    assert count(project, "records WHERE json_valid(record)") == 1


def test_a_path_is_never_read_when_paths_are_off(project, reference):
    path = str(reference / "mf61.tir")
    assert project.get(path).model == "mf61"
    with pytest.raises(NotFoundError):
        project.get(path, paths=False)


@pytest.mark.parametrize("reference", ["nothing", 99, "9" * 5000, "", -1])
def test_an_unknown_set_is_named(project, fitted, reference):
    project.add(fitted())
    with pytest.raises(NotFoundError, match=r"fitter\.list"):
        project.get(reference)


def test_several_sets_are_stored_all_or_none(project, measured, fitted):
    project.add(fitted("kept"))
    with pytest.raises(DataError):
        project.add_all([fitted("a", measured()), fitted("b", measured(1, name=" "))])
    assert (project.ids(), project.measurements()) == ([1], [])


def test_deleting_never_takes_the_data_of_a_remaining_set(project, measured, fitted):
    parent = project.add(fitted("a", measured(1), measured(2)), tags=["x"])
    project.add(fitted("b", measured(2)), parent=parent.id)
    with pytest.raises(FitterError, match="data of set 1, 2"):
        project.delete_measurements(2)
    project.delete("a", data=True)
    assert [m["id"] for m in project.measurements()] == [2]
    assert project.get("b", data=True).measurements[0].digest == measured(2).digest

    project.delete("b")
    assert project.delete_measurements(2) == [2]
    for table in ("sample_blocks", "samples", "coefficients", "records", "tags", "load_trends"):
        assert count(project, table) == 0


def test_one_unknown_set_stops_the_whole_deletion(project, fitted):
    project.add(fitted("a"))
    with pytest.raises(NotFoundError):
        project.delete("a", "b")
    assert project.ids() == [1]


def test_the_newest_validation_is_kept_with_the_set(project, fitted):
    set_id = project.add(fitted()).id
    assert project.validation(set_id) is None
    project.add_validation(set_id, {"verdict": "poor"})
    project.add_validation(set_id, {"verdict": "good"})
    assert project.validation(set_id) == {"verdict": "good"}
    assert project.table().loc[set_id, "validation"] == "good"
    assert (project.ids(validation="good"), project.ids(validation="poor")) == ([set_id], [])


def test_damaged_samples_are_never_handed_out(project, measured, fitted):
    project.add(fitted("a", measured()))
    with sqlite3.connect(project.path) as connection:
        connection.execute("UPDATE sample_blocks SET data = zeroblob(1600) WHERE channel = 'Fx'")
    with pytest.raises(StoreError) as refusal:
        project.get("a", data=True)
    assert refusal.value.code == "damaged"


def test_a_reading_that_has_only_sentences_opens_whole(project, measured):
    project.load(measured())
    old = {"file": "a.csv", "left_out": {"no load": 2}, "notes": ["One."], "warnings": ["Two."]}
    with sqlite3.connect(project.path) as connection:
        connection.execute("UPDATE measurements SET reading = ?", [to_json(old)])
    reading = project.measurement(1).reading
    assert (reading.notes, reading.warnings, reading.file) == (("One.",), ("Two.",), "a.csv")


def test_a_backup_is_a_store(project, measured, fitted, tmp_path):
    stored = project.add(fitted("a", measured()))
    copy = project.backup(tmp_path / "copy.db")
    assert Project(copy).get("a", data=True) == stored
    with pytest.raises(FitterError, match="`force`"):
        project.backup(copy)
    with pytest.raises(FitterError, match="store itself"):
        project.backup(project.path, force=True)
    with pytest.raises(FitterError, match="store itself"):
        project.write_measurement(1, project.path, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy.db", "fitter.db"]


@pytest.mark.parametrize("file", ["a?b.db", "50%25.db", "шина #1.db", ":memory:"])
def test_the_store_lies_where_it_is_told(tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    Project(file).add(Fit(tyre=Tyre("constant")))
    assert [path.name for path in tmp_path.iterdir()] == [file]
