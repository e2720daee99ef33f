"""Laps, plans, draws, tracing and merging, on the page and over HTTP."""

import math

import numpy as np
import pandas as pd
import pytest

import fitter
from benchmarks.service import sweeps_csv
from tests.service.browsing import drop, expect, press, section

RADIUS = 30.0


def a_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def circle(heading="x [m],y [m]"):
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    rows = "".join(f"{RADIUS * math.cos(a)},{RADIUS * math.sin(a)}\n" for a in angles)
    return f"{heading}\n{rows}".encode()


def saved_table(page, scope, button):
    with page.expect_download() as saved:
        press(scope, button)
    return pd.read_csv(saved.value.path())


def test_a_lap_of_a_circle_takes_what_its_grip_allows(page, server):
    page.goto(f"{server.url}#/sets/wet")
    driving = section(page, "In a vehicle")
    press(driving, "Lap")
    form = driving.locator("form", has=page.get_by_role("button", name="Time a lap"))
    form.get_by_label("Track").set_input_files(a_file("ring.csv", circle("a [m],b [m]")))
    press(form, "Time a lap")
    press(form, "Go to “Columns”")
    page.keyboard.type("x=1 y=2")
    form.get_by_label("Vary").fill("body.mass=1200,1500 body.centre_height=0.01")
    press(form, "Time a lap")
    expect(
        driving.locator(".panel", has_text="Where time").locator(".js-line").first
    ).to_be_attached()
    expect(driving.get_by_role("cell", name="1500 kg").first).to_be_visible()
    lap = saved_table(page, driving, "Download the laps")
    ideal = 2 * np.pi * math.sqrt(RADIUS / (0.82 * 9.81))  # With all of the peak friction.
    assert ideal < lap["time"].max() < 1.05 * ideal


def test_laps_are_compared_at_the_comparisons_condition(page, server, example):
    ids = [fitter.Project(server.store).add(example("mf61"), x).id for x in ("one", "other")]
    page.goto(f"{server.url}#/compare?sets={ids[0]}&sets={ids[1]}&load=3000&pressure=250&camber=2")
    driving = section(page, "In a vehicle")
    press(driving, "Lap")
    driving.get_by_label("Vary").fill("pressure=200,220kPa")
    with page.expect_request("**/api/lap") as sent:
        press(driving, "Compare laps")
    request = sent.value.post_data_json
    assert request["load"] == 3000
    assert request["vary"] == {"camber": pytest.approx(-math.radians(2)), "pressure": "200,220kPa"}
    expect(driving).to_contain_text("one and other are equally fast")  # They are one tyre.


def test_a_plan_and_draws_are_those_of_the_library(page, server, fitted):
    fit = fitter.Project(server.store).get(fitted["id"])
    page.goto(f"{server.url}#/sets/{fit.id}")
    planning, family = section(page, "Plan a test"), section(page, "Possible tyres")
    planning.get_by_label("Sweeps").fill("3")
    planning.get_by_label("Loads [N]").fill("3000, 8 kN")
    press(planning, "Plan")
    expect(planning.locator("tbody tr")).to_have_count(3)
    expect(planning.locator(".js-line").first).to_be_attached()
    plan = pd.DataFrame(fitter.plan(fit, 3, loads=[3000, 8000]).rows())
    found = saved_table(page, planning, "Download the plan")
    pd.testing.assert_frame_equal(found[["Fz", "accuracy"]], plan[["Fz", "accuracy"]])

    family.get_by_label("Count").fill("5")
    press(family, "Draw sets")
    expect(family.locator(".js-line").first).to_be_attached()
    draws = fitter.draws(fit, 5)
    for button, rows in ("draws", draws.summary()), ("lowest and highest curves", draws.curves()):
        found = saved_table(page, family, f"Download the {button}")
        pd.testing.assert_frame_equal(found, pd.DataFrame(rows), check_dtype=False)
    assert server.result("draws", set=fit.id, count=5)["draws"] == [
        pytest.approx(each) for each in draws.summary()
    ]


def test_a_colleagues_file_is_traced_once_their_store_is_merged(page, server, tmp_path):
    (data := tmp_path / "secret folder" / "run.csv").parent.mkdir()
    data.write_bytes(sweeps_csv(400, seed=28))
    theirs = fitter.Project(tmp_path / "fitter.db")
    tir = theirs.export(theirs.fit(data, name="shared name").id, "tir").content
    fitter.Project(server.store).add(fitter.preset("ice"), "shared name")

    page.goto(f"{server.url}#/library?name=shared name")
    store = section(page, "The store")
    press(store, "Trace")
    expect(store.get_by_role("alert")).to_contain_text("“Exported file” is missing")
    store.get_by_label("Exported file").set_input_files(a_file("renamed.tir", tir))
    press(store, "Trace")
    expect(store.get_by_role("alert")).to_contain_text("a store that “Merge a store” can add")
    press(store, "Merge a store")
    store.get_by_label("The other store").set_input_files(theirs.path)
    press(store, "Merge")
    expect(page.locator(".library tbody a")).to_have_text(["shared name@merged", "shared name"])
    press(store, "Merge")
    expect(store).to_contain_text("Nothing was new.")

    press(store, "Trace a file")
    press(store, "Trace")
    expect(store).to_contain_text("as it was exported")
    store.get_by_role("link", name="Open set").click()
    expect(page.locator("h1")).to_have_text("shared name@merged")
    traced = server.result("trace", upload=server.upload(tir, "x.tir"))
    assert traced["measurements"][0]["name"] == "run" and "secret folder" not in str(traced)


def test_what_is_no_store_is_refused_by_its_own_name(server):
    job = server.job("merge", upload=server.upload(b"slip,mu\n" * 200, "notes.db"))
    assert "notes.db" in job["error"] and "uploads" not in job["error"]


def test_an_extrapolated_figure_is_marked_where_it_ranks(page, server):
    project = fitter.Project(server.store)
    for name, low in ("to lock", -1.0), ("short", -0.2):
        project.add(fitter.Tyre("constant", ranges={"kappa": (low, 0.2)}), f"marked {name}")
    page.goto(f"{server.url}#/library?name=marked")
    press(page, "Locked-wheel friction")
    for name, marks in ("to lock", 0), ("short", 1):
        cell = page.get_by_role("row", name=name).locator("[data-label='Locked-wheel friction']")
        expect(cell.get_by_title("Extrapolated")).to_have_count(marks)
    expect(page.locator(".marks")).to_contain_text("~ Extrapolated")


def test_an_import_asks_for_what_its_file_leaves_open(page, server):
    drop(page, "per-percent.yaml", "B: 0.1\nC: 1.9\nD: 1\nE: 0.97\n")
    expect(page.get_by_role("alert")).to_contain_text("“Slip unit: percent”")
    page.reload()
    press(page, "Go to “Slip unit”")
    page.locator(":focus").select_option("percent")
    press(page, "Import")
    expect(page.locator("h1")).to_have_text("per-percent")
    assert server.get("sets/per-percent")["coefficients"]["B"] == pytest.approx(10)


def test_of_several_imports_none_hides_another_s_refusal(page, server):
    texts = {"first.yaml": "D: 1.1", "refused.yaml": "D: 4000", "last.yaml": "D: 0.9"}
    files = [a_file(name, f"B: 10\nC: 1.9\nE: 0.9\n{x}\n".encode()) for name, x in texts.items()]
    page.set_input_files(".drop input", files)
    for _ in "as they end", "after a reload":
        expect(page.get_by_text("Stored as set")).to_have_count(2)
        expect(page.get_by_role("alert")).to_contain_text("refused.yaml")
        page.reload()
    page.locator(".file", has_text="last.yaml").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("last")


def test_a_list_with_a_fault_and_a_store_lead_to_their_own_remedies(page, server, fitted):
    drop(page, "in newtons.txt", "B = 10\nC = 1.9\nD = 4000\nE = 0.97\n")
    press(page, "Import it")
    expect(page.get_by_role("alert")).to_contain_text("divide it by the load")
    for content, said in (server.store.read_bytes(), "`POST /api/merge`"), (b"a\nb\n", "no rows"):
        assert said in server.job("inspect", upload=server.upload(content, "other"))["error"]


def test_a_name_with_two_values_is_refused(page, server):
    page.goto(f"{server.url}#/library")
    page.get_by_role("textbox", name="Coefficients").fill("B=10 C=1.9 D=1 B=0.97")
    press(page, "Store")
    expect(page.get_by_role("alert")).to_contain_text("has B twice")


def test_a_set_offers_only_what_it_can_do_and_warns_once(page, server, fitted):
    lateral = server.result("add", coefficients={"B": 10, "C": 1.5, "D": 1, "E": 0}, lateral=True)[
        "id"
    ]
    server.result("validate", set=lateral)
    for number, count in (fitted["id"], 1), (lateral, 0):
        page.goto(f"{server.url}#/sets/{number}")
        expect(page.get_by_text(f"Set {number}:")).to_be_visible()
        for name in "Draw sets", "ABS tuning":
            expect(page.get_by_role("button", name=name)).to_have_count(count)
        expect(page.locator("option", has_text="identified")).to_have_count(0)
    press(page, "Download")
    expect(section(page, "Export").get_by_text("Validation verdict:")).to_have_count(1)


def test_a_legend_shows_where_long_names_differ(page, server):
    project, name = fitter.Project(server.store), "round_9_run_42_drive_and_brake pressure="
    ids = [project.add(fitter.preset("wet"), f"{name}{x} kPa").id for x in (69, 83)]
    page.goto(f"{server.url}#/compare?sets={ids[0]}&sets={ids[1]}")
    label = page.locator(".selector").get_by_role("button", name="83 kPa")
    for width in 1280, 375:
        page.set_viewport_size({"width": width, "height": 900})
        assert label.evaluate(
            "x => x.scrollWidth <= x.clientWidth && x.getBoundingClientRect().right < innerWidth"
        )


def test_a_file_of_two_axles_shows_both(page):
    drop(page, "axles.yaml", "C_Pf: [7, 1.7, 1.0, 0.3]\nC_Pr: [14, 1.4, 0.88, 0.2]")
    expect(page.locator("th a")).to_have_text(["axles-front", "axles-rear"])
