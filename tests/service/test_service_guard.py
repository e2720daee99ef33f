"""Access rules and limits. The application is called in this process: nothing listens."""

import asyncio
import os
from contextlib import ExitStack, closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("fastapi", reason="the service extra is not installed")

from fitter.errors import FitterError
from fitter.service.access import Access
from fitter.service.app import create_app
from fitter.service.limits import Limits
from fitter.service.state import Service

TOKEN = "0123456789abcdef"
EXPORT = {"set": "dry", "format": "tir"}


class Caller(httpx.Client):
    """Calls an application directly, as Starlette's TestClient is dropping httpx."""

    def __init__(self, app, loop):
        self.app, self._loop = app, loop
        super().__init__(base_url="http://localhost:8000", transport=httpx.MockTransport(self._ask))

    def _ask(self, request):
        reply = self._loop.run(httpx.ASGITransport(self.app).handle_async_request(request))
        return httpx.Response(
            reply.status_code, headers=reply.headers, content=self._loop.run(reply.aread())
        )


@pytest.fixture
def client(tmp_path):
    """No worker is started, so jobs stay in the queue."""
    with asyncio.Runner() as loop, ExitStack() as stack:

        def make(access=None, **limits):
            service = stack.enter_context(closing(Service(tmp_path / "f.db", Limits(**limits))))
            return Caller(create_app(service, access or Access()), loop)

        yield make


def upload(http, content=b"x", name="a.csv"):
    return http.post("/api/uploads", params={"name": name}, content=content)


def test_foreign_hosts_and_origins_are_refused(client):
    http = client()
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"):
        headers = {"host": host, "origin": f"http://{host}"}
        assert http.get("/api/sets", headers=headers).status_code == 200
    for host in ("a.example", "localhost.a.example", "a.example@localhost", "192.0.2.1", ""):
        assert {http.get(p, headers={"host": host}).status_code for p in ("/", "/api/sets")} == {
            403
        }
    for origin in ("http://a.example", "null", "http://localhost:8001", ""):
        assert http.post("/api/export", json=EXPORT, headers={"origin": origin}).status_code == 403
    linked = {"sec-fetch-site": "cross-site"}
    assert [http.get(p, headers=linked).status_code for p in ("/", "/api/sets")] == [200, 403]
    assert http.get("/api/jobs").json() == []


def test_only_loopback_goes_without_a_token():
    assert [Access.of(host).token for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    made = {Access.of(host).token for host in ("0.0.0.0", "::", "", "192.0.2.1", "lab.example")}
    assert len(made - {None}) == 5
    assert Access.of("127.0.0.1", names=["proxy.example"]).token
    for weak in ("", "secret"):
        with pytest.raises(FitterError, match="at least 16"):
            Access.of("0.0.0.0", weak)


def test_every_route_needs_the_token(client):
    http = client(Access.of("0.0.0.0", TOKEN, ["lab.example"]))
    right = {"authorization": f"Bearer {TOKEN}"}
    paths = http.get("/openapi.json", headers=right).json()["paths"]
    for path, methods in (paths | {"/openapi.json": ["get"]}).items():
        for method in methods:
            for wrong in (
                {},
                {"authorization": f"Bearer {TOKEN}x"},
                {"authorization": b"Bearer \xe9"},
            ):
                assert http.request(method, path, headers=wrong).status_code == 401
    hosts = {"192.0.2.1:8000": 200, "lab.example": 200, "other.example": 403}
    assert {
        h: http.get("/api/sets", headers=right | {"host": h}).status_code for h in hosts
    } == hosts
    assert http.get("/").status_code == 200  # It asks for the token, and holds no data.


def test_the_page_may_load_nothing_foreign_or_inline(client):
    http = client()
    policy = http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
    assert [http.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_a_body_past_the_limit_gets_413_and_leaves_nothing(client, tmp_path):
    http = client(upload_bytes=1000, json_bytes=100)
    assert upload(http, b"x" * 1001).status_code == 413
    assert upload(http, iter([b"x" * 600] * 2)).status_code == 413  # With no stated length.
    assert not any((tmp_path / "f.db.service" / "uploads").iterdir())
    assert upload(http, b"x" * 1000).json()["bytes"] == 1000
    assert http.post("/api/compare", json={"sets": ["dry"] * 50}).status_code == 413


def test_a_full_queue_gets_429_until_a_job_ends(client):
    http = client(queue=2)
    first, _, refused = (http.post("/api/export", json=EXPORT) for _ in range(3))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    assert http.post(f"{first.headers['location']}/cancel").json()["state"] == "cancelled"
    assert http.post("/api/export", json=EXPORT).status_code == 202


def test_the_room_for_uploads_is_limited_and_can_be_freed(client):
    http = client(kept_bytes=100, kept_uploads=2)
    first = upload(http, b"x" * 60).json()["id"]
    assert [upload(http, b"x" * size).status_code for size in (60, 40, 0)] == [429, 201, 429]
    job = http.post("/api/inspect", json={"upload": first})
    assert http.delete(f"/api/uploads/{first}").status_code == 409
    http.post(f"{job.headers['location']}/cancel")
    assert http.delete(f"/api/uploads/{first}").status_code == 204
    assert upload(http, b"x" * 60).status_code == 201


def test_old_uploads_and_jobs_go_unless_needed(client, tmp_path):
    http = client(kept_jobs=1)
    _, needed = (upload(http).json()["id"] for _ in range(2))
    for file in tmp_path.glob("*/uploads/*/*"):
        os.utime(file, (0, 0))
    new = upload(http).json()["id"]
    jobs = [http.post("/api/inspect", json={"upload": needed}).json()["id"] for _ in range(3)]
    for job in jobs[:2]:
        http.post(f"/api/jobs/{job}/cancel")
    assert {folder.name for folder in tmp_path.glob("*/jobs/*")} == set(jobs[1:])
    http.app.state.service.close()
    again = client().app.state.service
    again.uploads.expire(again.jobs.needed_uploads())
    assert {each.id for each in again.uploads.newest(9)} == {needed, new}


def test_a_file_name_leads_nowhere(client, tmp_path):
    http = client()

    @given(st.lists(st.sampled_from(["..", "/", "\\", ".", "-", "a", "é", "\n", " ", "x" * 99])))
    def check(parts):
        before = set(tmp_path.rglob("*"))
        reply = upload(http, name="".join(parts))
        made = set(tmp_path.rglob("*")) - before
        if reply.status_code == 201:
            folder = tmp_path / "f.db.service" / "uploads" / reply.json()["id"]
            assert made == {folder, folder / reply.json()["name"]}
        else:
            assert (reply.status_code, made) == (422, set())

    check()


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 100_000,
        b'{"set": "dry", "vehicle": ' + b'{"a":' * 600 + b"1" + b"}" * 601,
        b'{"set": "dry", "speed": NaN}',
        b'{"set": "\\ud800"}',
        b'{"set": "dry", "\\ud800": 1}',
        b"\xff\xfe\xfd",
    ],
    ids=lambda body: repr(body[:30]),
)
def test_odd_json_gets_a_short_reason(client, body):
    headers = {"content-type": "application/json"}
    reply = client().post("/api/simulate", content=body, headers=headers)
    assert reply.status_code in (400, 422)
    assert 0 < len(reply.json()["detail"]) < 600


def test_reading_an_empty_store_neither_makes_it_nor_says_where_it_is(client, tmp_path):
    reply = client().get("/api/sets/summer")
    assert reply.status_code == 404 and str(tmp_path) not in reply.text
    assert not (tmp_path / "f.db").exists()


def test_one_store_has_one_server(client):
    client()
    with pytest.raises(FitterError, match="Another fitter serve"):
        client()
