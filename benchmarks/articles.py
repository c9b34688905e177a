"""Searching articles: quality beside BM25, Postgres's full-text search and MiniLM, and recall and speed at scale."""

import csv
import json
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psycopg

import nearsay
import wikipedia
from harness import deployment, measured, parser, row, sized
from minilm import MiniLM
from nearsay.algorithms.cutting import passages
from nearsay.analysis.markup import TAG
from peers import Bm25, FullText

SETS = ("cranfield", "xquad/en", "covid-articles", "covid-faq")
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


@dataclass(frozen=True)
class Judged:
    """`grades` has, for each query, the grade of each relevant text by its place in `records`."""

    records: list[dict[str, str]]
    queries: list[str]
    grades: list[dict[int, int]]

    @staticmethod
    def of(folder: Path, split: str) -> "Judged":
        texts, asked = ([*map(json.loads, (folder / name).open())] for name in ("corpus.jsonl", "queries.jsonl"))
        texts = [text for text in texts if text["text"].strip()][: sized(None, 15)]
        places, queries = {text["_id"]: at for at, text in enumerate(texts)}, {q["_id"]: q["text"] for q in asked}
        grades: dict[str, dict[int, int]] = {}
        for query, text, grade in [*csv.reader((folder / f"qrels/{split}.tsv").open(), delimiter="\t")][1:]:
            if int(grade) > 0 and text in places:
                grades.setdefault(query, {})[places[text]] = int(grade)
        records = [{"id": str(at), "text": t["text"], "title": t.get("title", "")} for at, t in enumerate(texts)]
        return Judged(records, [queries[query] for query in grades], [*grades.values()])

    def figures(self, rankings: Sequence[Sequence[int]]) -> str:
        """Return nDCG@10, and how often the first hit is right."""
        gains, right = [], []
        for ranking, grades in zip(rankings, self.grades, strict=True):
            best = sorted(grades.values(), reverse=True)[:10]
            found = [grades.get(text, 0) for text in [*dict.fromkeys(ranking)][:10]]
            gains.append(_DISCOUNTS[: len(found)] @ found / (_DISCOUNTS[: len(best)] @ best))
            right.append(bool(found and found[0]))
        return f"{np.mean(gains):.3f}, {np.mean(right):.3f}"


def quality(client: nearsay.Client, url: str, judged: Judged, minilm: MiniLM, *, fit: bool) -> dict[str, str]:
    """Every peer reads a text, or a passage, under its title."""
    records, queries, found = judged.records, judged.queries, {}
    title = "title" if records[0]["title"] else None
    whole = [f"{each['title']}\n{each['text']}".strip() for each in records]
    cut = [(at, r, span) for at, r in enumerate(records) for span in passages(r["text"], TAG)]
    owners, pieces = np.array([at for at, _, _ in cut]), [f"{r['title']}\n{r['text'][a:b]}" for _, r, (a, b) in cut]

    def ours(index: str, measure: str | None = None) -> str:
        results = client.search_many(index, queries, measure=measure)
        return judged.figures([[int(hit.id) for hit in result.hits] for result in results])

    client.corpora.add("whole", [{"id": str(at), "text": text} for at, text in enumerate(whole)])
    client.indexes.build("whole", corpus="whole").wait()
    found["`blend`, whole texts"], found["`relevance`, whole texts"] = ours("whole"), ours("whole", "relevance")
    client.corpora.add("articles", records)
    client.indexes.build("articles", corpus="articles", passages=True, title=title).wait()
    found["`--passages`"] = ours("articles")
    if fit:
        client.indexes.build("articles", fit=True).wait()
        found["`--passages --fit`"] = ours("articles")
    for name, texts, owner in (("whole texts", whole, np.arange(len(whole))), ("passages", pieces, owners)):
        bm25, depth = Bm25(texts), min(300, len(texts))
        found[f"bm25s, {name}"] = judged.figures(owner[bm25.search(queries, depth)])
    with psycopg.connect(url, autocommit=True) as connection:
        full_text = FullText(connection, whole)
        found["Postgres full-text search"] = judged.figures([*map(full_text.search, queries)])
    cosines = minilm.encode(queries) @ minilm.encode(pieces).T
    found["MiniLM, passages"] = judged.figures(owners[np.argsort(-cosines)[:, :300]])
    for name in ("whole", "articles"):
        client.indexes.drop(name)
        client.corpora.drop(name)
    if fit:
        client.spaces.drop("articles")
    return found


def scale(client: nearsay.Client, url: str, data: Path) -> None:
    """Questions are XQuAD's. Keywords are drawn from the paragraphs."""
    texts, rng = wikipedia.paragraphs(data, sized(100_000, 300)), random.Random(0)
    with measured() as cost:
        client.corpora.add("paragraphs", [{"id": str(at), "text": text} for at, text in enumerate(texts)])
        client.indexes.build("paragraphs", corpus="paragraphs", passages=True).wait()
    print(f"{len(texts):,} paragraphs, {client.indexes.show('paragraphs').passages:,} passages, {cost.seconds:.0f} s")
    size = sized(100, 5)
    kinds = {
        "questions": rng.sample(Judged.of(data / "xquad/en", "test").queries, size),
        "keywords": [wikipedia.keywords(text, rng) for text in rng.sample(texts, size)],
    }
    row("Queries", "Recall@10", "SQL, ms", "Full-text search, ms", "Ratio", "Python, ms")
    with psycopg.connect(url, autocommit=True) as connection:
        full_text = FullText(connection, texts)

        def in_sql(query: str) -> set[str]:
            return {id for (id,) in connection.execute("SELECT id FROM nearsay.search('paragraphs', %s)", [query])}

        for kind, queries in kinds.items():
            true = [{hit.id for hit in each.hits} for each in client.search_many("paragraphs", queries, exact=True)]
            recall = sum(len(in_sql(q) & ids) for q, ids in zip(queries, true, strict=True)) / sum(map(len, true))
            ways = (in_sql, full_text.search, lambda query: client.search("paragraphs", query))
            ours, theirs, python = (_median_ms(way, queries) for way in ways)
            row(kind, recall, ours, theirs, ours / theirs, python)


def _median_ms(search: Callable[[str], object], queries: Sequence[str]) -> float:
    """Each query is asked once to warm the caches, and then timed."""
    times = []
    for query in [*queries, *queries]:
        started = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[len(queries) :])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--split", choices=["dev", "test"], default="test", help="settings are chosen on dev")
    options.add_argument("--steps", nargs="+", choices=["quality", "fit", "scale"], default=["quality", "fit", "scale"])
    arguments = options.parse_args()
    with deployment(arguments.home) as (client, servers):
        if "quality" in arguments.steps:
            minilm, fit = MiniLM(), "fit" in arguments.steps
            sets = (Judged.of(arguments.data / name, arguments.split) for name in SETS[sized(0, -1) :])
            found = [quality(client, servers.database_url, judged, minilm, fit=fit) for judged in sets]
            row("nDCG@10, first hit right", *SETS[-len(found) :])
            for method in found[0]:
                row(method, *(each[method] for each in found))
        if "scale" in arguments.steps:
            scale(client, servers.database_url, arguments.data)


if __name__ == "__main__":
    main()
