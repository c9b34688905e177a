"""Compare the three analyses of the default space on English pairs, product titles and typos, and in speed."""

import csv
import random
import re
import time
from pathlib import Path

import numpy as np

import nearsay
from harness import deployment, parser, row, sized
from wikipedia import sentences

SPACES = ("default@1", "default@2", "default@3")
DATASETS = {
    "STS-B dev": "stsbenchmark/sts-dev.csv",
    "STS-B": "stsbenchmark/sts-test.csv",
    "SICK": "sick/SICK_test_annotated.txt",
    "SemEval-2012": "sts2012/test-gold",
    "lee": None,
}
# How many searches are made for the timing, and how many of the first only warm the caches.
SEARCHES, WARM_UP = sized((600, 200), (10, 5))
MEASURES = ("blend", "align", "centroid", "sts")


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.DictReader(file))


def indexed(client: nearsay.Client, name: str, texts: list[dict[str, str]]) -> list[str]:
    client.corpora.add(name, texts)
    for space in SPACES:
        client.indexes.build(f"{name}-{space[-1]}", corpus=name, space=space).wait()
    return [f"{name}-{space[-1]}" for space in SPACES]


def top_hits(client: nearsay.Client, index: str, queries: list[str]) -> list[nearsay.Hit | None]:
    return [next(iter(result.hits), None) for result in client.search_many(index, queries)]


def share(client: nearsay.Client, index: str, queries: list[str], wanted: list[str]) -> float:
    hits = zip(top_hits(client, index, queries), wanted, strict=True)
    return float(np.mean([hit is not None and hit.metadata["label"] == label for hit, label in hits]))


def correlations(client: nearsay.Client, data: Path) -> None:
    for name, path in [*DATASETS.items()][: sized(None, 2)]:
        if path:
            client.datasets.add_files(name, data / path).wait()
        runs = [*map(client.runs.show, client.evaluate(name, spaces=SPACES, measures=MEASURES).wait()["runs"])]
        for at, first in enumerate(runs[: len(MEASURES)]):
            figures = ("pearson", "all_nrm", "mean") if len(first.subsets) > 1 else ("pearson",)
            alike = runs[at :: len(MEASURES)]
            cells = (" / ".join(f"{getattr(run, figure):.4f}" for figure in figures) for run in alike)
            row(f"{name}, `{first.measure}`", *cells)


def model_numbers(client: nearsay.Client, index: str, titles: list[str]) -> float:
    """A model number is a title's last word that has a digit and at least four characters."""
    models = [found[-1] for title in titles if (found := re.findall(r"(?=\S*\d)\w[\w/-]{2,}\w", title))]
    hits = zip(models, top_hits(client, index, models), strict=True)
    return float(np.mean([model.lower() in hit.text.lower() for model, hit in hits]))


def products(client: nearsay.Client, data: Path) -> None:
    abt, buy = (read(data / "abt-buy" / f"AbtBuy_{shop}.csv") for shop in ("Abt", "Buy"))
    indexes = indexed(client, "abt", [{"text": each["title"], "label": each["unique_id"]} for each in abt])
    holds = (model_numbers(client, index, [each["title"] for each in abt]) for index in indexes)
    row("Abt: a model number finds a title that holds it", *holds)
    titles, ids = [each["title"] for each in buy], [each["unique_id"] for each in buy]
    row("Buy's titles in Abt's: the top hit is the product", *(share(client, index, titles, ids) for index in indexes))


def with_typo(text: str, rng: random.Random) -> str:
    """Delete, insert, replace or swap one letter inside the longest word."""
    word = max(re.findall("[A-Za-z]+", text), key=len, default="")
    if len(word) < 4:
        return text
    at, letter = rng.randrange(1, len(word) - 1), rng.choice("abcdefghijklmnopqrstuvwxyz")
    endings = (word[at + 1 :], letter + word[at:], letter + word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :])
    return text.replace(word, word[:at] + rng.choice(endings), 1)


def typos(client: nearsay.Client, data: Path) -> None:
    train, test = (read(data / "banking77" / f"{split}.csv") for split in ("train", "test"))
    indexes = indexed(client, "banking", [{"text": each["text"], "label": each["category"]} for each in train])
    queries, wanted, rng = [each["text"] for each in test], [each["category"] for each in test], random.Random(0)
    row("Banking77: the top hit has the intent", *(share(client, index, queries, wanted) for index in indexes))
    mistyped = [with_typo(query, rng) for query in queries]
    row("The same, one typo a query", *(share(client, index, mistyped, wanted) for index in indexes))
    changed = (np.mean([bool(each.corrections) for each in client.search_many(index, queries)]) for index in indexes)
    row("Banking77: the queries as written that get a correction", *map(float, changed))


def speed(client: nearsay.Client, data: Path) -> None:
    """Time builds and searches. The analyses take turns, so that other load on the machine slows all alike."""
    size = sized(50_000, 200)
    lines = sentences(data, size + SEARCHES)
    client.corpora.add("sentences", lines[:size]).wait()
    builds: dict[str, list[float]] = {space: [] for space in SPACES}
    for _ in range(sized(3, 1)):
        for space in SPACES:
            started = time.perf_counter()
            client.indexes.build(f"timed-{space[-1]}", corpus="sentences", space=space).wait()
            builds[space].append(time.perf_counter() - started)
    row(f"Seconds to index {size:,} sentences", *(float(np.median(each)) for each in builds.values()))
    searches: dict[str, list[float]] = {space: [] for space in SPACES}
    for query in lines[size:]:
        for space in SPACES:
            started = time.perf_counter()
            client.search(f"timed-{space[-1]}", query)
            searches[space].append(1000 * (time.perf_counter() - started))
    row("Milliseconds a search of them, mean", *(float(np.mean(each[WARM_UP:])) for each in searches.values()))


def main() -> None:
    parts = {part.__name__: part for part in (correlations, products, typos, speed)}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    with deployment(arguments.home) as (client, _):
        row("", *SPACES)
        for name in arguments.only:
            parts[name](client, arguments.data)


if __name__ == "__main__":
    main()
