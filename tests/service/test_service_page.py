"""The page, in a real Chromium."""

import select
import socket
import socketserver
import ssl
import threading
import tomllib
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import fitter
from tests.service.browsing import drop, expect, press, section, tab_to, unfold

MARKUP = "<b><img src=x onerror=alert`1`>x"


def test_from_a_dropped_file_to_a_downloaded_tir(page, samples):
    drop(page, "dropped.csv", (samples / "rig_sweeps.csv").read_text())
    expect(page.locator(".file")).to_contain_text("2,000 rows")
    press(page, "Fit")
    expect(page.locator(".verdict h2")).to_have_text("Verdict: good")
    expect(page.locator(".picture .js-line").first).to_be_attached()

    page.get_by_label("Fix pCx1 at").fill("1.55")
    press(page, "Refit")
    expect(page.locator("main")).to_contain_text("Derived from")
    press(page, "Validate")
    expect(page.get_by_role("cell", name="ABS stop")).to_be_visible()
    expect(page.locator(".title").first).to_contain_text("validation: ")
    with page.expect_download() as saved:
        press(page, "Download")

    assert saved.value.suggested_filename == "dropped.tir"
    saved.value.save_as(tir := saved.value.path().with_suffix(".tir"))
    local = fitter.fit(samples / "rig_sweeps.csv", "load-dependent", fix={"pCx1": 1.55})
    assert fitter.read_set(tir).coefficients["PCX1"] == 1.55
    assert fitter.read_set(tir).tyre.fx(0.08, 4000) == pytest.approx(local.tyre.fx(0.08, 4000))


def test_a_bad_file_is_put_right_and_its_text_stays_text(page, server, samples):
    rows = [line.split(",") for line in (samples / "rig_sweeps.csv").read_text().splitlines()[2:]]
    text = f"{MARKUP} [-],b,Fx [N]\n" + "".join(
        f"{s},{float(z) / 1e3},{x}\n" for _, s, z, x in rows
    )
    drop(page, f"{MARKUP}.csv", text)
    expect(page.get_by_role("alert")).to_contain_text(f"among: {MARKUP} [-], b")
    page.get_by_label("Slip κ: column").select_option(f"{MARKUP} [-]")
    expect(page.get_by_role("alert")).to_contain_text("no load")
    page.get_by_label("Load Fz: unit").fill("kN")
    page.get_by_label("Load Fz: column").focus()
    page.get_by_label("Load Fz: column").select_option("b")
    page.get_by_label("Tags").fill(MARKUP)
    press(page, "Fit")
    expect(page.locator("h1")).to_have_text(MARKUP)
    set_id = page.url.rpartition("/")[2]
    assert server.get(f"sets/{set_id}")["ranges"]["Fz"][1] > 5000

    for view in (f"sets/{set_id}", f"compare?sets={set_id}&sets=dry", "library", "jobs"):
        page.goto(f"{server.url}#/{view}")
        expect(page.locator("h1")).to_contain_text(
            {"s": MARKUP, "c": "compared", "l": "Library", "j": "Jobs"}[view[0]]
        )
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0


def test_removing_a_bad_file_clears_its_error_and_keeps_the_keyboard(page, samples):
    drop(page, "junk.csv", "junk")
    page.set_input_files("input[type=file]", samples / "fem_driving.csv")
    press(page, "Fit 2 files as one tyre")
    expect(page.locator(".fit")).to_contain_text("junk.csv has not been read")
    press(page, "Remove junk.csv")
    assert page.get_by_role("alert").count() == 0
    expect(page.locator(".drop input")).to_be_focused()


def test_no_view_is_wider_than_a_phone(page, server, samples, fitted):
    page.set_viewport_size({"width": 375, "height": 800})
    page.set_input_files("input[type=file]", samples / "fem_driving.csv")
    for view, part in (
        ("data", ".preview .canvas"),
        (f"sets/{fitted['id']}", ".verdict"),
        ("library", ".filters"),
        (f"compare?sets={fitted['id']}&sets=wet", ".canvas"),
        ("jobs", ".jobs"),
    ):
        page.goto(f"{server.url}#/{view}")
        page.wait_for_selector(part)
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_set_is_left_out_of_a_comparison(page, server):
    page.goto(f"{server.url}#/compare?sets=dry&sets=wet&sets=ice&load=3000")
    page.get_by_role("link", name="Leave out").nth(1).click()
    expect(page.locator("h1")).to_have_text("2 sets compared")
    assert page.url.endswith("sets=dry&sets=ice&load=3000")


def test_the_keyboard_searches_zooms_and_picks_a_load(page, server):
    from benchmarks.service import sweeps_csv

    server.fit(sweeps_csv(40_000), "by-keyboard.csv")
    tab_to(page, page.get_by_role("link", name="Library"))
    page.keyboard.press("Enter")
    tab_to(page, page.locator(".filters [name=name]"))
    page.keyboard.type("keyboard")
    expect(page.locator("tbody tr")).to_have_count(1)
    tab_to(page, page.get_by_role("link", name="by-keyboard"))
    page.keyboard.press("Enter")

    plot = page.locator(".canvas[data-dots]").first
    tab_to(page, plot)
    every, (low, high) = (
        int(plot.get_attribute("data-dots")),
        plot.evaluate("p => p.layout.xaxis.range"),
    )
    with page.expect_response(lambda reply: "/dots?" in reply.url):
        page.keyboard.type("++++")
    near = plot.evaluate("p => p.layout.xaxis.range")
    assert near[1] - near[0] == pytest.approx(0.6**4 * (high - low))
    expect(plot).not_to_have_attribute("data-dots", str(every))
    page.keyboard.press("0")
    expect(plot).to_have_attribute("data-dots", str(every))

    tab_to(page, page.get_by_role("group", name="Load").get_by_role("button").nth(1))
    page.keyboard.press("Space")
    assert int(plot.get_attribute("data-dots")) == pytest.approx(every / 4, rel=0.2)


def test_several_files_make_one_whole_tyre_with_metrics_at_any_condition(page, server, samples):
    files = [samples / "rig_drivebrake.mat", samples / "rig_cornering.mat"]
    page.set_input_files("input[type=file]", files)
    press(page, "Fit 2 files as one tyre")
    press(page, "Cornering")
    for title in ("Lateral force", "Aligning moment"):
        panel = page.locator(".panel", has_text=title).first
        expect(panel.locator(".js-line").first).to_be_attached()
        assert int(panel.locator(".canvas").get_attribute("data-dots")) > 0

    curves = section(page, "Curves")
    for label, text in {"Load [N]": "3000", "Camber [°]": "2", "Pressure [kPa]": "230"}.items():
        curves.get_by_label(label, exact=True).fill(text)
    press(curves, "Draw")
    expect(curves.locator("h3")).to_have_text("At load 3000 N, camber 2°, pressure 230 kPa")
    expect(curves.locator(".remark").first).to_contain_text("230 kPa")
    tyre = fitter.Project(server.store).get(page.url.rpartition("/")[2]).tyre
    at = fitter.Point(3000, alpha=np.linspace(-0.5, 0.5, 2001), gamma=np.radians(2), p=230e3)
    shown = curves.locator(".tile", has_text="Lateral friction").first.locator("strong")
    peak = np.abs(tyre.forces(at)["Fy"]).max() / 3000
    assert float(shown.inner_text()[:5]) == pytest.approx(peak, rel=0.002)

    metrics = section(page, "Metrics")
    metrics.get_by_label("Cambers [°]").fill("0:4:3")
    press(metrics, "Tabulate")
    expect(metrics.locator("table").first.locator("td:nth-child(2)")).to_have_text(
        ["0.0°", "2.0°", "4.0°"]
    )


def test_a_dropped_tir_is_imported_and_a_job_is_cancelled(page, server, reference, stalled):
    drop(page, "supplier.tir", (reference / "mf61.tir").read_text())
    expect(page.locator("h1")).to_have_text("supplier")
    job = server.post("inspect", {"upload": stalled(server)[0]})
    page.get_by_role("link", name="Jobs").click()
    press(page, "Cancel")
    assert server.wait(job)["state"] == "cancelled"


def test_the_accuracy_and_a_finding_lead_to_their_plot(page, server):
    from benchmarks.service import sweeps_csv

    slip, load, force = np.loadtxt(sweeps_csv(2000).decode().splitlines()[1:], delimiter=",").T
    force *= np.where((load == 2000) & (abs(slip) > 0.2), 1.25, 1)  # No formula does this.
    text = "".join(f"{s},{z},{x}\n" for s, z, x in zip(slip, load, force, strict=True))
    drop(page, "odd.csv", f"kappa,Fz [N],Fx [N]\n{text}")
    press(page, "Fit")
    expect(page.locator(".verdict p").first).to_contain_text("at 2000 to 3500 N")
    for link in "Worst Fx", "See Fx":
        page.reload()
        page.locator(".verdict p, .verdict li", has_text="2000").get_by_text(link).first.click()
        expect(page.locator(".metrics h3")).to_have_text("At load 2000 N")
        expect(
            page.locator(".panel", has_text="Longitudinal force").locator(".canvas")
        ).to_be_focused()

    rough = server.get(f"sets/{page.url.rpartition('/')[2]}")
    section(page, "Coefficients").locator("[name=model]").select_option("flexible")
    unfold(page, "What you already know")
    page.get_by_label("Focus").fill("load < 3 kN")
    press(page, "Refit")
    expect(page.locator("main")).to_contain_text("Derived from")
    expect(page.locator(".picture .js-line").first).to_be_attached()
    flexible = server.get(f"sets/{page.url.rpartition('/')[2]}")
    assert (flexible["model"], flexible["options"]["focus"]) == ("flexible", "load < 3 kN")
    assert flexible["rmse"] < rough["rmse"]


def test_from_a_dropped_log_to_two_sets_and_their_replay(page, samples):
    page.set_input_files("input[type=file]", samples / "track_log.csv")
    press(page, "Identify the tyres")
    expect(page.get_by_role("alert")).to_contain_text("“Mass”, “Wheelbase”")
    typed = {"Mass [kg]": "280", "Wheelbase [m]": "1550 mm", "Weight on the front [%]": "47"}
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    press(page, "Replay of the log")
    expect(page.locator(".panel", has_text="Yaw rate").locator(".js-line").first).to_be_attached()
    with page.expect_download() as saved:
        press(page, "Download the vehicle")
    wheels = tomllib.loads(saved.value.path().read_text("utf-8"))["wheels"]
    page.get_by_role("link", name="The rear set").click()
    expect(page.locator("h1")).to_have_text(wheels["rear"]["tyre"])
    expect(page.locator(".picture .js-line").first).to_be_attached()

    local = fitter.identify(samples / "track_log.csv", samples / "track_car.toml").rear
    shown = page.locator(".tile", has_text="Cornering stiffness").locator("strong").inner_text()
    assert float(shown) == pytest.approx(local.characteristics["cornering_stiffness"].value, 1e-3)

    page.get_by_role("link", name="Fit data").click()
    drop(page, "car.toml", '[body]\nmass = "280 m"')
    expect(page.get_by_label("Mass [kg]", exact=True)).to_be_hidden()
    press(page, "Identify the tyres")
    expect(page.get_by_role("alert")).to_contain_text("280 m")


def test_a_formula_is_fitted_refitted_and_ranked_against(page):
    slip = np.linspace(-0.5, 0.5, 201)
    mu = 0.9 * np.tanh(12 * slip) + np.random.default_rng(0).normal(0, 0.004, 201)
    drop(
        page, "own.csv", "kappa,mu\n" + "".join(f"{s},{m}\n" for s, m in zip(slip, mu, strict=True))
    )
    unfold(page, "your own formula")
    page.get_by_label("Formula", exact=True).fill("D*tanh(B*kappa)")
    press(page, "Fit")
    value = page.get_by_role("row").filter(has=page.get_by_label("Fix B at")).locator("td").nth(1)
    assert float(value.inner_text()) == pytest.approx(12, rel=0.01)
    page.get_by_label("Fix B at").fill("11")
    press(page, "Refit")
    expect(value).to_have_text("11")

    page.get_by_label("Fix B at").fill("")
    unfold(page, "What you already know")
    page.get_by_label("Formula", exact=True).fill("")
    section(page, "Coefficients").locator("[name=model]").select_option("all")
    press(page, "Refit")
    expect(section(page, "Ranking").or_(page.get_by_role("alert"))).to_contain_text("burckhardt")


def test_a_list_of_coefficients_is_told_from_data(page, server):
    drop(page, "listed.csv", server.export("wet", "csv").decode())
    press(page, "Import it")
    expect(page.locator(".tiles")).to_contain_text("0.82")


def test_a_set_is_typed_scaled_converted_and_scored(page, samples):
    page.get_by_role("link", name="Library").click()
    page.get_by_role("textbox", name="Coefficients").fill("B=12, C=1.7, D=2.2")
    press(page, "Store")
    derive = section(page, "Derive a set")
    derive.get_by_label("Factor", exact=True).fill("0.5")
    press(derive, "Scale")
    expect(page.locator(".tile").first).to_contain_text("1.100")
    press(derive, "In another model")
    derive.get_by_role("combobox", name="Model").select_option("burckhardt")
    press(derive, "Convert")
    expect(page.get_by_role("cell", name="c2", exact=True)).to_be_visible()
    score = section(page, "Against new data")
    score.locator("[name=upload]").set_input_files(samples / "rig_sweeps.csv")
    press(score, "Score")
    expect(score).to_contain_text("2,000 rows used")
    expect(score.locator(".js-line").first).to_be_attached()


def test_a_set_for_each_surface_is_compared_in_stops_and_handling(page):
    from benchmarks.service import sweeps_csv

    rows = [
        f"{line},{surface}\n"
        for surface, peak in {"tarmac": 1.0, "slush": 0.5}.items()
        for line in sweeps_csv(400, peak).decode().splitlines()[1:]
    ]
    drop(page, "roads.csv", "kappa,Fz [N],Fx [N],surface\n" + "".join(rows))
    page.get_by_label("One set for each").fill("surface")
    press(page, "Fit")
    expect(page.locator("th a")).to_have_text(["roads surface=tarmac", "roads surface=slush"])
    driving = section(page, "In a vehicle")
    driving.get_by_label("Stop from").fill("36")
    press(driving, "Compare stops")
    stops = driving.get_by_role("row", name="ABS stop").get_by_role("cell")
    expect(stops).to_have_count(3)
    distances = [float(text.split()[0].rstrip("*")) for text in stops.all_inner_texts()[1:]]
    for distance, peak in zip(distances, (1.0, 0.5), strict=True):
        assert 1 < distance / (10**2 / (2 * 9.81 * peak)) < 1.5
    press(driving, "Handling")
    press(driving, "Compare handling")
    expect(driving).to_contain_text("per lap faster than roads surface=slush")
    expect(driving.locator(".panel", has_text="g-g").locator(".js-line").first).to_be_attached()
    driving.get_by_role("button", name="Ramp steer").first.click()
    expect(driving.locator(".panel", has_text="Path").locator(".js-line").first).to_be_attached()


def test_a_server_on_another_address_works_behind_a_tls_proxy(
    browser, start_server, samples, tmp_path
):
    name = "tyres.localhost"  # A browser takes any such name for this machine.
    options = "--host", "127.0.0.2", "--allow-host", name, "--jobs", "1"
    with (
        start_server(tmp_path / "fitter.db", *options) as server,
        tls_proxy(name, "127.0.0.2", server.http.base_url.port) as port,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        assert page.goto(f"https://other.localhost:{port}/").status == 403
        page.goto(f"https://{name}:{port}/")
        expect(page.locator("h1")).to_have_text("This server needs its token")
        page.goto(f"https://{name}:{port}/#{server.address.partition('#')[2]}")
        expect(page.locator("h1")).to_have_text("Fit data")
        assert "token" not in page.url
        page.set_input_files("input[type=file]", samples / "rig_sweeps.csv")
        press(page, "Fit")
        expect(page.locator(".picture .js-line").first).to_be_attached()
        with page.expect_download() as saved:
            press(page, "Download")
        assert b"PDX1" in saved.value.path().read_bytes()
    assert "Traceback" not in server.log


@contextmanager
def tls_proxy(name, host, port):
    """Yield the port on loopback at which TLS is taken off, and the bytes are passed on."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    pytest.importorskip("trustme").CA().issue_cert(name).configure_cert(tls)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((host, port)) as plain:
                secure = tls.wrap_socket(self.request, server_side=True)
                other = {secure: plain, plain: secure}
                while chunk := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()
