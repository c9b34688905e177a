"""Fitted spaces beside the default space and their teacher, MiniLM: accuracy, time and memory."""

import random
import time
from pathlib import Path

import numpy as np
import psycopg

import nearsay
from harness import deployment, measured, parser, row, sized
from minilm import MiniLM
from nearsay.embedded.servers import Servers
from real_text import model_numbers, read, with_typo
from wikipedia import sentences

FITS = {"teacher": {}, "labels": {"teacher": "none", "label": "label"}, "both": {"label": "label"}}
# For each corpus: the file of texts, the file of queries, the column of texts and the column of labels.
CORPORA = {
    "banking77": ("banking77/train.csv", "banking77/test.csv", "text", "category"),
    "hwu64": ("hwu64/train.csv", "hwu64/test.csv", "text", "category"),
    "abt-buy": ("abt-buy/AbtBuy_Abt.csv", "abt-buy/AbtBuy_Buy.csv", "title", "unique_id"),
}
PAIRS = {
    "sick": ("sick/SICK_train.txt", "sick/SICK_test_annotated.txt"),
    "sts-b": ("stsbenchmark/sts-train.csv", "stsbenchmark/sts-test.csv"),
}
TIMED_QUERIES = sized(600, 10)


def fit(client: nearsay.Client, servers: Servers, name: str, corpus: str, **options: object) -> str:
    """Fit a space, and describe the time and memory that it took."""
    with measured(servers.processes()["worker"]) as cost:
        result = client.spaces.build(name, corpus=corpus, method="fit", **options).wait()
    return f"{cost.seconds:.1f} s, {result['encoded']:,} encoded, {cost.peak_bytes / 1e9:.2f} GB"


def share(client: nearsay.Client, index: str, queries: list[str], wanted: list[str]) -> float:
    results = zip(client.search_many(index, queries, k=1), wanted, strict=True)
    return float(np.mean([bool(found.hits) and found.hits[0].metadata["label"] == label for found, label in results]))


def top_hits(client: nearsay.Client, servers: Servers, peer: MiniLM, data: Path, name: str) -> None:
    *files, text, label = CORPORA[name]
    (texts, labels), (queries, wanted) = (
        map(list, zip(*((line[text], line[label]) for line in read(data / file)), strict=True)) for file in files
    )
    client.corpora.add(name, [{"text": a, "label": b} for a, b in zip(texts, labels, strict=True)]).wait()
    with measured() as teacher:
        vectors = peer.encode(texts)
    theirs = np.mean(np.array(labels)[(peer.encode(queries) @ vectors.T).argmax(axis=1)] == np.array(wanted))
    row(name, "MiniLM", f"{theirs:.4f}", f"{teacher.seconds:.1f} s to encode")
    # Each product has an id of its own, which is useless as a label, so the titles are fitted only to the teacher.
    spaces = {"default": "default"} | {kind: f"{name}-{kind}" for kind in (["teacher"] if name == "abt-buy" else FITS)}
    for kind, space in spaces.items():
        cost = fit(client, servers, space, name, **FITS[kind]) if kind in FITS else ""
        client.indexes.build(f"{name}-{kind}", corpus=name, space=space).wait()
        row(name, kind, f"{share(client, f'{name}-{kind}', queries, wanted):.4f}", cost)
    if name == "abt-buy":
        row(name, "teacher, by model number", f"{model_numbers(client, f'{name}-teacher', texts):.4f}", "")
    if name == "banking77":
        rng = random.Random(0)
        mistyped = [with_typo(query, rng) for query in queries]
        row(name, "both, one typo a query", f"{share(client, f'{name}-both', mistyped, wanted):.4f}", "")
        with psycopg.connect(servers.database_url, autocommit=True) as sql:
            speeds(client, sql, name, queries[:: len(queries) // TIMED_QUERIES])


def speeds(client: nearsay.Client, sql: psycopg.Connection, corpus: str, queries: list[str]) -> None:
    """Time the default and the fitted space. They take turns, so that other load on the machine slows both alike."""
    indexes = (f"{corpus}-default", f"{corpus}-both")

    def in_sql(index: str, query: str) -> None:
        sql.execute("SELECT * FROM nearsay.search(%s, %s)", (index, query))

    tasks = {
        "search in Python": (client.search, queries),
        "search in SQL": (in_sql, queries[::3]),
        "index build": (lambda index, _: client.indexes.build(index).wait(), range(sized(3, 1))),
    }
    for title, (task, items) in tasks.items():
        seconds = np.empty((len(items), 2))
        for at, side in np.ndindex(seconds.shape):
            started = time.perf_counter()
            task(indexes[side], items[at])
            seconds[at, side] = time.perf_counter() - started
        default, fitted = np.median(seconds, axis=0)
        row(corpus, title, f"{fitted / default:.2f} times the default's", f"{fitted:.4f} s against {default:.4f} s")


def correlation(client: nearsay.Client, servers: Servers, data: Path, name: str) -> None:
    for dataset, file in zip((f"{name}-train", name), PAIRS[name], strict=True):
        client.datasets.add_files(dataset, data / file).wait()
    sentences = "SELECT DISTINCT unnest(ARRAY[text_a, text_b]) AS text FROM nearsay.dataset_pairs WHERE dataset = '{}'"
    client.corpora.add_query(name, servers.database_url, sentences.format(f"{name}-train")).wait()
    cost = fit(client, servers, name, name)
    for run in map(client.runs.show, client.evaluate(name, spaces=["default", name]).wait()["runs"]):
        row(name, run.space, f"{run.pearson:.4f}", cost if run.space.startswith(name) else "")


def large(client: nearsay.Client, servers: Servers, data: Path, size: int) -> None:
    """Fit a large corpus. Only the cost is measured, so the labels are made up."""
    client.corpora.add(
        "large", ({"text": t, "label": n % sized(1_000, 3)} for n, t in enumerate(sentences(data, size)))
    ).wait()
    row(f"{size:,} sentences", "both", "", fit(client, servers, "large", "large", label="label"))


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--only",
        nargs="*",
        choices=[*CORPORA, *PAIRS],
        default=sized([*CORPORA, *PAIRS], ["banking77", "abt-buy", "sick"]),
    )
    options.add_argument("--texts", type=int, default=sized(None, 30), help="also fit this many sentences of Wikipedia")
    arguments, peer = options.parse_args(), MiniLM()
    with deployment(arguments.home) as (client, servers):
        row("Corpus", "Space", "Top hit is right, or Pearson", "Cost")
        for name in arguments.only:
            if name in CORPORA:
                top_hits(client, servers, peer, arguments.data, name)
            else:
                correlation(client, servers, arguments.data, name)
        if arguments.texts:
            large(client, servers, arguments.data, arguments.texts)


if __name__ == "__main__":
    main()
