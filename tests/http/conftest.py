import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from deployment import eventually

WRITE_TOKEN, READ_TOKEN = "write-4f1c9a7e2b8d6c30", "read-9e3b7d1a5c2f8e64"

TICKETS = {
    "t1": ("I lost my card on the train.", "cards"),
    "t2": ("My CARD was stolen yesterday!", "cards"),
    "t3": ("When will the refund arrive?", "refunds"),
    "t4": ("The app crashes whenever I open it", "app"),
    "t5": ("How do I change my home address?", "account"),
}


@dataclass
class Server:
    """A real `nearsay serve` on a free loopback port."""

    link: str
    log_file: Path
    process: subprocess.Popen
    stack: ExitStack
    write_token = WRITE_TOKEN
    read_token = READ_TOKEN

    @property
    def url(self):
        return self.link.partition("/?")[0].rstrip("/")

    @property
    def port(self):
        return urlsplit(self.link).port

    def caller(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.stack.enter_context(httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False))

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines() if line.startswith("{")]


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    @contextmanager
    def serving(environment, *, tokens=True):
        log_file = tmp_path_factory.mktemp("serve") / "serve.log"
        if tokens:
            environment = {**environment, "NEARSAY_API_TOKEN": WRITE_TOKEN, "NEARSAY_API_READ_TOKEN": READ_TOKEN}
        command = [sys.executable, "-m", "nearsay", "serve", "--port", "0"]
        with ExitStack() as stack:
            log = stack.enter_context(log_file.open("w"))
            process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            link = process.stdout.readline().strip()
            assert link, log_file.read_text()
            yield Server(link, log_file, process, stack)

    return serving


@pytest.fixture(scope="session")
def server(serve, live):
    with serve(live.environment) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return server.caller(WRITE_TOKEN)


@pytest.fixture(scope="session")
def tickets(live):
    return live.indexed("http-tickets", [{"id": id, "text": t, "topic": topic} for id, (t, topic) in TICKETS.items()])


@pytest.fixture(scope="session")
def report(client):
    client.datasets.add("http-pairs", [("a cat", "a kitten", 5), ("<script>cat</script>", "dog", 3), ("cat", "tax", 0)])
    return client.reports.create(client.evaluate("http-pairs").wait(120)["runs"], title="<script>a</script> title").id


@pytest.fixture(scope="session")
def refused():
    """The status, code and message of a refusal, which has no other keys."""

    def read(response):
        (error,) = response.json().values()
        assert list(error) == ["code", "message"]
        return response.status_code, error["code"], error["message"]

    return read


@pytest.fixture(scope="session")
def follow():
    """Poll the address that a 202 gave until its job ends."""

    def ended(caller, response):
        assert response.status_code == 202, response.text
        return eventually(lambda: (job := caller.get(response.headers["Location"]).json())["finished_at"] and job)

    return ended


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # Playwright turns off the cache of pages that Back uses, which people have on.
        usual = ["--disable-back-forward-cache"]
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"], ignore_default_args=usual)


@pytest.fixture(scope="module")
def _tab(browser, server):
    # With the content policy off, only the escaping stands between a text's markup and the page.
    tab = browser.new_page(base_url=server.url, bypass_csp=True)
    tab.goto(f"/?token={server.read_token}")
    return tab


@pytest.fixture
def tab(_tab, server):
    """Signed in. Whatever the test does, nothing but pages may be fetched."""
    fetched = []

    def note(request):
        fetched.append((request.resource_type, request.url.startswith(server.url)))

    _tab.set_viewport_size({"width": 1000, "height": 700})
    _tab.on("request", note)
    yield _tab
    _tab.remove_listener("request", note)
    assert set(fetched) == {("document", True)}
