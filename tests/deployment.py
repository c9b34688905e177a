"""A database, a broker and real worker processes, for tests to use and abuse."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.rows import dict_row

import nearsay
from nearsay.embedded.servers import Servers
from nearsay.indexes.index import load_index

TESTS = Path(__file__).parent
DATA = TESTS.parent.parent / "shared" / "data"

# A shell's background job ignores Ctrl-C, and so would every process that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def shared(path):
    """A file of the public data that lies beside the checkout."""
    if not (DATA / path).exists():
        pytest.skip(f"needs ../shared/data/{path}")
    return DATA / path


def eventually(look, seconds=60):
    """Wait until `look()` is true, and return it."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


def bare_environment():
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NEARSAY_")}
    return {**environment, "PYTHONPATH": os.pathsep.join(filter(None, [str(TESTS), os.getenv("PYTHONPATH")]))}


class Deployment:
    """`settings` are more NEARSAY_* variables, without the prefix."""

    def __init__(self, database_url, broker_url, folder, **settings):
        self.database_url, self.broker_url, self.folder = database_url, broker_url, folder
        settings = {
            "DATABASE_URL": database_url,
            "BROKER_URL": broker_url,
            "HOME": folder / "home",
            **settings,
        }
        self.environment = bare_environment() | {f"NEARSAY_{key}": str(value) for key, value in settings.items()}
        self.client = nearsay.Client(database_url, broker_url)
        self.processes = []
        self.cleanups = contextlib.ExitStack()

    def start(self, *arguments):
        """Run `nearsay worker`, `beat` or `serve` in a process group of its own."""
        with (self.folder / f"{arguments[0]}-{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "nearsay", *map(str, arguments)],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def start_worker(self, concurrency=2):
        return self.start("worker", "--concurrency", concurrency)

    def kill(self, process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for process in self.processes:
            self.kill(process)
        self.client.close()
        self.cleanups.close()

    def run(self, *arguments, input=None, **settings):
        """One `nearsay` command."""
        environment = self.environment | {f"NEARSAY_{key}": value for key, value in settings.items()}
        command = [sys.executable, "-m", "nearsay", *map(str, arguments)]
        return subprocess.run(
            command,
            env=environment,
            cwd=self.folder,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=300,
        )

    def json(self, *arguments, **options):
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *arguments, **options):
        """The one line with which a command fails."""
        done = self.run(*arguments, **options)
        assert done.returncode != 0
        assert done.stdout == ""
        (line,) = done.stderr.splitlines()
        return line

    def connect(self, **options):
        """As a user's own program would: nearsay is not on its search path."""
        return psycopg.connect(self.database_url, autocommit=True, row_factory=dict_row, **options)

    def sql(self, statement, *parameters):
        with self.connect() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.pgresult.status == psycopg.pq.ExecStatus.TUPLES_OK else []

    def indexed(self, name, texts, space=None):
        """A corpus and an index of one name."""
        self.client.corpora.add(name, texts)
        self.client.indexes.build(name, corpus=name, space=space).wait(120)
        return name

    def with_graph(self, name):
        """Make an index with no cells into one of layout 2. tests/upgrade has graphs that release 1 really made."""
        (row,) = self.sql(
            "UPDATE nearsay.index_version SET layout = 2 WHERE name = %s AND cells = 0 RETURNING id", name
        )
        db = self.client._service.db
        with db.transaction() as tx:
            index = load_index(db, tx, row["id"])
            index.tables.add_graph(index.space.weights)
        return name

    def leftovers(self):
        """Whatever no finished job should leave behind."""
        rows = self.sql("""
            SELECT 'workspace of job ' || job_id AS it FROM nearsay.workspace
            UNION ALL SELECT 'draft space ' || name FROM nearsay.space_version WHERE version IS NULL
            UNION ALL SELECT 'draft index ' || name FROM nearsay.index_version
            WHERE version IS NULL AND companion_of IS NULL
            UNION ALL SELECT 'table ' || tablename FROM pg_tables
            WHERE schemaname = 'nearsay' AND tablename ~ '^(staged_|i[0-9]+_)'
              AND NOT EXISTS (SELECT FROM nearsay.index_version WHERE starts_with(tablename, 'i' || id || '_'))
              AND NOT EXISTS (SELECT FROM nearsay.retired_index WHERE starts_with(tablename, 'i' || id || '_'))""")
        return [row["it"] for row in rows]


class EmbeddedDeployment(Deployment):
    """A home, whose servers nearsay starts for itself."""

    def __init__(self, home, folder, **settings):
        self.servers = Servers(home)
        super().__init__(self.servers.database_url, self.servers.broker_url, folder, HOME=home, **settings)
        del self.environment["NEARSAY_DATABASE_URL"], self.environment["NEARSAY_BROKER_URL"]
        self.cleanups.callback(self.servers.stop)
