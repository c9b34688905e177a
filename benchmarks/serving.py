"""Sixteen clients search over HTTP for a minute, while their index is rebuilt again and again."""

import csv
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from itertools import cycle

import numpy as np
import psutil

import harness
import nearsay

CLIENTS = 16
K = 10

# Searches for a text, and gives the index version that answered and the number of hits.
Ask = Callable[[str], tuple[str, int]]


@dataclass
class Load:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    versions: Counter[str] = field(default_factory=Counter)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def over_http(port: int, token: str, index: str) -> Ask:
    """Make a function that searches over HTTP. Each thread keeps one connection, and nothing is retried."""
    local = threading.local()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def ask(text: str) -> tuple[str, int]:
        connection = vars(local).pop("connection", None) or HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("POST", "/v1/search", json.dumps({"index": index, "text": text, "k": K}).encode(), headers)
        response = connection.getresponse()
        body = response.read()
        local.connection = connection
        if response.status != 200:
            raise HTTPException(f"{response.status} {body.decode()}")
        result = json.loads(body)
        return result["index"], len(result["hits"])

    return ask


@contextmanager
def searching(ask: Ask, queries: Sequence[str], clients: int = CLIENTS) -> Iterator[Load]:
    """Search without pause until the block ends. An error, or fewer than K hits, is a failure."""
    load, done, lock = Load(), threading.Event(), threading.Lock()

    def search(number: int) -> None:
        for text in cycle(queries[number::clients]):
            if done.is_set():
                return
            started = time.perf_counter()
            try:
                version, hits = ask(text)
            except (OSError, HTTPException, nearsay.NearsayError) as error:
                load.failures.append(repr(error))
                continue
            with lock:
                load.latencies.append(time.perf_counter() - started)
                load.versions[version] += 1
                if hits != K:
                    load.failures.append(f"{hits} hits from {version} for {text!r}")

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(search, number) for number in range(clients)]
        try:
            yield load
        finally:
            done.set()
    for client in running:
        client.result()
    load.seconds = time.perf_counter() - started


def rebuild_for(client: nearsay.Client, index: str, seconds: float, load: Load) -> None:
    """Rebuild the index again and again. Each old version is deleted at once, even while searches are reading it."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or (len(load.versions) < 2 and not load.failures):
        client.indexes.build(index).wait(600)
        client.indexes.prune(index, keep=1)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=harness.sized(60, 2))
    arguments = parser.parse_args()
    train, test = (arguments.data / "banking77" / f"{split}.csv" for split in ("train", "test"))
    with test.open(encoding="utf-8", newline="") as file:
        queries, token = [line["text"] for line in csv.DictReader(file)], secrets.token_hex(24)

    with harness.deployment(arguments.home) as (client, _):
        client.corpora.add_files("serving", train)
        client.indexes.build("serving", corpus="serving").wait()

        def in_process(text: str) -> tuple[str, int]:
            result = client.search("serving", text, K)
            return result.index, len(result.hits)

        with subprocess.Popen(
            [sys.executable, "-m", "nearsay", "serve", "--port", "0"],
            env={**os.environ, "NEARSAY_API_READ_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            try:
                served = over_http(int(server.stdout.readline().strip("/\n").rpartition(":")[2]), token, "serving")
                loads = {}
                for name, ask, clients in (
                    ("Python client, 1 thread", in_process, 1),
                    ("HTTP, 1 client", served, 1),
                    (f"Python client, {CLIENTS} threads", in_process, CLIENTS),
                    (f"HTTP, {CLIENTS} clients", served, CLIENTS),
                ):
                    ask(queries[0])
                    with searching(ask, queries, clients) as loads[name]:
                        time.sleep(arguments.seconds / 8)
                with searching(served, queries) as load:
                    rebuild_for(client, "serving", arguments.seconds, load)
                loads[f"HTTP, {CLIENTS} clients, rebuilding"] = load
                resident = psutil.Process(server.pid).memory_info().rss
            finally:
                server.terminate()

    peer = next(iter(loads.values())).rate
    harness.row("", "seconds", "searches", "failed", "versions", "a second", "÷ the first row", "median ms", "p99 ms")
    for name, load in loads.items():
        counts = len(load.latencies), len(load.failures), len(load.versions)
        quantiles = np.percentile(load.latencies, [50, 99]) * 1000
        harness.row(name, load.seconds, *counts, load.rate, load.rate / peer, *quantiles)
    print(f"the server ended at {resident / 2**20:.0f} MiB resident; load average {os.getloadavg()[0]:.1f}")
    if failures := [failure for load in loads.values() for failure in load.failures]:
        sys.exit(f"{len(failures)} searches failed, the first with {failures[0]}")


if __name__ == "__main__":
    main()
