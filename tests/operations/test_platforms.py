"""Workers whose processes are spawned, as on macOS, or cannot run steps; and a client without what Windows lacks."""

import logging
import os
import signal
import subprocess
import sys

import psutil
import pytest

from deployment import eventually

SPAWN = """
import billiard, sys

if "worker" in sys.orig_argv:
    billiard.set_start_method("spawn")
"""
# This is the fault that spawned processes once had. It lasts while the file exists.
BREAK = """
import os, celery.app.trace as trace

class Broken(list):
    def __iter__(self):
        return iter(()) if os.path.exists("broken") else super().__iter__()

trace._localized = Broken()
"""
WINDOWS = """
import os, signal, sys
# Libraries choose their own ways by the system's name, so they are imported while it is whole.
import asyncio, celery, concurrent.futures.thread, kombu.transport.redis, matplotlib.figure, psutil, psycopg, uuid

for name in "fork register_at_fork geteuid getuid killpg getpgid setsid uname sysconf fchmod chown O_DIRECTORY".split():
    delattr(os, name)
del signal.SIGKILL
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
"""


def customised(live, program):
    """Have each Python process of the deployment run a program first."""
    (live.folder / "sitecustomize.py").write_text(program)
    live.environment["PYTHONPATH"] += f"{os.pathsep}{live.folder}"
    return live


def test_a_worker_runs_jobs_in_spawned_processes_and_replaces_one_that_dies(fresh):
    live = customised(fresh(), SPAWN)
    worker = live.start_worker(1)
    live.indexed("spawned", ["my card is lost", "a late parcel"])
    assert live.client.search("spawned", "missing card").hits[0].text == "my card is lost"
    (child,) = [each for each in psutil.Process(worker.pid).children() if "spawn_main" in " ".join(each.cmdline())]
    child.send_signal(signal.SIGKILL)
    assert live.client.corpora.add("other", ["a refund"]).wait(90)["added"] == 1
    assert '"kind": "index.build"' in (live.folder / "worker-0.log").read_text()
    worker.terminate()
    assert worker.wait(30) == 0


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_worker_that_can_run_nothing_shows_as_broken_until_it_can(fresh, caplog, from_the_start):
    live = customised(fresh(), BREAK)
    if from_the_start:
        (live.folder / "broken").touch()
    worker = live.start_worker(1)
    if not from_the_start:
        live.client.corpora.add("before", ["a text"]).wait(60)
        (live.folder / "broken").touch()
    job = live.client.corpora.add("waiting", ["a text"])
    eventually(lambda: live.sql("SELECT FROM nearsay.worker WHERE fault IS NOT NULL"))
    status = live.json("status")
    ((name, fault),) = status["workers_broken"].items()
    assert name.endswith(f":{worker.pid}") and fault.startswith("ValueError")
    assert (status["workers"], status["workers_by_queue"]) == ([], {"short": 0, "long": 0})
    if from_the_start:
        checked = live.run("status", "--check")
        assert checked.returncode == 1 and "broken: ValueError" in checked.stdout and "is broken" in checked.stderr
        with caplog.at_level(logging.WARNING), pytest.raises(TimeoutError):
            job.wait(4)
        assert f"is broken ({fault}), so job {job.id} waits" in caplog.text
    (live.folder / "broken").unlink()
    assert job.wait(60)["added"] == 1
    assert live.sql("SELECT fault FROM nearsay.worker") == [{"fault": None}]


def test_a_client_needs_nothing_that_windows_lacks(live, name, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,my card is lost\n2,a late parcel\n")
    program = f"""{WINDOWS}
import importlib, pkgutil, nearsay
for module in pkgutil.walk_packages(nearsay.__path__, "nearsay."):
    if not module.name.startswith(("nearsay.embedded", "nearsay.__main__")):
        importlib.import_module(module.name)
client = nearsay.Client()
client.corpora.add_files({name!r}, "a.csv").wait(60)
client.indexes.build({name!r}, corpus={name!r}).wait(60)
client.corpora.export({name!r}, "a.xlsx")
print(client.search({name!r}, "missing card").hits[0].id)
"""

    def run(program, *arguments, **settings):
        environment = {**live.environment, "NEARSAY_HOME": "", **settings}
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    done = run(program)
    assert done.stdout == "1\n", done.stderr
    command = f"{WINDOWS}\nfrom nearsay.cli.main import main; main()"
    assert "a worker does not run on Windows" in run(command, "worker").stderr
    assert "set NEARSAY_DATABASE_URL, or use WSL" in run(command, "status", NEARSAY_DATABASE_URL="").stderr
