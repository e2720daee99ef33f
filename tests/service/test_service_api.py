"""The API gives what the library gives, and never opens a path that a request names."""

import json
import math
import shutil
import uuid
from dataclasses import fields

import numpy as np
import pytest

import fitter

service = pytest.importorskip("benchmarks.service", reason="needs the dev extra")


def test_a_fit_equals_the_librarys(server, fitted, samples):
    local = fitter.fit(samples / "rig_sweeps.csv")
    assert fitted["coefficients"] == pytest.approx(local.coefficients, rel=1e-6)
    assert fitted["name"] == "rig_sweeps"
    assert fitter.Project(server.store).get(fitted["id"]).coefficients == fitted["coefficients"]


def test_requests_take_every_option_of_the_library():
    from fitter.export.options import ExportOptions
    from fitter.fitting.options import FitOptions
    from fitter.readers.options import ReadOptions
    from fitter.service import requests
    from fitter.store.options import Filter

    for model, options in [
        (requests.Reading, ReadOptions),
        (requests.Fitting, FitOptions),
        (requests.Exporting, ExportOptions),
        (requests.SetQuery, Filter),
    ]:
        assert set(model.model_fields) == {field.name for field in fields(options)}


def test_each_file_has_its_own_reading_and_its_name_can_state_the_load(server):
    slip = np.linspace(-0.4, 0.4, 101)
    friction = fitter.preset("dry").friction(slip)
    first = "slip,Fx\n" + "".join(f"{s},{3000 * f}\n" for s, f in zip(slip, friction, strict=True))
    second = "a,b\n" + "".join(f"{s},{5 * f}\n" for s, f in zip(slip, friction, strict=True))
    reading = {"columns": {"slip": "a", "force": "b"}, "units": {"force": "kN"}, "load": "5 kN"}
    files = [
        {"upload": server.upload(first.encode(), "FZ3000.csv")},
        {"upload": server.upload(second.encode(), "other.csv"), "reading": reading},
    ]
    fit = server.result("fit", files=files, name="pair", options={"model": "constant"})
    assert fit["ranges"]["Fz"] == [3000, 5000]
    assert fit["coefficients"]["D"] == pytest.approx(1, abs=0.005)


def test_a_bad_file_fails_its_job_by_its_own_name(server):
    upload = server.upload(b"a,b\n1,2\n3,4\n", "odd.csv")
    job = server.job("fit", files=[{"upload": upload}])
    assert (job["state"], job["result"]) == ("failed", None)
    assert job["error"].startswith("odd.csv: No column of slip")
    assert server.result("columns", upload=upload) == {"columns": ["a", "b"]}


@pytest.mark.parametrize(("client", "name"), [("script", "`fz_nom`"), ("page", "“Nominal load”")])
def test_a_message_names_the_field_of_whoever_asked(server, fitted, client, name):
    def ask(value):
        body = {"set": fitted["id"], "options": {"fz_nom": value}}
        return server.http.post("api/refit", json=body, headers={"Fitter-Client": client}).json()

    failed, refused = server.wait(ask(-1)), ask([1])
    assert failed["error"].startswith(f"{name} must be") and refused["detail"].startswith(name)
    assert failed["fields"] == refused["fields"] == ["fz_nom"]


def test_a_set_that_is_sent_as_data_is_known_by_its_code(server, reference):
    assert server.job("inspect", upload=server.upload(reference / "mf61.tir"))["code"] == "is-a-set"


def test_a_key_starts_one_job(server):
    key, body = {"Idempotency-Key": str(uuid.uuid4())}, {"coefficients": {"D": 1}, "name": "keyed"}
    jobs = [server.http.post("api/add?wait=30", json=body, headers=key).json() for _ in range(2)]
    assert server.wait(jobs[0]) == server.wait(jobs[1])
    assert server.get("sets", name="keyed")["total"] == 1


def test_a_set_lends_its_lateral_half_by_id(server, reference):
    lender = server.result("import", upload=server.upload(reference / "mf61.tir"))["id"]
    (served,) = server.result("handling", sets=["dry"], lateral=lender)["sets"]
    (local,) = fitter.handling(
        fitter.preset("dry"), lateral=fitter.read_set(reference / "mf61.tir")
    )
    assert served["skidpad_time"]["value"] == pytest.approx(local.skidpad_time.value)


def test_the_other_commands_have_routes(server):
    assert server.result("critical-step", set="dry")["predicted"] == pytest.approx(
        fitter.critical_step(fitter.preset("dry")).predicted
    )
    tuned = server.result("tune-abs", set="dry", speed=5)
    assert tuned["limit_distance"] < tuned["distance"] <= tuned["untuned_distance"]
    assert server.post("check", {}, wait=60)["result"]["card"]["title"]


def test_a_refit_fixes_and_frees(server, fitted):
    options = {"fix": {"pCx1": 1.5}, "fz_nom": "3 kN"}
    held = server.result("refit", set=fitted["id"], name="held", options=options)
    assert (held["coefficients"]["pCx1"], held["Fz_nom"]) == (1.5, 3000)
    assert server.get(f"sets/{held['id']}")["parent"] == fitted["id"]
    free = server.result("refit", set="held", options={"fix": {"pCx1": ""}, "fz_nom": ""})
    assert free["coefficients"] == pytest.approx(fitted["coefficients"], rel=1e-6)


def test_evaluation_matches_the_closed_form(server):
    reply = server.post("evaluate", {"set": "dry", "points": {"Fz": [4000], "kappa": [0.1]}})
    expected = 4000 * math.sin(1.9 * math.atan(1 - 0.97 * (1 - math.atan(1))))
    assert (reply["columns"]["Fx"], reply["warnings"]) == ([pytest.approx(expected, rel=1e-12)], [])
    cornering = {"Fz": [4000], "kappa": [0.1], "alpha": [0.1]}
    (warning,) = server.post("evaluate", {"set": "dry", "points": cornering})["warnings"]
    assert "straight, upright" in warning


def test_search_compare_rename_and_delete(server):
    peaks = {"grip-low": 0.6, "grip-mid": 0.9, "grip-high": 1.2}
    ids = [server.fit(service.sweeps_csv(400, p), f"{name}.csv")["id"] for name, p in peaks.items()]
    found = server.get("sets", name="grip-*", where="peak_friction > 0.7 at 4 kN", limit=1)
    assert ([row["name"] for row in found["sets"]], found["more"]) == (["grip-high"], True)
    compared = server.post("compare", {"sets": ["grip-low", ids[2]], "load": "4 kN"})["sets"]
    figures = [each["characteristics"]["peak_friction"]["value"] for each in compared]
    assert figures == pytest.approx([0.6, 1.2], abs=0.01)

    changed = server.http.patch(f"api/sets/{ids[0]}", json={"name": "wet-1", "add_tags": ["a"]})
    assert (changed.json()["name"], changed.json()["tags"]) == ("wet-1", ["a"])
    server.get(f"sets/{ids[0]}/plots")
    assert server.http.delete("api/sets/wet-1").status_code == 204
    assert server.http.get(f"api/sets/{ids[0]}/plots").status_code == 404


def test_a_stored_measurement_can_be_fitted_again(server, fitted):
    (row,) = server.get("measurements", name="rig_sweeps")
    again = server.result("fit", measurements=[row["id"]], name="again")
    assert again["coefficients"] == pytest.approx(fitted["coefficients"], rel=1e-6)


def test_an_export_imports_back_and_serves_as_a_base(server, fitted, reference):
    upload = server.upload(server.export(fitted["id"], "tir"), "back.tir")
    points = {"Fz": [3000, 5000], "kappa": [-0.2, 0.05]}
    forces = [
        server.post("evaluate", {"set": each["id"], "points": points})["columns"]["Fx"]
        for each in (fitted, server.result("import", upload=upload))
    ]
    assert forces[1] == pytest.approx(forces[0], abs=0.01)
    merged = server.export(fitted["id"], "tir", base=server.upload(reference / "mf61.tir"))
    whole = server.result("import", upload=server.upload(merged, "merged.tir"))
    assert (
        whole["coefficients"]["PDY1"]
        == fitter.read_set(reference / "mf61.tir").coefficients["PDY1"]
    )


def test_a_validation_is_stored_and_reported(server, fitted):
    validation = server.result("validate", set=fitted["id"])
    assert server.get(f"sets/{fitted['id']}")["validation"]["trials"] == validation["trials"]
    report = server.http.get(f"api/jobs/{server.job('report', set=fitted['id'])['id']}/file")
    assert "ABS stop" in report.text
    assert report.headers["content-disposition"].startswith("attachment")


def test_a_vehicle_and_a_measured_run_come_as_uploads(server):
    car = server.upload(b'based_on = "sedan"\n', "my car.toml")
    run = server.result("simulate", set="dry", vehicle_upload=car, speed="72 km/h")
    assert (run["vehicle"], run["start_speed"]) == ("my car", pytest.approx(20))
    stop = server.upload(b"time [s],speed [km/h],brake\n0,72,1\n1,36,1\n2,0,1\n", "stop.csv")
    validation = server.result("validate", set="dry", vehicle_upload=car, measured=stop)
    assert validation["measured"]["distance"] == pytest.approx(20)


def test_plots_are_thinned_and_a_zoom_brings_real_rows_back(server):
    content = service.sweeps_csv(60_000)
    slip, _, force = np.loadtxt(content.decode().splitlines()[1:], delimiter=",").T
    path = f"sets/{server.fit(content, 'long.csv')['id']}"
    coarse = server.get(f"{path}/plots")["longitudinal"]["panels"][0]["dots"]
    assert sum(len(dots["x"]) for dots in coarse) < 10_000
    fine = server.get(f"{path}/dots", low=0.1, high=0.11)
    shown = {(x, round(1e3 * y, 1)) for d in fine for x, y in zip(d["x"], d["y"], strict=True)}
    inside = (slip >= 0.1) & (slip <= 0.11)
    assert shown == set(zip(slip[inside], force[inside], strict=True))


@pytest.fixture(scope="module")
def on_the_server(server, samples, reference):
    """Usable files in the server's own folder, which the command line would open."""
    folder = server.store.parent
    shutil.copy(reference / "mf61.tir", folder / "own.tir")
    shutil.copy(samples / "rig_sweeps.csv", folder / "own.csv")
    (folder / "own.toml").write_text('based_on = "sedan"')
    (folder / "run.toml").write_text('based_on = "brake"')
    (folder / "drive.csv").write_text("time,speed,brake\n0,10,1\n1,1,1\n")
    return folder


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("evaluate", {"set": "@own.tir", "points": {"Fz": [1], "kappa": [0]}}),
        ("compare", {"sets": ["dry", "@own.tir"]}),
        ("inspect", {"upload": "@own.csv"}),
        ("import", {"upload": "@own.tir"}),
        ("fit", {"files": [{"upload": "@own.csv"}]}),
        ("fit", {"measurements": ["@own.csv"]}),
        ("fit", {"measurements": [1], "options": {"start": "@own.tir"}}),
        ("refit", {"set": 1, "options": {"start": "@own.tir"}}),
        ("report", {"set": "@own.tir"}),
        ("identify", {"measurements": [1], "vehicle": "@own.toml"}),
        ("identify", {"measurements": [1], "vehicle": "sedan", "start": "@own.tir"}),
        ("metrics", {"set": "@own.tir"}),
        ("handling", {"sets": ["@own.tir"]}),
        ("lap", {"sets": ["dry"], "track": "@drive.csv"}),
        ("lap", {"sets": ["dry"], "vehicle": "@own.toml"}),
        ("plan", {"set": "@own.tir"}),
        ("draws", {"set": "@own.tir"}),
        ("trace", {"upload": "@own.tir"}),
        ("merge", {"upload": "@fitter.db"}),
        ("handling", {"sets": ["dry"], "vehicle": "@own.toml"}),
        ("simulate", {"set": "dry", "run": {"based_on": "step-steer", "lateral": "@own.tir"}}),
        ("score", {"set": "dry", "measurements": ["@own.csv"]}),
        ("convert", {"set": "@own.tir", "model": "constant"}),
        ("scale", {"set": "dry", "stopping_distance": 9, "speed": 9, "vehicle": "@own.toml"}),
        ("compare-stops", {"sets": ["dry", "wet"], "vehicle": "@own.toml"}),
        ("tune-abs", {"set": "dry", "run": "@run.toml"}),
        ("critical-step", {"set": "dry", "vehicle": "@own.toml"}),
        ("simulate", {"set": "dry", "lateral": "@own.tir"}),
        ("simulate", {"set": "dry", "trace": "@drive.csv"}),
        ("export", {"set": "@own.tir", "format": "tir"}),
        ("export", {"set": "dry", "format": "tir", "options": {"base": "@own.tir"}}),
        ("validate", {"set": "dry", "vehicle": "@own.toml"}),
        ("validate", {"set": "dry", "vehicle": "sedan", "measured": "@drive.csv"}),
        ("simulate", {"set": "dry", "vehicle_upload": "@own.toml"}),
        ("simulate", {"set": "dry", "vehicle": {"based_on": "@own.toml"}}),
        ("simulate", {"set": "dry", "run": "@run.toml"}),
        ("simulate", {"set": "dry", "run": {"based_on": "brake", "trace": "@drive.csv"}}),
        ("simulate", {"set": "dry", "run": {"based_on": "brake", "road": {"set": "@own.tir"}}}),
        (
            "simulate",
            {
                "set": "dry",
                "run": {"based_on": "brake", "road": {"patches": [{"set": "@own.tir"}]}},
            },
        ),
    ],
    ids=json.dumps,
)
def test_no_field_names_a_path(server, fitted, on_the_server, route, body, absolute):
    body = json.loads(json.dumps(body).replace("@", f"{on_the_server}/" * absolute))
    reply = server.http.post(f"api/{route}", json=body)
    if reply.status_code == 202:
        job = server.wait(reply.json())
        assert job["state"] == "failed"
        assert any(word in job["error"] for word in ("own.t", "run.toml", "path", "based_on"))
    else:
        assert reply.status_code in (404, 422)


def test_no_address_names_a_path_and_no_reply_shows_one(server, fitted, on_the_server):
    assert server.http.get("api/sets/own.tir").status_code == 404
    assert server.http.get("page/%2e%2e/app.py").status_code == 404
    fitter.Project(server.store).load(on_the_server / "own.csv")
    for path in ("measurements", "sets", f"sets/{fitted['id']}", "uploads", "choices"):
        assert str(on_the_server) not in server.http.get(f"api/{path}").text


def test_a_crowd_and_the_command_line_lose_nothing(server):
    right, written, kept = service.crowd(server, clients=16, fits=32, rows=400)
    assert (right, kept) == (32, written)


def test_a_formula_is_fitted_as_text_and_other_text_is_refused(server, samples):
    text = "D*sin(C*atan(B*kappa))"
    assert server.fit(samples / "rig_sweeps.csv", formula=text)["formula"] == text
    files = [{"upload": server.upload(samples / "rig_sweeps.csv")}]
    job = server.job("fit", files=files, options={"formula": "__import__('os').getcwd()"})
    assert "A formula cannot hold" in job["error"]
