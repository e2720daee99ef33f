"""On the page: damaged sets, the condition of a comparison, and advice on units."""

import math
import re

import pytest

import fitter
from fitter.errors import DataError
from fitter.findings import option, spelled
from fitter.service.spelling import FORMS, form_fields, spelling_for
from tests.service.browsing import expect, press, section
from tests.store.dumps import restored, revision_of, run_sql

FIELDS = [
    (route, field["name"], field["typed_in"])
    for route in FORMS
    for field in form_fields(route)
    if field["typed_in"] and field["many"] != "mapping"
]


def refusal(route, name, sent):
    """Return what the page would show, or nothing if the value is taken."""
    try:
        FORMS[route].declared()[name].kind(sent, option(name))
    except DataError as error:
        return spelled(error.text, spelling_for("page", route))
    return ""


@pytest.mark.parametrize(("route", "name", "unit"), FIELDS)
def test_advice_is_in_the_fields_own_unit_and_right_if_followed(route, name, unit):
    assert f"Give a number in {unit}," in refusal(route, name, "abc")
    for number in -1e7, -3, 0.001, 2.2, 32, 700, 2.2e5, 1e9:
        said = refusal(route, name, f"{number} {unit}")
        for low, high, named in re.findall(r"from (\S+) to (\S+) (\S+),", said):
            again = refusal(route, name, f"{low} {unit}") + refusal(route, name, f"{high} {unit}")
            assert named == unit and f"to {high}" not in again
        for written, likely in re.findall(r"write ([-+\d.e]+)(\S+)\.$", said):
            assert float(written) == number and not refusal(route, name, written + likely)


def test_a_pressure_in_bar_and_a_speed_that_is_no_number(page):
    page.goto(f"{page.url.split('#')[0]}#/compare?sets=dry&sets=wet")
    page.get_by_label("Pressure").first.fill("2.2")
    press(page, "Update")
    expect(page.get_by_text("from 5 to 5000 kPa")).to_contain_text("write 2.2bar")
    press(page, "Compare stops")  # It does not run at some other pressure.
    expect(section(page, "In a vehicle")).to_contain_text("write 2.2bar")
    page.get_by_label("Pressure").first.fill("2.2bar")
    for typed, advice in ("abc", "Give a number in km/h"), ("700", "to 540 km/h"):
        page.get_by_label("Stop from").fill(typed)
        press(page, "Compare stops")
        expect(section(page, "In a vehicle")).to_contain_text(advice)


def test_stops_and_handling_run_at_the_comparisons_condition(page, server, example):
    ids = [fitter.Project(server.store).add(example(x), x).id for x in ("mf61", "mf52")]
    page.goto(f"{server.url}#/compare?sets={ids[0]}&sets={ids[1]}&load=3000&pressure=250&camber=2")
    with page.expect_request("**/api/compare-stops*") as stops:
        press(page, "Compare stops")
    sent = stops.value.post_data_json
    assert [sent[x] for x in ("load", "pressure", "camber")] == pytest.approx(
        [3000, 250e3, math.radians(2)]
    )
    vehicle = section(page, "In a vehicle")
    vehicle.get_by_text("Handling", exact=True).click()
    press(page, "Compare handling")
    expect(vehicle).to_contain_text("3000 N per wheel, 250 kPa, -2.0° camber")


def test_a_damaged_set_is_listed_and_can_be_deleted(page, server):
    project = fitter.Project(server.store)
    sound, broken = (project.add(fitter.preset("wet"), f"twin {x}").id for x in ("sound", "broken"))
    run_sql(server.store, f"UPDATE records SET record = '{{' WHERE set_id = {broken}")
    page.goto(f"{server.url}#/library?name=twin&load=3000")
    expect(page.get_by_role("row", name="twin broken")).to_contain_text("damaged")
    page.get_by_role("link", name="twin broken").click()
    expect(page.get_by_role("heading", name="This set is damaged")).to_be_visible()
    press(page, "Delete set")
    expect(page.get_by_role("link", name="twin sound")).to_be_visible()
    assert project.ids(name="twin *") == [sound]


def test_the_service_reads_an_older_store_as_it_is_until_a_job_writes(start_server, tmp_path):
    store = restored("0001", tmp_path).path
    before = store.read_bytes()
    with start_server(store, "--jobs", "1") as server:
        assert server.get("sets")["total"] == 6 and server.get("sets/1", card=True)["validation"]
        assert server.get("sets/1/plots") and server.result("check")["intact"]
        assert store.read_bytes() == before
        server.result("scale", set=1, factor=0.9)
        assert server.get("sets")["total"] == 7
    assert "fitter.format-0001.db" in server.log
    assert revision_of(tmp_path / "fitter.format-0001.db") == "0001" != revision_of(store)
