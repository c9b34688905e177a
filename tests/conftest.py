import collections
import itertools
import os
import re
import shutil
import threading

import psycopg
import pytest
from hypothesis import HealthCheck, settings

import toy_hub
from deployment import TESTS, Deployment
from nearsay.algorithms.kernels import COMPILED
from nearsay.embedded.layout import Layout
from nearsay.embedded.servers import Servers

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# Their tests may start servers or programs without the fixtures here.
PROCESS_FOLDERS = [TESTS / folder for folder in ("cli", "embedded", "faults", "http", "upgrade")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "new_home" not in item.fixturenames and not any(map(item.path.is_relative_to, PROCESS_FOLDERS)):
            item.add_marker("quick")


def pytest_ignore_collect(collection_path, config):
    """Importing those folders would take longer than the quick tests do."""
    return (config.option.markexpr == "quick" and collection_path in PROCESS_FOLDERS) or None


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """Makes a home in which the servers need only be linked: they are downloaded once for the whole run."""
    base = tmp_path_factory.getbasetemp()
    first = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "downloads"
    with Layout(first).lock("tests"):
        if not (first / "packages" / "chosen").exists():
            Servers(first).program("postgres")
            Servers(first).stop()
    homes = []

    def make():
        homes.append(tmp_path_factory.mktemp("home"))
        shutil.copytree(first / "packages", homes[-1] / "packages", symlinks=True, copy_function=os.link)
        return homes[-1]

    yield make
    for home in homes:
        Servers(home).stop()
        shutil.rmtree(home)


@pytest.fixture(scope="session")
def cluster(new_home):
    """One real Postgres and one real Valkey for the whole run."""
    servers = Servers(new_home())
    try:
        servers.start_database()
        servers.start_broker()
        # No test cuts the machine's power.
        with psycopg.connect(servers.database_url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")
            connection.execute("SELECT pg_reload_conf()")
        yield servers
    finally:
        servers.stop()


@pytest.fixture(scope="session")
def make_deployment(cluster, tmp_path_factory):
    """Makes a database of its own, with no workers yet. Unless `empty`, it has nearsay's schema.

    An `owner` is a new role that is no superuser, as on a managed host. It owns the empty database, and connects.
    """
    numbers = itertools.count()
    # Valkey has sixteen databases. Each is lent to one deployment at a time.
    unused = collections.deque(range(16))
    with Deployment(cluster.database_url, cluster.broker_url, tmp_path_factory.mktemp("template")).client as client:
        client.spaces.list()

    def administer(statement):
        with psycopg.connect(cluster.database_url, dbname="postgres", autocommit=True) as connection:
            connection.execute(statement)

    def make(empty=False, owner=None, **settings):
        database, queues = f"test{next(numbers)}", unused.popleft()
        administer(f"CREATE DATABASE {database} TEMPLATE {'template0' if empty else 'nearsay'}")
        database_url = cluster.database_url.replace("/nearsay?", f"/{database}?")
        if owner:
            administer(f"CREATE ROLE {owner} LOGIN")
            administer(f"ALTER DATABASE {database} OWNER TO {owner}")
            with psycopg.connect(database_url) as connection:
                connection.execute("CREATE EXTENSION vector")
            database_url = database_url.replace("//nearsay@", f"//{owner}@")
        broker_url = f"{cluster.broker_url}?virtual_host={queues}"
        made = Deployment(database_url, broker_url, tmp_path_factory.mktemp("deployment"), **settings)
        made.cleanups.callback(unused.append, queues)
        made.cleanups.callback(administer, f"DROP DATABASE {database} WITH (FORCE)")
        return made

    return make


@pytest.fixture(scope="session")
def live(make_deployment):
    """The deployment that most tests share, with a worker and a beat. Use `name` for what you make in it."""
    shared = make_deployment()
    # Postgres then refuses to update or delete from a table that has no replica identity.
    shared.sql("CREATE PUBLICATION everything FOR TABLES IN SCHEMA nearsay")
    shared.start_worker()
    shared.start("beat")
    yield shared
    shared.close()


@pytest.fixture(scope="session")
def client(live):
    return live.client


def _fresh(make_deployment):
    """Makes deployments that end with the test, or with the module."""
    made = []

    def make(**options):
        made.append(make_deployment(**options))
        return made[-1]

    yield make
    for deployment in made:
        deployment.close()


fresh = pytest.fixture(_fresh, name="fresh")
fresh_for_module = pytest.fixture(_fresh, name="fresh_for_module", scope="module")

_names = itertools.count()


@pytest.fixture
def name(request):
    """A name that no other test uses."""
    return f"{re.sub(r'[^a-z]+', '-', request.node.name)[5:45]}-{next(_names)}"


@pytest.fixture(params=["NumPy", "Numba"])
def loops(request, monkeypatch):
    """Run a test with each of the two versions of a search's inner loops."""
    if request.param == "Numba":
        pytest.importorskip("numba")
    COMPILED.load()
    monkeypatch.setattr(COMPILED, "expect", lambda seconds: None)
    if request.param == "NumPy":
        monkeypatch.setattr(COMPILED, "loops", None)
    else:
        assert COMPILED.loops


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with no models yet, which this process uses with an empty cache."""
    from huggingface_hub import constants

    with toy_hub.Hub() as served:
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        template = served.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", served.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield served
        served.shutdown()
