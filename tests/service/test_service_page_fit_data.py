"""The flows of Fit data, in Chromium and in Firefox: what is stored is what was shown."""

import io
import itertools
import zipfile

import pytest

from benchmarks.service import sweeps_csv
from tests.service.browsing import DATA
from tests.service.tabs import until

_serial = itertools.count()


@pytest.fixture
def name():
    """A name that no other test has stored."""
    return f"flow{next(_serial)}x"


def stored(server, name):
    """Wait for the one set of this name."""
    (row,) = until(lambda: server.get("sets", name=name)["sets"])
    return server.get(f"sets/{row['id']}")


def drop_and_read(tab, name, text=DATA):
    tab.drop(name, text)
    tab.sees(f"{name}\n400 rows", ".file .title")


def test_from_a_chosen_file_to_a_downloaded_tir(tab, gate, samples, name):
    gate.plots = True
    tab.pick_file(samples / "rig_sweeps.csv")
    tab.type("Name", name)
    tab.press("Fit")
    tab.sees("Verdict: good")
    until(lambda: tab.run("() => !!document.querySelector('.picture .js-line')"))
    assert b"PDX1" in tab.download("Download", f"{name}.tir")


def test_a_tyre_dropped_while_another_is_fitted_takes_nothing_from_it(tab, gate, server, name):
    drop_and_read(tab, "first.csv")
    for label, text in {"Name": name, "Tags": "approved", "Fixed coefficients": "C=1.2"}.items():
        tab.type(label, text)
    gate.hold("fit")
    tab.press("Fit")
    drop_and_read(tab, f"{name}-second.csv", sweeps_csv(400, 0.5).decode())
    assert tab.fields(".fit") == [{"Model": "auto", "Loss": "robust"}]
    gate.release()
    tab.sees("Fitted. See set", ".aside")  # It does not take the user away from the second.
    tab.press("Fit")
    first, second = stored(server, name), stored(server, f"{name}-second")
    assert (first["tags"], first["options"]["fix"]) == (["approved"], {"C": 1.2})
    assert not second.get("tags") and "fix" not in second["options"]
    assert second["rows_read"] == 400
    assert second["characteristics"]["peak_friction"]["value"] == pytest.approx(0.5, abs=0.01)


def test_fit_takes_the_fields_as_they_were_though_its_file_is_still_sent(tab, gate, server, name):
    drop_and_read(tab, "before.csv")
    tab.choose("Model", "burckhardt")
    tab.type("Tags", "winter")
    tab.press("Fit")
    tab.sees("before", "h1")
    tab.go_to("Fit data")
    gate.hold("uploads")
    tab.drop(f"{name}.csv", DATA)
    tab.choose("Model", "burckhardt")
    tab.type("Tags", "winter")
    tab.press("Fit")
    tab.sees("Waiting for the files")
    tab.type("Tags", "too late")
    tab.sees("not part of this fit")
    gate.release()
    tab.sees("Fitted. See set", ".fit")
    found = stored(server, name)
    assert (found["model"], found["tags"]) == ("burckhardt", ["winter"])


def test_a_unit_typed_while_the_file_is_read_again_is_applied(tab, gate, server, name):
    rows = [line.split(",") for line in DATA.splitlines()[1:]]
    text = "".join(f"{s},{float(z) / 4.4482216},{x}\n" for s, z, x in rows)
    drop_and_read(tab, f"{name}.csv", f"kappa,Fz,Fx [N]\n{text}")
    gate.hold("inspect")
    tab.type("Force Fx: unit", "N\n")
    until(lambda: "inspect" in gate.waiting)
    tab.type("Load Fz: unit", "lb")
    tab.run("() => { document.activeElement.marked = true; }")
    gate.release()
    until(lambda: not tab.texts(".file progress"))
    assert tab.run("() => document.activeElement.marked")  # It is the very same field.
    tab.keys("f")
    tab.press("Fit")
    found = stored(server, name)
    assert gate.bodies("fit")[0]["files"][0]["reading"] == {"units": {"Fz": "lbf", "Fx": "N"}}
    assert found["characteristics"]["peak_friction"]["value"] == pytest.approx(1, abs=0.01)


def test_a_log_keeps_its_vehicles_file_through_a_reload(tab, gate, samples, name):
    log = "".join((samples / "track_log.csv").read_text().splitlines(keepends=True)[:1200])
    tab.drop(f"{name}.csv", log)
    tab.type("Mass [kg]", "1400")
    tab.type("Wheelbase [m]", "2.7")
    tab.type("Weight on the front [%]", "160")
    tab.press("Identify the tyres")
    tab.sees("“Weight on the front” must be", "[role=alert]")
    tab.press("Go to “Weight on the front”")
    assert tab.focused == "Weight on the front [%]"
    tab.type("Weight on the front [%]", "60")

    tab.drop("small car.toml", (samples / "track_car.toml").read_text())
    until(lambda: tab.run("() => Object.keys(sessionStorage).some((x) => /^upload /.test(x))"))
    tab.reload()
    assert tab.fields(".fit") == [{"Vehicle": "A TOML file…", "Vehicle file": "small car.toml"}]
    tab.press("Identify the tyres")
    tab.sees("The vehicle has a mass of 280 kg, a wheelbase of 1.55 m and 47 %")


def test_no_file_vanishes_in_silence(tab, gate):
    gate.hold("uploads")
    tab.drop("cut.csv", DATA)
    tab.drop("car.toml", "[body]")
    tab.reload()
    gate.release()
    tab.sees("reloaded before this file had been sent", ".file")
    tab.sees("reloaded before car.toml had been sent")
    drop_and_read(tab, "cut.csv")
    assert tab.texts(".file h2") == ["cut.csv"]
    tab.sees("car.toml is not used")


def test_a_cancel_outlasts_an_outage_and_a_reload(tab, gate, server, name):
    drop_and_read(tab, f"{name}.csv")
    (upload,) = (each for each in server.get("uploads") if each["name"] == f"{name}.csv")
    file = server.store.with_name("fitter.db.service") / "uploads" / upload["id"] / upload["name"]
    file.unlink()
    pytest.importorskip("posix").mkfifo(file)  # The fit cannot end by itself.
    tab.press("Fit")
    tab.sees(f"Reading {name}.csv", ".fit")
    gate.down = True
    tab.press("Cancel", ".fit")
    tab.sees("Trying again to cancel")
    tab.open("library")  # Not even the view in which it was pressed.
    gate.down = False
    (job,) = (x for x in server.get("jobs") if x["kind"] == "fit" and name in x["subject"])
    until(lambda: server.get(f"jobs/{job['id']}")["state"] == "cancelled")


def test_a_cancel_that_comes_too_late_says_so(tab, gate, server, name):
    drop_and_read(tab, f"{name}.csv")
    gate.hold("fit", "cancel")
    tab.press("Fit")
    tab.press("Cancel", ".fit")
    gate.release("fit")
    found = stored(server, name)
    gate.release()
    tab.sees(f"already ended when the server heard of the Cancel.\n\nFitted. See set {found['id']}")


def test_the_remedy_for_a_zip_of_two_tyres_fits_each(tab, server, tmp_path, name):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("summer.csv", sweeps_csv(400, 1.0))
        zipped.writestr("winter.csv", sweeps_csv(400, 0.5))
    (tmp_path / "two.zip").write_bytes(archive.getvalue())
    tab.pick_file(tmp_path / "two.zip")
    tab.type("Name", name)
    tab.press("Go to “One set for each”")
    tab.keys("sheet\n")
    tab.sees("2 sets compared")
    rows = server.get("sets", name=f"{name}*", sort="peak_friction")["sets"]
    assert [row["peak_friction"] for row in rows] == pytest.approx([0.5, 1], abs=0.01)


def test_a_remedy_names_each_unit_and_leads_to_its_own_field(tab):
    rows = [line.split(",") for line in DATA.splitlines()[1:]]
    text = "".join(f"{s},{float(z) / 1e3},{float(x) / 1e3}\n" for s, z, x in rows)
    tab.drop("small.csv", f"kappa,Fz,Fx\n{text}")
    tab.sees("give “Unit: kN” for Load Fz and “Unit: kN” for Force Fx;")
    for title in "Load Fz", "Force Fx":
        tab.press(f"Go to “{title}: unit”")
        assert tab.focused == f"{title}: unit"
        tab.keys("kN")
    tab.keys("\n")
    tab.sees("2000 to 6500 N")


def test_a_remedy_brings_up_a_field_that_was_not_there(tab):
    rows = [map(float, line.split(",")) for line in DATA.splitlines()[1:]]
    text = "".join(f"{20 * (1 + s) / 0.3 * 9.5493},20,{z},{x}\n" for s, z, x in rows)
    tab.drop("spin.csv", f"wheel speed [rad/s],speed [m/s],Fz [N],Fx [N]\n{text}")
    tab.type("Rolling radius [m]", "0.3\n")
    tab.press("Go to “Wheel speed: unit”")
    tab.keys("rpm\n")
    tab.sees("−0.4 to 0.4")


def test_a_remedy_leads_to_its_field_before_the_headings_have_come(tab, gate):
    gate.hold("columns")
    tab.drop("no-load.csv", DATA.replace("Fz [N]", "b"))
    tab.press("Go to “Load”")
    assert tab.focused == "Load [N]"
    gate.release()
    until(lambda: tab.texts(".file .columns"))
    assert tab.focused == "Load [N]"
