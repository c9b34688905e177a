"""A large index, from a file to searches at full speed, beside MiniLM, pgvector, full-text search and bm25s."""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psycopg

import nearsay
import wikipedia
from batches import timed_batch
from harness import Cost, deployment, measured, parser, row, sized, workers
from latency import command_time, search_times, throughput
from minilm import MiniLM
from nearsay.embedded.servers import Servers
from nearsay.indexes.bags import live_bags
from nearsay.indexes.index import find_index
from peers import Plain
from recall import FILTERS, recall
from release import Release, release_two

# The queries of a batch and of a long one, the untimed searches before the timed ones, and the texts that are added.
BATCH, LONG_BATCH, WARM_UP, NEW = sized((10_000, 100_000, 200, 1_000), (50, 100, 5, 20))
# MiniLM is timed on this many characters of the same texts, half just before nearsay and half just after.
PEER_CHARACTERS = sized(600_000, 3_000)
THRESHOLD = 0.9
STEPS = ("build", "batch", "recall", "plain", "search", "duplicates", "topics", "fit", "refresh", "one-worker")


@dataclass(frozen=True)
class Run:
    """What the steps share. `texts` are in the file. The queries in `held` and `sets` are not."""

    client: nearsay.Client
    servers: Servers
    name: str
    file: Path
    texts: list[str]
    held: list[str]
    sets: dict[str, list[str]]
    release: Release | None


class Encoding:
    """Times MiniLM just before and just after a `with` block, to compare its rate with the block's."""

    def __init__(self, texts: list[str]) -> None:
        self._peer, self._sample = MiniLM(), texts[: PEER_CHARACTERS * 100 // len("".join(texts[:100]))]
        self._seconds = 0.0

    def __enter__(self) -> "Encoding":
        self._encode(self._sample[::2])
        return self

    def __exit__(self, *_: object) -> None:
        self._encode(self._sample[1::2])

    def compared(self, count: int, seconds: float) -> str:
        rate, peer = count / seconds, len(self._sample) / self._seconds
        return f"{seconds:.1f} s, {rate:,.0f} a second, {rate / peer:.2f} times MiniLM's {peer:,.0f}"

    def _encode(self, texts: list[str]) -> None:
        with measured() as cost:
            self._peer.encode(texts)
        self._seconds += cost.seconds


def index_file(run: Run, name: str, pids: list[int], label: str) -> None:
    """Time `corpus add` and `index build`, run as commands as a user would run them."""
    settings = {"NEARSAY_DATABASE_URL": run.servers.database_url, "NEARSAY_BROKER_URL": run.servers.broker_url}
    costs: list[Cost] = []
    with Encoding(run.texts) as peer:
        for arguments in (("corpus", "add", name, run.file), ("index", "build", name, "--corpus", name)):
            with measured(*pids) as cost:
                command = [sys.executable, "-m", "nearsay", *arguments]
                subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
            costs.append(cost)
    row(label, peer.compared(len(run.texts), sum(cost.seconds for cost in costs)))
    row("Of which `corpus add`", f"{costs[0].seconds:.1f} s")
    row("Largest worker", f"{max(cost.peak_bytes for cost in costs) / 1e9:.2f} GB")


def build(run: Run) -> None:
    index_file(run, run.name, [run.servers.processes()["worker"]], "File to full-speed search")
    row("Bytes a text", f"{run.client.indexes.show(run.name).bytes / len(run.texts):,.0f}")
    if run.release:
        with measured() as cost:
            index_in_release(run, run.release)
        row("File to search, release 2", f"{cost.seconds:.1f} s")


def index_in_release(run: Run, release: Release) -> None:
    release.run("corpus", "add", run.name, run.file)
    release.run("index", "build", run.name, "--corpus", run.name)


def one_worker(run: Run) -> None:
    """Index the file with one worker, while Postgres still has every core. This leaves the usual workers stopped."""
    run.servers.stop_workers()
    with workers(run.servers, 1) as pids:
        index_file(run, f"{run.name}-again", pids, "With one worker")


def plain(run: Run, sql: psycopg.Connection) -> None:
    with Encoding(run.texts) as peer:
        loading, graph = Plain(sql).build(run.file)
    row("WordLlama in a plain table", peer.compared(len(run.texts), loading + graph))
    row("Of which its graph", f"{graph:.1f} s")
    (size,) = sql.execute("SELECT pg_total_relation_size('plain')").fetchone()
    row("Its bytes a text", f"{size / len(run.texts):,.0f}")


def batch(run: Run) -> None:
    """Time `search_many` in a new client, whose caches are empty."""
    queries = run.held[:BATCH]
    with Encoding(queries) as peer:
        ours = timed_batch("search_many", run.name, queries)
    row(f"A batch of {BATCH:,}", peer.compared(BATCH, BATCH / ours.rate), ours)
    long = timed_batch("search_many", run.name, run.held[:LONG_BATCH])
    row(f"A batch of {LONG_BATCH:,}", long)
    if run.release:
        for size, own in ((BATCH, ours), (LONG_BATCH, long)):
            theirs = timed_batch("search_many", run.name, run.held[:size], run.release.environment)
            row(f"A batch of {size:,}, release 2", theirs, f"this is {own.rate / theirs.rate:.1f} times as fast")
    results = run.client.search_many(run.name, queries[:1_000])
    singles = (run.client.search(run.name, query) for query in queries[:200])
    same = [[hit.id for hit in a.hits] == [hit.id for hit in b.hits] for a, b in zip(singles, results, strict=False)]
    row("Queries with the same hits as in a single search", f"{sum(same)} of {len(same)}")


def recalls(run: Run) -> None:
    cases = {"`blend`": {}, "`align`": {"measure": "align"}}
    cases |= {f"`blend`, filter of {share}": {"where": {"$id": {"$lt": id}}} for share, id in FILTERS.items()}
    for label, options in cases.items():
        row(f"Recall@10, {label}", *(recall(run.client, run.name, each, **options) for each in run.sets.values()))


def search(run: Run, sql: psycopg.Connection) -> None:
    with ExitStack() as stack:
        url = run.release and run.release.database_url()
        release = stack.enter_context(psycopg.connect(url, autocommit=True)) if url else None
        search_times(run.client, sql, release, run.name, run.texts, run.sets, run.held[-WARM_UP:])
    throughput(run.servers.database_url, run.name, run.held)
    command_time(run.name, run.held)


def duplicates(run: Run) -> None:
    """Time `duplicates`, and measure its recall by comparing a sample of the texts with all the others.

    A text was missed if it is in no group, though it has a duplicate that is in none or that represents one.
    """
    client = run.client
    with measured(run.servers.processes()["worker"]) as cost:
        result = client.duplicates.find(run.name, threshold=THRESHOLD, score_only=True).wait()
    row(
        "`duplicates --score-only`",
        f"{cost.seconds:.0f} s, {result['groups']:,} groups, {cost.peak_bytes / 1e9:.2f} GB",
    )
    members = {member.id: member.representative for member in client.duplicates.list(run.name)}
    with client._service.db.snapshot() as tx:
        index = find_index(client._service.db, tx, run.name)
        firsts = index.sql("SELECT DISTINCT ON (bag) bag, id, text FROM {i}_text ORDER BY bag, id")
        bags, ids, texts = zip(*tx.connection.execute(firsts), strict=True)
        live = live_bags(index, np.array(bags))
    pairs = []
    for rows in np.array_split(np.random.default_rng(0).permutation(len(live.places))[:20_000], 100):
        a, b = np.nonzero(live.vectors[rows] @ live.vectors.T >= 2 * THRESHOLD - 1)
        pairs += zip(live.places[rows[a]].tolist(), live.places[b].tolist(), strict=True)
    pairs = [(a, b) for a, b in pairs if a != b]
    scored = client.compare_pairs([(texts[a], texts[b]) for a, b in pairs], index=run.name)
    true = [(ids[a], ids[b]) for (a, b), each in zip(pairs, scored, strict=True) if each.scores["blend"] >= THRESHOLD]
    having, missed = {a for a, _ in true}, {a for a, b in true if a not in members and members.get(b, b) == b}
    row("Its recall", f"{1 - len(missed) / max(len(having), 1):.3f} of {len(having)}")


def topics(run: Run) -> None:
    with measured(run.servers.processes()["worker"]) as cost:
        result = run.client.topics.find(run.name).wait()
    row("`topics`", f"{cost.seconds:.0f} s, {result['topics']:,} topics, {cost.peak_bytes / 1e9:.2f} GB")


def fit(run: Run) -> None:
    with measured(run.servers.processes()["worker"]) as cost:
        run.client.indexes.build(f"{run.name}-fitted", corpus=run.name, fit=True).wait()
    row("`index build --fit`", f"{cost.seconds:.0f} s, {cost.peak_bytes / 1e9:.2f} GB")


def refresh(run: Run) -> None:
    records = [nearsay.Record(text, f"new{n}") for n, text in enumerate(run.held[:NEW])]
    with measured() as cost:
        run.client.corpora.add(run.name, records).wait()
    # `centroid` reads no postings, so finding the new text shows that the refresh put it in a cell.
    if run.client.search(run.name, records[-1].text, 1, measure="centroid").hits[0].id != records[-1].id:
        sys.exit("a new text was not found")
    row(f"{NEW:,} new texts searchable", f"{cost.seconds:.1f} s")
    run.client.corpora.remove(run.name, [record.id for record in records]).wait()


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--texts", type=int, default=sized(1_000_000, 1_000))
    options.add_argument("--kind", choices=["sentences", "paragraphs"], default="sentences")
    options.add_argument("--queries", type=int, default=sized(200, 4))
    options.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS, help="search needs build and plain")
    options.add_argument("--release-home", type=Path, help="compare with release 2, whose index is kept in this folder")
    arguments, rng = options.parse_args(), random.Random(0)
    size, count = arguments.texts, arguments.queries
    texts = getattr(wikipedia, arguments.kind)(arguments.data, size + LONG_BATCH + WARM_UP)
    texts, held, name = texts[:size], texts[size:], f"{arguments.kind}-{size}"
    short = [wikipedia.keywords(text, rng) for text in held[count : 2 * count]]
    with (
        tempfile.TemporaryDirectory() as folder,
        deployment(arguments.home) as (client, servers),
        psycopg.connect(servers.database_url, autocommit=True, options="-c search_path=public,nearsay") as sql,
        ExitStack() as stack,
    ):
        (file := Path(folder, "texts.txt")).write_text("\n".join([*texts, ""]), encoding="utf-8")
        release_home = arguments.release_home or sized(None, Path(folder, "release"))
        release = stack.enter_context(release_two(release_home)) if release_home else None
        sets = {arguments.kind: held[:count], "2 to 4 words": short}
        run = Run(client, servers, name, file, texts, held, sets, release)
        if release and "build" not in arguments.steps and not release.has_index(name):
            index_in_release(run, release)
        steps = {
            "build": lambda: build(run),
            "batch": lambda: batch(run),
            "recall": lambda: recalls(run),
            "plain": lambda: plain(run, sql),
            "search": lambda: search(run, sql),
            "duplicates": lambda: duplicates(run),
            "topics": lambda: topics(run),
            "fit": lambda: fit(run),
            "refresh": lambda: refresh(run),
            "one-worker": lambda: one_worker(run),
        }
        row(name, "")
        for step in sorted(arguments.steps, key=STEPS.index):
            steps[step]()


if __name__ == "__main__":
    main()
