"""The time of single searches in a large index, beside the peers. `scale.py` runs this."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

import numpy as np
import psycopg

import nearsay
from harness import row, sized
from peers import Bm25, FullText, Plain

MEASURES = ("blend", "align", "centroid", "idf-centroid", "sts", "sts-query")
RATIOS = (
    ("`blend`, Python", "pgvector HNSW"),
    ("`blend`, SQL", "`blend`, SQL, release 2"),
    ("`sts-query`, SQL", "Full-text search"),
    ("`sts-query`, Python", "bm25s"),
)
_CLIENTS, _THROUGHPUT_SECONDS = sized(8, 2), sized(10, 1)
_IN_SQL = "SELECT * FROM nearsay.search(%s, %s, measure => %s)"

Search = Callable[[str], object]


def latencies(searches: dict[str, Search], queries: Sequence[str]) -> dict[str, np.ndarray]:
    """Return each search's median and 95th percentile, in milliseconds.

    The searches take turns, ten queries at a time, so that other load on the machine slows all alike.
    """
    times: dict[str, list[float]] = {label: [] for label in searches}
    for start in range(0, len(queries), 10):
        for label, search in searches.items():
            for query in queries[start : start + 10]:
                began = time.perf_counter()
                search(query)
                times[label].append(1000 * (time.perf_counter() - began))
    return {label: np.percentile(each, [50, 95]) for label, each in times.items()}


def search_times(
    client: nearsay.Client,
    sql: psycopg.Connection,
    release: psycopg.Connection | None,
    name: str,
    texts: list[str],
    sets: dict[str, list[str]],
    warm_up: list[str],
) -> None:
    plain, full_text, lexical = Plain(sql), FullText(sql, texts), Bm25(texts)
    vectors = {text: plain.embed(text) for queries in (warm_up, *sets.values()) for text in queries}
    searches: dict[str, Search] = {
        "pgvector HNSW": lambda text: plain.nearest(vectors[text]),
        "Full-text search": full_text.search,
        "bm25s": lambda text: lexical.search([text]),
    }
    if release:
        searches["`blend`, SQL, release 2"] = lambda text: release.execute(_IN_SQL, (name, text, "blend")).fetchall()
    for measure in MEASURES:
        searches[f"`{measure}`, Python"] = lambda text, m=measure: client.search(name, text, measure=m)
        searches[f"`{measure}`, SQL"] = lambda text, m=measure: sql.execute(_IN_SQL, (name, text, m)).fetchall()
    for connection in filter(None, (sql, release)):
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
    compared = {label: search for label, search in searches.items() if any(label in pair for pair in RATIOS)}
    latencies(compared, warm_up)
    found = [latencies(compared, queries) for queries in sets.values()]
    # The other measures are timed afterwards. Otherwise they would warm the caches for the compared ones.
    rest = {label: search for label, search in searches.items() if label not in compared}
    for times, queries in zip(found, sets.values(), strict=True):
        times |= latencies(rest, queries[: len(queries) // 4])
    row("Milliseconds, median / p95", *sets)
    for label in searches:
        row(label, *("{:.1f} / {:.1f}".format(*times[label]) for times in found))
    for above, below in RATIOS:
        if below in searches:
            row(f"{above} ÷ {below}", *(f"{times[above][0] / times[below][0]:.2f}" for times in found))


def count_searches(url: str, name: str, queries: list[str], barrier: object, counts: object) -> None:
    client, done = nearsay.Client(url), 0
    for query in queries[: sized(40, 2)]:
        client.search(name, query)
    barrier.wait()
    deadline = time.monotonic() + _THROUGHPUT_SECONDS
    while time.monotonic() < deadline:
        client.search(name, queries[(done := done + 1) % -len(queries)])
    counts.put(done)


def throughput(url: str, name: str, queries: list[str]) -> None:
    context = multiprocessing.get_context("spawn")
    barrier, counts = context.Barrier(_CLIENTS), context.Queue()
    for n in range(_CLIENTS):
        arguments = url, name, queries[n::_CLIENTS][::-1], barrier, counts
        context.Process(target=count_searches, args=arguments, daemon=True).start()
    searches = sum(counts.get(timeout=600) for _ in range(_CLIENTS))
    row(f"{_CLIENTS} client processes, blend", f"{searches / _THROUGHPUT_SECONDS:.0f} searches/s")


def command_time(name: str, queries: list[str]) -> None:
    def command(text: str) -> None:
        subprocess.run([sys.executable, "-m", "nearsay", "search", name, "--", text], check=True, capture_output=True)

    row("`nearsay search`, whole process", f"{latencies({'': command}, queries[: sized(10, 1)])[''][0] / 1000:.2f} s")
