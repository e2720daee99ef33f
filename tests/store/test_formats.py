"""Every format that was ever released must open.

Each `format_NNNN.sql` is a dump of a store of synthetic data, written by the release that brought
that revision. Never regenerate one. A new revision adds a dump of its own.
`format_0001.json` is an export of that first release.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from fitter import Project, Tyre, read_set
from fitter.results.figures import estimates
from fitter.results.fit import Fit
from fitter.results.validation import Validation
from fitter.store import database, schema, upgrade
from tests.store.dumps import restored

REBUILD_SETS = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "next", {head!r}
def upgrade():
    op.execute("PRAGMA legacy_alter_table = ON")
    with op.batch_alter_table("sets", recreate="always") as batch:
        batch.add_column(sa.Column("remark", sa.Text))
    {then}
"""


@pytest.fixture
def first(tmp_path):
    return restored("0001", tmp_path)


@pytest.fixture
def second(tmp_path):
    return restored("0002", tmp_path)


def definitions(path):
    with closing(sqlite3.connect(path)) as connection:
        return dict(connection.execute("SELECT name, sql FROM sqlite_master"))


@pytest.mark.parametrize("revision", schema.REVISIONS)
def test_the_tyres_of_every_format_still_give_the_forces_that_they_gave(revision, tmp_path):
    project = restored(revision, tmp_path)
    for row in project.overview(project.ids()):
        now = estimates(project.get(row["id"]).tyre, None)
        for name in "peak_friction", "slip_stiffness", "lateral_friction", "cornering_stiffness":
            if row[name] is not None:
                assert now[name].value == pytest.approx(row[name], rel=1e-6), (row["name"], name)


def test_a_store_of_the_first_format_is_whole(first):
    assert [(fit.name, fit.origin) for fit in first.find()] == [
        ("rig", "fit"),
        ("rig", "fit"),
        ("mesh", "fit"),
        ("typed", "typed"),
        ("road", "scaled"),
        ("table", "converted"),
    ]
    rig = first.get(1, data=True)
    assert rig.uncertainty and rig.measurements[0].conditions.surface == "belt"
    assert first.ids(tags="approved", pressure="2.2 bar", where="peak_friction > 1 at 3kN") == [1]
    assert Validation.from_dict(first.validation(1)).trials


def test_the_first_format_can_be_shown_refitted_and_added_to(first, cli):
    for set_id in first.ids():
        cli("show", set_id), cli("show", set_id, "--json")
    for set_id in (2, 3):
        old, new = first.get(set_id), first.refit(set_id)
        assert new.tyre.friction([0.05, 0.2]) == pytest.approx(old.tyre.friction([0.05, 0.2]), 0.02)
    assert len(first.measurements()) == 2


def test_a_whole_tyre_of_the_first_format_gains_its_lateral_figures(first, example):
    record = json.dumps(Fit(tyre=example("mf61")).to_dict())
    with closing(sqlite3.connect(first.path)) as connection, connection:
        connection.execute("UPDATE records SET record = ? WHERE set_id = 4", [record])
    assert first.ids(where="cornering_stiffness > 10") == [4]
    assert first.ids(where="lateral_friction > 0.9 at 3 kN") == [4]
    assert first.ids(where="lateral_friction > 2 at 3 kN") == []


def test_a_store_of_the_second_format_is_whole(second):
    assert [(fit.model, fit.origin) for fit in second.find()] == [
        *(
            (model, "fit")
            for model in ("load-dependent", "constant", "mf61", "flexible", "formula")
        ),
        ("mf52", "identified"),
        ("mf52", "identified"),
        ("tmeasy", "converted"),
        ("table", "converted"),
        ("flexible", "scaled"),
        ("burckhardt", "typed"),
    ]
    rig = second.get("rig", data=True)
    assert rig.accuracy["Fx"].value < 0.05 and rig.findings and rig.uncertainty
    assert rig.measurements[0].conditions.surface == "belt"
    assert "yaw_rate" in second.get("track-front", data=True).measurements[0]
    assert second.ids(tags="approved", where="peak_friction > 1 at 3kN") == [rig.id]
    assert 3 in second.ids(where="lateral_friction > 0.9 at 3 kN")
    assert Validation.from_dict(second.validation(second.get("lateral").id)).exposures


def test_the_second_format_can_be_shown_exported_and_refitted(second, cli):
    assert "intact" in cli("check").stdout
    for set_id in second.ids():
        cli("show", set_id), cli("show", set_id, "--json"), cli("export", set_id, "--format", "c")
    old, new = second.get("lateral"), second.refit("lateral")
    assert new.options["focus"] and new.coefficients["Sv"] == 0
    # Constant coefficients cannot follow this tyre, so each fit strikes its own balance.
    forces = [each.tyre.fy([0.02, 0.1], 4000) for each in (old, new)]
    assert forces[1] == pytest.approx(forces[0], abs=0.03 * old.coefficients["D"] * 4000)


def test_an_old_store_ends_up_like_a_new_one(first, tmp_path):
    new = Project(tmp_path / "new.db")
    for project in (first, new):
        project.add(Tyre("constant"))
    assert definitions(first.path) == definitions(new.path)


def test_the_code_knows_the_revisions_and_what_they_create(project):
    revisions = ScriptDirectory(upgrade.scripts()).walk_revisions()
    assert tuple(reversed([script.revision for script in revisions])) == schema.REVISIONS
    project.add(Tyre("constant"))
    views = [schema.set_overview, schema.set_data, schema.measurement_overview]
    with closing(sqlite3.connect(project.path)) as connection:
        for table in [*schema.metadata.tables.values(), *views]:
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table.name})")]
            assert columns == table.c.keys()


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    def install(then):
        scripts = shutil.copytree(upgrade.scripts(), tmp_path / "100% new")
        revision = REBUILD_SETS.format(head=schema.REVISIONS[-1], then=then)
        (scripts / "versions/next.py").write_text(revision)
        monkeypatch.setattr(upgrade, "scripts", lambda: scripts)
        monkeypatch.setattr(database, "REVISIONS", (*schema.REVISIONS, "next"))

    return install


@pytest.mark.parametrize("revision", schema.REVISIONS)
def test_a_later_release_reads_and_upgrades_with_every_row(revision, tmp_path, next_release):
    project = restored(revision, tmp_path)
    before = list(project.summaries(project.ids()))
    next_release("pass")
    project = Project(project.path)
    assert list(project.summaries(project.ids())) == before
    assert "remark" not in definitions(project.path)["sets"]
    project.tag(1, "absent", remove=True)
    assert list(project.summaries(project.ids())) == before
    assert "remark" in definitions(project.path)["sets"]


def test_a_failed_upgrade_changes_nothing(second, next_release):
    next_release("raise KeyboardInterrupt")
    before, files = second.path.read_bytes(), set(second.path.parent.iterdir())
    with pytest.raises(KeyboardInterrupt):
        second.add(Tyre("constant"))
    assert (second.path.read_bytes(), set(second.path.parent.iterdir())) == (before, files)


def stored_records(path, table, column):
    with closing(sqlite3.connect(path)) as connection:
        return [json.loads(row[0]) for row in connection.execute(f"SELECT {column} FROM {table}")]


def assert_same_sentences(opened, record, *names):
    for name in names:
        assert set(getattr(opened, name)) == set(record[name]), name


def test_every_sentence_of_the_first_format_is_kept(first):
    for fit, old in zip(first.find(), stored_records(first.path, "records", "record"), strict=True):
        assert_same_sentences(fit, old, "reasons", "warnings", "notes")
        assert (fit.verdict, fit.advice) == (old["verdict"], old["advice"])
    for number, old in enumerate(stored_records(first.path, "measurements", "reading"), 1):
        assert_same_sentences(first.measurement(number).reading, old, "warnings", "notes")
    (old,) = stored_records(first.path, "validations", "record")
    assert_same_sentences(Validation.from_dict(first.validation(1)), old, "reasons", "notes")


def test_an_export_of_the_first_format_opens_whole():
    path = Path(__file__).with_name("format_0001.json")
    fit, old = read_set(path), json.loads(path.read_text("utf-8"))
    assert_same_sentences(fit, old, "reasons", "warnings", "notes")
    assert (fit.verdict, fit.coefficients) == (old["verdict"], old["tyre"]["coefficients"])
    (data,), (old_data,) = fit.measurements, old["measurements"]
    assert data.reading.notes and data["Fx"].tolist() == old_data["channels"]["Fx"]
    assert_same_sentences(data.reading, old_data["reading"], "warnings", "notes")
