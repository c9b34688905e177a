"""Agreement with people's scores, and the intent of the top hit, beside all-MiniLM-L6-v2 and bm25s."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psycopg
from numpy.typing import NDArray

import nearsay
from harness import deployment, measured, parser, row, sized
from minilm import MiniLM
from nearsay.embedded.servers import Servers
from peers import Bm25

DATASETS = {
    "STS-B": "stsbenchmark/sts-test.csv",
    "SICK": "sick/SICK_test_annotated.txt",
    "SemEval-2012": "sts2012/test-gold",
    "lee": None,
}
MEASURES = ("blend", "align", "centroid", "sts", "overlap")
REPEATS = sized(3, 1)

Pairs = Sequence[tuple[str, str]]


def stored_pairs(servers: Servers, dataset: str) -> tuple[Pairs, NDArray, NDArray]:
    """Return a data set's pairs of texts, the scores that people gave them, and each pair's subset."""
    query = "SELECT text_a, text_b, score, subset FROM nearsay.dataset_pairs WHERE dataset = %s ORDER BY position"
    with psycopg.connect(servers.database_url) as connection:
        a, b, gold, subsets = zip(*connection.execute(query, [dataset]), strict=True)
    return list(zip(a, b, strict=True)), np.array(gold), np.array(subsets)


def peer_scores(peer: MiniLM, pairs: Pairs) -> NDArray:
    """Score pairs by MiniLM. For fairness it encodes each distinct text only once, as nearsay analyses it once."""
    numbers: dict[str, int] = {}
    a, b = np.array([[numbers.setdefault(text, len(numbers)) for text in pair] for pair in pairs]).T
    vectors = peer.encode(list(numbers))
    return np.einsum("ij,ij->i", vectors[a], vectors[b])


def seconds(work: Callable[[], object]) -> float:
    costs = []
    for _ in range(REPEATS):
        with measured() as cost:
            work()
        costs.append(cost.seconds)
    return float(np.median(costs))


def pair_quality(client: nearsay.Client, servers: Servers, peer: MiniLM, data: Path) -> None:
    pearson: dict[str, list[str]] = {system: [] for system in (*MEASURES, "MiniLM")}
    speeds = []
    for name, path in DATASETS.items():
        if path:
            client.datasets.add_files(name, data / path).wait()
        for run in map(client.runs.show, client.evaluate(name, measures=MEASURES).wait()["runs"]):
            figures = (run.pearson, run.all_nrm, run.mean) if len(run.subsets) > 1 else (run.pearson,)
            pearson[run.measure].append(" / ".join(f"{figure:.4f}" for figure in figures))
            if run.measure == "overlap" and len(run.subsets) > 1:
                print("overlap:", {subset: round(each["pearson"], 4) for subset, each in run.subsets.items()})
        pairs, gold, subsets = stored_pairs(servers, name)
        with measured() as theirs:
            scores = peer_scores(peer, pairs)
        pearson["MiniLM"].append(f"{np.corrcoef(scores, gold)[0, 1]:.4f}" + weighted_mean(scores, gold, subsets))
        ours = seconds(lambda pairs=pairs: client.compare_pairs(pairs))
        speeds.append((len(pairs), ours, theirs.seconds))
    row("Pearson: ALL / ALLnrm / Mean", *DATASETS)
    for system, cells in pearson.items():
        row(system, *cells)
    speeds.append(tuple(map(sum, zip(*speeds, strict=True))))
    row("Pairs a second", *DATASETS, "all")
    row("`compare_pairs`, `blend`", *(f"{size / ours:,.0f}" for size, ours, _ in speeds))
    row("MiniLM", *(f"{size / theirs:,.0f}" for size, _, theirs in speeds))
    row("Ratio", *(f"{theirs / ours:.1f}" for _, ours, theirs in speeds))


def weighted_mean(scores: NDArray, gold: NDArray, subsets: NDArray) -> str:
    parts = [subsets == subset for subset in np.unique(subsets)]
    mean = sum(part.mean() * np.corrcoef(scores[part], gold[part])[0, 1] for part in parts)
    return f" / - / {mean:.4f}" if len(parts) > 1 else ""


def intents(client: nearsay.Client, peer: MiniLM, folder: Path) -> None:
    def read(split: str) -> tuple[list[str], NDArray]:
        with (folder / f"{split}.csv").open(encoding="utf-8", newline="") as file:
            texts, labels = zip(*((line["text"], line["category"]) for line in csv.DictReader(file)), strict=True)
        return list(texts), np.array(labels)

    (texts, labels), (queries, wanted) = read("train"), read("test")
    client.corpora.add_files("banking77", folder / "train.csv")
    client.indexes.build("banking77", corpus="banking77").wait()
    searches = {measure: {"measure": measure} for measure in ("blend", "sts-query", "sts")}
    searches["sts, 10 candidates"] = {"measure": "sts", "candidates": 10}
    found = {
        label: [client.search("banking77", query, **options).hits[0].metadata["category"] for query in queries]
        for label, options in searches.items()
    }
    found["bm25s"] = labels[Bm25(texts).search(queries, k=1)[:, 0]]
    found["MiniLM"] = labels[(peer.encode(queries) @ peer.encode(texts).T).argmax(axis=1)]
    row("Banking77", *found)
    row("The top hit has the query's intent", *(f"{np.mean(wanted == top):.2%}" for top in found.values()))


def main() -> None:
    arguments, peer = parser(__doc__).parse_args(), MiniLM()
    with deployment(arguments.home) as (client, servers):
        pair_quality(client, servers, peer, arguments.data)
        intents(client, peer, arguments.data / "banking77")


if __name__ == "__main__":
    main()
