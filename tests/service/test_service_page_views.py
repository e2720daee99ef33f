"""A set, a comparison, the library and the jobs: each shows what its fields ask for."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest

import fitter
from benchmarks.service import sweeps_csv
from tests.service.browsing import (
    drop,
    expect,
    hold,
    press,
    section,
    start_a_long_fit,
    stored,
    unfold,
    wait_for,
)


@pytest.fixture(scope="module")
def whole(server, samples):
    return fitter.Project(server.store).fit([samples / "rig_cornering.mat"], "mf61", name="levels")


def test_a_pressure_entered_while_the_load_is_drawn_is_drawn_too(page, server, example):
    page.goto(f"{server.url}#/sets/{fitter.Project(server.store).add(example('mf61')).id}")
    curves = section(page, "Curves")
    expect(curves.locator(".remark").first).to_be_visible()
    held = hold(page, "**/plots?load=3000+N")
    for label, text in {"Load [N]": "3000", "Pressure [kPa]": "197"}.items():
        curves.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        wait_for(page, lambda: held)
    expect(curves.locator(".picture")).to_contain_class("stale")
    held[0].continue_()
    expect(curves.locator("h3")).to_have_text("At load 3000 N, camber 0°, pressure 197 kPa")
    expect(curves.locator(".remark").first).to_contain_text("197 kPa")
    expect(curves.locator(".stale")).to_have_count(0)


def test_handling_is_compared_at_a_load_that_was_only_typed(page, server):
    project = fitter.Project(server.store)
    steady = fitter.Tyre("constant", {"D": 1.0}, nominal_load=2000)
    fading = fitter.Tyre("load-dependent", {"pDx1": 1.2, "pDx2": -0.2}, nominal_load=2000)
    ids = [project.add(steady, "steady").id, project.add(fading, "fading").id]
    page.goto(f"{server.url}#/compare?sets={ids[0]}&sets={ids[1]}")
    driving = section(page, "In a vehicle")
    press(driving, "Handling")
    press(driving, "Compare handling")
    expect(driving).to_contain_text("per lap faster than steady")
    page.get_by_label("Load [N]").fill("6000")  # Its friction is 0.8 there.
    expect(driving).to_contain_text("The fields have changed")
    driving.get_by_role("button", name="Compare handling").click(delay=150)
    expect(driving).to_contain_text("per lap faster than fading")
    expect(driving).to_contain_text("6000 N per wheel")
    expect(driving).not_to_contain_text("The fields have changed")


def test_each_camber_of_two_sets_has_its_own_place_in_the_legend(page, server, example):
    def stored_with(most):
        ranges = {"gamma": (0.0, most), "p": (200e3, 240e3), "Fz": (1000.0, 8000.0)}
        return fitter.Project(server.store).add(replace(example("mf61"), ranges=ranges), "twin").id

    ids = [stored_with(most) for most in (0.07, 0.105)]
    # Only over several pressures does each camber have a line.
    job = server.job("handling", sets=ids, pressure=[200e3, 240e3])
    page.goto(f"{server.url}#/jobs/{job['id']}")
    legend = page.get_by_role("group", name="Camber")
    for label in "-4.0°", "-6.0°":
        expect(legend.get_by_role("button", name=label)).to_be_visible()
    colours = legend.locator(".swatch").evaluate_all("all => all.map(x => x.style.background)")
    assert len(set(colours)) == len(colours)


def test_a_set_is_told_from_its_refit_and_from_chance(page, server):
    first = server.fit(sweeps_csv(400), "studless.csv")["id"]
    second = server.result("refit", set=first, options={"fix": {"C": 1.66}})["id"]
    page.goto(f"{server.url}#/sets/{second}")
    page.get_by_role("link", name="compare", exact=True).click()
    names = [f"studless ({first})", f"studless ({second})"]
    expect(page.locator("th a")).to_have_text(names)
    expect(page.locator(".compared")).to_contain_text("± is the fit's 95 % interval.")
    driving = section(page, "In a vehicle")
    press(driving, "Compare stops")
    expect(driving).to_contain_text("which is within the fits' uncertainty")
    press(driving, "Handling")
    press(driving, "Compare handling")
    for name in names:
        expect(driving.locator("p", has_text="per lap faster than")).to_contain_text(name)


def test_a_load_that_was_not_measured_says_so_and_offers_those_that_were(page, server, whole):
    page.goto(f"{server.url}#/sets/{whole.id}")
    curves, plot = section(page, "Curves"), page.locator(".canvas[data-dots]").first
    curves.get_by_label("Load [N]").fill("123")
    expect(curves).to_contain_text("Nothing was measured at just this condition")
    expect(plot).to_have_attribute("data-dots", "0")
    curves.get_by_role("group", name="Measured loads").get_by_role("button").nth(1).click()
    expect(curves).not_to_contain_text("Nothing was measured")
    expect(plot).not_to_have_attribute("data-dots", "0")
    least = float(curves.get_by_label("Load [N]").input_value())
    assert least == pytest.approx(whole.tyre.ranges["Fz"][0], rel=0.1)

    def between_levels(route):  # As where a rig's load wavers, and the worst rows are its lightest.
        found = route.fetch().json()
        found["accuracy"]["Mz"]["load"] = 1.15 * least
        route.fulfill(json=found)

    page.route("**/sets/*?card=*", between_levels)
    curves.get_by_label("Load [N]").fill("")
    page.reload()
    press(page, "Worst Mz")
    moment = page.locator(".panel", has_text="Aligning moment").locator(".canvas").first
    expect(moment).to_be_focused()
    expect(curves.get_by_label("Load [N]")).to_have_value(f"{least:g}")
    expect(moment).to_have_attribute("data-dots", re.compile("^[1-9]"))


def test_a_simulation_is_downloaded_and_outlasts_back_and_a_reload(page, server):
    page.goto(f"{server.url}#/sets/wet")
    driving = section(page, "In a vehicle")
    press(driving, "Simulation")
    driving.get_by_role("textbox", name="Speed [km/h]").fill("36")
    held = hold(page, "**/api/simulate")
    press(driving, "Simulate")
    wait_for(page, lambda: held)
    page.unroute("**/api/simulate")
    page.reload()
    expect(driving.get_by_role("cell", name="Start speed")).to_be_visible()
    page.get_by_role("link", name="Library").click()
    expect(page.locator("h1")).to_have_text("Library")
    page.go_back()
    with page.expect_download() as saved:
        press(driving, "Download the time series")
    assert saved.value.suggested_filename == "wet_brake.csv"
    local = fitter.simulate("wet", speed=10).to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(saved.value.path()), local, check_dtype=False)

    job = server.job("simulate", set="wet", speed=10)
    over_http = server.http.get(f"api/jobs/{job['id']}/file").content
    assert pd.read_csv(io.BytesIO(over_http))["speed"][0] == 10


@pytest.mark.parametrize("typed", ["B=10 C=1.9 D=1 E=0.97", "B = 10  C= 1.9; D =1,E=0.97"])
def test_a_set_is_typed_as_the_message_suggests(page, server, typed):
    page.goto(f"{server.url}#/library")
    page.get_by_role("textbox", name="Coefficients").fill(typed)
    press(page, "Store")
    expect(page.locator(".verdict")).to_be_visible()
    found = server.get(f"sets/{page.url.rpartition('/')[2]}")["coefficients"]
    assert [found[name] for name in "BCDE"] == [10, 1.9, 1, 0.97]


def test_a_formula_takes_the_place_of_the_model_in_a_refit(page, server):
    page.goto(f"{server.url}#/sets/{server.fit(sweeps_csv(400), 'reformed.csv')['id']}")
    form = section(page, "Coefficients")
    form.get_by_label("Formula", exact=True).fill("D*tanh(B*kappa)")
    expect(form.locator("[name=model]")).to_be_hidden()
    press(page, "Refit")
    expect(page.locator("main")).to_contain_text("Derived from")
    assert server.get(f"sets/{page.url.rpartition('/')[2]}")["model"] == "formula"


def test_metrics_of_45_conditions_fit_a_few_screens(page, server, whole):
    page.goto(f"{server.url}#/sets/{whole.id}")
    metrics = section(page, "Metrics")
    low, high = whole.tyre.ranges["Fz"]
    metrics.get_by_label("Loads [N]").fill(f"{low:.0f}:{high:.0f}:5")
    metrics.get_by_label("Cambers [°]").fill("0:4:9")
    press(metrics, "Tabulate")
    expect(metrics.locator("tbody tr")).to_have_count(45)
    panel = metrics.locator(".panel", has_text="Cornering stiffness")
    expect(panel.locator(".js-line").first).to_be_attached()
    assert metrics.bounding_box()["height"] < 2500
    expect(panel.locator(".js-fill")).to_have_count(0)
    metrics.get_by_role("group", name="Show").get_by_role("button").nth(2).click()
    expect(panel.locator(".js-fill")).to_have_count(1)


def test_the_headings_and_compare_stay_in_sight(page, server):
    fits = [fitter.Fit(tyre=fitter.preset("dry"), name=f"tall {n}") for n in range(50)]
    fitter.Project(server.store).add_all(fits)
    page.goto(f"{server.url}#/library?name=tall")
    for place in -1, -2:
        page.locator("tbody input").nth(place).check()
    expect(page.locator("tbody tr").first).not_to_be_in_viewport()
    expect(page.get_by_role("button", name="Peak friction")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Compare 2 sets")).to_be_in_viewport()


def test_the_jobs_have_pages(page, server):
    for number in range(52):
        job = server.post("add", {"coefficients": {"no": 1}, "name": f"paged {number}"})
    server.wait(job)
    page.goto(f"{server.url}#/jobs")
    expect(page.locator("tbody tr")).to_have_count(50)
    press(page, "Next")
    expect(page.locator("tbody td:nth-child(2)").first).to_have_text("paged 1")
    page.reload()
    press(page, "Previous")
    expect(page.locator("tbody td:nth-child(2)").first).to_have_text("paged 51")


def test_a_fit_cancelled_while_the_server_is_down_stores_nothing(browser, start_server, tmp_path):
    options = tmp_path / "fitter.db", "--allow-host", "proxy.example", "--jobs", "1"
    with browser.new_context() as context:
        page = context.new_page()
        with start_server(*options) as server:
            page.goto(server.address)
            pipe = start_a_long_fit(page, server, "unwanted")
        pipe.unlink()
        pipe.write_bytes(sweeps_csv(400))
        press(page.locator(".fit"), "Cancel")
        expect(page.locator(".fit")).to_contain_text("Trying again to cancel")
        page.goto("about:blank")  # All that a reload can show while the server is down.
        with start_server(*options, "--port", str(server.http.base_url.port)) as server:
            server.result("add", coefficients={"B": 10})  # It is behind the fit in the queue.
            (job,) = (each for each in server.get("jobs") if each["kind"] == "fit")
            assert job["paused"]
            page.goto(server.url)
            page.get_by_role("dialog").get_by_label("Token").fill(server.address)
            press(page, "Open")  # With the whole address, as it was printed.
            expect(page.locator(".fit")).to_contain_text("Cancelled.")
            assert server.get(f"jobs/{job['id']}")["state"] == "cancelled"
            assert not stored(server, "unwanted")


def test_a_folded_option_that_is_given_is_named(page):
    drop(page, "folded.csv", sweeps_csv(400).decode())
    unfold(page, "What you already know")
    page.get_by_label("Fixed coefficients").fill("C=1.6")
    page.reload()
    expect(page.locator(".fit summary:visible")).to_contain_text("given: Fixed coefficients")
