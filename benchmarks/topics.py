"""`topics` against people's intents, beside k-means on MiniLM's vectors; and its cost on a large index."""

import csv
from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

import nearsay
from harness import deployment, measured, parser, row, sized
from minilm import MiniLM
from nearsay.embedded.servers import Servers
from wikipedia import sentences

STEPS = ("default", "fitted", "minilm", "scale")


def agreement(client: nearsay.Client, index: str, intents: list[str], topics: int | None) -> tuple[float, int]:
    count = client.topics.find(index, topics=topics).wait()["topics"]
    found = {int(text.id): text.topic or 0 for text in client.topics.texts(index)}
    return normalized_mutual_info_score(intents, [found[n] for n in range(len(intents))]), count


def quality(client: nearsay.Client, path: Path, steps: list[str]) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    texts, intents = [record["text"] for record in records], [record["category"] for record in records]
    name, count = f"{path.parent.name}-{path.stem}", len(set(intents))
    client.corpora.add(name, ({"id": n, "text": text} for n, text in enumerate(texts)))
    for space in ("default", "fitted"):
        if space in steps:
            index = f"{name}-{space}"
            client.indexes.build(index, corpus=name, fit=space == "fitted").wait()
            row(name, space, agreement(client, index, intents, count)[0], *agreement(client, index, intents, None))
    if "minilm" in steps:
        found = KMeans(count, n_init=3, random_state=0).fit_predict(MiniLM().encode(texts))
        row(name, "MiniLM and k-means", normalized_mutual_info_score(intents, found), "", "")


def cost(client: nearsay.Client, servers: Servers, data: Path, count: int) -> None:
    # scale.py gives its index the same name, so with --home the two scripts can share it.
    name = f"sentences-{count}"
    if name not in [index.name for index in client.indexes.list()]:
        client.corpora.add(name, sentences(data, count))
        client.indexes.build(name, corpus=name).wait()
    with measured(servers.processes()["worker"]) as spent:
        result = client.topics.find(name).wait()
    row("Texts", "topics", "seconds", "peak MiB of a worker")
    row(result["texts"], result["topics"], spent.seconds, spent.peak_bytes // 2**20)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options.add_argument("--splits", nargs="+", choices=("train", "test"), default=sized(("train", "test"), ("train",)))
    options.add_argument("--texts", type=int, default=sized(1_000_000, 200), help="for the scale step")
    given = options.parse_args()
    with deployment(given.home) as (client, servers):
        if set(given.steps) != {"scale"}:
            row("Texts", "space", "NMI, told the number of intents", "NMI, not told", "topics chosen")
            for dataset in ("banking77", "hwu64"):
                for split in given.splits:
                    quality(client, given.data / dataset / f"{split}.csv", given.steps)
        if "scale" in given.steps:
            cost(client, servers, given.data, given.texts)


if __name__ == "__main__":
    main()
