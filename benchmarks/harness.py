"""What the benchmarks share: their options, a throwaway deployment, timing, and printing."""

import argparse
import atexit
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
from typing import TypeVar

import numpy as np
import psutil
import psycopg

import nearsay
import tiny_data
from nearsay.embedded.servers import Servers

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# This is read before the options are parsed, because the scripts' constants depend on it.
TINY = "--tiny" in sys.argv

T = TypeVar("T")


def sized(full: T, tiny: T) -> T:
    """Choose between a size for measuring and a size for --tiny."""
    return tiny if TINY else full


def bare_parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, allow_abbrev=False)
    made.add_argument("--tiny", action="store_true", help="use very little data, only to check that the script runs")
    return made


def parser(description: str | None) -> argparse.ArgumentParser:
    """The usual options. Through the two variables, tiny.py gives all scripts the same data and servers."""
    made, data, home = bare_parser(description), os.getenv("BENCHMARK_DATA", str(DATA)), os.getenv("BENCHMARK_HOME")
    made.add_argument("--data", type=_data_folder, default=data, help="the folder of public data")
    made.add_argument("--home", type=Path, default=home, help="keep the database in this folder, not a temporary one")
    return made


def _data_folder(given: str) -> Path:
    """Under --tiny, a script gets a small temporary copy of the folder."""
    if not TINY or Path(given, tiny_data.MARK).exists():
        return Path(given)
    copy = Path(tempfile.mkdtemp(prefix="nearsay-benchmark-data-"))
    atexit.register(shutil.rmtree, copy)
    tiny_data.cut(Path(given), copy)
    return copy


@contextmanager
def deployment(home: Path | None) -> Iterator[tuple[nearsay.Client, Servers]]:
    """Start embedded servers and their workers, ignoring any servers that the environment names.

    They are stopped afterwards, unless they were running in `home` already.
    """
    for name in ("NEARSAY_DATABASE_URL", "NEARSAY_BROKER_URL", "NEARSAY_EMBEDDED"):
        os.environ.pop(name, None)
    folder = home or Path(tempfile.mkdtemp(prefix="nearsay-benchmark-"))
    os.environ["NEARSAY_HOME"] = str(folder)
    servers = Servers(folder)
    were_running = bool(servers.processes())
    try:
        with nearsay.Client() as client:
            client.corpora.add("warm-up", ["a text"]).wait()
            print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.machine()}")
            yield client, servers
    finally:
        if not were_running:
            servers.stop()
        if home is None:
            shutil.rmtree(folder)


@contextmanager
def workers(servers: Servers, count: int) -> Iterator[list[int]]:
    """Start workers that each run one step at a time, and give their process ids once all are listening."""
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
    """Time the block, and watch the memory of these workers' child processes meanwhile."""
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
    """Print a row of a Markdown table."""
    print(
        "| "
        + " | ".join(f"{cell:.4g}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )
