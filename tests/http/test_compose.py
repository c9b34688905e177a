"""No Docker engine is needed: the file's own commands run as processes, with its hosts and ports moved to loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from deployment import TESTS, eventually

ROOT = TESTS.parent
SECRETS = {
    "POSTGRES_PASSWORD": "superuser-71c0e5",
    "NEARSAY_DATABASE_PASSWORD": "it's a p@ss/word",
    "REDIS_PASSWORD": "redis-5d2a90",
    "NEARSAY_API_TOKEN": "token-b83f1e07c6a94d25",
}


def configuration(secrets):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose on PATH; .ci/run provides it")
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def compose():
    done = configuration(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = configuration({**SECRETS, missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_the_api_is_published_and_only_on_loopback(compose):
    ports = [
        (name, port["host_ip"]) for name, service in compose["services"].items() for port in service.get("ports", ())
    ]
    assert ports == [("api", "127.0.0.1")]


def test_everything_waits_for_the_migration_and_is_watched_and_workers_can_scale(compose):
    services = dict(compose["services"])
    migrate = services.pop("migrate")
    assert (migrate["restart"], migrate["depends_on"]["postgres"]["condition"]) == ("no", "service_healthy")
    for name, service in services.items():
        assert service["healthcheck"]["test"], name
        assert "container_name" not in service
        assert ("volumes" in service) == (name in ("postgres", "worker", "short-worker"))
        if "build" in service:
            assert service["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        else:
            assert service["user"] == name


def test_downloads_go_to_a_volume_whose_folder_the_images_user_owns(compose):
    (volume,) = compose["services"]["worker"]["volumes"]
    as_user = (ROOT / "Dockerfile").read_text().rpartition("\nUSER ")[2]
    home, made = re.search(r"WORKDIR (\S+).*mkdir -p (\S+)", as_user, re.S).groups()
    assert volume["source"] in compose["volumes"] and volume["target"] == f"{home}/{made}"


def test_the_image_is_built_from_all_that_the_wheel_needs_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {path for line in re.findall(r"^COPY ([^-].*)", dockerfile, re.M) for path in line.split()[:-1]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    roots = {package.split("/")[0] for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]}
    assert copied == {"pyproject.toml", project["project"]["readme"], *project["project"]["license-files"], *roots}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert int(re.findall(r"^USER (.*)", dockerfile, re.M)[-1]) > 0


class Stack:
    """Does what the engine and the Postgres image's entry point would."""

    def __init__(self, compose, folder, programs, exits):
        self.compose, self.folder, self.exits = compose, folder, exits
        self.path = os.pathsep.join([str(Path(sys.executable).parent), programs, os.environ["PATH"]])
        with ExitStack() as held:
            free = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
        self.ports = dict(zip(("5432", "6379", "8000"), map(str, free), strict=True))
        # Postgres refuses to run as root.
        self.account = {"user": "nobody"} if os.geteuid() == 0 else {}

    def local(self, text):
        """`config` leaves a dollar sign doubled, as the file has it."""
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|0\.0\.0\.0", "127.0.0.1", text.replace("$$", "$"))
        return re.sub(r"\b(5432|6379|8000)\b", lambda port: self.ports[port[0]], text)

    def options(self, name, replica=""):
        folder = self.folder / f"{name}{replica}"
        folder.mkdir(exist_ok=True)
        given = {key: self.local(value) for key, value in self.compose["services"][name]["environment"].items()}
        image = {"PATH": self.path, "HOME": folder, "NEARSAY_HOME": folder / "home", "NEARSAY_EMBEDDED": "never"}
        if name == "postgres":
            image |= {"PGDATA": folder / "data"}
            if self.account:
                shutil.chown(folder, **self.account)
        return {"cwd": folder, "env": image | given, **(self.account if name == "postgres" else {})}

    def command(self, name):
        return [*map(self.local, self.compose["services"][name]["command"])]

    def run(self, name, command, **more):
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **self.options(name), **more)
        assert done.returncode == 0, done.stderr

    def start(self, name, *arguments, replica=""):
        with (self.folder / f"{name}{replica}.log").open("w") as log:
            command, options = [*self.command(name), *arguments], self.options(name, replica)
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
        # Postgres gives back its shared memory only if it is asked to stop.
        self.exits.callback(self.end, process, signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        return process

    def end(self, process, how):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, how)
        process.wait()

    def healthy(self, name):
        form, *words = map(self.local, self.compose["services"][name]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return subprocess.run(command, capture_output=True, **self.options(name)).returncode == 0

    def start_postgres(self):
        settings, port = self.options("postgres")["env"], self.ports["5432"]
        password = self.folder / "password"
        password.write_text(settings["POSTGRES_PASSWORD"])
        password.chmod(0o644)
        initdb = ["initdb", "--username=postgres", f"--pwfile={password}", "--encoding=UTF8", "--no-sync"]
        self.run("postgres", [*initdb, "--auth-local=trust", *settings["POSTGRES_INITDB_ARGS"].split()])
        sockets = str(self.folder / "postgres")
        self.start("postgres", "-h", "127.0.0.1", "-p", port, "-k", sockets, "-c", "fsync=off")
        eventually(lambda: self.healthy("postgres"))
        (script,) = self.compose["services"]["postgres"]["configs"]
        psql = ["psql", "-v", "ON_ERROR_STOP=1", "-h", sockets, "-p", port, "-U", "postgres"]
        self.run("postgres", psql, input=self.local(self.compose["configs"][script["source"]]["content"]))

    def connect(self, **options):
        settings = self.options("api")["env"]
        options = {"password": settings["PGPASSWORD"], **options}
        return psycopg.connect(settings["NEARSAY_DATABASE_URL"], autocommit=True, **options)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()


@pytest.fixture
def stack(compose):
    if not (programs := os.environ.get("NEARSAY_TEST_OLDEST_POSTGRES")):
        pytest.skip("needs NEARSAY_TEST_OLDEST_POSTGRES, the bin folder of Postgres 15 with pgvector")
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    # pytest's own folders are closed to the user that Postgres runs as.
    with tempfile.TemporaryDirectory(prefix="nearsay-compose-") as folder, ExitStack() as exits:
        Path(folder).chmod(0o711)
        yield Stack(compose, Path(folder), programs, exits)


def test_the_files_own_commands_make_a_working_service_on_the_oldest_postgres(stack, follow):
    assert not any(map(stack.healthy, ("postgres", "redis", "api", "beat")))
    stack.start("redis", "--bind", "127.0.0.1", "--port", stack.ports["6379"])
    stack.start_postgres()
    eventually(lambda: stack.healthy("redis"))
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        stack.connect(password="wrong")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", int(stack.ports["6379"]), retry=None).ping()

    stack.run("migrate", stack.command("migrate"))
    database = stack.exits.enter_context(stack.connect())
    assert (database.info.server_version // 10000, database.info.parameter_status("is_superuser")) == (15, "off")
    assert not stack.healthy("worker")
    workers = [stack.start("worker", replica=replica) for replica in "12"]
    for name in ("api", "beat", "short-worker"):
        stack.start(name)
    eventually(lambda: database.execute("SELECT count(*) = 3 FROM nearsay.worker").fetchone()[0])
    for name in ("api", "beat", "worker"):
        eventually(lambda name=name: stack.healthy(name))

    headers = {"Authorization": f"Bearer {SECRETS['NEARSAY_API_TOKEN']}"}
    api = httpx.Client(base_url=f"http://127.0.0.1:{stack.ports['8000']}", headers=headers, trust_env=False, timeout=60)
    stack.exits.enter_context(api)

    def built(name):
        return api.post("/v1/jobs", json={"kind": "index.build", "arguments": {"name": name, "corpus": "tickets"}})

    texts = [{"id": "card", "text": "I lost my card"}, {"id": "refund", "text": "Where is my refund?"}]
    api.post("/v1/corpora/tickets/texts", json={"texts": texts})
    assert {follow(api, build)["state"] for build in [built(f"index{n}") for n in range(3)]} == {"succeeded"}
    for name in ("worker1", "worker2"):
        assert {json.loads(line).get("kind") for line in stack.log(name).splitlines()} >= {"index.build"}
        assert list((stack.folder / name).iterdir()) == []

    # Scaling down sends SIGTERM, and the others carry on.
    workers[0].terminate()
    assert workers[0].wait(30) == 0
    assert follow(api, built("last"))["state"] == "succeeded"
    hits = api.post("/v1/search", json={"index": "last", "text": "money back"}).json()["hits"]
    in_sql = database.execute("SELECT id, score FROM nearsay.search('last', 'money back')").fetchall()
    assert [hit["id"] for hit in hits] == [id for id, _ in in_sql] == ["refund", "card"]
    assert [hit["score"] for hit in hits] == pytest.approx([score for _, score in in_sql], abs=0.002)

    logs = "".join(map(stack.log, ("api", "beat", "worker1", "worker2", "short-worker")))
    assert [secret for secret in SECRETS.values() if secret in logs] == []
