"""`classify` and batches of searches, beside all-MiniLM-L6-v2.

With --dev, the queries are those for choosing settings: HWU64's validation split and a tenth of Banking77's train.
"""

import csv
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import psycopg
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import nearsay
from batches import timed_batch
from harness import deployment, measured, parser, row, sized
from minilm import MiniLM
from release import Release, release_two

Examples = list[tuple[str, str]]

_OUT_OF_SCOPE = "NO_NODES_DETECTED"
_PARTS = ("accuracy", "refusing", "speed")
_TEACHERS = {"default": None, "labels": "none", "both": "Xenova/all-MiniLM-L6-v2"}
# How many queries are timed where each is asked alone.
_SINGLE_QUERIES = sized(200, 10)


def read(path: Path) -> Examples:
    with path.open(encoding="utf-8", newline="") as stream:
        return [(text, label) for text, label in [*csv.reader(stream)][1:]]


def splits(data: Path, name: str, dev: bool) -> tuple[Examples, Examples]:
    train = read(data / name / "train.csv")
    if not dev:
        return train, read(data / name / "test.csv")
    if name == "hwu64":
        return train, read(data / name / "valid.csv")
    return [each for at, each in enumerate(train) if at % 10], train[::10]


def texts(examples: Examples) -> list[str]:
    return [text for text, _ in examples]


def labels(examples: Examples) -> np.ndarray:
    return np.array([label for _, label in examples])


def build(client: nearsay.Client, corpus: str, train: Examples, space: str) -> str:
    name, teacher = f"{corpus}-{space}", _TEACHERS[space]
    if name not in [index.name for index in client.indexes.list()]:
        client.corpora.add(corpus, [{"text": text, "label": label} for text, label in train])
        if teacher is None:
            client.indexes.build(name, corpus=corpus).wait()
        else:
            client.indexes.build(name, corpus=corpus, fit=True, label="label", teacher=teacher).wait()
    return name


def asked(client: nearsay.Client, index: str, queries: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    answers = client.classify_many(index, queries, label="label")
    return np.array([each.label for each in answers]), np.array([each.confidence for each in answers])


def regression(model: MiniLM, train: Examples, queries: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Classify by logistic regression. Unit vectors need a far weaker penalty than scikit-learn's default."""
    fitted = LogisticRegression(C=30, max_iter=300).fit(model.encode(texts(train)), labels(train))
    chances = fitted.predict_proba(model.encode(queries))
    return fitted.classes_[chances.argmax(axis=1)], chances.max(axis=1)


def report(data: str, system: str, test: Examples, given: np.ndarray, confidence: np.ndarray) -> None:
    """Print one system's figures. The answers to `test` come first, then those to queries on another subject."""
    right, own, foreign = given[: len(test)] == labels(test), confidence[: len(test)], confidence[len(test) :]
    row(data, system, right.mean(), own.mean(), (own >= 0.9).mean(), right[own >= 0.9].mean(), foreign.mean())


def refusing(client: nearsay.Client, model: MiniLM | None, data: Path) -> None:
    train, test = (read(data / "hint3" / f"sofmattress_{split}.csv") for split in ("train", "test"))
    in_scope = labels(test) != _OUT_OF_SCOPE
    systems = {"nearsay": asked(client, build(client, "hint3", train, "default"), texts(test))}
    if model:
        systems["MiniLM, logistic regression"] = regression(model, train, texts(test))
        cosines = model.encode(texts(test)) @ model.encode(texts(train)).T
        systems["MiniLM, the nearest text"] = labels(train)[cosines.argmax(axis=1)], cosines.max(axis=1)
    row("hint3", "AUC", "right, in scope", "answered at 0.9", "right at 0.9", "mean confidence, out of scope")
    for system, (given, confidence) in systems.items():
        right, sure = given == labels(test), confidence >= 0.9
        auc = float(roc_auc_score(in_scope, confidence))
        row(system, auc, right[in_scope].mean(), sure.mean(), right[sure].mean(), float(confidence[~in_scope].mean()))


def rate(count: int, work: Callable[[], object]) -> float:
    """Return the queries a second, by the median time of three runs."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return count / float(np.median(seconds))


def speed(client: nearsay.Client, model: MiniLM | None, index: str, train: Examples, queries: list[str]) -> None:
    """Time the way from raw queries to their ten best texts. Indexing or encoding the stored texts is not timed."""
    rates = {
        "search_many": rate(len(queries), lambda: client.search_many(index, queries)),
        "search, one by one": rate(
            _SINGLE_QUERIES, lambda: [client.search(index, text) for text in queries[:_SINGLE_QUERIES]]
        ),
        "classify_many": rate(len(queries), lambda: client.classify_many(index, queries, label="label")),
    }
    peer = None
    if model:
        stored, known = model.encode(texts(train)), texts(train)

        def scan() -> list[list[str]]:
            cosines = model.encode(queries) @ stored.T
            best = np.argpartition(cosines, -10, axis=1)[:, -10:]
            order = np.argsort(-np.take_along_axis(cosines, best, axis=1), axis=1)
            return [[known[at] for at in hits] for hits in np.take_along_axis(best, order, axis=1).tolist()]

        rates["MiniLM and a NumPy scan"] = peer = rate(len(queries), scan)
    row("Banking77", "queries a second", "times MiniLM's")
    for name, value in rates.items():
        row(name, round(value), value / peer if peer else "-")


def in_sql(url: str, index: str, queries: list[str]) -> float:
    """Return the rows a second, in a session that has classified a few texts already."""
    statement = "SELECT c.label FROM unnest(%(texts)s::text[]) t, nearsay.classify(%(index)s, t, 'label') c"
    with psycopg.connect(url, autocommit=True) as sql:
        sql.execute(statement, {"texts": queries[:10], "index": index})
        with measured() as cost:
            sql.execute(statement, {"texts": queries, "index": index})
    return len(queries) / cost.seconds


def beside_release(url: str, release: Release, index: str, train: Examples, queries: list[str]) -> None:
    """The two take turns, three times, and the medians are compared."""
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "train.csv")).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("text", "label"), *train])
        release.run("corpus", "add", index, file)
    if not release.has_index(index):
        release.run("index", "build", index, "--corpus", index)
    sides, batch = (
        [(url, None), (release.database_url(), release.environment)],
        partial(timed_batch, "classify_many", index, queries, label="label"),
    )
    some = queries[:: -(-len(queries) // _SINGLE_QUERIES)]
    ways = {
        "classify_many, in a new client": lambda _, environment: batch(environment).rate,
        "classify_many, in its fifth batch": lambda _, environment: batch(environment, warm_ups=sized(4, 1)).rate,
        "classify in SQL": lambda url, _: in_sql(url, index, some),
    }
    row("Banking77", "queries a second", "release 2's", "times release 2's")
    for name, way in ways.items():
        own, theirs = np.median([[way(*side) for side in sides] for _ in range(sized(3, 1))], axis=0)
        row(name, round(own), round(theirs), own / theirs)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--dev", action="store_true")
    options.add_argument(
        "--spaces", nargs="*", choices=[*_TEACHERS], default=sized([*_TEACHERS], ["default", "labels"])
    )
    options.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS)
    options.add_argument("--no-peer", action="store_true")
    options.add_argument("--release-home", type=Path, help="keep release 2's database in this folder")
    given = options.parse_args()
    model = None if given.no_peer else MiniLM()
    data = {name + "-dev" * given.dev: splits(given.data, name, given.dev) for name in ("banking77", "hwu64")}
    with deployment(given.home) as (client, servers):
        if "accuracy" in given.parts:
            row("data", "system", "right", "mean confidence", "answered at 0.9", "right at 0.9", "other subject's")
            for (name, (train, test)), (_train, other) in zip(data.items(), reversed(data.values()), strict=True):
                queries = texts(test) + texts(other)[::5]
                for space in given.spaces:
                    report(name, space, test, *asked(client, build(client, name, train, space), queries))
                if model:
                    report(name, "MiniLM, logistic regression", test, *regression(model, train, queries))
        if "refusing" in given.parts:
            refusing(client, model, given.data)
        if "speed" in given.parts:
            name, (train, test) = next(iter(data.items()))
            speed(client, model, index := build(client, name, train, "default"), train, texts(test))
            with release_two(given.release_home) as release:
                beside_release(servers.database_url, release, index, train, texts(test))


if __name__ == "__main__":
    main()
