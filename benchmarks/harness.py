"""What the benchmarks share: a throwaway deployment, timing, and printing."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

import nearsay
from nearsay.embedded.servers import Servers

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--data", type=Path, default=DATA, help="the folder of public data")
    made.add_argument("--home", type=Path, help="keep the database in this folder, rather than a temporary one")
    return made


@contextmanager
def deployment(home: Path | None) -> Iterator[tuple[nearsay.Client, Servers]]:
    """Embedded servers, whatever the environment names, with their workers up and idle."""
    for name in ("NEARSAY_DATABASE_URL", "NEARSAY_BROKER_URL", "NEARSAY_EMBEDDED"):
        os.environ.pop(name, None)
    folder = home or Path(tempfile.mkdtemp(prefix="nearsay-benchmark-"))
    os.environ["NEARSAY_HOME"] = str(folder)
    servers = Servers(folder)
    try:
        with nearsay.Client() as client:
            client.corpora.add("warm-up", ["a text"]).wait()
            print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.machine()}")
            yield client, servers
    finally:
        servers.stop()
        if home is None:
            shutil.rmtree(folder)


@contextmanager
def workers(servers: Servers, count: int) -> Iterator[list[int]]:
    """New `nearsay worker` processes that run one step at a time, once all of them are listening."""
    settings = {"NEARSAY_DATABASE_URL": servers.database_url, "NEARSAY_BROKER_URL": servers.broker_url}
    command = [sys.executable, "-m", "nearsay", "worker", "--concurrency", "1"]
    with ExitStack() as stack, psycopg.connect(servers.database_url, autocommit=True) as connection:
        log = stack.enter_context(servers.log("benchmark-worker").open("a"))
        processes = []
        for _ in range(count):
            worker = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)
            processes.append(stack.enter_context(worker))
            stack.callback(processes[-1].terminate)
        for process in processes:
            alive = "SELECT 1 FROM nearsay.worker WHERE name LIKE %s"
            while not connection.execute(alive, [f"%:{process.pid}"]).fetchone():
                if process.poll() is not None:
                    raise SystemExit(f"a worker ended; see {log.name}")
                time.sleep(0.1)
        yield [process.pid for process in processes]


@dataclass
class Cost:
    seconds: float = 0
    # The largest resident size of any one worker process.
    peak_bytes: int = 0


@contextmanager
def measured(*worker_pids: int) -> Iterator[Cost]:
    cost, done = Cost(), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            for pid in worker_pids:
                with suppress(psutil.Error):
                    sizes = (child.memory_info().rss for child in psutil.Process(pid).children())
                    cost.peak_bytes = max([cost.peak_bytes, *sizes])

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        done.set()


def row(*cells: object) -> None:
    """A row of a Markdown table."""
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
