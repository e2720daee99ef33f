"""Joining a colleague's store. All data is synthetic."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fitter import Fit, FitterError, Project, Tyre, export_set
from fitter.store import database, schema
from tests.store.dumps import contents, make_read_only, restored, run_sql


@pytest.fixture
def anna(tmp_path, fitted, measured):
    other = Project(tmp_path / "anna.db")
    other.add(
        fitted("summer", measured(1), measured(2, name="wet", surface="wet")), tags=["a", "b"]
    )
    other.scale("summer", factor=0.5, name="slick")
    other.load(measured(3, name="spare"))
    other.add_validation(1, {"verdict": "caution"})
    return other


def described(project):
    """Return all that a store knows of each set, by its identity, without ids and names."""
    fits = {number: project.get(number, data=True) for number in project.ids()}
    found = {}
    for number, fit in fits.items():
        summary = project.summary(number)
        parent = fits.get(summary.get("parent"))
        found[fit.provenance.identity] = {
            "set": replace(fit, id=None, name="").to_dict(),
            "data": [(x.name, x.digest, x.conditions, x.reading) for x in fit.measurements],
            "tags": sorted(summary.get("tags", ())),
            "validation": summary.get("validation"),
            "parent": parent and parent.provenance.identity,
        }
    return found


def test_everything_comes_along_once(project, anna, cli, fitted, measured):
    project.add(fitted("mine", measured(1)))
    anna.export("slick", path="slick.tir")
    mine, before = described(project), anna.path.read_bytes()

    added = json.loads(cli("merge", "anna.db", "--json").stdout)
    assert [added[key] for key in ("sets", "measurements", "tags", "validations")] == [
        [2, 3],
        2,
        2,
        1,
    ]
    assert described(project) == mine | described(anna)
    assert project.measurement("spare").digest == measured(3).digest
    assert project.ids(where="peak_friction < 0.8 at 3kN") == [3]
    assert (project.trace("slick.tir").id, project.trace("slick.tir").data_of) == (3, 2)
    assert project.check().intact and anna.path.read_bytes() == before

    project.rename("summer", "hers")
    merged = contents(project.path)
    assert "Nothing was new" in cli("merge", "anna.db").stdout
    assert contents(project.path) == merged


def test_a_name_keeps_its_meaning_and_nothing_is_lost(project, anna, fitted, measured):
    project.add(fitted("summer", own := measured(9), pDx1=0.7))
    anna.add(fitted("summer", measured(4), pDx1=1.3))
    assert project.merge(anna.path).renamed == {"summer": "summer@anna"}
    assert project.get("summer").coefficients["pDx1"] == 0.7
    assert project.get("summer@anna").coefficients["pDx1"] == 1.3
    assert len(project.ids(name="summer*")) == 3
    assert project.measurement("run").digest == own.digest
    assert anna.merge(project.path, label="ben").renamed == {"summer": "summer@ben"}
    assert described(anna) == described(project)


def test_a_labelled_name_passes_only_to_its_own_successor(project, anna, fitted, tmp_path):
    def peak(name):
        return project.get(name).coefficients["pDx1"]

    project.add(fitted("summer"))
    project.merge(anna.path)
    first = project.get("summer@anna").id
    anna.add(fitted("summer", pDx1=1.3))
    assert project.merge(anna.path).renamed == {"summer": "summer@anna"}
    project.delete(first)  # It comes back, and is still the older one.
    assert project.merge(anna.path).renamed == {"summer": "summer@anna2"}

    namesake = Project(tmp_path / "ben.db")
    for value in 0.8, 0.9:
        namesake.add(fitted("summer", pDx1=value))
        assert project.merge(namesake.path, label="anna").renamed == {"summer": "summer@anna3"}
        assert (peak("summer@anna"), peak("summer@anna3")) == (1.3, value)


def test_later_work_on_a_shared_set_is_joined(project, anna):
    project.merge(anna.path)
    anna.add_validation(1, {"verdict": "poor"})
    project.add_validation(1, {"verdict": "good"})
    anna.tag(1, "A", "c"), project.tag(1, "d")
    anna.scale(2, factor=0.9)
    added = project.merge(anna.path)
    assert (added.sets, added.known_sets, added.tags, added.validations) == ((3,), 2, 1, 1)
    assert (project.tag(1), project.summary(3)["parent"]) == (["a", "b", "c", "d"], 2)
    assert project.validation(1)["verdict"] == "good"  # The later one, though it came first.
    anna.merge(project.path)
    assert described(anna) == described(project)


def test_a_set_that_came_as_json_gets_its_data_and_its_parent(project, anna, tmp_path):
    for number in 2, 1:
        export_set(anna.get(number), path=tmp_path / f"{number}.json")
        project.import_sets([tmp_path / f"{number}.json"])
    assert project.merge(anna.path).sets == ()
    assert described(project) == described(anna)


@pytest.mark.parametrize("ours", [None, *schema.REVISIONS])
@pytest.mark.parametrize("theirs", schema.REVISIONS)
def test_a_read_only_store_of_any_format_is_merged_and_unchanged(tmp_path, ours, theirs):
    (folder := tmp_path / "anna").mkdir()
    other = restored(theirs, folder)
    make_read_only(other.path)
    project = restored(ours, tmp_path) if ours else Project(tmp_path / "fitter.db")
    before, wanted = other.path.read_bytes(), described(project) | described(other)
    project.merge(other.path)
    assert described(project) == wanted and project.check().intact
    assert project.merge(other.path).sets == ()
    assert (other.path.read_bytes(), list(folder.iterdir())) == (before, [other.path])


def test_twins_of_an_older_release_both_come(project, tmp_path):
    other = Project(tmp_path / "anna.db")
    other.add_all([Fit(tyre=Tyre("constant"), name=name) for name in "ab"])
    run_sql(other.path, "UPDATE sets SET created = '2026-03-31T14:00:00.015625Z'")
    assert [project.merge(other.path).sets for _ in range(2)] == [(1, 2), ()]


def test_what_is_damaged_there_is_left_out_and_named(project, anna, cli, fitted):
    anna.add(fitted("whole"))
    shutil.copy(anna.path, "backup.db")
    run_sql(
        anna.path,
        """INSERT INTO validations VALUES (9, 3, '2026', 'good', '0', '{');
        UPDATE records SET record = '{' WHERE set_id = 2;
        UPDATE sample_blocks SET data = zeroblob(length(data)) WHERE samples_id = 2""",
    )
    said = json.loads(cli("merge", "anna.db", "--json", status=1).stdout)
    assert [x["code"] for x in said["findings"]] == [
        "damaged-measurement",
        "damaged-set",
        "damaged-validation",
    ]
    assert [fit.name for fit in project.find()] == ["whole"] and project.check().intact
    project.merge("backup.db")
    assert described(project) == described(Project("backup.db"))


def test_what_is_no_other_store_changes_nothing(project, anna, tmp_path):
    (tmp_path / "text.db").write_text("slip,mu\n" * 99)
    (tmp_path / "empty.db").touch()
    run_sql(tmp_path / "foreign.db", "CREATE TABLE sets (x)")
    run_sql(anna.path, "UPDATE alembic_version SET version_num = '0099'")
    for name in "text.db", "empty.db", "foreign.db", "anna.db", "gone.db", "":
        with pytest.raises(FitterError) as refusal:
            project.merge(tmp_path / name)
        assert "FITTER_DB" not in str(refusal.value)
    assert not project.path.exists() and not (tmp_path / "gone.db").exists()
    project.add(Tyre("constant"))
    with pytest.raises(FitterError, match="itself"):
        project.merge(project.path)


def test_a_kill_leaves_both_stores_whole(project, anna, fitted, measured):
    anna.add_all([fitted(f"long {n}", measured(n, 150_000)) for n in range(6)])
    project.add(fitted("mine"))
    ours, theirs, size = contents(project.path), anna.path.read_bytes(), project.path.stat().st_size
    code = "import sys, fitter; fitter.Project(sys.argv[1]).merge(sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", code, project.path, anna.path]) as process:
        # Not before part of the merge is in the file itself.
        while project.path.stat().st_size < size + 3_000_000 and process.poll() is None:
            time.sleep(0.0005)
        process.kill()
    assert project.path.with_name("fitter.db-journal").exists()
    assert project.check().intact and contents(project.path) == ours
    assert anna.path.read_bytes() == theirs
    assert len(project.merge(anna.path).sets) == 8 and project.check().intact


def test_two_who_merge_each_other_at_once_do_not_wait_for_ever(
    project, anna, fitted, measured, monkeypatch
):
    monkeypatch.setattr(database, "WAIT_FOR_LOCK", 10.0)
    for seed, store in enumerate((project, anna)):
        store.add(fitted(f"long {seed}", measured(seed, 200_000)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda a, b: a.merge(b.path), (project, anna), (anna, project)))
    assert described(project) == described(anna)


def test_a_batch_passes_over_what_a_colleague_has_fitted(project, anna):
    run_sql(anna.path, "INSERT INTO batch_items VALUES ('abc', 2)")
    project.add(Tyre("constant"))
    project.merge(anna.path)
    with closing(sqlite3.connect(project.path)) as connection:
        assert connection.execute("SELECT * FROM batch_items").fetchall() == [("abc", 3)]


STEPS = st.tuples(
    st.sampled_from(["add", "child", "tag", "validate", "rename", "merge"]),
    st.integers(0, 2),
    st.integers(0, 5),
)


@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(STEPS, min_size=5, max_size=14))
def test_three_stores_agree_after_any_work_once_all_have_merged(tmp_path_factory, fitted, steps):
    folder, made = tmp_path_factory.mktemp("team"), 3
    team = [Project(folder / f"{name}.db") for name in "abc"]
    for store in team:
        store.add(fitted("tyre"))
    for action, who, number in steps:
        store = team[who]
        chosen = store.ids()[number % len(store.ids())]
        if action in ("add", "child"):
            store.add(fitted(f"t{number}"), parent=chosen if action == "child" else None)
            made += 1
        elif action == "validate":
            store.add_validation(chosen, {"verdict": "good", "run": number})
        elif action == "merge":
            store.merge(team[(who + 1 + number % 2) % 3].path)
        else:
            store.change(
                chosen, **{"name": "x"} if action == "rename" else {"add_tags": f"g{number}"}
            )
    for ours, theirs in (0, 1), (0, 2), (1, 0), (2, 0):
        team[ours].merge(team[theirs].path)
    first, second, third = map(described, team)
    assert first == second == third and len(first) == made == len(team[2].ids())
