import re
from http.client import HTTPConnection

import pytest

from deployment import eventually
from nearsay.http.pages import page_routes
from nearsay.http.tokens import COOKIE

WRITES = ["/v1/jobs", "/v1/corpora/guarded/texts"]


@pytest.fixture(scope="module")
def routes(api, client):
    """Every route of the document and of the pages, whenever it was added."""
    paths = api.get("/openapi.json").json()["paths"]
    found = [(method.upper(), path) for path in paths for method in paths[path]]
    found += [(method, route.path) for route in page_routes(client, None).routes for method in route.methods]
    found += [("GET", "/openapi.json"), ("GET", "/absent"), ("DELETE", "/v1/jobs/1"), ("GET", "/health/")]
    return [(method, re.sub(r"\{\w+}", "1", path)) for method, path in found if path != "/health"]


def test_every_route_but_health_refuses_a_missing_or_wrong_token(server, routes, refused):
    token, stranger = server.write_token, server.caller()
    attempts = [
        {},
        *({"headers": {"Authorization": value}} for value in ("Bearer", "Bearer wrong", token, f"Basic {token}")),
        *({"headers": {"Authorization": f"Bearer {near}".encode()}} for near in (token[:-1], f"{token}é")),
        *({"headers": {"Cookie": f"{COOKIE}={value}"}} for value in ("", "wrong", token)),
        *({"params": {"token": value}} for value in ("", "wrong")),
    ]
    assert len(routes) > 15
    for method, path in routes:
        for attempt in attempts:
            response = stranger.request(method, path, **attempt)
            assert refused(response)[:2] == (401, "unauthorized"), (method, path, attempt)
            assert response.headers["WWW-Authenticate"] == "Bearer"
    assert stranger.get("/health").json() == {"status": "ok"}


def test_the_read_token_does_everything_but_write(server, routes):
    reader = server.caller(server.read_token)
    statuses = {(method, path): reader.request(method, path).status_code for method, path in routes}
    assert {route for route, status in statuses.items() if status == 403} == {
        ("POST", "/v1/jobs"),
        ("POST", "/v1/corpora/1/texts"),
        ("POST", "/v1/indexes/1/classifications"),
        ("POST", "/v1/indexes/1/searches"),
        ("POST", "/v1/corpora/1/verdicts"),
        ("DELETE", "/v1/corpora/1/verdicts"),
        ("DELETE", "/v1/jobs/1"),
        ("POST", "/review"),
    }
    assert {route for route, status in statuses.items() if status == 401} == {("POST", "/session")}


def test_the_link_becomes_a_cookie_that_reads_and_never_writes(server):
    browser = server.caller()
    response = browser.get("/", params={"token": server.write_token})
    assert (response.status_code, response.headers["Location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["Set-Cookie"].split("; "))
    assert server.write_token not in response.headers["Set-Cookie"]
    assert browser.get("/v1/jobs").status_code == 200
    for path in WRITES:
        assert browser.post(path, json={"texts": ["a"]}).status_code == 403
        assert server.caller(browser.cookies[COOKIE]).post(path, json={"texts": ["a"]}).status_code == 401


def test_a_token_in_the_address_opens_only_the_front_page(server):
    assert server.caller().get("/v1/jobs", params={"token": server.write_token}).status_code == 401


@pytest.mark.parametrize(("path", "status"), [("/v1/corpora/a/texts", 401), ("/session", 413)])
def test_a_strangers_body_is_refused_before_it_is_sent(server, path, status):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=10)
    connection.request("POST", path, headers={"Content-Length": "1000000"})
    assert connection.getresponse().status == status
    connection.close()


def test_the_log_is_json_that_names_jobs_and_holds_no_secret_or_text(server, api, follow, tickets, name):
    browser = server.caller()
    browser.get("/", params={"token": server.write_token})
    browser.post("/session", data={"token": server.read_token})
    browser.get("/", params={"index": tickets, "q": "confidential"})
    browser.get(f"/v1/{server.write_token}/{browser.cookies[COOKIE]}/{'x' * 5000}")
    job = follow(api, api.post(f"/v1/corpora/{name}/texts", json={"texts": ["confidential"]}))
    (entry,) = eventually(lambda: [entry for entry in server.log() if name in entry.get("path", "")])
    assert (entry["job"], entry["method"], entry["status"]) == (job["id"], "POST", 202)
    lines = server.log_file.read_text().splitlines()
    assert all(line.startswith("{") for line in lines)
    assert max(len(entry.get("path", "")) for entry in server.log()) <= 210
    for secret in (server.write_token, server.read_token, browser.cookies[COOKIE], "confidential"):
        assert secret not in "".join([*lines, server.link])
